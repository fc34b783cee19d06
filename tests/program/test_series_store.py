"""Which scans a series takes, in which order, and that nothing harms what it holds."""

import contextlib
import resource
import shutil
import signal
import sqlite3
import subprocess
import time

import numpy as np
import pytest
from monitoring import Series, name_on, patch
from support import MM, PROGRAM, ROOT, scan, stillpoint, tool, write_ply


def rising(day):
    return lambda x, y: 4 * MM * day * patch(x, y)


def contents(series):
    """The database's rows and every file, once a command has opened the series."""
    series.status()
    with contextlib.closing(sqlite3.connect(series.folder / "series.sqlite")) as database:
        assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        rows = [
            database.execute(f"SELECT * FROM {table} ORDER BY 1, 2, 3, 4").fetchall() for table in ("epochs", "regions")
        ]
    files = (path for path in series.folder.rglob("*") if path.is_file() and not path.name.startswith("series.sqlite"))
    # run.json has timings.
    return rows, {path.relative_to(series.folder): path.name == "run.json" or path.read_bytes() for path in files}


@pytest.fixture
def started(tmp_path):
    """A series with days 0, 1 and 3, and the files of days 0 to 4."""
    series = Series(tmp_path, count=5000)
    files = [series.write(day, rising(day)) for day in range(5)]
    series.run("add", files[0], files[1], files[3])
    return series, files


def test_a_scan_added_twice_is_recognised_under_any_name(started):
    series, files = started
    before = contents(series)
    assert f"already, as '{name_on(1)}'" in series.run(
        "add", shutil.copy(files[1], series.home / "copy_2025-01-01.ply")
    )
    assert contents(series) == before


def test_a_late_scan_takes_its_place_and_removing_it_undoes_that(started):
    series, files = started
    before = contents(series)
    series.run("add", files[2])
    tables = series.export()
    assert [row["epoch"] for row in tables["epochs"]] == [name_on(day) for day in range(4)]
    increments = [float(row["increment"]) for row in tables["regions"] if row["region"] == "1"]
    assert increments == pytest.approx([float(tables["regions"][0]["displacement"])] * 3, rel=0.15)
    series.run("remove", name_on(2))
    assert contents(series) == before
    assert "reference" in series.run("remove", name_on(0), status=2)
    assert "no epoch 'never'" in series.run("remove", "never", status=2)


def test_a_refused_or_broken_scan_does_not_stop_the_series(started):
    series, files = started
    fog = series.write(3.2, points=2 * series.rng.random((5000, 3)))
    assert "refused" in series.run("add", fog, status=3)
    assert series.status()["newest"]["reasons"]
    broken = series.home / f"{name_on(3.5)}.ply"
    broken.write_bytes(files[4].read_bytes()[:999])
    assert broken.name in series.run("add", broken, files[4], status=2)
    status = series.status()
    assert (status["epochs"], status["refused"], status["last_measured"]["name"]) == (5, 1, name_on(4))


def test_the_options_are_the_series_own(started):
    series, files = started
    assert "only --stable may change" in series.run("add", files[4], "--tolerance", "5mm", status=2)
    series.run("add", files[4], "--stable", "0,0,2,0.5")
    assert "stable_area" in (series.folder / "epochs" / name_on(0) / "pipeline.yaml").read_text()


def test_a_stage_that_the_default_has_gained_since_is_no_other_option(tmp_path):
    older = tmp_path / "older.yaml"
    older.write_text((ROOT / "config/default.yaml").read_text().replace("  - region_motion\n", ""))
    series = Series(tmp_path, count=3000)
    series.add(0, None, "-c", older, "--tolerance", "1mm")
    series.add(1, None, "--tolerance", "1mm")
    series.add(2, None, "--stable", "0,0,2,1")
    assert "region_motion" not in (series.folder / "epochs" / name_on(0) / "pipeline.yaml").read_text()
    printed = series.add(3, None, "--tolerance", "1mm", "--set", "region_motion.min_explained=0.5", status=2)
    assert "only --stable may change" in printed


def test_times_come_from_the_option_the_manifest_or_the_name(tmp_path):
    series = Series(tmp_path, count=3000)
    first, second, third, fourth = (
        write_ply(tmp_path / f"{name}.ply", scan(series.rng, count=3000))
        for name in ("a", "b c", "wall 03.04.2024", "d")
    )
    (tmp_path / "times.csv").write_text(
        "Survey log\n\nDate;Time;File\n02.03.2024;14:30;b c.ply\n01.03.2024;9:00;a.ply\n"
    )
    assert "line 4" in series.run("add", "--manifest", tmp_path / "times.csv", status=2)
    series.run("add", "--manifest", tmp_path / "times.csv", "--date-order", "DMY")
    assert "2024-04-03 or 2024-03-04" in series.run("add", third, status=2)
    series.run("add", third, "--date-order", "dmy")
    assert "--time" in series.run("add", fourth, status=2)
    assert "older than the reference" in series.run("add", fourth, "--time", "2020-01-01", status=2)
    assert "already has its time" in series.run("add", fourth, "--time", "3 April 2024", status=2)
    series.run("add", fourth, "--time", "2024-03-20T12:00+02:00")
    assert [(row["epoch"], row["time"][5:16]) for row in series.export()["epochs"]] == [
        (first.stem, "03-01T09:00"),
        (second.stem, "03-02T14:30"),
        ("d", "03-20T10:00"),
        (third.stem, "04-03T00:00"),
    ]


def test_a_manifest_may_have_the_serial_dates_of_a_spreadsheet(tmp_path):
    series = Series(tmp_path, count=3000)
    for name in "abcd":
        write_ply(tmp_path / f"{name}.ply", scan(series.rng, count=3000))
    # 45292 is the first of January 2024.
    rows = "a.ply;45292;\nb.ply;45293,75;\nc.ply;45351;0,604166667\nd.ply;45352;9:15\n"
    (tmp_path / "times.csv").write_text("File;Date;Time\n" + rows)
    series.run("add", "--manifest", tmp_path / "times.csv")
    times = [row["time"][:19] for row in series.export()["epochs"]]
    assert times == ["2024-01-01T00:00:00", "2024-01-02T18:00:00", "2024-02-29T14:30:00", "2024-03-01T09:15:00"]


def test_a_newer_format_and_a_folder_without_a_series_are_errors(started):
    series, _ = started
    assert "no series" in stillpoint("series", "status", series.home, status=2)
    with contextlib.closing(sqlite3.connect(series.folder / "series.sqlite")) as database:
        database.execute("PRAGMA user_version = 99")
    assert "newer version" in series.run("status", status=2)


def adding(series, path, **options):
    return subprocess.Popen(
        [PROGRAM, "series", "add", series.folder, path], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, **options
    )


def before_and_after(series, path):
    """Also how long the add takes. The series is left as it was."""
    before, start = contents(series), time.monotonic()
    assert adding(series, path).wait() == 0
    seconds, after = time.monotonic() - start, contents(series)
    series.run("remove", path.stem)
    return before, after, seconds


def test_100_kills_leave_the_series_as_it_was_before_or_after(started):
    series, files = started
    late = files[2]  # It rewrites a later epoch's files too.
    before, after, seconds = before_and_after(series, late)
    kills = 0
    while kills < 100:
        with adding(series, late) as process:
            time.sleep(seconds * series.rng.random() ** 0.5)  # Mostly near the end, where it commits.
            process.kill()
        kills += process.returncode == -signal.SIGKILL
        found = contents(series)
        assert found in (before, after)
        if found == after:
            series.run("remove", late.stem)


def test_a_full_disk_leaves_the_series_as_it_was_before_or_after(started):
    series, files = started
    before, after, _ = before_and_after(series, files[2])

    def limit_files_to(size):
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))

    outcomes = set()
    for size in np.geomspace(100, 400_000, 25).astype(int):
        status = adding(
            series, files[2], preexec_fn=lambda size=size: limit_files_to(size), restore_signals=False
        ).wait()
        assert contents(series) == (before if status else after)
        outcomes.add(status)
        if status == 0:
            series.run("remove", files[2].stem)
    assert outcomes == {0, 1}


def test_adds_at_once_all_arrive(started):
    series, files = started
    assert [process.wait() for process in [adding(series, files[k]) for k in (2, 4, 2, 4)]] == [0] * 4
    rows = series.export()["regions"]
    assert [row["epoch"] for row in rows if row["region"] == "1"] == [name_on(day) for day in range(1, 5)]


@pytest.mark.parametrize(("encoding", "when"), [(1, "2024-04-23T14:30:00Z"), (0, "0")])
def test_a_las_file_gives_its_own_time_unless_that_counts_from_the_week(tmp_path, encoding, when):
    adjusted_gps = 1713882600 - 315964800 + 18 - 1e9  # From 1970, less the GPS epoch, plus the leap seconds.
    series = Series(tmp_path)
    rows = np.c_[scan(series.rng, count=3000), np.full(3000, adjusted_gps if encoding else 5000)]
    np.savetxt(tmp_path / "a.txt", rows, "%.4f", ",", header="X,Y,Z,GpsTime", comments="")
    options = [f"--writers.las.{key}" for key in (f"global_encoding={encoding}", "scale_x=1e-4", "scale_y=1e-4")]
    tool("pdal", "translate", tmp_path / "a.txt", tmp_path / "a.las", "--writers.las.scale_z=1e-4", *options)
    series.run("add", tmp_path / "a.las")
    assert series.status()["reference"]["time"] == when
