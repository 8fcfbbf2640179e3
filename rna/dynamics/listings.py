"""Sets of states that can be counted and indexed without being spelled out."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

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


def lexicographic(ranks: Array) -> list[int]:
    """Return the order that sorts the rows."""
    return sorted(range(len(ranks)), key=ranks.tolist().__getitem__)


def walk(net: Network, schedule: Schedule, state: Array, count: int) -> Array:
    """Return the first `count` states of a trajectory."""
    states = advance(net.circuit, state[None], count - 1, net.stages(schedule), record=True)[:, 0]
    return states if states.dtype == object else states.astype(net.ring.dtype, copy=False)
