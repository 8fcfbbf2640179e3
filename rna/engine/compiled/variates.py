"""The noise of rna.engine.noise, bit for bit, on whole vectors."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types

from rna.engine import noise
from rna.engine.compiled import bundles
from rna.engine.compiled.machine import Design
from rna.engine.compiled.primitives import Registers, primitive, primitives
from rna.engine.compiled.vectors import Value, Vectors

NARROWEST = 16


def _counting(v: Vectors, first: Value, step: int) -> Value:
    """Return first, first + step, ... across the lanes."""
    same = v.splat(first)
    return v.ir.add(same, ir.Constant(same.type, [lane * step for lane in range(v.lanes)]))


def _folded(v: Vectors, x: Value, shift: int) -> Value:
    return v.ir.xor(x, v.ir.lshr(x, v.like(x, shift)))


def _times(v: Vectors, x: Value, factor: int) -> Value:
    return v.ir.mul(x, v.like(x, factor))


def _single(v: Vectors, like: Value, number: float) -> Value:
    return v.like(like, float(np.float32(number)))


def _log_ratio(v: Vectors, p: Value, q: Value) -> Value:
    p_bits, q_bits = (v.ir.bitcast(x, v.type("int32")) for x in (p, q))
    fraction = v.like(p_bits, noise.FRACTION_BITS)
    half = v.like(p_bits, 1 << noise.FRACTION_BITS - 1)
    octaves = v.ir.ashr(v.ir.add(v.ir.sub(p_bits, q_bits), half), fraction)
    near = v.ir.bitcast(v.ir.add(q_bits, v.ir.shl(octaves, fraction)), p.type)
    z = v.ir.fdiv(v.ir.fsub(p, near), v.ir.fadd(p, near))
    series = _single(v, z, noise.SERIES[0])
    for coefficient in noise.SERIES[1:]:
        series = v.ir.fadd(v.ir.fmul(series, v.ir.fmul(z, z)), _single(v, z, coefficient))
    whole = v.ir.fmul(v.ir.sitofp(octaves, p.type), _single(v, z, math.log(2)))
    return v.ir.fadd(v.ir.fmul(series, z), whole)


def noisy_primitives(
    design: Design, states: int, bundled: bool, contrary: bool, keeps_sums: bool, dense_fan: bool
) -> dict[str, Any]:
    """Return what rna.engine.kernels.noisy needs."""
    lanes = bundles.WIDTH if bundled else states
    arithmetic, width = design.arithmetic, max(lanes, NARROWEST)
    work = arithmetic.work

    def keys_from(v: Vectors, counter: Value) -> list[Value]:
        key = _times(v, _counting(v, counter, int(states > 1)), noise.STRIDE)
        for shift, factor in noise.KEY_ROUNDS:
            key = _times(v, _folded(v, key, shift), factor)
        return [v.cast(half, "uint64", "uint32") for half in (key, v.ir.lshr(key, v.like(key, 32)))]

    def draw(
        v: Vectors,
        block: Value,
        at: Value,
        keys: list[Value],
        listed: Value,
        row: Value,
        scales: Value,
        t: Value,
    ) -> None:
        if bundled:
            rows = row.type(design.rows)
            nodes = v.read(v.at(listed, v.ir.udiv(row, rows), lanes), v.type("uint32"))
            within = v.splat(v.ir.trunc(v.ir.urem(row, rows), ir.IntType(32)))
            places = v.ir.add(_times(v, nodes, design.rows), within)
        else:
            places = _counting(v, v.ir.trunc(row, ir.IntType(32)), int(states == 1))
        mixed = v.ir.add(_times(v, places, noise.PLACE_STRIDE), keys[0])
        mixed = _times(v, _folded(v, mixed, 16), noise.FIRST_FACTOR)
        mixed = _times(v, v.ir.xor(_folded(v, mixed, 15), keys[1]), noise.SECOND_FACTOR)
        odd = v.ir.or_(v.ir.lshr(mixed, v.like(mixed, 32 - noise.BITS)), v.like(mixed, 1))
        uniform = v.cast(odd, "int32", "float32")
        whole = v.like(uniform, 2**noise.BITS)
        standard = _log_ratio(v, whole if contrary else v.ir.fsub(whole, uniform), uniform)
        v.write(v.at(block, at), v.ir.fmul(standard, v.broadcast(v.at(scales, t), "float32")))

    def disturb(
        v: Vectors, total: list[Value], block: Value, update: Value, own: list[Value]
    ) -> list[Value]:
        first = v.at(block, update, len(total) * lanes)
        for row, value in enumerate(own):
            amount = v.read(v.at(first, row * lanes), v.type("float32"))
            if contrary:
                # Setting the sign bit, unlike a choice, never becomes a branch.
                positive = arithmetic.compare(v, ">", value, v.like(value, 0))
                bits = v.ir.bitcast(amount, v.type("int32"))
                sign = v.ir.shl(v.ir.zext(positive, bits.type), v.like(bits, 31))
                amount = v.ir.bitcast(v.ir.xor(bits, sign), amount.type)
            if work == "float64":
                amount = v.ir.fpext(amount, v.type(work))
            elif work != "float32":
                amount = v.cast(v.call("floor", amount), "float32", work)
            total[row] = arithmetic.apply(v, "add", total[row], amount)
        return total

    def kept_sum(v: Vectors, sums: Value, node: Value) -> list[Value]:
        return [v.broadcast(v.at(sums, node), work)]

    total = Registers(work, lanes, design.dimension)
    return primitives(design, lanes, bundled) | {
        "keys_from": primitive(keys_from, Registers("uint32", width, 2), width),
        "draw": primitive(draw, types.void, width),
        "disturb": primitive(disturb, total, lanes),
        "kept_sum": primitive(kept_sum, total, lanes),
        "WIDTH": width,
        "VARIATES": lanes,
        "KEEPS_SUMS": keeps_sums,
        "DENSE_FAN": dense_fan,
    }
