"""Z/n on a machine: in 16 bits, in floats, in wrapping integers, or in several words."""

from __future__ import annotations

from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np

from rna._base.arrays import Array
from rna.engine.array_rules import reduced
from rna.engine.circuit import UnrepresentableError
from rna.engine.compiled.arithmetic import RING_OPERATIONS, Arithmetic, fused, runtime
from rna.engine.compiled.vectors import Value, Vectors
from rna.engine.lowering import Lowered, narrowest

MAX_WORDS = 4
_UNSIGNED = {"floordiv": "udiv", "mod": "urem"}


def residue_arithmetic(numbers: Lowered, modulus: int) -> Arithmetic:
    """Return the fastest arithmetic that is exact for these weights."""
    if modulus.bit_count() == 1 and modulus <= 2**64:
        storage = narrowest(modulus - 1, ("uint16", "uint32", "uint64"))
        return Wrapping(storage, storage, modulus)
    if modulus % 2 and modulus < 2**16:
        return ShortResidues("uint16", "uint16", modulus)
    if modulus < 2**50:
        short = ("uint8", "uint16", "int32")
        storage = narrowest(modulus - 1, short) if modulus <= 2**31 else "float64"
        sums, products = (numbers.gain + 1) * modulus, modulus**2
        work = "float32" if max(sums, products) < 2**22 else "float64"
        cut = -(-max(sums.bit_length() - 51, 0) // 4) * 4
        terms = int(numbers.circuit.wiring.in_degrees.max()) * numbers.dimension
        if terms << cut < 2**50:
            return FloatResidues(storage, work, cut, products >= 2**51, modulus)
    words = -(-modulus.bit_length() // 64)
    if words > MAX_WORDS:
        raise UnrepresentableError(f"its modulus has over {64 * MAX_WORDS} bits")
    return LongResidues("uint64", f"bits{64 * words}", modulus)


@dataclass(frozen=True)
class ShortResidues(Arithmetic):
    """Montgomery's product a·b/2¹⁶ mod n, for odd n, never leaves 16 bits: vectors hold many.

    Weights are stored times 2¹⁶, so that everything else is an ordinary residue.
    """

    modulus: int = runtime()

    operations = RING_OPERATIONS | {"floordiv", "mod"}

    def __str__(self) -> str:
        return "residues in 16 bits"

    def setup(self) -> list[Any]:
        return [self.modulus, pow(self.modulus, -1, 2**16), 2**32 % self.modulus]

    def encode_weights(self, numbers: Array) -> Array:
        return self.encode_constants(reduced(numbers << 16, self.modulus))

    def position(self, v: Vectors, coordinates: list[Value]) -> Value:
        return _in_base(v, coordinates, self.setting(v, 0))

    def _difference(self, v: Vectors, a: Value, b: Value) -> Value:
        plain = v.ir.sub(a, b)
        return v.ir.select(self.compare(v, "<", a, b), v.ir.add(plain, self.setting(v, 0)), plain)

    def _minus_product(self, v: Vectors, a: Value, b: Value) -> Value:
        """Return −a·b/2¹⁶, by way of the multiple of n that has the same low half as a·b."""
        multiplier = v.ir.mul(v.ir.mul(a, self.setting(v, 1)), b)
        multiple = v.high_product(multiplier, self.setting(v, 0))
        return self._difference(v, multiple, v.high_product(a, b))

    def multiply_add(self, v: Vectors, total: Value, weight: Value, y: Value, sign: int) -> Value:
        return self._difference(v, total, self._minus_product(v, self.constant(v, weight), y))

    def apply(self, v: Vectors, op: str, *args: Value) -> Value:
        if op == "mul":
            scaled = self._minus_product(v, self.setting(v, 2), args[1])
            return self._minus_product(v, scaled, args[0])
        if op == "add":
            return self._difference(v, args[0], v.ir.sub(self.setting(v, 0), args[1]))
        if op == "sub":
            return self._difference(v, *args)
        return super().apply(v, _UNSIGNED.get(op, op), *args)


def _in_base(v: Vectors, digits: list[Value], base: Value) -> Value:
    return reduce(lambda high, low: v.ir.add(v.ir.mul(high, base), low), digits)


@dataclass(frozen=True)
class FloatResidues(Arithmetic):
    """Integers below 2⁵¹ (2²² in float32) are exact in floats, which vectorise well.

    A longer sum is kept in two floats: its multiples of 2^cut, and the rest. A fused
    multiply-add gives what rounding dropped, so nothing is lost.
    """

    cut: int
    long_products: bool
    modulus: int = runtime()

    operations = RING_OPERATIONS | {"floordiv", "mod"}

    def __str__(self) -> str:
        return f"residues, exact in {self.work}"

    def setup(self) -> list[Any]:
        return [self.modulus, 1 / self.modulus, 2**self.cut % self.modulus]

    @property
    def _anchor(self) -> float:
        """A float so large that its last bit is worth 2^cut."""
        return 1.5 * 2.0 ** (52 + self.cut)

    def empty_sum(self) -> tuple[float, ...]:
        return (self._anchor, 0) if self.cut else (0,)

    def decode(self, words: Array) -> Array:
        return words.astype(np.int64) if words.dtype.kind == "f" else words

    def position(self, v: Vectors, coordinates: list[Value]) -> Value:
        number = reduce(lambda high, low: fused(v, low, high, self.setting(v, 0), 1), coordinates)
        return v.cast(number, self.work, "int32")

    def _remainder(self, v: Vectors, x: Value) -> Value:
        """Return x minus the nearest multiple of n, or nearly the nearest."""
        # Adding and removing this rounds to an integer.
        rounder = v.like(x, 1.5 * 2 ** (52 if self.work == "float64" else 23))
        quotient = v.ir.fsub(v.call("fmuladd", x, self.setting(v, 1), rounder), rounder)
        exact = "fma" if self.cut or self.long_products else "fmuladd"
        return v.call(exact, v.ir.fneg(quotient), self.setting(v, 0), x)

    def _long_product(self, v: Vectors, a: Value, b: Value) -> Value:
        """Return a number below n in size that is congruent to a·b."""
        high = v.ir.fmul(a, b)
        return v.ir.fadd(self._remainder(v, high), v.call("fma", a, b, v.ir.fneg(high)))

    def _canonical(self, v: Vectors, x: Value) -> Value:
        negative = self.compare(v, "<", x, v.like(x, 0))
        return v.ir.select(negative, v.ir.fadd(x, self.setting(v, 0)), x)

    def multiply_add(self, v: Vectors, total: Value, weight: Value, y: Value, sign: int) -> Value:
        w = self.constant(v, weight)
        if not self.cut:
            return fused(v, total, w, y, sign)
        high, low = v.pieces(total, v.lanes)
        higher = v.call("fma", w, y, high)
        dropped = v.call("fma", w, y, v.ir.fsub(high, higher))
        return v.joined([higher, v.ir.fadd(low, dropped)])

    def net_input(self, v: Vectors, total: Value, bias: Value) -> Value:
        if self.cut:
            high, low = v.pieces(total, v.lanes)
            high = v.ir.fmul(v.ir.fsub(high, v.like(low, self._anchor)), v.like(low, 0.5**self.cut))
            high = self._long_product(v, self._remainder(v, high), self.setting(v, 2))
            total = v.ir.fadd(high, self._remainder(v, low))
        return self._canonical(v, self._remainder(v, v.ir.fadd(total, bias)))

    def apply(self, v: Vectors, op: str, *args: Value) -> Value:
        if op == "mul" and self.long_products:
            return self._canonical(v, self._long_product(v, *args))
        if op == "mul":
            return self._canonical(v, self._remainder(v, v.ir.fmul(*args)))
        if op == "add":
            return self._canonical(v, v.ir.fsub(v.ir.fadd(*args), self.setting(v, 0)))
        if op in ("sub", "neg"):
            return self._canonical(v, super().apply(v, op, *args))
        if op in ("floordiv", "mod"):
            quotient = v.call("floor", v.ir.fdiv(*args))
            return quotient if op == "floordiv" else fused(v, args[0], quotient, args[1], -1)
        return super().apply(v, op, *args)


@dataclass(frozen=True)
class Wrapping(Arithmetic):
    """Modulo a power of two, overflow is harmless."""

    modulus: int = runtime()

    operations = RING_OPERATIONS | {"floordiv", "mod"}

    def __str__(self) -> str:
        return f"residues, wrapping in {self.work}"

    def setup(self) -> list[Any]:
        return [self.modulus - 1]

    def position(self, v: Vectors, coordinates: list[Value]) -> Value:
        return _in_base(v, coordinates, v.ir.add(self.setting(v, 0), v.like(coordinates[0], 1)))

    def multiply_add(self, v: Vectors, total: Value, weight: Value, y: Value, sign: int) -> Value:
        return v.ir.add(total, v.ir.mul(self.constant(v, weight), y))

    def apply(self, v: Vectors, op: str, *args: Value) -> Value:
        result = super().apply(v, _UNSIGNED.get(op, op), *args)
        return v.ir.and_(result, self.setting(v, 0)) if op in ("add", "sub", "mul") else result


@dataclass(frozen=True)
class LongResidues(Arithmetic):
    """Sums are kept whole, in twice the words and one more, and reduced by Barrett's method."""

    modulus: int = runtime()

    def __str__(self) -> str:
        return f"residues in {64 * self.words}-bit integers"

    @property
    def words(self) -> int:
        return int(self.work[4:]) // 64

    @property
    def _bits(self) -> int:
        return 128 * self.words + 64

    @property
    def total(self) -> str:
        return f"bits{self._bits}"

    def encode(self, numbers: Array) -> Array:
        if self.words == 1:
            return super().encode(numbers)
        data = b"".join([n.to_bytes(8 * self.words, "little") for n in numbers.ravel().tolist()])
        return np.frombuffer(bytearray(data), np.uint64).reshape(*numbers.shape[:-1], -1)

    def decode(self, words: Array) -> Array:
        if self.words == 1:
            return words
        chunks = np.ascontiguousarray(words).view(f"V{8 * self.words}")
        numbers = (int.from_bytes(chunk, "little") for chunk in chunks.ravel().tolist())
        return np.fromiter(numbers, object, chunks.size).reshape(chunks.shape)

    def encode_constants(self, numbers: Array) -> Array:
        return self.encode(numbers)

    def setup(self) -> list[Any]:
        reciprocal, size = (1 << self._bits) // self.modulus, 64 * self.words
        return [self.modulus, *(reciprocal >> size * i & (1 << size) - 1 for i in range(3))]

    def from_words(self, v: Vectors, words: list[Value]) -> Value:
        wide = [v.cast(word, self.storage, self.work) for word in words]
        return reduce(v.ir.or_, (v.ir.shl(w, v.like(w, 64 * i)) for i, w in enumerate(wide)))

    def to_words(self, v: Vectors, value: Value) -> list[Value]:
        shifted = (v.ir.lshr(value, v.like(value, 64 * i)) for i in range(self.words))
        return [v.cast(word, self.work, self.storage) for word in shifted]

    def _wide(self, v: Vectors, value: Value) -> Value:
        return v.cast(value, self.work, self.total)

    def _below_modulus(self, v: Vectors, x: Value) -> Value:
        """Reduce a number below 2n."""
        kind = f"bits{64 * self.words + 64}"
        x, modulus = v.cast(x, self.total, kind), v.cast(self.setting(v, 0), self.work, kind)
        x = v.ir.select(self.compare(v, "<", x, modulus), x, v.ir.sub(x, modulus))
        return v.cast(x, kind, self.work)

    def _reduced(self, v: Vectors, x: Value) -> Value:
        reciprocal, double = v.broadcast(v.at(v.constants, self.words), self.total), 2 * self._bits
        product = v.ir.mul(*(v.cast(n, self.total, f"bits{double}") for n in (x, reciprocal)))
        quotient = v.cast(v.ir.lshr(product, v.like(product, self._bits)), "bits", self.total)
        multiple = v.ir.mul(quotient, self._wide(v, self.setting(v, 0)))
        return self._below_modulus(v, v.ir.sub(x, multiple))

    def multiply_add(self, v: Vectors, total: Value, weight: Value, y: Value, sign: int) -> Value:
        return v.ir.add(total, v.ir.mul(self._wide(v, self.constant(v, weight)), self._wide(v, y)))

    def net_input(self, v: Vectors, total: Value, bias: Value) -> Value:
        return self._reduced(v, v.ir.add(total, self._wide(v, bias)))

    def apply(self, v: Vectors, op: str, *args: Value) -> Value:
        if op not in ("add", "sub", "mul"):
            return super().apply(v, op, *args)
        a, b = (self._wide(v, arg) for arg in args)
        if op == "mul":
            return self._reduced(v, v.ir.mul(a, b))
        if op == "sub":
            b = v.ir.sub(self._wide(v, self.setting(v, 0)), b)
        return self._below_modulus(v, v.ir.add(a, b))
