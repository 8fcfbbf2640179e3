"""Reading Python's, NumPy's and SymPy's numbers without changing their value."""

from __future__ import annotations

import math
import operator
from decimal import Decimal
from fractions import Fraction
from typing import Any

import numpy as np

from rings.errors import RingError, show

MAX_EXPONENT = 10_000
"""The largest power of ten that a typed number may carry."""


def plain(value: Any) -> Any:
    """Return the Python number inside a NumPy scalar, and anything else as it is."""
    if isinstance(value, np.generic) or (isinstance(value, np.ndarray) and value.ndim == 0):
        return value.item()
    return value


def whole(value: Any, name: str, least: int | None = None) -> int:
    """Return an argument that must be an integer, of at least `least`."""
    try:
        number = operator.index(value)
    except TypeError:
        raise RingError(f"{name} must be an integer, not {show(value)}") from None
    if least is not None and number < least:
        raise RingError(f"{name} must be at least {least}, not {show(number)}")
    return number


def digits(number: int | Fraction) -> str:
    """Print a rational number, past the length at which `str` gives up."""
    top = f"{Decimal(number.numerator):f}"
    return top if number.denominator == 1 else f"{top}/{Decimal(number.denominator):f}"


def from_decimal(number: Decimal) -> Fraction:
    """Return a decimal's value, unless writing it out would exhaust the machine."""
    if not number.is_finite():
        raise RingError("it is not finite")
    if abs(int(number.as_tuple().exponent)) > MAX_EXPONENT:
        raise RingError(f"its exponent is beyond ±{MAX_EXPONENT}")
    return Fraction(number)


def exact_limit(dtype: Any) -> int:
    """Return the power of two from which a floating type no longer holds every integer."""
    return int(2 ** min(np.finfo(dtype).nmant + 1, 53))


def _from_float(value: Any) -> Fraction:
    if not math.isfinite(value):
        raise RingError("it is not finite")
    if abs(float(value)) < exact_limit(type(value)):
        if value == int(value):
            return Fraction(int(value))
        typed = Decimal(str(value))
        if len(typed.as_tuple().digits) <= np.finfo(type(value)).precision:
            return Fraction(typed)
    raise RingError("this float has already been rounded; give an int, a Fraction or text")


def is_ratio(value: Any) -> bool:
    """Tell whether a value is an integer or a fraction, of any library."""
    return hasattr(value, "numerator") and hasattr(value, "denominator")


def rational(value: Any) -> Fraction:
    """Return the rational number meant: 0.1 is 1/10, and a rounded float is refused."""
    if isinstance(value, np.ndarray) and value.ndim == 0:
        value = value[()]
    if isinstance(value, float | np.floating):
        return _from_float(float(value) if isinstance(value, float) else value)
    if isinstance(value, complex | np.complexfloating):
        if value.imag:
            raise RingError("it is not real")
        return _from_float(value.real)
    value = plain(value)
    if is_ratio(value):
        return Fraction(int(value.numerator), int(value.denominator))
    if isinstance(value, Decimal):
        return from_decimal(value)
    if getattr(value, "is_Float", False):
        return _from_float(float(value))
    raise RingError("it is not a rational number")
