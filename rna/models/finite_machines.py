"""Finite automata as recurrent threshold networks, and small networks as finite automata."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from rna._base.display import Displayed
from rna._base.errors import NetworkError, TooLargeError
from rna._base.limits import MAX_MACHINE_TRANSITIONS, describe_count
from rna._base.progress import Progress
from rna.engine import advance
from rna.models.neurons import Neurons, threshold_network
from rna.network import Network
from rna.network.states import read_states
from rna.schedules import Schedule, synchronous

Values = tuple[Any, ...]
ACCEPT = "accept"


def read_transitions(table: Any) -> dict[tuple[Any, Any], Any]:
    """Read {(state, symbol): result}, or {state: {symbol: result}}."""
    if not isinstance(table, Mapping) or not table:
        raise NetworkError(f"Transitions map (state, symbol) to what follows, not {table!r:.60}.")
    if all(isinstance(row, Mapping) for row in table.values()):
        return {(state, symbol): row[symbol] for state, row in table.items() for symbol in row}
    for key in table:
        if not isinstance(key, tuple) or len(key) != 2:
            raise NetworkError(f"The key of a transition is (state, symbol), not {key!r:.60}.")
    return dict(table)


def finite_automaton(transitions: Any, start: Hashable, accepting: Any = ()) -> Network:
    """Return Heaviside neurons that read one symbol a step, as the automaton does.

    `transitions` maps (state, symbol) to a state, or to a set or list of possible ones. The input
    ("symbol", a) presents a symbol; ("state", q, a) fires when the automaton has entered q by
    reading a, and ("start", q) before it has read any; "accept" fires a step after an `accepting`
    state does. `read_word` drives and decodes them.

    >>> parity = finite_automaton({(q, a): q ^ int(a) for q in (0, 1) for a in "01"}, 0, [1])
    >>> read_word(parity, "1101")
    Reading(accepted=True, states=[{0}, {1}, {0}, {0}, {1}])
    """
    table = read_transitions(transitions)
    entering: defaultdict[tuple[Any, ...], list[Hashable]] = defaultdict(list)
    for (state, symbol), result in table.items():
        for target in sorted(result, key=repr) if isinstance(result, set | list) else [result]:
            entering["state", target, symbol].append(state)
    neurons_of: dict[Hashable, list[Hashable]] = {state: [] for state, _ in table}
    for node in entering:
        neurons_of.setdefault(node[1], []).append(node)

    def is_state(value: Any) -> bool:
        return isinstance(value, Hashable) and value in neurons_of

    several = isinstance(accepting, Iterable) and not isinstance(accepting, str)
    final = list(accepting) if several and not is_state(accepting) else [accepting]
    for state in (start, *final):
        if not is_state(state):
            raise NetworkError(
                f"No transition mentions the state {state!r:.60}. The states are "
                f"{list(neurons_of)!r:.80}."
            )
    neurons_of[start].append(("start", start))

    def any_of(states: Iterable[Hashable]) -> dict[Hashable, int]:
        return {node: 1 for state in states for node in neurons_of[state]}

    neurons: Neurons = {("start", start): ({}, 1)}
    for node, states in entering.items():
        # The symbol outweighs all the states together, however many of them are possible at once.
        weights = any_of(states)
        neurons[node] = weights | {("symbol", node[2]): len(weights)}, len(weights) + 1
    neurons[ACCEPT] = any_of(final), 1
    inputs = list(dict.fromkeys(("symbol", symbol) for _, symbol in table))
    return threshold_network(Network, inputs, neurons, [ACCEPT])


class Reading(NamedTuple):
    """Whether a word was accepted, and the possible states before it and after each symbol."""

    accepted: bool
    states: list[set[Hashable]]

    def __bool__(self) -> bool:
        return self.accepted


def read_word(automaton: Network, word: Iterable[Hashable]) -> Reading:
    """Present a word to the network of `finite_automaton`, a symbol a step, and decode it."""
    nodes = automaton.nodes if isinstance(automaton, Network) else ()
    starts = [
        place for place, v in enumerate(nodes) if isinstance(v, tuple) and v[:1] == ("start",)
    ]
    if len(starts) != 1 or ACCEPT not in nodes:
        raise NetworkError(f"Expected a network from finite_automaton, not {automaton!r:.80}.")
    if not isinstance(word, Iterable):
        raise NetworkError(f"A word is a string or a list of symbols, not {word!r:.60}.")
    ring, inputs, accept = automaton.ring, list(automaton.parts.inputs), nodes.index(ACCEPT)
    places = {nodes[place][1]: place for place in inputs}
    off, on = ring.from_elements([ring.zero, ring.one])
    x, stages = np.full((1, len(nodes)), off), automaton.stages(synchronous)
    x[0, starts[0]] = on
    states = [{nodes[starts[0]][1]}]
    for position, symbol in enumerate(word, 1):
        if not isinstance(symbol, Hashable) or symbol not in places:
            raise NetworkError(
                f"Symbol {position} of the word is {symbol!r:.40}, but the automaton reads "
                f"{list(places)!r:.80}."
            )
        x[0, places[symbol]] = on
        x = advance(automaton.circuit, x, 1, stages)
        x[0, places[symbol]] = x[0, accept] = off
        states.append({nodes[place][1] for place in np.flatnonzero(x[0] != off).tolist()})
    return Reading(bool(advance(automaton.circuit, x, 1, stages)[0, accept] == on), states)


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
        return f"<StateMachine: {len(self.states):,} states, {len(self.symbols):,} symbols>"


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
    if not isinstance(net, Network):
        raise NetworkError(f"Expected a finite network, not {net!r:.60}.")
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
