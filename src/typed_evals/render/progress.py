"""The progress bar of a run that takes a while."""

import html
import sys
from collections import Counter
from time import perf_counter
from typing import Any

from typed_evals.core.records import RunInfo

_QUIET_AT_FIRST = 0.5
_BAR_WIDTH = 24
_LABELS = {"passed": "passed", "failed": "failed", "error": "errors"}


def in_notebook() -> bool:
    ipython = sys.modules.get("IPython")
    return ipython is not None and hasattr(ipython.get_ipython(), "kernel")


class ProgressBar:
    """One line on standard error, which is redrawn on a terminal and added to now and then in a log."""

    def __init__(self, total: int | None) -> None:
        self._total = total
        self._stream = sys.stderr
        self._redraws = self._stream.isatty()
        self._interval = 0.1 if self._redraws else 5.0
        self._started = perf_counter()
        self._due = self._started + _QUIET_AT_FIRST
        self._width = 0

    def update(self, counts: Counter[str]) -> None:
        if (now := perf_counter()) >= self._due:
            self._due = now + self._interval
            done = counts.total()
            tally = ", ".join(f"{counts[status]:,} {label}" for status, label in _LABELS.items())
            of_total = f"/{self._total:,}" if self._total else ""
            self._draw(done, f"{done:,}{of_total}  {tally}  {now - self._started:.0f} s")

    def _draw(self, done: int, text: str) -> None:
        if self._total:
            text = f"[{'#' * (_BAR_WIDTH * done // self._total):-<{_BAR_WIDTH}}] {text}"
        self._write(f"\r{text:<{self._width}}" if self._redraws else f"{text}\n")
        self._width = max(self._width, len(text))

    def close(self) -> None:
        if self._width and self._redraws:
            self._write(f"\r{'':<{self._width}}\r")

    def _write(self, text: str) -> None:
        try:
            print(text, end="", file=self._stream, flush=True)
        except (OSError, ValueError):  # Nobody is looking any more, which is no reason to stop the run.
            self._due = float("inf")


class NotebookProgressBar(ProgressBar):
    def __init__(self, total: int | None) -> None:
        super().__init__(total)
        self._interval = 0.2
        # Made now, on the cell's own thread, so that it appears under that cell.
        self._handle: Any = sys.modules["IPython.display"].display({"text/html": ""}, raw=True, display_id=True)

    def _draw(self, done: int, text: str) -> None:
        bar = f'<progress value="{done}" max="{self._total}"></progress>' if self._total else "<progress></progress>"
        self._handle.update({"text/html": f"{bar} {html.escape(text)}", "text/plain": text}, raw=True)

    def close(self) -> None:
        self._handle.update({"text/html": ""}, raw=True)


def progress_bar(info: RunInfo, wanted: bool | None) -> ProgressBar | None:
    """By default there is one on a terminal and in a notebook."""
    if wanted is False:
        return None
    if in_notebook():
        return NotebookProgressBar(info.planned)
    return ProgressBar(info.planned) if sys.stderr and (wanted or sys.stderr.isatty()) else None
