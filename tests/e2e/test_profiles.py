"""Heap profiles, against what the programs allocate and what pprof and jeprof make of them."""

import gzip
import random
import re
import shutil
import subprocess
from collections import Counter

import pytest

from harness import CORPUS, ROOT, build, coreheap, report

EACH = {"count": 1000, "bytes": 102_400_000}
BOTH = {"count": 2000, "bytes": 204_800_000}


def run(program, *arguments, **env):
    subprocess.run([program, *arguments], env=env, cwd=program.parent, check=True,
                   capture_output=True)


def profiles_of(program):
    run(program, HEAPPROFILE=str(program), LD_PRELOAD="libtcmalloc.so.4")
    return sorted(program.parent.glob(f"{program.name}.*.heap"))


@pytest.fixture(scope="module")
def foo_bar(tmp_path_factory):
    return build("sites/foo_bar.c", tmp_path_factory.mktemp("two  spaces #") / "foo_bar")


@pytest.fixture(scope="module")
def series(foo_bar):
    """gperftools writes one profile at 100 MiB, and one at exit."""
    return profiles_of(foo_bar)


@pytest.fixture(scope="module")
def heap(series):
    return series[-1]


@pytest.fixture(scope="module")
def workshop(tmp_path_factory):
    """The program, its full profile and its sampled one."""
    program = build("sites/workshop.cpp", tmp_path_factory.mktemp("workshop") / "workshop",
                    "-O1", "-ltcmalloc")
    run(program, "sample", TCMALLOC_SAMPLE_PARAMETER="16384")
    return program, profiles_of(program)[-1], program.parent / "sample"


def tally(row):
    return {"count": row["count"], "bytes": row["bytes"]}


def sites(*arguments, **options):
    return {row["name"]: row for row in report("top", *arguments, **options)["rows"]}


def codes(result):
    return {warning["code"] for warning in result["warnings"]}


def pprof(program, profile, *options, tool="google-pprof"):
    """Flat and cumulative figures by function. Names lose their arguments and their `(inline)`."""
    # pprof takes the innermost return address for the call, and so may name the code after it.
    mended = profile.with_name("mended")
    mended.write_text(re.sub(r"@ (0x\w+)", lambda first: f"@ {int(first[1], 16) - 1:#x}",
                             profile.read_text()))
    text = subprocess.run([tool, "--text", "--show_bytes", *options, program, mended], check=True,
                          capture_output=True, text=True).stdout
    flat, cumulative = Counter(), Counter()
    for own, total, name in re.findall(r"^ *(\d+) +\S+% +\S+% +(\d+) +\S+% (\S+)", text, re.M):
        flat[name] += int(own)
        cumulative[name] += int(total)
    return flat, cumulative


def test_foo_and_bar(heap):
    result = report("top", heap, "--by", "site")
    assert (result["complete"], result["warnings"], result["live"]) == (True, [], BOTH)
    assert (result["leaked"], result["typed"], result["free"]) == (None, None, None)
    assert {row["name"]: tally(row) for row in result["rows"] if row["count"]} == {
        "foo": EACH, "bar": EACH}
    lines = [" ".join(line.split()) for line in coreheap("top", heap).stdout.splitlines()]
    assert lines[0].startswith("live heap 195.3 MiB in 2,000 blocks")
    assert lines[2:5] == ["flat flat% sum% cum cum% blocks site",
                          "97.7 MiB 50.0% 50.0% 97.7 MiB 50.0% 1,000 bar",
                          "97.7 MiB 50.0% 100% 97.7 MiB 50.0% 1,000 foo"]
    assert "0 B 0.0% 100% 195.3 MiB 100% 0 main" in lines


OURS = ["two_lines", "keep_inlined", "recurse", "churn", "fill_names", "fill_prices", "tc_handler",
        "main"]


@pytest.mark.parametrize("which, theirs, ours, figure", [
    (1, "--inuse_space", [], "bytes"), (1, "--alloc_objects", ["--allocated"], "count"),
    (2, "--inuse_space", [], "bytes"), (2, "--inuse_objects", [], "count")])
def test_agrees_with_pprof(workshop, which, theirs, ours, figure):
    flat, cumulative = pprof(workshop[0], workshop[which], theirs)
    rows = sites(workshop[which], "--library-frames", *ours)
    slack = 0 if which == 1 else 20  # each stack's estimate is rounded
    assert sum(row[figure] for row in rows.values()) == pytest.approx(
        sum(flat.values()), abs=2 * slack)
    for name in OURS:
        row = rows.get(name, {figure: 0, "cumulative": {figure: 0}})
        assert row[figure] == pytest.approx(flat[name], abs=slack), name
        assert row["cumulative"][figure] == pytest.approx(cumulative[name], abs=slack), name
    assert flat["two_lines"] and flat["keep_inlined"]


def test_jemalloc_agrees_with_jeprof(foo_bar, tmp_path):
    program = tmp_path / "foo_bar"
    shutil.copy(foo_bar, program)
    run(program, LD_PRELOAD="libjemalloc.so.2", MALLOC_CONF="prof:true,prof_final:true")
    profile, = tmp_path.glob("jeprof.*.heap")
    _, cumulative = pprof(program, profile, tool="jeprof")
    rows = sites(profile)
    for name in "foo", "bar":
        assert rows[name]["bytes"] == pytest.approx(cumulative[name], abs=1)
    assert "--allocated has no data" in coreheap("top", profile, "--allocated", status=3).stderr


def test_containers_count_for_the_function_that_filled_them(workshop):
    rows = sites(workshop[1])
    assert rows["fill_prices"]["count"] == 1 + 20000
    assert rows["fill_names"]["count"] == 2 + 2000
    assert sites(workshop[1], "--library-frames")["fill_prices"]["count"] == 1
    assert tally(rows["recurse"]) == rows["recurse"]["cumulative"] == {
        "count": 10, "bytes": 2_000_000}
    assert next(iter(sites(workshop[1], "--blocks"))) == "fill_prices"


def test_lines(workshop):
    source = (CORPUS / "sites" / "workshop.cpp").read_text().splitlines()
    line = {text.split()[-1]: at for at, text in enumerate(source, 1) if "// line:" in text}
    rows = sites(workshop[1], "--lines")
    for function, mark, size in [("two_lines", "small", 1000), ("two_lines", "large", 30000),
                                 ("keep_inlined", "inlined", 7000)]:
        row = rows[f"{function} (workshop.cpp:{line[mark]})"]
        assert (row["function"], row["line"], row["bytes"]) == (function, line[mark], 300 * size)


def test_tree(heap):
    node = report("tree", heap)["tree"]
    while node["name"] != "main":
        node, = node["children"]
    assert tally(node) == BOTH
    assert {child["name"]: child["self"] for child in node["children"]} == {
        "foo": EACH, "bar": EACH}
    foo, = report("tree", heap, "--invert", "--filter", "foo")["tree"]["children"]
    assert (foo["name"], tally(foo), foo["children"][0]["name"]) == ("foo", EACH, "main")


def test_diff_and_snapshot(series, tmp_path):
    grown = BOTH["count"] - int(series[0].read_text().split(":")[1])
    saved = tmp_path / "saved.chs"
    coreheap("snap", series[-1], "-o", saved)
    assert report("top", saved, "--lines") == report("top", series[-1], "--lines")
    result = report("diff", series[0], saved, "--fail-over", "10MiB", status=1)
    for part in "rows", "suspects":
        assert [(row["name"], row["count_delta"]) for row in result[part]] == [("bar", grown)]


def test_what_a_profile_cannot_answer(heap, tmp_path):
    assert report("leaks", heap)["leaked"] is None
    budget = tmp_path / "budget"
    for rule, status in [("live <= 1GiB", 0), ("live <= 1MiB", 1), ("leaked <= 1GiB", 3),
                         ("live type Job <= 1GiB", 3)]:
        budget.write_text(rule)
        coreheap("top", heap, "--budget", budget, status=status)
    for command in (["top", "--by", "type"], ["top", "--waste"], ["tree", "--by", "owner"],
                    ["leaks", "--fail-over", "1GiB"], ["list"], ["check"], ["frag"]):
        assert "a heap profile" in coreheap(*command, heap, status=3).stderr
    old = ROOT / "tests" / "snapshots" / "v1.chs"
    for command in ["top", old], ["tree", old], ["leaks", old], ["diff", old, heap]:
        advice = coreheap(*command, "--by", "site", status=3).stderr
        assert all(way in advice for way in ("run --sites", "LD_PRELOAD", "HEAPPROFILE"))


def test_a_rebuilt_binary_gives_no_names(foo_bar, tmp_path):
    program = tmp_path / "foo_bar"
    shutil.copy(foo_bar, program)
    profile = profiles_of(program)[-1]
    program.unlink()
    assert codes(report("top", profile)) == {"missing-binary"}
    build("sites/foo_bar.c", program, "-O1")
    result = report("top", profile)
    assert codes(result) == {"build-id-mismatch"}
    assert all(row["name"].startswith("foo_bar+0x") for row in result["rows"] if row["count"])
    result = report("top", profile, "--exe", foo_bar)
    assert codes(result) == {"unverified-binary"}
    assert [row["name"] for row in result["rows"][:2]] == ["bar", "foo"]


def respaced(text, space):
    """Changes all spacing but that inside paths."""
    return re.sub(r"(?m)^[^/\n]+", lambda head: re.sub(" +", space, head[0]), text)


@pytest.mark.parametrize("change", [
    lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    lambda text: text.replace("\n", "\r").encode(),
    lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    lambda text: ("\n \n" + text.replace("\n", " \t\n\n").rstrip()).encode(),
    lambda text: respaced(text, "\t \u00a0").encode(),
    lambda text: re.sub(r"(?<=[:[@]) +", "", text).replace("0x", "0X").encode(),
    lambda text: gzip.compress(text.replace("\n", "\n" * 50000, 30).encode()),
])
def test_untidy_files_read_like_clean_ones(heap, change, tmp_path):
    path = tmp_path / "untidy"
    path.write_bytes(change(heap.read_text()))
    assert report("top", path) == report("top", heap)


@pytest.mark.parametrize("number, line", [
    (1, "heap profile: many"), (2, "1: 2 [3: 4] @ 0xnope"), (3, f"1: {2**64} [3: 4] @ 0x1"),
    (2, "-1: 2 [3: 4] @ 0x1"), (2, "1: 2 [3: 4] @ 0x1\0"), (7, "5000-4000 r-xp 0 00:00 1 /bin/x")])
def test_a_bad_line_is_named(heap, number, line):
    lines = heap.read_text().split("\n")
    lines[number - 1] = line
    assert f"line {number}:" in coreheap("top", "-", input="\n".join(lines), status=3).stderr


def test_stacks_that_are_left_out_still_count(heap):
    lines = heap.read_text().splitlines(keepends=True)
    result = report("top", "-", input="".join(lines[:2] + lines[3:]))
    assert (result["rows"][0]["name"], tally(result["rows"][0])) == ("(no recorded site)", EACH)
    assert codes(result) == {"unlisted-stacks"}
    result = report("top", "-", input="".join(lines[:3])[:-4])
    assert (result["complete"], codes(result), result["live"]) == (False, {"truncated"}, BOTH)


def test_cut_and_hostile_files(heap):
    text, chance = heap.read_text(), random.Random(7)
    deep = text.replace("@ 0x", "@ " + "0x1 " * 5000 + "0x")
    huge = text.replace("102400000", str(2**62)).replace("heapprofile", f"heap_v2/{2**63}")
    for hostile in [deep, huge, *(text[:chance.randrange(1, 900)] for _ in range(10))]:
        coreheap("tree", "-", "--json", input=hostile, status=(0, 3))
        coreheap("snap", "-", "-o", "/dev/null", input=hostile, status=(0, 3))


def test_an_empty_sample_says_how_to_get_one(workshop):
    run(workshop[0], "empty")
    refusal = coreheap("top", workshop[0].parent / "empty", status=3).stderr
    assert "TCMALLOC_SAMPLE_PARAMETER" in refusal
