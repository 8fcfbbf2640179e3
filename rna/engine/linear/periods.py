"""The orbit of one state under an affine map: its transient, its period, and which cycle it is."""

from __future__ import annotations

import math
from collections.abc import Hashable
from functools import cached_property, lru_cache

import numpy as np

from rna._base.arrays import Array
from rna.engine.linear.affine import AffineMap
from rna.engine.linear.factoring import irreducible_factors, order_of_root, prime_factors
from rna.engine.linear.matrices import echelon, krylov, polynomial_at, power, product, solve, span

_SHORT_ORBIT = 2**10


class Orbits:
    """Settles states one by one, sharing the powers of the matrix that they need."""

    def __init__(self, step: AffineMap) -> None:
        self.step = step
        self.power = lru_cache(maxsize=16)(lambda t: power(step.matrix, t, step.modulus))

    def settle(self, state: Array) -> tuple[Array, int, int]:
        """Return the first state on the cycle, the transient and the period."""
        step, n = self.step, self.step.modulus
        start = step.columns(state[None])
        period = self._period(product(step.past_transients, start, n))
        pair, transient = np.hstack([start, product(self.power(period), start, n)]), 0
        while (pair[:, 0] != pair[:, 1]).any():
            pair, transient = product(step.matrix, pair, n), transient + 1
        return step.states(pair[:-1, :1].T)[0], transient, period

    def _period(self, column: Array) -> int:
        """Grow a divisor of the period until it brings the periodic `column` back.

        What a miss leaves over is a multiple of some pʲ. Divided by that, its minimal polynomial
        mod p names orders that the period still lacks; if it lacks none, it lacks a factor p.
        """
        n, period = self.step.modulus, 1
        for p, k in prime_factors(n).items():
            while (miss := (product(self.power(period), column, n) - column) % p**k).any():
                leading = miss // math.gcd(p**k, *miss.ravel().tolist())
                factors = irreducible_factors(self._minimal_polynomial(leading, p), p)
                needed = math.lcm(period, *(order_of_root(g) for g, _ in factors))
                period = period * p if needed == period else needed
        return period

    def _minimal_polynomial(self, column: Array, p: int) -> list[int]:
        rows = echelon(krylov(self.step.matrix, column, len(column) + 1, p), p)
        return [*(-rows[:, len(rows)] % p).tolist(), 1]


class CyclesOfPeriod:
    """Recognises the states of period L, and labels them alike all round a cycle.

    All states of a cycle generate the same submodule. If b was the first seen to generate it, each
    other generator is u(A)·b for a polynomial u, and a step multiplies u(A) by A. So for a small
    divisor q of L, steps move u(A)^(L/q)·b round an orbit of only q vectors, as in Pohlig and
    Hellman's logarithm. The least of those is a label. Different cycles may share all labels.
    """

    def __init__(self, step: AffineMap, period: int) -> None:
        self.step, self.period, self._firsts = step, period, dict[int, Array]()

    def holds(self, state: Array) -> bool:
        return Orbits(self.step).settle(state)[1:] == (0, self.period)

    def label(self, state: Array) -> Hashable:
        a, n, column = self.step.matrix, self.step.modulus, self.step.columns(state[None])
        generated = span(krylov(a, column, len(a), n).T, n)
        submodule = hash(tuple(generated.canonical_rows().ravel().tolist()))
        first = self._firsts.setdefault(submodule, column)
        if first is column:
            starts = [first] * len(self._divisors)
        elif (u := solve(krylov(a, first, len(a), n), column[:, 0], n)[0]) is None:
            return submodule  # Two submodules have one hash.
        else:
            starts = [product(m, first, n) for m in self._leaps(polynomial_at(u.tolist(), a, n))]
        orbits = zip(self._step_leaps, starts, self._divisors, strict=True)
        return submodule, *(tuple(min(krylov(*orbit, n).T.tolist())) for orbit in orbits)

    @cached_property
    def _divisors(self) -> list[int]:
        """For each small prime, its largest small power that divides L."""
        smooth = math.gcd(self.period, math.lcm(*range(1, _SHORT_ORBIT + 1)))
        return [p**k for p, k in prime_factors(smooth).items()] or [1]

    @cached_property
    def _step_leaps(self) -> list[Array]:
        return self._leaps(self.step.matrix)

    def _leaps(self, matrix: Array) -> list[Array]:
        """Return matrix^(L/q) for each divisor q."""
        n, smooth = self.step.modulus, math.prod(self._divisors)
        common = power(matrix, self.period // smooth, n)
        return [power(common, smooth // q, n) for q in self._divisors]
