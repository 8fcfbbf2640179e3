"""Temperatures for annealing, from the barriers that surround a problem's local minima."""

from __future__ import annotations

import numpy as np

from rna._base.arrays import Array

# How often uphill flips succeed where cooling starts, where it turns to a quench, and at its end.
_HOT_RATE, _COLD_RATE, _FROZEN_RATE = 0.1, 4e-3, 1e-5
_MOST_FOR_THE_HEAD, _FOR_THE_TAIL = 0.3, 0.2
# Costs this many times apart are of two scales, if the lower has this share of them.
_VOID, _LEAST_SHARE = 10, 0.05


def cooling(gaps: Array, sweeps: int) -> Array:
    """Return a temperature for each sweep, given what flips cost near some local minima.

    Most sweeps go where the bulk of the nodes freeze. A head serves nodes that are bound far more
    tightly than those, and a tail the loosest. Scaling the gaps scales the result alike.

    >>> cooling(np.array([4.0, 8.0]), 10).round(1)
    array([2.6, 2.3, 2. , 1.7, 1.5, 1.2, 1. , 0.8, 0.8, 0.4])
    """
    gaps = np.sort(gaps[gaps > 0])
    if not len(gaps):
        return np.zeros(sweeps)
    voids = 1 + np.flatnonzero(gaps[1:] > _VOID * gaps[:-1])
    voids = voids[voids > _LEAST_SHARE * len(gaps)]
    if len(voids):
        # Nothing happens between a penalty's scale and a reward's, so each is cooled in turn.
        split, early = voids[0], 2 * sweeps // 3
        return np.concatenate([cooling(gaps[split:], early), cooling(gaps[:split], sweeps - early)])
    hot = _temperature_at(_HOT_RATE, gaps, gaps)
    cold, frozen = (
        _temperature_at(r, gaps, np.ones_like(gaps)) for r in (_COLD_RATE, _FROZEN_RATE)
    )
    top = max(gaps.max() / 6, hot)
    head = int(min(0.2 * np.log(top / hot), _MOST_FOR_THE_HEAD) * sweeps)
    tail = int(_FOR_THE_TAIL * sweeps)
    body = np.linspace(cold**0.5, hot**0.5, sweeps - head - tail)[::-1] ** 2
    return np.concatenate([np.geomspace(top, hot, head), body, np.geomspace(cold, frozen, tail)])


def _temperature_at(rate: float, gaps: Array, weights: Array) -> float:
    """Return the T at which the weighted mean of exp(−gap/T) is `rate`."""
    low, high = (float(gap / -np.log(rate)) for gap in (gaps.min(), gaps.max()))
    while high > 1.02 * low:
        middle = (low * high) ** 0.5
        if np.exp(-gaps / middle) @ weights > rate * weights.sum():
            high = middle
        else:
            low = middle
    return high
