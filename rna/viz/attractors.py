"""Basins of attraction: every state on its way to a cycle, or just how many there are."""

from __future__ import annotations

import math
from contextlib import suppress
from decimal import Decimal
from itertools import repeat
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.lines import Line2D

from rna import dynamics
from rna._base.arrays import Array
from rna._base.errors import NetworkError, NotLinearError, TooLargeError
from rna._base.limits import MAX_DRAWN_STATES, require_count
from rna._base.wording import counted
from rna.dynamics import Attractors, SampledAttractors
from rna.dynamics.results import format_state
from rna.dynamics.spaces import alphabets_of, count_states, is_within
from rna.network import Network, require_network
from rna.schedules import Schedule, as_schedule
from rna.viz import canvas
from rna.viz.palettes import BLUE, CATEGORIES, GREY, category
from rna.viz.text import printable

_DRAWN_BASINS, _NAMED_STATES = 200, 16
_SAMPLE = "For their shares, plot basin_sizes(rna.sample_attractors(net))."


def basins(
    net: Network | Attractors,
    schedule: Schedule | str | None = None,
    *,
    ax: Axes | None = None,
    legend: bool = True,
) -> Axes:
    """Draw each basin as a clockwise cycle, with the trees of states that flow inwards to it.

    `net` is a network or the result of `attractors`. With too many states or basins to draw one
    by one, this gives `basin_sizes` instead.

    >>> from rna import models
    >>> basins(models.budding_yeast()).get_legend().get_texts()[0].get_text()
    '00001000100: 1,764 states'
    """
    found = net if isinstance(net, Attractors) else None
    net = net.network if isinstance(net, Attractors) else net
    require_network(net)
    schedule = as_schedule(schedule or (None if found is None else found.schedule), net.nodes)
    if schedule.is_random:
        raise NetworkError(
            f"Under the {schedule} schedule a state has no one basin. Use a deterministic one."
        )
    if is_within(count_states(net, alphabets_of(net)), MAX_DRAWN_STATES):
        import networkx as nx

        graph = dynamics.state_graph(net, schedule)
        parts = sorted(nx.weakly_connected_components(graph), key=len, reverse=True)
        if len(parts) <= _DRAWN_BASINS:
            return _field(net, graph, parts, ax, legend)
    if found is None or found.schedule != schedule:
        found = _counted(net, schedule)
    return basin_sizes(found, ax=ax)


def _counted(net: Network, schedule: Schedule) -> Attractors:
    """Return the attractors with their basins, sparing a search by solvers, which count none."""
    for method in ("algebra", "enumeration"):
        with suppress(NotLinearError, TooLargeError):
            return dynamics.attractors(net, schedule, method=method)
    raise TooLargeError(f"The network has too many states to count its basins. {_SAMPLE}")


def _field(net: Network, graph: Any, parts: list[Any], ax: Axes | None, legend: bool) -> Axes:
    order = {state: place for place, state in enumerate(graph)}
    cycles = [_cycle(graph, next(iter(part)), order) for part in parts]
    # Areas follow the sizes, except that the smallest basins stay visible.
    radii = np.maximum(np.array([len(part) / len(parts[0]) for part in parts]) ** 0.4, 0.09)
    centres = _shelved(radii)
    low, high = (centres - radii[:, None]).min(axis=0), (centres + radii[:, None]).max(axis=0)
    listed = cycles[: len(CATEGORIES)]
    words = [_caption(net, cycle, len(part)) for cycle, part in zip(listed, parts, strict=False)]
    is_small = len(graph) <= _NAMED_STATES
    low, high = low - 0.15 * is_small, high + 0.15 * is_small
    ax = canvas.axes(ax, *(high - low) * ((7, 4.6) / (high - low)).min())
    named: list[tuple[str, Array, str]] = []
    ink, dot = canvas.ink_and_paper(ax)[0], float(np.clip(1500 / len(graph), 1.2, 22))
    for index, (cycle, centre, radius) in enumerate(zip(cycles, centres, radii, strict=True)):
        places = _radial(graph, cycle)
        colour = category(index) if index < len(listed) else GREY
        ends = np.array([(places[state], places[next(iter(graph[state]))]) for state in places])
        arcs: Any = centre + 0.92 * radius * _spirals(ends, len(cycle))
        ring, thin = arcs[: len(cycle)], float(np.clip(dot / 4, 0.35, 0.9))
        ax.add_collection(LineCollection(arcs, colors=colour, linewidths=thin, alpha=0.55))
        ax.scatter(arcs[:, 0, 0], arcs[:, 0, 1], s=dot, color=colour, linewidths=0)
        size = min(math.sqrt(dot) + 2, 60 * radius / len(cycle) + 1)
        look: Any = {"color": ink, "lw": 0.8, "mfc": colour, "mew": min(size / 5, 0.8), "ms": size}
        ax.plot(*ring.reshape(-1, 2).T, "o-", markevery=ring.shape[1], **look)
        if is_small:
            named += zip((_spelled(net, state, 16) for state in places), arcs, repeat(colour))
    if is_small:
        _name_states(ax, named, 72 * (canvas.inches(ax) / (high - low)).min())
    ax.set(aspect="equal", xlim=(low[0], high[0]), ylim=(low[1], high[1]))
    ax.set_axis_off()
    if legend:
        words += [f"{len(cycles) - len(listed):,} more"] * (len(cycles) > len(listed))
        hues = [*map(category, range(len(listed))), GREY][: len(words)]
        canvas.legend(ax, [Line2D([], [], ls="", marker="o", color=c) for c in hues], words)
    return ax


def _name_states(ax: Axes, named: list[tuple[str, Array, str]], scale: float) -> None:
    """Write each state where its arc starts, and put an arrow on the arc, if all have room."""
    places = scale * np.array([arc[0] for _, arc, _ in named])
    halves = np.array([canvas.half_size(name, 8) for name, _, _ in named]) + 1
    if (np.abs(places[:, None] - places) < halves[:, None] + halves).all(axis=2).sum() > len(named):
        return
    paper = canvas.ink_and_paper(ax)[1]
    for name, arc, colour in named:
        head = {"arrowstyle": "-|>,head_length=0.6,head_width=0.25", "color": colour, "lw": 0}
        is_fixed = np.allclose(arc[0], arc[10])
        box = {"boxstyle": "round,pad=0.25", "fc": paper, "ec": colour, "lw": 0.8 + 1.2 * is_fixed}
        x, y = arc[0]
        ax.text(x, y, name, size=8, ha="center", va="center", bbox=box, **canvas.LITERAL)
        if not is_fixed:
            ax.annotate("", arc[11], arc[10], arrowprops=head, zorder=2, in_layout=False)


def _spelled(net: Network, state: Any, most: int) -> str:
    """Return a state, given as elements, by its start."""
    text = format_state(net, net.ring.from_elements(state))
    return printable(text if len(text) <= most else f"{text[: most - 1]}…")


def _caption(net: Network, cycle: list[Any], size: int) -> str:
    period = f", period {len(cycle)}" * (len(cycle) > 1)
    return f"{_spelled(net, cycle[0], 24)}: {counted(size, 'state')}{period}"


def _cycle(graph: Any, start: Any, order: dict[Any, int]) -> list[Any]:
    """Return the cycle that a state leads to, from its first state."""
    import networkx as nx

    cycle = [state for state, _ in nx.find_cycle(graph, start)]
    first = cycle.index(min(cycle, key=order.__getitem__))
    return cycle[first:] + cycle[:first]


def _radial(graph: Any, cycle: list[Any]) -> dict[Any, tuple[float, float]]:
    """Return each state's radius and angle, with each tree in a wedge as wide as it has leaves."""
    states, depths, children = list(cycle), dict.fromkeys(cycle, 0), {}
    for state in states:
        children[state] = [before for before in graph.pred[state] if before not in depths]
        depths.update(dict.fromkeys(children[state], depths[state] + 1))
        states += children[state]
    leaves: dict[Any, int] = {}
    for state in reversed(states):
        leaves[state] = sum(leaves[child] for child in children[state]) or 1
    # Each state of the cycle gets some width, however small its tree.
    spare = sum(leaves[state] for state in cycle) / len(cycle) / 2
    spans = np.array([leaves[state] + spare for state in cycle])
    edges = math.tau * np.cumsum([0, *spans]) / spans.sum()
    wedges = {state: (edges[i], edges[i + 1] - edges[i]) for i, state in enumerate(cycle)}
    deepest = depths[states[-1]]
    inner = 0 if len(cycle) == 1 else 0.8 if not deepest else min(0.15 + len(cycle) / 60, 0.6)
    # A cycle that is much of its basin needs much of the room.
    inner = inner and max(inner, 0.75 * len(cycle) / len(states))
    places = {}
    for state in states:
        start, span = wedges[state]
        reach = inner + (1 - inner) * (depths[state] / max(deepest, 1)) ** 0.75
        places[state] = reach, start + span / 2
        for child in children[state]:
            wedges[child] = start, span * leaves[child] / leaves[state]
            start += wedges[child][1]
    return places


def _spirals(ends: Array, period: int) -> Array:
    """Join places by (arc, end, polar) with curves that go around the centre, so that none cross.

    The first arcs are the cycle's, which runs clockwise.
    """
    radii, angles = ends[..., 0], ends[..., 1].copy()
    angles[period - 1, 1] += math.tau
    angles[:, 1] = np.where(radii[:, 1] > 0, angles[:, 1], angles[:, 0])
    along = np.linspace(0, 1, 20)
    reach, turn = (a[:, :1] + np.diff(a) * along for a in (radii, angles))
    return np.stack([reach * np.sin(turn), reach * np.cos(turn)], axis=-1)


def _shelved(radii: Array) -> Array:
    """Return the centres of discs, largest first, stacked in columns from left to right."""
    height = max(2 * radii[0], 1.6 * math.sqrt(float((radii**2).sum())))
    columns: list[list[float]] = [[]]
    for radius in radii.tolist():
        if 2 * (sum(columns[-1]) + radius) > height + 1e-9:
            columns.append([])
        columns[-1].append(radius)
    centres, left = [], 0.0
    for column in columns:
        tops = sum(column) - 2 * np.cumsum(column) + column
        centres += [(left + column[0], y) for y in tops.tolist()]
        left += 2 * column[0]
    return np.array(centres)


def basin_sizes(found: Attractors, *, most: int = 12, ax: Axes | None = None) -> Axes:
    """Draw a bar for each of the largest basins, with its count of states.

    For sampled attractors, it is the share of the starts, with its confidence interval.
    """
    if not isinstance(found, Attractors):
        raise NetworkError(f"Expected the result of rna.attractors, not {found!r:.60}.")
    net, shown = found.network, found[: require_count(most, "most", 1)]
    is_sampled = isinstance(found, SampledAttractors)
    sizes = [a.share if is_sampled else a.basin_size for a in shown]
    if not sizes:
        raise NetworkError("No attractor was found, so there is no basin to draw.")
    if None in sizes:
        raise NetworkError(f"A search by {found.method} does not count basins. {_SAMPLE}")
    words = [_spelled(net, net.ring.to_elements(a.state)[:33], 32) for a in shown]
    notes = [
        (f"{size:.1%}" if is_sampled else _brief(size))
        + f", period {_brief(a.period or 1)}" * ((a.period or 1) > 1)
        for size, a in zip(sizes, shown, strict=True)
    ]
    # Bars get three inches, and their notes what they need beyond.
    beyond = max(canvas.half_size(note, 9)[0] for note in notes) / 36 + 0.15
    ax = canvas.axes(ax, 3.3 + beyond + 0.076 * max(map(len, words)), 0.26 * len(shown) + 0.7)
    lengths = np.array([size / max(sizes) for size in sizes])
    ends = np.array([a.interval for a in shown]).T / max(sizes) if is_sampled else lengths
    spread: Any = {"xerr": np.abs(ends - lengths), "ecolor": GREY} if is_sampled else {}
    bars = ax.barh(range(len(shown)), lengths, 0.72, color=BLUE, **spread)
    ax.bar_label(bars, notes, padding=3, fontsize=9)
    ax.set_yticks(range(len(shown)), words, family="monospace", size=9, **canvas.LITERAL)
    ax.set(xticks=[], xlim=(0, ends.max() * (1 + beyond / 3)), ylim=(len(shown) - 0.5, -0.5))
    rest = f" ({len(shown)} of {_brief(found.count)})" * (found.count > len(shown))
    ax.set_xlabel(f"{'share of the starts' if is_sampled else 'states in the basin'}{rest}")
    ax.spines[["top", "right", "bottom"]].set_visible(False)
    return ax


def _brief(count: int) -> str:
    return f"{count:,}" if count < 10**12 else f"{Decimal(count):.2e}"
