"""Bad input gets one clear message and exit 3, or a result that is marked partial."""

import json
import os
import random
import resource
import shutil
import stat
import struct
import subprocess
from types import SimpleNamespace

import pytest

from harness import COREHEAP, TIMEOUT, blocks, build, coreheap, dump, report


@pytest.fixture(scope="module")
def good(workdir):
    program = build("growth/handlers.cpp", workdir / "handlers")
    core = dump([program, 2000], workdir / "run").core
    snapshot = workdir / "good.chs"
    coreheap("snap", core, "-o", snapshot)
    yield SimpleNamespace(program=program, core=core, snapshot=snapshot)
    core.unlink()


def assert_refused(words, *arguments, **options):
    result = coreheap(*arguments, status=3, **options)
    assert result.stdout == "" and result.stderr.count("\n") == 1, result.stderr
    assert words in result.stderr


def codes(result):
    return {warning["code"] for warning in result["warnings"]}


def make_bad(kind, good, path):
    snapshot = good.snapshot.read_bytes()
    contents = {
        "empty": b"",
        "text": b"no dump\n" * 100,
        "executable": good.program.read_bytes(),
        "core header": good.core.read_bytes()[:40],
        "cut snapshot": snapshot[:-1],
        "changed snapshot": snapshot[:40] + bytes([snapshot[40] ^ 1]) + snapshot[41:],
        "newer snapshot": snapshot[:8] + struct.pack("<I", 3) + snapshot[12:],
    }
    if kind == "folder":
        path.mkdir()
    elif kind == "fifo":
        os.mkfifo(path)
    elif kind != "missing":
        path.write_bytes(contents[kind])


@pytest.mark.parametrize("kind, words", [
    ("missing", "No such file"), ("empty", "empty"), ("folder", "folder"),
    ("fifo", "not a regular file"), ("text", "not a"), ("executable", "executable"),
    ("core header", "input: "), ("cut snapshot", "cut short"), ("changed snapshot", "damaged"),
    ("newer snapshot", "version 3, which is newer"),
])
def test_what_cannot_be_read(good, tmp_path, kind, words):
    make_bad(kind, good, tmp_path / "input")
    for command in ("top", "tree", "leaks", "list"):
        assert_refused(words, command, "input", cwd=tmp_path)
    assert_refused(words, "why", "input", "0x10", cwd=tmp_path)
    assert_refused(words, "diff", "-q", good.snapshot, "input", "--json", cwd=tmp_path)

    (tmp_path / "out").write_text("precious")
    assert_refused("input: ", "snap", "input", "-o", "out", cwd=tmp_path)
    assert (tmp_path / "out").read_text() == "precious"


def segments(data):
    """The file offset and size of each PT_LOAD segment that has bytes."""
    start, count = struct.unpack_from("<Q", data, 32)[0], struct.unpack_from("<H", data, 56)[0]
    headers = (struct.unpack_from("<I4xQ16xQ", data, start + 56 * i) for i in range(count))
    return [(offset, size) for kind, offset, size in headers if kind == 1 and size]


def test_a_cut_core_gives_no_verdict(good, tmp_path):
    data, cut = good.core.read_bytes(), tmp_path / "cut"
    cut.write_bytes(data[:segments(data)[-3][0]])
    result = report("snap", cut, "-o", tmp_path / "cut.chs")
    assert not result["complete"] and result["leaked"] is None and "truncated" in codes(result)
    assert "leaked" not in {block.state for block in blocks(cut).values()}
    for path in (cut, tmp_path / "cut.chs"):
        assert not report("diff", good.snapshot, path)["complete"]
        assert report("leaks", path)["rows"] == []
        coreheap("top", path, "--strict", status=3)
        coreheap("leaks", path, "--fail-over", "1G", status=3)
        coreheap("diff", good.snapshot, path, "--fail-over", "1G", status=3)
    coreheap("snap", cut, "--strict", "-o", tmp_path / "strict.chs", status=3)
    assert not (tmp_path / "strict.chs").exists()


def test_a_core_cut_anywhere_is_never_called_complete(good, tmp_path):
    data, cut = good.core.read_bytes(), tmp_path / "cut"
    for size in (1, 64, 1000, *range(4096, len(data), len(data) // 12)):
        cut.write_bytes(data[:size])
        result = coreheap("snap", cut, "--json", "--graph", "-o", "/dev/null", status=(0, 3))
        assert "bug in coreheap" not in result.stderr
        assert result.returncode == 3 or not json.loads(result.stdout)["complete"], size


def test_no_heap_is_not_an_empty_heap(good, tmp_path):
    data, hollow = bytearray(good.core.read_bytes()), tmp_path / "hollow"
    for offset, size in segments(data):
        data[offset:offset + size] = bytes(size)
    hollow.write_bytes(data)
    result = report("top", hollow)
    assert result["live"] is None and result["rows"] == [] and "no-heap" in codes(result)
    result = report("diff", hollow, good.snapshot)
    assert result["live"] is None and result["suspects"] == [] and not result["complete"]
    assert "cannot be compared" in coreheap("diff", good.snapshot, hollow).stdout
    coreheap("diff", good.snapshot, hollow, "--fail-over", "1G", status=3)


@pytest.mark.parametrize("seed", range(12))
def test_a_scribbled_core(good, tmp_path, seed):
    chance, data = random.Random(seed), bytearray(good.core.read_bytes())
    places = [(0, 4096), *segments(data)]
    for _ in range(40):
        offset, size = chance.choice(places)
        at = offset + chance.randrange(size - 64)
        data[at:at + 64] = chance.randbytes(64)
    core, snapshot = tmp_path / "core", tmp_path / "out.chs"
    core.write_bytes(data)
    result = coreheap("snap", core, "--graph", "-o", snapshot, status=(0, 3))
    assert "bug in coreheap" not in result.stderr
    assert snapshot.exists() == (result.returncode == 0)
    if snapshot.exists():
        assert report("list", snapshot) == report("list", core)
    assert core.read_bytes() == data
    core.unlink()


def test_a_full_disk(good):
    assert_refused("No space left", "snap", "-q", good.core, "-o", "/dev/full")
    assert stat.S_ISCHR(os.stat("/dev/full").st_mode)
    for words in (["list", good.core], ["top", good.snapshot, "--json"], ["--help"]):
        with open("/dev/full", "w") as full:
            result = subprocess.run([COREHEAP, *words], stdout=full, stderr=subprocess.PIPE,
                                    text=True, timeout=TIMEOUT)
        assert result.returncode == 3 and "standard output: No space left" in result.stderr


def test_a_file_size_limit_spoils_nothing(good, tmp_path):
    (tmp_path / "old.chs").write_text("precious")
    for name in ("old.chs", "new.chs"):
        assert_refused("File too large", "snap", "-q", good.core, "-o", name, cwd=tmp_path,
                       preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100)))
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"old.chs": "precious"}


def test_outputs_that_are_refused(good, tmp_path):
    before = good.core.read_bytes()
    (tmp_path / "alias").symlink_to(good.core)
    for output in (good.core, tmp_path / "alias"):
        assert_refused("will not be overwritten", "snap", good.core, "-o", output)
    assert good.core.read_bytes() == before
    assert_refused("Is a directory", "snap", good.core, "-o", tmp_path)
    assert_refused("No such file", "snap", good.core, "-o", tmp_path / "absent" / "out")
    assert_refused("needs the dump", "snap", good.snapshot, "-o", tmp_path / "out")


@pytest.mark.parametrize("words", [["snap", "-o"], ["report", "-o"], ["top", "--markdown"],
                                   ["export", "--format", "folded", "-o"]], ids=lambda it: it[0])
def test_no_output_replaces_what_may_be_an_input(good, words, tmp_path):
    with open(good.core, "rb") as core:
        kept = {"dump": core.read(4096), "program": b"\x7fELF\2\1\1" + bytes(9) + b"\3\0",
                "packed": b"\x28\xb5\x2f\xfd" + bytes(12), "hints": b"g_context = server\n",
                "profile": b"\r\n" * 50 + b"heap profile: 0: 0 [0: 0] @ heapprofile\n"}
    command = [words[0], good.core, "--hints", "hints", *words[1:]]
    for name, content in kept.items():
        (tmp_path / name).write_bytes(content)
        assert_refused("will not be overwritten", *command, name, cwd=tmp_path)
    coreheap(*command, "-", status=2, cwd=tmp_path)
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == kept


def test_options_that_name_bad_files(good, tmp_path):
    for option in ("--exe", "--sysroot", "--debug-dir", "--hints", "--suppress"):
        assert_refused("No such file", "leaks", good.core, option, tmp_path / "absent")
    (tmp_path / "hints").write_text("g_context = server\n\nnonsense\n")
    assert_refused("hints: line 3", "top", good.core, "--hints", tmp_path / "hints")


def test_a_missing_or_rebuilt_binary_costs_names_and_no_blocks(good, tmp_path):
    program = shutil.copy(good.program, tmp_path / "server")
    core = dump([program, 2000], tmp_path / "run").core
    coreheap("snap", core, "-o", tmp_path / "named.chs")
    named = report("top", core, "--by", "owner")

    def check(code):
        result = report("top", core, "--by", "owner")
        assert result["live"] == named["live"]
        assert not any("Publisher" in row["name"] for row in result["rows"])
        assert any(w["code"] == code and "--exe" in w["message"] for w in result["warnings"])
        assert "different-names" in codes(report("diff", tmp_path / "named.chs", core))
        assert report("top", core, "--by", "owner", "--exe", good.program)["rows"] == named["rows"]

    os.unlink(program)
    check("missing-binary")
    build("growth/handlers.cpp", program, "-O1")
    check("build-id-mismatch")
