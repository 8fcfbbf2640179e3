"""Arrays, each in the smallest of a few encodings that are quick to read."""

from __future__ import annotations

import math
from fractions import Fraction
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np

from rna._base.arrays import Array, frozen, magnitude
from rna._base.limits import require_memory
from rna.io.arc_list import factorise

if TYPE_CHECKING:
    from rna.io.native.values import Decoder, Encoder

_INTEGERS = [f"{sign}int{bits}" for bits in (8, 16, 32, 64) for sign in ("u", "")]
NUMBERS = {"bool", *_INTEGERS, "float16", "float32", "float64", "complex64", "complex128"}
# Shorter arrays are written out in the description, and shorter runs are not worth finding.
SHORT = 64


def encode_array(array: Array, encoder: Encoder) -> dict[str, Any]:
    head = {"type": array.dtype.name, "shape": list(array.shape)}
    is_mask = array.dtype == bool and array.size > SHORT
    if array.ndim and len(array) > 1 and (not array.strides[0] or (is_mask and _is_even(array))):
        return head | {"repeat": encode_array(array[:1], encoder)}
    flat = array.ravel()
    if len(flat) <= SHORT:
        return head | {"values": encoder.each(flat.tolist())}
    if array.dtype == object:
        return head | _objects(flat.tolist(), encoder)
    if array.dtype == bool:
        return head | {"bits": encoder.member(np.packbits(flat))}
    stored = array.dtype.name
    if array.dtype.kind in "iu":
        low, high = int(flat.min()), int(flat.max())
        if high - low < 2**31 and abs(high) < 2**31 and (runs := _runs(flat)):
            return head | {"runs": [encode_array(part, encoder) for part in runs]}
        narrower = (np.iinfo(name) for name in _INTEGERS if np.can_cast(name, array.dtype))
        stored = next(kind.dtype.name for kind in narrower if kind.min <= low and high <= kind.max)
    data = flat.astype(np.dtype(stored).newbyteorder("<"), copy=False)
    return head | {"member": encoder.member(data), "stored": stored}


def _is_even(array: Array) -> bool:
    return bool((array == array[:1]).all())


def _runs(flat: Array) -> tuple[Array, Array] | None:
    """Return the firsts and the lengths of runs like 7, 8, 9, as dense layers have."""
    breaks = (np.diff(flat) != 1) | (flat[1:] < flat[:-1])  # Narrow types wrap round.
    if SHORT * np.count_nonzero(breaks) > len(flat):
        return None
    cuts = np.concatenate([[0], np.flatnonzero(breaks) + 1, [len(flat)]])
    return (flat[cuts[:-1]], np.diff(cuts)) if len(cuts) - 1 < len(flat) else None


def _objects(items: list[Any], encoder: Encoder) -> dict[str, Any]:
    are_fractions = set(map(type, items)) == {Fraction}
    # Other values are pooled only where they are one object: 1 equals 1.0, and 0.0 equals -0.0.
    keys = list(map(Fraction.as_integer_ratio if are_fractions else id, items))
    distinct, codes = factorise(keys)
    if 2 * len(distinct) <= len(items):
        pool = np.fromiter(dict(zip(keys, items, strict=True)).values(), object, len(distinct))
        return {"pool": [encode_array(pool, encoder), encode_array(codes, encoder)]}
    if not are_fractions:
        return {"values": encoder.each(items)}
    terms = np.array(keys, object)
    terms = terms.astype(np.int64) if magnitude(terms) < 2**63 else terms
    return {"fractions": [encode_array(column, encoder) for column in terms.T]}


def decode_array(spec: dict[str, Any], decoder: Decoder) -> Array:
    dtype, shape = number_type(spec["type"], "object"), tuple(spec["shape"])
    if not all(type(length) is int and length >= 0 for length in shape):
        raise ValueError(f"an array has the shape {shape}")
    if "repeat" in spec:
        return np.broadcast_to(decode_array(spec["repeat"], decoder).astype(dtype), shape)
    count = math.prod(shape)
    require_memory(count * dtype.itemsize, "An array in this file", "Use a larger machine.")
    flat = _flat(spec, dtype, count, decoder)
    if flat.dtype != dtype:
        raise ValueError(f"an array of {dtype} holds {flat.dtype}")
    return frozen(flat.reshape(shape))


def _flat(spec: dict[str, Any], dtype: np.dtype[Any], count: int, decoder: Decoder) -> Array:
    match spec:
        case {"member": name, "stored": stored}:
            kind, out = number_type(stored), np.empty(count, dtype)
            if kind != dtype and not (kind.kind in "iu" and np.can_cast(kind, dtype)):
                raise ValueError(f"an array of {dtype} is stored as {kind}")
            decoder.read(name, kind, out)
            return out
        case {"values": list(values)}:
            return np.fromiter(decoder.each(values), dtype, len(values))
        case {"bits": name}:
            packed = np.empty(-(-count // 8), np.uint8)
            decoder.read(name, packed.dtype, packed)
            return np.unpackbits(packed, count=count).view(bool)
        case {"runs": parts}:
            firsts, lengths = (decode_array(part, decoder).tolist() for part in parts)
            if min(lengths) < 1 or sum(lengths) != count:
                raise ValueError("the runs of an array do not fill it")
            run = cache(lambda first, length: np.arange(first, first + length, dtype=dtype))
            return np.concatenate([run(*pair) for pair in zip(firsts, lengths, strict=True)])
        case {"pool": parts}:
            pool, codes = (decode_array(part, decoder) for part in parts)
            return np.asarray(pool[codes.reshape(count)])
        case {"fractions": parts}:
            tops, bottoms = (decode_array(part, decoder).reshape(count).tolist() for part in parts)
            return np.fromiter(map(Fraction, tops, bottoms), object, count)
    raise ValueError(f"an array has an unknown encoding, with the keys {', '.join(spec)}")


def number_type(name: str, *others: str) -> np.dtype[Any]:
    if name not in NUMBERS and name not in others:
        raise ValueError(f"there is no type {name!r}")
    return np.dtype(name)
