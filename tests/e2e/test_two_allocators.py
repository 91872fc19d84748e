"""Several allocators in one process are all reported, and no byte is claimed twice."""

import pytest

import harness
import oracle

LIBRARIES = {"glibc": "libc.so.6", "tcmalloc": "libtcmalloc_minimal.so.4",
             "mimalloc": harness.ALLOCATORS["mimalloc"][0], "jemalloc": "libjemalloc.so.2"}


@pytest.fixture(scope="module")
def program(workdir):
    return harness.build("two_allocators.c", workdir / "two_allocators")


def assert_disjoint(*tables):
    rows = sorted((row.address, row.size) for table in tables for row in table.values())
    assert all(address + size <= after for (address, size), (after, _) in zip(rows, rows[1:]))


@pytest.mark.parametrize("names", [
    "tcmalloc glibc", "jemalloc glibc", "mimalloc jemalloc", "tcmalloc jemalloc mimalloc glibc"])
def test_each_has_its_own_blocks(tmp_path, program, names):
    libraries = [LIBRARIES[name] for name in names.split()]
    made = harness.dump([program, *libraries], tmp_path / "dump", preload=libraries)
    saved = tmp_path / "snapshot"
    report = harness.report("snap", made.core, "--graph", "-o", saved)
    made.core.unlink()
    assert sorted(report["allocators"]) == sorted(names.split())
    assert report["complete"], report["warnings"]

    live = harness.blocks(saved)
    kept = [address for library in libraries for address in made.said(library)]
    assert [live[address].size for address in kept] == made.said("size")
    assert {live[address].owner for address in kept} == {"g_blocks[][]"}
    assert not live.keys() & made.said("freed")
    assert_disjoint(live, harness.blocks(saved, "--state", "free"))
    for allocator in harness.report("frag", saved)["fragmentation"]["allocators"]:
        # The libraries have a few blocks of their own.
        extra = allocator["total"]["live"]["count"] - len(made.said(LIBRARIES[allocator["name"]]))
        assert 0 <= extra < 20
        assert all(row["kind"] != "other" for row in allocator["classes"])


@pytest.mark.parametrize("env", [{}, {"MALLOC_MMAP_MAX_": 0}], ids=["mmapped", "in an arena"])
def test_a_block_that_holds_another_heap_is_that_heap(tmp_path, oracle_so, env):
    lent = harness.build("tcmalloc/lent.cpp", tmp_path / "lent", "-ltcmalloc_minimal")
    core = harness.dump(lent, tmp_path / "dump", env=env,
                        preload=[oracle_so, LIBRARIES["tcmalloc"]]).core
    assert len(oracle.assert_exact(core).live) >= 8000
    report = harness.report("top", core)
    assert report["complete"], report["warnings"]
    core.unlink()
