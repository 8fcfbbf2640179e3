import json
import random
import re
from collections import Counter
from itertools import product

import networkx as nx
import numpy as np
import pytest

import rna
from rna import FileError, models
from rna.engine.choice import forced_path
from rna.network import logic


@pytest.fixture
def bnet(load):
    return lambda text, **options: load(text, ".bnet", None, **options)


@pytest.fixture
def sbml(load):
    return lambda text, **options: load(text, ".sbml", None, **options)


def basins(net):
    return Counter((found.period, found.basin_size) for found in rna.attractors(net))


def exported(net, tmp_path):
    rna.save(net, tmp_path / "out.bnet")
    return rna.load(tmp_path / "out.bnet")


def random_rule(chance, names, depth):
    if not depth or chance.random() < 0.15:
        return chance.choice([*names, "0", "1"])
    a, b = (random_rule(chance, names, depth - 1) for _ in range(2))
    return chance.choice([f"{a} & {b}", f"{a}|{b}", f"!({a})", f"({a} | {b})", f"!!{a}"])


def by_python(rule, state):
    return int(eval(rule.replace("!", " not ").replace("&", " and ").replace("|", " or "), state))


def test_published_models(data, tmp_path):
    expected = json.loads((data / "boolean/expected.json").read_text())["models"]
    assert {path.name for path in data.glob("boolean/*")} == {*expected, "expected.json"}
    for name, facts in expected.items():
        net = rna.load(data / "boolean" / name)
        assert len(net) == facts["variables"]
        assert sorted(net.inputs) == facts.get(
            "undeclared_inputs", facts.get("inputs_without_rule")
        )
        if orbit := facts.get("sync_orbit_from_zeros"):
            found = net.settle(np.zeros(len(net), int))
            assert [found.transient, found.period, found.state.sum()] == list(orbit.values())
            assert exported(net, tmp_path) == net
        if levels := facts.get("max_levels"):
            assert {node: max(net.alphabets[node]) for node in net.nodes} == levels
        for key, unit_step in (("sync_attractors", False), ("sync_attractors_unit_step", True)):
            if facts.get(key):
                net = rna.load(data / "boolean" / name, unit_step=unit_step)
                assert basins(net) == {(a["period"], a["basin"]): a["count"] for a in facts[key]}


@pytest.mark.parametrize("seed", range(20))
def test_rules_mean_what_python_says(bnet, tmp_path, seed):
    chance, names = random.Random(seed), list("abcde")
    rules = {name: random_rule(chance, names, 4) for name in names}
    net = bnet("\n".join(f"{name}, {rule}" for name, rule in rules.items()))
    states = list(product((0, 1), repeat=5))
    expected = [
        [by_python(rule, dict(zip(names, state, strict=True))) for rule in rules.values()]
        for state in states
    ]
    for path in ("interpreted", "matrix", *["compiled"] * (seed == 0)):
        with forced_path(path):
            assert net.step(states).tolist() == expected
    assert exported(net, tmp_path) == net
    for name, rule in rules.items():
        assert set(net.graph.predecessors(name)) == set(re.findall("[a-e]", rule))


def test_a_constant_is_a_variable(bnet, tmp_path):
    net = bnet("a, 1\nb, a & !b")
    assert basins(net) == basins(exported(net, tmp_path)) == {(2, 4): 1}


def test_names_are_plain_variables(bnet, tmp_path):
    net = bnet("E, I\nI, S\nS, lambda\nlambda, 4EBP1\nx1, x\nx10, NOT\n4EBP1, !(x1&x10)")
    assert net.nodes == ["E", "I", "S", "lambda", "x1", "x10", "4EBP1", "x", "NOT"]
    assert net.step([0, 1, 0, 1, 1, 0, 0, 0, 1]).tolist() == [1, 0, 1, 0, 0, 1, 1, 0, 1]
    assert exported(net, tmp_path) == net


@pytest.mark.parametrize(
    "text",
    [
        "\ufeffTargets , Factors\r\n\r\n a ,\tb&!c # why\r\nb,(a)|0\r\n",
        "My model\ntargets, functions\na, b && ~c\nb, a || false",
        "targets;factors;\na;b AND NOT c;\n;;\nb;a or FALSE;",
        "targets, factors, probabilities\na, b & !c, 1\nb, a | 0, 1.0",
    ],
)
def test_dialects(bnet, text):
    assert bnet(text) == bnet("a, b & !c\nb, a | 0")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a, b\nb, a\na, !b", "'a' has two rules, on lines 1 and 3"),
        ("a, b\nb, (a &", "line 2: in the rule of 'b', the line ends too soon"),
        ("a, (b", "never closed"),
        ("a, b)", "closes nothing"),
        ("a, b c", "'c' stands where"),
        ("a, b + c", r"'\+' stands where"),
        ("a, b-c", "'b-c' is not a target"),
        ("a, 2", "'2' is not a target"),
        ("a, & b", "'&' stands where a name"),
        ("a, b\nb", "line 2: 'b' is not a name, a comma and a rule"),
        ("a, b, 0.5", "Probabilities"),
        ("a, __import__('os')", "line 1"),
        ("# nothing\n", "no rules"),
        ("a, " + "!(a & " * 500 + "a" + ")" * 500, "line 1: .* nested 1,003 deep"),
        ("a, " + "|".join(f"g{i}" for i in range(5000)), "5,000 regulators"),
    ],
    ids=lambda text: text[:20],
)
def test_bad_rules(bnet, text, message):
    with pytest.raises(FileError, match=f"graph.bnet.*{message}"):
        bnet(text)


def test_options(bnet):
    assert bnet("a, b\nc, a", inputs="a").inputs == ["a", "b"]
    with pytest.raises(FileError, match="its own ring"):
        bnet("a, a", activation="relu")


@pytest.mark.parametrize("count", [40, 61, 64, 1200])
def test_wide_and_deeply_parenthesised_rules(bnet, tmp_path, count):
    rule = "(" * count + "!a" + "".join(f" & g{i})" for i in range(count))
    net = bnet(f"a, {rule}")
    states = np.ones((3, count + 1), int)
    states[:2, 0], states[1, -1] = 0, 0
    assert net.step(states)[:, 0].tolist() == [1, 0, 0]
    assert exported(net, tmp_path) == net


def test_many_different_rules_run_compiled(bnet, rng):
    chance, names = random.Random(0), [f"g{i}" for i in range(150)]
    rules = [random_rule(chance, chance.sample(names, 5), 4) for _ in names]
    rules[0] = " | ".join(f"{a} & !{b}" for a, b in zip(names[:20], names[20:], strict=False))
    net = bnet("\n".join(f"{name}, {rule}" for name, rule in zip(names, rules, strict=True)))
    states = rng.integers(0, 2, (8, 150))
    with forced_path("compiled"):
        compiled = net.run(states, 2)
    with forced_path("interpreted"):
        assert (net.run(states, 2) == compiled).all()


def test_rules_are_read_back_only_while_they_hold(bnet):
    net = bnet("a, a | b\nb, a")
    assert logic.rule_of(net, 1) == logic.indicator(logic.is_on(0))
    for edited in (
        net.replace(bias={"a": 1}),
        net.replace(weights={("b", "a"): 1}),
        net.replace(alphabet=range(3)),
        net.replace(activation={"a": "x % 2"}),
    ):
        assert logic.rule_of(edited, 0) is None


@pytest.mark.parametrize(
    "make",
    [
        models.budding_yeast,
        lambda: models.random("Z/2", 7, 3, "x + 1", seed=1),
        lambda: rna.Network("Z", nx.grid_2d_graph(2, 3), "sign", bias=-1),
        lambda: rna.Network("Q", nx.MultiDiGraph([(1, "x1")] * 2), "heaviside", bias="-3/2"),
    ],
)
def test_other_two_valued_networks_export(tmp_path, make):
    net = make()
    bits = np.array(list(product((0, 1), repeat=len(net))))
    letters = np.array(list(net.alphabets[net.nodes[0]]))
    assert (letters[exported(net, tmp_path).step(bits)] == net.step(letters[bits])).all()


def test_a_wide_threshold_exports_without_a_table(tmp_path):
    star = nx.DiGraph((f"g{i}", "hub") for i in range(50))
    rna.save(models.threshold(star, "rest"), tmp_path / "or.bnet")
    assert "hub, " + " | ".join(f"g{i}" for i in range(50)) in (tmp_path / "or.bnet").read_text()
    with pytest.raises(FileError, match="'hub' is too long"):
        rna.save(models.threshold(star, "rest", bias={"hub": -25}), tmp_path / "or.bnet")


def test_export_refuses_other_alphabets(tmp_path):
    for ring in ("Z/3", "R"):
        with pytest.raises(FileError, match="node 0 holds"):
            rna.save(rna.Network(ring, nx.path_graph(2), "x"), tmp_path / "no.bnet")
    assert not list(tmp_path.iterdir())


def apply(op, *args):
    leaves = (
        f"<cn>{a}</cn>" if isinstance(a, int) else a if "<" in a else f"<ci> {a} </ci>"
        for a in args
    )
    return f"<apply><{op}/>{''.join(leaves)}</apply>"


def model(*terms, default=0):
    functions = "".join(
        f'<q:functionTerm q:resultLevel="{level}"><math>{math}</math></q:functionTerm>\n'
        for math, level in terms
    )
    return f"""<sbml xmlns:q="http://www.sbml.org/sbml/level3/version1/qual/version1"><model>
    <q:listOfQualitativeSpecies>
    <q:qualitativeSpecies q:id="a" q:maxLevel="2" q:constant="true" q:name="Signal"/>
    <q:qualitativeSpecies q:id="b" q:constant="false"/>
    <q:qualitativeSpecies q:id="c" q:maxLevel="3" q:initialLevel="2"/>
    </q:listOfQualitativeSpecies><q:listOfTransitions>
    <q:transition><q:listOfInputs>
    <q:input q:id="theta" q:qualitativeSpecies="a" q:thresholdLevel="2"/></q:listOfInputs>
    <q:listOfOutputs><q:output q:qualitativeSpecies="c"/></q:listOfOutputs>
    <q:listOfFunctionTerms><q:defaultTerm q:resultLevel="{default}"/>
    {functions}</q:listOfFunctionTerms></q:transition>
    </q:listOfTransitions></model></sbml>"""


@pytest.mark.parametrize(
    ("math", "holds"),
    [
        (apply("geq", "a", "theta"), lambda a, b, c: a >= 2),
        (apply("gt", "c", "a", "b"), lambda a, b, c: c > a > b),
        (apply("neq", apply("minus", "c", "a"), apply("minus", "b")), lambda a, b, c: c - a != -b),
        (apply("lt", apply("plus", "a", apply("times", 2, "b")), 3), lambda a, b, c: a + 2 * b < 3),
        (apply("xor", "a", "b", apply("eq", "c", 1)), lambda a, b, c: (a > 0) ^ b ^ (c == 1)),
        (apply("implies", "b", apply("not", apply("leq", "c", 1))), lambda a, b, c: not b or c > 1),
        (apply("or", "<false/>", apply("and"), "b"), lambda a, b, c: True),
    ],
)
def test_multi_valued_rules(sbml, math, holds):
    text = model((math, 3), (apply("eq", "b", 1), 0), default=1)
    states = list(product(range(3), range(2), range(4)))
    targets = np.array([(a, b, 3 if holds(a, b, c) else 1 - b) for a, b, c in states])
    assert (sbml(text).step(states) == targets).all()
    stepwise = sbml(text, unit_step=True)
    assert (stepwise.step(states) == states + np.sign(targets - states)).all()
    assert logic.rule_of(stepwise, 2) is not None


def test_species(sbml):
    net = sbml(model(default=2))
    assert net.inputs == ["a", "b"]
    assert list(net.graph.edges) == [("a", "c")]
    assert (net.graph.nodes["a"]["name"], net.graph.nodes["c"]["initial_level"]) == ("Signal", 2)
    assert net.step([1, 1, 0]).tolist() == [1, 1, 2]


def test_many_terms_and_deep_mathml(sbml):
    deep = "<apply><or/>" * 3000 + "<false/>" + "<false/></apply>" * 3000
    terms = [(apply("eq", "a", 7), 1)] * 400 + [(deep, 1), (apply("eq", "a", 1), 3), ("<true/>", 2)]
    assert sbml(model(*terms)).step([[1, 0, 0], [0, 0, 0]])[:, 2].tolist() == [3, 2]


GOOD = model((apply("eq", "a", 1), 1))
TRANSITION = GOOD[GOOD.index("<q:transition>") : GOOD.index("</q:listOfTransitions>")]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (GOOD[:-40], "line 13: this is not well-formed"),
        ('<!DOCTYPE s [<!ENTITY e "a">]>' + GOOD, "line 1: the XML entity 'e'"),
        ("<sbml><model/></sbml>", "not SBML-qual"),
        (model((apply("eq", "z", 1), 1)), "line 11: 'z' is neither"),
        (model((apply("sin", "a"), 1)), "<sin>"),
        (model(("<cn>0.5</cn>", 1)), "'0.5'"),
        (model(default=4), "line 10: resultLevel is 4, but may be only 0 to 3"),
        (GOOD.replace('maxLevel="3"', 'maxLevel="9999999999"'), "line 5: maxLevel"),
        (GOOD.replace('q:id="b"', 'q:id="a"'), "'a' is declared twice, on lines 3 and 4"),
        (GOOD.replace(TRANSITION, TRANSITION * 2), "'c' has two transitions, on lines 7 and 13"),
        (GOOD.replace('Species="c"', 'Species="z"'), "no species 'z'"),
        (GOOD.replace('Species="c"', 'Species="a"'), "'a' is constant"),
        (GOOD.replace("<q:output ", '<q:output q:transitionEffect="production" '), "Petri"),
        (GOOD.replace("q:defaultTerm", "q:other"), "defaultTerm"),
    ],
    ids=lambda text: text[-20:],
)
def test_bad_sbml(sbml, text, message):
    with pytest.raises(FileError, match=f"graph.sbml.*{message}"):
        sbml(text)
