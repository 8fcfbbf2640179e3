"""The definition of every dependent symbol. Derivatives come from the one backward sweep."""

from __future__ import annotations

from collections.abc import Iterator
from copy import copy
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

from rna._base.errors import NotDifferentiableError
from rna.engine.backward.objects import ObjectSweep
from rna.formula import Formula, fold, number
from rna.formula.differentiate import ZERO, minus, times
from rna.formula.tree import walk
from rna.symbolic.algebra import negative, total
from rna.symbolic.model import ERROR, Model, Quantity
from rna.symbolic.rules import GradientRules, OrderedRules, Rules

Route = tuple[int, ...]
# Symbols that only abbreviate a formula in outputs, net inputs and parameters.
SHORTHAND = frozenset({"∂", "δ", "f"})


class _Swept(NamedTuple):
    rules: Rules
    formula: Formula
    seeds: dict[Quantity, Any]
    found: dict[str, dict[int, Any]]


def quantities_in(*formulas: Formula) -> list[Quantity]:
    return list(dict.fromkeys(node.value for node in walk(formulas) if node.op == "symbol"))


class Equations:
    """`loss` is E as a formula, or None for ½ Σ |y − d|². If `is_even`, it singles out no node."""

    def __init__(self, model: Model, loss: Formula | None = None, is_even: bool = True) -> None:
        self.model, self.loss, self.is_even = model, loss, is_even
        self._definitions: dict[Quantity, Formula | None] = {}
        self._swept: dict[Quantity, _Swept] = {}

    @cached_property
    def _sweep(self) -> ObjectSweep:
        """The sweep, with a symbol for each value."""
        model, nodes = self.model, range(len(self.model.names))
        weights = [model.symbol("w", *arc) for arc in model.arcs]
        biases = [model.symbol("b", v) if v in model.biased else None for v in nodes]
        sweep = ObjectSweep(model.wiring, model.network.layer_places, Rules(model), weights, biases)
        sweep.y = [model.symbol("y", v) for v in nodes]
        sweep.a = [model.symbol("a", v) for v in nodes]
        return sweep

    @cached_property
    def _net_inputs(self) -> dict[int, Formula]:
        sweep = copy(self._sweep)
        sweep.calculus, sweep.a = Rules(self.model), list(sweep.a)
        for stage in range(1, len(self.model.layers)):
            sweep.push(stage)
        return {v: sweep.a[v] for v in self.model.computed}

    def definition(self, quantity: Quantity) -> Formula | None:
        """Return what a symbol equals, or None if it is independent."""
        if quantity not in self._definitions:
            self._definitions[quantity] = self._define(quantity)
        return self._definitions[quantity]

    def _define(self, quantity: Quantity) -> Formula | None:
        symbol, (kind, at) = self.model.symbol, quantity
        match kind:
            case "w" if at not in self.model.arcs:
                return ZERO
            case "a":
                return self._net_inputs.get(at[0])
            case "y" if at[0] not in self.model.inputs:
                return self.model.curves[at[0]].at(symbol("a", *at))
            case "f":
                return self.model.curves[at[0]].at(symbol("a", at[0]), at[1], symbol("y", at[0]))
            case "p":
                return Formula("div", Formula("exp", symbol("y", *at)), self._partition)
            case "δ":
                slope = symbol("∂", ERROR, Quantity("a", at[:1]))
                return slope if at[1] > 0 else negative(slope)
            case "∂":
                return self.derivative(*at)
            case "E":
                return self._error()
        return None

    @cached_property
    def _partition(self) -> Formula:
        return total(Formula("exp", self.model.symbol("y", v)) for v in self.model.outputs)

    @cached_property
    def _misses(self) -> dict[Quantity, Formula]:
        outputs = ((self.model.output(v), self.model.symbol("d", v)) for v in self.model.outputs)
        return {y.value: minus(y, d) for y, d in outputs}

    def _error(self) -> Formula:
        if self.loss is not None:
            return self.loss
        size = "abs" if self.model.algebra.is_by_coordinates else None
        misses = (Formula(size, miss) if size else miss for miss in self._misses.values())
        return Formula("div", total(Formula("pow", miss, number(2)) for miss in misses), number(2))

    def written_out(self, formula: Formula) -> Formula:
        """Return a formula without shorthand: in outputs, net inputs and parameters."""
        done: dict[Quantity, Formula] = {}

        def visit(node: Formula, args: list[Formula]) -> Formula:
            if node.op != "symbol" or node.value.kind not in SHORTHAND:
                return Formula(node.op, *args, value=node.value) if args else node
            if node.value not in done:
                done[node.value] = fold([self.definition(node.value) or ZERO], visit)[0]
            return done[node.value]

        return fold([formula], visit)[0]

    def derivative(self, of: Quantity, wrt: Quantity) -> Formula:
        """Return ∂of/∂wrt, summed over whatever is tied to `wrt`."""
        rules, formula, seeds, found = self._backward(of)
        if wrt.kind == "y" and of.kind == "∂":
            self._require_one_form(of, wrt)
        if wrt.kind == "p":
            return rules.formula(seeds[wrt]) if wrt in seeds else ZERO
        terms = []
        for each in self.model.ties.get(wrt, [wrt]) if wrt.kind != "d" else ():
            place = self.model.arcs[each.at] if each.kind == "w" else each.node
            terms.append(found["a" if each.kind == "b" else each.kind].get(place))
        if wrt.kind == "d" and of == ERROR and self.loss is None:
            return negative(self._misses[self.model.output(wrt.node).value])
        if wrt.kind in "wbd" and (of != ERROR or self.loss is not None):
            terms.append(rules.direct(formula, wrt))
        return total(rules.formula(term) for term in terms if term is not None)

    def _require_one_form(self, of: Quantity, wrt: Quantity) -> None:
        if Quantity("f", (wrt.node, 1)) in quantities_in(self.definition(of) or ZERO):
            name = self.model.name
            raise NotDifferentiableError(
                f"{name(of)} contains the slope at {name(wrt)}, so it is not a function of that "
                f"output alone. Differentiate by {name(Quantity('a', wrt.at))} instead."
            )

    def _rules_for(self, of: Quantity) -> Rules:
        algebra, root = self.model.algebra, of
        while root.kind == "∂":
            root = root.at[0]
        if not algebra.is_by_coordinates or root.kind not in ("E", "δ"):
            return (Rules if algebra.commutes else OrderedRules)(self.model)
        usual = of == ERROR and self.loss is None and not self.model.softmax
        if usual and algebra.conjugates_transpose:
            return GradientRules(self.model)
        raise NotDifferentiableError(
            f"Over {algebra.ring} the error's gradient is taken coordinate by coordinate. That is "
            "a formula only for first derivatives of the squared error, where conjugation is the "
            "transpose. Differentiate an output, or use rna.check_gradient."
        )

    def _backward(self, of: Quantity) -> _Swept:
        if of not in self._swept:
            rules, formula = self._rules_for(of), self.model.symbol(of.kind, *of.at)
            formula = self.written_out(self._error() if of == ERROR else formula)
            seeds = self._seeds(rules, formula, of == ERROR and self.loss is None)
            sweep = self._sweep
            sweep.calculus = rules
            sweep.backward(*({q.node: g for q, g in seeds.items() if q.kind == k} for k in "ya"))
            found = {"y": sweep.by_output, "a": sweep.by_net_input, "w": sweep.by_weight}
            self._swept[of] = _Swept(rules, formula, seeds, found)
        return self._swept[of]

    def _seeds(self, rules: Rules, formula: Formula, is_squared: bool) -> dict[Quantity, Any]:
        """Return the direct derivatives of a formula by the outputs and net inputs in it."""
        if is_squared and not isinstance(rules, OrderedRules):
            # Stated, not derived, since a ring need not have a half.
            seeds: dict[Quantity, Any] = dict(self._misses)
        else:
            read = (q for q in quantities_in(formula) if q.kind in ("y", "a", "p"))
            seeds = {q: rules.direct(formula, q) for q in read}
        symbol = self.model.symbol
        pulls = {q.node: times(g, symbol("p", q.node)) for q, g in seeds.items() if q.kind == "p"}
        mean = total(pulls.values())
        for v in self.model.outputs if pulls else ():
            logit, pull = Quantity("y", (v,)), pulls.get(v, ZERO)
            seeds[logit] = total([seeds.get(logit, ZERO), minus(pull, times(symbol("p", v), mean))])
        return seeds

    def _onward(self, of: Quantity) -> tuple[set[int], dict[int, int]]:
        """Return the nodes at which paths end, and how many paths leave each node."""
        ends = {q.node for q in self._backward(of).seeds if q.kind != "p"}
        counts: dict[int, int] = {}
        for v in reversed([*self.model.layers[0], *self.model.computed]):
            counts[v] = (v in ends) + sum(counts[k] for k in self.model.successors[v])
        return ends, counts

    def _starts(self, of: Quantity, wrt: Quantity) -> list[Route]:
        if of.kind not in ("y", "a", "p", "E") or wrt.kind not in ("w", "b", "a", "y"):
            name = self.model.name(Quantity("∂", (of, wrt)))
            raise NotDifferentiableError(
                f"{name} is not a sum over paths, as the first derivative of an output, a net "
                "input or the error is. Ask for the form 'outputs' or 'expanded'."
            )
        starts = (each.at for each in self.model.ties.get(wrt, [wrt]))
        return [at for at in starts if wrt.kind == "y" or at[-1] not in self.model.inputs]

    def route_count(self, of: Quantity, wrt: Quantity) -> int:
        counts = self._onward(of)[1]
        is_own_output = of.kind == "a" and wrt == Quantity("y", of.at)
        return 0 if is_own_output else sum(counts[at[-1]] for at in self._starts(of, wrt))

    def routes(self, of: Quantity, wrt: Quantity) -> Iterator[Route]:
        """Yield the paths of the path rule. For a weight, each starts with that arc."""
        ends, counts = self._onward(of)
        pending = self._starts(of, wrt)[::-1] if self.route_count(of, wrt) else []
        while pending:
            route = pending.pop()
            if route[-1] in ends:
                yield route
            pending += [(*route, v) for v in self.model.successors[route[-1]][::-1] if counts[v]]

    def term(self, of: Quantity, wrt: Quantity, route: Route) -> Formula:
        """Return one path's share of a derivative."""
        (rules, _, seeds, _), symbol = self._backward(of), self.model.symbol

        def through(v: int, g: Any) -> Any:
            return rules.slope(v, symbol("a", v), symbol("y", v), g)

        last, by_input = route[-1], Quantity("a", route[-1:]) in seeds
        g = seeds[Quantity("a" if by_input else "y", (last,))]
        for u, v in reversed(list(pairwise(route))):
            g = g if v == last and by_input else through(v, g)
            if wrt.kind == "w" and u == route[0]:
                return rules.formula(rules.by_weight(g, symbol("y", u)))
            g = rules.by_source(g, symbol("w", u, v))
        is_done = wrt.kind == "y" or (by_input and len(route) == 1)
        return rules.formula(g if is_done else through(route[0], g))
