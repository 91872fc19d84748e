"""Cores of other systems, and profiles of other things, are refused by name."""

import struct
import subprocess

import pytest

from core_file import NT_PRSTATUS, Core, Note
from harness import build, coreheap, dump, report

EI_OSABI, E_MACHINE, EM_RISCV = 7, 18, 243


@pytest.fixture(scope="module")
def linux(workdir):
    return dump(build("small_heap.c", workdir / "small_heap"), workdir / "run").core


# binutils, which reads all of these, says what each note is.
@pytest.mark.parametrize("name, kind, known_as, system", [
    (b"NetBSD-CORE", 1, "NetBSD procinfo", "NetBSD"),
    (b"OpenBSD", 10, "OpenBSD procinfo", "OpenBSD"),
    (b"FreeBSD", 7, "NT_THRMISC", "FreeBSD"),
    (b"CORE", 13, "NT_PSINFO", "Solaris"),
    (b"win32", 18, "NT_WIN32PSTATUS", "Cygwin"),
    (b"VMCOREINFO", 0, "VMCOREINFO", "kernel")])
def test_a_core_is_known_by_its_notes(linux, tmp_path, name, kind, known_as, system):
    core = Core(linux)
    core.notes = [core.note(NT_PRSTATUS), Note(kind, name + b"\0", bytes(160))]
    path = core.write(tmp_path / "core")
    assert known_as in subprocess.run(["readelf", "-n", path], capture_output=True, text=True,
                                      check=True).stdout
    assert system in coreheap("info", path, status=3).stderr.replace(str(path), "")


@pytest.mark.parametrize("os_abi, system", [(2, "NetBSD"), (6, "Solaris"), (9, "FreeBSD"),
                                            (12, "OpenBSD")])
def test_a_core_is_known_by_its_header_on_any_cpu(linux, tmp_path, os_abi, system):
    data, path = bytearray(linux.read_bytes()), tmp_path / "core"
    data[EI_OSABI], data[E_MACHINE] = os_abi, EM_RISCV
    path.write_bytes(data)
    assert system in subprocess.run(["readelf", "-h", path], capture_output=True, text=True,
                                    check=True).stdout
    assert f"from {system}" in coreheap("top", path, status=3).stderr


def test_one_strange_note_does_not_get_a_linux_core_refused(linux, tmp_path):
    core = Core(linux)
    core.notes.append(Note(13, b"CORE\0", bytes(16)))
    assert report("top", core.write(tmp_path / "core"))["complete"]


@pytest.mark.parametrize("head, name", [
    (struct.pack("<4I", 0xfeedfacf, 0x100000c, 0, 4), "core is from macOS"),
    (struct.pack("<4I", 0xfeedface, 7, 3, 4), "core is from macOS"),
    (struct.pack("<4I", 0xfeedfacf, 0x100000c, 0, 2), "Mach-O binary"),
    (b"PAGEDU64", "Windows crash dump"), (b"KDUMP   ", "kdump"),
    (b"--- heapz 1 ---\nformat = java\n", "Java"), (b"--- contentionz 1 ---\n", "contention"),
    (struct.pack("<5Q", 0, 3, 0, 10000, 0), "CPU profile")])
def test_another_format_is_named(tmp_path, head, name):
    (tmp_path / "input").write_bytes(head + bytes(4096))
    assert name in coreheap("top", tmp_path / "input", status=3).stderr
