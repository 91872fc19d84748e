"""Types as people name them, and hints that have no effect."""

import pytest

import harness
from harness import blocks, coreheap, report


@pytest.fixture(scope="module")
def program(workdir):
    return harness.build("hinted.c", workdir / "hinted", "-O0")


@pytest.fixture(scope="module")
def core(program, workdir):
    return harness.dump(program, workdir / "dump").core


def with_hints(folder, *lines):
    (folder / "mine").write_text("".join(f"{line}\n" for line in lines))
    return ["--hints", folder / "mine"]


@pytest.mark.parametrize("hint, owner, wanted", [
    ("struct entry.value = struct session *", "entry.value", "session"),
    ("g_entry → struct entry.value = const struct session *", "entry.value", "session"),
    ("entry->class enum colour *", "entry.class", "colour[]"),
])
def test_a_keyword_in_a_hint(core, tmp_path, hint, owner, wanted):
    hints = with_hints(tmp_path, hint)
    assert [row.type for row in blocks(core, *hints).values()
            if row.owner.endswith(owner)] == [wanted]
    assert report("top", core, *hints)["warnings"] == []


@pytest.mark.parametrize("name, size", [("struct session", 24), ("class  sess*", 24),
                                        ("union cell", 40)])
def test_a_keyword_in_a_budget_or_an_argument(core, tmp_path, name, size):
    (tmp_path / "budget").write_text(f"type {name} <= {size - 1}\n")
    (gate,) = report("top", core, "--budget", tmp_path / "budget", status=1)["gates"]
    assert gate["bytes"] == size
    assert [row.size for row in blocks(core, "--type", name).values()] == [size]
    assert report("why", core, name)["matched"]["bytes"] == size
    for option in "--type", "--filter":
        assert report("tree", core, option, name)["tree"]["bytes"] >= size


@pytest.mark.parametrize("lines, reason", [
    (["entry.value = nobody"], "has no type `nobody`"),
    (["entry.value = void *"], "`void` says nothing"),
    (["entry.nothing = session"], "named `entry.nothing` points into the heap"),
    (["entry.typed = cell"], "is declared to point to `session`"),
    (["entry.value = huge"], "does not fit `huge`, which takes 800 bytes"),
    (["entry.alias = huge"], "is held by another pointer"),
    (["value = cell", "entry.value = session"], "such as line 2 of mine"),
    (["entry.value = cell", "entry.value = session"], "such as line 2 of mine"),
])
def test_a_hint_with_no_effect_says_why(core, tmp_path, lines, reason):
    without = blocks(core, *with_hints(tmp_path, *lines[1:]))
    hints = with_hints(tmp_path, *lines)
    assert [row.type for row in blocks(core, *hints).values()] == [
        row.type for row in without.values()]
    (warning,) = report("top", core, *hints)["warnings"]
    assert warning["code"] == "unused-hint" and warning["message"].startswith("mine, line 1: ")
    assert reason in warning["message"]


def test_hints_come_too_late_for_a_snapshot(core, tmp_path):
    coreheap("snap", core, "-o", tmp_path / "a.chs")
    hints = with_hints(tmp_path, "entry.value = session")
    for words in (["top", tmp_path / "a.chs"], ["sql", tmp_path / "a.chs", "select 1"],
                  ["collect", tmp_path, "-o", tmp_path]):
        assert "hints do not change a snapshot" in coreheap(*words, *hints).stderr
