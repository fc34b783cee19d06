"""The commands of the README, the tutorial and the plugins' page, run as they stand on what the README installs."""

import os
import re
import shutil
import subprocess

import numpy as np
import pytest
from screen import virtual_display
from support import BUILD, ROOT, read_csv

PREFIX = BUILD / "installed"
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text(), re.M | re.S)


def shell(script, folder, **environment):
    """With nothing on the PATH but the installed product and the system."""
    environment = {"PATH": f"{PREFIX}/bin:{os.defpath}", "HOME": str(folder)} | environment
    done = subprocess.run(["bash", "-ec", script], cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def after_installing():
    """The README's commands but the first, which has been run."""
    if BUILD != ROOT / "build":
        pytest.skip("scripts/install takes the release build")
    install, rest = blocks("README.md", "sh")[0].replace("~/stillpoint", str(PREFIX)).split("\n", 1)
    shutil.rmtree(PREFIX, ignore_errors=True)  # An earlier run has left the compiler there.
    shell(install, ROOT, **os.environ)
    return rest


@pytest.fixture(scope="module")
def with_compiler(after_installing):
    shell(f"scripts/install {PREFIX} --with-compiler", ROOT, **os.environ)


@pytest.mark.usefixtures("after_installing")
def test_an_installation_is_light_and_needs_the_clone_no_more(tmp_path):
    assert not any((PREFIX / "bin" / name).exists() for name in ("c++", "cmake", "clang-tidy", "mypy", "ffmpeg"))
    binaries = "bin/stillpoint bin/stillpoint-view lib/libstillpoint*.so lib/stillpoint/plugins/*.so"
    loaded = re.findall(r"=> (\S+)", shell(f"ldd {binaries} lib/python*/site-packages/stillpoint/*.so", PREFIX))
    assert [path for path in loaded if not path.startswith((str(PREFIX), "/lib", "/usr/lib"))] == []
    assert "catalogue" in shell("stillpoint-cluster --help", tmp_path)


def test_the_readme(tmp_path, after_installing):
    script = re.sub(r"(stillpoint view \S+)", r"\1 --screenshot view.png", after_installing)
    with virtual_display() as display:
        shell(script, tmp_path, DISPLAY=display, PATH=os.defpath)
    for written in ("view.png", "stillpoint-demo/result/report.html", "stillpoint-demo/wall/series.sqlite"):
        assert (tmp_path / written).stat().st_size > 10_000
    (tmp_path / "readme.py").write_text("".join(blocks("README.md", "python")))
    shell("python ../readme.py", tmp_path / "stillpoint-demo")


@pytest.mark.usefixtures("after_installing")
def test_the_tutorial(tmp_path):
    printed = shell("".join(blocks("docs/tutorial.md", "sh")), tmp_path)
    for line in "".join(blocks("docs/tutorial.md", "text")).splitlines():
        assert re.sub(r"-?[\d.]+", "", line) in re.sub(r"-?[\d.]+", "", printed)
    regions = read_csv(tmp_path / "client/regions.csv")
    assert regions["peak_displacement"] == pytest.approx([0.030, 0.019, -0.015], abs=0.002)
    assert {"report.html", "change.tif", "regions.gpkg", "section.svg"} <= set(os.listdir(tmp_path / "client"))


@pytest.mark.usefixtures("with_compiler")
def test_a_plugin_goes_from_an_empty_folder_to_a_table(tmp_path):
    files = dict(re.findall(r"^`(\S+)`\n\n```\w+\n(.*?)^```", (ROOT / "docs/plugins.md").read_text(), re.M | re.S))
    assert files == {path.name: path.read_text() for path in (ROOT / "examples/icp-plugin").iterdir() if path.is_file()}
    for name, content in files.items():
        (tmp_path / name).write_text(content)
    (tmp_path / "lift.cpp").write_text(blocks("docs/plugins.md", "cpp")[1])
    (tmp_path / "CMakeLists.txt").write_text(files["CMakeLists.txt"] + "stillpoint_add_plugin(lift lift.cpp)\n")
    (tmp_path / "mine.yaml").write_text(files["mine.yaml"] + "  lift: {plugin: build/lift.so, stage: lift}\n")
    shell(blocks("docs/plugins.md", "sh")[0], tmp_path)
    table = (tmp_path / "results/tables.md").read_text().split("## ")[1]
    ours, related = (re.search(rf"^\| {name} .*", table, re.M)[0].split("|") for name in ("mine", "point_to_plane"))
    assert ours[2] == related[2]  # Trials
    assert float(ours[4]) == pytest.approx(float(related[4]), rel=0.5)  # Median error of the shift
    assert float(re.search(r"^\| lift .*", table, re.M)[0].split("|")[4]) < np.inf

    (tmp_path / "mine.yaml").write_text(files["mine.yaml"] + blocks("docs/plugins.md", "yaml")[1])
    assert "0.1mm" in shell("stillpoint evaluate mine.yaml -o results --methods mine --trials 1", tmp_path)


@pytest.mark.usefixtures("with_compiler")
def test_one_line_swaps_pcls_icp_for_ours(tmp_path):
    shutil.copytree(ROOT / "examples/pcl-program", tmp_path, dirs_exist_ok=True, ignore=lambda *_: ["build"])
    source, commands = tmp_path / "align.cpp", "cmake -B build -G Ninja && cmake --build build && build/align"
    printed = shell(commands, tmp_path)
    source.write_text(re.sub(r"// This was: (.*)\n.*", r"\1", source.read_text()))
    printed += shell(commands, tmp_path)
    our_error, their_error = map(float, re.findall(r"(\S+) mm off", printed))
    assert our_error < 0.3
    assert their_error > 2


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings]
    assert page.name == "README.md" or f"docs/{page.name}" in PAGES[0].read_text()
