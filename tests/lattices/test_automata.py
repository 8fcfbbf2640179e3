"""Automata against rules written out cell by cell."""

import itertools

import numpy as np
import pandas as pd
import pytest

import rna
from rna import models
from rna.engine import forced_path
from rna.models.isotropic import arrangements


def around(x, offsets):
    return np.array([np.roll(x, np.negative(offset), range(x.ndim)) for offset in offsets])


def box(axes, radius=1):
    return [o for o in itertools.product(range(-radius, radius + 1), repeat=axes) if any(o)]


def bits(text):
    return [int(bit) for bit in text]


def test_rule_90_on_tiny_lattices_and_resumed():
    assert models.elementary(90, 2).step([1, 0]).tolist() == [0, 0]
    net, rows = models.elementary(90, 7), ["0001000", "0010100", "0100010", "1010101"]
    assert net.trajectory(bits(rows[0]), 3).tolist() == list(map(bits, rows))
    assert net.step(net.step(net.step(bits(rows[0])))).tolist() == bits(rows[3])


def test_birth_on_zero():
    states = models.life((4, 4), "B03/S23").trajectory(np.zeros((4, 4), int), 3)
    assert states.sum(axis=(1, 2)).tolist() == [0, 16, 0, 16]


def test_every_elementary_rule(rng):
    x = np.array(bits("00010111"))
    for rule in range(256):
        expected = rule >> 4 * np.roll(x, 1) + 2 * x + np.roll(x, -1) & 1
        assert models.elementary(rule, 8).step(x).tolist() == expected.tolist()


def test_periods_and_basins_of_rule_90():
    periods = [
        models.elementary(90, n).settle(np.eye(n, dtype=int)[0]).period for n in range(1, 13)
    ]
    assert periods == [1, 1, 1, 1, 3, 2, 7, 1, 7, 6, 31, 4]
    for net in (models.elementary(90, 5), models.linear("Z/2", 5, [1, 0, 1])):
        assert [(a.period, a.basin_size) for a in rna.attractors(net)] == [(3, 6)] * 5 + [(1, 2)]


HEXAGON = [o for o in box(2) if o[0] != -o[1]]
CROSS = [o for o in box(2) if 0 in o]


@pytest.mark.parametrize(
    ("rule", "offsets", "birth", "survival", "states"),
    [
        ("B3/S23", box(2), {3}, {2, 3}, 2),
        ("23/36", box(2), {3, 6}, {2, 3}, 2),
        ("s23b3", box(2), {3}, {2, 3}, 2),
        ("Day & Night", box(2), {3, 6, 7, 8}, {3, 4, 6, 7, 8}, 2),
        ("B2/S", box(2), {2}, set(), 2),
        ("B2/S34H", HEXAGON, {2}, {3, 4}, 2),
        ("B13/S012V", CROSS, {1, 3}, {0, 1, 2}, 2),
        ("B2/S/C3", box(2), {2}, set(), 3),
        ("345/2/4", box(2), {2}, {3, 4, 5}, 4),
        ("B5-7,12/S6,9..14", box(3), {5, 6, 7, 12}, {6, *range(9, 15)}, 2),
        ("R2,C0,M1,S8..13,B7..10,NM", box(2, 2), set(range(7, 11)), set(range(7, 13)), 2),
        ("R2,C5,M0,S3..6,B4..5,NM", box(2, 2), {4, 5}, {3, 4, 5, 6}, 5),
    ],
)
def test_life_like_rules(rule, offsets, birth, survival, states, rng):
    shape = (6, 7, 5)[: len(offsets[0])]
    net = models.life(shape, rule)
    for x in net.random_state(rng, 4):
        count = (around(x, offsets) == 1).sum(axis=0)
        alive = (x == 0) & np.isin(count, list(birth)) | (x == 1) & np.isin(count, list(survival))
        np.testing.assert_array_equal(net.step(x), np.where(alive, 1, (x + (x > 0)) % states))


def test_hensel_letters_partition_the_neighbourhoods():
    classes = [cells for count in range(9) for cells in arrangements(count).values()]
    assert (len(classes), sum(map(len, classes)), len(set().union(*classes))) == (51, 256, 256)


def test_hensel_rules(rng):
    x = rng.integers(2, size=(9, 9))
    spelled = models.life((9, 9), "B3ceaiknjqry/S2ceaikn3")
    np.testing.assert_array_equal(spelled.step(x), models.life((9, 9)).step(x))
    # Beside a domino the two live neighbours touch, which is the letter a.
    domino = np.pad([[1, 1]], 2)
    assert models.life((5, 6), "B2a/S").step(domino).sum() == 4
    assert models.life((5, 6), "B2-a/S").step(domino).sum() == 0


@pytest.mark.parametrize("path", ["interpreted", "stencil"])
def test_greenberg_hastings(path, rng):
    net = models.greenberg_hastings((5, 20), states=5, threshold=2)
    x = net.random_state(rng)
    excited = (around(x, CROSS) == 1).sum(axis=0) >= 2
    with forced_path(path):
        np.testing.assert_array_equal(net.step(x), np.where(x == 0, excited, (x + 1) % 5))


def test_totalistic_and_user_rules(rng):
    table = rng.integers(3, size=11)
    net = models.totalistic(table, (4, 5), states=3, neighbourhood="von_neumann")
    x = net.random_state(rng)
    np.testing.assert_array_equal(net.step(x), table[x + around(x, CROSS).sum(axis=0)])
    # The second has too many cases for a table.
    for states in (3, 5):
        net = models.automaton(lambda cells: min(cells[0], cells[5]), (4, 5), states=states)
        x = net.random_state(rng)
        np.testing.assert_array_equal(net.step(x), around(x, [(-1, -1), (0, 1)]).min(axis=0))


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ("B3/S2!", r"character 6 \('!'\)"),
        ("B39/S23", r"character 3 \('9'\).*only 8"),
        ("B3", "S part is missing"),
        ("B3/S23/B4", "character 8"),
        ("B2z/S", r"character 3 \('z'\)"),
        ("B5-3/S", "backwards"),
        ("R2,C0,M1,S8", "character 12"),
        ("B2/S/C999", "limit is 128"),
        ("R99999,C0,M1,S1..2,B1..2,NM", "limit"),
        (3, "text"),
    ],
)
def test_bad_rules(rule, message):
    with pytest.raises(rna.RNAError, match=message):
        models.life((4, 4), rule)


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: models.elementary(256, 5), "0 to 255"),
        (lambda: models.elementary(30, 5).step([0, 2, 0, 0, 0]), "node 1"),
        (lambda: models.automaton(sum, 5), r"At \(0, 1, 1\) the rule gives 2"),
        (lambda: models.automaton({(0, 0, 0): 1}, 5), r"no entry for \(0, 0, 1\)"),
        (lambda: models.totalistic([0, 1], 5), "list of 4"),
    ],
)
def test_bad_automata(build, message):
    with pytest.raises(rna.RNAError, match=message):
        build()


def test_higher_range_rules_list_their_counts():
    expected = models.life((9, 9), "B7-8,12/S6-9,11", radius=2)
    assert models.life((9, 9), "R2,C2,S6-9,11,B7-8,12") == expected
    assert models.life((9, 9), "R2,C0,S,B12,NM") == models.life((9, 9), "B12,/S", radius=2)


def test_a_huge_neighbourhood_of_many_states_is_refused():
    with pytest.raises(rna.TooLargeError, match="65,024 neighbours"):
        models.life((3, 3), "R127,C3,M1,S3..8,B4..5")


def test_slips_in_the_arguments_are_explained():
    with pytest.raises(rna.NetworkError, match="shape has one length"):
        models.life(8)
    with pytest.raises(rna.NetworkError, match="tuple of cells"):
        models.automaton(lambda left, cell, right: left ^ right, 8)


def test_a_lattice_reads_series_by_label():
    net = models.linear(
        "Z", 3, pd.Series({1: 10, 0: 0, -1: 1}), bias=pd.Series([5, 0, 0], [2, 1, 0])
    )
    assert net.step([1, 0, 0]).tolist() == [0, 1, 15]
    assert models.linear("Z", 3, pd.Series([1, 0, 10])).step([1, 0, 0]).tolist() == [0, 1, 10]
