"""What the variants of the sweep share: a job, and NumPy's version of the steps around a sweep."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from rna._base.arrays import Array
from rna.engine.backward.formulas import Loss, Optimiser, evaluator, update_formulas
from rna.engine.backward.plan import Plan
from rna.engine.backward.softmax import level_of
from rna.engine.kernels.descent import SCALE, accumulate, descend, tick


@dataclass(frozen=True, eq=False)
class Job:
    """Cases to learn from, as rows of coordinates. `state` and `settings` change in place.

    Without an optimiser, only the gradient is summed. A case whose error is below the tolerance
    adds none. The first `recorded` nodes' derivatives are kept for each case.
    """

    plan: Plan
    state: Array
    patterns: Array
    targets: Array
    loss: Loss
    batch_size: int
    optimiser: Optimiser | None = None
    settings: Array = field(default_factory=lambda: np.zeros(SCALE + 1))
    tolerance: Any = -math.inf
    recorded: int = 0


class Variant:
    """A `work` for the kernels' sweep and descent, which takes `width` cases at a time."""

    path: str
    width: int

    @staticmethod
    def seconds_for(job: Job) -> float:
        """Roughly how long one batch takes."""
        raise NotImplementedError

    def __init__(self, job: Job) -> None:
        self.job, self.plan = job, job.plan
        self.stages, self.batch_size = job.plan.stages, job.batch_size
        self.cases = len(job.patterns)
        self.gradient = job.plan.blank(1)[0]
        # By the net input of each recorded node, or by its value if it is an input.
        self.records = np.zeros((self.cases, job.recorded * job.plan.dimension), job.state.dtype)

    def descend(
        self, order: Array, shuffled: bool, start: int, batches: int, goal: Any, errors: Array
    ) -> int:
        """As the kernel of this name."""
        with np.errstate(all="ignore"):
            return descend(self, order, shuffled, start, batches, goal, errors)

    def sum_all(self) -> Any:
        """Add every case's gradient, and return the error."""
        with np.errstate(all="ignore"):
            return self.sum_batch(np.arange(self.cases), 0, self.cases)[0]

    def sum_batch(self, order: Array, first: int, last: int) -> tuple[Any, bool]:
        return accumulate(self, order, first, last)

    def scored(self, outputs: Array, targets: Array) -> tuple[Any, Array | None]:
        """Return the error of some rows of outputs, and ∂E/∂y unless all meet the tolerance."""
        value, slope, softmax = self.job.loss
        level = level_of(outputs) if softmax else 0
        errors, seeds = self._evaluated((value, slope), [outputs, targets, level])
        if softmax:
            seeds = seeds - np.exp(outputs - level) * seeds.sum(axis=1, keepdims=True)
        if self.job.tolerance > -math.inf:
            met = errors.sum(axis=1) < self.job.tolerance
            seeds = None if met.all() else np.where(met[:, None], 0, seeds)
        return errors.sum(), seeds

    def update(self) -> None:
        job, live = self.job, self.plan.trainable * self.plan.dimension
        assert job.optimiser is not None
        if job.optimiser.name == "adam":
            tick(job.settings)
        state, formulas = job.state[:, :live], update_formulas(job.optimiser, self.plan.base)
        news = self._evaluated(formulas, [*state, self.gradient[:live], *job.settings])
        for row, new in zip(state, news, strict=True):
            row[:] = new
        self.gradient[:] = 0

    def _evaluated(self, formulas: Any, arguments: list[Any]) -> Any:
        """Return the formulas' values, each in the shape of the first argument."""
        evaluate, shape = evaluator(formulas, self.plan.base), arguments[0].shape
        if self.plan.base.is_exact:
            each = np.frompyfunc(lambda *numbers: evaluate(numbers), len(arguments), 1)
            values = np.array(each(*arguments).tolist(), object)
            return np.moveaxis(values.reshape(*shape, len(formulas)), -1, 0)
        return [x if np.shape(x) == shape else np.full(shape, x) for x in evaluate(arguments)]
