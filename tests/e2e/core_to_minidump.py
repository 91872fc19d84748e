"""Rewrites an x86-64 core as a minidump with all its memory, so that a test can move any part."""

import struct

from core_file import NT_AUXV, NT_PRSTATUS
from minidump import FULL_MEMORY, Minidump, amd64

REGISTERS = ("r15 r14 r13 r12 rbp rbx r11 r10 r9 r8 rax rcx rdx rsi rdi orig_rax pc cs eflags sp "
             "ss fs_base").split()


class AlignedMinidump(Minidump):
    def put(self, content):
        self.data += bytes(-len(self.data) % 8)
        location = struct.pack("<II", len(content), len(self.data) if content else 0)
        self.data += content
        return location


def thread_of(status):
    values = struct.unpack_from(f"<{len(REGISTERS)}Q", status, 112)
    context = amd64(flags=0x8010000b, **dict(zip(REGISTERS, values)))
    return struct.unpack_from("<I", status, 32)[0], context


def convert(core):
    files = {start: (offset, path.decode()) for start, _, offset, path in core.mappings()}

    def line(segment):
        offset, path = files.get(segment.address, (0, "" if segment.content else "[vvar]"))
        access = "".join(letter if segment.flags & 4 >> at else "-"
                         for at, letter in enumerate("rwx"))
        return (f"{segment.address:x}-{segment.address + segment.size:x} {access}p {offset:x} "
                f"00:00 0 {path}")

    dump = AlignedMinidump(flags=FULL_MEMORY)
    dump.threads(*(thread_of(note.content) for note in core.notes if note.kind == NT_PRSTATUS))
    dump.auxv(core.note(NT_AUXV).content)
    dump.maps(*map(line, core.segments))
    dump.memory(*((each.address, each.content) for each in core.segments if each.content))
    return bytes(dump)
