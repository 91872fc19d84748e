"""`diff` and the gates on growth outside malloc's live blocks, against what the program did."""

import shlex
from xml.etree import ElementTree

import pytest

from harness import ROOT, build, coreheap, dump, report

MIB, PAGE = 1 << 20, 4096
OLD = ROOT / "tests/snapshots/v1.chs"


@pytest.fixture(scope="module")
def pair(workdir):
    """pair(way, steps) gives snapshots of the program before and after it grew so."""
    program = build("growth/beyond_heap.cpp", workdir / "beyond_heap")

    def snapshot(way, steps):
        path = workdir / f"{way}-{steps}.chs"
        if not path.exists():
            core = dump([program, way, steps], workdir / path.stem, randomized=True).core
            coreheap("snap", core, "-o", path)
            core.unlink()
        return path

    return lambda way, steps: (snapshot(way, 0), snapshot(way, steps))


def test_a_held_mapping_outweighs_a_small_map(pair):
    result = report("diff", *pair("held", 50))
    suspect, = result["suspects"]
    assert (suspect["kind"], suspect["name"]) == ("anonymous", "g_segments")
    assert suspect["confidence"] != "guess" and suspect["growth"] > 0.98 * result["growth"]
    assert suspect["used_delta"] == result["memory"]["other"]["used_delta"] == 50 * MIB
    assert 250000 <= result["live"]["bytes_delta"] < 300000
    memory = result["memory"]
    for key in "bytes_delta", "used_delta":
        assert memory["total"][key] == sum(
            part[key] for use, part in memory.items() if use not in ("total", "shared", "reserved"))

    lines = coreheap("diff", *pair("held", 50)).stdout.splitlines()
    assert lines[0].startswith("used ") and "+50.0 MiB  anonymous mappings" in "\n".join(lines)
    assert any(line.startswith("Prime suspect: g_segments (beyond_heap.cpp:") for line in lines)


@pytest.mark.parametrize("way, steps, kind, words, mapped", [
    ("lost", 20, "anonymous", "anonymous", 20 * MIB),
    ("files", 3000, "files", "*.dat", 3000 * PAGE),
    ("shared", 12, "shared", "g_zone", 0),
    ("threads", 200, "stacks", "never joined", 200 * MIB),
])
def test_mappings_are_suspects(pair, way, steps, kind, words, mapped):
    result = report("diff", *pair(way, steps))
    suspect = result["suspects"][0]
    assert suspect["kind"] == kind and words in suspect["name"]
    # A word on the stack may still point to the last mapping, and so set it apart.
    assert 0.999 * mapped <= suspect["mapped_delta"] <= 1.01 * mapped
    if way in ("files", "threads"):
        assert suspect["count_delta"] in (steps - 1, steps) and suspect["confidence"] != "guess"
    else:
        assert suspect["used_delta"] == suspect["bytes_delta"] == steps * MIB
    if way == "shared":
        assert result["memory"]["shared"] == {"bytes_delta": 0, "used_delta": steps * MIB}


def test_free_memory_names_its_arena_and_who_pins_it(pair):
    suspect = report("diff", *pair("free", 20))["suspects"][0]
    assert suspect["kind"] == "free" and suspect["bytes_delta"] >= 20 * 1024 * 1000
    assert suspect["grew"][0]["name"] == "glibc arena 0"
    assert "g_pins" in [row["name"] for row in suspect["pinned_by"]]


def test_an_untouched_block_is_still_a_suspect(pair):
    result = report("diff", *pair("untouched", 100))
    assert result["suspects"][0]["name"] == "g_untouched"
    assert result["memory"]["live"]["used_delta"] < MIB


def test_blocks_that_moved_are_no_growth(pair):
    result = report("diff", *pair("moved", 3000))
    assert result["moved"]["count"] == 3000 and result["suspects"] == []
    text = coreheap("diff", *pair("moved", 3000)).stdout
    assert "3,000 blocks only changed owner" in text and "No suspect" in text


@pytest.mark.parametrize("way, steps", [("held", 50), ("free", 20), ("untouched", 100)])
def test_the_last_line_is_a_command_that_runs(pair, way, steps):
    last = coreheap("diff", *pair(way, steps)).stdout.splitlines()[-1]
    assert last.startswith("Next: coreheap ")
    answer = {"held": "g_segments", "free": "g_pins", "untouched": "g_untouched"}[way]
    assert answer in coreheap(*shlex.split(last)[2:]).stdout


def test_gates_on_used_memory(pair, tmp_path):
    old, new = pair("held", 50)
    coreheap("diff", old, new, "--fail-over-used", "52M")
    coreheap("diff", new, old, "--fail-over-used", "0")
    coreheap("diff", old, new, "--fail-over-used", "50M", status=1)
    coreheap("diff", old, new, "--fail-over-used", "100%", status=1)
    coreheap("leaks", new, "--fail-over-used", "60M")
    coreheap("leaks", new, "--fail-over-used", "50M", status=1)
    coreheap("leaks", new, "--fail-over-used", "50%", status=3)
    budget = tmp_path / "budget"
    for rule, command, status in [
            ("used <= 60M", ["top", new], 0), ("used <= 50M", ["top", new], 1),
            ("used <= 50M", ["diff", new, new], 1), ("growth used <= 0", ["diff", new, new], 0),
            ("growth used <= 50M", ["diff", old, new], 1), ("growth used <= 1T", ["top", new], 3),
            ("used <= 1T", ["top", OLD], 3), ("used type Order <= 1T", ["top", new], 3)]:
        budget.write_text(rule)
        coreheap(*command, "--budget", budget, status=status)


def test_an_input_without_used_bytes_passes_no_gate_on_them(pair):
    new = pair("held", 50)[1]
    assert "cannot judge" in coreheap("diff", OLD, new, "--fail-over-used", "1T", status=3).stderr
    coreheap("leaks", OLD, "--fail-over-used", "1T", status=3)


def test_run_gates_on_used_memory(tmp_path):
    for limit, status in ("1G", 0), ("4k", 1):
        result = coreheap("run", "-o", tmp_path, "--fail-over-used", limit, "--", "true",
                          status=status)
        assert ("the process uses" in result.stderr) == bool(status)


def test_the_gate_on_the_heap_says_what_it_misses(pair, tmp_path):
    junit = tmp_path / "report.xml"
    result = coreheap("diff", *pair("held", 50), "--fail-over", "1M", "--junit", junit)
    assert "outside the live heap" in result.stderr and "--fail-over-used" in result.stderr
    text = "".join(ElementTree.parse(junit).getroot().itertext())
    assert "suspect: g_segments, +50.0 MiB used" in text and "anonymous mappings" in text
    assert not coreheap("diff", *pair("untouched", 100), "--fail-over", "1G").stderr
