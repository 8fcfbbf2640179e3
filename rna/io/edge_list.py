"""Edge lists: a row for each arc, with or without a header."""

import re
from collections.abc import Hashable, Iterator
from itertools import compress

import numpy as np

from rna._base.arrays import Array
from rna.io.arc_list import ArcList, clean_name, factorise
from rna.io.columns import choose_weight, find_ends, find_key, listed, marked_undirected
from rna.io.delimited import TOP_ROWS, Table, mostly_numbers, unguard, unguarded
from rna.io.files import file_error, logger, quoted
from rna.io.numerals import is_number, mostly_signs, plain_numbers
from rna.io.options import Options

_ADD_HEADER = "put a header such as source,target,weight above the arcs"
# Names that head two columns in some files and are two nodes in others.
_PERHAPS_HEADER = re.compile(
    r"u,v|i,j|x,y|tail,head|parent,child|start,end|tf,(gene|target)|cause,effect|ego,alter|"
    r"citing,cited|row,col(?:umn)?|([^\W\d_]{4,}|id)[ _]?[1a],\2[ _]?[2b]|source,.*|.*,target"
)


def find_header(table: Table, options: Options) -> int | None:
    """Return the index of the row that names the source and target columns, if one does."""
    found = [i for i in range(min(len(table), TOP_ROWS)) if find_ends(table.row(i), options)]
    # Between spaces, a title such as "Links from cell to cell" names them too.
    fitting = (index for index in found if table.widths[index] == table.usual_width())
    if table.separator == " ":
        return next(fitting, found[-1] if found else None)
    return found[0] if found else None


def read_named(header: list[str], body: Table, options: Options) -> ArcList:
    """Read rows under a header, whose first two columns are the ends unless it names others."""
    source, target = find_ends(header, options) or (0, 1)
    body.require_width(len(header))
    _require_complete(body, len(header))
    _require_one_column(body, header, header[source], header[target], "weight")
    others = {name: j for j, name in enumerate(header) if j not in (source, target)}
    cells, codes = factorise(body.column(source, target))
    nodes, merged = factorise([clean_name(unguard(cell)) for cell in cells])
    codes = merged[codes]
    sources, targets = codes[0::2], codes[1::2]
    _refuse_second_header(body, header, nodes, codes.reshape(-1, 2), (source, target))
    bias: dict[Hashable, tuple[str, int | None]] = {}
    if "" in nodes:
        blank = nodes.index("")
        lone = (sources == blank) | (targets == blank)
        bias_key = find_key(others, "bias")
        bias_column = None if bias_key is None else others.pop(bias_key)
        _require_node_rows(body, np.flatnonzero(lone).tolist(), source, bias_column)
        if bias_column is not None:
            values = _numbers(body[lone], bias_column, options)
            rows = zip(sources[lone], values, body.lines[lone].tolist(), strict=True)
            bias = {nodes[node]: (value, line) for node, value, line in rows if value}
        del nodes[blank]
        sources, targets = ((end - (end > blank))[~lone] for end in (sources, targets))
        body = body[~lone]
    is_sorted = np.all(np.diff(body.widths) >= 0)
    by_width = body if is_sorted else body[np.argsort(body.widths, kind="stable")]
    columns = {name: _lazy_column(by_width, j) for name, j in others.items()}
    key = choose_weight(body.origin, columns, options)
    if key is not None and header.count(key) > 1:
        _require_one_column(body, header, key)
    weights = None if key is None else _numbers(body, others[key], options)
    arcs = ArcList(body.origin, nodes, sources, targets, weights, key, body.lines, bias=bias)
    if kind := find_key(others, "type"):
        arcs.undirected = marked_undirected(body.column(others[kind]))
    return arcs


def read_unnamed(table: Table, options: Options) -> ArcList:
    """Read an edge list in which no row names the source and target columns."""
    if options.source_key is not None:
        raise table.error(
            0,
            f"no header has both {quoted(options.source_key)} and {quoted(options.target_key)}. "
            f"The first row has {listed(table.row(0))}.",
        )
    first = table.first_data_row()
    start, header = _read_heading(table, first)
    body = table[start:].without_margin()
    width = int(body.widths.max())
    if width < 2:
        raise body.error(0, "an arc needs a source and a target. Check the separator=.")
    if header is None:
        header = ["source", "target", *(f"column {j + 1}" for j in range(2, width))]
        if width == 3 and mostly_signs(body[:TOP_ROWS].column(1)):
            header = ["source", "weight", "target"]  # As in "a inhibits b".
        elif width == 3 == body.usual_width() and options.weight_key is None:
            header[2] = "weight"
        elif width > 3 and not any(map(mostly_numbers, map(body[:TOP_ROWS].column, (2, 3)))):
            raise body.error(0, f"which columns are the source and target? To say, {_ADD_HEADER}.")
        return read_named(header, body, options)
    is_numeric = [mostly_numbers(body[:TOP_ROWS].column(j)) for j in (0, 1)]
    if not all(header[:2]) or (is_numeric[0] != is_numeric[1] and len(header) > 2):
        raise table.error(
            start - 1,
            f"which of {listed(header)} are the source and target? "
            "Name them with source_key= and target_key=.",
        )
    logger.info("%s: arcs go from the column %r to %r.", table.origin, *header[:2])
    return read_named(header, body, options)


def _read_heading(table: Table, first: int) -> tuple[int, list[str] | None]:
    """Return where the arcs start, and any header, given the first row that looks like data."""
    row, width = table.row(first), table.usual_width()
    pair = ",".join(row[:2]).casefold()
    gaps = [*np.diff(table.lines[:3]), 1, 1]
    stands_apart = gaps[0] > gaps[1] and len(row) == 2
    is_header_like = _PERHAPS_HEADER.fullmatch(pair) and not any(map(is_number, row))
    doubtful = first == 0 and len(table) > 1 and (is_header_like or stands_apart)
    if _has_numbered_columns(table):
        return 1, None
    if first == 0 and not doubtful:
        return 0, None
    below = table[max(first, 1) :]
    names = {*below.column(0), *below.column(1)} - {""}
    if doubtful and names.isdisjoint(row[:2]) and not all(map(is_number, row)):
        raise table.error(0, f"is this a heading or an arc? To say, {_ADD_HEADER}.")
    for index in range(first):
        row = table.row(index)
        is_set_apart = table.lines[index + 1] > table.lines[index] + 1
        if 2 <= len(row) <= width and all(row[:2]) and not names.isdisjoint(row[:2]):
            return index, None  # An arc, whose weight is missing or bad.
        if index == first - 1 and len(row) == width and sum(map(bool, row)) >= max(width - 1, 2):
            if not any(cell[:1].isdigit() for cell in row):
                return first, row
            if not is_set_apart:
                return index, None
        could_be_arc = len(row) == width or (index == first - 1 and len(row) < width)
        if len(row) > width and is_number(row[-1]):
            # Perhaps a name has a space in it, or the arcs are here and a note is below them.
            could_be_arc = not names.isdisjoint(row[:-1]) or table.widths[index + 1] == len(row)
        if could_be_arc and len(row) >= 2 and all(row) and not is_set_apart:
            raise table.error(index, f"is this a title or an arc? To say, {_ADD_HEADER}.")
        logger.info("%s: line %d is taken for a title.", table.origin, table.lines[index])
    return first, None


def _has_numbered_columns(table: Table) -> bool:
    """Tell whether 0,1,2 stands over names, as pandas heads columns that have no titles."""
    if len(table) < 2 or table.row(0) != list(map(str, range(table.usual_width()))):
        return False
    return not any(map(is_number, table[1:].column(0, 1)))


def _refuse_second_header(
    body: Table, header: list[str], nodes: list[str], arcs: Array, ends: tuple[int, int]
) -> None:
    """Refuse the header of a second file that was pasted below the first."""
    if all(header[end] in nodes for end in ends):
        touches = np.isin(arcs, [nodes.index(header[end]) for end in ends]).any(axis=1)
        rows = np.flatnonzero(touches).tolist()
        if len(rows) < len(body) and all(
            list(map(clean_name, body.row(row))) == header for row in rows
        ):
            raise body.error(rows[0], "the header stands here again. Remove this row.")


def _lazy_column(body: Table, index: int) -> Iterator[str]:
    """Yield a column from the rows that reach it, in a table sorted by width."""
    for start in range(np.searchsorted(body.widths, index, "right"), len(body), 4096):
        yield from body[start : start + 4096].column(index)


def _numbers(body: Table, column: int, options: Options) -> list[str]:
    cells = body.column(column)
    return plain_numbers(unguarded(cells), body.separator, options.decimal, body.error)


def _require_one_column(body: Table, header: list[str], *names: str) -> None:
    for name in names:
        if sum(other.casefold() == name.casefold() for other in header) > 1:
            raise file_error(body.origin, None, f"two columns are {quoted(name)}. Rename one.")


def _require_complete(body: Table, width: int) -> None:
    is_short = body.counts < width
    if body.ends_abruptly and len(body) > 1 and is_short[-1] and not is_short[:-1].any():
        raise body.error(
            -1, "the last row is incomplete, so the file looks truncated. Complete or remove it."
        )


def _require_node_rows(body: Table, rows: list[int], source: int, bias: int | None) -> None:
    """Refuse rows without both ends, except those that only declare a node and its bias."""
    last_arc = max(set(range(len(body))).difference(rows), default=len(body))
    for index in rows:
        row = body.row(index)
        filled = set(compress(range(len(row)), row)) - {bias}
        if filled != {source} or (
            index > last_arc and (body.counts[index] < 2 or " " in row[source])
        ):
            raise body.error(
                index,
                f"{listed(filter(None, row))} is not an arc, which needs a source and a target. "
                "Complete the row, or remove it if it is a note or a total.",
            )
