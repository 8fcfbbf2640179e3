"""States as users give them, to arrays by (state, node, *element), and results back again."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from typing import Any, NamedTuple, TypeGuard

import numpy as np

import rings
from rings import RingError, Semiring
from rna._base.arrays import Array, magnitude
from rna._base.errors import NetworkError
from rna.engine.threads import converted
from rna.network.nodes import Nodes
from rna.network.reading import naming

_UNSIGNED = {size: np.dtype(f"u{size}") for size in (1, 2, 4, 8)}


class States(NamedTuple):
    """States, and the form in which they came."""

    array: Array
    batch: tuple[int, ...]
    shape: tuple[int, ...]
    as_mappings: bool

    def like(self, ring: Semiring, nodes: Nodes, results: Array, reach: int | None) -> Any:
        """Return results by (*times, state, node, *element) in the form of these states.

        A narrow integer type is kept if it holds `reach`, the bound on every result, if any.
        """
        times = results.shape[: results.ndim - self.array.ndim]
        if self.as_mappings:
            values, size = ring.to_elements(results), len(nodes)
            count = int(np.prod(times + self.batch))
            rows = (values[i * size : (i + 1) * size] for i in range(count))
            mappings = np.fromiter((dict(zip(nodes, row, strict=True)) for row in rows), object)
            return mappings.reshape(times + self.batch).tolist()
        dtype = self.array.dtype
        narrow = dtype.kind in "iu" and dtype.itemsize < 8 and reach is not None
        if not (narrow and _holds(dtype, reach or 0)):
            dtype = results.dtype if results.dtype == object else ring.dtype
        shape = times + self.batch + self.shape + ring.element_shape
        return converted(results, dtype).reshape(shape)


def _holds(dtype: np.dtype[Any], reach: int) -> bool:
    """Whether the type holds 0 to `reach`, or ±reach if that is negative."""
    bits: int = 8 * dtype.itemsize
    return abs(reach) < 1 << bits - 1 if dtype.kind == "i" else 0 <= reach < 1 << bits


def reach_of(values: Sequence[int]) -> int:
    """Return the largest size among integers, negated if any is negative."""
    size = magnitude(np.array(values, object))
    return -size if min(values, default=0) < 0 else size


def is_mapping(value: Any, ring: Semiring) -> TypeGuard[Mapping[Any, Any]]:
    """Whether a value is a mapping and not an element, as SymPy's polynomials are both."""
    return isinstance(value, Mapping) and type(value) is not type(ring.one)


def read_states(
    ring: Semiring, nodes: Nodes, x: Any, shape: tuple[int, ...] | None = None, role: str = "state"
) -> States:
    """Read one state or a batch. `shape` is that of the node axes, if there are several."""
    shape = shape or (len(nodes),)
    as_mappings = False
    if not isinstance(x, np.ndarray):
        x = _by_label(x, nodes)
        if as_mappings := is_mapping(x, ring):
            x = _listed(nodes, x, role)
        elif as_mappings := isinstance(x, list | tuple) and bool(x) and is_mapping(x[0], ring):
            x = [_listed(nodes, mapping, role) for mapping in x]
    axes = (len(nodes),) if as_mappings else shape
    array = x if _is_ready(ring, x) else _converted(ring, nodes, x, axes, role)
    outer = array.shape[: array.ndim - len(ring.element_shape)]
    if outer[-len(axes) :] != axes:
        inner = (*shape, *ring.element_shape)
        raise NetworkError(
            f"The {role} has shape {array.shape}, but there are {len(nodes)} nodes to fill. Give "
            f"an array of shape {inner}, a batch of shape (count, {', '.join(map(str, inner))}), "
            "or a mapping from nodes to values."
        )
    batch = outer[: -len(axes)]
    count = 1 if not batch else int(np.prod(batch))
    return States(array.reshape(count, len(nodes), *ring.element_shape), batch, shape, as_mappings)


def among_zeros(ring: Semiring, size: int, places: Sequence[int] | Array, given: Array) -> Array:
    """Return states of `size` nodes, with the given values at some places and zero elsewhere."""
    zero = ring.from_elements([ring.zero])
    states = np.empty((len(given), size, *zero.shape[1:]), np.result_type(zero, given))
    states[:] = zero
    states[:, np.asarray(places, np.intp)] = given
    return states


def _by_label(x: Any, nodes: Nodes) -> Any:
    """Read a pandas object by its labels, where those are the nodes."""
    if not hasattr(x, "loc"):
        return x
    labels = x.columns if x.ndim == 2 else x.index
    return x[list(nodes)] if set(labels) == set(nodes) else x


def _listed(nodes: Nodes, mapping: Any, role: str) -> list[Any]:
    if not isinstance(mapping, Mapping):
        raise NetworkError(f"A batch of mappings cannot also hold {mapping!r:.60}.")
    if len(mapping) == len(nodes) and all(node in mapping for node in nodes):
        return [mapping[node] for node in nodes]
    for node in mapping:
        nodes.position(node, f"the {role}")
    missing: Hashable = next(node for node in nodes if node not in mapping)
    raise NetworkError(f"The {role} has no value for node {missing!r}. Give one for every node.")


def _is_ready(ring: Semiring, x: Any) -> bool:
    """Whether x is an array of integers that are elements already, in however narrow a type."""
    if type(x) is not np.ndarray or x.dtype.kind not in "iu" or not x.dtype.isnative or not x.size:
        return False
    if isinstance(ring, rings.Integers):
        return bool(x.dtype != np.uint64)
    if ring.size is None or not ring.numbered or ring.dtype == object or x.dtype == np.uint64:
        return False
    # Seen as unsigned, a negative number is large, so one pass checks both ends.
    unsigned = x.view(_UNSIGNED[x.itemsize])
    largest = unsigned.item(unsigned.argmax()) if x.size < 256 else int(unsigned.max())
    return largest < ring.size and _holds(x.dtype, largest)


def _converted(ring: Semiring, nodes: Nodes, x: Any, axes: tuple[int, ...], role: str) -> Array:
    try:
        array = ring.array(x)
        if (
            not isinstance(ring.one, tuple)
            or array.shape[: array.ndim - len(ring.element_shape)][-len(axes) :] == axes
        ):
            return array
        failure = None
    except RingError as error:
        failure = error
    if isinstance(ring.one, tuple):
        # Plain numbers, one for each node, may stand for the scalars of an algebra.
        try:
            return ring.array(x, ndim=len(axes))
        except RingError:
            if failure is None:
                return array

    def describe(at: tuple[int, ...]) -> str:
        place = at[-len(axes) :]
        if len(place) < len(axes) or any(i >= n for i, n in zip(place, axes, strict=True)):
            return f"The {role}"
        return f"The {role} of node {nodes[int(np.ravel_multi_index(place, axes))]!r}"

    assert failure is not None
    with naming(describe, f"The {role}"):
        raise failure
