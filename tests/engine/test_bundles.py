"""One state, with its nodes side by side, against the definition."""

import weakref

import networkx as nx
import numpy as np
import pytest

import rings
import rna
from rna import activations as act
from rna import schedules
from rna.engine import Stages, advance, forced_path
from rna.engine.compiled import backend, noisy
from rna.engine.compiled.bundles import bundles_of
from rna.engine.noise import Noise
from tests.oracle import assert_same, fixed_schedules, uneven_network

SIZE = 53


@pytest.fixture
def always_bundled(monkeypatch):
    def layout(job, _):
        return noisy._Layout(1e6, 1, bundles=bundles_of(job.circuit, job.stages))

    monkeypatch.setattr(backend, "_NEGLIGIBLE_SECONDS", 1)
    monkeypatch.setattr(noisy, "_layout", layout)


def on_both_paths(call):
    for path in ("interpreted", "compiled"):
        with forced_path(path):
            found = call()
        yield found


@pytest.mark.usefixtures("always_bundled")
@pytest.mark.parametrize(
    ("ring", "kinds"),
    [
        (rings.Reals(), ("tanh", "relu", "sigmoid")),
        (rings.Complexes(), ("x", "1 - x")),
        (rings.IntegersMod(65521), ("x**3 + 1", "x**3 + 2")),
        (rings.IntegersMod(2**45 + 59), ("x",)),
        (rings.MinPlus(), ("x",)),
    ],
    ids=str,
)
def test_bundles_match_the_definition(ring, kinds, rng):
    net = uneven_network(ring, kinds[0], rng, SIZE, inputs=[4, 5])
    fed = (v for v in range(SIZE) if v not in (4, 5))
    net = net.replace(activation={v: kinds[v // 7 % len(kinds)] for v in fed})
    x = net.random_state(rng)
    for schedule in fixed_schedules(SIZE):
        assert_same(ring, *on_both_paths(lambda s=schedule: net.trajectory(x, 3, s)))
        assert "side by side" in net.explain()


@pytest.mark.usefixtures("always_bundled")
@pytest.mark.parametrize(
    ("ring", "activation", "contrary"),
    [(rings.Integers(), act.sign, True), (rings.Complexes(), act.identity, False)],
    ids=str,
)
def test_each_node_meets_its_own_noise(ring, activation, contrary, rng):
    net = uneven_network(ring, activation, rng, SIZE, lambda rng, n: rng.integers(-5, 6, n))
    x, noise = ring.array(rng.choice([-1, 1], (3, SIZE))), Noise(np.array([9, 0, 2.5]), 7, contrary)
    for stages in map(net.stages, fixed_schedules(SIZE)):
        job = net.circuit, x, 3, stages
        runs = on_both_paths(lambda j=job: advance(*j, record=True, noise=noise))
        assert_same(ring, *map(ring.array, runs))


def test_threads_share_the_bundles_of_each_stage(rng, monkeypatch):
    monkeypatch.setenv("RNA_THREADS", "3")
    monkeypatch.setattr(backend, "WORTH_SHARING_SECONDS", 0)
    net = rna.models.random("Z/65521", 200, 3, "x**3 + 1", seed=0)
    x = net.random_state(rng)
    for schedule in ("synchronous", schedules.blocks(range(0, 200, 2), range(1, 200, 2))):
        assert_same(net.ring, *on_both_paths(lambda s=schedule: net.trajectory(x, 3, s)))
        assert "side by side" in net.explain()


def test_a_fault_names_its_own_node():
    net = rna.Network("R", nx.cycle_graph(40, nx.DiGraph), "log(x)")
    x = np.where(np.arange(40) == 20, -1, 2)
    with forced_path("compiled"), pytest.raises(rna.RNAError, match="node 21"):
        net.step(x)


def test_nodes_that_wait_for_each_other_go_one_by_one():
    net = rna.Network("R", nx.cycle_graph(200, nx.DiGraph), "tanh")
    for order, is_bundled in ((range(200), False), (range(199, -1, -1), True)):
        schedule = schedules.sequential(order)
        assert_same(net.ring, *on_both_paths(lambda s=schedule: net.step(np.ones(200), s)))
        assert ("side by side" in net.explain()) == is_bundled


def test_stages_made_for_one_job_are_not_kept(rng):
    net = rna.models.random("R", 100, 3, "tanh", seed=0)
    stages = Stages.in_blocks([rng.permutation(100)])
    with forced_path("compiled"):
        advance(net.circuit, np.ones((1, 100)), 1, stages)
    kept = weakref.ref(stages)
    del stages
    assert kept() is None
