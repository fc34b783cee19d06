"""Scans that exceed the memory: the tiles give what the whole would."""

import csv
import json
import shutil
import subprocess
import time

import numpy as np
import pytest
from support import (
    MM,
    PROGRAM,
    UTM,
    Result,
    motion,
    move,
    pose_error,
    read_ply,
    stillpoint,
    terrain,
    tool,
    two_blocks,
    write_las,
    write_ply,
    xyz,
)

LITTLE = "--memory", "90MB"
MISPLACEMENT = motion(0.2, (0.01, 0.02, -0.01), UTM)


def changes(x, y):
    """A bump amid the site and a faint trench right across it, which has its only seed at one end; and a scar."""
    bump = 12 * MM * np.exp(-((x - 2.5) ** 2 + (y - 2.5) ** 2) / (2 * 0.3**2))
    trench = -(0.75 + 4 * np.exp(-(x**2) / 0.2)) * MM * (abs(y - 4.2) < 0.2)
    return bump + trench - 0.15 * (np.hypot(x - 2.5, y - 1) < 0.2)


def site(count=200_000, seed=0):
    rng = np.random.default_rng(seed)
    (x, y), (u, v) = 5 * rng.random((2, 2, count))
    scans = np.array([np.c_[x, y, terrain(x, y)], np.c_[u, v, terrain(u, v) + changes(u, v)]])
    reference, current = scans + 0.5 * MM * rng.normal(size=scans.shape) + UTM
    return reference, move(MISPLACEMENT, current)


@pytest.fixture(scope="module")
def scans(tmp_path_factory):
    folder = tmp_path_factory.mktemp("scans")
    reference, current = site()
    reference[::1000] = reference[1::1000]
    reference[5::5000] = np.nan
    return write_ply(folder / "reference.ply", reference), write_ply(folder / "current.ply", current)


@pytest.fixture(scope="module")
def aligned_scans(scans):
    return scans[0], write_ply(scans[0].with_name("aligned.ply"), move(np.linalg.inv(MISPLACEMENT), site()[1]))


def run(folder, scans, *options, command="compare", status=0):
    return Result(folder, stillpoint(command, *scans, "-o", folder, "--format", "ply", *options, status=status))


def tiles_of(result, key="tiles"):
    return sum(stage[key] for stage in result.record["stages"] if stage["name"] == "tiles")


def both_ways(folder, scans, *options):
    """The resolved pipeline has the size of the sample, so with it the run in memory finds the same pose."""
    tiled = run(folder / "tiled", scans, *LITTLE, *options)
    whole = run(folder / "whole", scans, "-c", tiled.folder / "pipeline.yaml", "--memory", "4GB")
    assert (tiles_of(tiled) >= 4, tiles_of(whole)) == (True, 0)
    assert (tiled.pose == whole.pose).all()
    return tiled, whole


def check_alike(tiled, whole, differing_statuses=1e-3):
    ours, theirs = read_ply(tiled.folder / "change.ply"), read_ply(whole.folder / "change.ply")
    assert ours.dtype == theirs.dtype
    assert (xyz(ours) == xyz(theirs)).all()
    assert (np.isnan(ours["displacement"]) == np.isnan(theirs["displacement"])).all()
    difference = abs(ours["displacement"] - theirs["displacement"]) / theirs["lod95"]
    # A tile has its own origin, and that rounding may tip a rare point over a threshold of the fit.
    assert (difference >= 0.01).mean() < 2e-5
    assert np.nanmax(difference) < 1
    assert (ours["status"] != theirs["status"]).mean() < differing_statuses
    assert tiled.record["inputs"] == {
        role: facts | {"spacing": pytest.approx(facts["spacing"], rel=0.05)}
        for role, facts in whole.record["inputs"].items()
    }
    return ours, theirs


def check_same_regions(tiled, whole):
    ours, theirs = tiled.regions, whole.regions
    assert list(ours) == list(theirs)
    for name in ("points", "area", "volume", "mean_displacement", "peak_displacement", "extent_x"):
        assert ours[name] == pytest.approx(theirs[name], rel=0.02), name
    assert xyz(ours) == pytest.approx(xyz(theirs), abs=0.02)


@pytest.mark.parametrize("options", [[], ["--tolerance", "2mm"], ["--no-align", "--scanner", "500002,5300002,820"]])
def test_tiles_give_the_regions_and_displacements_of_the_whole(tmp_path, scans, aligned_scans, options):
    tiled, whole = both_ways(tmp_path, aligned_scans if "--no-align" in options else scans, *options)
    ours, theirs = check_alike(tiled, whole)
    check_same_regions(tiled, whole)
    assert (ours["region"] != theirs["region"]).mean() < 1e-3
    assert (tiled.regions["extent_x"].max() > 4.9) == ("--tolerance" not in options)
    assert sorted(path.name for path in tiled.folder.iterdir()) == sorted(tiled.record["outputs"])


@pytest.mark.parametrize("pipeline", ["m3c2", "multiscale"])
def test_other_pipelines_share_their_thresholds_between_the_tiles(tmp_path, aligned_scans, pipeline):
    check_alike(*both_ways(tmp_path, aligned_scans, "-c", pipeline, "--no-align", "--memory", "100MB"), 2e-3)


def test_areas_and_partial_overlap_leave_whole_tiles_empty(tmp_path, scans):
    current = site()[1]
    scans = scans[0], write_ply(tmp_path / "current.ply", current[current[:, 0] < UTM[0] + 3])
    box = "{},{},{},{}".format
    areas = "--exclude", box(UTM[0] - 1, UTM[1] + 2.2, UTM[0] + 6, UTM[1] + 6), "--stable", box(*UTM[:2], *UTM[:2] + 2)
    tiled, _ = both_ways(tmp_path, scans, *areas)
    change = read_ply(tiled.folder / "change.ply")
    x, y = change["x"] - UTM[0], change["y"] - UTM[1]
    assert ((change["status"] == 4) == (y > 2.2))[abs(y - 2.2) > 1e-4].all()
    assert (change["status"][(y < 2.2) & (x > 3.2)] == 2).mean() > 0.999
    assert not change["stable"][x > 2.001].any()
    assert tiled.regions["peak_displacement"].min() < -0.14


def test_a_closed_surface_keeps_one_sign_though_each_tile_is_open(tmp_path):
    rng = np.random.default_rng(0)
    directions = rng.normal(size=(2, 250_000, 3))
    directions /= np.linalg.norm(directions, axis=2, keepdims=True)
    radius = 1 + np.array([[0], [5 * MM]]) * (abs(directions).max(2) > 0.98) + 0.3 * MM * rng.normal(size=(2, 250_000))
    scans = [write_ply(tmp_path / f"{k}.ply", points) for k, points in enumerate(directions * radius[..., None])]
    tiled, whole = both_ways(tmp_path, scans, "--no-align", "--tolerance", "1mm")
    check_alike(tiled, whole)
    assert tiled.regions["mean_displacement"] == pytest.approx([5 * MM] * 6, rel=0.1)


def test_attributes_the_system_and_exports_survive(tmp_path):
    reference, current = site(120_000)
    rows = np.arange(len(reference))
    attributes = {"Classification": rows % 7, "Intensity": rows % 1000, "PulseWidth": rows / 8}
    attributes["GpsTime"] = 3e8 * (rows > 100_000)  # Early pieces do not show that it is in use.
    scans = write_las(tmp_path / "a.laz", reference, "EPSG:32632", **attributes), write_ply(tmp_path / "b.ply", current)
    options = "--format", "laz", "--export", "geotiff,outlines,aligned"
    tiled = run(tmp_path / "out", scans, "--memory", "130MB", *options)
    assert tiles_of(tiled) > 1
    for name, points in (("change", reference), ("aligned", move(tiled.pose, current))):
        tool("pdal", "translate", tiled.folder / f"{name}.laz", tmp_path / f"{name}.txt", "--writers.text.precision=5")
        table = np.genfromtxt(tmp_path / f"{name}.txt", delimiter=",", names=True)
        assert np.c_[table["X"], table["Y"], table["Z"]] == pytest.approx(points, abs=1e-4, rel=0)
        header = json.loads(tool("pdal", "info", "--metadata", tiled.folder / f"{name}.laz"))["metadata"]
        assert "UTM zone 32N" in header["spatialreference"]
        assert [header["minx"], header["maxz"]] == pytest.approx([table["X"].min(), table["Z"].max()], abs=1e-4, rel=0)
        assert name == "aligned" or all((table[key] == values).all() for key, values in attributes.items())
    value = tool("gdallocationinfo", "-valonly", "-geoloc", "-b", 1, tiled.folder / "change.tif", *UTM[:2] + 2.5)
    assert float(value) == pytest.approx(11.5 * MM, abs=1.5 * MM)
    assert f"Feature Count: {len(tiled.regions['region'])}" in tool(
        "ogrinfo", "-so", "-al", tiled.folder / "regions.gpkg"
    )


@pytest.mark.parametrize("suffix", ["las", "pcd", "csv"])
def test_every_format_is_written_and_read_in_pieces(tmp_path, scans, suffix):
    written = run(tmp_path / "out", scans, *LITTLE, "--format", suffix).folder / f"change.{suffix}"
    in_pieces, whole = (json.loads(stillpoint("info", written, "--json", *limit)) for limit in (LITTLE, ()))
    original = json.loads(stillpoint("info", scans[0], "--json"))
    assert in_pieces["points"] == whole["points"] == original["points"]
    assert in_pieces["attributes"] == whole["attributes"]
    assert in_pieces["max"] == whole["max"] == pytest.approx(original["max"], abs=1e-4, rel=0)


def test_a_corridor_of_20_km_keeps_a_tenth_of_a_millimetre(tmp_path):
    """It fits into memory, but floats about one origin would have steps of 1 mm at its ends."""
    rng = np.random.default_rng(0)
    along, around = rng.random((2, 2, 150_000)) * [[[20_000]], [[2]]]
    along = along // 500 * 500 + along % 500 / 100  # It is scanned for 5 m in every 500.
    bulge = np.array([[0], [0.4 * MM]]) * (along > 19_400)
    across = 0.1 * np.sin(3 * along) * np.cos(2 * around) + bulge + 0.02 * MM * rng.normal(size=along.shape)
    walls = np.stack([along + across, along - across, np.sqrt(2) * around], axis=2) / np.sqrt(2) + UTM
    scans = [write_ply(tmp_path / f"{k}.ply", points) for k, points in enumerate(walls)]
    result = run(tmp_path / "out", scans, "--no-align")
    change = read_ply(result.folder / "change.ply")
    assert tiles_of(result) > 10
    assert np.nanquantile(abs(abs(change["displacement"]) - 0.4 * MM * (along[0] > 19_400)), 0.99) < 0.1 * MM
    assert (change["status"][along[0] > 19_400] == 1).mean() > 0.9
    assert (change["status"][along[0] < 19_400] == 1).mean() < 1e-3


def test_an_interrupted_run_resumes_with_the_same_bytes(tmp_path, scans):
    expected = run(tmp_path / "once", scans, *LITTLE)
    out = run(tmp_path / "out", scans, "--tolerance", "1m").folder
    command = [PROGRAM, "compare", *scans, "-o", out, "--format", "ply", *LITTLE]
    with subprocess.Popen(command) as process:
        while not (out / "unfinished-tiles/1.result").exists():
            assert process.poll() is None
            time.sleep(0.002)
        process.kill()
    assert not (out / "run.json").exists()
    shutil.copytree(out, tmp_path / "other")

    assert tiles_of(run(out, scans, *LITTLE), "found_measured") >= 2
    for name in ("change.ply", "regions.csv", "transform.txt", "report.html"):
        assert (out / name).read_bytes() == (expected.folder / name).read_bytes(), name
    assert sorted(path.name for path in out.iterdir()) == sorted(expected.record["outputs"])
    assert tiles_of(run(tmp_path / "other", scans, *LITTLE, "--tolerance", "3mm"), "found_measured") == 0


def test_tiles_of_an_input_that_has_changed_are_not_used(tmp_path, scans):
    scans = scans[0], shutil.copy(scans[1], tmp_path)
    count = int(run(tmp_path / "out", scans, *LITTLE, "--prepare").printed)
    stillpoint("tile", tmp_path / "out", 0)
    assert f"0 to {count - 1}" in stillpoint("tile", tmp_path / "out", count, status=2)
    write_ply(tmp_path / "current.ply", site(seed=1)[1])
    assert tiles_of(run(tmp_path / "out", scans, *LITTLE), "found_measured") == 0
    assert "--prepare" in stillpoint("tile", tmp_path / "out", 0, status=2)


@pytest.mark.parametrize("memory", [(), LITTLE])
def test_align_leaves_the_tiles_of_an_unfinished_comparison(tmp_path, scans, memory):
    run(tmp_path, scans, *LITTLE, "--prepare")
    stillpoint("tile", tmp_path, 0)
    run(tmp_path, scans, *memory, command="align")
    assert tiles_of(run(tmp_path, scans, *LITTLE), "found_measured") == 1


def test_align_moves_a_scan_that_does_not_fit(tmp_path, scans):
    result = run(tmp_path, scans, *LITTLE, command="align")
    current = xyz(read_ply(scans[1]))
    assert pose_error(result.pose, np.linalg.inv(MISPLACEMENT), current) < 0.15 * MM
    assert xyz(read_ply(tmp_path / "aligned.ply")) == pytest.approx(move(result.pose, current), abs=1e-7, rel=0)


def test_an_untrusted_pose_ends_the_run_before_any_tile(tmp_path):
    rng = np.random.default_rng(0)
    dense = [np.repeat(scan, 8, 0) + 1e-5 * rng.normal(size=(8 * len(scan), 3)) for scan in two_blocks()]
    scans = [write_ply(tmp_path / f"{k}.ply", points + (50 * k, 0, 0)) for k, points in enumerate(dense)]
    result = run(tmp_path / "out", scans, *LITTLE, "--no-align", status=3)
    assert sorted(path.name for path in result.folder.iterdir()) == [
        "fit.columns",
        "pipeline.yaml",
        "report.html",
        "run.json",
    ]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--memory", "20MB"], "or more"),
        (["--memory", "4"], "such as 4GB"),
        (["--memory", "4 gallons"], "such as 4GB"),
        ([*LITTLE, "--set", "surface_distance.max_depth=5"], "longest length"),
    ],
)
def test_a_limit_that_cannot_be_kept_is_an_error(tmp_path, scans, options, words):
    assert words in run(tmp_path / "out", scans, *options, status=2).printed
    assert not (tmp_path / "out").exists()


def test_words_stay_with_their_points(tmp_path, scans):
    """Each piece of the file meets the words in another order."""
    points = site()[0]
    words = np.array(["rock", "007", "grass", "wall"])[np.arange(len(points)) // 30_000 % 4]
    rows = (f"{x:.4f},{y:.4f},{z:.4f},{word}\n" for (x, y, z), word in zip(points, words, strict=True))
    (tmp_path / "named.csv").write_text("x,y,z,kind\n" + "".join(rows))
    result = run(tmp_path / "out", (tmp_path / "named.csv", scans[1]), *LITTLE, "--format", "csv")
    assert tiles_of(result) >= 4
    with (result.folder / "change.csv").open() as file:
        assert [row["kind"] for row in csv.DictReader(file)] == list(words)
