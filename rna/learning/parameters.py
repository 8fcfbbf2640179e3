"""Which weights and biases learn, which are tied, and how they are first drawn."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np

import rings
from rings import Semiring
from rings.coordinates import scalars_of
from rna._base.arrays import Array, frozen
from rna._base.errors import NetworkError
from rna.engine import Labels
from rna.engine.lowering import dimension_of, join
from rna.network.editing import arcs_named
from rna.network.parts import Parts

# The variance of a node's net input, for each unit of variance in its sources.
_GAINS = {"lecun": 1.0, "he": 2.0}


def trainable(parts: Parts) -> tuple[Array, Array]:
    """Return masks of the weights' and the biases' slots that learn.

    An absent bias stays absent, and a slot is frozen if any entry that shares it is.
    """
    weights = _slots_in(parts.weights, np.repeat(parts.free(), parts.wiring.in_degrees))
    bias = _slots_in(parts.bias, parts.free()) & parts.bias.given
    return (
        weights & ~_slots_in(parts.weights, parts.frozen_weights),
        bias & ~_slots_in(parts.bias, parts.frozen_bias),
    )


def _slots_in(labels: Labels, entries: Array | None) -> Array:
    """Return a mask of the slots that some entry of a mask uses."""
    if entries is not None and labels.slots is None:
        return entries
    slots = np.zeros(len(labels.values), bool)
    if entries is not None:
        slots[labels.slot_of()[entries]] = True
    return slots


def arcs_of(parts: Parts, arcs: Any) -> list[int]:
    """Return the places of some arcs, of one, or with True of all."""
    if isinstance(arcs, bool):
        return list(range(parts.wiring.arc_count * arcs))
    listed = arcs if isinstance(arcs, Iterable) and not is_arc(parts, arcs) else [arcs]
    return [place for arc in listed for place in arcs_named(parts, arc)]


def is_arc(parts: Parts, thing: Any) -> bool:
    return isinstance(thing, tuple) and len(thing) == 2 and all(end in parts.nodes for end in thing)


def groups_of(given: Any, is_member: Callable[[Any], bool]) -> list[Any]:
    """Return a list of groups, given one, or a single group, or True for one group of all."""
    if isinstance(given, bool):
        return [given]
    listed = list(given) if isinstance(given, Iterable) and not is_member(given) else [given]
    return [listed] if listed and all(map(is_member, listed)) else listed


def nodes_of(parts: Parts, nodes: Any) -> list[int]:
    """Return the places of some nodes, of one, or with True of all but the inputs."""
    if isinstance(nodes, bool):
        return np.flatnonzero(parts.free() & nodes).tolist()
    return list(parts.nodes.places(nodes, "bias"))


def with_frozen(parts: Parts, weights: Any, bias: Any, value: bool) -> Parts:
    """Freeze or thaw some arcs and nodes, and whatever is tied to them."""

    def marked(labels: Labels, before: Array | None, places: list[int]) -> Array | None:
        slots = _slots_in(labels, before).copy()
        slots[labels.slot_of()[places]] = value
        return frozen(slots[labels.slot_of()]) if slots.any() else None

    return replace(
        parts,
        frozen_weights=marked(parts.weights, parts.frozen_weights, arcs_of(parts, weights)),
        frozen_bias=marked(parts.bias, parts.frozen_bias, nodes_of(parts, bias)),
    )


def tied(labels: Labels, groups: Iterable[list[int]]) -> Labels:
    """Make each group of entries share the slot of its first."""
    slots = labels.slot_of().copy()
    # Each slot points to the one that it was merged into, so ties are transitive.
    merged: dict[int, int] = {}

    def root(slot: int) -> int:
        while slot in merged:
            slot = merged[slot]
        return slot

    for group in groups:
        roots = [root(slot) for slot in slots[group].tolist()]
        merged |= {slot: roots[0] for slot in roots if slot != roots[0]}
    if not merged:
        return labels
    moved = np.arange(len(labels.values))
    moved[list(merged)] = list(map(root, merged))
    return replace(labels, slots=moved[slots]).taken(np.arange(len(slots)))


def drawn(parts: Parts, rng: np.random.Generator, scale: float | str) -> Parts:
    """Draw every weight, and the bias of every node but the inputs, unless it is frozen."""
    degrees = parts.wiring.in_degrees
    if isinstance(scale, str) and scale in _GAINS:
        fan_in = np.maximum(degrees, 1) * dimension_of(parts.ring)
        reach = np.sqrt(3 * _GAINS[scale] / fan_in)
    elif isinstance(scale, Real) and 0 <= float(scale) < np.inf:
        reach = np.full(len(degrees), float(scale))
    else:
        raise NetworkError(f"scale must be a number of at least 0, 'lecun' or 'he', not {scale!r}.")

    def redrawn(labels: Labels, wanted: Array, kept: Array | None, reach: Array) -> Labels:
        slots = _slots_in(labels, wanted) & ~_slots_in(labels, kept)
        by_slot = np.zeros(len(slots))
        by_slot[labels.slot_of()] = reach
        new = _uniform(parts.ring, rng, by_slot[slots])
        values = labels.values.astype(np.result_type(labels.values, new), order="C")
        values[slots] = new
        return Labels(frozen(values), frozen(labels.given | slots), labels.slots)

    arcs = np.ones(parts.wiring.arc_count, bool)
    return replace(
        parts,
        weights=redrawn(parts.weights, arcs, parts.frozen_weights, np.repeat(reach, degrees)),
        bias=redrawn(parts.bias, parts.free(), parts.frozen_bias, reach),
    )


def _uniform(ring: Semiring, rng: np.random.Generator, reach: Array) -> Array:
    """Draw each coordinate within ±reach; in a ring without such numbers, as it samples."""
    base = scalars_of(ring)
    if not isinstance(base, rings.Reals | rings.Rationals):
        return ring.sample_array(rng, len(reach))
    numbers = rng.uniform(-1, 1, (len(reach), dimension_of(ring))) * reach[:, None]
    # Short decimals keep exact arithmetic quick.
    return join(ring, base.array(numbers.round(3) if base.is_exact else numbers))
