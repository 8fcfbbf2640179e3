"""Algebras over any base ring, from their structure constants."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from itertools import chain, product
from typing import Any, TypeAlias

from rings._arrays import Shape, entries, is_container, unwrap
from rings._carrier import Element
from rings._module import Module
from rings._numbers import whole
from rings._text import read_list
from rings.base import Ring, require_ring
from rings.errors import RingError, show
from rings.floats import Reals

Term: TypeAlias = tuple[int, int, int, Element]
"""(i, j, k, c): the product eᵢeⱼ contains c·eₖ."""

MAX_MATRIX = 64


class Algebra(Module):
    """The algebra with basis e₀, e₁, … and product eᵢeⱼ = Σₖ table[i][j][k] eₖ.

    An element is a tuple of coefficients. The unit is found from the table when it is a sum of
    basis elements; otherwise give its coefficients as `one`. Associativity is not required,
    and `check_laws` tests it.

    >>> from rings import Integers
    >>> gaussian = Algebra(Integers(), [[[1, 0], [0, 1]], [[0, 1], [-1, 0]]])
    >>> gaussian.mul((1, 2), (3, 4))
    (-5, 10)
    """

    def __init__(self, base: Ring | None = None, table: Any = None, one: Any = None) -> None:
        self._set_base(base)
        try:
            constants = self.base.array(table, ndim=3)
        except RingError as error:
            where = "" if error.index is None else f" at {list(error.index)}"
            raise RingError(
                f"the table of structure constants is malformed{where}: {error}"
            ) from None
        shape = constants.shape[:3]
        if len(set(shape)) > 1 or not shape[0]:
            raise RingError(f"the table of structure constants must be d × d × d, not {shape}")
        self.rank = shape[0]
        cells = zip(
            product(range(self.rank), repeat=3), self.base.to_elements(constants), strict=True
        )
        self._terms = tuple((i, j, k, c) for (i, j, k), c in cells if c != self.base.zero)
        self._unit = self._find_unit(one)

    def _set_base(self, base: Ring | None) -> None:
        self.base = (
            Reals() if base is None else require_ring(base, f"the base of {type(self).__name__}")
        )
        if math.prod(self.base.element_shape) > MAX_MATRIX**2:
            raise RingError(
                f"{self.base} is too large for a base: its elements may hold "
                f"{MAX_MATRIX**2:,} numbers"
            )

    def _find_unit(self, given: Any) -> tuple[Element, ...]:
        base, basis = self.base, [self._basis_vector(i) for i in range(self.rank)]
        if given is None:
            idempotent = [self.eq(self.mul(e, e), e) for e in basis]
            candidates = [e for e, found in zip(basis, idempotent, strict=True) if found]
            candidates.append(tuple(base.one if found else base.zero for found in idempotent))
        else:
            candidates = [tuple(base.to_elements(base.array(given, ndim=1)))]
        for u in candidates:
            if len(u) == self.rank and all(
                self.close(self.mul(u, e), e) and self.close(self.mul(e, u), e) for e in basis
            ):
                return u
        if given is not None:
            raise RingError(f"one={show(given)} is not a unit element for this table")
        raise RingError(
            "no sum of basis elements acts as 1 in this table; correct the table, "
            "or give the coefficients of 1 as one="
        )

    def _arguments(self) -> tuple[Any, ...]:
        """The constructor's arguments besides the base."""
        table = [[[self.base.zero] * self.rank for _ in range(self.rank)] for _ in range(self.rank)]
        for i, j, k, c in self._terms:
            table[i][j][k] = c
        return table, self._unit

    def over(self, base: Ring, image: Callable[[Element], Element]) -> Algebra:
        """Return the same algebra over another base, given the map between the two bases."""
        if type(self) is not Algebra:
            return type(self)(base, *self._arguments())
        table, one = self._arguments()
        mapped = [[list(map(image, cell)) for cell in row] for row in table]
        return Algebra(base, mapped, list(map(image, one)))

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(map(repr, (self.base, *self._arguments())))})"

    def __str__(self) -> str:
        if type(self) is Algebra:
            return f"a {self.rank}-dimensional algebra over {self.base}"
        return f"{type(self).__name__}({', '.join(map(str, (self.base, *self._arguments())))})"

    @cached_property
    def _terms(self) -> tuple[Term, ...]:
        constants = {n: self.base.from_integer(n) for n in (-1, 1)}
        return tuple((i, j, k, constants[sign]) for i, j, k, sign in self._signed_terms())

    def _signed_terms(self) -> Iterable[Term]:
        """The terms of a ready-made algebra, whose constants are ±1."""
        return ()

    @cached_property
    def _rows(self) -> list[dict[int, list[tuple[int, Element]]]]:
        """For each i and j, the pairs (k, c) of eᵢeⱼ, with None for c = 1."""
        rows: list[dict[int, list[tuple[int, Element]]]] = [{} for _ in range(self.rank)]
        for i, j, k, c in self._terms:
            rows[i].setdefault(j, []).append((k, None if c == self.base.one else c))
        return rows

    def mul(self, a: Element, b: Element) -> Element:
        add, mul, zero = self.base.add, self.base.mul, self.base.zero
        right = [(j, y) for j, y in enumerate(self.coefficients(b)) if y != zero]
        total = [zero] * self.rank
        for x, row in zip(self.coefficients(a), self._rows, strict=True):
            for j, y in right if x != zero else ():
                for k, c in row.get(j, ()):
                    total[k] = add(total[k], mul(x, y) if c is None else mul(mul(x, y), c))
        return self.from_coefficients(total)

    @cached_property
    def is_commutative(self) -> bool:
        swapped = {(j, i, k, c) for i, j, k, c in self._terms}
        return self.base.is_commutative and swapped == set(self._terms)


class Matrices(Algebra):
    """The n × n matrices over a ring. An element is a tuple of rows.

    >>> from rings import Integers
    >>> Matrices(Integers(), 2).power(((1, 1), (1, 0)), 10)
    ((89, 55), (55, 34))
    """

    def __init__(self, base: Ring | None = None, n: int = 2) -> None:
        self._set_base(base)
        self.n = whole(n, "the size n of the matrices", least=1)
        if self.n > MAX_MATRIX:
            raise RingError(f"matrices of size {show(n)} are too large: the limit is {MAX_MATRIX}")
        self.rank = self.n**2

    @cached_property
    def is_commutative(self) -> bool:
        return (self.n == 1 and self.base.is_commutative) or self.base.zero == self.base.one

    def _arguments(self) -> tuple[Any, ...]:
        return (self.n,)

    def __str__(self) -> str:
        return f"M{self.n}({self.base})"

    def _signed_terms(self) -> Iterable[Term]:
        n = self.n
        return ((i * n + j, j * n + k, i * n + k, 1) for i, j, k in product(range(n), repeat=3))

    @cached_property
    def _unit(self) -> tuple[Element, ...]:
        return tuple(
            self.base.zero if i % (self.n + 1) else self.base.one for i in range(self.rank)
        )

    @cached_property
    def element_shape(self) -> Shape:
        return (self.n, self.n, *self.base.element_shape)

    def coefficients(self, a: Element) -> tuple[Element, ...]:
        return self._counted(a, chain.from_iterable)

    def from_coefficients(self, coefficients: Iterable[Element]) -> Element:
        return tuple(zip(*[iter(coefficients)] * self.n, strict=True))

    def conjugate(self, a: Element) -> Element:
        """Return the transpose, with entries conjugated if the base ring has a conjugation."""
        transposed = tuple(zip(*a, strict=True))
        try:
            return tuple(tuple(map(self.base.conjugate, row)) for row in transposed)
        except RingError:
            return transposed if self.base.is_commutative else super().conjugate(a)

    def _is_square(self, value: Any) -> bool:
        def is_row(row: Any) -> bool:
            return is_container(row) and len(row) == self.n

        return is_row(value) and all(
            is_row(r) and all(map(self.base._is_element, r)) for r in value
        )

    def _is_element(self, value: Any) -> bool:
        if self._is_square(value):
            return True
        return super()._is_element(value) if self.n > 1 else self._is_base_scalar(value)

    def _spellings(self) -> Iterable[Shape]:
        spellings = list(super()._spellings())
        if spellings and self.n > 1:
            spellings.insert(1, (self.rank, *self.base.element_shape))
        return spellings

    def _convert(self, value: Any) -> Element:
        value = unwrap(value) if is_container(value) else value
        rows = read_list(value) if isinstance(value, str) else None
        if rows and len(rows) == self.n and (self.n > 1 or value.lstrip().startswith("[")):
            value = [read_list(row) or row for row in rows]
        if self._is_square(value):
            value = [c for row in entries(value) for c in entries(row)]
        return super()._convert(value)

    def format(self, a: Element) -> str:
        return _bracket([_bracket(list(map(self.base.format, row))) for row in a])

    def latex(self, a: Element) -> str:
        rows = r" \\ ".join(" & ".join(map(self.base.latex, row)) for row in a)
        return rf"\begin{{pmatrix}} {rows} \end{{pmatrix}}"


def _bracket(items: Sequence[str]) -> str:
    return f"[{', '.join(items)}]"
