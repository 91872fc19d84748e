"""Every packaged mimalloc 3 and Scudo. scripts/sweep-allocators runs this, and sets BUILDS."""

import functools
import os
import shutil
from pathlib import Path

import pytest

import harness
import oracle
import test_allocators
import test_scudo
from test_exact import by_slot

BUILDS = dict(word.split("=") for word in os.environ["BUILDS"].split())
SEEDS = [int(seed) for seed in os.environ.get("SEEDS", "1 2 3 4 5 6").split()]


def link_flags(build):
    """A library of a newer suite runs only on that suite's C library, which lies beside it."""
    folder = Path(BUILDS[build])
    loader = folder / "ld-linux-x86-64.so.2"
    if not loader.exists():
        return []
    return [f"-Wl,--dynamic-linker={loader},--disable-new-dtags,-rpath,{folder}"]


def preload(build):
    return [os.path.realpath(f"{BUILDS[build]}/preload.so")]


@functools.cache
def churn_for(build, folder):
    flags = ["-DNO_ALIGNED_BLOCKS"] * (build == "mimalloc3:trixie")
    return harness.build("churn.c", folder / build.replace(":", "-"), *flags, *link_flags(build))


@pytest.mark.parametrize("mode", ["quiet", "busy"])
@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("build", BUILDS)
def test_churn(tmp_path, workdir, oracle_so, build, seed, mode):
    name = build.split(":")[0].removesuffix("3")
    env = {"SCUDO_OPTIONS": test_scudo.OPTIONS if seed % 2 else "",
           "MIMALLOC_ARENA_RESERVE": "1GiB" if seed % 2 else "32MiB",
           "MIMALLOC_DISALLOW_ARENA_ALLOC": int(seed % 6 == 0)}
    core = harness.dump([churn_for(build, workdir), seed, mode, 4000], tmp_path / "dump", env=env,
                        preload=[oracle_so, *preload(build)], randomized=True).core
    is_unsure = name == "mimalloc" and mode == "busy"
    truth = oracle.assert_exact(core, by_slot(core) if is_unsure else None)
    report = harness.report("check", core)
    assert report["allocators"][0] == name and report["findings"] == []
    assert report["complete"], report["warnings"]
    assert harness.report("top", core)["leaked"]["count"] == 0
    if not truth.in_flight:
        assert "heap-in-flux" not in {warning["code"] for warning in report["warnings"]}
    shutil.rmtree(core.parent)


@pytest.mark.parametrize("question", ["types_and_owners", "leaks", "diff"])
@pytest.mark.parametrize("build", BUILDS)
def test_same_answers_as_glibc(tmp_path, monkeypatch, build, question):
    plain_build = harness.build
    for module in harness, test_allocators:
        monkeypatch.setattr(module, "build", lambda *arguments, **options: plain_build(
            *arguments, *link_flags(build), **options))
    monkeypatch.setattr(test_allocators, "PRELOADS", {"glibc": [], "other": preload(build)})
    getattr(test_allocators, f"test_{question}")(
        tmp_path, "kernel", *["dispatch"] * (question == "types_and_owners"))
    shutil.rmtree(tmp_path)


@pytest.mark.parametrize("build", [build for build in BUILDS if build.startswith("scudo")])
def test_a_wiped_header_is_missed_by_no_release(tmp_path, build):
    program = harness.build("scudo/scenes.c", tmp_path / "scenes", *preload(build),
                            f"-Wl,--allow-shlib-undefined,-rpath,{BUILDS[build]}",
                            *link_flags(build))
    test_scudo.assert_fault(program, tmp_path, "wipe", "damaged-metadata")
