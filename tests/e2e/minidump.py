"""Writes minidumps, from the layouts in Windows' and Breakpad's headers."""

import struct

X86, AMD64, ARM64, ARM64_OLD = 0, 9, 12, 0x8003
WINDOWS, MACOS, LINUX, SOLARIS = 2, 0x8101, 0x8201, 0x8202
FULL_MEMORY = 2

AMD64_REGISTERS = "rax rcx rdx rbx sp rbp rsi rdi r8 r9 r10 r11 r12 r13 r14 r15 pc".split()
X86_REGISTERS = "edi esi ebx edx ecx eax ebp pc cs eflags sp ss".split()
ARM64_REGISTERS = [*(f"x{number}" for number in range(31)), "sp", "pc"]


def amd64(size=1232, flags=0x10000b, xmm15=0, fs_base=0, **registers):
    values = [registers.get(name, 0) for name in AMD64_REGISTERS]
    context = struct.pack("<48xI68x17Q160x240xQ8x48xQ", flags, *values, xmm15, fs_base)
    return context.ljust(size, b"\0")[:size]


def x86(**registers):
    values = [registers.get(name, 0) for name in X86_REGISTERS]
    return struct.pack("<I24x112x16x12I512x", 0x1003f, *values)


def arm64(old=False, **registers):
    values = [registers.get(name, 0) for name in ARM64_REGISTERS]
    if old:
        return struct.pack("<Q33Q12x512x", 0x80000006, *values)
    return struct.pack("<I4x33Q512x128x", 0x400007, *values)


def elf_id(build_id):
    return b"LEpB" + bytes.fromhex(build_id)


def pdb_id(guid, age):
    return b"RSDS" + guid.bytes_le + struct.pack("<I", age) + b"app.pdb\0"


class Minidump:
    """Each method adds one stream. `padded` aligns the records of lists, as Breakpad may."""

    def __init__(self, cpu=AMD64, system=LINUX, flags=0, padded=False):
        self.flags, self.padded = flags, padded
        self.directory = []
        self.data = bytearray(32 + 12 * 16)
        self.stream(7, struct.pack("<H18xI32x", cpu, system))

    def put(self, content):
        """Stores bytes, at an odd offset as LLDB does, and returns their size and offset."""
        self.data += b"\0" * (1 - len(self.data) % 2)
        self.data += content
        return struct.pack("<II", len(content), len(self.data) - len(content) if content else 0)

    def stream(self, kind, content):
        self.directory.append(struct.pack("<I", kind) + self.put(content))

    def records(self, kind, records):
        self.stream(kind, struct.pack("<I4x" if self.padded else "<I", len(records))
                    + b"".join(records))

    def threads(self, *threads):
        """Each is (id, context), or (id, context, the stack's address, its bytes)."""
        def record(number, context, address=0, stack=b""):
            return struct.pack("<I20xQ", number, address) + self.put(stack) + self.put(context)
        self.records(3, [record(*thread) for thread in threads])

    def modules(self, *modules):
        """Each is (start, size, name, CodeView record)."""
        def record(start, size, name, code_view):
            text = name.encode("utf-16le", "surrogatepass")
            stored = self.put(struct.pack("<I", len(text)) + text + b"\0\0")
            return (struct.pack("<QI8x", start, size) + stored[4:] + bytes(52)
                    + self.put(code_view) + bytes(24))
        self.records(4, [record(*module) for module in modules])

    def memory(self, *ranges):
        """Each is (address, bytes)."""
        self.records(5, [struct.pack("<Q", address) + self.put(data) for address, data in ranges])

    def memory64(self, *ranges):
        """Add it last: the bytes follow the stream."""
        table = b"".join(struct.pack("<QQ", address, len(data)) for address, data in ranges)
        start = (len(self.data) | 1) + 16 + len(table)
        self.stream(9, struct.pack("<QQ", len(ranges), start) + table)
        self.data += b"".join(data for _, data in ranges)

    def regions(self, *regions):
        """Each is (address, size, state, protection)."""
        self.stream(16, struct.pack("<IIQ", 16, 48, len(regions))
                    + b"".join(struct.pack("<Q16xQII8x", *region) for region in regions))

    def exception(self, thread, code, flags=0, address=0, parameters=b"", context=b""):
        self.stream(6, struct.pack("<I4xII8xQ8x120s", thread, code, flags, address, parameters)
                    + self.put(context))

    def pid(self, pid):
        self.stream(15, struct.pack("<3I12x", 24, 1, pid))

    def status(self, text):
        self.stream(0x47670004, text.encode())

    def auxv(self, content):
        self.stream(0x47670008, content)

    def maps(self, *lines):
        self.stream(0x47670009, "".join(line + "\n" for line in lines).encode())

    def __bytes__(self):
        head = struct.pack("<4s3I8xQ", b"MDMP", 0xa793, len(self.directory), 32, self.flags)
        head += b"".join(self.directory)
        return head + self.data[len(head):]


def crash():
    """What Breakpad writes when the second of two threads faults."""
    dump = Minidump(padded=True)
    dump.threads((41, amd64(pc=0x401100, sp=0x7ffc0f00), 0x7ffc0000, bytes(4096)),
                 (42, amd64(pc=0x7f000200, sp=0x7e000800), 0x7e000000, bytes(4096)))
    dump.modules((0x400000, 0x3000, "/opt/absent/app", elf_id("a1" * 20)),
                 (0x7f000000, 0x1000, "/opt/absent/libx.so", elf_id("b2" * 20)))
    dump.exception(42, 11, flags=1, address=0x45, context=amd64(pc=0x401234, sp=0x7e000900))
    dump.status("Name:\tapp\nTgid:\t41\n")
    dump.auxv(struct.pack("<4Q", 9, 0x401000, 0, 0))
    dump.maps("00400000-00402000 r-xp 00000000 08:01 7    /opt/absent/app (deleted)",
              "00402000-00403000 rw-p 00002000 08:01 7    /opt/absent/app (deleted)",
              "00600000-00621000 rw-p 00000000 00:00 0    [heap]",
              "7e000000-7e001000 rw-p 00000000 00:00 0 ",
              "7f000000-7f001000 r-xp 00000000 08:01 8    /opt/absent/libx.so",
              "7ffb0000-7ffc1000 rw-p 00000000 00:00 0    [stack]")
    dump.memory((0x7ffc0000, bytes(4096)), (0x4011b3, bytes(256)), (0x401200, bytes(256)))
    return dump
