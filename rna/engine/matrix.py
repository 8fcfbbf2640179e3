"""The matrix path: each stage is one matrix product, through BLAS when it is dense.

Integer sums stay exact by proof: they are kept below 2⁵³, splitting weights into limbs if need be.
It needs no compiler, so it also serves mid-sized jobs and Python callables.
"""

from __future__ import annotations

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

import rings
from rna._base.arrays import Array, magnitude
from rna.engine.array_rules import array_rule, reduced
from rna.engine.circuit import Circuit, UnrepresentableError
from rna.engine.interpreter import diagnose
from rna.engine.lowering import Lowered, Term, as_int64, base_of, join, lowered, split
from rna.engine.stages import Stages

MAX_STAGES = 4096
MAX_MODULUS = 2**40
_DENSE_FILL = 0.2
_ALWAYS_DENSE_CELLS = 2**15
_BLAS_WORTHY_ARCS = 2**11
_SCALAR = (Term(0, 0, 0, 1),)


def matrix_backend(circuit: Circuit, stages: Stages) -> MatrixBackend:
    if not has_matrix_form(circuit, stages):
        raise UnrepresentableError(f"this schedule over {circuit.ring} has no matrix form")
    return circuit.prepared(("matrix", stages), lambda: MatrixBackend(circuit, stages))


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


@lru_cache(maxsize=1)
def _sparse_type() -> Any:
    from scipy.sparse import csr_array

    return csr_array


class _Block(NamedTuple):
    """The arcs into some nodes, node by node, from sources in range(width)."""

    degrees: Array
    sources: Array
    width: int

    def dense(self, numbers: Lowered, weights: Array) -> Array:
        height, width, d = len(self.degrees), self.width, numbers.dimension
        cells = np.repeat(np.arange(height) * width, self.degrees)
        cells += self.sources
        slots = [np.bincount(cells, slot, height * width) for slot in weights.T]
        if numbers.terms == _SCALAR:
            return slots[0].astype(weights.dtype, copy=False).reshape(height, width)
        matrix = np.zeros((height, d, width, d), weights.dtype)
        for row, column, slot, sign in numbers.terms:
            matrix[:, row, :, column] = sign * slots[slot].reshape(height, width)
        return matrix.reshape(height * d, width * d)

    def sparse(self, numbers: Lowered, weights: Array) -> Any:
        height, d = len(self.degrees), numbers.dimension
        if numbers.terms == _SCALAR:
            starts = np.concatenate([[0], np.cumsum(self.degrees)])
            return _sparse_type()((weights.ravel(), self.sources, starts), (height, self.width))
        row, column, slot, sign = np.array(numbers.terms, np.int32).T
        targets = np.repeat(np.arange(height, dtype=np.int32), self.degrees)
        places = (targets[:, None] * d + row).ravel(), (self.sources[:, None] * d + column).ravel()
        entries = (weights[:, slot] * sign.astype(weights.dtype)).ravel()
        return _sparse_type()((entries, places), (height * d, self.width * d))


class _Stage:
    """The matrices that give the net inputs of some nodes, and their activations."""

    def __init__(self, numbers: Lowered, nodes: Array, limbs: list[Array]) -> None:
        circuit, d = numbers.circuit, numbers.dimension
        wiring, columns = circuit.wiring, _columns(circuit, nodes)
        self.nodes, self.rows = nodes, selector(nodes)
        self.columns = slice(columns.start * d, columns.stop * d)
        self.bias = numbers.bias[nodes] if numbers.bias[nodes].any() else None
        arcs: slice | Array
        if isinstance(self.rows, slice):
            arcs = slice(wiring.starts[self.rows.start], wiring.starts[self.rows.stop])
        else:
            arcs = wiring.arcs_into(nodes)
        block = _Block(wiring.in_degrees[nodes], wiring.sources[arcs] - columns.start, len(columns))
        cells = len(nodes) * len(columns) * d * d
        self.dense = cells <= max(_ALWAYS_DENSE_CELLS, len(block.sources) * d * d / _DENSE_FILL)
        build = block.dense if self.dense else block.sparse
        self.matrices = [build(numbers, limb[arcs]) for limb in limbs]
        rule_of = circuit.rule_of[nodes]
        order = np.argsort(rule_of, kind="stable")
        used, firsts = np.unique(rule_of[order], return_index=True)
        self.groups = [
            (selector(members), array_rule(circuit, rule))
            for rule, members in zip(used.tolist(), np.split(order, firsts[1:]), strict=False)
        ]

    def products(self, y: Array) -> list[Array]:
        y = y[:, self.columns]
        if self.dense:
            return [y @ matrix.T for matrix in self.matrices]
        return [(matrix @ y.T).T for matrix in self.matrices]


class MatrixBackend:
    path = "matrix"

    def __init__(self, circuit: Circuit, stages: Stages) -> None:
        self._circuit, self._numbers = circuit, lowered(circuit)
        self._floating = isinstance(self._numbers.base, rings.Reals)
        self._modulus, self._limb_bits = self._numbers.base.size, 0
        limbs = [self._numbers.weights] if self._floating else self._integer_limbs()
        self._dtype = limbs[0].dtype
        self._stages = [_Stage(self._numbers, nodes, limbs) for nodes in stages.blocks]
        kind = "dense (BLAS)" if all(stage.dense for stage in self._stages) else "sparse"
        pieces = f", in {len(limbs)} exact limbs" if len(limbs) > 1 else ""
        self.detail = f"{kind} products of {self._dtype}{pieces}"

    def _integer_limbs(self) -> list[Array]:
        numbers, weights = self._numbers, self._numbers.centred_weights()
        if numbers.offset >= 2**53:
            raise UnrepresentableError("its biases do not fit in floats")
        if self._modulus is None or numbers.gain * self._modulus < 2**53:
            single = self._modulus is not None and numbers.gain * self._modulus < 2**24
            return [weights.astype(np.float32 if single else np.float64)]
        terms = numbers.gain_of(np.ones_like(weights))
        self._limb_bits = bits = min(53 - (terms * self._modulus).bit_length(), 22)
        if bits < 4:
            raise UnrepresentableError("its sums are too long for exact limbs")
        top = bits * ((self._modulus.bit_length() - 2) // bits)
        lower = [weights >> shift & (1 << bits) - 1 for shift in range(top - bits, -1, -bits)]
        return [limb.astype(np.float64) for limb in (weights >> top, *lower)]

    def encode(self, states: Array) -> Array:
        coordinates = split(self._circuit.ring, states).reshape(len(states), -1)
        if self._floating or self._modulus or coordinates.dtype != object:
            return coordinates.astype(self._dtype if self._floating else np.int64, copy=False)
        return coordinates

    def decode(self, rows: Array) -> Array:
        return join(self._circuit.ring, rows.reshape(*rows.shape[:-1], -1, self._numbers.dimension))

    def run(self, rows: Array, steps: int, stages: Stages, orders: Array, out: Array) -> None:
        shape, keep_all = (len(rows), -1, self._numbers.dimension), len(out) == steps
        y = (rows if self._floating else as_int64(rows)).reshape(shape)
        with np.errstate(all="ignore"):
            for t in range(steps):
                for stage in self._stages:
                    y = self._update(stage, y, own=t > 0 or stage is not self._stages[0])
                if keep_all or t == steps - 1:
                    out[t if keep_all else 0].reshape(shape)[:] = y

    def _update(self, stage: _Stage, y: Array, own: bool) -> Array:
        a = self._net_inputs(stage, y.reshape(len(y), -1))
        for members, activate in stage.groups:
            outputs, failed = activate(a[:, members])
            if failed is not None:
                state, member = failed
                node = int(stage.nodes[members][member])
                diagnose(self._circuit, node, join(self._circuit.ring, y[state : state + 1]))
            if len(stage.groups) == 1:
                a = outputs
            else:
                a[:, members] = outputs
        if a.shape == y.shape and isinstance(stage.rows, slice):
            return a
        y = y if own else y.copy()
        y[:, stage.rows] = a
        return y

    def _net_inputs(self, stage: _Stage, y: Array) -> Array:
        numbers, modulus = self._numbers, self._modulus
        if not (self._floating or modulus) and numbers.gain * magnitude(y) >= 2**53:
            raise UnrepresentableError("its values outgrew machine numbers")
        a, *lower = stage.products(y.astype(self._dtype, copy=False))
        a = a if self._floating else a.astype(np.int64)
        for product in lower:
            a = (reduced(a, modulus) << self._limb_bits) + product.astype(np.int64)
        a = a.reshape(len(y), len(stage.nodes), numbers.dimension)
        if stage.bias is not None:
            a += stage.bias if self._floating else as_int64(stage.bias)
        return reduced(a, modulus)
