import networkx as nx
import numpy as np
import pytest

import rings
import rna
from rna import activations as act
from rna import damage, models
from tests.oracle import assert_same, uneven_network

RINGS = [
    *map(rings.parse, ["Z", "Q", "R", "C", "H", "Z/2", "Z/6", "GF(9)"]),
    rings.IntegersMod(2**127 - 1),
    rings.Matrices(rings.IntegersMod(3), 2),
    rings.Quaternions(rings.Rationals()),
    rings.MaxPlus(),
    rings.Booleans(),
]


def differences(ring, a, b):
    return sum(x != y for x, y in zip(ring.to_elements(a), ring.to_elements(b), strict=True))


@pytest.mark.parametrize("ring", RINGS, ids=str)
def test_damage_equals_editing_the_graph(ring, rng):
    net = uneven_network(ring, act.identity, rng, 8)
    x, graph = net.random_state(0, 2), net.graph.copy()
    graph.remove_edges_from([arc for arc in net.graph.edges if arc[:2] == (1, 7)])
    assert_same(ring, damage.cut_arcs(net, [(1, 7)]).step(x), rna.Network(ring, graph, "x").step(x))
    graph = net.graph.copy()
    graph.remove_edges_from([arc for arc in net.graph.edges if 2 in arc[:2]])
    del graph.nodes[2]["bias"]
    assert_same(ring, damage.remove_nodes(net, [2]).step(x), rna.Network(ring, graph, "x").step(x))


@pytest.mark.parametrize("ring", RINGS, ids=str)
def test_random_damage_has_the_stated_size_in_every_ring(ring, rng):
    net = uneven_network(ring, act.identity, rng, 10)
    assert damage.cut_arcs(net, fraction=0.25, seed=0).arc_count == 30
    perturbed = damage.perturb_weights(net, 0.25, seed=0)
    assert perturbed == damage.perturb_weights(net, 0.25, seed=0)
    changed = differences(ring, perturbed.weight_vector, net.weight_vector)
    # Noise may round to nothing in Z, and leaves an infinity as it is.
    assert changed == 10 or (0 < changed < 10 and ring in (rings.Integers(), rings.MaxPlus()))
    x = net.random_state(0, 3)
    for before, after in zip(x, damage.corrupt(net, x, 0.3, seed=0), strict=True):
        assert differences(ring, before, after) == 3 or ring in (rings.Integers(), rings.MaxPlus())
    for kind in ("nodes", "arcs", "weights", "inputs"):
        found = damage.curve(net, x, kind=kind, levels=[0, 1], trials=2, steps=1, seed=0)
        assert found.mean[0] == 1 > found.mean[1]


def test_noise_on_weights_is_relative_to_their_size():
    net = models.ising((40, 40), 1000.0)
    noise = damage.perturb_weights(net, scale=0.1, seed=0).weight_vector - net.weight_vector
    assert noise.std() == pytest.approx(100, rel=0.05)


def test_corruption_picks_other_letters_uniformly():
    net = rna.Network("Z", nx.empty_graph(3000), act.sign(at_zero=0))
    for letter in (-1, 0, 1):
        values, counts = np.unique(
            damage.corrupt(net, [letter] * 3000, 1, seed=0), return_counts=True
        )
        assert set(values) == {-1, 0, 1} - {letter}
        assert counts == pytest.approx([1500, 1500], abs=100)


def test_a_damaged_lattice_keeps_its_shape_and_can_keep_its_energy(tmp_path):
    net = damage.cut_arcs(models.ising((6, 6)), fraction=0.5, both_ways=True, seed=0)
    assert rna.energy(net, np.ones((6, 6), int)) == -36
    rna.save(net, tmp_path / "dilute.rna")
    assert rna.load(tmp_path / "dilute.rna") == net


def test_a_multilayer_loses_hidden_nodes_and_stays_one(rng):
    mlp, X = rna.Multilayer.dense([3, 8, 2]), rng.normal(size=(20, 3))
    dead = damage.remove_nodes(mlp, fraction=1, seed=0)
    assert (type(dead), dead.inputs, dead.outputs) == (rna.Multilayer, mlp.inputs, mlp.outputs)
    np.testing.assert_allclose(dead.forward(X), np.tile(act.sigmoid(mlp.biases()[1]), (20, 1)))
    found = damage.curve(mlp, X, mlp.forward(X), kind="inputs", levels=[0, 1 / 3, 1], seed=0)
    assert found.measure == "variance explained"
    assert 1 == found.mean[0] > found.mean[1] > found.mean[2]


def test_a_memory_degrades_gracefully(rng):
    patterns = rng.choice([-1, 1], (8, 120))
    net = models.hopfield(patterns)
    found = damage.curve(net, patterns, patterns, levels=[0, 0.4, 0.9, 1], trials=8, seed=0)
    assert found.scores.shape == (4, 8)
    assert found.mean[1] > 0.98 > found.mean[2] > found.mean[3] == (patterns == 1).mean()
    low, high = found.band()
    assert low[2] < found.mean[2] < high[2]
    assert found.std[0] == 0 < found.std[2]


def test_inputs_have_time_to_cross_a_deep_network():
    chain = rna.Network("Z/5", nx.path_graph(15, nx.DiGraph), "x", inputs=[0], outputs=[14])
    found = damage.curve(chain, [1, 2, 3], [1, 2, 3], levels=[0, 0.5], trials=2, seed=0)
    assert found.mean.tolist() == [1, 0]


def test_asynchronous_recall_gets_whole_sweeps(rng):
    patterns = rng.choice([-1, 1], (2, 60))
    net, options = models.hopfield(patterns), {"schedule": "asynchronous", "trials": 2, "seed": 0}
    assert damage.curve(net, patterns, kind="inputs", levels=[0.2], **options).mean == 1


def test_other_nodes_start_at_zero_even_outside_their_alphabet():
    graph = nx.path_graph(3, nx.DiGraph)
    net = rna.Network("Z", graph, "sign", inputs=[0], outputs=[2], alphabet=(-1, 1))
    assert damage.curve(net, [1, -1], [1, -1], levels=[0, 1], trials=1).mean.tolist() == [1, 0.5]


def test_any_measure_of_performance():
    found = damage.curve(
        models.ising(10), None, levels=[0, 0.5], performance=lambda n, _: n.arc_count
    )
    assert found.mean.tolist() == [20, 10]


NET = rna.Network("Z/5", nx.path_graph(3), "x")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: damage.remove_nodes(NET, 0.5), "fraction="),
        (lambda: damage.remove_nodes(NET, [9]), "no node 9"),
        (lambda: damage.cut_arcs(NET), "either a list of arcs"),
        (lambda: damage.cut_arcs(NET, (0, 1)), "list of pairs"),
        (lambda: damage.cut_arcs(NET, [(0, 2)]), "no arc 0 → 2"),
        (lambda: damage.cut_arcs(NET, fraction=30), "from 0 to 1, not 30"),
        (lambda: damage.perturb_weights(NET, scale=0.1), "no size"),
        (lambda: damage.curve(NET, [0, 1, 2], kind="fire"), "kind must be"),
        (lambda: damage.curve(NET, [0, 1, 2], levels=[10, 20]), "from 0 to 1"),
        (lambda: damage.curve(NET, [0, 1, 2], [[0, 1, 2]] * 2), "X has 1 cases and D has 2"),
        (lambda: damage.curve(NET, [0, 1, 2], scale=2), "no option 'scale'"),
    ],
)
def test_bad_input_is_refused(call, message):
    with pytest.raises(rna.RNAError, match=message):
        call()


def test_variance_explained_survives_constant_targets_and_any_unit(rng):
    net, X = rna.Multilayer.dense([3, 4, 1], "x").replace(bias=0), rng.normal(size=(7, 3))

    def score(X):
        return damage.curve(net, X, levels=[0.5], trials=3, seed=0).mean[0]

    assert [score(X * 1e-200), score(X * 1e200)] == pytest.approx([score(X)] * 2)
    for row in X:
        assert score([row] * 7) == pytest.approx(score([row]))
