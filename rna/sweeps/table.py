"""A sweep's rows as a data frame, in which no number is rounded to fit its column."""

import numbers
from collections.abc import Container, Iterator, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from rna._base.extras import require
from rna.sweeps.grid import Grid
from rna.sweeps.job import Failure


def table_of(grid: Grid, outcomes: Sequence[Any]) -> tuple[Any, str]:
    """Return the table, and the name of its column of failures."""
    places = np.unravel_index(np.arange(len(grid)), grid.shape) if grid.shape else ()
    columns = {
        name: _axis(labels).take(place).reset_index(drop=True)
        for name, labels, place in zip(grid.names, grid.labels, places, strict=True)
    }
    rows: list[dict[Any, Any]] = [
        {} if isinstance(outcome, Failure) else outcome for outcome in outcomes
    ]
    keys = dict.fromkeys(key for row in rows for key in row)
    for key in keys:
        if key not in grid.names:
            columns[key] = _column([row.get(key) for row in rows])
        elif not _repeats(key, rows, _labels_along(grid, key)):
            name = _unused(f"{key}_result", {*columns, *keys})
            columns[name] = _column([row.get(key) for row in rows])
    # An experiment may well return an "error" of its own.
    name = _unused("failure", columns) if "error" in columns else "error"
    failures = [str(outcome) if isinstance(outcome, Failure) else None for outcome in outcomes]
    if any(failures):
        columns[name] = _column(failures)
    return require("pandas", "sweeps").DataFrame(columns, index=range(len(grid))), name


def _labels_along(grid: Grid, name: str) -> Iterator[Any]:
    axis = grid.names.index(name)
    return (grid.labels[axis][grid.places(point)[axis]] for point in range(len(grid)))


def _unused(name: str, taken: Container[Any]) -> str:
    return _unused(f"{name}_", taken) if name in taken else name


def _repeats(key: str, rows: list[dict[Any, Any]], axis: Any) -> bool:
    """Whether the experiment only gave an argument back."""
    pairs = ((row.get(key, label), label) for row, label in zip(rows, axis, strict=True))
    return all(
        value is label or (type(same := value == label) in (bool, np.bool_) and same)
        for value, label in pairs
    )


def _axis(labels: list[Any]) -> Any:
    """Give rings and activations the grid's order, since pandas sorts what it groups by."""
    pandas, column = require("pandas", "sweeps"), _column(labels)
    if column.dtype == object and not all(isinstance(label, numbers.Number) for label in labels):
        with suppress(TypeError):  # Lists and arrays cannot be categories.
            # Nor can values that are equal but of different types, such as 1 and True.
            if len(set(labels)) == len({(type(label), label) for label in labels}):
                return pandas.Series(pandas.Categorical.from_codes(*pandas.factorize(column)))
    return column


def _column(values: list[Any]) -> Any:
    pandas = require("pandas", "sweeps")
    present = [value for value in values if value is not None]
    kinds, has_gaps = set(map(type, present)), len(present) < len(values)

    def all_are(*classes: type) -> bool:
        return bool(kinds) and all(issubclass(kind, classes) for kind in kinds)

    if all_are(bool, np.bool_):
        return pandas.Series(values, dtype="boolean" if has_gaps else bool)
    if all_are(str):
        return pandas.Series(values)
    if all_are(int, float, complex, np.number) and np.longdouble not in kinds:
        whole = [int(value) for value in present if isinstance(value, (int, np.integer))]
        largest = max(map(abs, whole), default=0)
        if len(whole) == len(present) and largest < 2**63:
            if not has_gaps:
                return pandas.Series(np.array(whole, np.int64))
            return pandas.Series([None if v is None else int(v) for v in values], dtype="Int64")
        if largest <= 2**53:
            kind = float if all_are(int, float, np.integer, np.floating) else complex
            return pandas.Series(np.array(values, kind))
    return pandas.Series(np.fromiter(values, object, len(values)), dtype=object)
