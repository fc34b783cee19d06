"""`stillpoint report`: the report anew, from a stored result."""

import html
import re
import shutil

import numpy as np
import pytest
from support import MM, ROOT, UTM, bump, compare, scan, stillpoint, two_blocks, write_ply


def text_of(page):
    """What a reader sees of its words."""
    body = re.sub(r"<(script|style|svg|details)\b.*?</\1>", "", page.read_text(), flags=re.S)
    return " ".join(html.unescape(re.sub(r"<[^>]*>", "", body)).split())


def headline(page):
    return re.search("<h1>(.*)</h1>", page.read_text())[1]


def pair():
    """A bump, and a dent of 0.8 of its size."""
    rng = np.random.default_rng(0)
    return scan(rng) + UTM, scan(rng, lambda x, y: bump(x, y) - 0.8 * bump(x + 0.7, y - 0.7)) + UTM


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    return compare(tmp_path_factory.mktemp("made"), *pair()).folder


@pytest.fixture
def folder(made, tmp_path):
    return shutil.copytree(made, tmp_path / "result")


@pytest.mark.parametrize("run", ["csv", "ply", "laz", "pcd", "align", "ambiguous", "y up"])
def test_the_result_alone_gives_the_report_of_the_run(tmp_path, run):
    scans = two_blocks() if run == "ambiguous" else pair()
    options = ["--format", run] if len(run) == 3 else []
    if run == "y up":
        scans, options = [(points - UTM)[:, [1, 2, 0]] for points in scans], ["--up", "y"]
    files = [write_ply(tmp_path / f"{k}.ply", points) for k, points in enumerate(scans)]
    command = "align" if run == "align" else "compare"
    stillpoint(command, *files, "-o", tmp_path / "out", *options, status=3 if run == "ambiguous" else 0)
    for file in files:
        file.unlink()
    stillpoint("report", tmp_path / "out", "-o", tmp_path / "again.html")
    first, again = tmp_path / "out/report.html", tmp_path / "again.html"
    assert text_of(again) == text_of(first)
    if run not in ("laz", "pcd", "y up"):  # These round the points or turn their normals.
        assert again.read_bytes() == first.read_bytes()


def test_what_is_struck_out_is_listed_and_leaves_the_findings(folder):
    before = {file.name: file.read_bytes() for file in folder.iterdir()}
    printed = stillpoint("report", folder, "--strike", "1=a heap of sand", "--name", "2=Drain")
    page = folder / "report.html"
    assert headline(page) == "Movement was found in 1 region, besides 1 struck out in review"
    opening, rest = text_of(page).split("Struck out in review", 1)
    assert "Drain (region 2) sank" in opening
    assert "rose" not in opening
    assert rest.startswith(" Region 1: a heap of sand. As measured, it rose by up to 1")
    assert "Region 1 is struck out: a heap of sand" in printed
    assert (folder / "previous/report.html").read_bytes() == before.pop("report.html")
    assert {name: (folder / name).read_bytes() for name in before} == before


def test_striking_out_everything_is_no_all_clear(folder):
    printed = stillpoint("report", folder, "--strike", "1,2")
    assert headline(folder / "report.html") == "Change was found in 2 regions, all of which were struck out in review"
    text = text_of(folder / "report.html")
    assert text.count("no reason was given") == 2
    assert not re.search("No movement|No change was|Nothing that was measured", text + printed)


def test_a_region_cannot_be_dropped_from_the_table_instead(folder):
    table = folder / "regions.csv"
    head, first, second = table.read_text().splitlines()
    for rows in ([head], [head, first], [head, second]):
        table.write_text("\n".join(rows) + "\n")
        assert "--strike" in stillpoint("report", folder, status=2)
    table.write_text("\n".join([head, first, second.replace(",-0.00", ",-0.000")]) + "\n")
    stillpoint("report", folder)
    assert "regions.csv has been changed since" in text_of(folder / "report.html")


def test_dates_and_a_view_can_be_given(folder):
    assert "dates of the scans are not known" in text_of(folder / "report.html")
    stillpoint("report", folder, "--from", "2024-02-27", "--to", "2024-03-01 14:30", "--view", "West")
    text = text_of(folder / "report.html")
    assert "From 27 February 2024 to 1 March 2024 (3 days)" in text
    # The plan stays, since ground that is seen from the side shows nothing.
    assert re.search(r"Seen from the side, looking east.*Seen from above", text)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--strike", "3"], "no region 3: the result has 2 regions"),
        (["--strike", "0=x"], "no region 0"),
        (["--strike", "lorry"], "'lorry' is not a number"),
        (["--strike", "1", "--strike", "1=again"], "twice"),
        (["--name", "1"], "--name 1: write"),
        (["--view", "sout"], "Did you mean 'south'"),
        (["--range", "0"], "above 0"),
        (["--from", "yesterday"], "--from"),
        (["--from", "2024-06-01", "--to", "2024-03-01"], "later than the current scan"),
        (["--logo", "missing.png"], "missing.png"),
        (["--logo", "run.json"], "PNG or a JPEG"),
        (["-o", "regions.csv"], "must end in .html"),
    ],
)
def test_a_wrong_review_is_told_and_changes_nothing(made, options, cause):
    before = {file: file.read_bytes() for file in made.iterdir()}
    assert cause in stillpoint("report", made, *options, status=2, cwd=made)
    assert {file: file.read_bytes() for file in made.iterdir()} == before


def test_a_result_of_the_first_release_gets_the_new_report(tmp_path):
    folder = shutil.copytree(ROOT / "tests/fixtures/0.1.0/result", tmp_path / "result")
    stillpoint("report", folder, "--name", "1=Crest")
    text = text_of(folder / "report.html")
    peak = float((folder / "regions.csv").read_text().splitlines()[1].split(",")[11])
    assert f"Crest (region 1) rose by up to {peak / MM:.1f} mm" in text
    assert "From 1 March 2024 to 3 March 2024 (2 days)" in text
    assert re.search(r"one of under about 0\.\d\d mm cannot be told from noise", text)

    refused = shutil.copytree(ROOT / "tests/fixtures/0.1.0/series/epochs/scan_2024-03-04_0000", tmp_path / "refused")
    stillpoint("report", refused)
    assert headline(refused / "report.html").startswith("No result")
