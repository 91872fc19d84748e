"""`list` equals the oracle, address for address and size for size. scripts/sweep sets SEEDS."""

import itertools
import os
import shutil
import subprocess

import pytest

import harness
import oracle

SEEDS = [int(seed) for seed in os.environ.get("SEEDS", "1 2").split()]

PYTHON = """
import decimal, json, os, re, sqlite3, threading
def work(n):
    rows = [json.dumps({"key": "x" * (i * n % 3000)}) for i in range(3000)]
    kept.append([re.compile(f"a{{{i}}}b") for i in range(50)] + rows[::3])
    kept.append(decimal.Decimal(n) ** 5000)
kept = [sqlite3.connect(":memory:").execute("select zeroblob(300000)")]
threads = [threading.Thread(target=work, args=(n,)) for n in range(2, 6)]
for thread in threads:
    thread.start()
for thread in threads:
    thread.join()
forks = "DUMP_CHILD" in os.environ
if forks and os.fork():
    os.wait()
    os._exit(0)
work(11 if forks else 7)
os.abort()
"""

PERL = """
my %table = map { ("key$_" => ["x" x ($_ * 7 % 2500), {n => $_}]) } 1 .. 8000;
delete $table{"key$_"} for grep { $_ % 3 } 1 .. 8000;
my $text = join ",", sort keys %table;
$text =~ s/key(\\d+)/$1 x 40/ge;
"""

CMAKE = """
foreach(i RANGE 2000)
  string(REPEAT "x" ${i} text)
  set_property(GLOBAL APPEND PROPERTY "name${i}" "${text}")
endforeach()
"""


@pytest.fixture(scope="module")
def programs(workdir):
    """Commands by name. Those that do not abort are dumped as they exit."""
    history = ""
    for number in range(200):
        text = "".join(f"line {line * number % 97}\n" for line in range(300))
        history += (f"commit refs/heads/main\ncommitter A <a@example.com> {number} +0000\n"
                    f"data 0\nM 644 inline file{number % 20}\ndata {len(text)}\n{text}\n")
    git = ["/usr/bin/git", "--git-dir", workdir / "history.git"]
    subprocess.run([*git, "init", "--quiet", "--bare"], check=True)
    subprocess.run([*git, "fast-import", "--quiet"], input=history, text=True, check=True)
    (workdir / "script.cmake").write_text(CMAKE)
    return {
        "python3": ["/usr/bin/python3", "-c", PYTHON],
        "git": [*git, "log", "--patch", "--stat", "main"],
        "perl": ["/usr/bin/perl", "-e", PERL],
        "cmake": [shutil.which("cmake"), "-P", workdir / "script.cmake"],
    }


def by_slot(core):
    """The listed blocks, each with the start that the oracle has for a block with the same end.

    mimalloc keeps no record of where in its slot an aligned block starts, and a running thread may
    hold the only pointer to one where it cannot be told from a stale one.
    """
    starts = {address + size: address for address, size in oracle.read(core).live.items()}
    ends = {block.address + block.size: address for address, block in harness.blocks(core).items()}
    moved = {end: starts[end] for end, start in ends.items() if starts.get(end, start) != start}
    assert len(moved) < len(ends) / 200
    return {start: end - start for end, start in (ends | moved).items()}


def check(command, folder, oracle_so, allocator, leaks_nothing=False, **options):
    """Dumps a program under the oracle, and keeps the core only when it is not exact."""
    core = harness.dump(command, folder / "dump", **options,
                        preload=[oracle_so, *harness.ALLOCATORS[allocator]]).core
    is_unsure = allocator == "mimalloc" and "busy" in command
    truth = oracle.assert_exact(core, by_slot(core) if is_unsure else None)
    report = harness.report("top", core)
    assert allocator.removesuffix("_minimal") in report["allocators"]
    assert ("tcmalloc" in report["allocators"]) == allocator.startswith("tcmalloc")
    codes = {warning["code"] for warning in report["warnings"]}
    assert not {"corrupt-heap", "unreadable-heap"} & codes, report["warnings"]
    assert harness.report("check", core)["findings"] == []
    if leaks_nothing and report["complete"]:
        assert report["leaked"]["count"] == 0, report["warnings"]
    if not truth.in_flight:
        assert report["complete"] and "heap-in-flux" not in codes, report["warnings"]
    shutil.rmtree(core.parent)
    return truth


@pytest.mark.parametrize("allocator", harness.ALLOCATORS)
@pytest.mark.parametrize("mode", ["quiet", "busy"])
@pytest.mark.parametrize("seed", SEEDS)
def test_churn(tmp_path, oracle_so, churn, seed, mode, allocator):
    # gcore is slow on glibc, since it writes out the reserve of every arena.
    writer = "gcore" if seed % 8 == (1 if mode == "quiet" else 2) else None
    truth = check([churn, seed, mode, 8000], tmp_path, oracle_so, allocator, writer=writer,
                  leaks_nothing=True)
    assert len(truth.live) > 3000
    assert mode == "busy" or not truth.in_flight


@pytest.mark.parametrize("allocator", harness.ALLOCATORS)
@pytest.mark.parametrize("name, writer", [
    *itertools.product(["python3", "git", "perl"], ["kernel", "gcore"]), ("cmake", None)])
def test_real_program(tmp_path, oracle_so, programs, name, writer, allocator):
    truth = check(programs[name], tmp_path, oracle_so, allocator, writer=writer,
                  env={"ORACLE_ABORT_AT_EXIT": 1, "MALLOC_ARENA_MAX": 2})
    assert len(truth.live) > 100


@pytest.mark.parametrize("allocator", harness.ALLOCATORS)
def test_fork(tmp_path, oracle_so, programs, allocator):
    check(programs["python3"], tmp_path, oracle_so, allocator, env={"DUMP_CHILD": 1},
          forks=True)


def test_the_comparison_notices_each_kind_of_error():
    truth = oracle.Truth({16: 8, 32: 8, 48: 8}, [oracle.Call(wanted=100, released=64)])
    found = {16: 8, 32: 16, 64: 8, 80: 8, 96: 112, 224: 112}
    missed, invented = oracle.differences(truth, found)
    assert missed == [(32, 8), (48, 8)]
    assert [size for _, size in invented] == [16, 8, 112]


def slots(first, count, size):
    return [(first + i * size, size) for i in range(count)]


@pytest.mark.parametrize("library, most", [
    ("libc.so.6", 1), ("libtcmalloc_minimal.so.4", 32), ("libjemalloc.so.2", 200)])
def test_a_call_in_flight_excuses_one_batch_of_one_size(library, most):
    def left(calls, blocks):
        return oracle.unexplained(oracle.Truth({}, [oracle.Call(8, None)] * calls, library), blocks)

    batch, other = slots(0x10000, most, 48), slots(0x90000, 1, 64)
    assert left(0, batch) == batch
    assert left(1, batch) == []
    assert len(left(1, slots(0x10000, most + 1, 48))) == 1
    assert len(left(1, batch[:1] + other)) == 1
    assert left(2, batch + other) == []


def test_a_call_in_mimalloc_excuses_only_freed_blocks_of_one_page():
    page, other_page, never_freed = slots(0x10000, 500, 48), slots(0x30000, 9, 48), (0x1f000, 48)
    freed = frozenset(address for address, _ in page + other_page)

    def left(call, blocks):
        return oracle.unexplained(oracle.Truth({}, [call], "libmimalloc.so.2", freed), blocks)

    allocating, freeing = oracle.Call(8, None), oracle.Call(None, 16)
    assert left(allocating, page) == []
    assert left(freeing, page) == page
    assert left(allocating, [*page, never_freed]) == [never_freed]
    assert left(allocating, page + other_page) == other_page[1:]
