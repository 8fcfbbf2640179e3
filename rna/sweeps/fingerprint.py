"""A digest of all that an experiment depends on, which is the same in every process.

A pickle would not do: it names a module's function without its code, and changes with a notebook's
cell numbers and with the order of sets.
"""

import copyreg
import dis
import hashlib
import importlib.util
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property, partial
from types import CodeType, FunctionType, MappingProxyType, ModuleType
from typing import Any, NamedTuple

import numpy as np

from rna.sweeps.releases import release_of
from rna.sweeps.sources import is_own_file, is_own_module

_PLAIN = {type(None), type(...), bool, float, complex, str, range}
# What Python adds to a class, or caches in it.
_BOOKKEEPING = {"__dict__", "__weakref__", "__module__", "__doc__", "__slotnames__", "_abc_impl"}
_BOOKKEEPING |= {"__firstlineno__", "__dataclass_fields__", "__annotations__", "__orig_bases__"}
_BOOKKEEPING |= {"__annotate_func__", "__annotations_cache__"}


def file_digest(path: str) -> bytes:
    """Return the digest of a file's contents, or nothing if it cannot be read."""
    with suppress(OSError), open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").digest()
    return b""


class Fingerprint(NamedTuple):
    """The digest of a value, and the release of each library that it names."""

    digest: bytes
    releases: dict[str, str]


def fingerprint(value: Any) -> Fingerprint:
    """Return a digest that follows the user's functions into the code and values that they use.

    >>> def scaling(k):
    ...     return lambda x: k * x
    >>> fingerprint(scaling(2)) == fingerprint(scaling(2)) != fingerprint(scaling(3))
    True
    """
    walk = _Walk()
    digest = walk.digest(value)
    releases = {name: release_of(name) for name in sorted(walk.packages)}
    return Fingerprint(digest, {name: release for name, release in releases.items() if release})


class _Walk:
    def __init__(self) -> None:
        self.packages: set[str] = set()
        self.entered: dict[int, int] = {}
        # Each value is held with its digest, so that its id is not used again.
        self.finished: dict[int, tuple[bytes, Any]] = {}

    def digest(self, value: Any) -> bytes:
        kind = type(value)
        if kind in _PLAIN or kind is int:
            return hashlib.sha256((hex if kind is int else ascii)(value).encode()).digest()
        if kind is bytes:
            return hashlib.sha256(b"bytes " + value).digest()
        if id(value) in self.finished:
            return self.finished[id(value)][0]
        if id(value) in self.entered:
            return self.digest(("cycle", len(self.entered) - self.entered[id(value)]))
        self.entered[id(value)] = len(self.entered)
        total = hashlib.sha256(kind.__name__.encode())
        for part in self.parts(value):
            total.update(self.digest(part))
        del self.entered[id(value)]
        self.finished[id(value)] = total.digest(), value
        return total.digest()

    def parts(self, value: Any) -> Any:
        """Return the values that determine this one."""
        kind = type(value)
        if kind in (tuple, list):
            return value
        if kind in (dict, MappingProxyType):
            return value.items()
        if kind in (set, frozenset):
            return sorted(map(self.digest, value))
        if kind is np.ndarray and not value.dtype.hasobject:
            return str(value.dtype), value.shape, value.tobytes()
        if kind is CodeType:
            counts = value.co_argcount, value.co_kwonlyargcount, value.co_flags & 0x2C
            names = value.co_names, value.co_varnames, value.co_freevars
            return value.co_code, value.co_exceptiontable, value.co_consts, counts, names
        if isinstance(value, ModuleType):
            return self.module_parts(value.__name__)
        if kind is FunctionType:
            return self.function_parts(value)
        if isinstance(value, type):
            if not is_own_module(value.__module__):
                return value.__qualname__, self.library(value.__module__)
            members = sorted(item for item in vars(value).items() if item[0] not in _BOOKKEEPING)
            return value.__name__, value.__bases__, members
        return self.object_parts(value)

    def function_parts(self, function: FunctionType) -> Iterator[Any]:
        yield function.__defaults__, function.__kwdefaults__
        module = function.__globals__.get("__name__")
        is_own = is_own_module(module)
        yield function.__code__
        if is_own or "<locals>" in function.__code__.co_qualname:
            held = [_contents(cell) for cell in function.__closure__ or ()]
            yield held
        if not is_own:
            yield function.__qualname__, self.library(module)
            return
        yield {name: value for name, value in vars(function).items() if name[:2] != "__"}
        steps = list(_instructions(function.__code__))
        read = {step.argval for step in steps if step.opname in ("LOAD_GLOBAL", "LOAD_NAME")}
        if read & {"globals", "eval"}:  # Then text may name a variable.
            texts = (step.argval for step in steps if step.opname == "LOAD_CONST")
            read.update(re.findall(r"\w+", " ".join(t for t in texts if isinstance(t, str))))
        used = {name: function.__globals__[name] for name in sorted(read & {*function.__globals__})}
        yield used
        yield [self.module_parts(step.argval) for step in steps if step.opname == "IMPORT_NAME"]
        attributes = {step.argval for step in steps if step.opname in ("LOAD_ATTR", "LOAD_METHOD")}
        yield from _members([*used.values(), *held], attributes)

    def object_parts(self, value: Any) -> Any:
        kind = type(value)
        if kind is property:
            return value.fget, value.fset
        if kind is cached_property:
            return [value.func]
        # A decorated function, such as a cached or a compiled one, is the function inside.
        if (callable(value) and not isinstance(value, partial)) or kind is classmethod:
            with suppress(AttributeError):
                if not is_own_module(kind.__module__) and not hasattr(value, "__self__"):
                    return kind, value.__wrapped__
        if hasattr(value, "__objclass__") and hasattr(kind, "__get__"):
            return [value.__name__]
        if hasattr(value, "is_multigraph"):  # A graph also holds cached views.
            return kind, value.graph, value._node, value._adj
        if kind.__module__.startswith("rna.") and "__reduce__" not in vars(kind):
            state = value.__getstate__() or {}
            if isinstance(state, dict):
                kept = (
                    key for key in state if type(getattr(kind, key, None)) is not cached_property
                )
                return kind, {key: state[key] for key in sorted(kept)}
        reduce = copyreg.dispatch_table.get(kind)
        reduced = reduce(value) if reduce else value.__reduce_ex__(4)
        if isinstance(reduced, str):
            return reduced, self.library(getattr(value, "__module__", None))
        return [list(part) if isinstance(part, Iterator) else part for part in reduced]

    def module_parts(self, name: str) -> tuple[Any, ...]:
        """Identify a module by its source if it is the user's, even before it is imported."""
        with suppress(ImportError, ValueError):
            spec = importlib.util.find_spec(name)
            if spec and spec.has_location and spec.origin and is_own_file(spec.origin):
                return name, file_digest(spec.origin)
        return (self.library(name),)

    def library(self, module: str | None) -> str | None:
        """Note that a library's module is used, and return its name."""
        self.packages.add((module or "").partition(".")[0])
        return module


def _members(values: list[Any], names: set[str]) -> Iterator[Any]:
    """Yield what these names reach in those of the values that are the user's modules."""
    seen = set()
    for value in values:
        if isinstance(value, ModuleType) and value not in seen and is_own_module(value.__name__):
            seen.add(value)
            members = {name: vars(value)[name] for name in sorted(names & {*vars(value)})}
            values += members.values()
            yield members


def _contents(cell: Any) -> Any:
    with suppress(ValueError):
        return cell.cell_contents
    return None


def _instructions(code: CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _instructions(constant)
