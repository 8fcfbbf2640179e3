"""Names the mistake in a refuted formula, by finding what would make it agree with the truth."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace
from fractions import Fraction
from functools import cached_property
from itertools import combinations, islice, pairwise
from typing import NamedTuple

import numpy as np

from rna._base.errors import FormulaError, NotDifferentiableError
from rna.formula import Formula, substitute
from rna.formula.differentiate import ONE, ZERO, minus, plus, times
from rna.symbolic.algebra import negative, ratio, total
from rna.symbolic.arithmetic import Balls
from rna.symbolic.deciding import Decision, Judge
from rna.symbolic.equations import Route, quantities_in
from rna.symbolic.model import ERROR, Quantity
from rna.symbolic.points import Point, Sampler
from rna.symbolic.reading import Reader
from rna.symbolic.repairs import Repair, Repairs, operands

_MAX_ROUTES = 500
_MAX_PAIRED = 40
_MAX_CASES = 200


class Hint(NamedTuple):
    mistake: str | None = None
    text: str = ""
    missing: tuple[Route, ...] = ()
    extra: tuple[Route, ...] = ()


class Detective:
    def __init__(self, judge: Judge, reader: Reader, decision: Decision) -> None:
        self.judge, self.reader, self.equations = judge, reader, judge.equations
        self.model, self.notation = judge.model, reader.notation
        assert decision.point is not None
        self.witness, (self.left, self.right, _) = decision.point, decision.claim
        self.count = 4 * judge.glance if judge.glance > 6 else 4

    def hint(self) -> Hint:
        searches = (
            self._conventions,
            self._absent,
            self._scale,
            self._order,
            self._slopes,
            self._paths,
        )
        with np.errstate(all="ignore"):
            for search in (*searches, self._one_term, self._one_symbol):
                for found in search():
                    return found
        return Hint()

    def spell(self, symbol: Formula) -> str:
        return self.notation.spell(self.model, symbol.value)

    def _trail(self, route: Route) -> str:
        return " → ".join(self.model.names[v] for v in route)

    def _agree(self, a: Formula, b: Formula) -> bool:
        if self.witness.differ(a, b) is not False:
            return False
        return not any(point.differ(a, b) for point in self.judge.sampler.points(self.count))

    def _holds(self, reader: Reader, left_reader: Reader | None = None) -> bool:
        try:
            claims = islice(reader.claims(left_reader), _MAX_CASES)
            return all(self._agree(claim.left, claim.right) for claim in claims)
        except (FormulaError, NotDifferentiableError):
            return False

    def _conventions(self) -> Iterator[Hint]:
        derivation, notation = self.reader.derivation, self.notation
        other = "it is right under the other convention"
        turned = Reader(derivation, transposed=True)
        if self._holds(turned, self.reader) or self._holds(turned):
            first = (
                notation.weight_order.split(",")[0]
                .replace("from", "source")
                .replace("to", "target")
            )
            here = f"a weight's first index is its arc's {first}"
            text = f"Transposed indices: here {here}, and {other}."
            yield Hint("transposed index", text)
        kinds = {q.kind for q in quantities_in(self.left, self.right)}
        if "δ" in kinds and self._holds(
            Reader(derivation, replace(notation, signal_sign=-notation.signal_sign))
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
                shifted = Reader(derivation, replace(notation, **changes))
                if self._holds(shifted, self.reader) or self._holds(shifted):
                    yield Hint("wrong layer", f"Wrong layer: {other}, in which {what}.")

    def _absent(self) -> Iterator[Hint]:
        for kind, at in quantities_in(self.right):
            if kind == "w" and at not in self.model.arcs and at[::-1] in self.model.arcs:
                arc = self.spell(self.model.symbol("w", *at[::-1]))
                text = f"Transposed index: {arc} is written the wrong way round, which is no arc."
                yield Hint("transposed index", text)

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

    def _slopes(self) -> Iterator[Hint]:
        if self._question is None:
            return
        of, wrt, sign = self._question
        truth = times(ratio(sign), self.equations.derivative(of, wrt))
        slopes = [q for q in quantities_in(truth) if q.kind == "f"]
        layers: dict[int, list[Quantity]] = {}
        for slope in slopes:
            layers.setdefault(self.model.places[slope.node][0], []).append(slope)
        hidden = [slope for slope in slopes if slope.node not in self.model.outputs]
        singles = ([slope] for slope in slopes[:_MAX_CASES])
        for group in filter(None, (*singles, *layers.values(), hidden, slopes)):
            if self._agree(substitute(truth, dict.fromkeys(group, ONE)), self.right):  # type: ignore[arg-type]
                listed = _listed(self.notation.spell(self.model, slope) for slope in group)
                yield Hint("missing f'", f"Missing f': the formula lacks the slope {listed}.")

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
                yield Hint("missing path", f"{start}: {_listed(map(self._trail, group))}.", group)
        for route, term in terms.items():
            if len(terms) > 1 and self._agree(plus(self.left, term), self.right):
                text = f"Extra path: {self._trail(route)} is counted twice."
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
            place = f" in the term with {_listed(map(self.spell, weights))}" * bool(weights)
            yield self._described(repair, "" if repair.term is self.right else place)

    def _described(self, repair: Repair, place: str) -> Hint:
        action, new = repair.action, repair.new
        if action == "drop":
            if route := self._route_of(repair):
                text = f"Extra path: the term for {self._trail(route)} does not belong."
                return Hint("extra path", text, extra=(route,))
            names = _listed(self.notation.spell(self.model, q) for q in quantities_in(repair.term))
            return Hint(
                "extra path", f"Extra term: no path gives the one with {names or 'a number'}."
            )
        if action == "scale" and new == -1:
            names = _listed(self.notation.spell(self.model, q) for q in quantities_in(repair.term))
            return Hint("sign", f"Wrong sign on the term with {names or 'a number'}.")
        if action == "scale":
            size = 1 / new if isinstance(new, Fraction) else f"{1 / new:.9g}"
            rounded = " Decimals are exact: write 1/3, not 0.333." * bool(abs(new - 1) < 0.02)
            return Hint("factor", f"The formula is off by a factor of {size}{place}.{rounded}")
        name, is_slope = self.spell(new), new.value.kind == "f"
        if action == "multiply" and is_slope:
            return Hint("missing f'", f"Missing f': the slope {name} is lacking{place}.")
        if action != "replace":
            return Hint(
                "factor", f"{'Missing' if action == 'multiply' else 'Extra'} factor {name}{place}."
            )
        assert repair.old is not None
        return self._swapped(repair.old, new)

    def _swapped(self, old: Formula, new: Formula) -> Hint:
        if old.op != "symbol" or (new.value.kind == "f" != old.value.kind):
            if new.value.kind == "f":
                return Hint(
                    "missing f'", f"Wrong f': one factor should be the slope {self.spell(new)}."
                )
            return Hint("factor", f"Wrong factor: one should be {self.spell(new)}.")
        before, after = (self._places(symbol.value) for symbol in (old, new))
        mistake = "wrong index" if old.value.kind == new.value.kind else "wrong symbol"
        if mistake == "wrong index" and before and after:
            (layers, counts), (new_layers, new_counts) = (
                zip(*before, strict=True),
                zip(*after, strict=True),
            )
            if before == after[::-1] or (layers == new_layers and counts == new_counts[::-1]):
                mistake = "transposed index"
            elif layers != new_layers:
                mistake = "wrong layer"
        return Hint(
            mistake, f"{mistake.capitalize()}: {self.spell(old)} should be {self.spell(new)}."
        )

    def _places(self, quantity: Quantity) -> list[tuple[int, int]]:
        nodes = quantity.at if quantity.kind == "w" else quantity.at[:1]
        return [self.model.places[v] for v in nodes if isinstance(v, int)]

    def _route_of(self, repair: Repair) -> Route:
        """Return the nodes that a term's weights pass through."""
        arcs = [f.value.at for f in repair.factors if f.op == "symbol" and f.value.kind == "w"]
        start = self._question[1].at if self._question and arcs else ()
        nodes = [v for arc in sorted(arcs, key=lambda arc: self.model.places[arc[0]]) for v in arc]
        return tuple(dict.fromkeys([*start, *nodes]))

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
            counts = sorted(count for _, count in self._places(old))
            alike = (q for q in others if sorted(count for _, count in self._places(q)) == counts)
            for new in islice(alike if len(others) > 40 else others, 40):
                symbol = model.symbol(new.kind, *new.at)
                if self._agree(self.left, substitute(self.right, {old: symbol})):  # type: ignore[dict-item]
                    yield self._swapped(model.symbol(old.kind, *old.at), symbol)
        if self._agree(self.left, ZERO):
            yield Hint(
                "extra path", "Extra path: the derivative is 0, as no path carries any change."
            )


def _listed(names: Iterable[str]) -> str:
    names = list(dict.fromkeys(names))
    return "; ".join(names[:6]) + f"; and {len(names) - 6} more" * (len(names) > 6)
