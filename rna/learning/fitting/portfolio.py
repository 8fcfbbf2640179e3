"""Which methods suit a puzzle, and how they take turns."""

from __future__ import annotations

from collections.abc import Callable, Generator, Iterator
from functools import partial
from itertools import count, repeat

import numpy as np

import rings
from rna._base.arrays import Array
from rna._base.errors import MissingExtraError, TimeLimitError, TooLargeError, UndecidedError
from rna.engine.linear.factoring import prime_factors
from rna.learning.fitting import halves, linear, quotients, searches, smooth, thresholds
from rna.learning.fitting.inspection import INSPECTION, inspect, reached
from rna.learning.fitting.lifting import Lifting
from rna.learning.fitting.puzzles import Method, Puzzle, Race

_SAMPLING = "fitting samples"
# So few choices are tried sooner than any other method can start.
_FEW = 2**13
# Turns that the compiled methods have before a SAT solver joins them.
_HEAD_START = 4


def compete(race: Race, bound: int = 0) -> Method:
    """Give each method a turn, until the race is over."""
    methods = list(_methods(race, bound))
    while methods:
        for method in methods.copy():
            try:
                next(method)
            except StopIteration:
                methods.remove(method)
            except TimeLimitError:
                raise
            except (TooLargeError, MissingExtraError, UndecidedError) as error:
                race.obstacles.append(str(error))
                methods.remove(method)
            if race.is_over:
                return
            yield


def why_undecided(puzzle: Puzzle, bound: int) -> Iterator[str]:
    """Yield the reason, if there is one, why no search need settle a puzzle."""
    ring = puzzle.codes.ring
    if thresholds.are_thresholds(puzzle) or _is_linear(puzzle):
        return
    if ring.size or bound:
        if not (searches.is_searchable(puzzle) or quotients.can_reduce(puzzle)):
            yield f"The equations are not linear, and {ring} has too many elements to search."
    elif ring.is_exact:
        yield (
            f"No general method decides nonlinear equations over {ring}: there can be none over Z "
            "(Hilbert's tenth problem), and over Q that is an open question."
        )
    else:
        yield (
            f"The equations are not linear, and over {ring} a root is known only to within "
            "rounding, so finding none proves nothing."
        )


def _is_linear(puzzle: Puzzle) -> bool:
    return puzzle.ends_in_sums and puzzle.ends_in_lines and not puzzle.hidden


def _methods(race: Race, bound: int) -> Iterator[Method]:
    puzzle, codes = race.puzzle, race.puzzle.codes
    are_thresholds = thresholds.are_thresholds(puzzle)
    is_searchable = searches.is_searchable(puzzle)
    if are_thresholds:
        if len(puzzle.units) == len(puzzle.outputs) == 1:
            yield thresholds.separating(race, bound)
    elif not (is_searchable and 0 < codes.size ** min(len(puzzle.free), 64) <= _FEW):
        yield from _algebraic_methods(race, bound)
    if is_searchable and (codes.size or bound):
        yield searches.backtracking(race, bound)
        yield searches.annealing(race, repeat(bound))
        if codes.are_exact:
            yield _later(_satisfying(race, bound))
    elif is_searchable and codes.are_exact:
        yield _deepening(race)
        # Weights of 1, then of 1 and 2, then of 1, 2 and 4, and so on.
        yield searches.annealing(race, (2**k for n in count(1) for k in range(min(n, 6))))
        if are_thresholds:
            yield _later(thresholds.labelling(race))


def _algebraic_methods(race: Race, bound: int) -> Iterator[Method]:
    """Yield those that use the structure of the ring. Most can only tell if a fit is exact."""
    puzzle, exact = race.puzzle, list[Callable[[Race], Method]]()
    is_open = not (_is_linear(puzzle) or race.floor)
    is_product = isinstance(puzzle.codes.ring, rings.Product) and not puzzle.codes.size
    if not (puzzle.outputs or bound):
        yield _drawing(race)
        return
    if is_product and quotients.can_reduce(puzzle):
        yield _reducing(race)
        if race.fewest:
            yield _sampling(race, _reducing)
        return
    residuals = smooth.residuals_of(puzzle) if is_open and not bound else None
    if linear.has_linear_outputs(puzzle):
        if not (puzzle.hidden or residuals):
            exact.append(partial(linear.eliminating, bound=bound))
        elif puzzle.hidden and is_open and not bound:
            if linear.has_linear_hidden_units(puzzle):
                yield linear.collapsing(race, persists=not residuals)
            elif not residuals and linear.is_wide(puzzle):
                yield linear.guessing(race, {})
    if residuals:
        yield smooth.least_squares(race, residuals)
    if halves.can_meet(puzzle):
        exact.append(halves.meeting_halfway)
    if not race.floor:
        yield from (method(race) for method in exact)
    if is_open and quotients.can_reduce(puzzle):
        yield _reducing(race)
    if exact and race.fewest and not bound:
        yield _sampling(race, exact[0])


def _reducing(race: Race) -> Method:
    codes = race.puzzle.codes
    if isinstance(codes.ring, rings.Product):
        yield from quotients.by_factors(race, _settling)
    elif not codes.modulus:
        yield from _later(quotients.by_moduli(race, quotients.TEST_MODULI, _settling))
    elif len(factors := prime_factors(codes.modulus)) > 1:
        yield from quotients.by_moduli(race, [p**k for p, k in factors.items()], _settling)
    else:
        yield from Lifting(race, *factors).run(_settling)


def _settling(race: Race) -> Method:
    inspect(race)
    if not race.is_over:
        yield from compete(race)


def _later(method: Method) -> Method:
    yield from repeat(None, _HEAD_START)
    yield from method


def _satisfying(race: Race, bound: int) -> Method:
    from rna.learning.fitting.satisfying import satisfying

    yield from satisfying(race, bound)


def _drawing(race: Race) -> Method:
    """Nodes that no output reads need only be defined, so almost any values will do."""
    for attempt in count(1):
        race.offer_free(linear.drawn(race.puzzle, race.rng, attempt), INSPECTION)
        yield


def _deepening(race: Race) -> Method:
    for bound in count(1):
        yield from searches.backtracking(race, bound, proves=False)
        yield


def _sampling(race: Race, exact: Callable[[Race], Method]) -> Method:
    """Fit a few cases at a time exactly, in the hope that none of them is noise.

    Disjoint sets of cases that cannot be fitted prove one mistake each.
    """
    puzzle, rng, proved_for = race.puzzle, race.rng, race.worst
    usable = np.flatnonzero(puzzle.choices.all(axis=0) & reached(puzzle).all(axis=0))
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
