"""Each writer's kind of minidump, and damaged ones. test_minidump_lldb.py has real heaps."""

import random
import re
import struct
import subprocess
import uuid

import pytest

from harness import coreheap, report
from minidump import (AMD64, ARM64, ARM64_OLD, FULL_MEMORY, MACOS, SOLARIS, WINDOWS, X86, Minidump,
                      amd64, arm64, crash, elf_id, pdb_id, x86)

GUID = uuid.UUID("01234567-89ab-cdef-0123-456789abcdef")
LLDB_FLAGS = int.from_bytes(b"LLDB", "big")


@pytest.fixture
def stored(tmp_path):
    def store(dump):
        (tmp_path / "dump").write_bytes(bytes(dump))
        return tmp_path / "dump"
    return store


@pytest.fixture
def info(stored):
    return lambda dump: report("info", stored(dump))


def codes(result):
    return {warning["code"] for warning in result["warnings"]}


def stops(result):
    """Each thread's id and pc."""
    return [(thread["id"], int(thread["frames"][0]["pc"], 16) if thread["frames"] else None)
            for thread in result["threads"]]


def modules(result):
    return [(module["path"], module["build_id"]) for module in result["modules"]]


def test_a_dump_of_stacks_has_no_heap_but_threads_and_modules(stored, tmp_path):
    path, snapshot = stored(crash()), tmp_path / "crash.chs"
    made = coreheap("snap", path, "-o", snapshot)
    assert "no heap captured" in made.stderr and "0 blocks" not in made.stdout
    for result in report("info", path), report("info", snapshot):
        assert (result["live"], result["leaked"], result["complete"]) == (None, None, False)
        assert codes(result) == {"no-heap", "missing-memory", "missing-binary"}
        assert (result["format"], result["pid"]) == ("minidump", 41)
        assert result["program"] == "/opt/absent/app"
        assert (result["signal"], result["fault_address"]) == (11, "0x45")
        assert stops(result) == [(42, 0x401234), (41, 0x401100)]
        assert modules(result) == [("/opt/absent/app", "a1" * 20),
                                   ("/opt/absent/libx.so", "b2" * 20)]
    coreheap("leaks", path, "--fail-over", "0", status=3)


@pytest.mark.parametrize("cpu, name, context, word", [
    (AMD64, "x86-64", amd64(pc=0x1010, sp=0x8000, rbp=0x8010), "Q"),
    (AMD64, "x86-64", amd64(720, 0x100007, pc=0x1010, sp=0x8000, rbp=0x8010), "Q"),
    (AMD64, "x86-64", amd64(736, 0x80100007, pc=0x1010, sp=0x8000, rbp=0x8010), "Q"),
    (AMD64, "x86-64", amd64(flags=0x100000, pc=0x1010, sp=0x8000, rbp=0x8010), "Q"),
    (X86, "i386", x86(pc=0x1010, sp=0x8000, ebp=0x8010), "I"),
    (ARM64, "aarch64", arm64(pc=0x1010, sp=0x8000, x29=0x8010, x30=0x1234), "Q"),
    (ARM64, "aarch64", arm64(old=True, pc=0x1010, sp=0x8000, x29=0x8010, x30=0x1234), "Q"),
    (ARM64_OLD, "aarch64", arm64(old=True, pc=0x1010, sp=0x8000, x29=0x8010, x30=0x1234), "Q"),
], ids=["amd64", "lldb-19", "lldb-21", "no-flags", "x86", "arm64", "lldb-arm64", "old-arm64"])
def test_registers_lead_to_the_caller(info, cpu, name, context, word):
    dump = Minidump(cpu)
    dump.threads((7, context))  # as in LLDB's, the stack is only in the memory list
    dump.modules((0x1000, 0x1000, "/opt/absent/app", elf_id("a1" * 20)))
    dump.memory((0x8000, struct.pack(f"<16x2{word}64x", 0x8040, 0x1234)))
    result = info(dump)
    assert result["cpu"] == name
    assert [frame["pc"] for frame in result["threads"][0]["frames"][:2]] == ["0x1010", "0x1234"]


@pytest.mark.parametrize("edx, pcs", [(2, ["0x5579", "0x1010", "0x1234"]), (9, ["0x5579"])])
def test_an_i386_system_call_is_left_without_the_vdso(info, edx, pcs):
    dump = Minidump(X86)
    dump.threads((7, x86(pc=0x5579, sp=0x8000, ebp=0, edx=edx, ecx=3)))
    dump.modules((0x1000, 0x1000, "/opt/absent/app", elf_id("a1" * 20)),
                 (0x5000, 0x1000, "linux-gate.so", elf_id("b2" * 20)))
    dump.memory((0x8000, struct.pack("<4I16x2I64x", 0x8020, 2, 3, 0x1010, 0x8040, 0x1234)))
    assert [frame["pc"] for frame in info(dump)["threads"][0]["frames"]] == pcs


def test_code_is_code_without_a_list_of_regions(info):
    dump = Minidump(system=WINDOWS, flags=FULL_MEMORY)
    dump.threads((7, amd64(pc=0x1010, sp=0x8000, rbp=0x8010)))
    dump.modules((0x1000, 0x1000, "app.exe", b""))
    dump.memory64((0x1000, bytes(0x1000)), (0x8000, struct.pack("<16x2Q64x", 0x8040, 0x1234)))
    assert [frame["pc"] for frame in info(dump)["threads"][0]["frames"]] == ["0x1010", "0x1234"]


@pytest.mark.parametrize("context", [b"", bytes(1232), amd64(200, pc=1, sp=8)],
                         ids=["none", "zeros", "short"])
def test_a_thread_without_registers_is_still_listed(info, context):
    dump = Minidump(system=WINDOWS)
    dump.threads((1, context), (2, amd64(pc=0x1010, sp=0x8000)))
    result = info(dump)
    assert stops(result) == [(1, None), (2, 0x1010)] and "no-threads" in codes(result)


@pytest.mark.parametrize("exceptions, first, signal, fault", [
    ([(1, 19), (2, 19)], 1, None, None),
    ([(2, 0xffffffff)], 1, None, None),
    ([(1, 19), (2, 6)], 2, 6, None),
    ([(2, 11, 0, 0x2020)], 2, 11, None),
    ([(2, 11, 0x80, 0)], 2, 11, None),
    ([(1, 1, LLDB_FLAGS, 0x1010, b"breakpoint 1.1"),
      (2, 11, LLDB_FLAGS, 0x2020, b"signal SIGSEGV: address not mapped (fault address=0x45)")],
     2, 11, "0x45"),
], ids=["attached", "requested", "several", "pc-for-address", "from-kernel", "described"])
def test_the_exception_that_is_news_is_chosen(info, exceptions, first, signal, fault):
    dump = Minidump()
    dump.threads((1, amd64(pc=0x1010, sp=0x8000)), (2, amd64(pc=0x2020, sp=0x9000)))
    for exception in exceptions:
        dump.exception(*exception)
    result = info(dump)
    assert (stops(result)[0][0], result["signal"], result["fault_address"]) == (
        first, signal, fault)


def windows(flags=0):
    dump = Minidump(X86, WINDOWS, flags)
    dump.pid(99)
    dump.threads((5, x86(pc=0x401000, sp=0x12f000)))
    dump.modules((0x400000, 0x2000, "C:\\app.exe", pdb_id(GUID, 26)),
                 (0xffffffff80000000, 0x1000, "C:\\high.dll", b""))
    dump.exception(5, 0xc0000005, parameters=struct.pack("<QQ", 1, 0xffffffff80000045))
    return dump


def test_windows_without_a_heap(info):
    result = info(windows())
    assert codes(result) == {"no-heap", "unsupported-allocator"}
    assert (result["pid"], result["signal"], result["fault_address"]) == (99, None, "0x80000045")
    assert modules(result) == [("C:\\app.exe", GUID.hex + "1a"), ("C:\\high.dll", None)]


def test_an_exception_is_named_for_its_own_system(stored, tmp_path):
    coreheap("snap", stored(windows()), "-o", tmp_path / "out.chs")
    for path in (stored(windows()), tmp_path / "out.chs"):
        text = coreheap("info", path).stdout
        assert "exception  0xc0000005 (access violation) at address 0x80000045\n" in text
        assert "thread 5, which took the exception" in text
    for system, code, name in [(MACOS, 1, "EXC_BAD_ACCESS"), (WINDOWS, 1, None)]:
        dump = Minidump(system=system)
        dump.exception(5, code)
        result = report("info", stored(dump))
        assert (result["exception_code"], result["exception"]) == (code, name)
    assert report("info", stored(crash()))["exception_code"] is None


def test_crashpad_on_linux(info):
    """It names libraries by soname, lists no mappings, and takes a sender's pid for an address."""
    libc = subprocess.check_output(["gcc", "-print-file-name=libc.so.6"], text=True).strip()
    notes = subprocess.check_output(["readelf", "-n", libc], text=True)
    build_id = re.search(r"Build ID: (\w+)", notes)[1]
    dump = Minidump()
    dump.threads((7, amd64(pc=0x7f030000, sp=0x8000), 0x8000, bytes(100)))
    dump.modules((0x400000, 0x3000, "/opt/absent/app", elf_id("a1" * 20)),
                 (0x7f000000, 0x200000, "libc.so.6", elf_id(build_id)),
                 (0x7f400000, 0x1000, "libm.so.6", elf_id("b2" * 20)))
    dump.exception(7, 11, flags=0, address=4242)
    dump.stream(0x43500001, struct.pack("<I48x", 1))
    result = info(dump)
    assert (result["signal"], result["fault_address"]) == (11, None)
    assert any("any amount of memory" in warning["message"] for warning in result["warnings"])
    assert not any("libc.so.6" in warning["message"] for warning in result["warnings"])
    app, found, other = (module["debug"] for module in result["modules"])
    assert (app, other) == ("missing", "mismatch") and found in ("symbols", "dwarf")


def test_a_windows_heap_is_unsupported(info):
    dump = windows(FULL_MEMORY)
    dump.regions((0, 0x10000, 0x10000, 1), (0x10000, 0x20000, 0x1000, 4),
                 (0x30000, 0x50000, 0x2000, 0), (0x12f000, 0x1000, 0x1000, 4))
    dump.memory64((0x10000, bytes(0x20000)), (0x12f000, bytes(0x1000)))
    result = info(dump)
    assert codes(result) == {"unsupported-allocator"} and result["live"] is None
    assert "Windows" in result["warnings"][0]["message"]
    assert result["memory"]["total"] == {"bytes": 0x21000, "in_dump": 0x21000, "used": 0}
    assert result["memory"]["reserved"]["bytes"] == 0x50000


@pytest.mark.parametrize("system, name", [(MACOS, "macOS"), (SOLARIS, "other than Linux")])
def test_no_elf_file_is_sought_for_another_system(info, system, name):
    dump = Minidump(system=system)
    dump.threads((5, amd64(pc=0x5010, sp=0x8000)))
    dump.modules((0x5000, 0x9000, "/bin/sh", b""), (0x1000, 0x9000, "/lib/b", pdb_id(GUID, 0)))
    result = info(dump)
    assert codes(result) == {"no-heap", "unsupported-allocator"}
    assert name in result["warnings"][0]["message"]
    assert result["program"] == "/bin/sh"
    assert modules(result) == [("/lib/b", GUID.hex), ("/bin/sh", None)]
    assert {module["debug"] for module in result["modules"]} == {"missing"}


def test_names_are_converted_and_stay_text(info):
    names = {"é€😀.dll": "é€😀.dll", "a\ud800b\udc00": "a\ufffdb\ufffd", "end\ud800": "end\ufffd",
             "\x1b[2J\n": "\\x1b[2J\\x0a", "a\0b": "a", "": "[unnamed]"}
    dump = Minidump(system=WINDOWS)
    dump.modules(*((0x1000 * i, 0x1000, name, b"") for i, name in enumerate(names, 1)))
    assert [path for path, _ in modules(info(dump))] == list(names.values())


@pytest.mark.parametrize("kind, content", [
    (3, struct.pack("<I48x", 2**32 - 1)),
    (4, struct.pack("<I108x", 2**32 - 1)),
    (5, struct.pack("<I16x", 2**32 - 1)),
    (5, struct.pack("<IQII", 1, 2**64 - 8, 64, 1)),
    (6, bytes(20)),
    (9, struct.pack("<QQ16x", 2**60, 1)),
    (9, struct.pack("<4Q", 1, 8, 0x1000, 2**64 - 1)),
    (9, b"short"),
    (16, struct.pack("<IIQ48x", 16, 0, 2**63)),
    (0x47670009, b"2000-1000 rw-p 0 0:0 0\n"),
    (0x47670009, b"1000-"),
    (5, struct.pack("<I", 50) + b"".join(struct.pack("<QII", i << 20, 800, 1) for i in range(50))),
], ids=lambda value: value if isinstance(value, int) else len(value))
def test_a_damaged_stream_is_passed_over(info, kind, content):
    dump = Minidump()
    dump.pid(99)
    dump.stream(kind, content)
    result = info(dump)
    assert "corrupt-dump" in codes(result) and result["pid"] == 99


@pytest.mark.parametrize("content, message", [
    (b"MDMP", "cut short inside its header"),
    (b"MDMP" + bytes(60), "unknown version"),
    (struct.pack("<4s3I16x", b"MDMP", 0xa793, 2**32 - 1, 32), "before its list of streams"),
    (struct.pack("<4s3I16x", b"MDMP", 0xa793, 0, 32), "no stream names its CPU"),
    (bytes(Minidump(cpu=5)), "architecture 0x5"),
], ids=range(5))
def test_what_cannot_be_read_is_a_clear_error(stored, content, message):
    assert message in coreheap("info", stored(content), status=3).stderr


def test_every_cut_is_noticed(stored):
    whole = bytes(crash())
    for size in [*range(4, 300, 37), *range(300, len(whole), 499), len(whole) - 1]:
        assert "cut short" in coreheap("info", stored(whole[:size]), status=(0, 3)).stderr, size


def test_changed_bytes_never_give_a_heap_or_a_crash(stored):
    whole, chance = bytes(crash()), random.Random(1)
    fields = [at for at, byte in enumerate(whole) if byte]
    for _ in range(60):
        changed = bytearray(whole)
        for at in chance.sample(fields, 4):
            changed[at] = chance.choice([0, 255, chance.randrange(256)])
        result = coreheap("info", stored(changed), status=(0, 3))
        assert "no heap captured" in result.stderr or result.returncode == 3
