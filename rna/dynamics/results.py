"""What searches return: lazy sequences, which can count far more than they could list."""

from __future__ import annotations

import math
import operator
from abc import ABC, abstractmethod
from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import accumulate
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np

from rna._base.arrays import Array, frozen
from rna._base.display import Displayed
from rna._base.errors import TooLargeError
from rna._base.limits import MAX_ATTRACTORS, describe_count, require_count, require_memory
from rna._base.wording import clipped
from rna.dynamics.spaces import as_tuples
from rna.network import Network
from rna.schedules import Schedule

T = TypeVar("T")
SHOWN = 12
_AT_ONCE = 1024
# A loop over a result that cannot be listed may look at so many, before it is stopped.
_GLIMPSE = 2**14


def format_state(net: Network, state: Array) -> str:
    """Spell a state on one line: as a string of digits, if the network has no longer value."""
    ring, alphabets = net.ring, net.listed_alphabets
    letters = [a for alphabet in alphabets.distinct[:200] for a in alphabet[:37]]
    if ring.size is not None and not letters:
        letters += map(ring.element_at, range(min(ring.size, 37)))
    words = [ring.format(value) for value in ring.to_elements(state[:200])]
    is_digits = letters and all(len(word) == 1 for word in [*words, *map(ring.format, letters)])
    line = ("" if is_digits and net.is_finite else " ").join(words)
    return clipped(line, 80)


def spell_count(count: int | None, both: bool = True) -> str:
    """Spell a count exactly if that fits on a line, and a large power of a small prime as such.

    >>> spell_count(1000), spell_count(2**70), spell_count(2**70, both=False)
    ('1,000', '2^70 = 1,180,591,620,717,411,303,424', '2^70')
    """
    if count is None:
        return "?"
    for base in (2, 3, 5, 7) if count >= 2**40 else ():
        if base ** (exponent := round(math.log(count, base))) == count:
            return f"{base}^{exponent}" + (f" = {count:,}" if both and count < 10**24 else "")
    return f"{count:,}" if count < 10**45 else describe_count(count)


@dataclass(frozen=True, eq=False)
class Attractor(Displayed):
    """A set of `size` states that is never left. `period` and `basin_size` are None where unknown.

    Sampling adds the `share` of starts that ended here, and a confidence `interval` for it.
    """

    network: Network
    size: int
    period: int | None
    basin_size: int | None
    list_states: Callable[[int], Array] = field(repr=False)
    share: float | None = None
    interval: tuple[float, float] | None = None

    @cached_property
    def state(self) -> Array:
        """One of its states: if found by enumeration, the first in the order of the alphabets."""
        return np.asarray(self.first_states(1)[0])

    @cached_property
    def states(self) -> Array:
        """All its states, by (state, node, *element); a cycle's come in order, from `state`."""
        return self.first_states(self.size)

    def first_states(self, count: int) -> Array:
        """Return at most `count` of its states, however many it has."""
        count = min(require_count(count, "count", 1), self.size)
        require_room(self.network, count, "states in this attractor", "first_states(10)")
        return frozen(shaped(self.network, self.list_states(count)))

    def __eq__(self, other: object) -> bool:
        """Whether both list the same states of the same network, in the same order."""
        return isinstance(other, Attractor) and self._identity == other._identity

    def __hash__(self) -> int:
        return hash(self._identity[:2])

    @cached_property
    def _identity(self) -> tuple[Any, ...]:
        # A second state tells apart the cycles of different schedules through one state.
        states = as_tuples(self.network, self.list_states(min(self.size, 2)))
        return self.size, tuple(states), self.network

    def describe(self) -> str:
        """Say what is known of its size and its basin."""
        size = spell_count(self.size)
        facts = [f"period {size}" if self.period else f"{size} states"]
        if self.basin_size is not None:
            facts.append(f"basin {spell_count(self.basin_size)}")
        if self.share and self.interval:
            facts.append("share {:.3f} ({:.3f} to {:.3f})".format(self.share, *self.interval))
        return ", ".join(facts)

    def __repr__(self) -> str:
        try:
            state = " " + format_state(self.network, self.state)
        except TooLargeError:
            state = ""
        return f"<Attractor{state}: {self.describe()}>"


def require_room(net: Network, count: int, what: str, remedy: str) -> None:
    advice = f"Use their count, or a few of them, as in {remedy}."
    if count >= MAX_ATTRACTORS:
        raise TooLargeError(f"There are {spell_count(count)} {what}, too many to list. {advice}")
    require_memory(8 * count * len(net), f"Listing {count:,} {what}", advice)


class Found(Displayed, ABC, Generic[T]):
    """A lazy sequence of `count` results, found by `method`. It is `complete` if none is missing.

    Any of them can be indexed, but `len` and `list` refuse what is too long to list.
    """

    network: Network
    count: int
    complete: bool
    method: str
    noun: tuple[str, str]

    @abstractmethod
    def items(self, places: range) -> Sequence[T]:
        """Return the results at places that are known to exist."""

    def _require_few(self, count: int) -> None:
        if count >= MAX_ATTRACTORS:
            require_room(self.network, count, self.noun[1], "found.count or found[:10]")

    def __len__(self) -> int:
        self._require_few(self.count)
        return self.count

    def __bool__(self) -> bool:
        return self.count > 0

    def __getitem__(self, index: int | slice) -> Any:
        if isinstance(index, slice):
            places = range(self.count)[index]
            self._require_few(max(-((places.start - places.stop) // places.step), 0))
            return list(self.items(places))
        if not -self.count <= (index := operator.index(index)) < self.count:
            raise IndexError(f"There are only {spell_count(self.count)} {self.noun[1]}.")
        return self.items(range(index % self.count, index % self.count + 1))[0]

    def __iter__(self) -> Iterator[T]:
        for first in range(0, self.count, _AT_ONCE):
            if first == _GLIMPSE:
                self._require_few(self.count)
            yield from self.items(range(first, min(first + _AT_ONCE, self.count)))

    def _listing(self, lines: list[str], left_out: int) -> str:
        title = f"{spell_count(self.count)} {self.noun[self.count != 1]}"
        title += f" ({'all' if self.complete else 'incomplete'}, by {self.method})"
        more = [f"... and {describe_count(left_out)} more"] if left_out > 0 else []
        return "\n".join([title, *lines, *more])


class Kind(NamedTuple):
    """So many attractors have this size, period and basin."""

    number: int
    size: int
    period: int | None
    basin_size: int | None


class Attractors(Found[Attractor]):
    """The attractors, largest basin first; where basins are unknown, the largest comes first.

    `periods` and `basin_sizes` have an entry for each. `kinds` counts those that are alike.
    """

    noun = "attractor", "attractors"
    schedule: Schedule
    kinds: list[Kind]

    @cached_property
    def periods(self) -> Array:
        return self._column("period")

    @cached_property
    def basin_sizes(self) -> Array:
        return self._column("basin_size")

    def _column(self, name: str) -> Array:
        self._require_few(self.count)
        runs = self._runs()
        numbers, values = [run.number for run in runs], [getattr(run, name) for run in runs]
        fits = None not in values and sum(map(operator.mul, numbers, values)) < 2**63
        return frozen(
            np.repeat(np.array(values, np.int64 if fits else object), np.array(numbers, np.intp))
        )

    def _runs(self) -> list[Kind]:
        """Return the kinds of stretches of like attractors, in order."""
        return [Kind(1, one.size, one.period, one.basin_size) for one in self]

    def _table(self, rows: Sequence[tuple[str, ...]], left_out: int) -> str:
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        last = str.ljust if rows[0][-1] == "first state" else str.rjust
        lines = [
            "  ".join([*map(str.rjust, row[:-1], widths), last(row[-1], widths[-1])]).rstrip()
            for row in rows
        ]
        return self._listing(lines if self else [], left_out)

    def __repr__(self) -> str:
        shown = self.kinds[:SHOWN]
        rows = [tuple(spell_count(n, both=False) for n in kind) for kind in shown]
        left_out = self.count - sum(kind.number for kind in shown)
        return self._table([("number", "size", "period", "basin"), *rows], left_out)


class Group(NamedTuple):
    """Attractors of one kind. `list_states(i, count)` gives the first states of the i-th."""

    kind: Kind
    list_states: Callable[[int, int], Array]


class GroupedAttractors(Attractors):
    """Attractors that were counted, and are picked out only when asked for."""

    complete = True

    def __init__(
        self, network: Network, schedule: Schedule, method: str, groups: list[Group]
    ) -> None:
        self.network, self.schedule, self.method = network, schedule, method
        self._groups = sorted(
            (group for group in groups if group.kind.number),
            key=lambda group: -(group.kind.basin_size or group.kind.size),
        )
        *self._firsts, self.count = accumulate((g.kind.number for g in self._groups), initial=0)
        numbers: Counter[tuple[Any, ...]] = Counter()
        for kind, _ in self._groups:
            numbers[kind[1:]] += kind.number
        self.kinds = [Kind(number, *rest) for rest, number in numbers.items()]

    def _runs(self) -> list[Kind]:
        return [group.kind for group in self._groups]

    def items(self, places: range) -> list[Attractor]:
        found = []
        for place in places:
            at = bisect_right(self._firsts, place) - 1
            kind, list_states = self._groups[at]
            states = partial(list_states, place - self._firsts[at])
            found.append(Attractor(self.network, kind.size, kind.period, kind.basin_size, states))
        return found


def shaped(net: Network, states: Array) -> Array:
    return states.reshape(len(states), *net.parts.wiring.shape, *net.ring.element_shape)
