"""The output nodes of a network as one matrix of weights, on features that do not change."""

from __future__ import annotations

from typing import Any

import numpy as np

from rna._base.arrays import Array
from rna._base.errors import NetworkError
from rna.learning import stacking
from rna.learning.features import states_of, with_learnt
from rna.learning.multilayer import Multilayer
from rna.learning.parameters import trainable
from rna.learning.results import Training
from rna.network import Network


class LastLayer:
    """`weights` and the masks `present` and `learns` are by (output, feature).

    The features are the outputs' sources, which are inputs or hidden nodes, and then the 1 of the
    bias.
    """

    def __init__(self, network: Network | Training, rule: str) -> None:
        self.network = network.network if isinstance(network, Training) else network
        self.mlp = mlp = Multilayer.from_network(self.network)
        parts, wiring = mlp.parts, mlp.parts.wiring
        self.nodes = np.array(parts.outputs, np.intp)
        self.arcs = wiring.arcs_into(self.nodes)
        self.sources, self.columns = np.unique(wiring.sources[self.arcs], return_inverse=True)
        self.rows = np.repeat(np.arange(len(self.nodes)), wiring.in_degrees[self.nodes])
        odd = np.isin(self.nodes, wiring.sources) | (wiring.in_degrees[self.nodes] == 0)
        if (odd := odd | ~parts.free()[self.nodes]).any():
            raise NetworkError(
                f"{rule} trains output nodes that read others and feed none, unlike node "
                f"{mlp.nodes[self.nodes[odd.argmax()]]!r}. Change outputs=, or use rna.reinforce."
            )
        self.slots = parts.weights.slot_of()[self.arcs], parts.bias.slot_of()[self.nodes]
        width = len(self.sources)
        pairs = zip((parts.weights, parts.bias), self.slots, strict=True)
        is_tied = any(np.bincount(labels.slot_of())[own].max() > 1 for labels, own in pairs)
        if is_tied or np.bincount(self.rows * width + self.columns).max() > 1:
            raise NetworkError(
                f"{rule} changes each weight by itself, but some into the outputs are tied or "
                "parallel. Use rna.solve_weights or rna.reinforce."
            )
        bias = parts.bias.entries[self.nodes][:, None]
        self.weights = np.concatenate([stacking.block(parts, self.sources, self.nodes), bias], 1)
        self.present, self.learns = np.zeros((2, len(self.nodes), width + 1), bool)
        free_weights, free_bias = trainable(parts)
        self.present[self.rows, self.columns] = self.present[:, -1] = True
        self.learns[self.rows, self.columns] = free_weights[self.slots[0]]
        self.learns[:, -1] = free_bias[self.slots[1]]

    def features(self, patterns: Array) -> Array:
        mlp = self.mlp
        hidden = np.setdiff1d(np.flatnonzero(mlp.parts.free()), self.nodes)
        read = states_of(mlp, patterns, hidden.tolist())[:, self.sources]
        one = mlp.ring.from_elements([mlp.ring.one])
        return np.concatenate([read, np.broadcast_to(one, read[:, :1].shape)], axis=1)

    def with_weights(self, weights: Array) -> Any:
        """Return the network, with those of these weights that learn."""
        chosen, biased = self.learns[self.rows, self.columns], self.learns[:, -1]
        values = np.concatenate([weights[self.rows, self.columns][chosen], weights[biased, -1]])
        return with_learnt(self.network, (self.slots[0][chosen], self.slots[1][biased]), values)
