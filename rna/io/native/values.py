"""Python values as JSON, with their types: a list is a tuple, and {"tag": ...} anything else."""

from __future__ import annotations

import dataclasses
import datetime
import json
import math
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from decimal import Decimal
from fractions import Fraction
from typing import Any

import numpy as np

from rings import RingError, Semiring
from rings.domains import SymPyDomain
from rna._base.arrays import Array
from rna.io.native.archive import Read
from rna.io.native.arrays import NUMBERS, SHORT, decode_array, encode_array, number_type
from rna.io.native.own import Own, Supplies

_AS_THEY_ARE = {type(None), bool, str}
_COLLECTIONS = {"list": list, "set": set, "frozenset": frozenset}
_FROM_TEXT: dict[str, Callable[[str], Any]] = {
    "int": lambda digits: int(digits, 16),
    "float": float,
    "decimal": Decimal,
    "bytes": bytes.fromhex,
    "date": datetime.date.fromisoformat,
    "datetime": datetime.datetime.fromisoformat,
}
_FROM_FIELDS: dict[str, Callable[..., Any]] = {
    "fraction": Fraction,
    "complex": complex,
    "range": range,
    "numpy": lambda kind, item: np.str_(item) if kind == "str" else number_type(kind).type(item),
}


class UnsavableError(Exception):
    """The format has no way to hold something."""


@contextmanager
def saving(what: str) -> Iterator[None]:
    """Say where an unsavable value is."""
    try:
        yield
    except UnsavableError as error:
        raise UnsavableError(f"in {what}, {error}") from None


class Encoder:
    """Gathers the large arrays, and the rings met so far whose elements are of foreign types."""

    def __init__(self) -> None:
        self.members: dict[str, Array] = {}
        self.own = Own()
        self.foreign: list[Semiring] = []

    def member(self, array: Array) -> str:
        name = f"arrays/{len(self.members)}"
        self.members[name] = array.view(np.uint8)
        return name

    def array(self, array: Array) -> dict[str, Any]:
        if array.dtype != object and array.dtype.name not in NUMBERS:
            raise UnsavableError(f"there is an array of {array.dtype}. Make it a list")
        return encode_array(array, self)

    def each(self, values: Iterable[Any]) -> list[Any]:
        values = list(values)
        return values if set(map(type, values)) <= _AS_THEY_ARE else list(map(self.value, values))

    def value(self, value: Any) -> Any:
        kind = type(value)
        if kind in _AS_THEY_ARE:
            return value
        if kind is int:
            return value if abs(value) <= 2**53 else {"int": f"{value:x}"}
        if kind is float:
            return value if math.isfinite(value) else {"float": str(value)}
        if kind is tuple:
            if len(value) > SHORT and set(map(type, value)) == {int}:
                with suppress(OverflowError):
                    return {"tuple": self.array(np.array(value, np.int64))}
            return self.each(value)
        if kind is list:
            return {"list": self.each(value)}
        if kind in (set, frozenset):
            return {kind.__name__: sorted(self.each(value), key=json.dumps)}
        if kind is dict:
            return {"dict": [self.value(tuple(value)), self.each(value.values())]}
        if kind is Fraction:
            return {"fraction": self.each(value.as_integer_ratio())}
        if kind is complex:
            return {"complex": self.each((value.real, value.imag))}
        if kind is range:
            return {"range": self.each((value.start, value.stop, value.step))}
        if kind in (Decimal, datetime.date, datetime.datetime):
            return {kind.__name__.lower(): str(value)}
        if kind is bytes:
            return {"bytes": value.hex()}
        if kind is np.ndarray:
            return {"array": self.array(value)}
        if kind is np.str_:
            return {"numpy": ["str", str(value)]}
        if isinstance(value, np.generic) and value.dtype.name in NUMBERS:
            return {"numpy": [value.dtype.name, self.value(value.item())]}
        return self._unusual(value)

    def _unusual(self, value: Any) -> Any:
        for number, ring in enumerate(self.foreign):
            with suppress(ValueError, TypeError, AttributeError):
                if spelled := _spelled(ring, value):
                    return {"element": [number, spelled[0], self.value(spelled[1])]}
        if any(kind.__module__ == "sympy.core.basic" for kind in type(value).__mro__):
            from rna.io.native.expressions import encode_expression

            return {"sympy": encode_expression(value, self)}
        remedy = "Use numbers, text, and tuples, lists, sets or dicts of them"
        if any(type(value) is type(ring.one) for ring in self.foreign):
            remedy = "Give the ring a convert() that reads what its format() writes"
        raise UnsavableError(f"{value!r:.60} is of the type {type(value).__name__}. {remedy}")


def _spelled(ring: Semiring, value: Any) -> tuple[str, Any] | None:
    """Return a way to write an element in plain values, having checked that it reads back."""
    ways: list[tuple[str, Any]]
    if isinstance(ring, SymPyDomain):
        ways = [("sympy", ring.to_sympy(value))] if ring.domain.of_type(value) else []
    elif ring.size is not None:
        ways = [("index", ring.index_of(value))]
    else:
        ways = [("zero", None), ("one", None)]
        if dataclasses.is_dataclass(value):
            names = (field.name for field in dataclasses.fields(value))
            ways.append(("fields", tuple(getattr(value, name) for name in names)))
        elif isinstance(value, tuple):
            ways.append(("fields", tuple(value)))
        ways.append(("text", ring.format(value)))
    for way in ways:
        with suppress(ValueError, TypeError):
            found = _element(ring, *way)
            if type(found) is type(value) and ring.eq(found, value):
                return way
    return None


def _element(ring: Semiring, way: str, spelled: Any) -> Any:
    if way in ("zero", "one"):
        return ring.one if way == "one" else ring.zero
    if way == "index":
        return ring.element_at(spelled)
    if way == "fields":
        return type(ring.one)(*spelled)
    if way in ("text", "sympy"):
        return ring.convert(spelled)
    raise RingError(f"an element is written in the unknown way {way!r}")


class Decoder:
    """Undoes `Encoder`."""

    def __init__(self, read: Read, supplies: Supplies) -> None:
        self.read, self.supplies = read, supplies
        self.foreign: list[Semiring] = []

    def array(self, spec: dict[str, Any]) -> Array:
        return decode_array(spec, self)

    def each(self, specs: list[Any]) -> list[Any]:
        return specs if {list, dict}.isdisjoint(map(type, specs)) else list(map(self.value, specs))

    def value(self, spec: Any) -> Any:
        if type(spec) is not dict:
            return tuple(self.each(spec)) if type(spec) is list else spec
        ((tag, body),) = spec.items()
        if tag in _FROM_TEXT:
            return _FROM_TEXT[tag](body)
        if tag in _FROM_FIELDS:
            fields = self.each(body)
            if tag == "fraction" and set(map(type, fields)) != {int}:
                raise ValueError("a fraction is not of two integers")
            return _FROM_FIELDS[tag](*fields)
        if tag in _COLLECTIONS:
            return _COLLECTIONS[tag](self.each(body))
        match tag:
            case "tuple":
                return tuple(np.ascontiguousarray(self.array(body)).tolist())
            case "array":
                return self.array(body).copy()
            case "dict":
                return dict(zip(self.value(body[0]), self.each(body[1]), strict=True))
            case "element":
                return _element(self.foreign[body[0]], body[1], self.value(body[2]))
            case "sympy":
                from rna.io.native.expressions import decode_expression

                return decode_expression(body, self)
        raise ValueError(f"there is no kind of value {tag!r}")
