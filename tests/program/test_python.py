"""The Python package, against the truth of generated scans and against the files that the program writes."""

import gc
import html
import json
import os
import pickle
import re
import signal
import subprocess
import sys
import threading
from pathlib import Path

import nbclient
import nbformat
import numpy as np
import pytest
import support
from support import BUILD, MM, ROOT, UTM, bump, bump_pair, move, pose_error, read_ply, scan, two_blocks, write_ply

support.skip_if_sanitized()
sys.path.insert(0, str(BUILD / "python"))
os.environ["MPLBACKEND"] = "agg"

import stillpoint  # noqa: E402

BEFORE, AFTER, POSE = bump_pair()
TRUTH = bump(BEFORE[:, 0], BEFORE[:, 1])
MEASURING = ["surface_distance", "significance", "regions"]


@pytest.fixture(scope="module")
def result():
    return stillpoint.compare(BEFORE, AFTER, tolerance="1mm", scanner=(-1, 1, 10))


@pytest.fixture(scope="module")
def alignment():
    return stillpoint.align(BEFORE, AFTER, scanner=(-1, 1, 10))


def test_arrays_give_the_bump_and_the_pose(result):
    assert result.verdict == "accepted"
    assert pose_error(result.transform, POSE, AFTER) < 0.1 * MM
    np.testing.assert_array_equal(result.points, BEFORE)
    upright = abs(result["NormalZ"])
    assert np.nanmean(abs(result.displacement - TRUTH * upright) <= result.lod95) > 0.9
    assert (result.status[TRUTH > 5 * MM] == "changed").mean() > 0.99
    assert result.motion.shape == BEFORE.shape
    assert result.regions.loc[1, ["x", "y"]].tolist() == pytest.approx([1.2, 0.8], abs=0.03)
    assert result.regions.loc[1, "points"] == (result["region"] == 1).sum()


def test_it_has_the_numbers_and_the_words_of_the_command_line(tmp_path, result):
    files = write_ply(tmp_path / "a.ply", BEFORE), write_ply(tmp_path / "b.ply", AFTER)
    options = "--tolerance", "1mm", "--scanner", "-1,1,10", "--format", "ply"
    printed = support.stillpoint("compare", *files, "-o", tmp_path / "out", *options)
    for column in ("displacement", "lod95", "status", "region"):
        np.testing.assert_array_equal(result[column], read_ply(tmp_path / "out/change.ply")[column])
    assert str(result).splitlines()[:2] == printed.splitlines()[:2]
    np.testing.assert_array_equal(stillpoint.load(tmp_path / "out").displacement, result.displacement)


def test_every_option_of_compare_is_a_keyword():
    options = set(re.findall(r"^ +(?:-\w, +)?--([a-z-]+)", support.stillpoint("compare", "--help"), re.M))
    with pytest.raises(stillpoint.InputError, match="no option 'tolerence'") as raised:
        stillpoint.compare("a", "b", tolerence=1)
    assert options - set(re.findall("[a-z-]+", str(raised.value))) == {"help", "output", "threads", "prepare"}


def test_keywords_become_options(tmp_path):
    result = stillpoint.compare(
        BEFORE,
        move(POSE, AFTER),
        no_align=True,
        measure_plants=False,
        exclude=[(-1, -1, 0.5, 3), np.array([1.8, -1, 3, 3])],
        export=["geotiff", "aligned"],
        set={"regions.min_area": 100},
        title="--a title, with a comma",
        output=tmp_path,
    )
    np.testing.assert_array_equal(result.transform, np.eye(4))
    np.testing.assert_array_equal(result.status == "masked", (BEFORE[:, 0] < 0.5) | (BEFORE[:, 0] > 1.8))
    assert result.regions.empty
    assert result.file("change.tif") == tmp_path / "change.tif"
    assert len(result.aligned) == len(AFTER)
    assert result.record["title"] == "--a title, with a comma"


def test_rows_that_are_no_points_keep_their_place():
    holed = np.ma.masked_array(BEFORE.copy())
    holed[5], holed[77, 2], holed[-1] = 0, np.nan, np.ma.masked
    result = stillpoint.compare(holed, move(POSE, AFTER).astype(np.float32)[::-1], no_align=True)
    assert np.flatnonzero(result.status == "masked").tolist() == [5, 77, len(BEFORE) - 1]
    assert np.isnan(result.displacement[[5, 77, -1]]).all()
    np.testing.assert_array_equal(result.points[78:-1], BEFORE[78:-1])
    assert np.corrcoef(np.nan_to_num(result.displacement), TRUTH)[0, 1] > 0.95


def test_columns_are_views_that_outlive_their_scan(tmp_path):
    file = support.write_las(tmp_path / "a.laz", BEFORE[:100] + UTM, "EPSG:32633", Intensity=np.arange(100))
    read = stillpoint.read(file)
    assert "33N" in read.crs
    points, intensity = read.points, read["Intensity"]
    assert not any([points.flags.owndata, intensity.flags.owndata, points.flags.writeable])
    del read
    gc.collect()
    assert points == pytest.approx(BEFORE[:100] + UTM, abs=0.1 * MM, rel=0)
    assert intensity.dtype == np.uint16
    assert intensity.tolist() == list(range(100))


def test_a_scan_is_compared_as_it_was_read(tmp_path):
    files = write_ply(tmp_path / "a.ply", BEFORE + UTM), write_ply(tmp_path / "b.ply", AFTER + UTM)
    scans = [stillpoint.read(file, crs="EPSG:32633") for file in files]
    assert "33N" in stillpoint.align(*scans, pipeline=["normals", "stable_icp"]).record["crs_name"]
    with pytest.raises(stillpoint.InputError, match="different options"):
        stillpoint.align(scans[0], stillpoint.read(files[1]))


def test_the_statuses_are_those_of_the_library(result):
    assert [status.name.lower() for status in stillpoint.Status] == result.change.words["status"]
    assert (result.status != "changed").sum() == len(BEFORE) - result.record["status"]["changed"]
    assert type(result.status == stillpoint.Status.CHANGED) is np.ndarray
    with pytest.raises(stillpoint.InputError, match="no status 'moved'"):
        _ = result.status == "moved"


def test_align_and_then_measure_is_compare(result, alignment):
    assert alignment.aligned.points == pytest.approx(move(POSE, AFTER), abs=0.5 * MM)
    measured = stillpoint.measure(BEFORE, AFTER, alignment, tolerance="1mm", scanner=(-1, 1, 10))
    assert "earlier_alignment" in [stage["name"] for stage in measured.record["stages"]]
    np.testing.assert_array_equal(measured.transform, alignment.transform)
    for column in ("displacement", "lod95", "status"):
        np.testing.assert_allclose(measured[column], result[column], atol=0.01 * MM)


def test_measure_keeps_a_correction_and_says_so():
    larger = 1.002 * AFTER
    measured = stillpoint.measure(BEFORE, larger, stillpoint.align(BEFORE, larger, correct="scale"))
    assert np.nanpercentile(abs(measured.displacement[TRUTH < 0.1 * MM]), 95) < 0.5 * MM
    assert "was corrected for a scale" in measured.summary


def test_measure_refuses_an_alignment_of_something_else(alignment, result):
    with pytest.raises(stillpoint.InputError, match="not the current scan that was aligned"):
        stillpoint.measure(BEFORE, alignment.aligned, alignment)
    with pytest.raises(stillpoint.InputError, match="under another unit="):
        stillpoint.measure(BEFORE, AFTER, alignment, unit="ft")
    with pytest.raises(stillpoint.InputError, match="what `align` returned"):
        stillpoint.measure(BEFORE, AFTER, result.transform)


def test_a_saved_result_is_a_folder_of_the_command_line(tmp_path):
    (tmp_path / "report.html").write_text("mine")
    alignment = stillpoint.align(BEFORE, AFTER)
    temporary = alignment.folder
    with pytest.warns(UserWarning, match="kept: report.html"):
        alignment.save(tmp_path)
    assert not temporary.exists()
    assert (tmp_path / "previous/report.html").read_text() == "mine"
    inputs = [Path(one["path"]) for one in json.loads((tmp_path / "run.json").read_text())["inputs"].values()]
    assert [file.parent for file in inputs] == [tmp_path, tmp_path]
    stages = ["normals", ("m3c2", {"divisor": "n"}), "regions"]
    m3c2 = stillpoint.measure(*inputs, stillpoint.load(tmp_path), pipeline=stages)
    assert m3c2.regions["peak_displacement"].max() == pytest.approx(12 * MM, abs=1.5 * MM)
    assert "divisor: n\n" in m3c2.file("pipeline.yaml").read_text()

    # The hashes are right, so the next run replaces it. What was opened before must then not show the new numbers.
    support.stillpoint("align", *inputs[::-1], "-o", tmp_path)
    assert os.listdir(tmp_path / "previous") == ["report.html"]
    with pytest.raises(stillpoint.InputError, match="replaced"):
        _ = alignment.transform


def test_tiles_keep_the_rows_and_the_alignment():
    rng = np.random.default_rng(0)
    before, after = scan(rng, count=100_000), scan(rng, bump, count=100_000)
    before[3] = np.nan
    after = move(np.linalg.inv(POSE), after)
    alignment = stillpoint.align(before, after)
    result = stillpoint.measure(before, after, alignment, memory="90MB")
    assert result.transform == pytest.approx(alignment.transform, abs=1e-12)
    assert "tiles" in [stage["name"] for stage in result.record["stages"]]
    assert np.flatnonzero(result.status == "masked").tolist() == [3]
    assert np.corrcoef(np.nan_to_num([result.displacement, bump(*before.T[:2])]))[0, 1] > 0.95


def test_a_released_result_opens():
    result = stillpoint.load(ROOT / "tests/fixtures/0.1.0/result")
    assert (result.status == "changed").sum() == result.record["status"]["changed"] > 0
    assert len(result.regions) > 0


@pytest.mark.parametrize(
    ("arguments", "keywords", "options"),
    [(["gone.laz", "b.laz"], {}, []), (["a.laz", "b.laz"], {"tolerance": "much"}, ["--tolerance", "much"])],
)
def test_an_error_has_the_words_of_the_command_line(tmp_path, arguments, keywords, options):
    with pytest.raises(stillpoint.InputError) as raised:
        stillpoint.compare(*arguments, **keywords)
    printed = support.stillpoint("compare", *arguments, "-o", tmp_path, *options, status=2)
    assert printed.replace("--tolerance much", "tolerance='much'") == f"stillpoint: {raised.value}\n"


@pytest.mark.parametrize(
    ("given", "keywords", "words"),
    [
        (BEFORE.T, {}, r"reference-array: .* shape \(3, 20000\)"),
        ({"x": 1}, {}, "this is a dict"),
        (np.full((9, 3), np.nan), {}, "^reference-array.ply: .*no valid points"),
        (BEFORE, {"no_align": "no"}, "^no_align is true or false"),
        (BEFORE, {"threads": 0}, "1 or more"),
        (BEFORE, {"pipeline": ["normals", "icb"]}, "^pipeline:2: .*'icp'"),
        (BEFORE, {"pipeline": [{"normals": {}}]}, "is no stage"),
    ],
)
def test_bad_input_is_named(given, keywords, words):
    with pytest.raises(stillpoint.InputError, match=words):
        stillpoint.compare(given, AFTER, **keywords)


def test_a_refusal_carries_its_verdict_and_its_report():
    with pytest.raises(stillpoint.Refused, match="stable=AREA") as raised:
        stillpoint.compare(*two_blocks())
    refusal = raised.value
    assert refusal.verdict == pickle.loads(pickle.dumps(refusal)).verdict == "ambiguous"
    assert refusal.reasons == refusal.result.record["reasons"] != []
    assert "<iframe" in refusal.result._repr_html_()
    with pytest.raises(stillpoint.Refused):
        _ = refusal.result.displacement


def test_a_notebook_gets_the_whole_report(result):
    framed = re.fullmatch('<iframe srcdoc="([^"]*)"[^>]*></iframe>', result._repr_html_())
    assert html.unescape(framed[1]) == result.file("report.html").read_text()


def test_the_plot_has_the_bump_where_it_is(result):
    dots = result.plot().collections[0]
    assert dots.get_offsets()[dots.get_array().argmax()].tolist() == pytest.approx([1.2, 0.8], abs=0.06)
    legend = result.plot("status").collections[0].colorbar.ax.get_yticklabels()
    assert [label.get_text() for label in legend][:2] == ["unchanged", "changed"]


def test_stages_are_listed_with_their_parameters():
    stages = stillpoint.stages()
    assert {"stable_icp", "x_icp"} <= set(stages)
    assert stages["m3c2"].parameters["divisor"].default == "n-1"


def point_to_plane(reference, current, normals):
    """Three steps on every 40th point, by brute force."""
    pose = np.eye(4)
    for _ in range(3):
        moved = move(pose, current[::40])
        nearest = ((reference**2).sum(1) - 2 * moved @ reference.T).argmin(1)
        normal = np.nan_to_num(normals[nearest])
        gaps = ((reference[nearest] - moved) * normal).sum(1)
        turn, shift = np.split(np.linalg.lstsq(np.c_[np.cross(moved, normal), normal], gaps)[0], 2)
        pose = support.motion(np.degrees(np.linalg.norm(turn)), shift, axis=turn) @ pose
    return pose


def test_a_function_registers_and_is_judged():
    still = move(np.linalg.inv(POSE), scan(np.random.default_rng(1))) + UTM
    result = stillpoint.compare(BEFORE + UTM, still, pipeline=["normals", point_to_plane, *MEASURING])
    assert abs(move(result.transform, still) - UTM - move(POSE, still - UTM)).max() < 1 * MM
    for wrong in (lambda reference, current: np.eye(4), lambda reference, current: None):
        with pytest.raises(stillpoint.Refused):
            stillpoint.align(BEFORE + UTM, still, pipeline=[wrong])


@pytest.mark.parametrize(
    ("function", "words", "cause"),
    [
        (lambda *_: 1 / 0, "stage 'python_lambda' failed: ZeroDivisionError", ZeroDivisionError),
        (lambda *_: np.eye(3), "4 x 4", TypeError),
        (lambda *_: 2 * np.eye(4), "not rigid", type(None)),
    ],
)
def test_a_function_that_fails_is_named(function, words, cause):
    with pytest.raises(RuntimeError, match=words) as raised:
        stillpoint.align(BEFORE, AFTER, pipeline=[function])
    assert isinstance(raised.value.__cause__, cause)


@pytest.fixture
def experiment(tmp_path):
    (tmp_path / "small.yaml").write_text("include: quick\nsweeps:\ntables:\n  All: {columns: [median rte]}\n")
    return tmp_path / "small.yaml"


def test_a_function_is_evaluated_like_any_method(experiment):
    gentle = {"rotation": 1, "translation": "5mm", "peak": "0.1mm", "outliers": 0}
    added = {"mine": point_to_plane, "idle": lambda *_: np.eye(4), "broken": lambda *_: 1 / 0}
    with pytest.warns(UserWarning, match="ZeroDivisionError"):
        outcome = stillpoint.evaluate(experiment, add=added, methods=["point_to_plane"], trials=2, set=gentle)
    means = outcome.trials.groupby("method").mean(numeric_only=True)
    assert means.loc["idle", ["rre", "rte"]].tolist() == pytest.approx([1, 5])
    assert means.loc["mine", "point_error"] < 0.5 * means.loc["idle", "point_error"]
    assert means["failed"].to_dict() == {"mine": 0, "idle": 0, "broken": 1, "point_to_plane": 0}
    assert "| mine " in str(outcome)


def test_progress_is_told_on_the_callers_thread_while_others_run():
    told = []
    heard = threading.Event()

    def listen(activity, done, total):
        told.append((activity, done / total, threading.current_thread()))
        heard.set()

    # The stage goes on only once the caller has run, which it cannot while the work holds the GIL.
    stages = ["normals", lambda *_: np.eye(4) if heard.wait(60) else None, "stable_icp"]
    stillpoint.align(BEFORE, AFTER, pipeline=stages, progress=listen)
    activities, shares, threads = zip(*told, strict=True)
    assert activities[:4] == ("reading", "normals", "python_lambda", "stable_icp")
    assert list(shares) == sorted(shares)
    assert set(threads) == {threading.main_thread()}


@pytest.mark.parametrize("command", ["compare", "evaluate"])
def test_ctrl_c_ends_the_work_and_leaves_no_result(tmp_path, monkeypatch, experiment, command):
    calls = []
    waiting, stopped = threading.Event(), threading.Event()

    class Watch(stillpoint._core.Watch):
        def take_events(self):
            waiting.set()
            return super().take_events()

        def stop(self):
            super().stop()
            stopped.set()

    def interrupt(reference, current):
        calls.append(threading.get_ident())
        if calls[0] == threading.get_ident() and waiting.wait(60) and not stopped.is_set():
            os.kill(os.getpid(), signal.SIGINT)
        stopped.wait(60)
        return np.eye(4)

    monkeypatch.setattr(stillpoint._core, "Watch", Watch)
    run = {
        "compare": lambda **how: stillpoint.compare(
            BEFORE, AFTER, pipeline=["normals", interrupt, interrupt, *MEASURING], **how
        ),
        "evaluate": lambda **how: stillpoint.evaluate(experiment, add={"mine": interrupt}, methods=["cauchy"], **how),
    }[command]
    with pytest.raises(KeyboardInterrupt):
        run(output=tmp_path / "out", threads=2)
    assert len(calls) <= {"compare": 1, "evaluate": 2}[command]
    assert {file.name for file in tmp_path.glob("out/*")} <= {"reference-array.ply", "current-array.ply"}


def test_a_series(tmp_path):
    rng = np.random.default_rng(0)
    series = stillpoint.Series(tmp_path / "site")
    series.add(BEFORE, np.datetime64("2024-01-01"), name="first", scanner=(1, 1, 10))
    for day in (1, 2):
        series.add(write_ply(tmp_path / f"2024-01-0{day + 1}.ply", scan(rng, lambda x, y, day=day: day * bump(x, y))))
    with pytest.raises(stillpoint.Refused):
        series.add(scan(rng, count=5000, surface=lambda x, y: np.sin(9 * x) * y), "2024-01-04", name="elsewhere")
    series.remove("elsewhere")

    assert series.status()["alarms"] == []
    (tmp_path / "site/alarms.yaml").write_text("rules: [{name: moves, regions: confirmed, displacement: 2 mm}]")
    assert [alarm["rule"] for alarm in series.status()["alarms"]] == ["moves"]
    history = series.tables(at=(1.2, 0.8, support.terrain(1.2, 0.8)))["points"]
    assert history["pair_displacement"].tolist()[-2:] == pytest.approx([12 * MM, 24 * MM], rel=0.15)
    assert np.nanmax(series.epoch("2024-01-03")["pair_displacement"]) == pytest.approx(24 * MM, rel=0.15)
    assert "moves" in series._repr_html_()
    series.acknowledge("moves", reason="It is fenced off", by="Site office")
    assert series.status()["alarms"][0]["acknowledged"]["by"] == "Site office"
    (tmp_path / "site/alarms.yaml").write_text("rules: [{name: moves, zone: nowhere, displacement: 2 mm}]")
    with pytest.warns(UserWarning, match="nowhere"):
        assert "faulty rules" in [alarm["rule"] for alarm in series.status()["alarms"]]


def test_a_series_tells_of_alarms_and_of_what_an_export_leaves_out(tmp_path):
    series = stillpoint.Series(tmp_path / "site")
    series.add(BEFORE)
    (series.folder / "alarms.yaml").write_text("rules: [{name: moves, regions: any}]")
    assert "ALARM moves" in series.add(AFTER)
    with pytest.raises(stillpoint.InputError, match="name the alarms"):
        series.acknowledge(reason="Seen")
    (series.folder / "alarms.yaml").write_text("zones: {top: {file: gone.geojson}}")
    with pytest.warns(UserWarning, match="Left out: .*gone.geojson"):
        series.tables()


def test_a_name_that_is_not_utf_8_hides_no_alarm(tmp_path):
    series = stillpoint.Series(tmp_path / "site")
    series.add(BEFORE)
    table = f"name,x,y,z\nBöschung,1.2,0.8,{support.terrain(1.2, 0.8)}\n"
    (series.folder / "prisms.csv").write_text(table, "latin-1")
    (series.folder / "alarms.yaml").write_text("points: prisms.csv\nrules: [{point: all, displacement: 5 mm}]")
    assert "Point B\ufffdschung" in series.add(AFTER)
    assert series.status()["alarms"][0]["point"] == series.tables()["check_points"]["point"][0] == "B\ufffdschung"


def test_a_refusal_advises_keywords():
    refusal = stillpoint.Refused("a--b.laz moved: compare with --no-align. Or give --scanner X,Y,Z (--unit helps).")
    assert str(refusal) == "a--b.laz moved: compare with no_align=True. Or give scanner=X,Y,Z (unit=... helps)."


@pytest.mark.parametrize(
    ("words", "keywords"),
    [
        ("Give --scanner -1.5,2,3 if it looks east.", "Give scanner='-1.5,2,3' if it looks east."),
        ("Give --band 1. (--no-data none keeps it)", "Give band='1'. (no_data='none' keeps it)"),
        ("--set vegetation.classes=false does.", "set={'vegetation.classes': 'false'} does."),
        ("--measure-plants measures them.", "measure_plants=True measures them."),
        ("Give --time or --manifest.", "Give time=..."),
    ],
)
def test_an_error_advises_keywords_with_their_values(words, keywords):
    assert str(stillpoint.InputError(words)) == keywords


def test_a_summary_advises_keywords(result):
    assert "taken as metres (unit=... says otherwise)" in str(result)


def test_a_series_tells_an_ambiguous_scan_from_a_refused_one(tmp_path):
    series = stillpoint.Series(tmp_path / "site")
    before, after = two_blocks()
    series.add(before)
    with pytest.raises(stillpoint.Refused) as raised:
        series.add(after)
    assert raised.value.verdict == series.status()["newest"]["verdict"] == "ambiguous"


def test_check_points_come_as_a_table(tmp_path):
    (tmp_path / "prisms.csv").write_text(f"name,x,y,z\nNA,1.2,0.8,{support.terrain(1.2, 0.8)}\n")
    table = stillpoint.compare(BEFORE, AFTER, points=tmp_path / "prisms.csv", along=(0, 0, 1)).table("points")
    assert table.loc[0, ["name", "displacement"]].tolist() == ["NA", pytest.approx(12 * MM, abs=1 * MM)]


def test_names_that_look_like_numbers_stay_text(tmp_path):
    rows = [f"{name},{x},0.8,{support.terrain(x, 0.8)}\n" for name, x in (("007", 1.2), ("1.10", 0.4), ("-2", 0.6))]
    for count in (2, 3):
        (tmp_path / "prisms.csv").write_text("name,x,y,z\n" + "".join(rows[:count]))
        table = stillpoint.compare(BEFORE, AFTER, points=tmp_path / "prisms.csv").table("points")
        assert table["name"].tolist() == ["007", "1.10", "-2"][:count]


def test_the_stub_has_what_the_module_has():
    stub = (ROOT / "python/stillpoint/_core.pyi").read_text()
    names = {name for name in dir(stillpoint._core) if not name.startswith("_")}
    assert names == set(re.findall(r"^(?:def |class )?(\w+)[(:]", stub, re.M))


def test_it_imports_without_pandas_or_matplotlib():
    script = "import sys, stillpoint; print(stillpoint.__version__, {'pandas', 'matplotlib'} & set(sys.modules))"
    printed = subprocess.check_output([sys.executable, "-Bc", script], env={"PYTHONPATH": BUILD / "python"}, text=True)
    assert printed == support.stillpoint("--version").split()[1] + " set()\n"


def test_the_manuals_page(tmp_path, monkeypatch):
    page = (ROOT / "docs/python.md").read_text()
    support.stillpoint(*re.search("^stillpoint (simulate.*)", page, re.M)[1].split(), cwd=tmp_path)
    monkeypatch.chdir(tmp_path)
    names = {}
    for block in re.findall(r"^```python\n(.*?)^```", page, re.M | re.S):
        exec(block, names)
    assert (tmp_path / "vectors.png").stat().st_size > 50_000
    assert [text.get_text() for text in stillpoint.load("slope-result").plot("motion").get_legend().texts] == [
        "No vector"
    ]
    assert stillpoint.load("slope-result").regions.loc[1, "slid"] == 1


def test_the_notebook(tmp_path, monkeypatch):
    notebook = nbformat.read(ROOT / "examples/beside-m3c2.ipynb", 4)
    nbformat.validate(notebook)
    figures = (
        "print(result.regions.loc[1, ['motion_length', 'motion_bearing']].tolist() + shares.values.ravel().tolist())"
    )
    notebook.cells.append(nbformat.v4.new_code_cell(figures))
    monkeypatch.setenv("PYTHONPATH", str(BUILD / "python"))
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    monkeypatch.delenv("MPLBACKEND")
    nbclient.execute(notebook, cwd=tmp_path)
    shown = [kind for cell in notebook.cells for output in cell.get("outputs", []) for kind in output.get("data", [])]
    assert shown.count("image/png") == 2
    assert "<iframe" in notebook.cells[-2].outputs[0].data["text/html"]
    length, bearing, still, heap, slide, m3c2_still, m3c2_heap, m3c2_slide = json.loads(
        notebook.cells[-1].outputs[0].text
    )
    assert length == pytest.approx(0.06, abs=0.008)
    assert bearing == pytest.approx(90, abs=3)
    assert min(heap, m3c2_heap, slide) > 0.95
    assert max(still, m3c2_still) < 0.02
    assert m3c2_slide < 0.9
