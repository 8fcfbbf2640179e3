"""The node equation on a stencil, for a run of sites along a row at once.

A state is a flat array of rows, the lines along the lattice's last axis. A row has a plane for each
number that a site holds, and a plane has a margin at each end, which repeats the cells that the
stencil reads past the edge. After the rows comes a blank stretch, which stands for all that lies
past a fixed edge. Specialising the kernel replaces the constants and the first two functions.
"""

from typing import NamedTuple

from rna._base.arrays import Array
from rna.engine.kernels.primitives import NO_FAULT, Net

LANES: int = 1
PLANES: int = 1
# How many cells an item of the array holds.
CELLS: int = 1
# The places of a row of Grid.reads. Those from READ on say where the rows that it reads start.
OWN, PITCH, BIAS, READ = range(4)
INLINE = ("close_row",)
# A cell that is read just after its vector was written stalls, so margins follow so many rows late.
_LAG = 8


class Grid(NamedTuple):
    """Where things lie in a state. `margins` pairs each margin cell with the cell it repeats.

    `height` counts the rows of one layer, in which each lies next to the one before.
    """

    reads: Array
    margins: Array
    bias: Array
    width: int
    height: int
    pitch: int
    blank: int


def update(
    net: Net, y: Array, new: Array, bias: Array, reads: Array, at: int, follows: int
) -> bool:
    """Write every plane's LANES items from `at` on, and return whether they are valid.

    `follows` is 1 if the row before this one in its layer has just been updated, and else 0.
    """
    raise NotImplementedError


def copy_cell(y: Array, source: int, target: int) -> None:
    """Copy one cell of a state to another."""


def close_row(grid: Grid, y: Array, row: int) -> None:
    for plane in range(PLANES):
        first = (row * PLANES + plane) * grid.pitch * CELLS
        for cell in range(len(grid.margins)):
            source = grid.margins[cell, 0]
            source = first + source if source >= 0 else grid.blank * CELLS
            copy_cell(y, source, first + grid.margins[cell, 1])


def close_rows(grid: Grid, states: Array) -> None:
    """Fill the margins of a batch."""
    for state in range(len(states)):
        for row in range(len(grid.reads)):
            close_row(grid, states[state], row)


def run_rows(
    net: Net,
    grid: Grid,
    states: Array,
    out: Array,
    spare: Array,
    steps: int,
    batch: tuple[int, int],
    band: tuple[int, int, int],
) -> tuple[int, int]:
    """Advance a band of rows in a range of states, with the two rows of `spare` as scratch.

    The band is its first row, its end, and how many more rows on each side a step reads. So each
    earlier step computes that many more, and the band needs nothing from other threads.

    At a fault, return its row and column, and leave the state that led to it in spare[0].
    """
    count = len(grid.reads)
    for state in range(batch[0], batch[1]):
        y = states[state]
        for t in range(steps):
            kept = t + len(out) - steps
            new = out[kept, state] if kept >= 0 else spare[t % 2]
            extra = band[2] * (steps - 1 - t)
            row = behind = (band[0] - extra) % count
            total = band[1] - band[0] + 2 * extra
            for done in range(total + _LAG):
                if done >= _LAG:
                    close_row(grid, new, behind)
                    behind = behind + 1 if behind + 1 < count else 0
                if done >= total:
                    continue
                reads = grid.reads[row]
                follows = 1 if done and row % grid.height else 0
                for start in range(0, grid.width, LANES):
                    # The last vector overlaps the one before, so that no lane lies past the edge.
                    at = min(start, grid.width - LANES)
                    if not update(net, y, new, grid.bias, reads, at, follows):
                        for place in range(len(y)):
                            spare[0, place] = y[place]
                        return row, at
                row = row + 1 if row + 1 < count else 0
            y = new
    return NO_FAULT, 0
