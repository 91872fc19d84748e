"""musl's mallocng and its threads. scripts/sweep-musl sets SEEDS, PERIOD and MUSL (see musl.py).

Tests with "native" in their names need a musl for this CPU.
"""

import os
import shutil
import struct
from collections import Counter

import pytest

import harness
import musl
import oracle
import test_calls_in_flight
import test_forks
import truth
from core_file import NT_FILE, Core
from test_foreign import unpack

SEEDS = [int(seed) for seed in os.environ.get("SEEDS", "1").split()]
LOST_SIZE = 4321
each_linkage = pytest.mark.parametrize("linkage", musl.LINKAGES)


@pytest.fixture(scope="module")
def program(workdir):
    """Builds a file of corpus/, once for each linkage."""
    def built(source, linkage, *flags):
        path = workdir / f"{os.path.basename(source)[:-2]}-{linkage}"
        return path if path.exists() else musl.build(source, path, *musl.LINKAGES[linkage], *flags)
    return built


def codes(report):
    return {warning["code"] for warning in report["warnings"]}


def sizes(rows):
    return {address: block.size for address, block in rows.items()}


def leaked(rows):
    return {address for address, block in rows.items() if block.state == "leaked"}


def record_of(made):
    """A block of no bytes is listed with one."""
    live = {address: max(size, 1) for address, size in zip(made.said("live"), made.said("size"))}
    assert len(live) > 1000
    return live | dict.fromkeys(made.said("lost"), LOST_SIZE)


def assert_exact(made):
    rows = harness.blocks(made.core)
    assert sizes(rows) == record_of(made)
    assert leaked(rows) == set(made.said("lost"))
    report = harness.report("check", made.core)
    assert report["complete"] and report["findings"] == []
    assert not {"heap-in-flux", "unsupported-allocator"} & codes(report)
    assert harness.report("top", made.core)["allocators"] == ["musl"]


@each_linkage
@pytest.mark.parametrize("seed", SEEDS)
def test_list_equals_the_programs_record(program, tmp_path, seed, linkage):
    writer = "gcore" if seed % 8 == (1 if linkage == "static" else 2) else None
    made = musl.dump([program("musl/heap.c", linkage, "-s"), seed, 4000], tmp_path / "run",
                     writer=writer)
    assert_exact(made)
    made.core.unlink()


@pytest.mark.parametrize("name", ["1.2.3-static", "1.2.5", "1.2.6", "1.2.3-aarch64",
                                  "1.2.5-aarch64-static"])
def test_a_stored_core_is_exact_with_no_binaries(tmp_path, name):
    assert_exact(harness.Dump(unpack(f"musl-{name}.core", tmp_path),
                              unpack(f"musl-{name}.truth", tmp_path).read_text()))


@pytest.fixture(scope="module")
def churn_under_oracle(program, workdir):
    """Dumps churn.c. The oracle cannot see the loader's own blocks, so they are left out."""
    library = musl.build("oracle.c", workdir / "oracle.so", "-shared", "-fPIC", "-fno-builtin")
    churn = program("churn.c", "shared", "-Dpvalloc=valloc")

    def run(folder, *arguments):
        core = musl.dump([churn, *arguments], folder, preload=[library]).core
        rows = harness.blocks(core)
        return core, rows, [rows[at] for at in rows.keys() - oracle.read(core).live.keys()]

    # They are made before main() runs, so an idle run has the same.
    loaders = Counter(block.size for block in run(workdir / "idle", 1, "quiet", 0)[2])
    # The library, two lists of dependencies, the constructors, and from 1.2.4 its fork handlers.
    assert loaders.total() in (4, 5)

    def loaders_leak(rows):
        """Where malloc is replaced, the loader never frees its queue of constructors."""
        assert len(leaked(rows)) <= 1
        return leaked(rows)

    def dump(folder, *arguments):
        core, rows, unknown = run(folder, *arguments)
        for size, count in loaders.items():
            own = [block for block in unknown if block.size == size
                   and (".so" in block.owner or block.address in loaders_leak(rows))]
            assert len(own) == count
            for block in own:
                del rows[block.address]
        return core, rows
    return dump


@pytest.mark.parametrize("mode", ["quiet", "busy"])
@pytest.mark.parametrize("seed", SEEDS)
def test_list_equals_the_oracle_native(churn_under_oracle, tmp_path, seed, mode):
    core, rows = churn_under_oracle(tmp_path / "run", seed, mode, 8000)
    record = oracle.read(core)
    assert len(record.live) > 3000
    assert oracle.differences(record, sizes(rows)) == ([], [])
    assert leaked(rows) == set()
    report = harness.report("check", core)
    assert report["findings"] == []
    assert record.in_flight or (report["complete"] and "heap-in-flux" not in codes(report))
    for path in core.parent.iterdir():
        path.unlink()


def build_roots(build, folder, linkage):
    folder.mkdir()
    if linkage == "static":
        return [build("musl/roots.c", folder / "roots", "-static")]
    linked, opened = (build("musl/library.c", folder / f"lib{name}.so", "-shared", "-fPIC",
                            f"-DNAME={name}") for name in ("linked", "opened"))
    return [build("musl/roots.c", folder / "roots", "-Wl,--no-as-needed,-z,now", linked), opened]


def assert_roots(made, linkage):
    rows = harness.blocks(made.core)
    assert leaked(rows) == set(made.said("lost")) and len(made.said("lost")) == 8
    assert {rows[address].state for address in made.said("kept")} == {"reachable"}
    names = {"t_job": 4, "waiting": 1, "dozing": 2, "interrupted": 1, "failing": 1}
    if linkage == "shared":
        names |= {"t_linked": 4, "t_opened": 4}
    for name, count in names.items():
        type_ = "note" if name in ("t_linked", "t_opened") else "job"
        assert [(rows[at].type, rows[at].owner.split("::")[-1]) for at in made.said(name)] == [
            (type_, name)] * count


@each_linkage
def test_threads_hold_what_they_do_on_glibc(tmp_path, linkage):
    assert_roots(musl.dump(build_roots(musl.build, tmp_path / "musl", linkage), tmp_path / "run"),
                 linkage)


def test_the_same_holds_on_glibc_native(tmp_path):
    assert_roots(harness.dump(build_roots(harness.build, tmp_path / "glibc", "shared"),
                              tmp_path / "run"), "shared")


def test_with_no_list_of_files_and_no_thread_pointers_native(tmp_path):
    made = musl.dump(build_roots(musl.build, tmp_path / "musl", "shared"), tmp_path / "run")
    core = Core(made.core)
    core.notes = [note for note in core.notes if note.kind != NT_FILE]
    fs_base = 112 + 21 * 8
    for note in core.notes:
        if note.kind == 1:
            note.content = note.content[:fs_base] + bytes(8) + note.content[fs_base + 8:]
    core.write(made.core)
    assert_roots(made, "shared")


def queue_header(folder):
    (folder / "sys").mkdir()
    shutil.copy("/usr/include/x86_64-linux-gnu/sys/queue.h", folder / "sys")
    return folder


@pytest.mark.parametrize("name", os.environ.get("SERVICES", "exchange kvcache").split())
def test_types_and_owners_are_those_on_glibc(tmp_path, name):
    sources = sorted((truth.SERVICES / name).glob("*.c"))
    hints = [f"--hints={path}" for path in (truth.SERVICES / name).glob("hints")]
    # musl has no <sys/queue.h>.
    made = musl.dump([musl.build(sources, tmp_path / name, "-idirafter", queue_header(tmp_path))],
                     tmp_path / "run")
    score = truth.score(name, made, harness.blocks(made.core, *hints))
    assert score.blocks > 100 and score.passes(), f"{score.figures()}\n{score.table(15)}"


def test_diff_is_that_on_glibc(program, tmp_path):
    def changes(dump, holders, folder):
        old, new = (dump([holders, count, "abort"], folder / str(count)).core for count in (2, 6))
        return [{row["name"]: row["count_delta"] for row in harness.report(
            "diff", old, new, "--by", by)["rows"] if word in row["name"]}
            for by, word in (("owner", "head"), ("type", "item"))]

    on_glibc = changes(harness.dump, harness.build("threads/holders.c", tmp_path / "holders"),
                       tmp_path / "glibc")
    assert on_glibc[1] == {"item": 200} and on_glibc[0]
    assert changes(musl.dump, program("threads/holders.c", "shared"), tmp_path / "musl") == on_glibc


@pytest.mark.parametrize("options", ["", "malloc-stacks", "from-thread", "busy"])
def test_a_forked_child_native(program, tmp_path, options):
    made = musl.dump([program("threads/forks.c", "shared"), *options.split()], tmp_path / "run",
                     forks=True)
    if options == "busy":
        test_forks.assert_busy_threads_trip_no_gate(made)
    else:
        test_forks.assert_only_the_lost_are_leaked(made)


@pytest.mark.parametrize("scene, linkage, flag", [
    ("calls", "shared", "-g"), ("calls", "static", "-g"), ("lone", "static", "-s"),
    ("exit", "shared", "-g")])
def test_a_thread_inside_malloc_gives_no_false_verdict_native(tmp_path, monkeypatch, scene, linkage,
                                                              flag):
    period = int(os.environ.get("PERIOD", "100"))
    # A thread's end has few instructions.
    monkeypatch.setattr(test_calls_in_flight, "PERIOD",
                        str(min(period, 8) if scene == "exit" else period))
    stepped = musl.build("threads/stepped.c", tmp_path / "stepped", flag, *musl.LINKAGES[linkage])
    test_calls_in_flight.assert_only_real_leaks_trip_a_gate(
        stepped, scene, "glibc")  # which preloads nothing


@each_linkage
@pytest.mark.parametrize("fault, kind, names_block", [
    ("one-past", "overwritten-header", True), ("overflow", "overwritten-header", True),
    ("underflow", "overwritten-header", True), ("double-free", "double-free", True),
    ("group-header", "damaged-metadata", False), ("record", "damaged-metadata", False),
    ("wiped-record", "damaged-metadata", False)])
def test_check(program, tmp_path, fault, kind, names_block, linkage):
    made = musl.dump([program("musl/faults.c", linkage, "-s"), fault], tmp_path / "run")
    finding, = harness.report("check", made.core, status=1)["findings"]
    assert finding["kind"] == kind
    if names_block:
        assert int(finding["block"]["address"], 16) == made.said("victim")[0]
    found, live = harness.blocks(made.core).keys(), set(made.said("live"))
    live -= set(made.said("victim") if fault == "double-free" else [])
    assert found <= live and len(live - found) <= (32 if "record" in fault else 0)


def test_a_block_whose_middle_is_not_dumped_is_listed_native(program, tmp_path):
    made = musl.dump([program("musl/faults.c", "static", "-s"), "undumped"], tmp_path / "run")
    assert harness.blocks(made.core)[made.said("large")[0]].size == 100 * 4096
    assert harness.report("check", made.core)["findings"] == []


@pytest.fixture(scope="module")
def sound(program, workdir):
    return musl.dump([program("musl/heap.c", "shared", "-s"), 1, 4000], workdir / "sound")


def test_frag_accounts_for_every_block(sound):
    live = record_of(sound)
    allocator, = harness.report("frag", sound.core, "-n", 0)["fragmentation"]["allocators"]
    classes = allocator["classes"]
    assert sum(row["live"]["count"] for row in classes) == len(live)
    assert sum(row["live"]["bytes"] for row in classes) == sum(live.values())
    assert {row["kind"] for row in classes} == {"slab", "large"}


@pytest.mark.parametrize("share", [0.02, 0.3, 0.6, 0.9])
def test_a_cut_core_gives_a_partial_result(sound, tmp_path, share):
    data = sound.core.read_bytes()
    (tmp_path / "core").write_bytes(data[:int(len(data) * share)])
    report = harness.report("check", tmp_path / "core", status=(0, 3))
    assert not report["complete"] and report["findings"] == [] and "truncated" in codes(report)
    if share > 0.1:
        found = sizes(harness.blocks(tmp_path / "core"))
        assert found and found.items() <= record_of(sound).items()


def test_a_context_that_is_wiped_out_costs_no_block(sound, tmp_path):
    core = Core(sound.core)
    area = next(segment.content for segment in core.segments
                if segment.content[16:24] == struct.pack("<Q", 101))
    start = area[:8] + struct.pack("<I", 1)
    paged = area[:8] + struct.pack("<QI", 4096, 1)
    for segment in core.segments:
        segment.content = segment.content.replace(start, bytes(12)).replace(paged, bytes(20))
    core.write(tmp_path / "core")
    assert sizes(harness.blocks(tmp_path / "core")) == record_of(sound)
    report = harness.report("top", tmp_path / "core")
    assert not report["complete"] and "unreadable-heap" in codes(report)
