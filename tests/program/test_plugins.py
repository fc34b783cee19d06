"""Plugins, sound and broken."""

import os

import numpy as np
import pytest
from support import BUILD, MM, ROOT, UTM, compare, motion, move, pose_error, scan, stillpoint, write_ply

RNG = np.random.default_rng(0)
REFERENCE = scan(RNG, count=6000, noise=0.2 * MM)
POSE = motion(0.1, (0.02, 0.01, -0.02), (1, 1, 0))
CURRENT = move(np.linalg.inv(POSE), REFERENCE + 0.2 * MM * RNG.normal(size=REFERENCE.shape))


def align_with(folder, stage, plugin=None, status=0, scans=(REFERENCE, CURRENT), options=()):
    folder.mkdir(exist_ok=True)
    listed = f"plugins: [{os.path.relpath(BUILD / 'tests/plugins' / plugin, folder)}]\n" if plugin else ""
    (folder / "chain.yaml").write_text(f"{listed}stages: [{stage}]\n")
    return compare(folder, *scans, "-c", folder / "chain.yaml", *options, status=status, command="align")


@pytest.mark.parametrize(("stage", "limit"), [("pcl_icp", 0.1 * MM), ("pcl_gicp", 0.1 * MM), ("pcl_ndt", 1 * MM)])
def test_a_pcl_baseline_aligns_alike_anywhere_in_any_unit_on_any_threads(tmp_path, stage, limit):
    pose = align_with(tmp_path / "near", stage).pose
    assert pose_error(pose, POSE, CURRENT) < limit
    far = align_with(tmp_path / "far", stage, scans=(REFERENCE + UTM, CURRENT + UTM)).pose
    assert np.abs(move(far, CURRENT + UTM) - UTM - move(pose, CURRENT)).max() < 0.01 * MM
    small = align_with(tmp_path / "mm", stage, scans=(REFERENCE / MM, CURRENT / MM)).pose
    assert np.abs(move(small, CURRENT / MM) * MM - move(pose, CURRENT)).max() < 0.05 * MM
    assert np.array_equal(align_with(tmp_path / "one", stage, options=("--threads", 1)).pose, pose)


@pytest.mark.parametrize("stage", ["pcl_icp", "pcl_gicp", "pcl_ndt"])
def test_a_pcl_baseline_that_runs_out_of_iterations_is_refused(tmp_path, stage):
    assert "ran out" in align_with(tmp_path, f"{{{stage}: {{max_iterations: 1}}}}", status=3).printed


def termination(result):
    return next(stage["termination"] for stage in result.record["stages"] if "termination" in stage)


def test_ndt_that_finds_nothing_to_match_is_refused(tmp_path):
    apart = (REFERENCE, CURRENT + np.array([0, 0, 5]))
    assert termination(align_with(tmp_path, "pcl_ndt", scans=apart, status=3)) == "PCL reports a failure"


FEW = scan(np.random.default_rng(1), count=200, noise=0)
TURN = motion(40, (0.3, 0.2, -0.1), (1, 1, 0), axis=(0.1, 0.2, 3))


@pytest.mark.parametrize("stage", ["fpcs", "kfpcs", "sac_ia", "prerejective"])
def test_a_pcl_sampler_finds_a_pose_from_far_off(tmp_path, stage):
    current = move(np.linalg.inv(TURN), FEW)
    result = align_with(tmp_path, f"{{normals: {{scans: both}}}}, {stage}", "samplers.so", scans=(FEW, current))
    assert pose_error(result.pose, TURN, current) < 1 * MM


def test_a_pcl_sampler_that_accepts_no_pose_is_refused(tmp_path):
    other = np.random.default_rng(2).random((200, 3)) * 5
    result = align_with(tmp_path, "prerejective", "samplers.so", scans=(FEW, other), status=3)
    assert termination(result) == "PCL reports a failure"


@pytest.mark.parametrize(
    ("plugin", "cause"),
    [
        ("old_interface.so", "plugin interface 0"),
        ("no_manifest.so", "lacks the symbol stillpoint_plugin"),
        ("unresolved.so", "function_that_was_removed"),
        ("absent.so", "no such file"),
    ],
)
def test_a_plugin_that_cannot_be_loaded_is_named(tmp_path, plugin, cause):
    printed = align_with(tmp_path, "icp", plugin, status=2).printed
    assert plugin in printed
    assert cause in printed


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("throw", "out of cheese"),
        ("throw_number", "threw"),
        ("scale", "not rigid"),
        ("mirror", "not rigid"),
        ("nan", "not finite"),
    ],
)
def test_a_plugin_that_fails_is_named(tmp_path, fault, cause):
    printed = align_with(tmp_path, f"{{misbehaving: {{fault: {fault}}}}}", "misbehaving.so", status=1).printed
    assert "misbehaving.so" in printed
    assert cause in printed


def test_the_resolved_pipeline_finds_its_plugin_from_anywhere(tmp_path):
    first = align_with(tmp_path / "first", "misbehaving", "misbehaving.so", scans=(REFERENCE, REFERENCE))
    compare(tmp_path, REFERENCE, REFERENCE, "-c", first.folder / "pipeline.yaml", command="align")


@pytest.mark.parametrize("command", ["compare", "align"])
def test_a_plugin_is_given_on_the_command_line(tmp_path, command):
    (tmp_path / "chain.yaml").write_text("stages: [normals, misbehaving, surface_distance, significance]\n")
    options = ("-c", tmp_path / "chain.yaml", "--set", "misbehaving.lift=0.001")
    scans = (REFERENCE, REFERENCE - np.array([0, 0, MM]))
    assert "no stage 'misbehaving'" in compare(tmp_path, *scans, *options, status=2, command=command).printed
    first = compare(tmp_path, *scans, *options, "--plugin", BUILD / "tests/plugins/misbehaving.so", command=command)
    again = compare(tmp_path / "again", *scans, "-c", first.folder / "pipeline.yaml", command=command)
    assert first.pose[2, 3] == again.pose[2, 3] == pytest.approx(MM)


def test_a_series_keeps_the_plugin_of_its_first_command(tmp_path):
    (tmp_path / "chain.yaml").write_text("stages: [normals, misbehaving, surface_distance, significance, regions]\n")
    first, second = write_ply(tmp_path / "2024-01-01.ply", REFERENCE), write_ply(tmp_path / "2024-02-01.ply", CURRENT)
    options = ("-c", "chain.yaml", "--set", "misbehaving.fault=throw")
    plugin = os.path.relpath(BUILD / "tests/plugins/misbehaving.so", tmp_path)
    stillpoint("series", "add", "site", first, *options, "--plugin", plugin, cwd=tmp_path)
    assert "out of cheese" in stillpoint("series", "add", tmp_path / "site", second, status=1)


def test_a_plugin_that_the_pipeline_does_not_use_draws_a_warning(tmp_path):
    result = compare(tmp_path, REFERENCE, CURRENT, "--plugin", BUILD / "tests/plugins/misbehaving.so")
    assert "names no stage of" in result.printed
    assert "misbehaving" not in (result.folder / "pipeline.yaml").read_text()


def test_stages_lists_plugins_and_their_parameters():
    assert {"icp", "pcl_icp", "pcl_gicp", "pcl_ndt"} <= set(stillpoint("stages").split())
    assert "cell_size: 8 spacings" in stillpoint("stages", "pcl_ndt")
    assert "Did you mean 'pcl_gicp'" in stillpoint("stages", "pcl_gicpp", status=2)


def test_the_stage_reference_is_current():
    assert (ROOT / "docs/stages.md").read_text() == stillpoint("stages", "--markdown")


def test_a_plugin_may_not_take_the_name_of_a_shipped_one(tmp_path):
    (tmp_path / "mine.so").write_bytes((BUILD / "lib/stillpoint/plugins/pcl_icp.so").read_bytes())
    (tmp_path / "mine.yaml").write_text("plugins: [mine.so]\nstages: [pcl_icp]\n")
    assert "already taken" in stillpoint("align", "a", "b", "-o", tmp_path, "-c", tmp_path / "mine.yaml", status=2)
