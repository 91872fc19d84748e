"""LeakSanitizer's suppression files, with LeakSanitizer itself as the judge."""

import json
import os
import re
import shutil
import subprocess
import zlib

import pytest

import harness
from harness import coreheap, report

RECORDER = os.path.join(os.path.dirname(harness.COREHEAP), "libcoreheap-recorder.so")
GRAPH_SECTIONS = {b"BLKS", b"BSIT", b"EDGE"}
NOTHING = {"count": 0, "bytes": 0}


@pytest.fixture(scope="module")
def program(workdir):
    library = harness.build("suppress/plugin.c", workdir / "libplugin.so.1.2.3", "-O0", "-shared",
                            "-fPIC", "-Wl,-soname,libplugin.so.1")
    (workdir / "libplugin.so.1").symlink_to(library)
    return harness.build("suppress/leaks.cpp", workdir / "leaky", "-O0", library,
                         f"-Wl,-rpath,{workdir}")


@pytest.fixture(scope="module")
def core(program, workdir):
    return harness.dump([program, "abort"], workdir / "dump", preload=[RECORDER]).core


@pytest.fixture(scope="module")
def snapshot(core, workdir):
    coreheap("snap", core, "-o", workdir / "leaky.chs")
    return workdir / "leaky.chs"


@pytest.fixture(scope="module")
def totals(snapshot, workdir):
    """The snapshot as that of a large heap would be: without the sections of the graph."""
    data = snapshot.read_bytes()
    covered = written = data[:12]
    at = len(written)
    while at < len(data):
        section = data[at:at + 12 + int.from_bytes(data[at + 4:at + 12], "little")]
        at += len(section) + 4
        if section[:4] not in GRAPH_SECTIONS:
            covered += section
            written += section + zlib.crc32(covered).to_bytes(4, "little")
    (workdir / "totals.chs").write_bytes(written)
    return workdir / "totals.chs"


def write(folder, *lines):
    (folder / "known").write_text("".join(f"{line}\n" for line in lines))
    return folder / "known"


def sanitizer_leaves(program, known):
    options = f"suppressions={known}:fast_unwind_on_malloc=0"
    result = subprocess.run([program], env={"LD_PRELOAD": "liblsan.so.0", "LSAN_OPTIONS": options},
                            capture_output=True, text=True, timeout=harness.TIMEOUT)
    assert "cannot be preloaded" not in result.stderr
    summary = re.search(r"(\d+) byte\(s\) leaked in (\d+) allocation", result.stderr)
    assert result.returncode == (23 if summary else 0), result.stderr
    return {"bytes": int(summary[1]), "count": int(summary[2])} if summary else NOTHING


def codes(result):
    return [warning["code"] for warning in result["warnings"]]


@pytest.mark.parametrize("pattern", [
    "make_logger", "^make_logger", "make_logger$", "^logger", "make*twice", "^*logger*$",
    "make_logge?", "open$", "^open_open$", "leak_all", "inlined_helper",
    "plugin.c", "/suppress/*.cpp$", "^plugin.c", "libplugin.so", "/libplugin.so.1$", "^libplugin",
    "first_parent", "second_parent", "only_parent", "make_child", "ring_small", "ring_large",
    "store::Cache", "::fill", "Cache::fill(", "store::Cache::fill(int, char const*) const",
    "long* store::make<long>(int)",
])
def test_a_line_leaves_what_leaksanitizer_leaves(program, snapshot, tmp_path, pattern):
    known = write(tmp_path, f"leak:{pattern}")
    result = report("leaks", snapshot, "--suppress", known)
    assert result["leaked"] == sanitizer_leaves(program, known)
    assert codes(result) == ([] if result["suppressed"]["count"] else ["unused-suppression"])


def test_an_anonymous_namespace_may_be_spelled(program, snapshot, tmp_path):
    """clang's LeakSanitizer knows the function by this name, and gcc's by its last part."""
    left = sanitizer_leaves(program, write(tmp_path, "leak:hidden"))
    known = write(tmp_path, "leak:^(anonymous namespace)::hidden(int)$")
    assert report("leaks", snapshot, "--suppress", known)["leaked"] == left


def test_every_command_agrees_with_leaksanitizer(program, core, snapshot, tmp_path):
    known = write(tmp_path, "# why", "leak:first_parent", "leak:libplugin.so", "leak:no_such_name")
    left = sanitizer_leaves(program, known)
    budget = tmp_path / "budget"
    budget.write_text(f"leaked <= {left['bytes']}\n")
    gates = ["--suppress", known, "--budget", budget]
    (tmp_path / "found").mkdir()
    shutil.copy(snapshot, tmp_path / "found")
    results = [
        report("leaks", core, *gates), report("leaks", snapshot, *gates),
        report("leaks", core, "--by", "site", *gates),
        report("collect", core.parent, "-o", tmp_path / "a", *gates),
        report("collect", tmp_path / "found", "-o", tmp_path / "b", *gates),
        json.loads(coreheap("run", "--json", "--sites", "-o", tmp_path / "c", *gates, "--",
                            program).stdout)]
    for result in results:
        assert [gate["bytes"] for gate in result["gates"]] == [left["bytes"]]
        assert codes(result) == ["unused-suppression"]
        assert "line 4: `no_such_name`" in result["warnings"][0]["message"]
    assert results[0] == results[1]
    assert sum(row["bytes"] for row in results[2]["rows"]) == left["bytes"]
    assert results[3]["files"][0]["leaked"] == left


def test_a_line_without_leak_is_only_for_types(snapshot, tmp_path):
    result = report("leaks", snapshot, "--suppress",
                    write(tmp_path, "make_logger", "*parent", "leak:88-byte block"))
    assert [row["count"] for row in result["suppressions"]] == [0, 0, 12]


def test_a_snapshot_of_totals_says_what_it_cannot_tell(program, totals, tmp_path):
    known = write(tmp_path, "leak:only_parent", "leak:make_logger")
    result = report("leaks", totals, "--suppress", known)
    assert result["leaked"] == sanitizer_leaves(program, known)

    for line in "leak:first_parent", "leak:ring_small", "leak:ring_large":
        known = write(tmp_path, line)
        left = sanitizer_leaves(program, known)["bytes"]
        (tmp_path / "budget").write_text(f"leaked <= {left}\n")
        result = report("leaks", totals, "--suppress", known, "--fail-over", left,
                        "--budget", tmp_path / "budget", status=(0, 3))
        assert result["leaked"]["bytes"] >= left and "inexact-suppression" in codes(result)
        verdict = "passed" if result["leaked"]["bytes"] == left else "unjudged"
        assert [gate["result"] for gate in result["gates"]] == [verdict] * 2
        coreheap("leaks", totals, "--suppress", known, "--fail-over", 0, status=1)


def test_a_block_that_was_not_sampled_is_neither_excused_nor_blamed(program, tmp_path):
    result = coreheap("run", "-o", tmp_path, "--sample", "200", "--fail-over", "0", "--suppress",
                      write(tmp_path, "leak:leak_all"), "--", program, status=3)
    assert "only sampled" in result.stderr


def test_without_sites_the_warning_says_how_to_get_them(program, tmp_path):
    result = coreheap("run", "-o", tmp_path, "--fail-over", "0", "--suppress",
                      write(tmp_path, "leak:leak_all"), "--", program, status=1)
    assert re.search(r"run --sites.*\[unused-suppression\]", result.stderr)
