"""Random acyclic networks, and their error and its gradient in code that shares none with rna."""

import networkx as nx
import numpy as np

import rna


def random_dag(ring, activations, rng, size=12, inputs=3):
    """Skip arcs, nodes out of order, some biases, and an output that feeds other nodes."""
    graph = nx.DiGraph()
    graph.add_nodes_from(rng.permutation(size).tolist())
    for v in range(inputs, size):
        sources = rng.choice(v, rng.integers(1, min(v, 4) + 1), replace=False)
        graph.add_edges_from((u, v) for u in sources.tolist())
    kinds = {v: activations[v % len(activations)] for v in range(inputs, size)}
    ends = {"inputs": range(inputs), "outputs": [size - 1, size - 4, size - 2]}
    mlp = rna.Multilayer(ring, graph, kinds, **ends).initialised(rng)
    return mlp.replace(bias=None).replace(bias={v: mlp.bias[v] for v in range(inputs, size, 2)})


def random_cases(mlp, rng, count):
    ring = mlp.ring
    return [
        ring.sample_array(rng, count * len(nodes)).reshape(count, -1, *ring.element_shape) / 2
        for nodes in (mlp.inputs, mlp.outputs)
    ]


def plain_error(mlp, functions, weights, bias, X, D):
    """½ Σ |y − d|², for NumPy or JAX arrays in the order of `weights` and `nodes`."""
    y, arcs = dict(zip(mlp.inputs, X.T, strict=True)), list(mlp.weights)
    for v in nx.topological_sort(mlp.graph):
        if v not in y:
            a = sum(weights[arcs.index((u, v))] * y[u] for u in mlp.graph.predecessors(v))
            y[v] = functions[mlp.activations[v]](a + bias[mlp.nodes.index(v)])
    return sum((abs(y[v] - d) ** 2).sum() for v, d in zip(mlp.outputs, D.T, strict=True)) / 2


def differences(function, point, step=1e-6):
    """Central differences along every coordinate."""
    nudges = step * np.eye(point.size).reshape(-1, *point.shape)
    slopes = [(function(point + nudge) - function(point - nudge)) / (2 * step) for nudge in nudges]
    return np.reshape(slopes, point.shape + np.shape(slopes[0]))


def mazur():
    matrices = [[[0.15, 0.20], [0.25, 0.30]], [[0.40, 0.45], [0.50, 0.55]]]
    mlp = rna.Multilayer.from_matrices(matrices, "sigmoid", biases=[[0.35] * 2, [0.60] * 2])
    return mlp, [[0.05, 0.10]], [[0.01, 0.99]]
