"""What release 0.1.0 wrote opens whole, and can be continued and exported.

Stored values are held to what that release read from them. Whatever is measured anew is held to the truth.
"""

import csv
import json
import shutil
import subprocess

import numpy as np
import pytest
from monitoring import Series, name_on, numbers
from pictures import pixels, red
from PIL import Image
from released_site import CREST, PLACEHOLDER, POINTS, RISE_PER_DAY, rise, true_pose, write_scan
from screen import virtual_display
from support import MM, PROGRAM, ROOT, Result, pose_error, read_csv, scan, stillpoint, xyz

FIXTURES = ROOT / "tests/fixtures/0.1.0"
PLACES = ("--at", "1.3,0.8,0", "--at", "0.4,1.5,0")
# The pose rests on 800 points along one edge. The scanner was set up 4 mm or more away.
POSE_ERROR = 1.2 * MM


@pytest.fixture
def project(tmp_path):
    """A copy, as if the release had written it there."""
    folder = shutil.copytree(FIXTURES, tmp_path / "project")
    for path in folder.rglob("*"):
        if path.suffix in (".json", ".yaml"):
            path.write_text(path.read_text().replace(PLACEHOLDER, str(folder)))
    (folder / "series/alarms.yaml").symlink_to(folder / "alarms.yaml")
    (folder / "scans").mkdir()
    shutil.copy(folder / "series/epochs" / name_on(0) / "scan.ply", folder / "scans" / f"{name_on(0)}.ply")
    return folder


def scans_of(project, day):
    return project / "scans" / f"{name_on(0)}.ply", write_scan(project / "scans", day)


def released_table(name):
    return list(csv.DictReader((FIXTURES / f"tables/{name}.csv").read_text().splitlines()))


def assert_holds(found, released):
    """All that the release said is still said. There may be more keys and columns."""
    if isinstance(released, dict):
        for key, value in released.items():
            assert_holds(found[key], value)
    elif isinstance(released, list):
        for pair in zip(found, released, strict=True):
            assert_holds(*pair)
    else:
        assert as_number(found) == pytest.approx(as_number(released), rel=1e-5)


def as_number(value):
    try:
        return float(value)
    except (TypeError, ValueError):
        return value


def assert_measures_the_truth(result, day):
    change = result.change
    points = xyz(change)
    assert pose_error(result.pose, true_pose(day), points) < POSE_ERROR
    on_top = rise(1, *points.T[:2]) == RISE_PER_DAY
    assert np.nanmedian((change["displacement"] / change["NormalZ"])[on_top]) == pytest.approx(
        day * RISE_PER_DAY, rel=0.05
    )
    in_shed = (points[:, :2] > 1.7).all(1)
    assert set(change["status"][in_shed]) == {"masked"}


def assert_continues(project, day, *options):
    series = Series(project)
    assert "crest moves" in series.run("add", write_scan(project / "scans", day), *options, status=4)
    assert pose_error(series.pose(name_on(day)), true_pose(day), scan(series.rng)) < POSE_ERROR
    status = series.status()
    crest, toe = status["zones"]
    assert crest["displacement"] == pytest.approx(day * RISE_PER_DAY, rel=0.06)
    assert crest["velocity"] == pytest.approx(RISE_PER_DAY, rel=0.1)
    assert abs(toe["displacement"]) < 0.5 * MM
    assert [alarm["rule"] for alarm in status["alarms"]] == ["crest moves"]
    region = status["regions"][0]
    assert (region["region"], region["state"], region["first_seen"][:10]) == (1, "confirmed", "2024-03-03")
    assert region["place"][:2] == pytest.approx(CREST, abs=0.05)


def test_the_fixtures_name_no_machine():
    for path in FIXTURES.rglob("*"):
        assert path.is_dir() or not any(root in path.read_bytes() for root in (b"/tmp/", b"/home/", b"/work/")), path


def test_the_series_has_the_status_and_the_tables_that_it_had(project):
    series = Series(project)
    assert_holds(series.status(status=4), json.loads((FIXTURES / "status.json").read_text()))
    tables = series.export(*PLACES, "--epoch", name_on(4), "--format", "csv")
    for name in ("epochs", "regions", "zones", "points"):
        assert_holds(tables[name], released_table(name))
    stored = released_table("points")[2]
    (row,) = (row for row in tables[f"change-{name_on(4)}"] if float(row["x"]) == float(stored["x"]))
    assert_holds(row, {key: stored[key] for key in ("displacement", "lod95", "status", "region", "pair_displacement")})
    series.run("report")
    assert "crest moves" in (series.folder / "report.html").read_text()


def test_a_new_zone_applies_to_the_stored_epochs(project):
    (project / "alarms.yaml").write_text("zones: {top: {min: [1.15, 0.65], max: [1.45, 0.95]}}")
    assert numbers(Series(project).export()["zones"], "displacement") == pytest.approx(
        RISE_PER_DAY * np.array([2, 4]), rel=0.06
    )


def test_the_series_goes_on_and_keeps_its_past(project):
    assert_continues(project, 5)
    tables = Series(project).export(*PLACES)
    for name in ("epochs", "regions", "points"):
        stored = [row for row in tables[name] if row["epoch"] != name_on(5)]
        assert_holds(stored, released_table(name))


def test_a_job_may_go_on_giving_the_options_that_started_the_series(project):
    areas = "--stable", project / "areas/stable.geojson", "--exclude", project / "areas/shed.geojson"
    for day in (5, 6):
        assert_continues(project, day, *areas, "--tolerance", "1mm", "--alarms", project / "alarms.yaml")


def test_the_series_takes_a_late_scan_and_gives_up_the_refused_one(project):
    series = Series(project)
    series.run("remove", name_on(3))
    series.run("add", write_scan(project / "scans", 1), write_scan(project / "scans", 3), status=4)
    crest = [row for row in series.export()["zones"] if row["zone"] == "crest"]
    assert numbers(crest, "displacement") == pytest.approx(RISE_PER_DAY * np.arange(1, 5), rel=0.06)
    assert numbers(crest, "increment") == pytest.approx([RISE_PER_DAY] * 4, rel=0.1)


def test_the_change_map_reads_as_its_record_and_its_table_describe_it(project):
    record, regions = Result(project / "result", "").record, read_csv(project / "result/regions.csv")
    change_map = project / "result/change.laz"
    stillpoint("align", change_map, change_map, "-o", project / "read", "--format", "csv")
    with (project / "read/aligned.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert list(np.bincount(numbers(rows, "status").astype(int), minlength=5)) == list(record["status"].values())
    in_region = numbers(rows, "region") == 1
    assert in_region.sum() == regions["points"][0]
    assert numbers(rows, "displacement")[in_region].max() == pytest.approx(regions["peak_displacement"][0])


def test_the_pipeline_runs_again_into_the_folder_of_the_result(project):
    out = project / "result"
    printed = stillpoint("compare", *scans_of(project, 3), "-o", out, "-c", out / "pipeline.yaml", "--format", "csv")
    assert_measures_the_truth(Result(out, printed), 3)
    assert not (out / "change.laz").exists()


def test_the_model_finds_the_rise(project):
    models = [f"--set={stage}.model={project / 'model.json'}" for stage in ("three_class_icp", "deformation_score")]
    out = project / "learned"
    stillpoint("compare", *scans_of(project, 4), "-o", out, "--format", "csv", "-c", "three-class", *models)
    change = Result(out, "").change
    lift = rise(1, *xyz(change).T[:2])
    assert np.nanmean(change["p_deformed"][lift == RISE_PER_DAY]) > 0.5
    assert np.nanmean(change["p_stable"][lift == 0]) > 0.5


def test_results_without_hashes_are_replaced_but_not_removed(project):
    out = project / "result"
    released = {path.name: path.read_bytes() for path in out.iterdir()}
    assert str(out / "previous") in stillpoint("compare", *scans_of(project, 3), "-o", out)
    stillpoint("compare", *scans_of(project, 4), "-o", out)
    assert {path.name: path.read_bytes() for path in (out / "previous").iterdir()} == released


def test_an_epoch_without_hashes_is_taken_out_but_only_its_arrays_are_removed(project):
    folder = project / "series/epochs" / name_on(2)
    released = {path.name: path.read_bytes() for path in folder.iterdir() if path.suffix != ".columns"}
    (folder / "notes.txt").write_text("It rained.")
    Series(project).run("remove", name_on(2))
    assert [path.name for path in folder.iterdir()] == ["notes.txt"]
    assert {path.name: path.read_bytes() for path in (project / "series/previous" / name_on(2)).iterdir()} == released


def test_a_scan_beside_a_result_is_read_alone(project):
    shutil.copy(scans_of(project, 2)[1], project / "result")
    stillpoint("align", scans_of(project, 2)[0], project / "result", "-o", project / "out")
    assert Result(project / "out", "").record["inputs"]["current"]["points"] == POINTS


def test_the_series_takes_copies_of_its_areas_and_then_moves_anywhere(project):
    assert_continues(project, 5)
    for name in ("stable", "shed"):
        (project / f"areas/{name}.geojson").unlink()
    (project.parent / "archive").mkdir()
    assert_continues(project.rename(project.parent / "archive/2024"), 6)


@pytest.mark.parametrize("place", ["renamed", "archive/project"])
def test_absolute_paths_follow_a_project_that_was_renamed_or_moved(project, place):
    (project.parent / "archive").mkdir()
    project = project.rename(project.parent / place)
    assert "crest moves" in Series(project).run("status", status=4)
    assert_continues(project, 5)
    out = project / "again"
    stillpoint("compare", *scans_of(project, 3), "-o", out, "-c", project / "result/pipeline.yaml", "--format", "csv")
    assert_measures_the_truth(Result(out, ""), 3)


def test_the_viewer_shows_the_result_and_the_series(project):
    with virtual_display() as display:
        for name in ("result", "series"):
            command = [PROGRAM, "view", project / name, "--screenshot", project / "shot.png", "--size", "1000x640"]
            subprocess.run(command, env={"DISPLAY": display}, check=True)
            assert red(pixels(Image.open(project / "shot.png"))[:, 210:]).sum() > 500  # Clear of the legend
