"""`coreheap run`: what it takes snapshots of, and what it makes of them."""

import json
import os
import resource
import signal
import subprocess
from xml.etree import ElementTree

import pytest

import harness

ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"


@pytest.fixture(scope="module")
def ends(workdir):
    return harness.build("run/ends.c", workdir / "ends")


def without_cores():
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    if not harness.RANDOM_ADDRESSES:
        harness.fix_addresses()


def run(folder, *words, **options):
    return harness.coreheap("run", "-o", folder, *words, preexec_fn=without_cores, **options)


def snapshots(folder):
    return sorted(folder.glob("*.chs"))


def said(result, name):
    return [int(line.split()[1]) for line in result.stdout.splitlines() if line.startswith(name)]


def functions(info):
    return [frame["function"] for frame in info["threads"][0]["frames"]]


def owned(snapshot, owner):
    rows = harness.report("top", snapshot, "--by", "owner")["rows"]
    return sum(row["count"] for row in rows if row["name"].startswith(owner))


def test_an_abort_leaves_a_snapshot_and_a_core_for_gdb(ends, tmp_path):
    result = run(tmp_path / "a" / "b", "--keep-core", "--", ends, "abort", status=134)
    (snapshot,) = snapshots(tmp_path / "a" / "b")
    assert owned(snapshot, "g_kept") == 100
    assert result.stdout == ""
    assert all(text in result.stderr for text in ("abort", "main  ends.c:", "g_kept"))

    packed = snapshot.with_suffix(".core.zst")
    assert packed.stat().st_mode & 0o077 == 0
    subprocess.run(["zstd", "-qd", packed, "-o", tmp_path / "core"], check=True)
    gdb = subprocess.run(["gdb", "-nx", "-batch", "-iex", "set auto-load off", ends,
                          tmp_path / "core", "-ex", "bt", "-ex", "print $_siginfo.si_signo",
                          "-ex", "print *g_kept[99]"],
                         capture_output=True, text=True, check=True)
    assert "terminated with signal SIGABRT" in gdb.stdout
    assert all(text in gdb.stdout for text in (" in main (", "$1 = 6", "$2 = {text = "))


@pytest.mark.parametrize("words, number, function, address, threads", [
    (["thread"], signal.SIGSEGV, "fault", "0x1230", 5),
    (["blocked"], signal.SIGSEGV, "fault", "0x1230", 1),
    (["ignored"], signal.SIGSEGV, "fault", "0x1230", 1),
    (["exec", "fault"], signal.SIGSEGV, "fault", "0x1230", 1),
    (["after-main"], signal.SIGSEGV, "fault", "0x1230", None),
    (["reraised"], signal.SIGSEGV, "fault", None, 1),
    (["overflow"], signal.SIGSEGV, "descend", None, 1),
    (["seccomp"], signal.SIGSYS, "break_filter", None, 5),
])
def test_a_crash_names_its_thread(ends, tmp_path, words, number, function, address, threads):
    result = run(tmp_path, "--", "prlimit", "--stack=1048576", ends, *words, status=128 + number)
    (snapshot,) = snapshots(tmp_path)
    info = harness.report("info", snapshot)
    assert info["signal"] == number and info["complete"]
    assert [info["threads"][0]["id"]] == said(result, "culprit")
    assert function in functions(info)
    assert not address or info["fault_address"] == address
    assert not threads or len(info["threads"]) == threads


def test_what_is_no_crash_leaves_nothing(ends, tmp_path):
    assert run(tmp_path, "--", ends, "survived").stderr == ""
    assert run(tmp_path, "--", "sh", "-c", "kill $$", status=143).stderr == ""
    assert run(tmp_path, "--", "sh", "-c", "kill -9 $$", status=137).stderr == ""
    assert not list(tmp_path.iterdir())


def test_several_crashes_at_once(ends, tmp_path):
    result = run(tmp_path, "--", ends, "together")
    culprits = {harness.report("info", path)["threads"][0]["id"] for path in snapshots(tmp_path)}
    assert len(culprits) == 4 and culprits <= set(said(result, "culprit"))


def test_one_crash_in_a_parallel_suite(ends, tmp_path):
    modes = ["none", "survived", "exit", "leak"] * 3 + ["thread"] + ["none"] * 3
    (tmp_path / "CTestTestfile.cmake").write_text(
        "".join(f'add_test(t{i} "{ends}" {mode})\n' for i, mode in enumerate(modes)))
    out = tmp_path / "out"
    result = run(out, "--junit", out / "junit.xml", "--markdown", out / "summary.md", "--",
                 "ctest", "-j4", cwd=tmp_path, status=8)
    assert "1 tests failed out of 16" in result.stdout
    assert len(snapshots(out)) == 1 and result.stderr.count("crashed with") == 1
    (case,) = ElementTree.parse(out / "junit.xml").iter("testcase")
    assert "fault" in case.find("failure").text
    assert "g_kept" in (out / "summary.md").read_text()


def test_a_secret_goes_nowhere(ends, tmp_path):
    secret = "hunter2Zq"
    result = run(tmp_path, "--graph", "--json", "--junit", tmp_path / "junit.xml", "--markdown",
                 tmp_path / "summary.md", "--", ends, "secret", secret,
                 env={**os.environ, "TOKEN": secret}, status=134)
    (snapshot,) = snapshots(tmp_path)
    texts = [result.stdout, result.stderr, harness.coreheap("info", snapshot).stdout,
             run(tmp_path, "--", f"TOKEN={secret}", ends, status=127).stderr]
    for path in tmp_path.iterdir():
        texts += [path.name, path.read_text("latin-1")]
    sections = "".join(subprocess.run(["zstd", "-dcf"], input=ZSTD_MAGIC + packed,
                                      capture_output=True).stdout.decode("latin-1")
                       for packed in snapshot.read_bytes().split(ZSTD_MAGIC)[1:])
    assert "g_kept" in sections and secret not in sections + "".join(texts)


def test_threads_keep_their_blocks_at_exit(ends, tmp_path):
    run(tmp_path, "--fail-over", "0", "--", ends, "exec", "exit")
    (snapshot,) = snapshots(tmp_path)
    info = harness.report("info", snapshot)
    assert len(info["threads"]) == 5 and info["signal"] is None


def test_the_leak_gate(ends, tmp_path):
    script = f"{ends} leak; /bin/true; exit $0"
    result = run(tmp_path / "a", "--fail-over", "9000", "--match", "ends", "--json", "--",
                 "sh", "-c", script, 0, status=1)
    outcome = json.loads(result.stdout)
    assert [gate["bytes"] for gate in outcome["gates"]] == [10 * 1000]
    assert [(row["program"], row["cause"]) for row in outcome["snapshots"]] == [("ends", "exit")]
    run(tmp_path / "b", "--fail-over", "0", "--", "sh", "-c", script, 5, status=5)
    assert len(snapshots(tmp_path / "b")) == 2  # the shell and its own program

    (tmp_path / "known").write_text("*\n")
    (tmp_path / "budget").write_text("leaked <= 0\nowner g_kept* <= 20000\n")
    gates = ["--fail-over", "0", "--budget", tmp_path / "budget"]
    run(tmp_path, *gates, "--suppress", tmp_path / "known", "--", ends, "leak")
    (tmp_path / "budget").write_text("owner g_kept* <= 19999\n")
    run(tmp_path, *gates, "--", ends, status=1)


def test_a_failed_snapshot_matters_only_to_a_gate(ends, tmp_path):
    env = {**os.environ, "TMPDIR": str(tmp_path / "missing")}
    assert "no snapshot" in run(tmp_path, "--at-exit", "--", ends, env=env).stderr
    assert "no snapshot" in run(tmp_path, "--", ends, "abort", env=env, status=134).stderr
    run(tmp_path, "--fail-over", "1G", "--", ends, env=env, status=3)
    run(tmp_path, "--fail-over", "1G", "--match", "other", "--", ends, status=3)


def test_a_timeout_shows_where_it_hangs(ends, tmp_path):
    result = run(tmp_path, "--timeout", "1", "--", ends, "hang", status=143)
    (snapshot,) = snapshots(tmp_path)
    assert "--timeout" in result.stderr and snapshot.name.endswith("-timeout.chs")
    # On a very slow machine it may not have got that far.
    assert not said(result, "ready") or "hang" in functions(harness.report("info", snapshot))


@pytest.mark.parametrize("option, value, count",
                         [("--every", "100ms", 2), ("--rss-over", "24M", 1)])
def test_growth_is_caught_while_it_runs(ends, tmp_path, option, value, count):
    with subprocess.Popen([harness.COREHEAP, "run", "-o", tmp_path, option, value, "--", ends,
                           "grow"], stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          stderr=subprocess.PIPE, text=True) as process:
        assert process.stdout.readline().startswith("ready")
        # One snapshot may have been under way.
        wanted = count + len(snapshots(tmp_path)) * (count > 1)
        while len(snapshots(tmp_path)) < wanted:
            assert process.stderr.readline()
        process.communicate()
    assert process.returncode == 0
    assert owned(snapshots(tmp_path)[-1], "g_grown") >= (512 if count > 1 else 256)


def test_sites_come_with_the_crash(tmp_path):
    program = harness.build("sites/foo_bar.c", tmp_path / "foo_bar")
    run(tmp_path, "--sites", "--", program, "abort", status=134)
    rows = harness.report("top", *snapshots(tmp_path), "--by", "site")["rows"]
    assert {row["name"]: row["count"] for row in rows if row["count"]} == {"foo": 1000, "bar": 1000}


def test_the_recorder_is_preloaded_first(tmp_path):
    env = {**os.environ, "LD_PRELOAD": "libm.so.6", "ASAN_OPTIONS": "verify_asan_link_order=0"}
    result = run(tmp_path, "--sample", "64k", "--", "printenv", "LD_PRELOAD", "COREHEAP_SAMPLE",
                 env=env)
    assert result.stdout.endswith("/libcoreheap-recorder.so:libm.so.6\n65536\n")
    assert result.stderr == ""


@pytest.mark.parametrize("words, status", [
    (["--timeout", "soon"], 2), (["--every", "0"], 2), (["--sample", "5%"], 2),
    (["--suppress", "missing"], 3), (["--budget", "missing"], 3), (["-o", "/dev/null/x"], 3),
])
def test_bad_options_start_nothing(tmp_path, words, status):
    assert run(tmp_path, *words, "--", "echo", "started", status=status).stdout == ""


def test_a_refusal_comes_before_the_command(ends, tmp_path):
    result = subprocess.run([ends, "deny-ptrace", harness.COREHEAP, "run", "--", "echo", "started"],
                            capture_output=True, text=True, cwd=tmp_path)
    assert (result.returncode, result.stdout) == (3, "")
    assert "ptrace is denied" in result.stderr and "coreheap collect" in result.stderr
    nested = run(tmp_path, "--", harness.COREHEAP, "run", "-o", tmp_path, "--", "echo", "started",
                 env={**os.environ, "LSAN_OPTIONS": "detect_leaks=0"}, status=3)
    assert nested.stdout == "" and "another tracer" in nested.stderr


def test_a_skipped_program_may_be_traced(ends, tmp_path):
    command = ["--", "sh", "-c", f"{ends} trace; true"]
    assert said(run(tmp_path, *command), "traced") == [0]
    assert said(run(tmp_path, "--skip", "en*", *command), "traced") == [1]


def test_the_command_itself_may_be_skipped(ends, tmp_path):
    sanitized = harness.build("run/ends.c", tmp_path / "sanitized", "-fsanitize=leak")
    assert "LeakSanitizer" in run(tmp_path, "--", sanitized, status=(1, 23)).stderr
    for prefix in [], ["env"]:
        result = run(tmp_path, "--skip", "sanitized", "--", *prefix, sanitized)
        assert "--skip matches the command" in result.stderr
    run(tmp_path, "--skip", "ends", "--", ends, "abort", status=134)
    run(tmp_path, "--skip", "ends", "--timeout", "100ms", "--", ends, "hang", status=143)
    run(tmp_path, "--skip", "ends", "--fail-over", "1G", "--", ends, status=3)
    assert not snapshots(tmp_path)


@pytest.mark.parametrize("words, room, saved",
                         [([], "6m", 6), (["shared"], "6m", 6), ([], "1m", 0)])
def test_a_burst_of_crashes_needs_room_for_only_one_copy(tmp_path, words, room, saved):
    burst = harness.build("run/burst.c", tmp_path / "burst")
    (tmp_path / "small").mkdir()
    script = f'mount -t tmpfs -o size={room} none small && TMPDIR=small exec "$@"'
    result = subprocess.run(["unshare", "--map-root-user", "--mount", "sh", "-c", script, "sh",
                             harness.COREHEAP, "run", "--json", "--", burst, *words],
                            cwd=tmp_path, capture_output=True, text=True, check=True,
                            timeout=harness.TIMEOUT, preexec_fn=without_cores)
    assert len(snapshots(tmp_path)) == saved
    assert len(json.loads(result.stdout)["snapshots"]) == 6
    assert result.stderr.count("No space left") == 6 - saved
