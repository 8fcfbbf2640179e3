"""Threshold nodes with weights of any size: each is a question of linear separability."""

from __future__ import annotations

from fractions import Fraction
from itertools import count
from typing import Any, cast

import numpy as np

from rna._base.arrays import Array
from rna.learning.fitting.codes import exactly
from rna.learning.fitting.puzzles import Method, Puzzle, Race, Unit
from rna.learning.separation import Mixture, Step, certificate_of, is_step, separate, whole_numbers

METHOD = "linear separation"


def are_thresholds(puzzle: Puzzle) -> bool:
    """Whether every unit is a plain threshold over Z, Q or R, with unknowns of its own."""
    are_steps = all(is_step(unit.map.activation) for unit in puzzle.units)
    if puzzle.codes.size or not (are_steps and puzzle.codes.are_exact):
        return False
    own = [{unit.bias, *(variable for variable, _ in unit.arcs)} for unit in puzzle.units]
    unknowns = sum(puzzle.is_free[variable] for variables in own for variable in variables)
    plain = all(unit.map.rule.lowered is not None for unit in puzzle.units)
    return plain and unknowns == len(puzzle.free)


def _separated(puzzle: Puzzle, unit: Unit, y: Any, fires: Array, values: Array) -> Mixture | bool:
    """Set a unit's unknowns in `values`, and tell if the ring has them; or return a refutation."""
    codes, step = puzzle.codes, cast(Step, unit.map.activation)
    unknowns, features, offsets = puzzle.form(unit, y, puzzle.start, puzzle.is_free)
    offsets = offsets - codes.code(codes.ring.convert(step.threshold))
    absorbed = offsets[0] if unit.bias in unknowns and len(set(offsets)) == 1 else 0
    whole = whole_numbers(np.column_stack([features, offsets - absorbed]))[0]
    is_scalable = not whole[:, -1].any()
    answer = separate(whole[:, :-1], None if is_scalable else whole[:, -1], fires, step)
    if isinstance(answer, dict):
        return answer
    if not codes.ring.is_exact:
        largest = float(np.finfo(codes.ring.dtype).max)
        if is_scalable and max(map(abs, answer), default=0) > largest**0.25:
            answer = _centred(answer)
        if max(map(abs, answer), default=0) > largest:
            return False
    values[unknowns] = list(map(exactly, answer))
    values[unit.bias] -= absorbed
    return codes.has_fractions or all(weight.denominator == 1 for weight in answer)


def _centred(weights: list[Any]) -> list[Any]:
    """Scale by a power of two, so that the largest is as far above 1 as the smallest is below."""
    sizes = [w.numerator.bit_length() - w.denominator.bit_length() for w in weights if w]
    return [w / Fraction(2) ** ((min(sizes) + max(sizes)) // 2) for w in weights]


def separating(race: Race, bound: int) -> Method:
    """Decide one threshold node, unless its weights must be smaller than those that turn up."""
    puzzle, values = race.puzzle, race.puzzle.start.copy()
    (unit,), fires = puzzle.units, puzzle.targets[0] == 1
    answer = _separated(puzzle, unit, puzzle.known, fires, values)
    if isinstance(answer, dict):
        race.certificate = certificate_of(unit.name, answer, fires, puzzle.rows.tolist())
        race.prove(1, METHOD, str(race.certificate))
    elif answer:
        if bound:  # The nearest values within it may fit too, and annealing can start from them.
            peak = max(bound, *abs(values[puzzle.free]))
            values[puzzle.free] = (2 * bound * values[puzzle.free] + peak) // (2 * peak)
        race.offer(values, METHOD)
    yield


def labelling(race: Race) -> Method:
    """Let a SAT solver say when each node fires, and teach it what a node cannot separate."""
    from rna.learning.fitting.satisfying import Constraints

    puzzle, known, cases = race.puzzle, len(race.puzzle.known), len(race.puzzle.counts)
    levels = [(getattr(unit.map.activation, "below", 0), 1) for unit in puzzle.units]
    problem = Constraints(race, [own for own in levels for _ in range(cases)])
    clauses, is_complete = problem.clauses, True

    def holds(row: int, case: int, value: int) -> int:
        return int(problem.unknowns[(row - known) * cases + case].get(value, clauses.false))

    for row, wanted in zip(puzzle.outputs, puzzle.targets.tolist(), strict=True):
        for case, target in enumerate(wanted):
            problem.count(holds(row, case, target), int(puzzle.counts[case]))
        yield
    twins = _twins(puzzle)
    for attempt in count(1):
        if (model := (yield from problem.model())) is None:
            break
        y = np.vstack([puzzle.known, np.array(model, object).reshape(-1, cases)])
        values, outcomes = puzzle.start.copy(), []
        for row, unit in enumerate(puzzle.units, known):
            outcomes.append(answer := _separated(puzzle, unit, y, y[row] == 1, values))
            if isinstance(answer, dict):
                read = {source for _, source in unit.arcs if source >= known}
                sources = [-holds(r, case, y[r, case]) for r in read for case in answer]
                for twin in twins[row]:
                    own = [-holds(twin, case, y[row, case]) for case in answer]
                    clauses.add(sources + own)
        if all(outcome is True for outcome in outcomes):
            ceiling = race.ceiling
            race.offer(values, METHOD)
            is_complete &= race.ceiling < ceiling  # Over R, a net input may overflow.
        elif not any(isinstance(outcome, dict) for outcome in outcomes):
            is_complete = False  # Fractions would do here, and perhaps whole numbers too.
        if not attempt % 8 or race.is_over:
            yield
    if is_complete:
        reason = "However the nodes fire, one of them cannot separate its cases."
        race.prove(race.ceiling, METHOD, reason)


def _twins(puzzle: Puzzle) -> dict[int, list[int]]:
    """Return for each unit those, itself included, that can separate just the same cases."""
    kinds: dict[Any, list[int]] = {}
    for row, unit in enumerate(puzzle.units, len(puzzle.known)):
        variables = {unit.bias, *(variable for variable, _ in unit.arcs)}
        is_plain = sum(puzzle.is_free[v] for v in variables) == len(unit.arcs) + 1
        kind = (id(unit.map), *(source for _, source in unit.arcs)) if is_plain else row
        kinds.setdefault(kind, []).append(row)
    return {row: rows for rows in kinds.values() for row in rows}
