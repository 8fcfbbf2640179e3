"""Seeded mutations of valid input: each parser gives a result or one of our own errors.

To add a parser, give `PARSERS` an entry. RNA_FUZZ_ROUNDS=50 makes a run fifty times as long.
"""

import io
import json
import os
import random
import re
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import pytest

import rings
import rna
from rna.cli.features import Features, read_target
from rna.io.datasets import read_dataset

ROUNDS = int(os.environ.get("RNA_FUZZ_ROUNDS", "1"))

TOKEN = re.compile(r"\d+|[^\W\d]+|.", re.DOTALL)
ODD_TEXT = [
    *"\n\r\t \0\"'\\,;|#%()[]{}<>&!^*/-+.=:_²½٣−é\ufeff\u2028\ud800",
    *("0", "-1", "2", "64", "4096", "99999999", "9" * 20, "9" * 5000, "1e999", "1e-999", "1/0"),
    *("nan", "inf", "x", "i", "1j", "**", "^9^9^9", "(" * 300, "-" * 300, "True", "None", "sep="),
]
ODD_JSON = [None, True, -1, 0, 1, 2, 70, 2**40, 2**70, 0.5, "", "x", [], [[]], [-1], {}]


def mutated_text(text, rng):
    tokens = TOKEN.findall(text)
    for _ in range(rng.choice((1, 1, 2, 4))):
        start = rng.randrange(len(tokens) + 1)
        end = start + rng.choice((0, 1, 1, 1, 3, 12, len(tokens)))
        span = tokens[start:end]
        odd, borrowed = [rng.choice(ODD_TEXT)], [rng.choice(tokens or [""])]
        tokens[start:end] = rng.choice((odd, odd, borrowed, borrowed, [], span * 2, span[::-1]))
    return "".join(tokens)


def mutated_archive(path, rng):
    """Change the description behind a valid checksum, or else a byte anywhere."""
    if rng.random() < 0.2:
        contents = bytearray(path.read_bytes())
        contents[rng.randrange(len(contents))] = rng.randrange(256)
        return bytes(contents)
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    description = json.loads(members["network.json"])
    places = list(places_in(description))
    (holder, key), (lender, other) = rng.choices(places, k=2)
    holder[key] = json.loads(json.dumps(rng.choice([lender[other], *rng.sample(ODD_JSON, 3)])))
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name, contents in (members | {"network.json": json.dumps(description)}).items():
            archive.writestr(name, contents)
    return file.getvalue()


def places_in(value):
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from places_in(value[key])


def use(net):
    """What has loaded must also print and step."""
    repr(net)
    if isinstance(net, rna.Network) and len(net.nodes) < 1000:
        net.step(net.ring.from_elements([net.ring.one] * len(net.nodes)))


def loading(suffix, *ring_names):
    def read(contents, rng):
        if isinstance(contents, str):
            contents = contents.encode(errors="surrogatepass")
        (path := Path(f"fuzz{suffix}")).write_bytes(contents)
        use(rna.load(path, rng.choice(ring_names or [None])))

    return read


def read_formula(text, rng):
    ring = rng.choice(["R", "C", "Z", "Q", "Z/7", "GF(4)", "H", "max-plus"])
    use(rna.Network.from_matrix(ring, [[1]], text))


def read_element(text, rng):
    ring = rings.parse(rng.choice(RING_NAMES))
    ring.format(ring.convert(text))


def read_pattern(text, rng):
    (path := Path("fuzz.rle")).write_bytes(text.encode(errors="surrogatepass"))
    repr(rna.load_pattern(path))


def read_table(text, rng):
    (path := Path("fuzz.csv")).write_bytes(text.encode(errors="surrogatepass"))
    data = read_dataset(path, rng.choice([[], ["kind"]]))
    features = Features(data, list(range(len(data.names) - 1)), ())
    features.read(data, features.columns)
    read_target(data, data.find("-1"), rng.choice([None, "classify", "regress"]))


def read_derivation(text, rng):
    mlp = rna.Multilayer.dense([2, 2, 1], rng.choice(["sigmoid", "relu"]))
    notation = "tutorial" if "a^" in text else rng.choice(["rna", "paper"])
    question = () if "=" in text else ("y[o1]", "w[h1_1,o1]")
    found = rna.check_derivative(mlp, text, *question, notation=notation, time_limit=1)
    repr(found)
    found.latex()


def read_textbook(text, rng):
    sizes = rng.choice([[2, 2, 2], [2, 3, 1], [1, 1, 1]])
    mlp = rna.Multilayer.dense(
        sizes, readout=rng.choice([None, "softmax"]) if sizes[2] > 1 else None
    )
    notation = rng.choice(
        ["nielsen", "nielsen", "rojas"] if "^" in text else ["bishop", "wikipedia"]
    )
    found = rna.check_derivative(mlp, text, notation=notation, time_limit=1)
    repr(found)
    found.latex()


class Parser(NamedTuple):
    """`read(mutate(seed, rng), rng)` is called `cases` times, in a scratch folder."""

    read: Callable
    seeds: list
    cases: int = 200
    mutate: Callable = mutated_text


FORMULAS = [
    "x**3 + 2x - 1",
    "(x + 1)^2 / 3 - x²",
    "1 if x//2 % 3 == 1 and not x < 0 else -x",
    "where(x >= 0.5, tanh(x), max(exp(-x), 1e-3, pi))",
    "abs(conj(x) * 2j) + sqrt(log(2)) * floor(re(x))",
]
DERIVATIONS = [
    "y[o1](1 − y[o1]) · σ(a_{h1_1}) + 0.5e-1 x_1² / (4 cosh²(a[o1]/2)) - |w[x1][h1_1]| e^-x2",
    "Piecewise((y[h1_1], a[o1] > 0), (0, True)) * np.where(x1 > 0 and x2 < 1, 1, pow(x1, 0))",
    "output: g_j = (d_j-y_j) f'(net_j)\ng_j = f'(a_j) Σ_{(j,k) ∈ Γ} g_k E(j,k)\ndE/db_j = -g_j",
    "s(t) = 1/(1 + exp(-t)); E = sum_k (y_k - d_k)^2; w_ij ← w_ij + η δ_j s(a_i) for all i, j",
    "delta[j] = ∂f(a_j)/∂a_j * sum(delta[k]*w[j,k] for k in succ(j))",
    "ΔE(i,j)(t) = η δ_j y_i + α ΔE(i,j)(t−1)",
]
LATEX = [
    r"$\frac{\delta y_1}{\delta w_{j1}^{(2)}} = a^3_1\big(1-a_1^{L}\big)\,a^2_j \tag{3}$",
    r"\begin{align} \delta^k_i &= f'(\mathrm{net}^k_i) \\ &\cdot \sum_{p=1}^{n} w^k_{ip}"
    r"\delta^{k+1}_p a^k_i \end{align}",
    r"\delta_j = \begin{cases} (t_j-\hat{y}_j) f^\prime(a_j) & \text{if } j \in O \\ "
    r"\sum_{k \in \text{succ}(j)} \delta_k \bar{w}_{jk} & \text{otherwise} \end{cases}",
    r"\boxed{\frac{\partial^2 E_n}{\partial b_j^2} = \sqrt{\left[a_j \geq 0\right]} \frac12}",
    r"y[h1_{1]} \theta\left(a[o1], 0\right) \mathbb{1}_{x1 > 0} \tanh^{2}{\left(x2\right)}",
]
TEXTBOOKS = [
    r"\delta^l = ((W^{l+1})^\top \delta^{l+1}) \odot \sigma'(z^l), \quad l = L-1, \ldots, 2",
    "C = ‖y - a^L‖²/2; δ^L = Σ'(z^L) ∇_a C; ∇_{W^l} C = δ^l (a^{l-1})ᵀ for 2 ≤ l < L",
    "∇_x C = (W^2)^T · (f^2)' ∘ (W^3)^T · (f^3)' ∘ (softmax(z^L) - y)",
    "u^l = W^{[l+1]T} dZ^{[l+1]} .* g^{[l]'}(Z^{[l]}); db^{[l]} = u^l; ∂a^l/∂z^l = diag(a^l)",
    r"∂a^L_j/∂z^L_k = \begin{cases} softmax(z^L)_j & j = k \\ δ_{jk} & otherwise \end{cases}",
    "z^l = a^{l-1} W^l.T + b^l; ∂z^l/∂b^l = 1",
    "∂y_k/∂net_j = softmax(net_k) ([j = k] - y_j) if j ≠ k; δ_j = Σ_k δ_k ∂net_k/∂net_j",
]
RING_NAMES = [
    *("R", "float32", "C", "Z", "Q", "ℤ/7ℤ", "Z/(2^61-1)", "GF(2^8)", "GF(8, x^3+x^2+1)"),
    *("GR(4, 3)", "Q[x]/(x^2-2)", "Z/2 × Z/3", "H(Z/3)", "Duals(Q)", "Cl(1, 3)", "M2(Q)"),
    *("max-plus", "Booleans", "Symbolic", "Z[i]", "Matrices(IntegersMod(4), 2)"),
]
ELEMENTS = ["-12", "1/3", "2.5e-3", "1 + 2i - k", "x^2 + x*(1 - x)", "[[1, 2], [3, 4]]", "(1, 0)"]
EDGE_LISTS = [
    'Title\n\nFrom;To;Gain\nNA;007;0,5\n007;"a;b";1/3\n',
    "source,target,weight,bias\na,,,2\na,b,1.5,\nb,a,-2,\n",
    "# from to\n0 1\n1 2\n2 0\n",
    "a b 1\nb c 2\nc a 3 # note\n",
    "a b {'weight': 2}\nb a {}\n",
    "3 2\n1 2 1\n2 3 -1\n",
]
MATRICES = [",a,b\na,0,1\nb,2,\n", "0 1 0 2\n0 0 1 0\n1 0 0 0.5\n0 0 0 1\n", "a\tb\n0\t.5\n1\t0\n"]
TABLES = ["Title\n;size;hue;kind\n1;0,5;red;a\n2;NA;blue;b\n3;2;red;a\n", "1,2.5,0\n3,?,1\n4,1,1\n"]
MATRIX_MARKET = [
    "%%MatrixMarket matrix coordinate real symmetric\n% note\n3 3 2\n2 1 0.5\n3 3 -1\n",
    "%%MatrixMarket matrix array complex hermitian\n2 2\n1 0\n2 1\n3 0\n",
]
GML = """graph [ directed 1 node [ id 0 label "a" bias 1 ] node [ id 1 label "b&#233;" ]
edge [ source 0 target 1 value 2.5 graphics [ width 2 ] ] ]"""
GRAPHML = """<?xml version="1.0" encoding="UTF-8"?><graphml><key id="w" for="edge"
attr.name="weight"><default>2</default></key><graph edgedefault="directed"><node id="a"/>
<node id="b"/><edge source="a" target="b"><data key="w">3</data></edge></graph></graphml>"""
BNET = "targets, factors\n# inputs: d\na, 1\nb, a & !(b | c) # note\nc, not a or d\nd, d\n"
SBML = """<sbml xmlns:q="http://www.sbml.org/sbml/level3/version1/qual/version1"><model>
<q:listOfQualitativeSpecies><q:qualitativeSpecies q:id="a" q:maxLevel="2" q:initialLevel="1"/>
<q:qualitativeSpecies q:id="b" q:maxLevel="1" q:constant="true"/></q:listOfQualitativeSpecies>
<q:listOfTransitions><q:transition><q:listOfInputs>
<q:input q:id="t" q:qualitativeSpecies="b" q:thresholdLevel="1"/></q:listOfInputs>
<q:listOfOutputs><q:output q:qualitativeSpecies="a"/></q:listOfOutputs><q:listOfFunctionTerms>
<q:defaultTerm q:resultLevel="0"/><q:functionTerm q:resultLevel="2"><math><apply><and/>
<apply><geq/><ci>b</ci><ci>t</ci></apply><apply><lt/><apply><plus/><ci>a</ci><cn>1</cn></apply>
<cn>3</cn></apply></apply></math></q:functionTerm></q:listOfFunctionTerms></q:transition>
</q:listOfTransitions></model></sbml>"""
PATTERNS = [
    "#N Glider\n#CXRLE Pos=-1,2\nx = 3, y = 3, rule = B3/S23\nbo$2bo$3o!",
    "x = 4, y = 2, rule = 345/2/30:K8*+1,6\nA.2B$pAC!",
    "#r 23/36\nx = 2, y = 1, rule = B3/S23:T0,6\n2o",
    "!Name: Glider\n!Rule: B2/S\n.O\n..O\nOOO\n",
]
LIFE_RULES = ["B5-7,8/S6", "23/3H", "B2-a/S12", "R2,C3,M1,S3..8,B4..5,NN", "R2,C2,S6-9,11,B7"]
PROPOSITIONS = ["a & !(b | c) -> d <-> 1", "not x1 xor x2 and (true or y)", "0110"]
SAVED = sorted(Path(__file__).with_name("io").glob("format1/*.rna"))

PARSERS = {
    "formula": Parser(read_formula, FORMULAS, 400),
    "derivation": Parser(read_derivation, DERIVATIONS),
    "latex": Parser(read_derivation, LATEX),
    "textbook": Parser(read_textbook, TEXTBOOKS),
    "ring name": Parser(lambda text, _: str(rings.parse(text)), RING_NAMES, 400),
    "element": Parser(read_element, ELEMENTS, 400),
    "edge list": Parser(loading(".csv", "R", "Q", "Z/7"), EDGE_LISTS, 300),
    "matrix": Parser(loading(".csv", "R", "Q", "C"), MATRICES),
    "table of cases": Parser(read_table, TABLES),
    "matrix market": Parser(loading(".mtx", "C", "Q"), MATRIX_MARKET),
    "gml": Parser(loading(".gml"), [GML]),
    "graphml": Parser(loading(".graphml"), [GRAPHML]),
    "bnet": Parser(loading(".bnet"), [BNET]),
    "sbml": Parser(loading(".sbml"), [SBML]),
    "pattern": Parser(read_pattern, PATTERNS),
    "life rule": Parser(lambda text, _: rna.models.life((3, 3), text), LIFE_RULES),
    "proposition": Parser(lambda text, _: rna.models.mcculloch_pitts(text), PROPOSITIONS),
    "turing machine": Parser(lambda text, _: rna.models.turing_machine(text), ["1RB1LB_1LA---"]),
    "rna": Parser(loading(".rna"), SAVED, 300, mutated_archive),
}


@pytest.mark.parametrize("name", PARSERS)
def test_only_our_own_errors_come_out(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    parser, refused = PARSERS[name], 0
    for case in range(parser.cases * ROUNDS):
        rng = random.Random(case)
        given = parser.mutate(rng.choice(parser.seeds), rng)
        try:
            parser.read(given, rng)
        except (rna.RNAError, rings.RingError):
            refused += 1
        except Exception as error:
            error.add_note(f"Case {case}: {given!r:.2000}")
            raise
    assert 0 < refused < parser.cases * ROUNDS
