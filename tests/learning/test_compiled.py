"""The compiled sweep against the one on matrices, which other tests hold to outside oracles."""

import os
import subprocess
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise, product

import networkx as nx
import numpy as np
import pytest

import rings
import rna
from rna import activations as act
from rna.engine import forced_path
from rna.engine.backward import tiles
from tests.learning.dags import random_cases

MIXED = ["tanh", "sqrt(x) if x > 1 else x", "sigmoid"]


def patchy(ring, activations, rng, **options):
    """Dense layers of awkward sizes, with stray arcs, mixed activations and frozen parameters."""
    cuts = np.cumsum([0, *rng.integers((9, 17, 9, 2), (40, 40, 20, 6))]).tolist()
    layers = [range(*ends) for ends in pairwise(cuts)]
    graph = nx.empty_graph(cuts[-1], nx.DiGraph)
    graph.add_edges_from(arc for pair in pairwise(layers) for arc in product(*pair))
    graph.add_edges_from([(1, cuts[-1] - 1), (0, cuts[2] + 4)])
    graph.remove_edge(cuts[1] - 1, cuts[1] + 5)
    kinds = {v: activations[v // 3 % len(activations)] for v in graph}
    outputs = [*layers[-1], cuts[2]]
    mlp = rna.Multilayer(ring, graph, kinds, outputs=outputs, **options).initialised(rng, "lecun")
    return mlp.freeze(list(product(layers[0], layers[1][:4])), bias=layers[2][-4:])


def both(call):
    for path in ("compiled", "matrix"):
        with forced_path(path):
            yield call()


def assert_trains_alike(mlp, X, D, tolerance=1e-10, **options):
    found, expected = both(
        lambda: rna.train(mlp, X, D, rate=0.01, epochs=2, shuffle=True, **options)
    )
    np.testing.assert_allclose(found.errors, expected.errors, rtol=tolerance)
    for of in (lambda net: net.weight_vector, lambda net: list(net.bias.values())):
        np.testing.assert_allclose(of(found.network), of(expected.network), atol=tolerance)


@pytest.mark.parametrize("size", [1, 7, 50])
def test_real_networks(size, rng, monkeypatch):
    monkeypatch.setenv("RNA_THREADS", "3")
    monkeypatch.setattr(tiles, "_PART_SECONDS", 1e-9)
    monkeypatch.setattr("rna.engine.threads.WORTH_SHARING_SECONDS", 1e-9)
    for _ in range(4):
        mlp = patchy("R", MIXED, rng)
        X, D = random_cases(mlp, rng, 75)
        assert_trains_alike(mlp, X, D, batch_size=size)
        if size > 1:
            found, expected = both(lambda: (g := rna.gradient(mlp, X, D), g.deltas, g.inputs))  # noqa: B023
            np.testing.assert_allclose(
                found[0].weight_vector, expected[0].weight_vector, atol=1e-10
            )
            for mine, theirs in zip(found[1:], expected[1:], strict=True):
                np.testing.assert_allclose([*mine.values()], [*theirs.values()], atol=1e-10)


def test_the_result_is_the_same_whoever_does_each_part(rng, monkeypatch):
    monkeypatch.setenv("RNA_THREADS", "2")
    monkeypatch.setattr(tiles, "_PART_SECONDS", 1e-9)
    mlp = patchy("R", MIXED, rng)
    X, D = random_cases(mlp, rng, 200)

    def trained(_):
        with forced_path("compiled"):
            return rna.train(mlp, X, D, rate=0.001, epochs=30, batch_size=64).network

    with ThreadPoolExecutor(3) as pool:
        assert len(set(pool.map(trained, range(6)))) == 1


@pytest.mark.slow
def test_quaternions_online_by_adam_under_a_softmax(rng):
    mlp = patchy("H", [act.split("tanh")], rng, readout="softmax")
    X, D = random_cases(mlp, rng, 5)
    assert_trains_alike(mlp, X, abs(D), 1e-7, optimiser="adam", decay=0.1)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("ring", "size"),
    [(rings.Reals("float32"), 1), (rings.Reals("float32"), 40), ("H", 11)],
    ids=str,
)
def test_other_rings_with_tied_weights(ring, size, rng):
    mlp = patchy(ring, ["x - x**2/9", act.split("sigmoid")], rng)
    mlp = mlp.tie([list(mlp.weights)[-2:]])
    tolerance = 1e-10 if isinstance(ring, str) else 1e-4
    assert_trains_alike(mlp, *random_cases(mlp, rng, 45), tolerance, momentum=0.5, batch_size=size)


@pytest.mark.slow
def test_on_a_cpu_with_narrow_vectors():
    arguments = ["-m", "pytest", "-q", "-p", "no:cacheprovider", f"{__file__}::test_real_networks"]
    environment = os.environ | {"NUMBA_CPU_NAME": "generic"}
    subprocess.run([sys.executable, *arguments], env=environment, check=True)


def test_memory_grows_with_the_arcs_and_not_with_their_square(rng):
    def peak(size):
        targets = np.repeat(np.arange(10, size), 3)
        arcs = rng.integers(targets), targets, None
        mlp = rna.Multilayer.from_arcs("R", range(size), *arcs, "sigmoid").initialised()
        X, D = random_cases(mlp, rng, 32)
        tracemalloc.start()
        try:
            rna.train(mlp, X, D, momentum=0.5, epochs=1, batch_size="all")
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    with forced_path("compiled"):
        rna.train(rna.Multilayer.dense([1, 1]), [1, 2], [1, 2], momentum=0.5, batch_size="all")
    assert peak(20_000) < 2000 * 20_000
