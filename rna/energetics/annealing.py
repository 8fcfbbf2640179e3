"""Simulated annealing: sweeps of the network under noise that dies away."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from rna._base.arrays import Array, frozen
from rna._base.display import Displayed
from rna._base.errors import NetworkError
from rna._base.limits import require_count, require_memory
from rna._base.seeds import Seed, generator
from rna.energetics.cooling import cooling
from rna.energetics.function import energies
from rna.energetics.spins import Spins, as_values, prepared_run, rounded_spins
from rna.engine import Stages, advance
from rna.engine.noise import Noise
from rna.network import Network

DEFAULT_SWEEPS = 1000
DEFAULT_RESTARTS = 32
_PILOT_SWEEPS = 10
_PILOT_ARCS = 2**17


@dataclass(frozen=True, eq=False, repr=False)
class Annealed(Displayed):
    """Where each restart ended: a local minimum, which may not be the lowest.

    `states` and `energies` have an entry for each restart, and `temperatures` one for each sweep.
    """

    network: Network
    states: Array
    temperatures: Array

    @cached_property
    def energies(self) -> Array:
        rows = self.states.reshape(len(self.states), len(self.network))
        return frozen(energies(self.network, rows))

    @property
    def energy(self) -> Any:
        """The lowest energy found."""
        return min(self.energies.tolist())

    @cached_property
    def state(self) -> dict[Hashable, Any]:
        """node → its value in the state of lowest energy."""
        best = self.states[self.energies.argmin()].ravel()
        return dict(zip(self.network.nodes, best.tolist(), strict=True))

    def __repr__(self) -> str:
        reached = int((self.energies == self.energy).sum())
        return f"<Annealed: energy {self.energy}, in {reached:,} of {len(self.states):,} restarts>"


def anneal(
    net: Network,
    sweeps: int | None = None,
    restarts: int = DEFAULT_RESTARTS,
    *,
    temperatures: Any = None,
    clamp: Mapping[Hashable, Any] | None = None,
    start: Any = None,
    seed: Seed = None,
) -> Annealed:
    """Seek the lowest energy by Metropolis sweeps (1,000 by default) at falling temperatures.

    `temperatures` is a pair (hot, cold) to cool between geometrically, or one for each sweep. By
    default they adapt to the weights. `clamp` and `start` are as in `boltzmann_samples`.

    >>> from rna import models
    >>> anneal(models.qubo([[-3, 4], [0, -2]]), sweeps=10, restarts=4, seed=0).state
    {0: 1, 1: 0}
    """
    spins, restarts = rounded_spins(net), require_count(restarts, "restarts", 1)
    given = _read_temperatures(temperatures, sweeps)
    sweeps = require_count(DEFAULT_SWEEPS if sweeps is None else sweeps, "sweeps")
    size = 32 * (restarts * len(net) + sweeps)
    require_memory(size, f"Annealing {restarts:,} restarts of {sweeps:,} sweeps", "Take fewer.")
    rng = generator(seed)
    states, sweep = prepared_run(net, restarts, clamp, start, rng)
    if given is None:
        given = spins.unit * cooling(_barriers(spins, states, sweep, rng), sweeps)
    states = _quenched(spins, _swept(spins, states, given / spins.unit, sweep, rng), sweep, rng)
    values = as_values(net, states.reshape(restarts, *net.parts.wiring.shape))
    return Annealed(net, frozen(values), frozen(given))


def _read_temperatures(temperatures: Any, sweeps: int | None) -> Array | None:
    if temperatures is None:
        return None
    try:
        given = np.array(temperatures, float)
    except (TypeError, ValueError):
        given = np.empty(())
    if given.ndim != 1:
        raise NetworkError(
            f"temperatures is a pair (hot, cold) or one for each sweep, not {temperatures!r:.60}."
        )
    if (wrong := ~((given >= 0) & (given < np.inf))).any():
        raise NetworkError(f"temperatures must be finite and at least 0, not {given[wrong][0]:g}.")
    if len(given) == 2 != sweeps:
        if not given[0] >= given[1] > 0:
            raise NetworkError(
                f"temperatures=(hot, cold) needs hot ≥ cold > 0, not {temperatures}."
            )
        count = require_count(DEFAULT_SWEEPS if sweeps is None else sweeps, "sweeps")
        require_memory(32 * count, f"Annealing for {count:,} sweeps", "Take fewer.")
        return np.geomspace(given[0], given[1], count)
    if sweeps not in (None, len(given)):
        raise NetworkError(
            f"There are {len(given):,} temperatures for {sweeps} sweeps. Omit sweeps=."
        )
    return given


def _swept(
    spins: Spins, states: Array, temperatures: Array, sweep: Stages, rng: np.random.Generator
) -> Array:
    """Take Metropolis sweeps, at temperatures in the spins' unit. A flip costs 2·s·a."""
    scales = np.minimum(temperatures / 2, 16.0 * spins.reaches.max(initial=0))
    noise = Noise.drawn(rng, scales, contrary=True)
    return advance(spins.circuit, states, len(scales), sweep, noise=noise)


def _quenched(spins: Spins, states: Array, sweep: Stages, rng: np.random.Generator) -> Array:
    """Sweep without noise until no flip lowers the energy."""
    while True:
        # Ties go only upwards, so no state recurs unless it is fixed.
        states, before = _swept(spins, states, np.zeros(3), sweep, rng), states
        if np.array_equal(states, before):
            return states


def _barriers(spins: Spins, states: Array, sweep: Stages, rng: np.random.Generator) -> Array:
    """Return what flips cost near some local minima, after a short and nearly cold run."""
    minima = _swept(spins, states, np.geomspace(0.1, 0.01, _PILOT_SWEEPS), sweep, rng)
    few = max(_PILOT_ARCS // (spins.wiring.arc_count + 16 * spins.wiring.size + 1), 1)
    return spins.gaps(minima[: min(few, DEFAULT_RESTARTS)])[:, sweep.order].ravel()
