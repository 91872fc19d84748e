"""`check` on programs that commit each fault and say which blocks it involves."""

import json
import os
import shutil

import pytest

import harness

HEADER, WRITE, TWICE = "overwritten-header", "write-after-free", "double-free"
ACCOUNT, LEDGER = ("Account", "g_accounts"), ("Ledger", "g_ledger")
TCMALLOC = harness.ALLOCATORS["tcmalloc_minimal"]

# The kind of finding, and the victim's type and owner where a typed pointer leads to it.
GLIBC_FAULTS = {
    "overflow": (HEADER, ACCOUNT), "overflow-then-free": (HEADER, ACCOUNT),
    "shrink": (HEADER, ACCOUNT), "overflow-into-free": (HEADER, None),
    "clear-flag": (HEADER, None), "clear-flag-and-size": (HEADER, None),
    "top": (HEADER, None), "top-then-malloc": (HEADER, None), "mapped": (HEADER, None),
    "write-link": (WRITE, ACCOUNT), "write-zeros": (WRITE, ACCOUNT), "write-key": (WRITE, ACCOUNT),
    "write-pushed-out": (WRITE, ACCOUNT), "write-binned": (WRITE, LEDGER),
    "wipe-binned": (WRITE, LEDGER), "fill-binned": (WRITE, LEDGER),
    "write-size-link": (WRITE, LEDGER), "write-footer": (WRITE, LEDGER),
    "twice": (TWICE, ACCOUNT), "twice-without-key": (TWICE, ACCOUNT),
    "twice-in-a-row": (TWICE, ACCOUNT), "twice-apart": (TWICE, ACCOUNT),
    "twice-binned": (TWICE, LEDGER),
}
TCMALLOC_FAULTS = {
    "write-link": (WRITE, ACCOUNT), "write-zeros": (WRITE, ACCOUNT),
    "overflow-into-free": (WRITE, None), "twice": (TWICE, ACCOUNT), "twice-apart": (TWICE, ACCOUNT),
}


@pytest.fixture(scope="module")
def faults(workdir):
    return harness.build("corrupt/faults.c", workdir / "faults")


@pytest.fixture
def run(tmp_path):
    yield lambda *command, **options: harness.dump(list(command), tmp_path / "dump", **options)
    shutil.rmtree(tmp_path / "dump")


def parties(made):
    return [tuple(int(word, 16) for word in line.split()) for line in made.output.splitlines()]


def address(block):
    return int(block["address"], 16) if block else 0


def codes(report):
    return {warning["code"] for warning in report["warnings"]}


def assert_names(made, kind, name):
    report = harness.report("check", made.core, status=1)
    (victim, culprit), = parties(made)
    assert [(f["kind"], address(f["block"])) for f in report["findings"]] == [(kind, victim)]
    assert report["corrupt"] and "corrupt-heap" in codes(report)
    finding, = report["findings"]
    block, neighbour = finding["block"], finding["neighbour"]
    assert not culprit or address(neighbour) == culprit
    if name:
        assert block["type"] == name[0] and block["owner"].startswith(name[1])
        assert (block["state"] == "free") == (kind != HEADER)
        assert any(pointer["via"].startswith(name[1]) for pointer in finding["referrers"])
    if name == ACCOUNT:
        assert neighbour["type"] == "Label" and neighbour["owner"].startswith("g_labels")


@pytest.mark.parametrize("place", [[], ["thread"]], ids=["main", "thread"])
@pytest.mark.parametrize("fault", GLIBC_FAULTS)
def test_glibc(run, faults, fault, place):
    assert_names(run(faults, *place, fault), *GLIBC_FAULTS[fault])


@pytest.mark.parametrize("fault", TCMALLOC_FAULTS)
def test_tcmalloc(run, faults, fault):
    assert_names(run(faults, fault, preload=TCMALLOC), *TCMALLOC_FAULTS[fault])


@pytest.mark.parametrize("preload", [[], TCMALLOC], ids=["glibc", "tcmalloc"])
def test_a_free_of_no_block(run, faults, preload):
    report = harness.report("check", run(faults, "free-stack", preload=preload).core, status=1)
    assert [(f["kind"], f["block"]) for f in report["findings"]] == [("allocator-abort", None)]


@pytest.mark.parametrize("names, preload", [
    ("overflow overflow write-link write-binned", []), ("mapped clear-flag top write-key", []),
    ("mapped-twice", []), ("write-binned twice", TCMALLOC)])
def test_separate_faults_give_separate_findings(run, faults, names, preload):
    made = run(faults, *names.split(), preload=preload)
    found = harness.report("check", made.core, status=1)["findings"]
    assert [address(f["block"]) for f in found] == sorted(victim for victim, _ in parties(made))


def test_the_text_names_both_blocks(run, faults):
    made = run(faults, "overflow", writer="gcore")
    (victim, culprit), = parties(made)
    text = harness.coreheap("check", made.core, "--strict", status=1).stdout
    for words in (f"{victim:#x}  Account", f"{culprit:#x}  Label", "g_labels", "0x" + "78" * 8):
        assert words in text


@pytest.mark.parametrize("mode", ["quiet", "busy"])
@pytest.mark.parametrize("preload", [[], TCMALLOC], ids=["glibc", "tcmalloc"])
def test_a_healthy_heap_gives_no_finding_wherever_it_is_cut(run, churn, preload, mode):
    core = run(churn, 3, mode, 2000, preload=preload).core
    report = harness.report("check", core)
    assert report["corrupt"] is False and report["findings"] == []
    size = core.stat().st_size
    for percent in (99, 70, 30, 3):
        os.truncate(core, size * percent // 100)
        result = harness.coreheap("check", core, "--json", status=(0, 3))
        if result.stdout:
            report = json.loads(result.stdout)
            assert not report["findings"] and "corrupt-heap" not in codes(report)
            assert not report["complete"]


@pytest.mark.parametrize("preload", [[], TCMALLOC], ids=["glibc", "tcmalloc"])
def test_a_lone_thread_that_is_killed_inside_malloc_gives_no_finding(faults, tmp_path, preload):
    for number in range(8):
        core = harness.dump([faults, "interrupted"], tmp_path / str(number), preload=preload).core
        assert harness.report("check", core)["findings"] == []
        core.unlink()
