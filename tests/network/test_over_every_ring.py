"""One network takes every ring through stepping, batches, pickling, printing and attractors."""

import pickle

import networkx as nx
import numpy as np

import rings
import rna
from tests.every_ring import RINGS, over
from tests.oracle import all_schedules, fixed_schedules, plain_attractors, plain_step

ALL = [*RINGS, rings.Octonions(rings.IntegersMod(3))]


def network(ring, rng, activation="x*x + 1"):
    arcs = [(0, 1), (0, 1), (1, 2), (2, 3), (3, 0), (3, 3), (2, 0)]
    graph, (bias, *weights) = nx.MultiDiGraph(), ring.sample(rng, len(arcs) + 1)
    graph.add_weighted_edges_from((u, v, w) for (u, v), w in zip(arcs, weights, strict=True))
    return rna.Network(ring, graph, activation, bias={2: bias})


def same(ring, found, expected):
    return all(map(ring.close, found, expected)) and len(found) == len(expected)


@over(ALL)
def test_every_fixed_schedule_follows_the_definition(ring, rng):
    net = network(ring, rng, {0: "x", 1: "x*x + 1", 2: "x", 3: "x"})
    state = ring.sample(rng, 4)

    def square(a):
        return ring.add(ring.mul(a, a), ring.literal(1))

    for schedule in fixed_schedules(4):
        found = ring.to_elements(net.step(ring.from_elements(state), schedule))
        assert same(ring, found, plain_step(net, {1: square}, state, schedule))


@over(ALL)
def test_random_schedules_take_some_order_of_turns(ring, rng):
    net, state = network(ring, rng, "x"), ring.sample(rng, 4)
    for schedule in all_schedules(4)[4:]:
        order = net.stages(schedule).draw(np.random.default_rng(5), 1, 1).ravel().tolist()
        found = net.step(dict(enumerate(state)), schedule, seed=5)
        expected = plain_step(net, {}, state, rna.schedules.sequential(order))
        assert len(order) == (4 if schedule.kind == "random_order" else 1)
        assert same(ring, [found[v] for v in net.nodes], expected)


@over(ALL)
def test_a_batch_is_its_rows(ring, rng):
    net = network(ring, rng, "x")
    batch = net.random_state(rng, 4).reshape(2, 2, 4, *ring.element_shape)
    found = net.trajectory(batch, 2)
    assert found.shape == (3, *batch.shape)
    for place in np.ndindex(2, 2):
        expected = ring.to_elements(net.run(batch[place], 2))
        assert same(ring, ring.to_elements(found[-1][place]), expected)


@over(ALL)
def test_pickling_and_printing(ring, rng):
    net = network(ring, rng)
    copy, state = pickle.loads(pickle.dumps(net)), net.random_state(rng)
    assert copy == net
    assert same(ring, ring.to_elements(copy.step(state)), ring.to_elements(net.step(state)))
    assert repr(copy) == f"<Network over {ring}: 4 nodes, 7 arcs; x*x + 1>"


@over(ALL)
def test_integers_go_over_to_every_ring(ring):
    net = rna.Network("Z", nx.DiGraph([(0, 1, {"weight": 3}), (1, 0)]), "x").over(ring)
    tropical = isinstance(ring, rings.MaxPlus | rings.MinPlus)
    three = 3 if tropical else ring.add(ring.one, ring.add(ring.one, ring.one))
    assert same(ring, [net.weights[0, 1], net.weights[1, 0]], [three, ring.one])
    assert ring.eq(net.bias[0], ring.zero)


@over(ring for ring in ALL if ring.size and ring.size < 10**4)
def test_attractors(ring, rng):
    size = 3 if ring.size < 8 else 2 if ring.size < 20 else 1
    net = rna.models.random(ring, size, size, "x*x + 1", rng)
    found = {
        frozenset(
            tuple(ring.to_elements(state)) for state in attractor.states
        ): attractor.basin_size
        for attractor in rna.attractors(net)
    }
    assert found == plain_attractors(net)


def test_min_plus_settles_to_shortest_paths(rng):
    for seed in range(5):
        graph = nx.gnm_random_graph(40, 90, seed, directed=True)
        nx.set_edge_attributes(graph, {arc: int(rng.integers(9)) for arc in graph.edges}, "weight")
        unreached = dict.fromkeys(graph, np.inf)
        settled = rna.Network("min-plus", graph, "x", inputs=[0]).settle(unreached | {0: 0})
        assert settled.state == unreached | nx.single_source_dijkstra_path_length(graph, 0)
