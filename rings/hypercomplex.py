"""Quaternions, duals and the other algebras whose basis elements multiply up to sign."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property
from itertools import combinations, product
from typing import Any

import numpy as np

from rings._arrays import Array
from rings._carrier import Element
from rings._numbers import plain, whole
from rings.algebras import Algebra, Term
from rings.base import Ring
from rings.errors import RingError
from rings.floats import Reals

MAX_GENERATORS = 8


class _Hypercomplex(Algebra):
    """By default, the Clifford algebra whose anticommuting generators have these squares."""

    _squares: tuple[int, ...]

    def __init__(self, base: Ring | None = None) -> None:
        self._set_base(base)
        self.rank = 2 ** len(self._squares)

    def _arguments(self) -> tuple[Any, ...]:
        return ()

    @cached_property
    def _blades(self) -> list[tuple[int, ...]]:
        """Each basis element as the generators it is the product of, shortest first."""
        count = len(self._squares)
        return [b for grade in range(count + 1) for b in combinations(range(count), grade)]

    def _swap_sign(self, a: tuple[int, ...], b: tuple[int, ...]) -> int:
        return -1 if sum(x > y for x in a for y in b) % 2 else 1

    def _signed_terms(self) -> Iterable[Term]:
        index = {frozenset(blade): k for k, blade in enumerate(self._blades)}
        for (i, a), (j, b) in product(enumerate(self._blades), repeat=2):
            sign = self._swap_sign(a, b)
            for shared in set(a) & set(b):
                sign *= self._squares[shared]
            if sign:
                yield i, j, index[frozenset(a).symmetric_difference(b)], sign

    def _is_negated(self, k: int) -> bool:
        return len(self._blades[k]) % 4 in (1, 2)

    def conjugate(self, a: Element) -> Element:
        """Return the conjugate, which negates each generator and reverses every product."""
        base = self.base
        parts = a if base.is_commutative else map(base.conjugate, a)
        return tuple(base.neg(c) if self._is_negated(k) else c for k, c in enumerate(parts))


class _ContainsComplexes(_Hypercomplex):
    """An algebra whose first two basis elements are 1 and i, with i² = −1."""

    def _convert(self, value: Any) -> Element:
        z = plain(value)
        if isinstance(z, complex) and self._prints_as_sum:
            value = (z.real, z.imag, *self.zero[2:])
        return super()._convert(value)

    def _from_numbers(self, values: Array) -> Array | None:
        if values.dtype.kind != "c" or not self._prints_as_sum:
            return super()._from_numbers(values)
        parts = np.zeros((*values.shape, self.rank), values.real.dtype)
        parts[..., 0], parts[..., 1] = values.real, values.imag
        return self.base.array(parts)


class Quaternions(_ContainsComplexes):
    """The quaternions a + bi + cj + dk over a ring, as tuples (a, b, c, d).

    >>> H = Quaternions()
    >>> H.format(H.mul(H.convert("i"), H.convert("j")))
    'k'
    """

    _squares = (-1, -1)
    names = ("", "i", "j", "k")

    def _convert(self, value: Any) -> Element:
        is_sympy = type(value).__module__ == "sympy.algebras.quaternion"
        return super()._convert(value.args if is_sympy else value)

    def __str__(self) -> str:
        return "H" if self.base == Reals() else f"H({self.base})"


class Duals(_Hypercomplex):
    """The dual numbers a + bε with ε² = 0, whose second coefficient carries a derivative.

    >>> Duals().power((3.0, 1.0), 2)
    (9.0, 6.0)
    """

    _squares = (0,)
    names = ("", "ε")

    @cached_property
    def _generators(self) -> dict[str, Element]:
        return dict.fromkeys(("ε", "eps"), self._basis_vector(1))


class SplitComplexes(_Hypercomplex):
    """The split-complex (hyperbolic) numbers a + bj with j² = 1.

    >>> SplitComplexes().mul((1.0, 1.0), (1.0, -1.0))
    (0.0, 0.0)
    """

    _squares = (1,)
    names = ("", "j")


class Tessarines(_ContainsComplexes):
    """The commutative algebra a + bi + cj + dk with i² = −1, j² = 1 and k = ij.

    >>> T = Tessarines()
    >>> T.format(T.convert("j*i")), T.format(T.convert("k^2"))
    ('k', '-1')
    """

    _squares = (-1, 1)
    names = ("", "i", "j", "k")

    def _swap_sign(self, a: tuple[int, ...], b: tuple[int, ...]) -> int:
        return 1

    def _is_negated(self, k: int) -> bool:
        return k % 2 == 1  # Only i changes sign, which makes the conjugate the adjoint.


class Clifford(_Hypercomplex):
    """Cl(p, q, r): anticommuting generators, of which p square to 1, q to −1 and r to 0.

    Coefficients are in order of grade: 1, e1, e2, …, e12, e13, …

    >>> plane = Clifford(Reals(), 2, 0)
    >>> plane.format(plane.convert("e2*e1"))
    '-e12'
    """

    def __init__(self, base: Ring | None = None, p: int = 0, q: int = 0, r: int = 0) -> None:
        p, q, r = (whole(n, "each of p, q and r in Clifford(base, p, q, r)", 0) for n in (p, q, r))
        if p + q + r > MAX_GENERATORS:
            raise RingError(f"a Clifford algebra may have at most {MAX_GENERATORS} generators")
        self.signature = (p, q, r)
        self._squares = (1,) * p + (-1,) * q + (0,) * r
        super().__init__(base)

    def _arguments(self) -> tuple[Any, ...]:
        return self.signature if self.signature[2] else self.signature[:2]

    def __str__(self) -> str:
        base = [] if self.base == Reals() else [self.base]
        return f"Cl({', '.join(map(str, (*base, *self._arguments())))})"

    @cached_property
    def names(self) -> tuple[str, ...]:
        return ("", *("e" + "".join(str(g + 1) for g in blade) for blade in self._blades[1:]))


def _doubled_sign(i: int, j: int, half: int) -> int:
    """The sign of eᵢeⱼ under Cayley–Dickson doubling: (a, b)(c, d) = (ac − d̄b, da + bc̄)."""
    if not half:
        return 1
    (i_high, i), (j_high, j) = divmod(i, half), divmod(j, half)
    bar = -1 if j else 1
    if j_high:
        return _doubled_sign(j, i, half // 2) * (-bar if i_high else 1)
    return _doubled_sign(i, j, half // 2) * (bar if i_high else 1)


class Octonions(_ContainsComplexes):
    """The octonions, on the basis 1, e1, …, e7. Their product is not associative.

    >>> O = Octonions()
    >>> O.format(O.convert("(e1*e2)*e4")), O.format(O.convert("e1*(e2*e4)"))
    ('e7', '-e7')
    """

    _squares = (-1, -1, -1)
    names = ("", *(f"e{k}" for k in range(1, 8)))

    def _signed_terms(self) -> Iterable[Term]:
        return ((i, j, i ^ j, _doubled_sign(i, j, 4)) for i, j in product(range(8), repeat=2))

    def _is_negated(self, k: int) -> bool:
        return k > 0
