"""Owners and names in a library with no DWARF, and the owners of mappings."""

import subprocess

import pytest

from harness import CORPUS, blocks, build, coreheap, dump, report
from notes import containing, notes


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stripped")
    library = folder / "libstore.so"
    subprocess.run(["gcc", "-O1", "-s", "-shared", "-fPIC", CORPUS / "stripped" / "library.c",
                    "-o", library], check=True)
    return build("stripped/main.c", folder / "main", library)


@pytest.fixture(scope="module")
def made(program):
    return dump(program, program.parent / "plain")


def mistakes(made, kind):
    block_at = containing(blocks(made.core))
    pairs = {(note.what, block_at(note.address).owner) for note in notes(made, kind)}
    return {(true, given) for true, given in pairs if true != given}


def test_paths_go_on_by_offset_and_chains_fold(made):
    assert mistakes(made, "offset") == set()


def test_offsets_leave_out_a_header_of_the_allocation(program, tmp_path):
    assert mistakes(dump([program, "header"], tmp_path / "run"), "offset") == set()


@pytest.mark.parametrize("evidence", ["struct", "symbol", "library"])
def test_a_leak_is_named_by_the_best_evidence(made, evidence):
    assert mistakes(made, evidence) == set()


def test_one_kind_is_one_group_though_usable_sizes_differ(made):
    rows = blocks(made.core)
    assert {rows[note.address].size for note in notes(made, "uneven")} == {2008, 2024}
    assert mistakes(made, "uneven") == set()


def test_a_name_from_a_fit_is_no_type(made):
    rows = blocks(made.core)
    assert {rows[note.address].type for note in notes(made, "struct")} == {"?"}


def test_mappings_that_the_kernel_joined_have_their_own_owners(made):
    regions = {row["owner"]: (row["count"], row["bytes"])
               for row in report("info", made.core)["memory"]["regions"]}
    assert regions["g_store.log"] == (1, 5 << 20)
    assert regions["g_store.tables[]"] == (3, 6 << 20)


@pytest.mark.parametrize("size, kind", [(104, "struct"), (72, "library")])
def test_a_named_group_is_still_suppressed_by_its_size(made, tmp_path, size, kind):
    (tmp_path / "lines").write_text(f"{size}-byte block\n")
    name = notes(made, kind)[0].what.removeprefix("(leaked) → ")

    def groups(*options):
        return {row["name"] for row in report("leaks", made.core, *options)["rows"]}
    assert name in groups() and name not in groups("--suppress", tmp_path / "lines")


def test_why_names_no_member_on_an_untyped_hop(made):
    statement = notes(made, "offset")[-201]
    hops = [line for line in coreheap("why", made.core, hex(statement.address)).stdout.splitlines()
            if line.startswith("  → ")]
    assert len(hops) == 3 and not any("via" in hop for hop in hops[1:])


def test_a_vtable_pointer_is_no_text(tmp_path):
    program = build("stripped/like_string.cpp", tmp_path / "like_string", "-g0", "-no-pie")
    types = {row.owner: row.type for row in blocks(dump(program, tmp_path / "run").core).values()}
    assert (types["g_slot"], types["g_title"]) == ("Codec", "char[]")
