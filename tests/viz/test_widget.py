import numpy as np
import pytest

import rings
import rna
from rna import models
from rna.viz.widget.session import Session
from tests.viz.figures import two_way_network

X, XOR = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]


def press(explorer, button, **fields):
    for name, value in fields.items():
        explorer.fields[name].value = value
    explorer.buttons[button].click()


def test_train_reset_and_train_again_gives_the_same_curve():
    mlp = rna.Multilayer.dense([2, 2, 1])
    options = {"momentum": 0.9, "shuffle": True}
    explorer = rna.explore(mlp, X, XOR, **options)
    press(explorer, "Train", epochs=3, rate="0.5")
    press(explorer, "Train")
    first = explorer.training.errors
    press(explorer, "Reset")
    assert explorer.network == mlp
    assert explorer.training is None
    press(explorer, "Train", epochs=6)
    np.testing.assert_array_equal(explorer.training.errors, first)
    assert explorer.network == rna.train(mlp, X, XOR, rate=0.5, epochs=6, **options).network


def test_controls_edit_a_copy_and_give_it_back():
    net = two_way_network()
    explorer = rna.explore(net, [1, 1])
    explorer.fields["node"].label = "b"
    assert explorer.fields["weight"].value == "2"
    press(explorer, "Set weight", weight="7")
    press(explorer, "Set bias", bias="1")
    press(explorer, "Set value", value=str(10**30))
    explorer.players[0].value += 1
    assert explorer.state.tolist() == [5 - 3 * 10**30, 8]
    assert explorer.network == net.replace(weights={("a", "b"): 7}, bias={"b": 1})
    assert net == two_way_network()


@pytest.mark.parametrize(
    ("button", "fields", "message"),
    [
        ("Set value", {"value": "<i>"}, "&lt;i&gt;"),
        ("Set weight", {"weight": "0.5"}, "not an element of Z"),
        ("Swap ring", {"ring": "GF(6)"}, "Z/6"),
        ("Swap ring", {"ring": "Z/5", "activation": "sigmoid"}, "no meaning"),
        ("Set schedule", {"schedule": "sequential:a"}, "leaves out"),
    ],
)
def test_a_bad_entry_is_explained_and_changes_nothing(button, fields, message):
    explorer = rna.explore(two_way_network(), [1, 2])
    press(explorer, button, **fields)
    assert message in explorer.message.value
    assert explorer.network == two_way_network()
    assert explorer.state.tolist() == [1, 2]
    assert explorer.session.schedule == rna.schedules.synchronous


def test_a_round_trip_through_another_ring_loses_nothing():
    session = Session(two_way_network(), [3, 4])
    session.set_ring("Z/2")
    assert (session.network.weights["a", "a"], session.state.tolist()) == (1, [1, 0])
    session.set_ring("Z")
    assert session.network == two_way_network()
    assert session.state.tolist() == [3, 4]


def test_rings_without_a_canonical_map_say_so():
    session = Session(two_way_network().over("Z/7"))
    assert "no canonical map" in session.set_ring("Z/5")
    assert (session.network.ring, session.network.weights["b", "a"]) == (rings.IntegersMod(5), 4)


def test_a_random_schedule_repeats_after_a_reset():
    session, runs = Session(models.elementary(30, 12), schedule="random_order"), []
    for _ in range(2):
        session.reset()
        for _ in range(5):
            session.step()
        runs.append(np.stack(session.history))
    np.testing.assert_array_equal(*runs)


def test_a_large_lattice_takes_typed_nodes():
    explorer = rna.explore(models.life((30, 30)), np.zeros((30, 30), int))
    for column in (3, 4, 5):
        press(explorer, "Set value", node=f"2, {column}", value="1")
    press(explorer, "Step")
    assert np.argwhere(explorer.state).tolist() == [[1, 4], [2, 4], [3, 4]]


def test_training_without_cases_says_how_to_give_them():
    explorer = rna.explore(rna.Multilayer.dense([1, 1]))
    press(explorer, "Train")
    assert "explore(mlp, X, D)" in explorer.message.value
    with pytest.raises(rna.RNAError, match="no option 'shedule'"):
        rna.explore(two_way_network(), shedule="sequential")


def test_the_drawing_follows_an_edit_and_opens_on_a_weight():
    explorer = rna.explore(rna.Multilayer.dense([1, 1]))
    press(explorer, "Set weight", weight="0.625")
    assert ">0.625</text>" in explorer.view.value
