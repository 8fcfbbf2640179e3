"""Formula to text that `parse` reads back."""

from fractions import Fraction

from rna.formula.parse import NAMED_NUMBERS
from rna.formula.precedence import Form, Level, Printed, as_written, comparisons
from rna.formula.tree import CONSTANTS, Formula, fold


def _infix(sign: str, level: int) -> Form:
    return Form(f"%s{sign}%s", level, (level, level + 1))


_FORMS = {
    "where": Form("%s if %s else %s", Level.CHOICE, (Level.OR, Level.CHOICE, Level.CHOICE)),
    "or": _infix(" or ", Level.OR),
    "and": _infix(" and ", Level.AND),
    "not": Form("not %s", Level.NOT, (Level.NOT,)),
    **comparisons({"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "==", "ne": "!="}),
    "add": _infix(" + ", Level.SUM),
    "sub": _infix(" - ", Level.SUM),
    "mul": _infix("*", Level.PRODUCT),
    "div": _infix("/", Level.PRODUCT),
    "floordiv": _infix("//", Level.PRODUCT),
    "mod": _infix(" %% ", Level.PRODUCT),
    "neg": Form("-%s", Level.SIGN, (Level.SIGN,)),
    "pow": Form("%s**%s", Level.POWER, (Level.ATOM, Level.SIGN)),
}


def to_text(formula: Formula) -> str:
    return fold([formula], _print)[0][0]


def _print(node: Formula, args: list[Printed]) -> Printed:
    if node.op == "symbol":
        return node.value, Level.ATOM
    if node.op in CONSTANTS:
        return _print_constant(node.value)
    op, args = as_written(node, args)
    if op in _FORMS:
        return _FORMS[op].filled(args, "(%s)")
    name = node.value if op == "apply" else op
    return f"{name}({', '.join(text for text, _ in args)})", Level.ATOM


def _print_constant(value: object) -> Printed:
    text = next((name for name, known in NAMED_NUMBERS.items() if known == value), str(value))
    if isinstance(value, Fraction) and value.denominator != 1:
        return text, Level.PRODUCT
    if isinstance(value, int | float | complex | tuple | Fraction) or text.isidentifier():
        return text, Level.SIGN if text.startswith("-") else Level.ATOM
    return text, Level.CHOICE
