"""Times each add of a long series, as a whole process. Run it with scripts/benchmark --series."""

import datetime
import tempfile
from pathlib import Path

import numpy as np
from scenes import NOISE, Pair, generated, write_scan
from timing import PROGRAM, Bench

RULES = """
zones: {corner: {min: [0, 0], max: [0.5, 0.5]}}
rules: [{zone: corner, velocity: 1 m/day}, {regions: any, area: 1e9}]
"""


def time_series(epochs: int, points: int, threads: int) -> None:
    """A tenth of the ground has risen, and each scan has noise of its own."""
    rng = np.random.default_rng(1)
    reference, current, pose = generated("lines", points)
    with tempfile.TemporaryDirectory() as folder:
        scan, series = Path(folder, "scan.ply"), Path(folder, "series")
        series.mkdir()
        (series / "alarms.yaml").write_text(RULES)
        bench = Bench(Pair("lines", scan, scan, points, 0, pose, reference), threads, 1)
        costs = []
        for epoch in range(epochs + 3):
            write_scan(scan, (current if epoch else reference) + NOISE * rng.normal(size=reference.shape))
            when = datetime.datetime(2024, 1, 1, tzinfo=datetime.UTC) + datetime.timedelta(hours=epoch)
            run = bench.process(
                "Stillpoint", PROGRAM, "series", "add", series, scan, "--time", when, "--threads", threads
            )
            costs.append((run.seconds, run.megabytes))
        stored = sum(path.stat().st_size for path in series.rglob("*")) / len(costs) / len(reference)
    print("| Epoch, as the median of five | s | MB |\n|--:|--:|--:|")
    for epoch in sorted({5, (epochs + 5) // 2, epochs}):
        seconds, megabytes = np.median(costs[epoch - 2 : epoch + 3], axis=0)
        print(f"| {epoch} | {seconds:.3g} | {megabytes:.0f} |")
    print(f"\nThe series takes {stored:.0f} bytes per point and epoch.")
