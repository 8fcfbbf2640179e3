"""Loading files beside networkx, SciPy and a raw read, and sweeps beside a loop and joblib."""

import os
import tempfile
import time
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path

import networkx as nx
import numpy as np

import rings
import rna
from benchmarks.harness import Row, best, compare

TITLE = "Files and sweeps"


@contextmanager
def scratch(name):
    with tempfile.TemporaryDirectory() as folder:
        yield Path(folder, name)


def random_arcs(nodes, count):
    """Return the ends of distinct arcs, in no order."""
    return np.divmod(np.random.default_rng(0).choice(nodes**2, count, replace=False), nodes)


def same_graph(net, graph):
    assert (list(net.nodes), net.arc_count) == (list(graph), graph.number_of_edges())
    sources, targets, weights = (column[::997].tolist() for column in net.arcs())
    for u, v, weight in zip(sources, targets, weights, strict=True):
        assert graph[net.nodes[u]][net.nodes[v]]["weight"] == weight


def edge_list(work, ring, kind, weights):
    sources, targets = (ends.tolist() for ends in random_arcs(100_000, len(weights)))
    with scratch("arcs.csv") as path:
        path.write_text("".join(map("n{},n{},{}\n".format, sources, targets, weights)))

        def networkx():
            options = {"delimiter": ",", "create_using": nx.DiGraph}
            return nx.read_edgelist(path, data=[("weight", kind)], **options)

        peers = {"networkx": (networkx, "2×")}
        yield from compare(work, lambda: rna.load(path, ring), peers, check=same_graph)


def decimals(count):
    return np.random.default_rng(1).normal(size=count).round(9).tolist()


def bench_edge_list():
    work = "Load a million-arc edge list with 100,000 names and decimal weights, over R"
    yield from edge_list(work, "R", float, decimals(10**6))


def bench_exact_edge_list():
    yield from edge_list("The same, exactly, over Q", "Q", Fraction, decimals(10**6))


def bench_matrix_market():
    import scipy.io
    import scipy.sparse

    matrix = scipy.sparse.coo_array((decimals(10**6), random_arcs(100_000, 10**6)), (100_000,) * 2)
    with scratch("arcs.mtx") as path:
        scipy.io.mmwrite(path, matrix)

        def same(net, expected):
            assert (rna.to_scipy(net) != expected).nnz == 0

        peers = {"SciPy": lambda: scipy.io.mmread(path, spmatrix=False).tocsc()}
        work = "Load a Matrix Market file of a million entries, sorted by target"
        yield from compare(work, lambda: rna.load(path), peers, check=same)


def bench_own_format():
    rng, size = np.random.default_rng(0), 500_000
    ends = rng.integers(size, size=(2, 10 * size))

    def sparse(ring, weights, arcs=10 * size):
        return rna.Network.from_arcs(ring, range(size), *ends[:, :arcs], weights[:arcs], "x")

    cases = {
        "5 million real arcs": lambda: sparse("R", rng.normal(size=10 * size)),
        "5 million arcs over Z/7": lambda: sparse("Z/7", rng.integers(7, size=10 * size)),
        "dense layers 784-2048-2048-10 in float32": lambda: rna.Multilayer.dense(
            [784, 2048, 2048, 10], ring=rings.Reals("float32")
        ),
    }
    for name, make in cases.items():
        with scratch("net.rna") as path:
            rna.save(net := make(), path)
            found, seconds = best(lambda path=path: rna.load(path))
            assert np.array_equal(found.weight_vector, net.weight_vector)
            assert np.array_equal(found.arcs()[0], net.arcs()[0])
            megabytes = path.stat().st_size / 1e6
            work = f"Load and check a .rna file of {name}: {megabytes:.0f} MB"
            work += f" at {megabytes / seconds:,.0f} MB/s"
            raw = best(path.read_bytes)[1]
            yield Row(work, seconds, "a raw read from memory's cache", raw)
            yield from _from_disk(path)


def _from_disk(path):
    """Time both again with the file dropped from the operating system's cache."""

    def cold(call):
        with path.open("rb") as file:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        began = time.perf_counter()
        call(path)
        return time.perf_counter() - began

    if hasattr(os, "posix_fadvise"):
        ours, raw = np.median([(cold(rna.load), cold(Path.read_bytes)) for _ in range(5)], axis=0)
        yield Row("The same from the disk", ours, "a raw read", raw, "close to 1×")


def _busy(seed, rounds):
    total = seed
    for _ in range(rounds):
        total = total * 48271 % 2147483647
    return {"total": total}


def bench_sweep():
    import joblib
    import pandas as pd
    from joblib.externals.loky import get_reusable_executor

    for points, rounds, work in ((100, 300_000, "slow"), (50_000, 10, "trivial")):

        def ours(points=points, rounds=rounds, **options):
            return rna.sweep(_busy, {"seed": range(points), "rounds": rounds}, **options).total

        def loop(points=points, rounds=rounds):
            return pd.DataFrame([_busy(seed, rounds) for seed in range(points)]).total

        def parallel(points=points, rounds=rounds):
            calls = (joblib.delayed(_busy)(seed, rounds) for seed in range(points))
            rows = joblib.Parallel(-1)(calls)
            get_reusable_executor(reuse=True).shutdown()
            return pd.DataFrame(rows).total

        work = f"Sweep {points:,} {work} points on local cores, starting the workers included"
        yield from compare(work, ours, {"a loop": loop, "joblib": parallel})
    yield from compare("The same in this process", lambda: ours(workers=1), {"a loop": loop})
