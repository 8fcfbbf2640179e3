"""Published figures, by running and by visiting every state."""

import itertools
from collections import Counter

import networkx as nx
import numpy as np
import pytest

import rna


def bits(state):
    return "".join(map(str, state))


def numbers(text):
    return [int(word) for word in text.split()]


def enumerated(net):
    return rna.attractors(net)


def test_budding_yeast_basins():
    """Li, Long, Lu, Ouyang and Tang (2004)."""
    found = rna.attractors(rna.models.budding_yeast())
    assert {bits(a.states[0]): a.basin_size for a in found} == {
        "00001000100": 1764,
        "00110000000": 151,
        "01001000100": 109,
        "00000000100": 9,
        "00000000000": 7,
        "01000000100": 7,
        "00001000000": 1,
    }
    assert [a.basin_size for a in found] == [1764, 151, 109, 9, 7, 7, 1]
    assert {a.period for a in found} == {1}
    assert found.complete


def test_budding_yeast_cell_cycle():
    cycle = """10001000100 01101000100 01111000100 01110000000 01110001000 01110001011 00010011011
    00000110011 00000110111 00000110101 00001110100 00001100100 00001000100"""
    net, start = rna.models.budding_yeast(), [1, 0, 0, 0, 1, 0, 0, 0, 1, 0, 0]
    assert [bits(state) for state in net.trajectory(start, 12)] == cycle.split()
    assert net.settle(start).transient == 12


def additive(rule, cells):
    offsets = {90: (-1, 1), 150: (-1, 0, 1)}[rule]
    graph = nx.MultiDiGraph()
    graph.add_nodes_from(range(cells))
    graph.add_edges_from(((v + d) % cells, v) for v in range(cells) for d in offsets)
    return rna.Network("Z/2", graph, "x")


# OEIS A085587 from 1 cell, and A085588 from 3.
PERIODS = {
    90: """1 1 1 1 3 2 7 1 7 6 31 4 63 14 15 1 15 14 511 12 63 62 2047 8 1023 126 511 28 16383 30
    31 1 31 30 4095 28 87381 1022 4095 24""",
    150: """1 2 3 1 7 4 7 6 31 2 21 14 15 8 15 14 511 12 63 62 2047 4 1023 42 511 28 16383 30 31 16
    31 30 4095 28 29127 1022 4095 24""",
}


@pytest.mark.parametrize(("rule", "first"), [(90, 1), (150, 3)])
def test_periods_from_a_single_one(rule, first):
    found = [additive(rule, n).settle([1] + [0] * (n - 1)).period for n in range(first, 41)]
    assert found == numbers(PERIODS[rule])


@pytest.mark.parametrize(
    ("rule", "cells", "expected"),
    [
        (90, 5, {(1, 2): 1, (3, 6): 5}),
        (90, 6, {(1, 4): 4, (2, 8): 6}),
        (90, 9, {(1, 2): 4, (7, 14): 36}),
        (90, 10, {(1, 4): 1, (3, 12): 5, (6, 24): 40}),
        (90, 12, {(1, 16): 4, (2, 32): 6, (4, 64): 60}),
        (150, 5, {(1, 1): 2, (3, 3): 10}),
        (150, 6, {(1, 16): 4}),
        (150, 9, {(1, 4): 2, (7, 28): 18}),
        (150, 10, {(1, 1): 4, (3, 3): 20, (6, 6): 160}),
        (150, 12, {(1, 256): 4, (2, 512): 6}),
    ],
)
def test_whole_state_spaces(rule, cells, expected):
    found = enumerated(additive(rule, cells))
    assert Counter((a.period, a.basin_size) for a in found) == expected


def test_pisano_periods():
    """OEIS A001175, from n = 2."""
    expected = """3 8 6 20 24 16 12 24 60 10 24 28 48 40 24 36 24 18 60 16 30 48 24 100
    84 72 48 14 120 30 48 40 36 80 24 76 18 56 60 40 48 88 30 120 48 32 24 112 300"""
    net = rna.Network("Z", nx.DiGraph([("a", "b"), ("b", "a"), ("b", "b")]), "x")
    found = [net.over(f"Z/{n}").settle({"a": 0, "b": 1}).period for n in range(2, 51)]
    assert found == numbers(expected)


def test_81_of_729_networks_reach_consensus():
    rows = [row for row in itertools.product(range(3), repeat=3) if sum(row) % 3 == 1]
    agreeing = 0
    for matrix in itertools.product(rows, repeat=3):
        found = enumerated(rna.Network.from_matrix("GF(3)", np.array(matrix), "x"))
        agreeing += all(a.period == 1 and len(set(a.state)) == 1 for a in found)
    assert (len(rows) ** 3, agreeing) == (729, 81)
