"""The words after an equation that confine its indices: l = L-1, …, 2, or 2 ≤ l < L, or j ≠ k."""

from __future__ import annotations

import re
from itertools import pairwise

from rna.symbolic.indices import Index, Indices, Tests
from rna.symbolic.text import Text

_LETTER = r"(?P<letter>[i-npq])"
_VALUE = r"(?:[0-9]{1,9}|[A-Za-z](?: ?[+-] ?[0-9]{1,9})?)"
# The width of a layer, as in n_l or n^{[l]}.
_WIDTH = r"[nNm][_^](?:\w|\{[^{}]{1,12}\})"
_LEAD = r"(?:(?:\b(?:for|if|when|and)\b|∀)(?: +(?:all|each|every|layers?)\b){0,2} *)"
_DOTS = (
    rf"{_LETTER} *[=∈] *\{{? *(?P<firsts>{_VALUE}(?: *, *{_VALUE}){{0,3}})[ ,]*\.{{2,3}}[ ,]*"
    rf"(?P<last>{_WIDTH}|{_VALUE}) *\}}?"
)
_COMPARED = (
    rf"(?:(?P<low>{_VALUE}) *(?P<before>[<>]=?|[≤≥]) *)?{_LETTER} *"
    rf"(?P<sign>[<>!=]?=|[<>≤≥≠]) *(?P<last>{_VALUE})"
)
# After one space, (j = k) is a factor.
_APART = rf"(?:[,&]|  |\s(?=\(? *{_LEAD}))[\s,&]{{0,40}}"
_CLAUSES = [
    re.compile(rf"{apart}(?P<bracket>\( *)?{_LEAD}?{clause}(?(bracket) *\))[\s,.]*$")
    for apart, clause in ((r"[\s,&]{1,40}", _DOTS), (_APART, _COMPARED))
]
_MIRRORED = str.maketrans("<>≤≥", "><≥≤")
# Each sign as a test, and how far that test's limit is from the value that was written.
_TESTS = {"=": ("among", 0), "==": ("among", 0), "≠": ("differ", 0), "!=": ("differ", 0)}
_TESTS |= {"<": ("to", -1), "≤": ("to", 0), "<=": ("to", 0)}
_TESTS |= {">": ("from", 1), "≥": ("from", 0), ">=": ("from", 0)}
_OPPOSITES = {"among": ("differ", 0), "differ": ("among", 0), "to": ("from", 1), "from": ("to", -1)}


def without_ranges(line: Text, indices: Indices, names: set[str]) -> tuple[Text, Tests]:
    """Take the ranges off a line's end. A letter among `names` is a quantity, and no index."""
    tests: Tests = ()
    while True:
        tail = max(len(line.chars) - 200, 0)
        clause = next(filter(None, (each.search(line.chars, tail) for each in _CLAUSES)), None)
        if clause is None or clause["letter"] in names:
            return line, tests
        read = _dotted if clause.re is _CLAUSES[0] else _compared
        tests += read(clause, line[clause.start("letter") :], indices)
        line = line[: clause.start()]


def otherwise(tests: Tests) -> Tests:
    """Return the tests that hold where each of these fails."""
    return tuple(_test(*_OPPOSITES[kind], *ends) for kind, ends in tests)


def _test(kind: str, shift: int, variable: Index, limit: Index) -> tuple[str, tuple[Index, ...]]:
    return kind, (variable, Index(limit.variable, limit.value + shift))


def _dotted(clause: re.Match[str], text: Text, indices: Indices) -> Tests:
    ends = [*clause["firsts"].split(","), clause["last"]]
    *firsts, last = (indices.one(end, False) or Index("n") for end in ends)
    first = firsts[0]
    is_alike = first.variable == last.variable
    step = -1 if (first.value > last.value if is_alike else not last.variable) else 1
    if any(b != Index(a.variable, a.value + step) for a, b in pairwise(firsts)):
        text.refuse("a range goes in steps of one")
    low, high = (ends[0], ends[-1])[::step]
    by_name = not indices.notation.is_layered
    return tuple(indices.between(Index(clause["letter"]), low, high, by_name, text))


def _compared(clause: re.Match[str], text: Text, indices: Indices) -> Tests:
    by_name, tests = not indices.notation.is_layered, []
    before = [(clause["before"].translate(_MIRRORED), clause["low"])] if clause["low"] else []
    for sign, value in [*before, (clause["sign"], clause["last"])]:
        (kind, shift), limit = _TESTS[sign], indices.one(value, by_name)
        if limit is None or (by_name and kind in ("from", "to")):
            text.refuse("indices are the names of nodes here, which are only equal or not")
        tests.append(_test(kind, shift, Index(clause["letter"]), limit))
        if kind == "to":
            indices.require_whole_width(tests[-1][1][1], text)
    return tuple(tests)
