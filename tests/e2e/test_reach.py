"""What is leaked and what is not. The programs say so themselves, and valgrind agrees."""

import re
import resource
import subprocess
from collections import Counter

import pytest

from harness import ALLOCATORS, blocks, build, dump, report
from notes import containing, notes

BUILDS = {"gcc": ("gcc",), "clang": ("clang",), "stripped": ("gcc", "-s")}


@pytest.fixture(scope="module")
def program(workdir):
    def compiled(source, name):
        path = workdir / f"{source}-{name}"
        compiler, *flags = BUILDS[name]
        if not path.exists():
            build(f"reach/{source}.cpp", path, *flags, compiler=compiler)
        return path
    return compiled


@pytest.mark.parametrize("name, allocator, writer", [
    ("gcc", "glibc", "kernel"), ("gcc", "tcmalloc", "gcore"), ("clang", "glibc", "gcore"),
    ("stripped", "glibc", None),
])
def test_no_reachable_block_is_called_leaked(program, tmp_path, name, allocator, writer):
    made = dump(program("held", name), tmp_path / "run", preload=ALLOCATORS[allocator],
                writer=writer)
    rows = blocks(made.core)
    held = notes(made, "held")
    assert [note.what for note in held if rows[note.address].state != "reachable"] == []
    if allocator == "glibc":
        assert [row for row in rows.values() if row.state != "reachable"] == []


@pytest.mark.parametrize("name, allocator", [
    ("gcc", "glibc"), ("gcc", "tcmalloc_minimal"), ("clang", "glibc"),
])
def test_planted_leaks_are_found(program, tmp_path, name, allocator):
    made = dump(program("leaks", name), tmp_path / "run", preload=ALLOCATORS[allocator])
    block_at = containing(blocks(made.core))
    planted = notes(made, "direct", "indirect", "cycle", "hidden")
    missed = Counter(note.what for note in planted if block_at(note.address).state != "leaked")
    print(f"{sum(missed.values())} of {len(planted)} missed")
    assert sum(missed.values()) <= 0.03 * len(planted), missed
    # No kind of leak may hide in the 3%.
    assert all(missed[what] <= 0.1 * count
               for what, count in Counter(note.what for note in planted).items()), missed
    assert {block_at(note.address).state for note in notes(made, "kept")} == {"reachable"}


@pytest.mark.parametrize("name, allocator", [("gcc", "glibc"), ("clang", "tcmalloc_minimal")])
def test_what_is_left_of_pointers_in_text_hides_no_leak(program, tmp_path, name, allocator):
    made = dump(program("text", name), tmp_path / "run", preload=ALLOCATORS[allocator])
    block_at = containing(blocks(made.core))
    assert Counter((note.kind, block_at(note.address).state)
                   for note in notes(made, "direct", "indirect", "kept")) == {
        ("direct", "leaked"): 400, ("indirect", "leaked"): 400, ("kept", "reachable"): 200}


def test_leaks_are_grouped_and_typed_from_their_own_bytes(program, tmp_path):
    made = dump(program("leaks", "gcc"), tmp_path / "run")
    groups = {row["name"]: row for row in report("leaks", made.core)["rows"]}

    def counts(name):
        return groups[name]["direct"]["count"], groups[name]["indirect"]["count"]

    assert counts("Handler") == (200, 200)
    assert counts("Peer") == (200, 200)
    assert counts("block that fits Node") == (1, 199)
    block_at = containing(blocks(made.core))
    names = [block_at(note.address) for note in notes(made, "indirect") if note.what == "its name"]
    assert {(row.type, row.owner) for row in names} == {
        ("std::string buffer", "(leaked) → Handler → Handler.name")}


def test_leaks_agree_with_valgrind_but_for_stale_pointers(program, tmp_path):
    path = program("leaks", "gcc")
    made = dump(path, tmp_path / "run")
    log = subprocess.run(["valgrind", "--leak-check=summary", path], cwd=tmp_path,
                         capture_output=True, text=True).stderr
    lost = sum(int(count.replace(",", "")) for count in re.findall(
        r"(?:definitely|indirectly|possibly) lost: [\d,]+ bytes in ([\d,]+) blocks", log))
    leaked = report("top", made.core)["leaked"]["count"]
    hidden = len(notes(made, "hidden"))
    print(f"valgrind {lost}, coreheap {leaked}, of which behind stale pointers {hidden}")
    assert lost > 1000
    assert leaked - hidden == pytest.approx(lost, rel=0.01)


@pytest.mark.parametrize("name, allocator", [("gcc", "glibc"), ("clang", "tcmalloc_minimal")])
def test_torn_containers_and_dangling_pointers_cost_only_types(program, tmp_path, name, allocator):
    made = dump(program("torn", name), tmp_path / "run", preload=ALLOCATORS[allocator])
    rows = blocks(made.core)
    found = Counter((note.what, rows[note.address].type) for note in notes(made, "block"))
    assert [pair for pair in found if pair[1] not in (pair[0], "?")] == []
    assert {rows[note.address].state for note in notes(made, "block")} == {"reachable"}
    assert found["Invoice", "Invoice"] == 50
    assert found["OtherTwin", "?"] == 50
    assert found["Order", "Order"] >= 4 * 40


def test_frames_below_a_coroutines_stack_are_roots(tmp_path):
    made = dump(build("reach/coroutine_stack.c", tmp_path / "program"), tmp_path / "run")
    assert blocks(made.core)[int(made.output, 16)].state == "reachable"


def test_the_heap_profilers_table_hides_no_leak(program, tmp_path):
    made = dump(program("leaks", "gcc"), tmp_path / "run", preload=ALLOCATORS["tcmalloc"],
                env={"HEAPPROFILE": "profile"})
    block_at = containing(blocks(made.core))
    states = Counter(block_at(note.address).state for note in notes(made, "direct"))
    assert states["leaked"] >= 0.97 * states.total() > 0
    assert {block_at(note.address).state for note in notes(made, "kept")} == {"reachable"}


def test_a_list_of_ten_million_nodes_is_one_step(tmp_path):
    program = build("reach/long_list.c", tmp_path / "long_list")
    made = dump([program, 10_000_000], tmp_path / "run")
    small_stack = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_STACK, (1 << 19,) * 2)}
    top = report("top", made.core, "--by", "owner", **small_stack)
    assert (top["rows"][0]["name"], top["rows"][0]["count"]) == ("g_list", 10_000_000)
    why = report("why", made.core, "node", **small_stack)
    assert why["retained"]["count"] == 10_000_000
    assert len(why["paths"][0]["steps"]) <= 3
    made.core.unlink()


def test_an_address_among_numbers_holds_its_block(tmp_path):
    made = dump(build("reach/numbers.c", tmp_path / "numbers"), tmp_path / "run")
    rows = report("top", made.core, "--by", "owner")["rows"]
    owners = {row["name"]: row["count"] for row in rows}
    assert owners["g_handles → handle.cookie"] == int(made.output)
    assert owners["g_samples → samples.values[]"] == int(made.output)
