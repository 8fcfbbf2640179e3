import itertools
import pickle
import re
from fractions import Fraction

import networkx as nx
import numpy as np
import pytest

import rna
from rna.engine import forced_path
from rna.learning import descending
from tests.learning.dags import mazur, random_cases, random_dag

XOR = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]


def by_the_paper(mlp, X, D, rate, momentum, tolerance, size, epochs):
    """The generalised delta rule for sigmoid layers, with the biases as last columns."""
    layers = [np.column_stack(layer) for layer in zip(mlp.matrices(), mlp.biases(), strict=True)]
    moves, errors = [0 * w for w in layers], np.zeros(epochs)
    for epoch, first in itertools.product(range(epochs), range(0, len(X), size)):
        sums, missed = [0 * w for w in layers], False
        for x, d in zip(X[first : first + size], D[first : first + size], strict=True):
            ys = [x]
            for w in layers:
                ys.append(1 / (1 + np.exp(-w @ np.append(ys[-1], 1))))
            errors[epoch] += (error := np.sum((d - ys[-1]) ** 2) / 2)
            if error >= tolerance:
                missed, back = True, d - ys[-1]
                for k in reversed(range(len(layers))):
                    delta = back * ys[k + 1] * (1 - ys[k + 1])
                    sums[k] += np.outer(delta, np.append(ys[k], 1))
                    back = layers[k][:, :-1].T @ delta
        for k in range(len(layers) * missed):
            moves[k] = rate * sums[k] + momentum * moves[k]
            layers[k] += moves[k]
    return np.concatenate([w[:, :-1].ravel() for w in layers]), errors


@pytest.mark.parametrize("path", ["interpreted", "matrix", "compiled"])
@pytest.mark.parametrize("size", [1, 5, 21])
def test_the_delta_rule_with_momentum_and_tolerance(path, size, rng):
    mlp, X, D = rna.Multilayer.dense([3, 4, 2]), rng.normal(size=(21, 3)), rng.random((21, 2))
    options = {"rate": 0.4, "momentum": 0.8, "tolerance": 0.08, "epochs": 4}
    with forced_path(path):
        result = rna.train(mlp, X, D, batch_size="all" if size == 21 else size, **options)
    weights, errors = by_the_paper(mlp, X, D, size=size, **options)
    np.testing.assert_allclose(result.network.weight_vector, weights, atol=1e-12)
    np.testing.assert_allclose(result.errors, errors, atol=1e-12)


def test_mazurs_step():
    mlp, X, D = mazur()
    stepped = rna.train(mlp.freeze(bias=True), X, D, rate=0.5, epochs=1).network
    hidden = [0.1497807161, 0.1995614323, 0.2497511436, 0.2995022873]
    last = [0.3589164797, 0.4086661861, 0.5113012702, 0.5613701211]
    np.testing.assert_allclose(stepped.weight_vector, hidden + last, atol=1e-10)
    assert rna.gradient(stepped, X, D).error == pytest.approx(0.2910277737, abs=1e-10)
    errors = rna.train(mlp, X, D, rate=0.5, epochs=2).errors
    np.testing.assert_allclose(errors, [0.2983711088, 0.2804714468], atol=1e-10)
    assert mlp == mazur()[0]


def test_xor():
    result = rna.train(rna.Multilayer.dense([2, 3, 1]), *XOR, rate=0.5, momentum=0.9, epochs=1000)
    assert result.network.forward(XOR[0]).round().ravel().tolist() == XOR[1]
    assert (result.status, result.epochs) == ("finished", 1000)


def test_mirror_symmetry():
    X = np.array(list(itertools.product((0, 1), repeat=6)))
    D, solved = (X[:, ::-1] == X).all(axis=1), []
    for seed in range(12):
        start = rna.Multilayer.dense([6, 2, 1], seed=seed, scale=0.3)
        mlp = rna.train(
            start, X, D, rate=0.1, momentum=0.9, epochs=10_000, batch_size="all"
        ).network
        if ((mlp.forward(X)[:, 0] > 0.5) == D).all():
            solved.append(mlp.matrices()[0])
    assert len(solved) >= 6
    weights = np.concatenate(solved)
    np.testing.assert_allclose(weights[:, :3], -weights[:, :2:-1], rtol=0.05)
    # Any three sizes with distinct subset sums will do; most runs find the smallest.
    sizes = np.sort(abs(weights[:, :3]))
    np.testing.assert_allclose(np.median(sizes / sizes[:, :1], axis=0), [1, 2, 4], rtol=0.05)


def test_adam_moves_each_coordinate_by_the_rate_and_corrects_its_averages():
    mlp = rna.Multilayer.from_matrices([[[3 + 4j]]], "x", "C")
    moved = rna.train(mlp, [[1]], [[0]], optimiser="adam", rate=0.1, epochs=1).network
    assert moved.weights["x1", "o1"] == pytest.approx(2.9 + 3.9j)
    w, m, s = np.array([3.0, 4.0]), 0, 0
    for t in range(1, 21):
        g = 1.5 * w
        m, s = 0.9 * m + 0.1 * g, 0.999 * s + 0.001 * g**2
        w = w - 0.1 * m / (1 - 0.9**t) / (np.sqrt(s / (1 - 0.999**t)) + 1e-8)
    moved = rna.train(mlp, [[1]], [[0]], optimiser="adam", rate=0.1, epochs=20, decay=0.5).network
    assert moved.weights["x1", "o1"] == pytest.approx(complex(*w), abs=1e-12)


def test_over_the_rationals_it_is_exact_and_growth_is_refused():
    mlp = rna.Multilayer.from_matrices([[[1]]], "x", "Q")
    result = rna.train(mlp, [1], [0], rate=0.1, momentum=Fraction(1, 3), epochs=2)
    assert result.network.weights["x1", "o1"] == Fraction(81, 100) - Fraction(1, 30)
    assert result.errors.tolist() == [Fraction(1, 2), Fraction(81, 200)]
    with pytest.raises(rna.TooLargeError, match="train over Reals"):
        rna.train(mlp.replace(activation="x**3"), [1], [0], rate=0.01, epochs=100)


def test_absent_frozen_and_tied_parameters(rng):
    mlp = random_dag("R", ["tanh"], rng)
    a, b, c = list(mlp.weights)[:3]
    mlp = mlp.tie([[a, b]]).freeze([c], bias=[5])
    trained = rna.train(mlp, *random_cases(mlp, rng, 2), epochs=2).network
    assert trained.weights[a] == trained.weights[b] != mlp.weights[a]
    assert (trained.weights[c], trained.bias[5], trained.bias[4]) == (
        mlp.weights[c],
        mlp.bias[5],
        0,
    )
    assert trained.bias[11] != mlp.bias[11]
    assert trained.parameter_count == mlp.parameter_count == trained.trainable_count + 2


@pytest.mark.parametrize("options", [{"momentum": 0.9}, {"optimiser": "adam", "batch_size": 3}])
def test_ten_and_ten_epochs_equal_twenty(options, monkeypatch):
    mlp, options = rna.Multilayer.dense([2, 3, 1]), options | {"shuffle": True, "seed": 3}
    whole = rna.train(mlp, *XOR, epochs=20, **options)
    assert whole.network != rna.train(mlp, *XOR, epochs=20, **options | {"seed": 4}).network
    # Slices of one batch must not show either.
    monkeypatch.setattr(descending, "SLICE_SECONDS", 1e-9)
    half = pickle.loads(pickle.dumps(rna.train(mlp, *XOR, epochs=10, **options)))
    for _ in range(2):
        resumed = rna.train(half, *XOR, epochs=10)
        assert resumed.network == whole.network
        assert np.array_equal(resumed.errors, whole.errors)


def test_each_way_of_stopping():
    mlp, seen = rna.Multilayer.dense([2, 3, 1]), []
    run = rna.train(mlp, *XOR, callback=lambda now: seen.append(now.network) or now.epochs == 3)
    assert (run.status, run.epochs, len(seen)) == ("stopped", 3, 3)
    assert seen[1] == rna.train(mlp, *XOR, epochs=2).network

    options = {"rate": 0.5, "momentum": 0.9, "shuffle": True}
    run = rna.train(mlp, *XOR, epochs=10**4, goal=0.01, **options)
    assert (run.status, run.errors[-1] <= 0.01 < run.errors[:-1].min()) == ("converged", True)
    longer = rna.train(mlp, *XOR, epochs=run.epochs + 200, **options)
    assert rna.train(run, *XOR, epochs=200).network == longer.network

    assert rna.train(mlp, *XOR, epochs=10**7, time_limit=0.01, **options).status == "out of time"


def test_early_stopping_keeps_the_best_network():
    mlp, held_out = rna.Multilayer.from_matrices([[[0]]], "x"), ([1], [0.5])
    run = rna.train(mlp, [1], [1], rate=0.1, validation=held_out, patience=3)
    assert (run.status, run.best_epoch, run.epochs) == ("stopped early", 7, 10)
    assert run.network.weights["x1", "o1"] == pytest.approx(1 - 0.9**7)
    assert run.validation_errors.min() == rna.gradient(run.network, *held_out).error


def test_ctrl_c_keeps_the_work_so_far(monkeypatch):
    from rna.engine.backward.variant import Variant

    mlp, update, calls = rna.Multilayer.dense([2, 3, 1]), Variant.update, itertools.count(1)

    def interrupted(variant):
        update(variant)
        if next(calls) == 15:
            raise KeyboardInterrupt

    whole = rna.train(mlp, *XOR, epochs=10, momentum=0.5, shuffle=True)
    monkeypatch.setattr(Variant, "update", interrupted)
    monkeypatch.setattr(descending, "SLICE_SECONDS", 1e-9)
    with pytest.warns(UserWarning, match="interrupted"):
        part = rna.train(mlp, *XOR, epochs=10, momentum=0.5, shuffle=True)
    assert (part.status, part.epochs) == ("interrupted", 3)
    assert rna.train(part, *XOR, epochs=7).network == whole.network


def test_divergence_gives_the_epoch_and_a_rate_that_works():
    mlp, X = rna.Multilayer.dense([2, 3, 1], "x"), 100 * np.array(XOR[0])
    with pytest.raises(rna.DivergenceError, match=r"epoch \d") as caught:
        rna.train(mlp, X, XOR[1], rate=1000)
    errors = rna.train(
        mlp, X, XOR[1], rate=float(re.search("rate=(.*?),", str(caught.value))[1])
    ).errors
    assert errors[-1] < errors[0]
    with pytest.raises(rna.ActivationError, match="node 'h1_"):
        rna.train(mlp.replace(activation="log(x)"), X, XOR[1])


def test_a_recurrent_network_learns_by_unrolling(rng):
    graph = nx.DiGraph([("in", "sum", {"weight": 0.5}), ("sum", "sum", {"weight": 0.3})])
    net, X = rna.Network("R", graph, "x", inputs=["in"], outputs=["sum"]), rng.normal(size=(20, 4))
    options = {"rate": 0.003, "epochs": 100, "batch_size": "all"}
    with forced_path("matrix"):
        adder = rna.train(rna.unroll(net, 4, inputs="sequence"), X, X.sum(axis=1), **options)
        held = rna.train(net, X[:, 0], 2 * X[:, 0], steps=3, **options).network
    np.testing.assert_allclose(rna.roll(adder.network, net).weight_vector, [1, 1], atol=0.01)
    assert type(held) is rna.Network
    assert held.run([1, 0], 3)[1] == pytest.approx(2, abs=0.01)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"rate": -1}, "rate must be"),
        ({"rate": float("nan")}, "rate must be"),
        ({"momentum": 1}, "momentum must be.*below 1"),
        ({"batch_size": 0}, "batch_size must be at least 1"),
        ({"batch_size": "every"}, "or 'all'"),
        ({"epochs": 2.5}, "epochs must be a whole number"),
        ({"optimiser": "lbfgs"}, "'delta' or 'adam'"),
        ({"loss": "hinge"}, "formula in y and d"),
        ({"loss": "d**2"}, "does not depend on the output"),
        ({"validation": 0.2}, "pair"),
        ({"X": [[0, np.nan]] * 4}, "X, row 0, column 1"),
        ({"D": [0, 1, np.inf, 0]}, "D, row 2"),
        ({"X": [], "D": []}, "no cases"),
        ({"network": rna.Multilayer.dense([2, 1], "x", "Z/5")}, "no descent.*solve_weights"),
        ({"network": rna.Multilayer("R", nx.DiGraph(["ac", "bc"]), "tanh")}, "initialised"),
        ({"network": "net"}, "Expected a finite network"),
    ],
)
def test_bad_input_is_refused_before_training(options, message):
    usual = {"network": rna.Multilayer.dense([2, 1]), "X": XOR[0], "D": XOR[1]}
    with pytest.raises(rna.RNAError, match=message):
        rna.train(**usual | options)


@pytest.mark.parametrize("options", [{}, {"validation": XOR, "patience": 10**4}])
def test_a_run_that_outgrows_its_path_still_equals_one_piece(options):
    mlp, options = rna.Multilayer.dense([2, 3, 1]), {"momentum": 0.9, "shuffle": True, **options}
    first = rna.train(mlp, *XOR, epochs=20, **options)
    whole = rna.train(mlp, *XOR, epochs=400, **options)
    assert first.network.explain().path != whole.network.explain().path
    rest = rna.train(rna.train(first, *XOR, epochs=5, **options), *XOR, epochs=375, **options)
    assert rest.network == whole.network
    assert rest.errors.tolist() == whole.errors.tolist()
    # With other targets, what was learnt before is kept, and not redone on those.
    other = rna.train(first, XOR[0], [1, 1, 1, 1], epochs=380)
    assert other.errors[:20].tolist() == first.errors.tolist()


def test_an_error_that_runs_away_is_divergence_before_it_overflows():
    mlp, X = rna.Multilayer.dense([2, 1], "x"), np.multiply(XOR[0], 3)
    with pytest.raises(rna.DivergenceError, match=r"epoch \d+:.*Try rate="):
        rna.train(mlp, X, XOR[1], rate=0.3, epochs=30)


def test_a_softmax_of_one_output_is_refused():
    with pytest.raises(rna.NetworkError, match="single output"):
        rna.train(rna.Multilayer.dense([2, 1], readout="softmax"), *XOR)


@pytest.mark.parametrize("ring", ["H", "Duals(R)"])
def test_plain_numbers_are_scalars_even_if_their_count_is_the_dimension(ring):
    mlp = rna.Multilayer.dense([2, 1], "x", ring)
    X, D = (mlp.ring.array(table, ndim=np.ndim(table)) for table in XOR)
    assert rna.gradient(mlp, *XOR).error == rna.gradient(mlp, X, D).error


def test_nan_is_found_in_the_last_rows_of_a_large_table():
    X = np.zeros((2**15, 40))
    X[-2, 7] = np.nan
    with pytest.raises(rna.RingMismatchError, match="X, row 32766, column 7"):
        rna.train(rna.Multilayer.dense([40, 1]), X, X[:, 0])
