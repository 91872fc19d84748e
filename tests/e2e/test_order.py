"""Types and owners follow a program's source: not its addresses, its allocator or `-j`."""

import functools
import re
from collections import Counter

import pytest

from harness import ALLOCATORS, CORPUS, blocks, build, dump, report
from notes import containing, notes

LEAKS = ["leaked", "leaked-indirect"]
CASES = {
    "structs.c": ["intrusive", "union", "sentinel", "stdin", "string", "generic", *LEAKS],
    "classes.cpp": ["containers", "borrowed", "union", "tree", "guard", "argument",
                    "thread-local", *LEAKS],
}
OPTIONS = {"structs.c": ["--hints", CORPUS / "order" / "structs.hints"], "classes.cpp": []}
SEEDS = [1, 2, 3]


@pytest.fixture(scope="module")
def run(workdir):
    """A function that gives the dump of a run, and its blocks."""
    @functools.cache
    def program(source):
        return build(f"order/{source}", workdir / source.partition(".")[0])

    @functools.cache
    def dumped(source, allocator, seed):
        made = dump([program(source), seed], workdir / f"{source}-{allocator}-{seed}",
                    preload=ALLOCATORS[allocator])
        return made, blocks(made.core, "-j", 1, *OPTIONS[source])
    return dumped


def verdict(block):
    """Each allocator rounds sizes in its own way, so they are left out of a leak's group."""
    return block.state, block.type, re.sub(r"\d+-byte", "N-byte", block.owner)


def mistakes(made, rows, *cases):
    block_at = containing(rows)
    pairs = ((("leaked" if note.kind in LEAKS else "reachable", *note.what.split("|")),
              verdict(block_at(note.address))) for note in notes(made, *cases))
    return {(expected, found) for expected, found in pairs if expected != found}


def address_order(made, source):
    addresses = [note.address for case in CASES[source] for note in notes(made, case)]
    return tuple(sorted(range(len(addresses)), key=addresses.__getitem__))


def census(rows):
    """The program's own blocks, also those that it cannot name, such as a map's nodes."""
    return Counter(verdict(block) for block in rows.values()
                   if block.owner.startswith(("g_", "(leaked)", "(stale pointer)")))


@pytest.mark.parametrize("source, case",
                         [(source, case) for source in CASES for case in CASES[source]])
def test_blocks_are_what_the_program_says(run, source, case):
    assert mistakes(*run(source, "glibc", SEEDS[0]), case) == set()


@pytest.mark.parametrize("source", CASES)
def test_only_the_leaks_that_nothing_holds_are_direct(run, source):
    made, _ = run(source, "glibc", SEEDS[0])
    rows = report("leaks", made.core, status=(0, 1))["rows"]
    assert {int(address, 16) for row in rows for address in row["samples"]} == {
        note.address for note in notes(made, "leaked")}


@pytest.mark.parametrize("allocator", ["glibc", "tcmalloc_minimal", "jemalloc", "mimalloc"])
@pytest.mark.parametrize("source", CASES)
def test_order_and_allocator_change_nothing(run, source, allocator):
    runs = [run(source, allocator, seed) for seed in SEEDS]
    assert len({address_order(made, source) for made, _ in runs}) == len(SEEDS)
    for made, rows in runs:
        assert mistakes(made, rows, *CASES[source]) == set()
        assert census(rows) == census(run(source, "glibc", SEEDS[0])[1])
    made, rows = runs[-1]
    assert blocks(made.core, "-j", 4, *OPTIONS[source]) == rows
