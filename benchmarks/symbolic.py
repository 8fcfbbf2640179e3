"""Symbolic derivatives beside SymPy and SymEngine, and proofs beside `sympy.simplify`."""

import multiprocessing
import time
from functools import partial
from itertools import pairwise

import numpy as np
import sympy
from sympy.core.cache import clear_cache

import rna
from benchmarks.harness import Row, best, run_fresh, spell

TITLE = "Symbolic derivatives"
SIZES = [4, 5, 5, 3]
PATIENCE = 8
HIDDEN_RULE = r"\delta_j = y_j (1 - y_j) \sum_k \delta_k w_{kj}"


def forward(mlp, library):
    """Return each node's output, and the error, in a library's expressions."""
    symbol = library.Symbol
    y = {x: symbol(f"y[{x}]") for x in mlp.inputs}
    for before, after in pairwise(mlp.layers):
        for v in after:
            a = library.Add(*(symbol(f"w[{u},{v}]") * y[u] for u in before), symbol(f"b[{v}]"))
            y[v] = 1 / (1 + library.exp(-a))
    return y, library.Add(*((y[o] - symbol(f"d[{o}]")) ** 2 for o in mlp.outputs)) / 2


def by_library(mlp, library):
    # SymPy remembers what it has built, and every contestant ends in SymPy.
    clear_cache()
    error = forward(mlp, library)[1]
    names = [f"w[{u},{v}]" for u, v in mlp.weights]
    names += [f"b[{v}]" for v in mlp.nodes if v not in mlp.inputs]
    return [sympy.sympify(error.diff(library.Symbol(name))) for name in names]


def by_rna(mlp):
    clear_cache()
    found = rna.symbolic_gradient(mlp, form="expanded")
    return [*found.weights.values(), *(found.bias[v] for v in mlp.nodes if v not in mlp.inputs)]


def values(expressions, mlp):
    """Evaluate at the network's own parameters, visiting shared parts once."""
    point = {f"w[{u},{v}]": w for (u, v), w in mlp.weights.items()}
    point |= {f"b[{v}]": b for v, b in mlp.bias.items()}
    known = {}

    def value(e):
        if id(e) not in known:
            args = [value(arg) for arg in e.args]
            leaf = point.get(e.name, 0.5) if e.is_Symbol else e
            known[id(e)] = e.func(*args) if args else sympy.Float(leaf)
        return known[id(e)]

    return np.array([value(e) for e in expressions], float)


def bench_gradient():
    import symengine

    mlp = rna.Multilayer.dense(SIZES)
    ours, seconds = best(partial(by_rna, mlp))
    assert len(ours) == 73
    work = "All 73 derivatives of a 4-5-5-3 sigmoid network's error, expanded, in SymPy"
    theirs, engine = best(partial(by_library, mlp, symengine))
    np.testing.assert_allclose(values(ours, mlp), values(theirs, mlp), rtol=1e-9)
    yield Row(work, seconds, "SymEngine, converted", engine, "3× / 10×")
    began = time.perf_counter()
    theirs = by_library(mlp, sympy)
    yield Row(work, seconds, "SymPy diff", time.perf_counter() - began, "80× / 300×")
    np.testing.assert_allclose(values(ours, mlp), values(theirs, mlp), rtol=1e-9)


def _simplify(mlp, formula, wrt, connection):
    y = forward(mlp, sympy)[0]
    outputs = {sympy.Symbol(f"y[{v}]"): y[v] for v in mlp.nodes}
    difference = formula.xreplace(outputs) - y["o1"].diff(sympy.Symbol(wrt))
    connection.send(None)
    began = time.perf_counter()
    is_zero = sympy.simplify(difference) == 0
    connection.send((time.perf_counter() - began, is_zero))


def simplify_seconds(mlp, formula, wrt):
    """Return how long `simplify` takes to find the difference zero, or None if it has not yet."""
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    child = context.Process(target=_simplify, args=(mlp, formula, wrt, theirs))
    child.start()
    try:
        assert ours.poll(60)
        ours.recv()
        seconds, is_zero = ours.recv() if ours.poll(PATIENCE) else (None, True)
    finally:
        child.kill()
        child.join()
    assert is_zero
    return seconds


def bench_checking():
    mlp = rna.Multilayer.dense(SIZES)
    for layer, wrt in (("last", "w[h2_1,o1]"), ("first", "w[x1,h1_1]")):
        terms = [path.term for path in rna.derivative(mlp, "y[o1]", wrt, form="paths")]
        formula = sympy.Add(*terms)
        found, seconds = best(partial(rna.check_derivative, mlp, str(formula), "y[o1]", wrt))
        assert found.verdict == "proved"
        theirs = simplify_seconds(mlp, formula, wrt)
        peer = "sympy.simplify" if theirs else "sympy.simplify, stopped unfinished after"
        work = f"4-5-5-3: read and prove an output's derivative by a {layer}-layer weight"
        yield Row(work, seconds, peer, theirs or PATIENCE, "10×")
    found, seconds = best(partial(rna.check_derivative, mlp, str(sum(terms[1:])), "y[o1]", wrt))
    assert found.mistake == "missing path"
    yield Row("4-5-5-3: refute that with a path left out, and name the path", seconds)


def bench_depth():
    for depth in (15, 30, 60):
        mlp = rna.Multilayer.dense([4, *[5] * (depth - 1), 3])
        paths = rna.Derivative(mlp, "E", "w[x1,h1_1]").path_count

        def expanded(mlp=mlp):
            clear_cache()
            return rna.derivative(mlp, "E", "w[x1,h1_1]", form="expanded")

        seconds = best(expanded)[1]
        work = f"{depth} layers of 5: a first weight's derivative ({paths:.0e} paths), expanded"
        yield Row(work, seconds, target="linear in depth")
    mlp = rna.Multilayer.dense([4, *[5] * 29, 3])
    exact = rna.gradient(mlp, [0.5] * 4, [0.5] * 3).weights["x1", "h1_1"]
    np.testing.assert_allclose(values([expanded(mlp)], mlp), exact, rtol=1e-9)
    found, seconds = best(partial(rna.check_derivative, mlp, HIDDEN_RULE, notation="paper"))
    assert (found.verdict, found.cases) == ("proved", 145)
    yield Row("30 layers of 5: prove the delta rule at all 145 hidden nodes", seconds)


def bench_width():
    mlp = rna.Multilayer.dense([784, 128, 10])
    rule = r"\nabla_{W^l} C = \delta^l (a^{l-1})^T"
    found, seconds = best(partial(rna.check_derivative, mlp, rule, notation="nielsen"))
    assert (found.verdict, found.cases) == ("proved", 101_632)
    yield Row("784-128-10: prove a matrix equation about all 101,632 weights", seconds)


def bench_start():
    code = (
        "import time, rna\nmlp = rna.Multilayer.dense([2, 2, 1])\nbegan = time.perf_counter()\n"
        f"assert rna.check_derivative(mlp, {HIDDEN_RULE!r}, notation='paper')\n"
        "print(time.perf_counter() - began)"
    )
    yield Row("The first check in a new process, with its imports", spell(float(run_fresh(code))))
