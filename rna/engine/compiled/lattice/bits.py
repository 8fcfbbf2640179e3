"""A stencil of bits, packed 64 to a word and advanced by logic gates."""

from __future__ import annotations

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types

import rings
from rna._base.arrays import Array, frozen
from rna.engine.circuit import UnrepresentableError
from rna.engine.compiled.lattice.backend import (
    RowBackend,
    are_digits,
    as_planes,
    as_sites,
    plane_of,
)
from rna.engine.compiled.machine import attempted
from rna.engine.compiled.primitives import primitive
from rna.engine.compiled.specialise import specialise
from rna.engine.compiled.vectors import Value, Vectors
from rna.engine.gates import gates
from rna.engine.kernels import rows
from rna.engine.kernels.primitives import Net
from rna.engine.lowering import as_int64
from rna.engine.sites import Site
from rna.formula.tree import Formula, Listing, listing

WORD, LANES = 64, 8
MAX_GATES = 4096
# Gates read nothing but the state and the biases' bits.
_NO_NET = Net(*[frozen(np.zeros(1, np.uint8))] * len(Net._fields))


def bit_backend(site: Site, states: Array) -> BitBackend:
    """Return the backend, or raise UnrepresentableError unless every value is and stays a bit."""
    backend = attempted(site.circuit, "bits", lambda: BitBackend(site))
    if not are_digits(states, 2):
        raise UnrepresentableError("its states are not all bits")
    return backend


class BitBackend(RowBackend):
    def __init__(self, site: Site) -> None:
        ring, length = site.circuit.ring, site.stencil.extent[-1]
        if not isinstance(ring, rings.Integers | rings.IntegersMod):
            raise UnrepresentableError(f"{ring} does not sum as integers do")
        if len(site.taps) > MAX_GATES // 4:
            raise UnrepresentableError("its sums need too many gates")
        planes: list[Array] = []
        logic = listing([_channel(site, c, planes) for c in range(site.stencil.channels)])
        if len(logic[0]) > MAX_GATES:
            raise UnrepresentableError("its rule needs too many gates")
        kernels = specialise(rows, _bind, logic)
        bias = np.zeros((1, 1, 1), np.uint64)
        if planes:
            cells = np.stack(planes).reshape(len(planes), -1, length).swapaxes(0, 1)
            bias = np.empty((*cells.shape[:2], self.items_in(length)), np.uint64)
            _pack(cells, bias)
        seconds = 2e-11 * (len(logic[0]) + 10)
        super().__init__(site, kernels, _NO_NET, np.zeros(1, np.uint64), bias, seconds)
        self.detail = f"logic gates on packed bits, {WORD * LANES} sites at a time"

    def items_in(self, cells: int) -> int:
        return max(-(-cells // WORD), LANES)

    def fill(self, planes: Array, states: Array) -> None:
        cells = as_planes(states.astype(np.uint8, copy=False), self.row_count, self.length)
        _pack(np.ascontiguousarray(cells), planes)

    def elements(self, planes: Array) -> Array:
        cells = np.unpackbits(planes.view(np.uint8), axis=-1, count=self.length, bitorder="little")
        return as_sites(cells)


def _pack(cells: Array, words: Array) -> None:
    packed = np.packbits(cells, axis=-1, bitorder="little")
    words.view(np.uint8)[..., : packed.shape[-1]] = packed


def _channel(site: Site, channel: int, planes: list[Array]) -> Formula:
    """Return a channel's gates, adding to `planes` each bit of its bias that varies."""
    ring, rule = site.circuit.ring, site.circuit.rules[site.rule_of[channel]]
    modulus = ring.size or 0
    terms = [
        (w - modulus if 2 * w > modulus else w, Formula("symbol", value=read[1:]))
        for read, w in zip(site.reads, site.weights.tolist(), strict=True)
        if read[0] == channel
    ]
    bias = as_int64(site.bias[:, channel])
    least = int(bias.min())
    if int(bias.max()) - least >= 2**32:
        raise UnrepresentableError("its biases differ too much")
    varying = int(np.bitwise_or.reduce(excess := bias - least))
    for place in range(varying.bit_length()):
        if varying >> place & 1:
            terms.append((1 << place, Formula("bias", value=len(planes))))
            planes.append((excess >> place & 1).astype(np.uint8))
    return gates(terms, lambda total: rule.function(ring.convert(total + least)))


def _bind(logic: Listing) -> dict[str, Any]:
    lines, roots = logic

    def shifted(v: Vectors, y: Value, reads: Value, at: Value, read: tuple[int, ...]) -> Value:
        source, shift, step = read
        words, bits = divmod(step, WORD)
        first = v.at(plane_of(v, y, reads, rows.READ + shift, source, at), words)
        low = v.read(first, v.type("uint64"))
        if not bits:
            return low
        return v.call("fshr", v.read(v.at(first, 1), low.type), low, v.like(low, bits))

    def update(
        v: Vectors, net: Net, y: Value, new: Value, bias: Value, reads: Value, at: Value, _: Value
    ) -> Value:
        values: list[Value] = []
        for op, places, value in lines:
            args = [values[place] for place in places]
            if op == "symbol":
                values.append(shifted(v, y, reads, at, value))
            elif op == "bias":
                first = plane_of(v, bias, reads, rows.BIAS, value, at)
                values.append(v.read(first, v.type("uint64")))
            elif op == "element":
                values.append(v.type("uint64")([-value] * LANES))
            elif op == "where":
                bit, yes, no = args
                values.append(v.ir.or_(v.ir.and_(bit, yes), v.ir.and_(v.ir.not_(bit), no)))
            else:
                values.append(getattr(v.ir, "xor" if op == "ne" else f"{op}_")(*args))
        for plane, root in enumerate(roots):
            v.write(plane_of(v, new, reads, rows.OWN, plane, at), values[root])
        return ir.IntType(1)(1)

    def copy_cell(v: Vectors, y: Value, source: Value, target: Value) -> None:
        word, other = (v.at(y, v.ir.lshr(cell, cell.type(6))) for cell in (target, source))
        place, start = (v.ir.and_(cell, cell.type(WORD - 1)) for cell in (target, source))
        bit = v.ir.and_(v.ir.lshr(v.ir.load(other), start), start.type(1))
        cleared = v.ir.and_(v.ir.load(word), v.ir.not_(v.ir.shl(place.type(1), place)))
        v.ir.store(v.ir.or_(cleared, v.ir.shl(bit, place)), word)

    return {
        "update": primitive(update, types.boolean, LANES),
        "copy_cell": primitive(copy_cell, types.void, LANES),
        "LANES": LANES,
        "PLANES": len(roots),
        "CELLS": WORD,
    }
