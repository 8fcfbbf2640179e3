"""The labelled digraph, on Matplotlib axes."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import PathCollection, PolyCollection
from matplotlib.colors import to_rgba
from matplotlib.lines import Line2D
from matplotlib.path import Path
from matplotlib.text import Text

from rings import Ring
from rna._base.arrays import Array
from rna.engine.stencil import Stencil
from rna.network import Network
from rna.viz import canvas
from rna.viz.layouts import Layout, positions
from rna.viz.palettes import ORANGE, is_ordered, magnitudes
from rna.viz.scene import LABEL_SIZE, NAME_SIZE, PAGE, Scene
from rna.viz.sketch import ArcLabels, Sketch, arcs_between, one_state, palette_of, sketch_of
from rna.viz.text import label

Paths = Iterable[Sequence[Hashable]]

# Lighter than the blue of states, so that thin lines show on a dark background too.
NEGATIVE = "#2F8FD0"
_MISSING, _DASHED = "#B0359A", (0, (2.2, 1.6))
_QUARTERS: Any = [Path.arc(start, start + 90, n=1).vertices for start in (0, 90, 180, 270)]
_CUBIC = np.array([Path.MOVETO, *[Path.CURVE4] * 3])
_VALUED_NODES = 30
# A fainter line is lost in an image's eight bits.
_FAINTEST = 0.025


def draw(
    net: Network,
    state: Any = None,
    *,
    ax: Axes | None = None,
    layout: Layout = None,
    names: bool | None = None,
    labels: ArcLabels = None,
    highlight: Paths = (),
    missing: Paths = (),
    legend: bool = True,
) -> Axes:
    """Draw the digraph, with each arc's weight, and each node coloured by its value in `state`.

    Inputs are square, named outputs have a heavy rim, and negative arcs are blue.

    - `layout` is "layers", "spring", "circle", "grid", or a mapping from nodes to points.
    - `names` and `labels` turn the text of nodes and of arcs on or off; by default it appears
      while there is room. `labels` may also map arcs to any text.
    - `highlight` lights up some paths, each a list of nodes, and `missing` dashes others.

    >>> import networkx as nx
    >>> graph = nx.DiGraph([("a", "b", {"weight": 2}), ("b", "a", {"weight": 3})])
    >>> sorted(text.get_text() for text in draw(Network("Z/5", graph, "x")).texts)
    ['2', '3', 'a', 'b']
    """
    sketch = sketch_of(net, names, labels)
    states = None if state is None else one_state(net, state)[None]
    lit, missed = _arcs_on(net, highlight, "highlight"), _arcs_on(net, missing, "missing")
    if labels is None and (marked := lit | missed).any():
        texts = zip(sketch.labels, marked.tolist(), strict=True)
        sketch = replace(sketch, labels=[text * is_marked for text, is_marked in texts])
    scene = Scene(sketch, positions(net, layout), longest_texts(sketch, states))
    drawing = Drawing(scene, ax, states, legend, lit, missed)
    if legend and missed.any() and states is None:
        styles: Any = [{"color": ORANGE}] * bool(lit.any()) + [{"color": _MISSING, "ls": _DASHED}]
        words = ["present"] * bool(lit.any()) + ["missing"]
        canvas.legend(drawing.ax, [Line2D([], [], lw=2.4, **style) for style in styles], words)
    return drawing.ax


def _arcs_on(net: Network, paths: Paths, role: str) -> Array:
    marked = np.zeros(net.arc_count, bool)
    for path in paths:
        for arc in pairwise(path) if isinstance(path, Sequence) and len(path) else [path]:
            marked[arcs_between(net, arc, role)] = True
    return marked


def node_texts(sketch: Sketch, state: Array | None) -> list[str]:
    """Return each node's name and, while there is room, its value underneath."""
    ring, names = sketch.network.ring, sketch.names
    if state is None or not any(names) or len(names) > _VALUED_NODES:
        return list(names)
    # Colour alone tells on from off.
    if sketch.network.listed_alphabets.distinct in (((0, 1),), ((1, 0),)) or ring.size == 2:
        return list(names)
    return [
        f"{name}\n{label(ring, a)}" for name, a in zip(names, ring.to_elements(state), strict=True)
    ]


def longest_texts(sketch: Sketch, states: Array | None) -> list[str]:
    """Return what each node needs room for, to show any of these states."""
    frames = [node_texts(sketch, state) for state in ([None] if states is None else states)]
    return [max(texts, key=len) for texts in zip(*frames, strict=True)]


def signs_and_strengths(net: Network) -> tuple[Array, Array]:
    """Return which arcs are negative, and each one's size as a share of the largest."""
    if not (isinstance(net.ring, Ring) and is_ordered(net.ring)):
        return np.zeros(net.arc_count, bool), np.full(net.arc_count, 0.5)
    weights = magnitudes(net.ring, net.weight_vector)
    sizes = np.abs(weights)
    varied = len(sizes) and sizes.min() < sizes.max()
    return weights < 0, sizes / sizes.max() if varied else np.full(len(sizes), 0.5)


class _Zoom(Artist):
    """Scales text and lines with the axes, so that what fits at one size fits at all."""

    zorder = -1

    def __init__(self) -> None:
        super().__init__()
        self.texts: list[tuple[Text, float]] = []
        self.strokes: list[tuple[Any, Any]] = []
        self.set_in_layout(False)

    def draw(self, renderer: Any) -> None:
        ax: Any = self.axes
        zoom = abs(ax.transData.get_matrix()[0, 0]) * 72 / ax.figure.dpi
        for text, size in self.texts:
            text.set_fontsize(max(size * zoom, 1))
        for collection, widths in self.strokes:
            collection.set_linewidth(widths * max(zoom, 0.5))


class Drawing:
    """A scene on axes. `show` colours it by one of the states that it was made for."""

    def __init__(
        self,
        scene: Scene,
        ax: Axes | None,
        states: Array | None = None,
        legend: bool = True,
        lit: Any = False,
        missed: Any = False,
    ) -> None:
        self.scene, self.states, net = scene, states, scene.sketch.network
        low, high = scene.bounds
        inches = (high - low) / 72 * (1.25 if (high - low).max() < 260 else 1)
        inches *= min(1, *(PAGE / 72 / inches))
        self.ax = ax = canvas.axes(ax, *(inches + 0.1))
        self.ink, self.paper = canvas.ink_and_paper(ax)
        ax.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]), aspect="equal")
        ax.set_axis_off()
        self.zoom = _Zoom()
        ax.add_artist(self.zoom)
        self._draw_arcs(*(np.broadcast_to(marks, net.arc_count) for marks in (lit, missed)))
        self._draw_nodes()
        if states is not None:
            self.palette = palette_of(net, states)
            self.show(-1)
            if legend:
                self.palette.explain(ax)

    def _add(self, collection: Any, widths: Any, zorder: float) -> Any:
        collection.set(linewidth=widths, zorder=zorder, transform=self.ax.transData)
        self.zoom.strokes.append((collection, widths))
        collection.set(clip_on=False, in_layout=False)
        return self.ax.add_collection(collection, autolim=False)

    def _write(self, point: Array, text: str, size: float, **style: Any) -> Text:
        placed: Any = {"ha": "center", "va": "center_baseline", "in_layout": False, "zorder": 5}
        if "\n" in text:
            placed["va"] = "center"
        x, y = point.tolist()
        written = self.ax.text(x, y, text, size=size, **placed | canvas.LITERAL | style)
        self.zoom.texts.append((written, size))
        return written

    def _draw_arcs(self, lit: Array, missed: Array) -> None:
        scene = self.scene
        negative, strengths = signs_and_strengths(scene.sketch.network)
        negative &= scene.sketch.shows_weights
        marked = lit | missed
        negative &= marked | (not marked.any())
        colours = np.where(negative[:, None], to_rgba(NEGATIVE), to_rgba(self.ink))
        widths = np.full(len(colours), 0.9) if scene.labelled else 0.3 + 1.2 * strengths
        colours[:, 3] = np.maximum(
            (0.3 if marked.any() else 0.85) * arc_opacities(scene), _FAINTEST
        )
        widths[marked] = np.clip(24 / np.sqrt(max(marked.sum(), 1)), 0.9, 2.4)
        shafts = scene.shafts()
        # An arc on both kinds of path shows one colour between the dashes of the other.
        for chosen, hue, style, zorder in (
            (~marked, None, "solid", 1),
            (lit, ORANGE, "solid", 2),
            (missed, _MISSING, _DASHED, 2),
        ):
            lines = [Path(shaft, _CUBIC) for shaft in shafts[chosen]]
            heads = list(scene.heads[chosen])
            if len(lines):
                shades = hue or colours[chosen]
                look: Any = {"facecolors": "none", "edgecolors": shades, "linestyles": style}
                curves = PathCollection(lines, gid="arcs", **look)
                self._add(curves, widths[chosen], zorder)
                tips = PolyCollection(heads, facecolors=shades, edgecolors=shades, gid="heads")
                self._add(tips, 1.2 * (zorder - 1), zorder)
        box = {"boxstyle": "round,pad=0.12", "facecolor": self.paper, "linewidth": 0}
        for arc, point in zip(scene.labelled, scene.label_centres[scene.labelled], strict=True):
            colour = NEGATIVE if negative[arc] else self.ink
            self._write(point, scene.sketch.labels[arc], LABEL_SIZE, color=colour, bbox=box)

    def _draw_nodes(self) -> None:
        scene, parts = self.scene, self.scene.sketch.network.parts
        boxes = zip(scene.centres, scene.halves, scene.radii, strict=True)
        outlines = [_rounded_box(*box) for box in boxes]
        rims = np.full(len(outlines), 1.0 if scene.is_named else 0.6)
        rims[list(parts.outputs or ())] *= 2.2
        self._add(PathCollection(outlines, facecolors=[self.paper], edgecolors="none"), 0, 3)
        nodes = PathCollection(outlines, facecolors="none", edgecolors=self.ink, gid="nodes")
        self.nodes = self._add(nodes, rims, 4)
        texts = node_texts(scene.sketch, None if self.states is None else self.states[-1])
        named = zip(scene.centres, texts, strict=True) if scene.is_named else ()
        self.names = [self._write(point, text, NAME_SIZE, color=self.ink) for point, text in named]

    def show(self, time: int) -> None:
        assert self.states is not None
        state = self.states[time]
        colours = self.palette.colours(state)
        self.nodes.set_facecolor(colours)
        texts = node_texts(self.scene.sketch, state)
        for name, text, colour in zip(self.names, texts, colours, strict=False):
            contrasting = "black" if canvas.luminance(colour[:3]) > 0.5 else "white"
            name.set(text=text, color=contrasting if colour[3] > 0.8 else self.ink)


def arc_opacities(scene: Scene) -> Array:
    """Return an opacity for each arc, so that a crowd is no solid blot and a lone arc shows."""
    (low, high), lines = scene.bounds, scene.lines
    side = max((high - low).max() / 40, 24)
    columns, rows = np.moveaxis((lines - low) // side, 2, 0).astype(np.intp)
    squares = rows * (columns.max(initial=0) + 1) + columns
    strides = np.linalg.norm(np.diff(lines, axis=1, append=lines[:, -1:]), axis=2)
    # How many times over the lines would cover each square, once they are shrunk to a page.
    thickness = max(1, 0.5 * ((high - low) / PAGE).max())
    cover = np.bincount(squares.ravel(), strides.ravel()) * thickness / side**2
    opacities = 0.22 / np.maximum(cover[squares].mean(axis=1), 1e-9)
    opacities = np.clip(opacities, _FAINTEST, 1 if scene.is_named else 0.6)
    wiring = scene.sketch.network.parts.wiring
    if isinstance(wiring, Stencil) and len(wiring.shape) == 2 and not scene.labelled:
        # Arcs that wrap around a torus cross the whole grid.
        ends = np.unravel_index([scene.sketch.sources, scene.sketch.targets], wiring.shape)
        spans = np.abs(np.diff(ends, axis=1)).max(axis=(0, 1))
        opacities[spans > np.abs(wiring.offsets).max(initial=0)] *= 0.2
    return np.asarray(opacities)


def _rounded_box(centre: Array, half: Array, radius: float) -> Path:
    """Return the outline of a box whose corners are true quarter circles."""
    corners = zip([(1, 1), (-1, 1), (-1, -1), (1, -1)], _QUARTERS, strict=True)
    points = [centre + (half - radius) * side + radius * quarter for side, quarter in corners]
    codes = [Path.MOVETO, *([Path.CURVE4] * 3 + [Path.LINETO]) * 4]
    return Path(np.vstack([*points, points[0][0]]), [*codes[:-1], Path.CLOSEPOLY])
