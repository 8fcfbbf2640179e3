"""One suite of axioms for every ring and semiring."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import chain, product
from types import SimpleNamespace
from typing import Any

import numpy as np

from rings._carrier import Element
from rings._numbers import whole
from rings.base import MAX_TABULATED, Ring, Semiring
from rings.errors import LawError, RingError, show
from rings.markup import card, table

MAX_SAMPLES = 10**6


@dataclass(frozen=True)
class _Law:
    name: str
    equation: str
    arity: int
    sides: Callable[..., tuple[Any, Any]]


_LAWS = (
    _Law("additive identity", "0 + a = a", 1, lambda r, a: (r.add(r.zero, a), a)),
    _Law("additive identity", "a + 0 = a", 1, lambda r, a: (r.add(a, r.zero), a)),
    _Law("multiplicative identity", "1·a = a", 1, lambda r, a: (r.mul(r.one, a), a)),
    _Law("multiplicative identity", "a·1 = a", 1, lambda r, a: (r.mul(a, r.one), a)),
    _Law(
        "commutativity of addition", "a + b = b + a", 2, lambda r, a, b: (r.add(a, b), r.add(b, a))
    ),
    _Law(
        "associativity of addition",
        "(a + b) + c = a + (b + c)",
        3,
        lambda r, a, b, c: (r.add(r.add(a, b), c), r.add(a, r.add(b, c))),
    ),
    _Law(
        "left distributivity",
        "a·(b + c) = a·b + a·c",
        3,
        lambda r, a, b, c: (r.mul(a, r.add(b, c)), r.add(r.mul(a, b), r.mul(a, c))),
    ),
    _Law(
        "right distributivity",
        "(a + b)·c = a·c + b·c",
        3,
        lambda r, a, b, c: (r.mul(r.add(a, b), c), r.add(r.mul(a, c), r.mul(b, c))),
    ),
    _Law("annihilation by zero", "0·a = 0", 1, lambda r, a: (r.mul(r.zero, a), r.zero)),
    _Law("annihilation by zero", "a·0 = 0", 1, lambda r, a: (r.mul(a, r.zero), r.zero)),
)
_NEGATION = _Law("additive inverse", "a + (−a) = 0", 1, lambda r, a: (r.add(a, r.neg(a)), r.zero))
_ASSOCIATIVITY = _Law(
    "associativity of multiplication",
    "(a·b)·c = a·(b·c)",
    3,
    lambda r, a, b, c: (r.mul(r.mul(a, b), c), r.mul(a, r.mul(b, c))),
)
_COMMUTATIVITY = _Law(
    "commutativity of multiplication", "a·b = b·a", 2, lambda r, a, b: (r.mul(a, b), r.mul(b, a))
)


@dataclass(frozen=True)
class LawReport:
    """The laws that held, on every case (`exhaustive`) or on `samples` random ones."""

    ring: Semiring
    laws: tuple[str, ...]
    exhaustive: bool
    samples: int

    def __repr__(self) -> str:
        cases = "in every case" if self.exhaustive else f"on {self.samples} random cases"
        return f"{self.ring}: {len(self.laws)} laws hold {cases}"

    def _repr_html_(self) -> str:
        return card(repr(self), table(("✓", law) for law in self.laws))


def check_laws(
    ring: Semiring, samples: int = 100, seed: int | np.random.Generator = 0
) -> LawReport:
    """Test the axioms, and raise a `LawError` with the first broken law and a witness.

    Up to 256 elements, every case is tried. Otherwise `samples` cases come from `ring.sample`,
    and inexact rings are compared with `ring.close`.

    >>> from rings import IntegersMod
    >>> check_laws(IntegersMod(6))
    Z/6: 10 laws hold in every case
    """
    if not isinstance(ring, Semiring):
        raise RingError(f"check_laws takes an instance of Ring or Semiring, not {show(ring)}")
    for name in ("zero", "one"):
        if not hasattr(ring, name) or inspect.ismethod(getattr(ring, name)):
            raise RingError(f"{ring} must define {name}, as an attribute or a property")
    samples = whole(samples, "samples", least=1)
    if samples > MAX_SAMPLES:
        raise RingError(f"samples is {show(samples)}: the limit is {MAX_SAMPLES:,}")
    exhaustive = ring.size is not None and ring.size <= MAX_TABULATED
    # Associativity comes last, so that octonions are told of it only when all else holds.
    laws = [*_LAWS, *[_NEGATION] * isinstance(ring, Ring)]
    laws += [*[_COMMUTATIVITY] * ring.is_commutative, _ASSOCIATIVITY]
    drawn = ring.sample(np.random.default_rng(seed), 3 * samples)
    triples = list(zip(drawn[::3], drawn[1::3], drawn[2::3], strict=True))
    triples = [*product((ring.zero, ring.one, drawn[0]), repeat=3), *triples]
    _check_closure(ring, triples)
    tabulated = _over_indices(ring) if exhaustive else None
    for law in laws:
        suspects = _failures(ring, tabulated, law) if tabulated else ()
        for case in chain(suspects, triples):
            _check(ring, law, case[: law.arity])
    return LawReport(ring, tuple(dict.fromkeys(law.name for law in laws)), exhaustive, samples)


def _check(ring: Semiring, law: _Law, witness: tuple[Element, ...]) -> None:
    left, right = law.sides(ring, *witness)
    if not ring.close(left, right):
        values = ", ".join(f"{n} = {ring.format(a)}" for n, a in zip("abc", witness, strict=False))
        raise LawError(
            f"{ring} breaks {law.name}: {law.equation} fails for {values}, "
            f"where the sides are {ring.format(left)} and {ring.format(right)}",
            law.name,
            witness,
        )


def _check_closure(ring: Semiring, triples: list[tuple[Element, ...]]) -> None:
    def require(result: Element, name: str, *witness: Element) -> None:
        if not ring.contains(result):
            call = f"{name}({', '.join(map(show, witness))})" if witness else name
            message = f"{ring} breaks closure: {call} = {show(result)}, which is not an element"
            raise LawError(message, "closure", witness or (result,))

    require(ring.zero, "zero")
    require(ring.one, "one")
    for a, b, _ in triples:
        require(ring.add(a, b), "add", a, b)
        require(ring.mul(a, b), "mul", a, b)
    if isinstance(ring, Ring):
        is_small = ring.size is not None and ring.size <= MAX_TABULATED
        for a in ring.elements() if is_small else (triple[0] for triple in triples):
            require(ring.neg(a), "neg", a)


def _over_indices(ring: Semiring) -> SimpleNamespace:
    """The ring's operations on arrays of positions, so that one law covers every case at once."""
    size = ring._finite_size()
    add, mul = (table.astype(np.uint8).ravel() for table in ring.tables)
    negatives = map(ring.neg, ring.elements()) if isinstance(ring, Ring) else ()
    return SimpleNamespace(
        zero=ring.index_of(ring.zero),
        one=ring.index_of(ring.one),
        add=lambda a, b: add.take(np.multiply(a, size, dtype=np.intp) + b),
        mul=lambda a, b: mul.take(np.multiply(a, size, dtype=np.intp) + b),
        neg=np.array([ring.index_of(a) for a in negatives]).take,
    )


def _failures(ring: Semiring, tabulated: Any, law: _Law) -> Iterator[tuple[Element, ...]]:
    size = ring._finite_size()
    shape = (size,) * (law.arity - 1)
    others = np.indices(shape, sparse=True)
    for first in range(size):
        left, right = law.sides(tabulated, first, *others)
        if np.any(left != right):
            rest = np.argwhere(np.broadcast_to(left != right, shape))[0].tolist()
            yield tuple(map(ring.element_at, (first, *rest)))
