"""The compiled path: kernels specialised to a ring's arithmetic and a network's activations."""

from rna.engine.compiled.backend import compiled_backend

__all__ = ["compiled_backend"]
