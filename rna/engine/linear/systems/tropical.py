"""Linear equations over max-plus. Those over min-plus are negated."""

from __future__ import annotations

import numpy as np

import rings
from rna._base.arrays import Array
from rna._base.deadlines import check_deadline
from rna.engine.linear.circuit_means import best_means
from rna.engine.linear.systems.equations import Equations, Solutions, led_by, none

_ROUNDING = 4 * np.finfo(float).eps


def over_tropical(equations: Equations) -> Solutions:
    scalars, a, offsets, targets, _ = equations
    sign = 1 if isinstance(scalars, rings.MaxPlus) else -1
    if targets is None:
        x, is_unique = _least_fixed_point(sign * a, sign * offsets)
    else:
        x, is_unique = _greatest_solution(sign * a, sign * offsets, sign * targets)
    if x is None:
        return none(equations)
    return led_by(equations, (sign * x + 0).tolist(), 0)._replace(size=1 if is_unique else np.inf)


def _doubt(values: Array) -> Array:
    """Bound how far each value may have been rounded. Whole numbers are taken as meant."""
    return np.where(values == np.floor(values), 0, _ROUNDING * np.abs(values))


def _least_fixed_point(a: Array, offsets: Array) -> tuple[Array | None, bool]:
    """Solve x = a ⊗ x ⊕ offsets.

    Nothing upstream of a positive circuit can be finite. Any other circuit of weight 0 can hold
    every large enough value, which makes infinitely many solutions.
    """
    targets, sources = np.nonzero(np.isfinite(a))
    weights = a[targets, sources]
    doubt = _doubt(weights)
    lowest = highest = np.array(best_means(len(a), targets, sources, weights - doubt)[0])
    if (lowest[np.isfinite(offsets)] > 0).any():
        return None, False
    if doubt.any():
        highest = np.array(best_means(len(a), targets, sources, weights + doubt)[0])
    x = offsets
    for _ in range(len(a)):
        check_deadline()
        before, x = x, offsets.copy()
        np.maximum.at(x, targets, weights + before[sources])
        if (x == before).all():
            break
    return x, not ((lowest <= 0) & (highest >= 0)).any()


@np.errstate(invalid="ignore")
def _greatest_solution(a: Array, offsets: Array, targets: Array) -> tuple[Array | None, bool]:
    """Solve a ⊗ x ⊕ offsets = targets, by residuation.

    Each unknown goes as high as every equation lets it, so if that leaves one unmet, so does any x.
    An unknown may be lowered, unless some equation is met by it alone.
    """
    slack = _doubt(offsets) + _doubt(targets)
    if (offsets - slack > targets).any():
        return None, False
    ceilings = np.where(np.isfinite(a), targets[:, None] - a, np.inf)
    doubts = _doubt(a) + _doubt(targets)[:, None]
    x, loosest = (bounds.min(axis=0, initial=np.inf) for bounds in (ceilings, ceilings + doubts))
    meets = np.isfinite(ceilings) & (ceilings - doubts <= loosest)
    meets = meets[offsets + slack < targets]
    if not meets.any(axis=1).all():
        return None, False
    is_held = meets[meets.sum(axis=1) == 1].any(axis=0) | (x == -np.inf)
    return np.where(x == np.inf, 0, x), bool(is_held.all())
