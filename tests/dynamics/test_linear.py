from collections import Counter
from fractions import Fraction
from itertools import pairwise, product

import networkx as nx
import numpy as np
import pytest
from threadpoolctl import threadpool_info

import rings
import rna
from rna import Network, models
from rna.dynamics import picking
from rna.engine import forced_path
from rna.engine.linear import matrices
from rna.engine.linear.affine import affine_map
from rna.engine.linear.periods import CyclesOfPeriod, Orbits
from tests.dynamics.brute_force import affine_case, sets_of, tuples

RINGS = [
    *map(rings.parse, ["Z/2", "Z/3", "Z/4", "Z/6", "Z/8", "Z/9", "Z/12", "GF(4)", "GF(9)"]),
    rings.GaloisRing(2, 2, 2),
    rings.Duals(rings.IntegersMod(2)),
    rings.Matrices(rings.IntegersMod(2), 2),
]


def fibonacci(n):
    return Network.from_matrix(rings.IntegersMod(n), [[0, 1], [1, 1]], "x")


@pytest.mark.parametrize("ring", RINGS, ids=str)
@forced_path("interpreted")
def test_algebra_agrees_with_brute_force(ring, rng):
    for _ in range(25):
        net, schedule, truth = affine_case(ring, rng, 600 if ring.size == 8 else 256)
        structure = rna.cycle_structure(net, schedule)
        assert structure.cycles == truth.cycles
        assert structure.transient == max(truth.transient.values())
        options = {"schedule": schedule, "method": "algebra"}
        found = rna.attractors(net, **options)
        assert sets_of(found) == Counter(truth.basins.keys())
        assert found.basin_sizes.tolist() == sorted(truth.basins.values(), reverse=True)
        for length in (2, max(truth.cycles)):
            assert rna.cycles(net, length, **options).count == truth.cycles[length]
        assert tuples(net, rna.fixed_points(net, **options)) == truth.fixed
        assert tuples(net, rna.gardens_of_eden(net, **options)) == truth.gardens
        assert rna.is_reversible(net, **options) == (not truth.gardens)
        x = net.random_state(rng)
        (key,) = tuples(net, [x])
        assert tuples(net, rna.preimages(net, x, **options)) == truth.preimages(key)
        step = affine_map(net.circuit, net.stages(schedule), ring.characteristic)
        entry, transient, period = Orbits(step).settle(x)
        assert (transient, period) == (truth.transient[key], len(truth.cycle_of[key]))
        assert (entry == net.run(x, transient, schedule)).all()


def test_zero_divisors():
    net = Network.from_matrix("Z/6", [[2, 3], [3, 2]], "x")
    doubling = Network.from_matrix("Z/6", [[2]], "x")
    for method in ("auto", "algebra", "solver"):
        assert np.array(rna.preimages(net, [1, 0], method=method)).tolist() == [[2, 3]]
        assert np.array(rna.preimages(doubling, [4], method=method)).tolist() == [[2], [5]]
        assert not rna.preimages(doubling, [1], method=method)
    with pytest.raises(rings.RingError, match="no inverse"):
        doubling.replace(weights=Fraction(1, 2))


def test_dynamics_over_rings_that_are_not_fields():
    assert rna.cycle_structure(fibonacci(4)).cycles == {1: 1, 3: 1, 6: 2}
    found = rna.attractors(Network.from_matrix("Z/12", [[2]], "x"), method="algebra")
    assert [(sorted(a.states.ravel()), a.basin_size) for a in found] == [([4, 8], 8), ([0], 4)]


def test_rule_90_on_199_cells():
    net, longest = models.elementary(90, 199), 90546471444873528678335943241
    structure = rna.cycle_structure(net)
    assert max(structure.cycles) == longest
    assert sum(p * n for p, n in structure.cycles.items()) * structure.tree == 2**199
    start = np.eye(199, dtype=int)[0]
    end = net.settle(start)
    assert (end.transient, end.period) == (1, longest)
    assert (net.run(start, longest + 1) == end.state).all()
    found = rna.attractors(net)
    assert (found.method, found[0].period, found[5].basin_size) == ("algebra", longest, 2 * longest)
    assert rna.period(net, found[0].state) == longest
    assert found[0] != found[1]
    for refused in (lambda: found[0].states, lambda: found[10**6].state):
        with pytest.raises(rna.TooLargeError):
            refused()


@pytest.mark.parametrize("ring", RINGS[1::2], ids=str)
@pytest.mark.parametrize("threshold", ["_WORTH_ALGEBRA", "_WORTH_ENUMERATING"])
@forced_path("interpreted")
def test_every_way_of_picking_finds_each_cycle_once(ring, threshold, rng, monkeypatch):
    monkeypatch.setattr(picking, threshold, 1 if threshold == "_WORTH_ALGEBRA" else 30)
    for _ in range(6):
        net, schedule, truth = affine_case(ring, rng)
        found = rna.attractors(net, schedule, method="algebra")
        assert found[-1].state is not None  # The order of asking must not matter.
        assert sets_of(found) == Counter(truth.basins.keys())
        assert found.periods.tolist() == [attractor.period for attractor in found]


@pytest.mark.parametrize("n", [7, 8, 12])
def test_cycles_too_long_to_walk_are_told_apart(n):
    weights = np.random.default_rng(0).integers(n, size=(32, 32))
    net = Network.from_matrix(rings.IntegersMod(n), weights, "x + 1")
    found = rna.attractors(net)[:4]
    assert found[0].period * len(net) > 2**25
    step = affine_map(net.circuit, net.stages("synchronous"), n)
    label = CyclesOfPeriod(step, found[0].period).label
    labels = [label(one.state) for one in found if one.period == found[0].period]
    assert len(set(labels)) == len(labels) > 1
    for one, own in zip(found, labels, strict=False):
        assert label(net.run(one.state, 10**20 + 7)) == own


def test_algebra_leaves_the_blas_threads_as_they_were():
    before = threadpool_info()
    matrices.power(np.ones((100, 100), int), 9, 7)
    assert threadpool_info() == before


def test_the_periods_of_many_cycles_come_without_picking_them():
    found = rna.attractors(models.elementary(170, 26))
    assert (len(found.periods), found.basin_sizes.sum()) == (found.count, 2**26)


def test_a_mixed_product_is_studied_factor_by_factor():
    net = Network.from_matrix("Z/2 × Z/3", [[(1, 2)]], "x")
    with pytest.raises(rna.NotLinearError, match="one factor at a time"):
        rna.cycle_structure(net)
    assert rna.cycle_structure(net.over(net.ring.factors[1], lambda w: w[1])).cycles == {1: 1, 2: 1}


def test_period_takes_the_budget_that_its_error_names():
    counter = Network.from_matrix("Z", [[1]], "(x + 1) % 50")
    assert rna.period(counter, [0], budget=50) == 50
    with pytest.raises(rna.NotSettledError, match="budget="):
        rna.period(counter, [0], budget=49)


@pytest.mark.parametrize("n", [7, 8, 360, 2**61 - 1, 3**50, 2**127 - 1])
def test_cycles_of_large_networks_account_for_every_state(n, rng):
    size = 24 if n < 1000 else 2
    weights = [[int(w) ** 3 for w in row] for row in rng.integers(2**62, size=(size, size))]
    net = Network.from_matrix(rings.IntegersMod(n), weights, "x + 1")
    structure = rna.cycle_structure(net)
    assert sum(p * count for p, count in structure.cycles.items()) * structure.tree == n**size
    end = net.settle(net.random_state(0))
    assert end.period in structure.cycles
    assert (net.run(end.state, end.period) == end.state).all()


def test_pisano_periods():
    assert [rna.period(fibonacci(10**k), [0, 1]) for k in (1, 2, 3, 40)] == [
        60,
        300,
        1500,
        15 * 10**39,
    ]
    ends = fibonacci(10**40).settle([[0, 0], [0, 1]])
    assert ends.period.tolist() == [1, 15 * 10**39]
    with pytest.raises(rna.NotSettledError):
        fibonacci(1000).settle([0, 1], budget=1499)


@pytest.mark.parametrize("ring", RINGS[3::2], ids=str)
def test_a_long_run_squares_the_matrix(ring, rng):
    for _ in range(4):
        net, schedule, truth = affine_case(ring, rng)
        x = net.random_state(rng)
        (key,) = tuples(net, [x])
        wait, period = truth.transient[key], len(truth.cycle_of[key])
        for _ in range(wait + (10**18 - wait) % period):
            key = truth.successor[key]
        assert tuples(net, [net.run(x, 10**18, schedule)]) == [key]
        assert net.explain().path == "powering"


def test_long_runs_over_infinite_rings():
    turn = Network.from_matrix("Q", [[0, -1], [1, 0]], "x")
    assert turn.run([Fraction(1, 3), 0], 10**18 + 1).tolist() == [0, Fraction(1, 3)]
    assert Network.from_matrix("Z", [[1]], "x + 100").run([0], 10**18).tolist() == [10**20]
    clock = Network.from_matrix(rings.MaxPlus(), [[2, 5], [3, 3]], "x")
    assert clock.run([0, 0], 10**12).tolist() == [4e12, 4e12]
    with pytest.raises(rna.TooLargeError, match="bits"):
        Network.from_matrix("Z", [[2]], "x").run([1], 10**18)


def test_solving_over_the_rationals():
    net = Network.from_matrix("Q", [[3, 1], [0, 2]], "x", bias=1)
    assert np.array(rna.fixed_points(net)).tolist() == [[0, -1]]
    assert np.array(rna.preimages(net, [2, 1])).tolist() == [[Fraction(1, 3), 0]]
    assert rna.preimages(Network.from_matrix("Z", [[2]], "x"), [3]).count == 0
    assert rna.fixed_points(Network.from_matrix("Q", [[1]], "x + 1")).count == 0
    with pytest.raises(rna.NetworkError, match="dimension 1"):
        rna.fixed_points(Network.from_matrix("Q", [[1]], "x"))


@forced_path("interpreted")
def test_consensus_over_gf3():
    rows = [row for row in product(range(3), repeat=3) if sum(row) % 3 == 1]
    nets = (Network.from_matrix("GF(3)", list(w), "x") for w in product(rows, repeat=3))
    assert Counter(map(rna.reaches_consensus, nets)) == {True: 81, False: 648}
    assert not rna.reaches_consensus(Network.from_matrix("GF(3)", [[2, 2], [2, 2]], "x + 1"))


def test_spans_list_their_members_in_order(rng):
    for n in (4, 6, 12):
        rows = rng.integers(n, size=(2, 3)) * rng.choice([1, 2], size=(2, 1)) % n
        members = {tuple(np.array(c) @ rows % n) for c in product(range(n), repeat=2)}
        span = matrices.span(rows, n)
        listed = span.members(np.zeros((1, 3), int), range(span.size))
        assert list(map(tuple, listed)) == sorted(members)


def test_a_composite_modulus_never_reaches_elimination_in_flint(rng):
    net = Network.from_matrix("Z/6", rng.integers(6, size=(40, 40)), "x")
    x = net.random_state(rng)
    found = rna.preimages(net, net.step(x))
    assert x.tolist() in np.array(found).tolist()
    assert rna.is_reversible(net) == (found.count == 1)


def test_what_is_not_affine_is_refused_by_name():
    graph = nx.DiGraph([("a", "b"), ("b", "a")])
    with pytest.raises(rna.NotLinearError, match=r"node 'b'.*x\*\*2"):
        rna.cycle_structure(Network("Z/5", graph, {"a": "2*x + 1", "b": "x**2"}))
    with pytest.raises(rna.NotLinearError, match="node 'b'"):
        rna.cycle_structure(Network("Z/5", graph, "x", alphabet={"b": [0, 1]}))
    with pytest.raises(rna.NotLinearError, match="node 0"):
        rna.cycle_structure(models.elementary(110, 9))
    with pytest.raises(rna.NotLinearError, match="over"):
        rna.cycle_structure(Network("R", graph, "x"))
    with pytest.raises(rna.NetworkError, match="random"):
        rna.cycle_structure(fibonacci(4), "asynchronous")
    assert rna.cycle_structure(Network("Z/3", graph, "x**3")).cycles == {1: 3, 2: 3}


def test_a_modulus_too_hard_to_factor_is_reported():
    net = Network.from_matrix(rings.IntegersMod(2**1277 - 1), [[3]], "x")
    assert rna.fixed_points(net).count == 1
    assert net.replace(weights=2).settle([1]).period == 1277
    with pytest.raises(rna.TimeLimitError, match="Could not factor the modulus.*1,277 bits"):
        rna.cycle_structure(net, time_limit=0.7)


@pytest.mark.parametrize("ring", [rings.MaxPlus(), rings.MinPlus()], ids=str)
def test_cycle_times_agree_with_every_circuit(ring, rng):
    best = max if ring == rings.MaxPlus() else min
    for trial in range(150):
        graph = nx.gnp_random_graph(int(rng.integers(1, 8)), 0.3, trial, directed=True)
        graph.add_edges_from([(0, 0)] * (trial % 3 == 0))
        for _, _, data in graph.edges(data=True):
            data["weight"] = float(rng.integers(-3, 4) if trial % 2 else rng.normal())

        def mean(loop, graph=graph):
            weights = (graph[u][v]["weight"] for u, v in pairwise([*loop, loop[0]]))
            return float(sum(map(Fraction, weights)) / len(loop))

        loops, found = list(nx.simple_cycles(graph)), rna.cycle_time(Network(ring, graph, "x"))
        assert found.value == best(map(mean, loops), default=ring.zero)
        assert mean(found.circuit) == found.value if loops else found.circuit == ()
        for node, rate in found.rates.items():
            upstream = [mean(loop) for loop in loops if nx.has_path(graph, loop[0], node)]
            assert rate == best(upstream, default=ring.zero)


def test_a_bias_holds_a_falling_rate_up():
    found = rna.cycle_time(Network.from_matrix(rings.MaxPlus(), [[-2]], "x", bias=5))
    assert (found.value, found.rates) == (-2, {0: 0})
    with pytest.raises(rna.NetworkError, match="MaxPlus"):
        rna.cycle_time(fibonacci(4))
