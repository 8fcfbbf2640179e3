"""States as users give them, to arrays by (state, node, *element), and results back again."""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple, TypeGuard

import numpy as np

import rings
from rings import RingError, Semiring
from rna._base.arrays import Array, all_finite, magnitude
from rna._base.errors import NetworkError
from rna.engine.threads import converted
from rna.network.nodes import Nodes
from rna.network.reading import naming

# A set checks a few values sooner than NumPy, and the ring checks many floats without a mask.
_FEW, _MANY = 24, 2**16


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
        if not self.as_mappings:
            return ArrayForm(self, ring, reach).restored(results)
        times = results.shape[: results.ndim - self.array.ndim]
        values, size = ring.to_elements(results), len(nodes)
        rows = (values[i * size : (i + 1) * size] for i in range(math.prod(times + self.batch)))
        mappings = np.fromiter((dict(zip(nodes, row, strict=True)) for row in rows), object)
        return mappings.reshape(times + self.batch).tolist()


class ArrayForm:
    """What follows from the type and the shape of an array of states, whatever its values."""

    __slots__ = "_result_type", "dtype", "inner", "outer"

    def __init__(self, states: States, ring: Semiring, reach: int | None) -> None:
        self.dtype, self.inner = states.array.dtype, states.array.shape
        self.outer = states.batch + states.shape + ring.element_shape
        is_narrow = self.dtype.kind in "iu" and self.dtype.itemsize < 8
        self._result_type = ring.dtype
        if is_narrow and reach is not None and _holds(self.dtype, reach):
            self._result_type = self.dtype

    def restored(self, results: Array) -> Array:
        """Return results by (*times, state, node, *element) in the shape that the states had."""
        dtype = self._result_type
        if results.dtype is not dtype and (results.dtype != object or dtype.itemsize < 8):
            results = converted(results, dtype)
        if results.ndim == len(self.inner):
            return results.reshape(self.outer)
        return results.reshape(results.shape[: -len(self.inner)] + self.outer)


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
        x = by_label(x, nodes, role)
        if as_mappings := is_mapping(x, ring):
            x = _listed(nodes, x, role)
        elif as_mappings := isinstance(x, list | tuple) and bool(x) and is_mapping(x[0], ring):
            x = [_listed(nodes, mapping, role) for mapping in x]
    axes = (len(nodes),) if as_mappings else shape
    is_ready = type(x) is np.ndarray and elements_test(ring, x.dtype, x.size)(x)
    array = x if is_ready else _converted(ring, nodes, x, axes, role)
    outer = array.shape[: array.ndim - len(ring.element_shape)]
    if outer[-len(axes) :] != axes:
        inner = (*shape, *ring.element_shape)
        raise NetworkError(
            f"The {role} has shape {array.shape}, but there are {len(nodes)} nodes to fill. Give "
            f"an array of shape {inner}, a batch of shape (count, {', '.join(map(str, inner))}), "
            "or a mapping from nodes to values."
        )
    batch = outer[: -len(axes)]
    count = math.prod(batch)
    return States(array.reshape(count, len(nodes), *ring.element_shape), batch, shape, as_mappings)


def among_zeros(ring: Semiring, size: int, places: Sequence[int] | Array, given: Array) -> Array:
    """Return states of `size` nodes, with the given values at some places and zero elsewhere."""
    zero = ring.from_elements([ring.zero])
    states = np.empty((len(given), size, *zero.shape[1:]), np.result_type(zero, given))
    states[:] = zero
    states[:, np.asarray(places, np.intp)] = given
    return states


def by_label(x: Any, nodes: Nodes, role: str) -> Any:
    """Read a pandas object by its labels, where those name nodes."""
    if not hasattr(x, "loc"):
        return x
    labels = x.columns if x.ndim == 2 else x.index
    if not nodes.are_meant_by(labels):
        return x
    return x[_listed(nodes, {label: label for label in labels}, role)]


def _listed(nodes: Nodes, mapping: Any, role: str) -> list[Any]:
    if not isinstance(mapping, Mapping):
        raise NetworkError(f"A batch of mappings cannot also hold {mapping!r:.60}.")
    if len(mapping) == len(nodes) and all(node in mapping for node in nodes):
        return [mapping[node] for node in nodes]
    for node in mapping:
        nodes.position(node, f"the {role}")
    missing: Hashable = next(node for node in nodes if node not in mapping)
    raise NetworkError(f"The {role} has no value for node {missing!r}. Give one for every node.")


def elements_test(ring: Semiring, dtype: np.dtype[Any], size: int) -> Callable[[Array], bool]:
    """Return a quick test that such an array holds elements already, in however narrow a type.

    What fails it is for the ring to convert, or to refuse.
    """
    if dtype.kind in "iu" and dtype.isnative and dtype != np.uint64 and size:
        if isinstance(ring, rings.Integers):
            return lambda x: True
        if ring.size is not None and ring.numbered and ring.dtype != object:
            bound = min(ring.size, 1 << 8 * dtype.itemsize - (dtype.kind == "i"))
            return _all_below(bound, dtype.itemsize, size <= _FEW)
    if isinstance(ring, rings.Reals | rings.Complexes) and dtype == ring.dtype and size < _MANY:
        return all_finite
    if isinstance(ring, rings.MaxPlus | rings.MinPlus) and dtype == ring.dtype and size:
        # Both find a NaN first, if there is one.
        if ring.zero < 0:
            return lambda x: bool(x.item(x.argmax()) < math.inf)
        return lambda x: bool(x.item(x.argmin()) > -math.inf)
    return lambda x: False


@lru_cache(maxsize=64)
def _all_below(bound: int, itemsize: int, are_few: bool) -> Callable[[Array], bool]:
    if are_few and bound <= 256:
        residues = frozenset(range(bound))
        return lambda x: residues.issuperset(x.ravel().tolist())
    unsigned = np.dtype(f"u{itemsize}")

    def test(x: Array) -> bool:
        x = x.view(unsigned)  # A negative number is now large, so one pass checks both ends.
        return bool((x.item(x.argmax()) if x.size < 256 else int(x.max())) < bound)

    return test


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
