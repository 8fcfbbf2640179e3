"""Cases that the engine was not tuned on, beside the NumPy or SciPy code a user would write."""

import networkx as nx
import numpy as np
from scipy import sparse

import rings
import rna
from benchmarks.harness import close, compare

TITLE = "Stepping: other sizes, rings and schedules"


def matrix_of(net, dtype):
    sources, targets, weights = net.arcs()
    return sparse.csr_array((weights.astype(dtype), (targets, sources)), (len(net),) * 2)


def loop(step, x, steps):
    """Repeat a step on columns, as a user would."""

    def run():
        y = np.ascontiguousarray(x.T)
        for _ in range(steps):
            y = step(y)
        return y.T

    return run


def beside(work, net, count, steps, peer, step, **options):
    x = net.random_state(1, count)
    states = "1 state" if count is None else f"{count:,} states"
    return compare(
        f"{work}, {states}, {steps:,} step{'s' * (steps > 1)}",
        lambda: net.run(x, steps),
        {peer: loop(step, x, steps)},
        **options,
    )


def cubic(matrix, n):
    def step(y):
        a = matrix @ y % n
        return (a * a % n * a + 1) % n

    return step


def bench_residues():
    for n, size, count, steps in (
        (7, 10, None, 1),
        (7, 10, 100_000, 10),
        (7, 10_000, None, 100),
        (65521, 10_000, None, 100),
        (7, 1000, 4, 100),
        (1000, 10_000, 64, 5),
        (2**29 - 3, 10_000, 64, 5),
    ):
        net = rna.models.random(rings.IntegersMod(n), size, 8, "x**3 + 1", seed=0)
        matrix = matrix_of(net, np.int64)
        peer, matrix = ("NumPy", matrix.toarray()) if size < 100 else ("SciPy", matrix)
        yield from beside(f"Z/{n}, {size:,} nodes", net, count, steps, peer, cubic(matrix, n))
    for name, n in (("2⁶⁴−59", 2**64 - 59), ("2²⁵⁵−19", 2**255 - 19)):
        net = rna.models.random(rings.IntegersMod(n), 1000, 8, "x**3 + 1", seed=0)
        sources, _, weights = (array.reshape(1000, 8) for array in net.arcs())

        def step(y, n=n, sources=sources, weights=weights):
            return (((weights[..., None] * y[sources]).sum(1) % n) ** 3 + 1) % n

        yield from beside(f"Z/({name}), 1,000 nodes", net, 4, 5, "NumPy objects", step)


def bench_reals():
    for size, degree, count, steps in (
        (10, 4, None, 1000),
        (10_000, 8, None, 1),
        (10_000, 8, 64, 5),
        (500_000, 8, None, 3),
        (1000, 1000, None, 10),
        (1000, 1000, 128, 3),
    ):
        net = rna.models.random("R", size, degree, "tanh", seed=0)
        net = net.replace(weights=net.weight_vector / degree)
        matrix, dense = matrix_of(net, float), degree == size or size < 100
        peer, matrix = ("NumPy", matrix.toarray()) if dense else ("SciPy", matrix)
        work = f"R, tanh, {size:,} nodes, in-degree {degree:,}"
        yield from beside(
            work, net, count, steps, peer, lambda y, w=matrix: np.tanh(w @ y), check=close
        )


def bench_irregular():
    graph = nx.barabasi_albert_graph(10_000, 4, seed=0)
    kinds = {node: ("tanh", "relu", "sigmoid")[node % 3] for node in graph}
    net = rna.Network("R", graph, kinds).replace(weights=0.05)
    matrix = matrix_of(net, float)

    def mixed(y):
        a = matrix @ y
        a[::3], a[1::3], a[2::3] = (
            np.tanh(a[::3]),
            np.maximum(a[1::3], 0),
            1 / (1 + np.exp(-a[2::3])),
        )
        return a

    work = "R, scale-free, 10,000 nodes"
    for count in (None, 64):
        yield from beside(f"{work}, 3 activations", net, count, 10, "SciPy", mixed, check=close)
    called = net.replace(activation=lambda a: np.sin(a))
    yield from beside(
        f"{work}, a callable", called, 64, 5, "SciPy", lambda y: np.sin(matrix @ y), check=close
    )
    yield from compare(
        "Building that network from networkx",
        lambda: rna.Network("R", graph, "tanh"),
        {"nx.to_scipy_sparse_array": lambda: nx.to_scipy_sparse_array(graph)},
        check=lambda built, array: np.testing.assert_equal(built.arc_count, array.nnz),
    )


def bench_schedules():
    net = rna.models.random("Z/7", 1000, 8, "x**3 + 1", seed=0)
    sources, _, weights = (array.reshape(1000, 8) for array in net.arcs())
    x = net.random_state(1)

    def in_turn(order):
        y = x.copy()
        for node in order():
            y[node] = ((weights[node] @ y[sources[node]]) ** 3 + 1) % 7
        return y

    def drawn():
        return (np.random.default_rng(0).random(10_000) * 1000).astype(int)

    for schedule, steps, order in (
        ("sequential", 10, lambda: list(range(1000)) * 10),
        ("asynchronous", 10_000, drawn),
    ):
        yield from compare(
            f"Z/7, 1,000 nodes, {schedule}, 10,000 updates",
            lambda s=schedule, t=steps: net.run(x, t, s, seed=0),
            {"NumPy": lambda order=order: in_turn(order)},
        )
