"""A node that reads bits and gives a bit, as logic gates: an adder, then a decision diagram.

Gates work on every bit of a word at once. They are formulas of "and", "or", "not", "ne" (exclusive
or) and "where", whose constants are 0 and 1.
"""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

from rna.engine.circuit import UnrepresentableError
from rna.formula import Formula, element

MAX_SUMS = 2**14
FALSE, TRUE = element(0), element(1)


def gates(terms: Sequence[tuple[int, Formula]], function: Callable[[int], Any]) -> Formula:
    """Return function(Σ weight·bit), or raise UnrepresentableError if that is not always a bit."""
    # A negative weight w on a bit is w, plus −w on its complement.
    least = sum(weight for weight, _ in terms if weight < 0)
    terms = [(abs(w), bit if w > 0 else Formula("not", bit)) for w, bit in terms if w]
    sums = {0}
    for weight, _ in terms:
        sums |= {total + weight for total in sums}
        if len(sums) > MAX_SUMS:
            raise UnrepresentableError("its net input takes too many values")
    try:
        table = [(total, function(least + total)) for total in sorted(sums)]
    except Exception:  # It is an error only if a run gets there, and is worded then.
        raise UnrepresentableError("its activation is not defined everywhere") from None
    if any(output not in (0, 1) for _, output in table):
        raise UnrepresentableError("its outputs are not all bits")
    return _decided(frozenset(table), _sum_bits(terms, max(sums).bit_length()))


def _sum_bits(terms: Sequence[tuple[int, Formula]], length: int) -> list[Formula]:
    """Add with carry-save adders, each of which turns three bits of one place into two."""
    columns: defaultdict[int, deque[Formula]] = defaultdict(deque)
    for weight, bit in terms:
        for place in range(weight.bit_length()):
            columns[place].extend([bit] * (weight >> place & 1))
    for place in range(length):
        column = columns[place]
        while len(column) > 1:
            a, b = column.popleft(), column.popleft()
            total, carry = Formula("ne", a, b), Formula("and", a, b)
            if column:
                c = column.popleft()
                total, carry = Formula("ne", total, c), Formula("where", total, c, a)
            column.append(total)
            columns[place + 1].append(carry)
    return [columns[place][0] if columns[place] else FALSE for place in range(length)]


def _decided(table: frozenset[tuple[int, int]], bits: list[Formula]) -> Formula:
    """Look a sum up from its highest bit down. Sums that cannot occur may give anything."""

    @cache
    def decide(entries: frozenset[tuple[int, int]], place: int) -> Formula:
        if len(outputs := {output for _, output in entries}) == 1:
            return TRUE if outputs.pop() else FALSE
        low = frozenset(entry for entry in entries if not entry[0] >> place)
        high = frozenset((total - (1 << place), y) for total, y in entries - low)
        if len(dict(either := low | high)) == len(either):
            return decide(either, place - 1)
        return _chosen(bits[place], decide(high, place - 1), decide(low, place - 1))

    return decide(table, len(bits) - 1)


def _chosen(bit: Formula, yes: Formula, no: Formula) -> Formula:
    if yes is TRUE:
        return bit if no is FALSE else Formula("or", bit, no)
    if no is FALSE:
        return Formula("and", bit, yes)
    return Formula("where", bit, yes, no)
