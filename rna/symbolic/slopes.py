"""Activations as exact formulas, with their derivatives."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any

from rna._base.errors import NotDifferentiableError
from rna.activations import Activation, Expression, Function, Split, as_activation
from rna.engine.lowering import base_of
from rna.formula import Formula, X, fold, substitute
from rna.formula.differentiate import differentiate, times
from rna.formula.tree import COMPARISONS, CONDITIONS, walk
from rna.learning import Multilayer
from rna.symbolic.algebra import Algebra, Sandwiches, sandwiches, total

# The value of a comparison in an activation or a derivative. Where it ties, there is no slope.
KINK = "kink"
_ORDERED = CONDITIONS | {"abs", "min", "max", "floor", "floordiv", "mod"}


def with_kinks(slope: Formula) -> Formula:
    """Mark the comparisons in a formula."""

    def visit(node: Formula, args: list[Formula]) -> Formula:
        if node.op in COMPARISONS:
            return Formula(node.op, *args, value=KINK)
        return (
            node
            if all(a is b for a, b in zip(args, node.args, strict=True))
            else (Formula(node.op, *args, value=node.value))
        )

    return fold([slope], visit)[0]


class Curve:
    """An activation, as a formula in x. If it `is_split`, that acts on each coordinate."""

    def __init__(self, activation: Activation, algebra: Algebra, node: Any) -> None:
        self.activation, self.algebra, self._node = activation, algebra, node
        self.is_split = isinstance(activation, Split) and algebra.coordinates is not None
        while isinstance(activation, Split):
            activation = activation.inner
        self._inner = activation
        self._derivatives: dict[int, Formula] = {}

    def refusal(self, why: str, remedy: str) -> NotDifferentiableError:
        return NotDifferentiableError(
            f"The activation {self.activation} of node {self._node!r} {why}. {remedy}."
        )

    @cached_property
    def formula(self) -> Formula:
        inner, ring = self._inner, self.algebra.ring
        if isinstance(inner, Function):
            inner = inner.traced((self.is_split and base_of(ring)) or ring) or inner
        if not isinstance(inner, Expression):
            remedy = 'Write it as a formula in x, or pass activation="f" to leave it unspecified'
            raise self.refusal("is not a formula", remedy)
        formula, algebra = self.algebra.exact(inner.formula), self.algebra
        used = {node.op for node in walk([formula])}
        is_scalar = algebra.is_ordered or (self.is_split and algebra.is_real)
        if not is_scalar and (self.is_split or used & (_ORDERED | {"conj", "re", "im", "arg"})):
            remedy = "Use a polynomial"
            if algebra.is_real:
                remedy += " or act.split(f), or compare numbers with rna.check_gradient"
            raise self.refusal(f"has no derivative as a formula over {algebra.ring}", remedy)
        return with_kinks(formula)

    @property
    def has_formula(self) -> bool:
        try:
            return self.formula is not None
        except NotDifferentiableError:
            return False

    @cached_property
    def is_piecewise(self) -> bool:
        return any(node.op in _ORDERED for node in walk([self.formula]))

    @cached_property
    def sandwiches(self) -> Sandwiches:
        return sandwiches(self.formula, X.value)

    def derivative(self, order: int) -> Formula:
        """Return a derivative of the formula, in x."""
        for lower in range(len(self._derivatives), order + 1):
            found = self._derivatives.get(lower - 1, self.formula)
            if lower and (self.algebra.commutes or self.is_split):
                found = with_kinks(differentiate(found))
            elif lower:
                found = total(times(*pair) for pair in sandwiches(found, X.value))
            self._derivatives[lower] = found
        return self._derivatives[order]

    def at(self, a: Formula, order: int = 0, y: Formula | None = None) -> Formula:
        """Return f(a) or a derivative, through y = f(a) where that is given and shorter."""
        formula = self.derivative(order)
        if self.is_split:
            return self.algebra.split(formula, a)
        if y is None:
            return substitute(formula, {X.value: a})
        whole = self.formula

        def visit(node: Formula, args: list[Formula]) -> Formula:
            if not args:
                return a if node.op == "symbol" else node
            return y if node == whole else Formula(node.op, *args, value=node.value)

        return fold([formula], visit)[0]


def is_unspecified(activation: Any) -> bool:
    """Whether an activation is only a letter, such as "f"."""
    return isinstance(activation, str) and bool(re.fullmatch(r"[^\W\d_x]", activation))


def _read(activation: Any) -> Activation:
    if is_unspecified(activation):
        return Expression(Formula("apply", X, value=activation))
    return as_activation(activation)


def curves_of(
    mlp: Multilayer, algebra: Algebra, nodes: Iterable[int], instead: Any
) -> dict[int, Curve]:
    """Return each node's curve. `instead` replaces all activations, or those of a mapping."""
    chosen = mlp.parts.activations
    if instead is not None:
        given = instead if isinstance(instead, Mapping) else dict.fromkeys(mlp.nodes, instead)
        chosen = chosen.assigned(mlp.nodes, given, _read, "activation")
    distinct: dict[int, Curve] = {}
    kinds, curves = chosen.index.tolist(), {}
    for v in nodes:
        if kinds[v] not in distinct:
            distinct[kinds[v]] = Curve(chosen.distinct[kinds[v]], algebra, mlp.nodes[v])
        curves[v] = distinct[kinds[v]]
    return curves
