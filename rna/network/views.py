"""Read-only views of a network by the names of its nodes, built when asked for."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Mapping
from functools import reduce
from itertools import islice, pairwise
from typing import Any, TypeVar

import numpy as np

from rna._base.arrays import Array
from rna._base.errors import NotFoundError
from rna.network.nodes import Nodes
from rna.network.parts import Parts

K = TypeVar("K")
T = TypeVar("T")


class _View(Mapping[K, T]):
    def __repr__(self) -> str:
        shown = ", ".join(f"{key!r}: {value!r}" for key, value in islice(self.items(), 20))
        return f"{{{shown}{', ...' * (len(self) > 20)}}}"


class NodeView(_View[Hashable, T]):
    """node → get(its position)."""

    def __init__(self, nodes: Nodes, get: Callable[[int], T]) -> None:
        self._nodes, self._get = nodes, get

    def __getitem__(self, node: Hashable) -> T:
        if (position := self._nodes.find(node)) is None:
            raise NotFoundError(f"The network has no node {node!r}. See net.nodes.")
        return self._get(position)

    def __iter__(self) -> Iterator[Hashable]:
        return iter(self._nodes)

    def __len__(self) -> int:
        return len(self._nodes)


class ArcView(_View[tuple[Hashable, Hashable], Any]):
    """(source, target) → the entries of the arcs between them, combined."""

    def __init__(self, parts: Parts, entries: Array, combine: Callable[[Any, Any], Any]) -> None:
        self._parts, self._entries, self._combine = parts, entries, combine
        # What a walk through the arcs has passed, since it is about to be looked up.
        self._walked: dict[tuple[Hashable, Hashable], Any] = {}

    def __getitem__(self, arc: tuple[Hashable, Hashable]) -> Any:
        try:
            return self._walked[arc]
        except (KeyError, TypeError):
            parts = self._parts
        ends = [parts.nodes.find(end) for end in arc] if isinstance(arc, tuple) else []
        known = [end for end in ends if end is not None]
        if len(ends) != 2 or len(known) != 2 or not (run := parts.wiring.arcs_between(*known)):
            raise NotFoundError(f"The network has no arc {arc!r}. Arcs are (source, target).")
        return reduce(self._combine, parts.ring.to_elements(self._entries[run.start : run.stop]))

    def __iter__(self) -> Iterator[tuple[Hashable, Hashable]]:
        nodes, wiring = self._parts.nodes, self._parts.wiring
        for name, (first, last) in zip(nodes, pairwise(map(int, wiring.starts)), strict=True):
            arcs: dict[tuple[Hashable, Hashable], Any] = {}
            values = self._parts.ring.to_elements(self._entries[first:last])
            for source, value in zip(wiring.sources[first:last].tolist(), values, strict=True):
                arc = nodes[source], name
                arcs[arc] = self._combine(arcs[arc], value) if arc in arcs else value
            self._walked |= arcs
            yield from arcs

    def __len__(self) -> int:
        return self._parts.wiring.pair_count


def graph_of(parts: Parts) -> Any:
    """Return a frozen networkx digraph, with "weight" and "bias" wherever they were given."""
    import networkx as nx

    ring, nodes, wiring = parts.ring, parts.nodes, parts.wiring
    graph = nx.MultiDiGraph() if wiring.pair_count < wiring.arc_count else nx.DiGraph()
    graph.add_nodes_from((node, dict(parts.attributes.get(node, {}))) for node in nodes)
    biased = np.flatnonzero(parts.bias.entries_given)
    for node, bias in zip(
        biased.tolist(), ring.to_elements(parts.bias.entries[biased]), strict=True
    ):
        graph.nodes[nodes[node]]["bias"] = bias
    names, weights = list(nodes), ring.to_elements(parts.weights.entries)
    columns = wiring.sources, wiring.targets(), parts.weights.entries_given
    graph.add_edges_from(
        (names[source], names[target], {"weight": weight} if given else {})
        for weight, source, target, given in zip(
            weights, *(c.tolist() for c in columns), strict=True
        )
    )
    return nx.freeze(graph)
