"""The inventory of a cliff."""

import re

import numpy as np
import pytest
from jobs import chapter, cliff_pair, column, rows_of
from support import UTM, bump_pair, compare, public_data, stillpoint

SIDES = 1.6 * 0.9 ** np.arange(12)
FALLS = [(1.1 + 1.95 * (k % 6), 1.6 + 2.8 * (k // 6), side, 0.7 * side, side / 6) for k, side in enumerate(SIDES)]


def test_a_cliff_gets_its_inventory_with_no_option(tmp_path):
    result = compare(tmp_path, *cliff_pair(FALLS))
    rows = rows_of(result.folder / "rockfall.csv")
    assert list(column(rows, "event")) == 12 * ["loss"] + ["deposit"]
    losses, (_, z, length, width, depth) = rows[:12], np.array(FALLS).T
    assert column(losses, "volume") == pytest.approx(length * width * depth, rel=0.1)
    # The face slopes, so its true lengths are a few per cent longer than those along x and z.
    assert column(losses, "length") == pytest.approx(1.05 * length, abs=0.1)
    assert column(losses, "width") == pytest.approx(1.05 * width, abs=0.1)
    assert column(losses, "thickness") == pytest.approx(depth, rel=0.15)
    assert column(losses, "height_on_face") == pytest.approx(z, abs=0.2)
    assert rows[-1]["volume"] == pytest.approx(np.pi * 0.6**2 * 0.2 / 2, rel=0.05)
    assert (rows[-1]["on_face"], rows[-1]["x"]) == (0, pytest.approx(UTM[0] + 6, abs=0.05))

    (fit,) = (stage for stage in result.record["stages"] if stage["name"] == "rockfall")
    fitted = column(losses, "volume")[: fit["events_fitted"]]
    assert fit["complete_from"] == pytest.approx(fitted.min())
    assert fit["exponent"] == pytest.approx((len(fitted) - 2) / np.log(fitted / fitted.min()).sum())
    page = (result.folder / "report.html").read_text()
    assert "from 12 scars" in page
    assert f"exponent {fit['exponent']:.2f}" in page
    stillpoint("report", result.folder, "--strike", ",".join(f"{row['region']:.0f}" for row in losses[:3]))
    reviewed = chapter((result.folder / "report.html").read_text(), "rockfall")
    assert "from 9 scars" in reviewed
    assert "No law is fitted" in reviewed


def test_other_sites_get_one_only_on_request(tmp_path):
    pair = bump_pair()[:2]
    assert not (compare(tmp_path, *pair).folder / "rockfall.csv").exists()
    rows = rows_of(compare(tmp_path, *pair, "--export", "rockfall").folder / "rockfall.csv")
    assert list(column(rows, "event")) == ["deposit"]


def test_a_real_cliff_gets_one_once_its_side_is_known_and_a_street_gets_none(tmp_path):
    cliff = [public_data(f"rockfall-unil/Blocs_EGU_{when}.txt") for when in ("avant", "apres")]
    printed = compare(tmp_path, *cliff).printed
    assert "A rockfall inventory needs the face's open side" in printed
    west, east = sorted(re.findall(r"--scanner\s+([\d.,]+)\s+if", printed))
    behind = compare(tmp_path, *cliff, "--scanner", east)
    assert "probably reversed" in behind.printed
    assert "probably reversed" in chapter((behind.folder / "report.html").read_text(), "rockfall")
    (offered,) = re.findall(r"--scanner\s+([\d.,]+)\s+if", behind.printed)
    assert np.array(offered.split(","), float) == pytest.approx(np.array(west.split(","), float), abs=5)
    result = compare(tmp_path, *cliff, "--scanner", offered)
    assert "reversed" not in result.printed
    rows = rows_of(result.folder / "rockfall.csv")
    assert len(rows) > 15
    assert set(column(rows, "event")) == {"loss"}
    street = [public_data(f"amsterdam-street/run{k}_sidewalk.laz") for k in (1, 2)]
    assert not (compare(tmp_path, *street).folder / "rockfall.csv").exists()
