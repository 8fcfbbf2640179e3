"""The state of an infinite lattice, which unlike a finite network's is no plain array."""

from typing import Any

import numpy as np

from rna._base.limits import MAX_COORDINATE
from rna.io.native.ring_kinds import decode_ring, encode_ring
from rna.io.native.values import Decoder, Encoder
from rna.network.infinite import Configuration

_ARRAYS = "indices", "elements", "background"


def encode_configuration(state: Configuration, encoder: Encoder) -> dict[str, Any]:
    return {
        "class": {"kind": "Configuration"},
        "ring": encode_ring(state.ring, encoder),
        "lengths": state.lengths,
        **{name: encoder.array(getattr(state, name)) for name in _ARRAYS},
    }


def decode_configuration(spec: dict[str, Any], decoder: Decoder) -> Configuration:
    ring = decode_ring(spec["ring"], decoder, decoder.supplies.given_ring)
    lengths = tuple(spec["lengths"])
    indices, elements, background = (decoder.array(spec[name]) for name in _ARRAYS)
    if indices.dtype != np.int64 or indices.shape != (len(elements), len(lengths)):
        raise ValueError("the nodes do not match their values")
    for axis, length in zip(indices.T, lengths, strict=True):
        low, high = (-MAX_COORDINATE, MAX_COORDINATE) if length is None else (0, length - 1)
        if ((axis < low) | (axis > high)).any():
            raise ValueError("a node is outside the lattice")
    if background.shape not in (ring.element_shape, (lengths[-1], *ring.element_shape)):
        raise ValueError("the background is not one site")
    site = ring.array(background.reshape(-1, *ring.element_shape), ndim=1)
    values = ring.array(elements, ndim=1)
    return Configuration(ring, lengths, indices, values, site.reshape(background.shape))
