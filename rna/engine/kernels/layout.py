"""Moves states between rows, as users hold them, and tiles, as kernels want them.

Specialising replaces the constants and the empty functions, as in rna.engine.kernels.primitives.
"""

from rna._base.arrays import Array
from rna.engine.kernels.primitives import LANES

INNER = ("exchange_tile",)
# The side of the squares that are transposed.
BLOCK: int = 1
# Whether the high four bits of each lane hold a second state.
PAIRED: bool = False
_PANEL = 128


def block_to_tile(
    rows: Array, start: int, pitch: int, count: int, apart: int, tile: Array, at: int
) -> None:
    """Transpose a square from `count` rows `pitch` apart, whose partners lie `apart` later.

    Spare lanes repeat the last row, so that they raise no fault of their own.
    """


# Its inverse, and both for a single number of each row.
block_from_tile = column_to_tile = column_from_tile = block_to_tile


def exchange(
    rows: Array, first: int, last: int, width: int, tiles: Array, offset: int, to_tiles: bool
) -> None:
    """Copy the states first to last, each `width` long, from rows[t] to tiles[t], or back.

    Each tile starts at `offset` in its row of tiles[t].
    """
    most = LANES << PAIRED
    for t in range(len(rows)):
        for state in range(first, last, most):
            tile, count = tiles[t, (state - first) // most, offset:], min(most, last - state)
            # Of an odd number of paired states, the middle one is in both halves.
            used = (count + 1) // 2 if PAIRED else count
            apart = (count - used) * width
            exchange_tile(rows[t, state * width :], used, width, apart, tile, to_tiles)


def exchange_tile(
    states: Array, used: int, width: int, apart: int, tile: Array, to_tile: bool
) -> None:
    side = BLOCK if width >= BLOCK else 1
    # A panel of the tile stays in cache while the rows stream past.
    for panel in range(0, width, _PANEL):
        for lane in range(0, LANES if to_tile else used, BLOCK):
            first, count = min(lane, used - 1) * width, max(used - lane, 1)
            for start in range(panel, min(panel + _PANEL, width), side):
                # The last square overlaps the one before.
                place = min(start, width - side)
                in_rows, in_tile = first + place, place * LANES + lane
                if side > 1 and to_tile:
                    block_to_tile(states, in_rows, width, count, apart, tile, in_tile)
                elif side > 1:
                    block_from_tile(states, in_rows, width, count, apart, tile, in_tile)
                elif to_tile:
                    column_to_tile(states, in_rows, width, count, apart, tile, in_tile)
                else:
                    column_from_tile(states, in_rows, width, count, apart, tile, in_tile)
