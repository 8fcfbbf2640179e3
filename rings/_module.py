"""Rings that are free modules over a base ring: what algebras and quotients share."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Callable, Iterable, Sequence
from fractions import Fraction
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np

from rings import _arrays, _sums
from rings._arrays import Array, Shape, entries, is_container
from rings._carrier import Element
from rings._inverse import solve_for_inverse
from rings.base import Ring
from rings.builtin import Builtin
from rings.coordinates import Coordinates
from rings.errors import RingError
from rings.exact import Integers, Rationals
from rings.floats import Reals
from rings.modular import IntegersMod


class Module(Builtin, Ring):
    """A ring whose elements have `rank` coefficients in `base`; by default, as a tuple."""

    base: Ring
    rank: int

    def coefficients(self, a: Element) -> tuple[Element, ...]:
        """Return an element's coefficients in the base ring."""
        return a if type(a) is tuple and len(a) == self.rank else self._counted(a, iter)

    def _counted(
        self, a: Element, spread: Callable[[Any], Iterable[Element]]
    ) -> tuple[Element, ...]:
        try:
            found = tuple(spread(a))
        except TypeError:
            found = ()
        if len(found) != self.rank:
            raise self._refusal(a, f"an element has shape {self.element_shape}; see convert()")
        return found

    def from_coefficients(self, coefficients: Iterable[Element]) -> Element:
        """Return the element with these coefficients, unchecked."""
        return tuple(coefficients)

    def coefficient_array(self, array: Array) -> Array:
        """Return an array of the base ring with one more outer axis, of length `rank`."""
        outer = _arrays.outer_shape(array, self.element_shape)
        return array.reshape(*outer, self.rank, *self.base.element_shape)

    def from_coefficient_array(self, array: Array) -> Array:
        """Invert `coefficient_array`."""
        outer = _arrays.outer_shape(array, self.base.element_shape)[:-1]
        return array.reshape(outer + self.element_shape)

    @cached_property
    def names(self) -> tuple[str, ...]:
        """How the basis elements are written, with "" for 1; empty if they have no names."""
        return ()

    @cached_property
    def _unit(self) -> tuple[Element, ...]:
        return self._basis_vector(0)

    def _basis_vector(self, index: int) -> tuple[Element, ...]:
        return tuple(self.base.one if i == index else self.base.zero for i in range(self.rank))

    @cached_property
    def zero(self) -> Element:
        return self.from_coefficients([self.base.zero] * self.rank)

    @cached_property
    def one(self) -> Element:
        return self.from_coefficients(self._unit)

    @cached_property
    def size(self) -> int | None:
        return None if self.base.size is None else int(self.base.size**self.rank)

    @cached_property
    def characteristic(self) -> int | None:
        return self.base.characteristic

    @cached_property
    def is_exact(self) -> bool:
        return self.base.is_exact

    @cached_property
    def numbered(self) -> bool:
        return False

    @cached_property
    def element_shape(self) -> Shape:
        return (self.rank, *self.base.element_shape)

    @cached_property
    def dtype(self) -> np.dtype[Any]:
        return self.base.dtype

    @cached_property
    def coordinates(self) -> Coordinates:
        inner = self.base.coordinates
        if inner is None:
            split, join = self.coefficient_array, self.from_coefficient_array
            return Coordinates(self, self.base, self.rank, split, join)
        d = self.rank * inner.dimension

        def split_tower(array: Array) -> Array:
            parts = inner.split(self.coefficient_array(array))
            return parts.reshape(*parts.shape[:-2], d)

        def join_tower(parts: Array) -> Array:
            grouped = parts.reshape(*parts.shape[:-1], self.rank, inner.dimension)
            return self.from_coefficient_array(inner.join(grouped))

        return Coordinates(self, inner.base, d, split_tower, join_tower)

    def add(self, a: Element, b: Element) -> Element:
        sums = map(self.base.add, self.coefficients(a), self.coefficients(b))
        return self.from_coefficients(sums)

    def neg(self, a: Element) -> Element:
        return self.from_coefficients(map(self.base.neg, self.coefficients(a)))

    def eq(self, a: Element, b: Element) -> bool:
        return all(map(self.base.eq, self.coefficients(a), self.coefficients(b)))

    def close(self, a: Element, b: Element) -> bool:
        return all(map(self.base.close, self.coefficients(a), self.coefficients(b)))

    def scalar(self, c: Element) -> Element:
        """Return c·1, for c in the base ring."""
        base = self.base
        return self.from_coefficients(
            base.zero if u == base.zero else base.mul(c, u) for u in self._unit
        )

    def scalar_array(self, array: Array) -> Array:
        """Return c·1 for each element c of an array over the base ring."""
        base = self.base
        outer = _arrays.outer_shape(array, base.element_shape)
        if any(u not in (base.zero, base.one) for u in self._unit):
            scalars = [self.scalar(c) for c in base.to_elements(array)]
            return self.from_elements(scalars).reshape(outer + self.element_shape)
        result = np.empty((math.prod(outer), self.rank, *base.element_shape), array.dtype)
        result[:] = base.from_elements([base.zero])
        ones = [i for i, u in enumerate(self._unit) if u == base.one]
        result[:, ones] = array.reshape(len(result), 1, *base.element_shape)
        return self.from_coefficient_array(result.reshape(outer + result.shape[1:]))

    def from_integer(self, n: int) -> Element:
        return self.scalar(self.base.from_integer(n))

    def literal(self, number: int | Fraction | complex) -> Element:
        if isinstance(number, complex):
            return self.convert(number)
        return self.scalar(self.base.literal(number))

    def inverse(self, a: Element) -> Element:
        if self.eq(a, self.zero):
            raise self._no_inverse(a, "it is zero")
        with contextlib.suppress(RingError):
            conjugate = self.conjugate(a)
            norm = self.mul(a, conjugate)
            size = self.coefficients(norm)[0]
            if self.base.is_commutative and self.eq(norm, self.scalar(size)):
                b = self.mul(conjugate, self.scalar(self.base.inverse(size)))
                if self.close(self.mul(a, b), self.one):  # Not so if the norm overflowed.
                    return b
        return solve_for_inverse(self, a)

    @cached_property
    def _radices(self) -> list[int]:
        return [self.base._finite_size()] * self.rank

    def elements(self) -> Iterable[Element]:
        return map(self.element_at, range(self._finite_size()))

    def index_of(self, a: Element) -> int:
        index = 0
        for c, radix in zip(self.coefficients(a), self._radices, strict=True):
            index = index * radix + self.base.index_of(c)
        return index

    def element_at(self, index: int) -> Element:
        digits = _arrays.split_integer(index, self._radices)
        return self.from_coefficients(map(self.base.element_at, reversed(digits)))

    def indices(self, array: Array) -> Array:
        digits = self.base.indices(self.coefficient_array(array))
        return _arrays.from_digits(digits[..., ::-1], self._radices)

    def at(self, indices: Any) -> Array:
        digits = _arrays.to_digits(indices, self._radices)[..., ::-1]
        return self.from_coefficient_array(self.base.at(np.ascontiguousarray(digits)))

    def _tabulate(self) -> tuple[Array, Array]:
        coordinates, size = self.coordinates, self._finite_size()
        if not isinstance(coordinates.base, IntegersMod):
            return super()._tabulate()
        n, d = coordinates.base.modulus, coordinates.dimension
        rows = coordinates.split(self.at(np.arange(size)))
        index_of_code = np.argsort(rows @ n ** np.arange(d))
        left = np.einsum("ai,ijk->kaj", rows, coordinates.table) % n
        # With n^d ≤ 256, every sum here is exact in float32 and fits 32 bits.
        products = (left.astype(np.float32) @ rows.T.astype(np.float32)).astype(np.int32)
        columns = rows.T.astype(np.int32, order="C")

        def number(sums: Array) -> Array:
            sums -= sums // n * n
            codes: Array = np.einsum("kab,k->ab", sums, n ** np.arange(d, dtype=np.int32))
            return index_of_code[codes]

        return number(columns[:, :, None] + columns[:, None, :]), number(products)

    def to_elements(self, array: Array) -> list[Element]:
        flat = iter(self.base.to_elements(array))
        return list(map(self.from_coefficients, zip(*[flat] * self.rank, strict=True)))

    def from_elements(self, elements: Sequence[Element]) -> Array:
        flat = list(chain.from_iterable(map(self.coefficients, elements)))
        return self.base.from_elements(flat).reshape(len(elements), *self.element_shape)

    def _draw(self, rng: np.random.Generator, count: int) -> Array:
        flat = self.base.sample_array(rng, count * self.rank)
        return self.from_coefficient_array(flat.reshape(count, self.rank, *flat.shape[1:]))

    def _is_coefficient_list(self, value: Any) -> bool:
        if not is_container(value) or len(value) != self.rank:
            return False
        return all(map(self.base._is_element, value))

    def _is_base_scalar(self, value: Any) -> bool:
        return not self.base.element_shape and self.base._is_element(value)

    def _is_element(self, value: Any) -> bool:
        return self._is_base_scalar(value) or self._is_coefficient_list(value)

    def _from_number_array(self, values: Array, ndim: int | None) -> Array | None:
        for spelling in self._spellings():
            outer = values.shape[: max(0, values.ndim - len(spelling))]
            if outer + spelling == values.shape and ndim in (None, len(outer)):
                try:
                    if not spelling:
                        return self._from_numbers(values)
                    rows = values.reshape(*outer, self.rank, *self.base.element_shape)
                    return self.from_coefficient_array(self.base.array(rows, len(outer) + 1))
                except RingError as error:
                    index = None if error.index is None else error.index[: len(outer)]
                    raise RingError(str(error), index) from None
        return None

    def _spellings(self) -> Iterable[Shape]:
        """The trailing shapes that can spell one element in a numeric array, best first."""
        return () if self.dtype == object and not self._prints_as_sum else (self.element_shape, ())

    def _from_numbers(self, values: Array) -> Array | None:
        return self.scalar_array(self.base.array(values, values.ndim))

    def contains(self, value: Any) -> bool:
        try:
            shaped = is_container(value) and len(value) == len(self.one)
            return shaped and self.eq(self.convert(value), value)
        except (ValueError, TypeError, AttributeError):
            return False

    def _convert(self, value: Any) -> Element:
        if isinstance(value, str):
            return _sums.read_element(self, value)
        if self._is_base_scalar(value):
            return self.scalar(self.base.convert(value))
        if is_container(value) and len(value) == self.rank:
            return self.from_coefficients(map(self.base.convert, entries(value)))
        if self.base._is_element(value):
            return self.scalar(self.base.convert(value))
        raise RingError(f"an element has shape {self.element_shape}, or is a single scalar")

    def _numeral(self, number: Fraction) -> Element:
        """Read a number that stands in a sum."""
        return self.scalar(self.base.convert(number))

    @cached_property
    def _numerals_count(self) -> bool:
        return self.base._numerals_count

    @cached_property
    def _generators(self) -> dict[str, Element]:
        named = ((name, i) for i, name in enumerate(self.names) if name.isidentifier())
        return {name: self.from_coefficients(self._basis_vector(i)) for name, i in named}

    @cached_property
    def _prints_as_sum(self) -> bool:
        return isinstance(self.base, Reals | Integers | Rationals | IntegersMod)

    def format(self, a: Element) -> str:
        return _sums.format_element(self, a)

    def latex(self, a: Element) -> str:
        return _sums.latex_element(self, a)
