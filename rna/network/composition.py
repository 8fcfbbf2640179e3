"""Networks made of other networks: side by side, one feeding the next, or a part of one."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any, TypeVar

import numpy as np

from rna._base.arrays import Array, frozen
from rna._base.errors import NetworkError, RingMismatchError
from rna._base.limits import require_choice
from rna.engine import Labels, Wiring
from rna.network.network import Network, require_network
from rna.network.nodes import NONE, Nodes, PerNode
from rna.network.parts import Parts

T = TypeVar("T")


def parallel(*networks: Network) -> Network:
    """Return the networks side by side, with all their inputs and outputs.

    If any names clash, node v of network i becomes (i, v).

    >>> from rna import models
    >>> parallel(models.budding_yeast(), models.budding_yeast()).nodes[11]
    (1, 'Cln3')
    """
    parts = _union(networks)
    _refuse_readouts(networks)
    return _like(networks, _renamed(parts))


def series(*networks: Network) -> Network:
    """Return the networks in a row: each one's outputs take the place of the next one's inputs.

    The result has the first one's inputs and the last one's outputs. Names are as in `parallel`.
    """
    parts = replace(_union(networks), readout=networks[-1].parts.readout)
    _refuse_readouts(networks[:-1])
    firsts = np.cumsum([0, *map(len, networks)])
    standing_for = np.arange(firsts[-1])
    for i, (before, after) in enumerate(pairwise(networks)):
        if len(before.outputs) != len(after.inputs):
            raise NetworkError(
                f"Network {i} has {len(before.outputs)} outputs, but network {i + 1} has "
                f"{len(after.inputs)} inputs. Match them with replace(inputs=, outputs=)."
            )
        feeding = standing_for[firsts[i] + _outputs(before.parts)]
        standing_for[firsts[i + 1] + np.array(after.parts.inputs, np.intp)] = feeding
    outputs = standing_for[firsts[-2] + _outputs(networks[-1].parts)]
    parts = replace(parts, inputs=networks[0].parts.inputs, outputs=tuple(outputs.tolist()))
    kept = np.flatnonzero(standing_for == np.arange(len(standing_for)))
    joined = _restricted(parts, kept, standing_for[parts.wiring.sources], parts.wiring.targets())
    return _like(networks, _renamed(joined))


def subnetwork(network: Network, nodes: Iterable[Hashable], *, boundary: str = "cut") -> Network:
    """Return the part of a network on the given nodes, in the network's order.

    Arcs from other nodes are cut. With boundary="inputs" they stay, and their sources become
    inputs, so that the given nodes compute exactly what they did.
    """
    require_choice(boundary, "boundary", ("cut", "inputs"))
    parts, wiring = require_network(network).parts, network.parts.wiring
    chosen = np.array(sorted(parts.nodes.places(nodes, "the subnetwork")), np.intp)
    targets, kept = wiring.targets(), chosen
    inside = np.isin(targets, chosen)
    if boundary == "inputs":
        kept = np.union1d(chosen, wiring.sources[inside])
        outside = np.setdiff1d(kept, [*chosen, *parts.inputs]).tolist()
        parts = replace(parts, inputs=(*parts.inputs, *outside))
    return Network.from_parts(
        _restricted(parts, kept, wiring.sources, np.where(inside, targets, NONE))
    )


def _like(networks: Sequence[Network], parts: Parts) -> Network:
    kinds = {type(network) for network in networks}
    return (kinds.pop() if len(kinds) == 1 else Network).from_parts(parts)


def _refuse_readouts(networks: Sequence[Network]) -> None:
    for i, network in enumerate(networks):
        if network.parts.readout:
            raise NetworkError(
                f"Network {i} has a {network.parts.readout} read-out, which can only come last, "
                "over all the outputs. Remove it with replace(readout=None)."
            )


def _outputs(parts: Parts) -> Array:
    return (
        np.arange(len(parts.nodes)) if parts.outputs is None else np.array(parts.outputs, np.intp)
    )


def _union(networks: Sequence[Network]) -> Parts:
    """Return the disjoint union, whose node (i, v) is node v of network i."""
    if not networks or not all(isinstance(network, Network) for network in networks):
        raise NetworkError("Give one or more networks, each as its own argument.")
    pieces, ring = [network.parts for network in networks], networks[0].ring
    if other := next((piece.ring for piece in pieces if piece.ring != ring), None):
        raise RingMismatchError(
            f"One network is over {ring} and another over {other}. Match them with over()."
        )
    shifted = list(zip(pieces, np.cumsum([0, *map(len, networks)]).tolist(), strict=False))
    degrees = np.concatenate([[0], *(piece.wiring.in_degrees for piece in pieces)])
    sources = np.concatenate([piece.wiring.sources + first for piece, first in shifted])
    outputs = np.concatenate([_outputs(piece) + first for piece, first in shifted])
    return Parts(
        ring,
        Nodes([(i, node) for i, piece in enumerate(pieces) for node in piece.nodes]),
        Wiring(np.cumsum(degrees), sources),
        _joined_labels([piece.weights for piece in pieces]),
        _joined_labels([piece.bias for piece in pieces]),
        _joined_values([piece.activations for piece in pieces]),
        _joined_values([piece.alphabets for piece in pieces]),
        tuple(place + first for piece, first in shifted for place in piece.inputs),
        None if all(piece.outputs is None for piece in pieces) else tuple(outputs.tolist()),
        attributes={
            (i, v): a for i, piece in enumerate(pieces) for v, a in piece.attributes.items()
        },
        frozen_weights=_joined_masks([(p.frozen_weights, p.wiring.arc_count) for p in pieces]),
        frozen_bias=_joined_masks([(p.frozen_bias, len(p.nodes)) for p in pieces]),
    )


def _joined_masks(pieces: list[tuple[Array | None, int]]) -> Array | None:
    masks = [np.zeros(size, bool) if mask is None else mask for mask, size in pieces]
    return _taken_mask(np.concatenate(masks), slice(None))


def _taken_mask(mask: Array | None, places: Array | slice) -> Array | None:
    return frozen(mask[places]) if mask is not None and mask[places].any() else None


def _joined_labels(pieces: list[Labels]) -> Labels:
    slots = None
    if any(piece.slots is not None for piece in pieces):
        firsts = np.cumsum([0, *(len(piece.values) for piece in pieces)])
        slots = np.concatenate(
            [piece.slot_of() + first for piece, first in zip(pieces, firsts, strict=False)]
        )
    values, given = (
        np.concatenate(arrays)
        for arrays in zip(*((p.values, p.given) for p in pieces), strict=True)
    )
    return Labels(frozen(values), frozen(given), slots)


def _joined_values(pieces: list[PerNode[T]]) -> PerNode[T]:
    distinct: tuple[T, ...] = ()
    indices = []
    for piece in pieces:
        indices.append(np.where(piece.index == NONE, NONE, piece.index + len(distinct)))
        distinct += piece.distinct
    return PerNode(distinct, np.concatenate(indices)).compacted()


def _restricted(parts: Parts, kept: Array, sources: Array, targets: Array) -> Parts:
    """Keep some nodes, and the arcs between them. The arcs' ends may have been changed."""
    place = np.full(len(parts.nodes) + 1, NONE)
    place[kept] = np.arange(len(kept))
    arcs = np.flatnonzero((place[sources] != NONE) & (place[targets] != NONE))
    wiring, order = Wiring.sorting(len(kept), place[sources[arcs]], place[targets[arcs]])
    nodes = Nodes(tuple(parts.nodes[node] for node in kept.tolist()))

    def moved(places: Iterable[int]) -> tuple[int, ...]:
        return tuple(int(place[old]) for old in places if place[old] != NONE)

    return replace(
        parts,
        nodes=nodes,
        wiring=wiring,
        weights=parts.weights.taken(arcs[order]),
        bias=parts.bias.taken(kept),
        frozen_weights=_taken_mask(parts.frozen_weights, arcs[order]),
        frozen_bias=_taken_mask(parts.frozen_bias, kept),
        activations=PerNode(parts.activations.distinct, parts.activations.index[kept]).compacted(),
        alphabets=PerNode(parts.alphabets.distinct, parts.alphabets.index[kept]).compacted(),
        inputs=moved(parts.inputs),
        outputs=None if parts.outputs is None else moved(parts.outputs) or None,
        attributes={node: data for node, data in parts.attributes.items() if node in nodes},
    )


def _renamed(parts: Parts) -> Parts:
    """Give the nodes their own names back, unless those clash."""
    tagged: list[Any] = list(parts.nodes)
    if max(Counter(name for _, name in tagged).values(), default=1) > 1:
        return replace(parts, nodes=Nodes(tuple(tagged)))
    attributes = {node[1]: parts.attributes[node] for node in tagged if node in parts.attributes}
    return replace(parts, nodes=Nodes(tuple(name for _, name in tagged)), attributes=attributes)
