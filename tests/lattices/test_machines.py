"""Formulas, automata and Turing machines, each beside its network of Heaviside neurons."""

import itertools
import re

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import sympy

import rna
from rna import activations as act
from rna import models

BEAVER = "1RB1LB_1LA0LC_1RZ1LD_1RD0RA"
CONNECTIVES = {
    "&": np.logical_and,
    "or": np.logical_or,
    "⊕": np.logical_xor,
    "->": np.less_equal,
    "<->": np.equal,
}


def cases(count):
    return np.array(list(itertools.product((0, 1), repeat=count)))


def random_formula(rng, depth):
    if not depth or rng.random() < 0.15:
        place = rng.integers(6)
        return "abcd01"[place], np.column_stack([cases(4), [[0, 1]] * 16]).astype(bool)[:, place]
    (left, a), (right, b) = (random_formula(rng, depth - 1) for _ in range(2))
    sign, negated = rng.choice(list(CONNECTIVES)), rng.random() < 0.3
    return f"{'!' * negated}({left} {sign} {right})", CONNECTIVES[sign](a, b) ^ negated


def test_random_formulas_agree_with_their_networks(rng):
    for _ in range(60):
        text, expected = random_formula(rng, 4)
        net = models.mcculloch_pitts(text, inputs=list("abcd"))
        assert set(net.activations.values()) <= {act.heaviside, act.identity}
        assert net.forward(cases(4)).ravel().tolist() == expected.tolist(), text
        assert net.has_learnt(cases(4), expected.astype(int), steps=len(net.layers))


@pytest.mark.parametrize(
    ("text", "function"),
    [
        ("a | b & c", lambda a, b, c: a | (b & c)),
        ("not a AND b xor c", lambda a, b, c: ((1 - a) & b) ^ c),
        ("a -> b -> c", lambda a, b, c: a <= (b <= c)),
        ("a <-> b -> c", lambda a, b, c: a == (b <= c)),
        ("a & b | b & c | ~c", lambda a, b, c: (a & b) | (b & c) | (1 - c)),
        ("lambda ∧ ¬4EBP1 ∨ E", lambda a, b, c: (a & (1 - b)) | c),
        (sympy.ITE(*sympy.symbols("a b c")), lambda a, b, c: b if a else c),
    ],
)
def test_precedence_and_spellings(text, function):
    found = models.mcculloch_pitts(text, None if isinstance(text, str) else "a, b, c")
    assert found.forward(cases(3)).tolist() == [[function(*row)] for row in cases(3)]


def test_every_truth_table_of_three_inputs_in_one_network():
    tables = {f"f{i}": table for i, table in enumerate(cases(8).tolist())}
    np.testing.assert_array_equal(models.mcculloch_pitts(tables).forward(cases(3)), cases(8).T)


@pytest.mark.parametrize(
    "table",
    ["0010", [0, 0, 1, 0], lambda p, q: p and not q, {(0, 0): 0, (0, 1): 0, (1, 0): 1, (1, 1): 0}],
)
def test_forms_of_a_truth_table(table):
    assert models.mcculloch_pitts(table).forward(cases(2)).ravel().tolist() == [0, 0, 1, 0]


def test_outputs_may_repeat_or_copy_an_input():
    net = models.mcculloch_pitts({"p": "a", "q": "a", "r": "!a", "s": "1", "t": "1"})
    assert net.forward([[0], [1]]).tolist() == [[0, 0, 1, 1, 1], [1, 1, 0, 1, 1]]


@pytest.mark.parametrize("branching", [False, True])
def test_random_automata_agree_with_their_networks(branching, rng):
    for size in rng.integers(1, 7, 25).tolist():
        table = {
            (q, a): set(rng.integers(size, size=rng.integers(3) if branching else 1).tolist())
            for q in range(size)
            for a in "xyz"
        }
        final = set(np.flatnonzero(rng.random(size) < 0.4).tolist())
        net = models.finite_automaton(table, 0, final)
        for length in (0, 1, 12):
            word, states = rng.choice(list("xyz"), length).tolist(), [{0}]
            for symbol in word:
                states.append({r for q in states[-1] for r in table[q, symbol]})
            assert models.read_word(net, word) == (bool(states[-1] & final), states)


def test_an_automaton_comes_back_out_of_its_network():
    table = {q: {bit: (2 * q + bit) % 5 for bit in (0, 1)} for q in range(5)}
    net = models.finite_automaton(table, 0, 0)
    start = {node: int(node == ("start", 0)) for node in net.nodes}
    machine = models.state_machine(net, start, symbols=[[1, 0], [0, 1]]).minimised()
    assert len(machine.states) == 7
    for number in range(64):
        state = machine.start
        for bit in f"{number:b}0":  # The output lags by a symbol.
            state = machine.transitions[state, machine.symbols[int(bit)]]
        assert machine.outputs[state] == (number % 5 == 0,)


def test_the_machine_of_any_small_network():
    graph = nx.DiGraph([("a", "b"), ("in", "a"), ("a", "a")])
    net = rna.Network("Z/3", graph, "x**2 + 1", inputs=["in"], outputs=["b"])
    machine = models.state_machine(net)
    assert (len(machine.states), machine.graph.number_of_edges()) == (9, 27)
    for ((a, _), (symbol,)), after in machine.transitions.items():
        assert after == (((a + symbol) ** 2 + 1) % 3, (a**2 + 1) % 3)
    closed = models.state_machine(models.elementary(110, 4))
    arcs = {(q, after) for (q, _), after in closed.transitions.items()}
    assert arcs == set(rna.state_graph(models.elementary(110, 4)).edges)


def test_the_busy_beaver_halts_after_107_steps_with_13_ones():
    net = models.turing_machine(BEAVER)
    assert set(net.unit.activations.values()) == {act.heaviside}
    end = net.settle(net.encode())
    tape = net.decode(end.state)
    assert (end.transient, end.period, sum(tape.cells.values()), tape.halted) == (107, 1, 13, True)
    assert not net.decode(net.run(net.encode(), 106)).halted
    assert net.run(net.encode(), 10**15) == end.state
    with pytest.raises(rna.NotSettledError, match="unknown"):
        net.settle(net.encode(), budget=100)


def test_random_turing_machines_agree_with_their_networks(rng):
    for _ in range(15):
        table = {
            (q, s): (str(rng.choice(list("_ab"))), int(rng.integers(-1, 2)), int(rng.integers(3)))
            for q in range(3)
            for s in "_ab"
            if rng.random() < 0.9 or q == 0
        }
        net = models.turing_machine(table, blank="_")
        state, head, cells = 0, 1, dict(enumerate("ab_a"))
        for x in net.trajectory(net.encode("ab_a", head=1), 12):
            key = state, cells.get(head, "_")
            marks = {at: symbol for at, symbol in cells.items() if symbol != "_"}
            assert net.decode(x) == (state, head, marks, key not in table)
            cells[head], move, state = table.get(key, (key[1], 0, state))
            head += move


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: models.mcculloch_pitts("a & & b"), r"character 5 \('&'\)"),
        (lambda: models.mcculloch_pitts("(a | b"), "its end"),
        (lambda: models.mcculloch_pitts("a b"), "character 3"),
        (lambda: models.mcculloch_pitts("(" * 500 + "a"), "nested"),
        (lambda: models.mcculloch_pitts("a & b", ["a"]), "reads 'b'"),
        (lambda: models.mcculloch_pitts("output"), "Rename"),
        (lambda: models.mcculloch_pitts([0, 1, 1]), "2, 4, 8"),
        (lambda: models.mcculloch_pitts([0, 1, 1, 2]), r"At \(1, 1\)"),
        (lambda: models.mcculloch_pitts(max, range(17)), "limit is 16"),
        (lambda: models.finite_automaton({(0, "a"): 0}, 1), "state 1"),
        (lambda: models.read_word(models.finite_automaton({(0, "a"): 0}, 0), "ab"), "Symbol 2"),
        (lambda: models.state_machine(models.elementary(30, 70)), "start="),
        (lambda: models.state_machine(models.linear("Z", 2, [1])), "infinitely many"),
        (lambda: models.turing_machine("1RB1LB_1XA1RZ"), "character 8"),
        (lambda: models.turing_machine("1RB1LB_1LA"), r"\[2, 1\]"),
        (lambda: models.turing_machine({("A", 0): ("B", 1, "R", 0)}), "must be"),
        (lambda: models.turing_machine({("A", "x"): ("y", "R", "A")}), "blank="),
        (lambda: models.turing_machine(BEAVER).encode([0, 2]), "Cell 1"),
        (lambda: models.turing_machine(BEAVER).decode({}), "0 heads"),
    ],
)
def test_bad_machines(call, message):
    with pytest.raises(rna.RNAError, match=message):
        call()


def test_a_function_reads_the_inputs_that_it_names():
    net = models.mcculloch_pitts({"f": "b & a | c", "g": lambda a, b: a and not b})
    b, a, c = cases(3).T
    np.testing.assert_array_equal(net.forward(cases(3)).T, [b & a | c, a > b])
    with pytest.raises(rna.NetworkError, match="inputs="):
        models.mcculloch_pitts({"f": "a", "g": lambda a, b: a})


def test_sympy_inputs_come_in_the_order_of_their_names():
    net = models.mcculloch_pitts(sympy.ITE(*sympy.symbols("x1 x2 x10")))
    assert net.inputs == ("x1", "x2", "x10")
    assert net.forward(cases(3)).ravel().tolist() == [0, 1, 0, 1, 0, 0, 1, 1]


@pytest.mark.parametrize("nothing", ["", "ε"])
def test_moves_that_read_nothing(nothing):
    moves = {(0, "a"): 0, (0, nothing): 1, (1, "b"): 1, (1, nothing): 2, (2, "c"): 3}
    net = models.finite_automaton(moves | {(3, nothing): [4], (4, nothing): 3}, 0, {4})
    for word in (w for n in range(5) for w in map("".join, itertools.product("abc", repeat=n))):
        assert models.read_word(net, word).accepted == bool(re.fullmatch("a*b*c", word))
    assert models.read_word(net, "b").states == [{0, 1, 2}, {1, 2}]


def test_a_tape_of_digits_may_be_text():
    beaver = models.turing_machine(BEAVER)
    assert beaver.encode("101") == beaver.encode([1, 0, 1])


def test_tables_and_tapes_in_pandas_are_read_by_label():
    table = pd.Series({(1, 1): 1, (0, 0): 0, (0, 1): 0, (1, 0): 0})
    assert models.mcculloch_pitts(table).forward([[0, 0], [1, 1]]).tolist() == [[0], [1]]
    beaver = models.turing_machine(BEAVER)
    assert beaver.decode(beaver.encode(pd.Series({5: 1}))).cells == {5: 1}


def test_a_function_that_names_only_some_inputs_is_refused():
    with pytest.raises(rna.NetworkError, match="Give inputs="):
        models.mcculloch_pitts({"f": lambda a, b: a & b, "g": lambda b, c: b > c})


def test_a_frozen_set_is_a_choice_unless_states_are_named_so():
    both = frozenset({0, 1})
    assert models.read_word(models.finite_automaton({(0, "a"): both, (1, "b"): 1}, 0, [1]), "ab")
    subsets = models.finite_automaton({(both, "a"): both}, both, [both])
    assert models.read_word(subsets, "a").states == [{both}, {both}]
