"""Comparing coreheap with the notes of the programs in corpus/real/noted."""

import bisect
from collections import Counter

from harness import CORPUS, blocks
from notes import notes

NOTED = CORPUS / "real" / "noted"


def finder(made):
    """A function from an address to the block or pooled object that contains it, or to None."""
    tables = [(rows, sorted(rows))
              for rows in (blocks(made.core, "--objects"), blocks(made.core))]

    def find(address):
        for rows, starts in tables:
            index = bisect.bisect_right(starts, address) - 1
            if index >= 0 and address < starts[index] + rows[starts[index]].size:
                return rows[starts[index]]
        return None
    return find


def mistakes(made, find, *kinds):
    """Pairs of a note and what is given in its place."""
    wrong = set()
    for note in notes(made, *kinds):
        block, (type_name, _, owner) = find(note.address), note.what.partition("|")
        assert block, f"{note} is not live"
        if block.type != type_name or not block.owner.startswith(owner):
            wrong.add((note.what, f"{block.type}|{block.owner}"))
    return wrong


def check_python(made):
    """Objects that the interpreter has among its variables, such as small numbers, are no blocks."""
    find = finder(made)
    found = [(note.what, find(note.address)) for note in notes(made, "object")]
    counts = Counter((true, block.type) for true, block in found if block)
    assert {pair for pair in counts if pair[0] != pair[1]} == set()
    for name in "Session", "Slotted", "with spaces, and 'quotes'", "list", "tuple", "set", "str":
        assert counts[name, name] >= 300
    assert {block.state for _, block in found if block} == {"reachable"}
