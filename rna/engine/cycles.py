"""Every cycle of a finite network's step, with its basin."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import numpy as np

from rna._base.arrays import Array
from rna._base.errors import TooLargeError
from rna._base.limits import MAX_ATTRACTORS, require_memory
from rna._base.progress import Progress
from rna.engine.circuit import Circuit
from rna.engine.enumeration import successors
from rna.engine.kernels import basins, contraction
from rna.engine.patience import kernel_for
from rna.engine.space import Space
from rna.engine.stages import Stages
from rna.engine.threads import share, thread_count

_OPERATIONS_A_STATE = 4
_WORTH_CONTRACTING = 2**17
_MOVES_IN_SLICE = 2**22
_STATES_IN_SLICE = 2**25


def successor_array(circuit: Circuit, stages: Stages, space: Space) -> Array:
    codes = np.empty(space.size, np.uint32)
    for _ in successors(circuit, stages, space, space, codes):
        pass
    return codes


def find_cycles(circuit: Circuit, stages: Stages, domain: Space, image: Space) -> Array:
    """Return a row for each cycle: its smallest state's code in `image`, its period and its basin.

    One step must take the domain into the image. Only the image is kept in memory, each of its
    states weighing as many states of the domain as lead to it.
    """
    reduced = image.size < domain.size
    require_memory(
        int(image.size * (14 if reduced else 4.5)),
        f"Searching {image.size:,} states",
        "Use fewer nodes or smaller alphabets.",
    )
    masses = np.zeros(image.size * reduced, np.int64)
    for _, codes in successors(circuit, stages, domain, image) if reduced else ():
        kernel_for(contraction.tally, _OPERATIONS_A_STATE * len(codes))(codes, masses[:0], masses)
    return cycles_of(successor_array(circuit, stages, image), masses)


def cycles_of(successor: Array, masses: Array) -> Array:
    """Return `find_cycles`' rows for a map, which is overwritten."""
    # Most states of most networks have no predecessor. Dropping them takes passes that threads
    # share and that stream through memory, where following paths does neither.
    indices = []
    spare_bytes = max(2**28, len(successor) * (len(successor) <= 2**30))
    while len(successor) >= _WORTH_CONTRACTING:
        if (smaller := _contracted(successor, masses, spare_bytes)) is None:
            break
        successor, masses, index = smaller
        indices.append(index)
    cycles = _traced(successor, masses)
    for index in reversed(indices):
        cycles[:, basins.SMALLEST] = _members_at(index, cycles[:, basins.SMALLEST])
    return cycles


def _contracted(
    successor: Array, masses: Array, spare_bytes: int
) -> tuple[Array, Array, Array] | None:
    """Return the map on its image, the masses there and the image's index, if that pays."""
    size, words = len(successor), len(successor) // 32 + 1
    loops = contraction.mark, contraction.to_ranks, contraction.tally, contraction.gather
    mark, to_ranks, tally, gather = (kernel_for(loop, _OPERATIONS_A_STATE * size) for loop in loops)
    members = _accumulated(
        lambda part, total: mark(successor[part], total), size, words, "uint32", spare_bytes
    )
    index = np.zeros((words, 2), np.uint32)
    np.bitwise_or.reduce(members, out=index[:, 0])
    del members
    counts = np.bitwise_count(index[:, 0])
    kept = int(counts.sum())
    if 4 * kept > 3 * size or 8 * kept > spare_bytes:
        return None
    np.cumsum(counts[:-1], dtype=np.uint32, out=index[1:, 1])

    def weigh(part: slice, total: Array) -> None:
        # Apart, each pass knows its addresses early, and so keeps many loads in flight.
        to_ranks(successor[part], index)
        tally(successor[part], masses[part], total)

    totals, *others = _accumulated(weigh, size, kept, "int64", spare_bytes)
    for other in others:
        totals += other
    for first in range(0, words, _STATES_IN_SLICE // 32):
        gather(successor, index, first, min(first + _STATES_IN_SLICE // 32, words))
    return successor[:kept], totals, index


def _accumulated(
    add: Callable[[slice, Array], None], size: int, length: int, dtype: str, spare_bytes: int
) -> Array:
    """Call add(part, total) over all the states, with a total for each thread; return those."""
    parts = max(min(thread_count(), spare_bytes // (length * np.dtype(dtype).itemsize)), 1)
    totals = np.zeros((parts, length), dtype)

    def add_parts(start: int, count: int, first: int, last: int) -> None:
        add(slice(start + count * first // parts, start + count * last // parts), totals[first])

    with Progress(size, "Finding basins", "states") as progress:
        for start in range(0, size, _STATES_IN_SLICE):
            count = min(_STATES_IN_SLICE, size - start)
            share(partial(add_parts, start, count), parts, 2e-9 * count)
            progress.advance(count)
    return totals


def _members_at(index: Array, ranks: Array) -> Array:
    rows = np.searchsorted(index[:, 1], ranks.astype(np.uint32), side="right") - 1
    words, skipped = index[rows, 0].astype(np.int64), ranks - index[rows, 1]
    for cleared in range(int(skipped.max())):
        words = np.where(skipped > cleared, words & words - 1, words)
    return np.asarray(32 * rows + np.bitwise_count((words & -words) - 1))


def _traced(successor: Array, masses: Array) -> Array:
    size, trace = len(successor), kernel_for(basins.trace, _OPERATIONS_A_STATE * len(successor))
    done, walk = np.zeros(size // 8 + 1, np.uint8), np.zeros(7, np.int64)
    cycles = np.empty((1024, 3), np.int64)
    with Progress(size, "Finding basins", "states") as progress:
        while (start := int(walk[basins.START])) < size:
            if walk[basins.FOUND] == len(cycles):
                require_listable(len(cycles), "attractors")
                cycles.resize((2 * len(cycles), 3), refcheck=False)
            trace(successor, masses, done, cycles, walk, _MOVES_IN_SLICE)
            progress.advance(int(walk[basins.START]) - start)
    return cycles[: walk[basins.FOUND]]


def require_listable(count: int, what: str) -> None:
    if count >= MAX_ATTRACTORS:
        raise TooLargeError(
            f"There are {MAX_ATTRACTORS:,} {what} or more, which is too many to list. Use fewer "
            "nodes, or fix the inputs' values with alphabet=."
        )
