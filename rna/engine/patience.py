"""Kernels that also run as plain Python, and are compiled once that has become worth it."""

from collections import Counter
from types import ModuleType
from typing import Any

from rna.engine.choice import forced

# About a fiftieth of a second of Python.
_PATIENCE = 50_000
_done: Counter[ModuleType] = Counter()


def kernels_for(module: ModuleType, operations: int) -> Any:
    """Return a module's functions for a job of so many operations. Small jobs add up."""
    _done[module] += operations
    if forced() == "interpreted" or (_done[module] < _PATIENCE and forced() != "compiled"):
        return module
    from rna.engine.compiled.specialise import specialise

    return specialise(module)
