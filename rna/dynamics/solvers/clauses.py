"""Conditions as literals of a SAT solver (PySAT's Glucose), which finds states one by one."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from rna._base.arrays import Array
from rna._base.deadlines import check_deadline, run_stoppable
from rna._base.errors import TooLargeError
from rna._base.extras import require
from rna._base.limits import MAX_CLAUSES
from rna.dynamics.listings import Listing, lexicographic, listed
from rna.dynamics.solvers.encoding import Cases, Encoding, Logic, Question
from rna.engine import Stages

METHOD = "SAT"
_PAIRWISE = 8


class Clauses(Logic):
    """Each condition is a literal, tied to its arguments by a few clauses. Nodes have `letters`."""

    true, false = 1, -1

    def __init__(self, letters: Sequence[Sequence[Any]]) -> None:
        self.letters, self._solver = letters, require("pysat.solvers", "solvers").Glucose4()
        self._variables, self._clauses, self._gates = 1, 0, dict[tuple[int, int], int]()
        self.add([self.true])

    def fresh(self) -> int:
        self._variables += 1
        return self._variables

    def add(self, *clauses: list[int]) -> None:
        self._clauses += len(clauses)
        if self._clauses > MAX_CLAUSES:
            raise TooLargeError(f"It takes over {MAX_CLAUSES:,} clauses to describe.")
        for clause in clauses:
            self._solver.add_clause(clause)

    def both(self, a: int, b: int) -> int:
        if self.false in (a, b) or a == -b:
            return self.false
        if a == b or self.true in (a, b):
            return b if a == self.true else a
        if (key := (min(a, b), max(a, b))) not in self._gates:
            self._gates[key] = self.all_of([a, b])
        return self._gates[key]

    def either(self, a: int, b: int) -> int:
        return -self.both(-a, -b)

    def negated(self, a: int) -> int:
        return -a

    def same(self, a: int, b: int) -> int:
        gate = self.fresh()
        self.add([-gate, -a, b], [-gate, a, -b], [gate, a, b], [gate, -a, -b])
        return gate

    def all_of(self, conditions: list[int]) -> int:
        gate = self.fresh()
        self.add([gate, *(-c for c in conditions)], *([-gate, c] for c in conditions))
        return gate

    def moved(self, cases: Cases, letters: list[int], moves: list[tuple[int, ...]]) -> Cases:
        """Tie a literal for each next case to the last ones, with no gates in between."""
        targets = list(dict.fromkeys(target for case in cases for target in moves[case]))
        following = self._one_of(targets)
        origins: dict[int, list[list[int]]] = {t: [[] for _ in letters] for t in targets}
        for case, held in cases.items():
            check_deadline()
            row = moves[case]
            self.add([-held, *(following[target] for target in set(row))])
            for place, (target, letter) in enumerate(zip(row, letters, strict=True)):
                self.add([-held, -letter, following[target]])
                origins[target][place].append(held)
        for target, by_letter in origins.items():
            gate, pairs = following[target], zip(letters, by_letter, strict=True)
            self.add([-gate, *{held for group in by_letter for held in group}])
            self.add(*([-gate, -letter, *group] for letter, group in pairs))
        return following

    def _one_of(self, keys: Sequence[Any]) -> Cases:
        if len(keys) == 2:
            return {keys[0]: -(literal := self.fresh()), keys[1]: literal}
        return {key: self.fresh() if len(keys) > 1 else self.true for key in keys}

    def state(self) -> list[Cases]:
        """Return an unknown state, in which each node has exactly one letter."""
        state = [self._one_of(letters) for letters in self.letters]
        for cases in state:
            literals, earlier = list(cases.values()), self.false
            self.add(literals)
            for place, literal in enumerate(literals if len(literals) > 2 else ()):
                if len(literals) <= _PAIRWISE:
                    self.add(*([-literal, -other] for other in literals[:place]))
                else:
                    self.add([-earlier, -literal])
                    earlier = self.either(earlier, literal)
        return state

    def exclude(self, state: list[Cases], values: Sequence[Any]) -> None:
        self.add([-cases.get(y, self.false) for cases, y in zip(state, values, strict=True)])

    def models(self, state: list[Cases], most: float, conflicts: int | None = None) -> Array:
        """Return the ranks of up to `most` values of the state, and exclude them from now on.

        Fewer means that there are no more. TooLargeError means that `conflicts` ran out.
        """
        solver, letters, found = self._solver, self.letters, list[list[int]]()
        literals = [
            [cases.get(letter, self.false) for letter in own]
            for cases, own in zip(state, letters, strict=True)
        ]

        def search() -> None:
            if conflicts:
                solver.conf_budget(conflicts)
            while len(found) < most and not stopped:
                if (solved := solver.solve_limited(expect_interrupt=True)) is None:
                    raise TooLargeError("The SAT solver gave up.")
                if not solved:
                    return
                model = solver.get_model()
                found.append(
                    [[model[abs(x) - 1] == x for x in own].index(True) for own in literals]
                )
                self.add([-own[rank] for own, rank in zip(literals, found[-1], strict=True)])

        def stop() -> None:
            stopped.append(True)
            solver.interrupt()

        stopped: list[bool] = []
        run_stoppable(search, stop)
        return np.array(found, np.int16).reshape(len(found), len(letters))


def solutions(
    encoding: Encoding, question: Question, most: float, conflicts: int | None = None
) -> Listing:
    """Return all solutions, or else `most` + 1 of them, marked incomplete."""
    algebra = Clauses(encoding.letters)
    state = algebra.state()
    algebra.add(*([condition] for condition in encoding.conditions(algebra, state, question)))
    ranks = algebra.models(state, most + 1, conflicts)
    return listed(encoding.states(ranks[lexicographic(ranks)]), METHOD, len(ranks) <= most)


def merges(encoding: Encoding, stages: Stages) -> bool:
    """Whether two states have the same successor."""
    algebra = Clauses(encoding.letters)
    first, second = algebra.state(), algebra.state()
    images = (encoding.after(algebra, state, stages) for state in (first, second))
    algebra.add([algebra.all_of(algebra.agreements(*images))])
    algebra.add([-algebra.all_of(algebra.agreements(first, second))])
    return bool(len(algebra.models(first, 1)))
