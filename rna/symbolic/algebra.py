"""What a ring means for derivatives: whether factors commute, and how a gradient is defined."""

from __future__ import annotations

from collections.abc import Iterable
from fractions import Fraction
from functools import cached_property, reduce
from typing import Any

import numpy as np

import rings
from rings import RingError, Semiring
from rings.coordinates import scalars_of
from rna._base.errors import NotDifferentiableError, TooLargeError
from rna._base.limits import MAX_PATHS
from rna.formula import Formula, X, element, fold, number, substitute
from rna.formula.differentiate import ONE, ZERO, minus, plus, times
from rna.formula.operations import whole_exponent
from rna.formula.parse import NAMED_NUMBERS
from rna.formula.tree import CONSTANTS
from rna.learning.jobs import is_by_coordinates

PI, IMAGINARY = Formula("pi"), Formula("i")
EULER = Formula("exp", ONE)
UNDEFINED = Formula("undefined")

# The linear map h ↦ Σ left·h·right, which is what a derivative is where factors do not commute.
Sandwiches = list[tuple[Formula, Formula]]


def total(terms: Iterable[Formula]) -> Formula:
    return reduce(plus, terms, ZERO)


def negative(formula: Formula) -> Formula:
    return formula.args[0] if formula.op == "neg" else minus(ZERO, formula)


def conjugate(formula: Formula) -> Formula:
    return formula if formula.op == "number" else Formula("conj", formula)


def ratio(value: int | Fraction) -> Formula:
    """Return a rational constant. In every ring, the integer n is 1 + … + 1."""
    return number(int(value) if value.denominator == 1 else value) if value else ZERO


def meant(value: Fraction) -> Fraction:
    """Return the number that a decimal stands for: itself, or a simple fraction rounded in full.

    >>> meant(Fraction("0.3333333333333333")), meant(Fraction("0.3333"))
    (Fraction(1, 3), Fraction(3333, 10000))
    """
    if not 1e-4 < abs(value) < 1e4:
        return value
    simple = value.limit_denominator(1000)
    return (
        simple if float(simple) == float(value) and Fraction(str(float(value))) == value else value
    )


def exactly(value: Any) -> Formula:
    """Return a Python number as an exact formula."""
    if isinstance(value, complex):
        return plus(exactly(value.real), times(exactly(value.imag), IMAGINARY))
    if isinstance(value, float):
        named = {NAMED_NUMBERS["pi"]: PI, NAMED_NUMBERS["e"]: EULER}
        return named.get(value) or ratio(meant(Fraction(str(value))))
    return ratio(value)


class Algebra:
    """A ring, as far as formulas over it are concerned."""

    def __init__(self, ring: Semiring) -> None:
        if not isinstance(ring, rings.Ring):
            raise NotDifferentiableError(
                f"There are no derivatives over {ring}, which has no subtraction. Use a ring."
            )
        self.ring, self.coordinates = ring, ring.coordinates
        self.commutes, self.characteristic = ring.is_commutative, ring.characteristic or 0
        self.base = scalars_of(ring)
        real = rings.Reals | rings.Rationals | rings.Integers | rings.Symbolic
        # Whether elements are real numbers, or vectors of them.
        self.is_real = isinstance(self.base, real) and not self.characteristic
        self.is_complex = isinstance(ring, rings.Complexes)
        self.is_ordered = self.is_real and not self.coordinates
        self.is_hypercomplex = self.is_real and not self.is_ordered
        # Whether E is a sum over coordinates, and its gradient is taken in each.
        self.is_by_coordinates = is_by_coordinates(ring)
        if self.coordinates and not self.commutes and not self._associates():
            raise NotDifferentiableError(
                f"Products in {ring} are not associative, so a formula without brackets has no "
                "meaning there. Use rna.gradient and rna.check_gradient."
            )

    def _associates(self) -> bool:
        mul, (a, b, c) = self.ring.mul, self.ring.sample(np.random.default_rng(0), 3)
        return self.ring.close(mul(mul(a, b), c), mul(a, mul(b, c)))

    @cached_property
    def conjugates_transpose(self) -> bool:
        """Whether multiplying by conj(w), on either side, is the transpose of multiplying by w."""
        if not (self.coordinates and self.is_by_coordinates):
            return False
        table, conjugation = self.coordinates.table, self.coordinates.conjugation
        is_residues = isinstance(self.base, rings.IntegersMod)
        if conjugation is None or not (self.is_real or is_residues):
            return False
        gaps = (
            np.tensordot(conjugation.astype(object), side, 1) - side.transpose(0, 2, 1)
            for side in (table, table.transpose(1, 0, 2))
        )
        return not any((gap % self.base.size if is_residues else gap).any() for gap in gaps)

    def constant(self, leaf: Formula) -> Formula:
        """Return an activation's constant as an exact number, or else as an element."""
        value, ring = leaf.value, self.ring
        if self.is_real and isinstance(value, int | float | complex | Fraction):
            return exactly(value)
        converted = ring.literal(value) if leaf.op == "number" else ring.convert(value)
        try:
            if ring.eq(converted, ring.from_rational(Fraction(str(value)))):
                return ratio(Fraction(str(value)))
        except (ValueError, RingError):
            pass
        return element(converted)

    def exact(self, formula: Formula) -> Formula:
        """Return an activation's formula with exact constants."""

        def visit(node: Formula, args: list[Formula]) -> Formula:
            if node.op in CONSTANTS:
                return self.constant(node)
            if (exponent := whole_exponent(node)) is not None:
                return Formula("pow", args[0], number(exponent))
            return Formula(node.op, *args, value=node.value)

        return fold([formula], visit)[0]

    def split(self, inner: Formula, argument: Formula) -> Formula:
        """Return a formula in x, applied to each coordinate of the argument."""
        if not self.is_complex:
            return Formula("split", argument, value=inner)
        real, imaginary = (substitute(inner, {X.value: part}) for part in _parts(argument))
        return plus(real, times(IMAGINARY, imaginary))

    def hadamard(self, a: Formula, b: Formula) -> Formula:
        """Return a ⊙ b, the product coordinate by coordinate."""
        if not self.is_complex:
            return Formula("hadamard", a, b) if self.is_hypercomplex else times(a, b)
        real, imaginary = map(times, _parts(a), _parts(b))
        return plus(real, times(IMAGINARY, imaginary))


def _parts(z: Formula) -> tuple[Formula, Formula]:
    return Formula("re", z), Formula("im", z)


def merged(terms: Iterable[Sandwiches]) -> Sandwiches:
    """Add linear maps, joining the terms that end alike."""
    groups: dict[int, tuple[Formula, Formula]] = {}
    for left, right in (pair for pairs in terms for pair in pairs):
        groups[id(right)] = plus(groups.get(id(right), (ZERO, right))[0], left), right
    if len(groups) > MAX_PATHS:
        raise TooLargeError(
            f"As factors do not commute, this derivative has over {MAX_PATHS:,} terms. Ask about "
            "nodes that are closer together, or use rna.check_gradient."
        )
    return list(groups.values())


def sandwiches(formula: Formula, name: Any) -> Sandwiches:
    """Return the derivative of a polynomial whose factors need not commute.

    >>> from rna.formula import parse
    >>> sandwiches(parse("x**2"), "x")
    [(Formula('1'), Formula('x')), (Formula('x'), Formula('1'))]
    """

    def raised(base: Formula, count: int) -> Formula:
        return Formula("pow", base, number(count)) if count > 1 else base if count else ONE

    def around(before: Formula, inner: Sandwiches, after: Formula) -> Sandwiches:
        return [(times(before, left), times(right, after)) for left, right in inner]

    def visit(node: Formula, inner: list[Sandwiches]) -> Sandwiches:
        if not any(inner):
            return [(ONE, ONE)] * (node.op == "symbol" and node.value == name)
        a, b, exponent = node.args[0], node.args[-1], whole_exponent(node)
        if node.op in ("add", "sub", "neg"):
            last = inner[-1] if node.op == "add" else around(number(-1), inner[-1], ONE)
            return merged([*inner[:-1], last])
        if node.op == "mul":
            return merged([around(ONE, inner[0], b), around(a, inner[1], ONE)])
        if node.op == "div":
            inverse = Formula("div", ONE, b)
            falling = around(negative(node), inner[1], inverse)
            return merged([around(ONE, inner[0], inverse), falling])
        if exponent is not None and 0 <= exponent <= MAX_PATHS:
            sides = ((raised(a, k), raised(a, exponent - 1 - k)) for k in range(exponent))
            return merged(around(before, inner[0], after) for before, after in sides)
        raise NotDifferentiableError(
            f"Where factors do not commute, the derivative of {node.value or node.op} is not a "
            "formula. Use a polynomial or act.split(f), or use rna.check_gradient."
        )

    return fold([formula], visit)[0]
