"""Boltzmann machines with hidden nodes."""

from __future__ import annotations

from typing import Any

import numpy as np

from rna._base.errors import NetworkError
from rna._base.limits import require_count, require_memory
from rna._base.seeds import Seed, generator
from rna.activations import heaviside, sign
from rna.network import Network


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
