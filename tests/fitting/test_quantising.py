import itertools

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import rna
from rna import activations as act

ADDER = rna.Multilayer.from_matrices([[[1, 1]]], "x")


@pytest.fixture(scope="module")
def digits():
    X, labels = pytest.importorskip("sklearn.datasets").load_digits(return_X_y=True)
    return X / 16, labels


def classifier(digits, activation):
    X, labels = (column[:1200] for column in digits)
    mlp = rna.Multilayer.dense([64, 24, 10], activation, readout="softmax", scale="he")
    return rna.train(mlp, X, np.eye(10)[labels], rate=0.005, batch_size=100, epochs=40).network


def observed_wraps(report, X):
    """Step the ring's network, and sum each node's arcs in Python's integers."""
    net, n, wraps = report.network, report.modulus, []

    def signed(value):
        return (value + n // 2) % n - n // 2

    def scaled(value, bits):
        return int(np.floor(value * 2**bits + 0.5))

    starts = np.zeros((len(X), len(net)), int)
    starts[:, : X.shape[1]] = report.encode(X)
    real, states = report.original, net.run(starts, len(net.layers))
    weights = {arc: scaled(w, report.weight_bits) for arc, w in real.weights.items()}
    for case, state in enumerate(states.tolist()):
        y = dict(zip(net.nodes, map(signed, state), strict=True))
        for node in itertools.chain(*net.layers[1:]):
            true = scaled(real.bias[node], report.fraction_bits + report.weight_bits)
            true += sum(weights[source, node] * y[source] for source in net.graph.pred[node])
            wraps += [(case, node, true, signed(true))] * (signed(true) != true)
    return wraps


@pytest.mark.parametrize("ring", ["Z/65536", "Z/65521", f"Z/{2**64}"])
def test_fixed_point_keeps_the_sign(ring):
    product = rna.Multilayer.from_matrices([[[1.5]]], "x")
    report = rna.quantise(product, ring, [-2.5], fraction_bits=4)
    assert report.encode([-2.5]).tolist() == [report.modulus - 40]
    assert report.decode(report.network.forward(report.encode([-2.5]))).tolist() == [-3.75]
    deeper = rna.Multilayer.from_matrices([[[1.5]], [[1]]], "x")
    assert rna.quantise(deeper, ring, [-2.5], fraction_bits=4).forward([-2.5]).tolist() == [-3.75]


def test_a_wrap_around_is_diagnosed():
    report = rna.quantise(ADDER, "Z/256", [[100, 100]])
    assert report.forward([100, 100]).tolist() == [-56]
    assert report.wraps == [(0, "o1", 200, -56, 9)]
    assert (report.smallest_modulus, report.bits, report.is_safe) == (401, 9, False)
    assert "node 'o1': 200 is read as -56, and needs 9 bits" in repr(report)


@pytest.mark.parametrize("activation", ["relu", pytest.param("sigmoid", marks=pytest.mark.slow)])
def test_digits_lose_under_a_point_in_sixteen_bits(digits, activation):
    mlp, (X, labels) = classifier(digits, activation), digits
    report = rna.quantise(mlp, "Z/65536", X[:1200], labels[:1200])
    assert report.accuracy_lost < 0.01
    assert report.wraps == report.wraps_on(X[1200:]) == []
    real, fixed = (np.mean(f.forward(X[1200:]).argmax(1) == labels[1200:]) for f in (mlp, report))
    assert real > 0.85
    assert real - fixed < 0.01


def test_every_wrap_around_is_predicted_in_eight_bits(digits):
    X = digits[0][:150]
    report = rna.quantise(classifier(digits, "relu"), "Z/256", X, fraction_bits=2, weight_bits=4)
    assert [wrap[:4] for wrap in report.wraps] == observed_wraps(report, X)
    assert {wrap.node[0] for wrap in report.wraps} == {"h", "o"}


@pytest.mark.parametrize(
    "activation",
    [
        "x",
        "relu",
        "ramp",
        "tanh",
        "x**2",
        act.sign(at_zero=0),
        act.heaviside(threshold=0.3),
        np.sin,
    ],
    ids=str,
)
@pytest.mark.parametrize("modulus", [251, 256, 2**20])
def test_each_activation_rounds_to_nearest(activation, modulus):
    mlp = rna.Multilayer.from_matrices([[[1]], [[1]]], activation, output_activation="x")
    report = rna.quantise(mlp, f"Z/{modulus}", fraction_bits=2, weight_bits=3, input_range=(-4, 4))
    a, (real, fixed) = np.arange(-125, 126), (m.activations["h1_1"] for m in (mlp, report.network))
    expected = np.floor(real(a / 32) * 4 + 0.5).astype(int) % modulus
    np.testing.assert_array_equal(fixed(a, report.network.ring), expected)


@pytest.mark.parametrize("activation", ["x", "relu", "sin(x)", "sign"])
def test_ranges_hold_and_the_smallest_modulus_is_safe(activation, rng):
    dag = nx.DiGraph([*itertools.product("ab", "ghy"), ("g", "h"), ("g", "y"), ("h", "y")])
    mlp = rna.Multilayer("R", dag, activation, inputs=["a", "b"]).initialised(rng, 2)
    X = np.array(list(itertools.product(np.arange(-4, 9) / 4, repeat=2)))
    wide = rna.quantise(mlp, "Z/4096", X, fraction_bits=2)
    net = wide.network
    starts = np.zeros((len(X), len(net)), int)
    starts[:, [net.nodes.index(node) for node in "ab"]] = wide.encode(X)
    sums = (net.net_input(net.run(starts, 3)) + 2048) % 4096 - 2048
    seen = dict(zip(net.nodes, zip(sums.min(axis=0), sums.max(axis=0), strict=True), strict=True))
    assert seen["g"] == wide.ranges["g"]
    assert all(wide.ranges[v][0] <= seen[v][0] <= seen[v][1] <= wide.ranges[v][1] for v in "hy")
    tight = rna.quantise(mlp, f"Z/{wide.smallest_modulus}", X, fraction_bits=2)
    assert (tight.is_safe, tight.wraps) == (True, [])
    np.testing.assert_array_equal(tight.forward(X), wide.forward(X))


@pytest.mark.parametrize("inputs", [(-64, 10), (-10, 64)])
def test_one_less_than_the_smallest_modulus_wraps(inputs):
    X = [[end, end] for end in inputs]
    least = rna.quantise(ADDER, "Z/1024", X, fraction_bits=0).smallest_modulus
    counts = [
        len(rna.quantise(ADDER, f"Z/{n}", X, fraction_bits=0).wraps) for n in (least, least - 1)
    ]
    assert counts == [0, 1]


@pytest.mark.parametrize("ring", ["Z/4096", f"Z/{2**31 - 1}", f"Z/{2**64}"])
@pytest.mark.parametrize("activation", ["relu", "tanh"])
def test_chosen_bits_are_safe_and_the_network_can_be_saved(ring, activation, rng, tmp_path):
    mlp, X = rna.Multilayer.dense([3, 4, 2], activation), rng.uniform(-1, 1, (50, 3))
    report = rna.quantise(mlp, ring, input_range=(-1, 1))
    assert (report.is_safe, report.wraps, report.error) == (True, None, None)
    np.testing.assert_allclose(report.forward(X), mlp.forward(X), atol=0.05)
    rna.save(report.network, tmp_path / "fixed.rna")
    assert rna.load(tmp_path / "fixed.rna") == report.network


@pytest.mark.parametrize(
    ("network", "ring", "options", "message"),
    [
        (ADDER, "GF(256)", {"X": [1, 1]}, "residues with a sign"),
        (ADDER.over("C"), "Z/256", {"X": [1, 1]}, "over C"),
        (ADDER, "Z/256", {}, "input_range"),
        (ADDER, "Z/256", {"input_range": (1, 0)}, "input_range is"),
        (ADDER, "Z/256", {"X": [1, 1], "fraction_bits": -1}, "at least 0"),
        (ADDER, "Z/256", {"X": [1, 1], "fraction_bits": 40}, "would pass"),
        (ADDER, "Z/256", {"X": [[1, np.nan]]}, "row 0, column 1"),
        (
            ADDER.replace(activation="tanh"),
            "Z/4294967296",
            {"X": [[0, 0], [9, 9]], "fraction_bits": 9},
            "table",
        ),
    ],
)
def test_bad_requests_are_refused(network, ring, options, message):
    with pytest.raises(rna.RNAError, match=message):
        rna.quantise(network, ring, **options)


@pytest.mark.parametrize("activation", ["exp(x)", "log(x + 2)"])
def test_an_activation_need_only_be_defined_within_range(activation):
    mlp, X = rna.Multilayer.from_matrices([[[1]]], activation), np.arange(-4, 5) / 4
    assert rna.quantise(mlp, "Z/65536", X, fraction_bits=4).error <= 1 / 32


def test_an_input_range_in_pandas_is_read_by_label():
    net = rna.Multilayer.from_matrices([[[100, 1]]], "x")
    high = pd.Series({"x2": 1, "x1": 50})
    report = rna.quantise(net, "Z/1024", input_range=(0, high), fraction_bits=0)
    assert (report.ranges["o1"], report.is_safe) == ((0, 5001), False)


def test_small_numbers_get_the_whole_ring(rng):
    assert rna.quantise(ADDER, "Z/65536", rng.random((20, 2)) * 1e-7).error < 1e-10


def test_one_label_gives_no_accuracy():
    X = [[0, 1], [1, 2]]
    assert rna.quantise(ADDER, "Z/65536", X, [7, 7]).accuracy is None
    assert rna.quantise(ADDER, "Z/65536", X, [3, 1]).accuracy == 0
