"""Cellular automata, gases and infinite lattices."""

import itertools
import tempfile
from collections import Counter
from functools import partial
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
from scipy import ndimage

import rings
import rna
from benchmarks.harness import Row, best, close, compare, peak_memory
from rna import models

TITLE = "Lattices"
STEPS = 100


def soup(shape, states=2):
    return np.random.default_rng(0).integers(states, size=shape, dtype=np.uint8)


def jax_loop(step, x, steps=STEPS):
    """The whole run under one jit, with the data already on the device."""
    run = jax.jit(lambda y: jax.lax.fori_loop(0, steps, lambda _, y: step(y), y))
    start = jnp.asarray(x)
    return lambda: np.asarray(run(start))


def numpy_loop(step, x, steps=STEPS):
    def run():
        y = x
        for _ in range(steps):
            y = step(y)
        return y

    return run


def box_sum(xp, y, radius=1):
    """Sum along one axis after another, which takes the fewest additions."""
    for axis in range(y.ndim):
        y = y + sum(xp.roll(y, k, axis) + xp.roll(y, -k, axis) for k in range(1, radius + 1))
    return y


def life_step(xp):
    def step(y):
        n = box_sum(xp, y)
        return ((n == 3) | ((n == 4) & (y == 1))).astype(y.dtype)

    return step


def against_jax(work, net, x, step, steps=STEPS, target="", **options):
    peers = {"JAX": (jax_loop(step, x, steps), target)}
    return compare(f"{work}, {steps:,} steps", lambda: net.run(x, steps), peers, **options)


def bench_life():
    for side, target in ((1024, "4× / 10×"), (100, ""), (3000, "")):
        net, x = models.life((side, side)), soup((side, side))
        work = f"Life on a {side}² torus, random soup"
        yield from against_jax(work, net, x, life_step(jnp), target=target)
    net, x = models.life((64, 64)), soup((64, 64))
    yield from compare(
        "Life on a 64² torus, one step a call",
        numpy_loop(net.step, x),
        {"NumPy": numpy_loop(life_step(np), x)},
        per=STEPS,
    )


def bench_rules():
    def between(low, n, high):
        return (low <= n) & (n <= high)

    def rule_30(y):
        return jnp.roll(y, 1) ^ (y | jnp.roll(y, -1))

    def bosco(y):
        n = box_sum(jnp, y, 5)
        return between(34, n, jnp.where(y, np.uint8(58), np.uint8(45))).astype(y.dtype)

    def in_space(y):
        n = box_sum(jnp, y)
        return jnp.where(y, between(6, n, 8), n == 6).astype(y.dtype)

    def brain(y):
        born = (y == 0) & (box_sum(jnp, (y == 1).astype(y.dtype)) == 2)
        return jnp.where(y == 1, np.uint8(2), born.astype(y.dtype))

    def excitable(y):
        hot = y == 1
        near = (
            jnp.roll(hot, 1, 0) | jnp.roll(hot, -1, 0) | jnp.roll(hot, 1, 1) | jnp.roll(hot, -1, 1)
        )
        return jnp.where(y == 0, near.astype(y.dtype), jnp.where(y == 7, np.uint8(0), y + 1))

    plane = (1024, 1024)
    for work, net, states, step in (
        ("Rule 30 on 10⁶ cells", models.elementary(30, 10**6), 2, rule_30),
        ("Bosco's rule, radius 5, 1024²", models.life(plane, "R5,C0,M1,S34..58,B34..45"), 2, bosco),
        (
            "Life in three dimensions, B6/S567, 128³",
            models.life((128,) * 3, "B6/S567"),
            2,
            in_space,
        ),
        ("Brian's Brain, 1024²", models.life(plane, "B2/S/C3"), 3, brain),
        ("Greenberg-Hastings, 8 states, 1024²", models.greenberg_hastings(plane, 8), 8, excitable),
        (
            "Linear over Z/7, 3×3 sums, 1024²",
            models.linear("Z/7", plane, np.ones((3, 3), int)),
            7,
            lambda y: box_sum(jnp, y) % 7,
        ),
    ):
        yield from against_jax(work, net, soup(net.parts.wiring.shape, states), step)


def bench_wide():
    def majority(side, y):
        means = ndimage.uniform_filter(y.astype(np.float32), side, mode="wrap")
        return (means > 0.5).astype(y.dtype)

    x = soup((512, 512))
    for radius in (20, 100):
        side = 2 * radius + 1
        most = f"{side**2 // 2 + 1}..{side**2}"
        net = models.life(x.shape, f"R{radius},C0,M1,S{most},B{most}")
        yield from compare(
            f"Majority vote, radius {radius}, 512², 5 steps",
            partial(net.run, x, 5),
            {"SciPy running sums": numpy_loop(partial(majority, side), x, 5)},
        )


def bench_reals():
    def step(y):
        return jnp.tanh(sum(0.3 * jnp.roll(y, k, axis) for k in (1, -1) for axis in (0, 1)))

    weights = dict.fromkeys(models.neighbourhood("von_neumann"), 0.3)
    net = models.lattice(rings.Reals("float32"), (1024, 1024), weights, "tanh")
    x = np.random.default_rng(0).random((1024, 1024), np.float32)
    yield from against_jax("tanh of 4 neighbours, float32, 1024²", net, x, step, 20, check=close)


def bench_gases():
    def step(y):
        e, n, w, s = y
        hit = (e & w & ~n & ~s) | (n & s & ~e & ~w)
        moves = zip(y, (1, -1, -1, 1), (1, 0, 1, 0), strict=True)
        return tuple(jnp.roll(plane ^ hit, by, axis) for plane, by, axis in moves)

    gas = models.hpp((1024, 1024))
    x = models.gas_state(gas, 0.3, seed=0)
    planes = tuple(jnp.asarray(x[..., d]) for d in range(4))
    run = jax.jit(lambda y: jnp.stack(jax.lax.fori_loop(0, STEPS, lambda _, y: step(y), y), -1))
    yield from compare(
        "HPP gas, 1024², 100 steps",
        lambda: gas.run(x, STEPS),
        {"JAX": lambda: np.asarray(run(planes))},
    )
    for name, make in (("FHP gas", models.fhp), ("Billiard balls", models.billiard_balls)):
        gas = make((1024, 1024), lambda x, y: np.hypot(x - 400, y - 400) < 100)
        x = models.gas_state(gas, 0.3, seed=0)
        end, seconds = best(lambda gas=gas, x=x: gas.run(x, STEPS))
        assert models.density(gas, end).sum() == models.density(gas, x).sum()
        yield Row(f"{name} round an obstacle, 1024², 100 steps", seconds)


def bench_infinite():
    def with_sets(live):
        around = list(itertools.product((-1, 0, 1), repeat=2))
        counts = Counter((row + i, column + j) for row, column in live for i, j in around)
        return {cell for cell, n in counts.items() if n == 3 or (n == 4 and cell in live)}

    plane = rna.InfiniteLattice(models.life((1, 1)))
    acorn = plane.configuration(
        [[0, 1, 0, 0, 0, 0, 0], [0, 0, 0, 1, 0, 0, 0], [1, 1, 0, 0, 1, 1, 1]]
    )

    def check(found, expected):
        assert set(found) == expected
        assert len(found) == 633

    yield from compare(
        "The acorn on the unbounded plane, 5,206 generations",
        lambda: plane.run(acorn, 5206),
        {"Python sets": numpy_loop(with_sets, set(acorn), 5206)},
        check=check,
    )
    beaver = models.turing_machine("1RB1LB_1LA0LC_1RZ1LD_1RD0RA")
    end, seconds = best(lambda: beaver.settle(beaver.encode()))
    assert end.transient == 107
    yield Row("The 4-state busy beaver as neurons, until it halts", seconds)


def bench_reading():
    rows = ("".join(np.where(row, "o", "b")) for row in soup((1000, 1000)))
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "soup.rle")).write_text(
            "x = 1000, y = 1000\n" + "$\n".join(rows) + "!"
        )
        pattern, seconds = best(lambda: rna.load_pattern(path))
    np.testing.assert_array_equal(pattern.state, soup((1000, 1000)))
    yield Row("Reading 1 MB of RLE", seconds)


def bench_memory():
    code = """
import numpy as np, rna
x = np.random.default_rng(0).integers(2, size=(16384, 16384), dtype=np.uint8)
y = rna.models.life(x.shape).run(x, 20)
assert y.dtype == np.uint8
corner = rna.models.life((100, 100)).run(x[:100, :100], 20)
assert np.array_equal(y[20:80, 20:80], corner[20:80, 20:80])
"""
    yield peak_memory("Life on a 16,384² torus, uint8, 20 steps, in a fresh process", code, 2)
