"""What real surveys bring, each in a small scene: never a false all-clear, and no alarm where nothing moved."""

import numpy as np
import pytest
from monitoring import Series, name_on
from support import MM, UTM, bump, compare, motion, move, pose_error, scan, terrain, write_ply

POSE = motion(0.2, (0.006, -0.005, 0.008), (1, 1, 0))


def misplaced(points):
    return move(np.linalg.inv(POSE), points)


def stage(result, name):
    return next(entry for entry in result.record["stages"] if entry["name"] == name)


def ripples(rng, wavenumber, size):
    waves, phases = wavenumber * rng.normal(size=(40, 2)), 7 * rng.random(40)
    return lambda x, y: size * np.sqrt(2 / 40) * np.sin(np.c_[x, y] @ waves.T + phases).sum(1)


def test_the_level_holds_on_scan_lines_and_stays_low_beside_them(tmp_path):
    """Half of the site is smooth and dense. The other has relief that its lines cannot resolve."""
    rng = np.random.default_rng(0)
    relief = ripples(rng, 25, 3 * MM)

    def survey(offset):
        x, y = (grid.ravel() for grid in np.meshgrid(np.arange(0, 2, 0.005), np.arange(2.05, 6, 0.06) + offset))
        lines = np.c_[x, y, terrain(x, y) + relief(x, y)] + 0.3 * MM * rng.normal(size=(len(x), 3))
        return np.r_[scan(rng, count=40_000, noise=0.3 * MM), lines]

    reference = survey(0)
    result = compare(tmp_path, reference, misplaced(survey(0.03)))
    change, on_lines = result.change, reference[:, 1] > 2
    known = np.isfinite(change["displacement"])
    within = np.abs(change["displacement"]) <= change["lod95"]
    assert within[known & on_lines].mean() > 0.92
    assert 0.93 < within[known & ~on_lines].mean() < 0.995
    assert np.nanmedian(change["lod95"][on_lines]) > 4 * np.nanmedian(change["lod95"][~on_lines])
    assert "changed" not in change["status"]


@pytest.mark.parametrize("rise", [0, 0.04])
def test_terraces_from_coarse_steps_are_no_change_and_hide_none(tmp_path, rise):
    rng = np.random.default_rng(1)

    def floor(lift):
        x, y = 10 * rng.random((2, 30_000))
        z = 0.008 * x + lift * np.exp(-((x - 5) ** 2 + (y - 5) ** 2)) + MM * rng.normal(size=len(x))
        return np.round(np.c_[x, y, z] + (0, 0, 0.004 * rng.random()), 2)

    result = compare(tmp_path, floor(0), floor(rise), "--no-align")
    assert len(result.regions["region"]) == (1 if rise else 0)
    assert np.nanmedian(result.change["lod95"]) < 0.012


def test_a_wide_change_that_no_single_point_would_prove_is_found(tmp_path):
    rng = np.random.default_rng(2)
    reference = scan(rng, count=80_000)
    level = np.nanmedian(compare(tmp_path / "still", reference, scan(rng, count=80_000), "--no-align").change["lod95"])
    current = scan(rng, lambda x, y: 1.2 * level * (np.hypot(x - 1, y - 1) < 0.45), 80_000)
    changed = compare(tmp_path / "faint", reference, current, "--no-align").change["status"] == "changed"
    reach = np.hypot(reference[:, 0] - 1, reference[:, 1] - 1)
    assert changed[reach < 0.35].mean() > 0.7
    assert changed[reach > 0.55].mean() < 0.001


def test_a_value_far_beyond_its_level_is_never_unchanged(tmp_path):
    """A strip along the edge, where no change may start, is off by 20 times its level."""
    rng = np.random.default_rng(3)
    current = scan(rng, lambda x, _: 8 * MM * (x < 0.03))
    change = compare(tmp_path, scan(rng), current[current[:, 0] > 0.012], "--no-align").change
    ratios = np.abs(change["displacement"]) / change["lod95"]
    assert ratios[change["status"] == "unchanged"].max() < 4
    assert set(change["status"]) & {"sparse", "changed"}


@pytest.mark.parametrize("size", ["small", "large"])
def test_what_a_run_says_that_it_would_have_found_is_found(tmp_path, size):
    rng = np.random.default_rng(4)
    reference, current = scan(rng, count=60_000), scan(rng, count=60_000)
    still = compare(tmp_path / "still", reference, misplaced(current))
    assert "No change was found." in still.printed
    assert "this run would have found a change of" in still.printed
    assert "this run would have found a change of" in (still.folder / "report.html").read_text()
    detectable = stage(still, "significance")["detectable"]
    assert detectable["share_of_measured"] > 0.8
    inside = np.hypot(current[:, 0] - 1.2, current[:, 1] - 0.8) < np.sqrt(detectable[size]["area"] / np.pi)
    for share, regions in ((1.1, 1), (0.2, 0)):
        lifted = current + np.outer(inside, (0, 0, share * detectable[size]["displacement"]))
        assert min(len(compare(tmp_path / str(share), reference, misplaced(lifted)).regions["region"]), 1) == regions


def test_a_narrow_road_that_fits_as_given_is_not_outvoted_by_the_snow(tmp_path):
    rng = np.random.default_rng(5)
    reference, current = scan(rng, count=60_000), scan(rng, lambda _, y: 0.02 * (np.abs(y - 1) > 0.07), 60_000)
    assert "fits where the files put it" in compare(tmp_path / "given", reference, current, status=3).printed
    # From another frame, the road is merely a small part that moved against the rest.
    assert compare(tmp_path / "other", reference, misplaced(current)).record["verdict"] == "accepted"


@pytest.mark.parametrize("seed", range(3))
def test_the_top_of_a_bulge_that_happens_to_fit_as_given_is_no_stable_part(tmp_path, seed):
    rng = np.random.default_rng(seed)
    reference, current = scan(rng), scan(rng, lambda x, y: bump(1.2 + (x - 1.2) / 2, 0.8 + (y - 0.8) / 2) / 2)
    result = compare(tmp_path, reference, current - (0, 0, 5.7 * MM))
    assert pose_error(result.pose, motion(0, (0, 0, 5.7 * MM)), current) < 0.2 * MM


def test_a_scanner_s_error_of_scale_moves_no_walls(tmp_path):
    """A hall of 40 m, whose second scan is 30 ppm larger: its ends lie 1.2 mm farther apart."""
    rng = np.random.default_rng(12)

    def hall():
        points = rng.uniform(-1, 1, (60_000, 3))
        points[np.arange(len(points)), rng.integers(3, size=len(points))] = rng.choice((-1, 1), len(points))
        return points * (20, 3, 2) + rng.normal(0, MM, points.shape)

    assert "changed" not in compare(tmp_path, hall(), (1 + 30e-6) * hall()).change["status"]


def test_the_shoulders_under_the_level_of_detection_count_in_a_volume(tmp_path):
    rng = np.random.default_rng(13)
    reference, current = scan(rng, noise=3 * MM), scan(rng, bump, noise=3 * MM)
    regions = compare(tmp_path, reference, current, "--no-align").regions
    assert regions["volume"].sum() == pytest.approx(12 * MM * 2 * np.pi * 0.12**2, rel=0.12)


def test_another_seed_changes_no_verdict(tmp_path):
    """A strip sinks as a block and a bulge rises, which leaves the search for stable ground something to choose."""
    rng = np.random.default_rng(14)
    reference, current = scan(rng), misplaced(scan(rng, lambda x, y: bump(x, y) - 8 * MM * (x < 0.45)))
    results = [compare(tmp_path / str(seed), reference, current, f"--set=seed={seed}") for seed in range(4)]
    assert {(result.record["verdict"], len(result.regions["region"])) for result in results} == {("accepted", 2)}
    assert max(pose_error(result.pose, results[0].pose, current) for result in results) < 0.05 * MM


def test_a_fifth_that_fits_as_given_keeps_the_frame(tmp_path):
    rng = np.random.default_rng(6)
    reference, current = scan(rng), scan(rng, lambda x, _: -0.01 * (x > 0.4))
    result = compare(tmp_path, reference, current)
    assert np.array_equal(result.pose, np.eye(4))
    assert (result.change["status"] == "changed")[reference[:, 0] > 0.5].mean() > 0.95


def test_rough_ground_that_slides_is_not_stable_for_its_small_mean(tmp_path):
    rng = np.random.default_rng(7)
    crevasses = ripples(rng, 60, 4 * MM)
    reference, current = (
        scan(rng, lambda x, y, slid=slid: crevasses(x - slid * (1 + y), y), 150_000) for slid in (0, 0.1)
    )
    assert "--stable" in compare(tmp_path / "aligned", reference, current, status=3).printed
    assert (compare(tmp_path / "given", reference, current, "--no-align").change["status"] == "changed").mean() > 0.6


def test_a_georeferenced_scene_that_moved_as_a_whole_says_so_first(tmp_path):
    rng = np.random.default_rng(8)
    result = compare(tmp_path, scan(rng) + UTM, scan(rng) + UTM + (0.06, 0, -0.08))
    assert result.printed.startswith("All of the scene lies 100")
    assert "The whole scene lies 100" in (result.folder / "report.html").read_text()
    assert "No change was found" not in result.printed


def test_a_small_reference_is_found_in_a_large_scan(tmp_path):
    rng = np.random.default_rng(9)
    x, y = 24 * rng.random((2, 400_000)) - 11
    current = np.c_[x, y, terrain(x, y) + 2 * bump(x, y)] + 0.5 * MM * rng.normal(size=(len(x), 3))
    result = compare(tmp_path, scan(rng), current + (0.002, 0, 0.004))
    assert result.record["registration"]["overlap"] < 0.02
    assert result.regions["volume"][0] == pytest.approx(24 * MM * 2 * np.pi * 0.12**2, rel=0.15)


def test_ground_that_faces_a_free_direction_gets_a_level_as_wide_as_the_doubt(tmp_path):
    """Only two walls are named as stable, and the instrument stood 6 mm higher."""
    rng = np.random.default_rng(10)

    def corner():
        u, v = 2 * rng.random((2, 3, 12_000))
        faces = np.r_[
            np.c_[0 * u[0], u[0], v[0] + 0.2],
            np.c_[u[1], 0 * u[1], v[1] + 0.2],
            np.c_[u[2] + 0.2, v[2] + 0.2, 0 * u[2]],
        ]
        return faces + 0.5 * MM * rng.normal(size=faces.shape)

    reference = corner()
    result = compare(tmp_path, reference, corner() + (0, 0, 6 * MM), "--stable=-1,-1,0.1,3,3,3", "--scanner=1,1,1")
    assert result.record["registration"]["free_directions"] == ["sliding along z"]
    on_floor = reference[:, 2] < 0.1
    assert np.nanmin(result.change["lod95"][on_floor]) > 6 * MM
    assert np.nanmedian(result.change["lod95"][~on_floor]) < MM
    assert "changed" not in result.change["status"]


def test_a_global_threshold_that_misses_half_the_scene_gives_no_all_clear(tmp_path):
    rng = np.random.default_rng(11)
    current = scan(rng, lambda x, _: 3 * MM * np.clip(x - 0.7, 0, 1))
    result = compare(tmp_path, scan(rng), current, "-c", "multiscale", "--no-align", "--set", "threshold.sigmas=8")
    assert "changed" not in result.change["status"]
    assert "no all-clear" in result.printed
    assert "No change was found" not in result.printed
    assert "Movement cannot be ruled out" in (result.folder / "report.html").read_text()


def creep(day):
    return lambda x, _: -0.15 * MM * day * (x > 0.8)


def test_a_series_from_a_fixed_station_does_not_follow_slow_creep(tmp_path):
    series = Series(tmp_path)
    files = [write_ply(tmp_path / f"{name_on(day)}.ply", scan(series.rng, creep(day))) for day in range(16)]
    series.run("add", *files)
    assert pose_error(series.pose(name_on(15)), np.eye(4), scan(series.rng)) < 0.4 * MM
    assert series.regions("confirmed")[0]["displacement"] == pytest.approx(-2.2 * MM, rel=0.2)
    assert "this run would have found" in series.run("status")


def test_a_series_is_ambiguous_where_its_first_and_last_scan_are(tmp_path):
    series = Series(tmp_path, count=20_000)
    files = [series.write(day, creep(2 * day)) for day in range(14)]
    assert compare(tmp_path / "pair", files[0], files[-1], status=3).record["verdict"] == "ambiguous"
    series.run("add", *files, status=3)
    assert series.status()["newest"]["verdict"] == "ambiguous"
