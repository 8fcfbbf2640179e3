"""The layers of an acyclic digraph: found, or given and checked. Nodes are positions."""

from collections.abc import Sequence
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise

import numpy as np

from rna._base.arrays import Array
from rna._base.errors import NetworkError
from rna.network.nodes import NONE
from rna.network.parts import Parts

_SHOWN_NODES = 12


def find_levels(parts: Parts) -> Array:
    """Return each node's layer: 0 for an input, else one past the last of its sources."""
    sources, cuts = parts.wiring.sources.tolist(), parts.wiring.starts.tolist()
    order: Sequence[int] = range(len(parts.nodes))
    if (parts.wiring.sources >= parts.wiring.targets()).any():
        feeding = {node: sources[cuts[node] : cuts[node + 1]] for node in order}
        try:
            order = list(TopologicalSorter(feeding).static_order())
        except CycleError as error:
            raise _cycle_error(parts, error.args[1]) from None
    levels, free = [0] * len(order), parts.free().tolist()
    for node in order:
        if free[node]:
            read = sources[cuts[node] : cuts[node + 1]]
            levels[node] = 1 + max(map(levels.__getitem__, read), default=0)
    return np.array(levels, np.int32)


def _cycle_error(parts: Parts, cycle: list[int]) -> NetworkError:
    names = [repr(parts.nodes[node]) for node in cycle]
    if len(names) > _SHOWN_NODES:
        names[_SHOWN_NODES - 2 : -1] = [f"... ({len(cycle) - 1:,} nodes in all)"]
    return NetworkError(
        f"The digraph has the cycle {' → '.join(names)}, so it has no layers. Remove one of those "
        "arcs, or unroll the network in time with rna.unroll(net, steps)."
    )


def checked_levels(parts: Parts, layers: Sequence[Sequence[int]]) -> Array:
    """Return each node's layer, if the given layers start with the inputs and every arc climbs."""
    levels, nodes, wiring = np.full(len(parts.nodes), NONE, np.int32), parts.nodes, parts.wiring
    for level, layer in enumerate(map(list, layers)):
        if not layer:
            raise NetworkError(f"Layer {level} is empty. Leave it out.")
        if (again := np.flatnonzero(levels[layer] != NONE)).size:
            raise NetworkError(f"Node {nodes[layer[again[0]]]!r} is in two layers. Keep it in one.")
        levels[layer] = level
    if (missing := np.flatnonzero(levels == NONE)).size:
        raise NetworkError(f"Node {nodes[missing[0]]!r} is in no layer. Put it in one.")
    if (odd := np.flatnonzero((levels > 0) != parts.free())).size:
        raise NetworkError(
            f"The first layer must be the inputs, but node {nodes[odd[0]]!r} is in only one of "
            "the two. Change layers= or inputs=."
        )
    # Where nodes come layer by layer, each node's last source is its highest.
    fed = np.flatnonzero(wiring.in_degrees)
    highest = levels[wiring.sources[wiring.starts[fed + 1] - 1]]
    if (np.diff(levels) >= 0).all() and (highest < levels[fed]).all():
        return levels
    falling = levels[wiring.sources] >= np.repeat(levels, wiring.in_degrees)
    if falling.any():
        find_levels(parts)  # A cycle is the deeper fault.
        raise NetworkError(
            f"The {parts.describe_arc(int(falling.argmax()))} does not lead to a later layer. "
            "Move one of its ends, or leave out layers= to have them found."
        )
    return levels


def layers_of(levels: Array, inputs: Sequence[int]) -> list[Array]:
    """Return the nodes of each layer: the inputs in their own order, others in the network's."""
    order, cuts = np.argsort(levels, kind="stable"), np.cumsum(np.bincount(levels)).tolist()
    return [np.array(inputs, np.intp), *(order[first:last] for first, last in pairwise(cuts))]
