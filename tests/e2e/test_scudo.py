"""Scudo, as the system's clang has it. scripts/sweep-allocators covers the other releases."""

import pytest

import harness
import oracle
from test_mimalloc import Editor, hide_libraries, said, unpack, word

STORED = ["16", "17", "19", "22", "14-aarch64"]
OPTIONS = ("quarantine_size_kb=64:thread_local_quarantine_size_kb=16:"
           "quarantine_max_chunk_size=512:GWP_ASAN_SampleRate=50")
NO_SAMPLES = {"SCUDO_OPTIONS": "GWP_ASAN_Enabled=false"}
# The C library has blocks for each thread, and for the unwinder that GWP-ASan has it load.
MOST_OF_LIBC = 10


@pytest.fixture(scope="module", autouse=True, params=["kernel"])
def writer():
    """gcore would write out the 180 GiB that Scudo reserves."""
    assert harness.kernel_cores_in_reach(), "deselect these tests with -k 'not kernel'"


@pytest.fixture(scope="module")
def program(workdir):
    """Linked in, and stripped."""
    return harness.build("scudo/scenes.c", workdir / "scenes", "-s", "-fno-builtin",
                         "-Wl,--whole-archive", harness.scudo("a"), "-Wl,--no-whole-archive",
                         "-Wl,--as-needed", "-lstdc++")


@pytest.fixture(scope="module")
def scene(program, workdir):
    return harness.dump([program, "all"], workdir / "all", env=NO_SAMPLES)


def hidden(made):
    return {inverted ^ 2**64 - 1: size for inverted, size in said(made, "hidden").items()}


def live(made):
    return {address: max(size, 1) for address, size in (said(made, "live") | hidden(made)).items()}


def sizes(core):
    return {address: row.size for address, row in harness.blocks(core).items()}


def assert_exact(made):
    rows, wanted = harness.blocks(made.core), live(made)
    assert len(wanted) > 700
    assert {address: rows[address].size for address in wanted if address in rows} == wanted
    assert len(rows) - len(wanted) <= MOST_OF_LIBC
    leaked = {address for address in wanted if rows[address].state != "reachable"}
    assert leaked == set(hidden(made)), "Scudo's own memory must not be a root"
    report = harness.report("frag", made.core)
    assert report["allocators"] == ["scudo"] and report["complete"]
    assert {warning["code"] for warning in report["warnings"]} <= {"missing-binary",
                                                                   "no-debug-info"}
    allocator, = report["fragmentation"]["allocators"]
    assert allocator["total"]["live"]["count"] == len(rows)
    return allocator


@pytest.mark.parametrize("options", ["", OPTIONS], ids=["default", "quarantine and samples"])
def test_every_state_is_exact(program, tmp_path, options):
    made = harness.dump([program, "all"], tmp_path / "run", env={"SCUDO_OPTIONS": options})
    assert_exact(made)


@pytest.mark.parametrize("release", STORED)
def test_a_stored_core_is_exact_with_no_binary(tmp_path, release):
    made = unpack(f"scudo-{release}", tmp_path)
    hide_libraries(made.core)
    assert_exact(made)


def test_the_blocks_are_those_that_it_iterates_over(program, tmp_path):
    made = harness.dump([program, "iterate"], tmp_path / "run", env=NO_SAMPLES)
    visited = {address: max(size, 1) for address, size in said(made, "visited").items()}
    assert len(visited) > 700 and sizes(made.core) == visited


def test_frag_has_a_row_for_each_class(scene):
    allocator, = harness.report("frag", scene.core)["fragmentation"]["allocators"]
    # A slot is a block and a header of 16 bytes. The classes here are 512, 640 and 768.
    row, = (row for row in allocator["classes"] if (row["kind"], row["size"]) == ("slab", 640))
    wanted = [size for size in live(scene).values() if 512 - 16 < size <= 640 - 16]
    assert row["live"]["count"] - len(wanted) in range(4)  # small blocks with much alignment
    assert row["cached"]["count"] + row["free"]["count"] >= 100


@pytest.mark.parametrize("mode, seed, options", [
    ("quiet", 1, ""), ("quiet", 2, OPTIONS), ("busy", 3, ""), ("busy", 4, OPTIONS)],
    ids=["quiet", "quiet with quarantine", "busy", "busy with quarantine"])
def test_churn(tmp_path, oracle_so, churn, mode, seed, options):
    core = harness.dump([churn, seed, mode, 4000], tmp_path / "run",
                        env={"SCUDO_OPTIONS": options},
                        preload=[oracle_so, harness.scudo("so")]).core
    oracle.assert_exact(core)
    report = harness.report("check", core)
    assert report["complete"] and report["findings"] == []
    assert harness.report("top", core)["leaked"]["count"] == 0
    core.unlink()


def test_beside_a_glibc_heap(tmp_path):
    program = harness.build("mimalloc/plain.c", tmp_path / "program", "-DGLIBC_TOO")
    made = harness.dump(program, tmp_path / "run", preload=[harness.scudo("so")])
    report = harness.report("top", made.core)
    assert report["allocators"] == ["scudo", "glibc"] and report["complete"]


def assert_fault(program, folder, fault, kind):
    made = harness.dump([program, fault], folder / "run", env=NO_SAMPLES)
    victim, = said(made, "victim")
    report = harness.report("check", made.core, status=1)
    finding, = report["findings"]
    assert (finding["allocator"], finding["kind"]) == ("scudo", kind) and not report["complete"]
    assert fault != "overflow" or int(finding["block"]["address"], 16) == victim
    assert live(made).keys() - sizes(made.core).keys() == {victim}


@pytest.mark.parametrize("fault, kind", [("overflow", "overwritten-header"),
                                         ("underflow", "overwritten-header"),
                                         ("wipe", "damaged-metadata")])
def test_a_fault_is_found_and_costs_one_block(program, tmp_path, fault, kind):
    assert_fault(program, tmp_path, fault, kind)


def test_a_broken_list_of_large_blocks_is_read_from_both_ends(scene, tmp_path):
    large = sorted(address for address, size in live(scene).items() if size > 200_000)
    victim = large[len(large) // 2]
    core = Editor(scene.core, tmp_path)
    core.write(victim - 64, b"A" * 48)
    finding, = harness.report("check", core.path, status=1)["findings"]
    assert finding["kind"] == "damaged-metadata"
    assert live(scene).keys() - sizes(core.path).keys() == {victim}


def test_headers_that_no_cookie_fits_are_not_half_read(scene, tmp_path):
    core = Editor(scene.core, tmp_path)
    for address in live(scene):
        core.write(address - 16, word(core.word(address - 16) ^ (address * 40503 & 0xffff) << 48))
    report = harness.report("top", core.path)
    assert report["live"] is None and not report["complete"]
    assert any("a Scudo of unknown layout" in row["message"] for row in report["warnings"])


@pytest.mark.parametrize("linked", ["in", "shared"])
def test_a_cut_core_keeps_the_blocks_that_it_holds(program, tmp_path, linked):
    if linked == "shared":
        program = harness.build("scudo/scenes.c", tmp_path / "scenes", harness.scudo("so"),
                                f"-Wl,-rpath,{harness.scudo('so').parent}")
    made = harness.dump([program, "all"], tmp_path / "run", env=NO_SAMPLES)
    small = sorted(address for address, size in live(made).items() if 300 < size < 2000)
    cut = small[len(small) // 2]
    core = Editor(made.core, tmp_path)
    with open(core.path, "r+b") as file:
        file.truncate(core.offset(cut - 16))
    report = harness.report("check", core.path, status=(0, 3))
    assert not report["complete"] and report["findings"] == []
    assert {"truncated", "missing-memory"} <= {row["code"] for row in report["warnings"]}
    found = sizes(core.path)
    assert {address for address in small if address < cut} == found.keys() & set(small)
