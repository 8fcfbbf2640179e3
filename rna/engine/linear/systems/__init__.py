"""Linear equations over any ring: each summand of it goes to the method that suits its scalars."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

import rings
from rings import Semiring
from rings.domains import SymPyDomain
from rna._base.arrays import Array
from rna._base.deadlines import check_deadline
from rna.engine.linear.matrices import product, residues
from rna.engine.linear.summands import assembled, filled, parts_of, summands_of
from rna.engine.linear.systems import exact, floats, sparse_floats
from rna.engine.linear.systems.elimination import by_units
from rna.engine.linear.systems.equations import Equations, Solutions, SparseEquations
from rna.engine.linear.systems.symbols import over_symbols
from rna.engine.linear.systems.tropical import over_tropical

__all__ = ["Equations", "Forms", "Solutions", "SparseEquations", "solve_summands"]

_METHODS: list[tuple[Any, Callable[[Equations], Solutions]]] = [
    (rings.IntegersMod, exact.over_residues),
    (rings.Rationals, exact.over_rationals),
    (rings.Integers, exact.over_integers),
    (rings.Reals, floats.over_reals),
    (rings.MaxPlus | rings.MinPlus, over_tropical),
    (rings.Symbolic | SymPyDomain, over_symbols),
    (Semiring, by_units),
]


class Forms:
    """The sums Σⱼ x[j]·a[i, j]. What depends on a alone is done once, for any number of targets.

    >>> Z = rings.Integers()
    >>> found = Forms(Z, Z.array([[6, 10, 15]])).solve(Z.array([0]), Z.array([1]))
    >>> found.size, found.at([0]).tolist()
    (inf, [[1, 1, -1]])
    """

    def __init__(self, ring: Semiring, a: Array) -> None:
        (height, width), self.ring = a.shape[:2], ring
        self._summands: list[tuple[Semiring, Array, dict[Any, Any]]] = []
        for number, (scalars, d) in enumerate(summands_of(ring)):
            terms = _multiples(ring, number, a).transpose(0, 2, 1, 3)
            self._summands.append((scalars, terms.reshape(height * d, width * d), {}))

    def solve(self, offsets: Array, targets: Array, tolerance: float = 0) -> Solutions:
        """Return the x with offsets + sums = targets; over R, to within the tolerance."""
        sides = parts_of(self.ring, offsets), parts_of(self.ring, targets)
        systems = [
            Equations(scalars, matrix, own.ravel(), goals.ravel(), True, tolerance, kept)
            for (scalars, matrix, kept), own, goals in zip(self._summands, *sides, strict=True)
        ]
        return solve_summands(self.ring, systems)


def _multiples(ring: Semiring, number: int, a: Array) -> Array:
    """Return e·a for each e in the basis of one summand, by (row, column, coordinate, e)."""
    summands, own = summands_of(ring), ring.coordinates
    scalars, d = summands[number]
    if scalars == ring:
        return a[:, :, None, None]
    if own and isinstance(own.base, rings.Reals | rings.IntegersMod):
        y, action = own.split(a).reshape(-1, d), own.table.transpose(1, 2, 0).reshape(d, -1)
        n = own.base.size
        products = product(residues(y, n), residues(action, n), n) if n else y @ action
        return products.reshape(*a.shape[:2], d, d)
    parts = [filled(base, base.zero, d, size) for base, size in summands]
    np.fill_diagonal(parts[number], scalars.from_elements([scalars.one]))
    entries, found = ring.to_elements(a), []
    for e in ring.to_elements(assembled(ring, parts)):
        check_deadline()
        multiples = ring.from_elements([ring.mul(e, y) for y in entries]).reshape(a.shape)
        found.append(parts_of(ring, multiples)[number])
    return np.stack(found, axis=-1)


def solve_summands(ring: Semiring, systems: Sequence[Equations | SparseEquations]) -> Solutions:
    """Return the vectors over the ring whose coordinates in each summand solve its system."""
    found = list(map(_solved, systems))
    sizes = [solutions.size for solutions in found]
    size = 0 if 0 in sizes else math.inf if math.inf in sizes else math.prod(sizes)
    return Solutions(size, partial(_members, ring, found), sum(own.freedom for own in found))


def _solved(system: Equations | SparseEquations) -> Solutions:
    if isinstance(system, SparseEquations):
        is_real = isinstance(system.scalars, rings.Reals)
        return sparse_floats.over_reals(system) if is_real else over_tropical(system)
    return next(method for kind, method in _METHODS if isinstance(system.scalars, kind))(system)


def _members(ring: Semiring, found: list[Solutions], places: Sequence[int]) -> Array:
    parts: list[Array] = []
    for (scalars, d), (size, at, _) in zip(summands_of(ring)[::-1], found[::-1], strict=True):
        radix = size if isinstance(size, int) and size else 1
        vectors = at([place % radix for place in places])
        vectors = vectors.astype(scalars.dtype) if scalars.size else vectors
        parts.insert(0, vectors.reshape(len(places), vectors.shape[1] // d, d))
        places = [place // radix for place in places]
    return assembled(ring, parts)
