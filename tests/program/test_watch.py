"""The service that takes scans from an inbox."""

import contextlib
import datetime
import resource
import shutil
import signal
import sqlite3
import subprocess
import time

import pytest
from monitoring import NOTIFY, Series, name_on, raised
from support import PROGRAM

QUICKLY = ("--settle", "0.05 s", "--interval", "0.02 s")


@pytest.fixture
def series(tmp_path):
    series = Series(tmp_path, count=5000)
    series.watch(NOTIFY + "rules: [{name: rise, regions: any, displacement: 8 mm}]")
    series.inbox = tmp_path / "inbox"
    series.inbox.mkdir()
    return series


@contextlib.contextmanager
def watching(series, *options):
    with subprocess.Popen([PROGRAM, "series", "watch", series.folder, series.inbox, *options]) as process:
        try:
            yield process
        finally:
            process.kill()


def wait_until(holds):
    deadline = time.monotonic() + 300
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def drop(series, file):
    file.rename(series.inbox / file.name)
    wait_until((series.folder / "epochs" / file.stem).exists)


def test_scans_are_added_as_they_arrive_across_a_kill_and_each_alarm_is_told_once(series):
    with watching(series, *QUICKLY):
        drop(series, series.write(0))
        drop(series, series.write(1, raised(5)))
    with watching(series, *QUICKLY, "--report") as process:
        for day in (2, 3):
            drop(series, series.write(day, raised(7 * day)))
        process.terminate()
        assert process.wait() == 0
    assert name_on(3) in (series.folder / "report.html").read_text()
    assert series.run("watch", series.inbox, *QUICKLY, "--once", status=4) == ""
    assert series.told("rule", "event", "epoch") == [("rise", "new", name_on(2))]


def test_on_a_full_disk_an_alarm_is_told_once(series):
    series.watch("rules: []")
    series.add(0)
    series.add(1, raised(20))
    series.watch("notify: cat\nrules: [{name: rise, regions: any, displacement: 8 mm}]")
    shutil.move(series.write(2), series.inbox)  # The service looks many times while this settles.

    def leave_no_room_for_a_page():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (3000, 3000))

    command = [PROGRAM, "series", "watch", series.folder, series.inbox, "--once", "--settle=1s", "--interval=0.02s"]
    run = subprocess.run(
        command, preexec_fn=leave_no_room_for_a_page, restore_signals=False, capture_output=True, text=True, check=False
    )
    assert "could not be stored" in run.stderr
    assert run.stderr.count('"rule":"rise"') == 1


def test_a_bad_file_is_an_alarm_and_holds_up_no_other(series):
    for day in (2, 0):
        shutil.move(series.write(day), series.inbox)
    (series.inbox / f"{name_on(1)}.ply").write_text("ply\nno more")
    (series.inbox / f"{name_on(3)}.ply.part").write_text("still on its way")
    (series.inbox / "log.txt").write_text("The station's own notes")
    assert name_on(1) in series.run("watch", series.inbox, *QUICKLY, "--once", status=2)
    assert series.told("rule", "event") == [("not added", "new"), ("not added", "cleared")]
    assert series.run("watch", series.inbox, *QUICKLY, "--once") == ""
    shutil.move(series.write(1), series.inbox / f"{name_on(1)}.ply")
    series.run("watch", series.inbox, *QUICKLY, "--once")
    assert series.status()["epochs"] == 3
    assert "another folder" in series.run("watch", series.folder, status=2)


def test_a_file_that_keeps_ending_the_program_is_passed_over(series):
    shutil.move(series.write(0), series.inbox)
    series.run("watch", series.inbox, *QUICKLY, "--once")
    with contextlib.closing(sqlite3.connect(series.folder / "series.sqlite")) as database, database:
        database.execute("UPDATE arrivals SET unfinished = 3")
    assert "has ended 3 times" in series.run("watch", series.inbox, *QUICKLY, "--once", status=4)


def test_a_file_is_left_until_it_is_whole(series):
    series.add(0)
    content = series.write(1).read_bytes()
    with watching(series, "--settle", "1 s", "--interval", "0.02 s"):
        with (series.inbox / f"{name_on(1)}.ply").open("wb", buffering=0) as file:
            for start in range(0, len(content), 4000):
                file.write(content[start : start + 4000])
                time.sleep(0.05)
        wait_until((series.folder / "epochs" / name_on(1)).exists)
    assert series.told() == []


def test_a_file_that_grows_after_all_takes_the_place_of_its_epoch(series):
    series.add(0)
    series.watch("rules: []")
    file = series.hidden(1)
    file.rename(series.inbox / file.name)
    series.run("watch", series.inbox, *QUICKLY, "--once")
    series.write(1, raised(20)).rename(series.inbox / file.name)
    series.run("watch", series.inbox, *QUICKLY, "--once")
    assert (series.status()["epochs"], len(series.regions("unconfirmed"))) == (2, 1)


def test_a_station_that_falls_silent_is_told_by_the_clock(series):
    series.watch(NOTIFY + "rules: [{name: silent, missing: 2 s}]")
    soon = datetime.datetime.now(datetime.UTC) + datetime.timedelta(seconds=1)
    series.run("add", series.write(0), "--time", f"{soon:%Y-%m-%d %H:%M:%S}", status=(0, 4))
    with watching(series, *QUICKLY):
        wait_until(series.told)
    assert series.told("rule", "quantity") == [("silent", "missing")]
