"""Cores of other C libraries and other CPUs. scripts/make-dumps makes the stored ones."""

import re
import subprocess
from collections import Counter
from pathlib import Path

import pytest

import harness
import truth
from notes import containing, notes

DUMPS = harness.CORPUS / "dumps"
STORED = [*(f"glibc-2.{minor}" for minor in (12, 17, 28, 31, 34, 36, 39, 41, 43)),
          "static", "i386", "aarch64-qemu", "aarch64"]
TRIPLES = {"i386": "i686-linux-gnu", "aarch64": "aarch64-linux-gnu"}


def unpack(name, folder):
    subprocess.run(["zstd", "-qd", "--sparse", DUMPS / f"{name}.zst", "-o", folder / name],
                   check=True)
    return folder / name


@pytest.mark.parametrize("name", STORED)
def test_a_stored_core_is_exact_with_no_binaries(name, tmp_path):
    core = unpack(f"{name}.core", tmp_path)
    printed = unpack(f"{name}.truth", tmp_path).read_text()
    live = {int(address): int(size) for address, size in re.findall(r"live (\d+) (\d+)", printed)}
    assert len(live) > 1000
    assert {address: block.size for address, block in harness.blocks(core).items()} == live
    report = harness.report("info", core)
    assert len(report["threads"]) == 5
    assert ("[vdso]" in {module["path"] for module in report["modules"]}) == ("qemu" not in name)
    assert report["allocators"] == ["glibc"] and report["complete"]
    assert {warning["code"] for warning in report["warnings"]} == {"missing-binary"}
    core.unlink()


def cross_dump(cpu, sources, folder, *flags, writer=None):
    """Builds a program for another CPU and dumps it. i386 runs natively, and aarch64 in qemu."""
    triple, program = TRIPLES[cpu], folder / "program"
    libraries = Path("/usr") / triple / "lib"
    is_cxx = any(source.suffix == ".cpp" for source in sources)
    driver = [f"{triple}-g++", "-std=c++17"] if is_cxx else [f"{triple}-gcc", "-D_GNU_SOURCE"]
    loader, = libraries.glob("ld-linux*")
    flags = [*flags, f"-Wl,--dynamic-linker={loader},--disable-new-dtags,-rpath,{libraries}"]
    if cpu == "aarch64":
        flags.append("-mbranch-protection=pac-ret")
    subprocess.run([*driver, "-O2", "-g", "-pthread", "-I", harness.CORPUS, *sources, "-o", program,
                    *flags], check=True)
    if cpu == "i386":
        return harness.dump(program, folder / "run", writer=writer)
    (folder / "core").mkdir()  # so that qemu leaves no core of itself
    script = ('ulimit -c unlimited; ulimit -s 512; '
              'exec env -i qemu-aarch64 -s 524288 -cpu max,pauth-impdef=on "$0"')
    result = subprocess.run(["sh", "-c", script, program], cwd=folder, capture_output=True,
                            text=True, timeout=harness.TIMEOUT)
    cores = list(folder.glob("qemu_*.core"))
    assert len(cores) == 1, result.stderr
    return harness.Dump(cores[0], result.stdout)


@pytest.mark.parametrize("cpu", TRIPLES)
def test_types_and_owners(cpu, tmp_path):
    # gcore leaves out the thread pointers, as qemu does.
    sources = sorted((truth.SERVICES / "kvcache").glob("*.c"))
    made = cross_dump(cpu, sources, tmp_path, writer="gcore")
    score = truth.score("kvcache", made, harness.blocks(made.core))
    made.core.unlink()
    assert score.blocks >= 2000
    assert score.passes(), f"{score.figures()}\n{score.table(15)}"


@pytest.mark.parametrize("cpu", TRIPLES)
def test_no_reachable_block_is_called_leaked(cpu, tmp_path):
    made = cross_dump(cpu, [harness.CORPUS / "reach/held.cpp"], tmp_path)
    rows = harness.blocks(made.core)
    held = notes(made, "held")
    assert [note.what for note in held if rows[note.address].state != "reachable"] == []
    assert [row for row in rows.values() if row.state != "reachable"] == []
    owners = {note.what: rows[note.address].owner for note in held}
    assert owners["map of wide structs"].endswith("Wide.block")
    assert owners["thread-local"] == "t_block"
    assert owners["stack"] == "stack → hold_on_stack()::block"
    assert owners["stack under a signal stack"] == "stack → hold_under_signal_stack()::block"
    made.core.unlink()


@pytest.mark.parametrize("cpu", TRIPLES)
def test_planted_leaks_are_found(cpu, tmp_path):
    made = cross_dump(cpu, [harness.CORPUS / "reach/leaks.cpp"], tmp_path)
    block_at = containing(harness.blocks(made.core))
    planted = notes(made, "direct", "indirect", "cycle", "hidden")
    missed = Counter(note.what for note in planted if block_at(note.address).state != "leaked")
    assert all(missed[what] <= 0.1 * count
               for what, count in Counter(note.what for note in planted).items()), missed
    assert sum(missed.values()) <= 0.03 * len(planted), missed
    assert {block_at(note.address).state for note in notes(made, "kept")} == {"reachable"}
    made.core.unlink()
