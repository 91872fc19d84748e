"""Times commands in turn, so that whatever disturbs one disturbs the others too."""

import os
import resource
import statistics
import subprocess
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

Words = Sequence[str | Path | int]


@dataclass
class Command:
    words: Words
    stdin: bytes = b""
    before: Callable[[], None] = lambda: None  # not timed

    def argv(self) -> list[str]:
        return [str(word) for word in self.words]

    def seconds(self) -> float:
        self.before()
        start = time.perf_counter()
        result = subprocess.run(self.argv(), input=self.stdin, stdout=subprocess.DEVNULL,
                                stderr=subprocess.PIPE)
        spent = time.perf_counter() - start
        if result.returncode:
            raise SystemExit(f"{self.argv()} failed: {result.stderr.decode(errors='replace')}")
        return spent


def medians(runs: int, *commands: Command) -> list[float]:
    rounds = [[command.seconds() for command in commands] for _ in range(runs)]
    return [statistics.median(column) for column in zip(*rounds)]


def cpu_medians(runs: int, *commands: Command) -> list[float]:
    """User and system time, which other work on the machine disturbs less."""
    def spent(command: Command) -> float:
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        command.seconds()
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime

    rounds = [[spent(command) for command in commands] for _ in range(runs)]
    return [statistics.median(column) for column in zip(*rounds)]


def peak_own_memory(command: Command) -> int:
    """The most anonymous memory seen, sampled every 2 ms. A mapped core is not counted."""
    peak = 0
    with subprocess.Popen(command.argv(), stdin=subprocess.PIPE, stdout=subprocess.DEVNULL,
                          stderr=subprocess.DEVNULL) as process:
        assert process.stdin
        process.stdin.write(command.stdin)
        process.stdin.close()
        while process.poll() is None:
            for line in Path(f"/proc/{process.pid}/status").read_text().splitlines():
                if line.startswith("RssAnon:"):
                    peak = max(peak, 1024 * int(line.split()[1]))
            time.sleep(0.002)
    return peak


def evict(path: Path) -> None:
    """Drops this one file from the page cache."""
    with path.open("rb") as file:
        os.fsync(file.fileno())
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
