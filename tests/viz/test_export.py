import json
import shutil
import subprocess

import networkx as nx
import pytest

import rings
import rna
from rna import activations as act
from rna import models, viz
from tests.viz.figures import ODD_NAMES, odd_network, two_way_network


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"{program} is not installed")


def test_dot_escapes_names_and_keeps_every_arc():
    assert r'[label="say \"hi\" \\N &amp;amp;"]' in viz.to_dot(odd_network())
    arcs = [line.strip() for line in viz.to_dot(two_way_network()).splitlines() if "->" in line]
    assert arcs == [
        '0 -> 0 [label="5"];',
        '1 -> 0 [label="−3", color="#2F8FD0"];',
        '0 -> 1 [label="2"];',
    ]


@needs("dot")
def test_graphviz_draws_names_as_typed():
    source = viz.to_dot(odd_network(), [1] * len(ODD_NAMES)).encode()
    drawn = json.loads(subprocess.check_output(["dot", "-Tjson"], input=source))
    assert [node["_ldraw_"][-1]["text"] for node in drawn["objects"]] == ODD_NAMES


def test_tikz_escapes_names():
    picture = viz.to_tikz(odd_network())
    for name in (r"\textless{}b\textgreater{}", r"a\_b\textasciicircum{}c", r"\$x\$", r"50\%"):
        assert rf"\text{{{name}}}" in picture
    assert picture.count(r"\draw") == len(ODD_NAMES)


@needs("pdflatex")
def test_latex_compiles_pictures_and_equations(tmp_path):
    nets = [odd_network(), *(models.random(ring, 3, 2, "x", seed=0) for ring in ("M2(Q)", "H"))]
    body = [viz.to_tikz(net, net.random_state(0)) + rf"\[{viz.to_latex(net)}\]" for net in nets]
    body += [rf"\[{viz.to_latex(f)}\]" for f in (act.sign, act.Table([1, 0]), act.split("tanh"))]
    body += [rf"\[{viz.to_latex(rings.parse(ring))}\]" for ring in ("GF(8)", "Z/2 × Z/3", "M2(Q)")]
    opening = r"\documentclass{article}\usepackage{amsmath,amssymb,tikz}\begin{document}"
    (tmp_path / "a.tex").write_text("\n".join([opening, *body, r"\end{document}"]), "utf-8")
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "a.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout[-1500:]


@pytest.mark.parametrize(
    ("ring", "weights", "bias", "expected"),
    [
        ("Z", [-1, -2], -3, r"-y_{0} - 2\,y_{1} - 3"),
        ("Q", ["1/2", "-1/3"], 0, r"\frac{1}{2}\,y_{0} - \frac{1}{3}\,y_{1}"),
        ("C", [1j, -1 + 2j], -1 + 1j, r"i\,y_{0} + \left(-1 + 2i\right)\,y_{1} - 1 + i"),
        ("R", [1e-5, 0.123456], 0, r"1 \cdot 10^{-5}\,y_{0} + 0.1235\,y_{1}"),
        ("max-plus", [0, -2], 1, r"y_{0} \oplus \left(-2\right) \otimes y_{1} \oplus 1"),
    ],
)
def test_equations_read_as_written_by_hand(ring, weights, bias, expected):
    net = rna.Network.from_arcs(ring, range(2), [0, 1], [1, 1], weights, "x", bias=bias, inputs=[0])
    assert viz.to_latex(net) == rf"\begin{{aligned}} y_{{1}} &:= {expected} \end{{aligned}}"


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("x - (x - 1)", r"x - \left(x - 1\right)"),
        ("(-x)^2 * 3", r"\left(-x\right)^{2} \cdot 3"),
        ("-(x + 1)", r"-\left(x + 1\right)"),
        ("x + x % 3", r"x + \left(x \bmod 3\right)"),
        ("(2j)^x", r"\left(2i\right)^{x}"),
        ("(x^2)^3", r"\left(x^{2}\right)^{3}"),
        ("(x/2)^x", r"\left(\frac{x}{2}\right)^{x}"),
        ("sigmoid(x + 1)", r"\frac{1}{1 + e^{-\left(x + 1\right)}}"),
    ],
)
def test_formulas_keep_the_brackets_that_they_need(formula, expected):
    assert viz.to_latex(act.as_activation(formula)) == expected


def test_a_logical_model_shows_its_rules(tmp_path):
    (tmp_path / "a.bnet").write_text("a, a & !b\nb, a\n")
    expected = r"y_{\text{a}} &:= y_{\text{a}} \land \lnot y_{\text{b}}"
    assert expected in viz.to_latex(rna.load(tmp_path / "a.bnet"))


def test_activations_are_numbered_by_first_use():
    net = rna.Network("R", nx.cycle_graph(3, nx.DiGraph), {0: "x^2", 1: "x^3", 2: "x^2"})
    latex = viz.to_latex(net)
    assert r"y_{2} &:= f_{1}\left(y_{1}\right) \\ f_{1}(x) &= x^{2} \\ f_{2}(x) &= x^{3}" in latex


def test_dot_pins_a_lattice_to_its_grid():
    assert '[label="(1, 2)", pos="4,-2!"]' in viz.to_dot(rna.models.life((2, 3)))
