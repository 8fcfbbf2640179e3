"""Sets of states that can be counted and indexed without being spelled out."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from rna._base.arrays import Array
from rna._base.errors import TooLargeError
from rna._base.limits import MAX_WALKED_VALUES, describe_count
from rna.dynamics.spaces import as_tuples
from rna.engine import advance
from rna.network import Network
from rna.schedules import Schedule

# Up to so many states are put in the order of the alphabets, whatever order a method gives.
SORTED_UP_TO = 2**16
_CANDIDATES = 64
_WALKED_PERIOD = 2**12


class Listing(NamedTuple):
    """`at(places)` gives some of `size` distinct states, by (state, node, *element)."""

    size: int
    at: Callable[[Sequence[int]], Array]
    method: str
    complete: bool = True


def listed(states: Array, method: str, complete: bool = True) -> Listing:
    return Listing(len(states), partial(states.take, axis=0), method, complete)


def lexicographic(ranks: Array) -> list[int]:
    """Return the order that sorts the rows."""
    return sorted(range(len(ranks)), key=ranks.tolist().__getitem__)


def walk(net: Network, schedule: Schedule, state: Array, count: int) -> Array:
    """Return the first `count` states of a trajectory."""
    states = advance(net.circuit, state[None], count - 1, net.stages(schedule), record=True)[:, 0]
    return states if states.dtype == object else states.astype(net.ring.dtype, copy=False)


class CyclePicker:
    """Finds one state on each cycle of a given period, among candidates that include them all."""

    def __init__(
        self, net: Network, schedule: Schedule, period: int, candidates: Callable[[], Listing]
    ) -> None:
        self.net, self.schedule, self.period, self._find = net, schedule, period, candidates
        self._picked: list[Array] = []
        self._seen: set[tuple[Any, ...]] = set()
        self._tried, self._block, self._states = 0, range(0), np.empty(0)

    @cached_property
    def _candidates(self) -> Listing:
        return self._find()

    def __call__(self, index: int, count: int) -> Array:
        """Return the first `count` states of cycle number `index`."""
        if self.period == 1:
            return self._candidate(index)[None].copy()
        if index * self.period * len(self.net) > MAX_WALKED_VALUES:
            raise TooLargeError(
                f"Telling {describe_count(index + 1)} cycles of period "
                f"{describe_count(self.period)} apart means visiting too many states. Take the "
                "first of that period, or settle() a state of your choice."
            )
        while len(self._picked) <= index:
            state = self._candidate(self._tried)
            if self._is_new(state):
                self._picked.append(state)
            self._tried += 1
        return walk(self.net, self.schedule, self._picked[index], count)

    def _candidate(self, index: int) -> Array:
        if index not in self._block:
            size, at = self._candidates[:2]
            # Shorter cycles may fill the start of a long listing, so it is read in long strides.
            stride = size * 618_034 // 10**6 if self.period > 1 and size > SORTED_UP_TO else 1
            while math.gcd(stride, size) > 1:
                stride += 1
            block = range(index, min(index + _CANDIDATES, size))
            self._states, self._block = (
                at([(i + (stride > 1)) * stride % size for i in block]),
                block,
            )
        return np.asarray(self._states[index - self._block.start])

    def _is_new(self, state: Array) -> bool:
        net = self.net
        # The last cycle is remembered only now, so that the first may be of any length.
        if self._picked and as_tuples(net, self._picked[-1][None])[0] not in self._seen:
            self._seen.update(
                as_tuples(net, walk(net, self.schedule, self._picked[-1], self.period))
            )
        if as_tuples(net, state[None])[0] in self._seen:
            return False
        if self.period <= _WALKED_PERIOD:
            return (
                len(set(as_tuples(net, walk(net, self.schedule, state, self.period))))
                == self.period
            )
        shape = net.parts.wiring.shape + net.ring.element_shape
        return bool(net.settle(state.reshape(shape), self.schedule).period == self.period)
