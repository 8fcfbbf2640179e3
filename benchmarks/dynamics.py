"""Stepping networks over Z/n, GF(2⁸), max-plus and the reals."""

import flint
import galois
import jax
import jax.numpy as jnp
import numpy as np

import rings
import rna
from benchmarks.harness import Row, best, close, compare, peak_memory, run_fresh
from rna.engine.threads import thread_count

TITLE = "Stepping"
NODES, DEGREE, STATES, STEPS = 10_000, 8, 256, 20
jax.config.update("jax_enable_x64", True)


def sparse_case(ring, dtype):
    """Return a network, states, and its sources and weights by (node, arc)."""
    net = rna.models.random(ring, NODES, DEGREE, "x**3 + 1", seed=0)
    sources, _, weights = (array.reshape(NODES, DEGREE) for array in net.arcs())
    return net, net.random_state(1, STATES).astype(dtype), sources, weights


def jax_loop(step, x):
    """The whole run under one jit, with the batch innermost and the data already on the device."""
    run, start = (
        jax.jit(lambda y: jax.lax.fori_loop(0, STEPS, lambda _, y: step(y), y)),
        jnp.asarray(x.T),
    )
    return lambda: np.asarray(run(start)).T


def jax_residues(n, sources, weights, x, wide):
    weights = weights.astype(wide)

    def step(y):
        a = sum(weights[:, k, None] * y[sources[:, k]].astype(wide) for k in range(DEGREE)) % n
        return ((a * a * a + 1) % n).astype(y.dtype)

    return jax_loop(step, x)


def bench_sparse():
    for n, dtype, wide, target in (
        (7, "uint8", "uint16", "2× / 4×"),
        (65521, "uint16", "uint64", "3× / 6×"),
    ):
        net, x, sources, weights = sparse_case(rings.IntegersMod(n), dtype)
        yield from compare(
            f"Z/{n}, 10,000 nodes, in-degree 8, x³+1, 256 states, 20 steps",
            lambda net=net, x=x: net.run(x, STEPS),
            {"JAX": (jax_residues(n, sources, weights, x, wide), target)},
        )


def bench_field():
    net, x, sources, weights = sparse_case(rings.GF(256), "uint8")
    field = galois.GF(256)
    w, elements = field(weights), field.elements
    products = jnp.asarray(np.asarray(elements[:, None] * elements).ravel())
    cubes = jnp.asarray(np.asarray(elements**3 + field(1)))
    rows = weights.astype(np.uint16) << 8

    def with_galois():
        y = field(x.T.copy())
        for _ in range(STEPS):
            a = w[:, 0, None] * y[sources[:, 0]]
            for k in range(1, DEGREE):
                a += w[:, k, None] * y[sources[:, k]]
            y = a * a * a + field(1)
        return np.asarray(y).T

    def step(y):
        a = 0
        for k in range(DEGREE):
            a ^= products.at[rows[:, k, None] | y[sources[:, k]]].get(mode="promise_in_bounds")
        return cubes.at[a].get(mode="promise_in_bounds")

    yield from compare(
        "GF(2⁸), the same",
        lambda: net.run(x, STEPS),
        {"galois": (with_galois, "20× / 100×"), "JAX tables": (jax_loop(step, x), "2× / 4×")},
    )


def bench_dense():
    p, rng = 2**31 - 1, np.random.default_rng(0)
    matrix, x = rng.integers(p, size=(1024, 1024)), rng.integers(p, size=(STATES, 1024))
    net = rna.Network.from_matrix(rings.IntegersMod(p), matrix, "x")
    theirs, columns = flint.nmod_mat(matrix.tolist(), p), flint.nmod_mat(x.T.tolist(), p)
    flint.ctx.threads = thread_count()

    def same(found, product):
        assert found.T.ravel().tolist() == [int(entry) for entry in product.entries()]

    yield from compare(
        "Dense Z/(2³¹−1), 1,024 nodes, 256 states, one step",
        lambda: net.step(x),
        {"python-flint": (lambda: theirs * columns, "3× / 5×")},
        check=same,
    )


def bench_tropical():
    rng = np.random.default_rng(0)
    matrix, x = rng.normal(size=(512, 512)), rng.normal(size=(STATES, 512))
    net = rna.Network.from_matrix(rings.MaxPlus(), matrix, "x")
    w, y = jnp.asarray(matrix), jnp.asarray(x)
    step = jax.jit(lambda w, y: (y[:, None, :] + w).max(axis=2))
    yield from compare(
        "Dense max-plus, 512 nodes, 256 states, one step",
        lambda: net.step(x),
        {"JAX": (lambda: np.asarray(step(w, y)), "2× / 4×")},
    )


def bench_modules():
    from scipy import sparse

    for ring in (rings.Complexes(), rings.Quaternions()):
        table, d = ring.coordinates.table, ring.coordinates.dimension
        for shape, degree in (("in-degree 8", 8), ("dense", 256)):
            size = 256 if degree == 256 else 2000
            net = rna.models.random(ring, size, degree, rna.activations.split("tanh"), seed=0)
            net = net.replace(weights=net.weight_vector / degree)
            sources, _, weights = net.arcs()
            blocks = np.einsum("ai,ijk->akj", ring.coordinates.split(weights), table)
            matrix = sparse.bsr_array(
                (blocks, sources, np.arange(size + 1) * degree), (size * d,) * 2
            )
            real = rna.Network.from_matrix(rings.Reals(), matrix.tocsr(), "tanh")
            x = net.random_state(1, STATES)
            columns = ring.unpack(x)
            yield from compare(
                f"{ring}, {size:,} nodes, {shape}, split tanh, 256 states, 5 steps",
                lambda net=net, x=x: net.run(x, 5),
                {"rna on the real network": (lambda r=real, c=columns: r.run(c, 5), "0.83×")},
                check=lambda found, expected, ring=ring: close(ring.unpack(found), expected),
            )


def bench_start():
    def fresh(code):
        return best(lambda: run_fresh(code), seconds=1.5)[1]

    ours = fresh(
        "import networkx as nx, rings, rna\n"
        "net = rna.Network(rings.IntegersMod(7), nx.cycle_graph(10, nx.DiGraph), 'x**3 + 1')\n"
        "assert net.step([1] * 10).tolist() == [2] * 10"
    )
    work = "Fresh process: import, build 10 nodes, step"
    product = fresh("import galois; f = galois.GF(2**8); f(3) * f(7)")
    yield Row(work, ours, "galois, one product", product, "4×")
    yield Row(
        work, ours, "importing NumPy and networkx", fresh("import numpy, networkx"), "– / 0.83×"
    )


def bench_memory():
    yield peak_memory(
        "10⁶ nodes and 10⁷ arcs from a SciPy matrix, R, tanh: build and 3 steps",
        "import numpy as np, scipy.sparse, rna\n"
        "rng, n = np.random.default_rng(0), 10**6\n"
        "matrix = scipy.sparse.random_array((n, n), density=1e-5, format='csr', rng=rng)\n"
        "rna.Network.from_adjacency('R', matrix, 'tanh').run(rng.normal(size=n), 3)",
        limit_gib=1,
    )
