"""Notations: which letter stands for what, and how indices are read."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any

from rings.latex import latex_text
from rna._base.display import Displayed
from rna._base.errors import NetworkError
from rna.symbolic.model import Model, Quantity
from rna.symbolic.text import GREEK, cleaned, nearest

_USUAL = {
    "weight": "w W",
    "bias": "b",
    "net_input": "a net",
    "output": "y ŷ",
    "target": "d t",
    "signal": "δ",
    "error": "E",
    "activation": "f φ",
    "input": "x",
    "network_output": "",
    "threshold": "μ",
}
_ROLES = {"w": "weight", "b": "bias", "a": "net_input", "d": "target", "δ": "signal"}
_COMMANDS = {letter: f"\\{name}" for name, letter in GREEK.items()} | {"ŷ": r"\hat{y}"}
_CHOICES = {
    "weight_order": ("from,to", "to,from"),
    "weight_layer": ("source", "target"),
    "signal_sign": (-1, 1),
    "first_layer": (None, 0, 1),
}


@dataclass(frozen=True, kw_only=True)
class Notation(Displayed):
    """A way to write a network's quantities. Each role takes letters, separated by spaces.

    A role that is left out keeps its usual letters, where they are free. Indices name nodes, unless
    `first_layer` gives the inputs' layer a number: then a superscript is a layer, and subscripts
    count within it from 1; without them a letter is a vector or a matrix. A weight has the layer of
    its "source" or its "target". The signal is δ = signal_sign · ∂E/∂a, and a threshold is minus
    the bias. `input` and `network_output` are letters for the first and the last nodes alone.
    `names` gives single quantities a name.

    >>> Notation(output="a", net_input="z", target="y", error="C", weight_order="to,from",
    ...          first_layer=1, weight_layer="target", signal_sign=1).roles["a"]
    'output'
    """

    weight: str | None = None
    bias: str | None = None
    net_input: str | None = None
    output: str | None = None
    target: str | None = None
    signal: str | None = None
    error: str | None = None
    activation: str | None = None
    input: str | None = None
    network_output: str | None = None
    threshold: str | None = None
    weight_order: str = "from,to"
    first_layer: int | None = None
    weight_layer: str = "source"
    signal_sign: int = -1
    names: Mapping[str, str] = field(default_factory=dict, hash=False)

    def __post_init__(self) -> None:
        for name, choices in _CHOICES.items():
            if (value := getattr(self, name)) not in choices:
                listed = " or ".join(map(repr, choices))
                raise NetworkError(f"A notation's {name} is {listed}, not {value!r:.60}.")
        if not isinstance(self.names, Mapping) or not all(
            isinstance(text, str) for pair in self.names.items() for text in pair
        ):
            raise NetworkError("A notation's names map text to text, as in {'w5': 'w[h1,o1]'}.")
        self.roles  # noqa: B018 (It checks the letters.)

    @cached_property
    def roles(self) -> dict[str, str]:
        """Each letter's role."""
        given: dict[str, str] = {}
        for role in _USUAL:
            for word in cleaned(str(getattr(self, role) or "")).chars.replace(",", " ").split():
                if not word.isalpha():
                    raise NetworkError(f"{role}= takes letters without indices, not {word!r:.60}.")
                if (other := given.setdefault(GREEK.get(word, word), role)) != role:
                    raise NetworkError(f"{word!r} is both {other}= and {role}=. Change one.")
        left_out = (role for role in _USUAL if getattr(self, role) is None)
        usual = ((word, role) for role in left_out for word in _USUAL[role].split())
        return given | {word: role for word, role in usual if word not in given}

    @property
    def is_layered(self) -> bool:
        return self.first_layer is not None

    def letter(self, role: str) -> str:
        """Return the first letter of a role, or its usual one."""
        return next((w for w, has in self.roles.items() if has == role), _USUAL[role][:1])

    def spell(self, model: Model, quantity: Quantity, latex: bool = False) -> str:
        """Write a quantity so that this notation reads it back."""
        kind, at = quantity
        if not latex and self == OWN:
            return model.name(quantity)

        def letter(role: str) -> str:
            return _latex_word(self.letter(role)) if latex else self.letter(role)

        if kind in ("E", "constant"):
            return letter("error") if kind == "E" else _latex_word(at[0]) if latex else str(at[0])
        if kind == "f":
            a = self.spell(model, Quantity("a", at[:1]), latex)
            return letter("activation") + "'" * int(at[1]) + f"({a})"
        if kind == "∂":
            chain = [at[0].at[0], at[1], at[0].at[1]] if at[0].kind == "∂" else at
            top, *below = (self.spell(model, each, latex) for each in chain)
            order, sign = "^{2}" * (len(below) > 1), r"\partial " if latex else "∂"
            top, bottom = f"{sign.strip()}{order}{' ' * latex}{top}", sign + f" {sign}".join(below)
            return rf"\frac{{{top}}}{{{bottom}}}" if latex else f"{top}/{bottom}"
        nodes = list(at if kind == "w" else at[:1])
        ordered = nodes[:: -1 if self.weight_order == "to,from" else 1]
        is_logit = kind == "y" and at[0] in model.softmax
        name = letter(_ROLES.get(kind, "output"))
        if is_logit:
            name = r"\mathrm{logit}" if latex else "logit"
        layers = [model.places[v][0] for v in nodes]
        if self.first_layer is None or layers[-1] - layers[0] > 1 or is_logit:
            names = [model.names[v] for v in (nodes if self.is_layered else ordered)]
            joined = ",".join(map(_latex_node, names) if latex else names)
            return f"{name}[{joined}]" if self.is_layered else f"{name}_{{{joined}}}"
        if kind == "d":
            return f"{name}_{{{model.outputs.index(at[0]) + 1}}}"
        counts = [str(model.places[v][1]) for v in ordered]
        lower = ("" if max(map(len, counts)) == 1 else ",").join(counts)
        layer = layers[-1 if self.weight_layer == "target" else 0] + self.first_layer
        return f"{name}^{{{layer}}}_{{{lower}}}"


def _latex_word(word: str) -> str:
    if len(word) == 1 or word in _COMMANDS:
        return _COMMANDS.get(word, word)
    return rf"\mathrm{{{word}}}" if word.isalpha() else latex_text(word)


def _latex_node(name: str) -> str:
    return name if re.fullmatch("[a-zA-Z]?[0-9]*", name) else latex_text(name)


OWN = Notation()
NOTATIONS = {
    "rna": OWN,
    "paper": Notation(weight_order="to,from"),
    "tutorial": Notation(
        bias="u", output="a", net_input="net", network_output="y z", target="s", first_layer=1
    ),
    "nielsen": Notation(
        output="a A",
        net_input="z Z",
        network_output="ŷ",
        target="y t",
        error="C E J L",
        activation="σ f g",
        signal_sign=1,
        weight_order="to,from",
        first_layer=1,
        weight_layer="target",
    ),
    "bishop": Notation(
        output="z",
        network_output="y",
        target="t",
        activation="h",
        signal_sign=1,
        weight_order="to,from",
    ),
    "rojas": Notation(
        output="o",
        net_input="net",
        target="t",
        activation="s",
        signal_sign=1,
        first_layer=0,
        weight_layer="target",
    ),
    "wikipedia": Notation(
        output="o", net_input="net", network_output="y", target="t", activation="φ", signal_sign=1
    ),
}


def as_notation(notation: Any) -> Notation:
    """Read a Notation, the name of one, or a mapping of its fields or of its `names`."""
    if notation is None or isinstance(notation, Notation):
        return notation or OWN
    if isinstance(notation, Mapping):
        known = [each.name for each in fields(Notation)]
        if not (unknown := [str(key) for key in notation if key not in known]):
            return Notation(**notation)
        if len(unknown) == len(notation):
            return Notation(names=notation)
        raise NetworkError(f"A notation has no field {unknown[0]!r}{nearest(unknown[0], known)}.")
    name = str(notation).strip().lower()
    if name in (*NOTATIONS, "own", "ours"):
        return NOTATIONS.get(name, OWN)
    names = ", ".join(map(repr, NOTATIONS))
    raise NetworkError(f"notation is {names} or an rna.Notation, not {notation!r:.60}.")
