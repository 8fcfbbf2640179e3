"""Displays of where networks end up."""

from __future__ import annotations

from functools import partial
from itertools import islice
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes

from rings.markup import Html, beside, block, card, code, facts, note, table, tag
from rna._base.errors import TooLargeError
from rna._base.wording import counted
from rna.dynamics.results import GroupedAttractors, format_state, spell_count
from rna.viz import canvas
from rna.viz.displays.pieces import (
    DRAWN_CELLS,
    ROWS,
    Displays,
    brief,
    figure,
    listed,
    more,
    state_table,
    title_of,
)
from rna.viz.palettes import BLUE
from rna.viz.runs import snapshot, space_time
from rna.viz.statistics import spectrum
from rna.viz.text import names_of

if TYPE_CHECKING:
    from rna.dynamics import Attractor, Attractors, CycleStructure, CycleTime, Stability, StateSet

_TIMES = 60


def _heading(found: Any) -> str:
    extent = "all" if found.complete else "incomplete"
    return (
        f"{spell_count(found.count)} {found.noun[found.count != 1]} ({extent}, by {found.method})"
    )


def attractor(found: Attractor) -> Html:
    net = found.network
    summary = facts(
        ("states", spell_count(found.size)),
        ("period", found.period and spell_count(found.period)),
        ("basin", found.basin_size and spell_count(found.basin_size)),
        ("share of starts", found.share and f"{found.share:.3g}"),
    )
    title = "Fixed point" if found.size == 1 else "Cycle" if found.period else "Attractor"
    try:
        states = found.first_states(_TIMES) if 0 < _TIMES * len(net) <= DRAWN_CELLS else None
    except TooLargeError:
        states = None
    if states is None:
        return card(title, summary)
    if len(net.parts.wiring.shape) > 1:
        shown = [figure(partial(snapshot, net, state)) for state in states[:2]]
        return card(title, summary, beside(*shown), more(found.size - len(shown)))
    if found.size == 1 or not found.period:
        return card(title, summary, block(state_table(net, states[:ROWS])), more(found.size - ROWS))
    picture = figure(lambda: space_time(net, states))
    return card(title, beside(summary, picture), more(found.size - len(states)))


def attractors(found: Attractors) -> Html:
    if not found.count:
        return card(_heading(found))
    # These were only counted, and picking one out can take a search.
    if isinstance(found, GroupedAttractors):
        kinds = found.kinds[:ROWS]
        rows = ([spell_count(number) for number in kind] for kind in kinds)
        left_out = more(found.count - sum(kind.number for kind in kinds))
        return card(_heading(found), table(rows, ["number", "size", "period", "basin"]), left_out)
    net, shown = found.network, found[:ROWS]

    def row(a: Any) -> list[Any]:
        state = code(format_state(net, a.state.reshape(len(net), *net.ring.element_shape)))
        if a.share is None:
            size, share = spell_count(a.basin_size), a.basin_size / shown[0].basin_size
        else:
            size, share = "{:.3f} ({:.3f}–{:.3f})".format(a.share, *a.interval), a.share
        look = f"width: {12 * share:.2f}em; min-width: 1px; height: 1em; background-color: {BLUE}"
        return [state, spell_count(a.size), size, tag("div", style=look)]

    is_counted = shown[0].basin_size is not None
    listing = table(
        map(row, shown), ["first state", "period", "basin" if is_counted else "share", ""]
    )
    lost = getattr(found, "unsettled", 0)
    return card(
        _heading(found),
        block(listing),
        more(found.count - ROWS),
        note(f"The nodes are {listed(net.nodes, len(net), 16)}."),
        note(f"{lost:,} starts did not settle within the budget.") if lost else "",
    )


def state_set(found: StateSet) -> Html:
    rows = block(state_table(found.network, np.array(found[:ROWS]))) if found.count else ""
    return card(_heading(found), rows, more(found.count - ROWS))


def settled(end: Any) -> Html:
    state = end.state
    pairs = [(name, brief(getattr(end, name))) for name in ("transient", "period")]
    pairs += [("shift", end.shift)] if hasattr(end, "shift") else []
    if hasattr(state, "_repr_html_"):
        return card("Settled", facts(*pairs), Html(state._repr_html_() or ""))
    return card("Settled", facts(*pairs, ("state", brief(state))))


def cycle_structure(found: CycleStructure) -> Html:
    rows = (
        map(spell_count, (length, number, length * found.tree))
        for length, number in islice(found.cycles.items(), ROWS)
    )
    return card(
        f"{spell_count(found.count)} cycle{'s' * (found.count != 1)}",
        table(map(list, rows), ["length", "cycles", "basin of each"]),
        more(len(found.cycles) - ROWS),
        note(f"The longest way to a cycle takes {counted(found.transient, 'step')}."),
    )


def cycle_time(found: CycleTime) -> Html:
    circuit = " → ".join(names_of([*found.circuit[:ROWS]])) or None
    circuit = circuit and f"{circuit} → {'…' if len(found.circuit) > ROWS else found.circuit[0]}"
    return card(
        f"Cycle time {found.value:g}", facts(("circuit", circuit), ("rates", brief(found.rates)))
    )


def stability(found: Stability) -> Html:
    return card(title_of(found), block(figure(lambda: spectrum(found))))


def state_machine(machine: Any) -> Html:
    def word(values: Any) -> Html:
        return code(" ".join(map(str, values[:24])) + " …" * (len(values) > 24))

    symbols = machine.symbols[:8]
    rows = (
        [word(s), word(machine.outputs[s]), *(word(machine.transitions[s, a]) for a in symbols)]
        for s in machine.states[:ROWS]
    )
    listing = table(rows, ["state", "output", *(f"on {' '.join(map(str, a))}" for a in symbols)])
    return card(title_of(machine), block(listing), more(len(machine.states) - ROWS))


def tape(found: Any) -> Html:
    places = [found.head, *found.cells]
    shown = range(max(min(places), found.head - ROWS), min(max(places), found.head + ROWS) + 1)
    rows = (
        ["cell", *(brief(found.cells.get(place, "")) for place in shown)],
        ["head", *("▲" * (place == found.head) for place in shown)],
    )
    return card(
        f"Tape, {'halted ' * found.halted}in state {found.state}",
        block(table(rows, ["", *shown], keyed=True)),
        more(sum(place not in shown for place in found.cells)),
    )


def flow(found: Any) -> Html:
    def plot() -> Axes:
        rows, columns = found.x.shape
        ax = canvas.axes(None, 5.5, float(np.clip(5 * rows / columns + 0.5, 1.5, 5.5)))
        kept = (slice(None, None, -(-max(rows, columns) // 40)),) * 2
        x, y, vx, vy = (field[kept] for field in found[:4])
        ax.quiver(x, y, vx, vy, angles="xy", color=BLUE, scale=None if np.any([vx, vy]) else 1)
        ax.set(aspect="equal", xlabel="x", ylabel="y")
        ax.invert_yaxis()
        return ax

    return card(f"Flow, at a mean density of {found.density.mean():.3g}", block(figure(plot)))


DISPLAYS: Displays = {
    "Tape": tape,
    "Flow": flow,
    "Attractor": attractor,
    "Attractors": attractors,
    "StateSet": state_set,
    "Settled": settled,
    "CycleStructure": cycle_structure,
    "CycleTime": cycle_time,
    "Stability": stability,
    "StateMachine": state_machine,
}
