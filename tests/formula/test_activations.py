"""Typed formulas and the built-in activations."""

import cmath
from fractions import Fraction

import pytest
import sympy

import rings
import rna
from rna import activations as act
from rna.formula import parse, to_text

MEANINGS = {
    "2x^3 − 1": lambda x: 2 * x**3 - 1,
    "-x**2 - (x - 1) - -x": lambda x: -(x**2) - (x - 1) + x,
    "2**3**2 / (x*x + 1) / 4": lambda x: 2**9 / (x * x + 1) / 4,
    "(x^2)^3 % 5 // 2": lambda x: x**6 % 5 // 2,
    "1 if -1 < x <= 2 and not x == 0 else 7": lambda x: 1 if -1 < x <= 2 and x else 7,
    "(x ≥ 0) · max(x, 2, -x) + ReLU(1 - x)": lambda x: (x >= 0) * max(x, 2, -x) + max(1 - x, 0),
    "0.1*x": lambda x: x / 10,
}


@pytest.mark.parametrize("text", MEANINGS)
def test_formulas_mean_what_python_means_and_print_back(text):
    points = [Fraction(n, 2) for n in range(-6, 7)]
    for spelling in (text, to_text(parse(text))):
        found = act.Expression(spelling)(points, rings.Rationals())
        assert found.tolist() == [MEANINGS[text](x) for x in points]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("__import__('os')", "unknown"),
        ("x.real", "not allowed"),
        ("[x][0]", "not allowed"),
        ("lambda: x", "not allowed"),
        ("'x'", "not allowed"),
        ("y + 1", "'y' is unknown"),
        ("sigmod", "sigmoid"),
        ("x +", "Write it like"),
        ("", "Write it like"),
        ("x**9**9**9", "bits"),
        ("x" + "+x" * 6000, "limit"),
        ("(" * 500 + "x" + ")" * 500, "nested"),
        ("-" * 5000 + "x", "nested"),
    ],
    ids=lambda value: value[:20],
)
def test_other_text_is_refused(text, message):
    with pytest.raises(rna.FormulaError, match=message):
        act.Expression(text)


def test_the_classical_activations():
    x = [-2, 0, 0.5, 3]
    assert act.heaviside(x).tolist() == [0, 1, 1, 1]
    assert act.sign(x).tolist() == [-1, 1, 1, 1]
    assert act.sign(at_zero=0)(x).tolist() == [-1, 0, 1, 1]
    assert act.ramp(x).tolist() == [0, 0, 0.5, 1]
    assert act.relu(x).tolist() == [0, 0, 0.5, 3]
    assert act.sigmoid([-800, 0, 800]).tolist() == [0, 0.5, 1]


def test_thresholds_read_a_residue_through_its_lift():
    ring = rings.IntegersMod(6)
    assert act.heaviside(range(6), ring).tolist() == [1, 1, 1, 0, 0, 0]
    assert act.heaviside(threshold=4, lift="unsigned")(range(6), ring).tolist() == [0] * 4 + [1] * 2


def test_a_number_in_a_formula_is_a_sum_of_ones_in_a_field():
    assert act.Expression("x + 2")(3, rings.GF(4)) == 3
    assert act.Expression("x/2")(1, rings.IntegersMod(7)) == 4


def test_powers_and_inverses_in_a_field():
    aes = rings.GF(256, modulus="x^8 + x^4 + x^3 + x + 1")
    assert act.inverse([0, 1, 0x53], aes).tolist() == [0, 1, 0xCA]
    assert act.power(254)(range(256), aes).tolist() == act.inverse(range(256), aes).tolist()


def test_activations_with_coordinates():
    assert act.split("relu")((1, -2, 3, -4), rings.Quaternions()) == (1, 0, 3, 0)
    assert act.modrelu(-1)([3 + 4j, 0.5j, 0j]).tolist() == pytest.approx([2.4 + 3.2j, 0, 0])
    roots = [cmath.rect(1, cmath.tau * k / 5) for k in range(5)]
    assert act.roots_of_unity(5)([3 * z * (1 + 0.5j) for z in roots]) == pytest.approx(roots)


def test_symbols_stay_symbols():
    t = sympy.Symbol("t")
    assert act.sigmoid(t) == 1 / (1 + sympy.exp(-t))


def test_factors_may_touch_unless_that_reads_two_ways():
    assert [act.Expression(text)(5) for text in ("4x(1 - x)", "(x+1)(x-1)x")] == [-80, 120]
    assert act.Expression("max(x, 0)")(5) == 5
    with pytest.raises(rna.RNAError):
        act.Expression("1/(x+1)(x-1)")


@pytest.mark.parametrize(
    "text", ["(0<" * 40 + "x" + "<1)" * 40, "0x" + "f" * 9000, "x^(2^4000)", "2^2^2^2^2^x"]
)
def test_what_would_never_finish_is_refused(text):
    with pytest.raises(rna.RNAError):
        rna.Network.from_matrix("Symbolic", [[1]], text).step([2])


def test_an_exponent_that_may_hold_x_needs_brackets():
    with pytest.raises(rna.FormulaError, match="where an exponent ends"):
        act.Expression("1/(1 + e^-2x)")
    assert act.Expression("1/(1 + e^(-2x))")(0.0) == 0.5
