"""The outputs' net inputs as linear forms in their weights, once the hidden values are fixed."""

from __future__ import annotations

from contextlib import nullcontext
from weakref import WeakKeyDictionary

import numpy as np

from rna._base.arrays import Array
from rna.engine.linear.matrices import one_blas_thread
from rna.engine.linear.systems import Forms, Solutions
from rna.learning.fitting.codes import Codes
from rna.learning.fitting.puzzles import Puzzle
from rna.network.settling import default_tolerance

_WORTH_THREADS = 2**20
_SURELY_NEAREST = 1 / 16
# The outputs of a dense layer are separate puzzles, with the same codes and the same matrix.
_last_forms: WeakKeyDictionary[Codes, tuple[Array, Forms]] = WeakKeyDictionary()


class Layer:
    """All variables but the `unknowns` keep their `values`, and so do the hidden nodes.

    An equation is a row (output, case, the place of a net input among the target's preimages).
    """

    def __init__(self, puzzle: Puzzle, values: Array, unknowns: list[int]) -> None:
        self.puzzle, self.values, self.unknowns, codes = puzzle, values, unknowns, puzzle.codes
        y, places = puzzle.evaluate(values, puzzle.hidden)[0], np.full(len(values), -1)
        places[unknowns] = range(len(unknowns))
        self.matrix = codes.full((*puzzle.targets.shape, len(unknowns)), codes.zero)
        self.offsets = codes.full(puzzle.targets.shape, codes.zero)
        for output, unit in enumerate(map(puzzle.unit, puzzle.outputs)):
            variables, matrix, offsets = puzzle.form(unit, y, values, (places >= 0).tolist())
            if unit.map.line:
                slope, intercept = unit.map.line
                matrix = codes.multiply_add(codes.zero, matrix, slope)
                offsets = codes.multiply_add(intercept, offsets, slope)
            self.matrix[output][:, places[variables]], self.offsets[output] = matrix, offsets
        self._last: tuple[Array, Solutions] | None = None

    def solved(self, equations: Array) -> Array | None:
        """Return values that satisfy the equations, if there are any."""
        puzzle, codes, values = self.puzzle, self.puzzle.codes, self.values.copy()
        if not (len(equations) and self.unknowns):
            return values
        outputs, cases, _ = equations.T
        goals = puzzle.targets[outputs, cases]
        if not puzzle.ends_in_lines:
            goals[:] = [puzzle.preimages[o][case].found[at] for o, case, at in equations.tolist()]
        offsets, targets = codes.elements(self.offsets[outputs, cases]), codes.elements(goals)
        matrix, tolerance = self.matrix[outputs, cases], default_tolerance(codes.ring)
        with one_blas_thread() if tolerance and matrix.size < _WORTH_THREADS else nullcontext():
            solutions = _forms_of(codes, matrix).solve(offsets, targets, tolerance)
        self._last = matrix, solutions
        if not solutions.size:
            return None
        values[self.unknowns] = codes.of(solutions.at([0])[0])
        return values

    def is_determined(self, bound: int) -> bool:
        """Whether no whole numbers within the bound but the nearest can meet the last equations."""
        if self._last is None or self._last[1].size != 1:
            return False
        ring, matrix = self.puzzle.codes.ring, self._last[0]
        if ring.is_exact:
            return True
        rounding = np.finfo(ring.dtype).eps * bound * np.abs(matrix).sum(axis=1)
        inverse = np.linalg.pinv(matrix.astype(float), 0)
        return bool(
            (np.abs(inverse) @ (default_tolerance(ring) + rounding)).max() < _SURELY_NEAREST
        )


def _forms_of(codes: Codes, matrix: Array) -> Forms:
    known = _last_forms.get(codes)
    if known is None or not np.array_equal(known[0], matrix):
        known = _last_forms[codes] = matrix, Forms(codes.ring, codes.elements(matrix))
    return known[1]
