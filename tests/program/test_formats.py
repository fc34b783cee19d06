"""Epochs that are no plain clouds of points, what files say about their points, and our files in other programs."""

import bz2
import gzip
import json
import lzma
import struct
import zipfile
from datetime import UTC, datetime

import laspy
import numpy as np
import pytest
from support import (
    MM,
    UTM,
    bump,
    bump_pair,
    compare,
    move,
    public_data,
    read_csv,
    read_ply,
    scan,
    stillpoint,
    terrain,
    tool,
    write_ply,
    xyz,
)

US_FOOT = 1200 / 3937
REFERENCE, CURRENT, POSE = bump_pair()
IN_PLACE = move(POSE, CURRENT)
BUMP_VOLUME = 12 * MM * 2 * np.pi * 0.12**2
IN_TILES = "--memory", "150MB"


def info(path, *options):
    return json.loads(stillpoint("info", path, "--json", *options))


def check_bump(result, volume=BUMP_VOLUME):
    assert result.regions["volume"] == pytest.approx([volume], rel=0.15)


def cells(side=160, lift=None, seed=0):
    """The centres of a raster over support.terrain, by row from the north and by column."""
    axis = (np.arange(side) + 0.5) * 2 / side
    x, y = np.meshgrid(axis, axis[::-1])
    noise = 0.5 * MM * np.random.default_rng(seed).normal(size=x.shape)
    return np.dstack([x, y, terrain(x, y) + (lift(x, y) if lift else 0) + noise]) + UTM


def write_grid(path, centres, no_data="NODATA_value -9999"):
    rows, columns, _ = centres.shape
    cell = 2 / round(2 / (centres[0, 1, 0] - centres[0, 0, 0]))
    west, south = centres[-1, 0, :2] - cell / 2
    header = f"ncols {columns}\nnrows {rows}\nxllcorner {west:.6f}\nyllcorner {south:.6f}\ncellsize {cell}\n{no_data}"
    np.savetxt(path, centres[..., 2], "%.5f", header=header.strip(), comments="")
    return path


def translated(source, name, *options):
    tool("gdal_translate", "-q", "-oo", "DATATYPE=Float64", *options, source, source.with_name(name))
    return source.with_name(name)


def write_with_laspy(path, points, point_format=6, version="1.4", keys=None, extra=(), encoding=0, **fields):
    header = laspy.LasHeader(point_format=point_format, version=version)
    header.scales, header.offsets, header.global_encoding.value = [1e-4] * 3, np.round(points[0]), encoding
    header.add_extra_dims(list(extra))
    if keys:
        shorts = [1, 1, 0, len(keys), *(n for key, value in keys.items() for n in (key, 0, 1, value))]
        header.vlrs.append(laspy.VLR("LASF_Projection", 34735, record_data=struct.pack(f"<{len(shorts)}H", *shorts)))
    las = laspy.LasData(header)
    las.x, las.y, las.z = points.T
    for name, values in fields.items():
        las[name] = values
    las.write(path)
    return path


def written(folder, reference, suffix="laz", *options):
    """The change map of a reference that is REFERENCE + UTM with some attributes."""
    current = write_ply(folder / "current.ply", IN_PLACE + UTM)
    stillpoint("compare", reference, current, "-o", folder / suffix, "--no-align", "--format", suffix, *options)
    return folder / suffix / f"change.{suffix}"


def in_pdal(path):
    text = path.with_name("by-pdal.csv")
    tool("pdal", "translate", path, text)
    return read_csv(text)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.asc", None),
        ("grid.txt", ("-of", "AAIGrid")),
        ("a.tif", ("-co", "TILED=YES", "-co", "COMPRESS=DEFLATE")),
        ("a.img", ()),
        ("a.grd", ("-of", "GS7BG")),
        ("a.gpkg", ("-ot", "Float32", "-a_srs", "EPSG:25832")),
    ],
)
def test_a_raster_is_the_centres_of_its_cells_that_have_data(tmp_path, name, options):
    centres = cells()
    centres[:30, :50, 2] = -9999
    path = write_grid(tmp_path / "a.asc", centres)
    result = compare(tmp_path, path if options is None else translated(path, name, *options), CURRENT + UTM)
    assert xyz(result.change) == pytest.approx(centres[centres[..., 2] > 0], abs=0.05 * MM, rel=0)
    assert "Left out" not in result.printed
    check_bump(result)


@pytest.mark.parametrize("null", ["", "null: *\n"])
def test_a_star_in_a_grid_of_grass_is_a_gap(tmp_path, null):
    (tmp_path / "a.txt").write_text(
        f"north: 14\nsouth: 10\neast: 26\nwest: 20\nrows: 2\ncols: 3\n{null}* 2 3\n4 * 6.5\n"
    )
    facts = info(tmp_path / "a.txt")
    assert (facts["points"], facts["min"], facts["max"]) == (4, [21, 11, 2], [25, 13, 6.5])


def test_a_raster_states_its_scale_its_system_and_the_unit_of_its_heights(tmp_path):
    centres = cells()
    centres[..., 2] = np.round((centres[..., 2] / US_FOOT - 2600) / 1e-4)
    options = "-ot", "Int32", "-a_scale", 1e-4, "-a_offset", 2600, "-a_srs", "EPSG:26910+6360"
    result = compare(
        tmp_path, translated(write_grid(tmp_path / "a.asc", centres), "a.tif", *options), tmp_path / "a.tif"
    )
    assert (result.record["unit"], result.record["height_unit"]) == ("m", "us-ft")
    assert result.change["z"] * US_FOOT == pytest.approx(cells()[..., 2].ravel(), abs=0.02 * MM, rel=0)


def test_a_folder_of_rasters_is_one_epoch_also_in_tiles(tmp_path):
    centres = cells(600)
    centres[:200, :, 2] = -32768
    (tmp_path / "tiles").mkdir()
    (tmp_path / "tiles" / "readme.txt").write_text("Flown in May\n")
    for number, part in enumerate(np.split(centres, [100, 450])):
        translated(write_grid(tmp_path / "tiles" / "part", part, ""), f"{number}.tif")
    current = write_grid(tmp_path / "b.asc", cells(600, bump, 1))
    whole, tiled = (compare(tmp_path / f"run{len(o)}", tmp_path / "tiles", current, *o) for o in ((), IN_TILES))
    assert "Measured in" in tiled.printed
    for result in (whole, tiled):
        assert xyz(result.change) == pytest.approx(centres[200:].reshape(-1, 3), abs=0.01 * MM, rel=0)
        check_bump(result)


def test_a_series_keeps_what_lies_beside_its_reference(tmp_path):
    first = write_grid(tmp_path / "first.asc", cells())
    options = "-a_srs", "EPSG:25832", "-co", "PROFILE=BASELINE", "-co", "TFW=YES"
    stillpoint("series", "add", tmp_path / "series", translated(first, "dem.2024-03-01.tif", *options))
    for file in tmp_path.glob("dem.*"):
        file.unlink()
    second = write_grid(tmp_path / "dem.2024-03-02.asc", cells(lift=bump, seed=1))
    assert "1 unconfirmed" in stillpoint("series", "add", tmp_path / "series", second)
    assert "zone 32N" in (tmp_path / "series/epochs/dem.2024-03-02/run.json").read_text()


def test_a_raster_that_is_damaged_or_has_no_heights_is_refused(tmp_path):
    grid = write_grid(tmp_path / "a.asc", cells(20))
    lines = grid.read_text().splitlines(keepends=True)
    for content, cause in [
        (lines[:-1], "declares 400 cells but holds 380"),
        (lines + lines[-1:], "holds 420"),
        ([*lines[:8], lines[8].replace(" ", " x", 1), *lines[9:]], "line 9: a height is 'x"),
    ]:
        (tmp_path / "bad.asc").write_text("".join(content))
        assert cause in stillpoint("info", tmp_path / "bad.asc", status=2)
    (tmp_path / "cut.tif").write_bytes(translated(grid, "a.tif").read_bytes()[:-500])
    assert "cut off" in stillpoint("info", tmp_path / "cut.tif", status=2)
    picture = translated(grid, "ortho.tif", "-ot", "Byte", "-b", 1, "-b", 1, "-b", 1, "-scale", "-a_nodata", "none")
    assert "it is a picture" in stillpoint("info", picture, status=2)
    assert info(picture, "--band", 2)["points"] == 400
    assert "holds its own data" in stillpoint("info", translated(grid, "a.vrt"), status=2)
    nowhere = translated(grid, "b.tif", "-co", "PROFILE=BASELINE", "--config", "GDAL_PAM_ENABLED", "NO")
    assert "world file" in stillpoint("info", nowhere, status=2)


@pytest.mark.parametrize("marks", [[-9999], [0], [32767], [-3.4028235e38], [-10000, -9999, 65535]])
@pytest.mark.parametrize("shuffled", [False, True])
def test_a_constant_far_off_the_ground_is_no_surface(tmp_path, marks, shuffled):
    points = cells(40).reshape(-1, 3)
    points[:1000, 2] = np.resize(marks, 1000)
    np.savetxt(tmp_path / "a.xyz", np.random.default_rng(0).permutation(points) if shuffled else points, "%.5f")
    facts = info(tmp_path / "a.xyz")
    assert (facts["points"], facts["invalid"], len(facts["remarks"])) == (600, 1000, len(marks))
    assert [facts["min"][2], facts["max"][2]] == pytest.approx([points[1000:, 2].min(), points[1000:, 2].max()])


def test_level_ground_is_a_surface_unless_the_user_says_otherwise(tmp_path):
    floor, ceiling = scan(np.random.default_rng(0), count=3000, noise=0, surface=lambda x, y: 0 * x), REFERENCE[:3000]
    room = write_ply(tmp_path / "room.ply", np.vstack([floor, ceiling + [0, 0, 2.5]]))
    assert info(room)["points"] == 6000
    assert info(room, "--no-data", 0)["points"] == 3000
    pit = write_ply(tmp_path / "pit.ply", np.vstack([floor, ceiling + [0, 0, 50]]))
    assert (info(pit)["points"], info(pit, "--no-data", "none")["points"]) == (3000, 6000)


def roof(x, y):
    return 0.3 * abs(x - 1) + 0.2 * abs(y - 1)


def write_design(path):
    """The roof, in four faces."""
    corners = [(x, y, roof(x, y)) for x in range(3) for y in range(3)]
    faces = np.array([0, 1, 3, 4])[:, None] + [0, 3, 4, 1]
    if path.suffix == ".obj":
        lines = [f"v {x} {y} {z}" for x, y, z in corners] + ["f " + " ".join(map(str, face + 1)) for face in faces]
    else:
        lines = ["ply", "format ascii 1.0", "element vertex 9", *(f"property double {axis}" for axis in "xyz")]
        lines += ["property uchar layer", "element face 4", "property list uchar int vertex_indices", "end_header"]
        lines += [f"{x} {y} {z} 5" for x, y, z in corners] + ["4 " + " ".join(map(str, face)) for face in faces]
    path.write_text("\n".join(lines) + "\n")
    return path


@pytest.mark.parametrize("name", ["design.ply", "design.obj"])
def test_a_mesh_is_its_surface(tmp_path, name):
    design, built = write_design(tmp_path / name), scan(np.random.default_rng(0), bump, surface=roof)
    result = compare(tmp_path, design, built)
    check_bump(result)
    x, y, z = xyz(result.change).T
    assert z == pytest.approx(roof(x, y), abs=1e-12)
    assert list(zip(x[:9], y[:9], strict=True)) == [(i, j) for i in range(3) for j in range(3)]
    counts = np.histogram2d(x, y, 5)[0]
    assert counts == pytest.approx(np.full((5, 5), counts.mean()), rel=0.1)
    assert 0.5 < len(x) / len(built) < 3
    assert name.endswith("obj") or (result.change["layer"] == 5).all()
    check_bump(compare(tmp_path, built, design), -BUMP_VOLUME)
    assert info(design)["points"] == 9


def test_two_scanned_meshes_are_not_sampled_finer_than_they_were_scanned(tmp_path):
    """Within their faces they would have no noise, and so nothing would agree."""
    corners = np.arange(1, 1 + 100 * 100).reshape(100, 100)[:-1, :-1].reshape(-1, 1) + [0, 100, 101, 1]
    for name, centres in (("a.obj", cells(100)), ("b.obj", cells(100, bump, 1))):
        with (tmp_path / name).open("w") as file:
            np.savetxt(file, centres.reshape(-1, 3), "v %.5f %.5f %.5f")
            np.savetxt(file, corners, "f %d %d %d %d")
    result = compare(tmp_path, tmp_path / "a.obj", tmp_path / "b.obj")
    assert len(result.change["x"]) == 100 * 100
    check_bump(result)


def test_a_design_in_tiles_has_the_rows_that_it_has_in_memory(tmp_path):
    design, built = write_design(tmp_path / "a.ply"), scan(np.random.default_rng(0), bump, 400_000, surface=roof)
    whole, tiled = (compare(tmp_path / f"run{len(o)}", design, built, *o) for o in ((), IN_TILES))
    assert "Measured in" in tiled.printed
    assert (xyz(tiled.change) == xyz(whole.change)).all()
    check_bump(tiled)


def test_a_series_goes_on_whose_mesh_was_read_as_its_vertices(tmp_path):
    """So it was by version 0.1.0, whose pipelines do not have the setting."""
    first = tmp_path / "scan-1.obj"
    np.savetxt(first, REFERENCE, "v %.5f %.5f %.5f", footer="f 1 2 3", comments="")
    stillpoint(
        "series", "add", tmp_path / "series", first, write_ply(tmp_path / "scan-2.ply", CURRENT), "--mesh=vertices"
    )
    pipeline = tmp_path / "series/epochs/scan-1/pipeline.yaml"
    pipeline.write_text(pipeline.read_text().replace("mesh: vertices\n", ""))
    assert "vertices" not in pipeline.read_text()
    assert "1 confirmed" in stillpoint(
        "series", "add", tmp_path / "series", write_ply(tmp_path / "scan-3.ply", IN_PLACE)
    )


@pytest.mark.parametrize("suffix", ["gz", "bz2", "xz", "zip"])
def test_a_compressed_file_reads_like_its_content(tmp_path, suffix):
    plain, packed = tmp_path / "a.pts", tmp_path / f"a.pts.{suffix}"
    np.savetxt(plain, np.c_[REFERENCE, np.arange(len(REFERENCE))], "%.4f")
    if suffix == "zip":
        with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.write(plain, "survey/a.pts")
    else:
        packed.write_bytes({"gz": gzip, "bz2": bz2, "xz": lzma}[suffix].compress(plain.read_bytes()))
    assert info(packed) | {"file": ""} == info(plain) | {"file": ""}
    assert info(tmp_path)["points"] == len(REFERENCE)
    plain.unlink()
    assert info(tmp_path)["attributes"] == ["Intensity"]

    whole = packed.read_bytes()
    for damaged in (whole[: len(whole) // 2], whole[:5000] + bytes([whole[5000] ^ 1]) + whole[5001:]):
        packed.write_bytes(damaged)
        assert "damaged or cut off" in stillpoint("info", packed, status=2)


@pytest.mark.parametrize(("point_format", "version"), [(4, "1.3"), (5, "1.3"), (9, "1.4"), (10, "1.4"), (7, "1.5")])
def test_laz_with_waveforms_and_of_version_1_5_equals_its_las(tmp_path, point_format, version):
    rows = np.arange(len(REFERENCE))
    fields = {"gps_time": rows / 8, "intensity": rows, "classification": rows % 3, "return_number": 1 + rows % 5}
    fields |= {"point_source_id": rows // 100, "key_point": rows % 2, "user_data": rows % 200, "width": rows / 4}
    fields |= {"green": rows + 300} if point_format in (5, 7, 10) else {}
    fields |= {"scan_angle": rows - 5000, "scanner_channel": rows % 4} if point_format > 5 else {}
    extra = [laspy.ExtraBytesParams("width", "f4")]
    tables = []
    for name in ("a.las", "a.laz"):
        path = write_with_laspy(tmp_path / name, REFERENCE + UTM, point_format, version, extra=extra, **fields)
        tables.append(written(tmp_path, path, "csv").read_text())
    assert tables[0] == tables[1]
    assert (read_csv(tmp_path / "csv/change.csv")["width"] == rows / 4).all()
    path.write_bytes(path.read_bytes()[:-20_000])
    assert "cut off" in stillpoint("info", path, status=2)


@pytest.mark.parametrize(
    ("keys", "unit", "height_unit", "system"),
    [
        ({1024: 1, 3072: 2263, 3076: 9003, 4096: 5703, 4099: 9003}, "us-ft", "us-ft", "Long Island"),
        ({1024: 1, 3072: 26918, 4096: 5703, 4099: 9002}, "m", "ft", "NAVD88"),
        ({1024: 1, 3072: 26918, 4099: 9003}, "m", "us-ft", "zone 18N"),
        ({1024: 1, 3072: 32118, 3076: 9003}, "us-ft", "us-ft", "Long Island"),
        ({1024: 1, 3072: 32767, 3076: 9003, 4099: 9003}, "us-ft", "us-ft", None),
        ({3076: 9002, 4099: 9001}, "ft", "m", None),
    ],
)
def test_geotiff_keys_give_the_units_and_a_result_keeps_them(tmp_path, keys, unit, height_unit, system):
    path = write_with_laspy(tmp_path / "a.las", REFERENCE + UTM, 1, "1.2", keys)
    for folder in ("first", "second"):
        stillpoint("compare", path, tmp_path / "a.las", "--no-align", "-o", tmp_path / folder)
        record, path = json.loads((tmp_path / folder / "run.json").read_text()), tmp_path / folder / "change.laz"
        assert (record["unit"], record["height_unit"]) == (unit, height_unit)
        assert system in record["crs_name"] if system else record["crs"] == ""


def test_a_result_does_not_keep_a_unit_that_was_overruled(tmp_path):
    path = written(
        tmp_path, write_with_laspy(tmp_path / "a.las", REFERENCE + UTM, 1, "1.2", {3076: 9002}), "laz", "--unit=m"
    )
    assert compare(tmp_path, path, IN_PLACE + UTM, "--no-align").record["unit"] == "m"


@pytest.mark.parametrize("options", [(), IN_TILES])
def test_withheld_points_and_noise_keep_their_rows_and_are_not_measured(tmp_path, options):
    rng = np.random.default_rng(0)
    reference, current = (scan(rng, lift, 250_000 if options else 20_000) + UTM for lift in (None, bump))
    patches = [np.hypot(*(current - UTM - [x, 1.6, 0]).T[:2]) < 0.15 for x in (0.4, 1, 1.6)]
    current[sum(patches) > 0, 2] -= 0.02
    second = write_with_laspy(
        tmp_path / "b.las", current, withheld=patches[0], classification=7 * patches[1] + 18 * patches[2]
    )
    # The withheld twin comes first, and must not take the other with it.
    reference[:100] = reference[100:200]
    first = write_with_laspy(tmp_path / "a.las", reference, 1, "1.2", withheld=np.arange(len(reference)) < 100)
    result = compare(tmp_path, first, second, *options)
    check_bump(result)
    assert xyz(result.change) == pytest.approx(reference, abs=0.051 * MM, rel=0)
    assert np.flatnonzero(result.change["status"] == "masked").tolist() == list(range(100))
    assert result.record["inputs"]["current"]["deleted"] == sum(patches).sum()
    assert ("Measured in" in result.printed) == bool(options)
    assert (
        len(compare(tmp_path, first, second, "--deleted", "measure", "--measure-plants", *options).regions["volume"])
        == 4
    )


@pytest.mark.parametrize("code", [6, 7])
def test_a_class_that_only_the_current_scan_has_is_excluded_without_a_warning(tmp_path, code):
    first = write_with_laspy(tmp_path / "a.las", REFERENCE, classification=np.full(len(REFERENCE), 2))
    second = write_with_laspy(tmp_path / "b.las", IN_PLACE, classification=np.where(IN_PLACE[:, 0] < 0.2, code, 2))
    assert "excluded" not in compare(tmp_path, first, second, "--exclude", f"class:{code}").printed
    assert "No point of either scan" in compare(tmp_path, first, second, "--exclude", "class:9").printed


@pytest.mark.parametrize(
    ("command", "options"), [("compare", ()), ("align", ()), ("compare", IN_TILES), ("align", IN_TILES)]
)
def test_a_far_stray_costs_neither_the_result_nor_its_precision(tmp_path, command, options):
    rng = np.random.default_rng(0)
    scans = [np.vstack([[1, 1, 1], scan(rng, count=250_000 if options else 20_000) + UTM]) for _ in range(2)]
    files = [write_ply(tmp_path / name, points) for name, points in zip(("a.ply", "b.ply"), scans, strict=True)]
    assert "(1, 1, 1)" in stillpoint(command, *files, "-o", tmp_path / "out", *options)
    las = laspy.read(next((tmp_path / "out").glob("*.laz")))
    assert las.xyz[1:] == pytest.approx(scans[command == "align"][1:], abs=0.15 * MM, rel=0)
    assert np.flatnonzero(las.withheld).tolist() == [0]


def test_a_site_that_las_cannot_hold_is_refused_before_the_work(tmp_path):
    """The current scan could not even be aligned."""
    wide, other = write_ply(tmp_path / "a.ply", REFERENCE * 3e5), write_ply(tmp_path / "b.ply", REFERENCE[:50])
    assert "a.ply: the scan spans" in stillpoint("compare", wide, other, "-o", tmp_path / "out", status=2)


def test_extra_bytes_keep_their_no_data(tmp_path):
    rows = np.arange(len(REFERENCE))
    extra = [
        laspy.ExtraBytesParams("count", "i2", no_data=[-1]),
        laspy.ExtraBytesParams("depth", "u2", no_data=[65535], scales=[0.25], offsets=[0]),
    ]
    depth = 0.25 * np.where(rows % 5 == 0, 65535, rows)
    path = write_with_laspy(tmp_path / "a.las", REFERENCE + UTM, extra=extra, count=rows % 7 - 1, depth=depth)
    las = laspy.read(written(tmp_path, path))
    declared = {
        field.format_name(): field.no_data for field in las.header.vlrs.get("ExtraBytesVlr")[0].extra_bytes_structs
    }
    assert (las["count"] == declared["count"]).tolist() == (rows % 7 == 0).tolist()
    assert (las["depth"] == declared["depth"]).tolist() == (rows % 5 == 0).tolist()
    assert np.isnan(read_csv(written(tmp_path, path, "csv"))["count"]).tolist() == (rows % 7 == 0).tolist()


@pytest.mark.parametrize("offset", [None, 1390])
def test_the_date_of_a_scan_does_not_rest_on_its_first_point(tmp_path, offset):
    start = datetime(2024, 3, 1, 9, 30, tzinfo=UTC) - datetime(1980, 1, 6, tzinfo=UTC)
    times = start.total_seconds() + 18 - 1e6 * (offset or 1000) + np.arange(len(REFERENCE)) / 10
    times[0] = 0 if offset else -5e8
    path = write_with_laspy(tmp_path / "a.las", REFERENCE, 6, "1.5", encoding=65 if offset else 1, gps_time=times)
    content = bytearray(path.read_bytes())
    struct.pack_into("<H", content, 391, offset or 0)
    path.write_bytes(content)
    assert "from 2024-03-01 09:30" in stillpoint("series", "add", tmp_path / "series", path)


@pytest.mark.parametrize(("adjusted", "first"), [(0, 604_000), (0, 3e8), (1, 1000)])
def test_gps_times_keep_their_label_and_those_of_a_week_are_no_date(tmp_path, adjusted, first):
    times = first + np.arange(len(REFERENCE)) / 10
    path = write_with_laspy(tmp_path / "a.las", REFERENCE + UTM, encoding=adjusted, gps_time=times)
    las = laspy.read(written(tmp_path, path))
    assert las.header.global_encoding.gps_time_type == adjusted
    assert (las.gps_time == times).all()
    assert "without a date" in stillpoint("series", "add", tmp_path / "series", path)


def test_what_a_standard_field_cannot_hold_still_opens_in_pdal_and_laspy(tmp_path):
    rows = np.arange(len(REFERENCE))
    odd = {"Intensity": rows / 8 - 2047, "Classification": rows + 20, "UserData": -rows, "Pulse width": rows % 9}
    header = ",".join(["x,y,z", *odd])
    np.savetxt(tmp_path / "a.csv", np.column_stack([REFERENCE + UTM, *odd.values()]), "%.4f", ",", header=header)
    path = written(tmp_path, tmp_path / "a.csv")
    by_laspy, by_pdal, by_us = laspy.read(path), in_pdal(path), read_csv(written(tmp_path, path, "csv"))
    for name in ("Intensity", "Classification", "UserData"):
        for values in (by_laspy[f"original_{name}"], by_pdal[f"original_{name}"], by_us[name]):
            assert (values == odd[name]).all()
    assert by_pdal["displacement"] == pytest.approx(by_laspy["displacement"], abs=1e-3, nan_ok=True)


@pytest.mark.parametrize("factor", [1 / 255, 1, 256, 257])
def test_colour_is_16_bits_in_las_and_8_in_ply(tmp_path, factor):
    colours = np.random.default_rng(0).integers(0, 256, (len(REFERENCE), 3))
    np.savetxt(tmp_path / "a.txt", np.c_[REFERENCE + UTM, factor * colours], "%.7f", header="x y z r g b")
    path = written(tmp_path, tmp_path / "a.txt")
    las, ply = laspy.read(path), read_ply(written(tmp_path, tmp_path / "a.txt", "ply"))
    assert (np.c_[las.red, las.green, las.blue] == max(factor, 256 + (factor != 256)) * colours).all()
    assert (in_pdal(path)["Green"] == las.green).all()
    assert ply["red"].dtype == np.uint8
    assert (np.c_[ply["red"], ply["green"], ply["blue"]] == colours).all()


def test_the_outlines_of_a_site_with_a_local_system_can_be_excluded(tmp_path):
    system = laspy.vlrs.known.WktCoordinateSystemVlr(
        'LOCAL_CS["Quarry",UNIT["metre",1],AXIS["X",EAST],AXIS["Y",NORTH]]'
    )
    las = laspy.read(write_with_laspy(tmp_path / "a.las", REFERENCE, encoding=16))
    las.vlrs.append(system)
    las.write(tmp_path / "a.las")
    first = compare(tmp_path, tmp_path / "a.las", IN_PLACE, "--export=outlines", "--set=outlines.file=regions.geojson")
    assert first.record["crs_name"] == "Quarry"
    second = compare(tmp_path / "next", tmp_path / "a.las", IN_PLACE, "--exclude", first.folder / "regions.geojson")
    assert (second.change["status"] == "masked")[first.change["status"] == "changed"].mean() > 0.9


def test_public_files_that_say_more_than_their_points():
    assert info(public_data("formats/laspy/fullwave.laz"))["points"] == 10_750
    assert info(public_data("formats/pdal/wontcompress3.las"))["deleted"] == 895
    assert info(public_data("formats/pdal/1.2-empty-geotiff-vlrs.las"))["crs"] is None
    raster, points = (info(public_data(f"marengo-beach/mar_20180621.{suffix}")) for suffix in ("tif", "laz"))
    assert raster["points"] == points["points"]
    assert raster["min"] + raster["max"] == pytest.approx(points["min"] + points["max"], abs=0.006, rel=0)


def test_a_series_takes_the_nine_rasters_of_a_beach(tmp_path):
    rasters = sorted(public_data("marengo-beach").glob("*.tif"))
    assert stillpoint("series", "add", tmp_path / "series", *rasters).count("accepted") == 8
