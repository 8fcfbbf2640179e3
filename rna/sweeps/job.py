"""An experiment with its grid: what a worker receives, and what it does with it."""

from __future__ import annotations

import inspect
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field
from typing import Any

from rna._base.errors import NetworkError
from rna.sweeps.grid import SCALARS, Grid, detached
from rna.sweeps.sources import FileUse

# A batch returns after this long, finished or not, so that its results are soon shown and stored.
BATCH_SECONDS = 0.2


class Failure(str):
    """Why a point has no result."""

    @classmethod
    def of(cls, error: BaseException, context: str = "") -> Failure:
        return cls(f"{context}{type(error).__name__}: {error}")


@dataclass
class Batch:
    """A row or a Failure for some points, the time that they took, and the files that they read."""

    outcomes: dict[int, Any] = field(default_factory=dict)
    seconds: float = 0.0
    files: set[str] = field(default_factory=set)


@dataclass(frozen=True)
class Job:
    experiment: Callable[..., Any]
    grid: Grid
    watches_files: bool

    @classmethod
    def checked(cls, experiment: Any, grid: Grid, watches_files: bool) -> Job:
        """Refuse an experiment that would fail at every point for its arguments alone."""
        if not callable(experiment):
            raise NetworkError(f"sweep takes a function and then a grid, not {experiment!r:.60}.")
        try:
            with suppress(ValueError):  # Some built-in functions state no signature.
                signature = inspect.signature(experiment, follow_wrapped=False)
                signature.bind(**dict.fromkeys(grid.names))
        except TypeError as error:
            raise NetworkError(
                f"The experiment cannot be called with the axes {grid.names}: {error}. Name each "
                "axis after one of its arguments."
            ) from None
        return cls(experiment, grid, watches_files)

    def run(self, points: Sequence[int]) -> Batch:
        """Run the first of the points, and as many more as there is time for."""
        batch, began, use = Batch(), time.perf_counter(), FileUse()
        with use.watching() if self.watches_files else nullcontext():
            for point in points:
                try:
                    batch.outcomes[point] = _row(self.experiment(**self.grid.arguments(point)))
                except (Exception, SystemExit) as error:
                    batch.outcomes[point] = Failure.of(error)
                batch.seconds = time.perf_counter() - began
                if batch.seconds > BATCH_SECONDS:
                    break
        batch.files = use.inputs()
        return batch


def is_plain(row: Any) -> bool:
    """Tell whether a row is a dict of numbers and text, as most are."""
    return type(row) is dict and SCALARS.issuperset(map(type, [*row, *row.values()]))


def _row(result: Any) -> dict[Any, Any]:
    if is_plain(result):
        return dict(result)
    if not isinstance(result, Mapping):
        result = result._asdict() if hasattr(result, "_asdict") else {"result": result}
    return {key: detached(value) for key, value in result.items()}
