"""Logical rules as a triple, and back. This is the one place that knows their shape.

A rule gives a node's next level from its regulators' levels. It is a formula of this grammar, in
which a regulator is a symbol whose value is the node's position:

    level := number | where(test, level, level)
    test  := eq | ne | lt | le of two terms, and | or of two tests, not(test)
    term  := regulator | level | add | sub | mul of two terms

A Boolean regulator is tested as eq(regulator, 1), and a Boolean rule is where(test, 1, 0).

In the triple the ring is Z, and a node's alphabet is 0 … r − 1. The arcs into a node, in the order
of their sources, weigh 1, r₁, r₁r₂, …, so its net input x spells out their levels. Its activation
is the rule with each regulator replaced by its digit, mod(floordiv(x, weight), r). A node without
a rule is an input.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping, Sequence
from itertools import accumulate
from operator import mul

import rings
from rna._base.errors import FormulaError
from rna._base.limits import MAX_FORMULA_DEPTH
from rna.activations import Expression
from rna.formula import Formula, X, fold, number
from rna.formula.tree import CONDITIONS, walk
from rna.network.network import Network

ZERO, ONE = number(0), number(1)
TRUE, FALSE = Formula("eq", ONE, ONE), Formula("eq", ZERO, ONE)
_CHAINS = ("and", "or", "add", "mul")
_OPERATIONS = CONDITIONS | {"where", "add", "sub", "mul"}


def regulator(position: int) -> Formula:
    return Formula("symbol", value=position)


def is_on(position: int) -> Formula:
    return Formula("eq", regulator(position), ONE)


def indicator(test: Formula) -> Formula:
    """Return the level that is 1 where the test holds, else 0."""
    return {TRUE: ONE, FALSE: ZERO}.get(test) or Formula("where", test, ONE, ZERO)


def regulators_in(rule: Formula) -> set[int]:
    return {node.value for node in walk([rule]) if node.op == "symbol"}


def balanced(rule: Formula) -> Formula:
    """Return the rule with each run of one associative operation as a balanced binary tree.

    Those operations may come with any number of arguments. Evaluation recurses, so a rule that
    is still too deep is a FormulaError.
    """
    nodes = list(walk([rule]))
    heads = {id(arg) for n in nodes for arg in n.args if n.op != arg.op or n.op not in _CHAINS}
    done: dict[int, tuple[Formula, int]] = {}
    for node in nodes:
        if node is not rule and id(node) not in heads:
            continue
        if node.op in _CHAINS:
            done[id(node)] = _paired(node.op, [done[id(arg)] for arg in operands(node)])
        else:
            args = [done[id(arg)] for arg in node.args]
            formula = Formula(node.op, *(arg for arg, _ in args), value=node.value)
            done[id(node)] = formula, 1 + max((depth for _, depth in args), default=0)
    formula, depth = done[id(rule)]
    if depth > MAX_FORMULA_DEPTH:
        raise FormulaError(f"it is nested {depth:,} deep, and the limit is {MAX_FORMULA_DEPTH}")
    return formula


def operands(chain: Formula) -> list[Formula]:
    """Return what a run of one operation joins, from left to right."""
    found, pending = [], [chain]
    while pending:
        if (node := pending.pop()).op == chain.op:
            pending.extend(reversed(node.args))
        else:
            found.append(node)
    return found


def _paired(op: str, items: list[tuple[Formula, int]]) -> tuple[Formula, int]:
    if len(items) == 1:
        return items[0]
    middle = (len(items) + 1) // 2
    (left, a), (right, b) = _paired(op, items[:middle]), _paired(op, items[middle:])
    return Formula(op, left, right), 1 + max(a, b)


def one_step_towards(target: Formula, position: int, radix: int) -> Formula:
    """Return the rule by which a node moves one level towards a target level."""
    own = regulator(position)

    def shifted(by: int, first: int = 0, last: int = radix - 1) -> Formula:
        # Spelled as a choice among numbers, the range of the rule can be read off it.
        if first == last:
            return number(min(max(first + by, 0), radix - 1))
        middle = (first + last) // 2
        below = Formula("le", own, number(middle))
        return Formula("where", below, shifted(by, first, middle), shifted(by, middle + 1, last))

    not_up = Formula("where", Formula("lt", target, own), shifted(-1), shifted(0))
    return Formula("where", Formula("lt", own, target), shifted(1), not_up)


def logical_network(
    nodes: Sequence[Hashable],
    radices: Sequence[int],
    rules: Mapping[int, Formula],
    declared: Mapping[int, Iterable[int]] | None = None,
) -> Network:
    """Return the triple whose node v has the levels 0 … radices[v] − 1 and follows rules[v].

    Rules must be `balanced`. `declared` adds regulators, whether or not a rule reads them.

    >>> net = logical_network("ab", [2, 2], {0: indicator(Formula("or", is_on(0), is_on(1)))})
    >>> net.activations["a"], net.weights["b", "a"], net.inputs
    (1 if x//1 % 2 == 1 or x//2 % 2 == 1 else 0, 2, ('b',))
    """
    sources, targets, weights, activations = [], [], [], {}
    for target, rule in rules.items():
        regulators = sorted(regulators_in(rule).union((declared or {}).get(target, ())))
        places = list(accumulate((radices[v] for v in regulators), mul, initial=1))[:-1]
        digits = {v: _digit(p, radices[v]) for v, p in zip(regulators, places, strict=True)}
        activations[nodes[target]] = Expression(_replaced(rule, digits))
        sources += regulators
        targets += [target] * len(regulators)
        weights += places
    alphabets = {radix: range(radix) for radix in radices}
    net = Network.from_arcs(
        rings.Integers(),
        nodes,
        sources,
        targets,
        weights,
        activations,
        inputs=[node for v, node in enumerate(nodes) if v not in rules],
        alphabet={node: alphabets[radix] for node, radix in zip(nodes, radices, strict=True)},
    )
    net.circuit.memo["rules"] = dict(rules)  # An edit makes a new circuit, and so forgets them.
    return net


def _digit(place: int, radix: int) -> Formula:
    return Formula("mod", Formula("floordiv", X, number(place)), number(radix))


def _replaced(rule: Formula, digits: Mapping[int, Formula]) -> Formula:
    def visit(node: Formula, args: list[Formula]) -> Formula:
        if not args:
            return digits[node.value] if node.op == "symbol" else node
        return Formula(node.op, *args)

    return fold([rule], visit)[0]


def is_logical(net: Network) -> bool:
    """Whether every node that updates has a rule."""
    if not isinstance(net.ring, rings.Integers) or len(net) == len(net.parts.inputs):
        return False
    if "rules" not in net.circuit.memo:
        # The first node tells most other networks apart.
        first = int(net.parts.free().argmax())
        if net.parts.activations.is_uniform or rule_of(net, first, narrowed=True) is None:
            return False
    return len(rules_of(net)) + len(net.parts.inputs) == len(net)


def rules_of(net: Network) -> Mapping[int, Formula]:
    """Return the rules of all nodes that have one, even if alphabets have been narrowed."""

    def read() -> dict[int, Formula]:
        rules = {v: rule_of(net, v, narrowed=True) for v in net.parts.free().nonzero()[0].tolist()}
        return {v: rule for v, rule in rules.items() if rule is not None}

    return net.circuit.prepared("rules", read)


def rule_of(net: Network, position: int, narrowed: bool = False) -> Formula | None:
    """Return a node's rule, or None if its arcs, bias or activation do not have the shape above.

    Only the triple is consulted, so an edited model never answers with a stale rule. With
    `narrowed`, a regulator may hold only some of its levels.

    >>> rule = indicator(Formula("not", is_on(1)))
    >>> rule_of(logical_network("ab", [2, 2], {0: rule}), 0) == rule
    True
    """
    parts = net.parts
    activation = parts.activations[position]
    if not isinstance(net.ring, rings.Integers) or not isinstance(activation, Expression):
        return None
    if parts.bias.entries[position] != 0:
        return None
    arcs = slice(*parts.wiring.starts[position : position + 2].tolist())
    sources, places = parts.wiring.sources[arcs].tolist(), parts.weights.entries[arcs].tolist()
    digits = {}
    for source, place, following in zip(sources, places, [*places[1:], 0], strict=False):
        letters = net.listed_alphabets[source]
        if letters is None or min(letters) < 0 or place < 1 or following % place:
            return None
        if following and following // place <= max(letters):
            return None
        digits[place] = source, letters, following // place

    def regulator_at(node: Formula) -> Formula | None:
        quotient, radix = node.args[0], node.args[1].value
        place = quotient.args[1].value if quotient.op == "floordiv" else 0
        if place not in digits or type(radix) is not int or node != _digit(place, radix):
            return None
        source, letters, spelled = digits[place]
        fits = radix > max(letters) if narrowed else letters == tuple(range(radix))
        return regulator(source) if fits and spelled in (0, radix) else None

    def visit(node: Formula, args: list[Formula | None]) -> Formula | None:
        if node.op == "mod":
            return regulator_at(node)
        if node.op == "number":
            return node if type(node.value) is int else None
        known = [arg for arg in args if arg is not None]
        return Formula(node.op, *known) if node.op in _OPERATIONS and known == args else None

    return fold([activation.formula], visit)[0]
