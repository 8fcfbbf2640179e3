"""The primitives of backpropagation for a block: a few real nodes that read the same neighbours.

These are matrix products whose sums stay in registers. Each takes the block's first node and its
number of nodes.
"""

from rna.engine.kernels.training_primitives import (
    BLOCK,
    HEIGHT,
    LANES,
    Work,
    add_block,
    add_dot,
    add_lanes,
    add_multiples,
    block_from_tile,
    block_to_tile,
    load,
    load_block,
    load_lanes,
    no_block,
    no_value,
    plus,
    spread,
    store,
    store_block,
)

INNER = ("turn", "push_block", "pull_block", "outer_block")


def turn(work: Work, first: int, last: int, to_tile: bool) -> None:
    """Copy some rows of y, and perhaps a few more, to the tile from `across`, or back."""
    for row in range(first, last, BLOCK):
        for lane in range(0, LANES, BLOCK):
            by_case, by_row = lane * work.pitch + row, row * LANES + lane
            if to_tile:
                block_to_tile(work.across, by_case, work.pitch, BLOCK, 0, work.y, by_row)
            else:
                block_from_tile(work.across, by_case, work.pitch, BLOCK, 0, work.y, by_row)


def push_block(work: Work, node: int, count: int) -> None:
    first, sums = work.starts[node], no_block()
    slot, source, degree = work.slots[first], work.sources[first], work.starts[node + 1] - first
    for i in range(degree):
        sums = add_multiples(sums, work.state, slot + i, degree, count, load(work.y, source + i))
    store_block(work.spare, 0, sums)
    for i in range(count):
        bias = spread(work.state, work.bias_slots[node + i])
        store(work.a, node + i, plus(load(work.spare, i), bias))


def pull_block(work: Work, node: int, count: int) -> None:
    first, sums = work.starts[node], work.by_output
    slot, source, degree = work.slots[first], work.sources[first], work.starts[node + 1] - first
    for i in range(HEIGHT):
        store(work.spare, i, load(work.by_net_input, node + i) if i < count else no_value())
    g = load_block(work.spare, 0)
    for i in range(degree):
        total = add_dot(load(sums, source + i), work.state, slot + i, degree, count, g)
        store(sums, source + i, total)


def outer_block(work: Work, node: int, count: int) -> None:
    """Here vectors run along the sources, so that summing over the cases needs no shuffles."""
    first, g = work.starts[node], work.by_net_input
    slot, source, degree = work.slots[first], work.sources[first], work.starts[node + 1] - first
    for i in range(0, degree, LANES):
        sums = no_block()
        for lane in range(LANES):
            y = load_lanes(work.across, lane * work.pitch + source + i)
            sums = add_multiples(sums, g, node * LANES + lane, LANES, count, y)
        add_block(work.gradient, slot + i, degree, count, degree - i, sums)
    for i in range(count):
        add_lanes(work.gradient, work.bias_slots[node + i], load(g, node + i))
