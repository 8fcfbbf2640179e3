"""Gradient descent: batches of cases go through the sweep, and the parameters move after each."""

import math
from typing import Any

from rna._base.arrays import Array
from rna.engine.kernels.backward import sweep_backward, sweep_forward
from rna.engine.kernels.passes import present, record, score, sum_batch, update

INNER = ("tick",)
INLINE = ("accumulate", "descend")
# The places of an optimiser's settings. The last four belong to Adam's correction of its averages.
RATE, MOMENTUM, SMOOTHING, EPSILON, DECAY, FIRST_MASS, SECOND_MASS, STEP, SCALE = range(9)


def accumulate(work: Any, order: Array, first: int, last: int) -> tuple[Any, bool]:
    """Add the gradient of the cases order[first:last]. Return their error, and if any counted."""
    error, counted = 0, False
    for start in range(first, last, work.width):
        count = min(work.width, last - start)
        present(work, order, start, count)
        sweep_forward(work, work.stages)
        part, missed = score(work, count)
        error += part
        if missed:
            counted = True
            sweep_backward(work, work.stages)
            record(work, start, count)
    return error, counted


def descend(
    work: Any, order: Array, shuffled: bool, start: int, batches: int, goal: Any, errors: Array
) -> int:
    """Learn from some batches, beginning at case `start` of epoch 0. Return how many it took.

    `order` lists the cases: once, or if `shuffled` for each epoch. Errors add to their epoch's.
    It stops short if an error is not finite, or an epoch's is at most `goal`.
    """
    epoch, cases = 0, work.cases
    for batch in range(batches):
        offset, stop = epoch * cases * shuffled, min(start + work.batch_size, cases)
        error, counted = sum_batch(work, order, offset + start, offset + stop)
        errors[epoch] += error
        if counted:
            update(work, order)
        if not abs(error) < math.inf or (stop == cases and errors[epoch] <= goal):
            return batch + 1
        epoch, start = (epoch + 1, 0) if stop == cases else (epoch, stop)
    return batches


def tick(settings: Array) -> None:
    """Count one step: after t of them, an average that began at zero has mass 1 − βᵗ."""
    first = settings[FIRST_MASS] + (1 - settings[MOMENTUM]) * (1 - settings[FIRST_MASS])
    second = settings[SECOND_MASS] + (1 - settings[SMOOTHING]) * (1 - settings[SECOND_MASS])
    settings[FIRST_MASS], settings[STEP] = first, settings[RATE] / first
    settings[SECOND_MASS], settings[SCALE] = second, 1 / second
