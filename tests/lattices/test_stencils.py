"""Stencils against the same networks built arc by arc, on every path."""

import itertools
import pickle
from fractions import Fraction

import networkx as nx
import numpy as np
import pytest

import rings
import rna
from rna import activations as act
from rna import models
from rna.engine import forced_path, threads
from rna.engine.compiled import lattice as stencil_path
from rna.engine.compiled.lattice import backend
from rna.engine.gates import gates
from rna.formula import fold, symbol
from tests.oracle import all_schedules, assert_same

EDGES = ["periodic", "fixed", "reflecting"]
LOPSIDED = {(0, 0): 1, (-1, 2): 2, (1, -1): -3, (0, -3): 5, (2, 0): 1}


def stand_in(place, length, edge):
    while edge != "fixed" and not 0 <= place < length:
        if edge == "periodic":
            place += length if place < 0 else -length
        else:
            place = -1 - place if place < 0 else 2 * length - 1 - place
    return place


def arc_by_arc(ring, shape, weights, activation, edges, outside=0, **options):
    graph = nx.MultiDiGraph()
    graph.add_nodes_from(itertools.product(*map(range, shape)), bias=0)
    for site, (offset, weight) in itertools.product(list(graph), weights.items()):
        source = tuple(map(stand_in, np.add(site, offset).tolist(), shape, edges))
        if source in graph:
            graph.add_edge(source, site, weight=weight)
        else:
            graph.nodes[site]["bias"] += weight * outside
    return rna.Network(ring, graph, activation, **options)


def check_stencil_path(net, x, steps=3, detail=""):
    with forced_path("interpreted"):
        expected = net.trajectory(x, steps)
    with forced_path("stencil"):
        assert_same(net.ring, net.trajectory(x, steps), expected)
        assert net.explain().path == "stencil"
        assert detail in net.explain()
        for time in (steps - 1, steps):
            assert_same(net.ring, net.run(x, time), expected[time])


@pytest.fixture
def packed(monkeypatch):
    monkeypatch.setattr(stencil_path, "UPDATES_WORTH_GATES", 0)


@pytest.mark.parametrize("shape", [(1, 1), (1, 2), (2, 1), (2, 3), (5, 4)])
@pytest.mark.parametrize("edges", list(itertools.product(EDGES, repeat=2)), ids="-".join)
def test_a_stencil_is_its_arcs(shape, edges, rng):
    outside = 3 if "fixed" in edges else None
    net = models.lattice("Z/11", shape, LOPSIDED, "x**3 + 1", edges=edges, outside=outside)
    plain = arc_by_arc("Z/11", shape, LOPSIDED, "x**3 + 1", edges, 3)
    assert (net.nodes, net.arc_count) == (plain.nodes, plain.arc_count)
    assert dict(net.weights) == dict(plain.weights)
    assert net.graph.number_of_edges() == plain.graph.number_of_edges()
    x = net.random_state(rng, 2)
    expected = plain.run(x.reshape(2, -1), 3).reshape(x.shape)
    np.testing.assert_array_equal(net.run(x, 3), expected)
    with forced_path("stencil"):
        # The bias is made to differ between sites in every case, so that they share a kernel.
        bias = net.random_state(rng).ravel()
        found = net.replace(bias=bias).run(x, 3).reshape(2, -1)
    np.testing.assert_array_equal(found, plain.replace(bias=bias).run(x.reshape(2, -1), 3))


@pytest.mark.parametrize("shape", [(1,), (7,), (1, 1, 1), (2, 3, 4)])
@pytest.mark.parametrize("edge", EDGES)
def test_one_and_three_dimensions(shape, edge, rng):
    offsets = models.neighbourhood("moore", len(shape), centre=True)
    weights = dict(zip(offsets, rng.integers(1, 7, len(offsets)).tolist(), strict=True))
    net = models.lattice("Z/7", shape, weights, "x**2", edges=edge)
    plain = arc_by_arc("Z/7", shape, weights, "x**2", [edge] * len(shape))
    x = net.random_state(rng)
    np.testing.assert_array_equal(net.run(x, 2).ravel(), plain.run(x.ravel(), 2))


@pytest.mark.parametrize(
    ("ring", "activation"),
    [
        (rings.GF(16), "x**3 + 1"),
        (rings.IntegersMod(2**127 - 1), "x**2"),
        (rings.Reals(), act.tanh),
        (rings.Quaternions(), act.identity),
        (rings.MaxPlus(), act.identity),
    ],
    ids=str,
)
def test_rows_of_any_ring(ring, activation, rng):
    weights = dict(zip(LOPSIDED, ring.sample(rng, 5), strict=True))
    (bias,) = ring.sample(rng, 1)
    for edges in (("fixed", "reflecting"), ("periodic", "fixed")):
        net = models.lattice(ring, (3, 67), weights, activation, edges=edges, bias=bias)
        check_stencil_path(net, net.random_state(rng, 2))


def test_channels_with_their_own_activations_and_biases(rng):
    weights = {((0, 1, 0), 0, 1): 2, ((1, 0, -1), 1, 0): 3j, ((0, 0, 1), 1, 1): 0.5}
    nodes = list(itertools.product(range(2), range(3), range(17), range(2)))
    activations = {node: "x**2/9" if node[-1] else "x/2" for node in nodes}
    bias = rng.normal(size=(2, 3, 17, 2)) + 1j
    edges = ("periodic", "fixed", "reflecting")
    net = models.lattice("C", (2, 3, 17), weights, activations, channels=2, bias=bias, edges=edges)
    check_stencil_path(net, net.random_state(rng))


def test_small_sums_run_in_bytes(rng):
    for rule in (30, 110, 254):
        net = models.elementary(rule, 70, edges="reflecting")
        check_stencil_path(net, net.random_state(rng, 2).astype(np.uint8), detail="int8")


@pytest.mark.parametrize("width", [1, 2, 63, 64, 65, 512, 577])
@pytest.mark.parametrize("edges", EDGES)
def test_packed_bits(width, edges, packed, rng):
    net = models.life((2, width), edges=edges)
    check_stencil_path(net, net.random_state(rng, 2), detail="bits")


def test_packed_bits_with_far_negative_weights_and_uneven_biases(packed, rng):
    weights = {-70: -2, -64: 1, 0: 3, 64: -1, 65: 1}
    net = models.lattice("Z", 200, weights, act.heaviside, bias=rng.integers(-3, 2, 200))
    check_stencil_path(net, net.random_state(rng), detail="bits")
    check_stencil_path(net, 2 * net.random_state(rng), detail="int")


def test_gates_compute_any_table(rng):
    meanings = {
        "and": np.logical_and,
        "or": np.logical_or,
        "not": np.logical_not,
        "ne": np.not_equal,
        "where": np.where,
    }
    for size in rng.integers(0, 9, 200):
        weights, table = rng.integers(-6, 7, size), rng.random(128) < rng.random()
        bits = np.arange(2**size) >> np.arange(size)[:, None] & 1

        def visit(node, args, bits=bits):
            if node.op == "symbol":
                return bits[int(node.value)]
            return meanings[node.op](*args) if args else node.value

        terms = [(w, symbol(str(i))) for i, w in enumerate(weights.tolist())]
        (found,) = fold([gates(terms, lambda x, table=table: int(table[x]))], visit)
        assert (found == table[weights @ bits]).all()


@pytest.mark.parametrize("count", [1, 5])
def test_threads_share_rows_or_states(count, packed, monkeypatch, rng):
    monkeypatch.setenv("RNA_THREADS", "3")
    for module in (threads, backend):
        monkeypatch.setattr(module, "WORTH_SHARING_SECONDS", 1e-12)
    for edges in EDGES:
        net = models.life((37, 5), edges=edges)
        check_stencil_path(net, net.random_state(rng, count), steps=8)
    net = models.linear("Z/5", (50, 2, 1), {(2, 1, 0): 2, (-1, 0, 0): 1})
    check_stencil_path(net, net.random_state(rng, count), steps=5)


@pytest.mark.parametrize("ring", ["Z/251", "C"])
def test_long_sums_are_loops(ring, rng):
    taps = itertools.product(models.neighbourhood(radius=3), range(2), range(2))
    weights = {tap: int(rng.integers(-9, 9)) for tap in taps}
    bias = rng.integers(9, size=(2, 17, 2))
    net = models.lattice(ring, (2, 17), weights, "x", channels=2, edges="fixed", bias=bias)
    check_stencil_path(net, net.random_state(rng), steps=2)


def test_digits_are_read_without_their_sum(rng):
    net = models.life((4, 20), "R2,C5,M0,S3..6,B4..5,NM", edges="fixed")
    check_stencil_path(net, net.random_state(rng), detail="digits")
    # A value that is no digit carries into the next one.
    net = models.lattice("Z", 20, {-1: 4, 0: 1}, "1 if x % 4 < x // 4 % 4 else 2")
    check_stencil_path(net, rng.integers(4, size=20), detail="digits")
    check_stencil_path(net, rng.integers(-9, 9, size=20), detail="rows of int")


def test_integers_outgrow_the_machine_exactly():
    net = models.linear("Z", 20, [1, 1, 1])
    with forced_path("stencil"):
        assert net.run([1] * 20, 50).tolist() == [3**50] * 20


def test_a_fault_names_its_node():
    net = models.lattice("Z", (3, 20), {(0, -1): 1, (0, 0): 1}, act.Table({0: 0, 1: 1}))
    x = np.zeros((3, 20), int)
    x[2, 17] = 1
    with forced_path("stencil"), pytest.raises(rna.ActivationError, match=r"\(2, 18\).*input 2"):
        net.run(x, 5)


def test_every_schedule_and_attractors_work_unchanged(rng):
    net = models.elementary(110, 8)
    plain = rna.Network(net.ring, net.graph, net.activations[0], alphabet=[0, 1])
    x = net.random_state(rng, 3)
    for schedule in all_schedules(8):
        found = net.run(x, 4, schedule, seed=1)
        np.testing.assert_array_equal(found, plain.run(x, 4, schedule, seed=1))
    basins = [[found.basin_size for found in rna.attractors(n)] for n in (net, plain)]
    assert basins[0] == basins[1]
    assert sum(basins[0]) == 256
    assert rna.attractors(models.life((2, 3)))[0].states.shape[1:] == (2, 3)


def test_inputs_hold_their_value_on_a_lattice():
    net = models.elementary(0, 20, inputs=[3])
    assert net.step([1] * 20).nonzero()[0].tolist() == [3]


@pytest.mark.parametrize("ring", ["Z/19", "Q", "R", "GF(19)"])
def test_life_survives_over(ring, rng):
    net = models.life((4, 5))
    x = net.random_state(rng)
    np.testing.assert_array_equal(net.over(ring).run(x, 3), net.run(x, 3))


def test_a_huge_lattice_stores_nothing_for_a_node():
    net = models.life((40_000, 40_000)).replace(bias=1).over("Q").replace(weights=Fraction(1, 2))
    assert len(pickle.dumps(net)) < 5000
    assert pickle.loads(pickle.dumps(net)) == net != net.replace(bias=2)
    assert net != net.replace(weights=1)
    assert (len(net), net.arc_count) == (16 * 10**8, 144 * 10**8)
    assert net.nodes[-1] == (39_999, 39_999)
    assert net.nodes.index((1, 2)) == 40_002
    assert net.bias[5, 5] == 1


def test_the_arcs_of_an_offset_share_a_weight():
    net = models.linear("Z", 5, {-1: 1, 1: 2}).replace(weights={(0, 1): 7})
    assert net.step([1, 0, 0, 1, 0]).tolist() == [0, 7, 2, 0, 9]


def test_named_neighbourhoods_have_no_weights_under_over():
    net = models.linear("Z", (1, 5), "von_neumann", edges="fixed").over(rings.MaxPlus())
    assert net.step([[1, 5, 2, 0, 3]]).tolist() == [[5, 2, 5, 3, 0]]


@pytest.mark.parametrize(
    ("shape", "weights", "options", "message"),
    [
        ((0, 3), "moore", {}, "at least 1"),
        (None, "moore", {}, "InfiniteLattice"),
        ((3, 3), "moor", {}, "Choose from moore"),
        (3, "hexagonal", {}, "2 axes"),
        ((3, 3), {1: 1}, {}, "each of 2 axes"),
        (3, {0.5: 1}, {}, "whole number"),
        (3, {1: 0.5}, {}, r"offset \(1,\)"),
        (3, [1, 1], {}, "no centre"),
        (3, [1], {"edges": "open"}, "'periodic'"),
        (3, [1], {"outside": 1}, "edges='fixed'"),
        (3, {(0, 0, 2): 1}, {"channels": 2}, "0 to 1"),
        (3, {10**6: 1}, {}, "limit of 1,024"),
        ((10**6, 10**6), "moore", {}, "1,000,000,000,000 nodes"),
    ],
)
def test_bad_lattices(shape, weights, options, message):
    with pytest.raises(rna.RNAError, match=message):
        models.linear("Z", shape, weights, **options)


def test_a_fault_in_a_band_names_its_node(monkeypatch):
    monkeypatch.setenv("RNA_THREADS", "2")
    for module in (threads, backend):
        monkeypatch.setattr(module, "WORTH_SHARING_SECONDS", 1e-12)
    table = act.Table({0: 0, 1: 1})
    net = models.lattice("Z", (64, 20), {(0, -1): 1, (-1, 0): 1}, table, edges="fixed")
    x = np.zeros((64, 20), int)
    x[40, 3] = 1
    with forced_path("stencil"), pytest.raises(rna.ActivationError, match=r"\(41, 4\).*input 2"):
        net.run(x, 8)


def wide(kind, axes, radius):
    """Weights that are mostly alike, as sliding needs, but lopsided."""
    offsets = models.neighbourhood(kind, axes, radius)
    return dict.fromkeys(offsets, 2) | {offsets[0]: -5, offsets[-9]: 1}


@pytest.mark.parametrize(
    ("ring", "activation", "shape", "weights", "edges"),
    [
        ("Z", "x % 3", (5, 19), wide("moore", 2, 6), "periodic"),
        ("Z", "x % 3", (9, 19), wide("von_neumann", 2, 8), "fixed"),
        ("Z", "x % 3", (3, 2, 17), wide("moore", 3, 3), ("fixed", "reflecting", "periodic")),
        ("Z/7", "x**2 + 1", (4, 19), wide("hexagonal", 2, 7), "reflecting"),
        ("Z/1000", "x", (4, 19), wide("moore", 2, 6), "fixed"),
    ],
    ids=["box", "diamond", "cube", "bytes", "floats"],
)
def test_wide_sums_slide_from_row_to_row(ring, activation, shape, weights, edges, rng):
    net = models.lattice(ring, shape, weights, activation, edges=edges, bias=1)
    check_stencil_path(net, rng.integers(3, size=(2, *shape)), steps=2, detail="sliding")


def test_each_band_starts_its_own_sliding_sums(monkeypatch, rng):
    monkeypatch.setenv("RNA_THREADS", "2")
    for module in (threads, backend):
        monkeypatch.setattr(module, "WORTH_SHARING_SECONDS", 1e-12)
    weights = wide("moore", 2, 6)
    net = models.lattice("Z", (120, 19), weights, "x % 3", bias=1)
    x = y = rng.integers(3, size=(120, 19))
    for _ in range(4):
        y = (1 + sum(w * np.roll(y, np.negative(o), (0, 1)) for o, w in weights.items())) % 3
    np.testing.assert_array_equal(net.run(x, 4), y)
    assert "sliding" in net.explain()
