"""Which side is the positive one, and what the user is told about it."""

import json

import numpy as np
import pytest
from monitoring import Series
from support import MM, UTM, bump_pair, compare, scan, stillpoint, wall_pair, write_las, write_ply

STATION = np.array([2, -5, 1.2])


def text(place):
    return ",".join(map(str, place))


def scanned_wall(bulge, step=0.004, seed=0):
    """A flat wall at y = 0, on the raster of a scanner before it. Without the raster, +y would count as its front."""
    azimuth, elevation = (angle.ravel() for angle in np.mgrid[-0.4:0.4:step, -0.2:0.2:step])
    beams = np.c_[np.sin(azimuth), np.cos(azimuth), np.tan(elevation)]
    x, _, z = (STATION + 5 * beams / beams[:, 1:2]).T
    depth = 5 - bulge * np.exp(-((x - 3) ** 2 + (z - 1.5) ** 2) / (2 * 0.15**2))
    depth += 0.5 * MM * np.random.default_rng(seed).normal(size=len(x))
    return UTM + STATION + depth[:, None] * beams / beams[:, 1:2]


def normals_of(record):
    return next(stage for stage in record["stages"] if "reference_orientation" in stage)


@pytest.mark.parametrize(
    ("step", "options"), [(0.004, ()), (0.001, ("--set", "sample=12000")), (0.001, ("--memory", "100MB"))]
)
def test_the_raster_gives_the_side_also_where_a_sample_is_aligned(tmp_path, step, options):
    result = compare(tmp_path, scanned_wall(0, step), scanned_wall(10 * MM, step, seed=1), "--no-align", *options)
    assert ("Measured in" in result.printed) == ("--memory" in options)
    assert normals_of(result.record)["reference_orientation"] == "scanner"
    assert normals_of(result.record)["reference_station"] == pytest.approx(UTM + STATION, abs=0.05)
    assert "Judging by the pattern of the points, it stood at (50000" in result.printed
    assert result.regions["peak_displacement"][0] == pytest.approx(10 * MM, rel=0.15)


def test_a_station_that_only_the_mosaic_shows_tells_a_heap_from_a_hollow(tmp_path):
    result = compare(
        tmp_path, scanned_wall(0, 0.001), scanned_wall(0.4, 0.001, seed=1), "--no-align", "--set", "sample=12000"
    )
    assert "gained" in result.printed


def test_a_series_that_has_measured_without_a_station_keeps_its_rule(tmp_path):
    series = Series(tmp_path)
    scans = [write_ply(tmp_path / f"2024-03-0{day}.ply", scanned_wall(0, seed=day)) for day in (1, 2, 3, 4)]
    records = [series.folder / "epochs" / path.stem / "run.json" for path in scans]
    series.run("add", *scans[:3], "--no-align")
    assert normals_of(json.loads(records[2].read_text()))["reference_orientation"] == "scanner"
    as_released = json.loads(records[1].read_text())
    del normals_of(as_released)["reference_station"]
    records[1].write_text(json.dumps(as_released))
    series.run("add", scans[3])
    assert normals_of(json.loads(records[3].read_text()))["reference_orientation"] == "arbitrary"


GROUND = [points + UTM for points in bump_pair()[:2]]


@pytest.mark.parametrize(
    ("scans", "scanner", "cause"),
    [
        (GROUND, (500_001, 5_300_001, 1.5), "below all of it"),
        (GROUND, (501_000, 5_300_001, 1.5), "below all of it"),
        (wall_pair(), (500_002, 5_299_995, 1.5), "below all of it"),
        (GROUND, (5_300_001, 500_001, 802), "x and y seem to be exchanged"),
        (wall_pair() - UTM + [1000, 2000, 0], (1995, 1002, 1), "x and y seem to be exchanged"),
        (wall_pair(), (2, -5, 801), "km away"),
        ([scanned_wall(0), scanned_wall(0, seed=1)], (500_002, 5_300_005, 801), "behind the scanned surface"),
    ],
)
def test_a_scanner_that_could_not_have_seen_the_ground_is_an_error(tmp_path, scans, scanner, cause):
    assert cause in compare(tmp_path, *scans, "--scanner", text(scanner), status=2).printed
    assert cause in stillpoint(
        "series", "add", tmp_path / "series", tmp_path / "reference.ply", "--scanner", text(scanner), status=2
    )


@pytest.mark.parametrize(
    ("scans", "offset"), [(GROUND, (1, 1, 1e6)), (wall_pair(), (2, -3000, 1)), (wall_pair(), (2, -1500, -800))]
)
def test_a_far_scanner_on_the_right_side_will_do(tmp_path, scans, offset):
    assert compare(tmp_path, *scans, "--scanner", text(UTM + offset)).regions["volume"][0] > 0


@pytest.mark.parametrize(
    ("options", "height", "depth"), [((), 10, 790), (("--set", "sample=10000"), 10, 790), ((), 0, 800), ((), 0, 3)]
)
def test_a_pose_that_only_shifts_the_coordinates_is_no_station(tmp_path, options, height, depth):
    """It lies that far below the ground."""
    paths = [tmp_path / "a.ptx", tmp_path / "b.ptx"]
    shift = np.array([UTM[0], UTM[1], height])
    for path, points in zip(paths, GROUND, strict=True):
        place = " ".join(map(str, shift))
        header = f"{len(points)}\n1\n{place}\n1 0 0\n0 1 0\n0 0 1\n1 0 0 0\n0 1 0 0\n0 0 1 0\n{place} 1"
        np.savetxt(
            path, np.c_[points - UTM + [0, 0, depth], np.full(len(points), 0.5)], "%.6f", header=header, comments=""
        )
    result = compare(tmp_path, *paths, *options)
    assert result.printed.count("a shift of the coordinates") == 2
    assert result.regions["volume"][0] > 0


def test_nothing_is_gained_or_lost_while_the_side_is_unknown(tmp_path):
    rng = np.random.default_rng(0)

    def wall(height):
        return scan(rng, surface=lambda x, y: height * np.cos(np.pi * x) ** 21 * np.sin(np.pi * y / 2) ** 20)[
            :, [0, 2, 1]
        ]

    for options, is_known in (((), False), (("--scanner", "1,-5,1"), True)):
        result = compare(tmp_path, wall(0), wall(10 * MM), "--no-align", *options)
        assert len(result.regions["volume"]) > 1
        words = result.printed + (result.folder / "report.html").read_text()
        assert (" gained " in words) == (" lost " in words) == is_known


@pytest.mark.parametrize("dated_by", ["names", "files"])
def test_scans_in_the_wrong_order_draw_a_remark(tmp_path, dated_by):
    if dated_by == "names":
        scans = [write_ply(tmp_path / f"slope_2024-0{month}-01.ply", GROUND[k]) for k, month in enumerate((3, 6))]
    else:
        scans = [
            write_las(tmp_path / f"{name}.las", GROUND[k], GpsTime=np.full(len(GROUND[k]), 4e8 + 1e6 * k))
            for k, name in enumerate("ab")
        ]
        for path in scans:
            with path.open("r+b") as file:
                file.seek(6)
                file.write(b"\x01")  # The flag that says that the times have dates.
    for order, is_wrong in ((scans, False), (scans[::-1], True)):
        result = compare(tmp_path, *order)
        assert ("wrong order" in result.printed) == is_wrong
        assert ("wrong order" in (result.folder / "report.html").read_text()) == is_wrong
