"""The `coreheap` command for LLDB: `command script import coreheap_lldb.py`."""

from __future__ import annotations

import os
import re
import sys
from typing import Iterator

import lldb

sys.path.insert(0, os.path.dirname(os.path.realpath(__file__)))
import coreheap_shared as shared  # noqa: E402


def kind_of(type: lldb.SBType) -> shared.Kind:
    if type.IsFunctionType() or type.GetPointeeType().IsFunctionType():
        return shared.Kind.FUNCTION
    if type.IsPointerType():
        return shared.Kind.POINTER
    if type.GetTypeClass() in (lldb.eTypeClassClass, lldb.eTypeClassStruct):
        return shared.Kind.RECORD
    is_integer = type.GetTypeFlags() & lldb.eTypeIsInteger
    return shared.Kind.INTEGER if is_integer else shared.Kind.OTHER


class Value:
    def __init__(self, value: lldb.SBValue, is_in_memory: bool = True) -> None:
        value = value.GetNonSyntheticValue()
        if value.GetType().GetCanonicalType().IsReferenceType():
            value = value.Dereference().GetNonSyntheticValue()
        self.value, self.is_in_memory = value, is_in_memory
        type = value.GetType().GetCanonicalType().GetUnqualifiedType()
        self.type_name = type.GetName() or ""
        self.kind = kind_of(type)

    def number(self) -> int:
        error = lldb.SBError()
        number = self.value.GetValueAsUnsigned(error)
        if error.Fail():
            raise shared.Failure(self.value.GetError().GetCString() or "that value cannot be read")
        return number

    def is_pointer_sized(self) -> bool:
        return self.value.GetByteSize() == self.value.GetTarget().GetAddressByteSize()

    def location(self) -> int | None:
        address = self.value.GetLoadAddress()
        return address if self.is_in_memory and address != lldb.LLDB_INVALID_ADDRESS else None

    def members(self) -> Iterator[tuple[str, Value]]:
        for index in range(self.value.GetNumChildren()):
            child = self.value.GetChildAtIndex(index)
            yield child.GetName() or "", Value(child)


def output_of(debugger: lldb.SBDebugger, command: str) -> str:
    result = lldb.SBCommandReturnObject()
    debugger.GetCommandInterpreter().HandleCommand(command, result)
    return result.GetOutput() or ""


def target_of(debugger: lldb.SBDebugger, context: lldb.SBExecutionContext) -> shared.Target:
    sysroot = re.search(r"Sysroot: (.*)", output_of(debugger, "platform status"))
    folders = output_of(debugger, "settings show target.debug-file-search-paths")
    process = context.GetProcess()
    # Before it had GetCoreFile, LLDB could not tell.
    core = process.GetCoreFile().fullpath if hasattr(process, "GetCoreFile") else None
    return shared.Target(core, context.GetTarget().GetExecutable().fullpath,
                         sysroot[1] if sysroot else None,
                         tuple(re.findall(r"\[\d+\]: (.*)", folders)))


def follow_path(context: lldb.SBExecutionContext, operator: str, name: str,
                steps: str) -> lldb.SBValue:
    if context.GetFrame().GetValueForVariablePath(name).IsValid():
        return context.GetFrame().GetValueForVariablePath(operator + name + steps)
    # A frame knows only the globals of its own source file, and after an abort that is libc's.
    value = context.GetTarget().FindFirstGlobalVariable(name)
    for step in re.findall(r"(?:\.|->)\w+|\[\d+\]", steps):
        if step.startswith("->"):
            value, step = value.Dereference(), f".{step[2:]}"
        value = value.GetValueForExpressionPath(step)
    return value.Dereference() if operator == "*" else value.AddressOf() if operator else value


def evaluate(context: lldb.SBExecutionContext, expression: str) -> Value:
    # A path, unlike an expression, can index containers and follow smart pointers in a core.
    path = re.fullmatch(r"([*&]?)([A-Za-z_]\w*)((?:(?:\.|->)\w+|\[\d+\])*)", expression)
    if path:
        value = follow_path(context, *path.groups())
        if value.IsValid() and value.GetError().Success():
            return Value(value)
    # The result of an expression is a copy, so an object is reached through its address.
    pointer = context.GetFrame().EvaluateExpression(f"&({expression})")
    if pointer.GetError().Success():
        is_code = kind_of(pointer.GetType().GetCanonicalType()) is shared.Kind.FUNCTION
        return Value(pointer if is_code else pointer.Dereference())
    value = context.GetFrame().EvaluateExpression(expression)
    if value.GetError().Fail():
        raise shared.Failure((value.GetError().GetCString() or "no such value").strip())
    return Value(value, is_in_memory=False)


class Command:
    def __init__(self, debugger: lldb.SBDebugger, internal: object) -> None:
        self.commands = shared.Commands()

    def __call__(self, debugger: lldb.SBDebugger, line: str, context: lldb.SBExecutionContext,
                 result: lldb.SBCommandReturnObject) -> None:
        try:
            self.commands.run(line, target_of(debugger, context),
                              lambda expression: evaluate(context, expression), result.Print)
        except shared.Failure as error:
            result.SetError(str(error))

    def get_short_help(self) -> str:
        return shared.HELP.splitlines()[0]

    def get_long_help(self) -> str:
        return shared.HELP


def __lldb_init_module(debugger: lldb.SBDebugger, internal: object) -> None:
    debugger.HandleCommand(f"command script add --overwrite --class {__name__}.Command coreheap")
