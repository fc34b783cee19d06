"""The default pipeline on scenes with a known displacement."""

import numpy as np
import pytest
from support import MM, bump, compare, motion, move, pose_error, scan, terrain

POSE = motion(0.2, (0.006, -0.005, 0.008), (1, 1, 0))


def misplaced(points):
    return move(np.linalg.inv(POSE), points)


def upness(points):
    x, y, step = points[:, 0], points[:, 1], 1e-5
    return step / np.sqrt(
        step**2 + (terrain(x + step, y) - terrain(x, y)) ** 2 + (terrain(x, y + step) - terrain(x, y)) ** 2
    )


def check(result, truth, rmse, measured=0.97, tolerance=2 * MM):
    """The map is accurate, its lod95 is honest, and what it calls changed is what changed."""
    change = result.change
    known = np.isfinite(change["displacement"])
    error = (change["displacement"] - truth)[known]
    changed, moved = change["status"] == "changed", np.abs(truth) > tolerance
    assert known.mean() > measured
    assert np.sqrt((error**2).mean()) < rmse
    assert (np.abs(error) <= change["lod95"][known]).mean() > 0.9
    assert 2 * (changed & moved).sum() / (changed.sum() + moved.sum()) > 0.92
    assert changed[np.abs(truth) < 0.05 * MM].mean() < 0.001


def box(rng, size, count, noise=0.3 * MM):
    """Points on the six faces of a box at the origin, and their outward normals."""
    size = np.array(size)
    axis = rng.choice(3, count, p=(1 / size) / (1 / size).sum())
    normals = np.eye(3)[axis] * rng.choice([-1, 1], (count, 1))
    points = np.where(normals != 0, normals / 2, rng.random((count, 3)) - 0.5) * size
    return points + noise * rng.normal(size=points.shape), normals


def test_a_subsidence_bowl(tmp_path):
    rng = np.random.default_rng(0)

    def bowl(x, y):
        return -0.03 * np.clip(1 - ((x - 0.9) ** 2 + (y - 1.1) ** 2) / 0.49, 0, 1) ** 3

    reference, current = scan(rng, count=40_000), misplaced(scan(rng, bowl, count=40_000))
    result = compare(tmp_path, reference, current, "--tolerance", "2mm")
    assert pose_error(result.pose, POSE, current) < 0.15 * MM
    check(result, bowl(*reference.T[:2]) * upness(reference), 0.25 * MM)
    volume, uncertainty = result.regions["volume"][0], result.regions["volume_uncertainty"][0]
    assert volume == pytest.approx(-0.03 * np.pi * 0.49 / 4, rel=0.05)
    assert uncertainty < 0.08 * abs(volume)


def test_a_beam_with_edges_that_deflects_between_its_piers(tmp_path):
    rng = np.random.default_rng(1)

    def bridge():
        beam, normals = box(rng, (2, 0.2, 0.25), 25_000)
        piers = [box(rng, (0.4, 0.5, 0.7), 18_000) for _ in range(2)]
        points = np.r_[beam, piers[0][0] - (1.2, 0, 0.2), piers[1][0] + (1.2, 0, -0.2)]
        normals = np.r_[normals, piers[0][1], piers[1][1]]
        seen = ~(
            (np.abs(np.abs(points[:, 0]) - 1) < 0.002) & (np.abs(points[:, 1]) < 0.1) & (np.abs(points[:, 2]) < 0.125)
        )
        sag = np.where(np.abs(points[:, 0]) < 1, -8 * MM * np.cos(np.pi * points[:, 0] / 2) ** 2, 0)
        return points[seen], normals[seen], sag[seen]

    reference, normals, sag = bridge()
    current, _, its_sag = bridge()
    current[:, 2] += its_sag
    result = compare(tmp_path, reference, misplaced(current), "--tolerance", "2mm")
    assert pose_error(result.pose, POSE, misplaced(current)) < 0.1 * MM
    # At an edge, the normal that was used lies between those of the two faces.
    change = result.change
    cosines = (np.c_[change["NormalX"], change["NormalY"], change["NormalZ"]] * normals).sum(1)
    assert cosines[np.isfinite(change["displacement"])].mean() > 0.95
    check(result, sag * change["NormalZ"], 0.7 * MM, measured=0.95)


def test_scan_lines_thirty_times_denser_along_than_across(tmp_path):
    rng = np.random.default_rng(2)

    def lines(phase, lift):
        x, y = np.meshgrid(np.arange(0, 2, 0.0012), np.arange(phase, 2, 0.036))
        x, y = x.ravel(), y.ravel()
        return np.c_[x, y, terrain(x, y) + lift * bump(x, y)] + 0.3 * MM * rng.normal(size=(len(x), 3))

    reference, current = lines(0, 0), misplaced(lines(0.013, 1))
    result = compare(tmp_path, reference, current, "--tolerance", "2mm")
    assert pose_error(result.pose, POSE, current) < 0.4 * MM
    check(result, bump(*reference.T[:2]) * upness(reference), 0.3 * MM, measured=0.93)
    assert len(result.regions["region"]) == 1


@pytest.mark.parametrize("counts", [(64_000, 8000), (8000, 64_000)])
def test_one_scan_eight_times_denser_than_the_other(tmp_path, counts):
    rng = np.random.default_rng(3)
    reference, current = scan(rng, count=counts[0]), misplaced(scan(rng, bump, count=counts[1]))
    result = compare(tmp_path, reference, current, "--tolerance", "2mm")
    assert pose_error(result.pose, POSE, current) < 0.25 * MM
    check(result, bump(*reference.T[:2]) * upness(reference), 0.3 * MM)


def test_noise_as_large_as_the_spacing(tmp_path):
    rng = np.random.default_rng(4)
    reference, current = (scan(rng, lift, 40_000, 10 * MM) for lift in (None, lambda x, y: 3 * bump(x, y)))
    result = compare(tmp_path, reference, current, "--tolerance", "12mm")
    assert len(result.regions["region"]) == 1
    assert result.regions["peak_displacement"][0] == pytest.approx(36 * MM, rel=0.2)
    assert np.isfinite(result.change["displacement"]).mean() > 0.95


def test_both_sides_of_a_thin_plate_move_together(tmp_path):
    rng = np.random.default_rng(5)

    def plate(lift):
        top, bottom = (scan(rng, lift, noise=0.2 * MM, surface=lambda x, y: 0 * x) for _ in range(2))
        return np.r_[top, bottom - (0, 0, 0.02)]

    reference = plate(None)
    change = compare(tmp_path, reference, plate(lambda x, y: bump(x, y) / 3), "--no-align").change
    error = change["displacement"] * change["NormalZ"] - bump(*reference.T[:2]) / 3
    assert np.isfinite(error).mean() > 0.95
    assert np.nanquantile(np.abs(error), 0.9) < 0.2 * MM
    assert (np.abs(error) > change["lod95"]).mean() < 0.08
    assert (change["status"][bump(*reference.T[:2]) < 0.03 * MM] == "changed").mean() < 0.001


def test_a_scar_far_deeper_than_the_neighbourhood_and_a_crate_that_appears(tmp_path):
    rng = np.random.default_rng(6)

    def lift(x, y):
        scar = -0.4 * np.sqrt(np.clip(1 - ((x - 0.6) ** 2 + (y - 0.6) ** 2) / 0.09, 0, 1))
        return scar + 0.25 * ((np.abs(x - 1.4) < 0.2) & (np.abs(y - 1.4) < 0.2))

    reference, current = (scan(rng, change, 60_000, surface=lambda x, y: 0 * x) for change in (None, lift))
    regions = compare(tmp_path, reference, current, "--no-align").regions
    assert np.abs(regions["volume"][2:]).sum() < 1e-5
    assert regions["volume"][:2] == pytest.approx([-2 / 3 * np.pi * 0.09 * 0.4, 0.16 * 0.25], rel=0.1)
    assert np.isnan(regions["motion_x"]).all()


def test_stations_that_see_different_sides(tmp_path):
    rng = np.random.default_rng(7)

    def seen_from(station):
        ground = scan(rng, count=30_000, surface=lambda x, y: 0.2 * terrain(x, y) - 0.3) - (1, 1, 0)
        ground = ground[(np.abs(ground[:, 0]) > 0.05) | (np.abs(ground[:, 1]) > 0.6)]
        wall, normals = box(rng, (0.1, 1.2, 0.56), 14_000)
        return np.r_[ground, wall[((station - wall) * normals).sum(1) > 0]]

    reference, current = seen_from((-3, -2, 2)), misplaced(seen_from((3, -2, 2)))
    result = compare(tmp_path, reference, current)
    assert pose_error(result.pose, POSE, current) < 0.2 * MM
    front = (
        (np.abs(reference[:, 0] + 0.05) < 0.002) & (np.abs(reference[:, 2]) < 0.22) & (np.abs(reference[:, 1]) < 0.55)
    )
    assert set(result.change["status"][front]) == {"unobserved"}
    assert (result.change["status"] == "changed").mean() < 0.001


def test_a_shadow_full_of_strays_is_unobserved_and_the_self_check_is_quiet(tmp_path):
    rng = np.random.default_rng(8)
    reference, current = scan(rng, count=40_000), scan(rng, count=40_000)
    hidden = np.hypot(reference[:, 0] - 1, reference[:, 1] - 1) < 0.45
    current = current[np.hypot(current[:, 0] - 1, current[:, 1] - 1) > 0.5]
    result = compare(tmp_path, reference, np.r_[current, rng.uniform((0, 0, -0.2), (2, 2, 0.2), (2000, 3))])
    assert (result.change["status"][hidden] == "unobserved").mean() > 0.95
    assert "changed" not in result.change["status"]
    self_check = next(stage["self_check"] for stage in result.record["stages"] if stage["name"] == "significance")
    assert self_check["points"] > 2000
    assert self_check["false_alarm_rate"] == 0
    assert 0.02 < self_check["beyond_lod95"] < 0.09


def test_an_error_that_does_not_average_out_is_measured_and_is_no_change(tmp_path):
    rng = np.random.default_rng(9)
    waves, phases = 25 * rng.normal(size=(30, 2)), 7 * rng.random(30)

    def ripple(x, y):
        return 0.7 * MM * np.sqrt(2 / 30) * np.sin(np.outer(x, waves[:, 0]) + np.outer(y, waves[:, 1]) + phases).sum(1)

    result = compare(tmp_path, scan(rng, count=40_000), scan(rng, ripple, count=40_000))
    assert result.record["registration"]["correlated_error"] == pytest.approx(0.55 * MM, rel=0.3)
    assert np.nanmedian(result.change["lod95"]) == pytest.approx(1.2 * MM, rel=0.3)
    assert "changed" not in result.change["status"]


@pytest.mark.parametrize("scene", ["wall", "overhang", "tunnel"])
def test_a_bulge_towards_the_scanner_is_positive(tmp_path, scene):
    rng = np.random.default_rng(10)

    def surface(lift):
        u, v, height = scan(rng, lift, surface=lambda x, y: 0 * x).T
        if scene == "tunnel":
            return np.c_[u, (0.5 - height) * np.sin(2 * v), (0.5 - height) * np.cos(2 * v)]
        return move(motion(90 if scene == "wall" else 130, (0, 0, 0), axis=(1, 0, 0)), np.c_[u, v, height])

    scanner = "1,0,0" if scene == "tunnel" else "1,-5,-1"
    regions = compare(tmp_path, surface(None), surface(bump), "--scanner", scanner).regions
    assert regions["peak_displacement"] == pytest.approx([12 * MM], rel=0.1)
    assert regions["volume"][0] == pytest.approx(12 * MM * 2 * np.pi * 0.12**2, rel=0.08)


def test_a_single_scan_line_is_an_error_and_not_a_map_of_zeros(tmp_path):
    line = np.c_[np.arange(1, 501) * 0.01, np.ones((500, 2))]
    assert "surface" in compare(tmp_path, line, line, "--no-align", status=2).printed


def test_the_volume_of_a_deep_scar_in_a_pillar(tmp_path):
    rng = np.random.default_rng(11)

    def pillar(depth):
        angle, z = 2 * np.pi * rng.random(60_000), 2 * rng.random(60_000)
        radius = 0.5 - depth * np.clip(1 - (angle - 3) ** 2 - ((z - 1) / 0.5) ** 2, 0, 1)
        return np.c_[radius * np.cos(angle), radius * np.sin(angle), z] + 0.5 * MM * rng.normal(size=(60_000, 3))

    # The integral of d - d^2 / (2 r) over the scar's outline on the pillar, which is a circle of radius 0.5.
    exact = -np.pi * 0.25 * (0.2 / 2 - 0.2**2 / 3)
    assert compare(tmp_path, pillar(0), pillar(0.2)).regions["volume"][0] == pytest.approx(exact, rel=0.04)


@pytest.mark.parametrize("depth", [-0.05, 0.05])
def test_a_small_pit_or_stone_is_not_bridged(tmp_path, depth):
    rng = np.random.default_rng(12)
    reference = scan(rng, count=12_000)
    change = compare(
        tmp_path, reference, scan(rng, lambda x, y: depth * (np.hypot(x - 1, y - 1) < 0.08), 12_000)
    ).change
    inner = np.hypot(reference[:, 0] - 1, reference[:, 1] - 1) < 0.045
    assert (change["status"][inner] == "changed").mean() > 0.8
    assert np.nanmedian(change["displacement"][inner]) == pytest.approx(depth, rel=0.1)


@pytest.mark.parametrize("lift", [1.5 * MM, 6 * MM, -0.3])
def test_without_alignment_a_shift_of_everything_is_change(tmp_path, lift):
    rng = np.random.default_rng(13)
    reference, current = (scan(rng, count=12_000, surface=lambda x, y: 0.2 * terrain(x, y)) for _ in range(2))
    change = compare(tmp_path, reference, current + (0, 0, lift), "--no-align").change
    assert (change["status"] == "changed").mean() > 0.9
    assert np.nanmedian(change["displacement"]) == pytest.approx(lift, rel=0.05)


@pytest.mark.parametrize("depth", [4 * MM, 8 * MM])
def test_a_bowl_as_wide_as_the_site_is_found_or_refused_and_never_explained_away(tmp_path, depth):
    rng = np.random.default_rng(14)
    current = scan(rng, lambda x, y: -depth * np.exp(-((x - 1) ** 2 + (y - 1) ** 2) / 0.5), 12_000)
    result = compare(tmp_path, scan(rng, count=12_000), current, status=(0, 3))
    assert result.record["verdict"] in ("refused", "ambiguous") or result.regions["points"][0] > 2000


def test_ground_that_the_beam_grazes_keeps_one_sign(tmp_path):
    rng = np.random.default_rng(15)
    reference = scan(rng, count=12_000, surface=lambda x, y: 0 * x)
    current = scan(rng, count=12_000, surface=lambda x, y: 8 * MM * np.exp(-((x - 1) ** 2 + (y - 1) ** 2) / 0.08))
    result = compare(tmp_path, reference, current, "--no-align", "--scanner", "1,60,1.5")
    assert (result.change["NormalZ"] > 0).all()
    assert list(result.regions["peak_displacement"]) == pytest.approx([8 * MM], rel=0.15)


@pytest.mark.parametrize("depth", [0.06, 0.08, 0.1, 0.13, 0.2])
def test_a_scar_without_side_walls_is_found_on_a_slope(tmp_path, depth):
    def slope(x, y):
        return terrain(x, y) + 0.6 * y

    def scar(x, y):
        return -depth * ((np.abs(x - 1) < 0.16) & (np.abs(y - 1) < 0.16))

    # The scar goes straight down, so along its rim the reference's normals pass beside its floor.
    gradient = np.array([slope(1.16, 1) - slope(0.84, 1), slope(1, 1.16) - slope(1, 0.84)]) / 0.32
    reached = np.prod(1 - depth * np.abs(gradient) / (1 + gradient @ gradient) / 0.32)
    for seed in range(3):
        rng = np.random.default_rng(seed)
        result = compare(tmp_path, scan(rng, None, 12_000, surface=slope), scan(rng, scar, 12_000, surface=slope))
        assert 0.75 * reached < result.regions["volume"].sum() / (-depth * 0.32**2) < 1.1
