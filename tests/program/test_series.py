"""What a series measures: poses, histories and regions."""

import numpy as np
import pytest
from monitoring import Series, name_on, numbers, patch
from support import MM, UTM, bump, compare, motion, move, pose_error, public_data, scan, write_ply


def test_piecewise_epochs_are_aligned_while_most_of_the_scene_changes(tmp_path):
    data = public_data("piecewise-icp")
    series = Series(tmp_path)
    series.run("add", *sorted(data.glob("Epoch_*.pcd")))
    series.run("export", "-o", tmp_path / "export", "--epoch", "Epoch_002", "--format", "csv")
    points = np.loadtxt(tmp_path / "export" / "change-Epoch_002.csv", delimiter=",", skiprows=1, usecols=(0, 1, 2))
    truth = np.array((data / "defined_transformations.txt").read_text().split(), float).reshape(-1, 17)[:, 1:]
    errors = [pose_error(series.pose(f"Epoch_{k + 1:03}"), truth[k].reshape(4, 4), points) for k in range(1, 20)]
    assert np.mean(errors) <= 0.4 * MM  # The authors have 0.56 mm.
    assert max(errors) <= 0.8 * MM
    # What has moved must not pass for an error of the stable ground.
    tables = series.export()
    assert np.nanmax(numbers(tables["epochs"], "median_lod95")) < 3 * MM
    # The heap that rises most is confirmed by its second scan, and stays so as it grows and takes in others.
    heap = max(
        (row for row in tables["regions"] if row["kind"] == "gained" and row["volume"]),
        key=lambda row: float(row["volume"]),
    )
    rows = [row for row in tables["regions"] if row["region"] == heap["region"]]
    assert [row["state"] for row in rows] == ["unconfirmed"] + 18 * ["confirmed"]
    assert np.nanmax(numbers(rows, "peak")) > 170 * MM


@pytest.mark.parametrize("seed", [0, 1])
def test_creep_of_a_fifth_of_the_level_of_detection_per_epoch_is_found(tmp_path, seed):
    quiet = Series(tmp_path / "quiet", seed)
    quiet.add(0), quiet.add(1)
    step = numbers(quiet.export()["epochs"], "median_lod95")[1] / 5

    series = Series(tmp_path / "creep", seed)
    series.run("add", *(series.write(day, lambda x, y, day=day: step * day * patch(x, y)) for day in range(25)))
    (region,) = series.regions("confirmed")
    assert region["place"][:2] == pytest.approx((1.2, 0.8), abs=0.05)
    history = series.export("--at", "1.2,0.8,0")["points"]
    assert region["first_seen"] < "2024-03-13"
    assert numbers(history, "velocity")[-1] == pytest.approx(step, rel=0.3)
    assert numbers(history, "lod95")[-1] < 0.7 * numbers(history, "pair_lod95")[-1]


def test_200_unchanged_epochs_confirm_nothing_and_the_pose_does_not_drift(tmp_path):
    series = Series(tmp_path, count=5000)
    series.run("add", *(series.write(day) for day in range(201)))
    tables = series.export("--epoch", name_on(200), "--format", "csv")
    assert {row["verdict"] for row in tables["epochs"][1:]} == {"accepted"}
    assert [row for row in tables["regions"] if row["state"] == "confirmed"] == []
    points = scan(series.rng)
    errors = [pose_error(series.pose(name), pose, points) for name, pose in series.poses.items()]
    assert np.mean(errors[-50:]) < 1.3 * np.mean(errors[1:51])
    last = tables[f"change-{name_on(200)}"]
    within = np.abs(numbers(last, "displacement")) / numbers(last, "lod95")
    assert 0.9 < np.mean(within[~np.isnan(within)] < 1) < 0.99


def test_the_pose_stays_with_the_stable_ground_when_a_block_outgrows_it(tmp_path):
    series = Series(tmp_path, count=20_000)
    edges = [2, 1.6, 1.2, 0.8, 0.6, 0.6]
    series.run(
        "add", *(series.write(day, lambda x, _, edge=edge: -20 * MM * (x > edge)) for day, edge in enumerate(edges))
    )
    points = scan(series.rng)
    assert max(pose_error(series.pose(name), pose, points) for name, pose in series.poses.items()) < 0.5 * MM
    block = series.regions("confirmed")[0]
    assert (block["region"], block["displacement"]) == (1, pytest.approx(-19 * MM, rel=0.1))


def test_regions_keep_their_numbers_as_they_grow_merge_and_split(tmp_path):
    def two(radius, bridge=0):
        return lambda x, y: (
            10
            * MM
            * np.maximum.reduce(
                [
                    patch(x, y, (0.7, 1), radius),
                    patch(x, y, (1.4, 1), 0.1),
                    bridge * ((np.abs(y - 1) < 0.1) & (np.abs(x - 1) < 0.4)),
                ]
            )
        )

    series = Series(tmp_path, count=20_000)
    series.run(
        "add",
        *(
            series.write(day, lift)
            for day, lift in enumerate([None, two(0.15), two(0.2), two(0.2, 1), two(0.2), two(0.2)])
        ),
    )
    rows = {(int(row["region"]), int(row["time"][8:10]) - 1): row for row in series.export()["regions"]}
    assert [rows[1, day]["state"] for day in range(1, 6)] == ["unconfirmed"] + 4 * ["confirmed"]
    assert float(rows[1, 2]["area"]) > 1.3 * float(rows[1, 1]["area"])
    assert (rows[2, 2]["state"], rows[2, 3]["state"], rows[2, 3]["merged_into"]) == ("confirmed", "merged", "1")
    assert (rows[3, 4]["split_from"], float(rows[3, 5]["x"])) == ("1", pytest.approx(1.4, abs=0.05))


def cast(rng, scanner, boxes, scar):
    """A scan of a rock face near y = 0, 6 m by 3, with whatever stands before it. A box is two corners."""
    x, z = rng.random((2, 60_000)) * [[6], [3]]
    relief = 0.12 * np.sin(2.1 * x) * np.cos(1.7 * z) + 0.05 * np.sin(5.3 * z + 3 * x) + 0.04 * np.cos(6.1 * x - z)
    rays = np.c_[x, relief + sum(0.06 * patch(x, z, at, 0.25) for at in scar), z] - scanner
    reach = np.ones(len(rays))
    for box in boxes:
        crossings = (np.array(box)[:, None] - scanner) / rays
        near, far = crossings.min(0).max(1), crossings.max(0).min(1)
        reach = np.where(near < far, np.minimum(reach, near), reach)
    return scanner + rays * reach[:, None] + 1.5 * MM * rng.normal(size=rays.shape)


def test_of_a_bush_a_truck_a_shadow_and_a_scar_only_the_scar_is_confirmed(tmp_path):
    series = Series(tmp_path)
    rng = series.rng
    post, truck = [(2.95, -3, 0), (3.05, -2.9, 3)], [(1.6, -0.5, 0), (2.6, -0.25, 0.8)]
    for day in range(5):
        leaves = [(at, at + 0.03) for at in rng.normal((0.7, -0.25, 0.6), (0.15, 0.05, 0.15), (250, 3))]
        scanner = np.array([3, -8, 1.5]) - [1.5 * (day == 4), 0, 0]
        scars = [(4.8, 2.0)] * (day >= 2) + [(1.2, 2.3)] * (day == 4)
        points = cast(rng, scanner, [post, *leaves] + [truck] * (day == 2), scars)
        series.run("add", series.write(day, points=points), *["--scanner", "3,-8,1.5"] * (day == 0))

    (scar,) = series.regions("confirmed")
    assert scar["place"][::2] == pytest.approx((4.8, 2.0), abs=0.1)
    assert scar["peak"] == pytest.approx(-0.06, rel=0.15)
    assert any(np.allclose(region["place"][::2], (1.2, 2.3), atol=0.1) for region in series.regions("unconfirmed"))
    last = series.export("--epoch", name_on(4), "--format", "csv")[f"change-{name_on(4)}"]
    shadow = [row["status"] for row in last if abs(float(row["x"]) - 3.9) < 0.03 and float(row["y"]) > -1]
    assert shadow.count("unobserved") > 0.8 * len(shadow) > 100


def test_a_series_and_a_comparison_say_the_same_of_two_scans(tmp_path):
    series = Series(tmp_path)
    files = series.write(0), series.write(1, lambda x, y: bump(x, y) - 60 * MM * patch(x, y, (0.5, 1.4)))
    series.run("add", *files)
    table, regions = compare(tmp_path / "pair", *files).regions, series.status()["regions"]
    assert len(regions) == 2
    for key, column in (("displacement", "mean_displacement"), ("area", "area"), ("volume", "volume")):
        assert [region[key] for region in regions] == pytest.approx(table[column], rel=0.002)


def test_something_that_comes_and_goes_is_transient(tmp_path):
    series = Series(tmp_path)
    series.add(0), series.add(1, lambda x, y: 15 * MM * patch(x, y))
    assert len(series.regions("unconfirmed")) == 1
    series.add(2)
    assert [region["region"] for region in series.regions("transient")] == [1]


def test_increments_and_velocities_follow_uneven_intervals(tmp_path):
    series = Series(tmp_path)
    series.watch("window: 1\nzones:\n  top: {min: [1.1, 0.7], max: [1.3, 0.9]}\n")
    days = np.array([0, 1, 1.5, 4, 5])

    def flat(x, y):
        """Level under the patch, so that its rise is along the normal."""
        return 0.1 * np.sin(3 * x) * np.cos(4 * y) * np.clip(np.hypot(x - 1.2, y - 0.8) - 0.36, 0, 1)

    for day in days:
        series.run(
            "add",
            series.write(day, points=scan(series.rng, lambda x, y, day=day: 3 * MM * day * patch(x, y), surface=flat)),
        )
    zone = series.export()["zones"]
    assert numbers(zone, "displacement") == pytest.approx(3 * MM * days[1:], abs=0.3 * MM)
    assert numbers(zone, "increment") == pytest.approx(3 * MM * np.diff(days), abs=0.3 * MM)
    assert numbers(zone, "velocity") == pytest.approx(3 * MM, rel=0.15)
    assert numbers(zone, "inverse_velocity") == pytest.approx(1 / (3 * MM), rel=0.15)


def test_unit_place_point_order_and_threads_do_not_change_the_answer(tmp_path):
    rng = np.random.default_rng(0)
    scans = [scan(rng, lambda x, y, day=day: 5 * MM * day * patch(x, y), 10_000) for day in range(4)]

    def region(name, convert, *options):
        series = Series(tmp_path / name)
        series.run(
            "add",
            *(write_ply(series.home / f"{name_on(day)}.ply", convert(points)) for day, points in enumerate(scans)),
            *options,
        )
        (found,) = series.regions("confirmed")
        return np.array([found["displacement"], found["velocity"], found["peak"]])

    plain = region("plain", np.copy)
    assert (region("one", np.copy, "--threads", "1") == plain).all()
    assert region("shuffled", rng.permutation) == pytest.approx(plain, rel=0.02)
    assert region("far", lambda points: move(motion(40, UTM, axis=(0, 0, 1)), points)) == pytest.approx(plain, rel=0.02)
    assert region("mm", lambda points: points / MM, "--unit", "mm") * MM == pytest.approx(plain, rel=0.02)


def test_an_excluded_place_stays_out_of_every_epoch(tmp_path):
    series = Series(tmp_path)
    series.add(0, None, "--exclude", "0.8,0.4,1.6,1.2")
    for day in (1, 2):
        series.add(day, lambda x, y: 20 * MM * patch(x, y))
    assert series.regions("confirmed") == []
    assert series.status()["refused"] == 0


def test_the_transform_of_a_scan_in_another_unit_changes_the_unit_too(tmp_path):
    series = Series(tmp_path)
    for day, (unit, factor) in enumerate([("m", 1), ("mm", 1000), ("mm", 1000)]):
        points = scan(series.rng, count=10_000)
        file = tmp_path / f"{name_on(day)}.csv"
        header = ",".join(f"{axis} [{unit}]" for axis in "xyz")
        np.savetxt(file, factor * (points + (0, 0, 0.004 * day)), "%.6f", ",", header=header, comments="")
        series.run("add", file)
        matrix = np.loadtxt(series.folder / "epochs" / name_on(day) / "transform.txt")
        assert np.abs(move(matrix, np.loadtxt(file, delimiter=",", skiprows=1)) - points).max() < 0.5 * MM


def test_a_site_that_is_too_wide_for_floats_starts_no_series(tmp_path):
    patch = scan(np.random.default_rng(0), count=5000)
    corridor = write_ply(tmp_path / "corridor.ply", np.vstack([patch + (1000 * km, 0, 0) for km in range(20)]))
    assert "too far from its middle" in Series(tmp_path).run("add", corridor, status=2)
