"""A process that is stopped at single instructions of malloc, free and the end of a thread.

The program leaks five blocks and nothing else. scripts/sweep-steps sets PERIOD and SEED.
"""

import os
import signal
import subprocess

import pytest

import harness

PERIOD, SEED = os.environ.get("PERIOD", "300"), os.environ.get("SEED", "1")
ALLOCATORS = ["glibc", "tcmalloc_minimal", "jemalloc", "mimalloc"]
# `rep movsb` would take a step for each byte.
TUNABLES = "glibc.cpu.x86_rep_movsb_threshold=0x1000000:glibc.cpu.x86_rep_stosb_threshold=0x1000000"


@pytest.fixture(scope="module")
def stepped(workdir):
    return harness.build("threads/stepped.c", workdir / "stepped", "-Wl,-z,now")


def stops(command, allocator):
    """Yields the option that names the process, and the blocks it has lost, whenever it stops."""
    env = {"LD_PRELOAD": ":".join(harness.ALLOCATORS[allocator]), "GLIBC_TUNABLES": TUNABLES}
    # SIGTSTP stops no process whose group is orphaned.
    with subprocess.Popen(command, env=env, stdout=subprocess.PIPE, process_group=0) as process:
        try:
            lost = {int(process.stdout.readline().split()[1]) for _ in range(5)}
            while os.WIFSTOPPED(status := os.waitpid(process.pid, os.WUNTRACED)[1]):
                yield f"--pid={process.pid}", lost
                process.send_signal(signal.SIGCONT)
            assert status == 0
        finally:
            process.kill()


def judge(target, lost):
    """What is wrong with the answers, and whether they have a leak verdict."""
    report = harness.report("check", target, status=(0, 1))
    faults = [finding["message"] for finding in report["findings"]]
    gate = harness.report("leaks", target, "--fail-over", "0", status=(1, 3))
    leaked = {int(address, 16) for row in gate["rows"] for address in row["samples"]}
    if gate["complete"] and (gate["leaked"]["count"] != len(lost) or leaked - lost):
        faults.append([(row["name"], row["count"]) for row in gate["rows"]])
    return faults, gate["complete"]


def assert_only_real_leaks_trip_a_gate(stepped, scene, allocator):
    answers = [judge(*stop) for stop in stops([stepped, scene, PERIOD, SEED], allocator)]
    verdicts = sum(has_verdict for _, has_verdict in answers)
    print(f"{scene}, {allocator}: {verdicts} of {len(answers)} stops have a leak verdict")
    assert {number: faults for number, (faults, _) in enumerate(answers) if faults} == {}
    assert verdicts > len(answers) / 2


@pytest.mark.parametrize("scene, allocator", [
    *((scene, allocator) for scene in ("exit", "calls") for allocator in ALLOCATORS),
    ("lone", "glibc")])
def test_only_real_leaks_trip_a_gate(stepped, scene, allocator):
    assert_only_real_leaks_trip_a_gate(stepped, scene, allocator)
