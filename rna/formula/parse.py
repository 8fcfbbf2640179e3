"""Text to formula. Python's parser reads the syntax, and nothing is ever executed."""

import ast
import difflib
import math
import operator
import re
import warnings
from collections.abc import Collection
from functools import lru_cache, reduce
from typing import NoReturn

from rna._base.errors import FormulaError
from rna._base.limits import MAX_CONSTANT_BITS, MAX_FORMULA_DEPTH, MAX_FORMULA_LENGTH
from rna._base.wording import clipped
from rna.formula.tree import ANALYTIC, CONDITIONS, Formula, X, fold, number, substitute, symbol

# Functions that are formulas themselves. The built-in activations are these.
DEFINITIONS = {
    "heaviside": "1 if x >= 0 else 0",
    "sign": "1 if x >= 0 else -1",
    "ramp": "min(max(x, 0), 1)",
    "relu": "max(x, 0)",
}
_UNARY = ANALYTIC | {"abs", "floor", "conj", "re", "im", "arg"}
ALIASES = {"ln": "log", "arctan": "atan", "conjugate": "conj", "real": "re", "imag": "im"}
_FUNCTIONS = sorted({*_UNARY, *DEFINITIONS, "min", "max", "where"})
NAMED_NUMBERS = {"pi": math.pi, "e": math.e}
_LARGEST_NUMBER = 10**4300 - 1  # Python prints none larger.
_OPERATORS = {
    ast.Add: "add",
    ast.Sub: "sub",
    ast.Mult: "mul",
    ast.Div: "div",
    ast.Pow: "pow",
    ast.FloorDiv: "floordiv",
    ast.Mod: "mod",
}
_COMPARISONS = {ast.Lt: "lt", ast.LtE: "le", ast.Eq: "eq", ast.NotEq: "ne"}
_MIRRORED = {ast.Gt: "lt", ast.GtE: "le"}
_TYPOGRAPHY = str.maketrans(
    {"^": "**", "−": "-", "·": "*", "×": "*", "≥": ">=", "≤": "<=", "≠": "!=", "π": "pi"}
)
_SUPERSCRIPTS = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁻", "0123456789-")


def parse(text: str, symbols: Collection[str] = ("x",)) -> Formula:
    """Read a formula in the given symbols.

    >>> parse("2x^3 + 1")
    Formula('2*x**3 + 1')
    """
    return _parse(text, tuple(symbols))


@lru_cache(maxsize=256)
def _parse(text: str, symbols: tuple[str, ...]) -> Formula:
    if len(text) > MAX_FORMULA_LENGTH:
        raise FormulaError(
            f"The formula has {len(text):,} characters; the limit is {MAX_FORMULA_LENGTH:,}."
        )
    reader, spelled = _Reader(text, symbols), _in_ascii(text)
    if re.search(r"\be ?\*\* ?[-+]? ?[\d.]+ ?x\b", spelled):
        reader.refuse("it is unclear where an exponent ends. Put it in brackets, as in e^(-2x)")
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(_with_products(spelled), mode="eval")
    except (SyntaxError, ValueError) as error:
        reader.refuse(f"{getattr(error, 'msg', error)}. Write it like x**3 + 2*x")
    except (RecursionError, MemoryError):
        reader.refuse(f"it is nested more than {MAX_FORMULA_DEPTH} deep")
    formula = reader.value(tree.body, 0)
    # The middle of a < b < c is used twice, so nested chains double.
    if fold([formula], lambda _, sizes: 1 + sum(sizes))[0] > 10 * MAX_FORMULA_LENGTH:
        reader.refuse("written out, it is too long. Nest fewer chains such as a < b < c")
    return formula


def _in_ascii(text: str) -> str:
    text = re.sub("[⁰¹²³⁴⁵⁶⁷⁸⁹⁻]+", lambda m: f"**{m[0].translate(_SUPERSCRIPTS)}", text)
    return " ".join(text.translate(_TYPOGRAPHY).split())


def _with_products(text: str) -> str:
    # A coefficient may touch what it multiplies, except in 1/2x, which reads two ways.
    text = re.sub(r"(?<![\w./])(?<!/ )(\d+\.?\d*) ?(?=x\b|\()", r"\1*", text)
    # So may factors, as in x(1 - x), in a formula without division.
    return text if "/" in text else re.sub(r"(\bx|\)) ?(?=\()|(\)) ?(?=x\b)", r"\1\2*", text)


class _Reader:
    """Turns the allowed part of Python's syntax into a formula."""

    def __init__(self, text: str, symbols: tuple[str, ...]) -> None:
        self.text, self.symbols = text, symbols

    def refuse(self, why: str) -> NoReturn:
        shown = clipped(self.text, 80)
        raise FormulaError(f"Cannot read the formula {shown!r}: {why:.500}.") from None

    def value(self, node: ast.expr, depth: int) -> Formula:
        read = self.read(node, depth + 1)
        return Formula("where", read, number(1), number(0)) if read.op in CONDITIONS else read

    def condition(self, node: ast.expr, depth: int) -> Formula:
        read = self.read(node, depth + 1)
        return read if read.op in CONDITIONS else Formula("ne", read, number(0))

    def read(self, node: ast.expr, depth: int) -> Formula:
        if depth > MAX_FORMULA_DEPTH:
            self.refuse(f"it is nested more than {MAX_FORMULA_DEPTH} deep")
        match node:
            case ast.Constant(value=int(value)) if value > _LARGEST_NUMBER:
                self.refuse("a number in it has over 4,300 digits. Use a smaller one")
            case ast.Constant(value=int() | float() | complex() as value):
                return number(int(value) if isinstance(value, bool) else value)
            case ast.Name(id=name):
                return self.name(name)
            case ast.UnaryOp(op=ast.UAdd(), operand=operand):
                return self.value(operand, depth)
            case ast.UnaryOp(op=ast.USub(), operand=operand):
                inner = self.value(operand, depth)
                return number(-inner.value) if inner.op == "number" else Formula("neg", inner)
            case ast.UnaryOp(op=ast.Not(), operand=operand):
                return Formula("not", self.condition(operand, depth))
            case ast.BinOp(left=left, op=op, right=right) if type(op) in _OPERATORS:
                args = self.value(left, depth), self.value(right, depth)
                if isinstance(op, ast.Pow):
                    return self.power(*args)
                return Formula(_OPERATORS[type(op)], *args)
            case ast.BoolOp(op=op, values=values):
                conditions = [self.condition(value, depth + len(values)) for value in values]
                return _chain("and" if isinstance(op, ast.And) else "or", conditions)
            case ast.Compare():
                return self.comparison(node, depth + len(node.ops))
            case ast.IfExp(test=test, body=yes, orelse=no):
                branches = self.value(yes, depth), self.value(no, depth)
                return Formula("where", self.condition(test, depth), *branches)
            case ast.Call(func=ast.Name(id=name), args=arguments, keywords=[]):
                return self.call(ALIASES.get(name.lower(), name.lower()), arguments, depth)
        self.refuse(
            f"{type(node).__name__} syntax is not allowed. Use numbers, + - * / ** // %, "
            f"comparisons, 'a if c else b' and {', '.join(_FUNCTIONS)}; or pass a Python function"
        )

    def name(self, name: str) -> Formula:
        if name in self.symbols:
            return symbol(name)
        if name in NAMED_NUMBERS:
            return number(NAMED_NUMBERS[name])
        if near := difflib.get_close_matches(name.lower(), _FUNCTIONS, n=1):
            self.refuse(f"{name!r} is unknown. Did you mean {near[0]}(x)? If so, write that")
        self.refuse(f"{name!r} is unknown. Write it in terms of {', '.join(self.symbols)}")

    def comparison(self, node: ast.Compare, depth: int) -> Formula:
        terms = [self.value(term, depth) for term in (node.left, *node.comparators)]
        links = []
        for op, left, right in zip(node.ops, terms, terms[1:], strict=False):
            if type(op) in _COMPARISONS:
                links.append(Formula(_COMPARISONS[type(op)], left, right))
            elif type(op) in _MIRRORED:
                links.append(Formula(_MIRRORED[type(op)], right, left))
            else:
                self.refuse("only <, <=, >, >=, == and != compare values")
        return _chain("and", links)

    def call(self, name: str, arguments: list[ast.expr], depth: int) -> Formula:
        if name not in _FUNCTIONS:
            self.refuse(f"the function {name!r} is unknown. Choose from {', '.join(_FUNCTIONS)}")
        if name == "where" and len(arguments) == 3:
            return self.read(ast.IfExp(*arguments), depth)
        args = [self.value(argument, depth + len(arguments)) for argument in arguments]
        if name in ("min", "max") and len(args) >= 2:
            return _chain(name, args)
        if name in DEFINITIONS and len(args) == 1:
            return substitute(parse(DEFINITIONS[name]), {X.value: args[0]})
        if name in _UNARY and len(args) == 1:
            return Formula(name, *args)
        self.refuse(f"{name} does not take {len(args)} arguments")

    def power(self, base: Formula, exponent: Formula) -> Formula:
        # An exponent counts factors, so it is worked out among the integers and not in the ring.
        count = self.integer(exponent)
        result = Formula("pow", base, exponent if count is None else number(count))
        self.integer(result)
        return result

    def integer(self, formula: Formula) -> int | None:
        """Return the value of a formula made of integers alone, refusing absurd powers."""
        if formula.op == "number":
            return formula.value if isinstance(formula.value, int) else None
        if formula.op not in ("add", "sub", "mul", "neg", "pow", "floordiv", "mod"):
            return None
        args = [value for arg in formula.args if (value := self.integer(arg)) is not None]
        if len(args) < len(formula.args) or (formula.op in ("floordiv", "mod") and not args[1]):
            return None
        if formula.op == "pow":
            if args[1] < 0:
                return None
            if (abs(args[0]).bit_length() - 1) * args[1] > MAX_CONSTANT_BITS:
                self.refuse(f"a power in it has over {MAX_CONSTANT_BITS} bits. Use a smaller one")
        return int(getattr(operator, formula.op)(*args))


def _chain(op: str, terms: list[Formula]) -> Formula:
    return reduce(lambda left, right: Formula(op, left, right), terms)
