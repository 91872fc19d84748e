"""Blocks that a word reaches before the pointer that gives their type."""

from collections import Counter

import pytest

from harness import blocks, build, coreheap, dump

# The pointers that corpus/order/typed_late.cpp stores in its order, and beneath that.
POINTERS = {"g_words → Order.part": 1, "g_words → Order.part → Part.name": 1,
            "g_words → Order.spares": 1, "g_words → Order.spares[]": 16,
            "g_words → Order.spares → Part.name": 16}


@pytest.fixture(scope="module")
def program(workdir):
    return build("order/typed_late.cpp", workdir / "typed_late")


def owners_beneath_words(rows):
    return Counter(row.owner for row in rows.values() if row.owner.startswith("g_words →"))


def test_no_pass_is_repeated_and_no_word_is_left(program, tmp_path):
    core = dump([program, "plain"], tmp_path / "run").core
    assert owners_beneath_words(blocks(core)) == POINTERS
    query = "select via from edges where via like 'g_words → %'"
    edges = coreheap("sql", core, query, "--format", "csv", "--timings")
    assert Counter(edges.stdout.splitlines()[1:]) == POINTERS | {"g_words → Desk.order": 1}
    assert edges.stderr.count("tracing") == 1


def test_a_word_that_turns_out_to_be_stale_holds_nothing(program, tmp_path):
    rows = blocks(dump([program, "stale"], tmp_path / "run").core)
    assert owners_beneath_words(rows) == POINTERS
    assert [row.owner for row in rows.values() if row.size == 200] == ["(stale pointer)"]


def test_a_pointer_beyond_a_count_disputes_no_type(program, tmp_path):
    rows = blocks(dump([program, "spare"], tmp_path / "run").core)
    assert [row.type for row in rows.values() if row.owner.endswith("Printer.label")] == ["Label"]
