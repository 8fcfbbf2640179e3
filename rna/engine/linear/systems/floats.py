"""Linear equations over R, where singular and consistent both mean "to within rounding"."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from rings import Reals, Semiring
from rna._base.arrays import Array
from rna._base.deadlines import check_deadline, run_in_child
from rna._base.errors import UndecidedError
from rna.engine.linear.systems.equations import Equations, Solutions, SparseEquations, led_by, none

# LAPACK heeds neither Ctrl-C nor a time limit, so a larger job gets a process of its own.
_QUICK_PRODUCTS = 2**31
# Each random probe underrates an inverse by this factor about once in as many tries.
_PROBES, _PROBE_MARGIN = 4, 1e3
_BALANCINGS, _SMALLEST_UNKNOWN = 24, 1e-280


def over_reals(equations: Equations) -> Solutions:
    system, freedom = _System(equations), 0
    if (x := system.plain_solution()) is None:
        is_quick = system.m.size * min(system.m.shape) <= _QUICK_PRODUCTS
        x, freedom = (
            system.careful_solution() if is_quick else run_in_child(system.careful_solution)
        )
    return none(equations) if x is None else rounded(equations, x, freedom)


def rounded(equations: Equations | SparseEquations, x: Array, freedom: int) -> Solutions:
    """Return a solution in float64 as one in the equations' own floats."""
    if not (np.abs(x) <= np.finfo(equations.scalars.dtype).max).all():
        raise _overflow()
    return led_by(equations, (x + 0).tolist(), freedom)


def rounding_of(scalars: Semiring, terms: int) -> float:
    """Bound the relative error of an entry, from storing it and from a sum of so many terms."""
    return float(4 * (np.finfo(scalars.dtype).eps + terms * np.finfo(float).eps))


def balanced(m: Any, sizes: Any, c: Array, x: Array, solve: Callable[[Any, Array], Array]) -> Array:
    """Return x if it meets even the smallest equation of a non-singular m·x = c, or a better one.

    Pivoting goes astray among rows of unlike scale. Skeel's remedy gives each terms of size 1.
    """
    rounding = rounding_of(Reals(), len(c) + 8)
    for _ in range(_BALANCINGS):
        require_finite(terms := sizes @ np.abs(x) + np.abs(c) + np.finfo(float).tiny)
        if (np.abs(c - m @ x) <= rounding * terms).all():
            return x
        check_deadline()
        rows = _scales(np.maximum(terms, sizes.sum(axis=1) * _SMALLEST_UNKNOWN))
        x = solve(rows[:, None] * m, rows * c)
    raise UndecidedError("The equations differ too much in scale. Work over Rationals().")


class _Factors(NamedTuple):
    """With its `rows` and `columns` scaled, a matrix is u·diag(singular)·v, but for rounding."""

    rows: Array
    columns: Array
    u: Array
    singular: Array
    v: Array


class _System:
    """m·x = c in float64. An entry of m may be off by `rounding` times its entry in `sizes`."""

    def __init__(self, equations: Equations) -> None:
        self.equations, (scalars, a, offsets, targets) = equations, equations[:4]
        self.m, self.c = a.astype(float), -offsets.astype(float)
        if targets is None:
            self.m[np.diag_indices(len(a))] -= 1
        else:
            self.c += targets
        require_finite(self.m, self.c)
        self.rounding = rounding_of(scalars, a.shape[1])

    @cached_property
    def sizes(self) -> Array:
        sizes = np.abs(self.equations.a, dtype=float)
        if self.equations.targets is None:
            sizes[np.diag_indices(len(sizes))] += 1
        return sizes

    @np.errstate(all="ignore")
    def plain_solution(self) -> Array | None:
        """Solve a square system, if its inverse is clearly of moderate size."""
        probes = np.random.default_rng(0).normal(size=(len(self.m), _PROBES))
        with suppress(np.linalg.LinAlgError):
            found = np.linalg.solve(self.m, np.column_stack([self.c, probes]))
            condition = np.abs(found[:, 1:]).max(initial=0) * self.sizes.sum(axis=1).max(initial=0)
            if condition * self.rounding * _PROBE_MARGIN < 1:
                return self._balanced(found[:, 0])
        return None

    @np.errstate(all="ignore")
    def careful_solution(self) -> tuple[Array | None, int]:
        """Return a solution, if there is one, and the dimension of the kernel."""
        if (inverse := self._sure_inverse()) is None:
            plain = partial(self._factored, np.zeros(self.m.shape[1]))
            x, freedom = self._least_squares(self.equations.once("factored", plain))
            if x is None and (magnitudes := self._rough_magnitudes()) is not None:
                return self._least_squares(self._factored(magnitudes))
            return x, freedom
        x = inverse @ self.c
        return self._balanced(x + inverse @ (self.c - self.m @ x)), 0

    def _balanced(self, x: Array) -> Array:
        return balanced(self.m, self.sizes, self.c, x, np.linalg.solve)

    def _sure_inverse(self) -> Array | None:
        """Return m's inverse, if no rounding of its entries could make it singular.

        That is so if |m⁻¹|·sizes has a spectral radius under 1 / rounding. Singular values would
        not do: a long chain of nodes that each double has a tiny one, yet just one fixed point.
        """
        try:
            inverse = np.linalg.inv(self.m)
        except np.linalg.LinAlgError:
            return None
        require_finite(inverse)
        magnitudes, v = np.abs(inverse), np.ones(len(inverse))
        for _ in range(8):
            image = magnitudes @ (self.sizes @ v)
            if (image * self.rounding < v).all():
                return inverse
            v = image / image.max()
        return None

    def _rough_magnitudes(self) -> Array | None:
        """Solve a nearby square system. In its units, a chain that doubles is far from singular."""
        with suppress(np.linalg.LinAlgError):
            if len(self.m) == self.m.shape[1]:
                nudges = np.diag(self.sizes.diagonal() * self.rounding**0.5)
                x = np.linalg.solve(self.m - nudges, self.c)
                return np.abs(x) if np.isfinite(x).all() else None
        return None

    def _factored(self, magnitudes: Array) -> _Factors:
        """Take each unknown in units of its magnitude, if it has one."""
        m, units = self.m, 1 / _scales(magnitudes)
        rows = _scales((self.sizes * units).max(axis=1, initial=0))
        columns = _scales((rows[:, None] * self.sizes).max(axis=0, initial=0))
        if magnitudes.any():
            columns = np.where(magnitudes, units, columns)
        u, singular, v = np.linalg.svd(rows[:, None] * m * columns, full_matrices=False)
        sizes = rows[:, None] * self.sizes * columns
        norm = np.sqrt(sizes.sum(axis=0).max(initial=0) * sizes.sum(axis=1).max(initial=0))
        kept = singular > self.rounding * norm
        return _Factors(rows, columns, u[:, kept], singular[kept], v[kept])

    def _least_squares(self, factors: _Factors) -> tuple[Array | None, int]:
        (rows, columns, u, singular, v), x = factors, np.zeros(self.m.shape[1])
        for _ in ("solve", "refine"):
            x += columns * (rows * (self.c - self.m @ x) @ u / singular @ v)
        return x if self._is_met(x, rows, u) else None, len(x) - len(singular)

    def _is_met(self, x: Array, rows: Array, image: Array) -> bool:
        """Whether rounding explains the misses that lie outside the span of `image`'s columns.

        Each equation is judged by those that it depends on, so a large one excuses no other.
        """
        (scalars, a, offsets, targets), tolerance = self.equations[:4], self.equations.tolerance
        misses = rows * (self.c - self.m @ x)
        misses -= image @ (misses @ image)
        terms = self.sizes @ np.abs(x) + np.abs(offsets) + np.abs(self.c)
        own = rows * (4 * self.rounding * terms + tolerance)
        slack = own + self.rounding * own.max(initial=0)
        # No x changes the misses' product with these, so together they may be too large as well.
        if not (tolerance and misses @ misses > np.abs(misses) @ slack):
            slack += np.abs(image) @ (own @ np.abs(image))
        doubtful = np.abs(misses) > slack
        if targets is None or not doubtful.any():
            return not doubtful.any()
        # Targets come from a computation of their own, so they need only be close.
        units = _scales(terms.clip(max=1))
        found, wanted = (units * (offsets + a @ x))[doubtful], (units * targets)[doubtful]
        return all(map(scalars.close, found.tolist(), wanted.tolist()))


def _scales(sizes: Array) -> Array:
    """Return powers of two, which round nothing, that bring these sizes near to 1."""
    return np.asarray(np.ldexp(1.0, -np.frexp(sizes)[1].clip(-1000, 1000)))


def require_finite(*arrays: Array) -> None:
    if not all(np.isfinite(array).all() for array in arrays):
        raise _overflow()


def _overflow() -> UndecidedError:
    return UndecidedError("The equations' numbers outgrow the floats. Work over Rationals().")
