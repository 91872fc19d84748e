"""Every report of a heap that has pools, against what the test programs say they keep."""

import csv
import functools
import io
import json
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

import harness
from harness import ROOT, blocks, coreheap, report

STORED = ROOT / "tests" / "snapshots"
RECORDER = Path(harness.COREHEAP).parent / "libcoreheap-recorder.so"
FEW, MANY = 2000, 20000
SLOTS = """
[type slab]
pool = &slots
end = &slots + used * sizeof(user)
of = user

[type slot_pool]
pool = 0
of = user
free = free_list
"""


class Heap:
    """A dump of corpus/own_pools.c, with its snapshots and the program's own records."""

    def __init__(self, program, mode, folder):
        made = harness.dump([program, mode], folder)
        self.is_outside = mode == "mapped"
        self.asked, self.labels = {}, {}
        for kind, address, *rest in (line.split("\t") for line in made.output.splitlines()):
            if kind == "+":
                self.asked[int(address, 16)] = int(rest[0])
            else:
                self.labels[int(address, 16)] = tuple(rest)
        self.objects = {address: label for address, label in self.labels.items()
                        if address not in self.asked and label[0] != "free"}
        self.dump = [made.core]
        if mode == "slots":
            (folder / "hints").write_text(SLOTS)
            self.dump += ["--hints", folder / "hints"]
        self.totals, self.graph = folder / "totals.chs", folder / "graph.chs"
        coreheap("snap", *self.dump, "-o", self.totals)
        coreheap("snap", *self.dump, "--graph", "-o", self.graph)

    def count(self, type_):
        return sum(label[0] == type_ for label in self.objects.values())


@pytest.fixture(scope="module")
def heaps(workdir):
    program = harness.build("own_pools.c", workdir / "own_pools")
    return functools.cache(lambda mode: Heap(program, mode, workdir / mode))


@pytest.fixture(params=["flexible", "mapped", "slots"])
def heap(heaps, request):
    return heaps(request.param)


@pytest.fixture(scope="module")
def growing(workdir):
    """A function that gives a dump of corpus/pools/growing.c."""
    flags = subprocess.check_output(["pkg-config", "--cflags", "--libs", "apr-1"], text=True)
    program = harness.build("pools/growing.c", workdir / "growing", *flags.split())

    @functools.cache
    def dumped(mode, users, *preload):
        return harness.dump([program, mode, users], workdir / f"{mode}-{users}", preload=preload)
    return dumped


def tally(rows, suffix=""):
    return {key + suffix: sum(row[key + suffix] for row in rows) for key in ("count", "bytes")}


def sql(path, query):
    return [tuple(row.values()) for row in report("sql", path, query)["rows"]]


def test_live_and_list_are_mallocs_blocks(heap):
    rows = blocks(heap.graph)
    assert rows.keys() == heap.asked.keys()
    assert all(0 <= rows[address].size - size < 24 for address, size in heap.asked.items())
    live = {"count": len(rows), "bytes": sum(row.size for row in rows.values())}
    assert report("top", heap.totals)["live"] == live
    assert sql(heap.graph, "select count(*), sum(size) from blocks") == [tuple(live.values())]
    assert sql(heap.graph, "select count(*) from edges where target not in "
                           "(select address from blocks)") == [(0,)]
    assert f"{len(rows)} live" in coreheap("check", *heap.dump).stdout


def test_objects_are_what_the_program_made(heap):
    text = coreheap("list", heap.graph, "--objects").stdout
    assert text.startswith("address\tsize\tstate\ttype\towner\tpool\n")
    rows = list(csv.DictReader(io.StringIO(text), delimiter="\t"))
    assert {int(row["address"], 16): row["type"] for row in rows} == {
        address: label[0] for address, label in heap.objects.items()}
    pooled = {"count": len(rows), "bytes": sum(int(row["size"]) for row in rows)}
    assert report("top", heap.totals)["pooled"] == pooled
    assert sql(heap.graph, "select count(*), sum(size) from objects") == [tuple(pooled.values())]


@pytest.mark.parametrize("key", ["type", "owner", "module", "thread", "pool"])
def test_rows_add_up_and_pools_outside_are_apart(heap, key):
    top = report("top", heap.totals, "--by", key)
    assert tally(top["rows"]) == top["live"]
    assert (top["outside"] is not None) == heap.is_outside
    rows = top["outside"]["rows"] if heap.is_outside else top["rows"]
    objects = {row["name"]: row["objects"] for row in rows if "objects" in row}
    assert sum(objects.values()) == len(heap.objects)
    if key == "type":
        assert objects == Counter(label[0] for label in heap.objects.values())


def test_the_tree_names_the_owners_of_objects(heap):
    result = report("tree", heap.totals)
    assert tally([result["tree"]]) == result["live"]
    top = result["outside" if heap.is_outside else "tree"]
    assert {node["name"]: node["objects"] for node in top["children"] if "objects" in node} == (
        Counter(owner.partition(" > ")[0] for _, owner in heap.objects.values()))
    assert "g_arena.base" not in [holder["name"] for holder in result["mappings"]]
    assert ("in pools outside malloc" in coreheap("tree", heap.totals).stdout) == heap.is_outside


def test_slack_is_waste(growing):
    made = growing("filling", FEW)
    in_use = FEW * made.said("user")[0] + made.said("orders")[0] * made.said("order")[0]
    top = report("top", made.core, "--waste")
    assert [(row["name"], row["waste"]) for row in top["rows"]] == [
        ("g_arena.base", top["live"]["bytes"] - in_use)]


@pytest.mark.parametrize("command", [["top", "--by", "pool"], ["tree", "--invert"], ["leaks"]])
def test_a_dump_and_its_snapshots_agree(heap, command):
    first, *others = (coreheap(*command, *source).stdout
                      for source in (heap.dump, [heap.totals], [heap.graph]))
    assert others == [first, first]


def test_leaked_objects_are_named_and_trip_no_gate_of_their_own(heaps, tmp_path):
    heap = heaps("slots")
    lost = {address for address, label in heap.labels.items() if label[1] == "(leaked)"}
    users = lost & heap.objects.keys()
    assert blocks(heap.graph, "--objects", "--state", "leaked").keys() == users
    rows = blocks(heap.graph, "--state", "leaked")
    assert rows.keys() == lost - users
    leaked = sum(row.size for row in rows.values())
    result = report("leaks", heap.totals, "--fail-over", leaked)
    assert tally(result["rows"]) == result["leaked"] == {"count": len(rows), "bytes": leaked}
    assert {row["name"]: row["pooled"]["count"] for row in result["rows"] if "pooled" in row} == {
        "user": len(users)}
    assert report("top", heap.totals)["leaked"] == result["leaked"]
    coreheap("leaks", heap.totals, "--fail-over", leaked - 1, status=1)
    (tmp_path / "known").write_text("user\n")
    left = report("leaks", heap.totals, "--suppress", tmp_path / "known")
    assert (left["pooled_leaked"]["count"], left["suppressed"]["count"]) == (0, len(users))


def test_a_lost_pool_leaks_whole_slabs_and_is_suppressed_by_their_stack(growing, tmp_path):
    made = growing("lost", FEW, RECORDER)
    rows = blocks(made.core, "--state", "leaked").values()
    leaked = {"count": len(rows), "bytes": sum(row.size for row in rows)}
    assert leaked["bytes"] > made.said("lost")[0]
    assert report("leaks", made.core)["leaked"] == leaked
    assert tally(report("leaks", made.core, "--by", "site")["rows"]) == leaked
    (tmp_path / "known").write_text("leak:lose_obstack\n")
    left = report("leaks", made.core, "--suppress", tmp_path / "known", "--fail-over", 0)
    assert (left["suppressed"], left["rows"]) == (leaked, [])


def test_why_and_show_name_an_object(heap):
    why = report("why", heap.graph, "user")
    assert (why["matched"]["count"], why["matched"]["objects"]) == (0, heap.count("user"))
    scores = sum(label == ("long[]", "g_users > scores") for label in heap.labels.values())
    assert why["retained"]["count"] >= scores
    address = next(at for at, label in heap.objects.items() if label == ("user", "g_users"))
    shown = report("show", *heap.dump, hex(address + 8))
    assert shown["block"] == report("why", heap.graph, hex(address))["block"]
    assert [shown["block"][key] for key in ("address", "type", "owner")] == [
        hex(address), "user", "g_users"]
    assert shown["block"]["pool"] and int(shown["slab"]["address"], 16) <= address


def test_why_and_show_take_a_slab_as_list_gives_it(heaps):
    heap = heaps("flexible")
    chunks = [at for at, label in heap.labels.items() if label[0] == "chunk"]
    [row] = report("list", heap.graph, "--type", "chunk", "-n", 1)["rows"]
    assert report("why", heap.graph, row["address"])["block"] == row
    shown = report("show", *heap.dump, row["address"])
    assert (shown["location"], shown["block"]) == ("live-block", row)
    why = report("why", heap.graph, "chunk")
    assert tally([why["matched"]]) == {"count": len(chunks), "bytes": len(chunks) * row["size"]}
    assert why["paths"][0]["name"] == "g_chunks"


def test_exports_and_reports_add_up(heap, tmp_path):
    live = report("top", heap.totals, "--markdown", tmp_path / "summary.md")["live"]
    assert f"in {len(heap.objects):,} objects" in (tmp_path / "summary.md").read_text()

    def export(form):
        return coreheap("export", heap.graph, "--format", form, "-o", "/dev/stdout").stdout
    assert sum(int(line.split()[-1]) for line in export("folded").splitlines()) == live["bytes"]
    graph = json.loads(export("heapsnapshot"))
    fields = graph["snapshot"]["meta"]["node_fields"]
    sizes = [size for size in graph["nodes"][fields.index("self_size")::len(fields)] if size]
    assert {"count": len(sizes), "bytes": sum(sizes)} == live
    inside = 0 if heap.is_outside else len(heap.objects)
    expected = [(live["count"], live["bytes"], inside)]
    assert sql(heap.totals, "select sum(count), sum(bytes), sum(objects) from types") == expected
    assert sql(heap.totals, "select total_count, total_bytes, total_objects from owners "
                            "where id = 0") == expected


@pytest.mark.parametrize("mode, kind", [("chunks", "heap"), ("filling", "heap"),
                                        ("mapped", "pool"), ("apr", "pool")])
def test_growth_in_a_pool_is_blamed_on_the_owner_of_the_objects(growing, mode, kind):
    old, new = growing(mode, FEW), growing(mode, MANY)
    diff = report("diff", old.core, new.core)
    users = {"count_delta": MANY - FEW, "bytes_delta": (MANY - FEW) * new.said("user")[0]}
    [suspect] = diff["suspects"]
    assert (suspect["name"], suspect["kind"], suspect["confidence"]) == (
        "g_users", kind, "declared")
    assert suspect["grew"] == [{"name": "user", **users}]
    assert tally([diff["pooled"]], "_delta") == users
    assert tally(diff["rows"], "_delta") == diff["live"]
    rows = diff["outside"]["rows"] if kind == "pool" else diff["rows"]
    assert (rows[0]["name"], rows[0]["objects_delta"]) == ("g_users", MANY - FEW)
    coreheap("diff", old.core, new.core, "--fail-over", 0, status=int(mode == "chunks"))
    assert report("diff", new.core, old.core)["suspects"] == []


def test_objects_with_no_type_go_by_their_class_and_pool(tmp_path):
    flags = subprocess.check_output(["pkg-config", "--cflags", "--libs", "apr-1"], text=True)
    program = harness.build("pools/growing.c", tmp_path / "stripped", "-g0", *flags.split())
    old, new = (harness.dump([program, "apr", users], tmp_path / str(users))
                for users in (FEW, MANY))
    suspect = report("diff", old.core, new.core)["suspects"][0]
    assert (suspect["name"], suspect["grew"][0]["name"]) == (
        "g_users", f"{new.said('user')[0]}-byte block in APR")


def test_a_pool_that_grows_with_no_pointers_into_it_is_the_suspect(growing):
    diff = report("diff", growing("apr-unheld", FEW).core, growing("apr-unheld", MANY).core)
    assert [(row["name"], row["kind"], row["pool"]) for row in diff["suspects"]] == [
        ("g_requests", "pool", "APR")]


def test_growth_in_pymalloc_is_a_suspect(tmp_path):
    script = "import os\nx = None\nfor _ in range({}): x = (x, None)\nos.abort()"
    cores = [harness.dump([sys.executable, "-S", "-c", script.format(count)],
                          tmp_path / str(count)).core for count in (FEW, FEW + 50000)]
    [suspect] = report("diff", *cores)["suspects"]
    assert (suspect["kind"], suspect["pool"]) == ("pool", "pymalloc")
    assert suspect["count_delta"] == pytest.approx(50000, abs=100)


@pytest.mark.parametrize("mode", ["chunks", "apr"])
def test_a_snapshot_that_predates_pools_shows_no_false_growth(growing, mode):
    """The stored ones are of the same program, with MANY users."""
    old, same = STORED / f"v1-{mode}.chs", growing(mode, MANY)
    assert report("top", old)["pooled"] is None

    def suspects(*inputs):
        diff = report("diff", *inputs)
        assert "different-pools" in [warning["code"] for warning in diff["warnings"]]
        assert diff["pooled"] is None and tally(diff["rows"], "_delta") == diff["live"]
        # The libraries of this machine may be other builds.
        return [row for row in diff["suspects"] if row["kind"] not in ("files", "stacks")]
    assert suspects(old, same.core) == []
    assert suspects(old, old, same.core, same.core) == []
    [suspect] = suspects(old, growing(mode, MANY + 10000).core)
    assert suspect["bytes_delta"] == pytest.approx(10000 * same.said("user")[0], rel=0.05)
