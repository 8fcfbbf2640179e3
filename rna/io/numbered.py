"""Gset and Matrix Market: a line of sizes, then entries between nodes numbered from 1."""

import re
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from rna._base.limits import MAX_DECLARED_NODES
from rna.io.arc_list import (
    ArcList,
    factorise,
    machine_type,
    require_node_count,
    ring_and_activation,
)
from rna.io.delimited import Table, parse_table
from rna.io.files import file_error, quoted, read_text
from rna.io.numerals import plain_numbers
from rna.io.options import Options

_BANNER = re.compile(
    r"\s*%%?MatrixMarket\s+matrix\s+(coordinate|array)\s+(real|double|integer|complex|pattern)"
    r"\s+(general|symmetric|skew-symmetric|hermitian)\b",
    re.IGNORECASE,
)
_SIZES = re.compile(r"(?:%.*\n)++ *([0-9]{1,18}) +([0-9]{1,18}) +([0-9]{1,18}) *\n(?= *[0-9])")
_COUNT = re.compile(r"\+?[0-9]{1,18}(?:\.0*)?")


def find_gset(table: Table) -> Table | None:
    """Return the table from a line "nodes edges" on, if rows "u v weight" follow that."""
    table = table[table.first_data_row() :]
    if table.widths[:2].tolist() != [2, 3] or np.mean(table.widths[1:] == 3) < 0.5:
        return None
    return table if all(map(_COUNT.fullmatch, table.row(0) + table.row(1)[:2])) else None


def read_gset(table: Table, options: Options) -> ArcList:
    """Read an undirected graph on the nodes 1, ..., n."""
    size, entries = _sizes(table, "nodes edges")
    body = table[1:]
    width = 2 if len(body) and body.widths.max() == 2 else 3
    _require_entries(table, entries, width, ' If it is a plain edge list, say layout="edges".')
    return ArcList(
        table.origin,
        range(1, size + 1),
        _positions(body, 0, size),
        _positions(body, 1, size),
        _numbers(body, 2, options) if width == 3 else None,
        lines=body.lines,
        undirected=True,
    )


def read_matrix_market(path: Path, options: Options) -> ArcList:
    """Read a square matrix as a graph on the nodes 0, ..., n - 1.

    SciPy's reader would pass the entries through machine numbers, and so round them.
    """
    text = read_text(path, options.encoding)
    if (banner := _BANNER.match(text)) is None:
        cause = 'it must begin like "%%MatrixMarket matrix coordinate real general".'
        raise file_error(path, 1, cause)
    storage, kind, symmetry = map(str.lower, banner.groups())
    if storage == "coordinate" and (arcs := _plain_entries(text, path, kind, symmetry, options)):
        return arcs
    table = parse_table(text, path, " ")
    body, is_sparse = table[1:], storage == "coordinate"
    size, columns, *stated = _sizes(table, "rows columns" + " entries" * is_sparse)
    if size != columns:
        raise table.error(0, f"the matrix is {size} by {columns}. An adjacency matrix is square.")
    first = 2 * is_sparse
    width = first + {"pattern": 0, "complex": 2}.get(kind, 1)
    if is_sparse:
        _require_entries(table, stated[0], width)
        sources, targets = _positions(body, 0, size), _positions(body, 1, size)
    elif symmetry == "general":
        _require_entries(table, size * size, width)
        targets, sources = np.divmod(np.arange(size * size), size)
    else:
        skip = int(symmetry == "skew-symmetric")
        _require_entries(table, (size - skip) * (size - skip + 1) // 2, width)
        targets, sources = np.triu_indices(size, skip)
    parts = [_numbers(body, column, options) for column in range(first, width)]
    lines = body.lines
    if symmetry != "general":
        mirrored = np.flatnonzero(sources != targets)
        sources, targets = (
            np.concatenate([sources, targets[mirrored]]),
            np.concatenate([targets, sources[mirrored]]),
        )
        lines = np.concatenate([lines, lines[mirrored]])
        for index, part in enumerate(parts):
            flips = symmetry == "skew-symmetric" or (symmetry == "hermitian" and index == 1)
            part += [_negated(part[i]) if flips else part[i] for i in mirrored.tolist()]
    if kind == "complex":
        parts = [[f"{a}{b if b[0] in '+-' else '+' + b}j" for a, b in zip(*parts, strict=True)]]
    weights = parts[0] if parts else None
    return ArcList(path, range(size), sources, targets, weights, lines=lines, zero_is_arc=False)


def _plain_entries(
    text: str, path: Path, kind: str, symmetry: str, options: Options
) -> ArcList | None:
    """Read a flawless file of machine numbers in bulk. Anything else is left to the table."""
    ring = ring_and_activation(options)[0]
    sizes, number = _SIZES.match(text), machine_type(ring)
    is_plain = kind != "complex" and symmetry in ("general", "symmetric") and not options.decimal
    if not (sizes and number and is_plain) or options.directed is not None:
        return None
    size, columns, count = map(int, sizes.groups())
    fields = [("source", int), ("target", int), ("weight", number)][: 2 + (kind != "pattern")]
    try:
        rows = text[sizes.end() :].split("\n")
        entries = np.loadtxt(rows, fields, comments=None, ndmin=1)
        weights = None if kind == "pattern" else ring.array(entries["weight"], ndim=1)
    except ValueError:
        return None
    ends = np.stack([entries["source"], entries["target"]]) - 1
    is_inside = 0 <= ends.min() <= ends.max() < size <= MAX_DECLARED_NODES
    if (size, count) != (columns, len(entries)) or not is_inside:
        return None
    mirrored = symmetry == "symmetric"
    return ArcList(
        path, range(size), ends[0], ends[1], weights, undirected=mirrored, zero_is_arc=False
    )


def _negated(number: str) -> str:
    return number[1:] if number[0] == "-" else "-" + number.removeprefix("+")


def _numbers(body: Table, column: int, options: Options) -> list[str]:
    return plain_numbers(body.column(column), body.separator, options.decimal, body.error)


def _count(cell: str) -> int:
    """Return a whole number, or -1 for anything else."""
    return int(cell.partition(".")[0]) if _COUNT.fullmatch(cell) else -1


def _sizes(table: Table, meaning: str) -> list[int]:
    sizes = list(map(_count, table.row(0)))
    if len(sizes) != len(meaning.split()) or min(sizes) < 0:
        raise table.error(0, f'this line must give the numbers "{meaning}".')
    require_node_count(table.origin, int(table.lines[0]), sizes[0])
    return sizes


def _require_entries(table: Table, entries: int, width: int, advice: str = "") -> None:
    body = table[1:]
    if len(body) != entries:
        raise table.error(
            -1,
            f"the file ends after {len(body):,} entries, but line {table.lines[0]} promises "
            f"{entries:,}. Check that it is not truncated.{advice}",
        )
    if len(wrong := np.flatnonzero(body.widths != width)):
        cause = f"{body.widths[wrong[0]]} values where an entry has {width}. Correct the line."
        raise body.error(wrong[0], cause)


def _positions(body: Table, column: int, size: int) -> NDArray[np.int64]:
    cells, codes = factorise(body.column(column))
    numbers = np.array(list(map(_count, cells)), dtype=np.int64)[codes]
    if len(wrong := np.flatnonzero((numbers < 1) | (numbers > size))):
        cause = f"{quoted(cells[codes[wrong[0]]])} is not a node: they are numbered 1 to {size}."
        raise body.error(wrong[0], cause)
    return numbers - 1
