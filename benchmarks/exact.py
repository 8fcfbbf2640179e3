"""Algebra and solvers, where enumeration is hopeless. The published models run beside AEON."""

import json
import os
import tempfile
import time
from collections import Counter
from dataclasses import replace
from functools import partial
from pathlib import Path

import networkx as nx
import numpy as np

import rings
import rna
from benchmarks.harness import Row, best, close
from rna import models

TITLE = "Exact answers without enumeration"


def first_call(build, call, seconds=0.1):
    """Return the result and the best time of a call on a new network, which remembers nothing."""
    times, began = [], time.perf_counter()
    while not times or time.perf_counter() - began < seconds:
        argument, start = build(), time.perf_counter()
        result = call(argument)
        times.append(time.perf_counter() - start)
    return result, min(times)


def dense(ring, size, seed=0):
    weights = np.random.default_rng(seed).integers(ring.size, size=(size, size))
    return rna.Network.from_matrix(ring, weights, "x")


def bench_algebra():
    rna.cycle_structure(dense(rings.GF(7), 8))
    structure, seconds = first_call(lambda: models.elementary(90, 199), rna.cycle_structure)
    assert max(structure.cycles) == 90546471444873528678335943241
    yield Row("Cycle structure of rule 90 on 199 cells", seconds, target="< 5 s")
    for ring in (rings.GF(7), rings.IntegersMod(8), rings.GF(4), rings.GaloisRing(2, 3, 2)):
        times = []
        for seed in range(5):
            structure, seconds = first_call(partial(dense, ring, 64, seed), rna.cycle_structure, 0)
            assert sum(p * n for p, n in structure.cycles.items()) * structure.tree == ring.size**64
            times.append(seconds)
        work = f"Cycle structure of 64 nodes over {ring}, slowest of 5 random matrices"
        yield Row(work, max(times), target="< 5 s" if ring.size in (7, 8) else "")
    net = dense(rings.IntegersMod(8), 64)
    x = net.random_state(0)
    yield Row("10¹⁸ steps of 64 nodes over Z/8", best(lambda: net.run(x, 10**18))[1])
    yield Row("The period of one state of the same", best(lambda: rna.period(net, x))[1])
    net = models.random(rings.MaxPlus(), 10_000, 8, "x", 0)
    yield Row(
        "Max-plus cycle time, 10,000 nodes, in-degree 8", best(lambda: rna.cycle_time(net))[1]
    )


def beside(work, build, call, peers, check=close):
    """Time a call on a new network, beside peers that are handed their own matrix or graph."""
    call(build())
    found, seconds = first_call(build, call)
    for name, peer in peers.items():
        expected, theirs = first_call(lambda peer=peer: peer, lambda peer: peer())
        check(found, expected)
        yield Row(work, seconds, name, theirs)


def bench_solving():
    import sympy
    from scipy import sparse
    from scipy.sparse.csgraph import dijkstra
    from scipy.sparse.linalg import gmres
    from sympy.abc import x
    from sympy.ntheory import polynomial_congruence

    def fixed_point(net):
        return rna.fixed_points(net)[0]

    rng, size, affine = np.random.default_rng(0), 100_000, rna.Network.from_matrix
    arcs = rng.integers(size, size=5 * size), np.arange(size).repeat(5)
    links = sparse.csr_array((np.full(5 * size, 0.85 / 5), arcs), (size, size))
    system, graph = sparse.eye_array(size) - links, nx.DiGraph(links.T)
    yield from beside(
        "PageRank as a fixed point, 100,000 nodes, out-degree 5",
        lambda: affine("R", links, "x", bias=0.15),
        fixed_point,
        {
            "SciPy GMRES": lambda: gmres(system, np.full(size, 0.15), rtol=1e-14)[0],
            "networkx": lambda: size * np.array([*nx.pagerank(graph, tol=1e-19).values()]),
        },
    )
    roads = sparse.csr_array((rng.random(5 * size), arcs), (size, size))
    leaving = roads.T.tocsr()
    yield from beside(
        "Shortest paths as a fixed point over min-plus, on the same digraph",
        lambda: affine(rings.MinPlus(), roads, "x", bias={0: 0}),
        fixed_point,
        {"SciPy Dijkstra": lambda: dijkstra(leaving, indices=0)},
    )
    weights = rng.normal(size=(1000, 1000))
    yield from beside(
        "The fixed point of 1,000 dense nodes over R",
        lambda: affine("R", weights, "x", bias=1),
        fixed_point,
        {"NumPy": lambda: np.linalg.solve(np.eye(1000) - weights, np.ones(1000))},
    )
    whole = rng.integers(-9, 10, (60, 60))
    exact = sympy.Matrix(np.eye(60, dtype=int) - whole).to_DM().to_field()
    yield from beside(
        "The fixed point of 60 dense nodes over Q",
        lambda: affine("Q", whole, "x", bias=1),
        fixed_point,
        {"SymPy": lambda: exact.lu_solve(exact.ones((60, 1), exact.domain)).to_list_flat()},
        lambda found, expected: np.testing.assert_equal([*map(str, found)], [*map(str, expected)]),
    )
    yield from beside(
        "The preimages of 30 under x³ + x over Z/10²⁰",
        lambda: affine(rings.IntegersMod(10**20), [[1]], "x**3 + x"),
        lambda net: np.ravel(rna.preimages(net, [30])).tolist(),
        {"SymPy": lambda: polynomial_congruence(x**3 + x - 30, 10**20)},
        np.testing.assert_equal,
    )


def published():
    """Yield each .bnet model's facts, a maker of its network, and the same model in AEON."""
    import biodivine_aeon as aeon

    if not (data := os.environ.get("RNA_TEST_DATA")):
        return
    folder = Path(data, "boolean")
    for name, facts in json.loads((folder / "expected.json").read_text())["models"].items():
        if name.endswith(".bnet") and "crlf" not in name:
            with tempfile.TemporaryDirectory() as scratch:
                # Saved again, its inputs hold their value in AEON too, and are no parameters.
                rna.save(rna.load(folder / name), path := Path(scratch, name))
                theirs = aeon.BooleanNetwork.from_file(str(path)).infer_valid_graph()
            yield name.removesuffix(".bnet"), facts, partial(rna.load, folder / name), theirs


def beside_aeon(what, key, ours, theirs, expected, target):
    """Time both from a loaded model. Yield the total, and each model that takes AEON 50 ms."""
    rows = []
    for name, facts, load, model in published():
        if facts[key] is not None:
            found, seconds = first_call(load, ours)
            peer, peer_seconds = first_call(lambda model=model: model, theirs)
            assert found == peer == expected(facts[key]), name
            rows.append(
                Row(
                    f"{what} of {name}, {facts['variables']} nodes",
                    seconds,
                    "AEON",
                    peer_seconds,
                    target,
                )
            )
    if rows:
        yield from (row for row in rows if row.theirs > 0.05)
        rest = [row for row in rows if row.theirs <= 0.05]
        totals = sum(row.ours for row in rest), sum(row.theirs for row in rest)
        yield Row(
            f"{what} of {len(rest)} smaller models, in all", totals[0], "AEON", totals[1], target
        )
        worst = min(rows, key=lambda row: row.theirs / row.ours)
        yield replace(worst, work=f"{worst.work} (the lowest ratio)")


def bench_fixed_points():
    import biodivine_aeon as aeon

    yield from beside_aeon(
        "Fixed points",
        "fixed_points",
        lambda net: rna.fixed_points(net).count,
        lambda model: aeon.FixedPoints.symbolic(aeon.AsynchronousGraph(model)).cardinality(),
        int,
        "1×",
    )


def bench_asynchronous():
    import biodivine_aeon as aeon

    def theirs(model):
        found = aeon.Attractors.attractors(aeon.AsynchronousGraph(model))
        return Counter(states.cardinality() for states in found)

    yield from beside_aeon(
        "Asynchronous attractors",
        "async_attractors",
        lambda net: {kind.size: kind.number for kind in rna.attractors(net, "asynchronous").kinds},
        theirs,
        lambda rows: {row["size"]: row["count"] for row in rows},
        "0.83×",
    )


def bench_solvers():
    rng = np.random.default_rng(0)
    life = models.life((10, 10))
    picture = life.step(life.random_state(rng))
    cases = {
        "Fixed points of the majority rule on 200 cells": (
            partial(models.elementary, 232, 200),
            rna.fixed_points,
        ),
        "Fixed points over Z/7, x³+1, 40 nodes, in-degree 3": (
            partial(models.random, "Z/7", 40, 3, "x**3 + 1", 0),
            rna.fixed_points,
        ),
        "Gardens of Eden of rule 110 on 200 cells": (
            partial(models.elementary, 110, 200),
            rna.gardens_of_eden,
        ),
        "One preimage of a 10 × 10 Life pattern": (
            partial(models.life, (10, 10)),
            lambda net: rna.preimages(net, picture, limit=1),
        ),
    }
    for work, (build, call) in cases.items():
        yield Row(work, first_call(build, call)[1])
