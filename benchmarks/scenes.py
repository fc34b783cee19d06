"""The pairs of scans that everything is timed on."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import laspy
import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
Places = Callable[[np.random.Generator, int], tuple[Array, Array]]

SPACING = 0.01
NOISE = 1e-3
RISE = 0.012


@dataclass
class Pair:
    """Both scans as .ply and as .laz, which the paths leave out."""

    name: str
    reference: Path
    current: Path
    points: int
    spacing: float
    true_pose: Array
    sample: Array

    def pose_error(self, pose: Array) -> float:
        """The RMS distance between where that pose and the true one put the current scan."""
        difference = (pose - self.true_pose)[:3]
        return float(np.sqrt(((self.sample @ difference[:, :3].T + difference[:, 3]) ** 2).sum(1).mean()))


def in_lines(rng: np.random.Generator, count: int) -> tuple[Array, Array]:
    side = round(count**0.5)
    y, x = SPACING * (np.mgrid[:side, :side].reshape(2, -1) + rng.uniform(-0.3, 0.3, (2, side * side)))
    return x, y


def around_a_scanner(rng: np.random.Generator, count: int) -> tuple[Array, Array]:
    """Ray by ray, out to 10 times the nearest range, so that the density falls 100-fold."""
    step = (2 * np.pi * np.log(10) / count) ** 0.5
    grid = np.mgrid[: round(2 * np.pi / step), : round(np.log(10) / step)].reshape(2, -1)
    angle, log_range = step * (grid + rng.uniform(-0.3, 0.3, grid.shape))
    distance = SPACING / step / 10**0.5 * np.exp(log_range)
    return distance * np.cos(angle), distance * np.sin(angle)


def ground(rng: np.random.Generator, x: Array, y: Array, corner: Array, size: float, rise: float) -> Array:
    bump = np.exp(-((x - corner[0] - 0.65 * size) ** 2 + (y - corner[1] - 0.4 * size) ** 2) / (2 * (0.07 * size) ** 2))
    z = 0.3 * np.sin(1.7 * x) * np.cos(2.1 * y) + 0.05 * np.sin(9 * x + 5 * y) + 0.03 * np.cos(7 * y - 4 * x)
    return np.column_stack([x, y, z + rise * bump]) + NOISE * rng.normal(size=(len(x), 3))


def misplacement(middle: Array, size: float) -> Array:
    turn = 2 * SPACING / size
    pose = np.eye(4)
    pose[:2, :2] = [[np.cos(turn), -np.sin(turn)], [np.sin(turn), np.cos(turn)]]
    pose[:3, 3] = middle - pose[:3, :3] @ middle + SPACING * np.array([1.0, -0.8, 0.6])
    return pose


def generated(name: str, count: int) -> tuple[Array, Array, Array]:
    """Rolling ground. A tenth of it rises by up to 12 mm, and the second scan lies about two spacings off."""
    rng = np.random.default_rng(0)
    places: Places = around_a_scanner if name == "terrestrial" else in_lines
    scans = []
    for rise in (0, 0 if name == "unchanged" else RISE):
        x, y = places(rng, count)
        size = np.ptp(x)
        scans.append(ground(rng, x, y, np.array([x.min(), y.min()]), size, rise))
    reference, current = scans
    if name == "shuffled":
        reference, current = rng.permutation(reference), rng.permutation(current)
    elif name == "coincident":
        reference[: count // 4] = reference[0]
        current[: count // 4] = current[0]
    elif name == "outlier":
        reference[0] = current[0] = [2000, 2000, 2000]
    elif name == "half-overlap":
        current = current[current[:, 0] < size / 2]

    pose = misplacement(np.median(reference, axis=0), size)
    return reference, (current - pose[:3, 3]) @ pose[:3, :3], pose


def kitchen() -> tuple[Array, Array, Array]:
    """Two real fragments of 3DMatch, brought to within 1 cm of their published pose."""
    folder = Path(os.environ["STILLPOINT_TEST_DATA"], "3dmatch-redkitchen")
    reference, current = (read_ply(folder / f"cloud_bin_{k}.ply", "<f4") for k in (0, 1))
    published = np.loadtxt(folder / "gt.log", skiprows=1, max_rows=4)
    pose = np.eye(4)
    pose[0, 3] = 0.01
    return reference, current @ published[:3, :3].T + published[:3, 3] - pose[:3, 3], pose


def read_ply(path: Path, kind: str = "<f8") -> Array:
    with path.open("rb") as file:
        while file.readline() != b"end_header\n":
            pass
        return np.fromfile(file, kind).reshape(-1, 3).astype(np.float64, copy=False)


def write_scan(path: Path, points: Array) -> None:
    header = f"ply\nformat binary_little_endian 1.0\nelement vertex {len(points)}\n"
    header += "".join(f"property double {axis}\n" for axis in "xyz") + "end_header\n"
    path.with_suffix(".ply").write_bytes(header.encode() + points.astype("<f8").tobytes())
    write_laz(path.with_suffix(".laz"), points)


def write_laz(path: Path, points: Array, step: float = 1e-5, **columns: Array) -> None:
    header = laspy.LasHeader(point_format=6)
    header.scales, header.offsets = np.full(3, step), points[0].round()
    header.add_extra_dims([laspy.ExtraBytesParams(name, "f4") for name in columns])
    las = laspy.LasData(header)
    las.xyz = points
    for name, values in columns.items():
        las[name] = values
    las.write(path)


GENERATED = ("lines", "shuffled", "unchanged", "terrestrial", "coincident", "outlier", "half-overlap")
REAL = ("kitchen",)


def make_pair(name: str, count: int, folder: Path) -> Pair:
    reference, current, pose = kitchen() if name in REAL else generated(name, count)
    sample = current[1 :: len(current) // 5000 + 1]
    spacing = 0.006 if name in REAL else SPACING
    pair = Pair(name, folder / "reference", folder / "current", len(reference) + len(current), spacing, pose, sample)
    write_scan(pair.reference, reference)
    write_scan(pair.current, current)
    return pair
