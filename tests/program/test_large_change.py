"""Change that is far deeper than a fit reaches, and surface that only one scan has."""

import json
import re

import numpy as np
import pytest
from support import MM, compare, scan, terrain, xyz

YARD = [((-9, -9, -1), (9, 9, 0)), ((-9, 4, 0), (9, 5, 4))]
VAN = (-1.5, -0.5, 0), (1.5, 1, 1.6)


def scan_of_boxes(rng, boxes, station):
    """What a scanner that looks along +y sees of boxes, each given by its lowest and highest corner."""
    across, up = np.meshgrid(*(np.arange(*span, 0.005) + 0.005 * rng.random() for span in ((-0.6, 0.6), (-0.7, 0.1))))
    beams = np.c_[across.ravel(), np.ones(across.size), up.ravel()]
    steps = (np.array(boxes)[:, :, None] - station) / beams
    enter, leave = steps.min(1).max(-1), steps.max(1).min(-1)
    ranges = np.where((enter < leave) & (enter > 0), enter, np.inf).min(0)
    seen = np.isfinite(ranges)
    return station + beams[seen] * (ranges[seen] + rng.normal(0, 2 * MM, seen.sum()))[:, None]


def largest(result):
    return {name: values[0] for name, values in result.regions.items()}


def check_volume(result, truth, kind, within):
    region = largest(result)
    assert region["kind"] == kind
    assert result.regions["volume"].sum() == pytest.approx(truth, rel=within)
    assert abs(region["volume"] - truth) < region["volume_uncertainty"] < 0.2 * abs(truth)


@pytest.mark.parametrize("height", [0.45, -0.45])
def test_a_heap_or_a_pit_with_the_slope_of_gravel(tmp_path, height):
    rng = np.random.default_rng(0)
    current = scan(rng, lambda x, y: height * np.clip(1 - np.hypot(x - 1, y - 1) / 0.65, 0, 1), 40_000)
    result = compare(tmp_path, scan(rng, count=40_000), current, "--no-align")
    check_volume(result, np.pi * 0.65**2 * height / 3, "gained" if height > 0 else "lost", 0.02)
    assert (result.change["status"] == "unobserved").mean() < 0.01


@pytest.mark.parametrize("depth", [0.3, 1.0])
def test_a_shaft_in_a_slope_whose_walls_have_no_points(tmp_path, depth):
    def slope(x, y):
        return 0.3 * terrain(x, y) + 0.3 * x

    rng = np.random.default_rng(1)
    current = scan(rng, lambda x, y: -depth * (np.maximum(abs(x - 1), abs(y - 1)) < 0.25), 60_000, surface=slope)
    result = compare(tmp_path, scan(rng, count=60_000, surface=slope), current, "--no-align")
    check_volume(result, -0.25 * depth, "lost", 0.06)


@pytest.mark.parametrize(("depth", "within"), [(0.02, 0.15), (0.06, 0.04)])
def test_small_scars_with_sharp_rims_are_not_shrunk(tmp_path, depth, within):
    """Each is 12 spacings across, so that one spacing all round would be a third of its volume."""
    rng = np.random.default_rng(5)
    centres = 0.3 + 0.45 * np.mgrid[:4, :4].reshape(2, -1).T + 0.01 * rng.random((16, 2))

    def raster(drop):
        places = 0.01 * (np.mgrid[:200, :200].reshape(2, -1).T + rng.random(2))
        inside = np.linalg.norm(places[:, None] - centres, axis=2).min(1) < 0.06
        return np.c_[places, 0.2 * terrain(*places.T) - drop * inside + rng.normal(0, 0.5 * MM, len(places))]

    volumes = compare(tmp_path, raster(0), raster(depth), "--no-align").regions["volume"]
    assert len(volumes) == len(centres)
    assert volumes.mean() == pytest.approx(-np.pi * 0.06**2 * depth, rel=within)


def test_a_hole_too_narrow_to_be_measured_is_not_called_unchanged(tmp_path):
    """It is 7 spacings across and 12 deep, so that a fit can span it."""
    rng = np.random.default_rng(2)
    centres = 0.3 + 0.45 * np.mgrid[:4, :4].reshape(2, -1).T

    def off_centre(x, y):
        return np.hypot(x[:, None] - centres[:, 0], y[:, None] - centres[:, 1]).min(1)

    current = scan(rng, lambda x, y: -0.12 * (off_centre(x, y) < 0.035), 40_000)
    change = compare(tmp_path, scan(rng, count=40_000), current, "--no-align").change
    middles = off_centre(*xyz(change)[:, :2].T) < 0.015
    assert (change["status"][middles] == "unchanged").mean() < 0.25


def test_shadows_in_a_scar_are_part_of_its_volume(tmp_path):
    rng = np.random.default_rng(2)
    reference, current = (
        scan(rng, lift, 60_000, surface=lambda x, y: 0 * x)
        for lift in (None, lambda x, y: -0.2 * (np.maximum(abs(x - 1), abs(y - 1)) < 0.4))
    )
    behind_a_ledge = abs(reference[:, 1] - 1) < 0.03
    behind_the_rim = (current[:, 2] < -0.1) & (current[:, 0] < 0.7)
    result = compare(tmp_path, reference[~behind_a_ledge], current[~behind_the_rim], "--no-align")
    assert result.regions["volume"].sum() == pytest.approx(-0.64 * 0.2, rel=0.04)


@pytest.mark.parametrize("kind", ["appeared", "removed"])
def test_a_van_before_a_wall_is_an_object_and_no_movement(tmp_path, kind):
    rng, station = np.random.default_rng(3), np.array([0.4, -6, 2.6])
    scans = [scan_of_boxes(rng, boxes, station) for boxes in (YARD, [*YARD, VAN])][:: 1 if kind == "appeared" else -1]
    result = compare(
        tmp_path,
        *scans,
        "--no-align",
        "--scanner=0.4,-6,2.6",
        "--export",
        "outlines",
        "--set",
        "outlines.file=regions.geojson",
    )
    regions = result.regions
    assert set(regions["kind"][regions["area"] > 0.2]) == {kind}
    assert "an object" in result.printed
    assert re.search(r"Region 1 is (hidden by )?an object", (result.folder / "report.html").read_text())
    assert json.loads((result.folder / "regions.geojson").read_text())["features"][0]["properties"]["kind"] == kind


def test_two_stations_around_things_that_stand_still_find_nothing(tmp_path):
    rng = np.random.default_rng(4)
    corners = rng.uniform((-4, -2, 0), (4, 3, 0), (14, 3))
    site = [*YARD, *((corner, corner + rng.uniform(0.2, 1.3, 3)) for corner in corners)]
    reference, current = (scan_of_boxes(rng, site, np.array(station)) for station in ((-2.5, -6, 2), (2.5, -7, 2.8)))
    for options in ([], ["--scanner=-2.5,-6,2"]):
        status = compare(tmp_path, reference, current, "--no-align", "--tolerance=3cm", *options).change["status"]
        assert (status == "unobserved").mean() > 0.1
        assert (status == "changed").mean() < 0.001


def test_surface_that_only_one_scan_has_is_told_with_its_area_and_place(tmp_path):
    rng = np.random.default_rng(5)
    reference, current = scan(rng, count=30_000), scan(rng, count=30_000)
    reference = reference[np.hypot(reference[:, 0] - 1.5, reference[:, 1] - 1.4) > 0.3]
    current = current[np.hypot(current[:, 0] - 0.6, current[:, 1] - 0.6) > 0.4]
    result = compare(tmp_path, reference, current, "--no-align")
    assert "changed" not in result.change["status"]
    for owner, radius, place in (("reference", 0.4, (0.6, 0.6)), ("current scan", 0.3, (1.5, 1.4))):
        sentence = rf"([\d.]+) m² of surface are only in the {owner}, around \(([\d.]+), ([\d.]+),"
        for text in (result.printed, (result.folder / "report.html").read_text()):
            area, *middle = map(float, re.search(sentence, text).groups())
            assert area == pytest.approx(np.pi * radius**2, rel=0.2)
            assert middle == pytest.approx(place, abs=0.05)


def test_nothing_is_gained_or_lost_while_the_open_side_is_unknown(tmp_path):
    rng = np.random.default_rng(6)
    reference, current = (
        scan(rng, lift, surface=lambda x, y: 0 * x)[:, [0, 2, 1]]
        for lift in (None, lambda x, y: 0.2 * np.clip(1 - ((x - 1) ** 2 + (y - 1) ** 2) / 0.09, 0, 1))
    )
    assert largest(compare(tmp_path, reference, current, "--no-align"))["kind"] == "unknown"
    assert largest(compare(tmp_path, reference, current, "--no-align", "--scanner=1,-5,1"))["kind"] == "lost"
