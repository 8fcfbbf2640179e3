"""Finite fields and Galois rings."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import Any

from rings._arrays import split_integer
from rings._carrier import Element
from rings._numbers import digits, is_ratio, whole
from rings._polynomials import MAX_DEGREE, format_polynomial, read_monic
from rings.errors import RingError, show
from rings.modular import IntegersMod, PrimeField
from rings.quotients import FiniteQuotient

MAX_BITS = 4096
"""The most bits in the size of a field, which keeps the tests on it quick."""


def _is_prime(p: int) -> bool:
    import flint

    return bool(flint.fmpz(p).is_probable_prime())


def prime_power(q: int) -> tuple[int, int] | None:
    """Return (p, k) with p prime and q = pᵏ, or None; roots are taken and nothing is factored."""
    import flint

    if q.bit_length() > MAX_BITS:
        raise RingError(f"{show(q)} is too large: the limit is {MAX_BITS} bits")
    for k in range(q.bit_length(), 0, -1):
        root = int(flint.fmpz(q).root(k))
        if root**k == q:
            return (root, k) if _is_prime(root) else None
    return None


def _default_polynomial(p: int, degree: int) -> tuple[int, ...]:
    """The Conway polynomial where FLINT knows it, and otherwise another irreducible one."""
    import flint

    return tuple(map(int, flint.fq_default_ctx(p, degree, check_prime=False).modulus().coeffs()))


def _checked_polynomial(base: IntegersMod, p: int, degree: int, modulus: Any) -> Sequence[int]:
    """Return a monic polynomial over Z/pᵏ that has this degree and is irreducible mod p."""
    import flint

    if degree > MAX_DEGREE or degree * (base.modulus.bit_length() - 1) > MAX_BITS:
        raise RingError(
            f"degree {show(degree)} is too large: the limits are {MAX_DEGREE}, and {MAX_BITS} bits"
        )
    if modulus is None:
        return _default_polynomial(p, degree)
    if is_ratio(modulus):  # An integer's digits are the coefficients, as in 0x11B.
        number = whole(modulus, "the modulus", least=1)
        modulus = split_integer(number, [base.modulus] * number.bit_length())[::-1]
    polynomial, _ = read_monic(base, modulus)
    text = format_polynomial(base, polynomial)
    if len(polynomial) - 1 != degree:
        raise RingError(f"the modulus {text} has degree {len(polynomial) - 1}, not {degree}")
    if not flint.fmpz_mod_poly_ctx(p)(list(polynomial)).is_irreducible():
        raise RingError(
            f"the modulus {text} is reducible over Z/{p}; choose an irreducible one, leave it "
            f"out, or use Quotient({base!r}, {text!r}), which has zero divisors"
        )
    return polynomial


class GaloisRing(FiniteQuotient):
    """GR(pᵏ, degree) = (Z/pᵏ)[x]/(f), where f is irreducible mod p.

    By default f has the coefficients of the Conway polynomial. An element is the integer whose
    base-pᵏ digits are its coefficients.

    >>> ring = GaloisRing(2, 2, 2)
    >>> ring.size, ring.characteristic, ring.mul(2, 2)
    (16, 4, 0)
    """

    def __init__(self, p: int, k: int, degree: int, modulus: Any = None) -> None:
        self.p, self.k = whole(p, "the prime p", least=2), whole(k, "the exponent k", least=1)
        if self.k * (self.p.bit_length() - 1) > MAX_BITS:
            raise RingError(f"the characteristic is too large: the limit is {MAX_BITS} bits")
        if not _is_prime(self.p):
            raise RingError(f"GaloisRing(p, k, degree) needs a prime p, and {show(p)} is not one")
        base = IntegersMod(self.p**self.k)
        polynomial = _checked_polynomial(base, self.p, whole(degree, "the degree", 1), modulus)
        super().__init__(base, polynomial[::-1])

    @cached_property
    def _chosen(self) -> str:
        """The modulus, unless it is the default."""
        is_default = self.polynomial == _default_polynomial(self.p, self.rank)
        return "" if is_default else self._modulus_text

    def __repr__(self) -> str:
        modulus = self._chosen and f", modulus={self._chosen!r}"
        return f"GaloisRing({self.p}, {self.k}, {self.rank}{modulus})"

    def __str__(self) -> str:
        return f"GR({self.p**self.k}, {self.rank}{self._chosen and f', {self._chosen}'})"

    def inverse(self, a: int) -> Element:
        if not any(c % self.p for c in self.coefficients(a)):
            raise self._no_inverse(a, "it is a zero divisor" if a else "it is zero")
        size = self._finite_size()
        units = size - size // self.p**self.rank
        return self.power(a, units - 1)


class FiniteField(GaloisRing):
    """GF(pᵏ) with k > 1, as `GF` returns it."""

    def __repr__(self) -> str:
        return f"GF({self.p}**{self.rank}{self._chosen and f', modulus={self._chosen!r}'})"

    def __str__(self) -> str:
        return f"GF({self.p}^{self.rank}{self._chosen and f', {self._chosen}'})"


def GF(q: int, modulus: Any = None) -> PrimeField | FiniteField:
    """Return the field with q = pᵏ elements, by default built on the Conway polynomial.

    An element is the integer whose base-p digits are its coefficients, as in `galois`.

    >>> GF(4).mul(2, 2), GF(8, modulus="x^3 + x^2 + 1").mul(4, 2)
    (3, 5)
    """
    q = whole(q, "the size q of a field", least=2)
    found = prime_power(q)
    if found is None:
        n = digits(q)
        raise RingError(
            f"no field has {n} elements, as that is not a prime power; "
            f"for the ring Z/{n}, use IntegersMod({n})"
        )
    p, k = found
    if k > 1:
        return FiniteField(p, 1, k, modulus)
    if is_ratio(modulus):
        raise RingError(
            "the second argument of GF is a polynomial, not a degree; "
            f"for a field of {digits(p)}^{show(modulus)} elements, give that size alone"
        )
    if modulus is not None:
        _checked_polynomial(IntegersMod(p), p, 1, modulus)
    return PrimeField(p)
