"""Tokens to trees. The trees are formulas whose leaves are yet to be given a meaning."""

from __future__ import annotations

import operator
from fractions import Fraction
from functools import cache, reduce
from itertools import pairwise
from typing import Any

import lark

from rna._base.errors import FormulaError
from rna._base.limits import MAX_DERIVATION_POWER
from rna.formula import Formula, fold
from rna.formula.differentiate import ONE, ZERO
from rna.formula.tree import CONDITIONS
from rna.symbolic.algebra import EULER, UNDEFINED, ratio
from rna.symbolic.differentials import with_differentials
from rna.symbolic.scanner import Token
from rna.symbolic.text import Text

_GRAMMAR = """
start: choice (_EQUALS choice)*
?choice: test | test _IF test _ELSE choice
?test: comparison | test LOGIC comparison
?comparison: sum (COMPARE sum)*
?sum: signed | sum SIGN signed
?signed: term | SIGN signed
?term: product | term ODOT product
product: factors | factors? total | factors TIMES total
total: SUM product | SUM SIGN product
factors: power | factors power | factors TIMES operand
?operand: power | SIGN operand -> signed
?power: starred | starred _POWER operand
?starred: atom | starred _STAR -> conjugate | starred _TRANSPOSE -> transpose
?atom: simple
    | FUNCTION _OPEN choice (_COMMA choice)* _CLOSE -> call
    | FUNCTION leaf -> call
    | _BAR choice _UNBAR -> size
    | _FRACTION simple simple -> fraction
    | _CASES case (_ROW case)* _ROW? _END -> cases
    | _PIECEWISE _OPEN piece (_COMMA piece)* _CLOSE -> cases
?simple: leaf | _OPEN choice _CLOSE
leaf: LEAF
case: sum _WHEN test?
piece: _OPEN choice _COMMA test _CLOSE -> case
%declare LEAF FUNCTION SUM SIGN TIMES ODOT COMPARE LOGIC _EQUALS _IF _ELSE _POWER _STAR _COMMA
%declare _OPEN _CLOSE _BAR _UNBAR _FRACTION _CASES _ROW _WHEN _END _PIECEWISE _TRANSPOSE
"""
_COMPARISONS = {"<": "lt", "<=": "le", "≤": "le", "==": "eq", "!=": "ne", "≠": "ne"}
_MIRRORED = {">": "lt", ">=": "le", "≥": "le"}
_FOLDED: dict[str, Any] = {
    "add": operator.add,
    "sub": operator.sub,
    "neg": operator.neg,
    "mul": operator.mul,
}
_FOLDED |= {"div": operator.truediv, "pow": operator.pow}
_MAX_BITS = 14_000  # Python prints no number much larger.
_FACTORS = ("LEAF", "_OPEN", "_FRACTION", "_BAR", "_POWER")


class _RefusedError(Exception):
    """Carries a reason and perhaps a token's place out of the parser."""


def as_value(formula: Formula) -> Formula:
    """Read a condition as 1 or 0."""
    return Formula("where", formula, ONE, ZERO) if formula.op in CONDITIONS else formula


def _as_test(formula: Formula) -> Formula:
    return formula if formula.op in CONDITIONS else Formula("ne", formula, ZERO)


def _bits(number: Fraction) -> int:
    return max(abs(number.numerator), number.denominator).bit_length()


def _made(op: str, *args: Formula) -> Formula:
    """Apply an operation, working it out if its arguments are numbers."""
    numbers = [Fraction(arg.value) for arg in args if arg.op == "number"]
    if op == "pow" and args[1].op == "number" and abs(args[1].value) > MAX_DERIVATION_POWER:
        raise _RefusedError(f"a power is over the limit of {MAX_DERIVATION_POWER:,}")
    if len(numbers) < len(args) or op not in _FOLDED or (op == "pow" and numbers[1] % 1):
        return Formula(op, *map(as_value, args))
    if op == "pow" and (_bits(numbers[0]) - 1) * abs(numbers[1]) > _MAX_BITS:
        raise _RefusedError("a number in it is too large")
    try:
        result = _FOLDED[op](*numbers)
    except ZeroDivisionError:
        raise _RefusedError("it divides by zero") from None
    if _bits(result) > _MAX_BITS:
        raise _RefusedError("a number in it is too large")
    return ratio(result)


def _times(a: Formula, b: Formula, sign: str | None) -> Formula:
    """A product keeps its sign, which matters between vectors and matrices."""
    made = _made("mul", a, b)
    return Formula("mul", *made.args, value=sign) if made.op == "mul" else made


class _Trees(lark.Transformer[Any, Any]):
    def start(self, sides: list[Formula]) -> list[Formula]:
        return list(map(as_value, sides))

    def leaf(self, parts: list[Any]) -> Any:
        return parts[0].value

    def choice(self, parts: list[Formula]) -> Formula:
        return Formula("where", _as_test(parts[1]), as_value(parts[0]), as_value(parts[2]))

    def test(self, parts: list[Any]) -> Formula:
        op = "or" if parts[1].value == "or" else "and"
        if op == "and" and parts[0].op == "or":
            raise _RefusedError("'or' and 'and' need brackets here", parts[1].start_pos)
        return Formula(op, _as_test(parts[0]), _as_test(parts[2]))

    def comparison(self, parts: list[Any]) -> Formula:
        links = (
            _made(_MIRRORED[sign], b, a) if sign in _MIRRORED else _made(_COMPARISONS[sign], a, b)
            for a, sign, b in zip(
                parts[::2], (t.value for t in parts[1::2]), parts[2::2], strict=False
            )
        )
        return reduce(lambda a, b: Formula("and", a, b), links)

    def sum(self, parts: list[Any]) -> Formula:
        return _made("add" if parts[1].value == "+" else "sub", parts[0], parts[2])

    def signed(self, parts: list[Any]) -> Any:
        return parts[1] if parts[0].value == "+" else _made("neg", parts[1])

    def term(self, parts: list[Any]) -> Formula:
        return _made("hadamard", parts[0], parts[2])

    def factors(self, parts: list[Any]) -> tuple[Formula, int | None]:
        """Return the product so far, and the place of its last sign if that is a division."""
        if len(parts) == 1:
            return parts[0], None
        (before, divided), last = parts[0], parts[-1]
        if len(parts) == 2 and divided is not None:
            why = "a/b c is ambiguous. Write (a/b) c, a/b*c or a/(b c)"
            raise _RefusedError(why, divided)
        if len(parts) == 3 and parts[1].value == "/":
            return _made("div", before, last), parts[1].start_pos
        return _times(before, last, parts[1].value if len(parts) == 3 else None), None

    def product(self, parts: list[Any]) -> Any:
        if not isinstance(parts[0], tuple):
            return parts[0]
        op = "div" if len(parts) == 3 and parts[1].value == "/" else "mul"
        return _made(op, parts[0][0], parts[-1]) if parts[1:] else parts[0][0]

    def total(self, parts: list[Any]) -> Formula:
        body = self.signed(parts[1:]) if len(parts) == 3 else as_value(parts[1])
        return Formula("sum", value=(parts[0].value, body))

    def power(self, parts: list[Formula]) -> Formula:
        is_exponential = parts[0].op == "exp" and parts[0].args[0] == ONE
        return _made("exp", parts[1]) if is_exponential else _made("pow", *parts)

    def conjugate(self, parts: list[Formula]) -> Formula:
        return _made("conj", *parts)

    def transpose(self, parts: list[Formula]) -> Formula:
        return _made("transpose", *parts)

    def size(self, parts: list[Formula]) -> Formula:
        return _made("abs", *parts)

    def fraction(self, parts: list[Formula]) -> Formula:
        return _made("div", *parts)

    def call(self, parts: list[Any]) -> Formula:
        call, args = parts[0].value, list(map(as_value, parts[1:]))
        if call.name == "pow" and len(args) == 2:
            return _made("pow", *args)
        if call.name in ("@", "⊗") and len(args) == 2 and not (call.primes or call.power):
            return _times(args[0], args[1], call.name)
        if call.name == "where" and len(args) == 3:
            return Formula("where", _as_test(parts[1]), *args[1:])
        result = Formula("call", *args, *filter(None, [call.node]), value=call)
        return result if call.power is None else _made("pow", result, call.power)

    def case(self, parts: list[Formula]) -> list[Formula]:
        return parts

    def cases(self, rows: list[list[Formula]]) -> Formula:
        result = UNDEFINED
        for value, *test in reversed(rows):
            value = as_value(value)
            result = Formula("where", _as_test(test[0]), value, result) if test else value
        return result


@cache
def _parser() -> lark.Lark:
    return lark.Lark(_GRAMMAR, parser="lalr", transformer=_Trees(), maybe_placeholders=False)


def _refuse_open_exponents(tokens: list[Token], text: Text) -> None:
    """In e^-2a or e^-wx, the second factor may be meant to be above or below."""
    unsigned = [
        token
        for before, token in pairwise(tokens[:1] + tokens)
        if (before.kind, token.kind) != ("_POWER", "SIGN")
    ]
    for base, *rest in zip(*(unsigned[k:] for k in range(4)), strict=False):
        is_open = base.value is EULER and [t.kind for t in rest] == ["_POWER", "LEAF", "LEAF"]
        if is_open and text.chars[rest[-1].at - 1] != " ":
            text.refuse("it is unclear where this exponent ends. Put it in brackets", rest[1].at)


def parse(tokens: list[Token], text: Text) -> list[Formula]:
    """Return the sides of an equation, or the one expression."""
    tokens = with_differentials(tokens, text)
    parser, at = _parser().parse_interactive(), 0
    for first, second, third in zip(tokens, tokens[1:], tokens[2:], strict=False):
        is_bare = first.kind == "FUNCTION" and second.kind == "LEAF" and not first.value.is_tight
        if is_bare and third.kind in _FACTORS:
            text.refuse("it is unclear where this argument ends. Put it in brackets", second.at)
    _refuse_open_exponents(tokens, text)
    try:
        for token in tokens:
            at = token.at
            if token.kind == "PARTIAL":
                text.refuse("∂ takes one quantity above and one below, as in ∂E/∂w[u,v]", at)
            if token.kind == "NABLA":
                text.refuse("∇ takes one quantity below and one after it, as in ∇_{a^L} C", at)
            fed = lark.Token(token.kind, "", at)
            fed.value = token.value  # The constructor would print it, shared parts and all.
            parser.feed_token(fed)
        at = len(text.chars)
        sides: list[Formula] = parser.feed_token(lark.Token("$END", ""))
    except lark.UnexpectedInput:
        ends = at == len(text.chars)
        why = "it ends too soon" if ends else f"{text.chars[at]} was not expected"
        is_joined = text.chars.startswith(",", at) and "=" in text.chars[at:]
        text.refuse(why + ". Put ; or a new line between equations" * is_joined, at)
    except _RefusedError as error:
        text.refuse(error.args[0], error.args[1] if error.args[1:] else max(at - 1, 0))
    require_small_powers(sides)
    return sides


def require_small_powers(trees: list[Formula]) -> None:
    def power(node: Formula, inner: list[Any]) -> Any:
        most = power_of(node.value[1]) if node.op == "sum" else max(inner, default=1)
        if node.op == "pow" and node.args[1].op == "number":
            most *= max(abs(node.args[1].value), 1)
        if most > MAX_DERIVATION_POWER:
            raise FormulaError(
                f"A power in the formula is over the limit of {MAX_DERIVATION_POWER:,}, counting "
                "a power of a power as their product."
            )
        return most

    @cache
    def power_of(tree: Formula) -> Any:
        return fold([tree], power)[0]

    fold(trees, power)
