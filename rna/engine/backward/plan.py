"""An acyclic circuit, laid out for the sweep: nodes by layer, and one flat array of parameters."""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Sequence
from functools import cached_property
from itertools import pairwise
from typing import Any, TypeVar, cast

import numpy as np

from rings import Semiring
from rings.coordinates import scalars_of
from rna._base.arrays import Array
from rna.engine.alignment import aligned
from rna.engine.backward.formulas import Curve, Evaluator
from rna.engine.circuit import Circuit
from rna.engine.lowering import dimension_of, join, split
from rna.engine.matrix import selector
from rna.engine.wiring import Wiring

T = TypeVar("T")

# Runs of parameters are padded to whole vectors.
PADDING = 32


class Plan:
    """Nodes are renumbered so that stage s is bounds[s] to bounds[s + 1].

    Parameters are the weights' slots and then the biases', with the `trainable` ones moved to the
    front. `slots` and `bias_slots` give each arc's and each node's. It does not depend on the
    parameters' values, so it outlives training.
    """

    def __init__(
        self,
        circuit: Circuit,
        curves: list[Curve],
        layers: Sequence[Array],
        outputs: Sequence[int],
        learns: Array,
    ) -> None:
        self.ring, self.dimension = circuit.ring, dimension_of(circuit.ring)
        self.base: Semiring = scalars_of(self.ring)
        self.bounds = np.cumsum([0, *map(len, layers)])
        self.stages, self.inputs = len(layers), len(layers[0])
        self.order = np.concatenate(layers)
        self.place = np.argsort(self.order).astype(np.int32)
        self.outputs = self.place[list(outputs)]

        self.trainable, weight_count = int(learns.sum()), len(circuit.weights.values)
        gap = PADDING + -self.trainable % PADDING
        self.size = len(learns) + gap + PADDING + -(len(learns) + gap) % PADDING
        position = np.empty(len(learns), np.int32)
        position[learns] = np.arange(self.trainable)
        position[~learns] = np.arange(self.trainable, len(learns)) + gap
        self._places = list(map(selector, np.split(position, [weight_count])))

        # Arcs into inputs do nothing.
        fed, old = self.order[self.inputs :], circuit.wiring
        arcs = old.arcs_into(fed)
        starts = np.concatenate([np.zeros(self.inputs + 1, int), np.cumsum(old.in_degrees[fed])])
        self.wiring = Wiring(starts, self.place[old.sources[arcs]])
        self.products = len(arcs) * self.dimension**2
        self.slots = position[circuit.weights.slot_of()[arcs]]
        self.bias_slots = position[weight_count + circuit.bias.slot_of()[self.order]]
        self.is_tied = circuit.weights.slots is not None or circuit.bias.slots is not None

        self.rule_of = circuit.rule_of[self.order].astype(np.int32)
        self.curves = curves
        self._memo: dict[Hashable, Any] = {}

    def prepared(self, key: Hashable, prepare: Callable[[], T]) -> T:
        """Return what `prepare` makes, calling it once for each key."""
        if key not in self._memo:
            self._memo[key] = prepare()
        return cast(T, self._memo[key])

    @cached_property
    def evaluators(self) -> tuple[list[Evaluator], list[Evaluator]]:
        """Each rule's activation, and each rule's slope."""
        pairs = [curve.evaluators(self.base) for curve in self.curves]
        return [value for value, _ in pairs], [slope for _, slope in pairs]

    @cached_property
    def layers(self) -> list[range]:
        return [range(*ends) for ends in pairwise(self.bounds.tolist())]

    @cached_property
    def output_rows(self) -> Array:
        """The place of each output coordinate among all the nodes' coordinates."""
        return (self.outputs[:, None] * self.dimension + np.arange(self.dimension)).ravel()

    def rows_of(self, elements: Array) -> Array:
        """Return cases by (case, node, *element) as rows of coordinates."""
        width = elements.shape[1] * self.dimension
        return np.ascontiguousarray(split(self.ring, elements)).reshape(len(elements), width)

    def packed(self, circuit: Circuit, moments: int = 0) -> Array:
        """Return a row of the circuit's parameters, then a row of zeros for each moment."""
        state = self.blank(1 + moments)
        for places, labels in zip(self._places, (circuit.weights, circuit.bias), strict=True):
            state[0].reshape(self.size, -1)[places] = split(self.ring, labels.values)
        return state

    def blank(self, rows: int) -> Array:
        size = rows * self.size * self.dimension
        return aligned(np.zeros, size, self.base.dtype).reshape(rows, -1)

    def unpacked(self, row: Array) -> tuple[Array, Array]:
        """Return a row's elements: by weight slot, and by bias slot; perhaps views."""
        weights, bias = (self.elements(row.reshape(self.size, -1)[at]) for at in self._places)
        return weights, bias

    def elements(self, coordinates: Array) -> Array:
        exact = self.base.is_exact
        return join(self.ring, self.base.array(coordinates) if exact else coordinates)


def is_finite(numbers: Array) -> bool:
    """Whether floats all are, or exact numbers have no NaN among them."""
    if numbers.dtype.hasobject:
        return not any(isinstance(x, float) and not math.isfinite(x) for x in numbers.flat)
    return bool(np.isfinite(numbers).all())
