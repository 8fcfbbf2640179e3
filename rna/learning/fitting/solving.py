"""Weights that reproduce every case, or a proof that there are none."""

from __future__ import annotations

import time
import warnings
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from rna._base.arrays import Array, frozen
from rna._base.deadlines import time_limited
from rna._base.errors import ActivationError, NetworkError, TimeLimitError, TooLargeError
from rna._base.limits import MAX_FITTED_SUM, require_count
from rna._base.progress import Progress
from rna._base.seeds import Seed, generator
from rna.learning.features import cases_of, wrong_outputs
from rna.learning.fitting.codes import NUMBERS
from rna.learning.fitting.inspection import INSPECTION, inspect
from rna.learning.fitting.linear import ROUNDED
from rna.learning.fitting.pieces import Layout
from rna.learning.fitting.portfolio import compete, why_undecided
from rna.learning.fitting.puzzles import Race
from rna.learning.multilayer import Multilayer
from rna.learning.unrolling import unroll, with_values
from rna.learning.verdicts import Fit
from rna.network import Network
from rna.network.settling import default_tolerance


def solve_weights(
    network: Network,
    X: Any,
    D: Any,
    *,
    time_limit: float | None = None,
    bound: int | None = None,
    fewest_errors: bool = False,
    steps: int | None = None,
    seed: Seed = 0,
) -> Fit:
    """Find weights and biases that take each row of X to its row of D, or prove there are none.

    The unknowns are all weights and biases that are not frozen, whatever their values now. They
    range over the ring; in Z, Q or R, a `bound` keeps them to the integers from −`bound` to
    `bound`. Over floats, a target is met to within the tolerance of `has_learnt`.

    The status is "found", "impossible" or, once the methods or `time_limit` seconds (60 by default)
    have run out, "unknown". With `fewest_errors`, the search goes on past "impossible", until it
    has proved that no network misses fewer targets. `steps` fits a recurrent network, unrolled as
    by `unroll`.

    >>> X, xor = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
    >>> solve_weights(Multilayer.dense([2, 1], "heaviside", "Z"), X, xor).reason
    "Node 'o1' cannot separate rows 1 and 2 of X from rows 0 and 3, whatever its weights."
    >>> solve_weights(Multilayer.dense([2, 2, 1], "heaviside", "Z"), X, xor).network.forward(X).T
    array([[0, 1, 1, 0]])
    """
    mlp = Multilayer.from_network(network) if steps is None else unroll(network, steps)
    fit = fitted(weights_of(mlp), cases_of(mlp, X, D), seed, time_limit, fewest_errors, bound)
    return carried_back(fit, network)


def weights_of(mlp: Multilayer) -> Layout:
    """Return the layout in which the weights and biases are the unknowns."""
    if mlp.readout:
        raise NetworkError("A softmax is never exact. Remove it with replace(readout=None).")
    return mlp.circuit.prepared(Layout, lambda: Layout(mlp, {}))


def carried_back(fit: Fit, network: Network) -> Fit:
    """Return the fit of a network, given that of a Multilayer which has the same slots."""
    found, parts = fit.network.parts, network.parts
    if isinstance(network, Multilayer) and found.wiring is parts.wiring:
        return fit
    values = found.weights.values, found.bias.values, found.bias.given
    return replace(fit, network=with_values(network, *values))


def fitted(
    layout: Layout,
    cases: tuple[Array, Array],
    seed: Seed,
    time_limit: float | None,
    fewest_errors: bool,
    bound: int | None = None,
) -> Fit:
    """Solve each piece, then run the whole network to check."""
    began, rng, mlp = time.perf_counter(), generator(seed), layout.mlp
    limit, reach = time_limited(time_limit, "The search"), _checked_bound(bound, mlp)
    patterns, targets = cases
    races: dict[Race, list[int]] = {}
    history, obstacles = list[int](), list[str]()
    try:
        with limit, np.errstate(all="ignore"):
            pieces = layout.puzzles(patterns, targets)
            races = {Race(puzzle, rng, fewest_errors): variables for puzzle, variables in pieces}
            _run(list(races), reach, history)
    except TimeLimitError as error:
        obstacles.append(str(error))
    except KeyboardInterrupt:
        warnings.warn("The search was interrupted; the result has the best so far.", stacklevel=3)
        obstacles.append("The search was interrupted.")

    values = layout.start.copy()
    for race, variables in races.items():
        values[variables] = race.values
    learnt = layout.network_with(values)
    seems_found = not (obstacles or any(race.mistakes for race in races))
    try:
        mistakes = _mistakes(learnt, patterns, targets)
    except ActivationError:
        if seems_found:
            raise
        mistakes = targets.shape[0] * targets.shape[1]
    refuted = next((race for race in races if race.floor and mistakes), None)
    if refuted:
        status, method, reason = "impossible", refuted.prover, refuted.reason
    else:
        finders = dict.fromkeys(r.finder for r in races if r.finder not in ("", INSPECTION))
        status, method = "unknown" if mistakes else "found", " and ".join(finders) or INSPECTION
        for race in (race for race in races if race.mistakes):
            obstacles += [*race.obstacles, *why_undecided(race.puzzle, reach)]
        if seems_found:
            obstacles.append(ROUNDED)
        reason = " ".join(dict.fromkeys(obstacles)) or "No method can decide it. Try rna.reinforce."
    return Fit(
        learnt,
        frozen(np.array([*(total for total in history if total > mistakes), mistakes])),
        status,
        method,
        "mistakes",
        time.perf_counter() - began,
        settings={"bound": bound, "fewest_errors": fewest_errors},
        reason="The network was run on every case." if status == "found" else reason,
        mistakes=mistakes,
        least_mistakes=min(sum(race.floor for race in races), mistakes),
        certificate=refuted.certificate if refuted else None,
    )


def _mistakes(mlp: Multilayer, patterns: Array, targets: Array) -> int:
    mistakes = int(wrong_outputs(mlp, patterns, targets).sum())
    if not mistakes and default_tolerance(mlp.ring):
        # This may round otherwise than `forward`, and passes through other states on its way.
        with suppress(ActivationError):
            return int(not mlp.has_learnt(patterns, targets, steps=len(mlp.layers) - 1))
    return mistakes


def _checked_bound(bound: int | None, mlp: Multilayer) -> int:
    if bound is None:
        return 0
    if not isinstance(mlp.ring, NUMBERS):
        raise NetworkError(
            f"Weights range over all of {mlp.ring}: only Z, Q and R take a bound. Leave out bound=."
        )
    if (bound := require_count(bound, "bound", 1)) > MAX_FITTED_SUM:
        raise TooLargeError(f"bound may be up to {MAX_FITTED_SUM:,}. Leave it out to have none.")
    return bound


def _run(races: list[Race], bound: int, history: list[int]) -> None:
    """Give the pieces turns, until all are settled, or one is impossible and that is enough."""
    for race in races:
        inspect(race)
    history.append(sum(race.mistakes for race in races))
    if any(race.floor and not race.fewest for race in races):
        return
    running = {race: compete(race, bound) for race in races if not race.is_over}
    with Progress(0, "Searching", "turns") as progress:
        while running:
            for race, methods in list(running.items()):
                before = race.mistakes
                if next(methods, True):
                    del running[race]
                if race.mistakes < before:
                    history.append(history[-1] - before + race.mistakes)
                if race.floor and not race.fewest:
                    return
                if running:
                    progress.advance(1)
