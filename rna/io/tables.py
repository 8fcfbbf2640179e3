"""Tells whether delimited text is an edge list, an adjacency matrix or a Gset graph."""

import re
from dataclasses import replace
from pathlib import Path

from rna.io import adjacency, edge_list, numbered
from rna.io.arc_list import ArcList, build_network
from rna.io.columns import find_ends
from rna.io.delimited import TOP_ROWS, Table, mostly_numbers, parse_table
from rna.io.files import read_text
from rna.io.logical.bnet import read_bnet
from rna.io.networkx_list import is_networkx_list, read_networkx_list
from rna.io.numerals import is_number
from rna.io.options import Options
from rna.io.summaries import refuse_summary_arc
from rna.network import Network

_BOOLNET_HEADER = re.compile(r"(?:[ \t]*(?:#.*)?\n)*+\s*targets *, *(?:factors|functions)\b", re.I)
_SAYS_UNDIRECTED = re.compile(r"\s*% *sym\b")  # KONECT's first line.
_BRACKETED_ROWS = re.compile(r"\s*\[\s*\[([-+./\w\s,\[\]]*)\][\s,]*+\]\s*")


def read_table(path: Path, options: Options) -> Network:
    """Read a graph from delimited text, asking for its layout where that is in doubt."""
    text = read_text(path, options.encoding)
    if options.layout is None and _BOOLNET_HEADER.match(text):  # BoolNet's files end in .txt.
        return read_bnet(path, options)
    if options.directed is None and _SAYS_UNDIRECTED.match(text):
        options = replace(options, directed=False, layout=options.layout or "edges")
    if match := _BRACKETED_ROWS.fullmatch(text):  # As Python and NumPy print a matrix.
        rows = re.split(r"\][\s,]*\[", match[1])
        text = "".join(" ".join(row.replace(",", " ").split()) + "\n" for row in rows)
        is_square = len(rows) == len(text.partition("\n")[0].split())
        options = replace(options, layout=options.layout or ("matrix" if is_square else None))
    return build_network(_read_arcs(text, path, options), options)


def _read_arcs(text: str, path: Path, options: Options) -> ArcList:
    layout = options.layout or ("gset" if path.suffix.lower() == ".gset" else None)
    if layout is None and options.source_key is not None:
        layout = "edges"
    if layout in (None, "edges") and is_networkx_list(text):
        return read_networkx_list(text, path, options)
    table = parse_table(text, path, options.separator)
    if layout == "gset":
        return numbered.read_gset(table[table.first_data_row() :], options)
    header = None if layout == "matrix" else _commented_header(text, table, options)
    if header and not _begins_with_header(table, options):
        refuse_summary_arc(table)
        return edge_list.read_named(header, table, options)
    if layout != "edges" and (arcs := adjacency.read_labelled(table, options)):
        return arcs
    refuse_summary_arc(table)
    if layout != "matrix" and (index := edge_list.find_header(table, options)) is not None:
        return edge_list.read_named(table.row(index), table[index + 1 :], options)
    if layout is None and (gset := numbered.find_gset(table)):
        return numbered.read_gset(gset, options)
    if layout != "edges":
        if arcs := adjacency.read_unlabelled(table, options):
            return arcs
        _refuse_broken_matrix(table, options)
    return edge_list.read_unnamed(table, options)


def _commented_header(text: str, table: Table, options: Options) -> list[str] | None:
    """Return a header written as the last comment above the rows, as NumPy and SNAP do."""
    comment = re.match(r"(?:\s*[#%]+(.*)\n)+", text[:100_000])
    if comment is None:
        return None
    cells = comment[1].split(None if table.separator == " " else table.separator)
    header = [cell.strip() for cell in cells]
    return header if len(header) == table.counts.max() and find_ends(header, options) else None


def _begins_with_header(table: Table, options: Options) -> bool:
    """Tell a header from an arc between nodes with names such as "source" and "target"."""
    row = table.row(0)
    if not (ends := find_ends(row, options)) or any(map(is_number, row)) or len(table) == 1:
        return False
    return {row[end] for end in ends}.isdisjoint(table[1:].column(*ends))


def _refuse_broken_matrix(table: Table, options: Options) -> None:
    header, body = table.split()
    width = body.usual_width()
    columns = map(body[:TOP_ROWS].column, range(1, min(width, TOP_ROWS)))
    is_grid = width > 3 and all(map(mostly_numbers, columns))
    has_no_names = header is None or not header[0]
    if options.layout == "matrix" or (is_grid and has_no_names and options.weight_key is None):
        body.require_width(width)
        raise body.error(
            -1,
            f"{len(body)} rows of {width} cells are not a square matrix with the same labels on "
            "both sides. Check that the file is complete. If it is an edge list, which column is "
            'the weight? Say so, as in weight_key="column 3".',
        )
