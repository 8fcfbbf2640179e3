import json
import pickle
import time
from types import SimpleNamespace

import networkx as nx
import pytest
import sympy

import rings
import rna
from rna import Multilayer, check_derivative
from rna._base import deadlines
from rna.cli import main
from rna.symbolic.hints import Detective

dense = Multilayer.dense
FIRST = "a_1^4(1-a_1^4)w_{11}^3a_1^3(1-a_1^3)w_{11}^2a_1^2(1-a_1^2)"
SECOND = "a_1^4(1-a_1^4)w_{21}^3a_2^3(1-a_2^3)w_{12}^2a_1^2(1-a_1^2)"
BY_WEIGHT = rf"\frac{{\delta y_1}}{{\delta w_{{11}}^1}} = {FIRST}a_1^1 + {SECOND}a_1^1"


@pytest.mark.parametrize(
    "text",
    [
        BY_WEIGHT,
        rf"\frac{{\partial y_1}}{{\partial u^2_1}} = {FIRST} + {SECOND}",
        "∂y₁/∂w³₁₁ = a⁴_1(1−a⁴_1) · a³₁",
        r"∂y_1/∂u^2_j = a_j^2(1-a_j^2)\left[\sum_{p=1}^{n} w^2_{jp}a^3_p(1-a^3_p)w^3_{p1}\right]y_1(1-y_1)",  # noqa: E501
    ],
)
def test_the_tutorials_derivatives_are_proved(text):
    assert check_derivative(dense([2, 2, 2, 1]), text, notation="tutorial").verdict == "proved"


@pytest.mark.parametrize(
    ("text", "cases"),
    [
        (r"\delta_j = \left(d_j - y_j\right) \cdot f'(a_j)", 2),
        (r"\delta_j = f'(a_j) \sum_{(j,k)\in\Gamma} \delta_k E(j,k)", 5),
        (r"\delta_j = y_j(1-y_j)\sum_k \delta_k w_{kj}", 5),
        (r"\frac{\partial E}{\partial w_{ji}} = -\delta_jy_i", 16),
        ("ΔE(i,j)(t) = η δ_j y_i + α ΔE(i,j)(t−1)", 16),
        ("f'(a) = y (1 − y)", 7),
        ("g_j = f'(a_j) sum_k g_k w_kj\ng_j = (y_j-d_j)f'(net_j)\ndE/dw_ji = g_j y_i", 16),
        ("δ_j = (y_j-d_j)f'(a_j); δ_j = f'(a_j) Σ_k δ_k w_kj; dE/db_j = δ_j", 7),
        (r"E &= \sum_k (d_k-y_k)^2 \\ δ_j &= 2(d_j-y_j)f'(a_j) \text{ for output nodes}", 2),
    ],
)
def test_the_papers_equations_are_proved(text, cases):
    found = check_derivative(dense([2, 3, 2, 2]), text, notation="paper")
    assert (found.verdict, found.cases) == ("proved", cases)


NIELSEN = rna.Notation(
    output="a", net_input="z", weight_order="to,from", first_layer=1, weight_layer="target"
)


@pytest.mark.parametrize(
    ("text", "notation", "verdict"),
    [
        (r"z^{l+1}_k = \sum_j w^{l+1}_{kj} \sigma(z^l_j) + b^{l+1}_k", NIELSEN, "proved"),
        (r"z^{l+1}_k = \sum_j w^{l+1}_{kj} z^l_j + b^{l+1}_k", NIELSEN, "refuted"),
        (r"w_{ji} \leftarrow w_{ji} + \eta\delta_j y_i", "paper", "proved"),
        ("w_ji = w_ji - η δ_j y_i", "paper", "refuted"),
        ("b_j := -alpha dE/db_j + b_j", "paper", "proved"),
        ("Δw_ji = δ_j y_i", "paper", "refuted"),
        (r"\begin{alignat}{2} y_j &= f(a_j) \qquad (4.14) \end{alignat}", "paper", "proved"),
        (r"\boxed{\frac{\partial E_n}{\partial w_{ji}} = -\delta_j y_i.}", "paper", "proved"),
        (r"{\displaystyle {\frac {dy_{j}}{d{\text{net}}_{j}}}=y_{j}(1-y_{j})}", "rna", "proved"),
        (
            r"\delta _{j}={\begin{cases}(t_j-y_j)f'(a_j)&{\text{if }}j{\text{ is an output,}}\\"
            r"(\sum _{\ell \in L}w_{j\ell }\delta _{\ell })f'(a_j)"
            r"&{\text{if }}j{\text{ is an inner neuron.}}\end{cases}}",
            "rna",
            "proved",
        ),
        (r"\frac{\partial \varphi(a_j)}{\partial a_j} = y_j(1-y_j)", "rna", "proved"),
        ("delta[j]**2 = sum(delta[k]*w[j,k] for k in succ(j))**2 * f'(a[j])**2", "rna", "proved"),
        ("a[h1_2] = w[x1][h1_2] x_1 + w[x2][h1_2] x_{2} + b[h1_2]", "rna", "proved"),
    ],
)
def test_textbooks_can_be_pasted(text, notation, verdict):
    assert check_derivative(dense([2, 2, 2, 1]), text, notation=notation).verdict == verdict


def test_an_index_past_the_end_of_its_layer_is_not_passed_over():
    with pytest.raises(rna.FormulaError, match="names nothing for j = 2"):
        check_derivative(dense([2, 1]), "dy_1/dw^1_{j1} = a^2_j(1-a^2_j) x_j", notation="tutorial")


@pytest.mark.parametrize("activation", ["sigmoid", "relu", "max(x, x/10)", "ramp"])
def test_sympys_printing_is_read_back(activation):
    mlp, question = dense([1, 1, 1, 1], activation), ("E", "w[x1,h1_1]")
    found = rna.derivative(mlp, *question)
    assert check_derivative(mlp, str(found), *question)
    assert check_derivative(mlp, sympy.latex(found), *question)


@pytest.mark.parametrize(
    ("activation", "slope", "hint"),
    [
        ("tanh", "y(1-y)", "the sigmoid's slope"),
        ("sigmoid", "a(1-a)", "net input in place of the output"),
        ("sigmoid", "f'(y)", "f' of the output"),
        ("relu", "sign(y)", "1 at y = 0"),
    ],
)
def test_a_mistaken_slope_is_named(activation, slope, hint):
    assert hint in check_derivative(dense([1, 1], activation), f"(y-d) {slope} x", "E", "w").hint


def test_the_slips_in_the_sources_are_caught():
    mlp = dense([2, 2, 2, 1])
    found = check_derivative(mlp, r"\delta_j = y_j(1-y_j)\sum_k\delta_k w_{jk}", notation="paper")
    assert (found.verdict, found.mistake) == ("refuted", "transposed index")
    assert "other convention" in found.hint
    with pytest.raises(rna.FormulaError, match=r"input has no bias.*u\^\{2\}_\{1\}"):
        check_derivative(mlp, f"{FIRST} + {SECOND}", "y_1", "u^1_1", notation="tutorial")


@pytest.mark.parametrize(
    ("activation", "ring", "slope", "verdict"),
    [
        ("sigmoid", "R", "1/(4 cosh²(a/2))", "proved"),
        ("sigmoid", "R", "y(1+y)", "refuted"),
        ("sigmoid", "R", "exp(-w x)exp(-b)/(1+exp(-b-w*x))^2", "proved"),
        ("sigmoid", "R", "y(1-y)(sin(w)^2 + cos(w)^2)", "proved"),
        ("sigmoid", "R", "y(1-y) + 1e-60", "refuted"),
        ("sigmoid", "R", "y(1-y) + (a > 100)", "refuted"),
        ("sigmoid", "R", "y(1-y) + (a == 0.5)", "undecided"),
        ("sigmoid", "R", "y(1-y) + (w >= 0) - (w > 0)", "undecided"),
        ("sigmoid", "R", "y(1-y)sqrt(w)^2/w", "undecided"),
        ("sigmoid", "R", "y(1-y)(w-w)/(w-w)", "undecided"),
        (
            "relu",
            "R",
            r"\begin{cases} 1 & \text{if } y>0 \\ 0 & \text{otherwise}\end{cases}",
            "proved",
        ),
        ("relu", "R", "y/a", "proved"),
        ("relu", "R", "np.sign(y)", "proved"),
        ("relu", "R", "np.where(a > 0, 1, 0)", "proved"),
        ("relu", "R", "Piecewise((0, a < 0), (1, True))", "proved"),
        ("x", "R", "1 + (y^2 + 2y + 1)^500 - (y + 1)^1000", "proved"),
        ("sigmoid", "R", "y(1-y) + (y^2 + 2y + 1)^500 - (y + 1)^1000", "proved"),
        ("sigmoid", "R", "y(1-y)(sin(a)^2 + cos(a)^2)^1000", "proved"),
        ("x", "R", "1 + (b - a)^1000 - (w x)^1000", "proved"),
        ("x", "R", "1 + (b - a)^999 + (w x)^999", "proved"),
        ("x", "R", "1 + (b - a)^999 - (w x)^999", "refuted"),
        ("relu", "R", "y/y", "undecided"),
        ("relu", "R", "heaviside(y)", "refuted"),
        ("ramp", "R", "(0 < y < 1)", "proved"),
        ("ramp", "R", "(0 < a)", "refuted"),
        ("x/3", "R", 1 / 3, "proved"),
        ("x/3", "R", "0.3333", "refuted"),
        ("1e-9*x**2", "R", "2e-9 a", "proved"),
        ("1e-9*x**2", "R", "1e-9 a", "refuted"),
        ("x**1000", "Q", "1000 a^999", "proved"),
        ("x**2", "Z/6", "8a", "proved"),
    ],
)
def test_slopes(activation, ring, slope, verdict):
    assert check_derivative(dense([1, 1], activation, ring), slope, "y", "a").verdict == verdict


def test_a_witness_can_be_replayed():
    mlp = dense([1, 1])
    witness = check_derivative(mlp, "y(1+y)x", "y", "w").witness
    there = mlp.replace(weights=witness["w[x1,o1]"], bias={"o1": witness["b[o1]"]})
    (y,), x = there.forward([witness["y[x1]"]]), witness["y[x1]"]
    assert (witness.formula, witness.expected) == pytest.approx((y * (1 + y) * x, y * (1 - y) * x))


def test_formulas_and_functions_are_told_apart():
    cube = dense([1, 1], "x**3", "Z/3")
    assert rna.derivative(cube, "y", "a") == 0
    found = [check_derivative(cube, text, "y", "a") for text in ("0", "a^3 - a", "1")]
    assert [each.verdict for each in found] == ["proved", "proved", "refuted"]
    assert [each.compared for each in found[:2]] == ["formulas", "functions"]
    assert all("formal" in each.hint for each in found)


def test_order_and_conjugates_matter():
    chain = dense([1, 1, 1], "x", rings.Quaternions())
    assert check_derivative(chain, "w[h1_1,o1] w[x1,h1_1]", "y[o1]", "x1")
    assert check_derivative(chain, "w[x1,h1_1] w[h1_1,o1]", "y[o1]", "x1").mistake == "order"
    assert check_derivative(chain, r"\bar{w}_{h1_1,o1}(y[o1] - d[o1]) x1^*", "E", "w[x1,h1_1]")
    unit = dense([1, 1], "tanh", "C")
    assert check_derivative(unit, "(y - d) conj((1 - y^2) x)", "E", "w")
    assert check_derivative(unit, "(y - d)(1 - y^2) x", "E", "w").mistake == "conjugate"


def test_ties_losses_and_unspecified_activations():
    tied = dense([1, 1, 1], "x").tie([[("x1", "h1_1"), ("h1_1", "o1")]])
    assert check_derivative(tied, "y[h1_1] + w[h1_1,o1] x1", "y[o1]", "w[x1,h1_1]")
    assert check_derivative(tied, "y[h1_1]", "y[o1]", "w[h1_1,o1]").mistake == "missing path"
    unit = dense([1, 1])
    assert check_derivative(unit, "(y - d)x", "E", "w", loss="cross_entropy")
    assert "without the ½" in check_derivative(unit, "2(y - d)y(1 - y)x", "E", "w").hint
    assert check_derivative(dense([2, 3], "x", readout="softmax"), "y_j - d_j", "E", "a_j")
    assert check_derivative(unit, "f'(a) x", "y", "w", activation="f")
    assert check_derivative(unit, "y(1 - y)x", "y", "w", activation="f").witness.functions


def test_a_node_called_hidden_is_a_factor():
    mlp = Multilayer("R", nx.path_graph(["input", "hidden", "output"], nx.DiGraph), "sigmoid")
    assert check_derivative(mlp, "output (1 - output) hidden", "output", ("hidden", "output"))


def test_a_verdict_can_be_pickled():
    found = check_derivative(dense([1, 2, 1]), "1", "E", "w[x1,h1_1]")
    latex, copy = found.latex(), pickle.loads(pickle.dumps(found))
    assert (copy.hint, copy.latex(), copy.expected) == (found.hint, latex, found.expected)


def test_odd_names_are_read_back():
    names = [1, "1", "a,b", (0, 1), "50%", "$x$", "y", "E"]
    mlp = Multilayer("R", nx.path_graph(names, nx.DiGraph), "x**2")
    for arc in mlp.weights:
        found = rna.derivative(mlp, "E", arc)
        assert check_derivative(mlp, str(found), "E", arc)
        assert check_derivative(mlp, 2 * found, "E", arc).mistake == "factor"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("y[o9]", "Nearest: o1"),
        ("sigmod(a[o1])", "Nearest: sigmoid"),
        ("y[o1] + * 2", r"\+ \* 2\n {12}\^"),
        ("1/2 y[o1]", "ambiguous"),
        ("y(1 - y)", "ambiguous"),
        ("y_{o1}^{(2)}", "looks like a layer"),
        ("w_{h1_1,o1}^{(1)}", "does not lead into layer 1"),
        ("e^-2a[o1]", "where this exponent ends"),
        ("y[h1_1]   (7)", "equation's number"),
        ("y[h1_1](t+1)", "looks like a time"),
        ("1e9991", "too large"),
        ("2^20000", "too large"),
        ("y[k]", "not summed over"),
        ("__import__('os').getcwd()", "no meaning"),
        ("\frac{1}{2}", "Put r before"),
        ("y[o1]^9^9^9", "limit"),
        ("((2^1000)^1000)^1000", "too large"),
        pytest.param("(" * 500 + "1" + ")" * 500, "nested", id="deep"),
        pytest.param("1+" * 10**6, "limit", id="long"),
        (sympy.oo, "finite|cannot"),
    ],
)
def test_bad_text_is_refused(text, message):
    with pytest.raises(rna.FormulaError, match=message):
        check_derivative(dense([2, 2, 1]), text, "y[o1]", "w[h1_1,o1]")


def test_a_forgotten_variable_is_an_error():
    with pytest.raises(rna.FormulaError, match="wrt="):
        check_derivative(dense([1, 1]), "y(1-y)", of="y")


def test_running_out_of_time_is_undecided():
    assert (
        check_derivative(dense([1, 1]), "y(1-y)", "y", "a", time_limit=1e-9).verdict == "undecided"
    )


def test_a_hint_does_not_depend_on_the_clock(monkeypatch):
    mlp = dense([1, 60, 1])
    terms = [str(path.term) for path in rna.derivative(mlp, "y[o1]", "x1", form="paths")]
    hint = Detective.hint

    def on_a_busy_machine(self):
        now = time.monotonic
        monkeypatch.setattr(deadlines, "time", SimpleNamespace(monotonic=lambda: now() + 20))
        return hint(self)

    monkeypatch.setattr(Detective, "hint", on_a_busy_machine)
    found = check_derivative(mlp, " + ".join(terms[:40] + terms[41:]), "y[o1]", "x1")
    assert found.missing_paths == (("x1", "h1_41", "o1"),)


def test_a_table_goes_on_past_a_bad_row():
    rows = ["dy/dw = x", ("x", "y", "b"), {"formula": "q", "wrt": "b"}]
    found = rna.check_many(dense([1, 1], "x"), rows)
    assert [each.verdict for each in found] == ["proved", "refuted", "error"]
    assert not found


def test_the_command(tmp_path, capsys):
    question = ["--of", "y", "--wrt", "w"]
    assert main(["check", "1-1", "y(1-y)x", *question]) == 0
    assert main(["check", "1-1", "x", *question]) == 3
    assert "Missing f'" in capsys.readouterr().out
    assert main(["check", "1-1", "y(1-", *question]) == 1
    assert capsys.readouterr().err.endswith("^\n")
    (path := tmp_path / "table.csv").write_text('formula,of,wrt\ny(1-y)x,y,"w[x1,o1]"\n1,y,b\n')
    assert main(["check", "1-1", "--table", str(path), "--json"]) == 3
    verdicts = json.loads(capsys.readouterr().out)["verdicts"]
    assert [each["verdict"] for each in verdicts] == ["proved", "refuted"]
