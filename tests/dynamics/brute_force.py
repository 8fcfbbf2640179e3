"""Dynamics worked out from a table of successors, sharing no code with the library's searches."""

from collections import Counter
from itertools import product

import networkx as nx
import numpy as np

import rna
from rna import schedules
from rna.activations import Table
from tests.oracle import blocks_of, fixed_schedules, plain_step


class Truth:
    """Everything about a map from states, as tuples, to their successors."""

    def __init__(self, successor):
        self.successor = successor
        self.fixed = sorted(x for x, y in successor.items() if x == y)
        self.gardens = sorted(set(successor) - set(successor.values()))
        self.cycle_of, self.transient = {}, {}
        for x in successor:
            path = {}
            while x not in self.cycle_of and x not in path:
                path[x], x = len(path), successor[x]
            states = list(path)
            if x in path:
                states, cycle = states[: path[x]], frozenset(states[path[x] :])
                self.cycle_of |= dict.fromkeys(cycle, cycle)
                self.transient |= dict.fromkeys(cycle, 0)
            for distance, state in enumerate(reversed(states), 1):
                self.cycle_of[state] = self.cycle_of[x]
                self.transient[state] = self.transient[x] + distance
        self.basins = Counter(self.cycle_of.values())
        self.cycles = Counter(map(len, self.basins))

    def preimages(self, y):
        return sorted(x for x, image in self.successor.items() if image == y)


def tuples(net, states):
    return [tuple(net.ring.to_elements(np.asarray(state))) for state in states]


def sets_of(found):
    return Counter(frozenset(tuples(found.network, attractor.states)) for attractor in found)


def affine_case(ring, rng, most_states=300):
    """Return an affine network, a schedule and its truth, from the ring's tables.

    Sparse and triangular matrices are common, so that factors repeat and parts die out.
    """
    q, (add, mul) = ring.size, ring.tables
    size = int(rng.integers(1, int(np.log(most_states) / np.log(q)) + 1))
    zero, one = ring.index_of(ring.zero), ring.index_of(ring.one)
    weights = np.where(
        rng.random((size, size)) < rng.random(), zero, rng.integers(q, size=(size,) * 2)
    )
    if rng.random() < 0.4:
        weights[np.tril_indices(size)] = zero
        weights[np.diag_indices(size)] = rng.choice([zero, one, rng.integers(q)], size)
    bias = rng.integers(q, size=size) if rng.random() < 0.5 else np.full(size, zero)
    inputs = [0] if rng.random() < 0.15 else []
    net = rna.Network.from_matrix(ring, ring.at(weights), "x", bias=ring.at(bias), inputs=inputs)
    schedule = _some_schedule(rng, size)
    before = np.array(list(product(range(q), repeat=size)))
    after = before.copy()
    for block in blocks_of(schedule, net.nodes):
        old = after.copy()
        for v in set(block) - set(inputs):
            after[:, v] = bias[v]
            for u in range(size):
                after[:, v] = add[after[:, v], mul[weights[v, u], old[:, u]]]
    pairs = zip(tuples(net, ring.at(before)), tuples(net, ring.at(after)), strict=True)
    return net, schedule, Truth(dict(pairs))


def _some_schedule(rng, size):
    if size < 4 or rng.random() < 0.5:
        return schedules.synchronous if rng.random() < 0.7 else schedules.sequential()
    return fixed_schedules(size)[rng.integers(4)]


def nonlinear_case(rng):
    """Return a small network of one of several kinds, and its activation as a function."""
    kind = rng.integers(4)
    ring = ["Z", "Q", rng.choice(["Z/3", "Z/4", "GF(4)"]), "Z/6"][kind]
    size = int(rng.integers(1, [7, 6, 4, 3][kind] + (ring == "Z/3")))
    graph = nx.MultiDiGraph()
    graph.add_nodes_from(range(size))
    for u, v in rng.integers(size, size=(2 * size, 2)).tolist():
        graph.add_edge(u, v, weight=int(rng.integers(-2, 3) if kind < 2 else rng.integers(1, 3)))
    options = {"inputs": [0] * (rng.random() < 0.2), "bias": int(rng.integers(2))}
    if kind < 2:
        low = -int(kind)
        options["alphabet"] = [low, 1, 2] if size < 5 and rng.random() < 0.3 else [low, 1]
        net = rna.Network(ring, graph, ["heaviside", "sign"][kind], **options)
        return net, lambda a: 1 if a >= 0 else low
    q = {"Z/3": 3, "Z/6": 6}.get(ring, 4)
    table = (rng.permutation(q) if rng.random() < 0.5 else rng.integers(q, size=q)).tolist()
    return rna.Network(str(ring), graph, Table(table), **options), table.__getitem__


def scheduled_case(rng):
    net, function = nonlinear_case(rng)
    schedule = _some_schedule(rng, len(net))
    return net, schedule, truth_of(net, function, schedule)


def truth_of(net, function, schedule=schedules.synchronous):
    states = product(*net.alphabets.values())
    return Truth({x: tuple(plain_step(net, function, x, schedule)) for x in states})


def terminal_components(truth):
    graph = nx.DiGraph()
    for x, y in truth.successor.items():
        graph.add_edges_from((x, (*x[:v], y[v], *x[v + 1 :])) for v in range(len(x)))
    return Counter(map(frozenset, nx.attracting_components(graph)))


def boolean_model(folder, rules):
    path = folder / "model.bnet"
    path.write_text("".join(f"{name}, {rule}\n" for name, rule in rules.items()))
    return rna.load(path)
