"""Activations as LaTeX, straight from their formulas, so that no display waits for SymPy."""

from __future__ import annotations

import math
from collections.abc import Callable
from fractions import Fraction
from typing import Any

from rings.latex import latex_number, latex_text
from rna.activations import Activation, Expression, Split, Table
from rna.formula import Formula, fold
from rna.formula.precedence import Level, Printed, comparison, wrapper
from rna.viz.text import elided, printable

_INFIX = {
    "or": (r" \lor ", Level.OR),
    "and": (r" \land ", Level.AND),
    "add": (" + ", Level.SUM),
    "sub": (" - ", Level.SUM),
}
_SIGNS = {"lt": ("<", ">"), "le": (r"\le", r"\ge"), "eq": ("=", "="), "ne": (r"\ne", r"\ne")}
_FORMS = {
    "div": r"\frac{%s}{%s}",
    "floordiv": r"\left\lfloor \frac{%s}{%s} \right\rfloor",
    "floor": r"\left\lfloor %s \right\rfloor",
    "abs": r"\left| %s \right|",
    "sqrt": r"\sqrt{%s}",
    "conj": r"\overline{%s}",
}
_NAMED = {math.pi: r"\pi", math.e: "e"}
# Shared subformulas are written out at each use, which can take exponentially much room.
_LONGEST = 900
_wrap = wrapper(r"\left(", r"\right)")


def text_latex(text: str) -> str:
    return latex_text(printable(elided(text, 80)))


def is_short(formula: Formula, most: int = 200) -> bool:
    """Whether a formula has few parts, even with the shared ones written out."""
    sizes: list[int] = fold([formula], lambda _, parts: min(sum(parts), most) + 1)
    return sizes[0] <= most


def formula_latex(formula: Formula, leaf: Callable[[Formula], Printed | None] | None = None) -> str:
    r"""Typeset a formula, with dots for parts too long to read. `leaf` may take over any part.

    >>> from rna.formula import parse
    >>> print(formula_latex(parse("(x - 1)^2/3 + 2x")))
    \frac{\left(x - 1\right)^{2}}{3} + 2 x
    """

    def visit(node: Formula, args: list[Printed]) -> Printed:
        printed = (leaf and leaf(node)) or _print(node, args)
        return printed if len(printed[0]) <= _LONGEST else (r"\cdots", Level.ATOM)

    return fold([formula], visit)[0][0]


def atom(latex: str) -> Printed:
    return latex, Level.ATOM


def _print(node: Formula, args: list[Printed]) -> Printed:
    op = node.op
    if op in _INFIX:
        sign, level = _INFIX[op]
        # Few readers remember that "and" binds tighter than "or".
        least = [Level.COMPARISON if op == "or" and arg[1] == Level.AND else level for arg in args]
        tight = op == "sub" or args[1][0].startswith("-")
        return _wrap(args[0], least[0]) + sign + _wrap(args[1], least[1] + tight), level
    if op in _SIGNS:
        return comparison(node, args, _SIGNS, _wrap)
    if op in _FORMS:
        return _FORMS[op] % tuple(
            text for text, _ in args
        ), Level.POWER if op == "div" else Level.ATOM
    match op:
        case "symbol":
            return node.value if len(node.value) == 1 else text_latex(node.value), Level.ATOM
        case "number" | "element":
            return _constant(node.value)
        case "mul":
            left, right = _wrap(args[0], Level.PRODUCT), _wrap(args[1], Level.PRODUCT)
            is_numeral = right[0].isdigit() or right.startswith(r"\frac")
            return left + (r" \cdot " if is_numeral else " ") + right, Level.PRODUCT
        case "mod":
            return rf"{_wrap(args[0], Level.POWER)} \bmod {_wrap(args[1], Level.POWER)}", Level.SUM
        case "neg":
            return f"-{_wrap(args[0], Level.PRODUCT)}", Level.SUM
        case "not":
            return rf"\lnot {_wrap(args[0], Level.ATOM)}", Level.POWER
        case "pow":
            return f"{_wrap(args[0], Level.ATOM)}^{{{args[1][0]}}}", Level.POWER
        case "exp":
            return f"e^{{{args[0][0]}}}", Level.POWER
        case "sigmoid":
            return rf"\frac{{1}}{{1 + e^{{-{_wrap(args[0], Level.PRODUCT)}}}}}", Level.POWER
        case "where":
            opening, rest = r"\begin{cases} ", args[2][0]
            if args[2][1] != Level.CHOICE:
                rest = rf"{opening}{rest} & \text{{otherwise}} \end{{cases}}"
            case = rf"{args[1][0]} & \text{{if }} {args[0][0]} \\ "
            return opening + case + rest.removeprefix(opening), Level.CHOICE
    name = text_latex(node.value) if op == "apply" else rf"\operatorname{{{op}}}"
    return rf"{name}\left({', '.join(text for text, _ in args)}\right)", Level.ATOM


def _constant(value: Any) -> Printed:
    if isinstance(value, Fraction) and value.denominator != 1:
        sign = "-" * (value < 0)
        text = rf"{sign}\frac{{{abs(value.numerator)}}}{{{value.denominator}}}"
    elif isinstance(value, float | complex):
        text = _NAMED.get(value) or latex_number(f"{value:.6g}".replace("j", "i"))  # type: ignore[arg-type]
        text = text.removeprefix("0+")
    else:
        text = str(value) if isinstance(value, int | Fraction) else text_latex(str(value))
    is_sum = text.startswith("-") or (isinstance(value, complex) and bool(value.real))
    return text, Level.SUM if is_sum else Level.PRODUCT if "\\" in text[
        1:
    ] or "frac" in text else Level.ATOM


def definition_latex(activation: Activation) -> str:
    """Return the right side of f(x) = …"""
    if isinstance(activation, Expression):
        formula = formula_latex(activation.formula)
        if activation.name is None or r"\cdots" not in formula:
            return formula
    if isinstance(activation, Split):
        return rf"{definition_latex(activation.inner)} \quad \text{{on each coordinate}}"
    if isinstance(activation, Table):
        keys = activation.keys or range(len(activation.values))
        rows = [
            " & ".join([*(_constant(v)[0] for v in row[:20]), *[r"\cdots"] * (len(row) > 20)])
            for row in (keys, activation.values)
        ]
        other = "" if activation.default is None else _constant(activation.default)[0]
        columns = "c" * min(len(keys), 21)
        array = rf"\left(\begin{{array}}{{{columns}}} {rows[0]} \\ {rows[1]} \end{{array}}\right)"
        return array + (other and rf",\ \text{{else }} {other}")
    return rf"{text_latex(str(activation))}(x)"
