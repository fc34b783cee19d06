"""What goes wrong is named, has its exit status, and loses nothing."""

import numpy as np
import pytest
from support import bump_pair, compare, stillpoint, write_ply

REFERENCE, CURRENT, _ = bump_pair()


@pytest.mark.parametrize("content", [None, b"", b"ply\nformat binary_little_endian 1.0\nelement ver", "cut"])
def test_a_missing_empty_or_cut_file_is_named(tmp_path, content):
    good = write_ply(tmp_path / "good.ply", REFERENCE)
    bad = tmp_path / "bad.ply"
    if content is not None:
        bad.write_bytes(good.read_bytes()[:-100] if content == "cut" else content)
    assert "bad.ply" in stillpoint("compare", good, bad, "-o", tmp_path / "out", status=2)
    assert "bad.ply" in stillpoint("info", bad, status=2)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--set", "regions.min_point=3"], "Did you mean 'min_points'?"),
        (["--tolerance", "2 furlongs"], "--tolerance 2 furlongs"),
        (["--scanner", "1,2"], "3 numbers"),
        (["--format", "xls"], "laz, las"),
        (["--unit", "parsec"], "not a unit"),
        (["-c", "multiscal"], "Did you mean 'multiscale'?"),
        (["--threads", "0"], "--threads"),
        (["--frobnicate"], "--frobnicate"),
    ],
)
def test_a_bad_option_fails_before_any_scan_is_read(tmp_path, options, words):
    assert words in stillpoint("compare", "no-such.las", "no-such.las", "-o", tmp_path, *options, status=2)


def test_running_out_of_iterations_is_refused(tmp_path):
    result = compare(tmp_path, REFERENCE, CURRENT, "-c", "multiscale", "--set", "icp.max_iterations=1", status=3)
    assert "max_iterations" in result.printed
    assert result.record["verdict"] == "refused"
    assert not (result.folder / "change.csv").exists()
    assert not (result.folder / "transform.txt").exists()


def test_scans_that_do_not_overlap_are_refused(tmp_path):
    assert "overlap" in compare(tmp_path, REFERENCE, CURRENT + (50, 0, 0), "--no-align", status=3).printed


def test_a_radius_far_below_the_spacing_is_an_error_and_not_a_map_of_zeros(tmp_path):
    options = "-c", "multiscale", "--set", "normals.radius=2mm", "--no-align"
    assert "too few neighbours" in compare(tmp_path, REFERENCE, REFERENCE, *options, status=2).printed


def test_a_failed_run_neither_loses_nor_passes_off_the_result_before_it(tmp_path):
    first = compare(tmp_path, REFERENCE, CURRENT)
    before = (first.folder / "change.csv").read_bytes()
    assert str(first.folder / "previous") in compare(tmp_path, REFERENCE, tmp_path / "missing.ply", status=2).printed
    assert not (first.folder / "change.csv").exists()
    assert (first.folder / "previous/change.csv").read_bytes() == before


def test_a_new_result_replaces_the_last_one_but_not_a_file_of_the_users(tmp_path):
    out = compare(tmp_path, REFERENCE, CURRENT).folder
    (out / "change.ply").write_text("mine")
    compare(tmp_path, REFERENCE, CURRENT, "--format", "pcd")
    assert not (out / "change.csv").exists()
    assert [path.read_text() for path in (out / "previous").iterdir()] == ["mine"]


def test_an_input_is_never_replaced(tmp_path):
    scan = write_ply(tmp_path / "change.ply", REFERENCE)
    assert "is an input" in stillpoint("compare", scan, scan, "-o", tmp_path, "--format", "ply", status=2)
    assert np.frombuffer(scan.read_bytes()[-8:])[0] == REFERENCE[-1, 2]


def test_a_refused_run_keeps_the_last_result_and_any_run_keeps_an_edited_pipeline(tmp_path):
    out = compare(tmp_path, REFERENCE, CURRENT).folder
    edited = "# Mine\n" + (out / "pipeline.yaml").read_text()
    (out / "pipeline.yaml").write_text(edited)
    compare(tmp_path, REFERENCE, CURRENT, "-c", out / "pipeline.yaml")
    assert (out / "previous/pipeline.yaml").read_text() == edited
    compare(tmp_path, REFERENCE, CURRENT + (50, 0, 0), "--no-align", status=3)
    assert (out / "previous/change.csv").exists()
