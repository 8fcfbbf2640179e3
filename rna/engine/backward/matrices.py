"""The sweep on BLAS matrices, for dense layers. Values are by (node and coordinate, case)."""

from __future__ import annotations

from typing import Any

import numpy as np

from rna._base.arrays import Array
from rna.engine.backward.plan import Plan
from rna.engine.backward.variant import Job, Variant
from rna.engine.kernels.backward import sweep_forward
from rna.engine.matrix import selector

# A tile has this many cases, or more if it would still have fewer values than this.
_WIDTH, _VALUES = 512, 2**15


class Block:
    """The arcs into one stage, as a matrix over the nodes that feed it."""

    def __init__(self, plan: Plan, nodes: range) -> None:
        d, wiring = plan.dimension, plan.wiring
        arcs = slice(wiring.starts[nodes.start], wiring.starts[nodes.stop])
        sources, slots = wiring.sources[arcs], plan.slots[arcs]
        feeding = np.bincount(sources - (low := sources.min(initial=nodes.start))) > 0
        self.shape = len(nodes), int(feeding.sum())
        self.rows = slice(nodes.start * d, nodes.stop * d)
        self.columns = selector(_coordinates(np.flatnonzero(feeding) + low, d))
        self.reads_inputs = low < plan.inputs
        self.reads_inputs_only = low + len(feeding) <= plan.inputs
        rows = np.repeat(np.arange(len(nodes)), wiring.in_degrees[nodes.start : nodes.stop])
        cells = rows * self.shape[1] + (np.cumsum(feeding) - 1)[sources - low]
        self.cells, self.slots = selector(cells), selector(slots)
        self.is_full = isinstance(self.cells, slice) and len(cells) == np.prod(self.shape)
        self.bias_slots = selector(plan.bias_slots[nodes.start : nodes.stop])
        rule_of = plan.rule_of[nodes.start : nodes.stop]
        self.groups = [
            (selector(np.flatnonzero(rule_of == rule)), rule) for rule in set(rule_of.tolist())
        ]


def _coordinates(nodes: Array, d: int) -> Array:
    return np.ravel(nodes[:, None] * d + np.arange(d))


def _add_at(array: Array, places: slice | Array, values: Array) -> None:
    if isinstance(places, slice):
        array[places] += values
    else:
        np.add.at(array, places, values)


def blocks_of(plan: Plan) -> list[Block]:
    """Return each stage's block, from stage 1 on."""
    return plan.prepared("blocks", lambda: [Block(plan, nodes) for nodes in plan.layers[1:]])


class Matrices(Variant):
    path = "matrix"

    def __init__(self, job: Job) -> None:
        super().__init__(job)
        plan, d = job.plan, job.plan.dimension
        self.width = max(min(job.batch_size, max(_WIDTH, _VALUES // plan.wiring.size)), 1)
        self._blocks, self._input_rows = dict(enumerate(blocks_of(plan), 1)), plan.inputs * d
        self._rules, self._slopes = plan.evaluators
        self._parameters, self._sums = job.state[0].reshape(-1, d), self.gradient.reshape(-1, d)
        algebra = plan.ring.coordinates
        self._table = algebra.table.reshape(d, -1) if algebra else np.ones((1, 1))
        self._outputs = selector(plan.output_rows)
        # Blocks that read only inputs take them straight from the patterns.
        self._copies_inputs = (plan.outputs < plan.inputs).any() or any(
            block.reads_inputs and not block.reads_inputs_only for block in self._blocks.values()
        )
        self._room = np.empty((3, plan.wiring.size * d * self.width), job.state.dtype)

    @staticmethod
    def seconds_for(job: Job) -> float:
        plan = job.plan
        return 4e-5 * plan.stages * plan.dimension + 3e-10 * job.batch_size * plan.products

    def sum_batch(self, order: Array, first: int, last: int) -> tuple[Any, bool]:
        self._matrices = {stage: self._matrix(block) for stage, block in self._blocks.items()}
        return super().sum_batch(order, first, last)

    def outputs(self) -> Array | None:
        """Return each case's row of outputs, or None if some node's value is not finite."""
        self._matrices = {stage: self._matrix(block) for stage, block in self._blocks.items()}
        order, found = np.arange(self.cases), []
        with np.errstate(all="ignore"):
            for first in range(0, self.cases, self.width):
                self.present(order[first : first + self.width])
                sweep_forward(self, self.stages)
                if not np.isfinite(self._y[self._input_rows :].sum()):
                    return None
                found.append(self._y[self._outputs].T.copy())
        return np.concatenate(found)

    def _matrix(self, block: Block) -> Array:
        (rows, columns), d = block.shape, self.plan.dimension
        weights = self._parameters[block.slots]
        if not block.is_full:
            weights, scattered = np.zeros((rows * columns, d), weights.dtype), weights
            _add_at(weights, block.cells, scattered)
        if d > 1:
            weights = (weights @ self._table).reshape(rows, columns, d, d).transpose(0, 3, 1, 2)
        return np.reshape(weights, (rows * d, columns * d))

    def present(self, cases: Array) -> None:
        count, rows = len(cases), selector(cases)
        self._patterns, self._targets = self.job.patterns[rows].T, self.job.targets[rows]
        size = self.plan.wiring.size * self.plan.dimension * count
        self._a, self._y, self._g = self._room[:, :size].reshape(3, -1, count)
        if self._copies_inputs:
            self._y[: self._input_rows] = self._patterns

    def _read(self, block: Block) -> Array:
        return (self._patterns if block.reads_inputs_only else self._y)[block.columns]

    def _nodes(self, values: Array, block: Block) -> Array:
        return values[block.rows].reshape(block.shape[0], self.plan.dimension, -1)

    def push(self, stage: int) -> None:
        block = self._blocks[stage]
        np.matmul(self._matrices[stage], self._read(block), out=self._a[block.rows])
        self._a[block.rows] += self._parameters[block.bias_slots].reshape(-1, 1)

    def activate(self, stage: int) -> None:
        self._apply(stage, self._rules, self._y, self._a)

    def slope(self, stage: int) -> None:
        self._apply(stage, self._slopes, self._g, self._a, self._y, self._g)

    def _apply(self, stage: int, functions: list[Any], results: Array, *arguments: Array) -> None:
        block, d = self._blocks[stage], self.plan.dimension
        target, *sources = (self._nodes(values, block) for values in (results, *arguments))
        for members, rule in block.groups:
            values = functions[rule]([source[members, k] for source in sources for k in range(d)])
            # A result may be a view of another coordinate of the target.
            for k, value in enumerate(values if d == 1 else [np.array(x) for x in values]):
                target[members, k] = value

    def score(self) -> tuple[Any, bool]:
        error, seeds = self.scored(self._y[self._outputs].T, self._targets)
        if seeds is not None:
            self._g[0 if self._copies_inputs or self.job.recorded else self._input_rows :] = 0
            self._g[self._outputs] = seeds.T
        return error, seeds is not None

    def pull(self, stage: int) -> None:
        block = self._blocks[stage]
        if self.job.recorded or not block.reads_inputs_only:
            self._g[block.columns] += self._matrices[stage].T @ self._g[block.rows]

    def outer(self, stage: int) -> None:
        block, d = self._blocks[stage], self.plan.dimension
        (rows, columns), g = block.shape, self._g[block.rows]
        sums = g @ self._read(block).T
        if d > 1:
            pairs = sums.reshape(rows, d, columns, d).transpose(0, 2, 3, 1).reshape(-1, d * d)
            sums = pairs @ self._table.T
        _add_at(self._sums, block.slots, sums.reshape(-1, d)[block.cells])
        _add_at(self._sums, block.bias_slots, g.sum(axis=1).reshape(-1, d))

    def record(self, cases: slice) -> None:
        if self.job.recorded:
            self.records[cases] = self._g[: self.records.shape[1]].T
