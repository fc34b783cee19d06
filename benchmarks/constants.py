"""Varies each constant of the default method by 30 % both ways, and prints what that does to the results.

For this it builds a program that takes the constants from its environment, and afterwards puts the header back.
Real pairs take part if STILLPOINT_TEST_DATA is set.
"""

import argparse
import csv
import json
import os
import re
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
HEADER = ROOT / "modules/stage/include/stillpoint/stage/constants.hpp"
PROGRAM = ROOT / "build/bin/stillpoint"
CONSTANT = re.compile(r"inline constexpr ([\w:]+) (k\w+) = ([^;]+);")
FACTORS = ("0.7", "1.3")
# No test and no example uses this seed.
SEED = "7391"
GENERATED = {
    "dent": [],
    "box_beam": ["points=10000"],
    "retaining_wall": ["points=50000"],
    "cliff": ["points=50000", "bushes=12", "van=current"],
    "slide": ["points=30000"],
}
REAL = {
    "bunny": ("stanford-bunny/bun000.ply", "stanford-bunny/bun045.ply"),
    "room": ("pcl-room/room_scan1.pcd", "pcl-room/room_scan2.pcd"),
}


@dataclass(frozen=True)
class Outcome:
    verdict: str
    changed: int
    measured: int
    regions: int
    volume: float

    def against(self, usual: "Outcome") -> str:
        """What a user would notice, or nothing."""
        if self.verdict != usual.verdict:
            return self.verdict
        words = [f"{self.regions - usual.regions:+} regions"] * (self.regions != usual.regions)
        for name, now, before in (("volume", self.volume, usual.volume), ("measured", self.measured, usual.measured)):
            if before and abs(now / before - 1) > 0.05:
                words.append(f"{name} {now / before - 1:+.0%}")
        return ", ".join(words)


def compare(scans: list[Path], folder: Path, environment: dict[str, str]) -> Outcome:
    subprocess.run([PROGRAM, "compare", *scans, "-o", folder], env=environment, capture_output=True, check=False)
    record = json.loads((folder / "run.json").read_text())
    if "status" not in record:
        return Outcome(record["verdict"], 0, 0, 0, 0)
    with (folder / "regions.csv").open() as file:
        volumes = [abs(float(row["volume"])) for row in csv.DictReader(file)]
    status = record["status"]
    measured = status["changed"] + status["unchanged"]
    return Outcome(record["verdict"], status["changed"], measured, len(volumes), sum(volumes))


def build_adjustable(source: str) -> None:
    factor = 'std::getenv("{0}") != nullptr ? std::atof(std::getenv("{0}")) : 1.0'
    adjustable = CONSTANT.sub(
        lambda it: f"inline const {it[1]} {it[2]} = static_cast<{it[1]}>(({it[3]}) * ({factor.format(it[2])}));", source
    )
    HEADER.write_text(adjustable.replace("<cstddef>", "<cstddef>\n#include <cstdlib>"))
    try:
        subprocess.run(["ninja", "-C", ROOT / "build", "stillpoint"], check=True, stdout=subprocess.DEVNULL)
    finally:
        HEADER.write_text(source)


def make_pairs(folder: Path) -> dict[str, list[Path]]:
    pairs = {}
    for scene, settings in GENERATED.items():
        options = [f"--set={setting}" for setting in settings]
        command = [str(PROGRAM), "simulate", scene, "-o", str(folder / scene), "--seed", SEED, *options]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        pairs[scene] = [folder / scene / f"{role}.ply" for role in ("reference", "current")]
    if data := os.environ.get("STILLPOINT_TEST_DATA"):
        pairs |= {name: [Path(data, file) for file in files] for name, files in REAL.items()}
    return pairs


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="of the constants; all by default")
    source = HEADER.read_text()
    names = parser.parse_args().names or list(dict.fromkeys(name for _, name, _ in CONSTANT.findall(source)))
    build_adjustable(source)
    with tempfile.TemporaryDirectory() as scratch:
        pairs = make_pairs(Path(scratch))
        result = Path(scratch, "result")
        usual = {scene: compare(scans, result, {}) for scene, scans in pairs.items()}
        print(*(f"{scene}: {outcome}" for scene, outcome in usual.items()), sep="\n")
        for name in names:
            found = {(scene, by): compare(pairs[scene], result, {name: by}) for scene in pairs for by in FACTORS}
            effects = [
                f"{scene} x{by}: {words}"
                for (scene, by), outcome in found.items()
                if (words := outcome.against(usual[scene]))
            ]
            has_effect = any(outcome != usual[scene] for (scene, _), outcome in found.items())
            print(f"{name:24}", "; ".join(effects) or ("slight" if has_effect else "none"), flush=True)


if __name__ == "__main__":
    main()
