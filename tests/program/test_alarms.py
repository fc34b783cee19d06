"""Rules in alarms.yaml, and how a scheduler hears of them."""

import contextlib
import json
import sqlite3

import jsonschema
import numpy as np
import pytest
import yaml
from monitoring import NOTIFY, Series, growing, name_on, numbers, patch, raised
from support import MM, PROGRAM, ROOT, scan, stillpoint, terrain

ZONES = "zones:\n  top: {min: [1.1, 0.7], max: [1.3, 0.9]}\n  foot: {min: [0.2, 1.4], max: [0.6, 1.8]}\nrules:\n"
HIGH = "  - {name: high, zone: top, displacement: 12mm}\n"


@pytest.fixture(scope="module")
def grown(tmp_path_factory):
    return growing(tmp_path_factory.mktemp("growing"))


@pytest.fixture
def series(grown, tmp_path):
    """Its patch has risen by 16 mm in days 0 to 4, and it has no rules and no alarm."""
    series = grown.copy(tmp_path)
    (series.folder / "alarms.yaml").unlink()
    series.status(status=0)
    return series


@pytest.mark.parametrize(
    ("rule", "quantity"),
    [
        ("zone: top, displacement: 12mm", "displacement"),
        ("zone: top, displacement: 2 cm", None),
        ("zone: foot, displacement: 0.01mm", None),  # Below what can be detected.
        ("zone: top, velocity: 0.1 mm/h", "velocity"),
        ("zone: top, velocity: 5 mm per day", None),
        ("zone: top, velocity: 5 mm/day, displacement: 12mm", None),
        ("zone: top, failure_within: 30 days", None),
        ("regions: confirmed, area: 0.1", "area"),
        ("regions: any, volume: 0.1", None),
        ("regions: any, volume: 1000 cm³", "volume"),
        ("regions: any, area: 2 m2", None),
        ("missing: 36 h", "missing"),
        ("missing: 3 days", None),
        ("refused: 1", None),
    ],
)
def test_a_rule_raises_its_alarm_only_when_it_holds(series, rule, quantity):
    series.watch(f"{ZONES}  - {{name: mine, {rule}}}\n")
    alarms = series.status("--now", "2024-03-07", status=4 if quantity else 0)["alarms"]
    assert [(alarm["rule"], alarm["quantity"]) for alarm in alarms] == [("mine", quantity)] * bool(quantity)


@pytest.mark.parametrize(
    ("rule", "cause"),
    [
        ("zone: tip, displacement: 1mm", "top"),
        ("zone: top, velocty: 1mm/day", "velocity"),
        ("zone: top, velocity: 2mm", "mm/day"),
        ("displacement: 1mm", "what it watches"),
        ("zone: top", "no condition"),
        ("missing: soon", "duration"),
        ("zone: top, displacement: 10", "unit"),
    ],
)
def test_a_faulty_rule_is_an_alarm_with_its_line_and_the_others_go_on(series, rule, cause):
    series.watch(f"{ZONES}  - {{{rule}}}\n{HIGH}")
    (sound, _), (fault, message) = series.alarms("quantity", "message")
    assert (sound, fault) == ("displacement", "fault")
    assert "alarms.yaml:5" in message
    assert cause in message


def test_a_zone_without_a_name_is_a_fault(series):
    series.watch("zones: {'': {min: [1.1, 0.7], max: [1.3, 0.9]}}\nrules: [{name: any, regions: any}]")
    assert series.alarms("rule", "zone") == [("any", None), ("faulty rules", None)]


def test_a_missing_zone_file_is_an_alarm_and_clears_no_other(series):
    series.watch(ZONES + HIGH + "  - {name: any, regions: any}\n")
    series.status(status=4)
    series.watch("zones: {top: {file: gone.geojson}}\nrules:\n" + HIGH + "  - {name: any, regions: any}\n")
    assert [rule for (rule,) in series.alarms("rule")] == ["high", "any", "faulty rules"]
    assert "gone.geojson" in series.status()["faults"][0]


def test_a_file_that_is_no_yaml_any_more_goes_on_as_it_was_and_tells_of_that(series):
    rules = NOTIFY + ZONES + HIGH.replace("12mm", "18mm")
    series.watch(rules)
    series.status(status=0)
    series.watch(rules + "  - {missing: 2 h")
    series.add(5, raised(20), status=4)
    series.watch(rules)
    series.status(status=4)
    assert series.told("rule", "event") == [("high", "new"), ("faulty rules", "new"), ("faulty rules", "cleared")]


def test_named_rules_that_have_gone_go_on_as_they_were_and_tell_of_that(series):
    rules = series.home / "rules.yaml"
    rules.write_text(NOTIFY.replace("told", "series/told") + ZONES + HIGH.replace("12mm", "18mm"))
    series.add(5, raised(16), "--alarms", rules)
    rules.unlink()
    series.add(6, raised(20), "--alarms", rules, status=4)
    assert series.told("rule", "event") == [("high", "new"), ("faulty rules", "new")]


def test_the_schema_takes_the_manuals_rules_and_no_typo():
    schema = json.loads(stillpoint("series", "schema"))
    examples = [text.split("```")[0] for text in (ROOT / "docs/series.md").read_text().split("```yaml\n")[1:]]
    assert examples
    for example in examples:
        jsonschema.validate(yaml.safe_load(example), schema)
    for typo in ("rule: []", "rules: [{velocty: 2 mm/day}]", "rules: [{severity: high}]", "zones: {a: {mn: [1, 2]}}"):
        with pytest.raises(jsonschema.ValidationError):
            jsonschema.validate(yaml.safe_load(typo), schema)


def test_a_misplaced_zone_or_a_forgotten_option_silences_no_alarm(tmp_path):
    series, rules = Series(tmp_path), tmp_path / "mine.yaml"
    rules.write_text(ZONES.replace("1.4], max: [0.6, 1.8", "14], max: [0.6, 18") + "  - {zone: top, displacement: 5mm}")
    series.add(0, None, "--alarms", rules)
    assert "zone 'foot'" in series.add(1, status=4)
    assert "ALARM rule 1" in series.add(2, lambda x, y: 10 * MM * patch(x, y), status=4)


def test_the_reference_alone_raises_no_alarm_on_coverage(tmp_path):
    series = Series(tmp_path)
    series.watch(f"{ZONES}  - {{zone: top, coverage: 0.5}}\n")
    series.add(0)
    series.run("add", series.hidden(1), status=4)


def test_lost_sight_and_refused_scans_raise_alarms(tmp_path):
    series = Series(tmp_path)
    series.watch(f"{ZONES}  - {{zone: top, displacement: 5mm}}\n  - {{refused: 2}}\n")
    series.add(0), series.add(1)
    points = scan(series.rng)
    assert "measured at only 0 %" in series.run(
        "add", series.write(2, points=points[patch(*points.T[:2], radius=0.3) == 0]), status=4
    )
    series.add(3)
    assert series.status(status=0)["alarms"] == []
    series.run("add", series.rubble(4), status=4)
    assert series.alarms("quantity", "severity") == [("refused", "notice")]
    assert "last 2 scans" in series.run("add", series.rubble(5), status=4)
    assert series.alarms("rule", "severity")[0] == ("rule 2", "warning")


def test_a_slope_that_fails_as_a_whole_is_an_alarm_under_any_rule(series):
    series.watch(f"{ZONES}  - {{zone: foot, displacement: 5mm}}\n")
    series.run("add", series.rubble(5), status=4)
    assert series.alarms("quantity", "severity") == [("refused", "warning")]
    foot = series.status()["zones"][1]
    assert (foot["out_of_date"], foot["as_of"]) == (True, "2024-03-05T00:00:00Z")
    (line,) = (line for line in series.run("status", status=4).splitlines() if "Zone foot" in line)
    assert line.endswith("Out of date: that was on 2024-03-05 00:00")
    series.add(6, raised(24))


def test_a_scan_that_sees_little_is_a_notice_under_a_rule_on_regions(series):
    series.watch("rules: [{regions: any, displacement: 1 m}]")
    points = scan(series.rng, count=series.count)
    series.run("add", series.write(5, points=points[points[:, 0] < 0.7]), status=4)
    assert series.alarms("quantity", "severity") == [("coverage", "notice")]


def test_a_rule_sees_the_head_and_the_toe_of_a_slump_whose_mean_is_at_rest(tmp_path):
    def slump(x, y):
        return 40 * MM * (patch(x, y, (1.3, 1)) - patch(x, y, (0.7, 1)))

    series = Series(tmp_path)
    zone = "zones: {slope: {min: [0.3, 0.5], max: [1.7, 1.5]}}\n"
    series.watch(zone + "rules: [{zone: slope, displacement: 3 cm}, {zone: slope, displacement: 3 cm, parts: false}]")
    series.add(0), series.add(1, slump, status=4)
    (slope,) = series.status()["zones"]
    assert abs(slope["displacement"]) < 2 * MM
    assert sorted(part["displacement"] for part in slope["parts"]) == pytest.approx([-38 * MM, 38 * MM], rel=0.1)
    ((rule, place),) = series.alarms("rule", "place")
    assert (rule, abs(place[0] - 1)) == ("rule 1", pytest.approx(0.3, abs=0.05))
    points = scan(series.rng, count=series.count)
    unseen = patch(*points.T[:2], (1.3, 1), 0.27) + patch(*points.T[:2], (0.7, 1), 0.27) > 0
    series.run("add", series.write(2, points=points[~unseen]), status=4)
    assert series.alarms("id", "out_of_date") == [(1, True)]
    series.add(3)


def test_a_bulge_whose_mean_is_within_the_limit_is_an_alarm_by_its_peak(tmp_path):
    def bulge(x, y):
        return 20 * MM * np.exp(-((x - 1.2) ** 2 + (y - 0.8) ** 2) / (2 * 0.2**2))

    series = Series(tmp_path)
    series.watch(
        "zones: {bay: {min: [0.8, 0.4], max: [1.6, 1.2]}}\nrules:\n"
        "  - {name: peak, regions: any, displacement: 15 mm}\n"
        "  - {name: beyond the peak, regions: any, displacement: 25 mm}\n"
        "  - {name: mean, regions: any, displacement: 15 mm, parts: false}\n"
        "  - {name: low mean, regions: any, displacement: 3 mm, parts: false}\n"
        "  - {name: zone, zone: bay, displacement: 3 mm}\n"
    )
    series.add(0), series.add(1, bulge, status=4)
    status = series.status()
    (region,), (zone,) = status["regions"], status["zones"]
    (part,) = zone["parts"]
    assert region["peak"] == pytest.approx(20 * MM, rel=0.1)
    assert 3 * MM < zone["displacement"] < part["displacement"]
    values = {alarm["rule"]: alarm["value"] for alarm in status["alarms"]}
    assert values == {"peak": region["peak"], "low mean": region["displacement"], "zone": part["displacement"]}
    messages = {alarm["rule"]: alarm["message"].replace("\xa0", " ") for alarm in status["alarms"]}
    assert f"peak displacement at {region['peak'] / MM:+.1f} mm, beyond +15.0 mm" in messages["peak"]
    assert "peak" not in messages["low mean"]
    assert "Part of zone bay" in messages["zone"]
    assert f"{part['displacement'] / MM:+.1f} mm" in messages["zone"]
    series.add(2, status=0)


def test_rules_watch_check_points_that_are_named_later(series):
    rows = [f"{name},{x},{y},{terrain(x, y)},0\n" for name, x, y in (("P1", 1.2, 0.8), ("P2", 0.4, 1.6))]
    (series.folder / "prisms.csv").write_text("name,x,y,z,dH\n" + "".join(rows))
    series.watch("points: prisms.csv\nrules: [{point: all, velocity: 3 mm/day}, {point: P3, displacement: 1 mm}]")
    # Levelled heights choose no direction, which would hide what a wall does.
    assert series.status()["points"][0]["measured_along"] != "direction"
    assert series.alarms("point", "quantity") == [("P1", "velocity"), (None, "fault")]
    history = [row for row in series.export()["check_points"] if row["point"] == "P1"]
    assert numbers(history, "displacement") == pytest.approx(4 * MM * np.arange(1, 5), rel=0.1)
    series.run("add", series.hidden(5), status=4)
    assert series.alarms("point", "out_of_date")[0] == ("P1", True)


def test_check_points_that_share_a_name_each_keep_their_own_alarm(series):
    rows = [f"prism,{x},{y},{terrain(x, y)}\n" for x, y in ((0.4, 1.6), (1.2, 0.8))]
    (series.folder / "prisms.csv").write_text("name,x,y,z\n" + "".join(rows))
    series.watch(NOTIFY + "points: prisms.csv\nrules: [{point: all, displacement: 5 mm}]")
    assert series.alarms("id") == series.alarms("id")
    assert series.told("event") == [("new",)]


def test_a_series_keeps_its_check_points_and_their_direction(tmp_path):
    series, table = Series(tmp_path), tmp_path / "prisms.csv"
    table.write_text(f"name,x,y,z\nP1,1.2,0.8,{terrain(1.2, 0.8)}\n")
    series.add(0, None, "--points", table, "--along", "down")
    table.unlink()
    series.add(1, raised(10))
    status = series.status()
    (point,), (region,) = status["points"], status["regions"]
    assert (point["displacement"], point["measured_along"]) == (pytest.approx(-10 * MM, rel=0.03), "direction")
    assert region["displacement"] > 0


def test_a_scan_that_is_dated_in_the_future_hides_no_other(series):
    series.watch(ZONES + HIGH.replace("12mm", "18mm"))
    misnamed = series.write(4.5, raised(16)).rename(series.home / "scan_2092-03-05.ply")
    assert "in the future" in series.run("add", misnamed, status=4)
    assert series.alarms("rule") == [("not added",)]
    # As an older version took it, or a machine whose clock was wrong.
    series.run("add", misnamed, "--now", "2092-03-06", status=0)
    series.add(5, raised(20), status=4)
    assert series.alarms("rule") == [("high",), ("wrong date",)]
    assert series.status()["newest"]["name"] == name_on(5)


def test_a_late_scan_does_not_make_up_for_a_newest_one_that_was_not_added(series):
    series.watch("rules: [{refused: 1}]")
    (series.home / f"{name_on(5)}.ply").write_text("ply\nno more")
    series.run("add", series.home / f"{name_on(5)}.ply", status=4)
    series.add(2.5, raised(10), status=4)
    assert series.alarms("rule") == [("not added",)]
    series.add(5, raised(20), status=0)


def test_an_alarm_is_new_continues_is_acknowledged_comes_back_and_clears(series):
    series.watch(NOTIFY + ZONES + HIGH)
    assert series.alarms("state", "severity") == series.alarms("state", "severity") == [("new", "warning")]
    series.add(5, raised(16), status=4)
    assert series.alarms("state") == [("continuing",)]
    assert "(high)" in series.run("acknowledge", "hihg", "--reason", "typo", status=2)
    series.run("acknowledge", "high", "--by", "site office", "--reason", "The road is closed.")
    series.add(6, raised(17), status=0)
    (alarm,) = series.status(status=0)["alarms"]
    assert (alarm["state"], alarm["acknowledged"]["by"]) == ("acknowledged", "site office")
    series.add(7, raised(25), status=4)
    assert series.alarms("id", "state", "acknowledged") == [(alarm["id"], "new", None)]
    series.add(8, status=0)
    assert series.told("event", "state", "epoch") == [
        ("new", "new", name_on(4)),
        ("acknowledged", "acknowledged", name_on(5)),
        ("worse", "new", name_on(7)),
        ("cleared", "cleared", name_on(8)),
    ]
    history = series.export()["alarms"][-4:]
    assert [row["event"] for row in history] == ["new", "acknowledged", "worse", "cleared"]
    assert (history[1]["by"], history[1]["reason"]) == ("site office", "The road is closed.")


def test_a_value_just_under_its_limit_does_not_clear_but_a_higher_limit_does(series):
    series.watch(ZONES + HIGH)
    top = series.status()["zones"][0]
    limit = top["displacement"] - top["lod95"] / 4
    series.watch(ZONES + HIGH.replace("12mm", f"{limit:.6f} m"))
    series.status(status=4)
    series.add(5, raised(16 * (1 - 0.7 * top["lod95"] / top["displacement"])), status=4)
    assert "not clearly back" in series.alarms("message")[0][0]
    series.watch(ZONES + HIGH.replace("12mm", f"{limit + top['lod95'] / 10:.6f} m"))
    series.status(status=0)


def test_a_scan_that_is_too_soon_to_show_the_velocity_clears_no_alarm(series):
    series.watch(f"window: 1\n{ZONES}  - {{zone: top, velocity: 2 mm/day}}\n")
    series.status(status=4)
    series.add(4.002, raised(16), status=4)
    assert series.alarms("quantity", "out_of_date") == [("velocity", True)]
    series.add(6, raised(16), status=0)


def test_a_block_that_falls_keeps_the_alarm_of_its_creep(series):
    series.watch(NOTIFY + "rules: [{regions: confirmed, displacement: 8 mm}]")
    series.status(status=4)
    series.add(5, raised(-60), status=4)
    assert series.told("event") == [("new",), ("worse",)]
    assert series.alarms("value")[0][0] < -30 * MM


def test_a_delivery_that_fails_is_reported_and_repeated_in_order(series):
    series.watch("notify: test -e up && cat >> told.jsonl\n" + ZONES + HIGH)
    assert "ended with status 1" in series.run("status", status=4)
    series.run("acknowledge", "all", "--reason", "seen")
    assert series.status(status=2)["undelivered"] == 2
    (series.folder / "up").touch()
    assert [series.status(status=0)["undelivered"] for _ in range(2)] == [0, 0]
    assert series.told("event") == [("new",), ("acknowledged",)]


def test_a_mistyped_notify_keeps_its_last_command(series):
    series.watch(NOTIFY + ZONES + HIGH)
    series.status(status=4)
    series.watch(NOTIFY.replace("notify", "notfy") + ZONES + HIGH)
    series.status()
    series.watch(NOTIFY.replace("notify", "notfy") + ZONES + HIGH + "  - {zone: top, displacement: 11mm}\n")
    assert "notfy" in series.status()["faults"][0]
    assert series.told("rule") == [("high",), ("faulty rules",), ("rule 2",)]


def test_a_command_that_hangs_is_ended_and_one_may_read_the_series(series):
    series.watch("notify: sleep 600\nnotify_timeout: 0.1 s\n" + ZONES + HIGH)
    assert "did not end within 0.1 s" in series.status()["faults"][0]
    series.watch(f"notify: cat >> told.jsonl; '{PROGRAM}' series status . || true\n" + ZONES + HIGH)
    assert series.status()["undelivered"] == 0
    assert series.told("event") == [("new",)]


def test_names_reach_the_command_as_text_and_only_from_its_severity_on(series):
    name = "$(touch made) `touch made`; 'a\" b"
    rules = [{"name": name, "zone": "top", "displacement": "12mm", "severity": "critical"}, {"regions": "any"}]
    series.watch(f"{NOTIFY}notify_from: critical\n{ZONES}  {json.dumps(rules)}")
    assert len(series.alarms()) == 2
    assert series.told("rule") == [(name,)]
    assert not (series.folder / "made").exists()


def test_nothing_runs_in_a_trial_a_report_or_from_a_file_that_anyone_may_write(series):
    series.watch(NOTIFY + ZONES + HIGH)
    series.status("--dry-run", status=4), series.run("report"), series.export()
    with contextlib.closing(sqlite3.connect(series.folder / "series.sqlite")) as database:
        assert database.execute("SELECT count(*) FROM alarms WHERE rule = 'high'").fetchone() == (0,)
    (series.folder / "alarms.yaml").chmod(0o666)
    assert "is not run" in series.status()["faults"][0]
    assert series.told() == []


def test_other_rules_leave_the_series_own_alarms_as_they_are(series):
    series.watch(NOTIFY + ZONES + HIGH)
    series.status(status=4)
    (series.home / "trial.yaml").write_text("rules: [{refused: 1}]")
    series.status("--alarms", series.home / "trial.yaml", status=0)
    series.status(status=4)
    assert series.told("event") == [("new",)]


def test_the_inverse_velocity_foretells_the_day_of_failure(tmp_path):
    series = Series(tmp_path)
    series.watch(f"{ZONES}  - {{zone: top, failure_within: 1 week}}\n")
    files = [
        series.write(day, lambda x, y, day=day: -20 * MM * np.log(1 - day / 16) * patch(x, y)) for day in range(13)
    ]
    series.run("add", *files[:7])
    series.run("add", *files[7:], status=4)
    assert series.alarms("severity") == [("critical",)]
    assert series.status()["zones"][0]["time_to_failure"] == pytest.approx(4, abs=0.7)


def test_a_part_that_goes_on_speeding_up_keeps_its_alarm_when_the_forecast_fails(tmp_path):
    def slump(millimetres):
        return lambda x, y: millimetres * MM * (patch(x, y, (1.3, 1)) - patch(x, y, (0.7, 1)))

    series = Series(tmp_path)
    zone = "zones: {slope: {min: [0.3, 0.5], max: [1.7, 1.5]}}\n"
    series.watch("window: 2\n" + zone + "rules: [{zone: slope, failure_within: 2 weeks}]")
    heights = [-40 * np.log(1 - day / 18) for day in range(9)]
    series.run("add", *(series.write(day, slump(height)) for day, height in enumerate(heights)), status=4)
    series.add(8.1, slump(heights[-1] + 7), status=4)
    assert series.alarms("id", "severity") == [(1, "critical")]


def test_what_is_hidden_for_long_keeps_its_alarms_and_says_how_old_they_are(series):
    rules = "  - {regions: confirmed, displacement: 5mm}\n  - {zone: top, velocity: 2 mm/day}\n"
    series.watch("window: 1\n" + ZONES + rules)
    series.run("add", *(series.hidden(day) for day in range(5, 10)), status=4)
    region, zone, unseen = series.status()["alarms"]
    assert (region["quantity"], zone["quantity"], unseen["severity"]) == ("displacement", "velocity", "notice")
    for alarm in (region, zone):
        assert (alarm["out_of_date"], alarm["as_of"]) == (True, "2024-03-05T00:00:00Z")
        assert "That was on 2024-03-05 00:00, and is out of date" in alarm["message"]
    series.run("report")
    assert (series.folder / "report.html").read_text().count("Out of date: as of 2024-03-05 00:00") >= 2


def test_a_zone_that_is_hidden_in_every_second_scan_has_its_velocity(tmp_path):
    series = Series(tmp_path)
    series.watch(f"{ZONES}  - {{zone: top, velocity: 2 mm/day}}\n")
    series.add(0)
    for day in range(1, 7):
        points = scan(series.rng, lambda x, y, day=day: 3 * MM * day * patch(x, y), count=10_000)
        seen = patch(*points.T[:2], radius=0.35) == 0 if day % 2 else slice(None)
        series.run("add", series.write(day, points=points[seen]), status=(0, 4))
    status = series.status(status=4)
    assert status["zones"][0]["velocity"] == pytest.approx(3 * MM, rel=0.1)
    assert "no such file" in series.run("status", "--alarms", tmp_path / "none.yaml", status=4)
