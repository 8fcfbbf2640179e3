import pickle

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import rings
import rna
from rna import activations as act
from tests.learning.dags import random_cases, random_dag


def test_dense_names_layers_and_draws():
    mlp = rna.Multilayer.dense([2, 3, 1], act.tanh, output_activation=act.identity, seed=4)
    assert mlp.layers == (("x1", "x2"), ("h1_1", "h1_2", "h1_3"), ("o1",))
    assert (mlp.activations["h1_2"], mlp.activations["o1"]) == (act.tanh, act.identity)
    assert 0.3 < abs(mlp.weight_vector).max() <= 0.5
    assert mlp == rna.Multilayer.dense([2, 3, 1], act.tanh, output_activation="identity", seed=4)
    assert mlp == pickle.loads(pickle.dumps(mlp)) != mlp.initialised(5)


@pytest.mark.parametrize(("ring", "count"), [("R", 13), ("C", 26), ("H", 52)])
def test_parameters_are_counted_in_real_numbers(ring, count):
    assert rna.Multilayer.dense([2, 3, 1], "x", ring).parameter_count == count


@pytest.mark.parametrize("sizes", [[3, 4, 2], [200, 70, 3]])
def test_forward_is_the_product_of_the_matrices(sizes, rng):
    mlp, X = rna.Multilayer.dense(sizes, act.tanh), rng.normal(size=(40, sizes[0]))
    (first, second), (b, c) = mlp.matrices(), mlp.biases()
    expected = np.tanh(np.tanh(X @ first.T + b) @ second.T + c)
    np.testing.assert_allclose(mlp.forward(X), expected, atol=1e-12)
    assert rna.Multilayer.from_matrices([first, second], act.tanh, biases=[b, c]) == mlp


def test_a_loop_of_like_rows_is_still_checked():
    reals, residues = (rna.Multilayer.from_matrices([[[2, 3]]], "x", ring) for ring in ("R", "Z/7"))
    rows = np.array([[1, 1], [2, 0], [-1, 9]])
    assert [reals.forward(row).tolist() for row in rows / 2] == [[2.5], [2], [12.5]]
    assert [residues.forward(row).tolist() for row in rows] == [[5], [4], [4]]
    with pytest.raises(rna.RNAError, match="NaN"):
        reals.forward(np.array([1, np.nan]))


def test_a_wide_forward_pass_names_the_node_that_fails():
    with pytest.raises(rna.ActivationError, match="node 'h1_"):
        rna.Multilayer.dense([200, 70, 3], "log(x)").forward(np.ones((20, 200)))


def test_with_its_inputs_held_it_settles_on_the_same_output(rng):
    mlp = random_dag("R", ["tanh", "sigmoid", "x**2"], rng)
    (x,), _ = random_cases(mlp, rng, 1)
    end = mlp.settle(dict.fromkeys(mlp.nodes, 0.0) | dict(zip(mlp.inputs, x, strict=True)))
    assert end.period == 1
    np.testing.assert_allclose([end.state[v] for v in mlp.outputs], mlp.forward(x))


def test_layers_are_found_or_given():
    dag = nx.DiGraph(["xa", "xb", "ay", "by", "xy"])
    assert rna.Multilayer("Z", dag, "x").layers == (("x",), ("a", "b"), ("y",))
    given = rna.Multilayer("Z", dag, "x", layers=["x", "b", "a", "y"])
    assert given.layers == (("x",), ("b",), ("a",), ("y",))
    with pytest.raises(rna.NetworkError, match="'a' → 'y' does not lead to a later layer"):
        rna.Multilayer("Z", dag, "x", layers=["x", "b", ["a", "y"]])
    with pytest.raises(rna.NetworkError, match="skips a layer"):
        given.matrices()


def test_a_cycle_is_named():
    with pytest.raises(rna.NetworkError, match="cycle '[ab]' → '[ab]' → '[ab]'"):
        rna.Multilayer(rings.Reals(), nx.DiGraph(["xa", "ab", "ba"]), act.identity)


def test_frames_and_mappings_are_read_by_name():
    mlp = rna.Multilayer.from_matrices([[[1, 10]]], "x", "Z")
    assert mlp.forward(pd.DataFrame({"x2": [2], "x1": [1]})).tolist() == [[21]]
    assert mlp.forward({"x2": 2, "x1": 1}) == {"o1": 21}


def test_unrolling_repeats_the_synchronous_step(rng):
    graph = nx.gnp_random_graph(6, 0.5, seed=1, directed=True)
    net = rna.initialised(rna.Network("Z/11", graph, "x**2 + 1"), 0)
    X = net.random_state(0, 5)
    assert np.array_equal(rna.unroll(net, 4).forward(X), net.run(X, 4))
    assert rna.unroll(net, 4).parameter_count == net.parameter_count

    driven, state = net.replace(inputs=[3, 1], outputs=[5, 0]), np.zeros((5, 6), int)
    state[:, [3, 1]] = X[:, :2]
    assert np.array_equal(rna.unroll(driven, 3).forward(X[:, :2]), driven.run(state, 3)[:, [5, 0]])
    seen = []
    for t in range(3):
        state[:, [3, 1]] = X[:, 2 * t : 2 * t + 2]
        state = driven.step(state)
        seen.append(state[:, [5, 0]])
    unrolled = rna.unroll(driven, 3, inputs="sequence", outputs="all")
    assert np.array_equal(unrolled.forward(X), np.hstack(seen))
    assert rna.roll(unrolled, driven) == driven
    with pytest.raises(rna.NetworkError, match="not what rna.unroll made"):
        rna.roll(rna.Multilayer.dense([2, 1]), net)


def test_a_flat_list_is_one_group_to_tie():
    mlp, arcs = rna.Multilayer.dense([2, 2]), [("x1", "o1"), ("x2", "o2")]
    assert mlp.tie(arcs, ["o1", "o2"]) == mlp.tie([arcs], [["o1", "o2"]])
    assert mlp.tie(arcs, ["o1", "o2"]).parameter_count == 4
    assert mlp.tie(True, True).parameter_count == 2


def test_one_row_of_a_few_layers_goes_by_matrices():
    mlp = rna.Multilayer.dense([4, 8, 3])
    mlp.forward(np.ones(4))
    assert mlp.explain().path == "matrix"


def test_a_data_frame_may_have_further_columns():
    pd, mlp = pytest.importorskip("pandas"), rna.Multilayer.from_matrices([[[1, 10]]], "x")
    assert mlp.forward(pd.DataFrame({"x2": [2], "note": ["a"], "x1": [3]})).tolist() == [[23]]


def test_having_learnt_is_judged_by_the_forward_pass():
    mlp = rna.Multilayer.dense([1, 1, 1], "1/x", "Q").replace(bias=None, weights=2)
    assert mlp.has_learnt([[3]], [[3]])
    assert not mlp.has_learnt([[3]], [[2]])
