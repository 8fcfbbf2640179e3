"""Small networks as finite-state machines."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np

from rna._base.display import Displayed
from rna._base.errors import NetworkError, TooLargeError
from rna._base.limits import MAX_MACHINE_TRANSITIONS, describe_count
from rna._base.progress import Progress
from rna._base.wording import counted
from rna.engine import advance
from rna.network import Network
from rna.network.network import require_network
from rna.network.states import read_states
from rna.schedules import Schedule, synchronous

Values = tuple[Any, ...]


@dataclass(frozen=True, repr=False)
class StateMachine(Displayed):
    """A Moore machine. A state holds the values of `nodes`, and a symbol those of the inputs.

    `transitions` maps (state, symbol) to a state, and `outputs` a state to the outputs' values.
    """

    nodes: tuple[Hashable, ...]
    states: tuple[Values, ...]
    symbols: tuple[Values, ...]
    transitions: Mapping[tuple[Values, Values], Values]
    outputs: Mapping[Values, Values]
    start: Values | None

    @property
    def graph(self) -> Any:
        """The networkx multidigraph, in which an arc's key is its symbol."""
        import networkx as nx

        graph = nx.MultiDiGraph()
        graph.add_nodes_from((state, {"output": self.outputs[state]}) for state in self.states)
        graph.add_edges_from((u, v, symbol, {}) for (u, symbol), v in self.transitions.items())
        return graph

    def minimised(self) -> StateMachine:
        """Merge the states that no word tells apart by its outputs. The first stands for each."""
        states, symbols = self.states, self.symbols
        places = {state: place for place, state in enumerate(states)}
        after = np.array([[places[self.transitions[q, a]] for a in symbols] for q in states])
        first_with: dict[Values, int] = {}
        firsts = np.array([first_with.setdefault(self.outputs[q], places[q]) for q in states])
        while True:
            seen = np.column_stack([firsts, firsts[after]])
            _, kept, classes = np.unique(seen, axis=0, return_index=True, return_inverse=True)
            if np.array_equal(firsts, firsts := kept[classes]):
                break
        merged = {q: states[first] for q, first in zip(states, firsts.tolist(), strict=True)}
        left = tuple(dict.fromkeys(merged.values()))
        transitions = {(q, a): merged[self.transitions[q, a]] for q in left for a in symbols}
        outputs = {q: self.outputs[q] for q in left}
        return StateMachine(self.nodes, left, symbols, transitions, outputs, self.start)

    def __repr__(self) -> str:
        sizes = f"{counted(len(self.states), 'state')}, {counted(len(self.symbols), 'symbol')}"
        return f"<StateMachine: {sizes}>"


def state_machine(
    net: Network, start: Any = None, symbols: Any = None, schedule: Schedule | str = synchronous
) -> StateMachine:
    """Return the finite-state machine of a network, whose input nodes are set before each step.

    It has every state of the other nodes, or those that can follow the network's state `start`.
    `symbols` lists the patterns of the inputs that may occur: by default, all.

    >>> import networkx as nx
    >>> toggle = Network("Z/2", nx.DiGraph([("t", "q"), ("q", "q")]), "x", inputs=["t"])
    >>> state_machine(toggle).transitions
    {((0,), (0,)): (0,), ((0,), (1,)): (1,), ((1,), (0,)): (1,), ((1,), (1,)): (0,)}
    """
    require_network(net)
    if (stages := net.stages(schedule)).drawn:
        raise NetworkError(f"{schedule} is random, so a state has no one successor. Use another.")
    ring, inputs = net.ring, list(net.parts.inputs)
    others = np.flatnonzero(net.parts.free())

    def as_tuples(array: Any) -> list[Values]:
        values, width = ring.to_elements(array), array.shape[1]
        return [tuple(values[i * width : (i + 1) * width]) for i in range(len(array))]

    if symbols is None:
        letters = _every_pattern(net, inputs, "symbols=")
    else:
        letters = as_tuples(read_states(ring, net.inputs, symbols, role="symbol").array)
        letters = list(dict.fromkeys(letters))
    if start is None:
        frontier = _every_pattern(net, others, "start=")
    elif len(frontier := as_tuples(net.read_states(start).array[:, others])) != 1:
        raise NetworkError(f"start must be one state, not a batch of {len(frontier)}.")
    transitions: dict[tuple[Values, Values], Values] = {}
    states, order = dict.fromkeys(frontier), np.argsort([*others, *inputs])
    with Progress(MAX_MACHINE_TRANSITIONS, "Exploring", "transitions") as progress:
        while frontier:
            _require_small(len(states) * len(letters), "start= and symbols=")
            pairs = list(product(frontier, letters))
            x = ring.from_elements([value for q, a in pairs for value in q + a])
            x = x.reshape(len(pairs), len(net), *ring.element_shape)[:, order]
            targets = as_tuples(advance(net.circuit, x, 1, stages)[:, others])
            transitions.update(zip(pairs, targets, strict=True))
            frontier = [state for state in dict.fromkeys(targets) if state not in states]
            states.update(dict.fromkeys(frontier))
            progress.advance(len(pairs))
    names = tuple(net.nodes[place] for place in others.tolist())
    shown = [names.index(node) for node in net.outputs if node not in net.inputs]
    outputs = {state: tuple(state[place] for place in shown) for state in states}
    first = None if start is None else next(iter(states))
    return StateMachine(names, tuple(states), tuple(letters), transitions, outputs, first)


def _every_pattern(net: Network, places: Iterable[int], remedy: str) -> list[Values]:
    alphabets, count = [], 1
    for node in map(net.nodes.__getitem__, places):
        if net.parts.alphabets[net.nodes.index(node)] is None:
            _require_small(net.ring.size or 0, remedy)
        if (letters := net.alphabets[node]) is None:
            raise NetworkError(
                f"Node {node!r} can hold infinitely many values. Give it an alphabet, or list "
                f"those that matter with {remedy}."
            )
        alphabets.append(letters)
        _require_small(count := count * len(letters), remedy)
    return list(product(*alphabets))


def _require_small(count: int, remedy: str) -> None:
    if count > MAX_MACHINE_TRANSITIONS:
        raise TooLargeError(
            f"The machine has at least {describe_count(count)} transitions, and the limit is "
            f"{MAX_MACHINE_TRANSITIONS:,}. Keep to a part of it with {remedy}."
        )
