import json
from fractions import Fraction
from itertools import product

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import rna
from rna import models
from rna.cli import main


def weighted(graph, weights):
    nx.set_edge_attributes(graph, dict(zip(graph.edges, weights, strict=False)), "weight")
    return graph


def cut_of(graph, side):
    return sum(w for u, v, w in graph.edges(data="weight", default=1) if side[u] != side[v])


@pytest.mark.parametrize("name", ["G1", "G11", "G22", "G43"])
def test_mean_cuts_are_near_the_best_known(name, data):
    path = data / "maxcut" / f"{name}.txt"
    facts = json.loads(path.with_name("expected.json").read_text())["instances"][path.name]
    u, v, w = np.loadtxt(path, int, skiprows=1).T
    found = models.max_cut(rna.load(path), sweeps=1000, restarts=32, seed=0)
    assert list(found.nodes) == list(range(1, facts["nodes"] + 1))
    cuts = (found.sides[:, u - 1] != found.sides[:, v - 1]) @ w
    np.testing.assert_array_equal(found.cuts, cuts)
    assert cuts.mean() >= facts["best_known_cut"] * (0.985 if name == "G11" else 0.996)


@pytest.mark.parametrize(
    "draw",
    [
        lambda rng: rng.integers(-9, 10, 40).tolist(),
        lambda rng: rng.normal(size=40).tolist(),
        lambda rng: (10.0 ** rng.integers(-4, 5, 40) * rng.random(40)).tolist(),
        lambda rng: [Fraction(int(n), 7) for n in rng.integers(1, 30, 40)],
        lambda rng: [int(n) * 10**30 + 1 for n in rng.integers(1, 30, 40)],
    ],
)
def test_small_cuts_are_the_largest_and_weighed_exactly(draw, rng):
    graph = nx.MultiGraph(nx.gnm_random_graph(9, 20, seed=1))
    graph.add_edges_from([(0, 0), (0, 1), (0, 1)])
    graph.add_node(9)
    found = models.max_cut(weighted(graph, draw(rng)), sweeps=200, seed=0)
    largest = max(cut_of(graph, side) for side in product((0, 1), repeat=10))
    exact = not isinstance(largest, float)
    assert found.cut == (
        cut_of(graph, found.side) if exact else pytest.approx(cut_of(graph, found.side))
    )
    assert found.cut == pytest.approx(largest, rel=1e-9)
    assert type(found.cut) is type(largest)


@pytest.mark.parametrize("real", [False, True])
def test_cooling_follows_the_scale_of_the_weights(real, rng):
    graph = nx.gnm_random_graph(200, 1000, seed=0)
    weights = rng.normal(size=1000) if real else rng.integers(1, 4, 1000)
    plain, *others = (
        models.max_cut(weighted(graph, (weights * scale).tolist()), 300, seed=0).cuts / scale
        for scale in (1, 1000, 0.001, 1e-20)
    )
    for cuts in others:
        np.testing.assert_allclose(cuts, plain)


def test_a_seed_gives_the_same_cuts_on_any_thread_count(monkeypatch):
    graph, runs = nx.gnm_random_graph(300, 1500, seed=0), []
    for threads in "125":
        monkeypatch.setenv("RNA_THREADS", threads)
        runs.append(models.max_cut(graph, 100, 20, seed=3).sides)
    np.testing.assert_array_equal(runs[:2], runs[1:])
    assert len(np.unique(runs[0], axis=0)) > 15


def test_every_form_of_a_graph_gives_the_same_cut():
    graph = weighted(nx.wheel_graph(6), range(1, 11))
    matrix = nx.to_numpy_array(graph, dtype=int)
    edges = list(graph.edges(data="weight"))
    forms = [
        graph.to_directed(),
        matrix,
        sparse.csr_array(matrix),
        edges,
        {(u, v): w for u, v, w in edges},
        rna.Network("R", graph, "tanh", bias=50, inputs=[0]),
    ]
    expected = max(cut_of(graph, side) for side in product((0, 1), repeat=6))
    assert [models.max_cut(form, 50, seed=0).cut for form in forms] == [expected] * len(forms)
    assert models.max_cut(graph, 50, seed=0, weight_key=None).cut == 7


@pytest.mark.parametrize("graph", [nx.Graph(), nx.empty_graph(3), nx.Graph([("a", "a")])])
def test_graphs_without_edges_to_cut(graph):
    found = models.max_cut(graph, seed=0)
    assert (found.cut, set(found.side)) == (0, set(graph))
    assert models.independent_set(graph, seed=0).size == len(graph) - nx.number_of_selfloops(graph)


def test_a_qubos_energy_is_its_objective(rng):
    Q = rng.integers(-9, 10, (8, 8))
    x = np.array(list(product((0, 1), repeat=8)))
    objective = np.einsum("si,ij,sj->s", x, Q, x)
    for form in (Q, Q.tolist(), {(u, v): int(Q[u, v]) for u, v in np.ndindex(8, 8)}):
        np.testing.assert_array_equal(rna.energy(models.qubo(form), x), objective)
    net = models.qubo(Q)
    assert rna.anneal(net, 100, seed=0).energy == objective.min()
    held = rna.anneal(net, 100, clamp={0: 0, 1: 1}, seed=0)
    assert held.energy == objective[(x[:, :2] == [0, 1]).all(axis=1)].min()
    assert rna.energy(net, held.state) == held.energy


@pytest.mark.parametrize("sweeps", [0, 1, 30])
def test_every_restart_ends_in_a_local_minimum(sweeps, rng):
    graph = weighted(nx.gnm_random_graph(60, 200, seed=0), rng.integers(-3, 4, 200).tolist())
    net = models.ising(graph, field=rng.integers(-2, 3, 60))
    found = rna.anneal(net, sweeps, seed=0)
    assert (found.states * net.net_input(found.states) >= 0).all()
    assert len(found.temperatures) == sweeps


def test_a_graphs_biases_are_an_ising_models_field_and_no_part_of_a_cut():
    graph = nx.path_graph(2)
    graph.nodes[0]["bias"] = graph.nodes[1]["bias"] = 2.5
    assert rna.anneal(models.ising(graph), 5).energy == -6
    assert rna.anneal(models.ising(graph, field=0), 5).energy == -1
    assert rna.anneal(models.ising(graph), clamp={0: 1, 1: -1}).energy == 1
    assert models.max_cut(graph, 5).cut == 1


def test_given_temperatures_are_used():
    net = models.ising((12, 12))
    assert rna.anneal(net, 3, temperatures=(4, 1)).temperatures.tolist() == pytest.approx([4, 2, 1])
    assert (rna.anneal(net, temperatures=[0.3] * 20, start=1, seed=0).states == 1).all()
    assert (rna.anneal(net, temperatures=[5] * 20, start=1, seed=0).states == -1).any()


@pytest.mark.parametrize("heavy", [False, True])
def test_independent_sets_are_feasible_and_largest(heavy, rng):
    graph = nx.gnp_random_graph(30, 0.2, seed=2)
    worth = dict(enumerate(rng.integers(1, 20, 30).tolist() if heavy else [1] * 30))
    found = models.independent_set(graph, 200, seed=0, weights=worth if heavy else None)
    complement = nx.complement(graph)
    nx.set_node_attributes(complement, worth, "worth")
    assert found.weight == nx.max_weight_clique(complement, "worth")[1]
    assert found.weight == sum(worth[node] for node in found.members)
    assert found.feasible.all()
    for row in found.chosen:
        members = np.flatnonzero(row).tolist()
        assert not graph.subgraph(members).edges
        assert nx.is_dominating_set(graph, members)


def test_independent_sets_stay_feasible_among_very_unequal_weights():
    found = models.independent_set(nx.path_graph(12), 5, seed=0, weights={0: 1e30})
    assert found.feasible.all()
    assert 0 in found.members


PAIR = nx.path_graph(2)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: models.max_cut(nx.DiGraph([(0, 1)])), "symmetric weights, but arc 0 → 1 weighs 1"),
        (lambda: models.max_cut([(0, 1, np.nan)]), "weight of arc"),
        (lambda: models.max_cut([(0, 1, 1j)]), "weight of arc"),
        (lambda: models.max_cut("G1.txt"), "rna.load"),
        (lambda: models.max_cut(rna.Network("Z/3", PAIR, "x")), "not Z/3"),
        (lambda: models.max_cut(PAIR, restarts=0), "restarts must be at least 1"),
        (lambda: models.max_cut(PAIR, sweeps=-1), "sweeps must be at least 0"),
        (lambda: models.max_cut(PAIR, sweeps=10**13), "GiB"),
        (lambda: models.max_cut(PAIR, temperatures=(1, -1)), "at least 0, not -1"),
        (lambda: models.max_cut(PAIR, temperatures=(1, 2)), "hot ≥ cold"),
        (lambda: models.max_cut(PAIR, 5, temperatures=[3, 2, 1]), "3 temperatures for 5"),
        (lambda: models.qubo({"a": 1}), "pairs"),
        (lambda: models.qubo([[1, 2, 3]]), "square"),
        (lambda: models.independent_set(PAIR, weights={0: -1}), "Node 0 weighs -1"),
    ],
)
def test_bad_input_is_refused(call, message):
    with pytest.raises(rna.RNAError, match=message):
        call()


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("triangle.txt", "3 3\r\n1 2 1\r\n2 3 2\r\n1 3 4\r\n"),
        ("once.csv", "source,target,weight\n1,2,1\n2,3,2\n3,1,4\n"),
        ("twice.csv", "source,target,weight\n1,2,1\n2,1,1\n2,3,2\n3,2,2\n3,1,4\n1,3,4\n"),
    ],
)
def test_the_command_counts_each_edge_once(name, text, tmp_path, capsys):
    (tmp_path / name).write_text(text)
    assert main(["maxcut", str(tmp_path / name), "--sweeps", "5", "--json"]) == 0
    report = json.loads(capsys.readouterr().out)
    assert (report["cut"], len(report["cuts"])) == (6, 32)
    assert report["side"] in ([0, 0, 1], [1, 1, 0])
    assert main(["maxcut", str(tmp_path / name), "--sweeps", "5"]) == 0
    assert "\ncut 6 " in capsys.readouterr().out


def test_the_command_asks_about_unequal_directions(tmp_path, capsys):
    (path := tmp_path / "arcs.csv").write_text("source,target,weight\na,b,1\nb,a,2\n")
    assert main(["maxcut", str(path)]) == 1
    assert "--undirected" in capsys.readouterr().err
    assert main(["maxcut", str(path), "--undirected"]) == 0
    assert "\ncut 3 " in capsys.readouterr().out


@pytest.mark.parametrize("kind", [nx.Graph, nx.MultiGraph])
def test_a_graphs_edges_stand_for_the_graph(kind):
    graph = kind([("a", "b", {"weight": 4}), ("b", "c", {"weight": 2}), ("a", "c", {})])
    for edges in (graph.edges, graph.edges(data=True), graph.edges(data="weight", default=1)):
        assert models.max_cut(edges, 5, 2, seed=0).cut == 6


@pytest.mark.parametrize("penalty", [1e4, 1e9])
def test_a_large_penalty_does_not_hide_the_rewards(penalty):
    graph, worth = nx.gnm_random_graph(200, 600, seed=1), np.linspace(0.2, 1, 200) ** 0.5
    terms = {(v, v): -worth[v] for v in graph} | dict.fromkeys(graph.edges, penalty)
    gentle = models.independent_set(graph, weights=pd.Series(worth)[::-1], seed=0).weight
    assert -rna.anneal(models.qubo(terms), seed=0).energy > 0.96 * gentle


def test_edges_are_read_as_their_graph_is():
    for graph in (nx.DiGraph([(0, 1), (1, 0)]), nx.MultiGraph([(0, 1), (0, 1)])):
        forms = graph, graph.edges, graph.edges(data=True)
        assert len({models.max_cut(form, 1, 1).cut for form in forms}) == 1
    assert models.max_cut([(0, 1, 5)], 1, 1, weight_key=None).cut == 1
