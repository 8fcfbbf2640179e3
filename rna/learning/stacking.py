"""Fully connected layers, and their weight matrices in and out."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np

from rings import Semiring
from rna._base.arrays import Array, frozen
from rna._base.errors import NetworkError
from rna._base.limits import require_count, require_memory
from rna.activations import as_activation
from rna.engine import Labels, Wiring
from rna.engine.lowering import dimension_of
from rna.network.nodes import NONE, Nodes, PerNode
from rna.network.parts import Parts
from rna.network.reading import bare_parts, naming

Layers = tuple[tuple[int, ...], ...]


def stacked(ring: Semiring, sizes: Any, activation: Any, last: Any) -> tuple[Parts, Layers]:
    """Return layers of the given sizes, each joined to all of the next, as yet without weights."""
    if not hasattr(sizes, "__len__") or len(sizes) < 2:
        raise NetworkError(f"sizes lists at least two layers, as in [2, 3, 1], not {sizes!r}.")
    sizes = [require_count(size, "The size of a layer", 1) for size in sizes]
    arcs = sum(before * after for before, after in pairwise(sizes))
    need = 40 * arcs * dimension_of(ring) + 200 * sum(sizes)
    require_memory(need, f"A network of {arcs:,} arcs", "Use smaller layers.")
    prefixes = ["x", *(f"h{depth}_" for depth in range(1, len(sizes) - 1)), "o"]
    names = (f"{p}{i + 1}" for p, size in zip(prefixes, sizes, strict=True) for i in range(size))
    layers = [range(*ends) for ends in pairwise(np.cumsum([0, *sizes]).tolist())]
    degrees = np.repeat([0, *sizes[:-1]], sizes)
    firsts = np.repeat([0, *(layer.start for layer in layers[:-1])], sizes)
    starts = np.concatenate([[0], np.cumsum(degrees)])
    wiring = Wiring(starts, np.arange(arcs) + np.repeat(firsts - starts[:-1], degrees))
    kinds = _by_layer(activation, last, len(sizes) - 1)
    activations = PerNode(tuple(kinds), np.repeat(np.arange(NONE, len(kinds)), sizes)).compacted()
    parts = bare_parts(ring, Nodes(tuple(names)), wiring)
    roles = {"inputs": tuple(layers[0]), "outputs": tuple(layers[-1])}
    return replace(parts, activations=activations, **roles), tuple(map(tuple, layers))  # type: ignore[arg-type]


def _by_layer(activation: Any, last: Any, count: int) -> list[Any]:
    if not isinstance(activation, list | tuple):
        kinds = [as_activation(activation)] * count
    elif len(activation) == count:
        kinds = list(map(as_activation, activation))
    else:
        raise NetworkError(
            f"There are {count} layers after the inputs, but {len(activation)} activations. "
            "Give one for each, or one for all."
        )
    return kinds if last is None else [*kinds[:-1], as_activation(last)]


def read_matrices(ring: Semiring, matrices: Sequence[Any]) -> tuple[list[int], Labels]:
    """Return the layers' sizes and the weights, given each W of y = f(Wx)."""
    arrays = [_read(ring, matrix, 2, f"Matrix {i}") for i, matrix in enumerate(matrices)]
    if not arrays:
        raise NetworkError("Give at least one matrix.")
    for i, (before, after) in enumerate(pairwise(arrays)):
        if after.shape[1] != len(before):
            raise NetworkError(
                f"Matrix {i} has {len(before)} rows, but matrix {i + 1} has {after.shape[1]} "
                "columns. Each W is as in y = f(Wx), with a row for each node that it feeds."
            )
    values = np.concatenate([array.reshape(-1, *ring.element_shape) for array in arrays])
    return [arrays[0].shape[1], *map(len, arrays)], Labels.explicit(values)


def read_biases(ring: Semiring, biases: Sequence[Any], sizes: list[int]) -> Labels:
    """Return the biases, given a vector or None for each layer after the inputs."""
    if len(biases) != len(sizes) - 1:
        raise NetworkError(f"There are {len(sizes) - 1} matrices, but {len(biases)} bias vectors.")
    vectors, zero = [], ring.from_elements([ring.zero])
    for i, (vector, size) in enumerate(zip([None, *biases], sizes, strict=True), -1):
        absent = vector is None
        vectors.append(zero.repeat(size, 0) if absent else _read(ring, vector, 1, f"Bias {i}"))
        if len(vectors[-1]) != size:
            raise NetworkError(f"Matrix {i} has {size} rows, but {len(vectors[-1])} biases.")
    given = np.repeat([vector is not None for vector in [None, *biases]], sizes)
    return Labels(frozen(np.concatenate(vectors)), frozen(given))


def _read(ring: Semiring, values: Any, ndim: int, name: str) -> Array:
    with naming(lambda at: f"{name}, entry {list(at)}", name):
        return ring.array(values, ndim=ndim)


def block(parts: Parts, sources: Array, targets: Array) -> Array:
    """Return the W of the arcs from some nodes to others; the ring's zero where there is none."""
    ring, wiring = parts.ring, parts.wiring
    cells = len(sources) * len(targets)
    require_memory(8 * cells * dimension_of(ring), "This matrix", "Read net.arcs() instead.")
    column = np.full(wiring.size, NONE)
    column[sources] = np.arange(len(sources))
    arcs = wiring.arcs_into(targets)
    rows = np.repeat(np.arange(len(targets)), wiring.in_degrees[targets])
    inside = column[wiring.sources[arcs]] != NONE
    places = (rows * len(sources) + column[wiring.sources[arcs]])[inside]
    weights, zero = parts.weights.entries[arcs[inside]], ring.from_elements([ring.zero])
    flat = zero.astype(np.result_type(zero, weights)).repeat(cells, 0)
    flat[places] = weights
    if (np.diff(places) == 0).any():  # Parallel arcs add.
        sums: dict[int, Any] = {}
        for place, weight in zip(places.tolist(), ring.to_elements(weights), strict=True):
            sums[place] = ring.add(sums.get(place, ring.zero), weight)
        totals = ring.from_elements(list(sums.values()))
        flat = flat.astype(np.result_type(flat, totals))
        flat[list(sums)] = totals
    return flat.reshape(len(targets), len(sources), *ring.element_shape)
