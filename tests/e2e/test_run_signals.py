"""`coreheap run` stands in for its command, and leaves nothing behind."""

import contextlib
import os
import pty
import signal
import subprocess
import time
from pathlib import Path

import pytest

import harness
from test_live import status, wait_until


@pytest.fixture(scope="module")
def ends(workdir):
    return harness.build("run/ends.c", workdir / "ends")


def with_usual_signals():
    """A suite that runs in the background inherits these as ignored."""
    for number in signal.SIGINT, signal.SIGHUP, signal.SIGTSTP:
        signal.signal(number, signal.SIG_DFL)


@contextlib.contextmanager
def running(folder, *words):
    with subprocess.Popen([harness.COREHEAP, "run", *map(str, words)], cwd=folder, process_group=0,
                          stdout=subprocess.PIPE, text=True,
                          preexec_fn=with_usual_signals) as process:
        try:
            yield process
        finally:
            process.kill()


def ready(process):
    return int(process.stdout.readline().removeprefix("ready"))


def members(group):
    """The processes of a group that have not ended."""
    found = []
    for path in Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError):
            state, _, its_group = path.read_bytes().rpartition(b")")[2].split()[:3]
            found += [path] * (int(its_group) == group and state != b"Z")
    return found


def test_streams_and_status_pass_through(tmp_path):
    result = harness.coreheap("run", "--", "sh", "-c", 'cat - -; echo "$0" >&2; exit 42', "--help",
                              input="in", cwd=tmp_path, status=42)
    assert (result.stdout, result.stderr) == ("in", "--help\n")
    harness.coreheap("run", "--", "cat", "-", "-", input="", cwd=tmp_path)
    harness.coreheap("run", "--at-exit", "--", "./missing", cwd=tmp_path, status=127)
    harness.coreheap("run", "--", tmp_path, cwd=tmp_path, status=126)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("flags", [[], ["--ignore-signal=CHLD,XFSZ,HUP", "--block-signal=USR1"]])
def test_the_command_starts_as_it_would_alone(tmp_path, flags):
    for probe in ["grep", "^Sig[BI]", "/proc/self/status"], ["ls", "/proc/self/fd"]:
        alone, watched = (subprocess.check_output(["env", *flags, *prefix, *probe], cwd=tmp_path)
                          for prefix in ([], [harness.COREHEAP, "run", "--"]))
        assert alone == watched


def test_signals_to_coreheap_reach_the_command(ends, tmp_path):
    with running(tmp_path, "--", ends, "signals") as process:
        ready(process)
        for number in signal.SIGUSR1, signal.SIGINT, signal.SIGTERM:
            process.send_signal(number)
            assert int(process.stdout.readline()) == number
        assert process.wait() == 7


def test_ctrl_c_arrives_once(ends, tmp_path):
    pid, terminal = pty.fork()
    if not pid:
        os.execv(harness.COREHEAP, ["coreheap", "run", "-o", tmp_path, "--", ends, "signals"])
    with open(terminal, "r+b", buffering=0) as stream:
        assert stream.readline().startswith(b"ready")
        stream.write(b"\x03")
        assert b"02" in stream.readline()
        os.kill(pid, signal.SIGTERM)
        assert stream.readline().endswith(b"15\r\n")
        assert os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]) == 7


@pytest.mark.parametrize("skip", [[], ["--skip", "ends"]])
@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_job_control_stops_and_continues_both(ends, tmp_path, send, skip):
    with running(tmp_path, *skip, "--", ends, "signals") as process:
        command = ready(process)
        send(process.pid, signal.SIGTSTP)
        assert os.WSTOPSIG(os.waitpid(process.pid, os.WUNTRACED)[1]) == signal.SIGTSTP
        assert status(command, "State") in "tT"
        send(process.pid, signal.SIGCONT)
        process.terminate()
        assert process.wait() == 7


def test_a_stopped_command_stays_so_and_can_time_out(tmp_path):
    with running(tmp_path, "-q", "--timeout", "300ms", "--", "sh", "-c",
                 "kill -STOP $$; echo ran") as process:
        assert process.stdout.read() == "" and process.wait() == 143


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM])
def test_ending_coreheap_ends_the_whole_tree(ends, tmp_path, number):
    with running(tmp_path, "--", "sh", "-c", f"{ends} hang & {ends} stubborn & wait") as process:
        ready(process), ready(process)
        process.send_signal(number)
        wait_until(lambda: not members(process.pid))


def test_killing_coreheap_at_any_moment_leaves_nothing(ends, tmp_path):
    script = f"ulimit -c 0; {ends} hang & while :; do {ends} thread; done 2>/dev/null"
    for milliseconds in 0, 1, 2, 3, 4, 6, 8, 12, 16, 24, 48:
        with running(tmp_path, "--every", "5ms", "--", "sh", "-c", script) as process:
            time.sleep(milliseconds / 1000)
        wait_until(lambda: not members(process.pid))


def test_a_daemon_outlives_the_command_untraced(ends, tmp_path):
    os.mkfifo(tmp_path / "go")
    with running(tmp_path, "--", "sh", "-c", f"{ends} signals & read line <go") as process:
        daemon = ready(process)
        try:
            (tmp_path / "go").write_text("\n")
            assert process.wait() == 0
            assert status(daemon, "TracerPid") == "0"
            os.kill(daemon, signal.SIGUSR1)
            assert int(process.stdout.readline()) == signal.SIGUSR1
        finally:
            os.kill(daemon, signal.SIGKILL)
