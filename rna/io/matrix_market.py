"""Matrix Market: a square matrix, as a graph on the nodes 0, ..., n - 1.

SciPy's reader is not used: it rounds, and silently reads "1,5", "1/2" and "1 5" as 1.
"""

import re
from pathlib import Path

import numpy as np

from rna._base.limits import MAX_DECLARED_NODES, MAX_TEXT_BYTES
from rna.io.arc_list import ArcList, machine_type, ring_and_activation
from rna.io.delimited import parse_table
from rna.io.files import file_error, read_text
from rna.io.numbered import read_numbers, read_positions, read_sizes, require_entries
from rna.io.options import Options

_BANNER = re.compile(
    r"\s*%%?MatrixMarket\s+matrix\s+(coordinate|array)\s+(real|double|integer|complex|pattern)"
    r"\s+(general|symmetric|skew-symmetric|hermitian)\b",
    re.IGNORECASE,
)
_PLAIN_HEAD = re.compile(
    r"%%MatrixMarket matrix coordinate (real|integer|pattern) (general|symmetric) *\n(?:%.*\n)*+"
    r" *([0-9]{1,18}) +\3 +([0-9]{1,18}) *\n(?= *[0-9])"
)


def read_matrix_market(path: Path, options: Options) -> ArcList:
    """Read the entries exactly."""
    try:
        arcs = _read_in_bulk(path, options)
    except (OSError, ValueError, LookupError):  # Reading cell by cell will name the cause.
        arcs = None
    return arcs or _read_by_cell(path, options)


def _read_in_bulk(path: Path, options: Options) -> ArcList | None:
    """Read a flawless file of machine numbers, or return None."""
    ring = ring_and_activation(options)[0]
    number = machine_type(ring)
    is_plain = number and not options.decimal and options.directed is None
    if not (is_plain and path.is_file() and path.stat().st_size <= MAX_TEXT_BYTES):
        return None
    with path.open(encoding=options.encoding) as file:
        if (head := _PLAIN_HEAD.match(file.read(2**16))) is None:
            return None
    kind, symmetry, size, count = head[1], head[2], int(head[3]), int(head[4])
    fields = [("source", int), ("target", int), ("weight", number)][: 2 + (kind != "pattern")]
    above = head[0].count("\n")
    # Only given a path does NumPy read in large pieces, and not line by line.
    entries = np.loadtxt(path, fields, None, skiprows=above, ndmin=1, encoding=options.encoding)
    weights = None if kind == "pattern" else ring.array(entries["weight"].copy(), ndim=1)
    ends = entries["source"] - 1, entries["target"] - 1
    is_inside = all(0 <= end.min() <= end.max() < size <= MAX_DECLARED_NODES for end in ends)
    if count != len(entries) or not is_inside:
        return None
    mirrored = symmetry == "symmetric"
    return ArcList(path, range(size), *ends, weights, undirected=mirrored, zero_is_arc=False)


def _read_by_cell(path: Path, options: Options) -> ArcList:
    text = read_text(path, options.encoding)
    if (banner := _BANNER.match(text)) is None:
        cause = 'it must begin like "%%MatrixMarket matrix coordinate real general".'
        raise file_error(path, 1, cause)
    storage, kind, symmetry = map(str.lower, banner.groups())
    table = parse_table(text, path, " ")
    body, is_sparse = table[1:], storage == "coordinate"
    size, columns, *stated = read_sizes(table, "rows columns" + " entries" * is_sparse)
    if size != columns:
        raise table.error(0, f"the matrix is {size} by {columns}. An adjacency matrix is square.")
    first = 2 * is_sparse
    width = first + {"pattern": 0, "complex": 2}.get(kind, 1)
    if is_sparse:
        require_entries(table, stated[0], width)
        sources, targets = read_positions(body, 0, size), read_positions(body, 1, size)
    elif symmetry == "general":
        require_entries(table, size * size, width)
        targets, sources = np.divmod(np.arange(size * size), size)
    else:
        skip = int(symmetry == "skew-symmetric")
        require_entries(table, (size - skip) * (size - skip + 1) // 2, width)
        targets, sources = np.triu_indices(size, skip)
    parts = [read_numbers(body, column, options) for column in range(first, width)]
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


def _negated(number: str) -> str:
    return number[1:] if number[0] == "-" else "-" + number.removeprefix("+")
