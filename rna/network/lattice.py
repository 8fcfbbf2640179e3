"""The parts of a network on a lattice, which store nothing for each node or arc."""

from __future__ import annotations

import math
import numbers
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np

from rings import Semiring
from rna._base.arrays import Array
from rna.engine.stencil import Stencil, TapWeights
from rna.network.nodes import Nodes
from rna.network.parts import Parts
from rna.network.reading import bare_parts


@dataclass(frozen=True)
class Indices(Sequence[Hashable]):
    """Every index of an array of this shape, in the array's order."""

    shape: tuple[int, ...]

    def __len__(self) -> int:
        return math.prod(self.shape)

    def __getitem__(self, index: Any) -> Any:
        place = range(len(self))[index]
        if isinstance(place, range):
            return tuple(map(self.__getitem__, place))
        return tuple(map(int, np.unravel_index(place, self.shape)))

    def __iter__(self) -> Iterator[Hashable]:
        return product(*map(range, self.shape))


class LatticeNodes(Nodes):
    """Nodes named by their index in a state's array."""

    names: Indices

    def find(self, node: Any) -> int | None:
        if not isinstance(node, tuple) or len(node) != len(self.names.shape):
            return None
        place = 0
        for index, length in zip(node, self.names.shape, strict=True):
            if not isinstance(index, numbers.Integral) or not 0 <= int(index) < length:
                return None
            place = place * length + int(index)
        return place


def lattice_parts(
    ring: Semiring, stencil: Stencil, weights: Array, given: Array | None = None
) -> Parts:
    """Return the lattice with a weight for each tap, as yet without biases or activations."""
    shape = stencil.shape
    nodes = Nodes(range(stencil.size)) if len(shape) == 1 else LatticeNodes(Indices(shape))
    return bare_parts(ring, nodes, stencil, TapWeights(stencil, weights, given))
