"""Building a network, reading it back, deriving another, and every way to get that wrong."""

import math
from fractions import Fraction

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import sympy
from scipy import sparse

import rings
import rna
from rna import activations as act
from rna import schedules


def pair(ring="Z/7", activation="x", **options):
    graph = nx.DiGraph([("a", "b", {"weight": 2}), ("b", "a", {"weight": 3})])
    return rna.Network(ring, graph, activation, **options)


def test_an_edge_is_two_arcs_and_a_loop_is_one():
    net = rna.Network("Z", nx.Graph([(0, 1, {"weight": 5}), (1, 1)]), "x")
    assert dict(net.weights) == {(0, 1): 5, (1, 0): 5, (1, 1): 1}
    assert net.weight_vector.tolist() == [5, 5, 1]


def test_any_hashable_is_a_name():
    names = [(0, 1), 1, "1", frozenset("x"), 2.5]
    net = rna.Network("Z", nx.cycle_graph(names, nx.DiGraph), "x")
    assert list(net.nodes) == names
    assert list(net.step(dict(zip(names, range(5), strict=True))).values()) == [4, 0, 1, 2, 3]


@pytest.mark.parametrize("form", [list, np.array, sparse.csr_array, sparse.coo_matrix])
def test_matrices_are_read_in_their_own_direction(form):
    matrix = form([[0, 2], [3, 0]])
    assert rna.Network.from_adjacency("Z/7", matrix, "x", nodes="ab") == pair()
    assert rna.Network.from_matrix("Z", matrix, "x").step([1, 10]).tolist() == [20, 3]


def test_the_rings_zero_is_no_arc_in_a_matrix():
    net = rna.Network.from_matrix("max-plus", [[-np.inf, 0], [2, -np.inf]], "x")
    assert dict(net.weights) == {(1, 0): 0, (0, 1): 2}


def test_inputs_hold_and_other_sources_compute_their_bias():
    graph = nx.DiGraph([("held", "out"), ("source", "out")])
    graph.nodes["source"]["bias"] = 3
    net = rna.Network("Z", graph, "x**2", inputs=["held"])
    state = {"held": 2, "source": 1, "out": 0}
    assert net.step(state) == {"held": 2, "source": 9, "out": 9}
    assert net.net_input(state)["out"] == 3


@pytest.mark.parametrize(
    "activation",
    [
        "x^3 + 1",
        "x³+1",
        sympy.Symbol("t") ** 3 + 1,
        lambda a: a**3 + 1,
        act.Table([1, 2, 2, 0, 2, 0, 0]),
    ],
    ids=["caret", "superscript", "sympy", "callable", "table"],
)
def test_every_form_of_activation(activation):
    assert pair(activation=activation).step([[1, 0], [3, 5]]).tolist() == [[1, 2], [2, 0]]


def test_any_sympy_expression_is_an_activation():
    t, f = sympy.Symbol("t"), sympy.Function("f")
    assert pair("R", sympy.erf(t)).step([0, 0.1]) == pytest.approx([math.erf(0.3), 0])
    assert pair("Symbolic", f(t)).step([t, 0]).tolist() == [f(0), f(2 * t)]
    assert pair("H").step([sympy.Quaternion(1, 2, 3, 4)] * 2)[1].tolist() == [2, 4, 6, 8]


def test_the_empty_network_has_one_state():
    assert rna.attractors(rna.Network("Z/7", nx.DiGraph(), "x")).count == 1


def test_result_types():
    net = pair()
    assert net.step([1, 0]).dtype == np.int64
    assert net.step(np.array([1, 0], np.uint8)).dtype == np.uint8
    assert pair("Z/1000").step(np.array([200, 0], np.uint8)).tolist() == [0, 400]
    assert pair("Z").run([1, 1], 100).tolist() == [6**50] * 2
    assert pair("Q").step([0.1, "1/3"]).tolist() == [1, Fraction(1, 5)]
    assert net.step(pd.Series({"b": 0, "a": 1})).tolist() == [0, 2]


def test_nothing_is_shared_with_the_caller():
    graph, state = nx.DiGraph([(0, 1, {"weight": 2})]), np.array([1, 1])
    net = rna.Network("Z", graph, "x")
    graph[0][1]["weight"] = 9
    net.run(state, 0)[0] = 5
    assert (net.step(state).tolist(), state.tolist()) == ([0, 2], [1, 1])
    with pytest.raises(ValueError, match="read-only"):
        net.weight_vector[0] = 1


def test_replace_changes_only_what_it_names():
    net = pair()
    changed = net.replace(weights={("a", "b"): -1}, bias={"a": 4}, activation={"b": "x**2"})
    assert dict(changed.weights) == {("a", "b"): 6, ("b", "a"): 3}
    assert changed.step([2, 1]).tolist() == [0, 4]
    assert net == pair() != changed


def test_over_applies_the_canonical_map():
    assert pair("Z/12").replace(weights=[7, 10]).over("Z/4").weight_vector.tolist() == [3, 2]
    assert pair("Q").replace(weights=Fraction(1, 2)).over("Z/7").weights["a", "b"] == 4
    assert pair("R").over("C").over("H").weights["a", "b"] == (2, 0, 0, 0)
    assert pair("Z").over("GF(4)").weight_vector.tolist() == [1, 0]
    assert pair().over("Z", map=lambda w: -w).weight_vector.tolist() == [-3, -2]
    t = sympy.Symbol("t")
    assert pair().over(rings.Symbolic()).run([t, 0], 4).tolist() == [t, 0]


def test_absent_weights_and_biases_stay_absent():
    net = rna.Network("Z", nx.DiGraph([(0, 1)]), "x").over("max-plus")
    assert net.step([-5, 0]).tolist() == [-np.inf, -5]


def test_only_a_given_alphabet_survives_a_change_of_ring():
    assert list(pair("Z", "heaviside").alphabets["a"]) == [0, 1]
    assert list(pair("Z", "heaviside").over("Z/5").alphabets["a"]) == [0, 1, 2, 3, 4]
    assert list(pair("Z", "heaviside", alphabet=(0, 1)).over("Z/5").alphabets["a"]) == [0, 1]


@pytest.mark.parametrize(
    ("tie", "expected"), [("keep", [0, 1]), ("fire", [1, 1]), ("rest", [0, 0])]
)
def test_threshold_ties_are_exact(tie, expected):
    graph = nx.DiGraph((u, "v", {"weight": w}) for u, w in enumerate([0.3, -0.1, -0.2]))
    net = rna.models.threshold(graph, tie, inputs=range(3))
    assert [net.step({0: 1, 1: 1, 2: 1, "v": y})["v"] for y in (0, 1)] == expected


def test_pandas_labels_that_name_nodes_are_read_as_them():
    backwards = pd.Series({"b": 1, "a": 2})
    assert pair(bias=backwards).bias == pair().replace(bias=backwards).bias == {"a": 2, "b": 1}
    assert pair(bias=pd.Series([1, 2])).bias == {"a": 1, "b": 2}
    weights = {("a", "b"): 4, ("b", "a"): 5}
    for arcs in (weights, dict(reversed(weights.items()))):
        assert pair().replace(weights=pd.Series(arcs)).weights == weights
    frame = pd.DataFrame([[0, 4], [5, 0]], index=[*"ab"], columns=[*"ab"])
    assert rna.Network.from_adjacency("Z", frame, "x", nodes="ba").weights == weights
    assert rna.Network.from_adjacency("Z", frame, "x", nodes="uv").weights["u", "v"] == 4


def test_a_ring_may_be_named_wherever_one_is_given():
    assert act.power(3)(2, "Z/7") == 1


def test_no_noise_allows_any_number_of_steps():
    assert pair().run([1, 0], 10**30, noise=0.0).tolist() == pair().run([1, 0], 10**30).tolist()


MISTAKES = [
    (lambda: rna.Network("Z/7", nx.DiGraph([("a", "b", {"weight": 0.5})]), "x"), "'a' → 'b'.*0.5"),
    (lambda: pair("Z").replace(weights=2.0**60), "rounded|2\\^53|2⁵³"),
    (lambda: pair(bias={"c": 1}), "'c'"),
    (lambda: pair(inputs=["c"]), "'c'"),
    (lambda: pair(activation={"a": "x"}), "'b' has no activation"),
    (lambda: pair(activation="sigmoid"), "sigmoid of node 'a'.*Z/7"),
    (lambda: pair("Z/2", "heaviside"), r"Integers\(\)"),
    (lambda: pair("C", "relu"), "order"),
    (lambda: pair(activation=act.Table([0, 1])), "2 entries.*7 elements"),
    (lambda: pair(activation=[0, 1]), "Table"),
    (lambda: pair().step([1, 2, 3]), r"shape \(3,\).*2 nodes"),
    (lambda: pair().step({"a": 1}), "no value for node 'b'"),
    (lambda: pair().step([1, 0.5]), "node 'b'.*0.5"),
    (lambda: pair("R").step([1, np.nan]), "node 'b'.*nan"),
    (lambda: pair("Z", "sign", alphabet=(-1, 1)).step([0, 1]), "node 'a'.*alphabet"),
    (lambda: pair("Z", alphabet=(0, 1)).step([1, 0]), "node 'b'.*alphabet"),
    (lambda: pair("Z", lambda a: a / 4).step([1, 0]), "node 'b'"),
    (lambda: pair("Z", "x**2").run([2, 2], 100), "node.*bits"),
    (lambda: pair().run([1, 0], -1), "steps"),
    (lambda: pair().run([1, 0], 1.5), "steps"),
    (lambda: pair().trajectory([1, 0], 10**13), r"GiB.*run\(\)"),
    (lambda: pair().step([1, 0], schedules.sequential(["a"])), "leaves out node 'b'"),
    (lambda: pair().step([1, 0], schedules.blocks("ab", "b")), "repeats node 'b'"),
    (lambda: schedules.blocks([["a"], ["b"]]), "own argument"),
    (lambda: pair("R", "softmax"), "readout"),
    (lambda: pair().step([1, 0], "sideways"), "synchronous"),
    (lambda: pair().over("Z/5"), "Z/7.*Z/5"),
    (lambda: pair("Q").replace(weights=Fraction(1, 7)).over("Z/7"), "arc.*7"),
    (lambda: pair().replace(weights={("a", "a"): 1}), "no arc 'a' → 'a'"),
    (lambda: pair().weights["a", "a"], "'a'"),
    (lambda: rna.Network("Z/7", [[1]], "x"), "from_"),
    (lambda: rna.Network.from_matrix("Z", [[1, 2]], "x"), "square"),
    (lambda: rna.models.random("Z", 3, 4, "x"), "in_degree"),
    (lambda: pair().step(pd.Series({"b": 1, "A": 2})), "no node 'A'"),
    (lambda: pair().step([1, 0], schedules.sequential({"a", "b"})), "set has no order"),
    (lambda: pair().step([1, 0], schedules.sequential(["a", {}])), "lists of nodes"),
    (lambda: act.Table({0, 1, 5}), "list or a mapping"),
    (lambda: act.Expression(3), "text of a formula"),
    (lambda: act.tanh([[1], [1, 2]]), "ragged"),
    (lambda: act.Function(math.log)(0), "fails at 0"),
    (lambda: rna.subnetwork(3, ["a"]), "finite network"),
    (lambda: rna.Network.from_arcs("Z", "ab", [0], [1], 3, "x"), "for each arc"),
    (lambda: rna.Network.from_arcs("Z", "ab", [0], [1], [3], "x", weighted=[]), "for each arc"),
    (lambda: rna.Network.from_arcs("Z", [[1], [2]], [0], [1], [3], "x"), "hashable"),
]


@pytest.mark.parametrize(("mistake", "message"), MISTAKES, ids=[m for _, m in MISTAKES])
def test_mistakes_are_named(mistake, message):
    with pytest.raises(rna.RNAError, match=message):
        mistake()


def test_a_built_in_ring_cannot_be_given_other_arithmetic():
    class Saturating(rings.Integers):
        def add(self, a, b):
            return min(a + b, 9)

    with pytest.raises(rna.RNAError, match=r"overrides add.*rings\.Ring"):
        pair(Saturating())
