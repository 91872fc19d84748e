"""How sure `diff` is: of a program that does not grow, of a small leak, and of recorded sites."""

import itertools
from pathlib import Path

import pytest

from harness import CORPUS, COREHEAP, build, coreheap, dump, report

RECORDER = Path(COREHEAP).parent / "libcoreheap-recorder.so"


@pytest.fixture(scope="module")
def busy(workdir):
    """busy(requests, seed, records) gives a snapshot."""
    program = build("growth/busy.cpp", workdir / "busy")

    def snapshot(*arguments):
        path = workdir / ("-".join(map(str, arguments)) + ".chs")
        if not path.exists():
            core = dump([program, *arguments], workdir / path.stem, randomized=True).core
            coreheap("snap", core, "-o", path)
            core.unlink()
        return path

    return snapshot


def test_a_busy_program_that_does_not_grow_has_only_guesses(busy):
    snapshots = [busy(50000 + 7001 * i, 1) for i in range(15)]
    guesses = 0
    for old, new in itertools.combinations(snapshots, 2):
        for suspect in report("diff", old, new)["suspects"]:
            assert suspect["confidence"] == "guess", (old.name, new.name, suspect)
            assert "third dump" in suspect["doubt"]["remedy"]
            guesses += 1
    assert guesses > 30, "the program is not busy"


def test_a_small_leak_in_a_quiet_program_is_sure(busy):
    suspect, = report("diff", busy(50000, 1), busy(50000, 1, 100))["suspects"]
    assert (suspect["name"], suspect["count_delta"]) == ("g_audit", 100)
    assert (suspect["confidence"], suspect["doubt"]) == ("declared", None)
    assert suspect["grew"] == [{"name": "std::list<Record> node", "count_delta": 100,
                                "bytes_delta": suspect["bytes_delta"]}]


def test_more_dumps_settle_a_small_leak_in_a_busy_program(busy):
    snapshots = [busy(50000 + 7001 * i, 1, 1000 * i) for i in range(5)]
    assert all(row["confidence"] == "guess" for row in report("diff", *snapshots[:2])["suspects"])
    suspect = report("diff", *snapshots)["suspects"][0]
    assert (suspect["name"], suspect["confidence"]) == ("g_audit", "declared")


def test_text_names_a_suspect_once_and_fits_the_terminal(busy):
    text = coreheap("diff", busy(100, 1), busy(50000, 1), env={"COLUMNS": "72"}).stdout
    lines = [line for line in text.splitlines() if not line.startswith("Next: ")]
    assert sum("g_cache" in line for line in lines) == 1
    assert max(map(len, lines)) <= 72, text


def test_a_site_is_the_first_frame_in_the_users_code(workdir):
    library = build("growth/wrapped_library.c", workdir / "libtoolkit.so", "-O0", "-g0", "-shared",
                    "-fPIC")
    program = build("growth/wrapped.c", workdir / "wrapped", "-O0", library)
    old, new = (dump([program, count], workdir / f"wrapped{count}", preload=[RECORDER]).core
                for count in (0, 200))
    rows = report("diff", old, new, "--by", "site")["rows"]
    assert {row["name"]: row["count_delta"] for row in rows} == {
        "keep_through_wrappers": 600, "keep_with_malloc": 200}
    rows = report("diff", old, new, "--library-frames")["rows"]
    assert {row["name"] for row in rows} == {"toolkit_malloc0", "xmalloc", "keep_with_malloc"}
    site = report("diff", old, new)["suspects"][0]["site"]
    line = int(site.removeprefix("keep_through_wrappers (wrapped.c:").rstrip(")"))
    assert "g_kept" in (CORPUS / "growth/wrapped.c").read_text().splitlines()[line - 1]
