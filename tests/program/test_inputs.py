"""Epochs as surveyors bring them: in several files, from several stations, and in other systems and units."""

import html
import json

import numpy as np
import pytest
from PIL import Image
from support import (
    MM,
    UTM,
    bump,
    bump_pair,
    compare,
    motion,
    move,
    pose_error,
    scan,
    stillpoint,
    tool,
    write_las,
    write_ply,
    xyz,
)

FOOT = 0.3048
US_FOOT = 1200 / 3937
REFERENCE, CURRENT, POSE = bump_pair()
IN_PLACE = move(POSE, CURRENT)


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    return compare(tmp_path_factory.mktemp("plain"), REFERENCE, IN_PLACE, "--no-align").change


def check_like_plain(result, plain):
    change = result.change
    assert np.nanquantile(abs(change["displacement"] - plain["displacement"]), 0.99) < 0.05 * MM
    assert (change["status"] == plain["status"]).mean() > 0.995


def write_text(path, points, header="x y z"):
    np.savetxt(path, points, "%.7f", header=header, comments="")
    return path


@pytest.mark.parametrize("name", ["april", "april/", "april/part-*", "april/{part-1.las,part-2.ply,part-3.xyz}"])
def test_an_epoch_may_be_a_folder_or_a_pattern(tmp_path, plain, name):
    folder = tmp_path / "april"
    folder.mkdir()
    first, second, third = np.split(REFERENCE + UTM, [5000, 12000])
    write_las(folder / "part-1.las", first, "EPSG:32632", Intensity=np.full(5000, 7))
    write_ply(folder / "part-2.ply", second)
    write_text(folder / "part-3.xyz", third)
    (folder / "notes.txt").write_text("Rain after noon")
    result = compare(tmp_path, tmp_path / name, IN_PLACE + UTM, "--no-align")
    check_like_plain(result, plain)
    assert (result.change["Intensity"] == 7 * (np.arange(20_000) < 5000)).all()
    assert "zone 32N" in result.record["crs_name"]


def test_a_series_keeps_a_reference_of_several_files(tmp_path):
    (tmp_path / "april").mkdir()
    for k, part in enumerate(np.split(REFERENCE, 2)):
        write_ply(tmp_path / f"april/{k}.ply", part)
    stillpoint("series", "add", tmp_path / "site", f"{tmp_path}/april/", write_ply(tmp_path / "may.ply", CURRENT))
    assert pose_error(np.loadtxt(tmp_path / "site/epochs/may/transform.txt"), POSE, CURRENT) < 0.1 * MM
    assert (tmp_path / "site/epochs/april").is_dir()


def test_files_that_make_no_epoch_are_named(tmp_path):
    assert "without a point cloud" in stillpoint("info", tmp_path, status=2)
    assert "matches" in stillpoint("info", tmp_path / "*.laz", status=2)
    for zone in (32, 33):
        write_las(tmp_path / f"{zone}.las", REFERENCE[:100] + UTM, f"EPSG:326{zone}")
    assert "33.las: it is in 'WGS 84 / UTM zone 33N'" in stillpoint("info", tmp_path, status=2)


def two_sides(path, seed, bulge):
    """Two walls lie in one plane, and were scanned from opposite sides of it."""
    rng = np.random.default_rng(seed)
    with path.open("w") as file:
        for side, turn in ((1, 40), (-1, 200)):
            x, z = 2 * rng.random((2, 15_000))
            wall = np.c_[x + 3 * side, side * (bulge * bump(x, z) + 0.3 * MM * rng.normal(size=len(x))), z] + UTM
            pose = motion(turn, UTM + (1 + 3 * side, 5 * side, 1))
            file.write("150\n100\n")
            np.savetxt(file, [pose[:3, 3], *pose[:3, :3].T])
            np.savetxt(file, pose.T)
            np.savetxt(file, np.c_[move(np.linalg.inv(pose), wall), np.ones(len(x))])
    return path


def test_each_point_takes_its_sign_from_its_own_station(tmp_path):
    scans = two_sides(tmp_path / "a.ptx", 0, 0), two_sides(tmp_path / "b.ptx", 1, 1)
    result = compare(tmp_path, *scans, "--no-align")
    assert result.regions["peak_displacement"] == pytest.approx([12 * MM] * 2, abs=MM)
    assert abs(result.change["y"] - UTM[1]).max() < 2 * MM
    assert len(json.loads(stillpoint("info", scans[0], "--json"))["scanners"]) == 2


def test_depth_images_are_compared(tmp_path):
    row, column = np.mgrid[:240, :320]
    rng = np.random.default_rng(0)
    relief = 2 + 0.1 * np.sin(column / 25) * np.cos(row / 20)
    nearer = 0.02 * np.exp(-((column - 220) ** 2 + (row - 70) ** 2) / 300)
    for name, depth in (("a.png", relief), ("b.png", relief - nearer)):
        Image.fromarray(np.round(5000 * depth + 3 * rng.normal(size=row.shape)).astype(np.uint16)).save(tmp_path / name)
    images = tmp_path / "a.png", tmp_path / "b.png"
    assert "--camera" in compare(tmp_path, *images, status=2).printed
    result = compare(tmp_path, *images, "--camera", "300,310,160,120", "--depth-unit", "0.2mm")
    assert xyz(result.change)[70 * 320 + 220] == pytest.approx(
        relief[70, 220] * np.array([60 / 300, -50 / 310, 1]), abs=0.003
    )
    assert result.regions["peak_displacement"] == pytest.approx([0.019], abs=0.003)


def test_another_zone_on_the_same_datum_is_converted(tmp_path, plain):
    east = UTM + (200_000, 0, 0)
    lines = "\n".join(f"{x:.7f} {y:.7f} {z:.7f}" for x, y, z in IN_PLACE + east)
    moved = np.loadtxt(tool("gdaltransform", "-s_srs", "EPSG:25832", "-t_srs", "EPSG:25833", given=lines).split("\n"))
    scans = (
        write_las(tmp_path / "a.las", REFERENCE + east, "EPSG:25832"),
        write_las(tmp_path / "b.las", moved, "EPSG:25833"),
    )
    result = compare(tmp_path, *scans, "--no-align")
    check_like_plain(result, plain)
    assert "b.las was converted from 'ETRS89 / UTM zone 33N'" in result.printed


def test_heights_in_feet_are_converted_beside_those_in_metres(tmp_path, plain):
    reference = write_las(tmp_path / "a.las", REFERENCE + UTM, "EPSG:6339+5703")
    current = write_las(tmp_path / "b.las", (IN_PLACE + UTM) / (1, 1, US_FOOT), "EPSG:6339+6360")
    check_like_plain(compare(tmp_path, reference, current, "--no-align"), plain)


def test_the_matrix_takes_a_file_in_feet_onto_one_in_metres(tmp_path):
    current = write_text(tmp_path / "b.txt", CURRENT / FOOT, "X[ft] Y[ft] Z[ft]")
    result = compare(tmp_path, write_text(tmp_path / "a.txt", REFERENCE, "X[m] Y[m] Z[m]"), current)
    assert abs(move(result.pose, CURRENT / FOOT) - IN_PLACE).max() < 0.2 * MM


@pytest.mark.parametrize(
    ("first", "second", "words"),
    [
        ("EPSG:25832+5783", "EPSG:25832+7837", ["DHHN92", "DHHN2016", "heights count from different surfaces"]),
        ("EPSG:25832", "EPSG:32632", ["ETRS89", "WGS 84", "datum"]),
        ("EPSG:6339+6360", "EPSG:6339", ["heights in us-ft", "does not say what its heights are in"]),
    ],
)
def test_what_cannot_be_converted_exactly_is_refused_by_name_without_an_alignment(tmp_path, first, second, words):
    scans = write_las(tmp_path / "a.las", REFERENCE[:99], first), write_las(tmp_path / "b.las", CURRENT[:99], second)
    printed = compare(tmp_path, *scans, "--no-align", status=2).printed
    assert [word for word in words if word not in printed] == []


def test_another_offset_and_a_far_patch_in_one_epoch_are_no_change(tmp_path):
    rng = np.random.default_rng(0)
    current = np.vstack([scan(rng), scan(rng, count=3000) + (600, 0, 0)]) + UTM
    scans = write_las(tmp_path / "a.las", scan(rng) + UTM), write_las(tmp_path / "b.las", current, offset=UTM + 333.3)
    result = compare(tmp_path, *scans)
    assert result.record["status"]["changed"] == 0
    assert pose_error(result.pose, np.eye(4), current[:20_000]) < 0.1 * MM


def test_a_slight_turn_far_from_the_origin_is_told_as_millimetres_at_the_site(tmp_path):
    rng = np.random.default_rng(0)
    turn = motion(0.01, (0, 0, 0), UTM + (1, 1, 0), axis=np.array([0, 0, 1]))
    result = compare(tmp_path, scan(rng, noise=2e-5) + UTM, move(turn, scan(rng, noise=2e-5) + UTM))
    told = result.record["registration"]
    assert np.linalg.norm(result.pose[:3, 3]) > 500
    assert np.linalg.norm(told["shift_at_centre_mm"]) < 0.05
    assert told["largest_shift_mm"] == pytest.approx(1e3 * np.radians(0.01) * 2**0.5, abs=0.05)


def test_las_attributes_survive_twice_and_none_is_doubled(tmp_path):
    rows = np.arange(len(REFERENCE))
    attributes = {"GpsTime": 3e8 + rows / 64, "Classification": rows % 40, "PulseWidth": rows / 4}
    path = write_las(tmp_path / "a.laz", REFERENCE + UTM, "EPSG:32632", **attributes)
    path.write_bytes(path.read_bytes().replace(b"PulseWidth\0", b"Pulse width"))
    current, listed = write_ply(tmp_path / "b.ply", CURRENT + UTM), []
    for out in ("first", "second"):
        stillpoint("compare", path, current, "-o", tmp_path / out)
        path = tmp_path / out / "change.laz"
        listed.append(json.loads(stillpoint("info", path, "--json"))["attributes"])
    assert sorted(listed[0]) == sorted(listed[1])
    change = compare(tmp_path, path, current).change
    assert xyz(change) == pytest.approx(REFERENCE + UTM, abs=0.051 * MM, rel=0)
    for name, values in attributes.items():
        assert (change[name.replace("PulseWidth", "Pulse width")] == values).all()
    assert "zone 32N" in tool("pdal", "info", "--metadata", path)


@pytest.mark.parametrize("address", ["https://example.org/a.laz", "s3://bucket/a.laz?x=1", "/vsicurl/a.laz"])
def test_only_local_files_are_read(address):
    assert "local file" in stillpoint("info", address, status=2)


def test_text_files_get_a_system_and_the_report_a_title(tmp_path):
    scans = [write_text(tmp_path / f"{k}.xyz", points + UTM) for k, points in enumerate((REFERENCE, IN_PLACE))]
    title = "Wall 7: <i>March</i> = 1.3., for A & B"
    result = compare(tmp_path, *scans, "--crs", "epsg:25832", "--title", title, "--export", "geotiff")
    assert "UTM zone 32N" in tool("gdalinfo", result.folder / "change.tif")
    page = (result.folder / "report.html").read_text()
    assert f"<b>{title}</b>" in html.unescape(page)
    assert "<i>March" not in page
    again = compare(tmp_path / "again", *scans, "-c", result.folder / "pipeline.yaml").record
    assert (again["title"], again["crs"]) == (title, result.record["crs"])

    other = write_las(tmp_path / "other.las", REFERENCE + UTM, "EPSG:25833")
    in_feet = write_text(tmp_path / "feet.xyz", REFERENCE, "x[ft] y[ft] z[ft]")
    for path, remark in ((other, "as --crs says"), (in_feet, "other units")):
        assert remark in compare(tmp_path, path, path, "--crs", "25832").printed
    for path, crs, cause in (
        (scans[0], "EPSG:99999", "not known"),
        (scans[0], "UTM 32", "Give a code"),
        (scans[0], "EPSG:4326", "degrees"),
    ):
        assert cause in compare(tmp_path, path, path, "--crs", crs, status=2).printed
