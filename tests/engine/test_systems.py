"""Linear equations over every ring, against planted solutions, search and SymPy."""

import itertools
import math
from fractions import Fraction

import numpy as np
import pytest
import sympy

import rings
import rna
from rna.engine.linear.systems import Forms
from tests.every_ring import RINGS, Gaussian, over

Z, Q, R = rings.Integers(), rings.Rationals(), rings.Reals()
X, Y = sympy.symbols("x y")
OWN = (Gaussian(), rings.Symbolic(2, (1, 1, 1)))


def solved(ring, rows, targets, offsets=None):
    a = ring.from_elements([ring.convert(v) for row in rows for v in row])
    sides = [offsets or [ring.zero] * len(rows), targets]
    sides = [ring.from_elements(list(map(ring.convert, side))) for side in sides]
    return Forms(ring, a.reshape(len(rows), -1, *ring.element_shape)).solve(*sides)


def first(ring, found):
    return ring.to_elements(found.at([0]))


def sums(ring, rows, offsets, x):
    return [ring.add(c, ring.dot(x, row)) for c, row in zip(offsets, rows, strict=True)]


@over(ring for ring in RINGS if not ring.size and ring not in OWN)
@pytest.mark.parametrize(("height", "width"), [(2, 2), (3, 1), (1, 2)])
def test_a_planted_solution_is_matched(ring, height, width):
    rng = np.random.default_rng(height)
    rows = [ring.sample(rng, width) for _ in range(height)]
    offsets, planted = ring.sample(rng, height), ring.sample(rng, width)
    targets = sums(ring, rows, offsets, planted)
    if ring == rings.from_sympy(sympy.QQ[X, Y]) and height < width:
        with pytest.raises(rna.UndecidedError, match="several generators"):
            solved(ring, rows, targets, offsets)
        return
    found = solved(ring, rows, targets, offsets)
    assert all(map(ring.close, sums(ring, rows, offsets, first(ring, found)), targets))
    if isinstance(ring, rings.Ring):
        assert found.size == (math.inf if height < width else 1)


@pytest.mark.parametrize("seed", range(20))
def test_every_solution_over_a_product_of_unlike_rings_is_listed(seed):
    ring = rings.Product(rings.IntegersMod(4), rings.Duals(rings.IntegersMod(3)))
    rng = np.random.default_rng(seed)
    rows = [ring.sample(rng, 2) for _ in range(2)]
    offsets, targets = ring.sample(rng, 2), ring.sample(rng, 2)
    pairs = itertools.product(ring.elements(), repeat=2)
    expected = {x for x in pairs if sums(ring, rows, offsets, x) == targets}
    found = solved(ring, rows, targets, offsets)
    assert found.size == len(expected)
    assert {tuple(ring.to_elements(x)) for x in found.at(range(found.size))} == expected


@pytest.mark.parametrize("seed", range(60))
def test_integer_solutions_exist_just_when_smith_forms_agree(seed):
    from sympy.matrices.normalforms import invariant_factors

    rng = np.random.default_rng(seed)
    a = rng.integers(-3, 4, rng.integers(1, 5, 2)) * rng.integers(1, 4)
    targets = rng.integers(-4, 5, len(a)) * rng.integers(0, 4)
    plain, augmented = (
        [abs(f) for f in invariant_factors(sympy.Matrix(m), domain=sympy.ZZ) if f]
        for m in (a, np.column_stack([a, targets]))
    )
    found = solved(Z, a.tolist(), targets.tolist())
    assert found.size == (0 if plain != augmented else 1 if len(plain) == a.shape[1] else math.inf)
    assert not found.size or (a @ found.at([0])[0] == targets).all()


def test_a_free_integer_solution_is_small():
    rng = np.random.default_rng(0)
    a, planted = rng.integers(-99, 100, (8, 20)), rng.integers(-3, 4, 20)
    x = solved(Z, a.tolist(), (a @ planted).tolist()).at([0])[0]
    assert (a @ x == a @ planted).all()
    assert abs(x).max() < 20


@pytest.mark.parametrize("ring", [R, rings.Reals("float32")], ids=str)
@pytest.mark.parametrize("seed", range(40))
def test_floats_count_as_the_decimals_that_were_typed(ring, seed):
    rng = np.random.default_rng(seed)
    height, rank, width = rng.integers(1, 5, 3)
    whole = rng.integers(-3, 4, (height, rank)) @ rng.integers(-3, 4, (rank, width))
    scales = [Fraction(10) ** int(k) for k in rng.integers(-3, 4, width)]
    a = whole.astype(object) * scales
    targets = (
        whole @ rng.integers(-3, 4, width) + seed % 2 * rng.integers(2, size=height)
    ).tolist()
    found = solved(ring, a.astype(float).tolist(), targets)
    assert found.size == solved(Q, a.tolist(), targets).size


@pytest.mark.parametrize("ring", [rings.MaxPlus(), rings.MinPlus()], ids=str)
@pytest.mark.parametrize("seed", range(40))
def test_tropical_solutions_are_those_of_a_search(ring, seed):
    rng = np.random.default_rng(seed)

    def drawn(count):
        return [ring.zero if v > 2 else float(v) for v in rng.integers(-2, 4, count)]

    rows, offsets = [drawn(2) for _ in range(3)], drawn(3)
    targets = sums(ring, rows, offsets, drawn(2)) if seed % 4 else drawn(3)
    values = [ring.zero, *map(float, range(-8, 9))]
    hits = [
        x for x in itertools.product(values, repeat=2) if sums(ring, rows, offsets, x) == targets
    ]
    found = solved(ring, rows, targets, offsets)
    assert found.size == (len(hits) if len(hits) < 2 else math.inf)
    assert not hits or tuple(first(ring, found)) in hits


def test_tropical_decimals_may_round_and_large_integers_may_not():
    ring = rings.MaxPlus()
    assert solved(ring, [[0.1], [0.2]], [0.1 + 0.7, 0.9]).size == 1
    assert solved(ring, [[0], [0]], [10**15, 10**15 + 1]).size == 0


@pytest.mark.parametrize(("w", "column"), [(1, [0.1, 2.0**53]), (0.01, [1, 1e15]), (1e-20, [0, 1])])
def test_a_tropical_sum_may_round_to_a_whole_number(w, column):
    ring, targets = rings.MaxPlus(), [w + a for a in column]
    (x,) = first(ring, solved(ring, [[a] for a in column], targets))
    assert [x + a for a in column] == targets


@pytest.mark.parametrize(
    ("domain", "row", "target", "size"),
    [
        (sympy.ZZ_I, ["1 + I"], "2", 1),
        (sympy.ZZ_I, ["2"], "1 + I", 0),
        (sympy.ZZ_I, ["2", "3"], "I", math.inf),
        (sympy.ZZ_I, ["2", "1 + I"], "1", 0),
        (sympy.QQ[X], ["2*x"], "x", 1),
        (sympy.QQ[X], ["x", "x + 1"], "1", math.inf),
        (sympy.GF(5)[X], ["x^2 - 1", "x + 1"], "1", 0),
    ],
    ids=str,
)
def test_a_domain_takes_no_fractions(domain, row, target, size):
    ring = rings.from_sympy(domain)
    found = solved(ring, [row], [target])
    assert found.size == size
    assert not size or ring.dot(first(ring, found), map(ring.convert, row)) == ring.convert(target)


def test_symbols_with_a_root_of_a_modulus_are_eliminated():
    ring = rings.Symbolic(2, (1, 1, 1))
    assert first(ring, solved(ring, [["alpha"]], ["s"])) == [ring.convert("s*(alpha + 1)")]


def test_a_rounded_symbolic_number_is_refused():
    with pytest.raises(rna.UndecidedError, match="rounded"):
        solved(rings.Symbolic(), [[sympy.Float(0.1)]], [1])


class Hamilton(rings.Ring):
    """Rational quaternions, as a user would wrap them."""

    inner = rings.Quaternions(Q)
    zero, one = inner.zero, inner.one
    add, mul, neg, inverse = map(staticmethod, (inner.add, inner.mul, inner.neg, inner.inverse))


def test_a_division_ring_of_ones_own_keeps_the_order_of_products():
    ring, rng = Hamilton(), np.random.default_rng(0)
    rows, planted = [ring.inner.sample(rng, 3) for _ in range(3)], ring.inner.sample(rng, 3)
    found = solved(ring, rows, sums(ring, rows, [ring.zero] * 3, planted))
    assert (found.size, first(ring, found)) == (1, planted)


def test_a_ring_without_division_says_what_it_would_need():
    ring = Gaussian()
    assert first(ring, solved(ring, [[(0, 1), (1, 0)]], [(2, 3)])) == [(0, 0), (2, 3)]
    assert solved(ring, [[(1, 0)], [(2, 0)]], [(1, 0), (1, 0)]).size == 0
    with pytest.raises(rna.UndecidedError, match="divides"):
        solved(ring, [[(2, 0)]], [(4, 0)])
