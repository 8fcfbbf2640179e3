"""Polynomial networks over Z/n: solutions modulo each prime of n, lifted a digit at a time."""

from __future__ import annotations

import hashlib
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

import rings
from rna._base.arrays import Array
from rna._base.deadlines import check_deadline
from rna._base.errors import TooLargeError
from rna._base.limits import MAX_LIFTED_VALUES
from rna.dynamics import linear
from rna.dynamics.listings import Listing, lexicographic, listed
from rna.dynamics.spaces import HeldInputs
from rna.engine import Stages
from rna.engine.linear.affine import probe
from rna.engine.linear.factoring import prime_factors
from rna.engine.linear.matrices import System, is_prime, residues
from rna.formula.evaluate import is_polynomial
from rna.network import Network

METHOD = "Hensel lifting"
# Returns a network's states that lead to a target, stopping at so many.
Search = Callable[[Network, Array | None, int], Listing]


def can_lift(net: Network) -> bool:
    """Whether the step modulo a divisor of n depends only on the state modulo that divisor."""
    ring = net.ring
    return (
        isinstance(ring, rings.IntegersMod) and has_polynomials(net) and not is_prime(ring.modulus)
    )


def has_polynomials(net: Network) -> bool:
    """Whether every activation is one."""
    formulas = [rule.formulas for rule in net.circuit.rules]
    return all(own is not None and all(map(is_polynomial, own)) for own in formulas)


def solutions(
    net: Network,
    stages: Stages,
    target: Array | None,
    held: HeldInputs,
    search: Search,
) -> Listing:
    """Return the states that a step takes to `target`, or without one to themselves."""
    linear.require_dimension(len(net))
    found = np.zeros((0, len(net)), object)
    for letters in held.each_setting(net.ring) if target is None else [target[0, held.nodes]]:
        equation = _Equation(net, stages, target, held.nodes, letters)
        found = np.concatenate([found, equation.solutions(search)])
        _require_few(len(found), net)
    return listed(found[lexicographic(found)].astype(net.ring.dtype), METHOD)


def _require_few(count: int, net: Network) -> None:
    if count * len(net) > MAX_LIFTED_VALUES:
        raise TooLargeError(f"Over {MAX_LIFTED_VALUES // len(net):,} states would need lifting.")


def _digest(matrix: Array) -> bytes:
    """Return a short key, as the matrices of a million roots would not fit in memory."""
    return hashlib.blake2b(repr(matrix.tolist()).encode()).digest()


@dataclass(frozen=True)
class _Equation:
    """F(x) = target, or F(x) = x, where the inputs have these letters."""

    net: Network
    stages: Stages
    target: Array | None
    inputs: Array
    letters: Array

    @property
    def n(self) -> int:
        return self.net.ring.size or 0

    @cached_property
    def unknowns(self) -> Array:
        return np.delete(np.arange(len(self.net)), self.inputs)

    def solutions(self, search: Search) -> Array:
        """Join the solutions modulo each prime power, by the Chinese remainder theorem."""
        n, size = self.n, len(self.net)
        roots = {p: self._roots(p, search) for p in prime_factors(n)}
        found = np.zeros((int(all(own.size for own in roots.values())), size), object)
        for p, k in prime_factors(n).items():
            own = np.concatenate([found[:0], *self._lifts(roots[p], p, k)]) if len(found) else found
            _require_few(len(found) * len(own), self.net)
            rest = n // p**k
            found = (found[:, None] + own * (rest * pow(rest, -1, p**k))).reshape(-1, size) % n
        return found

    def _roots(self, p: int, search: Search) -> Listing:
        names = [self.net.nodes[node] for node in self.inputs.tolist()]
        held = {name: [a % p] for name, a in zip(names, self.letters.tolist(), strict=True)}
        reduced = self.net.replace(alphabet=None).over(rings.IntegersMod(p), alphabet=held)
        target = None if self.target is None else (self.target % p).astype(reduced.ring.dtype)
        roots = search(reduced, target, MAX_LIFTED_VALUES // len(self.net) + 1)
        _require_few(roots.size, self.net)
        return roots

    def _misses(self, states: Array) -> Array:
        after = probe(self.net.circuit, self.stages, states.astype(self.net.ring.dtype))
        misses = residues(after, self.n) - (states if self.target is None else self.target)
        return np.asarray(misses[:, self.unknowns] % self.n)

    def _lifts(self, roots: Listing, p: int, k: int) -> Iterator[Array]:
        """Yield the solutions modulo pᵏ over each of those modulo p."""
        states, count = residues(roots.at(range(roots.size)), self.n), 0
        states[:, self.inputs] = self.letters
        if k == 1:
            yield states
            return
        # Roots with the same Jacobian share one elimination, and are lifted together.
        alike = defaultdict[bytes, list[Array]](list)
        for root in states:
            check_deadline()
            alike[_digest(self._jacobian(root, p))].append(root)
        for own in alike.values():
            yield (lifts := self._lifted(np.array(own), p, k))
            _require_few(count := count + len(lifts), self.net)

    def _jacobian(self, root: Array, p: int) -> Array:
        """Return the derivatives of the misses modulo p, which steps of p reveal modulo p²."""
        nudges = residues(np.eye(len(self.net), dtype=np.int64)[self.unknowns], self.n) * p
        misses = self._misses(np.vstack([root, (root + nudges) % self.n]))
        return residues(((misses[1:] - misses[0]) // p).T, p)

    def _lifted(self, states: Array, p: int, k: int) -> Array:
        """Add each digit t that solves miss(x) + pʲ·J·t = 0 modulo pʲ⁺¹; all states share J."""
        unknowns, n = self.unknowns, self.n
        system = System(self._jacobian(states[0], p), p)
        for j in range(1, k):
            digits, exists = system.solutions(-self._misses(states) // p**j)
            _require_few(int(exists.sum()) * system.kernel.size, self.net)
            if not exists.any():
                return states[:0]
            kernel = system.kernel.members(digits[:1] * 0, range(system.kernel.size))
            digits = ((digits[exists, None] + kernel) % p).reshape(-1, len(unknowns))
            states = np.repeat(states[exists], len(kernel), axis=0)
            states[:, unknowns] += residues(digits, n) * p**j
        return states
