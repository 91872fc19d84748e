"""Types and owners, against programs that print the truth. scripts/accuracy runs every pairing."""

import os
from concurrent.futures import ThreadPoolExecutor

import pytest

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


@pytest.mark.parametrize("owner, path, right", [
    ("g_shards > name", "g_shards[].clients → Client.headers → Header.name", True),
    ("g_shards > headers", "g_shards[].clients → Client.headers → Header.name", False),
    ("g_shard > name", "g_shards[].name", False),
    ("g_table > buckets", "g_table.buckets[]", True),
    ("g_table", "g_table.buckets[]", False),
    ("m", "m[key]", True),
    ("m > m", "m", False),
    ("main()::server", "stack → main()::server", True),
    ("g > input.data", "g → conn.output.data", False),
    ("g > buckets | g > lru", "g.lru", True),
])
def test_the_owner_rule(owner, path, right):
    assert truth.owner_is_right(owner, path) == right


def test_unknown_is_neither_right_nor_wrong():
    records = "".join(f"+\t{at:#x}\t16\n=\t{at + 8:#x}\tjob\tg\n" for at in range(16, 96, 16))
    given = {at: Block(at, 16, "reachable", name, "g")
             for at, name in [(16, "job"), (32, "?"), (48, "conn")]}
    score = truth.score(truth.read_truth(records + "-\t0x50\n"), given)
    assert (score.blocks, score.right, score.wrong_type) == (4, 1, 1)
