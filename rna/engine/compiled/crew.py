"""The primitives by which threads share their work: a table of addresses, and atomic posts."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AttributeTemplate, infer_getattr
from numba.extending import lower_getattr_generic, models, register_model

from rna._base.arrays import Array
from rna.engine.compiled.primitives import primitive
from rna.engine.compiled.vectors import Value, Vectors
from rna.engine.kernels.training_primitives import Work

_FIELDS = Work.__annotations__


def words_of(fields: Mapping[str, Any], floats: np.dtype[Any]) -> dict[str, int]:
    """Return some fields of `Work` as 64-bit words. Arrays must outlive their addresses."""

    def word(value: Any, kind: Any) -> int:
        if kind is int or kind is float:
            return int(np.float64(value).view(np.int64) if kind is float else value)
        assert value.dtype == (kind.__metadata__[0] or floats)
        assert value.flags.c_contiguous
        return int(value.__array_interface__["data"][0])

    return {name: word(value, _FIELDS[name]) for name, value in fields.items()}


def work_table(works: Iterable[Mapping[str, int]]) -> Array:
    """Return a row for each work, given all its words."""
    return np.array([[words[name] for name in _FIELDS] for words in works], np.int64)


class _WorkRow(types.Type):  # type: ignore[misc]
    """The address of a row of the table. It compiles and passes far sooner than a tuple would."""

    def __init__(self, floats: str) -> None:
        self.floats = floats
        super().__init__(f"WorkRow({floats})")

    def field(self, name: str) -> Any:
        kind = _FIELDS[name]
        if kind in (int, float):
            return types.int64 if kind is int else types.float64
        return types.CPointer(getattr(types, kind.__metadata__[0] or self.floats))


register_model(_WorkRow)(
    lambda manager, kind: models.PrimitiveModel(manager, kind, ir.IntType(64).as_pointer())
)


@infer_getattr
class _FieldTypes(AttributeTemplate):  # type: ignore[misc]
    key = _WorkRow

    def generic_resolve(self, row: _WorkRow, name: str) -> Any:
        return row.field(name)


@lower_getattr_generic(_WorkRow)  # type: ignore[untyped-decorator]
def _read_field(context: Any, builder: Any, row: _WorkRow, address: Value, name: str) -> Value:
    place = builder.gep(address, [ir.IntType(64)(Work._fields.index(name))])
    kind = context.get_value_type(row.field(name))
    value = builder.load(builder.bitcast(place, kind.as_pointer()))
    value.set_metadata("invariant.load", builder.module.add_metadata([]))
    return value


def _work_of(v: Vectors, table: Value, part: Value) -> Value:
    return v.at(table, part, len(_FIELDS))


def _post(v: Vectors, board: Value, at: Value, status: Value) -> None:
    v.ir.store_atomic(status, v.at(board, at), "release", 8)


def _read_post(v: Vectors, board: Value, at: Value) -> Value:
    return v.ir.load_atomic(v.at(board, at), "acquire", 8)


def _claim(v: Vectors, board: Value, at: Value, before: Value, after: Value) -> Value:
    return v.ir.extract_value(v.ir.cmpxchg(v.at(board, at), before, after, "acq_rel", "acquire"), 1)


def _prefetch(v: Vectors, array: Value, at: Value) -> None:
    v.prefetch(v.at(array, at))


def _give_way(v: Vectors) -> None:
    name = "SwitchToThread" if os.name == "nt" else "sched_yield"
    signature = ir.FunctionType(ir.IntType(32), [])
    v.ir.call(cgutils.get_or_insert_function(v.ir.module, signature, name), [])


def crew_primitives(floats: str) -> dict[str, Any]:
    """Return what rna.engine.kernels.crew needs."""
    return {
        "work_of": primitive(_work_of, _WorkRow(floats), 1),
        "post": primitive(_post, types.void, 1),
        "read_post": primitive(_read_post, types.int64, 1),
        "claim": primitive(_claim, types.boolean, 1),
        "prefetch": primitive(_prefetch, types.void, 1),
        "give_way": primitive(_give_way, types.void, 1),
    }
