"""Inverses in an algebra, by solving the linear system a·x = 1 in coordinates."""

from __future__ import annotations

import contextlib
from fractions import Fraction
from typing import Any

import numpy as np

from rings._arrays import Array
from rings._carrier import Element
from rings._polynomials import multiply
from rings.base import Ring, Semiring
from rings.coordinates import Coordinates
from rings.errors import RingError
from rings.exact import Integers, Rationals
from rings.floats import Reals
from rings.modular import IntegersMod
from rings.symbolic import Symbolic, load_sympy

MAX_DIVISION_FREE = 64
"""The most coordinates for an inverse without division, which takes d⁴ operations."""


def _solve_floats(matrix: Array, target: tuple[Any, ...]) -> list[Any]:
    noise, matrix = 100 * np.finfo(matrix.dtype).eps, matrix.astype(float)
    solution = np.linalg.solve(matrix, np.array(target))
    # Rounding can hide a zero pivot. Large terms that cancel are a sign of that, and the spectral
    # radius tells it from a matrix that is only badly scaled.
    if (np.abs(matrix) @ np.abs(solution)).max() * noise > 1:
        growth = np.abs(np.linalg.inv(matrix)) @ np.abs(matrix)
        if np.abs(np.linalg.eigvals(growth)).max() * noise > 1:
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


def _characteristic_polynomial(base: Ring, rows: list[list[Element]]) -> list[Element]:
    """Return det(x − M), highest coefficient first, by Berkowitz's recurrence."""
    polynomial = [base.one]
    for k, row in enumerate(rows):
        corner, column = [r[:k] for r in rows[:k]], [r[k] for r in rows[:k]]
        factor = [base.one, base.neg(row[k])]
        for _ in range(k):
            factor.append(base.neg(base.dot(row[:k], column)))
            column = [base.dot(r, column) for r in corner]
        polynomial = multiply(base, factor, polynomial)[: k + 2]
    return polynomial


def _solve_without_division(base: Ring, matrix: Array, target: tuple[Any, ...]) -> list[Any]:
    """Solve by the Cayley–Hamilton theorem, which needs the inverse of the determinant alone."""
    rows = [base.to_elements(row) for row in matrix]
    *leading, constant = _characteristic_polynomial(base, rows)
    scale = base.neg(base.inverse(constant))
    x = [base.zero] * len(rows)
    for c in leading:
        x = [base.dot([*row, c], [*x, t]) for row, t in zip(rows, target, strict=True)]
    return [base.mul(scale, entry) for entry in x]


_SOLVERS = (
    ((Reals,), _solve_floats),
    ((Integers, Rationals, IntegersMod), _solve_rationals),
    ((Symbolic,), _solve_symbols),
)


def _inverse_over_any_base(ring: Ring, coordinates: Coordinates, a: Element) -> Element:
    base = coordinates.base
    if coordinates.dimension <= MAX_DIVISION_FREE:
        try:
            matrix = coordinates.products(a).swapaxes(0, 1)
            b = coordinates.element(_solve_without_division(base, matrix, coordinates.one))
        except RingError as error:
            if base.is_commutative:
                raise RingError(
                    f"an inverse of a in {ring} needs one of the determinant of x ↦ ax, and {error}"
                ) from None
        else:  # A user's base may not commute, and then determinants prove nothing.
            if ring.close(ring.mul(a, b), ring.one) and ring.close(ring.mul(b, a), ring.one):
                return b
    return Semiring.inverse(ring, a)


def solve_for_inverse(ring: Ring, a: Element) -> Element:
    """Return the two-sided inverse of a, in a ring with coordinates, or raise `RingError`."""
    coordinates = ring.coordinates
    assert coordinates is not None
    base = coordinates.base
    solve = next((solver for kinds, solver in _SOLVERS if isinstance(base, kinds)), None)
    if solve is None:
        return _inverse_over_any_base(ring, coordinates, a)
    with contextlib.suppress(ValueError, ZeroDivisionError):
        solution = solve(coordinates.products(a).T, coordinates.one)
        b = coordinates.element([base.convert(c) for c in solution])
        if not ring.is_exact or ring.eq(ring.mul(b, a), ring.one):
            return b
    raise ring._no_inverse(a, "it is a zero divisor" if ring.size else "it is not a unit")
