"""Linear equations over Z/n, Q and Z."""

from __future__ import annotations

from collections.abc import Callable
from fractions import Fraction
from functools import partial
from typing import TypeVar

import numpy as np

from rna._base.arrays import Array
from rna._base.deadlines import run_in_child
from rna.engine.linear import matrices
from rna.engine.linear.systems.equations import Equations, Solutions, led_by, none

T = TypeVar("T")
# The most entries that FLINT is given in this process, where Ctrl-C cannot stop it.
_QUICK_ELIMINATION, _QUICK_LATTICE = 2**14, 2**11


def over_residues(equations: Equations) -> Solutions:
    n, (m, c) = equations.scalars.size or 0, equations.rearranged()
    system = equations.once("eliminated", lambda: matrices.System(matrices.residues(m, n), n))
    if (first := system.solution(matrices.residues(c, n))) is None:
        return none(equations)
    return Solutions(system.kernel.size, partial(system.kernel.members, first[None]))


def over_rationals(equations: Equations) -> Solutions:
    x, rank = _stoppable(_rational_solution, _augmented(equations), _QUICK_ELIMINATION)
    return none(equations) if x is None else led_by(equations, x, len(x) - rank)


def over_integers(equations: Equations) -> Solutions:
    augmented = _augmented(equations)
    x, rank = _stoppable(_rational_solution, augmented, _QUICK_ELIMINATION)
    if x is not None and rank < len(x):
        small = _stoppable(_small_integer_solution, augmented, _QUICK_LATTICE)
        return none(equations) if small is None else led_by(equations, small, len(x) - rank)
    if x is None or any(value.denominator > 1 for value in x):
        return none(equations)
    return led_by(equations, [value.numerator for value in x], 0)


def _augmented(equations: Equations) -> Array:
    return np.column_stack([side.astype(object) for side in equations.rearranged()])


def _stoppable(function: Callable[[Array], T], augmented: Array, quick: int) -> T:
    is_quick = max(augmented.size, augmented.shape[1] ** 2 // 4) <= quick
    return function(augmented) if is_quick else run_in_child(function, augmented)


def _rational_solution(augmented: Array) -> tuple[list[Fraction] | None, int]:
    """Return the solution whose free unknowns are 0, if there is one, and the rank."""
    reduced, rank = matrices.rational_matrix(augmented).rref()
    width, column = augmented.shape[1] - 1, 0
    x = [Fraction(0)] * width
    for row in range(rank):
        while not reduced[row, column]:
            column += 1
        if column == width:
            return None, rank
        x[column] = Fraction(int(reduced[row, width].p), int(reduced[row, width].q))
    return x, rank


def _small_integer_solution(augmented: Array) -> list[int] | None:
    """Seek a vector (0, 1, −x) in the lattice of all (t·c − m·x, t, −x), with x reversed."""
    import flint

    reduced, _, rank = flint.fmpz_mat(augmented.tolist()).rref()
    rows, width = matrices.from_flint(reduced)[:rank], augmented.shape[1] - 1
    rows //= np.gcd.reduce(rows, axis=1, initial=0)[:, None]
    lattice = np.hstack([rows.T, np.eye(width + 1, dtype=object)[:, ::-1]])
    # Hermite's form decides it. Its row with a pivot under t has the least t > 0.
    form = matrices.from_flint(flint.fmpz_mat(lattice.tolist()).hnf())[rank:, rank:]
    if form[0, 0] != 1:
        return None
    # With t made costly, LLL shortens that row by the kernel, and leaves its t at ±1.
    form[0, 0] = weight = int(abs(form).max()) * width << width
    short = matrices.from_flint(flint.fmpz_mat(form.tolist()).lll())
    t, *x = next(row for row in short if row[0]).tolist()
    return [-value * (t // weight) for value in reversed(x)]
