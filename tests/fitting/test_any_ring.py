"""Exact fitting over infinite rings, and over finite ones that are too large to search."""

import itertools
import math
import re
from collections import Counter
from fractions import Fraction

import networkx as nx
import numpy as np
import pytest
import sympy

import rings
import rna
from rna import activations as act
from rna.formula import parse, scalar_function
from rna.learning.fitting import portfolio, quotients, smooth
from rna.learning.fitting.linear import ROUNDED
from rna.learning.fitting.roots import coefficients_of, roots_of
from rna.learning.fitting.solving import weights_of
from tests.every_ring import RINGS, Gaussian, over
from tests.fitting.brute import (
    fewest_mistakes,
    mistakes_of,
    parameters_of,
    tiny_network,
    truth_table,
)

dense = rna.Multilayer.dense
BITS, XOR = truth_table(2, 2), [0, 1, 1, 0]
Z, Q, R = rings.Integers(), rings.Rationals(), rings.Reals()
WORDS = rings.IntegersMod(2**64)


class GaussianField(Gaussian):
    zero, one = (Fraction(0), Fraction(0)), (Fraction(1), Fraction(0))

    def inverse(self, a):
        norm = a[0] ** 2 + a[1] ** 2
        return a[0] / norm, -a[1] / norm


def taught(ring, sizes, activation, cases, **options):
    """Return a blank network, and some cases of a random one like it."""
    teacher = dense(sizes, activation, ring, seed=1, **options)
    ring = teacher.ring
    X = ring.sample_array(np.random.default_rng(2), cases * sizes[0])
    X = X.reshape(cases, sizes[0], *ring.element_shape)
    return teacher.replace(weights=ring.zero, bias=None), X, teacher.forward(X)


def assert_fits(mlp, X, D, method=None, **options):
    fit = rna.solve_weights(mlp, X, D, **options)
    assert (fit.status, fit.mistakes) == ("found", 0), fit.reason
    assert fit.network.has_learnt(X, D)
    assert method in (None, fit.method)
    return fit.network


@over(
    ring
    for ring in (*RINGS, GaussianField(), rings.Octonions(), rings.Product(Z, R))
    if not ring.size and ring != Gaussian() and not getattr(ring, "modulus", None)
)
def test_a_linear_layer_is_decided_over_any_infinite_ring(ring):
    assert_fits(*taught(ring, [2, 1], "x", 4))
    # No x ↦ w·x takes the zero to anything else.
    unbiased = dense([1, 1], "x", ring).replace(bias=None).freeze(bias=True)
    X, D = (ring.from_elements([a])[None] for a in (ring.zero, ring.one))
    assert rna.solve_weights(unbiased, X, D).status == "impossible"


def test_whole_solutions_are_those_that_the_divisor_allows():
    node = dense([3, 1], "x", Z).replace(bias=None).freeze(bias=True)
    for x, d in itertools.product([(6, 10, 15), (6, 10, 14), (0, 9, -21)], (1, 2, 3 * 10**20)):
        status = rna.solve_weights(node, [x], [d]).status
        assert status == ("impossible" if d % math.gcd(*x) else "found")


@pytest.mark.parametrize("ring", [Q, R, rings.Quaternions(), WORDS], ids=str)
@pytest.mark.parametrize("activation", ["3*x + 1", "(2 - x)/5", lambda x: x])
def test_an_affine_activation_is_undone(ring, activation):
    mlp, X, D = taught(ring, [3, 1], activation, 12)
    assert_fits(mlp, X, D, "linear algebra")
    assert rna.solve_weights(mlp, X, D[::-1]).status == "impossible"


def test_real_data_agree_with_numpy_and_noise_is_impossible(rng):
    X = rng.normal(size=(30, 5))
    D = X @ rng.normal(size=5) + 0.25
    learnt = assert_fits(dense([5, 1], "x"), X, D)
    np.testing.assert_allclose(learnt.weight_vector, np.linalg.lstsq(X, D - 0.25)[0])
    D[:2] += 1e-6
    assert rna.solve_weights(dense([5, 1], "x"), X, D).status == "impossible"
    fit = rna.solve_weights(dense([5, 1], "x"), X, D, fewest_errors=True)
    assert (fit.mistakes, fit.is_optimal) == (2, True)


def test_targets_need_be_no_nearer_than_has_learnt_asks(rng):
    teacher, X = dense([3, 1], "x"), rng.normal(size=(200, 3))
    D = teacher.forward(X).round(9)
    X, D = np.vstack([X, X[:1]]), np.vstack([D, D[:1] + 1e-12])
    assert teacher.has_learnt(X, D)
    assert_fits(teacher, X, D)


def test_a_far_case_does_not_refute_weights_that_are_near_enough(rng):
    teacher = dense([1, 1], "x").replace(bias=None).freeze(bias=True)
    X = np.append(rng.normal(1, 1e-3, 200), 30)[:, None]
    D = teacher.forward(X) + np.where(X < 30, 9e-10, -9e-10)
    assert teacher.has_learnt(X, D)
    assert rna.solve_weights(teacher, X, D).status != "impossible"


def test_a_bound_refutes_nothing_where_the_cases_barely_differ():
    teacher, X = dense([1, 1], "x").replace(weights=2, bias=-1), 1 + np.arange(3)[:, None] * 3e-10
    D = teacher.forward(X) + np.c_[[-8e-10, 0, 8e-10]]
    assert teacher.has_learnt(X, D)
    assert rna.solve_weights(teacher, X, D, bound=2).status != "impossible"


def test_targets_on_either_side_of_an_output_do_not_contradict_each_other():
    assert_fits(dense([1, 1], "x"), [1, 1], [1 - 9e-10, 1 + 9e-10])
    assert rna.solve_weights(dense([1, 1], "x"), [1, 1], [1, 1 + 3e-9]).status == "impossible"


def test_large_targets_that_round_apart_do_not_contradict_each_other():
    fit = rna.solve_weights(dense([1, 1], "x**3"), [1, 1], [1e12, 1e12 + 0.01], time_limit=0.05)
    assert fit.status != "impossible"


def test_a_threshold_of_a_symbol_is_not_out_of_reach():
    teacher, X = dense([1, 1], "sign", rings.Symbolic()).replace(weights=2), [sympy.Symbol("s")]
    assert rna.solve_weights(teacher, X, teacher.forward(X)).status != "impossible"


@pytest.mark.parametrize("n", [8, 1024])
def test_a_slope_that_is_no_unit_needs_no_search(n):
    mlp, X, D = taught(rings.IntegersMod(n), [40, 1], "4*x + 1", 90)
    assert_fits(mlp, X, D, "linear algebra")
    assert rna.solve_weights(mlp, X, D[::-1], time_limit=10).status == "impossible"


def test_has_learnt_has_the_last_word_over_floats(monkeypatch):
    monkeypatch.setattr(rna.Multilayer, "has_learnt", lambda *_, **__: False)
    fit = rna.solve_weights(*taught(R, [2, 1], "x", 5))
    assert (fit.status, fit.reason) == ("unknown", ROUNDED)


def test_equal_expressions_do_not_contradict_each_other():
    s = sympy.Symbol("s")
    assert_fits(dense([1, 1], "x", rings.Symbolic()), [s, s], [(s + 1) ** 2, s**2 + 2 * s + 1])


def test_a_bound_holds_over_the_reals(rng):
    node, X = dense([2, 1], "x"), rng.normal(size=(9, 2))
    assert assert_fits(node, X, X @ [3, -2], bound=3).weight_vector.tolist() == [3, -2]
    for weights in ([4, -2], [0.5, 1]):
        assert rna.solve_weights(node, X, X @ weights, bound=3).status == "impossible"
    assert_fits(dense([2, 2, 1], act.relu), BITS, XOR, bound=2)


@pytest.mark.parametrize("ring", [rings.MaxPlus(), rings.MinPlus(), Q, rings.Complexes()], ids=str)
def test_a_linear_network_is_inferred_from_trajectories(ring, rng):
    is_exact = ring.is_exact
    matrix = rng.integers(-3, 4, (5, 5)) + (0 if is_exact else rng.random((5, 5)))
    net = rna.Network.from_matrix(ring, matrix, "x")
    seen = net.trajectory(net.random_state(0, 12), 3)
    inferred = rna.infer_weights(net.replace(weights=1), seen).network
    again = inferred.trajectory(seen[0], 3)
    assert np.allclose(again, seen) if ring == rings.Complexes() else (again == seen).all()


@pytest.mark.parametrize("activation", ["x", "x*1 + 4"])
def test_tropical_verdicts_agree_with_brute_force(activation, rng):
    ring, statuses = rings.MaxPlus(), Counter()
    node, f = dense([2, 1], activation, ring), scalar_function(parse(activation), ring)
    grid = np.array(list(itertools.product(range(-3, 7), repeat=3)))
    for _ in range(40):
        X, D = rng.integers(4, size=(3, 2)), rng.integers(4, 7, size=3)
        sums = (grid[:, None] + np.c_[X, np.zeros(3)]).max(axis=2)
        can_fit = (np.vectorize(f)(np.unique(sums, axis=0)) == D).all(axis=1).any()
        statuses[status := rna.solve_weights(node, X, D).status] += 1
        assert status == ("found" if can_fit else "impossible")
    assert min(statuses["found"], statuses["impossible"]) >= 5


def test_thresholds_take_any_real_data(rng):
    X = rng.normal(size=(100, 4))
    assert_fits(dense([4, 1], act.heaviside), X, (X @ rng.normal(size=4) >= 0.1) * 1)
    assert rna.solve_weights(dense([2, 1], act.heaviside), BITS / 10, XOR).status == "impossible"


def test_a_bound_refutes_no_weights_that_fit_by_rounding():
    X = truth_table(11, 2) / 10
    node, sums = dense([2, 1], act.heaviside), X.sum(axis=1)
    near = abs(sums - 1) < 0.15
    assert rna.solve_weights(node, X[near], (sums[near] >= 1) * 1, bound=1).status != "impossible"
    assert rna.solve_weights(node, [[0.1, 0], [0.2, 0]], [0, 1], bound=1).status == "impossible"


def test_thresholds_take_data_of_any_scale(rng):
    scales, X = np.array([1e-200, 1, 1e200]), rng.normal(size=(30, 3))
    assert_fits(dense([3, 1], act.heaviside), X * scales, (X.sum(axis=1) > 0) * 1)
    fit = rna.solve_weights(dense([1, 1], act.heaviside), [1e-300, 2e-300, 1e300], [0, 1, 1])
    assert fit.status != "impossible"


@pytest.mark.parametrize("ring", [R, Q, WORDS], ids=str)
def test_a_node_that_no_output_reads_is_kept_defined(ring):
    dag = nx.DiGraph([("x", "y"), ("x", "unread")])
    assert_fits(rna.Multilayer(ring, dag, {"y": "x", "unread": "1/x"}, outputs=["y"]), [1], [2])


def test_noise_is_outvoted_over_a_product():
    node = dense([1, 1], "x", rings.Product(Z, rings.IntegersMod(4)))
    fit = rna.solve_weights(node, [1, 2, 3, 4, 5], [1, 2, 3, 4, 7], fewest_errors=True)
    assert (fit.mistakes, fit.is_optimal) == (1, True)


@pytest.mark.parametrize(
    "ring",
    [
        *(Z, Q, WORDS, rings.IntegersMod(10**18), rings.IntegersMod(2**61 - 1), rings.GF(2**20)),
        *(rings.Matrices(Q, 3), rings.Quaternions(Z), rings.Quotient(Q, "x^2 - 2")),
        *(rings.Symbolic(), rings.Symbolic(characteristic=3), rings.from_sympy(sympy.ZZ_I)),
        rings.MaxPlus(),
    ],
    ids=str,
)
def test_a_planted_root_is_found(ring, rng):
    formula = parse("x**2 + 2*x + 1")
    f, coefficients = scalar_function(formula, ring), coefficients_of(formula, ring)
    for a in ring.sample(rng, 2):
        found, are_all = roots_of(coefficients, f(a), ring)
        assert found
        assert all(ring.eq(f(x), f(a)) for x in found)
        assert a in found or not are_all


@pytest.mark.parametrize("n", [64, 81, 200])
def test_roots_modulo_n_agree_with_brute_force(n, rng):
    for coefficients in [[0, 0, 1], [1, 0, 0, 1], *rng.integers(1, n, (4, 4)).tolist()]:
        values = np.polyval(coefficients[::-1], np.arange(n)) % n
        for target in range(n):
            found, are_all = roots_of(coefficients, target, rings.IntegersMod(n))
            expected = set(np.flatnonzero(values == target).tolist())
            assert set(found) == expected if are_all else set() < set(found) <= expected


def test_one_polynomial_node_is_decided_by_its_roots():
    node, X = dense([2, 1], "x**2", Z), np.array([[1, 0], [0, 1], [2, 3], [5, -1], [4, 4]], object)
    D = (X @ [10**15, -(7**20)] + 3) ** 2
    assert_fits(node, X, D, "linear algebra")
    assert "for 2, which its activation" in rna.solve_weights(node, X, [2, *D[1:]]).reason
    assert rna.solve_weights(node, X, [4, *D[1:]]).status == "impossible"


@pytest.mark.parametrize("ring", [Q, WORDS, rings.IntegersMod(2**61 - 1)], ids=str)
def test_a_wide_layer_interpolates(ring):
    assert_fits(*taught(ring, [3, 12, 1], "x**3 + x", 6))


@pytest.mark.parametrize(
    ("ring", "sizes", "activation"),
    [
        (R, [3, 3, 2], act.tanh),
        (rings.Reals("float32"), [3, 1], act.sigmoid),
        (R, [2, 1], act.Function(math.erf, derivative="2/sqrt(pi)*exp(-x**2)")),
        (R, [2, 1], math.erf),
        (rings.Complexes(), [2, 2, 1], "x**2"),
        (rings.Quaternions(), [2, 2, 1], act.split(act.tanh)),
    ],
    ids=str,
)
def test_smooth_networks_are_found_by_least_squares(ring, sizes, activation):
    assert_fits(*taught(ring, sizes, activation, 24), "least squares")


def test_least_squares_takes_some_of_many_cases_and_refuses_many_weights():
    assert_fits(*taught(R, [2, 1], act.tanh, 5000), "least squares")
    assert "rna.train" in rna.solve_weights(*taught(R, [40, 30, 1], act.tanh, 1700)).reason


@pytest.mark.parametrize("ring", [R, rings.Quaternions()], ids=str)
def test_the_jacobian_agrees_with_differences(ring, rng):
    for _ in range(4):
        mlp, _ = tiny_network(Z, "x**2 + x", rng, 6)
        mlp = mlp.over(ring)
        X, D = (
            ring.sample_array(rng, 3 * len(nodes)).reshape(3, len(nodes), *ring.element_shape)
            for nodes in mlp.ends
        )
        residuals = smooth.residuals_of(weights_of(mlp).puzzles(X, D)[0][0])
        point = residuals.drawn(rng, 1)
        steps = 1e-6 * np.eye(len(point))
        slopes = [(residuals(point + step) - residuals(point - step)) / 2e-6 for step in steps]
        np.testing.assert_allclose(residuals.jacobian(point).T, slopes, rtol=1e-4, atol=1e-4)


def test_a_product_is_solved_factor_by_factor():
    assert_fits(*taught(rings.Product(Z, R), [2, 1], "x**2 + 2*x", 6), "reduction")


@pytest.mark.parametrize("n", [2**64, 7**20, 5**12 * 7**9])
def test_a_hidden_layer_is_lifted(n):
    assert_fits(*taught(rings.IntegersMod(n), [2, 2, 1], "x**2 + x", 24))


@pytest.mark.parametrize("ring", [Z, WORDS, rings.IntegersMod(10**30)], ids=str)
def test_no_solution_modulo_a_prime_is_a_proof(ring):
    mlp = dense([1, 3, 1], "x**3 + x + 1", ring, output_activation="x")
    fit = rna.solve_weights(mlp, [1, 3], [0, 1])
    assert fit.status == "impossible"
    assert "modulo" in fit.reason


@pytest.mark.parametrize("n", [8, 9, 12, 16])
def test_reduction_alone_agrees_with_brute_force(n, monkeypatch):
    methods, ring, statuses = portfolio._methods, rings.IntegersMod(n), Counter()

    def reducing_only(race, bound):
        is_prime = race.puzzle.codes.size in (2, 3)
        return methods(race, bound) if is_prime else [portfolio._reducing(race)]

    monkeypatch.setattr(portfolio, "_methods", reducing_only)
    monkeypatch.setattr(quotients, "_SMALL", 0)
    monkeypatch.setattr(portfolio, "_FEW", 0)
    for seed in range(30):
        rng, formula = np.random.default_rng(seed), ["x**2", "x**3 + 1", "x**2 + x"][seed % 3]
        mlp, groups = tiny_network(ring, formula, rng, 2 + (n < 10))
        X = np.unique(rng.integers(n, size=(6, len(mlp.inputs))), axis=0)
        D = mlp.forward(X)
        D[0] = D[-1] if seed % 2 else D[0]
        f, cases = scalar_function(parse(formula), ring), (X.tolist(), D.tolist())
        fit = rna.solve_weights(mlp, X, D)
        if fit.status == "found":
            assert not mistakes_of(
                mlp, dict.fromkeys(mlp.nodes, f), parameters_of(fit.network), *cases
            )
        else:
            assert fit.status == "impossible"
            assert fewest_mistakes(mlp, f, groups, range(n), *cases)
        statuses[fit.status] += fit.method in ("lifting", "reduction")
    assert min(statuses["found"], statuses["impossible"]) >= 4


@pytest.mark.parametrize(
    ("job", "words"),
    [
        ((dense([2, 1], act.sigmoid), BITS, XOR), "E = 0.5.*only to within rounding"),
        ((dense([1, 1], "x**2", Gaussian()), [[(1, 0)]], [[(0, 2)]]), "No net input.*Hilbert"),
        ((dense([1, 1], "x", Gaussian()), [[(0, 0)], [(2, 0)]], [[(0, 0)], [(0, 2)]]), "division"),
        (taught(rings.IntegersMod(2**61 - 1), [2, 2, 1], "x**3", 30), "too many elements"),
    ],
)
def test_unknown_comes_before_the_time_limit_and_says_why(job, words):
    fit = rna.solve_weights(*job)
    assert fit.status == "unknown"
    assert re.search(words, fit.reason)
    assert "time limit" not in fit.reason
