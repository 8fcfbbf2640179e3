"""Max-plus, min-plus and the Booleans: sums with no negatives."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from rings._arrays import Array
from rings._numbers import is_ratio, plain
from rings._text import read_rational
from rings.builtin import Builtin
from rings.errors import RingError
from rings.exact import exact_value
from rings.floats import format_float, to_float
from rings.latex import latex_number

_INFINITIES = {
    sign + name: -math.inf if sign in ("-", "−") else math.inf
    for sign in ("", "+", "-", "−")
    for name in ("inf", "infinity", "∞", "oo")
}


class Tropical(Builtin):
    """The floats with one infinity as zero, and ordinary addition as the product."""

    zero: float
    one = 0.0
    size = None
    is_exact = False
    is_commutative = True
    dtype = np.dtype(np.float64)

    def mul(self, a: float, b: float) -> float:
        return self.zero if self.zero in (a, b) else a + b

    def inverse(self, a: float) -> float:
        if a == self.zero:
            raise self._no_inverse(a, "it is the zero")
        return 0.0 - a

    def lift(self, a: float, signed: bool = True) -> float:
        return a

    def format(self, a: float) -> str:
        return format_float(a)

    def latex(self, a: float) -> str:
        return latex_number(self.format(a))

    def _convert(self, value: Any) -> float:
        if type(value) is float and math.isfinite(value):
            return value
        value = plain(value)
        if isinstance(value, str):
            text = value.strip().lower()
            if text in _INFINITIES:
                value = _INFINITIES[text]
            else:  # "1e30" names a float, as 1e30 does; only digits alone name an integer.
                value = to_float(text) if "e" in text else read_rational(text)
        number = to_float(value)
        if not math.isfinite(number) and number != self.zero:
            raise RingError(f"it holds the finite numbers and {self.zero}, its zero")
        if is_ratio(value) and value.denominator == 1 and int(number) != int(value.numerator):
            raise RingError("float64 cannot hold this integer exactly")
        return number

    def _from_numbers(self, values: Array) -> Array | None:
        if values.dtype.kind == "c":
            return None
        result = values.astype(np.float64, copy=False)
        if values.dtype.kind == "f":  # NaN and the other infinity alone fail this comparison.
            is_element = result < math.inf if self.zero < 0 else result > -math.inf
            if np.count_nonzero(is_element) < values.size:
                self._refuse_first(values, ~is_element)
            return result
        return result if max(-result.min(), result.max()) < 2**53 else None

    def _draw(self, rng: np.random.Generator, count: int) -> Array:
        return rng.integers(-9, 10, count).astype(np.float64)


class MaxPlus(Tropical):
    """The semiring with max as its sum and + as its product: zero is −∞ and one is 0.

    >>> MaxPlus().dot([3.0, 4.0], [1.0, 1.0])
    5.0
    """

    zero = -math.inf

    def __str__(self) -> str:
        return "max-plus"

    def add(self, a: float, b: float) -> float:
        return a if a >= b else b


class MinPlus(Tropical):
    """The semiring of shortest paths, with min as its sum and + as its product: zero is +∞.

    >>> MinPlus().dot([3.0, 4.0], [1.0, 1.0])
    4.0
    """

    zero = math.inf

    def __str__(self) -> str:
        return "min-plus"

    def add(self, a: float, b: float) -> float:
        return a if a <= b else b


class Booleans(Builtin):
    """The semiring {0, 1} with OR as its sum and AND as its product.

    >>> Booleans().add(1, 1)
    1
    """

    zero, one = 0, 1

    def __str__(self) -> str:
        return "Booleans"

    def elements(self) -> range:
        return range(2)

    def add(self, a: int, b: int) -> int:
        return a | b

    def mul(self, a: int, b: int) -> int:
        return a & b

    def lift(self, a: int, signed: bool = True) -> int:
        return a

    def _convert(self, value: Any) -> int:
        if isinstance(value, str):
            value = {"false": 0, "true": 1}.get(value.strip().lower(), value)
        number = value if type(value) is int else exact_value(value)
        if number not in (0, 1):
            raise RingError("it holds only 0 and 1")
        return int(number)
