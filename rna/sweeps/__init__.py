"""One experiment at every point of a grid, on local cores or a cluster."""

from __future__ import annotations

import os
import warnings
from collections.abc import Callable, Mapping
from contextlib import ExitStack, closing
from typing import Any

from rna._base.errors import NetworkError
from rna._base.extras import require
from rna._base.limits import require_count
from rna._base.progress import Progress
from rna.sweeps.grid import Grid
from rna.sweeps.job import Failure, Job
from rna.sweeps.scheduling import batches_from
from rna.sweeps.table import table_of
from rna.sweeps.workers import Cluster, LocalCores, ThisProcess, Workers

__all__ = ["SweepWarning", "sweep"]


class SweepWarning(UserWarning):
    """Some points of a sweep failed."""


def sweep(
    experiment: Callable[..., Any],
    grid: Mapping[str, Any],
    client: Any = None,
    store: str | os.PathLike[str] | None = None,
    *,
    workers: int | None = None,
    trust_store: bool = False,
) -> Any:
    """Return the pandas table of experiment(**point), for each point of the product of the axes.

    Rows are in grid order, the last axis moving fastest. There is a column for each axis and for
    each key of the returned dicts. If points fail, a warning says so and a column "error" says why.

    The work goes to a Dask `client`, or else to `workers` local processes: by default one for each
    core, while 1 stays in this process. Results are kept in the file `store` as they arrive, and a
    later sweep of the very same experiment computes only what is missing. Results of unusual
    types are kept as pickles, which could run code, and so are reused only with `trust_store`.

    >>> sweep(lambda n, x: {"square": x * x % n}, {"n": [4, 5], "x": [2, 3]}, workers=1)
       n  x  square
    0  4  2       0
    1  4  3       1
    2  5  2       4
    3  5  3       4
    """
    require("pandas", "sweeps")
    points = Grid(grid)
    job = Job.checked(experiment, points, watches_files=store is not None)
    if workers is not None:
        workers = require_count(workers, "workers", 1)
        if client is not None:
            raise NetworkError("A client brings its own workers. Give client= or workers=.")
    with ExitStack() as stack:
        kept = None
        if store is not None:
            from rna.sweeps.store import Store  # Workers import this package, and need no store.

            kept = stack.enter_context(closing(Store(store, job)))
        outcomes = kept.recall(trust_store) if kept else {}
        if missing := [point for point in range(len(points)) if point not in outcomes]:
            progress = stack.enter_context(Progress(len(points), "Sweep", "points"))
            progress.advance(len(outcomes))
            pool = stack.enter_context(closing(_workers(job, client, workers, len(missing))))
            for batch in batches_from(pool, missing):
                if kept:
                    kept.keep(batch)
                outcomes.update(batch.outcomes)
                progress.advance(len(batch.outcomes))
    rows = [outcomes[point] for point in range(len(points))]
    table, column = table_of(points, rows)
    if failed := [point for point, row in enumerate(rows) if isinstance(row, Failure)]:
        warnings.warn(
            f"{len(failed):,} of {len(rows):,} points failed; the column {column!r} says why. "
            f"The first, {points.describe(failed[0])}: {rows[failed[0]]}",
            SweepWarning,
            stacklevel=2,
        )
    return table


def _workers(job: Job, client: Any, count: int | None, points: int) -> Workers:
    if client is not None:
        return Cluster(job, client)
    return ThisProcess(job) if count == 1 else LocalCores(job, count, points)
