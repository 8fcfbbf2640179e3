"""The set under a ring: which values are elements, and how arrays hold them."""

from __future__ import annotations

import ast
import contextlib
import numbers
from collections.abc import Iterable, Sequence
from fractions import Fraction
from functools import cached_property
from itertools import islice
from typing import Any, TypeAlias

import numpy as np

from rings import _arrays
from rings._arrays import Array, Shape, is_container
from rings._numbers import plain, rational
from rings._text import read_rational
from rings._value import Value
from rings.errors import RingError, show
from rings.latex import latex_text

Element: TypeAlias = Any

MAX_LISTED = 2**22
"""The most elements that are ever held in a list."""


def _immutable(value: Any) -> Any:
    if isinstance(value, set):
        return frozenset(value)
    if type(value) is tuple or (isinstance(value, list | np.ndarray) and is_container(value)):
        return tuple(map(_immutable, value))
    return plain(value)


def _resembles(value: Any, zero: Any, one: Any) -> bool:
    """Tell whether a value is built like the two elements that every ring shows."""
    if isinstance(one, numbers.Number):
        return (isinstance(value, numbers.Number) and value == value) or value is zero
    if type(zero) is tuple and type(one) is tuple:
        if not is_container(value):
            return False
        if len(zero) == len(one) > 1:
            return len(value) == len(one) and all(map(_resembles, value, zero, one))
        return all(_resembles(part, model, model) for model in (one + zero)[:1] for part in value)
    family = [kind for kind in type(one).__mro__ if kind.__module__ != "builtins"]
    return isinstance(value, (type(zero), type(one), *family[-1:]))


def _as_exact_as(value: Any, zero: Any, one: Any) -> Any:
    """Give a value the number types of 0 and 1, so that 2.0 brings no rounding to integers."""
    if isinstance(one, Fraction):
        return rational(value)
    if type(zero) is type(one) is int and isinstance(value, float) and value.is_integer():
        return int(rational(value))
    if type(value) is type(zero) is type(one) is tuple and len(value) == len(zero) == len(one) > 1:
        return tuple(map(_as_exact_as, value, zero, one))
    return value


class Carrier(Value):
    """The half of `Semiring` that needs no arithmetic."""

    zero: Element
    one: Element

    @cached_property
    def _numerals_count(self) -> bool:
        """Whether `convert` is known to read each integer n as 1 + … + 1."""
        return False

    def elements(self) -> Iterable[Element]:
        """Return every element of a finite ring, always in the same order."""
        raise RingError(f"{self} cannot list its elements: only a finite ring defines elements()")

    def _overrides(self, method: str) -> bool:
        return getattr(type(self), method) is not getattr(Carrier, method)

    @cached_property
    def size(self) -> int | None:
        """The number of elements, or None if there are infinitely many."""
        listed = self.elements() if self._overrides("elements") else None
        if isinstance(listed, range) and listed.step == 1:
            return listed.stop - listed.start
        return None if listed is None else len(self._listed)

    @cached_property
    def _listed(self) -> list[Element]:
        listed = list(map(plain, islice(self.elements(), MAX_LISTED + 1)))
        if len(listed) > MAX_LISTED:
            raise RingError(f"{self} has over {MAX_LISTED:,} elements, which is too many to list")
        return listed

    @cached_property
    def _positions(self) -> dict[Element, int]:
        try:
            positions = {a: i for i, a in enumerate(self._listed)}
        except TypeError:
            raise RingError(f"the elements of {self} must be hashable, as tuples are") from None
        if len(positions) < len(self._listed):
            twice = next(a for i, a in enumerate(self._listed) if positions[a] != i)
            raise RingError(f"elements() of {self} lists {show(twice)} twice")
        return positions

    @cached_property
    def numbered(self) -> bool:
        """Whether `elements()` is exactly the integers 0 … size − 1."""
        if self.size is None:
            return False
        if isinstance(listed := self.elements(), range):
            return listed == range(self.size)
        return all(type(a) is int and a == i for i, a in enumerate(self._listed))

    @cached_property
    def element_shape(self) -> Shape:
        """The trailing axes that each element takes up in an array."""
        return ()

    @cached_property
    def dtype(self) -> np.dtype[Any]:
        """The NumPy type of arrays of elements."""
        if self.size is None:
            return np.dtype(object)
        if self.numbered:
            return np.dtype(np.int64 if self.size <= 2**63 else object)
        small = all(type(a) is int and abs(a) < 2**63 for a in self._listed)
        return np.dtype(np.int64 if small else object)

    def eq(self, a: Element, b: Element) -> bool:
        """Tell whether two elements are equal."""
        return bool(a == b)

    def format(self, a: Element) -> str:
        """Return an element as text."""
        if isinstance(a, frozenset):
            return "{" + ", ".join(sorted(map(repr, a))) + "}"
        return str(a)

    def latex(self, a: Element) -> str:
        """Return an element as LaTeX, for use in mathematics mode."""
        return latex_text(self.format(a))

    def contains(self, value: Any) -> bool:
        """Tell whether a value is an element as it stands: −1 converts to Z/7 but is not in it."""
        try:
            if self._overrides("convert") and not self._overrides("contains"):
                return self.eq(self.convert(value), value)
            self._recognise(value)
        except (ValueError, TypeError, ArithmeticError):
            return False
        return True

    def _recognise(self, value: Any) -> Element:
        if self.size is not None:
            return self.element_at(self.index_of(value))
        if _resembles(value, self.zero, self.one):
            return _as_exact_as(value, self.zero, self.one)
        raise self._refusal(value, f"its elements look like {show(self.one)}")

    def convert(self, value: Any) -> Element:
        """Return the element that a value or a text stands for exactly, or raise `RingError`."""
        for reading in self._readings(value):
            with contextlib.suppress(ValueError, TypeError):
                if not self._overrides("contains"):
                    return self._recognise(reading)
                if self.contains(reading):
                    return reading if self.size is None else self._recognise(reading)
        raise self._refusal(value, f"its elements look like {show(self.one)}")

    def _readings(self, value: Any) -> Iterable[Any]:
        yield _immutable(value)
        if not isinstance(value, str):
            return
        if self.size is not None and not self.numbered and value.strip() in self._by_text:
            yield self._by_text[value.strip()]
        with contextlib.suppress(ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
            yield _immutable(ast.literal_eval(value.strip()))
        with contextlib.suppress(RingError):
            yield read_rational(value)
        yield from (a for a in (self.zero, self.one) if self.format(a) == value.strip())

    @cached_property
    def _by_text(self) -> dict[str, Element]:
        return {self.format(a): a for a in self._listed}

    def _refusal(self, value: Any, reason: object) -> RingError:
        return RingError(f"{show(plain(value))} is not an element of {self}: {reason}")

    def index_of(self, a: Element) -> int:
        """Return the position of an element in `elements()`."""
        with contextlib.suppress(KeyError, TypeError, ValueError, OverflowError):
            if not self.numbered:
                return self._positions[a]
            if a == int(a) and 0 <= a < self._finite_size():
                return int(a)
        self._finite_size()
        if self._overrides("eq"):
            for index, listed in enumerate(self._listed):
                if self.eq(listed, a):
                    return index
        raise self._refusal(a, "elements() does not list it")

    def element_at(self, index: int) -> Element:
        """Return the element at a position in `elements()`."""
        return index if self.numbered else self._listed[index]

    def _finite_size(self) -> int:
        if self.size is None:
            raise RingError(f"{self} is infinite, so its elements cannot be listed or numbered")
        return self.size

    def indices(self, array: Array) -> Array:
        """Return the position in `elements()` of each element of an array."""
        if self.numbered:
            return np.asarray(array)
        shape = _arrays.outer_shape(array, self.element_shape)
        found = _arrays.map_entries(self.index_of, self.to_elements(array), shape)
        return np.array(found, np.int64).reshape(shape)

    def at(self, indices: Any) -> Array:
        """Return the array of the elements at these positions in `elements()`."""
        if self.numbered:
            return np.asarray(indices, self.dtype)
        return np.asarray(self._element_array[np.asarray(indices, np.intp), ...])

    @cached_property
    def _element_array(self) -> Array:
        return self.from_elements(self._listed)

    def to_elements(self, array: Array) -> list[Element]:
        """Return an array's elements as a flat list, unchecked."""
        elements: list[Element] = array.ravel().tolist()
        return elements

    def from_elements(self, elements: Sequence[Element]) -> Array:
        """Return a list of elements as an array of shape (len,) + element_shape, unchecked."""
        return np.fromiter(elements, self.dtype, len(elements))

    def array(self, values: Any, ndim: int | None = None) -> Array:
        """Convert nested values exactly, to an array of shape outer + `element_shape`.

        `ndim` states the number of outer axes; without it, whatever can be read as an element
        is one. The result may be the argument itself. An error's `index` locates the bad entry.

        >>> from rings import IntegersMod
        >>> IntegersMod(7).array([[-1, 2.0], ["1/2", 2**70]]).tolist()
        [[6, 2], [4, 2]]
        """
        values = _arrays.unwrap(values)
        if self.element_shape and self.dtype != object and isinstance(values, list):
            machine = _arrays.as_number_array(values)
            values = values if machine is None else machine
        if isinstance(values, np.ndarray):
            if not values.size:
                return self._empty(values.shape, ndim)
            if values.dtype.kind in "biufc":
                quick = self._from_number_array(values, ndim)
                if quick is not None:
                    return quick
            values = values if values.ndim else values[()]
        nested = isinstance(self.one, tuple)
        shape, flat = _arrays.flatten(values, ndim, self._is_element, nested=nested)
        machine = _arrays.as_numbers(flat, mixed=self.dtype != object)
        if machine is not None:
            quick = self._from_number_array(machine.reshape(shape), len(shape))
            if quick is not None:
                return quick
        if ndim is not None and flat and not nested and not any(map(self._is_element, flat)):
            raise _arrays.wrong_axes(ndim, (*shape, len(flat[0])))
        converted = _arrays.map_entries(self.convert, flat, shape)
        return self.from_elements(converted).reshape(shape + self.element_shape)

    def _empty(self, shape: Shape, ndim: int | None) -> Array:
        inner = self.element_shape
        if ndim != len(shape) and inner and shape[-len(inner) :] == inner:
            shape = shape[: -len(inner)]
        if ndim not in (None, len(shape)):
            raise _arrays.wrong_axes(ndim or 0, shape)
        return np.empty(shape + inner, self.dtype)

    def _is_element(self, value: Any) -> bool:
        """Tell whether `array` should read a value as one element, be it a valid one or not."""
        if not is_container(value):
            return True
        if isinstance(self.one, tuple) and len(value) and _resembles(value, self.zero, self.one):
            return True
        return not isinstance(value, list | np.ndarray) and self.contains(value)

    def _from_number_array(self, values: Array, ndim: int | None) -> Array | None:
        """Convert a numeric array at once, or return None to have it read entry by entry."""
        if isinstance(self.one, tuple):
            return None
        if ndim not in (None, values.ndim):
            raise _arrays.wrong_axes(ndim or 0, values.shape)
        return self._from_numbers(values)

    def _from_numbers(self, values: Array) -> Array | None:
        """Do the work of `_from_number_array` where each number is one element."""
        if self.numbered:
            integers = _arrays.as_integers(values)
            if integers is not None and _arrays.all_below(integers, self._finite_size()):
                return integers.astype(self.dtype, copy=False)
        distinct, inverse = _arrays.distinct(values)
        try:
            converted = self.from_elements([self.convert(a) for a in _arrays.entries(distinct)])
        except (ValueError, TypeError, ArithmeticError):
            return None
        return converted[inverse].reshape(values.shape)

    def _refuse_first(self, values: Array, suspect: Array) -> None:
        """Raise the error, if any, that `convert` has for the first suspect entry."""
        index = _arrays.position(int(suspect.argmax()), values.shape)
        try:
            self.convert(values[index])
        except RingError as error:
            raise RingError(str(error), index) from None
