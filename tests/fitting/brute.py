"""Fitting by trying everything, in plain Python that shares no code with the solvers."""

import itertools

import networkx as nx
import numpy as np

import rna


def truth_table(size, inputs):
    return np.array(list(itertools.product(range(size), repeat=inputs)))


def planted(ring, sizes, activation, seed):
    """Return a blank network, and the whole truth table of a random one like it."""
    teacher = rna.Multilayer.dense(sizes, activation, ring, seed=seed)
    X = teacher.ring.at(truth_table(teacher.ring.size, sizes[0]))
    return teacher.replace(weights=teacher.ring.zero), X, teacher.forward(X)


def tiny_network(ring, activation, rng, unknowns):
    """A random DAG with skip arcs, ties and frozen parameters, and its groups of unknowns."""
    dag = nx.DiGraph()
    inputs = ["a", "b"][: rng.integers(1, 3)]
    others = ["g", "h"][: rng.integers(3)] + ["y", "z"][: 1 + (rng.random() < 0.25)]
    dag.add_nodes_from(inputs + others)
    for place, node in enumerate(others):
        earlier = inputs + others[:place]
        dag.add_edges_from((u, node) for u in earlier if rng.random() < 0.7)
    outputs = [node for node in others if node in "yz"]
    mlp = rna.Multilayer(ring, dag, activation, inputs=inputs, outputs=outputs)
    draw = ring.sample if ring.size else lambda rng, n: rng.integers(-2, 3, n).tolist()
    arcs = list(dag.edges)
    mlp = mlp.replace(
        weights=dict(zip(arcs, draw(rng, len(arcs)), strict=True)),
        bias=dict(zip(others, draw(rng, len(others)), strict=True)),
    )
    groups = [[key] for key in arcs + others]
    if len(arcs) > 2 and rng.random() < 0.3:
        mlp, groups = mlp.tie([[arcs[0], arcs[-1]]]), groups[1:]
        groups[len(arcs) - 2].append(arcs[0])
    order = rng.permutation(len(groups))
    frozen = [key for place in order[unknowns:] for key in groups[place]]
    mlp = mlp.freeze([k for k in frozen if k in arcs], [k for k in frozen if k in others])
    return mlp, [groups[place] for place in order[:unknowns]]


def mistakes_of(mlp, functions, parameters, X, D):
    """Count the missed targets, or return None if an activation is undefined somewhere."""
    ring, total = mlp.ring, 0
    for x, d in zip(X, D, strict=True):
        y = dict(zip(mlp.inputs, x, strict=True))
        for node in itertools.chain(*mlp.layers[1:]):
            a = parameters[node]
            for source in mlp.graph.pred[node]:
                a = ring.add(a, ring.mul(parameters[source, node], y[source]))
            y[node] = functions[node](a)
            if y[node] is None:
                return None
        total += sum(y[node] != target for node, target in zip(mlp.outputs, d, strict=True))
    return total


def parameters_of(mlp):
    return {**mlp.weights, **mlp.bias}


def fewest_mistakes(mlp, function, groups, letters, X, D):
    functions, parameters, counts = dict.fromkeys(mlp.nodes, function), parameters_of(mlp), []
    for values in itertools.product(letters, repeat=len(groups)):
        parameters |= {key: v for keys, v in zip(groups, values, strict=True) for key in keys}
        counts.append(mistakes_of(mlp, functions, parameters, X, D))
    return min((count for count in counts if count is not None), default=None)
