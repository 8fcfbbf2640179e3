"""Colours for ring elements: categories, a diverging scale, or phases.

Zero is transparent and small values are faint, so one scheme serves light and dark backgrounds.
The hues are Okabe and Ito's, then Tol's, which colour-blind readers tell apart.
"""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LinearSegmentedColormap, Normalize, SymLogNorm, to_rgba, to_rgba_array
from matplotlib.patches import Patch

import rings
from rings import RingError, Semiring
from rna._base.arrays import Array
from rna.viz import canvas
from rna.viz.text import label

BLUE, ORANGE, GREEN, PINK = "#0072B2", "#E69F00", "#009E73", "#CC79A7"
SKY, RED, YELLOW, GREY = "#56B4E9", "#D55E00", "#F0E442", "#8C8C8C"
CATEGORIES = (
    BLUE,
    ORANGE,
    GREEN,
    PINK,
    SKY,
    RED,
    YELLOW,
    "#8B5A2B",
    "#882255",
    "#999933",
    "#5D4FB3",
)
CLEAR = (0.5, 0.5, 0.5, 0.0)

# A linear scale would leave most values invisible, if the largest were so many times the median.
_SPAN = 30
_DIVERGING = LinearSegmentedColormap.from_list(
    "diverging", [(0, BLUE), (0.5, (BLUE, 0)), (0.5, (RED, 0)), (1, RED)], 511
).with_extremes(bad=(GREY, 0.6))
# Real numbers keep the hues that they have in the diverging scale.
_PHASES = LinearSegmentedColormap.from_list("phases", [BLUE, "#6B3A8C", RED, YELLOW, BLUE], 513)


def category(index: int) -> str:
    return CATEGORIES[index % len(CATEGORIES)]


def hues(count: int) -> list[Any]:
    """Return so many different colours."""
    if count <= len(CATEGORIES):
        return list(CATEGORIES[:count])
    return list(mpl.colormaps["viridis"](np.linspace(0.1, 1, count)))


class Palette(ABC):
    @abstractmethod
    def colours(self, elements: Array) -> Array:
        """Return red, green, blue and opacity, on a last axis in place of the element's."""

    @abstractmethod
    def explain(self, ax: Axes) -> None:
        """Add a legend or a colour bar."""


class Categories(Palette):
    """A colour for each of a few letters."""

    def __init__(self, ring: Semiring, letters: Sequence[Any]) -> None:
        self.ring, self.letters = ring, list(letters)
        others = [a for a in self.letters if not ring.eq(a, ring.zero)]
        by_letter = dict(zip(others, hues(len(others)), strict=True))
        self.table = to_rgba_array([to_rgba(by_letter.get(a, CLEAR)) for a in self.letters])

    def colours(self, elements: Array) -> Array:
        ring = self.ring
        if elements.dtype != object and not ring.element_shape:
            letters = np.array(self.letters)
            order = np.argsort(letters)
            return self.table[order[np.searchsorted(letters, elements, sorter=order)]]
        places = {a: i for i, a in enumerate(self.letters)}
        found = np.array([places[a] for a in ring.to_elements(elements)], np.intp)
        return self.table[found.reshape(_outer(ring, elements))]

    def explain(self, ax: Axes) -> None:
        if len(self.letters) <= len(CATEGORIES) + 1:
            ink = canvas.ink_and_paper(ax)[0]
            boxes = [Patch(facecolor=colour, edgecolor=ink, lw=0.5) for colour in self.table]
            canvas.legend(ax, boxes, [label(self.ring, a) for a in self.letters], handlelength=1)


class Positions(Palette):
    """A sequential scale over the elements of a large finite ring."""

    def __init__(self, ring: Semiring, size: int) -> None:
        self.ring, self.last = ring, size - 1

    def colours(self, elements: Array) -> Array:
        shares = np.asarray(self.ring.indices(elements) / self.last, float)
        return np.asarray(mpl.colormaps["viridis"](shares))

    def explain(self, ax: Axes) -> None:
        ends = [label(self.ring, self.ring.element_at(i)) for i in (0, self.last)]
        _bar(ax, "viridis", Normalize(0, 1)).set_ticks([0, 1], labels=ends, **canvas.LITERAL)


class Diverging(Palette):
    """Blue below zero and red above it; by orders of magnitude if the values span several."""

    def __init__(self, ring: Semiring, elements: Array) -> None:
        self.ring, numbers = ring, magnitudes(ring, elements)
        self.infinities = np.unique(numbers[np.isinf(numbers)]).tolist()
        numbers = numbers[np.isfinite(numbers)]
        sizes = np.abs(numbers[numbers != 0]) if numbers.any() else np.ones(1)
        reach, typical = float(sizes.max()), float(np.median(sizes))
        self.scale = Normalize(-reach, reach)
        if reach > _SPAN * max(typical, 1):
            self.scale = SymLogNorm(1, vmin=-reach, vmax=reach)
        self.ends = -reach * bool((numbers < 0).any()), reach

    def colours(self, elements: Array) -> Array:
        numbers = np.ma.masked_invalid(magnitudes(self.ring, elements))
        return np.asarray(_DIVERGING(self.scale(numbers.ravel()))).reshape(*numbers.shape, 4)

    def explain(self, ax: Axes) -> None:
        bar = _bar(ax, _DIVERGING, self.scale)
        bar.ax.set_ylim(*self.ends)
        if isinstance(self.scale, SymLogNorm):
            top = math.floor(math.log10(self.ends[1]))
            other = -(10.0**top) if self.ends[0] else 10.0 ** ((top + 1) // 2)
            bar.set_ticks([0, other, 10.0**top])
            bar.minorticks_off()
        if self.infinities:
            ends = " or ".join(label(self.ring, end) for end in self.infinities)
            bar.set_label(f"grey is {ends}", fontsize=8)


class Phases(Palette):
    """Hue for the angle to 1, and opacity for the modulus."""

    def __init__(self, ring: Semiring, elements: Array) -> None:
        coordinates: Any = ring.coordinates
        self.ring, self.is_plane = ring, list(coordinates.one) == [1, 0]
        self.reach = float(np.abs(self._planar(elements)).max(initial=0)) or 1.0

    def _planar(self, elements: Array) -> Array:
        """Return complex numbers with the same modulus and the same angle to 1."""
        coordinates: Any = self.ring.coordinates
        parts = magnitudes(coordinates.base, coordinates.split(elements))
        if self.is_plane:
            return np.asarray(parts[..., 0] + 1j * parts[..., 1])
        one = np.array(coordinates.one, float)
        one /= np.linalg.norm(one)
        along = parts @ one
        return np.asarray(along + 1j * np.hypot.reduce(parts - along[..., None] * one, axis=-1))

    def colours(self, elements: Array) -> Array:
        points = self._planar(elements)
        colours = np.asarray(_PHASES(np.angle(points) / math.tau + 0.5))
        colours[..., 3] = np.minimum(np.abs(points) / self.reach, 1) ** 0.5
        return colours

    def explain(self, ax: Axes) -> None:
        bar = _bar(ax, _PHASES, Normalize(-1, 1))
        bar.set_ticks([-1, -0.5, 0, 0.5, 1], labels=["−π", "−π/2", "0", "π/2", "π"])
        if not self.is_plane:
            bar.ax.set_ylim(0, 1)
        bar.set_label(f"{'phase' if self.is_plane else 'angle to 1'}; faint near 0", fontsize=8)


def _bar(ax: Axes, colours: Any, scale: Normalize) -> Any:
    canvas.make_room(ax, 0.9, 1.7)
    width, height = canvas.inches(ax)
    tall = min(1, 2.4 / height)
    room = ax.inset_axes((1 + 0.1 / width, (1 - tall) / 2, 0.12 / width, tall))
    room.tick_params(labelsize=8)
    return ax.figure.colorbar(ScalarMappable(scale, colours), cax=room)


def _outer(ring: Semiring, elements: Array) -> tuple[int, ...]:
    return tuple(elements.shape[: elements.ndim - len(ring.element_shape)])


def is_ordered(ring: Semiring) -> bool:
    """Whether elements are real numbers. Residues have a lift, but no order."""
    try:
        float(ring.lift(ring.one))
    except (RingError, TypeError):
        return False
    return ring.size is None and not isinstance(ring, rings.Symbolic)


def magnitudes(ring: Semiring, elements: Array) -> Array:
    """Return the elements of an ordered ring as floats. Those too large for one are clipped."""
    if elements.dtype != object:
        return elements.astype(float)
    clipped = [float(min(max(ring.lift(a), -1e300), 1e300)) for a in ring.to_elements(elements)]
    return np.array(clipped).reshape(_outer(ring, elements))


def distinct(ring: Semiring, elements: Array) -> list[Any]:
    if elements.dtype != object and not ring.element_shape:
        return ring.to_elements(np.unique(elements))
    return list(dict.fromkeys(ring.to_elements(elements)))


def palette(ring: Semiring, elements: Array, alphabet: Sequence[Any] | None = None) -> Palette:
    """Choose colours for some elements. Those of an alphabet or a finite ring never vary."""
    few = len(CATEGORIES) + 1
    coordinates = ring.coordinates
    if coordinates is not None and is_ordered(coordinates.base):
        return Phases(ring, elements)
    if alphabet and len(alphabet) <= few and set(distinct(ring, elements)) <= set(alphabet):
        return Categories(ring, sorted(alphabet) if is_ordered(ring) else alphabet)
    if ring.size is not None:
        small = ring.size <= few
        return Categories(ring, list(ring.elements())) if small else Positions(ring, ring.size)
    if is_ordered(ring):
        return Diverging(ring, elements)
    return Categories(ring, distinct(ring, elements))
