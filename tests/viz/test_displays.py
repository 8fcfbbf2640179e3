import dataclasses
import itertools
import subprocess
import sys
import tracemalloc
from html.parser import HTMLParser

import networkx as nx
import numpy as np
import pytest
import sympy

import rings
import rna
from rings.display import ring_html
from rna import activations as act
from rna import models, viz
from rna.viz.displays import html_of_expression, rendered
from tests.every_ring import RINGS, over
from tests.viz.figures import ODD_NAMES, odd_network, paths, two_way_network

X, XOR = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
GLIDER = [[0, 1, 0], [0, 0, 1], [1, 1, 1]]
# A name that becomes an element of the page wherever it is not escaped.
TAG = "<b>"


class Page(HTMLParser):
    """The tags and the pieces of text that a browser would find."""

    def __init__(self, html):
        super().__init__()
        self.tags, self.texts, self.rows = [], [], []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.rows += [[]] * (tag == "tr")

    def handle_data(self, text):
        self.texts.append(text)
        if self.rows:
            self.rows[-1].append(text)

    def says(self, words):
        return words in "".join(self.texts)


def page(value):
    """Return the display, or raise what the hook would hide."""
    return Page(value._repr_html_() or rendered(value))


def mlp():
    dag = nx.DiGraph([("x", TAG), ("x", "h"), (TAG, "o"), ("h", "o")])
    return rna.Multilayer("R", dag, "sigmoid").initialised(0)


def ring_of(ring, activation, **options):
    return rna.Network(ring, nx.cycle_graph([TAG, "p", "q"], nx.DiGraph), activation, **options)


def spins():
    return rna.Network("Z", nx.path_graph([TAG, "p", "q"]), "sign")


def plane():
    return rna.InfiniteLattice(models.life((1, 1)))


def missing_a_path():
    formula = "y[o](1-y[o]) w[h,o] y[h](1-y[h]) w[x,h]"
    return rna.check_derivative(mlp(), formula, of="y[o]", wrt="y[x]")


DISPLAYED = {
    "Multilayer": (mlp, "layers of 1, 2, 1"),
    "lattice": (lambda: models.life((9, 9)), r"y_{i,j} &:= f\left(y_{i,j} + 2\,y_{i-1,j-1}"),
    "gas": (lambda: models.hpp((4, 4)), "^{(3)}"),
    "empty": (lambda: rna.Network("Z", nx.DiGraph(), "x"), "0 nodes"),
    "formula": (lambda: act.heaviside, r"1 & \text{if } x \ge 0"),
    "table": (lambda: act.Table([0, 1, 3]), r"0 & 1 & 2 \\ 0 & 1 & 3"),
    "complex activation": (lambda: act.roots_of_unity(64), "roots_of_unity(64)"),
    "callable": (lambda: act.Function(sys.exit, TAG), TAG),
    "Schedule": (lambda: rna.schedules.blocks([TAG], ["p"]), TAG),
    "Settled": (lambda: ring_of("Z/2", "x").settle({TAG: 1, "p": 0, "q": 0}), f"{TAG}: 1"),
    "Attractors": (lambda: rna.attractors(models.budding_yeast()), "1,764"),
    "counted": (lambda: rna.attractors(models.elementary(204, 70)), "2^70"),
    "asynchronous": (lambda: rna.attractors(ring_of("Z/2", "x"), "asynchronous"), "111"),
    "SampledAttractors": (lambda: rna.sample_attractors(ring_of("Z/2", "x"), 9, seed=0), "share"),
    "Attractor": (lambda: rna.attractors(ring_of("Z/2", "x"))[0], TAG),
    "FixedPoints": (lambda: rna.fixed_points(ring_of("Z/3", "x")), "3 fixed points"),
    "StateSet": (lambda: rna.preimages(ring_of("Z/3", "x^2"), [2, 2, 2]), "0 preimages"),
    "CycleStructure": (lambda: rna.cycle_structure(ring_of("Z/2", "x")), "4 cycles"),
    "CycleTime": (lambda: rna.cycle_time(ring_of("max-plus", "x")), TAG),
    "Stability": (lambda: rna.stability(ring_of("R", "x/2"), [0, 0, 0]), "stable"),
    "Training": (lambda: rna.train(mlp(), [[1]], [1], epochs=3), "delta rule"),
    "no training": (lambda: rna.train(mlp(), [[1]], [1], epochs=0), "delta rule"),
    "Gradient": (lambda: rna.gradient(mlp(), [[1]], [1]), "∂E/∂b"),
    "Fit": (lambda: rna.solve_weights(rna.Multilayer.dense([2, 1], "x", "Z/2"), X, XOR), "found"),
    "Quantised": (lambda: rna.quantise(rna.Multilayer.dense([2, 1], "relu"), "Z/256", X), "Z/256"),
    "Derivative": (lambda: rna.Derivative(mlp(), "y[o]", "y[x]"), r"\partial"),
    "second derivative": (lambda: rna.Derivative(mlp(), "y[o]", ["b[o]", "b[o]"]), r"\partial"),
    "Path": (lambda: rna.Derivative(mlp(), "y[o]", "y[x]").paths[0], f"x → {TAG} → o"),
    "SymbolicGradient": (lambda: rna.symbolic_gradient(mlp(), "outputs"), f"x → {TAG}"),
    "Verdict": (missing_a_path, f"Missing path: x → {TAG} → o"),
    "Witness": (lambda: missing_a_path().witness, "w[x,h]"),
    "Verdicts": (lambda: rna.check_many(mlp(), ["1", TAG], of="a[o]", wrt="b[o]"), "✓ proved"),
    "GradientCheck": (lambda: rna.check_gradient(mlp(), lambda *_: {TAG: 9}, [[1]]), "✗ differs"),
    "Notation": (lambda: rna.Notation(), "weight order"),
    "Annealed": (lambda: rna.anneal(spins(), 2, 2, seed=0), "restarts"),
    "Distribution": (lambda: rna.boltzmann_distribution(spins(), 1), "entropy"),
    "Samples": (lambda: rna.boltzmann_samples(spins(), 8, 1, seed=0), "8 samples"),
    "Cut": (lambda: models.max_cut(spins().graph.to_undirected(), 2, 2, seed=0), TAG),
    "IndependentSet": (lambda: models.independent_set(nx.path_graph([TAG, "p", "q"])), "members"),
    "Curve": (lambda: rna.damage.curve(spins(), [[1, 1, 1]], trials=2, seed=0), "±"),
    "InfiniteLattice": (plane, "∞×∞"),
    "InfiniteNetwork": (lambda: rna.InfiniteNetwork("Z", lambda n: {n: 1}, "x^2"), "x^{2}"),
    "Configuration": (lambda: plane().run(GLIDER, 1), "5 nodes"),
    "History": (lambda: plane().trajectory(GLIDER, 1), "2 configurations"),
    "1-D history": (
        lambda: rna.InfiniteLattice(models.elementary(90, 1)).trajectory([1], 2),
        "time",
    ),
    "moving": (lambda: plane().settle(GLIDER, moving=True), "shift"),
    "Tape": (lambda: models.turing.Tape(TAG, 1, {0: "p", 99: "q"}, True), "and 1 more"),
    "Flow": (lambda: models.flow(models.hpp((4, 4)), np.ones((4, 4, 4), int), 2), "density of 4"),
    "LawReport": (lambda: rings.check_laws(rings.GF(2)), "✓"),
    "StateMachine": (lambda: models.state_machine(ring_of("Z/2", "x", inputs=["p"])), "on 1"),
}


@pytest.mark.parametrize("name", DISPLAYED)
def test_each_kind_of_object_shows_itself(name):
    make, words = DISPLAYED[name]
    shown = page(make())
    assert shown.says(words), shown.texts
    assert "b" not in shown.tags


def test_every_public_result_has_the_hook():
    public = (getattr(rna, name) for name in dir(rna) if name != "explore")
    results = [kind for kind in public if isinstance(kind, type) and dataclasses.is_dataclass(kind)]
    assert len(results) > 10
    assert [kind for kind in results if not hasattr(kind, "_repr_html_")] == []


@over(RINGS)
def test_every_ring_displays_and_colours(ring, rng):
    assert Page(ring_html(ring)).says("zero, one")
    net = rna.Network.from_arcs(ring, "ab", [0], [1], ring.sample_array(rng, 1), "x")
    assert r"y_{\text{b}} &:=" in viz.to_latex(net)
    assert viz.to_dot(net, ring.sample_array(rng, 2)).count("fillcolor") == 2


def test_a_small_ring_has_its_tables():
    rows = Page(rings.GF(4)._repr_html_()).rows
    assert ["2", "2", "3", "0", "1"] in rows
    assert ["2", "0", "2", "3", "1"] in rows
    assert ["i", "i", "-1", "k", "-j"] in Page(rings.Quaternions()._repr_html_()).rows


def test_a_network_shows_its_triple_drawing_and_equations():
    shown = page(two_way_network())
    assert shown.says(r"\mathbb{Z}")
    assert {"2", "−3", "5"} <= set(shown.texts)
    assert shown.says(r"y_{\text{a}} &:= 5\,y_{\text{a}} - 3\,y_{\text{b}}")


def test_a_fit_shows_the_biases_that_it_found():
    fit = rna.solve_weights(rna.Multilayer.dense([2, 1], "x", "Z/5"), X, [3, 4, 4, 0])
    assert page(fit).says(r"y_{\text{x1}} + y_{\text{x2}} + 3")


def test_a_proof_states_its_conditions_once():
    rule = r"\delta_j = f'(a_j) \sum_k \delta_k w_{kj}"
    verdict = rna.check_derivative(rna.Multilayer.dense([1, 1, 1]), rule, notation="paper")
    assert "".join(page(verdict).texts).count(verdict.conditions[0]) == 1


def test_names_appear_as_typed():
    shown = page(odd_network())
    assert set(ODD_NAMES) <= set(shown.texts)
    assert "b" not in shown.tags


def test_a_display_never_raises():
    class Faulty(rings.Semiring):
        zero, one, add, mul = 0, 1, max, min

        def format(self, a):
            raise ZeroDivisionError

    assert Faulty()._repr_html_() is None
    assert rna.Network(Faulty(), nx.DiGraph([(0, 1, {"weight": 1})]), "x")._repr_html_() is None


def test_a_ring_with_very_many_elements_is_not_listed():
    asked = itertools.count()

    class Endless(rings.Semiring):
        zero, one, add, mul = 0, 1, max, min

        def elements(self):
            return asked

    assert Endless()._repr_html_()
    assert next(asked) < 100


@pytest.mark.parametrize("kind", ["lattice", "chain"])
def test_a_huge_network_is_summarised_without_a_pass_over_it(kind):
    if kind == "lattice":
        net = models.life((1000, 1000))
    else:
        ends = np.arange(10**6)
        net = rna.Network.from_arcs("R", range(10**6), ends[1:], ends[:-1], None, "tanh")
    tracemalloc.start()
    html = rendered(net)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert "1,000,000 nodes" in html
    assert peak < 200_000


def test_a_deep_derivative_is_counted_and_not_written_out():
    slope = rna.Derivative(rna.Multilayer.dense([2] * 30), "y[o1]", "y[x1]")
    assert page(slope).says("a sum over 268,435,456 paths")


def test_the_missed_path_is_dashed():
    ax = viz.paths(missing_a_path())
    boxes = dict(zip(mlp().nodes, paths(ax, "nodes"), strict=True))
    lit, missed = (c for c in ax.collections if c.get_gid() == "arcs")
    for group, node in ((lit, "h"), (missed, TAG)):
        neck = group.get_paths()[0].vertices[-1]
        assert min(boxes, key=lambda v: np.linalg.norm(boxes[v] - neck, axis=1).min()) == node
    assert missed.get_linestyle()[0][1] is not None


def test_an_expanded_derivative_names_what_it_repeats():
    slope = rna.symbolic_gradient(rna.Multilayer.dense([3, 4, 2])).weights["x1", "h1_1"]
    html = html_of_expression(slope)
    assert html.count(r"\sigma") == 6
    assert "e^" not in html
    ordered = rna.symbolic_gradient(rna.Multilayer.dense([1, 1, 1], "x**2", "H"))
    assert r"\overline{w_{\text{x1" not in html_of_expression(ordered.weights["x1", "h1_1"])


def test_only_expressions_in_our_symbols_are_taken_over():
    html = html_of_expression(rna.derivative(rna.Multilayer.dense([1, 1, 1]), "a[o1]", "y[h1_1]"))
    assert Page(html).says(r"w_{\text{h1}\unicode{x5f}\text{1,o1}}")
    assert html_of_expression(sympy.Symbol("x") + 1) is None


def test_a_display_loads_no_library_that_it_can_do_without():
    code = "import sys, rna; assert rna.models.budding_yeast()._repr_html_(); print(*sys.modules)"
    heavy = {"matplotlib.pyplot", "numba", "sympy", "scipy", "networkx", "ipywidgets"}
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not heavy & set(loaded)
