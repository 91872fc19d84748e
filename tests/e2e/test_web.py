"""`report` and `serve`, in headless Chromium and over HTTP on loopback."""

import contextlib
import http.client
import json
import os
import shutil
import signal
import socket
import subprocess
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import urlencode, urlsplit

import pytest
from selenium import webdriver
from selenium.common.exceptions import StaleElementReferenceException
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys
from selenium.webdriver.support.ui import WebDriverWait

import harness

# What corpus/shop.c keeps, and the markup that replaces a name in its binary.
ORDERS, SECRET = 250, "card 4929-1187"
MARKUP = "</script><img src=x onerror=alert(1)><!--{{data}}"
FOREVER = "with recursive n(i) as (select 1 union all select i + 1 from n) select "


@pytest.fixture(scope="module")
def shop(workdir):
    program = harness.build("shop.c", workdir / "shop", f"-DHOSTILE={'Q' * len(MARKUP)}",
                            "-Wl,--build-id", "-O0", "-static")
    program.write_bytes(program.read_bytes().replace(b"Q" * len(MARKUP), MARKUP.encode()))
    old, new = (harness.dump([program, count], workdir / str(count)) for count in (10, ORDERS))
    return SimpleNamespace(old=old.core, new=new.core, first=hex(new.said("first")[0]),
                           bytes=new.said("bytes")[0])


@contextlib.contextmanager
def serving(*arguments):
    with subprocess.Popen([harness.COREHEAP, "serve", "-q", *arguments], text=True,
                          stdout=subprocess.PIPE) as process:
        try:
            yield urlsplit(process.stdout.readline().strip())
            process.send_signal(signal.SIGINT)
            assert process.wait(harness.TIMEOUT) == 0
        finally:
            process.kill()


@pytest.fixture(scope="module")
def server(shop):
    with serving(shop.new) as url:
        yield url


def get(url, path, method="GET", **headers):
    with contextlib.closing(http.client.HTTPConnection(url.netloc, timeout=harness.TIMEOUT)) as to:
        to.request(method, path, headers={key.replace("_", "-"): headers[key] for key in headers})
        response = to.getresponse()
        return response.status, response.read()


def api(url, route, status=200, **parameters):
    found, body = get(url, f"{url.path}api/{route}?{urlencode(parameters)}")
    assert found == status, body
    return json.loads(body)


def start_browser():
    chromium, driver = shutil.which("chromium"), shutil.which("chromedriver")
    assert chromium and driver, "run scripts/setup test"
    options = webdriver.ChromeOptions()
    options.binary_location = chromium
    for flag in ("headless", "disable-gpu", "disable-quic", "no-first-run", "disable-sync",
                 "disable-background-networking", "disable-component-update", "no-proxy-server",
                 "disable-dev-shm-usage", "window-size=1100,900",
                 "host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
                 *(["no-sandbox"] if os.geteuid() == 0 else [])):
        options.add_argument(f"--{flag}")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
    options.ignore_local_proxy_environment_variables()
    return webdriver.Chrome(service=Service(driver), options=options)


@pytest.fixture(scope="module")
def browser():
    with start_browser() as driver:
        yield driver


class Page:
    def __init__(self, driver):
        self.driver, self.url = driver, None

    def open(self, url):
        self.driver.get("about:blank")
        self.driver.get_log("performance")
        self.url = url
        self.driver.get(url)

    def wait(self, condition):
        return WebDriverWait(self.driver, harness.TIMEOUT / 4, 0.05,
                             [StaleElementReferenceException]).until(lambda _: condition())

    def find(self, selector):
        return self.wait(lambda: self.driver.find_elements(By.CSS_SELECTOR, selector))[0]

    def click(self, text):
        path = f"//*[self::a or self::button][.='{text}']"
        self.wait(lambda: self.driver.find_elements(By.XPATH, path))[0].click()

    def texts(self, selector):
        return self.driver.execute_script(
            "return [...document.querySelectorAll(arguments[0])].map(e => e.textContent)", selector)

    def shows(self, text, selector="main"):
        self.wait(lambda: text in "\n".join(self.texts(selector)))


@pytest.fixture
def page(browser):
    """Fails a test that logs to the console, makes an image, or asks for a foreign address."""
    opened = Page(browser)
    yield opened
    assert browser.get_log("browser") == [] and opened.texts("img") == []
    events = [json.loads(entry["message"])["message"] for entry in browser.get_log("performance")]
    urls = [event["params"]["request"]["url"] for event in events
            if event["method"] == "Network.requestWillBeSent"
            and event["params"]["documentURL"].startswith(opened.url)]
    assert urls and all(url.startswith((opened.url, "data:")) for url in urls)


def write_report(folder, *inputs):
    harness.coreheap("report", *inputs, "-o", folder / "heap.html")
    return folder / "heap.html"


def test_growth_outside_the_heap(page, tmp_path):
    program = harness.build("growth/beyond_heap.cpp", tmp_path / "beyond_heap")
    cores = [harness.dump([program, "lost", steps], tmp_path / str(steps)).core for steps in (0, 9)]
    page.open(write_report(tmp_path, *cores).as_uri())
    name, kind, confidence, growth = page.texts(".answer td")[:4]
    assert (kind, confidence, growth) == ("anonymous", "guess", "+9.0 MiB")
    assert "To settle it" in name
    assert "Anonymous mappings+9.0 MiB+9.0 MiB" in page.texts(".growth tr")


def test_pools(page, tmp_path):
    """corpus/own_pools.c keeps 1,000 objects, of which 300 are users, and 500 plain blocks."""
    program = harness.build("own_pools.c", tmp_path / "own_pools")
    page.open(write_report(tmp_path, harness.dump([program, "mapped"], tmp_path / "mapped").core)
              .as_uri())
    page.shows("1,000 objects", ".figures")
    page.shows("In pools outside malloc")
    page.shows("g_users → user.name")
    with serving(harness.dump([program, "flexible"], tmp_path / "flexible").core) as url:
        slabs = api(url, "blocks", type="chunk")["rows"]
        assert api(url, "blocks")["total"] == 500 + len(slabs)
        assert api(url, "blocks", type="user")["total"] == 300
        page.open(url.geturl())
        page.shows("Objects", "thead")
        page.driver.get(f"{url.geturl()}#block?address={slabs[0]['address']}")
        page.shows(f"chunk at {slabs[0]['address']}")
        page.driver.get("about:blank")


def test_growth_zoom_search_and_sort(page, shop, tmp_path):
    report = write_report(tmp_path, shop.old, shop.new)
    assert SECRET not in report.read_text()
    page.open(report.as_uri())
    assert page.texts(".answer button") == ["g_orders"]
    assert page.texts(".answer td")[-1] == f"+{2 * (ORDERS - 10)}"

    canvas = page.find("canvas")
    red, _, blue, _ = page.driver.execute_script(
        "return [...arguments[0].getContext('2d').getImageData(2, 24, 1, 1).data]", canvas)
    assert red > blue + 40
    webdriver.ActionChains(page.driver).move_to_element_with_offset(
        canvas, 0, 33 - canvas.size["height"] // 2).click().perform()
    page.shows("live heap › g_orders", ".trail")
    assert page.texts(".branch")[0].startswith("g_orders")
    canvas.send_keys(Keys.ESCAPE)
    assert page.texts(".trail") == [""]
    canvas.send_keys(Keys.DOWN, Keys.RIGHT, Keys.ENTER, Keys.DOWN, Keys.HOME, "/")
    page.driver.switch_to.active_element.send_keys("ORDER.note")
    page.shows("Matches: 1")
    [found] = page.texts(".branch")
    assert found.startswith("g_orders → order.note")
    page.find("[role=treegrid] tbody tr").send_keys(Keys.ENTER)
    page.shows("g_orders › order.note", ".trail")

    page.click("Types")
    page.shows("Live blocks by type")
    for order in (True, False):
        page.click("Blocks")
        counts = [int(text) for text in page.texts("td:nth-child(6)")]
        assert ORDERS in counts and counts == sorted(counts, reverse=order)


def test_every_view_keeps_names_as_text(page, shop, tmp_path):
    page.open(write_report(tmp_path, shop.new).as_uri())
    page.shows("Largest owners")
    page.shows(MARKUP)
    for tab, text in [("Types", MARKUP), ("Leaks", "leaked in"), ("Memory", "thread stacks"),
                      ("Fragmentation", "Size class"), ("Threads", "which took signal 6"),
                      ("Modules", "Build-id")]:
        page.click(tab)
        page.shows(text)
        assert page.texts("img") == []
    background = page.find("body").value_of_css_property("background-color")
    page.click("Light / dark")
    assert page.find("body").value_of_css_property("background-color") != background


def write_profile(folder, stacks):
    """A heap profile with a block of 8 bytes for each stack, which is innermost first."""
    whole = f"{len(stacks)}: {8 * len(stacks)}"
    lines = "".join(f"1: 8 [1: 8] @ {' '.join(map(hex, stack))}\n" for stack in stacks)
    (folder / "made.heap").write_text(
        f"heap profile: {whole} [{whole}] @ heapprofile\n{lines}\nMAPPED_LIBRARIES:\n")
    return folder / "made.heap"


def test_the_largest_site_is_summed_over_its_callers(page, tmp_path):
    stacks = [[0x1000, 0x2000 + 16 * i] for i in range(7)] + 3 * [[0x3000]]
    page.open(write_report(tmp_path, write_profile(tmp_path, stacks)).as_uri())
    assert page.texts(".answer td") == ["0x1000", "56 B", "70.0%", "7",
                                        "0x3000", "24 B", "30.0%", "3"]
    page.click("0x3000")
    page.shows("live heap › 0x3000", ".trail")


def test_a_deep_tree_fits_the_window(page, tmp_path):
    page.open(write_report(tmp_path, write_profile(tmp_path, [range(0x1000, 0x2000, 16)])).as_uri())
    assert len(page.texts(".branch")) == 1 + 256
    assert page.driver.execute_script("return document.body.scrollWidth <= innerWidth")
    page.find("canvas").send_keys(40 * Keys.DOWN)
    assert page.find(".flame").get_property("scrollTop") > 0


def test_a_long_path_is_shortened_and_found(page, tmp_path):
    (tmp_path / "chain.c").write_text(
        "#include <stdlib.h>\n"
        + "".join(f"struct s{i} {{ struct s{i + 1} *n; }};" for i in range(20))
        + "struct s20 { char bytes[999]; }; struct s0 *g_chain;"
        + "int main(void) { void **p = (void **)&g_chain; for (int i = 0; i <= 20; i++)"
        + "p = *p = calloc(1, i < 20 ? 8 : 999); abort(); }")
    program = harness.build(tmp_path / "chain.c", tmp_path / "chain", "-O0")
    page.open(write_report(tmp_path, harness.dump(program, tmp_path / "run").core).as_uri())
    page.click("g_chain → s0.n → s1.n → s2.n → (13 more) → s16.n → s17.n → s18.n → s19.n")
    assert page.texts(".branch")[0].startswith("s19.n")
    page.find("#search").send_keys("7.n -> s8.n -> s9")
    page.shows("Matches: 1")
    assert "s9.ns10 *" in page.texts(".branch")[0]


def test_a_long_stack_and_an_empty_heap(page, tmp_path):
    (tmp_path / "calls.c").write_text(
        "#include <stdlib.h>\nint down(int n) { return n ? 1 + down(n - 1) : *(volatile int *)0; }"
        "int main(void) { free(malloc(1)); return down(1000); }")
    program = harness.build(tmp_path / "calls.c", tmp_path / "calls", "-O0")
    with serving(harness.dump(program, tmp_path / "run").core) as url:
        assert api(url, "blocks")["total"] == 0
        page.open(url.geturl())
        page.shows("The heap is empty")
        page.click("Threads")
        page.shows("down")
        assert len(page.texts("li")) == 100
        page.find("main button").click()
        assert len(page.texts("li")) == 200
        page.find("#search").send_keys("main")
        assert page.find("main section").is_displayed()


def test_the_first_query_fits_the_input(page, tmp_path):
    with serving(write_profile(tmp_path, [[0x1000]])) as url:
        page.open(url.geturl())
        page.click("SQL")
        page.click("Run (Ctrl+Enter)")
        page.shows("0x1000", ".result")


def test_a_pipe_gets_the_report_alone(shop):
    piped = harness.coreheap("report", shop.old, "--json", "-o", "/dev/stdout").stdout
    assert piped.rstrip().endswith("</html>")


def test_a_tree_of_100000_nodes_from_a_profile(page, tmp_path):
    stacks = [[0x100000 + 16 * i, 0x1000 + 16 * (i % 50)] for i in range(100000)]
    page.open(write_report(tmp_path, write_profile(tmp_path, stacks)).as_uri())
    page.shows("100,000 blocks")
    # The innermost calls are each under a pixel wide, and are drawn as one box.
    assert page.driver.execute_script(
        "return arguments[0].getContext('2d').getImageData(2, 46, 1, 1).data[3]",
        page.find("canvas")) == 255
    page.find("#search").send_keys("x")
    page.shows("Matches: 100,050")
    assert len(page.texts("tr")) < 200


def test_drill_down_and_sql(page, shop, server):
    page.open(server.geturl())
    page.click("Types")
    page.click("order")
    page.shows(f"1 to 100 of {ORDERS}")
    page.click("Next")
    page.shows(f"101 to 200 of {ORDERS}")
    page.click("Previous")
    page.click(shop.first)
    page.shows("g_orders", ".path")
    page.shows(SECRET, ".fields")
    page.shows("order.note", ".references")
    page.shows("order", ".referrers td")
    page.click("SQL")
    page.find("textarea")
    page.click("Run (Ctrl+Enter)")
    page.shows(f"order{ORDERS}{shop.bytes}", ".result")
    page.shows(MARKUP, ".result")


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
            api(url, "fields", 404, address=shop.first)
            assert api(url, "sql", query="select count(*) from threads")["rows"] == [[1]]


def test_refusals(shop):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        result = harness.coreheap("serve", shop.new, "--port", port, status=3)
    assert f"port {port} is already in use" in result.stderr
    harness.coreheap("serve", shop.new, "--port", 65536, status=2)
    harness.coreheap("report", shop.new, status=2)
    assert "overwritten" in harness.coreheap("report", shop.new, "-o", shop.old, status=3).stderr
