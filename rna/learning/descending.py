"""A run of gradient descent, in slices, each of which ends at a point that it can resume from."""

from __future__ import annotations

import math
import time
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rna._base.arrays import Array
from rna.engine.backward.choice import variant_for
from rna.engine.backward.plan import is_finite
from rna.engine.backward.variant import Job
from rna.engine.driver import MAX_DRAWS, SLICE_SECONDS

# An error that grows by this factor has left nothing of its start in a float's digits.
_RUNAWAY = 2.0**53


@dataclass(frozen=True, eq=False)
class Checkpoint:
    """Where a run stands: `epoch` epochs are over, and `start` cases of the next, with `error`.

    `shuffler` is the state that the random generator had when that epoch began.
    """

    state: Array
    settings: Array
    shuffler: Any
    epoch: int = 0
    start: int = 0
    error: Any = 0


class DivergedError(Exception):
    """The error or a weight ran away, in the epoch that is the argument."""


class Descent:
    """Advances a job from a checkpoint. `errors` has a place for every epoch, earlier ones too."""

    def __init__(self, job: Job, at: Checkpoint, errors: Array, shuffle: bool) -> None:
        self.job, self.at, self.errors, self.shuffle = job, at, errors, shuffle
        self.variant, self.explanation = variant_for(job, len(errors))
        self.cases = len(job.patterns)
        self._batches = -(-self.cases // job.batch_size)
        self._length = SLICE_SECONDS / 2 / self.variant.seconds_for(job)
        self._order, self._ceiling = np.arange(self.cases), math.inf

    def advance(self, epochs: int, goal: Any = -math.inf) -> None:
        """Run for a moment: at most so many epochs, and until one's error is down to the goal."""
        at, size = self.at, self.job.batch_size
        if self.shuffle:
            epochs = min(epochs, max(MAX_DRAWS // self.cases, 1))
        epochs = min(epochs, int(self._length // self._batches)) if not at.start else 0
        left = self._batches - at.start // size
        batches = epochs * self._batches or min(max(int(self._length), 1), left)
        errors = np.zeros(max(epochs, 1), self.errors.dtype)
        errors[0] = at.error
        began, (orders, shuffler) = time.perf_counter(), self._orders(len(errors))
        done = self.variant.descend(orders, self.shuffle, at.start, batches, goal, errors)
        self._length = batches * min(SLICE_SECONDS / (time.perf_counter() - began + 1e-9), 8)

        over, partial = divmod(at.start // size + done, self._batches)
        last = over - (not partial)
        if not (abs(errors[last]) < math.inf and is_finite(self.job.state)):
            raise DivergedError(at.epoch + last + 1)
        if over and not errors.dtype.hasobject:
            if self._ceiling == math.inf:
                self._ceiling = _RUNAWAY * max(abs(errors.item(0)), 1)
            if abs(errors[:over]).max() > self._ceiling:
                raise DivergedError(at.epoch + int(np.argmax(abs(errors) > self._ceiling)) + 1)
        self.errors[at.epoch : at.epoch + over] = errors[:over]
        if over < len(errors):
            shuffler = self._orders(over)[1]
        # One assignment, so that Ctrl-C finds either the old checkpoint or the new one.
        self.at = replace(
            at,
            state=self.job.state.copy(),
            settings=self.job.settings.copy(),
            shuffler=shuffler,
            epoch=at.epoch + over,
            start=partial * size,
            error=errors[over] if partial else 0,
        )

    def _orders(self, epochs: int) -> tuple[Array, Any]:
        """Return the order of the cases in the next epochs, and the generator's state after."""
        if not (self.shuffle and epochs):
            return self._order, self.at.shuffler
        bits = np.random.PCG64(0)
        bits.state, orders = self.at.shuffler, np.tile(self._order, (epochs, 1))
        return np.random.Generator(bits).permuted(orders, axis=1, out=orders).ravel(), bits.state
