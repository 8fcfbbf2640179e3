"""Compiles a file of kernels against some primitives, and keeps the result on disk."""

from __future__ import annotations

import hashlib
import pickle
import sys
from collections.abc import Callable, Hashable
from contextlib import suppress
from functools import cache, lru_cache, partial
from types import FunctionType, ModuleType, SimpleNamespace
from typing import Any

import numba
from numba.core.caching import FunctionCache

from rna.engine.compiled.interrupts import compile_safely

_KERNELS = ("rna.engine.kernels.",)
# Where emitted code comes from. The noise's constants are written into it.
_EMITTERS = (*_KERNELS, "rna.engine.compiled.", "rna.engine.noise")
_DAMAGE = (OSError, EOFError, ValueError, RuntimeError, pickle.UnpicklingError)


@lru_cache(maxsize=512)
def specialise(
    module: ModuleType, bind: Callable[..., dict[str, Any]] | None = None, *key: Hashable
) -> Any:
    """Return the module's functions as kernels, each of which compiles when first called.

    The names in bind(*key) replace those of the module and of the kernel files that it imports
    from. The key's repr must say all that the code depends on. A module may list, as INNER, the
    functions that only other kernels call: they compile sooner. Those listed as INLINE are
    written into their callers, which spares compiling their own callees over again.
    """
    files = _imported(module, _KERNELS)
    emitters = _imported(sys.modules[bind.__module__], _EMITTERS) if bind else []
    # Numba notices a change to a kernel's own file, but not to the code that it calls.
    identity = [*map(_source_digest, files + emitters), bind and bind.__qualname__, key]
    digest = hashlib.sha256(repr(identity).encode()).hexdigest()[:20]
    bound = bind(*key) if bind else {}
    namespace = {name: value for file in files for name, value in vars(file).items()} | bound
    for file in files:
        for name, function in vars(file).items():
            own = isinstance(function, FunctionType) and function.__module__ == file.__name__
            if own and name not in bound:
                copy = FunctionType(function.__code__, namespace, argdefs=function.__defaults__)
                # The name is the key both in the cache and among the compiled symbols.
                copy.__module__, copy.__qualname__ = file.__name__, f"{name}_{digest}"
                inline = name in getattr(file, "INLINE", ())
                inner = inline or name in getattr(file, "INNER", ())
                namespace[name] = _kernel(copy, inner, inline)
    return SimpleNamespace(**namespace)


@cache
def _imported(root: ModuleType, packages: tuple[str, ...]) -> list[ModuleType]:
    """Return the modules of some packages that `root` draws on, however indirectly, then itself."""
    found = [root]
    for module in found:
        for value in vars(module).values():
            home = getattr(value, "__name__" if isinstance(value, ModuleType) else "__module__", "")
            if str(home).startswith(packages) and sys.modules[home] not in found:
                found.append(sys.modules[home])
    return found[::-1]


@cache
def _source_digest(module: ModuleType) -> str:
    loader: Any = module.__loader__  # It also reads from a zip file.
    return hashlib.sha256(loader.get_data(module.__file__)).hexdigest()


class _ForgivingCache(FunctionCache):  # type: ignore[misc]
    """A cache is only a convenience: a damaged or unwritable one costs a compilation."""

    def load_overload(self, *args: Any) -> Any:
        with suppress(*_DAMAGE):
            return super().load_overload(*args)
        with suppress(*_DAMAGE):
            self.flush()
        return None

    def save_overload(self, *args: Any) -> None:
        with suppress(*_DAMAGE):
            super().save_overload(*args)


def _kernel(function: FunctionType, inner: bool, inline: bool) -> Any:
    options = {"_nrt": False, "no_cfunc_wrapper": True, "no_cpython_wrapper": inner}
    inlining = "always" if inline else "never"
    kernel = numba.njit(function, nogil=True, error_model="numpy", inline=inlining, **options)
    template = kernel.get_call_template
    # Otherwise a call with a constant argument compiles its callee a second time.
    kernel.get_call_template = lambda args, kws: template([*map(numba.types.unliteral, args)], kws)
    kernel.compile = partial(compile_safely, kernel.compile)
    if not inner:
        with suppress(RuntimeError):  # No folder is writable.
            kernel._cache = _ForgivingCache(function)
    return kernel
