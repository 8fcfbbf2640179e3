"""Activations given by a table of values."""

from __future__ import annotations

import reprlib
from collections.abc import Iterable, Mapping
from typing import Any

from rings import RingError, Semiring
from rna._base.errors import NetworkError
from rna.activations.base import Activation
from rna.activations.expression import hashable
from rna.engine import Rule


def _are_integers(values: tuple[Any, ...]) -> bool:
    return set(map(type, values)) == {int}


def _as_tuple(values: Iterable[Any]) -> tuple[Any, ...]:
    listed = tuple(values)
    return listed if _are_integers(listed) else tuple(map(hashable, listed))


def _elements(ring: Semiring, values: tuple[Any, ...]) -> list[Any]:
    if ring.numbered and _are_integers(values):
        return ring.to_elements(ring.array(values, ndim=1))
    return list(map(ring.convert, values))


class Table(Activation):
    """f(k) = values[k].

    In a finite ring a list has an entry for each element, in the order of `ring.elements()`;
    elsewhere its keys are 0, 1, 2, ... A mapping names its own keys, and may leave some out: those
    give `default`, or are an error if a run reaches them.

    >>> Table([0, 1, 3, 3, 2])(4), Table({3: 1}, default=0)([2, 3]).tolist()
    (2, [0, 1])
    """

    def __init__(self, values: Iterable[Any] | Mapping[Any, Any], default: Any = None) -> None:
        if isinstance(values, str | set | frozenset) or not isinstance(values, Iterable):
            raise NetworkError(f"A Table takes a list or a mapping of outputs, not {values!r:.60}.")
        self.keys = _as_tuple(values) if isinstance(values, Mapping) else None
        outputs = values.values() if isinstance(values, Mapping) else values
        self.values, self.default = _as_tuple(outputs), hashable(default)
        if not self.values and default is None:
            raise NetworkError("A Table needs at least one entry.")

    def entries(self, ring: Semiring) -> dict[Any, Any]:
        """Return the table as elements of a ring."""
        keys: Iterable[Any] = self.keys if self.keys is not None else range(len(self.values))
        if self.keys is None and ring.size is not None:
            if ring.size != len(self.values):
                raise RingError(
                    f"it has {len(self.values)} entries, and {ring} has {ring.size} elements. "
                    "Give one for each, or a mapping from inputs to outputs"
                )
            keys = ring.elements()
        inputs, outputs = _elements(ring, tuple(keys)), _elements(ring, self.values)
        entries = dict(zip(inputs, outputs, strict=True))
        if len(entries) < len(inputs):
            for key, value in zip(inputs, outputs, strict=True):
                if entries[key] != value:
                    raise RingError(f"in {ring} it gives {ring.format(key)} two different outputs")
        return entries

    def rule(self, ring: Semiring) -> Rule:
        entries = self.entries(ring)
        default = None if self.default is None else ring.convert(self.default)

        def look_up(a: Any) -> Any:
            if (y := entries.get(a, default)) is None:
                raise ArithmeticError("the table has no such entry. Add one, or give default=")
            return y

        return Rule(repr(self), look_up, keys=entries if default is None else None)

    def finite_range(self, ring: Semiring) -> list[Any]:
        outputs = self.values if self.default is None else (*self.values, self.default)
        return list(dict.fromkeys(map(ring.convert, dict.fromkeys(outputs))))

    def _identity(self) -> tuple[Any, ...]:
        return self.keys, self.values, self.default

    def __repr__(self) -> str:
        brief = reprlib.Repr()
        brief.maxlist = brief.maxdict = 16
        shown = (
            list(self.values)
            if self.keys is None
            else dict(zip(self.keys, self.values, strict=True))
        )
        default = "" if self.default is None else f", default={self.default!r}"
        return f"Table({brief.repr(shown)}{default})"
