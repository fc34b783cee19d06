"""Folders that a run writes into: the user's, or a temporary one."""

from __future__ import annotations

import html
import json
import os
import re
import shutil
import tempfile
import warnings
import weakref
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

from . import _core
from .errors import InputError
from .options import AnyPath, as_path

if TYPE_CHECKING:
    import pandas

RECORD_FILE = "run.json"
TEXT_COLUMNS = ("name", "epoch", "zone", "rule", "message", "by", "reason")
"""They hold the user's own words, which may look like numbers."""


class Scratch:
    """A temporary folder that lasts as long as this object does."""

    def __init__(self) -> None:
        self.path = Path(tempfile.mkdtemp(prefix="stillpoint-"))
        self.remove = weakref.finalize(self, self._remove, self.path, os.getpid())

    @staticmethod
    def _remove(path: Path, owner: int) -> None:
        if os.getpid() == owner:  # A forked process has a copy of this object.
            shutil.rmtree(path, ignore_errors=True)

    def __reduce__(self) -> NoReturn:
        raise TypeError("a result in a temporary folder cannot leave its process: save it, and load it there")

    def unnamed_in(self, text: str) -> str:
        return text.replace(f"{self.path}/", "")

    @contextmanager
    def for_work(self) -> Iterator[None]:
        """If the work fails, this removes the folder at once, since a notebook holds on to the last traceback."""
        try:
            yield
        except BaseException as error:
            self.remove()
            if isinstance(error, InputError):
                error.args = (self.unnamed_in(str(error)),)
            raise


def copy_into(folder: AnyPath, files: Sequence[Path], inputs: Sequence[Path] = ()) -> None:
    if note := _core.copy_into(folder, files, inputs):
        warnings.warn(note.strip(), stacklevel=3)


def text_of_cell(cell: str) -> str | None:
    """Without the apostrophe that keeps a spreadsheet from taking it for a formula."""
    return re.sub("^'(?=[=+@-])", "", cell) or None


def read_table(file: Path) -> pandas.DataFrame:
    import pandas

    texts = [*TEXT_COLUMNS, "point"] if file.stem == "check_points" else TEXT_COLUMNS
    return pandas.read_csv(
        file,
        keep_default_na=False,
        na_values=[""],
        float_precision="round_trip",
        encoding_errors="replace",
        converters=dict.fromkeys(texts, text_of_cell),
    )


def framed(page: Path) -> str:
    """A page for a notebook's cell. The frame keeps its styles and scripts apart from the notebook's."""
    content = html.escape(page.read_text("utf-8", "replace"))
    return f'<iframe srcdoc="{content}" style="width: 100%; height: 80vh; border: 0; background: white"></iframe>'


class Written:
    """The files of one run."""

    def __init__(self, folder: AnyPath, scratch: Scratch | None = None) -> None:
        self.folder = as_path(folder).absolute()
        """Where the files are. It is a temporary folder, unless the run had an `output` or has been saved."""
        self._scratch = scratch
        self.record: dict[str, Any] = self._read_record()
        """The content of run.json."""

    def _read_record(self) -> Any:
        return json.loads((self.folder / RECORD_FILE).read_bytes())

    def file(self, name: str) -> Path:
        """The path of one of the run's files, such as "change.tif"."""
        if name not in self.record["outputs"]:
            raise InputError(f"this run wrote no {name}. It wrote {', '.join(self.record['outputs'])}.")
        # Files are read when they are first needed. A new report may change the hashes, but not the run.
        if not (self.folder / RECORD_FILE).exists() or facts_of(self._read_record()) != facts_of(self.record):
            raise InputError(f"{self.folder}: this result has been replaced or removed since it was opened")
        return self.folder / name

    def table(self, name: str) -> pandas.DataFrame:
        """One of the run's CSV files, by its name with or without the extension."""
        return read_table(self.file(name.removesuffix(".csv") + ".csv"))

    def save(self, folder: AnyPath) -> None:
        """Writes the files as the command line's -o would have. They are read from there from now on."""
        folder = as_path(folder).absolute()
        files = [self.file(name) for name in self.record["outputs"] if name != RECORD_FILE]
        if folder.exists() and folder.samefile(self.folder):
            return
        record = self._read_record()
        inputs = self._save_inputs(folder, record)
        scratch = Scratch()
        (scratch.path / RECORD_FILE).write_text(json.dumps(record))
        copy_into(folder, [*files, scratch.path / RECORD_FILE], inputs)
        self.folder, self._scratch = folder, None
        self.record = self._read_record()

    def _save_inputs(self, folder: Path, record: dict[str, Any]) -> list[Path]:
        """Copies those that would otherwise be lost, mends the record, and returns where all of them are."""
        return []


def facts_of(record: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in record.items() if not key.startswith("output")}
