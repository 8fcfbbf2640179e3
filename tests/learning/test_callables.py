import math
import pickle
from fractions import Fraction
from math import tanh

import numpy as np
import pytest
from scipy import special

import rings
import rna
from rna import Multilayer
from rna import activations as act
from rna.engine import forced_path

RNG = np.random.default_rng(0)
X, D = RNG.normal(size=(6, 2)), RNG.normal(size=(6, 2))


def assert_slopes(mlp, X=X, D=D):
    def error(weights):
        return np.sum(abs(mlp.replace(weights=weights).forward(X) - D) ** 2) / 2

    w, along = mlp.weight_vector, RNG.normal(size=mlp.weight_vector.shape) * 1e-6
    found = rna.gradient(mlp, X, D)
    assert found.error == pytest.approx(error(w))
    rise = (error(w + along) - error(w - along)) / 2
    assert np.sum(found.weight_vector.real * along) == pytest.approx(rise, rel=1e-5)


def piecewise(x):
    if x < -1:
        return -1
    x *= 2
    return x if 0 < x < 1 else x**2


@pytest.mark.parametrize(
    "function",
    [
        lambda x: x**2,
        np.tanh,
        math.sin,
        special.expit,
        lambda x: tanh(x) + 1 / (1 + math.exp(-x)),
        lambda x: max(0.1 * x, x),
        lambda x: x * (x > 0) + np.clip(x, -0.3, 0.3),
        lambda x: np.where(x > 0, x, np.expm1(x)),
        lambda x: np.logaddexp(0, x),
        lambda x: x * act.sigmoid(x),
        piecewise,
        act.Function(math.erf, derivative="2/sqrt(pi)*exp(-x**2)"),
        act.Function(np.sin, derivative=np.cos),
    ],
)
@pytest.mark.parametrize("path", ["interpreted", "matrix"])
def test_a_python_function_has_the_gradient_of_its_own_values(function, path):
    mlp = Multilayer.dense([2, 3, 2], function, scale=1)
    with forced_path(path):
        assert_slopes(mlp)


def test_functions_of_complex_numbers_and_of_coordinates():
    assert_slopes(Multilayer.dense([2, 2, 2], np.tanh, "C"), X + 0.5j * D, D)
    erf = act.Function(math.erf, derivative=lambda x: 2 / math.sqrt(math.pi) * math.exp(-x * x))
    for f in (np.tanh, erf, act.Function(np.sin, derivative="cos(x)")):
        assert_slopes(
            Multilayer.dense([2, 2, 2], act.split(f), "H"), *RNG.normal(size=(2, 3, 2, 4))
        )
    with pytest.raises(rna.NotDifferentiableError, match=r"act\.split"):
        rna.gradient(Multilayer.dense([2, 2], erf, "C"), X, D)


@pytest.mark.parametrize("ring", ["Q", "Z", "Z/7"])
def test_exact_rings_agree_with_the_formula(ring):
    found = [
        rna.gradient(Multilayer.from_matrices([[[2, 3]], [[1]]], f, ring), [[1, 2]], [[4]])
        for f in (
            "x**3 + 1",
            lambda x: x**3 + 1,
            act.Function(lambda x: x**3 + 1, derivative="3x^2"),
        )
    ]
    assert dict(found[0].weights) == dict(found[1].weights) == dict(found[2].weights)


def endless(x):
    while x > 1:
        x = x / 2
    return x


@pytest.mark.parametrize(
    ("function", "ring"),
    [
        (math.erf, "R"),
        (lambda x: x if isinstance(x, float) else 2 * x, "R"),
        (lambda x: x + RNG.normal(), "R"),
        (endless, "R"),
        # Python multiplies the elements' codes, which is not the field's product.
        (lambda x: x * x % 8, "GF(8)"),
        (lambda x: x + x, "GF(8)"),
    ],
)
def test_a_formula_that_is_not_the_function_is_never_used(function, ring):
    with pytest.raises(rna.NotDifferentiableError, match=r"derivative=\.\.\.|act\.split"):
        rna.gradient(Multilayer.dense([1, 1], function, ring), [[1]], [[1]])


def test_a_traced_function_trains_as_its_formula_does():
    runs = [rna.train(Multilayer.dense([2, 3, 2], f), X, D, epochs=3) for f in (np.tanh, "tanh")]
    assert runs[0].errors.tolist() == runs[1].errors.tolist()
    assert pickle.loads(pickle.dumps(runs[0])).network == runs[0].network


def test_a_stated_derivative_lets_a_threshold_learn():
    step = act.Function(act.heaviside, derivative="1")
    cases, wanted = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 0, 0, 1]
    mlp = Multilayer.dense([2, 1], step, rings.Rationals())
    learnt = rna.train(mlp, cases, wanted, rate=Fraction(1, 4), goal=0).network
    assert learnt.forward(cases).ravel().tolist() == wanted


def test_a_loss_may_be_a_python_function():
    mlp = Multilayer.dense([2, 2])
    found, expected = (
        rna.gradient(mlp, X, D, loss=loss).weight_vector
        for loss in (lambda y, d: np.log(np.cosh(y - d)), "log(cosh(y - d))")
    )
    assert found.tolist() == expected.tolist()
    with pytest.raises(rna.FormulaError, match="summed over the outputs"):
        rna.gradient(mlp, X, D, loss=lambda y, d: np.mean(y - d))


@pytest.mark.parametrize(("ring", "weight"), [("R", 50), ("R", 800), (rings.Reals("float32"), 20)])
def test_cross_entropy_survives_a_saturated_sigmoid(ring, weight):
    mlp = Multilayer.from_matrices([[[weight]]], "sigmoid", ring)
    found = rna.gradient(mlp, [1, -1], [0, 1], loss="cross_entropy")
    assert (found.error, found.weights["x1", "o1"]) == pytest.approx((2 * weight, 2))
    assert found.deltas["o1"].tolist() == pytest.approx([-1, 1])
    after = rna.train(mlp, [1], [0], loss="cross_entropy", rate=1, epochs=2).network
    assert after == mlp.replace(weights=[weight - 2])
