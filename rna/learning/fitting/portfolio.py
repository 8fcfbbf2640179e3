"""Which methods suit a puzzle, and how they take turns."""

from __future__ import annotations

from collections.abc import Callable, Generator, Iterator
from itertools import count, repeat

import numpy as np

from rna._base.arrays import Array
from rna._base.errors import MissingExtraError, TimeLimitError, TooLargeError
from rna.learning.fitting import halves, linear, searches, thresholds
from rna.learning.fitting.puzzles import Method, Race

_SAMPLING = "fitting samples"
# So few choices are tried sooner than any other method can start.
_FEW = 2**13
# Turns that the compiled methods have before a SAT solver joins them.
_HEAD_START = 4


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
    are_thresholds = thresholds.are_thresholds(puzzle)
    if size:
        yield from _algebraic_methods(race)
    elif len(puzzle.units) == len(puzzle.outputs) == 1:
        if are_thresholds:
            yield thresholds.separating(race, bound)
        elif puzzle.units[0].map.is_identity:
            yield linear.over_integers(race, bound)
    if not (size or bound):
        yield _deepening(race)
        # Weights of 1, then of 1 and 2, then of 1, 2 and 4, and so on.
        yield searches.annealing(race, (2**k for n in count(1) for k in range(min(n, 6))))
        if are_thresholds:
            yield _later(thresholds.labelling(race))
    elif searches.is_searchable(puzzle):
        yield searches.backtracking(race, bound)
        yield searches.annealing(race, repeat(bound))
        yield _later(_satisfying(race, bound))


def _algebraic_methods(race: Race) -> Iterator[Method]:
    """Yield those that use the structure of a finite ring."""
    puzzle = race.puzzle
    if puzzle.codes.size ** min(len(puzzle.free), 64) <= _FEW and searches.is_searchable(puzzle):
        return
    is_linear, is_one_layer = (
        linear.has_linear_outputs(puzzle),
        len(puzzle.units) == len(puzzle.outputs),
    )
    exact: list[Callable[[Race], Method]] = []
    if is_linear and is_one_layer:
        exact.append(linear.eliminating)
    elif is_linear and linear.has_linear_hidden_units(puzzle) and not race.floor:
        yield linear.collapsing(race)
    elif is_linear and _is_wide(race):
        yield linear.guessing(race, {})
    if halves.can_meet(puzzle):
        exact.append(halves.meeting_halfway)
    if not race.floor:
        yield from (method(race) for method in exact)
    if exact and race.fewest:
        yield _sampling(race, exact[0])


def _is_wide(race: Race) -> bool:
    """Whether the outputs have nearly as many weights as it takes to fit any targets."""
    puzzle, size = race.puzzle, race.puzzle.codes.size
    odds = [[size / max(n, 1) for n in row] for row in puzzle.choices.tolist()]
    needed = np.log(odds).sum(axis=1)
    weights = np.array([len(puzzle.unit(row).arcs) + 1 for row in puzzle.outputs])
    return bool(np.maximum(needed - weights * np.log(float(size)), 0).sum() < 8)


def _later(method: Method) -> Method:
    yield from repeat(None, _HEAD_START)
    yield from method


def _satisfying(race: Race, bound: int) -> Method:
    from rna.learning.fitting.satisfying import satisfying

    yield from satisfying(race, bound)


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
