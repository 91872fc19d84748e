"""`sql`, against what a program says of its own heap and what the other commands print."""

import csv
import io
import json
import os
import pty
import select
import sqlite3
import subprocess

import pytest

import harness
import queries
from harness import ROOT, coreheap, report

STORED = ROOT / "tests/snapshots"
FOREVER = "with recursive n(i) as (select 1 union all select i + 1 from n) "


@pytest.fixture(scope="module")
def heap(workdir):
    return queries.two_heaps(workdir)[1]


def rows(path, query, *options):
    return [tuple(row.values()) for row in report("sql", path, query, *options)["rows"]]


def each(path, statements):
    """The rows of each statement, from one run."""
    text = coreheap("sql", path, "--json", input=";\n".join(statements)).stdout
    results = []
    while text:
        result, end = json.JSONDecoder().raw_decode(text)
        results.append([tuple(row.values()) for row in result["rows"]])
        text = text[end:].lstrip()
    assert len(results) == len(statements)
    return results


def test_blocks_are_those_that_the_program_has(heap):
    assert rows(heap.snapshot, "select address, size from blocks") == [
        (hex(address), size) for address, size in sorted(heap.sizes.items())]
    sums = ["sum(size) from blocks", "sum(bytes) from types", "sum(bytes) from owners",
            "total_bytes from owners where id = 0"]
    assert each(heap.snapshot, ["select " + text for text in sums]) == [[(heap.total,)]] * 4


def test_a_dump_answers_as_list_does():
    core = harness.CORPUS / "dumps/glibc-2.36.core.zst"
    listed = [(hex(block.address), block.size, block.state, block.type, block.owner)
              for block in harness.blocks(core).values()]
    assert rows(core, "select address, size, state, type, owner from BLOCKS") == listed
    assert rows(core, "select count(*) from edges where owning") == rows(
        core, "select count(distinct target) from edges where owning") != [(0,)]


def test_edges_are_the_pointers_of_the_program(heap):
    found = rows(heap.snapshot, "select source, offset, target from edges where source not null")
    assert sorted(found) == sorted(
        [(hex(job), 8, hex(after)) for job, after in zip(heap.jobs, heap.jobs[1:])]
        + [(hex(job), 16, hex(payload)) for job, payload in zip(heap.jobs, heap.payloads)])
    assert rows(heap.snapshot, "select source, via from edges "
                f"where owning and target = {heap.jobs[0]}") == [(None, "queue")]


def test_every_plan_agrees_with_plain_tables(heap):
    plain = sqlite3.connect(":memory:")
    plain.execute("create table blocks(address integer, size integer, state text, type text, "
                  "owner text, owner_id integer)")
    plain.executemany("insert into blocks values (?, ?, ?, ?, ?, ?)", rows(
        heap.snapshot, "select address + 0, size, state, type, owner, owner_id from blocks"))
    low, high = sorted(heap.jobs)[5], sorted(heap.jobs)[40]
    values = [low, low + 1, f"{low}.0", f"{low}.5", f"'{low}'", -1, "null", 1e30]
    tests = [f"address {sign} {value}" for sign in ("=", "<", "<=", ">", ">=") for value in values]
    tests += [f"address between {low} and {high}", f"address between {high} and {low}",
              f"address in ({low}, {high}, 3)", f"address = {low} or type = 'char[]'",
              f"address <= {low + 3} and address + size > {low + 3}", "address < 'a'",
              "type = 'job'", "type = 'JOB' collate nocase", "type = 'JOB'", "type = 1",
              "type = cast('job' as blob)", "type in ('job', 'char[]')", "type = null",
              "state = 'reachable' and type = 'job'", "owner = 'queue'", "owner_id = 1",
              "owner_id = -1", "owner_id = 99999", "owner_id = '1'"]
    statements = [f"select count(*), sum(address) from blocks where {test}" for test in tests]
    statements += [f"select {key}, sum(size) from blocks group by 1 order by 1 {way}"
                   for key in ("type", "owner", "state") for way in ("asc", "desc")]
    statements += [f"select address + 0 from blocks where {test} order by address desc limit 9"
                   for test in ("1", f"address < {high}", "type = 'job'")]
    for statement, found in zip(statements, each(heap.snapshot, statements)):
        assert found == plain.execute(statement).fetchall(), statement


def test_an_address_is_a_number_or_text(heap):
    job = heap.jobs[7]
    spellings = [job, hex(job), f"'{job:#x}'", f"'{job:#X}'", f"printf('0x%x', {job})"]
    assert each(heap.snapshot, [f"select address from blocks where address = {text}"
                                for text in spellings]) == [[(hex(job),)]] * len(spellings)
    assert rows(heap.snapshot, f"select count(*), '''0x1''' /* ' */ from blocks "
                f"where address != '{job:#x}'") == [(len(heap.sizes) - 1, "'0x1'")]
    assert "not an address" in coreheap(
        "sql", heap.snapshot, "select * from blocks where address = 'queue'", status=2).stderr


def test_look_ups_do_not_scan(heap):
    plans = {
        "blocks where address = 16": ["address="], "blocks where address = '0x10'": ["address="],
        "blocks where type = 'job'": ["type="], "blocks where owner = 'queue'": ["owner="],
        "blocks where address > 16": ["range"], "blocks group by type": ["by type"],
        "edges where source = 16": ["source="], "edges where target = '0x10'": ["target="],
        "edges join blocks on address = source where target = 16": ["target=", "address="],
        "blocks join edges on target = address where type = 'job'": ["type=", "target="],
        "blocks where size = 16": ["scan"],
    }
    found = each(heap.snapshot, [f"explain query plan select * from {text}" for text in plans])
    assert [[step[-1].split(":")[-1] for step in plan] for plan in found] == list(plans.values())


def test_a_snapshot_of_totals_has_the_other_tables():
    path = STORED / "v1.chs"
    for table, key in ("types", "type"), ("owners", "owner"):
        assert sorted(rows(path, f"select name, count as blocks, bytes from {table} where count")) \
            == sorted((row["name"], row["count"], row["bytes"])
                      for row in report("top", path, "--by", key)["rows"])
    info = report("info", path)
    assert rows(path, "select thread, function, line from frames") == [
        (thread["id"], frame["function"], frame["line"])
        for thread in info["threads"] for frame in thread["frames"]]
    assert rows(path, "select id from threads") == [(thread["id"],) for thread in info["threads"]]
    assert rows(path, "select path, start, end, debug from modules") == [
        (item["path"], item["start"], item["end"], item["debug"]) for item in info["modules"]]
    for table, advice in ("blocks", "--graph"), ("edges", "--graph"), ("sites", "--sites"):
        result = coreheap("sql", path, f"select count(*) from {table}", status=3)
        assert advice in result.stderr and not result.stdout


def test_sites():
    path = STORED / "v1-sites.chs"
    assert sorted(rows(path, "select name, sum(bytes) from sites group by 1 having sum(bytes)")) \
        == sorted((row["name"], row["bytes"])
                  for row in report("top", path, "--by", "site")["rows"] if row["bytes"])
    assert ("main",) in rows(path, """
        with recursive up(id) as (select call_id from sites
                                  union select caller from calls join up using (id))
        select function from calls join up using (id)""")


def test_no_heap_is_not_zero_blocks():
    core = harness.CORPUS / "dumps/unsupported-musl-oldmalloc.core.zst"
    assert "no heap" in coreheap("sql", core, "select count(*) from blocks", status=3).stderr


@pytest.mark.parametrize("statement", [
    "attach 'new.db' as new", "vacuum into 'new.db'", "vacuum", "select load_extension('x')",
    "pragma writable_schema = on", "pragma temp_store = file", "pragma hard_heap_limit = 0",
    "delete from blocks", "drop table blocks", "create temp table t(x)",
    "update sqlite_master set sql = ''", "select fts3_tokenizer('simple')",
])
def test_nothing_can_be_written(statement, tmp_path):
    result = coreheap("sql", STORED / "v1-graph.chs", statement, status=2, cwd=tmp_path)
    assert "read-only" in result.stderr
    assert not list(tmp_path.iterdir())


def test_limits():
    path = STORED / "v1.chs"
    result = report("sql", path, FOREVER + "select i from n", "-n", 2)
    assert (result["rows"], result["more"]) == ([{"i": 1}, {"i": 2}], True)
    assert not report("sql", path, "values (1), (2)", "-n", 2)["more"]
    assert "stopped" in coreheap("sql", path, FOREVER + "select count(*) from n",
                                 "--timeout", "20ms", status=3).stderr
    assert "memory" in coreheap("sql", path, FOREVER + "select zeroblob(9999) from n order by -i",
                                "--memory", "8MiB", status=3).stderr
    late = report("sql", path, FOREVER + "select abs(-9223372036854775806 - i) from n", status=2)
    assert len(late["rows"]) == 1 and "overflow" in late["error"]


def test_the_formats():
    path = STORED / "v1.chs"
    query = ("select 'é' as a, 1000 as a, null as c, 0.5 as d "
             "union all select 'long', -2, 'x', 9e999")
    assert coreheap("sql", path, query).stdout == (
        "a        a  c       d\n"
        "é     1000  NULL  0.5\n"
        "long    -2  x     Inf\n")
    assert coreheap("sql", path, query, "--format", "csv").stdout == (
        "a,a,c,d\né,1000,,0.5\nlong,-2,x,Inf\n")
    assert json.loads(coreheap("sql", path, query, "--format", "json").stdout)["rows"] == [
        {"a": "é", "a:2": 1000, "c": None, "d": 0.5},
        {"a": "long", "a:2": -2, "c": "x", "d": "Inf"}]
    assert rows(path, "select value from json_each('[4]')") == [(4,)]


def test_text_stays_text(heap):
    query = (f"""select type as "=a", '=1', '+1', '-1', ' @a', char(9, 61), char(27, 0, 155), x'ff'
                 from blocks where address = {heap.odd}""")
    name, escaped = "type_" + queries.SHOWN, [r"\x09=", r"\x1b\x00\xc2\x9b", r"\xff"]
    assert rows(heap.snapshot, query) == [(name, "=1", "+1", "-1", " @a", *escaped)]
    text = coreheap("sql", heap.snapshot, query, "--format", "csv").stdout
    header, row = csv.reader(io.StringIO(text))
    assert header[0] == "'=a"
    assert row == [name.replace(";=", ";'="), "'=1", "'+1", "'-1", "' @a", *escaped]
    table = coreheap("sql", heap.snapshot, query).stdout
    assert name in table and table.replace("\n", "", 2).isprintable()


def test_statements_from_a_pipe_stop_at_the_first_error():
    script = "select ';' -- ;\n as a; select\n2 as b;\n.tables\nselect nothing_;\nselect 'late';"
    result = coreheap("sql", STORED / "v1.chs", "--format", "csv", input=script, status=2)
    assert result.stdout.startswith('a\n";"\nb\n2\ntable,columns\nblocks,"address, size, state,')
    assert "late" not in result.stdout and "nothing_" in result.stderr


def test_ctrl_c_returns_to_the_prompt():
    ours, theirs = pty.openpty()
    seen = b""

    def expect(text):
        nonlocal seen
        while text.encode() not in seen:
            assert select.select([ours], [], [], harness.TIMEOUT)[0], seen
            seen += os.read(ours, 4096)
        seen = seen.split(text.encode(), 1)[1]

    command = ["setsid", "--ctty", harness.COREHEAP, "sql", STORED / "v1.chs", "--format", "csv"]
    with subprocess.Popen(command, stdin=theirs, stdout=theirs, stderr=theirs,
                          env={**os.environ, "TERM": "dumb", "LC_ALL": "C"}) as process:
        try:
            expect("sql> ")
            os.write(ours, f"select 6 * 7; {FOREVER} select count(*) from n;\n".encode())
            expect("42")
            os.write(ours, b"\x03")
            expect("the query was stopped")
            expect("sql> ")
            os.write(ours, "select unicode('→')\n".encode())
            expect("...> ")
            os.write(ours, b";\n")
            expect(str(ord("→")))
            expect("sql> ")
            os.write(ours, b".quit\n")
            assert process.wait(harness.TIMEOUT) == 0
        finally:
            process.kill()
            os.close(ours)
            os.close(theirs)
