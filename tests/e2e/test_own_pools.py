"""Pools that no walker knows, in a program that prints the type and owner of each object."""

from collections import Counter

import pytest

from harness import ALLOCATORS, CORPUS, blocks, build, dump, report
from owner_paths import has_true_ends, split

DESCRIPTION = ["--hints", CORPUS / "own_pools.txt"]


@pytest.fixture(scope="module")
def program(workdir):
    return build("own_pools.c", workdir / "own_pools")


def read_truth(made):
    """The sizes of malloc's blocks, and the type and owner of all that is no slab, by address."""
    sizes, labels = {}, {}
    for kind, address, *fields in (line.split("\t") for line in made.output.splitlines()):
        if kind == "+":
            sizes[int(address, 16)] = int(fields[0])
        else:
            labels[int(address, 16)] = tuple(fields)
    slabs = ("g_chunks", "g_pages", "g_arena.base", "g_slots.slabs")
    return sizes, {address: label for address, label in labels.items() if label[1] not in slabs}


def everything(made, *options):
    return blocks(made.core, *options) | blocks(made.core, "--objects", *options)


def mistakes(labels, rows):
    wrong = Counter()
    for address, (type_, owner) in labels.items():
        row = rows.get(address)
        if not row or row.type != type_ or not has_true_ends(split(row.owner), owner):
            wrong[type_, owner, row and row.type, row and row.owner] += 1
    return wrong


@pytest.mark.parametrize("how, allocator", [
    ("flexible", "glibc"), ("flexible", "jemalloc"), ("fixed", "glibc"), ("raw", "tcmalloc"),
    ("one-type", "glibc"), ("mapped", "glibc"), ("shared", "glibc"), ("static", "glibc")])
def test_each_object_has_its_own_type_and_owner(program, tmp_path, how, allocator):
    made = dump([program, how], tmp_path / "run", preload=ALLOCATORS[allocator])
    sizes, labels = read_truth(made)
    objects = blocks(made.core, "--objects")
    assert mistakes(labels, blocks(made.core) | objects) == {}
    pooled = {address for address in labels if address not in sizes}
    assert len(pooled) >= 799 and pooled <= objects.keys() <= labels.keys()
    assert sizes.keys() <= blocks(made.core).keys()
    assert report("leaks", made.core)["leaked"]["count"] == 0


def test_without_dwarf_words_alone_show_a_mapped_pool(tmp_path):
    made = dump([build("own_pools.c", tmp_path / "stripped", "-g0"), "mapped"], tmp_path / "run")
    sizes, labels = read_truth(made)
    roots = {address: row.owner.split()[0] for address, row in everything(made).items()}
    # No word tells the first user, and so its name, from the arena that starts with it.
    pooled = sorted(labels.keys() - sizes.keys())[2:]
    assert Counter((labels[address][1].split()[0], roots.get(address)) for address in pooled) == {
        ("g_users", "g_users"): 798, ("g_orders", "g_orders"): 200, ("g_cookies", "g_cookies"): 200}


def test_untyped_objects_at_one_long_distance_have_it_all(program, tmp_path):
    made = dump([program, "buffers"], tmp_path / "run")
    rows = blocks(made.core, "--objects").values()
    assert Counter(row.size for row in rows if row.owner.startswith("g_cookies"))[5000] >= 19


def test_a_full_slab_is_no_array(program, tmp_path):
    made = dump([program, "full-slab"], tmp_path / "run")
    _, labels = read_truth(made)
    assert mistakes(labels, everything(made)) == {}
    assert [row.type for row in blocks(made.core).values() if row.size > 1000] == ["slab", "slab"]


def test_an_array_a_buffer_and_mappings_that_touch_are_no_pools(program, tmp_path):
    made = dump([program, "no-pool"], tmp_path / "run")
    assert blocks(made.core, "--objects") == {}
    assert sorted(row.type for row in blocks(made.core).values()) == ["char[]", "user[]"]


def test_the_unused_end_of_an_arena_is_waste(program, tmp_path):
    made = dump([program, "one-type"], tmp_path / "run")
    sizes, labels = read_truth(made)
    unused = max(sizes.values()) - 32 * sum(type_ == "user" for type_, _ in labels.values())
    waste = {row["name"]: row["waste"] for row in report("top", made.core, "--waste")["rows"]}
    assert unused <= waste["g_arena.base"] <= unused + 16


@pytest.fixture(scope="module")
def slots(program, workdir):
    return dump([program, "slots"], workdir / "slots")


def test_a_description_gives_exact_objects_and_leaks(slots):
    _, labels = read_truth(slots)
    rows = everything(slots, *DESCRIPTION)
    held = {address: label for address, label in labels.items() if label[1].startswith("g_")}
    assert mistakes(held, rows) == {}
    assert ({address for address, row in rows.items() if row.state == "leaked"} ==
            {address for address, (_, owner) in labels.items() if owner == "(leaked)"})
    assert (blocks(slots.core, "--objects", *DESCRIPTION).keys() ==
            {address for address, (type_, _) in labels.items() if type_ == "user"})


def test_without_it_no_slot_is_called_leaked(slots):
    assert {row.state for row in everything(slots).values()} == {"reachable"}


def test_the_manual_shows_this_description():
    sections = (CORPUS / "own_pools.txt").read_text().partition("\n\n")[2]
    assert sections in (CORPUS.parent / "docs" / "pools.md").read_text()
