"""Threads, forks and corruption on another glibc. scripts/sweep-glibc fetches it and runs this."""

import os
import subprocess
from pathlib import Path

import pytest

import harness
from test_blank_stacks import assert_no_verdict
from test_calls_in_flight import assert_only_real_leaks_trip_a_gate
from test_check import GLIBC_FAULTS, assert_names
from test_forks import assert_only_the_lost_are_leaked, child_of
from test_live import running

LIBRARIES = Path(os.environ["GLIBC_LIBRARIES"])


def on_that_glibc(source):
    @pytest.fixture(scope="module")
    def program(workdir):
        return harness.build(source, workdir / Path(source).stem, "-Wl,-z,now",
                             f"-Wl,--dynamic-linker={LIBRARIES}/ld-linux-x86-64.so.2",
                             f"-Wl,--disable-new-dtags,-rpath,{LIBRARIES}")
    return program


holders, forks = on_that_glibc("threads/holders.c"), on_that_glibc("threads/forks.c")
stepped, faults = on_that_glibc("threads/stepped.c"), on_that_glibc("corrupt/faults.c")

WRITERS = {
    "gcore": ["gdb", "-nx", "-batch", "-readnever", "-ex", "gcore dump", "-p"],
    "lldb": ["lldb-19", "-x", "-b", "-o",
             "process save-core --plugin-name=minidump --style full dump",
             "-o", "detach", "-p"],
}


@pytest.mark.parametrize("writer", WRITERS)
@pytest.mark.parametrize("state, whose", [([], "of 4 threads"), (["ended"], "have ended")])
def test_a_debuggers_dump_is_whole_or_says_so(holders, tmp_path, writer, state, whose):
    with running(holders, 3, "wait", *state, env={"MALLOC_ARENA_MAX": "1"}) as process:
        subprocess.run([*WRITERS[writer], str(process.pid)], cwd=tmp_path, check=True,
                       capture_output=True)
    report = harness.report("leaks", tmp_path / "dump")
    print(f"{writer}: complete is {report['complete']}")
    if report["complete"]:
        assert report["leaked"]["count"] == 0
    else:
        assert_no_verdict(tmp_path / "dump", whose)


def test_a_running_process_with_gigabytes_of_stacks_is_read_whole(holders):
    with running(holders, 200, "wait") as process:
        report = harness.report("leaks", f"--pid={process.pid}")
    assert report["complete"] and report["leaked"]["count"] == 0


@pytest.mark.parametrize("scene", ["exit", "calls", "lone"])
def test_calls_in_flight(stepped, scene):
    assert_only_real_leaks_trip_a_gate(stepped, scene, "glibc")


@pytest.mark.parametrize("options", ["", "malloc-stacks", "from-thread", "unseen"])
def test_forks(forks, tmp_path, options):
    assert_only_the_lost_are_leaked(child_of(forks, tmp_path / "run", "glibc", options))


@pytest.mark.parametrize("place", [[], ["thread"]], ids=["main", "thread"])
@pytest.mark.parametrize("fault", [name for name in GLIBC_FAULTS if name.startswith("twice")])
def test_double_frees(faults, tmp_path, fault, place):
    assert_names(harness.dump([faults, *place, fault], tmp_path / "run"), *GLIBC_FAULTS[fault])
