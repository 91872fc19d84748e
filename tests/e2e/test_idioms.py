"""Cases in which a plausible type, owner or verdict is the wrong one."""

import subprocess

import pytest

from harness import ALLOCATORS, blocks, build, dump
from notes import containing, notes


def assert_as_noted(made):
    rows = blocks(made.core)
    block_at = containing(rows)
    wrong = set()
    for note in notes(made, "known", "either"):
        block = block_at(note.address)
        type_name, owner = note.what.split("|")
        if block.owner != owner or block.type not in (type_name, note.kind == "either" and "?"):
            wrong.add((note.what, block.type, block.owner))
    assert wrong == set()
    assert {address for address, row in rows.items() if row.state == "leaked"} == {
        note.address for note in notes(made, "leaked")}


@pytest.mark.parametrize("compiler, allocator", [("gcc", "glibc"), ("clang", "tcmalloc_minimal")])
@pytest.mark.parametrize("sources", [["idioms/main.cpp", "idioms/other.cpp"], ["idioms/chains.c"]],
                         ids=["c++", "c"])
def test_idioms(tmp_path, sources, compiler, allocator):
    program = build(sources, tmp_path / "idioms", compiler=compiler)
    assert_as_noted(dump(program, tmp_path / "run", preload=ALLOCATORS[allocator]))


def test_abseil(tmp_path):
    libraries = subprocess.check_output(["pkg-config", "--libs", "absl_flat_hash_map"], text=True)
    program = build("idioms/abseil.cpp", tmp_path / "abseil", *libraries.split())
    assert_as_noted(dump(program, tmp_path / "run"))
