"""A cap on all the memory of a command, its page cache included."""

from collections.abc import Iterator
from contextlib import contextmanager
from os import getpid
from pathlib import Path

from benchmarks.timing import Words


@contextmanager
def memory_cap(limit: int) -> Iterator[Words]:
    """Gives the words to put before a command. Needs root on cgroup v1, and systemd on v2."""
    lines = (line.split(":", 2) for line in Path("/proc/self/cgroup").read_text().splitlines())
    own = next((path for _, names, path in lines if "memory" in names.split(",")), None)
    if own is None:
        yield ["systemd-run", "--user", "--scope", "-q", "-p", f"MemoryMax={limit}",
               "-p", "MemorySwapMax=0"]
        return
    group = Path(f"/sys/fs/cgroup/memory{own}/coreheap-bench-{getpid()}")
    group.mkdir()
    try:
        (group / "memory.limit_in_bytes").write_text(str(limit))
        yield ["sh", "-c", 'echo $$ >"$0" && exec "$@"', group / "cgroup.procs"]
    finally:
        group.rmdir()
