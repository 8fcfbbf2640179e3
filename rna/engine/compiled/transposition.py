"""Primitives that rearrange tiles: turning blocks over, and packing two states in a byte."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types

from rna.engine.compiled.primitives import Registers, primitive
from rna.engine.compiled.vectors import Value, Vectors, scalar_type


def transposition(storage: str, lanes: int) -> dict[str, Any]:
    """Return what rna.engine.kernels.layout needs for tiles of this type and width."""
    size = min(lanes, 16 if np.dtype(storage).itemsize == 1 else 8)

    def transpose_block(
        v: Vectors,
        source: Value,
        start: Value,
        stride: Value,
        target: Value,
        at: Value,
        step: Value,
    ) -> None:
        def row(array: Value, first: Value, apart: Value, index: int) -> Value:
            return v.at(array, v.ir.add(first, v.ir.mul(apart, apart.type(index))))

        kind = ir.VectorType(scalar_type(storage), size)
        rows = [v.read(row(source, start, stride, index), kind) for index in range(size)]
        # Interleaving the first half of the rows with the second, log₂(size) times, transposes.
        mixed = [place // 2 + place % 2 * size for place in range(2 * size)]
        for _ in range(size.bit_length() - 1):
            pairs = zip(rows[: size // 2], rows[size // 2 :], strict=True)
            rows = [v.pick(a, b, half) for a, b in pairs for half in (mixed[:size], mixed[size:])]
        for index, vector in enumerate(rows):
            v.write(row(target, at, step, index), vector)

    block = primitive(transpose_block, types.void, lanes)
    return {"transpose_block": block, "LANES": lanes, "BLOCK": size}


def nibbles(width: int) -> dict[str, Any]:
    """Return `load` and `store` for tiles whose rows of `width` bytes have two lanes in each."""

    def row(v: Vectors, tile: Value, node: Value) -> Value:
        return v.at(tile, v.ir.mul(node, node.type(width)))

    def load(v: Vectors, tile: Value, node: Value) -> list[Value]:
        both = v.read(row(v, tile, node), ir.VectorType(ir.IntType(8), width))
        return [v.joined([v.ir.and_(both, v.like(both, 15)), v.ir.lshr(both, v.like(both, 4))])]

    def store(v: Vectors, tile: Value, node: Value, value: list[Value]) -> None:
        low, high = v.pieces(value[0], width)
        v.write(row(v, tile, node), v.ir.or_(low, v.ir.shl(high, v.like(high, 4))))

    return {
        "load": primitive(load, Registers("uint8", 2 * width, 1), 2 * width),
        "store": primitive(store, types.void, 2 * width),
    }
