"""Cores in the shapes that users bring: huge, shuffled, without a list of files, or cut short.

COREHEAP_CUTS raises the number of cuts, for a longer search.
"""

import ctypes
import json
import os
import random
import re
import resource
import shutil
import struct
import subprocess

import pytest

import harness
import oracle
from core_file import (NT_AUXV, NT_FILE, NT_PRSTATUS, PT_LOAD, Core, Segment, program_headers,
                       sort_by_size)
from harness import blocks, report

IN_OPEN = 0x20


@pytest.fixture(scope="module")
def program(workdir):
    return harness.build("shapes.c", workdir / "shapes")


@pytest.fixture(scope="module")
def made(program, workdir):
    return harness.dump(program, workdir / "run")


def codes(result):
    return {warning["code"] for warning in result["warnings"]}


def assert_named(core, output, *options):
    rows = blocks(core, *options)
    said = dict(line.split() for line in output.splitlines())
    assert len(said) == 2
    for address, owner in said.items():
        assert (rows[int(address, 16)].type, rows[int(address, 16)].owner) == ("job", owner)
    result = report("top", core, *options)
    assert result["complete"] and result["leaked"]["count"] == 0 and not result["warnings"]


def within_bounds(*arguments):
    """Runs a command that must end in 5 s and 4 GiB, with a result or with one clear message."""
    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (4 << 30, 4 << 30))
        resource.setrlimit(resource.RLIMIT_CPU, (5, 5))

    # AddressSanitizer reserves terabytes, and is slow.
    with open(harness.COREHEAP, "rb") as binary:
        is_sanitized = b"__asan_init" in binary.read()
    result = harness.coreheap(*arguments, "--json", status=(0, 3),
                              preexec_fn=None if is_sanitized else cap)
    assert "memory" not in result.stderr.partition("warning")[0].replace("no memory", "")
    assert "bug in coreheap" not in result.stderr
    return result


def dump_churn(churn, oracle_so, allocator, folder, writer=None):
    """Small stacks and one arena keep the core small."""
    command = ["/bin/sh", "-c", 'ulimit -s 256; exec "$@"', "sh", "/usr/bin/env",
               "LD_PRELOAD=" + ":".join([str(oracle_so), *harness.ALLOCATORS[allocator]]),
               churn, 3, "quiet", 600]
    return harness.dump(command, folder, env={"MALLOC_ARENA_MAX": 1}, writer=writer).core


def add_empty_segments(core, count):
    core.segments[:0] = [Segment(0x10000000 + 0x2000 * i, 0x1000) for i in range(count)]


@pytest.mark.parametrize("count", [0xffff, 70_000])
def test_more_segments_than_the_header_can_count(made, tmp_path, count):
    core = Core(made.core)
    add_empty_segments(core, count - 1 - len(core.segments))
    path = core.write(tmp_path / "core")
    listing = subprocess.run(["readelf", "-h", path], capture_output=True, text=True, check=True)
    assert re.search(rf"Number of program headers:.*\b{count}\b", listing.stdout)
    assert_named(path, made.output)


def test_a_cut_that_takes_the_count_of_segments(made, tmp_path):
    core = Core(made.core)
    add_empty_segments(core, 70_000)
    path = core.write(tmp_path / "core")
    os.truncate(path, path.stat().st_size - 64 - 100)
    assert blocks(path).keys() == blocks(made.core).keys()
    assert "truncated" in codes(report("top", path))


def test_segments_out_of_order(made, tmp_path):
    core = Core(made.core)
    random.Random(1).shuffle(core.segments)
    assert_named(core.write(tmp_path / "core"), made.output)


def test_a_heap_in_many_segments_out_of_order(churn, oracle_so, tmp_path):
    path = dump_churn(churn, oracle_so, "glibc", tmp_path / "run")
    core = Core(path)
    core.segments = [
        Segment(each.address + at, min(each.size - at, 8192), each.flags,
                each.content[at:at + 8192])
        for each in core.segments if each.flags & 2 for at in range(0, each.size, 8192)
    ][::-1] + [each for each in core.segments if not each.flags & 2]
    oracle.assert_exact(core.write(path))


def test_a_huge_block_in_mappings_that_are_sorted_by_size(tmp_path):
    made = harness.dump(harness.build("split_block.c", tmp_path / "split"), tmp_path / "run")
    pages, = made.said("pages")
    assert sum(start < pages + (320 << 20) and pages < start + size
               for _, _, _, start, size, _ in program_headers(made.core)) == 3
    path = sort_by_size(made.core, tmp_path / "sorted")
    rows = blocks(path)
    assert rows[pages].type.startswith("page[")
    assert [rows[address].type for address in made.said("note")] == ["note", "note"]
    assert rows == blocks(made.core) and not report("top", path)["warnings"]

    result = report("top", sort_by_size(made.core, tmp_path / "unaligned", skew=8))
    assert codes(result) == {"scattered-memory"} and result["leaked"]["count"] == 0


def test_no_list_of_mapped_files(made, tmp_path):
    core = Core(made.core)
    core.notes.remove(core.note(NT_FILE))
    assert_named(core.write(tmp_path / "core"), made.output)


def test_a_program_with_no_path_has_the_name_of_its_process(made, program, tmp_path):
    core, at_execfn = Core(made.core), 31
    core.notes.remove(core.note(NT_FILE))
    auxv = core.note(NT_AUXV)
    auxv.content = b"".join(struct.pack("<2Q", *pair) for pair in
                            struct.iter_unpack("<2Q", auxv.content) if pair[0] != at_execfn)
    path = core.write(tmp_path / "core")
    assert report("info", path)["program"] == program.name
    assert_named(path, made.output, "--debug-dir", program.parent)


@pytest.mark.parametrize("page", [Segment(0, 0x10000), Segment(0, 4096, 5, bytes(4096))])
def test_a_null_page_that_holds_nothing_is_no_damage(made, tmp_path, page):
    core = Core(made.core)
    core.segments.insert(0, page)
    assert_named(core.write(tmp_path / "core"), made.output)


def test_bss_outside_the_mapped_files(made, program):
    mapped = sum(end - start for start, end, path in Core(made.core).files()
                 if path == bytes(program))
    assert 0 < mapped < 256 << 10
    assert_named(made.core, made.output)


def test_no_thread_pointer(made, tmp_path):
    core = Core(made.core)
    status, fs_base = core.note(NT_PRSTATUS), 112 + 21 * 8
    status.content = status.content[:fs_base] + bytes(8) + status.content[fs_base + 8:]
    assert_named(core.write(tmp_path / "core"), made.output)


def test_no_elf_headers(made, tmp_path):
    """As with a coredump_filter of 0x3."""
    core = Core(made.core)
    starts = {start for start, _, _ in core.files()}
    for segment in core.segments:
        if segment.address in starts and segment.content.startswith(b"\x7fELF"):
            segment.content = b""
    path = core.write(tmp_path / "core")
    rows = blocks(path)
    assert rows.keys() == blocks(made.core).keys()
    address, owner = made.output.split()[:2]
    assert rows[int(address, 16)].owner == owner


def test_no_elf_headers_and_a_full_tcache(churn, oracle_so, tmp_path):
    path = dump_churn(churn, oracle_so, "glibc", tmp_path / "run")
    core = Core(path)
    for segment in core.segments:
        if segment.content.startswith(b"\x7fELF"):
            segment.content = b""
    oracle.assert_exact(core.write(path))
    assert report("check", path)["complete"]


def test_a_program_that_is_run_through_the_loader(program, tmp_path):
    path = shutil.copy(program, tmp_path / "server")
    started = harness.dump(["/lib64/ld-linux-x86-64.so.2", path], tmp_path / "run")
    assert report("info", started.core)["program"] == str(path)
    path.unlink()
    assert_named(started.core, started.output, "--exe", program)


def test_a_deleted_program(program, tmp_path):
    path = shutil.copy(program, tmp_path / "server")
    deleted = harness.dump([path, "delete"], tmp_path / "run")
    assert bytes(path) + b" (deleted)" in {name for _, _, name in Core(deleted.core).files()}
    shutil.copy(program, path)
    assert_named(deleted.core, deleted.output)

    notes = subprocess.run(["readelf", "-n", program], capture_output=True, text=True, check=True)
    wanted = re.search(r"Build ID: (\w+)", notes.stdout)[1]
    harness.build("shapes.c", path, "-O1")
    assert "job" not in {row.type for row in blocks(deleted.core).values()}
    assert any(warning["code"] == "build-id-mismatch" and wanted in warning["message"]
               for warning in report("top", deleted.core)["warnings"])


def test_terabytes_that_are_reserved_in_a_kernel_core(program, tmp_path):
    # gcore would write them out.
    reserved = harness.dump([program, "reserve"], tmp_path / "run", writer="kernel")
    assert_named(reserved.core, reserved.output)


def test_terabytes_that_are_reserved(made, tmp_path):
    core = Core(made.core)
    core.segments += [Segment(1 << 40, 16 << 40), Segment(32 << 40, 16 << 40, flags=6)]
    path = core.write(tmp_path / "core")
    assert json.loads(within_bounds("top", path).stdout)["live"] == report("top", made.core)["live"]
    assert_named(path, made.output)


@pytest.mark.parametrize("kind", ["fifo", "device"])
def test_a_path_in_a_dump_is_opened_only_if_it_is_a_regular_file(made, program, tmp_path, kind):
    path = tmp_path / "server"
    if kind == "fifo":
        os.mkfifo(path)
    else:
        terminal = os.openpty()
        path.symlink_to(os.ttyname(terminal[1]))
    core = Core(made.core)
    core.rename(bytes(program), bytes(path))
    core.write(tmp_path / "core")

    libc = ctypes.CDLL(None)
    with open(libc.inotify_init1(os.O_NONBLOCK), "rb", buffering=0) as opens:
        assert libc.inotify_add_watch(opens.fileno(), bytes(path), IN_OPEN) > 0
        assert "missing-binary" in codes(report("info", tmp_path / "core"))
        assert opens.read(4096) is None
        os.close(os.open(path, os.O_RDONLY | os.O_NONBLOCK | os.O_NOCTTY))
        assert opens.read(4096)
    for descriptor in terminal if kind == "device" else ():
        os.close(descriptor)


@pytest.mark.parametrize("writer", ["kernel", "gcore"])
@pytest.mark.parametrize("allocator", ["glibc", "tcmalloc_minimal"])
def test_a_core_cut_at_any_point(churn, oracle_so, tmp_path, allocator, writer):
    core = dump_churn(churn, oracle_so, allocator, tmp_path / "run", writer)
    live = oracle.read(core).live
    stored = [row for row in program_headers(core) if row[4]]
    end = max(offset + size for _, _, offset, _, size, _ in stored)
    in_heap = sorted(offset + address - start for kind, _, offset, start, size, _ in stored
                     for address in live if kind == PT_LOAD and start <= address < start + size)
    chance = random.Random(1)
    count = int(os.environ.get("COREHEAP_CUTS", 2))
    cuts = {end - 1, in_heap[-1], *chance.sample(in_heap, count),
            *(offset + chance.choice([0, chance.randrange(size)])
              for _, _, offset, _, size, _ in chance.choices(stored, k=2 * count))}
    most = 0
    for cut in sorted(cuts, reverse=True):
        os.truncate(core, cut)
        rows, result = blocks(core), report("top", core)
        assert {address: row.size for address, row in rows.items()}.items() <= live.items(), cut
        assert "leaked" not in {row.state for row in rows.values()}, cut
        assert not result["complete"] and result["leaked"] is None, cut
        assert (result["live"]["count"] if result["live"] else 0) == len(rows), cut
        assert any(warning["code"] == "truncated" and f"{end - cut} of {end} " in warning["message"]
                   for warning in result["warnings"]), cut
        most = max(most, len(rows))
    assert most == len(live)


def test_a_tcache_whose_lists_are_cut_off_is_no_live_block(tmp_path):
    program = harness.build("glibc/far_cache.c", tmp_path / "far_cache", "-pthread")
    made = harness.dump([program], tmp_path / "run")
    first = made.said("first")[0]
    [offset] = [offset + first - start for kind, _, offset, start, size, _
                in program_headers(made.core) if kind == PT_LOAD and start <= first < start + size]
    os.truncate(made.core, offset + 150000)
    rows = blocks(made.core)
    # Before it lie the thread's table of thread-locals, and its tcache of over 600 bytes.
    assert first in rows
    assert [row.size < 600 for address, row in rows.items() if address < first] == [True]


def claim_endless_segments(core, path):
    add_empty_segments(core, 70_000)
    data = core.write(path).read_bytes()
    path.write_bytes(data[:-20] + struct.pack("<I16x", 2**32 - 1))


def claim_endless_files(core, path):
    note = core.note(NT_FILE)
    note.content = struct.pack("<Q", 2**61) + note.content[8:]
    core.write(path)


def share_the_bytes_of_one_segment(core, path):
    add_empty_segments(core, 20_000)
    data = bytearray(core.write(path).read_bytes())
    for i in range(1, 20_001):
        struct.pack_into("<2I5Q", data, 64 + 56 * i, PT_LOAD, 6, 0, i << 24, 0, 1 << 20, 1 << 20)
    path.write_bytes(data)


def share_one_deep_stack(core, path):
    """Each word of the stack returns to the start of the program, where its threads stand."""
    status, rip, rsp = core.note(NT_PRSTATUS), 112 + 16 * 8, 112 + 19 * 8
    pointer, = struct.unpack_from("<Q", status.content, rsp)
    stack = next(each for each in core.segments if 0 <= pointer - each.address < each.size)
    table = subprocess.run(["nm", core.files()[0][2]], capture_output=True, text=True, check=True)
    code = core.files()[0][0] + int(re.search(r"(\w+) T main", table.stdout)[1], 16) + 1
    grown = 1 << 20
    stack.address, stack.size = stack.address - grown, stack.size + grown
    stack.content = struct.pack("<Q", code) * (grown // 8) + stack.content
    registers = bytearray(status.content)
    struct.pack_into("<Q", registers, rip, code - 1)
    struct.pack_into("<Q", registers, rsp, stack.address)
    status.content = bytes(registers)
    core.notes += [status] * 10_000
    core.write(path)


def name_a_file_at_length(core, path):
    core.rename(core.files()[0][2], b"/" + b"x" * 500_000)
    core.write(path)


@pytest.mark.parametrize("damage", [
    claim_endless_segments, claim_endless_files, share_the_bytes_of_one_segment,
    share_one_deep_stack, name_a_file_at_length])
def test_a_damaged_small_file_costs_little(made, tmp_path, damage):
    damage(Core(made.core), tmp_path / "core")
    result = within_bounds("snap", tmp_path / "core", "-o", tmp_path / "out.chs")
    if result.returncode:
        assert result.stderr.count("\n") == 1
    elif damage is not share_one_deep_stack:
        assert not json.loads(result.stdout)["complete"]
