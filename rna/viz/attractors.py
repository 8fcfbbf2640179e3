"""Basins of attraction: every state on its way to a cycle, or just how many there are."""

from __future__ import annotations

import math
from typing import Any

import networkx as nx
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.lines import Line2D

from rna import dynamics
from rna._base.arrays import Array
from rna._base.errors import NetworkError
from rna._base.limits import MAX_DRAWN_STATES, describe_count, require_count
from rna.dynamics.results import format_state
from rna.dynamics.spaces import alphabets_of, count_states, is_within
from rna.network import Network, require_network
from rna.schedules import Schedule, as_schedule, synchronous
from rna.viz import canvas
from rna.viz.palettes import BLUE, CATEGORIES, GREY, category
from rna.viz.text import counted, elided, printable

_DRAWN_BASINS = 200


def basins(
    net: Any, schedule: Schedule | str | None = None, *, ax: Axes | None = None, legend: bool = True
) -> Axes:
    """Draw each basin as a clockwise cycle, with the trees of states that flow inwards to it.

    `net` is a network or the result of `attractors`. With too many states or basins to draw one
    by one, this gives `basin_sizes` instead.

    >>> from rna import models
    >>> basins(models.budding_yeast()).get_legend().get_texts()[0].get_text()
    '00001000100: 1,764 states'
    """
    found = net if hasattr(net, "network") and hasattr(net, "count") else None
    net = net if found is None else found.network
    require_network(net)
    schedule = as_schedule(schedule or getattr(found, "schedule", synchronous), net.nodes)
    if schedule.is_random:
        raise NetworkError(
            f"Under the {schedule} schedule a state has no one basin. Use a deterministic one."
        )
    if is_within(count_states(net, alphabets_of(net)), MAX_DRAWN_STATES):
        graph = dynamics.state_graph(net, schedule)
        parts = sorted(nx.weakly_connected_components(graph), key=len, reverse=True)
        if len(parts) <= _DRAWN_BASINS:
            return _field(net, graph, parts, ax, legend)
    return basin_sizes(dynamics.attractors(net, schedule) if found is None else found, ax=ax)


def _field(net: Network, graph: Any, parts: list[Any], ax: Axes | None, legend: bool) -> Axes:
    order = {state: place for place, state in enumerate(graph)}
    cycles = [_cycle(graph, next(iter(part)), order) for part in parts]
    # Areas follow the sizes, except that the smallest basins stay visible.
    radii = np.maximum(np.array([len(part) / len(parts[0]) for part in parts]) ** 0.4, 0.09)
    centres = _shelved(radii)
    low, high = (centres - radii[:, None]).min(axis=0), (centres + radii[:, None]).max(axis=0)
    listed = cycles[: len(CATEGORIES)]
    words = [_caption(net, cycle, len(part)) for cycle, part in zip(listed, parts, strict=False)]
    width, height = (high - low) * min(5.6 / (high - low)[0], 4.2 / (high - low)[1])
    key = legend * (0.07 * max(map(len, words)) + 0.7)
    ax = canvas.axes(ax, width + key, max(height, legend * (0.22 * len(words) + 0.3)))
    ink, dot = canvas.ink_and_paper(ax)[0], float(np.clip(1500 / len(graph), 1.2, 22))
    for index, (cycle, centre, radius) in enumerate(zip(cycles, centres, radii, strict=True)):
        places = _radial(graph, cycle)
        colour = category(index) if index < len(listed) else GREY
        ends = np.array([(places[state], places[next(iter(graph[state]))]) for state in places])
        arcs: Any = centre + 0.92 * radius * _spirals(ends, len(cycle))
        ring, thin = arcs[: len(cycle)], float(np.clip(dot / 12, 0.3, 0.9))
        ax.add_collection(LineCollection(arcs, colors=colour, linewidths=thin, alpha=0.55))
        ax.scatter(arcs[:, 0, 0], arcs[:, 0, 1], s=dot, color=colour, linewidths=0)
        size = min(math.sqrt(dot) + 2, 60 * radius / len(cycle) + 1)
        look: Any = {"color": ink, "lw": 0.8, "mfc": colour, "mew": min(size / 5, 0.8), "ms": size}
        ax.plot(*ring.reshape(-1, 2).T, "o-", markevery=ring.shape[1], **look)
    ax.set(aspect="equal", xlim=(low[0], high[0]), ylim=(low[1], high[1]))
    ax.set_axis_off()
    if legend:
        words += [f"{len(cycles) - len(listed):,} more"] * (len(cycles) > len(listed))
        hues = [*map(category, range(len(listed))), GREY][: len(words)]
        canvas.legend(ax, [Line2D([], [], ls="", marker="o", color=c) for c in hues], words)
    return ax


def _caption(net: Network, cycle: list[Any], size: int) -> str:
    state = printable(elided(format_state(net.ring, net.ring.from_elements(cycle[0])), 24))
    return f"{state}: {counted(size, 'state')}" + f", period {len(cycle)}" * (len(cycle) > 1)


def _cycle(graph: Any, start: Any, order: dict[Any, int]) -> list[Any]:
    """Return the cycle that a state leads to, from its first state."""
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


def basin_sizes(found: Any, *, most: int = 12, ax: Axes | None = None) -> Axes:
    """Draw a bar for each of the largest basins among some attractors, with its count of states."""
    if not hasattr(found, "network") or not hasattr(found, "count"):
        raise NetworkError(f"Expected the result of rna.attractors, not {found!r:.60}.")
    shown = found[: require_count(most, "most", 1)]
    sizes = [getattr(attractor, "basin_size", None) for attractor in shown]
    if not sizes or None in sizes:
        raise NetworkError(
            f"A search by {found.method} does not count basins. Enumerate a smaller network."
        )
    counts: Any = sizes
    ring, largest = found.network.ring, max(counts)
    flat = (attractor.state.reshape(-1, *ring.element_shape) for attractor in shown)
    words = [printable(elided(format_state(ring, state), 32)) for state in flat]
    ax = canvas.axes(ax, 4.2 + 0.08 * max(map(len, words)), 0.26 * len(shown) + 0.7)
    bars = ax.barh(range(len(shown)), [size / largest for size in counts], 0.72, color=BLUE)
    periods = (f", period {a.period:,}" if (a.period or 1) > 1 else "" for a in shown)
    notes = [describe_count(size) + period for size, period in zip(counts, periods, strict=True)]
    ax.bar_label(bars, notes, padding=3, fontsize=9)
    ax.set_yticks(range(len(shown)), words, family="monospace", size=9, **canvas.LITERAL)
    rest = f" ({len(shown)} of {describe_count(found.count)})" * (found.count > len(shown))
    ax.set(xticks=[], xlim=(0, 1 + 0.035 * max(map(len, notes))), ylim=(len(shown) - 0.5, -0.5))
    ax.set_xlabel(f"states in the basin{rest}")
    ax.spines[["top", "right", "bottom"]].set_visible(False)
    return ax
