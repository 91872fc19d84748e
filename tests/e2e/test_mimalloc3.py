"""mimalloc 3, from stored cores. scripts/sweep-allocators runs each release against the oracle."""

import struct

import pytest

import harness
from test_mimalloc import (SLICE, Editor, assert_exact, hidden_block, hide_libraries, said, sizes,
                           unpack, word)

RELEASES = ["3.0.1", "3.1.5", "3.2.8", "3.3.2", "3.4.1", "3.6.0"]

# 3.6.0, where the record of a page of small blocks lies at its start.
FREE, BLOCK_SIZE, USED, CAPACITY, ORIGIN = 16, 32, 40, 56, 104
REGION, REGION_RECORDS = 256 << 20, 512 << 10  # the other records lie at the start of a region


def stored(release, folder):
    made = unpack(f"mimalloc-{release}", folder)
    hide_libraries(made.core)
    return made


def live(made):
    return said(made, "live") | hidden_block(made)


@pytest.fixture(scope="module")
def scene(workdir):
    return stored("3.6.0", workdir)


@pytest.fixture
def core(scene, tmp_path):
    return Editor(scene.core, tmp_path)


def small_page(made):
    return next(address - address % SLICE for address, size in live(made).items() if size == 64)


@pytest.mark.parametrize("release", RELEASES)
def test_a_stored_core_is_exact_with_no_binary(release, tmp_path):
    made = stored(release, tmp_path)
    assert_exact(made)
    assert harness.report("check", made.core)["findings"] == []
    made.core.unlink()


def first_free(core, page):
    return core.word(page + FREE)


DAMAGE = {
    "block size": lambda core, page: (page + BLOCK_SIZE, word(48), "damaged-metadata"),
    "slot count": lambda core, page: (page + CAPACITY, b"\xff" * 4, "damaged-metadata"),
    "used count": lambda core, page: (page + USED, struct.pack("<H", 100), "damaged-metadata"),
    "whole record": lambda core, page: (page, bytes(128), "damaged-metadata"),
    "link": lambda core, page: (first_free(core, page), b"A" * 8, "write-after-free"),
    "loop": lambda core, page: (first_free(core, page), word(first_free(core, page)),
                                "double-free"),
}


@pytest.mark.parametrize("what", DAMAGE)
def test_damage_is_found_and_costs_one_page(scene, core, what):
    page = small_page(scene)
    address, data, kind = DAMAGE[what](core, page)
    core.write(address, data)
    report = harness.report("check", core.path, status=1)
    finding, = report["findings"]
    assert (finding["allocator"], finding["kind"]) == ("mimalloc", kind) and not report["complete"]
    assert sizes(harness.blocks(core.path), live(scene)) == {
        address: size for address, size in live(scene).items() if address // SLICE != page // SLICE}


def map_entries(core, page):
    """Where the page map has the page: at its index in a submap, which is aligned to 4 KiB."""
    data, index = core.path.read_bytes(), page // SLICE % 8192 * 8
    for offset, start, size in core.loads:
        if start > page + 2**40:
            yield from (start + at for at in range(index % 4096, size, 4096)
                        if data[offset + at:offset + at + 8] == word(page))


def test_a_page_that_the_map_has_lost_is_found_from_its_arena(scene, core):
    entry, = map_entries(core, small_page(scene))
    core.write(entry, word(0))
    assert sizes(harness.blocks(core.path), live(scene)) == live(scene)


def test_slices_in_use_that_are_no_page_make_it_partial(scene, core):
    page = small_page(scene)
    entry, = map_entries(core, page)
    core.write(entry, word(0))
    core.write(page, bytes(128))
    report = harness.report("top", core.path)
    assert not report["complete"]
    assert any(f"in use at {page:#x}" in row["message"] for row in report["warnings"])


def test_records_that_fit_no_layout_are_not_half_read(scene, core):
    for _, start, size in core.loads:
        if start % REGION == 0:
            core.write(start, bytes(min(size, REGION_RECORDS)))
            for page in range(start + REGION_RECORDS, start + size, SLICE):
                if core.word(page + ORIGIN) == start + REGION_RECORDS:
                    core.write(page + ORIGIN + 16, word(99))
    report = harness.report("top", core.path)
    assert report["allocators"] == ["glibc"] and not report["complete"]
    assert any("mimalloc 3 of unknown layout" in row["message"] for row in report["warnings"])


@pytest.mark.parametrize("release", ["3.1.5", "3.4.1", "3.6.0"])
def test_a_cut_core_keeps_the_pages_that_it_holds(release, tmp_path):
    made = stored(release, tmp_path)
    (tmp_path / "copy").mkdir()
    core = Editor(made.core, tmp_path / "copy")
    cut = small_page(made) + 8 * SLICE
    with open(core.path, "r+b") as file:
        file.truncate(core.offset(cut))
    report = harness.report("check", core.path, status=(0, 3))
    assert not report["complete"] and report["findings"] == []
    assert {"truncated", "missing-memory"} <= {row["code"] for row in report["warnings"]}
    held = {address: size for address, size in live(made).items() if cut - 2**25 < address < cut}
    found = {address: row.size for address, row in harness.blocks(core.path).items()
             if cut - 2**25 < address < cut}
    assert len(held) > 100 and found == held
