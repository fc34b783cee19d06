#!/usr/bin/env python3
"""Runs Stillpoint's work as tasks on Dask. All machines must see the program and the files under the same paths."""

from __future__ import annotations  # Older versions of Future take no type argument.

import argparse
import subprocess
import sys
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import CancelledError
from contextlib import ExitStack
from pathlib import Path

from distributed import Client, Future, KilledWorker, LocalCluster, as_completed

# A result, bad input, a pose that cannot be trusted and an alarm are answers. Trying again would only repeat them.
ANSWERS = (0, 2, 3, 4)
RETRIES = 2
# Beyond this, more memory changes no result, and would only leave the work uncut.
ENOUGH_MEMORY = 3_000_000_000

Done = subprocess.CompletedProcess[str]


def run(command: Sequence[str], folder: Path) -> Done:
    """One task."""
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace", check=False)
    if done.returncode not in ANSWERS:
        raise ChildProcessError(f"{' '.join(command)} ended with status {done.returncode}: {done.stderr.strip()}")
    return done


class Runner:
    def __init__(self, client: Client, program: Path) -> None:
        self.client, self.program = client, program

    def submit(self, *arguments: object) -> Future[Done]:
        command = [str(self.program), *map(str, arguments)]
        task: Future[Done] = self.client.submit(run, command, Path.cwd(), pure=False, retries=RETRIES)
        return task

    def memory_option(self) -> list[str]:
        """What the smallest worker has for each task that it runs at once."""
        if not self.client.nthreads():
            print("Waiting for a worker.", file=sys.stderr, flush=True)
        self.client.wait_for_workers(1)
        workers = self.client.scheduler_info(n_workers=-1)["workers"].values()
        shares = [0.75 * worker["memory_limit"] / worker["nthreads"] for worker in workers if worker["memory_limit"]]
        return ["--memory", f"{min([*shares, ENOUGH_MEMORY]):.0f}"]

    def compare(self, reference: str, current: str, output: Path, options: Sequence[str]) -> int:
        return self.in_tiles(["compare", reference, current, "-o", output, *self.memory_option(), *options], output)

    def series(self, folder: Path, scans: Sequence[str], options: Sequence[str]) -> int:
        """One scan after another, since each starts from the one before."""
        statuses = []
        for scan in scans:
            is_first = not any(folder.glob("epochs/*/pipeline.yaml"))
            # A series keeps the limit that it starts with, and takes its options of how to measure only then.
            limit = self.memory_option() if is_first and not any(o.startswith("--memory") for o in options) else []
            statuses.append(self.in_tiles(["series", "add", folder, scan, *options, *limit], folder))
            if is_first and statuses[-1] not in (0, 4):
                break
        return 4 if statuses[-1] == 4 else min(set(statuses) - {0, 4}, default=0)

    def in_tiles(self, job: Sequence[object], output: Path) -> int:
        prepared: Done = self.submit(*job, "--prepare").result()
        if prepared.returncode != 0:
            return show(prepared)
        tiles = [self.submit("tile", output, tile) for tile in range(int(prepared.stdout))]
        for count, task in enumerate(as_completed(tiles), 1):
            done: Done = task.result()
            if done.returncode != 0:
                return show(done)
            print(f"Measured {count} of {len(tiles)} tiles.", file=sys.stderr, flush=True)
        return show(self.submit(*job).result())

    def catalogue(self, reference: str, scans: Sequence[str], output: Path, options: Sequence[str]) -> int:
        options = [*self.memory_option(), *options]
        names = {self.submit("compare", reference, s, "-o", output / name_of(s), *options): s for s in scans}
        statuses = set()
        for task in as_completed(names):
            print(f"== {names[task]}", flush=True)
            try:
                statuses.add(show(task.result()))
            except (ChildProcessError, KilledWorker) as error:  # One epoch must not hold up the others.
                print(error, file=sys.stderr)
                statuses.add(1)
        return min(statuses - {0}, default=0)


def name_of(scan: str) -> str:
    """A file's without its extension, and for a pattern its folder's."""
    path = Path(scan)
    if not path.exists() and set(path.name) & set("*?[{"):
        path = path.parent
    return path.resolve().name if path.is_dir() else path.stem


def show(done: Done) -> int:
    print(done.stdout, end="", flush=True)
    print(done.stderr, end="", file=sys.stderr, flush=True)
    return done.returncode


def parse_arguments() -> tuple[argparse.Namespace, list[str]]:
    parser = argparse.ArgumentParser(prog="stillpoint-cluster", description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    for name, summary, count in (
        ("compare", "compare two large scans, with one task per tile", 1),
        ("catalogue", "compare each of many scans with the reference, into DIR/NAME, with one task per scan", "+"),
        ("series", "add scans to a series in the order given, with one task per tile", "+"),
    ):
        verb = "series add" if name == "series" else "compare"
        epilog = f"Options of `stillpoint {verb}` may follow the scans, and are passed on."
        command = commands.add_parser(name, help=summary, description=summary, epilog=epilog, allow_abbrev=False)
        if name == "series":
            command.add_argument("output", metavar="DIR", type=Path)
        else:
            command.add_argument("reference", metavar="REFERENCE")
            command.add_argument("-o", "--output", metavar="DIR", type=Path, required=True)
        command.add_argument("scans", metavar="SCAN", nargs=count)
        where = command.add_mutually_exclusive_group()
        where.add_argument("--scheduler", metavar="ADDRESS", help="such as tcp://head:8786")
        where.add_argument("--scheduler-file", metavar="FILE", help="as `dask scheduler` writes it")
        where.add_argument("--workers", metavar="N", type=int, default=2, help="of a local cluster; 2 by default")
    arguments, options = parser.parse_known_args()
    # The value of an option that is not ours could be taken for a scan.
    if options and sys.argv.index(options[0]) < len(sys.argv) - sys.argv[::-1].index(arguments.scans[-1]):
        parser.error(f"{options[0]} must follow the scans")
    if "--prepare" in options:
        parser.error("--prepare is for running the tiles yourself")
    names = Counter(map(name_of, arguments.scans))
    if len(names) < len(arguments.scans) and arguments.command == "catalogue":
        parser.error(f"two scans are called '{names.most_common()[0][0]}', and their results would share a folder")
    if arguments.workers < 1:
        parser.error("--workers must be 1 or more")
    return arguments, options


def main() -> int:
    arguments, options = parse_arguments()
    try:
        with ExitStack() as stack:
            cluster = arguments.scheduler
            if not cluster and not arguments.scheduler_file:
                cluster = stack.enter_context(
                    LocalCluster(n_workers=arguments.workers, threads_per_worker=1, dashboard_address="127.0.0.1:0")
                )
            if arguments.scheduler_file and not Path(arguments.scheduler_file).exists():
                print(f"Waiting for {arguments.scheduler_file}.", file=sys.stderr, flush=True)
            client = stack.enter_context(Client(cluster, scheduler_file=arguments.scheduler_file))
            runner = Runner(client, Path(__file__).resolve().with_name("stillpoint"))
            if arguments.command == "compare":
                return runner.compare(arguments.reference, arguments.scans[0], arguments.output, options)
            if arguments.command == "series":
                return runner.series(arguments.output, arguments.scans, options)
            return runner.catalogue(arguments.reference, arguments.scans, arguments.output, options)
    except (OSError, KilledWorker, CancelledError) as error:
        print(f"stillpoint-cluster: {error}", file=sys.stderr)
        return 1


if __name__ == "__main__":
    sys.exit(main())
