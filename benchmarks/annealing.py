"""Annealing beside dwave-samplers, Gibbs sampling and recall beside NumPy."""

import json
import os
from pathlib import Path

import dimod
import networkx as nx
import numpy as np
from dwave.samplers import SimulatedAnnealingSampler

import rna
from benchmarks.harness import Row, best, compare
from rna import models

TITLE = "Annealing, sampling and recall"
PEER = "dwave-samplers"


def weighted(graph, draw):
    weights = draw(graph.number_of_edges()).tolist()
    nx.set_edge_attributes(graph, dict(zip(graph.edges, weights, strict=True)), "weight")
    return graph


def race(work, graph, restarts=32, target="", prepared=True):
    """Time 1,000 sweeps on each side, from its own form of the problem or both from networkx.

    The mean cuts are recomputed from the sides. Ours may fall short only by sampling error, and
    not at all where the row has a target.
    """
    nodes = list(graph)
    place = {node: i for i, node in enumerate(nodes)}
    u, v, w = map(
        np.array,
        zip(
            *((place[a], place[b], c) for a, b, c in graph.edges(data="weight", default=1)),
            strict=True,
        ),
    )

    def model():
        couplings = {(a, b): c for a, b, c in graph.edges(data="weight", default=1)}
        return dimod.BQM.from_ising(dict.fromkeys(nodes, 0), couplings)

    net, bqm = models.ising(graph), model()

    def ours(restarts=restarts):
        return models.max_cut(net if prepared else graph, 1000, restarts, seed=0).sides

    def theirs(restarts=restarts):
        options = {"num_reads": restarts, "num_sweeps": 1000, "seed": 0}
        found = SimulatedAnnealingSampler().sample(bqm if prepared else model(), **options)
        return found.record.sample[:, [found.variables.index(node) for node in nodes]]

    (sides, seconds), (spins, peer_seconds) = best(ours), best(theirs)
    cuts, peer_cuts = (np.array([(s[u] != s[v]) @ w for s in rows]) for rows in (sides, spins))
    if restarts > 1:
        error = np.sqrt((cuts.var() + peer_cuts.var()) / restarts)
        assert cuts.mean() >= peer_cuts.mean() - (0 if target else 2 * error)
    kind = "mean cut" if restarts > 1 else "cut"
    quality = f"{kind} {cuts.mean():,.1f} against {peer_cuts.mean():,.1f}"
    return Row(f"{work}; {quality}", seconds, PEER, peer_seconds, target)


def bench_max_cut():
    graph = nx.gnm_random_graph(2000, 20_000, seed=1)
    work = "Max-cut: 2,000 spins, 20,000 edges, 32 restarts of 1,000 sweeps"
    yield race(work, graph, target="10× / 30×")
    yield race("The same, both starting from a networkx graph", graph, prepared=False)
    yield race("The same, one restart", graph, 1)


def bench_real_weights():
    graph = weighted(
        nx.gnm_random_graph(2000, 20_000, seed=2), np.random.default_rng(2).standard_normal
    )
    yield race("The same size with Gaussian weights, 32 restarts", graph)
    yield race("Gaussian weights, one restart", graph, 1)


def bench_dense():
    rng = np.random.default_rng(3)
    graph = weighted(nx.complete_graph(600), lambda count: rng.choice([-1, 1], count))
    yield race("Complete graph, 600 spins, weights ±1, 32 restarts", graph)
    yield race("Complete graph, one restart", graph, 1)
    yield race(
        "Complete graph, Gaussian weights, 32 restarts", weighted(graph, rng.standard_normal)
    )


def bench_shapes():
    yield race("30 spins, 100 edges, 32 restarts", nx.gnm_random_graph(30, 100, seed=4))
    yield race(
        "Hubs: 3,000 spins by preferential attachment", nx.barabasi_albert_graph(3000, 3, seed=4)
    )
    yield race("3-regular, 20,000 spins, 8 restarts", nx.random_regular_graph(3, 20_000, seed=4), 8)


def bench_gset():
    if not (data := os.environ.get("RNA_TEST_DATA")):
        return
    folder = Path(data, "maxcut")
    for name, facts in json.loads((folder / "expected.json").read_text())["instances"].items():
        net, allowed = rna.load(folder / name), 1.5 if name == "G11.txt" else 0.4
        found, seconds = best(lambda net=net: models.max_cut(net, seed=0))
        short = 100 * (1 - found.cuts.mean() / facts["best_known_cut"])
        assert short <= allowed
        work = f"{name[:-4]} at default settings: the mean cut is {short:.2f}% below the best known"
        yield Row(work, seconds, target=f"≤ {allowed}%")


def bench_ising():
    side, sweeps, temperature = 256, 200, 2.0
    net = models.ising((side, side))
    black = np.indices((side, side)).sum(axis=0) % 2 == 0
    chances = (1 / (1 + np.exp(-2 * np.arange(-4, 5) / temperature))).astype(np.float32)

    def checkerboard(chains):
        rng, s = np.random.default_rng(0), np.ones((chains, side, side), np.int8)
        for _ in range(sweeps):
            draws = rng.random(s.shape, np.float32)
            for colour in (black, ~black):
                a = sum(np.roll(s, shift, axis) for shift in (1, -1) for axis in (1, 2))
                s += (2 * (draws < chances.take(a + 4)).view(np.int8) - 1 - s) * colour
        return s.mean()

    for chains in (1, 16):
        options = {"start": 1, "burn_in": sweeps - 1, "seed": 0}
        yield from compare(
            f"Ising model, 256² spins, 200 Gibbs sweeps, {chains} chain{'s' * (chains > 1)}",
            lambda n=chains, o=options: rna.boltzmann_samples(
                net, n, temperature, **o
            ).states.mean(),
            {"NumPy checkerboard": lambda n=chains: checkerboard(n)},
            check=lambda a, b: np.testing.assert_allclose(a, b, atol=0.02),
        )


def bench_recall():
    patterns = np.random.default_rng(5).choice([-1, 1], (80, 1000))
    net = models.hopfield(patterns)
    matrix = patterns.T.astype(np.float32) @ patterns.astype(np.float32)
    np.fill_diagonal(matrix, 0)

    def in_turn(cues):
        s, before = cues.T.astype(np.float32), None
        while not np.array_equal(s, before):
            before = s.copy()
            for node, row in enumerate(matrix):
                s[node] = np.where(row @ s >= 0, 1, -1)
        return s.T

    for count in (1, 80):
        cues = rna.damage.corrupt(net, patterns[:count], 0.15, seed=0)
        yield from compare(
            f"Hopfield recall node by node, 1,000 nodes, {count} cue{'s' * (count > 1)}",
            lambda cues=cues: rna.recall(net, cues),
            {"NumPy": lambda cues=cues: in_turn(cues)},
        )
