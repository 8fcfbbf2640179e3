"""A network, a loss and some cases, checked and put in the form that the backward sweep takes."""

from __future__ import annotations

from contextlib import suppress
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

import numpy as np

import rings
from rings import Semiring
from rings.coordinates import scalars_of
from rna._base.arrays import Array, frozen
from rna._base.errors import NotDifferentiableError
from rna.engine import Explanation, Wiring
from rna.engine.backward.choice import is_dense
from rna.engine.backward.formulas import SQUARED_ERROR, lowered_loss
from rna.engine.backward.matrices import Matrices
from rna.engine.backward.plan import Plan
from rna.engine.backward.variant import Job
from rna.engine.choice import forced
from rna.learning.curves import curves_of
from rna.learning.parameters import trainable

if TYPE_CHECKING:
    from rna.learning.multilayer import Multilayer

# Deeper networks repay a call of BLAS for each layer only if their layers have this many arcs.
_FEW_LAYERS, _LEAST_ARCS = 8, 2**10
# With fewer, the network steps stage by stage as quickly.
_LEAST_CASES = 16

# The latest plan of each digraph, and what else it depends on. New weights need no new plan.
_plans: WeakKeyDictionary[Wiring, tuple[tuple[Any, ...], Plan]] = WeakKeyDictionary()


def is_real(ring: Semiring) -> bool:
    """Whether the ring is R or Q, or an algebra over one of them."""
    base = scalars_of(ring)
    return isinstance(base, rings.Reals | rings.Rationals)


def is_by_coordinates(ring: Semiring) -> bool:
    """Whether the gradient over a ring with coordinates is taken in each of them.

    That needs a commutative base. A commutative ring that is not real has its formal derivative.
    """
    if ring.coordinates is None:
        return False
    return is_real(ring) or (ring.coordinates.base.is_commutative and not ring.is_commutative)


def plan_of(mlp: Multilayer) -> Plan:
    """Return the plan of a network over a real ring, if all its activations have derivatives."""
    parts = mlp.parts
    basis = (
        *(parts.ring, parts.activations, parts.alphabets, parts.outputs, mlp.levels),
        *(parts.weights.slots, parts.bias.slots, parts.frozen_weights, parts.frozen_bias),
        parts.bias.given,
    )
    known, plan = _plans.get(parts.wiring, ((), None))
    if plan is None or not all(map(_same, basis, known)):
        learns = np.concatenate(trainable(parts))
        plan = Plan(mlp.circuit, curves_of(mlp), mlp.layer_places, parts.outputs or (), learns)
        _plans[parts.wiring] = basis, plan
    return plan


def parameters_of(mlp: Multilayer) -> Array:
    """Return the weights and biases as the sweep reads them."""
    return mlp.circuit.prepared("parameters", lambda: frozen(plan_of(mlp).packed(mlp.circuit)))


def dense_outputs(mlp: Multilayer, patterns: Array) -> Array | None:
    """Return the outputs by BLAS, which reads the patterns in place, if that suits the job."""
    if len(patterns) < _LEAST_CASES or mlp.ring.is_exact or forced():
        return None
    depth = len(mlp.layer_places)
    if depth > _FEW_LAYERS and mlp.arc_count < _LEAST_ARCS * depth:
        return None

    def dense_plan() -> Plan | None:
        # A Python function means what it returns, and not what was traced.
        is_written = all(rule.formulas for rule in mlp.circuit.rules)
        with suppress(NotDifferentiableError):
            if is_written and is_real(mlp.ring) and is_dense(plan := plan_of(mlp)):
                return plan
        return None

    if not (plan := mlp.circuit.prepared("dense plan", dense_plan)):
        return None
    rows = plan.rows_of(patterns)
    unused = lowered_loss(SQUARED_ERROR, False, plan.base)
    job = Job(plan, parameters_of(mlp), rows, rows[:, :0], unused, len(rows))
    if (outputs := Matrices(job).outputs()) is None:
        return None
    mlp.circuit.memo["explanation"] = Explanation(
        "matrix", "layer by layer", "the layers are dense"
    )
    return plan.elements(outputs.reshape(len(rows), -1, plan.dimension))


def _same(a: Any, b: Any) -> bool:
    return a is b or (isinstance(a, np.ndarray) and np.array_equal(a, b))
