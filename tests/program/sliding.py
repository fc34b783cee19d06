"""Rough ground, and a slide on it whose vectors are known."""

import numpy as np
from support import MM

# Four metres square. With 100,000 points, they lie 12.6 mm apart.
SIZE, COUNT, SPACING = 4, 100_000, 12.6 * MM


def relief(x, y, seed=0):
    """Waves from 80 down to 12 cm, with slopes of about 0.1 together."""
    rng = np.random.default_rng(seed)
    numbers, (ways, phases) = 2 * np.pi / np.geomspace(0.8, 0.12, 30), 2 * np.pi * rng.random((2, 30))
    waves = zip(numbers, ways, phases, strict=True)
    return sum(0.03 / k * np.sin(k * (x * np.cos(way) + y * np.sin(way)) + phase) for k, way, phase in waves)


def from_middle(points):
    """In radii of the slide."""
    return np.hypot(points[:, 0] - 2, points[:, 1] - 2)


def ground(rng, count=COUNT, surface=relief):
    x, y = SIZE * rng.random((2, count))
    return np.c_[x, y, surface(x, y)]


def noisy(rng, points):
    return points + 0.5 * MM * rng.normal(size=points.shape)


def slid(points, vector_of):
    """The disc in the middle moves by vector_of(its points). It buries the ground where it lands, and leaves a gap."""
    inside = from_middle(points) < 1
    body = points[inside] + vector_of(points[inside])
    shift = (body - points[inside]).mean(0)
    return np.r_[body, points[~inside & (from_middle(points - shift) > 1)]]


def slide_pair(vector_of, seed=0, count=COUNT):
    rng = np.random.default_rng(seed)
    return noisy(rng, ground(rng, count)), noisy(rng, slid(ground(rng, count), vector_of))


def vectors_of(table, name="motion"):
    return np.column_stack([table[f"{name}_{axis}"] for axis in "xyz"])
