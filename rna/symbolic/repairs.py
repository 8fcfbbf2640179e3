"""Finds one small change to one term that makes a wrong formula right."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from rna._base.arrays import Array
from rna._base.deadlines import check_deadline
from rna.formula import Formula
from rna.formula.differentiate import minus
from rna.symbolic.equations import quantities_in
from rna.symbolic.model import Model, Quantity
from rna.symbolic.points import Point

_MAX_TERMS = 2000
_MAX_CANDIDATES = 3000


class Repair(NamedTuple):
    """`action` is "drop", "scale", "multiply", "divide" or "replace".

    `factors` are those of the term, after those of the products around it.
    """

    action: str
    term: Formula
    factors: list[Formula]
    new: Any = None
    old: Formula | None = None


class _Term(NamedTuple):
    formula: Formula
    factors: list[Formula]
    around: list[Formula]
    # What the whole formula gains for each unit that this term gains.
    leverage: Array


def operands(formula: Formula, ops: tuple[str, ...]) -> list[tuple[int, Formula]]:
    """Flatten a sum or a product into its parts, each with its sign."""
    found, pending = [], [(1, formula)]
    while pending and len(found) < _MAX_TERMS:
        sign, node = pending.pop()
        if node.op not in ops:
            found.append((sign, node))
            continue
        last = -sign if node.op in ("sub", "neg") else sign
        pending += [(last, node.args[-1]), *((sign, arg) for arg in node.args[:-1])]
    return found


class Repairs:
    """The points are real, and some of them tell the two sides apart."""

    def __init__(
        self, model: Model, points: Sequence[Point], left: Formula, right: Formula
    ) -> None:
        self.model, self.right = model, right
        self.points = [point for point in points if point.differ(left, right) is not None]
        self._values: dict[int, Array] = {}
        self._gap = minus(left, right)
        differs = [bool(point.differ(left, right)) for point in self.points]
        self.gap = np.where(differs, self.values(self._gap), 0)
        # Beside a far larger formula, floats lose the truth and cannot say what restores it.
        truth = np.abs(self.values(left))
        self._is_clear = (truth == 0) | (np.abs(self.gap) < 1e4 * truth)
        nodes = [v for v in model.computed if model.curves[v].has_formula][:_MAX_CANDIDATES]
        self.slopes = {v: model.symbol("f", v, 1) for v in nodes}
        others = [model.output(v) for v in model.layers[0] + nodes]
        others += [model.symbol("w", *arc) for arc in list(model.arcs)[:_MAX_CANDIDATES]]
        others += [model.symbol("a", v) for v in nodes]
        others += [model.symbol("d", v) for v in model.outputs]
        signals = [q.at[1] for q in quantities_in(right) if q.kind == "δ"]
        others += [model.symbol("δ", v, signals[0]) for v in nodes if signals]
        # Slopes come first, since where one equals something else it is the likelier meaning.
        self.candidates = [*self.slopes.values(), *others]
        self.table = np.array([self.values(candidate) for candidate in self.candidates])

    def values(self, formula: Formula) -> Array:
        if id(formula) not in self._values:
            self._values[id(formula)] = np.array([float(p.value(formula)) for p in self.points])
        return self._values[id(formula)]

    def _terms(self) -> Iterator[_Term]:
        pending = [(self.right, list[Formula](), np.ones(len(self.points)))]
        for formula, around, leverage in pending:
            factors = [factor for _, factor in operands(formula, ("mul", "neg"))]
            term = _Term(formula, factors, around, leverage)
            yield term
            for place, factor in enumerate(factors):
                if factor.op in ("add", "sub") and len(pending) < _MAX_TERMS:
                    beside = [*around, *factors[:place], *factors[place + 1 :]]
                    rest, parts = self._rest(term, place), operands(factor, ("add", "sub"))
                    pending += [(part, beside, sign * rest) for sign, part in parts]
                elif factor.op == "div":
                    beside = [*around, *factors[:place], *factors[place + 1 :]]
                    rest = self._rest(term, place) / self.values(factor.args[1])
                    pending.append((factor.args[0], beside, rest))

    def _rest(self, term: _Term, place: int) -> Array:
        """Return what the formula gains for each unit that one factor gains."""
        rest, pending, skipped = term.leverage, [term.formula], -1
        while pending:
            node = pending.pop()
            if node.op in ("mul", "neg"):
                rest = -rest if node.op == "neg" else rest
                pending += node.args[::-1]
            elif (skipped := skipped + 1) != place:
                rest = rest * self.values(node)
        return rest

    def _matches(self, gains: Array, wanted: Array) -> list[Formula]:
        """Return the candidates in whose rows the gain is what is wanted."""
        close = np.abs(gains - wanted) <= 1e-7 * np.abs(wanted)
        telling = np.broadcast_to((wanted != 0) & np.isfinite(wanted) & self._is_clear, close.shape)
        rows = np.flatnonzero((close | ~np.isfinite(gains)).all(-1) & (close & telling).any(-1))
        return [self.candidates[row] for row in rows.tolist()]

    def found(self) -> Iterator[Repair]:
        """Yield repairs, the plainest kinds first."""
        gap, table = self.gap, self.table
        if not (gap * self._is_clear).any():
            return
        terms, telling = list(self._terms()), np.flatnonzero(gap * self._is_clear)[0]
        shares = [term.leverage * self.values(term.formula) for term in terms]
        for term, share in zip(terms, shares, strict=True):
            ratio = 1 + gap[telling] / share[telling]
            if np.isfinite(ratio) and self._matches((ratio - 1) * share[None], gap):
                simple = Fraction(ratio).limit_denominator(100)
                factor = simple if abs(simple - ratio) < 1e-9 else ratio
                action = "scale" if factor else "drop"
                yield Repair(action, term.formula, term.around + term.factors, factor)
        for term, share in zip(terms, shares, strict=True):
            check_deadline()
            whole = term.formula, term.around + term.factors
            for new in self._matches(share * (table - 1), gap):
                yield Repair("multiply", *whole, new)
            for place, old in enumerate(term.factors[:100]):
                if old.op != "number":
                    gains = self._rest(term, place) * (table - self.values(old))
                    yield from (
                        Repair("replace", *whole, new, old) for new in self._matches(gains, gap)
                    )
        for term, share in zip(terms, shares, strict=True):
            check_deadline()
            whole = term.formula, term.around + term.factors
            for new in self._matches(share * (1 / table - 1), gap):
                yield Repair("divide", *whole, new)
            read = (q for q in quantities_in(term.formula) if q.kind in ("y", "a"))
            for old in filter(
                None, map(self.slopes.get, dict.fromkeys(map(Quantity.node.fget, read)))
            ):  # type: ignore[attr-defined]
                for new in self._matches(share * (table / self.values(old) - 1), gap):
                    yield Repair("replace", *whole, new, old)
