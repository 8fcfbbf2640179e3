"""A table of cases, as delimited text: named columns of numbers or of categories."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import starmap
from pathlib import Path

import numpy as np

import rings
from rna._base.arrays import Array
from rna._base.errors import FileError
from rna.io.columns import find_key, listed
from rna.io.delimited import TOP_ROWS, Table, mostly_numbers, parse_table
from rna.io.files import file_error, logger, quoted, read_text
from rna.io.numerals import is_missing, is_number, plain_numbers
from rna.io.summaries import summary_length

# Among words, these marks of a missing number are answers in their own right.
_ANSWERS = ("none", "-")
_USUAL_GAPS = {"", "NA", "N/A", "n/a", "NaN", "?", "-", "null", "NULL", "None", "#N/A"}
_DECIMALS = re.compile(r"[-+.0-9eE]*")
_REALS = rings.Reals()
# With fewer rows, one may be the sum of the others by chance.
_ROWS_TO_TELL_SUMS = 8
_SAMPLE_ROWS = 1000


@dataclass(frozen=True)
class Dataset:
    """Columns of text under their `names`, which without a header are numbers from 0."""

    rows: Table
    names: list[str]
    decimal: str | None

    def find(self, key: str) -> int:
        """Return the place of a column, given its name or its number."""
        if (name := find_key(self.names, key)) is not None:
            if self.names.count(name) > 1:
                raise self.error(f"two columns are named {quoted(name)}. Rename one.")
            return self.names.index(name)
        if re.fullmatch(r"-?\d{1,9}", key) and -len(self.names) <= int(key) < len(self.names):
            return int(key) % len(self.names)
        raise self.error(f"there is no column {quoted(key)}. Its columns are {listed(self.names)}.")

    def error(self, cause: str) -> FileError:
        return file_error(self.rows.origin, None, cause)

    def without_summary(self) -> Dataset:
        """Return the cases alone, without rows of totals or averages at the foot."""
        if not (length := summary_length(self.rows) or int(self._ends_with_sums())):
            return self
        note = "%s: the summary of the table, from line %d on, is left out."
        logger.info(note, self.rows.origin, self.rows.lines[-length])
        return replace(self, rows=self.rows[:-length])

    def _ends_with_sums(self) -> bool:
        """Whether each number in the last row is the sum of its column, whatever its label."""
        columns = [place for place, cell in enumerate(self.rows.row(-1)) if is_number(cell)]
        if not columns or len(self.rows) < _ROWS_TO_TELL_SUMS:
            return False
        for column in columns:
            try:
                values = self.numbers([column])[:, 0]
            except FileError:  # It may be a column of words that the caller will ignore.
                return False
            above, last = values[:-1], values[-1]
            if last in above or not np.isclose(np.nansum(above), last, rtol=1e-3, atol=0):
                return False
        return True

    def is_numeric(self, column: int) -> bool:
        cells = self.rows.column(column)
        if (values := _all_at_once(cells)) is not None:
            return not np.isnan(values).all()
        return mostly_numbers(dict.fromkeys(cells))

    def words(self, column: int) -> Array:
        """Return a column of categories, with "" where one is missing."""
        cells = self.rows.column(column)
        read = {cell: _category(cell) for cell in set(cells)}
        return np.array([read[cell] for cell in cells], object)

    def note_lookalikes(self, column: int, categories: list[str]) -> None:
        """Point out categories that may be one mistyped. They may not be, like Aa and AA."""
        seen: dict[str, str] = {}
        for word in categories:
            if (other := seen.setdefault(word.casefold().rstrip("."), word)) != word:
                both = f"both {quoted(other)} and {quoted(word)}"
                name = quoted(self.names[column])
                logger.info(f"column {name} has {both}, which count as different categories.")
                return

    def numbers(self, columns: Sequence[int]) -> Array:
        """Return columns of numbers side by side, with NaN where one is missing."""
        cells = self.rows.column(*columns) if columns else []

        def error(index: int, cause: str) -> FileError:
            row, place = divmod(index, len(columns))
            return self.rows.error(row, f"in column {quoted(self.names[columns[place]])}, {cause}")

        def number(index: int, text: str) -> float:
            try:
                return float(_REALS.convert(text if is_number(text) else np.nan))
            except rings.RingError:
                if is_missing(cells[index]):
                    return np.nan
                remedy = "Correct it, or name the column in --categorical."
                cause = f"{quoted(cells[index])} is not a finite number. {remedy}"
                raise error(index, cause) from None

        texts = plain_numbers(cells, self.rows.separator, self.decimal, error)
        if (flat := _all_at_once(texts)) is None:
            flat = np.fromiter(starmap(number, enumerate(texts)), float, len(texts))
        return flat.reshape(len(self.rows), len(columns))


def _all_at_once(cells: list[str]) -> Array | None:
    """Return the numbers, if every cell is a plain decimal or a usual mark of a missing one."""
    texts = ["nan" if cell in _USUAL_GAPS else cell for cell in cells]
    with suppress(ValueError):
        if _DECIMALS.fullmatch("".join(texts).replace("nan", "")):
            values = np.array(texts, float)
            return values if np.isfinite(values).sum() == len(texts) - texts.count("nan") else None
    return None


def _category(cell: str) -> str:
    is_gap = is_missing(cell) and cell.lower() not in _ANSWERS
    return "" if is_gap else unicodedata.normalize("NFKC", cell)


def read_dataset(
    path: Path,
    known: Collection[str] = (),
    *,
    header: bool | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    encoding: str = "utf-8",
) -> Dataset:
    """Read a table. Some `known` names of columns help to find its header below any title."""
    table = parse_table(read_text(path, encoding), path, separator)
    names, rows = _split(table, known, header)
    if not len(rows):
        raise file_error(path, None, "it has no rows below its header. Give one for each case.")
    width = len(names) if names else int(rows.widths.max())
    rows.require_width(width)
    if len(short := np.flatnonzero(rows.counts < width)):
        raise rows.error(
            short[0],
            f"{rows.counts[short[0]]} cells where the table has {width} columns. Write a "
            "separator for each empty cell, or remove the line.",
        )
    return Dataset(rows, names or list(map(str, range(width))), decimal)


def _split(
    table: Table, known: Collection[str], header: bool | None
) -> tuple[list[str] | None, Table]:
    names, rows = table.split()
    # One word among its numbers does not make the first case a header.
    while names is not None and not header and _is_a_case(names, rows):
        above = table[: len(table) - len(rows)]
        spanning = np.flatnonzero(above.widths >= rows.usual_width())
        names = table.row(spanning[-2]) if len(spanning) > 1 else None
        rows = table[spanning[-1] :]
    if header is False:
        return None, rows if names is None else table[len(table) - len(rows) - 1 :]
    words = [name for name in known if not is_number(name)]
    for index in range(min(len(table), TOP_ROWS) if words else 0):
        row = table.row(index)
        if sum(map(bool, row)) > 1 and all(find_key(row, name) for name in words):
            return row, table[index + 1 :]
    if names is None and (header or _names_words(rows)):
        return rows.row(0), rows[1:]
    return names, rows


def _is_a_case(row: list[str], below: Table) -> bool:
    """Whether all but one of a row's cells are numbers, or categories of the rows below."""
    sample = below[:_SAMPLE_ROWS]
    words = [(at, cell) for at, cell in enumerate(row) if not (is_number(cell) or is_missing(cell))]
    odd = [(at, cell) for at, cell in words if cell not in sample.column(at)]
    if len(odd) != 1:
        return False
    ((at, cell),) = odd
    # A header may be like "id,2019,2020", but a spoilt number has a digit.
    return mostly_numbers(sample.column(at)) and bool(re.match(r"\W*\d|.*\W\d", cell) or words[1:])


def _names_words(rows: Table) -> bool:
    """Whether the first row is words that never recur, as a header over categories would be."""
    first, rest = rows.row(0), rows[1:]
    return not any(is_number(cell) or cell in rest.column(at) for at, cell in enumerate(first))
