"""Lays a lattice out for the row kernels, and shares its states or its rows among threads."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from functools import partial
from typing import Any

import numpy as np

from rna._base.arrays import Array, frozen
from rna._base.limits import require_memory
from rna.engine.compiled.vectors import Value, Vectors
from rna.engine.kernels.primitives import NO_FAULT, Net
from rna.engine.kernels.rows import PITCH, READ, Grid
from rna.engine.sites import Site
from rna.engine.stages import Stages
from rna.engine.stencil import folded, neighbours
from rna.engine.threads import WORTH_SHARING_SECONDS, share, thread_count

_MEETING_SECONDS = 2e-4


class RowBackend(ABC):
    """A subclass says how cells are stored, and supplies kernels that were specialised for that."""

    path = "stencil"
    detail: str

    def __init__(
        self, site: Site, kernels: Any, net: Net, zero: Array, bias: Array, item_seconds: float
    ) -> None:
        """`zero` is the ring's zero in storage, and `bias` is by (row, plane, item)."""
        self.site, self.kernels, self.net, self.zero = site, kernels, net, zero
        *outer, self.length = site.stencil.extent
        self.row_count, planes, cells = math.prod(outer), kernels.PLANES, kernels.CELLS
        reach = max((abs(step) for *_, step in site.reads), default=0)
        self.margin, self.width = -(-reach // cells), self.items_in(self.length)
        self.pitch = self.width + 2 * self.margin
        self.blank = self.row_count * planes * self.pitch
        self.size = self.blank + (planes * self.pitch if "fixed" in site.stencil.edges[:-1] else 1)
        self.step_seconds = item_seconds * self.row_count * self.width
        targets = np.r_[-reach:0, self.length : self.length + reach]
        sources = folded(targets, self.length, site.stencil.edges[-1])
        first = self.margin * cells
        margins = np.stack([np.where(sources < 0, -1, first + sources), first + targets], axis=1)
        if site.bias_varies:
            bias = np.pad(bias, ((0, 0), (0, 0), (0, 2 * self.margin)))
        reads, flat = self._reads(bias[0].size), frozen(np.ascontiguousarray(bias).ravel())
        height = outer[-1] if outer else 1
        self.grid = Grid(reads, margins, flat, self.width, height, self.pitch, self.blank)

    def _reads(self, bias_items: int) -> Array:
        stencil, rows, shifts = self.site.stencil, np.arange(self.row_count), self.site.shifts
        offsets = np.array(shifts, np.int64).reshape(len(shifts), len(stencil.extent) - 1)
        read = neighbours(stencil.extent[:-1], stencil.edges[:-1], rows, offsets)
        read[read < 0] = self.row_count
        starts = np.column_stack([rows, read]) * self.kernels.PLANES * self.pitch + self.margin
        pitches = np.full(self.row_count, self.pitch)
        return np.column_stack([starts[:, 0], pitches, rows * bias_items, starts[:, 1:]])

    def items_in(self, cells: int) -> int:
        return cells

    @abstractmethod
    def fill(self, planes: Array, states: Array) -> None:
        """Write states into an array by (state, row, plane, item)."""

    @abstractmethod
    def elements(self, planes: Array) -> Array:
        """Return the states in an array by (..., row, plane, item), by (..., node, *element)."""

    def own_grid(self) -> Grid:
        """Return the grid for one call of the kernel, which other threads may be running too."""
        return self.grid

    def _planes(self, rows: Array) -> Array:
        shape = (*rows.shape[:-1], self.row_count, self.kernels.PLANES, self.pitch)
        return rows[..., : self.blank].reshape(shape)[..., self.margin : self.margin + self.width]

    def encode(self, states: Array) -> Array:
        size = 3 * len(states) * self.size * self.zero.itemsize
        require_memory(size, "Running this lattice", "Use a smaller one, or fewer states at once.")
        rows = np.empty((len(states), self.size), self.zero.dtype)
        self.fill(self._planes(rows), states)
        rows[:, self.blank :] = self.zero
        self.kernels.close_rows(self.grid, rows)
        return rows

    def decode(self, rows: Array) -> Array:
        return self.elements(self._planes(rows))

    def run(self, rows: Array, steps: int, stages: Stages, orders: Array, out: Array) -> None:
        count, stencil, seconds = len(rows), self.site.stencil, self.step_seconds
        out[..., self.blank :] = self.zero

        def run_states(first: int, last: int) -> None:
            self._run(rows, out, steps, (first, last), (0, self.row_count, 0))

        if count * steps * seconds < WORTH_SHARING_SECONDS:
            run_states(0, count)
            return
        threads = thread_count()
        slices = stencil.extent[0] if len(stencil.extent) > 1 else 1
        reach = max((abs(shift[0]) for shift in self.site.shifts if shift), default=0)
        apart = (
            _steps_apart(steps, slices / max(reach, 1), threads, seconds) if len(out) == 1 else 1
        )
        if count >= threads or slices == 1 or apart * seconds < WORTH_SHARING_SECONDS:
            share(run_states, count, count * steps * seconds)
            return
        other, thickness = np.empty_like(out[:1]), self.row_count // slices
        other[..., self.blank :] = self.zero

        def run_band(old: Array, new: Array, length: int, first: int, last: int) -> None:
            band = first * thickness, last * thickness, reach * thickness
            self._run(old, new, length, (0, count), band)

        for t in range(0, steps, apart):
            length, later = min(apart, steps - t), (steps - t - 1) // apart
            new = out[t : t + 1] if len(out) > 1 else other if later % 2 else out
            share(partial(run_band, rows, new, length), slices, count * length * seconds)
            rows = new[0]

    def _run(self, rows: Array, out: Array, steps: int, *ranges: tuple[int, ...]) -> None:
        spare = np.empty((2, self.size), self.zero.dtype)
        spare[:, self.blank :] = self.zero
        row, at = self.kernels.run_rows(self.net, self.own_grid(), rows, out, spare, steps, *ranges)
        if row != NO_FAULT:
            # Only the rows that this one reads are sure to have been written.
            starts = self.grid.reads[row, READ:] - self.margin
            read = starts[starts < self.blank, None] + np.arange(self.kernels.PLANES * self.pitch)
            spare[1] = 0
            spare[1, read] = spare[0, read]
            sites = row * self.length + at + np.arange(self.kernels.LANES)
            self.site.diagnose(sites, self.decode(spare[1]))


def _steps_apart(steps: int, depth: float, threads: int, step_seconds: float) -> int:
    """Return how long bands run between meetings, in a lattice that is `depth` reaches deep.

    The longer they run, the more of each other they recompute: at best as much as meetings cost.
    """
    best = min(math.sqrt(_MEETING_SECONDS * depth / step_seconds), depth / (4 * threads))
    return math.ceil(steps / math.ceil(steps / max(int(best), 1)))


def are_digits(states: Array, base: int) -> bool:
    """Whether all values are integers from 0 to base − 1. Seen as unsigned, one pass tells."""
    return states.dtype.kind in "iu" and states.view(f"u{states.itemsize}").max() < base


def as_planes(numbers: Array, row_count: int, length: int) -> Array:
    """View an array by (state, site, ...) as one by (state, row, plane, cell)."""
    return numbers.reshape(len(numbers), row_count, length, -1).swapaxes(2, 3)


def as_sites(planes: Array) -> Array:
    """Return an array by (..., row, plane, cell) as one by (..., number), site after site."""
    # NumPy copies whole planes far sooner than it transposes a short axis.
    each = list(np.moveaxis(planes, -2, 0))
    return (np.stack(each, -1) if len(each) > 1 else each[0]).reshape(*planes.shape[:-3], -1)


def plane_of(v: Vectors, y: Value, reads: Value, place: Value, plane: Value, at: Value) -> Value:
    """Return a pointer to item `at` of a plane, in the row that starts at reads[place]."""
    pitch, start = (v.ir.load(v.at(reads, index)) for index in (PITCH, place))
    plane = pitch.type(plane) if isinstance(plane, int) else plane
    return v.at(y, v.ir.add(v.ir.add(start, v.ir.mul(pitch, plane)), at))
