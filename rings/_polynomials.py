"""Polynomials in one variable over a ring, as lists of coefficients from the constant up."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import zip_longest
from typing import Any

from rings._arrays import entries, is_container
from rings._carrier import Element
from rings._text import Reader, format_sum
from rings.base import Ring
from rings.errors import RingError, show

MAX_DEGREE = 1024


def multiply(base: Ring, a: Sequence[Element], b: Sequence[Element]) -> list[Element]:
    """Return the product of two polynomials."""
    add, mul, zero = base.add, base.mul, base.zero
    total = [zero] * (len(a) + len(b) - 1)
    right = [(j, y) for j, y in enumerate(b) if y != zero]
    for i, x in enumerate(a):
        for j, y in right if x != zero else ():
            total[i + j] = add(total[i + j], mul(x, y))
    return total


class _Polynomials(Ring):
    """Just enough of base[x] to evaluate a typed polynomial."""

    def __init__(self, base: Ring) -> None:
        self.base, self.zero, self.one = base, [base.zero], [base.one]

    def add(self, a: Element, b: Element) -> Element:
        return [self.base.add(x, y) for x, y in zip_longest(a, b, fillvalue=self.base.zero)]

    def mul(self, a: Element, b: Element) -> Element:
        if len(a) + len(b) - 2 > MAX_DEGREE:
            raise RingError(f"its degree is beyond {MAX_DEGREE}")
        return multiply(self.base, a, b)

    def neg(self, a: Element) -> Element:
        return list(map(self.base.neg, a))

    def inverse(self, a: Element) -> Element:
        raise RingError("it divides by the variable")


def _from_text(base: Ring, text: str) -> list[Element]:
    names: list[str] = []

    def variable(name: str) -> list[Element]:
        names.append(name)
        if name != names[0]:
            raise RingError(f"it has two variables, {names[0]} and {name}")
        return [base.zero, base.one]

    return list(Reader(_Polynomials(base), lambda n: [base.convert(n)], variable).read(text))


def read_monic(base: Ring, polynomial: Any) -> tuple[Element, ...]:
    """Read a text, a SymPy polynomial or coefficients (highest first), scaled to be monic."""
    try:
        if is_container(polynomial):
            found = [base.convert(c) for c in reversed(entries(polynomial))]
        else:
            expression = polynomial.as_expr() if hasattr(polynomial, "as_expr") else polynomial
            found = _from_text(base, str(expression))
        while found and base.eq(found[-1], base.zero):
            found.pop()
        if not 1 <= len(found) - 1 <= MAX_DEGREE:
            raise RingError(f"its degree must be from 1 to {MAX_DEGREE}")
        try:
            scale = base.one if found[-1] == base.one else base.inverse(found[-1])
        except RingError:
            raise RingError("its leading coefficient is not a unit") from None
    except RingError as error:
        raise RingError(f"{show(polynomial)} cannot be a modulus over {base}: {error}") from None
    return (*(base.mul(scale, c) for c in found[:-1]), base.one)


def power_name(k: int) -> str:
    """Return "", "x", "x^2", …"""
    return f"x^{k}" if k > 1 else "x" * k


def format_polynomial(base: Ring, coefficients: Sequence[Element]) -> str:
    """Print a polynomial from its highest power down."""
    terms = [(base.format(c), power_name(k)) for k, c in enumerate(coefficients) if c != base.zero]
    return format_sum(reversed(terms))
