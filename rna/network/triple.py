"""The triple as a value: how to build it, read it and derive another."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, Self

from rings import Semiring
from rna._base.arrays import Array
from rna._base.display import Displayed
from rna._base.wording import counted
from rna.activations import Activation, identity
from rna.engine import Circuit
from rna.engine.lowering import dimension_of
from rna.network import reading
from rna.network.alphabets import letters_of, listed_alphabets
from rna.network.binding import circuit_of
from rna.network.editing import by_node, edited, mapped
from rna.network.nodes import Nodes, PerNode
from rna.network.parts import Alphabet, Parts
from rna.network.states import is_mapping
from rna.network.views import ArcView, NodeView, graph_of


class Triple(Displayed):
    """The static half of `Network`. `parts` is its internal form, and `circuit` the engine's."""

    parts: Parts
    circuit: Circuit

    def __init__(
        self,
        ring: Semiring | str,
        graph: Any,
        activation: Any = None,
        *,
        bias: Any = None,
        inputs: Iterable[Hashable] = (),
        outputs: Iterable[Hashable] | None = None,
        alphabet: Any = None,
        weight_key: str | None = "weight",
    ) -> None:
        parts, biases = reading.from_graph(reading.as_ring(ring), graph, weight_key)
        bias = by_node(parts.nodes, bias)
        if bias is None or is_mapping(bias, parts.ring):
            bias = {**biases, **(bias or {})}
        roles = {"inputs": inputs, "outputs": outputs, "alphabet": alphabet}
        self._adopt(edited(parts, activation=activation, bias=bias, **roles))

    def _adopt(self, parts: Parts) -> None:
        """Take on these parts. A subclass extends this to check or complete them."""
        self.parts, self.circuit = parts, circuit_of(parts)

    @classmethod
    def from_parts(cls, parts: Parts, **changes: Any) -> Self:
        """Build from the internal form, with changes as in `replace`."""
        network = cls.__new__(cls)
        network._adopt(edited(parts, **changes))
        return network

    @classmethod
    def from_arcs(
        cls,
        ring: Semiring | str,
        nodes: Iterable[Hashable],
        sources: Any,
        targets: Any,
        weights: Any,
        activation: Any,
        *,
        weighted: Any = None,
        weight_key: str | None = "weight",
        **options: Any,
    ) -> Self:
        """Build from arrays of arcs, whose ends are positions in `nodes`.

        `weights` may be None, and `weighted` may mask the arcs that have one.
        """
        arcs = sources, targets, weights, weighted
        parts = reading.from_arcs(reading.as_ring(ring), Nodes.of(nodes), *arcs)
        return cls.from_parts(
            replace(parts, weight_key=weight_key), activation=activation, **options
        )

    @classmethod
    def from_adjacency(
        cls,
        ring: Semiring | str,
        matrix: Any,
        activation: Any,
        *,
        nodes: Iterable[Hashable] | None = None,
        **options: Any,
    ) -> Self:
        """Build from a matrix read row → column, as networkx does. The ring's zero is no arc."""
        parts = reading.from_matrix(reading.as_ring(ring), matrix, nodes, rows_are_targets=False)
        return cls.from_parts(parts, activation=activation, **options)

    @classmethod
    def from_matrix(
        cls,
        ring: Semiring | str,
        matrix: Any,
        activation: Any,
        *,
        nodes: Iterable[Hashable] | None = None,
        **options: Any,
    ) -> Self:
        """Build y = f(Wx) from W, the transpose of the adjacency matrix."""
        parts = reading.from_matrix(reading.as_ring(ring), matrix, nodes, rows_are_targets=True)
        return cls.from_parts(parts, activation=activation, **options)

    @property
    def ring(self) -> Semiring:
        return self.parts.ring

    @property
    def nodes(self) -> Nodes:
        """The nodes, in the order that a state's array follows."""
        return self.parts.nodes

    @cached_property
    def graph(self) -> Any:
        """The labelled digraph, as a frozen networkx graph. Call its copy() to edit it."""
        return graph_of(self.parts)

    @property
    def inputs(self) -> Nodes:
        """The nodes that hold their value."""
        return Nodes(tuple(self.nodes[place] for place in self.parts.inputs))

    @property
    def outputs(self) -> Nodes:
        """The nodes that answers are read from: all of them, unless some were named."""
        places = self.parts.outputs
        return self.nodes if places is None else Nodes(tuple(self.nodes[p] for p in places))

    @property
    def activations(self) -> Mapping[Hashable, Activation]:
        return NodeView(self.nodes, lambda node: self.parts.activations[node] or identity)

    @property
    def weights(self) -> Mapping[tuple[Hashable, Hashable], Any]:
        """(u, v) → the weight of that arc, or the sum of parallel ones."""
        return ArcView(self.parts, self.parts.weights.entries, self.ring.add)

    @property
    def bias(self) -> Mapping[Hashable, Any]:
        entries = self.parts.bias.entries
        return NodeView(self.nodes, lambda node: self.ring.to_elements(entries[node : node + 1])[0])

    @property
    def weight_vector(self) -> Array:
        """Every weight, node by node; the arcs into a node are in the order of their sources."""
        return self.parts.weights.entries

    @property
    def weight_key(self) -> str | None:
        """The arc attribute that the weights were read from."""
        return self.parts.weight_key

    @property
    def arc_count(self) -> int:
        return self.parts.wiring.arc_count

    @property
    def parameter_count(self) -> int:
        """How many numbers the weights and given biases hold: a quaternion four, tied ones once."""
        biases = self.parts.bias.slot_of()[self.parts.bias.entries_given & self.parts.free()]
        return dimension_of(self.ring) * (len(self.parts.weights.values) + len(set(biases)))

    def arcs(self) -> tuple[Array, Array, Array]:
        """Return each arc's source, target (as positions in `nodes`) and weight."""
        return self.parts.wiring.sources, self.parts.wiring.targets(), self.weight_vector

    @cached_property
    def listed_alphabets(self) -> PerNode[Alphabet]:
        return listed_alphabets(self.parts)

    @property
    def alphabets(self) -> Mapping[Hashable, Sequence[Any] | None]:
        """node → the values that it can hold, or None if they are infinitely many."""
        return NodeView(self.nodes, lambda v: letters_of(self.parts, self.listed_alphabets, v))

    def over(
        self, ring: Semiring | str, map: Callable[[Any], Any] | None = None, **changes: Any
    ) -> Self:
        """Return the same network over another ring, through the canonical map or the given one.

        `changes` are as in `replace`, and apply in the new ring.
        """
        return self.with_parts(edited(mapped(self.parts, reading.as_ring(ring), map), **changes))

    def replace(self, **changes: Any) -> Self:
        """Return a copy with other weights, bias, activation, inputs, outputs or alphabet.

        A mapping changes only the arcs or nodes that it names. Weights and biases may also be one
        value for all, or a vector in the order of `weight_vector` or `nodes`. None removes them.
        """
        return self.with_parts(edited(self.parts, **changes))

    def with_parts(self, parts: Parts) -> Self:
        """Return a network of the same class, with another internal form."""
        network = type(self).__new__(type(self))
        network.__setstate__(self.__getstate__() | {"parts": parts})
        return network

    def __getstate__(self) -> dict[str, Any]:
        return {
            name: value
            for name, value in vars(self).items()
            if name != "circuit"
            and not isinstance(getattr(type(self), name, None), cached_property)
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._adopt(state["parts"])

    def __len__(self) -> int:
        return len(self.nodes)

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and self.parts.same_as(other.parts)

    def __hash__(self) -> int:
        return hash((self.ring, len(self), self.arc_count))

    def __repr__(self) -> str:
        kinds = self.parts.activations.distinct
        shown = (
            ", ".join(f"{f!r:.60}" for f in kinds)
            if len(kinds) <= 2
            else f"{len(kinds):,} activations"
        )
        sizes = f"{counted(len(self), 'node')}, {counted(self.arc_count, 'arc')}"
        return f"<{type(self).__name__} over {self.ring}: {sizes}; {shown}>"
