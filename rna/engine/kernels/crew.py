"""Threads that share each batch without returning to Python, which would take longer than it.

The leader posts a task for each part on the board. A helper watches its own part, and whatever it
has not claimed in time the leader does, so a helper that is late or absent delays nothing. Each
part has its own tiles and gradient, so the result is the same whoever does it.
"""

from typing import Any

from rna._base.arrays import Array
from rna.engine.kernels.descent import accumulate, descend, tick
from rna.engine.kernels.training import move_parameters
from rna.engine.kernels.training_primitives import (
    ADAM,
    LANES,
    ONLINE,
    Work,
    claim,
    give_way,
    post,
    read_post,
    work_of,
)

INNER = ("perform", "share_out")
INLINE = ("sum_batch", "update")
# A part's row of the board fills a cache line.
STATUS, TASK, FIRST, LAST, COUNTED = range(5)
ROW = 8
IDLE, POSTED, CLAIMED, DISMISSED = range(4)
SWEEP, UPDATE = range(2)


def run(
    table: Array,
    part: int,
    order: Array,
    shuffled: bool,
    start: int,
    batches: int,
    goal: float,
    errors: Array,
) -> int:
    """Lead the descent, as part 0, or else help with it until dismissed."""
    work = work_of(table, 0)
    if not part:
        return descend(work, order, shuffled, start, batches, goal, errors)
    if ONLINE:  # One case is never shared.
        return 0
    while read_post(work.board, part * ROW) != DISMISSED:
        if claim(work.board, part * ROW, POSTED, CLAIMED):
            perform(work, order, part)
            post(work.board, part * ROW, IDLE)
        else:
            give_way()
    return 0


def sum_batch(work: Work, order: Array, first: int, last: int) -> tuple[Any, bool]:
    if ONLINE:
        return accumulate(work, order, first, last)
    share_out(work, order, SWEEP, first, last)
    error, counted = 0.0, False
    for part in range(work.parts):
        error += work.part_errors[part]
        counted |= work.board[part * ROW + COUNTED] > 0
    return error, counted


def update(work: Work, order: Array) -> None:
    if not ONLINE and work.learns:
        if ADAM:
            tick(work.settings)
        share_out(work, order, UPDATE, 0, work.trainable)


def share_out(work: Work, order: Array, task: int, first: int, last: int) -> None:
    """Do a task for the cases or the parameters first to last, in whole tiles for each part."""
    board, tiles = work.board, (last - first + LANES - 1) // LANES
    for part in range(work.parts):
        board[part * ROW + TASK], board[part * ROW + FIRST] = task, first
        first = min(first + (tiles + part) // work.parts * LANES, last)
        board[part * ROW + LAST] = first
        if part:
            post(board, part * ROW, POSTED)
    for part in range(work.parts):
        if not part or claim(board, part * ROW, POSTED, IDLE):
            perform(work, order, part)
    for part in range(1, work.parts):
        while read_post(board, part * ROW) != IDLE:
            give_way()


def perform(work: Work, order: Array, part: int) -> None:
    first, last = work.board[part * ROW + FIRST], work.board[part * ROW + LAST]
    if work.board[part * ROW + TASK] == SWEEP:
        error, counted = accumulate(work_of(work, part), order, first, last)
        work.part_errors[part], work.board[part * ROW + COUNTED] = error, counted
    else:
        move_parameters(work, first, last)
