"""One description for every ring that is a free module over a simpler ring."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from rings._arrays import Array
from rings._carrier import Element
from rings.base import Ring, Semiring
from rings.errors import RingError

MAX_DIMENSION = 256
"""The most coordinates for which the d³ structure constants are written out."""


def scalars_of(ring: Semiring) -> Semiring:
    """Return the ring that its coordinates lie in: itself, if it has none."""
    return ring.coordinates.base if ring.coordinates else ring


class Coordinates:
    """A ring as baseᵈ, with the product eᵢeⱼ = Σₖ table[i, j, k] eₖ.

    Towers are flattened, so `base` has no coordinates of its own. `split` takes an array of
    elements to one of shape (..., d) over the base, and `join` takes it back; either may
    return a view.

    >>> from rings import Complexes
    >>> coordinates = Complexes().coordinates
    >>> coordinates.of(2 + 3j), coordinates.table[1, 1].tolist()
    ((2.0, 3.0), [-1.0, 0.0])
    """

    def __init__(
        self,
        ring: Ring,
        base: Ring,
        dimension: int,
        split: Callable[[Array], Array],
        join: Callable[[Array], Array],
    ) -> None:
        self.ring, self.base, self.dimension = ring, base, dimension
        self.split, self.join = split, join

    def __repr__(self) -> str:
        return f"<{self.ring} as {self.dimension} coordinates over {self.base}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return getattr, (self.ring, "coordinates")

    def of(self, element: Element) -> tuple[Element, ...]:
        """Return an element's coordinates."""
        return tuple(self.base.to_elements(self._rows([element])))

    def element(self, coordinates: Sequence[Element]) -> Element:
        """Return the element with these coordinates."""
        return self.ring.to_elements(self.join(self.base.from_elements(coordinates)[None]))[0]

    def _rows(self, elements: Sequence[Element]) -> Array:
        rows = self.split(self.ring.from_elements(elements))
        rows.flags.writeable = False
        return rows

    @cached_property
    def basis(self) -> list[Element]:
        """The elements e₀, e₁, …"""
        zero, one, d = self.base.zero, self.base.one, self.dimension
        return [self.element([one if i == j else zero for j in range(d)]) for i in range(d)]

    @cached_property
    def one(self) -> tuple[Element, ...]:
        """The coordinates of 1."""
        return self.of(self.ring.one)

    def products(self, a: Element) -> Array:
        """Return the d × d array whose row j holds the coordinates of a·eⱼ."""
        return self._rows([self.ring.mul(a, e) for e in self.basis])

    @cached_property
    def table(self) -> Array:
        """The structure constants, as a d × d × d array over the base."""
        d = self.dimension
        if d > MAX_DIMENSION:
            raise RingError(f"{self.ring} has {d} coordinates; a table allows {MAX_DIMENSION}")
        products = [self.ring.mul(a, b) for a in self.basis for b in self.basis]
        return self._rows(products).reshape(d, d, d, *self.base.element_shape)

    @cached_property
    def constants(self) -> list[tuple[int, int, int, Element]]:
        """Each (i, j, k, table[i, j, k]) that is not zero."""
        table, d = self.table, self.dimension
        is_kept = (table != self.base.from_elements([self.base.zero])).reshape(d, d, d, -1).any(3)
        pairs = zip(
            np.argwhere(is_kept).tolist(), self.base.to_elements(table[is_kept]), strict=True
        )
        return [(i, j, k, value) for (i, j, k), value in pairs]

    @cached_property
    def conjugation(self) -> Array | None:
        """The d × d array whose row i is the conjugate of eᵢ; None without a conjugation."""
        try:
            return self._rows([self.ring.conjugate(e) for e in self.basis])
        except RingError:
            return None
