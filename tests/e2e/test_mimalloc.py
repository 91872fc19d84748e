"""mimalloc 2. test_exact.py compares Debian's build with the oracle, on churn and real programs."""

import os
import struct
import subprocess

import pytest

import harness
from core_file import PT_LOAD, PT_NOTE, program_headers

DUMPS = harness.CORPUS / "dumps"
STORED = ["2.0.9-secure", "2.1.2-python", "2.1.9", "2.1.9-secure", "2.1.9-debug", "2.1.9-aarch64",
          "arrow-12.0.1", "arrow-21.0.0"]

# Debian's 2.0.9.
SEGMENT, SLICE = 32 << 20, 64 << 10
COOKIE, SLICE_COUNT, SLICES, RECORD = 216, 224, 264, 80
RESERVED, FREE, BLOCK_SIZE, HEAP = 12, 16, 28, 48
DELAYED = 2840


def said(made, name):
    lines = map(str.split, made.output.splitlines())
    return {int(first): int(second) for key, first, second in lines if key == name}


def unpack(name, folder):
    core = folder / "core"
    subprocess.run(["zstd", "-qd", "--sparse", DUMPS / f"{name}.core.zst", "-o", core], check=True)
    return harness.Dump(core, subprocess.check_output(
        ["zstd", "-dc", DUMPS / f"{name}.truth.zst"], text=True))


def hide_libraries(core):
    """Changes the paths of the system's libraries, which here may be the same build or another."""
    (offset, size), = ((row[2], row[4]) for row in program_headers(core) if row[0] == PT_NOTE)
    with open(core, "r+b") as file:
        notes = os.pread(file.fileno(), size, offset)
        os.pwrite(file.fileno(), notes.replace(b"/usr/lib/", b"/not/lib/"), offset)


@pytest.fixture(scope="module")
def play(workdir):
    # The C library comes first, so that malloc stays glibc's.
    program = harness.build("mimalloc/scenes.c", workdir / "scenes", "-Wl,--no-as-needed", "-lc",
                            *harness.MIMALLOC_FLAGS)
    return lambda scene, folder: harness.dump([program, scene], folder / "run")


@pytest.fixture(scope="module")
def scene(play, workdir):
    return play("all", workdir)


def hidden_block(made):
    (inverted, size), = said(made, "hidden").items()
    return {inverted ^ 2**64 - 1: size}


def sizes(rows, live):
    """Those of the rows that lie in mimalloc's memory, and not in glibc's."""
    regions = {address // (8 << 20) for address in live}
    return {address: row.size for address, row in rows.items() if address // (8 << 20) in regions}


def totals(core):
    allocators = harness.report("frag", core)["fragmentation"]["allocators"]
    return next(row["total"] for row in allocators if row["name"] == "mimalloc")


def assert_exact(made, allocators=("mimalloc", "glibc")):
    live = said(made, "live") | hidden_block(made)
    assert len(live) > 900
    rows = harness.blocks(made.core)
    assert sizes(rows, live) == live
    leaked = {address for address in live if rows[address].state != "reachable"}
    assert leaked == set(hidden_block(made)), "mimalloc's own memory must not be a root"
    report = harness.report("frag", made.core)
    assert report["allocators"] == list(allocators) and report["complete"]
    assert {warning["code"] for warning in report["warnings"]} <= {"missing-binary"}
    total = report["fragmentation"]["allocators"][allocators.index("mimalloc")]["total"]
    assert total["live"] == {"count": len(live), "bytes": sum(live.values())}
    return total


def test_every_state_is_exact(scene):
    # What the scene frees from other threads: a fifth of 150, half of 200, a third of 300 and 200.
    assert assert_exact(scene)["cached"]["count"] == 30 + 100 + 100 + 67
    assert harness.report("check", scene.core)["findings"] == []


@pytest.mark.parametrize("version", STORED)
def test_a_stored_core_is_exact_with_no_binary(version, tmp_path):
    made = unpack(f"mimalloc-{version}", tmp_path)
    hide_libraries(made.core)
    # Arrow's library also starts its own copy of jemalloc.
    assert_exact(made, ["jemalloc"] * version.startswith("arrow") + ["mimalloc", "glibc"])
    made.core.unlink()


def test_totals_agree_with_its_own_visit(play, tmp_path):
    made = play("visit", tmp_path)
    (count, size), = said(made, "visited").items()
    assert totals(made.core)["live"] == {"count": count, "bytes": size}


@pytest.mark.parametrize("fault, kind", [
    ("twice", "double-free"), ("link", "write-after-free"), ("cleared", "damaged-metadata")])
def test_a_fault_is_found_and_costs_one_page(play, tmp_path, fault, kind):
    made = play(fault, tmp_path)
    (victim,), live = said(made, "victim"), said(made, "live")
    report = harness.report("check", made.core, status=1)
    finding, = report["findings"]
    assert (finding["allocator"], finding["kind"]) == ("mimalloc", kind)
    assert fault == "cleared" or int(finding["block"]["address"], 16) == victim
    assert not report["complete"]
    assert sizes(harness.blocks(made.core), live) == {
        address: size for address, size in live.items() if address // SLICE != victim // SLICE}


class Editor:
    """Reads and changes a copy of a core, by address."""

    def __init__(self, core, folder):
        self.path = folder / "core"
        subprocess.run(["cp", "--sparse=auto", core, self.path], check=True)
        self.loads = [row[2:5] for row in program_headers(core) if row[0] == PT_LOAD]

    def offset(self, address):
        return next(offset + address - start for offset, start, size in self.loads
                    if start <= address < start + size)

    def word(self, address):
        with open(self.path, "rb") as file:
            file.seek(self.offset(address))
            return struct.unpack("<Q", file.read(8))[0]

    def write(self, address, data):
        with open(self.path, "r+b") as file:
            file.seek(self.offset(address))
            file.write(data)


def record_of(address):
    return address - address % SEGMENT + SLICES + address % SEGMENT // SLICE * RECORD


def word(value):
    return struct.pack("<Q", value)


def looped_delayed_list(core, record):
    first = core.word(core.word(record + HEAP) + DELAYED)
    return first, word(first)


DAMAGE = {
    "span length": lambda core, record: (record, word(2**31)),
    "block size": lambda core, record: (record + BLOCK_SIZE, struct.pack("<I", 8)),
    "slot count": lambda core, record: (record + RESERVED, b"\xff\xff"),
    "free list": lambda core, record: (record + FREE, word(record)),
    "heap": lambda core, record: (record + HEAP, word(8)),
    "slice count": lambda core, record: (record - record % SEGMENT + SLICE_COUNT, word(2**63)),
    "whole header": lambda core, record: (record - record % SEGMENT, bytes(SLICE)),
    "delayed list": looped_delayed_list,
}


@pytest.mark.parametrize("what", DAMAGE)
def test_damage_gives_a_partial_result(scene, tmp_path, what):
    live = said(scene, "live") | hidden_block(scene)
    core = Editor(scene.core, tmp_path)
    small = next(address for address, size in live.items() if size == 64)
    core.write(*DAMAGE[what](core, record_of(small)))
    report = harness.report("check", core.path, status=1)
    assert not report["complete"] and report["findings"][0]["allocator"] == "mimalloc"
    found = sizes(harness.blocks(core.path), live)
    # An aligned block's address may go with the pointers that were lost.
    ends = {address + size for address, size in found.items()}
    assert len(ends & {address + size for address, size in live.items()}) > 200
    assert what in ("delayed list", "slice count", "whole header") or found.items() <= live.items()
    core.path.unlink()


def test_a_wrong_cookie_loses_nothing(scene, tmp_path):
    live = said(scene, "live") | hidden_block(scene)
    core = Editor(scene.core, tmp_path)
    core.write(min(live) - min(live) % SEGMENT + COOKIE, word(1))
    assert sizes(harness.blocks(core.path), live) == live
    core.path.unlink()


def test_a_page_that_is_being_freed_is_no_finding(scene, tmp_path):
    live = said(scene, "live") | hidden_block(scene)
    core = Editor(scene.core, tmp_path)
    freed = next(address for address, size in live.items() if 256 << 10 < size < 1 << 20
                 and address % SLICE == 0 and core.word(record_of(address)) == size // SLICE)
    core.write(record_of(freed) + 8, bytes(RECORD - 8))
    core.write(record_of(freed) + BLOCK_SIZE, b"\1")
    assert harness.report("check", core.path)["findings"] == []
    del live[freed]
    assert sizes(harness.blocks(core.path), live) == live
    core.path.unlink()


@pytest.mark.parametrize("into_segment", [100, 1000, 5 * SLICE + 4096])
def test_a_cut_core_is_partial_and_not_corrupt(scene, tmp_path, into_segment):
    live = said(scene, "live") | hidden_block(scene)
    core = Editor(scene.core, tmp_path)
    with open(core.path, "r+b") as file:
        file.truncate(core.offset(min(live) - min(live) % SEGMENT + into_segment))
    report = harness.report("check", core.path, status=(0, 3))
    assert not report["complete"] and report["findings"] == []
    assert "truncated" in {warning["code"] for warning in report["warnings"]}
    core.path.unlink()


def test_an_overflow_into_padding_is_found(tmp_path):
    made = unpack("mimalloc-2.1.9-debug", tmp_path)
    (tmp_path / "copy").mkdir()
    core = Editor(made.core, tmp_path / "copy")
    # 600 bytes and the padding take a slot of 640.
    victim = next(address for address, size in said(made, "live").items() if size == 600)
    core.write(victim, b"A" * 640)
    finding, = harness.report("check", core.path, status=1)["findings"]
    assert finding["kind"] == "overwritten-header"
    assert int(finding["block"]["address"], 16) == victim
