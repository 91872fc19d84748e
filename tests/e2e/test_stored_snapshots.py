"""A snapshot of every released format still opens, whole.

Two were taken of corpus/inventory.cpp, and VERSION.notes is what the program printed in that run.
`v1` is from the first release, and `v1-confidence` from the last that wrote format 1. These files
are never made again.
"""

from pathlib import Path

import pytest

from harness import ROOT, Dump, blocks, build, coreheap, dump, report
from notes import notes

STORED = ROOT / "tests" / "snapshots"


@pytest.fixture(params=["v1", "v1-confidence", "v2"])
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


def test_pools():
    """These are of corpus/pools/growing.c, with 100 users and its 200 orders."""
    for name, table in (("chunks", lambda top: top), ("apr", lambda top: top["outside"])):
        path = STORED / f"v2-{name}.chs"
        objects = {row["name"]: row.get("objects") for row in table(report("top", path))["rows"]}
        assert (objects["user"], objects["order"]) == (100, 200)
        assert len(blocks(path, "--objects", "--owner", "g_users")) == 100


def test_format_1_has_no_objects_to_list():
    result = coreheap("list", STORED / "v1-graph.chs", "--objects", status=3)
    assert "did not look for pools" in result.stderr


def test_a_tree_of_a_million_nodes_takes_a_few_kilobytes(tmp_path):
    made = dump([build("bench/tree.cpp", tmp_path / "tree"), 10**6], tmp_path / "run")
    coreheap("snap", made.core, "-o", tmp_path / "tree.chs")
    rows = report("top", tmp_path / "tree.chs")["rows"]
    assert sum(row["count"] for row in rows if row["name"].startswith("Binary<")) == 10**6
    assert (tmp_path / "tree.chs").stat().st_size <= 5 * 1024
