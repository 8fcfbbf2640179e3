"""The variants of the backward sweep: on objects, on BLAS matrices, and compiled."""
