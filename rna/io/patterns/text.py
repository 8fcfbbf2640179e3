"""The text of Life patterns: run-length encoded, or drawn cell by cell."""

from __future__ import annotations

import re
from pathlib import Path
from typing import NamedTuple, NoReturn

import numpy as np

from rna._base.arrays import Array
from rna._base.errors import FileError, TooLargeError
from rna._base.limits import MAX_PATTERN_CELLS, MAX_PATTERN_SIDE
from rna.io.files import quoted

_HEADER = re.compile(r"^[^\S\n]*x\s*=.*", re.I | re.M)
_FIELDS = re.compile(
    r"\s*x\s*=\s*(\d+)[\s,;]+y\s*=\s*(\d+)[\s,;]*(?:rule\s*=\s*(.*?)[\s,;]*)?", re.I
)
_REMARK = re.compile(r"^[^\S\n]*#.*", re.M)
_CORNER = re.compile(r"#CXRLE\b.*\bPos\s*=\s*(-?\d{1,15})\s*,\s*(-?\d{1,15})\b")
_STATE_LETTERS = 24


class Drawing(NamedTuple):
    """Live cells by (row, column) and their states, and what else the file says."""

    cells: Array
    states: Array
    shape: tuple[int, int]
    remarks: list[str]
    name: str | None = None
    rule: str | None = None
    rule_line: int | None = None
    corner: tuple[int, int] | None = None


class Text:
    def __init__(self, path: Path, text: str) -> None:
        self.path, self.text = path, text

    def line_at(self, offset: int) -> int:
        return self.text.count("\n", 0, offset) + 1

    def refuse(self, offset: int, cause: str, kind: type[Exception] = FileError) -> NoReturn:
        column = offset - self.text.rfind("\n", 0, offset)
        raise kind(f"{self.path}, line {self.line_at(offset)}, column {column}: {cause}")

    def drawing(self) -> Drawing:
        """Read the text in the format that its contents show, since suffixes are often wrong."""
        if other := re.match(r"\s*(#Life 1\.0\d|\[M2\])", self.text):
            self.refuse(other.start(1), f"the format {other[1]} is not read. Save it as RLE.")
        if _HEADER.search(self.text) or re.search(r"^[^#!\n]+!|^[^#!\n]*\$", self.text, re.M):
            return self._run_length()
        if self.path.suffix.lower() == ".rle" and re.search(r"^[^\S\n]*[\db]", self.text, re.M):
            return self._run_length()
        return self._plain()

    def _run_length(self) -> Drawing:
        text, header = self.text, _HEADER.search(self.text)
        start = header.end() if header else 0
        declared, rule, rule_at = self._header(header) if header else (None, None, 0)
        # Remarks are blanked in place, so that every character keeps its position.
        body, ended, _ = _REMARK.sub(lambda m: " " * len(m[0]), text[start:]).partition("!")
        cells, states = self._runs(body, start)
        height, width = (cells.max(axis=0, initial=-1) + 1).tolist()
        # Without its !, a pattern is known to be whole only if it fills its box to the last cell.
        if not ended and not (declared == (height, width) == tuple(cells[-1:].ravel() + 1)):
            cause = "the pattern stops short, without its closing !. Check that it was saved whole."
            self.refuse(len(text.rstrip()), cause)
        remarks = [match[0].strip() for match in _REMARK.finditer(text)]
        if rule is None and (old := re.search(r"^#r[^\S\n]+(\S+)", text, re.M)):
            rule, rule_at = old[1], old.start()
        corner = next(filter(None, map(_CORNER.match, remarks)), None)
        return Drawing(
            cells,
            states,
            (max(height, declared[0]), max(width, declared[1])) if declared else (height, width),
            [re.sub(r"#([CcO]\b)?\s*", "", r, count=1) for r in remarks if not _is_data(r)],
            next((remark[2:].strip() for remark in remarks if remark.startswith("#N ")), None),
            rule,
            self.line_at(rule_at),
            (int(corner[2]), int(corner[1])) if corner else None,
        )

    def _header(self, header: re.Match[str]) -> tuple[tuple[int, int], str | None, int]:
        if len(header[0]) > 2000 or not (fields := _FIELDS.fullmatch(header[0])):
            cause = f"{quoted(header[0])} is not a header like 'x = 3, y = 3, rule = B3/S23'."
            self.refuse(header.start(), cause)
        for field in (1, 2):
            if int(fields[field]) > MAX_PATTERN_SIDE:
                self._too_long(header.start() + fields.start(field))
        return (int(fields[2]), int(fields[1])), fields[3] or None, header.start()

    def _runs(self, body: str, start: int) -> tuple[Array, Array]:
        if stray := re.search(r"[^\s0-9bo.$A-Xp-y]|[p-w](?!\s*[A-X])", body):
            cause = f"{stray[0]!r} is not a count, b, o, $ or the letter of a state. Remove it."
            self.refuse(start + stray.start(), cause)
        if long := re.search(r"(?:[0-9]\s*){13}", body):
            self._too_long(start + long.start())
        # Only white space is left that is not ASCII.
        codes = np.frombuffer(body.encode("ascii", "replace"), np.uint8)
        offsets = np.flatnonzero((codes > ord(" ")) & (codes != ord("?")))
        codes = codes[offsets].astype(np.int64)
        is_digit, is_capital = (_between(codes, *ends) for ends in ("09", "AX"))
        is_prefix = _between(codes, "p", "y") & np.append(is_capital[1:], False)[: len(codes)]
        ends, digits = np.flatnonzero(~is_digit & ~is_prefix), np.flatnonzero(is_digit)
        runs = np.searchsorted(ends, digits)
        if len(runs) and runs[-1] == len(ends):
            cause = "this count has no cell after it. Check that the file was saved whole."
            self.refuse(start + offsets[digits[runs == len(ends)][0]], cause)
        prefixed = is_prefix[ends - 1]
        powers = 10 ** ((ends - prefixed)[runs] - 1 - digits)
        counts = np.ones(len(ends), np.int64)
        counts[runs] = 0
        np.add.at(counts, runs, (codes[digits] - ord("0")) * powers)
        firsts = start + offsets[np.append(0, ends + 1)[:-1]]
        if not counts.all():
            self.refuse(firsts[counts.argmin()], "a run has the count 0. Remove it.")
        letters, new_row = codes[ends], codes[ends] == ord("$")
        high = np.where(prefixed, codes[ends - 1] - ord("p") + 1, 0) * _STATE_LETTERS
        states = np.where(is_capital[ends], high + letters - ord("A") + 1, letters >= ord("o"))
        rows, passed = np.cumsum(counts * new_row), np.cumsum(counts * ~new_row)
        columns = passed - np.maximum.accumulate(passed * new_row)
        if (far := np.maximum(rows, columns) > MAX_PATTERN_SIDE).any():
            self._too_long(firsts[far.argmax()])
        live = np.flatnonzero(states)
        lengths, totals = counts[live], np.cumsum(counts[live])
        if (many := totals > MAX_PATTERN_CELLS).any():
            cause = f"the live cells pass the limit of {MAX_PATTERN_CELLS:,}. Check this count."
            self.refuse(firsts[live[many.argmax()]], cause, TooLargeError)
        columns = np.repeat(columns[live] - totals, lengths) + np.arange(lengths.sum())
        return np.column_stack([rows[live].repeat(lengths), columns]), states[live].repeat(lengths)

    def _too_long(self, offset: int) -> NoReturn:
        cause = f"a side passes the limit of {MAX_PATTERN_SIDE:,} cells. Check this count."
        self.refuse(offset, cause, TooLargeError)

    def _plain(self) -> Drawing:
        rows: list[tuple[int, str]] = []
        remarks, offset, rule, rule_at = [], 0, None, 0
        for line in self.text.split("\n"):
            if (content := line.strip()).startswith(("!", "#")):
                remarks.append(content[1:].strip())
                if stated := re.fullmatch(r"rule\s*[:=]\s*(\S+)", remarks[-1], re.I):
                    rule, rule_at = stated[1], offset
            elif content or rows:
                rows.append((offset, line.rstrip()))
            offset += len(line) + 1
        while rows and not rows[-1][1]:
            rows.pop()
        if not rows:
            raise FileError(f"{self.path}: it has no cells. Check that it was saved whole.")
        indent = min(len(line) - len(line.lstrip()) for _, line in rows if line)
        for offset, line in rows:
            if stray := re.compile(r"[^.Oo*]").search(line, indent):
                cause = f"{stray[0]!r} is not a cell. Draw with . and O, and begin remarks with !."
                self.refuse(offset + stray.start(), cause)
        lines = [line[indent:] for _, line in rows]
        live = np.flatnonzero(np.frombuffer("".join(lines).encode(), np.uint8) != ord("."))
        starts = np.cumsum([0, *map(len, lines)])
        row = np.searchsorted(starts, live, side="right") - 1
        names = (remark[5:].strip() for remark in remarks if remark.lower().startswith("name:"))
        return Drawing(
            np.column_stack([row, live - starts[row]]),
            np.ones(len(live), np.int64),
            (len(lines), max(map(len, lines))),
            [remark for remark in remarks if not remark.lower().startswith("name:")],
            next(names, None),
            rule,
            self.line_at(rule_at),
        )


def _between(codes: Array, first: str, last: str) -> Array:
    return np.asarray((codes >= ord(first)) & (codes <= ord(last)))


def _is_data(remark: str) -> bool:
    return remark.startswith(("#N ", "#CXRLE", "#r ", "#R ", "#P "))
