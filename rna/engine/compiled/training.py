"""The primitives of the compiled sweep, as LLVM code that stays in vector registers."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numba import types
from numba.core import cgutils

from rna.engine.compiled.activations import emit_activation, evaluated
from rna.engine.compiled.arithmetic import Floats
from rna.engine.compiled.crew import crew_primitives
from rna.engine.compiled.machine import Design
from rna.engine.compiled.primitives import Registers, primitive
from rna.engine.compiled.program import Shape
from rna.engine.compiled.transposition import transposition
from rna.engine.compiled.vectors import Value, Vectors, vector_bytes
from rna.engine.kernels.descent import SCALE
from rna.formula import parse
from rna.formula.tree import Listing, listing

VECTOR_BYTES = vector_bytes()
# The sums of a block of this many nodes take half of the registers.
HEIGHT = VECTOR_BYTES // 8
_SUM = listing([parse("x0 + x1", ("x0", "x1"))])


@dataclass(frozen=True)
class TrainingDesign:
    """Everything that the compiled sweep's code depends on."""

    dtype: str
    dimension: int
    lanes: int
    span: int
    blocks: bool
    online: bool
    adam: bool
    softmax: bool
    activations: tuple[Shape, ...]
    slopes: tuple[Shape, ...]
    update: Listing
    # Formulas, by the name of their primitive.
    on_values: tuple[tuple[str, Listing], ...]
    on_rows: tuple[tuple[str, Listing], ...]


@dataclass(frozen=True)
class _Contracting(Floats):
    """Floats whose products and sums may fuse."""

    def apply(self, v: Vectors, op: str, *args: Value) -> Value:
        if op in ("add", "sub", "mul"):
            return getattr(v.ir, f"f{op}")(*args, flags=("contract",))
        return super().apply(v, op, *args)


class _Layout:
    """Makes primitives on `rows` vectors of `lanes` numbers. Indices lie `pitch` numbers apart.

    With one case at a time, memory holds the rows interleaved: a node's coordinates lie together.
    """

    def __init__(self, design: TrainingDesign, lanes: int, rows: int, pitch: int) -> None:
        self.design, self.lanes, self.rows, self.pitch = design, lanes, rows, pitch
        self.floats = _Contracting(design.dtype, design.dtype)
        self.kind = Registers(design.dtype, lanes, rows)
        self.interleaves = design.lanes == 1 < min(lanes, rows)

    def made(self, emit: Callable[..., Any], returns: bool = True) -> Any:
        return primitive(emit, self.kind if returns else types.void, self.lanes)

    def load(self, v: Vectors, array: Value, index: Value) -> list[Value]:
        first, rows = v.at(array, index, self.pitch), range(self.rows)
        if not self.interleaves:
            return [v.read(v.at(first, r * self.lanes), v.type(self.design.dtype)) for r in rows]
        whole = v.read(first, Vectors(v.ir, self.lanes * self.rows).type(self.design.dtype))
        return [v.pick(whole, whole, range(r, whole.type.count, self.rows)) for r in rows]

    def store(self, v: Vectors, array: Value, index: Value, value: list[Value]) -> None:
        first = v.at(array, index, self.pitch)
        for row, vector in enumerate([_interleaved(v, value)] if self.interleaves else value):
            v.write(v.at(first, row * self.lanes), vector)

    def zeros(self, v: Vectors) -> list[Value]:
        return [v.type(self.design.dtype)([0.0] * self.lanes)] * self.rows

    def access(self, load: str, store: str, zeros: str) -> dict[str, Any]:
        made = self.made
        return {load: made(self.load), store: made(self.store, False), zeros: made(self.zeros)}

    def formula(self, formulas: Listing) -> Any:
        """Return the primitive that evaluates formulas in the rows of its arguments."""

        def emit(v: Vectors, *arguments: list[Value]) -> list[Value]:
            return evaluated(v, self.floats, formulas, [row for rows in arguments for row in rows])

        return self.made(emit)

    def _switched(
        self, v: Vectors, shapes: Any, rules: Value, rule: Value, constants: Value, x: list[Value]
    ) -> list[Value]:
        v.constants, design = constants, Design(self.floats, self.rows, (), shapes)
        return emit_activation(v, design, rules, rule, x)[0]

    def apply_rule(self, v: Vectors, rules: Value, rule: Value, constants: Value, a: Any) -> Any:
        return self._switched(v, self.design.activations, rules, rule, constants, a)

    def apply_slope(
        self, v: Vectors, rules: Value, rule: Value, constants: Value, a: Any, y: Any, g: Any
    ) -> Any:
        return self._switched(v, self.design.slopes, rules, rule, constants, a + y + g)

    def spread(self, v: Vectors, array: Value, slot: Value) -> list[Value]:
        return self.load_all(v, v.at(array, slot, self.rows))

    def load_all(self, v: Vectors, array: Value) -> list[Value]:
        return [v.broadcast(v.at(array, row), self.design.dtype) for row in range(self.rows)]

    def stretch(self, v: Vectors, value: list[Value]) -> list[Value]:
        return [v.pick(row, row, [0] * self.lanes) for row in value]

    def add_lanes(self, v: Vectors, array: Value, slot: Value, value: list[Value]) -> None:
        place, sums = v.at(array, slot, self.rows), _summed(v, value)
        v.write(place, v.ir.fadd(v.read(place, sums.type), sums))

    def add_span(self, v: Vectors, value: list[Value], span: list[Value]) -> list[Value]:
        return list(map(v.ir.fadd, value, v.pieces(_summed(v, span), 1)))

    def move(self, v: Vectors, state: Value, stride: Value, at: Value, g: Any, rates: Any) -> None:
        self.move_first(v, state, stride, at, g, rates, None)

    def move_first(
        self, v: Vectors, state: Value, stride: Value, at: Value, g: Any, rates: Any, length: Value
    ) -> None:
        derivative, update = _interleaved(v, g), self.design.update
        settings = [v.pick(rate, rate, [0] * derivative.type.count) for rate in rates]
        first = v.at(state, at, self.rows)
        places = [v.at(first, stride, row) for row in range(len(update[1]))]
        before = [v.read(place, derivative.type) for place in places]
        after = evaluated(v, self.floats, update, [*before, derivative, *settings])
        if length is not None:
            after = self.first_of(v, after, before, length)
        for place, new in zip(places, after, strict=True):
            v.write(place, new)

    def first_of(self, v: Vectors, rows: Any, others: Any, length: Value) -> list[Value]:
        lanes = v.type("int64")(list(range(self.lanes)))
        inside = v.ir.icmp_signed("<", lanes, v.splat(length))
        return [v.ir.select(inside, *pair) for pair in zip(rows, others, strict=True)]

    def copy(
        self, v: Vectors, source: Value, start: Value, target: Value, at: Value, count: Value
    ) -> None:
        size = np.dtype(self.design.dtype).itemsize
        cgutils.raw_memcpy(v.ir, v.at(target, at), v.at(source, start), count, size)


class _Block(_Layout):
    """Places past the `count` that a block really has repeat the last one, or add nothing."""

    def _places(self, v: Vectors, array: Value, at: Value, step: Value, count: Value) -> Any:
        return [v.at(v.at(array, offset), at) for offset in v.offsets(self.rows, step, count)]

    def _numbers(self, v: Vectors, *where: Value) -> list[Value]:
        return [v.broadcast(place, self.design.dtype) for place in self._places(v, *where)]

    def add_multiples(
        self, v: Vectors, block: Any, array: Value, at: Value, step: Value, count: Value, y: Any
    ) -> list[Value]:
        pairs = zip(self._numbers(v, array, at, step, count), block, strict=True)
        return [v.call("fmuladd", number, y[0], row) for number, row in pairs]

    def add_dot(
        self, v: Vectors, total: Any, array: Value, at: Value, step: Value, count: Value, block: Any
    ) -> Any:
        for number, row in zip(self._numbers(v, array, at, step, count), block, strict=True):
            total = [v.call("fmuladd", number, row, total[0])]
        return total

    def add_block(
        self,
        v: Vectors,
        array: Value,
        at: Value,
        step: Value,
        count: Value,
        length: Any,
        block: Any,
    ) -> None:
        for row, sums in enumerate(block):
            with v.ir.if_then(v.ir.icmp_signed("<", count.type(row), count), likely=True):
                place = v.at(v.at(array, at), step, row)
                before = v.read(place, sums.type)
                v.write(place, *self.first_of(v, [v.ir.fadd(before, sums)], [before], length))

    def add_spans(
        self, v: Vectors, block: Any, array: Value, at: Value, step: Value, count: Value, y: Any
    ) -> list[Value]:
        pairs = zip(self._places(v, array, at, step, count), block, strict=True)
        return [v.call("fmuladd", v.read(place, row.type), y[0], row) for place, row in pairs]

    def store_sums(
        self, v: Vectors, target: Value, at: Value, array: Value, start: Value, block: Any
    ) -> None:
        sums = _summed(v, block)
        v.write(v.at(target, at), v.ir.fadd(sums, v.read(v.at(array, start), sums.type)))


def _interleaved(v: Vectors, rows: list[Value]) -> Value:
    """Return one vector of every row's first lane, then every row's second, and so on."""
    lanes, count = rows[0].type.count, len(rows)
    whole = v.joined(rows)
    return v.pick(whole, whole, [row * lanes + i for i in range(lanes) for row in range(count)])


def _summed(v: Vectors, rows: list[Value]) -> Value:
    """Return a vector of the rows' sums. Each halving packs two rows into one register."""
    count, lanes = len(rows), rows[0].type.count
    whole = v.joined(rows)
    while half := lanes // 2:
        firsts = [place for place in range(whole.type.count) if place % lanes < half]
        halves = (v.pick(whole, whole, [place + by for place in firsts]) for by in (0, half))
        whole, lanes = v.ir.fadd(*halves), half
    return v.pick(whole, whole, range(count))


def training_primitives(design: TrainingDesign) -> dict[str, Any]:
    """Return what replaces each name of rna.engine.kernels.training_primitives."""
    d, lanes = design.dimension, design.lanes
    width = VECTOR_BYTES // np.dtype(design.dtype).itemsize
    value = _Layout(design, lanes, d, lanes * d)
    span = _Layout(design, lanes * design.span, d, lanes * d)
    row, anywhere = _Layout(design, lanes, 1, lanes), _Layout(design, lanes, 1, 1)
    vector, settings = _Layout(design, width, 1, 1), _Layout(design, 1, SCALE + 1, 1)
    block = _Block(design, lanes * design.span, HEIGHT, lanes)
    return {
        **crew_primitives(design.dtype),
        **transposition(design.dtype, lanes),
        **value.access("load", "store", "no_value"),
        **span.access("load_span", "store_span", "no_span"),
        **row.access("load_row", "store_row", "no_row"),
        **vector.access("load_vector", "store_vector", "no_vector"),
        **block.access("load_block", "store_block", "no_block"),
        **{f"add_{name}": value.formula(lines) for name, lines in design.on_values},
        **{f"add_span_{name}": span.formula(lines) for name, lines in design.on_values},
        **{name: row.formula(lines) for name, lines in design.on_rows},
        **{
            n: span.made(getattr(span, n))
            for n in ("apply_rule", "apply_slope", "stretch", "first_of")
        },
        **{n: value.made(getattr(value, n)) for n in ("spread", "add_span")},
        **{n: value.made(getattr(value, n), False) for n in ("add_lanes", "move", "copy")},
        "add_vectors": vector.formula(_SUM),
        "move_vector": vector.made(vector.move, False),
        "load_lanes": anywhere.made(anywhere.load),
        "load_settings": settings.made(settings.load_all),
        "move_first": span.made(span.move_first, False),
        **{n: block.made(getattr(block, n)) for n in ("add_multiples", "add_spans")},
        "add_dot": value.made(block.add_dot),
        **{n: block.made(getattr(block, n), False) for n in ("add_block", "store_sums")},
        "DIMENSION": d,
        "SPAN": design.span,
        "VECTOR": width,
        "HEIGHT": HEIGHT,
        "HAS_SPANS": lanes == 1,
        "HAS_BLOCKS": design.blocks,
        "ONLINE": design.online,
        "ADAM": design.adam,
        "SOFTMAX": design.softmax,
    }
