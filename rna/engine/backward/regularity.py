"""Where a plan's arcs are regular enough to be taken a vector or a block at a time."""

import numpy as np

from rna._base.arrays import Array
from rna.engine.backward.plan import Plan

# Smaller rectangles of arcs are taken sooner one by one.
_LEAST_BLOCK_NODES = 3
_LEAST_BLOCK_ARCS = 32


def _runs(plan: Plan) -> Array:
    """Return how many of each node's first arcs have neighbouring sources and slots."""
    wiring, firsts = plan.wiring, plan.wiring.starts[:-1]
    breaks = np.flatnonzero((np.diff(wiring.sources) != 1) | (np.diff(plan.slots) != 1)) + 1
    ends = np.append(breaks, wiring.arc_count)[np.searchsorted(breaks, firsts, "right")]
    return np.asarray(np.minimum(ends - firsts, wiring.in_degrees))


def spans(plan: Plan, span: int) -> Array:
    """Return how many whole spans each node's first arcs fill."""
    return _runs(plan) // span


def blocks(plan: Plan, height: int) -> tuple[Array, Array]:
    """Group nodes that read the same run of sources, whose parameters lie row after row.

    Return each block's size at its first node, −1 at its others and 0 elsewhere; and for each
    stage the first and last source of its blocks, unless they are inputs.
    """
    wiring, degrees = plan.wiring, plan.wiring.in_degrees
    sizes, read = np.zeros(wiring.size, np.int64), np.zeros((plan.stages, 2), np.int64)
    if plan.dimension > 1 or not wiring.arc_count:
        return sizes, read.ravel()
    firsts = np.minimum(wiring.starts[:-1], wiring.arc_count - 1)
    source, slot, whole = wiring.sources[firsts], plan.slots[firsts], _runs(plan) == degrees
    follows = whole[1:] & whole[:-1] & (np.diff(degrees) == 0) & (np.diff(source) == 0)
    follows &= (np.diff(slot) == degrees[1:]) & (np.diff(plan.bias_slots) == 1)
    cuts = np.union1d(plan.bounds, np.flatnonzero(~follows) + 1)
    lengths = np.diff(cuts)
    worthy = (lengths >= _LEAST_BLOCK_NODES) & (lengths * degrees[cuts[:-1]] >= _LEAST_BLOCK_ARCS)
    for first, last in zip(cuts[:-1][worthy].tolist(), cuts[1:][worthy].tolist(), strict=True):
        sizes[first:last] = -1
        sizes[first:last:height] = np.minimum(np.arange(last - first, 0, -height), height)
        low, high = max(source[first], plan.inputs), source[first] + degrees[first]
        if low < high:
            ends = read[np.searchsorted(plan.bounds, first, "right") - 1]
            ends[:] = min(low, ends[0] or low), max(high, ends[1])
    return sizes, read.ravel()
