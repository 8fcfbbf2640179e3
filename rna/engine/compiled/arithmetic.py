"""How a machine adds and multiplies: the contract, and floats, (max, +) and integers."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from rna._base.arrays import Array
from rna.engine.compiled import elementary
from rna.engine.compiled.vectors import Value, Vectors
from rna.engine.threads import converted
from rna.formula.tree import ANALYTIC, CONDITIONS

SIGNS = {"lt": "<", "le": "<=", "eq": "==", "ne": "!="}
RING_OPERATIONS = CONDITIONS | {"where", "add", "sub", "neg", "mul"}


def runtime() -> Any:
    """Mark a field that reaches kernels as data, so that changing it compiles nothing."""
    return field(compare=False, repr=False)


@dataclass(frozen=True)
class Arithmetic:
    """Numbers rest in `storage` and are worked on in `work`. Equal arithmetics share kernels."""

    storage: str
    work: str

    operations = RING_OPERATIONS

    def __str__(self) -> str:
        return self.work

    @property
    def words(self) -> int:
        """How many items of an array make one number."""
        return 1

    @property
    def total(self) -> str:
        """The type of a running sum."""
        return self.work

    @property
    def can_bundle(self) -> bool:
        """Whether each lane can have a weight of its own."""
        return not self.total.startswith("bits")

    @property
    def zero_weight(self) -> float:
        return 0

    def encode(self, numbers: Array) -> Array:
        """Return states in storage, with the words of each number along the last axis."""
        return np.ascontiguousarray(converted(numbers, self.storage))

    def decode(self, words: Array) -> Array:
        return words

    def encode_constants(self, numbers: Array) -> Array:
        """Return biases or a formula's constants as kernels read them."""
        return np.ascontiguousarray(numbers, self.work)

    def encode_weights(self, numbers: Array) -> Array:
        return self.encode_constants(numbers)

    def setup(self) -> list[Any]:
        """Return the numbers that `setting` reads."""
        return []

    def own_tables(self) -> Array:
        return np.empty(0, self.storage)

    # The remaining methods emit code.

    def setting(self, v: Vectors, index: int) -> Value:
        # A long formula asks for these at every line; once in each basic block is enough.
        if (key := (v.ir.block, index)) not in v.settings:
            v.settings[key] = self.constant(v, v.at(v.constants, index * self.words))
        return v.settings[key]

    def constant(self, v: Vectors, pointer: Value) -> Value:
        return v.broadcast(pointer, self.work)

    def from_words(self, v: Vectors, words: list[Value]) -> Value:
        return v.cast(words[0], self.storage, self.work)

    def to_words(self, v: Vectors, value: Value) -> list[Value]:
        return [v.cast(value, self.work, self.storage)]

    def empty_sum(self) -> tuple[float, ...]:
        """Return where a sum starts. One in several parts has a vector's lanes for each."""
        return (0,)

    def multiply_add(self, v: Vectors, total: Value, weight: Value, y: Value, sign: int) -> Value:
        """Return total ± w·y, where `weight` points to w."""
        product = self.apply(v, "mul", self.constant(v, weight), y)
        return self.apply(v, "add" if sign > 0 else "sub", total, product)

    def net_input(self, v: Vectors, total: Value, bias: Value) -> Value:
        return self.apply(v, "add", total, bias)

    def valid(self, v: Vectors, output: Value) -> Value | None:
        """Return the lanes in which a formula's output may be stored; None for all."""
        return None

    def position(self, v: Vectors, coordinates: list[Value]) -> Value:
        """Return the integer by which a table knows an input."""
        return coordinates[0]

    def compare(self, v: Vectors, sign: str, a: Value, b: Value) -> Value:
        if self.work.startswith("float"):
            return (v.ir.fcmp_unordered if sign == "!=" else v.ir.fcmp_ordered)(sign, a, b)
        return (v.ir.icmp_signed if self.work.startswith("int") else v.ir.icmp_unsigned)(sign, a, b)

    def apply(self, v: Vectors, op: str, *args: Value) -> Value:
        """Emit one operation of a lowered formula."""
        if op in SIGNS:
            return self.compare(v, SIGNS[op], *args)
        if op in ("min", "max"):
            a, b = args
            second = self.compare(v, ">" if op == "min" else "<", a, b)
            return v.ir.select(v.ir.or_(second, self.compare(v, "!=", b, b)), b, a)
        if op in ("add", "sub", "mul", "neg", "div") and self.work.startswith("float"):
            op = f"f{op}"
        elif op == "neg":
            return self.apply(v, "sub", v.like(args[0], 0), *args)
        op = {"and": "and_", "or": "or_", "not": "not_", "where": "select"}.get(op, op)
        return getattr(v.ir, op)(*args)


def fused(v: Vectors, total: Value, w: Value, y: Value, sign: int) -> Value:
    return v.call("fmuladd", w if sign > 0 else v.ir.fneg(w), y, total)


@dataclass(frozen=True)
class Floats(Arithmetic):
    operations = (
        RING_OPERATIONS
        | ANALYTIC
        | {"div", "pow", "abs", "min", "max", "floor", "mod", "floordiv", "atan2"}
    )

    def multiply_add(self, v: Vectors, total: Value, weight: Value, y: Value, sign: int) -> Value:
        return fused(v, total, self.constant(v, weight), y, sign)

    def valid(self, v: Vectors, output: Value) -> Value:
        return self.compare(v, "<", v.call("fabs", output), v.like(output, math.inf))

    def apply(self, v: Vectors, op: str, *args: Value) -> Value:
        if op in ("exp", "tanh", "sigmoid"):
            return getattr(elementary, op)(v, *args)
        if op in ANALYTIC | {"pow", "floor", "atan2", "abs"}:
            return v.call("fabs" if op == "abs" else op, *args)
        if op == "floordiv":
            multiple = v.ir.fsub(args[0], self.apply(v, "mod", *args))
            return v.call("rint", v.ir.fdiv(multiple, args[1]))
        if op == "mod":
            rest = v.ir.frem(*args)
            along = v.ir.fmul(rest, v.call("copysign", v.like(rest, 1), args[1]))
            opposed = self.compare(v, "<", along, v.like(rest, 0))
            return v.ir.select(opposed, v.ir.fadd(rest, args[1]), rest)
        return super().apply(v, op, *args)


@dataclass(frozen=True)
class Tropical(Arithmetic):
    """The sum is `best`, "max" or "min", and the product is +."""

    best: str

    operations = CONDITIONS | {"where", "add", "mul", "min", "max"}

    def __str__(self) -> str:
        return f"({self.best}, +) in {self.work}"

    @property
    def zero_weight(self) -> float:
        return -math.inf if self.best == "max" else math.inf

    def empty_sum(self) -> tuple[float, ...]:
        return (self.zero_weight,)

    def valid(self, v: Vectors, output: Value) -> Value:
        sign = "<" if self.best == "max" else ">"
        return self.compare(v, sign, output, v.like(output, -self.zero_weight))

    def apply(self, v: Vectors, op: str, *args: Value) -> Value:
        if op == "add":
            return v.ir.select(self.compare(v, ">" if self.best == "max" else "<", *args), *args)
        return super().apply(v, "add" if op == "mul" else op, *args)


@dataclass(frozen=True)
class Integers(Arithmetic):
    """Nothing overflows while outputs stay within ±limit, which is checked unless `closed`."""

    closed: bool
    limit: int = runtime()

    operations = RING_OPERATIONS | {"abs", "min", "max", "floor", "floordiv", "mod"}

    def setup(self) -> list[Any]:
        return [self.limit]

    def valid(self, v: Vectors, output: Value) -> Value | None:
        if self.closed:
            return None
        return self.compare(v, "<=", self.apply(v, "abs", output), self.setting(v, 0))

    def apply(self, v: Vectors, op: str, *args: Value) -> Value:
        a, zero = args[0], v.like(args[-1], 0)
        if op == "floor":
            return a
        if op == "abs":
            return v.ir.select(self.compare(v, "<", a, zero), v.ir.sub(zero, a), a)
        if op in ("floordiv", "mod"):
            # For a < 0, ⌊a/b⌋ = ~⌊~a/b⌋, so an unsigned division serves both signs.
            flip = v.ir.ashr(a, v.like(a, a.type.element.width - 1))
            quotient = v.ir.xor(v.ir.udiv(v.ir.xor(a, flip), args[1]), flip)
            return quotient if op == "floordiv" else v.ir.sub(a, v.ir.mul(quotient, args[1]))
        return super().apply(v, op, *args)
