"""Compressed DWARF gives one answer, whatever the state of the cache of unpacked sections."""

import fcntl
import hashlib
import os
import resource
import shutil
import subprocess
import zlib
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import pytest
from elftools.elf.elffile import ELFFile

import harness

# Only large sections are cached, and long names are the cheapest way to make one.
BALLAST = "".join(f"char m{i}_{'x' * 8000};" for i in range(560))
SOURCE = f"""#include <stdlib.h>
struct ballast {{ {BALLAST} }} *g_ballast;
struct pear_order {{ long id, price; }} *volatile g_order;
int main(void) {{ g_order = calloc(1, sizeof(*g_order)); abort(); }}
"""


def run(*words):
    subprocess.run(list(map(str, words)), check=True, capture_output=True)


@pytest.fixture(scope="module")
def plain(workdir):
    (workdir / "shop.c").write_text(SOURCE)
    return harness.build(workdir / "shop.c", workdir / "shop", "-Wl,--build-id")


@pytest.fixture(scope="module")
def core(plain, workdir):
    return harness.dump(plain, workdir / "dump").core


@pytest.fixture(scope="module")
def packed(plain, workdir):
    """Builds that differ only in the name of the type, and have one build-id."""
    builds = {}
    for fruit in "pear", "plum", "lime":
        build = builds[fruit] = workdir / fruit
        build.write_bytes(plain.read_bytes().replace(b"pear_order", f"{fruit}_order".encode()))
        run("objcopy", "--compress-debug-sections=zlib", build)
    return builds


@dataclass
class User:
    core: Path
    packed: dict
    home: Path

    @property
    def folder(self):
        return self.home / ".cache" / "coreheap"

    def entries(self):
        return sorted(self.folder.glob("*.section"))

    def sees(self, *options, build="pear", env=None, **more):
        """The type of the program's one block."""
        result = harness.coreheap("top", self.core, "--exe", self.packed[build], *options,
                                  env={"HOME": str(self.home), **(env or {})}, **more)
        assert not result.stderr
        (name,) = (word for word in result.stdout.split() if word.endswith("_order"))
        return name

    def fill(self, build="pear", **more):
        before = self.entries()
        assert self.sees(build=build, **more) == f"{build}_order"
        (entry,) = set(self.entries()) - set(before)
        return entry


@pytest.fixture
def user(core, packed, tmp_path):
    return User(core, packed, tmp_path)


def forge(entry):
    """Renames the type in an entry, and gives it the checksum to match."""
    content = entry.read_bytes()[:-8].replace(b"pear_order", b"fake_order")
    checksum = zlib.crc32(entry.name.encode() + content)
    entry.write_bytes(content + bytes(4) + checksum.to_bytes(4, "little"))


def test_a_section_is_stored_privately_and_then_read(user, plain):
    entry = user.fill()
    with plain.open("rb") as file:
        assert entry.read_bytes()[:-8] == ELFFile(file).get_section_by_name(".debug_str").data()
    assert not (entry.stat().st_mode | user.folder.stat().st_mode) & 0o077
    assert user.sees() == "pear_order"
    forge(entry)
    assert user.sees() == "fake_order"


def test_files_with_one_build_id_have_entries_of_their_own(user):
    assert user.fill("pear") != user.fill("plum")


@pytest.mark.parametrize("options, env", [(["--no-cache"], {}), ([], {"COREHEAP_CACHE_SIZE": "0"})])
def test_turned_off_it_is_neither_written_nor_read(user, options, env):
    assert user.sees(*options, env=env) == "pear_order"
    assert not list(user.home.iterdir())
    forge(user.fill())
    assert user.sees(*options, env=env) == "pear_order"


def test_the_environment_moves_it_and_a_bad_size_is_refused(user):
    user.sees(env={"XDG_CACHE_HOME": str(user.home / "other")})
    assert [path.parent for path in user.home.rglob("*.section")] == [user.home / "other/coreheap"]
    refused = harness.coreheap("top", user.core, env={"COREHEAP_CACHE_SIZE": "big"}, status=2)
    assert "COREHEAP_CACHE_SIZE" in refused.stderr


def flip_a_bit(user, entry):
    entry.write_bytes(entry.read_bytes().replace(b"pear_order", b"qear_order"))


def put_another_entry(user, entry):
    user.fill("plum").rename(entry)


def put_a_fifo(user, entry):
    entry.unlink()
    os.mkfifo(entry)


def put_a_link(user, entry):
    forge(entry)
    entry.symlink_to(entry.rename(user.home / "elsewhere"))


def let_others_write(user, entry):
    forge(entry)
    entry.chmod(0o660)


def give_away(user, entry):
    forge(entry)
    os.chown(entry, 1, -1)


DAMAGE = {
    "emptied": lambda user, entry: os.truncate(entry, 0),
    "truncated": lambda user, entry: os.truncate(entry, entry.stat().st_size // 2),
    "zeroed": lambda user, entry: entry.write_bytes(bytes(entry.stat().st_size)),
    **{damage.__name__: damage for damage in (
        flip_a_bit, put_another_entry, put_a_fifo, put_a_link, let_others_write,
        *([give_away] if os.geteuid() == 0 else []))},
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_bad_entry_is_ignored_and_replaced(user, damage):
    entry = user.fill()
    sound = entry.read_bytes()
    DAMAGE[damage](user, entry)
    assert user.sees() == "pear_order"
    assert user.entries() == [entry] and entry.is_file() and entry.read_bytes() == sound


def test_a_folder_that_others_can_write_is_not_used(user):
    forge(user.fill())
    user.folder.chmod(0o777)
    assert user.sees() == "pear_order"


def test_a_cache_that_cannot_be_written_costs_nothing(user):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20))

    assert user.sees(preexec_fn=limit_files) == "pear_order"
    assert [path.name for path in user.folder.iterdir()] == ["lock"]
    shutil.rmtree(user.folder)
    user.folder.write_text("not a folder")
    assert user.sees() == "pear_order"


def test_the_entry_that_was_used_longest_ago_makes_room(user):
    room_for_two = {"COREHEAP_CACHE_SIZE": "10M"}
    pear, plum = user.fill("pear"), user.fill("plum")
    os.utime(pear, (1, 1))
    os.utime(plum, (2, 2))
    (user.folder / "notes").write_bytes(bytes(100))
    user.sees(build="pear")
    lime = user.fill("lime", env=room_for_two)
    assert user.sees(build="plum", env={"COREHEAP_CACHE_SIZE": "1M"}) == "plum_order"
    assert {path.name for path in user.folder.iterdir()} == {pear.name, lime.name, "lock", "notes"}


def test_runs_at_once_stay_right_and_within_the_limit(user):
    def see(build):
        return user.sees(build=build, env={"COREHEAP_CACHE_SIZE": "5M"})

    builds = [*user.packed] * 3
    with ThreadPoolExecutor(len(builds)) as pool:
        assert list(pool.map(see, builds)) == [f"{build}_order" for build in builds]
    assert len(user.entries()) == 1


def test_a_run_that_never_frees_its_locks_does_not_stop_others(user):
    user.fill().unlink()
    with (user.folder / "lock").open("w") as locks:
        fcntl.lockf(locks, fcntl.LOCK_EX)
        assert user.sees() == "pear_order"


def test_the_dumps_of_a_diff_share_entries_on_several_threads(tmp_path):
    """Two sections pack badly enough to be worth a thread each."""
    names = [hashlib.sha256(b"%d" % i).hexdigest() for i in range(4000)]
    values = ", ".join(f"e{name} = 0x{name[:15]}" for name in names)
    (tmp_path / "wide.c").write_text(f"{SOURCE} enum {{ {values} }} g_choice;")
    program = harness.build(tmp_path / "wide.c", tmp_path / "wide", "-gz", "-Wl,--build-id")
    with program.open("rb") as file:
        sizes = [ELFFile(file).get_section_by_name(name)["sh_size"]
                 for name in (".debug_info", ".debug_str")]
    assert min(sizes) > 32 << 10
    core = harness.dump(program, tmp_path / "dump").core
    result = harness.coreheap("diff", core, core, "-j4", env={"HOME": str(tmp_path)})
    assert "debug information" not in result.stderr
    assert len(list(tmp_path.rglob("*.section"))) == 1


def test_a_damaged_section_is_not_hidden_by_its_entry(user):
    user.fill()
    content = bytearray(user.packed["pear"].read_bytes())
    with user.packed["pear"].open("rb") as file:
        section = ELFFile(file).get_section_by_name(".debug_str")
        content[section["sh_offset"] + section["sh_size"] // 2] ^= 0xff
    (user.home / "damaged").write_bytes(content)
    result = harness.coreheap("top", user.core, "--exe", user.home / "damaged",
                              env={"HOME": str(user.home)})
    assert "could not be read" in result.stderr and "_order" not in result.stdout
    assert len(user.entries()) == 1


@pytest.mark.parametrize("form", ["zlib", "zlib-gnu", "zstd"])
def test_each_form_gives_the_snapshot_of_plain_dwarf(user, plain, form):
    build = user.home / "shop"

    def snapshot(*options):
        harness.coreheap("snap", user.core, "--exe", build, "--graph", "-o", user.home / "out.chs",
                         *options, env={"HOME": str(user.home)})
        return (user.home / "out.chs").read_bytes()

    shutil.copy(plain, build)
    expected = snapshot()
    run("objcopy", f"--compress-debug-sections={form}", build)
    assert [snapshot("-j2"), snapshot("-j1"), snapshot("--no-cache")] == [expected] * 3
