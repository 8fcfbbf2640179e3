"""The transient and the period of one state under an affine map."""

from __future__ import annotations

import math
from functools import lru_cache

import numpy as np

from rna._base.arrays import Array
from rna.engine.linear.affine import AffineMap
from rna.engine.linear.factoring import irreducible_factors, order_of_root, prime_factors
from rna.engine.linear.matrices import echelon, power, product, residues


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
        krylov, leap = residues(column, p), residues(self.step.matrix, p)
        while krylov.shape[1] <= len(krylov):
            krylov, leap = np.hstack([krylov, product(leap, krylov, p)]), product(leap, leap, p)
        rows = echelon(krylov[:, : len(krylov) + 1], p)
        return [*(-rows[:, len(rows)] % p).tolist(), 1]
