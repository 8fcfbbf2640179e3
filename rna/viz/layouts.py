"""Where a drawing's nodes go, up to scale."""

from __future__ import annotations

import math
from collections.abc import Hashable, Mapping
from typing import Any

import networkx as nx
import numpy as np

from rna._base.arrays import Array
from rna._base.errors import NetworkError
from rna.learning import Multilayer
from rna.network import Network

Layout = str | Mapping[Hashable, Any] | None

# Kamada and Kawai's method is the tidier, but slow past this size.
_STRESSED_NODES = 120
_UNTANGLED_NODES = 20


def positions(net: Network, layout: Layout) -> Array:
    """Return a point for each node. No two coincide."""
    if layout is None:
        layout = _suited(net)
    if isinstance(layout, Mapping):
        return _given(net, layout)
    if not isinstance(layout, str) or layout not in _LAYOUTS:
        raise NetworkError(
            f"There is no layout {layout!r:.60}. Choose from {', '.join(_LAYOUTS)}, or map each "
            "node to a point (x, y)."
        )
    return _LAYOUTS[layout](net) if len(net) > 1 else np.zeros((len(net), 2))


def _suited(net: Network) -> Layout:
    attributes, wiring = net.parts.attributes, net.parts.wiring
    if len(attributes) == len(net) and all("pos" in known for known in attributes.values()):
        given = {node: known["pos"] for node, known in attributes.items()}
        if _points(net, given) is not None:
            return given
    if isinstance(net, Multilayer):
        return "layers"
    if len(wiring.shape) == 2:
        return "grid"
    is_dense = 5 * _skeleton(net).size() > len(net) * (len(net) - 1) * 1.5
    return "circle" if len(net) <= 3 or is_dense else "spring"


def _points(net: Network, given: Mapping[Hashable, Any]) -> Array | None:
    try:
        points = np.array([given[node] for node in net.nodes], float).reshape(len(net), 2)
    except (KeyError, TypeError, ValueError):
        return None
    usable = np.isfinite(points).all() and len(np.unique(points, axis=0)) == len(net)
    return points if usable else None


def _given(net: Network, given: Mapping[Hashable, Any]) -> Array:
    if (points := _points(net, given)) is not None:
        return points
    missing = [f"It has none for {node!r}." for node in net.nodes if node not in given]
    raise NetworkError(
        " ".join(["The layout must give each node a point (x, y) of its own.", *missing[:1]])
    )


def _skeleton(net: Network) -> Any:
    """Return the undirected graph on positions, without loops."""
    graph = nx.empty_graph(len(net))
    sources, targets = (ends.tolist() for ends in net.arcs()[:2])
    graph.add_edges_from((u, v) for u, v in zip(sources, targets, strict=True) if u != v)
    return graph


def _circle(net: Network) -> Array:
    angles = math.pi / 2 + math.pi / len(net) - np.linspace(0, math.tau, len(net), endpoint=False)
    return np.stack([np.cos(angles), np.sin(angles)], axis=1)


def _grid(net: Network) -> Array:
    shape = net.parts.wiring.shape
    width = shape[1] if len(shape) == 2 else math.isqrt(len(net) - 1) + 1
    rows, columns = np.divmod(np.arange(len(net)), width)
    return np.stack([columns, -rows], axis=1).astype(float)


def _layers(net: Network) -> Array:
    layers = Multilayer.from_network(net).layer_places
    tallest, points = max(map(len, layers)), np.zeros((len(net), 2))
    pitch = max(1.9, min(0.8 * tallest, 1.3 * tallest / max(len(layers) - 1, 1)))
    for depth, layer in enumerate(layers):
        # A short layer spreads out, so that its arcs do not arrive in one bundle.
        step = max(1, min(tallest / max(len(layer), 1), 1 + tallest / 10))
        points[layer, 0] = depth * pitch
        points[layer, 1] = step * ((len(layer) - 1) / 2 - np.arange(len(layer)))
    return points


def _spring(net: Network) -> Array:
    graph = _skeleton(net)
    hops = _distances(graph)
    if len(net) <= _STRESSED_NODES:
        distances = {u: dict(enumerate(row)) for u, row in enumerate(hops.tolist())}
        found = nx.kamada_kawai_layout(graph, distances, dict(enumerate(_circle(net))))
        points = np.array([found[v] for v in range(len(net))])
    else:
        points = _majorised(hops)
    edges = np.array(graph.edges, np.intp).reshape(-1, 2)
    if len(net) <= _UNTANGLED_NODES and 2 < graph.size() <= 3 * _UNTANGLED_NODES:
        points = _untangled(points, edges)
    points -= points.mean(axis=0)
    # The long axis goes across the page.
    return _spread(points @ np.linalg.svd(points, full_matrices=False)[2].T, edges)


def _distances(graph: Any) -> Array:
    """Return how far apart each two nodes should lie."""
    from scipy.sparse.csgraph import shortest_path

    joined = nx.to_scipy_sparse_array(graph, dtype=float, format="coo")
    # Arcs between busy nodes are longer, which opens up a crowded core.
    degrees = joined.sum(axis=0)
    joined.data = np.sqrt(np.minimum(degrees[joined.row], degrees[joined.col]))
    hops = shortest_path(joined.tocsr())
    # Separate components lie as far apart as the ends of the widest.
    hops[np.isinf(hops)] = hops[np.isfinite(hops)].max() + 1
    return np.asarray(hops)


def _majorised(hops: Array) -> Array:
    """Fit distances by stress majorisation, from Brandes and Pich's pivot scaling.

    networkx's force layouts take ten times as long, and leave a ring or a grid in knots.
    """
    from scipy.spatial.distance import cdist

    rng = np.random.default_rng(0)
    squares = hops[:, rng.choice(len(hops), 50, replace=False)] ** 2
    squares -= squares.mean(axis=0)
    points = np.linalg.svd(squares - squares.mean(axis=1)[:, None], full_matrices=False)[0][:, :2]
    points = hops.max() * (points / np.ptp(points) + rng.uniform(-1e-3, 1e-3, points.shape))
    pulls = np.divide(1, hops, out=np.zeros_like(hops), where=hops > 0)
    weights = pulls**2
    totals, pushes = weights.sum(axis=1, keepdims=True), np.empty_like(hops)
    for _ in range(min(30_000 // len(hops), 60)):
        np.divide(pulls, np.maximum(cdist(points, points, out=pushes), 1e-9, out=pushes), pushes)
        points = (weights @ points - pushes @ points + pushes.sum(1)[:, None] * points) / totals
    return np.asarray(points)


def _untangled(points: Array, edges: Array) -> Array:
    """Move each node in turn to the best of a few places nearby, after Davidson and Harel.

    Distances alone, which Kamada and Kawai fit, let an arc run through a node.
    """
    places = points[:, 0] + 1j * points[:, 1]
    places /= np.abs(np.diff(places[edges])).mean()
    moves = np.append(0, np.exp(2.4j * np.arange(19)) * np.linspace(0.3, 1, 19))
    for reach in (1.2, 0.8, 0.5, 0.25):
        for node in range(len(places)):
            trials = np.tile(places, (len(moves), 1))
            trials[:, node] += reach * moves
            places = trials[_clutter(trials, edges).argmin()]
    return np.stack([places.real, places.imag], axis=1)


def _clutter(places: Array, edges: Array) -> Array:
    """Score layouts, given as complex numbers by (layout, node)."""
    starts, ends = places[:, edges[:, 0], None], places[:, edges[:, 1], None]
    lengths = np.abs(ends - starts) + 1e-9
    # In an edge's own frame, it runs from 0 to 1.
    seen = (places[:, None] - starts) * np.conj(ends - starts) / lengths**2
    is_end = (edges[..., None] == np.arange(places.shape[1])).any(axis=1)
    clearance = np.abs(seen - np.clip(seen.real, 0, 1)) * lengths + is_end
    sides = np.sign(seen.imag) * ~is_end
    straddles = sides[..., edges[:, 0]] * sides[..., edges[:, 1]] < 0
    apart = np.abs(places[:, None] - places[..., None]) + np.eye(places.shape[1])
    costs = (
        60 * np.maximum(0.42 - clearance, 0) ** 2,
        12 * np.maximum(0.9 - apart, 0) ** 2,
        0.25 * (straddles & straddles.swapaxes(1, 2)),
        0.6 * (lengths - 1) ** 2,
    )
    return np.asarray(sum(cost.sum(axis=(1, 2)) for cost in costs))


def _spread(points: Array, edges: Array) -> Array:
    """Push the closest nodes apart, since they set the scale of the whole drawing."""
    from scipy.spatial import KDTree

    least = 0.33 * np.ptp(points, axis=0).max() / math.sqrt(len(points))
    least = max(least, 0.6 * math.sqrt(np.ptp(points, axis=0).prod() / len(points)))
    if len(edges):
        # Any further apart, and a long ring or chain would crumple.
        least = min(least, np.median(np.linalg.norm(np.diff(points[edges], axis=1), axis=2)))
    points = points + least * np.random.default_rng(0).uniform(-1e-3, 1e-3, points.shape)
    for _ in range(100):
        first, second = KDTree(points).query_pairs(0.95 * least, output_type="ndarray").T
        if not len(first):
            break
        apart = points[first] - points[second]
        push = apart * (least / np.linalg.norm(apart, axis=1, keepdims=True) - 1) / 2
        np.add.at(points, first, push)
        np.add.at(points, second, -push)
    return points


_LAYOUTS = {"circle": _circle, "spring": _spring, "layers": _layers, "grid": _grid}
