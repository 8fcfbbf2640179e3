"""Linear equations over a ring of which only its operations are known."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from itertools import product
from typing import Any

from rings import Ring, RingError
from rna._base.deadlines import check_deadline
from rna._base.errors import UndecidedError
from rna.engine.linear.systems.equations import Equations, Solutions, led_by, none

Row = list[Any]


def by_units(equations: Equations) -> Solutions:
    """Eliminate with pivots that the ring can invert, for as long as there are any."""
    ring, width = equations.scalars, equations.a.shape[1]
    if not isinstance(ring, Ring):
        raise UndecidedError(
            f"{ring} has no subtraction, so no unknown can be eliminated from its equations. Use "
            "a ring, a finite semiring, MaxPlus() or MinPlus()."
        )

    def times(factor: Any, entry: Any) -> Any:
        return ring.mul(entry, factor) if equations.on_left else ring.mul(factor, entry)

    m, c = equations.rearranged()
    rest = [[*row, last] for row, last in zip(m.tolist(), c.tolist(), strict=True)]
    solved: dict[int, Row] = {}
    while pivot := next(_units(ring, rest, width), None):
        place, column, inverse = pivot
        own = [times(inverse, entry) for entry in rest.pop(place)]
        for row in (*rest, *solved.values()):
            check_deadline()
            if not ring.eq(factor := row[column], ring.zero):
                row[:] = [ring.sub(a, times(factor, b)) for a, b in zip(row, own, strict=True)]
        solved[column] = own

    stuck = []
    for *row, last in rest:
        stuck += (entries := [a for a in row if not ring.eq(a, ring.zero)])
        if not entries and not ring.eq(last, ring.zero):
            return none(equations)
    if stuck:
        raise UndecidedError(
            f"The equations call for division by {ring.format(stuck[0]):.60}, which {ring} does "
            "not invert, and + and · alone cannot decide whether one element divides another. "
            "Define inverse(), or build the ring with rings.Algebra or rings.Quotient."
        )
    if ring.size and len(solved) < width:
        raise UndecidedError(f"Solutions in {ring} are found by search. Take that factor alone.")
    x = [solved[column][-1] if column in solved else ring.zero for column in range(width)]
    return led_by(equations, x, width - len(solved))


def _units(ring: Ring, rows: list[Row], width: int) -> Iterator[tuple[int, int, Any]]:
    """Yield the row, column and inverse of each entry that has one."""
    for place, column in product(range(len(rows)), range(width)):
        if not ring.eq(entry := rows[place][column], ring.zero):
            with suppress(RingError):
                yield place, column, ring.inverse(entry)
