"""Hard problems on graphs, as energies to anneal."""

from __future__ import annotations

import math
import numbers
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from rna._base.arrays import Array, frozen
from rna._base.display import Displayed
from rna._base.errors import NetworkError, RNAError
from rna._base.seeds import Seed
from rna.activations import heaviside, sign
from rna.energetics.annealing import DEFAULT_RESTARTS, anneal
from rna.energetics.function import known_symmetric, row_products
from rna.engine import advance
from rna.engine.stages import AllAtOnce
from rna.models.couplings import read_graph, ring_holding, scaled, symmetric_parts
from rna.network import Network
from rna.network.editing import by_node
from rna.network.nodes import Nodes

# An edge within the set costs this much of its lighter end's worth, so that end will leave.
_PENALTY = 1.25


@dataclass(frozen=True, eq=False, repr=False)
class Cut(Displayed):
    """The cut that each restart found. The best may not be the largest there is.

    `sides` has a row of 0 and 1 for each restart, which follows `nodes`, and `cuts` their weights.
    """

    nodes: Nodes
    sides: Array
    cuts: Array
    temperatures: Array

    @property
    def cut(self) -> Any:
        """The weight of the best cut."""
        return max(self.cuts.tolist())

    @cached_property
    def side(self) -> dict[Hashable, int]:
        """node → 0 or 1, in the best cut."""
        return dict(zip(self.nodes, self.sides[self.cuts.argmax()].tolist(), strict=True))

    @property
    def partition(self) -> tuple[set[Hashable], set[Hashable]]:
        """The nodes on each side of the best cut."""
        ones = {node for node, side in self.side.items() if side}
        return set(self.nodes) - ones, ones

    def __repr__(self) -> str:
        return f"<Cut of weight {self.cut}, the best of {len(self.cuts):,} restarts>"


def max_cut(
    graph: Any,
    sweeps: int | None = None,
    restarts: int = DEFAULT_RESTARTS,
    seed: Seed = None,
    *,
    temperatures: Any = None,
    weight_key: str | None = "weight",
) -> Cut:
    """Split the nodes in two, seeking the greatest weight of edges between the sides.

    It anneals the Ising model with J = −w; the arguments are those of `ising` and `rna.anneal`.

    >>> import networkx as nx
    >>> max_cut(nx.petersen_graph(), seed=0).cut
    12
    """
    parts = scaled(symmetric_parts(read_graph(graph, weight_key)), -1)
    net = known_symmetric(Network.from_parts(parts, activation=sign))
    found = anneal(net, sweeps, restarts, temperatures=temperatures, seed=seed)
    sides = (found.states > 0).astype(np.int64).reshape(len(found.states), len(net))
    # Each node of side 0 sums its edges to side 1, so no large totals cancel.
    across = advance(net.circuit.linear, net.ring.array(sides), 1, AllAtOnce(len(net)))
    cuts = row_products(sides - 1, across, np.zeros(len(net), np.int64)) + 0
    return Cut(net.nodes, frozen(sides), frozen(cuts), found.temperatures)


@dataclass(frozen=True, eq=False, repr=False)
class IndependentSet(Displayed):
    """The set that each restart found. The best may not be the largest there is.

    `chosen` has a row of 0 and 1 for each restart, which follows `nodes`. `feasible` says, from
    the graph's own edges, which rows hold no two neighbours; `weights` says what each is worth.
    """

    nodes: Nodes
    chosen: Array
    weights: Array
    feasible: Array

    @cached_property
    def _best(self) -> int:
        rows = np.flatnonzero(self.feasible)
        return int(rows[self.weights[rows].argmax()])

    @property
    def members(self) -> set[Hashable]:
        """The nodes of the best feasible set."""
        return {self.nodes[place] for place in np.flatnonzero(self.chosen[self._best]).tolist()}

    @property
    def size(self) -> int:
        return int(self.chosen[self._best].sum())

    @property
    def weight(self) -> Any:
        return self.weights.tolist()[self._best]

    def __repr__(self) -> str:
        return f"<IndependentSet of {self.size:,} nodes, the best of {len(self.chosen):,} restarts>"


def independent_set(
    graph: Any,
    sweeps: int | None = None,
    restarts: int = DEFAULT_RESTARTS,
    seed: Seed = None,
    *,
    weights: Mapping[Hashable, Any] | None = None,
) -> IndependentSet:
    """Seek the largest set of nodes with no edge inside it, or the heaviest by `weights`.

    It anneals a QUBO in which an edge inside the set costs more than its lighter end is worth. So
    every local minimum is feasible, and the answers are checked as well.

    >>> import networkx as nx
    >>> sorted(independent_set(nx.path_graph(5), seed=0).members)
    [0, 2, 4]
    """
    shape = read_graph(graph, None)
    size, (u, v, _) = len(shape), shape.arcs()
    worth = _read_worth(shape, weights)
    looped = np.isin(np.arange(size), u[u == v])
    pairs = np.unique([u.astype(np.int64) * size + v, v.astype(np.int64) * size + u])
    targets, sources = np.divmod(pairs[pairs % (size + 1) != 0], max(size, 1))
    gains = worth.astype(float)
    penalties = -_PENALTY * np.minimum(gains[sources], gains[targets])
    arcs = range(size), sources, targets, penalties
    net = Network.from_arcs("R", *arcs, heaviside, bias=np.where(looped, -gains, gains))
    chosen = anneal(net, sweeps, restarts, seed=seed).states
    # Annealing rounds the weights, which may hide the very lightest; these steps do not.
    chosen = net.settle(chosen, "sequential").state.astype(np.int64)
    feasible = np.array([not (row[u] & row[v]).any() for row in chosen.astype(bool)])
    if not feasible.any():
        raise RNAError("No restart ended on an independent set. Use weights of more similar size.")
    totals = row_products(chosen, np.zeros_like(chosen), worth)
    return IndependentSet(shape.nodes, frozen(chosen), frozen(totals), frozen(feasible))


def _read_worth(shape: Network, weights: Mapping[Hashable, Any] | None) -> Array:
    """Return each node's weight: 1 unless it is given."""
    weights = {} if weights is None else by_node(shape.nodes, weights)
    if not isinstance(weights, Mapping):
        raise NetworkError(f"weights maps nodes to positive numbers, not {weights!r:.60}.")
    ring, values = ring_holding(weights), np.ones(len(shape), object)
    for node, weight in weights.items():
        if not isinstance(weight, numbers.Real) or not 0 < float(weight) < math.inf:
            raise NetworkError(f"Node {node!r} weighs {weight!r:.60}. Give it a positive number.")
        values[shape.nodes.position(node, "weights")] = weight
    return ring.array(values.tolist(), ndim=1)
