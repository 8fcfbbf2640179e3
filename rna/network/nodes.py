"""The names of a network's nodes, and values that are assigned to them."""

from __future__ import annotations

import difflib
import reprlib
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Any, Generic, TypeVar

import numpy as np

from rna._base.arrays import Array, frozen
from rna._base.errors import NetworkError, TooLargeError
from rna._base.limits import MAX_NODES

T = TypeVar("T")
NONE = -1


class Nodes(Sequence[Hashable]):
    """Names in order. It compares like a list or a tuple, and finds a name at once."""

    def __init__(self, names: Sequence[Hashable]) -> None:
        self.names = names

    @classmethod
    def of(cls, names: Iterable[Hashable]) -> Nodes:
        if not isinstance(names, Iterable):
            raise NetworkError(f"nodes lists their names, as range(3) does; not {names!r:.60}.")
        if isinstance(names, range) and names[MAX_NODES:]:
            raise TooLargeError(f"A network may have {MAX_NODES:,} nodes. Use fewer.")
        if isinstance(names, Nodes | range):
            return names if isinstance(names, Nodes) else cls(names)
        nodes = cls(tuple(names.tolist() if isinstance(names, np.ndarray) else names))
        try:
            distinct = len(nodes.positions)
        except TypeError as error:
            raise NetworkError(f"A node's name must be hashable, as tuples are: {error}.") from None
        if distinct < len(nodes):
            twice = Counter(nodes).most_common(1)[0][0]
            raise NetworkError(f"The node {twice!r} is named twice. Give each node its own name.")
        return nodes

    @cached_property
    def positions(self) -> dict[Hashable, int]:
        return dict(zip(self.names, range(len(self)), strict=True))

    def find(self, node: Any) -> int | None:
        try:
            if isinstance(self.names, range) and type(node) is int:
                return self.names.index(node)
            return self.positions.get(node)
        except (TypeError, ValueError):
            return None

    def position(self, node: Any, role: str = "") -> int:
        """Return a node's place. `role` says where its name came from, for the error."""
        if (found := self.find(node)) is not None:
            return found
        spelled = {str(name): name for name in islice(self, 10_000)}
        near = difflib.get_close_matches(str(node), spelled, n=1)
        hint = f"Did you mean {spelled[near[0]]!r}?" if near else f"Its nodes are {self!r}."
        raise NetworkError(f"The network has no node {node!r}{role and f' (in {role})'}. {hint}")

    def places(self, nodes: Any, role: str) -> tuple[int, ...]:
        """Return the places of some distinct nodes, or of one; a set's come in network order."""
        several = isinstance(nodes, Iterable) and not isinstance(nodes, str)
        listed = list(nodes) if several and (nodes not in self or _all_in(nodes, self)) else [nodes]
        places = [self.position(node, role) for node in listed]
        if len(set(places)) < len(places):
            twice = self[Counter(places).most_common(1)[0][0]]
            raise NetworkError(f"The node {twice!r} appears twice in {role}. Name it once.")
        return tuple(sorted(places) if isinstance(nodes, set | frozenset) else places)

    def are_meant_by(self, labels: Any) -> bool:
        """Whether a pandas index names nodes. Integers do only if they are just the nodes."""
        if labels.dtype.kind in "iu":
            return len(labels) == len(self) and set(labels) == set(self)
        return any(label in self for label in labels)

    def index(self, value: Any, start: int = 0, stop: int | None = None) -> int:
        return self.position(value)

    def __getitem__(self, index: Any) -> Any:
        return self.names[index]

    def __len__(self) -> int:
        return len(self.names)

    def __iter__(self) -> Iterator[Hashable]:
        return iter(self.names)

    def __contains__(self, node: object) -> bool:
        return self.find(node) is not None

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Sequence) or isinstance(other, str):
            return NotImplemented
        return self.names == getattr(other, "names", None) or list(self) == list(other)

    def __hash__(self) -> int:
        return hash(tuple(self))

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.names,)

    def __repr__(self) -> str:
        shown = ", ".join(map(reprlib.repr, islice(self, 20)))
        return f"({shown}{', ...' if len(self) > 20 else ',' * (len(self) == 1)})"


def _all_in(names: Iterable[Any], nodes: Nodes) -> bool:
    return all(name in nodes for name in names)


@dataclass(frozen=True, eq=False)
class PerNode(Generic[T]):
    """Node v has distinct[index[v]], or nothing if that index is NONE."""

    distinct: tuple[T, ...]
    index: Array

    @classmethod
    def uniform(cls, value: T | None, size: int) -> PerNode[T]:
        """Give every node the same, without storing anything for each."""
        if value is None:
            return cls((), np.broadcast_to(np.int32(NONE), size))
        return cls((value,), np.broadcast_to(np.int32(0), size))

    @property
    def is_uniform(self) -> bool:
        """Whether all nodes have the same, stored once."""
        return self.index.strides == (0,) and len(self.index) > 0

    def __reduce__(self) -> tuple[Any, ...]:
        if self.is_uniform:
            return PerNode.uniform, (self[0], len(self.index))
        return PerNode, (self.distinct, self.index)

    def __getitem__(self, node: int) -> T | None:
        return None if self.index[node] == NONE else self.distinct[int(self.index[node])]

    def assigned(self, nodes: Nodes, value: Any, read: Callable[[Any], T], role: str) -> PerNode[T]:
        """Return this with `value` for every node, or with a mapping's values for its nodes."""
        if not isinstance(value, Mapping):
            return PerNode.uniform(None if value is None else read(value), len(nodes))
        index, numbers = self.index.copy(), {item: i for i, item in enumerate(self.distinct)}
        seen: dict[int, int] = {id(None): NONE}
        for node, item in list(value.items()):
            if id(item) not in seen:
                seen[id(item)] = numbers.setdefault(read(item), len(numbers))
            index[nodes.position(node, role)] = seen[id(item)]
        return PerNode(tuple(numbers), index).compacted()

    def compacted(self) -> PerNode[T]:
        """Merge equal values, and drop those that no node has."""
        numbers: dict[T, int] = {}
        renumbered = np.full(len(self.distinct) + 1, NONE, np.int32)
        for old in np.flatnonzero(np.bincount(self.index + 1)[1:]).tolist():
            renumbered[old] = numbers.setdefault(self.distinct[old], len(numbers))
        return PerNode(tuple(numbers), frozen(renumbered[self.index]))
