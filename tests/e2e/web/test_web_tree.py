"""The flame graph and the table of a tree."""

from selenium import webdriver
from selenium.webdriver.common.keys import Keys

import harness
from browsing import ORDERS, SECRET, write_profile, write_report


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
