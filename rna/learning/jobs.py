"""A network, a loss and some cases, checked and put in the form that the backward sweep takes."""

from __future__ import annotations

from contextlib import suppress
from typing import TYPE_CHECKING, Any, NoReturn
from weakref import WeakKeyDictionary

import numpy as np

import rings
from rings import RingError, Semiring
from rna._base.arrays import Array, frozen
from rna._base.errors import FormulaError, NetworkError, NotDifferentiableError
from rna.activations import Function
from rna.engine import Explanation, Wiring
from rna.engine.backward.choice import is_dense
from rna.engine.backward.formulas import CROSS_ENTROPY, SQUARED_ERROR, Loss, lowered_loss
from rna.engine.backward.matrices import Matrices
from rna.engine.backward.plan import Plan
from rna.engine.backward.variant import Job
from rna.engine.choice import forced
from rna.formula import parse
from rna.formula.differentiate import ZERO, differentiate, symbols_of
from rna.formula.scalars import NotLowerableError
from rna.learning.parameters import trainable

if TYPE_CHECKING:
    from rna.learning.multilayer import Multilayer

GRADIENT_FREE = "learn without gradients, by rna.solve_weights, rna.perceptron or rna.reinforce"
_LOSSES = {"squared": SQUARED_ERROR, "cross_entropy": CROSS_ENTROPY}
_BINARY_CROSS_ENTROPY = "(-d*log(y) if d != 0 else 0) - ((1 - d)*log(1 - y) if d != 1 else 0)"
# Deeper networks repay a call of BLAS for each layer only if their layers have this many arcs.
_FEW_LAYERS, _LEAST_ARCS = 8, 2**10
# With fewer, the network steps stage by stage as quickly.
_LEAST_CASES = 16

# The latest plan of each digraph, and what else it depends on. New weights need no new plan.
_plans: WeakKeyDictionary[Wiring, tuple[tuple[Any, ...], Plan]] = WeakKeyDictionary()


def is_real(ring: Semiring) -> bool:
    """Whether the ring is R or Q, or an algebra over one of them."""
    base = ring.coordinates.base if ring.coordinates else ring
    return isinstance(base, rings.Reals | rings.Rationals)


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
        _require_derivatives(mlp)
        learns = np.concatenate(trainable(parts))
        plan = Plan(mlp.circuit, mlp.layer_places, parts.outputs or (), learns)
        _plans[parts.wiring] = basis, plan
    return plan


def parameters_of(mlp: Multilayer) -> Array:
    """Return the weights and biases as the sweep reads them."""
    return mlp.circuit.prepared("parameters", lambda: frozen(plan_of(mlp).packed(mlp.circuit)))


def dense_outputs(mlp: Multilayer, patterns: Array) -> Array | None:
    """Return the outputs by BLAS, which reads the patterns in place, if that suits the job."""
    depth = len(mlp.layer_places)
    is_thin = depth > _FEW_LAYERS and mlp.arc_count < _LEAST_ARCS * depth
    if is_thin or len(patterns) < _LEAST_CASES or mlp.ring.is_exact or forced():
        return None

    def dense_plan() -> Plan | None:
        with suppress(NotDifferentiableError):
            if is_real(mlp.ring) and is_dense(plan := plan_of(mlp)):
                return plan
        return None

    if not (plan := mlp.circuit.prepared("dense plan", dense_plan)):
        return None
    rows = plan.rows_of(patterns)
    job = Job(plan, parameters_of(mlp), rows, rows[:, :0], loss_of(mlp, plan, None), len(rows))
    if (outputs := Matrices(job).outputs()) is None:
        return None
    mlp.circuit.memo["explanation"] = Explanation(
        "matrix", "layer by layer", "the layers are dense"
    )
    return plan.elements(outputs.reshape(len(rows), -1, plan.dimension))


def _same(a: Any, b: Any) -> bool:
    return a is b or (isinstance(a, np.ndarray) and np.array_equal(a, b))


def _require_derivatives(mlp: Multilayer) -> None:
    circuit, free = mlp.circuit, mlp.parts.free()
    for index, rule in enumerate(circuit.rules):
        formulas = rule.formulas or ()
        names = symbols_of(formulas)
        is_step = names and all(differentiate(f, x) is ZERO for f in formulas for x in names)
        if is_step or not formulas:
            node = int(((circuit.rule_of == index) & free).argmax())
            refuse_activation(mlp, node, " to descend: it is flat between its jumps" * bool(names))


def refuse_activation(mlp: Multilayer, node: int, why: str = "") -> NoReturn:
    activation = mlp.parts.activations[node]
    remedy = "Choose a smooth one"
    if isinstance(activation, Function):
        why, remedy = " that rna can see, being a Python function", "Write it as a formula in x"
    elif mlp.parts.alphabets[node] is not None and not why:
        why = " on an alphabet"
    raise NotDifferentiableError(
        f"The activation {activation} of node {mlp.nodes[node]!r} has no derivative{why}. "
        f"{remedy}, or {GRADIENT_FREE}."
    )


def loss_of(mlp: Multilayer, plan: Plan, loss: str | None) -> Loss:
    """Read a loss: a name, or a formula in y and d. By default it suits the read-out."""
    softmax = mlp.readout == "softmax"
    if loss is None:
        loss = "cross_entropy" if softmax else "squared"
    if not isinstance(loss, str):
        raise NetworkError(
            f"loss is 'squared', 'cross_entropy' or a formula in y and d, not {loss!r:.60}."
        )
    name = loss.strip().lower().replace("-", "_").replace(" ", "_")
    if name == "cross_entropy" and not softmax:
        formula = parse(_BINARY_CROSS_ENTROPY, ("y", "d"))
    elif name in _LOSSES:
        formula = _LOSSES[name]
    elif "y" not in symbols_of([formula := _typed(loss)]):
        raise FormulaError(f"The loss {loss!r} does not depend on the output. Call that y.")
    try:
        return lowered_loss(formula, softmax, plan.base)
    except (RingError, NotLowerableError) as error:
        why = str(error).rstrip(".") or "it has a constant or a function that is undefined"
        raise FormulaError(f"The loss {loss!r} does not work over {mlp.ring}: {why}.") from None


def _typed(loss: str) -> Any:
    try:
        return parse(loss, ("y", "d"))
    except FormulaError as error:
        raise FormulaError(
            f"loss is 'squared', 'cross_entropy' or a formula in y and d. {error}"
        ) from None
