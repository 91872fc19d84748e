"""What large dumps need: threads that change nothing, progress, and clean ways to stop."""

import fcntl
import os
import pty
import resource
import shutil
import signal
import subprocess

import pytest

from core_file import HEADER_SIZE, PROGRAM_HEADER, Core, Segment
from harness import ALLOCATORS, COREHEAP, TIMEOUT, build, coreheap, dump, report


@pytest.fixture(scope="module")
def heaps(workdir):
    return build("bench/heaps.c", workdir / "heaps")


@pytest.fixture(scope="module")
def service(workdir):
    return build("service.cpp", workdir / "service")


@pytest.fixture(scope="module")
def small_core(workdir, heaps):
    return dump([heaps, "tiny", 1000], workdir / "small").core


def assert_same_for_any_jobs(core, folder, *options):
    results = set()
    for jobs in (1, 2, 7):
        printed = coreheap("snap", core, "-j", jobs, "-o", folder / "out.chs", *options).stdout
        results.add((printed, (folder / "out.chs").read_bytes()))
    assert len(results) == 1


@pytest.mark.parametrize("allocator", ["glibc", "tcmalloc_minimal", "jemalloc", "mimalloc"])
def test_any_number_of_threads_gives_the_same_bytes(tmp_path, service, allocator):
    core = dump([service, 8000], tmp_path / "run", preload=ALLOCATORS[allocator]).core
    assert_same_for_any_jobs(core, tmp_path, "--graph")


def test_two_dumps_at_once_give_the_same_bytes(tmp_path, service):
    """They have over 16 MiB each, so they are paired, and both read the same DWARF."""
    cores = [dump([service, clients], tmp_path / str(clients)).core for clients in (22000, 24000)]
    in_turn, at_once = (coreheap("diff", *cores, "--json", "-j", jobs).stdout for jobs in (1, 4))
    assert in_turn == at_once


def test_huge_buffers_are_searched_by_several_threads(tmp_path, heaps):
    core = dump([heaps, "huge", 72], tmp_path / "run").core
    assert_same_for_any_jobs(core, tmp_path)
    assert report("top", core)["leaked"]["count"] == 1


def test_scattered_pointers_lose_no_block(tmp_path, heaps):
    """Enough of them wait at once to be sorted by address."""
    made = dump([heaps, "graph", 200000], tmp_path / "run")
    result = report("top", made.core)
    assert result["leaked"]["count"] == int(made.output)
    vertices = next(row for row in result["rows"] if row["name"] == "vertex")
    assert vertices["count"] == 200000 - int(made.output)


def test_a_packed_core_gives_the_same_bytes(tmp_path, small_core):
    subprocess.run(["zstd", "-q", small_core, "-o", tmp_path / "core.zst"], check=True)
    assert_same_for_any_jobs(tmp_path / "core.zst", tmp_path)


def test_progress_shows_on_a_terminal(tmp_path, small_core):
    content = small_core.read_bytes()
    terminal, screen = pty.openpty()
    with subprocess.Popen([COREHEAP, "snap", "-", "-o", tmp_path / "out.chs"],
                          stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, stderr=screen) as child:
        os.close(screen)
        child.stdin.write(content[:-1])
        child.stdin.flush()
        seen = b""
        while b"receiving" not in seen:
            seen += os.read(terminal, 100)
        child.communicate(content[-1:], timeout=TIMEOUT)
    os.close(terminal)
    assert child.returncode == 0 and b"\n" not in seen


def test_no_progress_elsewhere(tmp_path, small_core):
    script = '(head -c -1 "$1"; sleep 0.5; tail -c 1 "$1") | "$2" snap - -o "$3"'
    result = subprocess.run(["sh", "-c", script, "sh", small_core, COREHEAP, tmp_path / "out.chs"],
                            capture_output=True, check=True)
    assert result.stderr == b""


def held_after_first_stage(*arguments):
    """Starts coreheap, and waits until it is stuck printing a time into a full pipe."""
    reader, writer = os.pipe()
    os.write(writer, b"\n" * fcntl.fcntl(writer, fcntl.F_GETPIPE_SZ))
    child = subprocess.Popen([COREHEAP, *arguments, "--timings"], stdout=subprocess.DEVNULL,
                             stderr=writer,
                             preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
    os.close(writer)
    while child.poll() is None:
        with open(f"/proc/{child.pid}/maps") as maps:
            if str(arguments[1]) in maps.read():
                break
    return child, open(reader)


def test_an_interrupt_leaves_no_file(tmp_path, small_core):
    child, errors = held_after_first_stage("snap", small_core, "-o", tmp_path / "out.chs")
    with errors:
        child.send_signal(signal.SIGINT)
        assert child.wait(TIMEOUT) == -signal.SIGINT
    assert list(tmp_path.iterdir()) == []


def test_a_core_that_shrinks_is_an_error(tmp_path, small_core):
    core = shutil.copy(small_core, tmp_path / "core")
    child, errors = held_after_first_stage("snap", core, "-o", tmp_path / "out.chs")
    os.truncate(core, 0)
    with errors:
        assert "an input shrank" in errors.read()
    assert child.wait(TIMEOUT) == 3
    assert list(tmp_path.iterdir()) == [core]


def page_faults(*arguments):
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    coreheap(*arguments)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_minflt + after.ru_majflt - before.ru_minflt - before.ru_majflt


def test_a_hole_is_not_read(tmp_path, small_core):
    """The kernel writes memory that was never touched as a hole in the file."""
    size, core = 64 << 30, Core(small_core)
    core.segments.append(Segment(1 << 40, size, flags=6))
    path = core.write(tmp_path / "core")
    with open(path, "r+b") as file:
        os.pwrite(file.fileno(), size.to_bytes(8, "little"),
                  HEADER_SIZE + len(core.segments) * PROGRAM_HEADER.size + 32)
        file.truncate(path.stat().st_size + size)
    assert report("top", path) == report("top", small_core)
    assert page_faults("top", path) < page_faults("top", small_core) + 1000
    path.unlink()
