"""What the package's own rings share."""

from __future__ import annotations

from abc import abstractmethod
from fractions import Fraction
from typing import Any

import numpy as np

from rings._arrays import Array, is_container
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
        if isinstance(value, np.ndarray):
            self._refuse_other_field(value)
        try:
            return self._convert(value)
        except RingError as reason:
            raise self._refusal(value, reason) from None

    def array(self, values: Any, ndim: int | None = None) -> Array:
        if type(values) is not np.ndarray and isinstance(values, np.ndarray):
            self._refuse_other_field(values)
        return super().array(values, ndim)

    def _refuse_other_field(self, value: Array) -> None:
        """A `galois` array knows its field, and its integers mean something else in another."""
        field: Any = type(value)
        if not (hasattr(field, "irreducible_poly") and self.numbered):
            return
        own = list(getattr(self, "polynomial", ()))[::-1]
        if field.order != self.size or (
            field.degree > 1 and field.irreducible_poly.coeffs.tolist() != own
        ):
            raise RingError(
                f"these are elements of {field.name} built on {field.irreducible_poly}, not of "
                f"{self}; np.asarray gives their bare integers"
            )

    def literal(self, number: int | Fraction | complex) -> Element:
        return self.convert(number)

    def _is_element(self, value: Any) -> bool:
        return not is_container(value)
