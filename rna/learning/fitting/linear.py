"""A last layer's parameters by linear algebra, in Z, Z/n or any module over Z/n."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from itertools import count, islice
from weakref import WeakKeyDictionary

import numpy as np

import rings
from rna._base.arrays import Array
from rna.engine.linear.matrices import System, product, residues, solve_rational, span
from rna.engine.lowering import base_of, join, split
from rna.learning.fitting.codes import Codes
from rna.learning.fitting.puzzles import Method, Puzzle, Race
from rna.learning.separation import exact_product

METHOD = "linear algebra"
# (output, case, net input)
Equation = tuple[int, int, int]
_SYSTEMS_IN_A_TURN = 128
# With so many more equations than unknowns, the first system seldom leaves any undetermined.
_SPARE_EQUATIONS = 8
# The outputs of a dense layer are separate puzzles, with the same codes and the same matrix.
_last_system: WeakKeyDictionary[Codes, System] = WeakKeyDictionary()


def has_linear_outputs(puzzle: Puzzle) -> bool:
    """Whether the outputs' net inputs are linear in unknowns that no other unit reads."""
    if not (puzzle.ends_in_sums and isinstance(base_of(puzzle.codes.ring), rings.IntegersMod)):
        return False
    last = _unknowns(puzzle, puzzle.outputs)
    hidden = set(range(len(puzzle.known), len(puzzle.known) + len(puzzle.units)))
    return bool(last) and not set(last) & set(_unknowns(puzzle, list(hidden - {*puzzle.outputs})))


def _unknowns(puzzle: Puzzle, rows: list[int]) -> list[int]:
    units = map(puzzle.unit, rows)
    read = {variable for unit in units for variable in (unit.bias, *(v for v, _ in unit.arcs))}
    return sorted(variable for variable in read if puzzle.is_free[variable])


class _Layer:
    """The outputs' net inputs, as linear forms in their unknowns' coordinates."""

    def __init__(self, puzzle: Puzzle, values: Array) -> None:
        self.puzzle, self.values, ring = puzzle, values, puzzle.codes.ring
        self.unknowns = _unknowns(puzzle, puzzle.outputs)
        self.modulus = (ring.coordinates.base if ring.coordinates else ring).size or 0
        table = ring.coordinates.table if ring.coordinates else np.ones((1, 1, 1), np.int64)
        self.dimension = len(table)
        # Takes y's coordinates to the matrix of w ↦ w·y.
        self.action = residues(table.transpose(1, 2, 0).reshape(len(table), -1), self.modulus)
        size = len(puzzle.known) + len(puzzle.units)
        hidden = [row for row in range(len(puzzle.known), size) if row not in puzzle.outputs]
        self.y = puzzle.evaluate(values, hidden)[0]

    def _coordinates(self, codes: Array) -> Array:
        own = self.puzzle.codes
        return residues(split(own.ring, own.elements(codes)), self.modulus)

    def solved(self, equations: list[Equation]) -> Array | None:
        """Return values that satisfy the equations, if there are any."""
        puzzle, codes, d, n = self.puzzle, self.puzzle.codes, self.dimension, self.modulus
        outputs, cases, goals = np.array(equations, codes.dtype).reshape(-1, 3).T
        forms: Array = np.zeros((len(self.values), len(goals), d, d), self.action.dtype)
        for output in set(outputs.tolist()):
            unit, own = puzzle.unit(puzzle.outputs[output]), np.flatnonzero(outputs == output)
            forms[unit.bias, own] += np.eye(d, dtype=np.int64)
            read = np.array([self.y[row] for _, row in unit.arcs], codes.dtype)
            read = read.reshape(-1, len(puzzle.counts))[:, cases[own].astype(np.intp)]
            matrices = product(self._coordinates(read.ravel()), self.action, n)
            slots = np.array([variable for variable, _ in unit.arcs], np.intp)
            np.add.at(forms, (slots[:, None], own), matrices.reshape(*read.shape, d, d))
        forms = forms.transpose(1, 2, 0, 3).reshape(len(goals) * d, len(self.values), d) % n
        values = self.values.copy()
        values[self.unknowns] = codes.zero
        given = self._coordinates(values).reshape(-1, 1)
        offsets = product(forms.reshape(len(forms), len(given)), given, n).ravel()
        matrix = forms[:, self.unknowns].reshape(len(forms), len(self.unknowns) * d)
        system = _last_system.get(codes)
        if system is None or not np.array_equal(system.a, matrix):
            system = _last_system[codes] = System(matrix, n)
        found = system.solution(self._coordinates(goals).ravel() - offsets)
        if found is None:
            return None
        values[self.unknowns] = codes.of(join(codes.ring, found.reshape(-1, d)))
        return values


def _fits(race: Race, values: Array) -> Iterator[bool]:
    """Search the last layer's unknowns, and tell after each system whether a fit has been offered.

    A missed target becomes an equation for each net input that gives it, so the search is complete.
    """
    puzzle, layer = race.puzzle, _Layer(race.puzzle, values)
    rng = np.random.default_rng(0)  # Like puzzles then start from the same cases.

    def forced(entries: Array) -> list[Equation]:
        chosen = rng.permutation(np.argwhere(entries & (puzzle.choices == 1)))
        some = chosen[: len(layer.unknowns) + _SPARE_EQUATIONS].tolist()
        return [(output, case, puzzle.preimages[output][case][0]) for output, case in some]

    pending = [forced(np.ones(puzzle.targets.shape, bool))]
    while pending:
        equations = pending.pop()
        if (found := layer.solved(equations)) is not None:
            wrong = race.offer(found, METHOD)
            if not wrong.any():
                yield True
                return
            if more := forced(wrong):
                pending.append(equations + more)
            else:
                output, case = np.argwhere(wrong)[puzzle.choices[wrong].argmin()].tolist()
                options = puzzle.preimages[output][case]
                pending += [[*equations, (output, case, a)] for a in options]
        yield False


def eliminating(race: Race) -> Method:
    """Decide a puzzle whose units are all outputs."""
    for systems, fitted in enumerate(_fits(race, race.puzzle.start), 1):
        if fitted:
            return
        if not systems % _SYSTEMS_IN_A_TURN:
            yield
    _refute(race, "solution")


def _refute(race: Race, lacking: str) -> None:
    names = ", ".join(repr(unit.name) for unit in race.puzzle.units[:5])
    race.prove(1, METHOD, f"The linear equations for the weights into {names} have no {lacking}.")


def over_integers(race: Race, bound: int) -> Method:
    """Decide one linear node over Z, unless its cases leave a choice of fractions."""
    puzzle = race.puzzle
    unknowns, matrix, offsets = puzzle.form(puzzle.units[0], puzzle.known)
    goals = puzzle.targets[0] - offsets
    # The normal equations are few, and have the same solutions if there are any.
    found, freedom = solve_rational(exact_product(matrix.T, matrix), exact_product(matrix.T, goals))
    solution, values = np.array(found, object), puzzle.start.copy()
    is_whole = not (solution % 1).any()
    values[unknowns] = solution // 1
    if (matrix @ (values[unknowns] if is_whole else solution) != goals).any():
        _refute(race, "solution")
    elif is_whole and not 0 < bound < abs(solution).max():
        race.offer(values, METHOD)
    elif not freedom:
        _refute(race, "whole solution" + " within the bound" * is_whole)
    yield


def has_linear_hidden_units(puzzle: Puzzle) -> bool:
    """Whether they compose to an affine map, as they do if products are associative."""
    rows = enumerate(puzzle.units, len(puzzle.known))
    is_known = isinstance(puzzle.codes.ring, rings.IntegersMod | rings.GaloisRing)
    return is_known and all(unit.map.is_identity for row, unit in rows if row not in puzzle.outputs)


def collapsing(race: Race) -> Method:
    """Fit linear layers as if they were one, and have the first of them carry that one's rows."""
    puzzle, codes, known = race.puzzle, race.puzzle.codes, len(race.puzzle.known)
    slots = np.arange(len(puzzle.outputs) * (known + 1)).reshape(-1, known + 1)
    units = [
        puzzle.unit(row)._replace(arcs=tuple(zip(arcs, range(known), strict=True)), bias=bias)
        for row, (*arcs, bias) in zip(puzzle.outputs, slots.tolist(), strict=True)
    ]
    shape = {"units": units, "outputs": list(range(known, known + len(units)))}
    unknowns = {"start": np.zeros(slots.size, codes.dtype), "free": list(range(slots.size))}
    flat = Race(replace(puzzle, **shape, **unknowns), race.rng)  # type: ignore[arg-type]
    yield from eliminating(flat)
    if flat.floor:
        race.prove(1, METHOD, "The hidden nodes are linear, and no affine net input fits.")
        return
    rows = flat.values[slots[:, :-1]]
    rows = span(rows, codes.modulus).rows if codes.modulus else rows
    firsts = [unit for unit in puzzle.units if all(row < known for _, row in unit.arcs)]
    pairs = zip(firsts, rows, strict=False)
    kept = {v: own[row] for unit, own in pairs for v, row in unit.arcs if puzzle.is_free[v]}
    yield from guessing(race, kept)


def guessing(race: Race, kept: dict[int, int]) -> Method:
    """Draw all that is not `kept` at random and solve for the outputs, as suits a wide layer."""
    puzzle, codes = race.puzzle, race.puzzle.codes
    for attempt in count(1):
        values = puzzle.start.copy()
        values[puzzle.free] = codes.of(codes.ring.sample_array(race.rng, len(puzzle.free)))
        values[list(kept)] = list(kept.values())
        for _ in islice(_fits(race, values), puzzle.targets.size + 1):
            yield
        # Where it has failed often, it stands back for the others.
        yield from [None] * attempt.bit_length()
