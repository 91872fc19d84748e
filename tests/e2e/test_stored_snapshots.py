"""A snapshot of every released format still opens, whole.

Two were taken of corpus/inventory.cpp, and VERSION.notes is what the program printed in that run.
These files are never made again.
"""

from pathlib import Path

import pytest

from harness import ROOT, Dump, blocks, coreheap, report
from notes import notes

STORED = ROOT / "tests" / "snapshots"


@pytest.fixture(params=["v1"])
def version(request):
    return request.param


def printed(version, kind):
    return notes(Dump(Path(), (STORED / f"{version}.notes").read_text()), kind)


def test_totals_and_owners(version):
    path = STORED / f"{version}.chs"
    types = {row["name"]: row["count"] for row in report("top", path)["rows"]}
    assert types["Part"] == len(printed(version, "part"))
    waste = {row["name"]: row["waste"] for row in report("top", path, "--by", "owner")["rows"]}
    for note in printed(version, "waste"):
        assert waste[f"g_inventory.{note.what}"] == note.address
    assert report("diff", path, STORED / f"{version}-graph.chs")["rows"] == []


def test_blocks_and_edges(version):
    path = STORED / f"{version}-graph.chs"
    rows = blocks(path)
    parts, names = printed(version, "part"), printed(version, "name")
    assert {(rows[note.address].type, rows[note.address].owner) for note in parts} == {
        ("Part", "g_inventory.parts[]")}
    why = report("why", path, hex(names[7].address))
    assert int(why["dominator"]["address"], 16) == parts[7].address


def test_sites(version):
    """This one is of corpus/sites/leaky.c, under the recorder and glibc."""
    path = STORED / f"{version}-sites.chs"
    rows = report("top", path, "--by", "site")["rows"]
    assert [(row["name"], row["count"], row["cumulative"]["count"]) for row in rows[:2]] == [
        ("name_job", 30, 30), ("make_job", 30, 60)]
    leaks = report("leaks", path, "--by", "site")["rows"]
    assert [(row["name"], row["direct"]["count"], row["indirect"]["count"]) for row in leaks] == [
        ("name_job", 0, 20), ("make_job", 20, 0)]
    kept = report("tree", path, "--by", "site", "--invert", "--filter", "jobs")["tree"]["children"]
    assert [(node["name"], node["count"]) for node in kept] == [("name_job", 10), ("make_job", 10)]
    job = next(block for block in blocks(path).values() if block.type == "job")
    assert "make_job" in coreheap("why", path, hex(job.address)).stdout
