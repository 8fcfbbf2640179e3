"""What every activation provides."""

from __future__ import annotations

from abc import ABC, abstractmethod
from fractions import Fraction
from typing import Any

import numpy as np

import rings
from rings import RingError, Semiring
from rna._base.display import Displayed
from rna._base.errors import ActivationError, NetworkError, RingMismatchError
from rna.engine import Rule


class Activation(Displayed, ABC):
    """A function from a ring to itself. Activations are immutable, and equal when built alike."""

    @abstractmethod
    def rule(self, ring: Semiring) -> Rule:
        """Return the activation in a ring, or raise RingError if it has no meaning there."""

    @abstractmethod
    def _identity(self) -> tuple[Any, ...]:
        """Return what equality depends on."""

    def finite_range(self, ring: Semiring) -> list[Any] | None:
        """Return elements among which every output lies, if finitely many are known."""
        return None

    def with_options(self, **options: Any) -> Activation:
        raise NetworkError(f"The activation {self} takes no option {next(iter(options), '')!r}.")

    def __call__(self, x: Any = None, ring: Semiring | str | None = None, **options: Any) -> Any:
        """Evaluate at a value or an array; or, given only options, return that variant.

        The ring defaults to the smallest of Z, Q, R, C and Symbolic that holds x and allows f.

        >>> from rna.activations import heaviside, sigmoid
        >>> sigmoid(0), heaviside(0), heaviside(at_zero=0)(0)
        (0.5, 1, 0)
        """
        if options:
            variant = self.with_options(**options)
            return variant if x is None else variant(x, ring)
        if x is None:
            return self
        for candidate in _rings_holding(x) if ring is None else [rings.parse(ring)]:
            try:
                function, inputs = self.rule(candidate).function, candidate.array(x)
                break
            except RingError as error:
                failure = error
        else:
            raise RingMismatchError(f"Cannot evaluate {self}: {failure}.")
        try:
            with np.errstate(all="ignore"):
                outputs = [function(a) for a in candidate.to_elements(inputs)]
        except (ArithmeticError, ValueError) as error:
            raise ActivationError(f"The activation {self} fails at {x!r}: {error}.") from None
        if inputs.shape == candidate.element_shape:
            return outputs[0]
        return candidate.from_elements(outputs).reshape(inputs.shape)

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and self._identity() == other._identity()

    def __hash__(self) -> int:
        return hash(self._identity())


def _rings_holding(x: Any) -> list[Semiring]:
    if isinstance(x, Fraction):
        return [rings.Rationals(), rings.Reals()]
    try:
        kind = np.asarray(x).dtype.kind
    except ValueError:  # It is ragged, which the ring will say.
        kind = "f"
    if kind in "biu" or isinstance(x, int):
        return [rings.Integers(), rings.Reals()]
    if kind == "O":
        return [rings.Symbolic()]
    return [rings.Complexes() if kind == "c" else rings.Reals()]
