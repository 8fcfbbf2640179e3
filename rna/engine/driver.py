"""Runs a job on the chosen path, in slices short enough for Ctrl-C and a progress bar."""

from __future__ import annotations

import time

import numpy as np

from rna._base.arrays import Array
from rna._base.deadlines import check_deadline
from rna._base.limits import require_memory
from rna._base.progress import Progress
from rna.engine.choice import Choice, Job, choose, forced, interpreter
from rna.engine.circuit import Circuit, UnrepresentableError
from rna.engine.noise import Noise, NoisyInterpreter, choose_noisy
from rna.engine.stages import Stages

SLICE_SECONDS = 0.2
# What one slice may draw, or record.
MAX_DRAWS = 2**22
MAX_RECORDED = 2**22
_POWERING_STEPS = 2**14


def advance(
    circuit: Circuit,
    states: Array,
    steps: int,
    stages: Stages,
    rng: np.random.Generator | None = None,
    *,
    record: bool = False,
    noise: Noise | None = None,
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
    if noise and stages.updates:
        job = Job(circuit, states, steps, stages)
        return _in_slices(job, choose_noisy(job, noise), rng, record, noise)
    may_power = steps >= _POWERING_STEPS and not record
    if may_power and (powered := by_powers(Job(circuit, states, steps, stages))) is not None:
        return powered
    choice = choose(circuit, states, steps, stages)
    if record or stages.drawn or steps > SLICE_SECONDS / choice.step_seconds:
        return _in_slices(Job(circuit, states, steps, stages), choice, rng, record)
    circuit.memo["explanation"] = choice.explanation
    try:
        ends = choice.ending(states)
    except UnrepresentableError as why:
        return _interpreted(Job(circuit, states, steps, stages), why, rng, record)
    check_deadline()
    return ends


def by_powers(job: Job) -> Array | None:
    """Return the last states of a long job, if its step is affine and squaring is quicker."""
    from rna.engine.linear.powering import powered

    return None if job.stages.drawn or forced() else powered(job)


def _interpreted(
    job: Job,
    why: UnrepresentableError,
    rng: np.random.Generator | None,
    record: bool,
    noise: Noise | None = None,
) -> Array:
    """Hand over a job that a fast path cannot finish."""
    backend = NoisyInterpreter(job.circuit, noise) if noise else interpreter(job.circuit)
    return _in_slices(job, Choice.of(job, backend, str(why)), rng, record)


def _in_slices(
    job: Job,
    choice: Choice,
    rng: np.random.Generator | None,
    record: bool,
    noise: Noise | None = None,
) -> Array:
    (circuit, states, steps, stages), backend = job, choice.backend
    circuit.memo["explanation"] = choice.explanation
    rows, count = backend.encode(states), len(states)
    history = np.empty((steps + 1 if record else 0, *rows.shape), rows.dtype)
    longest = max(MAX_DRAWS // (count * stages.updates), 1) if stages.drawn else steps
    if record:
        history[0], longest = rows, min(longest, max(MAX_RECORDED // rows.size, 1))
    length, done = SLICE_SECONDS / choice.step_seconds, 0
    with Progress(steps, "Running", "steps") as progress:
        while True:
            length = min(int(length) or 1, steps - done, longest)
            out = history[done + 1 : done + 1 + length] if record else np.empty_like(rows)[None]
            before = rng.bit_generator.state if rng else None
            began = time.perf_counter()
            try:
                backend.run(rows, length, stages, choice.orders(rng, length), out)
            except UnrepresentableError as why:
                if rng and before:
                    rng.bit_generator.state = before
                rest = Job(circuit, backend.decode(rows), steps - done, stages)
                ending = _interpreted(rest, why, rng, record, noise and noise.after(done, count))
                if record and done:
                    return np.concatenate([backend.decode(history[:done]), ending])
                return ending
            rows, done = out[-1], done + length
            if done == steps:
                check_deadline()
                return backend.decode(history if record else rows)
            progress.advance(length)
            length *= min(SLICE_SECONDS / (time.perf_counter() - began + 1e-9), 8)
