"""A program that is linked with libraries of Debian's, whose DWARF has each kind of index."""

import shutil
import subprocess
from pathlib import Path

from benchmarks.workloads import CORPUS, Workloads, unpack_packages

PACKAGES = """libgsl27 libgslcblas0 libgsl-dbg libdb5.3 libdb5.3-dbg libgssapi-krb5-2 libkrb5-3
    libk5crypto3 libkrb5support0 libkrb5-dbg""".split()
LIBRARIES = """libgsl.so.27 libgslcblas.so.0 libdb-5.3.so libgssapi_krb5.so.2 libkrb5.so.3
    libk5crypto.so.3 libkrb5support.so.0""".split()
INDEXES: dict[str, list[str]] = {".gdb_index": [], ".debug_names": ["-dwarf-5"]}


def add_indexes(plain: Path, folder: Path, options: list[str]) -> None:
    shutil.copytree(plain, folder)
    for file in folder.rglob("*.debug"):
        # gdb-add-index cannot add names to a compressed .debug_str.
        for command in (["objcopy", "--decompress-debug-sections"], ["gdb-add-index", *options],
                        ["objcopy", "--compress-debug-sections=zlib"]):
            subprocess.run([*command, file], check=True, capture_output=True)


def idle_libraries(work: Workloads) -> tuple[Path, dict[str, Path]]:
    """Returns a core, and folders of debug files by their index, with "" for none."""
    root = unpack_packages(work.folder / "libraries", PACKAGES)
    libraries = [root / "usr/lib/x86_64-linux-gnu" / name for name in LIBRARIES]
    program = work.program("heaps-linked", CORPUS / "bench" / "heaps.c", "-Wl,--no-as-needed",
                           *libraries, "-lm", f"-Wl,-rpath,{libraries[0].parent}")
    folders = {"": root / "usr/lib/debug"}
    for name, options in INDEXES.items():
        folders[name] = root.parent / name.lstrip(".")
        if not folders[name].exists():
            add_indexes(folders[""], folders[name], options)
    return work.core("linked", [program, "list", 1000]), folders
