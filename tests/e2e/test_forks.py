"""The child of a threaded program. The program says which blocks are held, freed and lost."""

import pytest

import harness

ALLOCATORS = ["glibc", "tcmalloc_minimal", "jemalloc", "mimalloc"]


@pytest.fixture(scope="module")
def forks(workdir):
    return harness.build("threads/forks.c", workdir / "forks", "-Wl,-z,now")


def child_of(forks, folder, allocator, options):
    return harness.dump([forks, *options.split()], folder, preload=harness.ALLOCATORS[allocator],
                        forks=True)


def assert_only_the_lost_are_leaked(made):
    rows = harness.blocks(made.core)
    leaked = {address for address, block in rows.items() if block.state == "leaked"}
    assert leaked == set(made.said("lost"))
    assert set(made.said("held")) <= rows.keys()
    # The memory may have gone to a block of another size since.
    assert not any(440 <= rows[at].size < 512 for at in made.said("freed") if at in rows)
    report = harness.report("check", made.core)
    assert report["complete"] and report["findings"] == []
    assert "forked-child" in {warning["code"] for warning in report["warnings"]}


@pytest.mark.parametrize("allocator", ALLOCATORS)
@pytest.mark.parametrize("options", ["", "malloc-stacks", "from-thread"])
def test_what_the_parents_threads_held_is_no_leak(forks, tmp_path, options, allocator):
    assert_only_the_lost_are_leaked(child_of(forks, tmp_path / "run", allocator, options))


# tcmalloc has no arenas, by which to tell whose a lone block is.
@pytest.mark.parametrize("allocator", ["glibc", "jemalloc", "mimalloc"])
def test_nor_is_what_the_fork_left_no_pointer_to(forks, tmp_path, allocator):
    assert_only_the_lost_are_leaked(child_of(forks, tmp_path / "run", allocator, "unseen"))


def assert_busy_threads_trip_no_gate(made):
    """A fork may catch them anywhere, and their stale pointers may hold what is lost later."""
    report = harness.report("check", made.core)
    leaked = {at for at, block in harness.blocks(made.core).items() if block.state == "leaked"}
    assert report["findings"] == [] and leaked <= set(made.said("lost"))
    assert not report["complete"] or leaked >= set(made.said("lost")[:3])


@pytest.mark.parametrize("allocator", ALLOCATORS)
def test_nor_is_what_their_calls_had_in_hand(forks, tmp_path, allocator):
    assert_busy_threads_trip_no_gate(child_of(forks, tmp_path / "run", allocator, "busy"))


@pytest.mark.parametrize("allocator", ALLOCATORS)
def test_a_child_that_loses_nothing_passes_the_gate(forks, tmp_path, allocator):
    preload = "LD_PRELOAD=" + ":".join(harness.ALLOCATORS[allocator])
    harness.coreheap("run", "-o", tmp_path, "--fail-over", "0", "--", "env", preload, forks, "exit")
    assert len(list(tmp_path.glob("*.chs"))) == 2


def test_a_list_that_the_fork_cut_short_is_no_corruption(forks, tmp_path):
    made = child_of(forks, tmp_path / "run", "tcmalloc_minimal", "torn")
    report = harness.report("check", made.core)
    assert report["complete"] and report["findings"] == []
    # The first three are of the torn list's size.
    leaked = {at for at, block in harness.blocks(made.core).items() if block.state == "leaked"}
    assert leaked == set(made.said("lost")[3:])
