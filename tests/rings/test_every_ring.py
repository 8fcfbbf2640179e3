"""Every ring, users' own included, meets the whole interface."""

import itertools
import pickle
from fractions import Fraction

import numpy as np
import pytest
import sympy

import rings
from rings import GF, Integers, IntegersMod, Rationals, Reals, RingError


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


@over(RINGS)
def test_laws_hold(ring):
    assert rings.check_laws(ring, samples=5)


@over(RINGS)
def test_ring_and_elements_survive_pickling(ring, rng):
    a, b = ring.sample(rng, 2)
    product = ring.mul(a, b)
    copy, a, b = pickle.loads(pickle.dumps((ring, a, b)))
    assert copy == ring
    assert hash(copy) == hash(ring)
    assert copy.eq(copy.mul(a, b), product)
    assert RINGS.count(ring) == 1


@over(NAMED)
def test_names_read_back(ring):
    assert rings.parse(str(ring)) == ring
    assert rings.parse(ring) is ring
    if "sympy" not in repr(ring):
        assert rings.parse(repr(ring)) == ring


@over(RINGS)
def test_printed_elements_read_back(ring, rng):
    for a in [ring.zero, ring.one, *ring.sample(rng, 4)]:
        assert ring.contains(a)
        assert ring.eq(ring.convert(ring.format(a)), a)
        assert hash(ring.convert(a)) == hash(a)
        assert ring.latex(a).count("{") == ring.latex(a).count("}")


@over(RINGS)
def test_arrays_hold_elements(ring, rng):
    elements = ring.sample(rng, 8)
    rows = [elements[:4], elements[4:]]
    array = ring.array(rows, ndim=2)
    assert array.shape == (2, 4, *ring.element_shape)
    assert array.dtype == ring.dtype
    for same in (array, ring.array(rows), ring.array(array), ring.array(array.tolist(), ndim=2)):
        assert ring.to_elements(same) == elements
    assert ring.to_elements(ring.from_elements(elements)) == elements
    assert ring.array(elements[0]).shape == ring.element_shape
    assert ring.array([]).shape == ring.from_elements([]).shape == (0, *ring.element_shape)
    assert ring.array(array[:0]).shape == (0, 4, *ring.element_shape)
    assert all(map(ring.contains, ring.to_elements(ring.sample_array(rng, 3))))


@over(RINGS)
def test_array_errors_locate_the_entry(ring):
    with pytest.raises(RingError) as caught:
        ring.array([[ring.one, ring.one], [None, ring.one]], ndim=2)
    assert caught.value.index == (1, 0)
    with pytest.raises(RingError) as caught:
        ring.array([[ring.one, ring.one], [ring.one]], ndim=2)
    assert caught.value.index is None


@over(RINGS)
def test_derived_operations_match_their_definitions(ring, rng):
    a, b, c, d = ring.sample(rng, 4)
    assert ring.close(ring.dot([a, b], [c, d]), ring.add(ring.mul(a, c), ring.mul(b, d)))
    assert ring.close(ring.power(a, 3), ring.mul(ring.mul(a, a), a))
    assert ring.close(ring.from_integer(3), ring.add(ring.add(ring.one, ring.one), ring.one))
    if ring.characteristic:
        assert ring.eq(ring.from_integer(ring.characteristic), ring.zero)


@over(RINGS)
def test_inverses_invert_or_are_refused(ring, rng):
    assert ring.close(ring.inverse(ring.one), ring.one)
    with pytest.raises(RingError):
        ring.inverse(ring.zero)
    for a in ring.sample(rng, 6):
        try:
            b = ring.power(a, -1)
        except RingError:
            if ring.size and ring.size <= 256:
                assert ring.one not in [ring.mul(a, c) for c in ring.elements()]
        else:
            assert ring.close(ring.mul(a, b), ring.one)


@over(ring for ring in RINGS if ring.size and ring.size <= 256)
def test_tables_match_the_operations(ring, rng):
    elements = list(ring.elements())
    assert len(set(elements)) == ring.size
    assert ring.numbered == (elements == list(range(ring.size)))
    assert ring.to_elements(ring.at(np.arange(ring.size))) == elements
    assert ring.indices(ring.from_elements(elements)).tolist() == list(range(ring.size))
    add, mul = ring.tables
    assert ring.is_commutative == (mul == mul.T).all()
    for i, j in rng.integers(ring.size, size=(200, 2)):
        assert elements[add[i, j]] == ring.add(elements[i], elements[j])
        assert elements[mul[i, j]] == ring.mul(elements[i], elements[j])


@over(ring for ring in RINGS if ring.coordinates and ring.coordinates.dimension <= 16)
def test_coordinates_multiply_as_the_ring_does(ring, rng):
    coordinates = ring.coordinates
    base, d = coordinates.base, coordinates.dimension
    assert base.coordinates is None
    assert coordinates.element(coordinates.one) == ring.one
    a, b = ring.sample(rng, 2)
    pairs = [base.mul(x, y) for x in coordinates.of(a) for y in coordinates.of(b)]
    product = [base.dot(pairs, base.to_elements(coordinates.table[..., k])) for k in range(d)]
    assert ring.close(coordinates.element(product), ring.mul(a, b))
    if coordinates.conjugation is not None and base != rings.Symbolic():
        image = [base.dot(coordinates.of(a), row.tolist()) for row in coordinates.conjugation.T]
        assert ring.close(coordinates.element(image), ring.conjugate(a))
        reversed_product = ring.mul(ring.conjugate(b), ring.conjugate(a))
        assert ring.close(ring.conjugate(ring.mul(a, b)), reversed_product)


@over(RINGS)
def test_pack_inverts_unpack(ring, rng):
    array = ring.sample_array(rng, 6).reshape(3, 2, *ring.element_shape).swapaxes(0, 1)
    columns = ring.unpack(array)
    if ring.coordinates:
        assert columns.shape == (2, 3 * ring.coordinates.dimension)
    assert ring.to_elements(ring.pack(columns)) == ring.to_elements(array)


@over(ring for ring in RINGS if isinstance(ring, rings.Ring))
def test_integers_map_homomorphically(ring):
    image = rings.canonical_map(Integers(), ring)
    assert ring.close(image(-21), ring.mul(image(3), image(-7)))
    assert ring.close(image(10), ring.add(image(11), ring.neg(ring.one)))
    mapped = image.array(np.array([[5, -2], [0, 5]]))
    assert mapped.shape == (2, 2, *ring.element_shape)
    assert ring.to_elements(mapped) == [image(n) for n in (5, -2, 0, 5)]


def test_users_rings_are_values():
    class Sized(Clock):
        def __init__(self, n):
            self.size = n

    assert Clock(5) == Clock(5) != Clock(6)
    assert Sized(3) != Sized(4)
    assert repr(Clock(5)) == "Clock(n=5)"
    assert Clock(5).dtype == np.int64
    assert Clock(2**70).size == 2**70


def test_users_elements_are_checked():
    for ring, value in [(Clock(5), 7), (Clock(5), 0.5), (Gaussian(), 3), (Gaussian(), (1, 2, 3))]:
        assert not ring.contains(value)
        with pytest.raises(RingError, match="not an element"):
            ring.convert(value)
    assert Clock(5).literal(Fraction(7, 3)) == 4
    assert Gaussian().array([(1, 2), (3, 4)]).shape == (2,)
    assert Gaussian().array(((1, 2), (3, 4))).shape == (2,)
    assert Subsets().array([{"a"}, set()]).tolist() == [frozenset("a"), frozenset()]
    with pytest.raises(RingError) as caught:
        GaussianMod3().array([(0, 1), (5, 5)])
    assert caught.value.index == (1,)


def test_a_users_convert_and_contains_are_respected():
    class Wrapping(Clock):
        def convert(self, value):
            return super().convert(value % self.n)

    class Naturals(rings.Semiring):
        zero, one = 0, 1
        add, mul = staticmethod(int.__add__), staticmethod(int.__mul__)

        def contains(self, value):
            return isinstance(value, int) and value >= 0

    assert Wrapping(5).array([[7, -1]]).tolist() == [[2, 4]]
    assert not Wrapping(5).contains(7)
    assert rings.check_laws(Naturals())
    with pytest.raises(RingError) as caught:
        Naturals().array(np.array([1, 2, -3]))
    assert caught.value.index == (2,)


@pytest.mark.parametrize(
    ("method", "operation", "law"),
    [
        ("add", lambda a, b: a + b, "closure"),
        ("neg", lambda a: -a, "closure"),
        ("neg", lambda a: a, "additive inverse"),
        ("add", lambda a, b: (a - b) % 50, "additive identity"),
        ("mul", lambda a, b: 0 if a == b == 37 else a * b % 50, "left distributivity"),
    ],
)
def test_a_broken_law_is_named_with_a_witness(method, operation, law):
    broken = type("Broken", (Clock,), {method: staticmethod(operation)})(50)
    with pytest.raises(rings.LawError, match=law) as caught:
        rings.check_laws(broken)
    assert caught.value.law == law
    assert pickle.loads(pickle.dumps(caught.value)).witness == caught.value.witness != ()


def test_a_changed_built_in_ring_is_checked_as_changed():
    class Flawed(IntegersMod):
        def mul(self, a, b):
            return 0 if a == b == 37 else super().mul(a, b)

    with pytest.raises(rings.LawError, match="distributivity"):
        rings.check_laws(Flawed(50))


def test_octonions_are_reported_as_not_associative():
    ring = rings.Octonions(Integers())
    with pytest.raises(rings.LawError, match="associativity of multiplication") as caught:
        rings.check_laws(ring, samples=10)
    a, b, c = caught.value.witness
    assert ring.mul(ring.mul(a, b), c) != ring.mul(a, ring.mul(b, c))
    assert np.dot(ring.mul(a, b), ring.mul(a, b)) == np.dot(a, a) * np.dot(b, b)
