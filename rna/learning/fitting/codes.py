"""Ring elements as the entries of plain arrays: positions in a finite ring, or else numbers."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from contextlib import suppress
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np

import rings
from rings import RingError, Semiring
from rings.base import MAX_TABULATED
from rings.semirings import Tropical
from rna._base.arrays import Array
from rna._base.deadlines import check_deadline
from rna.engine.kernels.fitting import UNDEFINED
from rna.engine.lowering import base_of
from rna.network.settling import agree, default_tolerance

NUMBERS = rings.Integers | rings.Rationals | rings.Reals


def codes_of(ring: Semiring) -> Codes:
    if ring.size or isinstance(ring, rings.Integers | rings.Rationals):
        return Codes(ring)
    is_native = isinstance(ring, rings.Reals | rings.Complexes | Tropical)
    return Floats(ring) if is_native else Boxes(ring)


def exactly(number: Any) -> int | Fraction:
    """Return an int if the number is whole, and otherwise a Fraction."""
    return int(number) if number == int(number) else Fraction(*number.as_integer_ratio())


def first_twins(rows: Array) -> Array:
    """Return for each row of codes the place of the first that equals it."""
    keys = map(tuple, rows.tolist()) if rows.dtype == object else map(np.ndarray.tobytes, rows + 0)
    firsts: dict[Any, int] = {}
    return np.array([firsts.setdefault(key, place) for place, key in enumerate(keys)])


class Codes:
    """A ring's arithmetic on arrays of codes. In Z, Q and R these are ints or Fractions."""

    # Whether equal elements have equal codes, and arithmetic on them never rounds.
    are_exact = True

    def __init__(self, ring: Semiring) -> None:
        self.ring, self.size = ring, ring.size or 0
        self.modulus = self.size if isinstance(ring, rings.IntegersMod) else 0
        # Whether it is Z/n, or has coordinates over that.
        self.is_modular = isinstance(base_of(ring), rings.IntegersMod)
        self.has_tables = 0 < self.size <= MAX_TABULATED
        self.has_fractions = isinstance(ring, rings.Rationals | rings.Reals)
        self.zero, self.one = self.code(ring.zero), self.code(ring.one)

    @cached_property
    def dtype(self) -> Any:
        return np.int64 if 0 < self.size < 2**31 else object

    def code(self, element: Any) -> Any:
        return self.ring.index_of(element) if self.size else exactly(element)

    def element(self, code: Any) -> Any:
        return self.ring.element_at(int(code)) if self.size else self.ring.convert(code)

    def of(self, elements: Array) -> Array:
        if self.has_fractions:
            return np.asarray(np.frompyfunc(exactly, 1, 1)(elements), object)
        return (self.ring.indices(elements) if self.size else elements).astype(self.dtype)

    def elements(self, codes: Array) -> Array:
        if self.size:
            return self.ring.at(codes)
        return self.ring.array(codes.ravel().tolist(), ndim=1).reshape(codes.shape)

    def full(self, shape: Any, code: Any) -> Array:
        return np.full(shape, code, self.dtype)

    def small(self, reach: int) -> list[Any]:
        """Return the ring's zero, and what it has of 0, 1, −1, … ±reach."""
        found = [self.zero]
        for n in sorted(range(reach, -reach - 1, -1), key=abs):
            with suppress(RingError):
                found.append(self.code(self.ring.literal(n)))
        return list(dict.fromkeys(found))

    @cached_property
    def tables(self) -> Array:
        """The tables of + and ·, in bytes."""
        return np.array(self.ring.tables, np.uint8)

    def multiply_add(self, total: Any, weight: Any, y: Any) -> Array:
        """Return total + weight·y, for arrays that broadcast."""
        if self.has_tables:
            add, mul = self.tables
            return np.asarray(add[total, mul[weight, y]])
        if self.modulus or isinstance(self.ring, NUMBERS | rings.Complexes):
            total = total + weight * y
            return np.asarray(total % self.modulus if self.size else total)
        ring, element = self.ring, self.element

        def one(total: Any, weight: Any, y: Any) -> Any:
            return self.code(ring.add(element(total), ring.mul(element(weight), element(y))))

        return np.asarray(np.frompyfunc(one, 3, 1)(total, weight, y), self.dtype)

    def weighted_sum(self, total: Array, weights: Sequence[Any], ys: Sequence[Array]) -> Array:
        for weight, y in zip(weights, ys, strict=True):
            check_deadline()
            total = self.multiply_add(total, weight, y)
        return total

    def differ(self, outputs: Array, targets: Array, slack: float = 1) -> Array:
        """Return where outputs miss their targets, by `slack` times what `has_learnt` allows."""
        if self.are_exact:
            return np.asarray(outputs != targets)
        is_undefined = outputs == UNDEFINED
        sides = np.where(is_undefined, targets, outputs), targets
        y, d = (self.elements(side[..., None]) for side in sides)
        tolerance = slack * default_tolerance(self.ring)
        return np.asarray(is_undefined | ~agree(self.ring, y, d, tolerance))

    def contradict(self, target: Any, others: Array) -> Array:
        """Return which targets no network can give along with this one, from the same inputs.

        An output may lie between two, and large ones may round apart in two rows of one batch.
        """
        element = self.elements(self.full(1, target))
        peak = float(np.abs(element).max()) if element.dtype.kind in "fc" else 0
        slack = peak if 2 < peak < np.inf else 2
        return self.differ(self.full(len(others), target), others, slack)

    def is_near(self, target: Any, outputs: Iterable[Any]) -> bool:
        """Whether one of some outputs meets a target, though its code may be another."""
        return not self.are_exact and not all(
            self.differ(self.full(1, y), self.full(1, target))[0] for y in outputs
        )


class Floats(Codes):
    """R, C and the tropical semirings, whose elements are their own codes."""

    are_exact = False

    @cached_property
    def dtype(self) -> Any:
        return self.ring.dtype

    @property
    def _better(self) -> np.ufunc:
        return np.maximum if isinstance(self.ring, rings.MaxPlus) else np.minimum

    def code(self, element: Any) -> Any:
        return element

    def element(self, code: Any) -> Any:
        return type(self.ring.one)(code)

    def of(self, elements: Array) -> Array:
        return elements

    def elements(self, codes: Array) -> Array:
        return codes

    def multiply_add(self, total: Any, weight: Any, y: Any) -> Array:
        if isinstance(self.ring, Tropical):
            return np.asarray(self._better(total, weight + y))
        return super().multiply_add(total, weight, y)

    def weighted_sum(self, total: Array, weights: Sequence[Any], ys: Sequence[Array]) -> Array:
        w, y = np.array(weights, self.dtype), np.array(ys, self.dtype).reshape(-1, len(total))
        if isinstance(self.ring, Tropical):
            return np.asarray(self._better.reduce(np.vstack([total, w[:, None] + y])))
        return np.asarray(total + np.einsum("i,ij", w, y))


class _Box:
    """An element that NumPy will not take for a sequence."""

    __slots__ = ("element",)

    def __init__(self, element: Any) -> None:
        self.element = element

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Box) and bool(self.element == other.element)

    def __hash__(self) -> int:
        return hash(self.element)


class Boxes(Codes):
    """Any other infinite ring, by its own + and ·."""

    are_exact = False

    def code(self, element: Any) -> Any:
        return _Box(element)

    def element(self, code: Any) -> Any:
        return code.element

    def of(self, elements: Array) -> Array:
        shape = elements.shape[: elements.ndim - len(self.ring.element_shape)]
        return np.fromiter(map(_Box, self.ring.to_elements(elements)), object).reshape(shape)

    def elements(self, codes: Array) -> Array:
        elements = self.ring.from_elements([box.element for box in codes.flat])
        return elements.reshape(codes.shape + self.ring.element_shape)
