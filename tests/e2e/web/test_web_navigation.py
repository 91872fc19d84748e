"""Getting about the page: its address, the search, the keyboard and a narrow window."""

import pytest
from selenium.webdriver.common.keys import Keys

import harness
from browsing import ORDERS


def test_the_address_keeps_the_view(page, shop):
    page.open(shop.report)
    page.click("g_orders")
    page.find("select").send_keys("bl")
    page.click("Types")
    page.shows("Live blocks by type")
    page.click("Type")
    page.search("r")
    names = page.column("Type")
    assert len(names) > 2 and names == sorted(names) and "?" not in names

    page.driver.refresh()
    assert page.column("Type") == names and page.find("#search").get_property("value") == "r"
    for _ in range(3):
        page.driver.back()
    page.shows("live heap › g_orders", ".trail")
    assert page.find("select").get_property("value") == "count"
    assert page.find("#search").get_property("value") == ""
    for _ in range(2):
        page.driver.back()
    page.wait(lambda: page.texts(".trail") == [""])


def test_the_search_finds_what_a_row_shows_or_says_so(page, shop):
    line = (harness.CORPUS / "shop.c").read_text().splitlines().index("struct order *g_orders;") + 1
    page.open(shop.report)
    page.search(f"shop.c:{line}")
    page.shows("Matches: 1")
    assert page.texts(".branch")[0].startswith("g_orders")
    page.search("no such name")
    for tab in ("Threads", "Types", "Memory", "Overview"):
        page.click(tab)
        page.shows(tab, "[aria-current]")
        assert "Nothing matches." in page.visible()
    page.click("Threads")
    page.shows("Threads", "[aria-current]")
    page.search("shop.c", Keys.ENTER)
    assert page.focused().startswith("main") and "Nothing matches." not in page.visible()


def test_the_keyboard_alone(page, shop):
    page.open(shop.report)
    page.press("/")
    page.press("order.note", Keys.ENTER)
    assert page.focused().startswith("g_orders → order.note")
    page.press(Keys.ENTER)
    assert page.texts(".trail") == ["live heap › g_orders › order.note"]
    page.press(Keys.ESCAPE)
    assert page.texts(".trail") == ["live heap › g_orders"]
    page.press(Keys.ESCAPE)
    assert page.texts(".trail") == [""] and page.focused().startswith("order.note")


@pytest.mark.parametrize("width", [760, 390])
def test_a_narrow_window(page, shop, server, width):
    page.open(server.geturl())
    page.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", {
        "width": width, "height": 800, "deviceScaleFactor": 1, "mobile": False})
    try:
        for view, text in [("overview", "Largest owners"), ("types", "by type"),
                           ("leaks", "leaked in"), ("memory", "thread stacks"),
                           ("modules", "Build-id"), ("blocks?type=order", f"of {ORDERS}"),
                           (f"block?address={shop.first}", "order.note")]:
            page.go(view)
            page.shows(text)
            rightmost, narrowest_name = page.driver.execute_script(
                "const boxes = (s) => [...document.querySelectorAll(s)]"
                ".map((e) => e.getBoundingClientRect());"
                "return [Math.max(...boxes('body *').map((box) => box.right)),"
                "Math.min(...boxes('td.code[data-title]:not(.word)').map((box) => box.width))]")
            assert rightmost <= width and narrowest_name > 300, view
    finally:
        page.driver.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})
