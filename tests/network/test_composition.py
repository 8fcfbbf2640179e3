import networkx as nx
import numpy as np
import pytest

import rna


def stage(weight, activation, ring="Z/11", names="io"):
    graph = nx.DiGraph([(*names, {"weight": weight})])
    return rna.Network(ring, graph, activation, bias=1, inputs=names[:1], outputs=names[1:])


def test_series_composes_the_functions():
    chain = rna.series(stage(2, "x**2"), stage(3, "x**3"), stage(5, "x"))
    inputs = np.arange(11)
    assert len(chain) == 4
    assert chain.has_learnt(inputs, (5 * (3 * (2 * inputs + 1) ** 2 + 1) ** 3 + 1) % 11)


def test_names_change_only_when_they_clash():
    assert list(rna.series(stage(1, "x"), stage(1, "x", names="pq")).nodes) == ["i", "o", "q"]
    assert list(rna.parallel(stage(1, "x"), stage(1, "x")).inputs) == [(0, "i"), (1, "i")]


def test_parallel_parts_run_apart(rng):
    parts = [rna.models.random("GF(9)", 5, 2, f, rng, bias=3) for f in ("x**2", "x**3 + 1")]
    x = rng.integers(9, size=(2, 5))
    expected = np.concatenate([net.run(state, 4) for net, state in zip(parts, x, strict=True)])
    np.testing.assert_array_equal(rna.parallel(*parts).run(x.ravel(), 4), expected)


def test_a_subnetwork_cuts_its_boundary_or_holds_it(rng):
    net = rna.models.random("Z/7", 9, 3, "x**3 + 1", rng, bias=list(range(9)))
    state, kept = dict(enumerate(rng.integers(7, size=9).tolist())), [1, 4, 6]
    held = rna.subnetwork(net, kept, boundary="inputs")
    moved = held.step({node: state[node] for node in held.nodes})
    assert [moved[node] for node in kept] == [net.step(state)[node] for node in kept]
    inside = {arc: w for arc, w in net.weights.items() if set(arc) <= set(kept)}
    assert dict(rna.subnetwork(net, kept).weights) == inside


def test_parts_must_fit():
    with pytest.raises(rna.RNAError, match="Z/11.*Z/5"):
        rna.parallel(stage(1, "x"), stage(1, "x", "Z/5"))
    with pytest.raises(rna.RNAError, match="2 outputs.*1 inputs"):
        rna.series(rna.parallel(stage(1, "x"), stage(1, "x")), stage(1, "x"))
