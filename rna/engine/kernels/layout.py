"""Moves states between rows, as users hold them, and tiles, as kernels want them."""

from rna._base.arrays import Array
from rna.engine.kernels.primitives import BLOCK, LANES, transpose_block

INNER = ("exchange_tile",)
_PANEL = 128


def exchange(
    rows: Array, first: int, last: int, width: int, tiles: Array, offset: int, to_tiles: bool
) -> None:
    """Copy the states first to last, each `width` long, from rows[t] to tiles[t], or back.

    Each tile starts at `offset` in its row of tiles[t].
    """
    for t in range(len(rows)):
        for state in range(first, last, LANES):
            tile, count = tiles[t, (state - first) // LANES, offset:], min(LANES, last - state)
            exchange_tile(rows[t, state * width :], count, width, tile, to_tiles)


def exchange_tile(states: Array, count: int, width: int, tile: Array, to_tile: bool) -> None:
    blocked_lanes, blocked_width = count - count % BLOCK, width - width % BLOCK
    # A panel of the tile stays in cache while the rows stream past.
    for panel in range(0, blocked_width, _PANEL):
        for lane in range(0, blocked_lanes, BLOCK):
            for place in range(panel, min(panel + _PANEL, blocked_width), BLOCK):
                in_rows, in_tile = lane * width + place, place * LANES + lane
                if to_tile:
                    transpose_block(states, in_rows, width, tile, in_tile, LANES)
                else:
                    transpose_block(tile, in_tile, LANES, states, in_rows, width)
    for place in range(blocked_width if blocked_lanes == LANES else 0, width):
        start = blocked_lanes if place < blocked_width else 0
        if to_tile:
            # Spare lanes repeat a real state, so that they raise no fault of their own.
            for lane in range(start, LANES):
                tile[place * LANES + lane] = states[min(lane, count - 1) * width + place]
        else:
            for lane in range(start, count):
                states[lane * width + place] = tile[place * LANES + lane]
