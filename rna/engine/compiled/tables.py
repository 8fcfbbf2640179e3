"""Any ring of up to 256 elements, run from its tables of + and · on bytes."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np

from rings import Semiring
from rna._base.arrays import Array
from rna.engine.compiled.arithmetic import Arithmetic
from rna.engine.compiled.vectors import Value, Vectors

MAX_SIZE = 256


def size_class(size: int) -> int:
    """Round a table's size up, so that similar tables share a kernel."""
    return max(1 << (size - 1).bit_length(), 16)


@lru_cache(maxsize=64)
def table_arithmetic(ring: Semiring, in_degree: int) -> Tables:
    """Look in the tables for structure that saves look-ups, in sums of up to so many products."""
    add, mul = ring.tables
    size, padded = len(add), size_class(len(add))
    a, b = np.indices(add.shape)
    patterns = {"xor": a ^ b, "max": np.maximum(a, b), "min": np.minimum(a, b), "or": a | b}
    if size <= 128:
        patterns["cyclic"] = (a + b) % size
    addition = next((name for name, table in patterns.items() if (add == table).all()), "table")
    nibbles = addition == "xor" and size > 16 and (mul == mul[a, b & 15] ^ mul[a, b & 240]).all()
    square = np.zeros((2, padded, padded), np.uint8)
    square[:, :size, :size] = mul, add
    products = square[0]
    if nibbles:
        products = np.hstack([products[:, :16], products[:, np.arange(16) * 16 % padded]])
    sums, postponed, largest = square[1].ravel(), 0, (in_degree + 1) * (size - 1)
    if addition == "cyclic" and size <= 16 and largest < 256:
        postponed = max(size_class(largest + 1), 64)
        sums = (np.r_[:256, :16, :256:16] % size).astype(np.uint8)
    tables, zero = np.concatenate([products.ravel(), sums]), ring.index_of(ring.zero)
    return Tables("uint8", "uint8", padded, addition, bool(nibbles), postponed, zero, size, tables)


@dataclass(frozen=True)
class Tables(Arithmetic):
    """An element is its position in the ring, and a product is a shuffle of the weight's row.

    With `nibbles` the product is linear over Z/2, so two rows of 16 stand for a longer one. A
    cyclic sum that stays below `postponed`, and so within a byte, is reduced only at its end.
    """

    padded: int
    addition: str
    nibbles: bool
    postponed: int
    zero: int
    size: int = field(compare=False, repr=False)
    tables: Array = field(compare=False, repr=False)

    operations = frozenset()

    def __str__(self) -> str:
        return "the ring's tables, on bytes"

    @property
    def can_bundle(self) -> bool:
        return False

    def setup(self) -> list[int]:
        return [self.size % 256]

    def own_tables(self) -> Array:
        return self.tables

    def empty_sum(self) -> tuple[float, ...]:
        return (self.zero,)

    @property
    def _row(self) -> int:
        return 32 if self.nibbles else self.padded

    def multiply_add(self, v: Vectors, total: Value, weight: Value, y: Value, sign: int) -> Value:
        row = v.at(v.tables, v.index(weight), self._row)
        if self.nibbles:
            product = v.ir.xor(*_by_nibbles(v, row, y))
        else:
            product = v.lookup(row, y, self.padded)
        return v.ir.add(total, product) if self.postponed else self._add(v, total, product)

    def net_input(self, v: Vectors, total: Value, bias: Value) -> Value:
        if not self.postponed:
            return self._add(v, total, bias)
        # The residue of every byte comes first, and then that of each nibble's worth.
        if self.postponed <= 2 * v.reach():
            return v.lookup(self._sums(v), v.ir.add(total, bias), self.postponed)
        return self._add(v, *_by_nibbles(v, v.at(self._sums(v), 256), v.ir.add(total, bias)))

    def _sums(self, v: Vectors) -> Value:
        return v.at(v.tables, self.padded * self._row)

    def _add(self, v: Vectors, left: Value, right: Value) -> Value:
        if self.addition in ("max", "min"):
            return v.call(f"u{self.addition}", left, right)
        if self.addition == "cyclic":
            # Below the modulus the difference wraps round, and loses to the sum itself.
            plain = v.ir.add(left, right)
            return v.call("umin", plain, v.ir.sub(plain, self.setting(v, 0)))
        if self.addition != "table":
            return self.apply(v, self.addition, left, right)
        a, b = (
            v.cast(x, "uint8", "uint8" if self.padded == 16 else "uint16") for x in (left, right)
        )
        place = v.ir.or_(v.ir.mul(a, v.like(a, self.padded)), b)
        return v.lookup(self._sums(v), place, self.padded**2)


def _by_nibbles(v: Vectors, rows: Value, y: Value) -> tuple[Value, Value]:
    """Look the low four bits up in one row of 16, and the high four in the next."""
    low, high = v.nibbles(y)
    return v.lookup(rows, low, 16), v.lookup(v.at(rows, 16), high, 16)
