"""Coordinates that are not true lengths with z up. GDAL converts the same site into each system."""

import json

import numpy as np
import pytest
from monitoring import Series, name_on
from support import bump, compare, motion, move, scan, stillpoint, tool, write_box, write_ply, xyz

# A site of 100 m with a mound, in a map that is true there.
SITE = "+proj=tmerc +lat_0={} +lon_0={} +datum=WGS84"
TOP, VOLUME = np.array([60, 40]), 0.6 * 2 * np.pi * 6**2
RNG = np.random.default_rng(0)
REFERENCE, CURRENT = (50 * scan(RNG, lift) + (0, 0, 300) for lift in (None, bump))
MISPLACED = move(motion(0.05, (0.1, -0.2, 0.1), (50, 50, 300)), CURRENT)
SYSTEMS = {"EPSG:3857": (48, 9), "EPSG:4326": (60, -150), "EPSG:4978": (-34, 151), "EPSG:3035": (68, 30)}


def into(crs, points, place=None):
    lines = "\n".join(f"{x:.6f} {y:.6f} {z:.6f}" for x, y, z in np.atleast_2d(points))
    site = SITE.format(*(place or SYSTEMS[crs]))
    return np.loadtxt(tool("gdaltransform", "-s_srs", site, "-t_srs", crs, given=lines).splitlines(), ndmin=2)


def labelled(path, points, crs):
    """LAS through PDAL, in steps that are fine enough for degrees."""
    ply = write_ply(path.with_suffix(".ply"), points)
    options = {"a_srs": crs, "minor_version": 4}
    for axis, values in zip("xyz", points.T, strict=True):
        options |= {f"scale_{axis}": 1e-9 if np.ptp(values) < 1 else 1e-4, f"offset_{axis}": round(values[0], 2)}
    tool("pdal", "translate", ply, path, *(f"--writers.las.{key}={value}" for key, value in options.items()))
    return path


def in_system(folder, crs, label=None):
    pair = zip(("a.las", "b.las"), (REFERENCE, MISPLACED), strict=True)
    return [labelled(folder / name, into(crs, points), label or crs) for name, points in pair]


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    result = compare(tmp_path_factory.mktemp("plain"), REFERENCE, MISPLACED)
    assert result.regions["volume"] == pytest.approx([VOLUME], rel=0.1)
    return result


def check_like(result, plain):
    assert result.regions["volume"] == pytest.approx(plain.regions["volume"], rel=0.02)
    assert result.regions["peak_displacement"] == pytest.approx(plain.regions["peak_displacement"], rel=0.03)


@pytest.mark.parametrize("crs", SYSTEMS)
def test_lengths_are_true_and_places_are_the_files(tmp_path, plain, crs):
    result = compare(tmp_path, *in_system(tmp_path, crs), "--export", "geotiff,outlines")
    check_like(result, plain)
    per_metre = np.array([2e-5, 2e-5, 1]) if crs == "EPSG:4326" else 1
    assert abs((xyz(result.change) - into(crs, REFERENCE)) / per_metre).max() < 0.001
    assert abs((move(result.pose, into(crs, MISPLACED)) - into(crs, CURRENT)) / per_metre).max() < 0.02
    assert abs((xyz(result.regions) - into(crs, xyz(plain.regions))) / per_metre).max() < 0.5
    top = into("EPSG:4326", [*TOP, 300], SYSTEMS[crs])[0, :2]
    shown = tool("gdallocationinfo", "-valonly", "-b", "1", "-wgs84", result.folder / "change.tif", *map(str, top))
    assert float(shown) == pytest.approx(plain.regions["peak_displacement"][0], rel=0.1)
    outline = (result.folder / "regions.gpkg").rename(tmp_path / "regions.gpkg")
    again = compare(tmp_path / "again", tmp_path / "a.las", tmp_path / "b.las", "--exclude", outline)
    assert abs(again.regions["volume"]).sum() < 0.05 * VOLUME


def test_a_projection_that_distorts_by_a_third_of_a_per_cent_is_undone_and_utm_is_left(tmp_path):
    def axes(crs, place):
        scans = (into(crs, points, place) for points in (REFERENCE, CURRENT))
        return compare(tmp_path, *scans, "--crs", crs, command="align").record.get("axes")

    assert axes("EPSG:32632", (48, 11)) is None
    # The scale of UTM, 7.5 degrees off its meridian.
    scale = 0.9996 / np.sqrt(1 - (np.cos(np.radians(48)) * np.sin(np.radians(7.5))) ** 2)
    assert np.diag(axes("EPSG:32632", (48, 16.5))) == pytest.approx([1 / scale, 1 / scale, 1], abs=5e-5)


@pytest.mark.parametrize(("crs", "words"), [("EPSG:4326", "longitude, then latitude"), ("EPSG:4978", "Earth-centred")])
def test_files_without_a_system_are_known_by_their_numbers(tmp_path, plain, crs, words):
    scans = into(crs, REFERENCE), into(crs, MISPLACED)
    result = compare(tmp_path, *scans)
    check_like(result, plain)
    assert words in result.printed
    stillpoint("compare", tmp_path / "reference.ply", tmp_path / "current.ply", "-o", tmp_path / "laz")
    written = json.loads(stillpoint("info", tmp_path / "laz" / "change.laz", "--json"))
    assert written["min"][:2] == pytest.approx(scans[0].min(0)[:2], abs=1e-8 if crs == "EPSG:4326" else 1e-4, rel=0)


@pytest.mark.parametrize(
    ("first", "second"), [("EPSG:32656", "EPSG:4978"), ("EPSG:4978", "EPSG:4326"), ("EPSG:4326", "EPSG:32656")]
)
def test_each_kind_of_system_is_converted_into_the_others(tmp_path, plain, first, second):
    reference = labelled(tmp_path / "a.las", into(first, REFERENCE, (-34, 151)), first)
    current = labelled(tmp_path / "b.las", into(second, CURRENT, (-34, 151)), second)
    check_like(compare(tmp_path, reference, current, "--no-align"), plain)


def test_two_datums_are_left_to_the_alignment(tmp_path, plain):
    reference = labelled(tmp_path / "a.las", REFERENCE + (6e5, 5e6, 0), "EPSG:26911")
    current = labelled(tmp_path / "b.las", CURRENT + (6e5 - 1.2, 5e6 + 0.9, 0), "EPSG:32611")
    result = compare(tmp_path, reference, current)
    check_like(result, plain)
    assert "The alignment takes up the offset" in result.printed
    assert "Leave --no-align out" in compare(tmp_path, reference, current, "--no-align", status=2).printed


@pytest.mark.parametrize("label", ["EPSG:4978", "EPSG:4326"])
def test_a_label_that_the_numbers_contradict_is_ignored(tmp_path, plain, label):
    scans = [labelled(tmp_path / f"{k}.las", p + (5e5, 4.9e6, 0), label) for k, p in enumerate((REFERENCE, MISPLACED))]
    result = compare(tmp_path, *scans)
    check_like(result, plain)
    assert "The label of 0.las is ignored" in result.printed
    assert result.record["crs"] == ""
    assert "Correct --crs" in compare(tmp_path, *scans, "--crs", label, status=2).printed


def test_options_overrule_a_wrong_label(tmp_path, plain):
    result = compare(tmp_path, *in_system(tmp_path, "EPSG:3857", "EPSG:32632"), "--crs", "EPSG:3857")
    check_like(result, plain)
    assert "as --crs says" in result.printed
    scans = [
        labelled(tmp_path / f"{k}.las", p + (1e6, 2e5, 0), "EPSG:2263") for k, p in enumerate((REFERENCE, MISPLACED))
    ]
    result = compare(tmp_path, *scans, "--unit", "m")
    assert result.record["unit"] == "m"
    assert "says that it is in us-ft" in result.printed


def test_y_may_be_up(tmp_path, plain):
    turn = np.array([[1, 0, 0], [0, 0, 1], [0, -1, 0]])
    scans = REFERENCE @ turn.T, MISPLACED @ turn.T
    result = compare(tmp_path, *scans, "--up", "y")
    check_like(result, plain)
    assert np.nanmedian(result.change["NormalY"]) > 0.9
    assert xyz(result.regions) == pytest.approx(xyz(plain.regions) @ turn.T, abs=0.5)
    for area in ("40,0,-60,80,1000,-20", write_box(tmp_path / "mound.geojson", (40, 20, 80, 60))):
        assert len(compare(tmp_path, *scans, "--up", "y", "--exclude", area).regions["region"]) == 0


def test_exchanged_axes_are_named(tmp_path):
    exchanged = (CURRENT + (6e5, 5e6, 0))[:, [1, 0, 2]]
    assert "easting and northing exchanged" in compare(tmp_path, REFERENCE + (6e5, 5e6, 0), exchanged, status=2).printed
    degrees = into("EPSG:4326", REFERENCE)[:, [1, 0, 2]]
    assert "longitude comes first" in compare(tmp_path, degrees, degrees, status=2).printed


def test_tiles_and_a_series_work_in_degrees(tmp_path):
    rng = np.random.default_rng(1)
    large = [into("EPSG:4326", 50 * scan(rng, lift, 150_000)) for lift in (None, bump)]
    result = compare(tmp_path, *large, "--memory", "90MB")
    assert next(stage for stage in result.record["stages"] if stage["name"] == "tiles")["tiles"] > 1
    assert result.regions["volume"] == pytest.approx([VOLUME], rel=0.1)
    series = Series(tmp_path / "series")
    for day, points in enumerate((large[0][:20_000], large[1][:20_000], large[1][-20_000:])):
        series.run("add", write_ply(tmp_path / f"{name_on(day)}.ply", points))
    (region,) = series.regions("confirmed")
    assert region["volume"] == pytest.approx(VOLUME, rel=0.1)
