"""Compares `list --objects` with what programs said of their pools.

corpus/pools/record.h has the lines that they print.
"""

import csv
import functools
import io
import os
import re
import struct
import subprocess
from collections import Counter
from dataclasses import dataclass

import core_file
import harness
import oracle
import pool_dumps

NEAR = 1024


@dataclass
class Object:
    size: int
    state: str
    type: str
    owner: str
    pool: str


@functools.cache
def snapshot(core):
    """Each dump is asked several questions, and is analysed once."""
    path = core.with_name(f"{core.name}.chs")
    harness.coreheap("snap", "--graph", core, "-o", path)
    return path


def objects(core, pool=""):
    """The objects of the pools whose names start so, by address."""
    text = harness.coreheap("list", snapshot(core), "--objects", "--format", "tsv").stdout
    rows = csv.DictReader(io.StringIO(text), delimiter="\t", quoting=csv.QUOTE_NONE)
    return {int(row["address"], 16):
            Object(int(row["size"]), row["state"], row["type"], row["owner"], row["pool"])
            for row in rows if row["pool"].startswith(pool)}


def said(made, name):
    """As Dump.said, among other output."""
    lines = map(str.split, made.output.splitlines())
    return [int(words[1]) for words in lines if len(words) == 2 and words[0] == name]


def kept(made):
    """The size that was asked for, by address."""
    return dict(zip(said(made, "object"), said(made, "size"), strict=True))


def damage(core):
    """The warnings of damaged pools."""
    return [warning["message"] for warning in harness.report("top", snapshot(core))["warnings"]
            if warning["code"] == "damaged-pool"]


def assert_found(made, found, most=None, unsized=()):
    """Each object that was kept is there, and no freed one. `most` gives its largest size."""
    asked = kept(made)
    assert asked
    wrong = {hex(address): (size, found.get(address)) for address, size in asked.items()
             if address not in found or (found[address].size < size and address not in unsized)
             or (most and found[address].size > most(size))}
    assert not wrong, f"{len(wrong)} of {len(asked)}: {list(wrong.items())[:5]}"
    assert not found.keys() & set(said(made, "freed")) - asked.keys()  # an address may be reused
    assert not damage(made.core)


def assert_carved(made, found, most=None):
    """The pool keeps no sizes, so an untyped object has its whole size only if the next is near."""
    starts = sorted(kept(made))
    unsized = {start for start, following in zip(starts, [*starts[1:], 1 << 64])
               if following - start > NEAR}
    assert len(unsized) < len(starts) / 10
    assert_found(made, found, most, unsized)


def assert_blocks_exact(core):
    blocks = harness.blocks(snapshot(core))
    truth = oracle.assert_exact(core, {address: each.size for address, each in blocks.items()})
    live = harness.report("top", snapshot(core))["live"]
    assert (live["count"], live["bytes"]) == (len(truth.live), sum(truth.live.values()))
    return truth


def assert_slabs_add_up(made, pool):
    """The slabs are the blocks that malloc gave for the total that the pool says it asked for."""
    rows = harness.report("top", snapshot(made.core), "--by", "pool")["rows"]
    [row] = [row for row in rows if row["name"] == pool]
    [total] = said(made, "total")
    is_glibc = oracle.read(made.core).allocator.startswith("libc")
    assert total <= row["bytes"] <= total + (24 * row["count"] if is_glibc else total // 4)
    assert sum(kept(made).values()) <= row["bytes"] - row["waste"]


def rounded(unit):
    return lambda size: -(-size // unit) * unit


def file_offset(core, address):
    return next(offset + address - start
                for kind, _, offset, start, stored, _ in core_file.program_headers(core)
                if kind == core_file.PT_LOAD and start <= address < start + stored)


def word_at(core, address):
    with open(core, "rb") as file:
        return struct.unpack("<Q", os.pread(file.fileno(), 8, file_offset(core, address)))[0]


def assert_damage_is_survived(made, pool, link, named=None):
    """With a wild pointer or a cycle at `link`, the pool loses objects, and the blocks stay."""
    before, blocks = objects(made.core, pool).keys(), harness.blocks(snapshot(made.core))
    for value in 0x4141414141414140, link:
        damaged = made.core.with_name(f"damaged-{link:x}-{value:x}")
        subprocess.run(["cp", "--sparse=always", made.core, damaged], check=True)
        with open(damaged, "r+b") as file:
            os.pwrite(file.fileno(), struct.pack("<Q", value), file_offset(damaged, link))
        assert f"the {named or pool} pool at" in "".join(damage(damaged)), hex(value)
        assert before - objects(damaged, pool).keys()
        assert harness.blocks(snapshot(damaged)).keys() == blocks.keys()
        damaged.unlink()


def check_python(made, has_statistics=True):
    found = objects(made.core, "pymalloc")
    assert_found(made, found, rounded(16))
    if has_statistics:
        rows = re.findall(r"^ +\d+ +(\d+) +\d+ +(\d+) +\d+$", made.output, re.MULTILINE)
        assert Counter(each.size for each in found.values()) == {int(size): int(count)
                                                                 for size, count in rows}
    assert_blocks_exact(made.core)


def check_contexts_view(made, found):
    """`used_bytes` counts the records of contexts, blocks and chunks too."""
    rows = re.findall(r'name = "(.*?)".*?total_nblocks = "(\d+)".*?used_bytes = "(\d+)"',
                      made.output.split("backend>")[-2], re.DOTALL)
    [context] = said(made, "test-set")
    first = min(address for address in said(made, "freed") + said(made, "object")
                if address > context)
    record, chunk = {280: (224, 16), 272: (224, 8), 248: (200, 8)}[first - context]
    # The query that reads the view changes the others, and has ended by the time of the dump.
    for name in ("CacheMemoryContext", "index info", "Relcache by OID", "Timezones", "MdSmgr",
                 "relation rules", "WAL record construction", "Portal hash", "ErrorContext"):
        own = [(int(blocks), int(used)) for each, blocks, used in rows if each == name]
        assert own, name
        assert sum(each.size + chunk for address, each in found.items()
                   if each.pool == f"MemoryContext {name}") == sum(
            used - record - 40 * blocks for blocks, used in own), name


def check_postgres(made, release):
    found = objects(made.core, "MemoryContext test-")
    # These keep no list, and the server's stale words cut some of their objects short.
    carved = {"MemoryContext test-bump"}
    if release >= 16:
        carved.add("MemoryContext test-generation")
    unsized = kept(made).keys() & {at for at, each in found.items() if each.pool in carved}
    tested = {at: each for at, each in found.items() if each.pool not in carved or at in unsized}
    assert_found(made, tested, unsized=unsized)
    assert tested.keys() == kept(made).keys()
    assert len({each.pool for each in found.values()}) == (5 if release >= 17 else 4)
    if release >= 14:
        check_contexts_view(made, objects(made.core, "MemoryContext"))
    assert_blocks_exact(made.core)


def check_protobuf(made):
    found = objects(made.core, "protobuf Arena")
    assert_carved(made, found)
    assert sum(map(rounded(8), kept(made).values())) == said(made, "used")[0]
    assert_slabs_add_up(made, "protobuf Arena")
    assert harness.blocks(snapshot(made.core))[said(made, "owned")[0]].state != "leaked"
    assert_blocks_exact(made.core)


def check_monotonic(made):
    assert_carved(made, objects(made.core, "std::pmr::monotonic_buffer_resource"))
    assert_blocks_exact(made.core)


def check_pool_resources(made):
    found = objects(made.core, "std::pmr pool resource")
    assert_found(made, found, lambda size: 2 * size + 7)
    assert found.keys() == kept(made).keys()
    assert_blocks_exact(made.core)


def check_gslice(made, without_objects):
    """The second dump has only the slices that GLib takes for itself."""
    found = objects(made.core, "GSlice")
    assert_found(made, found, rounded(16))
    assert len(found) == len(kept(made)) + len(objects(without_objects.core, "GSlice"))
    assert_blocks_exact(made.core)


def check_apr(made):
    found = objects(made.core, "APR requests")
    assert_carved(made, found, rounded(8))
    assert len(found.keys() - kept(made).keys()) <= 1  # the pool's own record
    assert not objects(made.core).keys() & set(said(made, "freed"))
    assert_blocks_exact(made.core)


def check_talloc(made):
    found = objects(made.core, "talloc")
    sized = {address: size for address, size in kept(made).items() if size}
    assert {address: found[address].size for address in sized} == sized
    empty = len(kept(made)) - len(sized)
    assert len(found) == len(kept(made)) and empty
    assert sum(each.size for each in found.values()) - empty == said(made, "total")[0]
    assert {found[address].type for address in said(made, "account")} <= {"account",
                                                                          "struct account"}
    assert not [each for each in found.values() if each.state == "leaked" or "secret" in str(each)]
    assert_blocks_exact(made.core)


def check_nginx(folder, oracle_so, nginx=pool_dumps.NGINX):
    # A node of limit_req's takes 76 bytes and its key.
    lengths = {10: 300, 100: 40, 1500: 6, 6000: 2}
    keys = [str(index).zfill(length) for length, count in lengths.items() for index in range(count)]
    made = pool_dumps.dump_nginx(folder, keys, 50, [oracle_so], nginx)
    truth = assert_blocks_exact(made.core)
    found = objects(made.core)
    zone = {at: each for at, each in found.items() if each.pool == "nginx zone visitors"}
    sizes = Counter(each.size for each in zone.values())
    assert sizes >= Counter({128: 300, 256: 40, 2048: 6, 8192: 2})
    assert sizes.total() <= len(keys) + 3  # the zone's record, its tree and its name
    assert not [each for each in zone.values() if each.state == "leaked"]

    in_pools = [address for address, each in found.items() if each.pool == "nginx"]
    connection_pools = [start for start, size in truth.live.items() if 512 <= size < 560
                        and any(start <= address < start + size for address in in_pools)]
    assert len(connection_pools) >= 50
    assert not damage(made.core)

    start = next(segment.address for segment in core_file.Core(made.core).segments
                 if 0 <= min(zone) - segment.address < segment.size)
    assert_damage_is_survived(made, "nginx zone", word_at(made.core, start + 32), "nginx slab")
    assert_damage_is_survived(made, "nginx", connection_pools[-1] + 16)
