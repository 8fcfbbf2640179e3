"""Polynomial networks by way of the ring's quotients: smaller moduli, or a product's factors."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import lru_cache
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np

import rings
from rna._base.arrays import Array
from rna.engine.linear.matrices import is_prime
from rna.formula.evaluate import is_polynomial
from rna.learning.fitting.codes import Codes, codes_of
from rna.learning.fitting.puzzles import Method, Puzzle, Race

METHOD = "reduction"
# Up to this size, the direct searches are quicker.
_SMALL = 32
# Over Z, these can only refute.
TEST_MODULI = 2, 3, 4, 5, 7, 8, 9

# Runs every method that suits a race.
Settle = Callable[[Race], Method]


def can_reduce(puzzle: Puzzle) -> bool:
    """Whether the ring has quotients, and a solution stays one in them, as for polynomials."""
    ring, n = puzzle.codes.ring, puzzle.codes.modulus
    if 0 < puzzle.codes.size <= _SMALL or any(unit.table is not None for unit in puzzle.units):
        return False
    return (
        isinstance(ring, rings.Integers | rings.Product) or (n > 0 and not is_prime(n))
    ) and all(unit.map.formula and is_polynomial(unit.map.formula) for unit in puzzle.units)


class Quotient(NamedTuple):
    """`image` takes an element of the ring to the quotient, and `where` names that."""

    codes: Codes
    image: Callable[[Any], Any]
    where: str

    def of(self, puzzle: Puzzle) -> Puzzle:
        def one(code: Any) -> Any:
            return self.codes.code(self.image(puzzle.codes.element(code)))

        def recode(codes: Array) -> Array:
            return np.asarray(np.frompyfunc(one, 1, 1)(codes), self.codes.dtype)

        return puzzle.over(self.codes, recode, lambda own: own.over(self.codes, self.image))


# The same quotient serves every piece of a network, which then share their tables.
@lru_cache(maxsize=32)
def modulo(q: int) -> Quotient:
    return Quotient(Codes(rings.IntegersMod(q)), lambda a: a % q, f"modulo {q}")


@lru_cache(maxsize=32)
def _factor(ring: rings.Product, place: int) -> Quotient:
    own = ring.factors[place]
    return Quotient(codes_of(own), itemgetter(place), f"in the factor {own}")


def by_factors(race: Race, settle: Settle) -> Method:
    """Over a product, solve over each factor."""
    ring: Any = race.puzzle.codes.ring
    yield from _reducing(race, (_factor(ring, i) for i in range(len(ring.factors))), settle, tuple)


def by_moduli(race: Race, moduli: Iterable[int], settle: Settle) -> Method:
    """Solve modulo each number; over Z/n, join the results by the Chinese remainder theorem."""
    n = race.puzzle.codes.modulus
    units = [n // q * pow(n // q, -1, q) for q in moduli] if n else []

    def joined(residues: Iterable[int]) -> int:
        return sum(map(int.__mul__, units, residues)) % n

    yield from _reducing(race, map(modulo, moduli), settle, joined if n else None)


def _reducing(
    race: Race,
    quotients: Iterable[Quotient],
    settle: Settle,
    joined: Callable[[Iterable[Any]], Any] | None,
) -> Method:
    """Let the quotients take turns. One without a solution refutes, and all together may solve."""
    puzzle = race.puzzle
    parts = {Race(quotient.of(puzzle), race.rng): quotient for quotient in quotients}
    running = {part: settle(part) for part in parts}
    while running:
        for part, method in list(running.items()):
            if next(method, True):
                del running[part]
            if part.floor:
                race.prove(
                    1, METHOD, f"There is no solution even {parts[part].where}. {part.reason}"
                )
                return
            yield
    if joined:
        race.obstacles += [text for part in parts if part.mistakes for text in part.obstacles]
        images = (map(own.codes.element, part.values[puzzle.free]) for part, own in parts.items())
        race.offer_free(
            [puzzle.codes.code(joined(own)) for own in zip(*images, strict=True)], METHOD
        )
