"""Delimited text as people save it: any separator, titles, blank rows, padding and comments."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from io import BytesIO, TextIOWrapper
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from rna._base.errors import FileError
from rna.io.files import file_error, quoted
from rna.io.numerals import is_missing, is_number

# How far down the header is looked for, and how many rows show the table's shape.
TOP_ROWS = 40

_COMMENT = re.compile(r"^[ \t]*[#%]+(?:[ \t].*)?$", re.MULTILINE)
# Between spaces "#word" is a comment too, as networkx reads it. Between commas it is a name.
_BARE_COMMENT = re.compile(r"^[ \t]*[#%].*", re.MULTILINE)
_SEPARATOR_HINT = re.compile(r'"?sep=(.)"?[ ,;\t]*(?=\n)', re.IGNORECASE)
_DECIMAL_COMMA = re.compile(r"(?<![^ \t;])[-+−]?\d[\d.\xa0]*,\d+(?:[eE][-+]?\d+)?(?![^ \t;])")
_ROW = re.compile(r'(?:[^"\n]+|(?<![^\s,;|])"[^"]*"|")++')  # A quoted cell may span lines.
_MARKDOWN_RULE = re.compile(r"^[|: ]*+---[-|: ]*$", re.MULTILINE)
_PLAIN_NUMBERS = re.compile(r"(?:-?[0-9]++(?:\.[0-9]++)?+(?:e[-+]?[0-9]++)?+\0)*+")
_GUARDED = re.compile(r"'*[-+=@]")

# All cells and a final "", then each row's number of cells and first line.
_Split = tuple[list[str], NDArray[np.int64], NDArray[np.int64]]


@dataclass(frozen=True)
class Table:
    """The rows of a file that are not blank, as text without padding.

    Row i is `widths[i]` cells up to its last filled one, of `counts[i]` that were written, and
    begins on line `lines[i]`. All cells lie in one array, so that ragged rows cost no memory.

    >>> header, body = parse_table("Prices\\n\\nitem; cost\\ntea ; 2,5\\n", "shop.csv").split()
    >>> header, body.column(1), body.lines.tolist()
    (['item', 'cost'], ['2,5'], [4])
    """

    origin: Path | str
    separator: str
    cells: NDArray[np.object_]
    starts: NDArray[np.int64]
    widths: NDArray[np.int64]
    counts: NDArray[np.int64]
    lines: NDArray[np.int64]
    ends_abruptly: bool  # No line break follows the last row.

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, rows: slice | NDArray[Any]) -> Self:
        return replace(
            self,
            starts=self.starts[rows],
            widths=self.widths[rows],
            counts=self.counts[rows],
            lines=self.lines[rows],
        )

    def row(self, index: int) -> list[str]:
        """Return a row, up to its last filled cell."""
        start = self.starts[index]
        cells: list[str] = self.cells[start : start + self.widths[index]].tolist()
        return cells

    def column(self, *indices: int) -> list[str]:
        """Return a column, or several row by row, with "" where a row is too short."""
        wanted = np.array(indices)
        places = np.where(wanted < self.widths[:, None], self.starts[:, None] + wanted, -1)
        cells: list[str] = self.cells[places.ravel()].tolist()
        return cells

    def error(self, row: int, cause: str) -> FileError:
        """Return an error that names a row's line."""
        return file_error(self.origin, int(self.lines[row]), cause)

    def without_margin(self) -> Self:
        """Return the table without empty columns on its left."""
        if not len(self):
            return self
        margin = next(index for index, cell in enumerate(self.row(0)) if cell)
        margin = next((index for index in range(margin) if any(self.column(index))), margin)
        if not margin:
            return self
        return replace(
            self,
            starts=self.starts + margin,
            widths=self.widths - margin,
            counts=self.counts - margin,
        )

    def usual_width(self) -> int:
        """Return the commonest width of the rows below any title."""
        return int(Counter(self._sample().widths[::-1].tolist()).most_common(1)[0][0])

    def first_data_row(self) -> int:
        """Return the index of the first row with numbers where the rows below have numbers."""
        width, sample = self.usual_width(), self._sample()
        numeric = [j for j in range(min(width, TOP_ROWS)) if mostly_numbers(sample.column(j))]
        for index in range(min(len(self), TOP_ROWS)):
            row = self.row(index)
            if sum(map(bool, row)) < min(width, 2):
                continue
            if self.separator == " " and len(row) > width and not any(map(is_number, row)):
                continue
            values = [row[j] for j in numeric if j < len(row) and row[j]]
            if not numeric or (values and all(is_number(v) or is_missing(v) for v in values)):
                return index
        return 0

    def split(self) -> tuple[list[str] | None, Self]:
        """Return the header, if text stands over columns of numbers, and the rows of data."""
        first, width = self.first_data_row(), self.usual_width()
        spanning = [index for index in range(first) if self.widths[index] >= width]
        return (self.row(spanning[-1]) if spanning else None), self[first:]

    def require_width(self, width: int) -> None:
        """Refuse a row with more than `width` cells."""
        if len(wide := np.flatnonzero(self.widths > width)):
            raise self.error(
                wide[0],
                f"{self.widths[wide[0]]} cells where the table has {width} columns. "
                f"Put double quotes around a cell that contains {self.separator!r}.",
            )

    def _sample(self) -> Self:
        top = self[: 2 * TOP_ROWS]
        return top[len(top) // 2 :]


def mostly_numbers(cells: Iterable[str]) -> bool:
    """Tell whether at least half of the cells that hold a value hold a number."""
    numeric = [is_number(cell) for cell in cells if not is_missing(cell)]
    return any(numeric) and 2 * sum(numeric) >= len(numeric)


def parse_table(text: str, origin: Path | str, separator: str | None = None) -> Table:
    """Split text into a table, at `separator` or else at the one that its first rows share."""
    if hint := _SEPARATOR_HINT.match(text):
        separator, text = separator or hint[1], text[hint.end() :]
    separator = separator or _find_separator(text)
    if len(separator) != 1 or separator in '"\n\r':
        raise FileError(f'{quoted(separator)} cannot separate cells. Try separator=";".')
    if "#" in text or "%" in text:
        text = (_BARE_COMMENT if separator == " " else _COMMENT).sub("", text)
    if separator == "|":
        text = _MARKDOWN_RULE.sub("", text, count=1)
    cells, counts, lines = _split_plain(text, separator) or _split_cells(text, origin, separator)
    starts = np.cumsum(counts) - counts
    flat = np.fromiter(map(str.strip, cells), dtype=object, count=len(cells))
    widths = counts.copy()
    if len(padded := np.flatnonzero((counts > 0) & (flat[starts + counts - 1] == ""))):
        filled = np.append(-1, np.flatnonzero(flat.astype(bool)))
        last_filled = filled[np.searchsorted(filled, (starts + counts)[padded]) - 1]
        widths[padded] = np.maximum(last_filled + 1 - starts[padded], 0)
    table = Table(origin, separator, flat, starts, widths, counts, lines, text[-1:] != "\n")
    if not widths.any():
        raise FileError(f"{origin}: the file has no rows of data. Check that it was saved whole.")
    return table[widths > 0].without_margin()


def _rows(lines: Iterable[str], separator: str) -> Iterator[list[str]]:
    if separator == " ":
        lines = (line.replace("\t", " ") for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _split_plain(text: str, separator: str) -> _Split | None:
    """Split in one call, if each separator and line break ends a cell of moderate length."""
    marks = ['"', "\t", "  ", "\n "] if separator == " " else ['"']
    if not separator.isascii() or text.startswith(" ") or any(mark in text for mark in marks):
        return None
    codes = np.frombuffer(text.encode() + b"\n", np.uint8)
    ends = np.flatnonzero((codes == ord(separator)) | (codes == ord("\n")))
    if np.diff(ends, prepend=0).max() >= csv.field_size_limit():
        return None
    counts = np.diff(np.flatnonzero(codes[ends] == ord("\n")), prepend=-1)
    cells = text.replace("\n", separator).split(separator)
    cells.append("")
    return cells, counts, np.arange(1, len(counts) + 1)


def _split_cells(text: str, origin: Path | str, separator: str) -> _Split:
    cells: list[str] = []
    ends = [0]
    # Blank lines are added: an unclosed quote shows itself by swallowing them.
    stream = TextIOWrapper(BytesIO(text.encode() + b"\n\n"), "utf-8", newline="\n")
    rows = _rows(stream, separator)  # A StringIO would take four bytes for each character.
    try:
        ends.extend(len(cells) for _ in map(cells.extend, rows))
        unclosed = ends[-1] != ends[-2]
    except csv.Error:
        ends.append(len(cells))
        unclosed = True
    bounds = np.array(ends)
    lines = np.arange(1, len(ends))
    if '"' in text and len(lines) != text.count("\n") + 2:
        breaks = np.cumsum([0, *(cell.count("\n") for cell in cells)])
        lines += breaks[bounds[:-1]]
    if unclosed:
        raise file_error(
            origin,
            int(lines[-1]),
            f"a quote is never closed, or a cell has over {csv.field_size_limit():,} characters. "
            "Close the quote, and check that the file is complete.",
        )
    cells.append("")
    return cells, np.diff(bounds), lines


def _find_separator(text: str) -> str:
    top = (match[0] for match in _ROW.finditer(text))
    sample: list[str] = []
    for line in top:
        if line.strip(" \t,;") and not _COMMENT.match(line):
            sample.append(re.sub(r'"[^"]*"', "x", line[:10_000]).strip(" "))
            if len(sample) == TOP_ROWS:
                break
    # Tabs that only follow commas, or only end lines, are padding.
    has_tabs = any(re.search(r"(?<![,;\t])\t+[^,;\t]", line) for line in sample)
    splits = {
        "\t": [has_tabs and bool(re.search(r"(?<![,;\t])\t", line)) for line in sample],
        ";": [";" in line for line in sample],
        ",": [_has_separating_comma(line) for line in sample],
        "|": ["|" in line.replace(" -| ", "") for line in sample],
    }
    best = max(splits, key=lambda separator: sum(splits[separator]))
    # Spaces are the last resort, since names and titles contain them.
    if sample and not splits[best][-1] and 2 * sum(splits[best]) < len(sample):
        return " " if any(len(line.split()) > 1 for line in sample[-2:]) else best
    if best == "\t" and _aligned_by_hand(sample):
        return " "
    return best


def _has_separating_comma(line: str) -> bool:
    return "," in (line if _DECIMAL_COMMA.fullmatch(line) else _DECIMAL_COMMA.sub("0", line))


def _aligned_by_hand(lines: list[str]) -> bool:
    """Tell whether some rows have tabs where others have spaces."""
    # A first line of words is a title.
    rows = lines[1:] if lines and not is_number(lines[0].rpartition(" ")[2]) else lines
    return any("\t" not in row for row in rows) and len({len(row.split()) for row in rows}) == 1


def guard(text: str) -> str:
    """Return text that a spreadsheet will not take for a formula.

    >>> guard("=A1"), guard("-3"), unguard(guard("=A1"))
    ("'=A1", '-3', '=A1')
    """
    return "'" + text if _GUARDED.match(text) and not is_number(text) else text


def unguard(cell: str) -> str:
    """Undo `guard`."""
    return cell[1:] if cell.startswith("'") and _GUARDED.match(cell) else cell


def unguarded(cells: list[str]) -> list[str]:
    """Undo `guard` in many cells, few of which need it."""
    return list(map(unguard, cells)) if "'" in "".join(cells) else cells


def written_cells(texts: Iterable[str]) -> list[str]:
    """Return cells guarded and quoted so that they read back the same under any separator."""
    texts = list(texts)
    if _PLAIN_NUMBERS.fullmatch("\0".join([*texts, ""])):
        return texts
    special = re.compile(r'[\s,;|"#%{]').search
    return [
        '"' + cell.replace('"', '""') + '"' if special(cell) else cell for cell in map(guard, texts)
    ]
