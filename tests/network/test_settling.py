import networkx as nx
import numpy as np
import pytest

import rings
import rna
from tests.oracle import fixed_schedules


def loop(ring, weight, activation="x", **options):
    return rna.Network.from_matrix(ring, [[weight]], activation, **options)


@pytest.mark.parametrize("schedule", fixed_schedules(6), ids=lambda schedule: schedule.kind)
def test_transients_and_periods_are_the_first_repeat(schedule, rng):
    net = rna.models.random("Z/7", 6, 3, "x**2 + 1", rng)
    starts = net.random_state(rng, 12)
    settled, paths = net.settle(starts, schedule), net.trajectory(starts, 1500, schedule)
    for index, path in enumerate(paths.transpose(1, 0, 2).tolist()):
        seen = {}
        time = next(t for t, state in enumerate(path) if seen.setdefault(tuple(state), t) < t)
        first = seen[tuple(path[time])]
        assert (settled.transient[index], settled.period[index]) == (first, time - first)
        assert settled.state[index].tolist() == path[first]


def test_a_very_long_run_skips_its_cycles(rng):
    net = rna.models.random("Z/7", 6, 3, "x**2 + 1", rng)
    starts, steps = net.random_state(rng, 9), 10**30 + 7
    settled = net.settle(starts)
    assert len(set(settled.period)) > 1
    for start, end, period in zip(starts, net.run(starts, steps), settled.period, strict=True):
        np.testing.assert_array_equal(end, net.run(start, 500 * period + steps % int(period)))


def test_the_budget_is_exact():
    counter = loop("Z", 1, "(x + 1) % 50")
    assert counter.settle([0], budget=50).period == 50
    with pytest.raises(rna.NotSettledError, match="49 steps"):
        counter.settle([0], budget=49)
    with pytest.raises(rna.NotSettledError, match="unknown"):
        loop("Z", 1, "x + 1").settle([0])
    with pytest.raises(rna.NotSettledError, match="11 steps"):
        loop("Symbolic", 1, "x**2 + 1").settle(["t"])


def test_floats_settle_within_a_tolerance():
    damped = loop("R", -0.99, bias=1).settle([0])
    assert (damped.period, damped.state[0]) == (1, pytest.approx(1 / 1.99))
    assert loop("R", 0.5).settle([1], tolerance=0.01).transient == 6
    assert loop("R", 1, "3.5*x*(1 - x)").settle([0.3]).period == 4
    with pytest.raises(rna.NotSettledError, match="tolerance"):
        loop("R", 1, "3.9*x*(1 - x)").settle([0.3])
    with pytest.raises(rna.RNAError, match="exact"):
        loop("Q", 1).settle([1], tolerance=0.1)


@pytest.mark.parametrize("schedule", ["asynchronous", "random_order"])
def test_random_schedules_settle_where_no_node_would_change(schedule, rng):
    net = rna.Network("Z", nx.cycle_graph(9), "sign")
    settled = net.settle(net.random_state(rng, 20), schedule, seed=1)
    np.testing.assert_array_equal(net.step(settled.state), settled.state)
    assert set(settled.period) == {1}


def test_has_learnt():
    graph = nx.DiGraph([("a", "or"), ("b", "or"), ("a", "and"), ("b", "and"), ("or", "xor")])
    graph.add_edge("and", "xor", weight=-1)
    bias = {"or": -1, "and": -2, "xor": -1}
    net = rna.Network("Z", graph, "heaviside", bias=bias, inputs=["a", "b"], outputs=["xor"])
    X = [[0, 0], [0, 1], [1, 0], [1, 1]]
    assert net.has_learnt(X, [0, 1, 1, 0])
    assert net.has_learnt(X, [[0], [1], [1], [0]], steps=2)
    assert not net.has_learnt(X, [0, 1, 1, 0], steps=1)
    assert not net.has_learnt(X, [0, 1, 1, 1])
    with pytest.raises(rna.RNAError, match="4 patterns.*3"):
        net.has_learnt(X, [[0], [1], [1]])


def test_outputs_that_keep_cycling_have_learnt_nothing():
    assert not loop("Z/2", 1, "x + 1").has_learnt([[0]], [[0]])


@pytest.mark.parametrize(
    "ring", [rings.Duals(rings.Symbolic()), rings.Product(rings.Symbolic(), rings.Integers())]
)
def test_expressions_inside_an_element_are_compared_by_value(ring):
    net, x = loop(ring, ring.one, "x**2"), ring.convert(("s + 1", 0))
    assert net.has_learnt([[x]], [[("s**2 + 2*s + 1", 0)]], steps=1)
    assert not net.has_learnt([[x]], [[("s**2 + 1", 0)]], steps=1)
