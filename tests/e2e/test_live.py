"""--pid, on processes that these tests start."""

import contextlib
import json
import os
import resource
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest

import harness
import oracle

NO_PID = 2**31 - 1  # above any pid_max

# Root passes every check of ptrace, so as root the tests of refusals give up its capabilities.
IS_ROOT = os.geteuid() == 0
POWERLESS = ["setpriv", "--bounding-set=-all", "--inh-caps=-all"] if IS_ROOT else []
NOBODY = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"] if IS_ROOT else []


@pytest.fixture(scope="module")
def program(workdir):
    return harness.build("live.c", workdir / "live")


@contextlib.contextmanager
def running(*command, **options):
    with subprocess.Popen(list(map(str, command)), stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          bufsize=0, **options) as process:
        try:
            assert process.stdout.readline() == b"ready\n"
            yield process
        finally:
            process.kill()


def assert_runs_on(process):
    process.stdin.write(b"x")
    assert process.stdout.readline() == b"ready\n"


def status(pid, key):
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return next(line.split()[1] for line in lines if line.startswith(key + ":"))


def states(pid):
    return {status(thread, "State") for thread in os.listdir(f"/proc/{pid}/task")}


def wait_until(condition):
    deadline = time.monotonic() + harness.TIMEOUT
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.0005)


def entries(pid, *arguments):
    """The blocks that g_entries holds, which takes the program's DWARF to know."""
    found = harness.blocks(f"--pid={pid}", *arguments).values()
    return sum(block.type == "entry" and block.owner.startswith("g_entries") for block in found)


def refusal(pid, prefix=()):
    result = subprocess.run([*prefix, harness.COREHEAP, "top", "--pid", str(pid)], text=True,
                            capture_output=True, timeout=harness.TIMEOUT)
    assert result.returncode == 3 and f"process {pid}: " in result.stderr
    return result.stderr


@pytest.mark.parametrize("allocator", ["glibc", "tcmalloc_minimal"])
def test_a_stopped_process_matches_the_oracle_and_gcore(program, oracle_so, tmp_path, allocator):
    preload = ":".join([str(oracle_so), *harness.ALLOCATORS[allocator]])
    with running(program, "wait", cwd=tmp_path, env={"LD_PRELOAD": preload}) as process:
        process.send_signal(signal.SIGSTOP)
        wait_until(lambda: states(process.pid) == {"T"})
        found = harness.blocks(f"--pid={process.pid}")
        info = harness.report("info", "--pid", process.pid)
        wait_until(lambda: states(process.pid) == {"T"})
        subprocess.run(["gdb", "-nx", "-batch", "-iex", "set debuginfod enabled off",
                        "-readnever", "-p", str(process.pid), "-ex", "gcore core"],
                       cwd=tmp_path, check=True, capture_output=True)
        oracle.assert_exact(tmp_path / "core", {at: block.size for at, block in found.items()})
        assert found == harness.blocks(tmp_path / "core")
        assert info["threads"] == harness.report("info", tmp_path / "core")["threads"]
        process.send_signal(signal.SIGCONT)
        assert_runs_on(process)


def test_every_command(program, tmp_path):
    with running(program, "wait") as process:
        pid = process.pid
        result = harness.coreheap("snap", "--pid", pid, "--json", cwd=tmp_path)
        snap = json.loads(result.stdout)
        assert f"paused process {pid} for " in result.stderr
        assert snap["pause"]["pid"] == pid and snap["pause"]["threads"] == 2
        assert snap["complete"] and snap["output"].startswith(f"pid-{pid}-")
        assert "pause" not in harness.report("top", tmp_path / snap["output"])

        assert_runs_on(process)
        diff = harness.report("diff", "--pid", pid, tmp_path / snap["output"])
        assert diff["live"]["count_delta"] == 100
        assert diff["suspects"][0]["name"].startswith("g_entries")

        address = next(at for at, block in harness.blocks(f"--pid={pid}").items()
                       if block.type == "entry")
        for command in (["show", hex(address)], ["why", hex(address)], ["tree"]):
            assert "g_entries" in harness.coreheap(*command, "--pid", pid).stdout
        thread = max(os.listdir(f"/proc/{pid}/task"), key=lambda name: name != str(pid))
        assert harness.report("leaks", "--pid", thread)["pause"]["pid"] == pid
        assert not harness.coreheap("top", "-q", "--pid", pid).stderr


@pytest.mark.parametrize("arguments", [
    ["top", "core", f"--pid={NO_PID}"], ["diff", f"--pid={NO_PID}"], ["help", f"--pid={NO_PID}"],
    ["top", "--pid=0"], ["top", f"--pid={2**32 + NO_PID}"],
])
def test_wrong_usage(arguments):
    harness.coreheap(*arguments, status=2)


@pytest.mark.parametrize("prefix", [[], POWERLESS], ids=["as is", "without capabilities"])
def test_odd_mappings_are_read_and_untouched_pages_are_not(program, prefix):
    with running(*prefix, program, "sparse") as process:
        tables = int(status(process.pid, "VmPTE"))
        result = subprocess.run([*prefix, harness.COREHEAP, "leaks", "--json",
                                 f"--pid={process.pid}"], capture_output=True, check=True)
        report = json.loads(result.stdout)
        assert report["leaked"] == {"count": 0, "bytes": 0}
        assert report["pause"]["bytes"] < 4 * 2**20
        assert int(status(process.pid, "VmPTE")) < tables + 100


@pytest.mark.parametrize("mode", ["spawn", "signals", "orphan"])
def test_restless_processes(program, mode):
    with running(program, mode) as process:
        for _ in range(2):
            assert entries(process.pid) == 2000
        assert_runs_on(process)


def test_a_process_that_keeps_executing(program):
    with running(program, "exec") as process:
        for _ in range(2):
            assert harness.report("top", "--pid", process.pid)["pause"]["threads"] >= 1
        assert process.poll() is None


@contextlib.contextmanager
def caught_copying(process):
    """A coreheap that is itself stopped while it holds the process."""
    for _ in range(50):
        with subprocess.Popen([harness.COREHEAP, "top", f"--pid={process.pid}"], text=True,
                              stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as tracer:
            try:
                wait_until(lambda: states(process.pid) == {"t"} or tracer.poll() is not None)
                tracer.send_signal(signal.SIGSTOP)
                wait_until(lambda: tracer.poll() is not None or status(tracer.pid, "State") == "T")
                if states(process.pid) == {"t"}:
                    yield tracer
                    return
            finally:
                tracer.kill()
    pytest.fail("coreheap was never seen holding the process")


def test_the_process_outlives_a_killed_coreheap(program):
    with running(program, "signals", 50) as process:
        for _ in range(2):
            with caught_copying(process) as tracer:
                message = refusal(process.pid)
                assert "another tracer" in message and f"pid {tracer.pid}" in message
                tracer.kill()
            assert_runs_on(process)
        assert status(process.pid, "TracerPid") == "0"


def test_the_process_outlives_a_failed_copy(program):
    with running(program, "wait") as process:
        result = harness.coreheap(
            "top", "--pid", process.pid, status=3,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100000, 100000)))
        assert "TMPDIR" in result.stderr
        assert_runs_on(process)


def test_a_process_that_is_killed_meanwhile(program):
    with running(program, "wait", 50) as process, caught_copying(process) as tracer:
        process.kill()
        tracer.send_signal(signal.SIGCONT)
        assert tracer.wait() == 3 and "ended" in tracer.stderr.read()


def test_a_replaced_executable(program, tmp_path):
    copy = Path(shutil.copy(program, tmp_path))
    with running(copy, "wait") as process:
        copy.unlink()
        shutil.copy("/bin/true", copy)
        assert entries(process.pid) == 2000
        assert not harness.report("top", "--pid", process.pid)["warnings"]


def test_a_process_with_mounts_of_its_own(program, tmp_path):
    """Its debug file can be found only under its own root."""
    script = """mount -t tmpfs none "$1" && cd "$1" &&
        objcopy --only-keep-debug "$0" live.debug && objcopy --strip-debug "$0" live &&
        exec ./live"""
    unshare = ["unshare", "--mount"] + ([] if IS_ROOT else ["--map-root-user"])
    with running(*unshare, "sh", "-c", script, program, tmp_path) as process:
        assert not list(tmp_path.iterdir())
        assert entries(process.pid) == 2000


def test_no_such_process(program):
    assert "no such process" in refusal(NO_PID)
    with running(program, "wait") as process:
        process.kill()
        os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)
        assert "has ended" in refusal(process.pid)


def test_refusals_for_want_of_privilege(program):
    # Through descriptors, since another user may not reach the folders.
    with open(program, "rb") as target, open(harness.COREHEAP, "rb") as tool:
        fds = [target.fileno(), tool.fileno()]

        def refusal_as_nobody(pid):
            return subprocess.run([*NOBODY, f"/proc/self/fd/{fds[1]}", "top", f"--pid={pid}"],
                                  pass_fds=fds, capture_output=True, text=True,
                                  env={}).stderr

        with running(*NOBODY, f"/proc/self/fd/{fds[0]}", "hidden", pass_fds=fds) as process:
            assert "not dumpable" in refusal_as_nobody(process.pid)
            # Only root can start a process of another user. The unit tests cover the message.
            if IS_ROOT:
                assert "another user (uid 65534)" in refusal(process.pid, POWERLESS)
            assert_runs_on(process)
