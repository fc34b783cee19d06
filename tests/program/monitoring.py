"""Building a series, and reading it as a user does."""

import csv
import datetime
import json
import shutil
import subprocess

import numpy as np
from support import MM, PROGRAM, motion, move, scan, stillpoint, write_ply

START = datetime.datetime(2024, 3, 1, tzinfo=datetime.UTC)
NOTIFY = "notify: cat >> told.jsonl\n"


def name_on(day):
    return f"scan_{START + datetime.timedelta(days=day):%Y-%m-%d_%H%M}"


def patch(x, y, at=(1.2, 0.8), radius=0.2):
    """1 within the radius, and falling to 0 just outside it."""
    return np.clip((radius - np.hypot(x - at[0], y - at[1])) / 0.06 + 1, 0, 1)


def raised(millimetres):
    return lambda x, y: millimetres * MM * patch(x, y)


class Series:
    """Its scans are of support.terrain, from a scanner that is set up a little differently each time."""

    def __init__(self, folder, seed=0, count=10_000):
        self.home, self.folder = folder, folder / "series"
        self.rng, self.count, self.poses = np.random.default_rng(seed), count, {}
        folder.mkdir(exist_ok=True)

    def write(self, day, lift=None, points=None):
        points = scan(self.rng, lift, self.count) if points is None else points
        pose = motion(0.1 * self.rng.normal(), 3 * MM * self.rng.normal(size=3), (1, 1, 0)) if day else np.eye(4)
        self.poses[name_on(day)] = pose
        return write_ply(self.home / f"{name_on(day)}.ply", move(np.linalg.inv(pose), points))

    def run(self, verb, *arguments, status=0):
        return stillpoint("series", verb, self.folder, *arguments, status=status)

    def add(self, day, lift=None, *options, status=0):
        return self.run("add", self.write(day, lift), *options, status=status)

    def status(self, *options, status=(0, 4)):
        """Standard output must be the JSON alone, whatever faults there are."""
        command = [PROGRAM, "series", "status", self.folder, "--json", *map(str, options)]
        done = subprocess.run(command, capture_output=True, text=True, env={}, check=False)
        assert done.returncode in np.atleast_1d(status), done.stdout + done.stderr
        return json.loads(done.stdout)

    def alarms(self, *keys):
        return [tuple(alarm.get(key) for key in keys) for alarm in self.status()["alarms"]]

    def told(self, *keys):
        """What the command in NOTIFY has received."""
        file = self.folder / "told.jsonl"
        lines = file.read_text().splitlines() if file.exists() else []
        return [tuple(json.loads(line).get(key) for key in keys) for line in lines]

    def copy(self, folder):
        shutil.copytree(self.folder, folder / "series")
        return Series(folder, seed=1, count=self.count)

    def hidden(self, day, lift=None, radius=0.35, at=(1.2, 0.8)):
        """A scan that does not see the patch."""
        points = scan(self.rng, lift, self.count)
        return self.write(day, points=points[patch(*points.T[:2], at, radius) == 0])

    def rubble(self, day):
        """A scan that cannot be aligned."""
        return self.write(day, points=2 * self.rng.random((5000, 3)))

    def regions(self, *states):
        return [region for region in self.status()["regions"] if region["state"] in states]

    def watch(self, text):
        self.folder.mkdir(exist_ok=True)
        (self.folder / "alarms.yaml").write_text(text)

    def export(self, *options):
        """Each table, as a list of rows."""
        self.run("export", "-o", self.home / "export", *options)
        return {
            path.stem: list(csv.DictReader(path.read_text().splitlines()))
            for path in (self.home / "export").glob("*.csv")
        }

    def pose(self, name):
        return np.loadtxt(self.folder / "epochs" / name / "transform.txt")


def growing(folder):
    """Five days, on each of which a patch rises by 4 mm."""
    series = Series(folder)
    series.watch(
        "zones: {<b>crest</b>: {min: [1.1, 0.7], max: [1.3, 0.9]}}\n"
        "rules: [{name: <i>high, zone: <b>crest</b>, displacement: 10mm}]"
    )
    series.run(
        "add", *(series.write(day, lambda x, y, day=day: 4 * MM * day * patch(x, y)) for day in range(5)), status=4
    )
    return series


def numbers(rows, column):
    return np.array([float(row[column] or "nan") for row in rows])
