"""Arithmetic agrees with galois, python-flint, SymPy and NumPy."""

import flint
import galois
import numpy as np
import pytest
import sympy

import rings
from rings import GF, IntegersMod, Rationals, RingError


@pytest.mark.parametrize(
    ("p", "k", "modulus"), [(2, 8, None), (2, 8, 0x11B), (3, 2, None), (5, 4, None), (2, 70, None)]
)
def test_fields_agree_with_galois(p, k, modulus, rng):
    ring = GF(p**k, modulus)
    # Compiling galois's prime fields would take seconds.
    galois.GF(p, compile="python-calculate")
    known = (
        {"irreducible_poly": modulus, "primitive_element": 3, "verify": False} if modulus else {}
    )
    field = galois.GF(p**k, compile="python-calculate", **known)
    assert GF(p**k, field.irreducible_poly) == ring
    assert ring.array(field([1, 2])).tolist() == [1, 2]
    with pytest.raises(RingError, match="built on"):
        GF(256, 0x12B).array(field([1, 2]))
    a, b = ring.sample(rng, 20), [c or 1 for c in ring.sample(rng, 20)]
    assert list(map(ring.add, a, b)) == (field(a) + field(b)).tolist()
    assert list(map(ring.sub, a, b)) == (field(a) - field(b)).tolist()
    assert list(map(ring.mul, a, b)) == (field(a) * field(b)).tolist()
    assert list(map(ring.inverse, b)) == (field(b) ** -1).tolist()


@pytest.mark.parametrize(
    "ring",
    [
        rings.GaloisRing(3, 2, 3),
        rings.GaloisRing(2, 70, 2),
        rings.Quotient(IntegersMod(12), "x^4 - 1"),
        rings.Quotient(IntegersMod(2), "x^5 + 1"),
    ],
    ids=str,
)
def test_quotients_agree_with_flint(ring, rng):
    n = ring.base.modulus
    for a, b in zip(ring.sample(rng, 30), ring.sample(rng, 30), strict=True):
        x, y = (flint.fmpz_poly([c // n**i % n for i in range(ring.rank)]) for c in (a, b))
        remainder = x * y % flint.fmpz_poly(list(ring.polynomial))
        assert ring.mul(a, b) == sum(int(c) % n * n**i for i, c in enumerate(remainder.coeffs()))


@pytest.mark.parametrize("n", [6, 251, 2**63, 2**64 + 13])
def test_matrices_agree_with_flint(n, rng):
    ring = rings.Matrices(IntegersMod(n), 3)
    for a, b in zip(ring.sample(rng, 10), ring.sample(rng, 10), strict=True):
        x, y = flint.fmpz_mat(a), flint.fmpz_mat(b)
        assert ring.coefficients(ring.mul(a, b)) == tuple(int(c) % n for c in (x * y).entries())
        if x.det().gcd(n) == 1:
            assert ring.mul(ring.inverse(a), a) == ring.one
        else:
            with pytest.raises(RingError, match="zero divisor"):
                ring.inverse(a)


def test_quaternions_agree_with_sympy(rng):
    ring = rings.Quaternions(Rationals())
    for a, b in zip(ring.sample(rng, 10), ring.sample(rng, 10), strict=True):
        x, y = sympy.Quaternion(*a), sympy.Quaternion(*b)
        assert ring.mul(a, b) == ring.convert((x * y).args)
        assert ring.conjugate(a) == ring.convert(x.conjugate().args)
        assert ring.inverse(a) == ring.convert(x.inverse().args)


def test_clifford_algebra_of_space_is_the_pauli_algebra(rng):
    ring = rings.Clifford(rings.Reals(), 3, 0)
    x, y, z = np.array([[[0, 1], [1, 0]], [[0, -1j], [1j, 0]], [[1, 0], [0, -1]]])
    basis = np.array([np.eye(2), x, y, z, x @ y, x @ z, y @ z, x @ y @ z])
    a, b = ring.sample(rng, 2)
    left, right, product = (np.tensordot(c, basis, 1) for c in (a, b, ring.mul(a, b)))
    np.testing.assert_allclose(product, left @ right)


def test_tessarines_are_two_copies_of_the_complexes(rng):
    ring = rings.Tessarines()
    basis = np.array([[1, 1], [1j, 1j], [1, -1], [1j, -1j]])
    a, b = ring.sample(rng, 2)
    np.testing.assert_allclose(ring.mul(a, b) @ basis, (a @ basis) * (b @ basis))


def test_float32_rounds_as_numpy_does(rng):
    ring = rings.Reals("float32")
    a, b = ring.sample_array(rng, 50), ring.sample_array(rng, 50)
    assert list(map(ring.mul, a.tolist(), b.tolist())) == (a * b).tolist()
    assert list(map(ring.add, a.tolist(), b.tolist())) == (a + b).tolist()
    assert ring.mul(1e30, 1e30) == np.inf
