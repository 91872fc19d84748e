"""Drives `report` and `serve`, in headless Chromium and over HTTP on loopback."""

import contextlib
import http.client
import json
import os
import shutil
import signal
import subprocess
from urllib.parse import urlencode, urlsplit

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


class Page:
    def __init__(self, driver):
        self.driver, self.url = driver, None
        self.may_fail_to_load = False

    def open(self, url):
        self.driver.get("about:blank")
        self.driver.get_log("performance")
        self.url = url.partition("#")[0]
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

    def go(self, fragment):
        self.driver.execute_script("location.hash = arguments[0]", fragment)

    def search(self, *keys):
        self.find("#search").send_keys(Keys.ESCAPE, *keys)

    def press(self, *keys):
        self.driver.switch_to.active_element.send_keys(*keys)

    def focused(self):
        return self.driver.execute_script("return document.activeElement.textContent")

    def column(self, title, within="main"):
        self.wait(lambda: self.texts(f"{within} td") and not self.texts("[aria-busy]"))
        return self.texts(f"{within} tbody [data-title='{title}']")

    def rows(self, selector="tr"):
        return self.driver.execute_script(
            "return [...document.querySelectorAll(arguments[0])]"
            ".map(row => [...row.children].map(cell => cell.textContent))", selector)

    def visible(self):
        return self.driver.execute_script("return document.body.innerText")


def write_report(folder, *inputs):
    harness.coreheap("report", *inputs, "-o", folder / "heap.html")
    return folder / "heap.html"


def write_profile(folder, stacks):
    """A heap profile with a block of 8 bytes for each stack, which is innermost first."""
    whole = f"{len(stacks)}: {8 * len(stacks)}"
    lines = "".join(f"1: 8 [1: 8] @ {' '.join(map(hex, stack))}\n" for stack in stacks)
    (folder / "made.heap").write_text(
        f"heap profile: {whole} [{whole}] @ heapprofile\n{lines}\nMAPPED_LIBRARIES:\n")
    return folder / "made.heap"


def dump_of(folder, source, *flags):
    """The core of a C program that is given as text."""
    (folder / "made.c").write_text(source)
    program = harness.build(folder / "made.c", folder / "made", "-O0", *flags)
    return harness.dump(program, folder / "run").core
