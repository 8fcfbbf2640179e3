"""Activations for logic rules, whose net input spells out or counts a node's neighbours."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from functools import reduce

from rna.activations import Activation, Expression, Table
from rna.formula import Formula, X, number, parse, substitute

_MOST_CASES = 32


def formula(text: str, **terms: Formula | int) -> Formula:
    """Read a formula in x, with other formulas or integers in place of the named symbols."""
    filled = {k: term if isinstance(term, Formula) else number(term) for k, term in terms.items()}
    return substitute(parse(text, ("x", *terms)), filled)


def digit(place: int, base: int) -> Formula:
    """Return the net input's digit at a place."""
    return formula("x // p % b" if place else "x % b", p=base**place, b=base)


def total(terms: Sequence[Formula]) -> Formula:
    """Add in pairs, so that a long sum is still a shallow formula."""
    if len(terms) <= 1:
        return terms[0] if terms else number(0)
    return Formula("add", total(terms[: len(terms) // 2]), total(terms[len(terms) // 2 :]))


def is_among(key: Formula, values: Iterable[int]) -> Formula:
    """Return the condition that `key` is one of the values, comparing runs at their ends."""
    wanted = set(values)
    firsts = sorted(value for value in wanted if value - 1 not in wanted)
    lasts = sorted(value for value in wanted if value + 1 not in wanted)
    tests = [
        Formula("eq", key, number(a))
        if a == b
        else Formula("and", Formula("le", number(a), key), Formula("le", key, number(b)))
        for a, b in zip(firsts, lasts, strict=True)
    ]
    return _either(tests) if tests else Formula("ne", key, key)


def cases(key: Formula, outputs: Mapping[int, int]) -> Formula:
    """Return outputs[key], or 0 where it has no entry. Only equality is used, as in any ring."""
    result = number(0)
    for value in sorted(set(outputs.values()) - {0}, reverse=True):
        tests = [Formula("eq", key, number(k)) for k, y in outputs.items() if y == value]
        result = Formula("where", _either(tests), number(value), result)
    return result


def looking_up(outputs: Sequence[int]) -> Activation:
    """Return x ↦ outputs[x]: if it is short, as a formula, which every ring can read."""
    entries = dict(enumerate(outputs))
    if sum(map(bool, outputs)) > _MOST_CASES:
        return Table(entries)
    return Expression(cases(X, entries))


def _either(tests: Sequence[Formula]) -> Formula:
    return reduce(lambda left, right: Formula("or", left, right), tests)
