"""Small sites for the tests of what a job hands over, with their true movements."""

import csv
import re

import numpy as np
from support import MM, UTM, motion, move, terrain


def rows_of(path):
    """A table's rows, in which whatever reads as a number is one, but for the names."""

    def cell(heading, text):
        try:
            return text if heading == "name" else float(text or "nan")
        except ValueError:
            return text

    with path.open(newline="") as file:
        return [{heading: cell(heading, text) for heading, text in row.items()} for row in csv.DictReader(file)]


def column(rows, heading):
    return np.array([row[heading] for row in rows])


def chapter(page, name):
    """The words of one chapter of a report."""
    return re.sub("<[^>]*>", "", re.search(f'<section id="{name}".*?</section>', page, re.S).group())


def write_points(path, places, heading=None, values=()):
    lines = ["name,x,y,z" + (f",{heading}" if heading else "")]
    for k, place in enumerate(places):
        lines.append(",".join([f"P{k + 1}", *(f"{c:.5f}" for c in place), *map(str, values[k : k + 1])]))
    path.write_text("\n".join(lines) + "\n")
    return path


def sag(x):
    return -8 * MM * np.sin(np.pi * np.clip((x - 1) / 4, 0, 1)) ** 2


def vault(x, y):
    """The soffit's height, which slopes by up to 40 degrees."""
    return 3 + 0.4 * np.sin(2 * y) + terrain(x, y) / 3


def bridge_pair(count=40_000):
    """A soffit of 6 by 2 m, whose middle sags, and an upright wall beside it, which bulges by 10 mm at x = 3."""
    rng = np.random.default_rng(1)

    def survey(load):
        x, y = rng.random((2, count)) * [[6], [2]]
        u, z = rng.random((2, count // 2)) * [[6], [1]]
        bulge = 10 * MM * np.exp(-((u - 3) ** 2 + (z - 0.5) ** 2) / (2 * 0.15**2))
        points = np.r_[np.c_[x, y, vault(x, y) + load * sag(x)], np.c_[u, 2.5 - load * bulge, z + 1]]
        return points + UTM + 0.7 * MM * rng.normal(size=points.shape)

    return survey(0), survey(1)


CURVE, RADIUS, LENGTH = 25, 1.5, 20


def in_tunnel(chainage, right, up):
    """It starts towards +y, bends to the right by 46 degrees, and rises by 2 %."""
    turn = chainage / CURVE
    return np.c_[CURVE - (CURVE - right) * np.cos(turn), (CURVE - right) * np.sin(turn), up + 0.02 * chainage] + UTM


def closing(chainage, angle):
    """Inwards: 10 mm at the crown, 2 mm on the left and 6 mm on the right, from chainage 8 to 12."""
    stretch = np.clip(3 - np.abs(chainage - 10), 0, 1)
    return stretch * (4 + 6 * np.cos(angle) ** 2 + 2 * np.sin(angle)) * MM


def tunnel_pair(count=60_000, rough=True):
    """A round lining with a flat floor, scanned from nowhere in particular."""
    rng = np.random.default_rng(2)

    def survey(load):
        chainage, angle = LENGTH * rng.random(count), rng.uniform(-np.pi, np.pi, count)
        radius = RADIUS + rough * terrain(chainage, angle * RADIUS) / 8 - load * closing(chainage, angle)
        right, up = radius * np.sin(angle), np.maximum(radius * np.cos(angle), -1)
        return in_tunnel(chainage, right, up) + 0.7 * MM * rng.normal(size=(count, 3))

    return survey(0), move(motion(0.02, (3 * MM, 0, 2 * MM), UTM), survey(1))


def rock(x, z):
    return 0.2 * z + terrain(x, z)


def cliff_pair(falls, count=150_000):
    """A face of 12 by 6 m on level ground, where a heap grows. A fall is x, z, its two sides and its depth."""
    rng = np.random.default_rng(3)

    def survey(load):
        x, z = rng.random((2, count)) * [[12], [6]]
        lost = sum(depth * ((abs(x - u) < a / 2) & (abs(z - w) < b / 2)) for u, w, a, b, depth in falls)
        u, y = rng.random((2, count // 3)) * [[12], [-2]]
        heap = 0.2 * np.clip(1 - ((u - 6) ** 2 + (y + 1) ** 2) / 0.6**2, 0, 1)
        points = np.r_[np.c_[x, rock(x, z) + load * lost, z], np.c_[u, y, load * heap]]
        return points + UTM + 1.5 * MM * rng.normal(size=points.shape)

    return survey(0), survey(1)


def sphere(rng, centre, station, radius=0.0725, count=300):
    """The half that the station sees."""
    directions = rng.normal(size=(count, 3))
    directions *= np.sign(directions @ (station - centre))[:, None] / np.linalg.norm(directions, axis=1)[:, None]
    return centre + radius * directions + 0.5 * MM * rng.normal(size=(count, 3))
