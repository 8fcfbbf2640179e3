"""The geometry of a drawing, in typographic points: boxes, curves, and labels that avoid both."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from rna._base.arrays import Array
from rna.viz.canvas import half_size
from rna.viz.layouts import distances
from rna.viz.sketch import Sketch

NAME_SIZE, LABEL_SIZE = 10.0, 8.5
# A larger scene is shrunk to this size, text and all.
PAGE = np.array([720.0, 576.0])
_DOT = 4.5
# How much of an arc shows beside its label.
_BARE_ARC = 38
_CLEARANCE = 6
_SAMPLES = 33
# Past this many pairs of an arc and a node, arcs no longer steer around nodes.
_STEERED = 20_000
_SEARCHED_ARCS = 200
_BENDS = np.array([0, 0.07, -0.07, 0.13, -0.13, 0.2, -0.2, 0.3, -0.3, 0.42, -0.42])
_STATIONS = np.array([16, 14, 18, 12, 20, 10, 22, 8, 24, 7, 9, 11, 13, 15, 17, 19, 21, 6, 5, 26, 4])


def on_curves(controls: Array, times: Array) -> Array:
    """Return points by (*curve, time, xy) of cubic Bézier curves, given by (*curve, 4, xy)."""
    t = times[..., None]
    basis = np.concatenate([(1 - t) ** 3, 3 * t * (1 - t) ** 2, 3 * t**2 * (1 - t), t**3], -1)
    return np.asarray(basis @ controls)


class Scene:
    """A sketch with a place for everything.

    Nodes are boxes with `centres`, `halves` of their sides, and corners of some `radii`. Arcs are
    Bézier curves with `controls`, seen as `lines` that end in `heads`. Their labels are boxes
    with `label_centres` and `label_halves`. `texts` are what each box must hold, if not its name.
    """

    halves: Array
    radii: Array

    def __init__(self, sketch: Sketch, points: Array, texts: Sequence[str] | None = None) -> None:
        self.sketch, self.is_named = sketch, any(sketch.names)
        self.head = 7.0 if self.is_named else 4.0
        self._size_nodes(texts or sketch.names)
        self.labelled = [arc for arc, text in enumerate(sketch.labels) if text]
        sizes = [half_size(text, LABEL_SIZE) if text else (0, 0) for text in sketch.labels]
        self.label_halves = np.array(sizes, float).reshape(-1, 2) + np.array([1.5, 0.5])
        scale = self._least_scale(points, _BARE_ARC)
        extent = np.ptp(points, axis=0) if len(points) else np.zeros(2)
        if not self.is_named:
            scale = self._fit_dots(points, scale, (scale * extent / PAGE).max())
        elif (pages := (scale * extent / PAGE).max()) > 1:
            scale = max(scale / pages, self._least_scale(points, _BARE_ARC / 2))
        for attempt in range(6):
            self.centres = points * scale
            self._route()
            # Spreading out past a page would only shrink the text.
            crossings = 0 if scale * extent.max() < 480 and attempt < 4 else 1 + attempt // 3
            if self._place_labels(crossings if (1.1 * scale * extent < PAGE).all() else math.inf):
                break
            scale *= 1.18 if (scale * extent < PAGE).all() else 1.08

    def _fit_dots(self, points: Array, scale: float, pages: float) -> float:
        """Spread dots out if the page has room; else keep the inputs and outputs visible."""
        if pages <= 1:
            return scale * (float(np.clip(0.8 / pages, 1, 2)) if pages else 1)
        parts = self.sketch.network.parts
        ends = sorted({*parts.inputs, *(parts.outputs or ())})
        nearest = scale * np.partition(distances(points[ends], points), 1)[:, 1]
        growth = np.clip(0.3 * nearest / _DOT, 1, pages)
        self.halves[ends] *= growth[:, None]
        self.radii[ends] *= growth
        return scale

    def _size_nodes(self, texts: Sequence[str]) -> None:
        self.halves = np.full((len(texts), 2), _DOT)
        if self.is_named:
            needed = np.array([half_size(text, NAME_SIZE) for text in texts])
            radius = max(11.0, needed[:, 1].max() + 4)
            corners = np.hypot(*needed.T).max() + 1.5
            radius = max(radius, corners) if corners <= radius + 8 else radius
            self.halves[:] = radius
            if corners > radius:
                self.halves[:, 0] = np.maximum(1.04 * needed[:, 0] + 0.5 * radius, radius)
        self.radii = self.halves[:, 1].copy()
        self.radii[list(self.sketch.network.parts.inputs)] *= 0.2

    def _least_scale(self, points: Array, bare: float) -> float:
        """Return the scale at which boxes are apart, with room between them for arcs' labels."""
        if len(points) < 2:
            return 1.0
        lengths = distances(points, points)
        np.fill_diagonal(lengths, np.inf)
        across = np.abs(points[:, :1] - points[:, 0]) / lengths
        straight = self.halves[:, 0] - self.halves[:, 1]
        taken = (straight[:, None] + straight) * across + 2 * self.halves[0, 1]
        gaps = np.full(lengths.shape, 14.0 if self.is_named else 4.0)
        ends = self.sketch.sources, self.sketch.targets
        if self.is_named:
            headings = np.abs(points[ends[0]] - points[ends[1]]) / lengths[ends][:, None]
            np.maximum.at(gaps, ends, bare + 2 * (headings * self.label_halves).sum(axis=1))
        # Points that a user put almost together may overlap, rather than dwarf all the rest.
        return float(((taken + gaps) / np.maximum(lengths, np.ptp(points) / 5000)).max())

    def _outside(self, points: Array, nodes: Any) -> Array:
        """Return how far points are outside the boxes of some nodes, with which they broadcast."""
        radii = self.radii[nodes]
        past = np.abs(points - self.centres[nodes]) - self.halves[nodes] + radii[..., None]
        x, y = past[..., 0], past[..., 1]
        inner = np.minimum(np.maximum(x, y), 0)
        return np.asarray(np.hypot(np.maximum(x, 0), np.maximum(y, 0)) + inner - radii)

    def _route(self) -> None:
        sources, targets = self.sketch.sources, self.sketch.targets
        bundles = defaultdict(list)
        for arc, (u, v) in enumerate(zip(sources.tolist(), targets.tolist(), strict=True)):
            bundles[min(u, v), max(u, v)].append(arc)
        lanes = np.zeros(len(sources))
        for arcs in (arcs for arcs in bundles.values() if len(arcs) > 1):
            lanes[arcs] = np.arange(len(arcs)) - (len(arcs) - 1) / 2
        self.controls = self._arcs(lanes, [arcs for (u, v), arcs in bundles.items() if u != v])
        taken = on_curves(self.controls[sources != targets], np.linspace(0, 1, _SAMPLES))
        is_careful = self.is_named and len(sources) <= _SEARCHED_ARCS
        taken = np.concatenate([taken.reshape(-1, 2), self.centres]) if is_careful else self.centres
        for node, arcs in ((u, arcs) for (u, v), arcs in bundles.items() if u == v):
            for arc in arcs:
                self.controls[arc] = self._loop(node, arc, taken)
                loop = on_curves(self.controls[arc], np.linspace(0.2, 0.8, 9))
                taken = np.concatenate([taken, loop]) if is_careful else taken
        self._trim()

    def _arcs(self, lanes: Array, bundles: list[list[int]]) -> Array:
        """Bend each bundle of arcs between two nodes as little as will clear the other nodes."""
        sources, targets = self.sketch.sources, self.sketch.targets
        start, end = self.centres[sources], self.centres[targets]
        chords = np.where((sources < targets)[:, None], end - start, start - end)
        lengths = np.maximum(np.linalg.norm(chords, axis=1), 1e-9)
        normals = chords[:, ::-1] * [-1, 1] / lengths[:, None]
        lane = 2 * (np.abs(normals) * self.label_halves).sum(axis=1) + 4
        offsets = lanes * np.clip(lane, 2.4 * self.head, 60)

        def bent(bends: Any) -> Array:
            lift = normals * (4 / 3 * (offsets + bends * lengths))[:, None]
            thirds = (2 * start + end) / 3 + lift, (start + 2 * end) / 3 + lift
            return np.stack([start, *thirds, end], axis=1)

        everyone, chosen = np.arange(len(self.centres)), np.zeros(len(sources))
        if not self.is_named or len(sources) * len(everyone) > _STEERED:
            return bent(chosen)
        others = (everyone != sources[:, None]) & (everyone != targets[:, None])
        # Over its chord an arc is a parabola, and only the nodes close to that can be in its way.
        seen = self.centres - start[:, None]
        along = np.einsum("anx,ax->an", seen, (end - start) / lengths[:, None] ** 2)
        aside, within = np.einsum("anx,ax->an", seen, normals), np.clip(along, 0, 1)
        reach = np.hypot(*self.halves.T) + _CLEARANCE
        others &= np.abs(along - within) * lengths[:, None] < reach
        costs = np.empty((len(_BENDS), len(sources)))
        for row, bend in enumerate(_BENDS):
            height = 4 * (offsets + bend * lengths)[:, None]
            stretch = np.hypot(1, height / lengths[:, None])
            is_close = np.abs(aside - height * within * (1 - within)) < reach * stretch
            near, nodes = np.nonzero(others & is_close)
            points = on_curves(bent(bend), np.linspace(0.08, 0.92, 22))[near]
            depths = _CLEARANCE - self._outside(points, nodes[:, None]).min(axis=1)
            costs[row] = np.bincount(near, np.maximum(depths, 0), len(sources)) + 12 * abs(bend)
        for arcs in bundles:
            chosen[arcs] = _BENDS[costs[:, arcs].sum(axis=1).argmin()]
        return bent(chosen)

    def _loop(self, node: int, arc: int, taken: Array) -> Array:
        """Turn a loop to where it and its label have most room, and by preference outwards."""
        centre, (half_width, half_height) = self.centres[node], self.halves[node]
        ways = np.exp(1j * (math.pi / 2 + np.linspace(0, math.tau, 24, endpoint=False)))
        headings = np.stack([ways.real, ways.imag], axis=1)
        # On a long box, a loop leaves from the end that it points to.
        roots = centre + np.outer(np.clip(2 * ways.real, -1, 1), [half_width - half_height, 0])
        reach = half_height + 2.6 * self.head
        label = self._beyond(roots + reach * headings, headings, arc)
        probes = np.stack([roots + 0.85 * reach * headings, label], axis=1)[:, :, None]
        near = taken[np.abs(taken - centre).max(axis=1) < half_width + 4 * reach]
        room = distances(probes.reshape(-1, 2), near).reshape(len(ways), -1).min(axis=1, initial=24)
        gaps = (np.abs(self.centres - centre) - self.halves).max(axis=1)
        others = np.flatnonzero(gaps < np.abs(probes - centre).max() + 24)
        others = others[others != node]
        room = np.minimum(room, self._outside(probes, others).min(axis=(1, 2), initial=24))
        outward = centre - self.centres.mean(axis=0) + [0, 1e-3]
        best = (room + 2 * headings @ outward / np.linalg.norm(outward)).argmax()
        arms = ways[best] * np.exp([0.62j, -0.62j]) * reach / (0.75 * math.cos(0.62))
        return np.asarray(roots[best] + [[0, 0], *([z.real, z.imag] for z in arms), [0, 0]])

    def _beyond(self, points: Array, headings: Array, arc: int) -> Array:
        """Return where an arc's label just clears some points, in the given directions."""
        return np.asarray(points + np.clip(2.5 * headings, -1, 1) * (self.label_halves[arc] + 1.5))

    def _spots(self, arc: int) -> Array:
        """Return the places for a label, best first. A loop is too small to bear one."""
        if self.sketch.sources[arc] != self.sketch.targets[arc]:
            return np.asarray(self.lines[arc, _STATIONS])
        points = self.lines[arc, [18, 16, 20, 14, 22, 12, 24]]
        headings = points - self.lines[arc, [0, -1]].mean(axis=0)
        return self._beyond(points, headings / np.linalg.norm(headings, axis=1)[:, None], arc)

    def _trim(self) -> None:
        def leaving(start: Any, is_within: Callable[[Array], Array]) -> Array:
            """Return when each curve, followed from `start` towards its middle, leaves a region."""
            inner, outer = (
                np.broadcast_to(start, len(self.controls)),
                np.full(len(self.controls), 0.5),
            )
            for _ in range(14):
                middle = (inner + outer) / 2
                within = is_within(on_curves(self.controls, middle[:, None])[:, 0])
                inner, outer = np.where(within, middle, inner), np.where(within, outer, middle)
            return outer

        first = leaving(0.0, lambda points: self._outside(points, self.sketch.sources) < 0)
        tip = leaving(1.0, lambda points: self._outside(points, self.sketch.targets) < 0.8)
        tips = on_curves(self.controls, tip[:, None])[:, 0]
        neck = leaving(tip, lambda points: np.linalg.norm(points - tips, axis=1) < 0.9 * self.head)
        self._times = first, neck, tip
        self.lines = on_curves(self.controls, np.linspace(first, neck, _SAMPLES, axis=1))
        necks = self.lines[:, -1]
        along = (tips - necks) / np.maximum(np.linalg.norm(tips - necks, axis=1), 1e-9)[:, None]
        barb = along[:, ::-1] * [-1, 1] * 0.36 * self.head
        self.heads = np.stack([tips, necks - along + barb, necks, necks - along - barb], axis=1)

    def _place_labels(self, crossings: float) -> bool:
        """Put each label where it covers least, and tell whether each hides only so many arcs."""
        self.label_centres = self.lines[:, _SAMPLES // 2].copy()
        centres = np.concatenate([self.centres, self.heads.mean(axis=1)])
        halves = np.concatenate([self.halves, np.full((len(self.heads), 2), self.head / 2)])
        lengths = np.linalg.norm(self.lines[:, -1] - self.lines[:, 0], axis=1)
        is_clear, is_hopeless = True, len(self.lines) > _SEARCHED_ARCS
        for arc in sorted(self.labelled, key=lambda arc: lengths[arc]):
            spots, half = self._spots(arc), self.label_halves[arc]
            depths = halves + half - np.abs(spots[:, None] - centres)
            covered = np.maximum(depths + 0.5, 0).prod(axis=2).sum(axis=1)
            # Labels side by side would read as one.
            crowded = (depths + np.array([9, 2]) > 0).all(axis=2).sum(axis=1)
            crossed = np.zeros(len(spots)) if is_hopeless else self._crossed(arc, spots, half + 2)
            costs = covered + 20 * (covered > 0) + 6 * crossed + 2 * crowded
            best = (costs + np.linspace(0, 3, len(spots))).argmin()
            is_clear &= not covered[best] and crossed[best] <= crossings
            self.label_centres[arc] = spots[best]
            centres, halves = np.vstack([centres, spots[best]]), np.vstack([halves, half])
        return is_clear or is_hopeless

    def _crossed(self, arc: int, spots: Array, half: Array) -> Array:
        """Return how many other arcs pass under a box at each spot."""
        low, high = spots.min(axis=0) - half, spots.max(axis=0) + half
        x, y = self.lines[..., 0], self.lines[..., 1]
        is_near = (low[0] < x) & (x < high[0]) & (low[1] < y) & (y < high[1])
        is_near[arc] = False
        under = (abs(spots[:, :1] - x[is_near]) < half[0]) & (
            abs(spots[:, 1:] - y[is_near]) < half[1]
        )
        owners = np.nonzero(is_near)[0][:, None] == np.arange(len(x))
        return np.asarray((under @ owners).sum(axis=1))

    def shafts(self, to_tips: bool = False) -> Array:
        """Return the controls of each curve from its source's rim to its head, or to the tip."""
        first, neck, tip = self._times
        points = on_curves(self.controls, np.linspace(first, tip if to_tips else neck, 4, axis=1))
        return np.asarray(np.linalg.inv(on_curves(np.eye(4), np.linspace(0, 1, 4))) @ points)

    @property
    def bounds(self) -> tuple[Array, Array]:
        """The corners of a box around everything."""
        boxes = (self.centres, self.halves), (self.label_centres, self.label_halves)
        corners = [centres + side * halves for centres, halves in boxes for side in (-1, 1)]
        points = np.concatenate([*corners, self.lines.reshape(-1, 2)])
        points = points if len(points) else np.zeros((1, 2))
        return points.min(axis=0) - 6, points.max(axis=0) + 6
