"""Compares the type that coreheap gives a block with the compiler's label for it.

A label names one element, so the number of elements is not compared: `T`, `T[]` and `T pool` all
say T. Typedefs are resolved and qualifiers are dropped. All else must be equal, template arguments
included. A base class, a first member, or another struct of the same layout is wrong.
"""

import re
from collections.abc import Mapping
from enum import Enum
from typing import NamedTuple

from .spelling import Type, parse


class Label(NamedTuple):
    type: str
    site: str  # FILE:LINE of the allocating call


class Verdict(Enum):
    RIGHT = "right"
    UNKNOWN = "unknown"  # no answer, or one that leaves a part open and agrees in the rest
    WRONG = "wrong"
    RAW = "raw"  # the label says nothing; this never depends on the answer
    UNLABELLED = "unlabelled"


RAW_STORAGE = {"void", "char", "signed char", "unsigned char", "std::byte"}
ALLOCATOR_SITE = "new_allocator.h:"  # where libstdc++'s containers allocate
CONTAINER_PART = re.compile(r"(std::.*>|std::w?string) (buffer|node|buckets|map|control block)")
NODES = {"std::_Rb_tree_node": "std::(multi)?(map|set)",
         "std::__detail::_Hash_node": "std::unordered_(multi)?(map|set)",
         "std::_List_node": "std::list", "std::_Fwd_list_node": "std::forward_list"}
BUCKET = Type("*", (Type("std::__detail::_Hash_node_base"),))
CONTROL_BLOCKS = {"std::_Sp_counted_ptr", "std::_Sp_counted_deleter"}
MAKE_SHARED = "std::_Sp_counted_ptr_inplace"
OPEN = Type("?")


def element(of: Type) -> Type:
    return element(of.arguments[0]) if of.name.startswith("[") else of


def pointee(of: Type) -> Type:
    return pointee(of.arguments[0]) if of.name == "*" else of


def compare(truth: Type, answer: Type) -> Verdict:
    if truth == answer:
        return Verdict.RIGHT
    if answer == OPEN or (answer == Type("*", (Type("void"),)) and truth.name == "*"):
        return Verdict.UNKNOWN
    if truth.name != answer.name or len(truth.arguments) != len(answer.arguments):
        return Verdict.WRONG
    parts = map(compare, truth.arguments, answer.arguments)
    return Verdict.WRONG if Verdict.WRONG in parts else Verdict.UNKNOWN


def compare_part(truth: Type, by_allocator: bool, container: Type, part: str) -> Verdict:
    """Judges an answer such as `std::map<K, V> node` by what libstdc++ allocates for that part."""
    value = container.arguments[0]
    if container.name.endswith("map") and value != OPEN:
        value = Type("std::pair", container.arguments[:2])
    if truth.name in CONTROL_BLOCKS:
        if part == "control block":
            return compare(truth.arguments[0], Type("*", (value,)))
    elif truth.name in NODES:
        if part == "node" and re.fullmatch(NODES[truth.name], container.name):
            return compare(truth.arguments[0], value)
    elif truth == BUCKET:
        # The label is the same for every hash table, so only the kind of container is compared.
        if part == "buckets" and container.name.startswith("std::unordered_"):
            return Verdict.UNKNOWN if value == OPEN else Verdict.RIGHT
    elif by_allocator and truth.name != MAKE_SHARED:
        if (container, part) == (Type("std::vector", (Type("bool"),)), "buffer"):
            return compare(truth, Type("unsigned long"))
        if part == "buffer":
            return compare(truth, element(value))
        if part == "map":
            return compare(truth, Type("*", (value,)))
    return Verdict.WRONG


def judge(label: Label | None, answer: str, typedefs: Mapping[str, str]) -> Verdict:
    if label is None:
        return Verdict.UNLABELLED
    truth = element(parse(label.type, {}))  # clang has resolved its typedefs
    if truth.name in RAW_STORAGE or pointee(truth).name == "void":
        return Verdict.RAW
    if named := CONTAINER_PART.fullmatch(answer):
        # Without a type, coreheap says `std::map<?> or std::set<?> node`: the first will do.
        container = parse(named[1].split(" or ")[0], typedefs)
        return compare_part(truth, label.site.startswith(ALLOCATOR_SITE), container, named[2])
    if truth.name == MAKE_SHARED:
        truth = truth.arguments[0]
    return compare(truth, element(parse(re.sub(r"( pool|\[\])$", "", answer), typedefs)))
