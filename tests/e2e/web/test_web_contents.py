"""From a suspect to its objects: the largest, the new, and what they hold."""

import subprocess

import pytest

import harness
from browsing import ORDERS, api, serving, write_report

# The longest value of the map is under this key, and each of the other values is a copy of one text.
KEY, COPIED, COPIES = "<img src=x>whale", "the very same words, many times over", 150
SOURCE = f"""
#include <cstdlib>
#include <map>
#include <string>
#include <vector>
std::map<std::string, std::string> g_cache;
struct Box {{ std::vector<int> numbers{{7, 8, 9}}; }} *g_box = new Box;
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


def test_a_suspect_leads_to_its_new_blocks(page, shop, tmp_path):
    """One process is dumped when it has 50 whole orders and another without its note, and at its end."""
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
