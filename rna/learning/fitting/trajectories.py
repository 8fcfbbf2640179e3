"""A recurrent network's weights, from the states that it was seen to pass through."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from rna._base.arrays import Array
from rna._base.errors import NetworkError
from rna._base.seeds import Seed
from rna.engine import Labels, Wiring
from rna.learning.fitting.solving import carried_back, fitted, weights_of
from rna.learning.multilayer import Multilayer
from rna.learning.verdicts import Fit
from rna.network import Network, require_network
from rna.network.nodes import NONE, Nodes, PerNode
from rna.schedules import Schedule, synchronous


def infer_weights(
    network: Network,
    *trajectories: Any,
    schedule: Schedule | str = synchronous,
    time_limit: float | None = None,
    bound: int | None = None,
    fewest_errors: bool = False,
    seed: Seed = 0,
) -> Fit:
    """Find weights and biases with which each state of each trajectory steps to the next.

    A trajectory is as `net.trajectory` returns it, with time first. Each node is fitted by itself,
    as by `solve_weights`, whose messages here count the transitions as rows.

    >>> fibonacci = Network.from_matrix("Z/7", [[0, 1], [1, 1]], "x")
    >>> seen = [[0, 1], [1, 1], [1, 2], [2, 3], [3, 5]]
    >>> infer_weights(fibonacci.replace(weights=5), seen).network.weight_vector
    array([1, 1, 1])
    """
    require_network(network)
    if not trajectories:
        raise NetworkError("Give at least one trajectory, as net.trajectory(x, steps) returns it.")
    pairs = [_transitions(network, seen, number) for number, seen in enumerate(trajectories)]
    before, after = (np.concatenate(side) for side in zip(*pairs, strict=True))
    mlp = _one_step(network, schedule)
    cases = np.concatenate([before, after], axis=1), after[:, network.parts.free()]
    fit = fitted(weights_of(mlp), cases, seed, time_limit, fewest_errors, bound)
    return carried_back(fit, network)


def _transitions(network: Network, trajectory: Any, number: int) -> tuple[Array, Array]:
    states = network.read_states(trajectory)
    if not states.batch or states.batch[0] < 2:
        raise NetworkError(
            f"Trajectory {number} has fewer than two states. Give them with time on the first axis."
        )
    width = len(states.array) // states.batch[0]
    return states.array[:-width], states.array[width:]


def _one_step(network: Network, schedule: Schedule | str) -> Multilayer:
    """Return a layer of the nodes that update, which reads the states before and after a step."""
    parts, stages, size = network.parts, network.stages(schedule), len(network)
    free = np.flatnonzero(parts.free())
    if stages.drawn or not np.array_equal(np.sort(stages.order), free):
        raise NetworkError(
            "The states between two steps are known only if each node updates once, at a fixed "
            "turn. Use the synchronous schedule, schedules.sequential or schedules.blocks."
        )
    turn, places = np.full(size, size), np.arange(len(free))
    turn[stages.order] = (
        np.searchsorted(stages.ends, places, "right") if stages.together else places
    )
    arcs = parts.wiring.arcs_into(free)
    sources, targets = parts.wiring.sources[arcs], parts.wiring.targets()[arcs]
    reads = sources + size * (turn[sources] < turn[targets])
    wiring, order = Wiring.sorting(
        2 * size + len(free), reads, 2 * size + free.searchsorted(targets)
    )
    arcs, nodes = arcs[order], np.concatenate([np.arange(size), np.arange(size), free])
    names = [(node, time) for time in ("before", "after") for node in parts.nodes]

    def copied(labels: Labels, places: Array) -> Labels:
        return Labels(labels.values, labels.given, labels.slot_of()[places])

    def of_free(per_node: PerNode[Any]) -> PerNode[Any]:
        index = np.concatenate([np.full(2 * size, NONE), per_node.index[free]])
        return PerNode(per_node.distinct, index).compacted()

    return Multilayer.from_parts(
        replace(
            parts,
            nodes=Nodes((*names, *(parts.nodes[node] for node in free.tolist()))),
            wiring=wiring,
            weights=copied(parts.weights, arcs),
            bias=copied(parts.bias, nodes),
            activations=of_free(parts.activations),
            alphabets=of_free(parts.alphabets),
            inputs=tuple(range(2 * size)),
            outputs=tuple(range(2 * size, len(nodes))),
            attributes={},
            frozen_weights=None if parts.frozen_weights is None else parts.frozen_weights[arcs],
            frozen_bias=None if parts.frozen_bias is None else parts.frozen_bias[nodes],
            readout=None,
        )
    )
