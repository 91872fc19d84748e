"""Each export in a real reader. scripts/check-heapsnapshot gives the heapsnapshot to one too."""

import json
import os
import re
import resource
import shutil
import subprocess
from collections import Counter, namedtuple
from xml.etree import ElementTree

import pytest

import harness
import queries
from harness import ROOT, coreheap, report

STORED = ROOT / "tests/snapshots"
FLAMEGRAPH = "/usr/share/perl5/Devel/NYTProf/flamegraph.pl"
FORMATS = ["pprof", "folded", "heapsnapshot"]
Node = namedtuple("Node", "type name id size edges")


@pytest.fixture(scope="module")
def heaps(workdir):
    return queries.two_heaps(workdir)


def export(path, form, folder, *options):
    coreheap("export", path, "--format", form, "-o", folder / form, *options)
    return folder / form


def pprof(path, *options):
    result = subprocess.run(["go", "tool", "pprof", *options, path], capture_output=True, text=True,
                            env={**os.environ, "HOME": str(path.parent)}, check=True)
    assert not result.stderr
    return result.stdout


def flat(path, *options):
    text = pprof(path, "-top", "-unit=B", "-nodefraction=0", "-nodecount=0", *options)
    found = re.findall(r"^ *(\d+)B? +\S+% +\S+% +\d+B? +\S+% +(.*)$", text, re.M)
    return {name: int(size) for size, name in found if int(size)}


def top(path, key, measure="bytes"):
    rows = report("top", path, "--by", key)["rows"]
    return {row["name"]: row[measure] for row in rows if row[measure]}


def flames(path):
    """The bytes of each name in flamegraph.pl's picture."""
    result = subprocess.run(["perl", FLAMEGRAPH, "--minwidth=0", "--countname=B", path],
                            capture_output=True, check=True)
    assert not result.stderr
    sizes = Counter()
    for title in ElementTree.fromstring(result.stdout).findall(".//{*}title"):
        name, size = re.fullmatch(r"(.*) \(([\d,]+) B, [\d.]+%\)", title.text).groups()
        sizes[name] += int(size.replace(",", ""))
    return sizes


def nodes_of(path):
    """Reads a heapsnapshot by its own header, and checks what DevTools rely on."""
    assert "<" not in path.read_text()
    data = json.loads(path.read_text())
    assert list(data) == ["snapshot", "nodes", "edges", "trace_function_infos", "trace_tree",
                          "samples", "locations", "strings"]
    meta, strings = data["snapshot"]["meta"], data["strings"]

    def records(kind):
        fields, numbers = meta[f"{kind}_fields"], data[f"{kind}s"]
        assert len(numbers) == len(fields) * data["snapshot"][f"{kind}_count"]
        assert all(0 <= number < 2**32 for number in numbers)
        return (dict(zip(fields, numbers[at:at + len(fields)]))
                for at in range(0, len(numbers), len(fields)))

    def edge(record):
        kind, name = meta["edge_types"][0][record["type"]], record["name_or_index"]
        target, rest = divmod(record["to_node"], len(meta["node_fields"]))
        assert rest == 0
        return kind, name if kind == "element" else strings[name], target

    edges = records("edge")
    nodes = [Node(meta["node_types"][0][node["type"]], strings[node["name"]], node["id"],
                  node["self_size"], [edge(next(edges)) for _ in range(node["edge_count"])])
             for node in records("node")]
    assert next(edges, None) is None
    assert len({node.id for node in nodes}) == len(nodes)
    reached, waiting = {0}, [0]
    while waiting:
        new = {to for kind, _, to in nodes[waiting.pop()].edges if kind != "weak"} - reached
        reached |= new
        waiting += new
    assert len(reached) == len(nodes)
    return nodes


def sizes_by_name(nodes):
    sizes = Counter()
    for node in nodes:
        sizes[node.name] += node.size
    return +sizes


def test_pprof(heaps, tmp_path):
    heap = heaps[1]
    path = export(heap.snapshot, "pprof", tmp_path)
    sizes = flat(path)
    assert sum(sizes.values()) == heap.total
    assert sizes["variable_" + queries.SHOWN] == heap.sizes[heap.odd]
    assert sizes == top(heap.snapshot, "owner")
    assert sum(flat(path, "-inuse_objects").values()) == len(heap.sizes)
    assert re.search(r"queue → job\.payload\n +queue\n", pprof(path, "-traces"))


def test_folded(heaps, tmp_path):
    heap = heaps[1]
    path = export(heap.snapshot, "folded", tmp_path)
    sizes = flames(path)
    assert sizes["all"] == heap.total
    assert sizes["queue"] == heap.total - heap.sizes[heap.odd]
    lines = path.read_text().splitlines()
    assert f"queue;job.payload {sum(map(heap.sizes.get, heap.payloads))}" in lines
    assert (r'variable_</script><img onerror=x>\x3b=1,"\\x27\x0a\x1b[2J\x20123 '
            + str(heap.sizes[heap.odd])) in lines


def job_ids(heap, folder):
    """The id of each job by its address, from following the queue."""
    nodes = nodes_of(export(heap.snapshot, "heapsnapshot", folder))
    assert sum(node.size for node in nodes) == heap.total
    assert sum(node.type == "object" for node in nodes) == len(heap.sizes)
    assert sizes_by_name(nodes)["type_" + queries.SHOWN] == heap.sizes[heap.odd]
    queue, = (node for node in nodes if node.name == "queue")
    ids, following = {"queue": queue.id}, [queue.edges[0][2]]
    for address in heap.jobs:
        job = nodes[following[0]]
        ids[address] = job.id
        following = [to for _, _, to in job.edges if nodes[to].name == "job"]
    assert not following
    return ids


def test_heapsnapshot_ids_hold_between_two_dumps(heaps, tmp_path):
    before, after = (job_ids(heap, tmp_path) for heap in heaps)
    kept = before.keys() & after.keys()
    assert 0 < len(kept) < min(len(before), len(after))
    assert all(before[key] == after[key] for key in kept)
    assert len(set(before.values()) & set(after.values())) == len(kept)


def test_a_dump_with_leaks(tmp_path):
    core = harness.CORPUS / "dumps/glibc-2.36.core.zst"
    totals = report("top", core)
    assert totals["leaked"]["bytes"]
    assert sum(flat(export(core, "pprof", tmp_path)).values()) == totals["live"]["bytes"]
    assert flames(export(core, "folded", tmp_path))["all"] == totals["live"]["bytes"]
    assert sizes_by_name(nodes_of(export(core, "heapsnapshot", tmp_path))) == top(core, "type")


def test_by_site(tmp_path):
    path = STORED / "v1-sites.chs"
    sites = top(path, "site")
    assert flat(export(path, "pprof", tmp_path, "--by", "site")) == sites
    assert flames(export(path, "folded", tmp_path, "--by", "site"))["all"] == sum(sites.values())
    nodes = nodes_of(export(path, "heapsnapshot", tmp_path, "--by", "site"))
    assert sizes_by_name(nodes) == sites


@pytest.mark.parametrize("path, options, words", [
    (STORED / "v1.chs", ["--format", "heapsnapshot"], "--graph"),
    (STORED / "v1.chs", ["--format", "pprof", "--by", "site"], "--sites"),
    (harness.CORPUS / "dumps/unsupported-musl-oldmalloc.core.zst", ["--format=folded"], "no heap"),
])
def test_what_is_lacking_leaves_no_file(path, options, words, tmp_path):
    assert words in coreheap("export", path, *options, "-o", tmp_path / "out", status=3).stderr
    assert not list(tmp_path.iterdir())


def test_strict_writes_no_partial_export(tmp_path):
    cut = tmp_path / "cut.heap"
    cut.write_text("heap profile: 2: 16 [2: 16] @ heapprofile\n1: 8 [1: 8] @ 0x1000\n1: 8 [")
    assert not report("top", cut)["complete"]
    coreheap("export", cut, "--strict", "--format", "folded", "-o", tmp_path / "out", status=3)
    assert list(tmp_path.iterdir()) == [cut]


@pytest.mark.parametrize("form", FORMATS)
def test_a_file_is_replaced_whole_or_not_at_all(form, tmp_path):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (50, 50))

    path = export(STORED / "v1-graph.chs", form, tmp_path)
    first = path.read_bytes()
    coreheap("export", STORED / "v1-sites.chs", "--format", form, "-o", path, status=3,
             preexec_fn=limit)
    assert path.read_bytes() == first and list(tmp_path.iterdir()) == [path]
    assert export(STORED / "v1-graph.chs", form, tmp_path).read_bytes() == first


def test_a_snapshot_is_not_replaced(tmp_path):
    plain = shutil.copy(STORED / "v1.chs", tmp_path)
    subprocess.run(["gzip", "--keep", plain], check=True)
    for path in plain, f"{plain}.gz":
        result = coreheap("export", STORED / "v1.chs", "--format", "pprof", "-o", path, status=3)
        assert "will not be overwritten" in result.stderr


def test_a_pipe_gets_the_export_alone(tmp_path):
    piped = coreheap("export", STORED / "v1.chs", "--format", "folded", "-o", "/dev/stdout").stdout
    assert piped == export(STORED / "v1.chs", "folded", tmp_path).read_text()
