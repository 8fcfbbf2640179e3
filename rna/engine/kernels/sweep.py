"""The node equation over a list of arcs, for a tile of states at once."""

from typing import Any

from rna._base.arrays import Array
from rna.engine.kernels.primitives import (
    COMPLETE,
    NO_FAULT,
    Net,
    activate,
    empty_sum,
    load,
    members_of,
    multiply_add,
    source_of,
    store,
)

# Numba optimises and assembles a callee again with each caller, which a long formula makes slow.
INLINE = ("weighted_sum", "update", "update_complete", "step")


def weighted_sum(net: Net, node: int, y: Array) -> Any:
    total = empty_sum()
    for arc in range(net.starts[node], net.starts[node + 1]):
        total = multiply_add(net, total, arc, load(y, source_of(net, arc)))
    return total


def update(net: Net, nodes: Array, y: Array, new: Array) -> int:
    """Write the nodes' outputs to `new`, which may be `y`. Stop at a faulty node, and return it."""
    # Numba's iterator would multiply by a stride at every node.
    for index in range(len(nodes)):
        node = nodes[index]
        output, valid = activate(net, weighted_sum(net, node, y), node)
        if not valid:
            return int(node)
        store(new, members_of(net, node), output)
    return NO_FAULT


def update_complete(net: Net, nodes: Array, y: Array, new: Array) -> int:
    """`update` where every node reads every node: four at a time share each load."""
    size, last = len(net.rule_of), len(nodes) - 1
    for first in range(0, len(nodes), 4):
        a, b = nodes[first], nodes[min(first + 1, last)]
        c, d = nodes[min(first + 2, last)], nodes[min(first + 3, last)]
        sum_a = sum_b = sum_c = sum_d = empty_sum()
        for source in range(size):
            value = load(y, source)
            sum_a = multiply_add(net, sum_a, a * size + source, value)
            sum_b = multiply_add(net, sum_b, b * size + source, value)
            sum_c = multiply_add(net, sum_c, c * size + source, value)
            sum_d = multiply_add(net, sum_d, d * size + source, value)
        for node, total in ((a, sum_a), (b, sum_b), (c, sum_c), (d, sum_d)):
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
        fault = update_complete(net, nodes, y, new) if COMPLETE else update(net, nodes, y, new)
        if fault != NO_FAULT:
            return fault, side
        if len(ends) == 1:
            return NO_FAULT, side ^ together
        for node in nodes:
            store(y, members_of(net, node), load(new, members_of(net, node)))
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
            for at in range(pair.shape[1] if len(history) else 0):
                history[t, index, at] = pair[now, at]
    return NO_FAULT, 0, now
