"""Chromium and Firefox without a window, and a report in them."""

import contextlib
import io
import os
import sys
from pathlib import Path

import pytest
from pictures import pixels
from PIL import Image
from selenium import webdriver
from selenium.common.exceptions import WebDriverException
from selenium.webdriver.support.wait import WebDriverWait
from support import installed, lacking


def start_chromium():
    options = webdriver.ChromeOptions()
    options.binary_location = installed("chromium")
    for flag in ("headless", "disable-gpu", "disable-quic", "no-first-run", "disable-background-networking"):
        options.add_argument(f"--{flag}")
    for flag in ("disable-component-update", "disable-sync", "disable-dev-shm-usage", "window-size=1100,1300"):
        options.add_argument(f"--{flag}")
    if os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    return webdriver.Chrome(options, webdriver.ChromeService(installed("chromedriver")))


def start_firefox():
    """With both paths given, Selenium downloads nothing."""
    options = webdriver.FirefoxOptions()
    options.binary_location = installed("firefox-esr")
    for flag in ("--headless", "--width=1100", "--height=1300"):
        options.add_argument(flag)
    options.set_preference("fission.autostart", False)
    options.set_preference("dom.ipc.processPrelaunch.enabled", False)
    return webdriver.Firefox(options, webdriver.FirefoxService(str(Path(sys.executable).parent / "geckodriver")))


def running(start, folder):
    try:
        driver = start()
    except WebDriverException as error:  # A driver of another version, or a container that forbids the sandbox
        lacking(f"The browser does not start: {error.msg}")
    with driver:
        probe = folder / "page.html"
        probe.write_text("<title>read</title>")
        with contextlib.suppress(WebDriverException):
            driver.get(probe.as_uri())
        if driver.title != "read":
            lacking(f"{driver.name} cannot read {probe}, as happens if it is a snap")
        yield driver


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    yield from running(start_chromium, tmp_path_factory.mktemp("probe"))


@pytest.fixture(scope="module")
def firefox(tmp_path_factory):
    yield from running(start_firefox, tmp_path_factory.mktemp("probe"))


@pytest.fixture(params=["browser", "firefox"], ids=["chromium", "firefox"])
def each_browser(request):
    return request.getfixturevalue(request.param)


class Page:
    def __init__(self, browser, result, width=None):
        """No window gets as narrow as a phone, so a page of that `width` is opened in a frame."""
        self.browser = browser
        file = result.folder / "report.html"
        if width:
            file = result.folder / "frame.html"
            file.write_text(f"<iframe src='report.html' width='{width}' height='840' style='border: 0'></iframe>")
        browser.get(file.as_uri())
        if width:
            browser.switch_to.frame(0)
        if browser.name == "chrome":
            assert browser.get_log("browser") == []  # No script failed, and nothing tried to reach the network.

    def find(self, selector):
        return self.browser.find_element("css selector", selector)

    def all(self, selector):
        return self.browser.find_elements("css selector", selector)

    def in_sight(self, selector):
        element = self.find(selector)
        self.browser.execute_script("arguments[0].scrollIntoView({block: 'center'})", element)
        return element

    def drawn(self, selector):
        return pixels(Image.open(io.BytesIO(self.in_sight(selector).screenshot_as_png)))

    def map(self, name="map"):
        return self.drawn(f"#{name} .frame")[2:-2, 2:-2]

    def until(self, condition):
        return WebDriverWait(self.browser, 30, 0.05).until(lambda _: condition())

    def faults_of_layout(self):
        """Text that is cut off, too small to read, or written over other text."""
        return self.browser.execute_script(FAULTS_OF_LAYOUT)


FAULTS_OF_LAYOUT = """
const faults = [];
const width = document.documentElement.clientWidth;
if (document.documentElement.scrollWidth > width) faults.push("the page is wider than the window");
const shown = (selector, within = document) =>
  [...within.querySelectorAll(selector)].filter((item) => item.getBoundingClientRect().width > 0);
for (const item of shown("td, th, li, p, h1, figcaption, canvas, img, button")) {
  const box = item.getBoundingClientRect();
  if (box.left < 0 || box.right > width || item.scrollWidth > box.width + 1) faults.push(`cut: ${item.textContent}`);
}
for (const svg of shown("figure svg[role=img]")) {
  const whole = svg.getBoundingClientRect();
  const boxes = [];
  for (const text of shown("text", svg)) {
    const size = parseFloat(getComputedStyle(text).fontSize) * whole.width / svg.viewBox.baseVal.width;
    if (size < 11) faults.push(`${size} px: ${text.textContent}`);
    // Without the room that a line leaves above and below its letters.
    const { x, y, width: across, height } = text.getBBox();
    const corner = (...place) => new DOMPoint(...place).matrixTransform(text.getScreenCTM());
    const [low, high] = [corner(x + 1, y + 0.15 * height), corner(x + across - 1, y + 0.85 * height)];
    if (low.x < whole.left || high.x > whole.right || low.y < whole.top || high.y > whole.bottom)
      faults.push(`cut: ${text.textContent}`);
    const meets = (box) => box.low.x < high.x && low.x < box.high.x && box.low.y < high.y && low.y < box.high.y;
    const other = boxes.find(meets);
    if (other) faults.push(`${text.textContent} lies over ${other.text}`);
    boxes.push({ low, high, text: text.textContent });
  }
}
return faults;
"""
