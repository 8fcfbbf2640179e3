"""A network's parts, to and from a file's description.

Compiled kernels check no bounds, so every index is checked here as it is read.
"""

import math
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from rings import Semiring
from rna._base.arrays import Array, frozen
from rna._base.limits import require_memory
from rna.engine import Labels, Wiring
from rna.engine.stencil import Stencil, TapWeights
from rna.io.native.classes import decode_class, encode_class, parts_of
from rna.io.native.formulas import decode_activation, encode_activation
from rna.io.native.ring_kinds import decode_ring, encode_ring
from rna.io.native.values import Decoder, Encoder, saving
from rna.network.editing import edited
from rna.network.lattice import Indices, LatticeNodes
from rna.network.nodes import NONE, Nodes, PerNode
from rna.network.parts import Parts

T = TypeVar("T")


def encode_network(net: Any, encoder: Encoder) -> dict[str, Any]:
    parts, value = parts_of(net), encoder.value

    def mask(array: Array | None) -> Any:
        return None if array is None else encoder.array(array)

    def attributes() -> Any:
        return value({node: dict(facts) for node, facts in parts.attributes.items()})

    writers: dict[str, Callable[[], Any]] = {
        "ring": lambda: encode_ring(parts.ring, encoder),
        "nodes": lambda: _encode_nodes(parts.nodes, encoder),
        "wiring": lambda: _encode_wiring(parts.wiring, encoder),
        "weights": lambda: _encode_labels(parts.weights, encoder),
        "bias": lambda: _encode_labels(parts.bias, encoder),
        "activations": lambda: _encode_per_node(parts.activations, encode_activation, encoder),
        "alphabets": lambda: _encode_per_node(parts.alphabets, lambda a, _: value(a), encoder),
        "inputs": lambda: value(parts.inputs),
        "outputs": lambda: value(parts.outputs),
        "weight_key": lambda: value(parts.weight_key),
        "attributes": attributes,
        "frozen_weights": lambda: mask(parts.frozen_weights),
        "frozen_bias": lambda: mask(parts.frozen_bias),
        "readout": lambda: parts.readout,
    }
    description = {}
    for name, write in writers.items():
        with saving(f"its {name.replace('attributes', 'node attributes')}"):
            description[name] = write()
    return description | {"class": encode_class(net, encoder)}


def _encode_nodes(nodes: Nodes, encoder: Encoder) -> dict[str, Any]:
    if isinstance(nodes, LatticeNodes):
        return {"indices": nodes.names.shape}
    return {"names": encoder.value(nodes.names if type(nodes.names) is range else tuple(nodes))}


def _encode_wiring(wiring: Wiring, encoder: Encoder) -> dict[str, Any]:
    if isinstance(wiring, Stencil):
        shape = {"extent": wiring.extent, "channels": wiring.channels, "edges": wiring.edges}
        return {"kind": "stencil", **shape, "taps": wiring.taps}
    degrees, sources = encoder.array(wiring.in_degrees), encoder.array(wiring.sources)
    return {"kind": "arcs", "in_degrees": degrees, "sources": sources, "shape": wiring.shape}


def _encode_labels(labels: Labels, encoder: Encoder) -> dict[str, Any]:
    spec = {"values": encoder.array(labels.values), "given": encoder.array(labels.given)}
    if isinstance(labels, TapWeights):
        return {**spec, "slots": "taps"}
    return {**spec, "slots": None if labels.slots is None else encoder.array(labels.slots)}


def _encode_per_node(
    items: PerNode[T], encode: Callable[[T, Encoder], Any], encoder: Encoder
) -> dict[str, Any]:
    distinct = [encode(item, encoder) for item in items.distinct]
    return {"distinct": distinct, "index": encoder.array(items.index)}


def decode_network(spec: dict[str, Any], decoder: Decoder) -> Any:
    value = decoder.value
    ring = decode_ring(spec["ring"], decoder, decoder.supplies.given_ring)
    wiring = _decode_wiring(spec["wiring"], decoder)
    size = wiring.size

    def alphabet(letters: Any, _: Decoder) -> tuple[Any, ...]:
        listed = value(letters)
        _require(len(listed) > 0, "an alphabet is empty")
        return tuple(ring.to_elements(ring.array(list(listed), ndim=1)))

    def mask(name: str, length: int) -> Array | None:
        if spec[name] is None:
            return None
        return frozen(_in_full(_mask(decoder.array(spec[name]), length, name)))

    parts = Parts(
        ring,
        _decode_nodes(spec["nodes"], wiring, decoder),
        wiring,
        _decode_labels(spec["weights"], ring, wiring, "weights", decoder),
        _decode_labels(spec["bias"], ring, wiring, "bias", decoder),
        _decode_per_node(spec["activations"], decode_activation, size, decoder),
        _decode_per_node(spec["alphabets"], alphabet, size, decoder),
        _places(value(spec["inputs"]), size),
        None if spec["outputs"] is None else _places(value(spec["outputs"]), size),
        value(spec["weight_key"]),
        {node: dict(facts) for node, facts in value(spec["attributes"]).items()},
        mask("frozen_weights", wiring.arc_count),
        mask("frozen_bias", size),
    )
    parts = decoder.supplies.completed(edited(parts, readout=spec["readout"]))
    return decode_class(spec["class"], parts, decoder)


def _decode_nodes(spec: dict[str, Any], wiring: Wiring, decoder: Decoder) -> Nodes:
    if "indices" in spec:
        _require(all(type(n) is int and n > 0 for n in spec["indices"]), "a shape is malformed")
        nodes: Nodes = LatticeNodes(Indices(tuple(spec["indices"])))
    else:
        names = decoder.value(spec["names"])
        is_distinct = type(names) is range or len(set(names)) == len(names)
        _require(type(names) in (range, tuple) and is_distinct, "a node is named twice")
        nodes = Nodes(names)
    _require(len(nodes) == wiring.size, "the nodes do not match the wiring")
    return nodes


def _decode_wiring(spec: dict[str, Any], decoder: Decoder) -> Wiring:
    if spec["kind"] == "stencil":
        return Stencil(spec["extent"], spec["taps"], spec["edges"], spec["channels"])
    _require(spec["kind"] == "arcs", f"there is no kind of wiring {spec['kind']!r}")
    degrees, sources = (_in_full(decoder.array(spec[key])) for key in ("in_degrees", "sources"))
    _indices(degrees, len(degrees), len(sources) + 1, "in-degrees")
    starts = np.concatenate([[0], np.cumsum(degrees)])
    _indices(sources, starts[-1], len(degrees), "sources")
    falls = np.zeros(len(sources) + 1, bool)
    np.less(sources[1:], sources[:-1], out=falls[1:-1])
    falls[starts] = False
    _require(not falls.any(), "the sources of a node are out of order")
    shape = tuple(spec["shape"])
    lengths = all(type(length) is int and length >= 0 for length in shape)
    _require(lengths and math.prod(shape) == len(degrees), "the shape does not match the nodes")
    return Wiring(starts, sources, shape)


def _decode_labels(
    spec: dict[str, Any], ring: Semiring, wiring: Wiring, name: str, decoder: Decoder
) -> Labels:
    count = wiring.arc_count if name == "weights" else wiring.size
    values = decoder.array(spec["values"])
    _require(values.shape[1:] == ring.element_shape, f"the {name} have the wrong shape")
    if values.strides[0]:
        values = frozen(ring.array(values, ndim=1))
    else:
        values = np.broadcast_to(ring.array(values[:1], ndim=1), values.shape)
    given = _mask(decoder.array(spec["given"]), len(values), name)
    if spec["slots"] == "taps" and name == "weights" and isinstance(wiring, Stencil):
        _require(len(values) == len(wiring.taps), "the weights do not match the taps")
        return TapWeights(wiring, values, given)
    if spec["slots"] is None:
        _require(len(values) == count, f"there are {len(values):,} {name} for {count:,}")
        return Labels(values, given)
    slots = _indices(_in_full(decoder.array(spec["slots"])), count, len(values), "ties")
    return Labels(values, given, slots)


def _decode_per_node(
    spec: dict[str, Any], decode: Callable[[Any, Decoder], T], size: int, decoder: Decoder
) -> PerNode[T]:
    distinct = tuple(decode(item, decoder) for item in spec["distinct"])
    index = decoder.array(spec["index"])
    _indices(index, size, len(distinct), "activations or alphabets", NONE)
    items = PerNode(distinct, index)
    return PerNode.uniform(items[0], size) if items.is_uniform else items


def _places(places: Any, size: int) -> tuple[int, ...]:
    are_nodes = all(type(place) is int and 0 <= place < size for place in places)
    _require(are_nodes and len(set(places)) == len(places), "an input or output is not a node")
    return tuple(places)


def _in_full(array: Array) -> Array:
    require_memory(array.nbytes, "An array in this file", "Use a larger machine.")
    return np.ascontiguousarray(array)


def _indices(array: Array, length: int, bound: int, name: str, least: int = 0) -> Array:
    _require(array.dtype.kind == "i" and array.shape == (length,), f"the {name} are miscounted")
    stored = array if array.strides[0] else array[:1]
    is_inside = not length or (stored.min() >= least and stored.max() < bound)
    _require(is_inside, f"one of the {name} is out of range")
    return array


def _mask(array: Array, length: int, name: str) -> Array:
    _require(array.dtype == bool and array.shape == (length,), f"a mask of {name} is malformed")
    return array


def _require(holds: Any, fault: str) -> None:
    if not holds:
        raise ValueError(fault)
