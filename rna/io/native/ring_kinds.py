"""Rings, as the name of a constructor and its arguments, with nothing left to a default."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

import rings
from rings import Semiring
from rings.domains import SymPyDomain
from rings.fields import FiniteField
from rings.modular import PrimeField
from rings.quotients import FiniteQuotient
from rna.io.native.values import Decoder, Encoder, UnsavableError


class _Kind(NamedTuple):
    """`build(*bases, *arguments(ring))` is the ring."""

    build: Callable[..., Semiring]
    arguments: Callable[[Any], tuple[Any, ...]] = lambda _: ()


def _galois_arguments(ring: Any) -> tuple[Any, ...]:
    return ring.p, ring.k, ring.rank, ring.polynomial[::-1]


def _quotient_arguments(ring: Any) -> tuple[Any, ...]:
    return ring.polynomial[::-1], *([ring.variable] if ring.variable != "x" else [])


def _algebra_arguments(ring: Any) -> tuple[Any, ...]:
    table, one = ring._arguments()
    return tuple(tuple(map(tuple, row)) for row in table), one


def _domain_arguments(ring: Any) -> tuple[Any, ...]:
    from rna.io.native.expressions import domain_parts

    return domain_parts(ring.domain)


def _from_domain(*parts: Any) -> Semiring:
    from rna.io.native.expressions import domain_from

    return rings.from_sympy(domain_from(parts))


_KINDS = {
    "Integers": _Kind(rings.Integers),
    "Rationals": _Kind(rings.Rationals),
    "Reals": _Kind(rings.Reals, lambda ring: (ring.dtype.name,)),
    "Complexes": _Kind(rings.Complexes, lambda ring: (ring.dtype.name,)),
    "MaxPlus": _Kind(rings.MaxPlus),
    "MinPlus": _Kind(rings.MinPlus),
    "Booleans": _Kind(rings.Booleans),
    "IntegersMod": _Kind(rings.IntegersMod, lambda ring: (ring.modulus,)),
    "PrimeField": _Kind(PrimeField, lambda ring: (ring.modulus,)),
    "FiniteField": _Kind(FiniteField, _galois_arguments),
    "GaloisRing": _Kind(rings.GaloisRing, _galois_arguments),
    "Quotient": _Kind(rings.Quotient, _quotient_arguments),
    "Quaternions": _Kind(rings.Quaternions),
    "Octonions": _Kind(rings.Octonions),
    "Duals": _Kind(rings.Duals),
    "SplitComplexes": _Kind(rings.SplitComplexes),
    "Tessarines": _Kind(rings.Tessarines),
    "Clifford": _Kind(rings.Clifford, lambda ring: ring.signature),
    "Matrices": _Kind(rings.Matrices, lambda ring: (ring.n,)),
    "Algebra": _Kind(rings.Algebra, _algebra_arguments),
    "Product": _Kind(rings.Product),
    "Symbolic": _Kind(rings.Symbolic, lambda ring: (ring.characteristic, ring.modulus)),
    "SymPyDomain": _Kind(_from_domain, _domain_arguments),
}
_NAMES: dict[Any, str] = {kind.build: name for name, kind in _KINDS.items()}
_NAMES |= {FiniteQuotient: "Quotient", SymPyDomain: "SymPyDomain"}


def _bases(ring: Any) -> tuple[Semiring, ...]:
    if isinstance(ring, rings.Product):
        return ring.factors
    has_base = isinstance(ring, rings.Algebra | rings.Quotient)
    return (ring.base,) if has_base and not isinstance(ring, rings.GaloisRing) else ()


def encode_ring(ring: Semiring, encoder: Encoder) -> dict[str, Any]:
    if (name := _NAMES.get(type(ring))) is None:
        encoder.foreign.append(ring)
        facts = {"text": str(ring), "parameters": _parameters(ring)}
        return {
            "kind": "own",
            "name": encoder.own.name_of(ring, "ring", type(ring).__name__),
            **facts,
        }
    bases = [encode_ring(base, encoder) for base in _bases(ring)]
    spec = {"kind": name, "bases": bases, "arguments": encoder.each(_KINDS[name].arguments(ring))}
    if isinstance(ring, SymPyDomain):
        encoder.foreign.append(ring)
    return spec


def decode_ring(spec: dict[str, Any], decoder: Decoder, given: Any) -> Semiring:
    """`given` is the same part of the ring that the caller passed, if it has one."""
    if spec["kind"] == "own":
        is_alike = (
            isinstance(given, Semiring)
            and type(given).__name__ == spec["name"].partition(" ")[0]
            and _parameters(given) == spec["parameters"]
        )
        ring = decoder.supplies.ring(spec["name"], spec["text"], given if is_alike else None)
    elif spec["kind"] in _KINDS:
        within = iter(_bases(given))
        bases = [decode_ring(base, decoder, next(within, given)) for base in spec["bases"]]
        ring = _KINDS[spec["kind"]].build(*bases, *decoder.each(spec["arguments"]))
    else:
        raise ValueError(f"there is no kind of ring {spec['kind']!r}")
    if spec["kind"] in ("own", "SymPyDomain"):
        decoder.foreign.append(ring)
    return ring


def _parameters(ring: Semiring) -> dict[str, Any]:
    """Return what tells a user's ring from others of its class, so far as plain values can."""
    found = {}
    for name, value in ring._parameters().items():
        found[name] = str(value) if isinstance(value, Semiring) else type(value).__name__
        with suppress(UnsavableError):
            found[name] = Encoder().value(value)
    return found
