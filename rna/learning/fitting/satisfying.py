"""A puzzle as clauses for a SAT solver, to which each case is added when a model misses it."""

from __future__ import annotations

from collections.abc import Callable, Generator, Sequence
from typing import Any

import numpy as np

from rna._base.arrays import Array
from rna._base.errors import TimeLimitError, TooLargeError
from rna.dynamics.solvers.clauses import METHOD, Clauses
from rna.dynamics.solvers.encoding import Cases
from rna.engine.kernels.fitting import UNDEFINED
from rna.learning.fitting.puzzles import Method, Race, Unit
from rna.learning.fitting.searches import choices_within, letters_of

_CONFLICTS_IN_A_TURN = 500
_MOST_PAIRS = 2**14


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
            raise TooLargeError("Its values are too many for a SAT solver.")
        left, right = (np.array(list(own), self.race.puzzle.codes.dtype) for own in (a, b))
        results = operation(left[:, None], right).tolist()
        if len(a) == len(b) == 1:
            return self.constant(results[0][0])
        moves = list(map(tuple, results))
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


def satisfying(race: Race, bound: int = 0) -> Method:
    """Decide any puzzle with few values, and find its fewest mistakes."""
    puzzle, codes = race.puzzle, race.puzzle.codes
    letters = letters_of(puzzle, bound)
    if len(letters) ** 2 > _MOST_PAIRS:
        return
    problem = Constraints(race, [letters] * len(puzzle.free))
    clauses, one = problem.clauses, codes.one
    values = list(map(problem.constant, puzzle.start.tolist()))
    for variable, cases in zip(puzzle.free, problem.unknowns, strict=True):
        values[variable] = cases
    # Cases that agree in some inputs share the products and the sums of those.
    made: dict[tuple[int, int, bool], Cases] = {}
    constants = {value: problem.constant(value) for value in set(puzzle.known.ravel().tolist())}

    def shared(a: Cases, b: Cases, adds: bool) -> Cases:
        def operation(a: Array, b: Array) -> Array:
            return codes.multiply_add(a, one, b) if adds else codes.multiply_add(codes.zero, a, b)

        if (key := (id(a), id(b), adds)) not in made:
            made[key] = problem.combined(a, b, operation)
        return made[key]

    def activated(unit: Unit, a: Cases) -> Cases:
        outputs: Cases = {}
        for value, held in a.items():
            if unit.table is not None:
                for y, chosen in values[unit.table + value].items():
                    clauses.include(outputs, y, clauses.both(held, chosen))
            elif (y := unit.map.at(value)) == UNDEFINED:
                clauses.add([-held])
            else:
                clauses.include(outputs, y, held)
        return outputs or problem.constant(codes.zero)

    states, added = [], np.zeros(len(puzzle.counts), bool)
    while (model := (yield from problem.model())) is not None:
        missed = np.flatnonzero(race.offer_free(model, METHOD).any(axis=0) & ~added)
        yield
        for case in race.rng.permutation(missed)[: 1 + added.sum() // 4].tolist():
            y = [constants[value] for value in puzzle.known[:, case].tolist()]
            for unit in puzzle.units:
                a = values[unit.bias]
                for variable, row in unit.arcs:
                    a = shared(a, shared(values[variable], y[row], adds=False), adds=True)
                y.append(activated(unit, a))
            for row, target in zip(puzzle.outputs, puzzle.targets[:, case].tolist(), strict=True):
                problem.count(y[row].get(target, clauses.false), int(puzzle.counts[case]))
            # Keeping the cases alive keeps their ids apart.
            states.append(y)
            added[case] = True
            yield
    race.prove(race.ceiling, METHOD, f"A SAT solver ruled out {choices_within(bound)}.")
