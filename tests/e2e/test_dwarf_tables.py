"""The tables that the cache keeps of large DWARF are used, and change no answer."""

import shutil
import struct
import subprocess
import zlib
from dataclasses import dataclass
from pathlib import Path

import pytest
from elftools.elf.elffile import ELFFile

import harness

MAIN = """#include <stdlib.h>
extern struct link *volatile g_orders;
struct link *make(void);
int main(void) { g_orders = make(); abort(); }
"""
# Only this unit says what a link may lie in, and only a typedef says which of the two are orders.
MAKER = """#include <stdlib.h>
struct link { struct link *next; };
typedef struct pear_thing { long id, price; struct link link; } order_t;
typedef struct other_thing { long x, y; struct link link; } point_t;
point_t *g_point;
struct link *make(void) { order_t *volatile made = calloc(1, sizeof(*made)); return &made->link; }
"""
# Long names, kept out of .debug_str, are the cheapest way to make a large unit.
BALLAST = f"""struct link {{ struct link *next; }} *volatile g_orders;
struct {{ {"".join(f"char m{i}_{'x' * 8000};" for i in range(560))} }} *g_ballast;
"""
TABLES = ["outlines", "stems", "structs", "typedefs"]
UNITS = 3
NODE = struct.Struct("<5IHH")  # start, end, parent, stem, shape, tag, flags
DW_TAG_VARIABLE, DW_TAG_LABEL = 0x34, 0x0a


def build(folder, *flags):
    for name, text in {"main.c": MAIN, "maker.c": MAKER, "ballast.c": BALLAST}.items():
        (folder / name).write_text(text)
    return harness.build([folder / name for name in ("main.c", "maker.c", "ballast.c")],
                         folder / "shop", "-Wl,--build-id", "-fno-merge-debug-strings", *flags)


@dataclass
class User:
    core: Path
    program: Path
    home: Path

    def tables(self, name="*"):
        return sorted(self.home.rglob(f"*-{name}.table"))

    def run(self, command, *options, env=None):
        result = harness.coreheap(command, self.core, *options, "--exe", self.program,
                                  env={"HOME": str(self.home), **(env or {})})
        assert not result.stderr
        return result.stdout

    def snapshot(self, *options):
        self.run("snap", "--graph", "-q", "-o", self.home / "out.chs", *options)
        return (self.home / "out.chs").read_bytes()

    def types(self, **more):
        return {word for word in self.run("top", **more).split() if word.endswith("_thing")}


@pytest.fixture(scope="module")
def shop(workdir):
    program = build(workdir)
    return program, harness.dump(program, workdir / "dump").core


@pytest.fixture
def user(shop, tmp_path):
    return User(shop[1], Path(shutil.copy(shop[0], tmp_path)), tmp_path)


def forge(table, change):
    """Changes the content of an entry, and gives it the checksum to match."""
    content = bytes(change(bytearray(table.read_bytes()[:-8])))
    checksum = zlib.crc32(table.name.encode() + content)
    table.write_bytes(content + bytes(4) + checksum.to_bytes(4, "little"))


def each_node(change):
    def apply(content):
        nodes = (change(list(node)) for node in NODE.iter_unpack(content[8 * UNITS:]))
        return content[:8 * UNITS] + b"".join(NODE.pack(*node) for node in nodes)
    return apply


hide_variables = each_node(
    lambda node: [*node[:5], DW_TAG_LABEL if node[5] == DW_TAG_VARIABLE else node[5], node[6]])


@pytest.mark.parametrize("packing", ["none", "zlib", "zlib-gnu"])
def test_the_first_run_stores_them_and_all_give_one_snapshot(user, packing):
    subprocess.run(["objcopy", f"--compress-debug-sections={packing}", user.program], check=True)
    expected = user.snapshot("--no-cache")
    assert not user.tables()
    assert user.snapshot("-j2") == expected
    assert [table.stem.split("-")[-1] for table in user.tables()] == TABLES
    files = [table.stat().st_ino for table in user.tables()]
    assert [user.snapshot("-j1"), user.snapshot("-j2")] == [expected] * 2
    assert [table.stat().st_ino for table in user.tables()] == files
    assert user.types() == {"pear_thing"}


@pytest.mark.parametrize("name", ["outlines", "structs", "typedefs"])
def test_a_later_run_types_by_a_table_in_place_of_the_dwarf(user, name):
    assert user.types() == {"pear_thing"}
    (table,) = user.tables(name)
    forge(table, hide_variables if name == "outlines" else lambda content: b"")
    assert not user.types()


def test_a_later_run_finds_names_in_a_table_in_place_of_the_dwarf(user):
    (address,) = harness.blocks(user.core)
    assert "price" in user.run("show", hex(address), "--as", "order_t")
    forge(*user.tables("stems"), lambda content: b"")
    harness.coreheap("show", user.core, hex(address), "--as", "order_t", status=3,
                     env={"HOME": str(user.home)})


MISFITS = {
    "a node outside its unit": ("outlines", each_node(lambda node: [1 << 31, *node[1:]])),
    "a node inside itself": ("outlines", each_node(lambda node: [*node[:2], 1, *node[3:]])),
    "too few nodes": ("outlines", lambda content: content[:-NODE.size]),
    "too many nodes": ("outlines", lambda content: content + bytes(NODE.size)),
    "too few units": ("outlines", lambda content: content[:8]),
    "no such unit": ("stems", lambda content: content + struct.pack("<II", UNITS, 0)),
    "no such node": ("structs", lambda content: content + struct.pack("<II", 0, 1 << 31)),
    "half a node": ("typedefs", lambda content: content + bytes(4)),
}


@pytest.mark.parametrize("misfit", MISFITS)
def test_a_table_that_does_not_fit_the_dwarf_is_replaced(user, misfit):
    expected = user.snapshot()
    name, change = MISFITS[misfit]
    (table,) = user.tables(name)
    sound = table.read_bytes()
    forge(table, change)
    assert user.snapshot() == expected
    assert table.read_bytes() == sound


def test_a_table_with_a_wrong_checksum_is_replaced(user):
    expected = user.snapshot()
    (table,) = user.tables("outlines")
    sound = table.read_bytes()
    table.write_bytes(hide_variables(sound[:-8]) + sound[-8:])
    assert user.snapshot() == expected
    assert table.read_bytes() == sound


@pytest.mark.parametrize("packing", ["none", "zlib"])
def test_other_dwarf_with_the_same_build_id_has_its_own(user, packing):
    plain = user.program.read_bytes()
    for count, fruit in enumerate(["pear", "plum"], 1):
        user.program.write_bytes(plain.replace(b"pear_thing", f"{fruit}_thing".encode()))
        subprocess.run(["objcopy", f"--compress-debug-sections={packing}", user.program],
                       check=True)
        assert user.types() == {f"{fruit}_thing"}
        assert len(user.tables("outlines")) == count


def test_another_dwz_file_with_the_same_build_id_has_its_own(user):
    shared = user.home / "shared"
    twin = shutil.copy(user.program, user.home / "twin")
    subprocess.run(["dwz", "-m", shared, user.program, twin], check=True)
    assert user.snapshot("--no-cache") == user.snapshot() == user.snapshot()
    assert b"pear_thing" in shared.read_bytes()
    shared.write_bytes(shared.read_bytes().replace(b"pear_thing", b"plum_thing"))
    assert user.types() == {"plum_thing"}
    assert len(user.tables("outlines")) == 2


def test_another_build_of_coreheap_has_its_own(user, monkeypatch):
    user.snapshot()
    other = Path(shutil.copy(harness.COREHEAP, user.home))
    with other.open("r+b") as file:
        note = ELFFile(file).get_section_by_name(".note.gnu.build-id")
        file.seek(note["sh_offset"] + note["sh_size"] - 8)
        file.write(bytes(8))
    monkeypatch.setattr(harness, "COREHEAP", str(other))
    user.snapshot()
    assert len(user.tables("outlines")) == 2


def test_split_dwarf_has_none(tmp_path):
    program = build(tmp_path, "-gsplit-dwarf")
    user = User(harness.dump(program, tmp_path / "dump").core, program, tmp_path)
    assert user.types() == {"pear_thing"}
    assert not user.tables()


def test_they_count_towards_the_limit(user):
    user.snapshot()
    sizes = [table.stat().st_size for table in user.tables()]
    shutil.rmtree(user.home / ".cache")
    assert user.types(env={"COREHEAP_CACHE_SIZE": str(sum(sizes) - 1)}) == {"pear_thing"}
    assert 0 < len(user.tables()) < len(sizes)


def test_the_dumps_of_a_diff_share_them_on_several_threads(user):
    large = user.home / "core"  # smaller ones are analysed in turn
    large.write_bytes(user.core.read_bytes() + b"x" * (16 << 20))
    user.core = large
    expected = user.run("diff", user.core, "--no-cache")
    assert user.run("diff", user.core, "-j4") == expected
    assert len(user.tables()) == len(TABLES)


def assert_two_dumps_share_them(user, save_into):
    def saved_types(output):
        save_into(output)
        return [{row["name"] for row in harness.report("top", snapshot)["rows"]}
                for snapshot in output.rglob("*.chs")]

    assert saved_types(user.home / "first") == [{"pear_thing"}] * 2
    assert len(user.tables()) == len(TABLES)
    forge(*user.tables("outlines"), hide_variables)
    assert saved_types(user.home / "later") == [{"?"}] * 2


def test_the_dumps_of_a_collect_share_them(user):
    folder = user.home / "in"
    folder.mkdir()
    for name in "core.1", "core.2":
        shutil.copy(user.core, folder / name)
    assert_two_dumps_share_them(user, lambda output: harness.coreheap(
        "collect", folder, "-o", output, "--exe", user.program, env={"HOME": str(user.home)}))


def test_the_crashes_of_a_run_share_them(user):
    crash_twice = "/bin/sh", "-c", 'ulimit -c 0; "$0"; "$0"; exit 0', user.program
    assert_two_dumps_share_them(user, lambda output: harness.coreheap(
        "run", "-o", output, "--", *crash_twice, env={"HOME": str(user.home)}))
