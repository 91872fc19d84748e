"""The truth about a dumped heap, from the record that corpus/oracle.c keeps.

    library = oracle.build(workdir)
    made = harness.dump(command, folder, preload=[library, *harness.ALLOCATORS[name]])
    oracle.assert_exact(made.core)
"""

import struct
from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path

import harness

# The layout of `struct record`.
CALL = struct.Struct("<3Q40x")
ENTRY = struct.Struct("<2Q8x")
CALLS_AT = 64
MAX_CALLS = 1024
ENTRIES_AT = CALLS_AT + MAX_CALLS * CALL.size + 4 * 2**20
INVERT = 2**64 - 1

# The most free blocks, all of one size, that a call moves in one step: a batch between tcmalloc's
# caches, one bin of a thread's cache in jemalloc, and in glibc a chunk from a bin to a tcache.
MOVED_AT_ONCE = {"libtcmalloc": 32, "libjemalloc": 200, "libc": 1}
# mimalloc's pages for small blocks, and for the larger ones that still share a page.
MIMALLOC_SMALL_BLOCK, MIMALLOC_SMALL_PAGE, MIMALLOC_MEDIUM_PAGE = 16 << 10, 64 << 10, 512 << 10


@dataclass
class Call:
    """A call that was inside the allocator at the moment of the dump."""
    wanted: int | None  # the bytes asked for
    released: int | None  # the block being freed or resized


@dataclass
class Truth:
    live: dict  # usable size by address
    in_flight: list
    allocator: str = ""  # the file name of the library that serves malloc
    freed: frozenset = frozenset()  # addresses that were returned once, and are not live now


def build(folder):
    """Compiles the library, which must come first in LD_PRELOAD."""
    return harness.build("oracle.c", Path(folder) / "oracle.so", "-shared", "-fPIC",
                         "-fno-builtin", "-ldl")


def process_id(core):
    """From the NT_PRPSINFO note of a 64-bit core."""
    with open(core, "rb") as file:
        headers_at, = struct.unpack("<32xQ", file.read(40))
        file.seek(headers_at)
        kind, offset, size = struct.unpack("<I4xQ16xQ", file.read(40))
        assert kind == 4, "the first segment of a core holds its notes"
        file.seek(offset)
        notes = file.read(size)
    at = 0
    while True:
        name_size, size, kind = struct.unpack_from("<3I", notes, at)
        at += 12 + (name_size + 3 & ~3)
        if kind == 3:
            return struct.unpack_from("<24xI", notes, at)[0]
        at += size + 3 & ~3


def read(core):
    """The record that lies beside a core. The process must not have run on after the dump."""
    records = list(Path(core).parent.glob("oracle.[0-9]*"))
    path = records[0] if len(records) == 1 else Path(core).parent / f"oracle.{process_id(core)}"
    with open(path, "rb") as file:
        count, allocator = struct.unpack("<Q56s", file.read(CALLS_AT))
        calls = file.read(MAX_CALLS * CALL.size)
        file.seek(ENTRIES_AT)
        entries = list(ENTRY.iter_unpack(file.read(count * ENTRY.size)))
    return Truth({address ^ INVERT: size for address, size in entries if size},
                 [Call(wanted - 1 if wanted else None, released ^ INVERT if released else None)
                  for active, wanted, released in CALL.iter_unpack(calls) if active],
                 allocator.rstrip(b"\0").decode(),
                 frozenset(address ^ INVERT for address, size in entries if not size))


def touches(a, b):
    """One chunk header lies between the two blocks."""
    low, high = sorted([a, b])
    return low[0] + low[1] + 8 == high[0]


def less_results(truth, blocks, hidden_bytes):
    """Takes out, for each call that allocates, the first block that is large enough."""
    for wanted in (call.wanted for call in truth.in_flight if call.wanted is not None):
        result = next((block for block in blocks if block[1] + hidden_bytes(block[0]) >= wanted),
                      None)
        if result:
            blocks = [block for block in blocks if block != result and not touches(block, result)]
    return blocks


def differences(truth, found):
    """The blocks that were missed and those that were invented, as (address, size) pairs.

    A block of the wrong size is in both lists. A call in flight excuses the block that it is
    releasing, one more that is large enough to be its result, and the two ends that glibc's
    memalign trims from that result.
    """
    released = {call.released for call in truth.in_flight}
    missed = [block for block in truth.live.items() - found.items() if block[0] not in released]
    extra = [block for block in found.items() - truth.live.items() if block[0] not in released]
    extra.sort(key=lambda block: block[1])
    choices = [less_results(truth, extra, lambda address: 0)]
    if truth.allocator.startswith("libmimalloc"):
        # There a block that was never freed can only be a result, and a result that the record
        # lacks may be listed from an aligned address inside its slot.
        new_first = sorted(extra, key=lambda block: block[0] in truth.freed)
        choices += [less_results(truth, new_first, lambda address: 0),
                    less_results(truth, extra, lambda address: min(address & -address, 4096) - 1)]
        choices.sort(key=lambda left: (len(unexplained(truth, left)), len(left)))
    return sorted(missed), sorted(choices[0])


def was_freed(truth, address, size):
    """An aligned block starts inside its slot, and either side may know the slot by that start."""
    later = (-(-address >> bits) << bits for bits in range(size.bit_length()))
    earlier = range(address, address - min(address & -address, 4096), -16)
    return not truth.freed.isdisjoint([*later, *earlier])


def collected_by_mimalloc(truth, blocks):
    """Those of the blocks that one call to allocate may have taken off their lists.

    It takes what other threads have freed in one page, and the delayed list, which has the first
    block that they freed in each full page.
    """
    pages = defaultdict(list)
    for address, size in sorted(blocks):
        if was_freed(truth, address, size):
            pages[size].append((address, size))
    fullest, firsts = [], []
    for size, rest in pages.items():
        reach = MIMALLOC_SMALL_PAGE if size <= MIMALLOC_SMALL_BLOCK else MIMALLOC_MEDIUM_PAGE
        while rest:
            end = (rest[0][0] & -MIMALLOC_SMALL_PAGE) + reach
            page = [block for block in rest if block[0] < end]
            fullest = max(fullest, page, key=len)
            firsts.append(page[0])
            rest = rest[len(page):]
    return {*fullest, *firsts}


def unexplained(truth, invented):
    """The invented blocks, less the free ones that each call in flight may be moving."""
    left = set(invented)
    for call in truth.in_flight:
        if truth.allocator.startswith("libmimalloc"):
            left -= collected_by_mimalloc(truth, left) if call.wanted is not None else set()
        elif left:
            most = next(count for name, count in MOVED_AT_ONCE.items()
                        if truth.allocator.startswith(name))
            size, _ = Counter(size for _, size in left).most_common(1)[0]
            left -= set(sorted(block for block in left if block[1] == size)[:most])
    return sorted(left)


def assert_exact(core, found=None):
    """Checks `coreheap list` against the record, and returns the Truth.

    `found`, the usable size by address, stands in for the output of `list`. Only the record
    excuses a block. If it has to excuse free blocks that a call was moving, coreheap must also have
    warned that the heap was in flux.
    """
    truth = read(core)
    assert truth.live, "the oracle saw no allocation"
    if found is None:
        found = {address: block.size for address, block in harness.blocks(core).items()}
    missed, extra = differences(truth, found)
    invented = unexplained(truth, extra)

    def some(blocks):
        return ", ".join(f"{address:#x} ({size})" for address, size in blocks[:8])

    assert not missed and not invented, (
        f"{core}: of {len(truth.live)} blocks, missed {len(missed)} [{some(missed)}] and invented "
        f"{len(invented)} [{some(invented)}]; in flight: {truth.in_flight}")
    if extra:
        codes = [warning["code"] for warning in harness.report("top", core)["warnings"]]
        assert "heap-in-flux" in codes, f"{core}: no warning of the free blocks [{some(extra)}]"
    return truth
