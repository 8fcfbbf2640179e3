"""A digraph as arrays, and the ring elements that label it."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from rna._base.arrays import Array, frozen


class Wiring:
    """The arcs into node v are starts[v] to starts[v + 1], in order of their sources."""

    def __init__(self, starts: Array, sources: Array, shape: tuple[int, ...] = ()) -> None:
        self.starts = frozen(np.asarray(starts, np.int64))
        self.sources = frozen(np.asarray(sources, np.int32))
        self.size = len(starts) - 1
        self.shape: tuple[int, ...] = shape or (self.size,)
        self.arc_count = len(sources)

    @classmethod
    def sorting(cls, size: int, sources: Array, targets: Array) -> tuple[Wiring, Array]:
        """Return the wiring of the listed arcs, and the place in the list of each of its arcs."""
        keys = np.asarray(targets, np.int64) * size + sources
        bits = len(keys).bit_length()
        if int(size) ** 2 << bits <= 2**64:
            # With its place in its low bits, a key needs only NumPy's vectorised plain sort.
            packed = keys.astype(np.uint64) << np.uint64(bits)
            packed |= np.arange(len(keys), dtype=np.uint64)
            packed.sort()
            order = (packed & np.uint64(2**bits - 1)).view(np.int64)
        else:
            order = np.argsort(keys, kind="stable")
        starts = np.concatenate([[0], np.cumsum(np.bincount(targets, minlength=size))])
        return cls(starts, sources[order]), order

    def transposed(self) -> tuple[Wiring, Array]:
        """Return the wiring with every arc reversed, and the place here of each of its arcs."""
        # NumPy sorts 16-bit keys in linear time.
        order = np.argsort(self.sources.astype(np.uint16), kind="stable")
        if self.size > 2**16:
            order = order[np.argsort((self.sources[order] >> 16).astype(np.uint16), kind="stable")]
        starts = np.concatenate([[0], np.cumsum(np.bincount(self.sources, minlength=self.size))])
        return Wiring(starts, self.targets()[order]), order

    @cached_property
    def in_degrees(self) -> Array:
        return np.diff(self.starts)

    @cached_property
    def is_complete(self) -> bool:
        """Whether there is exactly one arc from each node to each node."""
        return self.arc_count == self.size**2 == self.pair_count

    @cached_property
    def pair_count(self) -> int:
        """The number of arcs, counting parallel ones once."""
        repeats = (np.diff(self.sources) == 0) & (np.diff(self.targets()) == 0)
        return self.arc_count - int(repeats.sum())

    def targets(self) -> Array:
        return np.repeat(np.arange(self.size, dtype=np.int32), self.in_degrees)

    def arcs_into(self, nodes: Array) -> Array:
        """Return the arcs into the given nodes, node by node."""
        degrees = self.in_degrees[nodes]
        skipped = self.starts[nodes] - (np.cumsum(degrees) - degrees)
        return np.asarray(np.arange(degrees.sum()) + np.repeat(skipped, degrees))

    def arcs_between(self, source: int, target: int) -> range:
        sources, last = self.sources.data, self.starts.item(target + 1)
        first = bisect_left(sources, source, self.starts.item(target), last)
        return range(first, bisect_right(sources, source, first, last))

    def totals(self, per_arc: Array) -> Array:
        """Sum a number for each arc into a number for each node."""
        totals = np.zeros((self.size, *per_arc.shape[1:]), per_arc.dtype)
        fed = self.in_degrees > 0
        totals[fed] = np.add.reduceat(per_arc, self.starts[:-1][fed])
        return totals


@dataclass(frozen=True, eq=False)
class Labels:
    """A ring element for each arc, or for each node.

    Entry i is values[slots[i]], so tied entries share a slot; without slots it is values[i].
    Where `given` is false, the value is only the default: one for a weight, zero for a bias.
    """

    values: Array
    given: Array
    slots: Array | None = None

    @classmethod
    def explicit(cls, values: Array, slots: Array | None = None) -> Labels:
        return cls(frozen(values), np.broadcast_to(True, len(values)), slots)

    @classmethod
    def absent(cls, default: Array, count: int) -> Labels:
        """Return `count` defaults, given an array of one, without storing any."""
        values = np.broadcast_to(default, (count, *default.shape[1:]))
        return cls(values, np.broadcast_to(False, count))

    @cached_property
    def entries(self) -> Array:
        return frozen(self.values if self.slots is None else self.values[self.slots])

    @property
    def count(self) -> int:
        """The number of entries."""
        return len(self.values if self.slots is None else self.slots)

    @property
    def is_uniform(self) -> bool:
        """Whether one stored value stands for all."""
        return self.values.strides[0] == self.given.strides[0] == 0

    def __reduce__(self) -> tuple[Any, ...]:
        if self.is_uniform and len(self.values):
            first = self.values[:1], self.given[:1]
            return _repeated, (*first, len(self.values), self.slots)
        return Labels, (self.values, self.given, self.slots)

    def revalued(self, values: Array, given: Array) -> Labels:
        """Return other values, tied in the same way."""
        return Labels(frozen(values), frozen(given), self.slots)

    def slot_of(self) -> Array:
        return np.arange(len(self.values)) if self.slots is None else self.slots

    def ties(self) -> Array:
        """Return, for each entry, the first entry that shares its slot."""
        _, firsts, numbers = np.unique(self.slot_of(), return_index=True, return_inverse=True)
        return firsts[numbers]

    def taken(self, places: Array) -> Labels:
        """Return the entries at some places, still tied where they were."""
        slots = None
        if self.slots is not None:
            places, slots = np.unique(self.slots[places], return_inverse=True)
        return Labels(frozen(self.values[places]), frozen(self.given[places]), slots)

    @cached_property
    def entries_given(self) -> Array:
        return self.given if self.slots is None else self.given[self.slots]


def _repeated(value: Array, given: Array, count: int, slots: Array | None) -> Labels:
    return Labels(Labels.absent(value, count).values, np.broadcast_to(given, count), slots)
