"""`largest`, retained sizes in SQL, and where memory piles up."""

import json

import pytest

from harness import build, coreheap, dump, libcxx_flags, report


@pytest.fixture(scope="module", params=["libstdc++", "libc++"])
def containers(request, workdir):
    is_gnu = request.param == "libstdc++"
    program = build("objects/containers.cpp", workdir / request.param, "-O0",
                    *([] if is_gnu else libcxx_flags()), compiler="gcc" if is_gnu else "clang")
    return dump(program, workdir / f"{request.param}.run")


def large_rows(core, *address):
    """With the large ones opened, by their address where they are not open already."""
    def open_all(rows):
        for row in rows:
            if row["has_children"] and not row["children"] and row["retained"]["bytes"] > 100000:
                row["children"] = large_rows(core, row["address"])
            open_all(row["children"])
        return rows

    return open_all(report("largest", core, *address)["rows"])


def way_to(rows, address):
    """The rows from the top down to the one of that address."""
    for row in rows:
        if int(row["address"], 16) == address:
            return [row]
        if below := way_to(row["children"], address):
            return [row, *below]
    return []


def places(rows):
    return [place for row in rows for place in (row["key"], row["index"]) if place is not None]


def test_each_large_element_has_its_key_or_index(containers):
    rows = large_rows(containers.core)
    expected = {"map": r'"large\x1b[2J\x0a"', "hash": "-41", "vector": 43, "deque": 47,
                "list": "53", "array": 59, "chain": '"entry 61"'}
    for name, place in expected.items():
        way = way_to(rows, containers.said(name)[0])
        assert places(way) == [place], name
        # Without the elements that lie behind it.
        element = next(row for row in way if places([row]))
        assert 100000 <= element["retained"]["bytes"] < 100300, name
    assert "\033" not in coreheap("largest", containers.core).stdout


def test_what_elements_share_is_beneath_none_of_them(containers):
    top = way_to(large_rows(containers.core), containers.said("shared")[0])[0]
    assert not top["type"].endswith(" node")


def test_an_address_gives_what_lies_beneath_it(containers):
    buffer = way_to(large_rows(containers.core), containers.said("vector")[0])[0]
    result = report("largest", containers.core, hex(int(buffer["address"], 16) + 5), "-n", 0)
    assert result["rows"][0]["index"] == 43
    assert sorted(row["index"] for row in result["rows"]) == list(range(100))
    few = report("largest", containers.core, buffer["address"], "-n", 2)
    assert (len(few["rows"]), few["rest"]["count"]) == (2, 98)
    assert "no live block" in coreheap("largest", containers.core, "10", status=3).stderr
    assert "not an address" in coreheap("largest", containers.core, "Job", status=2).stderr


def test_a_snapshot_gives_the_same_sizes_and_no_keys(containers, tmp_path):
    summary = coreheap("snap", containers.core, "--graph", "-o", tmp_path / "graph.chs").stdout
    assert "Memory piles up in" in summary and "entry 61" not in summary
    saved, whole = (report("largest", path) for path in (tmp_path / "graph.chs", containers.core))
    assert ([(row["address"], row["retained"]) for row in saved["rows"]]
            == [(row["address"], row["retained"]) for row in whole["rows"]])
    assert not saved["has_keys"] and "entry 61" not in json.dumps(saved)
    coreheap("snap", containers.core, "-o", tmp_path / "totals.chs")
    assert "--graph" in coreheap("largest", tmp_path / "totals.chs", status=3).stderr


def test_batch_gives_the_same(containers):
    assert (coreheap("batch", containers.core, input="largest\n").stdout
            == coreheap("largest", containers.core).stdout)


@pytest.fixture(scope="module")
def graph_program(workdir):
    return build("objects/graph.c", workdir / "graph")


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_retained_sizes_agree_with_brute_force(graph_program, tmp_path, seed):
    made = dump([graph_program, seed], tmp_path / "run")
    lines = [line.replace("(nil)", "").split() for line in made.output.splitlines()]
    sizes = {line[0]: int(line[1]) for line in lines}
    edges = {line[0]: line[2:] for line in lines}

    def lost_without(removed):
        reached, waiting = set(), [line[0] for line in lines[:3]]
        while waiting:
            vertex = waiting.pop()
            if vertex != removed and vertex not in reached:
                reached.add(vertex)
                waiting += edges[vertex]
        return sizes.keys() - reached

    lost = {vertex: lost_without(vertex) for vertex in sizes}
    retained = {vertex: sum(sizes[each] for each in lost[vertex]) for vertex in sizes}
    dominator = {vertex: min((each for each in sizes if each != vertex and vertex in lost[each]),
                             key=retained.get, default="") for vertex in sizes}
    query = ("select printf('0x%x', address), retained,"
             " iif(dominator, printf('0x%x', dominator), '') from blocks where type = 'vertex'")
    rows = coreheap("sql", made.core, query, "--format", "csv").stdout.splitlines()[1:]
    assert (sorted(row.replace('"', "") for row in rows)
            == sorted(f"{each},{retained[each]},{dominator[each]}" for each in sizes))

    waiting, seen = report("largest", made.core, "-n", 0)["rows"], 0
    while waiting:
        row = waiting.pop()
        waiting += row["children"]
        if row["address"] in sizes:
            assert row["retained"] == {"count": len(lost[row["address"]]),
                                       "bytes": retained[row["address"]]}
            seen += 1
    assert seen > 10


@pytest.mark.parametrize("rooms, messages, name",
                         [(10, 1000, "Room.backlog"), (3000, 2, "g_rooms")])
def test_memory_piles_up_where_the_heap_fans_out(workdir, tmp_path, rooms, messages, name):
    chat = workdir / "chat"
    if not chat.exists():
        build("growth/chat.cpp", chat)
    core = dump([chat, rooms, messages, 0, 0], tmp_path / "run").core
    pile = report("snap", core, "-o", tmp_path / "one.chs")["piles"][0]
    assert pile["name"].endswith(name) and pile["count"] >= rooms * messages
    assert pile["file"].endswith("chat.cpp")
