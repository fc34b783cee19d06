"""From keyword arguments to the command line's options. Only the C++ code checks them."""

import os
import re
from collections.abc import Iterable, Mapping
from numbers import Real
from pathlib import Path

import numpy as np

type AnyPath = str | os.PathLike[str]

FLAGS = ("no_align", "measure_plants", "moving_platform")
NO_KEYWORDS = {" or --manifest": "", "--date-order dmy, mdy or ymd": "time='YYYY-MM-DD'"}
"""Advice that only the command line can follow, and what takes its place."""
OPTION = re.compile(
    r"""(?P<first>^)?(?<![^\s(`])--(?P<name>[a-z]+(?:-[a-z]+)*)
    (?:\ (?:
        (?(first)(?P<given>\S+)(?=:\ )|(?!))  # An error starts with what the user gave.
      | (?P<placeholder>[A-Z][A-Z,]+)\b
      | (?P<value>-?\d[\w.,-]*\b | [\w.]+=\S+\b | (?:,?(?:none|measure|vertices|scale|dome|strips)\b)+)
    ))?""",
    re.VERBOSE,
)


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
        name, value = option["name"].replace("-", "_"), option["given"] or option["value"]
        if advice.startswith(" is true or false", option.end()):
            return name
        if value is None:
            return f"{name}={'True' if name in FLAGS else option['placeholder'] or '...'}"
        key, is_assignment, assigned = value.partition("=")
        return f"{name}={ {key: assigned} if name == 'set' and is_assignment else value!r}"

    for words, instead in NO_KEYWORDS.items():
        advice = advice.replace(words, instead)
    return OPTION.sub(keyword, advice).replace("=....", "=...")


def as_options(keywords: Mapping[str, object]) -> list[tuple[str, str]]:
    return [(name.replace("_", "-"), text) for name, value in keywords.items() for text in repetitions(value)]
