"""A progress bar that appears only once work has proved long."""

import os
import sys
import time
from typing import Any, Self

from rna._base.deadlines import check_deadline

DELAY_SECONDS = 2.0
_NOTHING = {"text/plain": "", "text/html": "<span></span>"}


class Progress:
    """Counts finished work, and shows a bar on a terminal or in a notebook after two seconds.

    The environment variable RNA_PROGRESS (0 or 1) hides the bar, or shows it anywhere.
    """

    def __init__(self, total: int, label: str, unit: str) -> None:
        self._total, self._label, self._unit = total, label, unit
        self._done = 0
        self._due = time.monotonic() + DELAY_SECONDS
        self._bar: Any = None

    def advance(self, amount: int) -> None:
        check_deadline()
        self._done += amount
        if self._bar is not None:
            self._bar.update(amount)
        elif time.monotonic() > self._due and _has_audience():
            from tqdm import tqdm

            self._bar = tqdm(
                desc=self._label,
                total=self._total,
                initial=self._done,
                unit=f" {self._unit}",
                unit_scale=True,
                leave=False,
                file=_NotebookLine() if _in_notebook() else None,
            )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar is not None:
            self._bar.close()


def _has_audience() -> bool:
    if setting := os.environ.get("RNA_PROGRESS"):
        return setting != "0"
    return _in_notebook() or sys.stderr.isatty()


def _in_notebook() -> bool:
    return "ipykernel" in sys.modules and hasattr(sys.modules["IPython"].get_ipython(), "kernel")


class _NotebookLine:
    """A file that shows only its latest line. What goes to stderr leaves a red band behind."""

    encoding = "utf-8"

    def __init__(self) -> None:
        self._output = sys.modules["IPython.display"].DisplayHandle()
        self._output.display({"text/plain": ""}, raw=True)

    def write(self, text: str) -> None:
        if text:
            self._output.update(
                {"text/plain": line} if (line := text.strip()) else _NOTHING, raw=True
            )

    def flush(self) -> None:
        pass
