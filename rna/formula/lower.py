"""A formula over a module, as one formula for each coordinate over the base ring."""

from functools import lru_cache, reduce
from typing import Any

import numpy as np

import rings
from rings import RingError, Semiring
from rings.base import repeat
from rna.formula.operations import constant, whole_exponent
from rna.formula.parse import parse
from rna.formula.scalars import NotLowerableError, Scalars
from rna.formula.slopes import slope
from rna.formula.tree import ANALYTIC, CONSTANTS, Formula, element, fold, substitute, symbol

__all__ = ["NotLowerableError", "coordinate", "lower"]

Vector = tuple[Formula, ...]
MAX_STRUCTURE_CONSTANTS = 4096

# f(a + ib), as its real and imaginary parts; r is the modulus and t the argument.
_COMPLEX = {
    "exp": ("exp(a)*cos(b)", "exp(a)*sin(b)"),
    "log": ("log(r)", "t"),
    "sqrt": ("sqrt(r)*cos(t/2)", "sqrt(r)*sin(t/2)"),
    "sin": ("sin(a)*cosh(b)", "cos(a)*sinh(b)"),
    "cos": ("cos(a)*cosh(b)", "-sin(a)*sinh(b)"),
    "sinh": ("sinh(a)*cos(b)", "cosh(a)*sin(b)"),
    "cosh": ("cosh(a)*cos(b)", "sinh(a)*sin(b)"),
    "tanh": (
        "tanh(a)*(1 + tan(b)**2)/(1 + (tanh(a)*tan(b))**2)",
        "tan(b)*(1 - tanh(a)**2)/(1 + (tanh(a)*tan(b))**2)",
    ),
}
_THROUGH_OTHERS = {"sigmoid": "(1 + tanh(x/2))/2", "tan": "sin(x)/cos(x)"}


def coordinate(index: int) -> Formula:
    return symbol(f"x{index}")


@lru_cache(maxsize=256)
def lower(formula: Formula, ring: Semiring, signed: bool = True) -> Vector:
    """Return the coordinates of formula(x), in the coordinates x0, x1, ... of x.

    >>> lower(parse("x**2"), rings.Complexes())
    (Formula('x0*x0 + -(x1*x1)'), Formula('x0*x1 + x1*x0'))
    """
    if ring.coordinates is None:
        return (Scalars(ring, signed).lower(formula, {"x": coordinate(0)}),)
    module = _Module(ring, ring.coordinates)
    return module.lower(formula, tuple(map(coordinate, range(ring.coordinates.dimension))))


class _Module:
    """Arithmetic on vectors of lowered formulas, from the structure constants."""

    def __init__(self, ring: Semiring, coordinates: rings.Coordinates) -> None:
        self.ring, self.coordinates = ring, coordinates
        self.base = Scalars(coordinates.base)
        self.real = isinstance(coordinates.base, rings.Reals)
        self.one = tuple(map(element, coordinates.one))
        if len(coordinates.constants) > MAX_STRUCTURE_CONSTANTS:
            raise NotLowerableError
        self.products = [(i, j, k, element(value)) for i, j, k, value in coordinates.constants]

    def lower(self, formula: Formula, x: Vector) -> Vector:
        def visit(node: Formula, args: list[Vector]) -> Vector:
            if node.op == "symbol":
                return x
            if node.op in CONSTANTS:
                return tuple(map(element, self.coordinates.of(constant(node, self.ring))))
            if (exponent := whole_exponent(node)) is not None:
                power = repeat(self.mul, args[0], abs(exponent)) if exponent else self.one
                return self.div(self.one, power) if exponent < 0 else power
            return self.apply(node.op, args)

        return fold([formula], visit)[0]

    def apply(self, op: str, args: list[Vector]) -> Vector:
        """Apply an operation. A condition is a vector of one formula."""
        base = self.base
        if op in ("add", "sub", "neg", "and", "or", "not"):
            return tuple(base.apply(op, *parts) for parts in zip(*args, strict=True))
        if op in ("mul", "div"):
            return self.mul(*args) if op == "mul" else self.div(*args)
        if op == "where":
            return tuple(base.apply(op, *args[0], *pair) for pair in zip(*args[1:], strict=True))
        if op in ("eq", "ne"):
            tests = [base.apply(op, *pair) for pair in zip(*args, strict=True)]
            return (reduce(lambda a, b: Formula("and" if op == "eq" else "or", a, b), tests),)
        if op == "conj" and (matrix := self.coordinates.conjugation) is not None:
            return tuple(self.combine(args[0], column) for column in matrix.T.tolist())
        if not self.real or op in ("apply", "conj"):
            raise NotLowerableError
        scalars = [scalar for arg in args if (scalar := self.scalar_part(arg)) is not None]
        if len(scalars) == len(args):
            result = base.apply(op, *scalars)
            return (result,) if op in ("lt", "le") else self.scale(self.one, result)
        return self.of_general_elements(op, args)

    def of_general_elements(self, op: str, args: list[Vector]) -> Vector:
        x = args[0]
        if op == "pow":
            return self.apply("exp", [self.mul(self.apply("log", [x]), args[1])])
        if op in _THROUGH_OTHERS:
            return self.lower(parse(_THROUGH_OTHERS[op]), x)
        if op in ANALYTIC:
            return self.analytic(op, x)
        if op == "abs":
            return self.scale(self.one, self.length(x))
        if op == "re" and self.squares() is not None:
            return self.scale(self.one, x[0])
        if op in ("im", "arg") and len(x) == 2 and self.squares() is not None:
            return self.scale(self.one, x[1] if op == "im" else self.base.apply("atan2", *x[::-1]))
        raise RingError(
            f"{self.ring} has no order, nor any other way to take {op!r} of an element. "
            "Use act.split(f) to work coordinate by coordinate, or compare abs(x) or re(x)"
        )

    def combine(self, x: Vector, coefficients: list[Any]) -> Formula:
        return reduce(self.base.add, map(self.base.mul, map(element, coefficients), x))

    def scale(self, x: Vector, factor: Formula) -> Vector:
        return tuple(self.base.mul(part, factor) for part in x)

    def length(self, x: Vector) -> Formula:
        return self.base.apply("sqrt", reduce(self.base.add, map(self.base.mul, x, x)))

    def scalar_part(self, x: Vector) -> Formula | None:
        """Return s if x is plainly s·1."""
        if self.base.one not in self.one:
            return None
        candidate = x[self.one.index(self.base.one)]
        return candidate if self.scale(self.one, candidate) == x else None

    def mul(self, a: Vector, b: Vector) -> Vector:
        base, total = self.base, [self.base.zero] * len(a)
        for i, j, k, coefficient in self.products:
            total[k] = base.add(total[k], base.mul(coefficient, base.mul(a[i], b[j])))
        return tuple(total)

    def div(self, a: Vector, b: Vector) -> Vector:
        base = self.base
        if (divisor := self.scalar_part(b)) is not None:
            return tuple(base.apply("div", part, divisor) for part in a)
        if not self.real or (squares := self.squares()) is None:
            raise NotLowerableError
        conjugate = (b[0], *(base.apply("neg", part) for part in b[1:]))
        norm = self.combine(tuple(map(base.mul, b, conjugate)), [base.ring.one, *squares])
        return self.div(self.mul(a, conjugate), self.scale(self.one, norm))

    def squares(self) -> list[Any] | None:
        """Return e₁², e₂², ... if e₀ = 1 and the other units anticommute and square to scalars."""
        if self.coordinates.base.element_shape:
            return None
        table = self.coordinates.table[1:, 1:]
        symmetric = table + table.transpose(1, 0, 2)
        squares = table[:, :, 0].diagonal()
        plain = np.count_nonzero(symmetric) == np.count_nonzero(squares)
        unit_first = self.one == (self.base.one, *[self.base.zero] * len(table))
        return squares.tolist() if plain and unit_first else None

    def analytic(self, op: str, x: Vector) -> Vector:
        """f(a + v), where v² is a scalar: the plane of 1 and v is complex, dual or split."""
        base, (a, *v), squares = self.base, x, self.squares()

        def formula(text: str, **values: Formula) -> Formula:
            return base.lower(parse(text, values), values)

        if squares is not None and set(squares) == {0}:
            y = base.apply(op, a)
            derivative = base.lower(slope(op, symbol("a"), symbol("y")), {"a": a, "y": y})
            return (y, *self.scale(tuple(v), derivative))
        if squares is None or set(squares) not in ({1}, {-1}):
            raise RingError(f"{op} is not defined on {self.ring}. Use act.split({op!r})")
        b = v[0] if len(v) == 1 else self.length(tuple(v))
        if squares[0] == 1:
            texts = f"({op}(a + b) + {op}(a - b))/2", f"({op}(a + b) - {op}(a - b))/2"
        elif op in _COMPLEX:
            texts = _COMPLEX[op]
        else:
            raise NotLowerableError
        polar = {"r": self.length((a, b)), "t": base.apply("atan2", b, a)}
        real, imaginary = (formula(text, a=a, b=b, **polar) for text in texts)
        if len(v) == 1:
            return real, imaginary
        # On the real axis the quotient tends to f'(a), which keeps derivatives right there too.
        on_axis = substitute(slope(op, symbol("a"), symbol("y")), {"y": parse(f"{op}(a)", "a")})
        ratio = formula("u/b if b != 0 else s", u=imaginary, b=b, s=base.lower(on_axis, {"a": a}))
        return (real, *self.scale(tuple(v), ratio))
