"""Fixed points from a feedback vertex set, whose values determine those of all other nodes."""

from __future__ import annotations

from graphlib import TopologicalSorter

import numpy as np

from rna._base.progress import Progress
from rna.dynamics.listings import Listing, lexicographic, listed
from rna.dynamics.spaces import Letters, count_states, is_within, space_of
from rna.engine import Stages, advance
from rna.network import Network
from rna.network.settling import agree

METHOD = "enumeration of a feedback set"
_AT_ONCE = 2**20
_MAX_FOUND = 2**16


def fixed_points(net: Network, letters: list[Letters], most: int) -> Listing | None:
    """Try each value of a feedback set, unless that takes over `most` products or finds many."""
    if net.arc_count > 2**16 or len(net) > 2**12:
        return None
    cut, rest = _feedback_set(net)
    cut_letters = [letters[node] for node in cut]
    if not rest or not is_within(
        count_states(net, cut_letters), most // (len(net) + net.arc_count)
    ):
        return None
    space, free = space_of(net, cut_letters, most, ""), net.parts.free()
    singles = [space_of(net, [own], most, "") for own in letters]
    blank = np.concatenate([single.letters[0][:1] for single in singles])
    sweep = Stages.in_turn(np.array([node for node in rest + cut if free[node]]))
    found, rows = [blank[None][:0]], max(_AT_ONCE // len(net), 1)
    with Progress(space.size, "Stepping", "states") as progress:
        for first in range(0, space.size, rows):
            codes = np.arange(first, min(first + rows, space.size))
            starts = np.repeat(blank[None], len(codes), axis=0)
            starts[:, cut] = guesses = space.states(codes)
            ends = advance(net.circuit, starts, 1, sweep)
            found.append(ends[agree(net.ring, ends[:, cut], guesses, 0)])
            if sum(map(len, found)) > _MAX_FOUND:
                return None
            progress.advance(len(codes))
    states = np.concatenate(found)
    ranks = np.stack([one.ranks(0, states[:, v]) for v, one in enumerate(singles)], axis=1)
    return listed(states[lexicographic(ranks)], METHOD)


def _feedback_set(net: Network) -> tuple[list[int], list[int]]:
    """Return nodes that meet every circuit, and the others with each after its sources.

    A node with one source or one target can be bypassed, as its circuits all meet that neighbour.
    When none can, the best connected is cut.
    """
    wiring, free = net.parts.wiring, net.parts.free()
    arcs = [
        (u, v)
        for u, v in zip(wiring.sources.tolist(), wiring.targets().tolist(), strict=True)
        if free[v]
    ]
    into, out = ({v: set[int]() for v in range(len(net))} for _ in range(2))
    for u, v in arcs + [(v, v) for v in net.parts.inputs]:
        into[v].add(u)
        out[u].add(v)

    def urgency(v: int) -> tuple[int, int]:
        is_simple = v in into[v] or min(len(into[v]), len(out[v])) <= 1
        return is_simple, len(into[v]) * len(out[v])

    cut = []
    while into:
        node = max(into, key=urgency)
        sources, targets = into.pop(node), out.pop(node)
        is_cut = node in sources or min(len(sources), len(targets)) > 1
        cut += [node] * is_cut
        for near, far, neighbours in ((sources, targets, out), (targets, sources, into)):
            for other in near - {node}:
                neighbours[other].remove(node)
                neighbours[other] |= set() if is_cut else far
    sorter = TopologicalSorter({v: [] for v in range(len(net))})
    for u, v in arcs:
        sorter.add(v, *([] if v in cut else [u]))
    return cut, [v for v in sorter.static_order() if v not in cut]
