"""Linear equations over max-plus. Those over min-plus are negated."""

from __future__ import annotations

import numpy as np

import rings
from rna._base.arrays import Array
from rna._base.deadlines import check_deadline
from rna.engine.linear.circuit_means import best_means
from rna.engine.linear.entries import Entries
from rna.engine.linear.systems.equations import Equations, Solutions, SparseEquations, led_by, none

_ROUNDING = 4 * np.finfo(float).eps
_WORTH_DIJKSTRA = 400


def over_tropical(equations: Equations | SparseEquations) -> Solutions:
    scalars, a, offsets, targets = equations[:4]
    sign = 1 if isinstance(scalars, rings.MaxPlus) else -1
    a = a if isinstance(a, Entries) else Entries.of(a, scalars.zero)
    a = a._replace(values=sign * a.values)
    if targets is None:
        x, is_unique = _least_fixed_point(a, sign * offsets)
    else:
        x, is_unique = _greatest_solution(a, sign * offsets, sign * targets)
    if x is None:
        return none(equations)
    return led_by(equations, (sign * x + 0).tolist(), 0)._replace(size=1 if is_unique else np.inf)


def _doubt(values: Array) -> Array:
    """Bound how far each value may have been rounded. Whole numbers are taken as meant."""
    return np.where(values == np.floor(values), 0, _ROUNDING * np.abs(values))


def _least_fixed_point(a: Entries, offsets: Array) -> tuple[Array | None, bool]:
    """Solve x = a ⊗ x ⊕ offsets.

    Nothing upstream of a positive circuit can be finite. Any other circuit of weight 0 can hold
    every large enough value, which makes infinitely many solutions.
    """
    never_gains = (a.values <= 0).all()
    # Without gains, an arc that loses lies on no circuit of weight 0.
    targets, sources, weights, (size, _) = a.where(a.values == 0) if never_gains else a
    doubt = _doubt(weights)
    lowest = highest = np.array(best_means(size, targets, sources, weights - doubt)[0])
    if (lowest[np.isfinite(offsets)] > 0).any():
        return None, False
    if doubt.any():
        highest = np.array(best_means(size, targets, sources, weights + doubt)[0])
    suits_dijkstra = size > _WORTH_DIJKSTRA and never_gains and (offsets <= 0).all()
    x = (_by_dijkstra if suits_dijkstra else _by_relaxing)(a, offsets)
    return x, not ((lowest <= 0) & (highest >= 0)).any()


def _by_relaxing(a: Entries, offsets: Array) -> Array:
    x = offsets
    for _ in range(len(x)):
        check_deadline()
        before, x = x, offsets.copy()
        np.maximum.at(x, a.rows, a.values + before[a.columns])
        if (x == before).all():
            break
    return x


def _by_dijkstra(a: Entries, offsets: Array) -> Array:
    """Start from one more node, whose arcs are the offsets."""
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import dijkstra

    start, fed = len(offsets), np.flatnonzero(np.isfinite(offsets))
    ends = np.append(a.columns, np.full(len(fed), start)), np.append(a.rows, fed)
    lengths = csr_array((-np.append(a.values, offsets[fed]), ends), (start + 1, start + 1))
    return np.asarray(-dijkstra(lengths, indices=start)[:-1])


def _greatest_solution(a: Entries, offsets: Array, targets: Array) -> tuple[Array | None, bool]:
    """Solve a ⊗ x ⊕ offsets = targets, by residuation.

    Each unknown goes as high as every equation lets it, so if that leaves one unmet, so does any x.
    An unknown may be lowered, unless some equation is met by it alone.
    """
    rows, columns, weights, (height, width) = a
    doubt = _doubt(targets)
    if not all(map(_are_whole, (weights, offsets, targets))):
        # A sum may have rounded to a whole number.
        doubt = np.maximum(doubt, np.spacing(np.abs(np.nan_to_num(targets, neginf=0))) / 2)
    slack = _doubt(offsets) + doubt
    if (offsets - slack > targets).any():
        return None, False
    ceilings, doubts = targets[rows] - weights, _doubt(weights) + doubt[rows]
    x, loosest = np.full((2, width), np.inf)
    np.minimum.at(x, columns, ceilings)
    np.minimum.at(loosest, columns, ceilings + doubts)
    is_open = offsets + slack < targets
    is_tight = ceilings - doubts <= loosest[columns]
    meets = is_open[rows] & is_tight
    ways = np.bincount(rows[meets], minlength=height)
    if not ways[is_open].all():
        return None, False
    is_held = x == -np.inf
    is_held[columns[meets & (ways[rows] == 1)]] = True
    x[x == np.inf] = 0
    near = a.where(np.isfinite(ceilings) & is_tight)
    return _unrounded(near, x, targets, is_open), bool(is_held.all())


def _are_whole(values: Array) -> bool:
    """Whether all are whole, and so small that no sum of two rounds."""
    finite = values[np.isfinite(values)]
    return bool(((finite == np.floor(finite)) & (np.abs(finite) < 2**52)).all())


def _unrounded(a: Entries, x: Array, targets: Array, is_open: Array) -> Array:
    """If rounding spoils x, try the greatest floats with which no sum passes its target."""
    rows, columns, weights, (height, width) = a
    goals = targets[rows]

    def is_exact(x: Array) -> bool:
        sums = weights + x[columns]
        ways = np.bincount(rows[sums == goals], minlength=height)
        return bool((sums <= goals).all() and ways[is_open].all())

    if is_exact(x):
        return x
    reach = np.zeros(width)
    np.maximum.at(reach, columns, 8 * np.spacing(np.abs(weights) + np.abs(goals)))
    low, high = x - reach, x + reach
    while ((low < (middle := (low + high) / 2)) & (middle < high)).any():
        passes = np.bincount(columns[weights + middle[columns] > goals], minlength=width) > 0
        low, high = np.where(passes, low, middle), np.where(passes, middle, high)
    return low if is_exact(low) else x
