"""A series' report.html, as a browser draws it."""

import re

import pytest
from monitoring import Series, growing, name_on, patch
from pictures import place_within, red
from selenium.webdriver import Keys
from support import MM
from test_report import Page, browser, scanned  # noqa: F401


@pytest.fixture(scope="module")
def series(tmp_path_factory):
    """Beside the patch that grows, a scan is refused, and in the last one a smaller patch has jumped."""
    series = growing(tmp_path_factory.mktemp("growing"))
    last = series.write(5, lambda x, y: 20 * MM * patch(x, y) - 12 * MM * patch(x, y, (0.5, 1.5), 0.12))
    series.run("add", series.rubble(2.5), last, status=4)
    series.run("report")
    return series


@pytest.fixture
def page(browser, series):  # noqa: F811
    return Page(browser, series)


def test_it_opens_with_the_alarms_and_then_the_regions_by_speed(page):
    assert page.find("h1").text == "1 alarm. Movement is confirmed in 1 region"
    assert "to 2024-03-06 00:00 UTC" in page.find("header").text
    assert [heading.text for heading in page.all("h2")[:2]] == ["Alarms", "Regions, the fastest first"]
    assert page.find("#alarms li").text.startswith("<i>high: Zone <b>crest</b>")
    fast, slow = ([cell.text for cell in page.all(f"#regions tbody tr:nth-child({k}) td")] for k in (1, 2))
    assert "unconfirmed, first seen 2024-03-06" in fast[0]
    assert slow[0].startswith("Region 1, in <b>crest</b>\nconfirmed")
    assert float(slow[4]) == pytest.approx(20 * MM * 3.14 * 0.23**2, rel=0.1)
    assert re.search(r"\+(19|20)\.\d mm", page.find("#zones tbody tr").text)
    assert "name no unit" in page.find("#state").text


def test_plots_have_the_limits_and_maps_the_zones(page):
    assert "<i>high: 10" in page.find(".plot").text
    assert "Zone <b>crest</b>" in page.find("#map").text
    picture = page.map()
    assert place_within(red(picture), scanned(picture)) == pytest.approx((0.6, 0.4), abs=0.03)


def test_the_slider_steps_through_every_epoch_under_its_own_name(page):
    page.find("#slider").send_keys(Keys.HOME)
    greens = []
    for day in (0, 1, 2, 2.5, 3, 4, 5):
        (shown,) = (epoch for epoch in page.all(".epoch") if epoch.is_displayed())
        assert shown.text.startswith(f"{name_on(day)}, {name_on(day)[5:15]}")
        assert ("could not be aligned" in shown.text) == (day == 2.5)
        if day in (2, 3, 4):
            greens.append(page.drawn(".epoch:not([hidden]) .frame")[..., 1].mean())
        page.find("#slider").send_keys(Keys.RIGHT)
    assert greens == sorted(set(greens), reverse=True)  # The patch gets redder.


@pytest.mark.parametrize("width", [390, 1000])
def test_nothing_is_wider_than_the_screen(page, width):
    metrics = {"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": False}
    page.browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)
    right = "return [...document.querySelectorAll('td, li, figure')].map(e => e.getBoundingClientRect().right)"
    edges, body = page.browser.execute_script(right), page.find("body").rect
    page.browser.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})
    assert max(edges) <= body["x"] + body["width"] + 1 <= width + 1


def test_a_series_of_refused_scans_is_not_calm(tmp_path):
    series = Series(tmp_path, count=5000)
    series.run("add", series.write(0), series.rubble(1), status=3)
    series.run("report")
    assert "<h1>Nothing is known: no scan could be aligned</h1>" in (series.folder / "report.html").read_text()
