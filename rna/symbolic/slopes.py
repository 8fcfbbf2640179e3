"""Activations as exact formulas, with their derivatives."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any

from rna._base.errors import NotDifferentiableError
from rna.activations import Activation, Expression, Function, Split, as_activation
from rna.formula import Formula, X, fold, substitute
from rna.formula.differentiate import ZERO, differentiate, times
from rna.formula.tree import COMPARISONS, ORDERED, walk
from rna.learning import Multilayer
from rna.symbolic.algebra import Algebra, Sandwiches, sandwiches, total

# The value of a comparison in an activation or a derivative. Where it ties, there is no slope.
KINK = "kink"


def with_kinks(slope: Formula) -> Formula:
    """Mark the comparisons in a formula."""

    def visit(node: Formula, args: list[Formula]) -> Formula:
        if node.op in COMPARISONS:
            return Formula(node.op, *args, value=KINK)
        is_same = all(a is b for a, b in zip(args, node.args, strict=True))
        return node if is_same else Formula(node.op, *args, value=node.value)

    return fold([slope], visit)[0]


class Curve:
    """An activation, as a formula in x. If it `is_split`, that acts on each coordinate.

    A `stated` derivative is taken on trust, as it is by `gradient`.
    """

    def __init__(self, activation: Activation, algebra: Algebra, node: Any) -> None:
        self.activation, self.algebra, self._node = activation, algebra, node
        self.is_split = isinstance(activation, Split) and algebra.coordinates is not None
        while isinstance(activation, Split):
            activation = activation.inner
        self._inner = activation
        self.stated = activation.derivative if isinstance(activation, Function) else None
        self._derivatives: dict[int, Formula] = {}

    def refusal(self, why: str, remedy: str) -> NotDifferentiableError:
        return NotDifferentiableError(
            f"The activation {self.activation} of node {self._node!r} {why}. {remedy}."
        )

    @cached_property
    def formula(self) -> Formula:
        return self._formula_of(self._inner, "is not a formula")

    @cached_property
    def _stated_slope(self) -> Formula:
        fault = "has a stated derivative that is not a formula"
        return self._formula_of(self.stated, fault) if self.stated else ZERO

    def _formula_of(self, inner: Activation, fault: str) -> Formula:
        if isinstance(inner, Function):
            acts_on = self.algebra.base if self.is_split else self.algebra.ring
            inner = inner.traced(acts_on) or inner
        if not isinstance(inner, Expression):
            remedy = 'Write it as a formula in x, or pass activation="f" to leave it unspecified'
            raise self.refusal(fault, remedy)
        formula, algebra = self.algebra.exact(inner.formula), self.algebra
        used = {node.op for node in walk([formula])}
        is_scalar = algebra.is_ordered or (self.is_split and algebra.is_real)
        if not is_scalar and (self.is_split or used & (ORDERED | {"conj", "re", "im", "arg"})):
            remedy = "Use a polynomial"
            if algebra.is_real:
                remedy += " or act.split(f), or compare numbers with rna.check_gradient"
            raise self.refusal(f"has no derivative as a formula over {algebra.ring}", remedy)
        return with_kinks(formula)

    @property
    def has_formula(self) -> bool:
        try:
            return bool(self.formula and self._stated_slope)
        except NotDifferentiableError:
            return False

    @cached_property
    def is_piecewise(self) -> bool:
        return any(node.op in ORDERED for node in walk([self.formula, self._stated_slope]))

    @cached_property
    def sandwiches(self) -> Sandwiches:
        if self.stated:
            remedy = "Leave out derivative=, or use act.split(f)"
            raise self.refusal("has a stated derivative, which needs factors that commute", remedy)
        return sandwiches(self.formula, X.value)

    def derivative(self, order: int) -> Formula:
        """Return a derivative of the formula, in x."""
        if order not in self._derivatives:
            self._derivatives[order] = self._derive(order) if order else self.formula
        return self._derivatives[order]

    def _derive(self, order: int) -> Formula:
        if not (self.algebra.commutes or self.is_split):
            maps = sandwiches(self.derivative(order - 1), X.value) if order > 1 else self.sandwiches
            return total(times(*pair) for pair in maps)
        if order == 1 and self.stated:
            return self._stated_slope
        return with_kinks(differentiate(self.derivative(order - 1)))

    def at(self, a: Formula, order: int = 0, y: Formula | None = None) -> Formula:
        """Return f(a) or a derivative, through y = f(a) where that is given and shorter."""
        formula = self.derivative(order)
        if self.is_split:
            return self.algebra.split(formula, a)
        if y is None or self.stated:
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
