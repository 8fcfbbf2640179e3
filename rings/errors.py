"""The errors of this package."""

from __future__ import annotations

from decimal import Decimal
from typing import Any


class RingError(ValueError):
    """A value, an operation or a construction that the ring does not allow.

    When an entry of an array is at fault, `index` is its position on the outer axes.
    """

    def __init__(self, message: str, index: tuple[int, ...] | None = None) -> None:
        super().__init__(message)
        self.index = index


class LawError(RingError):
    """An axiom, named by `law`, that fails on the elements in `witness`."""

    def __init__(self, message: str, law: str = "", witness: tuple[Any, ...] = ()) -> None:
        super().__init__(message)
        self.law = law
        self.witness = witness


def show(value: object) -> str:
    """Return a value's repr, cut short enough for a message."""
    if isinstance(value, int) and value.bit_length() > 300:
        return f"{Decimal(value):.6e}" if value.bit_length() < 10**5 else "a huge integer"
    try:
        text = repr(value)
    except ValueError:  # Python declines to print very long integers.
        return f"a huge {type(value).__name__}"
    return text if len(text) <= 100 else f"{text[:97]}..."
