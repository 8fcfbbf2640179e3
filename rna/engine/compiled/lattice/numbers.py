"""A stencil in any machine arithmetic, with a vector's lanes along a row."""

from __future__ import annotations

from dataclasses import replace
from functools import reduce
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

import rings
from rna._base.arrays import Array, frozen
from rna.engine.circuit import Circuit, Rule, UnrepresentableError
from rna.engine.compiled.activations import emit_activation
from rna.engine.compiled.arithmetic import Integers
from rna.engine.compiled.integers import size_limit
from rna.engine.compiled.lattice.backend import RowBackend, as_planes, as_sites, plane_of
from rna.engine.compiled.lattice.digits import digit_machine
from rna.engine.compiled.machine import Design, Machine, machine_for
from rna.engine.compiled.primitives import empty_sums, primitive
from rna.engine.compiled.specialise import specialise
from rna.engine.compiled.vectors import TABLE_PADDING, Value, Vectors, scalar_type
from rna.engine.kernels import rows
from rna.engine.kernels.primitives import Net
from rna.engine.lowering import lowered
from rna.engine.sites import Site

# Longer sums are loops, since written out they would take long to compile.
MAX_WRITTEN_TERMS = 128
MAX_CHANNELS = 64
SHORT_VECTOR = 16
Reads = tuple[tuple[int, int, int, int], ...]


def number_backend(site: Site, states: Array) -> NumberBackend:
    if digits := digit_machine(site, states):
        return site.circuit.prepared("by digits", lambda: NumberBackend(site, digits, summed=False))
    machine = machine_for(site.alone, states)
    key = "stencil", id(machine.net)
    return site.circuit.prepared(key, lambda: NumberBackend(site, _narrowed(site.alone, machine)))


def _narrowed(circuit: Circuit, machine: Machine) -> Machine:
    """Where sums in Z take few values, look them up in a table, and if possible sum in bytes."""
    arithmetic = machine.design.arithmetic
    if not isinstance(circuit.ring, rings.Integers) or not isinstance(arithmetic, Integers):
        return machine
    limit = size_limit(arithmetic.limit)
    span = 2 * (lowered(circuit).gain * limit + lowered(circuit).offset) + 1
    if not arithmetic.closed or arithmetic.storage != "int8" or span > TABLE_PADDING:
        return machine
    tables = replace(circuit, rules=[Rule(r.name, r.function, keys=r.keys) for r in circuit.rules])
    try:
        narrow = machine_for(tables, np.array([[limit]]))
    except UnrepresentableError:
        return machine
    found, net = narrow.design.arithmetic, narrow.net
    if not (isinstance(found, Integers) and found.closed and found.limit == limit):
        return machine
    if span > 127:
        return narrow
    in_bytes = {
        name: frozen(getattr(net, name).astype(np.int8))
        for name in ("weights", "bias", "constants")
    }
    design = replace(narrow.design, arithmetic=replace(found, work="int8"))
    return replace(narrow, design=design, net=net._replace(**in_bytes))


class NumberBackend(RowBackend):
    def __init__(self, site: Site, machine: Machine, summed: bool = True) -> None:
        design, arithmetic, stencil = machine.design, machine.design.arithmetic, site.stencil
        first = stencil.channels if site.slides else 0
        work = sum(tap.target >= first for tap in site.taps) * len(design.terms)
        if stencil.channels > MAX_CHANNELS:
            raise UnrepresentableError("its sites have too many channels")
        if site.bias_varies and arithmetic.words > 1:
            raise UnrepresentableError("its long biases differ from site to site")
        self.machine, length = machine, stencil.extent[-1]
        lanes = _lanes(design, length)
        # With an integer weight in the code, a product becomes a shift or nothing at all.
        baked = tuple(machine.net.weights.tolist()) if isinstance(arithmetic, Integers) else None
        taps: Reads | None = site.reads
        net = machine.net
        if site.slides or (summed and work > MAX_WRITTEN_TERMS):
            reads = np.array(site.reads, np.int64)[:, 1:] * (design.rows, 1, 1) + (0, rows.READ, 0)
            net, taps, baked = net._replace(sources=frozen(reads.ravel())), None, None
        key = design, lanes, stencil.channels, taps, baked, site.bias_varies, summed, site.slides
        bias = machine.net.bias[None, None]
        if site.bias_varies:
            bias = as_planes(bias, len(site.bias) // length, length)[0]
        ring = site.circuit.ring
        zero = machine.encode(ring.from_elements([ring.zero])[None])[0, :1]
        seconds = 4e-10 * (work + 8 * stencil.channels) / min(lanes, SHORT_VECTOR)
        super().__init__(site, specialise(rows, _bind, *key), net, zero, bias, seconds)
        sites = "one site" if lanes == 1 else f"{lanes} sites"
        rows_of = "sliding sums" if site.slides else "rows"
        self.detail = (
            f"{rows_of} of {'' if summed else 'digits in '}{arithmetic}, {sites} at a time"
        )

    def own_grid(self) -> rows.Grid:
        if not self.site.slides:
            return self.grid
        # A row's net inputs are kept, to be the biases of the next.
        size = (self.width + self.kernels.LANES) * self.kernels.PLANES
        return self.grid._replace(bias=np.empty(size, self.machine.design.arithmetic.work))

    def fill(self, planes: Array, states: Array) -> None:
        planes[...] = as_planes(self.machine.encode(states), self.row_count, self.length)

    def elements(self, planes: Array) -> Array:
        return self.machine.decode(np.ascontiguousarray(as_sites(planes)))


def _lanes(design: Design, length: int) -> int:
    if design.arithmetic.total.startswith("bits") or length < SHORT_VECTOR:
        return 1
    wide = min(128 // (np.dtype(design.arithmetic.total).itemsize * design.dimension), 64)
    return SHORT_VECTOR if length < wide or wide < 2 * SHORT_VECTOR else 1 << wide.bit_length() - 1


def _bind(
    design: Design,
    lanes: int,
    channels: int,
    taps: Reads | None,
    baked: tuple[int, ...] | None,
    bias_varies: bool,
    summed: bool,
    slides: bool,
) -> dict[str, Any]:
    arithmetic, words, dimension = design.arithmetic, design.arithmetic.words, design.dimension
    slots = 1 + max(term.slot for term in design.terms)

    def add_tap(v: Vectors, totals: list[Value], w: Value, first: Value, pitch: Value) -> None:
        """`w` points to the tap's weight, and `first` to what it reads in the first plane."""
        planes = (v.at(first, pitch, row) for row in range(design.rows))
        stored = [v.read(plane, v.type(arithmetic.storage)) for plane in planes]
        read = [arithmetic.from_words(v, stored[i * words :][:words]) for i in range(dimension)]
        for row, column, slot, sign in design.terms:
            weight = v.at(w, slot * words)
            totals[row] = arithmetic.multiply_add(v, totals[row], weight, read[column], sign)

    def weight_of(v: Vectors, net: Net, arc: int) -> Value:
        if baked is None:
            return v.at(net.weights, arc * slots * words)
        kind = ir.ArrayType(scalar_type(arithmetic.work), slots)
        constants = cgutils.alloca_once_value(v.ir, kind(baked[arc * slots :][:slots]))
        return v.ir.bitcast(constants, kind.element.as_pointer())

    def sums(v: Vectors, net: Net, y: Value, reads: Value, at: Value, channel: Any) -> list[Value]:
        totals, pitch = empty_sums(design, lanes), v.ir.load(v.at(reads, rows.PITCH))
        if taps is not None:
            for arc, (target, source, shift, step) in enumerate(taps):
                if target == channel:
                    first = plane_of(v, y, reads, rows.READ + shift, source * design.rows, at)
                    add_tap(v, totals, weight_of(v, net, arc), v.at(first, step), pitch)
            return totals
        # Here net.sources has each tap's plane, place in `reads`, and step.
        kept = [cgutils.alloca_once_value(v.ir, total) for total in totals]
        begin, end = (v.ir.load(v.at(v.at(net.starts, channel), i)) for i in (0, 1))
        with cgutils.for_range_slice(v.ir, begin, end, at.type(1)) as (arc, _):
            tap = v.at(net.sources, arc, 3)
            plane, place, step = (v.ir.load(v.at(tap, i)) for i in range(3))
            first = plane_of(v, y, reads, place, plane, v.ir.add(at, step))
            w = v.at(net.weights, arc, slots * words)
            add_tap(v, totals := list(map(v.ir.load, kept)), w, first, pitch)
            for total, pointer in zip(totals, kept, strict=True):
                v.ir.store(total, pointer)
        return list(map(v.ir.load, kept))

    def tap_value(v: Vectors, y: Value, reads: Value, at: Value, shift: int, step: int) -> Value:
        place = v.at(plane_of(v, y, reads, rows.READ + shift, 0, at), step)
        return arithmetic.from_words(v, [v.read(place, v.type(arithmetic.storage))])

    def bias_of(v: Vectors, bias: Value, reads: Value, at: Value, plane: int) -> Value:
        if not bias_varies:
            return arithmetic.constant(v, v.at(bias, plane * words))
        return v.read(plane_of(v, bias, reads, rows.BIAS, plane, at), v.type(arithmetic.work))

    def kept_sums(v: Vectors, bias: Value, at: Value, channel: int) -> Value:
        # A row's last vector may overlap the one before, so it has a place of its own.
        start = v.ir.and_(v.ir.add(at, at.type(lanes - 1)), at.type(-lanes))
        return v.at(v.at(bias, start, channels), channel * lanes)

    def update(
        v: Vectors,
        net: Net,
        y: Value,
        new: Value,
        bias: Value,
        reads: Value,
        at: Value,
        follows: Value,
    ) -> Value:
        valid = []
        for channel in range(channels):
            if slides:
                kept, slid = kept_sums(v, bias, at, channel), v.ir.trunc(follows, ir.IntType(1))
                chosen = v.ir.select(slid, at.type(channels + channel), at.type(channel))
                (total,) = sums(v, net, y, reads, at, chosen)
                own = bias_of(v, net.bias, reads, at, channel)
                a = [arithmetic.net_input(v, total, v.ir.select(slid, v.read(kept, own.type), own))]
                v.write(kept, a[0])
            elif summed:
                planes = range(channel * dimension, (channel + 1) * dimension)
                biases = (bias_of(v, bias, reads, at, plane) for plane in planes)
                pairs = zip(sums(v, net, y, reads, at, channel), biases, strict=True)
                a = [arithmetic.net_input(v, *pair) for pair in pairs]
            else:
                a = [tap_value(v, y, reads, at, *tap[2:]) for tap in taps or ()]
            rule = v.index(v.at(net.rule_of, channel))
            output, fine = emit_activation(v, design, net.rules, rule, a)
            for plane, vector in enumerate(output, channel * design.rows):
                v.write(plane_of(v, new, reads, rows.OWN, plane, at), vector)
            valid.append(fine)
        return reduce(v.ir.and_, valid)

    def copy_cell(v: Vectors, y: Value, source: Value, target: Value) -> None:
        v.ir.store(v.ir.load(v.at(y, source)), v.at(y, target))

    return {
        "update": primitive(update, types.boolean, lanes),
        "copy_cell": primitive(copy_cell, types.void, lanes),
        "LANES": lanes,
        "PLANES": channels * design.rows,
    }
