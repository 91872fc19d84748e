"""Types and owners, against programs that print the truth. scripts/accuracy runs every pairing."""

import os
from concurrent.futures import ThreadPoolExecutor

import pytest

import owner_paths
import truth
from harness import Block
from truth import Build

# Every program meets both compilers, both DWARF versions and both allocators, and every C++ program
# both standard libraries.
CASES = [
    (Build("kvcache", "gcc", 5), "glibc"),
    (Build("kvcache", "clang", 4), "tcmalloc"),
    (Build("exchange", "gcc", 4), "tcmalloc"),
    (Build("exchange", "clang", 5), "glibc"),
    (Build("rules", "gcc", 5), "tcmalloc"),
    (Build("rules", "clang", 4), "glibc"),
    (Build("keyspace", "gcc", 5), "glibc"),
    (Build("keyspace", "clang", 4), "tcmalloc"),
    (Build("game", "gcc", 4), "tcmalloc"),
    (Build("game", "clang", 5), "glibc"),
    (Build("interpreter", "gcc", 5), "glibc"),
    (Build("interpreter", "clang", 4), "tcmalloc"),
    (Build("broker", "gcc", 5), "glibc"),
    (Build("broker", "clang", 4, libcxx=True), "tcmalloc"),
    (Build("compositor", "gcc", 4), "glibc"),
    (Build("compositor", "clang", 5), "tcmalloc"),
    (Build("compositor", "clang", 4, libcxx=True), "glibc"),
    (Build("metrics", "gcc", 4), "tcmalloc"),
    (Build("metrics", "clang", 5, libcxx=True), "glibc"),
    (Build("resolver", "gcc", 5), "glibc"),
    (Build("buildfarm", "clang", 5), "tcmalloc"),
    (Build("router", "gcc", 5), "glibc"),
    (Build("dispatch", "clang", 5, libcxx=True), "glibc"),
    (Build("proxy", "gcc", 5), "glibc"),
    (Build("textindex", "gcc", 5), "glibc"),
    (Build("pagecache", "gcc", 5), "glibc"),
    (Build("mailqueue", "gcc", 5), "glibc"),
    (Build("plant", "gcc", 5), "glibc"),
    (Build("editor", "gcc", 5), "glibc"),
    (Build("chat", "gcc", 5), "glibc"),
    (Build("sqlengine", "gcc", 5), "tcmalloc"),
    (Build("media", "gcc", 5), "glibc"),
    (Build("logship", "gcc", 5), "glibc"),
    (Build("roadnet", "gcc", 5), "glibc"),
    (Build("rpcserver", "gcc", 5), "glibc"),
]


@pytest.fixture(scope="module")
def executables(request, tmp_path_factory):
    """Compiles the selected cases side by side. An xdist worker compiles only what it runs."""
    folder = tmp_path_factory.mktemp("services")
    selected = [item.callspec.params["build"] for item in request.session.items
                if getattr(item, "function", None) is test_types_and_owners]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        jobs = {}

        def start(build):
            if build not in jobs:
                jobs[build] = pool.submit(truth.compile_service, build, folder)
            return jobs[build]

        if "PYTEST_XDIST_WORKER" not in os.environ:
            for build in selected:
                start(build)
        yield lambda build: start(build).result()


@pytest.mark.parametrize("build, allocator", CASES, ids=str)
def test_types_and_owners(executables, build, allocator, tmp_path):
    score = truth.measure(build.program, executables(build), allocator, tmp_path / "run")
    assert score.blocks >= 2000
    assert score.passes(), f"{score.figures()}\n{score.table(15)}"


def test_every_program_is_covered():
    assert {build.program for build, _ in CASES} == set(truth.PROGRAMS)


# Two shelves, each with one box that has a name. The first box also holds a box.
LABELS = {1: ("Shelf", "g.top"), 2: ("Shelf", "g.low"), 3: ("Box", "g > boxes"),
          4: ("Box", "g > boxes"), 5: ("char[]", "g > tag.name"), 6: ("Box", "g > inner"),
          7: ("char[]", "g > tag.name")}
POINTERS = {1: {3}, 2: {4}, 3: {5, 6, 1}, 6: {7}}
PATHS = {1: "g.top", 2: "g.low", 3: "g.top → Shelf.boxes[]", 4: "g.low → Shelf.boxes[]",
         5: "g.top → Shelf.boxes → Box.tag.name", 6: "g.top → Shelf.boxes → Box.inner",
         7: "g.top → Shelf.boxes → Box.inner → Box.tag.name"}


@pytest.mark.parametrize("block, path, wrong", [
    (5, PATHS[5], []),
    (5, "g.top → Shelf.boxes → Thing.tag.name", []),  # a base class declares the member
    (7, "g.top → Shelf.boxes → Box.tag.name", []),  # recursion may be folded
    (5, "g.wrong → Bogus.x → Other.tag.name", [5]),
    (5, "g.low → Shelf.boxes → Box.tag.name", [5]),  # true of other blocks
    (5, "g.top → Shelf.boxes → Shelf.tag.name", [5]),
    (5, "g.top → Shelf.boxes → Box.lid.name", [5]),
    (5, "g.top → Shelf.boxes → Box.name", [5]),
    (5, "g.top → Box.tag.name", [5]),
    (5, "g.tag.name", [5]),
    (5, "g.top → Shelf.boxes → Box.inner → Box.tag.name", [5]),
    (3, "g.top → Box.boxes[]", [3, 5, 6, 7]),
    (2, "gg.low", [2, 4]),
])
def test_every_step_of_a_path_is_compared(block, path, wrong):
    bases = owner_paths.read_bases("struct Box final : public Thing {")
    right = owner_paths.true_paths(LABELS, PATHS | {block: path}, POINTERS, bases)
    assert sorted(LABELS.keys() - right) == wrong


def test_unknown_is_neither_right_nor_wrong():
    records = "".join(f"+\t{at:#x}\t16\n=\t{at + 8:#x}\tjob\tg\n" for at in range(16, 96, 16))
    given = {at: Block(at, 16, "reachable", name, "g")
             for at, name in [(16, "job"), (32, "?"), (48, "conn")]}
    score = truth.count("made up", truth.read_truth(records + "-\t0x50\n"), given, given)
    assert (score.blocks, score.right, score.wrong_type) == (4, 1, 1)


@pytest.mark.parametrize("true_type, given, count, passes", [
    ("job", "?", 2, True), ("job", "?", 3, False), ("job", "conn", 1, False),
    ("conn", "?", 1, False)])
def test_each_type_is_held_to_its_own_misses(monkeypatch, true_type, given, count, passes):
    monkeypatch.setitem(truth.KNOWN_MISSES, ("made up", "job"), (2, 0))
    score = truth.Score("made up", blocks=100000, misses={(true_type, "g", given, "g"): count})
    assert score.passes() == passes
