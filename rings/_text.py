"""Reading and printing elements. Text is parsed against a list of syntax and never run."""

from __future__ import annotations

import ast
import operator
import re
from collections.abc import Callable, Container, Iterable
from dataclasses import dataclass, replace
from decimal import Decimal, InvalidOperation
from fractions import Fraction
from functools import lru_cache
from itertools import pairwise
from typing import Any

from rings._numbers import MAX_EXPONENT, from_decimal
from rings.errors import RingError, show

MAX_POWER = 4096
MAX_OTHER_POWER = 64
"""The largest exponent that is not typed as a rational number, such as 2π."""
_MAX_BITS = 10**6
_NUMBER = r"(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][+-]?[0-9]+)?"
_TOKEN = re.compile(rf"({_NUMBER})|([^\W\d]\w*(?:\[[^\[\]]*\])?)|(\*\*|[-+*/()])|(\S)")
is_decimal = re.compile(rf"-?{_NUMBER}").fullmatch
_is_plain_fraction = re.compile(r"(-?[0-9]+)(?:\.([0-9]+)|/([1-9][0-9]*))").fullmatch
_SIGNS = str.maketrans({"−": "-", "^": "**", "·": "*", "×": "*"})
_SUPERSCRIPTS = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹", "0123456789")
_ARITHMETIC: dict[type, Callable[[Fraction, Fraction], Fraction]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
}


def lower_superscripts(text: str) -> str:
    """Spell x² as x^2."""
    return re.sub("[⁰¹²³⁴⁵⁶⁷⁸⁹]+", lambda run: "^" + run[0].translate(_SUPERSCRIPTS), text)


@lru_cache(maxsize=1)  # A text is looked over before it is read.
def _tokens(text: str) -> list[tuple[str, str, str, str]]:
    """Split into (number, name, sign, other), of which each token has one."""
    return _TOKEN.findall(lower_superscripts(text).translate(_SIGNS))


def names_in(text: str) -> list[str]:
    """Return the distinct names in a text, in order."""
    return list(dict.fromkeys(name for _, name, _, _ in _tokens(text) if name))


def refuse_calls(text: str, factors: Container[str]) -> None:
    """Refuse sin(a) where it would be read as the product of two symbols, sin and a."""
    for (_, name, _, _), (_, _, sign, _) in pairwise(_tokens(text)):
        if name and sign == "(" and name not in factors:
            raise RingError(f"put * after {show(name)}; for functions, list the coefficients")


def _unknown(name: str, *_: Any) -> Any:
    raise RingError(f"the name {show(name)} means nothing here")


@dataclass(frozen=True)
class _Constant:
    """A number, kept exact until it meets an element."""

    value: Fraction


@dataclass(frozen=True)
class Reader:
    """Evaluates arithmetic in a ring, given what numbers, names and functions stand for.

    With `folds`, arithmetic among numerals is done in Q, so that 5/3 is rounded once. That is
    wrong where a numeral is not a count: in GF(4), 1 + 1 is not the element 2.
    """

    ring: Any
    number: Callable[[Fraction], Any]
    name: Callable[[str], Any] = _unknown
    call: Callable[[str, Any], Any] | None = None
    any_power: Callable[[Any, Any], Any] | None = None
    folds: bool = True

    def read(self, text: str) -> Any:
        """Return the element that a text such as "1/3", "2 + 3i" or "x^2 + 1" denotes."""
        try:
            source, atoms = self._spell(text)
            return self._element(self._visit(ast.parse(source, mode="eval").body, atoms, MAX_POWER))
        except (SyntaxError, RecursionError, MemoryError):
            raise RingError("it cannot be read as arithmetic") from None
        except ZeroDivisionError:
            raise RingError("it divides by zero") from None
        except InvalidOperation:
            raise RingError(f"its exponent is beyond ±{MAX_EXPONENT}") from None

    def _spell(self, text: str) -> tuple[str, dict[str, Any]]:
        """Rewrite as Python, with every product explicit and placeholders for numbers and names."""
        if found := re.search(r"\.[0-9]*\([0-9]+\)", text):
            raise RingError(f"{show(found[0])} is unclear; write a fraction, or a product with *")
        words: list[str] = []
        atoms: dict[str, Any] = {}
        last = ""
        for number, name, sign, other in _tokens(text):
            if other:
                raise RingError(f"it contains {other!r}")
            is_call = last == "name" and sign == "(" and self.call is not None
            if last in ("number", "name", ")") and (name or sign == "(") and not is_call:
                words.append("*")
            words.append(sign or f"_{len(words)}")
            if not sign:
                atoms[words[-1]] = name or _Constant(from_decimal(Decimal(number)))
            last = sign or ("name" if name else "number")
        return " ".join(words), atoms

    def _element(self, value: Any) -> Any:
        return self.number(value.value) if isinstance(value, _Constant) else value

    def _visit(self, node: ast.expr, atoms: dict[str, Any], budget: int) -> Any:
        match node:
            case ast.Name(key):
                if isinstance(atom := atoms[key], str):
                    return self.name(atom)
                return atom if self.folds else self._element(atom)
            case ast.UnaryOp(ast.UAdd(), operand):
                return self._visit(operand, atoms, budget)
            case ast.UnaryOp(ast.USub(), operand):
                a = self._visit(operand, atoms, budget)
                return _Constant(-a.value) if isinstance(a, _Constant) else self.ring.neg(a)
            case ast.BinOp(left, ast.Pow(), right):
                k = replace(self, folds=True)._visit(right, atoms, budget)
                # Nested powers multiply, so they share one budget.
                times = abs(k.value) if isinstance(k, _Constant) else MAX_OTHER_POWER
                inner = budget // max(1, int(times))
                return self._power(self._visit(left, atoms, inner), k, budget, inner)
            case ast.BinOp(left, op, right) if type(op) in _ARITHMETIC:
                a, b = self._visit(left, atoms, budget), self._visit(right, atoms, budget)
                return self._combine(type(op), a, b)
            case ast.Call(ast.Name(key), [argument], []) if self.call:
                return self.call(atoms[key], self._element(self._visit(argument, atoms, budget)))
        raise SyntaxError

    def _combine(self, op: type, a: Any, b: Any) -> Any:
        if isinstance(a, _Constant) and isinstance(b, _Constant):
            result = _ARITHMETIC[op](a.value, b.value)
            if max(abs(result.numerator), result.denominator).bit_length() > 2 * _MAX_BITS:
                raise RingError("a number in it is too large")
            return _Constant(result)
        if op is ast.Div:
            b = _Constant(1 / b.value) if isinstance(b, _Constant) else self.ring.inverse(b)
        ring = self.ring
        combine = ring.add if op is ast.Add else ring.sub if op is ast.Sub else ring.mul
        return combine(self._element(a), self._element(b))

    def _power(self, a: Any, k: Any, budget: int, inner: int) -> Any:
        is_whole = isinstance(k, _Constant) and k.value.denominator == 1
        if is_whole and isinstance(a, _Constant):
            bits = max(abs(a.value.numerator), a.value.denominator).bit_length() - 1
            if bits * abs(k.value) > _MAX_BITS * max(budget, 1) // MAX_POWER:
                raise RingError("a power in it is too large")
            return _Constant(a.value ** int(k.value))
        if inner < 1:
            raise RingError(f"a power in it is beyond {MAX_POWER}")
        if is_whole:
            return self.ring.power(a, int(k.value))
        if self.any_power is None:
            raise RingError("its powers must be whole numbers")
        return self.any_power(self._element(a), self._element(k))


def read_rational(text: str) -> Fraction:
    """Return the value of a text such as "-1/3", "1e3" or "2^61 - 1"."""
    if len(text) < 100 and text.isascii() and text.removeprefix("-").isdigit():
        return Fraction(int(text))
    if len(text) < 100 and (found := _is_plain_fraction(text)):
        top, decimals, bottom = found.groups("")
        return Fraction(int(top + decimals), int(bottom) if bottom else 10 ** len(decimals))
    return Fraction(Reader(None, Fraction).read(text))


def split_outside_brackets(text: str, separator: str) -> list[str]:
    """Split at each match of a pattern that lies in no bracket."""
    parts, start, depth = [], 0, 0
    for found in re.finditer(rf"([(\[{{])|([)\]}}])|{separator}", text):
        depth += bool(found[1]) - bool(found[2])
        if not (depth or found[1] or found[2]):
            parts.append(text[start : found.start()].strip())
            start = found.end()
    return [*parts, text[start:].strip()]


def inside_brackets(text: str) -> str | None:
    """Return what one pair of brackets around the whole text encloses, if there is such a pair."""
    text = text.strip()
    if text[:1] + text[-1:] not in ("()", "[]"):
        return None
    depth = 0
    for character in text[:-1]:
        depth += (character in "([") - (character in ")]")
        if not depth:
            return None
    return text[1:-1]


def read_list(text: str) -> list[str] | None:
    """Return the items of "(a, b)" or "[a, b]", or None for any other text."""
    inside = inside_brackets(text)
    return None if inside is None else split_outside_brackets(inside, ",")


def format_sum(terms: Iterable[tuple[str, str]]) -> str:
    """Print (coefficient, name) pairs as in 1 - 2i + (1/2)k."""
    text = ""
    for coefficient, name in terms:
        is_number = re.fullmatch(rf"-?{_NUMBER}(/[0-9]+)?", coefficient)
        negative = bool(is_number) and coefficient.startswith("-")
        factor = coefficient[negative:]
        if not is_number or (name and "/" in factor):
            factor = f"({factor})"
        if name and factor == "1":
            factor = ""
        elif name.startswith(("e", "E")):
            factor += " "  # 2e1 would read as twenty.
        text += (" - " if negative else " + ") if text else "-" * negative
        text += factor + name
    return text or "0"
