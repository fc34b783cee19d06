"""Times Stillpoint and its peers on the same data in the same run as a table. Run it with scripts/benchmark."""

import argparse
import tempfile
from collections.abc import Callable
from pathlib import Path

import laspy
import numpy as np
from large import time_large
from long_series import time_series
from peers import GATE, M3C2_DEPTH, M3C2_RADIUS
from real_pairs import time_real_pairs
from scenes import GENERATED, REAL, make_pair
from timing import TOOLS, Bench, Timing

Contest = tuple[Timing, list[Timing]]


def pipeline_file(bench: Bench, stages: str) -> Path:
    path = bench.output.with_name("timed.yaml")
    path.write_text(f"stages: [{stages}]")
    return path


def chains(bench: Bench, ours: Timing, suffix: str) -> list[Timing]:
    """Each registration gets the coarsest voxels with which its pose is within twice our error. If there are none, as
    when something has moved, it gets the coarsest of all, so that our accuracy never counts as speed."""
    found = []
    for who, method in (("small_gicp", "small_gicp"), ("Open3D", "open3d")):
        trials = {voxel: bench.peer(who, f"{method}_icp", voxel) for voxel in (10, 5, 3)}
        good = [
            voxel for voxel, runs in trials.items() if runs and bench.pose_error(runs[0]) < 2 * bench.pose_error(ours)
        ]
        found += bench.peer(f"{who} + py4dgeo", f"{method}_chain", max(good, default=10), suffix=suffix)
    return found


def pipeline(bench: Bench) -> Contest:
    ours = bench.ours(stages="*")
    return ours, chains(bench, ours, ".ply")


def process(bench: Bench) -> Contest:
    ours = bench.ours(suffix=".laz")
    return ours, chains(bench, ours, ".laz")


def m3c2(bench: Bench) -> Contest:
    radius, depth = M3C2_RADIUS * bench.pair.spacing, M3C2_DEPTH * bench.pair.spacing
    settings = f"normal_radius: {radius}, cylinder_radius: {radius}, half_length: {depth}, "
    settings += "orientation: up, registration_error: 0, min_points: 1, reject_lines: false"
    ours = bench.ours("-c", pipeline_file(bench, f"{{m3c2: {{{settings}}}}}"), stages="index m3c2", suffix=".laz")
    distances = np.array(laspy.read(bench.output / "change.laz").displacement)
    peers = bench.peer("py4dgeo", "py4dgeo_m3c2", suffix=".laz")
    for peer in peers:
        difference = np.nanmedian(np.abs(distances[:: len(distances) // 1000] - peer.found.get("distances", np.nan)))
        assert not difference > 1e-3 * bench.pair.spacing, "the two do not compute the same"
    ours.found = {}
    if bench.pair.points < 300_000:  # It is far slower than py4dgeo, and would take most of the run.
        reference, current = bench.files(".laz")
        options = [
            f"--filters.m3c2.{key}"
            for key in (f"normal_radius={radius}", f"cyl_radius={radius}", f"cyl_halflen={depth}")
        ]
        steps = bench.output.with_name("pdal.json")
        steps.write_text(
            f'["{reference}", "{current}", "{reference}", {{"type": "filters.m3c2"}}, {{"type": "writers.null"}}]'
        )
        peers.append(bench.best("PDAL, with reading", TOOLS / "pdal", "pipeline", steps, *options))
    return ours, peers


def peers_for_normals(bench: Bench) -> list[Timing]:
    return (
        bench.peer("small_gicp", "small_gicp_normals") + bench.peer("Open3D", "open3d_normals") + bench.pcl("normals")
    )


def registration(bench: Bench) -> Contest:
    return bench.ours(stages="*", command="align"), bench.peer("py4dgeo", "py4dgeo_stable_areas")


def icp(bench: Bench) -> Contest:
    settings = (
        f"loss: squared, max_distance: {GATE * bench.pair.spacing}, translation_tolerance: {0.01 * bench.pair.spacing}"
    )
    ours = bench.ours("-c", pipeline_file(bench, f"{{icp: {{{settings}}}}}"), stages="index icp", command="align")
    return ours, bench.peer("small_gicp", "small_gicp_icp") + bench.peer("Open3D", "open3d_icp") + bench.pcl("icp")


WORKS: dict[str, Callable[[Bench], Contest]] = {
    "pipeline": pipeline,
    "process": process,
    "m3c2": m3c2,
    "normals": lambda bench: (bench.classes("normals"), peers_for_normals(bench)),
    "registration": registration,
    "icp": icp,
    "classifier": lambda bench: (bench.classes("classifier"), bench.peer("scikit-learn", "scikit_learn")),
    "pcl-normals": lambda bench: (bench.classes("pcl-normals"), bench.pcl("normals")),
    "pcl-pipeline": lambda bench: (bench.classes("pcl-pipeline"), []),
}


def row(work: str, bench: Bench, ours: Timing, peers: list[Timing]) -> str:
    def figures(run: Timing) -> list[str]:
        error = bench.pose_error(run)
        return [f"{run.seconds:.3g}", f"{run.megabytes:.0f}", "" if np.isnan(error) else f"{1e3 * error:.2f}"]

    peers = sorted(peers, key=lambda run: run.seconds)
    against = [peers[0].who, *figures(peers[0]), f"{peers[0].seconds / ours.seconds:.1f}"] if peers else [""] * 5
    others = ", ".join(f"{peer.who} {peer.seconds:.3g}" for peer in peers[1:])
    return " | ".join(["", work, bench.pair.name, str(bench.pair.points), *figures(ours), *against, others, ""]).strip()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("works", nargs="*", choices=list(WORKS), help="all by default")
    parser.add_argument("--data", nargs="+", choices=GENERATED + REAL, default=["lines", "shuffled"])
    parser.add_argument("--points", type=float, nargs="+", default=[1e6], help="per generated scan")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--alone", action="store_true", help="without the peers, which can take hours on bad cases")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--series", type=int, metavar="EPOCHS", help="instead, time the adds of a series that long")
    parser.add_argument(
        "--tiles", metavar="MEMORY", help="instead, time a pair in tiles beside a smaller one in memory"
    )
    parser.add_argument("--real", nargs="*", metavar="PAIR", help="instead, time `compare` on real scans")
    arguments = parser.parse_args()
    if arguments.real is not None:
        time_real_pairs(arguments.real, arguments.threads, arguments.repeats, arguments.alone)
        return
    if arguments.tiles:
        with tempfile.TemporaryDirectory() as folder:
            time_large(int(arguments.points[0]), arguments.tiles, arguments.threads, Path(folder))
        return
    if arguments.series:
        time_series(arguments.series, int(arguments.points[0]), arguments.threads)
        return

    print("| Work | Data | Points | s | MB | Pose, mm | Fastest peer | s | MB | Pose, mm | Ratio | Other peers, s |")
    print("|---|---|--:|--:|--:|--:|---|--:|--:|--:|--:|---|")
    for name in arguments.data:
        for count in arguments.points[:1] if name in REAL else arguments.points:
            with tempfile.TemporaryDirectory() as folder:
                bench = Bench(
                    make_pair(name, int(count), Path(folder)), arguments.threads, arguments.repeats, arguments.alone
                )
                for work in arguments.works or WORKS:
                    print(row(work, bench, *WORKS[work](bench)), flush=True)


if __name__ == "__main__":
    main()
