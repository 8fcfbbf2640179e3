"""The compiled path: kernels specialised to a ring's arithmetic and a network's activations."""

from functools import cache

from rna._base.interrupts import import_whole


@cache
def load_compiler() -> None:
    """Import Numba safely. Call this before importing a module of this package."""
    import_whole("rna.engine.compiled.backend")
