"""Linear equations over SymPy's expressions and domains."""

from __future__ import annotations

from typing import Any

import rings
from rings.domains import SymPyDomain
from rna._base.deadlines import run_with_alarm
from rna._base.errors import UndecidedError
from rna.engine.linear.matrices import is_prime
from rna.engine.linear.systems.elimination import by_units
from rna.engine.linear.systems.equations import Equations, Solutions, led_by, none


def over_symbols(equations: Equations) -> Solutions:
    """Solve in the field of fractions, so that a symbol stands for a value that is not special."""
    ring = equations.scalars
    if isinstance(ring, rings.Symbolic):
        n = ring.characteristic
        if ring.modulus or (n and not is_prime(n)):
            return by_units(equations)
    x, freedom = run_with_alarm(_solution, equations)
    return none(equations) if x is None else led_by(equations, x, freedom)


def _solution(equations: Equations) -> tuple[list[Any] | None, int]:
    ring, augmented = equations.scalars, _augmented(equations)
    domain, width = augmented.domain, augmented.shape[1] - 1
    reduced, denominator, pivots = augmented.rref_den()
    if width in pivots:
        return None, 0
    x, freedom = [domain.zero] * width, width - len(pivots)
    for row, column in enumerate(pivots):
        x[column], remainder = domain.div(reduced[row, width].element, denominator)
        if remainder:
            return _whole_solution(augmented) if freedom else None, freedom
    return [ring.convert(domain.to_sympy(value)) for value in x], freedom


def _augmented(equations: Equations) -> Any:
    import sympy
    from sympy.polys.matrices import DomainMatrix

    ring, (m, c) = equations.scalars, equations.rearranged()
    shape = len(m), m.shape[1] + 1
    rows = [[*row, last] for row, last in zip(m.tolist(), c.tolist(), strict=True)]
    if isinstance(ring, SymPyDomain):
        matrix = DomainMatrix(rows, shape, ring.domain)
    elif ring.characteristic:
        parts = [part for row in rows for entry in row for part in entry.as_numer_denom()]
        unused = sympy.Dummy()
        symbols = sympy.parallel_poly_from_expr([unused, *parts])[1].gens
        field = sympy.GF(ring.characteristic).frac_field(*symbols)
        matrix = DomainMatrix([list(map(field.from_sympy, row)) for row in rows], shape, field)
    else:
        matrix = DomainMatrix.from_list_sympy(*shape, rows).to_field()
    if not matrix.domain.is_Exact:
        raise UndecidedError(
            f"The equations over {ring} hold rounded floats, so a zero cannot be told from a "
            "small number. Give those as fractions, or work over Reals()."
        )
    return matrix


def _whole_solution(augmented: Any) -> list[Any] | None:
    """Solve without fractions, by Smith's form s·m·t."""
    from sympy.polys.matrices import DomainMatrix
    from sympy.polys.matrices.normalforms import smith_normal_decomp

    domain, width = augmented.domain, augmented.shape[1] - 1
    if not domain.is_PID:
        raise UndecidedError(
            f"The equations have infinitely many solutions in fractions. Ideals of {domain} may "
            "need several generators, so elimination cannot tell whether one has no denominator. "
            "Work over its field of fractions."
        )
    form, s, t = smith_normal_decomp(augmented[:, :width])
    y = [[domain.zero] for _ in range(width)]
    for row, (goal,) in enumerate((s * augmented[:, width:]).to_list()):
        if goal:
            y[row][0], remainder = domain.div(goal, form[row, row].element)
            if remainder:
                return None
    return [value for (value,) in (t * DomainMatrix(y, (width, 1), domain)).to_list()]
