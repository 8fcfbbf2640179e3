"""Every ring, users' own included, meets the whole interface."""

import pickle
from fractions import Fraction

import numpy as np
import pytest

import rings
from rings import Integers, IntegersMod, RingError
from tests.every_ring import NAMED, RINGS, Clock, Gaussian, GaussianMod3, Subsets, over


@over(RINGS)
def test_laws_hold(ring):
    assert rings.check_laws(ring, samples=5)


@over(RINGS)
def test_ring_and_elements_survive_pickling(ring, rng):
    a, b = ring.sample(rng, 2)
    product, text = ring.mul(a, b), ring.format(a)
    copy, a, b = pickle.loads(pickle.dumps((ring, a, b)))
    assert copy == ring
    assert hash(copy) == hash(ring)
    assert copy.eq(copy.mul(a, b), product)
    assert copy.format(a) == text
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
def test_samples_take_a_seed_and_a_sensible_count(ring):
    assert ring.sample(1, 3) == ring.to_elements(ring.sample_array(np.random.default_rng(1), 3))
    assert ring.sample(1, 0) == []
    for draw in (ring.sample, ring.sample_array):
        for count in (10**12, -1, 2.5):
            with pytest.raises(RingError, match="count"):
                draw(1, count)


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
    product = [base.dot(pairs, base.to_elements(coordinates.table[:, :, k])) for k in range(d)]
    assert ring.close(coordinates.element(product), ring.mul(a, b))
    if coordinates.conjugation is not None and base != rings.Symbolic():
        columns = map(base.to_elements, coordinates.conjugation.swapaxes(0, 1))
        image = [base.dot(coordinates.of(a), column) for column in columns]
        assert ring.close(coordinates.element(image), ring.conjugate(a))
        reversed_product = ring.mul(ring.conjugate(b), ring.conjugate(a))
        assert ring.close(ring.conjugate(ring.mul(a, b)), reversed_product)


@over(RINGS)
def test_pack_inverts_unpack(ring, rng):
    array = ring.sample_array(rng, 6).reshape(3, 2, *ring.element_shape).swapaxes(0, 1)
    columns = ring.unpack(array)
    if ring.coordinates:
        assert columns.shape[:2] == (2, 3 * ring.coordinates.dimension)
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


@pytest.mark.parametrize("value", [(np.int64(2**40 + 1), 0), np.array([2.0**40 + 1, 0])])
def test_a_users_integers_neither_overflow_nor_round(value):
    ring = Gaussian()
    assert ring.power(ring.convert(value), 2) == ((2**40 + 1) ** 2, 0)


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
