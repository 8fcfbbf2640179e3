"""Matrices over Z/n, as arrays of residues: int64 where a product fits, else Python ints.

FLINT aborts the process if it eliminates modulo a composite, so it only ever sees primes.
"""

from __future__ import annotations

import math
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, lru_cache
from typing import Any, NamedTuple, TypeVar

import numpy as np

from rna._base.arrays import Array
from rna._base.deadlines import check_deadline, run_in_child

T = TypeVar("T")
# Below this many entries, converting costs more than FLINT saves.
_WORTH_CONVERTING = 1024
_PATIENCE_PRODUCTS = 2**31
_NEVER_THREADED, _WORTH_THREADS = 2**13, 2**28
# The number of threads belongs to the process, so changes to it must not interleave.
_BLAS_SETTING = threading.RLock()


def residues(values: Any, n: int) -> Array:
    array = values if isinstance(values, np.ndarray) else np.array(values, object)
    if n >= 2**31:
        return np.asarray(array.astype(object) % n)
    return (array % n).astype(np.int64) if array.dtype == object else array.astype(np.int64) % n


def identity(size: int, n: int) -> Array:
    return residues(np.eye(size, dtype=np.int64), n)


def product(a: Array, b: Array, n: int) -> Array:
    """Return a·b mod n."""
    check_deadline()
    peak = a.shape[1] * (n - 1) ** 2
    if peak < 2**53:
        exact = np.float32 if peak < 2**24 else np.float64
        return residues(_float_product(a.astype(exact), b.astype(exact)), n)
    if min(*a.shape, b.shape[1]) < 8:
        return residues(a.astype(object) @ b.astype(object), n)
    import flint

    return residues(from_flint(flint.fmpz_mat(a.tolist()) * flint.fmpz_mat(b.tolist())), n)


def _float_product(a: Array, b: Array) -> Array:
    if not _NEVER_THREADED < a.size * b.shape[1] < _WORTH_THREADS:
        return np.asarray(a @ b)
    with one_blas_thread():
        return np.asarray(a @ b)


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Use one thread for small matrices: on a busy machine, more would wait for each other."""
    with _BLAS_SETTING, _blas("scipy.linalg" in sys.modules).limit(limits=1):
        yield


@cache
def _blas(has_scipy: bool) -> Any:
    """Return control of the libraries that are loaded. SciPy brings one of its own."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


def power(a: Array, exponent: int, n: int) -> Array:
    result = a if exponent else identity(len(a), n)
    for bit in bin(exponent)[3:]:
        result = product(result, result, n)
        result = product(result, a, n) if bit == "1" else result
    return result


def krylov(a: Array, column: Array, count: int, n: int) -> Array:
    """Return the first `count` of the columns x, a·x, a²·x, …"""
    columns, leap = residues(column, n), residues(a, n)
    while columns.shape[1] < count:
        columns, leap = np.hstack([columns, product(leap, columns, n)]), product(leap, leap, n)
    return columns[:, :count]


def polynomial_at(coefficients: Sequence[int], a: Array, n: int) -> Array:
    """Return Σ cᵢ·aⁱ in about 2√degree products, by Paterson and Stockmeyer's scheme."""
    stride = math.isqrt(len(coefficients) - 1) + 1
    powers = [identity(len(a), n), a]
    while len(powers) <= min(stride, len(coefficients) - 1):
        powers.append(product(powers[-1], a, n))
    total = None
    for first in reversed(range(0, len(coefficients), stride)):
        total = np.zeros_like(a) if total is None else product(total, powers[stride], n)
        for coefficient, term in zip(coefficients[first : first + stride], powers, strict=False):
            total = (total + coefficient * term) % n if coefficient else total
    return np.asarray(total)


@lru_cache(maxsize=256)
def is_prime(n: int) -> bool:
    import flint

    return bool(flint.fmpz(n).is_probable_prime())


def guarded(cost: int, p: int, function: Callable[[Any, int], T], argument: Any) -> T:
    """Return function(argument, p), which takes FLINT about `cost` products modulo the prime p.

    FLINT heeds neither Ctrl-C nor a time limit, so a long job gets a process of its own.
    """
    assert is_prime(p)
    check_deadline()
    words = 1 if p < 2**64 else 8 * (p.bit_length() // 64) ** 2
    is_long = cost * words > _PATIENCE_PRODUCTS
    return run_in_child(function, argument, p) if is_long else function(argument, p)


def _over_field(a: Array, p: int) -> Any:
    import flint

    if p < 2**64:
        return flint.nmod_mat(*a.shape, (a % p).ravel().tolist(), p)
    return flint.fmpz_mod_mat(*a.shape, (a % p).ravel().tolist(), flint.fmpz_mod_ctx(p))


def _characteristic_polynomial(a: Array, p: int) -> list[int]:
    return list(map(int, _over_field(a, p).charpoly().coeffs()))


def _echelon(a: Array, p: int) -> Array:
    reduced, rank = _over_field(a, p).rref()
    return residues(from_flint(reduced)[:rank], p)


def _rank(a: Array, p: int) -> int:
    return int(_over_field(a, p).rank())


def characteristic_polynomial(a: Array, p: int) -> list[int]:
    """Return the coefficients of det(x − a) over GF(p), lowest first."""
    return guarded(4 * len(a) ** 3, p, _characteristic_polynomial, a)


def echelon(a: Array, p: int) -> Array:
    """Return the rows of the reduced echelon form over GF(p), without those that are zero."""
    return guarded(a.size * min(a.shape), p, _echelon, a)


def from_flint(matrix: Any) -> Array:
    entries = np.fromiter(map(int, matrix.entries()), object)
    return entries.reshape(matrix.nrows(), matrix.ncols())


class Span(NamedTuple):
    """A submodule of (Z/n)ᴺ in Howell's form.

    Row i starts in column `columns[i]`, with a divisor of n. Each member is Σ cᵢ·rowᵢ for exactly
    one choice of 0 ≤ cᵢ < `orders[i]`.
    """

    rows: Array
    columns: list[int]
    modulus: int

    @property
    def orders(self) -> list[int]:
        pairs = zip(self.rows, self.columns, strict=True)
        return [self.modulus // int(row[column]) for row, column in pairs]

    @property
    def size(self) -> int:
        return math.prod(self.orders)

    def reduced(self, vector: Array) -> Array:
        """Return the first vector, lexicographically, of the coset; of each, given several."""
        for row, column in zip(self.rows, self.columns, strict=True):
            vector = (vector - vector[..., column, None] // row[column] * row) % self.modulus
        return vector

    def canonical_rows(self) -> Array:
        """Return rows that depend on the submodule alone, and not on what generated it."""
        rows = self.rows.copy()
        for place, (row, column) in enumerate(zip(self.rows, self.columns, strict=True)):
            above = rows[:place]
            above[:] = (above - above[:, column, None] // row[column] * row) % self.modulus
        return rows

    def members(self, offsets: Array, places: Sequence[int]) -> Array:
        """Return the vectors at these places in the offsets' cosets, in lexicographic order."""
        vectors = np.broadcast_to(offsets % self.modulus, (len(places), self.rows.shape[1]))
        digits = _digits(places, self.orders, self.modulus)
        for row, column, digit in zip(self.rows, self.columns, digits.T, strict=True):
            shift = digit - vectors[:, column] // row[column]
            vectors = (vectors + shift[:, None] * row) % self.modulus
        return vectors

    def cosets(self, places: Sequence[int]) -> Array:
        """Return a vector of each of the cosets at these places. The first is the span itself."""
        radices = [self.modulus] * self.rows.shape[1]
        for row, column in zip(self.rows, self.columns, strict=True):
            radices[column] = int(row[column])
        return _digits(places, radices, self.modulus)


def _digits(numbers: Sequence[int], radices: list[int], n: int) -> Array:
    is_small = max(numbers, default=0) < 2**63 and n < 2**63
    rest = np.array(numbers, np.int64 if is_small else object)
    digits = np.zeros((len(rest), len(radices)), rest.dtype)
    for place in reversed(range(len(radices))):
        digits[:, place], rest = rest % radices[place], rest // radices[place]
    return residues(digits, n)


def span(rows: Array, n: int) -> Span:
    """Return what some rows generate. It needs no factors of n.

    >>> span(np.array([[2, 1]]), 4).rows.tolist()
    [[2, 1], [0, 2]]
    """
    if rows.size > _WORTH_CONVERTING and is_prime(n):
        rows = echelon(rows, n)
        return Span(rows, (rows != 0).argmax(axis=1).tolist(), n)
    width, pool = rows.shape[1], residues(rows, n)
    found, columns = [], []
    for column in range(width):
        check_deadline()
        pivot, divisor = np.zeros(width, pool.dtype), n
        while (outside := np.flatnonzero(pool[:, column] % divisor)).size:
            row = pool[outside[0]]
            common = math.gcd(entry := int(row[column]), divisor)
            v = pow(entry // common, -1, divisor // common)
            u = (common - v * entry) // divisor % n
            pivot, divisor = (u * pivot % n + v * row) % n, common
        if divisor == n:
            continue
        touched = np.flatnonzero(pool[:, column])
        multiples = pool[touched, column, None] // divisor
        pool[touched, column:] = (pool[touched, column:] - multiples * pivot[column:]) % n
        # The multiple that clears the pivot's own entry may still matter further right.
        pool = np.concatenate([pool, [pivot * (n // divisor) % n]])
        pool = pool[(pool[:, column:] != 0).any(axis=1)]
        found.append(pivot)
        columns.append(column)
    return Span(np.array(found, pool.dtype).reshape(len(found), width), columns, n)


def span_size(rows: Array, n: int) -> int:
    if rows.size and is_prime(n):
        return int(n ** guarded(rows.size * min(rows.shape), n, _rank, rows))
    return span(rows, n).size


class System:
    """A matrix a, eliminated once so that a·x = target can be solved for any target."""

    def __init__(self, a: Array, n: int) -> None:
        self._shape, height = a.shape, len(a)
        self._graph = graph = span(np.concatenate([a.T, identity(a.shape[1], n)], axis=1), n)
        rank = sum(column < height for column in graph.columns)
        self.kernel = Span(
            graph.rows[rank:, height:], [c - height for c in graph.columns[rank:]], n
        )

    def solutions(self, targets: Array) -> tuple[Array, Array]:
        """Return the first solution for each row of targets, and which rows have one."""
        height, width = self._shape
        padded = np.hstack([-targets, np.zeros((len(targets), width), np.int64)])
        rest = self._graph.reduced(residues(padded, self._graph.modulus))
        return rest[:, height:], (rest[:, :height] == 0).all(axis=1)

    def solution(self, target: Array) -> Array | None:
        (x,), (exists,) = self.solutions(target[None])
        return x if exists else None


def solve(a: Array, target: Array, n: int) -> tuple[Array | None, Span]:
    """Return the first x with a·x = target, if there is one, and the kernel of a.

    >>> solve(np.array([[2, 3], [3, 2]]), np.array([1, 0]), 6)[0].tolist()
    [2, 3]
    """
    system = System(a, n)
    return system.solution(target), system.kernel


def rational_matrix(a: Array) -> Any:
    import flint

    entries = [flint.fmpq(x.numerator, x.denominator) for x in a.ravel().tolist()]
    return flint.fmpq_mat(*a.shape, entries)
