"""The matrix path: each stage is one matrix product, through BLAS when it is dense.

Integer sums stay exact by proof: they are kept below 2⁵³, splitting weights into limbs if need be.
It needs no compiler, so it also serves mid-sized jobs and Python callables.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from operator import methodcaller
from typing import Any

import numpy as np

import rings
from rna._base.arrays import Array, magnitude
from rna.engine.array_rules import array_rule, reduced, residue_table
from rna.engine.blocks import Block
from rna.engine.circuit import Circuit, UnrepresentableError
from rna.engine.interpreter import diagnose
from rna.engine.lowering import Lowered, as_int64, base_of, dimension_of, join, lowered, split
from rna.engine.stages import Stages

MAX_STAGES = 4096
MAX_MODULUS = 2**40
_DENSE_FILL = 0.2
_ALWAYS_DENSE_CELLS = 2**15
_BLAS_WORTHY_ARCS = 2**11
_TINY_PRODUCTS = 2**12
# How many outputs are worth working out ahead, and how long a table they may fill.
_MAX_TABULATED, _MAX_TABLE = 2**10, 2**15


def matrix_backend(circuit: Circuit, stages: Stages, count: int) -> MatrixBackend:
    if not has_matrix_form(circuit, stages):
        raise UnrepresentableError(f"this schedule over {circuit.ring} has no matrix form")
    tiny = is_tiny(circuit, count)
    return circuit.prepared(("matrix", tiny, stages), lambda: MatrixBackend(circuit, stages, tiny))


def is_tiny(circuit: Circuit, count: int) -> bool:
    """Whether stepping `count` states exactly takes less arithmetic than calling NumPy does."""
    order = circuit.wiring.size * dimension_of(circuit.ring)
    return circuit.ring.is_exact and count * order**2 <= _TINY_PRODUCTS


def has_matrix_form(circuit: Circuit, stages: Stages) -> bool:
    base, few_stages = base_of(circuit.ring), stages.together and len(stages.ends) <= MAX_STAGES
    return few_stages and base is not None and (base.size or 0) <= MAX_MODULUS


def prefers_blas(circuit: Circuit, stages: Stages, count: int) -> bool:
    """Whether BLAS beats the sparse kernels on `count` states."""
    if not circuit.prepared(("dense", stages), lambda: _is_dense(circuit, stages)):
        return False
    numbers = lowered(circuit)
    modulus = numbers.base.size
    if modulus is None or count < 16:
        return True
    # On a batch, vectors of bytes beat floats, and one pass beats a product for each limb.
    return (circuit.ring.size or 0) > 64 and modulus < 2**26 and numbers.gain * modulus < 2**53


def _is_dense(circuit: Circuit, stages: Stages) -> bool:
    wiring = circuit.wiring
    if wiring.arc_count < _BLAS_WORTHY_ARCS * len(stages.ends):
        return False
    cells = sum(len(nodes) * len(_columns(circuit, nodes)) for nodes in stages.blocks)
    return bool(wiring.in_degrees[stages.order].sum() >= _DENSE_FILL * cells)


def _columns(circuit: Circuit, nodes: Array) -> range:
    """Return the shortest run of nodes that holds every source of the given ones."""
    wiring = circuit.wiring
    fed = nodes[wiring.in_degrees[nodes] > 0]
    if not len(fed):
        return range(0)
    first, last = wiring.sources[wiring.starts[fed]], wiring.sources[wiring.starts[fed + 1] - 1]
    return range(first.min(), last.max() + 1)


def selector(positions: Array) -> slice | Array:
    """Return a slice where one will do, since it copies nothing."""
    if len(positions) and np.array_equal(positions, np.arange(len(positions)) + positions[0]):
        return slice(int(positions[0]), int(positions[0]) + len(positions))
    return positions


class _Stage:
    """The matrices that give the net inputs of some nodes, and their activations.

    It reads and writes states as rows, in which each node's coordinates lie side by side.
    """

    def __init__(self, numbers: Lowered, nodes: Array, limbs: list[Array]) -> None:
        circuit, d = numbers.circuit, numbers.dimension
        wiring, columns = circuit.wiring, _columns(circuit, nodes)
        self.nodes, self.written = nodes, selector((nodes[:, None] * d + np.arange(d)).ravel())
        self.read = slice(columns.start * d, columns.stop * d)
        self.reads_all = len(columns) == wiring.size
        self.writes_all = len(nodes) == wiring.size and isinstance(self.written, slice)
        arcs: slice | Array
        if isinstance(self.written, slice):
            arcs = slice(wiring.starts[nodes[0]], wiring.starts[nodes[-1] + 1])
        else:
            arcs = wiring.arcs_into(nodes)
        block = Block(wiring.in_degrees[nodes], wiring.sources[arcs] - columns.start, len(columns))
        cells = len(nodes) * len(columns) * d * d
        self.dense = cells <= max(_ALWAYS_DENSE_CELLS, len(block.sources) * d * d / _DENSE_FILL)
        self.times: list[Callable[[Array], Array]] = [
            methodcaller("dot", block.dense(numbers, limb[arcs]).T)
            if self.dense
            else partial(_times_sparse, block.sparse(numbers, limb[arcs]))
            for limb in limbs
        ]
        used, ranks = np.unique(circuit.rule_of[nodes], return_inverse=True)
        by_rule = np.split(np.argsort(ranks, kind="stable"), np.cumsum(np.bincount(ranks))[:-1])
        self.groups = [
            (selector(members), array_rule(circuit, rule))
            for rule, members in zip(used.tolist(), by_rule, strict=False)
        ]
        bias = numbers.bias[nodes].reshape(1, -1)
        bias = as_int64(bias) if circuit.ring.is_exact else bias
        reach = _tabulated_reach(numbers, len(used))
        self.table = residue_table(circuit, used.tolist(), reach) if reach else None
        bias = bias if self.table is None else bias + 2 * reach * ranks
        self.bias = bias if bias.any() else None


def _times_sparse(matrix: Any, rows: Array) -> Any:
    return (matrix @ rows[0])[None] if len(rows) == 1 else (matrix @ rows.T).T


def _tabulated_reach(numbers: Lowered, rules: int) -> int:
    """Return a multiple of n above every sum over Z/n, if a table of all is small; else 0."""
    ring = numbers.circuit.ring
    if not isinstance(ring, rings.IntegersMod) or not 0 < rules * ring.modulus <= _MAX_TABULATED:
        return 0
    reach = (numbers.gain + 1) * ring.modulus
    return reach if 2 * reach * rules <= _MAX_TABLE else 0


class MatrixBackend:
    path = "matrix"

    def __init__(self, circuit: Circuit, stages: Stages, tiny: bool) -> None:
        """A `tiny` product of integers is over before they could be made floats for BLAS."""
        self._circuit, self._numbers = circuit, lowered(circuit)
        self._floating = isinstance(self._numbers.base, rings.Reals)
        self._modulus, self._limb_bits = self._numbers.base.size, 0
        self._may_grow = not (self._floating or self._modulus)
        self._is_scalar = circuit.ring.coordinates is None
        limbs = [self._numbers.weights] if self._floating else self._integer_limbs(tiny)
        dtype = limbs[0].dtype
        self._row_type = dtype if self._floating else np.dtype(np.int64)
        self._product_type = None if dtype == self._row_type else dtype
        self._stages = [_Stage(self._numbers, nodes, limbs) for nodes in stages.blocks]
        self.is_looked_up = all(stage.table is not None for stage in self._stages)
        quietly = np.errstate(all="ignore")(self._steps)
        self._stepped = self._steps if self.is_looked_up else quietly
        kind = "dense" if all(stage.dense for stage in self._stages) else "sparse"
        kind += " (BLAS)" * (kind == "dense" and dtype.kind == "f")
        pieces = f", in {len(limbs)} exact limbs" if len(limbs) > 1 else ""
        self.detail = f"{kind} products of {dtype}{pieces}"

    def _integer_limbs(self, tiny: bool) -> list[Array]:
        numbers, weights = self._numbers, self._numbers.centred_weights()
        if numbers.offset >= 2**53:
            raise UnrepresentableError("its biases do not fit in floats")
        if self._modulus is None or numbers.gain * self._modulus < 2**53:
            single = self._modulus is not None and numbers.gain * self._modulus < 2**24
            return [weights.astype(np.int64 if tiny else np.float32 if single else np.float64)]
        terms = numbers.gain_of(np.ones_like(weights))
        self._limb_bits = bits = min(53 - (terms * self._modulus).bit_length(), 22)
        if bits < 4:
            raise UnrepresentableError("its sums are too long for exact limbs")
        top = bits * ((self._modulus.bit_length() - 2) // bits)
        lower = [weights >> shift & (1 << bits) - 1 for shift in range(top - bits, -1, -bits)]
        return [limb.astype(np.float64) for limb in (weights >> top, *lower)]

    def encode(self, states: Array) -> Array:
        if not self._is_scalar:
            states = split(self._circuit.ring, states).reshape(len(states), -1)
        if states.dtype is self._row_type or (self._may_grow and states.dtype == object):
            return states
        return states.astype(self._row_type)

    def decode(self, rows: Array) -> Array:
        if self._is_scalar:
            return rows
        return join(self._circuit.ring, rows.reshape(*rows.shape[:-1], -1, self._numbers.dimension))

    def run(self, rows: Array, steps: int, stages: Stages, orders: Array, out: Array) -> None:
        for kept in out:
            kept[:] = rows = self._stepped(rows, steps // len(out))

    def after(self, steps: int, states: Array) -> Array:
        """Return the states after some steps, with no array set aside for them."""
        return self.decode(np.ascontiguousarray(self._stepped(self.encode(states), steps)))

    def _steps(self, rows: Array, steps: int) -> Array:
        y = rows = as_int64(rows) if self._may_grow else rows
        for stage in self._stages * steps:
            a = self._net_inputs(stage, y)
            outputs = self._activated(stage, a, y) if stage.table is None else stage.table[a]
            if stage.writes_all:
                y = outputs
            else:
                y = y.copy() if y is rows else y
                y[:, stage.written] = outputs
        return y

    def _net_inputs(self, stage: _Stage, y: Array) -> Array:
        """Return Σ w·y + b, which over Z/n is still to be reduced."""
        if self._may_grow and self._numbers.gain * magnitude(y) >= 2**53:
            raise UnrepresentableError("its values outgrew machine numbers")
        y = y if stage.reads_all else y[:, stage.read]
        if self._product_type is None:
            a = stage.times[0](y)
        else:
            y = y.astype(self._product_type)
            a, *lower = (times(y).astype(np.int64) for times in stage.times)
            for product in lower:
                a = (reduced(a, self._modulus) << self._limb_bits) + product
        if stage.bias is not None:
            a += stage.bias
        return a

    def _activated(self, stage: _Stage, a: Array, y: Array) -> Array:
        a = reduced(a, self._modulus).reshape(len(a), -1, self._numbers.dimension)
        is_alike = len(stage.groups) == 1
        for members, activate in stage.groups:
            outputs, failed = activate(a if is_alike else a[:, members])
            if failed is not None:
                state, member = failed
                node = int(stage.nodes[members][member])
                diagnose(self._circuit, node, self.decode(y[state : state + 1]))
            if is_alike:
                a = outputs
            else:
                a[:, members] = outputs
        return a.reshape(len(a), -1)
