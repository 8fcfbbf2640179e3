"""Kernels that also run as plain Python, and are compiled once that has become worth it."""

import sys
from collections import defaultdict
from collections.abc import Callable, Hashable
from functools import cache, partial
from typing import Any

from rna._base.deadlines import off_the_clock
from rna.engine.choice import worth_compiling
from rna.engine.compiled import load_compiler

_OPERATION_SECONDS = 1e-7
_accounts: defaultdict[Callable[..., Any], dict[Hashable, Any]] = defaultdict(dict)


def kernel_for(function: Callable[..., Any], operations: int) -> Callable[..., Any]:
    """Return a function, or its compiled form, for a job of so many operations. Small jobs add up.

    Compiling does not count against a time limit.
    """
    seconds = _OPERATION_SECONDS * min(operations, 2**64)
    return _compiled(function) if worth_compiling(seconds, _accounts[function]) else function


@cache
def _compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    with off_the_clock():
        load_compiler()
        from rna.engine.compiled.specialise import specialise

        kernel = getattr(specialise(sys.modules[function.__module__]), function.__name__)
    return partial(_call, kernel)


def _call(kernel: Any, *arguments: Any) -> Any:
    if not kernel.signatures:
        from numba import typeof

        with off_the_clock():
            kernel.compile(tuple(map(typeof, arguments)))
    return kernel(*arguments)
