"""Neighbourhoods, as users give them."""

from __future__ import annotations

import numbers
from collections import Counter
from collections.abc import Callable, Iterable
from itertools import islice
from typing import Any

import numpy as np

from rna._base.arrays import Array
from rna._base.errors import NetworkError
from rna._base.limits import MAX_TAPS, require_count
from rna.engine.stencil import require_taps

Offset = tuple[int, ...]

# The distance of each offset from the centre.
_DISTANCES: dict[str, Callable[[Array], Array]] = {
    "moore": lambda offsets: np.abs(offsets).max(axis=1),
    "von_neumann": lambda offsets: np.abs(offsets).sum(axis=1),
    "hexagonal": lambda o: np.abs([o[:, 0], o[:, 1], o[:, 0] - o[:, 1]]).max(axis=0),
}


def read_offset(offset: Any) -> Offset:
    steps = tuple(offset) if isinstance(offset, list | tuple | np.ndarray) else (offset,)
    if not all(isinstance(step, numbers.Integral) for step in steps):
        raise NetworkError(f"An offset is a whole number for each axis, not {offset!r:.60}.")
    return tuple(map(int, steps))


def neighbourhood(
    kind: Any = "moore", axes: int = 2, radius: int = 1, *, centre: bool = False
) -> list[Offset]:
    """Return the offsets within `radius` of a site, in reading order.

    `kind` is "moore" (a box), "von_neumann" (a diamond) or "hexagonal", whose rows each lie half
    a cell to the left of the row above. A list of offsets is returned as it is.

    >>> neighbourhood("hexagonal")
    [(-1, -1), (-1, 0), (0, -1), (0, 1), (1, 0), (1, 1)]
    """
    if not isinstance(kind, str):
        return _listed(kind)
    name = kind.lower().replace(" ", "_").replace("-", "_")
    if name not in _DISTANCES:
        raise NetworkError(
            f"There is no neighbourhood {kind!r}. Choose from {', '.join(_DISTANCES)}, or list "
            "its offsets."
        )
    axes, radius = require_count(axes, "axes", 1), require_count(radius, "radius")
    if name == "hexagonal" and axes != 2:
        raise NetworkError(f"A hexagonal lattice has 2 axes, not {axes}. Give a shape like (8, 8).")
    require_taps((2 * radius + 1) ** min(axes, 64))
    offsets = np.indices((2 * radius + 1,) * axes).reshape(axes, -1).T - radius
    distances = _DISTANCES[name](offsets)
    kept = offsets[(distances <= radius) & (centre | (distances > 0))]
    return list(zip(*kept.T.tolist(), strict=True))


def _listed(given: Any) -> list[Offset]:
    if not isinstance(given, Iterable):
        raise NetworkError(f"A neighbourhood is a name or a list of offsets, not {given!r:.60}.")
    offsets = [read_offset(offset) for offset in islice(given, MAX_TAPS + 1)]
    require_taps(len(offsets))
    if len(set(offsets)) < len(offsets):
        twice = Counter(offsets).most_common(1)[0][0]
        raise NetworkError(f"The neighbourhood has the offset {twice} twice. List it once.")
    return offsets
