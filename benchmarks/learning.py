"""Backpropagation: online, in batches, and on irregular digraphs."""

import ctypes
import ctypes.util
import os
import tempfile
import warnings
from functools import partial
from itertools import pairwise

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import torch
from sklearn.datasets import load_digits
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import ShuffleSplit, cross_validate
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import rings
import rna
from benchmarks.harness import Row, close, compare, peak_memory, run_fresh
from rna import activations as act
from rna.estimators import RNAClassifier

TITLE = "Backpropagation"
RATE, MOMENTUM = 0.0625, 0.5  # Exact in the single precision in which FANN keeps them.
jax.config.update("jax_enable_x64", True)


def dense_case(sizes, cases, ring="R", activation="sigmoid", scale=0.5):
    mlp = rna.Multilayer.dense(sizes, activation, ring, scale=scale)
    rng, d = np.random.default_rng(0), mlp.parameter_count // (mlp.arc_count + sum(sizes[1:]))
    X, D = (
        rng.uniform(-0.5, 0.5, (cases, d * sizes[0])),
        rng.uniform(0.2, 0.8, (cases, d * sizes[-1])),
    )
    return mlp, mlp.ring.pack(X), mlp.ring.pack(D)


def trained(mlp, X, D, **options):
    return lambda: rna.train(mlp, X, D, **options).network.weight_vector


def flat(matrices):
    return np.concatenate([np.reshape(w, (-1, *np.shape(w)[2:])) for w in matrices])


def real_layer(w, b, y):
    return jax.nn.sigmoid(y @ w.T + b)


def quaternion_layer(w, b, y):
    """The usual 4 × 4 block matrix, so that one real product does the work."""
    r, i, j, k = jnp.moveaxis(w, -1, 0)
    rows = [[r, -i, -j, -k], [i, r, -k, j], [j, k, r, -i], [k, -j, i, r]]
    matrix = jnp.stack([jnp.stack(row, -1) for row in rows], 1).reshape(4 * len(w), -1)
    return jax.nn.sigmoid((y.reshape(len(y), -1) @ matrix.T).reshape(len(y), -1, 4) + b)


def with_jax(mlp, X, D, rate, momentum=0, epochs=1, batch_size=1, layer=real_layer):
    """Every epoch and batch under one jit, with the data already on the device."""
    start = jax.tree.map(jnp.asarray, list(zip(mlp.matrices(), mlp.biases(), strict=True)))
    batches = [jnp.asarray(rows.reshape(-1, batch_size, *rows.shape[1:])) for rows in (X, D)]

    def error(layers, y, d):
        for w, b in layers:
            y = layer(w, b, y)
        return jnp.sum((y - d) ** 2) / 2

    def step(state, batch):
        layers, moves = state
        slopes = jax.grad(error)(layers, *batch)
        if not momentum:
            return (jax.tree.map(lambda w, g: w - rate * g, layers, slopes), moves), None
        moves = jax.tree.map(lambda m, g: momentum * m - rate * g, moves, slopes)
        return (jax.tree.map(jnp.add, layers, moves), moves), None

    @jax.jit
    def run(layers, batches):
        state = layers, jax.tree.map(jnp.zeros_like, layers) if momentum else None
        return jax.lax.fori_loop(0, epochs, lambda _, s: jax.lax.scan(step, s, batches)[0], state)

    return lambda: flat(w for w, _ in run(start, batches)[0])


def with_torch(mlp, X, D, rate, momentum=0, epochs=1, batch_size=1):
    start = [
        torch.tensor(p) for pair in zip(mlp.matrices(), mlp.biases(), strict=True) for p in pair
    ]
    batches = list(zip(*(torch.tensor(rows).split(batch_size) for rows in (X, D)), strict=True))

    def run():
        weights = [p.clone().requires_grad_() for p in start]
        optimiser = torch.optim.SGD(weights, lr=rate / 2, momentum=momentum, fused=True)
        for y, d in batches * epochs:
            for w, b in zip(weights[::2], weights[1::2], strict=True):
                y = torch.sigmoid(torch.nn.functional.linear(y, w, b))
            optimiser.zero_grad()
            torch.nn.functional.mse_loss(y, d, reduction="sum").backward()
            optimiser.step()
        return flat(w.detach().numpy() for w in weights[::2])

    return run


def with_fann(mlp, X, D, rate, momentum=0, epochs=1):
    """Debian's libfann-dev, with every epoch inside one call."""
    fann, pointer = ctypes.CDLL(ctypes.util.find_library("doublefann")), ctypes.c_void_p
    for name in ("create_standard_array", "create_train", "copy"):
        getattr(fann, f"fann_{name}").restype = pointer
    sizes = np.array([len(layer) for layer in mlp.layers], np.uint32)
    start = pointer(fann.fann_create_standard_array(len(sizes), sizes.ctypes))
    arcs = np.zeros(mlp.parameter_count, [("from", "u4"), ("to", "u4"), ("weight", "f8")])
    fann.fann_get_connection_array(start, arcs.ctypes)
    layers = zip(mlp.matrices(), mlp.biases(), strict=True)
    arcs["weight"] = flat(np.column_stack(layer) for layer in layers)
    is_weight = flat(np.tile(np.arange(n + 1) < n, (m, 1)) for n, m in pairwise(sizes))
    fann.fann_set_weight_array(start, arcs.ctypes, len(arcs))
    data = pointer(fann.fann_create_train(len(X), X.shape[1], D.shape[1]))
    # The struct ends in two tables of rows, each of which is one block.
    for offset, rows in ((40, X), (48, D)):
        block = pointer.from_address(pointer.from_address(data.value + offset).value)
        ctypes.memmove(block, rows.ctypes, rows.nbytes)

    def run():
        net = pointer(fann.fann_copy(start))
        sigmoid, incremental, linear_error = 3, 0, 0
        fann.fann_set_activation_function_hidden(net, sigmoid)
        fann.fann_set_activation_function_output(net, sigmoid)
        fann.fann_set_training_algorithm(net, incremental)
        fann.fann_set_train_error_function(net, linear_error)
        fann.fann_set_learning_rate(net, ctypes.c_float(rate))
        fann.fann_set_learning_momentum(net, ctypes.c_float(momentum))
        fann.fann_train_on_data(net, data, epochs, 0, ctypes.c_float(0))
        fann.fann_get_connection_array(net, arcs.ctypes)
        fann.fann_destroy(net)
        return arcs["weight"][is_weight]

    return run


def single(found, expected):
    np.testing.assert_allclose(found, expected, atol=1e-4)


def bench_online():
    for work, sizes, cases, epochs, targets in (
        ("64-32-10", [64, 32, 10], 2000, 5, ("2× / 4×", "3× / 6×")),
        ("2-3-1, as for XOR", [2, 3, 1], 4, 5000, ("", "")),
        ("13-7-5-3", [13, 7, 5, 3], 500, 20, ("", "")),
        ("300-100-10", [300, 100, 10], 500, 1, ("", "")),
    ):
        case = dense_case(sizes, cases, scale="lecun")
        options = {"rate": RATE, "momentum": MOMENTUM, "epochs": epochs}
        peers = {"FANN": with_fann(*case, **options), "JAX": with_jax(*case, **options)}
        yield from compare(
            f"Online delta rule with momentum, {work}, float64, per pattern",
            trained(*case, **options),
            {name: (peer, goal) for (name, peer), goal in zip(peers.items(), targets, strict=True)},
            per=cases * epochs,
            check=single,
        )


def bench_batches():
    for sizes, dtype, size, count, momentum, targets in (
        ([784, 128, 10], "float32", 128, 100, 0, ("2× / 2.6×", "1× / 1.2×")),
        ([64, 16, 10], "float64", 32, 300, MOMENTUM, ("", "")),
        ([500, 500, 500, 10], "float32", 500, 8, MOMENTUM, ("", "")),
    ):
        case = dense_case(sizes, size * count, rings.Reals(dtype), scale="lecun")
        options = {"rate": 1 / size, "momentum": momentum, "epochs": 1, "batch_size": size}
        peers = {"PyTorch": with_torch(*case, **options), "JAX": with_jax(*case, **options)}
        yield from compare(
            f"{'-'.join(map(str, sizes))}, {dtype}, {count} batches of {size}"
            + ", with momentum" * bool(momentum),
            trained(*case, **options),
            {name: (peer, goal) for (name, peer), goal in zip(peers.items(), targets, strict=True)},
            check=single,
        )


def bench_quaternions():
    case = dense_case([16, 16, 4], 2048, rings.Quaternions(), act.split("sigmoid"), "lecun")
    for size, words in ((1, "online"), (64, "batches of 64")):
        options = {"rate": RATE / size, "momentum": MOMENTUM, "epochs": 1, "batch_size": size}
        yield from compare(
            f"Quaternion layers 16-16-4, {words}, per pattern",
            trained(*case, **options),
            {"JAX": with_jax(*case, **options, layer=quaternion_layer)},
            per=2048,
            check=close,
        )


def irregular(levels, width, degree):
    """Return a tanh network whose nodes read any earlier levels, and its sources by (node, arc)."""
    rng, size = np.random.default_rng(0), levels * width
    sources = np.sort(
        [rng.choice(v - v % width, degree, replace=False) for v in range(width, size)]
    )
    # The last arc comes from the level before, so that there are that many levels.
    below = np.arange(size - width)
    sources[:, -1] = np.maximum(sources[:, -1], below)
    mlp = rna.Multilayer.from_arcs(
        "R",
        range(size),
        sources.ravel(),
        np.repeat(below + width, degree),
        None,
        "tanh",
        inputs=range(width),
        outputs=range(size - width, size),
    )
    return mlp.initialised(0), sources


def gradient_in_jax(mlp, sources, X, D):
    """Level by level under one jit, with the batch innermost."""
    width = X.shape[1]
    sources = sources.reshape(-1, width, sources.shape[1])
    bias = np.array(list(mlp.bias.values()))[width:].reshape(-1, width, 1)
    start = jnp.asarray(mlp.weight_vector.reshape(sources.shape)), jnp.asarray(bias)

    def level(y, source, w, b):
        return jnp.tanh((w[:, :, None] * y[source]).sum(axis=1) + b)

    def error(parameters, y, d):
        if width == 1:  # A chain needs only its latest node.
            y = jax.lax.scan(lambda y, p: (jnp.tanh(p[0] * y + p[1]), None), y, parameters)[0]
        else:
            y = jnp.zeros((len(mlp), y.shape[1])).at[:width].set(y)
            for index, arcs in enumerate(zip(sources, *parameters, strict=True), 1):
                y = y.at[index * width : (index + 1) * width].set(level(y, *arcs))
        return jnp.sum((y[-width:] - d) ** 2) / 2

    run = partial(jax.jit(jax.grad(error)), start, jnp.asarray(X.T), jnp.asarray(D.T))
    return lambda: np.asarray(run()[0]).ravel()


def bench_irregular():
    for work, shape, cases, target in (
        ("an irregular DAG: 2,000 nodes, 40 levels, in-degree 8", (40, 50, 8), 256, "8× / 15×"),
        ("the same DAG", (40, 50, 8), 1, ""),
        ("a chain of 5,000 nodes", (5000, 1, 1), 16, ""),
    ):
        mlp, sources = irregular(*shape)
        X, D = np.random.default_rng(1).uniform(-1, 1, (2, cases, shape[1]))
        yield from compare(
            f"Gradient of {work}, {cases} case{'s' * (cases > 1)}",
            lambda mlp=mlp, X=X, D=D: rna.gradient(mlp, X, D).weight_vector,
            {"JAX": (gradient_in_jax(mlp, sources, X, D), target)},
            check=close,
        )


def bench_memory():
    code = """
import numpy as np, rna
n, width, rng = 200_000, 1000, np.random.default_rng(0)
targets = np.repeat(np.arange(width, n), 8)
sources = rng.integers(targets - targets % width)
mlp = rna.Multilayer.from_arcs("R", range(n), sources, targets, None, "tanh").initialised(0)
X, D = (rng.random((64, len(nodes))) for nodes in (mlp.inputs, mlp.outputs))
rna.train(mlp, X, D, rate=1e-4, epochs=1, batch_size=32)
"""
    yield peak_memory("Build and train a DAG of 200,000 nodes, in-degree 8, 64 cases", code, 1)


def tables():
    yield "digits", *load_digits(return_X_y=True)
    if folder := os.environ.get("RNA_TEST_DATA"):
        for name, target, options in (
            ("penguins", "species", {}),
            ("sonar", 60, {"header": None}),
            ("winequality-red", "quality", {"sep": ";"}),
        ):
            table = pd.read_csv(f"{folder}/tables/{name}.csv", **options).dropna()
            y = table.pop(target).to_numpy()
            yield name, pd.get_dummies(table).to_numpy(float), y


def bench_estimators():
    """Each at its defaults, but with standardised features for scikit-learn."""
    warnings.simplefilter("ignore", ConvergenceWarning)
    models = (
        RNAClassifier(random_state=0),
        make_pipeline(StandardScaler(), MLPClassifier(random_state=0)),
    )
    for name, X, y in tables():
        models[0].fit(X, y)
        splits = ShuffleSplit(8000 // len(X), test_size=0.25, random_state=2)
        runs = [cross_validate(model, X, y, cv=splits) for model in models]
        ours, theirs = (run["test_score"].mean() for run in runs)
        assert ours > theirs - 0.02
        work = f"Fit a classifier to {name}: {ours:.1%} held out, against {theirs:.1%}"
        seconds = [run["fit_time"].min() for run in runs]
        yield Row(work, seconds[0], "scikit-learn", seconds[1], "1×, within 2 points")


def bench_first_call():
    code = """
import os, time
os.environ["NUMBA_CACHE_DIR"] = {folder!r}
began = time.perf_counter()
import rna
X, D = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
rna.train(rna.Multilayer.dense([2, 3, 1]), X, D, epochs={n})
print(time.perf_counter() - began)
"""
    with tempfile.TemporaryDirectory() as folder:
        for n, words in ((100, "not compiled"), (5000, "compiling"), (5000, "compiled before")):
            seconds = float(run_fresh(code.format(folder=folder, n=n)))
            yield Row(f"Fresh process: import, and learn XOR for {n:,} epochs, {words}", seconds)
