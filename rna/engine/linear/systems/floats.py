"""Linear equations over R, where singular and consistent both mean "to within rounding"."""

from __future__ import annotations

import numpy as np

from rna._base.arrays import Array
from rna._base.deadlines import run_in_child
from rna._base.errors import UndecidedError
from rna.engine.linear.systems.equations import Equations, Solutions, led_by, none

# LAPACK heeds neither Ctrl-C nor a time limit, so a larger job gets a process of its own.
_QUICK_PRODUCTS = 2**31


def over_reals(equations: Equations) -> Solutions:
    height, width = equations.a.shape
    is_quick = height * width * min(height, width) <= _QUICK_PRODUCTS
    x, freedom = _solution(equations) if is_quick else run_in_child(_solution, equations)
    return none(equations) if x is None else led_by(equations, x.tolist(), freedom)


@np.errstate(all="ignore")
def _solution(equations: Equations) -> tuple[Array | None, int]:
    scalars, a, offsets, targets, _ = equations
    m, sizes, offsets = a.astype(float), np.abs(a, dtype=float), offsets.astype(float)
    if is_fixed := targets is None:
        # Each entry of a − 1 is only as accurate as the two numbers that it came from.
        m, sizes = m - np.eye(len(m)), sizes + np.eye(len(m))
    goals = np.zeros(len(m)) if targets is None else targets.astype(float)
    _require_finite(m, offsets, goals)
    rounding = 4 * (np.finfo(scalars.dtype).eps + m.shape[1] * np.finfo(float).eps)
    if (inverse := _sure_inverse(m, sizes, rounding)) is not None:
        x = np.linalg.solve(m, goals - offsets)
        x += inverse @ (goals - offsets - m @ x)
        _require_finite(x.astype(scalars.dtype))
        return x + 0, 0

    rows = _scales(sizes.max(axis=1, initial=0))
    columns = _scales((rows[:, None] * sizes).max(axis=0, initial=0))
    u, singular, v = np.linalg.svd(rows[:, None] * m * columns, full_matrices=False)
    sizes = rows[:, None] * sizes * columns
    kept = singular > rounding * np.sqrt(sizes.sum(0).max(initial=0) * sizes.sum(1).max(initial=0))
    x = np.zeros(m.shape[1])
    for _ in range(2):
        misses = rows * (goals - offsets - m @ x)
        x += columns * (misses @ u[:, kept] / singular[kept] @ v[kept])
    _require_finite(x.astype(scalars.dtype))
    found, wanted = (offsets + a @ x, x) if is_fixed else (offsets + m @ x, goals)
    slack = 4 * rounding * (sizes @ np.abs(x / columns)).max(initial=0)
    doubtful = rows * np.abs(found - wanted) > slack
    if not all(map(scalars.close, found[doubtful].tolist(), wanted[doubtful].tolist())):
        return None, 0
    return x + 0, len(x) - int(kept.sum())


def _sure_inverse(m: Array, sizes: Array, rounding: float) -> Array | None:
    """Return m's inverse, if no rounding of its entries could make it singular.

    That is so if |m⁻¹|·sizes has a spectral radius under 1 / rounding. Singular values would not
    do: a long chain of nodes that each double has a tiny one, and yet just one fixed point.
    """
    try:
        inverse = np.linalg.inv(m)
    except np.linalg.LinAlgError:
        return None
    _require_finite(inverse)
    magnitudes, v = np.abs(inverse), np.ones(len(m))
    for _ in range(8):
        image = magnitudes @ (sizes @ v)
        if (image * rounding < v).all():
            return inverse
        v = image / image.max()
    return None


def _scales(sizes: Array) -> Array:
    """Return powers of two, which round nothing, that bring these sizes near to 1."""
    return np.asarray(np.ldexp(1.0, -np.frexp(sizes)[1].clip(-1000, 1000)))


def _require_finite(*arrays: Array) -> None:
    if not all(np.isfinite(array).all() for array in arrays):
        raise UndecidedError("The equations' numbers outgrow the floats. Work over Rationals().")
