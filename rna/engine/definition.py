"""The meaning of a network, as a loop over the ring's own operations.

It serves every ring, answers small jobs at once, and is what each fast path is tested against.
"""

import reprlib
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

import numpy as np

from rna._base.arrays import Array
from rna._base.errors import ActivationError, TooLargeError
from rna.engine.circuit import Circuit, UnrepresentableError
from rna.engine.stages import Stages

Neuron = Callable[..., Any]


def neuron(circuit: Circuit, node: int, weights: list[Any], sources: list[int], b: Any) -> Neuron:
    """Return the node equation y ↦ f(Σ w·y + b), to whose net input noise may be added."""
    add, dot = circuit.ring.add, circuit.ring.dot
    rule = circuit.rules[circuit.rule_of[node]]

    def output(y: Sequence[Any], noise: Any = None) -> Any:
        total = dot(weights, [y[source] for source in sources])
        a = add(total if noise is None else add(total, noise), b)
        try:
            return rule.function(a)
        except TooLargeError as error:
            raise TooLargeError(f"At node {circuit.names[node]!r}, {error}.") from None
        except Exception as error:
            raise ActivationError(
                f"The activation {rule.name} of node {circuit.names[node]!r} fails at the net "
                f"input {_brief(a)}: {str(error).rstrip('.')}."
            ) from error

    return output


def step(neurons: Sequence[Neuron], y: list[Any], order: list[int], stages: Stages) -> None:
    """Take one step in place."""
    if not stages.together:
        for node in order:
            y[node] = neurons[node](y)
        return
    first = 0
    for end in stages.ends.tolist():
        nodes = order[first:end]
        for node, value in zip(nodes, [neurons[node](y) for node in nodes], strict=True):
            y[node] = value
        first = end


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


def _brief(value: Any) -> str:
    try:
        return reprlib.repr(value)
    except ValueError:  # Python declines to print integers of thousands of digits.
        return "(too long to print)"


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
