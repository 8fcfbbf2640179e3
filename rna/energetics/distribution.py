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
    Spins,
    as_spins,
    as_values,
    held_spins,
    low_value,
    read_temperature,
    spins_of,
)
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
    spins, temperature = spins_of(net), read_temperature(temperature, beta)
    held = held_spins(net, clamp)
    require_enumerable(int((held == 0).sum()), "Clamp more of them, or use boltzmann_samples().")
    levels = energy_levels(spins, held)
    first = as_values(net, np.where(held == 0, -1, held)[None])
    absolute = float(energies(net, first)[0]) + spins.unit * (levels - levels[0])
    excess = levels - levels.min()
    if temperature:
        with np.errstate(over="ignore"):
            weights = np.exp(-(excess * spins.unit) / temperature)
    else:
        weights = excess <= (0 if spins.is_whole else 1e-14 * spins.reaches.sum())
    total, lowest = weights.sum(), absolute.min()
    with np.errstate(divide="ignore", over="ignore"):
        log_partition = float(np.log(total) - (lowest and lowest / temperature))
    return Distribution(
        net, temperature, frozen(held), frozen(absolute), frozen(weights / total), log_partition
    )


def require_enumerable(count: int, remedy: str) -> None:
    if count > MAX_ENUMERATED_SPINS:
        raise TooLargeError(
            f"{count:,} free nodes have 2^{count} states, and the limit of an exact distribution "
            f"is 2^{MAX_ENUMERATED_SPINS}. {remedy}"
        )


def listed_spins(held: Array) -> Array:
    """Return every state with the given spins held, in lexicographic order."""
    free = np.flatnonzero(held == 0)
    spins = np.tile(held, (2 ** len(free), 1))
    for digit, node in enumerate(free.tolist()):
        spins.reshape(2**digit, 2, -1, len(held))[..., node] = [[-1], [1]]
    return spins


def energy_levels(spins: Spins, held: Array) -> Array:
    """Return the energy of each state of `listed_spins`, in units and up to a constant."""
    wiring, free = spins.wiring, np.flatnonzero(held == 0)
    fields = (spins.fields + wiring.totals(spins.couplings * held[wiring.sources]))[free]
    among = np.zeros((len(free), len(free)))
    arcs = wiring.arcs_into(free)
    arcs = arcs[held[wiring.sources[arcs]] == 0]
    ends = (np.searchsorted(free, end[arcs]) for end in (wiring.targets(), wiring.sources))
    among[tuple(ends)] = spins.couplings[arcs]
    # Each node doubles the table, with its net input from the later ones in each of their states.
    levels = np.zeros(1)
    for node in reversed(range(len(free))):
        a = fields[node : node + 1].astype(float)
        for coupling in among[node, :node:-1]:
            a = np.concatenate([a - coupling, a + coupling])
        levels = np.concatenate([levels + a, levels - a])
    return levels
