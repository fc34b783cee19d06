"""Pipelines that are put together in Python, and Python functions as stages."""

import inspect
import json
import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core
from .errors import InputError
from .options import AnyPath, as_options

type Registration = Callable[..., ArrayLike | None]
"""f(reference, current) returns the 4 x 4 matrix that takes the current points onto the reference, or None if it finds
none. If it has the parameters `normals` or `spacing`, it gets the reference's."""

type Stage = str | tuple[str, Mapping[str, object]] | Registration
"""A name, a name with parameters, or a function."""


class Parameter(NamedTuple):
    default: str
    accepts: str
    help: str


class StageDescription(NamedTuple):
    summary: str
    parameters: dict[str, Parameter]


def stages(*plugins: AnyPath) -> dict[str, StageDescription]:
    """Every stage that a pipeline can name, with those of these plugins."""
    return {
        name: StageDescription(summary, {key: Parameter(*about) for key, *about in parameters})
        for name, summary, parameters in _core.stages(plugins)
    }


class FunctionStage:
    """What function_stage.hpp calls."""

    def __init__(self, function: Registration) -> None:
        self.function = function
        self.failure: Exception | None = None
        try:
            self.extras = {"normals", "spacing"} & inspect.signature(function).parameters.keys()
        except ValueError:  # A compiled function need not tell its signature.
            self.extras = set()

    def __call__(
        self, reference: object, current: object, normals: object, spacing: float
    ) -> NDArray[np.float64] | None:
        offered = {"normals": normals, "spacing": spacing}
        try:
            found = self.function(reference, current, **{name: offered[name] for name in self.extras})
            if found is None:
                return None
            if np.shape(found) != (4, 4):
                raise TypeError(f"it must return a matrix of 4 x 4 or None, and returned the shape {np.shape(found)}")
            return np.asarray(found, np.float64, order="F")
        except Exception as error:
            self.failure = self.failure or error
            raise


class Functions:
    """The Python functions of one run, by the names of their stages."""

    def __init__(self) -> None:
        self.stages: dict[str, FunctionStage] = {}

    def add(self, function: Registration) -> str:
        if not callable(function):
            raise InputError(f"{function!r} is no stage. Give a name, a pair of a name and parameters, or a function.")
        words = re.findall("[a-z0-9]+", getattr(function, "__name__", "function").lower())
        name = unused("_".join(["python", *words]), list(self.stages))
        self.stages[name] = FunctionStage(function)
        return name

    def for_core(self) -> list[tuple[str, FunctionStage, bool]]:
        return [(name, stage, "normals" in stage.extras) for name, stage in self.stages.items()]

    def failures(self) -> list[Exception]:
        return [stage.failure for stage in self.stages.values() if stage.failure is not None]


def unused(name: str, taken: Sequence[str]) -> str:
    """The name, or else the first of name_2, name_3, ... that is free."""
    numbered = (f"{name}_{number}" for number in range(2, len(taken) + 2))
    return next(one for one in (name, *numbered) if one not in taken)


def pipeline_options(pipeline: AnyPath | Sequence[Stage], functions: Functions, folder: Path) -> list[tuple[str, str]]:
    """The options that choose the pipeline. A list of stages becomes a file in the folder."""
    if isinstance(pipeline, str) or not isinstance(pipeline, Sequence):
        return as_options({"config": pipeline})
    names: list[str] = []
    items = []
    assignments: dict[str, object] = {}
    for stage in pipeline:
        named, parameters = stage if isinstance(stage, tuple) else (stage, {})
        kind = named if isinstance(named, str) else functions.add(named)
        names.append(unused(kind, names))
        items.append(json.dumps({kind: {"name": names[-1]}}))
        # They go through --set, so that a relative path starts at the working folder and not at the file's.
        assignments |= {f"{names[-1]}.{key}": value for key, value in parameters.items()}
    file = folder / "pipeline"
    file.write_text("stages: [" + ",\n ".join(items) + "]\n")  # A message's line is then the stage's number.
    return as_options({"config": file, "set": assignments})
