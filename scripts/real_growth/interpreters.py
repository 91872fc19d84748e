"""Interpreters that run the scripts of corpus/real."""

from collections.abc import Callable

from real_growth.folder import CORPUS, Folder


def lua_with_dwarf(folder: Folder) -> None:
    source = folder.unpack_source("lua5.4")
    files = [path for path in sorted(source.glob("src/*.c")) if path.name != "luac.c"]
    folder.run(["gcc", "-O1", "-g", "-DLUA_USE_POSIX", *files, "-lm", "-o", "lua"])
    folder.drive([folder.path / "lua", CORPUS / "grow.lua"])


PROGRAMS: dict[str, Callable[[Folder], None]] = {
    "bash": lambda folder: folder.drive(["bash", CORPUS / "grow.sh"]),
    "lua-g": lua_with_dwarf,
    "python": lambda folder: folder.drive(["python3", CORPUS / "grow.py"]),
}
