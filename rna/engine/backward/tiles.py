"""The compiled sweep: cases go in tiles, and threads share the tiles of a large batch."""

from __future__ import annotations

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from rings import Semiring
from rings.coordinates import scalars_of
from rna._base.arrays import Array
from rna.engine.alignment import CACHE_LINE, aligned
from rna.engine.backward.formulas import Loss, Optimiser, numbered, products, update_formulas
from rna.engine.backward.plan import PADDING, Plan
from rna.engine.backward.regularity import blocks, spans
from rna.engine.backward.variant import Job, Variant
from rna.engine.circuit import UnrepresentableError
from rna.engine.compiled.arithmetic import Floats
from rna.engine.compiled.crew import words_of, work_table
from rna.engine.compiled.program import OFFSET, RULE_LENGTH, Shape, assemble, shape_of
from rna.engine.compiled.specialise import specialise
from rna.engine.compiled.training import HEIGHT, VECTOR_BYTES, TrainingDesign, training_primitives
from rna.engine.kernels import crew
from rna.engine.threads import share, thread_count
from rna.formula.differentiate import symbols_of
from rna.formula.tree import listing

MAX_DIMENSION = 16
# The least work in a batch that repays handing it to another thread.
_PART_SECONDS = 5e-5
# Those of the activations, and those of their slopes.
_Shapes = tuple[tuple[Shape, ...], tuple[Shape, ...]]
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

    shapes: _Shapes
    reads_net_inputs: bool
    has_blocks: bool
    fields: dict[str, Any]
    words: dict[str, int]


def _program(plan: Plan) -> _Program:
    floats = Floats(plan.base.dtype.name, plan.base.dtype.name)
    values: list[Any] = [curve.value for curve in plan.curves]
    slopes: list[Any] = [curve.slope for curve in plan.curves]
    shapes = (not callable(form) and shape_of(form, floats) for form in values + slopes)
    if plan.dimension > MAX_DIMENSION or not all(shapes):
        raise UnrepresentableError(f"its formulas have no machine form in {plan.ring}")
    forward = assemble(values, floats, bounded=False)
    backward = assemble(slopes, floats, bounded=False)
    # Each rule's row is followed by its slope's.
    rules = np.stack([each.rules.reshape(-1, RULE_LENGTH) for each in (forward, backward)], axis=1)
    rules[:, 1, OFFSET] += len(forward.constants)
    ends = np.union1d(plan.bounds, np.flatnonzero(np.diff(plan.rule_of)) + 1)
    fields: dict[str, Any] = _regular(plan) | {
        "stages": plan.stages,
        "output_count": len(plan.output_rows),
        "trainable": plan.trainable,
        "stride": plan.size * plan.dimension,
        "bounds": plan.bounds,
        "starts": plan.wiring.starts,
        "sources": plan.wiring.sources,
        "slots": plan.slots,
        "bias_slots": plan.bias_slots,
        "alike": np.repeat(ends[1:], np.diff(ends)) - np.arange(plan.wiring.size),
        "rule_of": plan.rule_of,
        "output_rows": plan.output_rows,
        "rules": rules.ravel(),
        "constants": np.concatenate([forward.constants, backward.constants]),
    }
    net_inputs = {f"x{k}" for k in range(plan.dimension)}
    reads = any(symbols_of(slope) & net_inputs for slope in slopes)
    has_blocks, words = bool(fields["blocks"].any()), words_of(fields, plan.base.dtype)
    return _Program((forward.shapes, backward.shapes), reads, has_blocks, fields, words)


def _regular(plan: Plan) -> dict[str, Any]:
    """Return the fields of `Work` that say where arcs can be taken together."""
    (sizes, turned), itemsize = blocks(plan, HEIGHT), plan.base.dtype.itemsize
    units = np.flatnonzero(sizes >= 0)
    rows, line = max(plan.inputs * plan.dimension, turned.max(initial=0)), CACHE_LINE // itemsize
    return {
        "spans": spans(plan, VECTOR_BYTES // itemsize),
        "blocks": sizes,
        "units": units,
        "unit_bounds": np.searchsorted(units, plan.bounds),
        "turned": turned,
        # An odd number of cache lines, so that the lanes do not compete for one set.
        "pitch": int(rows // line + 3 | 1) * line,
    }


@lru_cache(maxsize=128)
def _kernels(
    ring: Semiring,
    loss: Loss,
    optimiser: Optimiser,
    shapes: _Shapes,
    layout: tuple[int, int, bool, bool],
) -> Any:
    base = scalars_of(ring)
    on_rows = {
        name: numbered(text, names.split(), base) for name, (names, text) in _ON_ROWS.items()
    }
    on_rows |= {"loss_value": loss.value, "loss_slope": loss.slope}
    contractions = products(ring)
    design = TrainingDesign(
        base.dtype.name,
        len(contractions.product),
        *layout,
        optimiser.name == "adam",
        loss.softmax,
        *shapes,
        listing(update_formulas(optimiser, base)),
        tuple((name, listing(each)) for name, each in contractions._asdict().items()),
        tuple((name, listing([formula])) for name, formula in on_rows.items()),
    )
    return specialise(crew, training_primitives, design)


class Tiles(Variant):
    path = "compiled"

    def __init__(self, job: Job) -> None:
        super().__init__(job)
        plan = job.plan
        self._program = program = plan.prepared("program", lambda: _program(plan))
        # Spans overshoot, which would spoil a record.
        alone = job.batch_size == 1 and not job.recorded
        vector = VECTOR_BYTES // plan.base.dtype.itemsize
        self.width = 1 if alone else vector * (2 if plan.dimension <= 2 else 1)
        # A tied parameter must wait for all its derivatives.
        online = alone and job.optimiser is not None and not plan.is_tied
        layout = self.width, vector if alone else 1, program.has_blocks, online
        optimiser = job.optimiser or Optimiser("plain")
        self._kernels = _kernels(plan.ring, job.loss, optimiser, program.shapes, layout)
        tiles, seconds = -(-job.batch_size // self.width), self.seconds_for(job)
        self._parts = min(thread_count(), tiles, 1 + int(seconds / _PART_SECONDS))
        self._table = self._laid_out()

    @staticmethod
    def seconds_for(job: Job) -> float:
        plan = job.plan
        each = 1e-10 * plan.products + 2e-9 * plan.wiring.size * plan.dimension
        return each * job.batch_size * (1 if job.batch_size > 1 else 8)

    def _laid_out(self) -> Array:
        """Make room for each part, and return the table of their `Work`."""
        job, plan, lanes, dtype = self.job, self.plan, self.width, self.gradient.dtype
        # Spans overshoot, so they need spare room, and may not overwrite what they read.
        tile = (plan.wiring.size + PADDING) * plan.dimension * lanes
        sizes = {"gradient": len(self.gradient), "y": tile, "by_output": tile, "lanes": lanes}
        sizes |= {"spare": HEIGHT * lanes, "wanted": len(plan.output_rows) * lanes}
        if lanes == 1:
            sizes |= {"a": tile, "by_net_input": tile}
        else:
            sizes["across"] = self._program.fields["pitch"] * lanes
            sizes |= {"a": tile} if self._program.reads_net_inputs else {}
        firsts, apart = {}, 0
        for name, size in sizes.items():
            firsts[name], apart = apart, apart + size + -size % PADDING
        # What has no room of its own is worked on in place.
        firsts = dict.fromkeys(("a", "across"), firsts["y"]) | firsts
        firsts.setdefault("by_net_input", firsts["by_output"])
        rooms = aligned(np.zeros, self._parts * apart, dtype).reshape(self._parts, apart)
        self._gradients = rooms[:, : len(self.gradient)]
        self._shared: dict[str, Any] = {
            "width": lanes,
            "cases": self.cases,
            "batch_size": self.batch_size,
            "recorded": self.records.shape[1],
            "tolerance": float(job.tolerance),
            "learns": job.optimiser is not None,
            "parts": self._parts,
            "apart": apart,
            "board": aligned(np.zeros, self._parts * crew.ROW, np.int64),
            "part_errors": np.zeros(self._parts),
            "state": job.state,
            "settings": job.settings.astype(dtype, copy=False),
            "patterns": job.patterns,
            "targets": job.targets,
            "records": self.records,
        }
        words = self._program.words | words_of(self._shared, dtype)
        return work_table(
            words | {name: start + at * dtype.itemsize for name, at in firsts.items()}
            for start in (own.ctypes.data for own in rooms)
        )

    def descend(
        self, order: Array, shuffled: bool, start: int, batches: int, goal: Any, errors: Array
    ) -> int:
        arguments = order, shuffled, start, batches, float(goal), errors
        statuses = self._shared["board"][crew.STATUS :: crew.ROW]
        statuses[:] = crew.IDLE
        # A moment that only decays would stay subnormal for ever, which many CPUs are slow on.
        for moments in self.job.state[1:]:
            moments[abs(moments) < np.finfo(moments.dtype).tiny] = 0

        def run(part: int, _: int) -> int:
            try:
                return int(self._kernels.run(self._table, part, *arguments))
            finally:
                if not part:
                    statuses[:] = crew.DISMISSED

        return share(run, self._parts, batches * self.seconds_for(self.job))[0]

    def sum_all(self) -> Any:
        error = np.zeros(1)
        self.descend(np.arange(self.cases), False, 0, min(self.cases, 1), -np.inf, error)
        for part in self._gradients:
            self.gradient += part
        return error[0]
