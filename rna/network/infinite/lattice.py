"""A lattice without edges."""

from __future__ import annotations

import copy
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, Self

import numpy as np

from rings import Semiring
from rna._base.arrays import Array
from rna._base.errors import NetworkError
from rna._base.limits import MAX_ACTIVE_NODES, MAX_SETTLING_NODES, require_count, require_memory
from rna.engine.stencil import Stencil
from rna.network.infinite.common import Infinite, first_repeat, require_synchronous
from rna.network.infinite.configuration import Configuration, History, Lengths, read_index
from rna.network.infinite.tiles import Tiles
from rna.network.lattice import read_shape, resized, stencil_of
from rna.network.network import INFINITE_BUDGET, Network
from rna.network.reading import differs, naming
from rna.network.settling import Settled
from rna.schedules import Schedule, synchronous


@dataclass(frozen=True, eq=False)
class SettledPattern(Settled):
    """As `Settled`; in each period the pattern moves by `shift`."""

    shift: tuple[int, ...]


class InfiniteLattice(Infinite):
    """The sites of a finite lattice network, continued without end along all axes or `axes`.

    A state is a `Configuration`, or what `configuration` reads. Only the region that changes is
    computed, and a job stops with "unknown" if that passes `max_nodes`.

    >>> from rna import models
    >>> plane = InfiniteLattice(models.life((1, 1)))
    >>> plane.run([[0, 1, 0], [0, 0, 1], [1, 1, 1]], 40)
    <Configuration: 5 nodes in a 3×3 box at (10, 10), on a background of 0>
    """

    def __init__(self, lattice: Network, axes: Sequence[int] | int | None = None) -> None:
        stencil = stencil_of(lattice)
        every = range(len(stencil.extent))
        endless = list(every if axes is None else np.ravel(axes).tolist())
        if not endless or not all(axis in every for axis in endless):
            raise NetworkError(f"axes must list some of {list(every)}, not {axes!r:.60}.")
        self.lengths: Lengths = tuple(
            None if axis in endless else length for axis, length in enumerate(stencil.shape)
        )
        edges = ["periodic" if axis in endless else stencil.edges[axis] for axis in every]
        # One site along each endless axis stands for all.
        self.unit = resized(lattice, [self.lengths[axis] or 1 for axis in every], edges)

    @property
    def ring(self) -> Semiring:
        return self.unit.ring

    def configuration(self, x: Any, origin: Any = None, background: Any = None) -> Configuration:
        """Return the state that is `background`, by default zero, but for x.

        x is an array whose first corner lies at `origin`, a mapping from nodes to values, or a set
        of the nodes that are one.
        """
        ring, lengths = self.ring, self.lengths
        if isinstance(x, Configuration):
            usual = x.background if background is None else background
            if x.ring == ring and x.lengths == lengths and origin is background is None:
                return x
            return self.configuration(dict(x), origin, usual)
        usual = self._background(background)
        x = dict.fromkeys(x, ring.one) if isinstance(x, set | frozenset) else x
        if isinstance(x, Mapping):
            nodes = list(x)
            places = np.array([read_index(node, lengths) for node in nodes], np.int64)
            places = places.reshape(len(nodes), len(lengths))
            with naming(lambda at: f"The state of node {nodes[at[0]]!r}", "The state"):
                elements = ring.array([x[node] for node in nodes], ndim=1)
            kept = differs(ring, elements, usual[places[:, -1]] if self._channels > 1 else usual)
            places, elements = places[kept], elements[kept]
        else:
            box = self._box(x)
            kept = differs(ring, box, usual)
            places, elements = np.argwhere(kept), box[kept]
            usual = usual.astype(box.dtype) if (usual.astype(box.dtype) == usual).all() else usual
        if origin is not None:
            corner = read_index(origin, lengths, "The origin")
            if any(i and length for i, length in zip(corner, lengths, strict=True)):
                raise NetworkError(f"The origin must be 0 along axes that end, not {origin!r}.")
            places = places + corner
        return Configuration(ring, lengths, places, elements, usual)

    def step(self, x: Any, schedule: Schedule | str = synchronous) -> Configuration:
        """Return the state after one step."""
        return self.run(x, 1, schedule)

    def run(
        self,
        x: Any,
        steps: int,
        schedule: Schedule | str = synchronous,
        *,
        max_nodes: int = MAX_ACTIVE_NODES,
    ) -> Configuration:
        """Return the state after the given number of steps."""
        steps = require_count(steps, "steps")
        return self._tiles(x, steps, schedule, max_nodes).run(steps)

    def trajectory(
        self,
        x: Any,
        steps: int,
        schedule: Schedule | str = synchronous,
        *,
        max_nodes: int = MAX_ACTIVE_NODES,
    ) -> History:
        """Return the states at times 0 to `steps`."""
        steps = require_count(steps, "steps")
        refusal = f"A trajectory of {steps:,} steps", "Take fewer, or use run()."
        require_memory(listed := 1024 * steps, *refusal)
        tiles = self._tiles(x, steps, schedule, max_nodes)
        states = [tiles.start]
        for state in tiles.history(steps):
            states.append(state)
            listed += state.indices.nbytes + state.elements.nbytes
            require_memory(listed, *refusal)
        return History(states)

    def settle(
        self,
        x: Any,
        schedule: Schedule | str = synchronous,
        *,
        budget: int = INFINITE_BUDGET,
        moving: bool = False,
        max_nodes: int = MAX_SETTLING_NODES,
    ) -> SettledPattern:
        """Run until a state repeats, or with `moving` until it repeats in any place.

        That is undecidable, so after `budget` steps NotSettledError says that it is unknown.
        """
        budget = require_count(budget, "budget", 1)
        tiles = self._tiles(x, budget, schedule, max_nodes)
        first, again, transient, period = first_repeat(
            tiles.start,
            tiles.history(budget),
            lambda time: self.run(tiles.start, time),
            lambda state: state.key(anywhere=moving),
        )
        shift = np.subtract(again.origin, first.origin)[: len(self._stencil.extent)]
        return SettledPattern(first, transient, period, tuple(shift.tolist()))

    def window(self, shape: Any, edges: Any = None) -> Network:
        """Return the finite lattice of this shape, by default a torus."""
        extent, edges = read_shape(shape), self._stencil.edges if edges is None else edges
        return resized(self.unit, extent, edges)

    def over(
        self, ring: Semiring | str, map: Callable[[Any], Any] | None = None, **changes: Any
    ) -> Self:
        """Return the same lattice over another ring, as `Network.over` does."""
        return self._of(self.unit.over(ring, map, **changes))

    def replace(self, **changes: Any) -> Self:
        """Return a copy with changes that apply to every site, as in `Network.replace`."""
        return self._of(self.unit.replace(**changes))

    def _of(self, unit: Network) -> Self:
        other = copy.copy(self)
        other.unit = resized(unit, self._stencil.extent, self._stencil.edges)
        return other

    @property
    def _stencil(self) -> Stencil:
        return stencil_of(self.unit)

    @property
    def _channels(self) -> int:
        return self._stencil.channels

    @cached_property
    def _windows(self) -> Callable[[tuple[int, ...]], Network]:
        axes = len(self._stencil.extent)
        return lru_cache(maxsize=8)(lambda shape: self.window(shape[:axes]))

    def _tiles(self, x: Any, steps: int, schedule: Any, max_nodes: int) -> Tiles:
        require_synchronous(schedule)
        state = self.configuration(x)
        reach: Sequence[int] = [*np.abs(self._stencil.offsets).max(axis=0, initial=0).tolist(), 0]
        reach = [0 if length else r for length, r in zip(self.lengths, reach, strict=False)]
        return Tiles(state, reach, self._windows, steps, require_count(max_nodes, "max_nodes", 1))

    def _background(self, value: Any) -> Array:
        ring, channels = self.ring, self._channels
        each = channels > 1 and isinstance(value, list | np.ndarray)
        values = value if each else [ring.zero if value is None else value] * channels
        with naming(lambda _: "The background", "The background"):
            site = ring.array(values, ndim=1)
        if len(site) != channels:
            raise NetworkError(f"The background has {len(site)} values for {channels} channels.")
        return site if channels > 1 else site[0, ...]

    def _box(self, x: Any) -> Array:
        with naming(lambda at: f"The state at {at}", "The state"):
            box = self.ring.array(x, ndim=len(self.lengths))
        if any(n not in (None, side) for n, side in zip(self.lengths, box.shape, strict=False)):
            wanted = ", ".join(str(length or "any") for length in self.lengths)
            raise NetworkError(f"The state has shape {box.shape}, and must have shape ({wanted}).")
        narrow = isinstance(x, np.ndarray) and x.dtype.kind in "iu" and x.itemsize < 8
        return x if narrow and box.dtype == np.int64 and np.array_equal(x, box) else box

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_windows"}

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and self.__getstate__() == other.__getstate__()

    def __hash__(self) -> int:
        return hash((self.unit, self.lengths))

    def __repr__(self) -> str:
        shape = "×".join(str(length or "∞") for length in self.lengths)
        arcs = len(self._stencil.taps)
        return f"<{type(self).__name__} over {self.ring}: {shape} nodes, {arcs:,} arcs a site>"
