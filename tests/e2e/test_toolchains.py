"""Names and types, however DWARF is written. scripts/sweep-toolchains tries newer compilers."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

import harness
from notes import containing, notes

SIMPLE = "-gsimple-template-names"
SPLIT_TYPES = "-gsplit-dwarf -fdebug-types-section"


def shell(script, folder):
    subprocess.run(["sh", "-ec", script], cwd=folder, check=True, timeout=harness.TIMEOUT)


def make(folder, compiler, source="templates.cpp", afterwards=""):
    """Builds in the folder, which then has any .dwo file too, and dumps the program."""
    shell(f"{compiler} -std=c++17 -O1 -g -I {harness.CORPUS} -o program.o "
          f"-c {harness.CORPUS}/toolchains/{source}; g++ program.o -o program; {afterwards}",
          folder)
    return harness.dump(folder / "program", folder / "run")


def assert_as_noted(made, *options):
    block_at = containing(harness.blocks(made.core, *options))
    found = [(note.what, block_at(note.address)) for note in notes(made, "known")]
    assert [(what, row) for what, row in found if what != f"{row.type}|{row.owner}"] == []


def warnings_of(made):
    return harness.report("info", made.core)["warnings"]


@pytest.mark.parametrize("compiler, afterwards", [
    ("clang++", ""),
    (f"clang++ {SIMPLE}", ""),
    (f"clang++ {SIMPLE} {SPLIT_TYPES}", "objcopy --compress-debug-sections=zstd program.dwo"),
    (f"clang++ {SPLIT_TYPES} -gdwarf-4", ""),
    (f"g++ {SPLIT_TYPES}", "objcopy --compress-debug-sections=zstd program"),
    (f"g++ {SPLIT_TYPES} -gdwarf-4 -gz", ""),
    ("g++", "cp program twin; dwz -5 -m common program twin"),
])
def test_templates_have_their_arguments(compiler, afterwards, tmp_path):
    made = make(tmp_path, compiler, afterwards=afterwards)
    assert_as_noted(made)
    info = harness.report("info", made.core)
    assert info["warnings"] == []
    frames = {frame["function"]: frame for frame in info["threads"][0]["frames"]}
    assert frames["Finisher<Order, 2>::finish<User>"]["file"].endswith("templates.cpp")


def test_templates_whose_arguments_are_lost_stay_apart(tmp_path):
    # The driver's own flag also asks for the parameters of classes that are only declared.
    made = make(tmp_path, f"clang++ -Xclang {SIMPLE}=simple", "declared.cpp")
    assert_as_noted(made)


def test_layouts_of_other_libraries(tmp_path):
    made = make(tmp_path, "clang++", "layouts.cpp")
    assert_as_noted(made)
    undefined, unknown = warnings_of(made)
    assert unknown["code"] == undefined["code"] == "undecoded-container"
    assert re.match("std::list<Job> .* layout", unknown["message"])
    assert re.match("std::deque<Undefined> .* does not define Undefined", undefined["message"])


def test_damaged_zstd_is_not_blamed_on_the_build(tmp_path):
    program = harness.build("found.c", tmp_path / "program")
    made = harness.dump(program, tmp_path / "run")
    shell("objcopy --compress-debug-sections=zstd program", tmp_path)
    assert warnings_of(made) == []
    sections = subprocess.check_output(["readelf", "-SW", program], text=True)
    start = int(re.search(r"\.debug_info +PROGBITS +\w+ (\w+)", sections)[1], 16)
    whole = program.read_bytes()
    # The header has a method, a size and an alignment, and the frame follows it.
    for offset, change in [(0, b"\x07"), (8, b"\x01\x00"), (14, b"\x7f"), (24, b"\0")]:
        at = start + offset
        program.write_bytes(whole[:at] + change + whole[at + len(change):])
        [warning] = warnings_of(made)
        assert warning["code"] == "no-debug-info" and "damaged" in warning["message"]


@pytest.mark.parametrize("flags, afterwards, part", [
    (SPLIT_TYPES, "", "program.dwo"),
    ("", "cp program twin; dwz -5 -m common program twin", "common"),
])
def test_a_part_of_another_build_is_not_used(flags, afterwards, part, tmp_path):
    right, wrong = tmp_path / "right", tmp_path / "wrong"
    for folder, rename in (right, ""), (wrong, "-Dorder=other"):
        folder.mkdir()
        shell(f"gcc -g {flags} {rename} -c {harness.CORPUS}/found.c -o program.o;"
              f"gcc program.o -o program; {afterwards}", folder)
    made = harness.dump(right / "program", tmp_path / "run")
    assert "order" in {block.type for block in harness.blocks(made.core).values()}
    shutil.copy(wrong / part, right)
    assert {block.type for block in harness.blocks(made.core).values()} == {"?"}
    [warning] = warnings_of(made)
    assert part in warning["message"]


def test_a_recorder_without_a_build_id_matches_its_file(tmp_path):
    recorder = Path(harness.COREHEAP).parent / "libcoreheap-recorder.so"
    shell(f"objcopy --remove-section .note.gnu.build-id {recorder} {recorder.name}", tmp_path)
    copy = tmp_path / recorder.name
    made = harness.dump(harness.build("found.c", tmp_path / "program"), tmp_path / "run",
                        preload=[copy])

    def status():
        modules = harness.report("info", made.core)["modules"]
        return [module["debug"] for module in modules if module["path"] == str(copy)]

    assert status() in (["dwarf"], ["symbols"]) and warnings_of(made) == []
    shutil.copy(tmp_path / "program", copy)
    assert status() == ["mismatch"]


def test_a_name_with_two_abis_means_the_one_that_the_program_uses(tmp_path):
    source = f"{harness.CORPUS}/toolchains/two_abis.cpp"
    shell(f"g++ -g -shared -fPIC -DLIBRARY {source} -o libtext.so;"
          f"g++ -g -I {harness.CORPUS} {source} $PWD/libtext.so -o program", tmp_path)
    made = harness.dump(tmp_path / "program", tmp_path / "run")
    (tmp_path / "hints").write_text("context = Text\n")
    assert_as_noted(made, "--hints", tmp_path / "hints")
