import itertools
import subprocess
import sys
import time
from fractions import Fraction
from unittest.mock import Mock

import networkx as nx
import numpy as np
import pytest

import rings
import rna
from rna import activations as act
from rna import schedules
from rna._base.deadlines import off_the_clock, seconds_left, time_limited
from rna.engine.linear import matrices
from rna.learning.fitting import halves, portfolio, searches, solving
from tests.fitting.brute import planted, truth_table

BITS, XOR, CUBE = truth_table(2, 2), [0, 1, 1, 0], "x**3 + 1"


def assert_found(fit, X, D):
    assert (fit.status, fit.mistakes, fit.error) == ("found", 0, 0)
    np.testing.assert_array_equal(fit.network.forward(X).ravel(), np.ravel(D))


def count_threshold_functions(inputs):
    """Solve one function of each class under the cube's symmetries, which keep separability."""
    X, node = truth_table(2, inputs), rna.Multilayer.dense([inputs, 1], act.heaviside, "Z")
    functions, places = truth_table(2, len(X)), 2 ** np.arange(len(X))[::-1]
    least = functions @ places
    for order, flips in itertools.product(itertools.permutations(range(inputs)), X):
        moved = (X[:, order] ^ flips) @ 2 ** np.arange(inputs)[::-1]
        least = np.minimum(least, functions @ places[moved])
    classes, sizes = np.unique(least, return_counts=True)
    statuses = [rna.solve_weights(node, X, functions[f]).status for f in classes]
    assert "unknown" not in statuses
    return sizes[np.array(statuses) == "found"].sum()


@pytest.mark.parametrize(("inputs", "count"), [(1, 4), (2, 14), (3, 104), (4, 1882)])
def test_threshold_functions_are_counted(inputs, count):
    assert count_threshold_functions(inputs) == count


def test_a_bound_leaves_fewer_threshold_functions():
    X = np.c_[truth_table(2, 3), np.ones(8, int)]
    reached = {tuple(X @ w >= 0) for w in itertools.product((-1, 0, 1), repeat=4)}
    node = rna.Multilayer.dense([3, 1], act.heaviside, "Z")
    for D in truth_table(2, 8):
        status = rna.solve_weights(node, X[:, :3], D, bound=1).status
        assert status == ("found" if tuple(D) in reached else "impossible")
    assert len(reached) < 104


@pytest.mark.parametrize("ring", ["Z", "Q", "R"])
def test_xor_is_impossible_for_one_node_and_found_for_three(ring):
    one, three = (rna.Multilayer.dense(sizes, act.heaviside, ring) for sizes in ([2, 1], [2, 2, 1]))
    fit = rna.solve_weights(one, BITS, XOR)
    assert fit.status == "impossible"
    assert (set(fit.certificate.firing), set(fit.certificate.resting)) == ({1, 2}, {0, 3})
    assert_found(rna.solve_weights(three, BITS, XOR), BITS, XOR)


def test_a_bare_digraph_gets_weights_and_biases():
    dag = nx.DiGraph([("a", "h"), ("b", "h"), ("a", "y"), ("b", "y"), ("h", "y")])
    mlp = rna.Multilayer("Z", dag, act.heaviside)
    assert_found(rna.solve_weights(mlp, BITS, XOR), BITS, XOR)
    assert rna.solve_weights(mlp.freeze(bias=True), BITS, XOR).status == "impossible"


@pytest.mark.parametrize("ring", ["Q", "R"])
@pytest.mark.parametrize(("threshold", "weight"), [(-0.5, -0.375), (1, 0.75)])
def test_weights_may_need_to_be_fractions(ring, threshold, weight):
    step, X = act.heaviside(threshold=threshold), [1, 2]
    teacher = rna.Multilayer.from_matrices([[[weight]]], step, ring).freeze(bias=True)
    assert_found(rna.solve_weights(teacher, X, D := teacher.forward(X)), X, D)
    fit = rna.solve_weights(teacher, X, D, bound=3)
    assert (fit.status, fit.certificate) == ("impossible", None)
    assert "whole values from -3 to 3" in fit.reason


@pytest.mark.parametrize("ring", ["Q", "R"])
def test_a_hidden_node_may_give_a_fraction(ring):
    steps = {"h1_1": act.heaviside(at_zero=0.5), "o1": act.sign(at_zero=0)}
    mlp, X = rna.Multilayer.dense([1, 1, 1], "x", ring).replace(activation=steps), [-1, 0, 1]
    assert_found(rna.solve_weights(mlp, X, X, bound=2), X, X)


@pytest.mark.parametrize("bound", [None, 2])
def test_data_over_the_rationals_may_be_fractions(bound):
    one, three = (rna.Multilayer.dense(sizes, act.heaviside, "Q") for sizes in ([2, 1], [2, 2, 1]))
    X = BITS * Fraction(1, 3)
    assert rna.solve_weights(one, X, XOR, bound=bound).status == "impossible"
    assert_found(rna.solve_weights(three, X, XOR, bound=bound), X, XOR)


def test_a_linear_layer_over_the_integers_is_decided(rng):
    node, X = rna.Multilayer.dense([3, 1], "x", "Z"), rng.integers(-9, 9, (10, 3))
    D = X @ [17, -33, 10**12] + 9
    assert_found(rna.solve_weights(node, X, D), X, D)
    for cases, targets, bound, lacking in [
        (X, D + (np.arange(10) == 0), None, "no solution in Z"),
        (2 * X, D, None, "no solution in Z"),
        (X, D, 100, "within the bound"),
    ]:
        fit = rna.solve_weights(node, cases, targets, bound=bound)
        assert fit.status == "impossible"
        assert lacking in fit.reason
    # One rational solution is not whole, which rules out no other.
    unbiased = rna.Multilayer.from_matrices([[[1, 1]]], "x", "Z").freeze(bias=True)
    assert_found(rna.solve_weights(unbiased, [[2, 3]], [1]), [[2, 3]], [1])


@pytest.mark.parametrize(
    ("ring", "module", "name"), [("Z/7", matrices, "System"), ("H", np.linalg, "svd")]
)
def test_a_dense_layer_is_eliminated_once(ring, module, name, rng, monkeypatch):
    monkeypatch.setattr(module, name, spy := Mock(wraps=getattr(module, name)))
    teacher = rna.Multilayer.dense([8, 6], "x", ring)
    X = teacher.ring.sample_array(rng, 320).reshape(40, 8, *teacher.ring.element_shape)
    assert rna.solve_weights(teacher, X, teacher.forward(X)).status == "found"
    assert spy.call_count == 1


def test_compiling_is_off_the_clock(monkeypatch):
    now = [0.0]
    monkeypatch.setattr(time, "monotonic", lambda: now[0])
    with time_limited(1, "The search"):
        with off_the_clock():
            now[0] += 5
        assert seconds_left() == 1


def test_weights_may_need_to_be_huge():
    X, node = [[10**30], [10**30 + 1]], rna.Multilayer.dense([1, 1], act.sign, "Z")
    assert_found(rna.solve_weights(node, X, [-1, 1]), X, [-1, 1])


@pytest.mark.parametrize(
    ("ring", "sizes", "activation"),
    [
        ("Z/5", [2, 3, 1], CUBE),
        ("Z/5", [3, 4, 1], CUBE),
        ("Z/5", [2, 3, 2], CUBE),
        ("Z/7", [3, 3, 1], CUBE),
        ("Z/8", [3, 2, 1], "2*x**2 + x"),
        ("GF(4)", [3, 3, 1], CUBE),
        ("Z/3", [3, 2, 2, 1], "x**2"),
        (rings.Booleans(), [4, 3, 2], act.Table([1, 0])),
    ],
    ids=str,
)
def test_planted_networks_are_found(ring, sizes, activation):
    for seed in range(3):
        mlp, X, D = planted(ring, sizes, activation, seed)
        assert_found(rna.solve_weights(mlp, X, D), X, D)


@pytest.mark.parametrize("ring", ["Z/4", "Z/5", "GF(4)"])
def test_small_tables_and_many_passes_lose_nothing(ring, monkeypatch, rng):
    monkeypatch.setattr(halves, "_TABLE", 4)
    monkeypatch.setattr(halves, "_LARGEST_TABLE", 16)
    monkeypatch.setattr(portfolio, "_methods", lambda race, _: [halves.meeting_halfway(race)])
    for seed in range(8):
        table = act.Table(rng.integers(4, size=rings.parse(ring).size))
        mlp, X, D = planted(ring, [3, 2 + seed % 2, 1], table if seed % 4 else CUBE, seed)
        assert_found(rna.solve_weights(mlp, X, D), X, D)


def test_a_function_of_too_high_a_degree_is_impossible():
    mlp = rna.Multilayer.dense([3, 4, 1], CUBE, "Z/5", output_activation="x")
    X = truth_table(5, 3)
    fit = rna.solve_weights(mlp, X, X[:, 0] ** 4 % 5)
    assert (fit.status, fit.method) == ("impossible", "meeting in the middle")


@pytest.mark.parametrize(
    "ring",
    [
        *map(rings.parse, ["Z/12", "GF(1024)", f"Z/{2**61 - 1}", f"Z/{2**70}"]),
        rings.Matrices(rings.IntegersMod(6), 2),
    ],
    ids=str,
)
def test_a_linear_layer_is_solved_in_any_finite_module(ring, rng):
    teacher = rna.Multilayer.dense([8, 2], "x", ring)
    X = ring.sample_array(rng, 320).reshape(40, 8, *ring.element_shape)
    D = teacher.forward(X)
    fit = rna.solve_weights(teacher.initialised(1), X, D)
    assert (fit.method, fit.network) == ("linear algebra", teacher)
    D[0] = D[1]
    assert rna.solve_weights(teacher, X, D).status == "impossible"


@pytest.mark.parametrize(
    ("ring", "sizes"),
    [
        ("Z/5", [10, 4, 10]),
        (f"Z/{2**31 - 1}", [6, 3, 4, 2]),
        ("GF(256)", [9, 3, 2]),
        ("Z/6", [9, 5, 2]),
    ],
    ids=str,
)
def test_linear_layers_are_solved_together(ring, sizes, rng):
    teacher = rna.Multilayer.dense(sizes, "x", ring)
    X = rng.integers(teacher.ring.size, size=(40, sizes[0]))
    D = teacher.forward(X)
    assert_found(rna.solve_weights(teacher, X, D), X, D)
    assert rna.solve_weights(teacher, X, D[::-1]).status == "impossible"


def test_a_wide_hidden_layer_fits_random_targets(rng):
    X, D = rng.integers(5, size=(40, 12)), rng.integers(5, size=40)
    assert_found(rna.solve_weights(rna.Multilayer.dense([12, 45, 1], CUBE, "Z/5"), X, D), X, D)


def test_noise_is_left_out_and_the_count_is_proved(rng):
    teacher = rna.Multilayer.dense([10, 1], CUBE, "Z/11")
    X = rng.integers(11, size=(300, 10))
    D = teacher.forward(X)
    D[:6] = (D[:6] + 1) % 11
    fit = rna.solve_weights(teacher, X, D, fewest_errors=True)
    assert (fit.status, fit.mistakes, fit.is_optimal) == ("impossible", 6, True)
    assert fit.network == teacher
    assert fit.errors[-1] == 6
    assert (np.diff(fit.errors) < 0).all()


def test_contradictory_rows_are_named():
    mlp, X, D = planted("Z/5", [3, 9, 9, 1], CUBE, 0)
    fit = rna.solve_weights(mlp, [*X, X[17]], [*D, (D[17] + 1) % 5])
    assert (fit.status, fit.method) == ("impossible", "inspection")
    assert "Rows 17 and 125 contradict" in fit.reason


def test_a_target_that_the_activation_never_gives_is_named():
    fit = rna.solve_weights(rna.Multilayer.dense([2, 2, 1], "x**2", "Z/5"), BITS, [0, 1, 2, 4])
    assert fit.status == "impossible"
    assert "Row 2 of D asks node 'o1' for 2" in fit.reason


def test_out_of_time_is_unknown_with_the_best_so_far():
    mlp, X, D = planted("Z/5", [3, 6, 6, 1], CUBE, 0)
    fit = rna.solve_weights(mlp, X, D, time_limit=0.05)
    assert (fit.status, fit.least_mistakes) == ("unknown", 0)
    assert fit.mistakes == (fit.network.forward(X) != D).sum() > 0
    assert "time_limit" in fit.reason


def test_reading_the_cases_is_on_the_clock(monkeypatch):
    monkeypatch.setattr(solving, "inspect", None)
    fit = rna.solve_weights(*planted("Z/5", [2, 3], "x", 0), time_limit=1e-9)
    assert fit.status == "unknown"
    assert fit.reason.endswith("Raise time_limit=.")


def test_a_few_cases_do_not_wait_for_a_list_of_millions(monkeypatch):
    monkeypatch.setattr(halves, "_Search", None)
    mlp = rna.Multilayer.dense([1, 2, 1], "max(x, 2)", "Z/256")
    assert_found(rna.solve_weights(mlp, [1], [9]), [1], [9])


def test_ctrl_c_keeps_the_best(monkeypatch):
    def interrupted(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(searches, "_machine", interrupted)
    with pytest.warns(UserWarning, match="interrupted"):
        fit = rna.solve_weights(
            rna.Multilayer.dense([2, 2, 1], act.sign, "Z"), BITS, [1, -1, -1, 1]
        )
    assert (fit.status, fit.mistakes) == ("unknown", 2)


def test_the_seed_decides_and_current_values_do_not():
    mlp, X, D = planted("Z/3", [3, 2, 2, 1], "x**2", 1)
    first, second = (rna.solve_weights(mlp.initialised(s), X, D, seed=5) for s in (1, 2))
    assert first.network == second.network


@pytest.mark.parametrize(
    "schedule", [schedules.synchronous, "sequential", schedules.blocks(range(5), range(5, 12))]
)
def test_weights_are_inferred_from_trajectories(schedule):
    net = rna.initialised(rna.models.random("Z/7", 12, 3, CUBE, seed=0))
    starts = net.random_state(0, 40)
    seen = net.trajectory(starts, 3, schedule), net.trajectory(starts[0], 9, schedule)
    fit = rna.infer_weights(net.replace(weights=0, bias=None), *seen, schedule=schedule)
    assert fit.status == "found"
    assert type(fit.network) is rna.Network
    others = net.random_state(1, 50)
    np.testing.assert_array_equal(fit.network.step(others, schedule), net.step(others, schedule))


def test_the_cell_cycle_is_inferred_with_small_weights():
    yeast = rna.models.budding_yeast()
    cycle = yeast.trajectory(list(map(int, "10001000100")), 13)
    fit = rna.infer_weights(yeast.replace(weights=0, bias=0), cycle, bound=2)
    np.testing.assert_array_equal(fit.network.trajectory(cycle[0], 13), cycle)
    assert np.abs(fit.network.weight_vector).max() <= 2


def test_a_recurrent_network_with_hidden_nodes_is_unrolled():
    graph = nx.DiGraph([("x", "h"), ("h", "h"), ("h", "y"), ("y", "h")])
    net = rna.initialised(rna.Network("Z/5", graph, CUBE, inputs=["x"], outputs=["y"]), 3)
    X = np.arange(5)[:, None]
    D = rna.unroll(net, 4).forward(X)
    fit = rna.solve_weights(net, X, D, steps=4)
    assert fit.network.has_learnt(X, D, steps=4)


@pytest.mark.parametrize(
    ("ring", "activation", "options", "message"),
    [
        ("C", "x", {"bound": 2}, "only Z, Q and R take a bound"),
        ("Z/5", "x", {"bound": 2}, "Leave out bound="),
        ("Z", "x", {"bound": 0}, "bound must be at least 1"),
        ("Z", "x", {"time_limit": -1}, "time_limit must be"),
    ],
)
def test_bad_requests_are_refused(ring, activation, options, message):
    with pytest.raises(rna.RNAError, match=message):
        rna.solve_weights(rna.Multilayer.dense([2, 1], activation, ring), BITS, XOR, **options)


def test_bad_cases_are_refused():
    node = rna.Multilayer.dense([2, 1], act.heaviside)
    with pytest.raises(rna.RNAError, match="no cases"):
        rna.solve_weights(node, [], [])
    net = rna.models.random("Z/7", 4, 2, CUBE, seed=0)
    with pytest.raises(rna.RNAError, match="Trajectory 0 has fewer than two states"):
        rna.infer_weights(net, net.random_state(0))
    with pytest.raises(rna.RNAError, match="each node updates once"):
        rna.infer_weights(net, net.random_state(0, 2), schedule=schedules.asynchronous)


def test_a_small_job_loads_no_compiler():
    code = """
import sys, rna
X = [[0, 0], [0, 1], [1, 0], [1, 1]]
print(rna.solve_weights(rna.Multilayer.dense([2, 1], "x", "Z/2"), X, [0, 1, 1, 0]).status)
print(rna.perceptron(rna.Multilayer.dense([2, 1], "heaviside"), X, [0, 1, 1, 1]).status)
print({"numba", "scipy", "flint", "sympy"} & set(sys.modules))
"""
    shown = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert shown.stdout.split() == ["found", "found", "set()"]
