"""Gradients over rings that are not real, and in which factors need not commute."""

import itertools
from fractions import Fraction

import numpy as np
import pytest
import sympy

import rings
import rna
from rna import activations as act
from tests.every_ring import Gaussian, over
from tests.learning.dags import random_dag

Z = rings.Integers()
CUBIC = "x**3 - 2*x"


class Triangular(rings.Ring):
    """Upper triangular matrices (a b; 0 c) over Z/7, with no coordinates."""

    zero, one = (0, 0, 0), (1, 0, 1)

    def add(self, a, b):
        return tuple((x + y) % 7 for x, y in zip(a, b, strict=True))

    def mul(self, a, b):
        return a[0] * b[0] % 7, (a[0] * b[1] + a[1] * b[2]) % 7, a[2] * b[2] % 7

    def neg(self, a):
        return tuple(-x % 7 for x in a)

    def elements(self):
        return itertools.product(range(7), repeat=3)


def cases(mlp, rng):
    ring = mlp.ring
    return [
        ring.sample_array(rng, 2 * len(nodes)).reshape(2, -1, *ring.element_shape)
        for nodes in (mlp.inputs, mlp.outputs)
    ]


@pytest.mark.parametrize("modulus", [0, 2, 7, 12])
def test_matrices_agree_with_sympy(modulus, rng):
    ring = rings.Matrices(rings.IntegersMod(modulus) if modulus else Z, 2)
    first, second, x, d = ring.sample_array(rng, 4)
    mlp = rna.Multilayer.from_matrices([[[first]], [[second]]], ["x**2 - 2*x", "x**2"], ring)
    _, *symbols = sympy.ring("s:12", sympy.ZZ)
    U, V, X = np.array(symbols, object).reshape(3, 2, 2)
    a = V @ (U @ X @ U @ X - 2 * U @ X)
    y = (a @ a).ravel()
    squares = sum(miss**2 for miss in y - d.ravel().astype(object))

    def at(polynomial, divisor=1):
        value = int(polynomial(*np.ravel([first, second, x]).tolist())) // divisor
        return value % modulus if modulus else value

    found = rna.gradient(mlp, [[x]], [[d]])
    slopes = np.concatenate([found.weight_vector, found.inputs["x1"]]).ravel().tolist()
    assert slopes == [at(squares.diff(symbol), 2) for symbol in symbols]
    assert rna.jacobian(mlp, [[x]])[0].tolist() == [[at(p.diff(s)) for s in X.flat] for p in y]
    assert found.error == {0: Fraction(at(squares), 2), 7: at(4 * squares)}.get(modulus)


@pytest.mark.parametrize(
    "algebra",
    [rings.Quaternions, lambda base: rings.Clifford(base, 1, 1), lambda b: rings.Matrices(b, 2)],
)
def test_the_gradient_over_z_is_the_one_over_q(algebra, rng):
    stated = act.split(act.Function(lambda a: int(a) % 5, derivative=lambda a: int(a) % 3))
    kinds = [CUBIC, act.split("relu"), "x*conj(x) + x", stated]
    mlp = random_dag(algebra(Z), kinds, rng, size=7)
    X, D = cases(mlp, rng)
    whole, exact = (rna.gradient(of, X, D) for of in (mlp, mlp.over(algebra(rings.Rationals()))))
    assert isinstance(whole.error, Fraction)
    assert (whole.error, dict(whole.weights)) == (exact.error, dict(exact.weights))
    assert dict(whole.bias) == dict(exact.bias)
    assert rna.check_gradient(mlp, exact, X, D).verdict == "agrees"


def test_a_ring_need_not_say_that_it_commutes(rng):
    said = rings.Quotient(Z, "x^2 + 1")
    weights, X, D = [[[(1, 2), (0, -1)]], [[(3, 1)]]], [[(2, 1), (-1, 1)]], [[(0, 5)]]
    own, expected = (
        rna.gradient(rna.Multilayer.from_matrices(weights, CUBIC, ring), X, D)
        for ring in (Gaussian(), said)
    )
    assert dict(own.weights) == dict(expected.weights)
    many = [[(n, 1)] for n in range(2001)]
    with pytest.raises(rna.TooLargeError, match="is_commutative = True"):
        rna.gradient(rna.Multilayer.dense([1, 1], "x", Gaussian()), many, many)


def test_without_coordinates_the_values_must_commute():
    def gradient(w, activation="x**2"):
        mlp = rna.Multilayer.from_matrices([[[w]]], activation, Triangular())
        return rna.gradient(mlp, [[(1, 0, 2)]], [[(0, 0, 0)]]).weights["x1", "o1"]

    assert gradient((2, 0, 3)) == (2 * 2**3 % 7, 0, 2 * 3**3 * 2**4 % 7)
    for arguments in ([(2, 1, 3)], [(2, 0, 3), act.Expression("c*x", c=(0, 1, 0))]):
        with pytest.raises(rna.NotDifferentiableError, match=r"do not commute.*rings\.Algebra"):
            gradient(*arguments)


@pytest.mark.parametrize(
    ("ring", "activation", "message"),
    [
        (rings.Matrices(rings.IntegersMod(7), 2), act.split("relu"), "not a polynomial"),
        (rings.Quaternions(Z), "x/2", "coordinates lie in Z"),
        (rings.Clifford(Z, 0, 1), "x*conj(x)", "conjugate is not a polynomial"),
    ],
)
def test_an_activation_without_a_formal_derivative_is_named(ring, activation, message, rng):
    mlp = rna.Multilayer.dense([1, 1], activation, ring)
    with pytest.raises(rna.NotDifferentiableError, match=message):
        rna.gradient(mlp, *cases(mlp, rng))


@over([Z, rings.IntegersMod(7), rings.Quaternions(Z)])
def test_without_targets_the_sum_of_the_outputs_is_checked(ring):
    mlp = rna.Multilayer.from_matrices([[[3]]], "x**2", ring)
    slope = ring.from_integer(24) if ring.coordinates is None else (24,) * 4
    assert rna.check_gradient(mlp, {("x1", "o1"): slope}, [[2]]).verdict == "agrees"
    assert rna.check_gradient(mlp, {("x1", "o1"): ring.one}, [[2]]).verdict == "differs"
