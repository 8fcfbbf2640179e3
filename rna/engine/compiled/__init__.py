"""The compiled path: kernels specialised to a ring's arithmetic and a network's activations."""

from rna._base.interrupts import postponing_interrupts

# Numba, once half imported, can never be imported again.
with postponing_interrupts():
    from rna.engine.compiled.backend import compiled_backend

__all__ = ["compiled_backend"]
