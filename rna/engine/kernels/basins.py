"""The cycles and basins of a map on 0, 1, ..., n − 1, in the map's own memory.

These loops also run uncompiled, which is quicker than loading a compiler for small maps.
"""

from rna._base.arrays import Array

INNER = ("is_done", "label_neighbours")
SCANNING, SEARCHING, LABELLING = range(3)
# The places of `walk`, which lets a search stop anywhere and resume.
PHASE, START, CURSOR, LANDMARK, LENGTH, LABEL, FOUND = range(7)
SMALLEST, PERIOD, BASIN = range(3)


def is_done(done: Array, state: int) -> bool:
    return bool(done[state >> 3] >> (state & 7) & 1)


def trace(
    successor: Array, masses: Array, done: Array, cycles: Array, walk: Array, budget: int
) -> None:
    """Continue the search for `budget` moves, or until `cycles` is full.

    A state that is done holds its cycle's row instead of its successor. From each other state, one
    walk finds a done state or a new cycle (by Brent's method), and a second labels the way there.
    A state adds its mass to its basin; without `masses`, that is 1.
    """
    phase, start, cursor, landmark = walk[PHASE], walk[START], walk[CURSOR], walk[LANDMARK]
    length, label, found = walk[LENGTH], walk[LABEL], walk[FOUND]
    while budget > 0 and start < len(successor) and found < len(cycles):
        if phase == SCANNING:
            stop = min(start + budget, len(successor))
            reached = label_neighbours(successor, masses, done, cycles, start, stop)
            budget -= reached - start
            start = cursor = landmark = reached
            phase, length = SEARCHING if reached < stop else SCANNING, 0
        while phase == SEARCHING and budget > 0:
            cursor, length, budget = int(successor[cursor]), length + 1, budget - 1
            if is_done(done, cursor):
                phase, label, cursor, landmark = LABELLING, int(successor[cursor]), start, -1
            elif cursor in (start, landmark):
                # The cycle is labelled first, from here, and the way to it on the next walk.
                cycles[found, SMALLEST], cycles[found, PERIOD], cycles[found, BASIN] = cursor, 0, 0
                phase, label, found = LABELLING, found, found + 1
            elif length & (length - 1) == 0:
                landmark = cursor
        while phase == LABELLING and budget > 0:
            following, budget = int(successor[cursor]), budget - 1
            successor[cursor] = label
            done[cursor >> 3] |= 1 << (cursor & 7)
            cycles[label, BASIN] += masses[cursor] if len(masses) else 1
            if landmark >= 0:
                cycles[label, SMALLEST] = min(cycles[label, SMALLEST], cursor)
                cycles[label, PERIOD] += 1
            cursor = following
            if is_done(done, cursor):
                phase = SCANNING
    walk[PHASE], walk[START], walk[CURSOR], walk[LANDMARK] = phase, start, cursor, landmark
    walk[LENGTH], walk[LABEL], walk[FOUND] = length, label, found


def label_neighbours(
    successor: Array, masses: Array, done: Array, cycles: Array, start: int, stop: int
) -> int:
    """Label states that lead straight to a done one, and return the first that does not."""
    for state in range(start, stop):
        if not is_done(done, state):
            following = int(successor[state])
            if not is_done(done, following):
                return state
            label = successor[following]
            successor[state] = label
            done[state >> 3] |= 1 << (state & 7)
            cycles[label, BASIN] += masses[state] if len(masses) else 1
    return stop
