"""The kernels' primitives for one design, as LLVM code that stays in vector registers."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

from rna.engine.compiled.activations import emit_activation
from rna.engine.compiled.machine import Design
from rna.engine.compiled.vectors import Value, Vectors, is_float, scalar_type
from rna.engine.kernels.primitives import Net


class Registers(types.Type):  # type: ignore[misc]
    """Numba's name for a few vectors of one type."""

    def __init__(self, dtype: str, lanes: int, count: int) -> None:
        self.item, self.lanes, self.count = dtype, lanes, count
        super().__init__(f"Registers({dtype}, {lanes}, {count})")

    def llvm(self) -> Any:
        return ir.ArrayType(ir.VectorType(scalar_type(self.item), self.lanes), self.count)


register_model(Registers)(lambda manager, kind: models.PrimitiveModel(manager, kind, kind.llvm()))


def primitive(emit: Callable[..., Any], result: Any, lanes: int) -> Any:
    """Make a function for kernels out of emit(vectors, *arguments).

    `emit` gets arrays as pointers, a Net as a Net of pointers, integers as 64 bits and registers as
    lists; it returns registers as lists too.
    """

    def define(_: Any, *kinds: Any) -> Any:
        def generate(context: Any, builder: Any, _: Any, packed: Sequence[Value]) -> Value:
            v, values = Vectors(builder, lanes), cgutils.unpack_tuple(builder, packed[0])

            def unwrap(kind: Any, value: Value) -> Any:
                if isinstance(kind, types.Array):
                    return context.make_array(kind)(context, builder, value).data
                if isinstance(kind, types.Integer):
                    return context.cast(builder, value, kind, types.int64)
                if isinstance(kind, Registers):
                    return [builder.extract_value(value, i) for i in range(kind.count)]
                if not isinstance(kind, types.BaseTuple):
                    return value
                net = Net(*(unwrap(k, builder.extract_value(value, i)) for i, k in enumerate(kind)))
                v.constants, v.tables = net.constants, net.tables
                return net

            def wrap(kind: Any, value: Any) -> Value:
                if kind is types.void:
                    return context.get_dummy_value()
                if isinstance(kind, types.BaseTuple):
                    return context.make_tuple(builder, kind, list(map(wrap, kind, value)))
                if isinstance(kind, Registers):
                    packed = ir.Constant(kind.llvm(), ir.Undefined)
                    for index, vector in enumerate(value):
                        packed = builder.insert_value(packed, vector, index)
                    return packed
                return value

            return wrap(result, emit(v, *map(unwrap, kinds, values)))

        return result(types.StarArgTuple.from_types(kinds)), generate

    return intrinsic(define)


def empty_sums(design: Design, lanes: int) -> list[Value]:
    """Return the sum of no terms, for each coordinate."""
    empty = [part for part in design.arithmetic.empty_sum() for _ in range(lanes)]
    kind = ir.VectorType(scalar_type(design.arithmetic.total), len(empty))
    return [ir.Constant(kind, empty)] * design.dimension


class _Emitter:
    """Each method is the primitive of that name in rna.engine.kernels.primitives."""

    def __init__(self, design: Design, lanes: int) -> None:
        self.design, self.arithmetic, self.lanes = design, design.arithmetic, lanes

    def _rows(self, v: Vectors, tile: Value, node: Value) -> list[Value]:
        first = v.at(tile, node, self.design.rows * self.lanes)
        return [v.at(first, row * self.lanes) for row in range(self.design.rows)]

    def _numbers(self, v: Vectors, array: Value, index: Value, count: int) -> list[Value]:
        """Return pointers to the `count` numbers that belong to an index."""
        words = self.arithmetic.words
        first = v.at(array, index, count * words)
        return [v.at(first, place * words) for place in range(count)]

    def source_of(self, v: Vectors, net: Net, arc: Value) -> Value:
        return v.index(v.at(net.sources, arc))

    def members_of(self, v: Vectors, net: Net, node: Value) -> Value:
        return node

    def load(self, v: Vectors, tile: Value, node: Value) -> list[Value]:
        return [v.read(row, v.type(self.arithmetic.storage)) for row in self._rows(v, tile, node)]

    def store(self, v: Vectors, tile: Value, node: Value, value: list[Value]) -> None:
        for row, vector in zip(self._rows(v, tile, node), value, strict=True):
            v.write(row, vector)

    def empty_sum(self, v: Vectors) -> list[Value]:
        return empty_sums(self.design, self.lanes)

    def multiply_add(
        self, v: Vectors, net: Net, total: list[Value], arc: Value, value: list[Value]
    ) -> list[Value]:
        arithmetic, terms, words = self.arithmetic, self.design.terms, self.arithmetic.words
        weights = self._numbers(v, net.weights, arc, self.design.slots)
        y = [arithmetic.from_words(v, value[i : i + words]) for i in range(0, len(value), words)]
        for row, column, slot, sign in terms:
            total[row] = arithmetic.multiply_add(v, total[row], weights[slot], y[column], sign)
        return total

    def activate(self, v: Vectors, net: Net, total: list[Value], node: Value) -> Any:
        biases = self._numbers(v, net.bias, node, len(total))
        a = [
            self.arithmetic.net_input(v, part, self.arithmetic.constant(v, bias))
            for part, bias in zip(total, biases, strict=True)
        ]
        return emit_activation(v, self.design, net.rules, v.index(v.at(net.rule_of, node)), a)

    def empty_code(self, v: Vectors) -> list[Value]:
        return [ir.Constant(v.type("uint32"), [0] * self.lanes)]

    def _letter(self, v: Vectors, letters: Value, letter: Value) -> list[Value]:
        first = v.at(letters, letter, self.design.rows)
        return [
            v.broadcast(v.at(first, r), self.arithmetic.storage) for r in range(self.design.rows)
        ]

    def add_if_equal(
        self,
        v: Vectors,
        code: list[Value],
        value: list[Value],
        letters: Value,
        letter: Value,
        amount: Value,
    ) -> list[Value]:
        equal = v.ir.fcmp_ordered if is_float(value[0]) else v.ir.icmp_unsigned
        pairs = zip(value, self._letter(v, letters, letter), strict=True)
        same = reduce(v.ir.and_, (equal("==", *pair) for pair in pairs))
        more = v.ir.add(code[0], v.splat(v.ir.trunc(amount, ir.IntType(32))))
        return [v.ir.select(same, more, code[0])]

    def add_distance(
        self,
        v: Vectors,
        code: list[Value],
        value: list[Value],
        letters: Value,
        letter: Value,
        amount: Value,
    ) -> list[Value]:
        ends = value[0], self._letter(v, letters, letter)[0]
        distance = v.ir.sub(*(v.cast(end, self.arithmetic.storage, "int32") for end in ends))
        return [v.ir.add(code[0], v.ir.mul(distance, v.splat(v.ir.trunc(amount, ir.IntType(32)))))]

    def store_code(self, v: Vectors, codes: Value, at: Value, code: list[Value]) -> None:
        v.write(v.at(codes, at), code[0])


class _BundleEmitter(_Emitter):
    """The lanes are a bundle's nodes, each of which has its own place in the one state."""

    def _numbers(self, v: Vectors, array: Value, index: Value, count: int) -> list[Value]:
        vectors = v.ir.bitcast(array, ir.VectorType(array.type.pointee, self.lanes).as_pointer())
        return super()._numbers(v, vectors, index, count)

    def _nodes(self, v: Vectors, tile: Value, listed: Value) -> list[Value]:
        nodes = (v.index(v.at(listed, lane)) for lane in range(self.lanes))
        return [v.at(tile, node, self.design.rows) for node in nodes]

    def source_of(self, v: Vectors, net: Net, arc: Value) -> Value:
        return v.at(net.sources, arc, self.lanes)

    def members_of(self, v: Vectors, net: Net, node: Value) -> Value:
        return v.at(net.members, node, self.lanes)

    def load(self, v: Vectors, tile: Value, node: Value) -> list[Value]:
        firsts = self._nodes(v, tile, node)
        return [v.gather([v.at(at, row) for at in firsts]) for row in range(self.design.rows)]

    def store(self, v: Vectors, tile: Value, node: Value, value: list[Value]) -> None:
        for lane, first in enumerate(self._nodes(v, tile, node)):
            for row, vector in enumerate(value):
                v.ir.store(v.ir.extract_element(vector, ir.IntType(32)(lane)), v.at(first, row))


def primitives(design: Design, lanes: int, bundled: bool = False) -> dict[str, Any]:
    """Return what replaces each name of rna.engine.kernels.primitives."""
    emitter = (_BundleEmitter if bundled else _Emitter)(design, lanes)
    arithmetic, node = design.arithmetic, types.CPointer(types.uint32) if bundled else types.uint64
    value = Registers(arithmetic.storage, lanes, design.rows)
    total = Registers(arithmetic.total, lanes * len(arithmetic.empty_sum()), design.dimension)
    results = {
        "load": value,
        "activate": types.Tuple([value, types.boolean]),
        **dict.fromkeys(("source_of", "members_of"), node),
        **dict.fromkeys(("empty_sum", "multiply_add"), total),
        **dict.fromkeys(("store", "store_code"), types.void),
        **dict.fromkeys(
            ("empty_code", "add_if_equal", "add_distance"), Registers("uint32", lanes, 1)
        ),
    }
    functions = {n: primitive(getattr(emitter, n), kind, lanes) for n, kind in results.items()}
    return functions | {"LANES": 1 if bundled else lanes, "ROWS": design.rows}
