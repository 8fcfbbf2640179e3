"""A node's equation as a decision diagram, which reads its sources one by one."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from rna._base.deadlines import check_deadline
from rna._base.errors import TooLargeError
from rna._base.limits import MAX_PARTIAL_SUMS
from rna.engine.definition import neuron
from rna.network.network import Network


class Layer(NamedTuple):
    """From case i, the source's j-th letter leads to case `moves[i][j]` of the next layer."""

    source: int
    moves: list[tuple[int, ...]]


class Decision(NamedTuple):
    """Start in case 0, and pass through the layers: the last case i gives `outputs[i]`."""

    layers: list[Layer]
    outputs: list[Any]


def decision_of(net: Network, position: int, letters: Sequence[Sequence[Any]]) -> Decision:
    """Return a node's equation, when each node v holds one of letters[v].

    A case is a partial sum of the net input, or several that no further letters can tell apart.

    >>> net = Network.from_matrix("Z", [[1, 1], [0, 0]], "heaviside", bias=-2)
    >>> decision_of(net, 0, [(0, 1), (0, 1)])
    Decision(layers=[Layer(source=0, moves=[(0, 1)]), Layer(source=1, moves=[(0, 0), (0, 1)])],
             outputs=[0, 1])
    """
    ring, parts = net.ring, net.parts
    arcs = slice(*parts.wiring.starts[position : position + 2].tolist())
    terms: dict[int, list[Any]] = {}
    weights = ring.to_elements(parts.weights.entries[arcs])
    for source, weight in zip(parts.wiring.sources[arcs].tolist(), weights, strict=True):
        terms.setdefault(source, []).append(weight)

    sums, tables, work = [ring.zero], [], 0
    for source, parallel in terms.items():
        check_deadline()
        if (work := work + len(sums) * len(letters[source])) > MAX_PARTIAL_SUMS:
            raise TooLargeError(
                f"The net input of node {net.nodes[position]!r} has over {MAX_PARTIAL_SUMS:,} "
                "partial sums. Use small integer weights, fewer arcs or smaller alphabets."
            )
        reached = [total for total in sums for _ in letters[source]]
        for weight in parallel:
            products = [ring.mul(weight, letter) for letter in letters[source]]
            reached = list(map(ring.add, reached, products * len(sums)))
        numbers, sums = _numbered(reached)
        tables.append(numbers)

    (bias,) = ring.to_elements(parts.bias.entries[position : position + 1])
    output = neuron(net.circuit, position, [ring.one], [0], bias)
    with np.errstate(all="ignore"):
        cases, outputs = _numbered([output([total]) for total in sums])
    layers = []
    for source, table in zip(reversed(terms), reversed(tables), strict=True):
        width, targets = len(letters[source]), [cases[number] for number in table]
        rows = [tuple(targets[first : first + width]) for first in range(0, len(table), width)]
        cases, moves = _numbered(rows)
        layers.append(Layer(source, moves))
    return Decision(layers[::-1], outputs)


def _numbered(values: list[Any]) -> tuple[list[int], list[Any]]:
    """Return each value's place among the distinct ones, and those."""
    places: dict[Any, int] = {}
    return [places.setdefault(value, len(places)) for value in values], list(places)
