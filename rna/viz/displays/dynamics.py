"""Displays of where networks end up."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from itertools import islice

import numpy as np

from rings.markup import Html, beside, block, card, code, facts, joined, note, table, tag
from rna._base.errors import TooLargeError
from rna._base.wording import counted
from rna.dynamics import (
    Attractor,
    Attractors,
    CycleStructure,
    CycleTime,
    SampledAttractors,
    Stability,
    StateSet,
)
from rna.dynamics.results import GroupedAttractors, format_state, spell_count
from rna.viz.displays.pieces import (
    DRAWN_CELLS,
    ROWS,
    brief,
    display,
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

_TIMES = 60


@display.register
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


@display.register
def attractors(found: Attractors) -> Html:
    shown = found[:ROWS]
    cells = [(spell_count(a.basin_size), _bar(a.basin_size / shown[0].basin_size)) for a in shown]
    return _listing(found, shown, ("period", "basin", ""), cells)


@display.register
def sampled_attractors(found: SampledAttractors) -> Html:
    shown = found[:ROWS]
    cells = [("{:.3f} ({:.3f}–{:.3f})".format(a.share, *a.interval), _bar(a.share)) for a in shown]
    lost = f"{counted(found.unsettled, 'start')} did not settle within the budget."
    listing = _listing(found, shown, ("period", "share", ""), cells)
    return joined([listing, note(lost) if found.unsettled else ""])


@display.register
def grouped_attractors(found: GroupedAttractors) -> Html:
    # Solvers hold the states of what they found. Algebra counts basins, but has to seek a state.
    is_held = all(kind.basin_size is None for kind in found.kinds)
    if is_held and (found.count <= ROWS or len(found.kinds) == 1):
        shown = found[:ROWS]
        return _listing(found, shown, ("states",), [()] * len(shown))
    kinds = found.kinds[:ROWS]
    rows = ([spell_count(number) for number in kind] for kind in kinds)
    left_out = more(found.count - sum(kind.number for kind in kinds))
    return card(title_of(found), table(rows, ["number", "size", "period", "basin"]), left_out)


def _bar(share: float) -> Html:
    look = f"width: {12 * share:.2f}em; min-width: 1px; height: 1em; background-color: {BLUE}"
    return tag("div", style=look)


def _listing(
    found: Attractors, shown: list[Attractor], header: Sequence[str], cells: Sequence[Sequence[str]]
) -> Html:
    """Return a row for each attractor: its first state, its size, and then its `cells`."""
    if not shown:
        return card(title_of(found))
    net = found.network
    rows = (
        [code(format_state(net, a.state)), spell_count(a.size), *rest]
        for a, rest in zip(shown, cells, strict=True)
    )
    is_grid = len(net.parts.wiring.shape) > 1
    order = (
        "Cells go row by row." if is_grid else f"The nodes are {listed(net.nodes, len(net), 16)}."
    )
    listing = block(table(rows, ["first state", *header]))
    return card(title_of(found), listing, more(found.count - ROWS), note(order))


@display.register
def state_set(found: StateSet) -> Html:
    rows = block(state_table(found.network, np.array(found[:ROWS]))) if found.count else ""
    return card(title_of(found), rows, more(found.count - ROWS))


@display.register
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


@display.register
def cycle_time(found: CycleTime) -> Html:
    circuit = " → ".join(names_of([*found.circuit[:ROWS]])) or None
    circuit = circuit and f"{circuit} → {'…' if len(found.circuit) > ROWS else found.circuit[0]}"
    return card(
        f"Cycle time {found.value:g}", facts(("circuit", circuit), ("rates", brief(found.rates)))
    )


@display.register
def stability(found: Stability) -> Html:
    return card(title_of(found), block(figure(lambda: spectrum(found))))
