"""The Boltzmann distribution of a small network, from every one of its states."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np

from rna._base.arrays import Array, frozen
from rna._base.display import Displayed
from rna._base.errors import TooLargeError
from rna._base.limits import MAX_ENUMERATED_SPINS, require_memory
from rna.energetics.function import energies
from rna.energetics.spins import (
    as_spins,
    as_values,
    held_spins,
    low_value,
    read_temperature,
    require_resolved,
    terms_of,
)
from rna.engine import Wiring
from rna.network import Network


@dataclass(frozen=True, eq=False, repr=False)
class Distribution(Displayed):
    """P(y) = exp(−E(y)/T) / Z, with an entry for each state in lexicographic order.

    `held` has the spin of each clamped node, and 0 for the others. `log_partition` is ln Z.
    """

    network: Network
    temperature: float
    held: Array
    energies: Array
    probabilities: Array
    log_partition: float

    def __len__(self) -> int:
        return len(self.probabilities)

    @cached_property
    def states(self) -> Array:
        size = 10 * len(self) * len(self.held)
        require_memory(size, f"Listing {len(self):,} states", "Use marginal() or probability().")
        spins = listed_spins(self.held).reshape(len(self), *self.network.parts.wiring.shape)
        return frozen(as_values(self.network, spins))

    def probability(self, x: Any) -> Any:
        """Return the probability of a state, or of each of a batch."""
        net, free = self.network, self.held == 0
        states = net.read_states(x)
        spins = as_spins(net, states.array, net.nodes, "The state")
        codes = (spins[:, free] > 0) @ (1 << np.arange(free.sum())[::-1])
        found = self.probabilities[codes] * (spins == self.held)[:, ~free].all(axis=1)
        return found.reshape(states.batch) if states.batch else float(found[0])

    def marginal(self, nodes: Any) -> dict[tuple[int, ...], float]:
        """Return the probability of each state of some nodes."""
        places = self.network.nodes.places(nodes, "nodes")
        low, free = low_value(self.network), np.flatnonzero(self.held == 0).tolist()
        axes = [free.index(place) for place in places if place in free]
        table = np.einsum(self.probabilities.reshape((2,) * len(free)), range(len(free)), axes)
        letters = [{0: (low, 1), 1: (1,), -1: (low,)}[self.held[place]] for place in places]
        return dict(zip(product(*letters), table.ravel().tolist(), strict=True))

    @property
    def means(self) -> dict[Hashable, float]:
        """node → its expected value."""
        nodes = self.network.nodes
        return {v: sum(y * p for (y,), p in self.marginal([v]).items()) for v in nodes}

    @property
    def mean_energy(self) -> float:
        return float(self.probabilities @ self.energies)

    @property
    def entropy(self) -> float:
        """−Σ P ln P."""
        possible = self.probabilities[self.probabilities > 0]
        return float(0 - possible @ np.log(possible))

    def __repr__(self) -> str:
        return (
            f"<Boltzmann distribution of {len(self):,} states at temperature {self.temperature:g}>"
        )


def boltzmann_distribution(
    net: Network,
    temperature: float | None = None,
    *,
    beta: float | None = None,
    clamp: Mapping[Hashable, Any] | None = None,
) -> Distribution:
    """Return P(y) ∝ exp(−E(y)/T) for every state, given the values in `clamp`.

    T is 1 unless it or β = 1/T is given. At T = 0 the ground states share the probability.

    >>> from rna import models
    >>> boltzmann_distribution(models.ising([(0, 1)]), beta=np.log(2)).probabilities.round(3)
    array([0.4, 0.1, 0.1, 0.4])
    """
    low, temperature = low_value(net), read_temperature(temperature, beta)
    held = held_spins(net, clamp)
    if (count := int((held == 0).sum())) > MAX_ENUMERATED_SPINS:
        raise TooLargeError(
            f"{count:,} free nodes have 2^{count} states, and the limit of an exact distribution "
            f"is 2^{MAX_ENUMERATED_SPINS}. Clamp more of them, or use boltzmann_samples()."
        )
    if low:  # On 0 and 1, a large weight stays out of the sums of the states that avoid it.
        require_resolved(net, temperature)
    levels = energy_levels(*terms_of(net), low, held)
    first = as_values(net, np.where(held == 0, -1, held)[None])
    absolute = levels + (float(energies(net, first)[0]) - levels[0])
    excess = levels - levels.min()
    if temperature:
        with np.errstate(over="ignore"):
            weights = np.exp(-excess / temperature)
    else:
        weights = excess <= _rounding(net, held, int(levels.argmin()))
    total, lowest = weights.sum(), absolute.min()
    with np.errstate(divide="ignore", over="ignore"):
        log_partition = float(np.log(total) - (lowest and lowest / temperature))
    return Distribution(
        net, temperature, frozen(held), frozen(absolute), frozen(weights / total), log_partition
    )


def _rounding(net: Network, held: Array, lowest: int) -> Any:
    """Return how far rounding alone may put each state's energy above that of the `lowest`."""
    wiring, weights, bias = terms_of(net)
    if not ((weights % 1).any() or (bias % 1).any()):
        return 0
    low = low_value(net)
    sizes = -energy_levels(wiring, np.abs(weights), np.abs(bias), low, abs(held) if low else held)
    return 1e-14 * (sizes.max() if low else sizes + sizes[lowest])


def listed_spins(held: Array) -> Array:
    """Return every state with the given spins held, in lexicographic order."""
    free = np.flatnonzero(held == 0)
    spins = np.tile(held, (2 ** len(free), 1))
    for digit, node in enumerate(free.tolist()):
        spins.reshape(2**digit, 2, -1, len(held))[..., node] = [[-1], [1]]
    return spins


def energy_levels(wiring: Wiring, weights: Array, bias: Array, low: int, held: Array) -> Array:
    """Return the energy of each state of `listed_spins` up to a constant, on values `low` and 1."""
    free, values = np.flatnonzero(held == 0), np.where(held < 0, low, held)
    among = np.zeros((len(free), len(free)))
    arcs = wiring.arcs_into(free)
    arcs = arcs[held[wiring.sources[arcs]] == 0]
    ends = (np.searchsorted(free, end[arcs]) for end in (wiring.targets(), wiring.sources))
    among[tuple(ends)] = weights[arcs]
    # A loop's ½·w·y² is a bias on 0 and 1, and a constant on ±1.
    fields = (bias + wiring.totals(weights * values[wiring.sources]))[free]
    fields = fields + among.diagonal() * (1 + low) / 2
    # Each node doubles the table, with its net input from the later ones in each of their states.
    levels = np.zeros(1)
    for node in reversed(range(len(free))):
        a = fields[node : node + 1]
        for weight in among[node, :node:-1]:
            a = np.concatenate([a + low * weight, a + weight])
        levels = np.concatenate([levels + a if low else levels, levels - a])
    return levels
