"""Faults that users of similar libraries have met."""

import os
import subprocess
import sys
from fractions import Fraction

import networkx as nx
import numpy as np
import pytest

import rings
import rna
from rna import activations as act
from rna import schedules
from rna.engine import forced_path


def fan_in(ring, weights, activation="x", **options):
    graph = nx.DiGraph((source, "sum", {"weight": w}) for source, w in enumerate(weights))
    return rna.Network(ring, graph, activation, inputs=range(len(weights)), **options)


def summed(net, inputs):
    return net.step({**dict(enumerate(inputs)), "sum": net.ring.zero})["sum"]


def fresh(code, **environment):
    command = [sys.executable, "-c", code]
    return subprocess.check_output(command, env=os.environ | environment, text=True)


MERSENNE, GOLDILOCKS = 2**31 - 1, 2**64 - 2**32 + 1


@pytest.mark.parametrize("path", ["interpreted", "matrix", "compiled"])
@pytest.mark.parametrize(
    ("n", "value", "arcs", "expected"),
    [(MERSENNE, MERSENNE - 1, 3, 3), (2, 1, 256, 0), (2, 1, 257, 1), (4099, 4097, 1, 4)],
)
def test_sums_neither_overflow_nor_round(n, value, arcs, expected, path):
    with forced_path(path):
        assert summed(fan_in(rings.IntegersMod(n), [value] * arcs), [value] * arcs) == expected


@pytest.mark.parametrize("path", ["interpreted", "compiled"])
def test_residues_near_a_word(path):
    with forced_path(path):
        net = fan_in(rings.IntegersMod(GOLDILOCKS), [GOLDILOCKS - 1])
        assert summed(net, [GOLDILOCKS - 1]) == 1
        net = fan_in(rings.IntegersMod(2**61 - 1), [1], bias={"sum": -2})
        assert net.step(np.array([2**60 + 1, 0], np.uint64))[1] == 2**60 - 1


def test_a_small_job_loads_nothing_heavy():
    loaded = fresh(
        "import sys, networkx, rings, rna\n"
        "ring = rings.IntegersMod(2**255 - 19)\n"
        "rna.Network(ring, networkx.cycle_graph(10), 'x**3 + 1').step([1] * 10)\n"
        "print(*sys.modules)"
    )
    assert not {"numba", "sympy", "matplotlib", "flint", "scipy"} & set(loaded.split())


@pytest.mark.parametrize("order", [1, -1])
def test_arcs_carry_from_source_to_target_in_any_order(order):
    graph = nx.DiGraph([(2, 0, {"weight": 5}), (0, 1, {"weight": 7})][::order])
    assert rna.Network("R", graph, "x").step({0: 1, 1: 0, 2: 10}) == {0: 50, 1: 7, 2: 0}


@pytest.mark.parametrize("weights", [[Fraction(n, 10) for n in (3, -1, -2)], [0.3, -0.1, -0.2]])
def test_an_exact_tie_fires(weights):
    assert summed(fan_in(rings.Rationals(), weights, act.heaviside), [1, 1, 1]) == 1


def test_asynchronous_moves_one_node_and_a_sweep_moves_all():
    net = rna.Network("Z/2", nx.DiGraph([("a", "a"), ("b", "b")]), "x + 1")
    moved = net.step(np.zeros((50, 2), int), schedules.asynchronous, seed=0)
    assert set(map(tuple, moved.tolist())) == {(0, 1), (1, 0)}
    assert net.step([0, 0], schedules.random_order, seed=0).tolist() == [1, 1]


def test_convergence_depends_on_the_schedule():
    net = rna.Network("Z", nx.Graph([(0, 1)]), act.sign)
    assert net.settle([1, -1]).period == 2
    settled = net.settle([1, -1], schedules.sequential([0, 1]))
    assert (settled.state.tolist(), settled.transient, settled.period) == ([-1, -1], 1, 1)


def test_listing_too_many_attractors_is_refused():
    net = rna.Network("Z/2", nx.DiGraph((v, v) for v in range(70)), "x")
    with pytest.raises(rna.TooLargeError, match=r"2\^70"):
        list(rna.attractors(net))


def test_seeds_ignore_string_hashing_and_global_state():
    code = (
        "import numpy as np, rna\n"
        "before = np.random.get_state()[1].tolist()\n"
        "net = rna.models.random('Z/5', ['ab', 'c', 'def', 'g'], 2, 'x**3 + 1', seed=0)\n"
        "print(net.trajectory(dict.fromkeys(net.nodes, 1), 9, 'random_order', seed=0))\n"
        "assert before == np.random.get_state()[1].tolist()"
    )
    assert fresh(code, PYTHONHASHSEED="1") == fresh(code, PYTHONHASHSEED="2")


def test_a_field_is_not_the_residues_of_its_size():
    assert [summed(fan_in(ring, [2]), [2]) for ring in ("GF(4)", "Z/4")] == [3, 0]
    with pytest.raises(rings.RingError, match=r"Z/6|IntegersMod\(6\)"):
        rings.GF(6)


@pytest.mark.parametrize("path", ["interpreted", "compiled"])
def test_a_field_keeps_its_polynomial(path):
    fields = [rings.GF(8, modulus=modulus) for modulus in ("x^3 + x + 1", "x^3 + x^2 + 1")]
    with forced_path(path):
        assert [summed(fan_in(field, [4]), [2]) for field in fields] == [3, 5]
    assert fields[0] != fields[1]


def test_a_network_reaches_a_spawned_process_whole():
    import multiprocessing
    from operator import attrgetter

    net = rna.models.random("GF(9)", 5, 2, act.Table([3, 1, 4, 1, 5, 0, 2, 6, 8]), seed=0)
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        ring = pool.apply(attrgetter("ring"), (net,))
        trajectory = pool.apply(net.trajectory, ([1, 2, 3, 4, 5], 6))
    assert ring == net.ring
    np.testing.assert_array_equal(trajectory, net.trajectory([1, 2, 3, 4, 5], 6))


def test_weights_multiply_on_the_left():
    net = fan_in(rings.Quaternions(), [(0, 1, 0, 0)])
    assert summed(net, [(0, 0, 1, 0)]) == (0, 0, 0, 1)


@pytest.mark.parametrize("count", [3, 4])
@pytest.mark.parametrize("size", [3, 4])
def test_a_batch_is_never_taken_for_coordinates(count, size):
    net = rna.models.random("H", size, 2, "x", seed=0)
    batch = net.random_state(0, count)
    np.testing.assert_allclose(net.step(batch), [net.step(state) for state in batch])


@pytest.mark.parametrize(("ring", "expected"), [("R", 7), ("Z/5", 2), ("max-plus", 5)])
def test_parallel_arcs_add_in_the_ring(ring, expected):
    graph = nx.MultiDiGraph([(0, "sum", {"weight": 3}), (0, "sum", {"weight": 4})])
    assert summed(rna.Network(ring, graph, "x", inputs=[0]), [1]) == expected
