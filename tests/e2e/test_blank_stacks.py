"""Dumps whose writer lost thread stacks without a word. scripts/sweep-glibc makes real ones."""

import resource

import pytest

import harness
from core_file import Core

WRITABLE = 2
STACK_SIZE = 1 << 20


@pytest.fixture(scope="module")
def holders(workdir):
    return harness.build("threads/holders.c", workdir / "holders")


@pytest.fixture(autouse=True)
def known_stack_size():
    limits = resource.getrlimit(resource.RLIMIT_STACK)
    resource.setrlimit(resource.RLIMIT_STACK, (STACK_SIZE, limits[1]))
    yield
    resource.setrlimit(resource.RLIMIT_STACK, limits)


def assert_no_verdict(path, whose):
    report = harness.report("leaks", path, "--fail-over", "0", status=3)
    assert not report["complete"] and report["leaked"] is None
    message, = (warning["message"] for warning in report["warnings"]
                if warning["code"] == "blank-stack")
    assert whose in message and "--pid" in message
    assert harness.report("check", path)["findings"] == []


def spoil(made, how, most=None):
    core = Core(made.core)
    stacks = [segment for segment in core.segments
              if segment.flags & WRITABLE and STACK_SIZE <= segment.size < 1.5 * STACK_SIZE]
    assert stacks
    for stack in stacks[:most]:
        if how == "unlisted":
            core.segments.remove(stack)
        stack.content = bytes(stack.size) if how == "zeros" else b""
    return core.write(made.core.with_name("spoilt"))


@pytest.mark.parametrize("how, allocator", [
    ("zeros", "glibc"), ("absent", "glibc"), ("unlisted", "glibc"),
    ("zeros", "tcmalloc_minimal"), ("zeros", "jemalloc")])
def test_one_blank_stack_withholds_the_verdict(holders, tmp_path, how, allocator):
    made = harness.dump([holders, 3, "abort"], tmp_path / "run",
                        preload=harness.ALLOCATORS[allocator], env={"MALLOC_ARENA_MAX": 1})
    harness.coreheap("leaks", made.core, "--fail-over", "0")
    assert_no_verdict(spoil(made, how, most=1), "1 of 4 threads")


def test_so_do_the_stacks_of_threads_that_have_ended(holders, tmp_path):
    made = harness.dump([holders, 3, "abort", "ended"], tmp_path / "run",
                        env={"MALLOC_ARENA_MAX": 1})
    harness.coreheap("leaks", made.core, "--fail-over", "0")
    assert_no_verdict(spoil(made, "zeros"), "threads that have ended")
