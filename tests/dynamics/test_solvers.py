import json
import math
import sys
from collections import Counter
from itertools import islice

import networkx as nx
import numpy as np
import pytest

import rna
from rna import Network, models
from rna.dynamics import feedback
from rna.dynamics.solvers import clauses, diagrams
from rna.dynamics.solvers.encoding import Encoding, Question
from rna.dynamics.spaces import alphabets_of
from rna.engine import forced_path
from tests.dynamics.brute_force import (
    boolean_model,
    nonlinear_case,
    scheduled_case,
    sets_of,
    terminal_components,
    truth_of,
    tuples,
)

pytestmark = pytest.mark.usefixtures("uncompiled")


@pytest.fixture
def uncompiled():
    with forced_path("interpreted"):
        yield


@pytest.fixture
def published(data):
    return json.loads((data / "boolean/expected.json").read_text())["models"]


def spelled(net, listing):
    return tuples(net, listing.at(range(listing.size))) if listing.size else []


@pytest.mark.parametrize("seed", range(4))
def test_every_method_agrees_with_brute_force(seed, monkeypatch):
    rng = np.random.default_rng(seed)
    if seed % 2:
        monkeypatch.setattr(diagrams, "_WORTH_REORDERING", 0)
    for _ in range(50):
        net, schedule, truth = scheduled_case(rng)
        x, period = net.random_state(rng), int(rng.choice([2, *truth.cycles]))
        y = net.step(x, schedule) if rng.random() < 0.7 else x
        preimages = truth.preimages(tuples(net, [y])[0])
        of_period = [cycle for cycle in truth.basins if len(cycle) == period]
        for method in ("solver", "enumeration"):
            options = {"schedule": schedule, "method": method}
            assert tuples(net, rna.fixed_points(net, **options)) == truth.fixed
            assert tuples(net, rna.preimages(net, y, **options)) == preimages
            assert tuples(net, rna.gardens_of_eden(net, **options)) == truth.gardens
            assert rna.is_reversible(net, **options) == (not truth.gardens)
            assert sets_of(rna.attractors(net, **options)) == Counter(truth.basins.keys())
            assert sets_of(rna.cycles(net, period, **options)) == Counter(of_period)
        # On networks so small the diagrams always succeed, so SAT is asked directly.
        encoding, stages = Encoding(net, alphabets_of(net)), net.stages(schedule)
        for question, expected in (
            (Question(stages, 1, y[None]), preimages),
            (Question(stages, period), sorted(set().union(*of_period))),
        ):
            assert spelled(net, clauses.solutions(encoding, question, math.inf)) == expected
        assert clauses.merges(encoding, stages) == bool(truth.gardens)


def test_asynchronous_attractors_and_feedback_sets_agree_with_brute_force(rng):
    used = Counter()
    for _ in range(200):
        net, function = nonlinear_case(rng)
        truth = truth_of(net, function)
        is_boolean = all(len(letters) == 2 for letters in net.alphabets.values())
        for method in ["enumeration"] + ["solver"] * is_boolean:
            found = rna.attractors(net, "asynchronous", method=method)
            assert sets_of(found) == terminal_components(truth)
            used[found.method] += found[0].size > 1
        if listing := feedback.fixed_points(net, alphabets_of(net), 10**6):
            assert spelled(net, listing) == truth.fixed
            used["feedback"] += 1
    assert min(used[name] for name in ("AEON", "enumeration", "feedback")) > 5


def test_logical_rules_agree_with_enumeration(rng, tmp_path):
    def rule(depth):
        if not depth or rng.random() < 0.2:
            return rng.choice([*"abcdef", "0", "1"], p=[0.16] * 6 + [0.02] * 2)
        return (
            f"{rng.choice(['', '!'])}({rule(depth - 1)} {rng.choice(['&', '|'])} {rule(depth - 1)})"
        )

    for trial in range(30):
        net = boolean_model(tmp_path, {name: rule(3) for name in "abcde"})
        if trial % 3 == 1 and net.inputs:
            net = net.replace(alphabet={"f": [1]})
        if trial % 3 == 2:
            net = net.replace(activation={"c": "0"})
        for schedule in ("synchronous", "asynchronous"):
            both = (rna.attractors(net, schedule, method=m) for m in ("solver", "enumeration"))
            assert sets_of(next(both)) == sets_of(next(both))


def test_published_models(published, data):
    for name, facts in published.items():
        net = rna.load(data / "boolean" / name)
        found = rna.fixed_points(net)
        assert (name, found.count, found.complete) == (name, facts["fixed_points"], True)
        for state in [*found[:2], *found[-1:]]:
            assert (net.step(state) == state).all()
        if facts["async_attractors"] is not None:
            net = rna.load(data / "boolean" / name, unit_step=True) if "multi" in name else net
            sizes = Counter(a.size for a in rna.attractors(net, "asynchronous"))
            assert sizes == {row["size"]: row["count"] for row in facts["async_attractors"]}


def test_published_cycles_by_solver(published, data):
    for name, facts in published.items():
        if expected := facts["sync_attractors"]:
            found = rna.attractors(rna.load(data / "boolean" / name), method="solver")
            periods = [row["period"] for row in expected for _ in range(row["count"])]
            assert sorted(found.periods) == sorted(periods)


@pytest.mark.parametrize("kind", ["linear", "logical", "spins"])
def test_seventy_self_copying_bits_are_counted_but_not_listed(kind, tmp_path):
    loops = nx.DiGraph([(v, v) for v in range(70)])
    net = {
        "linear": lambda: Network("Z/2", loops, "x"),
        "logical": lambda: boolean_model(tmp_path, {f"x{v}": f"x{v}" for v in range(70)}),
        "spins": lambda: Network("Z", loops, "sign"),
    }[kind]()
    for found in (rna.attractors(net), rna.fixed_points(net), rna.attractors(net, "asynchronous")):
        assert (found.count, found.complete) == (2**70, True)
        assert "2^70" in repr(found)
        assert len(list(islice(found, 3))) == len(found[-3:]) == 3
        for listing in (list, len, lambda found: found[:], lambda found: [0 for _ in found]):
            with pytest.raises(rna.TooLargeError, match=r"2\^70"):
                listing(found)
    assert rna.attractors(net)[-1].states.tolist() == [[1] * 70]


def test_very_many_cycles_are_counted(tmp_path):
    rules = {"clock": "!clock", "on": "on | !clock", "both": "clock & on"}
    found = rna.attractors(boolean_model(tmp_path, rules | {f"x{v}": f"x{v}" for v in range(60)}))
    assert [tuple(kind) for kind in found.kinds] == [(2**60, 2, 2, None)]
    assert len({frozenset(map(bytes, a.states)) for a in found[:50]}) == 50


def test_counts_on_a_long_ring_match_a_transfer_matrix():
    # A fixed point of the majority rule is a closed walk in which each window keeps its middle.
    transfer = np.zeros((4, 4), object)
    for window in range(8):
        transfer[window >> 1, window & 3] = int(232 >> window & 1 == window >> 1 & 1)
    net = models.elementary(232, 200)
    found = rna.fixed_points(net)
    assert found.count == np.linalg.matrix_power(transfer, 200).trace()
    states = np.array(found[:: found.count // 5])
    assert (net.step(states) == states).all()
    assert len(np.unique(states, axis=0)) == len(states)


def test_a_limit_marks_the_result_incomplete():
    net = models.life((8, 8))
    found = rna.preimages(net, np.zeros((8, 8), int), limit=3)
    assert (found.count, found.complete) == (3, False)
    assert "incomplete" in repr(found)
    assert not net.step(np.array(found)).any()
    steady = rna.fixed_points(models.budding_yeast(), limit=7)
    assert (steady.complete, [0] * 11 in steady, [1] * 11 in steady) == (True, True, False)


def test_membership_agrees_with_the_listing(rng):
    for _ in range(15):
        net, schedule, truth = scheduled_case(rng)
        states = net.random_state(rng, 4)
        y = net.step(states[0], schedule)
        for found, members in (
            (rna.fixed_points(net, schedule), truth.fixed),
            (rna.gardens_of_eden(net, schedule), truth.gardens),
            (rna.preimages(net, y, schedule), truth.preimages(tuples(net, [y])[0])),
        ):
            assert [x in found for x in states] == [x in members for x in tuples(net, states)]
            assert all(x in found for x in found[:2])


def test_membership_needs_no_listing():
    ones, single = np.ones(200, int), np.eye(200, dtype=int)[0]
    steady = rna.fixed_points(models.elementary(232, 200))
    gardens = rna.gardens_of_eden(models.elementary(90, 200))
    assert (ones in steady, single in steady) == (True, False)
    assert (ones in gardens, single in gardens) == (False, True)
    assert [2] * 11 not in rna.gardens_of_eden(models.budding_yeast())


def test_attractors_compare_by_their_states():
    found = rna.attractors(models.budding_yeast())
    assert found[3] in found
    assert found[0] != found[1]
    assert set(found) == set(rna.attractors(found.network, method="solver"))


def test_what_no_method_reaches_is_refused_with_its_size():
    with pytest.raises(rna.TooLargeError, match=r"11\^30 states.*sample_attractors"):
        rna.attractors(models.random("Z/11", 30, 3, "x**3 + 1", 0))
    with pytest.raises(rna.TooLargeError, match="Boolean networks, and node 0"):
        rna.attractors(models.random("Z/5", 30, 2, "x**3", 0), "asynchronous")
    with pytest.raises(rna.TooLargeError, match="node 0.*partial sums"):
        rna.fixed_points(models.random("R", 40, 40, "sign", 0))


def test_small_networks_need_no_solver(monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "biodivine_aeon", None)
    monkeypatch.setitem(sys.modules, "pysat.solvers", None)
    net = boolean_model(tmp_path, {"a": "b", "b": "a"})
    assert (rna.attractors(net).count, rna.cycles(net, 2).count) == (3, 1)
    assert (rna.preimages(net, [0, 1]).count, rna.gardens_of_eden(net).count) == (1, 0)
    assert rna.is_reversible(net)
    for search in (rna.attractors, rna.fixed_points, rna.gardens_of_eden, rna.is_reversible):
        with pytest.raises(rna.MissingExtraError, match=r"\[solvers\]"):
            search(net, method="solver")
    assert rna.fixed_points(net).count == rna.attractors(net, "asynchronous").count == 2
    with pytest.raises(rna.MissingExtraError, match=r"\[solvers\]"):
        rna.attractors(models.elementary(110, 50), "asynchronous")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda net: rna.attractors(net, method="sat"), "no method 'sat'"),
        (lambda net: rna.cycles(net, 2, "random_order"), "random"),
        (lambda net: rna.attractors(net, time_limit=0), "time_limit"),
        (lambda net: rna.fixed_points(net, time_limit="soon"), "time_limit"),
        (
            lambda net: rna.fixed_points(net, method="algebra"),
            "node 'MBF' has the activation heaviside",
        ),
        (lambda net: rna.cycles(net, 0), "period"),
        (lambda net: rna.preimages(net, net.random_state(0, 2)), "one state"),
        (lambda net: rna.gardens_of_eden(net.graph), "Expected a finite network"),
    ],
)
def test_bad_arguments(call, message):
    with pytest.raises(rna.NetworkError, match=message):
        call(models.budding_yeast())
