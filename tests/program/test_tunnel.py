"""Chainage, convergence and the sign in tunnels."""

import json

import numpy as np
import pytest
from jobs import CURVE, LENGTH, RADIUS, chapter, closing, column, in_tunnel, rows_of, tunnel_pair, write_points
from support import MM, UTM, compare, read_ply, stillpoint, write_ply


@pytest.fixture(scope="module")
def scans(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tunnel")
    return [write_ply(folder / f"{k}.ply", points) for k, points in enumerate(tunnel_pair())]


def true_chainage(change):
    return CURVE * np.arctan2(change["y"] - UTM[1], CURVE - change["x"] + UTM[0])


def test_a_tunnel_gets_its_deliverable_with_no_option(tmp_path, scans):
    result = compare(tmp_path, *scans)
    change = result.change
    chainage = true_chainage(change)
    right = CURVE - np.hypot(change["y"] - UTM[1], CURVE - change["x"] + UTM[0])
    angle = np.degrees(np.arctan2(right, change["z"] - UTM[2] - 0.02 * chainage))
    assert np.nanmax(np.abs(change["chainage"] - chainage)) < 0.1
    assert np.nanmax(np.abs((change["angle"] - angle + 180) % 360 - 180)) < 2
    assert np.isfinite(change["chainage"][change["status"] != "vegetation"]).mean() > 0.999
    assert result.regions["mean_displacement"][0] > 0
    assert "Positive is inwards" in result.printed
    assert "outwards" not in result.printed

    rows = [row for row in rows_of(result.folder / "convergence.csv") if row["chainage"] not in (7, 8, 12, 13)]
    at = column(rows, "chainage")
    assert (at[0], at[-1], at[1] - at[0]) == (0.5, LENGTH - 0.5, 0.5)
    for name, turn in (("crown", 0), ("left", -np.pi / 2), ("right", np.pi / 2)):
        error = np.abs(column(rows, name) - closing(at, turn))
        assert error.max() < 0.6 * MM
        assert (error < column(rows, name + "_lod95")).mean() > 0.85
    assert column(rows, "convergence") == pytest.approx(column(rows, "left") + column(rows, "right"), abs=1e-8)
    assert column(rows, "width") == pytest.approx(np.full(len(rows), 2 * RADIUS), abs=0.05)
    assert list(column(rows, "status") == "changed") == list(np.abs(at - 10) < 3)

    sections = rows_of(result.folder / "convergence-sections.csv")
    lining = [row for row in sections if 8 < row["chainage"] < 12 and abs(row["angle"]) < 120]
    assert np.hypot(column(lining, "offset"), column(lining, "height")) == pytest.approx(np.full(47, RADIUS), abs=0.04)
    truth = closing(10, np.radians(column(lining, "angle")))
    assert column(lining, "displacement") == pytest.approx(truth, abs=0.8 * MM)
    page = (result.folder / "report.html").read_text()
    assert "The crown sank by up to 10." in page
    assert f"Cross-section at chainage {lining[0]['chainage']:g}" in page
    stillpoint("report", result.folder)
    assert chapter((result.folder / "report.html").read_text(), "tunnel") == chapter(page, "tunnel")


@pytest.mark.parametrize("form", ["table", "line"])
def test_a_given_axis_sets_the_chainage_and_so_left_and_right(tmp_path, scans, form):
    # It lies on the floor, runs against the tunnel's own direction, and starts 5 m before the scan.
    corners = in_tunnel(np.arange(LENGTH + 5, -1, -0.5), 0, -1)
    if form == "table":
        axis = [write_points(tmp_path / "axis.csv", corners, "chainage", ["1+200.00"])]
    else:
        line = {"type": "LineString", "coordinates": corners[:, :2].tolist()}
        (tmp_path / "axis.geojson").write_text(json.dumps({"type": "Feature", "properties": {}, "geometry": line}))
        axis = [tmp_path / "axis.geojson", "--chainage", "1+200"]
    options = ["--set", "convergence.interval=1m", "--set", "convergence.sections=1213"]
    result = compare(tmp_path, *scans, *options, "--axis", *axis)
    change = result.change
    assert np.nanmax(np.abs(change["chainage"] - (1225 - true_chainage(change)))) < 0.05
    (row,) = (row for row in rows_of(result.folder / "convergence.csv") if row["chainage"] == 1215)
    assert [row["crown"], row["left"], row["right"]] == pytest.approx([10 * MM, 6 * MM, 2 * MM], abs=0.4 * MM)
    assert set(column(rows_of(result.folder / "convergence-sections.csv"), "chainage")) == {1213}


def test_an_axis_that_is_somewhere_else_is_an_error(tmp_path, scans):
    axis = write_points(tmp_path / "axis.csv", [UTM + (50, 0, 0), UTM + (60, 30, 0)])
    assert "no walls and crown around this axis" in compare(tmp_path, *scans, "--axis", axis, status=2).printed


def test_a_smooth_curve_cannot_show_sliding_along_the_chainage(tmp_path):
    result = compare(tmp_path, *tunnel_pair(30_000, rough=False))
    assert result.record["verdict"] == "partial"
    assert "cannot show sliding along the chainage" in result.printed
    assert "turning about" not in result.printed + (result.folder / "report.html").read_text()


def test_a_narrow_pipe_and_a_hangar_on_open_ground_are_no_tunnels(tmp_path):
    rng = np.random.default_rng(0)

    def tube(radius, reach):
        x, angle = 8 * radius * rng.random(8000), rng.uniform(-reach, reach, 8000)
        return np.c_[x, radius * np.sin(angle), radius * np.cos(angle)]

    def hangar():
        x, y = rng.uniform((0, 4.5), (40, 12), (2500, 2)).T
        return np.r_[tube(5, 2), np.c_[x, y * rng.choice([-1, 1], 2500), np.full(2500, -2.1)]]

    for name, site in (("pipe", lambda: tube(0.3, np.pi)), ("hangar", hangar)):
        pair = [site() + MM * rng.normal(size=(1, 3)) for _ in range(2)]
        result = compare(tmp_path / name, *pair, "--no-align")
        assert "chainage" not in result.change
        assert not (result.folder / "convergence.csv").exists()


def test_tiles_give_the_same_tables(tmp_path):
    folder = tmp_path / "scans"
    folder.mkdir()
    pair = [write_ply(folder / f"{k}.ply", points) for k, points in enumerate(tunnel_pair(250_000))]
    table = write_points(tmp_path / "points.csv", in_tunnel(np.array([3, 10]), 0, RADIUS))
    result = compare(tmp_path, *pair, "--memory", "100MB", "--points", table, "--along", "z", "--format", "ply")
    assert "Measured in" in result.printed
    points = rows_of(result.folder / "points.csv")
    assert column(points, "displacement") == pytest.approx([0, -10 * MM], abs=0.2 * MM)
    assert list(column(points, "points")) == [400, 400]
    change = read_ply(result.folder / "change.ply")
    assert "systematic" not in change.dtype.names
    assert column(points, "lod95").max() < 0.7 * np.nanmedian(change["normal_lod95"])
    mean = np.nanmean(change["displacement"][change["region"] == 1])
    assert result.regions["mean_displacement"][0] == pytest.approx(mean, rel=0.02)
    rows = [row for row in rows_of(result.folder / "convergence.csv") if row["chainage"] not in (7, 8, 12, 13)]
    assert column(rows, "crown") == pytest.approx(closing(column(rows, "chainage"), 0), abs=0.5 * MM)


def test_the_lining_is_followed_through_a_gap_on_a_curve(tmp_path):
    def with_gap(points):
        return points[np.abs(true_chainage({"x": points[:, 0], "y": points[:, 1]}) - 14.5) > 3]

    rows = rows_of(compare(tmp_path, *map(with_gap, tunnel_pair(30_000))).folder / "convergence.csv")
    assert rows[-1]["chainage"] == LENGTH - 0.5
    assert {row["status"] for row in rows if abs(row["chainage"] - 14.5) < 2.6} == {"unobserved"}


def test_a_crown_that_was_not_seen_is_not_called_still(tmp_path):
    before = tunnel_pair()[0]
    height = before[:, 2] - UTM[2] - 0.02 * true_chainage({"x": before[:, 0], "y": before[:, 1]})
    result = compare(tmp_path, before[::2], before[1::2][height[1::2] < 0.6 * RADIUS], "--no-align")
    assert "no interval has changed, but 39 of 39 could not be measured in full" in result.printed
    page = (result.folder / "report.html").read_text()
    assert "The crown or a wall could not be measured in 39 of the 39 intervals" in page
    assert "No movement found" not in chapter(page, "tunnel")
