"""Formula to text that `parse` reads back."""

from fractions import Fraction

from rna.formula.parse import NAMED_NUMBERS
from rna.formula.tree import Formula, fold

_CHOICE, _OR, _AND, _NOT, _COMPARISON, _SUM, _PRODUCT, _SIGN, _POWER, _ATOM = range(10)
_INFIX = {
    "or": (" or ", _OR),
    "and": (" and ", _AND),
    "add": (" + ", _SUM),
    "sub": (" - ", _SUM),
    "mul": ("*", _PRODUCT),
    "div": ("/", _PRODUCT),
    "floordiv": ("//", _PRODUCT),
    "mod": (" % ", _PRODUCT),
}
_SIGNS = {"lt": ("<", ">"), "le": ("<=", ">="), "eq": ("==", "=="), "ne": ("!=", "!=")}

_Printed = tuple[str, int]


def to_text(formula: Formula) -> str:
    return fold([formula], _print)[0][0]


def _wrap(printed: _Printed, least: int) -> str:
    text, precedence = printed
    return text if precedence >= least else f"({text})"


def _print(node: Formula, args: list[_Printed]) -> _Printed:
    if node.op in _INFIX:
        sign, level = _INFIX[node.op]
        return _wrap(args[0], level) + sign + _wrap(args[1], level + 1), level
    if node.op in _SIGNS:
        left, right = (_wrap(arg, _SUM) for arg in args)
        sign, mirrored = _SIGNS[node.op]
        if node.args[0].op == "number" and node.args[1].op != "number":
            return f"{right} {mirrored} {left}", _COMPARISON
        return f"{left} {sign} {right}", _COMPARISON
    match node.op:
        case "symbol":
            return node.value, _ATOM
        case "number" | "element":
            return _print_constant(node.value)
        case "neg":
            return f"-{_wrap(args[0], _SIGN)}", _SIGN
        case "not":
            return f"not {_wrap(args[0], _NOT)}", _NOT
        case "pow":
            return f"{_wrap(args[0], _ATOM)}**{_wrap(args[1], _SIGN)}", _POWER
        case "where":
            return f"{_wrap(args[1], _OR)} if {args[0][0]} else {args[2][0]}", _CHOICE
    name = node.value if node.op == "apply" else node.op
    return f"{name}({', '.join(text for text, _ in args)})", _ATOM


def _print_constant(value: object) -> _Printed:
    text = next((name for name, known in NAMED_NUMBERS.items() if known == value), str(value))
    if isinstance(value, Fraction) and value.denominator != 1:
        return text, _PRODUCT
    if isinstance(value, int | float | complex | tuple | Fraction) or text.isidentifier():
        return text, _SIGN if text.startswith("-") else _ATOM
    return text, _CHOICE
