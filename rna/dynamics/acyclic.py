"""Robert's theorem: without a circuit, each setting of the inputs leads to one fixed point."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

import numpy as np

from rna._base.arrays import Array
from rna._base.deadlines import time_limited
from rna._base.limits import MAX_ACYCLIC_VALUES, MAX_STATES
from rna.dynamics.lifting import has_polynomials
from rna.dynamics.linear import is_affine
from rna.dynamics.listings import Listing, listed, single_state
from rna.dynamics.results import Attractors, Group, GroupedAttractors, Kind
from rna.dynamics.spaces import (
    Letters,
    alphabets_of,
    count_states,
    held_inputs,
    is_within,
    space_of,
)
from rna.engine import Stages
from rna.engine.linear.affine import probe
from rna.network import Network
from rna.network.states import among_zeros
from rna.schedules import Schedule

METHOD = "a forward pass"


def fixed_points(net: Network, time_limit: float | None) -> Listing | None:
    """Return None unless there is no circuit, and the states are too many to visit."""
    if (order := net.circuit.prepared("acyclic order", lambda: _order(net))) is None:
        return None
    ring, listed_alphabets, inputs = net.ring, net.listed_alphabets, sorted(net.parts.inputs)
    letters: list[Letters] = [listed_alphabets[node] for node in inputs]
    if ring.size is None and None in letters:
        return None
    if net.is_finite and is_within(count_states(net, alphabets_of(net)), MAX_STATES):
        return None
    if not is_within(count_states(net, letters), most := MAX_ACYCLIC_VALUES // len(net)):
        return None
    settings = space_of(net, letters, most, "")
    states = among_zeros(ring, len(net), inputs, settings.states(np.arange(settings.size)))
    with time_limited(time_limit, "The forward pass"):
        return listed(probe(net.circuit, Stages.in_turn(order), states), METHOD)


def attractors(net: Network, schedule: Schedule, time_limit: float | None) -> Attractors | None:
    """Return the fixed points, which every schedule reaches, since each gives all nodes turns."""
    if (found := fixed_points(net, time_limit)) is None:
        return None
    # The other states are never visited, so they count only if a step is sure to be defined.
    # Where algebra can count them instead, it takes over.
    is_counted = (
        not schedule.is_random and net.ring.size and held_inputs(net) and has_polynomials(net)
    )
    if not (is_counted or schedule.is_random) and is_affine(net, net.stages(schedule)):
        return None
    basin = (net.ring.size or 0) ** int(net.parts.free().sum()) if is_counted else None
    group = Group(Kind(found.size, 1, 1, basin), partial(single_state, found))
    return GroupedAttractors(net, schedule, METHOD, [group])


def _order(net: Network) -> Array | None:
    """Return the nodes that update, each after its sources, if there is such an order."""
    if not 0 < len(net) + net.arc_count <= MAX_ACYCLIC_VALUES:
        return None
    starts, sources, free = net.parts.wiring.starts, net.parts.wiring.sources, net.parts.free()
    # Depth first, since that meets a circuit long before the whole digraph has been read.
    done: dict[int, None] = dict.fromkeys(net.parts.inputs)
    path, pending = dict[int, None](), list[Iterator[int]]([iter(range(len(net)))])
    while pending:
        node = next((u for u in pending[-1] if u not in done), None)
        if node in path:
            return None
        if node is None:
            pending.pop()
            done.update([path.popitem()] if path else [])
        else:
            path[node] = None
            pending.append(iter(sources[starts[node] : starts[node + 1]].tolist()))
    return np.array([node for node in done if free[node]], np.intp)
