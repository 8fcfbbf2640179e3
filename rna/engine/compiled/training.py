"""The primitives of the compiled sweep, as LLVM code that stays in vector registers."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic

from rna.engine.compiled.activations import emit_activation
from rna.engine.compiled.arithmetic import Floats
from rna.engine.compiled.machine import Design
from rna.engine.compiled.primitives import Registers, primitive
from rna.engine.compiled.program import Shape
from rna.engine.compiled.vectors import Value, Vectors
from rna.engine.kernels.descent import SCALE
from rna.formula.tree import Listing

VECTOR_BYTES = 64


@dataclass(frozen=True)
class TrainingDesign:
    """Everything that the compiled sweep's code depends on."""

    dtype: str
    dimension: int
    lanes: int
    online: bool
    adam: bool
    softmax: bool
    activations: tuple[Shape, ...]
    slopes: tuple[Shape, ...]
    update: Listing
    # By the name of its primitive: how many arguments a formula takes, and its lines.
    on_values: tuple[tuple[str, int, Listing], ...]
    on_rows: tuple[tuple[str, int, Listing], ...]

    @property
    def vector(self) -> int:
        return VECTOR_BYTES // np.dtype(self.dtype).itemsize

    @property
    def span(self) -> int:
        return self.vector if self.lanes == self.dimension == 1 else 1


@dataclass(frozen=True)
class _Contracting(Floats):
    """Floats whose products and sums may fuse."""

    def apply(self, v: Vectors, op: str, *args: Value) -> Value:
        if op in ("add", "sub", "mul"):
            return getattr(v.ir, f"f{op}")(*args, flags=("contract",))
        return super().apply(v, op, *args)


@intrinsic  # type: ignore[untyped-decorator]
def _addresses(_: Any, kind: Any) -> Any:
    """Strip arrays to their addresses, which are quicker to compile and to pass."""

    def bare(item: Any) -> Any:
        return types.CPointer(item.dtype) if isinstance(item, types.Array) else item

    whole = isinstance(kind, types.NamedTuple)
    result = types.NamedTuple(list(map(bare, kind)), kind.instance_class) if whole else bare(kind)

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Value:
        def strip(item: Any, value: Value) -> Value:
            is_array = isinstance(item, types.Array)
            return context.make_array(item)(context, builder, value).data if is_array else value

        if not whole:
            return strip(kind, values[0])
        fields = [strip(item, builder.extract_value(values[0], i)) for i, item in enumerate(kind)]
        return context.make_tuple(builder, result, fields)

    return result(kind), generate


class _Layout:
    """Makes primitives on `rows` vectors of `lanes` numbers. Indices lie `pitch` numbers apart."""

    def __init__(self, design: TrainingDesign, lanes: int, rows: int, pitch: int) -> None:
        self.design, self.lanes, self.rows, self.pitch = design, lanes, rows, pitch
        self.floats = _Contracting(design.dtype, design.dtype)
        self.kind = Registers(design.dtype, lanes, rows)

    def made(self, emit: Callable[..., Any], returns: bool = True) -> Any:
        return primitive(emit, self.kind if returns else types.void, self.lanes)

    def places(self, v: Vectors, array: Value, index: Value) -> list[Value]:
        first = v.at(array, v.ir.mul(index, index.type(self.pitch)))
        return [v.at(first, row * self.lanes) for row in range(self.rows)]

    def load(self, v: Vectors, array: Value, index: Value) -> list[Value]:
        return [v.read(place, v.type(self.design.dtype)) for place in self.places(v, array, index)]

    def store(self, v: Vectors, array: Value, index: Value, value: list[Value]) -> None:
        for place, vector in zip(self.places(v, array, index), value, strict=True):
            v.write(place, vector)

    def zeros(self, v: Vectors) -> list[Value]:
        return [v.type(self.design.dtype)([0.0] * self.lanes)] * self.rows

    def access(self, load: str, store: str, zeros: str) -> dict[str, Any]:
        made = self.made
        return {load: made(self.load), store: made(self.store, False), zeros: made(self.zeros)}

    def evaluated(self, v: Vectors, formulas: Listing, x: list[Value]) -> list[Value]:
        values: list[Value] = []
        for op, args, value in formulas[0]:
            if args:
                values.append(self.floats.apply(v, op, *(values[arg] for arg in args)))
            else:
                values.append(x[int(value[1:])] if op == "symbol" else v.like(x[0], value))
        return [values[root] for root in formulas[1]]

    def formula(self, count: int, formulas: Listing) -> Any:
        """Return the primitive that evaluates formulas in the rows of `count` arguments."""

        def emit(v: Vectors, *arguments: list[Value]) -> list[Value]:
            return self.evaluated(v, formulas, [row for rows in arguments for row in rows])

        named = (
            inspect.Parameter(f"x{i}", inspect.Parameter.POSITIONAL_ONLY) for i in range(count + 1)
        )
        emit.__signature__ = inspect.Signature(list(named))  # type: ignore[attr-defined]
        return self.made(emit)

    def _switched(
        self, v: Vectors, shapes: Any, rules: Value, rule: Value, constants: Value, x: list[Value]
    ) -> list[Value]:
        v.constants, design = constants, Design(self.floats, self.rows, (), shapes)
        return emit_activation(v, design, v.at(rules, v.ir.mul(rule, rule.type(4))), x)[0]

    def apply_rule(self, v: Vectors, rules: Value, rule: Value, constants: Value, a: Any) -> Any:
        return self._switched(v, self.design.activations, rules, rule, constants, a)

    def apply_slope(
        self, v: Vectors, rules: Value, rule: Value, constants: Value, a: Any, y: Any, g: Any
    ) -> Any:
        return self._switched(v, self.design.slopes, rules, rule, constants, a + y + g)

    def spread(self, v: Vectors, array: Value, slot: Value) -> list[Value]:
        first = v.at(array, v.ir.mul(slot, slot.type(self.rows)))
        return [v.broadcast(v.at(first, row), self.design.dtype) for row in range(self.rows)]

    def stretch(self, v: Vectors, value: list[Value]) -> list[Value]:
        return [v.pick(row, row, [0] * self.lanes) for row in value]

    def add_lanes(self, v: Vectors, array: Value, slot: Value, value: list[Value]) -> None:
        first = v.at(array, v.ir.mul(slot, slot.type(self.rows)))
        for row, total in enumerate(_summed(v, vector) for vector in value):
            v.write(v.at(first, row), v.ir.fadd(v.read(v.at(first, row), total.type), total))

    def add_span(self, v: Vectors, value: list[Value], span: list[Value]) -> list[Value]:
        if value[0].type.count > 1:  # With cases in the lanes there are no spans to sum.
            return value
        return [v.ir.fadd(row, _summed(v, more)) for row, more in zip(value, span, strict=True)]

    def move(self, v: Vectors, state: Value, stride: Value, at: Value, g: Any, rates: Any) -> None:
        width, update = g[0].type.count, self.design.update
        settings = [v.pick(rate, rate, [0] * width) for rate in rates]
        for row, derivative in enumerate(g):
            first = v.at(v.at(state, at), row * width)
            places = [v.at(first, v.ir.mul(stride, stride.type(i))) for i in range(len(update[1]))]
            before = [v.read(place, derivative.type) for place in places]
            after = self.evaluated(v, update, [*before, derivative, *settings])
            for place, new in zip(places, after, strict=True):
                v.write(place, new)

    def load_all(self, v: Vectors, array: Value) -> list[Value]:
        return [v.broadcast(v.at(array, row), self.design.dtype) for row in range(self.rows)]


def _summed(v: Vectors, vector: Value) -> Value:
    while half := vector.type.count // 2:
        halves = (v.pick(vector, vector, range(first, first + half)) for first in (0, half))
        vector = v.ir.fadd(*halves)
    return vector


def training_primitives(design: TrainingDesign) -> dict[str, Any]:
    """Return what replaces each name of rna.engine.kernels.training_primitives."""
    d, lanes = design.dimension, design.lanes
    value = _Layout(design, lanes, d, lanes * d)
    span = _Layout(design, lanes * design.span, d, lanes * d)
    row, vector = _Layout(design, lanes, 1, lanes), _Layout(design, design.vector, 1, 1)
    settings = _Layout(design, 1, SCALE + 1, 1)
    return {
        **value.access("load", "store", "no_value"),
        **span.access("load_span", "store_span", "no_span"),
        **row.access("load_row", "store_row", "no_row"),
        **vector.access("load_vector", "store_vector", "no_vector"),
        **{name: value.formula(*formula) for name, *formula in design.on_values},  # type: ignore[arg-type]
        **{name: row.formula(*formula) for name, *formula in design.on_rows},  # type: ignore[arg-type]
        **{
            name: span.made(getattr(span, name))
            for name in ("apply_rule", "apply_slope", "stretch")
        },
        "add_span_product": span.formula(*design.on_values[0][1:]),
        "spread": value.made(value.spread),
        "add_span": value.made(value.add_span),
        "add_lanes": value.made(value.add_lanes, False),
        "move": value.made(value.move, False),
        "load_settings": settings.made(settings.load_all),
        "addresses": _addresses,
        "LANES": lanes,
        "DIMENSION": d,
        "SPAN": design.span,
        "VECTOR": design.vector,
        "HAS_SPANS": design.span > 1,
        "ONLINE": design.online,
        "ADAM": design.adam,
        "SOFTMAX": design.softmax,
    }
