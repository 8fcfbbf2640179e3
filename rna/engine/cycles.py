"""Every cycle of a finite network's step, with its basin."""

from __future__ import annotations

from typing import Any

import numpy as np

from rna._base.arrays import Array
from rna._base.errors import TooLargeError
from rna._base.limits import MAX_ATTRACTORS, require_memory
from rna._base.progress import Progress
from rna.engine.circuit import Circuit
from rna.engine.enumeration import successors
from rna.engine.kernels import basins
from rna.engine.space import Space
from rna.engine.stages import Stages

_UNCOMPILED_STATES = 2**12
_MOVES_IN_SLICE = 2**22


def _kernels(size: int) -> Any:
    if size <= _UNCOMPILED_STATES:
        return basins
    from rna.engine.compiled.specialise import specialise

    return specialise(basins)


def successor_array(circuit: Circuit, stages: Stages, space: Space) -> Array:
    codes = np.empty(space.size, np.uint32)
    for _ in successors(circuit, stages, space, space, codes):
        pass
    return codes


def find_cycles(circuit: Circuit, stages: Stages, domain: Space, image: Space) -> Array:
    """Return a row for each cycle: its smallest state's code in `image`, its period and its basin.

    One step must take the domain into the image. Only the image is kept in memory, each of its
    states weighing as many states of the domain as lead to it.
    """
    reduced = image.size < domain.size
    require_memory(
        image.size * (12 if reduced else 4) + image.size // 8,
        f"Searching {image.size:,} states",
        "Use fewer nodes or smaller alphabets.",
    )
    kernels, masses = _kernels(domain.size), np.zeros(image.size * reduced, np.int64)
    for _, codes in successors(circuit, stages, domain, image) if reduced else ():
        kernels.tally(codes, masses)
    successor = successor_array(circuit, stages, image)
    done, walk = np.zeros(image.size // 8 + 1, np.uint8), np.zeros(7, np.int64)
    cycles = np.empty((1024, 3), np.int64)
    with Progress(image.size, "Finding basins", "states") as progress:
        while (start := int(walk[basins.START])) < image.size:
            if walk[basins.FOUND] == len(cycles):
                require_listable(len(cycles), "attractors")
                cycles.resize((2 * len(cycles), 3), refcheck=False)
            kernels.trace(successor, masses, done, cycles, walk, _MOVES_IN_SLICE)
            progress.advance(int(walk[basins.START]) - start)
    return cycles[: walk[basins.FOUND]]


def require_listable(count: int, what: str) -> None:
    if count >= MAX_ATTRACTORS:
        raise TooLargeError(
            f"There are {MAX_ATTRACTORS:,} {what} or more, which is too many to list. Use fewer "
            "nodes, or fix the inputs' values with alphabet=."
        )
