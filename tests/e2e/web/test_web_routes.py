"""The routes of `serve`, and what it refuses."""

import contextlib
import socket
from pathlib import Path

import pytest

import harness
from browsing import FOREVER, ORDERS, api, get, serving


def test_pages_hold_each_block_once(shop, server):
    pages = [api(server, "blocks", type="order", offset=offset) for offset in (0, 100, 200, 300)]
    assert [page["more"] for page in pages] == [True, True, False, False]
    rows = [row for page in pages for row in page["rows"]]
    assert len({row["address"] for row in rows}) == len(rows) == ORDERS
    assert sum(row["size"] for row in rows) == shop.bytes
    assert api(server, "blocks", owner="g_orders")["total"] == ORDERS
    # An order keeps its note and the older orders. A register may still hold the newest's `next`.
    assert [row["retained"]["count"] for row in rows[:-1]] == list(range(2, 2 * ORDERS, 2))
    fields = api(server, "fields", address=shop.first)["rows"]
    assert [field["name"] for field in fields] == ["next", "id", "note"]
    assert fields == harness.report("show", shop.new, shop.first)["fields"]
    assert api(server, "fields", address=shop.first, offset=1, limit=1)["rows"] == fields[1:2]


@pytest.mark.parametrize("key", ["address", "size", "retained", "type", "owner", "state"])
def test_sorted_pages_are_slices_of_one_order(server, key):
    def value(row):
        return {**row, "address": int(row["address"], 16), "retained": row["retained"]["bytes"],
                "type": row["type"] or "?"}[key]

    rows = api(server, "blocks", limit=1000)["rows"]
    assert len(rows) > 2 * ORDERS
    for order in ("ascending", "descending"):
        paged = [row for offset in range(0, len(rows) + 37, 37) for row in
                 api(server, "blocks", sort=key, order=order, offset=offset, limit=37)["rows"]]
        assert paged == sorted(rows, key=value, reverse=order == "descending")


def test_filters(shop, server):
    assert api(server, "blocks", under="g_orders")["total"] == 2 * ORDERS
    assert api(server, "blocks", under="g_order")["total"] == 0
    [found] = api(server, "blocks", search=shop.first)["rows"]
    assert found["address"] == shop.first
    assert api(server, "blocks", search="LEAKED")["total"] == len(
        [block for block in harness.blocks(shop.new).values() if block.state == "leaked"]) > 0
    assert api(server, "blocks", 400, sort="colour")["error"]


def test_wrong_questions(server):
    for route, status, parameters in [
            ("blocks", 400, {"limit": 1001}), ("blocks", 400, {"offset": -1}), ("block", 400, {}),
            ("block", 404, {"address": "0x8"}), ("nothing", 404, {}),
            ("sql", 400, {"query": b"\xff"}), ("sql", 400, {"query": "delete from blocks"})]:
        assert api(server, route, status, **parameters)["error"]
    endless = api(server, "sql", query=FOREVER + "i from n")
    assert endless["more"] and endless["rows"] == [[i + 1] for i in range(1000)]


def test_strangers_get_nothing(server):
    assert get(server, server.path, Origin=f"http://{server.netloc}")[0] == 200
    for path in ("/", "/api/summary", f"/{'0' * 32}/", server.path[:-2] + "/"):
        assert get(server, path) == (403, b"")
    for headers in ({"Host": f"example.org:{server.port}"}, {"Host": "127.0.0.1"},
                    {"Origin": "http://example.org"}, {"Origin": "null"}):
        assert get(server, server.path, **headers) == (403, b"")
    assert get(server, server.path, "DELETE") == (405, b"")
    assert get(server, server.path, "POST", Content_Length=str(1 << 30)) == (413, b"")
    # The server may hang up while the rest is still being sent.
    with contextlib.suppress(ConnectionError):
        assert get(server, server.path, Padding="x" * 70000)[0] in (413, 431)
    assert api(server, "summary")["complete"]
    listeners = [line.split() for line in Path("/proc/net/tcp").read_text().splitlines()]
    assert f"0100007F:{server.port:04X}" in [row[1] for row in listeners if row[3] == "0A"]


def test_snapshots_serve_what_they_hold(shop, server, tmp_path):
    for flags, status in (([], 404), (["--graph"], 200)):
        harness.coreheap("snap", shop.new, "-o", tmp_path / "new.chs", *flags)
        with serving(tmp_path / "new.chs") as url:
            assert url.path != server.path
            api(url, "block", status, address=shop.first)
            api(url, "largest", status)
            for route in ("fields", "strings", "find"):
                api(url, route, 404, address=shop.first, text="card")
            assert api(url, "sql", query="select count(*) from threads")["rows"] == [[1]]


def test_refusals(shop):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        result = harness.coreheap("serve", shop.new, "--port", port, status=3)
    assert f"port {port} is already in use" in result.stderr
    harness.coreheap("serve", shop.new, "--port", 65536, status=2)
    harness.coreheap("report", shop.new, status=2)
    assert "overwritten" in harness.coreheap("report", shop.new, "-o", shop.old, status=3).stderr
