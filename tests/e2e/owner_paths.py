"""Checks every step of an owner path, against a program's labels and the pointers in its core.

A label gives a block's root and its last step. The steps before that are true when they are the
true path of a block that really points at it, and that block is of the class that the last step
names. Steps that only go round a recursive structure may be left out.
"""

import bisect
import re
from collections import defaultdict

from elftools.elf.elffile import ELFFile


def pointers(core, sizes):
    """The blocks that each block points into. `sizes` has every block, by address."""
    starts = sorted(sizes)
    found = defaultdict(set)
    with open(core, "rb") as file:
        elf = ELFFile(file)
        word = elf.elfclass // 8
        for segment in elf.iter_segments("PT_LOAD"):
            low, stored = segment["p_vaddr"], segment["p_filesz"]
            for start in starts[bisect.bisect_left(starts, low):
                                bisect.bisect_left(starts, low + stored)]:
                file.seek(segment["p_offset"] + start - low)
                content = file.read(sizes[start] // word * word)
                for value in memoryview(content).cast("Q" if word == 8 else "I"):
                    if value >= starts[0]:
                        target = starts[bisect.bisect_right(starts, value) - 1]
                        if value <= target + sizes[target]:
                            found[start].add(target)
    return found


def read_bases(source):
    """The direct bases of each class in this source. In C, that is a struct's first member."""
    bases = defaultdict(set)
    derived = r"(?:struct|class) (\w+)(?: final)?\s*:([^:{;][^{;]*)\{"
    for name, listed in re.findall(derived, source):
        bases[name] |= set(re.findall(r"\w+", listed)) - {"public", "virtual", "std"}
    for name, first in re.findall(r"struct (\w+) \{\s*(?:struct )?(\w+) \w+;", source):
        if re.search(rf"struct {first} \{{", source):
            bases[name].add(first)
    return bases


def with_bases(names, bases):
    return set(names).union(*(with_bases(bases.get(name, ()), bases) for name in names))


def split(path):
    """Each step as its root or class, and then its members."""
    path = re.sub(r"\[(key)?\]", "", path.removeprefix("stack → "))
    return tuple(tuple(step.split(".")) for step in path.split(" → "))


def has_true_ends(steps, true_owner):
    root, last = steps[0][0], steps[-1]
    ends = ".".join(last) if len(steps) == 1 else f"{root} > {'.'.join(last[1:])}"
    return ends in true_owner.split(" | ")


def follows(steps, above, holder_type, bases):
    """Whether a block with the path `above`, and of this true type, can hand on `steps`."""
    *before, last = steps
    if steps[:-1] == above[:-1] and last[:len(above[-1])] == above[-1]:
        return True  # the same container or chain goes on
    if tuple(before) != above[:len(before)]:
        return False

    def family(type_):
        return with_bases([re.sub(r"<.*>$", "", type_).rpartition("::")[2] or type_], bases)

    named = last[0]
    if not (re.search(rf"(?<![\w:]){re.escape(named)}(?![\w:])", holder_type)
            or named.rpartition("::")[2] in family(holder_type)):
        return False
    return len(before) == len(above) or bool(family(above[len(before)][0]) & family(named))


def true_paths(labels, paths, held_by_each, bases):
    """The addresses of the blocks whose path is true."""
    steps = {address: split(path) for address, path in paths.items()}
    open_ = {address for address in steps if has_true_ends(steps[address], labels[address][1])}
    right = {address for address in open_ if len(steps[address]) == 1}
    open_ -= right
    holders = list(right)
    while holders:
        holder = holders.pop()
        for held in open_.intersection(held_by_each.get(holder, ())):
            if follows(steps[held], steps[holder], labels[holder][0], bases):
                open_.remove(held)
                right.add(held)
                holders.append(held)
    return right
