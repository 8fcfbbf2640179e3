"""Every kind of ring, users' own included, for suites to run over."""

import itertools

import pytest
import sympy

import rings
from rings import GF, Integers, IntegersMod, Rationals, Reals


class Clock(rings.Ring):
    zero, one = 0, 1

    def __init__(self, n):
        self.n = n

    def add(self, a, b):
        return (a + b) % self.n

    def mul(self, a, b):
        return a * b % self.n

    def neg(self, a):
        return -a % self.n

    def elements(self):
        return range(self.n)


class Gaussian(rings.Ring):
    zero, one = (0, 0), (1, 0)

    def add(self, a, b):
        return a[0] + b[0], a[1] + b[1]

    def mul(self, a, b):
        return a[0] * b[0] - a[1] * b[1], a[0] * b[1] + a[1] * b[0]

    def neg(self, a):
        return -a[0], -a[1]


class GaussianMod3(Gaussian):
    def add(self, a, b):
        return tuple(c % 3 for c in super().add(a, b))

    def mul(self, a, b):
        return tuple(c % 3 for c in super().mul(a, b))

    def neg(self, a):
        return -a[0] % 3, -a[1] % 3

    def elements(self):
        return itertools.product(range(3), repeat=2)


class Subsets(rings.Semiring):
    zero = frozenset()
    add = staticmethod(frozenset.union)
    mul = staticmethod(frozenset.intersection)

    @property
    def one(self):
        return frozenset("ab")

    def elements(self):
        return [frozenset(s) for s in ("", "a", "b", "ab")]


class Parity(rings.Ring):
    zero, one = "even", "odd"

    def add(self, a, b):
        return "even" if a == b else "odd"

    def mul(self, a, b):
        return "odd" if a == b == "odd" else "even"

    def neg(self, a):
        return a

    def elements(self):
        return ["odd", "even"]


NAMED = [
    Reals(),
    Reals("float32"),
    rings.Complexes(),
    rings.Complexes("complex64"),
    Integers(),
    Rationals(),
    *(IntegersMod(n) for n in (2, 12, 2**63 - 25, 2**63, 2**64, 2**255 - 19)),
    rings.Symbolic(),
    rings.Symbolic(characteristic=3),
    rings.Symbolic(2, (1, 1, 1)),
    rings.MaxPlus(),
    rings.MinPlus(),
    rings.Booleans(),
    *(GF(q) for q in (7, 9, 2**4, 3**7, 2**63, 2**70)),
    GF(8, modulus="x^3 + x^2 + 1"),
    rings.GaloisRing(2, 2, 2),
    rings.Quotient(IntegersMod(6), "x^2"),
    rings.Quotient(GF(4), "y^2 + y + 2"),
    rings.Quotient(Rationals(), "x^3 - x/2 - 2"),
    rings.Quotient(Integers(), "x - 3"),
    rings.Quaternions(),
    rings.Quaternions(Reals("float32")),
    rings.Quaternions(Integers()),
    rings.Quaternions(IntegersMod(3)),
    rings.Quaternions(GF(9)),
    rings.Duals(Rationals()),
    rings.Duals(rings.Duals()),
    rings.Duals(rings.Symbolic()),
    rings.SplitComplexes(),
    rings.Tessarines(IntegersMod(5)),
    rings.Clifford(Integers(), 1, 1, 1),
    rings.Matrices(Rationals(), 2),
    rings.Matrices(IntegersMod(2), 2),
    rings.Matrices(IntegersMod(5), 1),
    rings.Matrices(rings.Complexes(), 2),
    rings.Matrices(rings.Quaternions(Integers()), 2),
    rings.Product(IntegersMod(2), IntegersMod(3)),
    rings.Product(GF(4), GF(2)),
    rings.Product(Reals(), rings.Complexes(), rings.Quaternions()),
    rings.Product(Integers(), Rationals()),
    rings.Duals(rings.Product(Integers(), Rationals())),
    rings.from_sympy(sympy.ZZ_I),
]
RINGS = [
    *NAMED,
    rings.Algebra(Integers(), [[[1, 0], [0, 0]], [[0, 0], [0, 1]]]),
    rings.from_sympy(sympy.QQ[sympy.symbols("x y")]),
    rings.from_sympy(sympy.QQ.frac_field(sympy.Symbol("x"))),
    rings.from_sympy(sympy.GF(5)[sympy.Symbol("x")]),
    rings.from_sympy(sympy.QQ.algebraic_field(sympy.sqrt(2))),
    Clock(6),
    Gaussian(),
    GaussianMod3(),
    Subsets(),
    Parity(),
    rings.Duals(GaussianMod3()),
    rings.Quotient(Parity(), ["odd", "odd", "odd"]),
    rings.Product(Parity(), GaussianMod3()),
]


def over(selection):
    return pytest.mark.parametrize("ring", list(selection), ids=lambda ring: str(ring)[:40])
