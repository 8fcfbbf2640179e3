"""Displays of what the classical models give."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from rings.markup import Html, beside, block, card, code, facts, note, table
from rna.io.patterns import Pattern
from rna.models.boltzmann_learning import Learnt
from rna.models.gas_states import Flow
from rna.models.optimisation import Cut, IndependentSet
from rna.models.state_machines import StateMachine
from rna.models.turing import Tape
from rna.network import Network
from rna.viz import canvas
from rna.viz.displays.learning import progress
from rna.viz.displays.networks import cells
from rna.viz.displays.pieces import (
    DRAWN_CELLS,
    ROWS,
    brief,
    display,
    figure,
    listed,
    more,
    title_of,
)
from rna.viz.palettes import BLUE
from rna.viz.runs import snapshot
from rna.viz.statistics import histogram
from rna.viz.text import elided


@display.register
def state_machine(machine: StateMachine) -> Html:
    def word(values: Sequence[Any]) -> Html:
        return code(" ".join(map(str, values[:24])) + " …" * (len(values) > 24))

    symbols = machine.symbols[:8]
    rows = (
        [word(s), word(machine.outputs[s]), *(word(machine.transitions[s, a]) for a in symbols)]
        for s in machine.states[:ROWS]
    )
    listing = table(rows, ["state", "output", *(f"on {' '.join(map(str, a))}" for a in symbols)])
    return card(title_of(machine), block(listing), more(len(machine.states) - ROWS))


@display.register
def tape(found: Tape) -> Html:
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


@display.register
def flow(found: Flow) -> Html:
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


@display.register
def cut(found: Cut) -> Html:
    best = found.sides[np.argmax(found.cuts)]
    sides = (np.flatnonzero(best == side) for side in (0, 1))
    rows = [listed((found.nodes[v] for v in places), len(places)) for places in sides]
    spread = figure(lambda: histogram(found.cuts, "weight of the cut", "restarts"))
    return card(title_of(found), beside(facts(("side 0", rows[0]), ("side 1", rows[1])), spread))


@display.register
def independent_set(found: IndependentSet) -> Html:
    members = found.members
    summary = facts(
        ("members", listed((v for v in found.nodes if v in members), len(members))),
        ("weight", brief(found.weight)),
    )
    spread = figure(lambda: histogram(found.weights[found.feasible], "weight", "restarts"))
    return card(title_of(found), beside(summary, spread))


@display.register
def learnt(run: Learnt) -> Html:
    return card(title_of(run), block(progress(run)))


@display.register
def pattern(found: Pattern) -> Html:
    net, state = found.network, found.state
    picture = Html()
    if not isinstance(net, Network):
        picture = cells(state)
    elif len(net) <= DRAWN_CELLS:
        picture = block(figure(lambda: snapshot(net, state)))
    return card(title_of(found), picture, *(note(elided(line, 200)) for line in found.comments[:4]))
