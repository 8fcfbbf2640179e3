"""One connected piece of a fitting problem, and the race of methods to solve it."""

from __future__ import annotations

from collections.abc import Callable, Generator, Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from rna._base.arrays import Array
from rna._base.deadlines import check_deadline
from rna.engine.kernels.fitting import UNDEFINED
from rna.learning.fitting.codes import Codes, first_twins
from rna.learning.fitting.maps import Map
from rna.learning.fitting.roots import Roots
from rna.learning.verdicts import Certificate

# A method yields after each few milliseconds' worth of work. It counts that work and never reads
# a clock, so a seed decides the result.
Method: TypeAlias = Generator[None, None, None]


class Unit(NamedTuple):
    """A node. `arcs` are (variable, row); a learnt activation starts at variable `table`."""

    name: Hashable
    arcs: tuple[tuple[int, int], ...]
    bias: int
    map: Map
    table: int | None


@dataclass(frozen=True, eq=False)
class Puzzle:
    """Units in topological order, which follow the rows of `known` values, and distinct cases.

    `known` is by (row, case) and `targets` by (output, case). A case stands for `counts` rows of X,
    the first of which is in `rows`, and cases with the same known values have the same number in
    `patterns`. The variables listed in `free` may leave their `start`.
    """

    codes: Codes
    units: list[Unit]
    outputs: list[int]
    known: Array
    patterns: Array
    targets: Array
    counts: Array
    rows: Array
    start: Array
    free: list[int]

    def on(self, cases: Array) -> Puzzle:
        """Return the same puzzle with only some of its cases."""
        return replace(
            self,
            known=self.known[:, cases],
            patterns=self.patterns[cases],
            targets=self.targets[:, cases],
            counts=self.counts[cases],
            rows=self.rows[cases],
        )

    def over(
        self, codes: Codes, recode: Callable[[Array], Array], remap: Callable[[Map], Map]
    ) -> Puzzle:
        """Return the puzzle in other codes, of the same ring or of a quotient of it."""
        maps = {own: remap(own) for own in {unit.map for unit in self.units}}
        known = recode(self.known)
        return replace(
            self,
            codes=codes,
            units=[unit._replace(map=maps[unit.map]) for unit in self.units],
            known=known,
            patterns=first_twins(known.T),
            targets=recode(self.targets),
            start=recode(self.start),
        )

    def unit(self, row: int) -> Unit:
        return self.units[row - len(self.known)]

    @cached_property
    def hidden(self) -> list[int]:
        """The rows of the units that are not outputs."""
        rows = range(len(self.known), len(self.known) + len(self.units))
        return sorted(set(rows) - set(self.outputs))

    @cached_property
    def is_free(self) -> list[bool]:
        free = set(self.free)
        return [variable in free for variable in range(len(self.start))]

    @cached_property
    def ends_in_sums(self) -> bool:
        """Whether the outputs are just the units that none reads, and all activations are given."""
        read = {row for unit in self.units for _, row in unit.arcs}
        sinks = set(range(len(self.known), len(self.known) + len(self.units))) - read
        return sinks == set(self.outputs) and all(unit.table is None for unit in self.units)

    @cached_property
    def ends_in_lines(self) -> bool:
        """Whether the outputs' activations are affine, so that each target is its own preimage."""
        return all(self.unit(row).map.is_affine for row in self.outputs)

    @cached_property
    def preimages(self) -> list[list[Roots]]:
        """By (output, case): net inputs that give the target, or under a `line` the target."""
        found = []
        for row, wanted in zip(self.outputs, self.targets.tolist(), strict=True):
            roots = {y: self.unit(row).map.preimages(y) for y in dict.fromkeys(wanted)}
            found.append([roots[y] for y in wanted])
        return found

    @cached_property
    def choices(self) -> Array:
        """By (output, case): how many net inputs are known to give the target."""
        if self.ends_in_lines:
            return np.ones(self.targets.shape, int)
        return np.array([[len(roots.found) for roots in own] for own in self.preimages])

    def form(
        self, unit: Unit, y: Any, values: Array, is_unknown: Sequence[bool]
    ) -> tuple[list[int], Array, Array]:
        """Return a unit's unknowns w, and the A and c of its net inputs Σ wⱼ·A[case, j] + c."""
        codes, cases = self.codes, len(self.counts)
        columns, offsets = {unit.bias: codes.full(cases, codes.one)}, codes.full(cases, codes.zero)
        for variable, row in unit.arcs:
            tied = columns.get(variable)
            columns[variable] = (
                y[row] if tied is None else codes.multiply_add(tied, codes.one, y[row])
            )
        for variable in [variable for variable in columns if not is_unknown[variable]]:
            offsets = codes.multiply_add(offsets, values[variable], columns.pop(variable))
        matrix = np.array(list(columns.values()), codes.dtype).reshape(len(columns), cases).T
        return list(columns), matrix, offsets

    def evaluate(
        self, values: Array | Sequence[Any], rows: Iterable[int] | None = None
    ) -> tuple[list[Any], Array]:
        """Return the outputs by row, and where one is undefined. Values may be arrays."""
        codes, y = self.codes, list[Any]([*self.known, *[None] * len(self.units)])
        faults = np.zeros(len(self.counts), bool)
        for row in range(len(self.known), len(y)) if rows is None else rows:
            check_deadline()
            unit = self.unit(row)
            bias = values[unit.bias]
            a = codes.full((*getattr(bias, "shape", ())[:-1], len(self.counts)), bias)
            weights = [values[variable] for variable, _ in unit.arcs]
            a = codes.weighted_sum(a, weights, [y[source] for _, source in unit.arcs])
            y[row] = unit.map(a) if unit.table is None else np.asarray(values)[unit.table :][a]
            if unit.map.may_fail and (undefined := y[row] == UNDEFINED).any():
                faults = faults | undefined
                if not (self.ends_in_sums and row in self.outputs):
                    y[row] = np.where(undefined, codes.zero, y[row])
        return y, faults


class Race:
    """The best values so far, and the fewest mistakes that are proved unavoidable.

    Unless the `fewest` mistakes are wanted, it is over as soon as one is unavoidable.
    """

    def __init__(self, puzzle: Puzzle, rng: np.random.Generator, fewest: bool = False) -> None:
        self.puzzle, self.rng, self.fewest = puzzle, rng, fewest
        self.values, self.floor = puzzle.start, 0
        # What an undefined output costs: more than missing every target.
        self.mistakes = self.worst = int(puzzle.counts.sum()) * len(puzzle.outputs) + 1
        self.finder = self.prover = self.reason = ""
        self.certificate: Certificate | None = None
        # Why methods dropped out.
        self.obstacles: list[str] = []

    @property
    def ceiling(self) -> int:
        """Only values with fewer mistakes than this settle anything."""
        return self.mistakes if self.fewest else min(self.mistakes, 1)

    @property
    def is_over(self) -> bool:
        return self.floor >= self.ceiling

    def offer(self, values: Array, method: str) -> Array:
        """Keep values if they are the best, and return what they miss, by (output, case)."""
        puzzle = self.puzzle
        y, faults = puzzle.evaluate(values)
        wrong = np.array([y[row] for row in puzzle.outputs]).reshape(puzzle.targets.shape)
        wrong = puzzle.codes.differ(wrong, puzzle.targets)
        mistakes = self.worst if faults.any() else int((wrong @ puzzle.counts).sum())
        if mistakes < self.mistakes:
            self.values, self.mistakes, self.finder = values.copy(), mistakes, method
        return np.asarray(wrong | (faults & ~wrong.any(axis=0)))

    def offer_free(self, free_values: Any, method: str) -> Array:
        values = self.puzzle.start.copy()
        values[self.puzzle.free] = free_values
        return self.offer(values, method)

    def prove(self, floor: int, method: str, reason: str) -> None:
        """Record that all values make at least so many mistakes. The first reason is kept."""
        if floor > 0 and not self.floor:
            self.prover, self.reason = method, reason
        self.floor = max(self.floor, floor)
