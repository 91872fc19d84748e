"""`frag`, on a program that frees all but one block in each 64."""

from collections import Counter

import pytest

import harness

TALLIES = ("live", "cached", "free", "pinned")
PRELOADS = {"glibc": [], "tcmalloc": ["libtcmalloc_minimal.so.4"], "jemalloc": ["libjemalloc.so.2"],
            "mimalloc": harness.ALLOCATORS["mimalloc"]}


@pytest.fixture(scope="module")
def dumps(workdir):
    program = harness.build("sparse.c", workdir / "sparse")
    made = {name: harness.dump(program, workdir / name, preload=preload)
            for name, preload in PRELOADS.items()}
    for dump in made.values():
        harness.coreheap("snap", dump.core, "-o", dump.core.with_name("snapshot"))
    yield made
    for dump in made.values():
        dump.core.unlink()


@pytest.fixture(params=PRELOADS)
def made(request, dumps):
    return dumps[request.param]


def snapshot(made):
    return made.core.with_name("snapshot")


def frag(made):
    return harness.report("frag", snapshot(made))["fragmentation"]


def total(rows):
    return {key: {unit: sum(row[key][unit] for row in rows) for unit in ("count", "bytes")}
            for key in TALLIES}


def test_rows_add_up_to_the_account(made):
    result = frag(made)
    for allocator in result["allocators"]:
        assert total(allocator["classes"]) == total([allocator["total"]])
        assert total(allocator["arenas"]) == total([allocator["total"]])
        assert all(row["kind"] != "other" for row in allocator["classes"])
    account = harness.report("info", snapshot(made))["memory"]
    for use in ("live", "cached", "free"):
        assert result["total"][use]["bytes"] == account[use]["bytes"]
    assert sum(row["pinned"] for row in result["owners"]) == result["total"]["pinned"]["bytes"]


def test_the_survivors_are_blamed(made):
    result = frag(made)
    count, (size,) = len(made.said("survivor")), made.said("survivor_size")
    first, *others = result["owners"]
    assert (first["name"], first["type"]) == ("g_survivors[]", "survivor")
    assert 0.98 * count <= first["count"] <= count and first["bytes"] == first["count"] * size
    assert first["pinned"] > 10 * first["bytes"]
    assert sum(row["count"] for row in others if row["name"] == "g_packed[]") < 50
    classes = {row["size"]: row for row in result["allocators"][0]["classes"]}
    assert count <= classes[size]["live"]["count"] < count + 10
    assert classes[size]["pinned"]["bytes"] >= first["pinned"]


@pytest.mark.parametrize("name, page", [("glibc", 4096), ("tcmalloc", 8192)])
def test_pinned_pages_are_those_that_a_count_by_hand_finds(dumps, name, page):
    made = dumps[name]
    taken, size = Counter(), made.said("survivor_size")[0]
    for address in made.said("survivor"):
        for byte in range(address, address + size, 8):
            taken[byte // page] += 8
    assert max(taken.values()) <= page / 4
    # The first and the last page may be shared with other blocks.
    assert abs(frag(made)["owners"][0]["pinned"] - len(taken) * page) <= 2 * page


def test_glibc_agrees_with_mallinfo(dumps):
    made = dumps["glibc"]
    glibc, = frag(made)["allocators"]
    free, arenas = glibc["total"]["free"], {row["arena"]: row for row in glibc["arenas"]}
    assert set(arenas) == {0, 1, None}
    assert arenas[None]["live"]["count"] == made.said("mapped_chunks")[0]
    assert arenas[1]["live"]["bytes"] == 2000 * made.said("packed_size")[0]
    assert free["count"] == made.said("free_chunks")[0]
    # mallinfo counts each chunk's size field, and the whole header of each arena's top.
    assert free["bytes"] + 8 * (free["count"] + 2) == made.said("free_bytes")[0]
    assert glibc["total"]["returned"] is None


def test_tcmalloc_agrees_with_its_statistics(dumps):
    made = dumps["tcmalloc"]
    tcmalloc = frag(made)["allocators"][0]
    thread, transfer, kept, returned = (made.said(f"tcmalloc.{name}_bytes")[0] for name in (
        "thread_cache_free", "transfer_cache_free", "pageheap_free", "pageheap_unmapped"))
    spare, = (row for row in tcmalloc["classes"] if row["kind"] == "spare")
    assert (spare["free"]["bytes"], spare["returned"]) == (kept + returned, returned) and returned
    assert tcmalloc["total"]["cached"]["bytes"] == thread + transfer
    assert tcmalloc["total"]["live"]["bytes"] == made.said("generic.current_allocated_bytes")[0]


def test_a_dump_and_its_snapshot_say_the_same(dumps):
    made = dumps["glibc"]
    text = harness.coreheap("frag", made.core).stdout
    assert text == harness.coreheap("frag", snapshot(made)).stdout
    assert "g_survivors[]" in text and "arena 1" in text
    assert "coreheap frag" in harness.coreheap("info", snapshot(made)).stdout


def test_an_older_snapshot_does_not_know():
    old = harness.ROOT / "tests" / "snapshots" / "v1.chs"
    assert harness.report("frag", old)["fragmentation"] is None
    assert "not known" in harness.coreheap("frag", old).stdout
    assert "coreheap frag" not in harness.coreheap("info", old).stdout
