"""The product of some named axes, whose points are numbered with the last axis fastest."""

import copy
import math
from collections.abc import Iterable, Mapping, Set
from contextlib import suppress
from typing import Any

import numpy as np

from rna._base.errors import NetworkError, TooLargeError
from rna._base.limits import MAX_SWEEP_POINTS, listed_within

_MUTABLE = list, dict, set, np.ndarray, np.random.Generator, np.random.RandomState
# Values of these types need neither copying nor care in sending.
SCALARS = frozenset({type(None), bool, int, float, complex, str})
# A graph, a data frame and a sparse matrix can be looped over, yet each is one value.
_MARKS_OF_ONE_VALUE = "is_multigraph", "columns", "nnz"


class Grid:
    """The experiment receives an axis's `values`, and the table shows its `labels`."""

    def __init__(self, axes: Mapping[str, Any]) -> None:
        if not isinstance(axes, Mapping) or not all(isinstance(name, str) for name in axes):
            raise NetworkError(
                'The grid maps the names of arguments to their values, as in {"seed": range(10)}, '
                f"and cannot be {axes!r:.60}."
            )
        self.names = list(axes)
        self.labels: list[list[Any]] = []
        room = MAX_SWEEP_POINTS
        for name, axis in axes.items():
            self.labels.append(_listed(name, axis, room))
            room //= len(self.labels[-1])
        self.values = [
            list(axis.values()) if isinstance(axis, Mapping) else labels
            for axis, labels in zip(axes.values(), self.labels, strict=True)
        ]
        self.shape = tuple(map(len, self.values))
        strides = [math.prod(self.shape[axis + 1 :]) for axis in range(len(self.shape))]
        self._axes = list(zip(self.names, self.values, strides, strict=True))

    def __len__(self) -> int:
        return math.prod(self.shape)

    def places(self, point: int) -> list[int]:
        """Return where a point lies along each axis."""
        return [point // stride % len(values) for _, values, stride in self._axes]

    def arguments(self, point: int) -> dict[str, Any]:
        """Return a point's values, copied where using them could change them for the next."""
        arguments = {}
        for name, values, stride in self._axes:
            value = values[point // stride % len(values)]
            arguments[name] = value if type(value) in SCALARS else detached(value)
        return arguments

    def describe(self, point: int) -> str:
        axes = zip(self.names, self.labels, self.places(point), strict=True)
        return ", ".join(f"{name}={labels[place]!r:.60}" for name, labels, place in axes)


def detached(value: Any) -> Any:
    """Return a copy of a value that a later point could change in place, and else the value."""
    if type(value) is tuple:
        return tuple(map(detached, value))
    return copy.deepcopy(value) if isinstance(value, _MUTABLE) else value


def _listed(name: str, axis: Any, most: int) -> list[Any]:
    is_one = any(hasattr(type(axis), mark) for mark in _MARKS_OF_ONE_VALUE)
    if is_one or isinstance(axis, str | bytes) or not isinstance(axis, Iterable):
        return [axis]
    if isinstance(axis, np.ndarray) and axis.ndim < 2:
        axis = axis.ravel().tolist()  # NumPy's integers would overflow in the experiment.
    elif isinstance(axis, Set) and not hasattr(axis, "mapping"):
        axis = sorted(axis, key=repr)
        with suppress(TypeError):
            axis = sorted(axis)
    if (values := listed_within(axis, most)) is None:
        raise TooLargeError(
            f"The grid has more than the limit of {MAX_SWEEP_POINTS:,} points. Shorten an "
            "axis, or loop over one inside the experiment."
        )
    if not values:
        raise NetworkError(f"The axis {name!r} has no values. Give it at least one.")
    return values
