"""Real scans. These are skipped unless STILLPOINT_TEST_DATA names their folder."""

import json

import numpy as np
import pytest
from support import MM, compare, move, pose_error, public_data, read_csv, stillpoint, xyz


def test_rockfall_scars_are_regions(tmp_path):
    folder = public_data("rockfall-unil")
    scans = folder / "Blocs_EGU_avant.txt", folder / "Blocs_EGU_apres.txt"
    result = compare(tmp_path, *scans, "--no-align", "--scanner", "547325,149383,614")
    regions = result.regions
    scars = regions["volume"] < 0
    assert scars.sum() >= 5
    assert regions["volume"][scars].sum() < 0.95 * -np.abs(regions["volume"]).sum()
    assert -3 < np.nanmin(result.change["displacement"]) < -1.4  # The nearest point is up to 1.41 m away
    assert -1.6 < regions["peak_displacement"].min() < -1.2
    assert set(regions["kind"][regions["volume"] < -0.1]) == {"lost"}


def test_small_gicp_lands_on_its_published_pose(tmp_path):
    folder = public_data("small-gicp")
    result = compare(tmp_path, folder / "target.ply", folder / "source.ply", "--moving-platform", command="align")
    source = move(np.linalg.inv(result.pose), xyz(read_csv(result.folder / "aligned.csv")))
    # The sensor's motion warps these sweeps by 2 to 6 cm, so no rigid pose is the true one.
    assert pose_error(result.pose, np.loadtxt(folder / "T_target_source.txt"), source) < 0.04
    assert result.record["inputs"]["current"]["no_return"] == 5107


def test_piecewise_epochs(tmp_path):
    folder = public_data("piecewise-icp")
    result = compare(tmp_path, folder / "Epoch_001.pcd", folder / "Epoch_003.pcd")
    poses = np.array((folder / "defined_transformations.txt").read_text().split(), float).reshape(-1, 17)
    assert pose_error(result.pose, poses[2, 1:].reshape(4, 4), xyz(result.change)) < 3 * MM
    assert len(result.regions["region"]) > 0


def test_autzen_keeps_its_crs_and_attributes_and_converts_its_heights(tmp_path):
    scans = public_data("autzen-bmx/autzen-bmx-2010.las"), public_data("autzen-bmx/autzen-bmx-2023.las")
    assert "--no-align" in stillpoint("compare", *scans, "-o", tmp_path, status=3)  # Most of the track was rebuilt.
    assert "says that it is in m" in stillpoint("compare", *scans, "-o", tmp_path, "--no-align", "--unit", "feet")
    for unit in ([], ["--unit", "m"]):
        assert "Heights are in us-ft" in stillpoint("compare", *scans, "-o", tmp_path, "--no-align", *unit)
    before, after = (json.loads(stillpoint("info", path, "--json")) for path in (scans[0], tmp_path / "change.laz"))
    assert (after["points"], after["crs"]) == (829, before["crs"])
    assert after["min"] == pytest.approx(before["min"], abs=1e-4)
    assert set(before["attributes"]) < set(after["attributes"])


def test_real_files_in_degrees_under_a_wrong_label_and_on_two_datums_are_compared(tmp_path):
    degrees, mislabelled = public_data("formats/pdal/epsg_4326.las"), public_data("formats/pdal/lone-star.copc.laz")
    assert 1 < compare(tmp_path, degrees, degrees, "--no-align").record["inputs"]["reference"]["spacing"] < 30
    assert "is ignored" in compare(tmp_path, mislabelled, mislabelled, command="align").printed
    flights = public_data("toronto-park/TTP_2015.laz"), public_data("toronto-park/TTP_2019.laz")
    result = compare(tmp_path, *flights)
    assert "not on one named datum" in result.printed
    assert abs(result.record["registration"]["shift_at_centre_mm"][2]) < 100
