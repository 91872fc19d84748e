"""What a block is, by the generic arguments of the calls that allocated it."""

import re
from enum import Enum
from functools import cache
from typing import NamedTuple

from .dumping import Frame, Stack


class Label(NamedTuple):
    kind: str  # box, rc, arc, buffer, table or node
    type: str  # of the value or an element; a map's is `(K, V)`


class Verdict(Enum):
    RIGHT = "right"
    UNKNOWN = "unknown"
    WRONG = "wrong"


# A kind, its files, and the functions there whose first arguments are what the block holds.
ALLOCATORS = [
    ("buffer",
     r"alloc/src/(raw_vec(/mod)?|vec/mod|vec/spec_\w+|slice|collections/vec_deque/mod)\.rs",
     r"allocate_in|(try_)?with_capacity\w*|grow\w*|(try_)?reserve\w*|do_reserve\w*|shrink\w*"
     r"|push\w*|insert\w*|to_vec\w*|clone|from_elem|extend_\w+|append_elements|resize"
     r"|into_boxed_slice"),
    ("table", r"hashbrown[^/]*/src/raw(/mod)?\.rs",
     r"reserve\w*|resize|(fallible_)?with_capacity\w*|new_uninitialized|insert|clone"
     r"|find_or_find_insert\w+"),
    ("node", r"alloc/src/collections/btree/node\.rs", r"new|new_leaf|new_internal"),
    ("rc", r"alloc/src/rc\.rs", r"new|new_cyclic\w*|default|allocate_for_slice\w*"),
    ("arc", r"alloc/src/sync\.rs", r"new|new_cyclic\w*|default|allocate_for_slice\w*"),
    ("box", r"alloc/src/boxed\.rs", r"new|(try_)?new_(uninit|zeroed)(_in)?|pin"),
]
DEFAULTS = ("Global", "RandomState")
COUNTED = {"RcBox": "rc", "RcInner": "rc", "ArcInner": "arc"}
TEXT = {"str", "OsStr", "Path", "CStr"}
OWNED_TEXT = {"String", "OsString", "PathBuf"}
# `into_iter().map().collect()` reuses a buffer for elements of another type.
COLLECTED_IN_PLACE = {"MaybeInst": "Inst"}  # regex, in Compiler::compile_finish
ARRAY = r"\[(.*); \d+\]"
UNNAMED = r"\{(closure|async_fn|async_block|generator|coroutine)_env#\d+\}"


def split(name: str) -> tuple[str, list[str]]:
    """Gives what stands before the first bracket, and the list with commas in the brackets."""
    head, depth, arguments = re.split(r"[<(]", name)[0], 0, [""]
    for token in re.findall(r"->|.", name[len(head) + 1:-1]):
        depth += (token in "<([{") - (token in ">)]}" and token != "->")
        if token == "," and not depth:
            arguments.append("")
        else:
            arguments[-1] += token
    return head, [argument.strip() for argument in arguments if argument]


def plain(name: str) -> str:
    """One spelling for DWARF's names and coreheap's. It has no paths and no default arguments,
    closures and async code go by their functions, and trait objects by their first trait."""
    name = re.sub(r"(\w+)(?:::\{[^}]*\})*::" + UNNAMED, r"{\1}", name)
    name = re.sub(r"<(?:closure in|async fn|async block in|coroutine in) (?:\w+::)*(\w+)>", r"{\1}",
                  name)
    name = re.sub(r"(\w+|\{impl#\d+\})::", "", name)
    name = re.sub(rf", ({'|'.join(DEFAULTS)})\b", "", name)
    return collapse(name)


def collapse(name: str) -> str:
    name = name.removeprefix("(") if name.startswith("(dyn ") and "," not in name else name
    if trait := re.match(r"(&(?:mut )?)?\(?(dyn \w+)", name):
        if not name.startswith("(") or len(split(name)[1]) == 1:
            return (trait[1] or "") + trait[2]
    if name.startswith("[") and name.endswith("]"):
        element, separator, count = name[1:-1].rpartition("; ")
        return f"[{collapse(element)}; {count}]" if separator and count.isdigit() \
            else f"[{collapse(name[1:-1])}]"
    if not name.endswith((">", ")")):
        return name
    head, arguments = split(name)
    if head.startswith("{") or head.endswith("fn"):
        return head
    if head == "GenFuture":
        return collapse(arguments[0])
    return f"{head}{name[len(head)]}{', '.join(map(collapse, arguments))}{name[-1]}"


def label_of_frame(frame: Frame) -> Label | None:
    function, arguments = split(frame.function)
    arguments = [name for name in map(plain, arguments) if name not in DEFAULTS]
    for kind, files, functions in ALLOCATORS:
        if not (arguments and re.search(files, frame.file) and re.fullmatch(functions, function)):
            continue
        if kind == "node":
            return Label(kind, f"({arguments[0]}, {arguments[1]})")
        head, inner = split(arguments[0])
        if head in COUNTED:
            return Label(COUNTED[head], inner[0])
        return Label(kind, f"[{arguments[0]}]" if "for_slice" in function else arguments[0])
    return None


@cache
def label_of_stack(stack: Stack) -> Label | None:
    """LLVM merges functions that have the same code, and keeps the arguments of one of them. So of
    the library's frames that speak of the block, the outermost is believed. Frames beyond the
    library's speak of other blocks."""
    found = None
    for frame in stack:
        label = label_of_frame(frame)
        is_library = re.search(r"/library/|/hashbrown[^/]*/src/", frame.file)
        if not is_library or (found and frame.function.startswith(("clone_from", "spec_"))):
            break
        if label and found and label.kind != found.kind and found.kind != "box":
            break
        if label and (not found or label.kind == found.kind or label.kind == "node"):
            found = label
        if found and (found.kind in ("box", "rc", "arc") and "Node<" not in found.type
                      or frame.function.startswith(("clone<", "to_vec"))):
            break
    return found


def label_of_block(history: list[Stack]) -> Label | None:
    return next(filter(None, map(label_of_stack, reversed(history))), None)


def meanings(answer: str) -> set[Label]:
    """The labels under which one of coreheap's types is right."""
    name, _, part = answer.rpartition(" ")
    if part not in ("buffer", "node"):
        name, part = answer, ""
    name = plain(name)
    head, arguments = split(name)
    if name in (OWNED_TEXT if part else TEXT):
        return {Label("buffer", "u8")}
    if part and arguments:
        first = arguments[0]
        pairs = [f"({first}, {value})" for value in (arguments[1:2] if "Map" in head else
                                                     ["()", "SetValZST"])]
        if head.startswith("BTree"):
            return {Label("node", pair) for pair in pairs}
        if head in ("HashMap", "HashSet"):
            return {Label("table", pair) for pair in pairs}
        if head == "LinkedList":
            return {Label("box", f"Node<{first}>")}
        return {Label("table" if head == "RawTable" else "buffer", first)}
    if head in ("Rc", "Arc"):
        # This is also the name of a box that holds one.
        return {Label(head.lower(), "[u8]" if arguments[0] in TEXT else arguments[0]),
                Label("box", name)}
    if array := re.fullmatch(ARRAY, name):
        return {Label("box", name), Label("buffer", array[1])}
    if name.startswith("["):
        return {Label("buffer", name[1:-1])}
    if name.endswith("[]"):
        return {Label("buffer", name[:-2])}
    # A raw pointer to a buffer of one element cannot be told from a box.
    return {Label("box", name), Label("buffer", name)}


def conversions(label: Label) -> set[Label]:
    """What a block may have become with no call to the allocator."""
    # `vec![a, b]` boxes an array.
    if label.kind == "box" and (array := re.fullmatch(ARRAY, label.type)):
        return {label, Label("buffer", array[1])}
    return {label, Label(label.kind, COLLECTED_IN_PLACE.get(label.type, label.type))}


@cache
def judge(label: Label, answer: str) -> Verdict:
    # A block is never of an unsized type, so these leave the type open.
    if answer == "?" or re.match(r"(A?[Rr]c<)?dyn ", answer):
        return Verdict.UNKNOWN
    return Verdict.RIGHT if conversions(label) & meanings(answer) else Verdict.WRONG
