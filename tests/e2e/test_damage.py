"""Seeded damage to real cores and their binaries. CI runs these under the sanitizers too.

COREHEAP_DAMAGE_SEEDS raises the number of seeds, for a longer search.
"""

import json
import os
import random
import struct

import pytest

import core_to_minidump
from core_file import HEADER_SIZE, PROGRAM_HEADER, PT_LOAD, Core, program_headers
from harness import ALLOCATORS, blocks, build, coreheap, dump, report

SEEDS = range(int(os.environ.get("COREHEAP_DAMAGE_SEEDS", 12)))
CASES = {
    "containers": (["reach/held.cpp"], "glibc"),
    "torn": (["reach/torn.cpp"], "tcmalloc_minimal"),
}


@pytest.fixture(scope="module", params=CASES)
def case(request, workdir):
    sources, allocator = CASES[request.param]
    program = build(sources, workdir / request.param)
    made = dump(program, workdir / f"{request.param}-run", preload=ALLOCATORS[allocator])
    return program, made.core, list(blocks(made.core).values())


def writable_segments(core):
    """(address, file offset, size) of each."""
    with open(core, "rb") as file:
        header = file.read(1 << 16)
    (table,), (count,) = struct.unpack_from("<Q", header, 32), struct.unpack_from("<H", header, 56)
    entries = (struct.unpack_from("<IIQQQQ", header, table + 56 * i) for i in range(count))
    return [(address, offset, size) for kind, flags, offset, address, _, size in entries
            if kind == 1 and flags & 2 and size]


class Patched:
    """Overwrites parts of a file for the length of a `with` block."""

    def __init__(self, path, patches):
        self.path, self.patches = path, patches

    def swap(self):
        with open(self.path, "r+b") as file:
            old = [(at, os.pread(file.fileno(), len(new), at)) for at, new in self.patches]
            for at, new in self.patches:
                os.pwrite(file.fileno(), new, at)
        self.patches = old

    def __enter__(self):
        self.swap()

    def __exit__(self, *_):
        self.swap()


def assert_survives(core, folder, address):
    """The snapshot is written and read back, so its own checks prove the result consistent."""
    result = coreheap("snap", core, "--graph", "-o", folder / "out.chs", "--json", status=(0, 3))
    if result.returncode == 3:
        assert str(core) in result.stderr and result.stderr.count("\n") == 1, result.stderr
        return
    live = json.loads(result.stdout)["live"]
    rows = json.loads(coreheap("top", folder / "out.chs", "--by", "owner", "--json").stdout)["rows"]
    assert sum(row["bytes"] for row in rows or []) == (live["bytes"] if live else 0)
    coreheap("show", core, hex(address))
    coreheap("check", core, "--json", status=(0, 1, 3))


def test_wild_words_in_blocks_and_globals(case, tmp_path):
    _, core, live = case
    segments = writable_segments(core)
    small = [segment for segment in segments if segment[2] <= 16 << 10]

    def offset_of(address):
        return next(at + address - start for start, at, size in segments
                    if start <= address < start + size)

    for seed in SEEDS:
        rng = random.Random(seed)

        def wild():
            near = rng.choice(live).address + rng.choice([0, 0, 8, 16, -8, 1])
            value = rng.choice([near, near, near, 0, 1, 2**64 - 1, 2**32, rng.getrandbits(64)])
            return struct.pack("<Q", value)

        victims = rng.choices(live, k=150)
        places = [offset_of(block.address + 8 * rng.randrange(min(block.size // 8, 64)))
                  for block in victims]
        # The program's own data comes first.
        places += [at + 8 * rng.randrange(size // 8) for _, at, size in small[:1] * 60]
        with Patched(core, [(at, wild()) for at in places]):
            assert_survives(core, tmp_path, victims[0].address)


def test_damaged_headers_and_notes(case, tmp_path):
    _, core, live = case
    for seed in SEEDS:
        rng = random.Random(seed)
        patches = [(rng.randrange(12 << 10), rng.randbytes(rng.choice([1, 1, 8])))
                   for _ in range(20)]
        with Patched(core, patches):
            assert_survives(core, tmp_path, rng.choice(live).address)


@pytest.fixture(scope="module")
def small_heap(workdir):
    return build("small_heap.c", workdir / "small_heap")


def assert_partial(path):
    result = report("top", path)
    assert (result["complete"], result["leaked"]) == (False, None)
    assert "corrupt-dump" in {warning["code"] for warning in result["warnings"]}


# Random bytes never make a whole address 0, or put it at the top of the address space.
@pytest.mark.parametrize("allocator", ["glibc", "tcmalloc_minimal", "jemalloc", "mimalloc"])
def test_segments_at_the_ends_of_the_address_space(small_heap, tmp_path, allocator):
    core = dump(small_heap, tmp_path / "run", preload=ALLOCATORS[allocator]).core
    writable = [(HEADER_SIZE + PROGRAM_HEADER.size * index + 16, size)
                for index, (kind, flags, _, _, _, size) in enumerate(program_headers(core))
                if kind == PT_LOAD and flags & 2]
    for field, size in writable:
        with Patched(core, [(field, bytes(8))]):
            assert_partial(core)
    for seed in SEEDS[::3]:
        field, size = random.Random(seed).choice(writable)
        with Patched(core, [(field, struct.pack("<Q", 2**64 - size))]):
            assert_partial(core)
        for address in 4096, 2**48 - size // 2, 2**64 - 2**21 - size:
            with Patched(core, [(field, struct.pack("<Q", address))]):
                coreheap("top", core)


def test_a_minidump_with_memory_at_address_zero(small_heap, tmp_path):
    core, path = Core(dump(small_heap, tmp_path / "run").core), tmp_path / "dmp"
    path.write_bytes(core_to_minidump.convert(core))
    assert report("top", path)["complete"]
    for segment in (each for each in core.segments if each.flags & 2):
        address, segment.address = segment.address, 0
        path.write_bytes(core_to_minidump.convert(core))
        segment.address = address
        assert_partial(path)


def test_extreme_values_in_headers_and_notes(case, tmp_path):
    _, core, live = case
    headers = program_headers(core)
    (notes, size), = [(row[2], row[4]) for row in headers if row[0] != PT_LOAD]
    places = [*range(HEADER_SIZE, HEADER_SIZE + PROGRAM_HEADER.size * len(headers), 8),
              *range(notes, notes + size, 4)]
    with open(core, "rb") as file:
        fields = [at for at in places if any(os.pread(file.fileno(), 4, at))]
    for seed in SEEDS[::2]:
        rng = random.Random(seed)
        values = [0, 0, 4096, 2**32, 2**63, 2**64 - 4096, 2**64 - 1]
        patches = [(at, struct.pack("<Q", rng.choice(values))) for at in rng.sample(fields, 12)]
        with Patched(core, patches):
            assert_survives(core, tmp_path, rng.choice(live).address)


def test_damaged_debug_information(case, tmp_path):
    program, core, live = case
    size = program.stat().st_size
    for seed in SEEDS:
        rng = random.Random(seed)
        patches = [(rng.randrange(size // 8, size), rng.randbytes(1)) for _ in range(60)]
        with Patched(program, patches):
            assert_survives(core, tmp_path, rng.choice(live).address)
            assert sorted(blocks(core)) == [block.address for block in live]
