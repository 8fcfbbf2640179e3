"""From nested lists, arrays and data frames to flat entries, never guessing a type."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence, ValuesView
from fractions import Fraction
from itertools import chain
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from rings._numbers import exact_limit
from rings.errors import RingError

Array: TypeAlias = NDArray[Any]
Shape: TypeAlias = tuple[int, ...]

_MACHINE = frozenset({int, float, complex, np.int64, np.float64, np.complex128})
_SCALARS = _MACHINE | {bool, str, Fraction}
_INT64 = np.dtype(np.int64)
_MAX_AXES = 32
_FEW = 24
"""Below this many entries, Python's own loop is done before NumPy's has started."""


def is_container(value: Any) -> bool:
    """Tell whether a value has entries along an axis."""
    if type(value) in _SCALARS:
        return False
    if isinstance(value, list | tuple):
        return True
    if isinstance(value, str | bytes):
        return False
    if isinstance(value, Sequence | ValuesView):
        return True
    return hasattr(value, "__array__") and len(getattr(value, "shape", ())) > 0


def unwrap(values: Any) -> Any:
    """Turn a data frame or another library's array into NumPy's, and an iterator into a list."""
    if type(values) in (np.ndarray, list):
        return values
    if isinstance(values, Iterator):
        return list(values)
    # The first test spares other values the import of numpy.ma.
    if isinstance(values, np.ndarray) and hasattr(values, "mask") and np.ma.is_masked(values):
        return values.tolist()  # Masked entries become None, which no ring accepts.
    if hasattr(values, "columns") and len(set(values.dtypes)) > 1:
        values = values.astype(object)  # A common type would round long integers.
    return np.asarray(values) if hasattr(values, "__array__") else values


def entries(container: Any) -> Sequence[Any]:
    """Return the entries along a container's first axis."""
    if isinstance(container, list | tuple):
        return container
    container = unwrap(container)
    # A narrow float must keep its type, which says how many of its digits were meant.
    if isinstance(container, np.ndarray) and container.dtype.char not in "efF":
        return list(container.tolist())
    return list(container)


def flatten(
    values: Any, ndim: int | None, is_element: Callable[[Any], bool], *, nested: bool
) -> tuple[Shape, Sequence[Any]]:
    """Return the outer shape of nested containers, and their entries in row order.

    `nested` says that elements are containers themselves, so that a container among
    elements is a bad element rather than a ragged shape.
    """
    is_row = type(values) is list and ndim in (None, 1) and not nested
    if is_row and _SCALARS.issuperset(map(type, values)):
        return (len(values),), values
    shape: list[int] = []
    level: Sequence[Any] = [values]
    while level and len(shape) != ndim:
        if ndim is None:
            if _SCALARS.issuperset(map(type, level)):
                break
            found = list(map(is_element, level))
            if all(found) or (nested and any(found)):
                break
        elif not any(map(is_container, level)):
            raise wrong_axes(ndim, tuple(shape))
        rows = [entries(row) for row in level if is_container(row)]
        if len(rows) < len(level) or len(set(map(len, rows))) > 1 or len(shape) > _MAX_AXES:
            raise RingError(f"the values are ragged: rows on axis {len(shape)} differ in length")
        shape.append(len(rows[0]))
        level = rows[0] if len(rows) == 1 else list(chain.from_iterable(rows))
    return (*shape, *[0] * ((ndim or 0) - len(shape))), level


def wrong_axes(ndim: int, shape: Shape) -> RingError:
    """Return the error for values with another number of axes than was stated."""
    axes = "1 axis" if ndim == 1 else f"{ndim} axes"
    return RingError(f"expected {axes} of elements, but the values have shape {shape}")


def as_numbers(values: Sequence[Any], *, mixed: bool) -> Array | None:
    """Return plain numbers as a machine array, or None unless that changes none of them."""
    types = set(map(type, values))
    try:
        if len(types) == 1 and types <= _MACHINE:
            return np.fromiter(values, types.pop(), len(values))
        if mixed and types == {int, float}:
            floats = np.fromiter(values, float, len(values))
            return floats if np.abs(floats).max() < 2**53 else None
    except OverflowError:
        pass
    return None


def as_integers(values: Array) -> Array | None:
    """Return a numeric array as int64, or None unless every entry is plainly such an integer."""
    if values.dtype is _INT64:
        return values
    if values.dtype.kind == "c":
        return None
    if values.dtype.kind == "f" and values.size:
        limit = exact_limit(values.dtype)
        if not -limit < float(values.min()) <= float(values.max()) < limit:
            return None
        integers = values.astype(np.int64)
        return integers if (integers == values).all() else None
    if values.dtype == np.uint64 and values.size and int(values.max()) >= 2**63:
        return None
    return values.astype(np.int64, copy=False)


def as_number_array(values: Any) -> Array | None:
    """Return nested lists of plain numbers as a machine array, where `as_numbers` can."""
    try:
        shape, flat = flatten(values, None, lambda value: not is_container(value), nested=False)
    except RingError:
        return None
    numbers = as_numbers(flat, mixed=True)
    return None if numbers is None else numbers.reshape(shape)


def distinct(values: Array) -> tuple[Array, Array]:
    """Return a numeric array's distinct values, and each entry's position among them, flat."""
    flat = values.ravel()
    if flat.dtype == np.int64 and flat.size and int(flat.max()) - int(flat.min()) < flat.size:
        offsets = flat - flat.min()  # Counting is many times faster than sorting.
        present = np.bincount(offsets) > 0
        return np.flatnonzero(present) + flat.min(), (np.cumsum(present) - 1)[offsets]
    return np.unique(flat, return_inverse=True)


def all_below(integers: Array, bound: int) -> bool:
    """Tell whether every entry of an int64 array lies in 0 … bound − 1."""
    if integers.size < _FEW:
        few = integers.ravel().tolist()
        return not few or (min(few) >= 0 and max(few) < bound)
    # Read as unsigned, a negative number is at least 2^63: one pass checks both ends.
    return int(integers.view(np.uint64).max()) < min(bound, 2**63)


def objects(values: Sequence[Any]) -> Array:
    """Return a vector of Python objects, in which tuples stay whole."""
    return np.fromiter(values, object, len(values))


def position(flat: int, shape: Shape) -> Shape:
    """Return the index of the entry that comes `flat`-th in row order."""
    return tuple(int(i) for i in np.unravel_index(flat, shape))


def map_entries(function: Callable[[Any], Any], values: Sequence[Any], shape: Shape) -> list[Any]:
    """Apply a function to each entry; an error records the index of the entry at fault."""
    results: list[Any] = []
    try:
        for value in values:
            results.append(function(value))
    except (ValueError, TypeError, ArithmeticError) as error:  # A user's code may raise any.
        raise RingError(str(error), position(len(results), shape)) from error
    return results


def outer_shape(array: Array, element_shape: Shape) -> Shape:
    """Return an array's shape without the axes that belong to each element."""
    return tuple(array.shape[: array.ndim - len(element_shape)])


def to_digits(numbers: Array, radices: Sequence[int]) -> Array:
    """Return mixed-radix digits on a new last axis, least significant first."""
    wide = math.prod(radices) > 2**63 or max(radices) == 2**63
    rest = np.asarray(numbers).astype(object if wide else np.int64).ravel()
    found = np.empty((rest.size, len(radices)), object if max(radices) > 2**63 else np.int64)
    for place, radix in enumerate(radices):
        quotient = rest // radix
        found[:, place] = rest - quotient * radix
        rest = quotient
    return found.reshape(*np.shape(numbers), len(radices))


def from_digits(digits: Array, radices: Sequence[int]) -> Array:
    """Invert `to_digits`."""
    dtype = object if math.prod(radices) > 2**63 else np.int64
    places = np.array([math.prod(radices[:i]) for i in range(len(radices))], dtype)
    return np.asarray(digits.astype(dtype, copy=False) @ places, dtype)


def split_integer(number: int, radices: Sequence[int]) -> list[int]:
    """Return one integer's mixed-radix digits, least significant first."""
    digits = []
    for radix in radices:
        number, digit = divmod(number, radix)
        digits.append(digit)
    return digits
