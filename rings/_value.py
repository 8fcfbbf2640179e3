"""Rings are values: compared, hashed, printed and pickled by their parameters."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Set
from functools import cached_property
from typing import Any

import numpy as np


def _hashable(value: Any) -> Hashable:
    if isinstance(value, np.ndarray):
        value = value.tolist()
    if isinstance(value, list | tuple):
        return tuple(map(_hashable, value))
    if isinstance(value, Mapping):
        return frozenset((key, _hashable(item)) for key, item in value.items())
    if isinstance(value, Set):
        return frozenset(value)
    return value if isinstance(value, Hashable) else repr(value)


class Value:
    """Equal to any object of the same class with the same attributes, caches aside."""

    def _is_computed(self, name: str) -> bool:
        return isinstance(getattr(type(self), name, None), cached_property)

    def __setattr__(self, name: str, value: Any) -> None:
        # `self.size = n` in a constructor states a parameter, though `size` is usually a cache.
        if self._is_computed(name):
            vars(self)["_stated"] = (*vars(self).get("_stated", ()), name)
        object.__setattr__(self, name, value)

    def __getstate__(self) -> dict[str, Any]:
        state = dict(vars(self))
        stated = state.get("_stated", ())
        return {k: v for k, v in state.items() if k in stated or not self._is_computed(k)}

    def _parameters(self) -> dict[str, Any]:
        ignored = ("_stated", "cache", "memo")
        return {k: v for k, v in self.__getstate__().items() if not k.endswith(ignored)}

    def _identity(self) -> Hashable:
        return _hashable((type(self), self._parameters()))

    def __eq__(self, other: object) -> bool:
        return self is other or (isinstance(other, Value) and self._identity() == other._identity())

    def __hash__(self) -> int:
        return hash(self._identity())

    def __repr__(self) -> str:
        public = (f"{k}={v!r}" for k, v in self._parameters().items() if not k.startswith("_"))
        return f"{type(self).__name__}({', '.join(public)})"


class Frozen(Value):
    """A value whose attributes are set once, by its constructor."""

    def __setattr__(self, name: str, value: Any) -> None:
        if name in vars(self) or (hasattr(type(self), name) and not self._is_computed(name)):
            raise AttributeError(f"rings are immutable: build another instead of setting {name}")
        super().__setattr__(name, value)

    def __delattr__(self, name: str) -> None:
        raise AttributeError(f"rings are immutable: {name} cannot be deleted")

    @cached_property
    def _fixed_identity(self) -> Hashable:
        return super()._identity()

    def _identity(self) -> Hashable:
        return self._fixed_identity
