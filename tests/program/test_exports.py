"""The exports, read back by GDAL's own programs."""

import csv
import json
from xml.etree import ElementTree

import numpy as np
import pytest
from support import (
    MM,
    UTM,
    bump,
    bump_pair,
    compare,
    motion,
    move,
    read_csv,
    scan,
    stillpoint,
    terrain,
    tool,
    wall_pair,
    xyz,
)

EAST, NORTH = UTM[:2]


def step(x, y):
    """An L of 0.48 square metres that rose by 8 mm."""
    return 8 * MM * ((x > 0.2) & (y > 0.2) & (((x < 0.6) & (y < 1.0)) | ((x < 1.0) & (y < 0.6))))


def flat(x, y):
    return 0 * x


def write_las(path, points):
    np.savetxt(path.with_suffix(".txt"), points, "%.5f", ",", header="X,Y,Z", comments="")
    scaling = [
        f"--writers.las.{key}_{axis}={value}"
        for axis, at in zip("xyz", UTM, strict=True)
        for key, value in (("scale", 1e-5), ("offset", at))
    ]
    tool("pdal", "translate", path.with_suffix(".txt"), path, "--writers.las.a_srs=EPSG:32632", *scaling)
    return path


@pytest.fixture(scope="module")
def scans(tmp_path_factory):
    """The reference has a hole around (1.5, 0.5), and the current scan one around (1.5, 1.5)."""
    folder, rng = tmp_path_factory.mktemp("scans"), np.random.default_rng(0)

    def holed(points, y):
        return points[np.hypot(points[:, 0] - 1.5, points[:, 1] - y) > 0.2] + UTM

    reference, current = (scan(rng, lift, 40_000, surface=flat) for lift in (None, step))
    return write_las(folder / "a.las", holed(reference, 0.5)), write_las(folder / "b.las", holed(current, 1.5))


@pytest.fixture(scope="module")
def result(scans, tmp_path_factory):
    return compare(
        tmp_path_factory.mktemp("run"), *scans, "--no-align", "--export", "geotiff,outlines", "--tolerance=4mm"
    )


def bands_at(path, x, y):
    return [float(line) for line in tool("gdallocationinfo", "-valonly", "-geoloc", path, x, y).split()]


def select(path, columns):
    table = tool(
        "ogr2ogr", "-f", "CSV", "/vsistdout/", path, "-dialect", "sqlite", "-sql", f"SELECT {columns} FROM regions"
    )
    return np.array(list(csv.reader(table.splitlines()))[1:], float)


def test_the_geotiff_has_the_right_value_at_a_known_position(result):
    path = result.folder / "change.tif"
    for x, y in ((0.4, 0.9), (0.9, 0.4), (0.23, 0.5), (0.5, 0.23)):
        displacement, lod95, status, *_ = bands_at(path, EAST + x, NORTH + y)
        assert (displacement, status) == (pytest.approx(8 * MM, abs=MM), 1)
        assert 0 < lod95 < 3 * MM
    for x, y in ((0.9, 0.9), (0.17, 0.5), (0.5, 0.17), (0.4, 1.6)):
        assert bands_at(path, EAST + x, NORTH + y)[:3:2] == [pytest.approx(0, abs=MM), 0]
    assert np.isnan(bands_at(path, EAST + 1.5, NORTH + 0.5)).all()
    assert bands_at(path, EAST + 1.5, NORTH + 1.5) == pytest.approx([np.nan, np.nan, 2] + 4 * [np.nan], nan_ok=True)
    info = json.loads(tool("gdalinfo", "-json", path))
    assert 'ID["EPSG",32632]' in info["coordinateSystem"]["wkt"]
    assert [(band["description"], band["noDataValue"]) for band in info["bands"]] == [
        (name, "NaN")
        for name in ("displacement", "lod95", "status", "motion_x", "motion_y", "motion_z", "motion_lod95")
    ]


def test_every_epoch_gets_the_same_grid_and_the_same_run_the_same_bytes(result, scans, tmp_path):
    part = scan(np.random.default_rng(1), surface=flat) * [0.5, 0.7, 1] + UTM
    other = compare(tmp_path / "other", scans[0], part, "--no-align", "--export", "geotiff")
    first, second = (json.loads(tool("gdalinfo", "-json", run.folder / "change.tif")) for run in (result, other))
    assert (first["size"], first["geoTransform"]) == (second["size"], second["geoTransform"])
    again = compare(tmp_path, *scans, "-c", result.folder / "pipeline.yaml", "--threads", 1)
    for name in ("change.tif", "regions.gpkg", "report.html"):
        assert (again.folder / name).read_bytes() == (result.folder / name).read_bytes()


def test_outlines_enclose_the_regions(result, scans, tmp_path):
    inside = ", ".join(
        f"ST_Contains(geom, ST_GeomFromText('POINT({EAST + x} {NORTH + 0.9})', 32632))" for x in (0.4, 0.8)
    )
    [row] = select(
        result.folder / "regions.gpkg", f"region, volume, ST_Area(geom), ST_IsValid(geom), ST_SRID(geom), {inside}"
    )
    assert row == pytest.approx([1, result.regions["volume"][0], 0.48, 1, 32632, 1, 0], rel=0.04)
    assert row[4] == 32632

    geojson = compare(tmp_path, *scans, "--no-align", "--export", "outlines", "--set", "outlines.file=regions.geojson")
    [feature] = json.loads((geojson.folder / "regions.geojson").read_text())["features"]
    assert feature["geometry"]["coordinates"][0][0][0] == pytest.approx(
        [9, 47.85], abs=0.01
    )  # Degrees, as the standard has it
    # They serve as an area for the next run, also into the same folder.
    masked = compare(tmp_path, *scans, "--no-align", "--exclude", geojson.folder / "regions.geojson")
    assert masked.record["status"]["changed"] < 0.02 * result.record["status"]["changed"]


def test_the_styles_for_qgis_suit_their_layers(tmp_path):
    result = compare(tmp_path, *bump_pair()[:2], "--export", "geotiff,outlines,vectors", "--section", "0,0.8,2,0.8")
    ramp = ElementTree.parse(result.folder / "change.qml").findall(".//item")
    values = [float(item.get("value")) for item in ramp]
    assert values == sorted(values) == pytest.approx([-value for value in reversed(values)])
    assert 10 * MM < values[-1] < 15 * MM
    assert ramp[-1].get("label") == f"+{values[-1] / MM:g} mm"
    # GDAL reads a rule's condition as QGIS does.
    for layer, matching in (("regions", ["Moved"]), ("vectors", ["Motion"])):
        rules = ElementTree.parse(result.folder / f"{layer}.qml").findall(".//rule")
        found = [
            rule.get("label").split(",")[0]
            for rule in rules
            if rule.get("filter") != "ELSE"
            and "OGRFeature" in tool("ogrinfo", "-al", "-where", rule.get("filter"), result.folder / f"{layer}.gpkg")
        ]
        assert found == matching
    assert "A vertical cut from (0.0" in (result.folder / "report.html").read_text()


def test_a_wall_is_gridded_face_on(tmp_path):
    scanner = ",".join(map(str, UTM + [2, -5, 1]))
    line = ",".join(map(str, [*(UTM + [2, 0, 1.5]), *(UTM + [4, 0, 1.5])]))
    result = compare(tmp_path, *wall_pair(), "--scanner", scanner, "--export", "geotiff,outlines", "--section", line)
    assert bands_at(result.folder / "change.tif", 3, 801.5)[0] == pytest.approx(10 * MM, abs=MM)
    assert "change.tif is no plan" in result.printed
    assert select(result.folder / "regions.gpkg", "ST_IsValid(geom), ST_X(ST_Centroid(geom))")[0] == pytest.approx(
        [1, EAST + 3], abs=0.05, rel=0
    )
    rows = [
        row
        for row in csv.DictReader((result.folder / "section.csv").read_text().splitlines())
        if row["scan"] == "current"
    ]
    top = max(rows, key=lambda row: float(row["height"]))
    assert (float(top["chainage"]), float(top["height"])) == (
        pytest.approx(1, abs=0.1),
        pytest.approx(10 * MM, abs=1.5 * MM),
    )


def test_sections_follow_lines_with_corners(tmp_path):
    rng = np.random.default_rng(0)
    lines = [[[0.2, 0.8], [1.2, 0.8], [1.2, 1.8]], [[5, 5], [6, 6]]]
    (tmp_path / "lines.geojson").write_text(json.dumps({"type": "MultiLineString", "coordinates": lines}))
    result = compare(
        tmp_path,
        scan(rng),
        scan(rng, bump),
        "--no-align",
        "--section",
        tmp_path / "lines.geojson",
        "--section",
        "0,1,2,1",
    )
    assert "1 of the 2 lines of lines.geojson miss" in result.printed
    rows = list(csv.DictReader((result.folder / "section.csv").read_text().splitlines()))
    for name, lift in (("reference", 0), ("current", 1)):
        chainage, height, x, y = np.array(
            [[row[key] for key in ("chainage", "height", "x", "y")] for row in rows if row["scan"] == name], float
        ).T
        assert len(chainage) > 200
        assert np.abs(height - terrain(x, y) - lift * bump(x, y)).max() < 3 * MM
        assert np.abs(chainage - (x - 0.2 + y - 0.8)).max() < 0.02
    peak = max((row for row in rows if row["displacement"]), key=lambda row: float(row["displacement"]))
    assert (float(peak["chainage"]), peak["status"]) == (pytest.approx(1, abs=0.05), "changed")
    assert {row["status"] for row in rows if row["scan"] == "current"} == {""}
    assert "Section 1" in ElementTree.parse(result.folder / "section-2.svg").getroot().itertext()


def test_the_aligned_scan_is_exported_and_no_export_outlives_its_run(tmp_path):
    rng = np.random.default_rng(0)
    reference, current = scan(rng), move(motion(0.3, (0.01, 0, 0.01)), scan(rng, bump))
    result = compare(tmp_path, reference, current, "--export", "aligned", "--export", "geotiff")
    assert np.abs(xyz(read_csv(result.folder / "aligned.csv")) - move(result.pose, current)).max() < 1e-9
    compare(tmp_path, reference, current)
    assert sorted(path.name for path in result.folder.iterdir()) == sorted(result.record["outputs"])


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--export", "geotif"], "'geotiff'"),
        (["--export", "geotiff", "--set", "geotiff.file=../x.tif"], "its name alone"),
        (["--export", "geotiff", "--set", "geotiff.file=x.png"], "must end in .tif"),
        (["--export", "geotiff", "--set", "geotiff.cell=0.001mm"], "Choose larger ones"),
        (["--export", "geotiff", "--set", "geotiff.bounds=0,0,1,1"], "within the bounds"),
        (["--section", "0,0,1,1", "--set", "section.file=regions"], "two results would be called 'regions.csv'"),
        (["--section", "0,0,1"], "has 3 numbers"),
        (["--section", "0,0,1,1"], "no line meets the reference"),
        (["--section", "missing.gpkg"], "missing.gpkg"),
    ],
)
def test_a_bad_export_names_its_cause_and_leaves_nothing(scans, tmp_path, options, cause):
    assert cause in stillpoint("compare", *scans, "-o", tmp_path / "out", "--no-align", *options, status=2)
    assert not (tmp_path / "out").exists()


def test_an_export_must_come_last(scans, tmp_path):
    (tmp_path / "p.yaml").write_text("stages: [normals, surface_distance, geotiff, significance]")
    assert "Move it below 'significance'" in stillpoint(
        "compare", *scans, "-o", tmp_path, "-c", tmp_path / "p.yaml", status=2
    )
