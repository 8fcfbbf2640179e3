"""Decides whether a polynomial in atoms is zero, and gives equal sums the same atom."""

from __future__ import annotations

from collections.abc import Hashable
from fractions import Fraction
from functools import reduce
from math import gcd

from flint import fmpz

from rings.base import repeat
from rna._base.deadlines import check_deadline
from rna.symbolic.polynomials import (
    Monomial,
    Number,
    Poly,
    Polynomials,
    Term,
    UnprovableError,
    residue,
)

UNIT: Poly = {(): 1}
_HIGH_POWER = 8
_RATIOS = [(r, residue(r)) for r in (1, -1, 2, -2, Fraction(1, 2), Fraction(-1, 2))]


def single(atom: int, exponent: Number = 1) -> Poly:
    return {((atom, exponent),): 1}


class NormalForm(Polynomials):
    """With a `field_size` q, xᵠ is x: polynomials are then compared as functions on that field."""

    def __init__(self, commutes: bool, modulus: int, field_size: int | None = None) -> None:
        super().__init__(commutes, modulus)
        self.field_size = field_size
        self._seen: dict[int, list[tuple[Poly, Term]]] = {1: [(UNIT, (1, ()))]}

    def recognised(self, p: Poly) -> Term | None:
        """Return a term that equals p, if a multiple of p has been met."""
        value = self.fingerprint(p)
        if not value and self.vanishes(p):
            return 0, ()
        for ratio, image in _RATIOS[: 2 if self.modulus else None]:
            for known, (c, monomial) in self._seen.get(residue(value * image), ()):
                if self.vanishes(self.subtract(self.scaled(p, ratio), known)):
                    return self.number(Fraction(c) / ratio), monomial
        return None

    def factored(self, p: Poly) -> Term:
        """Return p as one term, making an atom if it is a new sum."""
        if len(p) < 2:
            return next(((c, m) for m, c in p.items()), (0, ()))
        if (term := self.recognised(p)) is not None:
            return term
        content, lead = self.content(p), 1 if self.modulus else p[min(p)]
        if not content and lead == 1:
            return self.wrapped(p)
        c, monomial = self.factored(
            self.scaled(self.divided(p, content), self.number(1 / Fraction(lead)))
        )
        return self._remembered(p, (self.number(c * lead), self.join(content, monomial)))

    def wrapped(self, p: Poly) -> Term:
        return self._remembered(p, (1, ((self.atom(len(self.atoms), "sum", p), 1),)))

    def _remembered(self, p: Poly, term: Term) -> Term:
        self._seen.setdefault(self.fingerprint(p), []).append((p, term))
        return term

    def multiply(self, *polys: Poly) -> Poly:
        scalars = [p for p in polys if p.keys() <= {()}]
        others = [p for p in polys if not p.keys() <= {()}]
        if len(others) > 1:
            terms = list(map(self.factored, others))
            scalars += [self.constant(c) for c, _ in terms if c != 1]
            others = [{self.joined(monomial for _, monomial in terms): 1}]
        product = reduce(self.expand, scalars, UNIT)
        self.raised(self.factored(product), 1)  # Refuses a number that has grown too large.
        return self.expand(product, others[0]) if others else product

    def step_in(self, p: Poly) -> int | None:
        return max((a for monomial in p for a, _ in monomial if a in self.steps), default=None)

    def pieces(self, p: Poly, step: int) -> tuple[Poly, Poly]:
        """Return p where a step is 1, and where it is 0."""
        return self.replaced(p, step, lambda _: UNIT), self.replaced(p, step, lambda _: {})

    def choose(self, test: Poly, yes: Poly, no: Poly) -> Poly:
        return self.add(no, self.expand(test, self.subtract(yes, no)))

    def power(self, p: Poly, k: int) -> Poly:
        if k < 0 and (step := self.step_in(p)) is not None:
            return self.choose(single(step), *(self.power(q, k) for q in self.pieces(p, step)))
        term = self.factored(p)
        if k < 0 and not term[0]:
            raise UnprovableError("it divides by something that is zero on a whole region")
        return self.raised(term, k)

    def opaque(self, name: Hashable, *args: Poly) -> Poly:
        """Return a function known only to give equal values at equal arguments."""
        terms = tuple(map(self.factored, args))
        inner = self.of_terms(terms[:1])
        return single(self.atom((name, terms), "log" if name == "log" else "function", inner))

    def root(self, p: Poly, degree: int) -> Poly:
        c, monomial = term = self.factored(p)
        if not monomial and 0 <= c < 2**52:
            guess = Fraction(float(c) ** (1 / degree)).limit_denominator(10**6)
            if degree < 100 and guess**degree == c:
                return self.constant(guess)
        return single(self.atom(("root", term, degree), "root", {monomial: c}, level=degree))

    def exp(self, p: Poly) -> Poly:
        return self._exp(*self.factored(p))

    def _exp(self, c: Number, monomial: Monomial) -> Poly:
        if not c:
            return UNIT
        if len(monomial) == 1 and monomial[0][1] == 1 and self.atoms[monomial[0][0]].kind == "log":
            inner = self.atoms[monomial[0][0]].inner
            base = inner if c.denominator == 1 else self.root(inner, c.denominator)
            return self.power(base, c.numerator)
        return single(self.atom(("exp", monomial), "exp", {monomial: 1}), c)

    def vanishes(self, p: Poly) -> bool:
        """Whether p is shown to be zero. False does not show that it is not."""
        # A common factor matters only where a product of two things that are not zero can be.
        may_matter = bool(self.steps or self.modulus)
        return self._reduces(p, True) or (may_matter and self._reduces(p, False))

    def _reduces(self, p: Poly, cancelling: bool) -> bool:
        pending = [p]
        while pending:
            if not (p := pending.pop()):
                continue
            check_deadline()
            if cancelling:
                shared = set.intersection(*({a for a, _ in monomial} for monomial in p))
                p = self.divided(p, tuple((a, e) for a, e in self.content(p) if a in shared))
            if self._roots_agree(p):
                continue
            if (atom := self._next_atom(p)) is None:
                return False
            without = {m: c for m, c in p.items() if all(a != atom for a, _ in m)}
            if without and not self.fingerprint(without):
                pending += [without, self.subtract(p, without)]
            else:
                if self.atoms[atom].kind == "sum":
                    # Clearing only this denominator keeps the others out of unrelated terms.
                    p = self.divided(
                        p, tuple((a, e) for a, e in self.content(p) if a == atom and e < 0)
                    )
                pending.append(self.replaced(p, atom, lambda e, a=atom: self._unfolded(a, e)))  # type: ignore[misc]
        return True

    def _roots_agree(self, p: Poly) -> bool:
        """Whether p is c·(uᵏ − (rv)ᵏ) with u = rv, which needs no expansion of the powers."""
        exponents = [e for monomial in p for _, e in monomial]
        if len(p) != 2 or not self.commutes or self.modulus or any(e % 1 for e in exponents):
            return False
        if (k := gcd(*map(int, exponents))) < _HIGH_POWER:
            return False
        (u, c), (v, d) = ((tuple((a, e // k) for a, e in m), c) for m, c in p.items())
        size = Fraction(*(int(fmpz(n).root(k)) for n in abs(Fraction(d) / c).as_integer_ratio()))
        ratios = (r for r in (size, -size) if not c * r**k + d)
        return any(self.vanishes(self.of_terms([(1, u), (-r, v)])) for r in ratios)

    def _next_atom(self, p: Poly) -> int | None:
        """Return the outermost atom that can be rewritten. Exponentials are split last."""
        ready = []
        for a, e in {pair for monomial in p for pair in monomial}:
            atom = self.atoms[a]
            if self._unfolds(a, e):
                ready.append((atom.kind != "exp", atom.rank, a))
        return max(ready)[2] if ready else None

    def _unfolds(self, a: int, e: Number) -> bool:
        atom = self.atoms[a]
        if atom.kind == "exp":
            return self._inner_sum(atom.inner) is not None
        if atom.kind == "root":
            return not 0 <= e < atom.level
        if atom.kind == "sum":
            return bool(self.commutes or e > 0)
        return bool(self.field_size and e >= self.field_size)

    def _inner_sum(self, p: Poly) -> int | None:
        (monomial,) = p
        return max((a for a, e in monomial if e == 1 and self.atoms[a].kind == "sum"), default=None)

    def _unfolded(self, a: int, e: Number) -> Poly:
        atom = self.atoms[a]
        if not self._unfolds(a, e):
            return single(a, e)
        if atom.kind == "sum":
            return repeat(self.expand, atom.inner, e)  # type: ignore[no-any-return]
        if atom.kind == "root":
            whole, rest = divmod(e, atom.level)
            return self.expand(self.power(atom.inner, whole), single(a, rest) if rest else UNIT)
        if atom.kind == "exp" and (inner := self._inner_sum(atom.inner)) is not None:
            terms = self.replaced(atom.inner, inner, lambda _: self.atoms[inner].inner)
            return reduce(self.expand, (self._exp(c * e, m) for m, c in terms.items()), UNIT)
        assert self.field_size
        return single(a, (e - 1) % (self.field_size - 1) + 1)
