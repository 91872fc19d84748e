"""The headings and maps of pprof's text formats, against `go tool pprof` and gperftools' pprof."""

import re
import subprocess

import pytest

from harness import build, coreheap, report

STACKS = """\
     3:     3000 [     9:     9000] @ 0x401111 0x402222
     1:   700000 [     2:  1400000] @ 0x401333 0x402222
    40:      320 [    40:      320] @ 0x401555
"""
TOTALS = "heap profile: 44: 703320 [51: 1409320]"
MAP = "--- Memory map: ---\n  00400000-00500000: /absent/server\n"


def go_pprof(path):
    """The blocks and bytes in use, and the start, offset and path of each mapping."""
    text = subprocess.run(["go", "tool", "pprof", "-raw", "-symbolize=none", path], check=True,
                          capture_output=True, text=True).stdout
    samples = re.findall(r"(?m) (\d+) +(\d+): [\d ]*$", text.partition("Locations")[0])
    mappings = re.findall(r"(?m)^\d+: 0x(\w+)/\w+/0x(\w+) (/\S+)", text.partition("Mappings")[2])
    return ([sum(map(int, column)) for column in zip(*samples)],
            {(int(start, 16) - int(offset, 16), path) for start, offset, path in mappings})


def total(result):
    return [sum(row[figure] for row in result["rows"]) for figure in ("count", "bytes")]


def codes(result):
    return {warning["code"] for warning in result["warnings"]}


@pytest.mark.parametrize("kind", [
    "heapprofile", "heap_v2/524288", "heapz_v2/524288", "heapz_v2/1", "heap/1048576", "heap/2",
    "growth", "growthz", "fragmentation", "fragmentationz"])
def test_every_kind_adds_up_as_in_go_pprof(tmp_path, kind):
    path = tmp_path / "profile"
    path.write_text(f"{TOTALS} @ {kind}\n{STACKS}{MAP}")
    result = report("top", path)
    assert total(result) == pytest.approx(go_pprof(path)[0], abs=3)  # it rounds each line down
    assert result["complete"]
    assert codes(result) - {"missing-binary"} == (
        set() if "heap" in kind else {kind.rstrip("z") + "-profile"})


@pytest.mark.parametrize("heading", [TOTALS, "heap profile: 44: 703320 [44: 703320]",
                                     f"{TOTALS} @ heap"])
def test_the_oldest_headings_add_up_as_in_gperftools_pprof(tmp_path, heading):
    path = tmp_path / "profile"
    path.write_text(f"{heading}\n{STACKS}{MAP}")
    text = subprocess.run(["google-pprof", "--text", "--show_bytes", "/bin/true", path], check=True,
                          capture_output=True, text=True).stdout
    assert total(report("top", path))[1] == pytest.approx(
        float(re.search(r"Total: ([\d.]+) B", text)[1]), abs=3)


def test_every_form_of_mapping_is_placed_as_in_go_pprof(tmp_path):
    path = tmp_path / "profile"
    # pprof lists only the mappings that a stack goes through.
    stack = " ".join(f"0x7f0000{number}03000" for number in (1, 3, 5, 6, 7, 8))
    path.write_text(f"""heap profile: 1: 8 [1: 8] @ heapprofile
1: 8 [1: 8] @ 0x401111 {stack}
I0102 15:04:05.000000 77 maps.cc:45] --- Memory map: ---
\tbuild=/absent/out
  00400000-00500000: $build/server
  7f0000300000-7f0000310000: /absent/libplain.so
  0x7f0000102000-0x7f0000110000 /absent/liboffset.so (@2000) 00112233445566778899
I0102 15:04:05.000000 77 maps.cc:46] 7f0000500000-7f0000510000: /absent/liblogged.so
  7f0000600000-7f0000610000 r-xp /absent/libaccess.so
  7f0000700000-7f0000710000 rw-p /absent/data
7f0000801000-7f0000810000 r-xp 00001000 fe:00 8 /absent/libfull.so
  7fff00000000-7fff00002000: [vdso]
""")
    modules = report("info", path)["modules"]
    assert {(int(each["start"], 16), each["path"]) for each in modules} == go_pprof(path)[1]
    assert len(modules) == 6
    assert [each["build_id"] for each in modules if each["build_id"]] == ["00112233445566778899"]


def test_a_brief_map_gives_the_same_names(tmp_path):
    program = build("sites/foo_bar.c", tmp_path / "foo bar")
    subprocess.run([program], check=True, capture_output=True,
                   env={"HEAPPROFILE": tmp_path / "run", "LD_PRELOAD": "libtcmalloc.so.4"})
    full = sorted(tmp_path.glob("*.heap"))[-1]
    stacks, _, lines = full.read_text().partition("MAPPED_LIBRARIES:")
    brief = stacks + "--- Memory map: ---\n" + "".join(
        f"  {span}: {path} (@{offset})\n"
        for span, offset, path in re.findall(r"(?m)^(\S+) r-xp (\w+) \S+ \d+ +(/.*)$", lines))
    rows = report("top", "-", input=brief)["rows"]
    assert rows == report("top", full)["rows"]
    assert [row["name"] for row in rows[:2]] == ["bar", "foo"]


def test_go_writes_no_map():
    text = f"{TOTALS} @ heap/1048576\n{STACKS}#\t0x401110\tmain.main+0x10\tmain.go:5\n"
    assert not report("top", "-", input=text)["complete"]
    assert report("top", "-", input=text + "\n# runtime.MemStats\n# Alloc = 1\n")["complete"]


def test_an_unknown_kind_is_not_taken_for_the_live_heap():
    refusal = coreheap("top", "-", input=f"{TOTALS} @ heap_v3/5\n{STACKS}{MAP}", status=3).stderr
    assert "heap_v3" in refusal


def test_a_module_never_starts_at_address_zero():
    text = f"{TOTALS} @ heapprofile\n{STACKS}MAPPED_LIBRARIES:\n"
    result = report("info", "-", input=text + "00400000-00500000 r-xp 00400000 00:00 1 /absent/a\n")
    assert (result["modules"], codes(result)) == ([], {"missing-binary"})
