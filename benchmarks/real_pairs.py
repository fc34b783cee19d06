"""The whole `compare`, from LAZ to LAZ, on real and ray-cast pairs beside Open3D and py4dgeo."""

import json
import os
import subprocess
import tempfile
from pathlib import Path

import laspy
import numpy as np
from scenes import Array, Pair, write_laz
from timing import PROGRAM, Bench

# In the folder of public scans.
REAL = {
    "kitchen": ("3dmatch-redkitchen/cloud_bin_0.ply", "3dmatch-redkitchen/cloud_bin_1.ply"),
    "gazebo": ("eth-gazebo/Hokuyo_10.ply", "eth-gazebo/Hokuyo_12.ply"),
    "park": ("toronto-park/TTP_2015.laz", "toronto-park/TTP_2019.laz"),
    "glacier": ("canada-glacier/height_2001.laz", "canada-glacier/height_2015.laz"),
    "street": ("amsterdam-street/run1_sidewalk.laz", "amsterdam-street/run2_sidewalk.laz"),
    "room": ("pcl-room/room_scan1.pcd", "pcl-room/room_scan2.pcd"),
    "beach": ("marengo-beach/mar_20180621.laz", "marengo-beach/mar_20180727.laz"),
    "bunny": ("stanford-bunny/bun000.ply", "stanford-bunny/bun045.ply"),
}
SIMULATED = ("cliff", "slide")
# The peers' settings, in spacings. Real change is deeper than that of the generated ground.
VOXEL, DEPTH = 3, 10
REFUSED = 3


def points_of(path: Path) -> Array:
    if path.suffix == ".laz":
        return np.array(laspy.read(path).xyz)
    import open3d

    return np.array(open3d.io.read_point_cloud(str(path)).points)


def bare_pair(name: str, folder: Path) -> Pair:
    """Coordinates alone, so that classes spare neither side any work."""
    if name in SIMULATED:
        subprocess.run(
            [PROGRAM, "simulate", name, "-o", folder, "--format=laz", "--set=points=1000000"],
            capture_output=True,
            check=True,
        )
        files = [folder / "reference.laz", folder / "current.laz"]
    else:
        files = [Path(os.environ["STILLPOINT_TEST_DATA"], file) for file in REAL[name]]
    scans = [points_of(file) for file in files]
    pair = Pair(name, folder / "before", folder / "after", sum(map(len, scans)), np.nan, np.eye(4), scans[1][:1])
    for path, points in zip((pair.reference, pair.current), scans, strict=True):
        write_laz(path.with_suffix(".laz"), points, step=1e-3 if files[0].suffix == ".laz" else 1e-4)
    return pair


def time_real_pairs(names: list[str], threads: int, repeats: int, alone: bool) -> None:
    print("| Pair | Points, M | s | MB | Slowest stage | Peers, s | MB | Ratio |\n|---|--:|--:|--:|---|--:|--:|--:|")
    ratios = []
    for name in names or [*REAL, *SIMULATED]:
        with tempfile.TemporaryDirectory() as folder:
            bench = Bench(bare_pair(name, Path(folder)), threads, repeats, alone)
            command: list[Path | str] = [PROGRAM, "compare", *bench.files(".laz"), "-o", bench.output]
            # A refusal measures nothing, and must not count as speed.
            is_refused = subprocess.run(command, capture_output=True, check=False).returncode == REFUSED
            ours = bench.ours(*["--no-align"] * is_refused, suffix=".laz")
            bench.pair.spacing = json.loads((bench.output / "run.json").read_text())["inputs"]["reference"]["spacing"]
            peers = bench.peer("Open3D + py4dgeo", "open3d_chain", VOXEL, DEPTH, suffix=".laz")
        against = " | | "
        for peer in peers:
            ratios.append(peer.seconds / ours.seconds)
            against = f"{peer.seconds:.2f} | {peer.megabytes:.0f} | {ratios[-1]:.1f}"
        slowest = max(ours.found["stages"], key=ours.found["stages"].get)
        own = f"{bench.pair.points / 1e6:.2f} | {ours.seconds:.2f} | {ours.megabytes:.0f} | `{slowest}`"
        print(f"| {name} | {own} | {against} |", flush=True)
    if ratios:
        print(f"\nThe geometric mean of the ratios is {np.exp(np.log(ratios).mean()):.1f}.")
