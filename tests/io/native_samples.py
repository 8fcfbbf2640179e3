"""The networks in the files of format1/, which every release must go on opening.

Never rewrite one of those files. To add one, add a sample and run this module.
"""

import datetime
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from pathlib import Path

import networkx as nx
import numpy as np
import sympy

import rings
import rna
from rna import Multilayer, Network, models
from rna import activations as act
from tests.rings.test_every_ring import Clock

FOLDER = Path(__file__).with_name("format1")


@dataclass(frozen=True)
class Box:
    n: int


class Boxes(rings.Semiring):
    zero, one = Box(0), Box(1)

    def add(self, a, b):
        return Box(a.n + b.n)

    def mul(self, a, b):
        return Box(a.n * b.n)


def cube(x):
    return x**3


def pair(ring, weight, activation="x*x + 1"):
    graph = nx.DiGraph([("a", "b", {"weight": weight}), ("b", "a")])
    return Network(ring, graph, activation, bias={"a": weight})


def chain(ring, weights, activation="x", **options):
    n = len(weights)
    arcs = range(n), range(1, n + 1)
    return Network.from_arcs(ring, range(n + 1), *arcs, weights, activation, **options)


def oddly_named():
    graph = nx.MultiDiGraph()
    graph.add_nodes_from([(0, 1), 1, "1", 2.5, 3**50, b"\xff", frozenset("ab"), "é\n", 1j])
    graph.add_nodes_from([Fraction(1, 3), np.int16(7), Decimal("0.10"), ((), (None, True))])
    graph.add_edges_from([(1, "1", {"gain": 2}), (1, "1", {"gain": 0}), ((0, 1), 1)])
    graph.nodes[1].update(pos=np.array([0.5, 1]), tags={"x"}, notes=[{1: float("inf")}, range(3)])
    graph.nodes["1"].update(born=datetime.date(2020, 1, 2), at=datetime.datetime(2020, 1, 2, 3))
    return Network("Z", graph, "sign", inputs=[(0, 1)], outputs=["1", 1], weight_key="gain")


def every_activation():
    kinds = [act.sigmoid, act.heaviside(at_zero=0.5), act.sign(threshold=2), act.modrelu(-0.5)]
    kinds += [act.Table({0: 1, 2: 3}, default=4), act.Table([1, 0]), act.split(act.relu)]
    kinds += ["x // 2 - x % 3 if x < 1 and not x == 0 else min(exp(x), pi)"]
    return chain("R", [1.5] * 7, dict(enumerate(kinds)), alphabet={1: [0, 0.5, 1]})


def layered():
    W1, W2 = np.arange(140).reshape(2, 70) / 8, [[1, 2], [3, 4]]
    mlp = Multilayer.from_matrices([W1, W2], "tanh", biases=[[1, 2], None], readout="softmax")
    tied = mlp.tie([[("x1", "h1_1"), ("x2", "h1_2")]], [["h1_1", "h1_2"]])
    return tied.freeze([("x3", "h1_1")], ["h1_1"])


s, t = sympy.Symbol("s", positive=True), sympy.Symbol("t")
SAMPLES = {
    "integers": lambda: chain("Z", [(-3) ** k for k in range(70)]),
    "rationals": lambda: chain("Q", [Fraction(k, 7) for k in range(70)]),
    "pooled": lambda: chain("Q", ["1/2", "1/3"] * 40),
    "reals": lambda: chain(rings.Reals("float32"), np.arange(70) / 4, act.relu),
    "complexes": lambda: pair("C", 1 - 2j, act.split("tanh")),
    "residues": lambda: chain("Z/7", [3, 6] * 40, act.Expression("x > 4", lift="unsigned")),
    "prime-field": lambda: pair("GF(7)", 3),
    "finite-field": lambda: pair(rings.GF(8, modulus="x^3 + x^2 + 1"), 6),
    "galois-ring": lambda: pair(rings.GaloisRing(2, 2, 2), 7),
    "quotient": lambda: pair(rings.Quotient(rings.Rationals(), "x^2 - 2"), "1/2 + x"),
    "max-plus": lambda: pair("max-plus", -np.inf, "x"),
    "min-plus": lambda: pair("min-plus", 2.5, "x"),
    "booleans": lambda: pair("Booleans", 1),
    "quaternions": lambda: pair("H(Z/3)", (0, 1, 2, 0)),
    "octonions": lambda: pair("O(Z)", tuple(range(8))),
    "duals": lambda: pair("Duals(Q)", ("1/2", 3)),
    "split-complexes": lambda: pair("SplitComplexes", (1, 2)),
    "tessarines": lambda: pair("Tessarines", (1, 2, 3, 4)),
    "clifford": lambda: pair(rings.Clifford(rings.Integers(), 1, 0, 1), (1, 2, 3, 4)),
    "matrices": lambda: pair("M2(Z)", [[1, 2], [3, 4]]),
    "algebra": lambda: pair(
        rings.Algebra(rings.Integers(), [[[1, 0], [0, 1]], [[0, 1], [-1, 0]]]), (1, 2)
    ),
    "product": lambda: pair("Z/4 × Q", (3, "1/2")),
    "symbolic": lambda: pair(
        "Symbolic", sympy.exp(s) / 3 + 0.1 * sympy.pi * sympy.Function("g")(t)
    ),
    "sympy-domain": lambda: pair(rings.from_sympy(sympy.QQ[t]), "t^2/2"),
    "own-ring": lambda: pair(rings.Duals(Clock(6)), (5, 1)),
    "own-elements": lambda: pair(Boxes(), Box(3), "x"),
    "own-activation": lambda: pair("Z", 2, {"a": cube, "b": "x"}),
    "names": oddly_named,
    "activations": every_activation,
    "multilayer": layered,
    "stencil": lambda: models.lattice("Z", (4, 5), {(0, 1): 2, (-1, 0): 3}, "x", edges="fixed"),
    "own-rule": lambda: models.automaton(max, 30, states=3, radius=9),
    "infinite": lambda: rna.InfiniteLattice(models.linear("Z/3", 1, [1, 0, 2])),
    "configuration": lambda: SAMPLES["infinite"]().configuration({-(2**40): 2, 5: 0}, None, 1),
    "turing-machine": lambda: models.turing_machine("1RB1LB_1LA1RZ"),
}
SUPPLIED = {
    "own-ring": {"ring": rings.Duals(Clock(6))},
    "own-elements": {"ring": Boxes()},
    "own-activation": {"activation": cube},
    "own-rule": {"activation": max},
}

if __name__ == "__main__":
    for name, make in SAMPLES.items():
        if not (FOLDER / f"{name}.rna").exists():
            rna.save(make(), FOLDER / f"{name}.rna")
