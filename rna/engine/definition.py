"""The meaning of a network, in the ring's own operations. Every fast path is tested against it."""

from collections.abc import Callable, Sequence
from typing import Any

from rna.engine.circuit import Circuit
from rna.engine.stages import Stages

Neuron = Callable[..., Any]


def neuron(circuit: Circuit, node: int, weights: list[Any], sources: list[int], b: Any) -> Neuron:
    """Return the node equation y ↦ f(Σ w·y + b), to whose net input noise may be added."""
    add, dot = circuit.ring.add, circuit.ring.dot
    f = circuit.rules[circuit.rule_of[node]].function

    def output(y: Sequence[Any], noise: Any = None) -> Any:
        total = dot(weights, [y[source] for source in sources])
        a = add(total if noise is None else add(total, noise), b)
        try:
            return f(a)
        except Exception as cause:
            raise circuit.failure(node, a, cause) from cause

    return output


def step(neurons: Sequence[Neuron], y: list[Any], order: list[int], stages: Stages) -> None:
    """Take one step in place: node after node, or stage after stage of nodes together."""
    if not stages.together:
        for node in order:
            y[node] = neurons[node](y)
        return
    first = 0
    for end in stages.ends.tolist():
        nodes, first = order[first:end], end
        outputs = [neurons[node](y) for node in nodes]
        for node, output in zip(nodes, outputs, strict=True):
            y[node] = output
