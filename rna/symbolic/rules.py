"""The arithmetic of the backward sweep, when values are formulas."""

from __future__ import annotations

from typing import Any

from rna.engine.backward.objects import Calculus
from rna.formula import Formula, X, substitute
from rna.formula.differentiate import ONE, ZERO, differentiate, times
from rna.symbolic.algebra import Sandwiches, conjugate, merged, sandwiches, total
from rna.symbolic.model import Model, Quantity
from rna.symbolic.slopes import with_kinks


class Rules(Calculus):
    """The chain rule where factors commute."""

    def __init__(self, model: Model) -> None:
        self.model = model

    def total(self, terms: list[Any]) -> Any:
        return total(terms)

    def times(self, w: Any, y: Any) -> Any:
        return times(w, y)

    def activate(self, node: int, a: Any) -> Any:
        return self.model.curves[node].at(a)

    def slope(self, node: int, a: Any, y: Any, g: Any) -> Any:
        return times(g, self.slope_of(node))

    def slope_of(self, node: int) -> Formula:
        curve = self.model.curves[node]
        if curve.is_split:
            remedy = "Only the error has a derivative that is one element: ask for of='E'"
            raise curve.refusal("treats the coordinates separately", remedy)
        slope = curve.derivative(1)
        return slope if slope is ZERO or slope is ONE else self.model.symbol("f", node, 1)

    def direct(self, formula: Formula, variable: Quantity) -> Any:
        """Return the derivative of a formula by a symbol in it, with the others held fixed."""
        return with_kinks(differentiate(formula, variable))  # type: ignore[arg-type]

    def formula(self, g: Any) -> Formula:
        """Return what the sweep carries as a formula."""
        return g  # type: ignore[no-any-return]


class OrderedRules(Rules):
    """Where factors do not commute, the sweep carries a linear map, and applies it to 1."""

    def total(self, terms: list[Any]) -> Any:
        return merged(terms)

    def by_source(self, g: Sandwiches, w: Any) -> Any:
        return [(times(left, w), right) for left, right in g]

    def by_weight(self, g: Sandwiches, y: Any) -> Any:
        return [(left, times(y, right)) for left, right in g]

    def slope(self, node: int, a: Any, y: Any, g: Sandwiches) -> Any:
        self.slope_of(node)
        return merged(
            [(times(left, before), times(after, right)) for left, right in g]
            for before, after in _sandwiches_at(self.model, node, a)
        )

    def direct(self, formula: Formula, variable: Quantity) -> Any:
        return sandwiches(formula, variable)

    def formula(self, g: Sandwiches) -> Formula:
        return total(times(*pair) for pair in g)


class GradientRules(Rules):
    """The real gradient over C, the quaternions or matrices, where a transpose is a conjugate."""

    def by_source(self, g: Any, w: Any) -> Any:
        return times(conjugate(w), g)

    def by_weight(self, g: Any, y: Any) -> Any:
        return times(g, conjugate(y))

    def slope(self, node: int, a: Any, y: Any, g: Any) -> Any:
        model = self.model
        if model.curves[node].is_split:
            return model.algebra.hadamard(model.symbol("f", node, 1), g)
        if model.algebra.commutes:
            return times(g, conjugate(self.slope_of(node)))
        return total(
            times(times(conjugate(before), g), conjugate(after))
            for before, after in _sandwiches_at(model, node, a)
        )


def _sandwiches_at(model: Model, node: int, a: Formula) -> Sandwiches:
    def at(side: Formula) -> Formula:
        return side if side is ONE else substitute(side, {X.value: a})

    return [(at(before), at(after)) for before, after in model.curves[node].sandwiches]
