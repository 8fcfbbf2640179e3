"""Formulas to and from SymPy. Imported only when SymPy is asked for."""

import operator
from collections.abc import Callable, Mapping
from fractions import Fraction
from functools import cache, reduce
from typing import Any

import sympy

import rings
from rna._base.errors import FormulaError
from rna.formula.operations import constant, require_room
from rna.formula.parse import NAMED_NUMBERS
from rna.formula.tree import ANALYTIC, CONSTANTS, Formula, X, fold, number, substitute

_SAME_MEANING = {
    **{name: getattr(sympy, name) for name in ANALYTIC - {"sigmoid", "sqrt"}},
    "abs": sympy.Abs,
    "floor": sympy.floor,
    "conj": sympy.conjugate,
    "re": sympy.re,
    "im": sympy.im,
    "arg": sympy.arg,
    "add": sympy.Add,
    "mul": sympy.Mul,
    "pow": sympy.Pow,
    "mod": sympy.Mod,
    "min": sympy.Min,
    "max": sympy.Max,
    "lt": sympy.Lt,
    "le": sympy.Le,
    "eq": sympy.Eq,
    "ne": sympy.Ne,
    "and": sympy.And,
    "or": sympy.Or,
    "not": sympy.Not,
}
TO_SYMPY: dict[str, Callable[..., Any]] = _SAME_MEANING | {
    "sub": operator.sub,
    "neg": operator.neg,
    "div": operator.truediv,
    "floordiv": operator.floordiv,
    "sqrt": sympy.sqrt,
    "atan2": sympy.atan2,
    "sigmoid": lambda x: 1 / (1 + sympy.exp(-x)),
    "where": lambda condition, yes, no: sympy.Piecewise((yes, condition), (no, True)),
}
_FROM_SYMPY = {function: op for op, function in _SAME_MEANING.items()}
_NAMED = {NAMED_NUMBERS["pi"]: sympy.pi, NAMED_NUMBERS["e"]: sympy.E}


def to_sympy(formula: Formula, values: Mapping[str, Any] | None = None) -> Any:
    """Return the SymPy expression, with the given values in place of symbols."""
    ring, known = rings.Symbolic(), values or {}

    def visit(node: Formula, args: list[Any]) -> Any:
        if node.op == "symbol":
            return known[node.value] if node.value in known else sympy.Symbol(node.value)
        if node.op in CONSTANTS:
            return _NAMED[node.value] if node.value in _NAMED else constant(node, ring)
        if node.op == "apply":
            return sympy.Function(node.value)(*args)
        if node.op == "pow":
            _require_moderate_power(*args)
        return TO_SYMPY[node.op](*args)

    return fold([formula], visit)[0]


def _require_moderate_power(base: Any, exponent: Any) -> None:
    """Refuse a power whose numerical factor SymPy would work out, however long that takes."""
    factor = getattr(base, "as_coeff_Mul", lambda: [base])()[0]
    if isinstance(factor, sympy.Rational) and isinstance(exponent, sympy.Rational):
        require_room((max(abs(factor.p), factor.q).bit_length() - 1) * abs(int(exponent)))


def as_lambda(expression: Any) -> Any:
    """Read an expression in one symbol, or in x and constants that only Symbolic() holds."""
    if isinstance(expression, sympy.Lambda) and len(expression.variables) == 1:
        return expression
    if isinstance(expression, sympy.FunctionClass):
        expression = expression(sympy.Symbol("x"))
    if isinstance(expression, sympy.Poly):
        expression = expression.as_expr()
    symbols = expression.free_symbols
    candidates = [s for s in symbols if len(symbols) == 1 or s.name == "x"]
    if symbols and len(candidates) != 1:
        raise FormulaError(
            f"{expression} has several symbols. Call the variable x, or use sympy.Lambda."
        )
    return sympy.Lambda(candidates[0] if candidates else sympy.Dummy(), expression)


def read_sympy(expression: Any, variable: Any = None) -> Formula:
    """Read `variable` as x and other symbols as numbers. What SymPy shares stays shared."""

    @cache
    def read(node: Any) -> Formula:
        return _read(node, variable, read)

    return read(expression)


def _read(node: Any, variable: Any, read: Callable[[Any], Formula]) -> Formula:
    if node == variable:
        return X
    if node.is_Rational:
        return number(int(node) if node.is_Integer else Fraction(node.p, node.q))
    if node.is_Float:
        return number(float(node))
    if node is sympy.I:
        return number(1j)
    if node.is_NumberSymbol:
        return number(float(node))
    if node.is_Symbol:
        return number(node)
    if isinstance(node, sympy.Piecewise) and node.args[-1].cond is sympy.true:
        result = read(node.args[-1].expr)
        for value, condition in reversed(node.args[:-1]):
            result = Formula("where", read(condition), read(value), result)
        return result
    if isinstance(node, sympy.Gt | sympy.Ge):
        return read(node.reversed)
    if isinstance(node, sympy.Heaviside | sympy.sign):
        # Rewritten at a plain symbol, since SymPy would multiply out the pieces of the argument.
        x = sympy.Dummy(real=True)
        pieces = read_sympy(node.func(x, *node.args[1:]).rewrite(sympy.Piecewise), x)
        return substitute(pieces, {X.value: read(node.args[0])})
    if isinstance(node, sympy.core.function.AppliedUndef):
        return Formula("apply", *map(read, node.args), value=node.name)
    if node.is_Mul and (denominator := node.as_coeff_Mul(rational=True)[0].q) != 1:
        # x/2 must stay a division: over Z there is no one half to multiply by.
        return Formula("div", read(node * denominator), number(denominator))
    if node.func not in _FROM_SYMPY:
        raise FormulaError(
            f"SymPy's {node.func.__name__} cannot be used in a formula. Pass a Python function."
        )
    op, args = _FROM_SYMPY[node.func], [read(arg) for arg in node.args]
    return Formula(op, *args) if len(args) == 1 else reduce(lambda a, b: Formula(op, a, b), args)
