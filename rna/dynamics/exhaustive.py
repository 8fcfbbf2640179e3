"""Exact answers by visiting every state."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np

from rna._base.arrays import Array, frozen
from rna._base.errors import NetworkError
from rna._base.limits import MAX_GRAPH_STATES, MAX_STATES, require_memory
from rna.dynamics.listings import Listing, walk
from rna.dynamics.results import SHOWN, Attractor, Attractors, Kind, format_state
from rna.dynamics.spaces import (
    Letters,
    alphabets_of,
    as_tuples,
    count_states,
    images_of,
    is_within,
    space_of,
)
from rna.engine import Stages
from rna.engine.cycles import find_cycles, require_listable, successor_array
from rna.engine.enumeration import successors
from rna.engine.space import Space
from rna.network import Network
from rna.schedules import Schedule, as_schedule, asynchronous, synchronous

METHOD = "enumeration"
_REMEDY = "Use fewer nodes or smaller alphabets, another method=, or sample_attractors()."
# A search keeps only the states that can follow a step, if the others outnumber them so much.
_WORTH_REDUCING = 16


class TabulatedAttractors(Attractors):
    """Cycles as rows: the number of the first state in `space`, the period and the basin."""

    complete, method = True, METHOD

    def __init__(self, network: Network, schedule: Schedule, space: Space, cycles: Array) -> None:
        self.network, self.schedule, self.count, self._space = network, schedule, len(cycles), space
        codes, periods, basins = cycles.T
        order = np.lexsort((codes, -basins))
        self._codes, self.periods, self.basin_sizes = (
            frozen(a[order]) for a in (codes, periods, basins)
        )

    @cached_property
    def kinds(self) -> list[Kind]:  # type: ignore[override]
        pairs = Counter(zip(self.periods.tolist(), self.basin_sizes.tolist(), strict=True))
        return [Kind(number, period, period, basin) for (period, basin), number in pairs.items()]

    def items(self, places: range) -> list[Attractor]:
        net, rows = self.network, np.array(places, np.intp)
        states = self._space.states(self._codes[rows])
        facts = zip(
            states, self.periods[rows].tolist(), self.basin_sizes[rows].tolist(), strict=True
        )
        return [
            Attractor(net, period, period, basin, partial(walk, net, self.schedule, state))
            for state, period, basin in facts
        ]

    def __repr__(self) -> str:
        net, shown = self.network, self[:SHOWN]
        rows = [(f"{a.basin_size:,}", f"{a.period:,}", format_state(net, a.state)) for a in shown]
        return self._table([("basin", "period", "first state"), *rows], self.count - len(shown))


def attractors(net: Network, schedule: Schedule, period: int | None = None) -> Attractors:
    """Return every cycle, or those of one period."""
    return TabulatedAttractors(net, schedule, *_cycles(net, schedule, period))


def other_cycles(net: Network, schedule: Schedule, period: int, known: Array) -> Listing:
    """Return a state on each cycle of this period, but for the cycles whose states are `known`."""
    space, cycles = _cycles(net, schedule, period)
    return numbered(space, np.setdiff1d(cycles[:, 0], space.codes(known), assume_unique=True))


def _cycles(net: Network, schedule: Schedule, period: int | None) -> tuple[Space, Array]:
    alphabets = alphabets_of(net)
    images = images_of(net, alphabets)
    reducible = is_within(count_states(net, images), MAX_STATES // _WORTH_REDUCING)
    domain = space_of(net, alphabets, MAX_STATES * (_WORTH_REDUCING if reducible else 1), _REMEDY)
    image = space_of(net, images, MAX_STATES, _REMEDY)
    image = image if image.size * _WORTH_REDUCING <= domain.size else domain
    cycles = find_cycles(net.circuit, net.stages(schedule), domain, image)
    return image, cycles if period is None else cycles[cycles[:, 1] == period]


def solutions(
    net: Network, stages: Stages, letters: list[Letters], target: Array | None
) -> Listing:
    """Return the states that a step takes to `target`, or without one to themselves."""
    space = space_of(net, letters, MAX_STATES, _REMEDY)
    wanted = None if target is None else int(space.codes(target)[0])
    found, count = [], 0
    for first, codes in successors(net.circuit, stages, space, space):
        own = np.arange(first, first + len(codes), dtype=np.uint32)
        found.append(own[codes == (own if wanted is None else wanted)])
        require_listable(count := count + len(found[-1]), "such states")
    return numbered(space, np.concatenate(found))


def numbered(space: Space, codes: Array) -> Listing:
    return Listing(len(codes), partial(_among, space, codes), METHOD)


def _among(space: Space, codes: Array, places: Sequence[int]) -> Array:
    return space.states(codes[np.array(places, np.intp)])


def gardens(net: Network, stages: Stages, letters: list[Letters]) -> Listing:
    """Return the states that follow none."""
    space = space_of(net, letters, MAX_STATES, _REMEDY)
    require_memory(17 * space.size, f"Marking {space.size:,} states", _REMEDY)
    reached = np.zeros(space.size, bool)
    for _, codes in successors(net.circuit, stages, space, space):
        reached[codes] = True
    gardens_before = np.flatnonzero(reached)
    gardens_before -= np.arange(len(gardens_before))
    count = space.size - len(gardens_before)
    return Listing(count, partial(_between, space, gardens_before), METHOD)


def _between(space: Space, gardens_before: Array, places: Sequence[int]) -> Array:
    ranks = np.array(places, np.int64)
    return space.states(ranks + np.searchsorted(gardens_before, ranks, side="right"))


def state_graph(net: Network, schedule: Schedule | str = synchronous) -> Any:
    """Return the networkx digraph with an arc from each state, a tuple, to its successor.

    Under the asynchronous schedule there is an arc for each node that would change, and a loop at
    a state where none would.

    >>> import networkx as nx
    >>> list(state_graph(Network("Z/3", nx.DiGraph([(0, 0)]), "x**2")).edges)
    [((0,), (0,)), ((1,), (1,)), ((2,), (1,))]
    """
    import networkx as nx

    remedy = "Use attractors(), which keeps no graph."
    space = space_of(net, alphabets_of(net), MAX_GRAPH_STATES, remedy)
    schedule, stages = as_schedule(schedule, net.nodes), net.stages(schedule)
    if schedule.is_random and schedule != asynchronous:
        raise NetworkError(f"{schedule} has too many successors to draw. Use asynchronous.")
    moves = [Stages.in_turn(node) for node in stages.order[:, None]] if stages.drawn else [stages]
    following = np.array([successor_array(net.circuit, move, space) for move in moves])
    states = as_tuples(net, space.states(np.arange(space.size)))
    graph = nx.DiGraph()
    graph.add_nodes_from(states)
    for code, targets in enumerate(following.T.tolist()):
        others = [target for target in targets if target != code] or [code]
        graph.add_edges_from((states[code], states[target]) for target in others)
    return graph
