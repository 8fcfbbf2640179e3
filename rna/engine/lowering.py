"""The one lowering: a circuit over a module becomes a circuit over plain numbers.

Each node is a few coordinates, and multiplying by a weight is a small matrix.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np

import rings
from rings import Semiring
from rings.coordinates import scalars_of
from rna._base.arrays import Array, magnitude
from rna.engine.circuit import Circuit, UnrepresentableError


def base_of(ring: Semiring) -> Semiring | None:
    """Return R, Z or Z/n, if the ring is one of them or a module over one."""
    base = scalars_of(ring)
    return base if isinstance(base, rings.Reals | rings.Integers | rings.IntegersMod) else None


def dimension_of(ring: Semiring) -> int:
    return ring.coordinates.dimension if ring.coordinates else 1


def split(ring: Semiring, elements: Array) -> Array:
    """Return the elements' coordinates, on a last axis."""
    if ring.coordinates is None:
        return elements[..., None]
    narrow = elements.dtype.kind in "iu" and elements.itemsize < 8
    return ring.coordinates.split(elements.astype(np.int64) if narrow else elements)


def join(ring: Semiring, coordinates: Array) -> Array:
    return ring.coordinates.join(coordinates) if ring.coordinates else coordinates[..., 0]


class Term(NamedTuple):
    """Coordinate `row` of w·y gains sign × (number `slot` of w) × (coordinate `column` of y)."""

    row: int
    column: int
    slot: int
    sign: int


@lru_cache(maxsize=64)
def left_multiplication(ring: Semiring) -> tuple[tuple[Term, ...], Array | None]:
    """Return the terms of w·y, and the matrix from w's coordinates to its numbers, if needed.

    Entries that agree up to sign share a number, so a quaternion keeps four and not sixteen.
    """
    if ring.coordinates is None:
        return (Term(0, 0, 0, 1),), None
    table, signed = ring.coordinates.table, ring.size is None
    slots: dict[tuple[Any, ...], int] = {}
    terms = []
    for column, row in np.argwhere(table.any(axis=0)).tolist():
        form = table[:, column, row]
        sign = -1 if signed and form[form != 0][0] < 0 else 1
        slot = slots.setdefault(tuple((sign * form).tolist()), len(slots))
        terms.append(Term(row, column, slot, sign))
    forms = np.array(list(slots), table.dtype).T
    return tuple(terms), None if np.array_equal(forms, np.eye(len(table))) else forms


class Lowered:
    """A circuit's weights by (arc, slot) and biases by (node, coordinate), in the base ring."""

    def __init__(self, circuit: Circuit) -> None:
        ring = circuit.ring
        self.circuit, self.dimension = circuit, dimension_of(ring)
        self.base: Semiring = scalars_of(ring)
        self.terms, self._forms = left_multiplication(ring)
        self.bias = split(ring, circuit.bias.entries)

    @cached_property
    def weights(self) -> Array:
        weights, forms = split(self.circuit.ring, self.circuit.weights.entries), self._forms
        if forms is None:
            return weights
        if isinstance(self.base, rings.Reals):
            return np.asarray(weights @ forms)
        peak = magnitude(weights) * magnitude(forms) * len(forms)
        exact = np.float64 if peak < 2**53 else object
        products = weights.astype(exact) @ forms.astype(exact)
        products = products.astype(np.int64) if exact is np.float64 else products
        return np.asarray(products % self.base.size if self.base.size else products)

    def centred_weights(self) -> Array:
        """Integer weights as int64, residues taken nearest to zero so that sums stay small."""
        weights = as_int64(self.weights)
        if modulus := self.base.size:
            return np.where(weights > modulus // 2, weights - modulus, weights)
        return weights

    def gain_of(self, weights: Array) -> int:
        """Bound Σ|w| over the terms of any one coordinate of any node's sum."""
        totals = self.circuit.wiring.totals(np.abs(weights, dtype=np.float64))
        uses = np.zeros((weights.shape[1], self.dimension))
        for term in self.terms:
            uses[term.slot, term.row] += 1
        largest = int((totals @ uses).max(initial=0))
        # Beyond 2⁵³ the sum was rounded, perhaps down.
        return largest if largest < 2**53 else largest + (largest >> 20)

    @cached_property
    def gain(self) -> int:
        return self.gain_of(self.centred_weights())

    @cached_property
    def offset(self) -> int:
        """The largest bias."""
        return magnitude(self.bias)


def lowered(circuit: Circuit) -> Lowered:
    return circuit.prepared("lowered", lambda: Lowered(circuit))


def as_int64(integers: Array) -> Array:
    try:
        return integers.astype(np.int64, copy=False)
    except OverflowError:
        raise UnrepresentableError("its integers do not fit in 64 bits") from None


def narrowest(bound: int, choices: Sequence[str]) -> str:
    """Return the first integer type that holds 0 to `bound`."""
    for dtype in choices:
        if bound <= np.iinfo(dtype).max:
            return dtype
    raise UnrepresentableError("its integers may not fit in 64 bits")
