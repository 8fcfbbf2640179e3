"""An activation's value and slope in a ring's coordinates, as the backward sweep takes them."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np

from rings import RingError, Semiring
from rings.coordinates import scalars_of
from rna._base.errors import NotDifferentiableError
from rna.activations import Activation, Function, Split
from rna.engine.backward.formulas import Curve
from rna.engine.lowering import dimension_of
from rna.formula import Formula, substitute
from rna.formula.differentiate import ZERO, differentiate, pullback, symbols_of
from rna.formula.lower import NotLowerableError, coordinate

if TYPE_CHECKING:
    from rna.learning.multilayer import Multilayer

GRADIENT_FREE = "learn without gradients, by rna.solve_weights, rna.perceptron or rna.reinforce"


def examples_of(mlp: Multilayer) -> dict[int, int]:
    """Return the first node that follows each of the circuit's rules."""
    free = np.flatnonzero(mlp.parts.free())
    rules, firsts = np.unique(mlp.circuit.rule_of[free], return_index=True)
    return dict(zip(rules.tolist(), free[firsts].tolist(), strict=True))


def curves_of(mlp: Multilayer) -> list[Curve]:
    """Return the curve of each of the circuit's rules, or name a node that has none."""
    examples = examples_of(mlp)
    return [_curve(mlp, rule, examples.get(rule, 0)) for rule in range(len(mlp.circuit.rules))]


def _curve(mlp: Multilayer, rule: int, node: int) -> Curve:
    ring, activation = mlp.ring, mlp.parts.activations[node]
    base = scalars_of(ring)
    formulas, inner = mlp.circuit.rules[rule].formulas, _innermost(activation)
    if isinstance(inner, Function) and mlp.parts.alphabets[node] is None:
        acts_on = base if isinstance(activation, Split) else ring
        if inner.derivative is not None:
            if acts_on != base:
                refuse_activation(mlp, node, f" over {ring}, as a stated one is of one coordinate")
            return _stated(inner, inner.derivative, base, dimension_of(ring))
        if traced := inner.traced(acts_on):
            formulas = (traced if acts_on == ring else Split(traced)).rule(ring).formulas
    if not formulas:
        refuse_activation(mlp, node)
    names = symbols_of(formulas)
    if names and all(differentiate(f, x) is ZERO for f in formulas for x in names):
        refuse_activation(mlp, node, " to descend: it is flat between its jumps")
    try:
        return Curve(formulas, pullback(formulas, base))
    except NotLowerableError:
        refuse_activation(mlp, node, f" whose coordinates lie in {base}")


def _innermost(activation: Activation | None) -> Activation | None:
    """Return what acts on each coordinate, if the activation is split."""
    return _innermost(activation.inner) if isinstance(activation, Split) else activation


def _stated(function: Function, derivative: Activation, base: Semiring, d: int) -> Curve:
    """Apply a function and its derivative to each of d coordinates, as formulas if both are."""
    f, slope = (_formula_of(each, base) for each in (function, derivative))
    if f is not None and slope is not None:
        on = [{"x0": coordinate(k)} for k in range(d)]
        slopes = (Formula("mul", coordinate(2 * d + k), substitute(slope, on[k])) for k in range(d))
        return Curve(tuple(substitute(f, x) for x in on), tuple(slopes))
    value_at, slope_at = (_entrywise(each, base) for each in (function, derivative))

    times = base.mul if base.is_exact else operator.mul

    def slopes_at(values: Sequence[Any]) -> list[Any]:
        return [times(g, slope_at(a)) for a, g in zip(values[:d], values[2 * d :], strict=True)]

    return Curve(lambda values: list(map(value_at, values)), slopes_at)


def _formula_of(activation: Activation, base: Semiring) -> Formula | None:
    known = activation.traced(base) if isinstance(activation, Function) else activation
    formulas = known.rule(base).formulas if known else None
    return formulas[0] if formulas else None


def _entrywise(activation: Activation, base: Semiring) -> Callable[[Any], Any]:
    """Return it as a function of numbers or of arrays, which is NaN where it is undefined."""
    function = activation.rule(base).function

    def at(a: Any) -> Any:
        try:
            return function(a)
        except (ArithmeticError, ValueError, RingError):
            return np.nan

    each = np.frompyfunc(at, 1, 1)
    return at if base.is_exact else lambda a: np.asarray(each(a), base.dtype)[()]


def refuse_activation(mlp: Multilayer, node: int, why: str = "") -> NoReturn:
    activation = mlp.parts.activations[node]
    remedy = "Choose a smooth one"
    if mlp.parts.alphabets[node] is not None and not why:
        why = " on an alphabet"
    elif isinstance(function := _innermost(activation), Function):
        why = why or f" that rna can follow over {mlp.ring}"
        remedy = "Write it as a formula in x"
        if mlp.ring.coordinates and function is activation:
            remedy += ", apply it to each coordinate with act.split(f)"
        else:
            remedy += ", state a derivative with act.Function(f, derivative=...)"
    raise NotDifferentiableError(
        f"The activation {activation} of node {mlp.nodes[node]!r} has no derivative{why}. "
        f"{remedy}, or {GRADIENT_FREE}."
    )
