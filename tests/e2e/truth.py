"""Scores coreheap's types and owners against what the programs in corpus/services print.

corpus/truth.h describes the records. A block is right when its type matches to the letter, and
every step of its owner path is true (owner_paths.py). `?` is neither right nor wrong.
"""

import bisect
import csv
from collections import Counter
from dataclasses import dataclass, field

import harness
import owner_paths

SERVICES = harness.CORPUS / "services"
PROGRAMS = sorted(folder.name for folder in SERVICES.iterdir() if folder.is_dir())


def read_known_misses():
    """How many blocks may be missed, and of those mistyped, by program and true type."""
    with open(SERVICES / "known_misses.tsv", newline="") as file:
        return {(row["program"], row["type"]): (int(row["missed"]), int(row["mistyped"]))
                for row in csv.DictReader(file, delimiter="\t")}


KNOWN_MISSES = read_known_misses()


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


def read_records(output):
    """The (type, owner) and the size of each block that is live after these records, by address."""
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
    return labels, sizes


def read_truth(output):
    return read_records(output)[0]


@dataclass
class Score:
    program: str
    blocks: int = 0
    right: int = 0
    wrong_type: int = 0
    # By (true type, true owner, given type, given owner).
    misses: Counter = field(default_factory=Counter)

    def passes(self):
        """Every block is right, but for those that known_misses.tsv allows its type."""
        missed, mistyped = Counter(), Counter()
        for (true_type, _, type_, _), count in self.misses.items():
            missed[true_type] += count
            mistyped[true_type] += count * (type_ not in (true_type, "?"))
        allowed = {type_: KNOWN_MISSES.get((self.program, type_), (0, 0)) for type_ in missed}
        return all(missed[type_] <= most_missed and mistyped[type_] <= most_mistyped
                   for type_, (most_missed, most_mistyped) in allowed.items())

    def figures(self):
        return (f"{self.blocks:6} blocks  {self.right / self.blocks:7.2%} right  "
                f"{self.wrong_type / self.blocks:6.2%} wrong type")

    def table(self, rows=None):
        lines = []
        for (true_type, true_owner, type_, owner), count in self.misses.most_common(rows):
            lines.append(f"{count:7}  true:  {true_type}   {true_owner}")
            lines.append(f"{'':7}  given: {type_}   {owner}")
        return "\n".join(lines)


def count(program, labels, blocks, rightly_owned):
    result = Score(program, blocks=len(labels))
    for address, (true_type, true_owner) in labels.items():
        block = blocks.get(address)
        type_, owner = (block.type, block.owner) if block else ("?", "(not listed)")
        result.wrong_type += type_ not in (true_type, "?")
        if type_ == true_type and address in rightly_owned:
            result.right += 1
        else:
            result.misses[true_type, true_owner, type_, owner] += 1
    return result


def score(program, dump, blocks):
    labels, sizes = read_records(dump.output)
    source = "".join(path.read_text() for path in (SERVICES / program).iterdir())
    paths = {address: block.owner for address, block in blocks.items() if address in labels}
    rightly_owned = owner_paths.true_paths(labels, paths, owner_paths.pointers(dump.core, sizes),
                                           owner_paths.read_bases(source))
    return count(program, labels, blocks, rightly_owned)


def measure(program, executable, allocator, folder, keep_core=False):
    """Runs a built service in a new folder, and scores what coreheap says of its core."""
    dump = harness.dump(executable, folder, preload=harness.ALLOCATORS[allocator])
    hints = SERVICES / program / "hints"
    blocks = harness.blocks(dump.core, *(["--hints", hints] if hints.exists() else []))
    result = score(program, dump, blocks)
    if not keep_core:
        dump.core.unlink()
    return result
