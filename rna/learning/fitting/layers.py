"""The outputs' net inputs as linear forms in their weights, once the hidden values are fixed."""

from __future__ import annotations

from contextlib import nullcontext
from weakref import WeakKeyDictionary

import numpy as np

import rings
from rings import Semiring
from rings.semirings import Tropical
from rna._base.arrays import Array
from rna.engine.linear import systems
from rna.engine.linear.matrices import System, one_blas_thread, product, residues
from rna.engine.lowering import base_of, join, split
from rna.learning.fitting.codes import Codes
from rna.learning.fitting.puzzles import Puzzle

# (output, case, the place of a net input among the target's preimages)
Equation = tuple[int, int, int]
_HALVINGS = 64
_WORTH_THREADS = 2**20
# A relative tolerance on a target of this size is wider than the absolute one of `has_learnt`.
_SHIFT = 4
# The outputs of a dense layer are separate puzzles, with the same codes and the same matrix.
_last_system: WeakKeyDictionary[Codes, tuple[Array, System]] = WeakKeyDictionary()


def is_modular(codes: Codes) -> bool:
    return isinstance(base_of(codes.ring), rings.IntegersMod)


class Layer:
    """All variables but the `unknowns` keep their `values`, and so do the hidden nodes."""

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
        # Whether the last equations were shown to have no second solution.
        self.is_determined = False

    def solved(self, equations: list[Equation]) -> Array | None:
        """Return values that satisfy the equations, if there are any."""
        codes, preimages, values = self.puzzle.codes, self.puzzle.preimages, self.values.copy()
        if not (equations and self.unknowns):
            return values
        outputs, cases, _ = np.array(equations).T
        goals = np.array([preimages[o][case].found[at] for o, case, at in equations], codes.dtype)
        system = self.matrix[outputs, cases], self.offsets[outputs, cases], goals
        if is_modular(codes):
            found = _modular_solution(codes, *system)
        else:
            is_small_and_rounds = not codes.ring.is_exact and system[0].size < _WORTH_THREADS
            with one_blas_thread() if is_small_and_rounds else nullcontext():
                solutions = _solutions(codes.ring, *map(codes.elements, system))
            found = solutions.at([0])[0] if solutions.size else None
            self.is_determined = solutions.size == 1
        if found is None:
            return None
        if isinstance(codes.ring, Tropical):
            found = _unrounded(codes, found, *system)
        values[self.unknowns] = codes.of(found)
        return values


def _solutions(ring: Semiring, matrix: Array, offsets: Array, goals: Array) -> systems.Solutions:
    """Before refuting real equations, move both sides from zero, where close means too much."""
    solutions = systems.solve(ring, matrix, offsets, goals)
    if solutions.size or not isinstance(base_of(ring), rings.Reals):
        return solutions
    shift = np.copysign(_SHIFT, split(ring, goals))
    return systems.solve(
        ring, matrix, *(join(ring, split(ring, side) + shift) for side in (offsets, goals))
    )


def _unrounded(codes: Codes, w: Array, matrix: Array, offsets: Array, goals: Array) -> Array:
    """If rounding spoils a tropical solution, take the furthest floats that pass no target."""
    sign = 1 if isinstance(codes.ring, rings.MaxPlus) else -1
    w, a, offsets, goals = sign * w, sign * matrix, sign * offsets, sign * goals[:, None]
    if (np.maximum((w + a).max(axis=1), offsets) == goals[:, 0]).all():
        return np.asarray(sign * w)
    doubt = 8 * np.spacing(np.where(np.isfinite(a), np.abs(a) + np.abs(goals), 0).max(axis=0))
    low, high = w - np.nan_to_num(doubt), w + np.nan_to_num(doubt)
    for _ in range(_HALVINGS):
        passes = ((middle := (low + high) / 2) + a > goals).any(axis=0)
        low, high = np.where(passes, low, middle), np.where(passes, middle, high)
    return np.asarray(sign * low)


def _modular_solution(codes: Codes, matrix: Array, offsets: Array, goals: Array) -> Array | None:
    """Solve in coordinates over Z/n, and keep the elimination for the next output."""
    ring, n = codes.ring, getattr(base_of(codes.ring), "size", 0)
    table = ring.coordinates.table if ring.coordinates else np.ones((1, 1, 1), np.int64)
    d, (height, width) = len(table), matrix.shape

    def coordinates(own: Array) -> Array:
        return residues(split(ring, codes.elements(own.ravel())), n)

    known = _last_system.get(codes)
    if known is None or not np.array_equal(known[0], matrix):
        # This takes y's coordinates to the matrix of w ↦ w·y.
        action = residues(table.transpose(1, 2, 0).reshape(d, -1), n)
        blocks = product(coordinates(matrix), action, n).reshape(height, width, d, d)
        lowered = blocks.transpose(0, 2, 1, 3).reshape(height * d, width * d)
        known = _last_system[codes] = matrix, System(lowered, n)
    found = known[1].solution((coordinates(goals) - coordinates(offsets)).ravel())
    return None if found is None else join(ring, found.reshape(-1, d))
