"""Inverses in an algebra, by solving the linear system a·x = 1 in coordinates."""

from __future__ import annotations

import contextlib
from fractions import Fraction
from typing import Any

import numpy as np

from rings._arrays import Array
from rings._carrier import Element
from rings.base import Ring, Semiring
from rings.exact import Integers, Rationals
from rings.floats import Reals
from rings.modular import IntegersMod
from rings.symbolic import Symbolic, load_sympy


def _solve_floats(matrix: Array, target: tuple[Any, ...]) -> list[Any]:
    solution = np.linalg.solve(matrix.astype(float), np.array(target))
    # Rounding can hide a zero pivot; then the equations hold only by cancelling noise.
    if (np.abs(matrix) @ np.abs(solution)).max() * np.finfo(matrix.dtype).eps > 0.01:
        raise ZeroDivisionError
    return list(solution.tolist())


def _solve_rationals(matrix: Array, target: tuple[Any, ...]) -> list[Any]:
    """Solve over Q. This serves Z/n too, where a unit's determinant is prime to n.

    FLINT would abort the process if it were asked to eliminate modulo a composite number.
    """
    import flint

    def exact(rows: list[list[Any]]) -> Any:
        return flint.fmpq_mat([[flint.fmpq(c.numerator, c.denominator) for c in r] for r in rows])

    solution = exact(matrix.tolist()).solve(exact([[c] for c in target]))
    return [Fraction(int(c.p), int(c.q)) for c in solution.entries()]


def _solve_symbols(matrix: Array, target: tuple[Any, ...]) -> list[Any]:
    sympy = load_sympy()
    return list(map(sympy.cancel, sympy.Matrix(matrix).LUsolve(sympy.Matrix(target))))


_SOLVERS = (
    ((Reals,), _solve_floats),
    ((Integers, Rationals, IntegersMod), _solve_rationals),
    ((Symbolic,), _solve_symbols),
)


def solve_for_inverse(ring: Ring, a: Element) -> Element:
    """Return the two-sided inverse of a, in a ring with coordinates, or raise `RingError`."""
    coordinates = ring.coordinates
    assert coordinates is not None
    base = coordinates.base
    solve = next((solver for kinds, solver in _SOLVERS if isinstance(base, kinds)), None)
    if solve is None:
        return Semiring.inverse(ring, a)
    with contextlib.suppress(ValueError, ZeroDivisionError):
        solution = solve(coordinates.products(a).T, coordinates.one)
        b = coordinates.element([base.convert(c) for c in solution])
        if not ring.is_exact or ring.eq(ring.mul(b, a), ring.one):
            return b
    raise ring._no_inverse(a, "it is a zero divisor" if ring.size else "it is not a unit")
