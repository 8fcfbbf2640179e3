"""The interpreted path: the definition, run on a circuit's arrays.

It serves every ring, answers small jobs at once, and words the errors of the other paths.
"""

from typing import NoReturn

import numpy as np

from rna._base.arrays import Array
from rna.engine.circuit import Circuit, UnrepresentableError
from rna.engine.definition import Neuron, neuron, step
from rna.engine.stages import Stages


def neurons_of(circuit: Circuit, nodes: range) -> list[Neuron]:
    ring, wiring = circuit.ring, circuit.wiring
    starts = wiring.starts[nodes.start : nodes.stop + 1]
    arcs, cuts = slice(starts[0], starts[-1]), (starts - starts[0]).tolist()
    weights = ring.to_elements(circuit.weights.entries[arcs])
    sources = wiring.sources[arcs].tolist()
    biases = ring.to_elements(circuit.bias.entries[nodes.start : nodes.stop])
    return [
        neuron(circuit, node, weights[first:last], sources[first:last], bias)
        for node, bias, first, last in zip(nodes, biases, cuts, cuts[1:], strict=False)
    ]


def diagnose(circuit: Circuit, node: int, states: Array) -> NoReturn:
    """Raise the error that stopped a fast path at `node`, given the states that it read."""
    (output,) = neurons_of(circuit, range(node, node + 1))
    with np.errstate(all="ignore"):
        for state in states:
            output(circuit.ring.to_elements(state))
    raise UnrepresentableError("its values outgrew machine numbers")


class Interpreter:
    """The definition, run one state at a time on lists of elements."""

    path = "interpreted"
    detail = "the ring's own + and ·"

    def __init__(self, circuit: Circuit) -> None:
        self._ring, self._size = circuit.ring, circuit.wiring.size
        self._neurons = neurons_of(circuit, range(self._size))

    def encode(self, states: Array) -> Array:
        return np.fromiter(self._ring.to_elements(states), object).reshape(len(states), self._size)

    def decode(self, rows: Array) -> Array:
        elements = self._ring.from_elements(rows.ravel().tolist())
        return elements.reshape(rows.shape + self._ring.element_shape)

    def run(self, rows: Array, steps: int, stages: Stages, orders: Array, out: Array) -> None:
        drawn, order, keep_all = stages.drawn, stages.order.tolist(), len(out) == steps
        with np.errstate(all="ignore"):
            for index, y in enumerate(rows.tolist()):
                for t in range(steps):
                    step(self._neurons, y, orders[t, index].tolist() if drawn else order, stages)
                    if keep_all or t == steps - 1:
                        out[t if keep_all else 0, index] = np.fromiter(y, object, self._size)
