"""Every fast path against the definition, and the definition against plain Python."""

import cmath
import math
from fractions import Fraction

import numpy as np
import pytest

import rings
import rna
from rna import activations as act
from rna.engine import forced_path
from tests.oracle import all_schedules, assert_same, fixed_schedules, plain_step, uneven_network


def check_path(net, path, x, schedules=None, steps=3):
    for schedule in schedules or fixed_schedules(len(net)):
        if path == "matrix" and not net.stages(schedule).together:
            continue
        with forced_path("interpreted"):
            expected = net.trajectory(x, steps, schedule, seed=1)
        with forced_path(path):
            found = net.trajectory(x, steps, schedule, seed=1)
            assert net.explain().path == path
            assert_same(net.ring, found, expected)
            assert_same(net.ring, net.run(x, steps, schedule, seed=1), expected[-1])


def check_definition(net, function, state):
    for schedule in fixed_schedules(len(net)):
        expected = plain_step(net, function, net.ring.to_elements(state), schedule)
        with forced_path("interpreted"):
            assert_same(net.ring, net.step(state, schedule), net.ring.from_elements(expected))


MODULI = [
    *(2, 3, 7, 16, 17, 65, 127, 128, 129, 2039, 2**26 - 5, 2**40 - 87, 2**45 + 59, 2**50 - 27),
    *(2**bits + nudge for bits in (8, 16, 31, 32, 63, 64) for nudge in (-1, 0, 1)),
    *(2**64 - 2**32 + 1, 2**128 - 159, 2**255 - 19),
]


@pytest.mark.parametrize("n", MODULI)
def test_residues(n, rng):
    ring = rings.IntegersMod(n)

    def extreme(rng, count):
        worst = [n - 1, n // 2, (n + 1) // 2 % n, n - 1]
        return [w if i % 3 else worst[i % 4] for i, w in enumerate(ring.sample(rng, count))]

    net = uneven_network(ring, "x**3 - 2*x + 1", rng, weights=extreme)
    x = net.random_state(rng, 70)
    x[0] = n - 1
    check_definition(net, lambda a: (a**3 - 2 * a + 1) % n, x[1])
    check_path(net, "compiled", x)
    if n <= 2**40:
        check_path(net, "matrix", x)


@pytest.mark.parametrize("count", [1, 5, 16, 33, 64, 131])
@pytest.mark.parametrize("ring", [rings.IntegersMod(7), rings.Reals()], ids=str)
def test_any_batch_size_and_schedule(ring, count, rng):
    net = uneven_network(ring, "x**3 + 1" if ring.size else "tanh", rng, size=37, inputs=[4, 5])
    check_path(net, "compiled", net.random_state(rng, count), all_schedules(37))


@pytest.mark.parametrize("n", [1000, 2**32, 2**61 - 1])
@pytest.mark.parametrize("lift", ["signed", "unsigned"])
def test_residues_are_ordered_by_their_lift(n, lift, rng):
    def lifted(a):
        return a - n if lift == "signed" and a >= n - n // 2 else a

    f = act.Expression("max(x, 5) if x != 3 else -x", lift=lift)
    net = uneven_network(rings.IntegersMod(n), f, rng)
    x = net.random_state(rng, 70)
    check_definition(net, lambda a: n - 3 if a == 3 else a if lifted(a) > 5 else 5, x[0])
    check_path(net, "compiled", x, fixed_schedules(19)[:1])


def small_integers(rng, count):
    return rng.integers(-3, 4, count).tolist()


INTEGER_ACTIVATIONS = {
    "heaviside": lambda a: int(a >= 0),
    "x // 4 % 3 - abs(x) % 2": lambda a: a // 4 % 3 - abs(a) % 2,
    "relu": lambda a: max(a, 0),
}


@pytest.mark.parametrize("path", ["compiled", "matrix"])
@pytest.mark.parametrize("text", INTEGER_ACTIVATIONS)
def test_integers(text, path, rng):
    net = uneven_network(rings.Integers(), text, rng, weights=small_integers)
    x = rng.integers(-9, 10, (70, 19))
    check_definition(net, INTEGER_ACTIVATIONS[text], x[0])
    check_path(net, path, x)


@pytest.mark.parametrize("path", ["compiled", "matrix"])
@pytest.mark.parametrize("activation", ["relu", "x**2 - 1"])
def test_integers_that_outgrow_the_machine_stay_exact(activation, path, rng):
    net = uneven_network(rings.Integers(), activation, rng, weights=lambda _, n: [3] * n)
    x, steps = rng.integers(1, 5, (70, 19)), 30 if activation == "relu" else 6
    with forced_path("interpreted"):
        expected = net.trajectory(x, steps)
    with forced_path(path):
        assert_same(net.ring, net.trajectory(x, steps), expected)
    assert expected[-1].max() > 2**64
    assert "outgrew" in net.explain()


@pytest.mark.parametrize("path", ["compiled", "matrix"])
@pytest.mark.parametrize("ring", [rings.Integers(), rings.IntegersMod(1009)], ids=str)
def test_callables_and_tables_beside_formulas(ring, path, rng):
    mixed = [lambda a: a * a % 3, act.Table({0: 2, 1: 0}, default=1), "heaviside"]
    net = uneven_network(ring, {v: mixed[v % 3] for v in range(19)}, rng, weights=small_integers)
    check_path(net, path, rng.integers(3, size=(70, 19)))


def test_thresholds_over_the_rationals_run_compiled(rng):
    def tenths(rng, count):
        return [Fraction(w, 10) for w in small_integers(rng, count)]

    net = uneven_network(rings.Rationals(), "1 if x >= 0.1 else -1", rng, weights=tenths)
    check_path(net, "compiled", net.random_state(rng, 70))


REAL_ACTIVATIONS = {
    "tanh": math.tanh,
    "sigmoid": lambda a: 1 / (1 + math.exp(-a)),
    "ramp(x) - x % 0.7 + x // 3 + sign(x)": lambda a: (
        min(max(a, 0), 1) - a % 0.7 + a // 3 + (1 if a >= 0 else -1)
    ),
    "sin(x) + log(1 + x**2)/sqrt(2 + cos(x)) + atan(x) - abs(x)**0.3": lambda a: (
        math.sin(a)
        + math.log(1 + a * a) / math.sqrt(2 + math.cos(a))
        + math.atan(a)
        - abs(a) ** 0.3
    ),
}


@pytest.mark.parametrize("text", REAL_ACTIVATIONS)
def test_reals(text, rng):
    net = uneven_network(rings.Reals(), text, rng)
    x = net.random_state(rng, 70)
    check_definition(net, REAL_ACTIVATIONS[text], x[0])
    for path in ("compiled", "matrix"):
        check_path(net, path, x, steps=1)


@pytest.mark.parametrize("dtype", ["float64", "float32"])
@pytest.mark.parametrize("name", ["exp(x)", "tanh", "sigmoid"])
def test_vector_functions_are_right_to_the_last_digits(name, dtype, rng):
    reach = 700 if dtype == "float64" else 85
    x = np.concatenate(
        [rng.uniform(-reach, reach, 999), rng.normal(size=9999), 10.0 ** -np.arange(30), [0]]
    )
    x = x.astype(dtype)[:, None]
    exact = {"exp(x)": np.exp, "tanh": np.tanh, "sigmoid": lambda a: 1 / (1 + np.exp(-a))}[name]
    with forced_path("compiled"):
        found = rna.Network.from_matrix(rings.Reals(dtype), [[1]], name).step(x)
    assert found.dtype == dtype
    np.testing.assert_allclose(found, exact(x.astype(np.longdouble)), rtol=4 * np.finfo(dtype).eps)


@pytest.mark.parametrize("path", ["interpreted", "matrix", "compiled"])
def test_saturation_is_silent_and_exact(path):
    x = np.repeat([[-1e300], [-800.0], [800.0], [1e300]], 20, axis=0)
    for name, low in (("sigmoid", 0), ("tanh", -1)):
        with forced_path(path):
            found = rna.Network.from_matrix(rings.Reals(), [[1]], name).step(x)
        assert found[::20, 0].tolist() == [low, low, 1, 1]


@pytest.mark.parametrize(
    "name", ["exp", "log", "sqrt", "sin", "cos", "tan", "sinh", "cosh", "tanh"]
)
def test_complex_functions_match_cmath(name, rng):
    net = rna.Network.from_matrix(rings.Complexes(), [[1]], f"{name}(x)")
    x = net.random_state(rng, 70)
    expected = [[getattr(cmath, name)(z)] for z in x.ravel()]
    for path in ("interpreted", "matrix", *["compiled"] * (name in ("tanh", "log"))):
        with forced_path(path):
            np.testing.assert_allclose(net.step(x), expected, rtol=1e-12)


MODULES = [
    (rings.Complexes(), act.modrelu(-0.5)),
    (rings.Complexes(), act.roots_of_unity(5)),
    (rings.Quaternions(), act.split("tanh")),
    (rings.Quaternions(), "x/(1 + abs(x)) + conj(x)/9"),
    (rings.Duals(), "tanh"),
    (rings.Quaternions(rings.IntegersMod(5)), "x**2 + 1"),
    (rings.Quaternions(rings.Integers()), act.split("sign")),
    (rings.Matrices(rings.IntegersMod(2**32), 2), "x**2 - x"),
    (rings.Duals(rings.IntegersMod(2**61 - 1)), "x**3 + 1"),
    (rings.GF(7**3), act.inverse),
    (rings.GF(2**10), "x**3 + 1"),
    (rings.GaloisRing(2, 3, 3), lambda a: a // 3),
    *((rings.GF(q), "x**3 + 1") for q in (4, 9, 64, 243, 256)),
    (rings.Matrices(rings.IntegersMod(2), 2), "x**2 + 1"),
    (rings.Booleans(), "x"),
    (rings.MaxPlus(), "x"),
    (rings.MinPlus(), "x*1 + 4"),
]


@pytest.mark.parametrize(("ring", "activation"), MODULES, ids=lambda value: str(value)[:24])
def test_other_rings(ring, activation, rng):
    net = uneven_network(ring, activation, rng, size=9)
    x, schedules = net.random_state(rng, 35), fixed_schedules(9)[:3]
    check_definition(net, net.activations[0].rule(ring).function, x[0])
    check_path(net, "compiled", x, schedules, steps=2)
    if ring.coordinates and (ring.coordinates.base.size or 0) < 2**40:
        check_path(net, "matrix", x, schedules, steps=2)
        check_path(net, "matrix", x[0], schedules[:1], steps=2)


@pytest.mark.parametrize("n", [7, 65521, 2**31 - 1, 2**40 - 87])
def test_dense_residues_agree_with_flint(n, rng):
    import flint

    matrix, x = rng.integers(n, size=(90, 90)), rng.integers(n, size=(3, 90))
    matrix[0], matrix[1], x[0] = n // 2, n // 2 + 1, n - 1
    net = rna.Network.from_matrix(rings.IntegersMod(n), matrix, "x")
    product = flint.nmod_mat(x.tolist(), n) * flint.nmod_mat(matrix.T.tolist(), n)
    assert net.step(x).ravel().tolist() == [int(entry) for entry in product.entries()]
    assert "BLAS" in net.explain()


@pytest.mark.parametrize("ring", ["Z/7", "Z/65521", "Z/(2^31-1)", "max-plus"])
def test_complete_digraphs(ring, rng):
    net = rna.models.random(ring, 67, 67, "x*x + 1", rng, inputs=[3])
    check_path(net, "compiled", net.random_state(rng, 9), fixed_schedules(67)[::2], steps=2)
    assert net.explain().detail.startswith("dense")


@pytest.mark.parametrize("ring", ["float32", "H"])
def test_one_state_with_mixed_activations(ring, rng):
    kinds = {v: act.split(("tanh", "relu", "sigmoid")[v * v % 5 % 3]) for v in range(45)}
    net = uneven_network(rings.parse(ring), kinds, rng, size=45, inputs=[7])
    check_path(net, "compiled", net.random_state(rng), steps=2)


def test_a_loop_of_steps_follows_its_values_as_they_grow():
    net, x = rna.Network.from_matrix("Z", [[0, 3], [5, 0]], "x"), np.array([1, 1])
    for _ in range(2000):
        net.step(x)
    assert net.explain().path == "compiled"
    for _ in range(60):
        x = net.step(x)
    assert x.tolist() == [15**30] * 2


@pytest.mark.parametrize("n", [2, 7, 12, 101])
def test_a_few_residues_are_looked_up_unreduced(n, rng):
    kinds = ["x**3 + 1", lambda a: a // 2, "-x"]
    for activation in (kinds[0], {v: kinds[v % 3] for v in range(9)}):
        net = uneven_network(rings.IntegersMod(n), activation, rng, size=9)
        for weights in (net.weight_vector, n // 2, n // 2 + 1):
            x = np.vstack([net.random_state(rng, 3), np.full(9, n - 1)])
            check_path(net.replace(weights=weights), "matrix", x)


@pytest.mark.parametrize(
    ("ring", "options", "dtype", "bad"),
    [
        ("Z/7", {}, np.int8, -1),
        ("Z/7", {"alphabet": [0, 1]}, np.int64, 2),
        ("R", {}, float, math.nan),
    ],
)
def test_a_loop_of_steps_checks_every_state_and_keeps_none(ring, options, dtype, bad):
    net = rna.Network.from_matrix(ring, [[0, 1], [1, 0]], "x", **options)
    states = [np.array([0, 1], dtype)]
    for _ in range(2000):
        states.append(net.step(states[-1]))
    np.testing.assert_array_equal(states, [[t % 2, 1 - t % 2] for t in range(2001)])
    assert states[-1].dtype == dtype
    assert net.trajectory(states[0], 2).tolist() == [[0, 1], [1, 0], [0, 1]]
    if bad == -1:
        assert net.step(np.array([bad, 1], dtype)).tolist() == [1, 6]
    else:
        with pytest.raises(rna.RNAError, match="node 0"):
            net.step(np.array([bad, 1], dtype))


def test_a_lattice_that_ran_on_bits_still_takes_other_residues(rng, monkeypatch):
    monkeypatch.setattr("rna.engine.compiled.lattice.UPDATES_WORTH_GATES", 0)
    net = rna.models.lattice("Z/5", (400_000,), {(-1,): 1, (1,): 1}, "x**4")
    net.run(rng.integers(2, size=400_000), 2)
    assert "bits" in net.explain()
    x = expected = rng.integers(5, size=400_000)
    for _ in range(2):
        expected = (np.roll(expected, 1) + np.roll(expected, -1)) ** 4 % 5
    np.testing.assert_array_equal(net.run(x, 2), expected)


def test_trying_many_schedules_keeps_few(rng):
    net = rna.models.random("R", 200, 3, "tanh", rng)
    for cut in range(1, 60):
        net.step(np.ones(200), rna.schedules.blocks(range(cut), range(cut, 200)))
    assert len(net.circuit.memo) < 30


@pytest.mark.parametrize("count", [1, 300])
def test_threads_change_nothing(count, rng, monkeypatch):
    size = 60_000 if count == 1 else 3000
    net = rna.models.random("Z/7", size, 8, "x**3 + 1", seed=rng)
    x, (sources, _, weights) = net.random_state(rng, count), net.arcs()
    expected = x
    for _ in range(3):
        expected = ((expected[:, sources] * weights).reshape(count, size, 8).sum(2) ** 3 + 1) % 7
    halves = rna.schedules.blocks(range(size // 2), range(size // 2, size))
    by_blocks = []
    for threads in "13":
        monkeypatch.setenv("RNA_THREADS", threads)
        np.testing.assert_array_equal(net.run(x, 3), expected)
        assert net.explain().path == "compiled"
        by_blocks.append(net.trajectory(x, 2, halves))
    np.testing.assert_array_equal(*by_blocks)


FAILURES = [
    (rings.Reals(), "log(x)", -1, "nan"),
    (rings.Reals(), math.sqrt, -1, "math domain|nonnegative"),
    (rings.IntegersMod(7), "1/x", 0, "no inverse"),
    (rings.Integers(), act.Table([1, 0]), 2, "no such entry"),
    (rings.Integers(), "x/2", 3, "3/2|3, 2"),
]


@pytest.mark.parametrize(("ring", "activation", "bad", "cause"), FAILURES)
def test_every_path_names_the_node_that_fails(ring, activation, bad, cause):
    net = rna.Network.from_matrix(
        ring, np.eye(2, dtype=int), {"a": "1", "b": activation}, nodes="ab"
    )
    x = np.full((70, 2), 4 if activation == "x/2" else 1)
    x[67, 1] = bad
    for path in ("interpreted", "matrix", *["compiled"] * (activation is not math.sqrt)):
        for states in (x, x[67]):
            expected = pytest.raises(rna.ActivationError, match=f"node 'b'.*({cause})")
            with forced_path(path), expected:
                net.step(states)


@pytest.mark.parametrize("ring", ["max-plus", "min-plus"])
def test_a_loop_of_tropical_steps_is_compiled_in_the_end(ring, rng):
    net, x = rna.Network.from_matrix(ring, rng.integers(1, 9, (9, 9)), "x"), np.zeros(9)
    first = net.step(x)
    for _ in range(500):
        last = net.step(x)
    assert net.explain().path == "compiled"
    np.testing.assert_array_equal(first, last)
    for x[4] in (-net.ring.zero, math.nan):
        with pytest.raises(rna.RNAError, match="node 4"):
            net.step(x)
