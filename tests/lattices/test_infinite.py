"""Infinite networks against finite ones that are too large for an edge to matter."""

import math
import pickle
from fractions import Fraction

import numpy as np
import pytest

import rings
import rna
from rna import models
from rna.engine import forced_path
from rna.network.infinite import tiles

GLIDER = [[0, 1, 0], [0, 0, 1], [1, 1, 1]]
LIFE = rna.InfiniteLattice(models.life((1, 1)))


def check_against_a_torus(plane, cells, steps, margin, background=None):
    start = plane.configuration(cells, background=background)
    corner = [0 if length else -margin for length in plane.lengths]
    shape = np.subtract(np.shape(cells)[: len(corner)], 2 * np.array(corner))
    torus = plane.window(shape[: len(plane.unit.parts.wiring.extent)])
    expected = torus.trajectory(start.window(corner, shape), steps)
    history = plane.trajectory(start, steps)
    np.testing.assert_array_equal([state.window(corner, shape) for state in history], expected)
    for time in (0, steps - 1, steps):
        assert plane.run(start, time) == history[time]


@pytest.fixture
def small_tiles(monkeypatch):
    monkeypatch.setattr(tiles, "_SIDES", {1: 16, 2: 16, 3: 8})
    monkeypatch.setattr(tiles, "_NODES_AT_ONCE", 1500)


@pytest.mark.parametrize("rule", ["B3/S23", "B2/S", "B03/S23", "B0123/S8", "B2/S/C3"])
def test_life_like_rules_cross_tiles_exactly(rule, small_tiles, rng):
    plane = rna.InfiniteLattice(models.life((1, 1), rule))
    with forced_path("matrix"):
        check_against_a_torus(plane, rng.integers(2, size=(15, 30)), 13, 14)


@pytest.mark.parametrize(
    ("lattice", "axes", "shape", "background"),
    [
        (models.elementary(30, 1), None, (1,), None),
        (models.elementary(105, 1), None, (40,), 1),
        (models.linear("Z/5", 1, {-3: 2, 1: 1}, bias=1), None, (4,), 3),
        (models.linear("Z", 1, [10**9, 1, 1]), None, (2,), None),
        (models.linear("Z/3", (1, 1), {(0, 1): 1, (0, 0): 1}), None, (20, 3), None),
        (models.life((1, 1, 1), "B4/S5"), None, (3, 3, 3), None),
        (models.life((5, 1)), [1], (5, 9), None),
        (models.life((1, 5), edges="fixed"), [0], (9, 5), None),
        (models.hpp((1, 1)), None, (3, 3, 4), [1, 0, 0, 0]),
        (models.fhp((1, 1)), None, (3, 3, 7), None),
    ],
)
def test_any_lattice_and_background(lattice, axes, shape, background, small_tiles, rng):
    cells = rng.integers(2, size=shape)
    cells.flat[0] = 1
    with forced_path("matrix"):
        plane = rna.InfiniteLattice(lattice, axes)
        check_against_a_torus(plane, cells, 5, 5 * (3 if len(shape) == 1 else 1) + 1, background)


def test_other_rings():
    heat = rna.InfiniteLattice(models.linear("Q", 1, [Fraction(1, 2), 0, Fraction(1, 2)]))
    assert heat.run({0: 1}, 10)[0] == Fraction(252, 1024)
    assert heat.over("R").run({0: 1}, 10)[0] == 252 / 1024
    assert heat.over("Z/7").run(heat.step({0: 1}), 9)[0] == 0
    i, j, k = np.eye(4)[1:].tolist()
    turn = rna.InfiniteLattice(models.linear(rings.Quaternions(), 1, {-1: i}))
    assert dict(turn.step([j])) == {1: tuple(k)}
    longest = rna.InfiniteLattice(models.linear(rings.MaxPlus(), 1, {-1: 2, 1: 5}))
    assert dict(longest.run([0], 2)) == {-2: 10, 0: 7, 2: 4}


def test_birth_on_zero_is_exact():
    plane = rna.InfiniteLattice(models.life((1, 1), "B03/S23"))
    assert [state[10**9, 5] for state in plane.trajectory({}, 3)] == [0, 1, 0, 1]
    assert plane.settle({}).period == 2


def test_far_apart_patterns_cost_only_their_own_tiles():
    glider = dict(LIFE.configuration(GLIDER))
    far = dict(LIFE.configuration(GLIDER, origin=(10**12, -(10**12))))
    found = LIFE.run(glider | far, 400)
    assert set(found) == {(row + 100, column + 100) for row, column in glider | far}
    with pytest.raises(rna.TooLargeError, match="window"):
        np.asarray(found)


def test_settling_finds_periods_and_shifts_or_says_unknown():
    end = LIFE.settle([[1, 1, 1], [0, 1, 0]])
    assert (end.transient, end.period, end.shift, end.state.population) == (9, 2, (0, 0), 12)
    assert LIFE.run(end.state, 10**18 + 1) == LIFE.step(end.state)
    ship = LIFE.settle(GLIDER, moving=True)
    assert (ship.transient, ship.period, ship.shift) == (0, 4, (1, 1))
    with pytest.raises(rna.NotSettledError, match="50 steps.*unknown"):
        LIFE.settle(GLIDER, budget=50)
    spreading = rna.InfiniteLattice(models.life((1, 1), "B1/S012345678"))
    with pytest.raises(rna.NotSettledError, match="unknown.*max_nodes="):
        spreading.settle([[1, 1]], max_nodes=50_000)
    with pytest.raises(rna.TooLargeError, match="unknown"):
        spreading.run([[1, 1]], 10**6, max_nodes=50_000)


def test_configurations_and_histories():
    history = LIFE.trajectory(np.array(GLIDER, np.uint8), 4)
    frames = np.asarray(history)
    assert (frames.shape, frames.dtype, history.origin) == ((5, 4, 4), np.uint8, (0, 0))
    np.testing.assert_array_equal(frames[4, 1:, 1:], GLIDER)
    assert np.asarray(history[::4]).shape == (2, 4, 4)
    assert LIFE.step(set(history[0])) == history[1]
    assert np.asarray(LIFE.step(GLIDER)).dtype == np.int64
    assert np.asarray(LIFE.step([[1]])).shape == (0, 0)
    assert pickle.loads(pickle.dumps((LIFE, history))) == (LIFE, history)


def pascal(**options):
    return rna.InfiniteNetwork("Z", lambda n: {n - 1: 1, n: 1}, "x", **options)


@pytest.mark.parametrize("path", ["interpreted", "matrix"])
def test_the_light_cone_gives_exact_values(path):
    with forced_path(path):
        assert pascal().run({0: 1}, 80, [40, -1]) == {40: math.comb(80, 40), -1: 0}
        assert pascal().trajectory(lambda n: n, 2, [7]) == [{7: 7}, {7: 13}, {7: 24}]
        assert pascal().run({0: 1}, 0, [0]) == {0: 1}


def test_a_finite_cone_takes_any_number_of_steps():
    net = rna.InfiniteNetwork(
        "Z/1000",
        lambda n: {n // 2: 0, n: 1},
        activation_of=lambda n: "x" if n else "0",
        bias_of=lambda n: n,
    )
    assert net.run({}, 1234, [7, 0]) == {7: 7 * 1234 % 1000, 0: 0}


def test_a_digraph_agrees_with_the_lattice():
    def arcs(site):
        return {
            (site[0] + i, site[1] + j): 2 if i or j else 1 for i in (-1, 0, 1) for j in (-1, 0, 1)
        }

    net = rna.InfiniteNetwork("Z", arcs, "5 <= x <= 7", successors=arcs)
    x = dict(LIFE.configuration([[1, 1, 1], [0, 1, 0]]))
    assert net.trajectory(x, 12) == [dict(state) for state in LIFE.trajectory(x, 12)]
    assert net.run(x, 12) == dict(LIFE.run(x, 12))
    assert net.run({(0, 0): 1}, 5) == {}
    end = net.settle(x)
    assert (end.transient, end.period) == (9, 2)
    with pytest.raises(rna.NotSettledError, match="unknown"):
        net.settle(dict(LIFE.configuration(GLIDER)), budget=10)


def test_a_tree_needs_only_its_active_region():
    def collatz(n):
        return [3 * n + 1 if n % 2 else n // 2]

    def sources(n):
        return {2 * n: 1} | ({(n - 1) // 3: 1} if n % 6 == 4 else {})

    net = rna.InfiniteNetwork("Z", sources, "x", successors=collatz)
    end = net.settle({27: 1})
    assert (end.state, end.transient, end.period) == ({4: 1}, 109, 3)
    with pytest.raises(rna.TooLargeError, match="light cone.*unknown"):
        net.run({27: 1}, 111, [1], max_nodes=1000)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: rna.InfiniteLattice(models.budding_yeast()), "Expected a lattice"),
        (lambda: rna.InfiniteLattice(models.hpp((2, 2), np.eye(2))), "differ in their biases"),
        (lambda: rna.InfiniteLattice(models.life((2, 2)), axes=[2]), r"\[0, 1\]"),
        (lambda: LIFE.step({(5, -7): 2}), r"node \(5, -7\)"),
        (lambda: LIFE.step({3: 1}), "2 whole"),
        (lambda: LIFE.step([1, 1, 1]), "state"),
        (lambda: LIFE.step(GLIDER, "asynchronous"), "all its nodes at once"),
        (lambda: LIFE.graph, "window"),
        (
            lambda: rna.InfiniteLattice(models.hpp((2, 2))).step({}).window((0, 0, 3), (1, 1, 2)),
            "ends",
        ),
        (lambda: pascal().step({0: 1}), "nodes="),
        (lambda: pascal(bias=1, successors=lambda n: [n, n + 1]).step({}), r"f\(bias\) = 0"),
        (lambda: pascal().step({0: 0.5}, [0]), "node 0"),
        (lambda: rna.InfiniteNetwork("Z", lambda n: [n], "x").step({}, [0]), r"in_arcs\(0\)"),
    ],
)
def test_bad_infinite_networks(call, message):
    with pytest.raises(rna.RNAError, match=message):
        call()


def test_a_background_that_turns_uneven_is_refused():
    strip = rna.InfiniteLattice(models.life((3, 1), "B0/S8", edges="fixed"), axes=[1])
    with pytest.raises(rna.RNAError, match="unevenly"):
        strip.run({}, 2)


def test_a_partial_table_fails_only_where_the_lattice_needs_an_entry():
    # It shifts a pattern whose ones are 3 apart. The seam of a window brings two of them closer.
    table = rna.activations.Table({0: 0, 1: 1, 2: 0, 4: 0})
    line = rna.InfiniteLattice(models.lattice("Z", 1, {-1: 1, 0: 2, 1: 4}, table))
    start = set(range(0, 3000, 3))
    assert set(line.run(start, 70)) == {place + 70 for place in start}
    assert set(line.trajectory(start, 3)[2]) == {place + 2 for place in start}
    with pytest.raises(rna.ActivationError, match="net input 5"):
        line.run(start | {3000, 3002}, 70)


@pytest.mark.parametrize(
    ("shape", "offset", "start", "node"),
    [
        (1, -1, {5000: 3, -9000: 5}, "5004"),
        ((1, 1), (0, -1), {(-700, 300): 3, (0, 0): 5}, r"\(-700, 304\)"),
    ],
)
def test_an_error_names_the_node_in_the_users_coordinates(shape, offset, start, node):
    countdown = rna.activations.Table({0: 0, 5: 5, 3: 2, 2: 1, 1: 9})
    lattice = rna.InfiniteLattice(models.lattice("Z", shape, {offset: 1}, countdown))
    for run in (lattice.run, lattice.trajectory):
        with pytest.raises(rna.ActivationError, match=f"node {node} fails at the net input 9"):
            run(start, 20)


def test_an_error_in_the_background_or_an_alphabet_names_a_node_that_has_it():
    line = rna.InfiniteLattice(models.lattice("R", 1, {0: 1}, "1/x"))
    with pytest.raises(rna.ActivationError, match="net input 0"):
        line.step({})
    with pytest.raises(rna.NetworkError, match="node 4321 the value 0.5"):
        line.replace(activation="x", alphabet=[0, 1]).step({0: 1, 4321: 0.5})
