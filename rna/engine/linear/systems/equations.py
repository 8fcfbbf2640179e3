"""A system of linear equations, and its solutions."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple, TypeVar, cast

import numpy as np

from rings import Semiring
from rna._base.arrays import Array
from rna.engine.linear.entries import Entries
from rna.engine.linear.summands import difference, filled

T = TypeVar("T")


class Equations(NamedTuple):
    """offsets + a·x = targets, over scalars. Without targets, the right side is x itself.

    If `on_left`, each term is x·a: the order matters only where the scalars do not commute. Over R,
    a target may be missed by the `tolerance`. Systems with the same a may share what is `kept`.
    """

    scalars: Semiring
    a: Array
    offsets: Array
    targets: Array | None
    on_left: bool = False
    tolerance: float = 0
    kept: dict[str, Any] | None = None

    def once(self, name: str, work: Callable[[], T]) -> T:
        """Return work(), which must depend on a alone."""
        if self.kept is None:
            return work()
        if name not in self.kept:
            self.kept[name] = work()
        return cast(T, self.kept[name])

    def rearranged(self) -> tuple[Array, Array]:
        """Return the m and c of m·x = c, where the scalars can be subtracted."""
        scalars, size = self.scalars, len(self.a)
        if self.targets is not None:
            return self.a, difference(scalars, self.targets, self.offsets)
        diagonal = difference(scalars, self.a.diagonal(), filled(scalars, scalars.one, size))
        m = self.a.astype(diagonal.dtype)
        np.fill_diagonal(m, diagonal)
        return m, difference(scalars, filled(scalars, scalars.zero, size), self.offsets)


class SparseEquations(NamedTuple):
    """The same over R, max-plus or min-plus, with a square matrix that is given by its entries."""

    scalars: Semiring
    a: Entries
    offsets: Array
    targets: Array | None


class Solutions(NamedTuple):
    """`at(places)` gives some of `size` solutions. Of infinitely many, it has only the first.

    Those have `freedom` coordinates that can vary, where the scalars are a ring.
    """

    size: int | float
    at: Callable[[Sequence[int]], Array]
    freedom: int = 0


def none(equations: Equations | SparseEquations) -> Solutions:
    scalars = equations.scalars
    nothing = filled(scalars, scalars.zero, 0, equations.a.shape[1])
    return Solutions(0, partial(nothing.take, axis=0))


def led_by(equations: Equations | SparseEquations, x: Sequence[Any], freedom: int) -> Solutions:
    """Return x alone, or as the first of infinitely many."""
    first = equations.scalars.from_elements(x)[None]
    return Solutions(math.inf if freedom else 1, partial(first.take, axis=0), freedom)
