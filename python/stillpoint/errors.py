"""What the program's exit statuses 2 and 3 are in Python. Any other failure is a RuntimeError or a MemoryError."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from .options import in_keywords

if TYPE_CHECKING:
    from .result import Result


class InputError(ValueError):
    """A file, an array, an option or a pipeline is at fault. The message names the place and the cause."""

    def __init__(self, message: str) -> None:
        super().__init__(in_keywords(message))


class Refused(Exception):
    """The pose cannot be trusted, so nothing was measured.

    `verdict` is "refused" or "ambiguous". `result` has the run record and the report that shows why.
    """

    def __init__(self, message: str, verdict: str = "refused", reasons: Sequence[str] = ()) -> None:
        super().__init__(in_keywords(message))
        self.verdict = verdict
        self.reasons = list(reasons)
        self.result: Result | None = None

    def __reduce__(self) -> tuple[type[Refused], tuple[str, str, list[str]]]:
        # A temporary result ends with its process, so a pool's worker hands on only the words.
        return type(self), (str(self), self.verdict, self.reasons)
