"""Learning without gradients, beside a direct CP-SAT model (OR-Tools) and plain NumPy."""

import itertools
import statistics
import time
from functools import partial

import numpy as np

import rings
import rna
from benchmarks.harness import Row, best, close, compare, spell

TITLE = "Learning without gradients"
CUBE = "x**3 + 1"
SEEDS = range(20)


def planted(ring, sizes, activation, seed):
    """Return a blank network, and the whole truth table of a random one like it."""
    teacher = rna.Multilayer.dense(sizes, activation, ring, seed=seed)
    X = np.array(list(itertools.product(range(teacher.ring.size), repeat=sizes[0])))
    return teacher.replace(weights=0, bias=0), X, teacher.forward(X)


def ours(mlp, X, D, limit, **options):
    """Return the seconds that a verified fit took, or infinity."""
    began = time.perf_counter()
    fit = rna.solve_weights(mlp, X, D, time_limit=limit, **options)
    seconds = time.perf_counter() - began
    assert fit.status != "impossible"
    assert fit.status == "unknown" or (fit.network.forward(X) == D).all()
    return seconds if fit.status == "found" else np.inf


def cp_sat(mlp, X, D, limit):
    """The same, by the node equations over Z/n written as a CP-SAT model, on every core."""
    from ortools.sat.python import cp_model

    began, model, n = time.perf_counter(), cp_model.CpModel(), mlp.ring.size
    table = mlp.activations[mlp.outputs[0]](np.arange(n), mlp.ring).tolist()
    pairs = [(a, b, a * b % n) for a in range(n) for b in range(n)]

    def residue():
        return model.new_int_var(0, n - 1, "")

    def product(w, y):
        if isinstance(y, int):
            return w * y
        model.add_allowed_assignments([w, y, result := residue()], pairs)
        return result

    sizes = list(map(len, mlp.layers))
    layers = [
        [[residue() for _ in range(before + 1)] for _ in range(after)]
        for before, after in itertools.pairwise(sizes)
    ]
    for y, d in zip(X.tolist(), D.tolist(), strict=True):
        for layer in layers:
            outputs = d if layer is layers[-1] else [residue() for _ in layer]
            for (*weights, bias), output in zip(layer, outputs, strict=True):
                a, turns = residue(), model.new_int_var(0, n * len(y), "")
                model.add(sum(map(product, weights, y)) + bias == n * turns + a)
                model.add_element(a, table, output)
            y = outputs
    solver = cp_model.CpSolver()
    solver.parameters.max_time_in_seconds = limit
    status = solver.solve(model)
    seconds = time.perf_counter() - began
    assert status != cp_model.INFEASIBLE
    if status == cp_model.UNKNOWN:
        return np.inf
    values = [np.array([list(map(solver.value, row)) for row in layer]) for layer in layers]
    found = rna.Multilayer.from_matrices(
        [v[:, :-1] for v in values],
        rna.activations.Table(table),
        mlp.ring,
        biases=[v[:, -1] for v in values],
    )
    assert (found.forward(X) == D).all()
    return seconds


def summary(times, limit):
    solved, middle = sum(np.isfinite(times)), statistics.median(times)
    median = f", median {spell(middle)}" if np.isfinite(middle) else ""
    slowest = f", slowest {spell(max(times))}" if solved == len(times) else ""
    return f"{solved} of {len(times)} in {limit} s{median}{slowest}"


def warm_up():
    for ring in ("Z/5", "Z/11"):
        ours(*planted(ring, [3, 4, 1], CUBE, 99), 60)
    ours(*planted("Z/3", [2, 2, 2, 1], "x**2", 99), 60)


def bench_small():
    warm_up()
    problems = [planted("Z/5", [2, 3, 1], CUBE, seed) for seed in SEEDS]
    # A limit cannot change a median that is below it.
    own, theirs = (statistics.median(f(*p, 2) for p in problems) for f in (ours, cp_sat))
    work = "Planted 2-3-1 over Z/5, x³+1, whole truth table: median of 20"
    yield Row(work, own, "CP-SAT" if theirs < np.inf else "CP-SAT over", min(theirs, 2), "10×")


def bench_large():
    warm_up()
    problems = [planted("Z/5", [3, 4, 1], CUBE, seed) for seed in SEEDS]
    times = [ours(*problem, 10) for problem in problems]
    peer = f"CP-SAT, on the first three: {summary([cp_sat(*p, 10) for p in problems[:3]], 10)}"
    yield Row("Planted 3-4-1 over Z/5, x³+1", summary(times, 10), peer, target="18 of 20 in 10 s")


def bench_neighbours():
    warm_up()
    for ring, sizes, activation in [
        ("Z/5", [4, 4, 1], CUBE),
        ("Z/5", [3, 5, 1], CUBE),
        ("Z/5", [3, 4, 2], CUBE),
        ("Z/5", [3, 4, 1], "x**2"),
        ("Z/5", [2, 3, 1], "heaviside"),
        ("Z/7", [3, 4, 1], CUBE),
        ("Z/11", [3, 3, 1], CUBE),
        ("Z/6", [3, 3, 1], "x**2 + x + 1"),
        ("Z/8", [3, 3, 1], "2*x**2 + x"),
        ("GF(4)", [3, 4, 1], CUBE),
        ("GF(8)", [2, 4, 1], "inverse"),
        ("Z/3", [4, 5, 1], "x**2"),
        ("Z/3", [3, 3, 2, 1], "x**2"),
        ("Z/5", [2, 2, 2, 1], CUBE),
    ]:
        times = [ours(*planted(ring, sizes, activation, seed), 2) for seed in range(5)]
        shape = "-".join(map(str, sizes))
        yield Row(f"Planted {shape} over {ring}, {activation}", summary(times, 2))


def bench_thresholds():
    node = rna.Multilayer.dense([4, 1], "heaviside", "Z")
    X = np.array(list(itertools.product((0, 1), repeat=4)))
    functions = np.array(list(itertools.product((0, 1), repeat=16)))[::29]
    began = time.perf_counter()
    for D in functions:
        assert rna.solve_weights(node, X, D).status != "unknown"
    seconds = (time.perf_counter() - began) / len(functions)
    yield Row("Is a function of 4 bits a threshold function? With its proof", seconds)
    X = np.array(list(itertools.product((0, 1), repeat=5)))
    mlp, parity = rna.Multilayer.dense([5, 5, 1], "heaviside", "Z"), X.sum(axis=1)[:, None] % 2
    times = [ours(mlp, X, parity, 2, seed=seed) for seed in range(5)]
    yield Row("Parity of 5 bits by 5-5-1 thresholds", summary(times, 2))


def bench_inference():
    net = rna.models.random("Z/7", 200, 8, "x**5 + 1", seed=0)
    seen = net.trajectory(net.random_state(0), 40)
    fit, seconds = best(lambda: rna.infer_weights(net.replace(weights=0), seen))
    np.testing.assert_array_equal(fit.network.weight_vector, net.weight_vector)
    yield Row("The 1,600 weights of 200 nodes over Z/7, from 40 steps", seconds)


def bench_any_ring():
    rng = np.random.default_rng(0)
    for ring, sizes, activation, count in [
        ("Q", [30, 5], "x", 60),
        ("Z", [6, 1], "x**2", 30),
        ("Q", [4, 40, 1], "x**3 + 1", 30),
        ("R", [4, 6, 2], "tanh", 200),
        (f"Z/{2**64}", [8, 1], "x**3 + 1", 40),
        (f"Z/{2**64}", [2, 3, 1], "x**2 + x", 40),
    ]:
        times = []
        for seed in range(5):
            teacher = rna.Multilayer.dense(sizes, activation, ring, seed=seed)
            X = teacher.ring.sample_array(rng, count * sizes[0]).reshape(count, -1)
            fit = rna.solve_weights(teacher, X, D := teacher.forward(X), time_limit=2)
            assert fit.status == "unknown" or fit.network.has_learnt(X, D)
            times.append(fit.seconds if fit.status == "found" else np.inf)
        shape, name = "-".join(map(str, sizes)), ring.replace(str(2**64), "2⁶⁴")
        yield Row(f"Planted {shape} over {name}, {activation}, {count} cases", summary(times, 2))


def bench_linear_inference():
    rng = np.random.default_rng(0)
    for ring in ("R", rings.MaxPlus()):
        net = rna.Network.from_matrix(ring, rng.normal(size=(100, 100)) / 10, "x")
        seen = net.trajectory(rng.normal(size=(300, 100)), 1)
        fit, seconds = best(lambda net=net, seen=seen: rna.infer_weights(net, seen))
        np.testing.assert_allclose(fit.network.step(seen[0]), seen[1], atol=1e-9)
        work = f"The 10,000 weights of a linear network over {net.ring}, from 300 steps"
        if ring == "R":
            X, D = np.column_stack([seen[0], np.ones(300)]), seen[1]
            yield Row(work, seconds, "NumPy lstsq", best(partial(np.linalg.lstsq, X, D))[1])
        else:
            yield Row(work, seconds)


def bench_rules():
    rng = np.random.default_rng(0)
    X, D = rng.normal(size=(2000, 64)) * np.linspace(0.2, 2, 64), rng.integers(2, size=2000)
    start = rng.normal(size=(1, 64)) / 8

    def plain_perceptron():
        w = start[0].copy()
        for x, d in itertools.chain(*[list(zip(X, D, strict=True))] * 100):
            if error := d - (w @ x >= 0):
                w += error * x
        return w

    def plain_oja():
        w = start[0].copy()
        for x in itertools.chain(*[X] * 20):
            y = w @ x
            w += 1e-4 * y * (x - y * w)
        return w

    node = rna.Multilayer.from_matrices([start], "heaviside")
    yield from compare(
        "Perceptron rule, 2,000 cases of 64, 100 epochs, and ours proves them inseparable",
        lambda: rna.perceptron(node, X, D, epochs=100).network.weight_vector,
        {"NumPy": plain_perceptron},
        check=close,
    )
    options = {"rate": 1e-4, "epochs": 20, "centre": False, "shuffle": False}
    yield from compare(
        "Oja's rule on the same cases, 20 epochs",
        lambda: rna.oja(node, X, **options).network.weight_vector,
        {"NumPy": plain_oja},
        check=close,
    )


def bench_quantising():
    X = np.random.default_rng(0).random((2000, 64))
    for activation in ("relu", "sigmoid"):
        mlp = rna.Multilayer.dense([64, 32, 10], activation, readout="softmax")
        report, seconds = best(lambda mlp=mlp: rna.quantise(mlp, "Z/65536", X))
        assert not report.wraps
        yield Row(
            f"Quantising 64-32-10 ({activation}) to Z/2¹⁶, with a report on 2,000 cases", seconds
        )
