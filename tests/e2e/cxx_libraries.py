"""Runs the programs of corpus/libraries, and holds coreheap to the truth that they note."""

import re
import subprocess

from harness import CORPUS, blocks, dump, report
from notes import containing, notes

SYSTEM = "/usr"
INSIDES = re.compile(r"absl::|boost::|llvm::|google::|std::|Q(?!Object|uote)[A-Z]")


def output_of(*command):
    return subprocess.check_output(command, text=True).split()


def run(folder, name, compiler, flags=(), libraries=()):
    """Without optimisation the programs compile in half the time, and their heaps are the same."""
    subprocess.run(["ccache", compiler, "-std=c++17", "-O0", "-g", "-I.", *flags, "-c",
                    f"libraries/{name}.cpp", "-o", folder / "main.o"], cwd=CORPUS, check=True)
    subprocess.run([compiler, folder / "main.o", "-o", folder / name, "-pthread", *libraries],
                   check=True)
    # Freed blocks are overwritten, so the only stale pointers are those that a container leaves.
    return dump(folder / name, folder / "run",
                env={"GLIBC_TUNABLES": "glibc.malloc.tcache_count=0:glibc.malloc.perturb=255"})


def mistakes(made, rows, kinds):
    block_at, wrong = containing(rows), set()
    for note in notes(made, *kinds):
        block = block_at(note.address)
        given = f"{block.type}|{block.owner}"
        if not re.fullmatch(".*".join(map(re.escape, note.what.split("…"))), given):
            wrong.add((note.what, given))
    return wrong


def assert_as_noted(made, kinds=("known",), has_leaks=True):
    """Also, the leaks are those that were noted, and no path has a library's insides."""
    rows = blocks(made.core)
    wrong = mistakes(made, rows, kinds)
    assert not wrong, "\n".join(f"{noted}  is given as  {given}" for noted, given in sorted(wrong))
    block_at = containing(rows)
    lost = {block_at(note.address).address for note in (notes(made, "leaked") if has_leaks else [])}
    misjudged = [row for row in rows.values() if (row.state == "leaked") != (row.address in lost)]
    assert not misjudged, misjudged
    exposed = {row.owner for row in rows.values()
               if row.owner.startswith("g_") and INSIDES.search(row.owner)}
    assert not exposed, exposed
    warnings = [warning for warning in report("top", made.core)["warnings"]
                if "container" in warning["code"]]
    assert not warnings, warnings
    return rows


def assert_all_typed(rows):
    """A container's own blocks, such as its buckets, have no notes, but they have types."""
    untyped = {row.owner for row in rows.values() if row.owner.startswith("g_") and row.type == "?"}
    assert not untyped, untyped


def assert_shown(made, program, expected):
    """What `show` says of each global starts with this text, in which `…` is an address."""
    offsets = {name: int(offset, 16) for offset, _, name in
               (line.split(None, 2) for line in subprocess.check_output(
                   ["nm", "-C", "--defined-only", program], text=True).splitlines())}
    start = report("sql", made.core, f"select start from modules where name = '{program.name}'")
    for name, text in expected.items():
        address = int(start["rows"][0]["start"], 16) + offsets[name]
        value = report("show", made.core, hex(address))["fields"][0]["value"]
        assert re.sub("0x[0-9a-f]+", "…", value).startswith(text), (name, value)


def pkg_config(prefix, *arguments):
    return output_of("env", f"PKG_CONFIG_PATH={prefix}/lib/pkgconfig", "pkg-config", *arguments)


def headers_in(prefix):
    return [] if prefix == SYSTEM else ["-isystem", f"{prefix}/include"]


def libraries_in(prefix):
    return [] if prefix == SYSTEM else [f"-L{prefix}/lib",
                                        f"-Wl,--disable-new-dtags,-rpath,{prefix}/lib"]


def check_boost(folder, compiler, flags=(), prefix=SYSTEM):
    assert_all_typed(assert_as_noted(run(folder, "boost", compiler, [*headers_in(prefix), *flags])))


def check_asio(folder, compiler, flags=(), prefix=SYSTEM):
    assert_as_noted(run(folder, "asio", compiler, [*headers_in(prefix), *flags]), has_leaks=False)


def check_abseil(folder, compiler, flags=(), prefix=SYSTEM):
    libraries = pkg_config(prefix, "--libs", "absl_flat_hash_map", "absl_cord")
    made = run(folder, "abseil", compiler, ["-DNDEBUG", *headers_in(prefix), *flags],
               [*libraries_in(prefix), *libraries])
    assert_all_typed(assert_as_noted(made))
    assert_shown(made, folder / "abseil", {
        "g_flat": "75 elements {", "g_one": "1 element {0: …}", "g_empty": "0 elements",
        "g_tree_set": "200 elements {…, …"})


def check_qt(folder, compiler, flags=(), prefix=SYSTEM, version=6):
    headers = pkg_config(prefix, "--cflags", f"Qt{version}Core")
    made = run(folder, "qt", compiler, ["-fPIC", *headers, *flags],
               [*libraries_in(prefix), f"-lQt{version}Core"])
    assert_as_noted(made)
    assert_shown(made, folder / "qt", {
        "g_text": '"some text"', "g_names": '5 elements {"key 0", "key 1"', "g_hash": "225 ",
        **({"g_map": "37 elements {0: …, 2: …, 3: …"} if version == 5 else {})})


def check_protobuf(folder, compiler, flags=(), prefix=SYSTEM):
    subprocess.run([f"{prefix}/bin/protoc", f"--proto_path={CORPUS}/libraries",
                    f"--cpp_out={folder}", "shop.proto"], check=True)
    # As one unit, the library's headers are read once.
    generated = [f"-I{folder}", "-include", "shop.pb.cc"]
    made = run(folder, "protobuf", compiler, ["-DNDEBUG", *headers_in(prefix), *generated, *flags],
               [*libraries_in(prefix), *pkg_config(prefix, "--libs", "protobuf")])
    assert_all_typed(assert_as_noted(made))


def check_llvm(folder, compiler, flags=(), prefix=SYSTEM):
    config = f"{prefix}/bin/llvm-config"
    headers = output_of(config, "--includedir")
    libraries = output_of(config, "--link-static", "--ldflags", "--libs", "support")
    made = run(folder, "llvm", compiler, ["-isystem", *headers, *flags],
               [*libraries_in(prefix), *libraries, "-ltinfo"])
    assert_all_typed(assert_as_noted(made))


def check_lifetimes(folder, compiler, flags=(), libraries=()):
    made = run(folder, "lifetimes", compiler, ["-std=c++20", *flags], libraries)
    assert_as_noted(made, ("named",) if "-g0" in flags else ("known", "named"))
