"""Quotients of polynomial rings."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from fractions import Fraction
from functools import cached_property, lru_cache
from itertools import chain, count
from typing import Any

import numpy as np

from rings import _arrays
from rings._arrays import Array, Shape, is_container
from rings._carrier import Carrier, Element
from rings._module import Module
from rings._numbers import digits, is_ratio
from rings._polynomials import format_polynomial, has_name, multiply, power_name, read_monic
from rings._sums import read_sum
from rings._text import is_decimal, names_in
from rings.base import MAX_TABULATED, Ring, Semiring, require_ring
from rings.errors import RingError, show
from rings.exact import exact_value
from rings.modular import IntegersMod

_MAX_TOWER_DEGREE = 4096


def _is_variable(name: Any) -> bool:
    return isinstance(name, str) and name.isalnum() and name.isidentifier()


def _unused_name(base: Ring, polynomial: Iterable[Element], wanted: Any) -> str:
    """Return a name for the variable that no printed coefficient has."""
    texts = () if isinstance(base, IntegersMod) else map(base.format, polynomial)
    taken = names_in(" ".join(texts))
    names = chain([wanted], "xyz", (f"x{i}" for i in count(1)))
    return next(name for name in names if _is_variable(name) and name not in taken)


class Quotient(Module):
    """The ring base[x]/(f), for a polynomial f whose leading coefficient is a unit.

    f is a text, a SymPy polynomial, or coefficients with the highest first. An element is the
    tuple of its coefficients of 1, x, x², …; over a finite base, it is the integer that has
    those coefficients as its digits in base |base|. In text, the variable keeps the name that
    f or `variable` gives it, and other names are the base's, so that towers can be written.

    >>> from rings import Rationals
    >>> ring = Quotient(Rationals(), "x^2 - 2")
    >>> ring.format(ring.inverse(ring.convert("1 + x")))
    '-1 + x'
    >>> tower = Quotient(ring, "y^2 - x")
    >>> tower.convert("y^4") == tower.convert(2)
    True
    """

    is_commutative = True

    def __new__(cls, base: Any = None, *_: Any, **__: Any) -> Quotient:
        is_finite = cls is Quotient and isinstance(base, Ring) and base.size is not None
        return super().__new__(FiniteQuotient if is_finite else cls)

    def __init__(self, base: Ring, polynomial: Any, variable: str | None = None) -> None:
        self.base = require_ring(base, "the base of a quotient")
        # A user's infinite ring is not known to commute, and gets the benefit of the doubt.
        if not base.is_commutative and (base.coordinates or 0 < (base.size or 0) <= MAX_TABULATED):
            raise RingError(f"the base of a quotient must be commutative, and {base} is not")
        if variable is not None and not _is_variable(variable):
            raise RingError(f"variable must be a name such as 'y', not {show(variable)}")
        monic, variable = read_monic(base, polynomial, variable)
        self.polynomial = monic
        """The coefficients of the monic f, from the constant up."""
        self.variable = _unused_name(base, monic, variable)
        """How x is written. Rings that differ only in this are equal."""
        self.rank = len(self.polynomial) - 1
        if self._tower_degree > _MAX_TOWER_DEGREE:
            raise RingError(
                f"the degrees of nested quotients may multiply to {_MAX_TOWER_DEGREE:,}"
            )

    def _parameters(self) -> dict[str, Any]:
        return {name: value for name, value in super()._parameters().items() if name != "variable"}

    @cached_property
    def _tower_degree(self) -> int:
        return self.rank * (self.base._tower_degree if isinstance(self.base, Quotient) else 1)

    @cached_property
    def _modulus_text(self) -> str:
        return format_polynomial(self.base, self.polynomial, self.variable)

    def __repr__(self) -> str:
        variable = f", variable={self.variable!r}" * (len(names_in(self._modulus_text)) > 1)
        return f"Quotient({self.base!r}, {self._modulus_text!r}{variable})"

    def __str__(self) -> str:
        base = str(self.base)
        base = f"({base})" if set(base) & set("/×") else base
        return f"{base}[{self.variable}]/({self._modulus_text})"

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(power_name(self.variable, k) for k in range(self.rank))

    @cached_property
    def generator(self) -> Element:
        """The class of x."""
        return self._remainder([self.base.zero, self.base.one] + [self.base.zero] * self.rank)

    @cached_property
    def _generators(self) -> dict[str, Element]:
        names = [self.variable] if has_name(self.base, "x") else [self.variable, "x"]
        return dict.fromkeys(names, self.generator)

    @cached_property
    def _reduction(self) -> list[tuple[int, Element]]:
        """The terms (k, c) of x^rank = Σ c·xᵏ."""
        base = self.base
        return [(k, base.neg(c)) for k, c in enumerate(self.polynomial[:-1]) if c != base.zero]

    def _remainder(self, terms: list[Element]) -> Element:
        add, mul, zero = self.base.add, self.base.mul, self.base.zero
        while len(terms) > self.rank:
            top = terms.pop()
            shift = len(terms) - self.rank
            for k, c in self._reduction if top != zero else ():
                terms[shift + k] = add(terms[shift + k], mul(top, c))
        return self.from_coefficients(terms)

    def mul(self, a: Element, b: Element) -> Element:
        return self._remainder(multiply(self.base, self.coefficients(a), self.coefficients(b)))


class FiniteQuotient(Quotient):
    """A quotient over a finite base, whose elements are the integers 0 … size − 1."""

    numbered = True
    element_shape: Shape = ()
    _numerals_count = False

    # Each element is one integer, so arrays are those of any other numbered ring.
    contains = Carrier.contains
    element_at = Carrier.element_at
    index_of = Carrier.index_of
    indices = Carrier.indices
    at = Carrier.at
    to_elements = Carrier.to_elements
    from_elements = Carrier.from_elements
    _from_number_array = Carrier._from_number_array
    _from_numbers = Carrier._from_numbers
    eq = close = Carrier.eq
    latex = Carrier.latex
    _draw = Semiring._draw

    @cached_property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype(np.int64 if self._finite_size() <= 2**63 else object)

    def elements(self) -> range:
        return range(self._finite_size())

    def _checked(self, a: Any) -> int:
        return a if type(a) is int and 0 <= a < (self.size or 0) else int(self.convert(a))

    def coefficients(self, a: int) -> tuple[Element, ...]:
        found = _arrays.split_integer(self._checked(a), self._radices)
        return tuple(found if self.base.numbered else map(self.base.element_at, found))

    def from_coefficients(self, coefficients: Iterable[Element]) -> int:
        base, radix, number = self.base, self._radices[0], 0
        for digit in reversed(
            list(coefficients if base.numbered else map(base.index_of, coefficients))
        ):
            number = number * radix + digit
        return number

    def coefficient_array(self, array: Array) -> Array:
        return self.base.at(_arrays.to_digits(array, self._radices))

    def from_coefficient_array(self, array: Array) -> Array:
        return _arrays.from_digits(self.base.indices(array), self._radices)

    def scalar_array(self, array: Array) -> Array:
        if self.zero:  # The base lists its zero elsewhere, so the higher digits are not 0.
            return super().scalar_array(array)
        return self.base.indices(array).astype(self.dtype, copy=False)

    @cached_property
    def _bits(self) -> int:
        """Over Z/2, f as an integer, so that arithmetic is shifts and XOR; otherwise 0."""
        return self.from_coefficients(self.polynomial) if self.base == IntegersMod(2) else 0

    @cached_property
    def _remembered(self) -> tuple[Callable[[int, int], Element], ...]:
        """The sum and product of polynomials, with a memory that covers any small ring."""
        return tuple(map(lru_cache(MAX_TABULATED**2), (super().add, super().mul)))

    def add(self, a: int, b: int) -> Element:
        a, b = self._checked(a), self._checked(b)
        return a ^ b if self._bits else self._remembered[0](a, b)

    def mul(self, a: int, b: int) -> Element:
        a, b = self._checked(a), self._checked(b)
        if not self._bits:
            return self._remembered[1](a, b)
        total = 0
        for bit in bin(b)[2:]:
            total = total << 1 ^ (a if bit == "1" else 0)
            total ^= self._bits if total >> self.rank else 0
        return total

    def format(self, a: int) -> str:
        return digits(a)

    def _is_element(self, value: Any) -> bool:
        return not is_container(value)

    def _numeral(self, number: Fraction) -> Element:
        if number.denominator == 1 and self._radices[0] <= number < self._finite_size():
            raise RingError(
                f"in arithmetic, {show(int(number))} could be a coefficient or the element with "
                f"that number; use coefficients below {self._radices[0]}, and {self.variable}"
            )
        return super()._numeral(number)

    def _convert(self, value: Any) -> Element:
        if isinstance(value, str) and not is_decimal(value.strip("+() \t\r\n\xa0")):
            return read_sum(self, value)
        number, size = value if type(value) is int else exact_value(value), self._finite_size()
        if number.denominator == 1 and 0 <= number < size:
            return int(number)
        # Below the characteristic, digits and 1 + … + 1 agree, so -1 and 1/2 mean one thing.
        is_small = max(abs(number.numerator), number.denominator) < max(self.characteristic or 0, 2)
        if is_small and (number.denominator == 1 or is_ratio(value)):
            return self.from_rational(number)
        raise RingError(
            f"its elements are the integers 0 … {digits(size - 1)}, whose base-{self._radices[0]} "
            "digits are the coefficients of a polynomial"
        )
