"""How a Boltzmann machine learns a distribution."""

from __future__ import annotations

import numbers
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

import rings
from rna._base.arrays import Array, frozen
from rna._base.display import Displayed
from rna._base.errors import NetworkError, TooLargeError
from rna._base.limits import MAX_TRAINED_SPINS, require_choice, require_number, require_rounds
from rna._base.progress import Progress
from rna._base.seeds import Seed, generator
from rna.energetics.distribution import energy_levels, listed_spins
from rna.energetics.sampling import heated
from rna.energetics.spins import as_spins, low_value, restate
from rna.engine import Labels, Stages
from rna.network import Network
from rna.network.states import read_states

METHODS = ("exact", "sampled")
# Free chains: as many as cost little beside a call's overhead, within bounds.
_SPINS_AT_ONCE, _CHAINS = 2**13, (128, 512)
_BETAS = (1, 0.7, 0.45, 0.25, 0.1)
_RATE = 0.4
_MEMORY = 0.99


@dataclass(frozen=True, eq=False, repr=False)
class Learnt(Displayed):
    """A trained machine, and an error from before each epoch.

    By the "exact" `method`, the error is the Kullback-Leibler divergence from the patterns'
    distribution. By "sampled" it is the root mean square of the estimated gradient.
    """

    network: Network
    errors: Array
    method: str

    def __repr__(self) -> str:
        last = f", error {self.errors[-1]:.3g}" if len(self.errors) else ""
        return f"<Learnt in {len(self.errors):,} {self.method} epochs{last}>"


def train_boltzmann(
    net: Network,
    patterns: Any,
    *,
    rate: float | None = None,
    momentum: float = 0.9,
    epochs: int = 1000,
    method: str = "exact",
    sweeps: int = 2,
    seed: Seed = None,
) -> Learnt:
    """Fit the outputs' distribution at T = 1 to the patterns: Δw_uv ∝ ⟨y_u y_v⟩_data − ⟨y_u y_v⟩.

    Nodes that are not outputs are hidden. The averages are "exact", over every state, or "sampled"
    by parallel tempering, with `sweeps` sweeps an epoch at each temperature. The steps are Adam's,
    and shrink from `rate` (by default 0.4/√degree) to nothing. Absent biases stay absent.

    >>> from rna.models import boltzmann
    >>> xor = [[0, 0, 0], [0, 1, 1], [1, 0, 1], [1, 1, 0]]
    >>> bool(train_boltzmann(boltzmann(3, 2), xor).errors[-1] < 0.02)
    True
    """
    machine = _Machine(net, patterns)
    require_choice(method, "method", METHODS)
    if rate is None:
        rate = _RATE / int(net.parts.wiring.in_degrees.max(initial=1)) ** 0.5
    elif not isinstance(rate, numbers.Real) or not 0 < rate < np.inf:
        raise NetworkError(f"rate must be a positive number, not {rate!r:.60}.")
    require_number(momentum, "momentum", below=1)
    epochs, sweeps = require_rounds(epochs, "epochs"), require_rounds(sweeps, "sweeps", 1)
    if method == "exact" and len(net) > MAX_TRAINED_SPINS:
        raise TooLargeError(
            f"Exact learning visits all 2^{len(net)} states each epoch, and the limit is "
            f"2^{MAX_TRAINED_SPINS}. Pass method='sampled'."
        )
    gradients = machine.exact() if method == "exact" else machine.sampled(sweeps, generator(seed))
    errors, (velocity, power) = [], np.zeros((2, len(machine.parameters)))
    with Progress(epochs, "Learning", "epochs") as progress:
        for epoch, (plain, error) in zip(range(epochs), gradients, strict=False):
            gradient = machine.centred(plain)
            velocity = momentum * velocity + (1 - momentum) * gradient
            # Gradients shrink by orders of magnitude, so steps are measured against recent ones.
            power = _MEMORY * power + (1 - _MEMORY) * gradient**2
            size = np.sqrt(power / (1 - _MEMORY ** (epoch + 1))) + 1e-8
            # Chains lag behind the weights, and catch up only as those come to rest.
            machine.move(rate * (1 - epoch / epochs) ** 2 * velocity / size)
            errors.append(error)
            progress.advance(1)
    return Learnt(machine.network(), frozen(np.array(errors)), method)


class _Machine:
    """A network's weights and then its biases, as one vector that learning changes in place."""

    def __init__(self, net: Network, patterns: Any) -> None:
        self.low, self.net, parts = low_value(net), net, net.parts
        if not isinstance(net.ring, rings.Reals):
            raise NetworkError(f"Learning needs real weights, not {net.ring}. Use over('R').")
        reverse, self.mirror = parts.wiring.transposed()
        paired = np.array_equal(reverse.sources, parts.wiring.sources)
        if parts.inputs or not paired or parts.wiring.pair_count < net.arc_count:
            raise NetworkError(
                "Learning needs one arc each way between neighbours, and no inputs. Use an "
                "undirected nx.Graph, with every visible node among the outputs."
            )
        shape = parts.wiring.shape if parts.outputs is None else None
        values = read_states(net.ring, net.outputs, patterns, shape, "pattern").array
        if not len(values):
            raise NetworkError("There are no patterns. Give at least one.")
        self.patterns = as_spins(net, values, net.outputs, "A pattern")
        self.visible = list(range(len(net)) if parts.outputs is None else parts.outputs)
        self.parameters = np.concatenate([parts.weights.entries, parts.bias.entries], dtype=float)
        self.weights, self.bias = np.split(self.parameters, [net.arc_count])
        self.ends = net.arcs()[:2]
        self.centres = np.full(len(net), (1 + self.low) / 2)
        self.centres[self.visible] = self.values(self.patterns).mean(axis=0)
        self.centres *= parts.bias.entries_given.all()

    def values(self, spins: Array) -> Array:
        return np.asarray(spins if self.low else spins > 0, float)

    def energies(self, y: Array) -> Array:
        matrix = np.zeros((len(self.net), len(self.net)))
        matrix[self.ends] = self.weights
        return np.asarray(-np.einsum("...v,...v", y @ matrix / 2 + self.bias, y))

    def centred(self, gradient: Array) -> Array:
        """Return the gradient for weights that join y − centre, with biases that make up for it.

        A weight from a node whose mean is not 0 also acts as a bias, which drowns the rest.
        """
        by_weight, by_bias = np.split(gradient, [len(self.weights)])
        shared = self.centres[self.ends[0]] * by_bias[self.ends[1]]
        return np.concatenate([by_weight - (shared + shared[self.mirror]), by_bias])

    def move(self, step: Array) -> None:
        """Take a step in the parameters of `centred`."""
        self.parameters += step
        shifts = self.centres[self.ends[0]] * step[: len(self.weights)]
        self.bias -= self.net.parts.wiring.totals(shifts)

    def gradient(self, y: Array, excess: Array) -> Array:
        """Return Σ excess·y_u·y_v for each arc, then Σ excess·y_v for each bias that exists."""
        products = ((y.T * excess) @ y)[self.ends]
        means = (excess @ y) * self.net.parts.bias.entries_given
        # Averaging the two directions keeps rounding from parting them.
        return np.concatenate([(products + products[self.mirror]) / 2, means])

    def exact(self) -> Iterator[tuple[Array, float]]:
        held = np.zeros(len(self.net), np.int8)
        states, digits = listed_spins(held), 1 << np.arange(len(self.visible))
        shown, y = (states[:, self.visible] > 0) @ digits, self.values(states)
        wanted = np.bincount((self.patterns > 0) @ digits, minlength=2 ** len(digits))
        wanted, seen = wanted / wanted.sum(), wanted > 0
        by_pattern = np.argsort(shown, kind="stable").reshape(len(wanted), -1)[seen]
        while True:
            logs = -energy_levels(self.net.parts.wiring, self.weights, self.bias, self.low, held)
            # In logarithms, a pattern that the machine has all but ruled out still pulls.
            logs -= np.logaddexp.reduce(logs)
            given = np.logaddexp.reduce(logs[by_pattern], axis=1)
            excess = -np.exp(logs)
            excess[by_pattern] += wanted[seen, None] * np.exp(logs[by_pattern] - given[:, None])
            yield self.gradient(y, excess), float(wanted[seen] @ (np.log(wanted[seen]) - given))

    def sampled(self, sweeps: int, rng: np.random.Generator) -> Iterator[tuple[Array, float]]:
        size, chains = len(self.net), np.clip(_SPINS_AT_ONCE // len(self.net), *_CHAINS)
        copies = -(-chains // len(self.patterns))
        count = copies * len(self.patterns)
        clamped = 2 * rng.integers(2, size=(count, size), dtype=np.int8) - 1
        clamped[:, self.visible] = np.tile(self.patterns, (copies, 1))
        free = 2 * rng.integers(2, size=(len(_BETAS), chains, size), dtype=np.int8) - 1
        hidden = Stages.in_turn(np.setdiff1d(np.arange(size), self.visible))
        everyone = Stages.in_turn(np.arange(size))
        excess = np.repeat([1 / count, -1 / chains], [count, chains])
        while True:
            spins = restate(self.net.parts.wiring, self.weights, self.bias, self.low)
            clamped = heated(spins, clamped, sweeps, hidden, 1, rng)
            for rung, beta in zip(free, _BETAS, strict=True):
                rung[:] = heated(spins, rung, sweeps, everyone, 1 / beta, rng)
            _exchange(free, self.energies(self.values(free)), rng)
            gradient = self.gradient(self.values(np.concatenate([clamped, free[0]])), excess)
            yield gradient, float(np.sqrt(np.mean(gradient**2)))

    def network(self) -> Network:
        parts, dtype = self.net.parts, self.net.ring.dtype
        weights = Labels.explicit(self.weights.astype(dtype))
        bias = Labels(frozen(self.bias.astype(dtype)), parts.bias.entries_given)
        return self.net.with_parts(replace(parts, weights=weights, bias=bias))


def _exchange(ladder: Array, energies: Array, rng: np.random.Generator) -> None:
    """Swap states between neighbouring temperatures by Metropolis's rule, the hottest first.

    A cold chain cannot leave a deep minimum by itself, so it would miss how the others change.
    """
    count = ladder.shape[1]
    for cold in reversed(range(len(ladder) - 1)):
        hot, partners = cold + 1, rng.permutation(count)
        costs = (_BETAS[cold] - _BETAS[hot]) * (energies[hot, partners] - energies[cold])
        swapped = np.flatnonzero(costs < rng.exponential(size=count))
        here, there = (cold, swapped), (hot, partners[swapped])
        for array in (ladder, energies):
            array[here], array[there] = array[there], array[here]
