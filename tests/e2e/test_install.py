"""The build, installed into a prefix and as a Debian package; the man page and completions."""

import gzip
import os
import pty
import re
import select
import subprocess
from pathlib import Path

import pytest

from harness import COREHEAP, ROOT, TIMEOUT, build, coreheap

BUILD = Path(COREHEAP).parent

# What is typed, and the word that Tab makes of it.
COMPLETIONS = {
    "di": "diff", "--json tre": "tree", "--color never tre": "tree", "help fr": "frag",
    "top --was": "--waste", "top --sysr": "--sysroot", "top x --by ow": "owner",
    "top --by=mo": "--by=module", "list --format n": "ndjson", "help --format z": "zsh",
    "top one": "one.core", "diff x y one": "one.core", "snap -o one": "one.core",
    "top --sysroot on": "only/", "collect on": "only/", "run --sites -- dpkg-shl": "dpkg-shlibdeps",
    "top --grap": "--grap", "top -n one": "one",
}


def output_of(*words, **options):
    result = subprocess.run(words, capture_output=True, text=True, timeout=TIMEOUT, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """Installed in one place, and moved to another."""
    folder = tmp_path_factory.mktemp("prefix")
    output_of("cmake", "--install", BUILD, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved")


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    folder = tmp_path_factory.mktemp("package")
    # Given a generator with no step before installing, cpack builds nothing.
    output_of("cpack", "-B", folder, "-D", "CPACK_CMAKE_GENERATOR=Ninja", cwd=BUILD)
    [deb] = folder.glob("coreheap_*.deb")
    output_of("dpkg", "-x", deb, folder / "root")
    return deb, folder / "root/usr"


def test_the_installed_program_finds_its_recorder_and_is_found_by_gdb(prefix, package, tmp_path):
    gateway = build("gateway.cpp", tmp_path / "gateway", "-O0")
    for number, place in enumerate([prefix, package[1]]):
        program, shots = place / "bin/coreheap", tmp_path / str(number)
        output_of(program, "run", "--sites", "--at-exit", "--keep-core", "-o", shots, "--", gateway,
                  input="100\n", cwd=tmp_path)
        assert "retry" in output_of(program, "top", *shots.glob("*.chs"), "--by", "site")
    output_of("zstd", "-d", *shots.glob("*.zst"), "-o", tmp_path / "core")
    assert "Gateway.pending" in output_of(
        "gdb", "-nx", "-batch", "-readnever", "-x", prefix / "share/coreheap/coreheap_gdb.py",
        "-ex", "coreheap why Request", gateway, tmp_path / "core", env={"PATH": "/usr/bin"})


def test_the_package_names_every_library_that_it_loads(package):
    deb, usr = package
    linked = set(re.findall(r"NEEDED.*\[(.*)\]", output_of(
        "readelf", "-d", usr / "bin/coreheap", usr / "lib/coreheap/libcoreheap-recorder.so")))
    sources = [path.read_text() for layer in ("base", "formats", "symbols", "src")
               for path in (ROOT / layer).rglob("*.c")]
    loaded = {name for text in sources if "dlopen(" in text
              for name in re.findall(r'"(lib[\w+-]+\.so\.\d+)"', text)}
    assert "libdw.so.1" in linked and "libdebuginfod.so.1" in loaded

    native = output_of("dpkg", "--print-architecture").strip()
    owner_of = {f"{name}.so.{version}": path.stem.split(":")[0]
                for path in Path("/var/lib/dpkg/info").glob(f"*:{native}.shlibs")
                for name, version in re.findall(r"^([^\s:]+) (\S+)", path.read_text(), re.M)}
    depends, recommends = (set(re.findall(r"[\w.+-]+", output_of("dpkg", "-f", deb, field)))
                           for field in ("Depends", "Recommends"))
    assert {owner_of[name] for name in linked} <= depends
    assert {owner_of[name] for name in loaded} <= depends | recommends


def test_the_package_puts_files_where_debian_looks(prefix, package):
    usr = package[1]
    assert gzip.decompress((usr / "share/man/man1/coreheap.1.gz").read_bytes()) == (
        prefix / "share/man/man1/coreheap.1").read_bytes()
    assert "/usr/share/zsh/vendor-completions" in output_of("zsh", "-fc", "print $fpath").split()
    assert (usr / "share/zsh/vendor-completions/_coreheap").is_file()


def test_the_man_page_has_all_that_help_has(prefix):
    env = {"PATH": "/usr/bin", "MANPATH": str(prefix / "share/man"), "MANWIDTH": "80",
           "LC_ALL": "C.UTF-8"}
    page = subprocess.run(["man", "--warnings=w", "coreheap"], env=env, capture_output=True,
                          text=True, check=True)
    assert not page.stderr
    text = "".join(page.stdout.split())
    listing = coreheap("--help").stdout.split("Commands:\n")[1].split("\n\n")[0]
    for command in re.findall(r"^  (\w+)", listing, re.MULTILINE):
        for line in coreheap("help", command).stdout.splitlines()[1:]:
            assert line.endswith(":") or "".join(line.split()) in text


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "one.core").touch()
    (tmp_path / "only").mkdir()
    return tmp_path


def read_until(terminal, pattern):
    seen = b""
    while not (found := re.search(pattern, seen)):
        assert select.select([terminal], [], [], TIMEOUT)[0], seen
        seen += os.read(terminal, 4096)
    return found


# In each, Ctrl-T clears the line and prints what it held.
SHELLS = {
    "bash": (["bash", "--norc", "-i"], """source {share}/bash-completion/completions/coreheap
             bind -x '"\\C-t": printf "<%s>>" "<$READLINE_LINE"; READLINE_LINE='"""),
    "zsh": (["zsh", "-f", "-i"], """fpath=({share}/zsh/site-functions $fpath); unsetopt autolist
            autoload compinit; compinit -uD; bindkey -e; zle -N tell; bindkey '^T' tell
            tell() {{ printf '<%s>>' "<$BUFFER"; BUFFER= }}"""),
}


@pytest.mark.parametrize("shell", SHELLS)
def test_tab_completes(shell, prefix, folder):
    words, setup = SHELLS[shell]
    (folder / "setup").write_text(setup.format(share=prefix / "share") + "\nPS1=ready:\n")
    terminal, other_end = pty.openpty()
    process = subprocess.Popen(["setsid", "-wc", *words], stdin=other_end, stdout=other_end,
                               stderr=other_end, cwd=folder,
                               env={"PATH": "/usr/bin", "TERM": "vt100", "HOME": str(folder)})
    try:
        os.write(terminal, b"source ./setup\n")
        read_until(terminal, b"ready:")
        for typed, word in COMPLETIONS.items():
            os.write(terminal, f"coreheap {typed}\t\x14".encode())
            line = read_until(terminal, b"<<(.*)>>")[1].decode()
            assert line.split()[-1].rstrip("=/") == word.rstrip("/"), typed
    finally:
        process.kill()
        process.wait()
        os.close(terminal)
        os.close(other_end)


def test_fish_completes(prefix, folder):
    script = f"source {prefix}/share/fish/vendor_completions.d/coreheap.fish\n" + "".join(
        f"echo (complete -C 'coreheap {typed}' | string split -f 1 \\t)\n" for typed in COMPLETIONS)
    printed = output_of("fish", "-c", script, cwd=folder,
                        env={"PATH": f"{prefix}/bin:/usr/bin", "HOME": str(folder / "only")})
    offers = [line.split() for line in printed.splitlines()]
    assert offers == [[] if typed.endswith(f" {word}") else [word]
                      for typed, word in COMPLETIONS.items()]
