"""SymPy's expressions as a ring."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from contextlib import suppress
from fractions import Fraction
from functools import cache, cached_property
from typing import Any

import numpy as np

from rings._arrays import Array, objects
from rings._numbers import digits, plain, rational, whole
from rings._text import MAX_OTHER_POWER, Reader
from rings.base import Ring
from rings.builtin import Builtin
from rings.errors import RingError, show
from rings.latex import latex_text
from rings.modular import IntegersMod

_PRIME = 2**61 - 1
_FUNCTIONS = (
    *("exp", "log", "sqrt", "sin", "cos", "tan", "asin", "acos", "atan", "sinh", "cosh", "tanh"),
    *("Abs", "sign", "Heaviside", "conjugate", "re", "im", "floor", "ceiling", "erf"),
)


@cache
def load_sympy() -> Any:
    """Import SymPy, which takes longer than everything else in this package."""
    import sympy

    return sympy


def _symbol(name: str) -> Any:
    sympy = load_sympy()
    if name in ("nan", "inf", "oo", "zoo"):
        raise RingError("it is not finite")
    return {"I": sympy.I, "pi": sympy.pi}.get(name) or sympy.Symbol(name)


def _call(name: str, argument: Any) -> Any:
    if name not in _FUNCTIONS:
        raise RingError(f"{show(name)} is not one of the functions {', '.join(_FUNCTIONS)}")
    return getattr(load_sympy(), name)(_moderate(argument))


def _moderate(expression: Any) -> Any:
    """Refuse what SymPy could turn into a gigantic number, such as exp(10^9 log 2)."""
    sympy = load_sympy()
    if expression.has(sympy.log) and any(abs(n) > 4096 for n in expression.atoms(sympy.Rational)):
        raise RingError("a power in it is too large")
    return expression


def _any_power(a: Any, k: Any) -> Any:
    if k.is_number and abs(k) > MAX_OTHER_POWER:
        raise RingError("a power in it is too large")
    return a ** _moderate(k)


def _at_a_point(expression: Any, known: dict[int, int | None]) -> int | None:
    """Return a rational function's value at one point mod a prime, or None if it has none.

    Shared parts are visited once, where expanding a state's history takes exponential time.
    """
    if id(expression) in known:
        return known[id(expression)]
    parts: list[Any] = [_at_a_point(part, known) for part in expression.args]
    value = None
    with suppress(ValueError):  # A denominator vanishes at the point.
        if expression.is_Symbol and not expression.is_zero:
            value = pow(3, hash(expression.name) % _PRIME, _PRIME)
        elif expression.is_Rational:
            value = expression.p * pow(expression.q, -1, _PRIME) % _PRIME
        elif None in parts:
            pass
        elif expression.is_Add or expression.is_Mul:
            value = (sum if expression.is_Add else math.prod)(parts) % _PRIME
        elif expression.is_Pow and expression.exp.is_Integer:
            value = pow(parts[0], int(expression.exp), _PRIME)
    known[id(expression)] = value
    return value


class Symbolic(Builtin, Ring):
    """SymPy expressions. Nothing is simplified, except as a characteristic n demands.

    With `characteristic=n`, expressions are expanded and their coefficients reduced mod n.
    `modulus` then adjoins a symbol `alpha`, a root of the monic polynomial with these integer
    coefficients (highest first): that is how GF(p^k) is made symbolic.

    >>> ring = Symbolic(characteristic=2)
    >>> ring.power(ring.convert("a + b"), 2)
    a**2 + b**2
    """

    size = None
    is_exact = True
    is_commutative = True
    _numerals_count = True

    def __init__(self, characteristic: int = 0, modulus: Sequence[int] = ()) -> None:
        n = whole(characteristic, "the characteristic", least=0)
        if n == 1:
            raise RingError("the characteristic must be 0 or at least 2, not 1")
        self.characteristic = n
        self.modulus = tuple(whole(c, "a coefficient of the modulus") for c in modulus)
        if self.modulus and not (n and len(self.modulus) > 1 and self.modulus[0] == 1):
            raise RingError("a modulus must be monic, not constant, and come with a characteristic")

    def __repr__(self) -> str:
        given = (f"{name}={value}" for name, value in self._parameters().items() if value)
        return f"Symbolic({', '.join(given)})"

    @cached_property
    def zero(self) -> Any:
        return load_sympy().S.Zero

    @cached_property
    def one(self) -> Any:
        return load_sympy().S.One

    @cached_property
    def generator(self) -> Any:
        """The symbol that is a root of `modulus`."""
        return load_sympy().Symbol("alpha")

    @cached_property
    def _residues(self) -> IntegersMod:
        return IntegersMod(self.characteristic or 0)

    def _reduce(self, a: Any) -> Any:
        if not self.characteristic:
            return a
        sympy = load_sympy()
        a = (self.one * a).expand()
        if self.modulus and a.has(self.generator) and a.is_polynomial(self.generator):
            modulus = sympy.Poly(self.modulus, self.generator)
            a = sympy.Poly(a, self.generator).rem(modulus, auto=False).as_expr().expand()
        terms = a.as_coefficients_dict().items()
        return sympy.Add(*(self._residues.convert(c) * term for term, c in terms))

    def add(self, a: Any, b: Any) -> Any:
        return self._reduce(a + b)

    def mul(self, a: Any, b: Any) -> Any:
        return self._reduce(a * b)

    def neg(self, a: Any) -> Any:
        return self._reduce(-a)

    def dot(self, weights: Iterable[Any], values: Iterable[Any]) -> Any:
        products = (w * y for w, y in zip(weights, values, strict=True))
        return self._reduce(load_sympy().Add(*products))

    def from_integer(self, n: int) -> Any:
        return self.convert(whole(n, "n"))

    def inverse(self, a: Any) -> Any:
        a = self.one * a
        if self.eq(a, self.zero):
            raise self._no_inverse(a, "it is zero")
        if self.characteristic and a.is_Integer:
            return self.convert(self._residues.inverse(int(a)))
        if self.modulus and a.free_symbols == {self.generator}:
            from rings.quotients import Quotient  # It imports this module, for inverses.

            numbers = Quotient(self._residues, self.modulus)
            found = numbers.inverse(numbers.convert(str(a).replace("alpha", "x")))
            return self.polynomial(numbers.coefficients(found))
        return self._reduce(1 / a)

    def polynomial(self, coefficients: Sequence[int]) -> Any:
        """Return Σ cᵢ·alphaⁱ."""
        return self.dot(coefficients, [self.generator**i for i in range(len(coefficients))])

    def conjugate(self, a: Any) -> Any:
        return a if self.characteristic else a.conjugate()

    def lift(self, a: Any, signed: bool = True) -> Any:
        if self.characteristic and a.is_Integer:
            return self._residues.lift(int(a), signed)
        if not self.characteristic and a.is_comparable:
            return rational(a) if a.is_Rational else float(a)
        raise RingError(f"{show(a)} has no order in {self}: only real numbers can be compared")

    def eq(self, a: Any, b: Any) -> bool:
        """Tell whether a − b vanishes, as a rational function of its symbols and functions."""
        if a == b:
            return True
        sides = self.one * a, self.one * b
        known: dict[int, int | None] = {}
        if not self.characteristic and len({_at_a_point(s, known) for s in sides} - {None}) == 2:
            return False
        top = (sides[0] - sides[1]).as_numer_denom()[0]
        return bool(self._reduce(top.expand()).is_zero)

    def contains(self, value: Any) -> bool:
        try:
            return not isinstance(value, str) and self.convert(value) is not None
        except RingError:
            return False

    def _convert(self, value: Any) -> Any:
        sympy = load_sympy()
        if isinstance(value, str):
            if self.characteristic and "." in value:
                return sympy.Integer(self._residues.convert(value))
            value = Reader(self, self._number, _symbol, _call, _any_power).read(value)
        if not isinstance(value, sympy.Expr):
            return self._number(value)
        if value.is_Matrix or value.has(sympy.nan, sympy.zoo) or value.is_infinite:
            raise RingError("it is not a finite scalar")
        return self._reduce(value)

    def _number(self, value: Any) -> Any:
        sympy = load_sympy()
        if self.characteristic:
            return sympy.Integer(self._residues.convert(value))
        if isinstance(number := plain(value), complex):
            return self._number(number.real) + self._number(number.imag) * sympy.I
        try:
            exact: Fraction = rational(value)
        except RingError:
            if isinstance(number, float) and np.isfinite(number):
                return sympy.Float(number)  # It was rounded, and stays visibly so.
            raise RingError("it is neither a finite number nor a SymPy expression") from None
        return sympy.Rational(exact.numerator, exact.denominator)

    def format(self, a: Any) -> str:
        sympy = load_sympy()
        a = self.one * a
        # The name E is left to users' symbols, and Python refuses to print very long integers.
        spelled = {sympy.E: "exp(1)"} | {
            number: f"({digits(rational(number))})"
            for number in a.atoms(sympy.Rational)
            if max(abs(number.p), number.q).bit_length() > 10_000
        }
        return str(a.xreplace({part: sympy.Symbol(text) for part, text in spelled.items()}))

    def latex(self, a: Any) -> str:
        a = self.one * a
        odd = (s for s in a.free_symbols if set(s.name) & set("\\#$%&{}~^"))
        return str(load_sympy().latex(a, symbol_names={s: latex_text(s.name) for s in odd}))

    def _draw(self, rng: np.random.Generator, count: int) -> Array:
        terms = (self.one, *load_sympy().symbols("s t"))
        return objects([self.dot(row, terms) for row in rng.integers(-3, 4, (count, 3)).tolist()])
