"""No command loses a file of the user's, reads a result as a scan, or depends on where a project's folder lies."""

import fcntl
import json
import os
import shutil
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
from monitoring import Series, name_on, patch
from support import MM, PROGRAM, Result, bump_pair, compare, scan, stillpoint, tool, write_box, write_ply

REFERENCE, CURRENT, _ = bump_pair()


def files_in(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


def append(path, text="my note\n"):
    """Edits a file, and leaves no trace of that in its time."""
    before = path.stat()
    with path.open("a") as file:
        file.write(text)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    return path.read_bytes()


def rising(day):
    return lambda x, y: 4 * MM * day * patch(x, y)


@pytest.fixture
def series(tmp_path):
    started = Series(tmp_path / "project", count=5000)
    started.run("add", *(started.write(day, rising(day)) for day in (0, 1, 3)))
    return started


@pytest.mark.parametrize("name", ["regions.csv", "run.json"])
def test_an_edit_survives_a_run_into_a_copy_of_the_folder(tmp_path, name):
    out = compare(tmp_path / "first", REFERENCE, CURRENT).folder
    edited = append(out / name, "\n")
    shutil.copytree(out, tmp_path / "copy/out", copy_function=shutil.copy)
    os.utime(tmp_path / "copy/out/run.json")
    again = compare(tmp_path / "copy", REFERENCE, CURRENT)
    assert files_in(again.folder / "previous") == {name: edited}
    assert f"previous, and kept: {name}" in again.printed


def test_results_that_were_only_touched_are_replaced(tmp_path):
    out = compare(tmp_path, REFERENCE, CURRENT, "--export", "geotiff").folder
    for path in out.iterdir():
        os.utime(path, (0, 0) if path.name == "run.json" else None)
    result = compare(tmp_path, REFERENCE, CURRENT)
    assert sorted(path.name for path in out.iterdir()) == sorted(result.record["outputs"])


@pytest.mark.parametrize("command", ["align", "export", "simulate"])
def test_another_command_keeps_a_comparison_whole(tmp_path, series, command):
    out = compare(tmp_path, REFERENCE, CURRENT, "--export", "geotiff,outlines").folder
    comparison = files_in(out)
    arguments = {
        "align": ["align", tmp_path / "reference.ply", tmp_path / "current.ply"],
        "export": ["series", "export", series.folder],
        "simulate": ["simulate", "dent"],
    }[command]
    printed = stillpoint(*arguments, "-o", out)
    assert str(out / "previous") in printed
    assert "change.tif" in printed
    stillpoint(*arguments, "-o", out)
    assert files_in(out) | files_in(out / "previous") == files_in(out) | comparison


def test_a_comparison_keeps_the_truth_of_the_simulation_that_it_reads(tmp_path):
    stillpoint("simulate", "dent", "-o", tmp_path, "--format", "ply")
    truth = (tmp_path / "true_transform.txt").read_bytes()
    stillpoint("compare", tmp_path / "reference.ply", tmp_path / "current.ply", "-o", tmp_path)
    assert (tmp_path / "previous/true_transform.txt").read_bytes() == truth


def test_a_result_of_the_users_in_a_folder_called_previous_stays(tmp_path):
    out = compare(tmp_path, REFERENCE, CURRENT).folder
    mine = files_in(shutil.copytree(out, tmp_path / "mine"))
    shutil.rmtree(out)
    shutil.copytree(tmp_path / "mine", out / "previous")
    for _ in range(2):
        compare(tmp_path, REFERENCE, CURRENT)
    assert files_in(out / "previous") == mine


@pytest.mark.parametrize(("suffix", "name"), [("ply", "june"), ("csv", "june"), ("ply", "june/*.[pl]??")])
def test_results_beside_a_scan_are_no_part_of_it(tmp_path, suffix, name):
    for month in ("march", "june"):
        (tmp_path / month).mkdir()
    write_ply(tmp_path / "march/a.ply", REFERENCE)
    if suffix == "ply":
        write_ply(tmp_path / "june/b.ply", CURRENT)
    else:
        np.savetxt(tmp_path / "june/b.csv", CURRENT, delimiter=",", header="x,y,z", comments="")
    before = stillpoint("info", name, cwd=tmp_path)
    stillpoint("compare", "march/a.ply", f"june/b.{suffix}", "-o", "june", "--export", "aligned", cwd=tmp_path)
    assert stillpoint("info", name, cwd=tmp_path) == before
    stillpoint("compare", "march", name, "-o", "out", cwd=tmp_path)
    assert (tmp_path / "out/regions.csv").read_bytes() == (tmp_path / "june/regions.csv").read_bytes()


def test_a_change_map_that_has_lost_its_record_is_no_part_of_a_scan(tmp_path):
    out = compare(tmp_path, REFERENCE, CURRENT, "--format", "laz").folder
    (out / "run.json").unlink()
    write_ply(out / "b.ply", CURRENT)
    assert compare(tmp_path / "again", REFERENCE, out).record["inputs"]["current"]["points"] == len(CURRENT)


def test_a_folder_of_results_alone_is_a_scan_only_after_align(tmp_path):
    assert "has results, and no scan" in stillpoint("info", compare(tmp_path, REFERENCE, CURRENT).folder, status=2)
    aligned = compare(tmp_path / "aligned", REFERENCE, CURRENT, command="align").folder
    assert compare(tmp_path / "again", REFERENCE, aligned).record["inputs"]["current"]["points"] == len(CURRENT)


def test_a_run_waits_for_whoever_has_the_folder_that_replaced_the_one_it_waited_for(tmp_path):
    def lock(folder):
        folder.mkdir()
        descriptor = os.open(folder, os.O_RDONLY)
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        return descriptor

    def await_its_waiting_for(descriptor):
        inode = os.fstat(descriptor).st_ino
        while not any("->" in line and f":{inode} " in line for line in Path("/proc/locks").read_text().splitlines()):
            assert process.poll() is None
            time.sleep(0.01)

    out = tmp_path / "out"
    scans = write_ply(tmp_path / "a.ply", REFERENCE), write_ply(tmp_path / "b.ply", CURRENT)
    failing = lock(out)
    process = subprocess.Popen([PROGRAM, "compare", *scans, "-o", out], stdout=subprocess.DEVNULL)
    try:
        await_its_waiting_for(failing)
        out.rmdir()  # As a run that fails does.
        newcomer = lock(out)
        os.close(failing)
        await_its_waiting_for(newcomer)
        out.rmdir()
        os.close(newcomer)
        assert process.wait() == 0
    finally:
        process.kill()
    assert (out / "change.laz").exists()


def test_the_demo_and_training_keep_a_namesake(tmp_path):
    for name in ("demo-before.laz", "model.json"):
        (tmp_path / name).write_text("mine")
    for _ in range(2):
        stillpoint("demo", "-o", tmp_path)
        stillpoint("train", "-o", tmp_path / "model.json", "--set", "classifier=logistic", "--set", "examples=1000")
    assert files_in(tmp_path / "previous") == {"demo-before.laz": b"mine", "model.json": b"mine"}


def test_removing_an_epoch_keeps_notes_and_edits(series):
    folder = series.folder / "epochs" / name_on(1)
    (folder / "notes.txt").write_text("It rained.")
    (folder / "photos").mkdir()
    (folder / "photos/run.json").write_text("Not ours.")
    edited = append(folder / "transform.txt")
    printed = series.run("remove", name_on(1))
    assert files_in(folder) == {"notes.txt": b"It rained."}
    assert files_in(folder / "photos") == {"run.json": b"Not ours."}
    assert files_in(series.folder / "previous" / name_on(1)) == {"transform.txt": edited}
    assert str(folder) in printed
    series.run("add", series.home / f"{name_on(1)}.ply")
    assert (folder / "notes.txt").exists()
    series.run("remove", name_on(3))
    assert not (series.folder / "epochs" / name_on(3)).exists()


def test_a_series_keeps_edits_of_the_files_that_it_writes_anew(series):
    for _ in range(2):
        series.run("report")
    assert not (series.folder / "previous").exists()
    report = append(series.folder / "report.html")
    pipeline = append(series.folder / "epochs" / name_on(0) / "pipeline.yaml", "# Mine\n")
    series.add(2, rising(2), "--stable", "0,0,0.8,2")
    series.run("report")
    kept = [path.read_bytes() for path in (series.folder / "previous").rglob("*") if path.is_file()]
    assert sorted(kept) == sorted([report, pipeline])


def project_with_areas(home, extension="geojson"):
    """Its series and its result leave out a corner, and are aligned along one edge. Returns the series and options."""
    series = Series(home, count=5000)
    for name, box in (("stable", (0, 0, 0.8, 2)), ("shed", (1.7, 1.7, 2.1, 2.1))):
        if (area := write_box(home / f"{name}.geojson", box)).suffix != f".{extension}":
            tool("ogr2ogr", "-a_srs", "None", area.with_suffix(f".{extension}"), area)
            area.unlink()
    (home / "rules.yaml").write_text(
        "zones: {top: {min: [1.1, 0.7], max: [1.3, 0.9]}}\nrules: [{name: high, zone: top, displacement: 6mm}]"
    )
    options = "--stable", home / f"stable.{extension}", "--exclude", home / f"shed.{extension}"
    scans = [series.write(day, rising(day)) for day in range(2)]
    series.run("add", *scans, *options, "--alarms", home / "rules.yaml")
    stillpoint("compare", *scans, "-o", home / "result", *options)
    return series, options


def masked_share(series, day):
    record = json.loads((series.folder / "epochs" / name_on(day) / "run.json").read_text())
    return record["status"]["masked"] / series.count


def run_again(home, pipeline):
    """The share of the points that the pipeline leaves out."""
    scans = sorted(home.glob("scan_*.ply"))[:2]
    stillpoint("compare", *scans, "-o", home / "again", "-c", pipeline)
    return Result(home / "again", "").record["status"]["masked"] / 5000


SHED = pytest.approx(0.3**2 / 4, rel=0.25)


def test_a_project_works_under_another_name_in_another_place(tmp_path):
    series, _ = project_with_areas(tmp_path / "project")
    (tmp_path / "archive").mkdir()
    series.home = series.home.rename(tmp_path / "archive/2024")
    series.folder = series.home / "series"
    assert "ALARM high" in series.add(2, rising(2), status=4)
    assert masked_share(series, 2) == SHED
    assert run_again(series.home, series.home / "result/pipeline.yaml") == SHED


def test_a_copy_of_a_project_reads_its_own_files(tmp_path):
    project_with_areas(tmp_path / "project")
    copy = shutil.copytree(tmp_path / "project", tmp_path / "copy", symlinks=True)
    write_box(copy / "shed.geojson", (1.4, 1.4, 2.1, 2.1))
    (copy / "rules.yaml").write_text("rules: [{name: any, regions: any}]")
    assert run_again(copy, copy / "result/pipeline.yaml") == pytest.approx(0.6**2 / 4, rel=0.15)
    assert "ALARM any" in Series(copy).run("status", status=4)


def test_a_series_and_a_pipeline_work_when_moved_without_their_project(tmp_path):
    series, _ = project_with_areas(tmp_path / "project")
    series.folder = series.folder.rename(tmp_path / "alone")
    assert "ALARM high" in series.add(2, rising(2), status=4)
    assert run_again(series.home, shutil.copy(series.home / "result/pipeline.yaml", tmp_path)) == SHED


def test_rules_or_areas_that_have_gone_are_an_error(tmp_path):
    series, _ = project_with_areas(tmp_path / "project")
    (series.home / "rules.yaml").rename(series.home / "other.yaml")
    assert "rules.yaml" in series.run("status", status=4)
    series.add(2, rising(2), "--alarms", series.home / "other.yaml", status=4)
    series.run("status", status=4)
    (series.home / "shed.geojson").rename(tmp_path / "shed.geojson")
    printed = compare(tmp_path, REFERENCE, CURRENT, "-c", series.home / "result/pipeline.yaml", status=2).printed
    assert "shed.geojson" in printed


@pytest.mark.parametrize("extension", ["geojson", "shp", "gpkg", "tab", "gml", "gdb"])
def test_a_series_needs_the_files_of_its_areas_no_more(tmp_path, extension):
    series, options = project_with_areas(tmp_path / "project", extension)
    series.add(2, rising(2), *options, status=4)  # A job may give them each time.
    for path in [*series.home.glob("stable.*"), *series.home.glob("shed.*")]:
        shutil.rmtree(path) if path.is_dir() else path.unlink()
    series.add(3, rising(3), status=4)
    assert masked_share(series, 3) == SHED
    assert len(list((series.folder / "epochs" / name_on(0) / "areas").iterdir())) == 2


def test_an_edited_area_counts_once_it_is_given_again(tmp_path):
    series, options = project_with_areas(tmp_path / "project")
    write_box(series.home / "stable.geojson", (5, 5, 6, 6))
    write_box(series.home / "shed.geojson", (1.4, 1.4, 2.1, 2.1))
    series.add(2, rising(2), status=4)
    assert masked_share(series, 2) == SHED
    assert "only --stable may change" in series.add(3, rising(3), *options, status=4)
    assert "span (5, 5) to (6, 6)" in series.add(3, rising(3), *options[:2], status=4)
    write_box(series.home / "stable.geojson", (0, 0, 2, 0.5))
    assert "accepted" in series.add(3, rising(3), *options[:2], status=4)


def test_a_broken_area_is_named_as_the_user_knows_it(tmp_path):
    (area := tmp_path / "stable.geojson").write_text("{")
    first = write_ply(tmp_path / "a.ply", scan(np.random.default_rng(0), count=3000))
    assert "stable.geojson" in (printed := Series(tmp_path).run("add", first, "--stable", area, status=2))
    assert "areas/" not in printed
