"""Direct products of rings."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from fractions import Fraction
from functools import cached_property
from itertools import accumulate, chain
from typing import Any

import numpy as np

from rings import _arrays
from rings._arrays import Array, Shape, entries, is_container
from rings._carrier import Element
from rings._text import read_list
from rings.base import Ring, require_ring
from rings.builtin import Builtin
from rings.coordinates import Coordinates
from rings.errors import RingError


def _own_coordinates(ring: Ring) -> Coordinates:
    return ring.coordinates or Coordinates(
        ring, ring, 1, lambda a: a[..., None], lambda a: a[..., 0]
    )


class Product(Builtin, Ring):
    """The product A × B × …, whose elements are tuples that add and multiply entry by entry.

    >>> from rings import IntegersMod
    >>> Product(IntegersMod(2), IntegersMod(3)).from_integer(5)
    (1, 2)
    """

    numbered = False

    def __init__(self, *factors: Ring) -> None:
        if not factors:
            raise RingError("a product needs its factors, as in Product(GF(2), GF(3))")
        self.factors = tuple(require_ring(factor, "each factor of a product") for factor in factors)
        self.zero = tuple(factor.zero for factor in factors)
        self.one = tuple(factor.one for factor in factors)

    def __repr__(self) -> str:
        return f"Product({', '.join(map(repr, self.factors))})"

    def __str__(self) -> str:
        if len(self.factors) == 1:
            return f"Product({self.factors[0]})"
        return " × ".join(f"({f})" if isinstance(f, Product) else str(f) for f in self.factors)

    def _each(self, method: str, *tuples: Iterable[Any]) -> tuple[Any, ...]:
        """Call a method of each factor on its own entries of the tuples."""
        try:
            calls = list(zip(*tuples, strict=True))
        except (TypeError, ValueError):
            calls = []
        if len(calls) != len(self.factors):
            raise RingError(f"an element of {self} has one entry for each factor")
        return tuple([getattr(f, method)(*calls[i]) for i, f in enumerate(self.factors)])

    @cached_property
    def size(self) -> int | None:
        return math.prod(factor.size or 0 for factor in self.factors) or None

    @cached_property
    def characteristic(self) -> int | None:
        known = [f.characteristic for f in self.factors if f.characteristic is not None]
        return math.lcm(*known) if len(known) == len(self.factors) else None

    @cached_property
    def is_exact(self) -> bool:
        return all(factor.is_exact for factor in self.factors)

    @cached_property
    def is_commutative(self) -> bool:
        return all(factor.is_commutative for factor in self.factors)

    @cached_property
    def element_shape(self) -> Shape:
        return (len(self.factors),)

    @cached_property
    def dtype(self) -> np.dtype[Any]:
        dtypes = {np.dtype(object) if f.element_shape else f.dtype for f in self.factors}
        return dtypes.pop() if len(dtypes) == 1 else np.dtype(object)

    @cached_property
    def coordinates(self) -> Coordinates | None:
        parts = [_own_coordinates(factor) for factor in self.factors]
        if any(part.base != parts[0].base for part in parts):
            return None
        *cuts, dimension = accumulate(part.dimension for part in parts)

        def split(array: Array) -> Array:
            pieces = zip(parts, self.factor_arrays(array), strict=True)
            return np.concatenate([part.split(piece) for part, piece in pieces], axis=-1)

        def join(array: Array) -> Array:
            pieces = zip(parts, np.split(array, cuts, axis=-1), strict=True)
            return self.from_factor_arrays([part.join(piece) for part, piece in pieces])

        return Coordinates(self, parts[0].base, dimension, split, join)

    def factor_arrays(self, array: Array) -> list[Array]:
        """Return an array over each factor."""
        columns = [array[..., i] for i in range(len(self.factors))]
        if array.dtype != object:
            return columns
        return [
            f.from_elements(column.ravel().tolist()).reshape(column.shape + f.element_shape)
            for f, column in zip(self.factors, columns, strict=True)
        ]

    def from_factor_arrays(self, arrays: Sequence[Array]) -> Array:
        """Invert `factor_arrays`."""
        if self.dtype != object:
            return np.stack(arrays, axis=-1)
        outer = _arrays.outer_shape(arrays[0], self.factors[0].element_shape)
        elements = list(zip(*self._each("to_elements", arrays), strict=True))
        return self.from_elements(elements).reshape(outer + self.element_shape)

    def add(self, a: Element, b: Element) -> Element:
        return self._each("add", a, b)

    def mul(self, a: Element, b: Element) -> Element:
        return self._each("mul", a, b)

    def neg(self, a: Element) -> Element:
        return self._each("neg", a)

    def dot(self, weights: Iterable[Element], values: Iterable[Element]) -> Element:
        weights, values = list(weights), list(values)
        if not (weights and values):
            return super().dot(weights, values)
        return self._each("dot", zip(*weights, strict=True), zip(*values, strict=True))

    def inverse(self, a: Element) -> Element:
        try:
            return self._each("inverse", a)
        except RingError as error:
            raise self._no_inverse(a, str(error)) from None

    def conjugate(self, a: Element) -> Element:
        return self._each("conjugate", a)

    def eq(self, a: Element, b: Element) -> bool:
        return all(self._each("eq", a, b))

    def close(self, a: Element, b: Element) -> bool:
        return all(self._each("close", a, b))

    def from_integer(self, n: int) -> Element:
        return tuple(factor.from_integer(n) for factor in self.factors)

    def literal(self, number: int | Fraction | complex) -> Element:
        return tuple(factor.literal(number) for factor in self.factors)

    def format(self, a: Element) -> str:
        return f"({', '.join(self._each('format', a))})"

    def latex(self, a: Element) -> str:
        return rf"\left({', '.join(self._each('latex', a))}\right)"

    @cached_property
    def _radices(self) -> list[int]:
        return [factor._finite_size() for factor in reversed(self.factors)]

    def elements(self) -> Iterable[Element]:
        return map(self.element_at, range(self._finite_size()))

    def index_of(self, a: Element) -> int:
        return int(self.indices(self.from_elements([a]))[0])

    def element_at(self, index: int) -> Element:
        return self._each("element_at", reversed(_arrays.split_integer(index, self._radices)))

    def indices(self, array: Array) -> Array:
        digits = self._each("indices", self.factor_arrays(array))
        return _arrays.from_digits(np.stack(digits[::-1], axis=-1), self._radices)

    def at(self, indices: Any) -> Array:
        digits = _arrays.to_digits(indices, self._radices)
        columns = (digits[..., i] for i in reversed(range(len(self.factors))))
        return self.from_factor_arrays(self._each("at", columns))

    def _tabulate(self) -> tuple[Array, Array]:
        digits = _arrays.to_digits(np.arange(self._finite_size()), self._radices).T[::-1]
        tables = np.zeros((2, digits.shape[1], digits.shape[1]), np.int64)
        for factor, own in zip(self.factors, digits, strict=True):
            tables = tables * factor._finite_size() + np.array(factor.tables)[:, own][:, :, own]
        return tables[0], tables[1]

    def to_elements(self, array: Array) -> list[Element]:
        return list(map(tuple, array.reshape(-1, len(self.factors)).tolist()))

    def from_elements(self, elements: Sequence[Element]) -> Array:
        if self.dtype != object and len(elements):
            return np.stack(self._each("from_elements", zip(*elements, strict=True)), axis=-1)
        flat = _arrays.objects(list(chain.from_iterable(elements)))
        return flat.astype(self.dtype).reshape(len(elements), len(self.factors))

    def _draw(self, rng: np.random.Generator, count: int) -> Array:
        return self.from_factor_arrays([f.sample_array(rng, count) for f in self.factors])

    def _is_element(self, value: Any) -> bool:
        if not is_container(value):
            return True
        return len(value) == len(self.factors) and all(self._each("_is_element", value))

    def _from_number_array(self, values: Array, ndim: int | None) -> Array | None:
        if self.dtype == object:
            return None
        if values.shape[-1:] == self.element_shape and ndim in (None, values.ndim - 1):
            columns = [values[..., i] for i in range(len(self.factors))]
        elif ndim in (None, values.ndim):
            columns = [values] * len(self.factors)
        else:
            return None
        return self.from_factor_arrays(self._each("array", columns))

    def contains(self, value: Any) -> bool:
        return (
            is_container(value) and self._is_element(value) and all(self._each("contains", value))
        )

    def _convert(self, value: Any) -> Element:
        count = len(self.factors)
        if (
            isinstance(value, str)
            and (items := read_list(value))
            and (len(items) > 1 or count == 1)
        ):
            value = items
        parts = entries(value) if is_container(value) else [value] * count
        if len(parts) != count:
            raise RingError(f"an element has {count} entries, one for each factor")
        return self._each("convert", parts)
