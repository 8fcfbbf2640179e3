"""The integers and the rationals, which never overflow or round."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from fractions import Fraction
from itertools import starmap
from typing import Any

import numpy as np

from rings._arrays import Array, as_integers, objects
from rings._numbers import digits, rational, whole
from rings._text import read_rational
from rings.base import Ring
from rings.builtin import Builtin
from rings.errors import RingError


def exact_value(value: Any) -> Fraction:
    """Return the rational number that a value or a text means."""
    return read_rational(value) if isinstance(value, str) else rational(value)


def integer_dot(ring: Ring, weights: Iterable[int], values: Iterable[int]) -> int:
    """Return Σ wᵢ·yᵢ in Python's integers, unreduced."""
    total = 0
    for w, y in zip(weights, values, strict=True):
        total += w * y if type(w) is type(y) is int else ring.mul(w, y)
    return total


class NumberRing(Builtin, Ring):
    """A ring of Python numbers of characteristic 0."""

    size = None
    characteristic = 0
    is_commutative = True
    _numerals_count = True

    def conjugate(self, a: Any) -> Any:
        return a.conjugate()

    def from_integer(self, n: int) -> Any:
        return self.convert(whole(n, "n"))

    def lift(self, a: Any, signed: bool = True) -> Any:
        return a


class Integers(NumberRing):
    """The ring Z. Arrays are int64, or hold Python integers when a value does not fit.

    >>> Integers().array([2**70, 1.0]).tolist()
    [1180591620717411303424, 1]
    """

    zero, one = 0, 1
    dtype = np.dtype(np.int64)

    def __str__(self) -> str:
        return "Z"

    def add(self, a: int, b: int) -> Any:
        # Converting keeps NumPy's integers, which would overflow, out of the arithmetic.
        return a + b if type(a) is type(b) is int else self.convert(a) + self.convert(b)

    def mul(self, a: int, b: int) -> Any:
        return a * b if type(a) is type(b) is int else self.convert(a) * self.convert(b)

    def neg(self, a: int) -> Any:
        return -(a if type(a) is int else self.convert(a))

    def _convert(self, value: Any) -> int:
        if type(value) is int:
            return value
        number = exact_value(value)
        if number.denominator != 1:
            raise RingError("it is not a whole number; Rationals() holds fractions")
        return number.numerator

    def _from_numbers(self, values: Array) -> Array | None:
        integers = as_integers(values)
        if integers is None and values.dtype.kind == "f":
            self._refuse_first(values, values != np.floor(values))
        return integers

    def from_elements(self, elements: Sequence[int]) -> Array:
        try:
            return super().from_elements(elements)
        except OverflowError:
            return objects(elements)

    def format(self, a: int) -> str:
        return digits(a)

    def dot(self, weights: Iterable[int], values: Iterable[int]) -> int:
        return integer_dot(self, weights, values)

    def inverse(self, a: int) -> int:
        if abs(a) != 1:
            raise self._no_inverse(a, "only 1 and -1 have one; Rationals() can divide")
        return a

    def _draw(self, rng: np.random.Generator, count: int) -> Array:
        return rng.integers(-9, 10, count)


class Rationals(NumberRing):
    """The field Q, whose elements are `Fraction`s. A float means the decimal that was typed.

    >>> Rationals().convert(0.1)
    Fraction(1, 10)
    """

    zero, one = Fraction(0), Fraction(1)

    def __str__(self) -> str:
        return "Q"

    def add(self, a: Fraction, b: Fraction) -> Fraction:
        return self._element(a) + self._element(b)

    def mul(self, a: Fraction, b: Fraction) -> Fraction:
        return self._element(a) * self._element(b)

    def neg(self, a: Fraction) -> Fraction:
        return -self._element(a)

    def _element(self, a: Any) -> Fraction:
        return a if type(a) is Fraction else Fraction(self.convert(a))

    def _convert(self, value: Any) -> Fraction:
        # A Fraction made from NumPy's integers keeps them inside, where they would overflow.
        if type(value) is Fraction and type(value.numerator) is type(value.denominator) is int:
            return value
        return Fraction(value) if type(value) is int else exact_value(value)

    def format(self, a: Fraction) -> str:
        return digits(a)

    def latex(self, a: Fraction) -> str:
        if a.denominator == 1:
            return digits(a)
        return "-" * (a < 0) + rf"\frac{{{digits(abs(a.numerator))}}}{{{digits(a.denominator)}}}"

    def dot(self, weights: Iterable[Fraction], values: Iterable[Fraction]) -> Fraction:
        # Cancelling once, at the end, is several times faster than at every term.
        top, bottom = 0, 1
        for w, y in zip(weights, values, strict=True):
            p, q = self._element(w).as_integer_ratio()
            r, s = self._element(y).as_integer_ratio()
            below = q * s
            shared = math.gcd(bottom, below)
            top = top * (below // shared) + p * r * (bottom // shared)
            bottom *= below // shared
        return Fraction(top, bottom)

    def inverse(self, a: Fraction) -> Fraction:
        if not a:
            raise self._no_inverse(a, "it is zero")
        return self.one / self._element(a)

    def _draw(self, rng: np.random.Generator, count: int) -> Array:
        return objects(list(starmap(Fraction, rng.integers((-9, 1), 10, (count, 2)).tolist())))
