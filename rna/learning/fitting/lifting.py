"""Polynomial networks over Z/pᵉ: solutions modulo p, lifted a digit at a time."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from itertools import count
from typing import Any

import numpy as np

from rna._base.arrays import Array
from rna.engine.linear.matrices import Span, solve, span
from rna.learning.fitting.puzzles import Method, Race
from rna.learning.fitting.quotients import Settle, modulo

METHOD = "lifting"
_SPARE_CASES = 16
_DIVES_IN_A_TURN = 32
# How often a dead end is followed by a near alternative, and not by a fresh look at any digit.
_PERSISTENCE = 0.75


class Lifting:
    """Hensel's lifting modulo pᵉ: a tree in which level j has the unknowns' last j digits.

    With m = pʲ, the outputs at x + m·δ are linear in δ modulo m². So a linear system gives the next
    digits that can be followed by j − 1 more, or from half way on, all the remaining digits.
    """

    def __init__(self, race: Race, p: int) -> None:
        self.race, self.puzzle, self.rng, self.p = race, race.puzzle, race.rng, p
        self.cases = self.rng.permutation(len(self.puzzle.counts))
        self.cases = self.cases[: 2 * len(self.puzzle.free) + _SPARE_CASES]
        self.is_complete, self.reason = True, "No solution modulo {p} can be lifted."

    def run(self, settle: Settle) -> Method:
        """Dive to a dead end, and take up another branch, until there are none."""
        step, done, dives = self.p, np.empty(0), count(1)
        branches: dict[int, list[Iterator[Array | None]]] = {step: [self._last_digits(settle)]}
        while branches:
            if (values := next(branches[step][-1], done)) is done:
                branches[step].pop()
                branches = {level: own for level, own in branches.items() if own}
            elif values is not None and (children := self._children(values, step)):
                step *= self.p
                branches.setdefault(step, []).append(children)
                continue
            if self.race.is_over or not next(dives) % _DIVES_IN_A_TURN:
                yield
            if not branches:
                break
            near = [level for level in branches if level <= step]
            if near and self.rng.random() < _PERSISTENCE:
                step = max(near)
            else:
                step = sorted(branches)[self.rng.integers(len(branches))]
                branches[step].insert(0, branches[step].pop())
        if self.is_complete:
            self.race.prove(1, METHOD, self.reason.format(p=self.p))

    def _last_digits(self, settle: Settle) -> Iterator[Array | None]:
        """Yield every solution modulo p, and None for each turn that it takes to find the next.

        Every other solution agrees with one that is known up to some unknown, and differs there.
        """
        whole = modulo(self.p).of(self.puzzle)
        pending = [(whole.start, 0, iter(range(1)))]
        while pending:
            start, fixed, digits = pending[place := self.rng.integers(len(pending))]
            if (digit := next(digits, self.p)) == self.p:
                del pending[place]
                continue
            start = start.copy()
            if fixed:
                start[whole.free[fixed - 1]] = (start[whole.free[fixed - 1]] + digit) % self.p
            part = Race(replace(whole, start=start, free=whole.free[fixed:]), self.rng)
            yield from settle(part)
            if part.floor and not fixed:
                self.reason = "There is no solution even modulo {p}."
            if part.mistakes:
                self.is_complete &= bool(part.floor)
                yield None
                continue
            values = self.puzzle.start.copy()
            values[whole.free] = part.values[whole.free].tolist()
            yield values
            later = range(fixed + 1, len(whole.free) + 1)
            pending += [(part.values, more, iter(range(1, self.p))) for more in later]

    def _children(self, values: Array, step: int) -> Iterator[Array] | None:
        """Given values that are right modulo `step`, return their continuations, or offer a fit."""
        n, free = self.puzzle.codes.modulus, self.puzzle.free
        modulus = min(step, n // step)
        while True:
            part = self.puzzle.on(self.cases)
            # Row i moves unknown i by the step, and the last row moves none.
            moved = np.tile(values, (len(free) + 1, 1))
            moved[range(len(free)), free] += step
            y = part.evaluate(moved.T[:, :, None] % n)[0]
            outputs = np.hstack([y[row] for row in part.outputs])
            if ((lacking := part.targets.ravel() - outputs[-1]) % step).any():
                return None
            shift, kernel = solve((outputs[:-1] - outputs[-1]).T // step, lacking // step, modulus)
            if shift is None:
                return None
            if step * modulus < n:
                return self._continued(values, step, shift, span(kernel.rows % self.p, self.p))
            missed = self.race.offer_free(values[free] + step * shift.astype(values.dtype), METHOD)
            if not missed.any():
                return None
            self.cases = np.append(self.cases, np.flatnonzero(missed.any(axis=0))[:_SPARE_CASES])

    def _continued(self, values: Array, step: int, shift: Any, choices: Span) -> Iterator[Array]:
        """Yield the values with each choice of next digits, in a scrambled order."""
        size, free = choices.size, self.puzzle.free
        place, stride = (int.from_bytes(self.rng.bytes(size.bit_length())) for _ in range(2))
        for _ in range(size):
            place = (place + stride * self.p + 1) % size
            child = values.copy()
            child[free] += step * choices.members(shift, [place])[0].astype(values.dtype)
            yield child
