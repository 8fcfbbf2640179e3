"""LLVM's portable vectors, in the terms that the arithmetics need."""

from collections.abc import Sequence
from functools import cache, lru_cache
from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.core.registry import cpu_target

Value: TypeAlias = Any

# By CPU feature: the instruction, its width in bytes, and how many table entries it reaches.
_SHUFFLES = (
    ("ssse3", "llvm.x86.ssse3.pshuf.b.128", 16, 16),
    ("avx2", "llvm.x86.avx2.pshuf.b", 32, 16),
    ("avx512bw", "llvm.x86.avx512.pshuf.b.512", 64, 16),
    ("avx512vbmi", "llvm.x86.avx512.permvar.qi.512", 64, 64),
)
# By CPU feature: the instruction, and its lanes. LLVM finds these too seldom by itself.
_HIGH_PRODUCTS = (
    ("sse2", "llvm.x86.sse2.pmulhu.w", 8),
    ("avx2", "llvm.x86.avx2.pmulhu.w", 16),
    ("avx512bw", "llvm.x86.avx512.pmulhu.w.512", 32),
)
TABLE_PADDING = 256


@cache
def _has(feature: str) -> bool:
    """Whether the CPU that Numba compiles for has a feature."""
    return f"+{feature}" in cpu_target.target_context.codegen().magic_tuple()[2].split(",")


def _available(instructions: Sequence[tuple[Any, ...]]) -> list[tuple[Any, ...]]:
    return [details[1:] for details in instructions if _has(details[0])]


def byte_shuffles() -> list[tuple[Any, ...]]:
    return _available(_SHUFFLES)


def vector_bytes() -> int:
    """Return how much one register holds; two of 16 bytes count as one."""
    return 64 if _has("avx512f") else 32


def scalar_type(dtype: str) -> Any:
    """Return the LLVM type of a NumPy type, or of "bitsN", an unsigned integer of N bits."""
    if dtype.startswith("bits"):
        return ir.IntType(int(dtype[4:]))
    floats = {"float32": ir.FloatType(), "float64": ir.DoubleType()}
    return floats.get(dtype) or ir.IntType(8 * np.dtype(dtype).itemsize)


def is_float(value: Value) -> bool:
    return not isinstance(value.type.element, ir.IntType)


# llvmlite takes long over a vector of constants, and a long formula repeats a few very often.
@lru_cache(maxsize=1024)
def _filled(kind: Any, number: float, _telling_zeros_apart: str) -> Value:
    return ir.Constant(kind, [number] * kind.count)


@lru_cache(maxsize=1024)
def _mask(places: tuple[int, ...]) -> Value:
    return ir.Constant(ir.VectorType(ir.IntType(32), len(places)), places)


class Vectors:
    """Emits code on vectors of `lanes` numbers. `constants` and `tables` point into the net."""

    constants: Value
    tables: Value

    def __init__(self, builder: Any, lanes: int) -> None:
        self.ir, self.lanes = builder, lanes
        self.settings: dict[tuple[Any, int], Value] = {}

    def type(self, dtype: str) -> Any:
        return ir.VectorType(scalar_type(dtype), self.lanes)

    def like(self, value: Value, number: float) -> Value:
        """Return a constant of the same type as `value`."""
        return _filled(value.type, number, repr(number))

    def at(self, pointer: Value, offset: Value | int, times: int = 1) -> Value:
        """Return the pointer moved on by offset × times items."""
        index = ir.IntType(64)(offset) if isinstance(offset, int) else offset
        return self.ir.gep(
            pointer, [index if times == 1 else self.ir.mul(index, index.type(times))]
        )

    def index(self, pointer: Value) -> Value:
        """Return the unsigned integer at a pointer, in 64 bits."""
        return self.ir.zext(self.ir.load(pointer), ir.IntType(64))

    def offsets(self, rows: int, step: Value, count: Value) -> list[Value]:
        """Return 0, step, 2·step, ... for so many rows; those past `count` repeat the last."""
        last = self.ir.sub(count, count.type(1))
        inside = (self.ir.icmp_signed("<", count.type(row), count) for row in range(rows))
        clamped = (self.ir.select(ok, count.type(row), last) for row, ok in enumerate(inside))
        return [self.ir.mul(row, step) for row in clamped]

    def read(self, pointer: Value, kind: Any) -> Value:
        return self.ir.load(self.ir.bitcast(pointer, kind.as_pointer()), align=1)

    def write(self, pointer: Value, value: Value) -> None:
        self.ir.store(value, self.ir.bitcast(pointer, value.type.as_pointer()), align=1)

    def pick(self, first: Value, second: Value, places: Sequence[int]) -> Value:
        if (places := tuple(places)) == tuple(range(first.type.count)):
            return first
        return self.ir.shuffle_vector(first, second, _mask(places))

    def splat(self, scalar: Value) -> Value:
        undefined = ir.Constant(ir.VectorType(scalar.type, 1), ir.Undefined)
        single = self.ir.insert_element(undefined, scalar, ir.IntType(32)(0))
        return self.pick(single, single, [0] * self.lanes)

    def broadcast(self, pointer: Value, dtype: str) -> Value:
        """Return the number at a pointer in every lane, unless it points to one for each."""
        if isinstance(pointer.type.pointee, ir.VectorType):
            return self.read(pointer, self.type(dtype))
        return self.splat(self.read(pointer, scalar_type(dtype)))

    def gather(self, pointers: list[Value]) -> Value:
        """Return a vector of the numbers pointed to. Many CPUs' own gathers are slower."""
        vector = ir.Constant(ir.VectorType(pointers[0].type.pointee, len(pointers)), ir.Undefined)
        for lane, pointer in enumerate(pointers):
            vector = self.ir.insert_element(vector, self.ir.load(pointer), ir.IntType(32)(lane))
        return vector

    def cast(self, value: Value, source: str, target: str) -> Value:
        """Convert numbers that both types hold."""
        kind, signed = self.type(target), source.startswith("int")
        if value.type == kind:
            return value
        if is_float(value):
            whole = "int64" if target.endswith("64") else "int32"
            return self.cast(self.ir.fptosi(value, self.type(whole)), whole, target)
        if target.startswith("float"):
            return self.ir.sitofp(self.cast(value, source, "int32"), kind)
        if kind.element.width < value.type.element.width:
            return self.ir.trunc(value, kind)
        return self.ir.sext(value, kind) if signed else self.ir.zext(value, kind)

    def call(self, name: str, *args: Value) -> Value:
        """Call one of LLVM's element-wise functions."""
        kind = args[0].type
        return self._call(f"llvm.{name}.v{kind.count}{kind.element.intrinsic_name}", *args)

    def prefetch(self, pointer: Value) -> None:
        """Start to fetch a cache line for writing. Any address will do."""
        write, keep, data = (ir.IntType(32)(flag) for flag in (1, 3, 1))
        address = self.ir.bitcast(pointer, cgutils.voidptr_t)
        self._call("llvm.prefetch.p0", address, write, keep, data, result=ir.VoidType())

    def _call(self, name: str, *args: Value, result: Any = None) -> Value:
        signature = ir.FunctionType(result or args[0].type, [arg.type for arg in args])
        return self.ir.call(cgutils.get_or_insert_function(self.ir.module, signature, name), args)

    def high_product(self, a: Value, b: Value) -> Value:
        """Return ⌊a·b / 2¹⁶⌋ for unsigned lanes of 16 bits."""
        for name, width in reversed(_available(_HIGH_PRODUCTS)):
            if width <= self.lanes:
                pairs = zip(self.pieces(a, width), self.pieces(b, width), strict=True)
                return self.joined([self._call(name, *pair) for pair in pairs])
        product = self.ir.mul(*(self.cast(x, "uint16", "uint32") for x in (a, b)))
        return self.cast(self.ir.lshr(product, self.like(product, 16)), "uint32", "uint16")

    def pieces(self, value: Value, width: int) -> list[Value]:
        starts = range(0, value.type.count, width)
        return [self.pick(value, value, range(start, start + width)) for start in starts]

    def nibbles(self, value: Value) -> list[Value]:
        """Return the low four bits of each byte, and the high four."""
        return [self.ir.and_(value, self.like(value, 15)), self.ir.lshr(value, self.like(value, 4))]

    def everywhere(self, mask: Value) -> Value:
        bits = self.ir.bitcast(mask, ir.IntType(self.lanes))
        return self.ir.icmp_signed("==", bits, bits.type(-1))

    def reach(self) -> int:
        """Return how many bytes of a table one look-up takes in at once."""
        return max((reach for _, _, reach in self._shuffles()), default=TABLE_PADDING)

    def _shuffles(self) -> list[tuple[Any, ...]]:
        return [shuffle for shuffle in byte_shuffles() if shuffle[1] <= self.lanes]

    def lookup(self, table: Value, index: Value, size: int) -> Value:
        """Return table[index] in each lane, given indices below `size`."""
        shuffles = self._shuffles() if table.type.pointee == ir.IntType(8) else []
        if size <= TABLE_PADDING and shuffles:
            # Take the widest, and of those the shorter reach if it will do.
            best = max(shuffles, key=lambda shuffle: (shuffle[1], shuffle[2] * (size > 16 or -1)))
            return self._shuffled(table, self.cast(index, "uint", "uint8"), size, *best)
        index = self.cast(index, "uint", "uint32")
        found = ir.VectorType(table.type.pointee, self.lanes)
        slots = [cgutils.alloca_once(self.ir, kind) for kind in (index.type, found)]
        places, results = (self.ir.bitcast(s, s.type.pointee.element.as_pointer()) for s in slots)
        self.ir.store(index, slots[0])
        with cgutils.for_range(self.ir, ir.IntType(64)(self.lanes)) as loop:
            place = self.index(self.at(places, loop.index))
            self.ir.store(self.ir.load(self.at(table, place)), self.at(results, loop.index))
        return self.ir.load(slots[1])

    def _shuffled(
        self, table: Value, index: Value, size: int, name: str, width: int, reach: int
    ) -> Value:
        # The instruction reads the low bits of an index; each higher bit chooses between halves.
        low = self.ir.and_(index, self.like(index, reach - 1)) if size > 128 else index
        pieces, found = self.pieces(low, width), []
        for start in range(0, max(size, reach), reach):
            entries = self.read(self.at(table, start), ir.VectorType(ir.IntType(8), reach))
            entries = self.pick(entries, entries, list(range(reach)) * (width // reach))
            found.append(self.joined([self._call(name, entries, piece) for piece in pieces]))
        bit = reach
        while len(found) > 1:
            masked = self.ir.and_(index, self.like(index, bit))
            upper = self.ir.icmp_unsigned("!=", masked, self.like(index, 0))
            pairs = [found[i : i + 2] for i in range(0, len(found), 2)]
            found, bit = [self.ir.select(upper, pair[-1], pair[0]) for pair in pairs], 2 * bit
        return found[0]

    def joined(self, pieces: list[Value]) -> Value:
        """Return one vector of the pieces, and of copies of the first up to a power of two."""
        pieces = pieces + pieces[:1] * ((1 << (len(pieces) - 1).bit_length()) - len(pieces))
        while len(pieces) > 1:
            places = range(2 * pieces[0].type.count)
            pairs = zip(pieces[::2], pieces[1::2], strict=True)
            pieces = [self.pick(low, high, places) for low, high in pairs]
        return pieces[0]
