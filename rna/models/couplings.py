"""Weighted graphs as users hold them, read in the narrowest of Z, Q and R."""

from __future__ import annotations

import numbers
from collections.abc import Iterable, Mapping
from dataclasses import replace
from decimal import Decimal
from typing import Any

import numpy as np

import rings
from rna._base.arrays import Array, magnitude
from rna._base.errors import NetworkError
from rna.activations import identity
from rna.energetics.function import symmetric_arcs
from rna.engine import Labels
from rna.network import Network
from rna.network.parts import Parts
from rna.network.reading import bare_parts

TOWER = (rings.Integers, rings.Rationals, rings.Reals)


def ring_holding(*groups: Any) -> rings.Semiring:
    """Return Z, Q or R, whichever first holds the numbers of some values, mappings or arrays."""
    kinds: set[type] = set()
    for group in groups:
        group = group.to_numpy() if hasattr(group, "loc") else group
        if getattr(getattr(group, "dtype", None), "kind", "O") != "O":
            kinds.add(float if group.dtype.kind == "f" else int)
        elif isinstance(group, Mapping):
            kinds.update(map(type, group.values()))
        elif group is not None:
            kinds.update(map(type, np.asarray(group, object).flat))
    if all(issubclass(kind, numbers.Integral | np.bool_) for kind in kinds):
        return rings.Integers()
    exact = all(issubclass(kind, numbers.Rational | Decimal) for kind in kinds)
    return rings.Rationals() if exact else rings.Reals()


def symmetric_parts(net: Network) -> Parts:
    """Return just the nodes and the weights, with parallel arcs added; they must be symmetric."""
    if not isinstance(net.ring, TOWER):
        raise NetworkError(f"The weights must be in Z, Q or R, not {net.ring}. Use over().")
    wiring, weights = symmetric_arcs(net)
    parts = bare_parts(net.ring, net.nodes, wiring, Labels.explicit(weights[:, 0]))
    return replace(parts, attributes=net.parts.attributes)


def undirected(parts: Parts, u: Array, v: Array, weights: Array) -> Network:
    """Return the network on the same nodes with two arcs for each listed edge, or one loop."""
    sources, targets, both = (
        np.concatenate([there, back[u != v]])
        for there, back in ((u, v), (v, u), (weights, weights))
    )
    arcs = sources, targets, both
    return Network.from_arcs(parts.ring, parts.nodes, *arcs, identity, weight_key=parts.weight_key)


def scaled(parts: Parts, factor: Any) -> Parts:
    """Multiply every weight by an element."""
    weights = parts.weights.entries
    if weights.dtype.kind == "i" and max(magnitude(weights), 1) * abs(factor) >= 2**63:
        weights = weights.astype(object)
    return replace(parts, weights=Labels.explicit(parts.ring.array(weights * factor, ndim=1)))


def read_graph(graph: Any, weight_key: str | None = "weight") -> Network:
    """Read a network, a networkx graph, edges as a list or a mapping, or an adjacency matrix."""
    if hasattr(graph, "shape"):
        graph = Network.from_adjacency(ring_holding(graph), graph, identity)
    if isinstance(graph, Network):
        return graph if weight_key is not None else graph.replace(weights=None)
    if not hasattr(graph, "is_multigraph"):
        graph = _from_edges(graph, weight_key or "weight")
    edges: Iterable[Any] = (data for _, row in graph.adjacency() for data in row.values())
    if graph.is_multigraph():
        edges = (data for parallel in edges for data in parallel.values())
    one_of_each = {type(weight := data.get(weight_key, 1)): weight for data in edges}
    biases = dict(graph.nodes(data="bias", default=0))
    return Network(ring_holding(one_of_each, biases), graph, identity, weight_key=weight_key)


def _from_edges(edges: Any, weight_key: str) -> Any:
    import networkx as nx

    views = nx.reportviews
    # The views of undirected graphs derive from those of directed ones.
    two_way = views.EdgeView, views.EdgeDataView, views.MultiEdgeView, views.MultiEdgeDataView
    is_directed = isinstance(edges, views.EdgeViewABC) and not isinstance(edges, two_way)
    # A graph's `edges` is a mapping too, from pairs to their attributes.
    if isinstance(edges, views.OutEdgeView):
        edges = edges(data=True)
    elif isinstance(edges, Mapping):
        edges = [(*pair, w) if isinstance(pair, tuple) else pair for pair, w in edges.items()]
    if isinstance(edges, str) or not isinstance(edges, Iterable):
        raise NetworkError(
            f"Expected a graph, a network, a list of edges or a matrix, not {edges!r:.60}. Read a "
            "file with rna.load."
        )
    graph = nx.MultiDiGraph() if is_directed else nx.MultiGraph()
    for edge in edges:
        # A list of lists could as well be a matrix.
        if not isinstance(edge, tuple) or len(edge) not in (2, 3):
            raise NetworkError(
                f"An edge is a tuple (u, v) or (u, v, weight), not {edge!r:.60}. Give a matrix as "
                "a NumPy array."
            )
        data = edge[2] if len(edge) == 3 else {}
        graph.add_edges_from([(*edge[:2], data if isinstance(data, dict) else {weight_key: data})])
    return graph
