"""Performance against damage, over repeated trials."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from rna._base.arrays import Array, frozen
from rna._base.display import Displayed
from rna._base.errors import NetworkError
from rna._base.limits import require_choice, require_count, require_memory
from rna._base.progress import Progress
from rna._base.seeds import Seed, generator
from rna._base.wording import counted
from rna.damage.faults import (
    corrupt,
    cut_arcs,
    perturb_weights,
    read_patterns,
    remove_nodes,
    share_of,
)
from rna.damage.values import has_size, same
from rna.engine import Stages, advance
from rna.engine.lowering import split
from rna.learning import Multilayer
from rna.learning.cases import read_cases
from rna.learning.layers import find_levels
from rna.network import Network, require_network
from rna.network.nodes import NONE
from rna.network.states import among_zeros
from rna.schedules import Schedule

KINDS = ("nodes", "arcs", "weights", "inputs")
DEFAULT_LEVELS = (0.0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)
_SWEEPS = 10


@dataclass(frozen=True, eq=False, repr=False)
class Curve(Displayed):
    """Random trials of one `kind` of damage. `scores` has a row for each of `levels`."""

    kind: str
    measure: str
    levels: Array
    scores: Array

    @property
    def mean(self) -> Array:
        return np.asarray(self.scores.mean(axis=1))

    @property
    def std(self) -> Array:
        """The standard deviation between the trials of each level."""
        return np.asarray(self.scores.std(axis=1, ddof=int(self.scores.shape[1] > 1)))

    def band(self, coverage: float = 0.9) -> tuple[Array, Array]:
        """Return the quantiles between which the middle `coverage` of the trials lie."""
        if not 0 <= coverage <= 1:
            raise NetworkError(f"coverage must be from 0 to 1, not {coverage!r}.")
        low, high = np.quantile(self.scores, [(1 - coverage) / 2, (1 + coverage) / 2], axis=1)
        return low, high

    def __repr__(self) -> str:
        trials = self.scores.shape[1]
        rows = zip(self.levels, self.mean, self.std, strict=True)
        lines = (f"{level:7.1%}  {mean:.3f} ± {std:.3f}" for level, mean, std in rows)
        heading = f"{self.measure} against damage to {self.kind}, in {counted(trials, 'trial')}"
        return "\n".join([heading, *lines])


def curve(
    net: Network,
    X: Any,
    D: Any = None,
    *,
    kind: str = "arcs",
    levels: Iterable[float] = DEFAULT_LEVELS,
    trials: int = 20,
    performance: Callable[[Any, Any], float] | None = None,
    steps: int | None = None,
    schedule: Schedule | str = "synchronous",
    seed: Seed = None,
    **options: Any,
) -> Curve:
    """Damage each fraction in `levels` of the nodes, arcs, weights or inputs, and score the result.

    The answers to X are a Multilayer's forward pass, or else the outputs after `steps` steps: by
    default ten sweeps, or the depth of a deeper acyclic network. They are scored against D, by
    default the intact network's answers: by the share that agree, or where values vary
    continuously by the share of variance explained. `performance(network, X)` replaces all that.
    `options` go to the damage's own function.

    >>> from rna import models
    >>> patterns = np.random.default_rng(0).choice([-1, 1], (3, 100))
    >>> curve(models.hopfield(patterns), patterns, levels=[0.5], trials=5, seed=0)
    agreement against damage to arcs, in 5 trials
      50.0%  1.000 ± 0.000
    """
    require_network(net)
    require_choice(kind, "kind", KINDS)
    allowed = {"nodes": (), "arcs": ("both_ways",)}.get(kind, ("scale",))
    for name in options.keys() - set(allowed):
        raise NetworkError(f"Damage to {kind} has no option {name!r}. Leave it out.")
    if not isinstance(levels, Iterable) or not (levels := list(levels)):
        raise NetworkError("levels must list fractions from 0 to 1, such as [0, 0.1, 0.2].")
    for level in levels:
        share_of(0, level)
    trials, rng = require_count(trials, "trials", 1), generator(seed)
    require_memory(8 * len(levels) * trials, f"A record of {trials:,} trials", "Ask for fewer.")
    measure = "performance"
    if performance is None:
        stages = net.stages(schedule)
        steps = _usual_steps(net, stages) if steps is None else require_count(steps, "steps")
        answers = partial(_answers, steps=steps, stages=stages, rng=rng)
        measure, performance = _scorer(net, answers, answers(net, X), D)
    elif D is not None:
        raise NetworkError("performance(network, X) does its own scoring. Leave D out.")
    harm: Any = {"nodes": remove_nodes, "arcs": cut_arcs, "weights": perturb_weights}.get(kind)
    scores = np.empty((len(levels), trials))
    with Progress(scores.size, "Damaging", "trials") as progress:
        for at in np.ndindex(scores.shape):
            amount = {"fraction": levels[at[0]], "seed": rng, **options}
            damaged = (harm(net, **amount), X) if harm else (net, corrupt(net, X, **amount))
            scores[at] = performance(*damaged)
            progress.advance(1)
    return Curve(kind, measure, frozen(np.array(levels, float)), frozen(scores))


def _usual_steps(net: Network, stages: Stages) -> int:
    """Return ten sweeps, or as many as it takes the inputs to cross an acyclic network."""
    sweeps = _SWEEPS
    with suppress(NetworkError):
        sweeps = max(sweeps, int(find_levels(net.parts).max()) if net.inputs else 0)
    return sweeps * (len(net) if stages.drawn == "one" else 1)


def _answers(net: Network, X: Any, steps: int, stages: Stages, rng: np.random.Generator) -> Array:
    """Return the outputs by (case, output, *element)."""
    patterns, places = read_patterns(net, X)
    if isinstance(net, Multilayer):
        inputs = list(net.parts.inputs) if len(places) > len(net.inputs) else slice(None)
        return np.asarray(net.forward(patterns.array[:, inputs]))
    starts = among_zeros(net.ring, len(net), places, patterns.array)
    return advance(net.circuit, starts, steps, stages, rng)[:, _outputs(net)]


def _outputs(net: Network) -> Any:
    return slice(None) if net.parts.outputs is None else list(net.parts.outputs)


def _scorer(
    net: Network, answers: Callable[[Network, Any], Array], intact: Array, D: Any
) -> tuple[str, Callable[[Network, Any], float]]:
    ring, wanted = net.ring, intact
    if D is not None:
        whole = net.parts.outputs is None
        wanted = (net.read_states(D) if whole else read_cases(ring, net.outputs, D, "D")).array
    if len(wanted) != len(intact) or not wanted.size:
        raise NetworkError(
            f"X has {len(intact):,} cases and D has {len(wanted):,}. Give one or more, each with "
            "its row of targets."
        )

    def agreement(damaged: Network, X: Any) -> float:
        pair = (array.reshape(-1, *ring.element_shape) for array in (answers(damaged, X), wanted))
        return float(same(*pair).mean())

    tropical = not hasattr(ring, "neg")
    if tropical or not has_size(ring) or NONE not in net.listed_alphabets.index[_outputs(net)]:
        return "agreement", agreement
    targets = split(ring, wanted).astype(float)
    # Targets that never vary, but for rounding, are measured from zero instead.
    varies = not np.allclose(targets, targets[0], rtol=1e-12, atol=0)
    deviations = targets - targets.mean(axis=0) * varies
    unit = np.abs(deviations).max() or 1
    total = np.sum((deviations / unit) ** 2) or 1

    def explained(damaged: Network, X: Any) -> float:
        found = split(ring, answers(damaged, X)).astype(float)
        return float(1 - np.sum(((found - targets) / unit) ** 2) / total)

    return "variance explained", explained
