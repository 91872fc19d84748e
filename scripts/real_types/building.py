"""Builds a Debian source package, unmodified, so that it logs the type of each allocation."""

import os
import shlex
import shutil
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from . import compiler
from .programs import Program

ROOT = Path(__file__).resolve().parents[2]
CACHE = ROOT / "build-deps" / "real-types"
CLANG = (ROOT / "build-deps" / "clang22").resolve()
# conda's clang would otherwise use a sysroot of its own.
FLAGS = "--no-default-config --gcc-toolchain=/usr --sysroot=/ -g -O2"
BUILD_PACKAGES = ["libevent-dev", "libncurses-dev", "m4"]


def run(command: Sequence[str | Path], folder: Path,
        environment: Mapping[str, str] = os.environ) -> None:
    log = folder / "commands.log"
    with log.open("a") as output:
        status = subprocess.run(command, cwd=folder, env=environment, stdin=subprocess.DEVNULL,
                                stdout=output, stderr=output).returncode
    if status:
        sys.exit(f"scripts/real-types: {shlex.join(map(str, command))} failed; see {log}")


def empty_folder(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)


def is_current(stamp: Path, inputs: str) -> bool:
    return stamp.exists() and stamp.read_text() == inputs


def packages(cache: Path, folder: Path, *command: str) -> None:
    """Calls a function of scripts/packages.sh."""
    run(["bash", "-ec", '. "$0"; "$@"', ROOT / "scripts" / "packages.sh", *command], folder,
        {**os.environ, "downloads": str(cache)})


def install_tools(cache: Path) -> Path:
    tools = cache / "tools"
    shim = ROOT / "corpus" / "alloc_labels.c"
    inputs = repr((BUILD_PACKAGES, shim.read_text()))
    if not (CLANG / "bin" / "clang++").exists():
        run(["micromamba", "create", "-q", "-y", "-p", CLANG, "--override-channels", "-c",
             "conda-forge", "clang=22", "clangxx=22"], cache)
    if not is_current(tools / "stamp", inputs):
        empty_folder(tools)
        packages(cache, tools, "unpack", "bookworm", "amd64", *BUILD_PACKAGES)
        run(["cc", "-O2", "-shared", "-fPIC", shim, "-o", "liballoc_labels.so"], tools)
        (tools / "stamp").write_text(inputs)
    return tools


def fetch_source(program: Program, cache: Path, folder: Path) -> Path:
    packages(cache, folder, "private_apt", program.recipe.suite, "amd64",
             "apt-get", "-qq", "source", program.recipe.package)
    source, = (path for path in folder.iterdir() if path.is_dir())
    # With equal times, make does not try to regenerate what Debian's patches have outdated.
    time = source.stat().st_mtime
    for path in source.rglob("*"):
        os.utime(path, (time, time), follow_symlinks=False)
    return source


def build(program: Program, cache: Path) -> Path:
    """Gives the executable, which is built only if the cache has none from this recipe."""
    recipe, folder = program.recipe, cache / program.name / "build"
    objects = folder / "objects"
    inputs = repr((recipe, FLAGS))
    if is_current(folder / "stamp", inputs):
        return objects / recipe.executable

    print(f"Building {program.name}", file=sys.stderr)
    tools = install_tools(cache)
    empty_folder(folder)
    source = fetch_source(program, cache, folder)
    objects.mkdir()
    usr = tools / "root" / "usr"
    environment = {"PATH": f"{usr}/bin:{os.environ['PATH']}", "CPATH": f"{usr}/include",
                   "LIBRARY_PATH": f"{usr}/lib/x86_64-linux-gnu", "CFLAGS": FLAGS,
                   "CXXFLAGS": FLAGS, "CC": f"{CLANG}/bin/clang", "CXX": f"{CLANG}/bin/clang++"}
    launcher = [sys.executable, "-I", compiler.__file__,
                str(tools / "liballoc_labels.so")]
    options = shlex.split(recipe.options)
    jobs = f"-j{os.cpu_count()}"
    if recipe.build_system == "cmake":
        run(["cmake", source, "-DCMAKE_BUILD_TYPE=None", *options,
             *(f"-DCMAKE_CXX_{step}_LAUNCHER={';'.join(launcher)}"
               for step in ("COMPILER", "LINKER"))], objects, environment)
        run(["make", jobs, recipe.target], objects, environment)
    else:
        header = folder / "wrappers.h"
        header.write_text("".join(
            f"{wrapper.replace('size_t', '__SIZE_TYPE__')} __attribute__((malloc));\n"
            for wrapper in recipe.wrappers))
        run([source / "configure", "--disable-dependency-tracking", *options], objects, environment)
        make = ["make", jobs, f"CC={shlex.join(launcher)} {environment['CC']} -include {header}"]
        # Automake makes these only on the way to `all`, whose manuals would need more tools.
        (objects / "first.mk").write_text(
            "first: $(filter-out examples/%, $(BUILT_SOURCES))\n"
            "\tif [ -f lib/Makefile ]; then $(MAKE) -C lib; fi\n")
        run([*make, "-f", "Makefile", "-f", "first.mk", "first"], objects, environment)
        run([*make, recipe.target], objects, environment)
    (folder / "stamp").write_text(inputs)
    return objects / recipe.executable
