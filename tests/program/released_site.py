"""The site that the released fixtures were scanned on, so that later scans can join them and have a known truth."""

import numpy as np
from monitoring import name_on, patch
from support import MM, motion, move, scan

# Where the fixtures' absolute paths start.
PLACEHOLDER = "/PROJECT"
POINTS = 2000
CREST = (1.3, 0.8)
RISE_PER_DAY = 8 * MM


def rise(day, x, y):
    return RISE_PER_DAY * day * patch(x, y, CREST, 0.25)


def true_pose(day):
    return motion(0.03 * day, day * MM * np.array([1, -0.5, 0.7]), (1, 1, 0))


def write_scan(folder, day, points=None):
    """In floats, which halve the fixtures' size."""
    if points is None:
        points = scan(np.random.default_rng(day), lambda x, y: rise(day, x, y), POINTS)
    header = f"ply\nformat binary_little_endian 1.0\nelement vertex {len(points)}\n"
    header += "property float x\nproperty float y\nproperty float z\nend_header\n"
    path = folder / f"{name_on(day)}.ply"
    path.write_bytes(header.encode() + move(np.linalg.inv(true_pose(day)), points).astype("<f4").tobytes())
    return path
