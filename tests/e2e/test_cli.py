"""Every report, on one core and on its snapshots."""

import json
import struct
import subprocess
import zlib
from types import SimpleNamespace

import pytest

from harness import blocks, build, coreheap, dump, report

ROOMS, MESSAGES, TICKETS = 30, 25, 40
SECRETS = {"argument": "hunter2-in-argv-and-heap", "environment": "hunter3-in-environ"}


@pytest.fixture(scope="module")
def chat(workdir):
    program = build("growth/chat.cpp", workdir / "chat")
    run = dump([program, ROOMS, MESSAGES, 10, TICKETS, SECRETS["argument"]], workdir / "run",
               env={"TOKEN": SECRETS["environment"]})
    plain, graph = workdir / "plain.chs", workdir / "graph.chs"
    coreheap("snap", run.core, "-o", plain)
    coreheap("snap", run.core, "--graph", "-o", graph)
    addresses = dict(line.split() for line in run.output.splitlines())
    yield SimpleNamespace(core=run.core, plain=plain, graph=graph, **addresses)
    run.core.unlink()


def total(items):
    items = list(items)
    return {unit: sum(item[unit] for item in items) for unit in ("count", "bytes")}


def tally(rows):
    return total({"count": 1, "bytes": row.size} for row in rows)


def unpack(snapshot):
    """The sections of a snapshot, read by docs/snapshot-format.md."""
    data = snapshot.read_bytes()
    assert data[:12] == b"\x89CHS\r\n\x1a\n\x02\0\0\0"
    checksum, at, sections = zlib.crc32(data[:12]), 12, {}
    while at < len(data):
        tag, size = struct.unpack_from("<4sQ", data, at)
        end = at + 12 + size
        checksum = zlib.crc32(data[at:end], checksum)
        assert struct.unpack_from("<I", data, end) == (checksum,)
        sections[tag] = subprocess.run(["zstd", "-dc"], input=data[at + 12:end], check=True,
                                       capture_output=True).stdout
        at = end + 4
    return sections


def test_snap_names_its_output_and_sums_up(chat, tmp_path):
    text = coreheap("snap", chat.core, cwd=tmp_path).stdout
    assert [path.name for path in tmp_path.iterdir()] == [chat.core.name + ".chs"]
    assert all(words in text for words in ("live heap", "leaked", "g_rooms", "glibc"))

    result, rows = report("snap", chat.core, "-o", "/dev/null"), blocks(chat.core).values()
    assert (result["schema"], result["complete"], result["allocators"]) == (1, True, ["glibc"])
    assert result["live"] == tally(rows)
    assert result["leaked"] == tally(row for row in rows if row.state == "leaked")
    assert result["typed"] == tally(row for row in rows if row.type != "?")
    assert result["free"] == tally(blocks(chat.core, "--state", "free").values())


def test_no_secret_is_stored(chat):
    core = chat.core.read_bytes()
    for snapshot in (chat.plain, chat.graph):
        sections = unpack(snapshot)
        assert (b"BLKS" in sections) == (snapshot == chat.graph)
        assert b"g_rooms" in sections[b"NAME"]
        stored = snapshot.read_bytes() + b"".join(sections.values())
        for secret in SECRETS.values():
            assert secret.encode() in core and secret[:7].encode() not in stored


@pytest.mark.parametrize("line", [
    "top", "top --by owner", "top --by size", "top --by module", "top --by thread", "top --waste",
    "tree", "tree --invert", "leaks", "frag", "list", "list --state free", "why Room",
])
def test_a_dump_and_its_snapshot_read_alike(chat, line):
    command, *options = line.split()
    snapshots = [chat.graph] if command in ("list", "why") else [chat.graph, chat.plain]
    for form in ([], ["--json"]):
        expected = coreheap(command, chat.core, *options, *form)
        for snapshot in snapshots:
            found = coreheap(command, snapshot, *options, *form)
            assert (found.stdout, found.stderr) == (expected.stdout, expected.stderr)


@pytest.mark.parametrize("key", ["type", "owner", "size", "module", "thread"])
def test_top_adds_up(chat, key):
    result = report("top", chat.plain, "--by", key)
    assert total(result["rows"]) == result["live"]
    assert report("top", chat.plain, "--by", key, "-n", 1)["rows"] == result["rows"][:1]


def test_options_go_anywhere(chat):
    expected = report("top", chat.plain, "--by", "owner", "-n", 2)
    assert json.loads(coreheap("--by=owner", "--json", "top", "-n2", chat.plain).stdout) == expected


def test_colour_is_only_for_those_who_ask(chat):
    assert "\033" not in coreheap("top", chat.plain).stdout
    assert "\033[" in coreheap("top", chat.plain, "--color", "always").stdout


def test_waste(chat):
    row = report("top", chat.plain, "--waste")["rows"][0]
    assert row["name"] == "g_spare" and 0 <= row["waste"] - 9900 * 8 <= 16


def check_node(node):
    """Returns the number of levels, having checked that each adds up."""
    assert total([node]) == total([node["self"], node["rest"], *node["children"]])
    return max((1 + check_node(child) for child in node["children"]), default=0)


@pytest.mark.parametrize("options", ["", "--invert", "--threshold 5%", "--threshold 64k", "-n 1"])
def test_a_tree_adds_up_however_it_is_cut(chat, options):
    result = report("tree", chat.plain, *options.split())
    assert total([result["tree"]]) == result["live"]
    assert check_node(result["tree"]) > 1


def test_tree_depth_and_filters(chat):
    assert check_node(report("tree", chat.plain, "--depth", 1)["tree"]) == 1
    rooms, = report("tree", chat.plain, "--filter", "g_room*")["tree"]["children"]
    assert (rooms["name"], rooms["count"]) == ("g_rooms", ROOMS * (3 + MESSAGES))
    nodes, = report("tree", chat.plain, "--invert", "--type", "*Message*")["tree"]["children"]
    assert [(n["label"], n["count"]) for n in nodes["children"]] == [
        ("Room.backlog", ROOMS * MESSAGES)]


def test_list_forms_and_filters(chat):
    rows = blocks(chat.graph)
    assert list(rows) == sorted(rows)
    lines = coreheap("list", chat.graph, "--format", "ndjson").stdout.splitlines()
    objects = [json.loads(line) for line in lines]
    assert objects == report("list", chat.graph)["rows"]
    assert [(int(o["address"], 16), o["size"], o["type"] or "?", o["owner"]) for o in objects] == [
        (row.address, row.size, row.type, row.owner) for row in rows.values()]
    assert list(blocks(chat.graph, "-n", 3)) == list(rows)[:3]
    assert len(blocks(chat.graph, "--type", "Room")) == ROOMS
    assert int(chat.room, 16) in blocks(chat.graph, "--type", "Room", "--state", "reachable")
    assert len(blocks(chat.graph, "--type", "char[]", "--owner", "g_scratch")) == 10
    assert report("list", chat.graph, "--type", "Nothing")["rows"] == []


def test_block_reports_say_how_to_get_blocks(chat):
    for words in (["list", chat.plain], ["why", chat.plain, "Room"]):
        assert "snap --graph" in coreheap(*words, status=3).stderr
    assert "sites are not recorded" in coreheap("top", chat.plain, "--by", "site", status=3).stderr


def test_leaks(chat):
    result = report("leaks", chat.plain)
    tickets = result["rows"][0]
    assert tickets["name"] == "Ticket" and total(result["rows"]) == result["leaked"]
    # The last ticket may linger on the stack that glibc keeps for the next thread.
    assert TICKETS - 1 <= tickets["direct"]["count"] <= TICKETS
    assert tickets["indirect"]["count"] == tickets["direct"]["count"]
    assert chat.ticket in tickets["samples"]
    coreheap("leaks", chat.plain, "--fail-over", "1k", status=1)
    coreheap("leaks", chat.plain, "--fail-over", result["leaked"]["bytes"])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_suppressions(chat, tmp_path, encoding):
    known = tmp_path / "known.txt"
    known.write_bytes("leak:Tick*\r\n\r\n  Unicorn  # gone\r\n".encode(encoding))
    result = report("leaks", chat.plain, "--suppress", known, "--fail-over", "0")
    assert result["rows"] == [] and result["suppressed"] == report("top", chat.plain)["leaked"]
    warning, = (w for w in result["warnings"] if w["code"] == "unused-suppression")
    assert "line 3: `Unicorn`" in warning["message"]


def test_why_an_address(chat):
    inside = f"{int(chat.room, 16) + 9:X}"
    result = report("why", chat.graph, inside)
    assert (result["block"]["address"], result["block"]["type"]) == (chat.room, "Room")
    assert result["retained"]["count"] == 2 + MESSAGES
    steps = result["paths"][0]["steps"]
    assert steps[0]["via"] == "g_rooms" and steps[-1]["address"] == chat.room
    assert "g_rooms" in coreheap("why", chat.graph, chat.room).stdout

    leak = report("why", chat.graph, chat.ticket)
    assert leak["block"]["state"] == "leaked" and leak["retained"]["count"] == 2
    assert "no live block" in coreheap("why", chat.graph, "0x10", status=3).stderr


def test_why_a_type(chat):
    result = report("why", chat.graph, "Room")
    assert result["matched"]["count"] == ROOMS
    assert result["retained"]["count"] == ROOMS * (2 + MESSAGES)
    assert "did you mean `Room`" in coreheap("why", chat.graph, "Rom", status=3).stderr
