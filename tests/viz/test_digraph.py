import itertools

import matplotlib.style
import networkx as nx
import numpy as np
import pytest
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure

import rna
from rna import models, viz
from rna.viz.canvas import luminance
from rna.viz.layouts import positions
from tests.viz.figures import (
    ODD_NAMES,
    assert_readable,
    curves,
    odd_network,
    paths,
    render,
    texts,
    two_way_network,
)


def centres(ax):
    return np.array([(box.min(axis=0) + box.max(axis=0)) / 2 for box in paths(ax, "nodes")])


def fills(ax):
    return next(c for c in ax.collections if c.get_gid() == "nodes").get_facecolor()


def test_two_way_arcs_and_a_loop_are_three_arrows_with_three_labels():
    ax = viz.draw(two_way_network())
    assert sorted(texts(ax)) == ["2", "5", "a", "b", "−3"]
    assert_readable(ax)
    lines, heads = curves(ax), paths(ax, "heads")
    assert len(lines) == len(heads) == 3
    for first, second in itertools.combinations(lines, 2):
        assert np.linalg.norm(first[:, None] - second, axis=2).min() > 3
    found = {}
    for text in ax.texts[:3]:
        arc = np.argmin(
            [np.linalg.norm(line - text.get_position(), axis=1).min() for line in lines]
        )
        ends = np.array([lines[arc][0], heads[arc][0]])
        nearest = np.linalg.norm(ends[:, None] - centres(ax), axis=2).argmin(axis=1)
        found[text.get_text()] = "".join("ab"[node] for node in nearest)
    assert found == {"2": "ab", "−3": "ba", "5": "aa"}


@pytest.mark.parametrize(
    ("ring", "nodes"), [("H", 3), ("M2(Z/3)", 3), ("C", 5), ("Q", 8), ("R", 12), ("Z/5", 20)]
)
def test_nothing_overlaps_or_is_cut_off(ring, nodes, rng):
    net = models.random(ring, nodes, 2, "x", seed=nodes)
    ax = viz.draw(net, net.ring.sample_array(rng, nodes))
    assert len(ax.texts) == nodes + net.arc_count
    assert_readable(ax)


def test_a_drawing_shrinks_whole_onto_small_axes():
    ax = Figure((6, 3)).subplots(1, 2)[1]
    assert viz.draw(models.budding_yeast(), ax=ax) is ax
    assert_readable(ax)


def test_many_nodes_are_dots_that_keep_apart():
    ax = viz.draw(models.random("Z/5", 300, 2, "x", seed=0))
    apart = np.linalg.norm(centres(ax)[:, None] - centres(ax), axis=2) + 99 * np.eye(300)
    assert texts(ax) == []
    assert apart.min() > np.ptp(paths(ax, "nodes")[0][:, 0])


def test_layers_go_from_left_to_right_and_a_skipping_arc_goes_around():
    dag = nx.DiGraph([("h", "y"), ("x", "h"), ("x", "y")])
    ax = viz.draw(rna.Multilayer("Z", dag, "x"))
    h, y, x = centres(ax)
    assert x[0] < h[0] < y[0]
    longest = max(curves(ax), key=lambda line: np.ptp(line[:, 0]))
    assert np.linalg.norm(longest - h, axis=1).min() > np.ptp(paths(ax, "nodes")[0][:, 0]) / 2


def test_names_appear_as_typed():
    ax = viz.draw(odd_network(), labels=False)
    assert texts(ax) == ODD_NAMES
    assert_readable(ax)
    assert texts(viz.draw(rna.Network("Z", nx.DiGraph([(1, "1")]), "x"))) == ["1", "'1'"]


@pytest.mark.parametrize(
    "graph", [nx.DiGraph(), nx.empty_graph(1), nx.empty_graph(6), nx.path_graph(5)]
)
def test_bare_digraphs(graph):
    ax = viz.draw(rna.Network("Z", graph, "x"))
    assert len(ax.texts) == len(graph)
    assert_readable(ax)


def test_colours_suit_the_ring():
    def colours(ring, state):
        return fills(viz.draw(rna.Network(ring, nx.empty_graph(len(state)), "x"), state))

    finite = colours("Z/5", [0, 1, 2, 3, 4, 2])
    assert len(np.unique(finite, axis=0)) == 5
    np.testing.assert_array_equal(colours("Z/5", [4])[0], finite[4])
    negative, zero, half, positive = colours("R", [-2, 0, 1, 2])
    assert negative[2] > negative[0]
    assert positive[0] > positive[2]
    np.testing.assert_allclose([zero[3], half[3], positive[3]], [0, 0.5, 1], atol=0.01)
    small, large, turned = colours("C", [1j, 4j, 4])
    np.testing.assert_array_equal(small[:3], large[:3])
    assert small[3] < large[3] == turned[3]
    assert np.abs(large - turned).max() > 0.3
    assert colours("Z", [10**400, -(10**400)])[:, 3].tolist() == [1, 1]
    assert len(np.unique(colours("max-plus", [-np.inf, 0, 3]), axis=0)) == 3


def test_a_vast_number_shows_its_size():
    ax = viz.draw(rna.Network("Z", nx.empty_graph("a"), "x"), [-25 * 10**99999])
    assert texts(ax) == ["a\n≈−2.5e+100000"]


def test_a_dark_theme_gets_light_ink():
    with matplotlib.style.context("dark_background"):
        ax = viz.draw(two_way_network())
        assert render(ax)[..., :3].mean() < 40
    assert all(luminance(to_rgb(text.get_color())) > 0.4 for text in ax.texts)


def test_paths_light_up():
    mlp = rna.Multilayer.dense([1, 2, 1])
    ax = viz.draw(mlp, highlight=[["x1", "h1_1", "o1"]], missing=[["h1_2", "o1"]])
    groups = [c for c in ax.collections if c.get_gid() == "arcs"]
    assert [len(group.get_paths()) for group in groups] == [1, 2, 1]
    assert_readable(ax)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"layout": "tidy"}, "no layout 'tidy'"),
        ({"layout": {"a": (0, 0)}}, "none for 'b'"),
        ({"layout": "layers"}, "cycle|loop"),
        ({"highlight": [["b", "b"]]}, "no arc 'b' → 'b'"),
        ({"labels": {("a", "z"): "?"}}, "no node 'z'"),
        ({"state": [[1, 2], [3, 4]]}, "one state, not 2"),
        ({"ax": 3}, "Matplotlib Axes"),
    ],
)
def test_bad_arguments_are_named(options, message):
    with pytest.raises(rna.RNAError, match=message):
        viz.draw(two_way_network(), **options)


def test_a_vast_drawing_is_refused():
    with pytest.raises(rna.TooLargeError, match="1,000,000 nodes"):
        viz.draw(models.life((1000, 1000)))


@pytest.mark.parametrize("nodes", [200, 450])
def test_a_long_ring_is_drawn_as_one(nodes):
    points = positions(rna.Network("Z", nx.cycle_graph(nodes), "x"), None)
    radii = np.linalg.norm(points - points.mean(axis=0), axis=1)
    assert radii.max() < 1.2 * radii.min()


def test_a_grid_is_drawn_unfolded():
    grid = nx.convert_node_labels_to_integers(nx.grid_2d_graph(10, 10))
    points = positions(rna.Network("Z", grid, "x"), None).reshape(10, 10, 2) @ [1, 1j]
    turns = (np.diff(points, axis=0)[:, 1:] / np.diff(points, axis=1)[1:]).imag
    assert len(np.unique(np.sign(turns))) == 1


def test_crowded_arcs_are_fainter_than_lone_ones():
    ax = viz.draw(rna.Multilayer.dense([1, 40, 40]))
    opacities = next(c for c in ax.collections if c.get_gid() == "arcs").get_edgecolor()[:, 3]
    assert opacities[:40].mean() > 3 * opacities[40:].mean()
