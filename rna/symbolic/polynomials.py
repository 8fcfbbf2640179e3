"""Sums of products of atoms, in which a sum that gets multiplied becomes an atom itself.

So a formula keeps its size, where its expansion would be exponential in the network's depth.
`vanishes` then expands only what differs. Every step is an identity between the atoms' values.
Fingerprints, the values at a random point modulo a prime, only suggest which steps to try.
"""

from __future__ import annotations

import random
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from rings.base import repeat
from rna._base.deadlines import check_deadline
from rna._base.limits import MAX_NUMBER_BITS, MAX_PROOF_TERMS

# A rational number; an int where it can be.
Number = Any
Monomial = tuple[tuple[int, Number], ...]
Term = tuple[Number, Monomial]
Poly = dict[Monomial, Number]
_PRIME = 2**61 - 1
# Exponentials take fractional powers, so their fingerprints are powers with many roots.
_ROOTS = 5040


class UnprovableError(Exception):
    """The formula is beyond this normal form. It may still be right."""


@dataclass(slots=True)
class Atom:
    """A "sum" equals its `inner`, an "exp" is exp(inner), and a "root" to the `level` is inner.

    A "step" is 1 where the quantity that `group` names is above `level`, and 0 elsewhere. Nothing
    is known of other kinds.
    """

    kind: str
    inner: Poly
    rank: int
    fingerprint: int
    level: Any = None
    group: Any = None
    is_central: bool = False


class Polynomials:
    """Coefficients are rational, or residues if there is a `modulus`."""

    def __init__(self, commutes: bool, modulus: int) -> None:
        self.commutes, self.modulus = commutes, modulus
        self.atoms: list[Atom] = []
        self.steps: set[int] = set()
        self._keys: dict[Hashable, int] = {}
        self._powers: dict[tuple[int, Number], int] = {}
        self._random = random.Random(0)

    def atom(self, key: Hashable, kind: str, inner: Poly | None = None, **facts: Any) -> int:
        if key not in self._keys:
            inner = inner or {}
            rank = 1 + max((self.atoms[a].rank for m in inner for a, _ in m), default=-1)
            value = self.fingerprint(inner) if kind == "sum" else 0
            value = value or self._random.randrange(2, _PRIME)
            self._keys[key] = len(self.atoms)
            self.steps |= {len(self.atoms)} if kind == "step" else set()
            self.atoms.append(Atom(kind, inner, rank, value, **facts))
        return self._keys[key]

    def fingerprint(self, p: Poly) -> int:
        total, powers = 0, self._powers
        for monomial, c in p.items():
            value = residue(c)
            for pair in monomial:
                if pair not in powers:
                    atom, e = self.atoms[pair[0]], pair[1]
                    e = int(e * _ROOTS) if atom.kind == "exp" else e
                    powers[pair] = pow(atom.fingerprint, e, _PRIME)
                value = value * powers[pair] % _PRIME
            total += value
        return total % _PRIME

    def number(self, c: Number) -> Number:
        if not self.modulus:
            return c.numerator if c.denominator == 1 else c
        try:
            c = c.numerator * pow(c.denominator, -1, self.modulus) % self.modulus
        except ValueError:
            raise UnprovableError(f"{c.denominator} has no inverse in this ring") from None
        return c - self.modulus if 2 * c > self.modulus else c

    def of_terms(self, terms: Iterable[Term]) -> Poly:
        sums: Poly = {}
        for count, (c, monomial) in enumerate(terms, 1):
            sums[monomial] = sums[monomial] + c if monomial in sums else c
            if not count % 1024:
                check_deadline()
                if len(sums) > MAX_PROOF_TERMS:
                    raise UnprovableError(f"it would take over {MAX_PROOF_TERMS:,} terms")
        return {m: kept for m, c in sums.items() if (kept := self.number(c))}

    def constant(self, c: Number) -> Poly:
        return self.of_terms([(c, ())])

    def add(self, *polys: Poly) -> Poly:
        return self.of_terms((c, m) for p in polys for m, c in p.items())

    def scaled(self, p: Poly, factor: Number) -> Poly:
        return self.of_terms((c * factor, m) for m, c in p.items())

    def subtract(self, p: Poly, q: Poly) -> Poly:
        return self.of_terms([*((c, m) for m, c in p.items()), *((-c, m) for m, c in q.items())])

    def expand(self, p: Poly, q: Poly) -> Poly:
        """Return the product, multiplied out."""
        return self.of_terms((c * d, self.join(m, n)) for m, c in p.items() for n, d in q.items())

    def join(self, first: Monomial, second: Monomial) -> Monomial:
        """Return the product of two monomials."""
        if not first or not second:
            return first or second
        free: dict[int, Number] = {}
        word: list[tuple[int, Number]] = []
        for a, e in first + second:
            if self.commutes or self.atoms[a].is_central:
                free[a] = free[a] + e if a in free else e
            elif not word or word[-1][0] != a or (e := e + word.pop()[1]):
                word.append((a, e))
        if self.steps and (steps := self.steps.intersection(free)):
            # Of two thresholds on one quantity, the higher implies the lower.
            ordered = sorted(steps, key=lambda a: self.atoms[a].level)
            free |= dict.fromkeys(steps, 0)
            free |= dict.fromkeys({self.atoms[a].group: a for a in ordered}.values(), 1)
        return (*sorted(pair for pair in free.items() if pair[1]), *word)

    def raised(self, term: Term, k: int) -> Poly:
        """Return a term's power. If k is negative, it must hold no step."""
        c, monomial = term
        if max(abs(c.numerator), c.denominator).bit_length() * abs(k) > MAX_NUMBER_BITS // 16 + abs(
            k
        ):
            raise UnprovableError("a number in it is too large")
        if self.commutes or len(monomial) < 2 or not k:
            monomial = tuple((a, 1 if a in self.steps else e * k) for a, e in monomial if k)
        else:
            if len(monomial) * abs(k) > MAX_PROOF_TERMS:
                raise UnprovableError("a product in it is too long")
            inverses = (((a, -e),) for a, e in reversed(monomial))
            monomial = repeat(self.join, monomial if k > 0 else self.joined(inverses), abs(k))
        return self.of_terms([((Fraction(c) if k < 0 else c) ** k, monomial)])

    def joined(self, monomials: Iterable[Monomial]) -> Monomial:
        flat = tuple(pair for monomial in monomials for pair in monomial)
        return self.join(flat[:1], flat[1:])

    def replaced(self, p: Poly, atom: int, power: Callable[[Number], Poly]) -> Poly:
        """Put power(e) in place of each atomᵉ."""
        powers: dict[Number, Poly] = {}

        def terms() -> Iterable[Term]:
            for monomial, c in p.items():
                partial: Poly = {(): c}
                done = 0
                for place, (a, e) in enumerate(monomial):
                    if a == atom:
                        powers[e] = powers[e] if e in powers else power(e)
                        partial = self.expand(
                            self.expand(partial, {monomial[done:place]: 1}), powers[e]
                        )
                        done = place + 1
                yield from ((d, self.join(m, monomial[done:])) for m, d in partial.items())

        return self.of_terms(terms())

    def content(self, p: Poly) -> Monomial:
        """Return the lowest power of each atom in the terms, counting none as the power 0."""
        if not self.commutes:
            return ()
        lowest: dict[int, Number] = {}
        counts: dict[int, int] = {}
        for monomial in p:
            for a, e in monomial:
                lowest[a], counts[a] = min(e, lowest[a]) if a in lowest else e, counts.get(a, 0) + 1
        shared = (a for a in sorted(lowest) if lowest[a] < 0 or counts[a] == len(p))
        return tuple((a, lowest[a]) for a in shared if a not in self.steps)

    def divided(self, p: Poly, monomial: Monomial) -> Poly:
        return self.expand(p, {tuple((a, -e) for a, e in monomial): 1}) if monomial else p


def residue(c: Number) -> int:
    inverse = 1 if c.denominator == 1 else pow(c.denominator % _PRIME or 1, -1, _PRIME)
    return int(c.numerator * inverse % _PRIME)
