"""The cycle time of a max-plus or min-plus network."""

from __future__ import annotations

import math
from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np

import rings
from rna._base.deadlines import time_limited
from rna._base.display import Displayed
from rna._base.errors import NetworkError
from rna.dynamics.linear import require_affine
from rna.dynamics.spaces import fixed_stages
from rna.engine.linear.circuit_means import best_means
from rna.network import Network
from rna.schedules import synchronous


@dataclass(frozen=True, eq=False)
class CycleTime(Displayed):
    """`value` is the best mean weight of a circuit, and `circuit` lists the nodes of one such.

    `rates` gives each node's lim x(t)/t from a finite start, which biases and inputs hold up too.
    Where no circuit is, a mean is the ring's zero.
    """

    value: float
    circuit: tuple[Hashable, ...]
    rates: dict[Hashable, float]

    def __repr__(self) -> str:
        return f"<CycleTime {self.value:g}, on the circuit {self.circuit!r:.200}>"


def cycle_time(net: Network, *, time_limit: float | None = None) -> CycleTime:
    """Return the growth per step of x ↦ A ⊗ x: the largest circuit mean (over min-plus, the least).

    >>> cycle_time(Network.from_matrix(rings.MaxPlus(), [[2, 5], [3, 3]], "x"))
    <CycleTime 4, on the circuit (0, 1)>
    """
    stages = fixed_stages(net, synchronous)
    if not isinstance(net.ring, rings.MaxPlus | rings.MinPlus):
        raise NetworkError(
            f"A cycle time needs MaxPlus() or MinPlus(), not {net.ring}. Move the network there "
            "with over(), or use cycle_structure()."
        )
    require_affine(net, stages)
    sign, free = 1 if isinstance(net.ring, rings.MaxPlus) else -1, net.parts.free()
    sources, targets, weights = net.arcs()
    kept = np.isfinite(weights) & free[targets]
    arcs = sources[kept], targets[kept], sign * weights[kept]
    with time_limited(time_limit, "Finding the cycle time"):
        means, circuit = best_means(len(net), *arcs)
        rates, held = means, np.flatnonzero(~free | np.isfinite(net.parts.bias.entries))
        if len(held):
            loops = held, held, np.zeros(len(held))
            rates = best_means(len(net), *map(np.append, arcs, loops))[0]
    return CycleTime(
        sign * max(means, default=-math.inf),
        tuple(net.nodes[node] for node in circuit),
        {node: sign * rate for node, rate in zip(net.nodes, rates, strict=True)},
    )
