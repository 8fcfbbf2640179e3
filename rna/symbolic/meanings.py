"""What a tree means in a network's symbols, once its free indices have values."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import reduce
from itertools import product
from typing import Any, NoReturn

from rna._base.deadlines import check_deadline
from rna.formula import Formula, fold
from rna.formula.differentiate import ONE, ZERO
from rna.formula.tree import walk
from rna.symbolic.algebra import total
from rna.symbolic.indices import LAST_LAYER, Axis, Domain, Index, Ref, Tests
from rna.symbolic.notation import Notation
from rna.symbolic.operators import Operators
from rna.symbolic.places import Place, Places
from rna.symbolic.statements import Derivation, Statement, refs_in, uses
from rna.symbolic.text import Text

Scope = Mapping[str, Any]
# The index that letters without one have, where they stand for every node in turn.
EACH = "·"
_ON_ARCS = "inside a sum over stated arcs"


class AbsentError(Exception):
    """Something does not exist for these values of the indices. `explain` raises the reason."""

    def __init__(self, explain: Callable[[], NoReturn], is_misprint: bool = False) -> None:
        self.explain, self.is_misprint = explain, is_misprint


class Meanings:
    """`own_signals` reads lines about δ as its definition, and not as claims."""

    def __init__(
        self,
        derivation: Derivation,
        notation: Notation | None = None,
        *,
        transposed: bool = False,
        own_signals: bool = False,
    ) -> None:
        self.derivation, self.model = derivation, derivation.model
        self.notation = notation = notation or derivation.notation
        self.places = Places(self.model, notation, transposed)
        self.rules, self.statements = dict(derivation.rules), derivation.claims
        if own_signals:
            lines = self.statements[:-1]
            own = [line for line in lines if line.subject and line.subject.role == "signal"]
            self.rules["signal"] = [line for line in own if line.subject and line.subject.indices]
            self.statements = [line for line in self.statements if not any(line is s for s in own)]
        last = len(self.model.layers) - 1 + (notation.first_layer or 0)
        self.outer: Scope = {LAST_LAYER: last} if notation.is_layered else {}
        # The defining lines that no claim has drawn on yet.
        self.unused = {id(line): line for lines in self.rules.values() for line in lines}
        self._empty_sums = 0
        # The nodes that the left side names, among which letters without indices are looked for.
        self._focus: set[int] = set()
        self._defined: dict[tuple[str, Place], Formula | AbsentError | None] = {}
        self._refs: dict[int, list[Ref]] = {}

    def refs(self, tree: Formula) -> list[Ref]:
        if id(tree) not in self._refs:
            self._refs[id(tree)] = refs_in(tree)
        return self._refs[id(tree)]

    def _rights(self, statement: Statement, scope: Scope, node: int | None) -> list[Formula]:
        """Return the sides after the first, or none if the line is not about this node."""
        is_output = node in self.model.outputs
        if node is not None and statement.scope == ("hidden" if is_output else "output"):
            return []
        if not self._is_in_range(statement, scope):
            return []
        before = self._empty_sums
        rights = [self.meaning(side, scope) for side in statement.sides[1:]]
        is_general = len(scope) > len(self.outer)
        if node is not None and is_general and self._empty_sums > before:
            # A rule that sums over what follows a node says nothing about the last ones, and one
            # that sums over the net inputs before it says nothing about the first.
            is_last = is_output and not self.model.successors[node]
            is_forward = statement.subject and statement.subject.role in ("net_input", "output")
            if is_last or (is_forward and self.model.places[node][0] == 1):
                return []
        return rights

    def _is_in_range(self, statement: Statement, scope: Scope) -> bool:
        return all(self._holds(*test, scope, statement.text) for test in statement.ranges)

    def _range(self, by_name: bool) -> range:
        counts = max(self.derivation.indices.widest, len(self.model.layers)) + 2
        return range(len(self.model.names) if by_name else counts)

    def meaning(self, tree: Formula, scope: Scope) -> Formula:
        check_deadline()
        operators = Operators(self.derivation.vocabulary)

        def visit(node: Formula, args: list[Formula]) -> Formula:
            match node.op:
                case "ref":
                    return self._letter(node.value, scope)
                case "local":
                    return scope[node.value]  # type: ignore[no-any-return]
                case "sum":
                    return self.summed(node.value[0], node.value[1], scope)
                case "call":
                    return operators.call(
                        node.value, args, lambda body, own: self.meaning(body, {**scope, **own})
                    )
                case "partial":
                    return reduce(lambda of, wrt: operators.partial(of, wrt, node.value), args)
                case "step":
                    return operators.step(args[0], *node.value)
                case "hadamard":
                    return self.model.algebra.hadamard(*args)
                case "mul":
                    return Formula("mul", *args)
                case "fit":
                    self._require_fit(node.value, scope)
                case "fitted":
                    return args[-1]
                case "transpose":
                    return args[0]
            return Formula(node.op, *args, value=node.value) if args else node

        return fold([tree], visit)[0]

    def _values(self, ref: Ref, scope: Scope) -> Place:
        for variable in ref.variables:
            if variable not in scope:
                names = ", ".join(self.model.names[:8])
                ref.text.refuse(
                    f"the index {variable} is not summed over, and not on the left side or in "
                    f"of= or wrt=. Nor is it a node, such as {names}"
                )
        return tuple(scope[i.variable] + i.value if i.variable else i.value for i in ref.indices)

    def _extent(self, axis: Axis, scope: Scope) -> int:
        if (found := self.places.extent(axis, self._values(axis.ref, scope))) is not None:
            return found
        if not axis.ref.variables:
            self.places.refuse(axis.ref, None)
        raise AbsentError(lambda: self.places.refuse(axis.ref, None))

    def _require_fit(self, axes: tuple[Axis, Axis], scope: Scope) -> None:
        sizes = [self._extent(axis, scope) for axis in axes]
        if sizes[0] == sizes[1]:
            return
        parts = map(Axis.described, axes, sizes)
        layers = dict.fromkeys(v for ref, _ in axes for v in ref.variables)
        case = "".join(f" for {v} = {scope[v]}" for v in layers)
        end = "target" if self.notation.weight_order == "to,from" else "source"
        axes[0].ref.text.refuse(
            f"the sizes do not fit{case}: {' but '.join(parts)}. Is a transpose missing, or a "
            f"layer wrong? A matrix of weights has a row for each {end}"
        )

    def _letter(self, ref: Ref, scope: Scope) -> Formula:
        places, role = self.places, ref.role
        if role == "error":
            return self.model.symbol("E")
        values = self._values(ref, scope)
        if role.startswith("="):
            return self._definition(ref, values)
        if role == "same":
            return ONE if values[0] == values[1] else ZERO
        if ref.is_whole:
            ref.text.refuse(f"{ref.text.chars} is a whole vector or matrix. Give it a subscript")
        place = places.place(ref, values) if values else self._only_place(ref, scope)
        if place is not None and places.has(role, place):
            if role in self.rules and values:
                try:
                    return self._definition(ref, values)
                except AbsentError:
                    pass
            return places.symbol(role, place)
        if role == "weight":
            # No arc contributes nothing, so a transposed weight is a mistake and not a misprint.
            turned = places.place(ref, (*values[:-2], values[-1], values[-2]))
            if turned and places.has(role, turned) and (place or not ref.variables):
                return self.model.symbol("w", *(place or turned[::-1]))
            if place and ref.variables and _ON_ARCS in scope:
                return self.model.symbol("w", *place)
        if not ref.variables and values:
            places.refuse(ref, place)
        if places.overruns(ref, values):
            case = ", ".join(f"{v} = {scope[v]}" for v in dict.fromkeys(ref.variables))
            raise AbsentError(lambda: places.refuse(ref, place, f" for {case}"), is_misprint=True)
        raise AbsentError(lambda: places.refuse(ref, place))

    def _only_place(self, ref: Ref, scope: Scope) -> Place:
        """Return what a letter without indices stands for, if only one thing fits."""
        if EACH in scope and ref.role not in ("weight", "input"):
            return (scope[EACH],)
        found = list(self.places.every(ref.role))
        if ref.role == "output":
            found = [place for place in found if place[0] not in self.model.inputs]
        if len(found) > 1:
            found = [place for place in found if self._focus.issuperset(place)] or found
        if len(found) != 1:
            listed = ", ".join(self.places.spell(ref.role, place) for place in found[:4])
            why = f"is ambiguous without an index. Write one of {listed}" if found else "is nothing"
            ref.text.refuse(f"{ref.text.chars} {why}{', ...' * (len(found) > 4)}")
        return found[0]

    def _definition(self, ref: Ref, values: Place) -> Formula:
        """Return the right side of the first line that defines a letter at these indices."""
        if (key := (ref.role, values)) not in self._defined:
            self._defined[key], before = None, self._empty_sums
            self._defined[key] = self._first_rule(ref, values)
            self._empty_sums = before
        found = self._defined[key]
        if found is None:
            ref.text.refuse(f"{ref.text.chars} is defined through itself")
        if isinstance(found, AbsentError):
            raise found
        return found

    def _first_rule(self, ref: Ref, values: Place) -> Formula | AbsentError:
        absent = AbsentError(lambda: ref.text.refuse(f"no line defines {ref.text.chars} here"))
        place = (
            self.places.place(ref._replace(role="output"), values)
            if len(values) == 2 - ref.by_name
            else None
        )
        for rule in self.rules.get(ref.role, ()):
            assert rule.subject is not None
            if (scope := matched(rule.subject.indices, values, self.outer)) is not None:
                try:
                    if rights := self._rights(rule, scope, place[0] if place else None):
                        self.unused.pop(id(rule), None)
                        return rights[-1]
                except AbsentError:
                    continue
        return absent

    def summed(self, domain: Domain, body: Formula, scope: Scope) -> Formula:
        """Sum over a domain, where the body's letters exist."""
        if domain.axis:
            counts = range(1, self._extent(domain.axis, scope) + 1)
            scope = {**scope, _ON_ARCS: True}  # A matrix has zeros where there are no arcs.
            return total(self.meaning(body, {**scope, domain.variables[0]: k}) for k in counts)
        refs = sorted(
            self.refs(body), key=lambda ref: (ref.role in self.rules, ref.role != "weight")
        )
        tested = [index.variable for _, indices in domain.tests for index in indices[:2]]
        arcs = [i.variable for kind, ends in domain.tests if kind == "arcs" for i in ends]
        loose = arcs if domain.variables or tested else [v for ref in refs for v in ref.variables]
        variables = list(
            dict.fromkeys([*domain.variables, *(v for v in loose if v and v not in scope)])
        )
        by_name = not self.notation.is_layered
        if not variables and not tested:
            outputs = self.model.outputs
            if len(outputs) > 1 and all(ref.indices or ref.role == "error" for ref in refs):
                domain.text.refuse("this sum has nothing to run over. E is for one case")
            return total(self.meaning(body, {**scope, EACH: v}) for v in outputs)
        if unused := [v for v in variables if v not in tested and not uses(body, {v})]:
            domain.text.refuse(f"nothing in this sum has the index {unused[0]}. E is for one case")
        carriers = [ref for ref in refs if set(ref.variables) & set(variables)]
        if arcs:
            # The arcs are stated, so a weight that is not one of them is a mistake.
            carriers, scope = [r for r in carriers if r.role != "weight"], {**scope, _ON_ARCS: True}
        tests = domain.tests or (_chain_rule(body, carriers, variables) if by_name else ())
        terms = []
        for values in product(self._range(by_name), repeat=len(variables)):
            inner = {**scope, **dict(zip(variables, values, strict=True))}
            is_within = all(self._holds(*test, inner, domain.text) for test in tests)
            if is_within and all(self._exists(ref, inner) for ref in carriers):
                terms.append(self.meaning(body, inner))
            check_deadline()
        if not terms and (confined := [ref for ref in carriers if ref.depth is not None]):
            raise AbsentError(lambda: self.places.refuse(confined[0], None))
        self._empty_sums += not terms
        return total(terms)

    def _exists(self, ref: Ref, scope: Scope) -> bool:
        if ref.role == "same" or not set(ref.variables) <= set(scope):
            return True
        values = self._values(ref, scope)
        if not ref.role.startswith("="):
            return self.places.has(ref.role, self.places.place(ref, values))
        try:
            return self._definition(ref, values) is not None
        except AbsentError:
            return False

    def _holds(self, kind: str, indices: tuple[Index, ...], scope: Scope, text: Text) -> bool:
        if kind == "to" and indices[1].variable not in (None, *scope):
            return True  # An upper limit such as n means all that there are.
        model, (first, *rest) = self.model, self._values(Ref("", indices, text), scope)
        if kind in ("outputs", "inputs"):
            nodes = model.outputs if kind == "outputs" else model.layers[0]
            return 0 < first <= len(nodes) if self.notation.is_layered else first in nodes
        tests: dict[str, Callable[[], bool]] = {
            "hidden": lambda: first not in model.inputs and first not in model.outputs,
            "arcs": lambda: (first, *rest) in model.arcs,
            "differ": lambda: first != rest[0],
            "among": lambda: first in rest,
            "from": lambda: first >= rest[0],
            "to": lambda: first <= rest[0],
        }
        return kind == "nodes" or tests[kind]()


def _chain_rule(body: Formula, carriers: list[Ref], variables: list[str]) -> Tests:
    """A sum of ∂aₖ/∂aⱼ over k, which nothing else confines, runs over the nodes that j feeds."""
    if any(ref.role not in ("net_input", "output", "signal") for ref in carriers):
        return ()
    for node in walk([body]):
        if node.op == "partial" and [arg.op for arg in node.args] == ["ref", "ref"]:
            of, wrt = (arg.value for arg in node.args)
            is_link = of.role == "net_input" and wrt.role in ("net_input", "output", "input")
            if is_link and wrt.indices and of.variables == variables != wrt.variables:
                return (("arcs", (*wrt.indices, *of.indices)),)
    return ()


def matched(indices: tuple[Index, ...], values: Place, scope: Scope) -> Scope | None:
    """Return the scope, widened so that the indices have these values, if they can."""
    wider = dict(scope)
    if len(indices) != len(values):
        return None
    for (variable, shift), value in zip(indices, values, strict=True):
        if (wider.setdefault(variable, value - shift) if variable else 0) != value - shift:
            return None
    return wider
