"""Where a derivation's lines end, and the words that say where each holds."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from rna.symbolic.indices import Indices, Tests
from rna.symbolic.ranges import otherwise, without_ranges
from rna.symbolic.text import BRACKETS, Text

_MARKS = re.compile(rf"{BRACKETS}|[<>!=]=|:=|[(\[{{⟦)\]}}⟧;\n=]")
_FILLER = (
    r"(?:all|every|each|any|is|an|the|in|nodes?|units?|neurons?|layers?|arcs?|[^\W\d_])\b|[∈,()\s]"
)
_KIND = r"(?:outputs?|hidden|inner|otherwise|∈\s*[OH])\b"
# Words after an equation that say where it holds.
_SCOPE = re.compile(
    rf"[\s,&]+(?:(?:\(?\s*(?:for|if|when)\b|∀|\((?!\s*\w\s*\))|\w(?=\s*∈)|(?={_KIND}))"
    rf"(?:(?!{_KIND})(?:{_FILLER})){{0,30}}+({_KIND})|(?:for\b|∀))(?:{_FILLER}){{0,30}}+$"
)
_LABEL = re.compile(r"[A-Za-z][A-Za-z ]{2,40}:(?!=)")
_PRIMED = re.compile(r"\( *([^\W\d_]) *(\^(?:\{[^{}]{1,20}\}|\w)) *\)('+)")
_SOFTMAX = re.compile(r"(?i)(softmax *\( *\w+(?:\^(?:\{[^{}]{1,20}\}|\w))?)\)(_(?:\{\w+\}|\w))")
DEFINED = re.compile(
    r"(?P<letter>[^\W\d_][^\W_]*)(?P<scripts>(?:[_^](?:\{[^{}]*\}|\w+)|\[.*\])*)"
    r"(?:\((?P<parameters>[^\W\d]\w*(?:, *[^\W\d]\w*)*)\))?"
)
_OTHER_NODES: dict[str | None, str] = {"output": "hidden", "hidden": "output"}


class Line(NamedTuple):
    """An equation about "output" or "hidden" nodes, or any, whose indices pass some tests."""

    text: Text
    scope: str | None = None
    ranges: Tests = ()


def _outside_brackets(text: Text, signs: tuple[str, ...]) -> Iterator[re.Match[str]]:
    depth = 0
    for mark in _MARKS.finditer(text.chars):
        depth += (mark[0] in tuple("([{⟦")) - (mark[0] in tuple(")]}⟧"))
        if depth <= 0 and mark[0] in signs:
            yield mark


def halves_of(line: Text) -> tuple[Text, Text] | None:
    mark = next(_outside_brackets(line, ("=", ":=")), None)
    return mark and (line[: mark.start()].stripped(), line[mark.end() :].stripped())


def lines_of(text: Text, ends_bare: bool) -> list[Text]:
    """Split at line ends, unless the next line plainly continues a formula."""
    cuts = [-1, *(mark.start() for mark in _outside_brackets(text, (";", "\n"))), len(text.chars)]
    pieces = [text[a + 1 : b].stripped() for a, b in pairwise(cuts)]
    pieces, lines = [piece for piece in pieces if piece.chars], list[list[Text]]()
    for piece in pieces:
        first = piece.chars[0]
        continues = bool(lines) and (first in "+*/=⊙" or lines[-1][-1].chars[-1] in "+-*/=⊙")
        if lines and first == "-" and not continues and not halves_of(piece):
            before = halves_of(lines[-1][0])
            is_definition = before and DEFINED.fullmatch(before[0].chars)
            continues = not (ends_bare and piece is pieces[-1] and is_definition)
        if continues:
            lines[-1] += [Text(" ", piece.places[:1], text.typed), piece]
        else:
            lines.append([piece])
    return [
        Text("".join(p.chars for p in line), tuple(n for p in line for n in p.places), text.typed)
        for line in lines
    ]


def with_marks_inside(line: Text) -> Text:
    """Write (f^l)' as f'^l, f^{[l]'} as f^{[l]}' and softmax(z)_j as softmax(z_j).

    Each keeps its length, so that errors still point at the right word.
    """
    chars = _PRIMED.sub(lambda m: (m[1] + m[3] + m[2]).rjust(len(m[0])), line.chars)
    chars = re.sub(r"(?<=[\])])('+)\}", r"}\1", chars)
    return Text(_SOFTMAX.sub(r"\1\2)", chars), line.places, line.typed)


def _unbraced(line: Text) -> Text:
    """Remove the braces around a whole line, which \\boxed and Wikipedia put there."""
    while line.chars.startswith("{"):
        if next((mark.end() for mark in _outside_brackets(line, ("}",))), 0) != len(line.chars):
            break
        line = line[1:-1].stripped(" \n&,.")
    return line


def scoped(line: Text, indices: Indices, names: set[str]) -> list[Line]:
    """Return a line without the words that say where it holds; for cases by index, one for each.

    A word among `names` is a factor, even if it is "hidden" or "output".
    """
    line, scope = _unbraced(line.stripped(" \n&,.")), ""
    if rows := _cases(line, indices, names):
        return rows
    line, ranges = without_ranges(line, indices, names)
    if label := _LABEL.match(line.chars):
        line, scope = line[label.end() :].stripped(), label[0].lower()
    words = _SCOPE.search(line.chars, max(len(line.chars) - 200, 0))
    if words and (words[1] not in names or re.search(r"\b(for|if|when)\b", words[0])):
        line, scope = line[: words.start()], words[1] or scope
    kinds = {"output": "output|O$", "hidden": "hidden|inner|H$", "otherwise": "otherwise"}
    kind = next((kind for kind, words in kinds.items() if re.search(words, scope)), None)
    return [Line(line, kind, ranges)]


def _cases(line: Text, indices: Indices, names: set[str]) -> list[Line]:
    """Return the rows of a right side that is in cases, unless values choose among them."""
    if not (cases := re.fullmatch(r"([^⟦]*=[\s&]*)\{?⟦([^⟦]*)⟧\}?", line.chars)):
        return []
    left, rows = line[: cases.end(1)], list[Line]()
    for row in re.compile(r"[^;]*[^;\s][^;]*").finditer(line.chars, *cases.span(2)):
        (found,) = scoped(left + line[slice(*row.span())], indices, names)
        if found.scope == "otherwise":
            if not rows or any(len(row.ranges) + bool(row.scope) != 1 for row in rows):
                return []
            ranges = otherwise(tuple(test for row in rows for test in row.ranges))
            found = Line(found.text, _OTHER_NODES.get(rows[0].scope), ranges)
        rows.append(found)
    vague = [row.text for row in rows if not (row.scope or row.ranges)]
    if 0 < len(vague) < len(rows):
        vague[0].refuse("say where this case holds, or write 'otherwise'", len(vague[0].chars))
    return [] if vague else rows
