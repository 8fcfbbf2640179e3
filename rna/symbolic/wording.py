"""Puts a mistake into words, in the user's notation."""

from __future__ import annotations

from collections.abc import Iterable
from fractions import Fraction
from typing import NamedTuple

from rna.formula import Formula
from rna.symbolic.equations import Route, quantities_in
from rna.symbolic.model import Model, Quantity
from rna.symbolic.notation import Notation
from rna.symbolic.repairs import Repair


class Hint(NamedTuple):
    mistake: str | None = None
    text: str = ""
    missing: tuple[Route, ...] = ()
    extra: tuple[Route, ...] = ()


class Wording:
    """`start` holds the nodes with which every path of the derivative begins."""

    def __init__(self, model: Model, notation: Notation, start: Route) -> None:
        self.model, self.notation, self.start = model, notation, start

    def spell(self, symbol: Formula) -> str:
        return self.notation.spell(self.model, symbol.value)

    def names(self, quantities: Iterable[Quantity]) -> str:
        return listed(self.notation.spell(self.model, quantity) for quantity in quantities)

    def trail(self, route: Route) -> str:
        return " → ".join(self.model.names[v] for v in route)

    def described(self, repair: Repair, place: str) -> Hint:
        action, new = repair.action, repair.new
        names = self.names(quantities_in(repair.term))
        if action == "drop":
            if route := self._route_of(repair):
                text = f"Extra path: the term for {self.trail(route)} does not belong."
                return Hint("extra path", text, extra=(route,))
            return Hint(
                "extra path", f"Extra term: no path gives the one with {names or 'a number'}."
            )
        if action == "scale" and new == -1:
            return Hint("sign", f"Wrong sign on the term with {names or 'a number'}.")
        if action == "scale":
            size = 1 / new if isinstance(new, Fraction) else f"{1 / new:.9g}"
            rounded = " Decimals are exact: write 1/3, not 0.333." * bool(abs(new - 1) < 0.02)
            return Hint("factor", f"The formula is off by a factor of {size}{place}.{rounded}")
        name, is_slope = self.spell(new), new.value.kind == "f"
        if action == "multiply" and is_slope:
            return Hint("missing f'", f"Missing f': the slope {name} is lacking{place}.")
        if action != "replace":
            return Hint(
                "factor", f"{'Missing' if action == 'multiply' else 'Extra'} factor {name}{place}."
            )
        assert repair.old is not None
        return self.swapped(repair.old, new)

    def swapped(self, old: Formula, new: Formula) -> Hint:
        if old.op != "symbol" or (new.value.kind == "f" != old.value.kind):
            if new.value.kind == "f":
                return Hint(
                    "missing f'", f"Wrong f': one factor should be the slope {self.spell(new)}."
                )
            return Hint("factor", f"Wrong factor: one should be {self.spell(new)}.")
        before, after = (self.places(symbol.value) for symbol in (old, new))
        mistake = "wrong index" if old.value.kind == new.value.kind else "wrong symbol"
        if mistake == "wrong index" and before and after:
            (layers, counts), (new_layers, new_counts) = (
                zip(*before, strict=True),
                zip(*after, strict=True),
            )
            if before == after[::-1] or (layers == new_layers and counts == new_counts[::-1]):
                mistake = "transposed index"
            elif layers != new_layers:
                mistake = "wrong layer"
        return Hint(
            mistake, f"{mistake.capitalize()}: {self.spell(old)} should be {self.spell(new)}."
        )

    def places(self, quantity: Quantity) -> list[tuple[int, int]]:
        nodes = quantity.at if quantity.kind == "w" else quantity.at[:1]
        return [self.model.places[v] for v in nodes if isinstance(v, int)]

    def _route_of(self, repair: Repair) -> Route:
        """Return the nodes that a term's weights pass through."""
        arcs = [f.value.at for f in repair.factors if f.op == "symbol" and f.value.kind == "w"]
        start = self.start if arcs else ()
        nodes = [v for arc in sorted(arcs, key=lambda arc: self.model.places[arc[0]]) for v in arc]
        return tuple(dict.fromkeys([*start, *nodes]))


def listed(names: Iterable[str]) -> str:
    names = list(dict.fromkeys(names))
    return "; ".join(names[:6]) + f"; and {len(names) - 6} more" * (len(names) > 6)
