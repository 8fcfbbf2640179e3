"""Arithmetic in which rounding is never a difference: balls, vectors of balls, exact rings."""

from __future__ import annotations

import operator
import random
from abc import ABC, abstractmethod
from collections.abc import Callable
from decimal import Decimal
from fractions import Fraction
from functools import reduce
from typing import Any

import numpy as np
from flint import arb, fmpq

import rings
from rings import RingError
from rings.base import repeat
from rna._base.errors import TooLargeError
from rna.formula import Formula, X, fold, lower
from rna.formula.differentiate import ONE
from rna.formula.lower import NotLowerableError
from rna.formula.operations import operation, whole_exponent
from rna.formula.tree import ANALYTIC, COMPARISONS, CONDITIONS
from rna.symbolic.algebra import Algebra
from rna.symbolic.slopes import KINK

NAN = arb("nan")
_ON_BALLS: dict[str, Callable[..., Any]] = {
    **{name: getattr(arb, name) for name in (ANALYTIC - {"sigmoid"}) | {"floor", "atan2", "pi"}},
    **{name: getattr(operator, name) for name in ("sub", "neg", "abs", "pow")},
    "add": lambda *terms: reduce(operator.add, terms),
    "mul": lambda *factors: reduce(operator.mul, factors),
    "div": operator.truediv,
    "sigmoid": lambda x: 1 / (1 + (-x).exp()),
    "floordiv": lambda a, b: (a / b).floor(),
    "mod": lambda a, b: a - b * (a / b).floor(),
    "min": lambda a, b: a if a <= b else b if b < a else a.min(b),
    "max": lambda a, b: a if a >= b else b if b > a else a.max(b),
    **dict.fromkeys(["conj", "re"], lambda x: x),
    "im": lambda x: 0 * x,
}


class Arithmetic(ABC):
    """A condition is True, False or None. Any value may be `undefined`."""

    undefined: Any = None

    @abstractmethod
    def draw(self, rng: random.Random, scale: Fraction, positive: float) -> Any:
        """Return an exact value of about this size, which is positive with some probability."""

    @abstractmethod
    def held(self, drawn: Any) -> Any:
        """Return a drawn value in this arithmetic."""

    @abstractmethod
    def compute(self, node: Formula, args: list[Any]) -> Any:
        """Apply any operation but a choice or a connective."""

    @abstractmethod
    def differ(self, a: Any, b: Any) -> bool | None:
        """Whether two values certainly differ; None if either is undefined."""

    @abstractmethod
    def shown(self, a: Any, b: Any) -> tuple[Any, Any]:
        """Return two values that differ, with enough digits to show it."""

    def given(self, drawn: Any) -> Any:
        """Return a drawn value as users would give it."""
        return drawn

    def apply(self, node: Formula, args: list[Any]) -> Any:
        match node.op:
            case "where":
                return self.undefined if args[0] is None else args[1] if args[0] else args[2]
            case "and" | "or":
                deciding = node.op == "or"
                return deciding if deciding in args else None if None in args else not deciding
            case "not":
                return None if args[0] is None else not args[0]
        return self.compute(node, args)

    def evaluate(self, formula: Formula, values: dict[str, Any]) -> Any:
        def visit(node: Formula, args: list[Any]) -> Any:
            return values[node.value] if node.op == "symbol" else self.apply(node, args)

        return fold([formula], visit)[0]


class Balls(Arithmetic):
    """Real numbers with a bound on their error. `ring` only says which points to draw."""

    undefined = NAN

    def __init__(self, ring: rings.Semiring | None = None) -> None:
        self.is_whole = isinstance(ring, rings.Integers)
        self.is_exact = ring is not None and ring.is_exact

    def draw(self, rng: random.Random, scale: Fraction, positive: float) -> Any:
        size = rng.randint(1, 9 * int(scale) or 3) if self.is_whole else rng.randint(101, 997)
        size = size if rng.random() < positive else -size
        return size if self.is_whole else Fraction(size * scale.numerator, 1000 * scale.denominator)

    def held(self, drawn: Any) -> Any:
        return arb(fmpq(drawn.numerator, drawn.denominator))

    def given(self, drawn: Any) -> Any:
        return drawn if self.is_exact else float(drawn)

    def compute(self, node: Formula, args: list[Any]) -> Any:
        if node.op in ("number", "element"):
            is_number = isinstance(node.value, int | float | Fraction)
            return self.held(Fraction(node.value)) if is_number else NAN
        if node.op not in COMPARISONS:
            return _ON_BALLS[node.op](*args) if node.op in _ON_BALLS else NAN
        a, b = args
        if a == b and node.value != KINK:
            return node.op in ("le", "eq")
        if not self.differ(a, b):
            return None
        return a < b if node.op in ("lt", "le") else node.op == "ne"

    def differ(self, a: Any, b: Any) -> bool | None:
        return not a.overlaps(b) if a.is_finite() and b.is_finite() else None

    def shown(self, a: Any, b: Any) -> tuple[Any, Any]:
        if self.is_whole and all(x.is_integer() and abs(x) < 10**100 for x in (a, b)):
            return int(a.unique_fmpz()), int(b.unique_fmpz())
        plain = float(a), float(b)
        if not np.isclose(*plain, rtol=1e-14, atol=0) and np.isfinite(plain).all():
            return plain
        digits = max(17, 4 + int(min(float((abs(a) / abs(a - b) + 1).log()) / 2.3, 3000)))
        texts = [x.mid().str(digits, radius=False) for x in (a, b)]
        first, second = (
            Decimal(text) if len(text.partition("e")[2]) < 9 else text for text in texts
        )
        return first, second


class Vectors(Arithmetic):
    """Elements of an algebra over the reals, as a ball for each coordinate."""

    def __init__(self, algebra: Algebra) -> None:
        assert algebra.coordinates is not None
        self.ring, self.coordinates = algebra.ring, algebra.coordinates
        self.balls, self.products = Balls(algebra.base), self.coordinates.constants
        self.undefined = (NAN,) * self.coordinates.dimension

    def _exactly(self, numbers: Any) -> tuple[Any, ...]:
        return self.held(map(Fraction, map(str, numbers)))  # type: ignore[no-any-return]

    def draw(self, rng: random.Random, scale: Fraction, positive: float) -> Any:
        return tuple(self.balls.draw(rng, scale, positive) for _ in self.undefined)

    def held(self, drawn: Any) -> Any:
        return tuple(map(self.balls.held, drawn))

    def given(self, drawn: Any) -> Any:
        return self.coordinates.element(list(map(self.balls.given, drawn)))

    def scalar(self, ball: Any) -> tuple[Any, ...]:
        return tuple(ball * unit for unit in self._exactly(self.coordinates.one))

    def _as_scalar(self, a: Any) -> Any:
        """Return s if the vector is certainly s·1."""
        one = self.coordinates.one
        is_scalar = one[0] == 1 and all(
            x == (a[0] if u else 0) for x, u in zip(a[1:], one[1:], strict=True)
        )
        return a[0] if is_scalar else None

    def _times(self, a: Any, b: Any) -> tuple[Any, ...]:
        total = [arb(0)] * len(a)
        for i, j, k, c in self.products:
            total[k] += (
                a[i]
                * b[j]
                * (c if isinstance(c, int | float) and c % 1 == 0 else self._exactly([c])[0])
            )
        return tuple(total)

    def _lowered(self, formula: Formula, a: Any) -> tuple[Any, ...]:
        try:
            parts = lower(formula, self.ring)
        except (RingError, NotLowerableError):
            return self.undefined  # type: ignore[no-any-return]
        return tuple(self.balls.evaluate(p, {f"x{i}": x for i, x in enumerate(a)}) for p in parts)

    def compute(self, node: Formula, args: list[Any]) -> Any:
        op, balls = node.op, self.balls
        if op in ("add", "sub", "neg"):
            return tuple(balls.compute(node, list(parts)) for parts in zip(*args, strict=True))
        if op in ("mul", "hadamard"):
            return reduce(self._times, args) if op == "mul" else tuple(map(operator.mul, *args))
        if op in ("element", "i"):
            return self._exactly(self.coordinates.of(node.value if op == "element" else 1j))
        if op == "split":
            return tuple(balls.evaluate(node.value, {X.value: x}) for x in args[0])
        if op == "div" and node.args[1].op == "number":
            return tuple(x / balls.compute(node.args[1], []) for x in args[0])
        if (k := whole_exponent(node)) is not None:
            base = args[0] if k >= 0 else self._lowered(Formula("div", ONE, X), args[0])
            return repeat(self._times, base, abs(k)) if k else self.scalar(arb(1))
        scalars = list(map(self._as_scalar, args))
        if all(scalar is not None for scalar in scalars):
            found = balls.compute(node, scalars)
            return found if op in CONDITIONS else self.scalar(found)
        if op == "div":
            return self._times(args[0], self._lowered(Formula("div", ONE, X), args[1]))
        if op == "pow":
            logarithm = self._lowered(Formula("log", X), args[0])
            return self._lowered(Formula("exp", X), self._times(logarithm, args[1]))
        if len(args) == 1:
            return self._lowered(Formula(op, X), args[0])
        return None if op in CONDITIONS else self.undefined

    def differ(self, a: Any, b: Any) -> bool | None:
        found = list(map(self.balls.differ, a, b))
        return None if None in found else any(found)

    def shown(self, a: Any, b: Any) -> tuple[Any, Any]:
        pairs = (
            self.balls.shown(x, y) if self.balls.differ(x, y) else (float(x),) * 2
            for x, y in zip(a, b, strict=True)
        )
        first, second = zip(*pairs, strict=True)
        if isinstance(self.ring, rings.Complexes) and all(type(x) is float for x in first):
            return complex(*first), complex(*second)
        return first, second


class Elements(Arithmetic):
    """A ring's own arithmetic. Its operations keep None, which is undefined."""

    def __init__(self, ring: rings.Ring) -> None:
        self.ring = ring

    def draw(self, rng: random.Random, scale: Fraction, positive: float) -> Any:
        # A product of many factors is seldom anything but zero, unless zeros are rare.
        drawn = self.ring.sample(np.random.default_rng(rng.getrandbits(32)), 1)[0]
        is_spared = self.ring.eq(drawn, self.ring.zero) and rng.random() < 2 * positive - 1.1
        return self.ring.one if is_spared else drawn

    def held(self, drawn: Any) -> Any:
        return drawn

    def compute(self, node: Formula, args: list[Any]) -> Any:
        if not args and node.op != "number":
            return node.value
        if any(arg is None for arg in args):
            return None
        try:
            if node.op == "number":
                return self.ring.from_rational(node.value)
            if (k := whole_exponent(node)) is not None:
                return self.ring.power(args[0], k)
            if node.op == "pow":
                return None  # An exponent is a count, and not an element.
            function = operation(node.op, self.ring)
            return reduce(function, args) if len(args) > 1 else function(*args)
        except (ArithmeticError, RingError, TooLargeError):
            return None

    def differ(self, a: Any, b: Any) -> bool | None:
        return None if a is None or b is None else not self.ring.close(a, b)

    def shown(self, a: Any, b: Any) -> tuple[Any, Any]:
        return a, b


def arithmetic_of(algebra: Algebra) -> Arithmetic:
    if not algebra.is_real:
        return Elements(algebra.ring)
    return Vectors(algebra) if algebra.coordinates else Balls(algebra.ring)
