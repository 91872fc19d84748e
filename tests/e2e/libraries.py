"""Comparing coreheap with the notes of the programs in corpus/real/noted."""

import bisect
import subprocess
from collections import Counter

from harness import CORPUS, blocks, build, dump
from notes import notes

NOTED = CORPUS / "real" / "noted"

# Each library's name for pkg-config, and the kinds of block that its program notes.
LIBRARIES = {
    "glib": ("gobject-2.0",
             ["table", "list", "queue", "tree", "array", "object", "signal", "lost"]),
    "libuv": ("libuv", ["handle", "write"]),
    "libxml2": ("libxml-2.0", ["node", "dtd"]),
}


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


def check_library(folder, name, *flags, env=None, kinds=None):
    """Builds the library's program and compares its notes. `flags` may lead to another release."""
    package, all_kinds = LIBRARIES[name]
    system = subprocess.check_output(["pkg-config", "--cflags", "--libs", package], text=True)
    program = build(NOTED / f"with_{name}.c", folder / name, "-O1", *flags, *system.split())
    made = dump(program, folder / "run", env=env)
    wrong = mistakes(made, finder(made), *(kinds or all_kinds))
    assert not wrong, wrong
    return made


def check_python(made, untyped=()):
    """Objects among the interpreter's variables, such as small numbers, are no blocks."""
    find = finder(made)
    found = [(note.what, find(note.address)) for note in notes(made, "object")]
    counts = Counter((true, block.type) for true, block in found if block)
    assert {pair for pair in counts if pair[0] != pair[1]} == {(name, "?") for name in untyped}
    for name in "Session", "Slotted", "with spaces, and 'quotes'", "list", "tuple", "set", "str":
        assert counts[name, name] >= 300
    assert {block.state for _, block in found if block} == {"reachable"}
    # Only a dict's table holds the tuples, but for a few that dead objects still point to.
    owners = Counter(block.owner for true, block in found if true == "tuple" and block)
    assert "PyDictObject.ma_" in owners.most_common(1)[0][0], owners


def check_python_text(made):
    find = finder(made)
    assert {find(note.address).state for note in notes(made, "held")} == {"reachable"}
    # The stack may still have the last few.
    states = Counter(find(note.address).state for note in notes(made, "spelled"))
    assert states["leaked"] >= 95, states
