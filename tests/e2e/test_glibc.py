"""The glibc walker, against what corpus/glibc/scenes.c says of its own heap."""

import itertools
import random
import re
import struct
from dataclasses import dataclass
from pathlib import Path

import pytest

import harness

EVERYTHING = "mix threads mapped"
WORD = 8
numbers = itertools.count()


@dataclass
class Scene:
    core: Path
    lines: list

    def values(self, label):
        return [[int(word) for word in words] for first, *words in self.lines if first == label]

    def addresses(self, label):
        return [words[0] for words in self.values(label)]

    @property
    def live(self):
        return dict(self.values("live"))


@pytest.fixture(scope="module")
def programs(workdir):
    flags = ["-fno-builtin", "-Wno-deprecated-declarations"]
    return {"dynamic": harness.build("glibc/scenes.c", workdir / "dynamic", *flags),
            "static": harness.build("glibc/scenes.c", workdir / "static", *flags, "-static", "-s")}


@pytest.fixture
def play(programs, workdir):
    cores = []

    def run(scenes, tunable=None, linking="dynamic", **options):
        env = {"GLIBC_TUNABLES": f"glibc.malloc.{tunable}"} if tunable else {}
        made = harness.dump([programs[linking], *scenes.split()], workdir / str(next(numbers)),
                            env=env, **options)
        cores.append(made.core)
        return Scene(made.core, [line.split() for line in made.output.splitlines()])

    yield run
    for core in cores:
        core.unlink()


def sizes(core, *arguments):
    return {address: block.size for address, block in harness.blocks(core, *arguments).items()}


def heap_warnings(report):
    codes = {"corrupt-heap", "unreadable-heap", "heap-in-flux", "no-heap", "unsupported-allocator"}
    return {warning["code"] for warning in report["warnings"]} & codes


def assert_exact(scene):
    assert scene.live
    assert sizes(scene.core) == scene.live
    report = harness.report("top", scene.core)
    assert report["allocators"] == ["glibc"]
    assert report["complete"] and not heap_warnings(report)


def segments(core):
    """(address, offset, size in the file) of each mapping."""
    with open(core, "rb") as file:
        at, count = struct.unpack("<32xQ16xH6x", file.read(64))
        file.seek(at)
        headers = struct.iter_unpack("<I4xQQ8xQ16x", file.read(56 * count))
    return [(address, offset, size) for kind, offset, address, size in headers if kind == 1]


def file_offset(mappings, address):
    return next(offset + address - start for start, offset, size in mappings
                if start <= address < start + size)


@pytest.mark.parametrize("scenes", [
    EVERYTHING, "never-free", "local-text", "mapped", "heaps", "own-sbrk", "block-sbrk",
    "own-sbrk block-sbrk threads", "decoys mapped", f"tune {EVERYTHING}", f"{EVERYTHING} trim",
])
def test_every_block_is_found(play, scenes):
    assert_exact(play(scenes))


@pytest.mark.parametrize("tunable", [
    "mmap_threshold=0", "mmap_max=0", "top_pad=0", "arena_max=1", "mxfast=0", "perturb=165",
    "tcache_count=0", "tcache_count=60000", "tcache_max=100", "hugetlb=1", "hugetlb=2",
])
def test_any_tunable(play, tunable):
    assert_exact(play(EVERYTHING, tunable))


def test_gcore(play):
    assert_exact(play("never-free heaps mapped block-sbrk", writer="gcore"))


def test_the_caches_of_threads_that_a_fork_left_behind_stay_free(play):
    assert_exact(play("threads fork mix", forks=True))


def test_a_stripped_static_executable(play):
    # Its start-up code allocates a few blocks, as it does when no scene is played.
    at_start = sorted(sizes(play("", linking="static").core).values())
    scene = play(EVERYTHING, linking="static")
    found = sizes(scene.core)
    assert scene.live.items() <= found.items()
    assert sorted(found[address] for address in found.keys() - scene.live.keys()) == at_start
    assert len(at_start) < 10


def test_the_thread_pointer_is_not_needed(play):
    scene = play("never-free threads")
    data = bytearray(scene.core.read_bytes())
    status_note = struct.pack("<3I", 5, 336, 1) + b"CORE\0\0\0\0"
    notes = [match.start() for match in re.finditer(re.escape(status_note), data)]
    assert len(notes) == 5
    for at in notes:
        struct.pack_into("<Q", data, at + len(status_note) + 112 + 21 * WORD, 0)  # fs_base
    scene.core.write_bytes(data)
    assert sizes(scene.core) == scene.live


def test_the_result_does_not_depend_on_the_job_count(play):
    scene = play(EVERYTHING)
    assert sizes(scene.core, "-j", 1) == sizes(scene.core, "-j", 8) == scene.live


def test_a_process_that_never_called_malloc_has_an_empty_heap(play):
    report = harness.report("top", play("").core)
    assert report["allocators"] == ["glibc"]
    assert report["live"] == {"count": 0, "bytes": 0}
    assert report["complete"]


def test_free_space_agrees_with_mallinfo(play):
    # mallinfo takes what a tcache holds as allocated.
    scene = play(EVERYTHING, "tcache_count=0")
    (_, on_bins, on_fastbins, free_bytes, _), = scene.values("mallinfo")
    free = sizes(scene.core, "--state", "free")
    assert len(free) == on_bins + on_fastbins
    # Each chunk has a word of header, and each arena's top has two.
    tops = sum((address + size) % 4096 == 0 for address, size in free.items())
    assert sum(free.values()) + WORD * (len(free) + tops) == free_bytes
    assert harness.report("top", scene.core)["free"] == {
        "count": len(free), "bytes": sum(free.values())}


@pytest.mark.parametrize("scenes, state, count", [
    ("own-sbrk block-sbrk", "reachable", 4), ("leaks", "leaked", 2)])
def test_the_programs_own_memory_is_a_root_and_the_arena_is_not(play, scenes, state, count):
    scene = play(scenes)
    blocks = harness.blocks(scene.core)
    assert [blocks[address].state for address in scene.addresses(state)] == [state] * count


def test_the_walk_goes_on_past_an_overflow(play):
    scene = play("mix overflow")
    found = sizes(scene.core)
    victim, = scene.addresses("victim")
    assert found.items() <= scene.live.items()
    after = min(address for address in scene.live if address > victim)
    assert scene.live.keys() - found.keys() <= {victim, after}
    report = harness.report("top", scene.core)
    assert not report["complete"] and heap_warnings(report) == {"corrupt-heap"}


def test_a_broken_tcache_list_makes_no_block_live(play):
    scene = play("mix write-after-free")
    assert sizes(scene.core) == scene.live
    assert heap_warnings(harness.report("top", scene.core)) == {"corrupt-heap"}


def test_a_dump_from_inside_free(play):
    scene = play("mix flux")
    found = sizes(scene.core)
    found.pop(scene.addresses("victim")[0], None)
    assert found == scene.live
    assert heap_warnings(harness.report("top", scene.core)) == {"heap-in-flux"}


def cut_off(core, address):
    """Loses all memory from the address on, as a cut does, but keeps gcore's final notes."""
    with open(core, "r+b") as file:
        at, count = struct.unpack("<32xQ16xH6x", file.read(64))
        end = core.stat().st_size
        for header in range(at, at + 56 * count, 56):
            file.seek(header)
            kind, offset, start, size = struct.unpack("<I4xQQ8xQ", file.read(40))
            if kind == 1 and start + size > address:
                file.seek(offset)
                kept = file.read(max(address - start, 0))
                file.seek(end)
                file.write(kept)
                file.seek(header + 8)
                file.write(struct.pack("<Q", end + (0 if kept else size)))


@pytest.mark.parametrize("share", [0.1, 0.5, 0.9])
def test_a_cut_core_keeps_what_it_holds_and_invents_nothing(play, share):
    scene = play("mix threads")
    addresses = sorted(scene.live)
    last = next(address for address in addresses[int(len(addresses) * share):]
                if scene.live[address] > 1100)
    cut_off(scene.core, last + 64)
    found = sizes(scene.core)
    assert found.items() <= scene.live.items()
    assert last in found
    assert len(found) >= 0.98 * addresses.index(last)
    assert not harness.report("top", scene.core)["complete"]


def test_scribbled_heaps_never_crash(play):
    scene = play("mix threads own-sbrk block-sbrk decoys")
    mappings = segments(scene.core)
    starts = [start for start, _, size in mappings if size and start % 2**26 == 0]
    places = [*scene.live, *sizes(scene.core, "--state", "free")]
    rng = random.Random(1)
    with open(scene.core, "r+b", buffering=0) as file:
        for _ in range(25):
            saved = {}
            for _ in range(rng.choice([1, 3, 30])):
                address = rng.choice([rng.choice(places) + WORD * rng.randrange(-2, 2),
                                      rng.choice(starts) + WORD * rng.randrange(24)])
                at = file.seek(file_offset(mappings, address))
                old = int.from_bytes(saved.setdefault(at, file.read(WORD)), "little")
                new = rng.choice([0, 2**64 - 1, old ^ 1 << rng.randrange(64), rng.choice(places)])
                file.seek(at)
                file.write(new.to_bytes(WORD, "little"))
            report = harness.report("top", scene.core)
            assert "glibc" in report["allocators"]
            for at, old in saved.items():
                file.seek(at)
                file.write(old)
    assert sizes(scene.core) == scene.live
