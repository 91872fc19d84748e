"""`show`, waste, hints and names without DWARF, on a program whose every field is known."""

import shutil
import subprocess
from collections import Counter

import pytest

from harness import blocks, build, coreheap, dump, report
from notes import notes


@pytest.fixture(scope="module")
def program(workdir):
    return build("inventory.cpp", workdir / "inventory")


@pytest.fixture(scope="module")
def made(program, workdir):
    return dump(program, workdir / "run")


def show(made, address):
    return report("show", made.core, hex(address))


def test_show_gives_fields_by_name(made):
    parts, names = notes(made, "part"), notes(made, "name")
    shown = show(made, parts[1].address + 4)
    assert (shown["location"], int(shown["start"], 16)) == ("live-block", parts[1].address)
    assert (shown["block"]["type"], shown["block"]["owner"]) == ("Part", "g_inventory.parts[]")
    assert "vtable" in shown["evidence"]
    values = {field["name"]: field["value"] for field in shown["fields"]}
    assert values == {
        "stock": "-7", "grade": "Used", "flags": "5", "weight": "2.5",
        "code": "41 2d 1b 5b 31 6d 00 00", "name": '"a name that is too long to be short"',
        "spare": hex(parts[0].address), "supplier": hex(notes(made, "supplier")[1].address)}
    assert {int(reference["to"]["address"], 16) for reference in shown["references"]} == {
        names[1].address, parts[0].address, notes(made, "supplier")[1].address}


def test_show_lists_the_owning_pointer_and_then_the_others(made):
    parts = notes(made, "part")
    first, *others = show(made, parts[0].address)["referrers"]
    assert first["from"]["type"] == "std::map<int, std::unique_ptr<Part>> node"
    assert {int(other["from"]["address"], 16) for other in others if other["from"]} == {
        part.address for part in parts[1:]}


def test_show_names_what_is_not_a_live_block(made):
    variable = show(made, notes(made, "variable")[0].address)
    assert (variable["location"], variable["name"]) == ("variable", "g_inventory")
    assert [field["name"] for field in variable["fields"]] == ["parts", "counts", "log", "shelves"]
    assert show(made, notes(made, "freed")[0].address)["location"] == "free-block"
    assert show(made, notes(made, "part")[0].address - 4)["location"] == "allocator"
    assert show(made, 0x10)["location"] == "unmapped"
    assert "not an address" in coreheap("show", made.core, "nowhere", status=2).stderr


def test_waste_is_what_the_containers_report(made):
    rows = report("top", made.core, "--by", "owner")["rows"]
    waste = {row["name"]: row["waste"] for row in rows}
    for note in notes(made, "waste"):
        assert waste[f"g_inventory.{note.what}"] == note.address


@pytest.mark.parametrize("hint", [
    "Part.supplier = Supplier *", "Part::supplier = struct Supplier*",
    "g_inventory.parts → Part.supplier = Supplier *",
])
def test_a_hint_types_a_void_pointer_and_what_lies_behind_it(made, tmp_path, hint):
    (tmp_path / "hints").write_text(hint + "\n")
    suppliers = notes(made, "supplier")
    assert {blocks(made.core)[note.address].type for note in suppliers[:1]} == {"?"}
    rows = blocks(made.core, "--hints", tmp_path / "hints")
    assert {rows[note.address].type for note in suppliers} == {"Supplier"}
    owners = Counter((row.type, row.owner) for row in rows.values())
    assert owners["char[]", "g_inventory.parts → Part.supplier → Supplier.address"] == 100


def test_the_summary_asks_for_the_hint_and_names_a_useless_one(made, tmp_path):
    (tmp_path / "hints").write_text("Part.supplier = Nobody *\nPart.nothing = Supplier *\n")
    result = coreheap("snap", made.core, "-o", tmp_path / "out.chs", "--hints", tmp_path / "hints")
    assert "Part.supplier = TYPE *" in result.stdout
    assert "line 1" in result.stderr and "Nobody" in result.stderr
    assert "line 2" in result.stderr and "Part.nothing" in result.stderr


@pytest.mark.parametrize("strip, owner", [("--strip-debug", "g_inventory"),
                                          ("--strip-all", "inventory+0x")])
def test_without_dwarf_rtti_symbols_and_shapes_remain(program, tmp_path, strip, owner):
    bare = shutil.copy(program, tmp_path / "inventory")
    subprocess.run(["strip", strip, bare], check=True)
    made = dump(bare, tmp_path / "run")
    rows = blocks(made.core)
    for kind, type_name in [("part", "Part"), ("name", "std::string buffer"), ("supplier", "?")]:
        found = [rows[note.address] for note in notes(made, kind)]
        assert {row.type for row in found} == {type_name}
        assert all(row.owner.startswith(owner) for row in found)
    types = Counter(row.type for row in rows.values())
    assert types["std::map<?> or std::set<?> node"] == 100
    assert types["std::vector<?> buffer"] == 1
