"""The softmax read-out, on arrays by (case, output coordinate)."""

import numpy as np

from rna._base.arrays import Array


def level_of(logits: Array) -> Array:
    """Return each row's log Σ exp y, as a column."""
    top: Array = logits.max(axis=1, keepdims=True)
    return top + np.log(np.exp(logits - top).sum(axis=1, keepdims=True))  # type: ignore[no-any-return]


def softmax(logits: Array) -> Array:
    powers: Array = np.exp(logits - logits.max(axis=1, keepdims=True))
    return powers / powers.sum(axis=1, keepdims=True)  # type: ignore[no-any-return]
