"""Exhaustive searches against a dictionary of successors."""

import itertools
from collections import Counter

import networkx as nx
import numpy as np
import pytest

import rna
from rna import activations as act
from rna.engine import forced_path
from tests.oracle import fixed_schedules, plain_attractors


def summary(found):
    return {frozenset(map(tuple, a.states.tolist())): a.basin_size for a in found}


def mixed_alphabets(seed):
    kinds = [act.heaviside, act.sign, act.Expression("x % 3")]
    alphabets = [(0, 1), (-1, 1, 5), (0, 1, 2)]
    net = rna.models.random("Z", 6, 3, {v: kinds[v % 3] for v in range(6)}, seed, inputs=[0])
    weights = np.random.default_rng(seed).integers(-3, 4, net.arc_count)
    return net.replace(weights=weights, alphabet={v: alphabets[v % 3] for v in range(6)})


NETWORKS = {
    "residues": lambda seed: rna.models.random("Z/3", 6, 2, "x**2 + 1", seed),
    "zero divisors": lambda seed: rna.models.random("Z/4", 5, 3, "x**3 + x", seed),
    "a narrow image": lambda seed: rna.models.random("Z/5", 4, 3, "x**4", seed),
    "real signs": lambda seed: rna.models.random("R", 8, 5, "sign", seed),
    "mixed alphabets": mixed_alphabets,
}


@pytest.mark.parametrize("path", ["interpreted", "compiled"])
@pytest.mark.parametrize("kind", NETWORKS)
def test_attractors_basins_and_fixed_points(kind, path):
    for seed, schedule in enumerate(fixed_schedules(len(NETWORKS[kind](0)))):
        net = NETWORKS[kind](seed)
        expected = plain_attractors(net, schedule)
        with forced_path(path):
            found, fixed = rna.attractors(net, schedule), rna.fixed_points(net, schedule)
            assert summary(found) == expected
        assert [a.basin_size for a in found] == sorted(expected.values(), reverse=True)
        assert {frozenset([tuple(x)]) for x in fixed} == {c for c in expected if len(c) == 1}
        for attractor in found:
            following = net.step(attractor.states, schedule)
            np.testing.assert_array_equal(following, np.roll(attractor.states, -1, axis=0))


@pytest.mark.parametrize(("size", "degree"), [(18, 2), (19, 6)])
def test_large_searches_agree_with_repeated_squaring(size, degree, rng):
    tables = {v: act.Table(rng.integers(2, size=2**degree)) for v in range(size)}
    net = rna.models.random("Z", size, degree, tables, rng, alphabet=(0, 1))
    net = net.replace(weights=np.tile(2 ** np.arange(degree), size))
    place = 2 ** np.arange(size)[::-1]
    following = net.step((np.arange(2**size)[:, None] // place % 2).astype(np.uint8)) @ place
    least, ahead = np.arange(2**size), following
    for _ in range(size):
        least, ahead = np.minimum(least, least[ahead]), ahead[ahead]
    found = {int(a.state @ place): a.basin_size for a in rna.attractors(net)}
    assert found == Counter(least[ahead].tolist())


def test_a_rotation_has_an_attractor_for_each_necklace():
    """OEIS A000031: there are 52,488 binary necklaces of 20 beads."""
    net = rna.Network("Z", nx.cycle_graph(20, nx.DiGraph), act.heaviside(at_zero=0))
    found = rna.attractors(net)
    assert (found.count, found[0].period, found[-1].period) == (52488, 20, 1)
    assert found.basin_sizes.sum() == 2**20


@pytest.mark.parametrize("seed", range(12))
def test_shuffled_sweeps_have_the_attractors_of_all_orders_together(seed):
    net = rna.models.random("Z/3", 4, 1 + seed % 2, "x**3 + 1", seed, inputs=[0][: seed % 3])
    states, graph = list(itertools.product(range(3), repeat=4)), nx.DiGraph()
    for order in itertools.permutations(range(4)):
        following = net.step(states, rna.schedules.sequential(order)).tolist()
        graph.add_edges_from(zip(states, map(tuple, following), strict=True))
    expected = dict.fromkeys(map(frozenset, nx.attracting_components(graph)))
    assert summary(rna.attractors(net, "random_order")) == expected


def test_the_state_graph_has_an_arc_from_each_state():
    net = NETWORKS["residues"](0)
    states = list(itertools.product(range(3), repeat=6))
    expected = set(zip(states, map(tuple, net.step(states).tolist()), strict=True))
    assert set(rna.state_graph(net).edges) == expected


def test_the_asynchronous_state_graph_moves_one_node():
    net = rna.Network("Z", nx.Graph([(0, 1)]), act.sign)
    graph = rna.state_graph(net, "asynchronous")
    assert set(graph[1, -1]) == {(1, 1), (-1, -1)}
    assert set(graph[1, 1]) == {(1, 1)}


def test_searches_that_cannot_end_are_refused():
    with pytest.raises(rna.RNAError, match="alphabet"):
        rna.attractors(rna.models.random("R", 3, 2, "tanh", 0))
    with pytest.raises(rna.TooLargeError, match="partial sweeps"):
        rna.attractors(rna.models.elementary(30, 12), "random_order")
    with pytest.raises(rna.TooLargeError, match="attractors"):
        rna.state_graph(rna.models.random("Z/7", 12, 2, "x**2", 0))
