"""Experiments: methods on identical trials."""

from __future__ import annotations

import json
import os
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from . import _core
from .folder import Scratch, Written
from .options import AnyPath, as_path, repetitions
from .pipelines import Functions, Registration
from .work import Progress, wait_for

if TYPE_CHECKING:
    import pandas


class Evaluation(Written):
    """The outcome of an experiment. Printed, or in a notebook, it shows its tables."""

    @property
    def trials(self) -> pandas.DataFrame:
        """One row per method and trial."""
        return self.table("trials")

    def __repr__(self) -> str:
        return self.file("tables.md").read_text("utf-8")

    _repr_markdown_ = __repr__


def evaluate(
    experiment: AnyPath = "quick",
    *,
    add: Mapping[str, Registration] | None = None,
    methods: Sequence[str] = (),
    variants: Sequence[str] = (),
    trials: int | None = None,
    set: Mapping[str, object] | None = None,
    data: AnyPath | None = None,
    model: AnyPath = "",
    output: AnyPath | None = None,
    progress: Progress = None,
    threads: int | None = None,
) -> Evaluation:
    """Runs a shipped experiment, or that of a YAML file, as `stillpoint evaluate` does.

    `add` has further methods by name: functions that register two arrays. If `methods` chooses among the experiment's
    own, the added ones run too. Trials run side by side, so give `threads=1` if a function is not thread-safe.
    """
    scratch = Scratch()
    folder = as_path(output) if output is not None else scratch.path / "result"
    functions = Functions()
    assignments = repetitions({**(set or {}), **({} if trials is None else {"trials": trials})})
    chosen = [*repetitions(methods), *(add or ())] if methods else []
    data = os.environ.get("STILLPOINT_TEST_DATA", "") if data is None else data
    with scratch.for_work():
        if add:
            named = Path(experiment)
            added = {name: {"stage": functions.add(function)} for name, function in add.items()}
            experiment = scratch.path / f"{named.stem}.yaml"
            experiment.write_text(
                json.dumps({"include": str(named.absolute() if named.suffix else named), "methods": added})
            )
        request = experiment, folder, data, model, chosen, repetitions(variants), assignments, functions.for_core()
        skipped = wait_for(lambda watch: _core.evaluate(*request, watch), progress, threads)

    failures = [f"A trial counts as failed, because its function raised {error!r}." for error in functions.failures()]
    for sentence in skipped + failures:
        warnings.warn(sentence, stacklevel=2)
    return Evaluation(folder, scratch if output is None else None)
