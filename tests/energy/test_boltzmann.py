import math
from itertools import product

import networkx as nx
import numpy as np
import pytest

import rna
from rna import boltzmann_distribution, boltzmann_samples, models
from rna.models.boltzmann_learning import _Machine


def weighted(graph, weights):
    nx.set_edge_attributes(graph, dict(zip(graph.edges, weights, strict=False)), "weight")
    return graph


RANDOM = np.random.default_rng(1).normal(size=20).round(3).tolist()
NETWORKS = {
    "frustrated": lambda: models.ising(nx.cycle_graph(3), -1),
    "bipartite": lambda: models.ising(nx.complete_bipartite_graph(2, 3), 0.5),
    "glass": lambda: models.ising(weighted(nx.complete_graph(4), RANDOM), field=RANDOM[-4:]),
    "torus": lambda: models.ising((2, 2), 0.25, field=0.1),
    "bits": lambda: models.qubo(np.reshape(RANDOM[:16], (4, 4))),
    "loops": lambda: rna.Network(
        "Z", weighted(nx.Graph([(0, 0), (0, 1), (1, 2)]), [3, -2, 1]), "heaviside", bias=-1
    ),
}


def by_hand(net, temperature, clamp=()):
    """The distribution from the definition of the energy, state by state."""
    weights = {}
    for state in product(*(net.alphabets[node] for node in net.nodes)):
        y = dict(zip(net.nodes, state, strict=True))
        if all(y[node] == value for node, value in dict(clamp).items()):
            pairs = sum(w * y[u] * y[v] for (u, v), w in net.weights.items())
            weights[state] = math.exp(
                (pairs / 2 + sum(net.bias[v] * y[v] for v in y)) / temperature
            )
    total = sum(weights.values())
    return {state: weight / total for state, weight in weights.items()}, math.log(total)


@pytest.mark.parametrize("clamped", [False, True])
@pytest.mark.parametrize("name", NETWORKS)
def test_exact_distributions_and_sampled_frequencies(name, clamped):
    net = NETWORKS[name]()
    clamp = {net.nodes[1]: 1} if clamped else {}
    expected, log_partition = by_hand(net, 1.3, clamp)
    exact = boltzmann_distribution(net, 1.3, clamp=clamp)
    np.testing.assert_allclose(exact.probabilities, list(expected.values()))
    assert list(map(tuple, exact.states.reshape(len(exact), -1).tolist())) == list(expected)
    assert exact.log_partition == pytest.approx(log_partition)
    np.testing.assert_allclose(exact.probability(exact.states), exact.probabilities)
    samples = boltzmann_samples(net, 60_000, 1.3, clamp=clamp, seed=0)
    assert samples.frequencies() == pytest.approx(expected, abs=0.009)
    some = [net.nodes[2], net.nodes[1], net.nodes[0]]
    assert samples.frequencies(some) == pytest.approx(exact.marginal(some), abs=0.009)
    assert samples.means == pytest.approx(exact.means, abs=0.03)
    assert samples.energies.mean() == pytest.approx(exact.mean_energy, abs=0.02)
    assert samples.r_hat == pytest.approx(1, abs=0.01)


def test_two_spins_are_aligned_four_times_in_five():
    pair = models.ising(nx.path_graph(2))
    states = boltzmann_samples(pair, 40_000, beta=math.log(2), seed=0).states
    assert (states[:, 0] == states[:, 1]).mean() == pytest.approx(0.8, abs=0.01)
    for bad in ({"start": [1, 0]}, {"clamp": {1: 0}}):
        with pytest.raises(rna.RNAError, match="node 1 the value 0"):
            boltzmann_samples(pair, **bad)


@pytest.mark.parametrize("temperature", [1.5, 2.0, 2.15])
def test_onsagers_magnetisation(temperature):
    samples = boltzmann_samples(models.ising((48, 48)), 640, temperature, start=1, thin=20, seed=0)
    exact = (1 - math.sinh(2 / temperature) ** -4) ** (1 / 8)
    assert np.abs(samples.magnetisations).mean() == pytest.approx(exact, abs=0.005)


def test_order_is_lost_above_the_critical_temperature():
    samples = boltzmann_samples(models.ising((48, 48)), 64, 2.7, start=1, seed=0)
    assert np.abs(samples.magnetisations).mean() < 0.15


def test_chains_that_are_stuck_apart_say_so():
    assert boltzmann_samples(models.ising((32, 32)), 640, 1.0, seed=0).r_hat > 1.5


def test_the_limits_of_temperature():
    net = models.ising(nx.cycle_graph(3), -1)
    cold, hot = (boltzmann_distribution(net, beta=beta) for beta in (math.inf, 0))
    np.testing.assert_allclose(cold.probabilities, [0, *[1 / 6] * 6, 0])
    assert hot.entropy == pytest.approx(3 * math.log(2))
    for exact in (cold, hot):
        found = boltzmann_samples(net, 20_000, exact.temperature, seed=0).frequencies()
        wanted = {state: p for state, p in exact.marginal(net.nodes).items() if p}
        assert found == pytest.approx(wanted, abs=0.015)


def test_scaling_weights_and_temperature_together_changes_nothing():
    runs = [
        boltzmann_samples(models.ising(nx.petersen_graph(), scale), 50, 2 * scale, seed=0).states
        for scale in (1, 1e-40, 10**40)
    ]
    assert (runs[0] == runs[1]).all()
    assert (runs[0] == runs[2]).all()


def test_a_model_keeps_its_distribution_in_other_rings():
    net = NETWORKS["loops"]()
    exact, samples = boltzmann_distribution(net), boltzmann_samples(net, 50, seed=0)
    for other in (net.over("Q"), net.over("R")):
        assert boltzmann_distribution(other).log_partition == pytest.approx(exact.log_partition)
        assert (boltzmann_samples(other, 50, seed=0).energies == samples.energies).all()


def test_inputs_are_clamped_nodes():
    net = models.ising(nx.path_graph(3)).replace(inputs=[0])
    with pytest.raises(rna.RNAError, match="input 0 holds a value"):
        boltzmann_samples(net)
    assert boltzmann_samples(net, start=-1, seed=0).means[0] == -1
    assert boltzmann_distribution(net, clamp={0: 1}).probability([-1, 1, 1]) == 0


PARITY = [[0, 0, 0], [0, 1, 1], [1, 0, 1], [1, 1, 0]]


def test_parity_needs_hidden_nodes():
    visible = models.train_boltzmann(models.boltzmann(3), PARITY, epochs=300)
    assert visible.errors[-1] == pytest.approx(math.log(2), abs=1e-4)
    hidden = models.train_boltzmann(models.boltzmann(3, 2), PARITY)
    shares = boltzmann_distribution(hidden.network).marginal(hidden.network.outputs)
    assert [shares[tuple(row)] for row in PARITY] == pytest.approx([0.25] * 4, abs=0.01)


def test_exact_learning_descends_the_divergence():
    net = models.boltzmann(3, 2, alphabet=(-1, 1), seed=3)
    patterns = [[1, 1, 1], [1, 1, 1], [-1, 1, -1], [1, -1, -1]]

    def divergence(machine):
        shares = boltzmann_distribution(machine).marginal(machine.outputs)
        wanted = {(1, 1, 1): 0.5, (-1, 1, -1): 0.25, (1, -1, -1): 0.25}
        return sum(p * math.log(p / shares[state]) for state, p in wanted.items())

    gradient, error = next(_Machine(net, patterns).exact())
    assert error == pytest.approx(divergence(net))
    u, v, weights = net.arcs()
    edge = np.isin(u, (0, 4)) & np.isin(v, (0, 4))
    for nudged, slopes in (
        (net.replace(weights=weights + 1e-6 * edge), gradient[: len(u)][edge]),
        (net.replace(bias={"h2": 1e-6}), gradient[-1:]),
    ):
        np.testing.assert_allclose(slopes, (error - divergence(nudged)) / 1e-6, atol=1e-5)
    sampled = _Machine(net, patterns).sampled(10, np.random.default_rng(0))
    estimate = np.mean([next(sampled)[0] for _ in range(100)], axis=0)
    np.testing.assert_allclose(estimate, gradient, atol=0.05)


@pytest.mark.parametrize(
    ("patterns", "hidden", "alphabet"),
    [
        ([[0, 0, 0], [0, 1, 1], [1, 0, 1], [1, 1, 0]], 2, (0, 1)),
        (np.random.default_rng(0).choice([-1, 1], (4, 12)).tolist(), 3, (-1, 1)),
    ],
    ids=["parity", "deep minima"],
)
def test_sampled_learning_shares_the_probability_evenly(patterns, hidden, alphabet):
    net = models.boltzmann(len(patterns[0]), hidden, alphabet=alphabet)
    learnt = models.train_boltzmann(net, patterns, method="sampled", seed=0).network
    shares = boltzmann_distribution(learnt).marginal(net.outputs)
    assert [shares[tuple(row)] for row in patterns] == pytest.approx([0.25] * 4, abs=0.06)


def test_nodes_that_never_vary_do_not_drown_the_others():
    patterns = np.zeros((2, 40), int)
    patterns[0, :3] = patterns[1, 3:6] = 1
    net = models.boltzmann(40, 2, restricted=True)
    learnt = models.train_boltzmann(net, patterns, method="sampled", epochs=300, seed=0).network
    shares = boltzmann_samples(learnt, 640, seed=0).frequencies(net.outputs[:6])
    assert shares[1, 1, 1, 0, 0, 0] + shares[0, 0, 0, 1, 1, 1] > 0.8


PAIR = models.ising([(0, 1)])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: boltzmann_samples(PAIR, temperature=-1), "temperature must be .* at least 0"),
        (lambda: boltzmann_distribution(PAIR, beta=-2), "beta must be"),
        (lambda: boltzmann_distribution(PAIR, math.nan), "temperature must be"),
        (lambda: boltzmann_distribution(PAIR, 1, beta=1), "not both"),
        (lambda: boltzmann_samples(PAIR, clamp={7: 1}), "no node 7"),
        (lambda: boltzmann_samples(PAIR, 10**13), "GiB"),
        (lambda: boltzmann_samples(nx.path_graph(2)), "not Graph"),
        (lambda: boltzmann_samples(rna.Network("R", nx.path_graph(2), "tanh")), "node 0 holds any"),
        (lambda: boltzmann_samples(models.linear("Z", 5, [1, 0, 1], alphabet=(0, 1))), "identity"),
        (lambda: boltzmann_distribution(models.ising((10, 10))), r"2\^100 states"),
        (lambda: models.ising(nx.DiGraph([("a", "b")])), "'a' → 'b' weighs 1"),
        (lambda: models.ising([[0, 1], [1, 0]]), "NumPy array"),
        (lambda: models.train_boltzmann(models.boltzmann(2), [[1, -1]]), "'v2' the value -1"),
        (lambda: models.train_boltzmann(models.boltzmann(2, 30), [[1, 0]]), "method='sampled'"),
        (lambda: models.train_boltzmann(PAIR, [[1, 1]]), r"over\('R'\)"),
    ],
)
def test_bad_input_is_refused(call, message):
    with pytest.raises(rna.RNAError, match=message):
        call()


def test_a_huge_penalty_leaves_the_other_states_exact():
    net = models.qubo({(0, 0): 0.1, (1, 1): 0.2, (2, 2): -0.3, (0, 1): 1e18})
    found = boltzmann_distribution(net)
    np.testing.assert_allclose(found.energies, rna.energy(net, found.states), rtol=1e-14)
    assert found.means[0] == pytest.approx(1 / (1 + math.exp(0.1) + math.exp(-0.1)))
    assert boltzmann_distribution(net, 0).probability([0, 0, 1]) == 1


def test_weights_that_floats_would_lose_are_refused():
    net = models.ising([(0, 1, 10**20), (1, 2, 1)])
    for call in (boltzmann_distribution, boltzmann_samples):
        with pytest.raises(rna.NetworkError, match="size 1 is lost"):
            call(net)
    assert boltzmann_distribution(net, 1e20).means[0] == pytest.approx(0)
