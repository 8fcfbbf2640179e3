"""Linear separability, decided exactly: by integer weights, or by a proof that there are none."""

from __future__ import annotations

import math
from collections.abc import Hashable, Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from rna._base.arrays import Array, magnitude
from rna._base.deadlines import check_deadline
from rna.activations import Activation, Heaviside, Sign
from rna.learning.verdicts import Certificate

Step = Heaviside | Sign
Mixture = dict[int, Fraction]


def is_step(activation: Activation | None) -> bool:
    """Whether it is a threshold with two values."""
    return isinstance(activation, Step) and activation.at_zero in (1, activation.below)


def whole_numbers(values: Array) -> tuple[Array, int]:
    """Return integers, and the denominator by which they are exactly these numbers."""
    if values.dtype.kind in "iu":
        return values.astype(np.int64), 1
    if values.dtype != object:
        if (values == values.round()).all() and magnitude(values) < 2**53:
            return values.astype(np.int64), 1
        fractions, exponents = np.frexp(values.astype(float))
        least = min(int(exponents.min()), 53)
        digits = np.ldexp(fractions, 53).astype(np.int64).astype(object)
        return digits << (exponents - least).astype(object), 1 << (53 - least)
    ratios = [value.as_integer_ratio() for value in values.ravel().tolist()]
    common = math.lcm(*{bottom for _, bottom in ratios})
    whole = np.array([top * (common // bottom) for top, bottom in ratios], object)
    return narrowed(whole.reshape(values.shape)), common


def narrowed(integers: Array) -> Array:
    return integers.astype(np.int64) if magnitude(integers) < 2**53 else integers


def exact_product(a: Array, b: Array) -> Array:
    fits = magnitude(a) * magnitude(b) * len(b) < 2**63
    kind = np.int64 if fits and max(magnitude(a), magnitude(b)) < 2**63 else object
    return np.asarray(a.astype(kind, copy=False) @ b.astype(kind, copy=False))


def separate(
    features: Array, offsets: Array | None, fires: Array, step: Step
) -> list[Fraction] | Mixture:
    """Return weights for which step(features·weights + offsets) fires just where it should.

    If there are none, return positive coefficients of the cases that show it. All are integers, and
    the offsets allow for the step's threshold.
    """
    strict = ~fires if step.at_zero == 1 else fires
    if offsets is None and ((features == features[0]) & (features != 0)).all(axis=0).any():
        # A bias can always break the ties, and a margin on both sides survives rounding.
        strict = np.ones_like(fires)
    rows = features if offsets is None else np.column_stack([features, offsets])
    rows = np.where(fires[:, None], rows, -rows)
    if offsets is not None:  # The offsets get a weight too, which must be positive.
        last = np.arange(rows.shape[1]) == features.shape[1]
        rows, strict = np.vstack([rows, last.astype(np.int64)]), np.append(strict, True)
    answer = _alternative(narrowed(rows), strict)
    if isinstance(answer, dict):
        return {case: share for case, share in answer.items() if case < len(fires)}
    unit = 1 if offsets is None else answer.pop()
    return [Fraction(weight, unit) for weight in answer]


def certificate_of(
    node: Hashable, mixture: Mixture, fires: Array, rows: Sequence[int]
) -> Certificate:
    total = sum(share for case, share in mixture.items() if fires[case]) or sum(mixture.values())
    sides = (
        {
            int(rows[case]): share / total
            for case, share in sorted(mixture.items())
            if fires[case] == side
        }
        for side in (True, False)
    )
    return Certificate(node, *sides)


def _alternative(rows: Array, strict: Array) -> list[int] | Mixture:
    """Return w with rows·w ≥ strict, or else λ ≥ 0 with λ·rows = 0 and λ·strict = 1 (Motzkin).

    Both come from the point nearest to (0, …, 0, 1) in the cone of the (row, strict). Floats
    propose it, and only exact arithmetic is believed.
    """
    from scipy.optimize import nnls

    if not strict.any():
        return [0] * rows.shape[1]
    cone = np.column_stack([rows, strict.astype(np.int64)])
    peaks = np.maximum(np.abs(cone).max(axis=0), 1)
    goal = np.append(np.zeros(rows.shape[1]), 1)
    scaled = (cone / peaks).astype(float).T
    try:
        shares, distance = nnls(scaled, goal, maxiter=30 * sum(scaled.shape))
    except RuntimeError:
        return _nearest(cone, {})
    if distance > 1e-9 and rows.shape[1] and magnitude(peaks) < 2**400:
        spans = peaks[:-1].astype(float)
        direction = (scaled @ shares)[:-1] / spans
        direction /= np.abs(direction).max() or 1
        # The smallest weights that work are the most readable.
        for size in (
            1,
            2,
            3,
            4,
            5,
            6,
            *(2.0**b for b in range(3, 52 + int(spans.max()).bit_length())),
        ):
            weights = (direction * size).round()
            if ((weights * spans) @ scaled[:-1] >= strict - 0.5).all():
                whole = list(map(int, weights))
                if (exact_product(rows, np.array(whole, object)) >= strict).all():
                    return whole
    used = np.flatnonzero(shares > 1e-12 * shares.max()).tolist()
    return _nearest(cone, {case: Fraction(shares[case]) for case in used})


def _nearest(cone: Array, shares: Mixture) -> list[int] | Mixture:
    """Carry on Lawson and Hanson's active-set method exactly, from some positive shares."""
    import flint

    while True:
        check_deadline()
        used, residual = list(shares), np.zeros(cone.shape[1], object)
        residual[-1] = 1
        if used:
            basis = flint.fmpz_mat(cone[used].tolist())
            wanted = flint.fmpz_mat(len(used), 1, cone[used, -1].tolist())
            try:
                tops, bottom = (basis * basis.transpose()).solve(wanted).numer_denom()
            except ZeroDivisionError:  # Rounding made dependent rows look independent.
                shares = {}
                continue
            whole: list[Any] = list(map(int, tops.entries()))
            aim = {case: Fraction(top, int(bottom)) for case, top in zip(used, whole, strict=True)}
            if min(whole) <= 0:
                step = min(shares[c] / (shares[c] - aim[c]) for c in used if aim[c] <= 0)
                moved = {c: shares[c] + step * (aim[c] - shares[c]) for c in used}
                shares = {case: share for case, share in moved.items() if share > 0}
                continue
            shares = aim
            residual = residual * int(bottom) - exact_product(cone[used].T, np.array(whole, object))
        if not residual.any():
            return shares
        pulls = exact_product(cone, residual)
        if pulls.max() <= 0:
            common = math.gcd(*residual[:-1]) or 1
            return [-int(part) // common for part in residual[:-1]]
        shares[int(pulls.argmax())] = Fraction(0)
