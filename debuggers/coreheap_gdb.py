"""The `coreheap` command for GDB: `source coreheap_gdb.py`."""

from __future__ import annotations

import os
import re
import sys
from typing import Iterator

import gdb

sys.path.insert(0, os.path.dirname(os.path.realpath(__file__)))
import coreheap_shared as shared  # noqa: E402

KINDS = {
    gdb.TYPE_CODE_PTR: shared.Kind.POINTER,
    gdb.TYPE_CODE_INT: shared.Kind.INTEGER,
    gdb.TYPE_CODE_FUNC: shared.Kind.FUNCTION,
    gdb.TYPE_CODE_METHOD: shared.Kind.FUNCTION,
    gdb.TYPE_CODE_STRUCT: shared.Kind.RECORD,
}


class CoreheapValue:
    def __init__(self, value: gdb.Value) -> None:
        if value.type.strip_typedefs().code in (gdb.TYPE_CODE_REF, gdb.TYPE_CODE_RVALUE_REF):
            value = value.referenced_value()
        self.value = value
        self.type = value.type.strip_typedefs().unqualified()
        self.type_name = self.type.name or ""
        self.kind = KINDS.get(self.type.code, shared.Kind.OTHER)
        if self.kind is shared.Kind.POINTER:
            if self.type.target().strip_typedefs().code == gdb.TYPE_CODE_FUNC:
                self.kind = shared.Kind.FUNCTION

    def number(self) -> int:
        return int(self.value) % (1 << 8 * self.type.pointer().sizeof)

    def is_pointer_sized(self) -> bool:
        return self.type.sizeof == self.type.pointer().sizeof

    def location(self) -> int | None:
        address = self.value.address
        return None if address is None else int(address)

    def members(self) -> Iterator[tuple[str, CoreheapValue]]:
        for field in self.type.fields():
            # A static member has no position.
            if hasattr(field, "bitpos"):
                yield field.name or "", CoreheapValue(self.value[field])


class CoreheapCommand(gdb.Command):
    __doc__ = shared.HELP

    def __init__(self) -> None:
        super().__init__("coreheap", gdb.COMMAND_DATA)
        self.commands = shared.Commands()

    @staticmethod
    def target() -> shared.Target:
        core = re.search(r"core dump file:\s+`(.*)',\s+file type",
                         gdb.execute("info target", to_string=True))
        sysroot = re.sub("^target:", "", str(gdb.parameter("sysroot") or ""))
        folders = str(gdb.parameter("debug-file-directory") or "").split(os.pathsep)
        return shared.Target(core[1] if core else None, gdb.current_progspace().filename, sysroot,
                             tuple(folders))

    @staticmethod
    def evaluate(expression: str) -> CoreheapValue:
        try:
            return CoreheapValue(gdb.parse_and_eval(expression))
        except gdb.error as error:
            raise shared.Failure(str(error)) from None

    @staticmethod
    def printable(text: str) -> str:
        """GDB refuses what its locale cannot show."""
        charset = gdb.host_charset() if hasattr(gdb, "host_charset") else "ascii"
        try:
            text.encode(charset)
        except (UnicodeError, LookupError):
            return text.replace("→", "->").encode("ascii", "backslashreplace").decode()
        return text

    def invoke(self, argument: str, from_tty: bool) -> None:
        self.dont_repeat()
        try:
            self.commands.run(argument, self.target(), self.evaluate,
                              lambda text: gdb.write(self.printable(text)))
        except (shared.Failure, gdb.error) as error:
            raise gdb.GdbError(self.printable(str(error))) from None

    def complete(self, text: str, word: str | None) -> list[str] | int:
        if " " not in text:
            return [command for command in shared.COMMANDS if command.startswith(text)]
        takes_expression = text.startswith(("why ", "show ", "largest "))
        return gdb.COMPLETE_EXPRESSION if takes_expression else gdb.COMPLETE_FILENAME


CoreheapCommand()
