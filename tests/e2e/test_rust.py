"""Rust programs, against what corpus/rust/hub.rs says of its own blocks.

RUSTC names another compiler than Debian's.
"""

import os
import re
import subprocess

import pytest

from harness import CORPUS, blocks, coreheap, dump, report
from notes import containing, notes

RUSTC = os.environ.get("RUSTC", "/usr/bin/rustc")


def build(name, folder, *flags):
    subprocess.run([RUSTC, "--edition=2021", "-O", "-g", *flags, CORPUS / "rust" / f"{name}.rs",
                    "-o", folder / name], check=True)
    return folder / name


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    version = subprocess.check_output([RUSTC, "-V"], text=True).split()[1]
    flags = ["--cfg", "current"] if int(version.split(".")[1]) >= 80 else []
    folder = tmp_path_factory.mktemp("rust")
    return dump(build("hub", folder, *flags), folder / "run")


@pytest.fixture(scope="module")
def ledger(tmp_path_factory):
    return build("ledger", tmp_path_factory.mktemp("rust"), "-Csymbol-mangling-version=v0")


def answers(made, group):
    """Each noted block, with its true type and owner."""
    block_at = containing(blocks(made.core))
    return [(block_at(note.address), *map(str.strip, note.what.split("|")))
            for note in notes(made, group)]


@pytest.mark.parametrize("group", ["sequences", "maps", "enums", "pointers", "objects", "async",
                                   "statics", "moved", "passed"])
def test_types_and_owners_read_as_the_source_does(made, group):
    pairs = {((name, owner), (block.type, block.owner.removeprefix("stack → main()::")))
             for block, name, owner in answers(made, group)}
    assert {pair for pair in pairs if pair[0] != pair[1]} == set()


@pytest.mark.parametrize("group", ["cycle", "alike"])
def test_a_leaked_cycle_is_named_where_one_type_alone_fits(made, group):
    for block, name, _ in answers(made, group):
        assert (block.type, block.owner.split(" → ")[0]) == (name, "(leaked)")


def test_what_a_value_left_behind_holds_nothing(made):
    assert [block.state for block, _, _ in answers(made, "left-over")] == ["leaked"] * 4


def test_nothing_else_is_called_leaked(made):
    lost = {block.address for group in ("cycle", "alike", "left-over")
            for block, _, _ in answers(made, group)}
    assert {block.address for block in blocks(made.core).values()
            if block.state.startswith("leaked")} == lost


def test_the_only_warning_is_of_the_signal_stack_that_the_kernel_left_out(made):
    codes = {warning["code"] for warning in report("top", made.core)["warnings"]}
    assert codes <= {"missing-memory"}


def test_show_gives_the_variant_in_use_and_the_text_of_a_string(made):
    [events] = [block for block in blocks(made.core).values() if block.type == "Vec<Event> buffer"]
    shown = coreheap("show", made.core, hex(events.address)).stdout
    assert '"text of hub.events → Event.Text"' in shown and "[2].Login.tries" in shown
    assert "Idle" in shown and "[0].Text" not in shown


def test_diff_names_the_container_that_grows(ledger, tmp_path):
    cores = [dump([ledger, count], tmp_path / str(count)).core for count in (1000, 3500)]
    suspect, = report("diff", *cores)["suspects"]
    assert suspect["name"] == "books::OPEN → Ledger.orders"
    assert suspect["declared_type"] == "HashMap<u32, Order>"
    assert suspect["count_delta"] == 2 * 2500


def test_v0_symbols_are_demangled_without_dwarf(ledger, tmp_path):
    subprocess.run(["objcopy", "--strip-debug", ledger, tmp_path / "bare"], check=True)
    assert re.search(r" _R\w+5books4OPEN", subprocess.check_output(["nm", tmp_path / "bare"],
                                                                   text=True))
    bare = dump([tmp_path / "bare", 100], tmp_path / "run")
    owners = [block.owner.split(" → ")[0] for block in blocks(bare.core).values()]
    assert owners.count("ledger::books::OPEN") > 300
