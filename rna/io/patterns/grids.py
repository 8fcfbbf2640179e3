"""Golly's bounded grids: the plane, torus, Klein bottle, cross-surface and sphere."""

from __future__ import annotations

import math
import re
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from rna._base.arrays import Array
from rna._base.errors import NetworkError, TooLargeError
from rna._base.limits import MAX_PATTERN_GRID, require_memory
from rna.engine import Labels, Wiring
from rna.io.files import quoted
from rna.network import Network
from rna.network.lattice import stencil_of

_SIDE = r"([0-9]{1,12})(\*?)([+-][0-9]{1,12})?"
_GRID = re.compile(rf"([PTKCS]){_SIDE}(?:,{_SIDE})?")
# What a side without end counts as, against the limit.
_WINDOW = 128


class Grid(NamedTuple):
    """Its sides by axis (0 for none), and how each is reversed and shifted past the other's end."""

    kind: str
    sides: tuple[int, ...]
    twists: tuple[bool, ...]
    shifts: tuple[int, ...]

    @classmethod
    def read(cls, text: str) -> Grid:
        refusal = NetworkError(
            f"Cannot read the grid {quoted(text)}. Write it like P30,20, T30,20, T0,20, T30+5,20, "
            "K30*,20, C30,20 or S30."
        )
        if not (match := _GRID.fullmatch(text.upper().replace(" ", ""))):
            raise refusal
        kind, sides = match[1], (int(match[5] or match[2]), int(match[2]))
        twists, shifts = (bool(match[6]), bool(match[3])), (int(match[7] or 0), int(match[4] or 0))
        shifted = [axis for axis in (0, 1) if shifts[axis]]
        if (
            sum(twists) != (kind == "K")
            or len(shifted) > (kind in "TK")
            or (kind == "K" and not all(twists[axis] for axis in shifted))
            or (kind == "S" and sides[0] != sides[1])
            or ((shifted or kind in "KCS") and not all(sides))
        ):
            raise refusal
        if math.prod(side or _WINDOW for side in sides) > MAX_PATTERN_GRID:
            raise TooLargeError(
                f"The grid {text} passes the limit of {MAX_PATTERN_GRID:,} cells. Give a rule= "
                "with a smaller one, or with none."
            )
        if kind == "K":
            # On a twisted edge Golly takes any shift for 1, and ignores it if the side is odd.
            shifts = (int(shifts[0] and sides[0] % 2 == 0), int(shifts[1] and sides[1] % 2 == 0))
        return cls(kind, sides, (True, True) if kind == "C" else twists, shifts)

    @property
    def edges(self) -> str:
        return "fixed" if self.kind == "P" else "periodic"

    def joined(self, lattice: Network) -> Network:
        """Return the lattice with its edges joined, arc by arc where no stencil can say how."""
        if self.kind in "PT" and not any(self.shifts):
            return lattice
        stencil, parts = stencil_of(lattice), lattice.parts
        if np.abs(stencil.offsets).max() > 1:
            raise NetworkError("Twisted and shifted edges are defined only for a radius of 1.")
        require_memory(96 * stencil.arc_count, "A grid with such edges", "Use a smaller one.")
        places = np.indices(self.sides).reshape(2, -1, 1) + stencil.offsets.T[:, None]
        sources = np.ravel_multi_index(self._inside(places.reshape(2, -1)), self.sides)
        targets, taps = np.divmod(np.arange(len(sources)), len(stencil.taps))
        wiring, order = Wiring.sorting(stencil.size, sources, targets)
        weights = Labels(parts.weights.values, parts.weights.given, taps[order])
        wiring = Wiring(wiring.starts, wiring.sources, self.sides)
        return Network.from_parts(replace(parts, wiring=wiring, weights=weights))

    def _inside(self, places: Array) -> tuple[Array, ...]:
        """Return the cells that stand in for places, given by axis, up to one cell outside."""
        sides, twists, shifts = (np.array(pair)[:, None] for pair in self[1:])
        nearest, laps = places.clip(0, sides - 1), places // sides
        crossed = laps[::-1]
        if self.kind == "S":
            inside = np.where(laps.any(axis=0), nearest[::-1], places)
        else:
            turned = np.where(crossed, sides - 1 - places - shifts, places)
            inside = np.where(twists, turned, places + crossed * shifts) % sides
        # On these surfaces a corner cell is its own diagonal neighbour.
        return tuple(np.where(laps.all(axis=0) & (self.kind in "CS"), nearest, inside))
