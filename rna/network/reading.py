"""A labelled digraph from a networkx graph, a list of arcs or a matrix."""

from __future__ import annotations

import numbers
from collections.abc import Callable, Hashable, Iterable, Iterator, Sized
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np

import rings
from rings import RingError, Semiring
from rings.builtin import Builtin
from rna._base.arrays import Array, frozen
from rna._base.errors import NetworkError, RingMismatchError
from rna._base.limits import require_memory
from rna.engine import Labels, Wiring
from rna.network.nodes import Nodes, PerNode
from rna.network.parts import Parts


@contextmanager
def naming(describe: Callable[[tuple[int, ...]], str], otherwise: str) -> Iterator[None]:
    """Reword a ring's refusal of an array's entry, so that it names the arc or the node."""
    try:
        yield
    except RingError as error:
        culprit = describe(error.index) if error.index else otherwise
        raise RingMismatchError(f"{culprit}: {str(error).rstrip('.')}.", error.index) from None


def as_ring(ring: Any) -> Semiring:
    if isinstance(ring, type) and issubclass(ring, Semiring):
        raise NetworkError(f"{ring.__name__} is a class of rings. Write {ring.__name__}(...).")
    if not isinstance(ring, Semiring | str):
        raise NetworkError(f"Expected a ring such as rings.IntegersMod(7), not {ring!r:.60}.")
    if isinstance(ring, Semiring) and not isinstance(ring.one, Hashable):
        raise NetworkError(
            f"The elements of {ring} must be hashable, and a {type(ring.one).__name__} is not. "
            "Use tuples, or see rings.Matrices and rings.Algebra."
        )
    if isinstance(ring, Builtin):
        # Arrays and kernels know a built-in ring's arithmetic, and would not see it changed.
        for name in ("add", "mul", "neg"):
            if not getattr(ring, name, ring.add).__module__.startswith("rings."):
                raise NetworkError(
                    f"{type(ring).__name__} overrides {name} of a built-in ring. To compute in "
                    "another way, subclass rings.Ring or rings.Semiring instead."
                )
    return rings.parse(ring)


def differs(ring: Semiring, a: Array, b: Array) -> Array:
    """Return which elements of two arrays differ."""
    unequal = a != b
    axes = tuple(range(-len(ring.element_shape), 0))
    return np.asarray(unequal.any(axis=axes) if axes else unequal)


def is_zero(ring: Semiring, elements: Array) -> Array:
    return ~differs(ring, elements, ring.from_elements([ring.zero]))


def bare_parts(
    ring: Semiring, nodes: Nodes, wiring: Wiring, weights: Labels | None = None
) -> Parts:
    """Return the labelled digraph, as yet without biases or activations."""
    if weights is None:
        weights = Labels.absent(ring.from_elements([ring.one]), wiring.arc_count)
    bias = Labels.absent(ring.from_elements([ring.zero]), len(nodes))
    nothing: PerNode[Any] = PerNode.uniform(None, len(nodes))
    return Parts(ring, nodes, wiring, weights, bias, nothing, nothing)


def from_arcs(
    ring: Semiring, nodes: Nodes, sources: Any, targets: Any, weights: Any, weighted: Any = None
) -> Parts:
    sources, targets = (_positions(ends, len(nodes)) for ends in (sources, targets))
    columns = [column for column in (targets, weights, weighted) if column is not None]
    if not all(isinstance(column, Sized) and len(column) == len(sources) for column in columns):
        raise NetworkError("sources, targets and weights must each list one value for each arc.")
    require_memory(24 * len(nodes), f"A network of {len(nodes):,} nodes", "Use fewer.")
    wiring, order = Wiring.sorting(len(nodes), sources, targets)
    if weights is None:
        return bare_parts(ring, nodes, wiring)
    given = np.ones(len(sources), bool) if weighted is None else np.asarray(weighted, bool)
    if not given.all():
        weights = [w if known else ring.one for w, known in zip(weights, given, strict=True)]
    with naming(
        lambda at: f"The weight of arc {nodes[sources[at[0]]]!r} → {nodes[targets[at[0]]]!r}",
        "The weights",
    ):
        values = ring.array(weights, ndim=1)
    return bare_parts(ring, nodes, wiring, Labels(frozen(values[order]), frozen(given[order])))


def _positions(ends: Any, size: int) -> Array:
    array: Array = np.asarray(ends)
    if not array.size:
        return np.empty(0, np.int64)
    if array.ndim != 1 or array.dtype.kind not in "iu" or array.min() < 0 or array.max() >= size:
        raise NetworkError(f"sources and targets must be lists of positions, 0 to {size - 1}.")
    return array.astype(np.int64, copy=False)


def from_graph(ring: Semiring, graph: Any, weight_key: str | None) -> tuple[Parts, dict[Any, Any]]:
    """Return the labelled digraph, and the biases that its nodes carry."""
    if not hasattr(graph, "is_multigraph"):
        raise NetworkError(
            f"Expected a networkx graph, not {type(graph).__name__}. For a matrix use "
            "Network.from_adjacency, and for a list of arcs nx.DiGraph(arcs)."
        )
    nodes, adjacency = Nodes.of(graph), dict(graph.adjacency())
    # An undirected graph lists each edge from both ends, and a loop once.
    rows = [adjacency[node] for node in nodes]
    sources = np.repeat(np.arange(len(nodes)), np.fromiter(map(len, rows), np.intp))
    targets = np.fromiter(map(nodes.positions.__getitem__, chain.from_iterable(rows)), np.intp)
    arcs = [data for row in rows for data in row.values()]
    if graph.is_multigraph():
        copies = np.fromiter(map(len, arcs), np.intp)
        sources, targets = np.repeat(sources, copies), np.repeat(targets, copies)
        arcs = [data for parallel in arcs for data in parallel.values()]
    weighted = np.array([weight_key in data for data in arcs], bool)
    weights = [data.get(weight_key) for data in arcs] if weighted.any() else None
    if weights is None and weight_key is not None and arcs:
        _refuse_unread_weights(arcs, weight_key)
    attributes = {node: dict(data) for node, data in graph.nodes(data=True) if data}
    bias = {node: data.pop("bias") for node, data in attributes.items() if "bias" in data}
    parts = from_arcs(ring, nodes, sources, targets, weights, weighted)
    return replace(parts, attributes=attributes, weight_key=weight_key), bias


def _refuse_unread_weights(arcs: list[dict[Any, Any]], weight_key: str) -> None:
    kinds = {(key, type(value)) for data in arcs for key, value in data.items()}
    kinds -= {(key, bool) for key, _ in kinds}
    numeric = {key for key, kind in kinds if issubclass(kind, numbers.Number)}
    if numeric or weight_key != "weight":
        names = ", ".join(sorted(map(repr, numeric or {key for key, _ in kinds}))) or "none"
        raise NetworkError(
            f"No arc has the attribute {weight_key!r}; they have {names}. Choose one with "
            "weight_key=, or pass weight_key=None to give every arc the ring's one."
        )


def from_matrix(
    ring: Semiring, matrix: Any, names: Iterable[Hashable] | None, rows_are_targets: bool
) -> Parts:
    """Read a square matrix, in which the ring's zero means no arc."""
    sparse = hasattr(matrix, "tocoo")
    if hasattr(matrix, "columns"):
        names = list(matrix.columns if names is None else names)
        if matrix.shape == (len(set(names)),) * 2 and set(matrix.columns) == set(names):
            # Rows without the same labels are in the order of the columns.
            matrix = matrix if set(matrix.index) == set(names) else matrix.set_axis(matrix.columns)
            matrix = matrix.loc[names, names]
    shape = matrix.shape if hasattr(matrix, "shape") else _shape_of_lists(matrix)
    if len(shape) < 2 or shape[0] != shape[1]:
        raise NetworkError(f"The matrix must be square, but its shape is {tuple(shape)}.")
    nodes = Nodes.of(range(shape[0]) if names is None else names)
    if len(nodes) != shape[0]:
        raise NetworkError(f"The matrix has {shape[0]} rows, but {len(nodes)} nodes are named.")
    if sparse:
        return _from_sparse(ring, nodes, matrix if rows_are_targets else matrix.T)

    def describe(at: tuple[int, ...]) -> str:
        source, target = at[::-1] if rows_are_targets else at
        return f"The weight of arc {nodes[source]!r} → {nodes[target]!r}"

    with naming(describe, "The matrix"):
        values = ring.array(matrix, ndim=2)
    values = values if rows_are_targets else values.swapaxes(0, 1)
    arcs = ~is_zero(ring, values)
    sources = np.broadcast_to(np.arange(len(nodes), dtype=np.int32), arcs.shape)[arcs]
    wiring = Wiring(np.concatenate([[0], np.cumsum(arcs.sum(axis=1))]), sources)
    return bare_parts(ring, nodes, wiring, Labels.explicit(values[arcs]))


def _shape_of_lists(matrix: Any) -> tuple[int, ...]:
    try:
        return len(matrix), next(
            (len(row) for row in matrix if len(row) != len(matrix)), len(matrix)
        )
    except TypeError:
        raise NetworkError(f"Expected a square matrix, not {matrix!r:.60}.") from None


def _from_sparse(ring: Semiring, nodes: Nodes, by_target: Any) -> Parts:
    if by_target.format in ("csr", "csc") and by_target.has_canonical_format:
        rows = by_target.tocsr(copy=True)
        parts = bare_parts(ring, nodes, Wiring(rows.indptr, rows.indices))
        with naming(lambda at: f"The weight of {parts.describe_arc(at[0])}", "The matrix"):
            parts = replace(parts, weights=Labels.explicit(ring.array(rows.data, ndim=1)))
    else:
        # SciPy would add repeated entries in its own type; as parallel arcs, the ring adds them.
        entries = by_target.tocoo()
        parts = from_arcs(ring, nodes, entries.col, entries.row, entries.data)
    wiring, values = parts.wiring, parts.weights.values
    arcs = ~is_zero(ring, values)
    if arcs.all():
        return parts
    starts = np.concatenate([[0], np.cumsum(arcs)])[wiring.starts]
    return bare_parts(
        ring, nodes, Wiring(starts, wiring.sources[arcs]), Labels.explicit(values[arcs])
    )
