"""`list --since`, and the new blocks under the suspects of `diff`."""

import subprocess
from types import SimpleNamespace

import pytest

from harness import blocks, build, coreheap, report


def grow(program, folder):
    """Snapshots of one run before and after it grows, and the addresses that it made in between."""
    folder.mkdir()
    run = SimpleNamespace(old=folder / "old.chs", totals=folder / "totals.chs",
                          new=folder / "new.chs")
    with subprocess.Popen([program], stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          text=True) as process:
        def add(count):
            print(count, file=process.stdin, flush=True)
            return [int(word, 16) for word in process.stdout.readline().split()]

        process.stdout.readline()
        run.first = add(100)
        coreheap("snap", "--pid", process.pid, "--graph", "-o", run.old)
        coreheap("snap", "--pid", process.pid, "-o", run.totals)
        run.note, *run.orders = add(500)
        coreheap("snap", "--pid", process.pid, "--graph", "-o", run.new)
        run.listed = coreheap("list", "--pid", process.pid, "--since", run.old).stdout
    return run


@pytest.fixture(scope="module")
def runs(workdir):
    program = build("objects/grower.c", workdir / "grower")
    return [grow(program, workdir / name) for name in ("first", "second")]


def test_list_gives_exactly_the_new_blocks(runs):
    run = runs[0]
    assert run.note in run.first, "the note is to reuse an order's address"
    assert set(blocks(run.new, "--since", run.old)) == {run.note, *run.orders}
    assert set(blocks(run.new, "--since", run.old, "--type", "order")) == set(run.orders)
    assert run.listed == coreheap("list", run.new, "--since", run.old).stdout
    assert not blocks(run.new, "--since", run.new)


def test_a_suspect_has_examples_of_its_new_blocks(runs):
    run = runs[0]
    result = report("diff", run.old, run.new)
    new = result["suspects"][0]["new_blocks"]
    examples = {int(block["address"], 16) for block in new["examples"]}
    assert new["count"] == 500 and len(examples) == 3 and examples <= set(run.orders)
    assert result["new_blocks_unknown"] is None
    text = coreheap("diff", run.old, run.new).stdout
    assert all(hex(address) in text for address in examples) and "reuses" in text


def test_it_says_when_they_cannot_be_known(runs):
    for old, words in (runs[1].old, "separate runs"), (runs[0].totals, "--graph"):
        assert words in coreheap("list", runs[0].new, "--since", old, status=3).stderr
        result = report("diff", old, runs[0].new)
        assert words in result["new_blocks_unknown"]
        assert result["suspects"][0]["new_blocks"] is None
        assert words in coreheap("diff", old, runs[0].new).stdout
    coreheap("list", runs[0].new, "--since", runs[0].old, "--state", "free", status=2)
