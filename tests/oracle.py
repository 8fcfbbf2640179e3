"""The node equation in plain Python, sharing no code with the library's engine."""

import itertools

import networkx as nx
import numpy as np

import rna
from rna import schedules
from rna.engine import forced_path


def uneven_network(ring, activation, rng, size=19, weights=None, **options):
    """A network with parallel arcs, loops, a source, a hub and some biases."""
    graph = nx.MultiDiGraph()
    graph.add_nodes_from(range(size))
    ends = rng.integers((0, 1), size, size=(3 * size, 2)).tolist()
    ends += [(source, size - 1) for source in range(size)]
    values = (weights or ring.sample)(rng, len(ends) + size)
    graph.add_weighted_edges_from((u, v, w) for (u, v), w in zip(ends, values, strict=False))
    bias = dict(zip(range(0, size, 2), values[len(ends) :], strict=False))
    return rna.Network(ring, graph, activation, bias=bias, **options)


def fixed_schedules(size):
    nodes = np.random.default_rng(size).permutation(size).tolist()
    return [
        schedules.synchronous,
        schedules.sequential(nodes),
        schedules.blocks(nodes[:1], nodes[1 : size // 2], nodes[size // 2 :]),
        schedules.block_parallel(nodes[:1], nodes[1:3], nodes[3:]),
    ]


def all_schedules(size):
    return [*fixed_schedules(size), schedules.random_order, schedules.asynchronous]


def blocks_of(schedule, nodes):
    groups = schedule.groups
    if schedule.kind == "block_parallel":
        length = np.lcm.reduce([len(group) for group in groups if group])
        return [[group[t % len(group)] for group in groups if group] for t in range(length)]
    if schedule.kind == "sequential":
        return [[node] for node in (groups[0] if groups else nodes)]
    return groups or [list(nodes)]


def plain_step(net, function, state, schedule=schedules.synchronous):
    """Step a list of elements.

    `function` is the activation, written out by the test, or maps nodes to those that have one.
    """
    functions = function if isinstance(function, dict) else dict.fromkeys(net.nodes, function)
    ring, y = net.ring, dict(zip(net.nodes, state, strict=True))
    for block in blocks_of(schedule, net.nodes):
        sums = {node: ring.zero for node in block if node not in net.inputs}
        for node in sums:
            for source, _, weight in net.graph.in_edges(node, data="weight", default=ring.one):
                sums[node] = ring.add(sums[node], ring.mul(weight, y[source]))
        for node, a in sums.items():
            y[node] = functions.get(node, lambda a: a)(ring.add(a, net.bias[node]))
    return list(y.values())


def plain_attractors(net, schedule=schedules.synchronous):
    """Return each cycle, as a set of states, with the size of its basin."""
    ring, states = net.ring, list(itertools.product(*net.alphabets.values()))
    graph = nx.DiGraph()
    with forced_path("interpreted"):
        following = net.step(np.array([ring.from_elements(state) for state in states]), schedule)
    graph.add_edges_from(zip(states, (tuple(ring.to_elements(y)) for y in following), strict=True))
    return {
        frozenset(cycle): 1 + len(nx.ancestors(graph, next(iter(cycle))))
        for cycle in nx.attracting_components(graph)
    }


def assert_same(ring, found, expected):
    assert found.shape == expected.shape
    if ring.is_exact:
        assert found.dtype == expected.dtype
        np.testing.assert_array_equal(found, expected)
    else:
        margin = 2e-3 if ring.dtype.char in "fF" else 1e-9
        np.testing.assert_allclose(found, expected, rtol=margin, atol=margin)
