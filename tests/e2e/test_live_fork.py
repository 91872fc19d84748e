"""--fork. The answers come from the record that corpus/forked.c keeps of itself, and from /proc."""

import contextlib
import itertools
import json
import os
import signal
import subprocess
import time
from pathlib import Path

import pytest

import harness
import oracle
from test_live import IS_ROOT, NOBODY, POWERLESS, running, states, status, wait_until

UNSHARE = ["unshare"] + ([] if IS_ROOT else ["--map-root-user"])
UNHARMED = {"sigchld": 0, "child": 0, "any_child": 0, "strangers": 0, "failures": 0}
KERNELS = pytest.mark.parametrize("old", [0, 1], ids=["as is", "without CLONE_AUTOREAP"])


@pytest.fixture(scope="module")
def program(workdir):
    return harness.build("forked.c", workdir / "forked", "-Wl,-z,now")


@pytest.fixture(scope="module")
def steps(workdir):
    """Makes the environment in which coreheap acts as corpus/fork_steps.c is told."""
    library = harness.build("fork_steps.c", workdir / "steps.so", "-shared", "-fPIC")
    asan = os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0"
    return lambda **settings: {**os.environ, "LD_PRELOAD": str(library), "ASAN_OPTIONS": asan,
                               **{name: str(value) for name, value in settings.items()}}


def record(process, command=b"r"):
    process.stdin.write(command)
    words = process.stdout.readline().decode().split()
    assert words, "it has died"
    return dict(zip(words[::2], map(int, words[1::2])))


def assert_unharmed(process, **expected):
    assert record(process).items() >= {**UNHARMED, **expected}.items()


def proc(pid, name):
    return Path(f"/proc/{pid}/{name}").read_text(errors="replace")


def children(pid):
    return [int(child) for thread in os.listdir(f"/proc/{pid}/task")
            for child in proc(pid, f"task/{thread}/children").split()]


def processes_of(program):
    """All that run this executable, under whatever name. Zombies are not among them."""
    found = set()
    for pid in filter(str.isdigit, os.listdir("/proc")):
        with contextlib.suppress(OSError):
            if os.readlink(f"/proc/{pid}/exe") == str(program):
                found.add(int(pid))
    return found


def at_rest(pid):
    """Waits until both threads sleep, and gives the main one's registers and signal mask."""
    wait_until(lambda: status(pid, "Threads") == "2" and states(pid) == {"S"})
    # The number of the call is left out, since it may become restart_syscall.
    return proc(pid, "syscall").split()[1:], status(pid, "SigBlk")


def fork(pid, *arguments, **options):
    return harness.coreheap(*(arguments or ["info"]), "--fork", f"--pid={pid}", **options)


@contextlib.contextmanager
def frozen(program, pid, environment, *arguments):
    """A coreheap that has stopped itself while the copy lives, and the copy's pid."""
    before = processes_of(program)
    with subprocess.Popen([harness.COREHEAP, *arguments, "--fork", f"--pid={pid}"], text=True,
                          env=environment, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as tool:
        try:
            wait_until(lambda: status(tool.pid, "State") in "TZ")
            copy, = processes_of(program) - before
            yield tool, copy
        finally:
            tool.kill()


def finish(tool, expected=0):
    tool.send_signal(signal.SIGCONT)
    output, errors = tool.communicate(timeout=harness.TIMEOUT)
    assert tool.returncode == expected, errors
    return errors if expected else output


@pytest.mark.parametrize("allocator", ["glibc", "tcmalloc_minimal"])
def test_a_stopped_process_matches_the_oracle_and_plain_pid(program, oracle_so, tmp_path,
                                                            allocator):
    preload = ":".join([str(oracle_so), *harness.ALLOCATORS[allocator]])
    with running(program, "read", "hide", cwd=tmp_path, env={"LD_PRELOAD": preload}) as process:
        pid = process.pid
        at_rest(pid)
        process.send_signal(signal.SIGSTOP)
        wait_until(lambda: states(pid) == {"T"})
        found = harness.blocks(f"--pid={pid}", "--fork")
        wait_until(lambda: states(pid) == {"T"})
        assert found == harness.blocks(f"--pid={pid}")
        forked, plain = (harness.report("info", "--pid", pid, *more) for more in (["--fork"], []))
        for key in "threads", "memory", "warnings":
            assert forked[key] == plain[key]
        wait_until(lambda: states(pid) == {"T"})
        subprocess.run(["gdb", "-nx", "-batch", "-iex", "set debuginfod enabled off",
                        "-readnever", "-p", str(pid), "-ex", "gcore core"],
                       cwd=tmp_path, check=True, capture_output=True)
        oracle.assert_exact(tmp_path / "core", {at: block.size for at, block in found.items()})
        process.send_signal(signal.SIGCONT)
        assert_unharmed(process)


def test_the_result_is_of_the_pause_whatever_the_process_does_next(program, steps):
    with running(program, "read", "hide") as process:
        at_rest(process.pid)
        before = harness.coreheap("list", "--format=ndjson", "--pid", process.pid).stdout
        with frozen(program, process.pid, steps(STOP_AT_COPY=1), "list",
                    "--format=ndjson", "--state=live") as (tool, _):
            record(process, b"m")
            found = finish(tool)
        assert found == before
        blocks = list(map(json.loads, found.splitlines()))
        assert sum(block["type"] == "entry" for block in blocks) == 2000
        assert not [block for block in blocks if block["state"] != "reachable"]
        # Those pointers were the only ones, so the memory that held them was read in time.
        assert harness.report("leaks", "--fork", "--pid", process.pid)["leaked"]["count"] == 4


@KERNELS
def test_the_copy_is_inert_and_unseen(program, steps, tmp_path, old):
    with running(program, "read", "files", "parent", cwd=tmp_path) as parent:
        pid, = children(parent.pid)
        before = at_rest(pid), proc(pid, "maps"), proc(pid, "oom_score_adj")
        with frozen(program, pid, steps(STOP_AT_COPY=1, OLD_KERNEL=old), "info") as (tool, copy):
            assert status(pid, "TracerPid") == "0"
            assert (at_rest(pid), proc(pid, "maps"), proc(pid, "oom_score_adj")) == before
            assert proc(copy, "oom_score_adj") == "1000\n"
            assert proc(copy, "comm") == "coreheap-copy\n"
            assert os.getsid(copy) == copy and not os.listdir(f"/proc/{copy}/fd")
            assert record(parent, b"c")["freed"] == 4
            switches = status(copy, "voluntary_ctxt_switches")
            for number in signal.SIGRTMIN, signal.SIGCONT, signal.SIGTERM:
                os.kill(copy, number)
            assert_unharmed(parent)
            assert status(copy, "State") == "t"
            assert status(copy, "voluntary_ctxt_switches") == switches
            assert children(parent.pid) == [pid] and not children(pid)
            finish(tool)
        assert processes_of(program) == {parent.pid, pid}
        assert_unharmed(parent)
        assert record(parent, b"p") == {"sigchld": 0}


def test_reading_the_copy_does_not_duplicate_its_pages(program, steps):
    with running(program, "read", 32) as process:
        with frozen(program, process.pid, steps(STOP_AT_END=1), "info") as (tool, copy):
            lines = dict(line.split()[:2] for line in proc(copy, "smaps_rollup").splitlines())
            assert int(lines["Shared_Dirty:"]) >= 32 * 1024 > 8 * int(lines["Private_Dirty:"])


@KERNELS
@pytest.mark.parametrize("role", ["subreaper", "init", "child of init"])
def test_no_process_that_adopts_orphans_is_left_with_the_copy(program, steps, role, old):
    prefix = [] if role == "subreaper" else [*UNSHARE, "--pid", "--fork", "--kill-child"]
    with running(*prefix, program, "read", "parent" if "child" in role else role) as process:
        pid = process.pid
        while children(pid):
            pid, = children(pid)
        family = processes_of(program)
        for is_killed in False, True:
            environment = steps(STOP_AT_COPY=1, OLD_KERNEL=old)
            with frozen(program, pid, environment, "info") as (tool, copy):
                assert record(process)["child"] == 0
                if not is_killed:
                    finish(tool)
            wait_until(lambda: not os.path.exists(f"/proc/{copy}"))
            at_rest(pid)
            assert processes_of(program) == family
            assert_unharmed(process)
        if "child" in role:
            assert record(process, b"p") == {"sigchld": 0}


@pytest.mark.parametrize("words, old", [(["read"], 0), (["futex", "subreaper"], 1), (["spin"], 1)])
def test_coreheap_is_killed_at_each_step(program, steps, words, old):
    with running(program, *words) as process:
        pid = process.pid
        spins = words[0] == "spin"
        before = None if spins else at_rest(pid)
        for step in itertools.count(1):
            result = fork(pid, env=steps(KILL_AT=step, OLD_KERNEL=old), status=(0, -signal.SIGKILL))
            wait_until(lambda: processes_of(program) == {pid} and status(pid, "Threads") == "2")
            assert spins or at_rest(pid) == before
            assert_unharmed(process, returns=0)
            # A thread that spins is costly, and only the first steps touch it.
            if not result.returncode or (spins and step == 20):
                break
        assert step >= 20
        if not spins:
            record(process, b"w")
            wait_until(lambda: record(process)["returns"] == 1)
            assert_unharmed(process)


@pytest.mark.parametrize("prefix", [[], [*UNSHARE, "--pid", "--fork"]], ids=["plain", "init"])
def test_the_process_is_killed_meanwhile(program, steps, prefix):
    for step in range(1, 70, 6):
        with running(*prefix, program, "read") as process:
            pid, = processes_of(program)
            result = fork(pid, env=steps(KILL_AT=step, TARGET=pid), status=(0, 3))
            # The last steps come after the pause.
            assert "ended" in result.stderr if result.returncode else step > 1
            process.stdin.close()
            process.wait(harness.TIMEOUT)
            wait_until(lambda: not processes_of(program))


@pytest.mark.parametrize("words", [[], ["subreaper"]])
def test_a_sigstop_during_the_pause_stops_the_process(program, steps, words):
    with running(program, "read", *words) as process:
        pid = process.pid
        before = at_rest(pid)
        for step in range(1, 50, 4):
            fork(pid, env=steps(KILL_AT=step, TARGET=pid, WITH=int(signal.SIGSTOP)))
            wait_until(lambda: status(pid, "State") == "T")
            process.send_signal(signal.SIGCONT)
            assert at_rest(pid) == before
            assert_unharmed(process, returns=0)


def test_a_thread_in_a_restartable_sequence_is_not_borrowed(program):
    with running(program, "rseq") as process:
        for _ in range(3):
            fork(process.pid)
            assert_unharmed(process)


def test_a_copy_that_is_killed_gives_no_result(program, steps):
    with running(program, "read") as process:
        with frozen(program, process.pid, steps(STOP_AT_COPY=1), "info") as (tool, copy):
            os.kill(copy, signal.SIGKILL)
            assert "copy was killed" in finish(tool, 3)
        assert_unharmed(process)


@pytest.mark.parametrize("call, returns", [("read", 0), ("futex", 0), ("pause", 0), ("epoll", 1)])
def test_an_interrupted_call_goes_on_as_under_plain_pid(program, call, returns):
    with running(program, call) as process:
        for count, more in (1, []), (2, ["--fork"]):
            at_rest(process.pid)
            harness.coreheap("info", "--pid", process.pid, *more)
            at_rest(process.pid)
            assert_unharmed(process, returns=count * returns)


def test_a_sleep_goes_on_with_the_time_that_is_left(program):
    with running(program, "nanosleep") as process:
        at_rest(process.pid)
        # A sleep that began again after each fork would never end.
        for _ in range(8):
            fork(process.pid)
            time.sleep(0.1)
        assert record(process)["returns"] >= 1
        assert_unharmed(process)
        assert record(process)["nap"] >= 300


def test_signals_that_arrive_during_the_pause_are_handled_in_order(program, steps):
    with running(program, "pause") as process:
        at_rest(process.pid)
        sent = fork(process.pid, env=steps(SIGNAL=process.pid)).stderr.count("sent\n")
        assert sent > 40
        wait_until(lambda: record(process)["signals"] == sent)
        wait_until(lambda: record(process)["returns"])
        assert_unharmed(process, disorder=0)


@pytest.mark.parametrize("mode", ["spawn", "signals", "orphan"])
def test_restless_processes(workdir, mode):
    live = workdir / "live"
    with running(live if live.exists() else harness.build("live.c", live), mode) as process:
        found = harness.blocks(f"--pid={process.pid}", "--fork").values()
        assert sum(block.type == "entry" for block in found) == 2000
        process.stdin.write(b"x")
        assert process.stdout.readline() == b"ready\n"


def assert_refused_untouched(process, cause, prefix=()):
    """Any stop would end the main thread's epoll_wait."""
    at_rest(process.pid)
    result = subprocess.run([*prefix, harness.COREHEAP, "info", "--fork", f"--pid={process.pid}"],
                            capture_output=True, text=True, timeout=harness.TIMEOUT)
    assert result.returncode == 3 and "cannot use --fork" in result.stderr
    assert cause in result.stderr
    at_rest(process.pid)
    assert_unharmed(process, returns=0)


def test_seccomp_in_one_thread_is_refused(program):
    with running(program, "epoll", "seccomp") as process:
        assert_refused_untouched(process, "seccomp")


def test_userfaultfd_is_refused(program):
    with running(program, "read", "uffd") as process:
        assert "userfaultfd" in fork(process.pid, status=3).stderr
        assert_unharmed(process)


def test_a_limit_on_processes_is_refused(program):
    with open(program, "rb") as file, running(*NOBODY, f"/proc/self/fd/{file.fileno()}", "epoll",
                                              pass_fds=[file.fileno()]) as process:
        subprocess.run([*NOBODY, "prlimit", "--nproc=4", f"--pid={process.pid}"], check=True)
        assert_refused_untouched(process, "RLIMIT_NPROC of 4")


MIB = 2**20
PLENTY = "MemAvailable: 9000000 kB\nCommitLimit: 9000000 kB\n"


@pytest.mark.parametrize("cause, files", [
    ("MemAvailable is 4", {"meminfo": "MemAvailable: 4096 kB\n"}),
    ("strict overcommit", {"meminfo": PLENTY + "Committed_AS: 8999000 kB\n", "overcommit": 2}),
    ("cgroup's limit leaves 5", {"groups/a/memory.max": 99 * MIB,
                                 "groups/a/memory.current": 96 * MIB,
                                 "groups/a/memory.stat": f"anon 1\ninactive_file {2 * MIB}\n"}),
    ("cgroup's limit leaves 3", {"cgroup": "4:memory:/a/b\n",
                                 "groups/memory/a/b/memory.limit_in_bytes": 99 * MIB,
                                 "groups/memory/a/b/memory.usage_in_bytes": 96 * MIB}),
    ("pids.max", {"groups/a/b/pids.max": 10, "groups/a/b/pids.current": 8}),
])
def test_too_little_room_is_refused(program, tmp_path, cause, files):
    """coreheap has mounts of its own, where files stand in for the kernel's."""
    usual = {"meminfo": PLENTY, "overcommit": 0, "cgroup": "0::/a/b\n", "groups/none": ""}
    for name, content in {**usual, **files}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(str(content))
    with running(program, "epoll", 8) as process:
        places = {"meminfo": "/proc/meminfo", "overcommit": "/proc/sys/vm/overcommit_memory",
                  "cgroup": f"/proc/{process.pid}/cgroup", "groups": "/sys/fs/cgroup"}
        script = "".join(f'mount --bind "$0/{name}" {place} && ' for name, place in places.items())
        assert_refused_untouched(process, cause, [*UNSHARE, "--mount", "sh", "-c",
                                                  script + 'exec "$@"', tmp_path])


def test_the_commands_that_diff_suggests_fork_too(program, tmp_path):
    with running(program, "read") as process:
        fork(process.pid, "snap", "-o", tmp_path / "before.chs")
        for _ in range(20):
            record(process, b"m")
        text = fork(process.pid, "diff", tmp_path / "before.chs").stdout
        assert f"--pid {process.pid} --fork" in text


def test_no_privilege_is_needed(program):
    with running(*POWERLESS, program, "read", "hide") as process:
        report = json.loads(subprocess.check_output(
            [*POWERLESS, harness.COREHEAP, "leaks", "--json", "--fork", f"--pid={process.pid}"]))
        assert report["complete"] and report["leaked"]["count"] == 0
        assert_unharmed(process)


def test_fork_needs_a_running_process():
    assert "--pid" in harness.coreheap("top", "core", "--fork", status=2).stderr
    assert "--every" in harness.coreheap("run", "--fork", "--", "true", status=2).stderr


@contextlib.contextmanager
def watched(folder, *words, **options):
    with running(harness.COREHEAP, "run", "-o", folder, "--fork", "--every=100ms", "--", *words,
                 stderr=subprocess.PIPE, **options) as tool:
        yield tool


def entries(snapshot):
    rows = harness.report("top", snapshot, "--by", "type")["rows"]
    return sum(row["count"] for row in rows if row["name"] == "entry")


@pytest.mark.parametrize("words, old", [([], 0), (["subreaper"], 1)])
def test_run_reads_the_copy_while_the_command_runs(program, steps, tmp_path, words, old):
    with watched(tmp_path, program, "read", *words,
                 env=steps(STOP_AT_COPY=1, OLD_KERNEL=old)) as tool:
        def stopped_workers():
            with contextlib.suppress(OSError):
                return [child for child in children(tool.pid) if status(child, "State") == "T"]

        for is_killed in True, False:
            wait_until(stopped_workers)
            worker, = stopped_workers()
            pid, = set(children(tool.pid)) - {worker}
            copy, = processes_of(program) - {pid}
            assert record(tool, b"m").items() >= {"sigchld": 0, "child": 0, "returns": 0}.items()
            os.kill(worker, signal.SIGKILL if is_killed else signal.SIGCONT)
            wait_until(lambda: copy not in processes_of(program))
        wait_until(lambda: list(tmp_path.glob("*.chs")))
        # The second change came after the fork.
        assert entries(*tmp_path.glob("*.chs")) == 2100
    wait_until(lambda: not processes_of(program))


def test_run_ends_with_its_command(program, tmp_path):
    with watched(tmp_path, program, "read") as tool:
        wait_until(lambda: len(list(tmp_path.glob("*.chs"))) >= 2)
        assert b"--fork" not in tool.communicate(timeout=harness.TIMEOUT)[1]
        assert tool.returncode == 0 and not processes_of(program)


def test_run_takes_the_snapshot_all_the_same_under_seccomp(program, tmp_path):
    with watched(tmp_path, program, "read", "seccomp") as tool:
        while b"cannot use --fork: it runs under seccomp" not in (line := tool.stderr.readline()):
            assert line
        count = len(list(tmp_path.glob("*.chs")))
        wait_until(lambda: len(list(tmp_path.glob("*.chs"))) > count)
        assert entries(max(tmp_path.glob("*.chs"))) == 2000
        assert_unharmed(tool)
