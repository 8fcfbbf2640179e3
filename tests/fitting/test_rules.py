from fractions import Fraction

import networkx as nx
import numpy as np
import pytest
from scipy.optimize import linprog

import rings
import rna
from rna import activations as act
from rna.learning import separation
from tests.fitting.brute import truth_table

BITS, XOR = truth_table(2, 2), [0, 1, 1, 0]


def node(inputs, ring="R", activation=act.heaviside):
    return rna.Multilayer.dense([inputs, 1], activation, ring).replace(weights=0, bias=0)


def assert_proves(certificate, X, fires, biased=True):
    rows = [[*map(Fraction, x), Fraction(biased)] for x in np.asarray(X).tolist()]
    sides = certificate.firing, certificate.resting
    sums = [sum(share * np.array(rows[row]) for row, share in side.items()) for side in sides]
    assert np.all(sums[0] == sums[1])
    assert certificate.resting
    for side, wanted in zip(sides, (True, False), strict=True):
        assert all(share > 0 and fires[row] == wanted for row, share in side.items())


@pytest.mark.parametrize(
    ("ring", "scale", "rate"),
    [("Z", 1, 2), ("Z", 10**15, 1), ("Q", Fraction(1, 7), Fraction(1, 3)), ("R", 0.25, 0.5)],
)
@pytest.mark.parametrize("step", [act.heaviside, act.sign(at_zero=-1, threshold=2)], ids=str)
def test_the_perceptron_follows_the_rule(ring, scale, rate, step, rng):
    X = rng.integers(-9, 10, (30, 3)).astype(object) * scale
    D = rng.choice([step.below, 1], 30).tolist()
    w, mistakes = np.zeros(4, object), []
    for _ in range(5):
        mistakes.append(0)
        for x, d in zip(np.c_[X, [1] * 30], D, strict=True):
            error = d - int(step(w @ x))
            w, mistakes[-1] = w + rate * error * x, mistakes[-1] + (error != 0)
    fit = rna.perceptron(node(3, ring, step), X, D, rate=rate, epochs=5)
    assert [*fit.network.weight_vector, fit.network.bias["o1"]] == w.tolist()
    assert fit.errors.tolist() == mistakes


@pytest.mark.parametrize("ring", ["Z", rings.Reals("float32")], ids=str)
def test_the_perceptron_learns_104_functions_and_refutes_the_rest(ring):
    X, found = truth_table(2, 3), 0
    rate = 1 if ring == "Z" else 0.1
    for D in truth_table(2, 8):
        fit = rna.perceptron(node(3, ring), X, D, rate=rate, epochs=40)
        if fit.status == "found":
            found += fit.network.has_learnt(X, D)
        else:
            assert_proves(fit.certificate, X, D)
    assert found == 104


@pytest.mark.parametrize("floats_fail", [False, True])
def test_separability_agrees_with_linear_programming(floats_fail, rng, monkeypatch):
    def failing(*_, **__):
        raise RuntimeError

    if floats_fail:
        monkeypatch.setattr("scipy.optimize.nnls", failing)
    verdicts = []
    for trial in range(60):
        X = rng.normal(size=(9, 4)) if trial % 3 else rng.integers(-1, 2, (9, 4))
        fires, biased = np.arange(9) % 2 == 0, trial % 2
        start = node(4) if biased else node(4).replace(bias=None)
        rows = np.where(fires, -1, 1)[:, None] * np.c_[X, np.full(9, biased)]
        verdicts.append(linprog(np.zeros(5), rows, fires - 1, bounds=(None, None)).success)
        fit = rna.perceptron(start, X, fires, epochs=0)
        assert fit.status == ("unknown" if verdicts[-1] else "impossible")
        if not verdicts[-1]:
            assert_proves(fit.certificate, X, fires, biased)
            assert ("no bias" in fit.reason) != (biased or "contradict" in fit.reason)
    assert 10 < sum(verdicts) < 50


def test_a_margin_below_rounding_is_not_called_impossible():
    X = [[1, 1], [3, 3], [2, 2 + Fraction(1, 10**40)]]
    assert rna.perceptron(node(2, "Q"), X, [0, 0, 1], epochs=2).status == "unknown"
    whole = np.c_[separation.whole_numbers(np.array(X, object))[0], [1, 1, 1]]
    weights = separation.separate(whole, None, np.array([False, False, True]), act.heaviside)
    assert (whole @ weights >= 0).tolist() == [False, False, True]


def test_sonar_is_separable(data):
    table = np.loadtxt(data / "tables" / "sonar.csv", str, delimiter=",")
    fit = rna.perceptron(node(60), table[:, :-1].astype(float), table[:, -1] == "M", epochs=10)
    assert fit.status == "unknown"
    assert "are separable" in fit.reason


def test_the_perceptron_resumes_and_respects_what_is_fixed():
    start = node(2, "Q").replace(bias=-3).freeze(bias=True)
    whole = rna.perceptron(start, BITS, [0, 0, 0, 1])
    resumed = rna.perceptron(
        rna.perceptron(start, BITS, [0, 0, 0, 1], epochs=1), BITS, [0, 0, 0, 1]
    )
    assert (whole.status, whole.network.bias["o1"], whole.network) == ("found", -3, resumed.network)
    assert rna.perceptron(start, BITS, [1, 0, 0, 0]).status == "impossible"
    features = [[[1, 1], [1, 1]], [[0, 0]]]
    mlp = rna.Multilayer.from_matrices(features, act.heaviside, "Z", biases=[[-1, -2], [0]])
    fit = rna.perceptron(mlp, BITS, XOR)
    assert fit.status == "found"
    assert fit.network.matrices()[0].tolist() == features[0]


@pytest.mark.parametrize(
    "ring", ["Z", "Z/7", "GF(4)", "Q", "R", "C", rings.Quaternions(), rings.MaxPlus()], ids=str
)
@pytest.mark.parametrize("taught", [False, True])
def test_hebbs_rule_over_any_ring(ring, taught, rng):
    mlp = rna.Multilayer.dense([3, 2], "x", ring).replace(bias=None)
    ring, conjugates = mlp.ring, mlp.ring in (rings.Complexes(), rings.Quaternions())
    X, D = ([ring.sample(rng, width) for _ in range(3)] for width in (3, 2))
    (rate,), w = ring.sample(rng, 1), dict(mlp.weights)
    for x, d in zip(X, D, strict=True):
        for target, wanted in zip(mlp.outputs, d, strict=True):
            y = wanted if taught else ring.dot([w[u, target] for u in mlp.inputs], x)
            for source, value in zip(mlp.inputs, x, strict=True):
                product = ring.mul(y, ring.conjugate(value) if conjugates else value)
                w[source, target] = ring.add(w[source, target], ring.mul(rate, product))
    learnt = rna.hebb(mlp, X, D if taught else None, rate=rate, batch_size=1).network
    assert all(ring.close(learnt.weights[arc], weight) for arc, weight in w.items())


@pytest.mark.parametrize(("ring", "scale"), [("R", 1), ("R", 1e4), ("R", 1e-4), ("C", 1)])
def test_ojas_rule_finds_the_principal_components(ring, scale, rng):
    mixing = rng.normal(size=(6, 6)) + (1j * rng.normal(size=(6, 6)) if ring == "C" else 0)
    X = scale * (
        (rng.normal(size=(300, 6)) * [4, 2.5, 1, 1, 0.5, 0.2]) @ np.linalg.qr(mixing)[0] + 9
    )
    components = np.linalg.svd(X - X.mean(axis=0), full_matrices=False)[2]
    learnt = rna.oja(rna.Multilayer.dense([6, 2], "x", ring), X)
    overlaps = np.abs((learnt.network.matrices()[0] * components[:2]).sum(axis=1))
    np.testing.assert_allclose(overlaps, 1, atol=2e-3)
    np.testing.assert_allclose(learnt.network.forward(X).mean(axis=0), 0, atol=1e-9 * scale)


def test_one_step_of_ojas_rule():
    start = rna.Multilayer.from_matrices([[[1, 0]]], "x")
    learnt = rna.oja(start, [[2, 1]], rate=0.25, epochs=1, centre=False).network
    assert learnt.weight_vector.tolist() == [1, 0.5]


def test_competition_finds_clusters_far_from_the_start(rng):
    centres = np.array([[50, 50], [60, 50], [50, 60], [60, 62]])
    labels = rng.integers(4, size=400)
    X = centres[labels] + rng.normal(size=(400, 2))
    learnt = rna.competitive(rna.Multilayer.dense([2, 4], "x"), X).network
    winners = learnt.forward(X).argmax(axis=1)
    assert len(set(zip(labels, winners, strict=True))) == len(set(winners)) == 4
    np.testing.assert_allclose(learnt.matrices()[0][winners], centres[labels], atol=0.4)


@pytest.mark.parametrize("ring", ["R", "Z/3"])
def test_a_two_armed_task_is_learnt_from_noisy_reward(ring):
    activation = act.heaviside if ring == "R" else "x**2"
    for seed in range(3):
        coin = np.random.default_rng(seed)

        def reward(policy, coin=coin):
            cue = coin.integers(2)
            return coin.random() < (0.8 if policy.forward([cue])[0] == 1 - cue else 0.2)

        learnt = rna.reinforce(node(1, ring, activation), reward, epochs=20, seed=seed).network
        assert learnt.forward([[0], [1]]).ravel().tolist() == [1, 0]


@pytest.mark.parametrize("ring", ["R", "Q", "C", rings.Quaternions(), rings.MaxPlus()], ids=str)
def test_reinforcement_closes_in_on_a_weight(ring):
    start = rna.Multilayer.dense([2, 1], "x", ring).freeze([("x1", "o1")], True)
    goal = np.asarray(start.ring.convert(3), start.ring.dtype)

    def score(net):
        return -float(np.sum(np.abs(net.weight_vector[1] - goal)))

    learnt = rna.reinforce(start, score, goal=-0.05)
    assert (learnt.status, learnt.error) == ("converged", score(learnt.network))
    assert (np.diff(learnt.errors) >= 0).all()
    assert learnt.network.weights["x1", "o1"] == start.weights["x1", "o1"]
    assert learnt.network == rna.reinforce(start, score, goal=-0.05).network


def test_reinforcement_trains_a_recurrent_network():
    net = rna.Network("Z/5", nx.cycle_graph(2, nx.DiGraph), "x")
    learnt = rna.reinforce(net, lambda net: net.settle([1, 0]).period, goal=8)
    assert learnt.network.settle([1, 0]).period == 8


def test_budgets_and_ctrl_c_keep_the_work():
    calls = iter(range(200))

    def score(net):
        if next(calls, None) is None:
            raise KeyboardInterrupt
        return net.weight_vector[0]

    with pytest.warns(UserWarning, match="interrupted"):
        learnt = rna.reinforce(node(1), score)
    assert (learnt.status, learnt.error) == ("interrupted", learnt.network.weight_vector[0])
    assert (
        rna.oja(node(2).initialised(), BITS, epochs=10**9, time_limit=0.01).status == "out of time"
    )
    assert rna.perceptron(node(2), BITS, XOR, epochs=10**9, time_limit=0.01).status == "unknown"


@pytest.mark.parametrize("shared", [False, True])
def test_parameters_of_formulas_are_recovered(shared, rng):
    formula = act.Expression("a*tanh(x) + b*x**2", a=1, b=0)
    start = rna.Multilayer.dense([2, 2, 1], formula, output_activation="x", scale=1)
    truth = {"h1_1": formula(a=2, b=0.5), "h1_2": formula(a=2 if shared else -1, b=0.5)}
    X = rng.normal(size=(50, 2))
    learnt = rna.learn_activations(
        start, X, start.replace(activation=truth).forward(X), shared=shared
    )
    assert (learnt.status, learnt.network.weights) == ("converged", start.weights)
    for name, f in truth.items():
        assert learnt.network.activations[name].parameters == pytest.approx(f.parameters)


def test_planted_tables_are_found(rng):
    start = rna.Multilayer.dense([3, 3, 1], "x", "Z/7", seed=2)
    tables = {name: act.Table(rng.integers(7, size=7)) for name in start.nodes[3:]}
    X = truth_table(7, 3)
    D = start.replace(activation=tables).forward(X)
    np.testing.assert_array_equal(rna.learn_activations(start, X, D).network.forward(X), D)
    only_output = rna.learn_activations(start, X, D, nodes=["o1"])
    assert (only_output.status, only_output.network.activations["h1_1"]) == (
        "impossible",
        start.activations["h1_1"],
    )


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: rna.perceptron(node(2, "Z/5"), BITS, XOR), "needs an order.*rna.solve_weights"),
        (lambda: rna.perceptron(node(2, "C", "x"), BITS, XOR), "needs an order.*rna.reinforce"),
        (lambda: rna.perceptron(node(2, "R", "tanh"), BITS, XOR), "'o1' has the activation tanh"),
        (lambda: rna.perceptron(node(2), BITS, [1, -1, 1, 1]), "Row 1 of D.*0 or 1"),
        (lambda: rna.perceptron(node(2, "Z"), BITS, XOR, rate=0.5), "whole number"),
        (lambda: rna.perceptron(node(2).tie([[("x1", "o1"), ("x2", "o1")]]), BITS, XOR), "tied"),
        (lambda: rna.oja(node(2, "Z/5"), BITS), "needs a norm.*rna.hebb"),
        (lambda: rna.competitive(node(2, "GF(4)", "x"), BITS), "needs a norm.*rna.hebb"),
        (lambda: rna.oja(node(2), BITS), "initialised"),
        (lambda: rna.oja(node(2).initialised(), 100 * BITS, rate=1), "diverged in epoch.*rate="),
        (lambda: rna.hebb(node(2, "R", "x").initialised(), BITS, epochs=999), "infinite.*rna.oja"),
        (lambda: rna.reinforce(node(2), lambda _: float("nan")), "must return a number"),
        (lambda: rna.reinforce(node(2).freeze(True, True), len), "nothing can learn"),
        (lambda: rna.learn_activations(node(2), BITS, XOR), "No activation has a real parameter"),
        (lambda: rna.learn_activations(node(2, "Z"), BITS, XOR), "not Z"),
        (lambda: rna.learn_activations(node(2, "Z/3"), BITS, XOR, nodes=["x1"]), "is an input"),
    ],
)
def test_bad_requests_are_refused(call, message):
    with pytest.raises(rna.RNAError, match=message):
        call()


@pytest.mark.parametrize("ring", ["R", "Q"])
def test_the_perceptron_names_contradictory_rows_even_out_of_time(ring):
    node, X = rna.Multilayer.dense([1, 1], "heaviside", ring), [0, 1, 2, 3, 2]
    fit = rna.perceptron(node, X, [0, 1, 0, 1, 1], epochs=10**9, time_limit=0.01)
    assert fit.status == "impossible"
    assert "Rows 2 and 4 contradict" in fit.reason
    at_once = rna.perceptron(node, X, [0, 1, 0, 1, 1])
    assert (at_once.reason, len(at_once.errors)) == (fit.reason, 0)


def test_the_perceptron_says_that_its_proof_leaves_out_hidden_nodes():
    mlp = rna.Multilayer.dense([1, 1, 1], "heaviside", "Z").replace(weights=0)
    assert "leaves hidden nodes as they are" in rna.perceptron(mlp, [0, 1], [0, 1]).reason


@pytest.mark.parametrize("ring", ["R", "C"])
def test_ojas_rule_finds_components_far_weaker_than_the_first(ring, rng):
    mixing = rng.normal(size=(5, 5)) + (1j * rng.normal(size=(5, 5)) if ring == "C" else 0)
    X = (rng.normal(size=(200, 5)) * [1000, 10, 1, 0, 0]) @ np.linalg.qr(mixing)[0]
    components = np.linalg.svd(X - X.mean(axis=0), full_matrices=False)
    outputs = rna.oja(rna.Multilayer.dense([5, 4], "x", ring), X).network.forward(X)
    lengths = np.linalg.norm(outputs, axis=0)
    np.testing.assert_allclose(lengths, components[1][:4], rtol=0.01, atol=0.01)


def test_reinforcement_takes_small_steps_over_the_rationals():
    def score(net):
        return -abs(net.weight_vector[0] - Fraction(1, 50_000))

    start = rna.Multilayer.from_matrices([[[0]]], "x", "Q")
    assert score(rna.reinforce(start, score, scale=1e-5, epochs=5).network) > -1e-6


@pytest.mark.parametrize("unit", [1e-9, 1e6])
def test_parameters_are_recovered_in_any_unit(unit):
    curve = rna.Multilayer.from_matrices([[[1]]], act.Expression("a*tanh(b*x)", a=1, b=1))
    x = np.linspace(-2, 2, 9)
    learnt = rna.learn_activations(curve, x, unit * np.tanh(x / 2)).network
    assert learnt.activations["o1"].parameters["b"] == pytest.approx(0.5, abs=1e-3)
