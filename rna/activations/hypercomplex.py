"""Activations for rings whose elements have coordinates: complex numbers, quaternions and so on."""

from __future__ import annotations

import cmath
import math
from itertools import product
from typing import Any

from rings import Semiring
from rna._base.errors import NetworkError
from rna._base.limits import require_count
from rna.activations.base import Activation
from rna.activations.coerce import as_activation
from rna.activations.expression import Expression
from rna.engine import Rule
from rna.formula import Formula, X, number, substitute
from rna.formula.lower import NotLowerableError, coordinate

MAX_ROOTS = 1024
_MAX_LISTED_RANGE = 2**16


class Split(Activation):
    """f on each coordinate separately; in a ring without coordinates, f itself.

    >>> split("relu")(3 - 4j)
    (3+0j)
    """

    def __init__(self, inner: Any) -> None:
        self.inner = as_activation(inner)

    def rule(self, ring: Semiring) -> Rule:
        if (coordinates := ring.coordinates) is None:
            return self.inner.rule(ring)
        inner, d = self.inner.rule(coordinates.base), coordinates.dimension

        def function(a: Any) -> Any:
            return coordinates.element([inner.function(part) for part in coordinates.of(a)])

        def lowered() -> tuple[Formula, ...]:
            if inner.formulas is None:
                raise NotLowerableError
            return tuple(substitute(inner.formulas[0], {"x0": coordinate(i)}) for i in range(d))

        return Rule(repr(self), function, lowered)

    def finite_range(self, ring: Semiring) -> list[Any] | None:
        if (coordinates := ring.coordinates) is None:
            return self.inner.finite_range(ring)
        parts = self.inner.finite_range(coordinates.base)
        if parts is None or len(parts) ** coordinates.dimension > _MAX_LISTED_RANGE:
            return None
        return list(map(coordinates.element, product(parts, repeat=coordinates.dimension)))

    def _identity(self) -> tuple[Any, ...]:
        return (self.inner,)

    def __repr__(self) -> str:
        return f"split({self.inner})"


def split(inner: Any) -> Split:
    """Return the activation that applies `inner` to each coordinate."""
    return Split(inner)


def modrelu(offset: float = -1) -> Expression:
    """z ↦ max(|z| + offset, 0) · z/|z|, which shrinks the modulus and keeps the phase; 0 at 0.

    >>> modrelu(-1)(3j)
    2j
    """
    formula = "x/abs(x)*(abs(x) + offset) if abs(x) > max(-offset, 0) else 0"
    return Expression(formula, name="modrelu", offset=offset)


def roots_of_unity(k: int, *, sector: bool = False) -> Expression:
    """The multi-valued neuron: the k-th root of unity nearest in phase, and 1 at 0.

    With `sector`, it is Aizenberg's rule instead: the root at which the input's sector starts.

    >>> roots_of_unity(4)(1 + 3j), roots_of_unity(4, sector=True)(1 + 3j)
    (1j, (1+0j))
    """
    if (k := require_count(k, "k", 1)) > MAX_ROOTS:
        raise NetworkError(f"k is {k:,}; the limit is {MAX_ROOTS:,} roots of unity.")
    phase = Formula("arg", X)
    # A phase on a boundary goes to the later root, whichever way it was rounded.
    lead = (0 if sector else 0.5) + 1e-9

    def choose(first: int, last: int) -> Formula:
        if first == last:
            return number(_root(first % k, k))
        middle = (first + last + 1) // 2
        before = Formula("lt", phase, number(math.tau * (middle - lead) / k))
        return Formula("where", before, choose(first, middle - 1), choose(middle, last))

    # Signed zeros have phases of their own.
    formula = Formula("where", Formula("eq", X, number(0)), number(1), choose(-k // 2, k // 2 + 1))
    return Expression(formula, name=f"roots_of_unity({k}{', sector=True' * sector})")


def _root(index: int, k: int) -> complex:
    if 4 * index % k == 0:
        return (1, 1j, -1, complex(0, -1))[4 * index // k]
    return cmath.rect(1, math.tau * index / k)
