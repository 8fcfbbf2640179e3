"""The states of a finite network, numbered in mixed radix with the first node most significant."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from rings import Semiring
from rna._base.arrays import Array


class Space:
    """Every way to give each node one of its letters, an array of elements."""

    def __init__(self, ring: Semiring, letters: Sequence[Array]) -> None:
        self.ring, self.letters = ring, letters
        self.radices = np.array([len(array) for array in letters], np.int64)
        self.size: int = math.prod(self.radices.tolist())
        self.strides = self.size // np.cumprod(self.radices)

    def digits(self, codes: Array) -> Array:
        return codes.astype(np.int64)[:, None] // self.strides % self.radices

    def states(self, codes: Array) -> Array:
        """Return the states with these numbers, by (state, node, *element)."""
        if not self.letters:
            return np.empty((len(codes), 0, *self.ring.element_shape), self.ring.dtype)
        columns = zip(self.letters, self.digits(codes).T, strict=True)
        return np.stack([letters[digits] for letters, digits in columns], axis=1)

    def ranks(self, node: int, values: Array) -> Array:
        """Return the places of some values among a node's letters, where they all must be."""
        ring, letters = self.ring, self.letters[node]
        if letters.dtype != object and not ring.element_shape:
            order = np.argsort(letters)
            return order[np.searchsorted(letters, values.astype(letters.dtype), sorter=order)]
        places = {letter: place for place, letter in enumerate(ring.to_elements(letters))}
        return np.array([places[value] for value in ring.to_elements(values)], np.int64)

    def codes(self, states: Array) -> Array:
        codes = np.zeros(len(states), np.int64)
        for node, stride in enumerate(self.strides.tolist()):
            codes += stride * self.ranks(node, states[:, node])
        return codes
