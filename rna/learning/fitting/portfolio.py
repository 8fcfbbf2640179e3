"""Which methods suit a puzzle, and how they take turns."""

from __future__ import annotations

from collections.abc import Callable, Generator, Iterator
from itertools import count, repeat

import numpy as np

from rna._base.arrays import Array
from rna._base.errors import MissingExtraError, TimeLimitError, TooLargeError
from rna.learning.fitting import halves, linear, searches, thresholds
from rna.learning.fitting.puzzles import Method, Race
from rna.learning.verdicts import rows_named

INSPECTION = "inspection"
_SAMPLING = "fitting samples"
# So few choices are tried sooner than any other method can start.
_FEW = 2**13
# Turns that the compiled methods have before a SAT solver joins them.
_HEAD_START = 4


def inspect(race: Race) -> None:
    """Offer the start, and count the mistakes that no values can avoid."""
    puzzle = race.puzzle
    wrong = race.offer(puzzle.start, INSPECTION)
    if not puzzle.units:
        row = puzzle.rows[wrong[0].argmax()]
        reason = f"Row {row} of D is missed by an output that no unknown can change."
        race.prove(race.mistakes, INSPECTION, reason)
        return
    patterns = list(map(tuple, puzzle.known.T.tolist()))
    rows, counts, floor, reasons = puzzle.rows.tolist(), puzzle.counts.tolist(), 0, list[str]()
    for unit, wanted in zip(map(puzzle.unit, puzzle.outputs), puzzle.targets.tolist(), strict=True):
        image = unit.map.image if unit.table is None else None
        votes: dict[tuple[int, ...], dict[int, list[int]]] = {}
        for pattern, target, row, number in zip(patterns, wanted, rows, counts, strict=True):
            if image is None or target in image:
                votes.setdefault(pattern, {}).setdefault(target, [row, 0])[1] += number
            elif not reasons:
                shown = puzzle.codes.ring.format(puzzle.codes.element(target))
                reasons.append(
                    f"Row {row} of D asks node {unit.name!r} for {shown}, which its activation "
                    f"{unit.map.activation} never gives."
                )
        floor += sum(counts) - sum(max(n for _, n in own.values()) for own in votes.values())
        if clash := next((own for own in votes.values() if len(own) > 1), None):
            reasons.append(
                f"{rows_named([row for row, _ in clash.values()][:2]).capitalize()} contradict "
                f"each other: they give node {unit.name!r} the same inputs, but different targets."
            )
    race.prove(floor, INSPECTION, "".join(reasons[:1]))


def compete(race: Race, bound: int, obstacles: list[str]) -> Method:
    """Give each method a turn, until the race is over. Why any dropped out goes in `obstacles`."""
    methods = list(_methods(race, bound))
    while methods:
        for method in methods.copy():
            try:
                next(method)
            except StopIteration:
                methods.remove(method)
            except TimeLimitError:
                raise
            except (TooLargeError, MissingExtraError) as error:
                obstacles.append(str(error))
                methods.remove(method)
            if race.is_over:
                return
            yield


def _methods(race: Race, bound: int) -> Iterator[Method]:
    puzzle, size = race.puzzle, race.puzzle.codes.size
    is_one_layer = len(puzzle.units) == len(puzzle.outputs)
    is_small = bool(size) and size ** min(len(puzzle.free), 64) <= _FEW
    if size and not (is_small and searches.is_searchable(puzzle)):
        exact: list[Callable[[Race], Method]] = []
        if is_linear := linear.has_linear_outputs(puzzle):
            exact += [linear.eliminating] * is_one_layer
        if halves.can_meet(puzzle):
            exact.append(halves.meeting_halfway)
        if is_linear and not is_one_layer:
            if linear.has_linear_hidden_units(puzzle) and not race.floor:
                yield linear.collapsing(race)
            elif _is_wide(race):
                yield linear.guessing(race, {})
        if not race.floor:
            yield from (method(race) for method in exact)
        if exact and race.fewest:
            yield _sampling(race, exact[0])
    are_thresholds = thresholds.are_thresholds(puzzle)
    if are_thresholds and len(puzzle.units) == len(puzzle.outputs) == 1:
        yield thresholds.separating(race, bound)
    if size or bound:
        if searches.is_searchable(puzzle):
            yield searches.backtracking(race, bound)
            yield searches.annealing(race, repeat(bound))
            yield _later(lambda: _satisfying(race, bound))
        return
    yield _deepening(race)
    # Weights of 1, then of 1 and 2, then of 1, 2 and 4, and so on.
    yield searches.annealing(race, (2**k for n in count(1) for k in range(min(n, 6))))
    if are_thresholds:
        yield _later(lambda: thresholds.labelling(race))


def _is_wide(race: Race) -> bool:
    """Whether the outputs have nearly as many weights as it takes to fit any targets."""
    puzzle, size = race.puzzle, race.puzzle.codes.size
    needed = np.log([[size / max(n, 1) for n in row] for row in puzzle.choices.tolist()]).sum(
        axis=1
    )
    weights = np.array([len(puzzle.unit(row).arcs) + 1 for row in puzzle.outputs])
    return bool(np.maximum(needed - weights * np.log(float(size)), 0).sum() < 8)


def _later(method: Callable[[], Method]) -> Method:
    yield from repeat(None, _HEAD_START)
    yield from method()


def _satisfying(race: Race, bound: int) -> Method:
    from rna.learning.fitting.satisfying import satisfying

    return satisfying(race, bound)


def _deepening(race: Race) -> Method:
    for bound in count(1):
        yield from searches.backtracking(race, bound, proves=False)
        yield


def _sampling(race: Race, exact: Callable[[Race], Method]) -> Method:
    """Fit a few cases at a time exactly, in the hope that none of them is noise.

    Disjoint sets of cases that cannot be fitted prove one mistake each.
    """
    puzzle, rng, proved_for = race.puzzle, race.rng, race.worst
    usable = np.flatnonzero(puzzle.choices.all(axis=0))
    least = -(-len(puzzle.free) // len(puzzle.outputs))

    def solved(cases: Array) -> Generator[None, None, int]:
        """Return how many mistakes these cases prove."""
        part = Race(puzzle.on(cases), rng)
        yield from exact(part)
        if not part.mistakes:
            race.offer(part.values, _SAMPLING)
        yield
        return part.floor and int(part.puzzle.counts.min())

    while len(usable):
        yield from solved(rng.permutation(usable)[: rng.integers(least, least * 3 // 2 + 3)])
        if race.mistakes < proved_for and race.mistakes * least < len(usable):
            proved_for, floor = race.mistakes, 0
            missed = race.offer(race.values, race.finder)[:, usable].sum(axis=0) > 0
            others = rng.permutation(usable[~missed])
            for place, case in enumerate(usable[missed]):
                floor += yield from solved(np.append(others[place :: missed.sum()], case))
            race.prove(floor, _SAMPLING, "Some of the cases cannot all be fitted.")
