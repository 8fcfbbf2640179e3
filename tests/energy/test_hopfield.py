import pickle
import subprocess
import sys
from fractions import Fraction

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import rings
import rna
from rna import models, schedules
from rna.damage import corrupt
from rna.engine.choice import forced_path

KINDS = {
    "real": (lambda rng, shape: rng.choice([-1, 1], shape), {}),
    "bits": (lambda rng, shape: rng.integers(2, size=shape), {"alphabet": (0, 1)}),
    "phases": (lambda rng, shape: models.encode_grey(rng.random(shape), 5), {"phases": 5}),
    "quaternion": (lambda rng, shape: rng.choice([-1, 1], (*shape, 4)), {"ring": "H"}),
}


def memory_of(kind, rng, shape, rule="hebb"):
    draw, options = KINDS[kind]
    patterns = draw(rng, shape)
    return patterns, models.hopfield(patterns, rule, **options)


def test_hebbs_weights_are_whole_sums_without_loops(rng):
    patterns, net = memory_of("real", rng, (4, 9))
    assert net.ring == rings.Integers()
    expected = {
        (u, v): patterns[:, u] @ patterns[:, v] for u in range(9) for v in range(9) if u != v
    }
    assert dict(net.weights) == expected


@pytest.mark.parametrize("kind", ["phases", "quaternion"])
def test_hebbs_rule_conjugates_the_source(kind, rng):
    patterns, net = memory_of(kind, rng, (3, 4))
    ring = net.ring
    sources, targets = (ring.to_elements(ring.array(patterns[:, node])) for node in (1, 2))
    assert ring.close(net.weights[1, 2], ring.dot(targets, map(ring.conjugate, sources)))


@pytest.mark.parametrize("rule", ["hebb", "projection"])
@pytest.mark.parametrize("kind", KINDS)
def test_energy_never_rises_under_asynchronous_recall(kind, rule, rng):
    for size, count in ((2, 1), (5, 4), (8, 2), (12, 7)):
        _, net = memory_of(kind, rng, (count, size), rule)
        path = net.trajectory(net.random_state(rng, 6), 6 * size, schedules.asynchronous, seed=rng)
        levels = rna.energy(net, path).astype(float)
        assert np.diff(levels, axis=0).max() <= (0 if net.ring.is_exact else 1e-9)
    assert (levels[-1] < levels[0]).all()


@pytest.mark.parametrize("kind", KINDS)
def test_noisy_and_partial_cues_are_restored(kind, rng):
    patterns, net = memory_of(kind, rng, (3, 10, 12))
    np.testing.assert_allclose(rna.recall(net, corrupt(net, patterns, 0.2, seed=0)), patterns)
    known = np.zeros((10, 12), bool)
    known[:4] = True
    cues = patterns.astype(np.result_type(patterns, float))
    cues[:, ~known] = np.nan
    np.testing.assert_allclose(rna.recall(net, cues, known), patterns)


def test_held_nodes_keep_even_a_wrong_value(rng):
    patterns, net = memory_of("real", rng, (1, 12))
    cue = {node: patterns[0, node] for node in range(8)} | {0: -patterns[0, 0]}
    assert list(rna.recall(net, cue).values()) == patterns[0].tolist()
    assert list(rna.recall(net, cue, hold=True).values()) == [cue[0], *patterns[0, 1:]]


@pytest.mark.parametrize("kind", KINDS)
def test_projection_stores_alike_patterns_that_hebb_loses(kind, rng):
    draw, options = KINDS[kind]
    patterns = draw(rng, (8, 30))
    patterns[:, :18] = patterns[0, :18]
    # One pattern repeats, and one differs from another in a single node.
    patterns[1] = patterns[2] = patterns[3]
    patterns[2, 0] = next(value for value in draw(rng, (50,)) if np.any(value != patterns[3, 0]))
    np.testing.assert_allclose(
        models.hopfield(patterns, "projection", **options).step(patterns), patterns
    )
    assert not np.allclose(models.hopfield(patterns, **options).step(patterns), patterns)


def test_a_memory_of_bits_runs_as_its_twin_of_spins(rng):
    patterns, bits = memory_of("bits", rng, (4, 10))
    x = rng.integers(2, size=(30, 10))
    twin = models.hopfield(2 * patterns - 1)
    np.testing.assert_array_equal(2 * bits.run(x, 3) - 1, twin.run(2 * x - 1, 3))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("load", "published", "overlap", "by_recall", "by_memory"),
    [
        (0.10, 0.998, 0.9978, 0.0036, 0.0005),
        (0.138, 0.938, 0.950, 0.13, 0.015),
        (0.16, 0.695, 0.745, 0.28, 0.044),
        (0.20, 0.383, 0.362, 0.15, 0.024),
    ],
)
def test_capacity_at_a_thousand_nodes(load, published, overlap, by_recall, by_memory, rng):
    """Plain NumPy gave the overlap, from 16 or more memories, and both standard deviations."""
    found = []
    for _ in range(6):
        patterns, net = memory_of("real", rng, (round(1000 * load), 1000))
        found.append((rna.recall(net, patterns[:100]) * patterns[:100]).mean())
    error = by_memory * (1 / 6 + 1 / 16) ** 0.5
    assert np.mean(found) == pytest.approx(overlap, abs=3 * error)
    # The other figure is a sample of unknown size: allow two standard errors of twenty recalls.
    assert np.mean(found) == pytest.approx(published, abs=2 * by_recall / 20**0.5)


def test_energies_reuse_the_matrix_that_they_prepared(rng):
    patterns, net = memory_of("real", rng, (30, 100))
    with forced_path("matrix"):
        rna.energy(net, patterns)
        prepared = set(net.circuit.linear.memo)
        rna.energy(net, patterns)
    assert set(net.circuit.linear.memo) == prepared


@pytest.mark.parametrize("rule", ["hebb", "projection"])
@pytest.mark.parametrize("kind", KINDS)
def test_a_memory_passes_the_check_of_symmetry_that_it_is_spared(kind, rule, rng):
    patterns, net = memory_of(kind, rng, (4, 9), rule)
    copy = net.replace(weights=dict(net.weights))
    assert "symmetric arcs" not in copy.circuit.memo
    np.testing.assert_allclose(rna.energy(copy, patterns), rna.energy(net, patterns))


def test_recall_past_capacity_matches_plain_numpy(rng):
    patterns, net = memory_of("real", rng, (40, 150))
    matrix, s, before = patterns.T @ patterns - 40 * np.eye(150, dtype=int), patterns.T.copy(), None
    while not np.array_equal(s, before):
        before = s.copy()
        for node, row in enumerate(matrix):
            s[node] = np.where(row @ s >= 0, 1, -1)
    assert not np.array_equal(s.T, patterns)
    np.testing.assert_array_equal(rna.recall(net, patterns), s.T)


def test_images_come_back_from_their_encodings(rng):
    grey = rng.integers(8, size=(2, 3, 4)) / 7
    np.testing.assert_allclose(models.decode_grey(models.encode_grey(grey, 8), 8), grey)
    colour = rng.integers(256, size=(2, 3, 4, 3), dtype=np.uint8)
    np.testing.assert_allclose(models.decode_colour(models.encode_colour(colour, 8)), colour / 255)
    assert (
        str(models.hopfield(models.encode_grey(grey, 8)).activations[0, 0]) == "roots_of_unity(8)"
    )


@pytest.mark.parametrize("kind", KINDS)
def test_a_memory_is_an_ordinary_network(kind, rng, tmp_path):
    patterns, net = memory_of(kind, rng, (1, 2, 3))
    rna.save(net, tmp_path / "memory.rna")
    for copy in (pickle.loads(pickle.dumps(net)), rna.load(tmp_path / "memory.rna"), net.replace()):
        assert copy == net
        np.testing.assert_allclose(rna.recall(copy, patterns), patterns)


def test_a_memory_moves_to_other_rings(rng):
    patterns, net = memory_of("real", rng, (1, 6))
    for ring in ("Q", "R"):
        assert rna.energy(net.over(ring), patterns[0]) == -15
    assert rna.fixed_points(net.over("Z/101")).count == 2
    whole = models.hopfield(
        rng.choice([-1, 1], (2, 5, 4)), ring=rings.Quaternions(rings.Integers())
    )
    x = whole.random_state(0)
    assert rna.energy(whole, x) == rna.energy(whole.over("H"), x)


def test_energy_is_exact_and_counts_each_edge_once():
    graph = nx.Graph([(0, 1, {"weight": 2**62}), (1, 2, {"weight": 2**62})])
    assert rna.energy(rna.Network("Z", graph, "sign", bias={0: 1}), [1, 1, 1]) == -(2**63) - 1
    assert rna.energy(rna.Network("Z", nx.Graph([(0, 0)]), "sign"), [1]) == Fraction(-1, 2)
    parallel = nx.MultiDiGraph(
        [(0, 1, {"weight": 1}), (0, 1, {"weight": 2}), (1, 0, {"weight": 3})]
    )
    assert rna.energy(rna.Network("Z", parallel, "sign"), {0: 1, 1: -1}) == 3


@pytest.mark.parametrize(
    ("ring", "matrix", "message"),
    [
        ("Z", [[0, 2], [3, 0]], "arc 1 → 0 weighs 2 and 0 → 1 weighs 3"),
        ("R", [[0, 0], [3, 0]], "arc 0 → 1 weighs 3.* and 1 → 0 is absent"),
        ("C", [[0, 1j], [1j, 0]], "conjugate weights"),
        ("Z/7", [[0, 1], [1, 0]], "over Z/7"),
    ],
)
def test_an_energy_needs_symmetry(ring, matrix, message):
    with pytest.raises(rna.RNAError, match=message):
        rna.energy(rna.Network.from_matrix(ring, matrix, "x"), [1, 1])


@pytest.mark.parametrize(
    ("patterns", "options", "message"),
    [
        ([[1, 0, 1]], {}, r"Pattern 0 has 0 at 1.*alphabet=\(0, 1\)"),
        (np.array([[True, False]]), {}, r"alphabet=\(0, 1\)"),
        ([[1, -1]], {"alphabet": (0, 1)}, "has -1 at 1"),
        ([[1, -1], [1, 0.5]], {}, "Pattern 1 has 0.5"),
        ([[1, np.nan]], {}, "has nan"),
        ([[1, -1], [1, -1, 1]], {}, "equal length, but pattern 1"),
        ([], {}, "at least one pattern"),
        ("+-", {}, "at least one pattern"),
        ([[1, 2j]], {}, "roots of unity"),
        ([[1, 0]], {"phases": 2}, "has 0 at 1"),
        ([[1, 1j]], {"phases": 3}, "of order 3"),
        ([[1, -1]], {"ring": "H"}, "last axis of 4"),
        ([[1, -1]], {"ring": "Z/5"}, "not Z/5"),
        ([[1, -1]], {"rule": "storkey"}, "'hebb' or 'projection'"),
        (np.ones((1, 10**6)), {}, "GiB"),
    ],
)
def test_bad_patterns_are_refused(patterns, options, message):
    with pytest.raises(rna.RNAError, match=message):
        models.hopfield(patterns, **options)


def test_a_cue_of_bits_is_not_taken_for_spins():
    net = models.hopfield([[1, -1, 1]])
    for call in (rna.recall, rna.energy, rna.Network.step):
        with pytest.raises(rna.RNAError, match="node 1 the value 0"):
            call(net, [1, 0, 1])
    with pytest.raises(rna.RNAError, match="True and False"):
        rna.recall(net, [1, 1, 1], known=[0, 2])


@pytest.mark.parametrize("image", [[0.5, 200.0], [-1, 3], [0, 1, 2, 3], ["a"]])
def test_images_on_an_unclear_scale_are_refused(image):
    with pytest.raises(rna.RNAError, match="The images"):
        models.encode_grey(image, 4)


def test_models_load_without_the_attractor_searches():
    code = "import sys, rna.models; assert 'rna.dynamics' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("columns", [list("abcdefgh"), range(8)[::-1]])
def test_tables_of_patterns_and_cues_are_read_by_label(columns):
    rows = [[1, 1, 1, -1, -1, -1, -1, -1], [1, -1, 1, 1, -1, 1, -1, -1]]
    table = pd.DataFrame(rows, columns=columns, dtype="Int64")
    memory, backwards = models.hopfield(table), table.iloc[:, ::-1]
    assert rna.recall(memory, backwards).tolist() == rows
    known = pd.Series(np.arange(8) < 5, columns)
    cues = (table * known).astype(int).iloc[:, ::-1]
    assert rna.recall(memory, cues, known[::-1], hold=True).tolist() == rows
