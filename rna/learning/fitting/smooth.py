"""Least squares on the real coordinates of the unknowns, over R and its algebras."""

from __future__ import annotations

from functools import cached_property
from itertools import count
from typing import Any

import numpy as np

import rings
from rna._base.arrays import Array
from rna._base.deadlines import check_deadline
from rna._base.errors import ActivationError, NotDifferentiableError, TooLargeError
from rna._base.interrupts import import_whole
from rna._base.limits import MAX_JACOBIAN_ENTRIES
from rna.activations import Function
from rna.engine import forced_path
from rna.engine.linear.matrices import one_blas_thread
from rna.engine.lowering import base_of, dimension_of, join, split
from rna.learning.features import states_of
from rna.learning.fitting.puzzles import Method, Puzzle, Race
from rna.learning.gradients import gradient
from rna.learning.jobs import plan_of
from rna.learning.multilayer import Multilayer
from rna.learning.unrolling import with_values
from rna.network.settling import default_tolerance

METHOD = "least squares"
# It gives up once so many fresh starts have all ended at the best error.
_SAME_ENDINGS = 20
_FEW_TARGETS = 4096


class Residuals:
    """The coordinates of y − d, as a function of those of the unknowns.

    The puzzle becomes a network whose node 0 is an input of 1, so that a bias is one more arc.
    """

    def __init__(self, puzzle: Puzzle) -> None:
        self.puzzle, codes, self.ring = puzzle, puzzle.codes, puzzle.codes.ring
        self.dimension, first = dimension_of(self.ring), len(puzzle.known) + 1
        units = dict(enumerate(puzzle.units, first))
        arcs = [
            (variable, row + 1, node)
            for node, unit in units.items()
            for variable, row in sorted([(unit.bias, -1), *unit.arcs], key=lambda arc: arc[1])
        ]
        self.variables, self.sources, self.ends = np.array(arcs).T
        self.mlp = Multilayer.from_arcs(
            self.ring,
            range(first + len(units)),
            self.sources,
            self.ends,
            codes.elements(puzzle.start[self.variables]),
            {node: unit.map.activation for node, unit in units.items()},
            inputs=range(first),
            outputs=[row + 1 for row in puzzle.outputs],
        )
        ones = codes.full((1, len(puzzle.counts)), codes.one)
        self.patterns = codes.elements(np.vstack([ones, puzzle.known]).T)
        self.targets = split(self.ring, codes.elements(puzzle.targets.T))
        self.start = split(self.ring, codes.elements(puzzle.start))

    @cached_property
    def has_gradient(self) -> bool:
        try:
            plan_of(self.mlp)
        except NotDifferentiableError:
            return False
        return True

    def values(self, point: Array) -> Array:
        coordinates = self.start.copy()
        coordinates[self.puzzle.free] = point.reshape(-1, self.dimension)
        return join(self.ring, coordinates)

    def _network(self, point: Array) -> Multilayer:
        weights = self.values(point)[self.variables]
        return with_values(self.mlp, weights, self.mlp.parts.bias.values)

    def __call__(self, point: Array) -> Array:
        check_deadline()
        try:
            outputs = split(self.ring, self._network(point).forward(self.patterns))
        except ActivationError:  # The method then tries a shorter step.
            return np.full(self.targets.size, np.inf)
        return np.asarray(outputs - self.targets, float).ravel()

    def jacobian(self, point: Array) -> Array:
        """Sweep each case back once for each output coordinate, which its target picks out."""
        mlp, ring, cases = self._network(point), self.ring, len(self.patterns)
        height = self.targets[0].size
        picks = np.tile(np.eye(height, dtype=self.targets.dtype), (cases, 1))
        rows = (
            self.patterns.repeat(height, axis=0),
            join(ring, picks.reshape(-1, *self.targets.shape[1:])),
        )
        # Matrices are as quick here as a kernel, and need no compiling.
        with forced_path("matrix"):
            deltas = gradient(mlp, *rows, loss="y*d").deltas
        y = split(ring, states_of(mlp, self.patterns, set(self.ends.tolist())))[:, self.sources]
        slopes = -split(ring, np.stack([deltas[end] for end in self.ends.tolist()]))
        table = ring.coordinates.table if ring.coordinates else np.ones((1, 1, 1))
        products = np.einsum("ijk,caj->acki", table, y)
        by_arc = slopes.reshape(len(slopes), cases, height, -1) @ products
        totals = np.zeros((len(self.start), *by_arc.shape[1:]))
        np.add.at(totals, self.variables, by_arc)
        return totals[self.puzzle.free].transpose(1, 2, 0, 3).reshape(cases * height, -1)

    def drawn(self, rng: np.random.Generator, scale: float) -> Array:
        """Return a point at which net inputs are about as large as the scale."""
        sizes = np.ones(len(self.mlp))
        inputs = split(self.ring, self.patterns).astype(float)
        sizes[: inputs.shape[1]] = np.abs(inputs).max(axis=(0, 2))
        reach = np.zeros(len(self.start))
        fan_in = np.bincount(self.ends)[self.ends] * self.dimension
        reach[self.variables] = scale / np.sqrt(fan_in) / np.where(sizes, sizes, 1)[self.sources]
        reach = reach[self.puzzle.free].repeat(self.dimension)
        return np.asarray(rng.normal(0, reach))


def residuals_of(puzzle: Puzzle) -> Residuals | None:
    """Return the residuals, if the ring is real and no activation is known to be flat."""
    if puzzle.codes.are_exact or not isinstance(base_of(puzzle.codes.ring), rings.Reals):
        return None
    residuals, maps = Residuals(puzzle), {unit.map for unit in puzzle.units}
    is_opaque = any(isinstance(own.activation, Function) and not own.formula for own in maps)
    may_be_smooth = is_opaque and all(own.image is None for own in maps)
    return residuals if residuals.has_gradient or may_be_smooth else None


def _on_enough_cases(residuals: Residuals, rng: np.random.Generator) -> Residuals:
    """Leave out cases at random, if there are many more than it takes to determine the weights."""
    width, height = len(residuals.variables) * residuals.dimension, residuals.targets[0].size
    rows = min(max(16 * width, _FEW_TARGETS), MAX_JACOBIAN_ENTRIES // width)
    if residuals.targets.size <= rows:
        return residuals
    if rows < max(2 * width, height):
        raise TooLargeError(
            f"Least squares would need over {MAX_JACOBIAN_ENTRIES:,} derivatives, one for each "
            "target and weight. Use a smaller network, or rna.train."
        )
    return Residuals(residuals.puzzle.on(rng.permutation(len(residuals.targets))[: rows // height]))


def least_squares(race: Race, residuals: Residuals) -> Method:
    """Take trust-region steps from one random start after another."""
    optimize = import_whole("scipy.optimize")
    puzzle, rng, least, repeats = race.puzzle, race.rng, np.inf, 0
    residuals = _on_enough_cases(residuals, rng)

    def stop_when_near(intermediate_result: Any) -> None:
        if np.abs(intermediate_result.fun).max() < default_tolerance(residuals.ring) / 100:
            raise StopIteration

    jacobian = residuals.jacobian if residuals.has_gradient else "2-point"
    options = {"xtol": 1e-15, "ftol": 1e-9, "gtol": None, "callback": stop_when_near}
    for attempt in count():
        start = residuals.drawn(rng, 4 ** rng.uniform(-1, 1) if attempt else 0.5)
        if np.isfinite(residuals(start)).all():
            try:
                with one_blas_thread():
                    ending = optimize.least_squares(
                        residuals, start, jacobian, max_nfev=100 + 20 * attempt, **options
                    )
            except (ActivationError, ValueError):  # Some slope is not finite here.
                yield
                continue
            race.offer(puzzle.codes.of(residuals.values(ending.x)), METHOD)
            repeats = 0 if ending.cost < 0.999 * least else repeats + (ending.cost < 1.001 * least)
            least = min(least, ending.cost)
        if repeats == _SAME_ENDINGS:
            race.obstacles.append(
                f"Least squares on {len(residuals.targets):,} cases kept ending at the error "
                f"E = {least:.3g}. For an approximate fit, use rna.train."
            )
            return
        yield
