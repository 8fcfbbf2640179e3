"""Names the mistake in a refuted formula, by finding what would make it agree with the truth."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from functools import cached_property
from itertools import combinations, islice, pairwise
from typing import Any

import numpy as np

from rna._base.errors import FormulaError, NotDifferentiableError
from rna.formula import Formula, parse, substitute
from rna.formula.differentiate import ONE, ZERO, minus, plus, times
from rna.formula.tree import walk
from rna.symbolic.algebra import negative, ratio, total
from rna.symbolic.arithmetic import Balls
from rna.symbolic.deciding import Decision, Judge
from rna.symbolic.equations import Route, quantities_in
from rna.symbolic.model import ERROR, Quantity
from rna.symbolic.points import Point, Sampler
from rna.symbolic.reading import Reader
from rna.symbolic.repairs import Repairs, operands
from rna.symbolic.wording import Hint, Wording, listed

_MAX_ROUTES = 500
_MAX_PAIRED = 40
_MAX_CASES = 200
_MAX_SINGLES = 12
# The search is bounded by the operations that it evaluates, so a busy machine finds the same hint.
_MAX_OPERATIONS = 300_000
# Beyond this, each further point takes seconds.
_MANY_ARCS = 10_000
# What is apt to be written for a slope, in a node's net input a and its output y.
_MISTAKEN_SLOPES = {
    "y*(1 - y)": "the sigmoid's slope",
    "1 - y**2": "the slope of tanh",
    "a*(1 - a)": "the net input in place of the output",
    "1 - a**2": "the net input in place of the output",
    "y": "f itself",
}
_AT_ZERO = " Note that y ≥ 0, heaviside(y) and sign(y) are 1 at y = 0 too."


class _ExhaustedError(Exception):
    """The search has used up its operations."""


class Detective:
    def __init__(self, judge: Judge, reader: Reader, decision: Decision) -> None:
        self.judge, self.reader, self.equations = judge, reader, judge.equations
        self.model, self.notation = judge.model, reader.notation
        assert decision.point is not None
        self.witness, (self.left, self.right, _) = decision.point, decision.claim
        self._last_operation = len(self.witness.known) + _MAX_OPERATIONS + 2 * len(self.model.arcs)
        self.count = 4 * judge.glance if judge.glance > 6 else 4
        if len(self.model.arcs) > _MANY_ARCS:
            self.count = 2
        self.words = Wording(
            self.model, self.notation, self._question[1].at if self._question else ()
        )

    def hint(self) -> Hint:
        whole = (self._conventions, self._absent, self._bias, self._scale, self._order)
        parts = (self._slopes, self._paths, self._wrong_slopes, self._one_term, self._one_symbol)
        with np.errstate(all="ignore"), suppress(_ExhaustedError):
            for search in (*whole, *parts):
                for found in search():
                    return found
        return Hint()

    def _agree(self, a: Formula, b: Formula) -> bool:
        if len(self.witness.known) > self._last_operation:
            raise _ExhaustedError
        if self.witness.differ(a, b) is not False:
            return False
        return not any(point.differ(a, b) for point in self.judge.sampler.points(self.count))

    def _holds(self, reader: Reader, left_reader: Reader | None = None) -> bool:
        try:
            claims = islice(reader.claims(left_reader), _MAX_CASES)
            return all(self._agree(*claim[:2]) for claim in claims) and not reader.misprint
        except (FormulaError, NotDifferentiableError):
            return False

    def _conventions(self) -> Iterator[Hint]:
        variant, notation = self.reader.variant, self.notation
        other = "it is right under the other convention"
        turned = variant(transposed=True)
        if self._holds(turned, self.reader) or self._holds(turned):
            first = "target" if notation.weight_order == "to,from" else "source"
            here = f"a weight's first index is its arc's {first}"
            text = f"Transposed indices: here {here}, and {other}."
            yield Hint("transposed index", text)
        kinds = {q.kind for q in quantities_in(self.left, self.right)}
        if "δ" in kinds and self._holds(
            variant(replace(notation, signal_sign=-notation.signal_sign))
        ):
            here, there = ("−", "+") if notation.signal_sign < 0 else ("+", "−")
            yield Hint("sign", f"Wrong sign: here δ = {here}∂E/∂a, and {other}, δ = {there}∂E/∂a.")
        if notation.first_layer is not None:
            end = "target" if notation.weight_layer == "source" else "source"
            for changes, what in (
                ({"weight_layer": end}, f"a weight has the layer of its {end}"),
                (
                    {"first_layer": 1 - notation.first_layer},
                    f"the inputs are layer {1 - notation.first_layer}",
                ),
            ):
                shifted = variant(replace(notation, **changes))
                if self._holds(shifted, self.reader) or self._holds(shifted):
                    yield Hint("wrong layer", f"Wrong layer: {other}, in which {what}.")

    def _absent(self) -> Iterator[Hint]:
        for kind, at in quantities_in(self.right):
            if kind == "w" and at not in self.model.arcs and at[::-1] in self.model.arcs:
                arc = self.words.spell(self.model.symbol("w", *at[::-1]))
                text = f"Transposed index: {arc} is written the wrong way round, which is no arc."
                yield Hint("transposed index", text)

    def _bias(self) -> Iterator[Hint]:
        kind, at = self.left.value if self.left.op == "symbol" else ERROR
        if kind in ("a", "y") and at[0] in self.model.biased:
            bias = self.model.symbol("b", *at)
            without = minus(self.model.symbol("a", *at), bias)
            if self._agree(
                without if kind == "a" else self.model.curves[at[0]].at(without), self.right
            ):
                yield Hint(
                    "missing bias", f"Missing bias: the net input lacks {self.words.spell(bias)}."
                )

    @cached_property
    def _question(self) -> tuple[Quantity, Quantity, int] | None:
        """What the left side differentiates, by what, and with which sign."""
        sign, left = (-1, self.left.args[0]) if self.left.op == "neg" else (1, self.left)
        if left.op != "symbol" or left.value.kind not in ("∂", "δ"):
            return None
        kind, at = left.value
        return (at[0], at[1], sign) if kind == "∂" else (ERROR, Quantity("a", at[:1]), sign * at[1])

    def _scale(self) -> Iterator[Hint]:
        of_error = self._question is not None and self._question[0] == ERROR
        if self._agree(self.left, negative(self.right)):
            why = " That is right under the other convention, for the step downhill." * of_error
            yield Hint(
                "sign", f"Wrong sign: the formula is the negative of what it should be.{why}"
            )
        rates = (
            any(q.kind == "constant" for q in quantities_in(s)) for s in (self.left, self.right)
        )
        if tuple(rates) == (True, False):
            yield Hint("factor", "Missing factor η: a step is −η ∂E/∂w, for any learning rate η.")
        n = len(self.model.outputs)
        losses = {
            Fraction(2, n): "the mean squared error",
            Fraction(1, n): "half the mean squared error",
        }
        for factor, loss in (losses | {Fraction(2): "E = Σ (y − d)², without the ½"}).items():
            is_usual = of_error and self.equations.loss is None
            if is_usual and self._agree(times(ratio(factor), self.left), self.right):
                text = f"It is right under the other convention, {loss}; loss= says so."
                yield Hint("factor", f"The formula is off by a factor of {factor}. {text}")

    @cached_property
    def _real_points(self) -> list[Point]:
        judge = self.judge
        if self.model.algebra.is_ordered:
            return [self.witness, *judge.sampler.points(self.count)]
        return list(Sampler(Balls(), judge.definition, judge.shrunk).points(self.count))

    def _order(self) -> Iterator[Hint]:
        algebra = self.model.algebra
        if algebra.is_ordered or (algebra.commutes and not algebra.is_real):
            return
        found = [point.differ(self.left, self.right) for point in self._real_points]
        if False in found and True not in found:
            start = f"It would be right for real numbers, but over {algebra.ring} "
            if algebra.commutes:
                yield Hint("conjugate", start + "a conjugate is missing or misplaced.")
            conjugates = ", and the gradient has conjugates" * (
                algebra.is_real and self._is_gradient()
            )
            yield Hint("order", f"{start}the order of the factors matters{conjugates}.")

    def _is_gradient(self) -> bool:
        return self._question is not None and self._question[0] == ERROR

    def _slope_groups(self) -> Iterator[tuple[Formula, list[Quantity]]]:
        """Yield the truth, with sets of its slopes that are apt to go wrong together."""
        if self._question is None:
            return
        of, wrt, sign = self._question
        truth = times(ratio(sign), self.equations.derivative(of, wrt))
        slopes = [q for q in quantities_in(truth) if q.kind == "f"]
        layers: dict[int, list[Quantity]] = {}
        for slope in slopes:
            layers.setdefault(self.model.places[slope.node][0], []).append(slope)
        hidden = [slope for slope in slopes if slope.node not in self.model.outputs]
        # The last is the one nearest to the variable, which a recursive rule writes out.
        nearest = slopes[::-1]
        typed = {q.node for q in quantities_in(self.right) if q.kind in ("y", "a", "f")}
        untyped = [slope for slope in nearest if slope.node not in typed]
        alone = ([slope] for slope in nearest[:_MAX_SINGLES] + untyped[:_MAX_SINGLES])
        groups = dict.fromkeys(map(tuple, (*alone, *layers.values(), hidden, slopes)))
        yield from ((truth, list(group)) for group in groups if group)

    def _is_written_with(self, truth: Formula, slopes: dict[Any, Formula]) -> bool:
        return self._agree(substitute(truth, slopes), self.right)

    def _slopes(self) -> Iterator[Hint]:
        for truth, group in self._slope_groups():
            if self._is_written_with(truth, dict.fromkeys(group, ONE)):
                note = _AT_ZERO * any(node.op == "le" for node in walk([self.right]))
                names = self.words.names(group)
                yield Hint("missing f'", f"Missing f': the formula lacks the slope {names}.{note}")

    def _wrong_slopes(self) -> Iterator[Hint]:
        for truth, group in self._slope_groups():
            mistaken = [dict(self._mistaken(slope.node)) for slope in group]
            for what in mistaken[0]:
                written = {slope: each[what] for slope, each in zip(group, mistaken, strict=True)}
                if self._is_written_with(truth, written):
                    shown = _MISTAKEN_SLOPES.get(what, what)
                    text = f"Wrong f': for {self.words.names(group)} the formula has {shown}."
                    yield Hint("missing f'", text)

    def _mistaken(self, node: int) -> Iterator[tuple[str, Formula]]:
        own = {kind: self.model.symbol(kind, node) for kind in "ay"}
        yield from ((text, substitute(parse(text, "ay"), own)) for text in _MISTAKEN_SLOPES)
        yield "f' of the output, not of the net input", self.model.curves[node].at(own["y"], 1)

    @cached_property
    def _terms(self) -> dict[Route, Formula]:
        if self._question is None:
            return {}
        of, wrt, sign = self._question
        try:
            if self.equations.route_count(of, wrt) > _MAX_ROUTES:
                return {}
        except NotDifferentiableError:
            return {}
        routes = self.equations.routes(of, wrt)
        return {r: times(ratio(sign), self.equations.term(of, wrt, r)) for r in routes}

    def _paths(self) -> Iterator[Hint]:
        terms = self._terms
        for group in self._groups():
            if self._agree(minus(self.left, total(map(terms.__getitem__, group))), self.right):
                many = len(group) > 1
                start = (
                    f"Missing {len(group)} of the {len(terms)} paths" if many else "Missing path"
                )
                yield Hint(
                    "missing path", f"{start}: {listed(map(self.words.trail, group))}.", group
                )
        for route, term in terms.items():
            if len(terms) > 1 and self._agree(plus(self.left, term), self.right):
                text = f"Extra path: {self.words.trail(route)} is counted twice."
                yield Hint("extra path", text, extra=(route,))

    def _groups(self) -> Iterator[tuple[Route, ...]]:
        """Yield sets of paths that are apt to be forgotten together."""
        terms, through = self._terms, dict[object, list[Route]]()
        yield from ((route,) for route in terms)
        for route in terms:
            for part in (*route, *pairwise(route), *(route[:k] for k in range(3, len(route)))):
                through.setdefault(part, []).append(route)
        yield from dict.fromkeys(map(tuple, through.values()))
        if len(terms) <= _MAX_PAIRED:
            yield from combinations(terms, 2)
        typed = [times(ratio(sign), part) for sign, part in operands(self.right, ("add", "sub"))]
        if len(typed) < len(terms):
            yield tuple(
                r for r, term in terms.items() if not any(self._agree(term, t) for t in typed)
            )

    def _one_term(self) -> Iterator[Hint]:
        for repair in Repairs(self.model, self._real_points, self.left, self.right).found():
            weights = [f for f in repair.factors if f.op == "symbol" and f.value.kind == "w"]
            place = f" in the term with {listed(map(self.words.spell, weights))}" * bool(weights)
            yield self.words.described(repair, "" if repair.term is self.right else place)

    def _one_symbol(self) -> Iterator[Hint]:
        """Try another symbol in place of one, wherever it occurs."""
        model = self.model
        for old in quantities_in(self.right)[:_MAX_CASES]:
            if old.kind == "w":
                others = [Quantity("w", arc) for arc in model.arcs]
            elif old.kind in ("y", "a", "f", "δ"):
                nodes = model.computed + model.layers[0] * (old.kind == "y")
                others = [Quantity(old.kind, (v, *old.at[1:])) for v in nodes]
            else:
                continue
            counts = sorted(count for _, count in self.words.places(old))
            alike = (
                q for q in others if sorted(count for _, count in self.words.places(q)) == counts
            )
            for new in islice(alike if len(others) > 40 else others, 40):
                symbol = model.symbol(new.kind, *new.at)
                if self._agree(self.left, substitute(self.right, {old: symbol})):  # type: ignore[dict-item]
                    yield self.words.swapped(model.symbol(old.kind, *old.at), symbol)
        if self._agree(self.left, ZERO):
            yield Hint(
                "extra path", "Extra path: the derivative is 0, as no path carries any change."
            )
