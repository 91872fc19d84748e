"""An index of names changes no answer, whoever wrote it and whatever it leaves out."""

import subprocess

import pytest
from elftools.elf.elffile import ELFFile

import harness

# No index ties `link` to the struct that embeds it. Only clang's lists `kept`, and gdb's
# .gdb_index has one unit for `twin`.
MAIN = """#include <stdlib.h>
struct link { struct link *next; } *volatile g_orders;
struct twin { long first[5]; } *volatile g_first;
struct link *make(void);
int main(void) { g_first = calloc(1, sizeof(*g_first)); g_orders = make(); abort(); }
"""
MAKER = """#include <stdlib.h>
struct link { struct link *next; };
struct order { long id, price; struct link link; };
struct twin { struct inner { long a, b, c; } *inner; };
struct link *make(void)
{
    static struct twin *volatile kept;
    kept = calloc(1, sizeof(*kept));
    kept->inner = calloc(1, sizeof(*kept->inner));
    struct order *volatile made = calloc(1, sizeof(*made));
    return &made->link;
}
"""
OWNERS = [("inner", "make()::kept"), ("order", "g_orders"), ("twin", "g_first"),
          ("twin", "make()::kept")]

GOLD, LLD = (f"-fuse-ld={linker} -Wl,--gdb-index" for linker in ("gold", "lld"))
# The section, the compiler and its flags, and a command to run on the program.
PRODUCERS = {
    "gdb": (".gdb_index", "gcc", "gdb-add-index"),
    "gdb, DWARF 5": (".debug_names", "gcc", "gdb-add-index -dwarf-5"),
    "gdb, type units": (".gdb_index", "gcc -fdebug-types-section", "gdb-add-index"),
    "gold": (".gdb_index", f"gcc {GOLD}", "true"),
    "gold, split": (".gdb_index", f"gcc {GOLD} -gdwarf-4 -gsplit-dwarf", "true"),
    "lld": (".gdb_index", f"gcc {LLD}", "true"),
    "lld, pubnames": (".gdb_index", f"gcc {LLD} -ggnu-pubnames", "true"),
    "clang": (".debug_names", "clang -gdwarf-5 -gpubnames", "true"),
    "clang, packed": (".debug_names", "clang -gdwarf-5 -gpubnames",
                      "objcopy --compress-debug-sections=zlib"),
}


@pytest.mark.parametrize("producer", PRODUCERS)
def test_the_snapshot_is_the_same_with_it_damaged_or_removed(producer, tmp_path):
    name, compilation, finish = PRODUCERS[producer]
    compiler, *flags = compilation.split()
    sources = {tmp_path / "main.c": MAIN, tmp_path / "maker.c": MAKER}
    for path, text in sources.items():
        path.write_text(text)
    program = harness.build([*sources], tmp_path / "shop", "-Wl,--build-id", *flags,
                            compiler=compiler)
    core = harness.dump(program, tmp_path / "dump").core
    subprocess.run([*finish.split(), program], check=True, capture_output=True)

    def snapshot():
        harness.coreheap("snap", core, "--graph", "-o", tmp_path / "out.chs")
        return (tmp_path / "out.chs").read_bytes()

    expected = snapshot()
    found = harness.blocks(tmp_path / "out.chs").values()
    assert sorted((block.type, block.owner.split(" ")[0]) for block in found) == OWNERS

    with program.open("r+b") as file:
        section = ELFFile(file).get_section_by_name(name)
        file.seek(section["sh_offset"] + section["sh_size"] // 2)
        file.write(b"\xff" * (section["sh_size"] // 2))
    assert snapshot() == expected
    subprocess.run(["objcopy", "--remove-section", name, program], check=True)
    assert snapshot() == expected
