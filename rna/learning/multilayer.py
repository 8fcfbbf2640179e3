"""Networks whose digraph is acyclic and m-partite."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple, Self, TypeVar

import numpy as np

import rings
from rings import Semiring
from rna._base.arrays import Array, frozen
from rna._base.errors import NetworkError
from rna._base.seeds import Seed, generator
from rna.activations import identity, sigmoid
from rna.engine import Stages, advance
from rna.engine.backward.softmax import softmax
from rna.engine.lowering import base_of, dimension_of, join, split
from rna.engine.matrix import selector
from rna.learning import parameters, stacking
from rna.learning.cases import read_cases
from rna.learning.jobs import dense_outputs
from rna.learning.layers import checked_levels, find_levels, layers_of
from rna.network import Network
from rna.network.editing import edited
from rna.network.network import require_network
from rna.network.nodes import Nodes
from rna.network.parts import Parts
from rna.network.reading import as_ring
from rna.network.states import ArrayForm, elements_test

N = TypeVar("N", bound=Network)

# `forward` holds this many node values at a time, however many cases there are.
_VALUES_AT_ONCE = 2**22


class _CaseForm(NamedTuple):
    """How an array of cases was read, so that a loop of like ones need not be read again."""

    shape: tuple[int, ...]
    test: Callable[[Array], bool]
    form: ArrayForm


class Multilayer(Network):
    """A network whose nodes split into layers, such that every arc leads to a later layer.

    The inputs default to the digraph's sources and the outputs to its sinks. Layers are found
    unless given, and arcs may skip them. With readout="softmax", `forward` returns the softmax of
    the outputs.

    >>> import networkx as nx
    >>> dag = nx.DiGraph([("x", "h", {"weight": 2}), ("h", "y", {"weight": 3}), ("x", "y")])
    >>> mlp = Multilayer(rings.Integers(), dag, "x**2")
    >>> mlp.layers, mlp.forward([[1], [2]]).tolist()
    ((('x',), ('h',), ('y',)), [[169], [2500]])
    """

    # The positions of each layer's nodes, if the layers were given and not found.
    given_layers: stacking.Layers | None = None
    # Each node's layer.
    levels: Array

    def __init__(
        self,
        ring: Semiring | str,
        graph: Any,
        activation: Any = None,
        *,
        bias: Any = None,
        inputs: Iterable[Hashable] | None = None,
        outputs: Iterable[Hashable] | None = None,
        layers: Iterable[Iterable[Hashable]] | None = None,
        readout: str | None = None,
        alphabet: Any = None,
        weight_key: str | None = "weight",
    ) -> None:
        # Until the inputs are known, it is not known which nodes need an activation.
        options = {"bias": bias, "outputs": outputs, "weight_key": weight_key}
        parts = Network(ring, graph, identity, **options).parts
        parts = edited(edited(parts, activation=None), activation=activation, inputs=inputs)
        if layers is not None:
            self.given_layers = tuple(parts.nodes.places(layer, "layers") for layer in layers)
            if inputs is None and self.given_layers:
                parts = replace(parts, inputs=self.given_layers[0])
        self._adopt(edited(parts, alphabet=alphabet, readout=readout))

    def _adopt(self, parts: Parts) -> None:
        wiring, size = parts.wiring, len(parts.nodes)
        if not size:
            raise NetworkError("The digraph has no nodes. A Multilayer needs at least one.")
        if not parts.inputs:
            parts = replace(parts, inputs=tuple(np.flatnonzero(wiring.in_degrees == 0).tolist()))
        if parts.outputs is None:
            sinks = np.flatnonzero(np.bincount(wiring.sources, minlength=size) == 0)
            parts = replace(parts, outputs=tuple(sinks.tolist()))
        if "levels" not in vars(self):
            given = self.given_layers
            self.levels = frozen(checked_levels(parts, given) if given else find_levels(parts))
        if parts.readout and not isinstance(base_of(parts.ring), rings.Reals):
            raise NetworkError(
                f"The softmax read-out needs real numbers, which {parts.ring} lacks. Remove it "
                "with replace(readout=None); the largest output stays the largest."
            )
        super()._adopt(parts)

    def with_parts(self, parts: Parts) -> Self:
        if parts.wiring is self.parts.wiring and parts.inputs == self.parts.inputs:
            return super().with_parts(parts)
        return self.from_parts(parts)

    @classmethod
    def from_layers(cls, parts: Parts, layers: stacking.Layers | None) -> Self:
        """Build from the internal form, and the positions of each layer's nodes."""
        network = cls.__new__(cls)
        network.__setstate__({"parts": parts, "given_layers": layers})
        return network

    @classmethod
    def from_network(cls, network: Network) -> Self:
        """Return an acyclic network as a Multilayer."""
        if isinstance(network, cls):
            return network
        return require_network(network).circuit.prepared(
            cls.__name__, lambda: cls.from_parts(network.parts)
        )

    @classmethod
    def dense(
        cls,
        sizes: Sequence[int],
        activation: Any = sigmoid,
        ring: Semiring | str = "R",
        *,
        output_activation: Any = None,
        readout: str | None = None,
        seed: Seed = 0,
        scale: float | str = 0.5,
    ) -> Self:
        """Return fully connected layers x1…, h1_1…, h2_1…, o1…, drawn as by `initialised`.

        `activation` is one for all, or a list with one for each layer after the inputs. Under a
        read-out, the outputs' activation defaults to the identity.

        >>> Multilayer.dense([2, 3, 1])
        <Multilayer over R: 6 nodes, 9 arcs; sigmoid>
        """
        parts, layers = _stacked(as_ring(ring), sizes, activation, output_activation, readout)
        return cls.from_layers(parameters.drawn(parts, generator(seed), scale), layers)

    @classmethod
    def from_matrices(
        cls,
        matrices: Sequence[Any],
        activation: Any = sigmoid,
        ring: Semiring | str = "R",
        *,
        biases: Sequence[Any] | None = None,
        output_activation: Any = None,
        readout: str | None = None,
    ) -> Self:
        """Return y = f(Wₘ … f(W₁x + b₁) … + bₘ), named as by `dense`. Every entry is an arc.

        >>> Multilayer.from_matrices([[[1, 2]]], "x", "Z", biases=[[3]]).forward([10, 100])
        array([213])
        """
        ring = as_ring(ring)
        sizes, weights = stacking.read_matrices(ring, matrices)
        parts, layers = _stacked(ring, sizes, activation, output_activation, readout)
        bias = parts.bias if biases is None else stacking.read_biases(ring, biases, sizes)
        return cls.from_layers(replace(parts, weights=weights, bias=bias), layers)

    @cached_property
    def layer_places(self) -> list[Array]:
        """The positions of each layer's nodes."""
        if self.given_layers is None:
            return layers_of(self.levels, self.parts.inputs)
        return [np.array(layer, np.intp) for layer in (self.parts.inputs, *self.given_layers[1:])]

    @cached_property
    def layers(self) -> tuple[Nodes, ...]:
        """The nodes of each layer, with the inputs first."""
        name = self.nodes.names.__getitem__
        return tuple(Nodes(tuple(map(name, layer.tolist()))) for layer in self.layer_places)

    @cached_property
    def ends(self) -> tuple[Nodes, Nodes]:
        """The inputs and the outputs."""
        return self.inputs, self.outputs

    @property
    def readout(self) -> str | None:
        return self.parts.readout

    def forward(self, X: Any) -> Any:
        """Return the outputs, a column for each, given a column for each input.

        A single row gives a single row, and mappings from nodes to values give mappings.
        """
        last, is_array = self._last_cases, type(X) is np.ndarray
        if (
            is_array
            and last
            and X.shape == last.shape
            and X.dtype is last.form.dtype
            and last.test(X)
        ):
            return last.form.restored(self._outputs_of(X.reshape(last.form.inner)))
        ring, (inputs, outputs) = self.ring, self.ends
        cases = read_cases(ring, inputs, X, "X")._replace(shape=(len(outputs),))
        if is_array and X.size == cases.array.size:
            test = elements_test(ring, cases.array.dtype, X.size)
            self._last_cases = _CaseForm(X.shape, test, ArrayForm(cases, ring, None))
        return cases.like(ring, outputs, self._outputs_of(cases.array), None)

    @cached_property
    def _last_cases(self) -> _CaseForm | None:
        return None

    def _outputs_of(self, patterns: Array) -> Array:
        y = dense_outputs(self, patterns)
        y = self._stage_by_stage(patterns) if y is None else y
        if not (self.parts.readout and len(y)):
            return y
        logits = split(self.ring, y)
        return join(self.ring, softmax(logits.reshape(len(y), -1)).reshape(logits.shape))

    def _stage_by_stage(self, patterns: Array) -> Array:
        zeros, stages, inputs, outputs, most = self._pass
        if len(patterns) > most:
            pieces = (patterns[at : at + most] for at in range(0, len(patterns), most))
            return np.concatenate(list(map(self._stage_by_stage, pieces)))
        states = zeros.repeat(len(patterns), 0)
        if patterns.dtype is not states.dtype:
            states = states.astype(np.promote_types(states.dtype, patterns.dtype), copy=False)
        states[:, inputs] = patterns
        return advance(self.circuit, states, int(stages.updates > 0), stages).take(outputs, 1)

    def _hastened(self, starts: Array) -> Array:
        # Steps from zero would meet net inputs on the way at which an activation may be undefined.
        stages = self._pass[1]
        return advance(self.circuit, starts, int(stages.updates > 0), stages)

    @cached_property
    def _pass(self) -> tuple[Array, Stages, slice | Array, Array, int]:
        """A state of zeros, the stages, the inputs, the outputs, and the most cases at a time."""
        zeros = self.ring.from_elements([self.ring.zero]).repeat(len(self), 0)[None]
        inputs, *others = self.layer_places
        outputs, most = np.array(self.parts.outputs, np.intp), max(_VALUES_AT_ONCE // len(self), 64)
        return zeros, Stages.in_blocks(others), selector(inputs), outputs, most

    def matrix(self, source: int, target: int) -> Array:
        """Return the W from one layer to another, with a row for each node of the second."""
        layers = self.layer_places
        known = range(-len(layers), len(layers))
        if not all(isinstance(i, int | np.integer) and i in known for i in (source, target)):
            raise NetworkError(f"The layers are 0 to {len(layers) - 1}, not {source} and {target}.")
        return stacking.block(self.parts, layers[source], layers[target])

    def matrices(self) -> list[Array]:
        """Return each W of y = f(Wₘ … f(W₁x + b₁) … + bₘ), as `from_matrices` takes them."""
        wiring = self.parts.wiring
        skipping = self.levels[wiring.targets()] - self.levels[wiring.sources] > 1
        if skipping.any():
            raise NetworkError(
                f"The {self.parts.describe_arc(int(skipping.argmax()))} skips a layer, so a list "
                "of matrices would lose it. Use matrix(i, j) for the arcs from layer i to layer j."
            )
        return [stacking.block(self.parts, *pair) for pair in pairwise(self.layer_places)]

    def biases(self) -> list[Array]:
        """Return the bias vector of each layer after the inputs."""
        return [self.parts.bias.entries[layer] for layer in self.layer_places[1:]]

    def initialised(self, seed: Seed = 0, scale: float | str = 0.5) -> Self:
        """Return a copy whose weights and biases are drawn afresh, except those that are frozen.

        Each coordinate is uniform in ±scale; "lecun" and "he" scale by each node's in-degree. A
        finite ring is sampled uniformly.
        """
        return initialised(self, seed, scale)

    def freeze(self, weights: Any = (), bias: Any = ()) -> Self:
        """Return a copy in which some arcs' weights and nodes' biases never learn. True is all."""
        return self.with_parts(parameters.with_frozen(self.parts, weights, bias, True))

    def unfreeze(self, weights: Any = True, bias: Any = True) -> Self:
        """Undo `freeze`, by default for everything."""
        return self.with_parts(parameters.with_frozen(self.parts, weights, bias, False))

    def tie(self, weights: Any = (), bias: Any = ()) -> Self:
        """Return a copy in which each group of arcs, or of nodes, shares its first's parameter.

        Give one group, or a list of them.

        >>> mlp = Multilayer.dense([2, 1]).tie([("x1", "o1"), ("x2", "o1")])
        >>> mlp.weights["x1", "o1"] == mlp.weights["x2", "o1"], mlp.parameter_count
        (True, 2)
        """
        parts = self.parts
        arc_groups = parameters.groups_of(weights, lambda arc: parameters.is_arc(parts, arc))
        node_groups = parameters.groups_of(bias, parts.nodes.__contains__)
        arcs = (parameters.arcs_of(parts, group) for group in arc_groups)
        nodes = (parameters.nodes_of(parts, group) for group in node_groups)
        labels = parameters.tied(parts.weights, arcs), parameters.tied(parts.bias, nodes)
        return self.with_parts(replace(parts, weights=labels[0], bias=labels[1]))

    @property
    def trainable_count(self) -> int:
        """`parameter_count`, less what is frozen."""
        masks = parameters.trainable(self.parts)
        return dimension_of(self.ring) * sum(int(mask.sum()) for mask in masks)


def initialised(network: N, seed: Seed = 0, scale: float | str = 0.5) -> N:
    """Return any network with its weights and biases drawn as by `Multilayer.initialised`."""
    return network.with_parts(parameters.drawn(network.parts, generator(seed), scale))


def _stacked(
    ring: Semiring, sizes: Any, activation: Any, last: Any, readout: str | None
) -> tuple[Parts, stacking.Layers]:
    if isinstance(last, str) and last == "softmax":
        last, readout = None, last
    if readout and last is None and not isinstance(activation, list | tuple):
        last = identity
    parts, layers = stacking.stacked(ring, sizes, activation, last)
    return edited(parts, readout=readout), layers
