"""The node equation over a list of arcs, for a tile of states at once."""

from rna._base.arrays import Array
from rna.engine.kernels.primitives import (
    BLOCK,
    LANES,
    Net,
    activate,
    empty_sum,
    load,
    multiply_add,
    store,
    transpose_block,
)

NO_FAULT = -1


def update(net: Net, nodes: Array, y: Array, new: Array) -> int:
    """Write the nodes' outputs to `new`, which may be `y`. Stop at a faulty node, and return it."""
    for node in nodes:
        total = empty_sum()
        for arc in range(net.starts[node], net.starts[node + 1]):
            total = multiply_add(net, total, arc, load(y, net.sources[arc]))
        output, valid = activate(net, total, node)
        if not valid:
            return int(node)
        store(new, node, output)
    return NO_FAULT


def commit(nodes: Array, new: Array, y: Array) -> None:
    for node in nodes:
        store(y, node, load(new, node))


def step(
    net: Net, order: Array, ends: Array, together: bool, tiles: Array, side: int
) -> tuple[int, int]:
    """Step the state in tiles[side]. Return the faulty node, and the side that has the state."""
    first = 0
    for end in ends:
        nodes = order[first:end]
        fault = update(net, nodes, tiles[side], tiles[side ^ together])
        if fault != NO_FAULT:
            return fault, side
        if len(ends) > 1:
            commit(nodes, tiles[1 - side], tiles[side])
        else:
            side ^= together
        first = end
    return NO_FAULT, side


def transpose(
    source: Array, stride: int, target: Array, target_stride: int, rows: int, columns: int
) -> None:
    """Set target[j * target_stride + i] to source[i * stride + j]."""
    blocked_rows, blocked_columns = rows - rows % BLOCK, columns - columns % BLOCK
    # Panels keep the lines of the tile in cache while rows of the other array stream past.
    for panel in range(0, max(blocked_rows, blocked_columns), 128):
        top, left = (panel, 0) if rows > columns else (0, panel)
        bottom, right = (panel + 128, columns) if rows > columns else (rows, panel + 128)
        for i in range(top, min(bottom, blocked_rows), BLOCK):
            for j in range(left, min(right, blocked_columns), BLOCK):
                transpose_block(
                    source, i * stride + j, stride, target, j * target_stride + i, target_stride
                )
    for i in range(0 if blocked_columns < columns else blocked_rows, rows):
        for j in range(blocked_columns if i < blocked_rows else 0, columns):
            target[j * target_stride + i] = source[i * stride + j]


def fill_tiles(states: Array, width: int, count: int, tiles: Array) -> None:
    """Put the first `count` rows of the flat `states` in both tiles."""
    tile, other = tiles[0], tiles[1]
    transpose(states, width, tile, LANES, count, width)
    # Spare lanes repeat a real state, so that they raise no fault of their own.
    for row in range(width if count < LANES else 0):
        for lane in range(count, LANES):
            tile[row * LANES + lane] = tile[row * LANES]
    for place in range(width * LANES):
        other[place] = tile[place]


def run_tiles(
    net: Net,
    orders: Array,
    ends: Array,
    together: bool,
    steps: int,
    states: Array,
    out: Array,
    width: int,
    first: int,
    last: int,
    tiles: Array,
) -> tuple[int, int]:
    """Advance the states first to last, each `width` long, a tile at a time. Returns as `step`."""
    for state in range(first, last, LANES):
        count, side = min(LANES, last - state), 0
        fill_tiles(states[state * width :], width, count, tiles)
        for t in range(steps):
            order = orders[min(t, orders.shape[0] - 1), min(state, orders.shape[1] - 1)]
            fault, side = step(net, order, ends, together, tiles, side)
            if fault != NO_FAULT:
                return fault, side
            if len(out) == steps or t == steps - 1:
                row = out[min(t, len(out) - 1)][state * width :]
                transpose(tiles[side], LANES, row, width, width, count)
    return NO_FAULT, 0
