"""What infinite networks share: their budgets, and the search for a state that repeats."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable
from itertools import chain
from typing import Any, NoReturn, TypeVar

from rna._base.display import Displayed
from rna._base.errors import NetworkError, NotSettledError, TooLargeError
from rna.network.network import Network
from rna.schedules import synchronous

State = TypeVar("State")


class NotFiniteError(NetworkError, AttributeError):
    """Something was asked of an infinite network that only a finite one has."""


class Infinite(Displayed):
    def __getattr__(self, name: str) -> NoReturn:
        if name in ("parts", "circuit") or (name[0] != "_" and hasattr(Network, name)):
            raise NotFiniteError(
                f"This needs a finite network, and this {type(self).__name__} is infinite. Cut one "
                "out with its window()."
            )
        raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")


def require_synchronous(schedule: Any) -> None:
    if schedule not in (synchronous, "synchronous"):
        raise NetworkError(
            f"An infinite network updates all its nodes at once, not by {schedule!r:.60}. Cut a "
            "finite one out with window()."
        )


def require_room(nodes: int, max_nodes: int, region: str) -> None:
    if nodes > max_nodes:
        raise TooLargeError(
            f"The {region} has passed {max_nodes:,} nodes, so the answer is unknown. Raise "
            "max_nodes=, or take fewer steps."
        )


def first_repeat(
    start: State,
    later: Iterable[State],
    state_at: Callable[[int], State],
    key: Callable[[State], Hashable],
) -> tuple[State, State, int, int]:
    """Return the first two states with equal keys, the time of the first, and their distance."""
    # Only hashes are kept, so a match is confirmed by running again.
    seen: dict[int, list[int]] = {}
    time = 0
    try:
        for time, state in enumerate(chain([start], later)):
            times = seen.setdefault(hash(found := key(state)), [])
            for earlier in times:
                if key(first := state_at(earlier)) == found:
                    return first, state, earlier, time - earlier
            times.append(time)
    except TooLargeError as error:
        raise NotSettledError(f"No state has repeated in {time:,} steps. {error}") from None
    raise NotSettledError(
        f"The network has not settled within the budget of {time:,} steps; whether it ever does "
        "is unknown. Raise budget=, or use run() for a fixed time."
    )
