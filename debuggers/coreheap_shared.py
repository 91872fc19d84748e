"""What the commands for GDB and LLDB share: one `coreheap batch` process, and the questions to it.

A debugger's script only says what it has open, and describes its values.
"""

from __future__ import annotations

import contextlib
import enum
import os
import re
import select
import shlex
import shutil
import signal
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Callable, Iterable, Protocol

HELP = """Ask coreheap about the heap of the core that is open.

coreheap top | tree | leaks | list | info | frag [OPTIONS]
coreheap why EXPRESSION | TYPE    What keeps a block alive
coreheap show EXPRESSION          What a block is, with its fields and the pointers to it
coreheap largest [EXPRESSION]     The objects that retain the most, or those beneath one
coreheap strings                  The strings that several blocks hold
coreheap find TEXT                The blocks that hold a text; or --pointer EXPRESSION, --bytes HEX
coreheap sql QUERY                A query, which may call field() and text()
coreheap diff OLD                 What grew since an older dump or snapshot
coreheap load [OPTIONS]           Analyse again, with options such as --hints FILE
coreheap help COMMAND             A command's options

An expression may be a pointer, a smart pointer, a reference, an object or an address.
The core is analysed once, for the first command."""

COMMANDS = ("top", "tree", "leaks", "why", "show", "list", "info", "frag", "diff", "largest",
            "strings", "find", "sql", "load", "help")

# No answer can hold this: coreheap escapes the control characters in a dump.
MARK = "\x1e"

# The options of `why`, `show` and `largest`, which may stand before or after the expression.
OPTION = re.compile(r"""(?<!\S)(-[nj] *\d+|--as[ =] *(?:"[^"]*"|'[^']*')"""
                    r"|--(?:rows|jobs|color|as) +\S+|--[a-z]\S*|-[qh])(?!\S)")

SMART_POINTER = re.compile(r"std::(__\w+::)?(unique|shared|weak)_ptr<")
# The members in which libstdc++ and libc++ keep the pointer.
POINTER_MEMBERS = ("_M_ptr", "_M_head_impl", "__ptr_", "__value_")


class Failure(Exception):
    """Its text is for the user."""


class Kind(enum.Enum):
    POINTER = enum.auto()  # to data
    INTEGER = enum.auto()
    FUNCTION = enum.auto()  # or a pointer to one
    RECORD = enum.auto()
    OTHER = enum.auto()


class Value(Protocol):
    """A debugger's value, with typedefs and references seen through."""

    kind: Kind
    type_name: str

    def number(self) -> int:
        """What a pointer or an integer holds."""

    def is_pointer_sized(self) -> bool:
        """Whether it is as wide as an address."""

    def location(self) -> int | None:
        """Its own address, unless it is not in memory."""

    def members(self) -> Iterable[tuple[str, Value]]:
        """A record's bases and data members, as they are declared."""


@dataclass(frozen=True)
class Target:
    """What the debugger has open."""

    core: str | None
    executable: str | None
    sysroot: str | None
    debug_folders: tuple[str, ...]

    def arguments(self) -> list[str]:
        if not self.core:
            raise Failure("coreheap needs a core file: open one, or save one of the process first")
        words = [os.path.abspath(self.core)]
        if self.executable and os.path.isfile(self.executable):
            words += ["--exe", self.executable]
        if self.sysroot and self.sysroot != "/" and os.path.isdir(self.sysroot):
            words += ["--sysroot", self.sysroot]
        for folder in self.debug_folders:
            # coreheap looks in the system's folder anyway. Naming it would add all of libc's DWARF.
            if folder != "/usr/lib/debug" and os.path.isdir(folder):
                words += ["--debug-dir", folder]
        return words


def stored_pointer(record: Value) -> int | None:
    for name, member in record.members():
        if member.kind is Kind.POINTER and name in POINTER_MEMBERS:
            return member.number()
        found = stored_pointer(member) if member.kind is Kind.RECORD else None
        if found is not None:
            return found
    return None


def address_of(value: Value) -> int:
    """Where a value leads or, if it leads nowhere, where it is."""
    if value.kind is Kind.RECORD and SMART_POINTER.match(value.type_name):
        address = stored_pointer(value)
        if address is None:
            raise Failure(f"coreheap cannot find the pointer in this {value.type_name}")
        return address
    location = value.location()
    is_address = value.kind is Kind.INTEGER and (location is None or value.is_pointer_sized())
    if value.kind is Kind.POINTER or is_address:
        return value.number()
    if location is None:
        raise Failure("that value is not in memory, so it has no address")
    return location


def find_program() -> str:
    above = Path(__file__).resolve().parents[1]
    own = above.parent / "bin/coreheap" if above.name == "share" else above / "build/coreheap"
    found = os.environ.get("COREHEAP") or shutil.which(str(own)) or shutil.which("coreheap")
    if not found:
        raise Failure("coreheap is not on the PATH; set COREHEAP to the program's path")
    return found


def split(text: str) -> list[str]:
    try:
        return shlex.split(text)
    except ValueError as error:
        raise Failure(f"coreheap: {error}") from None


class Batch:
    """A coreheap that holds the analysis of one core. It ends when the debugger does."""

    def __init__(self, arguments: list[str]) -> None:
        try:
            # In a group of its own, it does not get the Ctrl-C that is meant for the debugger.
            self.process = subprocess.Popen(
                [find_program(), "batch", "--mark", MARK, *arguments], stdin=subprocess.PIPE,
                stdout=subprocess.PIPE, stderr=subprocess.STDOUT, start_new_session=True)
        except OSError as error:
            raise Failure(f"cannot start coreheap: {error}") from None

    def ask(self, words: list[str] | None) -> tuple[str, int]:
        """An answer and its exit code. Without words, what the analysis itself had to say."""
        assert self.process.stdin
        try:
            if words is not None:
                quoted = (re.sub(r"(\W)", r"\\\1", word) or "''" for word in words)
                with contextlib.suppress(BrokenPipeError):
                    self.process.stdin.write(os.fsencode(" ".join(quoted) + "\n"))
                    self.process.stdin.flush()
            text, mark, code = self.read_answer().partition(MARK)
            if not mark:
                raise Failure(text.rstrip() or "coreheap ended without an answer")
            return text, int(code)
        except BaseException:
            # After an interrupt, the rest of this answer would be taken for the next.
            self.close()
            raise

    def read_answer(self) -> str:
        """Up to the end of the line with the mark, or else all that is left."""
        assert self.process.stdout
        answer = bytearray()
        while not re.search(MARK.encode() + rb" \d+\n", answer[-16:]):
            # GDB has an interrupted read start again, so Ctrl-C is seen only between waits.
            if select.select([self.process.stdout], [], [], 0.1)[0]:
                piece = os.read(self.process.stdout.fileno(), 1 << 16)
                if not piece:
                    break
                answer += piece
        return answer.decode(errors="replace")

    def is_running(self) -> bool:
        return self.process.poll() is None

    def close(self) -> None:
        if self.is_running():
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.communicate()


class Commands:
    """The `coreheap` command. `evaluate` raises Failure for what is no expression."""

    def __init__(self) -> None:
        self.batch: Batch | None = None
        self.analysed: object = None
        self.options: list[str] = []

    def run(self, line: str, target: Target, evaluate: Callable[[str], Value],
            write: Callable[[str], object]) -> None:
        command, rest = (line.split(None, 1) + ["", ""])[:2]
        if not command or (command == "help" and not rest):
            write(HELP + "\n")
            return
        if command == "load":
            self.options, self.analysed = split(rest), None
            try:
                self.analyse(target, write)
            except Failure:
                self.options = []
                raise
            return
        batch = self.analyse(target, write)
        words, note = question(command, rest, evaluate)
        text, code = batch.ask(words)
        if code > 1:
            raise Failure(text + note if note else text.rstrip())
        write(text)

    def analyse(self, target: Target, write: Callable[[str], object]) -> Batch:
        arguments = target.arguments() + self.options
        # A core may be saved again under its name, and the program be rebuilt.
        files = [os.stat(word) for word in arguments if os.path.isfile(word)]
        wanted = (arguments, [(file.st_ino, file.st_mtime_ns) for file in files])
        if self.batch and self.batch.is_running() and wanted == self.analysed:
            return self.batch
        if self.batch and self.batch.is_running():
            self.batch.close()
        self.batch, self.analysed = Batch(arguments), wanted
        write(self.batch.ask(None)[0])
        return self.batch


def question(command: str, rest: str, evaluate: Callable[[str], Value]) -> tuple[list[str], str]:
    """The words for coreheap, and a note to add if it finds no answer."""
    if command == "find" and (pointer := re.search(r"(?<!\S)--pointer[ =](.*)", rest)):
        others = [rest[:pointer.start()], *OPTION.findall(pointer[1])]
        target = address_of(evaluate(OPTION.sub("", pointer[1]).strip()))
        return [command, *split(" ".join(others)), "--pointer", hex(target)], ""
    # A query that is not in quotes keeps those of its own strings.
    if command == "sql" and rest[:1].isalpha():
        return [command, "--", rest], ""
    if command not in ("why", "show", "largest"):
        return [command, *split(rest)], ""
    words = [command, *split(" ".join(OPTION.findall(rest)))]
    expression = OPTION.sub("", rest).strip()
    if not expression:
        if command == "largest" or {"-h", "--help"} & set(words):
            return words, ""
        raise Failure(f"coreheap {command} needs an expression")
    if command == "why" and expression[0] == expression[-1] == '"':
        return [*words, "--", expression[1:-1]], ""
    try:
        value = evaluate(expression)
    except Failure as error:
        if command != "why":
            raise
        return [*words, "--", expression], f"As an expression: {error}"
    # Inside a class, its name means its constructor.
    if command == "why" and value.kind is Kind.FUNCTION:
        return [*words, "--", expression], ""
    address = address_of(value)
    is_object = command != "show" and value.kind is Kind.RECORD and address == value.location()
    note = f"`coreheap show {expression}` lists the blocks that it points to." if is_object else ""
    return [*words, hex(address)], note
