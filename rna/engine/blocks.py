"""The arcs into some nodes as one matrix of plain numbers, dense or sparse."""

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from rna._base.arrays import Array
from rna.engine.lowering import Lowered, Term

_SCALAR = (Term(0, 0, 0, 1),)


@lru_cache(maxsize=1)
def _sparse_type() -> Any:
    from scipy.sparse import csr_array

    return csr_array


class Block(NamedTuple):
    """The arcs into some nodes, node by node, from sources in range(width)."""

    degrees: Array
    sources: Array
    width: int

    def dense(self, numbers: Lowered, weights: Array) -> Array:
        height, width, d = len(self.degrees), self.width, numbers.dimension
        slots: list[Array] = list(weights.T)
        if not self._is_full():
            cells = np.repeat(np.arange(height) * width, self.degrees)
            cells += self.sources
            slots = [np.bincount(cells, slot, height * width) for slot in slots]
        if numbers.terms == _SCALAR:
            return slots[0].astype(weights.dtype, copy=False).reshape(height, width)
        matrix = np.zeros((height, d, width, d), weights.dtype)
        for row, column, slot, sign in numbers.terms:
            matrix[:, row, :, column] = sign * slots[slot].reshape(height, width)
        return matrix.reshape(height * d, width * d)

    def _is_full(self) -> bool:
        """Whether each cell has just one arc, so that the weights are the matrix already."""
        if (self.degrees != self.width).any():
            return False
        by_node = self.sources.reshape(len(self.degrees), self.width)
        return bool((by_node == np.arange(self.width, dtype=by_node.dtype)).all())

    def sparse(self, numbers: Lowered, weights: Array) -> Any:
        height, d = len(self.degrees), numbers.dimension
        if numbers.terms == _SCALAR:
            # SciPy widens the sources to the type of the starts, and then multiplies slower.
            starts = np.zeros(height + 1, np.int32 if len(self.sources) < 2**31 else np.int64)
            np.cumsum(self.degrees, out=starts[1:])
            return _sparse_type()((weights.ravel(), self.sources, starts), (height, self.width))
        row, column, slot, sign = np.array(numbers.terms, np.int32).T
        targets = np.repeat(np.arange(height, dtype=np.int32), self.degrees)
        places = (targets[:, None] * d + row).ravel(), (self.sources[:, None] * d + column).ravel()
        entries = (weights[:, slot] * sign.astype(weights.dtype)).ravel()
        return _sparse_type()((entries, places), (height * d, self.width * d))
