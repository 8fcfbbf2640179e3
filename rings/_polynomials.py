"""Polynomials in one variable over a ring, as lists of coefficients from the constant up."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import zip_longest
from typing import Any

from rings._arrays import entries, is_container
from rings._carrier import Element
from rings._text import Reader, format_sum, names_in, refuse_calls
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
        if len(a) > 1:
            raise RingError("it divides by the variable")
        return [self.base.inverse(a[0])]


def has_name(ring: Ring, name: str) -> bool:
    """Tell whether a name stands for an element of a ring, as i does in C."""
    try:
        ring.convert(name)
    except (ValueError, TypeError):
        return False
    return True


def _variable_in(base: Ring, text: str) -> str:
    """Return the only name in a text, or else the only one that the base does not have."""
    names = names_in(text) or ["x"]
    free = names if len(names) == 1 else [name for name in names if not has_name(base, name)]
    if len(free) > 1:
        raise RingError(f"it has two variables, {free[0]} and {free[1]}")
    if not free:
        raise RingError(f"say which name is its variable, as in variable={names[0]!r}")
    return free[0]


def _from_text(base: Ring, text: str, variable: str) -> list[Element]:
    def named(name: str) -> list[Element]:
        return [base.zero, base.one] if name == variable else [base.convert(name)]

    refuse_calls(text, [variable])
    ring = _Polynomials(base)
    reader = Reader(ring, lambda n: [base.convert(n)], named, folds=base._numerals_count)
    return list(reader.read(text))


def read_monic(
    base: Ring, polynomial: Any, variable: str | None = None
) -> tuple[tuple[Element, ...], str | None]:
    """Read a text, a SymPy polynomial or coefficients (highest first), scaled to be monic.

    Return its coefficients, and the name of its variable if it has one.
    """
    try:
        if is_container(polynomial):
            found = [base.convert(c) for c in reversed(entries(polynomial))]
        elif getattr(polynomial, "is_Poly", False) and polynomial.is_univariate:
            variable = variable or str(polynomial.gen)
            found = [base.convert(c) for c in reversed(polynomial.all_coeffs())]
        else:
            text = str(polynomial.as_expr() if hasattr(polynomial, "as_expr") else polynomial)
            variable = variable or _variable_in(base, text)
            found = _from_text(base, text, variable)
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
    return (*(base.mul(scale, c) for c in found[:-1]), base.one), variable


def power_name(variable: str, k: int) -> str:
    """Return "", "x", "x^2", …"""
    return f"{variable}^{k}" if k > 1 else variable * k


def format_polynomial(base: Ring, coefficients: Sequence[Element], variable: str = "x") -> str:
    """Print a polynomial from its highest power down."""
    terms = [
        (base.format(c), power_name(variable, k))
        for k, c in enumerate(coefficients)
        if c != base.zero
    ]
    return format_sum(reversed(terms))
