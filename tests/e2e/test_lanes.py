"""Heaps that are large enough to be typed and owned on several threads."""

from collections import Counter

import pytest

from harness import ALLOCATORS, build, coreheap, dump, report

COUNT = 140_000
PYTHON_LISTS = """
import os
kept = [[*range(i % 40 + 1)] for i in range(40000)]
for each in kept:
    each.extend([kept, kept])
    del each[-2:]
os.abort()
"""


@pytest.fixture(scope="module")
def heaps(workdir):
    return build("bench/heaps.c", workdir / "heaps")


def snapshot_on_any_threads(core, folder, *options):
    written = set()
    for jobs in (1, 2, 7):
        coreheap("snap", core, "-j", jobs, "-o", folder / "out.chs", *options)
        written.add((folder / "out.chs").read_bytes())
    assert len(written) == 1
    return folder / "out.chs"


def counts(snapshot, by):
    rows = report("top", snapshot, "--by", by, "-n", 10_000)["rows"]
    return Counter({row["name"]: row["count"] for row in rows})


@pytest.mark.parametrize("shape, name, owner", [("tiny", "point", "g_points"),
                                                ("list", "entry", "g_list")])
def test_the_same_bytes_and_every_block(tmp_path, heaps, shape, name, owner):
    snapshot = snapshot_on_any_threads(dump([heaps, shape, COUNT], tmp_path / "run").core, tmp_path)
    assert counts(snapshot, "type")[name] == COUNT
    owners = counts(snapshot, "owner")
    assert sum(owners[path] for path in owners if path.startswith(owner)) - COUNT in (0, 1)


def test_the_same_bytes_for_a_graph(tmp_path, heaps):
    made = dump([heaps, "graph", COUNT], tmp_path / "run")
    snapshot = snapshot_on_any_threads(made.core, tmp_path)
    assert report("top", snapshot)["leaked"]["count"] == int(made.output)
    owners = counts(snapshot, "owner")
    reached = sum(owners[path] for path in owners if path.startswith("g_start"))
    assert reached == counts(snapshot, "type")["vertex"] == COUNT - int(made.output)


def test_the_same_bytes_for_leaks(tmp_path, heaps):
    """They are lists of four, and a variable still holds the last."""
    made = dump([heaps, "leaks", COUNT], tmp_path / "run")
    result = report("top", snapshot_on_any_threads(made.core, tmp_path))
    assert result["leaked"]["count"] == COUNT - 4


def test_the_same_bytes_for_classes_that_come_late(tmp_path):
    """Lanes meet most pairs of a member and a class before the leader does."""
    made = dump([build("bench/tree.cpp", tmp_path / "tree"), COUNT], tmp_path / "run")
    snapshot = snapshot_on_any_threads(made.core, tmp_path)
    types, owners = counts(snapshot, "type"), counts(snapshot, "owner")
    assert sum(types[f"Binary<{n}>"] for n in range(40)) == COUNT
    assert sum(owners[path] for path in owners if path.startswith("g_root")) == COUNT


@pytest.mark.parametrize("allocator", ["glibc", "jemalloc"])
def test_the_same_bytes_for_containers(tmp_path, allocator):
    """`--graph` keeps every pointer, and visits the blocks in another order."""
    clients = 12_000
    made = dump([build("service.cpp", tmp_path / "service"), clients], tmp_path / "run",
                preload=ALLOCATORS[allocator])
    snapshot = snapshot_on_any_threads(made.core, tmp_path)
    assert counts(snapshot, "type")["Client"] == clients
    coreheap("snap", made.core, "--graph", "-o", tmp_path / "graph.chs")
    for by in "type", "owner":
        assert report("top", snapshot, "--by", by, "-n", 10_000)["rows"] == report(
            "top", tmp_path / "graph.chs", "--by", by, "-n", 10_000)["rows"]


def test_the_same_bytes_for_every_pointer_and_value(tmp_path):
    clients = 12_000
    core = dump([build("service.cpp", tmp_path / "service"), clients], tmp_path / "run").core
    snapshot = snapshot_on_any_threads(core, tmp_path, "--graph")
    edges = ("select via, count(*) as n, sum(owning) as owning from edges join blocks "
             "on target = address where type = 'Client' and not weak and via not like '%timers%' "
             "group by via")
    rows = report("sql", snapshot, edges)["rows"]
    assert {row["via"]: (row["n"], row["owning"]) for row in rows} == {
        "g_shards[].clients[]": (clients, clients), "g_shards[].by_user[]": (clients, 0),
        "g_shards[].lru[]": (clients, 0), "g_shards[].clients → Client.peer": (clients - 4, 0)}
    users = ("select count(distinct field(address, 'user')) as n from blocks "
             "where type = 'Client' and field(address, 'user') like '%@example.org%'")
    assert report("sql", core, users, "-j", 3)["rows"] == [{"n": clients}]


def test_the_same_bytes_for_python(tmp_path):
    """Each list has old pointers beyond its length, and most of its items are static."""
    made = dump(["/usr/bin/python3", "-S", "-c", PYTHON_LISTS], tmp_path / "run")
    result = report("top", snapshot_on_any_threads(made.core, tmp_path), "-n", 10_000)
    assert "unsettled-types" not in {warning["code"] for warning in result["warnings"]}
    pooled = {row["name"]: row.get("objects", 0) for row in result["outside"]["rows"]}
    assert min(pooled["list"], pooled["PyObject *[]"]) >= 40_000
