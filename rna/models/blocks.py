"""Margolus's block rules: 2×2 blocks change on their own, and the partition shifts at each step."""

from __future__ import annotations

from functools import lru_cache
from typing import Any

import numpy as np

import rings
from rna._base.arrays import Array
from rna._base.errors import NetworkError
from rna.activations import Table
from rna.models.gases import NEGATION, read_obstacles, read_plane
from rna.models.lattices import lattice
from rna.models.neighbourhoods import neighbourhood
from rna.network import Network

# A block is the number top left + 2·top right + 4·bottom left + 8·bottom right.
Rule = tuple[int, ...]
_DIAGONALS = (0b1001, 0b0110)


def _turned(block: int, corners: tuple[int, ...]) -> int:
    return sum((block >> corner & 1) << target for corner, target in enumerate(corners))


BILLIARDS = (
    tuple(
        15 - b if b in _DIAGONALS else _turned(b, (3, 2, 1, 0)) if b.bit_count() == 1 else b
        for b in range(16)
    ),
)
TM = tuple(
    tuple(b if b in _DIAGONALS else _turned(b, corners) for b in range(16))
    for corners in ((1, 3, 0, 2), (2, 0, 3, 1))
)


def billiard_balls(shape: Any, obstacles: Any = None) -> Network:
    """Return the billiard-ball model: a lone particle crosses its block diagonally, two on a
    diagonal leave along the other one, and every other block stays as it is.

    >>> from rna.models import density, gas_state
    >>> table = billiard_balls((4, 4))
    >>> np.argwhere(density(table, table.run(gas_state(table, np.diag([1, 0, 0, 0])), 3))).tolist()
    [[3, 3]]
    """
    return block_rule(BILLIARDS, shape, obstacles)


def tm(shape: Any, obstacles: Any = None) -> Network:
    """Return the gas of Toffoli and Margolus: blocks turn clockwise and anticlockwise in turn,
    so particles travel along rows and columns, except that two on a diagonal stay, and scatter.
    """
    return block_rule(TM, shape, obstacles)


def block_rule(rule: Any, shape: Any, obstacles: Any = None) -> Network:
    """Return the automaton on a torus in which block number b becomes rule[b].

    A block's number is top left + 2·top right + 4·bottom left + 8·bottom right. Two such lists
    take turns. A block that holds one of the `obstacles` never changes.

    A site's nodes are its bit, its row and its column within the block, and with two rules, whose
    turn it is. `gas_state` fills these in, and `density` reads the bits.

    >>> block_rule(range(16), (2, 4)).random_state(0).shape
    (2, 4, 3)
    """
    extent, rules = read_plane(shape), _read_rules(rule)
    if extent[0] % 2 or extent[1] % 2:
        raise NetworkError(f"2×2 blocks do not tile the shape {extent}. Make both lengths even.")
    clocks = range(1, 2 + len(rules))
    reads = [(offset, 0) for offset in neighbourhood(centre=True)] + [((0, 0), c) for c in clocks]
    weights = {(*read, 0): 1 << place for place, read in enumerate(reads)}
    weights |= {((0, 0), clock, clock): 1 for clock in clocks}
    bias = None
    if obstacles is not None:
        bias = np.zeros((*extent, 1 + len(clocks)), np.int64)
        bias[..., 0] = _frozen(read_obstacles(obstacles, extent)) << len(reads)
    activations = [bit_rule(rules, bias is not None)] + [NEGATION] * len(clocks)
    options: dict[str, Any] = {"channels": len(activations), "bias": bias, "alphabet": (0, 1)}
    return lattice(rings.Integers(), extent, weights, activations, **options)


@lru_cache(maxsize=16)
def bit_rule(rules: tuple[Rule, ...], has_obstacles: bool) -> Table:
    """Return the bit's activation. The net input's digits are the 3×3 cells around it, its row and
    column in the block, the turn if there are two, and for each row whether that block is frozen.
    """
    digits = 10 + len(rules)
    x = np.arange(1 << digits + 2 * has_obstacles)
    row, column, turn = x >> 9 & 1, x >> 10 & 1, (x >> 11) % len(rules)
    corner = x >> 4 - 3 * row - column
    new = np.array(rules)[turn, corner & 3 | (corner >> 3 & 3) << 2] >> 2 * row + column
    outputs = np.where(x >> digits + row & 1, x >> 4, new) & 1
    return Table(dict(enumerate(outputs.tolist())))


def _frozen(solid: Array) -> Array:
    """Return two bits for each cell: whether its block is frozen when it is on top, and below."""

    def in_blocks(shift: int) -> Array:
        cells = np.roll(solid, -shift, (0, 1))
        blocks = cells.reshape(len(solid) // 2, 2, -1, 2).any(axis=(1, 3))
        return np.roll(blocks.repeat(2, 0).repeat(2, 1), shift, (0, 1)).astype(np.int64)

    parity = np.arange(len(solid))[:, None] % 2
    return np.asarray(in_blocks(0) << parity | in_blocks(1) << 1 - parity)


def _read_rules(rule: Any) -> tuple[Rule, ...]:
    try:
        tables = np.atleast_2d(rule)
    except ValueError:
        tables = np.empty(0)
    if tables.shape not in ((1, 16), (2, 16)) or not np.isin(tables, range(16)).all():
        raise NetworkError(
            f"A block rule is a list of 16 numbers from 0 to 15, or two such, not {rule!r:.70}."
        )
    return tuple(map(tuple, tables.astype(int).tolist()))
