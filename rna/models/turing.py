"""Turing machines as infinite rows of Heaviside neurons."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Hashable, Iterable, Mapping
from typing import Any, NamedTuple

import rings
from rna._base.display import Displayed
from rna._base.errors import NetworkError
from rna.activations import heaviside
from rna.engine.stencil import require_taps
from rna.models.finite_machines import read_transitions
from rna.models.lattices import keyed, lattice
from rna.network import Network
from rna.network.infinite import Configuration, InfiniteLattice

_MOVES = {"L": -1, "LEFT": -1, "-1": -1, "R": 1, "RIGHT": 1, "1": 1}
_MOVES |= dict.fromkeys(("N", "S", "STAY", "0"), 0)
# What to write, how far to move, and the next state.
Action = tuple[Hashable, int, Hashable]


class Tape(NamedTuple):
    """A Turing machine at one time. `cells` maps positions to the symbols that are not blank."""

    state: Hashable
    head: int
    cells: dict[int, Hashable]
    halted: bool

    def _repr_html_(self) -> str | None:
        return Displayed._repr_html_(self)  # type: ignore[arg-type]


class TuringNetwork(InfiniteLattice):
    """An infinite lattice whose site is a cell of tape, with the nodes that `neurons` names.

    ("head", q, s) fires where the head is, in state q, over the symbol s. ("cell", s) fires where
    the tape holds s, unless that is blank. A halted machine is a fixed point.
    """

    def __init__(
        self, site: Network, neurons: list[Any], start: Hashable, blank: Hashable, halts: set[Any]
    ) -> None:
        super().__init__(site)
        self.neurons, self.start, self.blank = tuple(neurons), start, blank
        self._halts = frozenset(halts)

    def encode(self, tape: Any = (), head: int = 0, state: Hashable = None) -> Configuration:
        """Return the neurons' state for a tape: symbols from position 0 on, or a mapping."""
        if not isinstance(tape, Iterable):
            raise NetworkError(f"A tape is a list of symbols or a mapping, not {tape!r:.60}.")
        tape = keyed(tape)
        cells = dict(tape if isinstance(tape, Mapping) else enumerate(tape))
        state = self.start if state is None else state
        channels = {neuron: channel for channel, neuron in enumerate(self.neurons)}
        symbols = list(dict.fromkeys(neuron[-1] for neuron in self.neurons))
        if isinstance(tape, str):
            spelt = {str(s): s for s in symbols} | {s: s for s in symbols}
            cells = {position: spelt.get(letter, letter) for position, letter in cells.items()}
        for position, symbol in cells.items():
            if symbol not in symbols:
                raise NetworkError(
                    f"Cell {position} of the tape is {symbol!r:.40}, but the machine's symbols "
                    f"are {symbols!r:.80}."
                )
        if (under := ("head", state, cells.get(head, self.blank))) not in channels:
            raise NetworkError(f"The machine has no state {state!r:.60}. Check its table.")
        firing = [(at, channels["cell", s]) for at, s in cells.items() if s != self.blank]
        return self.configuration(dict.fromkeys([(head, channels[under]), *firing], self.ring.one))

    def decode(self, x: Any) -> Tape:
        """Return the machine's state, head and tape."""
        indices = self.configuration(x).indices.tolist()
        firing = [(at, self.neurons[channel]) for at, channel in indices]
        heads = [(at, neuron) for at, neuron in firing if neuron[0] == "head"]
        cells = {at: neuron[1] for at, neuron in firing if neuron[0] == "cell"}
        if len(heads) != 1 or len(cells) != len(firing) - 1:
            raise NetworkError(
                f"The state has {len(heads)} heads, and must have one, and at most one symbol in "
                "a cell. Start from encode()."
            )
        ((head, neuron),) = heads
        return Tape(neuron[1], head, cells, neuron[1:] in self._halts)


def turing_machine(table: Any, start: Hashable = None, blank: Hashable = 0) -> TuringNetwork:
    """Return infinitely many Heaviside neurons, which take one step for each of the machine's.

    `table` maps (state, symbol) to (symbol to write, move, next state), where a move is "L", "R" or
    "N"; or it is text such as "1RB1LB_1LA1RZ". The machine starts in the table's first state, and
    halts where the table has no entry. `settle` then finds a fixed point.

    >>> beaver = turing_machine("1RB1LB_1LA1RZ")
    >>> end = beaver.settle(beaver.encode())
    >>> end.transient, beaver.decode(end.state)
    (6, Tape(state='Z', head=0, cells={-2: 1, -1: 1, 0: 1, 1: 1}, halted=True))
    """
    entries = _from_text(table) if isinstance(table, str) else read_transitions(table)
    actions = {key: _action(key, entry) for key, entry in entries.items() if entry is not None}
    states = list(dict.fromkeys([q for q, _ in entries] + [a[2] for a in actions.values()]))
    symbols = list(dict.fromkeys([s for _, s in entries] + [a[0] for a in actions.values()]))
    start = states[0] if start is None else start
    for name, value, known in (("start", start, states), ("blank", blank, symbols)):
        if value not in known:
            raise NetworkError(f"{name}= must be one of {known!r:.80}, not {value!r:.40}.")
    require_taps(len(states) * len(symbols))
    heads, marks = [(q, s) for q in states for s in symbols], [s for s in symbols if s != blank]
    neurons = [("head", *head) for head in heads] + [("cell", s) for s in marks]
    channel = {neuron[1:]: place for place, neuron in enumerate(neurons)}
    # Only one head neuron fires at a time, so a sum of them is 0 or 1.
    weights: Counter[tuple[int, int, int]] = Counter()
    for q, s in heads:
        own = channel[q, s]
        written, move, following = actions.get((q, s), (s, 0, q))
        for read in symbols if move else [written]:
            # A head that stays knows what it will read, whatever the cell says for now.
            weights[-move, own, channel[following, read]] += 1 if move else 2
        for symbol, change in ((s, -1), (written, 1)):
            if symbol != blank:
                weights[0, own, channel[symbol,]] += change
        for mark in marks if s == blank else [s]:
            weights[0, channel[mark,], own] += -1 if s == blank else 1
    weights.update((0, channel[mark,], channel[mark,]) for mark in marks)
    thresholds = [1 if s == blank else 2 for _, s in heads] + [1] * len(marks)
    if len(neurons) < 2:
        raise NetworkError("A machine needs a second state or symbol. Add a state to halt in.")
    site = lattice(
        rings.Integers(),
        1,
        {tap: weight for tap, weight in weights.items() if weight},
        heaviside,
        channels=len(neurons),
        bias=[-threshold for threshold in thresholds],
        alphabet=(0, 1),
    )
    return TuringNetwork(site, neurons, start, blank, set(heads) - set(actions))


def _action(key: tuple[Any, Any], entry: Any) -> Action:
    match entry:
        case (Hashable() as written, move, Hashable() as state) if str(move).upper() in _MOVES:
            return written, _MOVES[str(move).upper()], state
    raise NetworkError(
        f"The entry for {key} is {entry!r:.60}. It must be (symbol to write, move, next state), "
        "where a move is 'L', 'R' or 'N'."
    )


def _from_text(text: str) -> dict[tuple[Any, Any], Any]:
    """Read the busy beaver community's form: the states A, B, ..., each with an entry a symbol."""
    entries: dict[tuple[Any, Any], Any] = {}
    state = symbol = 0
    for match in re.finditer(r"([0-9])([LR])([A-Z])|(---)|(_)|\S", text, re.I):
        if match[5]:
            state, symbol = state + 1, 0
        elif match[1] or match[4]:
            action = (int(match[1]), match[2], match[3].upper()) if match[1] else None
            entries[chr(ord("A") + state), symbol], symbol = action, symbol + 1
        else:
            raise NetworkError(
                f"Cannot read the machine {text!r:.80} at character {match.start() + 1}. Write "
                "each entry like 1RB or ---, and put _ between states."
            )
    counts = Counter(state for state, _ in entries)
    written = [action[0] for action in entries.values() if action]
    if len(set(counts.values())) != 1 or max(written, default=0) >= counts["A"]:
        raise NetworkError(
            f"In {text!r:.80} the states have {list(counts.values())} entries. Give each state one "
            "for every symbol, and put _ between states."
        )
    return entries
