"""Activations as LaTeX, straight from their formulas, so that no display waits for SymPy."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from fractions import Fraction
from typing import Any

from rings.latex import latex_number, latex_text
from rna.activations import Activation, Expression, Split, Table
from rna.formula import Formula, fold
from rna.formula.precedence import Form, Level, Printed, as_written, comparisons
from rna.formula.tree import CONSTANTS
from rna.viz.text import elided, printable

# An operand inside bars, an exponent or a fraction needs no brackets.
_ANY = Level.CHOICE
_FORMS = {
    "where": Form(r"\begin{cases} %s & \text{if } %s \\ %s", Level.CHOICE, (_ANY, _ANY, _ANY)),
    "or": Form(r"%s \lor %s", Level.OR, (Level.OR, Level.OR)),
    "and": Form(r"%s \land %s", Level.AND, (Level.AND, Level.AND)),
    "not": Form(r"\lnot %s", Level.POWER, (Level.ATOM,)),
    **comparisons({"lt": "<", "le": r"\le", "gt": ">", "ge": r"\ge", "eq": "=", "ne": r"\ne"}),
    # On paper, mod takes in the whole sum before it.
    "mod": Form(r"%s \bmod %s", Level.COMPARISON, (Level.POWER, Level.POWER)),
    "add": Form("%s + %s", Level.SUM, (Level.SUM, Level.SUM)),
    "sub": Form("%s - %s", Level.SUM, (Level.SUM, Level.PRODUCT)),
    "neg": Form("-%s", Level.SUM, (Level.PRODUCT,)),
    "mul": Form("%s %s", Level.PRODUCT, (Level.PRODUCT, Level.PRODUCT)),
    "div": Form(r"\frac{%s}{%s}", Level.POWER, (_ANY, _ANY)),
    "pow": Form("%s^{%s}", Level.POWER, (Level.ATOM, _ANY)),
    "exp": Form("e^{%s}", Level.POWER, (_ANY,)),
    "sigmoid": Form(r"\frac{1}{1 + e^{-%s}}", Level.POWER, (Level.PRODUCT,)),
    "floordiv": Form(r"\left\lfloor \frac{%s}{%s} \right\rfloor", Level.ATOM, (_ANY, _ANY)),
    "floor": Form(r"\left\lfloor %s \right\rfloor", Level.ATOM, (_ANY,)),
    "abs": Form(r"\left| %s \right|", Level.ATOM, (_ANY,)),
    "sqrt": Form(r"\sqrt{%s}", Level.ATOM, (_ANY,)),
    "conj": Form(r"\overline{%s}", Level.ATOM, (_ANY,)),
}
_NAMED: dict[complex, str] = {math.pi: r"\pi", math.e: "e"}
# Shared subformulas are written out at each use, which can take exponentially much room.
_LONGEST = 900
_BRACKETS = r"\left(%s\right)"


def text_latex(text: str) -> str:
    return latex_text(printable(elided(text, 80)))


def aligned(lines: Iterable[str]) -> str:
    return r"\begin{aligned} " + r" \\ ".join(lines) + r" \end{aligned}"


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
    if node.op == "symbol":
        return atom(node.value if len(node.value) == 1 else text_latex(node.value))
    if node.op in CONSTANTS:
        return _constant(node.value)
    op, args = as_written(node, args)
    if op not in _FORMS:
        name = text_latex(node.value) if op == "apply" else rf"\operatorname{{{op}}}"
        return atom(name + _BRACKETS % ", ".join(text for text, _ in args))
    form, (*others, (last, level)) = _FORMS[op], args
    if op == "or":
        # Few readers remember that "and" binds tighter than "or".
        args = [atom(_BRACKETS % arg[0]) if arg[1] == Level.AND else arg for arg in args]
    elif op == "add" and last.startswith("-"):
        args = [*others, atom(_BRACKETS % last)]
    elif op == "mul" and level >= Level.PRODUCT and (last[0].isdigit() or last[:5] == r"\frac"):
        form = form._replace(template=r"%s \cdot %s")
    elif op == "where" and level == Level.CHOICE:
        args = [*others, atom(last.removeprefix(r"\begin{cases} "))]
    elif op == "where":
        args = [*others, atom(last + r" & \text{otherwise} \end{cases}")]
    return form.filled(args, _BRACKETS)


def _constant(value: Any) -> Printed:
    if isinstance(value, Fraction) and value.denominator != 1:
        text = rf"{'-' * (value < 0)}\frac{{{abs(value.numerator)}}}{{{value.denominator}}}"
    elif isinstance(value, int | Fraction):
        text = str(value)
    elif isinstance(value, float | complex):
        if value in _NAMED:
            return atom(_NAMED[value])
        text = latex_number(f"{value:.6g}".replace("j", "i")).removeprefix("0+")
    else:
        is_whole = isinstance(value, tuple) or str(value).isidentifier()
        return text_latex(str(value)), Level.ATOM if is_whole else Level.COMPARISON
    if text.startswith("-") or (value.real and value.imag):
        return text, Level.SUM
    return text, Level.ATOM if text.replace(".", "").isdigit() or text == "i" else Level.PRODUCT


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
