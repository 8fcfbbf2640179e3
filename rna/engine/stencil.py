"""A lattice's wiring: the same few arcs at every site, with no list of them."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from rna._base.arrays import Array, frozen
from rna._base.errors import NetworkError, TooLargeError
from rna._base.limits import (
    MAX_NODES,
    MAX_REACH,
    MAX_TAPS,
    describe_count,
    require_count,
    require_memory,
)
from rna.engine.wiring import Labels, Wiring

EDGES = ("periodic", "fixed", "reflecting")
OUTSIDE = -1


class Tap(NamedTuple):
    """At every site s, node `target` of s reads node `source` of the site s + offset."""

    offset: tuple[int, ...]
    source: int = 0
    target: int = 0


def folded(places: Array, length: int, edge: str) -> Array:
    """Return the cells that stand in for places along an axis, or OUTSIDE past a fixed edge.

    >>> [folded(np.arange(-2, 5), 3, edge).tolist() for edge in EDGES]
    [[1, 2, 0, 1, 2, 0, 1], [-1, -1, 0, 1, 2, -1, -1], [1, 0, 0, 1, 2, 2, 1]]
    """
    if edge == "fixed":
        return np.where((places >= 0) & (places < length), places, OUTSIDE)
    if edge == "periodic":
        return places % length
    return np.asarray(np.minimum(places % (2 * length), (-1 - places) % (2 * length)))


def neighbours(extent: Sequence[int], edges: Sequence[str], sites: Array, offsets: Array) -> Array:
    """Return the number of the site at each offset, by (site, offset), or OUTSIDE."""
    found, stride = np.zeros((len(sites), len(offsets)), np.int64), math.prod(extent)
    for axis, (length, edge) in enumerate(zip(extent, edges, strict=True)):
        stride //= length
        places = folded((sites // stride % length)[:, None] + offsets[:, axis], length, edge)
        found = np.where((found < 0) | (places < 0), OUTSIDE, found + places * stride)
    return found


def alike_sites(per_node: Array, channels: int) -> Array:
    """Return an array by (site, channel, ...), with just one site if all are alike."""
    by_site = per_node.reshape(-1, channels, *per_node.shape[1:])
    # A state's worth of comparisons is spared where one stored value stands for all.
    alike = per_node.strides[0] == 0 or (by_site == by_site[:1]).all()
    return by_site[:1] if alike else by_site


class Stencil(Wiring):
    """A box of `extent` sites, each with `channels` nodes, joined by `taps`.

    `edges` says what lies past the ends of all axes, or of each. Those four fields are all that it
    stores: the arcs are listed only when something asks for them.
    """

    def __init__(
        self,
        extent: Iterable[int],
        taps: Iterable[Sequence[Any]],
        edges: Iterable[str],
        channels: int = 1,
    ) -> None:
        self.extent = tuple(require_count(length, "A lattice's length", 1) for length in extent)
        self.taps = tuple(Tap(tuple(map(int, tap[0])), *map(int, tap[1:])) for tap in taps)
        each = isinstance(edges, Iterable) and not isinstance(edges, str)
        self.edges: tuple[str, ...] = tuple(edges) if each else (str(edges),) * len(self.extent)
        self.channels = require_count(channels, "channels", 1)
        self.shape = self.extent + (self.channels,) * (self.channels > 1)
        self.size = math.prod(self.shape)
        self._check()
        self.arc_count = sum(map(self._arcs_of_tap, self.taps))

    def _check(self) -> None:
        axes = len(self.extent)
        if not axes:
            raise NetworkError("A lattice needs at least one axis. Give a shape like (64, 64).")
        if self.size > MAX_NODES:
            raise TooLargeError(
                f"The lattice has {describe_count(self.size)} nodes, and the limit is "
                f"{MAX_NODES:,}. Use a smaller one, or an InfiniteLattice."
            )
        if len(self.edges) != axes or not all(edge in EDGES for edge in self.edges):
            raise NetworkError(
                f"edges must be one of {', '.join(map(repr, EDGES))}, or one of those for each of "
                f"the {axes} axes, not {self.edges!r:.80}."
            )
        require_taps(len(self.taps))
        for offset, *ends in self.taps:
            if len(offset) != axes:
                raise NetworkError(
                    f"The offset {offset} must have one number for each of {axes} axes."
                )
            if max(map(abs, offset)) > MAX_REACH:
                raise TooLargeError(f"The offset {offset} passes the limit of {MAX_REACH:,} sites.")
            if not all(0 <= end < self.channels for end in ends):
                raise NetworkError(
                    f"The arc at offset {offset} joins the channels {ends}, but they are numbered "
                    f"0 to {self.channels - 1}."
                )

    def _arcs_of_tap(self, tap: Tap) -> int:
        axes = zip(self.extent, self.edges, tap.offset, strict=True)
        return math.prod(max(n - abs(step), 0) if edge == "fixed" else n for n, edge, step in axes)

    def __reduce__(self) -> tuple[Any, ...]:
        return Stencil, (self.extent, self.taps, self.edges, self.channels)

    @cached_property
    def offsets(self) -> Array:
        """The taps' offsets, by (tap, axis)."""
        return np.array([tap.offset for tap in self.taps], np.int64).reshape(-1, len(self.extent))

    def sources_at(self, sites: Array, channel: int) -> tuple[Array, Array]:
        """Return the taps into a channel, and the node that each reads at each site, or OUTSIDE."""
        taps = np.array([i for i, tap in enumerate(self.taps) if tap.target == channel], np.int32)
        found = neighbours(self.extent, self.edges, sites, self.offsets[taps])
        read = np.array([self.taps[i].source for i in taps], np.int64)
        return taps, np.where(found < 0, OUTSIDE, found * self.channels + read)

    @cached_property
    def _listed(self) -> tuple[Array, Array, Array]:
        require_memory(
            48 * (self.arc_count + self.size),
            f"Listing the {self.arc_count:,} arcs of this lattice",
            "Use a smaller one, or only synchronous steps with one activation and no inputs.",
        )
        sites = np.arange(self.size // self.channels)
        degrees, columns = np.empty((len(sites), self.channels), np.int64), []
        for channel in range(self.channels):
            taps, sources = self.sources_at(sites, channel)
            degrees[:, channel] = (sources >= 0).sum(axis=1)
            columns.append(np.sort(sources * MAX_TAPS + taps))
        keys = np.concatenate(columns, axis=1)
        sources, taps = np.divmod(keys[keys >= 0], MAX_TAPS)
        starts = np.concatenate([[0], np.cumsum(degrees)])
        return frozen(starts), frozen(sources.astype(np.int32)), frozen(taps.astype(np.int32))

    @cached_property
    def starts(self) -> Array:  # type: ignore[override]
        return self._listed[0]

    @cached_property
    def sources(self) -> Array:  # type: ignore[override]
        return self._listed[1]

    def arc_taps(self) -> Array:
        """Return the tap that each arc is a copy of."""
        return self._listed[2]


def require_taps(count: int) -> None:
    if count > MAX_TAPS:
        raise TooLargeError(
            f"A site has {describe_count(count)} arcs, and the limit is {MAX_TAPS:,}. Use a "
            "smaller neighbourhood."
        )


class TapWeights(Labels):
    """A weight for each tap of a stencil, shared by all of that tap's arcs."""

    stencil: Stencil

    def __init__(self, stencil: Stencil, values: Array, given: Array | None = None) -> None:
        given = np.ones(len(values), bool) if given is None else given
        vars(self).update(stencil=stencil, values=frozen(values), given=frozen(given))

    @property
    def slots(self) -> Array:
        return self.stencil.arc_taps()

    @property
    def count(self) -> int:
        return self.stencil.arc_count

    def is_tied_like(self, other: TapWeights) -> bool:
        return self.stencil.__reduce__() == other.stencil.__reduce__()

    def revalued(self, values: Array, given: Array) -> TapWeights:
        return TapWeights(self.stencil, values, given)

    def __reduce__(self) -> tuple[Any, ...]:
        return TapWeights, (self.stencil, self.values, self.given)

    def __repr__(self) -> str:
        return f"TapWeights({self.values!r})"


def tap_weights(wiring: Wiring, weights: Labels) -> TapWeights | None:
    """Return the weights tap by tap, if this is a stencil whose sites are all weighted alike."""
    if not isinstance(wiring, Stencil):
        return None
    if isinstance(weights, TapWeights):
        return weights
    if not (len(weights.values) and weights.is_uniform):
        return None
    first = np.zeros(len(wiring.taps), np.intp)
    return TapWeights(wiring, weights.values[first], weights.given[first])
