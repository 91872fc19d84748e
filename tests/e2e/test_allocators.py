"""One program gets the same answers on every allocator, sizes aside."""

from collections import Counter

import pytest

import truth
from harness import ALLOCATORS, blocks, build, dump, report, scudo
from notes import containing, notes

NAMES = ["glibc", "tcmalloc_minimal", "jemalloc", "mimalloc"]
PRELOADS = {name: ALLOCATORS[name] for name in NAMES} | {"scudo": [scudo("so")]}

# gcore would write out the 180 GiB that Scudo reserves.
from_the_kernel = pytest.mark.parametrize("writer", ["kernel"])


def dumps(command, folder, writer):
    # The first block that GWP-ASan samples makes the C library allocate for its unwinder.
    env = {"SCUDO_OPTIONS": "GWP_ASAN_Enabled=false"}
    return [dump(command, folder / name, preload=PRELOADS[name], env=env, writer=writer)
            for name in PRELOADS]


def assert_alike(answers):
    assert answers[0]
    assert dict(zip(PRELOADS, answers)) == dict.fromkeys(PRELOADS, answers[0])


@pytest.mark.parametrize("program", ["exchange", "dispatch"])
@from_the_kernel
def test_types_and_owners(tmp_path, writer, program):
    executable = truth.compile_service(truth.Build(program, "gcc", 5), tmp_path)
    hints = [f"--hints={path}" for path in (truth.SERVICES / program).glob("hints")]
    answers = []
    for made in dumps(executable, tmp_path, writer):
        rows = blocks(made.core, *hints)
        answers.append(Counter((label, rows[address].type, rows[address].owner)
                               for address, label in truth.read_truth(made.output).items()))
    assert_alike(answers)


@from_the_kernel
def test_leaks(tmp_path, writer):
    answers = []
    for made in dumps(build("reach/leaks.cpp", tmp_path / "leaks"), tmp_path, writer):
        block_at = containing(blocks(made.core))
        planted = notes(made, "direct", "indirect", "cycle", "hidden")
        assert {block_at(note.address).state for note in planted} == {"leaked"}
        assert {block_at(note.address).state for note in notes(made, "kept")} == {"reachable"}
        answers.append(Counter((note.what, block_at(note.address).type) for note in planted))
    assert_alike(answers)


@from_the_kernel
def test_nothing_reachable_is_leaked(tmp_path, writer):
    for made in dumps(build("reach/held.cpp", tmp_path / "held"), tmp_path, writer):
        block_at = containing(blocks(made.core))
        assert [note.what for note in notes(made, "held")
                if block_at(note.address).state != "reachable"] == [], made.core


@from_the_kernel
def test_diff(tmp_path, writer):
    chat = build("growth/chat.cpp", tmp_path / "chat")
    answers = []
    for old, new in zip(dumps([chat, 50, 20, 0, 0], tmp_path / "old", writer),
                        dumps([chat, 100, 20, 0, 0], tmp_path / "new", writer)):
        result = report("diff", old.core, new.core)
        assert [(row["name"], row["count_delta"]) for row in result["suspects"]] == [
            ("g_rooms", 50 * 23)]
        answers.append({row["name"]: row["count_delta"] for row in result["rows"]
                        if row["count_delta"]})
    assert_alike(answers)


def test_an_unknown_malloc_is_not_an_empty_heap(tmp_path):
    program = build("own_malloc.c", tmp_path / "own", "-s")
    result = report("top", dump(program, tmp_path / "run").core)
    assert result["live"] is None and not result["complete"]
    assert [row["code"] for row in result["warnings"] if "the malloc in own" in row["message"]] == [
        "unsupported-allocator"]
