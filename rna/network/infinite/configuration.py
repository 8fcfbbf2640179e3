"""The state of an infinite lattice: finitely many nodes that differ from a background."""

from __future__ import annotations

import math
import numbers
from collections.abc import Hashable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from rings import Semiring
from rna._base.arrays import Array, frozen
from rna._base.display import Displayed
from rna._base.errors import NetworkError, NotFoundError
from rna._base.limits import MAX_COORDINATE, describe_count, require_count, require_memory
from rna._base.wording import counted

# The length of each axis of a node's index, or None where it has no end.
Lengths = tuple[int | None, ...]


def read_index(node: Any, lengths: Lengths, role: str = "A node") -> tuple[int, ...]:
    index = tuple(node) if isinstance(node, tuple | list | np.ndarray) else (node,)
    if len(index) != len(lengths) or not all(isinstance(i, numbers.Integral) for i in index):
        raise NotFoundError(f"{role} here is {len(lengths)} whole number(s), not {node!r:.60}.")
    for axis, (i, length) in enumerate(zip(index, lengths, strict=True)):
        low, high = (-MAX_COORDINATE, MAX_COORDINATE) if length is None else (0, length - 1)
        if not low <= i <= high:
            raise NotFoundError(
                f"{role} is {node!r:.60}, but axis {axis} runs from {low:,} to {high:,}."
            )
    return tuple(map(int, index))


class Configuration(Displayed, Mapping[Hashable, Any]):
    """A value for every node: `background`, except at the nodes that the mapping lists.

    `state[node]` works for any node. `np.asarray(state)` is the smallest box that holds the listed
    ones, and `origin` is its first corner. `InfiniteLattice.configuration` makes one.

    >>> import rna
    >>> state = rna.InfiniteLattice(rna.models.elementary(90, 1)).run([1], 2)
    >>> dict(state), state[0], state.origin, np.asarray(state).tolist()
    ({-2: 1, 2: 1}, 0, (-2,), [1, 0, 0, 0, 1])
    """

    def __init__(
        self, ring: Semiring, lengths: Lengths, indices: Array, elements: Array, background: Array
    ) -> None:
        """`indices` is by (node, axis). `background` is one site: by ([channel,] *element)."""
        order = np.lexsort(indices.T[::-1])
        self.ring, self.lengths, self.background = ring, lengths, frozen(np.array(background))
        self.indices, self.elements = frozen(indices[order]), frozen(elements[order])

    @property
    def population(self) -> int:
        """How many nodes differ from the background."""
        return len(self)

    @cached_property
    def origin(self) -> tuple[int, ...]:
        axes = zip(self.indices.T, self.lengths, strict=True)
        return tuple(0 if length or not len(i) else int(i.min()) for i, length in axes)

    @cached_property
    def shape(self) -> tuple[int, ...]:
        axes = zip(self.indices.T, self.lengths, strict=True)
        return tuple(length or (int(np.ptp(i)) + 1 if len(i) else 0) for i, length in axes)

    def window(self, origin: Any, shape: Any) -> Array:
        """Return the values in a box, whose first corner is `origin`."""
        corner = read_index(origin, self.lengths, "The origin")
        sides = [require_count(side, "Each length in shape") for side in np.ravel(shape).tolist()]
        if len(sides) != len(corner):
            raise NetworkError(f"shape must have {len(corner)} lengths, not {shape!r:.60}.")
        for axis, (first, side, length) in enumerate(zip(corner, sides, self.lengths, strict=True)):
            if length is not None and first + side > length:
                raise NetworkError(f"Axis {axis} ends at {length - 1}. Use a shorter window.")
        dtype = np.result_type(self.elements, self.background)
        _require_box([*sides, *self.ring.element_shape], dtype)
        box = np.empty((*sides, *self.ring.element_shape), dtype)
        has_channels = self.background.ndim > len(self.ring.element_shape)
        box[...] = self.background[corner[-1] :][: sides[-1]] if has_channels else self.background
        places = self.indices - corner
        inside = ((places >= 0) & (places < sides)).all(axis=1)
        box[tuple(places[inside].T)] = self.elements[inside]
        return box

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.asarray(self.window(self.origin, self.shape), dtype)

    def key(self, anywhere: bool = False) -> Hashable:
        """Return what equality depends on; with `anywhere`, leave out where the pattern lies."""
        indices = self.indices - self.origin if anywhere else self.indices
        values = (tuple(array.ravel().tolist()) for array in (self.elements, self.background))
        return self.lengths, indices.tobytes(), *values

    @cached_property
    def _listed(self) -> dict[Hashable, Any]:
        indices = self.indices.tolist()
        nodes = map(tuple, indices) if len(self.lengths) > 1 else (i for (i,) in indices)
        return dict(zip(nodes, self.ring.to_elements(self.elements), strict=True))

    def __getitem__(self, node: Any) -> Any:
        index = read_index(node, self.lengths)
        usual = self.ring.to_elements(self.background.reshape(-1, *self.ring.element_shape))
        return self._listed.get(
            index if len(index) > 1 else index[0], usual[index[-1] % len(usual)]
        )

    def __contains__(self, node: object) -> bool:
        return node in self._listed

    def __iter__(self) -> Iterator[Hashable]:
        return iter(self._listed)

    def __len__(self) -> int:
        return len(self.indices)

    def __eq__(self, other: object) -> bool:
        if isinstance(other, Configuration):
            return self.ring == other.ring and self.key() == other.key()
        return super().__eq__(other)

    def __hash__(self) -> int:
        return hash(self.key())

    def __repr__(self) -> str:
        sides = "×".join(map(str, self.shape)) + "-long" * (len(self.shape) == 1)
        box = f" in a {sides} box at {self.origin}" if len(self) else ""
        return (
            f"<Configuration: {counted(len(self), 'node')}{box}, on a background "
            f"of {self.background.tolist()}>"
        )


class History(Displayed, tuple[Configuration, ...]):
    """Configurations in order of time. `np.asarray` shows them all in one box, from `origin`."""

    @cached_property
    def _corners(self) -> tuple[Array, Array]:
        states = [state for state in self if len(state)] or self
        ends = [np.add(state.origin, state.shape) for state in states]
        return np.min([state.origin for state in states], axis=0), np.max(ends, axis=0)

    @property
    def origin(self) -> tuple[int, ...]:
        return tuple(self._corners[0].tolist())

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        first, end = self._corners
        _require_box([len(self), 2, *(end - first).tolist()], self[-1].elements.dtype)
        return np.asarray([state.window(first, end - first) for state in self], dtype)

    def __getitem__(self, index: Any) -> Any:
        found = super().__getitem__(index)
        return History(found) if isinstance(index, slice) and found else found

    def __repr__(self) -> str:
        return f"<History of {counted(len(self), 'configuration')}>"


def _require_box(sides: Sequence[int], dtype: np.dtype[Any]) -> None:
    require_memory(
        math.prod(sides) * dtype.itemsize,
        f"A box of {describe_count(math.prod(sides))} values",
        "Use window() for a part, or dict() for the nodes that differ from the background.",
    )
