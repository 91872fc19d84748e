"""Takes a 64-bit core apart and writes it again, in shapes that are hard to get from a kernel."""

import os
import struct
from dataclasses import dataclass

PT_LOAD, PT_NOTE = 1, 4
NT_PRSTATUS, NT_PRPSINFO, NT_AUXV, NT_FILE = 1, 3, 6, 0x46494c45
PN_XNUM = 0xffff
HEADER_SIZE = 64
PROGRAM_HEADER = struct.Struct("<2I6Q")


@dataclass
class Segment:
    address: int
    size: int
    flags: int = 0
    content: bytes = b""


@dataclass
class Note:
    kind: int
    name: bytes
    content: bytes


def program_headers(path):
    """The type, flags, offset, address, and sizes in the file and in memory of each."""
    with open(path, "rb") as file:
        at, count = struct.unpack("<32xQ16xH6x", file.read(HEADER_SIZE))
        file.seek(at)
        rows = PROGRAM_HEADER.iter_unpack(file.read(PROGRAM_HEADER.size * count))
    return [(*row[:4], *row[5:7]) for row in rows]


def sort_by_size(source, target, skew=0):
    """Orders a core's segments as core_sort_vma does, with holes. `skew` unaligns them."""
    with open(source, "rb") as old, open(target, "wb") as new:
        new.write(old.read(HEADER_SIZE))
        rows = sorted(program_headers(source), key=lambda row: (row[0] == PT_LOAD, row[4]))
        at = HEADER_SIZE + PROGRAM_HEADER.size * len(rows)
        for kind, flags, offset, address, stored, size in rows:
            at += -(at - skew) % 4096
            new.write(PROGRAM_HEADER.pack(kind, flags, at, address, 0, stored, size, 4096))
            zeros = bytes(1 << 20)
            for done in range(0, stored, len(zeros)):
                piece = os.pread(old.fileno(), min(len(zeros), stored - done), offset + done)
                if piece != zeros:
                    os.pwrite(new.fileno(), piece, at + done)
            at += stored
        new.truncate(at)
    return target


def padded(data):
    return data + bytes(-len(data) % 4)


def read_notes(data):
    at = 0
    while at < len(data):
        name_size, size, kind = struct.unpack_from("<3I", data, at)
        content = at + 12 + (name_size + 3 & ~3)
        yield Note(kind, data[at + 12:at + 12 + name_size], data[content:content + size])
        at = content + (size + 3 & ~3)


class Core:
    def __init__(self, path):
        data = path.read_bytes()
        self.header, self.segments, self.notes = data[:HEADER_SIZE], [], []
        for kind, flags, offset, address, stored, size in program_headers(path):
            if kind == PT_LOAD:
                self.segments.append(Segment(address, size, flags, data[offset:offset + stored]))
            elif kind == PT_NOTE:
                self.notes += read_notes(data[offset:offset + stored])

    def note(self, kind):
        return next(note for note in self.notes if note.kind == kind)

    def mappings(self):
        """The start, end, offset and path of each file mapping."""
        content = self.note(NT_FILE).content
        count, unit = struct.unpack_from("<2Q", content)
        ranges = struct.iter_unpack("<3Q", content[16:16 + 24 * count])
        paths = content[16 + 24 * count:].split(b"\0")
        return [(start, end, at * unit, path) for (start, end, at), path in zip(ranges, paths)]

    def files(self):
        """The start, end and path of each file mapping."""
        return [(start, end, path) for start, end, _, path in self.mappings()]

    def rename(self, old, new):
        note = self.note(NT_FILE)
        assert old + b"\0" in note.content
        note.content = note.content.replace(old + b"\0", new + b"\0")

    def write(self, path):
        """As the kernel does: a count that does not fit goes into a section header at the end."""
        notes = b"".join(struct.pack("<3I", len(note.name), len(note.content), note.kind)
                         + padded(note.name) + padded(note.content) for note in self.notes)
        count = 1 + len(self.segments)
        at = HEADER_SIZE + count * PROGRAM_HEADER.size
        table = [PROGRAM_HEADER.pack(PT_NOTE, 0, at, 0, 0, len(notes), 0, 4)]
        notes += bytes(-(at + len(notes)) % 4096)
        at += len(notes)
        for segment in self.segments:
            table.append(PROGRAM_HEADER.pack(PT_LOAD, segment.flags, at, segment.address, 0,
                                             len(segment.content), segment.size, 4096))
            at += len(segment.content)
        header, extended = bytearray(self.header), count >= PN_XNUM
        struct.pack_into("<2Q", header, 32, HEADER_SIZE, at * extended)
        struct.pack_into("<4H", header, 56, min(count, PN_XNUM), 64 * extended, extended, 0)
        with open(path, "wb") as file:
            file.writelines([header, *table, notes, *(each.content for each in self.segments)])
            file.write(struct.pack("<32xQ4xI16x", 1, count) if extended else b"")
        return path
