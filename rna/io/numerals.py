"""Numbers as people write them: decimal commas, grouped digits, typographic signs.

They stay text throughout, so that a ring can read them exactly.
"""

import re
import unicodedata
from collections.abc import Callable, Iterable
from typing import Any

from rna._base.errors import FileError
from rna.io.files import quoted

_UNSIGNED = r"(?:[.,]?\d[\d.,]*(?:e[-+]?\d+)?(?:/\d+)?|inf(?:inity)?)"
_NUMBER = re.compile(
    rf"[-+]?{_UNSIGNED}(?:[ij]|[-+]{_UNSIGNED}[ij])?|\(-?{_UNSIGNED}[-+]{_UNSIGNED}j\)",
    re.IGNORECASE,
)
_SIGN = re.compile(
    r"(\+|-+>|→|positive|(?:activat|excit|stimulat)(?:es?|s|ion|ation|ing|ory?|atory))"
    r"|[-−]|-+\||⊣|negative|(?:inhibit|repress)(?:e?s|ion|ing|ory?)?",
    re.IGNORECASE,
)
_MISSING = re.compile(r"|na|n/a|nan|null|none|[-?]|#[a-z/0]+[!?]?", re.IGNORECASE)
_GROUPED_BY_SPACES = re.compile(r"[-+]?\d{1,3}(?: \d{3})+(?:[.,]\d+)?")
# A ring would read these as arithmetic: an accountant's negative, and a date.
_MISLEADING = re.compile(r"\(\d+(?:\.\d+)?\)|\d+([/-])\d+\1\d+")
_INNER_DASH = re.compile(r"-(?<=\d-)")
_MARKED = re.compile(r"[-+]?[.,]?\d[\d.,]*(?:[eE][-+]?\d+)?")
_WRITTEN_WITH = {
    mark: re.compile(
        rf"[-+]?(?:\d*|[1-9]\d{{0,2}}(?:[{group}]\d{{3}})+)(?:[{mark}]\d*)?(?:[eE][-+]?\d+)?"
    )
    for mark, group in (".,", ",.")
}


def is_number(cell: str) -> bool:
    """Tell whether a cell looks like a number, in any local spelling.

    >>> [is_number(cell) for cell in ("1/3", "-2,5", "1e-3", "NA", "x1")]
    [True, True, True, False, False]
    """
    return _NUMBER.fullmatch(_without_typography(cell)) is not None


def is_missing(cell: str) -> bool:
    """Tell whether a cell, where a number belongs, is empty or a mark such as NA or #DIV/0!."""
    return _MISSING.fullmatch(cell) is not None


def mostly_signs(cells: Iterable[object]) -> bool:
    """Tell whether a column says which arcs activate and which inhibit, and has no numbers."""
    filled = [text for text in map(str, cells) if text]
    signs = list(filter(_SIGN.fullmatch, filled))
    # Dashes alone may mark missing values.
    is_clear = bool(set(signs) - {"-"}) and not any(map(is_number, filled))
    return is_clear and 2 * len(signs) >= len(filled)


def signed(cell: Any) -> Any:
    """Return a sign as a number, and anything else as it is.

    >>> [signed(cell) for cell in ("+", "Inhibits", "unknown")]
    ['1', '-1', 'unknown']
    """
    match = _SIGN.fullmatch(str(cell))
    return cell if match is None else "1" if match[1] else "-1"


def plain_numbers(
    cells: list[str], separator: str, decimal: str | None, error: Callable[[int, str], FileError]
) -> list[str]:
    """Return the cells with their numbers spelled as Python spells them.

    The decimal mark, unless given, is the one that fits every number. `error(i, cause)` makes the
    error about cell i.

    >>> plain_numbers(["1.234,5", "−0,25", "1/3"], ";", None, FileError)
    ['1234.5', '-0.25', '1/3']
    """
    joined = "\n".join(cells)
    if "(" in joined or "/" in joined or _INNER_DASH.search(joined):
        for cell in filter(_MISLEADING.fullmatch, dict.fromkeys(cells)):
            raise error(
                cells.index(cell),
                f"{quoted(cell)} looks like a spreadsheet's date or negative. "
                "Write the number plainly, as in -2 or 1/3.",
            )
    points_are_plain = "." not in joined or (separator != ";" and decimal != ",")
    if joined.isascii() and "," not in joined and " " not in joined and points_are_plain:
        return cells
    spelling = {cell: _without_typography(cell) for cell in dict.fromkeys(cells)}
    marked = {
        cell: text
        for cell, text in spelling.items()
        if ("," in text or "." in text) and _MARKED.fullmatch(text)
    }
    mark = decimal or _decimal_mark(marked, separator)
    for cell, text in marked.items():
        if mark is None:
            raise error(
                cells.index(cell),
                f"does {quoted(cell)} have a decimal mark or a thousands mark? "
                'Say which mark is decimal, with decimal="," or decimal=".".',
            )
        if not _WRITTEN_WITH[mark].fullmatch(text):
            raise error(
                cells.index(cell),
                f"{quoted(cell)} is not a number with the decimal mark {mark!r}. "
                "Write every number the same way.",
            )
        spelling[cell] = text.replace("," if mark == "." else ".", "").replace(",", ".")
    return list(map(spelling.__getitem__, cells))


def _without_typography(cell: str) -> str:
    if not cell.isascii():
        # Only wide forms and spaces: NFKC would also turn 10² into 102.
        cell = re.sub(
            "[\uff01-\uff5e\xa0\u2009\u202f]",
            lambda match: unicodedata.normalize("NFKC", match[0]),
            cell.replace("−", "-"),
        )
    return cell.replace(" ", "") if " " in cell and _GROUPED_BY_SPACES.fullmatch(cell) else cell


def _decimal_mark(marked: dict[str, str], separator: str) -> str | None:
    for text in marked.values():
        fitting = [mark for mark, pattern in _WRITTEN_WITH.items() if pattern.fullmatch(text)]
        if len(fitting) < 2:
            return fitting[0] if fitting else "."
    # Every number is like 1,234 or 1.234. Only the mark usual beside this separator is safe.
    usual, other = ",." if separator == ";" else ".,"
    return None if any(other in text for text in marked.values()) else usual
