"""The real and complex numbers, in floating point."""

from __future__ import annotations

import array
import cmath
import math
from collections.abc import Iterable
from functools import cached_property
from typing import Any

import numpy as np

from rings._arrays import Array
from rings._numbers import plain
from rings._text import Reader, format_sum, is_decimal, read_rational
from rings.base import Semiring
from rings.coordinates import Coordinates
from rings.errors import RingError, show
from rings.exact import NumberRing
from rings.latex import latex_number


def _single(x: float) -> float:
    """Round to float32; unlike NumPy, this overflows to infinity without a warning."""
    return array.array("f", (x,))[0]


def to_complex(value: Any) -> complex:
    """Return the nearest complex number to a number of any library."""
    try:
        return complex(plain(value))
    except OverflowError:
        raise RingError("it is too large for a float; Integers() and Rationals() hold it") from None
    except (TypeError, ValueError):
        raise RingError("it is not a number") from None


def to_float(value: Any) -> float:
    """Return the nearest float to a real number or a text."""
    if type(value) is float:
        return value
    if isinstance(value, str) and is_decimal(value):
        if math.isinf(nearest := float(value)):
            raise RingError("it is too large for a float")
        return nearest
    number = to_complex(read_rational(value) if isinstance(value, str) else value)
    if number.imag:
        raise RingError("it is not real; Complexes() holds it")
    return number.real


def format_float(a: float, *, single: bool = False) -> str:
    """Print the shortest text that reads back as the same float."""
    return str(np.float32(a) if single else a + 0.0).removesuffix(".0")


class _Floating(NumberRing):
    is_exact = False

    def __init__(self, dtype: Any, allowed: tuple[str, str]) -> None:
        try:
            name = np.dtype(dtype).name
        except (TypeError, ValueError, SyntaxError):
            name = ""
        if name not in allowed:
            raise RingError(f"dtype must be {allowed[0]!r} or {allowed[1]!r}, not {show(dtype)}")
        self.dtype = np.dtype(name)
        self._is_single = name == allowed[1]

    def __repr__(self) -> str:
        return f"{type(self).__name__}({f'dtype={self.dtype.name!r}' * self._is_single})"

    def __str__(self) -> str:
        letter = "R" if self.dtype.kind == "f" else "C"
        return f"{letter}({self.dtype})" if self._is_single else letter

    def _round(self, a: Any) -> Any:
        return complex(_single(a.real), _single(a.imag)) if isinstance(a, complex) else _single(a)

    def add(self, a: Any, b: Any) -> Any:
        return self._round(a + b) if self._is_single else a + b

    def mul(self, a: Any, b: Any) -> Any:
        return self._round(a * b) if self._is_single else a * b

    def neg(self, a: Any) -> Any:
        return -a

    def dot(self, weights: Iterable[Any], values: Iterable[Any]) -> Any:
        if self._is_single:
            return super().dot(weights, values)
        total = self.zero
        for weight, value in zip(weights, values, strict=True):
            total += weight * value
        return total

    def inverse(self, a: Any) -> Any:
        if not a:
            raise self._no_inverse(a, "it is zero")
        return self._round(1 / a) if self._is_single else 1 / a

    def latex(self, a: Any) -> str:
        return latex_number(self.format(a))

    def _finite(self, number: Any) -> Any:
        if not cmath.isfinite(number):
            raise RingError("it is not finite")
        if self._is_single and not cmath.isfinite(number := self._round(number)):
            raise RingError(f"it is too large for {self.dtype}")
        return number

    def _from_numbers(self, values: Array) -> Array | None:
        if values.dtype.kind == "c" and self.dtype.kind == "f":
            self._refuse_first(values, values.imag != 0)
            values = values.real
        if values.dtype.kind in "biu":
            return values.astype(self.dtype)
        is_few = values.size < 1024 and values.dtype == self.dtype
        if is_few and np.count_nonzero(np.isfinite(values)) == values.size:
            return values
        with np.errstate(over="ignore", invalid="ignore"):
            result = values.astype(self.dtype, copy=False)
            # One pass, with no temporary array, and twice as fast as the pairwise `sum`.
            if not cmath.isfinite(np.einsum(result, range(result.ndim), ())):
                self._refuse_first(values, ~np.isfinite(result))
        return result

    def _draw(self, rng: np.random.Generator, count: int) -> Array:
        parts = rng.standard_normal(count * (2 if self.dtype.kind == "c" else 1))
        return parts.astype(np.finfo(self.dtype).dtype, copy=False).view(self.dtype)


class Reals(_Floating):
    """The field R, in float64 or float32; the latter rounds after each operation.

    >>> Reals().add(1.0, 1e-9), Reals("float32").add(1.0, 1e-9)
    (1.000000001, 1.0)
    """

    zero, one = 0.0, 1.0

    def __init__(self, dtype: Any = "float64") -> None:
        super().__init__(dtype, ("float64", "float32"))

    def _convert(self, value: Any) -> Any:
        return self._finite(to_float(value))

    def format(self, a: float) -> str:
        return format_float(a, single=self._is_single)


class Complexes(_Floating):
    """The field C, in complex128 or complex64.

    >>> Complexes().convert("2 + 3i")
    (2+3j)
    """

    zero, one = 0j, 1 + 0j

    def __init__(self, dtype: Any = "complex128") -> None:
        super().__init__(dtype, ("complex128", "complex64"))

    @cached_property
    def coordinates(self) -> Coordinates:
        reals = Reals(np.finfo(self.dtype).dtype)

        def split(z: Array) -> Array:
            return np.asarray(z, self.dtype)[..., None].view(reals.dtype)

        def join(parts: Array) -> Array:
            return np.ascontiguousarray(parts, reals.dtype).view(self.dtype)[..., 0]

        return Coordinates(self, reals, 2, split, join)

    def _convert(self, value: Any) -> Any:
        if isinstance(value, str):
            value = Reader(self, to_complex, _imaginary_unit).read(value)
        return self._finite(to_complex(value))

    def lift(self, a: Any, signed: bool = True) -> Any:
        return Semiring.lift(self, a, signed)

    def format(self, a: complex) -> str:
        parts = ((a.real, ""), (a.imag, "i"))
        return format_sum((format_float(x, single=self._is_single), i) for x, i in parts if x)


def _imaginary_unit(name: str) -> complex:
    if name not in ("i", "j", "I", "J"):
        raise RingError(f"the name {show(name)} means nothing here; write numbers as in 2+3i")
    return 1j
