"""Building rings, naming them and mapping between them."""

import operator
from fractions import Fraction
from itertools import pairwise

import numpy as np
import pytest
import sympy

import rings
from rings import GF, IntegersMod, RingError, canonical_map, parse
from tests.every_ring import Clock


def test_a_field_is_not_the_integers_modulo_its_size():
    assert (GF(4).mul(2, 2), IntegersMod(4).mul(2, 2)) == (3, 0)
    assert GF(7) == IntegersMod(7)
    assert isinstance(GF(7), IntegersMod)


def test_a_field_keeps_its_polynomial():
    first, second = GF(8, modulus="x^3 + x + 1"), GF(8, modulus="x³ + x² + 1")
    assert (first.mul(4, 2), second.mul(4, 2)) == (3, 5)
    assert GF(8) == first != second
    x = sympy.Symbol("x")
    for spelling in ([1, 1, 0, 1], 0b1101, x**3 + x**2 + 1, sympy.Poly(x**3 + x**2 + 1)):
        assert GF(8, spelling) == second


def test_each_storey_of_a_tower_keeps_its_variable():
    tower = parse("Q[x]/(x^2 - 2)[y]/(y^2 - 3)")
    assert [tower.convert(t) for t in ("x^2", "y^2", "(x*y)^2")] == [*map(tower.convert, (2, 3, 6))]
    assert rings.Quotient(GF(4), "1 + 1 + y^2 + x*y") == rings.Quotient(GF(4), [1, 2, 0])
    renamed = parse("Q[t]/(t^2 + 1)")
    assert renamed.format(renamed.convert("x + t")) == "2t"


@pytest.mark.parametrize(
    ("base", "constant"), [("Q[x]/(x^2 - 2)", "-x"), ("C", "1 + i"), ("Symbolic", "x*y")]
)
def test_a_modulus_with_names_in_its_coefficients_reads_back(base, constant):
    ring = rings.Quotient(parse(base), [1, 0, constant])
    assert parse(str(ring)) == parse(repr(ring)) == ring


def test_a_domain_reads_the_names_that_it_prints():
    x = sympy.Symbol("x", real=True)
    for domain in (sympy.QQ[x], sympy.QQ.cyclotomic_field(5)):
        ring = rings.from_sympy(domain)
        a = (domain.gens[0] if domain.is_Composite else domain.unit) ** 2 + 1
        assert ring.convert(ring.format(a)) == a


def test_weights_multiply_on_the_left():
    assert rings.Quaternions().dot([(0, 1, 0, 0)], [(0, 0, 1, 0)]) == (0, 0, 0, 1)


def test_products_are_reduced_without_overflow():
    p, q = 2**31 - 1, 2**64 - 2**32 + 1
    assert IntegersMod(p).dot([p - 1] * 3, [p - 1] * 3) == 3
    assert IntegersMod(q).mul(q - 1, q - 1) == 1
    big = np.int64(2**62)
    assert IntegersMod(q).mul(big, big) == IntegersMod(q).dot([big], [big]) == 2**124 % q
    assert rings.Integers().mul(big, big) == 2**124


def test_inverses_among_zero_divisors():
    matrices = rings.Matrices(IntegersMod(6), 2)
    assert matrices.inverse(((2, 3), (3, 2))) == ((2, 3), (3, 2))
    assert rings.Quaternions().inverse((1e-200, 0.0, 0.0, 0.0))[0] == pytest.approx(1e200)
    assert rings.Matrices(n=2).inverse(((1e-20, 0.0), (0.0, 2.0))) == ((1e20, 0), (0, 0.5))
    assert rings.Matrices(n=2).inverse(((1.0, 1e20), (0.0, 1.0))) == ((1, -1e20), (0, 1))


@pytest.mark.parametrize("base", [parse("Q[i]"), parse("Z/101 × Q"), Clock(101)], ids=str)
def test_matrices_invert_over_any_commutative_base(base):
    ring = rings.Matrices(base, 3)
    a = ring.convert([[0, 2, 1], [1, 1, 0], [3, 0, 4]])
    assert ring.eq(ring.mul(a, ring.inverse(a)), ring.one)
    with pytest.raises(RingError, match="determinant"):
        ring.inverse(ring.convert([[1, 2, 3], [2, 4, 6], [0, 0, 1]]))


def test_rings_cannot_be_changed():
    with pytest.raises(AttributeError, match="immutable"):
        IntegersMod(7).modulus = 5


@pytest.mark.parametrize(
    ("build", "reason"),
    [
        (lambda: GF(6), r"Z/6.*IntegersMod\(6\)"),
        (lambda: GF(36), "not a prime power"),
        (lambda: GF((2**521 - 1) * (2**607 - 1)), "not a prime power"),
        (lambda: GF(2**100000), "too large"),
        (lambda: GF(4, "x^2 + 1"), "reducible"),
        (lambda: GF(8, "x^2 + x + 1"), "degree 2, not 3"),
        (lambda: GF(8, "x^3 + y"), "two variables"),
        (lambda: GF(8, "x^999999999"), "beyond"),
        (lambda: IntegersMod(1), "at least 2"),
        (lambda: IntegersMod(7.5), "must be an integer"),
        (lambda: rings.Reals("int8"), "float64"),
        (lambda: rings.GaloisRing(4, 2, 2), "prime"),
        (lambda: rings.GaloisRing(2, 2, 2, "x^2 + 3"), "reducible"),
        (lambda: rings.Quotient(IntegersMod(6), "2x^2 + 1"), "not a unit"),
        (lambda: rings.Quotient(rings.Integers(), "1"), "degree"),
        (lambda: rings.Quotient(rings.Quaternions(), "x^2"), "commutative"),
        (lambda: rings.Algebra(None, [[1, 0], [0, 1]]), "malformed"),
        (lambda: rings.Algebra(None, np.ones((2, 2, 3))), "d × d × d"),
        (lambda: rings.Algebra(None, np.zeros((2, 2, 2))), "acts as 1"),
        (lambda: rings.Algebra(GF(3), [[[0.5]]]), r"at \[0, 0, 0\]"),
        (lambda: rings.Quaternions(rings.MaxPlus()), "no negatives"),
        (lambda: rings.Matrices(2), "must be a ring"),
        (lambda: rings.from_sympy("ZZ"), "SymPy domain"),
        (lambda: IntegersMod(6).inverse(2), "zero divisor"),
        (lambda: rings.GaloisRing(2, 2, 2).inverse(2), "zero divisor"),
        (lambda: rings.SplitComplexes().inverse((1.0, 1.0)), "no inverse"),
        (
            lambda: (m := rings.Matrices(n=3)).inverse(m.convert(np.arange(1, 10) / 10)),
            "no inverse",
        ),
        (lambda: GF(4).mul(2, 7), "not an element"),
        (lambda: IntegersMod(7).mul(2, (1, 0)), "not an element"),
        (lambda: rings.Quaternions().add((1, 0, 0, 0), rings.Duals().one), "not an element"),
        (lambda: rings.Matrices().mul(rings.Matrices().one, (1, 0, 0, 0)), "not an element"),
        (lambda: rings.Product(GF(2), GF(3)).add((1, 1), 1), "each factor"),
        (lambda: IntegersMod(257).tables, "too many"),
        (lambda: rings.Quotient(rings.Symbolic(), "y^2 - a"), "variable='y'"),
        (lambda: rings.Quotient(GF(2), "x^2", variable="<x>"), "must be a name"),
        *((lambda t=t: parse(t), "product of copies") for t in ("GF(2)^3", "ℤ₂³", "Z_{2}^{3}")),
        (lambda: parse("quaternoins"), "did you mean 'quaternions'"),
        *((lambda t=t: parse(t), ".") for t in ("", "Z/", "Z/0", "GF(2^8", "H(3)", "R(1,2)", 7)),
    ],
)
def test_bad_input_is_refused_with_its_reason(build, reason):
    with pytest.raises(RingError, match=reason):
        build()


@pytest.mark.parametrize(
    ("ring", "names"),
    [
        (IntegersMod(7), "Z/7|Z_7|ℤ/7ℤ|Z7|z/7z|ℤ₇| Z mod 7 |Z_{7}|Zmod(7)|F_7|GF(7)|𝔽₇|Z/(2^3-1)"),
        (GF(256), "GF(2^8)|GF(256)|gf(2**8)|GF(2⁸)|F_256|F_{2^8}|GF256"),
        (rings.Quaternions(), "H|ℍ|quaternions|H(R)"),
        (rings.MaxPlus(), "max-plus|MaxPlus|max_plus"),
        (rings.Reals("float32"), "float32"),
        (rings.Matrices(rings.Rationals(), 2), "M_2(ℚ)|Mat(2, Q)"),
        (rings.Clifford(None, 3, 0), "Cl(3,0)"),
        (rings.Product(GF(2), GF(3)), "Z/2 x Z/3|ℤ₂×ℤ₃"),
        (rings.Quotient(GF(2), "x^2 + 1"), "GF(2)[t]/(t²+1)|Z/2[x]/<x^2+1>"),
    ],
)
def test_usual_spellings(ring, names):
    assert {parse(name) for name in names.split("|")} == {ring}


@pytest.mark.parametrize(
    "path",
    [
        "Z/12 → Z/4",
        "Z/3 → GF(9)",
        "GF(4) → GF(16)",
        "GF(9) → GF(3^6)",
        "GR(8, 2) → GF(4)",
        "Z/6 → Z/2 × Z/3",
        "Z/4 × Z/9 → Z/2 × Z/3",
        "Q → Z/11",
        "Q → GF(11^2)",
        "Q → R",
        "R → C",
        "C → H",
        "H → O",
        "R → float32",
        "float32 → R",
        "Z/9 → H(Z/3)",
        "H(Z) → H(Z/3)",
        "C → M2(C)",
        "M2(Q) → M2(C)",
        "Duals(Q) → Duals(Duals(Q))",
        "Q → Symbolic",
        "Z[i] → C",
        "Z/7 → Symbolic",
        "GF(8) → Symbolic",
        "H(Z/3) → H(Symbolic)",
        "Z[x]/(x^2+1) → Z/3[x]/(x^2+1)",
    ],
)
def test_canonical_maps_are_homomorphisms(path, rng):
    source, target = map(parse, path.split("→"))
    image, target = canonical_map(source, target), rings.image_ring(source, target)
    close = rings.Reals("float32").close if "float32" in path else target.close
    assert image(source.one) == target.one
    elements = source.sample(rng, 10)
    for a, b in pairwise(elements):
        assert close(image(source.add(a, b)), target.add(image(a), image(b)))
        assert close(image(source.mul(a, b)), target.mul(image(a), image(b)))
    mapped = image.array(source.from_elements(elements))
    assert mapped.dtype == target.dtype
    assert target.to_elements(mapped) == list(map(image, elements))


@pytest.mark.parametrize(
    "path",
    [
        *("Z/4 → Z/12", "Z/7 → Z", "Z/7 → R", "Z/3 → GF(4)", "GF(4) → Z/4", "GF(4) → GF(8)"),
        *("GF(8) → GF(8, x^3+x^2+1)", "C → R", "H → C", "H → M2(R)", "H → Tessarines"),
        *("Z/2 → Booleans", "Booleans → Z", "max-plus → R", "Z/7 → max-plus", "H → Symbolic"),
    ],
)
def test_missing_maps_are_refused(path):
    with pytest.raises(RingError, match=r"map=\.\.\."):
        canonical_map(*map(parse, path.split("→")))


@pytest.mark.parametrize(
    ("path", "values"),
    [
        ("Q → Z/7", [1, Fraction(1, 7)]),
        ("R → Z/7", [1, 0.5]),
        ("R → GF(9)", [1, 0.5]),
        ("R → Q", [0.1, 1 / 3]),
        ("Z → Booleans", [1, -1]),
        ("Z → min-plus", [1, 2**53 + 1]),
        ("H(Q) → H(Z)", [1, (0, 0, 0.5, 0)]),
    ],
)
def test_an_entry_without_an_image_is_located(path, values):
    source, target = map(parse, path.split("→"))
    with pytest.raises(RingError) as caught:
        canonical_map(source, target).array(source.array(values))
    assert caught.value.index == (1,)


def test_numbers_stay_themselves_in_max_plus():
    image = canonical_map(rings.Integers(), rings.MaxPlus())
    assert image.array(np.array([-3, 0, 4])).tolist() == [-3, 0, 4]


@pytest.mark.parametrize("source", ["Z", "Q", "R"])
def test_numbers_stay_themselves_in_a_users_tropical_semiring(source):
    class MaxTimes(rings.Semiring):
        zero, one = 0.0, 1.0
        add, mul = staticmethod(max), staticmethod(operator.mul)

    source = parse(source)
    assert canonical_map(source, MaxTimes())(source.convert(3)) == 3


def test_a_finite_ring_made_symbolic_keeps_its_characteristic():
    ring = rings.image_ring(IntegersMod(3), rings.Symbolic())
    x = sympy.Symbol("x")
    assert ring.power(x + 1, 3) == x**3 + 1
    assert rings.image_ring(rings.Integers(), rings.Symbolic()) == rings.Symbolic()


def test_a_degree_is_not_taken_for_a_polynomial():
    with pytest.raises(rings.RingError, match=r"not a degree.*2\^3"):
        rings.parse("GF(2, 3)")


def test_symbolic_histories_are_told_apart_without_being_expanded():
    ring = rings.Symbolic()
    x, y = ring.convert("p"), ring.convert("q")
    for _ in range(30):
        x, y = x * y + 1, x + y**2
    assert not ring.eq(x, y)
    assert ring.eq(ring.convert("(p^2 - 1)/(p - 1)"), ring.convert("p + 1"))


def test_a_very_long_symbolic_number_prints():
    ring = rings.Symbolic()
    number = ring.convert(10**5000 + 1) * ring.convert("s/3")
    assert ring.convert(ring.format(number)) == number


def test_text_that_would_never_finish_is_refused():
    with pytest.raises(rings.RingError, match="nested quotients"):
        rings.parse("Z/2" + "[x]/(x^8)" * 12)
    with pytest.raises(rings.RingError, match="too large"):
        rings.Integers().convert("9^4096*" * 300 + "1")
    with pytest.raises(rings.RingError, match="symbol"):
        rings.parse("Z[i]").convert("(s + t + u + 1)^4096")
