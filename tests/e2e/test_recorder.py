"""The recorder: the right site for each block, and no other trace in the program or its reports."""

import os
import struct
import subprocess
from collections import Counter
from pathlib import Path

import pytest

from harness import ALLOCATORS, COREHEAP, ROOT, TIMEOUT, blocks, build, coreheap, dump, report

RECORDER = Path(COREHEAP).parent / "libcoreheap-recorder.so"
FOUR = ["glibc", "tcmalloc", "jemalloc", "mimalloc"]
OWN_ENTRIES = {"glibc": set(), "tcmalloc": {"by_tc_malloc"}, "jemalloc": {"by_mallocx"},
               "mimalloc": {"by_mi_zalloc", "by_mi_heap"}}
MODES = {"full": {}, "sampling": {"COREHEAP_SAMPLE": "2000"}}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("recorder")


@pytest.fixture(scope="module")
def plugins(folder):
    return [build("recorder/plugin.c", folder / f"lib{name}.so", "-shared", "-fPIC",
                  f"-DMAKER={name}_maker") for name in ("first", "other")]


@pytest.fixture(scope="module")
def sites(folder, plugins):
    return [build("recorder/sites.cpp", folder / "sites"), *plugins]


@pytest.fixture(scope="module")
def foo_bar(folder):
    return build("sites/foo_bar.c", folder / "foo_bar")


@pytest.fixture(scope="module")
def host(folder):
    return build("recorder/host.c", folder / "host")


@pytest.fixture(scope="module")
def manners(folder, plugins):
    """As a program, and as a library."""
    code = build("recorder/manners.cpp", folder / "manners.o", "-c", "-fPIC", "-O1", "-g0")
    for name, flags in ("manners", []), ("manners.so", ["-shared"]):
        subprocess.run(["g++", code, "-o", folder / name, "-Wl,-rpath,$ORIGIN", *flags], check=True)
    return folder / "manners", folder / "manners.so"


def recorded(command, folder, allocator="glibc", **options):
    return dump(command, folder / "run", preload=[RECORDER, *ALLOCATORS[allocator]], **options)


def by_site(path):
    return {row["name"]: row for row in report("top", path, "--by", "site")["rows"]}


def warning_codes(path):
    return {warning["code"] for warning in report("info", path)["warnings"]}


def output_of(command, preload, env=None):
    env = {**os.environ, **(env or {}), "LD_PRELOAD": ":".join(map(str, preload))}
    result = subprocess.run(command, env=env, capture_output=True, text=True, timeout=TIMEOUT,
                            cwd=ROOT)
    assert result.returncode == 0 and "cannot be preloaded" not in result.stderr, result
    return result.stdout


def same_under_recorder(command, preload=()):
    plain = output_of(command, preload)
    for env in MODES.values():
        assert output_of(command, [RECORDER, *preload], env) == plain
    return plain


@pytest.mark.parametrize("allocator", FOUR)
def test_foo_and_bar_each_keep_a_thousand_blocks(foo_bar, allocator, tmp_path):
    script = 'LD_PRELOAD="$LD_PRELOAD:$1" exec "$0" abort'
    coreheap("run", "--sites", "-o", tmp_path, "--", "sh", "-c", script, foo_bar,
             ":".join(ALLOCATORS[allocator]), status=134)
    (snapshot,) = tmp_path.glob("*.chs")
    assert allocator in report("info", snapshot)["allocators"]
    found = by_site(snapshot)
    assert found["foo"]["count"] == found["bar"]["count"] == 1000
    assert 102_400_000 <= found["foo"]["bytes"] == found["bar"]["bytes"] < 1.15 * 102_400_000


@pytest.mark.parametrize("allocator", FOUR)
def test_each_way_of_allocating_gives_its_caller(sites, allocator, tmp_path):
    made = recorded(sites, tmp_path, allocator)
    snapshot = tmp_path / "graph.chs"
    coreheap("snap", made.core, "--graph", "-o", snapshot)
    said = [line.split() for line in made.output.splitlines()]
    assert {name for name, _ in said if name.startswith(("by_tc", "by_mi", "by_mallocx"))} \
        == OWN_ENTRIES[allocator]
    assert len(said) == 20 + len(OWN_ENTRIES[allocator])
    for name, address in said:
        stack = report("why", snapshot, hex(int(address)))["stack"]
        functions = [frame["function"] for frame in stack if not frame["inlined"]]
        assert name == "in_thread" or "main" in functions, (name, functions)
        if name == "unloaded":
            assert functions[:2] == [None, None]
            assert stack[0]["module"] == "(unloaded) libfirst.so"
        else:
            assert functions[0] == ("other_maker" if name == "loaded" else name)
        assert name != "in_handler" or "interrupted" in functions
        assert name != "in_realigned" or functions[1:3] == ["realigned", "main"]
    assert "churn" not in by_site(snapshot)


def test_the_reports_are_those_of_the_plain_program(sites, tmp_path):
    def census(core):
        # The dynamic loader's blocks depend on the list of libraries, so those are only counted.
        return Counter((block.state, block.type, block.owner, block.size)
                       if block.owner.startswith(("kept", "names"))
                       else (block.state, "anonymous" in block.owner, "coreheap" in block.owner)
                       for block in blocks(core).values())

    plain, made = dump(sites, tmp_path / "plain"), recorded(sites, tmp_path, writer="gcore")
    assert census(made.core) == census(plain.core)
    (address,) = made.said("by_calloc")
    assert report("show", made.core, hex(address))["stack"][0]["function"] == "by_calloc"
    for command in "show", "why":
        assert "\nallocated  by_calloc (sites.cpp:" in coreheap(command, made.core,
                                                                hex(address)).stdout
    assert report("show", plain.core, hex(plain.said("by_calloc")[0]))["stack"] is None


def test_samples_estimate_each_site(tmp_path):
    program = build("recorder/mixed.c", tmp_path / "mixed")
    core = recorded(program, tmp_path, env={"COREHEAP_SAMPLE": "1000"}).core
    assert report("top", core, "--by", "site")["sampling_period"] == 1000
    found = by_site(core)
    # The fewest samples are those of `small`, about 2,900: this is eight standard deviations.
    for name, count, size in ("small", 120_000, 24), ("medium", 40_000, 232), ("large", 400, 20008):
        assert found[name]["count"] == pytest.approx(count, rel=0.15)
        assert found[name]["bytes"] == pytest.approx(count * size, rel=0.15)
    assert found["main"]["count"] == 0


def test_an_allocator_in_the_executable_is_named(tmp_path):
    program = build("recorder/host.c", tmp_path / "linked", "-umalloc", "-l:libjemalloc.a", "-lm")
    warnings = report("info", recorded(program, tmp_path).core)["warnings"]
    (warning,) = (warning for warning in warnings if warning["code"] == "no-sites")
    assert "the malloc in linked" in warning["message"]


def test_what_cannot_be_trusted_is_said(host, plugins, tmp_path):
    core = recorded([host, plugins[0], "deepbind"], tmp_path).core
    assert "inexact-sites" in warning_codes(core)
    content = bytearray(core.read_bytes())
    struct.pack_into("<I", content, content.index(b"coreheap:sites\x7f") + 24, 2)
    core.write_bytes(content)
    assert "no-sites" in warning_codes(core)


@pytest.mark.parametrize("allocator", ["glibc", "tcmalloc", "jemalloc"])
def test_a_program_behaves_the_same(manners, allocator):
    printed = same_under_recorder([manners[0]], ALLOCATORS[allocator])
    for line in "bad_alloc after 3 calls", "unwound", "children 12", "library 1":
        assert line in printed


def test_a_late_cxx_runtime_behaves_the_same(host, manners):
    assert "unwound" in same_under_recorder([host, manners[1]])


def test_a_handler_may_interrupt_it_and_allocate(manners, folder):
    bump = build("recorder/bump.c", folder / "bump.so", "-shared", "-fPIC", "-fno-builtin")
    assert "interrupted" in same_under_recorder([manners[0], "timer"], [bump])


@pytest.mark.parametrize("command", [
    ["/usr/bin/python3", "-c", "import json, subprocess, threading\n"
     "threading.Thread(target=print, args=[json.dumps([str(i) * 600 for i in range(9)])]).run()\n"
     "print(subprocess.check_output(['echo', 'child']))"],
    ["git", "hash-object", "README.md", "CMakeLists.txt"],
    ["perl", "-MPOSIX", "-e", "my %h = map { $_ => 'x' x $_ } 1 .. 900; print floor(0 + keys %h)"],
], ids=lambda command: Path(command[0]).name)
def test_real_programs_give_the_same_output(command):
    assert same_under_recorder(command)
