"""Rows of totals and averages at the foot of a table, which are neither cases nor arcs."""

import re

from rna.io.delimited import Table
from rna.io.numerals import is_missing, is_number

_SUMMARY = re.compile(
    r"(?:(?:grand|sub|column|overall)[ -]?)?(?:totals?|sums?|means?|averages?|avg|overall)"
    r"(?: (?:of|for|all|\()\b.*| ?\(.*)?[.:]?",
    re.IGNORECASE,
)
# Alone, one of these may well be a name.
_STATISTIC = re.compile(
    r"(?:all|n|count|median|mode|min(?:imum)?|max(?:imum)?|range|var(?:iance)?|s[de]m?|"
    r"st(?:d|andard)?[. ]*(?:dev(?:iation)?|error)?)[.:]?",
    re.IGNORECASE,
)
_MOST_ROWS = 10


def is_summary(cell: str) -> bool:
    """Tell whether a label announces a total or an average.

    >>> [is_summary(cell) for cell in ("Grand Total", "mean:", "Total (n = 30)", "Totality")]
    [True, True, True, False]
    """
    return _SUMMARY.fullmatch(cell) is not None


def summary_length(table: Table) -> int:
    """Return how many of the last rows begin with a word such as Total that no row above has."""
    labels: list[str] = []
    for index in reversed(range(max(len(table) - _MOST_ROWS, 1), len(table))):
        column, label = next(item for item in enumerate(table.row(index)) if item[1])
        is_labelled = is_summary(label) or _STATISTIC.fullmatch(label)
        if not is_labelled or label in table[:index].column(column):
            break
        labels.append(label)
    return len(labels) if len(labels) > 1 or any(map(is_summary, labels)) else 0


def refuse_summary_arc(table: Table) -> None:
    """Refuse a row such as "Total,-,12" below the arcs, whose label is a node of no other."""
    if not (length := summary_length(table)):
        return
    row = table.row(-length)
    label, *rest = filter(None, row)
    is_figures = all(is_number(cell) or is_missing(cell) or is_summary(cell) for cell in rest)
    if not (is_figures and any(map(is_number, rest))):
        return
    above = table[:-length]
    if label not in above.column(*range(len(row))):
        cause = f"{label!r} looks like a summary, not a node. Remove the row, or if it is an arc"
        raise table.error(-length, f"{cause}, move it up.")
