"""The pools of C and C++ libraries, against the record of the program that used them."""

import pytest

import harness
import pool_dumps
import pool_records as pools
from pool_records import kept, rounded, said

ALLOCATORS = ["glibc", "jemalloc", "tcmalloc_minimal", "mimalloc"]
# Under mimalloc, the starts of its aligned slabs are not always known.
WITHOUT_GSLICE = {"G_SLICE": "always-malloc"}


@pytest.fixture(scope="module")
def libraries(workdir):
    return pool_dumps.build_libraries(workdir / "libraries")


@pytest.fixture(scope="module")
def arenas(workdir):
    return pool_dumps.build_arenas(workdir / "arenas")


@pytest.fixture
def run(tmp_path, oracle_so):
    def run(program, *arguments, allocator="glibc", env=None):
        return harness.dump([program, *arguments], tmp_path / "-".join(map(str, arguments)),
                            preload=[oracle_so, *harness.ALLOCATORS[allocator]], env=env)
    return run


@pytest.mark.parametrize("allocator", ALLOCATORS[:2])
def test_gslice_is_exact(libraries, run, allocator):
    pools.check_gslice(run(libraries, "gslice", allocator=allocator),
                       run(libraries, "gslice", 0, allocator=allocator))


def test_gslice_is_found_inside_the_larger_blocks_of_mimalloc(libraries, run):
    made = run(libraries, "gslice", allocator="mimalloc")
    pools.assert_found(made, pools.objects(made.core, "GSlice"), rounded(16))


def test_apr_has_its_tags_and_nothing_of_dead_pools(libraries, run):
    pools.check_apr(run(libraries, "apr"))


@pytest.mark.parametrize("allocator", ALLOCATORS)
def test_talloc_agrees_with_its_own_report(libraries, run, allocator):
    pools.check_talloc(run(libraries, "talloc", allocator=allocator, env=WITHOUT_GSLICE))


@pytest.mark.parametrize("allocator", ALLOCATORS[:2])
def test_obstack_agrees_with_its_memory_used(libraries, run, allocator):
    made = run(libraries, "obstack", allocator=allocator)
    found = pools.objects(made.core, "obstack")
    pools.assert_carved(made, found)
    pools.assert_slabs_add_up(made, "obstack")
    assert len(found) == len(kept(made))
    pools.assert_blocks_exact(made.core)


@pytest.mark.parametrize("allocator", ALLOCATORS[:2])
def test_protobuf_agrees_with_space_used(arenas, run, allocator):
    pools.check_protobuf(run(arenas, "protobuf", allocator=allocator))


@pytest.mark.parametrize("allocator", ALLOCATORS[:2])
def test_monotonic_buffers(arenas, run, allocator):
    pools.check_monotonic(run(arenas, "monotonic", allocator=allocator))


@pytest.mark.parametrize("allocator", ALLOCATORS[:2])
def test_pool_resources_are_exact(arenas, run, allocator):
    pools.check_pool_resources(run(arenas, "pool-resources", allocator=allocator))


def test_pools_are_found_in_a_stripped_static_program(tmp_path):
    libraries = pool_dumps.build_libraries(tmp_path / "static", static=True)
    for scene, pool, check in (("gslice", "GSlice", pools.assert_found),
                               ("apr", "APR", pools.assert_carved),
                               ("obstack", "obstack", pools.assert_carved)):
        made = harness.dump([libraries, scene], tmp_path / scene)
        check(made, pools.objects(made.core, pool))


def test_blocks_that_only_look_like_pools_stay_blocks(libraries, run):
    made = run(libraries, "look-alikes")
    named = {each.pool for each in pools.objects(made.core).values()}
    assert not [name for name in named if name.startswith(("obstack", "protobuf", "nginx"))]
    assert not pools.damage(made.core)


@pytest.mark.parametrize("program, scene, pool", [
    ("libraries", "gslice", "GSlice"), ("libraries", "apr", "APR"),
    ("libraries", "talloc", "talloc"), ("libraries", "obstack", "obstack"),
    ("arenas", "protobuf", "protobuf Arena"), ("arenas", "monotonic", "std::pmr"),
    ("arenas", "pool-resources", "std::pmr")])
def test_a_damaged_pool_is_left_as_blocks(request, run, program, scene, pool):
    made = run(request.getfixturevalue(program), scene, 300)
    pools.assert_damage_is_survived(made, pool, said(made, "link")[0])
