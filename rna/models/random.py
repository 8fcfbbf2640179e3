"""Random networks with a fixed in-degree."""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np

from rings import Semiring
from rna._base.arrays import Array
from rna._base.errors import NetworkError
from rna._base.limits import require_count, require_memory
from rna._base.seeds import Seed, generator
from rna.engine import Labels, Wiring
from rna.network import Network
from rna.network.nodes import Nodes
from rna.network.reading import as_ring, bare_parts, is_zero


def random(
    ring: Semiring | str,
    nodes: int | Iterable[Hashable],
    in_degree: int,
    activation: Any,
    seed: Seed = None,
    **options: Any,
) -> Network:
    """Return a network in which each node reads `in_degree` distinct nodes, perhaps itself.

    Weights are the ring's non-zero samples: uniform, if it is finite. `options` are `Network`'s.

    >>> random("Z/7", 100, 3, "x**3 + 1", seed=0)
    <Network over Z/7: 100 nodes, 300 arcs; x**3 + 1>
    """
    ring, rng = as_ring(ring), generator(seed)
    names = Nodes.of(nodes if isinstance(nodes, Iterable) else range(require_count(nodes, "nodes")))
    size, degree = len(names), require_count(in_degree, "in_degree")
    if degree > size:
        raise NetworkError(f"in_degree is {degree}, but there are only {size} nodes to read.")
    what = f"A network of {size:,} nodes and {size * degree:,} arcs"
    arc_bytes = 24 + 8 * math.prod(ring.element_shape)
    require_memory(size * (16 + degree * arc_bytes), what, "Use fewer.")
    wiring = Wiring(np.arange(size + 1) * degree, _distinct_sources(rng, size, degree).ravel())
    weights = ring.sample_array(rng, wiring.arc_count)
    while ring.size != 1 and (zeros := np.flatnonzero(is_zero(ring, weights))).size:
        weights[zeros] = ring.sample_array(rng, len(zeros))
    parts = bare_parts(ring, names, wiring, Labels.explicit(weights))
    return Network.from_parts(parts, activation=activation, **options)


def _distinct_sources(rng: np.random.Generator, size: int, degree: int) -> Array:
    """Return a sorted row of distinct nodes for each node."""
    if 4 * degree > size:
        everyone = np.tile(np.arange(size, dtype=np.int32), (size, 1))
        return np.sort(rng.permuted(everyone, axis=1, out=everyone)[:, :degree])
    sources = np.sort(rng.integers(size, size=(size, degree), dtype=np.int32))
    while (repeats := np.nonzero(sources[:, 1:] == sources[:, :-1]))[0].size:
        sources[repeats] = rng.integers(size, size=len(repeats[0]))
        rows = np.unique(repeats[0])
        sources[rows] = np.sort(sources[rows])
    return sources
