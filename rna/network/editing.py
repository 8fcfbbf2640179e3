"""New parts from old: other weights, biases, activations or alphabets, or another ring."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

import numpy as np

import rings
from rings import RingError, Semiring
from rna._base.arrays import Array
from rna._base.errors import NetworkError, RingMismatchError, TooLargeError
from rna._base.limits import MAX_ALPHABET, listed_within
from rna.activations import as_activation
from rna.engine import Labels
from rna.network.nodes import Nodes, PerNode
from rna.network.parts import Alphabet, Parts
from rna.network.reading import naming
from rna.network.states import is_mapping


def edited(parts: Parts, **changes: Any) -> Parts:
    """Apply changes, named as in `Network.replace`."""
    for name, value in changes.items():
        if name not in _EDITS:
            raise NetworkError(f"There is no option {name!r}. Choose from {', '.join(_EDITS)}.")
        parts = replace(parts, **_EDITS[name](parts, value))
    return parts


def _weights(parts: Parts, value: Any) -> dict[str, Any]:
    ring, count = parts.ring, parts.wiring.arc_count
    if value is None:
        return {"weights": Labels.absent(ring.from_elements([ring.one]), count)}
    places = None
    if _is_series(value) and all(isinstance(label, tuple) for label in value.index):
        value = value.to_dict()
    if is_mapping(value, ring):
        runs = [arcs_named(parts, arc) for arc in value]
        places = np.array([arc for run in runs for arc in run], np.intp)
        value = list(value.values())
        if len(places) > len(value):
            # Of parallel arcs the first takes the weight, so that together they sum to it.
            pairs = zip(runs, value, strict=True)
            value = [w for run, weight in pairs for w in (weight, *[ring.zero] * (len(run) - 1))]

    def describe(arc: int) -> str:
        return f"The weight of {parts.describe_arc(arc)}"

    return {"weights": _relabelled(ring, parts.weights, places, value, describe, "arcs")}


def arcs_named(parts: Parts, arc: Any) -> range:
    if not isinstance(arc, tuple) or len(arc) != 2:
        raise NetworkError(f"The keys of weights are pairs (source, target), not {arc!r}.")
    position = parts.nodes.position
    if run := parts.wiring.arcs_between(position(arc[0], "weights"), position(arc[1], "weights")):
        return run
    raise NetworkError(
        f"The network has no arc {arc[0]!r} → {arc[1]!r}. To add one, edit a copy of net.graph "
        "and build a new Network."
    )


def _bias(parts: Parts, value: Any) -> dict[str, Any]:
    ring, nodes = parts.ring, parts.nodes
    if value is None:
        return {"bias": Labels.absent(ring.from_elements([ring.zero]), len(nodes))}
    places, value = None, by_node(nodes, value)
    if is_mapping(value, ring):
        places = np.array([nodes.position(node, "bias") for node in value], np.intp)
        value = list(value.values())

    def describe(node: int) -> str:
        return f"The bias of node {nodes[node]!r}"

    return {"bias": _relabelled(ring, parts.bias, places, value, describe, "nodes")}


def by_node(nodes: Nodes, value: Any) -> Any:
    """Return a pandas Series as a mapping, if its labels name nodes; anything else as it is."""
    return value.to_dict() if _is_series(value) and nodes.are_meant_by(value.index) else value


def _is_series(value: Any) -> bool:
    return hasattr(value, "loc") and value.ndim == 1


def _relabelled(
    ring: Semiring,
    labels: Labels,
    places: Array | None,
    value: Any,
    describe: Callable[[int], str],
    owners: str,
) -> Labels:
    """Set the entries at `places` to a list of values, or all of them to a list or to one value."""
    count = labels.count
    if places is None:
        try:
            one = _as_one_element(ring, value)
        except RingError:
            with naming(lambda _: "", describe(0) if count else owners):
                raise
        if one is not None:
            values = np.broadcast_to(one, (len(labels.values), *ring.element_shape))
            return labels.revalued(values, np.broadcast_to(True, len(values)))
        if len(value) != count:
            raise NetworkError(f"The network has {count} {owners}, but got {len(value)} values.")
        places = np.arange(count)
    if not len(places):
        return labels
    with naming(lambda at: describe(int(places[at[0]])), f"The values for the {owners}"):
        new = ring.array(value, ndim=1)
    slots = places if labels.slots is None else labels.slots[places]
    values, given = labels.values.astype(np.result_type(labels.values, new)), labels.given.copy()
    values[slots], given[slots] = new, True
    if labels.slots is not None and (clashes := np.argwhere(values[slots] != new)).size:
        raise NetworkError(
            f"{describe(int(places[clashes[0, 0]]))} is tied to another that is given a different "
            "value. Give tied entries the same value, or name just one."
        )
    return labels.revalued(values, given)


def _as_one_element(ring: Semiring, value: Any) -> Array | None:
    try:
        return ring.from_elements([ring.convert(value)])
    except RingError:
        if isinstance(value, list | tuple | range) or getattr(value, "shape", None):
            return None
        raise


def _alphabet(parts: Parts, value: Any) -> dict[str, Any]:
    ring = parts.ring

    def read(letters: Any) -> Alphabet:
        listed = listed_within(letters, MAX_ALPHABET) if isinstance(letters, Iterable) else []
        if listed is None:
            raise TooLargeError(f"An alphabet may have {MAX_ALPHABET:,} values. List fewer.")
        if not listed:
            raise NetworkError(f"An alphabet is a list of at least one value, not {letters!r}.")
        with naming(lambda _: "The alphabet", "The alphabet"):
            return in_order(ring.to_elements(ring.array(listed, ndim=1)))

    return {"alphabets": parts.alphabets.assigned(parts.nodes, value, read, "alphabet")}


def in_order(letters: Iterable[Any]) -> Alphabet:
    """Return the distinct letters, sorted where Python can sort them."""
    distinct = list(dict.fromkeys(letters))
    try:
        return tuple(sorted(distinct))
    except TypeError:
        return tuple(distinct)


def _readout(parts: Parts, value: Any) -> dict[str, Any]:
    if value not in (None, "softmax"):
        raise NetworkError(f"readout must be None or 'softmax', not {value!r:.60}.")
    return {"readout": value}


_EDITS: dict[str, Callable[[Parts, Any], dict[str, Any]]] = {
    "weights": _weights,
    "bias": _bias,
    "activation": lambda parts, value: {
        "activations": parts.activations.assigned(parts.nodes, value, as_activation, "activation")
    },
    "inputs": lambda parts, value: {
        "inputs": () if value is None else parts.nodes.places(value, "inputs")
    },
    "outputs": lambda parts, value: {
        "outputs": None if value is None else parts.nodes.places(value, "outputs")
    },
    "alphabet": _alphabet,
    "readout": _readout,
}


def mapped(parts: Parts, ring: Semiring, function: Callable[[Any], Any] | None) -> Parts:
    """Carry every given weight, bias and alphabet into another ring."""
    source = parts.ring
    if function is None:
        with naming(lambda _: "", f"Cannot take a network over {source} to {ring}"):
            ring = rings.image_ring(source, ring)
            carry = rings.canonical_map(source, ring).array
    else:

        def carry(array: Array) -> Array:
            return ring.array([function(a) for a in source.to_elements(array)], ndim=1)

    def relabelled(labels: Labels, default: Any, describe: Callable[[int], str]) -> Labels:
        absent = Labels.absent(ring.from_elements([default]), len(labels.values))
        slots = np.flatnonzero(labels.given[:1] if labels.is_uniform else labels.given)
        if not len(slots):
            return labels.revalued(absent.values, absent.given)

        def owner(at: tuple[int, ...]) -> str:
            slot = int(slots[at[0]])
            return describe(slot if labels.slots is None else int((labels.slots == slot).argmax()))

        with naming(owner, f"Taking the network to {ring}"):
            carried = carry(labels.values[slots])
        if labels.is_uniform:
            return labels.revalued(np.broadcast_to(carried, absent.values.shape), labels.given)
        values = absent.values.astype(np.result_type(absent.values, carried))
        values[slots] = carried
        return labels.revalued(values, labels.given)

    try:
        alphabets = tuple(
            in_order(ring.to_elements(carry(source.from_elements(letters))))
            for letters in parts.alphabets.distinct
        )
    except RingError as error:
        raise RingMismatchError(f"The alphabet: {error}. Replace it first.") from None
    return replace(
        parts,
        ring=ring,
        weights=relabelled(
            parts.weights, ring.one, lambda arc: f"The weight of {parts.describe_arc(arc)}"
        ),
        bias=relabelled(parts.bias, ring.zero, lambda v: f"The bias of node {parts.nodes[v]!r}"),
        alphabets=PerNode(alphabets, parts.alphabets.index),
    )
