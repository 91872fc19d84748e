"""Parses C and C++ type names into a form in which two spellings of one type are equal."""

import re
from collections.abc import Mapping
from typing import NamedTuple

TOKEN = re.compile(r"[\w$]+|::|\S")
IGNORED = {"const", "volatile", "restrict", "struct", "class", "union", "enum"}
# clang prints these scopes in some places and not in others.
HIDDEN_SCOPES = re.compile(r"(\(anonymous namespace\)|\b__cxx11|\b_V2)::")
ALIASES = {"std::string": "std::basic_string<char>", "std::wstring": "std::basic_string<wchar_t>",
           "std::string_view": "std::basic_string_view<char>", "_Bool": "bool"}
# clang names a closure by its line, and coreheap by its function, so the two cannot be compared.
CLOSURE = re.compile(r"\(lambda at [^()]*\)|<lambda( in [^<>]*)?>")
CLOSERS = {"<": ">", "(": ")", "[": "]"}


class Type(NamedTuple):
    """A name with its template arguments. `*`, `&`, `[N]`, `()` and `::NAME` are names too, whose
    first argument is the type that they apply to."""
    name: str
    arguments: tuple["Type", ...] = ()


def parse(text: str, typedefs: Mapping[str, str]) -> Type:
    tokens = TOKEN.findall(HIDDEN_SCOPES.sub("", CLOSURE.sub("$closure", text)))
    return parse_tokens([token for token in tokens if token not in IGNORED], typedefs)


def take_group(tokens: list[str]) -> list[list[str]]:
    """Removes a bracketed list from the front of the tokens, and gives its items."""
    items: list[list[str]] = [[]]
    depth = 0
    tokens.pop(0)
    while tokens:
        token = tokens.pop(0)
        depth += (token in CLOSERS) - (token in CLOSERS.values())
        if depth < 0:
            break
        if token == "," and depth == 0:
            items.append([])
        else:
            items[-1].append(token)
    return items


def take_name(tokens: list[str]) -> str:
    words = []
    while tokens and tokens[0] not in ("*", "&", *CLOSERS):
        words.append(tokens.pop(0))
    return re.sub(" ?:: ?", "::", " ".join(words))


def parse_tokens(tokens: list[str], typedefs: Mapping[str, str]) -> Type:
    name = take_name(tokens)
    if meaning := ALIASES.get(name) or typedefs.get(name):
        result = parse(meaning, {key: value for key, value in typedefs.items() if key != name})
    else:
        result = Type(name)
    while tokens and tokens[0] == "<":
        arguments = tuple(parse_tokens(item, typedefs) for item in take_group(tokens))
        result = Type(result.name, result.arguments + arguments)
        if member := take_name(tokens):
            result = Type(member, (result,))
    return apply_declarator(result, tokens, typedefs)


def apply_declarator(base: Type, tokens: list[str], typedefs: Mapping[str, str]) -> Type:
    if not tokens:
        return base
    if tokens[0] == "[":
        length = "".join(take_group(tokens)[0])
        return Type(f"[{length}]", (apply_declarator(base, tokens, typedefs),))
    if tokens[:2] in (["(", "*"], ["(", "&"]):
        inner = take_group(tokens)[0]
        return apply_declarator(apply_declarator(base, tokens, typedefs), inner, typedefs)
    if tokens[0] == "(":
        parameters = (parse_tokens(item, typedefs) for item in take_group(tokens)
                      if item not in ([], ["void"]))
        base = Type("()", (base, *parameters))
    else:
        base = Type(tokens.pop(0), (base,))
    return apply_declarator(base, tokens, typedefs)
