"""The sweep on Python objects, one case at a time: ring elements, formulas or SymPy expressions."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any

from rna._base.arrays import Array
from rna.engine.kernels.backward import sweep_backward, sweep_forward
from rna.engine.wiring import Wiring


class Calculus(ABC):
    """The arithmetic of a sweep. Nodes are positions, and g is a derivative of the seed."""

    @abstractmethod
    def total(self, terms: list[Any]) -> Any:
        """Return the sum of any number of terms, even none."""

    @abstractmethod
    def times(self, w: Any, y: Any) -> Any:
        """Return w·y."""

    @abstractmethod
    def activate(self, node: int, a: Any) -> Any:
        """Return f(a)."""

    @abstractmethod
    def slope(self, node: int, a: Any, y: Any, g: Any) -> Any:
        """Return the derivative with respect to a, given g with respect to y = f(a)."""

    def by_source(self, g: Any, w: Any) -> Any:
        """Return the derivative with respect to y, given g with respect to w·y."""
        return self.times(g, w)

    def by_weight(self, g: Any, y: Any) -> Any:
        """Return the derivative with respect to w, given g with respect to w·y."""
        return self.times(g, y)


class ObjectSweep:
    """The five primitives over a Calculus. `layers` lists positions, with the inputs first.

    `weights` has an entry for each arc of the wiring, and `biases` one for each node, which may
    be None. After `forward`, `a` and `y` list each node's net input and output; a caller may
    also fill them with symbols instead. After `backward`, `by_output`, `by_net_input` (which is
    also by bias) and `by_weight` map nodes and arcs to derivatives; those that no path joins to a
    seed are left out.
    """

    def __init__(
        self,
        wiring: Wiring,
        layers: Sequence[Array],
        calculus: Calculus,
        weights: Sequence[Any],
        biases: Sequence[Any],
    ) -> None:
        self.calculus, self.weights, self.biases = calculus, weights, biases
        self.layers: list[list[int]] = [layer.tolist() for layer in layers]
        starts, sources = wiring.starts.tolist(), wiring.sources.tolist()
        self._arcs = [
            list(enumerate(sources[starts[v] : starts[v + 1]], starts[v]))
            for v in range(wiring.size)
        ]
        self.a: list[Any] = [None] * wiring.size
        self.y: list[Any] = [None] * wiring.size
        self.seed({})

    def forward(self, inputs: Sequence[Any]) -> None:
        """Compute every node, given the values of the first layer."""
        for node, value in zip(self.layers[0], inputs, strict=True):
            self.y[node] = value
        sweep_forward(self, len(self.layers))

    def backward(
        self, outputs: Mapping[int, Any], net_inputs: Mapping[int, Any] | None = None
    ) -> None:
        """Differentiate a quantity, given its direct derivatives by some outputs and net inputs."""
        self.seed(outputs, net_inputs)
        sweep_backward(self, len(self.layers))
        self.gather(0)

    def seed(self, outputs: Mapping[int, Any], net_inputs: Mapping[int, Any] | None = None) -> None:
        self._terms = {node: [g] for node, g in outputs.items()}
        self.by_output: dict[int, Any] = {}
        self.by_net_input: dict[int, Any] = dict(net_inputs or {})
        self.by_weight: dict[int, Any] = {}

    def gather(self, stage: int) -> None:
        """Sum what later stages have pulled to the nodes of this one."""
        for node in self.layers[stage]:
            if terms := self._terms.pop(node, None):
                self.by_output[node] = self.calculus.total(terms)

    def push(self, stage: int) -> None:
        times, weights, y = self.calculus.times, self.weights, self.y
        for node in self.layers[stage]:
            terms = [times(weights[arc], y[source]) for arc, source in self._arcs[node]]
            if self.biases[node] is not None:
                terms.append(self.biases[node])
            self.a[node] = self.calculus.total(terms)

    def activate(self, stage: int) -> None:
        for node in self.layers[stage]:
            self.y[node] = self.calculus.activate(node, self.a[node])

    def slope(self, stage: int) -> None:
        self.gather(stage)
        for node in self.layers[stage]:
            if node in self.by_output:
                g = self.calculus.slope(node, self.a[node], self.y[node], self.by_output[node])
                if node in self.by_net_input:
                    g = self.calculus.total([g, self.by_net_input[node]])
                self.by_net_input[node] = g

    def pull(self, stage: int) -> None:
        by_source, weights = self.calculus.by_source, self.weights
        for node in self.layers[stage]:
            if (g := self.by_net_input.get(node)) is not None:
                for arc, source in self._arcs[node]:
                    self._terms.setdefault(source, []).append(by_source(g, weights[arc]))

    def outer(self, stage: int) -> None:
        by_weight, y = self.calculus.by_weight, self.y
        for node in self.layers[stage]:
            if (g := self.by_net_input.get(node)) is not None:
                for arc, source in self._arcs[node]:
                    self.by_weight[arc] = by_weight(g, y[source])
