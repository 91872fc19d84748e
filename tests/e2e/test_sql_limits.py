"""Stopping a query, in `sql` and in `serve`, when SQLite itself cannot be interrupted.

Nothing here is timed: a query that is not stopped outlasts harness.TIMEOUT many times over.
"""

import contextlib
import http.client
import json
import os
import re
import select
import shlex
import signal
import socket
import subprocess
import time
from pathlib import Path
from urllib.parse import urlencode, urlsplit

import pytest

import harness

SNAPSHOT = harness.ROOT / "tests/snapshots/v1-graph.chs"
WORKERS, MOST_QUERIES = 4, 96  # as docs/web.md says
NUMBERS = "with recursive n(i) as (select 1 union all select i + 1 from n limit {}) "
# Like the sort of a large table, a function is one step of SQLite's, in which it calls no progress
# handler. Each of these compares a million characters with 80,000 others, which takes minutes.
STALL = " || ".join(f"ltrim(printf('%.*c', 1000000, 'a'), printf('%.*c', 80000, '{other}') || 'a')"
                    for other in "bcdefg")


def wait_until(condition):
    deadline = time.monotonic() + harness.TIMEOUT
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return result


def state(pid):
    """The letter of a process's state, and its parent; or None when it has ended."""
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        letter, parent = Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()[:2]
        return None if letter == "Z" else (letter, int(parent))


class Server:
    def __init__(self, process, stack):
        self.process, self.stack = process, stack
        self.url = urlsplit(process.stdout.readline().strip())

    def send(self, query=None, route="sql"):
        connection = http.client.HTTPConnection(self.url.netloc, timeout=harness.TIMEOUT)
        self.stack.callback(connection.close)
        connection.request("GET", f"{self.url.path}api/{route}?{urlencode({'query': query})}")
        return connection

    def workers(self, letters="RSDT"):
        states = {int(name): state(name) for name in os.listdir("/proc") if name.isdigit()}
        return [pid for pid, found in states.items()
                if found and found[1] == self.process.pid and found[0] in letters]

    def stall(self):
        """Sends the first query, and returns its connection and its worker."""
        connection = self.send(f"select {STALL}")
        worker, = wait_until(lambda: self.workers("R"))
        return connection, worker


def answer(connection, status=200):
    response = connection.getresponse()
    body = json.loads(response.read())
    assert response.status == status, body
    return body


def is_answered(connection):
    return bool(select.select([connection.sock], [], [], 0)[0])


@pytest.fixture
def server():
    command = [harness.COREHEAP, "serve", "-q", SNAPSHOT]
    with subprocess.Popen(command, text=True, stdout=subprocess.PIPE) as process, \
            contextlib.ExitStack() as stack:
        stack.callback(process.kill)
        yield Server(process, stack)


def test_the_timeout_stops_one_long_step_and_keeps_the_rows_before_it():
    result = harness.report("sql", SNAPSHOT, f"select 7 as a union all select {STALL}",
                            "--timeout", "1s", status=3)
    assert result["rows"] == [{"a": 7}]
    assert "stopped after 1 s; raise --timeout" in result["error"]


@pytest.mark.parametrize("query, status", [
    (NUMBERS.format(20000) + "select i, i / 3.0, nullif(i % 2, 0), printf('%.*c', i % 50, 'é') "
                             "from n", 0),
    ("select * from blocks join edges on target = address; select * from types where 0", 0),
    ("select length(x), x from (select printf('%.*c', 900000, 'x') as x)", 0),
    (NUMBERS.format(5) + "select abs(-9223372036854775805 - i) from n", 2),
    ("select 1; delete from blocks", 2),
    ("select * from sites", 3),
], ids=["many rows", "two statements", "a long value", "a late error", "a write", "no table"])
def test_a_timeout_that_is_not_reached_changes_nothing(query, status):
    free, limited = (harness.coreheap("sql", SNAPSHOT, query, "--json", *options, status=status)
                     for options in ([], ["--timeout", "1h"]))
    assert (limited.stdout, limited.stderr) == (free.stdout, free.stderr)


def test_a_statement_that_is_longer_than_a_socket_holds():
    result = harness.report("sql", SNAPSHOT, "--timeout", "1h",
                            input=f"select length('{'x' * 900000}') as a")
    assert result["rows"] == [{"a": 900000}]


@pytest.mark.parametrize("options", [[], ["--timeout", "1h"]])
def test_the_remedy_for_memory_works(options):
    query = NUMBERS.format(2000) + "select length(b) as a from (select zeroblob(9999) as b, i " \
                                   "from n order by -i limit 2000) order by i, b"
    error = harness.coreheap("sql", SNAPSHOT, query, *options, "--memory", "8MiB", status=3).stderr
    remedy = re.search(r"with (--memory \S+)", error)[1].split()
    assert harness.report("sql", SNAPSHOT, query, *options, *remedy)["rows"] == [{"a": 9999}] * 2000


def test_other_requests_are_answered_until_the_limit_stops_a_query(server):
    slow, worker = server.stall()
    assert answer(server.send(route="blocks"))["rows"]
    assert answer(server.send("select 6 * 7"))["rows"] == [[42]]
    assert not is_answered(slow)
    error = answer(slow, 400)["error"]
    assert "stopped after 5 s" in error and not state(worker)
    assert answer(server.send("select 6 * 7"))["rows"] == [[42]]
    program, *words = shlex.split(re.search("`(.*)`", error)[1])
    filled = [{"INPUT": SNAPSHOT, "QUERY": "select 6 * 7 as a"}.get(word, word) for word in words]
    assert program == "coreheap" and harness.report(*filled)["rows"] == [{"a": 42}]


def test_many_slow_queries_leave_room_for_other_requests(server):
    slow = [server.send(f"select {STALL}") for _ in range(MOST_QUERIES + 1)]
    refused, = wait_until(lambda: list(filter(is_answered, slow)))
    assert "send this one again" in answer(refused, 400)["error"]
    slow.remove(refused)
    assert answer(server.send(route="blocks"))["rows"]
    assert len(wait_until(lambda: server.workers()[WORKERS - 1:])) == 1
    for worker in server.workers():
        os.kill(worker, signal.SIGSTOP)  # they would only take the CPUs from other tests
    assert not any(map(is_answered, slow))
    errors = [answer(connection, 400)["error"] for connection in slow]
    assert all("stopped after 5 s" in error for error in errors)
    assert sum("for other queries" in error for error in errors) >= len(slow) - WORKERS
    assert not server.workers()


def test_many_quick_queries_each_get_their_own_rows(server):
    sent = [server.send(NUMBERS.format(count) + "select sum(i) from n") for count in range(1, 41)]
    assert [answer(connection)["rows"] for connection in sent] == [
        [[count * (count + 1) // 2]] for count in range(1, 41)]


def test_a_result_that_is_cut_by_size_says_so(server):
    for count in 9, 20:
        result = answer(server.send(NUMBERS.format(count) + "select hex(zeroblob(500000)) from n"))
        assert len(result["rows"]) == 8 and result["more"]
        assert answer(server.send("select 6 * 7"))["rows"] == [[42]]


def test_a_query_is_stopped_when_its_client_hangs_up(server):
    slow, worker = server.stall()
    slow.sock.shutdown(socket.SHUT_WR)  # to the server this is a close, but the answer still comes
    assert answer(slow, 400)["error"] == "the query was stopped" and not state(worker)
    quick = server.send("select 6 * 7")
    quick.sock.shutdown(socket.SHUT_WR)
    assert answer(quick)["rows"] == [[42]]


def test_a_worker_that_dies_costs_only_its_own_query(server):
    slow, worker = server.stall()
    os.kill(worker, signal.SIGKILL)
    assert "has died" in answer(slow, 400)["error"]
    for _ in range(2):
        assert answer(server.send("select 6 * 7"))["rows"] == [[42]]
        idle, = server.workers()
        os.kill(idle, signal.SIGKILL)
        wait_until(lambda: len(os.listdir(f"/proc/{idle}/task")) == 1 and not state(idle))


@pytest.mark.parametrize("ending, status", [
    (signal.SIGINT, 0), (signal.SIGTERM, 0), (signal.SIGKILL, -signal.SIGKILL)])
def test_no_worker_outlives_the_server(server, ending, status):
    for _ in range(WORKERS + 2):
        server.send(f"select {STALL}")
    wait_until(lambda: len(server.workers("R")) == WORKERS)
    workers = server.workers()
    server.process.send_signal(ending)
    assert server.process.wait(harness.TIMEOUT) == status
    wait_until(lambda: not any(map(state, workers)))
