"""Waiting for long work, so that Ctrl-C is heard and progress is shown."""

import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait

from . import _core
from .errors import InputError

type Listener = Callable[[str, int, int], object]
type Progress = bool | Listener | None
"""True for a line on standard error, or a function of (activity, done, total). With None, terminals and notebooks
get the line."""

POLL_SECONDS = 0.05
QUIET_SECONDS = 0.5
"""Work that ends sooner needs no progress line."""


class ProgressLine:
    def __init__(self) -> None:
        self._start = time.monotonic()
        self._state = "starting"
        self._shown = ""

    def tell(self, activity: str, done: int, total: int) -> None:
        self._state = f"{100 * done // total:3} % {activity}"

    def draw(self) -> None:
        seconds = time.monotonic() - self._start
        if seconds > QUIET_SECONDS:
            self._show(f"{self._state}, {seconds:.0f} s")

    def clear(self) -> None:
        self._show("", end="\r")

    def _show(self, line: str, end: str = "") -> None:
        if line != self._shown:
            print("\r" + line.ljust(len(self._shown)), end=end, file=sys.stderr, flush=True)
            self._shown = line


def is_watched() -> bool:
    return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())


def wait_for[T](work: Callable[[_core.Watch], T], progress: Progress, threads: int | None) -> T:
    """Runs the work on another thread, because Python handles signals only between the main thread's statements."""
    if threads is not None and threads < 1:
        raise InputError(f"threads is {threads}, and must be 1 or more")
    line = ProgressLine()
    has_line = progress is True or (progress is None and is_watched())
    tell = progress if callable(progress) else line.tell
    watch = _core.Watch(threads or 0)
    with ThreadPoolExecutor(1, "stillpoint") as pool:
        try:
            outcome = pool.submit(work, watch)
            is_done = False
            while not is_done:
                is_done = bool(wait([outcome], POLL_SECONDS).done)
                for event in watch.take_events():
                    tell(*event)
                if has_line:
                    line.draw()
            return outcome.result()
        finally:
            # Leaving the pool waits for the work, which then cleans up its folder.
            watch.stop()
            watch.end()
            line.clear()
