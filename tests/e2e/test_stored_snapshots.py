"""A snapshot of every released format still opens, whole.

Each was taken of corpus/inventory.cpp, and VERSION.notes is what the program printed in that run.
These files are never made again.
"""

from pathlib import Path

import pytest

from harness import ROOT, Dump, blocks, report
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
