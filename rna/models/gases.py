"""Lattice gases with a node for each site and direction: HPP on squares, and FHP on hexagons."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

import rings
from rna._base.arrays import Array
from rna._base.errors import NetworkError
from rna._base.limits import require_memory
from rna.models.digits import looking_up
from rna.models.lattices import lattice
from rna.models.neighbourhoods import Offset
from rna.network import Network
from rna.network.lattice import read_shape

# Steps as (rows down, columns right), anticlockwise from the east.
SQUARE = ((0, 1), (-1, 0), (0, -1), (1, 0))
HEXAGONAL = ((0, 1), (-1, 0), (-1, -1), (0, -1), (1, 0), (1, 1))
NEGATION = looking_up([1, 0])


def hpp(shape: Any, obstacles: Any = None, *, edges: Any = "periodic") -> Network:
    """Return the gas of Hardy, de Pazzis and Pomeau: two particles that meet head-on turn by 90°.

    Node (row, column, d) is a particle that has just arrived heading east, north, west or south.
    `obstacles` is a mask of sites, or a function of their x and y, at which particles turn back.
    Through "fixed" edges they leave.

    >>> x = np.zeros((3, 3, 4), int)
    >>> x[1, 1, [0, 2]] = 1
    >>> np.argwhere(hpp((3, 3)).step(x)).tolist()
    [[0, 1, 1], [2, 1, 3]]
    """
    return _gas(shape, SQUARE, [{0b0101: 0b1010, 0b1010: 0b0101}], obstacles, edges)


def fhp(shape: Any, obstacles: Any = None, *, edges: Any = "periodic") -> Network:
    """Return the gas of Frisch, Hasslacher and Pomeau, in six directions 60° apart.

    A head-on pair turns left or right as the site's coin says, and three particles 120° apart
    turn back. The coin is a seventh node, which flips at every step. The rest is as in `hpp`.

    >>> fhp((4, 6)).random_state(0).shape
    (4, 6, 7)
    """
    pairs, triples = (0b001001, 0b010010, 0b100100), {0b010101: 0b101010, 0b101010: 0b010101}
    by_coin = [{pairs[i]: pairs[(i + turn) % 3] for i in range(3)} | triples for turn in (-1, 1)]
    return _gas(shape, HEXAGONAL, by_coin, obstacles, edges)


def gas_weights(steps: Sequence[Offset]) -> dict[tuple[Offset, int, int], int]:
    """A node reads the site upstream from its own direction on, so one rule serves them all."""
    count = len(steps)
    weights: dict[tuple[Offset, int, int], int] = {}
    for direction, (down, right) in enumerate(steps):
        sources = [(direction + turn) % count for turn in range(count)]
        for place, source in enumerate(sources + [count] * (steps == HEXAGONAL)):
            weights[(-down, -right), source, direction] = 1 << place
    if steps == HEXAGONAL:
        weights[(0, 0), count, count] = 1
    return weights


def _gas(
    shape: Any, steps: Sequence[Offset], by_coin: list[dict[int, int]], obstacles: Any, edges: Any
) -> Network:
    extent, count, coins = read_plane(shape), len(steps), len(by_coin) - 1
    if "reflecting" in np.ravel(edges):
        raise NetworkError("A gas has periodic or fixed edges. Make walls with obstacles=.")
    outputs = [turns.get(x, x) & 1 for turns in by_coin for x in range(1 << count)]
    bias = None
    if obstacles is not None:
        # The bias is one more digit of the net input, which says that the site upstream is solid.
        solid = read_obstacles(obstacles, extent, hexagonal=steps == HEXAGONAL)
        bias = np.zeros((*extent, count + coins), np.int64)
        for direction, step in enumerate(steps):
            bias[..., direction] = len(outputs) * np.roll(solid, step, (0, 1))
        outputs += [x >> count // 2 & 1 for x in range(len(outputs))]
    rules = [looking_up(outputs)] * count + [NEGATION] * coins
    options = {"edges": edges, "channels": len(rules), "bias": bias, "alphabet": (0, 1)}
    return lattice(rings.Integers(), extent, gas_weights(steps), rules, **options)


def read_plane(shape: Any) -> tuple[int, ...]:
    if len(extent := read_shape(shape)) != 2:
        raise NetworkError(f"shape must be (rows, columns), such as (64, 64), not {shape!r:.60}.")
    return extent


def positions(extent: Sequence[int], hexagonal: bool) -> tuple[Array, Array]:
    """Return each site's x and y, in units of the distance between neighbours."""
    rows, columns = np.indices(extent)
    if hexagonal:
        return (columns - rows / 2) % extent[1], rows * math.sqrt(0.75)
    return columns, rows


def read_obstacles(obstacles: Any, extent: tuple[int, ...], hexagonal: bool = False) -> Array:
    require_memory(128 * math.prod(extent), "A gas with obstacles", "Use a smaller one.")
    given = obstacles(*positions(extent, hexagonal)) if callable(obstacles) else obstacles
    try:
        mask = np.asarray(given)
    except ValueError:
        mask = np.empty(0)
    if mask.shape != extent or mask.dtype.kind not in "biuf" or not np.isin(mask, (0, 1)).all():
        raise NetworkError(
            f"obstacles must be an array of shape {extent} that holds only true and false, or a "
            f"function of the arrays x and y that returns one. It is {given!r:.60}."
        )
    return mask.astype(bool)
