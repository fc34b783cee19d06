"""Running the program, and reading and writing its files without any of its code."""

import csv
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("STILLPOINT_BUILD", ROOT / "build"))
PROGRAM = BUILD / "bin" / "stillpoint"
MM = 1e-3
UTM = np.array([500_000.0, 5_300_000.0, 800.0])


def stillpoint(*arguments, status=0, cwd="/"):
    """Runs the program with an empty environment, checks its exit status and returns all that it printed."""
    done = subprocess.run([PROGRAM, *map(str, arguments)], capture_output=True, text=True, env={}, cwd=cwd, check=False)
    assert done.returncode in np.atleast_1d(status), done.stdout + done.stderr
    return done.stdout + done.stderr


def tool(name, *arguments, given=None):
    """Runs one of the environment's programs, such as GDAL's, and returns its standard output."""
    command = [Path(sys.executable).parent / name, *map(str, arguments)]
    return subprocess.run(command, input=given, capture_output=True, text=True, check=True).stdout


def lacking(what):
    """Skips a test that needs a program from outside the environment. CI has them all, so there it fails."""
    end = pytest.fail if os.environ.get("STILLPOINT_TEST_ALL") else pytest.skip
    end(
        f"{what}. On Debian: apt install xvfb xdotool libgl1-mesa-dri libglx-mesa0 chromium chromium-driver firefox-esr"
    )


def skip_if_sanitized():
    if "CMAKE_BUILD_TYPE:STRING=Sanitize" in (BUILD / "CMakeCache.txt").read_text():
        pytest.skip("a sanitized library cannot be loaded into a Python that is not", allow_module_level=True)


def installed(name):
    return shutil.which(name) or lacking(f"{name} is not installed")


def public_data(name):
    folder = os.environ.get("STILLPOINT_TEST_DATA")
    if not folder:
        pytest.skip("STILLPOINT_TEST_DATA does not name the folder of public scans")
    return Path(folder) / name


def write_ply(path, points):
    header = f"ply\nformat binary_little_endian 1.0\nelement vertex {len(points)}\n"
    header += "property double x\nproperty double y\nproperty double z\nend_header\n"
    path.write_bytes(header.encode() + np.asarray(points, "<f8").tobytes())
    return path


def write_box(path, box):
    """A GeoJSON polygon from X0, Y0, X1, Y1."""
    x0, y0, x1, y1 = box
    geometry = {"type": "Polygon", "coordinates": [[[x0, y0], [x1, y0], [x1, y1], [x0, y1], [x0, y0]]]}
    path.write_text(json.dumps({"type": "Feature", "properties": {}, "geometry": geometry}) + "\n")
    return path


def read_csv(path):
    """The columns of a table. Empty fields are NaN, and `status` and `kind` stay words."""
    with path.open(newline="") as file:
        names, *rows = csv.reader(file)
    columns = {name: [row[i] for row in rows] for i, name in enumerate(names)}
    return {
        k: np.array(v if k in ("status", "kind") else [float(text or "nan") for text in v]) for k, v in columns.items()
    }


def xyz(table):
    return np.c_[table["x"], table["y"], table["z"]]


class Result:
    def __init__(self, folder, printed):
        self.folder, self.printed = folder, printed

    @property
    def record(self):
        return json.loads((self.folder / "run.json").read_text())

    @property
    def pose(self):
        return np.loadtxt(self.folder / "transform.txt")

    @property
    def change(self):
        return read_csv(self.folder / "change.csv")

    @property
    def regions(self):
        return read_csv(self.folder / "regions.csv")


def compare(folder, reference, current, *options, status=0, command="compare"):
    """Each scan is a path or an array of points."""
    folder.mkdir(exist_ok=True)
    scans = [
        scan if isinstance(scan, Path) else write_ply(folder / name, scan)
        for name, scan in (("reference.ply", reference), ("current.ply", current))
    ]
    out = folder / "out"
    return Result(out, stillpoint(command, *scans, "-o", out, "--format", "csv", *options, status=status))


def move(pose, points):
    return points @ pose[:3, :3].T + pose[:3, 3]


def motion(degrees, shift, pivot=(0, 0, 0), axis=(1, 2, 3)):
    cross = np.cross(np.eye(3), axis / np.linalg.norm(axis))
    pose = np.eye(4)
    pose[:3, :3] += np.sin(np.radians(degrees)) * cross + (1 - np.cos(np.radians(degrees))) * cross @ cross
    pose[:3, 3] = pivot - pose[:3, :3] @ pivot + shift
    return pose


def pose_error(found, truth, points):
    return np.sqrt(((move(found, points) - move(truth, points)) ** 2).sum(1).mean())


def terrain(x, y):
    return 0.1 * np.sin(3.1 * x + 1) * np.cos(2.3 * y) + 0.04 * np.sin(6.7 * y + 2.9 * x) + 0.03 * np.cos(7.3 * x - y)


def scan(rng, lift=None, count=20_000, noise=0.5 * MM, surface=terrain):
    """Two metres square of a surface, raised by lift(x, y)."""
    x, y = 2 * rng.random((2, count))
    return np.c_[x, y, surface(x, y) + (lift(x, y) if lift else 0)] + noise * rng.normal(size=(count, 3))


def bump(x, y):
    return 12 * MM * np.exp(-((x - 1.2) ** 2 + (y - 0.8) ** 2) / (2 * 0.12**2))


def bump_pair(seed=0):
    """A reference, a current scan with a bump from a moved scanner, and the pose that undoes the move."""
    rng = np.random.default_rng(seed)
    pose = motion(0.3, (0.01, -0.005, 0.008), (1, 1, 0))
    return scan(rng), move(np.linalg.inv(pose), scan(rng, bump)), pose


def wall_pair():
    """A wall at y = 0 in survey coordinates, 4 m by 2, that bulges 10 mm towards -y at x = 3, z = 1.5."""
    rng = np.random.default_rng(0)
    (x, z), (u, w) = rng.random((2, 2, 30_000)) * [[4], [2]]
    bulge = 10 * MM * np.exp(-((u - 3) ** 2 + (w - 1.5) ** 2) / (2 * 0.15**2))
    return np.array([np.c_[x, 0 * x, z], np.c_[u, -bulge, w]]) + UTM + 0.5 * MM * rng.normal(size=(2, 30_000, 3))


def two_blocks():
    """Three fifths of the ground sank as one block, so either part could be the one that stood still."""
    rng = np.random.default_rng(0)
    return scan(rng), move(motion(0.3, (0.01, -0.005, 0.008), (1, 1, 0)), scan(rng, lambda x, y: -20 * MM * (x > 0.8)))


def read_ply(path):
    """The vertices of a binary file, as a record array."""
    types = {"double": "<f8", "float": "<f4", "uchar": "u1", "ushort": "<u2", "uint": "<u4"}
    with path.open("rb") as file:
        lines = [line.decode().split() for line in iter(file.readline, b"end_header\n")]
        return np.fromfile(file, [(line[2], types[line[1]]) for line in lines if line[0] == "property"])


def write_las(path, points, crs=None, offset=None, **attributes):
    """Through PDAL, in steps of 0.0001."""
    text = path.with_suffix(".txt")
    names = ",".join(["X", "Y", "Z", *attributes])
    np.savetxt(text, np.column_stack([points, *attributes.values()]), "%.6f", ",", header=names, comments="")
    options = {"extra_dims": "all"} | ({"a_srs": crs} if crs else {})
    for axis, shift in zip("xyz", np.round(points[0]) if offset is None else offset, strict=True):
        options |= {f"scale_{axis}": 1e-4, f"offset_{axis}": shift}
    tool("pdal", "translate", text, path, *(f"--writers.las.{key}={value}" for key, value in options.items()))
    text.unlink()
    return path
