"""Prime factors and multiplicative orders, within the time limit."""

from __future__ import annotations

import math
from collections import Counter
from functools import lru_cache
from operator import methodcaller
from typing import Any

from rna._base.deadlines import check_deadline, run_in_child
from rna._base.errors import TimeLimitError
from rna.engine.linear.matrices import guarded, is_prime

# FLINT ignores Ctrl-C while it factors, so only numbers that take it milliseconds stay here.
_QUICK_BITS = 112


@lru_cache(maxsize=1024)
def prime_factors(n: int, name: str = "the modulus") -> dict[int, int]:
    """Return {prime: exponent}. `name` says what n is, should it prove too hard.

    >>> prime_factors(360)
    {2: 3, 3: 2, 5: 1}
    """
    import flint

    factors: Counter[int] = Counter()
    for part, exponent in _easy_factors(n).items():
        number = flint.fmpz(part)
        try:
            primes = [(part, 1)] if is_prime(part) else run_in_child(methodcaller("factor"), number)
        except TimeLimitError as error:
            raise TimeLimitError(
                f"Could not factor {name}: a divisor of {part.bit_length():,} bits is too hard. "
                f"{error}"
            ) from None
        factors.update({int(prime): exponent * int(k) for prime, k in primes})
    return dict(sorted(factors.items()))


def is_easily_factored(n: int) -> bool:
    return all(map(is_prime, _easy_factors(n)))


@lru_cache(maxsize=1024)
def _easy_factors(n: int) -> dict[int, int]:
    """Return {divisor: exponent}, where only a large divisor may be composite."""
    import flint

    factors: Counter[int] = Counter()
    for part, exponent in flint.fmpz(n).factor_smooth(16, proved=0) if n > 1 else ():
        check_deadline()
        pieces = part.factor() if part.bit_length() <= _QUICK_BITS else [(part, 1)]
        factors.update({int(piece): int(exponent * k) for piece, k in pieces})
    return factors


def order_of_root(g: Any) -> int:
    """Return the multiplicative order of a root of g, an irreducible polynomial over GF(p).

    It divides pᵈ − 1, a product of cyclotomic numbers. One of those is factored in full only if
    the order needs its hard part.
    """
    return _order_of_root(tuple(map(int, g.coeffs())), int(g.modulus()))


@lru_cache(maxsize=1024)
def _order_of_root(coefficients: tuple[int, ...], p: int) -> int:
    import flint

    g, degree = _polynomial(list(coefficients), p), len(coefficients) - 1
    order = p**degree - 1
    divisors = {
        divisor
        for e in range(1, degree + 1)
        if degree % e == 0
        for divisor in _easy_factors(int(flint.fmpz_poly.cyclotomic(e)(p)))
    }

    def without(divisor: int, order: int) -> int:
        while order % divisor == 0 and root_power_is_one(g, order // divisor):
            order //= divisor
        return order

    for divisor in divisors:
        order = without(divisor, order)
    for divisor in divisors:
        if math.gcd(order, divisor) > 1 and not is_prime(divisor):
            for prime in prime_factors(divisor, f"{p}^{degree} − 1"):
                order = without(prime, order)
    return int(order)


def root_power_is_one(g: Any, exponent: int) -> bool:
    check_deadline()
    return bool((g * 0 + 1).left_shift(1).pow_mod(exponent, g).is_one())


def irreducible_factors(coefficients: list[int], p: int) -> list[tuple[Any, int]]:
    """Return the monic factors of a polynomial over GF(p), each with its multiplicity."""
    cost = 100 * len(coefficients) ** 2 * p.bit_length()
    return [(_polynomial(g, p), k) for g, k in guarded(cost, p, _factored, coefficients)]


def _factored(coefficients: list[int], p: int) -> list[tuple[list[int], int]]:
    factors = _polynomial(coefficients, p).factor()[1]
    return [(list(map(int, g.coeffs())), int(k)) for g, k in factors]


def _polynomial(coefficients: list[int], p: int) -> Any:
    import flint

    return (
        flint.nmod_poly(coefficients, p) if p < 2**64 else flint.fmpz_mod_poly_ctx(p)(coefficients)
    )
