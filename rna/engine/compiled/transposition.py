"""Primitives that rearrange tiles: turning blocks over, and packing two states in a byte."""

from functools import partial
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types

from rna.engine.compiled.primitives import Registers, primitive
from rna.engine.compiled.vectors import Value, Vectors, scalar_type


def transposition(storage: str, lanes: int, paired: bool = False) -> dict[str, Any]:
    """Return what rna.engine.kernels.layout needs for tiles of this type and width."""
    height = min(lanes, 16 if np.dtype(storage).itemsize == 1 else 8)
    item = scalar_type(storage)

    def places(v: Vectors, rows: Value, start: Value, pitch: Value, count: Value) -> list[Value]:
        return [v.at(v.at(rows, start), offset) for offset in v.offsets(height, pitch, count)]

    def to_tile(side: int, v: Vectors, *arguments: Value) -> None:
        *rows, apart, tile, at = arguments
        firsts, kind = places(v, *rows), ir.VectorType(item, side)
        block = [v.read(place, kind) for place in firsts]
        if paired:
            highs = (v.read(v.at(place, apart), kind) for place in firsts)
            block = [_packed(v, low, high) for low, high in zip(block, highs, strict=True)]
        for index, vector in enumerate(_transposed(v, block)):
            v.write(v.at(v.at(tile, at), index * lanes), vector)

    def from_tile(side: int, v: Vectors, *arguments: Value) -> None:
        *rows, apart, tile, at = arguments
        kind = ir.VectorType(item, height)
        block = [v.read(v.at(v.at(tile, at), index * lanes), kind) for index in range(side)]
        # Backwards, so that the last row's own lane overwrites the spare ones.
        for place, vector in [*zip(places(v, *rows), _transposed(v, block), strict=True)][::-1]:
            if paired:
                vector, high = v.nibbles(vector)
                v.write(v.at(place, apart), high)
            v.write(place, vector)

    return {"LANES": lanes, "BLOCK": height, "PAIRED": paired} | {
        f"{shape}_{move.__name__}": primitive(partial(move, side), types.void, lanes)
        for shape, side in (("block", height), ("column", 1))
        for move in (to_tile, from_tile)
    }


def _transposed(v: Vectors, rows: list[Value]) -> list[Value]:
    """Return the columns of a square, of a row or of a column."""
    size = rows[0].type.count
    if len(rows) != size:
        return v.pieces(v.joined(rows), len(rows))
    # Interleaving the first half of the rows with the second, log₂(size) times, transposes.
    mixed = [place // 2 + place % 2 * size for place in range(2 * size)]
    for _ in range(size.bit_length() - 1):
        pairs = zip(rows[: size // 2], rows[size // 2 :], strict=True)
        rows = [v.pick(a, b, half) for a, b in pairs for half in (mixed[:size], mixed[size:])]
    return rows


def _packed(v: Vectors, low: Value, high: Value) -> Value:
    return v.ir.or_(low, v.ir.shl(high, v.like(high, 4)))


def paired_access(width: int, bits: int) -> dict[str, Any]:
    """Return `load` and `store` for rows of `width` bytes, with two numbers of `bits` in each."""

    def load(v: Vectors, tile: Value, node: Value) -> list[Value]:
        both = v.read(v.at(tile, node, width), ir.VectorType(ir.IntType(8), width))
        if bits < 4:
            # A shuffle ignores all but the top bit of the high nibble, so LLVM can drop the mask.
            limits = [both.type.element(limit) for limit in (0, 128)]
            both.set_metadata("range", v.ir.module.add_metadata(limits))
        return [v.joined(v.nibbles(both))]

    def store(v: Vectors, tile: Value, node: Value, value: list[Value]) -> None:
        v.write(v.at(tile, node, width), _packed(v, *v.pieces(value[0], width)))

    return {
        "load": primitive(load, Registers("uint8", 2 * width, 1), 2 * width),
        "store": primitive(store, types.void, 2 * width),
    }
