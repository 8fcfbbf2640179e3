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
from rna._base.errors import UndecidedError
from rna.engine.linear.summands import assembled, filled, parts_of, summands_of
from rna.engine.linear.systems import exact, floats, sparse_floats
from rna.engine.linear.systems.elimination import by_units
from rna.engine.linear.systems.equations import Equations, Solutions, SparseEquations
from rna.engine.linear.systems.symbols import over_symbols
from rna.engine.linear.systems.tropical import over_tropical

__all__ = ["Equations", "Solutions", "SparseEquations", "UndecidedError", "solve", "solve_summands"]

_METHODS: list[tuple[Any, Callable[[Equations], Solutions]]] = [
    (rings.IntegersMod, exact.over_residues),
    (rings.Rationals, exact.over_rationals),
    (rings.Integers, exact.over_integers),
    (rings.Reals, floats.over_reals),
    (rings.MaxPlus | rings.MinPlus, over_tropical),
    (rings.Symbolic | SymPyDomain, over_symbols),
    (Semiring, by_units),
]


def solve(ring: Semiring, a: Array, offsets: Array, targets: Array) -> Solutions:
    """Return the x with offsets[i] + Σⱼ x[j]·a[i, j] = targets[i].

    >>> Z = rings.Integers()
    >>> found = solve(Z, Z.array([[6, 10, 15]]), Z.array([0]), Z.array([1]))
    >>> found.size, found.at([0]).tolist()
    (inf, [[1, 1, -1]])
    """
    (height, width), summands = a.shape[:2], summands_of(ring)
    sides = zip(parts_of(ring, offsets), parts_of(ring, targets), strict=True)
    systems = []
    for number, ((scalars, d), (own, goals)) in enumerate(zip(summands, sides, strict=True)):
        # By (equation, its coordinate, unknown, its coordinate).
        terms = np.stack([parts_of(ring, p)[number] for p in _multiples(ring, number, a)], axis=-1)
        matrix = terms.transpose(0, 2, 1, 3).reshape(height * d, width * d)
        systems.append(Equations(scalars, matrix, own.ravel(), goals.ravel(), on_left=True))
    return solve_summands(ring, systems)


def _multiples(ring: Semiring, number: int, a: Array) -> list[Array]:
    """Return e·a for each e in the basis of one summand."""
    summands = summands_of(ring)
    scalars, d = summands[number]
    if scalars == ring:
        return [a]
    parts = [filled(own, own.zero, d, size) for own, size in summands]
    np.fill_diagonal(parts[number], scalars.from_elements([scalars.one]))
    entries, basis = ring.to_elements(a), ring.to_elements(assembled(ring, parts))
    return [ring.from_elements([ring.mul(e, y) for y in entries]).reshape(a.shape) for e in basis]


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
