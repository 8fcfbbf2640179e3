"""Formulas as SymPy expressions, in time proportional to their shared size.

SymPy's constructors ask questions of their arguments that walk the whole tree. So nodes are built
unevaluated, with the arguments in SymPy's own order, wherever nothing would have combined.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import cmp_to_key
from typing import Any

import sympy
from sympy.functions.elementary.piecewise import ExprCondPair
from sympy.printing.latex import LatexPrinter

from rna._base.display import display_expressions
from rna._base.errors import TooLargeError
from rna.formula import Formula, X, substitute
from rna.formula.differentiate import ONE, ZERO
from rna.formula.sympy_bridge import TO_SYMPY
from rna.formula.tree import ANALYTIC, COMPARISONS
from rna.symbolic.equations import SHORTHAND, Equations
from rna.symbolic.interpreter import Interpreter
from rna.symbolic.model import Quantity

display_expressions(sympy.Expr)

_IN_ORDER = cmp_to_key(sympy.Basic.compare)
_NAMED = {"pi": sympy.pi, "i": sympy.I, "undefined": sympy.nan}
_LEFT_ALONE = (ANALYTIC - {"sigmoid", "sqrt"}) | COMPARISONS | {"abs", "re", "im"}


def _joined(kind: Any, args: list[Any], like: Callable[[Any], Any]) -> Any:
    """Return a sum or a product. Two arguments would combine if they are `like` the same."""
    flat = [part for arg in args for part in (arg.args if type(arg) is kind else (arg,))]
    numbers, rest = [a for a in flat if a.is_Number], [a for a in flat if not a.is_Number]
    number = kind(*numbers) if numbers else kind.identity
    if len(rest) < len(flat) and kind is sympy.Mul and len(rest) == 1 and rest[0].is_Add:
        return _sum([_product([number, term]) for term in rest[0].args])
    is_plain = len(set(map(like, rest))) == len(rest) and all(a.is_commutative for a in rest)
    if not is_plain or not rest or (kind is sympy.Mul and not number):
        return kind(*flat)
    rest.sort(key=_IN_ORDER)
    return kind(*[number] * (number is not kind.identity), *rest, evaluate=False)


def _sum(args: list[Any]) -> Any:
    return _joined(sympy.Add, args, lambda term: term.as_coeff_Mul()[1])


def _product(args: list[Any]) -> Any:
    return _joined(sympy.Mul, args, lambda factor: factor.base if factor.is_Pow else factor)


def _negative(a: Any) -> Any:
    return _product([sympy.S.NegativeOne, a])


def _power(base: Any, exponent: Any) -> Any:
    is_plain = base.is_Add and exponent.is_Integer and exponent not in (0, 1)
    return sympy.Pow(base, exponent, evaluate=not is_plain)


class Expressions(Interpreter[Any]):
    """`form` is "typed" to keep every symbol, "outputs" to drop shorthand, or "expanded"."""

    def __init__(self, equations: Equations, form: str) -> None:
        def definition(quantity: Quantity) -> Formula | None:
            unfolds = form == "expanded" or (form == "outputs" and quantity.kind in SHORTHAND)
            return equations.definition(quantity) if unfolds else None

        super().__init__(definition)
        self.model, self.quantities = equations.model, dict[Any, Quantity]()

    def expression(self, formula: Formula) -> Any:
        try:
            return self.value(formula)
        except RecursionError:
            raise TooLargeError(
                "This expression is nested deeper than SymPy can hold. Ask for form='outputs'."
            ) from None

    def apply(self, node: Formula, args: list[Any]) -> Any:
        found = self._built(node, args)
        hash(found)  # Cached from the leaves up, so that it never recurses far.
        return found

    def _built(self, node: Formula, args: list[Any]) -> Any:
        match node.op:
            case "symbol":
                return args[0] if args else self._symbol(node.value)
            case "number":
                return sympy.Rational(node.value.numerator, node.value.denominator)
            case "element" if isinstance(node.value, sympy.Expr):
                return node.value
            case "element":
                algebra = self.model.algebra
                return sympy.Symbol(algebra.ring.format(node.value), commutative=algebra.commutes)
            case "add":
                return _sum(args)
            case "mul":
                return self._reduced(_product(args))
            case "neg":
                return _negative(args[0])
            case "sub":
                return _sum([args[0], _negative(args[1])])
            case "div":
                return _product([args[0], _power(args[1], sympy.S.NegativeOne)])
            case "pow":
                return _power(*args)
            case "sigmoid":
                fading = sympy.exp(_negative(args[0]), evaluate=args[0].is_Number)
                return _power(_sum([sympy.S.One, fading]), sympy.S.NegativeOne)
            case "where":
                return self._choice(node, args)
            case "apply":
                return sympy.Function(node.value)(*args)
            case "split":
                return sympy.Function("split")(
                    self.value(substitute(node.value, {X.value: node.args[0]}))
                )
            case "hadamard":
                return sympy.Function("hadamard")(*args)
            case "min" | "max" if not all(arg.is_Number for arg in args):
                extreme = sympy.Basic.__new__(TO_SYMPY[node.op], *sorted(args, key=_IN_ORDER))
                extreme._argset = frozenset(args)
                return extreme
            case "conj":
                return sympy.conjugate(args[0], evaluate=args[0].is_Number)
            case op if op in _LEFT_ALONE:
                return TO_SYMPY[op](*args, evaluate=all(arg.is_Number for arg in args))
        return _NAMED[node.op] if node.op in _NAMED else TO_SYMPY[node.op](*args)

    def _reduced(self, product: Any) -> Any:
        """Reduce a whole coefficient modulo the ring's characteristic."""
        n = self.model.algebra.characteristic
        c, rest = product.as_coeff_Mul() if n else (sympy.S.One, product)
        return _product([c % n, rest]) if c.is_Integer and abs(c) >= n > 0 else product

    def _choice(self, node: Formula, args: list[Any]) -> Any:
        test, yes, no = args
        if test in (sympy.true, sympy.false):
            return yes if test else no
        condition = node.args[0]
        if condition.op == "lt" and (condition.args[0], *node.args[1:]) == (ZERO, ONE, ZERO):
            return sympy.Basic.__new__(sympy.Heaviside, test.rhs, sympy.S.Zero)
        pairs = (
            sympy.Basic.__new__(ExprCondPair, *pair) for pair in ((yes, test), (no, sympy.true))
        )
        return sympy.Basic.__new__(sympy.Piecewise, *pairs)

    def _symbol(self, quantity: Quantity) -> Any:
        commutes = self.model.algebra.commutes or quantity.kind == "constant"
        symbol = sympy.Symbol(self.model.name(quantity), commutative=commutes)
        self.quantities[symbol] = quantity
        return symbol

    def latex(self, formula: Formula, spell: Callable[[Quantity], str]) -> str:
        expression = self.expression(formula)
        names = {symbol: spell(quantity) for symbol, quantity in self.quantities.items()}
        return str(_Printer({"symbol_names": names}).doprint(expression))


class _Printer(LatexPrinter):  # type: ignore[misc]
    def _print_Pow(self, power: Any) -> str:
        base = self._print(power.base)
        if power.base.is_Symbol and "^" in base and power.exp.is_positive:
            # A second superscript would be taken for a layer.
            return rf"\left({base}\right)^{{{self._print(power.exp)}}}"
        return str(super()._print_Pow(power))

    def _print_Heaviside(self, step: Any, exp: str | None = None) -> str:
        return rf"\left[{self._print(step.args[0])} > 0\right]"
