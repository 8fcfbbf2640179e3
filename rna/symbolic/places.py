"""From a letter's indices to the node or the arc that they name, and back."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice
from typing import NoReturn

from rna.formula import Formula
from rna.symbolic.algebra import negative
from rna.symbolic.indices import Axis, Ref
from rna.symbolic.model import Model
from rna.symbolic.notation import Notation
from rna.symbolic.text import nearest

Place = tuple[int, ...]
_KINDS = {"bias": "b", "threshold": "b", "net_input": "a", "target": "d", "logit": "y"}
_LACKS = {
    "weight": "there is no such arc",
    "bias": "an input has no bias or threshold",
    "threshold": "an input has no bias or threshold",
    "net_input": "an input has no net input",
    "signal": "an input has no error signal",
    "target": "only outputs have targets",
    "input": "that is not an input",
    "network_output": "that is not an output",
    "logit": "only the outputs under a softmax have logits",
}


class Places:
    """With `transposed`, every weight is read the other way round."""

    def __init__(self, model: Model, notation: Notation, transposed: bool = False) -> None:
        self.model, self.notation, self.transposed = model, notation, transposed
        outputs = dict.fromkeys(model.outputs)
        self._holders = {
            "output": dict.fromkeys([*model.layers[0], *model.computed]),
            "input": dict.fromkeys(model.layers[0]),
            "logit": dict.fromkeys(sorted(model.softmax)),
            **dict.fromkeys(["target", "network_output"], outputs),
            **dict.fromkeys(
                ["bias", "threshold", "net_input", "signal"], dict.fromkeys(model.computed)
            ),
        }
        self._lists = {"input": model.layers[0], "target": model.outputs}
        self._lists["network_output"] = model.outputs

    def every(self, role: str) -> Iterator[Place]:
        return iter(self.model.arcs) if role == "weight" else ((v,) for v in self._holders[role])

    def has(self, role: str, place: Place | None) -> bool:
        if place is None:
            return False
        return place in self.model.arcs if role == "weight" else place[0] in self._holders[role]

    def symbol(self, role: str, place: Place) -> Formula:
        if role == "signal":
            return self.model.symbol("δ", place[0], self.notation.signal_sign)
        if role != "weight" and role not in _KINDS:
            return self.model.output(*place)
        symbol = self.model.symbol(_KINDS.get(role, "w"), *place)
        return negative(symbol) if role == "threshold" else symbol

    def _step(self, ref: Ref) -> int:
        is_reversed = self.notation.weight_order == "to,from" and not ref.is_directed
        return -1 if is_reversed != self.transposed else 1

    def _first_layer(self, ref: Ref) -> int:
        """Return the superscript of a letter whose first node is an input."""
        by_target = ref.role == "weight" and self.notation.weight_layer == "target"
        return (self.notation.first_layer or 0) + by_target

    def place(self, ref: Ref, values: Place) -> Place | None:
        """Return the nodes that some values of the indices name, if there are such nodes."""
        if ref.by_name:
            place = values[:: self._step(ref)]
            return place if ref.depth in (None, self.model.places[place[-1]][0]) else None
        lists, counts = self._counted(ref, values)
        found = tuple(of[i - 1] for of, i in zip(lists, counts, strict=False) if 0 < i <= len(of))
        return found if len(found) == len(counts) else None

    def overruns(self, ref: Ref, values: Place) -> bool:
        """Whether the layers that some indices name exist, but are too narrow for them."""
        if ref.by_name or self.place(ref, values):
            return False
        lists, counts = self._counted(ref, values)
        return len(lists) == len(counts)

    def extent(self, axis: Axis, layer: Place) -> int | None:
        """Return the length of a whole letter's axis, if there is such a layer."""
        ref = axis.ref
        lists, counts = self._counted(ref, (*layer, *[1] * (1 + (ref.role == "weight"))))
        return len(lists[:: self._step(ref)][axis.position]) if len(lists) == len(counts) else None

    def _counted(self, ref: Ref, values: Place) -> tuple[list[list[int]], Place]:
        """Return the lists of nodes that the subscripts count in, and the counts."""
        if ref.role in self._lists:
            return [self._lists[ref.role]], values
        layer, counts = values[0] - self._first_layer(ref), values[1:][:: self._step(ref)]
        return self.model.layers[layer : layer + len(counts)] if layer >= 0 else [], counts

    def values(self, ref: Ref, among: set[int] | None = None) -> Iterator[Place]:
        """Yield the values of the indices of everything that the letter can name, at some nodes."""
        for number, place in enumerate(self.every(ref.role), 1):
            if among is not None and not among.issuperset(place):
                continue
            layers, counts = zip(*map(self.model.places.get, place), strict=True)
            if ref.by_name:
                yield place[:: self._step(ref)]
            elif ref.role in self._lists:
                yield (number,)
            elif layers[-1] - layers[0] == len(place) - 1:
                yield (layers[0] + self._first_layer(ref), *counts[:: self._step(ref)])

    def spell(self, role: str, place: Place) -> str:
        symbol = self.symbol(role, place)
        return self.notation.spell(self.model, (symbol.args or [symbol])[0].value)

    def refuse(self, ref: Ref, place: Place | None, case: str = "") -> NoReturn:
        """Say why a letter with these indices names nothing, and what it may have been."""
        sizes = "-".join(str(len(layer)) for layer in self.model.layers[:40])
        first = self.notation.first_layer
        why = _LACKS[ref.role] if place else f"the layers, from number {first}, have {sizes} nodes"
        if not place and ref.depth is not None:
            why = f"it does not lead into layer {ref.depth}, where the inputs are layer 0"
        known = [self.spell(ref.role, each) for each in islice(self.every(ref.role), 2000)]
        near = nearest(ref.text.chars, known)
        if place and ref.role == "weight" and place[::-1] in self.model.arcs:
            turned = self.spell("weight", place[::-1])
            near = f". The arc runs the other way: transposed, it is {turned}"
        elif place and not ref.by_name and place[0] in self.model.inputs and self.model.computed:
            above = self.model.layers[1][self.model.places[place[0]][1] - 1 :][:1]
            if self.has(ref.role, tuple(above) or None):
                near = f". You may mean {self.spell(ref.role, tuple(above))}, in the next layer"
        ref.text.refuse(f"{ref.text.chars:.60} names nothing{case}, as {why}{near}")
