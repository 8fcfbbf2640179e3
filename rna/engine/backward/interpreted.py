"""The sweep on objects as a variant that trains: exact over Q, and instant for small jobs."""

from __future__ import annotations

from functools import reduce
from operator import add
from typing import Any

import numpy as np

from rna._base.arrays import Array
from rna._base.errors import TooLargeError
from rna._base.limits import MAX_TRAINED_BITS
from rna.engine.backward.formulas import evaluator, products
from rna.engine.backward.objects import Calculus, ObjectSweep
from rna.engine.backward.plan import Plan, is_finite
from rna.engine.backward.variant import Job, Variant


class _Numbers(Calculus):
    """Values are plain real or rational numbers."""

    def __init__(self, plan: Plan) -> None:
        self.rule_of, self.zero = plan.rule_of.tolist(), plan.base.zero
        self.rules, self.slopes = plan.evaluators

    def values(self, row: Array) -> list[Any]:
        return list(row)

    def total(self, terms: list[Any]) -> Any:
        return reduce(add, terms)

    def times(self, w: Any, y: Any) -> Any:
        return w * y

    def activate(self, node: int, a: Any) -> Any:
        return self.rules[self.rule_of[node]]([a])[0]

    def slope(self, node: int, a: Any, y: Any, g: Any) -> Any:
        return self.slopes[self.rule_of[node]]([a, y, g])[0]


class _Vectors(_Numbers):
    """Values are arrays of coordinates."""

    def __init__(self, plan: Plan) -> None:
        super().__init__(plan)
        self.zero = np.full(plan.dimension, plan.base.zero, plan.base.dtype)
        self.products = [evaluator(formulas, plan.base) for formulas in products(plan.ring)]

    def _applied(self, function: Any, *values: Array) -> Array:
        return np.array(function([x for value in values for x in value]), self.zero.dtype)

    def values(self, row: Array) -> list[Any]:
        return list(row.reshape(-1, len(self.zero)))

    def times(self, w: Any, y: Any) -> Any:
        return self._applied(self.products[0], self.zero, w, y)

    def by_source(self, g: Any, w: Any) -> Any:
        return self._applied(self.products[1], self.zero, g, w)

    def by_weight(self, g: Any, y: Any) -> Any:
        return self._applied(self.products[2], self.zero, g, y)

    def activate(self, node: int, a: Any) -> Any:
        return self._applied(self.rules[self.rule_of[node]], a)

    def slope(self, node: int, a: Any, y: Any, g: Any) -> Any:
        return self._applied(self.slopes[self.rule_of[node]], a, y, g)


class Interpreted(Variant, ObjectSweep):
    path, width = "interpreted", 1
    calculus: _Numbers

    def __init__(self, job: Job) -> None:
        Variant.__init__(self, job)
        plan = job.plan
        calculus = _Numbers(plan) if plan.dimension == 1 else _Vectors(plan)
        layers = [np.arange(layer.start, layer.stop) for layer in plan.layers]
        ObjectSweep.__init__(self, plan.wiring, layers, calculus, [], [])
        self._outputs, self._slots = plan.outputs.tolist(), plan.slots.tolist()
        self._bias_slots = plan.bias_slots.tolist()

    @staticmethod
    def seconds_for(job: Job) -> float:
        plan = job.plan
        each = 1e-5 + 1e-6 * plan.products + 5e-6 * plan.wiring.size * plan.dimension
        # Fractions grow as they learn, so an exact run feels its way.
        return 1.0 if plan.base.is_exact else 3e-5 + job.batch_size * each

    def sum_batch(self, order: Array, first: int, last: int) -> tuple[Any, bool]:
        parameters = self.calculus.values(self.job.state[0])
        self.weights = [parameters[slot] for slot in self._slots]
        self.biases = [parameters[slot] for slot in self._bias_slots]
        return super().sum_batch(order, first, last)

    def present(self, cases: Array) -> None:
        self.y[: self.plan.inputs] = self.calculus.values(self.job.patterns[cases[0]])
        self._targets = self.job.targets[cases]

    def score(self) -> tuple[Any, bool]:
        outputs = np.array([self.y[node] for node in self._outputs], self.gradient.dtype)
        error, seeds = self.scored(outputs.reshape(1, -1), self._targets)
        if seeds is not None:
            self.seed(dict(zip(self._outputs, self.calculus.values(seeds[0]), strict=True)))
        return error, seeds is not None

    def record(self, cases: slice) -> None:
        d, recorded = self.plan.dimension, self.job.recorded
        gradient = self.gradient if d == 1 else self.gradient.reshape(-1, d)
        for slots, found in ((self._slots, self.by_weight), (self._bias_slots, self.by_net_input)):
            for place, g in found.items():
                gradient[slots[place]] += g
        if recorded:
            self.gather(0)
            found = self.by_output | self.by_net_input
            kept = [found.get(node, self.calculus.zero) for node in range(recorded)]
            self.records[cases] = np.array(kept, self.records.dtype).ravel()

    def update(self) -> None:
        super().update()
        if self.plan.base.is_exact and is_finite(self.job.state):
            sizes = (max(abs(q.numerator), q.denominator) for q in self.job.state[0])
            if max(sizes).bit_length() > MAX_TRAINED_BITS:
                raise TooLargeError(
                    f"An exact weight has grown past {MAX_TRAINED_BITS:,} bits, as each update "
                    "multiplies their length. Take fewer updates, or train over Reals()."
                )
