"""The 3D displacement field, against motions that are known."""

import json
import re

import numpy as np
import pytest
from monitoring import Series, numbers, patch
from sliding import SPACING, from_middle, ground, noisy, relief, slid, slide_pair, vectors_of
from support import (
    MM,
    ROOT,
    UTM,
    compare,
    motion,
    move,
    pose_error,
    public_data,
    read_csv,
    stillpoint,
    terrain,
    tool,
    write_las,
    write_ply,
    xyz,
)

SHIFT = np.array([0.03, -0.04, 0])


def spreading(points):
    """The middle moves a third farther than the rim."""
    return SHIFT * (1.2 - 0.3 * from_middle(points) ** 2)[:, None]


def check_field(change, truth, moving, still, unit=1):
    error = np.linalg.norm(vectors_of(change) - truth, axis=1)
    assert np.isfinite(error[moving]).mean() > 0.95
    assert np.nanmedian(error[moving]) < unit * SPACING / 7
    assert (error > change["motion_lod95"])[moving | still].mean() < 0.05
    assert np.nanmedian(change["motion_lod95"][moving]) < unit * SPACING / 2
    assert (change["status"][moving] == "changed").mean() > 0.95
    assert (change["status"][still] == "changed").mean() < 0.001


@pytest.fixture(scope="module")
def slide(tmp_path_factory):
    folder = tmp_path_factory.mktemp("slide")
    reference, current = slide_pair(spreading)
    pose = motion(0.2, (0.01, -0.005, 0.008), (2, 2, 0))
    scans = (
        write_ply(folder / "2024-01-01.ply", reference),
        write_ply(folder / "2024-07-01.ply", move(np.linalg.inv(pose), current)),
    )
    return reference, pose, scans, compare(folder, *scans, "--export", "vectors,geotiff")


def test_a_slide_has_its_vectors_and_does_not_carry_the_pose(slide):
    reference, pose, _, result = slide
    change, reach = result.change, from_middle(reference)
    check_field(change, spreading(reference) * (reach < 1)[:, None], reach < 0.9, reach > 1.15)
    assert pose_error(result.pose, pose, reference) < 0.2 * MM
    assert change["stable"][reach < 0.9].mean() < 0.01
    assert "dragged" not in result.printed


def test_a_faint_slide_of_half_the_site_is_told_and_stable_ground_settles_it(tmp_path):
    rng = np.random.default_rng(0)
    reference, current = noisy(rng, ground(rng, 50_000)), ground(rng, 50_000)
    shift = np.array([4, 6, 0]) * MM
    current += np.clip((1.5 - from_middle(current)) / 0.1, 0, 1)[:, None] * shift
    current = move(motion(0.2, (0.01, -0.005, 0.008), (2, 2, 0)), noisy(rng, current))
    assert re.search(
        "has slid, which may have dragged the pose|may have slid by that much",
        compare(tmp_path, reference, current).printed,
    )
    named = compare(tmp_path, reference, current, "--stable", "0,0,4,0.45", "--stable", "0,3.55,4,4")
    assert vectors_of(named.regions)[0] == pytest.approx(shift, abs=0.7 * MM)


def test_a_slide_is_one_region_whose_headline_is_its_motion(slide):
    result = slide[-1]
    regions = result.regions
    assert (list(regions["kind"]), list(regions["slid"])) == (["moved"], [1])
    assert regions["area"][0] == pytest.approx(np.pi, rel=0.1)
    assert vectors_of(regions)[0] == pytest.approx(1.05 * SHIFT, abs=1 * MM)
    assert regions["motion_bearing"][0] == pytest.approx(143.1, abs=1)
    assert np.isnan(regions["turn_lod95"][0]), "It did not move as a rigid block."
    headline = r"5\d\.\d mm towards 14\d° \(south-east\)"
    assert re.search(f"Region 1 slid, on average, {headline}", result.printed)
    page = (result.folder / "report.html").read_text()
    assert re.search(headline, page)
    assert re.findall('data-head="(?:At most|Average)" class="amount">(.*?)<', page) == ["", ""]


def test_the_report_draws_arrows_to_scale(slide):
    page = (slide[-1].folder / "report.html").read_text()
    strokes = re.search(r"class='arrows'.*?d='(.*?)'", page)[1]
    corners = np.array(re.findall(r"[\d.]+", strokes), float).reshape(-1, 5, 2)
    key = np.array(re.findall(r"[\d.]+", re.search(r"class='arrow-key'.*?d='(.*?)'", page)[1]), float)
    per_pixel = float(re.search(r"Motion of (\d+) mm", page)[1]) * MM / (key[2] - key[0])
    assert len(corners) > 50
    assert (corners[:, 1] - corners[:, 0]).mean(0) * (1, -1) * per_pixel == pytest.approx(1.05 * SHIFT[:2], abs=2 * MM)


def test_vectors_are_exported_on_a_grid_with_their_rate(slide):
    folder = slide[-1].folder
    table = read_csv(folder / "vectors.csv")
    inside = from_middle(xyz(table)) < 0.9
    truth = spreading(xyz(table))[inside]
    assert inside.sum() == pytest.approx(np.pi * 0.9**2 / 0.2**2, rel=0.15)
    assert vectors_of(table)[inside] == pytest.approx(truth, abs=5 * MM)
    assert table["bearing"][inside] == pytest.approx(143.1, abs=5)
    assert table["plunge"][inside] == pytest.approx(0, abs=3)
    assert table["rate_per_year"] == pytest.approx(table["length"] * 365.25 / 182, rel=1e-4)

    features = json.loads(tool("ogr2ogr", "-f", "GeoJSON", "/vsistdout/", folder / "vectors.gpkg", "vectors"))[
        "features"
    ]
    nodes = np.array([feature["geometry"]["coordinates"] for feature in features])
    assert nodes % 0.2 == pytest.approx(0.1)
    assert np.abs(nodes - xyz(table)[:, :2]).max() < 0.12
    assert [feature["properties"]["length"] for feature in features] == pytest.approx(table["length"], abs=1e-6)

    bands = np.array(tool("gdallocationinfo", "-valonly", "-geoloc", folder / "change.tif", 2, 2).split(), float)
    assert bands[3:6] == pytest.approx(1.2 * SHIFT, abs=bands[6])


def test_tiles_give_the_same_slide(tmp_path):
    reference, current = slide_pair(spreading, count=400_000)
    result = compare(tmp_path, reference, current, "--no-align", "--memory", "120MB")
    assert next(stage["tiles"] for stage in result.record["stages"] if stage["name"] == "tiles") > 2
    reach = from_middle(reference)
    check_field(result.change, spreading(reference) * (reach < 1)[:, None], reach < 0.9, reach > 1.15)
    assert vectors_of(result.regions) == pytest.approx(np.array([1.05 * SHIFT]), abs=1 * MM)


def test_neither_threads_nor_the_order_of_the_points_matter(tmp_path):
    reference, current = slide_pair(spreading, count=30_000)
    first = compare(tmp_path / "a", reference, current, "--no-align", "--threads", "1").change
    second = compare(tmp_path / "b", reference[::-1], current[::-1], "--no-align", "--threads", "3").change
    assert np.isfinite(first["motion_x"]).mean() > 0.8
    np.testing.assert_array_equal(vectors_of(first), vectors_of(second)[::-1])


def test_under_an_overhang_in_millimetres_far_from_the_origin(tmp_path):
    reference, current = slide_pair(spreading)
    turn = motion(120, UTM, axis=(1, 0.3, 0))
    change = compare(tmp_path, move(turn, reference) / MM, move(turn, current) / MM, "--unit", "mm").change
    reach = from_middle(reference)
    truth = spreading(reference) @ turn[:3, :3].T * (reach < 1)[:, None] / MM
    check_field(change, truth, reach < 0.9, reach > 1.15, unit=1 / MM)


@pytest.mark.parametrize("spacings", [0.5, 10, 48])
def test_from_half_a_spacing_to_fifty(tmp_path, spacings):
    shift = spacings * SPACING * np.array([0.6, 0.8, 0])
    reference, current = slide_pair(lambda _: shift)
    result = compare(tmp_path, reference, current, "--no-align")
    reach = from_middle(reference)
    still = (reach > 1.15) & (from_middle(reference - shift) > 1.15)
    check_field(result.change, shift * (reach < 1)[:, None], reach < 0.9, still)
    assert vectors_of(result.regions)[0] == pytest.approx(shift, abs=0.5 * MM)


@pytest.mark.parametrize("surface", [lambda x, y: 0 * x, lambda x, y: relief(x, 0 * y)], ids=["plane", "ridges"])
def test_no_direction_is_invented(tmp_path, surface):
    rng = np.random.default_rng(1)
    reference, current = (noisy(rng, ground(rng, 40_000, surface)) for _ in range(2))
    change = compare(tmp_path, reference, current + (0, 0.03, 0), "--no-align").change
    assert np.isnan(vectors_of(change)).all()
    assert "changed" not in change["status"]


def test_ground_that_lost_its_shape_has_no_vector(tmp_path):
    rng = np.random.default_rng(2)
    reference, current = ground(rng), ground(rng)
    scar = from_middle(current) < 1
    current[scar, 2] = relief(*current[scar, :2].T, seed=1) - 0.02
    result = compare(tmp_path, noisy(rng, reference), noisy(rng, current), "--no-align")
    known, reach = np.isfinite(result.change["motion_x"]), from_middle(reference)
    assert known[reach < 0.95].mean() < 0.01
    assert known[reach > 1.1].mean() > 0.95
    assert np.isnan(result.regions["motion_x"]).all()


@pytest.mark.parametrize("seed", range(3))
def test_a_bulge_on_smooth_hills_is_no_slide(tmp_path, seed):
    rng = np.random.default_rng(seed)
    reference, current = (ground(rng, surface=terrain) for _ in range(2))
    current[:, 2] += 12 * MM * np.exp(-(from_middle(current) ** 2) / (2 * (0.2 + 0.1 * seed) ** 2))
    regions = compare(tmp_path, noisy(rng, reference), noisy(rng, current), "--no-align", "--tolerance", "2mm").regions
    assert regions["peak_displacement"][0] == pytest.approx(12 * MM, rel=0.1)
    assert not regions["slid"].any()


def painted_floor(folder, shift, attributes=("Intensity",), repainted=False):
    """A level floor with a pattern, whose middle slides. The second scan's gain differs, and rises along x."""
    rng, scans = np.random.default_rng(0), []
    folder.mkdir(exist_ok=True)
    for epoch in (0, 1):
        points = ground(rng, 40_000, lambda x, y: 0 * x)
        x, y, _ = (points - epoch * shift * (from_middle(points - shift) < 1)[:, None]).T
        pattern = relief(x, y, seed=epoch * repainted)
        brightness = (8 + pattern / pattern.std() + 0.2 * rng.normal(size=len(x))) * (1500 + 500 * epoch * points[:, 0])
        scans.append(
            write_las(folder / f"{epoch}.las", noisy(rng, points), **dict.fromkeys(attributes, brightness.round()))
        )
    return scans


@pytest.mark.parametrize("attributes", [("Intensity",), ("Red", "Green", "Blue")])
def test_markings_show_a_slide_where_there_is_no_shape(tmp_path, attributes):
    change = compare(tmp_path, *painted_floor(tmp_path, 3 * SHIFT, attributes), "--no-align").change
    reach = from_middle(xyz(change))
    error = np.linalg.norm(vectors_of(change) - 3 * SHIFT * (reach < 1)[:, None], axis=1)
    moving, still = reach < 0.8, reach > 1.3
    assert np.isfinite(error[moving]).mean() > 0.85
    assert np.nanmedian(error[moving]) < 4 * MM  # A fifth of the spacing.
    assert (error > change["motion_lod95"])[moving | still].mean() < 0.05
    assert (change["status"][moving] == "changed").mean() > 0.85
    assert (change["status"][still] == "changed").mean() < 0.001


def test_markings_that_changed_or_that_the_pose_cannot_vouch_for_give_no_vectors(tmp_path):
    repainted = compare(tmp_path / "a", *painted_floor(tmp_path / "a", 0 * SHIFT, repainted=True), "--no-align")
    free_to_slide = compare(tmp_path / "b", *painted_floor(tmp_path / "b", SHIFT))
    assert free_to_slide.record["verdict"] == "partial"
    for result in (repainted, free_to_slide):
        assert np.isfinite(result.change["motion_x"]).mean() < 0.01
        assert not (result.change["status"] == "changed").any()


def test_a_scan_that_ends_short_is_no_slide(tmp_path):
    stillpoint("simulate", "box_beam", "--seed", 3, "--set", "points=10000", "-o", tmp_path)
    result = compare(tmp_path, tmp_path / "reference.ply", tmp_path / "current.ply")
    assert not result.regions["slid"].any()


def test_a_twin_elsewhere_is_no_counterpart(tmp_path):
    """The relief repeats, and one of the copies has been dug away."""
    rng = np.random.default_rng(3)
    reference, current = (ground(rng, surface=lambda x, y: relief(np.abs(x % 0.5 - 0.25), y)) for _ in range(2))
    current[np.abs(current[:, :2] - 2).max(1) < 0.25, 2] = -0.03
    result = compare(tmp_path, noisy(rng, reference), noisy(rng, current), "--no-align")
    assert np.nanmax(np.linalg.norm(vectors_of(result.change), axis=1)) < SPACING
    assert not result.regions["slid"].any()


def test_a_block_that_topples_has_a_turn_and_one_that_slides_has_none(tmp_path):
    def regions_of(name, block):
        result = compare(tmp_path / name, *slide_pair(lambda points: move(block, points) - points), "--no-align")
        return result.regions, result.printed

    toppled, printed = regions_of("toppled", motion(1.5, (0, 0, 0), (2, 2, -2), axis=(1, 0, 0)))
    assert vectors_of(toppled, "turn")[0] == pytest.approx([1.5, 0, 0], abs=0.05)
    assert "tilting 1.5° to the south" in printed
    shifted, printed = regions_of("shifted", motion(0, (0, -0.05, 0)))
    assert np.linalg.norm(vectors_of(shifted, "turn")[0]) < shifted["turn_lod95"][0] < 0.5
    assert "tilting" not in printed


def test_a_pipeline_without_the_stage_still_gives_its_regions_vectors(tmp_path):
    older = tmp_path / "older.yaml"
    older.write_text((ROOT / "config/default.yaml").read_text().replace("  - motion\n", ""))
    shift = np.array([0.02, 0, 0.03])
    result = compare(tmp_path, *slide_pair(lambda _: shift), "--no-align", "-c", older)
    assert "motion_x" not in result.change
    assert vectors_of(result.regions)[0] == pytest.approx(shift, abs=0.5 * MM)


def test_the_simulated_slide(tmp_path):
    stillpoint("simulate", "slide", "-o", tmp_path / "scans", "--format", "ply")
    result = compare(tmp_path, tmp_path / "scans/reference.ply", tmp_path / "scans/current.ply")
    change = result.change
    truth = vectors_of(change, "true_motion")
    error = np.linalg.norm(vectors_of(change) - truth, axis=1)[np.linalg.norm(truth, axis=1) > 0.15]
    assert np.isfinite(error).mean() > 0.9
    assert np.nanmedian(error) < result.record["inputs"]["reference"]["spacing"] / 7
    assert result.regions["motion_plunge"][0] == pytest.approx(30, abs=1)


def test_ice_flows_as_far_as_a_receiver_on_it_did(tmp_path):
    result = compare(tmp_path, *sorted(public_data("helheim-glacier").glob("*.txt")), "--no-align")
    assert result.regions["motion_length"][0] == pytest.approx(4.81, rel=0.05)
    assert np.isfinite(result.change["motion_x"]).mean() > 0.85


def series_of(folder, shift_on, days, rules, count=40_000):
    series = Series(folder)
    series.watch("zones: {slide: {min: [1.5, 1.5], max: [2.5, 2.5]}}\nrules: " + rules)
    scans = [
        series.write(day, points=noisy(series.rng, slid(ground(series.rng, count), lambda _, day=day: shift_on(day))))
        for day in days
    ]
    series.run("add", *scans, status=4)
    return series


def test_a_series_gives_the_rate_of_a_slide_and_its_alarms_go_by_that(tmp_path):
    rate = 1.2 * MM * np.array([0.6, -0.8, 0])
    rules = "[{name: fast, regions: confirmed, velocity: 1 mm/day}, {name: far, zone: slide, displacement: 50 mm}]"
    series = series_of(tmp_path, lambda day: day * rate, range(0, 60, 10), rules)
    status = series.status()
    (region,), (zone,) = series.regions("confirmed", "unconfirmed"), status["zones"]
    for subject in (region, zone):
        assert subject["measured_along"] == "motion"
        assert subject["velocity"] == pytest.approx(1.2 * MM, rel=0.05)
        assert subject["velocity_vector"] == pytest.approx(rate, abs=0.06 * MM)
    assert zone["motion"] == pytest.approx(50 * rate, abs=1 * MM)
    assert region["motion"] == pytest.approx(50 * rate, abs=region["motion_lod95"]), "Its rim is blurred."
    assert [alarm["rule"] for alarm in status["alarms"]] == ["fast", "far"]
    rows = series.export()["zones"]
    assert numbers(rows, "displacement") == pytest.approx(12 * MM * np.arange(1, 6), abs=1 * MM)
    assert (np.abs(numbers(rows, "velocity") - 1.2 * MM) < numbers(rows, "velocity_lod95")).all()
    assert numbers(rows, "velocity")[2:] == pytest.approx(1.2 * MM, rel=0.05), "These have a whole window."


def test_a_series_follows_a_slide_that_speeds_up_beyond_any_search(tmp_path):
    """Its velocity is 0.9 m / (8.5 - day), and the search reaches 0.8 m."""
    rules = "[{name: fails, zone: slide, failure_within: 3 days}]"

    def shift_on(day):
        return 0.9 * np.log(8.5 / (8.5 - day)) * np.array([0.6, 0.8, 0])

    series = series_of(tmp_path, shift_on, range(8), rules, count=60_000)
    (zone,) = series.status()["zones"]
    assert np.linalg.norm(shift_on(7)) > 1.5
    assert zone["motion"] == pytest.approx(shift_on(7), abs=2 * MM)
    assert zone["time_to_failure"] == pytest.approx(1.5, abs=1)


def test_a_series_tells_a_scar_from_a_slide(tmp_path):
    series = Series(tmp_path)
    series.run("add", series.write(0), series.write(1, lambda x, y: -0.05 * patch(x, y)))
    assert [(region["kind"], region["measured_along"]) for region in series.status()["regions"]] == [
        ("lost", "normals")
    ]
    assert [row["kind"] for row in series.export()["regions"]] == ["lost"]
