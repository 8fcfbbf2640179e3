"""Sets of states that can be counted and indexed without being spelled out."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Callable, Sequence
from functools import partial
from itertools import accumulate, groupby
from typing import NamedTuple

import numpy as np

from rings import Semiring
from rna._base.arrays import Array
from rna.engine import advance
from rna.network import Network
from rna.schedules import Schedule

# Up to so many states are put in the order of the alphabets, whatever order a method gives.
SORTED_UP_TO = 2**16


class Listing(NamedTuple):
    """`at(places)` gives some of `size` distinct states, by (state, node, *element)."""

    size: int
    at: Callable[[Sequence[int]], Array]
    method: str
    complete: bool = True


def listed(states: Array, method: str, complete: bool = True) -> Listing:
    return Listing(len(states), partial(states.take, axis=0), method, complete)


def single_state(listing: Listing, place: int, count: int) -> Array:
    """Return the states of the attractor that is one of these fixed points, whatever `count` is."""
    return listing.at([place])


def lexicographic(ranks: Array) -> list[int]:
    """Return the order that sorts the rows."""
    return sorted(range(len(ranks)), key=ranks.tolist().__getitem__)


def in_order(ring: Semiring, listing: Listing) -> Listing:
    """Sort a listing that is short, by each value's place in a finite ring or else as a number."""
    if listing.size > SORTED_UP_TO:
        return listing
    states = listing.at(range(listing.size))
    return listed(
        states[lexicographic(ring.indices(states) if ring.size else states)], listing.method
    )


def chained(listings: Sequence[Listing]) -> Listing:
    """Return the states of several listings in turn."""
    ends = list(accumulate(listing.size for listing in listings))
    return Listing(ends[-1], partial(_chained_at, listings, ends), listings[0].method)


def _chained_at(listings: Sequence[Listing], ends: list[int], places: Sequence[int]) -> Array:
    pieces = [listings[0].at([])]
    for number, own in groupby(places, partial(bisect_right, ends)):
        size, at, *_ = listings[number]
        pieces.append(at([place - ends[number] + size for place in own]))
    return np.concatenate(pieces)


def walk(net: Network, schedule: Schedule, state: Array, count: int) -> Array:
    """Return the first `count` states of a trajectory."""
    states = advance(net.circuit, state[None], count - 1, net.stages(schedule), record=True)[:, 0]
    return states if states.dtype == object else states.astype(net.ring.dtype, copy=False)
