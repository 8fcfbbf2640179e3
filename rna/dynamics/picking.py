"""Picks out a state on each of some cycles that were only counted."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Hashable
from functools import cached_property
from typing import Any

import numpy as np

from rna._base.arrays import Array
from rna._base.deadlines import check_deadline, time_limited
from rna._base.errors import TooLargeError
from rna._base.limits import MAX_STATES, MAX_WALKED_VALUES, describe_count
from rna.dynamics import exhaustive
from rna.dynamics.listings import SORTED_UP_TO, Listing, walk
from rna.dynamics.spaces import alphabets_of, as_tuples, count_states, is_within
from rna.engine.linear.periods import CyclesOfPeriod
from rna.network import Network
from rna.schedules import Schedule

_CANDIDATES = 64
# Both are numbers of node values, that take longer to walk through than the alternative.
_WORTH_ALGEBRA = 2**16
_WORTH_ENUMERATING = 2**22
_MAX_DOUBTS = 64
_REMEDY = "Take an earlier one of that period, or settle() a state of your choice."


class CyclePicker:
    """Finds one state on each cycle of a given period, among candidates that include them all.

    Candidates are taken in turn, unless they are on an earlier cycle. A walk round that cycle
    tells, and `algebra`, which labels cycles, saves most walks round long ones. Where walks would
    be many and the network can be enumerated, the later cycles come from that.
    """

    def __init__(
        self,
        net: Network,
        schedule: Schedule,
        period: int,
        candidates: Callable[[], Listing],
        algebra: CyclesOfPeriod | None = None,
    ) -> None:
        self.net, self.schedule, self.period, self._find = net, schedule, period, candidates
        self._values = period * len(net)
        self._algebra = algebra if self._values > _WORTH_ALGEBRA else None
        self._picked: list[Array] = []
        self._seen: set[tuple[Any, ...]] = set()
        self._tried, self._doubts, self._block, self._states = 0, 0, range(0), np.empty(0)

    def __call__(self, index: int, count: int) -> Array:
        """Return the first `count` states of cycle number `index`."""
        if self.period == 1:
            return self._candidate(index)[None].copy()
        walked = _WORTH_ENUMERATING // self._values
        if 0 < walked <= index and self._is_enumerable:
            state = self._enumerated.at([index - walked])[0]
        else:
            state = self._pick(index)
        return walk(self.net, self.schedule, state, count)

    @cached_property
    def _is_enumerable(self) -> bool:
        return is_within(count_states(self.net, alphabets_of(self.net)), MAX_STATES)

    @cached_property
    def _enumerated(self) -> Listing:
        walked = range(_WORTH_ENUMERATING // self._values)
        known = np.concatenate([self(index, self.period) for index in walked])
        return exhaustive.other_cycles(self.net, self.schedule, self.period, known)

    def _pick(self, index: int) -> Array:
        cost = _WORTH_ALGEBRA if self._algebra else self._values
        with time_limited(None, "Picking out a cycle", _REMEDY):
            while len(self._picked) <= index:
                check_deadline()
                is_stuck = self._doubts >= _MAX_DOUBTS or self._tried == self._candidates.size
                if is_stuck or index * cost > MAX_WALKED_VALUES:
                    raise TooLargeError(
                        f"Telling {describe_count(index + 1)} cycles of period "
                        f"{describe_count(self.period)} apart takes too long. {_REMEDY}"
                    )
                if self._is_new(state := self._candidate(self._tried)):
                    self._picked.append(state)
                    self._doubts = 0
                self._tried += 1
        return self._picked[index]

    @cached_property
    def _candidates(self) -> Listing:
        return self._find()

    def _candidate(self, index: int) -> Array:
        if index not in self._block:
            size, at = self._candidates[:2]
            # Shorter cycles may fill the start of a long listing, so it is read in long strides.
            is_scattered = self.period > 1 and size > SORTED_UP_TO
            stride = size * 618_034 // 10**6 if is_scattered else 1
            while math.gcd(stride, size) > 1:
                stride += 1
            block = range(index, min(index + _CANDIDATES, size))
            self._states = at([(i + is_scattered) * stride % size for i in block])
            self._block = block
        return np.asarray(self._states[index - self._block.start])

    @cached_property
    def _unwalked(self) -> defaultdict[Hashable, list[Array]]:
        """The picked state of each label whose cycle is not in `_seen`, if there is one."""
        return defaultdict(list, {self._label(self._picked[0]): self._picked[:1]})

    def _is_new(self, state: Array) -> bool:
        (key,) = as_tuples(self.net, state[None])
        if key in self._seen or not self._has_period(state):
            return False
        if not self._picked:
            return True
        rivals = self._unwalked[self._label(state)]
        if rivals:
            if len(self._seen) * len(self.net) + self._values > MAX_WALKED_VALUES:
                self._doubts += 1
                return False
            self._seen.update(self._cycle(rivals[0]))
            rivals.clear()
        if is_new := key not in self._seen:
            rivals.append(state)
        return is_new

    def _cycle(self, state: Array) -> list[tuple[Any, ...]]:
        return as_tuples(self.net, walk(self.net, self.schedule, state, self.period))

    def _has_period(self, state: Array) -> bool:
        if self._algebra:
            return self._algebra.holds(state)
        return len(set(self._cycle(state))) == self.period

    def _label(self, state: Array) -> Hashable:
        return self._algebra.label(state) if self._algebra else None
