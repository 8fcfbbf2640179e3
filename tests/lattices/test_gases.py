import pickle

import numpy as np
import pytest

import rna
from rna import models
from rna.engine import forced_path
from rna.engine.compiled import lattice as stencil_path

GASES = [models.hpp, models.fhp, models.tm, models.billiard_balls]
SHAPE = (8, 12)


def rocks(rng):
    return rng.random(SHAPE) < 0.08


def particles(gas, x):
    return set(map(tuple, np.argwhere(models.density(gas, x)).tolist()))


def placed(gas, sites):
    cells = np.zeros(gas.parts.wiring.extent, int)
    for site in sites:
        cells[site] = 1
    return models.gas_state(gas, cells)


@pytest.mark.parametrize("make", GASES[:3])
def test_mass_and_momentum_are_conserved(make, rng):
    gas = make(SHAPE)
    states = gas.trajectory(models.gas_state(gas, 0.4, rng), 30)
    assert len(set(models.density(gas, states).sum(axis=(1, 2)))) == 1
    momenta = models.momentum(gas, states).sum(axis=(1, 2))
    assert momenta[0].any()
    assert (momenta == momenta[0]).all()


def test_billiard_balls_lose_momentum_only_to_blocks_that_act_as_mirrors():
    gas = models.billiard_balls((2, 2))
    for block in range(16):
        x = models.gas_state(gas, (block >> np.arange(4) & 1).reshape(2, 2))
        before, after = (models.momentum(gas, y).sum(axis=(0, 1)) for y in (x, gas.step(x)))
        is_mirror = block.bit_count() > 1 and block not in (0b1001, 0b0110)
        np.testing.assert_array_equal(after, -before if is_mirror else before)


@pytest.mark.parametrize("make", GASES)
@pytest.mark.parametrize("solid", [False, True])
def test_gases_keep_their_mass_and_run_backwards(make, solid, rng):
    gas = make(SHAPE, rocks(rng) if solid else None)
    start = models.gas_state(gas, 0.3, rng)
    end = gas.run(start, 25)
    assert particles(gas, end) != particles(gas, start)
    assert models.density(gas, end).sum() == models.density(gas, start).sum()
    back = gas.run(models.time_reversed(gas, end), 25)
    np.testing.assert_array_equal(models.time_reversed(gas, back), start)


@pytest.mark.parametrize("make", GASES)
def test_chance_leaves_obstacles_empty_and_walls_hold(make, rng):
    walls = np.zeros(SHAPE, bool)
    walls[:, [0, 6]] = True
    gas = make(SHAPE, walls)
    chances = np.zeros(SHAPE)
    chances[:, 2:5] = 0.5
    seen = models.density(gas, gas.trajectory(models.gas_state(gas, chances, rng), 40))
    assert seen[:, :, 2:5].any()
    assert not seen[:, :, 7:].any()
    assert not models.density(gas, models.gas_state(gas, 0.99, rng))[walls].any()


def test_hpp_is_collision_and_then_streaming(rng):
    solid = rocks(rng)
    gas = models.hpp(SHAPE, solid)
    x = gas.random_state(rng)
    e, n, w, s = np.moveaxis(x, -1, 0)
    hit = (e == w) & (n == s) & (e != n)
    out = np.where(solid, [w, s, e, n], np.array([e, n, w, s]) ^ hit)
    moved = [np.roll(*move) for move in zip(out, (1, -1, -1, 1), (1, 0, 1, 0), strict=True)]
    np.testing.assert_array_equal(gas.step(x), np.stack(moved, axis=-1))


@pytest.mark.parametrize(
    ("incoming", "coin", "outgoing"),
    [([0, 3], 1, [1, 4]), ([0, 3], 0, [2, 5]), ([0, 2, 4], 0, [1, 3, 5]), ([0, 1], 1, [0, 1])],
)
def test_fhp_collisions_follow_the_shared_coin(incoming, coin, outgoing):
    gas, x = models.fhp((5, 5)), np.zeros((5, 5, 7), int)
    x[2, 2, incoming], x[2, 2, 6] = 1, coin
    rows, columns, directions = np.nonzero(gas.step(x)[..., :6])
    assert sorted(directions) == outgoing
    places = (columns - 2) - (rows - 2) / 2 - 1j * (rows - 2) * np.sqrt(0.75)
    np.testing.assert_allclose(places, np.exp(1j * np.pi / 3 * directions), atol=1e-12)


def test_tm_particles_travel_straight_as_their_momentum_says():
    gas = models.tm((10, 10))
    for site in [(4, 4), (4, 5), (5, 4), (5, 5)]:
        x = placed(gas, [site])
        velocity = models.momentum(gas, x)[site]
        assert abs(velocity).sum() == 1
        assert particles(gas, gas.run(x, 3)) == {tuple(site + 3 * velocity)}


@pytest.mark.parametrize("a", [0, 1])
@pytest.mark.parametrize("b", [0, 1])
def test_a_billiard_ball_gate_computes_and(a, b):
    gas = models.billiard_balls((16, 16))
    found = particles(gas, gas.run(placed(gas, [(2, 2)] * a + [(11, 11)] * b), 9))
    paths = {(2, 11): a and b, (11, 2): a and b, (11, 11): a and not b, (2, 2): b and not a}
    assert found == {site for site, taken in paths.items() if taken}


def test_any_block_rule(rng):
    rules, cells = rng.integers(16, size=(2, 16)), rng.integers(2, size=SHAPE)
    net = models.block_rule(rules, SHAPE)
    found = models.density(net, net.trajectory(models.gas_state(net, cells), 4))
    for t in range(4):
        cells = np.roll(cells, -(t % 2), (0, 1))
        corners = [cells[i::2, j::2] for i in (0, 1) for j in (0, 1)]
        new = rules[t % 2, sum(corner << k for k, corner in enumerate(corners))]
        for k, corner in enumerate(corners):
            corner[:] = new >> k & 1
        cells = np.roll(cells, t % 2, (0, 1))
        np.testing.assert_array_equal(found[t + 1], cells)


@pytest.mark.parametrize("make", [models.fhp, models.billiard_balls])
def test_packed_bits_agree_with_the_definition(make, monkeypatch, rng):
    monkeypatch.setattr(stencil_path, "UPDATES_WORTH_GATES", 0)
    gas = make(SHAPE, rocks(rng))
    x = models.gas_state(gas, 0.3, rng)
    with forced_path("interpreted"):
        expected = gas.run(x, 5)
    with forced_path("stencil"):
        np.testing.assert_array_equal(gas.run(x, 5), expected)
    assert "bits" in gas.explain()


def test_flow_is_cartesian():
    gas = models.fhp((4, 6))
    flow = models.flow(gas, models.gas_state(gas, [0, 1, 0, 0, 0, 0]), block=2)
    np.testing.assert_allclose(flow.x, [[0.75, 2.75, 4.75]] * 2)
    np.testing.assert_allclose(flow.vx + 1j * flow.vy, np.full((2, 3), np.exp(-1j * np.pi / 3)))
    assert (flow.density == 1).all()


def test_a_gas_is_an_ordinary_network(rng):
    gas = models.hpp((2, 2))
    assert type(gas) is rna.Network
    assert all(found.basin_size == found.period for found in rna.attractors(models.hpp((1, 2))))
    x, other = gas.random_state(rng), pickle.loads(pickle.dumps(gas)).over("Z/17")
    np.testing.assert_array_equal(other.run(x, 3), gas.run(x, 3))
    np.testing.assert_array_equal(models.momentum(other, x), models.momentum(gas, x))


def test_particles_leave_through_fixed_edges(rng):
    gas = models.hpp((3, 3), edges="fixed")
    assert not gas.run(models.gas_state(gas, 0.5, rng), 30).any()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: models.hpp(5), "rows, columns"),
        (lambda: models.tm((3, 4)), "even"),
        (lambda: models.fhp((4, 4), np.ones((3, 3))), r"shape \(4, 4\)"),
        (lambda: models.hpp((4, 4), edges="reflecting"), "obstacles="),
        (lambda: models.block_rule([1, 2], (4, 4)), "16 numbers"),
        (lambda: models.gas_state(models.hpp((4, 4)), 2), "from 0 to 1"),
        (lambda: models.gas_state(models.hpp((4, 4)), [0.1] * 6), "4 of them"),
        (lambda: models.density(models.life((1, 1)), [[1]]), "not a gas"),
        (lambda: models.time_reversed(models.hpp((1, 1), edges="fixed"), [[[0] * 4]]), "periodic"),
    ],
)
def test_bad_gases(call, message):
    with pytest.raises(rna.RNAError, match=message):
        call()
