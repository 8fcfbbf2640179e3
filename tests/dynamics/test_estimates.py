"""Sampling and stability."""

import math

import networkx as nx
import numpy as np
import pytest

import rings
import rna
from rna import Network, activations, models
from rna.engine import forced_path
from tests.dynamics.brute_force import scheduled_case, tuples
from tests.oracle import fixed_schedules, uneven_network


@pytest.fixture(autouse=True)
def _uncompiled():
    with forced_path("interpreted"):
        yield


def test_sampled_shares_are_those_of_the_starts(rng):
    covered = []
    for seed in range(100):
        net, schedule, truth = scheduled_case(rng)
        found = rna.sample_attractors(net, 40, schedule, seed=seed)
        ends = [truth.cycle_of[x] for x in tuples(net, net.random_state(seed, 40))]
        assert (found.complete, found.method, found.count) == (False, "sampling", len(set(ends)))
        for attractor in found:
            cycle, (low, high) = frozenset(tuples(net, attractor.states)), attractor.interval
            assert attractor.share == ends.count(cycle) / 40
            covered.append(low <= truth.basins[cycle] / len(truth.successor) <= high)
    assert np.mean(covered) > 0.95


def test_an_interval_has_its_closed_form():
    found = rna.sample_attractors(models.elementary(0, 5), 20, seed=0, confidence=0.9)
    assert found[0].interval == pytest.approx((0.05 ** (1 / 20), 1))


def test_starts_that_do_not_settle_are_reported():
    found = rna.sample_attractors(models.elementary(30, 40), 3, seed=0, budget=20)
    assert (found.count, found.unsettled) == (0, 3)
    assert "3 of 3 starts did not settle" in repr(found)
    with pytest.raises(rna.NetworkError, match="confidence"):
        rna.sample_attractors(found.network, confidence=95)


def test_sampling_over_the_reals_and_under_random_schedules():
    found = rna.sample_attractors(Network.from_matrix("R", [[2]], "tanh"), 30, seed=0)
    assert sorted(a.state[0] for a in found) == pytest.approx([-0.957504, 0.957504])
    pair = Network("Z", nx.Graph([(0, 1)]), "sign")
    found = rna.sample_attractors(pair, 30, "asynchronous", seed=0)
    assert sorted(a.state.tolist() for a in found) == [[-1, -1], [1, 1]]


@pytest.mark.parametrize(
    ("ring", "activation"),
    [
        (rings.Reals(), "tanh"),
        (rings.Reals(), "relu"),
        (rings.Complexes(), "sin(x/9)"),
        (rings.Complexes(), activations.modrelu(-0.5)),
        (rings.Quaternions(), activations.split("sigmoid")),
    ],
    ids=str,
)
def test_jacobians_match_finite_differences(ring, activation, rng):
    net = uneven_network(ring, activation, rng, size=5, inputs=[0])
    x = net.random_state(rng)
    flat = ring.unpack(x)
    for schedule in fixed_schedules(5):
        up, down = (
            ring.unpack(net.step(ring.pack(flat + h * np.eye(len(flat))), schedule))
            for h in (1e-6, -1e-6)
        )
        expected = (up - down).T / 2e-6
        np.testing.assert_allclose(
            rna.step_jacobian(net, x, schedule), expected, rtol=1e-5, atol=1e-6
        )


def test_verdicts():
    for weight, verdict in ((0.9j, "stable"), (0.6 + 0.8j, "marginal"), (1 + 1j, "unstable")):
        found = rna.stability(Network.from_matrix("C", [[weight]], "x"), [0])
        assert (found.verdict, found.spectral_radius) == (verdict, pytest.approx(abs(weight)))
    driven = Network.from_matrix("R", [[0, 0], [1, 0.5]], "x", inputs=[0])
    assert rna.stability(driven, {0: 1, 1: 2}).eigenvalues.tolist() == [0.5]
    spins = Network("R", nx.Graph([(0, 1)]), "sign", alphabet=[-1, 1])
    assert rna.stability(Network.from_matrix("R", [[3]], np.tanh), [0]).spectral_radius == 3
    assert rna.stability(spins, [1, 1]).spectral_radius == 0


@pytest.mark.parametrize(
    ("ring", "activation", "x", "message"),
    [
        ("R", "tanh", [1], "no fixed point.*node 0"),
        ("R", "relu", [0], "node 0 has a kink"),
        ("R", lambda a: float(str(a)), [0], "node 0 has no formula"),
        ("Z/5", "x", [0], "needs R, C"),
    ],
)
def test_where_there_is_no_verdict(ring, activation, x, message):
    net = Network.from_matrix(ring, [[1]], activation)
    with pytest.raises(rna.RNAError, match=message):
        rna.stability(net, x)


@pytest.mark.parametrize("ring", ["R", "C"])
def test_a_stated_derivative_serves_where_no_formula_can_be_traced(ring):
    erf = activations.Function(math.erf, derivative="2*exp(-x**2)/sqrt(pi)")
    net = Network.from_matrix(ring, [[3]], activations.split(erf))
    assert rna.stability(net, [0]).eigenvalues == pytest.approx(6 / math.sqrt(math.pi))
    with pytest.raises(rna.ActivationError, match="derivative=g"):
        rna.stability(net.replace(activation=activations.split(math.erf)), [0])
