"""Fixed points and preimages where states cannot be listed: linear algebra, and lifting."""

import itertools
import math
import pickle
from fractions import Fraction

import networkx as nx
import numpy as np
import pytest
import scipy.sparse
import sympy

import rings
import rna
from rna import models, schedules
from rna.engine.choice import forced_path
from tests.every_ring import RINGS, Gaussian, over
from tests.oracle import plain_step


def elements(net, state):
    return net.ring.to_elements(state)


def affine(ring, seed, size=2):
    """Return a network, and a state that was made fixed through its biases."""
    rng = np.random.default_rng(seed)
    graph = nx.complete_graph(size, nx.DiGraph)
    weights = [w for w in ring.sample(rng, 30) if w != ring.zero][: size**2 - size]
    net = rna.Network(ring, graph, "x")
    net = net.replace(weights=dict(zip(graph.edges, weights, strict=True)))
    x = ring.sample(rng, size)
    after = plain_step(net, lambda a: a, x)
    return net.replace(bias=dict(enumerate(map(ring.sub, x, after)))), x


@over(r for r in RINGS if not r.size and isinstance(r, rings.Ring) and r != Gaussian())
def test_a_planted_state_is_the_fixed_point_and_the_preimage(ring):
    net, x = affine(ring, 5)
    for found in (rna.fixed_points(net), rna.preimages(net, ring.from_elements(x))):
        assert (found.count, found.method, found.complete) == (1, "algebra", True)
        if ring.dtype.char in "fF":
            assert np.allclose(found[0], ring.from_elements(x), atol=1e-3)
        else:
            assert all(map(ring.close, elements(net, found[0]), x))
            assert found[0] in found


def test_a_symbolic_fixed_point_is_a_formula():
    net = rna.Network.from_matrix(rings.Symbolic(), [["w"]], "x/2 + 1", bias=["b"])
    w, b = sympy.symbols("w b")
    assert sympy.cancel(rna.fixed_points(net)[0][0] - (b + 2) / (2 - w)) == 0


def test_conjugation_is_affine_in_coordinates():
    net = rna.Network.from_matrix("C", [[0.5j]], "conj(x) + 1")
    (z,) = rna.fixed_points(net)[0]
    assert z == pytest.approx((0.5j * z).conjugate() + 1)


@pytest.mark.parametrize("leak", [0.1, 1e-4, 1e-9])
@pytest.mark.parametrize("ring", ["R", "Q"])
def test_averaging_has_a_line_of_fixed_points_and_with_a_drift_none(ring, leak):
    net = rna.Network.from_matrix(ring, [[1 - leak, leak], [0.3, 0.7]], "x")
    with pytest.raises(rna.NetworkError, match="infinitely many fixed points"):
        rna.fixed_points(net)
    assert rna.fixed_points(net.replace(bias=1)).count == 0


def test_a_chain_that_doubles_is_not_taken_for_singular():
    net = rna.Network("R", nx.path_graph(200, nx.DiGraph), "x", bias={0: 1}).replace(weights=2)
    assert rna.fixed_points(net)[0].tolist() == [2.0**k for k in range(200)]


def test_a_large_bias_does_not_round_a_small_weight_away():
    net = rna.Network.from_matrix("R", [[0, 0], [1e-9, 0]], "x", bias=[1e20, 1e10])
    assert rna.fixed_points(net)[0].tolist() == pytest.approx([1e20, 1.1e11], rel=1e-14)


@pytest.mark.parametrize("schedule", ["synchronous", schedules.block_parallel([0], [1])])
@pytest.mark.parametrize("ring", ["R", "C"])
def test_a_constant_term_does_not_round_a_tiny_weight_away(ring, schedule):
    net = rna.Network.from_matrix(ring, [[0, 1e200], [1e-200, 0]], "1 - x/2")
    assert rna.fixed_points(net, schedule)[0].tolist() == pytest.approx([-2e200 / 3, 4 / 3])


@pytest.mark.parametrize("bias", [[1e-30, 0, 0], [1e-3, 0, 1e20]])
def test_a_small_drift_leaves_no_fixed_point(bias):
    weights = [[0.1, 0.9, 0], [0.3, 0.7, 0], [0, 0, 0]]
    assert rna.fixed_points(rna.Network.from_matrix("R", weights, "x", bias=bias)).count == 0


@pytest.mark.parametrize("seed", range(5))
def test_the_units_of_the_nodes_do_not_matter(seed):
    rng = np.random.default_rng(seed)
    weights, bias = rng.normal(size=(60, 60)) * (rng.random((60, 60)) < 0.05), rng.normal(size=60)
    units = 10.0 ** rng.integers(-30, 30, 60)
    net = rna.Network.from_matrix("R", units[:, None] * weights / units, "x", bias=units * bias)
    expected = np.linalg.solve(np.eye(60) - weights, bias)
    assert np.allclose(rna.fixed_points(net)[0] / units, expected, 1e-9)


def test_a_chain_that_doubles_beside_a_loose_node_has_a_line_of_fixed_points():
    weights = 2 * np.eye(70, k=-1)
    weights[-1, -2:] = 0, 1
    with pytest.raises(rna.NetworkError, match=r"dimension 1\).* One is 1 2 4 8"):
        rna.fixed_points(rna.Network.from_matrix("R", weights, "x", bias={0: 1}))


@pytest.mark.parametrize("bias", [0.15, {0: 0.15}])
def test_pagerank_is_found_past_the_limit_of_dense_matrices(bias):
    size = 5000
    sources = np.arange(size).repeat(4)
    targets = np.random.default_rng(0).integers(size, size=len(sources))
    links = scipy.sparse.csr_array(
        (np.full(len(sources), 0.85 / 4), (targets, sources)), (size,) * 2
    )
    net = rna.Network.from_matrix("R", links, "x", bias=bias)
    assert np.allclose(rna.fixed_points(net)[0], net.run(np.zeros(size), 400), 1e-11, 0)


@pytest.mark.parametrize("ring", ["R", rings.Reals("float32")], ids=str)
def test_a_large_mesh_is_solved_unless_it_is_singular(ring, monkeypatch):
    monkeypatch.setattr("rna.engine.linear.systems.sparse_floats.MAX_LINEAR_DIMENSION", 450)
    rod = models.lattice(ring, 499, {-1: 0.5, 1: 0.5}, "x", edges="fixed", bias=1)
    places = np.arange(1, 500)
    assert np.allclose(rna.fixed_points(rod)[0], places * (500 - places))
    with pytest.raises(rna.UndecidedError, match="singular"):
        rna.fixed_points(models.lattice(ring, 499, {-1: 0.3, 1: 0.7}, "x", bias=1))


@pytest.mark.parametrize("ring", ["R", "H", rings.MaxPlus(), rings.MinPlus()], ids=str)
def test_parallel_arcs_add_up(ring):
    graph = nx.MultiDiGraph()
    graph.add_weighted_edges_from([("u", "y", 2), ("u", "y", 3), ("y", "z", 1), ("y", "z", 1)])
    net = rna.Network(ring, graph, "x", inputs=["u"], alphabet={"u": [5]})
    assert np.array_equal(rna.fixed_points(net), [net.run([5, 0, 0], 2)])


def test_a_singular_system_may_have_no_whole_solution():
    net = rna.Network.from_matrix("Z", [[2, 4], [2, 4]], "x")
    assert rna.preimages(net, [1, 1]).count == 0
    with pytest.raises(rna.NetworkError, match=r"infinitely many preimages.* One is 1 0"):
        rna.preimages(net, [2, 2])


@pytest.mark.parametrize("ring", ["Q", "R", "Z/1000003"])
def test_inputs_take_each_of_their_letters(ring):
    graph = nx.DiGraph([("u", "y", {"weight": 1}), ("y", "y", {"weight": 3})])
    net = rna.Network(ring, graph, "x", inputs=["u"], alphabet={"u": [2, 4]})
    found = pickle.loads(pickle.dumps(rna.fixed_points(net)))
    assert np.array(found).tolist() == net.ring.array([[2, -1], [4, -2]]).tolist()
    assert rna.preimages(net, [2, 5])[0].tolist() == [2, 1]
    assert not rna.fixed_points(net, limit=1).complete


def test_a_preimage_holds_its_inputs_letter_unrounded():
    graph = nx.DiGraph([("u", "y", {"weight": 3.7}), ("y", "y", {"weight": 0.3})])
    net = rna.Network("R", graph, "x", inputs=["u"], alphabet={"u": [0.1, 0.2]})
    assert rna.preimages(net, net.step([0.1, 7.7]))[0][0] == 0.1


def test_an_example_of_unbounded_values_is_not_run_together():
    net = rna.Network("Q", nx.empty_graph(2, nx.DiGraph), "x", inputs=[0, 1], alphabet={0: [1]})
    with pytest.raises(rna.NetworkError, match="One is 1 0"):
        rna.fixed_points(net)


def test_a_loose_input_is_named_as_the_cause():
    net = rna.Network("Q", nx.DiGraph([("u", "y")]), "x", inputs=["u"])
    with pytest.raises(rna.NetworkError, match="Give each input its value"):
        rna.fixed_points(net)


def test_a_curved_activation_over_an_infinite_ring_is_refused():
    with pytest.raises(rna.NotLinearError, match=r"infinitely many values.*tanh"):
        rna.fixed_points(rna.Network.from_matrix("R", [[2]], "tanh"))


@pytest.mark.parametrize("size", [40, 5000])
def test_the_fixed_point_over_min_plus_is_the_shortest_paths(size):
    graph = nx.gnm_random_graph(size, 4 * size, seed=0, directed=True)
    lengths = np.random.default_rng(0).integers(0, 20, graph.size()) / 10
    nx.set_edge_attributes(graph, dict(zip(graph.edges, lengths.tolist(), strict=True)), "weight")
    (found,) = rna.fixed_points(rna.Network(rings.MinPlus(), graph, "x", bias={0: 0}))
    distances = nx.single_source_dijkstra_path_length(graph, 0)
    assert found.tolist() == [distances.get(node, math.inf) for node in graph]


@pytest.mark.parametrize("seed", range(60))
def test_tropical_fixed_points_are_those_of_a_search(seed):
    rng = np.random.default_rng(seed)
    a, b = (np.where(v < -2, -np.inf, v) for v in (rng.integers(-5, 2, s) for s in ((3, 3), 3)))
    grid = np.array(list(itertools.product([-np.inf, *range(-8, 9)], repeat=3)))
    hits = grid[(np.maximum((grid[:, None] + a).max(axis=2), b) == grid).all(axis=1)]
    net = rna.Network.from_matrix(rings.MaxPlus(), a, "x", bias=b)
    if len(hits) > 1:
        with pytest.raises(rna.NetworkError, match="infinitely many"):
            rna.fixed_points(net)
    else:
        assert np.array(rna.fixed_points(net)).tolist() == hits.tolist()


def test_a_tropical_circuit_whose_decimals_cancel_has_weight_zero():
    graph = nx.DiGraph()
    graph.add_weighted_edges_from([(0, 1, 0.1), (1, 2, 0.2), (2, 0, -0.3)])
    with pytest.raises(rna.NetworkError, match="infinitely many"):
        rna.fixed_points(rna.Network(rings.MaxPlus(), graph, "x", bias=0))


@pytest.mark.parametrize("seed", range(8))
def test_a_product_of_unlike_factors_is_solved_factor_by_factor(seed):
    ring = rings.Product(rings.IntegersMod(4), rings.IntegersMod(3))
    net, x = affine(ring, seed, 3)
    schedule = schedules.block_parallel([0], [1, 2])
    for ask in (rna.fixed_points, lambda net, *a, **k: rna.preimages(net, ring.array(x), *a, **k)):
        found, expected = (ask(net, schedule, method=m) for m in ("algebra", "enumeration"))
        assert np.array(found).tolist() == np.array(expected).tolist()


def test_a_kernels_unsigned_bytes_do_not_wrap_the_matrix():
    weights = [[5, 2, 0], [0, 15, 12], [0, 5, 7]]
    net = rna.Network.from_matrix("Z/18", weights, "3*x + 1", bias=[3, 7, 11])
    target = net.step([1, 2, 3])
    with forced_path("compiled"):
        found = rna.preimages(net, target, method="algebra")
    assert np.array_equal(found, rna.preimages(net, target, method="enumeration"))


@pytest.mark.parametrize("n", [2**31, 2**63 - 1, 2**63, 2**64])
def test_a_modulus_may_lie_at_the_edge_of_a_machine_word(n):
    net = rna.Network.from_matrix(rings.IntegersMod(n), [[n - 2, 0], [n - 7, 1]], "x", bias=n - 1)
    assert [n - 3, 5] in np.array(rna.preimages(net, net.step([n - 3, 5]))).tolist()


@pytest.mark.parametrize("n", [8, 9, 12, 25, 30])
@pytest.mark.parametrize("seed", range(4))
def test_lifting_agrees_with_enumeration(n, seed, monkeypatch):
    formula = ["x**2 + x", "x**3 + 1", "2*x**2 + x", "x**2"][seed]
    net = models.random(rings.IntegersMod(n), 3, 2, formula, seed=seed).replace(bias=seed)
    net = net.replace(inputs=[0], alphabet={0: [1, n - 2]}) if seed % 2 else net
    schedule = schedules.sequential([2, 1]) if seed == 3 else schedules.synchronous
    target = net.step([1, 2, 3], schedule)
    questions = rna.fixed_points, lambda net, *a, **k: rna.preimages(net, target, *a, **k)
    expected = [ask(net, schedule, method="enumeration") for ask in questions]
    monkeypatch.setattr(
        "rna.dynamics.methods.Choice.is_within", lambda choice, _: choice.net != net
    )
    for ask, states in zip(questions, expected, strict=True):
        found = ask(net, schedule)
        assert found.method == "Hensel lifting"
        assert np.array(found).tolist() == np.array(states).tolist()


def test_the_automorphic_numbers_are_fixed_by_squaring():
    net = rna.Network.from_matrix(rings.IntegersMod(10**20), [[1]], "x**2")
    found = [state[0] for state in rna.fixed_points(net)]
    assert found == [0, 1, 7743740081787109376, 92256259918212890625]


def test_square_roots_modulo_a_power_of_two_are_sympys():
    net = rna.Network.from_matrix(rings.IntegersMod(2**64), [[1]], "x**2")
    found = [state[0] for state in rna.preimages(net, [17])]
    assert found == sympy.sqrt_mod(17, 2**64, all_roots=True)
    assert rna.preimages(net, [Fraction(1, 3)]).count == 0


def test_too_many_lifts_are_refused(monkeypatch):
    monkeypatch.setattr("rna.dynamics.lifting.MAX_LIFTED_VALUES", 100)
    with pytest.raises(rna.TooLargeError, match="100 states would need lifting"):
        rna.preimages(rna.Network.from_matrix(rings.IntegersMod(2**64), [[1]], "x**2"), [0])


@pytest.mark.parametrize("schedule", ["synchronous", "sequential", "asynchronous"])
@pytest.mark.parametrize("seed", range(3))
def test_a_forward_pass_finds_the_attractors_of_an_acyclic_network(schedule, seed, monkeypatch):
    graph = nx.DiGraph([("o", "z"), ("h", "o"), ("i", "h"), ("j", "h"), ("i", "o")])
    net = rna.Network("Z/4", graph, "x**2 + x + 1", inputs=["j", "i"], alphabet={"j": [3, 1]})
    net = net.replace(weights=np.random.default_rng(seed).integers(4, size=5))
    expected = rna.attractors(net, schedule, method="enumeration")
    monkeypatch.setattr("rna.dynamics.acyclic.MAX_STATES", 1)
    found = rna.attractors(net, schedule)
    assert (found.method, found.kinds) == ("a forward pass", expected.kinds)
    states = sorted(each.state.tolist() for each in expected)
    assert sorted(each.state.tolist() for each in found) == states
    assert sorted(np.array(rna.fixed_points(net)).tolist()) == states


def test_a_real_multilayer_settles_on_its_forward_values():
    mlp = rna.Multilayer.dense([2, 3, 1], "tanh", seed=0)
    held = mlp.replace(alphabet={"x1": [0, 1], "x2": [0.5]})
    found = rna.fixed_points(held)
    assert np.array(found)[:, -1:] == pytest.approx(mlp.forward([[0, 0.5], [1, 0.5]]))
    assert found[1] in found
    assert [each.basin_size for each in rna.attractors(held)] == [None, None]
    with pytest.raises(rna.ActivationError, match="alphabet"):
        rna.fixed_points(held.replace(alphabet={"o1": [0, 1]}))
