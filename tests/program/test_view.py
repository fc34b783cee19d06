"""`stillpoint view`, and PCL's own viewer, on a virtual display."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from monitoring import growing
from pictures import blue, centre, pixels, place_within, red, shades_of
from PIL import Image
from screen import HEIGHT, WIDTH, Window, viewer, virtual_display
from sliding import slide_pair
from support import MM, PROGRAM, UTM, bump, compare, scan, stillpoint, two_blocks, wall_pair

BACKGROUND = [0x1E, 0x22, 0x28]
GREEN, ORANGE, SKY, VERMILION, GREY = "009e73", "e69f00", "56b4e9", "d55e00", "808080"
# Clear of the legend and the heading.
SCENE = np.s_[70:-40, 210:]


@pytest.fixture(scope="module")
def display():
    with virtual_display() as name:
        yield name


@pytest.fixture(scope="module")
def ground(tmp_path_factory):
    """A bump at (1.2, 0.8), a dent at (0.5, 1.5), a corner that was missed, and a scanner that stood 5 cm lower."""
    rng = np.random.default_rng(0)
    reference, current = scan(rng), scan(rng, lambda x, y: bump(x, y) - 0.8 * bump(x + 0.7, y - 0.7))
    current = current[(current[:, 0] < 1.5) | (current[:, 1] < 1.5)] + [0, 0, 0.05]
    return compare(tmp_path_factory.mktemp("ground"), reference + UTM, current + UTM, "--set", "stable_icp.scores=true")


def drawn(picture):
    return np.abs(picture - BACKGROUND).max(-1) > 12


def has(colour, least=500):
    return lambda picture: shades_of(colour, picture[SCENE]).sum() > least


def has_bump(picture):
    return red(picture[SCENE]).sum() > 500


def screenshot(display, folder, *arguments):
    command = [PROGRAM, "view", *arguments, "--screenshot", folder / "shot.png", "--size", f"{WIDTH}x{HEIGHT}"]
    subprocess.run(command, env={"DISPLAY": display}, check=True)
    return pixels(Image.open(folder / "shot.png"))


def test_arrows_show_which_way_a_slide_went(display, tmp_path):
    result = compare(tmp_path, *slide_pair(lambda _: np.array([0.05, 0, 0]), count=40_000))
    with viewer(display, result.folder) as window:
        window.shows(has_bump)
        drawn_over = window.after("9", lambda picture: not has_bump(picture))[SCENE]
        plain = window.after("a", lambda picture: (picture[SCENE] != drawn_over).any())[SCENE]
    strokes = (drawn_over > 240).all(-1) & (plain < 200).any(-1)
    assert place_within(strokes, drawn(plain)) == pytest.approx((0.52, 0.5), abs=0.05)
    assert (strokes[:, 8:] & strokes[:, :-8]).sum() > 5 * (strokes[8:] & strokes[:-8]).sum()


def test_keys_choose_the_layer(display, ground):
    with viewer(display, ground.folder) as window:
        first = window.shows(has_bump)
        scene = first[SCENE]
        assert place_within(red(scene), drawn(scene)) == pytest.approx((0.6, 0.4), abs=0.03)
        assert place_within(blue(scene), drawn(scene)) == pytest.approx((0.25, 0.75), abs=0.03)
        legend = first[:, 14:36]
        assert centre(red(legend))[1] < centre(blue(legend))[1]

        status = window.after("4", has(VERMILION))[SCENE]
        assert shades_of(VERMILION, status)[red(scene)].mean() > 0.95
        assert place_within(shades_of(GREY, status), drawn(scene)) == pytest.approx((0.87, 0.87), abs=0.04)
        stable = shades_of(GREEN, window.after("5", has(GREEN))[SCENE])
        assert not stable[red(scene)].any()
        # The scores in turn, which are yellow at 1: stable, and then deformed.
        assert shades_of("fde725", window.after("6", has("fde725"))[SCENE])[stable].mean() > 0.9
        window.after("6", lambda picture: shades_of("fde725", picture[SCENE])[red(scene)].mean() > 0.9)
        window.after("3", lambda picture: (np.diff(picture[SCENE][stable][:, :2]) > 40).mean() > 0.5)  # Green, not grey
        window.after("1", lambda picture: (picture == first).all())
        window.after("c", lambda picture: not has_bump(picture))
        window.after("C", lambda picture: (picture == first).all())

        # From above, the current scan hides the reference until it is aligned.
        def reference_share(picture):
            return shades_of(SKY, picture[SCENE])[stable].mean()

        assert reference_share(window.after("7", has(ORANGE))) < 0.1
        window.after("8", lambda picture: 0.3 < reference_share(picture) < 0.7)
        window.send("key", "q")
        assert window.process.wait(60) == 0


def test_regions_range_help_and_saving(display, ground, tmp_path):
    with viewer(display, ground.folder, cwd=tmp_path) as window:
        first = window.shows(has_bump)
        area = red(first[SCENE]).sum()
        middle = pytest.approx((WIDTH / 2 - 210, HEIGHT / 2 - 70), abs=40)
        window.after(
            "n", lambda picture: red(picture[SCENE]).sum() > 2 * area and tuple(centre(red(picture[SCENE]))) == middle
        )
        window.after(
            "n", lambda picture: blue(picture[SCENE]).sum() > area and tuple(centre(blue(picture[SCENE]))) == middle
        )
        window.after("r", lambda picture: (picture == first).all())
        window.after("minus", lambda picture: red(picture[SCENE]).sum() > 1.5 * area)
        window.after("plus", lambda picture: (picture == first).all())
        window.after("h", lambda picture: drawn(picture).sum() < 0.7 * drawn(first).sum())
        window.after("h s", lambda picture: (picture != first).any() and (picture[SCENE] == first[SCENE]).all())
        assert (pixels(Image.open(tmp_path / "stillpoint-1.png")) == first).all()


def test_a_click_tells_the_values_of_the_point(display, ground):
    with viewer(display, ground.folder) as window:
        first = window.shows(has_bump)
        x, y = centre(red(first[SCENE])) + [210, 70]
        window.send("mousemove", int(x), int(y), "click", 1)
        window.shows(lambda picture: (picture != first)[:200, -200:].mean() > 0.05)
        values = dict(line.strip().split(": ") for line in iter(window.process.stdout.readline, "\n"))
    assert np.array(values["x, y, z"].split(","), float)[:2] == pytest.approx(UTM[:2] + [1.2, 0.8], abs=0.04, rel=0)
    assert float(values["displacement"].removesuffix(" m")) == pytest.approx(12 * MM, abs=1.5 * MM)
    assert (values["status"], values["region"]) == ("changed", "1")


def test_two_runs_share_the_camera_and_the_scale(display, ground, tmp_path):
    scans = [ground.folder.parent / name for name in ("reference.ply", "current.ply")]
    stillpoint("compare", *scans, "-o", tmp_path, "-c", "m3c2")

    def bumps(picture):
        return [red(half[70:-40, 130:]) for half in np.hsplit(picture, 2)]

    with viewer(display, ground.folder, tmp_path) as window:
        left, right = bumps(window.shows(lambda picture: all(half.sum() > 300 for half in bumps(picture))))
        assert right.sum() == pytest.approx(left.sum(), rel=0.2)
        window.send("mousemove", 700, 300, "mousedown", 2, "mousemove", 720, 250, "mousemove", 740, 200, "mouseup", 2)
        moved = bumps(window.shows(lambda picture: centre(bumps(picture)[0])[1] < centre(left)[1] - 90))
        assert centre(moved[1]) == pytest.approx(centre(moved[0]), abs=4)


@pytest.mark.parametrize("suffix", ["laz", "ply", "pcd"])
def test_a_wall_opens_face_on_from_any_format(display, tmp_path, suffix):
    result = compare(tmp_path, *wall_pair(), "--scanner", ",".join(map(str, UTM + [2, -5, 1])), "--format", suffix)
    scene = screenshot(display, tmp_path, result.folder)[70:290]
    columns = np.flatnonzero(drawn(scene).any(0))
    assert (centre(red(scene))[0] - columns[0]) / np.ptp(columns) == pytest.approx(0.75, abs=0.02)
    assert (HEIGHT / 2 - 70 - centre(red(scene))[1]) / np.ptp(columns) == pytest.approx(0.5 / 4, abs=0.02)


def test_zooming_brings_out_points_that_the_overview_leaves_out(display, tmp_path):
    x, y = np.mgrid[0:800, 0:800].reshape(2, -1) / 100
    grid = np.c_[x, y, 1 + 0.1 * MM * np.random.default_rng(0).normal(size=len(x))]
    result = compare(tmp_path, grid, grid, "--no-align", "--format", "ply")
    with viewer(display, result.folder) as window:
        window.shows(lambda picture: (picture[SCENE] > 200).mean() > 0.5)
        window.send("key", *["bracketleft"] * 8, "click", "--repeat", 12, "--delay", 10, 4)

        def is_a_whole_lattice(picture):
            dots = drawn(picture[SCENE])
            return 0.01 < dots.mean() < 0.05 and dots.sum() == dots.any(0).sum() * dots.any(1).sum()

        window.shows(is_a_whole_lattice)


def test_a_run_without_a_result_shows_both_scans(display, tmp_path):
    result = compare(tmp_path, *two_blocks(), status=3)
    scene = screenshot(display, tmp_path, result.folder)[120:-40, 260:]
    assert place_within(shades_of(SKY, scene), drawn(scene))[0] > 0.6  # The smaller part is now 20 mm too high.
    (tmp_path / "current.ply").write_bytes((tmp_path / "reference.ply").read_bytes())
    done = subprocess.run([PROGRAM, "view", result.folder], env={"DISPLAY": display}, capture_output=True, text=True)
    assert (done.returncode, "current.ply has changed" in done.stderr) == (2, True)


def test_without_a_display_it_says_so(ground):
    assert "DISPLAY is not set" in stillpoint("view", ground.folder, status=2)
    with virtual_display("-extension", "GLX") as display:
        done = subprocess.run(
            [PROGRAM, "view", ground.folder], env={"DISPLAY": display}, capture_output=True, text=True
        )
    assert (done.returncode, "has no OpenGL" in done.stderr) == (2, True)


def test_the_stock_viewer_opens_a_pcd_coloured_and_has_the_fields_on_its_keys(display, ground, tmp_path):
    scans = [ground.folder.parent / name for name in ("reference.ply", "current.ply")]
    stillpoint("compare", *scans, "-o", tmp_path, "--format", "pcd")
    header = (tmp_path / "change.pcd").read_bytes().split(b"DATA")[0].decode()
    assert "# stillpoint origin 500001 5300001 800\n" in header
    assert "FIELDS x y z rgb displacement lod95 status region stable " in header
    camera = f"0.1,20/0,0,0/0,0,6/0,1,0/0.5/{WIDTH},{HEIGHT}/0,0"
    # conda-forge's build uses libX11 without linking it.
    command = ["env", "LD_PRELOAD=libX11.so.6", Path(sys.executable).parent / "pcl_viewer", tmp_path / "change.pcd"]
    with Window(display, [*command, "-ps", 4, "-cam", camera]) as window:
        picture = window.shows(has_bump)
        scene = picture[SCENE]
        assert place_within(red(scene), scene.max(-1) > 0) == pytest.approx((0.6, 0.4), abs=0.04)
        for key in "67890":
            picture = window.after(key, lambda new, old=picture: (new[SCENE] != old[SCENE]).mean() > 0.01)


def test_arrow_keys_step_through_a_series_on_one_scale(display, tmp_path):
    def depth(picture):
        """Of the patch's colour, which loses its green as it deepens."""
        return 255 - np.median(picture[340:390, 570:620, 1])

    with viewer(display, growing(tmp_path).folder) as window:
        last = window.shows(has_bump)
        third = window.after("Left", lambda picture: 0 < depth(picture) < depth(last) - 10)
        window.after("Home", lambda picture: 0 < depth(picture) < depth(third) - 50)
        window.after("Right Right Right Right", lambda picture: (picture == last).all())
