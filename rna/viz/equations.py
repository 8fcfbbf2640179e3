"""A network's node equations as LaTeX. Only the nodes that are shown are ever looked at."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

import rings
from rings import Semiring
from rna.activations import Activation, Table, identity
from rna.engine import Labels
from rna.engine.stencil import Stencil, tap_weights
from rna.formula import Formula
from rna.formula.precedence import Printed
from rna.network import Network
from rna.network.logic import ONE, ZERO, rule_of
from rna.viz.formulas import aligned, atom, definition_latex, formula_latex, text_latex
from rna.viz.text import is_vast, names_of, spelled, with_few_digits

_LONGEST_ELEMENT = 400
# The rules of a logical model are read back from the triple, which looks at every alphabet.
_LOGICAL_NODES = 5000


def element_latex(ring: Semiring, element: Any, digits: int = 4) -> str:
    if is_vast(element):
        return text_latex(spelled(ring, element, digits))
    latex = with_few_digits(ring, ring.latex(element), digits)
    return latex if len(latex) <= _LONGEST_ELEMENT else r"\cdots"


def _entry(ring: Semiring, labels: Labels, place: int) -> Any:
    """Return the element at a place, or None if none was given."""
    slot = place if labels.slots is None else int(labels.slots[place])
    return ring.to_elements(labels.values[slot : slot + 1])[0] if labels.given[slot] else None


def _sum(ring: Semiring, terms: Sequence[tuple[Any, str]], more: bool, bias: Any) -> str:
    """Return Σ w·y + b, given each arc's weight or None, and the symbol of its source."""
    is_tropical = isinstance(ring, rings.MaxPlus | rings.MinPlus)
    plus, times = (r" \oplus ", r" \otimes ") if is_tropical else (" + ", r"\,")

    def term(weight: Any, symbol: str) -> str:
        if weight is None or (symbol and ring.eq(weight, ring.one)):
            return symbol
        latex = element_latex(ring, weight)
        # Groups, matrices and exponents hold together already.
        bare = re.sub(r"\\left\(.*\\right\)|\\begin.*\\end|\^\{[^}]*\}", "", latex)
        if symbol and re.search(r"[+-]", bare if is_tropical else bare[1:]):
            latex = rf"\left({latex}\right)"
        return f"-{symbol}" if symbol and latex == "-1" else latex + (symbol and times + symbol)

    parts = [term(*pair) for pair in terms] + [r"\cdots"] * more
    if not parts or (bias is not None and not ring.eq(bias, ring.zero)):
        parts.append(term(ring.zero if bias is None else bias, ""))
    signed = (f" - {p[1:]}" if p[0] == "-" and not is_tropical else plus + p for p in parts[1:])
    return parts[0] + "".join(signed)


class Equations:
    """The equations of up to `most` nodes, with up to `terms` arcs each, and their activations."""

    def __init__(self, net: Network, most: int, terms: int) -> None:
        self.net, self.terms, self._functions = net, terms, dict[Activation, str]()
        wiring = net.parts.wiring
        self.is_by_site = tap_weights(wiring, net.parts.weights) is not None
        if self.is_by_site and isinstance(wiring, Stencil):
            lines, total = self._of_sites(wiring), wiring.channels
        else:
            lines, total = self._of_nodes(), len(net) - len(net.parts.inputs)
        self.lines = list(islice(lines, most))
        self.left_out = total - len(self.lines)

    def _applied(self, place: int, argument: str) -> str:
        activations = self.net.parts.activations
        activation = activations[place] or identity
        if activation == identity:
            return argument
        name = "f" if len(activations.distinct) == 1 else f"f_{{{len(self._functions) + 1}}}"
        return rf"{self._functions.setdefault(activation, name)}\left({argument}\right)"

    def _symbol(self, place: int) -> str:
        node = self.net.nodes[place]
        # A string that spells another node, as "1" does 1, keeps its quotes.
        twins = [int(node)] if isinstance(node, str) and node.isdecimal() and len(node) < 20 else []
        twins = twins if len(self.net) <= _LOGICAL_NODES else []
        name = names_of([node, *(twin for twin in twins if twin in self.net.nodes)])[0]
        return f"y_{{{text_latex(name)}}}"

    def _of_nodes(self) -> Iterator[str]:
        parts, ring = self.net.parts, self.net.ring
        inputs = set(parts.inputs)
        for place in (place for place in range(len(self.net)) if place not in inputs):
            if (right := self._rule(place)) is None:
                first, last = parts.wiring.starts[place : place + 2].tolist()
                terms = [
                    (_entry(ring, parts.weights, arc), self._symbol(int(parts.wiring.sources[arc])))
                    for arc in range(first, min(last, first + self.terms))
                ]
                total = _sum(
                    ring, terms, last - first > self.terms, _entry(ring, parts.bias, place)
                )
                right = self._applied(place, total)
            yield f"{self._symbol(place)} &:= {right}"

    def _of_sites(self, stencil: Stencil) -> Iterator[str]:
        parts, ring = self.net.parts, self.net.ring
        weights: Any = tap_weights(stencil, parts.weights)
        labels = Labels(weights.values, weights.given)

        def symbol(offset: Sequence[int], channel: int) -> str:
            indices = [f"{i}{d:+}" if d else i for i, d in zip("ijklmnpq", offset, strict=False)]
            return f"y_{{{','.join(indices)}}}" + f"^{{({channel})}}" * (stencil.channels > 1)

        for channel in range(stencil.channels):
            taps = [(i, tap) for i, tap in enumerate(stencil.taps) if tap.target == channel]
            terms = [
                (_entry(ring, labels, i), symbol(tap.offset, tap.source))
                for i, tap in taps[: self.terms]
            ]
            total = _sum(ring, terms, len(taps) > self.terms, _entry(ring, parts.bias, channel))
            own = symbol([0] * len(stencil.extent), channel)
            yield f"{own} &:= {self._applied(channel, total)}"

    def _rule(self, place: int) -> str | None:
        """Return a logical model's rule, which says more than the weights that encode it."""
        net = self.net
        if len(net) > _LOGICAL_NODES or not net.parts.alphabets.distinct:
            return None
        if net.parts.wiring.in_degrees[place] > 64 or (rule := rule_of(net, place)) is None:
            return None

        def leaf(node: Formula) -> Printed | None:
            if node.op == "eq" and node.args[0].op == "symbol" and node.args[1] == ONE:
                node = node.args[0] if net.listed_alphabets[node.args[0].value] == (0, 1) else node
            return atom(self._symbol(node.value)) if node.op == "symbol" else None

        is_boolean = rule.op == "where" and rule.args[1:] == (ONE, ZERO)
        return formula_latex(rule.args[0] if is_boolean else rule, leaf)

    @property
    def latex(self) -> str:
        lines = self.lines + [r"&\;\;\vdots"] * (self.left_out > 0)
        for activation, name in self._functions.items():
            argument = "" if isinstance(activation, Table) else "(x)"
            lines.append(f"{name}{argument} &= {definition_latex(activation)}")
        return aligned(lines)
