"""Adjacency matrices, labelled or not: the cell in row u and column v weighs the arc u -> v."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from rna.io.arc_list import ArcList, clean_name
from rna.io.columns import find_ends, find_key
from rna.io.delimited import TOP_ROWS, Table, mostly_numbers, unguard, unguarded
from rna.io.files import logger, quoted
from rna.io.numerals import is_number, plain_numbers
from rna.io.options import Options
from rna.io.summaries import is_summary

_WHICH_LAYOUT = (
    "is this small table an adjacency matrix or a list of arcs? "
    'Say which, with layout="matrix" or layout="edges".'
)
# An edge list seldom has more columns than this.
_WIDEST_LIST = 6


def read_labelled(table: Table, options: Options) -> ArcList | None:
    """Read a matrix whose rows and columns bear the same labels, or return None."""
    if len(table) > 2 * table.widths.max() + TOP_ROWS:
        return None
    first_data_row = table.first_data_row()
    for index in range(min(len(table) - 1, TOP_ROWS)):
        top = table[index:].without_margin()
        header, body = top.row(0), top[1:]
        # Between spaces, and from R, the header has no corner cell.
        has_corner = not header[0] or len(header) >= body.widths.max()
        labels, names = _names(header[1:] if has_corner else header), _names(body.column(0))
        if has_corner and is_number(header[0]):
            continue
        labels = _spelled_as(names, labels)
        # Most labels must agree, so that a damaged matrix is still recognised, and refused.
        shared = len(set(names) & set(labels))
        if 2 * shared <= len(names) or len(labels) + 1 < body.widths.min():
            continue
        is_marked = not header[0] or options.layout == "matrix"
        is_late = index > first_data_row or any(
            find_ends(table.row(above), options) for above in range(index)
        )
        if not is_marked and (is_late or not _is_matrix(top, labels, names)):
            continue
        _require_same_labels(top, labels, names)
        position = {name: index for index, name in enumerate(names)}
        arcs = _read_cells(body, 1, names, options)
        arcs.targets = np.array([position[label] for label in labels])[arcs.targets]
        _refuse_totals(body, names, arcs.weights)
        return arcs
    return None


def _refuse_totals(body: Table, names: list[str], cells: Any) -> None:
    """Refuse the margins of a pivot table, which would become a node."""
    if len(names) > 2 and (is_summary(names[-1]) or names[-1].casefold() == "all"):
        try:
            rows = np.array([float(cell or 0) for cell in cells]).reshape(len(names), -1)
        except ValueError:
            return
        if rows.any() and np.allclose(rows[:-1].sum(axis=0), rows[-1]):
            cause = f"the row {quoted(names[-1])} holds sums, not arcs. Remove it and its column."
            raise body.error(-1, cause)


def _spelled_as(names: list[str], labels: list[str]) -> list[str]:
    """Return the labels in the names' letter case, unless case tells two names apart."""
    spelling = {name.casefold(): name for name in names}
    if len(spelling) < len(names):
        return labels
    return [spelling.get(label.casefold(), label) for label in labels]


def _is_matrix(top: Table, labels: list[str], names: list[str]) -> bool:
    """Tell a matrix from a short edge list, whose names may agree by chance."""
    entries = top[1:].column(1)
    if any(entries) and not mostly_numbers(entries):
        return False
    if len(labels) >= 3 and len(names) >= 2:
        return not all(map(is_number, top.row(0))) or sorted(labels) == sorted(names)
    if len(labels) != 2 or labels != names:
        return False
    if is_number(labels[1]):
        raise top.error(0, _WHICH_LAYOUT)
    return True


def read_unlabelled(table: Table, options: Options) -> ArcList | None:
    """Read a square of numbers, perhaps labelled on one side, or return None."""
    is_forced = options.layout == "matrix"
    header, body = _header_and_body(table)
    size = len(body)
    # The last columns may be empty.
    width = size if (body.counts == size).all() else int(body.widths.max())
    if is_forced and len(table) == table.widths.max() and header is not None and size < width:
        header, body, size = None, table, len(table)  # Entries need not look like numbers.
    if abs(width - size) > 1:
        return None
    first, top = body.column(0), body.row(0)
    nodes: Sequence[Hashable] = range(size)
    margin = 0
    has_row_labels = width > size and (size > 2 or is_forced) and not any(map(is_number, first))
    has_numbered_columns = size > width and (width > 3 or is_forced) and _counts_up(top)
    if has_row_labels:
        if header is not None and len(header) == width:
            _require_same_labels(table[-size - 1 :], _names(header[1:]), _names(first))
        nodes, margin = _names(first), 1
    elif has_numbered_columns:
        nodes, header, body, size = top, top, body[1:], width
    elif size == 4 and top == ["0", "1", "2"] and all(map(is_number, body.column(0, 1))):
        raise body.error(0, _WHICH_LAYOUT)  # That is how pandas heads a 3 by 3 matrix.
    elif width != size:
        return None
    elif header is not None and len(header) == size:
        nodes = _names(header)
    if not is_forced:
        if not all(mostly_numbers(body.column(j)) for j in (margin, min(margin + 1, width - 1))):
            return None
        if not margin and _has_weight_column(header, size, options):
            return None
        if not margin and _could_be_arcs(body):
            raise body.error(0, _WHICH_LAYOUT)
    _require_distinct(body if margin else table, nodes)
    if skipped := len(table) - size - (header is not None):
        logger.info("%s: %d lines above the matrix are taken for a title.", table.origin, skipped)
    return _read_cells(body, margin, nodes, options)


def _header_and_body(table: Table) -> tuple[list[str] | None, Table]:
    """Split a table, taking words that a blank line sets apart for a title."""
    header, body = table.split()
    if len(body) == 1:
        header = None
    if header is not None and (table.separator == " " or any(map(is_number, header))):
        above, first, second = table.lines[-len(body) - 1 :][:3]
        if first - above > second - first:
            header = None
    return header, body.without_margin()


def _has_weight_column(header: list[str] | None, width: int, options: Options) -> bool:
    """Tell whether a column past the first two is named as the weight, as only a list's can be."""
    names = header or [f"column {j + 1}" for j in range(width)]
    return find_key(names[2:], options.weight_key or "weight") is not None


def _could_be_arcs(square: Table) -> bool:
    """Tell whether the rows of a square of numbers would do as arcs between numbered nodes."""
    if not 1 < len(square) <= _WIDEST_LIST:
        return False
    sources, targets = square.column(0), square.column(1)
    if not all(map(str.isdigit, sources + targets)):
        return False
    if square.widths.max() <= 3:
        return True
    # Wider lists are rarer, so more must fit: distinct arcs that share nodes, and none weighs 0.
    arcs = {(u, v) for u, v in zip(sources, targets, strict=True) if u != v}
    nodes, weights = {*sources, *targets}, square.column(2)
    if len(arcs) < len(square) or len(nodes) > len(arcs) + 1:
        return False
    # A matrix's columns are all alike, where a list's nodes count up, or stand apart from the rest.
    stand_out = _counts_up(sorted(nodes)) or nodes.isdisjoint(weights + square.column(3))
    return stand_out and all(weight.strip("-0.,") for weight in weights)


def _counts_up(row: list[str]) -> bool:
    return any(row == [str(j + start) for j in range(len(row))] for start in (0, 1))


def _names(cells: list[str]) -> list[str]:
    return [clean_name(unguard(cell)) for cell in cells]


def _require_distinct(table: Table, names: Sequence[Hashable]) -> None:
    seen = set()
    for name in names:
        if name in seen or name == "":
            cause = f"the label {quoted(name)} is empty or repeated. Give each node its own."
            raise table.error(0, cause)
        seen.add(name)


def _require_same_labels(top: Table, labels: list[str], names: list[str]) -> None:
    _require_distinct(top, labels)
    unused = set(labels)
    for row, name in enumerate(names, 1):
        if name not in unused:
            raise top.error(
                row,
                f"the row {quoted(name)} is repeated or has no column. "
                "An adjacency matrix has one row and one column for each node. If this one has "
                f"no labels, its first cell, {quoted(top.row(0)[0])}, should be a number.",
            )
        unused.remove(name)
    if unused:
        raise top.error(
            -1,
            f"the matrix ends with no row for {quoted(min(unused, key=labels.index))}. "
            "Check that the file is complete: each node needs a row and a column.",
        )


def _read_cells(body: Table, margin: int, nodes: Sequence[Hashable], options: Options) -> ArcList:
    size = len(nodes)
    body.require_width(size + margin)
    if len(short := np.flatnonzero(body.counts < size + margin)):
        raise body.error(
            short[0],
            f"{body.counts[short[0]] - margin} entries where the matrix has {size} columns. "
            "Complete the row, and check that the file is not truncated.",
        )
    cells = body.cells[(body.starts[:, None] + margin + np.arange(size)).ravel()].tolist()
    weights = plain_numbers(
        unguarded(cells),
        body.separator,
        options.decimal,
        lambda cell, cause: body.error(cell // size, cause),
    )
    rows, columns = np.divmod(np.arange(size * size), size)
    return ArcList(
        body.origin, nodes, rows, columns, weights, lines=body.lines[rows], zero_is_arc=False
    )
