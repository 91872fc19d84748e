"""Scores coreheap's types and owners against what the programs in corpus/services print.

corpus/truth.h describes the records. A block is right when its type matches to the letter, and its
owner path starts at the true root and ends at the true member. `?` is neither right nor wrong.
"""

import bisect
import re
from collections import Counter
from dataclasses import dataclass, field

import harness

SERVICES = harness.CORPUS / "services"
PROGRAMS = sorted(folder.name for folder in SERVICES.iterdir() if folder.is_dir())
LEAST_RIGHT = 0.95
MOST_WRONG = 0.001


@dataclass(frozen=True)
class Build:
    program: str
    compiler: str  # gcc or clang
    dwarf: int
    libcxx: bool = False

    def __str__(self):
        return f"{self.program}-{self.compiler}-dwarf{self.dwarf}" + "-libc++" * self.libcxx


def is_cxx(program):
    return any((SERVICES / program).glob("*.cpp"))


def all_builds(program):
    toolchains = [("gcc", False), ("clang", False)] + [("clang", True)] * is_cxx(program)
    return [Build(program, compiler, dwarf, libcxx)
            for compiler, libcxx in toolchains for dwarf in (4, 5)]


def compile_service(build, folder):
    sources = sorted((SERVICES / build.program).glob("*.c*"))
    if is_cxx(build.program):
        sources.append(SERVICES / "truth_new.cpp")
    flags = [f"-gdwarf-{build.dwarf}", *(harness.libcxx_flags() if build.libcxx else [])]
    return harness.build(sources, folder / str(build), *flags, compiler=build.compiler)


def read_truth(output):
    """The (type, owner) of each block that is live after these records, by address."""
    starts, sizes, labels = [], {}, {}
    for line in output.splitlines():
        kind, address, *fields = line.split("\t")
        address = int(address, 16)
        if kind == "+":
            assert address not in sizes, f"allocated twice: {line}"
            bisect.insort(starts, address)
            sizes[address] = int(fields[0])
        elif kind == "=":
            index = bisect.bisect_right(starts, address) - 1
            assert index >= 0 and address < starts[index] + sizes[starts[index]], f"stray: {line}"
            labels[starts[index]] = tuple(fields)
        elif sizes.pop(address, None) is not None:
            del starts[bisect.bisect_left(starts, address)]
            labels.pop(address, None)
    unnamed = Counter(size for address, size in sizes.items() if address not in labels)
    assert not unnamed, f"the program did not name these blocks (size: count): {dict(unnamed)}"
    return labels


def owner_is_right(true_owner, path, type_=None):
    # In a recursive structure, the member that heads it is as true as the one step of recursion.
    above, _, step = path.rpartition(" → ")
    if type_ and step.startswith(f"{type_}.") and owner_is_right(true_owner, above):
        return True
    path = re.sub(r"\[(key)?\]", "", path.removeprefix("stack → "))
    names = [name for name in re.split(r" → |\.", path) if name]
    for owner in true_owner.split(" | "):
        root, _, member = owner.partition(" > ")
        ending = member.split(".") if member else []
        last = names[1:][-len(ending):] if ending else names[1:]
        if names[:1] == [root] and last == ending:
            return True
    return False


@dataclass
class Score:
    blocks: int = 0
    right: int = 0
    wrong_type: int = 0
    # By (true type, true owner, given type, given owner).
    misses: Counter = field(default_factory=Counter)

    def passes(self):
        return (self.right >= LEAST_RIGHT * self.blocks
                and self.wrong_type <= MOST_WRONG * self.blocks)

    def figures(self):
        return (f"{self.blocks:6} blocks  {self.right / self.blocks:7.2%} right  "
                f"{self.wrong_type / self.blocks:6.2%} wrong type")

    def table(self, rows=None):
        lines = []
        for (true_type, true_owner, type_, owner), count in self.misses.most_common(rows):
            lines.append(f"{count:7}  true:  {true_type}   {true_owner}")
            lines.append(f"{'':7}  given: {type_}   {owner}")
        return "\n".join(lines)


def score(labels, blocks):
    result = Score(blocks=len(labels))
    for address, (true_type, true_owner) in labels.items():
        block = blocks.get(address)
        type_, owner = (block.type, block.owner) if block else ("?", "(not listed)")
        result.wrong_type += type_ not in (true_type, "?")
        if type_ == true_type and owner_is_right(true_owner, owner, type_):
            result.right += 1
        else:
            result.misses[true_type, true_owner, type_, owner] += 1
    return result


def measure(program, executable, allocator, folder, keep_core=False):
    """Runs a built service in a new folder, and scores what coreheap says of its core."""
    dump = harness.dump(executable, folder, preload=harness.ALLOCATORS[allocator])
    hints = SERVICES / program / "hints"
    blocks = harness.blocks(dump.core, *(["--hints", hints] if hints.exists() else []))
    if not keep_core:
        dump.core.unlink()
    return score(read_truth(dump.output), blocks)
