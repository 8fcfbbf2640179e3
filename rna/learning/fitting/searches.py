"""Backtracking and annealing, which take any puzzle whose values fit machine integers."""

from __future__ import annotations

import math
from collections.abc import Iterator
from itertools import count

import numpy as np

from rna._base.arrays import Array, magnitude
from rna._base.deadlines import check_deadline
from rna._base.errors import TooLargeError
from rna._base.limits import MAX_FITTED_SUM, MAX_SEARCHED_ELEMENTS
from rna.engine.kernels import fitting
from rna.engine.patience import kernel_for
from rna.learning.fitting.codes import NUMBERS
from rna.learning.fitting.puzzles import Method, Puzzle, Race

# Products in a turn.
_TURN = 2**22
_COLDEST = 0.15


def is_searchable(puzzle: Puzzle) -> bool:
    codes = puzzle.codes
    is_small = codes.has_tables or 0 < codes.modulus <= MAX_SEARCHED_ELEMENTS
    return is_small or isinstance(codes.ring, NUMBERS)


def letters_of(puzzle: Puzzle, bound: int) -> list[int]:
    """Return the values of an unknown; of integers, the smallest first."""
    return list(range(puzzle.codes.size)) or sorted(range(-bound, bound + 1), key=abs)


def choices_within(bound: int) -> str:
    return f"every choice of {f'whole values from {-bound} to {bound}' if bound else 'values'}"


def _machine(puzzle: Puzzle, bound: int) -> tuple[fitting.Net, Array, Array]:
    """Return the kernels' net, the values with every activation's table, and a state."""
    codes, units = puzzle.codes, puzzle.units
    pieces, tables, size = [puzzle.start], [], len(puzzle.start)
    _require_whole(puzzle.known, puzzle.targets, puzzle.start)
    pairs = zip(puzzle.start.tolist(), puzzle.is_free, strict=True)
    sizes = [bound if free else abs(int(value)) for value, free in pairs]
    peaks = [magnitude(row) for row in puzzle.known]
    placed: dict[tuple[int, int], tuple[int, int]] = {}
    for unit in units:
        reach = 0
        if not codes.size:
            reach = sizes[unit.bias] + sum(sizes[v] * peaks[row] for v, row in unit.arcs)
            if max(reach, *peaks, *sizes) > MAX_FITTED_SUM:
                raise TooLargeError(
                    f"With weights up to {bound:,}, the net input of node {unit.name!r} can pass "
                    f"{MAX_FITTED_SUM:,}. Use a smaller bound=, or smaller inputs."
                )
        if unit.table is None and (id(unit.map), reach) not in placed:
            table = unit.map.table if codes.size else unit.map(np.arange(-reach, reach + 1))
            _require_whole(table)
            placed[id(unit.map), reach] = size + reach, magnitude(table[table != fitting.UNDEFINED])
            # An output that no unit reads may be huge, but then so is no target.
            pieces.append(np.clip(table, fitting.UNDEFINED, 2**62))
            size += len(table)
        first, peak = placed[id(unit.map), reach] if unit.table is None else (unit.table, 0)
        tables.append(first)
        peaks.append(peak)
    if magnitude(puzzle.targets) >= 2**62:
        raise TooLargeError("A target passes 2^62. Use smaller ones, or work over IntegersMod(n).")
    arcs = np.array([arc for unit in units for arc in unit.arcs], np.int64).reshape(-1, 2)
    watched = np.full(len(units), -1)
    watched[np.array(puzzle.outputs, int) - len(puzzle.known)] = range(len(puzzle.outputs))
    # Look-ups are quicker than a division, but products of integers vectorise.
    integers = not codes.size or bool(codes.modulus)
    net = fitting.Net(
        len(puzzle.known),
        np.cumsum([0, *(len(unit.arcs) for unit in units)]),
        arcs[:, 1].copy(),
        arcs[:, 0].copy(),
        np.array([unit.bias for unit in units]),
        np.array(tables),
        np.empty((0, 0, 0), np.int64) if integers else codes.tables.astype(np.int64),
        codes.modulus,
        int(codes.zero),
        watched,
        puzzle.targets.astype(np.int64, order="C"),
        puzzle.counts.copy(),
    )
    y = np.zeros((len(puzzle.known) + len(units), len(puzzle.counts)), np.int64)
    y[: len(puzzle.known)] = puzzle.known
    return net, np.concatenate(pieces).astype(np.int64), y


def _require_whole(*arrays: Array) -> None:
    if any(array.dtype.kind in "Of" and (array % 1).any() for array in arrays):
        raise TooLargeError("The fastest searches need whole numbers: scale the data up to those.")


def backtracking(race: Race, bound: int = 0, proves: bool = True) -> Method:
    """Try every value of every unknown that the cases read, cutting branches that cannot win."""
    puzzle, free = race.puzzle, np.array(race.puzzle.free)
    # Sparse cases read few unknowns, and so refute them early.
    order = (puzzle.known != puzzle.codes.zero).sum(axis=0).argsort(kind="stable")
    net, values, y = _machine(puzzle.on(order), bound)
    letters, is_open = np.array(letters_of(puzzle, bound)), np.zeros(len(values), bool)
    is_open[free] = True
    trail, walk, best = np.zeros((len(free), 5), np.int64), np.zeros(4, np.int64), values[free]
    cost, budget = 4 * (len(net.sources) + 2 * len(net.biases)), 64
    while True:
        check_deadline()
        walk[fitting.BEST] = ceiling = race.ceiling
        search = kernel_for(fitting.backtrack, budget * cost)
        is_exhausted = search(net, y, values, is_open, letters, trail, walk, free, best, budget)
        if walk[fitting.BEST] < ceiling:
            race.offer_free(best.tolist(), "backtracking")
        if is_exhausted and proves:
            race.prove(race.ceiling, "backtracking", f"A search ruled out {choices_within(bound)}.")
        if is_exhausted or race.is_over:
            return
        if budget * cost >= 2 * _TURN:
            yield
        else:
            budget *= 4


def annealing(race: Race, bounds: Iterator[int]) -> Method:
    """Cool again and again, for ever longer, from random values or from the best."""
    puzzle, rng, free = race.puzzle, race.rng, np.array(race.puzzle.free)
    readers = np.zeros((len(puzzle.start), len(puzzle.units)), bool)
    for place, unit in enumerate(puzzle.units):
        readers[[unit.bias, *(variable for variable, _ in unit.arcs)], place] = True
        if unit.table is not None:
            readers[unit.table : unit.table + puzzle.codes.size, place] = True
    readers, size, machines = readers[free], puzzle.codes.size, {}
    walk, spent = np.zeros(4, np.int64), 0
    for attempt, bound in zip(count(), bounds, strict=False):
        if bound not in machines:
            machines[bound] = _machine(puzzle, bound)
        net, values, y = machines[bound]
        drawn = rng.integers(-bound, size or bound + 1, len(free))
        is_fresh = attempt % 3 or magnitude(race.values[free]) > (size or bound)
        values[free] = drawn if is_fresh else race.values[free]
        state = (
            np.stack([y, y]),
            np.zeros((2, len(y)), np.int64),
            np.zeros((2, len(y), 2), np.int64),
        )
        # A move redoes a unit, and about half of those that are not in its layer.
        cost = (len(puzzle.counts) + 8) * (len(net.sources) // 2 + 4 * len(puzzle.outputs) + 4)
        length, best = int(50 * len(free) * (attempt + 1) ** 1.3), values[free]
        hottest = _COLDEST * (2 + math.sqrt(race.worst)) ** rng.uniform(0.3, 1)
        for first in range(0, length, step := max(4 * _TURN // cost, 16)):
            check_deadline()
            progress = np.arange(first, min(first + step, length)) / length
            allowances = rng.exponential(hottest * (_COLDEST / hottest) ** progress)
            moves = _moves(rng, len(progress), len(free), size, bound)
            walk[fitting.BEST] = race.mistakes
            kernel_for(fitting.anneal, len(moves) * cost)(
                net, *state, values, readers, moves, allowances, bound, walk, free, best
            )
            if walk[fitting.BEST] < race.mistakes:
                race.offer_free(best.tolist(), "annealing")
            spent += len(moves) * cost
            if spent >= 4 * _TURN or race.is_over:
                spent = 0
                yield


def _moves(rng: np.random.Generator, number: int, unknowns: int, size: int, bound: int) -> Array:
    """Draw changes of one unknown, or less often of two neighbours."""
    moves = np.empty((number, 4), np.int64)
    moves[:, 0] = rng.integers(unknowns, size=number)
    apart = rng.integers(1, 5, number) * (rng.random(number) < 0.25)
    moves[:, 1] = (moves[:, 0] + apart) % unknowns
    if size:
        moves[:, 2:] = rng.integers(size, size=(number, 2))
    else:
        steps = (bound + 1) ** rng.random((number, 2)) ** 2
        moves[:, 2:] = steps.astype(np.int64) * rng.choice([-1, 1], (number, 2))
    return moves
