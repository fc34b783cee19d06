"""Plants are left out, the ground under them is measured, and the results say so."""

import numpy as np
import pytest
from support import MM, Result, bump, compare, public_data, scan, stillpoint, terrain, tool, write_ply

GROUND = 40_000
# Nothing shows through this one.
THICKET = np.array([0.5, 1.5])


def balls(rng, places, count):
    """Filled with leaves, 15 cm in radius, just above the ground."""
    centres = np.repeat(np.c_[places, terrain(*places.T) + 0.2], count, axis=0)
    ways = rng.normal(size=centres.shape)
    return centres + 0.15 * np.cbrt(rng.random((len(ways), 1))) * ways / np.linalg.norm(ways, axis=1)[:, None]


def overgrown(seed, lift=None):
    """The ground's points, and then those of bushes, of which one stands over the bump."""
    rng = np.random.default_rng(seed)
    ground = scan(rng, lift, count=2 * GROUND)
    ground = ground[np.linalg.norm(ground[:, :2] - THICKET, axis=1) > 0.12][:GROUND]
    places = np.array([THICKET, [1.2, 0.8], [0.4, 0.4], [1.6, 1.6]])
    return np.r_[ground, balls(rng, places, 1500) + [0, 0, 0.03 * seed]]


def test_the_ground_under_bushes_is_measured_and_their_growth_is_no_change(tmp_path):
    reference = overgrown(0)
    result = compare(tmp_path, reference, overgrown(1, bump), "--export", "geotiff")
    change = result.change
    assert (change["status"][GROUND:] == "vegetation").mean() > 0.97
    assert (change["status"][:GROUND] == "vegetation").mean() < 0.001
    assert len(result.regions["volume"]) == 1
    assert result.regions["peak_displacement"][0] == pytest.approx(12 * MM, abs=MM)

    count = result.record["status"]["vegetation"]
    assert count == (change["status"] == "vegetation").sum()
    assert f"{count} vegetation" in result.printed
    assert "plants, which were left out" in (result.folder / "report.html").read_text()

    def status_at(x, y):
        return tool("gdallocationinfo", "-valonly", "-geoloc", "-b", 3, result.folder / "change.tif", x, y).strip()

    assert (status_at(*THICKET), status_at(0.4, 0.4)) == ("5", "0")


def test_one_option_measures_plants_too(tmp_path):
    result = compare(tmp_path, overgrown(0), overgrown(1), "--measure-plants")
    assert result.record["status"]["vegetation"] == 0
    assert np.isfinite(result.change["displacement"][GROUND:]).any()


@pytest.mark.parametrize("options", [(), ("--no-align",)])
def test_bushes_alone_are_no_all_clear(tmp_path, options):
    places = np.random.default_rng(0).random((12, 2)) * 2
    scans = [balls(np.random.default_rng(seed), places, 1500) for seed in (1, 2)]
    assert "shows no hard surface" in compare(tmp_path, *scans, *options, status=2).printed


def test_a_series_leaves_plants_out(tmp_path):
    scans = [write_ply(tmp_path / f"2026-05-0{k + 1}.ply", overgrown(k)) for k in range(3)]
    stillpoint("series", "add", tmp_path / "series", *scans)
    for epoch in ("2026-05-02", "2026-05-03"):
        (folder,) = (tmp_path / "series" / "epochs").glob(f"{epoch}*")
        counts = Result(folder, "").record["status"]
        assert counts["vegetation"] > 5800
        assert counts["changed"] == 0


@pytest.mark.parametrize(("year", "ground_kept", "crowns_removed"), [(2015, 0.999, 0.88), (2019, 0.985, 0.83)])
def test_the_shape_of_a_real_wood_agrees_with_its_classes(tmp_path, year, ground_kept, crowns_removed):
    flight = public_data("toronto-park") / f"TTP_{year}.laz"
    change = compare(tmp_path, flight, flight, "--no-align", "--set", "vegetation.classes=false").change
    plant = change["status"] == "vegetation"
    assert 1 - plant[change["Classification"] == 2].mean() > ground_kept
    assert plant[change["Classification"] == 5].mean() > crowns_removed
