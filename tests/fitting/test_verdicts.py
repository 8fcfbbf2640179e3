"""Every method, and all of them together, against brute force."""

import itertools
import sys
from collections import Counter

import numpy as np
import pytest

import rings
import rna
from rna import activations as act
from rna.engine import forced_path
from rna.learning.fitting import halves, linear, portfolio, searches, thresholds
from rna.learning.fitting.satisfying import satisfying
from tests.fitting.brute import fewest_mistakes, mistakes_of, parameters_of, tiny_network

RINGS = [
    *map(rings.parse, ["Z/2", "Z/3", "Z/4", "Z/5", "Z/6", "GF(4)"]),
    rings.Booleans(),
    rings.Duals(rings.IntegersMod(2)),
    rings.Matrices(rings.IntegersMod(2), 2),
]


def finite_problem(seed):
    rng = np.random.default_rng(seed)
    ring = RINGS[seed % len(RINGS)]
    elements = list(ring.elements())
    shuffled = [elements[i] for i in rng.permutation(ring.size)]
    outputs = shuffled if rng.random() < 0.5 else ring.sample(rng, ring.size)
    table = dict(zip(elements, outputs, strict=True))
    if rng.random() < 0.15:
        del table[elements[-1]]
    unknowns = int(np.log(300) / np.log(ring.size))
    mlp, groups = tiny_network(ring, act.Table(table), rng, unknowns)
    if len(table) < ring.size:  # A node that cannot be changed must not be what fails.
        mlp, groups = tiny_network(ring, act.Table(table), rng, 20)
        if len(groups) > unknowns:
            return finite_problem(seed + 1000 * len(RINGS))
    count = rng.integers(2, 7)
    X = [ring.sample(rng, len(mlp.inputs)) for _ in range(count)]
    X = X if rng.random() < 0.3 else list(map(list, dict.fromkeys(map(tuple, X))))
    D = [[outputs[i] for i in rng.integers(ring.size, size=len(mlp.outputs))] for _ in X]
    return mlp, table.get, groups, elements, X, D, None


def integer_problem(seed):
    rng = np.random.default_rng(seed)
    activation, function = [
        (act.heaviside, lambda a: int(a >= 0)),
        (act.sign(at_zero=-1), lambda a: 1 if a > 0 else -1),
        (act.heaviside(threshold=1), lambda a: int(a >= 1)),
        (act.sign(at_zero=0), lambda a: (a > 0) - (a < 0)),
        (act.relu, lambda a: max(a, 0)),
    ][seed % 5]
    bound = 1 + seed % 2
    mlp, groups = tiny_network(rings.Integers(), activation, rng, 7 - 2 * bound)
    X = rng.integers(-1, 3, (rng.integers(2, 7), len(mlp.inputs))).tolist()
    D = [[function(int(a)) for a in rng.integers(-1, 2, len(mlp.outputs))] for _ in X]
    return mlp, function, groups, range(-bound, bound + 1), X, D, bound


@pytest.fixture(scope="module")
def problems():
    made = [*map(finite_problem, range(225)), *map(integer_problem, range(75))]
    return [(problem, fewest_mistakes(*problem[:-1])) for problem in made]


def check(problem, least, fewest):
    mlp, function, groups, letters, X, D, bound = problem
    fit = rna.solve_weights(mlp, X, D, bound=bound, fewest_errors=fewest)
    assert fit.status == ("found" if least == 0 else "impossible")
    learnt = parameters_of(fit.network)
    if least is not None and (fewest or not least):
        functions = dict.fromkeys(mlp.nodes, function)
        assert mistakes_of(mlp, functions, learnt, X, D) == fit.mistakes == least
        assert fit.is_optimal
    unknown = set(itertools.chain(*groups))
    for key, value in parameters_of(mlp).items():
        assert learnt[key] in letters if key in unknown else learnt[key] == value
    assert all(len({learnt[key] for key in keys}) == 1 for keys in groups)
    return fit


@pytest.mark.parametrize("fewest", [False, True])
def test_verdicts_agree_with_brute_force(problems, fewest):
    statuses = Counter(check(*pair, fewest).status for pair in problems)
    assert min(statuses["found"], statuses["impossible"]) > 80


def one_layer(puzzle):
    is_flat = len(puzzle.units) == len(puzzle.outputs)
    return is_flat and puzzle.codes.size and linear.has_linear_outputs(puzzle)


METHODS = {
    "linear algebra": (lambda race, _: linear.eliminating(race), one_layer, False),
    "meeting in the middle": (lambda race, _: halves.meeting_halfway(race), halves.can_meet, False),
    "SAT": (satisfying, lambda _: True, True),
}


@pytest.mark.parametrize("name", METHODS)
def test_each_method_agrees_with_brute_force(problems, name, monkeypatch):
    method, suits, fewest = METHODS[name]

    def methods(race, bound):
        return [(method if suits(race.puzzle) else searches.backtracking)(race, bound)]

    monkeypatch.setattr(portfolio, "_methods", methods)
    fits = [check(*pair, fewest) for pair in problems]
    statuses = Counter(fit.status for fit in fits if fit.method == name)
    assert min(statuses["found"], statuses["impossible"]) >= 5


def test_annealing_alone_reaches_the_fewest_mistakes(problems, monkeypatch):
    def methods(race, bound):
        yield itertools.islice(searches.annealing(race, itertools.repeat(bound, 12)), 10)

    monkeypatch.setattr(portfolio, "_methods", methods)
    for (mlp, _, _, _, X, D, bound), least in problems[::4]:
        fit = rna.solve_weights(mlp, X, D, bound=bound, fewest_errors=True)
        assert least is None or fit.mistakes == least
        assert fit.least_mistakes <= fit.mistakes


def test_unbounded_thresholds_are_decided_by_labelling(monkeypatch):
    monkeypatch.setattr(portfolio, "_methods", lambda race, _: [thresholds.labelling(race)])
    rng, X = np.random.default_rng(0), list(itertools.product((0, 1), repeat=3))
    node = rna.Multilayer.dense([3, 1], act.heaviside, "Z")
    # Weights up to 3 reach every threshold function of three inputs.
    sums = np.array(list(itertools.product(range(-3, 4), repeat=4))) @ np.c_[X, np.ones(8)].T
    for D in rng.integers(2, size=(12, 8)):
        fit = rna.solve_weights(node, X, D, fewest_errors=True)
        assert fit.mistakes == fit.least_mistakes == ((sums >= 0) != D).sum(axis=1).min()
    parity = np.sum(X, axis=1) % 2
    for hidden, status in ((2, "impossible"), (3, "found")):
        mlp = rna.Multilayer.dense([3, hidden, 1], act.heaviside, "Z")
        assert rna.solve_weights(mlp, X, parity).status == status


def test_compiling_changes_no_result(problems):
    for (mlp, _, _, _, X, D, bound), _ in problems[::10]:
        fits = []
        for path in ("interpreted", None):
            with forced_path(path):
                fits.append(rna.solve_weights(mlp, X, D, bound=bound, fewest_errors=True))
        assert fits[0].network == fits[1].network


@pytest.mark.parametrize("method", [searches.backtracking, satisfying])
def test_learnt_tables_agree_with_brute_force(method, monkeypatch):
    monkeypatch.setattr(portfolio, "_methods", lambda race, _: [method(race)])
    statuses = Counter()
    for seed in range(40):
        rng, ring, shared = np.random.default_rng(seed), RINGS[seed % 2], seed % 4 > 0
        mlp, _ = tiny_network(ring, act.identity, rng, 0)
        X = list(itertools.product(range(ring.size), repeat=len(mlp.inputs)))
        D = rng.integers(ring.size, size=(len(X), len(mlp.outputs))).tolist()
        nodes = [node for node in mlp.nodes if node not in mlp.inputs]
        tables = [t.__getitem__ for t in itertools.product(range(ring.size), repeat=ring.size)]
        choices = itertools.product(tables, repeat=1 if shared else len(nodes))
        least = min(
            mistakes_of(mlp, dict(zip(nodes, itertools.cycle(own))), parameters_of(mlp), X, D)
            for own in choices
        )
        fit = rna.learn_activations(mlp, X, D, shared=shared, fewest_errors=True)
        assert fit.mistakes == fit.least_mistakes == least
        assert fit.network.weights == mlp.weights
        assert not shared or len({fit.network.activations[node] for node in nodes}) == 1
        statuses[fit.status] += 1
    assert min(statuses["found"], statuses["impossible"]) >= 5


def test_no_bound_never_rules_out_what_a_bound_finds(problems):
    statuses = Counter()
    for (mlp, _, _, _, X, D, bound), least in problems:
        is_untied = mlp.parts.weights.slots is None
        if bound and is_untied and str(mlp.activations["y"]).startswith("heaviside"):
            status = rna.solve_weights(mlp, X, D, time_limit=None if least == 0 else 0.3).status
            assert status == "found" or least != 0
            statuses[status] += 1
    assert min(statuses["found"], statuses["impossible"]) >= 3


def test_the_other_methods_do_without_the_sat_solver(monkeypatch):
    monkeypatch.setitem(sys.modules, "pysat.solvers", None)
    monkeypatch.setattr(portfolio, "_HEAD_START", 0)
    X = list(itertools.product((0, 1), repeat=3))
    mlp = rna.Multilayer.dense([3, 2, 1], act.heaviside, "Z")
    fit = rna.solve_weights(mlp, X, np.sum(X, axis=1) % 2, bound=2)
    assert (fit.status, fit.method) == ("impossible", "backtracking")


def test_unknown_names_the_missing_solver(monkeypatch):
    monkeypatch.setitem(sys.modules, "pysat.solvers", None)
    # Only SAT can search on fractions.
    mlp = rna.Multilayer.dense([1, 2, 1], act.heaviside, "Q")
    fit = rna.solve_weights(mlp, [0.25, 0.5, 0.75], [0, 1, 0])
    assert fit.status == "unknown"
    assert ".[solvers]" in fit.reason
