"""Conversion is exact or refused, for single values, text and arrays."""

import subprocess
import sys
from decimal import Decimal
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
import sympy

import rings
from rings import GF, Integers, IntegersMod, Rationals, Reals, RingError

Z, Q, R, C, Z7 = Integers(), Rationals(), Reals(), rings.Complexes(), IntegersMod(7)
H, S, MAX = rings.Quaternions(), rings.Symbolic(), rings.MaxPlus()


@pytest.mark.parametrize(
    ("ring", "value", "expected"),
    [
        (Z7, -1, 6),
        (Z7, 2.0, 2),
        (Z7, Fraction(1, 2), 4),
        (Z7, " 1/2 ", 4),
        (Z7, sympy.Rational(1, 2), 4),
        (Z7, np.uint64(2**64 - 1), 1),
        (Q, 0.1, Fraction(1, 10)),
        (Q, np.float32(0.1), Fraction(1, 10)),
        (Q, Decimal("0.1234567890123456789"), Fraction(1234567890123456789, 10**19)),
        (Q, "−1/3", Fraction(-1, 3)),
        (Z, "1e3", 1000),
        (Z, "1" * 30, int("1" * 30)),
        (Z, "007", 7),
        (Z, True, 1),
        (R, "5/3", 5 / 3),
        (C, "2+3j", 2 + 3j),
        (C, "(1e-3-2.5i)", 0.001 - 2.5j),
        (H, 2, (2.0, 0.0, 0.0, 0.0)),
        (H, 1j, (0.0, 1.0, 0.0, 0.0)),
        (H, "1 - 2k", (1.0, 0.0, 0.0, -2.0)),
        (rings.Matrices(Z, 2), [1, 2, 3, 4], ((1, 2), (3, 4))),
        (rings.Matrices(Z, 2), 3, ((3, 0), (0, 3))),
        (GF(9), "2x + 1", 7),
        (GF(9), -1, 2),
        (GF(9), "1/2", 2),
        (GF(9), " (5) ", 5),
        (GF(4), "1 + 1", 0),
        (GF(8), "x^(2 + 1)", 3),
        (rings.Quaternions(GF(4)), "(1 + 1)i + 2*2j + x k", (0, 0, 3, 2)),
        (rings.Duals(rings.Quaternions(Z)), "i + j eps", ((0, 1, 0, 0), (0, 0, 1, 0))),
        (rings.Duals(S), "a + 2b*eps", (sympy.Symbol("a"), 2 * sympy.Symbol("b"))),
        (rings.Clifford(Z, 1), "2e+1 + 2 e1 + 1e2", (120, 2)),
        (rings.Matrices(Z, 2), "((1, 2), (3, 4))", ((1, 2), (3, 4))),
        (rings.Matrices(Z, 2), sympy.Matrix([[1, 2], [3, 4]]), ((1, 2), (3, 4))),
        (rings.parse("Z[i]"), "1 + 2i", sympy.ZZ_I(1, 2)),
        (MAX, "-inf", -np.inf),
        (MAX, 2**60, 2.0**60),
        (rings.Booleans(), "True", 1),
        (S, "2 w[a,b] + lambda", 2 * sympy.Symbol("w[a,b]") + sympy.Symbol("lambda")),
    ],
)
def test_exact_values_convert(ring, value, expected):
    converted = ring.convert(value)
    assert converted == expected
    assert type(converted) is type(expected)


@pytest.mark.parametrize(
    ("ring", "value"),
    [
        *((Z7, v) for v in (0.5, "0.5", Fraction(1, 7), 1j, None, "", "1 2", "1,5", (1, 2))),
        *((Z, v) for v in (2.0**53, np.float32(2**24), Fraction(1, 2), np.nan)),
        *((Q, v) for v in (1 / 3, 0.1 + 0.2, "1/0", "1e999999999", "1e" + "9" * 30, "9^9^9^9")),
        *((R, v) for v in (np.nan, np.inf, "inf", 10**400, 1j, "1e400", sympy.Symbol("x"), b"1")),
        (Reals("float32"), 1e39),
        (C, complex(1, np.inf)),
        (Z, "(" * 5000 + "1" + ")" * 5000),
        *((MAX, v) for v in (2**53 + 1, str(2**53 + 1), np.inf, np.nan)),
        *((GF(9), v) for v in (9, -5, 0.5, "5e-1", "5 + x", "3*x")),
        (Q, "0.1(6)"),
        (rings.Clifford(R, 3), "1 + 2e12"),
        (rings.Duals(rings.Octonions()), "0.5e1*eps"),
        (rings.Duals(S), "sin(a)*eps"),
        (rings.Booleans(), 2),
        (H, (1, 2)),
        (rings.Duals(), (1, 2, 3, 4)),
        *((S, v) for v in ("__import__('os')", "x.y", "open(x)", "1/(x-x)", np.nan, sympy.true)),
        *((S, v) for v in ("((x+1)^999)^999", "(x-x+9)^(x-x+9^9)", "exp(10^12*log(3))")),
        (S, "(" * 5 + "9" + ")^(x-x+64)" * 5),
        (rings.from_sympy(sympy.ZZ_I), "1/2"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_other_values_are_refused(ring, value):
    with pytest.raises(RingError, match="is not an element of"):
        ring.convert(value)


@pytest.mark.parametrize("dtype", ["bool", "int8", "uint8", "int64", "uint64", "f4", "f8", "c16"])
@pytest.mark.parametrize(
    "ring",
    [
        *(Z, Q, R, C, MAX, H, GF(256), Reals("float32"), rings.Booleans(), rings.Duals(Z7)),
        *(IntegersMod(n) for n in (7, 256, 2**32 + 1, 2**61 - 1, 2**63, 2**63 + 1, 2**64)),
    ],
    ids=str,
)
def test_arrays_convert_as_their_entries_do(ring, dtype):
    if np.dtype(dtype).kind in "iu":
        extremes = [np.iinfo(dtype).min, np.iinfo(dtype).max, np.iinfo(dtype).max // 2 + 2]
    else:
        extremes = [-3, 0.1, 1 / 3, 2.0**24, 2.0**53, 1e30, np.inf, -np.inf, np.nan]
    for extreme in extremes:
        values = np.array([[0, 1, 1], [1, extreme, 0]], dtype)
        try:
            expected = [ring.convert(value) for value in values.flat]
        except RingError:
            with pytest.raises(RingError) as caught:
                ring.array(values)
            assert caught.value.index == (1, 1)
        else:
            assert ring.to_elements(ring.array(values)) == expected


def test_lists_are_never_rounded():
    assert Z.array([2**63, -1]).tolist() == [2**63, -1]
    assert Z.array([2**60 + 1, 2.0]).tolist() == [2**60 + 1, 2]
    assert Z.array([np.array([2**64 - 1], "uint64"), [-1]]).tolist() == [[2**64 - 1], [-1]]
    assert Z.convert(Z.format(7**9000)) == 7**9000


def test_data_frames_keep_each_column_exact():
    pandas = pytest.importorskip("pandas")
    frame = pandas.DataFrame({"a": [2**60 + 1], "b": [2.0]})
    assert Z.array(frame).tolist() == [[2**60 + 1, 2]]
    assert Q.array(pandas.Series(["1/2", "3"])).tolist() == [Fraction(1, 2), 3]


def test_ndim_settles_what_is_an_element():
    assert H.array([1, 2, 3, 4]).shape == (4,)
    for values in ([1, 2, 3, 4], np.arange(1, 5)):
        assert H.array(values, ndim=1).tolist() == [[n, 0, 0, 0] for n in (1, 2, 3, 4)]
    assert H.array([2, (0, 1, 0, 0), "k"], ndim=1).tolist() == [
        [2, 0, 0, 0],
        [0, 1, 0, 0],
        [0, 0, 0, 1],
    ]
    for values in ([[1, 2]], np.ones((1, 2)), 5):
        with pytest.raises(RingError, match="expected 1 axis"):
            Z.array(values, ndim=1)
    with pytest.raises(RingError) as caught:
        rings.Quaternions(Z).array(np.array([[1, 0, 0, 0], [1, 0, 0.5, 0]]))
    assert caught.value.index == (1,)


def test_pack_reads_consecutive_columns():
    assert H.pack(np.arange(8)[None]).tolist() == [[[0, 1, 2, 3], [4, 5, 6, 7]]]
    assert GF(9).unpack([7, 3]).tolist() == [1, 2, 0, 1]
    with pytest.raises(RingError, match="multiple of 4"):
        H.pack(np.ones((2, 6)))


def test_dense_and_scattered_integers_map_alike():
    image = rings.canonical_map(Z, GF(9))
    for values in (np.array([-2, 1, 1, -2, 0]), np.array([-(2**63), 2**63 - 1, 5])):
        assert image.array(values).tolist() == [n % 3 for n in values.tolist()]


def test_lifts():
    assert [IntegersMod(4).lift(a) for a in range(4)] == [0, 1, -2, -1]
    assert [GF(5).lift(a) for a in range(5)] == [0, 1, 2, -2, -1]
    assert IntegersMod(2).lift(1, signed=False) == 1
    with pytest.raises(RingError, match=r"Integers\(\)"):
        IntegersMod(2).lift(1)
    for ring in (C, H, GF(4), rings.Product(Z, Z)):
        with pytest.raises(RingError, match="no order"):
            ring.lift(ring.one)


def test_numbers_in_formulas():
    assert [GF(4).literal(n) for n in (2, 3)] == [0, 1]
    assert rings.Quaternions(GF(4)).literal(3) == (1, 0, 0, 0)
    assert rings.GaloisRing(2, 2, 2).literal(7) == 3
    assert rings.Quotient(IntegersMod(3), "x^2").literal(10) == 1
    assert MAX.literal(2) == 2


def test_a_large_modulus_loads_no_heavy_library():
    code = (
        "import sys, rings; rings.parse('Z/(2^255-19)').array([-1]); rings.Symbolic();"
        "print({'sympy', 'flint', 'numba', 'scipy'} & set(sys.modules))"
    )
    root = Path(rings.__file__).parents[1]
    assert subprocess.check_output([sys.executable, "-c", code], text=True, cwd=root) == "set()\n"


@pytest.mark.parametrize("text", ["0.50", "-0.05", "007.10", "-12/18", "0/5", "1.0", "3/010"])
def test_plain_numerals_are_read_as_the_parser_reads_them(text):
    assert rings.Rationals().convert(text) == rings.Rationals().convert(f"({text})")


def test_numpy_integers_never_reach_exact_arithmetic():
    big = np.int64(2**62)
    assert Q.array([Fraction(big, 3)])[0] ** 2 == Fraction(2**124, 9)
    assert Q.mul(big, big) == Q.dot([big], [big]) == 2**124
    assert Z.sub(0, np.uint8(3)) == Q.neg(np.uint8(3)) == -3


def test_operands_are_converted_and_never_truncated():
    half = Fraction(1, 2)
    assert (Z7.dot([half], [2]), Z7.power(half, 2), Z7.inverse(half)) == (1, 2, 2)
    assert S.inverse(2) is sympy.S.Half
    with pytest.raises(RingError, match="whole number"):
        Z.dot([0.5], [2])
