"""SymPy's domains as rings."""

from __future__ import annotations

import copyreg
from collections.abc import Hashable
from functools import cache, cached_property
from typing import Any

import numpy as np

from rings._arrays import Array, objects
from rings._carrier import Element
from rings.base import Ring
from rings.builtin import Builtin
from rings.errors import RingError, show
from rings.exact import Integers, Rationals
from rings.floats import Complexes, Reals
from rings.modular import IntegersMod
from rings.symbolic import Symbolic, load_sympy


@cache
def _mend_pickling() -> None:
    """Tell `pickle` how to rebuild the objects on which SymPy 1.14's own way fails."""
    sympy = load_sympy()
    polynomials = sympy.polys.rings.PolyRing
    copyreg.pickle(polynomials, lambda r: (polynomials, (r.symbols, r.domain, r.order)))
    copyreg.pickle(sympy.GF, lambda field: (sympy.GF, (int(field.mod), field.sym)))
    copyreg.pickle(sympy.polys.rings.PolyElement, _reduce_polynomial)
    for gaussian in (sympy.ZZ_I, sympy.QQ_I):
        copyreg.pickle(gaussian.dtype, lambda z: (type(z), (z.x, z.y)))


def _reduce_polynomial(p: Any) -> tuple[Any, ...]:
    ground = p.ring.domain
    return _polynomial, (p.ring, {k: int(c) if ground.is_FiniteField else c for k, c in p.items()})


def _polynomial(ring: Any, terms: dict[Any, Any]) -> Any:
    return ring.from_dict(terms)


class SymPyDomain(Builtin, Ring):
    """A SymPy domain, with the domain's own elements; `from_sympy` builds one."""

    size = None
    is_commutative = True
    _numerals_count = True

    def __init__(self, domain: Any) -> None:
        self.domain = domain
        _mend_pickling()

    def __reduce__(self) -> tuple[Any, ...]:
        # Once printed from, an algebraic field caches a closure, which pickle cannot hold.
        vars(getattr(self.domain, "domain", self.domain)).pop("_converter", None)
        vars(self.domain).pop("_converter", None)
        return SymPyDomain, (self.domain,)

    def _identity(self) -> Hashable:
        # Equal domains over GF(p) have unequal hashes in SymPy 1.14.
        return SymPyDomain, str(self.domain), getattr(self.domain, "symbols", ())

    def __repr__(self) -> str:
        return f"from_sympy({self.domain})"

    def __str__(self) -> str:
        return str(self.domain)

    @cached_property
    def zero(self) -> Element:
        return self.domain.zero

    @cached_property
    def one(self) -> Element:
        return self.domain.one

    @cached_property
    def is_exact(self) -> bool:
        return bool(self.domain.is_Exact)

    @cached_property
    def characteristic(self) -> int:
        return int(self.domain.characteristic())

    def add(self, a: Element, b: Element) -> Element:
        return a + b

    def mul(self, a: Element, b: Element) -> Element:
        return a * b

    def neg(self, a: Element) -> Element:
        return -a

    def from_integer(self, n: int) -> Element:
        return self.domain.convert(n)

    def inverse(self, a: Element) -> Element:
        if a:
            quotient, remainder = self.domain.div(self.one, a)
            if not remainder:
                return quotient
        raise self._no_inverse(a)

    def conjugate(self, a: Element) -> Element:
        if self.domain.is_Composite:
            return super().conjugate(a)
        return self.convert(self.to_sympy(a).conjugate())

    def to_sympy(self, a: Element) -> Any:
        """Return an element as a SymPy expression."""
        return self.domain.to_sympy(a)

    def format(self, a: Element) -> str:
        return Symbolic().format(self.to_sympy(a))

    def latex(self, a: Element) -> str:
        return Symbolic().latex(self.to_sympy(a))

    def _is_element(self, value: Any) -> bool:
        return self.domain.of_type(value) or super()._is_element(value)

    @cached_property
    def _typed_names(self) -> dict[Any, Any]:
        """What a plain symbol in a text stands for: i, or a generator that prints so."""
        sympy = load_sympy()
        ground = self.domain.domain if self.domain.is_Composite else self.domain
        generators = (*getattr(ground, "symbols", ()), *getattr(self.domain, "symbols", ()))
        names = {"i": sympy.I} | {str(generator): generator for generator in generators}
        return {sympy.Symbol(name): meaning for name, meaning in names.items()}

    def _convert(self, value: Any) -> Element:
        sympy = load_sympy()
        if self.domain.of_type(value):
            if getattr(value, "mod", None) != getattr(self.one, "mod", None):
                raise RingError("it belongs to another field")
            if not self.domain.is_Composite or hash(value - value) == hash(self.zero):
                return value
            # It comes from an equal domain with another hash, and would be missed in a set.
            return self.domain.from_sympy(self.to_sympy(value))
        expression = Symbolic(self.characteristic).convert(value)
        if isinstance(value, str):
            expression = expression.xreplace(self._typed_names)
        if self.is_exact and expression.has(sympy.Float):
            raise RingError("it holds a rounded float; give an int, a Fraction or text")
        if expression.free_symbols and not self.domain.is_Composite:
            raise RingError("it holds a symbol")
        try:
            return self.domain.from_sympy(expression.expand())
        except (sympy.polys.polyerrors.BasePolynomialError, ValueError):
            raise RingError("SymPy cannot express it in this domain") from None

    def _draw(self, rng: np.random.Generator, count: int) -> Array:
        domain = self.domain
        if domain.is_Composite:
            generators = domain.gens
        else:
            generators = (domain.unit if domain.is_Algebraic else self.convert("I"),)
        rows = rng.integers(-3, 4, (count, 1 + len(generators))).tolist()
        terms = (self.one, *generators)
        return objects([self.dot(map(self.from_integer, row), terms) for row in rows])


def from_sympy(domain: Any) -> Ring:
    """Wrap a SymPy domain, such as the Gaussian integers, Q[x] or an algebraic field.

    ZZ, QQ, RR, CC, EX and GF(n) give this package's own, faster rings. SymPy's GF(n) is Z/n.

    >>> import sympy
    >>> gaussian = from_sympy(sympy.ZZ_I)
    >>> gaussian.format(gaussian.power(gaussian.convert("1 + I"), 2))
    '2*I'
    """
    if not isinstance(domain, load_sympy().polys.domains.domain.Domain):
        raise RingError(f"from_sympy takes a SymPy domain such as ZZ_I, not {show(domain)}")
    if hasattr(domain, "base_ideal"):
        raise RingError(
            f"SymPy's quotients lack what a ring needs here; build {domain} by Quotient"
        )
    if domain.is_FiniteField:
        return IntegersMod(int(domain.mod))
    if domain.is_RR or domain.is_CC:
        if domain.precision != 53:
            raise RingError(f"{domain} has {domain.precision} bits, and floats have 53; use QQ")
        return Reals() if domain.is_RR else Complexes()
    if domain.is_ZZ or domain.is_QQ:
        return Integers() if domain.is_ZZ else Rationals()
    return Symbolic() if domain.is_EX or domain.is_EXRAW else SymPyDomain(domain)
