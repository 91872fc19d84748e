"""Runs a program on its load, dumps it, and reads what the compiler and gdb say of its types."""

import os
import re
import shlex
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from . import loads
from .building import empty_folder, is_current
from .programs import Program
from .rules import Label

GDB = ["gdb", "-nx", "-batch", "-iex", "set auto-load off", "-iex", "set debuginfod enabled off"]


@dataclass(frozen=True)
class Dump:
    core: Path
    labels: dict[int, Label]  # of the live blocks, by address
    typedefs: dict[str, str]


def live_labels(log: Iterable[str]) -> dict[int, Label]:
    """Replays the log of corpus/alloc_labels.c.

    A wrapper returns before its caller, so the last label is the outermost. A block that is
    resized keeps its label until it gets another.
    """
    labels: dict[int, Label] = {}
    for line in log:
        event, address, *details = line.rstrip("\n").split("\t")
        earlier = labels.pop(int(address, 16), None)
        if event == "label":
            labels[int(address, 16)] = Label(*details)
        elif event == "move" and earlier:
            labels[int(details[0], 16)] = earlier
    return labels


def typedefs_in(listing: str) -> dict[str, str]:
    """Reads gdb's `info types`. A name stands for itself if it has several meanings, is also a
    tag, or is the only name of a struct."""
    meanings = defaultdict(set)
    for meaning, name in re.findall(r"\ttypedef (.*[ *&])([\w:]+);$", listing, re.M):
        meanings[name].add(name if "{" in meaning else meaning.strip())
    tags = set(re.findall(r"\t(?:(?:struct|union|enum) )?([\w:]+);$", listing, re.M))
    return {name: found.pop() for name, found in meanings.items()
            if len(found) == 1 and name not in tags}


def run_to_stop(program: Program, executable: Path, folder: Path) -> None:
    load = program.load(folder)
    (folder / "input").write_text(load.standard_input)
    commands = [f"break {program.stop_at}", f"run {shlex.join(load.arguments)} <input",
                "gcore core", "kill"]
    environment = {"PATH": os.defpath, "LANG": "C.UTF-8", "SHELL": "/bin/sh", "HOME": str(folder),
                   "ALLOC_LABELS": "labels.log"}
    with (folder / "gdb.log").open("w") as log, subprocess.Popen(
            [*GDB, *(f"-ex={command}" for command in commands), executable], cwd=folder,
            env=environment, stdin=subprocess.DEVNULL, stdout=log, stderr=log) as gdb:
        try:
            if load.client:
                load.client(executable)
            gdb.wait(600)
        finally:
            gdb.terminate()
    if gdb.returncode or not re.search(r"Breakpoint 1[.\d]*, ", (folder / "gdb.log").read_text()):
        sys.exit(f"scripts/real-types: {program.name} did not stop at {program.stop_at}; "
                 f"see {folder / 'gdb.log'}")


def dump(program: Program, executable: Path, cache: Path) -> Dump:
    """Gives the cached dump, unless the executable or the loads have changed since."""
    folder = cache / program.name / "run"
    inputs = repr((executable.stat().st_mtime, program.stop_at, Path(loads.__file__).read_text()))
    if not is_current(folder / "stamp", inputs):
        print(f"Running {program.name}", file=sys.stderr)
        empty_folder(folder)
        run_to_stop(program, executable, folder)
        (folder / "types.txt").write_bytes(
            subprocess.check_output([*GDB, "-ex", "info types -q", executable]))
        (folder / "stamp").write_text(inputs)
    with (folder / "labels.log").open() as log:
        labels = {address: label._replace(type="void") if label.site in program.mislabelled
                  else label for address, label in live_labels(log).items()}
    if not labels:
        sys.exit(f"scripts/real-types: {program.name} logged no labels; its build must compile "
                 "through scripts/real_types/compiler.py")
    return Dump(folder / "core", labels, typedefs_in((folder / "types.txt").read_text()))
