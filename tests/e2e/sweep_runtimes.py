"""Releases of C libraries and runtimes against their own reports, for scripts/sweep-runtimes."""

import itertools
import os
import re
import subprocess
import time
from collections import Counter

import pytest

from harness import blocks, dump
from libraries import NOTED, check_library, check_python, check_python_text, finder, mistakes
from notes import notes

PROGRAMS = dict(pair.split("=", 1) for pair in os.environ["PROGRAMS"].split())


def named(prefix):
    return [name for name in PROGRAMS if name.startswith(prefix)]


def typed_share(rows):
    return sum(row.size for row in rows if row.type != "?") / sum(row.size for row in rows)


@pytest.mark.parametrize("name", named("glib") + named("libuv") + named("libxml2"))
def test_library(tmp_path, name):
    root = PROGRAMS[name]
    made = check_library(tmp_path, name.partition("-")[0], f"-I{root}/include",
                         f"-I{root}/include/libxml2", f"-L{root}/lib", f"-Wl,-rpath,{root}/lib")
    assert f"{root}/lib/lib".encode() in made.core.read_bytes()


@pytest.mark.parametrize("name", named("python"))
def test_python(tmp_path, name):
    # Python 2 keeps its numbers in blocks of many, which are not described.
    check_python(dump([PROGRAMS[name], NOTED / "with_python.py"], tmp_path / "run"),
                 untyped=["int", "float"] if name == "python-2.7" else [])
    if name != "python-2.7":
        check_python_text(dump([PROGRAMS[name], NOTED / "with_python_text.py"], tmp_path / "text"))


@pytest.mark.parametrize("name", named("lua"))
def test_lua(tmp_path, name):
    made = dump([PROGRAMS[name], NOTED / "with_lua.lua"], tmp_path / "run")
    find = finder(made)
    assert mistakes(made, find, "object") == set()
    owners = {find(note.address).owner for note in notes(made, "object")}
    assert [owner for owner in owners if re.search(r"allgc|rootgc|\.next", owner)] == []
    assert mistakes(made, find, "upvalue") == set()
    [secret] = notes(made, "upvalue")
    assert find(secret.address).owner.split(" → ")[-1].startswith("UpVal.")
    rows = blocks(made.core).values()
    # In 5.1 a C function with no upvalues is smaller than its struct, and has no type.
    assert typed_share(rows) > (0.97 if name == "lua-5.1" else 0.99)
    strings = [row for row in rows if row.type == "TString"]
    assert len(strings) >= 600


def load():
    """Each kind of value in a small and in a large form, which redis encodes differently."""
    for key, size in itertools.product(range(3), (3, 8000)):
        name = f"{key}:{size}"
        yield f"SET string:{name} {'s' * size}"
        for i in range(1, size + 1):
            yield f"HSET hash:{name} field{i} value{i}"
            yield f"RPUSH list:{name} {'e' * 50}{i}"
            yield f"SADD set:{name} {'member' * (size > 3)}{i}"
            yield f"ZADD zset:{name} {i} member{i}"
            yield f"XADD stream:{name} {i}-1 field value{i}"
        yield f"EXPIRE hash:{name} 9999"
        yield f"XGROUP CREATE stream:{name} group 0"
        yield f"XREADGROUP GROUP group reader STREAMS stream:{name} >"


KINDS = {"string": "string", "hash": "hash", "list": "list", "set": "set", "zset": "sorted set",
         "stream": "stream"}
STRUCTS = {"raw": "sdshdr16", "hashtable": "dict", "skiplist": "zset"}


def expected_blocks(ask, key, version):
    """How many blocks of some types redis says that the key has."""
    kind, found = ask("TYPE", key).strip(), Counter()
    encoding = ask("OBJECT", "ENCODING", key).strip()
    if encoding != "embstr":
        found[STRUCTS.get(encoding, encoding)] += 1
    if encoding == "quicklist":
        nodes = int(re.search(r"ql_nodes:(\d+)", ask("DEBUG", "OBJECT", key))[1])
        found["quicklistNode"] = found["listpack" if version >= (7, 0) else "ziplist"] = nodes
    elif (kind, encoding) == ("hash", "hashtable"):
        found["dictEntry"] += int(ask("HLEN", key))
    elif encoding == "hashtable":
        found["sdshdr5"] += int(ask("SCARD", key))
    elif encoding == "skiplist":
        found["zskiplistNode"] += int(ask("ZCARD", key)) + 1
    elif encoding == "stream":
        info = ask("XINFO", "STREAM", key)
        found["listpack"] += int(re.search(r"radix-tree-keys\s+(\d+)", info)[1])
        found["streamNACK"] += int(ask("XPENDING", key, "group").split()[0])
    return Counter({(KINDS[kind], struct): count for struct, count in found.items()})


@pytest.mark.parametrize("name", named("redis"))
def test_redis(tmp_path, name):
    def ask(*words, commands=""):
        return subprocess.check_output(["redis-cli", "-s", "socket", *words], cwd=tmp_path,
                                       text=True, input=commands)

    version = tuple(map(int, name.partition("-")[2].split(".")))
    command = [PROGRAMS[name], "--port", "0", "--unixsocket", "socket", "--save", "",
               "--logfile", "log"]
    if version >= (7, 0):
        command += ["--enable-debug-command", "yes"]
    with subprocess.Popen(command, cwd=tmp_path, env={}) as server:
        try:
            while server.poll() is None and not (tmp_path / "socket").exists():
                time.sleep(0.05)
            assert "errors: 0," in ask("--pipe", commands="\n".join(load()) + "\n")
            keys = ask("KEYS", "*").split()
            expected = sum((expected_blocks(ask, key, version) for key in keys), Counter())
            objects = [int(re.search(r"at:(\w+)", ask("DEBUG", "OBJECT", key))[1], 16)
                       for key in keys]
            subprocess.run(["gdb", "-nx", "-batch", "-readnever", "-p", str(server.pid),
                            "-ex", "gcore core"], cwd=tmp_path, check=True, capture_output=True)
        finally:
            server.kill()
    rows = blocks(tmp_path / "core")
    assert {rows[address].type for address in objects} == {"redisObject"}
    values = ((re.search(r"^server\.db .*redisObject\.ptr \((.*?)\)", row.owner), row.type)
              for row in rows.values())
    given = Counter((kind[1], struct) for kind, struct in values if kind)
    assert {pair: given[pair] for pair in expected} == dict(expected)
    assert {kind for kind, _ in expected} == set(KINDS.values())
    print(f"{name}: {typed_share(rows.values()):.1%} of bytes typed")
    assert typed_share(rows.values()) >= 0.9
