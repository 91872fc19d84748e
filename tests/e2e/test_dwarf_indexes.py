"""An index of names spares the libraries that it rules out, and changes no answer, whoever wrote it
and whatever it leaves out."""

import struct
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

SHARED = "-shared", "-fPIC"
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


def write(folder, files):
    for name, text in files.items():
        (folder / name).write_text(text)
    return [folder / name for name in files]


def compiled(producer, sources, output, *flags):
    compiler, *own = PRODUCERS[producer][1].split()
    return harness.build(sources, output, "-Wl,--build-id", *own, *flags, compiler=compiler)


def add_index(producer, file):
    subprocess.run([*PRODUCERS[producer][2].split(), file], check=True, capture_output=True)


def overwrite(file, name, share, content):
    """Writes over a section, from a share of its size on."""
    with file.open("r+b") as opened:
        section = ELFFile(opened).get_section_by_name(name)
        start = int(section["sh_size"] * share)
        opened.seek(section["sh_offset"] + start)
        opened.write(content[:section["sh_size"] - start])


def owners_whatever_the_index(producer, core, file):
    """The blocks' types and variables, which the index in `file` must not change."""
    output, name = core.parent / "out.chs", PRODUCERS[producer][0]

    def snapshot():
        harness.coreheap("snap", core, "--graph", "-o", output)
        return output.read_bytes()

    expected = snapshot()
    overwrite(file, name, 0.5, b"\xff" * file.stat().st_size)
    assert snapshot() == expected
    subprocess.run(["objcopy", "--remove-section", name, file], check=True)
    assert snapshot() == expected
    return sorted((block.type, block.owner.split(" ")[0])
                  for block in harness.blocks(output).values() if block.type != "?")


@pytest.mark.parametrize("producer", PRODUCERS)
def test_in_the_executable(producer, tmp_path):
    program = compiled(producer, write(tmp_path, {"main.c": MAIN, "maker.c": MAKER}),
                       tmp_path / "shop")
    core = harness.dump(program, tmp_path / "dump").core
    add_index(producer, program)
    assert owners_whatever_the_index(producer, core, program) == OWNERS


# Nothing leads to these libraries but a name.
CLIENT = """#include <stdlib.h>
struct link { struct link *next; } *volatile g_orders, *make(void);
struct cart *volatile g_cart, *new_cart(void);
int main(void) { g_orders = make(); g_cart = new_cart(); abort(); }
"""
LIBRARY = {"orders.c": """#include <stdlib.h>
struct link { struct link *next; };
struct order { long id, price; struct link link; };
struct link *make(void) {
    struct order *volatile made = calloc(1, sizeof(*made));
    return &made->link;
}
""", "carts.c": """#include <stdlib.h>
struct cart { struct item { long a, b, c; } *item; };
struct cart *new_cart(void)
{
    struct cart *made = calloc(1, sizeof(*made));
    made->item = calloc(1, sizeof(*made->item));
    return made;
}
"""}
# Only the size of an item tells that these are several.
ITEM_CLIENT = """#include <stdlib.h>
struct item *volatile g_item;
void *new_cart(void), *(*volatile g_new_cart)(void) = new_cart;
int main(void) { g_item = calloc(20, 3 * sizeof(long)); abort(); }
"""
LIBRARY_OWNERS = [("cart", "g_cart"), ("item", "g_cart"), ("order", "g_orders")]


def dump_with(library, source, compiler="gcc", flags=()):
    program = harness.build(source, library.parent / "client", library, *flags, compiler=compiler)
    return harness.dump(program, library.parent / "dump").core


@pytest.mark.parametrize("producer", PRODUCERS)
def test_in_a_library_that_has_the_name(producer, tmp_path):
    library = compiled(producer, write(tmp_path, LIBRARY), tmp_path / "libshop.so", *SHARED)
    core = dump_with(library, write(tmp_path, {"client.c": CLIENT}))
    add_index(producer, library)
    assert owners_whatever_the_index(producer, core, library) == LIBRARY_OWNERS


@pytest.mark.parametrize("producer", PRODUCERS)
def test_in_a_library_that_defines_the_struct_inside_another(producer, tmp_path):
    library = compiled(producer, write(tmp_path, LIBRARY), tmp_path / "libshop.so", *SHARED)
    core = dump_with(library, write(tmp_path, {"client.c": ITEM_CLIENT}))
    add_index(producer, library)
    assert owners_whatever_the_index(producer, core, library) == [("item[]", "g_item")]


@pytest.mark.parametrize("producer", ["lld, pubnames", "clang"])
def test_in_a_library_with_a_unit_that_it_leaves_out(producer, tmp_path):
    orders, carts = write(tmp_path, LIBRARY)
    unlisted = harness.build(orders, tmp_path / "orders.o", "-c", "-fPIC")
    library = compiled(producer, carts, tmp_path / "libshop.so", unlisted, *SHARED)
    client = CLIENT.replace("g_cart = new_cart();", "")
    core = dump_with(library, write(tmp_path, {"client.c": client}))
    assert owners_whatever_the_index(producer, core, library) == [("order", "g_orders")]


CLASSES = """#include <cstdlib>
struct Hook { Hook(); Hook *next; };
struct Shop { struct Till; static Till *open(); long id; };
Hook *make();
"""
CXX_CLIENT = CLASSES + """Hook::Hook() : next(nullptr) {}
Hook *volatile g_hook;
Shop::Till *volatile g_till;
int main() { %s; abort(); }
"""
CXX_LIBRARY = CLASSES + """struct Order { long id, price; Hook hook; };
struct Shop::Till { struct Coin { long a, b, c; } *coin = new Coin(); };
Shop::Till *Shop::open() { return new Till; }
Hook *make() { Order *volatile made = new Order(); return &made->hook; }
"""


@pytest.mark.parametrize("producer, flags, statement, expected", [
    ("clang", ["-Xclang", "-fuse-ctor-homing"], "g_hook = make()", [("Order", "g_hook")]),
    ("lld, pubnames", [], "g_till = Shop::open()",
     [("Shop::Till", "g_till"), ("Shop::Till::Coin", "g_till")]),
], ids=["a member's class is only declared", "a class inside another"])
def test_in_a_library_whose_index_lacks_a_class(producer, flags, statement, expected, tmp_path):
    sources = write(tmp_path, {"shop.cpp": CXX_LIBRARY})
    library = compiled(producer, sources, tmp_path / "libshop.so", *SHARED, *flags)
    core = dump_with(library, write(tmp_path, {"client.cpp": CXX_CLIENT % statement}))
    assert owners_whatever_the_index(producer, core, library) == expected


# The cache gets a table of every module of this size that is outlined.
BALLAST = "".join(f"char m{i}_{'x' * 8000};" for i in range(560))
IDLE = f"""struct ballast {{ {BALLAST} }} *g_ballast;
int puts(const char *);
int idle(void) {{ return puts("idle"); }}
"""


def is_outlined(core):
    home = core.parent / "home"
    harness.coreheap("top", core, env={"HOME": str(home)})
    tables = list(home.rglob("*-outlines.table"))
    for table in tables:
        table.unlink()
    return bool(tables)


def dump_with_idle(producer, folder):
    library = compiled(producer, write(folder, {"idle.c": IDLE}), folder / "libidle.so", *SHARED,
                       "-fno-merge-debug-strings")
    core = dump_with(library, write(folder, {"main.c": MAIN, "maker.c": MAKER}),
                     flags=["-Wl,--no-as-needed", library])
    (core.parent / "home").mkdir()
    add_index(producer, library)
    return library, core


@pytest.mark.parametrize("producer", ["gdb", "gdb, DWARF 5", "gold", "lld, pubnames"])
def test_a_library_that_lacks_the_names_is_not_outlined(producer, tmp_path):
    library, core = dump_with_idle(producer, tmp_path)
    assert not is_outlined(core)
    subprocess.run(["objcopy", "--remove-section", PRODUCERS[producer][0], library], check=True)
    assert is_outlined(core)


def test_the_versions_of_gdb_index(tmp_path):
    """Version 9 has the offset of a table of shortcuts before that of the constant pool."""
    library, core = dump_with_idle("gdb", tmp_path)
    with library.open("rb") as file:
        index = ELFFile(file).get_section_by_name(".gdb_index").data()
    *starts, pool = struct.unpack_from("<5I", index, 4)
    later = [start + 4 for start in starts] + [pool + 4, pool + 12]
    body = index[24:pool] + bytes(8) + index[pool:]
    for version in 9, 10:
        (tmp_path / "index").write_bytes(struct.pack("<7I", version, *later) + body)
        subprocess.run(["objcopy", "--update-section", f".gdb_index={tmp_path / 'index'}", library],
                       check=True)
        assert is_outlined(core) == (version == 10)


@pytest.mark.parametrize("producer", ["gdb", "gdb, DWARF 5"])
def test_any_damage_is_survived(producer, tmp_path):
    library = compiled(producer, write(tmp_path, LIBRARY), tmp_path / "libshop.so", *SHARED)
    core = dump_with(library, write(tmp_path, {"client.c": CLIENT}))
    add_index(producer, library)
    sound, live = library.read_bytes(), harness.report("top", core)["live"]
    with library.open("rb") as file:
        start = ELFFile(file).get_section_by_name(PRODUCERS[producer][0])["sh_offset"]
    for at in range(start, start + 96, 4):
        for word in 0, 0x7fffffff, 0xffffffff:
            library.write_bytes(sound[:at] + struct.pack("<I", word) + sound[at + 4:])
            assert harness.report("top", core)["live"] == live
