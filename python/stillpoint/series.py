"""Many scans of one site."""

from __future__ import annotations

import getpass
import json
import warnings
from collections.abc import Sequence
from contextlib import suppress
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from . import _core
from .errors import InputError, Refused
from .folder import Scratch, framed, read_table
from .options import AnyPath, as_options, as_path, in_keywords, repetitions
from .scan import Scan, Source, file_of, read_own, reading_options
from .work import Progress, wait_for

if TYPE_CHECKING:
    import pandas


def warn_of(faults: Sequence[str]) -> None:
    for fault in faults:
        warnings.warn(in_keywords(fault), stacklevel=3)


class Series:
    """The folder of `stillpoint series`. It need not exist yet. In a notebook it shows its report."""

    def __init__(self, folder: AnyPath, alarms: AnyPath = "") -> None:
        """`alarms` is the file of zones and rules. By default that is alarms.yaml in the folder."""
        self.folder = as_path(folder).absolute()
        self._series = _core.Series(self.folder, as_path(alarms).absolute() if alarms else "")

    def add(
        self,
        scan: Source,
        time: str | date | np.datetime64 | None = None,
        *,
        name: str = "scan",
        pipeline: AnyPath | None = None,
        progress: Progress = None,
        threads: int | None = None,
        **options: object,
    ) -> str:
        """Adds a scan, and returns a line on it. The first is the reference, and its options hold for all.

        Without a time, the date in the file's name counts, or else the file's own. An array has no file, so its epoch
        is called `name`. A scan that cannot be aligned is recorded and raises `Refused`, and the series goes on.
        As on the command line, the rules are then judged, and each alarm adds a line.
        """
        when = "" if time is None else str(time)
        chosen = [*reading_options(scan), *as_options({"config": pipeline, **options})]
        scratch = Scratch()
        with scratch.for_work():
            file = file_of(scan, scratch.path / f"{Path(name).name}.ply")
            try:
                refused, summary = wait_for(
                    lambda watch: self._series.add(file, when, chosen, watch), progress, threads
                )
            except InputError:
                with suppress(InputError):  # There may be no series yet.
                    self.status()
                raise
        _, _, faults, alarms = self._series.status(False)
        warn_of(faults)
        lines = scratch.unnamed_in("\n".join([summary, *alarms]))
        if refused:
            raise Refused(lines, "ambiguous" if "): ambiguous." in summary else "refused", [summary])
        return in_keywords(lines)

    def remove(self, epoch: str) -> str:
        return self._series.remove(epoch)

    def status(self, *, dry_run: bool = False) -> dict[str, Any]:
        """Judges the rules, and returns what `stillpoint series status --json` prints: `alarms`, `zones` and more.

        Unless it is a dry run, it stores what has changed and runs the rules' `notify`.
        """
        text, _, faults, _ = self._series.status(dry_run)
        warn_of(faults)
        status: dict[str, Any] = json.loads(text)
        return status

    def acknowledge(self, *alarms: int | str, reason: str, by: str = "") -> None:
        """Records who has seen these alarms. Each is a number, a rule's name, or "all"."""
        if not alarms:
            raise InputError('name the alarms to acknowledge, by their numbers or their rules, or "all"')
        warn_of(self._series.acknowledge([str(alarm) for alarm in alarms], by or getpass.getuser(), reason))

    def export(self, folder: AnyPath, *, at: ArrayLike = (), epochs: Sequence[str] = (), format: str = "laz") -> None:
        """Writes the tables, with the histories of the points at these places and the maps of these epochs."""
        places = np.array(at, np.float64, order="C").reshape(-1, 3)
        lines = self._series.export(as_path(folder), places, repetitions(epochs), format).splitlines()
        warn_of([line for line in lines if not line.startswith("Wrote into")])

    def tables(self, at: ArrayLike = ()) -> dict[str, pandas.DataFrame]:
        """The tables of `export` by name: "epochs", "regions", "zones" and "alarms", and with places "points"."""
        scratch = Scratch()
        self.export(scratch.path, at=at)
        return {file.stem: read_table(file) for file in sorted(scratch.path.glob("*.csv"))}

    def epoch(self, name: str) -> Scan:
        """The reference with the columns of that epoch."""
        scratch = Scratch()
        self.export(scratch.path, epochs=[name], format="ply")
        return read_own(next(scratch.path.glob("*.ply")))

    def report(self) -> Path:
        """Writes report.html into the series' folder, and returns its path."""
        self._series.write_report()
        return self.folder / "report.html"

    def __str__(self) -> str:
        return in_keywords(self._series.status(True)[1])

    def __repr__(self) -> str:
        return f"Series({str(self.folder)!r})"

    def _repr_html_(self) -> str | None:
        try:
            return framed(self.report())
        except InputError:  # It has no scan yet.
            return None
