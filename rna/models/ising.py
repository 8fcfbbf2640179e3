"""The Ising model on any graph or lattice, and QUBO problems: the same on 0 and 1."""

from __future__ import annotations

import numbers
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from rna._base.errors import NetworkError
from rna.activations import heaviside, sign
from rna.energetics.function import known_symmetric
from rna.models.couplings import (
    TOWER,
    read_graph,
    ring_holding,
    scaled,
    symmetric_parts,
    undirected,
)
from rna.models.lattices import lattice
from rna.models.neighbourhoods import neighbourhood
from rna.network import Network
from rna.network.editing import mapped
from rna.network.lattice import read_shape
from rna.network.nodes import Nodes
from rna.network.reading import from_arcs, from_matrix, naming


def ising(
    graph: Any,
    coupling: Any = 1,
    field: Any = None,
    *,
    neighbours: Any = "von_neumann",
    edges: Any = "periodic",
    weight_key: str | None = "weight",
) -> Network:
    """Return spins of ±1 with the energy −Σ_edges J_uv s_u s_v − Σ_v h_v s_v.

    `graph` is a graph, a network, a list of edges or a matrix, and J is `coupling` times an edge's
    weight. Or it is the shape of a lattice, with `neighbours` and `edges` as in `lattice`. `field`
    is h: one number, a mapping from nodes or an array; by default the graph's biases. The ring is
    the first of Z, Q and R that fits.

    >>> ising((16, 16))
    <Network over Z: 256 nodes, 1,024 arcs; sign>
    """
    if not isinstance(coupling, numbers.Number):
        raise NetworkError(
            f"coupling is one number, not {coupling!r:.60}. Weight the edges instead."
        )
    ring = ring_holding(coupling, field)
    if _is_shape(graph):
        weights = dict.fromkeys(neighbourhood(neighbours, len(read_shape(graph))), coupling)
        return lattice(ring, graph, weights, sign, edges=edges, bias=field, alphabet=(-1, 1))
    given = read_graph(graph, weight_key)
    parts = symmetric_parts(given)
    if field is None:
        parts = replace(parts, bias=given.parts.bias)
    if TOWER.index(type(ring)) > TOWER.index(type(parts.ring)):
        parts = mapped(parts, ring, None)
    with naming(lambda _: "coupling", "coupling"):
        parts = scaled(parts, parts.ring.convert(coupling))
    net = Network.from_parts(parts, activation=sign, alphabet=(-1, 1))
    return known_symmetric(net if field is None else net.replace(bias=field))


def _is_shape(graph: Any) -> bool:
    lengths = graph if isinstance(graph, tuple | list) and graph else [graph]
    return all(isinstance(length, numbers.Integral) for length in lengths)


def qubo(Q: Any) -> Network:
    """Return nodes of 0 and 1 whose energy is Σ_(u,v) Q_uv x_u x_v.

    Q is a square matrix, or a mapping from pairs of names to numbers. Q_uv and Q_vu add, so it may
    be triangular or full.

    >>> import rna
    >>> rna.energy(qubo({("a", "a"): -3, ("a", "b"): 4}), {"a": 1, "b": 1})
    1
    """
    if isinstance(Q, Mapping):
        for pair in Q:
            if not isinstance(pair, tuple) or len(pair) != 2:
                raise NetworkError(
                    f"The keys of Q are pairs (u, v), not {pair!r:.60}. A linear term is (u, u)."
                )
        places = {name: i for i, name in enumerate(dict.fromkeys(v for pair in Q for v in pair))}
        rows, columns = ([places[pair[end]] for pair in Q] for end in (0, 1))
        terms = from_arcs(ring_holding(Q), Nodes.of(places), rows, columns, list(Q.values()))
    else:
        terms = from_matrix(ring_holding(Q), Q, None, rows_are_targets=False)
    u, v, values = terms.wiring.sources, terms.wiring.targets(), scaled(terms, -1).weights.entries
    bias = terms.wiring.totals(np.where(u == v, values, terms.ring.zero))
    parts = symmetric_parts(undirected(terms, u[u != v], v[u != v], values[u != v]))
    return known_symmetric(
        Network.from_parts(parts, activation=heaviside, bias=bias, alphabet=(0, 1))
    )
