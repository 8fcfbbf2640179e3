"""Tables of cases as users give them, to arrays by (case, node, *element)."""

from __future__ import annotations

import math
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, cast

import numpy as np

from rings import Complexes, Reals, RingError, Semiring
from rna._base.arrays import Array
from rna._base.errors import NetworkError, RingMismatchError
from rna._base.wording import counted
from rna.engine.threads import share
from rna.network.nodes import Nodes
from rna.network.states import States, read_states

_ROLES = {"X": "input", "D": "output"}
_SHARED_BYTES = 2**23


def read_cases(ring: Semiring, nodes: Nodes, table: Any, name: str, count: int = 1) -> States:
    """Read X or D: a row for each case, or one row. Of one column, a flat list is the cases.

    In an algebra, plain numbers stand for scalars. A flat list of them is one element, if it can be
    and the `count` of cases that is expected does not say otherwise.
    """
    role = _ROLES[name]
    if hasattr(table, "toarray"):
        table = table.toarray()
    if hasattr(table, "loc") and table.ndim == 2:
        # Columns that are only numbered name nothing, unless they are exactly the nodes.
        names, wanted = set(table.columns), set(nodes)
        is_named = names == wanted or (names > wanted and table.columns.dtype.kind != "i")
        table = table[list(nodes)] if is_named else table
    elif _is_labelled(table, nodes):
        return read_states(ring, nodes, table, role=f"{role} pattern")
    array = _converted(ring, table, name, _scalar_axes(ring, table, len(nodes), count))
    outer = array.shape[: array.ndim - len(ring.element_shape)]
    if len(nodes) == 1 and len(outer) <= 1 and outer != (1,):
        outer = (*outer, 1)
    if outer == (0,):
        outer = (0, len(nodes))
    if outer[-1:] != (len(nodes),):
        shape = ", ".join(map(str, ("cases", len(nodes), *ring.element_shape)))
        raise NetworkError(
            f"{name} has shape {array.shape}, but the network has {counted(len(nodes), role)}, "
            f"{nodes!r}. Give an array of shape ({shape})."
        )
    rows = array.reshape(math.prod(outer[:-1]), len(nodes), *ring.element_shape)
    return States(rows, outer[:-1], (len(nodes),), as_mappings=False)


def read_pairs(
    ring: Semiring, inputs: Nodes, outputs: Nodes, X: Any, D: Any
) -> tuple[States, States]:
    """Read patterns and their targets, of which there must be equally many."""
    patterns = read_cases(ring, inputs, X, "X")
    targets = read_cases(ring, outputs, D, "D", len(patterns.array))
    if len(patterns.array) != len(targets.array):
        raise NetworkError(
            f"X has {len(patterns.array):,} cases, but D has {len(targets.array):,}. "
            "Give one row of targets for each row of inputs."
        )
    return patterns, targets


def _is_labelled(table: Any, nodes: Nodes) -> bool:
    if hasattr(table, "loc"):
        return set(table.index) == set(nodes)
    first = table[0] if isinstance(table, list | tuple) and table else table
    return isinstance(first, Mapping)


def _scalar_axes(ring: Semiring, table: Any, width: int, count: int) -> int | None:
    """Return the table's number of axes, if it only makes sense as scalars of an algebra."""
    if not (element := ring.element_shape):
        return None
    try:
        shape = np.shape(table)
    except ValueError:  # It is ragged, and the ring will say where.
        return None
    if len(shape) == 1:
        is_scalars = (width == 1 or shape == (width,)) and (shape != element or count == shape[0])
    else:
        is_elements = shape == (width, *element) and count != shape[0]
        is_scalars = shape[1:] == (width,) and not is_elements
    return len(shape) if is_scalars else None


def _converted(ring: Semiring, table: Any, name: str, ndim: int | None) -> Array:
    is_large = type(table) is np.ndarray and table.nbytes > _SHARED_BYTES
    if is_large and isinstance(ring, Reals | Complexes) and table.dtype == ring.dtype:
        # It only needs scanning for NaN, which is as slow as the memory of one core.
        with suppress(RingError):
            seconds = table.nbytes / 3e10
            share(lambda first, last: ring.array(table[first:last]), len(table), seconds)
            return cast(Array, table)
    try:
        return ring.array(table, ndim=ndim)
    except RingError as error:
        failure = error
    axes = zip(("row", "column"), failure.index or (), strict=False)
    place = "".join(f", {axis} {index}" for axis, index in axes)
    remedy = " Fill in or leave out missing values (NaN) first." * ("finite" in str(failure))
    raise RingMismatchError(f"{name}{place}: {str(failure).rstrip('.')}.{remedy}", failure.index)
