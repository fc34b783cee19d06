"""report.html, as a browser draws it."""

import base64
import re
import shutil

import numpy as np
import pytest
from browsers import Page, browser, each_browser, firefox  # noqa: F401
from pictures import blue, centre, place_within, red, shades_of
from PIL import Image
from selenium import webdriver
from selenium.webdriver.common.actions.action_builder import ActionBuilder
from selenium.webdriver.common.actions.wheel_input import ScrollOrigin
from support import MM, UTM, Result, bump, bump_pair, compare, scan, stillpoint, two_blocks, wall_pair, write_ply

# ruff: noqa: F811  (a fixture that is imported is named again by each test that uses it)
CANVAS = "#space canvas"


def scanned(picture):
    return picture.min(-1) < 245


@pytest.fixture(scope="module")
def ground(tmp_path_factory):
    """A bump at (1.2, 0.8), a dent at (0.5, 1.5), and a corner that the second scan missed."""
    rng = np.random.default_rng(0)
    reference, current = scan(rng), scan(rng, lambda x, y: bump(x, y) - 0.8 * bump(x + 0.7, y - 0.7))
    current = current[(current[:, 0] < 1.5) | (current[:, 1] < 1.5)]
    folder = tmp_path_factory.mktemp("ground")
    names = ("yard_2024-03-01.ply", "yard_2024-06-03.ply")
    return compare(
        folder,
        *(write_ply(folder / name, points + UTM) for name, points in zip(names, (reference, current), strict=True)),
    )


def ticks(page, name, axis):
    """The function from a number on a map's axis to its place in the frame, in pixels from the frame's middle."""
    frame = page.in_sight(f"#{name} .frame").rect
    start, size = ("x", "width") if axis == "across" else ("y", "height")
    labels = page.all(f"#{name} .wide .{axis}")
    numbers = np.array([float(label.text) for label in labels])
    places = [label.rect[start] + label.rect[size] / 2 - frame[start] - frame[size] / 2 for label in labels]
    slope, first = np.polyfit(numbers - numbers[0], places, 1)
    return lambda number: first + slope * (number - numbers[0])


def off_middle(mask):
    return centre(mask) - np.array(mask.shape[::-1]) / 2


def reading_at(page, element, place):
    webdriver.ActionChains(page.browser, duration=0).move_to_element_with_offset(element, *map(round, place)).perform()
    return page.until(lambda: page.find(".reading").text)


def millimetres(reading):
    return float(re.match(r"([-+][\d.]+) mm\n", reading)[1])


def coordinates(reading):
    return np.array(re.findall(r"\b[xyz] (-?[\d.]+)", reading), float)


def touch(page, element, *paths):
    """Each finger goes along its places, which are pixels from the element's middle."""
    actions = ActionBuilder(page.browser, duration=0)
    actions.devices.clear()
    for k, path in enumerate(paths):
        finger = actions.add_pointer_input("touch", f"finger {k}")
        for step, (x, y) in enumerate(path):
            finger.create_pointer_move(duration=0, x=round(x), y=round(y), origin=element)
            if step == 0:
                finger.create_pointer_down(button=0)
        finger.create_pointer_up(0)
    actions.perform()
    actions.clear_actions()


def bump_and_dent(page):
    """Where they are in the view in space."""
    picture = page.drawn(CANVAS)
    return off_middle(red(picture)), off_middle(blue(picture))


def after_change(page, before):
    page.until(lambda: np.linalg.norm(bump_and_dent(page)[1] - before[1]) > 10)
    return bump_and_dent(page)


def test_the_map_shows_what_moved_where_and_what_was_not_measured(browser, ground):
    page = Page(browser, ground)
    picture = page.map()
    assert place_within(red(picture), scanned(picture)) == pytest.approx((0.6, 0.4), abs=0.03)
    assert place_within(blue(picture), scanned(picture)) == pytest.approx((0.25, 0.75), abs=0.03)
    assert place_within(shades_of("808080", picture), scanned(picture)) == pytest.approx((0.87, 0.87), abs=0.04)
    labels = {label.text: label for label in page.all("#map .wide .region")}
    frame = page.find("#map .frame").rect
    for number, colour in (("1", red), ("2", blue)):
        box = labels[number].rect
        middle = box["x"] + box["width"] / 2 - frame["x"], box["y"] + box["height"] / 2 - frame["y"]
        assert middle == pytest.approx(centre(colour(picture)), abs=20)
    place = ticks(page, "map", "across")(UTM[0] + 1.2), ticks(page, "map", "up")(UTM[1] + 0.8)
    assert place == pytest.approx(off_middle(red(picture)), abs=12)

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
    peaks = np.abs(ground.regions["peak_displacement"]) / MM
    assert (
        page.find(".lead").text
        == f"1 region rose by up to {peaks[0]:.1f} mm. 1 region sank by up to {peaks[1]:.1f} mm."
    )
    assert page.find("#period").text.startswith("From 1 March 2024 to 3 June 2024 (94 days)")
    assert [title.text for title in page.all("#summary h3")][:2] == ["What moved", "What could not have been seen"]
    assert re.search(
        rf"Region 2 sank by up to {peaks[1]:.1f} mm.* in the north-west of the site", page.find("#moved").text
    )
    counts = ground.record["status"]
    unobserved = 100 * counts["unobserved"] / sum(counts.values())
    assert f"not covered by the current scan ({unobserved:.1f} %)" in page.find("#unseen").text
    areas = [float(cell.text.split()[0]) for cell in page.all("#regions [data-head=Area]")]
    assert areas == pytest.approx(ground.regions["area"], abs=0.006)
    assert not re.search(r"--\w|lod95|0\.0000\d", page.find("body").text)
    assert len(page.all(".section")) == 2
    moved = shades_of("d55e00", page.drawn(".section"))
    assert np.ptp(np.argwhere(moved)[:, 0]) > 80  # The bump rises through the lower chart.
    assert str(ground.folder.parent) not in browser.page_source


def test_the_map_gives_the_value_under_the_pointer(each_browser, ground):
    page = Page(each_browser, ground)
    across, up = ticks(page, "map", "across"), ticks(page, "map", "up")
    frame = page.find("#map .frame")

    def at(x, y):
        reading = reading_at(page, frame, (across(UTM[0] + x), up(UTM[1] + y)))
        assert coordinates(reading) - UTM[:2] == pytest.approx((x, y), abs=0.02)
        return reading

    assert millimetres(at(1.2, 0.8)) == pytest.approx(11.5, abs=1.2)
    assert millimetres(dent := at(0.5, 1.5)) == pytest.approx(-9, abs=1.2)
    assert "Region 2" in dent
    assert "No change found" in (still := at(0.3, 0.3))
    level = float(re.search(r"detection about ([\d.]+) mm", still)[1])
    assert level == pytest.approx(ground.record["median_lod95"] / MM, rel=0.5)
    assert at(1.8, 1.8).startswith("Not measured\nNot covered")


def test_the_view_in_space_gives_values_and_a_true_scale(each_browser, ground):
    page = Page(each_browser, ground)
    on_bump, on_dent = bump_and_dent(page)
    canvas = page.find(CANVAS)
    reading = reading_at(page, canvas, on_bump)
    assert millimetres(reading) == pytest.approx(11.5, abs=1.5)
    assert (coordinates(reading) - UTM)[:2] == pytest.approx((1.2, 0.8), abs=0.05)
    assert millimetres(reading_at(page, canvas, on_dent)) < -7
    assert (
        page.find("#space .wide").text.split("\n")[:6]
        == re.search(r"Displacement.*", page.find("#map .wide").text, re.S)[0].split("\n")[:6]
    )

    # From straight above, distances in plan are true.
    canvas.send_keys(*[webdriver.Keys.DOWN] * 6)
    on_bump, on_dent = after_change(page, (on_bump, on_dent))
    length, scale = re.match(r"(\d+) pixels are (\d+) mm", canvas.get_attribute("aria-description")).groups()
    assert np.linalg.norm(on_bump - on_dent) * int(scale) * MM / int(length) == pytest.approx(
        np.hypot(0.7, 0.7), rel=0.07
    )


def test_the_view_in_space_turns_and_zooms_about_the_place_pointed_at(each_browser, ground):
    page = Page(each_browser, ground)
    canvas = page.find(CANVAS)
    start = on_bump, on_dent = bump_and_dent(page)
    drag = webdriver.ActionChains(each_browser, duration=0).move_to_element_with_offset(canvas, *map(round, on_bump))
    drag.click_and_hold().move_by_offset(-260, 0).release().move_by_offset(0, 200).perform()  # A quarter of a turn
    turned = after_change(page, start)
    assert turned[0] == pytest.approx(on_bump, abs=10)
    assert np.linalg.norm(turned[1] - on_dent) > 100

    page.find("#whole").click()
    assert np.array_equal(after_change(page, turned), start)
    wheel = webdriver.ActionChains(each_browser, duration=0).key_down(webdriver.Keys.CONTROL)
    wheel.scroll_from_origin(ScrollOrigin.from_element(canvas, *map(round, on_bump)), 0, -100)
    wheel.key_up(webdriver.Keys.CONTROL).perform()
    zoomed = after_change(page, start)
    assert zoomed[0] == pytest.approx(on_bump, abs=6)
    assert np.linalg.norm(zoomed[1] - on_bump) > 1.15 * np.linalg.norm(on_dent - on_bump)


def test_a_number_in_the_table_leads_to_its_region(each_browser, ground):
    page = Page(each_browser, ground)
    before = blue(page.drawn(CANVAS)).sum()
    page.in_sight("#regions [data-region='2'] button").click()
    assert each_browser.execute_script("return arguments[0].getBoundingClientRect().top < 500", page.find(CANVAS))
    page.until(lambda: blue(page.drawn(CANVAS)).sum() > 4 * before)
    assert off_middle(blue(page.drawn(CANVAS))) == pytest.approx((0, 0), abs=30)


def test_fingers_read_turn_and_zoom(each_browser, ground):
    page = Page(each_browser, ground)
    on_map = off_middle(blue(page.map()))
    touch(page, page.find("#map .frame"), [on_map])
    assert millimetres(page.find("#map .reading").text) < -7

    canvas = page.find(CANVAS)
    start = on_bump, on_dent = bump_and_dent(page)
    touch(page, canvas, [on_bump])
    assert millimetres(page.find("#space .reading").text) > 9
    touch(page, canvas, *([on_bump + (side * apart, 0) for apart in (60, 70, 80)] for side in (-1, 1)))
    zoomed = after_change(page, start)
    assert zoomed[0] == pytest.approx(on_bump, abs=8)
    assert zoomed[1] - zoomed[0] == pytest.approx(80 / 60 * (on_dent - on_bump), abs=12)
    touch(page, canvas, [on_bump, on_bump - (30, 0), on_bump - (60, 0)])
    assert after_change(page, zoomed)[0] == pytest.approx(on_bump, abs=10)


@pytest.fixture(scope="module")
def crowded(tmp_path_factory):
    """A cluster of small pits and some at the very edge, with long texts from a review."""
    rng = np.random.default_rng(1)
    pits = [(0.75 + 0.17 * i, 0.75 + 0.17 * j) for i in range(4) for j in range(4)] + [(0.03, 1.97), (1.97, 0.03)]
    lift = lambda x, y: sum(-20 * MM * (np.hypot(x - a, y - b) < 0.04) for a, b in pits)  # noqa: E731
    result = compare(tmp_path_factory.mktemp("crowded"), scan(rng, count=50_000) + UTM, scan(rng, lift, 50_000) + UTM)
    word = "Stützmauerentwässerungsrinnenabdeckung" * 2
    stillpoint("report", result.folder, "--name", f"1={word}", "--strike", f"2={word}", "--title", word)
    return result


@pytest.mark.parametrize("width", [390, 960])
def test_no_text_is_cut_tiny_or_overwritten(each_browser, crowded, width):
    page = Page(each_browser, crowded, width)
    assert len(page.all("#regions tbody tr")) >= 15
    assert sum(label.is_displayed() for label in page.all("#map .region")) >= 12
    assert page.faults_of_layout() == []


def test_it_prints_on_a_few_pages(browser, ground):
    Page(browser, ground)
    pdf = base64.b64decode(browser.print_page())
    assert 3 <= len(re.findall(rb"/Type /Page\b", pdf)) <= 7
    assert pdf.count(b"/Subtype /Image") >= 5  # Four maps, and the view in space.


@pytest.mark.parametrize(("side", "across"), [(-5, 0.75), (5, 0.25)])
def test_a_wall_is_shown_from_the_scanner(browser, tmp_path, side, across):
    result = compare(tmp_path, *wall_pair(), "--scanner", ",".join(map(str, UTM + [2, side, 1])))
    page = Page(browser, result)
    picture = page.map()
    assert picture.shape[1] / picture.shape[0] == pytest.approx(2, abs=0.1)
    bulge = red(picture) if side < 0 else blue(picture)
    assert place_within(bulge, scanned(picture)) == pytest.approx((across, 0.75), abs=0.03)
    place = ticks(page, "map", "across")(UTM[0] + 3), ticks(page, "map", "up")(UTM[2] + 1.5)
    assert place == pytest.approx(off_middle(bulge), abs=10)
    assert f"{'bulged' if side < 0 else 'moved back'} towards the south" in page.find("#moved").text
    assert "from behind" not in page.find("#map").text
    assert "sliding along x" in page.find("#statement").text


def test_a_wall_behind_much_ground_is_seen_square_on(browser, tmp_path):
    """It runs at 30 degrees to x, so the map must say what its axis is."""
    rng = np.random.default_rng(0)
    along, front = np.array([[np.sqrt(3), 1, 0], [1, -np.sqrt(3), 0]]) / 2

    def site(wall):
        ground = np.c_[4 * rng.random(30_000), -5 * rng.random(30_000), 0.5 * MM * rng.normal(size=30_000)]
        return np.r_[wall - UTM, ground] @ np.array([along, -front, (0, 0, 1)]) + UTM

    scanner = ",".join(map(str, UTM + 2 * along + 4 * front + (0, 0, 1.5)))
    page = Page(browser, compare(tmp_path, *map(site, wall_pair()), "--no-align", "--scanner", scanner))
    caption = page.find("#map figcaption").text
    assert "(330° from +y)" in caption
    zero = np.array(re.search(r"count from \((.*?)\)", caption)[1].split(","), float)
    place = ticks(page, "map", "across")(3 - (zero - UTM) @ along), ticks(page, "map", "up")(UTM[2] + 1.5)
    assert place == pytest.approx(off_middle(red(page.map())), abs=10)


@pytest.mark.parametrize(("lean", "shift", "verb"), [(10 * MM, 0, "leaned out"), (0, 10 * MM, "moved out")])
def test_a_wall_leans_or_moves_as_a_whole(tmp_path, lean, shift, verb):
    reference, _ = wall_pair()
    current = reference - np.outer(shift + lean * (reference[:, 2] - UTM[2]), (0, 1, 0))
    result = compare(
        tmp_path, reference[:8000], current[-8000:], "--no-align", "--scanner", ",".join(map(str, UTM + (2, -5, 1)))
    )
    assert f"Region 1 {verb} towards the south" in result.printed


def test_a_wall_whose_side_is_unknown_says_so(browser, tmp_path):
    page = Page(browser, compare(tmp_path, *wall_pair()))
    assert "may be seen from behind" in page.find("#map figcaption").text
    assert "Region 1 moved towards the south" in page.find("#moved").text
    assert "blue (−) is towards the south" in page.find("#map figcaption").text
    assert blue(page.map()).any()


def test_a_bridge_sags_in_plan_and_from_the_side(browser, tmp_path):
    rng = np.random.default_rng(0)

    def bridge(sag):
        """It spans 6 m along y, at a height of 2 m."""
        (u, v), (s, t) = rng.random((2, 2, 15_000))
        deck = np.c_[u, 6 * v, 2 - sag * np.sin(np.pi * v)]
        return np.r_[deck, np.c_[3 * s - 1, 6 * t, 0 * s]] + UTM + 0.5 * MM * rng.normal(size=(30_000, 3))

    scanner = ",".join(map(str, UTM + (0.5, 3, 1)))
    page = Page(browser, compare(tmp_path, bridge(0), bridge(8 * MM), "--no-align", "--scanner", scanner))
    assert re.fullmatch(r"1 region sagged by up to 8\.\d mm\.", page.find(".lead").text)
    assert page.find("#map figcaption").text.startswith("Seen from above")
    assert ticks(page, "map", "across")(UTM[0] + 0.5) == pytest.approx(off_middle(red(page.map()))[0], abs=10)
    assert re.match(r"Seen from the side, looking (east|west)", page.find("#map-2 figcaption").text)
    place = ticks(page, "map-2", "across")(UTM[1] + 3), ticks(page, "map-2", "up")(UTM[2] + 2)
    assert place == pytest.approx(off_middle(red(page.map("map-2"))), abs=25)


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
    assert "Region 1 converged" in page.find("#moved").text


def test_a_run_without_a_result_shows_why(browser, tmp_path):
    page = Page(browser, compare(tmp_path, *two_blocks(), status=3))
    assert page.find("h1").text.startswith("No result")
    assert "Two parts each moved as a rigid body" in page.find("#summary").text
    assert not page.all("#regions")
    assert "--stable" not in page.find("body").text
    assert page.find("#statement tr").text.startswith("Alignment rejected")
    picture = page.map("stable-map")
    assert place_within(shades_of("009e73", picture), scanned(picture))[0] == pytest.approx(0.7, abs=0.05)
    assert place_within(shades_of("e69f00", picture), scanned(picture))[0] == pytest.approx(0.2, abs=0.05)


def test_a_refusal_says_what_would_have_been_enough_and_agrees_with_its_map(browser, tmp_path):
    rng = np.random.default_rng(0)
    waves = lambda x, y: 30 * MM * (x > 0.2) * (1.5 + np.sin(9 * x) * np.cos(8 * y))  # noqa: E731
    scans = scan(rng), scan(rng, waves)
    result = compare(tmp_path, *scans, status=3)
    page = Page(browser, result)
    shares = re.search(r"stood still: (?:only )?([\d.]+) %.*? (\d+) % would have been enough", page.find("#basis").text)
    fits, misfits = (shades_of(colour, page.map("stable-map")).sum() for colour in ("009e73", "e69f00"))
    assert 100 * fits / (fits + misfits) == pytest.approx(float(shares[1]), abs=3)
    assert int(shares[2]) / 100 > result.record["registration"]["stable_share"]
    assert "Stood still" not in page.find("#stable-map").text

    assert "--stable" in result.printed
    again = compare(tmp_path, *scans, "--stable", "0.5,0,2,2", status=3).printed
    assert "would have been enough" in again
    assert "--stable" not in again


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
    assert "</td></table><script>alert(1)</script>" in page.find("#settings").get_attribute("textContent")
    assert not page.all("img")
    assert len(page.all("script")) == 2


def test_what_a_reviewer_gives_stays_text_or_picture(browser, tmp_path, ground):
    text = "</b></script><img src=x onerror=alert(1)> \"&amp;' {{ version }} --x"
    result = Result(shutil.copytree(ground.folder, tmp_path / "copy"), "")
    Image.new("RGB", (40, 20), "#009e73").save(tmp_path / "logo.png")
    options = ["--name", f"1={text}", "--strike", f"2={text}", "--author", text, "--title", text]
    stillpoint("report", result.folder, *options, "--logo", tmp_path / "logo.png", "--range", "50mm")
    page = Page(browser, result)
    for place in ("#title", "#author", "#struck", "#moved", "#regions"):
        assert text in page.find(place).text
    assert (len(page.all("img")), len(page.all("script"))) == (1, 2)
    assert shades_of("009e73", page.drawn("header img")).mean() > 0.8

    picture = page.map()
    assert "≥ +50" in page.find("#map").text
    assert not red(picture).any()  # The bump is pale on that scale.
    assert place_within(shades_of("e69f00", picture), scanned(picture)) == pytest.approx((0.25, 0.75), abs=0.03)
    frame = page.find("#map .frame")
    assert "Region 2, struck out" in reading_at(page, frame, off_middle(shades_of("e69f00", picture)))
    assert f"{text} (region 1)" in reading_at(page, frame, (0.1 * picture.shape[1], 0.1 * picture.shape[0]))
