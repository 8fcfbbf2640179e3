"""Formulas written out from the path rule, by code that shares nothing with the checker."""

import random
from collections import Counter
from itertools import pairwise

import networkx as nx

import rna

# Ways to write each slope. Y is the node's output, and A its net input.
SLOPES = {
    "sigmoid": [
        "Y*(1 - Y)",
        "(Y - Y^2)",
        r"\frac{e^{-A}}{\left(1 + e^{-A}\right)^2}",
        "(1/(4 cosh²(A/2)))",
        "σ(A)σ(-A)",
        "((1 - tanh(A/2)**2)/4)",
    ],
    "tanh": ["(1 - Y^2)", "(1 - Y)(1 + Y)", r"\operatorname{sech}^2(A)", "4σ'(2A)"],
    "relu": ["(A > 0)", "heaviside(A)", "(Y > 0)", "(1 if A > 0 else 0)", "((1 + sign(A))/2)"],
    "x**3 + x": ["(3A^2 + 1)", "(1 + 3·A·A)"],
    "log(1 + exp(x))": ["sigmoid(A)", "(1 - exp(-Y))"],
}
MISTAKES = ["missing path", "extra path", "missing f'", "transposed index", "wrong layer"]
MISTAKES += ["sign", "factor"]


def random_network(rng):
    sizes = [rng.randint(1, 2), *(rng.randint(2, 3) for _ in range(rng.randint(1, 3))), 2]
    layers = [[f"n{k}{i}" for i in range(size)] for k, size in enumerate(sizes)]
    dag = nx.DiGraph()
    for k, (before, after) in enumerate(pairwise(layers)):
        dag.add_edges_from((rng.choice(before), v) for v in after)
        dag.add_edges_from((u, rng.choice(after)) for u in before)
        later = [v for layer in layers[k + 1 :] for v in layer]
        dag.add_edges_from((u, v) for u in before for v in later if rng.random() < 0.35)
    kinds = {v: rng.choice(list(SLOPES)) for layer in layers[1:] for v in layer}
    bias = {v: 1 for v in kinds if rng.random() < 0.8}
    return rna.Multilayer("R", dag, kinds, bias=bias, layers=layers), dag, kinds, bias


class Writer:
    def __init__(self, rng):
        self.rng = rng
        self.mlp, self.dag, self.kinds, self.bias = random_network(rng)
        self.arc = rng.choice(list(self.dag.edges))
        outputs = [o for o in self.mlp.outputs if nx.has_path(self.dag, self.arc[1], o)]
        self.of_error = rng.random() < 0.5
        self.ends = outputs if self.of_error else [rng.choice(outputs)]
        self.of = "E" if self.of_error else f"y[{self.ends[0]}]"
        self.wrt = "w[{},{}]".format(*self.arc)
        self.paths = self.paths_to(self.ends)

    def paths_to(self, ends):
        return [(self.arc[0], *p) for p in nx.all_simple_paths(self.dag, self.arc[1], ends)]

    def slope(self, v):
        a = f"a[{v}]"
        if self.rng.random() < 0.25:
            return f"f'({a})"
        if self.rng.random() < 0.3:
            terms = [f"w[{u},{v}] y[{u}]" for u in self.dag.pred[v]] + [f"b[{v}]"] * (
                v in self.bias
            )
            a = f"({' + '.join(self.rng.sample(terms, len(terms)))})"
        return self.rng.choice(SLOPES[self.kinds[v]]).replace("A", a).replace("Y", f"y[{v}]")

    def factors(self, path):
        """Return a path's factors, by what each stands for."""
        factors = {arc: "w[{},{}]".format(*arc) for arc in pairwise(path[1:])}
        factors |= {v: self.slope(v) for v in path[1:]} | {"source": f"y[{path[0]}]"}
        if self.of_error:
            factors["miss"] = self.rng.choice(["(y[O] - d[O])", "(-(d[O] - y[O]))"])
            factors["miss"] = factors["miss"].replace("O", path[-1])
        return factors

    def flat(self, terms):
        products = [self.rng.sample(list(term.values()), len(term)) for term in terms]
        return " + ".join(self.rng.choice(["*", r" \cdot ", " "]).join(p) for p in products)

    def nested(self, v):
        """Return the derivative by a[v], as backpropagation groups it."""
        onward = [k for k in self.dag.succ[v] if any(k in path for path in self.paths)]
        terms = [f"w[{v},{k}] {self.nested(k)}" for k in onward]
        terms += [f"y[{v}] - d[{v}]" if self.of_error else "1"] * (v in self.ends)
        return f"{self.slope(v)} ({' + '.join(terms)})"

    def right(self):
        if self.rng.random() < 0.4:
            return f"g = {self.nested(self.arc[1])}\ng y[{self.arc[0]}]"
        return self.flat(map(self.factors, self.rng.sample(self.paths, len(self.paths))))

    def wrong(self, mistake):
        """Return a formula with the mistake and the path that it is in, or None if it cannot be."""
        rng, terms = self.rng, list(map(self.factors, self.paths))
        place = rng.randrange(len(terms))
        term, path = terms[place], self.paths[place]
        arcs = list(pairwise(path[1:]))
        if mistake == "missing path" and len(terms) > 1:
            del terms[place]
        elif mistake == "extra path" and len(terms) > 1:
            path = rng.choice(self.paths_to(self.mlp.outputs))
            terms.append(self.factors(path))
        elif mistake == "missing f'":
            node = rng.choice(path[1:])
            for each in terms if rng.random() < 0.5 else [term]:
                each.pop(node, None)
        elif mistake == "transposed index" and arcs:
            u, v = arc = rng.choice(arcs)
            term[arc] = f"w[{v},{u}]"
        elif mistake == "wrong layer":
            other = rng.choice([v for v in self.dag if v[1] != path[0][1]])
            for each in terms if rng.random() < 0.5 else [term]:
                each["source"] = f"y[{other}]"
        elif mistake in ("sign", "factor"):
            number = "(-1)" if mistake == "sign" else rng.choice(["2", "0.5", "3"])
            for each in terms if rng.random() < 0.5 else [term]:
                each["number"] = f"({number})"
        else:
            return None
        return self.flat(terms), path


def test_five_hundred_formulas_get_no_wrong_verdict():
    rng, counts, unexplained = random.Random(0), Counter(), []
    while counts["right"] + counts["wrong"] < 500:
        writer, mistake = Writer(rng), rng.choice(MISTAKES)
        kind = "wrong" if counts["wrong"] < counts["right"] else "right"
        formula, path = (
            (writer.right(), None) if kind == "right" else writer.wrong(mistake) or ("", None)
        )
        if not formula:
            continue
        found = rna.check_derivative(writer.mlp, formula, writer.of, writer.wrt, time_limit=600)
        counts.update([kind, found.verdict])
        assert found.verdict != ("refuted" if kind == "right" else "proved"), formula
        if kind == "wrong":
            paths = {"missing path": found.missing_paths, "extra path": found.extra_paths}
            if found.mistake != mistake or paths.get(mistake, (path,)) != (path,):
                unexplained.append((mistake, found.hint))
    print(f"{counts['undecided']} undecided, {len(unexplained)} of 250 unexplained")
    assert counts["undecided"] <= 10
    assert len(unexplained) <= 25
