"""`simulate`: the truth that it writes must describe the scans that it writes."""

import csv
import json

import numpy as np
import pytest
from support import MM, move, stillpoint


def simulate(folder, scene, *settings, seed=0):
    options = [word for setting in settings for word in ("--set", setting)]
    stillpoint("simulate", scene, "-o", folder, "--format", "csv", "--seed", seed, *options)
    return folder


def columns(path, *names):
    with path.open(newline="") as file:
        return np.array([[row[name] for name in names] for row in csv.DictReader(file)])


@pytest.mark.parametrize(
    ("scene", "settings"),
    [(name, ("noise=0", "overlap=1")) for name in ("ribbed_panel", "cylinder", "box_beam", "corner_frame")]
    + [("dent", ("noise_factor=0", "dropout_factor=0"))],
)
def test_the_truth_takes_one_scan_to_the_other(tmp_path, scene, settings):
    simulate(tmp_path, scene, "points=2000", "peak=8mm", "outliers=0.1", *settings)
    names = ("x", "y", "z", "true_normal_x", "true_normal_y", "true_normal_z", "true_displacement")
    points, normals, lift = np.split(columns(tmp_path / "reference.csv", *names).astype(float), [3, 6], axis=1)
    current = columns(tmp_path / "current.csv", "x", "y", "z").astype(float)
    stray = columns(tmp_path / "current.csv", "true_label")[:, 0] == "stray"
    pose = np.loadtxt(tmp_path / "true_transform.txt")

    assert np.abs(move(pose, current[~stray]) - (points + lift * normals)).max() < 0.001 * MM
    assert stray.sum() == round(0.1 * len(points))
    assert 7 * MM < lift.max() <= 8 * MM
    record = json.loads((tmp_path / "run.json").read_text())
    assert record["settings"]["points"] == "2000"
    changed = columns(tmp_path / "reference.csv", "true_label") == "changed"
    assert np.array_equal(changed, lift > record["changed_above"])


def test_the_seed_decides_the_pair(tmp_path):
    first, again, other = (
        (simulate(tmp_path / str(i), "cylinder", seed=seed) / "current.csv").read_bytes()
        for i, seed in enumerate((1, 1, 2))
    )
    assert first == again != other


def test_the_parameters_are_listed():
    assert {"ribbed_panel,", "dent", "overlap:", "dropout_factor:"} <= set(stillpoint("simulate").split())
    assert "overlap" not in stillpoint("simulate", "dent", "--list")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("cylindre",), "Did you mean 'cylinder'"),
        (("dent", "--set", "peek=1mm"), "Did you mean 'peak'"),
        (("box_beam", "--set", "overlap=2"), "--set overlap=2"),
        (("cliff", "--set", "block=6"), "at most 5 m"),
        (("dent", "--format", "obj"), "obj"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_written(tmp_path, arguments, cause):
    assert cause in stillpoint("simulate", *arguments, "-o", tmp_path / "out", status=2)
    assert not (tmp_path / "out").exists()


def test_the_cliff_loses_its_block_and_the_van_casts_a_shadow(tmp_path):
    simulate(tmp_path, "cliff", "points=30000", "noise=0", "van=current", "bushes=3")
    before, after = read_csv_with_words(tmp_path / "reference.csv"), read_csv_with_words(tmp_path / "current.csv")
    assert len(before) == pytest.approx(30000, rel=0.2)
    assert set(before["true_object"]) == {"rock", "bush", "mixed"}
    assert set(after["true_object"]) == {"rock", "block", "bush", "van", "mixed"}

    face = before[(before["z"] > 3) & (before["true_object"] == "rock")]
    from_scar = np.maximum(np.abs(face["x"] - 15), np.abs(face["z"] - 7))
    assert np.median(face["true_displacement"][from_scar < 0.7]) == pytest.approx(-1, abs=0.1)
    assert np.all(face["true_displacement"][from_scar > 1.3] == 0)

    # Nothing is seen in the directions of the van but the van.
    station = json.loads((tmp_path / "run.json").read_text())["stations"]["current"][0]
    x, y, z = (after[axis] - at for axis, at in zip("xyz", station, strict=True))
    angles = np.c_[np.arctan2(x, y), np.arctan2(z, np.hypot(x, y))]
    low, high = np.quantile(angles[after["true_object"] == "van"], [0.2, 0.8], axis=0)
    assert set(after["true_object"][((angles > low) & (angles < high)).all(1)]) == {"van"}


def read_csv_with_words(path):
    return np.genfromtxt(path, delimiter=",", names=True, dtype=None, encoding="utf-8")
