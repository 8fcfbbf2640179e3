"""The compiled sweep: cases go in tiles, and threads share the tiles of a large batch."""

from __future__ import annotations

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from rings import Semiring
from rna._base.arrays import Array, frozen
from rna.engine.backward.formulas import Loss, Optimiser, numbered, products, update_formulas
from rna.engine.backward.plan import Plan, aligned_zeros
from rna.engine.backward.variant import Job, Variant
from rna.engine.circuit import UnrepresentableError
from rna.engine.compiled.arithmetic import Floats
from rna.engine.compiled.program import OFFSET, Shape, assemble, shape_of
from rna.engine.compiled.specialise import specialise
from rna.engine.compiled.training import VECTOR_BYTES, TrainingDesign, training_primitives
from rna.engine.kernels import training
from rna.engine.kernels.training_primitives import Work
from rna.engine.threads import WORTH_SHARING_SECONDS, share
from rna.formula.differentiate import symbols_of
from rna.formula.tree import listing

MAX_DIMENSION = 16
# Formulas on rows, by the name of their primitive.
_ON_ROWS = {
    "larger": ("a b", "max(a, b)"),
    "plus": ("a b", "a + b"),
    "times": ("a b", "a*b"),
    "add_power": ("total y top", "total + exp(y - top)"),
    "log_level": ("top total", "top + log(total)"),
    "less_share": ("slope y level total", "slope - exp(y - level)*total"),
}


class _Program(NamedTuple):
    """A plan's formulas as shapes of code, and the fields of `Work` that depend on it alone."""

    activations: tuple[Shape, ...]
    slopes: tuple[Shape, ...]
    reads_net_inputs: bool
    fields: dict[str, Any]


def _program(plan: Plan) -> _Program:
    floats, forms = (
        Floats(plan.base.dtype.name, plan.base.dtype.name),
        plan.activations + plan.slopes,
    )
    if plan.dimension > MAX_DIMENSION or not all(shape_of(form, floats) for form in forms):
        raise UnrepresentableError(f"its formulas have no machine form in {plan.ring}")
    forward = assemble(list(plan.activations), floats, bounded=False)
    backward = assemble(list(plan.slopes), floats, bounded=False)
    # Each rule's row is followed by its slope's.
    rules = np.stack([forward.rules.reshape(-1, 4), backward.rules.reshape(-1, 4)], axis=1)
    rules[:, 1, OFFSET] += len(forward.constants)
    ends = np.union1d(plan.bounds, np.flatnonzero(np.diff(plan.rule_of)) + 1)
    fields = {
        "stages": plan.stages,
        "output_count": len(plan.output_rows),
        "trainable": plan.trainable,
        "stride": plan.size * plan.dimension,
        "bounds": plan.bounds,
        "starts": plan.wiring.starts,
        "sources": plan.wiring.sources,
        "slots": plan.slots,
        "bias_slots": plan.bias_slots,
        "spanned": _spanned(plan, VECTOR_BYTES // plan.base.dtype.itemsize),
        "alike": np.repeat(ends[1:], np.diff(ends)) - np.arange(plan.wiring.size),
        "rule_of": plan.rule_of,
        "output_rows": plan.output_rows,
        "rules": rules.ravel(),
        "constants": np.concatenate([forward.constants, backward.constants]),
    }
    net_inputs = {f"x{k}" for k in range(plan.dimension)}
    reads = any(symbols_of(slope) & net_inputs for slope in plan.slopes)
    return _Program(forward.shapes, backward.shapes, reads, fields)


def _spanned(plan: Plan, span: int) -> Array:
    """Return how many of each node's first arcs fill spans of neighbouring sources and slots."""
    wiring = plan.wiring
    breaks = np.flatnonzero((np.diff(wiring.sources) != 1) | (np.diff(plan.slots) != 1)) + 1
    ends = np.append(breaks, wiring.arc_count)[np.searchsorted(breaks, wiring.starts[:-1], "right")]
    return np.asarray(np.minimum(ends - wiring.starts[:-1], wiring.in_degrees) // span * span)


@lru_cache(maxsize=128)
def _kernels(
    ring: Semiring,
    loss: Loss,
    optimiser: Optimiser,
    shapes: tuple[tuple[Shape, ...], tuple[Shape, ...]],
    lanes: int,
    online: bool,
) -> Any:
    base = ring.coordinates.base if ring.coordinates else ring
    texts = (
        _ON_ROWS if loss.softmax else _ON_ROWS | {"less_share": ("slope y level total", "slope")}
    )
    on_rows = [
        (name, len(names.split()), listing([numbered(text, names.split(), base)]))
        for name, (names, text) in texts.items()
    ]
    on_rows += [("loss_value", 3, listing([loss.value])), ("loss_slope", 3, listing([loss.slope]))]
    contractions = products(ring)
    design = TrainingDesign(
        base.dtype.name,
        len(contractions.product),
        lanes,
        online,
        optimiser.name == "adam",
        loss.softmax,
        *shapes,
        listing(update_formulas(optimiser, base)),
        tuple((f"add_{name}", 3, listing(each)) for name, each in contractions._asdict().items()),
        tuple(on_rows),
    )
    return specialise(training, training_primitives, design)


class Tiles(Variant):
    path = "compiled"

    def __init__(self, job: Job) -> None:
        super().__init__(job)
        plan = job.plan
        self._program = program = plan.prepared("program", lambda: _program(plan))
        alone = job.batch_size == 1 and job.optimiser is not None
        vector = VECTOR_BYTES // plan.base.dtype.itemsize
        self.width = 1 if alone else vector * (2 if plan.dimension <= 2 else 1)
        # A tied parameter must wait for all its derivatives.
        online, shapes = alone and not plan.is_tied, (program.activations, program.slopes)
        optimiser = job.optimiser or Optimiser("plain")
        self._kernels = _kernels(plan.ring, job.loss, optimiser, shapes, self.width, online)
        self._works = {0: self._work(self.gradient)}
        self._tile_seconds = 3e-9 * plan.products + 3e-8 * plan.wiring.size * plan.dimension

    @staticmethod
    def seconds_for(job: Job) -> float:
        plan = job.plan
        return (3e-10 * plan.products + 3e-9 * plan.wiring.size * plan.dimension) * job.batch_size

    def _work(self, gradient: Array) -> Work:
        job, plan, lanes = self.job, self.plan, self.width
        # Spans overshoot, so they need spare room, and may not overwrite what they read.
        size = (plan.wiring.size * plan.dimension * lanes // VECTOR_BYTES + 2) * VECTOR_BYTES
        count = 4 if lanes == 1 else 2 + self._program.reads_net_inputs
        y, by_output, *others = aligned_zeros(count * size, gradient.dtype).reshape(count, size)
        return Work(
            **self._program.fields,
            width=lanes,
            cases=self.cases,
            batch_size=self.batch_size,
            recorded=self.records.shape[1],
            tolerance=float(job.tolerance),
            state=job.state,
            settings=job.settings.astype(gradient.dtype, copy=False),
            gradient=gradient,
            patterns=frozen(job.patterns.reshape(-1)),
            targets=frozen(job.targets.reshape(-1)),
            records=self.records,
            a=others[0] if others else y,
            y=y,
            by_output=by_output,
            by_net_input=others[1] if lanes == 1 else by_output,
            wanted=np.empty(len(plan.output_rows) * lanes, gradient.dtype),
            lanes=np.empty(lanes, gradient.dtype),
        )

    def descend(
        self, order: Array, shuffled: bool, start: int, batches: int, goal: Any, errors: Array
    ) -> int:
        size = self.job.batch_size
        if (
            size // self.width > 1
            and size / self.width * self._tile_seconds > 4 * WORTH_SHARING_SECONDS
        ):
            return super().descend(order, shuffled, start, batches, goal, errors)
        arguments = order, shuffled, start, batches, float(goal), errors
        return int(self._kernels.run_descent(self._works[0], *arguments))

    def sum_batch(self, order: Array, first: int, last: int) -> tuple[Any, bool]:
        lanes, works = self.width, self._works

        def run(low: int, high: int) -> tuple[float, bool, Work]:
            if low not in works:
                works[low] = self._work(self.plan.blank(1)[0])
            ends = first + low * lanes, min(first + high * lanes, last)
            return *self._kernels.run_batch(works[low], order, *ends), works[low]

        tiles = -(-(last - first) // lanes)
        parts = share(run, tiles, tiles * self._tile_seconds)
        for _, _, work in parts[1:]:
            self.gradient += work.gradient
            work.gradient[:] = 0
        return sum(part[0] for part in parts), any(part[1] for part in parts)

    def update(self) -> None:
        self._kernels.run_update(self._works[0])
