"""The contract of compare and align: their files, and what the answer must not depend on."""

import hashlib
import json

import numpy as np
import pytest
from support import (
    MM,
    UTM,
    bump_pair,
    compare,
    motion,
    move,
    pose_error,
    read_csv,
    stillpoint,
    wall_pair,
    write_ply,
    xyz,
)

REFERENCE, CURRENT, POSE = bump_pair()


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    return compare(tmp_path_factory.mktemp("plain"), REFERENCE, CURRENT)


def test_the_bump_is_found_where_it_is(plain):
    assert pose_error(plain.pose, POSE, CURRENT) < 0.5 * MM
    assert np.array_equal(xyz(plain.change), REFERENCE)
    regions = plain.regions
    assert len(regions["region"]) == 1
    assert xyz(regions)[0, :2] == pytest.approx([1.2, 0.8], abs=0.02)
    assert regions["peak_displacement"][0] == pytest.approx(12 * MM, rel=0.15)
    assert regions["volume"][0] == pytest.approx(12 * MM * 2 * np.pi * 0.12**2, rel=0.2)
    assert (plain.change["region"] == 1).sum() == regions["points"][0]
    for words in ("Alignment accepted", "moved by 13.", "in 1 region", "Positive is upwards", "Open "):
        assert words in plain.printed


def test_the_run_record(plain):
    record = plain.record
    source = (plain.folder.parent / "reference.ply").read_bytes()
    assert record["inputs"]["reference"]["sha256"] == hashlib.sha256(source).hexdigest()
    assert (record["verdict"], record["unit"], record["seed"], record["format_version"]) == ("accepted", "m", 0, 1)
    assert record["version"] in stillpoint("--version")
    assert all(stage["seconds"] >= 0 for stage in record["stages"])
    assert sorted(record["outputs"]) == sorted(path.name for path in plain.folder.iterdir())
    assert np.array_equal(record["registration"]["current_to_reference"], plain.pose)


@pytest.mark.parametrize("pipeline", ["default", "multiscale"])
def test_survey_coordinates_change_nothing(tmp_path, pipeline):
    near = compare(tmp_path / "near", REFERENCE, CURRENT, "-c", pipeline)
    far = compare(tmp_path / "far", REFERENCE + UTM, CURRENT + UTM, "-c", pipeline)
    assert np.abs(move(far.pose, CURRENT + UTM) - UTM - move(near.pose, CURRENT)).max() < 0.01 * MM
    assert far.change["displacement"] == pytest.approx(near.change["displacement"], abs=0.01 * MM, nan_ok=True)
    assert np.array_equal(xyz(far.change), REFERENCE + UTM)
    assert np.linalg.norm(far.record["registration"]["shift_at_centre_mm"]) < 20


@pytest.mark.parametrize(
    "header",
    ["X [mm],Y [mm],Z [mm]", "x_mm,y_mm,z_mm", "x (millimetres),y (millimetres),z (millimetres)", "x,y,z\nmm,mm,mm"],
)
def test_a_unit_in_the_headings_is_the_unit(tmp_path, plain, header):
    before, after = tmp_path / "before.csv", tmp_path / "after.csv"
    np.savetxt(before, REFERENCE / MM, delimiter=",", header=header, comments="")
    np.savetxt(after, CURRENT / MM, delimiter=",", header=header, comments="")
    result = compare(tmp_path, before, after)
    assert json.loads((result.folder / "run.json").read_text())["unit"] == "mm"
    assert result.regions["peak_displacement"] * MM == pytest.approx(plain.regions["peak_displacement"], rel=0.01)

    np.savetxt(after, CURRENT, delimiter=",", header="x (metres),y (metres),z (metres)", comments="")
    converted = compare(tmp_path, before, after)
    assert "after.csv was converted from m " in converted.printed
    assert converted.regions["volume"] == pytest.approx(result.regions["volume"], rel=0.01)


def test_millimetres_change_nothing(tmp_path):
    metres = compare(tmp_path / "m", REFERENCE, CURRENT, "--tolerance", "4mm")
    millimetres = compare(tmp_path / "mm", REFERENCE / MM, CURRENT / MM, "--tolerance", "4mm", "--unit", "mm")
    assert np.nanmax(np.abs(millimetres.change["displacement"] * MM - metres.change["displacement"])) < 0.05 * MM
    assert (millimetres.change["status"] != metres.change["status"]).sum() <= 2
    changed = metres.change["status"] == "changed"
    assert 4 * MM <= metres.change["displacement"][changed].min() < 4.2 * MM


def test_point_order_changes_nothing(tmp_path, plain):
    order = np.random.default_rng(1).permutation(len(REFERENCE))
    shuffled = compare(tmp_path, REFERENCE[order], CURRENT[::-1])
    assert np.array_equal(shuffled.pose, plain.pose)
    assert np.array_equal(shuffled.change["displacement"], plain.change["displacement"][order], equal_nan=True)


def test_turning_the_whole_site_changes_little(tmp_path, plain):
    turn = motion(40, (5, -3, 2))
    turned = compare(tmp_path, move(turn, REFERENCE), move(turn, CURRENT))
    assert pose_error(np.linalg.inv(turn) @ turned.pose @ turn, plain.pose, CURRENT) < 0.05 * MM
    assert np.nanquantile(np.abs(turned.change["displacement"] - plain.change["displacement"]), 0.99) < 0.05 * MM


@pytest.mark.parametrize("suffix", ["laz", "las", "ply", "pcd", "csv"])
def test_the_resolved_pipeline_gives_the_same_bytes_on_one_thread(tmp_path, suffix):
    scans = write_ply(tmp_path / "a.ply", REFERENCE + UTM), write_ply(tmp_path / "b.ply", CURRENT + UTM)
    options = "--format", suffix, "--tolerance=3mm", "--scanner=500001,5300001,795", "--set", "regions.min_points=7"
    stillpoint("compare", *scans, "-o", tmp_path / "first", "--threads", 2, *options)
    stillpoint("compare", *scans, "-o", tmp_path / "again", "--threads", 1, "-c", tmp_path / "first/pipeline.yaml")
    for name in (f"change.{suffix}", "transform.txt", "regions.csv", "pipeline.yaml"):
        assert (tmp_path / "first" / name).read_bytes() == (tmp_path / "again" / name).read_bytes()
    assert read_csv(tmp_path / "again/regions.csv")["volume"][0] < 0  # The scanner is below the ground.
    facts = json.loads(stillpoint("info", tmp_path / "again" / f"change.{suffix}", "--json"))
    assert facts["points"] == len(REFERENCE)
    assert facts["min"] == pytest.approx((REFERENCE + UTM).min(0), abs=0.05 * MM)


def test_invalid_points_are_dropped_and_duplicates_keep_their_rows(tmp_path, plain):
    messy = np.r_[REFERENCE, np.zeros((10_000, 3)), [[np.nan, 1, 1]], REFERENCE]
    result = compare(tmp_path, messy, np.r_[CURRENT, CURRENT])
    counts = result.record["inputs"]["reference"]
    assert (counts["invalid"], counts["no_return"], counts["duplicates"]) == (1, 10_000, len(REFERENCE))
    for column in ("displacement", "lod95", "region"):
        assert np.array_equal(result.change[column], np.tile(plain.change[column], 2), equal_nan=True)


def test_attributes_stay_and_a_result_can_be_an_input(tmp_path):
    table = np.c_[REFERENCE, np.arange(len(REFERENCE)), np.full(len(REFERENCE), 77)]
    np.savetxt(tmp_path / "a.csv", table, delimiter=",", header="x,y,z,Pulse width,region", comments="")
    first = compare(tmp_path / "first", tmp_path / "a.csv", CURRENT)
    second = compare(tmp_path / "second", first.folder / "change.csv", CURRENT)
    assert np.array_equal(second.change["Pulse width"], table[:, 3])
    assert set(second.change["input_region"]) == {77}
    assert list(second.change) == list(first.change)


def test_filtered_points_are_masked_and_have_no_value(tmp_path):
    (tmp_path / "crop.yaml").write_text("stages: [{crop: {max: [1.5, 9, 9]}}, normals, icp, score, threshold]")
    change = compare(tmp_path, REFERENCE, CURRENT, "-c", tmp_path / "crop.yaml").change
    assert np.array_equal(change["status"] == "masked", REFERENCE[:, 0] > 1.5)
    assert np.isnan(change["displacement"][REFERENCE[:, 0] > 1.5]).all()


@pytest.mark.parametrize("pipeline", ["default", "multiscale"])
@pytest.mark.parametrize("offset", [0, 8e-6])
def test_a_noise_free_plane_against_itself_has_no_change(tmp_path, pipeline, offset):
    plane = np.c_[np.mgrid[1:61, 1:61].reshape(2, -1).T * 0.05, np.ones(3600)]
    result = compare(tmp_path, plane, plane + (0, 0, offset), "--no-align", "-c", pipeline)
    assert result.change["displacement"] == pytest.approx(offset, abs=1e-7)
    assert set(result.change["status"]) == {"unchanged"}
    assert np.array_equal(result.pose, np.eye(4))


def test_align_writes_the_scan_that_the_matrix_gives(tmp_path):
    result = compare(tmp_path, REFERENCE + UTM, CURRENT + UTM, command="align")
    assert np.abs(xyz(read_csv(result.folder / "aligned.csv")) - move(result.pose, CURRENT + UTM)).max() < 0.001 * MM
    assert not (result.folder / "change.csv").exists()


def test_the_demo(tmp_path):
    """Its edges are sampled differently from the two stations, which must not pass for change."""
    stillpoint("demo", cwd=tmp_path)
    regions = read_csv(tmp_path / "stillpoint-demo/regions.csv")
    assert regions["peak_displacement"][:3] == pytest.approx([30 * MM, 18 * MM, -15 * MM], abs=1.5 * MM)
    in_the_trough = np.hypot(regions["x"] - 2.2, regions["y"] + 1.9) < 1.5
    assert in_the_trough[2:].all()


def test_an_excluded_place_is_taken_from_the_aligned_current_scan_too(tmp_path):
    """A panel stands before a hole in the wall's second scan, so the rays from there would meet it."""
    rng = np.random.default_rng(0)
    reference, current = wall_pair() - UTM
    hidden = np.hypot(current[:, 0] - 1, current[:, 2] - 1) < 0.3
    current[hidden, 1] = -0.5 + 0.5 * MM * rng.normal(size=hidden.sum())
    options = "--no-align", "--scanner", "2,-9,1"
    assert compare(tmp_path, reference, current, *options).regions["peak_displacement"].max() > 0.4
    result = compare(tmp_path, reference, current, *options, "--exclude=0,-1,2,-0.2")
    assert np.nanmax(abs(result.change["displacement"])) < 15 * MM
    assert "No point of the reference was excluded" in result.printed
