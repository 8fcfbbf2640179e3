"""Noise on the net input: its law, and every fast layout against the plain definition."""

import subprocess
import sys

import networkx as nx
import numpy as np
import pytest
from scipy import stats

import rings
import rna
from rna import activations as act
from rna import schedules
from rna.engine import advance, driver, forced_path
from rna.engine.compiled import noisy
from rna.engine.noise import Noise, log_ratio
from tests.oracle import all_schedules, assert_same, uneven_network


def small_weights(rng, count):
    return rng.integers(-5, 6, count).tolist()


def test_log_ratio_matches_the_logarithm():
    q = np.arange(1, 2**24, 14, dtype=np.float32)
    for p in (2**24 - q, np.full_like(q, 2**24)):
        exact = np.log(p.astype(float) / q)
        np.testing.assert_allclose(log_ratio(p, q), exact, rtol=2e-7, atol=3e-7)


@pytest.mark.parametrize(("contrary", "law"), [(False, stats.logistic), (True, stats.expon)])
def test_variates_follow_their_law_independently(contrary, law):
    noise = Noise(np.full(40, 2.0), 0, contrary)
    uniform = law.cdf(np.array([noise.variates(t, 50, 500) for t in range(40)]) / 2)
    assert stats.kstest(uniform.ravel(), "uniform").pvalue > 1e-3
    for axis, lag in [(0, 1), (1, 1), (2, 1), (2, 2), (2, 3), (2, 16), (2, 128)]:
        along = np.moveaxis(uniform, axis, 0)
        pairs = along[lag:].ravel(), along[:-lag].ravel()
        cells = np.histogram2d(*pairs, 32, [(0, 1), (0, 1)])[0]
        assert stats.chisquare(cells.ravel()).pvalue > 1e-4


def test_a_threshold_node_fires_with_the_sigmoid_of_its_net_input():
    bias = np.array([-3, -1, 0, 1, 4])
    net = rna.Network("Z", nx.empty_graph(5), act.heaviside, bias=bias)
    fired = net.step(np.zeros((40_000, 5), int), noise=1.5, seed=0).mean(axis=0)
    np.testing.assert_allclose(fired, 1 / (1 + np.exp(-bias / 1.5)), atol=0.01)


@pytest.mark.parametrize("contrary", [pytest.param(False, marks=pytest.mark.slow), True])
@pytest.mark.parametrize(
    ("lanes", "keeps_sums", "size"),
    [(1, False, 19), (16, False, 90), (32, False, 19), (1, True, 90)],
)
def test_every_layout_matches_the_definition(lanes, keeps_sums, size, contrary, rng, monkeypatch):
    net = uneven_network(rings.Integers(), act.sign, rng, size, small_weights, inputs=[3])
    monkeypatch.setattr(noisy, "_layout", lambda *_: noisy._Layout(1e6, lanes, keeps_sums))
    x, noise = rng.choice([-1, 1], (35, size)), Noise(np.array([9, 0, 2.5, 0.3]), 7, contrary)
    for stages in map(net.stages, all_schedules(size)):
        if (stages.drawn and lanes > 1) or (stages.together and keeps_sums):
            continue
        runs = []
        for path in ("interpreted", "compiled"):
            with forced_path(path):
                job = net.circuit, x, 4, stages, np.random.default_rng(1)
                runs.append(advance(*job, record=True, noise=noise))
        np.testing.assert_array_equal(*runs)


def test_kept_sums_of_a_dense_digraph_match_the_definition(rng):
    net = rna.Network.from_matrix("Z", rng.integers(-3, 4, (70, 70)), act.heaviside)
    arguments = rng.integers(2, size=70), 20, schedules.sequential()
    found = net.trajectory(*arguments, noise=4, seed=0)
    assert "kept sums" in net.explain()
    with forced_path("interpreted"):
        assert_same(net.ring, found, net.trajectory(*arguments, noise=4, seed=0))


@pytest.mark.slow
@pytest.mark.parametrize(("ring", "count"), [(rings.Reals(), 20), (rings.Complexes(), 1)])
def test_floats_match_the_definition(ring, count, rng):
    net = uneven_network(ring, act.split(act.tanh), rng)
    x, runs = net.random_state(0, count), []
    for path in ("interpreted", "compiled"):
        with forced_path(path):
            runs.append(net.run(x, 3, noise=0.5, seed=2))
    assert_same(ring, *runs)
    assert not np.allclose(runs[0], net.run(x, 3))


def test_results_depend_on_the_seed_alone(rng, monkeypatch):
    net = uneven_network(rings.Integers(), act.sign, rng, 200, small_weights)
    x, runs = rng.choice([-1, 1], (48, 200)), []
    for threads, seconds in (("1", 0.2), ("3", 1e-4)):
        monkeypatch.setenv("RNA_THREADS", threads)
        monkeypatch.setattr(driver, "SLICE_SECONDS", seconds)
        runs.append(net.run(x, 300, "sequential", noise=3, seed=5))
    np.testing.assert_array_equal(*runs)
    assert (runs[0] != net.run(x, 300, "sequential", noise=3, seed=6)).any()


@pytest.mark.slow
def test_integers_outgrow_the_machine_under_the_same_noise(monkeypatch):
    monkeypatch.setattr(driver, "SLICE_SECONDS", 1e-7)
    net = rna.Network.from_matrix("Z", [[3]], act.identity)
    found = net.trajectory([5], 200, noise=2, seed=0)
    with forced_path("interpreted"):
        assert_same(net.ring, found, net.trajectory([5], 200, noise=2, seed=0))
    assert abs(found[-1, 0]) > 2**200


@pytest.mark.slow
def test_loud_noise_does_not_overflow_narrow_sums():
    net = rna.Network("Z", nx.empty_graph(50), act.sign, bias=1)
    with forced_path("interpreted"):
        expected = net.trajectory(np.ones(50, int), 5, noise=1e5, seed=0)
    with forced_path("compiled"):
        assert_same(net.ring, net.trajectory(np.ones(50, int), 5, noise=1e5, seed=0), expected)


@pytest.mark.parametrize(
    ("ring", "noise", "message"),
    [
        ("Z", -1, "noise must be 0, or from"),
        ("Z", float("nan"), "not nan"),
        ("Z", [1, 2], "each of the 3 steps"),
        ("Z", "warm", "must be a number"),
        ("Z/7", 1, "over Z/7"),
    ],
)
def test_bad_noise_is_refused(ring, noise, message):
    with pytest.raises(rna.RNAError, match=message):
        rna.Network(ring, nx.path_graph(2), "x").run([1, 1], 3, noise=noise)


def test_a_small_noisy_job_loads_no_compiler():
    code = (
        "import sys, rna; rna.Network.from_matrix('Z', [[1]], 'sign').run([1], 5, noise=1);"
        "assert 'numba' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
