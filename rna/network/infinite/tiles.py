"""An infinite lattice cut into tiles, of which only those near a change are computed.

A tile with a halo of k reaches around it is a finite lattice, whose middle is right for k steps.
All such windows have one shape, so they run as a batch of states of one ordinary network.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import product
from operator import add

import numpy as np

from rna._base.arrays import Array
from rna._base.errors import ActivationError, NetworkError, TooLargeError
from rna._base.progress import Progress
from rna.network.infinite.common import require_room
from rna.network.infinite.configuration import Configuration
from rna.network.network import Network
from rna.network.nodes import Nodes
from rna.network.reading import differs

Key = tuple[int, ...]
# A window's side, by the number of axes without end. An eighth of it at each end is halo.
_SIDES = {1: 512, 2: 128, 3: 32}
_NODES_AT_ONCE = 2**21
_AT_A_NODE = ActivationError, NetworkError, TooLargeError


class Tiles:
    """`cores` holds the tiles that differ from `background`, by their place in the tiling."""

    def __init__(
        self,
        state: Configuration,
        reach: Sequence[int],
        window: Callable[[tuple[int, ...]], Network],
        steps: int,
        max_nodes: int,
    ) -> None:
        """`reach` is 0 along the axes that end. `window` makes the network of a given shape."""
        self.start, self.ring, self.max_nodes = state, state.ring, max_nodes
        side = _SIDES.get(state.lengths.count(None), 8)
        self.depth = max(min(side // 8 // max(*reach, 1), steps), 1)
        self.halo = [r * self.depth for r in reach]
        self.core, anchor = [], []
        axes = zip(state.lengths, state.origin, state.shape, reach, self.halo, strict=True)
        for length, first, span, r, halo in axes:
            enough = 1 << (span + 2 * r * max(steps, 1)).bit_length()
            self.core.append(length or min(max(side - 2 * halo, 2 * halo), enough))
            anchor.append(0 if length else first + (span - self.core[-1]) // 2)
        self.anchor = np.array(anchor)
        self.shape = tuple(c + 2 * h for c, h in zip(self.core, self.halo, strict=True))
        require_room(math.prod(self.shape), max_nodes, "active region")
        self.network, self.reach = window(self.shape), reach
        self.cone: list[Network] = []
        self.middle = tuple(slice(h, h + c) for c, h in zip(self.core, self.halo, strict=True))
        self.pieces = list(_pieces(self.core, self.halo))
        self.dtype = _narrowest(state.elements, state.background)
        self.background = state.background.astype(self.dtype)
        self.cores = self._cut(state)

    def _cut(self, state: Configuration) -> dict[Key, Array]:
        keys, places = np.divmod(state.indices - self.anchor, self.core)
        order = np.lexsort(keys.T)
        is_first = np.diff(keys[order], axis=0, prepend=keys[order[:1]] - 1).any(axis=1)
        self._require_room(count := int(is_first.sum()))
        cores = self._blank(count, self.core)
        cores[(np.cumsum(is_first) - 1, *places[order].T)] = state.elements[order]
        return dict(zip(map(tuple, keys[order[is_first]].tolist()), cores, strict=True))

    def run(self, steps: int) -> Configuration:
        active: set[Key] | None = None
        with Progress(steps, "Running", "steps") as progress:
            while steps:
                length, before, changed = min(self.depth, steps), self.background, set()
                if active is None or length < self.depth:
                    active = self._near_anything()
                for keys, old, new, _ in self._round(active, length, record=False):
                    changed |= self._near(keys, differs(self.ring, new[-1], old))
                # A window that is as it was a round ago gives the same tile again.
                active = None if differs(self.ring, before, self.background).any() else changed
                steps = (steps - length) % self.depth if active == set() else steps - length
                progress.advance(length)
        found = [self._sparse(keys, cores, self.background) for keys, cores in self._stored()]
        return self._configuration(found, self.background)

    def history(self, steps: int) -> Iterator[Configuration]:
        """Yield the states at times 1 to `steps`."""
        with Progress(steps, "Running", "steps") as progress:
            for done in range(0, steps, self.depth):
                length = min(self.depth, steps - done)
                found: list[list[tuple[Array, Array]]] = [[] for _ in range(length)]
                for keys, _, new, usual in self._round(self._near_anything(), length, record=True):
                    for t in range(length):
                        found[t].append(self._sparse(keys, new[t], usual[t, ...]))
                yield from (self._configuration(found[t], usual[t, ...]) for t in range(length))
                progress.advance(length)

    def _round(
        self, active: set[Key], steps: int, record: bool
    ) -> Iterator[tuple[list[Key], Array, Array, Array]]:
        """Advance tiles. Yield groups of them, their old cores, and new cores and backgrounds."""
        self._require_room(len(active | self.cores.keys()))
        cores, listed = dict(self.cores), sorted(active)
        size = max(_NODES_AT_ONCE // (math.prod(self.shape) * (steps if record else 1)), 4)
        for first in range(0, max(len(listed), 1), size):
            keys = listed[first : first + size]
            windows = self._windows(keys)
            after = self._advanced(keys, windows, steps, record)[:, :, *self.middle]
            new, usual = after[:, :-1], self._backgrounds(after[:, -1])
            occupied = differs(self.ring, new[-1], usual[-1, ...])
            for key, core, mask in zip(keys, new[-1], occupied, strict=True):
                cores.pop(key, None)
                if mask.any():
                    cores[key] = core.copy()
            self.dtype = np.result_type(self.dtype, new)
            yield keys, windows[(slice(-1), *self.middle)], new, usual
        self.cores, self.background = cores, usual[-1, ...].copy()

    def _windows(self, keys: list[Key]) -> Array:
        """Return each tile with its halo, and then a window of background, which may change too."""
        windows = self._blank(len(keys) + 1, self.shape)
        for window, key in zip(windows, keys, strict=False):
            for shift, source, target in self.pieces:
                if (core := self.cores.get(tuple(map(add, key, shift)))) is not None:
                    window[target] = core[source]
        return windows

    def _advanced(self, keys: list[Key], windows: Array, steps: int, record: bool) -> Array:
        # Where a window's ends meet, net inputs occur that the true lattice may never see.
        if not self.cone:
            with suppress(*_AT_A_NODE):
                if record:
                    return np.asarray(self.network.trajectory(windows, steps)[1:])
                return np.asarray(self.network.run(windows, steps)[None])
        states = [windows]
        for time in range(steps):
            inside = self._inside(time)
            try:
                states.append(inside.step(states[-1]))
            except _AT_A_NODE as error:
                raise self._in_true_coordinates(inside, keys, states[-1]) or error from None
        return np.stack(states[1 if record else -1 :])

    def _in_true_coordinates(
        self, network: Network, keys: list[Key], windows: Array
    ) -> Exception | None:
        """Return the error of the first window that fails, with its nodes named as users do."""
        farthest = np.max([*self.cores, (0,) * len(self.core)], axis=0)
        blank = np.where([length is None for length in self.start.lengths], farthest + 2, 0)
        for key, window in zip([*keys, tuple(blank)], windows, strict=True):
            if _error_in_step(network, window):
                corner = self.anchor + np.multiply(key, self.core) - self.halo
                axes = list(map(range, corner, corner + self.shape))
                nodes = Nodes.of(product(*axes) if len(axes) > 1 else axes[0])
                named = Network.from_parts(replace(network.parts, nodes=nodes))
                return _error_in_step(named, window)
        return None

    def _inside(self, time: int) -> Network:
        """Return the window in which only nodes that read true values at this time update."""
        if time == len(self.cone):
            rim = np.ones(self.shape, bool)
            depths = (reach * (time + 1) for reach in self.reach)
            rim[tuple(slice(d, side - d) for d, side in zip(depths, self.shape, strict=True))] = 0
            held = tuple(np.flatnonzero(rim).tolist())
            self.cone.append(Network.from_parts(replace(self.network.parts, inputs=held)))
        return self.cone[time]

    def _backgrounds(self, blanks: Array) -> Array:
        """Return the site that fills a blank tile, at each time."""
        sites = blanks.reshape(len(blanks), -1, *self.background.shape)
        if differs(self.ring, sites, sites[:, :1]).any():
            raise ActivationError(
                "Beside a fixed edge the background changes unevenly, so infinitely many nodes "
                "would differ from it. Use periodic edges, or a background that stays as it is."
            )
        return sites[:, 0]

    def _blank(self, count: int, shape: Sequence[int]) -> Array:
        blank = np.empty((count, *shape, *self.ring.element_shape), self.dtype)
        blank[...] = self.background
        return blank

    def _stored(self) -> Iterator[tuple[list[Key], Array]]:
        listed, size = list(self.cores), max(_NODES_AT_ONCE // math.prod(self.core), 1)
        for first in range(0, len(listed), size):
            keys = listed[first : first + size]
            yield keys, np.stack([self.cores[key] for key in keys])

    def _near_anything(self) -> set[Key]:
        masks = ((keys, differs(self.ring, c, self.background)) for keys, c in self._stored())
        return {key for keys, mask in masks for key in self._near(keys, mask)}

    def _near(self, keys: list[Key], masks: Array) -> set[Key]:
        """Return the tiles whose windows may hold a node that is marked in these tiles."""
        if not keys:
            return set()
        marked = masks.reshape(len(keys), -1).any(axis=1)
        low, high = np.array(keys), np.array(keys) + 1
        for axis, halo in enumerate(self.halo):
            along = masks.swapaxes(1, axis + 1)
            if halo:
                low[:, axis] -= along[:, :halo].any(axis=tuple(range(1, masks.ndim)))
                high[:, axis] += along[:, -halo:].any(axis=tuple(range(1, masks.ndim)))
        boxes = zip(low[marked].tolist(), high[marked].tolist(), strict=True)
        return {key for box in boxes for key in product(*map(range, *box))}

    def _sparse(self, keys: list[Key], cores: Array, background: Array) -> tuple[Array, Array]:
        marked = differs(self.ring, cores, background)
        tile, *places = np.unravel_index(np.flatnonzero(marked), marked.shape)
        corners = np.array(keys, np.int64).reshape(-1, len(self.core)) * self.core + self.anchor
        return corners[tile] + np.stack(places, axis=1), cores[(tile, *places)]

    def _configuration(self, found: list[tuple[Array, Array]], background: Array) -> Configuration:
        start = self.start
        # The empty start widens the values to the type that they came in.
        parts = [(start.indices[:0], start.elements[:0]), *found]
        indices, elements = map(np.concatenate, zip(*parts, strict=True))
        background = background.astype(np.result_type(background, elements))
        return Configuration(self.ring, start.lengths, indices, elements, background)

    def _require_room(self, tiles: int) -> None:
        require_room(tiles * math.prod(self.core), self.max_nodes, "active region")


def _error_in_step(network: Network, state: Array) -> Exception | None:
    try:
        network.step(state)
    except _AT_A_NODE as error:
        return error
    return None


def _pieces(
    core: list[int], halo: list[int]
) -> Iterator[tuple[Key, tuple[slice, ...], tuple[slice, ...]]]:
    """Yield each tile that a window overlaps, and that overlap in the tile and in the window."""
    by_axis = [
        [(0, slice(c), slice(h, h + c))]
        + [(-1, slice(c - h, c), slice(h)), (1, slice(h), slice(h + c, None))] * (h > 0)
        for c, h in zip(core, halo, strict=True)
    ]
    for choice in product(*by_axis):
        shift, source, target = zip(*choice, strict=True)
        yield shift, source, target


def _narrowest(*arrays: Array) -> np.dtype[np.generic]:
    """Return a type for the values: bytes if they fit, since a window then keeps to those."""
    small = all(a.dtype.kind in "iu" and ((a >= 0) & (a < 128)).all() for a in arrays)
    return np.dtype(np.uint8) if small else np.result_type(*arrays)
