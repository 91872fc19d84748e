"""tcmalloc's growth stacks count memory that is free again, so they are never the live heap."""

import subprocess

import pytest

from harness import build, coreheap, report

TAKEN = pytest.approx(48 << 20, abs=1 << 20)


@pytest.fixture(scope="module")
def before(workdir):
    subprocess.run([build("sites/growth.cpp", workdir / "growth", "-ltcmalloc")], cwd=workdir,
                   check=True)
    return workdir / "before"


@pytest.fixture(scope="module", params=["profile", "snapshot"])
def after(request, before):
    if request.param == "profile":
        return before.with_name("after")
    assert report("snap", before.with_name("after"), "-o", before.with_name("chs"))["live"] is None
    return before.with_name("chs")


def test_reports_name_the_measure(after):
    for command in "tree", "top":
        result = report(command, after)
        assert (result["live"], result["measure"]) == (None, "growth")
        assert [warning["code"] for warning in result["warnings"]] == ["growth-profile"]
        lines = coreheap(command, after).stdout.splitlines()
        assert lines[0].startswith("live heap  unknown") and lines[1].startswith("growth ")
        assert not any("live" in line for line in lines[1:])
    assert (result["rows"][0]["name"], result["rows"][0]["bytes"]) == ("decode_frames", TAKEN)
    assert result["total"]["bytes"] == sum(row["bytes"] for row in result["rows"])


def test_no_gate_is_judged(before, after, tmp_path):
    for limit in "1MiB", "1GiB":
        (tmp_path / "budget").write_text(f"live <= {limit}")
        coreheap("top", after, "--budget", tmp_path / "budget", status=3)
        coreheap("diff", before, after, "--fail-over", limit, status=3)


def test_growth_is_compared_only_with_growth(before, after, tmp_path):
    result = report("diff", before, after)
    assert (result["live"], result["measure"]) == (None, "growth")
    assert (result["rows"][0]["name"], result["rows"][0]["bytes_delta"]) == ("decode_frames", TAKEN)
    assert "live" not in coreheap("diff", before, after).stdout
    heap = tmp_path / "heap"
    heap.write_text(before.read_text().replace("@ growth", "@ heapprofile"))
    for pair in (heap, after), (after, heap):
        result = report("diff", *pair)
        assert result["total"] is None and not result["rows"]


def test_an_export_does_not_call_it_in_use(after, tmp_path):
    coreheap("export", after, "--format", "pprof", "-o", tmp_path / "out")
    text = subprocess.run(["go", "tool", "pprof", "-raw", tmp_path / "out"], check=True,
                          capture_output=True, text=True).stdout
    assert "objects/count space/bytes" in text
