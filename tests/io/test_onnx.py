import json
import math

import networkx as nx
import numpy as np
import onnx
import onnxruntime
import pytest

import rings
import rna
from rna import Multilayer
from rna import activations as act


@pytest.fixture
def exported(tmp_path):
    """Save a network, and run the file in onnxruntime."""

    def exported(net, X):
        path = str(tmp_path / "model.onnx")
        rna.save(net, path)
        onnx.checker.check_model(path, full_check=True)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
        return session.run(["Y"], {"X": np.asarray(X, net.ring.dtype)})[0]

    return exported


@pytest.mark.parametrize(("dtype", "tolerance"), [("float64", 1e-13), ("float32", 2e-5)])
@pytest.mark.parametrize(
    "activation",
    [
        *(act.identity, act.sigmoid, act.tanh, act.relu, act.ramp, act.heaviside, act.sign),
        *(act.inverse, act.modrelu(-0.2), act.split("tanh"), act.heaviside(at_zero=0.5)),
        *("x**3 - x/2", "sinh(x) + cosh(x)", "tan(x/4)", "atan(30*x)", "x % -0.3", "x // 0.25"),
        *("sqrt(x) if x > 0.1 and x != 1 else exp(x)", "log(abs(x) + 1)**1.5", "floor(3*x)", "2"),
        "sin(x) if x < 0 or not x < 0.3 else cos(x) + arg(x - 0.1) + im(x) + conj(x)",
        "1 if 2 > 1 else 0",
        *(np.tanh, lambda x: x if x > 0 else math.expm1(x), act.split(lambda x: max(x, x / 9))),
    ],
    ids=lambda f: getattr(f, "__name__", str(f)),
)
def test_every_activation(activation, dtype, tolerance, exported, rng):
    mlp = Multilayer.dense([3, 4, 2], activation, rings.Reals(dtype), seed=1)
    X = rng.normal(size=(7, 3)).astype(dtype)
    Y = exported(mlp, X)
    assert Y.dtype == dtype
    np.testing.assert_allclose(Y, mlp.forward(X), tolerance, tolerance)


def test_against_the_matrices_with_softmax(exported, rng):
    mlp = Multilayer.dense([5, 8, 3], "relu", readout="softmax")
    (W1, W2), (b1, b2), X = mlp.matrices(), mlp.biases(), rng.normal(size=(4, 5))
    powers = np.exp(np.maximum(X @ W1.T + b1, 0) @ W2.T + b2)
    np.testing.assert_allclose(exported(mlp, X), powers / powers.sum(1, keepdims=True), 1e-13)
    assert exported(mlp, X[:0]).shape == (0, 3)


@pytest.mark.parametrize(("size", "arcs"), [(6, 8), (30, 90), (400, 300), (600, 1200)])
def test_any_acyclic_digraph(size, arcs, exported, rng):
    """Skipping and parallel arcs, mixed activations, constant nodes and shuffled ends."""
    graph = nx.MultiDiGraph()
    graph.add_nodes_from(rng.permutation(size).tolist())
    for u, v in np.sort(rng.integers(size, size=(arcs, 2))).tolist():
        if u != v:
            graph.add_edge(u, v, weight=rng.normal())
    sources = [v for v in graph if not graph.in_degree(v)]
    mlp = Multilayer(
        "R",
        graph,
        {v: ["tanh", "sigmoid"][v % 2] for v in graph},
        bias={v: rng.normal() for v in range(0, size, 2)},
        inputs=sources[::-2],
        outputs=rng.permutation(size)[: size // 2].tolist(),
    )
    X = rng.normal(size=(3, len(mlp.inputs)))
    np.testing.assert_allclose(exported(mlp, X), mlp.forward(X), atol=1e-12)


def test_a_sparse_layer_takes_room_for_its_arcs_only(exported, rng):
    n = 2000
    mlp = Multilayer.from_arcs(
        "R", range(2 * n), rng.permutation(n), n + np.arange(n), rng.normal(size=n), "tanh"
    )
    model = rna.to_onnx(mlp)
    assert model.ByteSize() < 60 * n
    assert json.loads(model.metadata_props[1].value) == list(map(str, mlp.outputs))
    X = rng.normal(size=(2, n))
    np.testing.assert_allclose(exported(mlp, X), mlp.forward(X), atol=1e-12)


@pytest.mark.parametrize(
    ("net", "message"),
    [
        (Multilayer.dense([2, 1], "x", "Z/7"), "real networks, and this one is over Z/7"),
        (Multilayer.dense([2, 1], lambda x: math.erf(x)), "activation <lambda> of node 'o1'"),
        (rna.Network("R", nx.DiGraph(["ab", "ba"]), "x"), "cycle"),
    ],
)
def test_refusals(net, message, tmp_path):
    with pytest.raises(rna.RNAError, match=message):
        rna.save(net, tmp_path / "model.onnx")
    assert not list(tmp_path.iterdir())


def test_onnx_is_not_read(tmp_path):
    with pytest.raises(rna.FileError, match="written, but not read"):
        rna.load(tmp_path / "model.onnx")
