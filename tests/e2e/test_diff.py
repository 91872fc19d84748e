"""`diff` names the variable that grew, between separate runs with randomised addresses."""

import pytest

from harness import ALLOCATORS, CORPUS, build, coreheap, dump, report

KEYS = ["owner", "type", "size", "module", "thread"]


@pytest.fixture(scope="module")
def core_of(workdir):
    """core_of(program, *arguments) runs a program of corpus/growth, once per set of arguments."""
    cores = {}

    def make(name, *arguments, allocator="glibc"):
        program = workdir / name
        if not program.exists():
            build(f"growth/{name}.cpp", program)
        key = (name, arguments, allocator)
        if key not in cores:
            cores[key] = dump([program, *arguments], workdir / f"run{len(cores)}", randomized=True,
                              preload=ALLOCATORS[allocator]).core
        return cores[key]

    yield make
    for core in cores.values():
        core.unlink()


@pytest.mark.parametrize("allocator", ["glibc", "tcmalloc"])
def test_a_growing_list(core_of, allocator):
    cores = [core_of("growing_list", count, allocator=allocator) for count in (10509, 15172)]
    result = report("diff", *cores)
    suspect = result["suspects"][0]
    assert (suspect["name"], suspect["count_delta"]) == ("Program::my_big_list", 4663)
    assert suspect["bytes_delta"] >= 4663 * 1001
    assert suspect["declared_type"] == "std::vector<std::string>"
    source = (CORPUS / "growth/growing_list.cpp").read_text().splitlines()
    assert suspect["file"].endswith("growing_list.cpp")
    assert "my_big_list;" in source[suspect["line"] - 1]
    assert result["complete"] and len(result["suspects"]) == 1

    text = coreheap("diff", *cores).stdout
    assert "Prime suspect: Program::my_big_list (growing_list.cpp:" in text
    assert "+4,663" in text


@pytest.mark.parametrize("allocator", ["glibc", "tcmalloc"])
def test_handlers_never_removed(core_of, allocator):
    cores = [core_of("handlers", count, allocator=allocator) for count in (1000, 251000)]
    suspect = report("diff", *cores)["suspects"][0]
    assert (suspect["name"], suspect["count_delta"]) == ("Publisher::handlers", 250000)


def test_more_rooms_blame_the_table(core_of):
    result = report("diff", core_of("chat", 50, 20, 0, 0), core_of("chat", 100, 20, 0, 0))
    # Each room is a map node, the Room, its topic and its messages.
    assert [(s["name"], s["count_delta"]) for s in result["suspects"]] == [("g_rooms", 50 * 23)]


def test_longer_backlogs_blame_the_member(core_of):
    result = report("diff", core_of("chat", 50, 20, 0, 0), core_of("chat", 50, 40, 500, 0))
    found = {suspect["name"]: suspect["count_delta"] for suspect in result["suspects"]}
    assert found.pop("g_scratch") == 500
    (name, count), = found.items()
    assert name.startswith("g_rooms") and name.endswith("Room.backlog") and count == 50 * 20


def test_steady_growth_is_told_from_noise(core_of):
    runs = [(20, 0), (40, 500), (60, 20), (80, 400)]
    result = report("diff", *(core_of("chat", 50, *run, 0) for run in runs))
    suspect, = result["suspects"]
    assert suspect["name"].endswith("Room.backlog") and suspect["trend"] == "steady"
    scratch = result["rows"][0]
    assert scratch["name"].startswith("g_scratch") and scratch["trend"] == "noise"
    assert len(scratch["bytes_series"]) == len(runs)


@pytest.mark.parametrize("key", KEYS)
def test_rows_add_up(core_of, key):
    old, new = core_of("chat", 100, 20, 0, 0), core_of("chat", 50, 40, 500, 0)
    result = report("diff", old, new, "--by", key)
    before, after = report("top", old)["live"], report("top", new)["live"]
    for unit in ("count", "bytes"):
        delta = f"{unit}_delta"
        assert sum(row[delta] for row in result["rows"]) == result["live"][delta]
        assert result["live"][delta] == after[unit] - before[unit]
        assert all(row["new"][unit] - row["old"][unit] == row[delta] for row in result["rows"])


def test_a_core_and_its_snapshot_do_not_differ(core_of, tmp_path):
    core, snapshot = core_of("chat", 50, 20, 0, 0), tmp_path / "same.chs"
    coreheap("snap", core, "-o", snapshot)
    for key in KEYS:
        result = report("diff", core, snapshot, "--by", key)
        assert result["live"] == {"count_delta": 0, "bytes_delta": 0}
        assert result["rows"] == result["suspects"] == []
    assert "No change" in coreheap("diff", snapshot, core, "--fail-over", "0").stdout


def test_the_gate(core_of):
    small, large = core_of("chat", 50, 20, 0, 0), core_of("chat", 100, 20, 0, 0)
    growth = report("diff", small, large)["live"]["bytes_delta"]
    coreheap("diff", small, large, "--fail-over", growth)
    assert "over the limit" in coreheap("diff", small, large, "--fail-over", growth - 1,
                                        status=1).stderr
    coreheap("diff", small, large, "--fail-over", "1.5", "MiB")
    coreheap("diff", small, large, "--fail-over=10%", status=1)
    coreheap("diff", large, small, "--fail-over", "0")


def test_different_programs_are_warned_of(core_of):
    result = report("diff", core_of("chat", 50, 20, 0, 0), core_of("handlers", 1000))
    assert "different-programs" in [warning["code"] for warning in result["warnings"]]
