"""Points at which formulas are evaluated, in search of one where two of them differ."""

from __future__ import annotations

import random
from collections.abc import Callable, Iterator, Mapping
from fractions import Fraction
from functools import cache
from typing import Any

import flint

from rna._base.deadlines import check_deadline
from rna.formula import Formula, X, parse
from rna.formula.differentiate import differentiate
from rna.symbolic.arithmetic import Arithmetic, Elements, Vectors
from rna.symbolic.interpreter import Definitions, Interpreter
from rna.symbolic.model import Quantity

# The size of the values, and the chance that each is positive. Positive ones keep a ReLU alive.
_NEAR = [
    ("2", 0.5),
    ("1", 1.0),
    ("1", 0.5),
    ("2", 0.8),
    ("1/2", 1.0),
    ("1", 0.8),
    ("4", 0.6),
    ("1/2", 0.7),
]
_FAR = [("10", 0.5), ("1/10", 0.9), ("100", 0.6), ("1000", 0.8), ("1000000", 0.8), ("1/1000", 0.5)]
_PRECISE = {40: 1024, 41: 1024, 100: 8192, 101: 8192}
POINTS = 240


@cache
def stand_in(name: str, polynomial: bool) -> Formula:
    """Return a particular function for an unspecified one. Primes differentiate it."""
    if name.endswith("'"):
        return differentiate(stand_in(name[:-1], polynomial))
    k = sum(map(ord, name)) % 7 + 1
    return parse(
        f"x**5 + x**4 + {k}*x**3 + x**2 + x" if polynomial else f"sin(x + {k}) + tanh(x/3)"
    )


class Point(Interpreter[Any]):
    """`draw` gives each independent symbol its value, when that is first needed."""

    def __init__(
        self,
        arithmetic: Arithmetic,
        definition: Definitions,
        draw: Callable[[Quantity], Any],
        precision: int = 128,
    ) -> None:
        super().__init__(definition)
        self.arithmetic, self._draw, self.precision = arithmetic, draw, precision
        self.drawn: dict[Quantity, Any] = {}
        self.functions: dict[str, Formula] = {}

    def value(self, root: Formula) -> Any:
        if found := self.known.get(id(root)):
            return found[1]
        with flint.ctx.workprec(self.precision):
            return super().value(root)

    def differ(self, a: Formula, b: Formula) -> bool | None:
        return self.arithmetic.differ(self.value(a), self.value(b))

    def drawn_for(self, quantity: Quantity) -> Any:
        if quantity not in self.drawn:
            self.drawn[quantity] = self._draw(quantity)
        return self.drawn[quantity]

    def apply(self, node: Formula, args: list[Any]) -> Any:
        arithmetic = self.arithmetic
        if node.op == "symbol":
            if args:
                return args[0]
            value = arithmetic.held(self.drawn_for(node.value))
            is_rate = node.value.kind == "constant" and isinstance(arithmetic, Vectors)
            return arithmetic.scalar(value[0]) if is_rate else value  # type: ignore[attr-defined]
        is_parameter = node.op == "element" and getattr(node.value, "is_Symbol", False)
        if is_parameter and not isinstance(arithmetic, Elements):
            return arithmetic.held(self.drawn_for(Quantity("constant", (str(node.value),))))
        if node.op == "apply":
            name, polynomial = node.value.rstrip("'"), isinstance(arithmetic, Elements)
            self.functions[name] = stand_in(name, polynomial)
            return arithmetic.evaluate(stand_in(node.value, polynomial), {X.value: args[0]})
        return arithmetic.apply(node, args)


class Sampler:
    """A fixed sequence of points: ordinary ones first, then far, tiny and very precise ones.

    `shrunk` maps some quantities to a bound, below which they are positive.
    """

    def __init__(
        self, arithmetic: Arithmetic, definition: Definitions, shrunk: Mapping[Quantity, Fraction]
    ) -> None:
        self.arithmetic, self.definition, self.shrunk = arithmetic, definition, shrunk
        self._points: dict[int, Point] = {}

    def points(self, stop: int, start: int = 0) -> Iterator[Point]:
        for number in range(start, stop):
            check_deadline()
            point = self._points.get(number) or self._point(number)
            if number < 48:  # Only these are asked for again and again.
                self._points[number] = point
            yield point

    def _point(self, number: int) -> Point:
        rng, is_far = random.Random(number), number >= 48 and number % 3 == 0
        size, positive = _FAR[number // 3 % len(_FAR)] if is_far else _NEAR[number % len(_NEAR)]
        scale = Fraction(size)

        def draw(quantity: Quantity) -> Any:
            if quantity in self.shrunk:
                return self.arithmetic.draw(rng, self.shrunk[quantity], 1)
            return self.arithmetic.draw(rng, scale, positive)

        return Point(self.arithmetic, self.definition, draw, _PRECISE.get(number, 128))
