"""A line of sizes, then entries between nodes numbered from 1: Gset, and Matrix Market's body."""

import re

import numpy as np
from numpy.typing import NDArray

from rna.io.arc_list import (
    ArcList,
    factorise,
    require_node_count,
)
from rna.io.delimited import Table
from rna.io.files import quoted
from rna.io.numerals import plain_numbers
from rna.io.options import Options

_COUNT = re.compile(r"\+?[0-9]{1,18}(?:\.0*)?")


def find_gset(table: Table) -> Table | None:
    """Return the table from a line "nodes edges" on, if rows "u v weight" follow that."""
    table = table[table.first_data_row() :]
    if table.widths[:2].tolist() != [2, 3] or np.mean(table.widths[1:] == 3) < 0.5:
        return None
    return table if all(map(_COUNT.fullmatch, table.row(0) + table.row(1)[:2])) else None


def read_gset(table: Table, options: Options) -> ArcList:
    """Read an undirected graph on the nodes 1, ..., n."""
    size, entries = read_sizes(table, "nodes edges")
    body = table[1:]
    width = 2 if len(body) and body.widths.max() == 2 else 3
    require_entries(table, entries, width, ' If it is a plain edge list, say layout="edges".')
    return ArcList(
        table.origin,
        range(1, size + 1),
        read_positions(body, 0, size),
        read_positions(body, 1, size),
        read_numbers(body, 2, options) if width == 3 else None,
        lines=body.lines,
        undirected=True,
    )


def read_numbers(body: Table, column: int, options: Options) -> list[str]:
    return plain_numbers(body.column(column), body.separator, options.decimal, body.error)


def _count(cell: str) -> int:
    """Return a whole number, or -1 for anything else."""
    return int(cell.partition(".")[0]) if _COUNT.fullmatch(cell) else -1


def read_sizes(table: Table, meaning: str) -> list[int]:
    sizes = list(map(_count, table.row(0)))
    if len(sizes) != len(meaning.split()) or min(sizes) < 0:
        raise table.error(0, f'this line must give the numbers "{meaning}".')
    require_node_count(table.origin, int(table.lines[0]), sizes[0])
    return sizes


def require_entries(table: Table, entries: int, width: int, advice: str = "") -> None:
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


def read_positions(body: Table, column: int, size: int) -> NDArray[np.int64]:
    cells, codes = factorise(body.column(column))
    numbers = np.array(list(map(_count, cells)), dtype=np.int64)[codes]
    if len(wrong := np.flatnonzero((numbers < 1) | (numbers > size))):
        cause = f"{quoted(cells[codes[wrong[0]]])} is not a node: they are numbered 1 to {size}."
        raise body.error(wrong[0], cause)
    return numbers - 1
