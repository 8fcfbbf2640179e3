"""Learning by the generalised delta rule, or by Adam."""

from __future__ import annotations

import math
import time
import warnings
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple, NoReturn

import numpy as np

from rna._base.arrays import Array, frozen
from rna._base.deadlines import time_limited
from rna._base.errors import DivergenceError, NetworkError, NotDifferentiableError, TimeLimitError
from rna._base.limits import require_count, require_memory
from rna._base.progress import Progress
from rna._base.seeds import Seed, generator
from rna.engine.backward.choice import variant_for
from rna.engine.backward.variant import Job
from rna.engine.kernels.descent import FIRST_MASS
from rna.learning.cases import read_pairs
from rna.learning.descending import Checkpoint, Descent, DivergedError
from rna.learning.gradients import checked_sweep
from rna.learning.jobs import GRADIENT_FREE, is_real, loss_of, plan_of
from rna.learning.multilayer import Multilayer
from rna.learning.results import Training
from rna.learning.settings import in_base, optimiser_of, require_number, settings_array, settled
from rna.learning.unrolling import unroll
from rna.network import Network

_PROBED_CASES = 8


def train(
    network: Network | Training,
    X: Any,
    D: Any,
    *,
    rate: Any = None,
    momentum: Any = None,
    epochs: int = 100,
    batch_size: int | str | None = None,
    shuffle: bool | None = None,
    tolerance: Any = None,
    optimiser: str | None = None,
    loss: str | None = None,
    decay: Any = None,
    steps: int | None = None,
    seed: Seed = 0,
    validation: tuple[Any, Any] | None = None,
    patience: int | None = None,
    goal: Any = None,
    time_limit: float | None = None,
    callback: Callable[[Training], Any] | None = None,
) -> Training:
    """Descend E = ½ Σ |y − d|² by the delta rule, Δw(t) = −rate·∂E/∂w + momentum·Δw(t−1).

    The weights move after each `batch_size` cases (by default 1; "all" is batch learning), by their
    summed gradient. A case whose error is below `tolerance` is skipped whole. `errors[i]` sums the
    errors that epoch i met, each before its own update.

    - `optimiser` is "delta" (by default rate 0.1, momentum 0) or "adam" (0.001, 0.9).
    - `loss` is "squared", "cross_entropy" or a formula in y and d, summed over output coordinates.
      `decay` adds decay·w to the derivative of each weight and bias.
    - `shuffle` takes the cases in a new order each epoch, drawn from `seed`.
    - `steps` trains a recurrent network, unrolled for that long as by `unroll`.
    - It stops when an epoch's error is at most `goal`, after `time_limit` seconds, when
      `callback(training)` returns True after an epoch, or on Ctrl-C. With `patience`, it stops once
      that many epochs have not bettered the error of `validation=(X, D)`, or else of the cases
      themselves, and keeps the best network.

    Given a `Training` in place of a network, it resumes with the same options, except those given.

    >>> mlp = Multilayer.from_matrices([[[0]]], "x", "Q")
    >>> train(mlp, [[1]], [[1]], rate=0.5, epochs=3).network.weights["x1", "o1"]
    Fraction(7, 8)
    """
    before = network if isinstance(network, Training) else Training(network)
    given = {
        **{"rate": rate, "momentum": momentum, "batch_size": batch_size, "shuffle": shuffle},
        **{"tolerance": tolerance, "optimiser": optimiser, "loss": loss, "decay": decay},
        **{"steps": steps, "patience": patience},
    }
    if not isinstance(before.checkpoint, _Resumption):
        before = Training(before.network)
    if goal is not None:
        require_number(goal, "goal")
    if callback is not None and not callable(callback):
        raise NetworkError(f"callback must be a function of a Training, not {callback!r:.60}.")
    with time_limited(time_limit, "Training", default=math.inf):
        options = settled(given, before.settings)
        run = _Run(before, options, (X, D), require_count(epochs, "epochs"), seed, validation)
        try:
            return run.result(run.until_done(-math.inf if goal is None else goal, callback))
        except TimeLimitError:
            return run.result("out of time")
        except KeyboardInterrupt:
            warnings.warn("Training was interrupted; the result has the work so far.", stacklevel=2)
            return run.result("interrupted")
        except DivergedError as fault:
            run.report_divergence(fault.args[0])


class _Resumption(NamedTuple):
    """The latest checkpoint, and the one with the least error if early stopping watches."""

    latest: Checkpoint
    best: Checkpoint | None
    least: Any
    sizes: tuple[int, int]


class _Run:
    def __init__(
        self,
        before: Training,
        options: dict[str, Any],
        cases: tuple[Any, Any],
        epochs: int,
        seed: Seed,
        validation: Any,
    ) -> None:
        self.began, self.before, self.options = time.perf_counter(), before, options
        self.mlp = _trainable(before.network, options.get("steps"))
        self.plan = plan = plan_of(self.mlp)
        patterns, targets = self._rows(cases, "X and D")
        size = len(patterns) if options["batch_size"] == "all" else options["batch_size"]
        optimiser, base = optimiser_of(options, plan.base), plan.base
        self.job = Job(
            plan,
            plan.packed(self.mlp.circuit, optimiser.moments),
            patterns,
            targets,
            loss_of(self.mlp, plan, options["loss"]),
            min(size, len(patterns)),
            optimiser,
            settings_array(options, base),
            in_base(options, "tolerance", base) or -math.inf,
        )
        self.patience = options.get("patience")
        if self.patience is not None:
            self.patience = require_count(self.patience, "patience", 1)
        require_memory(16 * epochs, f"A record of {epochs:,} epochs", "Ask for fewer, and resume.")
        self.errors, self.held_out_errors = np.zeros(
            (2, before.epochs + epochs), object if base.is_exact else float
        )
        self.errors[: before.epochs] = before.errors
        self.best, self.least = None, math.inf
        self.descent = Descent(self.job, self._start(seed), self.errors, bool(options["shuffle"]))
        self.held_out = None
        if validation is not None:
            self._hold_out(validation)
        elif before.validation_errors is not None:
            self.best, self.least = None, math.inf

    def _rows(self, cases: Any, name: str) -> tuple[Array, Array]:
        if not isinstance(cases, tuple | list) or len(cases) != 2:
            raise NetworkError(f"{name} must be a pair (X, D), not {cases!r:.60}.")
        patterns, targets = read_pairs(self.mlp.ring, *self.mlp.ends, *cases)
        if not len(patterns.array):
            raise NetworkError(f"There are no cases in {name}. Give at least one.")
        return self.plan.rows_of(patterns.array), self.plan.rows_of(targets.array)

    def _start(self, seed: Seed) -> Checkpoint:
        job, resumed = self.job, self.before.checkpoint
        self.sizes = len(job.patterns), job.batch_size
        if resumed is None or resumed.latest.state.shape[1:] != job.state.shape[1:]:
            shuffled = self.options["shuffle"]
            shuffler = np.random.PCG64(generator(seed).integers(2**63)).state if shuffled else None
            return Checkpoint(job.state.copy(), job.settings.copy(), shuffler, self.before.epochs)
        at, self.best, self.least, sizes = resumed
        job.state[0] = at.state[0]
        was = self.before.settings["optimiser"]
        if was == self.options["optimiser"] and len(at.state) == len(job.state):
            job.state[:], job.settings[FIRST_MASS:] = at.state, at.settings[FIRST_MASS:]
        if self.options["shuffle"] and at.shuffler is None:
            at = replace(at, shuffler=np.random.PCG64(generator(seed).integers(2**63)).state)
        return at if sizes == self.sizes else replace(at, start=0, error=0)  # type: ignore[no-any-return]

    def _hold_out(self, validation: Any) -> None:
        patterns, targets = self._rows(validation, "validation")
        # Every case meets an infinite tolerance, so only the forward sweep runs.
        cases = self.plan, self.job.state, patterns, targets, self.job.loss, len(patterns)
        self.held_out = variant_for(Job(*cases, tolerance=math.inf), len(self.errors))[0]
        earlier = self.before.validation_errors
        self.held_out_errors[: self.before.epochs] = math.nan if earlier is None else earlier
        if earlier is None:
            self.best, self.least = None, math.inf

    def until_done(self, goal: Any, callback: Callable[[Training], Any] | None) -> str:
        descent, total = self.descent, len(self.errors)
        is_watched = bool(callback or self.patience or self.held_out)
        with Progress(total - descent.at.epoch, "Training", "epochs") as progress:
            while (epoch := descent.at.epoch) < total:
                descent.advance(1 if is_watched else total - epoch, goal)
                if (now := descent.at.epoch) > epoch:
                    is_stale = self._is_stale()
                    if callback and callback(self.result("running")) in (True,):
                        return "stopped"
                    if self.errors[now - 1] <= goal:
                        return "converged"
                    if is_stale:
                        return "stopped early"
                if now < total:
                    progress.advance(now - epoch)
        return "finished"

    def _is_stale(self) -> bool:
        """Score the epoch that has just ended, and tell whether patience has run out."""
        at = self.descent.at
        error = self.errors[at.epoch - 1]
        if self.held_out:
            error = self.held_out_errors[at.epoch - 1] = self.held_out.sum_all()
        if self.patience and (error < self.least or self.best is None):
            self.best, self.least = at, error
        return bool(self.patience and self.best and at.epoch - self.best.epoch >= self.patience)

    def result(self, status: str) -> Training:
        at, network = self.descent.at, self.before.network
        best = self.best if self.patience and status != "running" else None
        weights, bias = self.plan.unpacked((best or at).state[0])
        parts = network.parts
        weighted = np.broadcast_to(True, len(parts.weights.values))
        labels = {
            "weights": parts.weights.revalued(weights[: len(weighted)], weighted),
            "bias": parts.bias.revalued(bias[: len(parts.bias.values)], parts.bias.given),
        }
        trained = network.with_parts(replace(parts, **labels))  # type: ignore[arg-type]
        trained.circuit.memo["explanation"] = self.descent.explanation
        return Training(
            trained,
            frozen(self.errors[: at.epoch]),
            status,
            "Adam" if self.options["optimiser"] == "adam" else "delta rule",
            seconds=self.before.seconds + time.perf_counter() - self.began,
            validation_errors=frozen(self.held_out_errors[: at.epoch]) if self.held_out else None,
            best_epoch=best.epoch if best else None,
            settings=self.options,
            checkpoint=_Resumption(at, self.best, self.least, self.sizes),
        )

    def report_divergence(self, epoch: int) -> NoReturn:
        job, rate = self.job, float(self.options["rate"])
        # What is undefined before any update is not the rate's fault, and raises its own error.
        checked_sweep(self.mlp, job.patterns, job.targets, job.loss)
        some = slice(max(job.batch_size, _PROBED_CASES))
        variant, error = checked_sweep(self.mlp, job.patterns[some], job.targets[some], job.loss)
        with np.errstate(all="ignore"):
            steepness = np.square(variant.gradient.astype(float)).sum()
            # Polyak's step, which would bring a linear error to zero.
            step = float(error) / steepness * (1 - float(self.options["momentum"]))
        suggestion = min(step, rate / 10) if step > 0 else rate / 10
        raise DivergenceError(
            f"Training diverged in epoch {epoch:,}: at rate {rate:g}, the error or a weight became "
            f"infinite or undefined. Try rate={suggestion:.1g}, or scale the inputs to about 1."
        ) from None


def _trainable(network: Network, steps: int | None) -> Multilayer:
    mlp = Multilayer.from_network(network) if steps is None else unroll(network, steps)
    if not is_real(mlp.ring):
        raise NotDifferentiableError(
            f"There is no descent over {mlp.ring}, which has no small steps. Train over Reals() or "
            f"Rationals(), or {GRADIENT_FREE}."
        )
    if network.arc_count and not network.parts.weights.given.any():
        plan_of(mlp)  # An activation without a derivative is the deeper fault.
        start = "mlp.initialised(seed)" if network is mlp else "rna.initialised(net, seed)"
        raise NetworkError(
            "The digraph was given no weights, so every node would learn alike from the same ones. "
            f"Start from {start}, or give weights."
        )
    return mlp
