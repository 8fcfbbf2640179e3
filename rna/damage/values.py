"""What a fault does to an element: noise where elements have a size, and otherwise a swap."""

from __future__ import annotations

import math
from fractions import Fraction
from typing import Any

import numpy as np

import rings
from rings import Semiring
from rings.coordinates import scalars_of
from rna._base.arrays import Array
from rna._base.errors import NetworkError
from rna._base.limits import require_number
from rna.engine.lowering import join, split

_SIZED = rings.Reals | rings.Integers | rings.Rationals | rings.MaxPlus | rings.MinPlus
_REDRAWS = 200


def has_size(ring: Semiring) -> bool:
    return isinstance(scalars_of(ring), _SIZED)


def read_scale(ring: Semiring, scale: Any) -> float:
    if scale is None:
        return 1.0
    if not has_size(ring):
        raise NetworkError(f"Elements of {ring} have no size to scale. Set fraction instead.")
    require_number(scale, "scale")
    return float(scale)


def disturbed(
    ring: Semiring, values: Array, places: Array, scale: float, rng: np.random.Generator
) -> Array:
    """Return a copy of a vector of elements, changed at some places."""
    if not len(places):
        return values.copy()
    if has_size(ring):
        changed = _noisy(ring, split(ring, values), places, scale, rng)
    else:
        changed = _redrawn(ring, values[places], rng)
    values = values.astype(np.result_type(values, changed))
    values[places] = changed
    return values


def _noisy(
    ring: Semiring, coordinates: Array, places: Array, scale: float, rng: np.random.Generator
) -> Array:
    scalars, old = scalars_of(ring), coordinates[places]
    # The zero of a tropical ring is infinite, and stays so.
    sizes = np.abs(coordinates if ring.is_exact else coordinates[np.isfinite(coordinates)])
    largest = sizes.max(initial=0) or 1
    spread = scale * math.sqrt(np.mean((sizes / largest).astype(float) ** 2) if sizes.size else 0)
    noise = rng.normal(0, spread, old.shape)
    if not ring.is_exact:
        return join(ring, (old + noise * largest).astype(old.dtype))
    if old.dtype != object and int(largest) * (1 + np.abs(noise).max()) < 2**52:
        return join(ring, old + np.rint(noise * largest).astype(np.int64))
    # Six digits keep denominators small.
    unit = Fraction(largest if old.dtype == object else int(largest)) / 10**6
    steps = (round(10**6 * step) * unit for step in noise.flat)
    sums = [a + step for a, step in zip(old.ravel().tolist(), steps, strict=True)]
    exact = list(map(round, sums)) if isinstance(scalars, rings.Integers) else sums
    return join(ring, scalars.from_elements(exact).reshape(old.shape))


def _redrawn(ring: Semiring, old: Array, rng: np.random.Generator) -> Array:
    """Draw for each element another, as the ring samples."""
    new, again = old.astype(np.result_type(old, ring.dtype)), np.arange(len(old))
    for _ in range(_REDRAWS):
        drawn = ring.sample_array(rng, len(again))
        new = new.astype(np.result_type(new, drawn), copy=False)
        new[again] = drawn
        again = again[(drawn == old[again]).reshape(len(again), -1).all(axis=1)]
        if not len(again):
            break
    return new


def other_letters(letters: Array, old: Array, rng: np.random.Generator) -> Array:
    """Draw for each value another letter, uniformly, if the alphabet has one."""
    picks = rng.integers(max(len(letters) - 1, 1), size=len(old))
    # Drawing from all but the last, and letting that stand in for the value itself, is uniform.
    picks[same(letters[picks], old)] = len(letters) - 1
    return np.asarray(letters[picks])


def same(a: Array, b: Array) -> Array:
    """Return which items of two vectors of elements agree, floats within rounding."""
    equal = np.isclose(a, b, rtol=1e-6, atol=0) if a.dtype.kind in "fc" else a == b
    return np.asarray(np.all(equal, axis=tuple(range(1, a.ndim))), bool)
