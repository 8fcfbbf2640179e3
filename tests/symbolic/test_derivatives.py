from functools import reduce

import networkx as nx
import numpy as np
import pytest
import sympy

import rings
import rna
from rna import Multilayer

Symbol = sympy.Symbol
FUNCTIONS = {
    "sigmoid": lambda a: 1 / (1 + sympy.exp(-a)),
    "tanh": sympy.tanh,
    "x**3": lambda a: a**3,
}
DAG = nx.DiGraph(["xg", "zg", "xh", "gh", "go", "ho", "hp", "zp"])


def point_of(mlp, x, d):
    point = {f"w[{u},{v}]": w for (u, v), w in mlp.weights.items()}
    point |= {f"b[{v}]": b for v, b in mlp.bias.items()}
    point |= {f"y[{v}]": value for v, value in zip(mlp.inputs, x, strict=True)}
    point |= {f"d[{v}]": value for v, value in zip(mlp.outputs, d, strict=True)}
    return {Symbol(name): sympy.sympify(value) for name, value in point.items()}


def test_first_and_second_derivatives_agree_with_sympy():
    kinds = {"g": "sigmoid", "h": "tanh", "o": "x**3", "p": "sigmoid"}
    mlp = Multilayer("R", DAG, kinds).initialised(1)
    y = {v: Symbol(f"y[{v}]") for v in mlp.inputs}
    for v, kind in kinds.items():
        a = sum(Symbol(f"w[{u},{v}]") * y[u] for u in DAG.pred[v]) + Symbol(f"b[{v}]")
        y[v] = FUNCTIONS[kind](a)
    error = sum((y[o] - Symbol(f"d[{o}]")) ** 2 for o in "op") / 2
    point = point_of(mlp, [0.7, -0.3], [0.2, 0.9])
    for of, whole in (("E", error), ("y[o]", y["o"])):
        for wrt in (["w[x,g]"], ["b[h]"], ["y[z]"], ["w[x,g]", "w[h,o]"], ["b[g]", "y[x]"]):
            found = rna.derivative(mlp, of, wrt, form="expanded").xreplace(point)
            expected = reduce(sympy.diff, map(Symbol, wrt), whole)
            assert float(found) == pytest.approx(float(expected.xreplace(point)))


@pytest.mark.parametrize(
    ("ring", "activation", "readout"),
    [("R", "relu", None), ("R", "tanh", "softmax"), ("C", "tanh", None), ("Q", "x**2", None)],
)
def test_the_gradient_agrees_with_the_numerical_sweep(ring, activation, readout):
    mlp = Multilayer(ring, DAG, activation, readout=readout).initialised(3)
    mlp = mlp.tie([[("x", "g"), ("h", "o")]])
    numbers, found = rna.gradient(mlp, [2, -1], [0, 1]), rna.symbolic_gradient(mlp)
    point = point_of(mlp, [2, -1], [0, 1])
    pairs = [(found.weights[arc], numbers.weights[arc]) for arc in mlp.weights]
    for formula, number in pairs + [(found.bias[v], numbers.bias[v]) for v in "ghop"]:
        assert complex(formula.xreplace(point)) == pytest.approx(complex(number))


def test_paths_add_up():
    mlp = Multilayer("R", DAG, "sigmoid")
    for of, wrt, count in (("E", "w[x,g]", 3), ("a[o]", "y[x]", 3), ("y[p]", "b[o]", 0)):
        slope = rna.Derivative(mlp, of, wrt)
        assert slope.path_count == len(slope.paths) == count
        assert sympy.expand(slope.expression() - sum(path.term for path in slope.paths)) == 0


@pytest.mark.parametrize("activation", ["sigmoid", "relu", "max(x, x/10)"])
def test_a_deep_network_is_differentiated_without_listing_its_paths(activation):
    mlp = Multilayer.dense([2] * 31, activation)
    slope = rna.Derivative(mlp, "E", "w[x1,h1_1]")
    assert slope.path_count == 2**29
    with pytest.raises(rna.TooLargeError, match="536,870,912 paths"):
        slope.paths  # noqa: B018
    found = rna.check_derivative(
        mlp, slope.expression("expanded"), "E", "w[x1,h1_1]", time_limit=60
    )
    assert found.verdict == "proved"


@pytest.mark.parametrize("notation", ["rna", "paper", "tutorial"])
def test_latex_is_read_back(notation):
    mlp = Multilayer.dense([2, 2, 2, 1], "tanh")
    slope = rna.Derivative(mlp, "E", "w[x2,h1_1]")
    text = f"{slope.latex_name(notation)} = {slope.latex(notation)}"
    assert rna.check_derivative(mlp, text, notation=notation).verdict == "proved"


def test_a_backward_function_is_checked(rng):
    mlp, X, D = Multilayer.dense([2, 3], "tanh"), rng.normal(size=(5, 2)), rng.normal(size=(5, 3))

    def backward(net, X, D):
        y = net.forward(X)
        signal = (y - D) * (1 - y**2)
        return [signal.T @ X], [signal.sum(axis=0)]

    assert rna.check_gradient(mlp, backward, X, D).compared == 9
    assert rna.check_gradient(mlp, backward, X, D).verdict == "agrees"
    assert "not a mean" in rna.check_gradient(mlp, lambda *a: backward(*a)[0][0] / 5, X, D).hint
    with pytest.raises(rna.NetworkError, match="transposed"):
        rna.check_gradient(mlp, lambda *_: [np.zeros((2, 3))], X, D)


def test_tolerances_are_relative():
    mlp = Multilayer.from_matrices([[[3]]], "1e-9*x**2")
    assert rna.check_gradient(mlp, lambda *_: 6e-9, [[1]])
    found = rna.check_gradient(mlp, lambda *_: 3e-9, [[1]])
    assert not found
    assert "w[x1,o1]" in found.hint


@pytest.mark.parametrize(("dtype", "scale"), [("float64", 1), ("float32", 1), ("float64", 40)])
def test_vanishing_and_saturated_gradients_are_judged_fairly(dtype, scale, rng):
    matrices = (scale * rng.uniform(-0.5, 0.5, (30, 2, 2))).astype(dtype)
    mlp = Multilayer.from_matrices(list(matrices), "sigmoid", ring=dtype)
    X, D = rng.normal(size=(2, 3, 2)).astype(dtype)
    ys, slopes = [X], []
    for W in matrices:
        ys.append((1 + np.tanh(ys[-1] @ W.T / 2)) / 2)
    pull = ys[-1] - D
    for W, x, y in zip(matrices[::-1], ys[-2::-1], ys[::-1], strict=False):
        slopes.insert(0, (pull * y * (1 - y)).T @ x)
        pull = (pull * y * (1 - y)) @ W
    assert rna.check_gradient(mlp, slopes, X, D).verdict == "agrees"
    if scale == 1:
        slopes[8] *= 2
        assert abs(slopes[8]).max() < np.finfo(dtype).eps * abs(slopes[-1]).max()
        assert rna.check_gradient(mlp, slopes, X, D).verdict == "differs"


@pytest.mark.parametrize("relu", ["relu", lambda x: max(x, 0)])
def test_a_kink_is_not_a_mistake_and_hides_none(relu):
    mlp = Multilayer.from_matrices([[[1]]], relu, biases=[[-1]])
    found = rna.check_gradient(mlp, lambda *_: 0.5, [[1]])
    assert found.verdict == "not differentiable"
    assert "Not differentiable: slopes 0 and 1" in found.hint
    assert rna.check_gradient(mlp, lambda *_: 0.5, [[1], [2]]).verdict == "differs"


def test_a_weight_tied_to_one_of_two_parallel_arcs_has_no_symbol():
    doubled = rna.models.lattice("Q", 3, {0: 1, 1: 1}, "x", edges="reflecting")
    with pytest.raises(rna.NotDifferentiableError, match="tied to just a part"):
        rna.derivative(rna.unroll(doubled, 1), "E", "y[(0, 0)]")


def test_a_python_function_is_differentiated_as_it_really_runs():
    def slope(function):
        found = rna.derivative(rna.Multilayer.dense([1, 1], function), "y[o1]", "b[o1]")
        return str(found)

    assert slope(lambda x: sympy.tanh(x)) == slope("tanh")
    assert slope(lambda x: x**2 if x > 0 else 0).startswith("Piecewise")


def test_a_stated_derivative_is_the_one_that_the_gradient_uses():
    surrogate = rna.activations.Function(lambda a: float(a >= 0), derivative="1/(1 + x**2)")
    lent = rna.activations.Function(lambda a: a**2, derivative="3*x")
    mlp = Multilayer.dense([1, 1, 1], lent)
    formula = rna.symbolic_gradient(mlp).weights["x1", "h1_1"].xreplace(point_of(mlp, [2], [1]))
    assert float(formula) == pytest.approx(rna.gradient(mlp, [2], [1]).weights["x1", "h1_1"])
    right, wrong = (rna.check_derivative(mlp, f"{n} a_j", "y_j", "a_j") for n in (3, 2))
    assert (right.verdict, wrong.verdict) == ("proved", "refuted")
    assert "stated" in right.summary
    opaque = Multilayer.dense([1, 1], surrogate)
    assert rna.derivative(opaque, "y", "b") == 1 / (1 + Symbol("a[o1]") ** 2)
    unknown = Multilayer.dense([1, 1], rna.activations.Function(np.tanh, derivative=np.cbrt))
    with pytest.raises(rna.NotDifferentiableError, match="stated derivative that is not a formula"):
        rna.derivative(unknown, "y", "b")


@pytest.mark.parametrize(
    ("ring", "slope"),
    [
        (rings.Matrices(rings.IntegersMod(2), 2), "(y - d) conj(x)"),
        (rings.Quaternions(rings.IntegersMod(3)), "(y - d) conj(x)"),
        (rings.Quaternions(rings.Integers()), "(y - d) conj(x)"),
        (rings.Clifford(rings.Integers(), 0, 1), "(y - d) x"),
    ],
    ids=str,
)
def test_the_errors_derivative_is_the_gradients_in_every_ring(ring, slope, rng):
    mlp = Multilayer.dense([1, 1], "x", ring)
    assert rna.check_derivative(mlp, slope, "E", "w").verdict == "proved"
    x, d = ring.sample(rng, 2)
    miss = ring.sub(ring.to_elements(mlp.forward([[x]]))[0], d)
    expected = ring.mul(miss, ring.conjugate(x) if "conj" in slope else x)
    assert rna.gradient(mlp, [[x]], [[d]]).weights["x1", "o1"] == expected
