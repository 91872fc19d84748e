"""Two dumps that are analysed at the same time give what they give in turn, under -j 1."""

import fcntl
import os
import re
import resource
import subprocess
import time

import pytest

from harness import COREHEAP, TIMEOUT, build, coreheap, dump


@pytest.fixture(scope="module")
def cores(workdir):
    """Large enough to be paired."""
    program = build("bench/heaps.c", workdir / "heaps")
    return [dump([program, "huge", mib], workdir / f"run{mib}").core for mib in (18, 20, 24)]


@pytest.fixture
def hints(tmp_path):
    """It fits nothing, so each dump has a warning."""
    (tmp_path / "hints").write_text("nothing.at_all = vertex *\n")
    return tmp_path / "hints"


def packed(core, folder):
    path = folder / f"{core.parent.name}.zst"
    subprocess.run(["zstd", "-1", "-q", core, "-o", path], check=True)
    return path


def same_for_any_jobs(*arguments, status=0):
    results = [coreheap(*arguments, "-j", jobs, status=status) for jobs in (1, 2, 5)]
    printed, = {(result.stdout, re.sub(r" *[\d.]+ s  ", " ", result.stderr)) for result in results}
    return printed


def test_results_warnings_and_stages_keep_their_order(cores, hints, tmp_path):
    inputs = [cores[0], packed(cores[1], tmp_path), cores[2]]
    for count in (2, 3):
        _, said = same_for_any_jobs("diff", *inputs[:count], "--json", "--timings",
                                    "--hints", hints)
        events = re.findall(r"tracing|(?<=warning: )\S+(?=: .*unused-hint)", said)
        assert events == [event for path in inputs[:count] for event in ("tracing", str(path))]


def test_the_first_error_is_given(cores, hints, tmp_path):
    damaged = [packed(core, tmp_path) for core in cores[:2]]
    for path in damaged:
        path.write_bytes(path.read_bytes() + b"something else")
    for first, second, blamed in [(*damaged, damaged[0]), (damaged[0], cores[1], damaged[0]),
                                  (cores[0], damaged[1], damaged[1])]:
        _, said = same_for_any_jobs("diff", first, second, "--hints", hints, status=3)
        *warnings, error = said.splitlines()
        assert error.startswith(f"coreheap: {blamed}: the zstd data is damaged")
        assert bool(warnings) == (blamed == second)


def unpacks_the_second_meanwhile(first, second, *options, patience, **how):
    """Holds the first analysis, by a full pipe for its first line of --timings."""
    reader, writer = os.pipe()
    os.write(writer, b"\n" * fcntl.fcntl(writer, fcntl.F_GETPIPE_SZ))
    with subprocess.Popen([COREHEAP, "diff", first, second, "--timings", *options],
                          stdout=subprocess.DEVNULL, stderr=writer, **how) as child:
        os.close(writer)
        seen, deadline = False, time.monotonic() + patience
        while not seen and time.monotonic() < deadline:
            time.sleep(0.01)
            with open(f"/proc/{child.pid}/io") as counts:
                seen = int(re.search(r"wchar: (\d+)", counts.read())[1]) > 2**20
        with open(reader) as errors:
            errors.read()
    assert child.returncode == 0
    return seen


def test_only_with_threads_and_memory_to_spare(cores, tmp_path):
    pair = cores[0], packed(cores[1], tmp_path)
    assert unpacks_the_second_meanwhile(*pair, "-j", "2", patience=TIMEOUT)
    assert not unpacks_the_second_meanwhile(*pair, "-j", "1", patience=0.3)
    assert not unpacks_the_second_meanwhile(
        *pair, "-j", "2", patience=0.3,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (2**50, 2**50)))
