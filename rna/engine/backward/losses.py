"""Errors and their derivatives on arrays by (case, output coordinate)."""

import numpy as np

from rna._base.arrays import Array


def softmax(logits: Array) -> tuple[Array, Array]:
    """Return each row's softmax, and its logarithm, which stays finite where that underflows."""
    shifted = logits - logits.max(axis=1, keepdims=True)
    powers = np.exp(shifted)
    totals = powers.sum(axis=1, keepdims=True)
    return powers / totals, shifted - np.log(totals)
