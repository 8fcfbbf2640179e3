"""A circuit's activations as a few shapes of code, and the data that tells them apart.

Constants and tables are data, so x³ + 1 and x³ + 2 share a kernel, as do all small tables.
"""

from __future__ import annotations

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from rna._base.arrays import Array, frozen
from rna.engine.alignment import aligned
from rna.engine.circuit import UnrepresentableError
from rna.engine.compiled.arithmetic import Arithmetic
from rna.engine.compiled.tables import size_class
from rna.engine.compiled.vectors import TABLE_PADDING
from rna.formula.tree import Formula, Line, Listing, listing

MAX_SHAPES = 64
MAX_LINES = 20_000
MAX_TABLE = 2**16
# The places of a row of Net.rules.
RULE_LENGTH = 4
BRANCH, OFFSET, LOW, SIZE = range(RULE_LENGTH)


class Table(NamedTuple):
    """The outputs, by (input, coordinate), for inputs low, low + 1, ... where `defined`."""

    low: int
    outputs: Array
    defined: Array


class TableShape(NamedTuple):
    """What the code of a look-up depends on."""

    size: int
    bounded: bool
    gaps: bool


# An activation as the circuit gives it, and what its code depends on.
Form = tuple[Formula, ...] | Table
Shape = Listing | TableShape


class Program(NamedTuple):
    shapes: tuple[Shape, ...]
    rules: Array
    constants: Array
    tables: Array


@lru_cache(maxsize=256)
def shape_of(
    formulas: tuple[Formula, ...] | None, arithmetic: Arithmetic
) -> tuple[Listing, tuple[Any, ...]] | None:
    """Return the formulas with their constants taken out, if the arithmetic can run them."""
    if formulas is None:
        return None
    lines, roots = listing(formulas)
    divisors = {args[1] for op, args, _ in lines if op in ("floordiv", "mod")}
    exact_division = all(lines[i][0] == "element" and lines[i][2] > 0 for i in divisors)
    if len(lines) > MAX_LINES or not (exact_division or "div" in arithmetic.operations):
        return None
    used = {op for op, args, _ in lines if args}
    if not (arithmetic.operations and used <= arithmetic.operations):
        return None
    shape: list[Line] = []
    constants: list[Any] = []
    for index, (op, args, value) in enumerate(lines):
        # A divisor stays in the code, where the division becomes a shift or a product.
        if op == "element" and index not in divisors:
            shape.append(("constant", args, len(constants)))
            constants.append(value)
        else:
            shape.append((op, args, value))
    return (tuple(shape), roots), tuple(constants)


def assemble(forms: list[Form], arithmetic: Arithmetic, bounded: bool) -> Program:
    """Lay out each rule's formulas or table. If `bounded`, inputs may fall outside a table."""
    tables = [form for form in forms if isinstance(form, Table)]
    longest = size_class(max((len(table.defined) for table in tables), default=1))
    gaps = not all(table.defined.all() for table in tables)
    lookup = TableShape(min(longest, 2 * TABLE_PADDING), bounded, gaps)
    branches: dict[Shape, int] = {}
    constants, pieces, rows = arithmetic.setup(), [arithmetic.own_tables()], []
    filled = len(pieces[0])
    for form in forms:
        if isinstance(form, Table):
            branch = branches.setdefault(lookup, len(branches))
            rows.append((branch, filled, form.low, len(form.defined)))
            columns = [form.outputs.T, *([form.defined[None]] if gaps else [])]
            pieces.append(np.concatenate(columns).astype(arithmetic.storage).ravel())
            filled += len(pieces[-1])
        else:
            shaped = shape_of(form, arithmetic)
            assert shaped is not None
            branch = branches.setdefault(shaped[0], len(branches))
            rows.append((branch, len(constants) * arithmetic.words, 0, 0))
            constants.extend(shaped[1])
    if len(branches) > MAX_SHAPES:
        raise UnrepresentableError(f"it has over {MAX_SHAPES} differently shaped formulas")
    pieces.append(np.zeros(TABLE_PADDING, arithmetic.storage))
    # A shuffle reads up to a whole cache line of a table at every arc.
    joined = aligned(np.empty, filled + TABLE_PADDING, arithmetic.storage)
    return Program(
        tuple(branches),
        frozen(np.array(rows, np.int64).ravel()),
        frozen(arithmetic.encode_constants(np.array([*constants, 0], object))),
        frozen(np.concatenate(pieces, out=joined)),
    )
