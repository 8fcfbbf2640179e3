"""The parts of a network on a lattice, which store nothing for each node or arc."""

from __future__ import annotations

import math
import numbers
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice, product
from typing import Any

import numpy as np

from rings import Semiring
from rna._base.arrays import Array, frozen
from rna._base.errors import NetworkError
from rna._base.limits import require_count
from rna.engine import Labels
from rna.engine.stencil import Stencil, TapWeights, alike_sites, tap_weights
from rna.network.network import Network
from rna.network.nodes import Nodes, PerNode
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


def read_shape(shape: Any) -> tuple[int, ...]:
    """Read a length, or a length for each axis."""
    if shape is None:
        raise NetworkError(
            "A lattice needs a shape, such as (64, 64). For one without edges, pass any finite "
            "one to rna.InfiniteLattice."
        )
    several = isinstance(shape, Iterable) and not isinstance(shape, str)
    lengths = list(islice(shape, 9)) if several else [shape]
    if not 1 <= len(lengths) <= 8:
        raise NetworkError(f"shape must have 1 to 8 lengths, such as (64, 64), not {shape!r:.60}.")
    return tuple(require_count(length, "Each length in shape", 1) for length in lengths)


def lattice_parts(
    ring: Semiring, stencil: Stencil, weights: Array, given: Array | None = None
) -> Parts:
    """Return the lattice with a weight for each tap, as yet without biases or activations."""
    shape = stencil.shape
    nodes = Nodes(range(stencil.size)) if len(shape) == 1 else LatticeNodes(Indices(shape))
    return bare_parts(ring, nodes, stencil, TapWeights(stencil, weights, given))


def stencil_of(network: Any) -> Stencil:
    if not isinstance(network, Network) or not isinstance(network.parts.wiring, Stencil):
        raise NetworkError(f"Expected a lattice, such as models.life's, not {network!r:.60}.")
    return network.parts.wiring


def resized(network: Network, extent: Sequence[int], edges: Any) -> Network:
    """Return the lattice with the same sites in another box. They must all be alike."""
    parts, old = network.parts, stencil_of(network)
    stencil = Stencil(extent, old.taps, edges, old.channels)

    def repeated(per_node: Array, what: str) -> Array:
        site, *others = alike_sites(per_node, old.channels)[:2]
        if others:
            raise NetworkError(
                f"The lattice's sites differ in their {what}, so none can stand for all. Leave out "
                "obstacles, outside= and whatever else names particular nodes."
            )
        if len(site) == 1 or per_node.strides[0] == 0:
            return np.broadcast_to(site[:1], (stencil.size, *site.shape[1:]))
        return frozen(np.tile(site, (stencil.size // len(site), *[1] * (site.ndim - 1))))

    if parts.inputs or (weights := tap_weights(old, parts.weights)) is None:
        raise NetworkError("The lattice has inputs or uneven weights, so no site stands for all.")
    activations, alphabets = parts.activations, parts.alphabets
    bias = (repeated(a, "biases") for a in (parts.bias.entries, parts.bias.entries_given))
    return Network.from_parts(
        replace(
            lattice_parts(parts.ring, stencil, weights.values, weights.given),
            bias=Labels(*bias),
            activations=PerNode(activations.distinct, repeated(activations.index, "activations")),
            alphabets=PerNode(alphabets.distinct, repeated(alphabets.index, "alphabets")),
        )
    )
