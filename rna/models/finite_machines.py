"""Finite automata as recurrent threshold networks."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from rna._base.errors import NetworkError
from rna.engine import advance
from rna.models.neurons import Neurons, threshold_network
from rna.network import Network
from rna.schedules import synchronous

ACCEPT = "accept"
_NOTHING = ("", "ε")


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
    state does. `read_word` drives and decodes them. A move on "" or "ε" reads nothing.

    >>> parity = finite_automaton({(q, a): q ^ int(a) for q in (0, 1) for a in "01"}, 0, [1])
    >>> read_word(parity, "1101")
    Reading(accepted=True, states=[{0}, {1}, {0}, {0}, {1}])
    """
    table = read_transitions(transitions)
    # The subset construction names its states by frozen sets.
    are_subsets = any(isinstance(state, frozenset) for state, _ in table)
    choices = (set, list) if are_subsets else (set, list, frozenset)
    moves = [
        (state, symbol, target)
        for (state, symbol), result in table.items()
        for target in (sorted(result, key=repr) if isinstance(result, choices) else [result])
    ]
    for state, symbol, target in moves:
        if not isinstance(target, Hashable):
            raise NetworkError(f"At {state, symbol} the next state is {target!r:.60}. Name it.")
    states = [state for state, _ in table] + [target for *_, target in moves]
    neurons_of: dict[Hashable, list[Hashable]] = {state: [] for state in states}
    closures = _closures([(state, target) for state, symbol, target in moves if symbol in _NOTHING])
    entering: defaultdict[tuple[Any, ...], list[Hashable]] = defaultdict(list)
    for state, symbol, target in moves:
        for reached in closures.get(target, [target]) if symbol not in _NOTHING else ():
            entering["state", reached, symbol].append(state)
    for node in entering:
        neurons_of[node[1]].append(node)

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
    neurons: Neurons = {}
    for state in closures.get(start, [start]):
        neurons["start", state] = {}, 1
        neurons_of[state].append(("start", state))

    def any_of(states: Iterable[Hashable]) -> dict[Hashable, int]:
        return {node: 1 for state in states for node in neurons_of[state]}

    for node, sources in entering.items():
        # The symbol outweighs all the states together, however many of them are possible at once.
        weights = any_of(sources)
        neurons[node] = weights | {("symbol", node[2]): len(weights)}, len(weights) + 1
    neurons[ACCEPT] = any_of(final), 1
    inputs = list(
        dict.fromkeys(("symbol", symbol) for _, symbol in table if symbol not in _NOTHING)
    )
    return threshold_network(Network, inputs, neurons, [ACCEPT])


def _closures(free_moves: list[tuple[Hashable, Hashable]]) -> dict[Hashable, list[Hashable]]:
    """Return the states that each of these can reach without reading a symbol, itself included."""
    if not free_moves:
        return {}
    import networkx as nx

    graph = nx.DiGraph(free_moves)
    return {state: list(nx.dfs_preorder_nodes(graph, state)) for state in graph}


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
    if not starts or ACCEPT not in nodes:
        raise NetworkError(f"Expected a network from finite_automaton, not {automaton!r:.80}.")
    if not isinstance(word, Iterable):
        raise NetworkError(f"A word is a string or a list of symbols, not {word!r:.60}.")
    ring, inputs, accept = automaton.ring, list(automaton.parts.inputs), nodes.index(ACCEPT)
    places = {nodes[place][1]: place for place in inputs}
    off, on = ring.from_elements([ring.zero, ring.one])
    x, stages = np.full((1, len(nodes)), off), automaton.stages(synchronous)
    x[0, starts] = on
    states = [{nodes[place][1] for place in starts}]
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
