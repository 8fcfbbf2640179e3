"""Where a trajectory ends up, found without keeping the trajectory."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

import rings
from rna._base.arrays import Array
from rna._base.deadlines import time_limited
from rna._base.display import Displayed
from rna._base.errors import NotSettledError
from rna._base.progress import Progress
from rna.engine import Circuit, Stages, advance

_WINDOW_ELEMENTS = 2**21


@dataclass(frozen=True, eq=False)
class Settled(Displayed):
    """After `transient` steps comes `state`, the first on a cycle of length `period`.

    For a batch, each is an array with the batch's axes first.
    """

    state: Any
    transient: Any
    period: Any


def default_tolerance(ring: rings.Semiring) -> float:
    if ring.is_exact or isinstance(ring, rings.MaxPlus | rings.MinPlus):
        return 0
    return 1e-5 if ring.dtype.char in "fF" else 1e-9


def agree(ring: rings.Semiring, a: Array, b: Array, tolerance: float) -> Array:
    """Return whether states by (..., node, *element) are equal, or within the tolerance."""
    same: Array
    if (own := ring.coordinates) and isinstance(own.base, rings.Symbolic):
        return np.asarray(agree(own.base, own.split(a), own.split(b), tolerance).all(axis=-1))
    if isinstance(ring, rings.Product) and ring.dtype == object and not ring.size:
        factors = zip(ring.factors, ring.factor_arrays(a), ring.factor_arrays(b), strict=True)
        verdicts = [agree(f, x, y, 0 if f.is_exact else tolerance) for f, x, y in factors]
        return np.asarray(np.all(verdicts, axis=0))
    if a.dtype.kind in "fc" and tolerance:
        with np.errstate(invalid="ignore", over="ignore"):
            same = np.abs(a - b) <= tolerance + 4 * np.finfo(a.dtype).eps * np.abs(b)
        same &= np.isfinite(b)
        same |= a == b
    elif ring.dtype != object or ring.element_shape or isinstance(ring, rings.IntegersMod):
        same = a == b
    else:
        same = np.asarray(np.frompyfunc(ring.close if tolerance else ring.eq, 2, 1)(a, b), bool)
    return np.asarray(same.all(axis=tuple(range(-1 - len(ring.element_shape), 0))))


class Search:
    """Settles a batch. `found` says which states have, and the other arrays say how."""

    def __init__(
        self, circuit: Circuit, states: Array, stages: Stages, budget: int, tolerance: float
    ) -> None:
        self.circuit, self.stages, self.budget, self.tolerance = circuit, stages, budget, tolerance
        self.starts, self.states = states, states.astype(np.result_type(states, circuit.ring.dtype))
        self.transient, self.period = np.zeros((2, len(states)), np.int64)

    def require_settled(self) -> None:
        late = self.transient + (0 if self.stages.drawn else self.period) > self.budget
        if (unknown := (self.period == 0) | late).any():
            who = f"State {unknown.argmax()} of the batch" if len(unknown) > 1 else "The network"
            remedy = "" if self.circuit.ring.is_exact else " or tolerance="
            raise NotSettledError(
                f"{who} has not settled within the budget of {self.budget:,} steps; whether it "
                f"ever does is unknown. Raise budget={remedy}, or use run() for a fixed time."
            )

    def _agree(self, a: Array, b: Array) -> Array:
        return agree(self.circuit.ring, a, b, self.tolerance)

    def _window(
        self, x: Array, time: int, end: int, rng: np.random.Generator | None = None
    ) -> Array:
        """Return the next stretch of the trajectories, longer as time goes on."""
        length = min(max(time, 4), max(_WINDOW_ELEMENTS // max(x.size, 1), 1), end - time)
        return advance(self.circuit, x, length, self.stages, rng, record=True)

    def _record(self, rows: Array, states: Array, transient: Any, period: Any) -> None:
        self.states = self.states.astype(np.result_type(self.states, states), copy=False)
        self.states[rows], self.transient[rows], self.period[rows] = states, transient, period

    def affine(self, is_unbounded: bool) -> bool:
        """Settle by algebra what a short walk leaves, if the step is affine over some Z/n."""
        from rna.engine.linear import affine, factoring, periods, powering

        budget, (count, size) = self.budget, self.starts.shape[:2]
        walk = min(max(min(256 * count, 2**14), size**2 // 16), 10**6)
        modulus = budget > walk and powering.modulus_of(self.circuit, self.stages, self.starts)
        if not modulus:
            return False
        is_hard = modulus > 2**64 and not factoring.is_easily_factored(modulus)
        self.budget = walk = min(max(walk, 2**14 * is_hard), budget)
        self.deterministic()
        self.budget = budget
        if not len(rows := np.flatnonzero(self.period == 0)):
            self.budget = max(budget, 3 * walk) if is_unbounded else budget
            return True
        orbits = periods.Orbits(affine.affine_map(self.circuit, self.stages, modulus))
        found = self.period.tolist()
        for row in rows.tolist():
            with time_limited(None, "Finding the period", "Call rna.period() with a time_limit=."):
                self.states[row], self.transient[row], found[row] = orbits.settle(self.starts[row])
        self.period = np.array(found, np.int64 if max(found) < 2**62 else object)
        if is_unbounded:
            self.budget = max(found) + int(self.transient.max())
        return True

    def deterministic(self) -> None:
        """Brent's method: compare with a landmark that moves on at ever longer intervals."""
        rows, x, time = np.arange(len(self.starts)), self.starts, 0
        landmark, landmark_time, left = x, 0, np.zeros(len(x), bool)
        with Progress(2 * self.budget, "Settling", "steps") as progress:
            while len(rows) and time < 2 * self.budget:
                end = self.budget * (1 if time < self.budget else 2)
                window, each = self._window(x, time, end), np.arange(len(rows))
                still = self._agree(window[1:], window[:-1])
                back, left = self._returns(window[1:], landmark, left)
                fixed = still.any(axis=0)
                cyclic = back.any(axis=0) & ~fixed
                at = still.argmax(axis=0)
                self._record(rows[fixed], window[at, each][fixed], time + at[fixed], 1)
                periods = time + 1 + back.argmax(axis=0)[cyclic] - landmark_time
                self._record(rows[cyclic], landmark[cyclic], landmark_time, periods)
                going = ~(fixed | cyclic)
                rows, x, landmark, left = (a[going] for a in (rows, window[-1], landmark, left))
                time += len(window) - 1
                progress.advance(len(window) - 1)
                if time == self.budget or 2 * landmark_time <= time < self.budget:
                    landmark, landmark_time, left = x, time, np.zeros(len(x), bool)
        for period in sorted(set(self.period[self.period > 1].tolist())):
            self._find_entry(np.flatnonzero(self.period == period), period)

    def _returns(self, window: Array, landmark: Array, missed: Array) -> tuple[Array, Array]:
        """Return where trajectories are back at their landmarks, and which have had a near miss.

        A damped oscillation comes back within the tolerance long before it is still. So a return
        counts only if no earlier state came near, as on a true cycle of that length none does.
        """
        back = self._agree(window, landmark)
        if not self.tolerance:
            return back, missed
        near = agree(self.circuit.ring, window, landmark, self.tolerance**0.5)
        exact = agree(self.circuit.ring, window, landmark, 0)
        first = np.cumsum(near, axis=0) == 1
        return exact | (back & first & ~missed), missed | near.any(axis=0)

    def _find_entry(self, rows: Array, period: int) -> None:
        """Move the rows' results back to the first state that the period brings back."""
        x, time, end = self.starts[rows], 0, int(self.transient[rows].max())
        ahead = advance(self.circuit, x, period if end else 0, self.stages)
        while len(rows) and time < end:
            both = self._window(np.concatenate([x, ahead]), time, end)
            window, later = both[:, : len(rows)], both[:, len(rows) :]
            met = self._agree(window, later)
            found, at = met.any(axis=0), met.argmax(axis=0)
            self._record(
                rows[found], window[at, np.arange(len(rows))][found], time + at[found], period
            )
            rows, x, ahead = rows[~found], window[-1, ~found], later[-1, ~found]
            time += len(both) - 1

    def random(self, synchronous: Stages, rng: np.random.Generator) -> None:
        """Run until no node would change, whichever came next."""

        def is_fixed(x: Array) -> Array:
            return self._agree(advance(self.circuit, x, 1, synchronous), x)

        rows, x, time = np.arange(len(self.starts)), self.starts, 0
        changed = np.zeros(len(x), np.int64)
        with Progress(self.budget, "Settling", "steps") as progress:
            while True:
                fixed = is_fixed(x)
                self._record(rows[fixed], x[fixed], changed[fixed], 1)
                rows, x, changed = rows[~fixed], x[~fixed], changed[~fixed]
                if not len(rows) or time == self.budget:
                    return
                window = self._window(x, time, self.budget, rng)
                moved = ~self._agree(window[1:], window[:-1])
                x, time = window[-1], time + len(moved)
                changed = np.where(moved.any(axis=0), time - moved[::-1].argmax(axis=0), changed)
                progress.advance(len(moved))
