"""Used memory and regions, against what the program did and what /proc says of it."""

import contextlib
import json
import os
import re
import subprocess
from pathlib import Path
from types import SimpleNamespace

import pytest

import harness
from harness import ALLOCATORS, coreheap, report

KIB, MIB, PAGE = 1 << 10, 1 << 20, 4096
STACK = 256 * KIB
SOURCES = ["kernel", "gcore", "pid"]
HEAPS = ["glibc", "tcmalloc_minimal", "jemalloc", "mimalloc"]
UNJOINED = "stacks of threads that ended and were never joined"

# Without its capabilities, root too must read the whole of shared memory, and so brings it in.
POWERLESS = ["setpriv", "--bounding-set=-all", "--inh-caps=-all"] if os.geteuid() == 0 else []


@contextlib.contextmanager
def running(command, folder, preload=()):
    """Yields the pid, and what the program printed."""
    folder.mkdir()
    with subprocess.Popen([*map(str, command), "wait"], cwd=folder, text=True,
                          env={"PATH": os.environ["PATH"], "LD_PRELOAD": ":".join(preload)},
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        try:
            lines = [process.stdout.readline() for _ in range(4)]
            assert lines[-1] == "ready 1\n"
            yield process.pid, "".join(lines)
        finally:
            process.kill()


def resident_by_page_tables(pid):
    rollup = Path(f"/proc/{pid}/smaps_rollup").read_text()
    return int(re.search(r"^Rss: +(\d+)", rollup, re.M)[1]) * KIB


def snap_while_steady(pid, path):
    """Returns the summary and the resident size. The kernel may take a page away at any time."""
    for _ in range(5):
        before = resident_by_page_tables(pid)
        summary = report("snap", "--pid", pid, "-o", path)
        if resident_by_page_tables(pid) == before:
            return summary, before
    pytest.fail("the resident size changed during every snapshot")


@pytest.fixture(scope="module")
def program(workdir):
    return harness.build("whole_process.c", workdir / "whole_process")


@pytest.fixture(scope="module")
def look(program, workdir):
    def look(source, way, steps, allocator="glibc"):
        folder = workdir / f"{source}-{way}-{allocator}-{steps}"
        command, path, exact = [program, way, steps], folder / "snapshot", None
        if source == "pid":
            with running(command, folder, ALLOCATORS[allocator]) as (pid, output):
                summary, exact = snap_while_steady(pid, path)
        else:
            made = harness.dump(command, folder, preload=ALLOCATORS[allocator], writer=source)
            summary = report("snap", made.core, "-o", path)
            made.core.unlink()
            output = made.output
        said = {key: int(value) for key, value in map(str.split, output.splitlines())}
        return SimpleNamespace(path=path, memory=report("info", path)["memory"], exact=exact,
                               summary=summary, **said)

    return look


def regions(seen, kind, label):
    """The sum of the rows with that label, whatever their owners."""
    rows = [row for row in seen.memory["regions"] if (row["kind"], row["label"]) == (kind, label)]
    return {key: sum(row[key] for row in rows) for key in ("count", "bytes", "used")}


@pytest.mark.parametrize("allocator", HEAPS)
@pytest.mark.parametrize("source", SOURCES)
def test_used_memory_changes_as_the_resident_size_does(look, source, allocator):
    old, new = (look(source, "all", steps, allocator) for steps in (2, 16))
    grown = new.memory["total"]["used"] - old.memory["total"]["used"]
    assert new.resident - old.resident > 20 * MIB
    assert grown == pytest.approx(new.resident - old.resident, rel=0.05)
    assert new.memory["used_basis"] == ("resident" if source == "pid" else "not-zero")
    if source == "pid":
        assert new.memory["total"]["used"] == new.exact

    # Seven eighths of one block were never touched.
    assert new.memory["live"]["used"] < new.memory["live"]["bytes"] - 13 * MIB
    fragmentation = report("frag", new.path)["fragmentation"]
    arenas = [row for heap in fragmentation["allocators"] for row in heap["arenas"]]
    assert sum(row["kept"] for row in arenas) == fragmentation["total"]["kept"]
    assert fragmentation["total"]["kept"] == new.memory["free"]["used"]


@pytest.mark.parametrize("source", SOURCES)
def test_leaked_mappings_count_for_the_pages_that_were_written(look, source):
    old, new = (regions(look(source, "mappings", steps), "anonymous", "anonymous memory")
                for steps in (2, 22))
    assert new["bytes"] - old["bytes"] == 20 * MIB
    assert new["used"] - old["used"] == pytest.approx(10 * MIB, abs=2 * PAGE)


@pytest.mark.parametrize("source", ["kernel", "pid"])
def test_thousands_of_mapped_files_are_one_row(look, source):
    seen = look(source, "files", 3000)
    rows = [row for row in seen.memory["regions"] if row["kind"] == "files"]
    assert len(rows) < 8
    label, = {row["label"] for row in rows if row["label"].endswith("-files-glibc-*/*.seg")}
    row = regions(seen, "files", label)
    assert (row["count"], row["bytes"]) == (3000, 3000 * PAGE)
    # A core leaves out what can be read from a file again.
    assert row["used"] == (3000 * PAGE if source == "pid" else 0)
    assert f"led by {label} " in seen.memory["summary"]
    assert re.search(r" \d,\d{3}  /.*/\*\.seg$", coreheap("info", seen.path).stdout, re.M)


@pytest.mark.parametrize("source", SOURCES)
def test_shared_memory_that_fills_in_place(look, source):
    for steps in (1, 8):
        seen = look(source, "shared", steps)
        assert seen.memory["shared"]["bytes"] == 24 * MIB
        assert seen.memory["shared"]["used"] == steps * MIB * 7 // 4
        for label, used in [("shared anonymous memory", MIB), ("memfd:frames-*", MIB // 2),
                            ("System V shared memory", MIB // 4)]:
            assert regions(seen, "shared", label) == {
                "count": 1, "bytes": 8 * MIB, "used": steps * used}
    assert seen.memory["shared"]["used"] == pytest.approx(seen.shared, rel=0.05)
    assert "shared anonymous memory, held by g_zone" in seen.memory["used_summary"]

    tree = report("tree", seen.path, "--filter", "g_zone")
    holder, = tree["mappings"]
    assert (holder["name"], holder["bytes"], holder["used"]) == ("g_zone", 8 * MIB, 8 * MIB)
    assert holder["regions"][0]["confidence"] != "guess" and tree["tree"]["bytes"] == 0
    assert re.search(r"g_zone .*\n.* shared anonymous memory$", coreheap("tree", seen.path).stdout,
                     re.M)


@pytest.mark.parametrize("prefix", [[], POWERLESS], ids=["as-is", "powerless"])
def test_reading_a_process_does_not_pass_for_growth(program, prefix, tmp_path):
    with running([*prefix, program, "shared", 4], tmp_path / "run") as (pid, _):
        command = [*prefix, harness.COREHEAP, "info", "--json", "--pid", str(pid)]
        old, new = (json.loads(subprocess.check_output(command))["memory"] for _ in range(2))
    assert old["total"] == new["total"] and new["shared"]["used"] == 7 * MIB


@pytest.mark.parametrize("source", SOURCES)
def test_unjoined_threads_are_told_from_running_and_joined_ones(look, source):
    seen = look(source, "threads", 30)
    unjoined = regions(seen, "stacks", UNJOINED)
    assert (unjoined["count"], unjoined["bytes"]) == (30, 30 * STACK)
    # When a thread ends, glibc gives back all but the top of its stack.
    assert 30 * PAGE <= unjoined["used"] < 30 * STACK // 2
    assert regions(seen, "stacks", "stacks of running threads")["count"] == 2
    assert regions(seen, "stacks", "stacks kept for new threads")["count"] == 4
    assert regions(seen, "stacks", "stack of the main thread")["count"] == 1
    assert UNJOINED in seen.memory["summary"]


@pytest.mark.parametrize("source", ["kernel", "pid"])
def test_a_trim_shows(look, source):
    old, new = (look(source, "trim", trims) for trims in (0, 1))
    given_back = pytest.approx(old.anonymous - new.anonymous, rel=0.05)
    assert old.anonymous - new.anonymous > 6 * MIB
    assert old.memory["free"]["used"] - new.memory["free"]["used"] == given_back
    before, after = (report("frag", seen.path)["fragmentation"]["allocators"][0]["arenas"][0]
                     for seen in (old, new))
    assert before["arena"] == 0 and before["kept"] - after["kept"] == given_back
    if source == "pid":
        assert after["returned"] == after["free"]["bytes"] - after["kept"]
    assert "coreheap frag" in coreheap("info", old.path).stdout
    assert "coreheap frag" not in coreheap("info", new.path).stdout


@pytest.mark.parametrize("allocator", HEAPS)
def test_an_allocator_is_not_said_to_keep_more_than_is_resident(look, allocator):
    seen = look("pid", "threads", 8, allocator)
    used = seen.summary["used"]
    assert used["free"] == seen.memory["cached"]["used"] + seen.memory["free"]["used"]
    assert used["free"] + seen.memory["live"]["used"] < seen.anonymous


def test_run_knows_what_is_resident(program, tmp_path):
    coreheap("run", "-o", tmp_path / "out", "--", program, "mappings", 8,
             status=134, cwd=tmp_path)
    path, = (tmp_path / "out").glob("*.chs")
    memory = report("info", path)["memory"]
    assert memory["used_basis"] == "resident"
    assert 4 * MIB <= memory["other"]["used"] < 4 * MIB + 256 * KIB
