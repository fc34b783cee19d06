"""When the default pipeline trusts a pose, and when it says that it cannot."""

import numpy as np
import pytest
from support import MM, UTM, compare, motion, move, pose_error, scan, terrain

POSE = motion(0.3, (0.01, -0.005, 0.008), (1, 1, 0))


def misplaced(points, pose=POSE):
    return move(np.linalg.inv(pose), points)


def block_pair(share, seed=0):
    """That share of the ground, towards +x, slides and sinks by 3 cm as one block."""
    rng = np.random.default_rng(seed)
    edge = 2 * (1 - share)
    return scan(rng), scan(rng, surface=lambda x, y: np.where(x > edge, terrain(x - 0.02, y) - 0.022, terrain(x, y)))


def test_half_the_ground_creeps_and_does_not_drag_the_pose(tmp_path):
    rng = np.random.default_rng(1)
    reference = scan(rng)
    current = misplaced(scan(rng, lambda x, y: -15 * MM * np.clip(2 * (x - 1), 0, 1) * (1 + 0.5 * np.sin(4 * y))))
    result = compare(tmp_path / "default", reference, current)
    assert pose_error(result.pose, POSE, current) < 0.2 * MM
    stable = result.change["stable"] == 1
    assert stable[reference[:, 0] < 0.8].mean() > 0.9
    assert not stable[reference[:, 0] > 1.15].any()
    assert result.record["registration"]["stable_share"] == pytest.approx(0.47, abs=0.06)

    # The verdict is the pipeline's, so it catches a robust ICP that is dragged.
    (tmp_path / "cauchy.yaml").write_text("stages: [icp]")
    dragged = compare(
        tmp_path / "cauchy", reference, current, "-c", tmp_path / "cauchy.yaml", command="align", status=3
    )
    assert "dragged" in dragged.printed


def test_where_everything_moves_there_is_no_result(tmp_path):
    rng = np.random.default_rng(2)
    result = compare(tmp_path, scan(rng), scan(rng, lambda x, y: 0.02 * np.sin(7 * x) * np.cos(6 * y + x)), status=3)
    assert result.record["verdict"] == "refused"
    assert "--stable" in result.record["reasons"][0]
    assert sorted(path.name for path in result.folder.iterdir()) == [
        "fit.columns",
        "pipeline.yaml",
        "report.html",
        "run.json",
    ]


@pytest.mark.parametrize("share", [0.3, 0.5, 0.7])
def test_two_rigid_parts_are_ambiguous_until_the_user_names_one(tmp_path, share):
    reference, current = block_pair(share)
    current = misplaced(current)
    record = compare(tmp_path, reference, current, status=3).record
    assert record["verdict"] == "ambiguous"
    bodies = [record["registration"][name] for name in ("first_body", "second_body")]
    stable = min(bodies, key=lambda body: body["centre"][0])
    assert pose_error(np.reshape(stable["current_to_reference"], (4, 4)), POSE, current) < 1 * MM

    polygon = '{"type": "Polygon", "coordinates": [[[-1, -1], [0.55, -1], [0.55, 3], [-1, 3], [-1, -1]]]}'
    (tmp_path / "rock.geojson").write_text(polygon)
    result = compare(tmp_path, reference, current, "--stable", tmp_path / "rock.geojson")
    assert pose_error(result.pose, POSE, current) < 0.5 * MM
    motion_vector = [result.regions[f"motion_{axis}"][0] for axis in "xyz"]
    assert motion_vector == pytest.approx([0.02, 0, -0.022], abs=1 * MM)


def test_scans_that_already_agree_on_the_larger_part_are_not_ambiguous(tmp_path):
    reference, current = block_pair(0.3)
    result = compare(tmp_path, reference, current)
    assert pose_error(result.pose, np.eye(4), current) < 0.2 * MM
    assert "Two parts" in result.printed


def test_an_excluded_block_is_masked_and_no_rival(tmp_path):
    reference, current = block_pair(0.5)
    result = compare(tmp_path, reference, misplaced(current), "--exclude", "0.95,-1,3,3")
    assert np.array_equal(result.change["status"] == "masked", reference[:, 0] >= 0.95)
    assert pose_error(result.pose, POSE, misplaced(current)) < 0.3 * MM


@pytest.mark.parametrize("stage", ["stable_icp", "{pcl_icp: {max_iterations: 500}}"])
def test_a_plane_is_left_where_it_was_along_its_three_free_directions(tmp_path, stage):
    rng = np.random.default_rng(3)
    reference, current = (scan(rng, count=8000, surface=lambda x, y: 0 * x) + UTM for _ in range(2))
    current += (0.05, 0.03, 0.01)
    (tmp_path / "chain.yaml").write_text(f"stages: [{stage}]")
    result = compare(tmp_path, reference, current, "-c", tmp_path / "chain.yaml", command="align")
    assert result.record["verdict"] == "partial"
    assert result.record["registration"]["free_directions"] == ["sliding along x", "sliding along y", "turning about z"]
    assert np.abs(move(result.pose, current) - current - (0, 0, -0.01)).max() < 0.3 * MM


def test_a_tunnel_shifted_along_its_axis_stays_there(tmp_path):
    rng = np.random.default_rng(4)

    def tunnel():
        along, angle = 4 * rng.random(30_000), 2 * np.pi * rng.random(30_000)
        return np.c_[np.sin(angle), along, np.maximum(np.cos(angle), -0.7)] + MM * rng.normal(size=(30_000, 3))

    current = tunnel() + (0.01, 0.1, 0)
    result = compare(tmp_path, tunnel(), current)
    assert result.record["registration"]["free_directions"] == ["sliding along y"]
    assert np.abs(move(result.pose, current) - current - (-0.01, 0, 0)).max() < 0.3 * MM
    assert "changed" not in result.change["status"]


def test_a_corrugated_wall_that_is_off_by_one_period_is_ambiguous(tmp_path):
    rng = np.random.default_rng(5)
    reference, current = (scan(rng, surface=lambda x, y: 0.02 * np.sin(2 * np.pi * x / 0.2)) for _ in range(2))
    assert compare(tmp_path, reference, current).record["verdict"] == "partial"
    assert "repeats" in compare(tmp_path, reference, current + (0.2, 0, 0), status=3).printed


def test_partial_overlap_with_uneven_density_from_half_a_metre_off(tmp_path):
    rng = np.random.default_rng(6)
    reference, current = scan(rng, count=60_000), scan(rng, count=15_000)
    pose = motion(2, (0.4, -0.3, 0.05), (1, 1, 0))
    current = misplaced(current[current[:, 0] > 0.57], pose)
    result = compare(tmp_path, reference[reference[:, 0] < 1.43], current)
    assert pose_error(result.pose, pose, current) < 0.3 * MM
    assert "changed" not in result.change["status"]


def test_unrelated_scans_are_refused(tmp_path):
    rng = np.random.default_rng(7)
    other = scan(rng, surface=lambda x, y: 0.15 * np.sin(5 * x * y) + 0.05 * np.cos(11 * x)) + (50, 0, 0)
    assert compare(tmp_path, scan(rng), other, status=3).record["verdict"] == "refused"


def test_the_covariance_matches_the_errors_of_repeated_surveys(tmp_path):
    squares = []
    for seed in range(6):
        rng = np.random.default_rng(seed)
        result = compare(tmp_path, scan(rng, count=6000), misplaced(scan(rng, count=6000)), command="align")
        figures = result.record["registration"]
        error, pivot = result.pose @ np.linalg.inv(POSE), np.array(figures["covariance_pivot"])
        twist = np.r_[error[2, 1], error[0, 2], error[1, 0], move(error, pivot) - pivot]
        squares.append(twist @ np.linalg.solve(np.reshape(figures["covariance"], (6, 6)), twist) / 6)
    assert 0.3 < np.mean(squares) < 2.5


def test_a_tilt_that_the_registration_leaves_raises_the_level_of_detection(tmp_path):
    rng = np.random.default_rng(8)
    reference, current = scan(rng, noise=2 * MM), scan(rng, noise=2 * MM)
    good = compare(tmp_path / "good", reference, current)
    (tmp_path / "lazy.yaml").write_text(
        "stages: [normals, {icp: {max_distance: none, max_iterations: 1, max_condition: 1.0001,"
        " translation_tolerance: 1, objective_tolerance: 9}}, surface_distance, significance]"
    )
    tilted = move(motion(0.3, (0, 0, 0), (1, 1, 0), axis=(0, 1, 0)), current)
    lazy = compare(tmp_path / "lazy", reference, tilted, "-c", tmp_path / "lazy.yaml")
    assert pose_error(lazy.pose, np.eye(4), tilted) < 5 * MM
    assert np.nanmedian(lazy.change["lod95"]) > 1.3 * np.nanmedian(good.change["lod95"])
    assert "changed" not in lazy.change["status"]


@pytest.mark.parametrize("pipeline", ["multiscale", "three-class"])
def test_every_icp_keeps_to_a_named_stable_area(tmp_path, pipeline):
    rng = np.random.default_rng(9)
    reference = scan(rng, count=8000)
    current = reference + 0.5 * MM * rng.normal(size=reference.shape) + np.outer(reference[:, 0] > 0.8, (0, 0, 0.01))
    result = compare(tmp_path, reference, current, "-c", pipeline, "--stable", "0,0,0.7,2", command="align")
    assert pose_error(result.pose, np.eye(4), current) < 0.5 * MM


def test_a_handful_of_points_is_no_ground_to_trust(tmp_path):
    rng = np.random.default_rng(10)
    assert compare(tmp_path, scan(rng, count=30), scan(rng, count=30), status=3).record["verdict"] == "refused"


def test_fog_fits_no_pose(tmp_path):
    rng = np.random.default_rng(0)
    assert "no common surface" in compare(tmp_path, scan(rng), 2 * rng.random((5000, 3)), status=3).printed
