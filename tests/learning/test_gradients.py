import pickle
import subprocess
import sys
from fractions import Fraction
from functools import partial

import networkx as nx
import numpy as np
import pytest
import sympy

import rings
import rna
from rna import activations as act
from rna.engine import forced_path
from tests.learning.dags import differences, mazur, plain_error, random_cases, random_dag

UNCOMPILED = ["interpreted", "matrix"]


def arc(weight, activation="x", ring="R"):
    return rna.Multilayer.from_matrices([[[weight]]], activation, ring)


def test_mazurs_gradient_and_deltas():
    mlp, X, D = mazur()
    found, y = rna.gradient(mlp, X, D), mlp.forward(X)[0]
    np.testing.assert_allclose(y, [0.7513650696, 0.7729284653], atol=1e-10)
    assert found.error == pytest.approx(0.2983711088, abs=1e-10)
    assert found.weights["h1_1", "o1"] == pytest.approx(0.0821670406, abs=1e-10)
    assert found.deltas["o1"] == pytest.approx([(0.01 - y[0]) * y[0] * (1 - y[0])])
    assert found.bias["h1_2"] == pytest.approx(-found.deltas["h1_2"][0])
    assert pickle.loads(pickle.dumps(found)).inputs["x1"] == found.inputs["x1"]


@pytest.mark.parametrize("ring", ["R", "C"])
def test_random_dags_agree_with_jax(ring, rng):
    import jax
    import jax.numpy as jnp

    def relu(a):
        return jax.nn.relu(a.real) + (1j * jax.nn.relu(a.imag) if ring == "C" else 0)

    functions = {
        act.tanh: jnp.tanh,
        act.sigmoid: lambda a: 1 / (1 + jnp.exp(-a)),
        act.split("relu"): relu,
        act.Expression("x*conj(x) + sin(x)"): lambda a: a * a.conj() + jnp.sin(a),
    }
    for _ in range(3):
        mlp = random_dag(ring, list(functions), rng)
        X, D = random_cases(mlp, rng, 5)
        point = mlp.weight_vector, np.array(list(mlp.bias.values())), X
        with jax.enable_x64():
            by_all = jax.value_and_grad(partial(plain_error, mlp, functions), (0, 1, 2))
            error, slopes = jax.jit(by_all)(*point, D)
        for path in UNCOMPILED:
            with forced_path(path):
                found = rna.gradient(mlp, X, D)
                ours = (
                    found.weight_vector,
                    found.bias_vector,
                    np.transpose([*found.inputs.values()]),
                )
            assert found.error == pytest.approx(float(error))
            for mine, theirs in zip(ours, slopes, strict=True):
                # JAX's convention is the conjugate of ours.
                np.testing.assert_allclose(mine, np.conj(np.asarray(theirs)), atol=1e-11)


@pytest.mark.parametrize("path", UNCOMPILED)
@pytest.mark.parametrize(
    ("ring", "activations"),
    [
        (rings.Quaternions(), ["tanh", act.split("sigmoid"), "x**2 + conj(x)", act.modrelu(-0.1)]),
        (rings.Duals(), ["tanh", "x**2"]),
        (rings.Matrices(rings.Reals(), 2), [act.split("tanh"), "x**2"]),
    ],
    ids=str,
)
def test_algebras_agree_with_central_differences(ring, activations, path, rng):
    mlp = random_dag(ring, activations, rng, size=8)
    X, D = random_cases(mlp, rng, 2)
    with forced_path("interpreted"):
        slopes = differences(
            lambda w: np.sum((mlp.replace(weights=w).forward(X) - D) ** 2) / 2, mlp.weight_vector
        )
        by_input = differences(lambda x: mlp.forward(x).ravel(), X[0]).reshape(X[0].size, -1)
    with forced_path(path):
        np.testing.assert_allclose(rna.gradient(mlp, X, D).weight_vector, slopes, atol=1e-7)
        np.testing.assert_allclose(rna.jacobian(mlp, X[0]), by_input.T, atol=1e-7)


@pytest.mark.parametrize("path", UNCOMPILED)
@pytest.mark.parametrize(
    ("readout", "loss", "value"),
    [
        ("softmax", None, lambda y, d: -d * np.log(y)),
        ("softmax", "squared", lambda y, d: (y - d) ** 2 / 2),
        (None, "cross_entropy", lambda y, d: -d * np.log(y) - (1 - d) * np.log(1 - y)),
        (None, "log(cosh(y - d))", lambda y, d: np.log(np.cosh(y - d))),
    ],
)
def test_losses_and_the_read_out(readout, loss, value, path, rng):
    mlp, X = rna.Multilayer.dense([2, 3, 3], readout=readout), rng.normal(size=(4, 2))
    D = np.array([[0, 1, 0], [1, 0, 0], [0.2, 0.3, 0.5], [0, 1, 1]])
    with forced_path(path):
        found, by_input = rna.gradient(mlp, X, D, loss=loss), rna.jacobian(mlp, X)
    slopes = differences(
        lambda w: value(mlp.replace(weights=w).forward(X), D).sum(), mlp.weight_vector
    )
    assert found.error == pytest.approx(value(mlp.forward(X), D).sum())
    np.testing.assert_allclose(found.weight_vector, slopes, atol=1e-8)
    np.testing.assert_allclose(by_input[1], differences(mlp.forward, X[1]).T, atol=1e-8)


def test_cross_entropy_stays_finite_where_a_probability_underflows():
    mlp = rna.Multilayer.from_matrices([[[1000], [0]]], readout="softmax")
    found = rna.gradient(mlp, [[1]], [[0, 1]])
    assert (found.error, found.weight_vector.tolist()) == (1000, [1, -1])


@pytest.mark.parametrize("ring", ["Q", "Z", "Z/7", "Z/8", "GF(9)"])
def test_exact_rings_agree_with_sympy(ring, rng):
    whole = random_dag("Z", ["x**3 + 1", "x**2 - x"], rng, size=7)
    X, D = rng.integers(-3, 4, (2, 2, 3)).astype(object)
    weights = sympy.symbols(f"w:{whole.arc_count}")
    arcs, error = list(whole.weights), 0
    for x, d in zip(X, D, strict=True):
        y = dict(zip(whole.inputs, x, strict=True))
        for v in range(3, 7):
            a = sum(weights[arcs.index((u, v))] * y[u] for u in whole.graph.predecessors(v))
            a += whole.bias[v]
            y[v] = a**2 - a if v % 2 else a**3 + 1
        error += sum((y[v] - wanted) ** 2 for v, wanted in zip(whole.outputs, d, strict=True)) / 2
    point, mlp = (
        dict(zip(weights, map(sympy.Integer, whole.weight_vector), strict=True)),
        whole.over(ring),
    )
    carry = np.frompyfunc(lambda n: mlp.ring.from_integer(int(n)), 1, 1)
    found = rna.gradient(mlp, carry(X), carry(D))
    assert list(found.weights.values()) == [carry(error.diff(w).xreplace(point)) for w in weights]
    if ring == "Z/8":
        assert found.error is None
    else:
        doubled = 2 * found.error if ring == "Z" else mlp.ring.add(found.error, found.error)
        assert doubled == carry(2 * error.xreplace(point))


def test_rationals_stay_exact_and_formal_is_not_functional():
    found = rna.gradient(arc(Fraction(1, 3), "1/x if x != 0 else 0", "Q"), [0.1, 0], [0, 0])
    assert (found.error, found.weights["x1", "o1"]) == (450, -2700)
    assert rna.jacobian(arc(1, "x**3", "Z/3"), [2]).tolist() == [[0]]
    assert rna.gradient(arc(2, "x", "Z/7"), [[1], [2]], [0, 0]).deltas["o1"].tolist() == [5, 3]


def test_tied_parallel_and_frozen_weights():
    mlp = rna.Multilayer.from_matrices([[[3]], [[3]]], "x", "Q")
    tied = mlp.tie([[("x1", "h1_1"), ("h1_1", "o1")]])
    assert list(rna.gradient(mlp.freeze(True), [1], [0]).weights.values()) == [27, 27]
    assert list(rna.gradient(tied, [1], [0]).weights.values()) == [54, 54]
    twice = nx.MultiDiGraph([("a", "b", {"weight": 3}), ("a", "b", {"weight": 4})])
    assert rna.gradient(rna.Network("R", twice, "x"), [1], [0]).weights["a", "b"] == 7


def test_the_conjugate_convention():
    mlp, cases = arc(1j, ring="C"), ([[1 + 2j]], [[1]])
    found = rna.gradient(mlp, *cases)
    assert (found.error, found.weights["x1", "o1"]) == (5, -1 + 7j)
    stepped = rna.train(mlp, *cases, rate=0.1, epochs=1).network
    assert rna.gradient(stepped, *cases).error == pytest.approx(1.25)


@pytest.mark.parametrize("path", UNCOMPILED)
def test_awkward_points_give_no_nan(path):
    with forced_path(path):
        for x in (0, 1e-200):
            mlp = arc(1, act.modrelu(-1), "C")
            assert mlp.forward([x]) == rna.gradient(mlp, [x], [1]).weights["x1", "o1"] == 0
        found = rna.gradient(arc(-4, "sqrt(x) if x > 1 else x"), [[1]], [[0]])
        assert (found.error, found.weights["x1", "o1"]) == (8, -4)
        for ring in (rings.Reals(), rings.Reals("float32")):
            assert arc(1, "sigmoid", ring).forward([-800, 800]).tolist() == [[0], [1]]
            for f in ("sigmoid", "1/(1 + exp(-x))"):
                slopes = rna.jacobian(arc(1, f, ring), [-800, 0, 800])
                assert slopes.ravel().tolist() == [0, 0.25, 0]


def test_targets_never_broadcast():
    assert rna.gradient(arc(1), [[1], [2], [3]], [1, 2, 3]).error == 0


def test_a_chain_of_5000_arcs():
    chain = rna.Network("Q", nx.path_graph(5001, nx.DiGraph), act.identity)
    assert set(rna.gradient(chain, [[1]], [[0]]).weight_vector) == {1}


@pytest.mark.parametrize(
    ("mlp", "X", "D", "message"),
    [
        (
            arc(1, act.heaviside),
            [1],
            [1],
            "heaviside of node 'o1' has no derivative.*solve_weights",
        ),
        (arc(1, act.sign, "Z"), [1], [1], "sign of node 'o1' has no derivative"),
        (arc(1, np.cbrt), [1], [1], "cbrt of node 'o1'.*formula.*derivative="),
        (arc(1, act.Table([1, 0, 2]), "Z/3"), [1], [1], "Table.*no derivative"),
        (arc(1, "relu", "Z/7"), [1], [1], "not a polynomial"),
        (arc(1, "x", rings.MaxPlus()), [1], [1], "no derivatives over"),
        (arc(1), [1, np.nan], [1, 2], "X, row 1.*NaN"),
        (arc(1), [1, 2], [1, 2, 3], "X has 2 cases, but D has 3"),
        (arc(1), [[1, 2]], [1], r"X has shape \(1, 2\)"),
        (arc(1, "log(x)"), [-1], [1], "node 'o1' fails"),
        (arc(1, "sqrt(x)"), [0], [1], "infinite or undefined"),
        (rna.Network("R", nx.DiGraph(["ab", "ba"]), "x"), [1], [1], "cycle.*unroll"),
    ],
)
def test_bad_input_is_named(mlp, X, D, message):
    with pytest.raises(rna.RNAError, match=message):
        rna.gradient(mlp, X, D)


def test_small_jobs_load_no_compiler():
    code = (
        "import sys, rna; mlp = rna.Multilayer.dense([2, 3, 1]);"
        "X, D = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0];"
        "rna.gradient(mlp, X, D); rna.train(mlp, X, D).network.forward(X);"
        "assert not {'numba', 'scipy', 'sympy', 'sklearn'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_deltas_over_a_product_of_real_algebras():
    ring = rings.Product(rings.Reals(), rings.Quaternions())
    X, D = (ring.from_elements([a])[None] for a in (ring.one, ring.zero))
    deltas = rna.gradient(arc(ring.one, ring=ring), X, D).deltas["o1"]
    assert ring.to_elements(deltas) == [ring.neg(ring.one)]
