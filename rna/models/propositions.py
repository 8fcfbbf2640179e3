"""Boolean formulas, as logicians and programmers write them."""

from __future__ import annotations

import re
from typing import Any, NoReturn

from rna._base.errors import FormulaError
from rna._base.limits import MAX_FORMULA_DEPTH, MAX_FORMULA_LENGTH
from rna.formula import Formula, number, symbol

# From the loosest to the tightest.
_SPELLINGS = {
    "iff": ("<->", "<=>", "==", "↔", "⇔", "≡"),
    "implies": ("->", "=>", "→", "⇒"),
    "or": ("||", "|", "+", "∨"),
    "xor": ("!=", "^", "⊕", "⊻"),
    "and": ("&&", "&", "*", "·", "∧"),
    "not": ("!", "~", "¬"),
}
_MEANINGS = {sign: op for op, signs in _SPELLINGS.items() for sign in (op, *signs)}
_BINARY = list(_SPELLINGS)[:-1]
_CONSTANTS = {"0": 0, "1": 1, "false": 0, "true": 1}
_TOKEN = re.compile(r"\w[\w.]*|<[-=]>|[-=]>|[=!]=|&&|\|\||\S")


def proposition(given: Any) -> Formula:
    """Read text or a SymPy expression. "implies" has two arguments, and the others any number.

    >>> [part.op for part in proposition("a & !b | c xor d").args]
    ['and', 'xor']
    """
    if not isinstance(given, str):
        return _from_sympy(given)
    if len(given) > MAX_FORMULA_LENGTH:
        raise FormulaError(
            f"The formula has {len(given):,} characters; the limit is {MAX_FORMULA_LENGTH:,}."
        )
    reader = _Reader(given)
    formula = reader.joined(0, 0)
    if reader.token:
        reader.refuse("an operator such as & or | should be here")
    return formula


class _Reader:
    def __init__(self, text: str) -> None:
        self.text, self.tokens = text, list(_TOKEN.finditer(text))[::-1]

    @property
    def token(self) -> str:
        return self.tokens[-1][0] if self.tokens else ""

    @property
    def meaning(self) -> str | None:
        return _MEANINGS.get(self.token.lower())

    def joined(self, loosest: int, depth: int) -> Formula:
        """Read operands joined by operators that bind at least as tightly as a given one."""
        formula = self.operand(depth)
        while (op := self.meaning) and op in _BINARY[loosest:]:
            operands = [formula]
            while self.meaning == op:
                self.tokens.pop()
                # An implication groups to the right.
                operands.append(self.joined(_BINARY.index(op) + (op != "implies"), depth + 1))
            formula = Formula(op, *operands)
        return formula

    def operand(self, depth: int) -> Formula:
        token, meaning = self.token, self.meaning
        if depth > MAX_FORMULA_DEPTH:
            self.refuse(f"it is nested more than {MAX_FORMULA_DEPTH} deep")
        if meaning not in (None, "not") or not (meaning or re.match(r"[\w(]", token)):
            self.refuse("a name should be here")
        if token.isdecimal() and token not in _CONSTANTS:
            self.refuse("the only numbers are 0 and 1")
        self.tokens.pop()
        if meaning:
            return Formula("not", self.operand(depth + 1))
        if token != "(":
            value = _CONSTANTS.get(token.lower())
            return symbol(token) if value is None else number(value)
        inner = self.joined(0, depth + 1)
        if self.token != ")":
            self.refuse("an operator or a ) should be here")
        self.tokens.pop()
        return inner

    def refuse(self, why: str) -> NoReturn:
        at = f"character {self.tokens[-1].start() + 1} ({self.token!r:.20})" if self.token else ""
        raise FormulaError(
            f"Cannot read the formula {self.text!r:.80} at {at or 'its end'}: {why}. Join names "
            "with not, and, or, xor, -> and <->."
        )


def _from_sympy(expression: Any) -> Formula:
    kind = type(expression).__name__
    if getattr(expression, "is_Symbol", False):
        return symbol(expression.name)
    if kind in ("BooleanTrue", "BooleanFalse"):
        return number(int(bool(expression)))
    if kind in ("And", "Or", "Not", "Xor", "Implies"):
        return Formula(kind.lower(), *map(_from_sympy, expression.args))
    if kind in ("Equivalent", "ITE", "Exclusive"):
        return _from_sympy(expression.to_nnf(simplify=False))
    raise FormulaError(f"{expression!r:.60} is not a Boolean formula. Write it like 'a & !b'.")
