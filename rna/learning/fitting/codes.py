"""Ring elements as exact numbers: positions in a finite ring, or else the numbers themselves."""

from __future__ import annotations

from collections.abc import Callable
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np

import rings
from rings import Semiring
from rings.base import MAX_TABULATED
from rna._base.arrays import Array, frozen
from rna._base.errors import TimeLimitError
from rna._base.limits import MAX_SEARCHED_ELEMENTS
from rna.activations import Activation, identity
from rna.engine import Rule
from rna.engine.kernels.fitting import UNDEFINED

_INTEGERS = rings.Integers()


def exactly(number: Any) -> int | Fraction:
    """Return an int if the number is whole, and otherwise a Fraction."""
    return int(number) if number == int(number) else Fraction(*number.as_integer_ratio())


class Codes:
    """A ring's arithmetic on arrays of codes. In Q and R, one that is not whole is a Fraction."""

    def __init__(self, ring: Semiring) -> None:
        self.ring, self.size = ring, ring.size or 0
        self.modulus = self.size if isinstance(ring, rings.IntegersMod) else 0
        self.has_tables = 0 < self.size <= MAX_TABULATED
        self.dtype: Any = np.int64 if 0 < self.size < 2**31 else object
        self.has_fractions = isinstance(ring, rings.Rationals | rings.Reals)
        self.zero = self.code(ring.zero)

    def code(self, element: Any) -> Any:
        return self.ring.index_of(element) if self.size else exactly(element)

    def element(self, code: Any) -> Any:
        return self.ring.element_at(int(code)) if self.size else self.ring.convert(code)

    def of(self, elements: Array) -> Array:
        """Return the codes of data. Floats must be whole, or rounding could defy a proof."""
        if isinstance(self.ring, rings.Rationals):
            return np.asarray(np.frompyfunc(exactly, 1, 1)(elements), object)
        codes = self.ring.indices(elements) if self.size else _INTEGERS.array(elements)
        return codes.astype(self.dtype)

    def elements(self, codes: Array) -> Array:
        return self.ring.at(codes) if self.size else self.ring.array(codes.tolist(), ndim=1)

    @cached_property
    def tables(self) -> Array:
        """The tables of + and ·, in bytes."""
        return np.array(self.ring.tables, np.uint8)

    def multiply_add(self, total: Any, weight: Any, y: Any) -> Array:
        """Return total + weight·y, for arrays that broadcast."""
        if self.has_tables:
            add, mul = self.tables
            return np.asarray(add[total, mul[weight, y]])
        if not self.size or self.modulus:
            total = total + weight * y
            return np.asarray(total % self.modulus if self.size else total)
        ring, element = self.ring, self.element

        def one(total: int, weight: int, y: int) -> Any:
            return self.code(ring.add(element(total), ring.mul(element(weight), element(y))))

        return np.asarray(np.frompyfunc(one, 3, 1)(total, weight, y), self.dtype)


class Map:
    """An activation on codes, which gives UNDEFINED where it fails."""

    def __init__(self, codes: Codes, activation: Activation, rule: Rule) -> None:
        self.codes, self.activation, self.rule = codes, activation, rule
        formula = getattr(activation, "formula", None)
        self.is_identity = formula == identity.formula and rule.lowered is not None
        self.is_tabulated = 0 < codes.size <= MAX_SEARCHED_ELEMENTS

    def at(self, a: Any) -> Any:
        try:
            return self.codes.code(self.rule.function(self.codes.element(a)))
        except (TimeLimitError, MemoryError):
            raise
        except Exception:  # As in a run, whatever an activation raises means that it is undefined.
            return UNDEFINED

    @cached_property
    def table(self) -> Array:
        return frozen(np.array([self.at(a) for a in range(self.codes.size)], np.int64))

    @cached_property
    def is_partial(self) -> bool:
        """Whether it is known to fail somewhere."""
        if self.is_identity or not self.is_tabulated:
            return self.rule.keys is not None
        return bool((self.table == UNDEFINED).any())

    def __call__(self, a: Array) -> Array:
        if self.is_identity:
            return a
        if self.is_tabulated:
            return np.asarray(self.table[a])
        outputs = {value: self.at(value) for value in set(a.ravel().tolist())}
        return np.asarray(np.frompyfunc(outputs.__getitem__, 1, 1)(a))

    @cached_property
    def preimages(self) -> Callable[[int], list[int]]:
        """In a finite ring: the net inputs that give an output."""
        if self.is_identity:
            return lambda y: [y]
        found: dict[int, list[int]] = {}
        for a, y in enumerate(self.table.tolist()):
            found.setdefault(y, []).append(a)
        return lambda y: found.get(y, [])

    @cached_property
    def image(self) -> set[int] | None:
        """Every output that it has, if those are known."""
        if self.is_identity or self.codes.size:
            return None if self.is_identity else set(self.table.tolist())
        outputs = self.activation.finite_range(self.codes.ring)
        return None if outputs is None else set(outputs)
