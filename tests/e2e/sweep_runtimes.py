"""redis, Lua and CPython against their own reports. scripts/sweep-runtimes runs this."""

import os
import re
import subprocess
import time
from collections import Counter

import pytest

from harness import blocks, dump
from libraries import NOTED, check_python, finder, mistakes
from notes import notes

PROGRAMS = dict(pair.split("=", 1) for pair in os.environ["PROGRAMS"].split())


def named(prefix):
    return [name for name in PROGRAMS if name.startswith(prefix)]


def typed_share(rows):
    return sum(row.size for row in rows if row.type != "?") / sum(row.size for row in rows)


@pytest.mark.parametrize("name", named("python"))
def test_python(tmp_path, name):
    check_python(dump([PROGRAMS[name], NOTED / "with_python.py"], tmp_path / "run"))


@pytest.mark.parametrize("name", named("lua"))
def test_lua(tmp_path, name):
    made = dump([PROGRAMS[name], NOTED / "with_lua.lua"], tmp_path / "run")
    find = finder(made)
    assert mistakes(made, find, "object") == set()
    owners = {find(note.address).owner for note in notes(made, "object")}
    assert [owner for owner in owners if re.search(r"allgc|rootgc|\.next", owner)] == []
    rows = blocks(made.core).values()
    assert typed_share(rows) > 0.99
    strings = [row for row in rows if row.type == "TString"]
    assert len(strings) >= 600


# Each kind of value in a small and in a large form, which redis encodes differently.
LOAD = """
for key = 1, 20 do
  for _, size in ipairs({3, 600}) do
    local name = key .. ':' .. size
    redis.call('SET', 'string:' .. name, string.rep('s', size))
    for i = 1, size do
      redis.call('HSET', 'hash:' .. name, 'field' .. i, 'value' .. i)
      redis.call('RPUSH', 'list:' .. name, string.rep('e', 50) .. i)
      redis.call('SADD', 'set:' .. name, size == 3 and i or 'member' .. i)
      redis.call('ZADD', 'zset:' .. name, i, 'member' .. i)
      redis.call('XADD', 'stream:' .. name, i .. '-1', 'field', 'value' .. i)
    end
    redis.call('EXPIRE', 'hash:' .. name, 9999)
    redis.call('XGROUP', 'CREATE', 'stream:' .. name, 'group', '0')
    redis.call('XREADGROUP', 'GROUP', 'group', 'reader', 'STREAMS', 'stream:' .. name, '>')
  end
end
"""
KINDS = {"string": "string", "hash": "hash", "list": "list", "set": "set", "zset": "sorted set",
         "stream": "stream"}
STRUCTS = {"raw": "sdshdr16", "hashtable": "dict", "skiplist": "zset"}


def expected_blocks(ask, key):
    """How many blocks of some types redis says that the key has."""
    kind, found = ask("TYPE", key).strip(), Counter()
    encoding = ask("OBJECT", "ENCODING", key).strip()
    if encoding != "embstr":
        found[STRUCTS.get(encoding, encoding)] += 1
    if encoding == "quicklist":
        nodes = int(re.search(r"ql_nodes:(\d+)", ask("DEBUG", "OBJECT", key))[1])
        found.update(quicklistNode=nodes, listpack=nodes)
    elif encoding == "hashtable":
        found["dictEntry"] += int(ask("HLEN" if kind == "hash" else "SCARD", key))
    elif encoding == "skiplist":
        found["zskiplistNode"] += int(ask("ZCARD", key)) + 1
    elif encoding == "stream":
        found["listpack"] += int(re.search(r"radix-tree-keys\s+(\d+)", ask("XINFO", "STREAM", key))[1])
        found["streamNACK"] += int(ask("XPENDING", key, "group").split()[0])
    return Counter({(KINDS[kind], struct): count for struct, count in found.items()})


@pytest.mark.parametrize("name", named("redis"))
def test_redis(tmp_path, name):
    def ask(*words):
        return subprocess.check_output(["redis-cli", "-s", "socket", *words], cwd=tmp_path, text=True)

    version = tuple(map(int, name.removeprefix("redis").split(".")))
    command = [PROGRAMS[name], "--port", "0", "--unixsocket", "socket", "--save", "",
               "--logfile", "log"]
    if version >= (7, 0):
        command += ["--enable-debug-command", "yes"]
    with subprocess.Popen(command, cwd=tmp_path, env={}) as server:
        try:
            while server.poll() is None and not (tmp_path / "socket").exists():
                time.sleep(0.05)
            assert ask("EVAL", LOAD, "0").strip() == ""
            keys = ask("KEYS", "*").split()
            expected = sum((expected_blocks(ask, key) for key in keys), Counter())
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
    assert typed_share(rows.values()) >= 0.9
