"""Programs that move their code off their file keep their names, in dumps and heap profiles."""

import functools
import struct
import subprocess

import pytest

import core_to_minidump
from core_file import NT_AUXV, Core
from harness import build, dump, report

LAYOUTS = {"separate": ["-Wl,-z,separate-code"], "lld": ["-fuse-ld=lld"],
           "joined": ["-Wl,-z,noseparate-code"],
           "fixed": ["-no-pie", "-Wl,-z,noseparate-code,-z,max-page-size=0x200000"]}
CASES = [*((layout, "private") for layout in LAYOUTS), ("separate", "constants"),
         ("separate", "memfd"), ("joined", "memfd"), ("joined", "shared")]


@pytest.fixture(scope="module")
def program(workdir):
    compiled = build("remapped.cpp", workdir / "remapped.o", "-c", "-fPIE")

    @functools.cache
    def link(layout):
        subprocess.run(["g++", compiled, "-o", workdir / layout, *LAYOUTS[layout]], check=True)
        return workdir / layout
    return link


def assert_named(path, program):
    info = report("info", path)
    assert (info["program"], info["warnings"]) == (str(program), [])
    assert "main" in [frame["function"] for frame in info["threads"][0]["frames"]]
    assert ("Route", 200) in [(row["name"], row["count"]) for row in report("top", path)["rows"]]
    owners = report("top", path, "--by", "owner")["rows"]
    assert sum(row["count"] for row in owners if row["name"].startswith("g_routes")) == 202


def profile_of(program, way, folder):
    subprocess.run([program, way], check=True, capture_output=True,
                   env={"HEAPPROFILE": folder / "run", "LD_PRELOAD": "libtcmalloc.so.4"})
    return folder / "run.0001.heap"


@pytest.mark.parametrize("layout, way", [*CASES, ("joined", "undumped"), ("separate", "all")])
def test_a_core(program, tmp_path, layout, way):
    assert_named(dump([program(layout), way, "abort"], tmp_path / "run").core, program(layout))


def test_gcore_and_a_minidump(program, tmp_path):
    command = [program("joined"), "private", "abort"]
    assert_named(dump(command, tmp_path / "gcore", writer="gcore").core, command[0])
    core = Core(dump(command, tmp_path / "run").core)
    (tmp_path / "dmp").write_bytes(core_to_minidump.convert(core))
    assert_named(tmp_path / "dmp", command[0])


@pytest.mark.parametrize("layout, way", CASES)
def test_a_profile(program, tmp_path, layout, way):
    result = report("top", profile_of(program(layout), way, tmp_path))
    assert not result["warnings"]
    assert ("load_routes", 202) in [(row["name"], row["count"]) for row in result["rows"]]


def test_a_profile_of_a_program_whose_data_starts_in_its_first_page():
    text = """heap profile: 1: 8 [1: 8] @ heapprofile
        1: 8 [1: 8] @ 0x400600
        MAPPED_LIBRARIES:
        00400000-00401000 r-xp 00000000 00:00 0
        00401000-00402000 r--p 00000000 00:00 7 /absent/tiny
        00402000-00403000 rw-p 00001000 00:00 7 /absent/tiny
        """
    assert report("top", "-", input=text)["rows"][0]["name"] == "tiny+0x600"


def test_a_program_that_cannot_be_found_is_warned_of(program, tmp_path):
    core = Core(dump([program("joined"), "undumped", "abort"], tmp_path / "run").core)
    auxv, at_phdr = core.note(NT_AUXV), 3
    auxv.content = b"".join(struct.pack("<2Q", *pair) for pair in
                            struct.iter_unpack("<2Q", auxv.content) if pair[0] != at_phdr)
    for path in core.write(tmp_path / "core"), profile_of(program("joined"), "all", tmp_path):
        assert [warning["code"] for warning in report("top", path)["warnings"]] == [
            "missing-binary"]
