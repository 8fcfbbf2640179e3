"""Mistakes that a glance at the cases shows to be unavoidable."""

from __future__ import annotations

from typing import Any

import numpy as np

from rna._base.arrays import Array
from rna._base.deadlines import check_deadline
from rna.learning.fitting.puzzles import Puzzle, Race, Unit
from rna.learning.verdicts import contradicting

INSPECTION = "inspection"


def inspect(race: Race) -> None:
    """Offer the start, and count the mistakes that no values can avoid."""
    puzzle = race.puzzle
    wrong = race.offer(puzzle.start, INSPECTION)
    if not puzzle.free:
        row = puzzle.rows[wrong.any(axis=0).argmax()]
        reason = f"Row {row} of D is missed by an output that no unknown can change."
        race.prove(race.mistakes, INSPECTION, reason)
        return
    repeated: dict[int, list[int]] = {}
    for case in np.flatnonzero(np.bincount(puzzle.patterns)[puzzle.patterns] > 1).tolist():
        repeated.setdefault(puzzle.patterns[case], []).append(case)
    units = map(puzzle.unit, puzzle.outputs)
    for unit, wanted, is_reached in zip(units, puzzle.targets, reached(puzzle), strict=True):
        if not is_reached.all():
            reason = out_of_reach(puzzle, unit, first := int(is_reached.argmin()), wanted[first])
            race.prove(race.floor + int(puzzle.counts[~is_reached].sum()), INSPECTION, reason)
        for cases in repeated.values():
            _count_outvoted(race, unit, wanted, [case for case in cases if is_reached[case]])


def out_of_reach(puzzle: Puzzle, unit: Unit, case: int, target: Any) -> str:
    shown = puzzle.codes.ring.format(puzzle.codes.element(target))
    return (
        f"Row {puzzle.rows[case]} of D asks node {unit.name!r} for {shown:.100}, which its "
        f"activation {unit.map.activation} never gives."
    )


def reached(puzzle: Puzzle) -> Array:
    """Return by (output, case) whether the activation may give the target."""
    is_reached = np.ones(puzzle.targets.shape, bool)
    for output, unit in enumerate(map(puzzle.unit, puzzle.outputs)):
        if unit.table is None and (image := unit.map.image) is not None:
            wanted = puzzle.targets[output].tolist()
            is_reached[output] = [y in image or puzzle.codes.is_near(y, image) for y in wanted]
    return is_reached


def _count_outvoted(race: Race, unit: Unit, wanted: Array, cases: list[int]) -> None:
    """Raise the floor by the targets that must be missed among cases with the same pattern."""
    puzzle, targets, counts = race.puzzle, wanted[cases], race.puzzle.counts[cases]
    missed, rows = [], []
    for target, case in dict(zip(targets.tolist()[::-1], cases[::-1], strict=True)).items():
        check_deadline()
        others = puzzle.codes.contradict(target, targets)
        missed.append(int(counts[others].sum()))
        rows.append(sorted(puzzle.rows[[case, cases[others.argmax()]]].tolist()))
    if min(missed, default=0):
        race.prove(race.floor + min(missed), INSPECTION, contradicting(min(rows), unit.name))
