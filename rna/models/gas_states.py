"""States of gases: how to fill them, and what to read from them. The network says which gas."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from rna._base.arrays import Array
from rna._base.display import Displayed
from rna._base.errors import NetworkError
from rna._base.limits import require_count
from rna._base.seeds import Seed, generator
from rna.models.blocks import BILLIARDS, TM, bit_rule
from rna.models.gases import HEXAGONAL, NEGATION, SQUARE, gas_weights, positions
from rna.models.neighbourhoods import Offset
from rna.network import Network
from rna.network.lattice import stencil_of

# A particle's next step, by its turn, and its row and column in the block.
_BLOCK_STEPS = {
    BILLIARDS: [[[(1, 1), (1, -1)], [(-1, 1), (-1, -1)]]],
    TM: [[[(0, 1), (1, 0)], [(-1, 0), (0, -1)]], [[(1, 0), (0, -1)], [(0, 1), (-1, 0)]]],
}


class Flow(NamedTuple):
    """Averages over squares of sites, at Cartesian positions; y and `vy` point down the rows."""

    x: Array
    y: Array
    vx: Array
    vy: Array
    density: Array

    def _repr_html_(self) -> str | None:
        return Displayed._repr_html_(self)  # type: ignore[arg-type]


def gas_state(gas: Network, particles: Any, seed: Seed = None) -> Array:
    """Return a state in which each place holds a particle with the chance `particles`.

    That is one number, one for each direction, an array by site, or one by site and direction;
    zeros and ones place particles exactly. Chance puts none inside obstacles. Coins are tossed, and
    the cells of a block rule are told their places.

    >>> from rna.models import hpp
    >>> gas_state(hpp((1, 2)), [1, 0, 0, 1]).tolist()
    [[[1, 0, 0, 1], [1, 0, 0, 1]]]
    """
    steps, stencil, rng = _steps(gas), stencil_of(gas), generator(seed)
    extent, places = stencil.extent, len(steps) or 1
    try:
        chances = np.asarray(particles, float)
        chances = chances[..., None] if chances.shape == extent else chances
        chances = np.broadcast_to(chances, (*extent, places))
    except (TypeError, ValueError):
        chances = np.array(math.nan)
    if not ((chances >= 0) & (chances <= 1)).all():
        others = f", {places} of them, or an array of shape {(*extent, places)} or" * bool(steps)
        raise NetworkError(
            f"particles must be a chance from 0 to 1{others or ' or an array of shape'} {extent}, "
            f"not {particles!r:.60}."
        )
    bias = gas.parts.bias.entries.reshape(stencil.shape)[..., 0]
    # A bias tells of the site upstream, or of a cell's two blocks.
    solid = np.roll(bias != 0, -1, 1) if steps else bias >> 8 + stencil.channels == 3
    state = np.zeros(stencil.shape, np.uint8)
    state[..., :places] = (rng.random(chances.shape) < chances) & ~solid[..., None] | (chances == 1)
    if steps == HEXAGONAL:
        state[..., places] = rng.integers(2, size=extent)
    elif not steps:
        state[..., 1], state[..., 2] = np.indices(extent) % 2
    return state


def density(gas: Network, x: Any) -> Array:
    """Return the number of particles at each site, for a state, a batch or a trajectory."""
    return np.asarray(_read(gas, x)[..., : len(_steps(gas)) or 1].sum(axis=-1, dtype=np.int64))


def momentum(gas: Network, x: Any) -> Array:
    """Return Σ n·c at each site, exactly: the last axis holds the steps down rows and along them.

    >>> from rna.models import hpp
    >>> momentum(hpp((1, 1)), [[[1, 1, 0, 0]]]).tolist()
    [[[-1, 1]]]
    """
    state = _read(gas, x)
    if steps := _steps(gas):
        return np.asarray(state[..., : len(steps)] @ np.array(steps))
    bit, row, column, *turn = np.moveaxis(state, -1, 0)
    return np.asarray(bit[..., None] * _block_steps(gas)[turn[0] if turn else 0, row, column])


def flow(gas: Network, x: Any, block: int = 8) -> Flow:
    """Return the mean velocity and density in squares of `block` sites a side, ready to plot.

    The states of a batch or a trajectory are averaged too.
    """
    extent, hexagonal = stencil_of(gas).extent, _steps(gas) == HEXAGONAL
    block = require_count(block, "block", 1)
    starts = [np.arange(0, length, min(block, length)) for length in extent]
    across, down = positions(extent, hexagonal)
    upright = np.argsort(across, axis=1)

    def summed(field: Array) -> Array:
        field = np.take_along_axis(field.reshape(-1, *extent).mean(axis=0), upright, axis=1)
        return np.asarray(np.add.reduceat(np.add.reduceat(field, starts[0]), starts[1], axis=1))

    sites, mass = summed(np.ones(extent)), summed(density(gas, x))
    vy, vx = (summed(p) / np.where(mass, mass, 1) for p in np.moveaxis(momentum(gas, x), -1, 0))
    if hexagonal:
        vx, vy = vx - vy / 2, vy * math.sqrt(0.75)
    return Flow(summed(across) / sites, summed(down) / sites, vx, vy, mass / sites)


def time_reversed(gas: Network, x: Any) -> Array:
    """Return the state from which the gas retraces its history. Doing this twice gives x again.

    >>> from rna.models import hpp
    >>> gas = hpp((6, 6))
    >>> start = gas_state(gas, 0.3, seed=0)
    >>> back = gas.run(time_reversed(gas, gas.run(start, 20)), 20)
    >>> np.array_equal(time_reversed(gas, back), start)
    True
    """
    state, steps = _read(gas, x), _steps(gas)
    if "fixed" in stencil_of(gas).edges:
        raise NetworkError("Particles leave through fixed edges for good. Use periodic ones.")
    if not steps:
        _block_steps(gas)
        # Each rule is undone by the next, applied to the partition that it used.
        return np.asarray(state ^ np.array([0, 1, 1, 0][: state.shape[-1]], state.dtype))
    # Let the particles collide, and then turn round those that would have left.
    after = gas.step(state)
    state = after.copy()
    for direction, (down, right) in enumerate(steps):
        opposite = (direction + len(steps) // 2) % len(steps)
        state[..., opposite] = np.roll(after[..., direction], (-down, -right), (-2, -1))
    return np.asarray(state)


def _read(gas: Network, x: Any) -> Array:
    _steps(gas)
    states = gas.read_states(x)
    array = states.array if states.array.dtype.kind in "iu" else states.array.astype(np.int64)
    return array.reshape(states.batch + states.shape)


def _steps(gas: Network) -> tuple[Offset, ...]:
    """Return the directions of a gas's nodes, or none for a block rule."""
    stencil = stencil_of(gas)
    for steps in (SQUARE, HEXAGONAL):
        if set(stencil.taps) == set(gas_weights(steps)):
            return steps
    if stencil.channels in (3, 4) and gas.parts.activations[1] == NEGATION:
        return ()
    raise NetworkError(
        f"{gas!r:.80} is not a gas. Make one with models.hpp, fhp, tm, billiard_balls or "
        "block_rule."
    )


def _block_steps(gas: Network) -> Array:
    for rules, steps in _BLOCK_STEPS.items():
        if any(gas.parts.activations[0] == bit_rule(rules, solid) for solid in (False, True)):
            return np.array(steps)
    raise NetworkError("Of the block rules, only tm and billiard_balls give particles a velocity.")
