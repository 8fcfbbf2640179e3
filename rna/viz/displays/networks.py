"""Displays of networks and of their parts."""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib.axes import Axes

import rings
from rings.display import ring_latex
from rings.markup import Html, beside, block, card, facts, joined, math, note, table
from rna._base.errors import RNAError
from rna._base.wording import counted
from rna.activations import Activation, Expression, Split, Table
from rna.engine.stencil import Stencil, tap_weights
from rna.formula import scalar_function
from rna.learning import Multilayer
from rna.network import Network, Settled
from rna.network.infinite import Configuration, History, InfiniteLattice, InfiniteNetwork
from rna.network.infinite.lattice import SettledPattern
from rna.schedules import Schedule
from rna.viz import canvas
from rna.viz.digraph import draw
from rna.viz.displays.pieces import (
    DRAWN_CELLS,
    ROWS,
    brief,
    display,
    figure,
    is_drawable,
    listed,
    more,
    title_of,
    value_text,
)
from rna.viz.equations import Equations
from rna.viz.formulas import aligned, definition_latex, is_short
from rna.viz.palettes import BLUE
from rna.viz.runs import boxed, cells_on, space_time
from rna.viz.text import elided

_TURNS = {
    "synchronous": "Every node updates at once.",
    "sequential": "The nodes update one after another.",
    "blocks": "The blocks take turns, and the nodes of a block update together.",
    "block_parallel": "Substep t updates node t mod its length of every list together.",
    "random_order": "A step is a freshly shuffled sweep through the nodes.",
    "asynchronous": "A step updates one node, drawn at random.",
}


@display.register
def network(net: Network) -> Html:
    return card(type(net).__name__, _triple(net), picture_and_equations(net))


def picture_and_equations(net: Network) -> Html:
    wiring = net.parts.wiring
    equations = Equations(net, ROWS if len(net) <= 2 * ROWS else 5, 9)
    picture = Html()
    if isinstance(wiring, Stencil) and (len(wiring.shape) > 1 or len(net) > ROWS):
        picture = _neighbourhood(net)
    elif is_drawable(net):
        picture = figure(lambda: draw(net))
    formulas = block(math(equations.latex)) if equations.lines else Html()
    is_uniform = net.parts.activations.is_uniform and net.parts.bias.is_uniform
    if equations.is_by_site and not is_uniform:
        formulas = joined([formulas, note("Biases and activations are those of the first site.")])
    return beside(picture, formulas)


def _triple(net: Network) -> Html:
    parts, wiring = net.parts, net.parts.wiring
    digraph = f"{counted(len(net), 'node')}, {counted(net.arc_count, 'arc')}"
    if isinstance(wiring, Stencil):
        edges = " and ".join(dict.fromkeys(wiring.edges))
        digraph += f"; a lattice of {' × '.join(map(str, wiring.shape))} with {edges} edges"
    if isinstance(net, Multilayer):
        sizes = np.bincount(net.levels)
        digraph += f"; layers of {listed(sizes[:ROWS].tolist(), len(sizes), ROWS)}"
    kinds, alphabets = parts.activations.distinct, parts.alphabets.distinct
    activations = [_activation_name(f) for f in kinds[:4]]
    activations += [f"… ({len(kinds):,} in all)"] * (len(kinds) > 4)
    if len(kinds) > 4 and any(isinstance(f, Expression) and f.name is None for f in kinds[:4]):
        activations = [f"{len(kinds):,} different ones"]

    def nodes(places: Any) -> str | None:
        return listed((net.nodes[place] for place in places), len(places)) if places else None

    letters = (value_text(net.ring, a) for a in alphabets[0]) if len(alphabets) == 1 else None
    return facts(
        ("ring", math(ring_latex(net.ring))),
        ("digraph", digraph),
        ("activations", "; ".join(activations) or None),
        ("alphabet", letters and listed(letters, len(alphabets[0]))),
        ("inputs", nodes(parts.inputs)),
        ("outputs", nodes(parts.outputs)),
        ("read-out", parts.readout),
    )


def _activation_name(f: Activation) -> str:
    is_long = isinstance(f, Expression) and f.name is None and not is_short(f.formula)
    return "a long formula" if is_long else elided(str(f), 60)


def _neighbourhood(net: Network) -> Html:
    """Return the weight with which a site reads each neighbour, laid out as they lie."""
    stencil = net.parts.wiring
    assert isinstance(stencil, Stencil)
    weights, axes = tap_weights(stencil, net.parts.weights), len(stencil.extent)
    if weights is None or stencil.channels > 1 or axes > 2 or not 0 < len(stencil.taps) <= 81:
        return Html()
    if (reach := int(np.abs(stencil.offsets).max())) > 4:
        return Html()
    steps = range(-reach, reach + 1)
    cells: dict[tuple[int, ...], Any] = {}
    for tap, weight in zip(stencil.taps, net.ring.to_elements(weights.values), strict=True):
        at = (0, *tap.offset)[-2:]
        cells[at] = net.ring.add(cells[at], weight) if at in cells else weight

    def row(i: int) -> list[str]:
        texts = [value_text(net.ring, cells[i, j]) if (i, j) in cells else "" for j in steps]
        return [index("i", i) if axes == 2 else "weight", *texts]

    def index(letter: str, step: int) -> str:
        return f"{letter}{step:+}" if step else letter

    header = ["", *(index("ij"[axes - 1], step) for step in steps)]
    return table(map(row, steps if axes == 2 else [0]), header, keyed=True)


@display.register
def activation(f: Activation) -> Html:
    formula = math(f"{'f' if isinstance(f, Table) else 'f(x)'} = {definition_latex(f)}")
    inner = f.inner if isinstance(f, Split) else f
    # A user's own callable is never run, since it may take any time.
    values = (
        _real_values(inner) if isinstance(inner, Expression) and is_short(inner.formula) else None
    )
    return card(
        _activation_name(f), beside(formula, values is not None and figure(lambda: _graph(values)))
    )


_XS = np.linspace(-4, 4, 401)


def _real_values(f: Expression) -> Any:
    """Return f on the real line, with gaps where it jumps; or None if it has no meaning there."""
    try:
        function = scalar_function(f.formula, rings.Reals(), True)
        with np.errstate(all="ignore"):
            ys = np.array([function(x) for x in _XS.tolist()], float)
    except (RNAError, ValueError, ArithmeticError):
        return None
    ys[~(np.abs(ys) < 1e100)] = np.nan
    rises = np.abs(np.diff(ys, prepend=ys[0]))
    jumps = rises > 8 * np.fmax(np.roll(rises, 1), np.roll(rises, -1)) + 1e-9
    return np.where(jumps, np.nan, ys) if np.isfinite(ys).any() else None


def _graph(ys: Any) -> Axes:
    ax = canvas.axes(None, 2.7, 1.7)
    ax.plot(_XS, ys, color=BLUE, lw=2)
    ax.axhline(0, color="grey", lw=0.5, zorder=0)
    ax.axvline(0, color="grey", lw=0.5, zorder=0)
    ax.tick_params(labelsize=8)
    canvas.open_frame(ax)
    return ax


@display.register
def schedule(turns: Schedule) -> Html:
    rows = [(i + 1, listed(group, len(group), 20)) for i, group in enumerate(turns.groups[:ROWS])]
    groups = table(rows, keyed=True) if rows else ""
    return card(turns.kind, block(_TURNS[turns.kind]), groups, more(len(turns.groups) - ROWS))


@display.register
def infinite_lattice(plane: InfiniteLattice) -> Html:
    site = plane.unit
    equations = block(math(Equations(site, 5, 9).latex))
    return card(title_of(plane), beside(_neighbourhood(site), equations))


@display.register
def infinite_network(net: InfiniteNetwork) -> Html:
    right = r"\sum_{u \to v} w_{uv}\,y_u + b_v"
    lines = [rf"y_v &:= f{'' if net.activation else '_v'}\Big({right}\Big)"]
    lines += [f"f(x) &= {definition_latex(net.activation)}"] if net.activation else []
    return card(title_of(net), block(math(aligned(lines))))


def cells(state: Configuration) -> Html:
    """Return a picture of a configuration, unless its box is empty or vast."""
    if not 0 < np.prod(state.shape, dtype=float) <= DRAWN_CELLS:
        return Html()
    frames = boxed(state.ring, np.asarray(state)[None], state.origin)
    return block(figure(lambda: cells_on(frames, None, True)[0]))


@display.register
def configuration(state: Configuration) -> Html:
    return card(title_of(state), cells(state))


@display.register
def history(states: History) -> Html:
    first, last = states[0], states[-1]
    if len(first.lengths) == 1 and len(states) <= 1000:
        ends = [end for s in states if len(s) for end in (s.origin[0], s.origin[0] + s.shape[0])]
        if ends and len(states) * (max(ends) - min(ends)) <= DRAWN_CELLS:
            return card(title_of(states), block(figure(lambda: space_time(first, states))))
    return card(
        title_of(states), note("The first and the last:"), beside(cells(first), cells(last))
    )


@display.register
def settled(end: Settled) -> Html:
    times = ("transient", brief(end.transient)), ("period", brief(end.period))
    shift = ("shift", end.shift if isinstance(end, SettledPattern) else None)
    if isinstance(end.state, Configuration):
        return card("Settled", facts(*times, shift), configuration(end.state))
    return card("Settled", facts(*times, ("state", brief(end.state))))
