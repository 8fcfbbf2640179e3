"""Subscripts, superscripts and the ranges of sums, as people type them."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

from rna._base.wording import counted
from rna.formula import Formula
from rna.formula.tree import walk
from rna.symbolic.model import Model
from rna.symbolic.notation import Notation
from rna.symbolic.text import Text, nearest

LAST_LAYER = "L"
# Roles whose subscripts count in a list of their own.
UNLAYERED = ("input", "network_output", "target")
_VARIABLE = r"[^\W\d_]'*"
_NAME = r"[^\s(),:|∈→←=≠]+"
_SETS = {
    "outputs": "o out output outputs",
    "inputs": "i in input inputs",
    "hidden": "h hidden",
    "nodes": "v nodes",
    "arcs": "γ e a arcs edges",
}
_NEIGHBOURS = {
    "after": "succ successors children ch downstream out next post γ γ+",
    "before": "pred predecessors parents pa upstream in prev pre γ-",
}


class Index(NamedTuple):
    """A variable plus `value`, or without one a node's position or a number."""

    variable: str | None
    value: int = 0


Tests = tuple[tuple[str, tuple[Index, ...]], ...]


class Ref(NamedTuple):
    """A letter with its indices, which are nodes if `by_name`, and else a layer and counts.

    A weight's two indices are as typed, unless it `is_directed`: then they are source and target.
    A `depth` confines a weight to the arcs into one layer. The role "same" is Kronecker's delta.
    """

    role: str
    indices: tuple[Index, ...]
    text: Text
    by_name: bool = True
    is_directed: bool = False
    has_layer: bool = False
    depth: int | None = None

    @property
    def is_whole(self) -> bool:
        """Whether it is a layer's vector or matrix, with no subscript to pick an entry."""
        return self.has_layer and len(self.indices) == 1 and not self.role.startswith("=")

    @property
    def variables(self) -> list[str]:
        return [index.variable for index in self.indices if index.variable]


class Axis(NamedTuple):
    """The values that one subscript of a whole vector or matrix could take."""

    ref: Ref
    position: int

    def described(self, size: int) -> str:
        unit = ("row", "column")[self.position] if self.ref.role == "weight" else "value"
        return f"{self.ref.text.chars:.40} has {counted(size, unit)}"


class Domain(NamedTuple):
    """What a sum runs over: variables, and tests such as ("arcs", source, target), or an axis."""

    variables: tuple[str, ...]
    tests: Tests
    text: Text
    axis: Axis | None = None


def nodes_in(trees: Iterable[Formula]) -> Iterator[Formula]:
    """Yield the nodes of some trees, and those inside their sums."""
    pending, seen = list(trees), set[int]()
    while pending:
        fresh = [node for node in walk(pending) if id(node) not in seen]
        seen.update(map(id, fresh))
        yield from fresh
        pending = [node.value[1] for node in fresh if node.op == "sum"]


def _loose(name: str) -> str:
    return re.sub(r"[\s_{},\\]", "", name)


def _top_level(text: str, separators: str) -> list[str]:
    """Split outside brackets and quotes."""
    parts, start, depth = [], 0, 0
    quoted = r"""(?<![^\s,(])(?:'(?:[^'\\]|\\.)*'|"[^"]*")"""
    for match in re.finditer(rf"{quoted}|[(){{}}{separators}]", text):
        depth += (match[0] in ("(", "{")) - (match[0] in (")", "}"))
        if not depth and match[0] in separators:
            parts.append(text[start : match.start()].strip())
            start = match.end()
    return [*parts, text[start:].strip()]


class Indices:
    """Reads indices. Those in `bound` are variables even if a node has that name."""

    def __init__(self, model: Model, notation: Notation) -> None:
        self.model, self.notation, self.bound = model, notation, set[str]()
        self.nodes = {name: v for v, name in enumerate(model.names)}
        # The upper limits such as n_l, whose own index is not checked.
        self.widths: dict[str, None] = {}
        self.widest = max(len(model.outputs), *map(len, model.layers))

    @cached_property
    def _respelled(self) -> dict[str, int]:
        """Nodes by their names in quotes or without punctuation, where that is unambiguous."""
        names = self.model.names
        counts = Counter(map(_loose, names))
        found = {_loose(name): v for v, name in enumerate(names) if counts[_loose(name)] == 1}
        for v, node in enumerate(self.model.network.nodes):
            if isinstance(node, str):
                found |= dict.fromkeys([repr(str(node)), f'"{node}"'], v)
        return found

    def one(self, text: str, by_name: bool, loosely: bool = True) -> Index | None:
        if (text := text.strip()) in self.bound:
            return Index(text)
        if by_name and text in self.nodes:
            return Index(None, self.nodes[text])
        if by_name and loosely:
            for spelled in (text, _loose(text)):
                if spelled in self._respelled:
                    return Index(None, self._respelled[spelled])
        if not by_name:
            text = re.sub(r"[\s(){}\[\]]", "", text)
            if re.fullmatch("[0-9]{1,9}", text):
                return Index(None, int(text))
            if shifted := re.fullmatch(rf"({_VARIABLE})([+-][0-9]{{1,9}})?", text):
                return Index(shifted[1], int(shifted[2] or 0))
        return Index(text) if re.fullmatch(_VARIABLE, text) else None

    def readings(
        self, text: str, count: int | None, by_name: bool, loosely: bool = True
    ) -> list[tuple[Index, ...]]:
        """Return every way to read a subscript as `count` indices, or as those its commas make."""
        parts = _top_level(text, ",→")
        if len(parts) == 1 and count != 1 and re.fullmatch(r"\(.*\)", parts[0]):
            parts = _top_level(parts[0][1:-1], ",→")
        splits = [parts] if count is None or len(parts) == count else []
        if count == 2 and len(parts) == 1 and len(text := parts[0]) <= 200:
            splits = [[text[:cut], text[cut:].lstrip("_")] for cut in range(1, len(text))]
            if len(text.split()) == 2:
                splits = [text.split()]
        found = ([self.one(part, by_name, loosely) for part in split] for split in splits)
        whole = list(dict.fromkeys(tuple(filter(None, each)) for each in found if all(each)))
        if len(whole) > 1 and not by_name:
            return [w for w in whole if all(i.variable or 0 < i.value <= self.widest for i in w)]
        return whole

    def read(self, text: Text, count: int | None, by_name: bool) -> tuple[Index, ...]:
        found = self.readings(text.chars, count, by_name)
        if len(found) > 1:
            text.refuse(f"the index {text.chars:.40} is ambiguous. Put a comma between its parts")
        if found:
            return found[0]
        parts = _top_level(text.chars, ",→")
        unknown = [part for part in parts if self.one(part, by_name) is None]
        if not unknown or (count == 1 and len(parts) > 1):
            text.refuse(f"this takes {'one index' if count == 1 else 'two indices'}")
        if not by_name:
            text.refuse(f"{unknown[0]!r:.40} is not a number, or a letter plus or minus one")
        near = nearest(unknown[0], self.model.names[:10_000])
        near = near or f". Its nodes are {', '.join(self.model.names[:12])}"
        what = "pair of nodes" if count == 2 and len(parts) == 1 else "node"
        text.refuse(f"the network has no {what} {unknown[0]!r:.40}{near}")

    def completed(self, ref: Ref, lower: Text | None, upper: Text | None, count: int | None) -> Ref:
        """Give a letter the indices that are written below and above it."""
        if lower is not None and ref.role == "input" and ref.by_name and lower.chars.isdigit():
            whole = ref.text[:1] + lower  # x_1 is the node x1.
            lower = whole if lower.chars not in self.nodes and whole.chars in self.nodes else lower
        if (
            lower is not None
            and ref.role == "weight"
            and not self.readings(lower.chars, 2, ref.by_name)
        ):
            pattern = r"(.+?),? *0" if self.notation.weight_order == "to,from" else r"0,? *(.+)"
            if ref.by_name and (target := re.fullmatch(pattern, lower.chars)):
                # The weight from a node 0, which is always 1, is the bias.
                ref, lower, count = ref._replace(role="bias"), lower[slice(*target.span(1))], 1
            elif not ref.by_name and upper is None and self.one(lower.chars, False):
                lower, upper = None, lower  # One index below a matrix is its layer.
        found = () if lower is None else self.read(lower, count, ref.by_name)
        if found and not (ref.by_name or upper or count is None or ref.role in UNLAYERED):
            ref.text.refuse("this needs a layer above it, as in a^l_j, or a^l for the whole vector")
        layer = () if upper is None else self.read(upper, 1, False)
        is_directed = lower is not None and "→" in lower.chars
        return ref._replace(indices=layer + found, is_directed=is_directed, has_layer=bool(layer))

    def domain(self, lower: Text, upper: str, by_name: bool) -> Domain:
        """Read what is written under and over a sum."""
        variables: list[str] = []
        tests: list[tuple[str, tuple[Index, ...]]] = []

        def declare(name: str) -> Index:
            if not re.fullmatch(r"[^\W\d][\w{}]*'*", name):
                lower.refuse(f"{name!r:.40} cannot be the index of a sum. Use a letter")
            if name not in variables:
                variables.append(name)
            self.bound.add(name)
            return Index(name)

        def index(name: str) -> Index:
            return self.read(Text(name, lower.places[:1] * len(name), lower.typed), 1, by_name)[0]

        for part in filter(None, _top_level(re.sub(r"\band\b", ",", lower.chars), ",:|;")):
            part = re.sub(r"\s+", "", re.sub(r"\sin\s", "∈", part))
            member, _, within = part.partition("∈")
            named, _, argument = (
                re.sub(r"[{}^)]", "", within).replace("_", "(", "(" not in within).partition("(")
            )
            table = _NEIGHBOURS if argument else _SETS
            kind = next((k for k, names in table.items() if named.lower() in names.split()), None)
            arc = re.fullmatch(rf"\(?({_NAME})([,→←])({_NAME})\)?", member)
            if arc and by_name and (kind == "arcs" or not within):
                ends = index(arc[1]), index(arc[3])
                tests.append(("arcs", ends[:: -1 if arc[2] == "←" else 1]))
            elif kind in _NEIGHBOURS and by_name:
                ends = index(argument), declare(member)
                tests.append(("arcs", ends[:: 1 if kind == "after" else -1]))
            elif kind and kind != "arcs" and (by_name or kind != "hidden"):
                tests.append((kind, (declare(member),)))
            elif unequal := re.fullmatch(rf"({_NAME}?)(?:≠|!=)({_NAME})", part):
                tests.append(("differ", (declare(unequal[1]), index(unequal[2]))))
            elif start := re.fullmatch(rf"({_NAME})=(.+?)(?:\.\.+(.+))?", part):
                high = start[3] or upper
                tests += self.between(declare(start[1]), start[2], high, by_name, lower)
                if re.search("[_^]", high):
                    self.widths[high.strip()] = None
            elif part in ("outputs", "output", "out"):
                continue
            elif within and within == member.upper():
                declare(member)  # As with an upper limit n, k ∈ K means all that there are.
            elif within:
                lower.refuse(
                    f"the range {part:.40} is unknown. Use k alone, k ∈ outputs, k ∈ succ(j), "
                    "(j,k) ∈ Γ or k=1 with an upper limit"
                )
            else:
                for name in part if re.fullmatch("[i-n]{2,3}", part) else [part]:
                    declare(name)
        return Domain(tuple(variables), tuple(tests), lower)

    def require_whole_width(self, limit: Index, text: Text) -> None:
        """An upper limit such as n means all that there are, so n − 1 cannot mean that too."""
        if limit.value < 0 and limit.variable not in (None, LAST_LAYER, *"ijklpq", *self.bound):
            text.refuse(
                f"{limit.variable} has no value here. Write a number, or L for the last layer"
            )

    def between(
        self, variable: Index, low: str, high: str, by_name: bool, text: Text
    ) -> list[tuple[str, tuple[Index, ...]]]:
        """Return the tests that keep a variable from one limit to another."""
        first, last = self.one(low, False), self.one(high, False)
        if last and first != Index(None, 0):
            self.require_whole_width(last, text)
        # Counting from 0, n_l − 1 is all that there are.
        outside = re.sub(r"\{[^{}]*\}|\([^()]*\)|\[[^][]*\]", "", high).strip()
        outside = re.sub("- *1$", "", outside) if first == Index(None, 0) else outside
        if not last and re.search(r"^[0-9]|[-*/⁄]", outside):
            text.refuse(f"the limit {high:.40} has no value. Write a number, or n for all")
        is_open = last is None or (last.variable not in (None, LAST_LAYER, *self.bound))
        if first and not by_name:
            limits = (("from", first), ("to", last))
            return [(kind, (variable, limit)) for kind, limit in limits if limit]
        if first and last and not first.variable and not last.variable:
            names = range(first.value, min(last.value, first.value + len(self.nodes)) + 1)
            if all(str(name) in self.nodes for name in names):
                listed = (Index(None, self.nodes[str(name)]) for name in names)
                return [("among", (variable, *listed))]
        elif first in (Index(None, 0), Index(None, 1)) and is_open:
            return []
        text.refuse(
            "indices are the names of nodes here, and these limits name none. Write "
            f"{variable.variable} without them, or number the layers with notation='tutorial'"
        )
