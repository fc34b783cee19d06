"""`evaluate`: the shipped experiments, a user's own, and mistakes in one."""

import csv
import json
import os
import struct
import zlib
from xml.etree import ElementTree

import numpy as np
import pytest
from support import BUILD, ROOT, public_data, stillpoint, terrain

SHIPPED = sorted(path.stem for path in (ROOT / "config/experiments").glob("*.yaml"))
SMALL = "scene: ribbed_panel\ntrials: 3\nmethods:\n  cauchy: {stage: icp}\n"


def rows(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def values(folder, method, metric):
    return np.array([float(row[metric] or "nan") for row in rows(folder / "trials.csv") if row["method"] == method])


def evaluate(folder, text, *options, status=0):
    (folder / "mine.yaml").write_text(text)
    return stillpoint("evaluate", folder / "mine.yaml", "-o", folder / "out", *options, status=status)


@pytest.fixture(scope="module")
def quick(tmp_path_factory):
    folder = tmp_path_factory.mktemp("quick")
    stillpoint("evaluate", "quick", "-o", folder)
    return folder


@pytest.mark.parametrize("name", SHIPPED)
def test_a_shipped_experiment_is_valid(name):
    assert "is valid" in stillpoint("evaluate", name, "--check")


def test_robust_methods_beat_plain_ones_on_the_quick_experiment(quick):
    assert not any(row["failure"] for row in rows(quick / "trials.csv"))
    plain = np.median(values(quick, "point_to_plane", "rte"))
    for method in ("trimmed", "cauchy", "binary", "three_class", "default"):
        assert values(quick, method, "success").mean() > 0.95
        assert np.median(values(quick, method, "rte")) < min(4.1, plain / 2)
    assert values(quick, "three_class", "f1").mean() > values(quick, "point_to_plane", "f1").mean()
    tests = {row["method"]: row for row in rows(quick / "tests.csv")}
    assert float(tests["point_to_plane"]["holm_p"]) < 0.001


def test_the_summary_is_that_of_the_trials(quick):
    for row in rows(quick / "summary.csv"):
        if row["table"] == "Registration":
            trials = values(quick, row["method"], row["metric"])
            expected = [24, trials.mean(), trials.std(ddof=1), np.median(trials)]
            assert [float(row[key]) for key in ("trials", "mean", "sd", "median")] == pytest.approx(expected, rel=1e-5)


def test_threads_change_nothing_but_the_times(quick, tmp_path):
    stillpoint("evaluate", "quick", "-o", tmp_path, "--threads", 1)
    for name in {path.name for path in quick.iterdir()} - {"trials.csv", "run.json"}:
        assert (tmp_path / name).read_bytes() == (quick / name).read_bytes()
    one, many = (json.loads((folder / "run.json").read_text()) | {"output_sha256": {}} for folder in (tmp_path, quick))
    assert one == many
    one, many = ([row | {"seconds": ""} for row in rows(folder / "trials.csv")] for folder in (tmp_path, quick))
    assert one == many


def test_the_multiscale_configurations_rank_as_published(tmp_path):
    methods = ("nearest_point", "single_scale", "multiscale", "with_confidence", "full")
    options = ("--trials", 6, "--variants", "shared", "--methods", ",".join(methods))
    stillpoint("evaluate", "multiscale-baselines", "-o", tmp_path, *options)
    f1 = [values(tmp_path, method, "f1").mean() for method in methods]
    assert f1 == pytest.approx([0.257, 0.625, 0.625, 0.640, 0.897], abs=0.05)
    assert f1[0] < min(f1[1:3]) <= max(f1[1:3]) < f1[3] < f1[4]


def test_a_plugin_joins_by_one_line_and_its_failures_are_counted(tmp_path, quick):
    plugin = os.path.relpath(BUILD / "tests/plugins/misbehaving.so", tmp_path)
    text = (
        "include: quick\nmethods:\n"
        f"  mine: {{plugin: {plugin}, stage: misbehaving}}\n"
        f"  broken: {{plugin: {plugin}, stage: {{misbehaving: {{fault: throw}}}}}}\n"
    )
    printed = evaluate(tmp_path, text, "--methods", "cauchy,mine,broken")
    out = tmp_path / "out"
    assert np.array_equal(values(out, "cauchy", "rte"), values(quick, "cauchy", "rte"))
    assert values(out, "mine", "rre") == pytest.approx(10)  # It leaves the scan where the trial put it.
    assert values(out, "mine", "rte") == pytest.approx(10)
    assert "'broken' failed on 24 of 24 trials" in printed
    assert "out of cheese" in printed
    assert np.isinf(values(out, "broken", "rte")).all()
    assert not values(out, "broken", "f1").any()


def test_a_stage_is_swept_on_the_same_trials_and_a_scene_on_new_ones(tmp_path):
    evaluate(tmp_path, SMALL + "sweeps: {icp.max_iterations: [1, 60, 61], noise: [2mm], rotation: [10]}\n")
    one, sixty, more, noise, rotation = values(tmp_path / "out", "cauchy", "rte").reshape(5, 3)
    assert np.array_equal(sixty, more)
    assert len({*one, *sixty, *noise, *rotation}) == 12
    assert list(values(tmp_path / "out", "cauchy", "not_converged")[:6]) == [1, 1, 1, 0, 0, 0]
    assert rows(tmp_path / "out/trials.csv")[0]["verdict"] == "refused"


def test_a_method_without_its_model_is_skipped_visibly(tmp_path):
    text = SMALL + "  calibrated: {pipeline: three-class, set: {three_class_icp.model: given}}\n"
    evaluate(tmp_path, text)
    assert "'calibrated' is skipped" in (tmp_path / "out/tables.md").read_text()
    assert "absent.json does not exist" in evaluate(tmp_path, text, "--model", "absent.json")
    assert "skipped" not in evaluate(tmp_path, text, "--model", ROOT / "config/models/network.json")


def test_names_stay_text_in_every_output(tmp_path):
    name = "=1|<b>&,x"
    tables = "tables: {'<i>': {by: noise, columns: median rte}}\n"
    evaluate(tmp_path, SMALL + f"  '{name}': {{stage: icp}}\nsweeps: {{noise: [1mm, 2mm]}}\n" + tables)
    out = tmp_path / "out"
    assert rows(out / "trials.csv")[1]["method"] == "'" + name
    assert r"=1\|\<b\>\&,x" in (out / "tables.md").read_text()
    assert name in ElementTree.parse(out / "plot-01-rte.svg").getroot().itertext()
    evaluate(tmp_path, SMALL)
    assert not list(out.rglob("*.svg"))  # No plot of the earlier run is left to mislead.


def write_depth_frame(path, millimetres):
    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    header = struct.pack(">IIBBBBB", *millimetres.shape[::-1], 16, 0, 0, 0, 0)
    pixels = zlib.compress(b"".join(b"\0" + row.astype(">u2").tobytes() for row in millimetres))
    gamma = struct.pack(">I", 45455)  # Image editors add this, and it must not bend the depths.
    chunks = map(chunk, (b"IHDR", b"gAMA", b"IDAT", b"IEND"), (header, gamma, pixels, b""))
    path.write_bytes(b"\x89PNG\r\n\x1a\n" + b"".join(chunks))


def test_a_bulge_imposed_on_a_depth_frame_is_found(tmp_path):
    v, u = np.mgrid[:60, :80]
    depth = np.round(2000 + 1000 * terrain(u / 40, v / 40))
    depth[:3] = 0
    write_depth_frame(tmp_path / "frame.png", depth)
    points = np.c_[(u.ravel() - 40) / 80, (v.ravel() - 30) / 90, np.ones(u.size)] * depth.reshape(-1, 1) / 1000
    np.savetxt(tmp_path / "raised.csv", points[depth.ravel() > 0] + [0, 0, 0.5], delimiter=",")
    text = """
        camera: [80, 90, 40, 30]
        pairs:
          wall: {reference: frame.png, current: raised.csv, pose: [1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, -0.5]}
        set: {rotation: 2, translation: 1cm, spread: 8cm}
        sweeps: {peak: [0, 2cm]}
        methods:
          plain: {stages: [normals, icp, score, threshold], set: {tolerance: 1cm}}
    """
    evaluate(tmp_path, text)
    assert values(tmp_path / "out", "plain", "rte")[0] < 0.01
    assert values(tmp_path / "out", "plain", "f1")[1] > 0.9
    assert abs(values(tmp_path / "out", "plain", "peak_bias")[1]) < 1


def test_the_bunny_has_two_references(tmp_path):
    options = ("--data", public_data(""), "--methods", "point_to_point,trimmed")
    stillpoint("evaluate", "three-class-bunny-identity", "-o", tmp_path, *options)
    assert list(values(tmp_path, "point_to_point", "success")) == [1, 0]
    assert list(values(tmp_path, "trimmed", "success")) == [0, 1]


def test_absent_data_is_named(tmp_path):
    assert "--data" in stillpoint("evaluate", "three-class-bunny", "-o", tmp_path / "out", status=2)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("trails: 3", "Did you mean 'trials'"),
        ("include: mine.yaml", "include itself"),
        ("against: couchy", "Did you mean 'cauchy'"),
        ("set: {nose: 1mm}", "Did you mean 'noise'"),
        ("sweeps: {overlap: [0.5, 2]}", "out of range"),
        ("sweeps: {icp.keep: [0.5, 2]}", "out of range"),
        ("sweeps: {ipc.keep: [0.5]}", "no method has the stage"),
        ("grid: {noise: [1mm, 1mm]}", "given twice"),
        ("grid: {noise: []}", "no levels"),
        ("  other: {stage: icp, pipeline: default}", "exactly one"),
        ("  other: {stage: ipc}", "Did you mean 'icp'"),
        ("  other: {stages: [icp, score]}", "needs 'normals'"),
        ("  other: {plugin: ./absent.so, stage: icp}", "no such file"),
        ("tables: {A: {columns: [mean f2]}}", "Did you mean 'f1'"),
        ("tables: {A: {columns: [mean f1], by: noise}}", "unknown sweep 'noise'"),
        ("pairs: {a: {reference: a.ply, current: b.ply, pose: [1, 2]}}", "12 or 16 numbers"),
    ],
)
def test_a_mistake_is_named_with_its_line_before_anything_runs(tmp_path, line, cause):
    printed = evaluate(tmp_path, SMALL + line + "\n", status=2)
    assert "mine.yaml:5: " in printed
    assert cause in printed
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (("--methods", "trimed"), "Did you mean 'trimmed'"),
        (("--set", "peak=1mm"), "varies this itself"),
        (("--set", "peak"), "KEY=VALUE"),
        (("--trials", 1_000_000), "more than"),
    ],
)
def test_a_mistaken_option_is_named(options, cause):
    assert cause in stillpoint("evaluate", "quick", "--check", *options, status=2)


def test_levels_of_a_stages_parameter_are_no_new_evidence(tmp_path):
    (tmp_path / "mine.yaml").write_text("include: quick\ngrid: {icp.keep: [0.7, 0.8, 0.9]}\n")
    options = "--methods", "trimmed,cauchy", "--trials", "1"
    assert "`rte` on 4 trials" in stillpoint("evaluate", tmp_path / "mine.yaml", "-o", tmp_path / "out", *options)
