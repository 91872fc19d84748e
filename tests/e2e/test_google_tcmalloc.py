"""Google's TCMalloc, in cores of workerd and mongod that ran corpus/google_tcmalloc/scenes.c.

scripts/sweep-google-tcmalloc runs the programs themselves.
"""

import mmap
import re
import shutil
import struct
import subprocess
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import pytest

import core_file
import harness

PAGE, LARGEST_CLASS = 8192, 256 << 10
STATS_BUFFER = 64 << 10  # malloc_stats allocates it before it counts
SAMPLED, METADATA = 0, 3
CPUS, THREADS, MONGODB = "workerd-2026-cpus", "workerd-2025-threads", "mongodb-8.0-cpus"


def tag(address):
    return address >> 42 & 7


def totals(text):
    """The figures that malloc_stats printed, by their descriptions."""
    return {name: int(value) for value, name in
            re.findall(r"^MALLOC: [+ ] *(\d+) \(.*?\) Bytes (.*)$", text, re.MULTILINE)}


def cached_bytes(stats):
    return sum(stats[f"in {cache}"] for cache in (
        "per-CPU cache freelist", "Sharded cache freelist", "transfer cache freelist",
        "thread cache freelists"))


def sizes(core):
    return {address: block.size for address, block in harness.blocks(core).items()}


def guarded(core, found):
    """The blocks whose page is a mapping by itself."""
    pages = {row[3] for row in core_file.program_headers(core) if row[5] == PAGE}
    return {address for address in found if address & -PAGE in pages}


def bytes_in_use(found, has_proxies, in_pool=()):
    """What TCMalloc counts for these blocks: whole pages for a sample, and none from its pool."""
    total = 0
    for address, size in found.items():
        if tag(address) != SAMPLED:
            total += size
        elif address not in in_pool:
            total += size + -size % PAGE + (size if has_proxies and size % PAGE else 0)
    return total


def assert_matches(core, live, freed, stats, has_proxies):
    """The record has the guest's blocks. The host's own must make up TCMalloc's total."""
    report = harness.report("info", core)
    assert report["complete"] and report["allocators"] == ["google-tcmalloc"], report["warnings"]
    found = sizes(core)
    assert live and not live.items() - found.items()
    # Only the C library allocates unrecorded meanwhile: a table for each new thread.
    assert len(freed & found.keys()) <= 8
    in_pool = guarded(core, found)
    rest = stats["in use by application"] - STATS_BUFFER - bytes_in_use(found, has_proxies, in_pool)
    # A guarded block has the size that was asked for, and its proxy that of the class.
    asked = sum(found[address] for address in in_pool)
    assert 0 <= rest <= (2 * asked if has_proxies else 0)
    # The buffer was freed since, which may have made its thread's cache give up some blocks.
    given_up = cached_bytes(stats) + STATS_BUFFER - report["memory"]["cached"]["bytes"]
    assert 0 <= given_up <= 3 * STATS_BUFFER + stats["in thread cache freelists"] / 2
    return found


@dataclass
class Stored:
    core: Path
    live: dict
    freed: set
    stats: dict


@pytest.fixture(scope="module")
def stored(workdir):
    made = {}
    for name in (CPUS, THREADS, MONGODB):
        path = harness.CORPUS / "dumps" / f"google-tcmalloc-{name}"
        subprocess.run(["zstd", "-qd", "--sparse", f"{path}.core.zst", "-o", workdir / name],
                       check=True)
        truth = subprocess.check_output(["zstd", "-dc", f"{path}.truth.zst"], text=True)
        rows = [line.split() for line in truth.splitlines()]
        made[name] = Stored(workdir / name,
                            {int(row[1]): int(row[2]) for row in rows if row[0] == "live"},
                            {int(row[1]) for row in rows if row[0] == "freed"}, totals(truth))
    yield made
    for each in made.values():
        each.core.unlink()


every_build = pytest.mark.parametrize("name", [CPUS, THREADS, MONGODB])


@every_build
def test_blocks_and_totals_are_exact(stored, name):
    made = stored[name]
    found = assert_matches(made.core, made.live, made.freed, made.stats, name != CPUS)
    assert harness.report("check", made.core)["findings"] == []
    # Each core has the parts that it is kept for.
    assert made.stats["in thread cache freelists" if name == THREADS
                      else "in per-CPU cache freelist"]
    assert bool(made.stats["in Sharded cache freelist"]) == (name == CPUS)
    assert any(tag(address) == SAMPLED and size < LARGEST_CLASS
               for address, size in made.live.items())
    assert any(size > LARGEST_CLASS for size in made.live.values())
    if name == THREADS:
        assert {address % PAGE == 0 for address in guarded(made.core, found)} == {True, False}


@every_build
def test_frag_accounts_for_the_free_memory(stored, name):
    made = stored[name]
    allocator, = harness.report("frag", made.core)["fragmentation"]["allocators"]
    spare = sum(row["free"]["bytes"] for row in allocator["classes"] if row["kind"] == "spare")
    pages = made.stats["in page heap freelist"] + made.stats["released to OS (aka unmapped)"]
    assert abs(spare - pages) <= 2 * STATS_BUFFER
    # TCMalloc's figure includes the ends of spans that are too short for an object.
    in_spans = allocator["total"]["free"]["bytes"] - spare
    assert 0.8 < in_spans / made.stats["in central cache freelist"] <= 1


@every_build
def test_sites_come_from_the_samples(stored, name):
    made = stored[name]
    report = harness.report("top", made.core, "--by", "site", "-n", "1000")
    assert report["sampling_period"] == 2 << 20
    assert sum(row["bytes"] for row in report["rows"]) == report["live"]["bytes"]
    # The binaries are gone. Of the guest's calls, one in keep_most holds 3/4 of what it kept.
    # That is 12 periods, so the estimate has a standard deviation of 0.22 of the whole.
    kept = Counter(made.live.values())[4096] * 4096
    calls = [row["cumulative"]["bytes"] for row in report["rows"] if "guest.so+" in row["name"]]
    assert abs(max(calls) / kept - 0.75) < 0.44
    assert "sampled" in harness.coreheap("top", made.core, "--by", "site").stdout


class Patched:
    """A copy of a core, read and written by address."""

    def __init__(self, source, path):
        subprocess.run(["cp", "--sparse=always", source, path], check=True)
        self.core = path
        with open(path, "r+b") as file:
            self.data = mmap.mmap(file.fileno(), 0)
        self.loads = [row[2:5] for row in core_file.program_headers(path)
                      if row[0] == core_file.PT_LOAD and row[4]]

    def offset(self, address):
        return next(offset + address - start for offset, start, size in self.loads
                    if start <= address < start + size)

    def word(self, address):
        return struct.unpack_from("<Q", self.data, self.offset(address))[0]

    def write(self, address, *words):
        struct.pack_into(f"<{len(words)}Q", self.data, self.offset(address), *words)

    def metadata(self):
        """The address and the value of each word of it that is not zero."""
        for offset, start, size in self.loads:
            if tag(start) == METADATA:
                words = memoryview(self.data[offset:offset + size]).cast("Q")
                yield from ((start + 8 * index, word) for index, word in enumerate(words) if word)

    def span_of(self, block):
        """The record of the span that starts with the block."""
        return next(address - 24 for address, word in self.metadata()
                    if word % 2**35 == block // PAGE and address % 64 == 24)


@pytest.fixture
def patch(stored, tmp_path):
    yield lambda name: Patched(stored[name].core, tmp_path / "core")
    shutil.rmtree(tmp_path)


def assert_partial(made, core, code):
    """Blocks may be left out, but none is invented. Returns those that are listed."""
    report = harness.report("top", core)
    assert not report["complete"] and code in {row["code"] for row in report["warnings"]}
    found = sizes(core) if report["live"] else {}
    assert found.items() <= sizes(made.core).items()
    return found


def findings(core):
    return harness.report("check", core, status=1)["findings"]


@pytest.mark.parametrize("name", [CPUS, MONGODB])
def test_a_block_that_a_cache_lists_twice(stored, patch, name):
    made, patched = stored[name], patch(name)
    # A CPU's list follows a word that holds its own address, and its first slot is the last to go.
    free = {block.address for block in harness.blocks(made.core, "--state", "free").values()}
    slots = [address + 8 for address, word in patched.metadata() if word | 1 == address | 1
             and {patched.word(address + 8), patched.word(address + 16)} <= free]
    for slot in slots:
        patched.write(slot + 8, patched.word(slot))
    found = findings(patched.core)
    assert {row["kind"] for row in found} == {"double-free"}
    assert {int(row["address"], 16) for row in found} <= {patched.word(slot) for slot in slots}


@pytest.mark.parametrize("name, size", [(CPUS, 16), (THREADS, 16), (THREADS, 256)],
                         ids=["a span's list", "both lists", "a thread's list"])
def test_free_blocks_that_are_overwritten(stored, patch, name, size):
    made, patched = stored[name], patch(name)
    free = {address for address, block in harness.blocks(made.core, "--state", "free").items()
            if block.size == size}
    for address in free:
        patched.write(address, 0x4141414141414141)
    blamed = {int(row["address"], 16) for row in findings(patched.core)}
    assert blamed and blamed <= free
    found = assert_partial(made, patched.core, "corrupt-heap")
    assert {block for block in made.live.items() if block[1] != size} <= found.items()


def a_large_block(made):
    return next(address for address, size in made.live.items()
                if size > LARGEST_CLASS and tag(address) != SAMPLED)


@pytest.mark.parametrize("name", [CPUS, THREADS])
def test_a_span_that_the_page_map_has_lost(stored, patch, name):
    made, patched = stored[name], patch(name)
    block = a_large_block(made)
    patched.write(patched.span_of(block) + 24, 0)
    assert "in use" in findings(patched.core)[0]["message"]
    assert made.live.keys() - assert_partial(made, patched.core, "corrupt-heap").keys() == {block}


def test_a_span_that_overlaps_the_next(stored, patch):
    made, patched = stored[THREADS], patch(THREADS)
    block = a_large_block(made)
    patched.write(patched.span_of(block) + 32, 1 << 20)
    assert made.live.keys() - assert_partial(made, patched.core, "corrupt-heap").keys() == {block}


def assert_unsupported(core, part):
    report = harness.report("top", core)
    warning, = (row for row in report["warnings"] if row["code"] == "unsupported-allocator")
    assert f"Google's TCMalloc with an unknown layout of its {part}" in warning["message"]
    assert report["live"] is None and "corrupt-heap" not in str(report["warnings"])


def test_spans_of_an_unknown_layout_are_not_read(stored, patch):
    patched = patch(THREADS)
    pages = {address // PAGE for address in stored[THREADS].live}
    for address, word in list(patched.metadata()):
        if word in pages and address % 64 == 24:
            counters = patched.word(address - 8)
            patched.write(address - 8, counters >> 32 | counters % 2**32 << 32)
    assert_unsupported(patched.core, "spans")


def test_slabs_of_an_unknown_layout_are_not_read(patch):
    patched = patch(CPUS)
    # The table of where each class begins: 258 classes have 129 words of headers, and a mark.
    begins, = (address for address, word in patched.metadata()
               if word % 2**32 == 130 << 16 and address % 64 == 0)
    patched.write(begins, patched.word(begins) + (129 << 16))
    assert_unsupported(patched.core, "per-CPU caches")


@every_build
@pytest.mark.parametrize("lost", ["heap", "metadata"])
def test_a_core_that_is_cut_short(stored, tmp_path, name, lost):
    made = stored[name]
    # The segment goes to the end of the file, and the cut takes its second half.
    wanted = tag(a_large_block(made)) if lost == "heap" else METADATA
    rows = core_file.program_headers(made.core)
    index, row = max(((index, row) for index, row in enumerate(rows)
                      if row[0] == core_file.PT_LOAD and tag(row[3]) == wanted
                      and row[3] % 2**21 == 0), key=lambda pair: pair[1][4])
    patched = Patched(made.core, tmp_path / "core")
    half = patched.data[row[2]:row[2] + row[4] // 2]
    end = len(patched.data) + -len(patched.data) % 4096
    struct.pack_into("<Q", patched.data,
                     core_file.HEADER_SIZE + index * core_file.PROGRAM_HEADER.size + 8, end)
    with open(patched.core, "r+b") as file:
        file.seek(end)
        file.write(half)
    found = assert_partial(made, patched.core, "missing-memory")
    assert harness.report("check", patched.core, status=(0, 3))["findings"] == []
    if lost == "heap":
        assert {block for block in made.live.items() if block[1] > LARGEST_CLASS} <= found.items()
    patched.core.unlink()
