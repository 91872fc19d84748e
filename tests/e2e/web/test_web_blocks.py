"""The served page: lists of blocks, addresses, and waiting for the server."""

from selenium import webdriver
from selenium.webdriver.common.keys import Keys

import harness
from browsing import FOREVER, MARKUP, ORDERS, SECRET, serving, write_profile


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


def test_the_first_query_fits_the_input(page, tmp_path):
    with serving(write_profile(tmp_path, [[0x1000]])) as url:
        page.open(url.geturl())
        page.click("SQL")
        page.click("Run (Ctrl+Enter)")
        page.shows("0x1000", ".result")


def test_sort_jump_and_search_in_a_list(page, server):
    page.open(f"{server.geturl()}#blocks?type=order")
    by_address = page.column("Address")
    page.click("Retained")
    assert page.column("Address")[0] not in by_address
    page.find("[type=number]").send_keys(Keys.BACKSPACE, "9", Keys.ENTER)
    page.shows(f"201 to {ORDERS} of {ORDERS}")
    # Each order keeps all the older ones, but a register may still hold the newest's `next`.
    last_page = page.column("Address")
    assert last_page[:48] in (by_address[49:1:-1], by_address[48:0:-1])
    page.driver.refresh()
    assert page.column("Address") == last_page
    page.driver.back()
    page.shows("1 to 100")

    page.search("nobody")
    page.wait(lambda: "Nothing matches." in page.visible())
    page.go("blocks?under=g_orders")
    page.shows(f"of {2 * ORDERS}")
    page.search("ORDER.note", Keys.ENTER)
    page.shows(f"of {ORDERS}")
    assert set(page.column("Owner")) == {"g_orders → order.note"}
    assert page.focused() == page.column("Address")[0]


def test_next_never_skips_a_page(page, server):
    page.open(f"{server.geturl()}#blocks?under=g_orders")
    page.shows("1 to 100")
    webdriver.ActionChains(page.driver).double_click(
        page.find(".toolbar button:nth-child(2)")).perform()
    page.shows("101 to 200")
    page.may_fail_to_load = True
    page.driver.execute_cdp_cmd("Network.setBlockedURLs", {"urls": ["*/api/*"]})
    try:
        page.click("Next")
        page.shows("does not answer", ".error")
    finally:
        page.driver.execute_cdp_cmd("Network.setBlockedURLs", {"urls": []})
    page.click("Next")
    page.shows("201 to 300")


def test_an_address_gets_what_show_says(page, shop, server):
    page.open(server.geturl())
    first = int(shop.first, 16)
    freed = max(harness.blocks(shop.new, "--state", "free"))
    said = []
    for address in (hex(first + 8), hex(freed), "0x10", "0x400000"):
        said.append(harness.coreheap("show", shop.new, address).stdout.splitlines()[0])
        page.search(address, Keys.ENTER)
        page.shows(said[-1])
    assert "+8 in a live block" in said[0] and "a free block" in said[1]
    page.search("0x12zz", Keys.ENTER)
    page.shows('"0x12zz" is not an address')
    page.search(f"{first:x}", Keys.ENTER)
    page.shows(f"order at {shop.first}")
    page.shows("owns it", ".referrers tbody tr:first-child")
    assert page.texts(".badge") == ["owns it"]


def test_a_slow_query_shows_work_and_can_be_cancelled(page, server):
    page.open(f"{server.geturl()}#sql?query=select+1234567")
    page.shows("1234567", ".result td")
    page.find("textarea").clear()
    page.find("textarea").send_keys(FOREVER + "count(*) from n", Keys.CONTROL, Keys.ENTER)
    assert page.texts(".result") == [" Working… Cancel"]
    page.wait(page.find(".working button").is_displayed)
    page.click("Cancel")
    page.shows("Cancelled", ".result")


def test_a_restarted_server_asks_for_the_new_address(page, shop):
    with serving(shop.old) as url:
        page.open(f"{url.geturl()}#sql")
    page.may_fail_to_load = True
    with serving(shop.old, "--port", str(url.port)):
        page.click("Run (Ctrl+Enter)")
        page.shows("Open the new address", ".error")
