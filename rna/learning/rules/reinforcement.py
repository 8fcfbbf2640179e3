"""Learning from a score alone, over any ring, by evolution."""

from __future__ import annotations

import math
import numbers
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

import rings
from rings import Semiring
from rings.coordinates import scalars_of
from rna._base.arrays import Array
from rna._base.deadlines import check_deadline
from rna._base.errors import ActivationError, NetworkError, NotSettledError
from rna._base.limits import require_count, require_memory, require_number
from rna._base.seeds import Seed
from rna.engine.lowering import join, split
from rna.learning.features import with_learnt
from rna.learning.parameters import trainable
from rna.learning.results import Training
from rna.learning.rules.epochs import Epochs
from rna.network import Network, require_network

_HEARING = 24


@dataclass(eq=False)
class _Candidate:
    values: Array
    step: float
    network: Network
    trials: int = 0
    mean: float = 0.0


def reinforce(
    network: Network | Training,
    score: Callable[[Any], float],
    *,
    epochs: int = 100,
    population: int = 32,
    scale: float = 1.0,
    goal: float | None = None,
    seed: Seed = 0,
    time_limit: float | None = None,
) -> Training:
    """Search for the weights and biases with the highest expected `score(network)`.

    Each epoch scores a `population`: the best quarter of the last, and their children, which mix
    two parents and mutate. Real coordinates take Gaussian steps, whose size starts at `scale` and
    evolves too. The score may be noisy: whatever does well is scored again, and judged by a lower
    bound on its mean. `errors` has the best network's mean in each epoch; it stops at `goal`.

    >>> from rna import Multilayer
    >>> doubler = Multilayer.dense([1, 1], "x", "Z/5")
    >>> hits = lambda net: (net.forward([1, 2]).ravel() == [2, 4]).sum()
    >>> reinforce(doubler, hits, goal=2).network.weight_vector
    array([2])
    """
    start = require_network(network.network if isinstance(network, Training) else network)
    if not callable(score):
        raise NetworkError(f"score is a function from a network to a number, not {score!r:.60}.")
    if goal is not None and not isinstance(goal, numbers.Real):
        raise NetworkError(f"goal must be a number, not {goal!r:.60}.")
    require_number(scale, "scale")
    size = require_count(population, "population", 2)
    need = size * (1000 + 32 * start.arc_count)
    require_memory(need, f"A population of {size:,} networks", "Use a smaller one.")
    run = Epochs("reinforcement", epochs, time_limit, seed)
    search = _Evolution(start, score, float(scale), run.rng)
    with run:
        for _ in run:
            best = search.generation(size)
            run.errors.append(best.mean)
            if goal is not None and best.trials > 2 and search.merit(best) >= goal:
                run.status = "converged"
                break
    return run.result(search.survivors[0].network, "score", population=size, scale=scale)


class _Evolution:
    def __init__(
        self, start: Network, score: Callable[[Any], Any], step: float, rng: np.random.Generator
    ) -> None:
        self.start, self.score, self.scale, self.rng = start, score, step, rng
        parts = start.parts
        self.slots = weights, bias = [np.flatnonzero(mask) for mask in trainable(parts)]
        values = np.concatenate([parts.weights.values[weights], parts.bias.values[bias]])
        if not len(values):
            raise NetworkError("Every weight and bias is frozen or absent, so nothing can learn.")
        self.survivors = [_Candidate(values, step, start)]
        # The squared deviations of repeated scores from their means, and how many there were.
        self.scatter, self.repeats = 0.0, 0

    def merit(self, candidate: _Candidate) -> float:
        noise = self.scatter / max(self.repeats, 1)
        return candidate.mean - 2 * math.sqrt(noise / candidate.trials)

    def generation(self, size: int) -> _Candidate:
        # Among equals the children come first, so that the search drifts across a plateau.
        everyone = [*(self._child() for _ in range(size - len(self.survivors))), *self.survivors]
        for candidate in reversed(everyone):
            self._try(candidate)
        leader = self.survivors[0]
        for candidate in everyone if self.scatter else ():
            # Under noise a child must be heard out, or it could never outweigh a tried survivor.
            while candidate.trials < _HEARING and candidate.mean > leader.mean:
                self._try(candidate)
        everyone.sort(key=self.merit, reverse=True)
        self.survivors = everyone[: max(size // 4, 1)]
        # The leader must have been lucky more than once.
        for _ in range(2):
            self._try(self.survivors[0])
            self.survivors.sort(key=self.merit, reverse=True)
        return self.survivors[0]

    def _try(self, candidate: _Candidate) -> None:
        check_deadline()
        try:
            reward = self.score(candidate.network)
        except (ActivationError, NotSettledError):
            if candidate.network is self.start:
                raise
            reward = -math.inf
        if isinstance(reward, np.ndarray | np.generic) and reward.size == 1:
            reward = reward.item()
        if not isinstance(reward, numbers.Real) or not float(reward) < math.inf:
            raise NetworkError(
                f"score must return a number, higher for better, not {reward!r:.60}."
            )
        candidate.trials += 1
        if -math.inf in (reward, candidate.mean):
            candidate.mean = -math.inf
            return
        surprise = float(reward) - candidate.mean
        candidate.mean += surprise / candidate.trials
        if candidate.trials > 1:
            self.scatter += surprise * (float(reward) - candidate.mean)
            self.repeats += 1

    def _child(self) -> _Candidate:
        rng, parts = self.rng, self.start.parts
        mother, father = (self.survivors[i] for i in rng.integers(len(self.survivors), size=2))
        count = len(mother.values)
        values = mother.values.astype(np.result_type(mother.values, father.values))
        if rng.random() < 0.5:
            inherited = rng.random(count) < 0.5
            values[inherited] = father.values[inherited]
        step = math.sqrt(mother.step * father.step) * math.exp(rng.normal(0, 0.5))
        # Steps that have dwindled could never leave a local optimum.
        step = (
            min(step, 1e3 * self.scale) if rng.random() < 0.85 else self.scale * rng.exponential()
        )
        places = rng.permutation(count)[: int((count + 1) ** rng.random() ** 1.5)]
        changed = _mutated(parts.ring, values[places], step, rng)
        values = values.astype(np.result_type(values, changed))
        values[places] = changed
        return _Candidate(values, step, with_learnt(self.start, self.slots, values))


def _mutated(ring: Semiring, values: Array, step: float, rng: np.random.Generator) -> Array:
    base = scalars_of(ring)
    if isinstance(base, rings.Reals | rings.Rationals | rings.Integers):
        coordinates = split(ring, values)
        moves = rng.normal(0, step, coordinates.shape)
        if isinstance(base, rings.Integers):
            moves = (np.sign(moves) * np.ceil(np.abs(moves))).astype(np.int64).astype(object)
        elif base.is_exact:  # Short decimals keep exact arithmetic quick.
            moves = base.array(moves.round(3 - min(math.floor(math.log10(step or 1)), 0)))
        return join(ring, base.array(coordinates + moves))
    drawn = ring.sample(rng, len(values))
    if ring.size is None:
        # In a tropical semiring it is the product that takes a small step.
        ways = (ring.add, ring.mul, lambda _, new: new)
        pairs = zip(ring.to_elements(values), drawn, rng.integers(3, size=len(drawn)), strict=True)
        drawn = [ways[way](old, new) for old, new, way in pairs]
    return ring.from_elements(drawn)
