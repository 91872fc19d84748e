"""An allocator that cannot be walked is named, and no other heap passes for the whole."""

import subprocess
from pathlib import Path

import pytest

import harness

PLAIN = harness.CORPUS / "mimalloc" / "plain.c"


def runtime(name):
    return subprocess.check_output(["clang", f"-print-file-name=libclang_rt.{name}"],
                                   text=True).strip()


def assert_named(core, name, walked=()):
    report = harness.report("top", core)
    core.unlink()
    warning, = (row for row in report["warnings"] if row["code"] == "unsupported-allocator")
    assert name in warning["message"] and not report["complete"]
    assert report["allocators"] == list(walked)
    assert walked or report["live"] is None


def dump(folder, compiler, *flags, **options):
    subprocess.run([compiler, "-s", PLAIN, *flags, "-o", folder / "program"], check=True)
    return harness.dump(folder / "program", folder / "run", **options).core


def test_a_32_bit_scudo(tmp_path):
    libraries = "/usr/i686-linux-gnu/lib"
    core = dump(tmp_path, "i686-linux-gnu-gcc", runtime("scudo_standalone-i386.so"),
                f"-Wl,--dynamic-linker={libraries}/ld-linux.so.2,--disable-new-dtags",
                f"-Wl,-rpath,{libraries}:{Path(runtime('scudo_standalone-i386.so')).parent}")
    assert_named(core, "32-bit Scudo")


# clang links its runtimes in, and gcc's are shared. These reserve terabytes, which gcore would
# write out, so their cores are stored.
@pytest.mark.parametrize("dump_name, name, walked", [
    ("clang-address", "AddressSanitizer", []),
    ("clang-leak", "LeakSanitizer", []),
    ("clang-memory", "MemorySanitizer", []),
    ("clang-thread", "ThreadSanitizer", []),
    ("clang-scudo", "Scudo", []),
    ("gcc-address", "AddressSanitizer", []),
    ("jemalloc-4.5", "jemalloc 4", []),
    ("mimalloc-arrow-8.0.1", "mimalloc 1", ["jemalloc", "glibc"]),  # Arrow starts both
    ("mimalloc-2.0.9-i386", "32-bit mimalloc 2", ["glibc"]),
    ("musl-oldmalloc", "musl", []),
])
def test_a_stored_core_with_no_binary(tmp_path, dump_name, name, walked):
    stored = harness.CORPUS / "dumps" / f"unsupported-{dump_name}.core.zst"
    subprocess.run(["zstd", "-qd", "--sparse", stored, "-o", tmp_path / "core"], check=True)
    assert_named(tmp_path / "core", name, walked)


@pytest.mark.parametrize("flags", [
    [], ["-static"], ["-fsanitize=undefined"],
    ["-Wl,--no-as-needed", "-lc", *harness.MIMALLOC_FLAGS]],
    ids=["shared", "static", "a sanitizer with no allocator", "mimalloc loaded but not used"])
def test_a_program_that_only_mentions_them_is_whole(tmp_path, flags):
    core = dump(tmp_path, "gcc", *flags)
    assert b"Scudo ERROR: AddressSanitizer" in core.read_bytes()
    report = harness.report("top", core)
    assert report["complete"] and "glibc" in report["allocators"]
    assert "unsupported-allocator" not in {warning["code"] for warning in report["warnings"]}


def test_a_table_of_empty_lists_is_no_allocator(tmp_path):
    program = harness.build("list_heads.c", tmp_path / "program")
    report = harness.report("top", harness.dump(program, tmp_path / "run").core)
    assert report["complete"] and report["live"]["count"] == 1
