"""Runs a job on the chosen path, in slices short enough for Ctrl-C and a progress bar."""

from __future__ import annotations

import time

import numpy as np

from rna._base.arrays import Array
from rna._base.limits import require_memory
from rna._base.progress import Progress
from rna.engine.choice import Backend, Explanation, Job, choose, interpreter
from rna.engine.circuit import Circuit, UnrepresentableError
from rna.engine.stages import Stages

SLICE_SECONDS = 0.2
# What one slice may draw, or record.
MAX_DRAWS = 2**22
MAX_RECORDED = 2**22


def advance(
    circuit: Circuit,
    states: Array,
    steps: int,
    stages: Stages,
    rng: np.random.Generator | None = None,
    *,
    record: bool = False,
) -> Array:
    """Return the states after `steps` steps, or with `record` the states at times 0 to `steps`.

    `states` has the axes (state, node, *element). Integers may come back in any type that holds
    them.
    """
    if not (steps and states.size):
        return np.repeat(states[None], steps + 1, axis=0) if record else states.copy()
    if record:
        require_memory(
            (steps + 1) * states.size * 8,
            f"A trajectory of {steps:,} steps",
            "Take fewer steps, or use run() to keep only the last state.",
        )
    job = Job(circuit, states, steps, stages)
    return _advance(job, *choose(job), rng, record)


def _advance(
    job: Job, backend: Backend, reason: str, rng: np.random.Generator | None, record: bool
) -> Array:
    circuit, steps, stages, count = job.circuit, job.steps, job.stages, len(job.states)
    circuit.memo["explanation"] = Explanation(backend.path, backend.detail, reason)
    rows = backend.encode(job.states)
    history = np.empty((steps + 1 if record else 0, *rows.shape), rows.dtype)
    history[:1] = rows
    longest = max(MAX_DRAWS // (count * stages.updates), 1) if stages.drawn else steps
    longest = min(longest, max(MAX_RECORDED // rows.size, 1)) if record else longest
    length, done = SLICE_SECONDS / job.step_seconds(backend.path), 0
    with Progress(steps, "Running", "steps") as progress:
        while done < steps:
            length = min(max(int(length), 1), steps - done, longest)
            out = history[done + 1 : done + 1 + length] if record else np.empty_like(rows)[None]
            before = rng.bit_generator.state if rng else None
            began = time.perf_counter()
            try:
                backend.run(rows, length, stages, stages.draw(rng, length, count), out)
            except UnrepresentableError as why:
                if rng and before:
                    rng.bit_generator.state = before
                rest = Job(circuit, backend.decode(rows), steps - done, stages)
                ending = _advance(rest, interpreter(circuit), str(why), rng, record)
                if record and done:
                    return np.concatenate([backend.decode(history[:done]), ending])
                return ending
            rows, done = out[-1], done + length
            progress.advance(length)
            length *= min(SLICE_SECONDS / (time.perf_counter() - began + 1e-9), 8)
    return backend.decode(history if record else rows)
