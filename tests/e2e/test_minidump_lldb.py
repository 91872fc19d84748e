"""LLDB's minidump of a stopped process tells the same as gcore's core of it."""

import os
import re
import struct
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest

import harness
import minidump
import oracle
import truth
from harness import blocks, report
from notes import containing, notes

LLDB = os.environ.get("LLDB", "lldb-19")


@pytest.fixture(scope="module")
def stopper(workdir):
    return harness.build("stop_at_abort.c", workdir / "stop.so", "-shared", "-fPIC")


def run(command, folder):
    result = subprocess.run(list(map(str, command)), cwd=folder, stdin=subprocess.DEVNULL,
                            capture_output=True, text=True, timeout=harness.TIMEOUT,
                            env={**os.environ, "DEBUGINFOD_URLS": ""})
    assert result.returncode == 0, result.stdout + result.stderr


def save(option, *styles):
    """LLDB's arguments for writing STYLE.dmp in each style."""
    return [word for style in styles for word in (
        option, f"process save-core --plugin-name=minidump --style {style} {style}.dmp")]


@dataclass
class Dumps:
    core: Path
    full: Path
    output: str


def dump_both(command, folder, preload, styles=()):
    with open(folder / "output", "w") as output:
        process = subprocess.Popen(list(map(str, command)), cwd=folder, stdout=output, env={
            "LD_PRELOAD": ":".join(map(str, preload)), "MALLOC_ARENA_MAX": "2"})
    try:
        assert os.WIFSTOPPED(os.waitpid(process.pid, os.WUNTRACED)[1])
        run(["gdb", "-nx", "-batch", "-readnever", "-iex", "set auto-load off", "-p", process.pid,
             "-ex", "gcore core"], folder)
        run([LLDB, "-x", "-b", "-O", "settings set target.preload-symbols false",
             "-p", process.pid, *save("-o", "full", *styles), "-o", "kill"], folder)
    finally:
        process.kill()
        process.wait()
    return Dumps(folder / "core", folder / "full.dmp", (folder / "output").read_text())


def codes(result):
    return {warning["code"] for warning in result["warnings"]}


def assert_alike(dumps):
    assert blocks(dumps.full) == blocks(dumps.core)
    full, core = report("info", dumps.full), report("info", dumps.core)
    assert full["complete"]
    for key in ("warnings", "allocators", "live", "free", "leaked", "typed", "program", "pid",
                "signal", "modules"):
        assert full[key] == core[key], key
    assert ({thread["id"]: thread["frames"] for thread in full["threads"]}
            == {thread["id"]: thread["frames"] for thread in core["threads"]})


@pytest.mark.parametrize("allocator", ["glibc", "tcmalloc_minimal"])
def test_blocks_are_the_oracles(tmp_path, churn, stopper, allocator):
    recorder = harness.build("oracle.c", tmp_path / "oracle.so", "-DSMALL_RECORD", "-shared",
                             "-fPIC", "-fno-builtin", "-ldl")
    dumps = dump_both([churn, 1, "quiet", 2000], tmp_path,
                      [recorder, stopper, *harness.ALLOCATORS[allocator]])
    assert len(oracle.assert_exact(dumps.full).live) > 3000
    assert_alike(dumps)


def test_thread_locals_have_their_names(tmp_path, stopper):
    program = truth.compile_service(truth.Build("kvcache", "gcc", 5), tmp_path)
    dumps = dump_both([program], tmp_path, [stopper])
    assert_alike(dumps)
    found = blocks(dumps.full)
    held = [address for address, (_, owner) in truth.read_truth(dumps.output).items()
            if owner.startswith("t_")]
    assert held and all("t_" in found[address].owner for address in held)


@pytest.fixture(scope="module")
def leaky(workdir, stopper):
    program = harness.build("reach/leaks.cpp", workdir / "leaks")
    return dump_both([program], workdir, [stopper], ["stack", "modified-memory"])


def test_leaks_are_the_cores(leaky):
    assert_alike(leaky)
    block_at = containing(blocks(leaky.full))
    assert {block_at(note.address).state for note in notes(leaky, "cycle")} == {"leaked"}


def test_the_stack_style_has_no_heap_and_the_same_frames(leaky):
    result = report("info", leaky.full.with_name("stack.dmp"))
    assert result["live"] is None and "no-heap" in codes(result)
    assert result["threads"] == report("info", leaky.core)["threads"]


def test_the_modified_memory_style_has_the_blocks_but_no_verdict(leaky):
    path = leaky.full.with_name("modified-memory.dmp")
    found, wanted = blocks(path), blocks(leaky.core)
    assert found.keys() == wanted.keys()
    assert all(found[address].owner == block.owner for address, block in wanted.items()
               if block.owner.startswith("g_"))
    assert not report("top", path)["complete"]


def test_frames_cut_off_below_a_signal_stack_withhold_the_verdict(tmp_path, stopper):
    program = harness.build("reach/signal_stack.c", tmp_path / "program")
    result = report("top", dump_both([program], tmp_path, [stopper]).full)
    assert result["live"]["count"] == 1
    assert not result["complete"] and "missing-memory" in codes(result)


@dataclass
class Parts:
    """The pieces of a real process, to be written out as other writers would."""
    maps: list
    auxv: bytes
    threads: list
    ranges: list

    def dump(self, system=minidump.LINUX, with_maps=True):
        dump = minidump.Minidump(system=system)
        dump.threads(*self.threads)
        dump.auxv(self.auxv)
        if with_maps:
            dump.maps(*self.maps)
        return dump


@pytest.fixture
def parts(leaky):
    data = leaky.full.read_bytes()
    count, at = struct.unpack_from("<8xII", data)
    streams = {kind: data[offset:offset + size]
               for kind, size, offset in struct.iter_unpack("<3I", data[at:at + 12 * count])}
    return Parts(streams[0x47670009].decode().splitlines(), streams[0x47670008],
                 [(number, data[at:at + size])
                  for number, size, at in struct.iter_unpack("<I36xII", streams[3][4:])],
                 [(address, data[at:at + size])
                  for address, size, at in struct.iter_unpack("<QII", streams[5][4:])])


def store(dump, folder):
    (folder / "dump").write_bytes(bytes(dump))
    return folder / "dump"


def test_ranges_may_overlap_and_lie_in_both_lists(leaky, parts, tmp_path):
    pieces = [(address + at, data[at:at + 30011]) for address, data in parts.ranges
              for at in range(0, len(data), 29003)]
    dump = parts.dump()
    dump.memory(*pieces[::-2])
    dump.memory64(*pieces[-2::-2])
    assert blocks(store(dump, tmp_path)) == blocks(leaky.core)


@pytest.mark.parametrize("register, flags, state", [
    ("r15", 0x100007, "reachable"), ("xmm15", 0x10000f, "reachable"), ("xmm15", 0x100007, "leaked"),
])
def test_a_register_is_a_root(leaky, parts, tmp_path, register, flags, state):
    lost = containing(blocks(leaky.core))(notes(leaky, "cycle")[0].address).address
    parts.threads.append((1, minidump.amd64(flags=flags, pc=1, sp=8, **{register: lost})))
    dump = parts.dump()
    dump.memory(*parts.ranges)
    assert blocks(store(dump, tmp_path))[lost].state == state


@pytest.mark.parametrize("lack", ["maps", "mapping", "registers", "end"])
def test_without_all_the_roots_there_is_no_verdict(leaky, parts, tmp_path, lack):
    if lack == "mapping":
        parts.maps.insert(0, "10000-11000 rw-p 00000000 00:00 0")
    if lack == "registers":
        parts.threads.append((1, b""))
    dump = parts.dump(with_maps=lack != "maps")
    dump.memory64(*parts.ranges)
    result = report("top", store(bytes(dump)[:-8] if lack == "end" else dump, tmp_path))
    assert result["live"] == report("top", leaky.core)["live"]
    assert (result["complete"], result["leaked"]) == (False, None)


def test_the_walkers_leave_another_system_alone(parts, tmp_path):
    # Under Wine, a Windows process does hold a heap of glibc's.
    dump = parts.dump(minidump.WINDOWS)
    dump.memory64(*parts.ranges)
    result = report("top", store(dump, tmp_path))
    assert result["live"] is None and codes(result) == {"unsupported-allocator"}


def test_an_aarch64_minidump_that_is_made_from_a_core(tmp_path):
    """It lists no mappings, so it is partial. It has every thread-local all the same."""
    for name in ("core", "truth"):
        run(["zstd", "-qd", harness.CORPUS / "dumps" / f"aarch64.{name}.zst", "-o", name], tmp_path)
    run([LLDB, "-x", "-b", "-c", "core", *save("-o", "full")], tmp_path)
    live = re.findall(r"live (\d+) (\d+)", (tmp_path / "truth").read_text())
    assert {address: block.size for address, block in blocks(tmp_path / "full.dmp").items()} == {
        int(address): int(size) for address, size in live}
    result = report("info", tmp_path / "full.dmp")
    assert (result["cpu"], len(result["threads"]), result["leaked"]) == ("aarch64", 5, None)
