"""The node equation with noise on the net input.

Specialising replaces the constants and the empty functions, as in rna.engine.kernels.primitives.
"""

from typing import Any, NamedTuple

from rna._base.arrays import Array
from rna.engine.kernels.primitives import (
    LANES,
    NO_FAULT,
    ROWS,
    Net,
    activate,
    load,
    members_of,
    store,
)
from rna.engine.kernels.sweep import weighted_sum

INNER = ("send",)
INLINE = ("update_noisily",)
# Noise is drawn for this many updates at a time, and WIDTH variates at once.
CHUNK = 64
WIDTH: int = 16
# How many variates a row of an update takes: one for each state, or for each node of a bundle.
VARIATES: int = 1
# Whether one state's sums are kept, and corrected when a node changes, instead of being formed.
KEEPS_SUMS: bool = False
# Whether the fan's weights are a square matrix, with a row for each source.
DENSE_FAN: bool = False


class Fan(NamedTuple):
    """The arcs out of each node."""

    starts: Array
    targets: Array
    weights: Array


def keys_from(counter: int) -> Any:
    """Return the keys of a tile's states, given the first one's counter."""


def draw(block: Array, at: int, keys: Any, places: Array, row: int, scales: Array, t: int) -> None:
    """Write WIDTH variates: for each state at one of a step's rows, or for one from that row on.

    A bundle's nodes keep the noise of their own places in the step, which `places` lists.
    """


def disturb(total: Any, block: Array, update: int, own: Any) -> Any:
    """Return the total plus an update's noise, given the node's own value."""


def kept_sum(sums: Array, node: int) -> Any:
    """Return a node's sum, as a total."""


def send(fan: Fan, sums: Array, node: int, change: int) -> None:
    """Correct the sums that a node feeds."""
    if DENSE_FAN:
        row = fan.weights[node * len(sums) : (node + 1) * len(sums)]
        for target in range(len(sums)):
            sums[target] += row[target] * change
    else:
        for arc in range(fan.starts[node], fan.starts[node + 1]):
            sums[fan.targets[arc]] += fan.weights[arc] * change


def update_noisily(
    net: Net, fan: Fan, nodes: Array, y: Array, new: Array, sums: Array, block: Array
) -> int:
    """Write the nodes' outputs to `new`, which may be `y`. Stop at a faulty node, and return it."""
    for update in range(len(nodes)):
        node = nodes[update]
        total = kept_sum(sums, node) if KEEPS_SUMS else weighted_sum(net, node, y)
        own = members_of(net, node)
        output, valid = activate(net, disturb(total, block, update, load(y, own)), node)
        if not valid:
            return int(node)
        before = y[node]
        store(new, own, output)
        if KEEPS_SUMS and y[node] != before:
            send(fan, sums, node, y[node] - before)
    return NO_FAULT


def run_noisily(
    net: Net,
    fan: Fan,
    places: Array,
    orders: Array,
    ends: Array,
    together: bool,
    scales: Array,
    counter: int,
    count: int,
    pairs: Array,
    first: int,
    history: Array,
    sums: Array,
    block: Array,
) -> int:
    """Advance the tiles pairs[:, 0] a step for each scale, and return the faulty node.

    They are the tiles from `first` on, of a job of `count` states whose noise starts at `counter`.
    `orders` and `history` are as in `run_tiles`; `sums` and `block` are scratch.
    """
    for index in range(len(pairs)):
        y, new, tile = pairs[index, 0], pairs[index, 0 ^ together], first + index
        if KEEPS_SUMS:
            for node in range(len(sums)):
                sums[node] = 0
            for node in range(len(sums)):
                send(fan, sums, node, y[node] + 0)
        for t in range(len(scales)):
            order = orders[min(t, orders.shape[0] - 1), min(tile, orders.shape[1] - 1)]
            keys, begin = keys_from(counter + t * count + tile * LANES), 0
            for end in ends:
                for start in range(begin, end, CHUNK):
                    nodes = order[start : min(start + CHUNK, end)]
                    for at in range(0, len(nodes) * ROWS * VARIATES, WIDTH):
                        draw(block, at, keys, places, start * ROWS + at // VARIATES, scales, t)
                    fault = update_noisily(net, fan, nodes, y, new, sums, block)
                    if fault != NO_FAULT:
                        return fault
                for node in order[begin : end if together else begin]:
                    store(y, members_of(net, node), load(new, members_of(net, node)))
                begin = end
            for at in range(len(y) if len(history) else 0):
                history[t, index, at] = y[at]
    return NO_FAULT
