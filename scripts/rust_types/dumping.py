"""Builds a program of corpus/rust, dumps it, and finds the calls that allocated each live block."""

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[2]
GDB = ["gdb", "-nx", "-batch", "-iex", "set auto-load off", "-iex", "set debuginfod enabled off",
       "--readnever"]


class Frame(NamedTuple):
    function: str  # with its generic arguments, and without its module
    file: str


Stack = tuple[Frame, ...]  # innermost first


def build(program: str, tools: Path, folder: Path) -> Path:
    """`tools` is the folder of cargo and rustc."""
    source = folder / "source"
    shutil.copytree(ROOT / "corpus" / "rust", source, dirs_exist_ok=True,
                    ignore=shutil.ignore_patterns("Cargo.lock"))
    environment = {**os.environ, "PATH": f"{tools}:{os.environ['PATH']}"}
    subprocess.run([tools / "cargo", "build", "--quiet", "--offline", "--release", "--bin",
                    program], cwd=source, env=environment, check=True)
    return source / "target" / "release" / program


def dump(executable: Path, folder: Path, arguments: Sequence[str] = (),
         stop: str | None = None) -> tuple[Path, Path]:
    """Gives the core and the log of corpus/alloc_stacks.c. `stop` is a command for gdb."""
    core, log = (folder / f"{executable.name}.{suffix}" for suffix in ("core", "log"))
    shim = folder / "alloc_stacks.so"
    subprocess.run(["gcc", "-O2", "-shared", "-fPIC", ROOT / "corpus" / "alloc_stacks.c",
                    "-o", shim], check=True)
    core.unlink(missing_ok=True)
    commands = [f"set exec-wrapper env -i LD_PRELOAD={shim} ALLOC_STACKS={log}",
                "set breakpoint pending on", stop or "handle SIGABRT stop", "run", f"gcore {core}",
                "kill"]
    result = subprocess.run([*GDB, *(f"-ex={command}" for command in commands), "--args",
                             executable, *arguments],
                            stdin=subprocess.DEVNULL, capture_output=True, text=True)
    if "panicked" in result.stderr or not core.exists():
        sys.exit(f"scripts/rust-types: no dump of {executable}\n{result.stdout}{result.stderr}")
    return core, log


def frames_at(executable: Path, return_addresses: Iterable[str]) -> dict[str, Stack]:
    """With the calls that were inlined."""
    addresses = sorted(return_addresses)
    output = subprocess.check_output(
        ["llvm-symbolizer", "--functions=short", "--output-style=JSON", f"--obj={executable}"],
        input="".join(f"{int(address, 16) - 1:#x}\n" for address in addresses), text=True)
    return {address: tuple(Frame(frame["FunctionName"], frame["FileName"])
                           for frame in json.loads(line).get("Symbol", []) if frame["FileName"])
            for address, line in zip(addresses, output.splitlines(), strict=True)}


def live_stacks(executable: Path, log: Path) -> dict[int, list[Stack]]:
    """For each live block, the stack that allocated it and then those that resized it."""
    live: dict[str, list[tuple[str, ...]]] = {}
    with log.open() as lines:
        for line in lines:
            address, old, *stack = line.split()
            history = live.pop(old, [])
            if address != "0":
                live[address] = [*history, tuple(stack)]
    distinct = {stack for history in live.values() for stack in history}
    frames = frames_at(executable, {address for stack in distinct for address in stack})
    stacks = {stack: tuple(frame for address in stack for frame in frames[address])
              for stack in distinct}
    return {int(address, 16): [stacks[stack] for stack in history]
            for address, history in live.items()}
