"""What `compare`, `measure` and `align` return, and what `load` reads back."""

from __future__ import annotations

from enum import IntEnum
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from . import _core
from .errors import InputError, Refused
from .folder import RECORD_FILE, Scratch, Written, copy_into, framed
from .options import AnyPath, as_path, in_keywords
from .scan import Scan, read_own

if TYPE_CHECKING:
    import pandas
    from matplotlib.axes import Axes

ARRAY_FILES = ("reference-array.ply", "current-array.ply")
"""What the scans are called if they were given as arrays."""


class Status(IntEnum):
    """The codes of the column `status`."""

    UNCHANGED = 0
    CHANGED = 1
    UNOBSERVED = 2
    SPARSE = 3
    MASKED = 4
    VEGETATION = 5


class StatusArray(np.ndarray[tuple[int], np.dtype[np.uint8]]):
    """Codes that can be compared with their words. A plain array would find that nothing equals "changed"."""

    def __eq__(self, other: object) -> Any:
        if isinstance(other, str) and other.upper() not in Status.__members__:
            raise InputError(f"there is no status '{other}'. There are: {', '.join(Status.__members__).lower()}")
        return np.asarray(self) == (Status[other.upper()] if isinstance(other, str) else other)

    def __ne__(self, other: object) -> Any:
        return ~(self == other)

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False, /) -> Any:
        return array[()] if return_scalar else array  # What is computed from codes is no status.


class Result(Written):
    """A run on two scans. In a notebook it shows its report."""

    def __init__(
        self,
        folder: AnyPath,
        scratch: Scratch | None = None,
        summary: str = "",
        change_map: _core.ChangeMap | None = None,
    ) -> None:
        super().__init__(folder, scratch)
        self._change_map = change_map
        self.verdict: str = self.record["verdict"]
        """"accepted", "partial", "ambiguous" or "refused". Only the first two have a pose and a measurement."""
        self.reasons: list[str] = self.record["reasons"]
        self.unit: str = self.record["unit"]
        """Of all lengths in the result."""
        self.summary = in_keywords(summary or " ".join([f"The pose is {self.verdict}.", *self.reasons]))
        """What the command line prints, with keywords for options. A loaded result has only its verdict here."""

    def require_trust(self) -> None:
        """Raises `Refused` unless the pose can be trusted."""
        if self.verdict in ("accepted", "partial"):
            return
        refusal = Refused(self.summary, self.verdict, self.reasons)
        refusal.result = self
        raise refusal

    @property
    def transform(self) -> NDArray[np.float64]:
        """The 4 x 4 matrix that takes the current scan onto the reference, in their own coordinates."""
        self.require_trust()
        return np.loadtxt(self.file("transform.txt"))

    @cached_property
    def aligned(self) -> Scan:
        """The current scan, moved onto the reference. A comparison has it only with `export="aligned"`."""
        self.require_trust()
        name = next((name for name in self.record["outputs"] if name.startswith("aligned.")), "aligned scan")
        return read_own(self.file(name))

    def _save_inputs(self, folder: Path, record: dict[str, Any]) -> list[Path]:
        for scan in record["inputs"].values():
            array = Path(scan["path"])
            if array.name in ARRAY_FILES and array.exists():
                copy_into(folder, [array])
                scan["path"] = str(folder / array.name)
        return [Path(scan["path"]) for scan in record["inputs"].values()]

    def __str__(self) -> str:
        return self.summary

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self.summary}>"

    def _repr_html_(self) -> str:
        return framed(self.file("report.html"))


class Alignment(Result):
    """The pose, its uncertainty and the stable ground, which `measure` can use any number of times."""

    def folder_if_of(self, reference: Path, current: Path) -> Path:
        """Raises InputError unless these are the scans that were aligned."""
        for role, file in (("reference", reference), ("current", current)):
            aligned = self.record["inputs"][role]
            if not is_same_scan(file, aligned["sha256"]):
                raise InputError(f"{file}: it is not the {role} scan that was aligned, {Path(aligned['path']).name}")
        return self.file(_core.ALIGNMENT_FILE).parent


def is_same_scan(file: Path, sha256: str) -> bool:
    try:
        return _core.sha256(file) == sha256
    except RuntimeError:  # It cannot be read.
        return False


class Comparison(Result):
    """The change at each point of the reference. If that was an array, row i of every column is of its row i."""

    @property
    def _map(self) -> _core.ChangeMap:
        self.require_trust()
        self._change_map = self._change_map or _core.ChangeMap(self.file(RECORD_FILE).parent)
        return self._change_map

    @cached_property
    def change(self) -> Scan:
        """The reference with all columns of the result."""
        scan = self.record["inputs"]["reference"]
        was_array = Path(scan["path"]).name in ARRAY_FILES
        return Scan(**self._map.fields(scan["points"] + scan["invalid"] + scan["no_return"] if was_array else 0))

    def __getitem__(self, column: str) -> NDArray[Any]:
        return self.change[column]

    @property
    def points(self) -> NDArray[np.float64]:
        """N x 3: those of the reference."""
        return self.change.points

    @property
    def displacement(self) -> NDArray[np.float32]:
        """Along the normal, and positive towards the scanner. It is NaN where nothing was measured."""
        return self["displacement"]

    @property
    def lod95(self) -> NDArray[np.float32]:
        """The level of detection, below which an unchanged point's displacement stays 95 times in 100."""
        return self["lod95"]

    @property
    def status(self) -> StatusArray:
        """The codes of `Status`. `result.status == "changed"` works too."""
        return self["status"].view(StatusArray)

    @cached_property
    def motion(self) -> NDArray[np.float32]:
        """N x 3: the vector by which each point moved. It is NaN where the surface does not fix it."""
        return np.column_stack([self[f"motion_{axis}"] for axis in "xyz"])

    @property
    def regions(self) -> pandas.DataFrame:
        """One row per changed region, largest first. Its index is the number that the column `region` has."""
        self.require_trust()
        table = self.table("regions")
        return table.set_index(table.columns[0])

    def plot(self, column: str = "displacement", *, ax: Axes | None = None, limit: float | None = None) -> Axes:
        """Draws a column on the surface, laid flat as in the report. "motion" gives a map of the vectors.

        `limit` is the end of the colour scale.
        """
        from .plot import draw

        return draw(self._map.flattened(), column, self.unit, ax, limit)


def load(folder: AnyPath) -> Comparison | Alignment:
    """Opens a folder that `compare` or `align` wrote, from Python or from the command line."""
    _core.check_result(as_path(folder))
    return Alignment(folder) if Written(folder).record.get("command") == "align" else Comparison(folder)
