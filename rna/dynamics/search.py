"""Exact answers by visiting every state."""

from __future__ import annotations

from typing import Any

import numpy as np

from rna._base.errors import NetworkError
from rna._base.limits import MAX_GRAPH_STATES, MAX_STATES
from rna.dynamics.results import Attractors, FixedPoints
from rna.dynamics.spaces import alphabets_of, count_states, images_of, is_within, space_of
from rna.engine import Stages
from rna.engine.cycles import find_cycles, require_listable, successor_array
from rna.engine.enumeration import successors
from rna.network import Network
from rna.schedules import Schedule, as_schedule, asynchronous, synchronous

_REMEDY = "Use fewer nodes or smaller alphabets, or follow chosen states with settle()."
# A search keeps only the states that can follow a step, if the others outnumber them so much.
_WORTH_REDUCING = 16


def attractors(net: Network, schedule: Schedule | str = synchronous) -> Attractors:
    """Return every cycle of the step, each with the number of states that end up in it.

    >>> from rna import models
    >>> found = attractors(models.budding_yeast())
    >>> found.count, found[0].basin_size, found[0].period
    (7, 1764, 1)
    """
    alphabets, schedule = alphabets_of(net), as_schedule(schedule, net.nodes)
    if schedule.is_random:
        raise NetworkError(
            f"The schedule {schedule} is random, so a state has no one successor. Use a "
            "deterministic schedule, fixed_points(), or state_graph() if the network is small."
        )
    images = images_of(net, alphabets)
    reducible = is_within(count_states(net, images), MAX_STATES // _WORTH_REDUCING)
    domain = space_of(net, alphabets, MAX_STATES * (_WORTH_REDUCING if reducible else 1), _REMEDY)
    image = space_of(net, images, MAX_STATES, _REMEDY)
    image = image if image.size * _WORTH_REDUCING <= domain.size else domain
    return Attractors(
        net, schedule, image, find_cycles(net.circuit, net.stages(schedule), domain, image)
    )


def fixed_points(net: Network, schedule: Schedule | str = synchronous) -> FixedPoints:
    """Return the states x with F(x) = x. Only a block-parallel schedule can have others.

    >>> import networkx as nx
    >>> fixed_points(Network("Z/3", nx.DiGraph([(0, 0)]), "x**2"))
    2 fixed points (all, by enumeration)
    0
    1
    """
    space = space_of(net, images_of(net, alphabets_of(net)), MAX_STATES, _REMEDY)
    stages = net.stages(schedule)
    stages = net.stages(synchronous) if stages.drawn else stages
    found, count = [], 0
    for first, codes in successors(net.circuit, stages, space, space):
        found.append(codes[codes == np.arange(first, first + len(codes), dtype=np.uint32)])
        require_listable(count := count + len(found[-1]), "fixed points")
    return FixedPoints(net, space, np.concatenate(found))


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
    values, size = net.ring.to_elements(space.states(np.arange(space.size))), len(net)
    states = [tuple(values[code * size : (code + 1) * size]) for code in range(space.size)]
    graph = nx.DiGraph()
    graph.add_nodes_from(states)
    for code, targets in enumerate(following.T.tolist()):
        others = [target for target in targets if target != code] or [code]
        graph.add_edges_from((states[code], states[target]) for target in others)
    return graph
