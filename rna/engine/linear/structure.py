"""How many cycles of each length an affine map has.

Modulo each prime power pᵏ the states split into one component for each irreducible factor g of the
characteristic polynomial mod p. The component of g = x dies out. In any other, every period but 1
is o·pʲ, where o is the order of g's roots. A state's period is the lcm of its components'.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from rna._base.arrays import Array
from rna._base.deadlines import check_deadline
from rna._base.errors import TooLargeError
from rna._base.limits import MAX_CYCLE_LENGTHS
from rna.engine.linear.affine import AffineMap
from rna.engine.linear.factoring import (
    irreducible_factors,
    order_of_root,
    prime_factors,
    root_power_is_one,
)
from rna.engine.linear.matrices import (
    characteristic_polynomial,
    identity,
    polynomial_at,
    power,
    product,
    residues,
    solve,
    span_size,
)


class Structure(NamedTuple):
    """`cycles` maps lengths to counts. Each periodic state roots a tree of `tree` states."""

    cycles: dict[int, int]
    transient: int
    tree: int


def structure_of(step: AffineMap, dividing: int | None = None) -> Structure:
    """With `dividing`, only the counts of lengths that divide it are right."""
    states_by_period, transient, tree = {1: 1}, 0, 1
    for p, k in prime_factors(step.modulus).items() if len(step.matrix) > 1 else ():
        whole = residues(step.matrix, p**k)
        a = whole[:-1, :-1]
        for g, multiplicity in irreducible_factors(characteristic_polynomial(a, p), p):
            size = p ** (k * g.degree() * multiplicity)
            if int(g[0]) == 0:
                transient, tree = max(transient, _nilpotency(a, size, p**k)), tree * size
                continue
            if dividing and not root_power_is_one(g, dividing):
                continue
            order = order_of_root(g)
            fixed = _fixed_counts(a, g, multiplicity, order, p, k)
            least = _least_period(whole, p, k) if order == 1 else 1
            component, seen = ({1: 1}, 1) if order > 1 else ({}, 0)
            period, count = order, 0
            while seen < size:
                count = count if count == size else next(fixed)
                if period >= least and count > seen:
                    component[period], seen = count - seen, count
                period *= p
            states_by_period = _combined(states_by_period, component)
    cycles = {period: count // period for period, count in sorted(states_by_period.items())}
    return Structure(cycles, transient, tree)


def _fixed_counts(a: Array, g: Any, multiplicity: int, order: int, p: int, k: int) -> Iterator[int]:
    """Yield how many vectors of g's component are fixed by A^(order·pʲ), for j = 0, 1, ..."""
    q, size = p**k, len(a)
    if k == multiplicity == 1:
        yield p ** g.degree()
        return
    at_a = polynomial_at([int(c) for c in g.coeffs()], a, q)
    while k == 1:
        # Over a field, x^(order·pʲ) − 1 holds g exactly pʲ times.
        yield q**size // span_size(at_a, q)
        at_a = power(at_a, p, q)
    component = solve(power(at_a, multiplicity * k, q), np.zeros(size, np.int64), q)[1]
    leap = power(a.T, order, q)
    while True:
        moves = (product(component.rows, leap, q) - component.rows) % q
        if multiplicity == 1:
            # The component is a Galois ring, where each submodule is that of some power of p.
            yield math.gcd(q, *moves.ravel().tolist()) ** g.degree()
        else:
            yield component.size // span_size(moves, q)
        leap = power(leap, p, q)


def _least_period(whole: Array, p: int, k: int) -> int:
    """Return the shortest cycle's length: a power of p, since only g = x − 1 feels the bias."""
    q, period = p**k, 1
    while whole[:-1, -1].any() and fixed_vectors(whole, q)[0] is None:
        whole, period = power(whole, p, q), period * p
    return period


def fixed_vectors(whole: Array, n: int) -> Any:
    """Solve Ax + b = x, given [[A, b], [0, 1]]."""
    return solve((identity(len(whole) - 1, n) - whole[:-1, :-1]) % n, whole[:-1, -1], n)


def _nilpotency(a: Array, dying: int, q: int) -> int:
    """Return the least t for which Aᵗ kills `dying` vectors, by doubling and then halving."""

    def suffices(matrix: Array) -> bool:
        return bool(span_size(matrix, q) * dying == q ** len(a))

    squares = [a]
    while not suffices(squares[-1]):
        squares.append(product(squares[-1], squares[-1], q))
    short, reached = 0, identity(len(a), q)
    for exponent in reversed(range(len(squares) - 1)):
        if not suffices(further := product(reached, squares[exponent], q)):
            short, reached = short + 2**exponent, further
    return short + 1


def _combined(first: dict[int, int], second: dict[int, int]) -> dict[int, int]:
    both: Counter[int] = Counter()
    for period, count in first.items():
        check_deadline()
        for other, others in second.items():
            both[math.lcm(period, other)] += count * others
        if len(both) > MAX_CYCLE_LENGTHS:
            raise TooLargeError(
                f"The cycles have over {MAX_CYCLE_LENGTHS:,} different lengths, too many to list. "
                "Ask cycles() about one length, or settle() about one state."
            )
    return both
