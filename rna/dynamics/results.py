"""What searches return: lazy sequences over compact arrays."""

from __future__ import annotations

import operator
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Generic, TypeVar

import numpy as np

from rings import Semiring
from rna._base.arrays import Array, frozen
from rna.engine.space import Space
from rna.network import Network
from rna.schedules import Schedule

T = TypeVar("T")
_SHOWN = 12


def format_state(ring: Semiring, state: Array) -> str:
    """Spell a state on one line: as a string of digits where that is unambiguous."""
    words = [ring.format(value) for value in ring.to_elements(state[:200])]
    line = ("" if all(len(word) == 1 for word in words) else " ").join(words)
    return line if len(line) <= 80 else f"{line[:77]}..."


@dataclass(frozen=True, eq=False)
class Attractor:
    """A set of states that is never left. `period` and `basin_size` are None where unknown.

    `state` is one of them: on a cycle, the first in the order of the alphabets.
    """

    network: Network
    state: Array
    size: int
    period: int | None
    basin_size: int | None
    list_states: Callable[[], Array] = field(repr=False)

    @cached_property
    def states(self) -> Array:
        """All its states, by (state, node, *element); a cycle's come in order, from `state`."""
        return frozen(self.list_states())

    def __repr__(self) -> str:
        basin = "" if self.basin_size is None else f", basin {self.basin_size:,}"
        kind = f"{self.size:,} states" if self.period is None else f"period {self.period:,}"
        return f"<Attractor {format_state(self.network.ring, self.state)}: {kind}{basin}>"


class Found(ABC, Generic[T]):
    """A lazy sequence of `count` results. It is `complete` if none is missing."""

    network: Network
    count: int
    complete: bool
    method: str

    @abstractmethod
    def item(self, index: int) -> T:
        """Return the result at a place that is known to exist."""

    def __len__(self) -> int:
        return self.count

    def __bool__(self) -> bool:
        return self.count > 0

    def __getitem__(self, index: int | slice) -> Any:
        if isinstance(index, slice):
            return [self.item(place) for place in range(self.count)[index]]
        if not -self.count <= operator.index(index) < self.count:
            raise IndexError(f"There are only {self.count:,} results, so none is at {index}.")
        return self.item(index % self.count)

    def __iter__(self) -> Iterator[T]:
        return map(self.item, range(self.count))

    def _listing(self, noun: str, lines: list[str]) -> str:
        title = f"{self.count:,} {noun}{'s' * (self.count != 1)}"
        title += f" ({'all' if self.complete else 'incomplete'}, by {self.method})"
        more = [f"... and {self.count - _SHOWN:,} more"] * (self.count > _SHOWN)
        return "\n".join([title, *lines, *more])


class Attractors(Found[Attractor]):
    """The attractors, largest basin first. `periods` and `basin_sizes` have an entry for each."""

    complete, method = True, "enumeration"

    def __init__(self, network: Network, schedule: Schedule, space: Space, cycles: Array) -> None:
        self.network, self.schedule, self.count, self._space = network, schedule, len(cycles), space
        codes, periods, basins = cycles.T
        order = np.lexsort((codes, -basins))
        self._codes, self.periods, self.basin_sizes = (
            frozen(a[order]) for a in (codes, periods, basins)
        )

    def item(self, index: int) -> Attractor:
        net, period = self.network, int(self.periods[index])
        state = _shaped(net, self._space.states(self._codes[index : index + 1]))[0]

        def cycle() -> Array:
            return np.asarray(net.trajectory(state, period - 1, self.schedule))

        return Attractor(net, state, period, period, int(self.basin_sizes[index]), cycle)

    def __repr__(self) -> str:
        rows = [("basin", "period", "first state")]
        for found in self[:_SHOWN]:
            counts = ("?" if n is None else f"{n:,}" for n in (found.basin_size, found.period))
            rows.append((next(counts), next(counts), format_state(self.network.ring, found.state)))
        left, right = (max(len(row[column]) for row in rows) for column in (0, 1))
        return self._listing("attractor", [f"{a:>{left}}  {b:>{right}}  {c}" for a, b, c in rows])


class FixedPoints(Found[Array]):
    """The states that a step leaves unchanged, in the order of the alphabets."""

    complete, method = True, "enumeration"

    def __init__(self, network: Network, space: Space, codes: Array) -> None:
        self.network, self.count, self._space, self._codes = network, len(codes), space, codes

    def _states(self, first: int, last: int) -> Array:
        return _shaped(self.network, self._space.states(self._codes[first:last]))

    def item(self, index: int) -> Array:
        return np.asarray(self._states(index, index + 1)[0])

    def __iter__(self) -> Iterator[Array]:
        for first in range(0, self.count, 4096):
            yield from self._states(first, first + 4096)

    def __array__(self, dtype: Any = None, copy: Any = None) -> Array:
        return np.asarray(self._states(0, self.count), dtype)

    def __repr__(self) -> str:
        lines = [format_state(self.network.ring, state) for state in self[:_SHOWN]]
        return self._listing("fixed point", lines)


def _shaped(net: Network, states: Array) -> Array:
    return states.reshape(len(states), *net.parts.wiring.shape, *net.ring.element_shape)
