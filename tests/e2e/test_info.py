"""`info`, against the program's own /proc/self/maps and mallinfo2, and against eu-stack."""

import re
import signal
import subprocess
from types import SimpleNamespace

import pytest

import harness
from harness import ROOT, coreheap, report

MIB = 1 << 20
HEAP_USES = ["live", "cached", "free", "overhead", "unwalked"]
USES = [*HEAP_USES, "stacks", "files", "other"]


@pytest.fixture(scope="module")
def program(workdir):
    return harness.build("account.c", workdir / "account")


def run(program, folder, **options):
    made = harness.dump(program, folder, **options)
    figures, maps = made.output.split("\n\n")
    mappings = []
    for line in maps.splitlines():
        extent, access, _, _, _, *name = line.split(maxsplit=5)
        start, end = (int(edge, 16) for edge in extent.split("-"))
        mappings.append(SimpleNamespace(size=end - start, access=access, name="".join(name)))
    said = {key: int(value) for key, value in map(str.split, figures.splitlines())}
    return SimpleNamespace(core=made.core, maps=mappings, info=report("info", made.core),
                           by_gcore=made.writer == "gcore", **said)


@pytest.fixture(scope="module", params=["kernel", "gcore"])
def dumped(request, program, workdir):
    return run(program, workdir / request.param, writer=request.param)


def mapped(dumped, is_wanted):
    return sum(mapping.size for mapping in dumped.maps if is_wanted(mapping))


def assert_adds_up(memory):
    for column in ("bytes", "in_dump", "used"):
        assert sum(memory[use][column] for use in USES if memory[use]) == memory["total"][column]


def assert_matches_maps(dumped):
    memory = dumped.info["memory"]
    assert_adds_up(memory)
    # gcore leaves no trace of the anonymous mappings that it passes over.
    unseen = 0
    if dumped.by_gcore:
        unseen = 2 * MIB + mapped(dumped, lambda m: m.name.startswith("[vvar"))
    assert memory["total"]["bytes"] + memory["reserved"]["bytes"] == mapped(dumped, bool) - unseen


def test_the_process(dumped, program):
    info = dumped.info
    assert (info["program"], info["pid"]) == (str(program), dumped.pid)
    assert (info["signal"], info["fault_address"]) == (signal.SIGSEGV, "0x1234")
    assert info["threads"][0]["id"] == dumped.pid


def test_the_account_is_that_of_proc_maps(dumped):
    assert_matches_maps(dumped)
    memory = dumped.info["memory"]
    assert memory["files"]["bytes"] == mapped(dumped, lambda m: m.name.startswith("/"))
    assert memory["reserved"]["bytes"] == mapped(dumped, lambda m: m.access == "---p")
    assert memory["stacks"]["bytes"] == (
        dumped.thread_stacks + mapped(dumped, lambda m: m.name == "[stack]"))
    assert 0 < memory["stacks"]["in_use"] < 64 << 10


def test_the_heap_is_that_of_the_allocator(dumped):
    memory = dumped.info["memory"]
    assert sum(memory[use]["bytes"] for use in HEAP_USES) == dumped.arena + dumped.mmapped
    assert memory["live"]["bytes"] == dumped.info["live"]["bytes"]
    assert memory["cached"]["bytes"] == dumped.cached
    # mallinfo2 counts each free chunk with its header: one word, and two for the top chunk.
    assert memory["free"]["bytes"] == dumped.free - 8 * (dumped.free_chunks + 1)
    assert memory["unwalked"]["bytes"] == 0
    assert all(memory[use]["in_dump"] == memory[use]["bytes"] for use in HEAP_USES)


def test_it_says_why_the_process_is_big(dumped):
    memory = dumped.info["memory"]
    assert f"other mappings, led by anonymous memory at {dumped.pool:#x} (12.0 MiB)" in (
        memory["summary"])
    assert memory["summary"] in coreheap("info", dumped.core).stdout
    rows = {row["path"] or int(row["start"], 16): (row["use"], row["bytes"], row["in_dump"])
            for row in memory["largest_mappings"]}
    assert rows[dumped.pool] == ("other", 12 * MIB, 12 * MIB)
    assert rows[str(dumped.core.parent / "mapped")][:2] == ("files", 3 * MIB)
    assert dumped.by_gcore or rows[dumped.secret] == ("other", 2 * MIB, 0)


def test_frames_are_those_of_eu_stack(dumped, program):
    text = subprocess.run(["eu-stack", "-i", "-s", "--core", dumped.core, "-e", program],
                          capture_output=True, text=True).stdout
    expected = {}
    for thread in text.split("TID ")[1:]:
        expected[int(thread.split(":")[0])] = re.findall(
            r"^#\d+ +(0x\w+) *(\S*)\n(?: +(.*?):(\d+))?", thread, re.MULTILINE)
    assert sorted(expected) == sorted(thread["id"] for thread in dumped.info["threads"])
    inlined = set()
    for thread in dumped.info["threads"]:
        for frame, (pc, function, file, line) in zip(thread["frames"], expected[thread["id"]],
                                                     strict=True):
            assert int(frame["pc"], 16) == int(pc, 16)
            # A function of libc has several names.
            if frame["module"] == program.name:
                assert (frame["function"], frame["file"] or "", str(frame["line"] or "")) == (
                    function, file, line)
                inlined |= {function} if frame["inlined"] else set()
    assert inlined == {"fault_inlined", "wait_inlined"}


def test_equal_stacks_are_shown_once(dumped):
    text = coreheap("info", dumped.core).stdout
    waiters = ", ".join(str(thread["id"]) for thread in dumped.info["threads"][1:])
    assert f"\n3 threads: {waiters}\n" in text
    assert text.count("wait_inlined (inlined)") == 1


def test_modules_have_their_build_ids(dumped):
    files = [module for module in dumped.info["modules"] if module["path"].startswith("/")]
    assert {module["path"] for module in files} == {
        m.name for m in dumped.maps if m.name.startswith("/") and "x" in m.access}
    for module in files:
        notes = subprocess.check_output(["readelf", "-n", module["path"]], text=True)
        assert f"Build ID: {module['build_id']}\n" in notes
        assert module["debug"] in ("dwarf", "symbols")


def test_what_only_a_stack_word_holds_is_told_apart(dumped):
    leaks = report("leaks", dumped.core)
    assert leaks["stack_only"] == {"count": 1, "bytes": dumped.hidden}
    assert leaks["leaked"]["count"] == 0
    assert re.search(r"^stack only .* in 1 block,", coreheap("leaks", dumped.core).stdout, re.M)


def test_a_snapshot_says_the_same(dumped, tmp_path):
    coreheap("snap", dumped.core, "-o", tmp_path / "saved.chs")
    assert report("info", tmp_path / "saved.chs") == dumped.info
    assert coreheap("info", tmp_path / "saved.chs").stdout == coreheap("info", dumped.core).stdout


def test_a_snapshot_with_no_account_says_so():
    path = ROOT / "tests" / "snapshots" / "v1.chs"
    info = report("info", path)
    assert info["memory"] is None and info["stack_only"] is None
    assert "main" in [frame["function"] for frame in info["threads"][0]["frames"]]
    assert re.search("^memory +unknown", coreheap("info", path).stdout, re.M)


@pytest.mark.parametrize("library", ["libtcmalloc_minimal.so.4", "libjemalloc.so.2"])
def test_other_allocators_add_up(library, program, tmp_path):
    dumped = run(program, tmp_path / "run", preload=[library])
    assert_matches_maps(dumped)
    live = dumped.info["live"]
    extent = dumped.info["memory"]["live"]
    assert extent["bytes"] == extent["in_dump"] == live["bytes"]
    # The program never writes to its block of a megabyte.
    assert 0 < extent["used"] <= live["bytes"] - MIB + 2 * 4096


def test_a_cut_core_adds_up_and_holds_less(dumped, tmp_path):
    whole = dumped.core.read_bytes()
    for size in (len(whole) // 20, len(whole) // 2):
        (tmp_path / "cut").write_bytes(whole[:size])
        info = report("info", tmp_path / "cut")
        assert_adds_up(info["memory"])
        assert info["memory"]["total"]["in_dump"] <= size
        assert info["stack_only"] is None


@pytest.mark.parametrize("name", ["i386", "aarch64", "static"])
def test_other_machines_add_up_to_their_program_headers(name, tmp_path):
    core = tmp_path / "core"
    subprocess.run(["zstd", "-qd", harness.CORPUS / "dumps" / f"{name}.core.zst", "-o", core],
                   check=True)
    headers = subprocess.check_output(["readelf", "-lW", core], text=True).splitlines()
    loads = [line.split() for line in headers if " LOAD " in line]
    memory = report("info", core)["memory"]
    assert_adds_up(memory)
    for column, field in (("in_dump", 4), ("bytes", 5)):
        assert memory["total"][column] + memory["reserved"][column] == sum(
            int(load[field], 16) for load in loads)


def test_code_counts_as_files_in_a_core_that_names_none():
    memory = report("info", harness.CORPUS / "dumps" / "aarch64-qemu.core.zst")["memory"]
    largest = memory["largest_mappings"][0]
    assert largest["use"] == "files" and largest["path"].endswith("/libc.so.6")
