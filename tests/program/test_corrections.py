"""Surveys with a wrong scale, a dome or offsets between strips, and real movement that looks a little like those."""

import json

import numpy as np
import pytest
from monitoring import Series, name_on, patch
from support import MM, UTM, bump, compare, motion, move, read_csv, scan, stillpoint, write_ply, xyz

VOLUME = 12 * MM * 2 * np.pi * 0.12**2
MISPLACEMENT = motion(0.2, (0.004, -0.003, 0.005), (1, 1, 0))


def strip_of(points):
    """Three flight lines, which overlap."""
    return 1 + np.digitize(points[:, 0] + np.random.default_rng(0).uniform(-0.1, 0.1, len(points)), [0.5, 1.5])


def with_strips(points):
    strip = strip_of(points)[:, None]
    turned = move(motion(0.1, (0.002, 0, -0.003), (1.8, 1, 0)), points)
    return np.where(strip == 1, points + (0, 0.002, 0.004), np.where(strip == 3, turned, points))


def domed(points, height=0.005):
    return points - np.outer(((points[:, :2] - 1) ** 2).sum(1), (0, 0, height))


FAULTS = {
    "scale": lambda points: points * 1.02,
    "grid": lambda points: points * (0.992, 0.992, 1),
    "dome": domed,
    "strips": with_strips,
    "all": lambda points: domed(with_strips(points)) * 1.005,
}
OPTION = {"grid": "scale", "all": "scale,dome,strips"}


def write_strips(path, points, strips):
    np.savetxt(path, np.c_[points, strips], "%.6f %.6f %.6f %d", header="x y z PointSourceId", comments="")
    return path


def warped(folder, fault, count=20_000):
    """A reference, the file of a current scan with a bump and that fault, and where its points belong."""
    rng = np.random.default_rng(1)
    reference, truth = scan(rng, count=count), scan(rng, bump, count)
    current = move(MISPLACEMENT, FAULTS[fault](truth))
    return reference + UTM, write_strips(folder / "current.xyz", current + UTM, strip_of(truth)), truth + UTM


def corrected(record):
    return next(stage for stage in record["stages"] if stage["name"] == "stable_icp")["corrected"]


def distance(points, truth):
    return np.sqrt(((points - truth) ** 2).sum(1).mean())


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_stops_the_default_and_the_option_that_it_names_undoes_it(tmp_path, fault):
    reference, current, truth = warped(tmp_path, fault)
    option = OPTION.get(fault, fault)
    stopped = compare(tmp_path, reference, current, status=3)
    assert "--correct" in stopped.printed
    assert stopped.record["registration"]["suspected_warp"] == option or fault == "all"
    result = compare(tmp_path, reference, current, "--correct", option, "--export", "aligned")
    assert result.regions["volume"] == pytest.approx([VOLUME], rel=0.1)
    assert distance(xyz(read_csv(result.folder / "aligned.csv")), truth) < 0.3 * MM
    by_matrix = distance(move(result.pose, np.loadtxt(current, skiprows=1)[:, :3]), truth)
    assert by_matrix < 0.3 * MM if option == "scale" else by_matrix > MM


def test_the_stations_of_an_epoch_in_several_files_are_its_strips(tmp_path):
    rng = np.random.default_rng(0)
    reference, current = scan(rng), scan(rng, bump)
    west = strip_of(current) == 1
    (tmp_path / "later").mkdir()
    for x, points in ((0, current[west] + (0, 0, 4 * MM)), (2, current[~west])):
        header = f"{len(points)}\n1\n{x} 1 3\n1 0 0\n0 1 0\n0 0 1\n1 0 0 0\n0 1 0 0\n0 0 1 0\n{x} 1 3 1"
        rows = points - (x, 1, 3)
        np.savetxt(tmp_path / "later" / f"{x}.ptx", rows, "%.6f %.6f %.6f 0.5", header=header, comments="")
    assert "between its 2 stations" in compare(tmp_path, reference, tmp_path / "later", status=3).printed
    result = compare(tmp_path, reference, tmp_path / "later", "--correct", "strips")
    assert corrected(result.record)["station 0 1 3"]["shift"] == pytest.approx([0, 0, -4 * MM], abs=0.3 * MM)
    assert result.regions["volume"] == pytest.approx([VOLUME], rel=0.1)


def test_the_sizes_are_reported_with_their_errors(tmp_path):
    def sizes(fault):
        reference, current, _ = warped(tmp_path, fault)
        return corrected(compare(tmp_path, reference, current, "--correct", OPTION.get(fault, fault)).record)

    def check(size, truth, most):
        assert abs(size["value"] - truth) < 2 * size["error95"] < 2 * most

    grid = sizes("grid")
    check(grid["plan_scale"], -0.008, 2e-4)
    check(grid["height_scale"], 0, 1e-3)
    assert sizes("dome")["dome"]["value"] == pytest.approx(0.005 * 2, rel=0.1)
    strips = sizes("strips")
    assert sorted(strips) == ["strip 1", "strip 3"]
    assert strips["strip 1"]["shift"] == pytest.approx([0, -0.002, -0.004], abs=0.3 * MM)


def test_a_dome_from_a_narrow_stable_area_widens_lod95_far_from_it(tmp_path):
    rng = np.random.default_rng(0)
    reference, current = scan(rng), scan(rng)
    area = "--stable", "0,0,0.4,2"
    rigid = compare(tmp_path, reference, current, *area).change
    result = compare(tmp_path, reference, domed(current), *area, "--correct", "dome")
    near, far = reference[:, 0] < 0.4, reference[:, 0] > 1.8
    widening = result.change["lod95"] / rigid["lod95"]
    assert np.nanmedian(widening[near]) < 1.15
    assert np.nanmedian(widening[far]) > 1.5
    assert len(result.regions["region"]) == 0


def test_a_plane_shows_no_scale_and_is_not_flattened(tmp_path):
    rng = np.random.default_rng(0)
    reference, current = (scan(rng, lift, surface=lambda x, y: 0 * x) for lift in (None, bump))
    result = compare(tmp_path, reference, current, "--correct", "scale,strips")
    assert "No scale was corrected" in result.printed
    assert "No strips were corrected" in result.printed
    assert result.regions["volume"] == pytest.approx([VOLUME], rel=0.1)


@pytest.mark.parametrize("options", [(), ("--correct", "scale,dome")])
def test_a_sag_between_stable_ends_is_measured(tmp_path, options):
    rng = np.random.default_rng(0)
    current = scan(rng, lambda x, y: -0.01 * np.maximum(0, 1 - ((x - 1) / 0.5) ** 2))
    result = compare(tmp_path, scan(rng), current, *options)
    assert result.regions["volume"] == pytest.approx([-0.01 * 2 / 3 * 2], rel=0.1)


def test_no_correction_gives_up_ground_that_fits_as_the_files_are(tmp_path):
    rng = np.random.default_rng(0)
    snow = scan(rng, lambda x, y: 0.02 * (abs(y - 1) > 0.25))
    result = compare(tmp_path, scan(rng) + UTM, snow + UTM, "--correct", "scale")
    assert result.regions["volume"].sum() == pytest.approx(0.02 * 3, rel=0.1)


def test_a_fault_that_was_not_named_still_stops_the_run(tmp_path):
    reference, current, _ = warped(tmp_path, "all")
    result = compare(tmp_path, reference, current, "--correct", "scale,dome", status=3)
    assert "strips" in result.record["registration"]["suspected_warp"]


def test_a_face_has_its_dome_square_to_it_on_any_number_of_threads(tmp_path):
    rng = np.random.default_rng(0)
    upright = motion(80, (0, 0, 0), axis=np.array([1, 0.3, 0]))
    scans = move(upright, scan(rng)), move(upright, domed(scan(rng, bump)))
    one, two = (compare(tmp_path / n, *scans, "--correct", "dome", "--threads", n) for n in "12")
    assert abs(one.regions["volume"]) == pytest.approx([VOLUME], rel=0.1)
    assert (one.folder / "change.csv").read_bytes() == (two.folder / "change.csv").read_bytes()


def test_a_shaft_that_closes_is_never_called_unchanged(tmp_path):
    rng = np.random.default_rng(0)

    def shaft(factor):
        angle, z = rng.random((2, 30_000)) * [[2 * np.pi], [2]]
        radius = factor * (0.5 + 0.02 * np.sin(5 * angle + 7 * z) + 0.01 * np.cos(3 * angle - 11 * z))
        return np.c_[radius * np.cos(angle), radius * np.sin(angle), z] + 0.5 * MM * rng.normal(size=(30_000, 3))

    scans = shaft(1), shaft(0.99)
    assert "A real movement of that shape looks the same" in compare(tmp_path, *scans, status=3).printed
    displacement = compare(tmp_path, *scans, "--no-align").change["displacement"]
    assert abs(np.nanmedian(displacement)) == pytest.approx(5 * MM, rel=0.1)


def test_tiles_apply_the_correction_of_their_sample(tmp_path):
    reference, current, truth = warped(tmp_path, "all", 250_000)
    options = "--correct", "scale,dome,strips", "--export", "aligned"
    assert "--correct" in compare(tmp_path, reference, current, "--memory", "100MB", status=3).printed
    result = compare(tmp_path, reference, current, *options, "--memory", "140MB")
    assert next(stage for stage in result.record["stages"] if stage["name"] == "tiles")["tiles"] > 1
    assert result.regions["volume"] == pytest.approx([VOLUME], rel=0.1)
    assert "warp_variance" not in result.change
    assert distance(xyz(read_csv(result.folder / "aligned.csv")), truth) < 0.3 * MM


def test_each_epoch_of_a_series_gets_its_own_correction(tmp_path):
    def add(series, day, *options, status=0):
        truth = scan(series.rng, lambda x, y: 4 * MM * day * patch(x, y))
        points = domed(with_strips(truth), 0.002 * day) if day > 1 else truth
        path = write_strips(series.home / f"{name_on(day)}.xyz", points, strip_of(truth))
        return series.run("add", path, *options, status=status)

    series, plain = Series(tmp_path / "corrected"), Series(tmp_path / "plain")
    for day in range(4):
        add(series, day, "--correct", "dome,strips")
    (region,) = series.regions("confirmed", "unconfirmed")
    assert region["state"] == "confirmed"
    record = json.loads((series.folder / "epochs" / name_on(3) / "run.json").read_text())
    assert corrected(record)["dome"]["value"] == pytest.approx(0.006 * 2, rel=0.15)
    add(plain, 0), add(plain, 1)
    assert "--correct" in add(plain, 2, status=3)


def test_options_that_make_no_sense_are_refused(tmp_path):
    path = write_ply(tmp_path / "a.ply", scan(np.random.default_rng(0), count=100))
    for options, words in ((("doom",), "no correction 'doom'"), (("dome", "--no-align"), "exclude each other")):
        assert words in stillpoint("compare", path, path, "-o", tmp_path / "out", "--correct", *options, status=2)
