"""Check points, a chosen direction, and control."""

import numpy as np
import pytest
from jobs import bridge_pair, column, rows_of, sag, sphere, vault, write_points
from support import MM, UTM, bump, bump_pair, compare, motion, move, pose_error, scan, terrain, write_ply

X = np.array([0.5, 2, 3, 4, 4.5])
Y = np.array([1, 0.3, 0.8, 1.5, 1])
ON_SOFFIT = np.c_[X, Y, vault(X, Y)] + UTM
BELOW, ABOVE = ("--scanner=" + ",".join(map(str, UTM + (3, 0, z))) for z in (-5, 20))


@pytest.fixture(scope="module")
def bridge(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bridge")
    return [write_ply(folder / f"{k}.ply", points) for k, points in enumerate(bridge_pair())]


@pytest.mark.parametrize("scanner", [BELOW, ABOVE])
def test_a_sag_is_negative_along_z_wherever_the_scanner_stood(tmp_path, bridge, scanner):
    table = write_points(tmp_path / "points.csv", [*ON_SOFFIT, UTM + (1, 2.5, 1.5), UTM + (3, 1, 9)])
    result = compare(tmp_path, *bridge, scanner, "--no-align", "--along", "z", "--points", table)
    rows = rows_of(result.folder / "points.csv")
    error = np.abs(column(rows, "displacement")[:5] - sag(X))
    assert error.max() < 0.3 * MM
    assert (error < 1.5 * column(rows, "lod95")[:5]).all()
    assert column(rows, "lod95")[:5].max() < 1 * MM
    # The last two are on the wall, which cannot show z, and in the air.
    assert list(column(rows, "status")) == ["unchanged"] + 4 * ["changed"] + 2 * ["unobserved"]
    assert np.isnan(column(rows, "displacement")[5:]).all()

    change = result.change
    soffit = (change["z"] > UTM[2] + 2.2) & np.isfinite(change["displacement"])
    misses = np.abs(change["displacement"] - sag(change["x"] - UTM[0]))[soffit]
    assert 0.9 < (misses < change["lod95"][soffit]).mean() < 1
    # The wall's bulge has no value along z, and is a region all the same.
    regions = result.regions
    assert list(regions["along"]) == [1, 0]
    assert regions["peak_displacement"] == pytest.approx([-8 * MM, 10 * MM], abs=1 * MM)
    assert regions["mean_displacement"][0] < -4 * MM
    assert abs(regions["volume"][0]) == pytest.approx(8 * MM * 2 * 2, rel=0.05)
    assert f"P3 sank by {-rows[2]['displacement'] / MM:.1f} mm" in (result.folder / "report.html").read_text()


def test_levelling_is_set_beside_ours_and_names_stay_text(tmp_path, bridge):
    names = ["007", "=1+1", "<b>Süd</b>", "a;b", "P 5"]
    lines = ["Bridge 12, load test", "", "Point;Northing [m];Easting [m];Height [m];Levelling;Remark", ";;;;mm;"]
    for name, (x, y, z), value in zip(names, ON_SOFFIT, sag(X) / MM + 0.5, strict=True):
        lines += [f'"{name}";{y:.4f};{x:.4f};{z:.4f};{value:.3f};fine'.replace(".", ","), ";;;;;"]
    (table := tmp_path / "typed.csv").write_text(
        "\r\n".join([*lines, "Total;1;2;3;4;", "Levelled on Monday, in the rain"]), "utf-8-sig"
    )
    result = compare(tmp_path, *bridge, BELOW, "--no-align", "--points", table)
    rows = rows_of(result.folder / "points.csv")
    assert list(column(rows, "name")) == ["007", "'=1+1", *names[2:]]
    assert column(rows, "difference") == pytest.approx(np.full(5, -0.5 * MM), abs=0.3 * MM)
    page = (result.folder / "report.html").read_text()
    assert "Süd" in page
    assert "<b>Süd" not in page
    assert "Other method" in page


def test_levelling_hides_nothing_that_the_scans_measured(tmp_path, bridge):
    places = [*ON_SOFFIT, UTM + (1, 2.5, 1.5)]  # The last is on the wall.
    tables = []
    for more in ((), ("dH [mm]", np.zeros(6))):
        table = write_points(tmp_path / "typed.csv", places, *more)
        result = compare(tmp_path, *bridge, BELOW, "--no-align", "--points", table)
        tables.append(rows_of(result.folder / "points.csv"))
    plain, levelled = tables
    assert np.isfinite(column(plain, "displacement")).all()
    for name in plain[0]:
        np.testing.assert_array_equal(column(levelled, name), column(plain, name))
    assert column(levelled, "compared")[:5] == pytest.approx(sag(X), abs=0.3 * MM)
    assert "Scans, upwards" in (result.folder / "report.html").read_text()


@pytest.mark.parametrize(
    ("headings", "cells"),
    [("Pt No,E,N,H,Code", "0101,1,1,0,WALL"), ("Code,Peg,x,y,z", "WALL,0101,1,1,0"), ("x,y,z,Code", "1,1,0,0101")],
)
def test_a_code_names_a_point_only_if_nothing_else_does(tmp_path, headings, cells):
    (table := tmp_path / "typed.csv").write_text(f"{headings}\n{cells}\n")
    ground = [scan(np.random.default_rng(seed), count=3000) for seed in (0, 1)]
    result = compare(tmp_path, *ground, "--no-align", "--points", table)
    assert (result.folder / "points.csv").read_text().splitlines()[1].startswith("0101,")


def test_a_settlement_is_positive_downwards_and_an_unknown_column_is_told_of(tmp_path, bridge):
    def run(heading, values):
        table = write_points(tmp_path / "typed.csv", ON_SOFFIT, heading, values)
        return compare(tmp_path, *bridge, ABOVE, "--no-align", "--points", table)

    result = run("Settlement (mm)", -sag(X) / MM)
    assert np.abs(column(rows_of(result.folder / "points.csv"), "difference")).max() < 0.3 * MM
    assert "further numbers" not in result.printed
    assert "further numbers" in run("Setzung (mm)", -sag(X) / MM).printed
    assert "the unit that they name" in " ".join(run("Settlement (m)", -sag(X) / MM).printed.split())


def test_the_movement_of_a_peg_that_slid_is_compared_with_our_vector(tmp_path):
    def rough(x, y):
        waves = np.random.default_rng(1).normal(size=(30, 3)) * (25, 25, 9)
        return 2 * MM * sum(np.sin(a * x + b * y + phase) for a, b, phase in waves)

    def slid(x, y):
        return rough(x - 30 * MM * (np.hypot(x - 1, y - 1) < 0.6), y)

    rng = np.random.default_rng(0)
    pair = [scan(rng, count=60_000, surface=surface) for surface in (rough, slid)]
    table = write_points(tmp_path / "pegs.csv", [(1, 1, rough(1, 1))], "Movement (mm)", [30])
    (peg,) = rows_of(compare(tmp_path, *pair, "--no-align", "--points", table).folder / "points.csv")
    assert peg["difference"] == pytest.approx(0, abs=3 * MM)
    assert abs(peg["displacement"]) < 20 * MM


def test_a_point_on_a_sharp_peak_is_not_averaged_away(tmp_path):
    reference, current, _ = bump_pair()
    x, y = np.array([1.2, 1.32, 0.4]), np.array([0.8, 0.8, 1.5])
    table = write_points(tmp_path / "points.csv", np.c_[x, y, terrain(x, y)], "dz", 1e3 * bump(x, y))
    result = compare(tmp_path, reference, current, "--points", table)
    rows = rows_of(result.folder / "points.csv")
    assert column(rows, "compared") == pytest.approx(bump(x, y), abs=0.8 * MM)
    assert rows[0]["radius"] < rows[2]["radius"] / 1.5
    assert "seem to be in another unit" in result.printed


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("name,x,y\nA,1,2\n", "it has no heights"),
        ("name,x,y,z\nA,1,2,3\nB,1,2..0,3\n", "line 3: y is '2..0'"),
        ("name,x,y,z\nA,1,2,3\nB,1,,3\n", "line 3: y is empty"),
        ("name,x,y,z\nA,1,5,2,5,3,5\n", "line 2: it has 7 cells under 4 headings"),
        ("name,x,y,z,measured\nA,1,2,3,much\n", "line 2: measured is 'much'"),
        ("name,x,y,z\n", "it lists no point"),
    ],
)
def test_a_bad_table_is_an_error_before_any_scan_is_read(tmp_path, text, complaint):
    (table := tmp_path / "typed.csv").write_text(text)
    absent = tmp_path / "absent.laz"
    assert f"typed.csv: {complaint}" in compare(tmp_path, absent, absent, "--points", table, status=2).printed


def test_a_direction_that_the_surface_cannot_show_is_an_error(tmp_path):
    rng = np.random.default_rng(0)
    floors = [scan(rng, count=3000, surface=lambda x, y: 0 * x) for _ in range(2)]
    assert "cannot show motion" in compare(tmp_path, *floors, "--no-align", "--along", "1,1,0", status=2).printed
    assert "is no direction" in compare(tmp_path, *floors, "--along", "sideways", status=2).printed


TARGETS = np.array([[0.2, 0.2, 0.5], [1.8, 0.3, 0.6], [1.7, 1.8, 0.45], [0.3, 1.7, 0.7], [1, 1, 0.9]])
POSE = motion(0.5, (0.02, -0.01, 0.015), (1, 1, 0))


def with_targets(lift, centres=TARGETS, knocked=0, surface=terrain):
    """Two scans from opposite sides. Between them, the last target was knocked along x."""
    rng = np.random.default_rng(5)
    later = centres.copy()
    later[-1, 0] += knocked
    reference = np.vstack([scan(rng, surface=surface), *(sphere(rng, c, (-3, 1, 2)) for c in centres)])
    current = np.vstack([scan(rng, lift, surface=surface), *(sphere(rng, c, (4, 3, 2)) for c in later)])
    return reference, move(np.linalg.inv(POSE), current)


def test_spheres_show_that_all_the_ground_sank_and_which_of_them_was_knocked(tmp_path):
    reference, current = with_targets(lambda x, y: -10 * MM, knocked=6 * MM)
    table = write_points(tmp_path / "control.csv", [*(TARGETS + 0.06), (9, 9, 9)])
    result = compare(tmp_path, reference, current, "--stable", table, "--along", "z")
    assert pose_error(result.pose, POSE, current) < 0.3 * MM
    assert np.nanmedian(result.change["displacement"]) == pytest.approx(-10 * MM, abs=0.3 * MM)
    # The targets' own error is in every level of detection.
    assert np.nanmin(result.change["lod95"]) > 1.96 * 0.3 * MM / 2
    rows = rows_of(result.folder / "control.csv")
    assert list(column(rows, "use")) == 4 * ["used"] + ["moved", "off the scan"]
    assert np.c_[tuple(column(rows[:5], axis) for axis in "xyz")] == pytest.approx(TARGETS, abs=0.5 * MM)
    assert column(rows[:5], "reference_radius") == pytest.approx(np.full(5, 0.0725), abs=0.4 * MM)
    assert column(rows[:5], "residual_x") == pytest.approx([0, 0, 0, 0, 6 * MM], abs=0.4 * MM)
    assert "let the pipeline align" not in result.printed
    assert "The target P5 moved by" in (result.folder / "report.html").read_text()


def test_two_spheres_fix_what_a_flat_floor_cannot(tmp_path):
    reference, current = with_targets(bump, TARGETS[[0, 2]], surface=lambda x, y: 0 * x)
    table = write_points(tmp_path / "control.csv", TARGETS[[0, 2]], "diameter [mm]", [145, 145])
    result = compare(tmp_path, reference, current, "--stable", table, "--stable", "-1,-1,-0.1,3,3,0.1", command="align")
    assert result.record["verdict"] == "accepted"
    assert pose_error(result.pose, POSE, current) < 0.3 * MM


@pytest.mark.parametrize(
    ("count", "knocked", "reason"),
    [(2, 0, "too few to fix the pose"), (3, 20 * MM, "moved against each other")],
)
def test_targets_that_contradict_and_cannot_outvote_give_no_result(tmp_path, count, knocked, reason):
    reference, current = with_targets(lambda x, y: -10 * MM, TARGETS[:count], knocked)
    table = write_points(tmp_path / "control.csv", TARGETS[:count])
    assert reason in compare(tmp_path, reference, current, "--stable", table, status=3).printed


def test_points_without_spheres_name_the_ground_around_them(tmp_path):
    rng = np.random.default_rng(0)
    reference = scan(rng, count=40_000)
    current = move(np.linalg.inv(POSE), scan(rng, lambda x, y: -20 * MM * (x > 0.6), count=40_000))
    x, y = np.array([0.2, 0.3, 0.2]), np.array([0.3, 1, 1.7])
    table = write_points(tmp_path / "control.csv", np.c_[x, y, terrain(x, y)])
    result = compare(tmp_path, reference, current, "--stable", table)
    assert pose_error(result.pose, POSE, current) < 0.5 * MM
    rows = rows_of(result.folder / "control.csv")
    assert set(column(rows, "use")) == {"surface"}
    assert column(rows, "residual").max() < 0.3 * MM

    exchanged = write_points(tmp_path / "exchanged.csv", [UTM[[1, 0, 2]]])
    printed = compare(tmp_path, reference + UTM, current + UTM, "--stable", exchanged, status=2).printed
    assert "x and y seem to be exchanged" in printed
