"""Builds corpus programs, dumps them, and runs coreheap on the dumps."""

import csv
import ctypes
import io
import json
import os
import resource
import subprocess
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
CORPUS = ROOT / "corpus"
COREHEAP = os.environ.get("COREHEAP", str(ROOT / "build" / "coreheap"))
TIMEOUT = 120

# Addresses are a seed like any other: fixed, so that a failure repeats. The sweeps vary them.
RANDOM_ADDRESSES = "RANDOM_ADDRESSES" in os.environ

# The mimalloc 2 that `scripts/setup test` unpacks, since the system's own may be another version.
MIMALLOC = ROOT / "build-deps" / "mimalloc"
MIMALLOC_FLAGS = [f"-I{MIMALLOC}/include", f"{MIMALLOC}/lib/libmimalloc.so.2",
                  f"-Wl,-rpath,{MIMALLOC}/lib"]

# What to preload for each allocator.
ALLOCATORS = {
    "glibc": [],
    "tcmalloc": ["libtcmalloc.so.4"],
    "tcmalloc_minimal": ["libtcmalloc_minimal.so.4"],
    "jemalloc": ["libjemalloc.so.2"],
    "mimalloc": [f"{MIMALLOC}/lib/libmimalloc.so.2"],
}


def build(sources, output, *flags, compiler="gcc"):
    """Compiles files of corpus/ with -O2 -g. `compiler` is gcc or clang, for C and C++ alike."""
    sources = [CORPUS / source for source in (sources if isinstance(sources, list) else [sources])]
    if any(source.suffix == ".cpp" for source in sources):
        driver = [{"gcc": "g++", "clang": "clang++"}[compiler], "-std=c++17"]
    else:
        driver = [compiler, "-D_GNU_SOURCE"]
    subprocess.run([*driver, "-O2", "-g", "-pthread", "-I", CORPUS, *sources, "-o", output, *flags],
                   check=True)
    return Path(output)


def scudo(suffix):
    """The system's standalone Scudo, as an archive ("a") or a shared library ("so")."""
    name = f"libclang_rt.scudo_standalone-{os.uname().machine}.{suffix}"
    return Path(subprocess.check_output(["clang", f"-print-file-name={name}"], text=True).strip())


def libcxx_flags():
    """Flags that make clang use the libc++ that `scripts/setup test` unpacks."""
    prefix = ROOT / "build-deps" / "libcxx"
    headers = sorted(prefix.glob("usr/lib/llvm-*/include/c++/v1"))
    assert headers, f"no libc++ in {prefix}: run scripts/setup test"
    libraries = sorted({str(path.parent) for path in prefix.glob("usr/lib/**/lib*.so*")})
    return ["-nostdinc++", "-isystem", headers[-1], "-stdlib=libc++",
            *(f"-L{folder}" for folder in libraries),
            "-Wl,--disable-new-dtags,-rpath," + ":".join(libraries)]


def kernel_cores_in_reach():
    """True when a crash leaves a file named core or core.PID in the working folder."""
    pattern = Path("/proc/sys/kernel/core_pattern").read_text().strip()
    hard_limit = resource.getrlimit(resource.RLIMIT_CORE)[1]
    return pattern in ("core", "core.%p") and hard_limit == resource.RLIM_INFINITY


@dataclass
class Dump:
    core: Path
    output: str  # what the program printed
    writer: str | None = None  # "kernel" or "gcore", if dump() made it

    def said(self, name):
        """The numbers that the program printed in lines of the form "name number"."""
        lines = map(str.split, self.output.splitlines())
        return [int(value) for key, value in lines if key == name]


def fix_addresses():
    """Turns address randomisation off for this process and its children, where that is allowed."""
    ctypes.CDLL(None).personality(0x0040000)


def dump(command, folder, *, preload=(), env=None, writer=None, forks=False,
         randomized=RANDOM_ADDRESSES):
    """Runs a program that aborts, in a folder of its own, and returns its core.

    `writer` is "kernel" or "gcore". With none, it is the kernel where its cores are in reach.
    A test that asks for the kernel has "kernel" in its id, so that it can be deselected.
    `forks` says that a child aborts in place of the program.
    """
    assert writer != "kernel" or kernel_cores_in_reach(), (
        "this test needs a core from the kernel: core_pattern must be `core` or `core.%p`, and "
        "the hard limit on a core's size unlimited. Deselect such tests with -k 'not kernel'")
    folder = Path(folder)
    folder.mkdir(parents=True)
    command = [str(word) for word in (command if isinstance(command, list) else [command])]
    env = dict(env or {})
    if preload:
        env["LD_PRELOAD"] = ":".join(map(str, preload))
    command = ["/usr/bin/env", "-i", *(f"{key}={value}" for key, value in env.items()), *command]
    output = folder / "output"
    writer = writer or ("kernel" if kernel_cores_in_reach() else "gcore")
    if writer == "kernel":
        script = 'ulimit -c unlimited; exec "$@" >output'
        launch = ["sh", "-c", script, "sh", *command]
    else:
        launch = ["gdb", "-nx", "-batch", "-iex", "set debuginfod enabled off",
                  "-iex", "set auto-load off", "-ex", "set disable-randomization off",
                  "-ex", "handle all nostop noprint pass", "-ex", "handle SIGABRT SIGSEGV stop",
                  "-ex", f"set follow-fork-mode {'child' if forks else 'parent'}",
                  "-ex", "run", "-ex", "gcore core", "-ex", "kill",
                  "--args", "/bin/sh", "-c", 'exec "$@" >output', "sh", *command]
    result = subprocess.run(launch, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True,
                            text=True, errors="replace", timeout=TIMEOUT,
                            preexec_fn=None if randomized else fix_addresses)
    assert "cannot be preloaded" not in result.stderr, result.stderr
    cores = list(folder.glob("core*"))
    assert len(cores) == 1, f"no core from {command}:\n{result.stdout}{result.stderr}"
    return Dump(cores[0], output.read_text(errors="replace"), writer)


def coreheap(*arguments, status=0, **options):
    """Runs coreheap. `status` is the exit code that it must give, or a tuple of them."""
    result = subprocess.run([COREHEAP, *map(str, arguments)], capture_output=True, text=True,
                            timeout=TIMEOUT, **options)
    allowed = status if isinstance(status, tuple) else (status,)
    assert result.returncode in allowed, f"exit {result.returncode}: {result.stderr}"
    return result


def report(*arguments, **options):
    """The JSON output of a command."""
    return json.loads(coreheap(*arguments, "--json", **options).stdout)


@dataclass
class Block:
    address: int
    size: int
    state: str
    type: str
    owner: str


def blocks(path, *arguments):
    """The rows of `list`, by address."""
    text = coreheap("list", path, "--format", "tsv", *arguments).stdout
    rows = csv.DictReader(io.StringIO(text), delimiter="\t", quoting=csv.QUOTE_NONE)
    found = (Block(int(row["address"], 16), int(row["size"]), row["state"], row["type"],
                   row["owner"]) for row in rows)
    return {block.address: block for block in found}
