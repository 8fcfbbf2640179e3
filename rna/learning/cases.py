"""Tables of cases as users give them, to arrays by (case, node, *element)."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from rings import RingError, Semiring
from rna._base.arrays import Array
from rna._base.errors import NetworkError, RingMismatchError
from rna.network.nodes import Nodes
from rna.network.states import States, read_states

_ROLES = {"X": "input", "D": "output"}


def read_cases(ring: Semiring, nodes: Nodes, table: Any, name: str) -> States:
    """Read X or D: a row for each case, or one row. Of one column, a flat list is the cases."""
    role = _ROLES[name]
    if hasattr(table, "toarray"):
        table = table.toarray()
    if hasattr(table, "loc") and table.ndim == 2:
        table = table[list(nodes)] if set(table.columns) == set(nodes) else table
    elif _is_labelled(table, nodes):
        return read_states(ring, nodes, table, role=f"{role} pattern")
    array = _converted(ring, table, name, len(nodes))
    outer = array.shape[: array.ndim - len(ring.element_shape)]
    if len(nodes) == 1 and len(outer) <= 1 and outer != (1,):
        outer = (*outer, 1)
    if outer == (0,):
        outer = (0, len(nodes))
    if outer[-1:] != (len(nodes),):
        wanted = ", ".join(map(str, ("cases", len(nodes), *ring.element_shape)))
        raise NetworkError(
            f"{name} has shape {array.shape}, but the network has {len(nodes)} "
            f"{role}{'s' * (len(nodes) != 1)}, {nodes!r}. Give an array of shape ({wanted})."
        )
    count = int(np.prod(outer[:-1]))
    rows = array.reshape(count, len(nodes), *ring.element_shape)
    return States(rows, outer[:-1], (len(nodes),), as_mappings=False)


def read_pairs(
    ring: Semiring, inputs: Nodes, outputs: Nodes, X: Any, D: Any
) -> tuple[States, States]:
    """Read patterns and their targets, of which there must be equally many."""
    patterns, targets = read_cases(ring, inputs, X, "X"), read_cases(ring, outputs, D, "D")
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


def _converted(ring: Semiring, table: Any, name: str, width: int) -> Array:
    try:
        return ring.array(table)
    except RingError as error:
        failure = error
    if ring.element_shape and np.shape(np.asarray(table, object))[1:] == (width,):
        try:  # Plain numbers may stand for the scalars of an algebra.
            return ring.array(table, ndim=2)
        except RingError as error:
            failure = error
    axes = zip(("row", "column"), failure.index or (), strict=False)
    place = "".join(f", {axis} {index}" for axis, index in axes)
    remedy = " Fill in or leave out missing values (NaN) first." * ("finite" in str(failure))
    raise RingMismatchError(f"{name}{place}: {str(failure).rstrip('.')}.{remedy}", failure.index)
