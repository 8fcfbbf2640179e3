"""Learning by the generalised delta rule, or by Adam."""

from __future__ import annotations

import math
import warnings
from collections.abc import Callable
from typing import Any

from rna._base.deadlines import time_limited
from rna._base.errors import NetworkError, TimeLimitError
from rna._base.limits import require_count, require_number
from rna._base.seeds import Seed
from rna.learning.descending import DivergedError
from rna.learning.losses import GivenLoss
from rna.learning.results import Training
from rna.learning.runs import Resumption, Run
from rna.learning.settings import settled
from rna.network import Network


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
    loss: GivenLoss = None,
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
    - `loss` is "squared", "cross_entropy", or a formula or function of y and d, summed over output
      coordinates. `decay` adds decay·w to the derivative of each weight and bias.
    - `shuffle` takes the cases in a new order each epoch, drawn from `seed`.
    - `steps` trains a recurrent network, unrolled for that long as by `unroll`.
    - It stops when an epoch's error is at most `goal`, after `time_limit` seconds, when
      `callback(training)` returns True after an epoch, or on Ctrl-C. With `patience`, it stops once
      that many epochs have not bettered the error of `validation=(X, D)`, or else of the cases
      themselves, and keeps the best network.

    Given a `Training` in place of a network, it resumes with the same options, except those given.

    >>> from rna import Multilayer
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
    if not isinstance(before.checkpoint, Resumption):
        before = Training(before.network)
    if goal is not None:
        require_number(goal, "goal")
    if callback is not None and not callable(callback):
        raise NetworkError(f"callback must be a function of a Training, not {callback!r:.60}.")
    with time_limited(time_limit, "Training", default=math.inf):
        options = settled(given, before.settings)
        run = Run(before, options, (X, D), require_count(epochs, "epochs"), seed, validation)
        try:
            return run.result(run.until_done(-math.inf if goal is None else goal, callback))
        except TimeLimitError:
            return run.result("out of time")
        except KeyboardInterrupt:
            warnings.warn("Training was interrupted; the result has the work so far.", stacklevel=2)
            return run.result("interrupted")
        except DivergedError as fault:
            run.report_divergence(fault.args[0])
