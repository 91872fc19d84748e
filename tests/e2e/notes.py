"""Reads the lines that corpus/reach/note.h prints."""

import bisect
from collections import namedtuple

Note = namedtuple("Note", "kind address what")


def notes(dump, *kinds):
    lines = (line.split(" ", 2) for line in dump.output.splitlines())
    found = [Note(kind, int(address, 16), what) for kind, address, what in lines if kind in kinds]
    assert found, f"the program noted no {kinds}"
    return found


def containing(blocks):
    """A function from an address to the row of `list` that contains it."""
    starts = sorted(blocks)

    def find(address):
        block = blocks[starts[bisect.bisect_right(starts, address) - 1]]
        assert block.address <= address < block.address + block.size, f"{address:#x} is not live"
        return block
    return find
