"""One call of `train`: where it starts, what it watches after each epoch, and what it returns."""

from __future__ import annotations

import hashlib
import math
import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple, NoReturn

import numpy as np

from rna._base.arrays import Array, frozen
from rna._base.errors import DivergenceError, NetworkError, NotDifferentiableError
from rna._base.limits import require_count, require_memory
from rna._base.progress import Progress
from rna._base.seeds import Seed, generator
from rna.engine.backward.choice import variant_for
from rna.engine.backward.variant import Job, Variant
from rna.engine.choice import SMALL
from rna.engine.kernels.descent import FIRST_MASS
from rna.learning.cases import read_pairs
from rna.learning.curves import GRADIENT_FREE
from rna.learning.descending import Checkpoint, Descent, DivergedError
from rna.learning.gradients import checked_sweep
from rna.learning.jobs import is_real, plan_of
from rna.learning.losses import with_loss
from rna.learning.multilayer import Multilayer
from rna.learning.results import Training
from rna.learning.settings import in_base, optimiser_of, settings_array
from rna.learning.unrolling import unroll, with_values
from rna.network import Network

_PROBED_CASES = 8


class Origin(NamedTuple):
    """Where a small run began, and on what path, with a digest of the cases that it has seen."""

    start: Checkpoint
    path: str
    digest: bytes


class Resumption(NamedTuple):
    """The latest checkpoint, and the one with the least error if early stopping watches."""

    latest: Checkpoint
    best: Checkpoint | None
    least: Any
    sizes: tuple[int, int]
    origin: Origin | None


class Run:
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
        self.mlp, loss = with_loss(
            _trainable(before.network, options.get("steps")), options["loss"]
        )
        self.plan = plan = plan_of(self.mlp)
        patterns, targets = self._rows(cases, "X and D")
        size = len(patterns) if options["batch_size"] == "all" else options["batch_size"]
        optimiser, base = optimiser_of(options, plan.base), plan.base
        self.job = Job(
            plan,
            plan.packed(self.mlp.circuit, optimiser.moments),
            patterns,
            targets,
            loss,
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
        self.best: Checkpoint | None = None
        self.least: Any = math.inf
        self.descent = Descent(self.job, self._start(seed), self.errors, bool(options["shuffle"]))
        self.held_out: Variant | None = None
        if validation is not None:
            self._hold_out(validation)
        elif before.validation_errors is not None:
            self.best, self.least = None, math.inf
        self.origin = self._follow_origin()

    def _rows(self, cases: Any, name: str) -> tuple[Array, Array]:
        if not isinstance(cases, tuple | list) or len(cases) != 2:
            raise NetworkError(f"{name} must be a pair (X, D), not {cases!r:.60}.")
        patterns, targets = read_pairs(self.mlp.ring, *self.mlp.ends, *cases)
        if not len(patterns.array):
            raise NetworkError(f"There are no cases in {name}. Give at least one.")
        return self.plan.rows_of(patterns.array), self.plan.rows_of(targets.array)

    def _start(self, seed: Seed) -> Checkpoint:
        job = self.job
        resumed: Resumption | None = self.before.checkpoint
        self.sizes = len(job.patterns), job.batch_size
        shuffler = resumed.latest.shuffler if resumed else None
        if self.options["shuffle"] and shuffler is None:
            shuffler = np.random.PCG64(generator(seed).integers(2**63)).state
        if resumed is None:
            return Checkpoint(job.state.copy(), job.settings.copy(), shuffler)
        at, best, least, sizes, _ = resumed
        job.state[0] = at.state[0]
        was = self.before.settings["optimiser"]
        if was == self.options["optimiser"] and len(at.state) == len(job.state):
            job.state[:], job.settings[FIRST_MASS:] = at.state, at.settings[FIRST_MASS:]
        at = replace(at, shuffler=shuffler)
        if sizes == self.sizes:
            self.best, self.least = best, least
            return at
        return replace(at, start=0, error=0)

    def _hold_out(self, validation: Any) -> None:
        patterns, targets = self._rows(validation, "validation")
        # Every case meets an infinite tolerance, so only the forward sweep runs.
        cases = self.plan, self.job.state, patterns, targets, self.job.loss, len(patterns)
        self.held_out = variant_for(Job(*cases, tolerance=math.inf), len(self.errors))[0]
        earlier = self.before.validation_errors
        self.held_out_errors[: self.before.epochs] = math.nan if earlier is None else earlier
        if earlier is None:
            self.best, self.least = None, math.inf

    def _follow_origin(self) -> Origin | None:
        """Return the origin of a run that is still small, and has kept its cases and options.

        Paths differ in a float's last digit. So a run that has just outgrown its path first redoes
        its few epochs on the new one, as if it had been asked for in one piece.
        """
        descent, resumed = self.descent, self.before.checkpoint
        is_small = descent.explanation.reason == SMALL
        if resumed is None:
            return Origin(descent.at, descent.variant.path, self._digest()) if is_small else None
        origin: Origin | None = resumed.origin
        if not origin or self.options != self.before.settings or origin.digest != self._digest():
            return None
        if origin.path == descent.variant.path:
            return origin
        descent.at = start = origin.start
        self.job.state[:], self.job.settings[:] = start.state, start.settings
        self.best, self.least = None, math.inf
        try:
            while (epoch := descent.at.epoch) < self.before.epochs:
                descent.advance(1 if self.patience or self.held_out else self.before.epochs - epoch)
                if descent.at.epoch > epoch:
                    self._is_stale()
        except DivergedError as fault:
            self.report_divergence(fault.args[0])
        return None

    def _digest(self) -> bytes:
        jobs = [self.job, *([self.held_out.job] if self.held_out else [])]
        tables = (table.tobytes() for job in jobs for table in (job.patterns, job.targets))
        return hashlib.sha256(b"".join(tables)).digest()

    def until_done(self, goal: Any, callback: Callable[[Training], Any] | None) -> str:
        descent, total = self.descent, len(self.errors)
        is_watched = bool(callback or self.patience or self.held_out)
        with Progress(total - descent.at.epoch, "Training", "epochs") as progress:
            while (epoch := descent.at.epoch) < total:
                descent.advance(1 if is_watched else total - epoch, goal)
                if (now := descent.at.epoch) > epoch:
                    is_stale = self._is_stale()
                    # Only True itself stops, since a callback that plots returns all sorts.
                    answer = callback(self.result("running")) if callback else None
                    if answer is True or answer is np.True_:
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
        trained = with_values(network, *self.plan.unpacked((best or at).state[0]))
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
            checkpoint=Resumption(at, self.best, self.least, self.sizes, self.origin),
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
            f"Training diverged in epoch {epoch:,}: at rate {rate:g}, the error or a weight grew "
            f"without bound or became undefined. Try rate={suggestion:.1g}, or scale the inputs "
            "to about 1."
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
