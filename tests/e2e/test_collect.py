"""`collect` finds every dump, groups equal crashes and no others, and survives bad files."""

import gzip
import json
import os
import resource
import shutil
import subprocess

import pytest

import ci_reports
from harness import CORPUS, ROOT, build, coreheap, dump, report
from minidump import Minidump

FAULTS = ["write-a", "write-b", "strlen", "assert-a", "assert-b", "die-a", "die-b", "request-a",
          "request-b", "overflow", "call-a", "call-b"]
SECRET = "hunter2-5f0c9e71"


@pytest.fixture(scope="module")
def program(workdir):
    return build("crashes.c", workdir / "crashes", "-O0")


@pytest.fixture(scope="module")
def cores(workdir, program):
    """Two different crashes, with a secret in the heap, the arguments and the environment."""
    return [dump([program, fault, "none", 0, SECRET], workdir / fault, env={"KEY": SECRET}).core
            for fault in ("assert-a", "write-a")]


def statuses(index, folder):
    return {os.path.relpath(file["path"], folder): file["status"] for file in index["files"]}


def line_of(text):
    lines = (CORPUS / "crashes.c").read_text().splitlines()
    [number] = [number for number, line in enumerate(lines, 1) if text in line]
    return number


@pytest.mark.parametrize("flags", [[], ["-s"], ["-static"]], ids=["dwarf", "stripped", "static"])
def test_equal_crashes_group_and_no_others(program, tmp_path, flags):
    if flags:
        program = build("crashes.c", tmp_path / "crashes", "-O0", *flags)
    # Without names, the calls of a recursion are not known for those of one function.
    depths = (1, 5, 9) if flags == ["-s"] else (0, 5, 9)
    for fault in FAULTS:
        for handler, depth in zip(("none", "raise", "abort"), depths):
            dump([program, fault, handler, depth], tmp_path / "in" / fault / handler,
                 randomized=True)
    groups = report("collect", tmp_path / "in", "-o", tmp_path / "out")["groups"]
    by_fault = {tuple(path.split("/")[-3] for path in group["paths"]): group for group in groups}
    assert sorted(by_fault) == sorted((fault,) * 3 for fault in FAULTS)
    if not flags:
        name = by_fault[("assert-b",) * 3]["name"]
        assert name == f"SIGABRT in fail (crashes.c:{line_of('assert-b')})"
    shutil.rmtree(tmp_path / "in")


def test_dumps_are_found_by_content(cores, tmp_path):
    folder = tmp_path / "in"
    (folder / "a/b").mkdir(parents=True)
    content = cores[0].read_bytes()
    packed = gzip.compress(content, 1)
    files = {"core": content, "a/b/core": cores[1].read_bytes(), "a/notes.txt": packed,
             "mini": bytes(Minidump()), "a/bad": content[:40], "a/bad.chs": b"\x89CHS\r\n\x1a\n1",
             "core.txt": b"text", "core.0": b"", "core.gz": gzip.compress(b"log\n" * 10**6, 1),
             "empty.gz": gzip.compress(b""), "x.crash": b"ProblemType: Package\n"}
    for name, data in files.items():
        (folder / name).write_bytes(data)
    shutil.copy("/bin/true", folder / "core.exe")
    shutil.copy(ROOT / "tests/snapshots/v1-graph.chs", folder / "saved")
    os.mkfifo(folder / "core.fifo")
    for name, target in {"loop": "loop", "a/up": "..", "zero": "/dev/zero", "link": "core"}.items():
        (folder / name).symlink_to(target)
    line = ["collect", folder, folder / "a", "-o", tmp_path / "out/deep"]
    index = report(*line, "--junit", tmp_path / "out/deep/r.xml")
    assert statuses(index, folder) == {
        "core": "new", "a/b/core": "new", "a/notes.txt": "new", "mini": "new", "a/bad": "failed",
        "a/bad.chs": "failed", "saved": "snapshot"}
    assert [group["count"] for group in index["groups"]] == [2, 1, 1]
    assert not index["complete"]
    assert index == json.loads((tmp_path / "out/deep/index.json").read_text())
    assert len(list((tmp_path / "out/deep").glob("*.chs"))) == 4
    assert sorted(case[1] for case in ci_reports.junit(tmp_path / "out/deep/r.xml")) == [
        "error", "error", "failure", "failure", "failure", "passed"]
    coreheap(*line, "--strict", status=3)


def test_a_second_run_does_only_what_changed(cores, tmp_path):
    core = tmp_path / "core"
    size = max(path.stat().st_size for path in cores)
    core.write_bytes(cores[0].read_bytes().ljust(size, b"\0"))
    coreheap("snap", core, "-o", tmp_path / "twin.chs")
    line = ["collect", tmp_path, "-o", tmp_path]
    first = report(*line)
    assert statuses(first, tmp_path) == {"core": "new", "twin.chs": "duplicate"}
    written = os.stat(first["files"][0]["snapshot"])
    second = report(*line)
    assert statuses(second, tmp_path) == {"core": "done", "twin.chs": "duplicate"}
    assert second["groups"] == first["groups"] and first["groups"][0]["count"] == 1
    assert os.stat(first["files"][0]["snapshot"]).st_ctime_ns == written.st_ctime_ns

    before, content = core.stat(), cores[1].read_bytes().ljust(size, b"\0")
    core.write_bytes(content)
    os.utime(core, ns=(before.st_atime_ns, before.st_mtime_ns))
    third = report(*line)
    assert statuses(third, tmp_path) == {"core": "new", "twin.chs": "snapshot"}
    assert len(third["groups"]) == 2

    os.truncate(third["files"][0]["snapshot"], 100)
    assert statuses(report(*line), tmp_path)["core"] == "new"
    assert core.read_bytes() == content


def test_a_dump_is_never_written_over(cores, tmp_path):
    shutil.copy(cores[0], tmp_path / "index.json")
    coreheap("collect", tmp_path, "-o", tmp_path, status=3)
    assert (tmp_path / "index.json").read_bytes() == cores[0].read_bytes()


def test_running_out_of_memory_costs_one_dump(cores, tmp_path):
    # Read from a pipe, zstd cannot know that a window of 2 GiB is more than it needs.
    (tmp_path / "a").write_bytes(subprocess.run(["zstd", "-1", "--zstd=wlog=31"], check=True,
                                                input=cores[0].read_bytes(),
                                                capture_output=True).stdout)
    shutil.copy(cores[1], tmp_path / "b")
    index = report("collect", tmp_path, "-o", tmp_path, "-j", 1,
                   preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30)))
    assert statuses(index, tmp_path) == {"a": "failed", "b": "new"}
    assert "memory" in index["files"][0]["error"]


def test_a_dump_that_shrinks_costs_only_itself(cores, tmp_path):
    shim = build("shrink.c", tmp_path / "shrink.so", "-shared", "-fPIC")
    for name, core in zip("ab", cores):
        shutil.copy(core, tmp_path / name)
    index = report("collect", tmp_path, "-o", tmp_path,
                   env={"LD_PRELOAD": str(shim), "SHRINK": str(tmp_path / "a")})
    assert statuses(index, tmp_path) == {"a": "failed", "b": "new"}
    assert "shrank" in index["files"][0]["error"]


def test_no_dumps_and_no_folder(tmp_path):
    line = ["collect", tmp_path, "-o", tmp_path]
    assert report(*line, "--junit", tmp_path / "r.xml")["groups"] == []
    assert [case[1] for case in ci_reports.junit(tmp_path / "r.xml")] == ["passed"]
    (tmp_path / "budget").write_text("live <= 1G")
    coreheap(*line, "--budget", tmp_path / "budget", status=3)
    coreheap("collect", tmp_path / "absent", "-o", tmp_path / "absent", status=3)


def test_a_secret_is_in_no_output(cores, tmp_path):
    assert cores[0].read_bytes().count(SECRET.encode()) >= 3
    result = coreheap("collect", *cores, "-o", tmp_path, "--junit", tmp_path / "r.xml",
                      "--markdown", tmp_path / "r.md")
    texts = [(result.stdout + result.stderr).encode()]
    for path in tmp_path.iterdir():
        texts.append(data := path.read_bytes())
        at = data.index(b"NAME") if path.suffix == ".chs" else len(data)
        while at < len(data):
            size = int.from_bytes(data[at + 4:at + 12], "little")
            texts.append(subprocess.run(["zstd", "-dc"], input=data[at + 12:at + 12 + size],
                                        check=True, capture_output=True).stdout)
            at += 16 + size
    assert sum(b"g_secret" in text for text in texts) >= 5
    assert not any(SECRET.encode() in text for text in texts)


def test_hostile_names_stay_text(tmp_path):
    poison = b"\n```\n# <b>&amp;]]>\"'|*a*[l](u)`www.x.org a@b.org\x1b\xff\xef\xbf\xbe\\`"
    shown = r"""\x0a```\x0a# <b>&amp;]]>"'|*a*[l](u)`www.x.org a@b.org\x1b\xff\xef\xbf\xbe""" "\\`"
    room, source = b"Q" * len(poison), tmp_path / "names.c"
    source.write_bytes((CORPUS / "names.c").read_bytes().replace(b"QQQQ", room))
    program = tmp_path / os.fsdecode(poison)
    program.write_bytes(build(source, tmp_path / "plain", "-O0").read_bytes().replace(room, poison))
    program.chmod(0o755)
    core = dump(program, tmp_path / "in").core
    core.rename(core.with_name(program.name))
    coreheap("collect", tmp_path / "in", "-o", tmp_path / "out", "--junit", tmp_path / "r.xml")
    [(name, _, text)] = ci_reports.junit(tmp_path / "r.xml")
    [_, heading, message, block] = ci_reports.markdown(tmp_path / "out/index.md")
    assert name == heading and name.startswith(shown)
    assert text == f"{message}\n{block}"
    for prefix in ("function_", "global_", "type_", "source_", "in/"):
        assert prefix + shown in block
