"""How long --pid stops a process, with and without --fork, by that process's own clock."""

import statistics
import subprocess
from pathlib import Path

from benchmarks.timing import Command
from benchmarks.workloads import CORPUS, Workloads

MIB = 1024


def measure(program: Path, pages: str, coreheap: str, runs: int) -> None:
    with subprocess.Popen([program, str(MIB), pages], stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE, bufsize=0) as process:
        def longest_gap() -> float:
            assert process.stdin and process.stdout
            process.stdin.write(b"?")
            return float(process.stdout.readline())

        def pause(*options: str) -> float:
            longest_gap()
            Command([coreheap, "top", "--pid", process.pid, *options]).seconds()
            return longest_gap()

        assert process.stdout
        process.stdout.readline()
        rollup = Path(f"/proc/{process.pid}/smaps_rollup").read_text().split()
        huge = int(rollup[rollup.index("AnonHugePages:") + 1]) / (1024 * MIB)
        rounds = [(pause(), pause("--fork")) for _ in range(runs)]
    plain, forked = (statistics.median(column) for column in zip(*rounds))
    print(f"{pages} pages ({huge:.0%} huge): {1000 * forked:.1f} ms with --fork,"
          f" {forked / plain:.3f} times plain --pid ({1000 * plain:.0f} ms)", flush=True)


def pauses(work: Workloads, coreheap: str, runs: int) -> None:
    program = work.program("pause", CORPUS / "bench" / "pause.c", "-D_GNU_SOURCE")
    for pages in "small", "huge":
        measure(program, pages, coreheap, runs)
