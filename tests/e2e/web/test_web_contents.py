"""From a suspect to its objects: the largest, the new, and what they hold."""

import subprocess

import pytest
from selenium.webdriver.common.keys import Keys

import harness
from browsing import ORDERS, api, serving, write_report

# The longest value of the map is under this key, and the others are copies of one text.
KEY, COPIED, COPIES = "<img src=x>whale", "the very same words, many times over", 150
LONG = 3000 * "z"
SOURCE = f"""
#include <cstdlib>
#include <map>
#include <string>
#include <vector>
std::map<std::string, std::string> g_cache;
struct Box {{ std::vector<int> numbers{{7, 8, 9}}; }} *g_box = new Box;
std::string g_long({len(LONG)}, 'z');
int main() {{
    for (int i = 0; i < {COPIES}; i++)
        g_cache["key " + std::to_string(i)] = "{COPIED}";
    g_cache["{KEY}"].assign(4 << 20, 'w');
    abort();
}}"""


@pytest.fixture(scope="module")
def cache(workdir):
    (workdir / "cache.cpp").write_text(SOURCE)
    program = harness.build(workdir / "cache.cpp", workdir / "cache", "-O0")
    return harness.dump(program, workdir / "run").core


@pytest.fixture(scope="module")
def cache_server(cache):
    with serving(cache) as url:
        yield url


def test_a_report_names_the_pile_and_no_contents(page, cache, tmp_path):
    report = write_report(tmp_path, cache)
    assert "whale" not in report.read_text() and COPIED not in report.read_text()
    page.open(report.as_uri())
    assert page.texts(".piles button")[0].startswith("g_cache")
    assert not {"Largest", "Strings", "Find"} & set(page.texts("nav a"))


def test_the_largest_object_has_its_key(page, cache_server):
    page.open(cache_server.geturl())
    assert "whale" not in page.driver.page_source
    page.click("Largest")
    page.shows("retain the most")
    assert KEY in page.texts(".branch b")[0] and page.column("Retained")[0] == "4.0 MiB"
    page.click("List more")
    page.shows("Show more")
    page.search("key 149")
    assert len(page.texts(".branch")) == 1
    page.find(".branch a").click()
    page.shows("key 149", "h2")


def test_strings_and_find(page, cache_server):
    page.open(f"{cache_server.geturl()}#strings")
    assert page.column("Copies")[0] == str(COPIES)
    assert page.column("Text")[0].startswith(f'"{COPIED}"{COPIES} held by g_cache')
    page.click("Find")
    page.find("form input").send_keys("same words", Keys.ENTER)
    page.shows(f"1 to 100 of {COPIES}")
    assert all(COPIED in text for text in page.column("Around it"))
    page.find("form input").clear()
    page.find("form input").send_keys("whale", Keys.ENTER)
    page.shows(KEY, ".find")
    page.find(".find td a").click()
    page.shows(f"is at +{KEY.index('whale')} in a live block")
    assert api(cache_server, "find", bytes=b"same words".hex())["total"] == COPIES
    for wrong in ({}, {"text": ""}, {"bytes": "7"}, {"text": "a", "pointer": "0x8"}):
        assert api(cache_server, "find", 400, **wrong)["error"]


def test_values_whole_and_as_another_type(page, cache_server):
    [box] = api(cache_server, "blocks", type="Box")["rows"]
    page.open(f"{cache_server.geturl()}#block?address={box['address']}")
    assert "7, 8, 9" in page.column("Value", ".fields")[0]
    assert len(page.texts(".references tbody a")) == 1
    page.find(".references tbody a").click()
    page.shows("Box.numbers", ".referrers")
    page.wait(lambda: not page.texts(".references tbody a"))
    page.find("form input").send_keys("long", Keys.ENTER)
    page.shows(str(8 << 32 | 7), ".fields")

    page.go(f"block?address={api(cache_server, 'find', text='zzzz')['rows'][0]['address']}")
    page.shows("zzzz", ".fields")
    assert LONG not in page.texts(".fields")[0]
    page.click("Show long strings whole")
    page.shows(LONG, ".fields")


def test_a_suspect_leads_to_its_new_blocks(page, shop, tmp_path):
    """The first dump has 50 whole orders, and one more that has no note yet."""
    lines = (harness.CORPUS / "shop.c").read_text().splitlines()
    line = next(number for number, text in enumerate(lines, 1) if "strdup" in text)
    commands = [f"tbreak shop.c:{line} if id == 50", "run", "gcore old", "continue", "gcore new"]
    subprocess.run(["gdb", "-nx", "-batch", *(f"-ex={command}" for command in commands),
                    "--args", shop.program, str(ORDERS)], cwd=tmp_path, check=True,
                   capture_output=True, timeout=harness.TIMEOUT)
    new = 2 * (ORDERS - 50) - 1
    with serving(tmp_path / "old", tmp_path / "new") as url:
        page.open(url.geturl())
        page.click("new blocks")
        page.shows(f"1 to 100 of {new}")
        assert page.texts(".badge") == 100 * ["new"]
        page.click("All")
        page.shows(f"1 to 100 of {2 * ORDERS}")
        assert page.texts(".badge") == []
        rows = api(url, "blocks", under="g_orders", limit=1000)["rows"]
        assert [row["new"] for row in rows] == 101 * [False] + new * [True]
        page.driver.get("about:blank")


def test_separate_runs_have_no_new_blocks(page, shop):
    with serving(shop.old, shop.new) as url:
        assert "separate runs" in api(url, "blocks", 404, age="new")["error"]
        page.open(url.geturl())
        page.find(".answer a").click()
        page.shows(f"of {2 * ORDERS}")
        page.shows("separate runs")


def test_a_served_query_reads_the_dump(cache_server):
    query = ("select count(*), (select field(address, 'numbers[2]') from blocks where type = 'Box')"
             f" from blocks where text(address) = '{COPIED}'")
    assert api(cache_server, "sql", query=query)["rows"] == [[COPIES, 9]]
