"""Polynomial activations: their coefficients, and the net inputs that give a target."""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction
from functools import lru_cache
from itertools import product, zip_longest
from numbers import Real
from typing import Any, NamedTuple

import rings
from rings import RingError, Semiring
from rings.base import repeat
from rings.coordinates import scalars_of
from rings.domains import SymPyDomain
from rings.semirings import Tropical
from rna._base.deadlines import run_with_alarm
from rna._base.interrupts import import_whole
from rna.engine.linear.factoring import prime_factors
from rna.engine.linear.matrices import is_prime
from rna.formula import Formula, fold
from rna.formula.operations import constant, whole_exponent
from rna.formula.tree import CONSTANTS

_HIGHEST_DEGREE = 64
_MOST_ROOTS = 8
# Elimination takes doubly exponential time in these.
_MOST_COORDINATES = 16


class Roots(NamedTuple):
    found: list[Any]
    are_all: bool


class _NoPolynomialError(Exception):
    pass


@lru_cache(maxsize=32)
def is_associative(ring: Semiring) -> bool:
    """Whether (ab)c = a(bc) is known. Only an algebra may break that law, as the octonions do."""
    if isinstance(ring, rings.Product):
        return all(map(is_associative, ring.factors))
    if ring.coordinates is None or isinstance(ring, rings.Complexes | rings.GaloisRing):
        return True
    basis, mul = ring.coordinates.basis, ring.mul
    return len(basis) <= 16 and all(
        ring.eq(mul(mul(a, b), c), mul(a, mul(b, c))) for a, b, c in product(basis, repeat=3)
    )


def coefficients_of(formula: Formula, ring: Semiring) -> list[Any] | None:
    """Return the cₖ, if the formula is Σ xᵏ·cₖ in the ring, with factors that commute with all.

    >>> from rna.formula import parse
    >>> coefficients_of(parse("(x + 1)**2/2"), rings.IntegersMod(7))
    [4, 1, 4]
    """

    def add(a: list[Any], b: list[Any]) -> list[Any]:
        return [ring.add(*pair) for pair in zip_longest(a, b, fillvalue=ring.zero)]

    def mul(a: list[Any], b: list[Any]) -> list[Any]:
        if len(a) + len(b) - 2 > _HIGHEST_DEGREE:
            raise _NoPolynomialError
        total: list[Any] = []
        for power, c in enumerate(a):
            total = add(total, [*[ring.zero] * power, *(ring.mul(c, other) for other in b)])
        return total

    def visit(node: Formula, args: list[list[Any]]) -> list[Any]:
        if node.op == "symbol":
            return [ring.zero, ring.one]
        if node.op in CONSTANTS:
            if isinstance(node.value, Real) or (ring.is_commutative and is_associative(ring)):
                return [constant(node, ring)]
        elif node.op in ("add", "mul"):
            return add(*args) if node.op == "add" else mul(*args)
        elif node.op in ("sub", "neg"):
            return add(args[0] * (node.op == "sub"), mul([ring.from_integer(-1)], args[-1]))
        elif node.op == "div" and len(args[1]) == 1:
            return mul(args[0], [ring.inverse(args[1][0])])
        elif 0 < (exponent := whole_exponent(node) or 0) <= _HIGHEST_DEGREE:
            return list(repeat(mul, args[0], exponent))
        raise _NoPolynomialError

    try:
        (found,) = fold([formula], visit)
    except (_NoPolynomialError, RingError):
        return None
    while len(found) > 1 and ring.eq(found[-1], ring.zero):
        found.pop()
    return found


def roots_of(coefficients: list[Any], target: Any, ring: Semiring) -> Roots | None:
    """Return elements x with Σ xᵏ·cₖ = target, or None if the ring has no way to find any.

    >>> roots_of([0, 1, 1], 12, rings.Integers())
    Roots(found=[3, -4], are_all=True)
    """
    if isinstance(ring, Tropical):
        return _tropical_roots(coefficients, target, ring)
    if not isinstance(ring, rings.Ring) or not ring.is_exact:
        return None
    shifted = [ring.sub(coefficients[0], target), *coefficients[1:]]
    base = scalars_of(ring)
    if all(ring.eq(c, ring.zero) for c in shifted):
        return Roots([ring.zero], False)
    if isinstance(ring, rings.Integers | rings.Rationals):
        return Roots(_members(sorted(_rational_roots(shifted), key=abs), ring), True)
    if isinstance(ring, rings.IntegersMod):
        return _roots_modulo(shifted, ring.size or 0)
    if isinstance(ring, rings.GaloisRing) and is_prime(ring.characteristic or 0):
        return _roots_in_a_field(shifted, ring)
    if isinstance(base, rings.Integers | rings.Rationals | rings.Symbolic | SymPyDomain):
        is_few = not ring.coordinates or ring.coordinates.dimension <= _MOST_COORDINATES
        return run_with_alarm(_roots_by_elimination, shifted, ring) if is_few else None
    return None


def _members(candidates: Any, ring: Semiring) -> list[Any]:
    members = []
    for candidate in candidates:
        with suppress(RingError):
            members.append(ring.convert(candidate))
    return members


def _tropical_roots(coefficients: list[float], target: float, ring: Tropical) -> Roots:
    """The polynomial is the greatest or least cₖ + k·x, so one of those lines meets the target."""
    terms = [(k, c) for k, c in enumerate(coefficients) if c != ring.zero]
    meetings = [(target - c) / k for k, c in terms if k]
    nearest = min if isinstance(ring, rings.MaxPlus) else max
    return Roots([nearest(meetings)], False)


def _rational_roots(coefficients: list[Any]) -> Iterator[Fraction]:
    import flint

    polynomial = flint.fmpq_poly([flint.fmpq(c.numerator, c.denominator) for c in coefficients])
    return (Fraction(int(root.p), int(root.q)) for root, _ in polynomial.roots())


def _roots_modulo(coefficients: list[int], n: int) -> Roots:
    """Join the roots modulo each prime power, by the Chinese remainder theorem."""
    found, are_all = [0], True
    for p, exponent in prime_factors(n).items():
        q = p**exponent
        classes = list(_root_classes(coefficients, p, q))
        if sum(q // step for _, step in classes) * len(found) <= _MOST_ROOTS:
            own = [x for first, step in classes for x in range(first, q, step)]
        else:
            own, are_all = [first for first, _ in classes], False
        unit = n // q * pow(n // q, -1, q)
        found = [(x + y * unit) % n for x in found[:_MOST_ROOTS] for y in own]
    return Roots(found, are_all or not found)


def _root_classes(coefficients: list[int], p: int, q: int) -> Iterator[tuple[int, int]]:
    """Yield the (r, m) such that the roots modulo q, a power of p, are the x ≡ r modulo m."""
    import flint

    pending = [(0, 1, coefficients)]
    while pending:
        # `own` is the polynomial at first + step·x. Its next digit must be a root modulo p.
        first, step, own = pending.pop()
        if (content := math.gcd(q, *own)) == q:
            yield first, step
            continue
        context, whole = flint.fmpz_mod_poly_ctx(p), flint.fmpz_poly(own)
        for digit, _ in context([c // content for c in own]).roots():
            moved = whole(flint.fmpz_poly([int(digit), p])).coeffs()
            pending.append((first + step * int(digit), step * p, [int(c) % q for c in moved]))


def _roots_in_a_field(coefficients: list[Any], ring: rings.GaloisRing) -> Roots:
    import flint

    modulus = flint.fmpz_mod_poly_ctx(ring.characteristic)(list(ring.polynomial))
    field = flint.fq_default_ctx(modulus=modulus)
    elements = [field(list(ring.coefficients(c))) for c in coefficients]
    roots = flint.fq_default_poly_ctx(field)(elements).roots()
    return Roots([ring.from_coefficients(map(int, root.to_list())) for root, _ in roots], True)


def _roots_by_elimination(coefficients: list[Any], ring: Any) -> Roots:
    """Write an equation for each coordinate, and eliminate one unknown at a time."""
    sympy = import_whole("sympy")
    coordinates = ring.coordinates
    base = scalars_of(ring)
    expression = base.to_sympy if isinstance(base, SymPyDomain) else rings.Symbolic().convert
    table = coordinates.table if coordinates else base.from_elements([base.one]).reshape(1, 1, 1)
    # Entry (k, j) of matrix i is coordinate k of eᵢ·eⱼ.
    units = [sympy.Matrix([list(map(expression, row)) for row in own.T]) for own in table]
    unknowns = [sympy.Dummy() for _ in units]

    def times(a: Any, b: Any) -> Any:
        return sum((part * unit * b for part, unit in zip(a, units, strict=True)), 0 * b).expand()

    x, total = sympy.Matrix(unknowns), sympy.zeros(len(units), 1)
    for c in reversed(coefficients):
        column = sympy.Matrix(list(map(expression, coordinates.of(c) if coordinates else [c])))
        total = times(x, total) + column
    # A root commutes with its image, and these linear equations leave few unknowns.
    equations = [*(times(x, column) - times(column, x)), *total]
    system = _System(base)
    zeros = [_members(zero, base) for zero in system.zeros(equations, unknowns)]
    whole = [zero for zero in zeros if len(zero) == len(unknowns)]
    found = [coordinates.element(zero) if coordinates else zero[0] for zero in whole]
    return Roots(found, system.is_complete and is_associative(ring))


class _System:
    """Polynomial equations in SymPy's terms, to be solved in a ring's field of fractions."""

    def __init__(self, base: Semiring) -> None:
        self.base = base
        self.options = {"domain": base.domain.get_field()} if isinstance(base, SymPyDomain) else {}
        # Symbolic has more elements than radicals can name.
        self.is_complete = not isinstance(base, rings.Symbolic)

    def zeros(self, equations: list[Any], unknowns: list[Any]) -> Iterator[tuple[Any, ...]]:
        import sympy

        *others, last = unknowns
        if len(equations := [equation for equation in equations if equation != 0]) > 1:
            equations = sympy.groebner(equations, *unknowns, **self.options).exprs
        if equations and not equations[-1].has(*others):
            values = self._roots(equations[-1], last)
        else:  # This unknown is free.
            values, self.is_complete = [sympy.S.Zero, sympy.S.One], False
        for value in values:
            if others:
                rest = [equation.subs(last, value).expand() for equation in equations]
                yield from ((*zero, value) for zero in self.zeros(rest, others))
            else:
                yield (value,)

    def _roots(self, equation: Any, x: Any) -> list[Any]:
        import sympy

        if p := self.base.characteristic:
            self.is_complete, factors = False, _factors_modulo(equation, p)
            factors = [sympy.Poly(factor, x) for factor in factors]
        else:
            factors = [
                factor for factor, _ in sympy.Poly(equation, x, **self.options).factor_list()[1]
            ]
        roots = [-factor.nth(0) / factor.nth(1) for factor in factors if factor.degree() == 1]
        if not roots and self.base == rings.Symbolic():
            roots = list(sympy.roots(equation, x, cubics=False, quartics=False))
        return roots


def _factors_modulo(expression: Any, p: int) -> list[Any]:
    """Factor in several symbols, which SymPy cannot do modulo a prime."""
    import flint
    import sympy

    if not is_prime(p) or expression.is_number:
        return []
    polynomial = sympy.Poly(expression, modulus=p)
    context = flint.fmpz_mod_mpoly_ctx.get(("x", len(polynomial.gens)), modulus=p)
    factors = context.from_dict({k: int(c) for k, c in polynomial.terms()}).factor()[1]
    terms = ({tuple(map(int, k)): int(c) for k, c in factor.terms()} for factor, _ in factors)
    return [sympy.Poly.from_dict(own, *polynomial.gens).as_expr() for own in terms]
