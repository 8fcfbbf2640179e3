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
from rna.symbolic.model import Model
from rna.symbolic.points import Point

_MAX_TERMS = 2000
_MAX_CANDIDATES = 3000


class Repair(NamedTuple):
    """`action` is "drop", "scale", "multiply", "divide" or "replace".

    `factors` are those of the term, after those of the products around it.
    """

    term: Formula
    factors: list[Formula]
    action: str
    new: Any
    old: Formula | None


_Change = tuple[str, Any, Formula | None]


class _Term(NamedTuple):
    formula: Formula
    factors: list[Formula]
    around: list[Formula]
    # What the whole formula gains for each unit that this term gains.
    leverage: Array


def operands(formula: Formula, ops: tuple[str, ...]) -> list[tuple[int, Formula]]:
    """Flatten a sum or a product into its parts, each with its sign."""
    found, pending = list[tuple[int, Formula]](), [(1, formula)]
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
        self.gap, truth = self.values(self._gap), np.abs(self.values(left))
        radii = np.array([float(point.value(self._gap).rad()) for point in self.points])
        self._slack = 1e3 * radii + 1e-13 * (truth + np.abs(self.gap)) + 1e-280
        # Beside a far larger formula, floats lose the truth and cannot say what restores it.
        is_clear = (truth == 0) | (np.abs(self.gap) < 1e4 * truth)
        self._clarity = np.nan_to_num(is_clear * np.abs(self.gap) / self._slack)
        nodes = [v for v in model.computed if model.curves[v].has_formula][:_MAX_CANDIDATES]
        self.slopes = {v: model.symbol("f", v, 1) for v in nodes}
        others = [model.output(v) for v in model.layers[0] + nodes]
        others += [model.symbol("w", *arc) for arc in list(model.arcs)[:_MAX_CANDIDATES]]
        others += [model.symbol("a", v) for v in nodes]
        others += [model.symbol("d", v) for v in model.outputs]
        signals = [q.at[1] for q in quantities_in(right) if q.kind == "δ"]
        others += [model.symbol("δ", v, signals[0]) for v in nodes if signals]
        # Slopes come first, since where one equals something else it is the likelier meaning.
        self.candidates = [each for each in (*self.slopes.values(), *others) if each is not left]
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

    def _closing(self, gains: Array) -> list[Formula]:
        """Return the candidates in whose rows the gain closes the gap."""
        close = np.abs(gains - self.gap) <= 1e-7 * np.abs(self.gap) + self._slack
        fits = (close | ~np.isfinite(gains)).all(-1) & (close & (self._clarity > 1e3)).any(-1)
        return [self.candidates[row] for row in np.flatnonzero(fits).tolist()]

    def found(self) -> Iterator[Repair]:
        """Yield repairs, the plainest kinds first."""
        if not self.points:
            return
        terms = list(self._terms())
        for search in (self._rescaled, self._refactored, self._exchanged):
            for term in terms:
                check_deadline()
                share = term.leverage * self.values(term.formula)
                for change in search(term, share):
                    yield Repair(term.formula, term.around + term.factors, *change)

    def _rescaled(self, term: _Term, share: Array) -> Iterator[_Change]:
        best = self._clarity.argmax()
        ratio = 1 + self.gap[best] / share[best]
        if np.isfinite(ratio) and self._closing((ratio - 1) * share[None]):
            simple = Fraction(ratio).limit_denominator(100)
            factor = simple if abs(simple - ratio) < 1e-9 else ratio
            yield "scale" if factor else "drop", factor, None

    def _refactored(self, term: _Term, share: Array) -> Iterator[_Change]:
        for new in self._closing(share * (self.table - 1)):
            yield "multiply", new, None
        for place, old in enumerate(term.factors[:100]):
            if old.op != "number":
                gains = self._rest(term, place) * (self.table - self.values(old))
                yield from (("replace", new, old) for new in self._closing(gains))

    def _exchanged(self, term: _Term, share: Array) -> Iterator[_Change]:
        """Take out a factor that is spread over the term, as a slope or a common factor is."""
        for new in self._closing(share * (1 / self.table - 1)):
            yield "divide", new, None
        read = quantities_in(term.formula)[:100]
        olds = [self.slopes[q.node] for q in read if q.kind in ("y", "a") and q.node in self.slopes]
        if term.formula is self.right:
            olds += [self.model.symbol(q.kind, *q.at) for q in read]
        for old in olds:
            gains = share * (self.table / self.values(old) - 1)
            yield from (("replace", new, old) for new in self._closing(gains))
