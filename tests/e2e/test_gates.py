"""Gates trip at the byte, and never pass what they cannot judge."""

import gzip
import os
from types import SimpleNamespace

import pytest

import ci_reports
from harness import build, coreheap, dump, report
from minidump import Minidump


@pytest.fixture(scope="module")
def made(workdir):
    """Old: 10 jobs and 2 leaks. New: 15 jobs and 3 leaks. One more block each, all of 1,000 B."""
    program = build("budget.c", workdir / "budget", "-O0")
    bare = build("budget.c", workdir / "bare", "-O0", "-g0")
    cores = {"old": dump([program, 10, 2], workdir / "a").core,
             "new": dump([program, 15, 3], workdir / "b").core,
             "bare": dump([bare, 15, 3], workdir / "c").core,
             "cut": workdir / "cut", "heapless": workdir / "heapless"}
    cores["cut"].write_bytes(gzip.compress(cores["new"].read_bytes(), 1)[:-4])
    cores["heapless"].write_bytes(bytes(Minidump()))
    for name, core in cores.items():
        coreheap("snap", core, "-o", workdir / f"{name}.chs")
    return SimpleNamespace(core=cores["new"], **{name: workdir / f"{name}.chs" for name in cores})


def budget(folder, text):
    path = folder / "budget"
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return ["--budget", path]


@pytest.mark.parametrize("rule, size", [
    ("live", 19000), ("leaked", 3000), ("growth", 6000), ("type job", 15000),
    ("live type *s", 1000), ("owner g_q*", 15000), ("growth owner g_queue", 5000),
    ("growth type job", 5000), ("leaked type ?", 3000),
])
def test_a_rule_trips_at_the_byte(made, tmp_path, rule, size):
    for limit, status, result in [(size, 0, "passed"), (size - 1, 1, "tripped")]:
        [gate] = report("diff", made.old, made.new, *budget(tmp_path, f"{rule} <= {limit}"),
                        status=status)["gates"]
        assert (gate["result"], gate["bytes"], gate["limit"]) == (result, size, limit)


def test_percentages(made, tmp_path):
    for text, status in [("growth type job <= 50%", 0), ("growth type job <= 49.9%", 1),
                         ("type job <= 79%", 0), ("type job <= 78%", 1)]:
        coreheap("diff", made.old, made.new, *budget(tmp_path, text), status=status)
    for limit, status in [("47%", 0), ("46%", 1), ("6kB", 0), ("5999", 1)]:
        coreheap("diff", made.old, made.new, "--fail-over", limit, status=status)
    for limit, status in [("16%", 0), ("15%", 1), ("3000", 0), ("2999", 1)]:
        coreheap("leaks", made.new, "--fail-over", limit, status=status)
    coreheap("diff", made.new, made.old, "--fail-over", 0, *budget(tmp_path, "growth <= 0"))


def test_every_command_judges(made, tmp_path):
    for line in (["top", made.new], ["leaks", made.new], ["snap", made.core, "-o", os.devnull],
                 ["collect", made.core.parent, "-o", tmp_path / "index"]):
        coreheap(*line, *budget(tmp_path, "type job <= 15 kB"))
        result = coreheap(*line, *budget(tmp_path, "type job <= 14 kB"), status=1)
        assert "15,000 bytes, over the limit of 14,000" in result.stderr
        assert "two inputs" in coreheap(*line, *budget(tmp_path, "growth <= 1G"), status=3).stderr


def test_suppressed_leaks_do_not_count(made, tmp_path):
    (tmp_path / "known").write_text("*\n")
    coreheap("leaks", made.new, *budget(tmp_path, "leaked <= 0"), status=1)
    coreheap("leaks", made.new, *budget(tmp_path, "leaked <= 0"), "--suppress", tmp_path / "known")


@pytest.mark.parametrize("name", ["cut", "heapless"])
def test_without_the_whole_heap_nothing_is_judged(made, tmp_path, name):
    bad = getattr(made, name)
    for line in (["leaks", bad], ["diff", bad, made.new], ["diff", made.old, bad],
                 ["diff", made.old, bad, made.new]):
        assert "cannot judge" in coreheap(*line, "--fail-over", "1T", status=3).stderr
    [gate] = report("top", bad, *budget(tmp_path, "live <= 1T"), status=3)["gates"]
    assert (gate["result"], gate["bytes"]) == ("unjudged", None)
    coreheap("diff", bad, made.new, *budget(tmp_path, "growth <= 1T"), status=3)


def test_without_debug_information_no_pattern_passes(made, tmp_path):
    for text, status in [("live <= 1M", 0), ("type job <= 1M", 3), ("owner g_queue <= 1M", 3),
                         ("owner g_queue <= 1", 1), ("type job <= 1M\nlive <= 1", 1)]:
        coreheap("top", made.bare, *budget(tmp_path, text), status=status)
    coreheap("diff", made.bare, made.new, *budget(tmp_path, "growth type job <= 1M"), status=3)


def test_a_pattern_that_matches_nothing_is_named(made, tmp_path):
    rules = budget(tmp_path, "leaked type job <= 0\n\ntype jbo <= 1\n")
    [warning] = report("top", made.new, *rules)["warnings"]
    assert warning["code"] == "unused-budget" and "line 3: `jbo`" in warning["message"]


@pytest.mark.parametrize("text", [
    "\ufeff# note\r\n\r\n  type\tjob  <=  14,000 bytes\r\n", "Live Type: job=14kb # why",
    "type job ≤ 0.014\u00a0MB\r", "type job <= 14000\n".encode("utf-16"),
])
def test_spellings(made, tmp_path, text):
    [gate] = report("top", made.new, *budget(tmp_path, text), status=1)["gates"]
    assert (gate["bytes"], gate["limit"]) == (15000, 14000)


@pytest.mark.parametrize("line", ["type job 1 000", "type job <= 1,5 MB", "typo job <= 1", "<= 1",
                                  "type <= 1", "live <= -1", "live <=", "type job >= 1",
                                  "type job>=1", "type job <= 1 type x <= 2"])
def test_a_bad_line_is_named(made, tmp_path, line):
    result = coreheap("top", made.new, *budget(tmp_path, f"live <= 1G\r\n\r\n{line}"), status=3)
    assert "line 3" in result.stderr


def test_an_empty_budget_does_not_pass(made, tmp_path):
    coreheap("top", made.new, *budget(tmp_path, "# later\n"), status=3)


def test_reports(made, tmp_path):
    xml, md = tmp_path / "r.xml", tmp_path / "r.md"
    outputs = ["--junit", xml, "--markdown", md]
    rules = budget(tmp_path, "live <= 1M\ntype job <= 1M\n")
    coreheap("diff", made.old, made.bare, "--fail-over", 0, *rules, *outputs, status=1)
    assert [case[:2] for case in ci_reports.junit(xml)] == [
        ("--fail-over", "failure"), ("live <= 1M", "passed"), ("type job <= 1M", "error"),
        ("growth", "passed")]
    assert "the live heap grew by 6,000 bytes, over the limit of 0" in ci_reports.markdown(md)

    coreheap("leaks", tmp_path / "absent", *outputs, status=3)
    [(_, outcome, text)] = ci_reports.junit(xml)
    assert outcome == "error" and "absent" in text


def test_a_report_replaces_no_input(made, tmp_path):
    rules = budget(tmp_path, "live <= 1M")
    for path in (made.new, made.core, rules[1]):
        before = path.read_bytes()
        coreheap("top", made.new, *rules, "--junit", path, status=3)
        assert path.read_bytes() == before
    coreheap("top", made.new, "--junit", tmp_path / "r", "--markdown", tmp_path / "r", status=2)
