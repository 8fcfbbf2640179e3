"""Backpropagation as books write it, by entries and by matrices."""

from itertools import product

import networkx as nx
import numpy as np
import pytest

import rna
from rna import Multilayer, check_derivative
from rna.symbolic import checking

dense = Multilayer.dense
BP2 = r"\delta^l = ((W^{l+1})^T \delta^{l+1}) \odot \sigma'(z^l)"
RIGHT = [
    ("nielsen", r"\delta^L = \nabla_a C \odot \sigma'(z^L) \tag{BP1a}", 2),
    ("nielsen", r"\delta^L = (a^L-y) \odot \sigma'(z^L) \qquad (BP1)", 2),
    ("nielsen", BP2, 7),
    ("nielsen", r"\frac{\partial C}{\partial w^l_{jk}} = a^{l-1}_k \delta^l_j", 26),
    ("nielsen", r"\frac{\partial C_x}{\partial b^l} = \delta^l", 9),
    ("nielsen", r"a^{l} = \sigma(w^l a^{l-1}+b^l)", 9),
    ("nielsen", r"\delta^l = \Sigma'(z^l) (w^{l+1})^T \delta^{l+1}", 7),
    ("nielsen", r"δ^2 = Σ'(z^2) (w^3)^T Σ'(z^3) (w^4)^T Σ'(z^4) ∇_a C", 3),
    ("nielsen", r"w^l \rightarrow w^l - \eta \delta^l (a^{l-1})^T", 26),
    ("nielsen", r"C = \frac{1}{2} \|y-a^L\|^2", 1),
    ("nielsen", "C = ||y - a^L||_2^2\n∇_{a^L} C = 2(a^L - y)", 2),
    ("nielsen", r"C = \frac12 (y - a^L)^\top (y - a^L)", 1),
    ("nielsen", r"\delta^{l-1} := (f^{l-1})' \circ (W^l)^T \cdot \delta^l", 7),
    ("nielsen", r"\nabla_{W^l} C = \delta^l (a^{l-1})^{\mathsf{T}}", 26),
    (
        "nielsen",
        r"\boldsymbol{\delta}^{(l)} = \mathbf{W}^{(l+1)T} δ^{(l+1)} * a^{(l)} * (1 - a^{(l)})",
        7,
    ),
    ("nielsen", r"δ^{[l]} = g'(z^{[l]}) {W^{[l+1]}}^\intercal δ^{[l+1]}", 7),
    ("nielsen", "∂L/∂W^2 = δ^2 @ x.T", 6),
    ("nielsen", "Z3 = W3 @ A2 + b3; dW3 = dZ3 @ A2.T", 16),
    ("nielsen", "dZ2 = np.dot(W3.T, dZ3) * g'(Z2); dx = dZ2 @ W2", 5),
    ("nielsen", r"dW3 = np.outer(dZ3, A2); dW2 = δ^2 \otimes x", 18),
    ("nielsen", "∂z^{l+1}/∂a^l = W^{l+1}", 26),
    ("nielsen", "∂a^l/∂z^l = diag(σ'(z^l))", 29),
    ("nielsen", "∂C/∂z^l = (∂C/∂z^{l+1} W^{l+1}) ⊙ σ'(z^l)", 7),
    (
        "nielsen",
        "u^L = (a^L - y) ⊙ σ'(z^L)\nu^l = (W^{l+1})ᵀ u^{l+1} ⊙ σ'(z^l)\n∇_{b^l} C = u^l",
        9,
    ),
    ("nielsen", "∂C/∂z^l = ∂C/∂a^l ⊙ ∂a^l/∂z^l", 9),
    ("nielsen", "(W^{l+1})^T δ^{l+1} = ∇_{a^l} C", 9),
    (
        "nielsen",
        r"dZ^{[l]} = W^{[l+1]T} dZ^{[l+1]} .* g^{[l]\prime}(Z^{[l]}); db^{[l]} = dZ^{[l]}",
        16,
    ),
    (
        "nielsen",
        r"\delta^2 = (f^2)' \circ (W^3)^T \cdot (f^3)' \circ (W^4)^T \cdot (f^4)' \circ ∇_{a^L} C",
        3,
    ),
    ("bishop", r"δ_j = \sum_k \frac{∂E_n}{∂a_k} \frac{∂a_k}{∂a_j}", 7),
    ("wikipedia", r"∂E/∂o_j = \sum_{\ell \in L} ∂E/∂net_ℓ * ∂net_ℓ/∂o_j", 9),
    ("tutorial", "net^{k+1} = a^k W^k + u^{k+1}", 9),
    ("bishop", r"\delta_j = h'(a_j) \sum_k w_{kj} \delta_k", 7),
    ("bishop", r"\frac{\partial E_n}{\partial w_{ji}} = \delta_j z_i", 26),
    ("bishop", r"\frac{\partial E_n}{\partial w^{(1)}_{ji}} = \delta_j x_i", 6),
    ("bishop", r"a_j = \sum_{i=1}^{D} w_{ji}^{(1)} x_i + w_{j0}^{(1)}", 3),
    ("rojas", r"\delta_j^{(3)} = o_j^{(3)}(1 - o_j^{(3)})(o_j^{(3)} - t_j)", 2),
    ("rojas", r"\Delta w_{ij}^{(2)} = -\gamma o_i^{(1)} \delta_j^{(2)}", 12),
    ("rojas", "D_1 = diag(o^{(1)}(1 - o^{(1)}))\nδ^{(1)} = D_1 W_2 δ^{(2)}", 3),
    ("rojas", r"\Delta W_2^T = -\gamma \delta^{(2)} (o^{(1)})^T", 12),
    ("wikipedia", r"\frac{\partial E}{\partial w_{ij}} = o_i \delta_j", 26),
    ("wikipedia", r"\delta_j = (\sum_{\ell \in L} w_{j\ell}\delta_\ell) o_j (1 - o_j)", 7),
]


@pytest.mark.parametrize(("notation", "text", "cases"), RIGHT)
def test_a_books_equation_is_proved_and_twice_it_is_not(notation, text, cases):
    mlp = dense([2, 3, 4, 2])
    found = check_derivative(mlp, text, notation=notation)
    assert (found.verdict, found.cases) == ("proved", cases)
    if "=" in text:
        doubled = "= 2*".join(text.rsplit("= ", 1))
        assert check_derivative(mlp, doubled, notation=notation).verdict == "refuted"


@pytest.mark.parametrize(
    ("text", "mistake"),
    [
        ("δ^l = (W^{l+1} δ^{l+1}) ⊙ σ'(z^l)", "transposed index"),
        ("δ^l = (W^{l+1})^T δ^{l+1}", "missing f'"),
        ("δ^l = ((W^l)^T δ^{l+1}) ⊙ σ'(z^l)", "wrong layer"),
        ("δ^l = ((W^{l+1})^T δ^{l+1}) ⊙ σ'(a^l)", "missing f'"),
        ("∇_{W^l} C = a^{l-1} (δ^l)^T", "transposed index"),
        ("δ^L = (y - a^L) ⊙ σ'(z^L)", "sign"),
        ("a^l = σ(W^l a^{l-1})", "missing bias"),
    ],
)
def test_a_mistake_in_a_matrix_equation_is_named(text, mistake):
    assert check_derivative(dense([2, 2, 2, 2]), text, notation="nielsen").mistake == mistake


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("δ^l = (W^{l+1} δ^{l+1}) ⊙ σ'(z^l)", "sizes do not fit for l = 2.*transpose"),
        ("a^L = σ(z^{L-1})", r"a\^L has 1 value but z\^\{L-1\} has 3 values"),
        ("∇_{W^l} C = δ^l a^{l-1}", "a matrix and a column"),
        ("δ^l_j = σ'(z^l)", "a scalar and a column"),
        ("∂z^l/∂W^l = a^{l-1}", "not a matrix"),
        ("δ^l = W^T δ^{l+1}", "W needs a layer"),
        ("C = |y - a^L|/2", "square of a length"),
        ("C = |y - a^L|", "square of a length"),
        ("δ^2 = δ^9", "names nothing"),
        ("∇ C = 0", "∇ takes"),
        ("∇_{W^l} C = (δ^l)^T a^{l-1}", "a matrix and a scalar"),
        ("z^l = W^l a^{l-1} + b^l; δ^l = (δ^{l+1} W^{l+1}) ⊙ σ'(z^l)", "column"),
        ("C = (a - y)(a - y)^T; ∇_a C = 2(a - y)", "loss is a matrix"),
        ("s(v) = v^T v; s(a^l) = a^l ⊙ a^l", "entry by entry"),
        ("z^l_j = Σ_{k=1}^{n-1} w^l_{jk} a^{l-1}_k + b^l_j", "n has no value"),
        (f"{BP2}, l = L, ..., 2", "names nothing"),
        (f"{BP2} for l ≤ L", "includes l = 3"),
        (f"{BP2}, l = L-1, ..., 1", "includes l = 1.*inputs are layer 1"),
        ("δ^l_j = σ'(z^l_j) Σ_k w^{l+1}_{kj} δ^{l+1}_k, l = 2..L", "includes l = 3"),
        ("z^l_j = Σ_{k=1}^{n_{l-1} - 1} w^l_{jk} a^{l-1}_k + b^l_j", "has no value"),
        ("δ^L = (a - y) @ σ'(z^L)", "a column and a scalar"),
        ("C = -Σ y ⊙ log(a); δ^L = 0", "where this sum ends"),
        ("C = ‖a - y‖; ∇_{a^L} C = sgn(a - y)", "square of a length"),
        ("s(v) = exp(v)/sum(exp(v)); a^L = s(z^L)", "entry by entry"),
        ("W^l a^{l-1} = W^l a^{l-1}", "alone on the left"),
        ("z^l = W^l a^{l-1} + b^l, a^l = σ(z^l)", "Put ; or a new line"),
        (f"{BP2}, l = 2, 4, ..., L", "steps of one"),
        ("δ^l = \\begin{cases} 0 & l = L \\\\ 1 \\end{cases}", "where this case holds"),
    ],
)
def test_what_has_no_shape_is_refused(text, message):
    with pytest.raises(rna.FormulaError, match=message):
        check_derivative(dense([2, 3, 1]), text, notation="nielsen")


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("(W^3)^T W^3 b^2 ⊙ b^2", lambda U, V, b, x: V.T @ V @ b * b),
        ("diag(b^2) W^2 x - ‖x‖² b^2", lambda U, V, b, x: np.diag(b) @ U @ x - x @ x * b),
        ("(W^2 x x^T (W^2)^T)^T exp(b^2)", lambda U, V, b, x: np.outer(U @ x, U @ x) @ np.exp(b)),
        ("(W^2 ⊙ b^2 x^T) x / (x^T x)", lambda U, V, b, x: U * np.outer(b, x) @ x / (x @ x)),
        ("sum(x) * b^2 * (b^2 @ b^2)", lambda U, V, b, x: x.sum() * b * (b @ b)),
        ("np.dot(W3 @ b2, W3)", lambda U, V, b, x: np.dot(V @ b, V)),
        ("b^2 (W^3)^T tanh(W^3 b^2)", lambda U, V, b, x: b * (V.T @ np.tanh(V @ b))),
    ],
)
def test_an_entry_is_what_numpy_computes(text, value):
    mlp = dense([2, 3, 4])
    witness = check_derivative(mlp, f"δ^2 = {text}", notation="nielsen").witness
    U, V = mlp.replace(weights={(u, v): witness[f"w[{u},{v}]"] for u, v in mlp.weights}).matrices()
    b, x = (
        np.array([witness[f"{c}[{v}]"] for v in mlp.layers[k]]) for c, k in (("b", 1), ("y", 0))
    )
    assert witness.formula == pytest.approx(value(U, V, b, x)[0])


def test_a_proof_says_if_it_took_vectors_for_rows():
    by_rows = "z^l = a^{l-1} (W^l)^T + b^l; ∇_{W^l} C = (δ^l)^T a^{l-1}"
    for text, has_rows in ((by_rows, True), ("∇_{W^l} C = δ^l (a^{l-1})^T", False)):
        found = check_derivative(dense([2, 3, 2]), text, notation="nielsen")
        assert (found.verdict, "vectors are rows" in found.summary) == ("proved", has_rows)


@pytest.mark.parametrize(
    ("text", "verdict", "reading"),
    [
        ("z^l = W^l * a^{l-1} + b^l", "proved", "* is the matrix product"),
        ("δ^2 = ∇_{a^2} C · σ'(z^2)", "proved", "entry by entry"),
        ("z^l = a^{l-1} W^l + b^l", "refuted", "vectors are rows"),
        ("∂z^{l+1}/∂a^l = (W^{l+1})^T", "refuted", "a row for each entry of u"),
        ("∇_x C = (W^2)^T ∇_{a^2} C ⊙ σ'(z^2)", "refuted", "(A u) ⊙ v"),
        ("δ^2 = (W^3)^* δ^3 ⊙ σ'(z^2)", "refuted", "does not transpose"),
        ("z^l_j = Σ_{k=1}^{n_l} w^l_{jk} a^{l-1}_k + b^l_j", "proved", "a sum up to n_l"),
        ("z^L = W^L a^{L-1} + b^L; C = -y^T log(a); δ^L = a - y", "refuted", "any sum"),
        ("grad = 5 x; δ^L = a - y", "proved", "what defines grad"),
        ("u^L = a - y; u^l = 7 b^l; δ^L = u^L", "proved", "what defines u^l"),
    ],
)
def test_a_verdict_says_how_it_read_the_text(text, verdict, reading):
    mlp = dense([2, 2, 2], output_activation="x", readout="softmax")
    found = check_derivative(mlp, text, notation="nielsen")
    assert found.verdict == verdict
    assert reading in found.summary


@pytest.mark.parametrize(
    "wrong", ["δ^l = (a - y) ⊙ σ'(z^L)", "δ^l_j = 0", "b3 = b3 + α db3", "dZ2 = a^2", "δ^2 = b^2"]
)
def test_a_wrong_line_before_a_right_one_is_refuted(wrong):
    text = f"δ^L = (a - y) ⊙ σ'(z^L); {wrong}; ∇_{{W^L}} C = δ^L (a^{{L-1}})^T"
    assert check_derivative(dense([2, 2, 2]), text, notation="nielsen").verdict == "refuted"


def test_a_sum_of_one_number_is_not_taken_once_for_each_output():
    with pytest.raises(rna.FormulaError, match="nothing to run over"):
        check_derivative(dense([2, 2]), "C = Σ ‖a^L - y‖²/4", notation="nielsen")


def test_the_error_names_the_notation_that_fits():
    with pytest.raises(rna.FormulaError, match="notation='nielsen'"):
        check_derivative(dense([2, 2, 1]), BP2)


def test_matrices_serve_questions_losses_chains_and_other_rings():
    def verdict(mlp, *arguments, **options):
        return check_derivative(mlp, *arguments, notation="nielsen", **options).verdict

    loss = "-(y^T log(a^L) + (1 - y)^T log(1 - a^L))"
    assert verdict(dense([2, 3, 2]), "(a^L - y) (a^2)^T", "C", "W^3", loss=loss) == "proved"
    chain = "∂C_0/∂w^{(L)} = ∂z^{(L)}/∂w^{(L)} * ∂a^{(L)}/∂z^{(L)} * (a^{(L)} - y)"
    assert verdict(dense([1, 1, 1]), chain) == "proved"
    rule = "δ^l = (conj(W^{l+1})^T δ^{l+1}) ⊙ conj(f'(z^l))"
    assert verdict(dense([2, 2, 2], "tanh", "C"), rule) == "proved"
    with pytest.raises(rna.FormulaError, match="subscript"):
        rna.derivative(dense([2, 2]), "C", "W^2", notation="nielsen")


def test_a_matrix_has_zeros_where_there_are_no_arcs():
    mlp = Multilayer("R", nx.DiGraph([("x1", "o1"), ("x2", "o2")]), "tanh")
    assert check_derivative(mlp, "a^L = f(W^L x)", notation="nielsen").cases == 2


@pytest.mark.parametrize(
    ("words", "cases"),
    [
        (r", \quad l = L-1, L-2, \ldots, 2", 7),
        (" for l = 3, …, L-1", 4),
        (r" \qquad (2 < l \le L - 1)", 4),
        (r" \text{ for all } l \in \{2, \dots, 3\}, j = 2..n_l.", 5),
        (" if l = 2 and j ≠ 1", 2),
    ],
)
def test_a_range_confines_a_rule(words, cases):
    found = check_derivative(dense([2, 3, 4, 2]), BP2 + words, notation="nielsen")
    assert (found.verdict, found.cases, found.conditions) == ("proved", cases, ())


SOFTMAX = r"∂a^L_j/∂z^L_k = \begin{cases} a^L_j(1-a^L_j) & j = k \\ -a^L_j a^L_k & %s \end{cases}"


@pytest.mark.parametrize(
    ("text", "verdict"),
    [
        ("δ^L = softmax(z) - y", "proved"),
        ("a^L = softmax(W^L a^{L-1} + b^L)", "proved"),
        ("a^L = softmax(W^L a^{L-1})", "refuted"),
        (r"δ^L_j = \operatorname{softmax}(z^L)_j - y_j", "proved"),
        ("a^l = softmax(z^l)", "refuted"),
        (SOFTMAX % r"j \neq k", "proved"),
        (SOFTMAX % r"\text{otherwise}", "proved"),
        (SOFTMAX.replace("-a^L_j a", "a^L_j a") % "otherwise", "refuted"),
        (r"∂a^L_j/∂z^L_k = a^L_j (\mathbb{1}_{j=k} - a^L_k)", "proved"),
        ("∂a^L_j/∂z^L_k = a^L_j (1 - a^L_j) (j == k)", "refuted"),
        ("∂a^L_j/∂z^L_k = a^L_j (1 - a^L_j) for j = k", "proved"),
        (
            r"δ^l = \begin{cases} a^l - y & l = L \\ (W^{l+1})^T δ^{l+1} & l < L \end{cases}",
            "proved",
        ),
        ("∂z^l/∂b^l = 1", "proved"),
        ("∂a^L/∂z^L = 0", "refuted"),
    ],
)
def test_softmax_and_cases_by_index(text, verdict):
    mlp = dense([2, 3, 3], "x", readout="softmax")
    assert check_derivative(mlp, text, notation="nielsen").verdict == verdict


def test_kroneckers_delta():
    mlp = dense([2, 3], "x", readout="softmax")
    rule = r"\frac{\partial y_k}{\partial a_j} = y_k(\delta_{kj} - y_j)"
    assert check_derivative(mlp, rule, notation="bishop").cases == 9
    assert check_derivative(mlp, "∂y_k/∂a_j = y_k(1 - y_j)", notation="bishop").verdict == "refuted"


def test_a_rule_about_every_arc_of_a_wide_network_is_settled_by_symmetry():
    rule = f"{BP2}\n∇_{{W^l}} C = δ^l (a^{{l-1}})^T"
    found = check_derivative(dense([200, 50, 10]), rule, notation="nielsen", time_limit=60)
    assert (found.verdict, found.cases) == ("proved", 50 + 10_000 + 500)


def uneven(**options):
    arcs = [*product("ab", "cde"), *product("cde", "fgh")]
    graph = nx.DiGraph((f"n{u}", f"n{v}") for u, v in arcs)
    return Multilayer("R", graph, "sigmoid", **options).initialised(0)


WIDE = dense([3, 3, 3])
LAST = "δ_j = (d_j - y_j) y_j (1 - y_j)"


@pytest.mark.parametrize(
    ("mlp", "text", "options"),
    [
        (WIDE, "dE/dw_ij = -δ_j y_i", {}),
        (WIDE, "dy_k/da_j = y_k(1 - y_j) for output nodes", {}),
        (WIDE, "y_i y_j y_k = y_k y_j y_i", {}),
        (WIDE, "δ_j = (d[o1] - y[o1]) f'(a_j) d_j/d_j", {}),
        (WIDE, "δ_j = (d_j - y_j) f'(a_j) + Σ_{k ≠ o3} δ_{jk} - 1", {}),
        (WIDE, LAST, {"loss": "((y[o1] - d[o1])^2 + (y[o2] - d[o2])^2)/2"}),
        (WIDE, "s(t) = δ[o1] + 0 t; δ_j = s(d_j)", {}),
        (WIDE, f"s(t) = t + y[o3]; E = s(Σ_k (y_k - d_k)^2/2); {LAST}", {}),
        (WIDE, "dy_k/da_j = 0 for j ≠ k", {}),
        (WIDE, "∂a^l_j/∂z^l_k = 0 for j > k", {"notation": "nielsen"}),
        (WIDE, "δ^l_j = 0, j = 3", {"notation": "nielsen"}),
        (WIDE, "a^l = σ(z^l), l = 2..L", {"notation": "nielsen"}),
        (WIDE.replace(activation={"o3": "tanh"}), LAST, {}),
        (WIDE.replace(bias=None).replace(bias={"o3": 1}), "a_j = Σ_i w_ij y_i", {}),
        (WIDE.tie([("h1_2", "o3"), ("h1_3", "o2")]), "dE/dw_ij = -δ_j y_i", {}),
        (uneven(outputs=["nf", "ng", "nh", "ne"]), "δ_j = f'(a_j) Σ_k δ_k w_jk", {}),
        (WIDE, "∂a^l_j/∂z^l_k = σ'(z^l_j)", {"notation": "nielsen"}),
        (WIDE, "b^l_j = b^l_j + 0 + a^l_j - a^l_l", {"notation": "nielsen"}),
        (WIDE, "a^l_j = Σ_{k=1}^{2} δ_{jk} a^l_k", {"notation": "nielsen"}),
        (WIDE, "a^l_j = Σ_{k=j}^{n} δ_{jk} a^l_k", {"notation": "nielsen"}),
        (WIDE, "a^l_j a^l_{k+1} = a^l_{k+1} a^l_j", {"notation": "nielsen"}),
        (dense([4, 3, 2]), "a^l_j a^m_k = a^m_k a^l_j", {"notation": "nielsen"}),
        (uneven(outputs=["nf", "nh", "ng"]), "∇_{a^L} C = a^L - y", {"notation": "nielsen"}),
    ],
)
def test_symmetry_changes_no_verdict_and_no_count(mlp, text, options, monkeypatch):
    def outcome():
        found = check_derivative(mlp, text, **options)
        return found.verdict, found.cases, found.case

    reduced = outcome()
    monkeypatch.setattr(checking, "symmetry_of", lambda _: None)
    assert reduced == outcome()
