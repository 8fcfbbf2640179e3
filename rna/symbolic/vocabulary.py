"""The words of a formula: a notation's letters, functions, nodes, and what earlier lines define."""

from __future__ import annotations

import re
from typing import Any, NamedTuple

import rings
from rna.formula import Formula
from rna.formula.differentiate import ONE
from rna.formula.parse import ALIASES, DEFINITIONS
from rna.formula.tree import ANALYTIC, walk
from rna.symbolic.algebra import EULER, IMAGINARY, PI
from rna.symbolic.model import Model
from rna.symbolic.notation import OWN, Notation
from rna.symbolic.text import GREEK, Text, nearest

FUNCTIONS = (
    {name: f"{name}(x)" for name in sorted(ANALYTIC | {"abs", "conj", "re", "im"})}
    | DEFINITIONS
    | {"sech": "1/cosh(x)", "csch": "1/sinh(x)", "coth": "1/tanh(x)", "sec": "1/cos(x)"}
    | {"softplus": "log(1 + exp(x))", "sgn": "(x > 0) - (x < 0)"}
)
_OTHER_NAMES = ALIASES | {"logistic": "sigmoid", "sig": "sigmoid", "step": "heaviside"}
_OTHER_NAMES |= {"maximum": "max", "minimum": "min", "max": "max", "min": "min", "pow": "pow"}
_OTHER_NAMES |= {"power": "pow", "where": "where", "diag": "diag", "softmax": "softmax"}
_OTHER_NAMES |= {"dot": "@", "matmul": "@", "outer": "⊗"}
_LETTERS = {"σ": "sigmoid", "H": "heaviside", "Θ": "heaviside", "θ": "heaviside"}
_KEYWORDS = {"if": "_IF", "else": "_ELSE", "and": "LOGIC", "or": "LOGIC", "Δ": "STEP", "sum": "sum"}
_KEYWORDS |= {"piecewise": "_PIECEWISE"}
_RATES = {"eta": "η", "epsilon": "ε", "gamma": "γ", "alpha": "α"}
_WORD = re.compile(r"[^\W\d_](?:_\{\w+\}|\w){0,63}")
_INDEXED = re.compile(r"[\[_0-9]| +_")


class Word(NamedTuple):
    kind: str
    value: Any


class Call(NamedTuple):
    """A function's name and what decorates it. `node` is the net input that its index names."""

    name: str
    text: Text
    primes: int = 0
    node: Formula | None = None
    power: Formula | None = None
    is_tight: bool = False


def plain_name(name: str) -> str:
    """Return the one spelling of δ_{out}, delta_out and δ_out."""
    return re.sub(r"[A-Za-z]+", lambda word: GREEK.get(word[0], word[0]), re.sub("[{} ]", "", name))


def rate_in(line: str) -> str:
    """Return the letter that a line has for the learning rate."""
    return next((c for name, c in _RATES.items() if c in line or name in line), "η")


class Vocabulary:
    def __init__(self, model: Model, notation: Notation) -> None:
        self.model, self.notation = model, notation
        # Names without indices, as the trees that they stand for.
        self.names: dict[str, Formula] = {}
        # Those that a line has defined, and no later one has mentioned.
        self.unused: dict[str, None] = {}
        # Functions that the text defines: their parameters and their bodies.
        self.functions: dict[str, tuple[list[str], Formula]] = {}
        self.letters = OWN.roles | notation.roles | {"logit": "logit"}
        self.activations = {word for word, role in self.letters.items() if role == "activation"}
        self.nodes = {name: v for v, name in enumerate(model.names)}
        self.constants = {"e": EULER, "π": PI, "True": ONE}
        self.constants |= {c: model.symbol("constant", c) for c in _RATES.values()}
        if model.algebra.is_complex:
            self.constants |= dict.fromkeys("iI", IMAGINARY)
        self.unspecified: set[str] = set()
        for part in walk(
            curve.formula for curve in set(model.curves.values()) if curve.has_formula
        ):
            if part.op == "apply":
                self.unspecified.add(part.value)
            elif part.op == "element" and isinstance(model.algebra.ring, rings.Symbolic):
                self.constants[plain_name(str(part.value))] = part
        self._counts: dict[str, int | None] = {"weight": 2}

    def define_letter(self, word: str) -> None:
        self.letters[word], self._counts[f"={word}"] = f"={word}", None

    def index_count(self, role: str) -> int | None:
        return self._counts.get(role, 1)

    def meanings(self, typed: str, following: str = "") -> list[Word]:
        """Return what a word may mean, given the text that follows it."""
        word, is_indexed = plain_name(typed), _INDEXED.match(following)
        if word in self.names and not is_indexed:
            return [Word("LEAF", self.names[word])]
        found, role = [], self.letters.get(word)
        lower = word.lower() if len(word) > 1 else word
        if role not in (None, "activation"):
            found.append(Word("letter", role))
        elif role or word in self.functions or word in self.unspecified:
            found.append(Word("function", word))
        elif following[:1].isdigit():
            return []
        elif word in self.constants and not is_indexed:
            found.append(Word("LEAF", self.constants[word]))
        elif (
            name := _LETTERS.get(word) or _OTHER_NAMES.get(lower) or (lower in FUNCTIONS and lower)
        ):
            found.append(Word("function", name))
        elif kind := _KEYWORDS.get(word if word == "Δ" else lower):
            found.append(Word(kind, lower))
        node = self.nodes.get(typed, self.nodes.get(re.sub(r"[{}_]", "", typed)))
        is_call = found and found[0].kind == "function" and following.lstrip()[:1] in tuple("('{")
        if node is None or is_indexed or is_call or role == "error":
            return found
        return [Word("node", node)] + found * (role not in ("output", "input", "network_output"))

    def _longest(self, chars: str, at: int) -> tuple[list[Word], int]:
        run = _WORD.match(chars, at)
        for end in range(run.end() if run else at, at, -1):
            typed = chars[at:end]
            is_whole = typed.count("{") == typed.count("}") and not typed.endswith("_")
            # A letter's own indices come before a node whose name looks the same.
            is_index = (
                "_" in typed and typed not in self.nodes and plain_name(typed) not in self.names
            )
            is_word = is_whole and not (
                is_index and plain_name(typed.split("_")[0]) in self.letters
            )
            if is_word and (found := self.meanings(typed, chars[end : end + 8])):
                return found, end
        return [], at

    def starts(self, chars: str) -> bool:
        """Whether some text starts with a known word."""
        return bool(self._longest(chars, 0)[0])

    def word(self, text: Text, at: int) -> tuple[Word, int]:
        """Return the longest known word at a place, and where it ends."""
        found, end = self._longest(text.chars, at)
        if len(found) > 1:
            name = text.chars[at:end]
            text.refuse(
                f"{name} is ambiguous, as a node has that name too. Write y[{name}] for the node, "
                "or else give the letter an index",
                at,
            )
        if found:
            self.unused.pop(plain_name(text.chars[at:end]), None)
            return found[0], end
        while at and text.chars[at - 1].isalpha() and text.chars[at - 2 : at - 1] not in ("_", "^"):
            at -= 1
        typed = re.split(r"\W", text.chars[at : at + 60])[0]
        known = [*self.names, *self.functions, *FUNCTIONS, *self.model.names[:10_000]]
        known += [name for name, letter in GREEK.items() if letter in self.letters]
        letters = " ".join(self.notation.roles)
        near = nearest(typed, [*known, *self.letters]) if len(typed) > 2 else ""
        near = near or f". This notation's letters are {letters}; an rna.Notation takes others"
        text.refuse(f"{typed!r} is unknown{near}", at)
