"""Where each node's bits stand in a decision diagram, and how to read states off one."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from itertools import accumulate
from typing import Any

import numpy as np

from rna._base.arrays import Array
from rna.dynamics.listings import SORTED_UP_TO, Listing, lexicographic
from rna.dynamics.solvers.encoding import Encoding
from rna.engine import Wiring

METHOD = "decision diagrams"
_NODE = np.dtype([("variable", "<u2"), ("low", "<u4"), ("high", "<u4")])
_PULLS = 20


class Layout:
    """Bit j of a node's rank, from the highest, is variable `copies`·(firsts[node] + j) + copy."""

    def __init__(self, encoding: Encoding, reordered: bool, copies: int = 1) -> None:
        self.encoding, self.copies, widths = encoding, copies, encoding.widths
        wiring = encoding.net.parts.wiring
        self.order = _close_order(wiring) if reordered else list(range(len(widths)))
        *starts, self.bits = accumulate((widths[node] for node in self.order), initial=0)
        self.firsts = dict(zip(self.order, starts, strict=True))

    def listing(self, diagram: Any, method: str = METHOD) -> Listing:
        """Return a diagram's states, read in the last copy. Other copies must have one value."""
        size = diagram.cardinality()
        return Listing(size, _Reader(self, diagram, size), method)


def _close_order(wiring: Wiring) -> list[int]:
    """Put nodes near those that they read, which keeps diagrams small.

    It is the FORCE heuristic: each node moves to the mean centre of the equations that it is in.
    """
    own = np.arange(wiring.size)
    equations, members = np.append(wiring.targets(), own), np.append(wiring.sources, own)
    sizes, uses = np.bincount(equations), np.bincount(members)

    def offsets(places: Array) -> Array:
        centres = np.bincount(equations, places[members]) / sizes
        return np.asarray(centres[equations] - places[members])

    def pulled(places: Array) -> Array:
        for _ in range(_PULLS):
            places = (places + np.bincount(members, offsets(places)) / uses).argsort().argsort()
        return places

    upstream = np.argsort(_sources_first(wiring))
    candidates = own, pulled(own), pulled(upstream)
    best = min(candidates, key=lambda places: np.abs(offsets(places)).sum())
    order: list[int] = best.argsort().tolist()
    # Either direction is as close, and diagrams are smaller with sources before their targets.
    is_backward = best is not own and (best - best.mean()) @ upstream < 0
    return order[::-1] if is_backward else order


def _sources_first(wiring: Wiring) -> list[int]:
    """Return the nodes as a depth-first search against the arcs leaves them."""
    starts, sources = wiring.starts.tolist(), wiring.sources.tolist()
    order, seen, pending = [], set(), [(v, False) for v in np.argsort(wiring.in_degrees).tolist()]
    while pending:
        node, is_left = pending.pop()
        if is_left:
            order.append(node)
        elif node not in seen:
            seen.add(node)
            pending += [
                (node, True),
                *((v, False) for v in sources[starts[node] : starts[node + 1]]),
            ]
    return order


class _Reader:
    """Finds the i-th state of a diagram, by counting the states below each of its nodes."""

    def __init__(self, layout: Layout, diagram: Any, size: int) -> None:
        self.layout, self.diagram, self.size = layout, diagram, size

    def __call__(self, places: Sequence[int]) -> Array:
        order = self.layout.order
        if self.size <= SORTED_UP_TO and order != sorted(order):
            return self.layout.encoding.states(self._sorted[list(places)])
        return self.layout.encoding.states(self._ranks(places))

    @cached_property
    def _sorted(self) -> Array:
        ranks = self._ranks(range(self.size))
        return np.asarray(ranks[lexicographic(ranks)])

    @cached_property
    def _nodes(self) -> tuple[Array, Array, Array, Array]:
        table = np.frombuffer(self.diagram.data_bytes(), _NODE)
        variable, low, high = (table[name].astype(np.intp) for name in ("variable", "low", "high"))
        below = np.zeros(len(table), np.int64 if self.size < 2**62 else object)
        below[1] = 1
        inner = 2 + np.argsort(-variable[2:])
        for nodes in np.split(inner, np.flatnonzero(np.diff(variable[inner])) + 1):
            for child in (low[nodes], high[nodes]):
                below[nodes] += below[child] << variable[child] - variable[nodes] - 1
        return variable, low, high, below

    def _ranks(self, places: Sequence[int]) -> Array:
        layout, (variable, low, high, below) = self.layout, self._nodes
        widths, rest = layout.encoding.widths, np.array(places, below.dtype)
        at, ranks = np.full(len(rest), len(below) - 1), np.zeros((len(rest), len(widths)), np.int16)
        owners = [node for node in layout.order for _ in range(widths[node] * layout.copies)]
        for level, node in enumerate(owners):
            is_tested = variable[at] == level
            off, on = np.where(is_tested, low[at], at), np.where(is_tested, high[at], at)
            skipped = below[off] << variable[off] - level - 1
            bit = rest >= skipped
            rest, at = np.where(bit, rest - skipped, rest), np.where(bit, on, off)
            if (level + 1) % layout.copies == 0:
                ranks[:, node] = 2 * ranks[:, node] + bit
        return ranks
