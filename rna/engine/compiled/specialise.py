"""Compiles the kernels for a design, and keeps the result in Numba's cache on disk."""

from __future__ import annotations

import hashlib
import pickle
from collections.abc import Callable
from functools import cache, lru_cache
from pathlib import Path
from types import FunctionType, SimpleNamespace
from typing import Any

import numba
from numba.core.caching import FunctionCache

from rna.engine import kernels
from rna.engine.compiled.machine import Design
from rna.engine.compiled.primitives import primitives
from rna.engine.kernels import basins, successors, sweep

_MODULES = (sweep, successors, basins)


@cache
def _source_digest() -> bytes:
    # Numba notices a change to a kernel's own file, but not to the code that it calls.
    folders = Path(__file__).parent, Path(kernels.__file__).parent
    files = sorted(path for folder in folders for path in folder.glob("*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in files)).digest()


class _ForgivingCache(FunctionCache):  # type: ignore[misc]
    """A cache is only a convenience: a damaged or unwritable one costs a compilation."""

    def load_overload(self, *args: Any) -> Any:
        try:
            return super().load_overload(*args)
        except (OSError, EOFError, ValueError, RuntimeError, pickle.UnpicklingError):
            self._ignoring_failure(self.flush)
            return None

    def save_overload(self, *args: Any) -> None:
        self._ignoring_failure(super().save_overload, *args)

    @staticmethod
    def _ignoring_failure(action: Callable[..., None], *args: Any) -> None:
        try:
            action(*args)
        except (OSError, EOFError, pickle.UnpicklingError):
            return


@lru_cache(maxsize=512)
def specialise(design: Design | None = None, lanes: int = 1) -> Any:
    """Return the kernels, bound to a design's primitives. Each compiles when first called."""
    digest = hashlib.sha256(_source_digest() + repr((design, lanes)).encode()).hexdigest()[:20]
    namespace = {name: value for module in _MODULES for name, value in vars(module).items()}
    if design is not None:
        namespace |= primitives(design, lanes)
    for module in _MODULES:
        for name, function in vars(module).items():
            if isinstance(function, FunctionType) and function.__module__ == module.__name__:
                bound = FunctionType(function.__code__, namespace)
                # The name is the key both in the cache and among the compiled symbols.
                bound.__module__, bound.__qualname__ = module.__name__, f"{name}_{digest}"
                namespace[name] = _compiled(bound)
    return SimpleNamespace(**namespace)


def _compiled(function: FunctionType) -> Any:
    kernel = numba.njit(
        function, nogil=True, error_model="numpy", _nrt=False, no_cfunc_wrapper=True
    )
    try:
        kernel._cache = _ForgivingCache(function)
    except RuntimeError:  # No folder is writable.
        return kernel
    return kernel
