"""A puzzle as clauses for a SAT solver, to which each case is added when a model misses it."""

from __future__ import annotations

from collections.abc import Callable, Generator, Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from rna._base.arrays import Array
from rna._base.errors import TimeLimitError, TooLargeError, UndecidedError
from rna.dynamics.solvers.clauses import METHOD, Clauses
from rna.dynamics.solvers.encoding import Cases
from rna.engine.kernels.fitting import UNDEFINED
from rna.learning.fitting.puzzles import Method, Puzzle, Race, Unit
from rna.learning.fitting.searches import choices_within, letters_of

_CONFLICTS_IN_A_TURN = 500
_MOST_PAIRS, _MOST_CLAUSES = 2**14, 2**19
_TOO_MANY = "Its values are too many for a SAT solver."


class Constraints:
    """Unknowns with some `letters` each, and a count of mistakes that must stay under a ceiling."""

    def __init__(self, race: Race, letters: Sequence[Sequence[int]]) -> None:
        self.race, self.letters = race, letters
        self.clauses = Clauses(letters)
        self.unknowns = self.clauses.state()
        self.mistakes = self.constant(0)

    def constant(self, value: Any) -> Cases:
        return {value: self.clauses.true}

    def combined(self, a: Cases, b: Cases, operation: Callable[[Array, Array], Array]) -> Cases:
        """Return the cases of an operation's result."""
        if len(a) * len(b) > _MOST_PAIRS:
            raise TooLargeError(_TOO_MANY)
        left, right = (np.array(list(own), self.race.puzzle.codes.dtype) for own in (a, b))
        results = operation(left[:, None], right).tolist()
        if len(a) == len(b) == 1:
            return self.constant(results[0][0])
        moves = list(map(tuple, results))
        if len(set().union(*moves)) * len(b) > _MOST_CLAUSES:
            raise TooLargeError(_TOO_MANY)
        return self.clauses.moved(dict(enumerate(a.values())), list(b.values()), moves)

    def count(self, right: int, weight: int) -> None:
        """Count so many mistakes unless a literal holds."""
        ceiling = self.race.ceiling
        if weight >= ceiling:
            self.clauses.add([right])
            return
        cost = {0: right, weight: -right}
        self.mistakes = self.combined(self.mistakes, cost, lambda a, b: np.minimum(a + b, ceiling))

    def model(self) -> Generator[None, None, list[int] | None]:
        """Return new values of the unknowns, or None if there are no more under the ceiling."""
        while True:
            over = [held for total, held in self.mistakes.items() if total >= self.race.ceiling]
            self.clauses.add(*([-held] for held in over))
            try:
                found = self.clauses.models(self.unknowns, 1, _CONFLICTS_IN_A_TURN)
            except TimeLimitError:
                raise
            except TooLargeError:  # The turn's conflicts ran out.
                yield
                continue
            ranks = found[0].tolist() if len(found) else None
            return ranks and [own[rank] for own, rank in zip(self.letters, ranks, strict=True)]


class _Circuit:
    """A puzzle's units as clauses, for the cases that have been `added`.

    A net input that has digits as small as the `blur` may be off by that much.
    """

    def __init__(self, race: Race, letters: list[int], blur: Fraction) -> None:
        self.puzzle, self.blur = race.puzzle, blur
        self.problem = problem = Constraints(race, [letters] * len(race.puzzle.free))
        self.values = list(map(problem.constant, self.puzzle.start.tolist()))
        for variable, cases in zip(self.puzzle.free, problem.unknowns, strict=True):
            self.values[variable] = cases
        self.added = np.zeros(len(self.puzzle.counts), bool)
        self._constants = {y: problem.constant(y) for y in set(self.puzzle.known.ravel().tolist())}
        # Cases that agree in some inputs share the products and the sums of those. Keeping the
        # operands alive keeps their ids apart.
        self._made: dict[tuple[int, int, bool], tuple[Cases, Cases, Cases]] = {}

    def add(self, cases: Array) -> Method:
        puzzle, problem, values = self.puzzle, self.problem, self.values
        for case in cases.tolist():
            y = [self._constants[value] for value in puzzle.known[:, case].tolist()]
            for unit in puzzle.units:
                a = values[unit.bias]
                for variable, row in unit.arcs:
                    term = self._shared(values[variable], y[row], adds=False)
                    a = self._shared(a, term, adds=True)
                y.append(self._activated(unit, a))
            for row, target in zip(puzzle.outputs, puzzle.targets[:, case].tolist(), strict=True):
                problem.count(y[row].get(target, problem.clauses.false), int(puzzle.counts[case]))
            self.added[case] = True
            yield

    def _shared(self, a: Cases, b: Cases, adds: bool) -> Cases:
        codes = self.puzzle.codes

        def operation(a: Array, b: Array) -> Array:
            return codes.multiply_add(*((a, codes.one, b) if adds else (codes.zero, a, b)))

        if (key := (id(a), id(b), adds)) not in self._made:
            self._made[key] = self.problem.combined(a, b, operation), a, b
        return self._made[key][0]

    def _activated(self, unit: Unit, a: Cases) -> Cases:
        clauses = self.problem.clauses
        outputs: Cases = {}
        for value, held in a.items():
            if unit.table is not None:
                for y, chosen in self.values[unit.table + value].items():
                    clauses.include(outputs, y, clauses.both(held, chosen))
                continue
            may_round = self.blur * value.denominator > 1
            near = (value - self.blur, value, value + self.blur) if may_round else (value,)
            *others, last = list(set(map(unit.map.at, near)) - {UNDEFINED}) or [UNDEFINED]
            for y in others:
                clauses.include(outputs, y, clauses.both(held, rounds_so := clauses.fresh()))
                held = clauses.both(held, -rounds_so)
            if last == UNDEFINED:
                clauses.add([-held])
            else:
                clauses.include(outputs, last, held)
        return outputs or self.problem.constant(self.puzzle.codes.zero)


def _blur(puzzle: Puzzle, bound: int) -> Fraction:
    """Over R, bound how far rounding can move a net input. It moves no sum of short fractions."""
    if puzzle.codes.ring.is_exact:
        return Fraction(0)
    ys = {1, *puzzle.known.flat}.union(*(unit.map.image or () for unit in puzzle.units))
    weights, terms = {bound, *puzzle.start}, 1 + max(len(unit.arcs) for unit in puzzle.units)
    peak = terms * max(map(abs, weights)) * max(map(abs, ys))
    error = peak * Fraction(float(np.finfo(puzzle.codes.ring.dtype).eps))
    grain = max(w.denominator for w in weights) * max(y.denominator for y in ys)
    return Fraction(terms * error if error * grain > 1 else 0)


def satisfying(race: Race, bound: int = 0) -> Method:
    """Decide any puzzle with few values, and find its fewest mistakes."""
    letters = letters_of(race.puzzle, bound)
    if len(letters) ** 2 > _MOST_PAIRS:
        return
    circuit = _Circuit(race, letters, Fraction(0))
    while (model := (yield from circuit.problem.model())) is not None:
        missed = np.flatnonzero(race.offer_free(model, METHOD).any(axis=0) & ~circuit.added)
        yield
        yield from circuit.add(race.rng.permutation(missed)[: 1 + circuit.added.sum() // 4])
    if blur := _blur(race.puzzle, bound):
        circuit = _Circuit(race, letters, blur)
        yield from circuit.add(np.arange(len(circuit.added)))
        if (model := (yield from circuit.problem.model())) is not None:
            race.offer_free(model, METHOD)
            raise UndecidedError(
                "Some weights miss only where a net input lies on a threshold, to within rounding. "
                "Work over Rationals(), or scale the data up to whole numbers."
            )
    race.prove(race.ceiling, METHOD, f"A SAT solver ruled out {choices_within(bound)}.")
