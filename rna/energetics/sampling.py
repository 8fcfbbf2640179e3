"""Boltzmann samples: sweeps of the network, with logistic noise on every net input."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from rna._base.arrays import Array, frozen
from rna._base.display import Displayed
from rna._base.limits import require_count, require_memory, require_rounds
from rna._base.progress import Progress
from rna._base.seeds import Seed, generator
from rna._base.wording import counted
from rna.energetics.function import energies
from rna.energetics.spins import (
    Spins,
    as_values,
    prepared_run,
    read_temperature,
    require_resolved,
    spins_of,
)
from rna.engine import Stages, advance
from rna.engine.noise import SMALLEST_SCALE, Noise
from rna.network import Network

DEFAULT_CHAINS = 64
_RECORDED_AT_ONCE = 2**22
_STRETCH = 64
# Noise this many times the largest net input drowns it, to the last bit of a variate.
_DROWNING = 2**24


@dataclass(frozen=True, eq=False, repr=False)
class Samples(Displayed):
    """States drawn at random, not an exact answer. Sample i is from chain i mod `chains`."""

    network: Network
    temperature: float
    chains: int
    states: Array

    def __len__(self) -> int:
        return len(self.states)

    @property
    def _rows(self) -> Array:
        return self.states.reshape(len(self), len(self.network))

    @cached_property
    def energies(self) -> Array:
        return frozen(energies(self.network, self._rows))

    @cached_property
    def magnetisations(self) -> Array:
        """The mean value of the nodes, in each sample."""
        return frozen(self._rows.mean(axis=1, dtype=float))

    @property
    def means(self) -> dict[Hashable, float]:
        """node → its mean value over the samples."""
        means = self._rows.mean(axis=0, dtype=float)
        return dict(zip(self.network.nodes, means.tolist(), strict=True))

    def frequencies(self, nodes: Any = None) -> dict[tuple[int, ...], float]:
        """Return the share of the samples in each state that occurred, of some nodes or of all."""
        places = slice(None) if nodes is None else list(self.network.nodes.places(nodes, "nodes"))
        rows = self._rows[:, places].astype(np.int8)
        # A row sorts far faster as one string of bits. The leading 1 serves rows of no nodes.
        bits = np.packbits(np.c_[np.ones(len(rows), bool), rows > 0], axis=1).copy(order="C")
        keys = bits.view(f"S{bits.shape[1]}").ravel()
        _, firsts, counts = np.unique(keys, return_index=True, return_counts=True)
        seen = map(tuple, rows[firsts].tolist())
        return dict(zip(seen, (counts / len(self)).tolist(), strict=True))

    @property
    def r_hat(self) -> float | None:
        """Gelman and Rubin's ratio for the energy: near 1 once the chains agree with each other.

        It is None unless there are two chains of two samples.
        """
        length = len(self) // self.chains
        if min(length, self.chains) < 2:
            return None
        by_chain = self.energies[: length * self.chains].reshape(length, -1).astype(float)
        within, between = by_chain.var(axis=0, ddof=1).mean(), by_chain.mean(axis=0).var(ddof=1)
        if not within:
            return float("inf") if between else 1.0
        return float(np.sqrt((length - 1) / length + between / within))

    def __repr__(self) -> str:
        return (
            f"<{len(self):,} samples of {len(self.network):,} nodes at temperature "
            f"{self.temperature:g}, from {counted(self.chains, 'chain')}>"
        )


def boltzmann_samples(
    net: Network,
    count: int = 1000,
    temperature: float | None = None,
    *,
    beta: float | None = None,
    clamp: Mapping[Hashable, Any] | None = None,
    start: Any = None,
    chains: int | None = None,
    burn_in: int = 200,
    thin: int = 1,
    seed: Seed = None,
) -> Samples:
    """Draw states with probability ∝ exp(−E/T), by Gibbs sweeps. T is 1 unless it or β is given.

    The nodes of `clamp` hold their values. Each of the `chains` (up to 64 by default) starts from
    `start`, which is a value, a state or a state for each; or else at random. It takes `burn_in`
    sweeps, and then gives a sample every `thin` sweeps.

    >>> from rna import models
    >>> pair = boltzmann_samples(models.ising([(0, 1)]), 10_000, beta=np.log(2), seed=0)
    >>> round(float(np.mean(pair.energies == -1)), 1)
    0.8
    """
    spins, temperature = spins_of(net), read_temperature(temperature, beta)
    require_resolved(net, temperature)
    count, thin = require_count(count, "count", 1), require_rounds(thin, "thin", 1)
    chains = require_count(min(count, DEFAULT_CHAINS) if chains is None else chains, "chains", 1)
    burn_in, rounds = require_rounds(burn_in, "burn_in"), -(-count // chains)
    require_memory(10 * rounds * chains * len(net), f"{count:,} samples", "Draw fewer at a time.")
    rng = generator(seed)
    states, sweep = prepared_run(net, chains, clamp, start, rng)
    sweep = _staggered(sweep)
    states = heated(spins, states, burn_in, sweep, temperature, rng)
    kept = np.empty((rounds, *states.shape), np.int8)
    at_once = max(_RECORDED_AT_ONCE // max(thin * states.size, 1), 1)
    with Progress(rounds, "Sampling", "rounds") as progress:
        for first in range(0, rounds, at_once):
            batch = kept[first : first + at_once]
            record = len(batch) > 1
            ends = heated(spins, states, len(batch) * thin, sweep, temperature, rng, record)
            batch[:] = ends[thin::thin] if record else ends
            states = batch[-1]
            progress.advance(len(batch))
    values = as_values(net, kept.reshape(rounds * chains, *net.parts.wiring.shape)[:count])
    return Samples(net, temperature, chains, frozen(values))


def _staggered(sweep: Stages) -> Stages:
    """Take a stretch's even nodes before its odd ones, so that no update waits for the last."""
    nodes = sweep.order
    return Stages.in_turn(nodes[np.lexsort((nodes % 2, nodes // _STRETCH))])


def heated(
    spins: Spins,
    states: Array,
    sweeps: int,
    sweep: Stages,
    temperature: float,
    rng: np.random.Generator,
    record: bool = False,
) -> Array:
    """Take Gibbs sweeps: a spin with net input a becomes 1 with probability σ(2a/T)."""
    loudest = _DROWNING * float(spins.reaches.max(initial=1))
    # Even at zero, ties must fall either way.
    scale = min(max(temperature / (2 * spins.unit), SMALLEST_SCALE), loudest)
    noise = Noise.drawn(rng, np.broadcast_to(scale, sweeps))
    return advance(spins.circuit, states, sweeps, sweep, record=record, noise=noise)
