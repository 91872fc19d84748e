"""The truth about a dumped heap, from the record that corpus/oracle.c keeps.

    library = oracle.build(workdir)
    made = harness.dump(command, folder, preload=[library, *harness.ALLOCATORS[name]])
    oracle.assert_exact(made.core)
"""

import struct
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

# tcmalloc moves up to this many free blocks between caches in one step.
BATCH = 32
# mimalloc moves a whole list, which may hold every block of a page.
PAGE_OF_BLOCKS = 8192
# And jemalloc up to one bin of a thread's cache.
JEMALLOC_BIN = 200


@dataclass
class Call:
    """A call that was inside the allocator at the moment of the dump."""
    wanted: int | None  # the bytes asked for
    released: int | None  # the block being freed or resized


@dataclass
class Truth:
    live: dict  # usable size by address
    in_flight: list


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
        count, = struct.unpack("<Q56x", file.read(CALLS_AT))
        calls = file.read(MAX_CALLS * CALL.size)
        file.seek(ENTRIES_AT)
        entries = file.read(count * ENTRY.size)
    return Truth({address ^ INVERT: size for address, size in ENTRY.iter_unpack(entries) if size},
                 [Call(wanted - 1 if wanted else None, released ^ INVERT if released else None)
                  for active, wanted, released in CALL.iter_unpack(calls) if active])


def touches(a, b):
    """One chunk header lies between the two blocks."""
    low, high = sorted([a, b])
    return low[0] + low[1] + 8 == high[0]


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
    for wanted in (call.wanted for call in truth.in_flight if call.wanted is not None):
        result = next((block for block in extra if block[1] >= wanted), None)
        if result:
            extra = [block for block in extra if block != result and not touches(block, result)]
    return sorted(missed), sorted(extra)


def moved_per_call(core):
    """How many free blocks a call may be moving between lists, if coreheap warns of that."""
    report = harness.report("top", core)
    if all(warning["code"] != "heap-in-flux" for warning in report["warnings"]):
        return 0
    if "mimalloc" in report["allocators"]:
        return PAGE_OF_BLOCKS
    if "jemalloc" in report["allocators"]:
        return JEMALLOC_BIN
    return BATCH if "tcmalloc" in report["allocators"] else 1


def assert_exact(core, found=None):
    """Checks `coreheap list` against the record, and returns the Truth.

    `found`, the usable size by address, stands in for the output of `list`. Where coreheap warns
    that the heap was in flux, each call in flight may also hold the free blocks that it is moving:
    a batch in tcmalloc, and in glibc the one that is on its way from a bin to a tcache.
    """
    truth = read(core)
    assert truth.live, "the oracle saw no allocation"
    if found is None:
        found = {address: block.size for address, block in harness.blocks(core).items()}
    missed, invented = differences(truth, found)
    if invented and len(invented) <= moved_per_call(core) * len(truth.in_flight):
        invented = []

    def some(blocks):
        return ", ".join(f"{address:#x} ({size})" for address, size in blocks[:8])

    assert not missed and not invented, (
        f"{core}: of {len(truth.live)} blocks, missed {len(missed)} [{some(missed)}] and invented "
        f"{len(invented)} [{some(invented)}]; in flight: {truth.in_flight}")
    return truth
