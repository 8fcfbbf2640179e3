"""The node equation over a list of arcs, for a tile of states at once."""

from rna._base.arrays import Array
from rna.engine.kernels.primitives import Net, activate, empty_sum, load, multiply_add, store

INNER = ("update", "step")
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


def step(
    net: Net, order: Array, ends: Array, together: bool, pair: Array, side: int
) -> tuple[int, int]:
    """Step the tile pair[side]. Return the faulty node, and the side that has the state."""
    first = 0
    for end in ends:
        nodes, y, new = order[first:end], pair[side], pair[side ^ together]
        fault = update(net, nodes, y, new)
        if fault != NO_FAULT:
            return fault, side
        if len(ends) == 1:
            return NO_FAULT, side ^ together
        for node in nodes:
            store(y, node, load(new, node))
        first = end
    return NO_FAULT, side


def run_tiles(
    net: Net,
    orders: Array,
    ends: Array,
    together: bool,
    steps: int,
    pairs: Array,
    side: int,
    first: int,
    history: Array,
) -> tuple[int, int, int]:
    """Advance the tiles pairs[:, side]. Return the faulty node, its tile, and the state's side.

    `orders` is by (step, tile), counting tiles from `first`. `history`, by (step, tile), gets the
    tiles after each step unless it is empty.
    """
    now = side
    for index in range(len(pairs)):
        pair, now = pairs[index], side
        for t in range(steps):
            order = orders[min(t, orders.shape[0] - 1), min(first + index, orders.shape[1] - 1)]
            fault, now = step(net, order, ends, together, pair, now)
            if fault != NO_FAULT:
                return fault, index, now
            for node in range(len(net.rule_of) if len(history) else 0):
                store(history[t, index], node, load(pair[now], node))
    return NO_FAULT, 0, now
