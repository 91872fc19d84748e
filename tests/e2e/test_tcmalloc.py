"""The gperftools walker: its settings, its totals, what it keeps from the roots, and damage."""

import os
import random
import struct
import subprocess

import pytest

import harness
import oracle

FULL = harness.ALLOCATORS["tcmalloc"]
MINIMAL = harness.ALLOCATORS["tcmalloc_minimal"]
MUTATIONS = int(os.environ.get("MUTATIONS", "25"))


@pytest.fixture(scope="module")
def scenes(workdir):
    return harness.build("tcmalloc/scenes.c", workdir / "scenes", "-ltcmalloc_minimal")


def sizes(core):
    return {address: block.size for address, block in harness.blocks(core).items()}


def stored(build):
    """A core of corpus/dumps, and the usable size of each live block by address."""
    core = harness.CORPUS / "dumps" / f"tcmalloc-{build}.core.zst"
    printed = subprocess.check_output(["zstd", "-dc", str(core).replace(".core.", ".truth.")])
    rows = map(bytes.split, printed.splitlines())
    return core, {int(address): int(size) for _, address, size in rows}


def codes(report):
    return {warning["code"] for warning in report["warnings"]}


@pytest.mark.parametrize("setting", [
    "TCMALLOC_SAMPLE_PARAMETER=65536",
    "TCMALLOC_SKIP_SBRK=true",
    "TCMALLOC_AGGRESSIVE_DECOMMIT=true",
    "TCMALLOC_TRANSFER_NUM_OBJ=512",
    "TCMALLOC_MAX_TOTAL_THREAD_CACHE_BYTES=1",
])
def test_exact_under_each_setting(tmp_path, oracle_so, churn, setting):
    core = harness.dump([churn, 3, "quiet", 4000], tmp_path / "dump", preload=[oracle_so, *FULL],
                        env=dict([setting.split("=")])).core
    oracle.assert_exact(core)
    assert harness.report("top", core)["complete"]
    core.unlink()


@pytest.mark.parametrize("build", [
    "conda-2.7", "conda-2.18.1", "bookworm-12", "trixie-18", "trixie-small", "i386", "arm64"])
def test_a_stored_core_is_exact_with_no_binaries(tmp_path, build):
    """The oldest and newest releases, pages of 4 and 256 KiB, three levels, and other CPUs."""
    core, live = stored(build)
    assert len(live) > 500
    saved = tmp_path / "snapshot"
    report = harness.report("snap", core, "--graph", "-o", saved)
    assert report["allocators"] == ["tcmalloc"] and report["complete"], report["warnings"]
    assert sizes(saved) == live


def test_two_copies_in_one_process(tmp_path, oracle_so, churn):
    core = harness.dump([churn, 4, "quiet", 2000], tmp_path / "dump",
                        preload=[oracle_so, *MINIMAL, *FULL]).core
    oracle.assert_exact(core)
    assert harness.report("top", core)["complete"]


def test_any_number_of_jobs_gives_the_same_list(tmp_path, churn):
    core = harness.dump([churn, 5, "quiet", 2000], tmp_path / "dump", preload=MINIMAL,
                        env={"TCMALLOC_SKIP_SBRK": "true"}).core
    lists = {harness.coreheap("list", core, "--format", "tsv", "-j", jobs).stdout
             for jobs in (1, 2, 7)}
    assert len(lists) == 1


def assert_totals(made):
    """Compares with the statistics that the scene printed, and returns those of free bytes."""
    free = {name: made.said(f"tcmalloc.{name}_bytes")[0] for name in (
        "thread_cache_free", "transfer_cache_free", "central_cache_free", "pageheap_free",
        "pageheap_unmapped")}
    report = harness.report("frag", made.core)
    assert report["complete"], report["warnings"]
    assert report["live"]["bytes"] == made.said("generic.current_allocated_bytes")[0]
    total = report["fragmentation"]["total"]
    assert total["cached"]["bytes"] == free["thread_cache_free"] + free["transfer_cache_free"]
    assert total["returned"] == free["pageheap_unmapped"]
    # tcmalloc counts the unusable tail of each span as free. It is at most an eighth of the span.
    tails = sum(free.values()) - report["free"]["bytes"]
    assert 0 < tails < (report["live"]["bytes"] + free["central_cache_free"]) / 8
    return free


@pytest.mark.parametrize("linking", [
    "-ltcmalloc", "-l:libtcmalloc_minimal.a", "-static -ltcmalloc_minimal"])
def test_totals_equal_the_allocators_own(tmp_path, linking):
    program = harness.build("tcmalloc/scenes.c", tmp_path / "scenes", "-s", *linking.split(),
                            "-lstdc++", "-lm")
    made = harness.dump([program, "statistics"], tmp_path / "dump")
    program.unlink()
    assert all(assert_totals(made).values())


def assert_debug_is_named(core):
    report = harness.report("top", core)
    assert report["live"] is None and not report["complete"]
    assert ["debug allocator" in warning["message"] for warning in report["warnings"]
            if warning["code"] == "unsupported-allocator"] == [True]
    core.unlink()


def test_the_debug_allocator_is_named(tmp_path, churn):
    assert_debug_is_named(harness.dump([churn, 1, "quiet", 100], tmp_path / "dump",
                                       preload=["libtcmalloc_debug.so.4"]).core)


def test_the_debug_allocator_is_named_when_linked_in(tmp_path):
    program = harness.build("tcmalloc/scenes.c", tmp_path / "scenes", "-s",
                            "-l:libtcmalloc_minimal_debug.a", "-lstdc++", "-lm")
    assert_debug_is_named(harness.dump([program, "scribble"], tmp_path / "dump").core)


@pytest.mark.parametrize("skip_sbrk", ["false", "true"])
def test_metadata_is_no_root_and_the_programs_own_memory_is(tmp_path, scenes, skip_sbrk):
    made = harness.dump([scenes, "roots"], tmp_path / "dump",
                        env={"TCMALLOC_SKIP_SBRK": skip_sbrk})
    blocks = harness.blocks(made.core)
    assert {blocks[address].state for address in made.said("held")} == {"reachable"}
    assert {blocks[address].state for address in made.said("leaked")} == {"leaked"}


def test_a_write_after_free_costs_one_size_class(tmp_path, oracle_so, scenes):
    made = harness.dump([scenes, "scribble"], tmp_path / "dump", preload=[oracle_so, *MINIMAL])
    report = harness.report("top", made.core)
    assert "corrupt-heap" in codes(report) and not report["complete"]
    lost, = made.said("size")
    truth = oracle.read(made.core).live
    assert sizes(made.core) == {address: size for address, size in truth.items() if size != lost}


def loads(core):
    """The file offset, address and size of each writable segment."""
    text = subprocess.run(["eu-readelf", "-l", core], capture_output=True, text=True, check=True)
    rows = (line.split() for line in text.stdout.splitlines() if " LOAD " in line and "RW" in line)
    return [(int(row[1], 16), int(row[2], 16), int(row[4], 16)) for row in rows]


@pytest.fixture
def victim(tmp_path, oracle_so, churn):
    return harness.dump([churn, 6, "quiet", 1000], tmp_path / "dump",
                        preload=[oracle_so, *MINIMAL]).core


def assert_honest(core, truth, label):
    """No block is invented, and a missed one is owned up to."""
    listing = harness.coreheap("list", core, "--format", "tsv", status=(0, 3))
    rows = (line.split("\t") for line in listing.stdout.splitlines()[1:])
    missed, invented = oracle.differences(truth, {int(row[0], 16): int(row[1]) for row in rows})
    assert not invented, label
    if missed and listing.returncode == 0:
        assert not harness.report("top", core)["complete"], label
    return bool(missed)


def test_a_cut_core_invents_nothing(victim):
    truth, size = oracle.read(victim), victim.stat().st_size
    noticed = []
    for percent in (99, 90, 50, 5):
        os.truncate(victim, size * percent // 100)
        noticed.append(assert_honest(victim, truth, f"cut to {percent}%"))
    assert any(noticed)


def cut_after_the_heap(core, live):
    """Cuts off all that lies above the last block, and with it the library's variables."""
    os.truncate(core, next(offset + size for offset, address, size in loads(core)
                           if address <= max(live) < address + size))


def assert_salvaged(core, live):
    cut_after_the_heap(core, live)
    segments = loads(core)
    with open(core, "rb") as file:
        def first_word(block):
            at = next(offset + block - address for offset, address, size in segments
                      if address <= block < address + size)
            return struct.unpack("<Q", os.pread(file.fileno(), 8, at))[0]

        words = {address: first_word(address) for address in live}
    # No free block is large, or points at a live one of another size.
    certain = {(address, size) for address, size in live.items()
               if size > 256 << 10 or live.get(words[address], size) != size}
    assert len(certain) > 20
    assert certain <= sizes(core).items() <= live.items()
    report = harness.report("check", core)
    assert not report["complete"] and not report["findings"]


@pytest.mark.parametrize("build", ["conda-2.18.1", "trixie-small"])
def test_a_cut_core_keeps_the_blocks_that_are_certainly_live(tmp_path, build):
    core, live = stored(build)
    subprocess.run(["zstd", "-qd", "--sparse", core, "-o", tmp_path / "core"], check=True)
    assert_salvaged(tmp_path / "core", live)


def test_damage_invents_nothing(victim):
    """Scribbles on pointers into the heap: they make up the allocator's lists and its page map."""
    truth = oracle.read(victim)
    low, high = min(truth.live) - (8 << 20), max(truth.live)
    noticed = 0
    with open(victim, "r+b", buffering=0) as file:
        pages = {}
        for offset, _, size in loads(victim):
            words = memoryview(os.pread(file.fileno(), size, offset)).cast("Q")
            for index, word in enumerate(words):
                if low <= word <= high:
                    pages.setdefault(offset + index // 512 * 4096, []).append(offset + 8 * index)
        dense = [places for places in pages.values() if len(places) > 40]
        for seed in range(MUTATIONS):
            chance = random.Random(seed)
            at = chance.choice(chance.choice(dense)) + 8 * chance.randrange(2)
            scribble = chance.choice([bytes(8), bytes(64), b"A" * 24, chance.randbytes(8),
                                      struct.pack("<Q", chance.randrange(low, high) | 1)])
            original = os.pread(file.fileno(), len(scribble), at)
            os.pwrite(file.fileno(), scribble, at)
            noticed += assert_honest(victim, truth, f"seed {seed}: {scribble.hex()} at {at:#x}")
            os.pwrite(file.fileno(), original, at)
    assert noticed >= MUTATIONS // 10
