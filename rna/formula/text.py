"""Formula to text that `parse` reads back."""

from fractions import Fraction

from rna.formula.parse import NAMED_NUMBERS
from rna.formula.precedence import Level, Printed, comparison, wrapper
from rna.formula.tree import Formula, fold

_INFIX = {
    "or": (" or ", Level.OR),
    "and": (" and ", Level.AND),
    "add": (" + ", Level.SUM),
    "sub": (" - ", Level.SUM),
    "mul": ("*", Level.PRODUCT),
    "div": ("/", Level.PRODUCT),
    "floordiv": ("//", Level.PRODUCT),
    "mod": (" % ", Level.PRODUCT),
}
_SIGNS = {"lt": ("<", ">"), "le": ("<=", ">="), "eq": ("==", "=="), "ne": ("!=", "!=")}
_wrap = wrapper("(", ")")


def to_text(formula: Formula) -> str:
    return fold([formula], _print)[0][0]


def _print(node: Formula, args: list[Printed]) -> Printed:
    if node.op in _INFIX:
        sign, level = _INFIX[node.op]
        return _wrap(args[0], level) + sign + _wrap(args[1], level + 1), level
    if node.op in _SIGNS:
        return comparison(node, args, _SIGNS, _wrap)
    match node.op:
        case "symbol":
            return node.value, Level.ATOM
        case "number" | "element":
            return _print_constant(node.value)
        case "neg":
            return f"-{_wrap(args[0], Level.SIGN)}", Level.SIGN
        case "not":
            return f"not {_wrap(args[0], Level.NOT)}", Level.NOT
        case "pow":
            return f"{_wrap(args[0], Level.ATOM)}**{_wrap(args[1], Level.SIGN)}", Level.POWER
        case "where":
            return f"{_wrap(args[1], Level.OR)} if {args[0][0]} else {args[2][0]}", Level.CHOICE
    name = node.value if node.op == "apply" else node.op
    return f"{name}({', '.join(text for text, _ in args)})", Level.ATOM


def _print_constant(value: object) -> Printed:
    text = next((name for name, known in NAMED_NUMBERS.items() if known == value), str(value))
    if isinstance(value, Fraction) and value.denominator != 1:
        return text, Level.PRODUCT
    if isinstance(value, int | float | complex | tuple | Fraction) or text.isidentifier():
        return text, Level.SIGN if text.startswith("-") else Level.ATOM
    return text, Level.CHOICE
