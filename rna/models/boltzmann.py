"""Boltzmann machines with hidden nodes, and how they learn a distribution."""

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
from rna._base.limits import MAX_TRAINED_SPINS, require_count, require_memory
from rna._base.progress import Progress
from rna._base.seeds import Seed, generator
from rna.activations import heaviside, sign
from rna.energetics.distribution import energy_levels, listed_spins
from rna.energetics.sampling import heated
from rna.energetics.spins import Spins, as_spins, low_value, restate
from rna.engine import Labels, Stages
from rna.network import Network
from rna.network.states import read_states

METHODS = ("exact", "sampled")
_LEAST_CHAINS = 128
_MEMORY = 0.99


def boltzmann(
    visible: int,
    hidden: int = 0,
    *,
    restricted: bool = False,
    alphabet: tuple[int, int] = (0, 1),
    seed: Seed = 0,
) -> Network:
    """Return a machine on the nodes v1…, h1…, whose outputs are the visible ones.

    Every two nodes are joined; if `restricted`, only a visible and a hidden one. The weights are
    small, random and symmetric.

    >>> boltzmann(4, 2, restricted=True)
    <Network over R: 6 nodes, 16 arcs; heaviside>
    """
    visible = require_count(visible, "visible", 1)
    hidden = require_count(hidden, "hidden", int(restricted))
    if not isinstance(alphabet, list | tuple) or tuple(alphabet) not in ((0, 1), (-1, 1)):
        raise NetworkError(f"alphabet is (0, 1) or (-1, 1), not {alphabet!r:.60}.")
    size = visible + hidden
    require_memory(48 * size**2, f"A machine of {size:,} nodes", "Use fewer.")
    upper = np.triu(generator(seed).normal(0, 0.5 / size**0.5, (size, size)), 1)
    if restricted:
        upper[:visible, :visible] = upper[visible:, visible:] = 0
    names = [f"{kind}{i + 1}" for kind, n in (("v", visible), ("h", hidden)) for i in range(n)]
    options: Any = {"nodes": names, "outputs": names[:visible], "bias": 0, "alphabet": alphabet}
    return Network.from_matrix("R", upper + upper.T, sign if alphabet[0] else heaviside, **options)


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
    rate: float = 0.05,
    momentum: float = 0.9,
    epochs: int = 1000,
    method: str = "exact",
    sweeps: int = 10,
    seed: Seed = None,
) -> Learnt:
    """Fit the outputs' distribution at T = 1 to the patterns: Δw_uv ∝ ⟨y_u y_v⟩_data − ⟨y_u y_v⟩.

    Nodes that are not outputs are hidden. The averages are "exact", over every state, or "sampled"
    from persistent chains that take `sweeps` sweeps an epoch. The steps are Adam's, and shrink
    from `rate` to nothing. Absent biases stay absent.

    >>> xor = [[0, 0, 0], [0, 1, 1], [1, 0, 1], [1, 1, 0]]
    >>> bool(train_boltzmann(boltzmann(3, 2), xor).errors[-1] < 0.02)
    True
    """
    machine = _Machine(net, patterns)
    if method not in METHODS:
        raise NetworkError(f"method must be {' or '.join(map(repr, METHODS))}, not {method!r:.60}.")
    if not isinstance(rate, numbers.Real) or not 0 < rate < np.inf:
        raise NetworkError(f"rate must be a positive number, not {rate!r:.60}.")
    if not isinstance(momentum, numbers.Real) or not 0 <= momentum < 1:
        raise NetworkError(f"momentum must be at least 0 and below 1, not {momentum!r:.60}.")
    epochs, sweeps = require_count(epochs, "epochs"), require_count(sweeps, "sweeps", 1)
    if method == "exact" and len(net) > MAX_TRAINED_SPINS:
        raise TooLargeError(
            f"Exact learning visits all 2^{len(net)} states each epoch, and the limit is "
            f"2^{MAX_TRAINED_SPINS}. Pass method='sampled'."
        )
    gradients = machine.exact() if method == "exact" else machine.sampled(sweeps, generator(seed))
    errors, (velocity, power) = [], np.zeros((2, len(machine.parameters)))
    with Progress(epochs, "Learning", "epochs") as progress:
        for epoch, (gradient, error) in zip(range(epochs), gradients, strict=False):
            velocity = momentum * velocity + (1 - momentum) * gradient
            # Gradients shrink by orders of magnitude, so steps are measured against recent ones.
            power = _MEMORY * power + (1 - _MEMORY) * gradient**2
            size = np.sqrt(power / (1 - _MEMORY ** (epoch + 1))) + 1e-8
            # Chains lag behind the weights, and catch up only as those come to rest.
            machine.parameters += rate * (1 - epoch / epochs) ** 2 * velocity / size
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

    def spins(self) -> Spins:
        return restate(self.net.parts.wiring, self.weights, self.bias, self.low)

    def values(self, spins: Array) -> Array:
        return np.asarray(spins if self.low else spins > 0, float)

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
            spins = self.spins()
            logs = -spins.unit * energy_levels(spins, held)
            # In logarithms, a pattern that the machine has all but ruled out still pulls.
            logs -= np.logaddexp.reduce(logs)
            given = np.logaddexp.reduce(logs[by_pattern], axis=1)
            excess = -np.exp(logs)
            excess[by_pattern] += wanted[seen, None] * np.exp(logs[by_pattern] - given[:, None])
            yield self.gradient(y, excess), float(wanted[seen] @ (np.log(wanted[seen]) - given))

    def sampled(self, sweeps: int, rng: np.random.Generator) -> Iterator[tuple[Array, float]]:
        size, copies = len(self.net), -(-_LEAST_CHAINS // len(self.patterns))
        count = copies * len(self.patterns)
        clamped, free = 2 * rng.integers(2, size=(2, count, size), dtype=np.int8) - 1.0
        clamped[:, self.visible] = np.tile(self.patterns, (copies, 1))
        hidden = np.setdiff1d(np.arange(size), self.visible)
        turns = Stages.in_turn(hidden), Stages.in_turn(np.arange(size))
        excess = np.repeat([1 / count, -1 / count], count)
        while True:
            spins = self.spins()
            clamped, free = (
                heated(spins, states, sweeps, turn, 1, rng)
                for states, turn in zip((clamped, free), turns, strict=True)
            )
            gradient = self.gradient(self.values(np.concatenate([clamped, free])), excess)
            yield gradient, float(np.sqrt(np.mean(gradient**2)))

    def network(self) -> Network:
        parts, dtype = self.net.parts, self.net.ring.dtype
        weights = Labels.explicit(self.weights.astype(dtype))
        bias = Labels(frozen(self.bias.astype(dtype)), parts.bias.entries_given)
        return self.net.with_parts(replace(parts, weights=weights, bias=bias))
