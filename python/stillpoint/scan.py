"""Scans: read from files, and handed to a run."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core
from .errors import InputError
from .options import AnyPath, as_options, as_path
from .work import wait_for


@dataclass(frozen=True, eq=False, repr=False)
class Scan:
    """A point cloud. Its arrays are read-only views of the C++ library's memory."""

    points: NDArray[np.float64]
    """N x 3, in the file's order and coordinates."""
    columns: Mapping[str, NDArray[Any]]
    """One value per point each, in the file's own types."""
    words: Mapping[str, list[str]]
    """For each column that holds codes for words: the word of each code."""
    crs: str
    """Well-known text, or empty."""
    scanners: NDArray[np.float64]
    """M x 3: where the instrument stood, if the file says."""
    remarks: list[str]
    """What a user should know of how the file was read."""
    path: Path | None = None
    options: Mapping[str, object] = field(default_factory=dict)
    """Those with which the path was read."""

    def __len__(self) -> int:
        return len(self.points)

    def __getitem__(self, column: str) -> NDArray[Any]:
        if column not in self.columns:
            raise KeyError(f"there is no column '{column}'. There are: {', '.join(self.columns)}")
        return self.columns[column]

    def __repr__(self) -> str:
        return f"<Scan of {len(self):,} points, with the columns {list(self.columns)}>"


type Source = AnyPath | Scan | ArrayLike
"""A file, a folder or a pattern; what `read` returned; or an array of N x 3."""


def read(path: AnyPath, **options: object) -> Scan:
    """Reads any scan that the command line does. The options are its, such as `crs`, `no_data` and `camera`."""
    file = as_path(path)
    fields = wait_for(lambda _: _core.read(file, as_options(options)), progress=False, threads=None)
    return Scan(**fields, path=file.absolute(), options=options)


def read_own(path: Path) -> Scan:
    """Every record of a file that a run wrote. The scan does not depend on the file, which may be temporary."""
    return Scan(**_core.read(path, as_options({"no_data": "none", "deleted": "measure"})))


def file_of(source: Source, for_array: Path) -> Path:
    """Where a run reads the scan. An array is written to a file, so that it is screened, hashed and tiled as any is."""
    if isinstance(source, str | os.PathLike):
        return as_path(source)
    if isinstance(source, Scan) and source.path is not None:
        return source.path
    wanted = f"{for_array.stem}: a scan is a path or an array of N x 3 numbers"
    try:
        points = np.ma.filled(np.ma.asarray(source.points if isinstance(source, Scan) else source, np.float64), np.nan)
    except (TypeError, ValueError) as error:
        raise InputError(f"{wanted}, and this is a {type(source).__name__}") from error
    if points.ndim != 2 or points.shape[1] != 3 or len(points) == 0:
        raise InputError(f"{wanted}, and this has the shape {points.shape}")
    _core.write_array(np.ascontiguousarray(points), for_array)
    return for_array


def reading_options(*sources: Source) -> list[tuple[str, str]]:
    """A run reads its scans anew, and must do so as `read` did."""
    chosen = {frozenset(as_options(scan.options)) for scan in sources if isinstance(scan, Scan) and scan.path}
    if len(chosen) > 1:
        raise InputError("the scans were read with different options, and a run reads both alike. Give their `points`.")
    return sorted(chosen.pop()) if chosen else []
