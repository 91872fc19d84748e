"""Makes the programs and cores that are measured. What a folder already has is used again."""

import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

from benchmarks.timing import Words

ROOT = Path(__file__).resolve().parents[2]
CORPUS = ROOT / "corpus"
ALLOCATORS = {
    "glibc": "",
    "tcmalloc": "libtcmalloc_minimal.so.4",
    "jemalloc": "libjemalloc.so.2",
    "mimalloc": str(ROOT / "build-deps" / "mimalloc" / "lib" / "libmimalloc.so.2"),
    "mimalloc3": str(ROOT / "build-deps" / "mimalloc3" / "preload.so"),
    "scudo": str(ROOT / "build-deps" / "scudo" / "preload.so"),
}
# For corpus/bench/heaps.c.
SHAPES = {"tiny": 15_000_000, "huge": 768, "list": 10_000_000, "graph": 5_000_000,
          "leaks": 5_000_000, "threads": 2000, "reserved": 8, "tagged": 30_000_000}
CXX_SHAPES = {"types": 1000, "tree": 1_000_000}
PYTHON_SCRIPT = """
import json, os
kept = [json.loads(json.dumps({"id": i, "body": "x" * (600 + i % 900), "tags": [*range(i % 100)]}))
        for i in range(200000)]
os.abort()
"""
UNITS = 120  # of corpus/bench/unit.cpp, for over 100 MB of .debug_info


def has_kernel_cores() -> bool:
    return Path("/proc/sys/kernel/core_pattern").read_text().strip() in ("core", "core.%p")


def workerd() -> str:
    script = ("downloads=${DOWNLOADS:-$PWD/build-deps/google-tcmalloc}; "
              "source corpus/google_tcmalloc/dumps.sh; google_host workerd-2026")
    return subprocess.check_output(["bash", "-ec", script], cwd=ROOT, text=True).strip()


def unpack_packages(folder: Path, packages: list[str]) -> Path:
    """Returns the root of their files, which is used again if the folder has it."""
    root = folder / "root"
    folder.mkdir(exist_ok=True)
    if not root.exists():
        subprocess.run(["bash", "-ec", 'downloads=$PWD; source "$0"; unpack bookworm amd64 "$@"',
                        ROOT / "scripts" / "packages.sh", *packages], cwd=folder, check=True)
    return root


@dataclass
class Workloads:
    folder: Path
    keeps: bool

    def program(self, name: str, *inputs: str | Path, compiler: str = "") -> Path:
        output = self.folder / name
        if not output.exists():
            compiler = compiler or ("gcc" if str(inputs[0]).endswith(".c") else "g++")
            subprocess.run([compiler, "-O2", "-g", "-pthread", *inputs, "-o", output], check=True)
        return output

    def core(self, name: str, words: Words, preload: str = "") -> Path:
        """Runs a program that aborts."""
        core = self.folder / f"{name}.core"
        if core.exists():
            return core
        command = ["env", f"LD_PRELOAD={preload}", *map(str, words)]
        if has_kernel_cores():
            subprocess.run(["sh", "-c", 'ulimit -c unlimited && exec "$@"', "sh", *command],
                           cwd=self.folder, capture_output=True)
        if not any(self.folder.glob("core*")):
            subprocess.run(["gdb", "-nx", "-batch", "-iex", "set debuginfod enabled off", "-ex",
                            "run", "-ex", "gcore core", "--args", *command],
                           cwd=self.folder, capture_output=True, check=True)
        next(self.folder.glob("core*")).rename(core)
        with core.open("rb") as file:
            os.fsync(file.fileno())
        return core

    def done_with(self, core: Path) -> None:
        if not self.keeps:
            core.unlink()

    def service(self, clients: int, allocator: str = "glibc") -> Path:
        program = self.program("service", CORPUS / "service.cpp")
        return self.core(f"service-{clients}-{allocator}", [program, clients],
                         ALLOCATORS[allocator])

    def heaps(self) -> Path:
        return self.program("heaps", CORPUS / "bench" / "heaps.c")

    def heaps_on(self, allocator: str, shape: str, size: int) -> Path:
        """musl has no C++ library, and Google's TCMalloc comes only linked into a server."""
        name, source = f"{shape}-{size}-{allocator}", CORPUS / "bench" / "heaps.c"
        if allocator == "musl":
            program = self.program("heaps-musl", source, compiler="musl-gcc")
            return self.core(name, [program, shape, size])
        if allocator == "google-tcmalloc":
            folder = CORPUS / "google_tcmalloc"
            guest = self.program("heaps.so", source, folder / "guest.c", "-shared", "-fPIC",
                                 "-D_GNU_SOURCE", f"-Wl,--version-script={folder / 'guest.map'}")
            return self.core(name, [workerd(), shape, size], str(guest))
        return self.core(name, [self.heaps(), shape, size])

    def shape(self, name: str) -> Path:
        if name in CXX_SHAPES:
            program = self.program(name, CORPUS / "bench" / f"{name}.cpp")
            return self.core(name, [program, CXX_SHAPES[name]])
        if name == "python":
            return self.core(name, ["/usr/bin/python3", "-c", PYTHON_SCRIPT])
        return self.core(name, [self.heaps(), name, SHAPES[name]])

    def much_dwarf(self) -> Path:
        unit = self.program("unit.o", CORPUS / "bench" / "unit.cpp", "-c")
        return self.program("much-dwarf", CORPUS / "service.cpp", *[unit] * UNITS)
