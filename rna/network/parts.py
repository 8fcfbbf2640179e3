"""Everything that defines a network, as arrays."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from rings import Semiring
from rna._base.arrays import Array
from rna.activations import Activation
from rna.engine import Labels, Wiring
from rna.engine.stencil import TapWeights
from rna.network.nodes import Nodes, PerNode

Alphabet = tuple[Any, ...]


@dataclass(frozen=True, eq=False)
class Parts:
    """The triple in its internal form. Inputs and outputs are positions in `nodes`."""

    ring: Semiring
    nodes: Nodes
    wiring: Wiring
    weights: Labels
    bias: Labels
    activations: PerNode[Activation]
    alphabets: PerNode[Alphabet]
    inputs: tuple[int, ...] = ()
    outputs: tuple[int, ...] | None = None
    weight_key: str | None = "weight"
    # Whatever else the graph said of its nodes, such as where to draw them.
    attributes: Mapping[Hashable, Mapping[Any, Any]] = field(default_factory=dict)
    # Masks of the arcs and the nodes whose weights and biases never learn; None if there are none.
    frozen_weights: Array | None = None
    frozen_bias: Array | None = None
    # What a forward pass does to the outputs as a group: nothing, or "softmax".
    readout: str | None = None

    def free(self) -> Array:
        """Return a mask of the nodes that update: all but the inputs."""
        free = np.ones(len(self.nodes), bool)
        free[list(self.inputs)] = False
        return free

    def describe_arc(self, arc: int) -> str:
        target = int(np.searchsorted(self.wiring.starts, arc, side="right")) - 1
        return f"arc {self.nodes[self.wiring.sources[arc]]!r} → {self.nodes[target]!r}"

    def same_as(self, other: Parts) -> bool:
        def plain(parts: Parts) -> tuple[Any, ...]:
            return parts.ring, parts.nodes, parts.inputs, parts.outputs, parts.wiring.shape

        def arrays(labels: Labels) -> list[Array]:
            return [labels.entries, labels.entries_given, labels.ties()]

        def same_labels(a: Labels, b: Labels) -> bool:
            if a.is_uniform and b.is_uniform and a.slots is b.slots is None:
                a, b = (Labels(of.values[:1], of.given[:1]) for of in (a, b))
            return all(map(np.array_equal, arrays(a), arrays(b)))

        def same_arcs() -> bool:
            a, b = self.weights, other.weights
            if isinstance(a, TapWeights) and isinstance(b, TapWeights) and a.is_tied_like(b):
                return same_labels(Labels(a.values, a.given), Labels(b.values, b.given))
            ends = ((parts.wiring.starts, parts.wiring.sources) for parts in (self, other))
            return all(map(np.array_equal, *ends)) and same_labels(a, b)

        def agree(a: PerNode[Any], b: PerNode[Any]) -> bool:
            if a.is_uniform and b.is_uniform:
                return bool(a[0] == b[0])
            pairs = np.unique(np.stack([a.index, b.index]), axis=1, return_index=True)[1]
            return all(a[node] == b[node] for node in pairs.tolist())

        return (
            plain(self) == plain(other)
            and same_arcs()
            and same_labels(self.bias, other.bias)
            and self.readout == other.readout
            and np.array_equal(self.frozen_weights, other.frozen_weights)  # type: ignore[arg-type]
            and np.array_equal(self.frozen_bias, other.frozen_bias)  # type: ignore[arg-type]
            and agree(self.activations, other.activations)
            and agree(self.alphabets, other.alphabets)
        )
