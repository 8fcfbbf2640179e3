"""Vectors and matrices as rules that give the formula of any entry."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple, NoReturn

from rna.formula import Formula
from rna.symbolic.indices import Axis, Index

Shape = tuple[Axis | None, Axis | None]
Entry = Callable[[Index | None, Index | None], Formula]
SCALAR: Shape = None, None


class Array(NamedTuple):
    """Rows and columns, of which a vector lacks one and a scalar both; and the entry (i, j)."""

    shape: Shape
    at: Entry

    @property
    def axes(self) -> list[Axis]:
        return [axis for axis in self.shape if axis]

    @property
    def kind(self) -> str:
        rows, columns = map(bool, self.shape)
        return ("a scalar", "a column", "a row", "a matrix")[rows + 2 * columns]

    def transposed(self) -> Array:
        return Array(self.shape[::-1], lambda i, j: self.at(j, i))


def array_of(shape: Shape, at: Entry) -> Array:
    """Shared parts stay shared, and an index that the shape lacks is ignored."""
    known = cache(at)
    return Array(shape, lambda i, j: known(shape[0] and i, shape[1] and j))


def fitted(pairs: Sequence[tuple[Axis, Axis]], entry: Formula) -> Formula:
    fits = (Formula("fit", value=pair) for pair in pairs)
    return Formula("fitted", *fits, entry) if pairs else entry


def common_shape(arrays: Sequence[Array]) -> tuple[Shape, list[tuple[Axis, Axis]]]:
    """Return the one shape of those that are not scalars, and the axes that must be as long."""
    first, *others = [array for array in arrays if array.axes] or arrays[:1]
    pairs: list[tuple[Axis, Axis]] = []
    for other in others:
        if other.kind != first.kind:
            refuse_shapes(first, other, "must have one shape")
        pairs += zip(first.axes, other.axes, strict=True)

    def plainest(side: int) -> Axis | None:
        axes = (axis for array in (first, *others) if (axis := array.shape[side]))
        return min(axes, key=lambda a: (not a.ref.indices, a.ref.role == "weight"), default=None)

    return (plainest(0), plainest(1)), pairs


def refuse_shapes(first: Array, second: Array, why: str) -> NoReturn:
    (second.axes or first.axes)[0].ref.text.refuse(
        f"{first.kind} and {second.kind} {why} here. A letter without a subscript is a whole "
        "vector or matrix: look for a missing subscript, ^T, ⊙ or diag(...)"
    )


def _applied(node: Formula, *args: Formula) -> Formula:
    return Formula(node.op, *args, value=node.value)


def entrywise(node: Formula, args: list[Array], apply: Callable[..., Formula] = _applied) -> Array:
    shape, pairs = common_shape(args)
    return array_of(shape, lambda i, j: fitted(pairs, apply(node, *(arg.at(i, j) for arg in args))))
