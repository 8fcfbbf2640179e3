"""Exact proofs that two formulas are equal, wherever both are defined and no activation has a kink.

The sigmoid, tanh and the rest are rational in exp. A piecewise function is a polynomial in steps,
whose square is themselves, so that every piece is checked without listing the pieces.
"""

from __future__ import annotations

from fractions import Fraction
from functools import cache

from rna.formula import Formula, X, fold, parse
from rna.symbolic.algebra import Algebra
from rna.symbolic.interpreter import Definitions, Interpreter
from rna.symbolic.normal_form import UNIT, NormalForm, single
from rna.symbolic.polynomials import Monomial, Number, Poly, UnprovableError
from rna.symbolic.slopes import KINK

# `i` is a square root of −1, whether or not the ring has one.
_THROUGH_EXP = {
    "sigmoid": "1/(1 + exp(-x))",
    "tanh": "(exp(2*x) - 1)/(exp(2*x) + 1)",
    "sinh": "(exp(x) - exp(-x))/2",
    "cosh": "(exp(x) + exp(-x))/2",
    "sin": "sinh(i*x)/i",
    "cos": "cosh(i*x)",
    "tan": "sin(x)/cos(x)",
    "re": "(x + conj(x))/2",
    "im": "(x - conj(x))/(2*i)",
}


@cache
def _through_exp(op: str) -> Formula:
    return parse(_THROUGH_EXP[op], (X.value, "i"))


class Prover(Interpreter[Poly]):
    def __init__(
        self, algebra: Algebra, definition: Definitions, field_size: int | None = None
    ) -> None:
        super().__init__(definition)
        self.algebra = algebra
        self.form = NormalForm(algebra.commutes, algebra.characteristic, field_size)
        self._net_inputs: set[Monomial] = set()
        self._kinks: set[tuple[Monomial, Number]] = set()
        self._conjugates: dict[int, Poly] = {}
        self._i = self.form.root(self.form.constant(-1), 2) if algebra.is_real else {}

    def proves(self, left: Formula, right: Formula) -> bool:
        return self.form.vanishes(self.form.subtract(self.value(left), self.value(right)))

    def proves_at_once(self, left: Formula, right: Formula) -> bool:
        """As `proves`, but without trying where the fingerprints hold out no hope."""
        gap = self.form.subtract(self.value(left), self.value(right))
        return not self.form.fingerprint(gap) and self.form.vanishes(gap)

    def apply(self, node: Formula, args: list[Poly]) -> Poly:
        form, op = self.form, node.op
        match op:
            case "symbol" if args:
                return self._net_input(args[0]) if node.value.kind == "a" else args[0]
            case "symbol" | "element" | "pi" | "undefined":
                is_central = op == "pi" or (op == "symbol" and node.value.kind == "constant")
                return single(form.atom((op, node.value), "free", is_central=is_central))
            case "number":
                return form.constant(node.value)
            case "add":
                return form.add(*args)
            case "sub":
                return form.subtract(*args)
            case "neg":
                return form.scaled(args[0], -1)
            case "mul":
                return form.multiply(*args)
            case "div":
                return form.multiply(args[0], form.power(args[1], -1))
            case "pow" if node.args[1].op == "number" and isinstance(node.args[1].value, int):
                return form.power(args[0], node.args[1].value)
            case "apply" | "split":
                return form.opaque((op, node.value), *args)
        if not self.algebra.is_real and not (op == "conj" and self.algebra.conjugates_transpose):
            raise UnprovableError(f"{op} is not a polynomial")
        if op == "conj" or (op == "re" and self.algebra.is_ordered):
            return self._conjugate(args[0])
        if op == "hadamard":
            (c, first), (d, second) = sorted(map(form.factored, args), key=lambda term: term[1])
            return form.scaled(form.opaque(op, {first: 1}, {second: 1}), c * d)
        if not self.algebra.is_ordered and not self.algebra.is_complex:
            is_series = self.algebra.commutes and op not in ("re", "im")
            if not (is_series and (op == "exp" or op in _THROUGH_EXP)):
                return form.opaque((op, node.value), *args)
        return self._analytic(node, args)

    def _analytic(self, node: Formula, args: list[Poly]) -> Poly:
        form, op, x = self.form, node.op, args[0] if args else self._i
        if op in _THROUGH_EXP:
            if op == "im" and self.algebra.is_ordered:
                return {}
            names = {X.value: x, "i": self._i}
            return fold(
                [_through_exp(op)],
                lambda n, inner: names[n.value] if n.op == "symbol" else self.apply(n, inner),
            )[0]
        match op:
            case "i":
                return self._i
            case "exp":
                return form.exp(x)
            case "log":
                return self._log(x)
            case "sqrt":
                return form.root(x, 2)
            case "pow" if args[1].keys() <= {()}:
                k = args[1].get((), 0)
                return form.power(form.root(x, k.denominator) if k % 1 else x, k.numerator)
            case "pow":
                return form.exp(form.multiply(args[1], self._log(x)))
            case "abs" if self.algebra.is_complex and (twin := self._conjugate(x)) != x:
                return form.root(form.multiply(x, twin), 2)
        return self._piecewise(node, args)

    def _log(self, p: Poly) -> Poly:
        c, monomial = self.form.factored(p)
        atoms = [(self.form.atoms[a], e) for a, e in monomial]
        if c == 1 and self.algebra.is_ordered and all(atom.kind == "exp" for atom, _ in atoms):
            return self.form.add(*(self.form.scaled(atom.inner, e) for atom, e in atoms))
        return self.form.opaque("log", p)

    def _piecewise(self, node: Formula, args: list[Poly]) -> Poly:
        form, op = self.form, node.op
        # A net input that is written out must become its one term, or each piece would repeat it.
        args = [self._as_net_input(arg) for arg in args]
        a, b = args[0], args[-1]

        def above(p: Poly, q: Poly) -> Poly:
            return self._positive(form.subtract(p, q), node.value or op)

        match op:
            case "where":
                return form.choose(*args)
            case "lt":
                return above(b, a)
            case "le":
                return form.subtract(UNIT, above(a, b))
            case "eq" | "ne":
                differ = form.add(above(a, b), above(b, a))
                return differ if op == "ne" else form.subtract(UNIT, differ)
            case "and":
                return form.expand(a, b)
            case "or":
                return form.choose(a, UNIT, b)
            case "not":
                return form.subtract(UNIT, a)
            case "min" | "max":
                return form.choose(above(a, b), *((a, b) if op == "max" else (b, a)))
            case "abs":
                return form.choose(above(a, {}), a, form.scaled(a, -1))
        return form.opaque(op, *args)

    def _net_input(self, p: Poly) -> Poly:
        """Return a net input as one term, with the steps of earlier nodes out of sight."""
        c, monomial = self.form.factored(p)
        if self.form.step_in({monomial: c}) is not None:
            c, monomial = self.form.wrapped(p)
        self._net_inputs.add(monomial)
        return self.form.of_terms([(c, monomial)])

    def _as_net_input(self, p: Poly) -> Poly:
        """Return p as one term, if it is a multiple of a known net input."""
        if len(p) > 1 and () not in p:
            lead = self.form.number(1 / Fraction(p[min(p)]))
            for ratio in (1, lead):
                known = self.form.recognised(self.form.scaled(p, ratio))
                if known and known[1] in self._net_inputs:
                    return self.form.of_terms([(Fraction(known[0]) / ratio, known[1])])
        return p

    def _positive(self, p: Poly, purpose: str) -> Poly:
        """Return 1 where p > 0, and 0 elsewhere."""
        form, offset = self.form, p.get((), 0)
        varying = {m: c for m, c in p.items() if m}
        if (step := form.step_in(p)) is not None:
            known = form.recognised(varying)
            if known is None or known[1] not in self._net_inputs:
                pieces = (self._positive(piece, purpose) for piece in form.pieces(p, step))
                return form.choose(single(step), *pieces)
        c, monomial = known if step is not None and known else form.factored(varying)
        if not monomial:
            return UNIT if c + offset > 0 else {}
        level = Fraction(-offset) / c
        growth = form.atoms[monomial[0][0]]
        if len(monomial) == 1 and growth.kind == "exp" and (level <= 0 or level == 1):
            if level == 1:
                return self._positive(form.scaled(growth.inner, c * monomial[0][1]), purpose)
            return UNIT if c > 0 else {}
        if purpose == KINK:
            self._kinks.add((monomial, level))

        def step_above(sign: int) -> Poly:
            facts = {"group": (monomial, sign), "level": sign * level}
            return single(form.atom(("step", *facts.values()), "step", {monomial: 1}, **facts))

        if c > 0:
            return step_above(1)
        # A tie is of no account at a kink, or where the two pieces meet.
        if (monomial, level) in self._kinks or purpose in ("min", "max", "abs"):
            return form.subtract(UNIT, step_above(1))
        return step_above(-1)

    def _conjugate(self, p: Poly) -> Poly:
        if self.algebra.is_ordered:
            return p
        form = self.form
        return form.add(
            *(
                form.multiply(form.constant(c), *(self._conjugate_power(*pair) for pair in m[::-1]))
                for m, c in p.items()
            )
        )

    def _conjugate_power(self, a: int, e: Number) -> Poly:
        form, atom = self.form, self.form.atoms[a]
        if atom.kind == "exp":
            return form.exp(form.scaled(self._conjugate(atom.inner), e))
        if a not in self._conjugates:
            if atom.kind == "sum":
                found = self._conjugate(atom.inner)
            elif single(a) == self._i:
                found = form.scaled(self._i, -1)
            elif atom.kind == "step" or atom.is_central:
                found = single(a)
            else:
                twin = form.atom(("conjugate", a), "function", single(a))
                found, self._conjugates[twin] = single(twin), single(a)
            self._conjugates[a] = found
        return self._conjugates[a] if e == 1 else form.power(self._conjugates[a], e)
