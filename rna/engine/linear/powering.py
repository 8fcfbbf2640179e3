"""Very many steps of an affine circuit, by squaring its matrix."""

from __future__ import annotations

from collections.abc import Callable
from fractions import Fraction
from functools import partial

import numpy as np

import rings
from rings import Semiring
from rna._base.arrays import Array
from rna._base.deadlines import check_deadline
from rna._base.errors import TooLargeError
from rna._base.limits import MAX_CELL_STATES, MAX_LINEAR_DIMENSION, MAX_NUMBER_BITS
from rna.engine.choice import Explanation, Job
from rna.engine.circuit import Circuit
from rna.engine.linear import matrices
from rna.engine.linear.affine import (
    AffineMap,
    affine_map,
    nonlinear_node,
    ring_modulus,
    step_matrices,
)
from rna.engine.lowering import dimension_of
from rna.engine.stages import Stages

# R and C are left out: each squaring doubles the rounding error, where stepping often damps it.
_PLAIN = rings.Integers | rings.Rationals | rings.Booleans | rings.MaxPlus | rings.MinPlus
# These may overflow or round where stepping would not, so they wait until stepping is hopeless.
_PLAIN_PATIENCE_SECONDS = 10


def modulus_of(circuit: Circuit, stages: Stages, states: Array) -> int | None:
    """Return n, if from these states on the step is affine over Z/n and its matrix would fit."""
    size = circuit.wiring.size * dimension_of(circuit.ring)
    if stages.drawn or not states.size or size > MAX_LINEAR_DIMENSION:
        return None
    modulus = ring_modulus(circuit.ring)
    if modulus:
        return modulus if nonlinear_node(circuit, stages) is None else None
    if not isinstance(circuit.ring, rings.Integers) or states.min() < 0:
        return None
    # An automaton sums in Z, and may yet add its neighbours modulo its number of levels.
    least = max(int(states.max()) + 1, 2)
    candidates = range(least, min(least + 16, MAX_CELL_STATES + 1))
    return next((n for n in candidates if nonlinear_node(circuit, stages, n) is None), None)


def powered(job: Job) -> Array | None:
    """Return the job's last states, or None if it is not affine or stepping is quicker."""
    circuit, states, steps, stages = job
    ring, size = circuit.ring, circuit.wiring.size * dimension_of(circuit.ring) + 1
    products = size**2 * (size + len(states)) * steps.bit_length()
    stepping = min(steps, 2**200) * job.step_seconds("compiled")
    is_wide = (ring_modulus(ring) or 0) > 2**20
    if stepping < products * (1e-8 if is_wide else 2e-10):
        return None
    if modulus := modulus_of(circuit, stages, states):
        step: AffineMap = affine_map(circuit, stages, modulus)
        multiply = partial(matrices.product, n=modulus)
        ends = step.states(_after(step.matrix, step.columns(states), steps, multiply)[:-1].T)
    elif (
        isinstance(ring, _PLAIN)
        and size <= MAX_LINEAR_DIMENSION
        and min(steps, 2**200) * job.step_seconds("interpreted") > _PLAIN_PATIENCE_SECONDS
        and stepping > products * 1e-9
        and nonlinear_node(circuit, stages) is None
    ):
        ends = _plainly_powered(job)
    else:
        return None
    detail = f"{steps.bit_length() - 1} squarings of a matrix of order {size}"
    circuit.memo["explanation"] = Explanation("powering", detail, "the step is affine")
    return ends


def _after(
    matrix: Array, columns: Array, steps: int, multiply: Callable[[Array, Array], Array]
) -> Array:
    while steps:
        columns = multiply(matrix, columns) if steps & 1 else columns
        if steps := steps >> 1:
            matrix = multiply(matrix, matrix)
    return columns


def _plainly_powered(job: Job) -> Array:
    ring, (matrix,) = job.circuit.ring, step_matrices(job.circuit, job.stages)
    ones = ring.from_elements([ring.one] * len(job.states))
    columns = np.concatenate([job.states.T, [ones]])
    multiply = _exact_product if isinstance(ring, rings.Ring) else partial(_chosen_product, ring)
    ends = _after(matrix, columns, job.steps, multiply)[:-1].T
    return ring.array(ends.tolist())


def _exact_product(a: Array, b: Array) -> Array:
    check_deadline()
    entries = (matrices.rational_matrix(a) * matrices.rational_matrix(b)).entries()
    if sum(entry.height_bits() for entry in entries) > MAX_NUMBER_BITS + 64 * len(entries):
        raise TooLargeError(
            f"The powers of the network's matrix pass {MAX_NUMBER_BITS:,} bits. Take fewer steps, "
            "or work over IntegersMod(n)."
        )
    values = (int(x.p) if x.q == 1 else Fraction(int(x.p), int(x.q)) for x in entries)
    return np.fromiter(values, object).reshape(len(a), b.shape[1])


def _chosen_product(ring: Semiring, a: Array, b: Array) -> Array:
    """Multiply in a semiring whose sum chooses one of its terms."""
    if isinstance(ring, rings.Booleans):
        return np.asarray(a.astype(np.float32) @ b.astype(np.float32) > 0, a.dtype)
    check_deadline()
    best = np.max if isinstance(ring, rings.MaxPlus) else np.min
    try:
        with np.errstate(over="raise"):
            return np.array([best(row[:, None] + b, axis=0) for row in a])
    except FloatingPointError:
        raise TooLargeError("The values outgrow float64. Take fewer steps.") from None
