"""report.html, as a browser draws it."""

import base64
import contextlib
import io
import os
import re

import numpy as np
import pytest
from monitoring import growing
from pictures import blue, centre, pixels, place_within, red, shades_of
from PIL import Image
from selenium import webdriver
from selenium.common.exceptions import WebDriverException
from selenium.webdriver.support.wait import WebDriverWait
from support import MM, UTM, bump, bump_pair, compare, installed, lacking, scan, two_blocks, wall_pair, write_ply


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    options = webdriver.ChromeOptions()
    options.binary_location = installed("chromium")
    for flag in ("headless", "disable-gpu", "disable-quic", "no-first-run", "disable-background-networking"):
        options.add_argument(f"--{flag}")
    for flag in ("disable-component-update", "disable-sync", "disable-dev-shm-usage", "window-size=1100,1300"):
        options.add_argument(f"--{flag}")
    if os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    try:
        driver = webdriver.Chrome(options, webdriver.ChromeService(installed("chromedriver")))
    except WebDriverException as error:  # A driver of another version, or a container that forbids the sandbox
        lacking(f"Chromium does not start: {error.msg}")
    with driver:
        probe = tmp_path_factory.mktemp("probe") / "page.html"
        probe.write_text("<title>read</title>")
        with contextlib.suppress(WebDriverException):
            driver.get(probe.as_uri())
        if driver.title != "read":
            lacking(f"Chromium cannot read {probe}, as happens if it is a snap")
        yield driver


class Page:
    def __init__(self, browser, result):
        self.browser = browser
        browser.get((result.folder / "report.html").as_uri())
        assert browser.get_log("browser") == []  # No script failed, and nothing tried to reach the network.

    def find(self, selector):
        return self.browser.find_element("css selector", selector)

    def all(self, selector):
        return self.browser.find_elements("css selector", selector)

    def drawn(self, selector):
        element = self.find(selector)
        self.browser.execute_script("arguments[0].scrollIntoView({block: 'center'})", element)
        return pixels(Image.open(io.BytesIO(element.screenshot_as_png)))

    def map(self, name="map"):
        return self.drawn(f"#{name} .frame")[2:-2, 2:-2]


def scanned(picture):
    return picture.min(-1) < 245


@pytest.fixture(scope="module")
def ground(tmp_path_factory):
    """A bump at (1.2, 0.8), a dent at (0.5, 1.5), and a corner that the second scan missed."""
    rng = np.random.default_rng(0)
    reference, current = scan(rng), scan(rng, lambda x, y: bump(x, y) - 0.8 * bump(x + 0.7, y - 0.7))
    current = current[(current[:, 0] < 1.5) | (current[:, 1] < 1.5)]
    return compare(tmp_path_factory.mktemp("ground"), reference + UTM, current + UTM)


def test_the_map_shows_what_moved_where_and_what_was_not_measured(browser, ground):
    page = Page(browser, ground)
    picture = page.map()
    assert place_within(red(picture), scanned(picture)) == pytest.approx((0.6, 0.4), abs=0.03)
    assert place_within(blue(picture), scanned(picture)) == pytest.approx((0.25, 0.75), abs=0.03)
    assert place_within(shades_of("808080", picture), scanned(picture)) == pytest.approx((0.87, 0.87), abs=0.04)
    labels = {label.get_attribute("textContent"): label for label in page.all("#map .region")}
    assert float(labels["1"].get_attribute("x")) == pytest.approx(centre(red(picture))[0], abs=20)
    assert float(labels["2"].get_attribute("y")) == pytest.approx(centre(blue(picture))[1], abs=20)

    columns = np.flatnonzero(scanned(picture).mean(0) > 0.5)
    metres = float(page.find("#map .scale-bar + text").text.split()[0])
    assert page.find("#map .scale-bar").size["width"] / metres == pytest.approx(np.ptp(columns) / 2, rel=0.05)
    stable = shades_of("009e73", page.map("stable-map"))
    height, width = stable.shape
    assert stable[int(0.8 * height), int(0.2 * width)]
    assert not stable[int(0.6 * height), int(0.6 * width)]


def test_the_words_and_the_table_agree_with_the_files(browser, ground):
    page = Page(browser, ground)
    assert page.find("h1").text == "Movement was found in 2 regions"
    summary = page.find("#summary").text
    peak = ground.regions["peak_displacement"][0] / MM
    assert re.search(rf"Region 1 .* moved up, .* {peak:.1f} mm at most", summary)
    assert f"{ground.record['status']['unobserved']} points" in summary
    rows = [[cell.text for cell in row.find_elements("tag name", "td")] for row in page.all("#regions tbody tr")]
    assert [float(row[2]) for row in rows] == pytest.approx(ground.regions["area"], rel=0.01)
    assert len(page.all(".section")) == 2
    moved = shades_of("d55e00", page.drawn(".section"))
    assert np.ptp(np.argwhere(moved)[:, 0]) > 100  # The bump rises through the lower chart.
    assert str(ground.folder.parent) not in browser.page_source


def test_the_view_in_space_turns_and_goes_back(browser, ground):
    page = Page(browser, ground)
    canvas = page.find("#space canvas")

    def bump_from_dent():
        picture = page.drawn("#space canvas")
        return centre(red(picture))[0] - centre(blue(picture))[0]

    before = bump_from_dent()
    assert before > 50
    drag = webdriver.ActionChains(browser, duration=0).move_to_element_with_offset(canvas, -260, 0)
    drag.click_and_hold().move_by_offset(520, 0).release().perform()  # Half a turn
    WebDriverWait(browser, 30).until(lambda _: bump_from_dent() < -50)
    webdriver.ActionChains(browser, duration=0).double_click(canvas).perform()
    WebDriverWait(browser, 30).until(lambda _: bump_from_dent() == before)


def test_it_prints_on_a_few_pages(browser, ground):
    Page(browser, ground)
    pdf = base64.b64decode(browser.print_page())
    assert 3 <= len(re.findall(rb"/Type /Page\b", pdf)) <= 6
    assert pdf.count(b"/Subtype /Image") >= 5  # Four maps, and the view in space.


@pytest.mark.parametrize(("side", "across"), [(-5, 0.75), (5, 0.25)])
def test_a_wall_is_shown_from_the_scanner(browser, tmp_path, side, across):
    result = compare(tmp_path, *wall_pair(), "--scanner", ",".join(map(str, UTM + [2, side, 1])))
    page = Page(browser, result)
    picture = page.map()
    assert picture.shape[1] / picture.shape[0] == pytest.approx(2, abs=0.1)
    bulge = red(picture) if side < 0 else blue(picture)
    assert place_within(bulge, scanned(picture)) == pytest.approx((across, 0.75), abs=0.03)
    assert "sliding along x" in page.find("#statement").text


def test_a_tunnel_is_unrolled(browser, tmp_path):
    rng = np.random.default_rng(0)

    def tunnel(heave):
        x, angle = 8 * rng.random(60_000), rng.uniform(-np.pi, np.pi, 60_000)
        radius = (
            1 - heave * np.exp(-((x - 2) ** 2 + (angle - np.pi / 2) ** 2) / 0.1) + 0.5 * MM * rng.normal(size=len(x))
        )
        return np.c_[x, radius * np.sin(angle), radius * np.cos(angle)]

    page = Page(browser, compare(tmp_path, tunnel(0), tunnel(10 * MM), "--scanner", "4,0,0"))
    picture = page.map()
    assert picture.shape[1] / picture.shape[0] == pytest.approx(8 / (2 * np.pi), rel=0.05)
    # Looking up at the crown with +x to the right, +y is down.
    assert place_within(red(picture), scanned(picture)) == pytest.approx((0.25, 0.25), abs=0.03)


def test_a_run_without_a_result_shows_why(browser, tmp_path):
    page = Page(browser, compare(tmp_path, *two_blocks(), status=3))
    assert page.find("h1").text.startswith("No result")
    assert "Two parts each moved as a rigid body" in page.find("#summary").text
    assert not page.all("#regions")
    picture = page.map("stable-map")
    assert place_within(shades_of("009e73", picture), scanned(picture))[0] == pytest.approx(0.7, abs=0.05)
    assert place_within(shades_of("e69f00", picture), scanned(picture))[0] == pytest.approx(0.2, abs=0.05)


def test_scans_that_do_not_meet_are_shown_apart(browser, tmp_path):
    reference, current, _ = bump_pair()
    page = Page(browser, compare(tmp_path, reference, current + [9, 0, 0], "--no-align", status=3))
    picture = page.drawn("#space canvas")
    assert centre(shades_of("e69f00", picture))[0] - centre(shades_of("56b4e9", picture))[0] > 300


def test_names_stay_text(browser, tmp_path):
    name = "<img src=x onerror=alert(1)> \"&amp;' {{ version }} <!--<script> Größe.ply"
    reference, current, _ = bump_pair()
    (tmp_path / "p.yaml").write_text(
        "stages: [normals, surface_distance, {significance: {name: '</td></table><script>alert(1)</script>'}}]"
    )
    page = Page(browser, compare(tmp_path, write_ply(tmp_path / name, reference), current, "-c", tmp_path / "p.yaml"))
    assert page.find("header b").text == name
    assert "</td></table><script>alert(1)</script>" in page.find("#inputs").text
    assert not page.all("img")
    assert len(page.all("script")) == 2


def test_a_series_has_its_alarm_its_plots_and_maps_on_one_scale(browser, tmp_path):
    series = growing(tmp_path)
    series.run("report")
    page = Page(browser, series)
    assert page.find("h1").text == "1 alarm. Movement is confirmed in 1 region"
    assert page.find("#alarms li").text.startswith("<i>high: Zone <b>crest</b>")
    assert re.search(r"\+1[56]\.\d mm", page.find("#subjects tbody tr").text)
    assert "Velocity (mm/day)" in page.find("#region-plots").text
    picture = page.map()
    assert place_within(red(picture), scanned(picture)) == pytest.approx((0.6, 0.4), abs=0.03)
    greens = [page.drawn(f".earlier:nth-child({k}) .frame")[..., 1].mean() for k in (1, 2, 3)]
    assert greens == sorted(greens, reverse=True)  # The patch gets redder.
