"""Other builds of gperftools. scripts/sweep-tcmalloc fetches them and runs this."""

import os
import shutil
from pathlib import Path

import pytest

import harness
import oracle
from test_exact import SEEDS, programs  # noqa: F401
from test_tcmalloc import assert_debug_is_named, assert_salvaged, assert_totals

BUILDS = dict(build.split("=") for build in os.environ["BUILDS"].split())


@pytest.fixture(params=BUILDS)
def folder(request):
    return Path(BUILDS[request.param])


def having(pattern):
    """Runs a test only on the builds that have such a file."""
    names = [name for name, path in BUILDS.items() if any(Path(path).glob(pattern))]
    return pytest.mark.parametrize("folder", names, indirect=True)


@pytest.fixture
def root(folder):
    return next(path for path in (folder, *folder.parents) if path.name == "root")


@pytest.fixture
def run(tmp_path, folder, root):
    """Dumps a command on one library of the build, and on the C library that came with that."""
    def dump(command, library, *first, **options):
        paths = sorted({str(path.parent) for path in root.rglob("lib*.so.[0-9]")})
        loader = [path for path in root.rglob("ld-linux-x86-64.so.2") if path.exists()]
        loader = loader[0] if loader else "/lib64/ld-linux-x86-64.so.2"
        preload = [*first, folder / library] if library else []
        return harness.dump([loader, "--library-path", ":".join(paths), *command],
                            tmp_path / "dump", preload=preload, **options)

    return dump


def fullest(folder, variant=""):
    """A build from source has only the minimal library."""
    full = f"libtcmalloc{variant}.so.4"
    return full if (folder / full).exists() else f"libtcmalloc_minimal{variant}.so.4"


def check(core):
    truth = oracle.assert_exact(core)
    report = harness.report("check", core)
    assert report["findings"] == [] and (report["complete"] or truth.in_flight), report
    assert "tcmalloc" in harness.report("top", core)["allocators"]
    shutil.rmtree(core.parent)


@pytest.mark.parametrize("mode", ["quiet", "busy"])
@pytest.mark.parametrize("seed", SEEDS)
def test_churn(run, folder, oracle_so, churn, seed, mode):
    library = fullest(folder) if seed % 2 else "libtcmalloc_minimal.so.4"
    check(run([churn, seed, mode, 8000], library, oracle_so).core)


def test_sampling(run, folder, oracle_so, churn):
    check(run([churn, 3, "quiet", 4000], fullest(folder), oracle_so,
              env={"TCMALLOC_SAMPLE_PARAMETER": 65536, "TCMALLOC_SKIP_SBRK": "true"}).core)


def test_cut_core(run, oracle_so, churn):
    core = run([churn, 6, "quiet", 2000], "libtcmalloc_minimal.so.4", oracle_so).core
    assert_salvaged(core, oracle.read(core).live)
    core.unlink()


@pytest.mark.parametrize("name", ["python3", "perl"])
def test_real_program(run, folder, oracle_so, programs, name):  # noqa: F811
    check(run(programs[name], fullest(folder), oracle_so, env={"ORACLE_ABORT_AT_EXIT": 1}).core)


@pytest.fixture(scope="module")
def scenes(workdir):
    return harness.build("tcmalloc/scenes.c", workdir / "scenes", "-ltcmalloc_minimal")


def test_totals(run, scenes):
    made = run([scenes, "statistics"], "libtcmalloc_minimal.so.4")
    assert_totals(made)
    made.core.unlink()


@having("libtcmalloc_minimal.a")
def test_totals_when_linked_in_and_stripped(run, folder, root, tmp_path):
    own = [path for name in ("libstdc++.so.6", "libc.so.6", "libm.so.6", "ld-linux-x86-64.so.2")
           for path in root.rglob(name) if path.exists()]
    program = harness.build("tcmalloc/scenes.c", tmp_path / "scenes", "-s", "-no-pie",
                            folder / "libtcmalloc_minimal.a", *own, "-lstdc++", "-lm")
    made = run([program, "statistics"], None)
    assert_totals(made)
    made.core.unlink()


def test_metadata_is_no_root(run, scenes):
    made = run([scenes, "roots"], "libtcmalloc_minimal.so.4")
    blocks = harness.blocks(made.core)
    assert {blocks[address].state for address in made.said("held")} == {"reachable"}
    # A newer library frees a block as it starts, whose address stays on the main stack.
    held = [blocks[address] for address in made.said("leaked") if blocks[address].state != "leaked"]
    assert len(held) < 3 and all(block.owner.startswith("stack") for block in held), held
    made.core.unlink()


def test_damage_is_found(run, scenes):
    made = run([scenes, "scribble"], "libtcmalloc_minimal.so.4")
    assert len(harness.report("check", made.core, status=1)["findings"]) == 1
    made.core.unlink()


@having("*_debug.so.4")
def test_debug_allocator(run, folder, churn, tmp_path):
    # Under a name that does not give it away.
    shutil.copy(folder / fullest(folder, "_debug"), tmp_path / "libheap.so")
    assert_debug_is_named(run([churn, 1, "quiet", 300], tmp_path / "libheap.so").core)
