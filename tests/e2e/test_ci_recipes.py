"""The commands in docs/ci.md work as they are written there."""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest

import ci_reports
from harness import COREHEAP, ROOT, TIMEOUT, build, dump, report


def recipe(heading):
    section = (ROOT / "docs/ci.md").read_text().split(f"\n## {heading}\n")[1]
    return re.search(r"```\w+\n(.*?)```", section, re.DOTALL)[1]


def shell(command, folder, **variables):
    path = f"{Path(COREHEAP).parent}:{os.environ['PATH']}"
    return subprocess.run(["sh", "-ec", command], cwd=folder, timeout=TIMEOUT,
                          env={**os.environ, "PATH": path, **variables}).returncode


@pytest.fixture(scope="module")
def program(workdir):
    return build("crashes.c", workdir / "crashes", "-O0")


@pytest.fixture(scope="module")
def core(workdir, program):
    return dump([program, "write-a"], workdir / "run").core


def project(folder, program, tests):
    (folder / "CMakeLists.txt").write_text(f"""
cmake_minimum_required(VERSION 3.18)
project(sample NONE)
enable_testing()
add_executable(server_test IMPORTED)
set_target_properties(server_test PROPERTIES IMPORTED_LOCATION {program})
{tests}""")


def test_github_and_gitlab(program, tmp_path):
    project(tmp_path, program, f"add_test(good {program} none)\nadd_test(bad {program} write-a)")
    steps = re.findall(r"run: (.*)", recipe("GitHub Actions"))
    assert [shell(step, tmp_path, GITHUB_STEP_SUMMARY="summary") != 0 for step in steps] == [
        False, True, False]
    assert any("SIGSEGV in fail" in text for text in ci_reports.markdown(tmp_path / "summary"))
    steps = re.findall(r"    - (.*)", recipe("GitLab"))
    assert [shell(step, tmp_path) != 0 for step in steps] == [False, True]
    assert [case[1] for case in ci_reports.junit(tmp_path / "crashes.xml")] == ["failure"]
    [group] = report("collect", tmp_path / "crashes", "-o", tmp_path / "index")["groups"]
    assert group["count"] == 2


def test_ctest(tmp_path):
    source = tmp_path / "server.c"
    source.write_text("#include <stdlib.h>\nvoid *g; int main(void) { g = malloc(1000); }\n")
    project(tmp_path, build(source, tmp_path / "server_test"), recipe("CTest"))
    assert shell("cmake -B build", tmp_path) == 0
    for limit, passes in [(1000, True), (999, False)]:
        (tmp_path / "heap.budget").write_text(f"owner g <= {limit}")
        assert (shell("ctest --test-dir build -L memory", tmp_path) == 0) == passes


def test_systemd_coredump(core, tmp_path):
    stored = tmp_path / "systemd/coredump/core.crashes.0.5f3a.1234.1700000000000000.zst"
    stored.parent.mkdir(parents=True)
    assert shell(f"zstd <{core} >{stored}", tmp_path) == 0
    for status in ("new", "done", "snapshot"):
        if status == "snapshot":
            stored.unlink()
        assert shell(recipe("systemd-coredump").replace("/var/lib/", "./"), tmp_path) == 0
        index = json.loads((tmp_path / "coreheap/index.json").read_text())
        assert [file["status"] for file in index["files"]] == [status]


def test_a_core_pattern_pipe(core, tmp_path):
    script = recipe("A core_pattern pipe").replace("/usr/local/bin/coreheap", COREHEAP)
    (tmp_path / "handler").write_text(script.replace("/var/lib", str(tmp_path)))
    subprocess.run(["/bin/sh", tmp_path / "handler", str(os.getpid()), "17"], env={}, check=True,
                   input=core.read_bytes(), timeout=TIMEOUT, preexec_fn=lambda: os.closerange(1, 3))
    [group] = report("collect", tmp_path / "coreheap", "-o", tmp_path / "index")["groups"]
    assert group["name"].startswith("SIGSEGV in fail")
