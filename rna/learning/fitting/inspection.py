"""Mistakes that a glance at the cases shows to be unavoidable."""

from __future__ import annotations

from typing import Any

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
    twins: dict[tuple[int, ...], list[int]] = {}
    for case, pattern in enumerate(puzzle.known.T.tolist()):
        twins.setdefault(tuple(pattern), []).append(case)
    repeated = [cases for cases in twins.values() if len(cases) > 1]
    for row, wanted in zip(puzzle.outputs, puzzle.targets.tolist(), strict=True):
        _inspect_output(race, puzzle.unit(row), wanted, repeated)


def out_of_reach(puzzle: Puzzle, unit: Unit, case: int, target: Any) -> str:
    shown = puzzle.codes.ring.format(puzzle.codes.element(target))
    return (
        f"Row {puzzle.rows[case]} of D asks node {unit.name!r} for {shown:.100}, which its "
        f"activation {unit.map.activation} never gives."
    )


def _inspect_output(race: Race, unit: Unit, wanted: list[int], repeated: list[list[int]]) -> None:
    """Raise the floor by targets out of reach, and by those outvoted on the same pattern."""
    puzzle, image = race.puzzle, unit.map.image if unit.table is None else None
    wanted = wanted if image is None else [puzzle.codes.alike(y, image) for y in wanted]
    strays = [] if image is None else [c for c, target in enumerate(wanted) if target not in image]
    if strays:
        reason = out_of_reach(puzzle, unit, strays[0], wanted[strays[0]])
        race.prove(race.floor + int(puzzle.counts[strays].sum()), INSPECTION, reason)
    for cases in repeated:
        votes: dict[int, list[int]] = {}
        for case in cases:
            if image is None or wanted[case] in image:
                votes.setdefault(puzzle.codes.alike(wanted[case], votes), []).append(case)
        if len(votes) > 1:
            counts = [int(puzzle.counts[own].sum()) for own in votes.values()]
            reason = contradicting([puzzle.rows[own[0]] for own in votes.values()][:2], unit.name)
            race.prove(race.floor + sum(counts) - max(counts), INSPECTION, reason)
