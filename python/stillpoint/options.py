"""From keyword arguments to the command line's options. Which options there are, only the C++ code knows."""

import os
import re
from collections.abc import Iterable, Mapping
from numbers import Real
from pathlib import Path

import numpy as np

type AnyPath = str | os.PathLike[str]


def as_path(path: AnyPath) -> Path:
    """No shell has expanded a leading ~."""
    return Path(os.path.expanduser(path))


def as_text(value: object) -> str:
    """One value as it would be typed."""
    if isinstance(value, bool | np.bool_):
        return "true" if value else "false"
    if isinstance(value, str | os.PathLike):
        return str(os.fspath(value))
    if isinstance(value, Iterable):
        return ",".join(map(as_text, value))
    return "none" if value is None else str(value)


def repetitions(value: object) -> list[str]:
    """The values of an option that may be repeated. A list of numbers is one value, as a place or a box is."""
    if value is None:
        return []
    if isinstance(value, Mapping):
        return [f"{key}={as_text(item)}" for key, item in value.items()]
    if isinstance(value, str) or not isinstance(value, Iterable):
        return [as_text(value)]
    items = list(value)
    if items and all(isinstance(item, Real) for item in items):
        return [as_text(items)]
    return [as_text(item) for item in items]


def in_keywords(advice: str) -> str:
    """The program's words with its options as keywords: no_align=True for --no-align, stable=AREA for --stable AREA."""

    def keyword(option: re.Match[str]) -> str:
        name = option[1].replace("-", "_")
        return f"{name}={'True' if name.startswith('no_') else option[2] or '...'}"

    return re.sub(r"(?<![^\s(`])--([a-z]+(?:-[a-z]+)*)(?: ([A-Z][A-Z,]+)\b)?", keyword, advice)


def as_options(keywords: Mapping[str, object]) -> list[tuple[str, str]]:
    return [(name.replace("_", "-"), text) for name, value in keywords.items() for text in repetitions(value)]
