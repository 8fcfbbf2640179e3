"""The integers modulo n."""

from __future__ import annotations

import re
from collections.abc import Hashable, Iterable
from functools import cached_property
from typing import Any

import numpy as np

from rings._arrays import Array, all_below, as_integers
from rings._numbers import digits, is_ratio, whole
from rings.base import Ring
from rings.builtin import Builtin
from rings.errors import RingError, show
from rings.exact import exact_value, integer_dot


class IntegersMod(Builtin, Ring):
    """The ring Z/n of the residues 0 … n − 1, for any n ≥ 2.

    >>> ring = IntegersMod(7)
    >>> ring.convert(-1), ring.convert("1/2"), ring.lift(6)
    (6, 4, -1)
    """

    zero, one = 0, 1
    is_commutative = True
    numbered = True
    _numerals_count = True

    def __init__(self, n: int) -> None:
        self.modulus = whole(n, "the modulus n of Z/n", least=2)

    def __repr__(self) -> str:
        return f"IntegersMod({digits(self.modulus)})"

    def __str__(self) -> str:
        return f"Z/{digits(self.modulus)}"

    @cached_property
    def size(self) -> int:
        return self.modulus

    @cached_property
    def characteristic(self) -> int:
        return self.modulus

    def elements(self) -> range:
        return range(self.modulus)

    def add(self, a: int, b: int) -> int:
        if type(a) is not int or type(b) is not int:  # NumPy's integers would overflow.
            a, b = self.convert(a), self.convert(b)
        return (a + b) % self.modulus

    def mul(self, a: int, b: int) -> int:
        if type(a) is not int or type(b) is not int:
            a, b = self.convert(a), self.convert(b)
        return a * b % self.modulus

    def neg(self, a: int) -> int:
        return -self._residue(a) % self.modulus

    def _residue(self, a: Any) -> int:
        return a % self.modulus if type(a) is int else int(self.convert(a))

    def dot(self, weights: Iterable[int], values: Iterable[int]) -> int:
        return integer_dot(self, weights, values) % self.modulus

    def from_integer(self, n: int) -> int:
        return whole(n, "n") % self.modulus

    def power(self, a: int, k: int) -> int:
        k = whole(k, "an exponent")
        return pow(self._residue(a) if k >= 0 else self.inverse(a), abs(k), self.modulus)

    def inverse(self, a: int) -> int:
        a = self._residue(a)
        try:
            return pow(a, -1, self.modulus)
        except ValueError:
            raise self._no_inverse(a, "it is a zero divisor" if a else "it is zero") from None

    def conjugate(self, a: int) -> int:
        return a

    def lift(self, a: int, signed: bool = True) -> int:
        """Return a residue's representative in −⌊n/2⌋ … ⌈n/2⌉ − 1, or in 0 … n − 1."""
        if signed and self.modulus == 2:
            raise RingError(
                f"{self} has no useful order: its signed lift reads 1 as -1, which turns a "
                "threshold into NOT. Sum in Integers() instead, or ask for the unsigned lift"
            )
        a = self._residue(a)
        return a - self.modulus if signed and a >= (self.modulus + 1) // 2 else a

    def format(self, a: int) -> str:
        return digits(a)

    def _convert(self, value: Any) -> int:
        if type(value) is int:
            return value % self.modulus
        number = exact_value(value)
        if number.denominator == 1:
            return number.numerator % self.modulus
        if not (re.fullmatch("[^.eE]*", value) if isinstance(value, str) else is_ratio(value)):
            raise RingError(
                f"it is not a whole number; to divide in the ring, write {show(number)}"
            )
        return self.mul(number.numerator, self.inverse(number.denominator))

    def _from_numbers(self, values: Array) -> Array | None:
        n = self.modulus
        integers = as_integers(values)
        if integers is not None and all_below(integers, n):
            return integers.astype(self.dtype, copy=False)
        if values.dtype == np.uint64 and n <= 2**63:
            return np.asarray(values % np.uint64(n)).view(np.int64)
        if integers is None:
            if values.dtype.kind == "f":
                self._refuse_first(values, values != np.floor(values))
            return None
        if n > 2**63:
            return np.asarray(integers.astype(object) % n, object)
        return np.asarray(integers % n if n & (n - 1) else integers & (n - 1))

    def _tabulate(self) -> tuple[Array, Array]:
        a = np.arange(self.modulus)
        return np.add.outer(a, a) % self.modulus, np.outer(a, a) % self.modulus


class PrimeField(IntegersMod):
    """Z/p under the name GF(p), as `GF` returns it; the two are equal."""

    def __repr__(self) -> str:
        return f"GF({digits(self.modulus)})"

    def __str__(self) -> str:
        return repr(self)

    def _identity(self) -> Hashable:
        return IntegersMod(self.modulus)._identity()
