"""A series of scans that are too large for its memory."""

import json
import re
import subprocess

import numpy as np
import pytest
from monitoring import Series, name_on, raised
from support import MM, pose_error, read_csv, scan
from test_cluster import DRIVER

POINTS = 130_000
LIMIT = ("--memory", "100MB")


@pytest.fixture(scope="module")
def tiled(tmp_path_factory):
    """The series before its last scan, the series after it, and that scan."""
    series = Series(tmp_path_factory.mktemp("tiled"), count=POINTS)
    series.watch("zones: {top: {min: [1.1, 0.7], max: [1.3, 0.9]}}\nrules: [{zone: top, velocity: 5 mm/day}]")
    series.run("add", series.write(0), series.write(1, raised(4)), *LIMIT)
    before, last = series.copy(tmp_path_factory.mktemp("before")), series.write(2, raised(12))
    series.run("add", last, status=4)
    return before, series, last


def test_all_points_are_measured_in_tiles_and_a_sample_of_them_is_followed(tiled):
    _, series, _ = tiled
    folder = series.folder / "epochs" / name_on(2)
    record = json.loads((folder / "run.json").read_text())
    assert [stage["tiles"] > 1 for stage in record["stages"] if stage["name"] == "tiles"] == [True]
    assert sum(record["status"].values()) == POINTS
    assert pose_error(series.pose(name_on(2)), series.poses[name_on(2)], scan(series.rng)) < 0.1 * MM
    (zone,), (region,) = series.status()["zones"], series.regions("confirmed")
    assert np.array([zone["displacement"], zone["velocity"]]) == pytest.approx([12 * MM, 8 * MM], rel=0.06)
    assert region["volume"] == pytest.approx(read_csv(folder / "regions.csv")["volume"][0], rel=0.05)
    series.run("report")
    assert re.search(r"follow only 38\s%", (series.folder / "report.html").read_text())
    assert not (series.folder / "unfinished-tiles").exists()


def test_dask_measures_the_tiles_and_the_epoch_is_that_of_one_machine(tiled):
    before, series, last = tiled
    done = subprocess.run([*DRIVER, "series", before.folder, last, "--workers", "1"], capture_output=True, check=False)
    assert done.returncode == 4, done.stderr
    assert b"Measured 2 of" in done.stderr
    for name in ("cumulative.columns", "history.columns", "transform.txt"):
        assert len({(one.folder / "epochs" / name_on(2) / name).read_bytes() for one in (before, series)}) == 1
