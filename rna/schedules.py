"""Schedules: when each node's turn comes. Input nodes never have one."""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from rna._base.arrays import Array
from rna._base.display import Displayed
from rna._base.errors import NetworkError, TooLargeError
from rna._base.limits import MAX_SUBSTEP_UPDATES, describe_count
from rna.engine import Stages

__all__ = [
    "Schedule",
    "asynchronous",
    "block_parallel",
    "blocks",
    "parse",
    "random_order",
    "sequential",
    "synchronous",
]

_KINDS = ("synchronous", "sequential", "blocks", "block_parallel", "random_order", "asynchronous")


@dataclass(frozen=True)
class Schedule(Displayed):
    """One of the six kinds of schedule, with the lists of nodes that it was given."""

    kind: str
    groups: tuple[tuple[Hashable, ...], ...] = ()

    @property
    def is_random(self) -> bool:
        return self.kind in ("random_order", "asynchronous")

    def stages(
        self, nodes: Sequence[Hashable], position: Callable[[Any], int], free: Array
    ) -> Stages:
        """Lower the schedule, given each node's position and a mask of those that update."""
        everyone = np.flatnonzero(free)
        if self.kind == "synchronous":
            return Stages.in_blocks([everyone])
        if self.is_random:
            return Stages.in_turn(everyone, "one" if self.kind == "asynchronous" else "all")
        if self.kind == "sequential" and not self.groups:
            return Stages.in_turn(everyone)
        groups = [np.array([position(node) for node in group], np.intp) for group in self.groups]
        turns = np.bincount(np.concatenate([everyone[:0], *groups]), minlength=len(free))
        for wrong, fault in ((free & (turns == 0), "leaves out"), (turns > 1, "repeats")):
            if wrong.any():
                raise NetworkError(
                    f"The {self.kind} schedule {fault} node {nodes[int(wrong.argmax())]!r}. "
                    "Name each node once; inputs may be left out."
                )
        if self.kind == "sequential":
            return Stages.in_turn(groups[0][free[groups[0]]])
        if self.kind == "block_parallel":
            groups = _substeps([group for group in groups if len(group)])
        return Stages.in_blocks([group[free[group]] for group in groups if free[group].any()])

    def __repr__(self) -> str:
        lists = ", ".join(repr(list(group)) for group in self.groups)
        return f"{self.kind}({lists:.200})" if lists else self.kind


def _substeps(lists: list[Array]) -> list[Array]:
    count = math.lcm(*map(len, lists))
    if count * len(lists) > MAX_SUBSTEP_UPDATES:
        raise TooLargeError(
            f"A step of this block_parallel schedule has {describe_count(count * len(lists))} "
            f"updates; the limit is {MAX_SUBSTEP_UPDATES:,}. Use lengths with a smaller lcm."
        )
    return list(np.array([np.tile(nodes, count // len(nodes)) for nodes in lists]).T)


synchronous = Schedule("synchronous")
"""Every node updates at once."""

random_order = Schedule("random_order")
"""A step is a sweep through the nodes, freshly shuffled for each step and each state."""

asynchronous = Schedule("asynchronous")
"""A step updates one node, drawn at random for each step and each state."""


def sequential(order: Iterable[Hashable] | None = None) -> Schedule:
    """The nodes update one after another: in the given order, or else in the network's."""
    return Schedule("sequential", () if order is None else _in_order([order]))


def blocks(*groups: Iterable[Hashable]) -> Schedule:
    """The blocks take turns, and the nodes of a block update together."""
    return Schedule("blocks", _groups(groups))


def block_parallel(*lists: Iterable[Hashable]) -> Schedule:
    """Substep t updates node t mod its length of every list together, until all lists restart."""
    return Schedule("block_parallel", _in_order(lists))


def _in_order(lists: Sequence[Iterable[Hashable]]) -> tuple[tuple[Hashable, ...], ...]:
    if any(isinstance(nodes, set | frozenset) and len(nodes) > 1 for nodes in lists):
        raise NetworkError("A set has no order, and this schedule needs one. Give a list.")
    return _groups(lists)


def _groups(groups: Sequence[Iterable[Hashable]]) -> tuple[tuple[Hashable, ...], ...]:
    for group in groups:
        if not isinstance(group, Iterable):
            raise NetworkError(f"A schedule takes lists of nodes. Write [{group!r}].")
    lists = tuple(map(tuple, groups))
    if not all(isinstance(node, Hashable) for nodes in lists for node in nodes):
        raise NetworkError("Give lists of nodes, each as its own argument: blocks([0], [1, 2]).")
    return lists


def parse(text: str, nodes: Iterable[Hashable] = ()) -> Schedule:
    """Read a schedule's name, followed by its nodes if it has any.

    >>> parse("blocks:0,2|1", range(3))
    blocks([0, 2], [1])
    """
    name, _, lists = text.partition(":")
    kind = name.strip().lower().replace("-", "_")
    if kind not in _KINDS:
        raise NetworkError(f"There is no schedule {name!r}. Choose from {', '.join(_KINDS)}.")
    named = {str(node): node for node in nodes} if lists else {}
    words = [[word.strip() for word in group.split(",")] for group in lists.split("|") if group]
    groups = tuple(tuple(named.get(word, word) for word in group) for group in words)
    most = {"sequential": 1, "blocks": math.inf, "block_parallel": math.inf}.get(kind, 0)
    if len(groups) > most or (most > 1 and not groups):
        raise NetworkError(
            f"Cannot read the schedule {text!r}. Write it like 'synchronous', 'sequential:a,b,c' "
            "or 'blocks:a,b|c'."
        )
    return Schedule(kind, groups)


def as_schedule(value: Any, nodes: Iterable[Hashable]) -> Schedule:
    if isinstance(value, Schedule):
        return value
    if value is None or value is sequential:
        return synchronous if value is None else sequential()
    if isinstance(value, str):
        return parse(value, nodes)
    raise NetworkError(f"{value!r:.60} is not a schedule. Choose one from rna.schedules.")
