"""Where a drawing's nodes go, up to scale.

Loading networkx's and SciPy's layouts would take longer than all the rest of a first display.
"""

from __future__ import annotations

import math
from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np

from rna._base.arrays import Array
from rna._base.errors import NetworkError
from rna.learning import Multilayer
from rna.network import Network

Layout = str | Mapping[Hashable, Any] | None

_PIVOTS = 50
# Up to this size, Floyd and Warshall's cubic method ends before SciPy would have loaded.
_CUBIC_NODES = 400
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
    is_dense = len(_edges(net)) > 0.3 * len(net) * (len(net) - 1)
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


def _edges(net: Network) -> Array:
    """Return the pairs of different positions that an arc joins, either way."""
    low, high = np.sort(np.array(net.arcs()[:2], np.intp), axis=0)
    return np.stack(np.divmod(np.unique((low * len(net) + high)[low < high]), len(net)), axis=1)


def distances(points: Array, others: Array) -> Array:
    """Return how far each point is from each of the others."""
    x, y = (np.subtract.outer(a, b) for a, b in zip(points.T, others.T, strict=True))
    x *= x
    y *= y
    x += y
    return np.asarray(np.sqrt(x, out=x))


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
    edges = _edges(net)
    points = _majorised(_hops(edges, len(net)))
    if len(net) <= _UNTANGLED_NODES and 2 < len(edges) <= 3 * _UNTANGLED_NODES:
        points = _untangled(points, edges)
    points -= points.mean(axis=0)
    # The long axis goes across the page, and the first node towards the top left.
    points = points @ np.linalg.svd(points, full_matrices=False)[2].T
    return _spread(points * np.copysign(1, points[0] * [-1, 1]), edges)


def _hops(edges: Array, count: int) -> Array:
    """Return how far apart each two nodes should lie."""
    # Arcs between busy nodes are longer, which opens up a crowded core.
    lengths = np.sqrt(np.bincount(edges.ravel())[edges].min(axis=1).clip(2) / 2)
    first, second = edges.T
    if count <= _CUBIC_NODES:
        hops = np.where(np.eye(count), 0, np.inf).astype(np.float32)
        hops[first, second] = hops[second, first] = lengths
        for through in hops:
            np.minimum(hops, through[:, None] + through, out=hops)
    else:
        from scipy.sparse import csgraph, csr_array

        joined = csr_array((lengths, (first, second)), (count, count))
        hops = csgraph.shortest_path(joined, directed=False)
    # Separate components lie side by side, each within its own radius.
    is_joined = np.isfinite(hops)
    radii = np.where(is_joined, hops.max(axis=1, where=is_joined, initial=0), np.inf).min(axis=1)
    return np.where(is_joined, hops, radii[:, None] + radii + 1).astype(np.float32)


def _majorised(hops: Array) -> Array:
    """Fit distances by stress majorisation, from Brandes and Pich's pivot scaling."""
    rng = np.random.default_rng(0)
    squares = hops[:, rng.permutation(len(hops))[:_PIVOTS]] ** 2
    squares -= squares.mean(axis=0)
    points = np.linalg.svd(squares - squares.mean(axis=1)[:, None], full_matrices=False)[0][:, :2]
    points = hops.max() * (points / np.ptp(points) + rng.uniform(-1e-3, 1e-3, points.shape))
    points = points.astype(hops.dtype)
    pulls = np.divide(1, hops, out=np.zeros_like(hops), where=hops > 0)
    weights = pulls**2
    totals = weights.sum(axis=1, keepdims=True)
    for _ in range(min(30_000 // len(hops), 120)):
        pushes = pulls / np.maximum(distances(points, points), 1e-4)
        points = ((weights - pushes) @ points + pushes.sum(axis=1)[:, None] * points) / totals
    return np.asarray(points, float)


def _untangled(points: Array, edges: Array) -> Array:
    """Move each node in turn to the best of a few places nearby, after Davidson and Harel.

    Distances alone let an arc run through a node.
    """
    places = points[:, 0] + 1j * points[:, 1]
    places /= np.abs(np.diff(places[edges])).mean()
    moves = np.append(0, np.exp(2.4j * np.arange(19)) * np.linspace(0.3, 1, 19))
    for reach in (1.2, 0.8, 0.5, 0.25):
        for node in range(len(places)):
            spots = places[node] + reach * moves
            places[node] = spots[_clutter(places, edges, node, spots).argmin()]
    return np.stack([places.real, places.imag], axis=1)


def _clutter(places: Array, edges: Array, node: int, spots: Array) -> Array:
    """Score each spot that a node might move to. Points are complex numbers."""
    is_own = (edges == node).any(axis=1)
    neighbours, rest = edges[is_own].sum(axis=1) - node, edges[~is_own]
    starts, spans = places[rest[:, 0]], np.diff(places[rest])[:, 0] + 1e-9
    arms = (places[neighbours] - spots[:, None])[..., None] + 1e-9
    # In an edge's own frame, it runs from 0 to 1.
    nodes_from_arms = (places - spots[:, None, None]) / arms
    spots_from_rest = (spots[:, None] - starts) / spans
    neighbours_from_rest = (places[neighbours, None] - starts) / spans
    sides = nodes_from_arms.imag[..., rest].prod(axis=3)
    crossed = np.maximum(sides, spots_from_rest.imag[:, None] * neighbours_from_rest.imag) < -1e-6
    is_other = np.arange(len(places)) != node
    is_passed = is_other & (np.arange(len(places)) != neighbours[:, None])

    def grazing(seen: Array, span: Array) -> Array:
        return np.asarray(np.maximum(0.42 - np.abs((seen - seen.real.clip(0, 1)) * span), 0) ** 2)

    costs = (
        60 * grazing(nodes_from_arms, arms) * is_passed,
        60 * grazing(spots_from_rest, spans),
        24 * np.maximum(0.9 - np.abs(spots[:, None] - places[is_other]), 0) ** 2,
        0.5 * crossed,
        0.6 * (np.abs(arms) - 1) ** 2,
    )
    return np.asarray(sum(cost.reshape(len(spots), -1).sum(axis=1) for cost in costs))


def _spread(points: Array, edges: Array) -> Array:
    """Push the closest nodes apart, since they set the scale of the whole drawing."""
    least = 0.33 * np.ptp(points, axis=0).max() / math.sqrt(len(points))
    least = max(least, 0.6 * math.sqrt(np.ptp(points, axis=0).prod() / len(points)))
    if len(edges):
        # Any further apart, and a long ring or chain would crumple.
        least = min(least, np.median(np.linalg.norm(np.diff(points[edges], axis=1), axis=2)))
    points = points + least * np.random.default_rng(0).uniform(-1e-3, 1e-3, points.shape)
    for step in range(100):
        # Nodes move little, so a list of neighbours lasts for some steps.
        if step % 20 == 0:
            first, second = np.nonzero(np.triu(distances(points, points) < 3 * least, 1))
        apart = points[first] - points[second]
        lengths = np.linalg.norm(apart, axis=1, keepdims=True)
        if not (close := lengths[:, 0] < 0.95 * least).any():
            break
        push = apart[close] * (least / lengths[close] - 1) / 2
        np.add.at(points, first[close], push)
        np.add.at(points, second[close], -push)
    return points


_LAYOUTS = {"circle": _circle, "spring": _spring, "layers": _layers, "grid": _grid}
