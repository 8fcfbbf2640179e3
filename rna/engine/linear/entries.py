"""A sparse matrix of floats, in NumPy alone, so that a small job need not load SciPy."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from rna._base.arrays import Array


class Entries(NamedTuple):
    """The entries that are not the scalars' zero, each listed once."""

    rows: Array
    columns: Array
    values: Array
    shape: tuple[int, int]

    @classmethod
    def of(cls, matrix: Array, zero: float) -> Entries:
        rows, columns = np.nonzero(matrix != zero)
        return cls(rows, columns, matrix[rows, columns], (len(matrix), matrix.shape[1]))

    def dense(self, zero: float) -> Array:
        matrix = np.full(self.shape, zero, float)
        matrix[self.rows, self.columns] = self.values
        return matrix

    def where(self, kept: Array) -> Entries:
        if kept.all():
            return self
        return Entries(self.rows[kept], self.columns[kept], self.values[kept], self.shape)

    def with_diagonal(self, places: Array, value: float) -> Entries:
        """Add entries at places of the diagonal that have none."""
        if not len(places):
            return self
        rows, columns = np.append(self.rows, places), np.append(self.columns, places)
        values = np.append(self.values, np.full(len(places), value))
        return Entries(rows, columns, values, self.shape)
