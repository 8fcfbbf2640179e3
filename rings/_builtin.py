"""What the package's own rings share."""

from __future__ import annotations

from abc import abstractmethod
from fractions import Fraction
from typing import Any

from rings._arrays import is_container
from rings._carrier import Element
from rings._value import Frozen
from rings.base import Semiring
from rings.errors import RingError


class Builtin(Frozen, Semiring):
    """An immutable ring whose refusals all name the value, the ring and the reason."""

    @abstractmethod
    def _convert(self, value: Any) -> Element:
        """Convert a value, or raise a `RingError` that gives only the reason."""

    def convert(self, value: Any) -> Element:
        try:
            return self._convert(value)
        except RingError as reason:
            raise self._refusal(value, reason) from None

    def literal(self, number: int | Fraction | complex) -> Element:
        return self.convert(number)

    def _is_element(self, value: Any) -> bool:
        return not is_container(value)
