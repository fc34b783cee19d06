"""Running one program, ours or a peer's, and taking its time and its peak memory."""

import json
import os
import subprocess
import sys
import time
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
from scenes import Pair

HERE = Path(__file__).resolve().parent
BUILD = HERE.parent / "build"
PROGRAM = BUILD / "bin/stillpoint"
TOOLS = HERE.parent / ".environment/bin"


@dataclass
class Timing:
    who: str
    seconds: float
    megabytes: float
    found: dict[str, Any] = field(default_factory=dict)


@dataclass
class Bench:
    pair: Pair
    threads: int
    repeats: int
    alone: bool = False

    @property
    def output(self) -> Path:
        return self.pair.reference.with_name("out")

    def files(self, suffix: str = ".ply") -> list[Path]:
        return [self.pair.reference.with_suffix(suffix), self.pair.current.with_suffix(suffix)]

    def process(self, who: str, *command: object) -> Timing:
        """The whole process. If its last line is JSON, that is what it found, and its own figure for the seconds."""
        threads = {f"{library}_NUM_THREADS": str(self.threads) for library in ("OMP", "OPENBLAS", "RAYON")}
        report = self.output.with_name("peak-memory")
        start = time.perf_counter()
        # A child of this process would start with this one's peak, so a small program stands between.
        done = subprocess.run(
            [Path(sys.executable).with_name("time"), "-f", "%M", "-o", report, *map(str, command)],
            env=os.environ | threads,
            capture_output=True,
            text=True,
            check=False,
        )
        seconds = time.perf_counter() - start
        if done.returncode != 0:
            print(f"{who} failed on {self.pair.name}: {done.stderr.strip()[-300:]}", file=sys.stderr)
            return Timing(who, np.inf, np.nan)
        last = (done.stdout.splitlines() or [""])[-1]
        found = json.loads(last) if last.startswith("{") else {}
        return Timing(who, found.get("seconds", seconds), int(report.read_text()) * 1024 / 1e6, found)

    def best(self, who: str, *command: object) -> Timing:
        """Of several runs, unless one takes so long that chance hardly matters."""
        runs = [self.process(who, *command)]
        while len(runs) < self.repeats and runs[0].seconds < 3:
            runs.append(self.process(who, *command))
        return min(runs, key=lambda run: run.seconds)

    def ours(self, *options: object, stages: str = "", suffix: str = ".ply", command: str = "compare") -> Timing:
        """With `stages`, only the time of those in run.json; with "*", of all that neither read nor write."""
        runs = []
        for _ in range(self.repeats):
            run = self.process(
                "Stillpoint",
                PROGRAM,
                command,
                *self.files(suffix),
                "-o",
                self.output,
                "--threads",
                self.threads,
                "--format",
                suffix[1:],
                *options,
            )
            if np.isfinite(run.seconds):
                record = json.loads((self.output / "run.json").read_text())
                times = {stage["name"]: stage["seconds"] for stage in record["stages"]}
                counted = set(times) - {"read", "report", "write"} if stages == "*" else stages.split()
                run.seconds = sum(times[name] for name in counted) if stages else run.seconds
                run.found = {"pose": record["registration"]["current_to_reference"], "stages": times}
            runs.append(run)
        return min(runs, key=lambda run: run.seconds)

    def classes(self, work: str) -> Timing:
        return self.best("Stillpoint", BUILD / "benchmarks/time_classes", work, *self.files(), self.threads)

    def pcl(self, work: str) -> list[Timing]:
        return (
            []
            if self.alone
            else [self.best("PCL", BUILD / "benchmarks/time_pcl", work, *self.files(), self.threads, self.pair.spacing)]
        )

    def peer(self, who: str, method: str, *settings: float, suffix: str = ".ply") -> list[Timing]:
        """Nothing if it is one of those that conda-forge does not have, and cannot be imported."""
        if self.alone or any(name in who and find_spec(name) is None for name in ("py4dgeo", "small_gicp")):
            return []
        return [
            self.best(
                who,
                sys.executable,
                HERE / "peers.py",
                method,
                *self.files(suffix),
                self.threads,
                self.pair.spacing,
                *settings,
            )
        ]

    def pose_error(self, run: Timing) -> float:
        return self.pair.pose_error(np.reshape(run.found["pose"], (4, 4))) if "pose" in run.found else np.nan
