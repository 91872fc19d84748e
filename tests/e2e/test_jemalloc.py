"""The jemalloc walker. test_exact.py compares it with the oracle on churn and on real programs."""

import os
import random
import re
import shutil
import socket
import struct
import subprocess
import time
from collections import defaultdict

import pytest

import harness
from core_file import PT_LOAD, program_headers
from test_foreign import unpack

FLAGS = ["-fno-builtin", "-ljemalloc"]
EVERYTHING = ["mix", "threads", "explicit"]
MUTATIONS = int(os.environ.get("MUTATIONS", 6))
WORD = struct.Struct("<Q")


class Scene:
    """A core, and what its program printed."""

    def __init__(self, core, output):
        self.core, self.said = core, defaultdict(dict)
        for name, first, second in re.findall(r"^(\S+) (\d+) (\d+)$", output, re.M):
            self.said[name][int(first)] = int(second)
        self.live = self.said["live"]

    def value(self, name):
        value, = self.said[name]
        return value


def sizes(core):
    return {address: block.size for address, block in harness.blocks(core).items()}


def codes(report):
    return {warning["code"] for warning in report["warnings"]}


def assert_exact(scene):
    """The blocks are those that the program lists, and the totals are jemalloc's own."""
    assert len(scene.live) > 1000 and sizes(scene.core) == scene.live
    report = harness.report("frag", scene.core)
    assert report["allocators"] == ["jemalloc"] and report["complete"], report["warnings"]
    assert not codes(report) & {"heap-in-flux", "corrupt-heap"}
    total = report["fragmentation"]["total"]
    if "stats.allocated" in scene.said:
        assert (total["live"]["bytes"] + total["cached"]["bytes"]
                == scene.value("stats.allocated") - scene.value("stats.arenas.4096.internal"))
    return total


@pytest.fixture(scope="module")
def scenes(workdir):
    return harness.build("jemalloc/scenes.c", workdir / "scenes", *FLAGS)


@pytest.fixture
def play(scenes, tmp_path):
    def run(*names, conf="", program=scenes, **options):
        made = harness.dump([program, *names], tmp_path / "run", env={"MALLOC_CONF": conf},
                            **options)
        return Scene(made.core, made.output)
    yield run
    shutil.rmtree(tmp_path / "run")


@pytest.mark.parametrize("conf", [
    "", "tcache:false,oversize_threshold:0", "retain:false,dirty_decay_ms:0",
    "san_guard_large:2,san_guard_small:3",
    "narenas:1,bin_shards:1-160:4,tcache_max:1024,slab_sizes:4097-8192:9",
    "percpu_arena:percpu,metadata_thp:always,cache_oblivious:false,tcache_max:1048576"])
def test_options(play, conf):
    scene = play(*EVERYTHING, conf=conf)
    # Before 5.3, jemalloc miscounts the large blocks in this figure.
    assert assert_exact(scene)["cached"]["bytes"] == scene.value("stats.arenas.4096.tcache_bytes")


@pytest.mark.parametrize("seed", [1, 2])
def test_stale_entries_of_guarded_pages_are_no_damage(churn, tmp_path, seed):
    core = harness.dump([churn, seed, "quiet", 4000], tmp_path / "run",
                        preload=harness.ALLOCATORS["jemalloc"],
                        env={"MALLOC_CONF": "san_guard_large:1,san_guard_small:1"}).core
    assert harness.report("check", core)["complete"]
    core.unlink()


def test_the_profilers_records_are_not_live(play):
    scene = play(*EVERYTHING, conf="prof:true,lg_prof_sample:12")
    assert scene.value("stats.arenas.4096.internal") > 0 and sizes(scene.core) == scene.live


def test_background_threads(play):
    # Further ones would start at a time of their own, and allocate after the scene has reported.
    scene = play("mix", "threads", conf="background_thread:true,max_background_threads:1")
    assert len(harness.report("info", scene.core)["threads"]) > 3
    assert sizes(scene.core) == scene.live


def test_free_pages_agree_with_its_statistics(play):
    scene = play(*EVERYTHING, conf="dirty_decay_ms:-1")
    allocator, = harness.report("frag", scene.core)["fragmentation"]["allocators"]
    spare, = (row for row in allocator["classes"] if row["kind"] == "spare")
    page = scene.value("arenas.page")
    returned = scene.value("stats.retained") + page * scene.value("stats.arenas.4096.pmuzzy")
    assert spare["returned"] == returned
    assert spare["free"]["bytes"] == returned + page * scene.value("stats.arenas.4096.pdirty")


def test_linked_in_and_stripped_beside_a_second_copy(play, workdir):
    program = harness.build("jemalloc/scenes.c", workdir / "linked", "-fno-builtin", "-s",
                            "-l:libjemalloc_pic.a", "-lstdc++", "-lm", "-Wl,-z,muldefs")
    assert_exact(play(*EVERYTHING, program=program, preload=harness.ALLOCATORS["jemalloc"]))


def stored(name, folder):
    return Scene(unpack(f"jemalloc-{name}.core", folder),
                 unpack(f"jemalloc-{name}.truth", folder).read_text())


@pytest.mark.parametrize("name", ["5.1.0", "5.2.1", "bullseye", "5.3.1", "64k-pages", "57-bits"])
def test_other_builds_with_no_binaries(name, tmp_path):
    scene = stored(name, tmp_path)
    assert_exact(scene)
    scene.core.unlink()


def test_jemalloc_4_is_named_though_linked_in_and_stripped(tmp_path):
    core = unpack("unsupported-jemalloc-4.5.core", tmp_path)
    report = harness.report("top", core)
    assert not report["complete"] and report["live"] is None
    assert any(warning["code"] == "unsupported-allocator" and "jemalloc 4" in warning["message"]
               for warning in report["warnings"])
    assert harness.report("check", core, status=3)["corrupt"] is None


def test_its_own_structures_hide_no_leak(play):
    scene = play("leak")
    leaked = harness.blocks(scene.core, "--state", "leaked").keys()
    # The last few may linger in dead parts of the frames that print them.
    assert leaked <= scene.said["leaked"].keys() and len(leaked) >= 45


@pytest.mark.parametrize("name", ["twice-cached", "twice-mixed", "twice-uncached"])
def test_double_free(play, name):
    scene = play(name)
    finding, = harness.report("check", scene.core, status=1)["findings"]
    assert finding["kind"] == "double-free"
    if name != "twice-uncached":  # where only the slab's count shows it
        assert int(finding["block"]["address"], 16) == scene.value("victim")


class Patient:
    """A core whose words are changed in place, and put back."""

    def __init__(self, scene):
        self.scene, self.data = scene, scene.core.read_bytes()
        self.loads = [(offset, address, size) for kind, _, offset, address, size, _
                      in program_headers(scene.core) if kind == PT_LOAD]

    def offset(self, address):
        return next(offset + address - start for offset, start, size in self.loads
                    if start <= address < start + size)

    def word(self, address):
        return WORD.unpack_from(self.data, self.offset(address))[0]

    def find(self, pattern):
        """The addresses of the words that start with these bytes."""
        for offset, start, size in self.loads:
            at = offset - 1
            while (at := self.data.find(pattern, at + 1, offset + size)) >= 0:
                if (at - offset) % 8 == 0:
                    yield start + at - offset

    def record(self, start, size):
        """An edata_t has its flags, its address and its size."""
        return next(at - 8 for at in self.find(WORD.pack(start))
                    if at % 128 == 8 and self.word(at + 8) & ~4095 == size)

    def run(self, patches, action):
        with open(self.scene.core, "r+b", buffering=0) as file:
            try:
                for address, value in patches.items():
                    os.pwrite(file.fileno(), WORD.pack(value), self.offset(address))
                return action(self.scene.core)
            finally:
                for address in patches:
                    os.pwrite(file.fileno(), WORD.pack(self.word(address)), self.offset(address))


@pytest.fixture(scope="module")
def patient(scenes, workdir):
    made = harness.dump([scenes, "mix"], workdir / "patient")
    patient = Patient(Scene(made.core, made.output))
    live = patient.scene.live
    patient.page = min(address for address, size in live.items() if size == 64) & ~4095
    patient.slab = patient.record(patient.page, 4096)
    patient.large = max(live, key=live.get)
    patient.extent = patient.record(patient.large, live[patient.large] + 4096)
    # The tree names the record at the extent's first and last page. An entry is one word, with the
    # size class and flags around the address, or two where jemalloc was built for wider addresses.
    # An active extent may be a head.
    named = {at for flags in (0, 2) for at in patient.find(WORD.pack(patient.extent | flags)[:6])}
    pages = live[patient.large] // 4096
    (first, width), = ((at, width) for at in named for width in (8, 16)
                       if at + pages * width in named)
    patient.entries = [at + part for at in (first, first + pages * width)
                       for part in range(0, width, 8)]
    # The stacks of the one cache start with a marker; those of the first two bins have 200 slots.
    stacks = next(at for at in patient.find(b"\x7a" * 8) if at % 4096 == 0)
    patient.slot = stacks + 8 * 400
    low_bits = struct.pack("<2H", stacks + 8 * 201 & 0xffff, stacks + 8 * 401 & 0xffff)
    at = patient.data.index(low_bits + bytes(2)) - 18
    patient.bin = next(start + at - offset for offset, start, size in patient.loads
                       if offset <= at < offset + size)
    assert patient.word(patient.bin) <= patient.slot, "the bin of 16-byte blocks is empty"
    yield patient
    made.core.unlink()


# The words to change, and which blocks may then be left out.
DAMAGE = {
    "bitmap": (lambda p: {p.slab + 64: p.word(p.slab + 64) ^ 1},
               lambda p, address, size: address & ~4095 == p.page),
    "address": (lambda p: {p.slab + 8: 0x4141414141414141},
                lambda p, address, size: address & ~4095 == p.page),
    "size": (lambda p: {p.extent + 16: 1 << 40}, lambda p, address, size: address == p.large),
    "class": (lambda p: {p.slab: p.word(p.slab) + (1 << 20)},
              lambda p, address, size: address & ~4095 == p.page),
    "tree": (lambda p: dict.fromkeys(p.entries, 0), lambda p, address, size: address == p.large),
    "bin": (lambda p: {p.bin: 0x4141414141414140}, lambda p, address, size: size == 16),
}


@pytest.mark.parametrize("name", DAMAGE)
def test_damage_costs_only_the_blocks_that_it_touches(patient, name):
    patches, is_lost = DAMAGE[name]
    report, found = patient.run(patches(patient), lambda core: (
        harness.report("check", core, status=1), sizes(core)))
    assert len(report["findings"]) == 1 and not report["complete"]
    assert found == {address: size for address, size in patient.scene.live.items()
                     if not is_lost(patient, address, size)}


@pytest.mark.parametrize("name", ["slot", "cache"])
def test_a_cache_that_cannot_be_trusted_is_reported(patient, name):
    patches = {"slot": {patient.slot: patient.large}, "cache": {patient.bin - 24 - 8: 0}}[name]
    report, found = patient.run(patches, lambda core: (
        harness.report("check", core, status=1), sizes(core)))
    assert len(report["findings"]) == 1 and not report["complete"]
    assert found.items() > patient.scene.live.items()


def test_random_damage_never_crashes(patient):
    chance = random.Random(5)
    base = patient.slab & -(2 << 20)
    places = [patient.slab, patient.extent, patient.bin - 32, *patient.entries, base, patient.slot]
    for _ in range(MUTATIONS):
        addresses = [chance.choice(places) + 8 * chance.randrange(10) for _ in range(3)]
        patches = {address: chance.choice([
            0, 2**64 - 1, chance.choice(places), patient.word(address) ^ 1 << chance.randrange(64)])
            for address in addresses}
        patient.run(patches, lambda core: harness.report("check", core, status=(0, 1, 3)))


def test_a_cut_core_is_partial_and_not_corrupt(patient, tmp_path):
    for address in (patient.slab, patient.bin):
        (tmp_path / "cut").write_bytes(patient.data[:patient.offset(address)])
        report = harness.report("top", tmp_path / "cut")
        assert not report["complete"] and "truncated" in codes(report)
        assert not codes(report) & {"corrupt-heap", "unsupported-allocator"}
    (tmp_path / "cut").unlink()


@pytest.fixture
def redis(tmp_path):
    """Debian's redis-server is a link to this file, which goes by the name that it is given."""
    with subprocess.Popen(
        ["redis-server", "--port", "0", "--unixsocket", "socket", "--save", "",
         "--enable-debug-command", "yes", "--activerehashing", "no"],
        executable="/usr/bin/redis-check-rdb", cwd=tmp_path, stdout=subprocess.DEVNULL,
    ) as server, socket.socket(socket.AF_UNIX) as client:
        try:
            deadline = time.monotonic() + harness.TIMEOUT
            while client.connect_ex(f"/proc/{server.pid}/cwd/socket"):
                assert server.poll() is None and time.monotonic() < deadline
                time.sleep(0.02)
            client.settimeout(harness.TIMEOUT)
            yield server.pid, client.makefile("rwb")
        finally:
            server.kill()


def test_diff_accounts_for_the_growth_that_redis_reports(redis, tmp_path):
    pid, stream = redis

    def ask(command):
        stream.write(command.encode() + b"\r\n")
        stream.flush()
        reply = stream.readline()
        assert reply[:1] in b"+$", reply
        return stream.read(int(reply[1:]) + 2) if reply.startswith(b"$") else reply

    used = []
    for name, keys in (("old", 20000), ("new", 80000)):
        ask(f"debug populate {keys} key 200")
        used.append(int(re.search(rb"used_memory:(\d+)", ask("info memory"))[1]))
        harness.coreheap("snap", "--pid", pid, "-o", tmp_path / name)
    report = harness.report("diff", tmp_path / "old", tmp_path / "new")
    growth = used[1] - used[0]
    # The client's buffers come and go with the server's clock.
    assert growth > 60000 * 200 and abs(report["live"]["bytes_delta"] - growth) < growth / 100
    assert report["complete"] and report["suspects"][0]["bytes_delta"] > 0.9 * growth
