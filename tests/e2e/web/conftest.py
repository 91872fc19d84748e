"""The tests of this folder share one browser, and the dumps of corpus/shop.c."""

import json
from types import SimpleNamespace

import pytest

import harness
from browsing import MARKUP, ORDERS, Page, serving, start_browser, write_report


@pytest.fixture(scope="session")
def shop(tmp_path_factory):
    workdir = tmp_path_factory.mktemp("shop")
    program = harness.build("shop.c", workdir / "shop", f"-DHOSTILE={'Q' * len(MARKUP)}",
                            "-Wl,--build-id", "-O0", "-static")
    program.write_bytes(program.read_bytes().replace(b"Q" * len(MARKUP), MARKUP.encode()))
    old, new = (harness.dump([program, count], workdir / str(count)) for count in (10, ORDERS))
    return SimpleNamespace(old=old.core, new=new.core, first=hex(new.said("first")[0]),
                           bytes=new.said("bytes")[0], program=program,
                           report=write_report(workdir, new.core).as_uri())


@pytest.fixture(scope="session")
def server(shop):
    with serving(shop.new) as url:
        yield url


@pytest.fixture(scope="session")
def browser():
    with start_browser() as driver:
        yield driver


@pytest.fixture
def page(browser):
    """Fails a test that logs to the console, makes an image, or asks for a foreign address."""
    opened = Page(browser)
    yield opened
    logged = [entry for entry in browser.get_log("browser")
              if not (opened.may_fail_to_load and entry["source"] == "network")]
    assert logged == [] and opened.texts("img") == []
    events = [json.loads(entry["message"])["message"] for entry in browser.get_log("performance")]
    urls = [event["params"]["request"]["url"] for event in events
            if event["method"] == "Network.requestWillBeSent"
            and event["params"]["documentURL"].startswith(opened.url)]
    assert urls and all(url.startswith((opened.url, "data:")) for url in urls)
