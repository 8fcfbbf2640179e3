"""The best mean weight of a circuit, by Howard's policy iteration."""

from __future__ import annotations

import math
from bisect import bisect_left
from fractions import Fraction

import numpy as np

from rna._base.arrays import Array, magnitude
from rna._base.deadlines import check_deadline
from rna.engine.wiring import Wiring


def best_means(
    size: int, sources: Array, targets: Array, weights: Array
) -> tuple[list[float], list[int]]:
    """Return the largest mean of a circuit that leads to each node, and the best circuit."""
    if not len(weights):
        return [-math.inf] * size, []
    # In integers, no rounding can mislead the iteration or keep it going.
    distinct, which = np.unique(weights, return_inverse=True)
    ratios = [value.as_integer_ratio() for value in distinct.tolist()]
    scale = max(below for _, below in ratios)
    whole = np.array([above * (scale // below) for above, below in ratios], object)
    # A loop worse than any circuit gives every node an arc to choose.
    floor, own = -magnitude(whole) - 1, np.arange(size)
    whole = whole.astype(np.int64 if -floor * (size + 1) ** 2 < 2**60 else object)
    wiring, order = Wiring.sorting(size, np.append(sources, own), np.append(targets, own))
    gains = np.append(whole[which], np.full(size, floor, whole.dtype))[order]
    sources, targets, starts = wiring.sources, wiring.targets(), wiring.starts[:-1]

    def best_arcs(scores: Array) -> Array:
        tied = np.flatnonzero(scores == np.maximum.reduceat(scores, starts)[targets])
        return np.asarray(tied[np.searchsorted(tied, starts)])

    policy = best_arcs(gains)
    while True:
        check_deadline()
        circuits, circuit_of, heights = _evaluated(sources[policy].tolist(), gains[policy].tolist())
        means = sorted({mean for mean, _ in circuits})
        rank = np.array([bisect_left(means, mean) for mean, _ in circuits])[circuit_of]
        above, below = np.array([mean.as_integer_ratio() for mean in means], gains.dtype).T
        feeding = rank[sources]
        scores = gains * below[feeding] - above[feeding] + np.array(heights, gains.dtype)[sources]
        is_best = feeding == np.maximum.reduceat(feeding, starts)[targets]
        scores = np.where(is_best, scores, scores.min() - 1)
        better = best_arcs(scores)
        if not (improved := scores[better] > scores[policy]).any():
            break
        policy = np.where(improved, better, policy)
    floats = [float(mean / scale) if mean > floor else -math.inf for mean in means]
    mean, circuit = max(circuits, key=lambda entry: entry[0])
    return [floats[place] for place in rank.tolist()], circuit if mean > floor else []


def _evaluated(
    source: list[int], gain: list[int]
) -> tuple[list[tuple[Fraction, list[int]]], list[int], list[int]]:
    """Follow each node's one chosen arc back to a circuit.

    Return the circuits with their means, each node's circuit, and its height above that circuit's
    first node: the gains on the way less the mean for each, times the mean's denominator.
    """
    circuits: list[tuple[Fraction, list[int]]] = []
    circuit_of, heights = [-1] * len(source), [0] * len(source)
    for node in range(len(source)):
        path: dict[int, None] = {}
        while circuit_of[node] < 0 and node not in path:
            path[node] = None
            node = source[node]
        downstream = list(path)[::-1]
        if circuit_of[node] < 0:
            length = downstream.index(node) + 1
            loop, node = downstream[:length], min(downstream[:length])
            loop = loop[loop.index(node) :] + loop[: loop.index(node)]
            circuit_of[node], downstream[:length] = len(circuits), loop[1:]
            circuits.append((Fraction(sum(gain[v] for v in loop), length), loop))
        above, below = circuits[circuit_of[node]][0].as_integer_ratio()
        for v in downstream:
            circuit_of[v] = circuit_of[node]
            heights[v] = heights[source[v]] + gain[v] * below - above
    return circuits, circuit_of, heights
