import networkx as nx
import numpy as np
import pytest
from matplotlib.colors import to_rgb
from PIL import Image

import rna
from rna import models, viz
from tests.viz.figures import ODD_NAMES, assert_readable, odd_network, texts

X, XOR = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
GLIDER = [[0, 1, 0], [0, 0, 1], [1, 1, 1]]


def painted(ax):
    return np.asarray(ax.images[0].get_array())[..., 3] > 0


def key(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def test_a_lattice_runs_downwards():
    net, start = models.elementary(30, 9), [0, 0, 0, 0, 1, 0, 0, 0, 0]
    ax = viz.space_time(net, start, 4)
    np.testing.assert_array_equal(painted(ax), net.trajectory(start, 4))
    assert ax.yaxis_inverted()
    assert_readable(ax)


def test_named_nodes_run_across_under_their_names():
    net = odd_network()
    run = net.trajectory(dict.fromkeys(ODD_NAMES, 0) | {"$x$": 1}, 5, "sequential")
    ax = viz.space_time(net, run)
    assert [label.get_text() for label in ax.get_yticklabels()] == ODD_NAMES
    assert painted(ax).T.tolist() == [[bool(y) for y in state.values()] for state in run]
    assert_readable(ax)


def test_infinite_lattices_keep_their_coordinates():
    line = rna.InfiniteLattice(models.elementary(90, 1))
    assert viz.space_time(line, [1], 3).get_xlim() == (-3.5, 3.5)
    plane = rna.InfiniteLattice(models.life((1, 1)))
    ax = viz.snapshot(plane, plane.run(GLIDER, 8))
    np.testing.assert_array_equal(painted(ax), GLIDER)
    assert ax.get_xlim() == (1.5, 4.5)


def test_a_state_takes_any_shape():
    net = rna.Network("Z/2", nx.empty_graph(6), "x")
    ax = viz.snapshot(net, [1, 0, 0, 0, 1, 1], shape=(2, 3))
    np.testing.assert_array_equal(painted(ax), [[1, 0, 0], [0, 1, 1]])


def test_a_memory_of_pictures_shows_pictures():
    picture = np.where(np.eye(3, 4), 1, -1)
    assert viz.snapshot(models.hopfield([picture]), picture).images[0].get_size() == (3, 4)


def test_an_animation_saves_each_state_and_needs_no_network(tmp_path):
    film = viz.animate(models.life((6, 6)), np.pad(GLIDER, (0, 3)), 2)
    film.save(tmp_path / "run.gif", writer="pillow")
    with Image.open(tmp_path / "run.gif") as gif:
        assert gif.n_frames == 3
    page = film._repr_html_()
    assert page.count("data:image/png") == 3
    assert "http" not in page.replace("\\\n", "").split("base64")[0]
    assert "fa-" not in page


def test_basins_show_every_state_once():
    net = models.elementary(110, 6)
    found, ax = rna.attractors(net), viz.basins(net)
    dots = [len(c.get_offsets()) for c in ax.collections[1::2]]
    assert dots == found.basin_sizes.tolist()
    assert sorted(len(line.get_xdata()) // line.get_markevery() for line in ax.lines) == sorted(
        found.periods
    )
    assert_readable(ax)


def test_too_many_states_become_bars():
    found = rna.attractors(models.elementary(90, 40))
    ax = viz.basins(found)
    assert len(ax.patches) == 12
    assert ax.texts[0].get_text().startswith(f"{found[0].basin_size:,}")
    assert_readable(ax)


def test_bars_follow_the_schedule_that_was_asked_for(monkeypatch):
    monkeypatch.setattr("rna.viz.attractors.MAX_DRAWN_STATES", 16)
    net = models.elementary(110, 6)
    largest = rna.attractors(net, "sequential")[0].basin_size
    assert texts(viz.basins(rna.attractors(net), "sequential"))[0].split(", ")[0] == f"{largest:,}"


def test_learning_curves():
    mlp = rna.Multilayer.dense([2, 2, 1])
    run = rna.train(mlp, X, XOR, epochs=3, validation=(X[:2], XOR[:2]))
    ax = viz.learning_curve({"_$a$": run, "b": [3, 2]})
    assert key(ax) == ["_$a$", "_$a$, validation", "b"]
    np.testing.assert_array_equal(ax.lines[0].get_xydata(), np.c_[1:4, run.errors])
    assert_readable(ax)


def test_decision_regions_put_the_first_input_across():
    mlp = rna.Multilayer.from_matrices([[[1, 0]]], "heaviside", biases=[[-0.5]])
    ax = viz.decision_regions(mlp, X, [0, 0, 1, 1], resolution=10)
    image = np.asarray(ax.images[0].get_array())
    assert (image[:, :5] == image[0, 0]).all()
    assert (image[:, 5:] == image[0, -1]).all()
    assert key(ax) == ["o1 < 0.5", "o1 ≥ 0.5"]
    assert ax.lines[1].get_xydata().tolist() == [[1, 0], [1, 1]]
    np.testing.assert_allclose(image[0, -1, :3], to_rgb(ax.lines[1].get_markerfacecolor()))
    assert_readable(ax)


def test_decision_regions_of_other_planes():
    over_three = rna.Multilayer.from_matrices([[[1, 1]]], "x", "Z/3")
    assert key(viz.decision_regions(over_three, X, [0, 1, 1, 2])) == ["0", "1", "2"]
    turn = rna.Multilayer.from_matrices([[[1j]]], "x", "C")
    ax = viz.decision_regions(turn, [1, 1j], [1j, -1], resolution=8)
    assert (ax.get_xlabel(), len(key(ax))) == ("Re x1", 2)
    three = rna.Multilayer.dense([2, 3], readout="softmax")
    assert key(viz.decision_regions(three, X, [0, 1, 2, 0], resolution=8)) == ["o1", "o2", "o3"]


@pytest.mark.parametrize(
    ("plot", "message"),
    [
        (lambda: viz.space_time([[0, 1]], 3), "Expected a finite network"),
        (lambda: viz.space_time(models.elementary(90, 2), [0, 1], seed=0), "give steps"),
        (lambda: viz.space_time(models.elementary(90, 2), np.zeros((2, 2, 2), int)), "one trajec"),
        (lambda: viz.space_time(models.elementary(90, 2), [0, 1], 10**9), "limit"),
        (lambda: viz.animate(models.elementary(90, 2), [0, 1], 10**9), "frames"),
        (lambda: viz.snapshot(models.elementary(90, 2), [0, 1], shape=(3, 3)), "2 cells"),
        (lambda: viz.basins(models.elementary(90, 2), "asynchronous"), "no one basin"),
        (lambda: viz.learning_curve("errors"), "result of training"),
        (lambda: viz.decision_regions(rna.Multilayer.dense([3, 1])), "two inputs"),
        (lambda: viz.decision_regions(rna.Multilayer.dense([2, 1]), X, [0]), "4 rows"),
    ],
)
def test_bad_input_is_named(plot, message):
    with pytest.raises(rna.RNAError, match=message):
        plot()


def test_a_small_state_space_names_its_states():
    ax = viz.basins(models.elementary(30, 4))
    assert sorted(filter(None, texts(ax))) == [f"{state:04b}" for state in range(16)]


def test_basins_that_cannot_be_counted_point_to_sampling():
    with pytest.raises(rna.TooLargeError, match="sample_attractors"):
        viz.basins(models.elementary(110, 300))
    found = rna.sample_attractors(models.budding_yeast(), 50, seed=0)
    ax = viz.basin_sizes(found)
    assert texts(ax) == [f"{attractor.share:.1%}" for attractor in found]
    assert_readable(ax)


def test_vast_periods_fit_beside_their_bars():
    assert_readable(viz.basins(models.random("Z/2", 100, 2, "x", seed=100)))


def test_a_listing_spells_all_its_states_alike():
    listing = repr(rna.fixed_points(rna.Network.from_matrix("Z/11", np.eye(2, dtype=int), "x")))
    assert {"0 9", "0 10"} <= {line.strip() for line in listing.splitlines()}


def test_a_long_key_leaves_the_plot_its_room():
    ax = viz.learning_curve({f"the run numbered {i}": [2, 1] for i in range(40)})
    assert_readable(ax)
    assert key(ax)[-1] == "7 more"
    assert ax.bbox.width / ax.figure.dpi > 3.5


def test_regions_give_each_element_its_own_colour():
    ax = viz.decision_regions(rna.Multilayer.from_matrices([[[1, 1]]], "x", "Z/17"))
    assert len(np.unique(np.asarray(ax.images[0].get_array())[0], axis=0)) == 17


def test_results_stand_for_their_states():
    net = models.elementary(170, 3)
    cycle, settled = rna.attractors(net)[0], net.settle([0, 0, 1])
    assert viz.space_time(net, cycle).images[0].get_size() == (3, 3)
    assert viz.space_time(net, settled, 4).images[0].get_size() == (5, 3)
    pictures = [viz.snapshot(net, x).images[0].get_array() for x in (cycle, settled, [0, 0, 1])]
    assert all((picture == pictures[-1]).all() for picture in pictures)
